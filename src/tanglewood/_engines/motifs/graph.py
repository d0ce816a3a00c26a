"""A network as sorted neighbour lists, with its vertices renumbered by rising degree."""

from typing import NamedTuple

import numpy as np

from tanglewood._runtime.arrays import Counts, Flags, Items
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.limits import TooLargeError

MAX_EDGES = 2**31 - 2
ABSENT = 2**31 - 1  # the row of an arc that no row of the input gives
EITHER, OUTWARD, INWARD = range(3)  # the kinds of neighbour list


class Oriented(NamedTuple):
    """Each edge once, sorted by its lower end and then by its higher one."""

    order: Items  # the position in the input of each vertex
    number: Items  # the vertex at each position
    start: Items  # where the edges up from each vertex begin
    low: Items
    high: Items
    start_below: Items  # where, in `below`, the edges down from each vertex begin
    below: Items


class Graph(NamedTuple):
    """The list of one kind around vertex v runs from ``start[kind * n + v]`` to the next start.

    Only a graph made for directed motifs has the kinds `OUTWARD` and `INWARD`.
    """

    order: Items
    start: Counts
    ends: Items
    edge: Items  # for each entry, its index in `Oriented`, or else the first input row to give it

    def number(self) -> Items:
        """Give the vertex at each position in the input."""
        number = np.empty_like(self.order)
        number[self.order] = np.arange(number.size, dtype=np.int32)
        return number


def require_edges(n_edges: int) -> None:
    """Refuse more edges than int32 can number."""
    if n_edges > MAX_EDGES:
        raise TooLargeError(f"{n_edges:,} edges are more than the limit of {MAX_EDGES:,}")


def degrees(n_items: int, a: Items, b: Items) -> Counts:
    """Count the rows that name each item."""
    require_edges(a.size)
    counts = np.zeros(n_items, np.int64)
    _tally(a, b, counts)
    return counts


@kernel
def _tally(a: Items, b: Items, counts: Counts) -> None:
    for row in range(a.size):
        counts[a[row]] += 1
        counts[b[row]] += 1


def orient(n_items: int, a: Items, b: Items) -> Oriented:
    """Drop loops, repeats and directions, in linear time."""
    rough = np.minimum(degrees(n_items, a, b), 65535).astype(np.uint16)  # NumPy's radix sort
    order = np.argsort(rough, kind="stable").astype(np.int32)
    start, start_below = np.zeros(n_items + 2, np.int32), np.zeros(n_items + 2, np.int32)
    number, low, high, below = (np.empty(size, np.int32) for size in (n_items, *[a.size] * 3))
    edges = Oriented(order, number, start, low, high, start_below, below)
    size = _orient(a, b, edges, np.zeros(n_items, np.int32))
    return Oriented(
        order, number, start[:-1], low[:size], high[:size], start_below[:-1], below[:size]
    )


@kernel
def _orient(a: Items, b: Items, edges: Oriented, last_seen: Items) -> int:
    # Two counting sorts. A bucket's size is tallied two places on, so that filling it leaves
    # its start in place.
    order, number, start, low, high, start_below, below = edges
    for vertex in range(order.size):
        number[order[vertex]] = vertex
    for row in range(a.size):
        first, second = number[a[row]], number[b[row]]
        low[row], high[row] = min(first, second), max(first, second)
        start_below[high[row] + 2] += 1
    for vertex in range(order.size):
        start_below[vertex + 2] += start_below[vertex + 1]
    for row in range(a.size):
        slot = start_below[high[row] + 1]
        below[slot], start_below[high[row] + 1] = low[row], slot + 1
    size = first = 0
    for vertex in range(order.size):
        last = start_below[vertex + 1]
        for slot in range(first, last):
            other = below[slot]
            if other != vertex and last_seen[other] != vertex:
                last_seen[other], below[size] = vertex, other
                start[other + 2] += 1
                size += 1
        first, start_below[vertex + 1] = last, size
    for vertex in range(order.size):
        start[vertex + 2] += start[vertex + 1]
    for vertex in range(order.size):
        for slot in range(start_below[vertex], start_below[vertex + 1]):
            other = below[slot]
            edge = start[other + 1]
            start[other + 1], low[edge], high[edge], below[slot] = edge + 1, other, vertex, edge
    return size


