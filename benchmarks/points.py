"""Points, matrices and profiles in memory."""

from functools import partial

import numpy as np

import tanglewood as tw
from benchmarks.checks import Forest, same_hdbscan, same_hierarchy, same_linkage, same_tree
from benchmarks.harness import Case, cut_in_the_middle, tree_cost, workload


def gaussian(n, d):
    return np.random.default_rng(n + d).standard_normal((n, d))


def blobs(n, d, count=50):
    rng = np.random.default_rng(1)
    which = rng.integers(0, count, n)
    return (
        rng.uniform(-50, 50, (count, d))[which]
        + gaussian(n, d) * rng.uniform(0.3, 2, (count, 1))[which]
    )


def heavy_tails(n, d):
    return np.random.default_rng(2).standard_cauchy((n, d))


def grid(n, d):
    return np.random.default_rng(3).integers(0, round(n ** (1 / d)), (n, d)).astype(float)


def allele_profiles(n, n_loci, missing=0.0):
    """Each sample is a copy of an earlier one with new alleles at a few loci."""
    rng = np.random.default_rng(5)
    P, newest = np.ones((n, n_loci), np.int32), np.ones(n_loci, np.int32)
    for row in range(1, n):
        changed = np.unique(rng.integers(0, n_loci, min(n_loci, int(rng.lognormal(3, 1.5)))))
        newest[changed] += 1
        P[row] = P[rng.integers(0, row)]
        P[row, changed] = newest[changed]
    rng.shuffle(P)
    P.flat[rng.integers(0, P.size, int(missing * P.size))] = 0
    return P


def build(X, **options):
    return lambda: cut_in_the_middle(tw.from_points(X, **options))


def quitefast(X, neighbours=0):
    import quitefastmst

    algorithms = ["single_kd_tree", "sesqui_kd_tree"] * (X.shape[1] <= 20)
    algorithms += ["dual_kd_tree"] * (X.shape[1] <= 3) + ["brute"] * (X.shape[1] >= 10)
    return {
        f"quitefastmst {one}": lambda one=one: quitefastmst.mst_euclid(X, neighbours, one)
        for one in algorithms
    }


def same_as_quitefast(h, answer, power=1):
    distances, ends, *_ = answer
    return same_hierarchy(h, Forest(ends[:, 0], ends[:, 1], distances**power))


def euclidean(make, n, d, min_samples=1):
    X = make(n, d)
    peers = quitefast(X, min_samples - 1)
    return Case(build(X, min_samples=min_samples), peers, same_as_quitefast, remark=tree_cost)


for name, title, ratio, arguments in [
    ("2d", "2-D Gaussian, 1M", 3.3, (gaussian, 10**6, 2)),
    ("3d", "3-D Gaussian, 500k", 2, (gaussian, 500_000, 3)),
    ("3d-blobs", "3-D blobs, 500k", 2, (blobs, 500_000, 3)),
    ("3d-tails", "3-D Cauchy, 500k", 2, (heavy_tails, 500_000, 3)),
    ("3d-grid", "3-D integer grid, 500k", 2, (grid, 500_000, 3)),
    ("5d", "5-D Gaussian, 200k", 2, (gaussian, 200_000, 5)),
    ("10d", "10-D Gaussian, 50k", 3, (gaussian, 50_000, 10)),
    ("64d", "64-D Gaussian, 20k", 10, (gaussian, 20_000, 64)),
    ("reach", "2-D, 500k, `min_samples=11`", 2, (gaussian, 500_000, 2, 11)),
]:
    workload(f"points-{name}", title, partial(euclidean, *arguments), ratio=ratio)


def equal_rows():
    peers = {"ours on Gaussian rows": build(gaussian(100_000, 3))}
    return Case(build(np.ones((100_000, 3))), peers, other_job="other rows")


workload("points-equal", "3-D, 100k equal rows", equal_rows, ratio=1)
workload(
    "points-dense",
    "2-D, 50k, `min_samples=500`",
    partial(euclidean, gaussian, 50_000, 2, 500),
    ratio=2,
)


def wide_float32():
    import fastcluster
    from scipy.spatial.distance import squareform
    from sklearn.metrics import pairwise_distances

    X = gaussian(20_000, 384).astype(np.float32)

    def peer():
        condensed = squareform(pairwise_distances(X), checks=False)
        return fastcluster.linkage(condensed, "single", preserve_input=False)

    agree = partial(same_tree, tolerance=1e-5)  # the peer measures in float32
    return Case(build(X), {"scikit-learn + fastcluster": peer}, agree, remark=tree_cost)


def condensed():
    import fastcluster
    from scipy.spatial.distance import pdist

    D = pdist(gaussian(10_000, 8))
    peers = {"fastcluster": lambda: fastcluster.linkage(D, "single")}
    return Case(lambda: cut_in_the_middle(tw.from_matrix(D)), peers, same_tree, remark=tree_cost)


