"""Flat schemes, families, single parts, support and the copies behind links."""

import itertools
import json

import networkx as nx
import numpy as np
import pytest

import tanglewood as tw
from tanglewood import motifs
from tanglewood._engines.motifs import flat
from tanglewood.motifs import Motif
from tests.motifs.reference import (
    DIRECTED,
    DISCONNECTED,
    UNDIRECTED,
    copies,
    hosts_for,
    literal_parts,
    parts,
    parts_joining,
)


def links_with_copies(hierarchy):
    ends = (hierarchy.ids[end].tolist() for end in hierarchy.links[:2])
    for a, b in zip(*ends, strict=True):
        (link,) = hierarchy.why(a, b).chain
        assert {a, b} <= set(link.copy)
        assert len(set(link.copy)) == len(link.copy)
        yield link


def is_copy(graph, motif, copy):
    return len(copy) == motif.n_vertices and all(
        graph.has_edge(copy[a], copy[b]) for a, b in motif.edges
    )


@pytest.mark.parametrize("motif", UNDIRECTED + DIRECTED + DISCONNECTED, ids=str)
def test_flat_parts_match_the_definition(motif, monkeypatch):
    for graph in hosts_for(motif):
        expected = literal_parts(graph, [motif])
        # As it comes; with searches that keep giving up; and with a count taking over.
        for step_budget, most_steps in ((2000.0, 1e9), (1.0, 1e9), (1.0, -1)):
            monkeypatch.setattr(flat, "_FIRST_STEP_BUDGET", step_budget)
            monkeypatch.setattr(flat, "_STEPS_BEFORE_PLANNING", most_steps)
            hierarchy = tw.from_network(graph, motif, score="any")
            assert parts(hierarchy) == expected
            assert set(hierarchy.links.level) <= {1}
            assert frozenset(motifs.part_of(graph, 3, motif)) in expected
            assert 3 in motifs.part_of(graph, 3, motif)


@pytest.mark.parametrize("motif", UNDIRECTED[1::4] + DIRECTED[::2] + DISCONNECTED, ids=str)
@pytest.mark.parametrize("score", ["any", "count"])
def test_each_link_shows_a_real_copy(motif, score):
    graph = hosts_for(motif)[1]
    for link in links_with_copies(tw.from_network(graph, motif, score=score)):
        assert is_copy(graph, motif, link.copy)


def test_far_apart_copies_of_a_disconnected_motif_are_one_part():
    graph = nx.disjoint_union_all([nx.complete_graph(3)] * 5 + [nx.path_graph(3)])
    motif = Motif("disconnected: 0-1-2-0 3-4-5-3")
    hierarchy = tw.from_network(graph, motif, score="any")
    assert hierarchy.groups(at=1, min_size=2) == [set(range(15))]
    assert all(is_copy(graph, motif, link.copy) for link in links_with_copies(hierarchy))


def test_part_of_never_looks_at_a_hard_region_that_it_does_not_reach():
    graph = nx.complete_bipartite_graph(60, 60)  # no odd cycle, and far too many paths to try
    nx.add_cycle(graph, range(200, 209))
    nx.add_path(graph, [200, *range(300, 310), 0])
    assert motifs.part_of(graph, 203, "C9", max_seconds=1) == set(range(200, 209))
    with pytest.raises(tw.TooLargeError, match="max_seconds"):
        tw.from_network(graph, "C9", score="any", max_seconds=1)


def scattered_graph(seed):
    pieces = [nx.gnm_random_graph(8, size, seed=seed) for size in (6, 8, 9, 11)]
    pieces += [nx.cycle_graph(6), nx.petersen_graph(), nx.octahedral_graph(), nx.complete_graph(5)]
    graph = nx.disjoint_union_all(pieces)
    graph.add_edges_from([(len(graph) - 1, 100), (100, 101), (32, 102)])
    return graph


def holds_member(graph, family):
    if family.kind == "non_planar":
        return not nx.is_planar(graph)
    if family.kind == "cycles":
        return nx.girth(graph) <= (family.max_length or len(graph))
    return bool(copies(graph, family.head))


