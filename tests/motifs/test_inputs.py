"""Motifs and networks as users write them, and the limits on what is counted."""

import math
import pickle
import signal
import threading

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import tanglewood as tw
from tanglewood import motifs
from tanglewood._runtime.workers import Workers
from tanglewood.motifs import Motif
from tests.motifs.reference import ATLAS, DIRECTED, DISCONNECTED, UNDIRECTED


def star(n_leaves):
    return np.column_stack([np.zeros(n_leaves, int), np.arange(1, n_leaves + 1)])


@pytest.mark.parametrize(
    ("description", "graph"),
    [
        ("0-1 1-2 2-0", nx.complete_graph(3)),
        (" a - b, b--c,\nc-a ", nx.complete_graph(3)),
        ("10-2-7-10 2-7", nx.complete_graph(3)),
        ("e-d-g-e", nx.complete_graph(3)),
        ("Diamond", nx.diamond_graph()),
        ("house", nx.house_graph()),
        ("paw", nx.lollipop_graph(3, 1)),
        ("bowtie", nx.windmill_graph(2, 3)),
        ("k4", nx.complete_graph(4)),
        ("C20", nx.cycle_graph(20)),
        ("P3", nx.path_graph(3)),
        ("star4", nx.star_graph(3)),
        ("0->1 2<-1 0<2", nx.cycle_graph(3, nx.DiGraph)),
        ("directed 3-cycle", nx.cycle_graph(3, nx.DiGraph)),
        ("feed-forward loop", nx.DiGraph([(0, 1), (1, 2), (0, 2)])),
        ("bi-fan", nx.DiGraph([(0, 2), (0, 3), (1, 2), (1, 3)])),
    ],
)
def test_descriptions(description, graph):
    assert nx.is_isomorphic(Motif(description).to_networkx(), graph)
    assert Motif(description) == Motif(graph)


@pytest.mark.parametrize(
    ("description", "message"),
    [
        ("triangel", "the names are edge, triangle"),
        ("4-cycle", "no motif named"),
        ("K4-e", "no motif named"),
        ("K-4", "mixes numbers and letters"),
        ("3", "no edge"),
        ("", "at least one vertex"),
        ("0-1 1-", "cannot read '1-'"),
        ("0-1 1>2", "mixes arrows"),
        ("0-1 1-1", "loop"),
        ("0-1 2-3", "allow_disconnected"),
        ("C2", "too small"),
        ("K65", "limit"),
        ("K999999999", "limit"),
        ("0-1-2-3-4-5-6-7-8-9-10-11-12-2", "limit is 12"),
        pytest.param("0-1 " * 9999, "at most", id="long"),
        ([(0, 1)], "a motif is a name"),
        (nx.empty_graph(2), "disconnected"),
    ],
)
def test_bad_descriptions(description, message):
    with pytest.raises(ValueError, match=message):
        Motif(description)


@pytest.mark.parametrize(
    "fields",
    [
        (lambda graph: True,),
        ("cliques",),
        ([nx.cycle_graph(3)],),
        ("tailed",),
        ("tailed", "triangle", None, True),
        ("cycles", 5),
        ("non_planar", None, 5, True),
    ],
)
def test_a_family_is_not_made_from_a_rule(fields):
    with pytest.raises(ValueError, match="comes from tailed, cycles or non_planar"):
        motifs.Family(*fields)


def test_a_family_survives_its_text_and_pickle():
    for family in (motifs.tailed("0>1>2"), motifs.cycles(5, True), motifs.non_planar()):
        assert motifs.simplify(family.text) == [family] == [pickle.loads(pickle.dumps(family))]
    with pytest.raises(ValueError, match="at least 3"):
        motifs.simplify("cycles(max_length=2)")


def test_motifs_are_equal_exactly_when_isomorphic():
    graphs = ATLAS[1:209]
    made = [Motif(one, allow_disconnected=True) for one in graphs]
    assert len(set(made)) == len(graphs)
    random = np.random.default_rng(0)
    for graph, motif in zip(graphs, made, strict=True):
        shuffled = nx.empty_graph(random.permutation(len(graph)).tolist())
        shuffled.add_edges_from(graph.edges)
        assert Motif(shuffled, allow_disconnected=True) == motif
    assert Motif("0>1>0") != Motif("edge") != Motif("0>1")


def test_larger_motifs_are_equal_exactly_when_isomorphic():
    graphs = [nx.random_regular_graph(3, size, seed) for size in (10, 12) for seed in range(12)]
    graphs += [nx.gnm_random_graph(9, 4, seed, directed=True) for seed in range(12)]
    graphs += [nx.disjoint_union(nx.cycle_graph(k), nx.cycle_graph(12 - k)) for k in (3, 6, 9)]
    made, random = [Motif(one, allow_disconnected=True) for one in graphs], np.random.default_rng(0)
    for graph, motif in zip(graphs, made, strict=True):
        shuffled = nx.empty_graph(random.permutation(len(graph)).tolist(), type(graph))
        shuffled.add_edges_from(graph.edges)
        assert Motif(shuffled, allow_disconnected=True) == motif
        alike = [type(one) is type(graph) and nx.is_isomorphic(one, graph) for one in graphs]
        assert [one == motif for one in made] == alike