workload("points-384d", "384-D float32, 20k", wide_float32, ratio=4)
workload("matrix", "Condensed matrix, 10k", condensed, ratio=4)


def density(n, d):
    import fast_hdbscan

    from tanglewood.sklearn import HDBSCAN

    X = blobs(n, d)
    # The peer's min_samples leaves the point itself out.
    peer = partial(fast_hdbscan.HDBSCAN, min_cluster_size=100, min_samples=9)

    def agree(ours, theirs):
        forest = Forest(*theirs._min_spanning_tree.T)
        return same_hdbscan(ours, forest, theirs.labels_, 1e-5)  # the peer measures in float32

    return Case(lambda: HDBSCAN(100, 10).fit(X), {"fast_hdbscan": lambda: peer().fit(X)}, agree)


workload("hdbscan-2d", "`HDBSCAN.fit`, 2-D blobs, 500k", partial(density, 500_000, 2), ratio=12)
workload("hdbscan-10d", "`HDBSCAN.fit`, 10-D blobs, 50k", partial(density, 50_000, 10), ratio=3)


def wide_metric(metric):
    import fastcluster
    import quitefastmst
    from scipy.cluster import hierarchy

    X = gaussian(20_000, 128)
    X = {"hamming": X.round(), "jaccard": X > 0.5}.get(metric, X)
    spelt = metric.replace("chebyshev", "chebychev")
    peers = {
        "SciPy": lambda: hierarchy.linkage(X, "single", metric),
        "fastcluster": lambda: fastcluster.linkage_vector(X, "single", spelt),
    }
    if metric == "sqeuclidean":
        peers["quitefastmst brute"] = lambda: quitefastmst.mst_euclid(X, 0, "brute")

    def agree(h, answer):
        return (
            same_as_quitefast(h, answer, 2) if isinstance(answer, tuple) else same_tree(h, answer)
        )

    return Case(build(X, metric=metric), peers, agree)


for metric in [
    "cosine",
    "correlation",
    "sqeuclidean",
    "cityblock",
    "chebyshev",
    "hamming",
    "jaccard",
]:
    ratio = 10 if metric in ("cosine", "correlation") else 6
    workload(f"metric-{metric}", f"128-D, 20k, {metric}", partial(wide_metric, metric), ratio=ratio)


def low_metric(d, options):
    X = np.random.default_rng(6).uniform(-60, 60, (200_000, d))
    return Case(build(X, **options), {"our Euclidean": build(X)}, other_job="another metric")


for name, d, options in [
    ("manhattan", 3, {"metric": "manhattan"}),
    ("chebyshev", 3, {"metric": "chebyshev"}),
    ("great_circle", 2, {"metric": "great_circle"}),
    ("box", 3, {"box": 120}),
]:
    workload(f"low-{name}", f"{d}-D, 200k, {name}", partial(low_metric, d, options), ratio=0.5)


def linkage(n, d, is_condensed=False):
    import fastcluster
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import pdist

    y = pdist(gaussian(n, d)) if is_condensed else gaussian(n, d)
    fastest = fastcluster.linkage if is_condensed else fastcluster.linkage_vector
    peers = {"SciPy": lambda: hierarchy.linkage(y), "fastcluster": lambda: fastest(y, "single")}
    return Case(lambda: tw.linkage(y), peers, same_linkage)


workload("linkage-30", "`tw.linkage`, 30 x 2", partial(linkage, 30, 2), seconds=0.0005)
for n, d in [(1000, 2), (1000, 50), (5000, 10)]:
    workload(f"linkage-{n}x{d}", f"`tw.linkage`, {n:,} x {d}", partial(linkage, n, d), ratio=2)
workload(
    "linkage-condensed", "`tw.linkage`, condensed, 1,000", partial(linkage, 1000, 8, True), ratio=2
)


def profiles(missing):
    from scipy.cluster import hierarchy

    whole, P = allele_profiles(5000, 3000), allele_profiles(5000, 3000, missing)
    ours = lambda: cut_in_the_middle(tw.from_profiles(P))  # noqa: E731
    if missing:
        peers = {"ours with none missing": lambda: cut_in_the_middle(tw.from_profiles(whole))}
        return Case(ours, peers, other_job="other rows")
    floats = P.astype(float)
    return Case(
        ours,
        {"SciPy": lambda: hierarchy.linkage(floats, "single", "hamming")},
        lambda h, Z: same_tree(h, Z * [1, 1, 3000, 1]),  # the peer gives a share of the loci
    )


workload("profiles", "5,000 x 3,000 profiles", partial(profiles, 0), ratio=30)
workload("profiles-missing", "The same, 1% missing", partial(profiles, 0.01))


def fifty_million():
    X = gaussian(50_000_000, 3)
    tw.from_points(X[:100_000]).cut(at=1)
    return Case(build(X), remark=lambda h: f"the input adds {X.nbytes / 2**20:,.0f} MB")


workload("large-points", "3-D Gaussian, 50M", fifty_million)
