"""Names that last, and the list of changes."""

import io
from itertools import combinations, count

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tanglewood as tw

IDS = ["a", "a.2", "b", "c", "d", "e", "f", "g", "h"]
PAIRS = st.lists(st.tuples(st.sampled_from(IDS), st.sampled_from(IDS)), max_size=9)
PREVIOUS = st.dictionaries(
    st.sampled_from([*IDS, "gone"]), st.sampled_from(["a", "a.3", "b", "c", "old", None])
).filter(lambda previous: set(previous) != {"gone"})


def linked(pairs, ids):
    a, b = zip(*pairs, strict=True) if pairs else ([], [])
    return tw.from_pairs(a, b, distance=np.ones(len(a)), ids=ids)


def as_table(previous):
    return pd.DataFrame({"id": list(previous), "cluster_1": list(previous.values())})


def names_of(table, column="cluster_1"):
    return dict(table.dropna().set_index("id")[column])


def naive_names(groups, previous):
    def claim(group, name):
        shared = sorted(item for item in group if previous.get(item) == name)
        return -len(shared), shared[:1]

    used = set(previous.values()) - {None}
    claims = {name: min(groups, key=lambda g: claim(g, name), default=set()) for name in used}
    own = {
        min(group): [name for name in used if claims[name] == group and claim(group, name)[0]]
        for group in groups
    }
    fresh = {smallest for smallest, names in own.items() if not names}
    result = {}
    for group in groups:
        name = min(group)
        if own[name]:
            name = min(own[name], key=lambda name: claim(group, name))
        elif name in used:
            name = next(f"{name}.{k}" for k in count(2) if f"{name}.{k}" not in used | fresh)
        result |= dict.fromkeys(group, name)
    return result


@given(PAIRS, PREVIOUS, st.permutations(IDS), st.integers(1, 2))
def test_names_follow_the_rule_in_any_order(pairs, previous, ids, min_size):
    h = linked(pairs, ids)
    groups = h.groups(at=1, min_size=min_size)
    table = h.table(at=1, min_size=min_size, previous=as_table(previous))
    assert names_of(table) == naive_names(groups, previous)
    assert table["cluster_1"].nunique() == len(groups)
    assert names_of(h.table(at=1, min_size=min_size, previous=table)) == names_of(table)
    assert h.changes(table, at=1, min_size=min_size).empty


@given(PAIRS, PREVIOUS, st.permutations(IDS))
def test_changes_match_their_definition(pairs, previous, ids):
    h = linked(pairs, ids)
    names = naive_names(h.groups(at=1), previous)
    old = {item: name for item, name in previous.items() if name}
    forest = nx.Graph(list(zip(h.ids[h.links.a], h.ids[h.links.b], strict=True)))

    expected = dict.fromkeys(old.values(), (0, "", "", ""))  # ended, unless an item is left
    for item in set(old) & set(ids):
        expected.pop(old[item], None)
    for group in h.groups(at=1):
        name, joiners = names[min(group)], set()
        for i, j in combinations(group & set(old), 2):
            between = set(nx.shortest_path(forest, i, j)[1:-1])
            joiners |= between if old[i] != old[j] and between.isdisjoint(old) else set()
        moved_in = [item for item in group & set(previous) if previous[item] != name]
        lists = ("; ".join(sorted(items)) for items in (group - set(previous), joiners, moved_in))
        if group != {item for item in old if old[item] == name}:
            expected[name] = (len(group), *lists)
    changes = h.changes(as_table(previous), at=1)
    rows = changes[["cluster", "size", "new_items", "joined_by", "moved_in"]].to_numpy().tolist()
    assert sorted(rows) == sorted([name, *row] for name, row in expected.items())


def test_a_split_cluster_never_reuses_its_old_name():
    table = linked([("b", "c")], list("abc")).table(
        at=1, previous=as_table(dict.fromkeys("abc", "a"))
    )
    assert table["cluster_1"].tolist() == ["a.2", "a", "a"]


def test_only_new_items_between_old_clusters_are_behind_a_merge():
    h = linked([("a", "x"), ("x", "y"), ("y", "b"), ("x", "w"), ("b", "z")], None)
    (row,) = h.changes(as_table({"a": "a", "b": "b"}), at=1).itertuples()
    assert (row.change, row.new_items, row.joined_by) == ("merged", "w; x; y; z", "x; y")


