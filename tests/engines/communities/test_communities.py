import dataclasses
import itertools
import pickle
from fractions import Fraction

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

import tanglewood as tw
from tanglewood import community_labels
from tanglewood._engines.communities.graph import aggregated, weighted_graph
from tanglewood._engines.communities.leiden import leiden, move_vertices
from tanglewood._engines.communities.tree_nodes import best_nodes, node_fractions
from tanglewood._engines.motifs.edges import InputEdges
from tanglewood.hierarchy import Hierarchy
from tests.reference import partition


def modularity(graph, parts, resolution=1):
    m = int(graph.size("w"))
    return sum(
        Fraction(int(graph.subgraph(part).size("w")), m)
        - resolution * Fraction(sum(degree for _, degree in graph.degree(part, "w")), 2 * m) ** 2
        for part in parts
    )


def with_extras(h, **extras):
    return Hierarchy(dataclasses.replace(h._record, extras=h._record.extras | extras))


def partitions_into_nodes(tree, node=-1):
    children = np.flatnonzero(tree.parent == node).tolist()
    if not children:
        return [[{node}]]
    choices = itertools.product(*(partitions_into_nodes(tree, child) for child in children))
    splits = [[part for parts in choice for part in parts] for choice in choices]
    return splits if node < 0 else [*splits, [set().union(*splits[0])]]


@pytest.mark.parametrize("seed", range(24))
def test_no_set_of_tree_nodes_has_a_higher_modularity(seed):
    graph = nx.gnm_random_graph(11, 12 + seed, seed=seed)
    h = tw.from_network(graph, ["triangle", "C4", "P3"][seed % 3], score="normalized")
    record, ends = h._record, np.array(graph.edges, np.int32).T.copy()
    weights = np.random.default_rng(seed).integers(1, 5, graph.size()) if seed % 2 else None
    if weights is not None:
        weights = weights.astype(float)
        weights[0] = 4  # so that the ratios to the strongest are exact
        nx.set_edge_attributes(graph, dict(zip(graph.edges, map(int, weights), strict=True)), "w")
        h = with_extras(h, edge_a=ends[0], edge_b=ends[1], edge_weight=weights)
    simple = weighted_graph(InputEdges(11, *ends), weights)
    fractions = node_fractions(record.tree, record.forest, record.node_of_link, *simple)
    candidates = partitions_into_nodes(h.tree)
    for resolution in (2, 1):
        chosen, score = best_nodes(record.tree, fractions, resolution)
        best = max(modularity(graph, parts, resolution) for parts in candidates)
        assert modularity(graph, partition(chosen), resolution) == best
        assert score == pytest.approx(best, abs=1e-14)
    assert modularity(graph, partition(community_labels(h))) >= best


GRAPHS = {
    "karate": nx.karate_club_graph(),
    "les miserables": nx.les_miserables_graph(),
    "bipartite": nx.davis_southern_women_graph(),
    "lattice": nx.triangular_lattice_graph(12, 12),
    "grid": nx.grid_2d_graph(9, 9),
    "regular": nx.random_regular_graph(4, 200, seed=1),
    "random": nx.gnm_random_graph(300, 1500, seed=2),
    "hubs": nx.powerlaw_cluster_graph(400, 2, 0.5, seed=3),
    "barbell": nx.barbell_graph(5, 3),
    "tree": nx.balanced_tree(3, 4),
}
SYMMETRIC = {"lattice", "grid", "barbell", "tree"}  # a mirror maps some communities to others


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("omega", ["triangle", {"C4": 0.1, "triangle": 0.7}])
def test_order_never_matters_and_names_only_under_symmetry(name, omega):
    graph, rng = nx.convert_node_labels_to_integers(GRAPHS[name]), np.random.default_rng(0)
    found = tw.communities(graph, omega, weight=None)
    assert nx.community.is_partition(graph, found)
    assert all(nx.is_connected(graph.subgraph(part)) for part in found)
    assert list(map(len, found)) == sorted(map(len, found), reverse=True)
    h = tw.from_network(graph, omega, score="normalized")
    cuts = [h.groups(at=level) for level in np.unique(h.links.level)[::20]]
    assert all(modularity(graph, found) >= modularity(graph, cut) for cut in cuts)
    for threads in (1, 2, 3):
        edges = rng.permuted(rng.permutation(np.array(graph.edges)), axis=1)
        assert (
            tw.communities(edges, omega, ids=rng.permutation(len(graph)), threads=threads) == found
        )
        rename = rng.permutation(len(graph))
        again = tw.communities(rename[edges], omega, threads=threads)
        if name not in SYMMETRIC:
            assert set(map(frozenset, again)) == {frozenset(rename[list(part)]) for part in found}


@pytest.mark.parametrize(("count", "size"), [(30, 5), (30, 3), (120, 4), (1000, 4), (12, 3)])
def test_a_ring_of_cliques_keeps_its_cliques(count, size):
    found = tw.communities(nx.ring_of_cliques(count, size))
    assert found == [set(range(at, at + size)) for at in range(0, count * size, size)]


