"""Complete, average, weighted and Ward linkage."""

from functools import partial

import numpy as np

import tanglewood as tw
from benchmarks.checks import merges_nearest_pairs, same_linkage, same_tree
from benchmarks.harness import Case, cut_in_the_middle, workload
from benchmarks.points import allele_profiles, blobs, build, gaussian
from benchmarks.wide import real

METHODS = ("complete", "average", "weighted", "ward")
same_merges = partial(same_tree, tolerance=1e-9)


def points(method, n, d):
    import fastcluster

    X = gaussian(n, d)
    peers = {"fastcluster": lambda: fastcluster.linkage(X, method, preserve_input=False)}
    if method == "ward":
        peers = peers if n <= 20_000 else {}
        peers["fastcluster's `linkage_vector`"] = lambda: fastcluster.linkage_vector(X, method)
    return Case(build(X, linkage=method), peers, same_merges)


def beside_single(method, n, d):
    X = gaussian(n, d)
    return Case(
        build(X, linkage=method), {"our single linkage": build(X)}, other_job="another linkage"
    )


workload("ward-2d", "Ward, 50k x 2", partial(points, "ward", 50_000, 2), ratio=50)
workload("ward-1m", "Ward, 1M x 2", partial(beside_single, "ward", 10**6, 2), ratio=1 / 12)
workload("ward-3d", "Ward, 500k x 3", partial(beside_single, "ward", 500_000, 3), ratio=1 / 12)
for method in METHODS[:2]:
    name = method.title()
    workload(f"{method}-2d", f"{name}, 30k x 2", partial(points, method, 30_000, 2), ratio=20)
    workload(f"{method}-100k", f"{name}, 100k x 2", partial(beside_single, method, 100_000, 2))
for method in METHODS:
    title = f"{method.title()}, 20k x 10"
    workload(f"{method}-10d", title, partial(points, method, 20_000, 10), ratio=4)


def embedded(method, metric):
    import fastcluster
    from scipy.spatial.distance import squareform
    from sklearn.metrics import pairwise_distances

    X = real()[:20_000]

    def distances():
        return squareform(pairwise_distances(X, metric=metric), checks=False)

    def peer():
        return fastcluster.linkage(distances(), method, preserve_input=False)

    # The peer's float32 distances put some near ties in another order.
    def agree(h, Z):
        D = distances()
        return all(merges_nearest_pairs(one, D, method, 1e-5) for one in (h.to_linkage(), Z))

    return Case(
        build(X, linkage=method, metric=metric), {"scikit-learn + fastcluster": peer}, agree
    )


for method, metric in [("ward", "euclidean"), ("average", "cosine")]:
    title = f"{method.title()}, 20k x 384 embeddings, {metric}"
    workload(f"{method}-384d", title, partial(embedded, method, metric), ratio=5)


def condensed(method):
    import fastcluster
    from scipy.spatial.distance import pdist

    D = pdist(gaussian(10_000, 8))
    return Case(
        lambda: cut_in_the_middle(tw.from_matrix(D, linkage=method)),
        {"fastcluster": lambda: fastcluster.linkage(D, method)},
        same_merges,
    )


def profiles(method):
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import pdist

    n_loci = 3000
    P = allele_profiles(5000, n_loci)
    floats = P.astype(float)

    # Whole-number distances tie, and the peer breaks ties another way. It gives shares of the loci.
    def agree(h, Z):
        D, trees = pdist(floats, "hamming") * n_loci, (h.to_linkage(), Z * [1, 1, n_loci, 1])
        return all(merges_nearest_pairs(one, D, method) for one in trees)

    return Case(
        lambda: cut_in_the_middle(tw.from_profiles(P, linkage=method)),
        {"SciPy": lambda: hierarchy.linkage(floats, method, "hamming")},
        agree,
    )


def small(method):
    import fastcluster

    X = gaussian(1000, 2)
    return Case(
        lambda: tw.linkage(X, method),
        {"fastcluster": lambda: fastcluster.linkage(X, method)},
        same_linkage,
    )


for method in METHODS:
    title = f"{method.title()}, condensed matrix of 10k"
    workload(f"{method}-matrix", title, partial(condensed, method), ratio=3)
for method in METHODS[:2]:
    title = f"{method.title()}, 5,000 x 3,000 profiles"
    workload(f"{method}-profiles", title, partial(profiles, method), ratio=10)
for method in ("average", "ward"):
    workload(
        f"{method}-small", f"`tw.linkage`, {method}, 1,000 x 2", partial(small, method), ratio=1
    )


