"""Linkages on unfriendly rows and on listed pairs, and questions that need every pair."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn import cluster, metrics
from sklearn.metrics.pairwise import cosine_distances

import tanglewood as tw
from benchmarks.growth import RNG, door
from benchmarks.growth.building import PAIRS, hubs, quitefast, tf_idf
from benchmarks.growth.searching import fastcluster, near_copies, profiles, uniform
from benchmarks.linkages import correlation_distances, expression
from benchmarks.listed import power_law
from benchmarks.points import blobs, gaussian
from tanglewood.sklearn import DBSCAN, HDBSCAN, AgglomerativeClustering


def one_hot(n):
    return np.eye(12)[RNG.integers(0, 12, (n, 5))].reshape(n, -1)


def ratings(n):
    return RNG.integers(1, 6, (n, 8)).astype(float)


for name, make in {
    "one-hot": one_hot,
    "ratings": ratings,
    "noisy 300-D": partial(gaussian, d=300),
}.items():
    door(f"single {name}", 900, make, tw.from_points, quitefast, True)
    door(f"HDBSCAN {name}", 900, make, HDBSCAN(10).fit, partial(quitefast, neighbours=9), True)
    for method in ("complete", "average", "ward"):
        ours, peer = partial(tw.from_points, linkage=method), partial(fastcluster, method=method)
        door(f"{method} {name}", 900, make, ours, peer, True)
door(
    "average genes",
    900,
    partial(expression, n_samples=200),
    AgglomerativeClustering(9, metric="correlation", linkage="average").fit,
    lambda X: fastcluster(correlation_distances(X), "average"),
    True,
)
door(
    "average sparse cosine",
    600,
    tf_idf,
    partial(tw.from_points, metric="cosine", linkage="average"),
    lambda X: fastcluster(squareform(cosine_distances(X), checks=False), "average"),
    True,
)
for name, make, eps in [("3-D", uniform, 1), ("96-D", near_copies, 0.5)]:
    door(
        f"DBSCAN sample_weight {name}",
        20_000 if make is uniform else 2000,
        lambda n, make=make: (make(n), RNG.random(n) * 3),
        lambda both, eps=eps: DBSCAN(eps).fit(both[0], sample_weight=both[1]),
        lambda both, eps=eps: cluster.DBSCAN(eps).fit(both[0], sample_weight=both[1]),
        make is not uniform,
    )
door(
    "HDBSCAN sample_weight 96-D",
    2000,
    lambda n: (near_copies(n), RNG.integers(1, 5, n)),
    lambda both: HDBSCAN(30).fit(both[0], sample_weight=both[1]),
    is_quadratic=True,
    reading=lambda both: HDBSCAN(30).fit(both[0]),
)

for method in ("average", "weighted", "ward"):
    for name, make, builder, bound in [
        ("96-D", near_copies, tw.from_points, 0.5),
        ("profiles", profiles, tw.from_profiles, 9),
    ]:
        door(
            f"up_to {method} {name}",
            2000,
            make,
            partial(builder, linkage=method, up_to=bound),
            is_quadratic=True,
            reading=partial(builder, up_to=bound),
        )


def listed(pairs, **options):
    """Take the values as distances, of which an absent one is the weakest."""
    return tw.from_pairs(*pairs[:2], distance=pairs[2], **options)


for name, make in (PAIRS | {"power law": power_law}).items():
    for method, options in [("complete", {}), ("average", {"absent": 1e7})]:
        ours = partial(listed, linkage=method, **options)
        door(f"listed {method} {name}", 30_000, make, ours, reading=listed)
door(
    "listed average sparse matrix",
    30_000,
    lambda n: sparse.triu(sparse.random_array((n, n), density=8 / n, rng=RNG), 1, "csr"),
    partial(tw.from_matrix, linkage="average", absent=1),
    reading=tw.from_matrix,
)
door(
    "listed average network",
    30_000,
    hubs,
    partial(tw.from_network, score="normalized", linkage="average"),
    reading=tw.from_network,
)
door("from_network bipartite", 10_000, hubs, partial(tw.from_network, omega="C4", bipartite=True))


def with_tree(make, method):
    return lambda n: (tw.from_points(X := make(n), linkage=method), X)


for name, make, method in [
    ("blobs", partial(blobs, d=10), "ward"),
    ("one long chain", partial(gaussian, d=30), "single"),
]:
    door(
        f"leaf_order {name}",
        200,
        with_tree(make, method),
        lambda both: both[0].leaf_order(both[1]),
        lambda both: hierarchy.optimal_leaf_ordering(both[0].to_linkage(), both[1]),
        True,
    )
door(
    "silhouette of one cut",
    1500,
    with_tree(partial(gaussian, d=100), "ward"),
    lambda both: both[0].silhouette(both[1], n_clusters=9),
    lambda both: metrics.silhouette_score(both[1], both[0].cut(n_clusters=9)),
    True,
)
door(
    "table of several counts",
    30_000,
    with_tree(uniform, "ward"),
    lambda both: both[0].table(n_clusters=range(2, 12)),
)
door(
    "summary of numbers",
    30_000,
    lambda n: (tw.from_points(uniform(n)), pd.DataFrame({"id": range(n), "age": RNG.random(n)})),
    lambda both: both[0].summary(at=0.5, metadata=both[1], describe=["age"]),
)