def test_text_and_pickle_keep_a_motif_as_it_is():
    for motif in UNDIRECTED + DIRECTED + DISCONNECTED:
        assert Motif(motif.text).edges == pickle.loads(pickle.dumps(motif)).edges == motif.edges


@pytest.mark.parametrize("weight", [0, -1, np.nan, np.inf, "2", None])
def test_bad_weights(weight):
    with pytest.raises(ValueError, match="weight of triangle"):
        tw.from_network([(0, 1)], {"triangle": weight})


def test_every_kind_of_network_gives_the_same_hierarchy():
    graph = nx.karate_club_graph()
    edges = np.array(graph.edges)
    adjacency = nx.to_scipy_sparse_array(graph)
    columns = {"from": edges[:, 0], "to": edges[:, 1], "weight": np.ones(len(edges))}
    expected = tw.from_network(graph, "C4")
    for given in (
        *(edges, edges.astype(np.uint8), np.asfortranarray(edges), edges.astype(str)),
        *(edges.tolist(), graph.edges, iter(graph.edges), nx.MultiDiGraph(graph)),
        *(adjacency, sparse.triu(adjacency), sparse.lil_matrix(adjacency)),
        *(pd.DataFrame(columns), pl.DataFrame(columns), pa.table(columns)),
    ):
        assert tw.from_network(given, "C4") == expected


def test_igraph():
    igraph = pytest.importorskip("igraph")
    graph = igraph.Graph.TupleList([("z", "y"), ("y", "x"), ("x", "z"), ("x", "a")], directed=True)
    hierarchy = tw.from_network(graph, "directed_3_cycle")
    assert hierarchy.ids.tolist() == ["z", "y", "x", "a"]
    assert hierarchy.cut(at=1).tolist() == [0, 0, 0, 1]


def test_ids():
    edges = [("c", "b"), ("b", "a"), ("a", "c")]
    assert tw.from_network(edges).ids.tolist() == ["a", "b", "c"]
    assert tw.from_network(nx.Graph(edges)).ids.tolist() == ["c", "b", "a"]
    assert tw.from_network(edges, ids=[*"zabc"]).cut(at=1).tolist() == [1, 0, 0, 0]
    assert tw.from_network(sparse.eye_array(2), ids=["p", "q"]).ids.tolist() == ["p", "q"]
    odd = [frozenset([1]), 2.5, "x"]
    assert motifs.part_of(nx.complete_graph(odd), 2.5) == set(odd)
    assert len(tw.from_network(nx.grid_2d_graph(2, 2), "C4").why((0, 0), (1, 1)).chain[0].copy) == 4


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (np.ones((3, 3)), {}, "csr_array"),
        (nx.to_pandas_adjacency(nx.karate_club_graph()), {}, "adjacency"),
        (sparse.csr_array(np.ones((2, 3))), {}, "square"),
        (sparse.csr_array([[0, np.nan], [0, 0]]), {}, "row 0, column 1"),
        ([(0, 1), (1, 2, 0.5)], {}, "edge 2 has 3"),
        ([(0, None)], {}, "missing"),
        ("edges.txt", {}, "G must be"),
        ([(0, 1)], {"ids": [0]}, "not among the items"),
        ([(0, 1)], {"score": "counts"}, "score must be"),
        ([(0, 1)], {"max_seconds": 0}, "max_seconds"),
        (nx.path_graph(3), {"omega": "0>1"}, "undirected"),
    ],
)
def test_bad_networks(graph, options, message):
    with pytest.raises(ValueError, match=message):
        tw.from_network(graph, **options)


@pytest.mark.parametrize("omega", ["triangle", "C4", "house", [], "disconnected: 0-1 2-3"])
@pytest.mark.parametrize("score", ["count", "any", "normalized"])
def test_networks_with_no_copy(omega, score):
    for graph in ([], nx.empty_graph(1), [(0, 0)], nx.empty_graph(6), nx.star_graph(6)):
        assert tw.from_network(graph, omega, score=score).links.a.size == 0
        assert motifs.pair_weights(graph, omega, score=score).nnz == 0


def test_families_on_networks_with_no_member():
    omega = [motifs.cycles(), motifs.cycles(3, True), motifs.non_planar(), motifs.tailed("K3")]
    for graph in ([], nx.empty_graph(1), nx.empty_graph(6), nx.star_graph(6)):
        assert tw.from_network(graph, omega).links.a.size == 0


