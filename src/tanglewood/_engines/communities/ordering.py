"""An order of the vertices that follows from a graph's shape, and from ids only where it must.

This is colour refinement, with hashes for colours. See Berkholz, Bonsma and Grohe, *Tight Lower
and Upper Bounds for the Complexity of Canonical Colour Refinement*.
"""

from typing import Any

import numpy as np

from tanglewood._engines.communities.graph import Weighted
from tanglewood._engines.tree.cuts import run_starts
from tanglewood._runtime.arrays import Array, Float64s, Int32s, Int64s
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.sorting import stable_order
from tanglewood._runtime.workers import Workers

_LEAST_ROUNDS = 16  # a path would take half as many as it has vertices, so a long one stops short
_SPARE_STEPS = 1 << 19


def structural_order(graph: Weighted, marks: Float64s, rank: Int32s, workers: Workers) -> Int64s:
    """Order the vertices by degree, then a hash of the marks and weights around them, then rank."""
    colour, n_colours = marks.view(np.uint64), 0
    for _ in range(max(_LEAST_ROUNDS, _SPARE_STEPS // (graph.ends.size + rank.size))):
        colour = _hashes_around(graph, colour) + colour
        n_colours, n_earlier = 1 + int(np.count_nonzero(np.diff(np.sort(colour)))), n_colours
        if n_colours in (n_earlier, colour.size):
            break
    # Lists of one length side by side make loops over them predictable, which is quicker.
    key = np.minimum(np.diff(graph.start), 127) << 56 | (colour >> np.uint64(8)).view(np.int64)
    # Taken row by row, a lattice would fall into equal tiles, which pass for communities.
    by_rank = stable_order(_mixed(rank.astype(np.uint64)).view(np.int64), workers)
    return by_rank[stable_order(key[by_rank], workers)]


def first_twins(graph: Weighted) -> Int64s:
    """Give each vertex the first of its run of vertices with the very same edges."""
    around = _hashes_around(graph, np.arange(graph.volume.size, dtype=np.uint64))
    firsts = run_starts(around)
    return np.repeat(firsts, np.diff(firsts, append=around.size))


def _hashes_around(graph: Weighted, colour: Array) -> Array:
    around = np.empty_like(colour)
    _hash_lists(graph, graph.weight.view(np.uint64), colour, around)
    return around


@inline
def _mixed(bits: Any) -> Any:
    bits = (bits ^ bits >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
    return (bits ^ bits >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)


@kernel
def _hash_lists(graph: Weighted, weight_bits: Array, colour: Array, around: Array) -> None:
    for vertex in range(colour.size):
        total = np.uint64(0)
        for entry in range(graph.start[vertex], graph.start[vertex + 1]):
            total += _mixed(colour[graph.ends[entry]] + weight_bits[entry])
        around[vertex] = _mixed(total)