def is_member(graph, family, copy):
    def has_tail(size):
        tail = copy[size:]
        return not tail or (nx.is_path(graph, tail) and bool(set(graph[tail[0]]) & {*copy[:size]}))

    if family.kind == "non_planar":
        return nx.is_connected(graph.subgraph(copy)) and not nx.is_planar(graph.subgraph(copy))
    if family.kind == "tailed":
        return is_copy(graph, Motif(family.head), copy[: family.head.size]) and has_tail(
            family.head.size
        )
    return any(
        nx.is_path(graph, (*copy[:size], copy[0])) and has_tail(size)
        for size in range(3, min(family.max_length or len(copy), len(copy)) + 1)
        if family.tails or size == len(copy)
    )


FAMILIES = [
    *map(motifs.tailed, ["triangle", "star4", "C4"]),
    *(motifs.cycles(bound, tails) for bound in (None, 3, 4, 5) for tails in (False, True)),
    motifs.non_planar(),
]


@pytest.mark.parametrize("family", FAMILIES, ids=str)
@pytest.mark.parametrize("seed", range(2))
def test_families(family, seed):
    graph = scattered_graph(seed)
    if family.tails:
        pieces = nx.connected_components(graph)
        groups = [list(one) for one in pieces if holds_member(graph.subgraph(one), family)]
    else:
        groups = list(nx.simple_cycles(graph, family.max_length))
    hierarchy = tw.from_network(graph, family)
    assert parts(hierarchy) == parts_joining(graph, groups)
    assert hierarchy.origin["score"] == "any"
    assert tw.from_network(graph, family.text) == hierarchy
    assert frozenset(motifs.part_of(graph, 101, family)) in parts(hierarchy)
    for link in itertools.islice(links_with_copies(hierarchy), seed, None, 3):
        assert is_member(graph, family, link.copy)


def test_families_mix_with_motifs():
    graph = scattered_graph(3)
    omega = [motifs.non_planar(), motifs.cycles(3), "star5"]
    alone = [parts(tw.from_network(graph, one, score="any")) for one in omega]
    hierarchy = tw.from_network(graph, omega)
    assert parts(hierarchy) == parts_joining(graph, map(list, itertools.chain(*alone)))
    assert len(list(links_with_copies(hierarchy))) == hierarchy.links.a.size


def test_a_family_has_no_counts():
    with pytest.raises(ValueError, match="flat only"):
        motifs.pair_weights([(0, 1)], motifs.cycles())
    with pytest.raises(ValueError, match="flat only"):
        tw.from_network([(0, 1)], motifs.cycles(), score="normalized")


def test_a_ring_of_a_hundred_thousand_is_one_cycle():
    steps = np.arange(100_000)
    ring = np.column_stack([steps, np.roll(steps, 1)])
    hierarchy = tw.from_network(ring, motifs.cycles())
    assert hierarchy.cut(at=1).max() == 0
    assert len(next(links_with_copies(hierarchy)).copy) == steps.size
    assert tw.from_network(ring, motifs.cycles(50)).links.a.size == 0


@pytest.mark.parametrize(
    "omega",
    [[one] for one in UNDIRECTED[1:10] + UNDIRECTED[12:31:4] + DIRECTED[:6]]
    + [[Motif("triangle"), Motif("C4")], [Motif("K4"), Motif("bi_fan")]],
    ids=str,
)
@pytest.mark.parametrize("seed", range(2))
def test_each_level_of_support_is_the_flat_scheme_on_the_strong_pairs(omega, seed):
    random = np.random.default_rng(seed)
    a, b = random.integers(0, 9, (2, 48))  # with loops and repeats
    distance = np.where(random.random(48) < 0.05, np.inf, random.integers(0, 7, 48))
    hierarchy = tw.from_pairs(a, b, distance=distance, support=omega, ids=range(9))
    mirrored = tw.from_pairs(a, b, similarity=-distance, support=omega, ids=range(9))
    graphs = {}
    for level in range(7):
        graphs[level] = graph = nx.empty_graph(9, nx.DiGraph)
        graph.add_edges_from(np.column_stack([a, b])[distance <= level].tolist())
        assert parts(hierarchy, level) == parts(mirrored, -level) == literal_parts(graph, omega)
    for link in links_with_copies(mirrored):
        graph = graphs[-link.level]
        hosts = [graph if one.is_directed else graph.to_undirected() for one in omega]
        assert any(is_copy(host, one, link.copy) for host, one in zip(hosts, omega, strict=True))


