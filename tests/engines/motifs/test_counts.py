"""Every way of counting, against a literal count."""

import itertools
import math
import pickle

import networkx as nx
import numpy as np
import pytest

import tanglewood as tw
from tanglewood import motifs
from tanglewood._engines.motifs import counters, pair_weights, planner
from tanglewood._engines.motifs.effort import Effort, Partition
from tanglewood._engines.motifs.jobs import RowJob
from tanglewood._engines.motifs.normalizing import normalized, partial_row_sums
from tanglewood._engines.motifs.pair_weights import forest_of_job
from tanglewood._engines.motifs.plans import listing_plans
from tanglewood._engines.motifs.programs import compiled_formula
from tanglewood._inputs.graphs import checked_network
from tanglewood._kinds.network import planned
from tanglewood._runtime.arrays import join_links
from tanglewood._runtime.workers import Workers
from tanglewood.motifs import Motif
from tanglewood.motifs._motif import checked_scheme
from tests.motifs.reference import (
    DIRECTED,
    DISCONNECTED,
    UNDIRECTED,
    copies,
    hosts_for,
    literal_weights,
)

THIRDS = [Partition(number, 3) for number in range(3)]


def hierarchy_of(weights, ids):
    a, b = np.nonzero(np.triu(weights))
    ids = np.array(list(ids))
    return tw.from_pairs(ids[a], ids[b], similarity=weights[a, b], ids=ids)


def normalised(weights):
    sums = weights.sum(axis=1).astype(float)
    return weights / np.sqrt(np.maximum(np.outer(sums, sums), 1e-9))


@pytest.mark.parametrize("motif", UNDIRECTED + DIRECTED + DISCONNECTED, ids=str)
def test_each_kernel_matches_a_literal_count(motif, monkeypatch):
    for graph in hosts_for(motif):
        weights = literal_weights(graph, motif)
        for has_formulas in (True, False):
            with monkeypatch.context() as patch:
                if not has_formulas:
                    patch.setattr(planner, "compiled_formula", lambda pattern: None)
                    patch.setattr(type(motif.pattern), "is_clique", False)
                assert np.array_equal(motifs.pair_weights(graph, motif).toarray(), weights)
                assert tw.from_network(graph, motif) == hierarchy_of(weights, graph)
        expected = hierarchy_of(normalised(weights), graph)
        assert tw.from_network(graph, motif, score="normalized") == expected


@pytest.mark.parametrize(
    "graph",
    [
        nx.petersen_graph(),
        nx.frucht_graph(),
        nx.lollipop_graph(3, 6),
        nx.lollipop_graph(3, 9),
        nx.circular_ladder_graph(6),
        nx.cycle_graph(11, nx.DiGraph),
        nx.disjoint_union(nx.cycle_graph(4), nx.cycle_graph(5)),
    ],
)
def test_motifs_of_up_to_twelve_vertices(graph):
    motif = Motif(graph, allow_disconnected=True)
    host = nx.compose(graph, nx.gnm_random_graph(14, 7, seed=1, directed=motif.is_directed))
    host.add_edges_from((14, other) for other in graph[0])
    host.add_edges_from((other, 14) for other in graph if 0 in graph[other])
    weights = literal_weights(host, motif)
    assert weights.max() > 1
    assert np.array_equal(motifs.pair_weights(host, motif).toarray(), weights)
    real = {vertices for vertices, _ in copies(host, motif)}
    for score, expected in (("count", weights), ("any", np.sign(weights))):
        h = tw.from_network(host, motif.text, score=score)
        assert h == hierarchy_of(expected, host)
        assert {frozenset(link.copy) for link in h.why(0, 14).chain} <= real
        tw.verify(h, host)


def test_a_plan_with_more_intersections_than_a_word_has_bits():
    graph = nx.gnp_random_graph(12, 0.85, seed=1, directed=True)
    motif = Motif(graph)
    assert max(np.unique(parent).size for parent in listing_plans(motif.pattern).parent) > 65
    graph.add_edges_from([(12, v) for v in graph.succ[11]] + [(v, 12) for v in graph.pred[11]])
    h = tw.from_network(graph, motif)
    assert h.links.level[0] >= 2
    tw.verify(h, graph)


def test_the_common_motifs_have_formulas():
    for name in ("P3", "P4", "C4", "C5", "paw", "diamond", "bowtie", "star6"):
        assert compiled_formula(Motif(name).pattern) is not None, name


@pytest.mark.parametrize(
    "name", ["diamond", "paw", "C4", "0-1-2-3-0-2 3-4", "0-1-2-3-0-2 0-4", "K5"]
)
def test_lists_longer_than_a_machine_word(name, monkeypatch):
    graph = nx.gnp_random_graph(*((110, 0.75) if name == "K5" else (150, 0.06)), seed=2)
    graph.add_edges_from((hub, other) for hub in (0, 1, 2) for other in range(3, 100 + 3 * hub))
    quick = motifs.pair_weights(graph, name)
    monkeypatch.setattr(planner, "compiled_formula", lambda pattern: None)
    monkeypatch.setattr(type(Motif(name).pattern), "is_clique", False)
    assert (quick != motifs.pair_weights(graph, name)).nnz == 0


