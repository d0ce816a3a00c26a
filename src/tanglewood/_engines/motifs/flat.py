"""Flat clustering: enough links to join the vertices of every copy, without listing the copies.

One copy through an edge is enough, and an edge inside a part needs none. Each search gets little
fuel at first, since the edges that are hard to settle are often joined by others meanwhile. Where
failed searches pile up, counting all copies is the quicker way, and takes over.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.effort import QUICK, STEPS_PER_CALL, Effort
from tanglewood._engines.motifs.graph import Graph, owners
from tanglewood._engines.motifs.jobs import Planner
from tanglewood._engines.motifs.patterns import (
    Pattern,
    is_connected,
    numbered,
    orbit_leaders,
    reachable,
)
from tanglewood._engines.motifs.plans import search_plans, starts_on_edges
from tanglewood._engines.motifs.schemes import Scheme
from tanglewood._engines.motifs.search import (
    ANY_ROW,
    NO_COPY,
    Search,
    any_copy,
    graph_to_search,
    new_search,
)
from tanglewood._engines.motifs.shares import forest_of_share
from tanglewood._runtime.arrays import Counts, Flags, Items, Links, empty_links, join_links
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.sets import find, singletons, unite

FIRST_BUDGET = QUICK / 8  # steps to search for before asking what a count would cost

_FIRST_FUEL = 2000.0
_FUEL_GROWTH = 8
_CURSOR, _SIZE, _DEFERRED, _LINKS = range(4)


class _Cover(NamedTuple):
    """Edges, or single vertices, that wait for a search; and what the searches have joined."""

    first: Items
    second: Items
    state: Counts
    parent: Items
    a: Items
    b: Items
    group: Items  # if not empty, one copy in each group is enough
    is_done: Flags  # for each group; or for each vertex, where those are what waits


def flat_links(
    n_items: int,
    a: Items,
    b: Items,
    patterns: tuple[Pattern, ...],
    effort: Effort,
    *,
    seed: int | None = None,
    group: Items | None = None,
) -> Links:
    """Give links of level -1 whose components are the parts. Each pair lies in some copy.

    For connected patterns, the search can be narrowed to the part of `seed`, or to one copy in
    each `group` (a position for each item).
    """
    patterns = tuple(one for one in patterns if 2 <= one.size <= n_items)
    connected = tuple(filter(is_connected, patterns))
    if connected != patterns:
        seed = group = None
    parts = [_scattered(n_items, a, b, one, effort) for one in patterns if one not in connected]
    if connected:
        parts.append(_connected(n_items, a, b, connected, effort, seed, group))
    links = join_links(parts)
    return links._replace(level=np.full(links.a.size, -1.0))


def _planner(
    n_items: int, a: Items, b: Items, patterns: tuple[Pattern, ...], effort: Effort
) -> Planner:
    scheme = Scheme(patterns, (1.0,) * len(patterns))
    return Planner(n_items, a, b, scheme, effort, all_pairs=False)


def _new_cover(graph: Graph, first: Items, second: Items, size: int, group: Items) -> _Cover:
    n_items = graph.order.size
    state, (a, b) = np.array([0, size, 0, 0]), np.empty((2, n_items), np.int32)
    return _Cover(first, second, state, singletons(n_items), a, b, group, np.zeros(n_items, bool))


def _connected(
    n_items: int,
    a: Items,
    b: Items,
    patterns: tuple[Pattern, ...],
    effort: Effort,
    seed: int | None,
    group: Items | None,
) -> Links:
    is_local = seed is not None or group is not None
    if not is_local and all(one.is_clique and one.size <= 3 for one in patterns):
        return forest_of_share(_planner(n_items, a, b, patterns, effort).job(), 0, 1, effort)
    graph = graph_to_search(n_items, a, b, patterns, effort, is_local=is_local)
    starts = tuple((one, start) for one in patterns for start in starts_on_edges(one))
    search = new_search(graph, search_plans(starts), effort)
    tails = owners(graph)
    heads = graph.ends[: tails.size]
    chosen = np.flatnonzero(tails < heads if seed is None else graph.order[tails] == seed)
    # A part that grows from a seed queues the edges of each vertex that joins it.
    first, second = np.empty((2, chosen.size if seed is None else tails.size), np.int32)
    first[: chosen.size], second[: chosen.size] = tails[chosen], heads[chosen]
    groups = tails[:0] if group is None else group[graph.order]
    cover = _new_cover(graph, first, second, chosen.size, groups)
    return _search_or_count(
        graph,
        cover,
        lambda fuel: _cover_edges(search, cover, seed is not None, fuel),
        lambda: _planner(n_items, a, b, patterns, effort),
        effort,
    )


def _scattered(n_items: int, a: Items, b: Items, pattern: Pattern, effort: Effort) -> Links:
    """Join the vertices that lie in some copy of a disconnected pattern: they are one part."""
    everyone = np.zeros(n_items, np.int32)
    for members in {tuple(sorted(reachable(pattern, vertex))) for vertex, _ in pattern.edges}:
        edges = [(members.index(u), members.index(v)) for u, v in pattern.edges if u in members]
        piece = numbered(len(members), edges, pattern.is_directed)
        if flat_links(n_items, a, b, (piece,), effort, group=everyone).a.size == 0:
            return empty_links()
    graph = graph_to_search(n_items, a, b, (pattern,), effort)
    starts = tuple((pattern, (vertex,)) for vertex in orbit_leaders(pattern))
    search = new_search(graph, search_plans(starts), effort)
    cover = _new_cover(graph, singletons(n_items), everyone, n_items, everyone[:0])
    elsewhere = min(set(range(pattern.size)).difference(reachable(pattern, 0)))
    anchor = np.full(1, -1, np.int64)
    return _search_or_count(
        graph,
        cover,
        lambda fuel: _cover_vertices(search, cover, elsewhere, anchor, fuel),
        lambda: _planner(n_items, a, b, (pattern,), effort),
        effort,
    )


def _search_or_count(
    graph: Graph,
    cover: _Cover,
    advance: Callable[[float], int],
    plan_count: Callable[[], Planner],
    effort: Effort,
) -> Links:
    state, fuel, spent, budget, planner = cover.state, _FIRST_FUEL, 0, FIRST_BUDGET, None
    effort.workers.stage("Searching for motifs", None)
    while state[_SIZE]:
        if spent > budget and planner is None:
            planner = plan_count()
            is_affordable = planner.seconds <= effort.max_seconds
            budget = planner.steps / 4 if is_affordable else effort.trial_steps
        if spent > budget and planner is not None:
            return forest_of_share(planner.job(), 0, 1, effort)
        spent += effort.call(lambda: advance(fuel), is_quick=fuel < STEPS_PER_CALL / 100)  # noqa: B023
        if state[_CURSOR] == state[_SIZE]:
            state[:_LINKS] = 0, state[_DEFERRED], 0
            fuel *= _FUEL_GROWTH
    a, b = (graph.order[ends[: state[_LINKS]]] for ends in (cover.a, cover.b))
    return Links(a, b, np.full(a.size, -1.0))


@inline
def _join(cover: _Cover, a: int, b: int) -> bool:
    if not unite(cover.parent, a, b):
        return False
    cover.a[cover.state[_LINKS]], cover.b[cover.state[_LINKS]] = a, b
    cover.state[_LINKS] += 1
    return True


@inline
def _defer(cover: _Cover, first: int, second: int) -> None:
    cover.first[cover.state[_DEFERRED]], cover.second[cover.state[_DEFERRED]] = first, second
    cover.state[_DEFERRED] += 1


@kernel
def _cover_edges(search: Search, cover: _Cover, grows: bool, fuel: float) -> int:
    """Search through the next edges in the queue, and return the steps taken."""
    graph, plans, state, steps = search.graph, search.plans, cover.state, 0
    while state[_CURSOR] < state[_SIZE] and steps < STEPS_PER_CALL:
        first, second = cover.first[state[_CURSOR]], cover.second[state[_CURSOR]]
        state[_CURSOR] += 1
        steps += 1
        if find(cover.parent, first) == find(cover.parent, second):
            continue
        if cover.group.size and cover.is_done[cover.group[first]]:
            continue
        search.image[0], search.image[1] = first, second
        plan, taken, gave_up = any_copy(search, 2, ANY_ROW, fuel)
        steps += taken
        if gave_up:
            _defer(cover, first, second)
        if plan == NO_COPY:
            continue
        if cover.group.size:
            cover.is_done[cover.group[first]] = True
        for depth in range(1, plans.size[plan]):
            vertex, earlier = search.found[depth], plans.needs[plans.first_need[plan, depth], 0]
            if _join(cover, search.found[earlier], vertex) and grows:
                for slot in range(graph.start[vertex], graph.start[vertex + 1]):
                    cover.first[state[_SIZE]], cover.second[state[_SIZE]] = vertex, graph.ends[slot]
                    state[_SIZE] += 1
    return steps


@kernel
def _cover_vertices(
    search: Search, cover: _Cover, elsewhere: int, anchor: Counts, fuel: float
) -> int:
    """Search through the next vertices in the queue, and return the steps taken.

    Two copies with no vertex in common can swap pieces, so a third holds the first copy's
    vertex 0, the `anchor`, and the other's vertex `elsewhere`.
    """
    plans, state, steps = search.plans, cover.state, 0
    while state[_CURSOR] < state[_SIZE] and steps < STEPS_PER_CALL:
        vertex = cover.first[state[_CURSOR]]
        state[_CURSOR] += 1
        if cover.is_done[vertex]:
            continue
        search.image[0] = vertex
        plan, taken, gave_up = any_copy(search, 1, ANY_ROW, fuel)
        steps += taken
        if gave_up:
            _defer(cover, vertex, 0)
        if plan == NO_COPY:
            continue
        partner = vertex
        for depth in range(plans.size[plan]):
            _join(cover, vertex, search.found[depth])
            cover.is_done[search.found[depth]] = True
            if plans.vertex[plan, depth] == elsewhere:
                partner = search.found[depth]
            if plans.vertex[plan, depth] == 0 and anchor[0] < 0:
                anchor[0] = search.found[depth]
        _join(cover, anchor[0], partner)
    return steps
