"""Redundant motifs and equivalent sets, against what the sets do to all small graphs."""

import itertools

import networkx as nx
import pytest

from tanglewood.motifs import Motif, cycles, equivalent, non_planar, simplify, tailed
from tests.motifs.reference import ATLAS, connected_graphs, literal_parts, literal_weights

SMALL = [Motif(one) for size in (2, 3, 4) for one in connected_graphs(size)]
SMALL.append(Motif("disconnected: 0-1 2-3"))


def behaviour(omega, same_pairs):
    graphs = ATLAS[1:19]  # all on up to 4 vertices, so each motif is among them
    if same_pairs:
        return [
            (sum(literal_weights(one, motif) for motif in omega) > 0).tolist() for one in graphs
        ]
    return [literal_parts(one, omega) for one in graphs]


@pytest.mark.parametrize("same_pairs", [False, True])
def test_against_all_small_graphs(same_pairs):
    sets = [list(one) for size in (1, 2, 3) for one in itertools.combinations(SMALL, size)][::3]
    seen = [behaviour(one, same_pairs) for one in sets]
    for omega, expected in zip(sets, seen, strict=True):
        kept = simplify(omega, same_pairs=same_pairs)
        assert behaviour(kept, same_pairs) == expected
        for dropped in kept if len(kept) > 1 else []:
            assert behaviour(set(kept) - {dropped}, same_pairs) != expected
    for first, second in itertools.islice(itertools.combinations(range(len(sets)), 2), 0, None, 7):
        verdict = equivalent(sets[first], sets[second], same_pairs=same_pairs)
        assert verdict == (seen[first] == seen[second])


@pytest.mark.parametrize(
    ("omega", "other", "expected"),
    [
        (["edge", "house", cycles(), non_planar()], "edge", True),
        ([], "K1", True),
        (cycles(5), ["C3", "C4", "C5"], True),
        (cycles(6), ["C3", "C4", "C5"], False),
        (cycles(), cycles(200), False),
        (cycles(3, tails=True), tailed("triangle"), True),
        (tailed("triangle"), ["triangle", "paw", "0-1-2-0 2-3-4", "0-1-2-0 2-3-4-5"], False),
        (tailed("edge"), "edge", True),
        (tailed("K1"), "edge", True),
        (tailed("P3"), "P3", True),
        ([cycles(tails=True), non_planar()], cycles(tails=True), True),
        (non_planar(), [tailed("K5"), tailed(nx.complete_bipartite_graph(3, 3))], False),
        ("edge", "0>1", True),
        ("triangle", "feed_forward_loop", False),
        ("triangle", ["feed_forward_loop", "directed_3_cycle"], True),
    ],
    ids=str,
)
def test_families_and_arrows(omega, other, expected):
    assert equivalent(omega, other) == equivalent(other, omega) == expected


def test_simplify_keeps_families_that_matter():
    assert simplify(["K4", "paw", tailed("triangle"), "C4"]) == [Motif("C4"), tailed("triangle")]
    assert simplify([cycles(), cycles(9), "house"]) == [cycles()]
    with pytest.raises(ValueError, match="ordinary motifs"):
        simplify(cycles(), same_pairs=True)