@pytest.mark.parametrize("size", [6, 7, 9, 12])
def test_large_cliques_match_networkx(size):
    graph = nx.gnp_random_graph(17, 0.88, seed=size)
    expected = np.zeros((17, 17), np.int64)
    for clique in nx.enumerate_all_cliques(graph):
        if len(clique) == size:
            expected[np.ix_(clique, clique)] += 1
    np.fill_diagonal(expected, 0)
    assert np.array_equal(motifs.pair_weights(graph, f"K{size}").toarray(), expected)


def test_pivots_count_what_could_never_be_listed():
    graph = nx.complete_graph(70)
    assert set(tw.from_network(graph, "K14").links.level) == {math.comb(68, 12)}
    graph.remove_edge(0, 1)
    weights = motifs.pair_weights(graph, "K10")
    assert (weights[0, 2], weights[2, 3]) == (math.comb(67, 8), math.comb(68, 8) - math.comb(66, 6))


@pytest.mark.parametrize("length", [9, 12])
def test_long_cycles_match_networkx(length):
    graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(4, 4))
    graph.add_edge(0, 5)
    expected = np.zeros((16, 16), np.int64)
    for cycle in nx.simple_cycles(graph):
        if len(cycle) == length:
            expected[np.ix_(cycle, cycle)] += 1
    np.fill_diagonal(expected, 0)
    assert np.array_equal(motifs.pair_weights(graph, f"C{length}").toarray(), expected)


def test_the_largest_shapes():
    ring = nx.cycle_graph(64)
    assert set(motifs.pair_weights(ring, "C64").data) == {1}
    assert set(motifs.pair_weights(ring, "P64").data) == {64}
    assert set(motifs.pair_weights(nx.star_graph(13), "star13").data) == {11, 12}


@pytest.mark.parametrize(
    "omega",
    [{"triangle": 0.5, "C4": 2, "house": 0.25}, {"K4": 3, "edge": 0.5}, {"P3": 2, "triangle": 8}],
)
def test_weights_apply_last(omega):
    graph = nx.gnp_random_graph(10, 0.5, seed=5)
    weights = sum(weight * literal_weights(graph, name) for name, weight in omega.items())
    assert np.array_equal(motifs.pair_weights(graph, omega).toarray(), weights)
    assert tw.from_network(graph, omega) == hierarchy_of(weights, graph)
    scaled = motifs.pair_weights(graph, omega, score="normalized").toarray()
    assert np.array_equal(scaled, normalised(weights))


def test_directed_and_undirected_motifs_mix():
    graph = nx.gnp_random_graph(9, 0.35, seed=1, directed=True)
    omega = ["triangle", "C4", "bi_fan"]
    expected = sum(literal_weights(graph, name) for name in omega)
    assert np.array_equal(motifs.pair_weights(graph, omega).toarray(), expected)


def test_the_order_of_motifs_never_changes_a_sum():
    graph = nx.gnp_random_graph(12, 0.5, seed=0)
    omega = {"triangle": 0.1, "C4": 0.7, "paw": 0.3}
    first, *rest = (
        tw.from_network(graph, dict(one)) for one in itertools.permutations(omega.items())
    )
    assert all(one == first for one in rest)
    twice = tw.from_network(graph, ["triangle", "0-1 1-2 0-2"])
    assert twice == tw.from_network(graph, {"K3": 2})


@pytest.mark.parametrize("omega", ["C4", ["paw", "K4", "0-1-2-3-0 0-4-2"], "triangle"])
@pytest.mark.parametrize("score", ["count", "normalized"])
def test_many_rounds_threads_and_partitions_give_one_hierarchy(omega, score, monkeypatch):
    graph = nx.powerlaw_cluster_graph(900, 4, 0.5, seed=1)
    weights = motifs.pair_weights(graph, omega, score=score, threads=1)
    assert omega == "triangle" or omega == "C4" or weights.nnz > 2 * counters.BLOCK_ENTRIES
    expected = hierarchy_of(weights.toarray(), graph)
    monkeypatch.setattr(pair_weights, "_LEAST_LINKS_PER_ROUND", 1)
    edges = np.random.default_rng(0).permutation(np.array(graph.edges))
    assert tw.from_network(edges, omega, score=score, threads=3) == expected
    with Workers(2) as workers:
        effort, network = Effort(workers), checked_network(graph, None, workers)
        job = planned(network, checked_scheme(omega), score, effort).job()
        if score == "normalized":
            by_row = THIRDS if isinstance(job, RowJob) else []
            job = normalized(job, effort, [partial_row_sums(job, effort, one) for one in by_row])
        job = pickle.loads(pickle.dumps(job))
        a, b, level = join_links(forest_of_job(job, effort, one) for one in THIRDS)
    assert tw.from_pairs(a, b, similarity=-level, ids=range(900)) == expected


@pytest.mark.parametrize("name", ["C4", "diamond", "paw"])
def test_pairs_that_are_no_edge_shape_the_hierarchy(name):
    graph = nx.complete_bipartite_graph(2, 20)
    graph.add_edges_from((leaf, leaf + 1) for leaf in range(2, 22, 2))
    weights = literal_weights(graph, name)
    on_edges = weights * nx.to_numpy_array(graph, dtype=int)
    assert hierarchy_of(on_edges, graph) != tw.from_network(graph, name)
    assert tw.from_network(graph, name) == hierarchy_of(weights, graph)
