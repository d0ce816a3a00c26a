"""Kernels that join the vertices of enough copies to cover a queue of edges, or of vertices.

Each search has a step budget. One that gives up is put back at the front of the queue, over
entries that are finished, to wait for a later pass with a larger budget.
"""

from typing import NamedTuple

from tanglewood._engines.motifs.effort import STEPS_PER_CALL
from tanglewood._engines.motifs.search import ANY_RANK, NO_COPY, Search, any_copy
from tanglewood._runtime.arrays import Bools, Int32s
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.sets import find, unite

NO_VERTEX = -1


class Joined(NamedTuple):
    """The parts so far, and the links that made them. Each link's ends lie in some copy."""

    parent: Int32s  # a union-find
    a: Int32s
    b: Int32s


class Progress(NamedTuple):
    """How far a pass over the queue has come: ``n_deferred <= cursor <= n_queued``."""

    cursor: int
    n_queued: int
    n_deferred: int
    n_links: int  # in `Joined`
    steps: int  # of all passes


class EdgeQueue(NamedTuple):
    """Edges that wait for a search."""

    first: Int32s
    second: Int32s
    grows: bool  # whether a vertex that joins a part adds its own edges to the queue
    group: Int32s  # of each vertex, if one copy in each group is enough; else empty
    has_copy: Bools  # for each group


class VertexQueue(NamedTuple):
    """Vertices that wait for a search for a disconnected pattern."""

    vertex: Int32s
    is_in_copy: Bools  # for each vertex of the network
    far_role: int  # a vertex of the pattern that is in another component than its vertex 0
    anchor: Int32s  # one number: what played vertex 0 in the first copy, or `NO_VERTEX`


@inline
def _join(joined: Joined, n_links: int, a: int, b: int) -> int:
    """Link two vertices if they are apart, and give the new number of links."""
    if not unite(joined.parent, a, b):
        return n_links
    joined.a[n_links], joined.b[n_links] = a, b
    return n_links + 1


@inline
def _queue_edges_of(search: Search, queue: EdgeQueue, n_queued: int, vertex: int) -> int:
    for entry in range(search.graph.start[vertex], search.graph.start[vertex + 1]):
        queue.first[n_queued], queue.second[n_queued] = vertex, search.graph.neighbour[entry]
        n_queued += 1
    return n_queued


@kernel
def cover_edges(
    search: Search, queue: EdgeQueue, joined: Joined, progress: Progress, step_budget: float
) -> Progress:
    """Search for a copy through each of the next edges whose ends are apart, and join it.

    Each edge before the cursor has its ends joined, or is in no copy, or is in a group that has
    one, or is deferred.
    """
    cursor, n_queued, n_deferred, n_links, steps = progress
    plans, last_step = search.plans, steps + STEPS_PER_CALL
    while cursor < n_queued and steps < last_step:
        first, second = queue.first[cursor], queue.second[cursor]
        cursor += 1
        steps += 1
        if find(joined.parent, first) == find(joined.parent, second):
            continue
        if queue.group.size and queue.has_copy[queue.group[first]]:
            continue

        search.match[0], search.match[1] = first, second
        plan, taken, gave_up = any_copy(search, 2, ANY_RANK, step_budget)
        steps += taken
        if gave_up:
            queue.first[n_deferred], queue.second[n_deferred] = first, second
            n_deferred += 1
        if plan == NO_COPY:
            continue

        if queue.group.size:
            queue.has_copy[queue.group[first]] = True
        for depth in range(1, plans.size[plan]):  # along an edge to an earlier vertex of the copy
            earlier = search.copy[plans.constraint_depth[plans.first_constraint[plan, depth]]]
            n_before, n_links = n_links, _join(joined, n_links, earlier, search.copy[depth])
            if queue.grows and n_links > n_before:
                n_queued = _queue_edges_of(search, queue, n_queued, search.copy[depth])
    return Progress(cursor, n_queued, n_deferred, n_links, steps)


@kernel
def cover_vertices(
    search: Search, queue: VertexQueue, joined: Joined, progress: Progress, step_budget: float
) -> Progress:
    """Search for a copy through each of the next vertices that is in none yet, and join it.

    All copies are joined too. Two with no vertex in common can swap components, so a third copy
    holds both the first one's `anchor` and what plays the `far_role` in the other.
    """
    cursor, n_queued, n_deferred, n_links, steps = progress
    plans, last_step = search.plans, steps + STEPS_PER_CALL
    while cursor < n_queued and steps < last_step:
        vertex = queue.vertex[cursor]
        cursor += 1
        if queue.is_in_copy[vertex]:
            continue

        search.match[0] = vertex
        plan, taken, gave_up = any_copy(search, 1, ANY_RANK, step_budget)
        steps += taken
        if gave_up:
            queue.vertex[n_deferred] = vertex
            n_deferred += 1
        if plan == NO_COPY:
            continue

        far_vertex = vertex
        for depth in range(plans.size[plan]):
            member, role = search.copy[depth], plans.pattern_vertex[plan, depth]
            n_links = _join(joined, n_links, vertex, member)
            queue.is_in_copy[member] = True
            if role == queue.far_role:
                far_vertex = member
            if role == 0 and queue.anchor[0] == NO_VERTEX:
                queue.anchor[0] = member
        n_links = _join(joined, n_links, queue.anchor[0], far_vertex)
    return Progress(cursor, n_queued, n_deferred, n_links, steps)