def test_leftovers_are_attached_and_ids_break_a_tie():
    graph = nx.barbell_graph(5, 1)
    assert tw.communities(graph) in ([{*range(6)}, {*range(6, 11)}], [{*range(5, 11)}, {*range(5)}])
    graph.add_edge(0, 11)  # the middle vertex now gains more by the side of lower degree
    assert tw.communities(graph) == [{*range(5), 11}, set(range(5, 11))]


def test_vertices_with_the_same_neighbours_stay_together():
    graph = nx.barbell_graph(5, 0)
    graph.add_edges_from((twin, end) for twin in (10, 11) for end in (0, 9))
    assert any({10, 11} <= part for part in tw.communities(graph))


def test_the_motif_matters():
    graph = nx.ring_of_cliques(100, 3)
    assert len(tw.communities(graph, "triangle")) == 100 > len(tw.communities(graph, "C4"))


def test_resolution_scales_the_chosen_one():
    graph = nx.ring_of_cliques(30, 5)
    factors = [1e-300, 0.05, 0.2, 0.7, 1, 3, 1e300]
    counts = [len(tw.communities(graph, resolution=factor)) for factor in factors]
    assert 1 == counts[0] < counts[1] < counts[2] < 30
    assert counts[3:] == [30, 30, 30, 150]
    h = tw.from_network(graph, score="normalized")
    assert community_labels(h, resolution=0.2).max() + 1 == counts[2]


@pytest.mark.parametrize("resolution", [0, -1, np.nan, np.inf, "1", None, True])
def test_other_resolutions_are_refused(resolution):
    with pytest.raises(ValueError, match="resolution must be a positive, finite number"):
        tw.communities([(0, 1)], resolution=resolution)


def labels_of(G, **options):
    found = tw.communities(G, **options)
    return [at for _, at in sorted((v, at) for at, part in enumerate(found) for v in part)]


def weighted_blocks(size, density, seed):
    rng, truth = np.random.default_rng(seed), np.arange(4 * size) // size
    weights = np.where(truth[:, None] == truth, 8, 1) * rng.uniform(0.5, 1.5, (4 * size,) * 2)
    return sparse.coo_array(np.triu(weights * (rng.random(weights.shape) < density), 1)), truth


@pytest.mark.parametrize(("size", "density"), [(100, 0.1), (20, 1)])
def test_blocks_that_differ_only_in_their_weights(size, density):
    matrix, truth = weighted_blocks(size, density, 0)
    assert adjusted_rand_score(truth, labels_of(matrix)) > 0.97
    assert adjusted_rand_score(truth, labels_of(matrix, weight=None)) < 0.05
    assert (
        labels_of(matrix, weight=None) == labels_of(matrix != 0) == labels_of(0.3 * (matrix != 0))
    )


@pytest.mark.parametrize("seed", range(4))
def test_units_order_loops_and_splitting_an_edge_change_nothing(seed):
    rng = np.random.default_rng(seed)  # with no blocks, the least change would show
    a, b = rng.integers(0, 300, (2, 1200))
    weights = [rng.random(1200), 10 ** rng.uniform(-30, 0, 1200)][seed % 2].astype(np.float32)
    weights = np.append(weights[1:], 1).astype(float)
    expected = tw.communities(pd.DataFrame({"a": a, "b": b, "weight": weights}), ids=range(300))
    for unit in (0.1, 3, 1e-200, 1e200):
        share = rng.random(1200)
        values = unit * np.concatenate([weights * share, weights * (1 - share), [50]])
        edges = pd.DataFrame({"a": np.r_[a, b, 7], "b": np.r_[b, a, 7], "weight": values})
        assert (
            tw.communities(edges.sample(frac=1, random_state=seed), ids=rng.permutation(300))
            == expected
        )


@pytest.mark.parametrize("value", [-1, np.inf, 1j])
def test_other_weights_are_refused(value):
    matrix = sparse.csr_array(np.array([[0, value], [1, 0]]))
    with pytest.raises(ValueError, match="finite and not negative|real numbers"):
        tw.communities(matrix)
    assert tw.communities(matrix, weight=None) == [{0, 1}]


