"""Every public call on awkward inputs of three sizes: ``python -m benchmarks.growth [PATTERN]``.

This finds slow corners. A row is marked where a peer is quicker on work of over 50 ms, or where
ten times the input takes over 25 times as long (250 for jobs that compare all pairs).
"""

import contextlib
import fnmatch
import io
import sys
import time
import warnings

import networkx as nx
import numpy as np
import pandas as pd
from numba.core import event

import tanglewood as tw
from benchmarks.commands import scratch
from benchmarks.harness import duration
from benchmarks.pairs import as_text, random_pairs
from benchmarks.points import allele_profiles, blobs, gaussian
from tanglewood.cli import run
from tanglewood.sklearn import HDBSCAN, SingleLinkage

RNG = np.random.default_rng(7)
DOORS = []  # name, usual size, input maker, call, peer, whether all pairs are compared


def door(name, usual, make, call, peer=None, is_quadratic=False):
    DOORS.append((name, usual, make, call, peer, is_quadratic))


def quitefast(X):
    import quitefastmst

    return quitefastmst.mst_euclid(X)


def curve(n):
    return np.sin(RNG.random((n, 1)) * np.arange(1, 51))


for name, make in {
    "heavy ties": lambda n: RNG.integers(0, 12, (n, 3)).astype(float),
    "all equal": lambda n: np.ones((n, 3)),
    "sorted": lambda n: np.sort(gaussian(n, 2), axis=0),
    "line": lambda n: np.cumsum(np.arange(n, dtype=float))[:, None] * [1, 0],
    "outlier": lambda n: np.vstack([gaussian(n, 3), [1e15] * 3]),
    "decimal grid": lambda n: RNG.integers(0, int(n**0.5), (n, 2)) / 10,
    "far blobs 8-D": lambda n: blobs(n, 8, 7),
}.items():
    door(
        f"from_points {name}",
        20_000,
        make,
        tw.from_points,
        None if name == "all equal" else quitefast,
    )
    door(f"HDBSCAN {name}", 20_000, make, HDBSCAN(20).fit)
door("from_points curve 50-D", 20_000, curve, tw.from_points)
door("from_points all equal 50-D", 20_000, lambda n: np.ones((n, 50)), tw.from_points)
door(
    "from_points cosine 3-D",
    20_000,
    lambda n: gaussian(n, 3),
    lambda X: tw.from_points(X, metric="cosine"),
)
door(
    "from_points min_samples=500",
    5_000,
    lambda n: gaussian(n, 2),
    lambda X: tw.from_points(X, min_samples=500),
)
door(
    "SingleLinkage frame",
    20_000,
    lambda n: pd.DataFrame(gaussian(n, 3), as_text(np.arange(n), n)),
    SingleLinkage(5).fit,
)
door(
    "from_points tight 40-D",
    2000,
    lambda n: blobs(n, 40, 5) * 1e-7 + 99 * RNG.integers(0, 2, (n, 1)),
    tw.from_points,
    quitefast,
    True,
)
door("from_profiles", 1000, lambda n: allele_profiles(n, 500, 0.01), tw.from_profiles, None, True)
door(
    "from_profiles text",
    1000,
    lambda n: pd.DataFrame(allele_profiles(n, 500)).astype(str),
    tw.from_profiles,
    None,
    True,
)


def tf_idf(n):
    from scipy.sparse import coo_array

    words = np.minimum(RNG.zipf(1.2, 40 * n), 10**5)
    return coo_array((RNG.random(40 * n), (np.repeat(np.arange(n), 40), words))).tocsr()


door("from_points sparse", 1500, tf_idf, lambda X: tw.from_points(X, metric="cosine"), None, True)


def fastcluster_matrix(D):
    import fastcluster
    from scipy.spatial.distance import squareform

    return fastcluster.linkage(D if D.ndim == 1 else squareform(D, checks=False), "single")


def square(x):
    return abs(x[:, None] - x)


for name, make in {
    "sorted": lambda n: square(np.sort(RNG.random(n))),
    "ties": lambda n: square(RNG.integers(0, 9, n) / 10),
    "rounding noise": lambda n: 1 - np.corrcoef(gaussian(n, 9)),
    "frame": lambda n: pd.DataFrame(square(RNG.random(n))),
}.items():
    door(f"from_matrix {name}", 700, make, tw.from_matrix, fastcluster_matrix, True)
door(
    "from_matrix min_samples",
    700,
    lambda n: square(RNG.random(n)),
    lambda D: tw.from_matrix(D, min_samples=5),
    None,
    True,
)


def chain(n):
    return np.arange(n), np.arange(1, n + 1), np.arange(n, dtype=float)


def named(n):
    a, b, level = random_pairs(n, 3 * n)
    return as_text(a, n), as_text(b, n), level


PAIRS = {
    "chain": chain,
    "hub": lambda n: (np.zeros(n, int), *chain(n)[1:]),
    "ties": lambda n: (*random_pairs(n, 3 * n)[:2], np.ones(3 * n)),
    "text": named,
    "tuples": lambda n: (
        *([("crm", end) for end in ends.tolist()] for ends in chain(n)[:2]),
        RNG.random(n),
    ),
}


def linked(pairs, **options):
    return tw.from_pairs(*pairs[:2], distance=pairs[2], **options)


