"""Cluster summaries and suspect links."""

from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform

import tanglewood as tw
from tests.reference import naive_merge_levels, naive_pair_matrix

N = 9
PAIRS = st.lists(st.tuples(*[st.integers(0, N - 1)] * 2, st.integers(0, 5)), min_size=1)
CUTS = st.sampled_from([{"at": 1}, {"at": 3}, {"at": 2, "min_size": 2}, {"max_size": 3}])


@given(PAIRS, CUTS, st.permutations(range(N)), st.sampled_from([1, -1]))
def test_summary_of_pairs_matches_its_definition(pairs, cut, ids, sign):
    a, b, distance = map(np.array, zip(*pairs, strict=True))
    matrix = naive_pair_matrix(N, a, b, distance)
    levels = naive_merge_levels(matrix)
    kind = "distance" if sign > 0 else "similarity"
    h = tw.from_pairs(a, b, ids=ids, **{kind: sign * distance})
    cut = {name: sign * value if name == "at" else value for name, value in cut.items()}
    summary = h.summary(**cut, data=(a, b, sign * distance))
    for row, group in zip(summary.itertuples(), h.groups(**cut), strict=True):
        members, others = sorted(group), sorted(set(range(N)) - group)
        assert (row.cluster, row.size) == (members[0], len(members))
        nearest = matrix[np.ix_(members, others)].min(initial=np.inf)
        assert sign * row.nearest_level == nearest
        if nearest == np.inf:
            assert pd.isna(row.nearest)
        else:
            assert row.nearest in others
            assert matrix[members, row.nearest].min() == nearest
        if len(members) == 1:
            assert pd.isna([row.level, row.widest, row.widest_a, row.widest_b, row.density]).all()
            continue
        listed = [pair for pair in combinations(members, 2) if matrix[pair] < np.inf]
        widest = max(listed, key=matrix.__getitem__)
        assert sign * row.level == levels[np.ix_(members, members)].max()
        assert (row.widest_a, row.widest_b, sign * row.widest) == (*widest, matrix[widest])
        assert row.density == len(listed) / len(list(combinations(members, 2)))


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev"])
def test_widest_points_in_clusters_of_every_size(metric):
    rng = np.random.default_rng(0)
    sizes = [1, 2, 2, 3, 40, 128, 129, 700, 2100]
    points = np.vstack([rng.integers(0, 30, (n, 2)) + 1000 * k for k, n in enumerate(sizes)])
    ids = rng.permutation(len(points))
    h = tw.from_points(points, metric=metric, ids=ids)
    summary = h.summary(at=100, data=points)
    for row, group in zip(summary[:-1].itertuples(), h.groups(at=100), strict=False):
        members = np.array(sorted(group))
        matrix = squareform(pdist(points[np.argsort(ids)[members]], metric))
        a, b = members[list(divmod(matrix.argmax(), len(members)))]
        assert (row.widest, row.widest_a, row.widest_b) == (matrix.max(), a, b)
    assert summary["size"].tolist() == sizes[::-1]


def test_too_many_pairs_are_refused(monkeypatch):
    monkeypatch.setattr("tanglewood._answers.widest.MAX_PAIRS", 1000)
    points = np.arange(200.0)[:, None]
    with pytest.raises(tw.TooLargeError, match="19,900 pairs"):
        tw.from_points(points).summary(at=1, data=points)


def test_listeria_clusters_show_chaining(data):
    matrix = pd.read_csv(data / "matrices" / "listeria_hamming.tsv.gz", sep="\t", index_col=0)
    profiles = pd.read_csv(data / "profiles" / "listeria_alleles.tsv.gz", sep="\t", index_col=0)
    for h, source in [
        (tw.from_matrix(matrix), matrix),
        (tw.from_profiles(profiles, min_called=0.95), profiles),
    ]:
        by_cut = h.summary(at=[4, 7, 15], data=source).groupby("at")
        assert by_cut["size"].max().tolist() == [37, 37, 51]
        assert by_cut["widest"].max().tolist() == [10, 19, 32]


def test_summary_uses_the_names_of_the_table():
    h = tw.from_pairs(["a", "b"], ["b", "c"], distance=[1, 6])
    previous = pd.DataFrame({"id": ["b"], "cluster_4": ["outbreak"], "cluster": ["x"]})
    assert h.summary(at=4, previous=previous)["cluster"].tolist() == ["outbreak", "c"]
    summary = h.summary(labels=[0, -1, 0], previous=previous)
    assert summary.to_numpy().tolist() == [["a", 2, 6, "b", 1]]


