"""`SingleLinkage`, and scikit-learn's own checks of every estimator."""

import numpy as np
import pytest
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.estimator_checks import parametrize_with_checks

from tanglewood.sklearn import DBSCAN, HDBSCAN, AgglomerativeClustering, SingleLinkage
from tests.reference import partition

BLOBS = make_blobs(900, centers=7, cluster_std=[0.3, 0.5, 1, 1, 1.5, 0.2, 2], random_state=0)[0]


@pytest.mark.parametrize(
    "options",
    [
        {"n_clusters": 6},
        {"n_clusters": None, "distance_threshold": 0.5, "metric": "l1"},
        {"n_clusters": 9, "connectivity": kneighbors_graph(BLOBS, 200)},
    ],
)
def test_single_linkage_equals_agglomerative_clustering(options):
    ours = SingleLinkage(**options).fit(BLOBS)
    peer = cluster.AgglomerativeClustering(linkage="single", compute_distances=True, **options).fit(
        BLOBS
    )
    assert partition(ours.labels_) == partition(peer.labels_)
    assert ours.distances_ == pytest.approx(peer.distances_)
    assert np.array_equal(ours.children_, np.sort(peer.children_, axis=1))


@pytest.mark.parametrize(
    ("threshold", "labels"), [(0, [0, 1, 2, 3]), (1, [0, 0, 1, 2]), (2, [0, 0, 0, 1])]
)
def test_the_distance_threshold_is_exclusive(threshold, labels):
    model = SingleLinkage(None, distance_threshold=threshold, metric="precomputed")
    X = np.array([0, 0, 1, 3])
    assert model.fit_predict(abs(X[:, None] - X)).tolist() == labels


@pytest.mark.filterwarnings("ignore:no level gives")
@parametrize_with_checks([SingleLinkage(), HDBSCAN(), DBSCAN(), AgglomerativeClustering()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
