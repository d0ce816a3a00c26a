import itertools

import networkx as nx
import pytest

import tanglewood as tw
from tanglewood import motifs

ATLAS = nx.graph_atlas_g()[1:53]  # every graph on 1 to 5 vertices


def singletons(graph):
    return [{vertex} for vertex in graph]


def partitions(items):
    if not items:
        return [[]]
    return [
        [*(other for other in rest if other is not part), part | {items[0]}]
        for rest in partitions(items[1:])
        for part in [*rest, frozenset()]
    ]


def together(parts):
    return {pair for part in parts for pair in itertools.permutations(part, 2)}


def embeddings(small, large):
    found = nx.isomorphism.GraphMatcher(large, small).subgraph_monomorphisms_iter()
    return [{inner: outer for outer, inner in one.items()} for one in found]


def audited(scheme, max_vertices=4):
    """Audit a scheme, and replay each counterexample against it."""
    result = motifs.audit(scheme, max_vertices=max_vertices)
    for fault in result.counterexamples:
        assert together(scheme(fault.graph)) == together(fault.parts)
        assert together(scheme(fault.subgraph)) == together(fault.subgraph_parts)
        assert fault.embedding in embeddings(fault.subgraph, fault.graph)
        name = fault.embedding
        inner = {(name[a], name[b]) for a, b in together(fault.subgraph_parts)}
        if fault.kind == "excisive":
            assert set(name.values()) in fault.parts
            assert fault.subgraph.size() == fault.graph.subgraph(name.values()).size()
            assert len(fault.subgraph_parts) > 1
        elif fault.kind == "functorial":
            assert not inner <= together(fault.parts)
        else:
            assert nx.is_isomorphic(fault.graph, fault.subgraph)
            assert inner != together(fault.parts)
    assert (result.motifs is None) == bool(result.counterexamples)
    return result


def kinds(result):
    return [fault.kind for fault in result.counterexamples]


def is_edge(graph):
    return (len(graph), graph.size()) == (2, 1)


def is_two_edges(graph):
    return [degree for _, degree in graph.degree] == [1] * 4


def test_components_have_both_properties():
    result = audited(nx.connected_components, 5)
    assert (result.functorial, result.excisive, result.motifs) == (True, True, [motifs.Motif("K2")])
    assert audited(singletons).motifs == []


def test_a_scheme_can_be_only_excisive():
    result = audited(lambda graph: singletons(graph) if is_edge(graph) else [set(graph)])
    assert (result.functorial, result.excisive, kinds(result)) == (False, True, ["functorial"])


def test_a_scheme_can_be_only_functorial():
    result = audited(lambda g: nx.connected_components(g) if g.size() > 1 else singletons(g))
    assert (result.functorial, result.excisive, kinds(result)) == (True, False, ["excisive"])
    assert is_two_edges(result.counterexamples[0].graph)


def test_erratum_the_papers_functorial_example_is_not_functorial():
    def scheme(graph):
        parts = list(nx.connected_components(graph))
        pairs = [part for part in parts if len(part) == 2]
        if len(pairs) != 1:
            return parts
        return [part for part in parts if len(part) != 2] + singletons(pairs[0])

    assert not audited(scheme, 5).functorial


def test_a_scheme_can_have_neither_property():
    def scheme(graph):
        if is_two_edges(graph):
            return nx.connected_components(graph)
        return singletons(graph) if is_edge(graph) else [set(graph)]

    result = audited(scheme)
    assert (result.functorial, result.excisive) == (False, False)


@pytest.mark.parametrize(
    "scheme",
    [
        lambda graph: [set(graph) & {0, 1}, *singletons(set(graph) - {0, 1})],
        lambda graph: [set(list(graph)[:2]), *singletons(list(graph)[2:])],
        lambda graph: [set(graph)] if list(graph) == sorted(graph) else singletons(graph),
        lambda graph: singletons(graph) if set(graph.edges) == {(0, 2), (1, 3)} else [set(graph)],
    ],
    ids=["names", "position", "order alone", "one labelled graph"],
)
def test_dependence_on_labelling_is_caught(scheme):
    result = audited(scheme)
    assert not result.functorial
    assert kinds(result)[0] == "labelling"


def test_count_thresholds_are_functorial_but_not_excisive():
    def scheme(graph):
        return tw.from_network(graph, ["K3", "C4"]).groups(at=1.5)

    house = nx.Graph([(0, 1), (0, 2), (1, 2), (0, 3), (3, 4), (1, 4)])
    assert scheme(house) == [{0, 1}, {2}, {3}, {4}]
    assert scheme(house.subgraph([0, 1])) == [{0}, {1}]
    result = audited(scheme, 5)
    assert (result.functorial, result.excisive) == (True, False)


def literal_flat_scheme(omega):
    def scheme(graph):
        joined = nx.empty_graph(graph)
        for motif in omega:
            for copy in embeddings(motif.to_networkx(), graph):
                nx.add_path(joined, copy.values())
        return nx.connected_components(joined)

    return scheme


@pytest.mark.parametrize(
    ("given", "least"),
    [
        (["K3", "K4", "diamond"], ["K3"]),
        (["C4", "K3", "paw"], ["K3", "paw", "C4"]),
        (["P3", "P4"], ["P3"]),
        (["0-1 2-3", "C4"], ["0-1 2-3"]),
    ],
)
def test_a_motif_scheme_gives_back_its_least_motifs(given, least):
    given, least = ([motifs.Motif(m, allow_disconnected=True) for m in ms] for ms in (given, least))
    assert audited(literal_flat_scheme(given)).motifs == least


