"""The search for one copy of a motif through given vertices. It stops as soon as it can."""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.cliques import clique_counts
from tanglewood._engines.motifs.effort import Effort
from tanglewood._engines.motifs.graph import (
    ABSENT,
    Graph,
    first_from,
    kept_entries,
    neighbour_lists,
    orient,
    slot_of,
    with_rows,
)
from tanglewood._engines.motifs.patterns import (
    MAX_SHAPE_VERTICES,
    Pattern,
    least_degree,
    neighbours,
)
from tanglewood._engines.motifs.plans import SearchPlans
from tanglewood._runtime.arrays import Counts, Items
from tanglewood._runtime.kernels import inline, kernel

NO_COPY = -1
ANY_ROW = ABSENT

_STEPS_PER_CANDIDATE = 8
_CURSOR, _STOP, _SOURCE, _WORST = range(4)


class Search(NamedTuple):
    """A graph and plans, with one thread's working space."""

    graph: Graph
    plans: SearchPlans
    image: Counts  # [depth]; the caller sets the given vertices
    found: Counts  # [depth] of the last copy found
    stack: Counts
    halt: Counts


def new_search(graph: Graph, plans: SearchPlans, effort: Effort) -> Search:
    """Allocate the working space."""
    image, found = np.zeros((2, MAX_SHAPE_VERTICES), np.int64)
    stack = np.zeros((MAX_SHAPE_VERTICES, 4), np.int64)
    return Search(graph, plans, image, found, stack, effort.halt)


def graph_to_search(
    n_items: int,
    a: Items,
    b: Items,
    patterns: tuple[Pattern, ...],
    effort: Effort,
    *,
    is_local: bool = False,
    by_row: bool = False,
) -> Graph:
    """Make the graph without the vertices, and the edges, that plainly lie in no copy.

    A search that `is_local` spares the count of all triangles. With `by_row`, each entry of the
    graph holds the first row of the input that gives it.
    """
    edges = orient(n_items, a, b)
    graph = neighbour_lists(edges, least_degree(patterns))
    shared = (neighbours(one)[u] & neighbours(one)[v] for one in patterns for u, v in one.edges)
    if not is_local and (least_triangles := min(map(len, shared), default=0)):
        graph = kept_entries(
            graph, (clique_counts(edges, 3, effort) >= least_triangles)[graph.edge]
        )
    directed = any(one.is_directed for one in patterns)
    return with_rows(graph, edges, a, b, directed) if directed or by_row else graph


@inline
def _worst_row(search: Search, plan: int, depth: int, vertex: int, known_need: int) -> int:
    """Give the last input row among a candidate's edges to earlier vertices, or `NO_COPY`."""
    graph, plans, worst = search.graph, search.plans, 0
    if graph.start[vertex + 1] - graph.start[vertex] < plans.degree[plan, depth]:
        return NO_COPY
    for earlier in range(depth):
        if search.image[earlier] == vertex:
            return NO_COPY
    for need in range(plans.first_need[plan, depth], plans.first_need[plan, depth + 1]):
        slot = search.stack[depth, _CURSOR] - 1
        if need != known_need:
            row = plans.needs[need, 1] * graph.order.size + search.image[plans.needs[need, 0]]
            slot = slot_of(graph, row, vertex)
            if slot < 0:
                return NO_COPY
        worst = max(worst, graph.edge[slot])
    return worst


@inline
def _open(search: Search, plan: int, depth: int, n_given: int) -> None:
    """Choose a depth's candidates: its given vertex, the shortest list it must be in, or all."""
    graph, plans, source = search.graph, search.plans, -1
    first, last, above = 0, graph.order.size, plans.above[plan, depth]
    if depth < n_given:
        first, last = search.image[depth], search.image[depth] + 1
    else:
        for need in range(plans.first_need[plan, depth], plans.first_need[plan, depth + 1]):
            row = plans.needs[need, 1] * graph.order.size + search.image[plans.needs[need, 0]]
            if graph.start[row + 1] - graph.start[row] < last - first:
                first, last, source = graph.start[row], graph.start[row + 1], need
        if above >= 0:
            least = search.image[above] + 1
            first = first_from(graph.ends, first, last, least) if source >= 0 else least
    search.stack[depth, _CURSOR], search.stack[depth, _STOP] = first, last
    search.stack[depth, _SOURCE] = source


@inline
def find_copy(
    search: Search, plan: int, n_given: int, limit: int, enough: int, fuel: float
) -> tuple[int, int]:
    """Look for a copy whose rows are all at most `limit`, then for better ones until `enough`.

    Returns the last row of the best copy, or `NO_COPY`; and the steps, which pass `fuel` only if
    the search gave up.
    """
    stack, best, steps, depth, is_new = search.stack, NO_COPY, 0, 0, True
    while depth >= 0 and steps <= fuel and search.halt[0] == 0:
        if is_new:
            _open(search, plan, depth, n_given)
        slot, source, is_new = stack[depth, _CURSOR], stack[depth, _SOURCE], False
        so_far = stack[depth - 1, _WORST] if depth else 0
        if slot >= stack[depth, _STOP] or so_far > limit:
            depth -= 1
            continue
        stack[depth, _CURSOR] = slot + 1
        steps += _STEPS_PER_CANDIDATE
        vertex = search.graph.ends[slot] if source >= 0 else slot
        worst = _worst_row(search, plan, depth, vertex, source)
        if worst == NO_COPY or worst > limit:
            continue
        search.image[depth], stack[depth, _WORST] = vertex, max(worst, so_far)
        if depth + 1 < search.plans.size[plan]:
            depth, is_new = depth + 1, True
            continue
        for placed in range(depth + 1):
            search.found[placed] = search.image[placed]
        best = stack[depth, _WORST]
        if best <= enough:
            break
        limit = best - 1
    return best, steps


@inline
def any_copy(search: Search, n_given: int, limit: int, fuel: float) -> tuple[int, int, bool]:
    """Try each plan with its own `fuel`.

    Returns the plan that found a copy, or `NO_COPY`; the steps; and whether any plan gave up.
    """
    total, gave_up = 0, False
    for plan in range(search.plans.size.size):
        row, steps = find_copy(search, plan, n_given, limit, ANY_ROW, fuel)
        total, gave_up = total + steps, gave_up | (steps > fuel)
        if row != NO_COPY:
            return plan, total, False
    return NO_COPY, total, gave_up


first_copy = kernel(any_copy)
