"""The backtracking search for one copy of a motif through given vertices.

Edges may have *ranks*: their places in an input that is sorted strongest first. A copy's
*bottleneck* is the highest rank among its edges. The search can be held to a highest bottleneck,
and can go on to the lowest, by branch and bound.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.adjacency import (
    NO_ENTRY,
    NO_RANK,
    Adjacency,
    arc_ranks,
    entry_of,
    entry_ranks,
    k_core,
    list_of,
    with_directions,
)
from tanglewood._engines.motifs.cliques import clique_counts
from tanglewood._engines.motifs.edges import InputEdges, bisect_left, orient
from tanglewood._engines.motifs.effort import Effort, is_cancelled
from tanglewood._engines.motifs.matching_order import NO_DEPTH
from tanglewood._engines.motifs.patterns import Pattern, min_degree, neighbours
from tanglewood._engines.motifs.plans import Anchoring, SearchPlans, search_plans
from tanglewood._runtime.arrays import Int32s, Int64s
from tanglewood._runtime.kernels import inline, kernel

NO_COPY = -1
ANY_RANK = NO_RANK  # as a limit, it bars no edge

_NO_CONSTRAINT = -1
_STEPS_PER_CANDIDATE = 8  # the nominal cost of its binary searches


class _Stack(NamedTuple):
    """The state of the search, by depth."""

    source: Int64s  # the constraint whose list gives the candidates, or `_NO_CONSTRAINT`
    cursor: Int64s  # the candidates still to try: entries of that list, or else vertices
    stop: Int64s
    bottleneck: Int64s  # of the match up to this depth


class Search(NamedTuple):
    """A graph and plans, with one thread's working space."""

    graph: Adjacency
    rank: Int32s  # of each entry; all 0 in a search without ranks
    plans: SearchPlans
    match: Int64s  # [depth]: the partial match. The caller sets the given vertices
    copy: Int64s  # [depth]: the last copy that was found
    stack: _Stack
    cancel_flag: Int64s


def new_search(
    network: InputEdges,
    anchorings: tuple[Anchoring, ...],
    effort: Effort,
    *,
    is_local: bool = False,
    is_ranked: bool = False,
) -> Search:
    """Prepare a search, without the vertices and edges that plainly lie in no copy.

    One that `is_local` will visit little of the network, so it spares the count of all triangles.
    """
    patterns = {anchoring.pattern for anchoring in anchorings}
    edges = orient(network)
    graph = k_core(edges, min_degree(patterns))
    if not is_local and (n_triangles := _fewest_triangles(patterns)):
        graph = graph.filtered((clique_counts(edges, 3, effort) >= n_triangles)[graph.edge])

    is_directed, rank = any(pattern.is_directed for pattern in patterns), None
    if is_directed or is_ranked:
        ranks = arc_ranks(edges, network)
        if is_ranked:
            rank = entry_ranks(graph, ranks, is_directed)
        if is_directed:
            graph = with_directions(graph, ranks)

    plans = search_plans(anchorings)
    n_depths = max(2, int(plans.size.max(initial=0)))  # a caller may give a pair to no plans
    return Search(
        graph=graph,
        rank=np.zeros(graph.neighbour.size, np.int32) if rank is None else rank,
        plans=plans,
        match=np.zeros(n_depths, np.int64),
        copy=np.zeros(n_depths, np.int64),
        stack=_Stack(*np.zeros((4, n_depths), np.int64)),
        cancel_flag=effort.cancel_flag,
    )


def _fewest_triangles(patterns: set[Pattern]) -> int:
    """Give the fewest triangles on any edge of the patterns. An edge of a copy has as many."""
    return min(
        (len(neighbours(one)[a] & neighbours(one)[b]) for one in patterns for a, b in one.edges),
        default=0,
    )


@inline
def _list_of_constraint(search: Search, constraint: int) -> int:
    earlier = search.match[search.plans.constraint_depth[constraint]]
    return list_of(search.graph, search.plans.constraint_direction[constraint], earlier)


