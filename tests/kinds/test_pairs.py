import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import minimum_spanning_tree

import tanglewood as tw
from tests.reference import (
    assert_is_single_linkage_of,
    naive_groups,
    naive_merge_levels,
    naive_pair_matrix,
)

ITEM = st.integers(0, 8)
PAIRS = st.lists(st.tuples(ITEM, ITEM, st.sampled_from([0, 1, 2, 2.5, np.inf])), max_size=25)


def columns(pairs):
    return [[pair[at] for pair in pairs] for at in range(3)]


@given(PAIRS, st.data())
def test_pairs_match_the_definition_in_any_order(pairs, data):
    a, b, distance = columns(pairs)
    h = tw.from_pairs(a, b, distance=distance, ids=range(9))
    matrix = naive_pair_matrix(9, a, b, distance)
    assert_is_single_linkage_of(h, matrix)
    for at in (0, 1, 2.2, np.inf):
        assert h.groups(at=at) == naive_groups(naive_merge_levels(matrix), at, range(9))
    b, a, distance = columns(data.draw(st.permutations(pairs)))
    assert h == tw.from_pairs(a, b, distance=distance, ids=data.draw(st.permutations(range(9))))


@given(PAIRS)
def test_similarities_mirror_distances(pairs):
    a, b, distance = columns(pairs)
    near = tw.from_pairs(a, b, distance=distance)
    alike = tw.from_pairs(a, b, similarity=1 - np.array(distance))
    assert alike.groups(at=-1) == near.groups(at=2)
    assert alike.links.level.tolist() == (1 - near.links.level).tolist()


@given(PAIRS, st.integers(1, 6))
def test_batches_and_combining_equal_one_call(pairs, step):
    whole = tw.from_pairs(*columns(pairs)[:2], distance=columns(pairs)[2])
    batches = [columns(pairs[at : at + step]) for at in range(0, len(pairs) + 1, step)]
    assert tw.from_pair_batches(batches) == whole
    assert tw.combine(tw.from_pairs(a, b, distance=d) for a, b, d in batches) == whole


@pytest.mark.parametrize("n_levels", [1, 50, 10**9])
def test_long_lists_agree_with_scipy_for_any_ids_threads_and_batches(n_levels):
    rng = np.random.default_rng(n_levels)
    n = 40_000
    a, b = np.divmod(rng.choice(n * n, 400_000, replace=False), n)
    distance = rng.integers(1, n_levels + 1, a.size) / 7
    h = tw.from_pairs(a, b, distance=distance)
    peer = minimum_spanning_tree(coo_array((distance, np.array([a, b], np.int32)), shape=(n, n)))
    assert np.array_equal(h.links.level, np.sort(peer.data))
    alone = tw.from_pairs(a.astype(np.int32), b.astype(np.int32), distance=distance, threads=1)
    assert all(map(np.array_equal, h.links, alone.links))
    batches = zip(*(np.array_split(column, 9) for column in (a, b, distance)), strict=True)
    assert tw.from_pair_batches(batches) == h
    for rename in (
        lambda x: 3 * x,
        lambda x: x * 10**12 - 5,
        lambda x: np.char.mod("record-%06d", x),
    ):
        renamed = tw.from_pairs(rename(a), rename(b), distance=distance)
        assert renamed.ids.tolist() == rename(h.ids).tolist()
        assert all(map(np.array_equal, renamed.tree, h.tree))


def test_zero_is_a_link_and_the_stronger_repeat_counts():
    h = tw.from_pairs(list("abca"), list("bcdc"), distance=[0, 1, 2, 5])
    assert h.links.level.tolist() == [0, 1, 2]
    for values in ([1, 1], [1, 4], [4, 1]):
        assert tw.from_pairs(["a", "b"], ["b", "a"], distance=values).merge_level("a", "b") == 1


def test_no_link_is_invented():
    h = tw.from_pairs(["a", "c"], ["b", "d"], distance=[1, 2], ids=list("abcde"))
    assert h.groups(at=np.inf) == [{"a", "b"}, {"c", "d"}, {"e"}]
    assert h.merge_level("a", "c") == np.inf
    with pytest.raises(ValueError, match="3 is the least"):
        h.cut(n_clusters=2)
    assert tw.from_pairs([], [], similarity=[], ids=["x", "y"]).groups(at=0) == [{"x"}, {"y"}]


def test_scores_are_used_as_given():
    h = tw.from_pairs(list("abc"), list("bcd"), similarity=[60, 80, -3])
    assert h.groups(at=70) == [{"b", "c"}, {"a"}, {"d"}]
    assert h.groups(at=0) == [{"a", "b", "c"}, {"d"}]
    assert h.merge_level("a", "d") == -3


@pytest.mark.parametrize(
    "wrap", [list, np.array, pd.Series, pd.Index, pd.Categorical, pl.Series, pa.array]
)
@pytest.mark.parametrize("names", [["é", "b", "NA"], [30, 2, 1]])
def test_ends_come_in_any_container(wrap, names):
    h = tw.from_pairs(wrap(names[:2]), wrap(names[1:]), distance=wrap([1.0, 2.0]))
    assert h.ids.tolist() == sorted(names)
    assert h.groups(at=1)[0] == set(names[:2])


def test_combining_matches_ids_by_text_and_keeps_lone_items():
    old = tw.from_pairs([1], [2], similarity=[0.9], ids=[1, 2, 5])
    both = tw.combine([old, tw.from_pairs(["2"], ["x"], similarity=[0.5])])
    assert both.groups(at=0.5) == [{"1", "2", "x"}, {"5"}]
    with pytest.raises(ValueError, match="cannot be combined"):
        tw.combine([old, tw.from_pairs([1], [2], distance=[1])])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"distance": [1, np.nan]}, r"pair 2 \(b and c\) is NaN"),
        ({"similarity": [np.nan, 1]}, r"pair 1 \(a and b\) is NaN"),
        ({"distance": [1, -2]}, "pair 2 .* cannot be negative"),
        ({"distance": [1]}, "equally long"),
        ({"distance": [1, None]}, "row 1 is None"),
        ({}, "exactly one"),
        ({"distance": [1, 2], "similarity": [1, 2]}, "exactly one"),
        ({"distance": [1, 2], "ids": ["a", "b"]}, "'c', which is not among"),
        ({"distance": [1, 2], "ids": ["a", "b", "c", "a"]}, "'a' is given twice"),
        ({"distance": [1, 2], "ids": ["a", "b", None]}, r"ids\[2\] is None"),
        ({"distance": [1, 2], "threads": 0}, "threads"),
    ],
)
def test_bad_pairs_name_the_cause(options, message):
    with pytest.raises(ValueError, match=message):
        tw.from_pairs(["a", "b"], ["b", "c"], **options)
