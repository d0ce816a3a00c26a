"""Complete and average linkage on listed pairs, and under a bound."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

import tanglewood as tw
from benchmarks.checks import forest_of, forest_of_linkage, merge_levels, same_table
from benchmarks.commands import scratch
from benchmarks.harness import Case, command, cut_in_the_middle, process, workload
from benchmarks.points import allele_profiles, blobs, build
from benchmarks.wide import real

_SAME_MERGES = 0.999  # Paris adds in float32, which puts a few near ties in another order


def neighbour_graph(n, k=15, n_axes=4):
    """Link each point of some blobs with its `k` nearest, by a similarity from 0 to 1."""
    X = blobs(n, n_axes)
    distance, near = (side[:, 1:].ravel() for side in KDTree(X).query(X, k + 1, workers=-1))
    own = np.repeat(np.arange(n), k)
    a, b = np.minimum(own, near), np.maximum(own, near)
    rows = np.random.default_rng(0).permutation(np.unique(a * n + b, return_index=True)[1])
    return a[rows], b[rows], np.exp(-distance[rows] / distance.mean())


def average_of(a, b, similarity):
    return lambda: cut_in_the_middle(
        tw.from_pairs(a, b, similarity=similarity, linkage="average", absent=0)
    )


def beside_paris(n):
    from sknetwork.hierarchy import Paris

    a, b, similarity = neighbour_graph(n)
    half = sparse.csr_matrix((similarity, (a, b)), (n, n))
    adjacency = half + half.T

    def agree(h, Z):
        """Paris's height is the whole weight over n squared, over the mean similarity."""
        ours, theirs = forest_of(h), forest_of_linkage(Z)
        means = adjacency.sum() / n**2 / merge_levels(n, theirs, ours.a, ours.b)
        means *= np.median(-ours.level / means).round(3)  # it counts each pair once or twice
        return np.isclose(means, -ours.level, rtol=1e-3).mean() >= _SAME_MERGES

    peer = partial(Paris(weights="uniform", reorder=False).fit_predict, adjacency)
    return Case(average_of(a, b, similarity), {"scikit-network's Paris": peer}, agree)


for name, n in (("200k", 200_000), ("1M", 10**6)):
    title = f"Average, 15-neighbour graph of {name} items"
    workload(f"listed-average-{name.lower()}", title, partial(beside_paris, n), ratio=25)


def beside_clusty():
    import vclust

    a, b, similarity = (column[:8_000_000] for column in neighbour_graph(10**6, n_axes=2))
    source, ours, theirs = (scratch() / name for name in ("ani.tsv", "ours.tsv", "theirs.tsv"))
    names = pd.array([f"genome{item}" for item in range(10**6)])
    spaced = (1 + similarity.argsort().argsort()) / 2**23  # none is 0, and none ties in float32
    frame = pd.DataFrame({"a": names[a], "b": names[b], "ani": spaced})
    frame.to_csv(source, sep="\t", index=False, float_format="%.12f")
    clusty = shutil.which("clusty") or Path(vclust.__file__).with_name("bin") / "clusty"
    options = ("--similarity", "ani", "--linkage", "complete", "--at", 0, "-o", ours)

    def agree(*_):
        return same_table(*(pd.read_csv(path, sep="\t", index_col=0) for path in (ours, theirs)))

    return Case(
        lambda: command("pairs", source, *options),
        {"Clusty": lambda: process(clusty, "--algo", "complete", "--similarity", source, theirs)},
        agree,
    )


workload("listed-complete-file", "Complete, 8M pairs, TSV to table", beside_clusty, ratio=2.5)


def star(n):
    rng = np.random.default_rng(0)
    return np.zeros(n, np.int64), np.arange(1, n + 1), rng.random(n)


def power_law(n):
    """Draw both ends of 5n edges with weights that give degrees the exponent 2.25."""
    rng, weights = np.random.default_rng(0), np.arange(1, n + 1) ** -0.8
    a, b = rng.permutation(n)[rng.choice(n, (2, 5 * n), p=weights / weights.sum())]
    return a, b, rng.random(5 * n)


def growing(make, n):
    """At n log n, ten times the items take 12 times as long: a ratio of 0.083."""
    peers = {"ours on a tenth": average_of(*make(n // 10))}
    return Case(average_of(*make(n)), peers, other_job="a tenth of the items")


workload("listed-star", "Average, a star of 1M leaves", partial(growing, star, 10**6))
workload(
    "listed-hubs", "Average, 1M items with power-law degrees", partial(growing, power_law, 10**6)
)


def bounded(builder, make, method, **options):
    data = make()
    return Case(
        lambda: builder(data, linkage=method, **options),
        {"our single linkage": lambda: builder(data, **options)},
        other_job="another linkage",
    )


for method in ("complete", "average"):
    workload(
        f"bounded-{method}-embeddings",
        f"{method.title()}, 60k embeddings up to 0.1",
        partial(bounded, tw.from_points, real, method, metric="cosine", up_to=0.1),
        ratio=1 / 2,
    )
    profiles = partial(allele_profiles, 100_000, 3000, 0.01)
    workload(
        f"bounded-{method}-profiles",
        f"{method.title()}, 100,000 x 3,000 profiles up to 7",
        partial(bounded, tw.from_profiles, profiles, method, up_to=7),
        ratio=1 / 3,
    )


def places():
    """Uniform places in a square of 10 degrees at the equator, whose side is 1,112 km."""
    X = np.random.default_rng(0).uniform(-5, 5, (10**6, 2))
    kilometres = 1112 * (30 / np.pi / len(X)) ** 0.5
    return Case(build(X, metric="great_circle", linkage="complete", up_to=kilometres))


workload("bounded-places", "Complete, 1M places up to about 30 neighbours", places, seconds=10)
