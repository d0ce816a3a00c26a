"""Each question of the tree engine, against its definition, on small forests with many ties."""

import itertools

import networkx as nx
import numpy as np
import pytest

import tanglewood as tw
from tanglewood._engines.tree.building import multiway_tree
from tanglewood._engines.tree.cuts import NOISE, best_of_each, labels_by_size
from tanglewood._engines.tree.foreign import links_between_leaves
from tanglewood._engines.tree.layout import lay_out
from tanglewood._engines.tree.pair_counts import pairs_within
from tanglewood._engines.tree.paths import hang, path
from tanglewood._engines.tree.sides import joined_sizes
from tanglewood._engines.tree.spans import first_places
from tests.reference import naive_merge_levels, naive_pair_matrix, rows_of

N = 12
pytestmark = pytest.mark.parametrize("seed", range(10))


def random_forest(seed):
    rng = np.random.default_rng(seed)
    a, b = rng.integers(0, N, (2, 14))
    return tw.from_pairs(a, b, distance=rng.integers(1, 4, 14), ids=range(N)).links


def merge_levels(forest):
    return naive_merge_levels(naive_pair_matrix(N, *forest))


def members(tree):
    held = [{node} if node < N else set() for node in range(tree.parent.size)]
    for node, parent in enumerate(tree.parent):
        if parent >= 0:
            held[parent] |= held[node]
    return held


def graph_of(forest):
    graph = nx.empty_graph(N)
    graph.add_weighted_edges_from(rows_of(forest))
    return graph


def test_the_nodes_are_the_clusters_by_level_and_first_item(seed):
    forest = random_forest(seed)
    tree, node_of_link = multiway_tree(N, forest, 0.0)
    levels = merge_levels(forest)
    formed = [
        (level, np.flatnonzero(levels[a] <= level).tolist()) for a, _, level in rows_of(forest)
    ]
    nodes = list(zip(tree.level, map(sorted, members(tree)), strict=True))
    assert nodes[N:] == [node for node, _ in itertools.groupby(sorted(formed))]
    assert [nodes[node] for node in node_of_link] == formed
    assert tree.size.tolist() == [len(held) for _, held in nodes]


def test_each_node_is_a_run_from_its_first_place(seed):
    tree, _ = multiway_tree(N, random_forest(seed), 0.0)
    start = first_places(tree, np.random.default_rng(seed).permutation(N).astype(np.int32))
    assert sorted(start[:N]) == list(range(N))
    for node, held in enumerate(members(tree)):
        assert sorted(start[list(held)]) == list(range(start[node], start[node] + len(held)))


def test_gaps_give_the_merge_levels_and_count_the_pairs(seed):
    forest = random_forest(seed)
    order, gap = lay_out(multiway_tree(N, forest, 0.0)[0], np.arange(N, dtype=np.int32))
    levels = merge_levels(forest)
    for left, right in itertools.combinations(range(N), 2):
        assert gap[left + 1 : right + 1].max() == levels[order[left], order[right]]
    expected = [np.triu(levels <= at, 1).sum() for at in range(4)]
    assert pairs_within(gap[1:], np.arange(4.0)).tolist() == expected


def test_paths_are_those_of_the_forest(seed):
    forest = random_forest(seed)
    graph, rooted = graph_of(forest), hang(N, forest)
    for a, b in itertools.product(range(N), repeat=2):
        items = nx.shortest_path(graph, a, b) if nx.has_path(graph, a, b) else []
        expected = [(u, v, graph[u][v]["weight"]) for u, v in itertools.pairwise(items)]
        assert rows_of(path(rooted, forest, a, b)) == expected


def test_a_link_parts_the_cluster_of_its_level(seed):
    forest = random_forest(seed)
    for (a, b, level), *sizes in zip(rows_of(forest), *joined_sizes(N, forest), strict=True):
        graph = graph_of(forest)
        graph.remove_edges_from([(a, b), *(link for link in rows_of(forest) if link[2] > level)])
        assert sizes == [len(nx.node_connected_component(graph, end)) for end in (a, b)]


def test_labels_go_by_falling_size_and_then_by_first_member(seed):
    rng = np.random.default_rng(seed)
    partition, order = rng.integers(NOISE, 5, N, np.int32), rng.permutation(N).astype(np.int32)
    met = partition[order].tolist()
    parts = sorted(set(met) - {NOISE}, key=lambda part: (-met.count(part), met.index(part)))
    expected = [NOISE if part == NOISE else parts.index(part) for part in partition]
    assert labels_by_size(partition, order).tolist() == expected


def test_each_group_gives_its_first_row_with_the_lowest_keys(seed):
    group, first, second = np.random.default_rng(seed).integers(0, 3, (3, 20))
    expected = [
        min(np.flatnonzero(group == one), key=lambda row: (first[row], second[row]))
        for one in np.unique(group)
    ]
    assert best_of_each(group, first, second).tolist() == expected


def test_touching_regions_give_the_hierarchy_of_all_paths_between_leaves(seed):
    rng = np.random.default_rng(seed)
    parent = np.append(-1, rng.integers(0, np.arange(1, 25))).astype(np.int32)
    length = rng.integers(0, 4, parent.size).astype(float)
    leaves = np.setdiff1d(range(parent.size), parent).astype(np.int32)
    graph = nx.Graph([(node, parent[node], {"weight": length[node]}) for node in range(1, 25)])
    paths = [[nx.dijkstra_path_length(graph, a, b) for b in leaves] for a in leaves]
    links = naive_pair_matrix(leaves.size, *links_between_leaves(parent, length, leaves))
    assert np.array_equal(naive_merge_levels(links), naive_merge_levels(paths))
