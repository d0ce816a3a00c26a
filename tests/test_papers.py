"""The table in docs/papers.md, and the claims in it that no other test file covers."""

import doctest
import itertools
import math
import operator
import re
from pathlib import Path

import networkx as nx
import pytest
from scipy import sparse

import tanglewood as tw
from tanglewood import motifs
from tests.reference import rows_of

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/papers.md").read_text("utf-8")


def test_each_test_that_the_table_names_exists():
    named = set(re.findall(r"`(test_\w+)`", PAGE))
    sources = "\n".join(path.read_text("utf-8") for path in ROOT.glob("tests/**/test_*.py"))
    assert named
    assert named - set(re.findall(r"^def (test_\w+)", sources, re.MULTILINE)) == set()


def parts(h):
    return sorted(map(sorted, h.groups(at=1)))


def merges(h):
    return rows_of(h.links)


def described(tangle):
    return tangle.order, tangle.core


def split(decomposition):
    return decomposition.width, sorted(map(sorted, decomposition.atoms))


def verdict(audit):
    return audit.functorial, audit.excisive, audit.motifs


def upper(weights):
    cells = sparse.triu(weights, 1).todok()
    return {(int(a), int(b)): weight for (a, b), weight in cells.items()}


def itself(value):
    return value


def each(view):
    return lambda values: list(map(view, values))


def either_order(sets):
    return sorted(map(sorted, sets))


def on(*sets):
    return lambda function: [function(one) for one in sets]


def same_as(*graphs):
    return [motifs.Motif(graph) for graph in graphs]


# What the papers give for the page's examples, worked out from the definitions. The points 0, 1, 5
# and 7 merge at 1, 2 and 4. G is a K4 on the vertices 0 to 3, with 4 joined to 2 and 3.
E1, E2, E4, E5, E6, E7 = (math.exp(-distance) for distance in (1, 2, 4, 5, 6, 7))
LINE = [(0, 1, 1), (2, 3, 2), (1, 2, 4)]
AVERAGED = [(0, 1, 1), (2, 3, 2), (0, 2, (5 + 7 + 4 + 6) / 4)]
ULTRAMETRIC = [[0, 1, 4, 4], [1, 0, 4, 4], [4, 4, 0, 2], [4, 4, 2, 0]]
HALVES = E4, [[0, 1], [2, 3]]
WHOLE, APART = [[0, 1, 2, 3, 4]], [[0], [1], [2], [3], [4]]
EDGES_OF_G = [*itertools.combinations(range(4), 2), (2, 4), (3, 4)]
TRIANGLES = dict.fromkeys(EDGES_OF_G, 2) | {(2, 3): 3, (2, 4): 1, (3, 4): 1}
SQUARES = {(0, 1): 3, (0, 2): 4, (0, 3): 4, (1, 2): 4, (1, 3): 4, (2, 3): 5}
SQUARES |= {(0, 4): 1, (1, 4): 1, (2, 4): 2, (3, 4): 2}
SQUARE_WITH_TAIL = nx.Graph([(0, 1), (1, 2), (2, 3), (3, 0), (3, 4), (5, 6)])


def as_motif_of(graph):
    return lambda family: parts(tw.from_network(graph, family, score="any"))


def ultrametric(h):
    return h.to_ultrametric().tolist()


