"""Complete, average, weighted and Ward linkage."""

from functools import partial

import tanglewood as tw
from benchmarks.checks import merges_nearest_pairs, same_linkage, same_tree
from benchmarks.harness import Case, cut_in_the_middle, workload
from benchmarks.points import allele_profiles, build, gaussian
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
