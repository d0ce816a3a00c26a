"""A graph with weights, and the smaller graph of its parts.

Weights are whole numbers that add up to less than 2**53, so that every sum is exact, in any
order and even in float64.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.counting.graph import Oriented, first_from, neighbour_lists, orient
from tanglewood._runtime.arrays import Counts, Floats, Items
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.sorting import stable_order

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
    """Drop loops, and add up repeated edges. Also gives each vertex's item."""
    edges = orient(n_items, a, b)
    lists = neighbour_lists(edges)
    bits = 52 - lists.ends.size.bit_length()
    weight, volume = np.full(lists.ends.size, 1 << bits), np.diff(lists.start) * 2.0**bits
    if weight.size and (weights is not None or edges.low.size < np.count_nonzero(a != b)):
        totals = _totals(edges, a, b, weights)
        fraction, exponent = np.frexp(totals / totals.max())
        kept = np.floor(fraction * 2**_KEPT_BITS + 0.4)  # short fractions can lie on a half
        weight = np.ldexp(kept, exponent + bits - _KEPT_BITS).clip(1).astype(np.int64)[lists.edge]
        volume[:] = np.bincount(lists.ends, weight, n_items)
    return Weighted(lists.start, lists.ends, weight, volume), edges.order


def _totals(edges: Oriented, a: Items, b: Items, weights: Floats | None) -> Floats:
    """Add up the rows of each edge, in some unit. The order of the rows plays no part."""
    edge_of = np.full(a.size, -1, np.int32)
    _find_edges(edges, a, b, edge_of)
    edge_of = edge_of[is_edge := a != b]
    n_rows = np.bincount(edge_of)
    if weights is None:
        return n_rows.astype(np.float64)
    weights = weights[is_edge]
    weights = np.ldexp(weights, -np.frexp(weights.max())[1])  # so that no sum overflows
    # A sum of two terms is the same in either order. Longer ones go from the smallest term up.
    order = stable_order(weights) if n_rows.max() > 2 else slice(None)
    return np.asarray(np.bincount(edge_of[order], weights[order]), np.float64)


@kernel
def _find_edges(edges: Oriented, a: Items, b: Items, edge_of: Items) -> None:
    for row in range(a.size):
        tail, head = edges.number[a[row]], edges.number[b[row]]
        low, high = min(tail, head), max(tail, head)
        if low != high:
            edge_of[row] = first_from(edges.high, edges.start[low], edges.start[low + 1], high)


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
