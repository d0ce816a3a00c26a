"""Hashes, signatures and reads, and removing duplicates."""

from functools import partial

import numpy as np
import pandas as pd

import tanglewood as tw
from benchmarks.growth import RNG, door
from benchmarks.growth.building import linked, named
from benchmarks.growth.searching import near_copies, profiles, uniform
from benchmarks.hashes import signatures, uniform_hashes
from benchmarks.points import gaussian
from tanglewood.sklearn import DBSCAN


def hashes(n):
    return uniform_hashes(n, 64)


def skewed(n):
    return np.packbits(RNG.random((n, 64)) < 0.05, axis=1)


def with_a_crowd(n):
    """A third are within a bit or two of one hash, as blank pictures are."""
    rows = hashes(n)
    rows[::3] = np.packbits(RNG.random((len(rows[::3]), 64)) < 0.03, axis=1)
    return rows


def as_hex(n):
    return [row.tobytes().hex() for row in hashes(n)]


def reads(n):
    letters = np.frombuffer(b"ACGTN", np.uint8)[RNG.choice(5, (n, 16), p=[0.2499] * 4 + [0.0004])]
    return letters.view("S16").ravel().astype(str).tolist()


bits = partial(tw.from_points, metric="bits")
all_pairs = partial(bits, algorithm="all_pairs")
for name, make, bound in [
    ("skewed", skewed, 4),
    ("a crowd", with_a_crowd, 4),
    ("a wide bound", hashes, 20),
]:
    door(
        f"bits {name}",
        10_000,
        make,
        partial(bits, up_to=bound),
        is_quadratic=True,
        reading=partial(all_pairs, up_to=bound),
    )
door("bits whole", 5000, hashes, bits, is_quadratic=True)
door("bits as hex", 50_000, as_hex, partial(bits, up_to=4))
door("bits DBSCAN", 50_000, hashes, DBSCAN(4, min_samples=2, metric="bits").fit)
door(
    "tanimoto",
    5000,
    lambda n: np.packbits(RNG.random((n, 1024)) < 0.04, axis=1),
    partial(tw.from_points, metric="tanimoto", up_to=0.3),
    is_quadratic=True,
)
door("MinHash", 20_000, signatures, partial(tw.from_points, metric="hamming", up_to=0.2))
door("reads with some N", 20_000, reads, partial(tw.from_profiles, up_to=1), is_quadratic=True)


def built(make, builder, share=1.0):
    return lambda n: (builder((data := make(n))[: int(share * n)]), data)


close = partial(bits, up_to=4)
for name, share, ask in [
    ("near within", 1, lambda h, X: h.near(X, within=4)),
    ("assign", 1, lambda h, X: h.assign(X, X[::10], at=4)),
    ("add_to", 0.9, lambda h, X: close(X, add_to=h)),
]:
    door(f"bits {name}", 50_000, built(hashes, close, share), lambda both, ask=ask: ask(*both))

for name, make, builder, usual, within in [
    ("hashes", hashes, bits, 50_000, 4),
    ("3-D", uniform, tw.from_points, 20_000, 1),
    ("crowded", partial(gaussian, d=2), tw.from_points, 20_000, 0.3),
    ("96-D", near_copies, tw.from_points, 2000, 0.5),
    ("profiles", profiles, tw.from_profiles, 2000, 9),
]:
    bounded = partial(builder, up_to=within)
    door(
        f"deduplicate {name}",
        usual,
        built(make, bounded),
        lambda both, within=within: both[0].deduplicate(both[1], within=within),
        is_quadratic=usual < 5000,
        reading=lambda both, bounded=bounded: bounded(both[1]),
    )
door(
    "deduplicate pairs",
    30_000,
    lambda n: (linked(pairs := named(n)), pairs),
    lambda both: both[0].deduplicate(both[1], within=0.2),
    reading=lambda both: linked(both[1]),
)


def hash_table(n):
    return pd.DataFrame({"image": [f"img{at}.png" for at in range(n)], "phash": as_hex(n)})