for name, make in PAIRS.items():
    door(f"from_pairs {name}", 30_000, make, linked)
door("from_pairs K4 support", 30_000, PAIRS["ties"], lambda pairs: linked(pairs, support="K4"))


def middle(h):
    return h.links.level[h.links.level.size // 2]


def saved(h):
    h.save(scratch() / "saved.tw")
    return tw.load(scratch() / "saved.tw")


QUESTIONS = {
    "groups": lambda h: h.groups(at=middle(h)),
    "cut": lambda h: (h.cut(n_clusters=len(h) // 2), h.cut(max_size=9)),
    "table": lambda h: h.table(at=middle(h), previous=h.table(at=middle(h))),
    "changes": lambda h: h.changes(h.table(at=middle(h))[::2], at=middle(h)),
    "summary": lambda h: h.summary(at=middle(h)),
    "sweep": lambda h: h.sweep(truth=np.arange(len(h)) // 3),
    "suspect_links": lambda h: h.suspect_links(),
    "stable_clusters": lambda h: h.stable_clusters(),
    "why": lambda h: (repr(h.why(h.ids[0], h.ids[-1], at=middle(h))), h.merge_level(*h.ids[:2])),
    "linkage": lambda h: tw.from_linkage(h.to_linkage()),
    "newick": lambda h: tw.from_newick(h.to_newick()),
    "save, load, ==": lambda h: saved(h) == h,
    "combine": lambda h: tw.combine([h, h]),
    "at_level": lambda h: [tangle.order for tangle in tw.tangles.at_level(h, middle(h))[:9]],
    "plot": lambda h: tw.plot(h, at=middle(h)).figure.savefig(io.BytesIO()),
    "report": lambda h: tw.report(h, scratch() / "report.html"),
}
for name, ask in QUESTIONS.items():
    for kind in ("chain", "text"):
        door(f"{name} {kind}", 30_000, lambda n, kind=kind: linked(PAIRS[kind](n)), ask)


def hubs(n):
    return np.column_stack([RNG.integers(0, n, 4 * n), (n * RNG.random(4 * n) ** 3).astype(int)])


for omega, score in [
    ("triangle", "count"),
    ("C4", "normalized"),
    ("diamond", "count"),
    ("C5", "any"),
    ("feed_forward_loop", "count"),
    ("cycles()", "any"),
    ("tailed(triangle)", "any"),
]:
    door(
        f"from_network {omega} {score}",
        10_000,
        hubs,
        lambda G, omega=omega, score=score: tw.from_network(G, omega, score=score),
    )
door(
    "from_network NetworkX",
    10_000,
    lambda n: nx.Graph(hubs(n).tolist()),
    tw.from_network,
    nx.triangles,
)
door("communities", 10_000, hubs, tw.communities)
door("pair_weights", 10_000, hubs, lambda G: tw.motifs.pair_weights(G, "triangle"))
door("part_of", 10_000, hubs, lambda G: tw.motifs.part_of(G, 0, "triangle"))
door(
    "verify ties",
    10_000,
    lambda n: RNG.integers(0, 12, (n, 3)),
    lambda X: tw.verify(tw.from_points(X, min_samples=3), X),
)
door("verify pairs", 30_000, named, lambda pairs: tw.verify(linked(pairs), pairs))
door("verify network", 10_000, hubs, lambda G: tw.verify(tw.from_network(G), G))


def written(columns):
    pd.DataFrame(columns).to_csv(scratch() / "input.csv", index=False)
    return str(scratch() / "input.csv")


def command(name, *options):
    def call(path):
        with contextlib.redirect_stderr(io.StringIO()):
            assert run([name, path, *options, "-o", str(scratch() / "output.csv")]) == 0

    return call


for name, make, options in [
    (
        "points",
        lambda n: {"id": as_text(np.arange(n), n), "x": RNG.random(n), "y": RNG.random(n)},
        ["--auto"],
    ),
    (
        "pairs",
        lambda n: dict(zip("abd", named(n), strict=True)),
        ["--distance", "d", "--at", "0.1,0.2"],
    ),
    ("network", lambda n: dict(zip(("source", "target"), hubs(n).T, strict=True)), ["--auto"]),
]:
    door(f"command {name}", 30_000, lambda n, make=make: written(make(n)), command(name, *options))
    door(f"pandas reading {name}", 30_000, lambda n, make=make: written(make(n)), pd.read_csv)


def seconds(call, given):
    start = time.perf_counter()
    with event.install_recorder("numba:compile") as compiles:
        call(given)
    return seconds(call, given) if compiles.buffer else time.perf_counter() - start


def main(pattern="*"):
    warnings.simplefilter("ignore")
    for name, usual, make, call, peer, is_quadratic in DOORS:
        if not fnmatch.fnmatch(name, pattern):
            continue
        times = [seconds(call, given := make(size)) for size in (usual // 20, usual, 10 * usual)]
        theirs = seconds(peer, given) if peer else np.inf
        marks = " GROWS" * (times[2] > (250 if is_quadratic else 25) * max(times[1], 0.004))
        marks += " SLOWER" * (times[2] > max(theirs, 0.05))
        shown = "".join(f"{duration(one):>10}" for one in times)
        shown += f"  peer {duration(theirs)}" if peer else ""
        print(f"{name:40}{10 * usual:>8,}{shown}{marks}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