@inline
def _open(search: Search, plan: int, depth: int, n_given: int) -> None:
    """Choose a depth's candidates: its given vertex, the shortest list it must be in, or all."""
    graph, plans = search.graph, search.plans
    source, first, stop = _NO_CONSTRAINT, 0, graph.item.size
    if depth < n_given:
        first, stop = search.match[depth], search.match[depth] + 1
    else:
        constraints = plans.first_constraint[plan]
        for constraint in range(constraints[depth], constraints[depth + 1]):
            own = _list_of_constraint(search, constraint)
            if graph.start[own + 1] - graph.start[own] < stop - first:
                source, first, stop = constraint, graph.start[own], graph.start[own + 1]
        if plans.exceeds[plan, depth] != NO_DEPTH:
            lowest = search.match[plans.exceeds[plan, depth]] + 1
            if source == _NO_CONSTRAINT:
                first = lowest
            else:
                first = bisect_left(graph.neighbour, first, stop, lowest)
    search.stack.source[depth] = source
    search.stack.cursor[depth], search.stack.stop[depth] = first, stop


@inline
def _highest_rank(search: Search, plan: int, depth: int, vertex: int, place: int) -> int:
    """Give the highest rank among a candidate's edges to the match, or `NO_COPY` if it is unfit.

    `place` is where it stands among the candidates, which saves looking it up in their list.
    """
    graph, plans = search.graph, search.plans
    if graph.start[vertex + 1] - graph.start[vertex] < plans.min_degree[plan, depth]:
        return NO_COPY
    for earlier in range(depth):
        if search.match[earlier] == vertex:
            return NO_COPY
    highest, constraints = 0, plans.first_constraint[plan]
    for constraint in range(constraints[depth], constraints[depth + 1]):
        entry = place
        if constraint != search.stack.source[depth]:
            entry = entry_of(graph, _list_of_constraint(search, constraint), vertex)
            if entry == NO_ENTRY:
                return NO_COPY
        highest = max(highest, search.rank[entry])
    return highest


@inline
def best_copy(
    search: Search, plan: int, n_given: int, max_rank: int, good_rank: int, step_budget: float
) -> tuple[int, int]:
    """Look for a copy with a bottleneck up to `max_rank`, then for lower ones down to `good_rank`.

    Gives the bottleneck of `search.copy`, or `NO_COPY`; and the steps, which pass the budget only
    if the search gave up. Throughout, `search.match` is a partial copy at the depths before
    `depth`, and `max_rank` is below the bottleneck of every copy found so far.
    """
    stack = search.stack
    best, steps, depth, is_new_depth = NO_COPY, 0, 0, True
    while depth >= 0 and steps <= step_budget and not is_cancelled(search.cancel_flag):
        if is_new_depth:
            _open(search, plan, depth, n_given)
            is_new_depth = False
        place = stack.cursor[depth]
        bottleneck = stack.bottleneck[depth - 1] if depth else 0
        if place >= stack.stop[depth] or bottleneck > max_rank:
            depth -= 1
            continue

        stack.cursor[depth] = place + 1
        steps += _STEPS_PER_CANDIDATE
        vertex = place if stack.source[depth] == _NO_CONSTRAINT else search.graph.neighbour[place]
        rank = _highest_rank(search, plan, depth, vertex, place)
        if rank == NO_COPY or rank > max_rank:
            continue

        search.match[depth], stack.bottleneck[depth] = vertex, max(rank, bottleneck)
        if depth + 1 < search.plans.size[plan]:
            depth, is_new_depth = depth + 1, True
            continue

        for matched in range(depth + 1):
            search.copy[matched] = search.match[matched]
        best = stack.bottleneck[depth]
        if best <= good_rank:
            break
        max_rank = best - 1
    return best, steps


@inline
def any_copy(
    search: Search, n_given: int, max_rank: int, step_budget: float
) -> tuple[int, int, bool]:
    """Try each plan in turn, each with the whole budget, until one finds a copy.

    Gives that plan, or `NO_COPY`; the steps; and whether the answer is open, as a plan gave up.
    """
    all_steps, gave_up = 0, False
    for plan in range(search.plans.size.size):
        bottleneck, steps = best_copy(search, plan, n_given, max_rank, ANY_RANK, step_budget)
        all_steps += steps
        if bottleneck != NO_COPY:
            return plan, all_steps, False
        if steps > step_budget:
            gave_up = True
    return NO_COPY, all_steps, gave_up


any_copy_from_python = kernel(any_copy)
