"""Each of the benchmarks' checks passes a peer's right answer, and fails a slightly wrong one."""

import copy
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist, pdist
from sklearn import cluster

import tanglewood as tw
from benchmarks import checks
from benchmarks.harness import Case
from tanglewood.sklearn import DBSCAN, HDBSCAN

RNG = np.random.default_rng(0)
POINTS = RNG.standard_normal((300, 2)) + 5 * RNG.integers(0, 2, (300, 2))
TIED = RNG.integers(0, 3, (60, 8))


def with_items_swapped(Z):
    """Give a tree with the same heights and sizes, in which two far items have changed places."""
    order, Z = hierarchy.leaves_list(Z), Z.copy()
    first, last = Z[:, :2] == order[0], Z[:, :2] == order[-1]
    Z[:, :2][first], Z[:, :2][last] = order[-1], order[0]
    return Z


@pytest.mark.parametrize(("X", "method"), [(POINTS, "ward"), (POINTS, "single"), (TIED, "single")])
def test_hierarchies_must_agree_in_more_than_their_levels(X, method):
    h, Z = tw.from_points(X, linkage=method), hierarchy.linkage(X, method)
    assert checks.same_tree(h, Z)
    assert not checks.same_tree(h, with_items_swapped(Z))
    assert not checks.same_tree(h, Z * [1, 1, 1 + 1e-9, 1])
    assert not checks.same_tree(tw.from_points(X, linkage=method, up_to=1), Z)


def test_linkage_matrices_must_agree_in_every_column():
    ours, Z = tw.linkage(POINTS, "average"), hierarchy.linkage(POINTS, "average")
    assert checks.same_linkage(ours, Z)
    for wrong in (with_items_swapped(Z), Z * [1, 1, 1.001, 1], Z * [1, 1, 1, 2]):
        assert not checks.same_linkage(ours, wrong)


@pytest.mark.parametrize("method", ["complete", "average", "ward"])
def test_a_replay_takes_any_order_of_ties_and_no_other_tree(method):
    D = pdist(TIED, "hamming") * 8
    h, Z = tw.from_matrix(D, linkage=method), hierarchy.linkage(D, method)
    assert not checks.same_tree(h, Z, 1e-9)
    assert checks.merges_nearest_pairs(h.to_linkage(), D, method)
    assert checks.merges_nearest_pairs(Z, D, method)
    for wrong in (with_items_swapped(Z), Z[:-1], Z * [1, 1, 1.001, 1]):
        assert not checks.merges_nearest_pairs(wrong, D, method)


def test_a_replay_refuses_a_merge_at_its_own_height_that_is_not_the_nearest():
    D = pdist([[0], [2], [3]])
    assert not checks.merges_nearest_pairs(np.array([[0, 1, 2, 2], [2, 3, 3, 3]]), D, "complete")


def test_tables_must_agree_in_more_than_their_counts():
    ours = pd.DataFrame({"at": ["a", "a", "c", "c"]}, list("abcd"))
    assert checks.same_table(ours, pd.DataFrame([7, 0, 7, 0], list("cadb")))
    assert not checks.same_table(ours, pd.DataFrame([7, 0, 7, 0], list("abcd")))
    assert not checks.same_table(ours, pd.DataFrame([7, 0, 7, 0], list("cadx")))


def test_hdbscan_may_differ_only_where_a_tie_decided():
    X = np.array([[0], [1], [2], [5], [8], [9], [10], [30]])
    model = HDBSCAN(min_cluster_size=3, min_samples=1).fit(X)
    forest = checks.forest_of_linkage(hierarchy.linkage(X))

    def agrees(*labels):
        return checks.same_hdbscan(model, forest, np.array(labels), 1e-12)

    assert agrees(1, 1, 1, -1, 0, 0, 0, -1)
    assert agrees(1, 1, 1, 0, 0, 0, 0, -1)
    assert not agrees(1, 1, 1, -1, 0, 0, 0, 0)
    assert not agrees(-1, 1, 1, -1, 0, 0, 0, -1)
    assert not agrees(0, 1, 1, -1, 0, 0, 0, -1)
    assert not agrees(1, 1, 1, 2, 0, 0, 0, 2)


@pytest.mark.parametrize("kind", ["core", "border", "noise"])
def test_dbscan_must_agree_on_each_kind_of_point(kind):
    ours, theirs = (one(0.5, min_samples=6).fit(POINTS) for one in (DBSCAN, cluster.DBSCAN))
    assert checks.same_dbscan(POINTS, 0.5, ours, theirs)
    kinds = np.where(theirs.labels_ < 0, "noise", "border")
    kinds[theirs.core_sample_indices_] = "core"
    point, wrong = np.argmax(kinds == kind), copy.deepcopy(theirs)
    wrong.labels_[point] = (wrong.labels_[point] + 1) % (wrong.labels_.max() + 1)
    assert not checks.same_dbscan(POINTS, 0.5, ours, wrong)


def test_neighbours_and_pairs_must_be_the_right_rows():
    X, queries = POINTS[:-5], POINTS[-5:]
    distances = cdist(queries, X, "cosine")
    rows = distances.argsort(axis=1)
    right = rows[:, :3], np.sort(distances)[:, :3]
    assert checks.same_neighbours(X, queries, [right, right], 1e-9)
    for wrong in [(rows[:, 1:4], right[1]), (rows[:, 1:4], np.sort(distances)[:, 1:4])]:
        assert not checks.same_neighbours(X, queries, [right, wrong], 1e-9)

    pairs = KDTree(X).query_pairs(0.2, output_type="ndarray")
    assert checks.same_pairs(pairs, pairs[::-1, ::-1])
    assert not checks.same_pairs(pairs, np.vstack([pairs[1:], pairs[1]]))


def test_each_peer_is_checked_or_said_to_do_another_job():
    with pytest.raises(ValueError, match="needs a check"):
        Case(int, {"peer": int})
    with pytest.raises(AssertionError, match="that of the slower"):
        Case(int, agree=int.__eq__).check(1, {"the fastest": 1, "the slower": 2})


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks need Linux")
def test_a_run_and_its_children_lose_the_overrides_of_blas():
    program = (
        "import subprocess; from benchmarks import blas; blas.restart_without_overrides();"
        "subprocess.run('echo $OPENBLAS_CORETYPE$OPENBLAS_L2_SIZE$KEPT', shell=True)"
    )
    given = {"OPENBLAS_CORETYPE": "Haswell", "OPENBLAS_L2_SIZE": "512", "KEPT": "kept"}
    output = subprocess.check_output(
        [sys.executable, "-c", program], cwd=Path(__file__).parents[1], env=os.environ | given
    )
    assert output == b"kept\n"
