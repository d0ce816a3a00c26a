"""Features that once went wrong together, each with its right answer."""

import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import cluster
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import kneighbors_graph

import tanglewood as tw
from tanglewood.sklearn import DBSCAN, HDBSCAN, AgglomerativeClustering
from tests.combinations.interfaces import command, text_table
from tests.reference import naive_distances, partition

X = np.array([0, 1, 2, 100, 101, 102.0])[:, None]
SHUFFLE = [3, 0, 4, 1, 5, 2]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_row_that_was_not_compared_is_none_of_n_clusters():
    Path("p.csv").write_text("id,x,y\na,0,0\nb,0,1\nz,,\nc,9,9\nd,9,8\n")
    line = "points p.csv --linkage ward --drop-missing --n-clusters"
    assert text_table(command(*line.split(), 2))["cluster"].tolist() == ["a", "a", "", "c", "c"]
    with pytest.raises(ValueError, match="only 4 compared items"):
        command(*line.split(), 5)


def test_a_row_that_was_not_compared_stays_alone_and_last_at_a_threshold():
    h = tw.from_profiles([[1, 0, 0], [1, 1, 1], [2, 2, 2], [1, 1, 1]], ids=list("abcd"))
    assert h.cut(at=0).tolist() == [2, 0, 1, 0]
    assert h.table(at=0)["cluster_0"].tolist() == list("abcb")
    named = h.named(at=0, pattern="C{n}").table()["cluster_0"]
    assert named.fillna("").tolist() == ["", "C1", "C2", "C1"]


def test_a_bound_that_joins_all_that_was_compared_is_whole():
    P = [[1, 0, 0], [1, 1, 1], [1, 1, 2]]
    assert tw.from_profiles(P, up_to=1) == tw.from_profiles(P)


@pytest.mark.parametrize("dtype", ["float16", ">f2", "longdouble"])
def test_floats_that_kernels_lack_are_converted_at_the_door(dtype):
    rows = np.array([[1, 0], [1, 0.125], [0, 1], [0.125, 1]], dtype)
    assert tw.from_points(rows, metric="cosine") == tw.from_points(
        rows.astype(float), metric="cosine"
    )
    for model in (
        HDBSCAN(2, store_centers="both"),
        DBSCAN(min_samples=2),
        AgglomerativeClustering(),
    ):
        assert model.fit_predict(rows).tolist() == [0, 0, 1, 1]
    assert HDBSCAN(2).fit(rows).predict(rows).tolist() == [0, 0, 1, 1]


def test_float32_scores_beside_others_stop():
    pd.DataFrame({"source": ["a"], "target": ["b"], "p": np.float32([0.9])}).to_parquet("1.parquet")
    pd.DataFrame({"source": ["c"], "target": ["d"], "p": [0.5]}).to_parquet("2.parquet")
    cut = ["--similarity", "p", "--at", 0.9]
    assert text_table(command("pairs", "1.parquet", *cut, "--save", "1.tw")).iloc[1, 1] == "a"
    for inputs in (["1.parquet", "2.parquet"], ["2.parquet", "--add-to", "1.tw"]):
        with pytest.raises(ValueError, match="float32.*convert all the scores to one type"):
            command("pairs", *inputs, *cut)


@pytest.mark.parametrize("copy", [lambda h: h, lambda h: h.save("h.tw") or tw.load("h.tw")])
def test_an_index_is_the_ids_also_where_it_counts_from_zero(copy):
    D, points = pd.DataFrame(abs(X - X.T)), pd.DataFrame(X, columns=["x"])
    shuffled = D.loc[SHUFFLE, SHUFFLE]
    assert copy(tw.from_matrix(shuffled)).why(0, 1, data=D).distance == 1
    assert copy(tw.from_points(points.loc[SHUFFLE])).why(0, 1, data=points).distance == 1
    # An array has no index, and ids that were given leave a default index to go by position.
    assert copy(tw.from_matrix(shuffled)).why(0, 1, data=shuffled.to_numpy()).distance == 1
    assert copy(tw.from_matrix(D, ids=SHUFFLE)).why(3, 0, data=D).distance == 1
    # Labels that `ids` overruled are not held against them, but other labels count.
    h = copy(tw.from_matrix(shuffled, ids=range(6)))
    assert h.why(0, 2, data=shuffled).distance == 1
    relabelled = pd.DataFrame(shuffled.to_numpy()).iloc[::-1, ::-1]
    assert h.why(0, 2, data=relabelled).distance == 1