def test_names_are_of_one_type_in_all_cuts():
    h = tw.from_pairs([("l", 1)], [("r", 1)], distance=[1])
    previous = h.table(at=[0, 1]).assign(cluster_1="entity")
    names = h.summary(at=[0, 1], previous=previous)["cluster"].tolist()
    assert names == ["l-__-1", "r-__-1", "entity"]


def test_pairs_may_come_in_batches_or_a_frame():
    a, b, values = ["a", "b", "a"], ["b", "c", "c"], [1, 2, 3]
    h = tw.from_pairs(a, b, distance=values)
    batches = [([i], [j], [value]) for i, j, value in zip(a, b, values, strict=True)]
    frames = [pd.DataFrame({0: a, 1: b, 2: values}), pl.DataFrame({"a": a, "b": b, "d": values})]
    for pairs in (batches, iter(batches), [a, b, values], *frames, frames[1].to_arrow()):
        assert h.summary(at=[2, 1], data=pairs)["widest"].tolist()[:2] == [3, 1]
    with pytest.raises(ValueError, match=r"pair 4 \(a and z\) names z"):
        h.summary(at=2, data=[*batches, (["a"], ["z"], [1])])
    with pytest.raises(ValueError, match="must be a tuple"):
        h.summary(at=2, data=np.zeros((3, 3)))


@pytest.mark.parametrize("n_items", [0, 1, 2])
def test_the_smallest_hierarchies(n_items):
    h = tw.from_pairs([], [], distance=[], ids=range(n_items))
    assert h.summary(at=[1, 2], data=([], [], []))["size"].tolist() == [1] * 2 * n_items
    assert h.suspect_links().empty
    assert h.changes(h.table(at=1), at=1).empty


@given(PAIRS, st.permutations(range(N)), st.sampled_from([None, 2]))
def test_suspect_links_match_their_definition(pairs, ids, at):
    a, b, distance = zip(*pairs, strict=True)
    h = tw.from_pairs(a, b, distance=distance, ids=ids)
    links = list(zip(h.ids[h.links.a], h.ids[h.links.b], h.links.level, strict=True))
    links = [link for link in links if at is None or link[2] <= at]
    names = dict(h.table(at=np.inf if at is None else at).to_numpy())
    expected = []
    for i, j, level in links:
        rest = nx.empty_graph(N)
        rest.add_edges_from(link[:2] for link in links if link[2] <= level and link[:2] != (i, j))
        sizes = [len(nx.node_connected_component(rest, end)) for end in sorted([i, j])]
        suspicion = min(sizes) / np.sqrt(sum(link[2] >= level for link in links))
        if level > 0:
            expected.append((*sorted([i, j]), level, *sizes, suspicion, names[i]))
    expected.sort(key=lambda row: (-row[5], row))
    assert list(h.suspect_links(at=at, limit=None).itertuples(index=False)) == expected
    assert list(h.suspect_links(at=at, limit=2).itertuples(index=False)) == expected[:2]


def test_a_bridge_between_large_parts_outranks_a_weaker_stray():
    pairs = [(0, 1, 0.99), (1, 2, 0.99), (3, 4, 0.99), (4, 5, 0.99), (2, 3, 0.7), (5, 6, 0.6)]
    a, b, scores = zip(*pairs, strict=True)
    top = tw.from_pairs(a, b, similarity=scores).suspect_links(at=0.5).iloc[0]
    assert top[["a", "b", "level", "size_a", "size_b"]].tolist() == [2, 3, 0.7, 3, 3]


def test_febrl_suspects_are_the_false_links(data):
    pairs = pd.read_csv(data / "pairs" / "febrl3_pairs.csv.gz")
    entity = pd.read_csv(data / "pairs" / "febrl3_truth.csv", index_col=0)["entity"]
    h = tw.from_pairs(pairs.iloc[:, 0], pairs.iloc[:, 1], similarity=pairs["match_probability"])
    suspects = h.suspect_links(at=0.1, limit=None)
    is_false = suspects["a"].map(entity) != suspects["b"].map(entity)
    assert is_false.mean() < 0.02
    assert is_false[:30].mean() > 0.9


def test_a_value_counts_once_however_its_accent_is_typed():
    metadata = pd.DataFrame({"place": ["\u00c9vora", "E\u0301vora"]})
    found = tw.from_points([0, 1]).summary(at=1, metadata=metadata, describe=["place"])
    assert found["place"].tolist() == ["\u00c9vora (2)"]