def neighbour_lists(edges: Oriented, least_degree: int = 0) -> Graph:
    """List the neighbours in the largest subgraph whose degrees are all at least `least_degree`."""
    start = edges.start.astype(np.int64) + edges.start_below
    ends, edge = np.empty((2, 2 * edges.low.size), np.int32)
    graph = Graph(edges.order, start, ends, edge)
    _fill_lists(edges, start.copy(), graph)
    if least_degree < 2:
        return graph
    size = _peel(graph, np.diff(start), least_degree, np.empty_like(edges.order))
    return graph._replace(ends=ends[:size], edge=edge[:size])


@kernel
def _fill_lists(edges: Oriented, cursor: Counts, graph: Graph) -> None:
    for edge in range(edges.low.size):
        low, high = edges.low[edge], edges.high[edge]
        graph.ends[cursor[low]], graph.edge[cursor[low]] = high, edge
        graph.ends[cursor[high]], graph.edge[cursor[high]] = low, edge
        cursor[low] += 1
        cursor[high] += 1


@kernel
def _peel(graph: Graph, degree: Counts, least: int, stack: Items) -> int:
    _, start, ends, edge = graph
    height = 0
    for vertex in range(degree.size):
        if degree[vertex] < least:
            stack[height] = vertex
            height += 1
    while height:
        height -= 1
        vertex = stack[height]
        for slot in range(start[vertex], start[vertex + 1]):
            degree[ends[slot]] -= 1
            if degree[ends[slot]] == least - 1:
                stack[height] = ends[slot]
                height += 1
    size = first = 0
    for vertex in range(degree.size):
        last = start[vertex + 1]
        if degree[vertex] >= least:
            for slot in range(first, last):
                ends[size], edge[size] = ends[slot], edge[slot]
                size += degree[ends[slot]] >= least
        first, start[vertex + 1] = last, size
    return size


def owners(graph: Graph) -> Items:
    """Give the vertex whose `EITHER` list holds each entry of those lists."""
    n_items = graph.order.size
    return np.repeat(np.arange(n_items, dtype=np.int32), np.diff(graph.start[: n_items + 1]))


def kept_entries(graph: Graph, is_kept: Flags) -> Graph:
    """Drop the other entries from their lists."""
    start = np.append(0, np.cumsum(is_kept))[graph.start]
    return Graph(graph.order, start, graph.ends[is_kept], graph.edge[is_kept])


def with_rows(graph: Graph, edges: Oriented, a: Items, b: Items, directed: bool) -> Graph:
    """Note the first input row behind each entry and, if `directed`, add the other kinds."""
    rows = np.full((2, edges.low.size), ABSENT, np.int32)  # of the arc up, and of the arc down
    _first_rows(edges, a, b, rows)
    either = rows.min(axis=0)[graph.edge]
    if not directed:
        return graph._replace(edge=either)
    is_down: Flags = graph.ends < owners(graph)
    starts, ends, firsts = [graph.start], [graph.ends], [either]
    for side in (is_down, ~is_down):
        row = rows[side.astype(np.intp), graph.edge]
        kind = kept_entries(graph._replace(edge=row), row != ABSENT)
        starts.append(sum(map(len, ends)) + kind.start[1:])
        ends.append(kind.ends)
        firsts.append(kind.edge)
    return Graph(graph.order, np.concatenate(starts), np.concatenate(ends), np.concatenate(firsts))


@kernel
def _first_rows(edges: Oriented, a: Items, b: Items, rows: Items) -> None:
    for row in range(a.size - 1, -1, -1):
        tail, head = edges.number[a[row]], edges.number[b[row]]
        low, high = min(tail, head), max(tail, head)
        if low != high:
            edge = first_from(edges.high, edges.start[low], edges.start[low + 1], high)
            rows[int(tail > head), edge] = row


@inline
def first_from(values: Items, first: int, last: int, wanted: int) -> int:
    """Give the first slot of a sorted range that holds at least `wanted`, or `last`."""
    at, size = np.int64(first), np.int64(last - first)
    while size > 0:
        half = size >> 1
        is_short = values[at + half] < wanted
        at += (size - half) * is_short
        size = half
    return at  # type: ignore[return-value]


@inline
def slot_of(graph: Graph, row: int, wanted: int) -> int:
    """Give the entry of one list that holds a vertex, or -1."""
    last = graph.start[row + 1]
    slot = first_from(graph.ends, graph.start[row], last, wanted)
    return slot if slot < last and graph.ends[slot] == wanted else -1
