"""Deduplication against its definition, also where close pairs are too many to hold."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import tanglewood as tw
from tanglewood._engines import deduplication


def naive_kept(D, within, merits):
    kept = []
    for item in np.argsort(-merits, kind="stable"):
        kept += [] if (D[item, kept] <= within).any() else [item]
    kept = np.sort(kept)
    return np.where(np.isin(np.arange(len(D)), kept), np.arange(len(D)), kept[D[:, kept].argmin(1)])


@pytest.mark.parametrize("spare_pairs", [0, 1 << 21])
@pytest.mark.parametrize(("width", "within"), [(2, 0), (2, 3), (2, 20), (12, 60)])
@pytest.mark.parametrize("source", ["points", "bounded", "distances", "similarities"])
def test_the_definition(source, width, within, spare_pairs, monkeypatch):
    monkeypatch.setattr(deduplication, "_SPARE_PAIRS", spare_pairs)
    monkeypatch.setattr(deduplication, "_PAIRS_PER_ITEM", 1)
    rng = np.random.default_rng(width)
    X, merits = rng.integers(0, 30, (700, width)), rng.integers(0, 5, 700)
    D = cdist(X, X, "cityblock")
    sign = -1 if source == "similarities" else 1
    if source in ("points", "bounded"):
        data, h = X, tw.from_points(X, metric="l1", up_to=3 if source == "bounded" else None)
    else:
        data, h = sign * D, tw.from_matrix(sign * D, similarity=sign < 0)
    found, kept = (
        h.deduplicate(data, within=sign * within, by=merits),
        naive_kept(D, within, merits),
    )
    assert found["kept"].tolist() == kept.tolist()
    dropped = np.flatnonzero(kept != np.arange(700))
    assert (sign * found["distance"][dropped]).tolist() == D[dropped, kept[dropped]].tolist()


def test_rows_follow_the_data_and_a_blank_merit_comes_last():
    frame = pd.DataFrame({"x": [0.0, 1, 2]}, index=["a", "b", "c"])
    found = tw.from_points(frame).deduplicate(frame[::-1], within=1, by={"b": 1, "c": np.nan})
    assert found.to_numpy().tolist() == [["c", "b", 1], ["b", "b", 0], ["a", "b", 1]]


def test_a_different_pair_are_never_duplicates():
    data = ["a", "a"], ["b", "c"], [0.99, 0.95]
    h = tw.from_pairs(*data[:2], similarity=data[2], different=[("b", "a")])
    assert h.deduplicate(data, within=0.9)["kept"].tolist() == ["a", "b", "a"]


def test_what_has_no_pairs_to_go_by_stops():
    data = [0, 1, 0], [1, 2, 2], [1, 1, 1]
    with pytest.raises(ValueError, match="without support"):
        tw.from_pairs(*data[:2], distance=data[2], support="triangle").deduplicate(data, within=1)
    with pytest.raises(ValueError, match="no pairs to measure"):
        tw.from_network([(0, 1)]).deduplicate([(0, 1)], within=1)


def test_large_whole_merits_keep_their_order():
    by = [1_700_000_000_000_000_000, 1_700_000_000_000_000_001]
    assert tw.from_points([0, 0]).deduplicate([0, 0], within=1, by=by)["kept"].tolist() == [1, 1]


def test_merits_by_position_stop_where_the_data_is_in_another_order():
    frame = pd.DataFrame({"x": [0, 1, 2.0]}, index=list("abc"))
    h, shuffled = tw.from_points(frame), frame.iloc[[1, 0, 2]]
    with pytest.raises(ValueError, match="give by as a Series"):
        h.deduplicate(shuffled, within=1, by=[9, 0, 0])
    by = pd.Series([9, 0, 0], shuffled.index)
    assert h.deduplicate(shuffled, within=1, by=by)["kept"].tolist() == ["b"] * 3