# Each call on the page: how to look at its result, and what must be seen.
VALUES = {
    # A set of edges is worth the vertices that it shares with the other edges.
    "tangles.vertex_connectivity(G)": (
        on([], [(0, 1)], [(2, 4), (3, 4)], [(0, 1), (0, 2), (0, 3)]),
        [0, 2, 2, 3],
    ),
    "kappa.tangles(k)": (each(described), [(E2, {0, 1}), (E2, {2, 3})]),
    "kappa.tangle_violation(tangle.sides(), k)": (itself, None),
    "kappa.tangle_number()": (itself, E1),
    "{0, 1} in tangle": (itself, True),
    "kappa.universe in tangle": (itself, True),
    "tangles.PreDecomposition(kappa, sides).width": (itself, E1),  # {1, 2} parts 0 from 1
    "kappa.branch_decomposition()": (split, (E1, [[0], [1], [2], [3]])),
    "nu.tangle_number() == nu.branch_width()": (itself, True),
    "tangles.max_linkage(D)": (on([], [0], [3], [0, 1], [0, 2]), [0, E1, E2, E4, E1]),
    # Two edges that meet are worth 2 each, and 3 together.
    'nu.violation("max-submodular")': (either_order, [[(0, 1)], [(0, 2)]]),
    'kappa.violation("max-submodular") is None': (itself, True),
    "kappa.maximal_tangles()[0]": (described, (E1, {0, 1})),
    "tangle.core": (itself, {0, 1}),
    "kappa.min_cut(0, 3)": (tuple, (E4, {0, 1})),
    "kappa.components()": (list, [{0, 1, 2, 3}]),
    "kappa.best_decomposition(A).check(allowed=A)": (itself, True),
    "tangle.check(allowed=[{2, 3}])": (itself, True),
    "kappa.decompose(k, A)": (split, HALVES),
    "kappa.best_decomposition(A)": (split, HALVES),
    "h.cut(max_size=2)": (list, [0, 0, 1, 1]),
    "kappa.tangle_number() == kappa.branch_width()": (itself, True),
    "tangles.PreDecomposition(kappa, sides).make_exact()": (split, (E2, [[0, 1], [2], [3]])),
    "h.tree": (each(list), [[4, 4, 5, 5, 6, 6, -1], [0, 0, 0, 0, 1, 2, 4], [1, 1, 1, 1, 2, 2, 4]]),
    "tw.from_linkage(h.to_linkage())": (ultrametric, ULTRAMETRIC),
    "tw.from_newick(h.to_newick())": (ultrametric, ULTRAMETRIC),
    "tw.from_matrix(D)": (merges, LINE),
    "tangles.ultrametric_violation(D)": (sorted, [0, 1, 2]),  # 5 is more than both 1 and 4
    "tw.from_matrix(h.to_ultrametric()) == h": (itself, True),
    "h.merge_level(0, 3)": (itself, 4),
    "h.why(0, 3)": (
        lambda why: (why.level, [link[:3] for link in why.chain]),
        (4, [(0, 1, 1), (1, 2, 4), (2, 3, 2)]),
    ),
    "tangles.at_level(h, 2) == kappa.tangles(kappa.order_at(2))": (itself, True),
    "tw.from_connectivity(tangles.max_linkage(h), distances=True) == h": (itself, True),
    "tangles.complete_linkage(D)": (on([0], [1], [2], [0, 1]), pytest.approx([E7, E6, E5, E7])),
    "tangles.average_linkage(D)": (
        on([0], [0, 1]),
        pytest.approx([(E1 + E5 + E7) / 3, (E5 + E7 + E4 + E6) / 4]),
    ),
    'tangles.agglomerate(D, "average")': (merges, AVERAGED),
    'tw.from_matrix(D, linkage="average")': (merges, AVERAGED),
    "tangles.max_linkage([1, 2, 1]).min_cut(0, 2)": (operator.attrgetter("value"), E1),
    "kappa.maximal_tangles()[1]": (described, (E2, {2, 3})),
    'tangles.complete_linkage([1, 2, 1]).violation("submodular")': (either_order, [[0], [2]]),
    "tw.from_connectivity(tangles.max_linkage([1, math.inf, math.inf]))": (merges, [(0, 1, E1)]),
    'tangles.Connectivity("ab", lambda X: -(len(X) == 1)).violation("submodular")': (
        either_order,
        [["a"], ["b"]],
    ),
    # Louvain's method also fails to be excisive, but only on larger graphs.
    "motifs.audit(louvain, max_vertices=4)": (verdict, (False, True, None)),
    "motifs.audit(components, max_vertices=4).functorial": (itself, True),
    "motifs.audit(components, max_vertices=4).excisive": (itself, True),
    'tw.from_network(G, "triangle", score="any")': (parts, WHOLE),
    'motifs.pair_weights(G, "triangle", score="any")': (upper, dict.fromkeys(EDGES_OF_G, 1)),
    'motifs.audit(lambda G: tw.from_network(G, "C4").groups(at=1), max_vertices=4)': (
        verdict,
        (True, True, same_as("C4")),
    ),
    'tw.from_network(G, "edge")': (parts, WHOLE),
    'tw.from_network(G, motifs.tailed("triangle"))': (parts, WHOLE),
    "motifs.simplify([nx.lollipop_graph(3, n) for n in range(10)])": (
        itself,
        same_as(*(nx.lollipop_graph(3, length) for length in range(10))),
    ),
    'motifs.simplify(["triangle", "K4"], same_pairs=True)': (itself, same_as("triangle")),
    'motifs.equivalent("K3", ["K3", "K4"], same_pairs=True)': (itself, True),
    'motifs.simplify(["triangle", "diamond"])': (itself, same_as("triangle")),
    'motifs.equivalent("K3", ["K3", "diamond"])': (itself, True),
    'motifs.tailed("C4")': (as_motif_of(SQUARE_WITH_TAIL), [[0, 1, 2, 3, 4], [5], [6]]),
    "motifs.cycles(5, tails=True)": (
        as_motif_of(nx.disjoint_union(SQUARE_WITH_TAIL, nx.cycle_graph(6))),
        [[0, 1, 2, 3, 4], *([vertex] for vertex in range(5, 13))],
    ),
    "motifs.non_planar()": (
        as_motif_of(nx.disjoint_union(nx.complete_graph(5), nx.complete_graph(4))),
        [[0, 1, 2, 3, 4], [5], [6], [7], [8]],
    ),
    "motifs.audit(components, max_vertices=4).motifs": (itself, same_as("edge")),
    "motifs.audit(components, max_vertices=4)": (verdict, (True, True, same_as("edge"))),
    "motifs.audit(only_excisive, max_vertices=4)": (verdict, (False, True, None)),
    "motifs.audit(only_functorial, max_vertices=4)": (verdict, (True, False, None)),
    "motifs.audit(neither, max_vertices=4)": (verdict, (False, False, None)),
    'tw.from_network(G, "K1")': (parts, APART),
    'tw.from_network(G, "K2")': (parts, WHOLE),
    'tw.from_network(G, "disconnected: 0 1")': (parts, WHOLE),
    'motifs.estimate_seconds(G, "house")': (lambda seconds: 0 < seconds < 0.01, True),
    'motifs.part_of(G, 0, "triangle")': (itself, {0, 1, 2, 3, 4}),
    'tw.from_network(G, "triangle", score="count").cut(at=2)': (list, [0, 0, 0, 0, 1]),
    "motifs.audit(two_triangles, max_vertices=4).functorial": (itself, True),
    'motifs.pair_weights(G, {"triangle": 1, "C4": 0.5})': (
        upper,
        {pair: TRIANGLES.get(pair, 0) + count / 2 for pair, count in SQUARES.items()},
    ),
    # Only the diamond's middle edge is in two triangles, and alone it is in none.
    "motifs.audit(two_triangles, max_vertices=4).counterexamples": (
        each(lambda one: (one.kind, motifs.Motif(one.graph), motifs.Motif(one.subgraph))),
        [("excisive", *same_as("diamond", "edge"))],
    ),
    "motifs.audit(only_functorial, max_vertices=4).functorial": (itself, True),
    'motifs.simplify(["paw", "0-1-2-0 3-0-4"], same_pairs=True)': (
        itself,
        same_as("paw", "0-1-2-0 3-0-4"),
    ),
    "tw.from_network(nx.lollipop_graph(5, 1), motifs.non_planar())": (parts, [list(range(6))]),
    # A claw takes the centre and three leaves.
    'motifs.pair_weights(nx.star_graph(40), "star4")': (
        upper,
        {(a, b): 38 if a else math.comb(39, 2) for a, b in itertools.combinations(range(41), 2)},
    ),
}


