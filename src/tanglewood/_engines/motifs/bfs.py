"""Breadth-first searches for the infinite families: short cycles, and tails."""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.adjacency import NO_ENTRY, Adjacency, entry_of
from tanglewood._engines.motifs.effort import STEPS_PER_CALL
from tanglewood._runtime.arrays import Bools, Int32s
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.sets import find, unite

_NO_VERTEX = -1
_STEPS_PER_ENTRY = 4  # the nominal cost of following an edge


class _Scratch(NamedTuple):
    """A search resets only what it visited, so that it costs no more than that."""

    previous: Int32s  # for each vertex, the one that it was reached from; else `_NO_VERTEX`
    queue: Int32s
    path: Int32s  # from the goal back to the source
    is_goal: Bools


class ShortCycles(NamedTuple):
    """What the short cycles that were found so far hold, and join."""

    parent: Int32s  # a union-find
    is_on_cycle: Bools  # for each edge
    group: Int32s  # of each vertex, if one cycle in each group is enough; else empty
    has_cycle: Bools  # for each group


class BreadthFirst:
    """Searches in one graph."""

    def __init__(self, graph: Adjacency) -> None:
        self._graph = graph
        self._scratch = _Scratch(
            previous=np.full(graph.n_vertices, _NO_VERTEX, np.int32),
            queue=np.empty(graph.n_vertices, np.int32),
            path=np.empty(graph.n_vertices, np.int32),
            is_goal=np.zeros(graph.n_vertices, bool),
        )

    def shortest_cycle(self, first: int, second: int, max_length: int) -> Int32s:
        """Give a shortest cycle through an edge, in order; empty if none is short enough."""
        length, _, _ = _search_from_python(
            self._graph, self._scratch, first, second, max_length - 2
        )
        path = self._scratch.path[:length]
        return np.append(path, np.int32(second)) if length else path.copy()

    def shortest_tail(self, head: Int32s, end: int) -> Int32s:
        """Give a shortest path from just outside `head` to a vertex of its component."""
        if end in head:
            return head[:0]
        self._scratch.is_goal[head] = True
        length, _ = self._search_without_bound(end)
        self._scratch.is_goal[head] = False
        return self._scratch.path[1:length].copy()

    def nearest_first(self, vertex: int) -> Int32s:
        """List a vertex's component."""
        _, n_reached = self._search_without_bound(vertex)
        return self._scratch.queue[:n_reached].copy()

    def join_short_cycles(
        self, first: Int32s, second: Int32s, max_length: int, cycles: ShortCycles
    ) -> tuple[int, int]:
        """Join a short cycle through each of the first few edges. Give how many, and the steps."""
        return _join_short_cycles(self._graph, self._scratch, first, second, max_length, cycles)

    def _search_without_bound(self, source: int) -> tuple[int, int]:
        graph, scratch = self._graph, self._scratch
        length, n_reached, _ = _search_from_python(
            graph, scratch, source, _NO_VERTEX, graph.n_vertices
        )
        return length, n_reached


@inline
def _is_goal(graph: Adjacency, scratch: _Scratch, vertex: int, closing: int) -> bool:
    if closing == _NO_VERTEX:
        return scratch.is_goal[vertex]
    return entry_of(graph, vertex, closing) != NO_ENTRY


@inline
def _search(
    graph: Adjacency, scratch: _Scratch, source: int, closing: int, max_depth: int
) -> tuple[int, int, int]:
    """Find the nearest goal within `max_depth` edges, and write the path back from it.

    With a `closing` vertex, the goals are its neighbours and the path avoids it, so that it closes
    a cycle. Gives the number of vertices on the path, the number reached, and the steps. The queue
    from `n_expanded` to `end_of_layer` is at `depth`, and the rest of it one deeper.
    """
    previous, queue = scratch.previous, scratch.queue
    previous[source], queue[0] = source, source
    if closing != _NO_VERTEX:
        previous[closing] = closing  # as if it had been reached already

    goal, n_expanded, n_reached, end_of_layer, depth, steps = _NO_VERTEX, 0, 1, 1, 0, 0
    while n_expanded < n_reached and depth < max_depth and goal == _NO_VERTEX:
        vertex = queue[n_expanded]
        for entry in range(graph.start[vertex], graph.start[vertex + 1]):
            other = graph.neighbour[entry]
            steps += _STEPS_PER_ENTRY
            if previous[other] == _NO_VERTEX:
                previous[other], queue[n_reached] = vertex, other
                n_reached += 1
                if _is_goal(graph, scratch, other, closing):
                    goal = other
                    break
        n_expanded += 1
        if n_expanded == end_of_layer:
            end_of_layer = n_reached
            depth += 1

    length, on_path = 0, goal
    while on_path != _NO_VERTEX:
        scratch.path[length] = on_path
        length += 1
        on_path = _NO_VERTEX if on_path == source else previous[on_path]

    for vertex in queue[:n_reached]:
        previous[vertex] = _NO_VERTEX
    if closing != _NO_VERTEX:
        previous[closing] = _NO_VERTEX
    return length, n_reached, steps


_search_from_python = kernel(_search)


@kernel
def _join_short_cycles(
    graph: Adjacency,
    scratch: _Scratch,
    first: Int32s,
    second: Int32s,
    max_length: int,
    cycles: ShortCycles,
) -> tuple[int, int]:
    """For each edge whose ends are apart, find a shortest cycle, and join and flag the rest of it.

    The edge itself need not be flagged, since the rest of the cycle joins its ends.
    """
    n_edges = steps = 0
    while n_edges < first.size and steps < STEPS_PER_CALL:
        source, closing = first[n_edges], second[n_edges]
        n_edges += 1
        if find(cycles.parent, source) == find(cycles.parent, closing):
            continue
        if cycles.group.size and cycles.has_cycle[cycles.group[source]]:
            continue

        length, _, taken = _search(graph, scratch, source, closing, max_length - 2)
        steps += taken
        before = closing
        for vertex in scratch.path[:length]:
            cycles.is_on_cycle[graph.edge[entry_of(graph, before, vertex)]] = True
            unite(cycles.parent, before, vertex)
            before = vertex
        if length and cycles.group.size:
            cycles.has_cycle[cycles.group[source]] = True
    return n_edges, steps