def test_a_file_whose_ids_count_from_zero_matches_by_them():
    table = pd.DataFrame({"id": range(6), "x": X[:, 0]})
    table.to_csv("sorted.csv", index=False)
    table.loc[SHUFFLE].to_csv("shuffled.csv", index=False)
    command("points", "shuffled.csv", "--save", "h.tw")
    assert "Their own distance is 1." in command("why", "h.tw", 0, 1, "--data", "sorted.csv")


@pytest.mark.parametrize("width", [2, 12, 40])
@pytest.mark.parametrize("weighs", [False, True])
def test_verify_proves_hdbscan_with_missing_rows_and_weights(width, weighs):
    rng = np.random.default_rng(width)
    points, weights = rng.normal(size=(400, width)), rng.integers(0, 30, 400) / 10
    points[0] = np.nan
    h = HDBSCAN(4).fit(points, sample_weight=weights if weighs else None).hierarchy_
    assert tw.verify(h, points).n_items == 400
    for row, values in ((0, 1.0), (h.links.a[0], 50.0)):
        changed = points.copy()
        changed[row] = values
        if not weighs or weights[row]:
            with pytest.raises(tw.VerificationError):
                tw.verify(h, changed)


def test_predict_is_not_misled_by_rows_that_change_in_place():
    points = X.copy()
    copied, shared = HDBSCAN(3, copy=True).fit(points), HDBSCAN(3).fit(points)
    points[:] = points[SHUFFLE]
    assert copied.predict(X).tolist() == [0, 0, 0, 1, 1, 1]
    with pytest.raises(ValueError, match="changed in place.*copy=True"):
        shared.predict(X)


def test_predict_keeps_far_rows_out_of_a_single_cluster():
    model = HDBSCAN(3, allow_single_cluster=True, cluster_selection_epsilon=1.0)
    model.fit(np.append(np.arange(8) / 10, 6)[:, None])
    assert model.predict([[0.35], [6], [1e6]]).tolist() == [0, -1, -1]


@pytest.mark.parametrize("width", [2, 30])
@pytest.mark.parametrize("seed", range(3))
def test_a_whole_weight_equals_repeating_the_row(width, seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(300, width)) + 6 * rng.integers(0, 3, (300, 1))
    weights = rng.choice([1, 1, 1, 2, 40], 300) + (seed == 0)
    first, repeated = np.cumsum(weights) - weights, np.repeat(points, weights, axis=0)
    weighted, plain = HDBSCAN(60).fit(points, sample_weight=weights), HDBSCAN(60).fit(repeated)
    assert weighted.labels_.tolist() == plain.labels_[first].tolist()
    assert weighted.predict(points + 0.1).tolist() == plain.predict(points + 0.1).tolist()
    eps = float(np.median(weighted.hierarchy_.links.level))
    assert weighted.dbscan_clustering(eps).tolist() == plain.dbscan_clustering(eps)[first].tolist()
    dbscan = DBSCAN(eps, min_samples=60)
    labels = dbscan.fit_predict(points, sample_weight=weights).tolist()
    assert labels == dbscan.fit_predict(repeated)[first].tolist()


def test_weights_count_toward_the_size_of_a_cut():
    model = HDBSCAN(3).fit(X, sample_weight=[10, 10, 10, 10, 10, 11])
    assert model.dbscan_clustering(5).tolist() == [1, 1, 1, 0, 0, 0]
    assert model.hierarchy_.cut(max_size=30).tolist() == [0, 0, 0, 2, 3, 1]


def test_fractional_weights_add_up_alike_in_any_order():
    points, weights = np.arange(10.0)[:, None], np.full(10, 0.1)
    assert DBSCAN(9, min_samples=1).fit_predict(points, sample_weight=weights).tolist() == [0] * 10


def test_weights_take_no_memory_for_the_neighbours_that_they_stand_for():
    points = np.random.default_rng(0).normal(size=(5000, 2))
    for model, weight in ((DBSCAN(1), 1), (HDBSCAN(5000), 1000)):
        model.fit(points[:500], sample_weight=weight)  # so that compiling is not counted
        tracemalloc.start()
        model.fit(points, sample_weight=weight)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 1000 * len(points)


