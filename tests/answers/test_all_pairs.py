"""The order of the leaves and silhouettes, as users ask for them."""

import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import silhouette_score

import tanglewood as tw
from tests.engines.test_leaf_order import all_flips, length


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("method", ["single", "average", "centroid"])
def test_each_call_gives_the_shortest_flip(seed, method):
    X = np.random.default_rng(seed).random((9, 3))
    D, Z = squareform(y := pdist(X)), tw.linkage(X, method)
    flips = all_flips(Z, 16)
    orders = [
        hierarchy.leaves_list(tw.linkage(X, method, optimal_ordering=True)),
        hierarchy.leaves_list(flipped := tw.optimal_leaf_ordering(Z, y)),
    ]
    if method != "centroid":
        orders.append(tw.from_points(X, linkage=method).leaf_order(X))
    for order in orders:
        assert order.tolist() in flips
        assert length(D, order) == pytest.approx(min(length(D, np.array(one)) for one in flips))
    assert np.array_equal(hierarchy.cophenet(flipped), hierarchy.cophenet(Z))


def test_the_order_of_the_rows_settles_no_tie():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 3, (60, 4)), [f"g{at}" for at in range(60)])
    orders = [
        tw.from_points(rows, linkage="complete").leaf_order(rows).tolist()
        for rows in (frame, frame.sample(frac=1, random_state=0))
    ]
    assert orders[0] == orders[1]


def test_the_dendrogram_takes_that_order_and_no_order_that_crosses():
    points = [1, 0, 9, 7]
    h = tw.from_points(points, ids=list("abcd"))
    ax = tw.plot(h, order=h.leaf_order(points))
    assert [label.get_text() for label in ax.get_xticklabels()] == list("badc")
    for order, message in (("acbd", "parts a cluster"), ("abc", "each of the 4 ids once")):
        with pytest.raises(ValueError, match=message):
            tw.plot(h, order=list(order))


def test_a_matrix_of_other_items_is_refused():
    with pytest.raises(ValueError, match="Z has 3 leaves, but y has 4 items"):
        tw.optimal_leaf_ordering(tw.linkage([1.0, 2, 3]), np.ones(6))


@pytest.mark.parametrize(
    ("metric", "linkage"), [("euclidean", "ward"), ("cosine", "average"), ("canberra", "single")]
)
def test_silhouettes_equal_scikit_learns_on_any_threads(metric, linkage):
    X = np.random.default_rng(0).normal(size=(1700, 5))
    h = tw.from_points(X, metric=metric, linkage=linkage)
    found, D = h.silhouette(X, n_clusters=[20, 2, 7, 300]), squareform(pdist(X, metric))
    for n_clusters, score in found.itertuples(index=False):
        labels = h.cut(n_clusters=n_clusters)
        assert score == pytest.approx(silhouette_score(D, labels, metric="precomputed"), abs=1e-12)
    assert found["n_clusters"].tolist() == [20, 2, 7, 300]
    assert found.equals(h.silhouette(X, n_clusters=[20, 2, 7, 300], threads=1))


def test_by_default_only_the_counts_that_exist_are_scored():
    points = [0, 1, 2, 10, 11, 30]
    assert tw.from_points(points).silhouette(points)["n_clusters"].tolist() == [2, 3]


@pytest.mark.parametrize(
    ("D", "options", "message"),
    [
        ([1, 2, 3], {"similarity": True}, "needs distances"),
        ([1, np.inf, 3], {}, "finite distance for every pair"),
    ],
)
def test_a_silhouette_needs_distances_for_all_pairs(D, options, message):
    with pytest.raises(ValueError, match=message):
        tw.from_matrix(D, **options).silhouette(D, n_clusters=2)
