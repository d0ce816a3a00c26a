"""Data frames as people have them: mixed types, stray id columns, and named ends."""

import io

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import tanglewood as tw

FRAMES = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
LARGE = [1700000000000000000 + step for step in (0, 1, 3)]


def rows(columns):
    return list(zip(*columns.values(), strict=True))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table, rows])
def test_large_integers_beside_floats_are_not_rounded(frame):
    for metric in ("euclidean", "hamming"):
        with pytest.raises(ValueError, match=r"1700000000000000003.*2\*\*53"):
            tw.from_points(frame({"t": LARGE, "y": [0.5] * 3}), metric=metric)
    h = tw.from_points(frame({"t": [0, 0, 0], "y": [0.0, 2.0**60, 2.0**62]}))
    assert h.links.level.tolist() == [2.0**60, 3 * 2.0**60]


@pytest.mark.parametrize("frame", [pl.DataFrame, pa.table])
def test_hashed_alleles_beside_a_gap_stay_apart(frame):
    h = tw.from_profiles(frame({"x": LARGE, "y": [1, 1, None]}), min_called=0)
    assert h.links.level.tolist() == [1, 1]


def test_an_index_that_arrow_stored_gives_the_ids():
    table = pa.Table.from_pandas(pd.DataFrame({"x": [0.0, 1, 3]}, index=[5, 100, 7]))
    h = tw.from_points(table)
    assert (h.ids.tolist(), h.links.level.tolist()) == ([5, 100, 7], [1, 2])


@pytest.mark.parametrize(
    "index",
    [pd.Index([5, 100, 7], name="well"), pd.MultiIndex.from_arrays([[1, 1, 90], [5, 70, 5]])],
)
def test_a_stored_index_with_a_name_or_levels_is_not_measured(index):
    frame = pd.DataFrame({"x": [0.0, 1, 3]}, index=index)
    h = tw.from_points(pa.Table.from_pandas(frame))
    assert (h.ids.tolist(), h.links.level.tolist()) == (index.tolist(), [1, 2])


@FRAMES
def test_a_frame_of_one_column_gives_plain_ids(frame):
    assert tw.from_points([0, 1], ids=frame({"name": ["p", "q"]})).ids.tolist() == ["p", "q"]


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_dates_do_not_turn_into_integer_ids(unit):
    days = pd.date_range("2020-01-01", periods=2, unit=unit)
    with pytest.raises(ValueError, match="dates or times"):
        tw.from_points(pd.DataFrame({"x": [0, 1]}, index=days))


def test_masked_ids_are_refused_and_bytes_are_utf_8():
    masked = np.ma.array([1, 2], mask=[False, True])
    with pytest.raises(ValueError, match="b has masked values"):
        tw.from_pairs(np.array([3, 4]), masked, distance=[1, 2])
    with pytest.raises(ValueError, match="ids has masked values"):
        tw.from_points([0, 1], ids=masked)
    assert tw.from_points([0], ids=np.array(["é".encode()])).ids.tolist() == ["é"]


@pytest.mark.parametrize("axis", [0, 1])
def test_a_numbered_matrix_that_was_sorted_along_one_axis_is_not_misread(axis):
    S, names = np.array([[9, 8, 1], [8, 9, 2], [1, 2, 9]]), [2, 0, 1]
    D = pd.DataFrame(S, index=names, columns=names).sort_index(axis=axis)
    with pytest.raises(ValueError, match="numbered in different orders"):
        tw.from_matrix(D, similarity=True, symmetrize="max")
    for frame in (D.loc[D.columns], pd.DataFrame(S, index=names)):
        assert tw.from_matrix(frame, similarity=True).groups(at=8) == [{0, 2}, {1}]


@FRAMES
def test_dates_and_sequences_are_not_alleles(frame):
    days = np.array(["2020-01-01", "2020-01-02"], "datetime64[us]")
    with pytest.raises(ValueError, match="column 'taken'"):
        tw.from_profiles(frame({"x": [1, 1], "taken": days}))
    with pytest.raises(ValueError, match="holds sequences"):
        tw.from_profiles(frame({"letters": ["ACGTA", "ACGCC"]}))
    with pytest.raises(ValueError, match="sequence 1 is (None|nan)"):
        tw.from_profiles(frame({"letters": ["ACGTA", None]})["letters"])


def test_ids_that_float32_may_have_merged_are_refused():
    with pytest.raises(ValueError, match=r"a\[0\] is 16777216.0"):
        tw.from_pairs(np.float32([2**24, 2**24 + 1]), [1, 2], distance=[1, 1])