def test_loops_repeats_and_directions():
    messy = [(0, 1), (1, 0), (0, 1), (1, 2), (2, 0), (2, 2), (0, 0)]
    assert motifs.pair_weights(messy, "triangle").sum() == 6
    assert motifs.pair_weights([("a", "b"), ("b", "c"), ("c", "a")] * 2, "0>1>2>0").sum() == 6
    assert motifs.pair_weights([("a", "b"), ("b", "c"), ("a", "c")], "0>1>2>0").sum() == 0


def test_every_vertex_comes_back():
    graph = nx.disjoint_union_all(map(nx.complete_graph, (6, 5, 1)))
    assert tw.from_network(graph).cut(at=1).tolist() == [0] * 6 + [1] * 5 + [2]


def test_an_adjacency_array_is_read_as_boolean():
    matrix = sparse.csr_array(100 * nx.to_numpy_array(nx.complete_graph(4), dtype=np.int8))
    assert set(motifs.pair_weights(matrix).data) == {2}
    matrix[0, 1] = matrix[1, 0] = 0
    assert motifs.pair_weights(matrix)[2, 3] == 2
    assert motifs.pair_weights(matrix)[0, 1] == 0


def test_a_star_with_a_million_leaves():
    edges = star(1_000_000)
    for name in ("triangle", "C4"):
        assert tw.from_network(edges, name, max_seconds=5).links.a.size == 0
    level = tw.from_network(edges, "P3", max_seconds=5).links.level
    assert (level.size, level.min(), level.max()) == (1_000_000, 999_999, 999_999)


def test_wedges_are_counted_past_32_bits():
    assert tw.from_network(star(70_000), "P3").links.level.sum() / 2 == 2_449_965_000


def test_too_many_pairs_are_refused_before_they_are_stored():
    with pytest.raises(tw.TooLargeError, match="keeping every pair"):
        motifs.pair_weights(star(400_000), "P3", max_seconds=None)


def test_counts_that_a_level_cannot_hold_are_refused():
    assert math.comb(68, 17) < 2**53 < math.comb(68, 18)
    assert tw.from_network(nx.complete_graph(70), "K19").links.level[0] == math.comb(68, 17)
    for graph, name in ((nx.complete_graph(70), "K20"), (nx.complete_graph(90), "K45")):
        with pytest.raises(tw.TooLargeError, match="overflow"):
            tw.from_network(graph, name)
        assert tw.from_network(graph, name, score="any").cut(at=1).max() == 0
    for n_leaves, name in ((22_500, "star6"), (30_000, "star8")):
        with pytest.raises(tw.TooLargeError, match="overflow"):
            tw.from_network(star(n_leaves), name)


@pytest.mark.parametrize("name", ["C7", "C30", "K12"])
def test_a_count_of_hours_is_refused_at_once(name):
    graph = nx.gnp_random_graph(400, 0.8, seed=0)
    with pytest.raises(tw.TooLargeError, match="max_seconds"):
        tw.from_network(graph, name, threads=1)
    assert tw.from_network(graph, name, score="any").cut(at=1).max() == 0


def test_the_estimate_follows_the_work_and_is_shown(monkeypatch):
    graph = nx.gnp_random_graph(300, 0.3, seed=0)
    short, long = (motifs.estimate_seconds(graph, name, threads=1) for name in ("C6", "C7"))
    assert 30 < long / short < 270  # the degree is 90
    labels = []
    monkeypatch.setattr("tanglewood._engines.motifs.effort.STEPS_PER_SECOND", 1e3)
    monkeypatch.setattr(Workers, "stage", lambda self, label, total: labels.append(label))
    tw.from_network(nx.complete_graph(30), threads=1)
    assert labels[0].startswith("Counting motifs (about")


@pytest.fixture
def _ctrl_c_raises():
    """A background job starts with the signal ignored, and Polars installs its own handler."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("_ctrl_c_raises")
@pytest.mark.parametrize(
    ("name", "score", "threads"), [("C12", "count", 1), ("K16", "count", 2), ("C13", "any", 1)]
)
def test_ctrl_c_stops_one_heavy_row(name, score, threads):
    graph = nx.complete_bipartite_graph(40, 40) if "C" in name else nx.gnp_random_graph(150, 0.9, 0)
    tw.from_network(nx.complete_graph(6), ["C6", "K6"], score=score)
    before = set(threading.enumerate())

    def interrupt():
        signal.raise_signal(signal.SIGINT)

    # One row of this count would run for days, so the call ends only if it stops within a row.
    threading.Timer(0.7, interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        tw.from_network(graph, name, score=score, max_seconds=None, threads=threads)
    for thread in set(threading.enumerate()) - before:
        thread.join(120)
        assert not thread.is_alive()
    assert tw.from_network(graph, "edge").cut(at=1).max() == 0
