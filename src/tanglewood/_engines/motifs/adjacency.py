"""A network as sorted adjacency lists, in compressed sparse rows."""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.edges import InputEdges, OrientedEdges, bisect_left, edge_between
from tanglewood._runtime.arrays import Bools, Int32s, Int64s, inverse_permutation
from tanglewood._runtime.kernels import inline, kernel

EITHER, OUTWARD, INWARD = range(3)  # directions: a vertex has a list for each
NO_ENTRY = -1
NO_RANK = 2**31 - 1  # of an arc that the input lacks; above every other


class Adjacency(NamedTuple):
    """The lists of all vertices, end to end. An *entry* is a place in them.

    Vertex v's list in one direction is number ``direction * n + v``. Only a graph that is made
    `with_directions` has the lists `OUTWARD` and `INWARD`.
    """

    item: Int32s  # of each vertex
    start: Int64s  # the first entry of each list, and one more
    neighbour: Int32s  # of each entry; rising within a list
    edge: Int32s  # of each entry, in `OrientedEdges`

    @property
    def n_vertices(self) -> int:
        """The number of vertices, with those whose lists are empty."""
        return self.item.size

    @property
    def degree(self) -> Int64s:
        """The length of each vertex's `EITHER` list."""
        return np.diff(self.start[: self.n_vertices + 1])

    @property
    def max_degree(self) -> int:
        """The length of the longest list."""
        return int(self.degree.max(initial=0))

    def vertex_of_items(self) -> Int32s:
        """Give the vertex of each item."""
        return inverse_permutation(self.item)

    def owners(self) -> Int32s:
        """Give the vertex whose list holds each entry of the `EITHER` lists."""
        return np.repeat(np.arange(self.n_vertices, dtype=np.int32), self.degree)

    def filtered(self, is_kept: Bools) -> "Adjacency":
        """Keep only some entries."""
        start = np.append(0, np.cumsum(is_kept))[self.start]
        return Adjacency(self.item, start, self.neighbour[is_kept], self.edge[is_kept])


@inline
def list_of(graph: Adjacency, direction: int, vertex: int) -> int:
    """Give the number of a vertex's list in one direction. For `EITHER` that is the vertex."""
    return direction * graph.item.size + vertex


@inline
def entry_of(graph: Adjacency, list_number: int, wanted: int) -> int:
    """Give the entry of one list that holds a vertex, or `NO_ENTRY`."""
    stop = graph.start[list_number + 1]
    entry = bisect_left(graph.neighbour, graph.start[list_number], stop, wanted)
    return entry if entry < stop and graph.neighbour[entry] == wanted else NO_ENTRY


def adjacency(edges: OrientedEdges) -> Adjacency:
    """List each vertex's neighbours."""
    start = edges.up_start.astype(np.int64) + edges.down_start
    neighbour, edge = np.empty((2, 2 * edges.low.size), np.int32)
    graph = Adjacency(edges.item, start, neighbour, edge)
    _fill_lists(edges, start.copy(), graph)
    return graph


@kernel
def _fill_lists(edges: OrientedEdges, cursor: Int64s, graph: Adjacency) -> None:
    """Append each edge to the lists of both ends. The edges are sorted, so the lists are too."""
    for edge in range(edges.low.size):
        low, high = edges.low[edge], edges.high[edge]
        graph.neighbour[cursor[low]], graph.edge[cursor[low]] = high, edge
        graph.neighbour[cursor[high]], graph.edge[cursor[high]] = low, edge
        cursor[low] += 1
        cursor[high] += 1


def k_core(edges: OrientedEdges, k: int) -> Adjacency:
    """Give the largest subgraph whose degrees are all at least `k`. Others get empty lists."""
    graph = adjacency(edges)
    if k < 2:
        return graph
    n_entries = _peel(graph, k, graph.degree, np.empty_like(edges.item))
    return graph._replace(neighbour=graph.neighbour[:n_entries], edge=graph.edge[:n_entries])