@pytest.fixture(scope="module")
def names():
    """What the page's examples define."""
    defined = {}
    for example in doctest.DocTestParser().get_examples(PAGE):
        exec(example.source, defined)
    return defined


def test_each_row_names_a_call_and_each_call_has_a_value():
    calls = set()
    for table in re.findall(r"(?:^\|.*\n)+", PAGE, re.MULTILINE):
        header, _, *rows = (line.split(" | ") for line in table.splitlines())
        for row in rows:
            own = re.findall(r"`(.+?)`", row[header.index("Call")])
            assert own, row[0]
            calls.update(own)
    assert calls == VALUES.keys()


@pytest.mark.parametrize("call", VALUES)
def test_each_call_gives_what_the_paper_says(call, names):
    view, expected = VALUES[call]
    assert view(eval(call, names)) == expected


def flat_parts(graph, omega):
    return tw.from_network(graph, omega, score="any").groups(at=1)


def test_connected_motifs_beside_an_edge_give_the_components():
    graph = nx.gnm_random_graph(30, 25, seed=0)
    components = set(map(frozenset, nx.connected_components(graph)))
    assert set(map(frozenset, flat_parts(graph, ["edge", "P3", "C4"]))) == components
    assert not motifs.equivalent(["edge", "P3"], "edge", same_pairs=True)