def expression(n_genes, n_samples=500, n_factors=30):
    """Each gene follows one of some factors, with a gamma-distributed strength, plus noise."""
    rng = np.random.default_rng(n_genes)
    factors = rng.standard_normal((n_factors, n_samples))[rng.integers(0, n_factors, n_genes)]
    return factors * rng.gamma(1, 0.5, (n_genes, 1)) + rng.standard_normal((n_genes, n_samples))


def correlation_distances(X):
    """Give the condensed matrix, by float64 BLAS products of the half that it needs."""
    from scipy.spatial.distance import squareform

    unit = X - X.mean(axis=1, keepdims=True)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True)
    square = np.empty((len(X), len(X)))
    for top in range(0, len(X), 1000):  # OpenBLAS's own symmetric product crashes on 20,000 rows
        np.matmul(unit[top : top + 1000], unit[top:].T, out=square[top : top + 1000, top:])
    condensed = squareform(square, checks=False)
    return np.subtract(1, condensed, out=condensed)


def genes(n):
    import fastcluster

    X = expression(n)

    def peer():
        return fastcluster.linkage(correlation_distances(X), "average", preserve_input=False)

    ours = build(X, linkage="average", metric="correlation")
    return Case(ours, {"BLAS product + fastcluster": peer}, same_merges)


for n in (6000, 20_000):
    title = f"Average, correlation of {n:,} genes x 500"
    workload(f"average-genes-{n // 1000}k", title, partial(genes, n), ratio=2)


def unequal_blobs():
    import fastcluster

    rng = np.random.default_rng(0)
    which = rng.integers(0, 20, 16_000)
    spreads = rng.uniform(0.2, 3, (20, 1))
    X = rng.uniform(-10, 10, (20, 12))[which] + gaussian(16_000, 12) * spreads[which]
    peers = {"fastcluster": lambda: fastcluster.linkage(X, "average", preserve_input=False)}
    return Case(build(X, linkage="average"), peers, same_merges)


workload("average-blobs", "Average, 16k x 12 blobs of unequal spread", unequal_blobs, ratio=4)


def one_hot():
    import fastcluster
    from scipy.spatial.distance import pdist

    X = np.eye(20)[np.random.default_rng(0).integers(0, 20, (20_000, 4))].reshape(20_000, -1)
    peers = {
        "fastcluster": lambda: fastcluster.linkage(X, "ward", preserve_input=False),
        "fastcluster's `linkage_vector`": lambda: fastcluster.linkage_vector(X, "ward"),
    }

    def agree(h, Z):
        D = pdist(X)
        return all(merges_nearest_pairs(one, D, "ward", 1e-7) for one in (h.to_linkage(), Z))

    return Case(build(X, linkage="ward"), peers, agree)


workload("ward-one-hot", "Ward, 20k one-hot rows: 4 factors of 20", one_hot, ratio=3)


def leaf_order(n, has_peer):
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import squareform

    X = expression(n)
    Z = tw.linkage(X, "average", "correlation")
    ours = partial(tw.optimal_leaf_ordering, Z, X, "correlation")
    if not has_peer:
        return Case(ours)
    lengths = {}

    def agree(*sides):
        """Both are flips of the tree, and ours is no longer."""
        D = squareform(correlation_distances(X))
        for side, flipped in enumerate(sides):
            order = hierarchy.leaves_list(flipped)
            lengths[side] = D[order[:-1], order[1:]].sum()
        return all(same_linkage(one, Z) for one in sides) and lengths[0] <= lengths[1]

    return Case(
        ours,
        {"SciPy": partial(hierarchy.optimal_leaf_ordering, Z, X, "correlation")},
        agree,
        remark=lambda _: f"the peer's order is {lengths[1] / lengths[0] - 1:.1%} longer",
    )


workload("order-4k", "Leaf order, 4,000 genes x 500", partial(leaf_order, 4000, True), ratio=200)
workload("order-20k", "The same, 20,000 genes", partial(leaf_order, 20_000, False), seconds=40)


def silhouettes():
    from sklearn.metrics import silhouette_score

    X, counts = blobs(20_000, 10), range(2, 21)
    h = tw.from_points(X, linkage="ward")
    cuts = [h.cut(n_clusters=count) for count in counts]
    return Case(
        lambda: h.silhouette(X, n_clusters=counts)["silhouette"],
        {"scikit-learn, 19 calls": lambda: [silhouette_score(X, labels) for labels in cuts]},
        partial(np.allclose, rtol=0, atol=1e-9),
    )


workload("silhouettes", "Silhouettes of 2 to 20 clusters, 20k x 10", silhouettes, ratio=100)
