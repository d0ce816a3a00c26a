"""An order of the vertices that follows from a graph's shape, and from ids only where it must.

This is colour refinement, with hashes for colours. See Berkholz, Bonsma and Grohe, *Tight Lower
and Upper Bounds for the Complexity of Canonical Colour Refinement*.
"""

from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from tanglewood._engines.communities.graph import WeightedGraph
from tanglewood._engines.tree.cuts import run_starts
from tanglewood._runtime.arrays import Float64s, Int32s, Int64s
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.sorting import stable_order
from tanglewood._runtime.workers import Workers

Hashes: TypeAlias = NDArray[np.uint64]
_Bits = TypeVar("_Bits", np.uint64, Hashes)

# A path needs half as many rounds as it has vertices, so refinement may have to stop short. It gets
# so many rounds, or on a small graph as many as so many visits to an entry allow. More would tell
# more vertices apart without their ids, and each costs a pass over the graph.
_ROUNDS = 16
_VISITS_ON_SMALL_GRAPHS = 1 << 19
# The sorting key holds the degree in its top bits, below the sign, and the colour in the rest.
_DEGREE_BITS = 7
_COLOUR_BITS = 63 - _DEGREE_BITS


def structural_order(
    graph: WeightedGraph, first_colour: Float64s, rank: Int32s, workers: Workers
) -> Int64s:
    """Order the vertices by degree, then by refined colour, then by a hash of their rank."""
    colour = _refined_colours(graph, first_colour.view(np.uint64))
    # Lists of one length side by side make the loops over them predictable, which is quicker.
    degree = np.minimum(np.diff(graph.start), 2**_DEGREE_BITS - 1)
    key = degree << _COLOUR_BITS | (colour >> np.uint64(64 - _COLOUR_BITS)).view(np.int64)
    # Taken in the plain order of its ids, a lattice would fall into equal tiles, which pass for
    # communities.
    by_rank = stable_order(_scrambled(rank.astype(np.uint64)).view(np.int64), workers)
    return by_rank[stable_order(key[by_rank], workers)]


def _refined_colours(graph: WeightedGraph, colour: Hashes) -> Hashes:
    """Mix each vertex's neighbours into its colour, until that tells no more vertices apart."""
    n_rounds = max(_ROUNDS, _VISITS_ON_SMALL_GRAPHS // (graph.neighbour.size + graph.n_vertices))
    n_colours = 0
    for _ in range(n_rounds):
        colour = colour + _neighbourhood_hashes(graph, colour)
        n_before, n_colours = n_colours, 1 + int(np.count_nonzero(np.diff(np.sort(colour))))
        if n_colours in (n_before, graph.n_vertices):
            break
    return colour


def first_equivalent(graph: WeightedGraph) -> Int64s:
    """Give each vertex the first of its run of structurally equivalent vertices.

    Those have the same neighbours, at the same weights. They get the same colour, so in the
    `structural_order` they stand together, unless other vertices have that colour too.
    """
    hashes = _neighbourhood_hashes(graph, np.arange(graph.n_vertices, dtype=np.uint64))
    firsts = run_starts(hashes)
    return np.repeat(firsts, np.diff(firsts, append=hashes.size))


def _neighbourhood_hashes(graph: WeightedGraph, colour: Hashes) -> Hashes:
    hashes = np.empty_like(colour)
    _hash_lists(graph, graph.weight.view(np.uint64), colour, hashes)
    return hashes


@inline
def _scrambled(bits: _Bits) -> _Bits:
    """Hash by two rounds of xorshift and multiply. Changing it changes users' communities."""
    bits = (bits ^ bits >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
    return (bits ^ bits >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)


@kernel
def _hash_lists(graph: WeightedGraph, weight: Hashes, colour: Hashes, hashes: Hashes) -> None:
    """Hash each vertex's multiset of neighbours' colours and weights. A sum ignores their order."""
    for vertex in range(colour.size):
        total = np.uint64(0)
        for entry in range(graph.start[vertex], graph.start[vertex + 1]):
            total += _scrambled(colour[graph.neighbour[entry]] + weight[entry])
        hashes[vertex] = _scrambled(total)