def test_each_longer_tail_is_a_new_motif():
    tails = [motifs.Motif(nx.lollipop_graph(3, length)) for length in range(10)]
    assert motifs.simplify(tails) == tails
    assert motifs.simplify([*tails, motifs.tailed("triangle")]) == [motifs.tailed("triangle")]
    assert flat_parts(nx.lollipop_graph(3, 10), tails) == [set(range(12)), {12}]


def test_copies_that_may_fold_give_only_three_schemes():
    graph = nx.Graph([(0, 1), (1, 2), (3, 4)])
    for motif in nx.graph_atlas_g()[1:19]:
        joined = nx.empty_graph(graph)
        for image in itertools.product(graph, repeat=len(motif)):
            if all(image[a] == image[b] or image[a] in graph[image[b]] for a, b in motif.edges):
                nx.add_path(joined, image)
        if len(motif) == 1:
            assert nx.number_connected_components(joined) == len(graph)
        else:
            whole = flat_parts(graph, "edge") if nx.is_connected(motif) else [set(graph)]
            assert list(nx.connected_components(joined)) == whole


def test_erratum_the_closure_of_a_family_joins_more_pairs():
    graph = nx.Graph([(0, 1), (1, 2), (2, 0), (0, 3), (0, 4)])
    tailed_triangles = ["triangle", "paw", "0-1-2-0 2-3-4"]  # all that fit in five vertices
    assert motifs.equivalent(tailed_triangles, [*tailed_triangles, graph])
    assert motifs.pair_weights(graph, tailed_triangles)[3, 4] == 0
    assert motifs.pair_weights(graph, [*tailed_triangles, graph])[3, 4] == 1


def test_erratum_non_planar_means_connected_and_tails_start_anywhere():
    graph = nx.lollipop_graph(5, 1)
    graph.add_node(6)
    assert flat_parts(graph, motifs.non_planar()) == [set(range(6)), {6}]
    fork = nx.Graph([(0, 4), (3, 4), (1, 3), (2, 3)])
    assert flat_parts(fork, motifs.tailed("star4")) == [set(fork)]
    assert flat_parts(fork, ["star4", "star5"]) == [{1, 2, 3, 4}, {0}]


def test_erratum_copies_can_outnumber_pairs():
    weights = motifs.pair_weights(nx.star_graph(40), "star4")
    assert weights.sum() == 4 * 3 * math.comb(40, 3)  # each claw adds to 12 ordered pairs
