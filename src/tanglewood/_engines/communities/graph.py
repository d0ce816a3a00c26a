"""A graph with weights, and the smaller graph of its parts.

Weights are whole numbers that add up to less than 2**53, so that every sum is exact, in any
order and even in float64.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.graph import Oriented, first_from, neighbour_lists, orient
from tanglewood._runtime.arrays import Counts, Floats, Items
from tanglewood._runtime.kernels import kernel

_KEPT_BITS = 20  # of a weight: so few that the rounding errors of a change of units are lost


class Weighted(NamedTuple):
    """A graph without loops: the neighbours of v are ``ends[start[v]:start[v + 1]]``."""

    start: Counts
    ends: Items
    weight: Counts
    volume: Floats  # the sum of the degrees, in the first graph, that each vertex stands for


def simple_graph(
    n_items: int, a: Items, b: Items, weights: Floats | None
) -> tuple[Weighted, Items]:
    """Drop loops, and all but the strongest of repeated edges. Also gives each vertex's item."""
    edges = orient(n_items, a, b)
    lists = neighbour_lists(edges)
    bits = 52 - lists.ends.size.bit_length()
    weight, volume = np.full(lists.ends.size, 1 << bits), np.diff(lists.start) * 2.0**bits
    if weights is not None and weight.size:
        _keep_strongest(edges, a, b, weights, strongest := np.zeros(edges.low.size))
        fraction, exponent = np.frexp(strongest / strongest.max())
        kept = np.floor(fraction * 2**_KEPT_BITS + 0.4)  # short fractions can lie on a half
        weight = np.ldexp(kept, exponent + bits - _KEPT_BITS).clip(1).astype(np.int64)[lists.edge]
        volume[:] = np.bincount(lists.ends, weight, n_items)
    return Weighted(lists.start, lists.ends, weight, volume), edges.order


@kernel
def _keep_strongest(edges: Oriented, a: Items, b: Items, given: Floats, strongest: Floats) -> None:
    for row in range(a.size):
        tail, head = edges.number[a[row]], edges.number[b[row]]
        low, high = min(tail, head), max(tail, head)
        if low != high:
            edge = first_from(edges.high, edges.start[low], edges.start[low + 1], high)
            strongest[edge] = max(strongest[edge], given[row])


def shares(parts: Weighted) -> tuple[float, Floats]:
    """For a graph of parts, give the share of the weight inside them, and each one's of volume."""
    total = parts.volume.sum()
    return 1 - parts.weight.sum() / total, parts.volume[parts.volume > 0] / total


def modularity(parts: Weighted, resolution: float) -> float:
    """Give the modularity of the partition that a graph was contracted by."""
    inside, volumes = shares(parts)
    return inside - resolution * (volumes**2).sum()


def contracted(graph: Weighted, part: Items) -> tuple[Weighted, Items]:
    """Give the graph whose vertices are the parts, in their order, and each vertex's in it."""
    sizes = np.bincount(part)
    renamed = (np.cumsum(sizes > 0, dtype=np.int32) - 1)[part]
    first = np.append(0, np.cumsum(sizes[sizes > 0]))
    ends, weight = np.empty(graph.ends.size + 1, np.int32), np.empty_like(graph.weight)
    smaller = Weighted(np.zeros_like(first), ends, weight, np.zeros(first.size - 1))
    size = _contract(graph, renamed, first, np.empty_like(part), np.zeros_like(first), smaller)
    return smaller._replace(ends=ends[:size], weight=weight[:size]), renamed


@kernel
def _contract(
    graph: Weighted, part: Items, cursor: Counts, members: Items, into: Counts, smaller: Weighted
) -> int:
    for vertex in range(part.size):
        members[cursor[part[vertex]]] = vertex
        cursor[part[vertex]] += 1
        smaller.volume[part[vertex]] += graph.volume[vertex]
    first = size = 0
    for own in range(smaller.volume.size):
        into[own] = 1  # as if listed already, so that it is never its own neighbour
        for vertex in members[first : cursor[own]]:
            for entry in range(graph.start[vertex], graph.start[vertex + 1]):
                smaller.ends[size] = other = part[graph.ends[entry]]
                size += into[other] == 0
                into[other] += graph.weight[entry]
        for entry in range(smaller.start[own], size):
            smaller.weight[entry], into[smaller.ends[entry]] = into[smaller.ends[entry]], 0
        first, smaller.start[own + 1], into[own] = cursor[own], size, 0
    return size
