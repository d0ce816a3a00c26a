"""Every method of Hierarchy, against literal definitions and SciPy."""

import copy
import io
import pickle
import warnings
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy as scipy
from scipy.spatial.distance import pdist, squareform

import tanglewood as tw
from tests.reference import naive_groups, naive_merge_levels, naive_pair_matrix, partition

N = 8
ITEM = st.integers(0, N - 1)
PAIRS = st.lists(st.tuples(ITEM, ITEM, st.integers(0, 4)), min_size=1, max_size=14)
LEVEL = st.sampled_from([0, 0.5, 1, 2, 3, 4, np.inf])
AWKWARD_IDS = ["007", "7", "NA", "1e3", "it's (x):1", str(2**63 - 1)]


class Case:
    """A hierarchy of the ids 0 to N - 1, with its distances and merge levels by id."""

    def __init__(self, pairs, ids, sign):
        a, b, distance = map(np.array, zip(*pairs, strict=True))
        kind = "distance" if sign > 0 else "similarity"
        self.h = tw.from_pairs(a, b, ids=ids, **{kind: sign * distance})
        self.ids, self.sign = ids, sign
        self.distances = naive_pair_matrix(N, a, b, distance)
        self.levels = naive_merge_levels(self.distances)
        np.fill_diagonal(self.levels, 0 if sign > 0 else -np.inf)

    def groups(self, at):
        return naive_groups(self.levels, at, range(N))

    def clusters(self):
        """Each cluster of two or more, with the level at which it forms."""
        found = {frozenset(group) for at in range(5) for group in self.groups(at)}
        return {c: self.levels[np.ix_([*c], [*c])].max() for c in found if len(c) > 1}


SIGN = st.sampled_from([1, -1])
CASES = st.builds(Case, PAIRS, st.permutations(range(N)), SIGN)


def all_pairs(points):
    a, b = np.triu_indices(len(points), 1)
    distance = pdist(np.array(points, float).reshape(len(points), -1)) if len(points) else []
    return tw.from_pairs(a, b, distance=distance, ids=range(len(points)))


@given(CASES)
def test_the_tree_holds_each_cluster_once(case):
    tree = case.h.tree
    members = [{item} for item in case.ids] + [set() for _ in tree.parent[N:]]
    for node, parent in enumerate(tree.parent):
        assert parent == -1 or parent > max(node, N - 1)
        assert tree.size[node] == len(members[node])
        if parent >= 0:
            members[parent] |= members[node]
    formed = list(zip(map(frozenset, members[N:]), case.sign * tree.level[N:], strict=True))
    assert dict(formed) == case.clusters()
    assert len(formed) == len(dict(formed))
    assert (np.diff(case.sign * tree.level[N:]) >= 0).all()


@given(PAIRS, st.permutations(range(N)), SIGN, st.data())
def test_equality_is_that_of_the_merge_levels(pairs, ids, sign, data):
    case = Case(pairs, ids, sign)
    shuffled = Case(data.draw(st.permutations(pairs)), range(N), sign)
    assert case.h == shuffled.h
    assert all(map(np.array_equal, case.h.tree, Case(pairs[::-1], ids, sign).h.tree))
    assert case.h != Case(pairs, ids, -sign).h
    swap = {(i := data.draw(ITEM)): (j := data.draw(ITEM)), j: i}
    other = Case([(swap.get(a, a), swap.get(b, b), d) for a, b, d in pairs], range(N), sign)
    assert (case.h == other.h) == np.array_equal(case.levels, other.levels)


def test_equality_compares_ids_by_their_text():
    h = tw.from_pairs([1], [2], distance=[3])
    assert h == tw.from_pairs(["2"], ["1"], distance=[3])
    assert h != tw.from_pairs(["01"], ["2"], distance=[3])
    assert h != tw.from_pairs([1], [2], distance=[3], ids=[1, 2, 3])
    assert h != "a hierarchy"


@given(CASES, LEVEL, st.integers(1, 3))
def test_cuts_groups_and_tables_at_a_level(case, at, min_size):
    h, options = case.h, {"at": case.sign * at, "min_size": min_size}
    groups = [group for group in case.groups(at) if len(group) >= min_size]
    label = {item: number for number, group in enumerate(groups) for item in group}
    assert h.groups(**options) == groups
    assert h.cut(**options).tolist() == [label.get(item, -1) for item in case.ids]
    names = [min(groups[label[item]]) if item in label else -1 for item in case.ids]
    for table in (h.table(**options), h.table(labels=h.cut(**options))):
        assert table["id"].tolist() == case.ids
        assert table.iloc[:, 1].fillna(-1).tolist() == names


