from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tanglewood as tw

PAIRS = st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9), st.integers(0, 4)), min_size=1)
SCORES = ["precision", "recall", "f1"]


def share(part, whole):
    return part / whole if whole else np.nan


@given(PAIRS, st.dictionaries(st.integers(0, 9), st.integers(0, 2), min_size=1), st.booleans())
def test_each_row_is_the_cut_at_its_level(pairs, truth, is_similarity):
    a, b, values = zip(*pairs, strict=True)
    h = tw.from_pairs(
        a, b, ids=range(10), **{"similarity" if is_similarity else "distance": values}
    )
    sweep = h.sweep(truth=truth)
    assert sweep["level"].tolist() == sorted(set(h.links.level), reverse=is_similarity)
    true = {(i, j) for i, j in combinations(truth, 2) if truth[i] == truth[j]}
    for row in sweep.itertuples():
        labels = h.cut(at=row.level)
        found = {(i, j) for i, j in combinations(truth, 2) if labels[i] == labels[j]}
        right = len(found & true)
        assert (row.clusters, row.largest) == (labels.max() + 1, (labels == 0).sum())
        np.testing.assert_array_equal(
            [row.precision, row.recall, row.f1],
            [
                share(right, len(found)),
                share(right, len(true)),
                share(2 * right, len(found) + len(true)),
            ],
        )


@pytest.fixture
def h():
    return tw.from_pairs(["a", "b", "c"], ["b", "c", "d"], similarity=[0.9, 0.6, 0.8])


@pytest.mark.parametrize(
    "truth",
    [
        [7, 7, 3, None],
        np.array(["x", "x", "y", ""]),
        pd.Series([7, 7, 3, np.nan]),
        pd.Series({"c": "y", "b": "x", "a": "x"}),
        pd.DataFrame({"id": ["c", "a", "b", "a", "d"], "entity": [1, 2, 2, 2, None]}),
        pl.DataFrame({"id": ["c", "a", "b"], "entity": ["y", "x", "x"]}),
    ],
)
def test_every_form_of_truth_gives_the_same_scores(h, truth):
    pd.testing.assert_frame_equal(h.sweep(truth=truth), h.sweep(truth={"a": 1, "b": 1, "c": 2}))


def test_noise_labels_are_entities_of_one(h):
    pd.testing.assert_frame_equal(h.sweep(truth=[0, 0, -1, -1]), h.sweep(truth=[0, 0, 1, 2]))


def test_truth_may_spread_a_tuple_id_over_columns():
    h = tw.from_pairs([("l", 1), ("l", 1)], [("r", 1), ("r", 2)], similarity=[0.9, 0.5])
    truth = pd.DataFrame({"source": ["l", "r", "r"], "id": [1, 1, 2], "entity": [5, 5, 6]})
    assert h.sweep(truth=truth)["f1"].tolist() == [1, 0.5]


def test_records_that_the_hierarchy_lacks_count_as_missed(h):
    with pytest.warns(UserWarning, match="1 id that the hierarchy lacks"):
        sweep = h.sweep(truth={"a": 1, "b": 1, "z": 1})
    assert sweep["recall"].tolist() == [1 / 3] * 3


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        ([1, 2], "2 labels for 4 items"),
        ({"x": 1}, "no entity for any item"),
        ("truth.csv", "must be a mapping"),
        (pd.DataFrame({"id": ["a", "a"], "entity": [1, 2]}), "'a' two different entities"),
        (pd.DataFrame({"id": ["a"], "name": ["Ann"], "entity": [1]}), "two columns"),
    ],
)
def test_bad_truth_is_refused(h, truth, message):
    with pytest.raises(ValueError, match=message):
        h.sweep(truth=truth)


@pytest.mark.parametrize("n_items", [0, 1, 3])
def test_no_links_give_no_rows(n_items):
    sweep = tw.from_pairs([], [], distance=[], ids=range(n_items)).sweep(truth=[1] * n_items)
    assert list(sweep) == ["level", "clusters", "largest", *SCORES]
    assert sweep.empty


def test_pair_counts_pass_two_to_the_31():
    n = 70_000
    h = tw.from_pairs(np.arange(n - 1), np.arange(1, n), distance=np.arange(n - 1))
    last = h.sweep(truth=np.arange(n) % 2).iloc[-1]
    assert (last["precision"], last["recall"]) == ((n // 2 - 1) / (n - 1), 1)


PUBLISHED = {
    ("fake1000_pairs.csv", None): "185 .2028 284 .9046 309 .9288 358 .8902 440 .7816 550 .6397",
    ("fake1000_pairs.csv", "K3"): "292 .5665 390 .8867 414 .8664 498 .7776 603 .6424 713 .4677",
    ("febrl3_pairs.csv.gz", None): "1712 .7107 1980 .9613 2042 .9861 2092 .9769 2141 .9644 "
    "2229 .9405",
    ("febrl3_pairs.csv.gz", "K3"): "2180 .8255 2390 .9405 2458 .9492 2537 .9338 2612 .9158 "
    "2707 .8889",
}


@pytest.mark.parametrize(("name", "support"), PUBLISHED)
def test_record_linkage_figures(data, name, support):
    pairs = pd.read_csv(data / "pairs" / name)
    truth = pd.read_csv(data / "pairs" / f"{name.partition('_')[0]}_truth.csv")
    h = tw.from_pairs(
        pairs["unique_id_l"],
        pairs["unique_id_r"],
        similarity=pairs["match_probability"],
        support=support,
        ids=truth.iloc[:, 0],
    )
    sweep = h.sweep(truth=truth)
    rows = [sweep[sweep["level"] >= at].iloc[-1] for at in (0.01, 0.1, 0.5, 0.9, 0.99, 0.999)]
    figures = [figure for row in rows for figure in (row["clusters"], round(row["f1"], 4))]
    assert figures == list(map(float, PUBLISHED[name, support].split()))
