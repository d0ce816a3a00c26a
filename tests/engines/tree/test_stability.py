"""HDBSCAN's choice of clusters, against its definition and against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import tanglewood as tw
from tanglewood.sklearn import HDBSCAN
from tests.reference import naive_groups, partition

BLOBS = make_blobs(900, centers=7, cluster_std=[0.3, 0.5, 1, 1, 1.5, 0.2, 2], random_state=0)[0]


def naive_excess_of_mass(levels, members, birth, min_size):
    """Return the best mass at or below the cluster `members`, and the clusters that give it."""
    mass, inside = 0, sorted(members)
    while True:
        level = levels[np.ix_(inside, inside)].max()
        parts = naive_groups(levels[np.ix_(inside, inside)], np.nextafter(level, 0), inside)
        large = [part for part in parts if len(part) >= min_size]
        staying = sorted(large[0]) if len(large) == 1 else []
        mass += (len(inside) - len(staying)) * (1 / level - 1 / birth)
        if not staying:
            break
        inside = staying
    below = [naive_excess_of_mass(levels, part, level, min_size) for part in large]
    if birth < np.inf and mass >= sum(mass for mass, _ in below):
        return mass, {frozenset(members)}
    return sum(mass for mass, _ in below), set().union(*(chosen for _, chosen in below))


@given(st.lists(st.sampled_from([1, 2, 4, 8, 16]), min_size=1, max_size=40), st.integers(2, 5))
def test_excess_of_mass_matches_the_definition_under_ties(gaps, min_size):
    h = tw.from_points(np.cumsum([0, *gaps]))
    _, expected = naive_excess_of_mass(h.to_ultrametric(), range(len(h)), np.inf, min_size)
    assert partition(h.stable_clusters(min_size=min_size)) == expected


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cluster_selection_method": "leaf"},
        {"max_cluster_size": 100},
        {"allow_single_cluster": True, "min_cluster_size": 450},
        {"allow_single_cluster": True, "min_cluster_size": 450, "cluster_selection_epsilon": 0.8},
        {"metric": "manhattan"},
    ],
)
def test_without_ties_all_of_the_result_equals_scikit_learn(options):
    options = {
        "min_cluster_size": 12,
        "min_samples": 1,
        "store_centers": "both",
        "copy": True,
    } | options
    ours, peer = HDBSCAN(**options).fit(BLOBS), cluster.HDBSCAN(**options).fit(BLOBS)
    assert partition(ours.labels_) == partition(peer.labels_) != set()
    assert ours.probabilities_ == pytest.approx(peer.probabilities_)
    assert np.sort(ours.centroids_, axis=0) == pytest.approx(np.sort(peer.centroids_, axis=0))
    assert np.sort(ours.medoids_, axis=0) == pytest.approx(np.sort(peer.medoids_, axis=0))
    assert partition(ours.dbscan_clustering(0.3)) == partition(peer.dbscan_clustering(0.3))


@pytest.mark.parametrize("method", ["eom", "leaf"])
@pytest.mark.parametrize(("epsilon", "n_clusters"), [(0, 4), (5, 4), (6, 3), (10, 2), (500, 2)])
def test_no_cluster_splits_below_epsilon(method, epsilon, n_clusters):
    h = tw.from_points(np.cumsum([0, 1, 1, 5, 1, 1, 100, 1, 1, 9, 1, 1]))
    labels = h.stable_clusters(min_size=3, method=method, epsilon=epsilon)
    assert np.array_equal(labels, h.cut(n_clusters=n_clusters))


def test_with_core_distances_labels_agree_up_to_ties_and_survive_a_shuffle():
    ours = HDBSCAN(15).fit(BLOBS)
    peer = cluster.HDBSCAN(15, copy=True).fit(BLOBS)
    assert adjusted_rand_score(ours.labels_, peer.labels_) > 0.99
    order = np.random.default_rng(0).permutation(len(BLOBS))
    shuffled = HDBSCAN(15).fit(pd.DataFrame(BLOBS[order], index=order))
    assert np.array_equal(shuffled.labels_, ours.labels_[order])
    assert np.array_equal(shuffled.probabilities_, ours.probabilities_[order])
    assert shuffled.hierarchy_ == ours.hierarchy_


@pytest.mark.parametrize("step", [1, -1])
def test_a_point_midway_between_two_clusters_is_noise(step):
    points = [0, 1, 2, 5, 8, 9, 10][::step]
    labels = tw.from_points(points, ids=points).stable_clusters(min_size=3)
    assert labels[::step].tolist() == [0, 0, 0, -1, 1, 1, 1]


@pytest.mark.parametrize("min_samples", [1, 3, 5])
def test_equal_rows_share_a_label_and_have_finite_strengths(min_samples):
    h = tw.from_points([2] * 5 + [9] * 5, min_samples=min_samples)
    assert h.tree.level[10:].tolist() == [0, 0, 7]
    labels, strengths = h.stable_clusters(return_strengths=True)
    assert (labels.tolist(), strengths.tolist()) == ([0] * 5 + [1] * 5, [1] * 10)


def test_the_roots_of_a_forest_can_be_clusters():
    h = tw.from_pairs([0, 1, 3, 4], [1, 2, 4, 5], distance=[1, 1, 2, 2], ids=range(7))
    assert h.stable_clusters(min_size=3).tolist() == [0, 0, 0, 1, 1, 1, -1]
    for n_items in range(3):
        labels = tw.from_points(np.arange(n_items)).stable_clusters(allow_single_cluster=True)
        assert labels.tolist() == [-1] * n_items
    with pytest.raises(ValueError, match="need distances"):
        tw.from_pairs([0], [1], similarity=[1]).stable_clusters()
