"""Near-duplicates among hashes, MinHash signatures, reads and molecules."""

import importlib.util
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

import tanglewood as tw
from benchmarks.blas import import_faiss
from benchmarks.checks import same_partition
from benchmarks.commands import scratch
from benchmarks.harness import Case, workload
from benchmarks.wide import real

_PICTURES = "astronaut camera coffee chelsea rocket hubble_deep_field retina brick grass gravel"


def labels_at(builder, data, at, **options):
    return lambda: builder(data, up_to=at, **options).cut(at=at)


def components(n, a, b):
    graph = sparse.coo_array((np.ones(len(a), bool), (a, b)), (n, n))
    return connected_components(graph, directed=False)[1]


def uniform_hashes(n, n_bits):
    """A fifth are copies of others, with up to a sixth of their bits flipped."""
    rng = np.random.default_rng(n_bits)
    rows = rng.integers(0, 256, (n, n_bits // 8), np.uint8)
    copies = rows[rng.integers(0, n, n // 5)]
    n_flips = rng.integers(0, n_bits // 6, len(copies))
    for flip in range(n_bits // 6):
        at = np.flatnonzero(n_flips > flip)
        bit = rng.integers(0, n_bits, at.size)
        copies[at, bit // 8] ^= (1 << bit % 8).astype(np.uint8)
    rows[: len(copies)] = copies
    return rng.permutation(rows)


def perceptual_hashes(n, n_bits):
    """Hash patches of scikit-image's pictures as pHash does, by their low frequencies."""
    from scipy.fft import dct
    from skimage import color, data

    rng, side = np.random.default_rng(n_bits), round(n_bits**0.5)
    basis, rows = dct(np.eye(4 * side, dtype=np.float32), axis=0)[:side], []
    for name in (names := _PICTURES.split()):
        picture = getattr(data, name)()
        picture = (color.rgb2gray(picture) if picture.ndim == 3 else picture).astype(np.float32)
        patches = np.lib.stride_tricks.sliding_window_view(picture, (4 * side,) * 2)
        places = rng.integers(0, patches.shape[:2], (n // len(names), 2))
        for part in np.array_split(places, 50):
            low = (basis @ patches[part[:, 0], part[:, 1]] @ basis.T).reshape(len(part), -1)
            rows.append(np.packbits(low > np.median(low, axis=1, keepdims=True), axis=1))
    return rng.permutation(np.concatenate(rows))


def _quickest_index(rows, within):
    """Try FAISS's exact binary indexes on some queries, and give a maker and name of the best."""
    faiss, n_bits = import_faiss(), 8 * rows.shape[1]

    def multi_hash(n_tables):
        index = faiss.IndexBinaryMultiHash(n_bits, n_tables, n_bits // n_tables)
        index.nflip = within // n_tables  # by the pigeonhole rule, that misses nothing
        return index

    makers = {"FAISS flat": partial(faiss.IndexBinaryFlat, n_bits)}
    for n_tables in (2, 3, 4, 5) if n_bits == 64 else (11, 16):
        if within // n_tables <= 2:
            makers[f"FAISS multi-hash of {n_tables}"] = partial(multi_hash, n_tables)
    seconds = {}
    for name, make in makers.items():
        (index := make()).add(rows)
        start = time.perf_counter()
        index.range_search(rows[:2000], within + 1)
        seconds[name] = time.perf_counter() - start
    return (name := min(seconds, key=seconds.get)), makers[name]


def beside_faiss(make, n, n_bits, within):
    rows = make(n, n_bits)
    name, make_index = _quickest_index(rows, within)

    def peer():
        (index := make_index()).add(rows)
        starts, _, found = index.range_search(rows, within + 1)  # its radius is not included
        return components(n, np.repeat(np.arange(n), np.diff(starts).astype(np.int64)), found)

    ours = labels_at(tw.from_points, rows, within, metric="bits")
    return Case(ours, {f"{name} + SciPy": peer}, same_partition)


for kind, make in (("uniform", uniform_hashes), ("perceptual", perceptual_hashes)):
    for within in (4, 8):
        workload(
            f"bits-64-{kind}-{within}",
            f"1M {kind} hashes of 64 bits, within {within}",
            partial(beside_faiss, make, 10**6, 64, within),
            ratio=20,
        )
    workload(
        f"bits-256-{kind}",
        f"300k {kind} hashes of 256 bits, within 31",
        partial(beside_faiss, make, 300_000, 256, 31),
        ratio=50,
    )


def ten_million():
    words = uniform_hashes(10**7, 64).view(np.uint64).ravel()
    return Case(labels_at(tw.from_points, words, 4, metric="bits"))


workload("bits-10m", "10M hashes of 64 bits, within 4, array to labels", ten_million, seconds=6)


def signatures(n, boilerplate=0.0):
    """A fifth share half or more of their values with another. Some values are boilerplate."""
    rng = np.random.default_rng(0)
    rows = rng.integers(0, 2**32, (n, 128), np.uint32)
    for part in np.array_split(rows, 20):
        np.copyto(part, rows[0].copy(), where=rng.random(part.shape) < boilerplate)
    copies, own = rows[rng.integers(0, n, n // 5)], rows[: n // 5]
    np.copyto(own, copies, where=rng.random(own.shape) < rng.uniform(0.5, 1, (len(own), 1)))
    return rng.permutation(rows)


def beside_datasketch(boilerplate):
    from datasketch import LeanMinHash, MinHashLSH

    rows, found = signatures(10**6, boilerplate), {}
    sketches = [LeanMinHash(seed=1, hashvalues=row, scheme="affine32") for row in rows]

    def peer():
        index = MinHashLSH(threshold=0.8, num_perm=128)
        for key, sketch in enumerate(sketches):
            index.insert(key, sketch, check_duplication=False)
        found["pairs"] = [
            (key, other)
            for key, sketch in enumerate(sketches)
            for other in index.query(sketch)
            if key < other and sketch.jaccard(sketches[other]) >= 0.8
        ]
        return components(len(rows), *np.transpose(found["pairs"]))

    def missed(_):
        n_pairs = len(tw.from_points(rows, metric="hamming", up_to=0.2).near(rows, within=0.2))
        return f"the peer finds {len(found['pairs']) / n_pairs:.0%} of {n_pairs:,} pairs"

    def lies_within(ours, theirs):
        return np.unique(np.column_stack([theirs, ours]), axis=0).shape[0] == theirs.max() + 1

    return Case(
        labels_at(tw.from_points, rows, 0.2, metric="hamming"),
        {"datasketch's LSH": peer},
        lies_within,
        other_job="approximate pairs, whose clusters must lie within ours",
        remark=missed,
    )


def minhash_growth():
    whole, tenth = (
        labels_at(tw.from_points, signatures(n), 0.2, metric="hamming") for n in (10**6, 10**5)
    )
    return Case(whole, {"ours on a tenth": tenth}, other_job="a tenth of the items")


title = "1M MinHash signatures of 128, up to 0.2"
workload("minhash", title, partial(beside_datasketch, 0), ratio=30)
title = "The same, with one common value in 30% of the rows at each position"
workload("minhash-boilerplate", title, partial(beside_datasketch, 0.3))
workload("minhash-growth", "1M MinHash signatures, beside 100k", minhash_growth)


def beside_symscan(within):
    import symscan

    rng = np.random.default_rng(0)
    codes = rng.integers(0, 4, (100_000, 20), np.uint8)[rng.integers(0, 100_000, 1_600_000)]
    codes ^= (rng.random(codes.shape) < 0.07) * rng.integers(1, 4, codes.shape, np.uint8)
    letters = np.frombuffer(b"ACGT", np.uint8)[codes].view("S20").ravel()
    reads = rng.permutation(np.unique(letters))[: 10**6].astype(str).tolist()
    assert len(reads) == 10**6

    def peer():
        a, b, _ = symscan.get_neighbors_within(reads, within, distance_type="hamming")
        return components(len(reads), a, b)

    return Case(
        labels_at(tw.from_profiles, reads, within), {"symscan + SciPy": peer}, same_partition
    )


for within, ratio in ((1, 2), (2, 8)):
    title = f"1M distinct reads of 20 letters from 100k barcodes, within {within}"
    workload(f"reads-{within}", title, partial(beside_symscan, within), ratio=ratio)


def beside_fpsim2():
    from FPSim2 import FPSim2Engine
    from FPSim2.io import create_db_file

    moses = Path(importlib.util.find_spec("moses").submodule_search_locations[0])
    smiles = pd.read_csv(moses / "dataset/data/test.csv.gz")["SMILES"][:100_000]
    path, options = str(scratch() / "molecules.h5"), {"radius": 2, "fpSize": 2048}
    create_db_file(
        [[text, at] for at, text in enumerate(smiles)], path, "smiles", "Morgan", options
    )
    engine = FPSim2Engine(path)
    order = engine.fps[:, 0].argsort()  # it sorts them by their counts of bits, ahead of time
    words = np.ascontiguousarray(engine.fps[order, 1:-1])
    # Its threads race on this array's count of references, and can free it unless there are many.
    engine.spare_references = [engine.fps] * 10**6

    def peer():
        graph = engine.symmetric_distance_matrix(0.7, n_workers=2).tocoo()
        return components(len(words), graph.row, graph.col)[order]

    ours = labels_at(tw.from_points, words, 0.3, metric="tanimoto")
    return Case(ours, {"FPSim2 + SciPy": peer}, same_partition)


workload("tanimoto", "100k Morgan fingerprints of MOSES, up to 0.3", beside_fpsim2, ratio=80)


def deduplicating():
    X = real()
    build = partial(tw.from_points, X, metric="cosine", up_to=0.1)
    ours = partial(build().deduplicate, X, within=0.1)
    return Case(ours, {"our bounded hierarchy": build}, other_job="the clusters")


workload("deduplicate", "`deduplicate`, 60k embeddings within 0.1", deduplicating, ratio=1 / 1.5)