@pytest.mark.parametrize("ids", [[3, 10, 2, 7], [("l", 1), ("r", 1), ("l", 2), ("r", 2)]])
@pytest.mark.parametrize("min_size", [1, 2])
def test_names_that_are_ids_keep_their_type(ids, min_size):
    h = linked([ids[:2]], ids)
    table = h.table(at=[0, 1], min_size=min_size)
    pd.testing.assert_frame_equal(h.table(at=[0, 1], min_size=min_size, previous=table), table)


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv, lambda f: pd.read_csv(f, dtype=str)])
def test_number_names_survive_a_file(read):
    previous = read(io.BytesIO(b"id,cluster_1\n1,1.2\n2,1\n3,1\n4,\n"))
    table = linked([(2, 3)], [1, 2, 3, 4]).table(at=1, previous=previous)
    assert table["cluster_1"].tolist() == ["1.2", "1", "1", "4"]


def test_any_graph_nodes_keep_their_names():
    h = tw.from_network(nx.path_graph([frozenset("a"), 2.5, "x"]), "edge")
    pd.testing.assert_frame_equal(h.table(at=1, previous=h.table(at=1)), h.table(at=1))


OTHER_TOOL = pd.DataFrame({"sample": ["a", "b"], "MST-1": ["k1", "k1"], "MST-0": ["s1", "s2"]})


@pytest.mark.parametrize("columns", [["MST-0", "MST-1"], {1.0: "mst-1", 0: "MST-0"}])
def test_another_tools_columns(columns):
    table = linked(["ab"], None).table(at=[0, 1], previous=OTHER_TOOL, previous_columns=columns)
    assert table.to_numpy().tolist() == [["a", "s1", "k1"], ["b", "s2", "k1"]]


def test_a_threshold_with_no_column_is_reported():
    h, options = linked(["ab"], None), {"at": [0, 1], "previous_columns": {0: "MST-0"}}
    with pytest.warns(UserWarning, match="no column cluster_1.*only MST-1, MST-0"):
        assert h.table(previous=OTHER_TOOL, **options)["cluster_1"].tolist() == ["a", "a"]
    with pytest.warns(UserWarning, match="no column cluster_1"):
        changes = h.changes(OTHER_TOOL, **options)
    assert changes[["at", "cluster", "change"]].to_numpy().tolist() == [[1, "a", "new"]]


def test_a_table_of_other_items_is_refused():
    with pytest.raises(ValueError, match="no id in the previous table"):
        linked(["ab"], None).table(at=1, previous=as_table({"x": "x"}))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"previous": "last_week.csv"}, "must be a data frame"),
        ({"previous": pd.concat([OTHER_TOOL] * 2)}, "'a' is given twice"),
        ({"previous": OTHER_TOOL, "previous_columns": ["MST-7"]}, "no column 'MST-7'"),
        ({"previous": OTHER_TOOL, "previous_columns": ["MST-0", "MST-1"]}, "2 columns for 1 cut"),
        ({"previous_columns": ["MST-0"]}, "not given"),
    ],
)
def test_a_bad_previous_table_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        linked(["ab"], None).table(at=1, **options)


def test_yersinia_merges(data):
    profiles = pd.read_csv(data / "profiles" / "yersinia_cgmlst.tsv.gz", sep="\t", index_col=0)
    earlier = tw.from_profiles(profiles[:2999], min_called=0).table(at=10)
    h = tw.from_profiles(profiles, min_called=0)
    table, changes = h.table(at=10, previous=earlier), h.changes(earlier, at=10)
    merges = changes[changes["change"] == "merged"]
    assert earlier["cluster_10"].nunique() == 1444
    assert table["cluster_10"][:2999].nunique() == 1419
    assert merges["previous"].str.count(";").sum() == 1444 - 1419
    assert (changes["change"] == "new").sum() == 1789 - 1419
    assert "split" not in set(changes["change"])

    joiners = [int(item) for cell in merges["joined_by"] for item in cell.split("; ")]
    enough = tw.from_profiles(profiles.loc[[*earlier["id"], *joiners]], min_called=0)
    assert len(joiners) < 100
    assert len(set(enough.cut(at=10)[:2999])) == 1419