@kernel
def _peel(graph: Adjacency, k: int, degree: Int64s, stack: Int32s) -> int:
    """Remove vertices of degree under `k` until none is left, and give the entries that remain.

    `degree` counts the neighbours that have not been popped. A vertex is pushed once: at the start,
    or as its degree falls to k - 1.
    """
    n_stacked = 0
    for vertex in range(degree.size):
        if degree[vertex] < k:
            stack[n_stacked] = vertex
            n_stacked += 1
    while n_stacked:
        n_stacked -= 1
        vertex = stack[n_stacked]
        for entry in range(graph.start[vertex], graph.start[vertex + 1]):
            other = graph.neighbour[entry]
            degree[other] -= 1
            if degree[other] == k - 1:
                stack[n_stacked] = other
                n_stacked += 1
    return _close_up_lists(graph, k, degree)


@inline
def _close_up_lists(graph: Adjacency, k: int, degree: Int64s) -> int:
    """Keep, in place, the entries between two vertices of degree at least `k`."""
    n_kept = first = 0
    for vertex in range(degree.size):
        stop = graph.start[vertex + 1]
        if degree[vertex] >= k:
            for entry in range(first, stop):
                other = graph.neighbour[entry]
                graph.neighbour[n_kept], graph.edge[n_kept] = other, graph.edge[entry]
                n_kept += degree[other] >= k  # branch-free: peeled vertices are scattered
        first = stop
        graph.start[vertex + 1] = n_kept
    return n_kept


class ArcRanks(NamedTuple):
    """For each edge, the first place in the input that gives each of its arcs, or `NO_RANK`."""

    up: Int32s  # from the low end to the high one
    down: Int32s


def arc_ranks(edges: OrientedEdges, network: InputEdges) -> ArcRanks:
    """Look up the arcs that the edges were made from."""
    ranks = ArcRanks(*np.full((2, edges.low.size), NO_RANK, np.int32))
    _note_ranks(edges, network.a, network.b, ranks)
    return ranks


@kernel
def _note_ranks(edges: OrientedEdges, tails: Int32s, heads: Int32s, ranks: ArcRanks) -> None:
    """Go through the arcs backwards, so that the first of any repeats is written last."""
    for rank in range(tails.size - 1, -1, -1):
        tail, head = edges.vertex[tails[rank]], edges.vertex[heads[rank]]
        if tail != head:
            of_edge = ranks.up if tail < head else ranks.down
            of_edge[edge_between(edges, tail, head)] = rank


def _ranks_by_direction(graph: Adjacency, ranks: ArcRanks) -> tuple[Int32s, Int32s]:
    """Give, for each `EITHER` entry, the rank of the arc out of its owner and of the arc in."""
    is_up = graph.owners() < graph.neighbour
    up, down = ranks.up[graph.edge], ranks.down[graph.edge]
    return np.where(is_up, up, down), np.where(is_up, down, up)


def with_directions(graph: Adjacency, ranks: ArcRanks) -> Adjacency:
    """Add the lists `OUTWARD` and `INWARD`."""
    starts, neighbours, edges = [graph.start], [graph.neighbour], [graph.edge]
    for rank in _ranks_by_direction(graph, ranks):
        lists = graph.filtered(rank != NO_RANK)
        starts.append(starts[-1][-1] + lists.start[1:])
        neighbours.append(lists.neighbour)
        edges.append(lists.edge)
    return Adjacency(
        graph.item, np.concatenate(starts), np.concatenate(neighbours), np.concatenate(edges)
    )


def entry_ranks(graph: Adjacency, ranks: ArcRanks, is_directed: bool) -> Int32s:
    """Give the rank of each entry of `graph` or, if `is_directed`, of it `with_directions`."""
    either = np.minimum(ranks.up, ranks.down)[graph.edge]
    if not is_directed:
        return either
    directed = [rank[rank != NO_RANK] for rank in _ranks_by_direction(graph, ranks)]
    return np.concatenate([either, *directed])