def test_a_family_needs_ever_more_motifs():
    def components_with_a_triangle(graph):
        corners = {vertex for vertex, count in nx.triangles(graph).items() if count}
        found = nx.connected_components(graph)
        return [part for c in found for part in ([c] if c & corners else singletons(c))]

    found = audited(components_with_a_triangle, 5).motifs
    assert [motif.n_vertices for motif in found] == [3, 4, 5]


def functorial_schemes(graphs):
    """Each choice of one partition a graph that every embedding respects."""
    schemes = [[]]
    for at, graph in enumerate(graphs):
        maps = [(i, one) for i in range(at + 1) for one in embeddings(graphs[i], graph)]
        choices = [together(parts) for parts in partitions(list(graph))]
        schemes = [
            longer
            for scheme in schemes
            for longer in ([*scheme, choice] for choice in choices)
            if all((one[a], one[b]) in longer[at] for i, one in maps for a, b in longer[i])
        ]
    return schemes


def as_function(graphs, pairs, shapes):
    def scheme(graph):
        key = len(graph), frozenset(map(frozenset, graph.edges))
        if key not in shapes:
            at = next(at for at, one in enumerate(graphs) if nx.is_isomorphic(one, graph))
            shapes[key] = at, embeddings(graphs[at], graph)[0]
        at, name = shapes[key]
        return {frozenset(name[b] for b in name if a == b or (a, b) in pairs[at]) for a in name}

    return scheme


def test_the_number_of_schemes_on_three_vertices():
    graphs, shapes = ATLAS[:7], {}
    choices = ([together(parts) for parts in partitions(list(graph))] for graph in graphs)
    every = itertools.product(*choices)
    results = [motifs.audit(as_function(graphs, pairs, shapes), 3) for pairs in every]
    assert sum(result.functorial for result in results) == 11
    assert sum(result.motifs is not None for result in results) == 9


def test_the_number_of_schemes_on_four_vertices():
    graphs, shapes = ATLAS[:18], {}
    schemes = [as_function(graphs, pairs, shapes) for pairs in functorial_schemes(graphs)]
    results = [motifs.audit(scheme, 4) for scheme in schemes]
    assert len(results) == sum(result.functorial for result in results) == 461
    assert len({frozenset(result.motifs) for result in results if result.excisive}) == 69
    for scheme, result in zip(schemes, results, strict=True):
        if result.excisive:
            rebuilt = literal_flat_scheme(result.motifs)
            assert all(together(rebuilt(graph)) == together(scheme(graph)) for graph in graphs)


def modularity_optimum(graph):
    ranked = sorted(partitions(list(graph)), key=lambda p: -nx.community.modularity(graph, p))
    best, second = (nx.community.modularity(graph, parts) for parts in ranked[:2])
    assert best > second
    return set(ranked[0]), best


def test_an_edge_elsewhere_changes_the_modularity_optimum():
    graph = nx.Graph([(0, 1), (1, 2), (2, 3), (4, 5)])
    parts = set(map(frozenset, [{0, 1}, {2, 3}, {4, 5}]))
    assert modularity_optimum(graph) == (parts, pytest.approx(13 / 32))
    graph.add_edge(5, 6)
    parts = set(map(frozenset, [{0, 1, 2, 3}, {4, 5, 6}]))
    assert modularity_optimum(graph) == (parts, pytest.approx(12 / 25))
    assert len(modularity_optimum(graph.subgraph(range(4)))[0]) == 2


def test_modularity_has_a_resolution_limit():
    ring = nx.ring_of_cliques(30, 5)
    cliques, pairs = ([set(range(at, at + k)) for at in range(0, 150, k)] for k in (5, 10))
    assert nx.community.modularity(ring, pairs) > nx.community.modularity(ring, cliques)
    assert tw.from_network(ring, "triangle", score="any").groups(at=1) == cliques


def test_louvain_is_caught():
    result = audited(lambda graph: nx.community.louvain_communities(graph, seed=0), 5)
    assert kinds(result)[:2] == ["labelling", "functorial"]


def test_sampled_labellings_reach_a_late_fault(monkeypatch):
    def scheme(graph):
        return [graph] if len(graph) < 6 else [{0}, set(graph) - {0}]

    monkeypatch.setattr("tanglewood.motifs._small_graphs._MOST_FULLY_RELABELLED", 3)
    result = motifs.audit(scheme, 7)
    assert kinds(result) == ["labelling", "functorial", "excisive"]
    assert [len(fault.graph) for fault in result.counterexamples] == [6, 6, 7]


@pytest.mark.parametrize(
    ("scheme", "max_vertices", "message"),
    [
        (lambda graph: [], 3, r"graph \[0\] the scheme gave \[\]"),
        (lambda graph: [set(graph), {0}], 3, "exactly once"),
        (lambda graph: [0] * len(graph), 3, "must give sets"),
        (lambda graph: None, 3, "must give sets"),
        ("louvain", 3, "must be a function"),
        (singletons, 8, "limit is 7"),
        (singletons, 0, "at least 1"),
    ],
)
def test_bad_input_names_its_cause(scheme, max_vertices, message):
    with pytest.raises(ValueError, match=message):
        motifs.audit(scheme, max_vertices)


def test_a_failing_scheme_is_told_its_graph():
    with pytest.raises(ZeroDivisionError, match=r"failed on the graph \[0\]"):
        motifs.audit(lambda graph: 1 / graph.size())