@given(CASES, st.lists(LEVEL, min_size=1), st.sampled_from([None, 2, 4]))
def test_a_table_of_many_thresholds_is_the_tables_of_each(case, levels, max_size):
    at = [case.sign * level for level in levels]
    table = case.h.table(at=at, max_size=max_size)
    assert len(table.columns) == 1 + len(set(at))
    for name, level in zip(table.columns[1:], dict.fromkeys(at), strict=True):
        assert name == f"cluster_{level + 0:g}"
        assert partition(table[name]) == partition(case.h.cut(at=level, max_size=max_size))


@given(CASES, st.integers(1, N))
def test_a_cut_by_count_is_the_finest_with_at_most_that_many(case, wanted):
    first = 0 if case.sign > 0 else -1  # only a distance of 0 cannot be undone
    allowed = [groups for at in range(first, 5) if len(groups := case.groups(at)) <= wanted]
    if not allowed:
        with pytest.raises(ValueError, match=f"{len(case.groups(4))} is the least"):
            case.h.cut(n_clusters=wanted)
        return
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert case.h.groups(n_clusters=wanted) == allowed[0]
    assert len(caught) == (len(allowed[0]) != wanted)


@given(CASES, st.integers(1, N), LEVEL)
def test_a_cut_by_size_takes_the_largest_clusters_that_fit(case, max_size, at):
    fits = [c for c, level in case.clusters().items() if len(c) <= max_size and level <= at]
    fits += [frozenset([item]) for item in range(N)]
    expected = {cluster for cluster in fits if not any(cluster < other for other in fits)}
    assert set(map(frozenset, case.h.groups(max_size=max_size, at=case.sign * at))) == expected


@given(CASES)
def test_merge_levels_and_the_ultrametric(case):
    expected = case.sign * case.levels
    assert np.array_equal(case.h.to_ultrametric(), expected[np.ix_(case.ids, case.ids)])
    assert [case.h.merge_level(0, item) for item in range(N)] == expected[0].tolist()


@given(CASES, ITEM, ITEM, st.none() | LEVEL)
def test_why_gives_both_certificates(case, a, b, at):
    why, level = case.h.why(a, b, at=None if at is None else case.sign * at), case.levels[a, b]
    limit = 4 if at is None else min(at, 4)
    assert (why.together, case.sign * why.level) == (level <= limit, level)
    assert bool(why.chain) == (a != b and level < np.inf)
    if why.chain:
        stops = [a, *(link.b for link in why.chain)]
        assert [(link.a, link.b) for link in why.chain] == list(pairwise(stops))
        steps = [case.distances[pair] for pair in pairwise(stops)]
        assert [case.sign * link.level for link in why.chain] == steps
        assert (stops[-1], max(steps)) == (b, level)
    if why.together:
        assert why.separation is None
    else:
        inside, outside = [*why.separation], [*set(range(N)) - why.separation]
        assert (a in inside, b in outside) == (True, True)
        assert case.distances[np.ix_(inside, outside)].min() > limit
    assert ("are apart" in str(why) or "never join" in str(why)) != why.together


@given(CASES)
def test_the_linkage_matrix_is_valid_and_has_the_merge_levels(case):
    matrix = case.h.to_linkage(join_at=9)
    assert scipy.is_valid_linkage(matrix)
    assert scipy.is_monotonic(matrix)
    sizes = np.append(np.ones(N), matrix[:, 3])
    assert np.array_equal(matrix[:, 3], sizes[matrix[:, :2].astype(int)].sum(axis=1))
    levels = squareform(case.levels[np.ix_(case.ids, case.ids)], checks=False)
    top = 0 if case.sign > 0 else min(levels.min(), 9)
    assert np.array_equal(scipy.cophenet(matrix), np.minimum(levels - top, 9))


@pytest.mark.parametrize("tied", [False, True])
def test_scipy_agrees_across_many_index_blocks(tied):
    rng = np.random.default_rng(1)
    points = rng.integers(0, 40, (400, 2)) if tied else rng.random((400, 3))
    h, expected = all_pairs(points), scipy.linkage(points, "single")
    assert np.array_equal(h.to_ultrametric(), squareform(scipy.cophenet(expected)))
    assert np.array_equal(scipy.cophenet(h.to_linkage()), scipy.cophenet(expected))
    assert tied or np.array_equal(h.to_linkage(), expected)
    for at in expected[::40, 2]:
        assert partition(h.cut(at=at)) == partition(scipy.fcluster(expected, at, "distance"))