def test_triangle_support_on_several_threads_matches_the_general_search():
    random = np.random.default_rng(0)
    a = random.integers(0, 60_000, 300_000)
    b, score = a + random.integers(0, 12, a.size), random.random(a.size)
    quick = tw.from_pairs(a, b, similarity=score, support="triangle", threads=2)
    assert quick == tw.from_pairs(a, b, similarity=score, support=["triangle", "K4"])


@pytest.mark.parametrize("support", [[], "K1", "disconnected: 0-1 2-3", "cycles", {"K3": 2}])
def test_support_that_means_nothing_is_refused(support):
    with pytest.raises(ValueError, match="support"):
        tw.from_pairs([0], [1], distance=[1], support=support)


def test_copies_outlive_saving_and_the_callers_arrays(tmp_path):
    edges = np.array([(0, 1), (1, 2), (2, 3), (3, 0), (3, 4)], np.int32)
    scores = np.arange(5.0)
    built = [
        tw.from_network(edges, "C4"),
        tw.from_network(edges, motifs.cycles(4)),
        tw.from_pairs(*edges.T, distance=scores, support="C4"),
    ]
    edges[:], scores[:] = 0, 9
    for hierarchy in built:
        hierarchy.save(tmp_path / "saved")
        chain = tw.load(tmp_path / "saved").why(0, 2).chain
        assert {frozenset(link.copy) for link in chain} == {frozenset(range(4))}


@pytest.mark.parametrize(
    ("origin", "extras"),
    [
        ({"motifs": "triangle"}, {}),
        ({"motifs": [{"text": 3}]}, {}),
        ({"motifs": [{"text": "K99999"}]}, {}),
        ({"motifs": [{"text": "K4"}]}, {}),
        ({"motifs": []}, {}),
        ({"support": True}, {}),
        ({"support": True}, {"edge_level": np.full(3, np.nan)}),
        ({}, {"edge_a": np.array([0, 1, 7], np.int32)}),
        ({}, {"edge_b": np.array([1, -1, 0], np.int32)}),
        ({}, {"edge_b": np.array([1, 2], np.int32)}),
        ({}, {"edge_a": np.zeros(3)}),
    ],
)
def test_a_damaged_hierarchy_says_so(origin, extras, tmp_path):
    tw.from_network([(0, 1), (1, 2), (2, 0)]).save(path := tmp_path / "h.tw")
    with np.load(path) as saved:
        arrays = dict(saved) | {f"extra_{name}": array for name, array in extras.items()}
    header = json.loads(arrays["header"].tobytes())
    header["origin"] |= origin | ({"builder": "pairs"} if "support" in origin else {})
    with path.open("wb") as stream:
        np.savez(stream, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), "u1")})
    with pytest.raises(ValueError, match="damaged"):
        tw.load(path).why(0, 1)


def test_a_long_search_for_short_cycles_is_refused():
    edges = np.array(nx.complete_bipartite_graph(300, 300).edges)
    with pytest.raises(tw.TooLargeError, match="max_seconds"):
        tw.from_network(edges, motifs.cycles(3), max_seconds=0.01)


def test_slow_support_warns(monkeypatch):
    monkeypatch.setattr("tanglewood._engines.motifs.effort.STEPS_PER_SECOND", 1e-3)
    with pytest.warns(UserWarning, match="could take"):
        tw.from_pairs([0, 1, 2, 3], [1, 2, 3, 0], distance=[1, 2, 3, 4], support="C4")
