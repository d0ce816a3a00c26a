"""The estimators' additions, beside scikit-learn's own and the `hdbscan` package."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.neighbors import kneighbors_graph, radius_neighbors_graph

import tanglewood as tw
from tanglewood.sklearn import DBSCAN, HDBSCAN, AgglomerativeClustering
from tests.reference import partition

BLOBS = make_blobs(900, centers=6, cluster_std=1.1, random_state=3)[0]


@pytest.mark.parametrize("linkage", ["ward", "complete", "average", "single"])
@pytest.mark.parametrize(
    "options",
    [
        {"n_clusters": 7},
        {"n_clusters": None, "distance_threshold": 1.5},
        {"connectivity": kneighbors_graph(BLOBS, 150)},
    ],
)
@pytest.mark.filterwarnings("ignore:the number of connected components")
def test_agglomerative_clustering_is_scikit_learns(linkage, options):
    ours, theirs = (
        kind(linkage=linkage, **options).fit(BLOBS)
        for kind in (AgglomerativeClustering, cluster.AgglomerativeClustering)
    )
    assert partition(ours.labels_) == partition(theirs.labels_)
    assert (ours.n_clusters_, ours.n_leaves_) == (theirs.n_clusters_, 900)
    assert np.array_equal(np.sort(ours.children_), np.sort(theirs.children_))


def test_n_clusters_is_met_though_levels_tie():
    assert AgglomerativeClustering(3).fit_predict(np.zeros((5, 1))).tolist() == [0, 0, 0, 1, 2]


def naive_dbscan(D, eps, min_samples, weights):
    is_core = (eps >= D) @ weights >= min_samples
    labels, cores = np.full(len(D), -1), np.flatnonzero(is_core)
    labels[cores] = sparse.csgraph.connected_components(D[np.ix_(cores, cores)] <= eps)[1]
    for border in np.flatnonzero(~is_core & (D[:, cores] <= eps).any(axis=1)):
        labels[border] = labels[cores[D[border, cores].argmin()]]
    return labels.tolist(), cores.tolist()


@pytest.mark.parametrize(("width", "eps"), [(2, 2), (2, 0.5), (2, 99), (12, 2**0.5)])
@pytest.mark.parametrize("min_samples", [1, 6, 50])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_dbscan_matches_the_definition(width, eps, min_samples, is_weighted):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 35 if width == 2 else 2, (500, width)).astype(float)
    D, weights = cdist(X, X), rng.integers(-1, 4, 500) if is_weighted else None
    expected = naive_dbscan(D, eps, min_samples, np.ones(500) if weights is None else weights)
    graph = radius_neighbors_graph(X, eps + 0.01, mode="distance") if width == 2 else D
    for data, metric in ((X, "euclidean"), (D, "precomputed"), (graph, "precomputed")):
        model = DBSCAN(eps, min_samples=min_samples, metric=metric).fit(data, sample_weight=weights)
        assert (model.labels_.tolist(), model.core_sample_indices_.tolist()) == expected


def test_dbscan_gives_scikit_learns_labels_to_the_cores():
    ours, theirs = (kind(0.5, min_samples=8).fit(BLOBS) for kind in (DBSCAN, cluster.DBSCAN))
    assert np.array_equal(ours.components_, theirs.components_)
    assert np.array_equal(*(model.labels_[model.core_sample_indices_] for model in (ours, theirs)))
    assert np.array_equal(ours.labels_ < 0, theirs.labels_ < 0)


def test_scores_and_predictions_are_those_of_the_hdbscan_package():
    hdbscan = pytest.importorskip("hdbscan")
    new = np.random.default_rng(1).uniform(-12, 12, (500, 2))
    theirs = hdbscan.HDBSCAN(25, 1, prediction_data=True, approx_min_span_tree=False).fit(BLOBS)
    ours = HDBSCAN(25, 2).fit(BLOBS)
    assert partition(ours.labels_) == partition(theirs.labels_)
    assert np.allclose(ours.outlier_scores_, theirs.outlier_scores_)
    label = dict(zip(theirs.labels_, ours.labels_, strict=True))
    assert np.allclose(
        ours.cluster_persistence_[[label[one] for one in range(len(label) - 1)]],
        theirs.cluster_persistence_,
    )
    labels, strengths = hdbscan.approximate_predict(theirs, new)
    found = ours.predict(new, return_strengths=True)
    assert found[0].tolist() == [label[one] for one in labels]
    assert np.allclose(found[1], strengths)


def test_scores_and_predictions_on_a_line():
    X = np.c_[[0, 1, 3, 20, 22, 26, 60]]
    model = pickle.loads(pickle.dumps(HDBSCAN(3, 1).fit(X)))
    assert model.labels_.tolist() == [0, 0, 0, 1, 1, 1, -1]
    assert np.allclose(model.outlier_scores_, [0, 0, 0, 0, 0, 0, 1 - 2 / 34])
    assert np.allclose(model.cluster_persistence_, [(1 / 2 - 1 / 17) * 2, (1 / 4 - 1 / 17) * 2])
    assert model.predict([[2], [30], [44], [np.nan], [np.inf]]).tolist() == [0, 1, -1, -3, -2]


@pytest.mark.parametrize(
    ("min_size", "min_samples", "metric"),
    [(15, 8, "euclidean"), (4, 3, "euclidean"), (6, 1, "canberra")],
)
@pytest.mark.parametrize("n", [300, 2500])
def test_a_whole_weight_equals_repeating_the_row(min_size, min_samples, metric, n):
    rng = np.random.default_rng(2)
    X, weights = make_blobs(n, centers=5, random_state=1)[0], rng.choice([0, 1, 1, 2, 7], n)
    weighted = HDBSCAN(min_size, min_samples, metric=metric).fit(X, sample_weight=weights)
    repeated = HDBSCAN(min_size, min_samples, metric=metric).fit(np.repeat(X, weights, axis=0))
    assert partition(np.repeat(weighted.labels_, weights)) == partition(repeated.labels_)
    for name in ("probabilities_", "outlier_scores_"):
        assert np.allclose(np.repeat(getattr(weighted, name), weights), getattr(repeated, name))
    assert np.allclose(*(np.sort(model.cluster_persistence_) for model in (weighted, repeated)))


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_rows_that_cannot_be_measured_get_scikit_learns_labels(form):
    X = np.hstack([BLOBS[:200], np.zeros((200, 20))])
    X[0, 0], X[1, 1], X[2] = np.nan, np.inf, 0
    model = HDBSCAN(metric="cosine").fit(form(X))
    assert model.labels_[:3].tolist() == [-3, -2, -1]
    assert np.array_equal(model.labels_[3:], HDBSCAN(metric="cosine").fit_predict(X[3:]))
    assert np.array_equal(model.probabilities_[:3], [np.nan, 0, 0], equal_nan=True)


@pytest.mark.parametrize(
    "index",
    [
        [""] * 50,
        [None, *"abcdefg" * 7],
        np.arange(50) / 2,
        ["", *map(str, range(49))],
        pd.date_range("2020", periods=50),
    ],
)
def test_any_index_will_do(index):
    for model in (HDBSCAN(), DBSCAN(2), AgglomerativeClustering()):
        assert partition(model.fit_predict(pd.DataFrame(BLOBS[:50], index))) == partition(
            model.fit_predict(BLOBS[:50])
        )


def test_mahalanobis_takes_a_covariance():
    V = np.cov(BLOBS.T)
    one, other = (
        HDBSCAN(15, metric="mahalanobis", metric_params=params).fit_predict(BLOBS)
        for params in ({"V": V}, {"VI": np.linalg.inv(V)})
    )
    assert np.array_equal(one, other)


def test_the_condensed_tree_shows_each_chosen_cluster_in_its_colour():
    model = HDBSCAN(25, 5).fit(BLOBS)
    ax = tw.plot(model.hierarchy_, kind="condensed", min_size=25)
    assert len(np.unique(ax.collections[0].get_facecolors(), axis=0)) == model.labels_.max() + 2