def test_weights_beside_scales_that_are_estimated_stop():
    with pytest.raises(ValueError, match="seuclidean.*sample_weight"):
        DBSCAN(metric="seuclidean").fit(X, sample_weight=2)


@pytest.mark.parametrize("min_samples", [3, 6, 8])
def test_a_graph_of_neighbours_has_the_core_points_and_noise_of_scikit_learn(min_samples):
    points = np.random.default_rng(0).normal(size=(300, 2))
    graph = kneighbors_graph(points, 5, mode="distance")
    ours, peer = (
        home(0.3, min_samples=min_samples, metric="precomputed").fit(graph)
        for home in (DBSCAN, cluster.DBSCAN)
    )
    assert ours.core_sample_indices_.tolist() == peer.core_sample_indices_.tolist()
    assert (ours.labels_ < 0).tolist() == (peer.labels_ < 0).tolist()


def test_a_function_of_all_rows_is_called_with_them():
    points = np.random.default_rng(0).normal(size=(60, 3))
    options = {"n_clusters": 4, "linkage": "average"}
    peer = cluster.AgglomerativeClustering(metric=pairwise_distances, **options).fit(points)
    for metric in (pairwise_distances, lambda x, y: np.linalg.norm(x - y)):
        labels = AgglomerativeClustering(metric=metric, **options).fit_predict(points)
        assert partition(labels) == partition(peer.labels_)


def test_cosine_has_one_formula_however_many_rows_share_a_direction():
    rng = np.random.default_rng(2)
    points = rng.normal(size=(5, 4))[rng.integers(0, 5, 12_000)] * rng.uniform(1, 9, (12_000, 1))
    h = tw.from_points(points, metric="cosine")
    a, b, level = (column[-1] for column in h.links)
    assert level == naive_distances(points[[a, b]], "cosine")[0, 1]
    assert h.why(a, b, data=points).distance == level
    assert (
        tw.from_points(
            points, metric="cosine", add_to=tw.from_points(points[:9000], metric="cosine")
        )
        == h
    )


def test_an_excluded_sample_leaves_no_name_behind():
    Path("p.tsv").write_text("id\tl1\tl2\nalice\t1\t1\nbob\t1\t1\ncy\t1\t1\n")
    Path("erased.csv").write_text("id\nalice\n")
    command("profiles", "p.tsv", "--at", 0, "--save", "1.tw")
    assert "alice" not in command(
        "profiles", "p.tsv", "--previous", "1.tw", "--exclude", "erased.csv"
    )


@pytest.mark.parametrize("listed", ["ALICE SMITH", "Alice  Smith", "alicesmith"])
@pytest.mark.parametrize("line", ["profiles p.csv --at 0", "pairs q.csv --distance d --at 1"])
def test_an_id_to_exclude_that_misses_by_case_or_spaces_stops(line, listed):
    Path("p.csv").write_text("id,l1,l2\nAlice Smith,1,1\nbob,1,1\n")
    Path("q.csv").write_text("source,target,d\nbob,Alice Smith,1\n")
    Path("erased.csv").write_text(f"id\n{listed}\n")
    with pytest.raises(ValueError, match="input has 'Alice Smith'.*--exclude"):
        command(*line.split(), "--exclude", "erased.csv", "-o", "out.csv")
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("metric", ["hamming", "jaccard", "dice"])
def test_a_count_is_no_threshold_where_the_level_is_a_share(metric):
    rows = np.eye(3, 20)
    h = tw.from_points(sparse.csr_array(rows) if metric == "jaccard" else rows, metric=metric)
    np.save("rows.npy", rows)
    for call in (
        lambda: h.cut(at=4),
        lambda: h.table(at=[0.5, 4]),
        lambda: h.why(0, 1, at=4),
        lambda: h.near(rows, within=4),
        lambda: tw.from_points(rows, metric=metric, up_to=4),
        lambda: DBSCAN(4, metric=metric).fit(rows),
        lambda: AgglomerativeClustering(
            None, metric=metric, linkage="single", distance_threshold=4
        ).fit(rows),
        lambda: command("points", "rows.npy", "--metric", metric, "--at", 4, "--save", "h.tw"),
    ):
        with pytest.raises(ValueError, match="is a share, at most 1"):
            call()
    assert h.cut(at=1).tolist() == [0, 0, 0]