@pytest.mark.parametrize(
    "disturb",
    [
        lambda table: table.set_index("id"),
        lambda table: table.reset_index(),
        lambda table: pd.read_csv(io.StringIO(table.to_csv())),
        lambda table: pl.read_csv(table.to_csv().encode()),
    ],
)
def test_a_previous_table_is_not_matched_by_its_row_numbers(disturb):
    h = tw.from_points([0, 1, 5], ids=[2, 1, 0])
    previous = h.table(at=1).assign(cluster_1=["pair", "pair", "lone"])
    assert h.table(at=1, previous=disturb(previous)).equals(previous)


def test_noise_in_the_truth_is_no_entity_in_any_form():
    h, labels = tw.from_points([0, 1, 5, 20]), [7, 7, -1, -1]
    frame = pd.DataFrame({"id": range(4), "entity": labels})
    for truth in (labels, pd.Series(labels), dict(enumerate(labels)), frame, frame.astype(str)):
        assert h.sweep(truth=truth)["recall"].tolist() == [1, 1, 1]


@FRAMES
def test_a_column_of_ids_is_not_measured(frame):
    h = tw.from_points(frame({"x": [0.0, 1], "ID": [10, 20]}))
    assert (h.ids.tolist(), h.links.level.tolist()) == ([10, 20], [1])
    assert tw.from_profiles(frame({"Unnamed: 0": [1, 2], "x": [1, 1]})).links.level.tolist() == [0]
    assert tw.from_profiles(frame({"x": [1, 2], "ST": [1, 2]})).links.level.tolist() == [1]


@FRAMES
def test_longitude_is_not_taken_for_latitude(frame):
    with pytest.raises(ValueError, match="latitude first"):
        tw.from_points(frame({"declon": [10.0, 11], "declat": [60.0, 60]}), metric="great_circle")
    h = tw.from_points(frame({"lon": [10.0, 11], "lat": [60.0, 60]}), metric="great_circle")
    assert h.links.level == pytest.approx([55.597], abs=1e-3)


@FRAMES
def test_edges_are_found_by_the_names_source_and_target(frame):
    edges = frame({"weight": [5, 5, 5], "Source": [0, 1, 2], "Target": [1, 2, 0]})
    assert tw.from_network(edges, "triangle").groups(at=1) == [{0, 1, 2}]
    arcs = frame({"target": [1, 2], "source": [0, 0]})
    assert tw.from_network(arcs, "0>1 0>2").groups(at=1) == [{0, 1, 2}]


@pytest.mark.parametrize("n_vertices", [0, 1, 2])
def test_communities_of_the_smallest_networks(n_vertices):
    assert tw.communities(nx.empty_graph(n_vertices)) == [{v} for v in range(n_vertices)]


def test_an_undecodable_file_name_is_an_id_in_every_table(tmp_path):
    odd = b"a\xff".decode(errors="surrogateescape")
    h = tw.from_points([0, 1, 2, 3, 9], ids=[odd, "b", "c", "d", "e"])
    table = h.table(at=1, min_size=2)
    assert table["id"].tolist() == [odd, "b", "c", "d", "e"]
    assert table["cluster_1"].dropna().tolist() == [odd] * 4
    assert h.summary(at=1, data=np.array([0, 1, 2, 3, 9]))["cluster"].tolist() == [odd, "e"]
    assert h.table(at=1, previous=table)["cluster_1"].tolist() == [odd] * 4 + ["e"]
    assert h.changes(table, at=1)["cluster"].tolist()[-1] == "e"
    assert len(h.suspect_links()) > 0
    h.save(tmp_path / "h.tw")
    assert tw.load(tmp_path / "h.tw") == h


@FRAMES
def test_a_date_is_not_a_coordinate(frame):
    days = np.array(["2020-01-01", "2020-01-02"], "datetime64[us]")
    with pytest.raises(ValueError, match="column 'taken'"):
        tw.from_points(frame({"x": [1.0, 2.0], "taken": days}))


@FRAMES
def test_a_column_of_vectors_is_read(frame):
    assert tw.from_points(frame({"v": [np.zeros(4), np.ones(4)]})).links.level.tolist() == [2]


def test_a_series_of_labels_follows_its_index():
    labels = pd.Series([0, 1, 1], index=["c", "a", "b"])
    h = tw.from_points([0, 1, 5], ids=["a", "b", "c"])
    assert h.table(labels=labels)["cluster"].tolist() == ["a", "a", "c"]
    assert tw.from_points([0, 1, 5]).table(labels=labels)["cluster"].tolist() == [0, 1, 1]
    with pytest.raises(ValueError, match="sort_index"):
        tw.from_points([0, 1, 5]).table(labels=labels.set_axis([2, 0, 1]))


def test_the_padding_of_sparse_blocks_is_no_link():
    chain = np.diag([1.0, 5, 2], 1)
    with pytest.raises(ValueError, match="padding"):
        tw.from_matrix(sparse.bsr_array(chain + chain.T, blocksize=(2, 2)))
    h = tw.from_matrix(sparse.bsr_array(chain + chain.T, blocksize=(1, 1)))
    assert h.links.level.tolist() == [1, 2, 5]
