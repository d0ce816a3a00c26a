"""A network's distinct edges, each pointing from its end of lower degree to the higher.

In that orientation no vertex has more than about sqrt(2 m) edges up, since each of them leads to
a vertex of at least its own degree. That is what makes counting cliques quick around hubs.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._runtime.arrays import Int32s, Int64s
from tanglewood._runtime.kernels import as_int64, inline, kernel
from tanglewood._runtime.limits import TooLargeError

MAX_EDGES = 2**31 - 2  # edges are numbered in int32, whose highest value marks an absent one


class InputEdges(NamedTuple):
    """Edges between items, or arcs from `a` to `b`, as given: with any loops and repeats."""

    n_items: int
    a: Int32s
    b: Int32s


class OrientedEdges(NamedTuple):
    """Each edge once, sorted by its `low` end and then by its `high` one."""

    item: Int32s  # of each vertex
    vertex: Int32s  # of each item
    low: Int32s
    high: Int32s
    up_start: Int32s  # the edges up from v are those from up_start[v] to up_start[v + 1]
    down_start: Int32s  # the same for the edges down from v, as places in `down_edge`
    down_edge: Int32s


def require_edges(n_edges: int) -> None:
    """Refuse more edges than int32 can number."""
    if n_edges > MAX_EDGES:
        raise TooLargeError(f"{n_edges:,} edges are more than the limit of {MAX_EDGES:,}")


def degrees(n_items: int, a: Int32s, b: Int32s) -> Int64s:
    """Count the ends at each item, with loops and repeated edges."""
    require_edges(a.size)
    degree = np.zeros(n_items, np.int64)
    _count_ends(a, b, degree)
    return degree


@kernel
def _count_ends(a: Int32s, b: Int32s, degree: Int64s) -> None:
    """Add 1 to the degree of both ends of each edge."""
    for edge in range(a.size):
        degree[a[edge]] += 1
        degree[b[edge]] += 1


def orient(network: InputEdges) -> OrientedEdges:
    """Number the vertices by rising degree, and drop loops, repeats and directions. O(n + m)."""
    n_items, a, b = network
    # NumPy sorts 16-bit keys in linear time. Any order gives right counts, so the few vertices
    # above that degree may stay unsorted.
    capped_degree = np.minimum(degrees(n_items, a, b), np.iinfo(np.uint16).max).astype(np.uint16)
    edges = OrientedEdges(
        item=np.argsort(capped_degree, kind="stable").astype(np.int32),
        vertex=np.empty(n_items, np.int32),
        low=np.empty(a.size, np.int32),
        high=np.empty(a.size, np.int32),
        up_start=np.zeros(n_items + 2, np.int32),
        down_start=np.zeros(n_items + 2, np.int32),
        down_edge=np.empty(a.size, np.int32),
    )
    n_edges = _sort_edges(a, b, edges, np.zeros(n_items, np.int32))
    return edges._replace(
        low=edges.low[:n_edges],
        high=edges.high[:n_edges],
        up_start=edges.up_start[:-1],
        down_start=edges.down_start[:-1],
        down_edge=edges.down_edge[:n_edges],
    )


@kernel
def _sort_edges(a: Int32s, b: Int32s, edges: OrientedEdges, last_seen_at: Int32s) -> int:
    """Fill `edges` by two counting sorts, and give the number of distinct edges.

    In both, the size of v's bucket is counted in ``start[v + 2]``. After the prefix sums,
    ``start[v + 1]`` is the bucket's cursor, and once the bucket is full that is where the next
    begins. Until the second sort, `down_edge` holds each edge's low end.
    """
    for vertex in range(edges.item.size):
        edges.vertex[edges.item[vertex]] = vertex
    _bucket_by_high_end(a, b, edges)
    n_edges = _drop_loops_and_repeats(edges, last_seen_at)
    _bucket_by_low_end(edges)
    return n_edges


@inline
def _add_up_bucket_sizes(start: Int32s) -> None:
    for place in range(2, start.size):
        start[place] += start[place - 1]


@inline
def _bucket_by_high_end(a: Int32s, b: Int32s, edges: OrientedEdges) -> None:
    low, high, start = edges.low, edges.high, edges.down_start
    for edge in range(a.size):
        one, other = edges.vertex[a[edge]], edges.vertex[b[edge]]
        low[edge], high[edge] = min(one, other), max(one, other)
        start[high[edge] + 2] += 1
    _add_up_bucket_sizes(start)
    for edge in range(a.size):
        place = start[high[edge] + 1]
        edges.down_edge[place] = low[edge]
        start[high[edge] + 1] = place + 1


@inline
def _drop_loops_and_repeats(edges: OrientedEdges, last_seen_at: Int32s) -> int:
    """Close up the buckets, and count the edges up from each vertex.

    `last_seen_at` starts at 0, which is safe: the bucket of vertex 0 holds only loops.
    """
    low_end, n_kept, first = edges.down_edge, 0, 0
    for high in range(edges.item.size):
        stop = edges.down_start[high + 1]
        for place in range(first, stop):
            low = low_end[place]
            if low != high and last_seen_at[low] != high:
                last_seen_at[low] = high
                low_end[n_kept] = low
                n_kept += 1
                edges.up_start[low + 2] += 1
        first = stop
        edges.down_start[high + 1] = n_kept
    return n_kept


@inline
def _bucket_by_low_end(edges: OrientedEdges) -> None:
    """Number the edges. High ends are met in rising order, so each bucket comes out sorted."""
    _add_up_bucket_sizes(edges.up_start)
    for high in range(edges.item.size):
        for place in range(edges.down_start[high], edges.down_start[high + 1]):
            low = edges.down_edge[place]
            edge = edges.up_start[low + 1]
            edges.up_start[low + 1] = edge + 1
            edges.low[edge], edges.high[edge] = low, high
            edges.down_edge[place] = edge


@inline
def bisect_left(values: Int32s, first: int, stop: int, wanted: int) -> int:
    """Give the first place of a sorted range that holds at least `wanted`, or `stop`."""
    place, size = as_int64(first), as_int64(stop - first)
    while size > 0:  # the answer is in [place, place + size]
        half = size >> 1
        # Branch-free: each comparison of a binary search is a coin toss.
        place += (size - half) * (values[place + half] < wanted)
        size = half
    return place


@inline
def edge_between(edges: OrientedEdges, one: int, other: int) -> int:
    """Give the edge between two vertices that have one."""
    low, high = min(one, other), max(one, other)
    return bisect_left(edges.high, edges.up_start[low], edges.up_start[low + 1], high)