@pytest.mark.parametrize(("inside", "outside", "size"), [(5, 1, 500), (7, 3, 500), (7, 3, 9000)])
def test_sparse_blocks_with_few_triangles(inside, outside, size):
    rng, n = np.random.default_rng(0), 4 * size
    a = rng.integers(0, n, n * (inside + outside) // 2)
    shift = rng.integers(1, 4, a.size) * (np.arange(a.size) >= n * inside // 2)
    b = (a // size + shift) % 4 * size + rng.integers(0, size, a.size)
    assert adjusted_rand_score(np.arange(n) // size, labels_of(np.c_[a, b], ids=range(n))) > 0.87


def test_neighbours_of_digits_and_a_grid():
    X, truth = load_digits(return_X_y=True)
    assert adjusted_rand_score(truth, labels_of(kneighbors_graph(X, 15))) > 0.85
    grid = nx.grid_2d_graph(20, 20)
    assert modularity(grid, tw.communities(grid)) > 0.75
    torus = nx.grid_2d_graph(64, 64, periodic=True)  # where ids alone order the vertices
    assert modularity(torus, tw.communities(torus)) > 0.85


@pytest.mark.parametrize("seed", range(12))
def test_aggregating_and_moving_match_their_definitions(seed):
    rng = np.random.default_rng(seed)
    a, b = rng.integers(0, 14, (2, 40), np.int32)
    weights, matrix = 2.0 ** rng.integers(0, 4, 40), np.zeros((14, 14))
    a[:2], b[:2], repeats = 0, 1, np.sort([a, b], axis=0).T.tolist()
    weights[0] += 64 - weights[[at < 2 or pair == [0, 1] for at, pair in enumerate(repeats)]].sum()
    np.add.at(matrix, (np.r_[a, b], np.r_[b, a]), np.tile(weights * (a != b), 2))
    assert matrix.max() == 64  # so that the ratios to the strongest are exact
    graph, items = weighted_graph(InputEdges(14, a, b), weights)
    matrix = matrix[np.ix_(items, items)] * graph.volume.sum() / matrix.sum()

    def dense(graph):
        return sparse.csr_array(graph[2::-1], (graph.volume.size,) * 2).toarray()

    def score(part):
        volume = matrix.sum(axis=1)
        surplus = matrix - 1.5 * np.outer(volume, volume) / volume.sum()
        return surplus[part[:, None] == part].sum() / volume.sum()

    assert np.array_equal(dense(graph), matrix)
    start = rng.integers(0, 6, 14, np.int32)
    renamed, parts = aggregated(graph, start)
    holds = np.unique(start) == start[:, None]
    between = holds.T @ matrix @ holds
    assert np.array_equal(renamed, holds.argmax(axis=1))
    assert np.array_equal(parts.volume, between.sum(axis=1))
    assert np.array_equal(dense(parts), between - np.diag(between.diagonal()))
    better = leiden(graph, start, 1.5)
    assert score(start) < score(better.part) == pytest.approx(better.modularity(1.5))
    settled = start
    for _ in range(20):
        settled = aggregated(graph, move_vertices(graph, settled, 1.5)).part
    for vertex, target in itertools.product(range(14), range(15)):
        assert score(np.where(np.arange(14) == vertex, target, settled)) < score(settled) + 1e-12


def test_graphs_without_the_motif():
    assert tw.communities(nx.Graph()) == []
    assert tw.communities(nx.empty_graph(2)) == [{0}, {1}]
    assert tw.communities([(0, 0), (1, 2), (2, 1)]) == [{1, 2}, {0}]
    apart = nx.disjoint_union_all([nx.star_graph(5), nx.cycle_graph(5), nx.path_graph(2)])
    assert tw.communities(apart) == list(nx.connected_components(apart))


def test_a_tail_100_000_long():
    steps = np.arange(100_000)
    found = tw.communities(np.vstack([[0, 2], np.column_stack([steps, steps + 1])]))
    assert sum(map(len, found)) == 100_001
    assert min(map(len, found)) > 1


def test_it_is_neither_functorial_nor_excisive():
    assert not tw.motifs.audit(tw.communities, 5).functorial
    graph = nx.les_miserables_graph()
    assert any(len(tw.communities(graph.subgraph(part))) > 1 for part in tw.communities(graph))


def test_planted_communities_are_found():
    graph = nx.planted_partition_graph(12, 40, 0.3, 0.01, seed=0)
    labels = community_labels(tw.from_network(graph, score="normalized"))
    assert adjusted_rand_score(np.arange(480) // 40, labels) > 0.95


def test_departments_are_found_as_well_as_by_louvain(data):
    edges = np.loadtxt(data / "graphs/email-Eu-core.txt.gz", int)
    truth = np.loadtxt(data / "graphs/email-Eu-core-department-labels.txt", int)[:, 1]
    louvain = np.empty_like(truth)
    graph = nx.Graph(edges[edges[:, 0] != edges[:, 1]].tolist())
    graph.add_nodes_from(range(truth.size))
    for label, part in enumerate(nx.community.louvain_communities(graph, seed=0)):
        louvain[list(part)] = label
    ours = community_labels(tw.from_network(edges, score="normalized"))
    assert adjusted_rand_score(truth, ours) >= adjusted_rand_score(truth, louvain)


def test_a_saved_hierarchy_gives_the_same_labels(tmp_path):
    h = tw.from_network(nx.les_miserables_graph(), score="normalized")
    h.save(tmp_path / "h.npz")
    assert np.array_equal(community_labels(tw.load(tmp_path / "h.npz")), community_labels(h))


def test_other_hierarchies_are_refused():
    with pytest.raises(ValueError, match="from a network, not from pairs"):
        community_labels(tw.from_pairs([0], [1], distance=[1]))


@pytest.mark.parametrize("weights", [np.ones(5), np.ones(6, int), np.zeros(6), np.full(6, np.nan)])
def test_damaged_weights_are_refused(weights):
    h = tw.from_network(nx.to_scipy_sparse_array(nx.complete_graph(3)), weight="weight")
    with pytest.raises(ValueError, match="damaged"):
        pickle.loads(pickle.dumps(with_extras(h, edge_weight=weights)))