def test_a_tie_is_one_merge():
    h = all_pairs([0, 1, 2, 3])
    assert (h.tree.parent.tolist(), h.tree.level[4]) == ([4, 4, 4, 4, -1], 1)
    with pytest.warns(UserWarning, match="only 1 and 4 exist"):
        assert h.cut(n_clusters=2).tolist() == [0] * 4


def test_a_lattice_is_one_merge():
    grid = np.arange(200 * 200).reshape(200, 200)
    a, b = np.append(grid[1:], grid[:, 1:]), np.append(grid[:-1], grid[:, :-1])
    assert tw.from_pairs(a, b, distance=np.ones(a.size)).tree.size[grid.size :] == [grid.size]


def test_thresholds_are_inclusive():
    h = all_pairs([0, 1, 3, 7])
    assert h.links.level.tolist() == [1, 2, 4]
    assert h.groups(at=2) == [{0, 1, 2}, {3}]
    assert h.groups(at=np.nextafter(2, 0)) == [{0, 1}, {2}, {3}]
    assert h.cut(n_clusters=4).tolist() == [0, 1, 2, 3]


def test_there_is_no_hidden_tolerance():
    h = all_pairs([0.1, 0.2, 0.3, 0.4])
    assert [len(h.groups(at=level)) for level in h.links.level] == [3, 2, 1]
    assert len(h.table(at=h.links.level).columns) == 4


def test_equal_items_stay_together():
    h = all_pairs([2] * 5 + [9] * 5)
    assert (h.tree.level[10:].tolist(), h.tree.size[10:].tolist()) == ([0, 0, 7], [5, 5, 10])
    with pytest.warns(UserWarning, match="identical items always stay together"):
        assert h.cut(n_clusters=10).tolist() == h.cut(at=0).tolist() == [0] * 5 + [1] * 5


@pytest.mark.parametrize("min_samples", [1, 2, 5])
def test_equal_rows_share_a_stable_cluster(min_samples):
    h = tw.from_points([2] * 5 + [9] * 5, min_samples=min_samples)
    labels, strengths = h.stable_clusters(min_size=3, return_strengths=True)
    assert (labels.tolist(), strengths.tolist()) == ([0] * 5 + [1] * 5, [1] * 10)


def test_min_samples_counts_the_point_itself_and_why_says_so():
    h = tw.from_points([0, 1, 3, 7], min_samples=2)
    assert h.links.level.tolist() == [1, 2, 4]
    assert "mutual reachability" in str(h.why(0, 3))


def test_an_infinite_similarity_is_a_level():
    h = tw.from_pairs([0, 1], [1, 2], similarity=[np.inf, 2])
    assert h.groups(at=np.inf) == h.groups(n_clusters=2) == [{0, 1}, {2}]
    assert h.why(0, 1, at=np.inf).together
    assert h.sweep()["level"].tolist() == [np.inf, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "say where to cut"),
        ({"n_clusters": 0}, "at least 1"),
        ({"n_clusters": 5}, "only 4 items"),
        ({"n_clusters": 2.5}, "whole number"),
        ({"n_clusters": 2, "at": 1}, "cannot be combined"),
        ({"at": np.nan}, "must be a number"),
        ({"at": "2"}, "must be a number"),
        ({"at": True}, "must be a number"),
        ({"at": -1}, "negative"),
        ({"at": 1, "min_size": 0}, "min_size"),
        ({"max_size": 0}, "max_size"),
    ],
)
@pytest.mark.parametrize("method", ["cut", "groups", "table", "summary"])
def test_a_bad_cut_is_refused(method, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(all_pairs([0, 1, 3, 7]), method)(**options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"at": []}, "list of numbers"),
        ({"labels": [0, 1]}, "4 integers"),
        ({"labels": [0.5] * 4}, "4 integers"),
        ({"labels": [0] * 4, "n_clusters": 1}, "cannot be combined"),
        ({"labels": [0] * 4, "min_size": 0}, "min_size"),
    ],
)
def test_a_bad_table_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        all_pairs([0, 1, 3, 7]).table(**options)


def test_a_table_takes_any_integer_labels_and_any_form_of_threshold():
    h = all_pairs([0, 1, 3, 7])
    for labels in ([-(2**32), 1, 0, 1], [-1, 2**40, 0, 2**40]):
        assert h.table(labels=labels)["cluster"].fillna(-1).tolist() == [-1, 1, 2, 1]
    assert h.table(labels=np.array([3, 3, 0, 0], np.uint8))["cluster"].tolist() == [0, 0, 2, 2]
    for at in (2.0, np.array(2), np.float32(2), range(2, 3), iter([2]), pd.Series([2])):
        assert h.table(at=at)["cluster_2"].tolist() == [0, 0, 0, 3]


