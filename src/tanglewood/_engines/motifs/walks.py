"""Plain graph searches for the infinite families: bridges, short cycles and tails."""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.effort import STEPS_PER_CALL
from tanglewood._engines.motifs.graph import Graph, slot_of
from tanglewood._runtime.arrays import Counts, Flags, Items
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.sets import find, singletons, unite

_NOBODY = -1


class Walker:
    """Breadth-first searches that each cost only what they visit."""

    def __init__(self, graph: Graph) -> None:
        n_items = graph.order.size
        self._graph = graph
        before = np.full(n_items, _NOBODY, np.int32)
        queue, path = np.empty((2, n_items), np.int32)
        self._space = _Frontier(before, queue, path, np.zeros(n_items, bool))

    def cycle(self, first: int, second: int, max_length: int) -> Items:
        """Give a shortest cycle through an edge, in order; empty if none is short enough."""
        size = _shortest_path(self._graph, self._space, first, second, max_length - 2)[0]
        return np.append(self._space.path[:size], np.full(min(size, 1), second, np.int32))

    def tail(self, head: Items, end: int) -> Items:
        """Give a shortest path from just outside `head` to a vertex of its component."""
        if end in head:
            return head[:0]
        self._space.is_goal[head] = True
        size = _shortest_path(self._graph, self._space, end, _NOBODY, self._graph.order.size)[0]
        self._space.is_goal[head] = False
        return self._space.path[1:size].copy()

    def nearest(self, vertex: int) -> Items:
        """List a vertex's component, nearest vertices first."""
        reached = _shortest_path(self._graph, self._space, vertex, _NOBODY, self._graph.order.size)
        return self._space.queue[: reached[1]].copy()

    def join_short_cycles(
        self, edges: tuple[Items, Items], max_length: int, joined: "Joined"
    ) -> tuple[int, int]:
        """Join the short cycles through the first few edges. Returns how many, and the steps."""
        return _join_short_cycles(self._graph, self._space, edges, max_length, joined)


class Joined(NamedTuple):
    """Which edges short cycles were found through, and which vertices those cycles join."""

    parent: Items
    on_cycle: Flags  # for each index in `Graph.edge`
    group: Items  # if not empty, one cycle in each group is enough
    is_done: Flags


class _Frontier(NamedTuple):
    before: Items
    queue: Items
    path: Items
    is_goal: Flags


@inline
def _walk(
    graph: Graph, space: _Frontier, source: int, beside: int, most: int
) -> tuple[int, int, int]:
    """Find the nearest goal within `most` steps, and write the path back from it.

    With a vertex `beside`, the goals are its neighbours, and the path avoids it. Returns the
    number of vertices on the path, the number reached, and the steps taken.
    """
    before, queue = space.before, space.queue
    before[source], queue[0] = source, source
    if beside >= 0:
        before[beside] = beside
    goal, head, size, layer_end, depth, steps = _NOBODY, 0, 1, 1, 0, 0
    while head < size and depth < most and goal < 0:
        vertex = queue[head]
        for slot in range(graph.start[vertex], graph.start[vertex + 1]):
            other = graph.ends[slot]
            steps += 4
            if before[other] < 0:
                before[other], queue[size] = vertex, other
                size += 1
                if slot_of(graph, other, beside) >= 0 if beside >= 0 else space.is_goal[other]:
                    goal = other
                    break
        head += 1
        if head == layer_end:
            layer_end, depth = size, depth + 1
    length = 0
    while goal >= 0:
        space.path[length] = goal
        goal, length = _NOBODY if goal == source else before[goal], length + 1
    for vertex in queue[:size]:
        before[vertex] = _NOBODY
    if beside >= 0:
        before[beside] = _NOBODY
    return length, size, steps


_shortest_path = kernel(_walk)


@kernel
def _join_short_cycles(
    graph: Graph, space: _Frontier, edges: tuple[Items, Items], max_length: int, joined: Joined
) -> tuple[int, int]:
    done = steps = 0
    while done < edges[0].size and steps < STEPS_PER_CALL:
        first, second = edges[0][done], edges[1][done]
        done += 1
        if find(joined.parent, first) == find(joined.parent, second):
            continue
        if joined.group.size and joined.is_done[joined.group[first]]:
            continue
        length, _, taken = _walk(graph, space, first, second, max_length - 2)
        steps += taken
        for vertex in space.path[:length]:
            joined.on_cycle[graph.edge[slot_of(graph, second, vertex)]] = True
            unite(joined.parent, second, vertex)
            second = vertex
        if length and joined.group.size:
            joined.is_done[joined.group[first]] = True
    return done, steps


def entries_on_cycles(graph: Graph) -> Flags:
    """Flag the entries of the edges that are not bridges, in linear time."""
    n_items = graph.order.size
    on_cycle = np.ones(graph.ends.size, bool)
    entered, lowest = np.zeros((2, n_items), np.int32)
    _unflag_bridges(graph, graph.start.copy(), entered, lowest, singletons(n_items), on_cycle)
    return on_cycle


@kernel
def _unflag_bridges(
    graph: Graph, cursor: Counts, entered: Items, lowest: Items, parent: Items, on_cycle: Flags
) -> None:
    """Search depth first. A tree edge is a bridge if nothing below it reaches back above it."""
    clock = 0
    for root in range(entered.size):
        vertex = root
        if entered[root]:
            continue
        entered[root] = lowest[root] = clock = clock + 1
        while True:
            if cursor[vertex] < graph.start[vertex + 1]:
                other = graph.ends[cursor[vertex]]
                cursor[vertex] += 1
                if not entered[other]:
                    entered[other] = lowest[other] = clock = clock + 1
                    parent[other], vertex = vertex, other
                elif other != parent[vertex]:
                    lowest[vertex] = min(lowest[vertex], entered[other])
            elif vertex == root:
                break
            else:
                above = parent[vertex]
                lowest[above] = min(lowest[above], lowest[vertex])
                if lowest[vertex] > entered[above]:
                    on_cycle[cursor[above] - 1] = on_cycle[slot_of(graph, vertex, above)] = False
                vertex = above