@pytest.mark.parametrize("n_items", [0, 1, 2])
def test_the_smallest_hierarchies(n_items, tmp_path):
    h, n_links = all_pairs(range(n_items)), max(n_items - 1, 0)
    assert (len(h), len(h.tree.parent)) == (n_items, n_items + n_links)
    for options in ({"at": 1}, {"n_clusters": 1}, {"max_size": 2}):
        assert h.cut(**options).tolist() == h.table(**options).iloc[:, 1].tolist() == [0] * n_items
        assert h.groups(**options) == [set(range(n_items))][:n_items]
    assert h.to_linkage().shape == (n_links, 4)
    assert h.to_ultrametric().shape == (n_items, n_items)
    assert h.to_newick().count(";") == min(n_items, 1)
    assert f"{n_items} item" in repr(h)
    assert f"{n_items} item" in h._repr_html_()
    h.save(tmp_path / "saved")
    assert tw.load(tmp_path / "saved") == h


def test_awkward_ids_stay_distinct_and_unchanged():
    h = tw.from_pairs(AWKWARD_IDS[1:], AWKWARD_IDS[:-1], distance=range(5), ids=AWKWARD_IDS)
    text = h.table(at=1).to_csv(index=False)
    table = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)
    assert table["id"].tolist() == AWKWARD_IDS
    assert table["cluster_1"].tolist() == ["007"] * 3 + AWKWARD_IDS[3:]
    assert tw.from_newick(h.to_newick()) == h
    assert [h.merge_level("007", "7"), h.merge_level(7, 2**63 - 1)] == [0, 4]
    with pytest.raises(ValueError, match="no item with the id '07'"):
        h.why("07", "7")


def test_a_chain_100_000_deep(tmp_path):
    n = 100_000
    h = tw.from_pairs(np.arange(n - 1), np.arange(1, n), distance=np.arange(1, n))
    assert np.bincount(h.cut(at=n // 2))[0] == n // 2 + 1
    assert np.bincount(h.cut(max_size=70_000))[0] == 70_000
    why = h.why(0, n - 1)
    assert (len(why.chain), why.level) == (n - 1, n - 1)
    assert len(str(why).splitlines()) < 40
    assert h.to_linkage()[-1].tolist() == [n - 1, 2 * n - 3, n - 1, n]
    assert h.to_newick().count("(") == n - 1
    assert h.summary(at=n)["size"].tolist() == [n]
    assert h.suspect_links(limit=1)["b"].tolist() == [n - 1]
    assert "100,000 items" in repr(h)
    h.save(tmp_path / "chain")
    for twin in (copy.deepcopy(h), pickle.loads(pickle.dumps(h)), tw.load(tmp_path / "chain")):
        assert twin == h


@pytest.mark.parametrize("kind", ["distance", "similarity"])
def test_a_hierarchy_cannot_be_changed(kind):
    a, b, values = np.array([0, 1]), np.array([1, 2]), np.array([1.0, 2.0])
    h, twin = (tw.from_pairs(a, b, **{kind: values}) for _ in range(2))
    twin = copy.deepcopy(twin)
    for array in (h.ids, *h.links, *h.tree, twin.ids, *twin.links):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1
    table = h.table(at=1)
    a[0] = values[0] = table.iloc[0, 0] = h.cut(at=1)[0] = h.origin["builder"] = 2
    assert (h == twin, h.origin["builder"]) == (True, "pairs")


def test_roots_cannot_be_joined_below_the_greatest_height():
    with pytest.raises(ValueError, match="at least the greatest height, 5"):
        tw.from_pairs([0], [1], distance=[5], ids=range(3)).to_linkage(join_at=4)


def test_a_square_matrix_too_large_for_memory_is_refused():
    with pytest.raises(tw.TooLargeError, match="GB of memory"):
        tw.from_pairs([], [], distance=[], ids=range(2_000_000)).to_ultrametric()


def test_why_reads_as_sentences():
    a, b = zip(*combinations("abc", 2), strict=True)
    h = tw.from_pairs(a, b, similarity=[0.9, 0.1, 0.6], ids=list("abcd"))
    assert str(h.why("a", "c", at=0.8)).splitlines() == [
        "a and c are apart at 0.8: a's side holds 2 items, and no link of 0.8 or more leaves it. "
        "They join at 0.6.",
        "A chain of 2 links joins them:",
        "  a - b at 0.9",
        "  b - c at 0.6  <- weakest",
    ]
    assert (
        str(h.why("d", "a")) == "d and a never join: d's side holds 1 item, and no link leaves it."
    )
