"""Counting any motif by listing its copies through each root in turn.

This is a backtracking search that follows the pattern's `ListingPlan`. The last vertex of a copy is
never matched: its candidates are only counted. The same search, made to skip most branches,
estimates its own cost, as in Knuth's *Estimating the efficiency of backtrack programs*.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tanglewood._engines.motifs.adjacency import Adjacency, list_of
from tanglewood._engines.motifs.counters import (
    FillBlock,
    RowBlock,
    may_count_another,
    sampled_total,
)
from tanglewood._engines.motifs.edges import bisect_left
from tanglewood._engines.motifs.effort import QUICK_STEPS, Effort, is_cancelled
from tanglewood._engines.motifs.matching_order import NO_DEPTH
from tanglewood._engines.motifs.plans import ALL_VERTICES, NO_SET, ListingPlan
from tanglewood._runtime.arrays import Float64s, Int32s, Int64s
from tanglewood._runtime.hashing import mixed
from tanglewood._runtime.kernels import inline, kernel

_EVERY_BRANCH = 0  # as a breadth: a real count, and no estimate
_NO_VERTEX = -1

# An estimate reaches about so many leaves from a root. More would be steadier, and slower.
_LEAVES_PER_ESTIMATE = 300
# Where that allows one branch at each depth, the path often dies early, so it is drawn again.
_SINGLE_PATH_REPEATS = 64
# Nominal costs, in steps: of matching a vertex, and of a binary search in a list.
_STEPS_PER_NODE = 12
_STEPS_PER_BISECTION = 16


class _Sets(NamedTuple):
    """The sets of the current partial match. Each is a sorted range of vertices.

    A plain list is read where it lies in the graph. An intersection has its own place in `pool`.
    """

    first: Int64s  # [set]
    stop: Int64s  # [set]
    pool: Int32s  # all the vertices, and then `capacity` places for each set
    capacity: int
    marks: Int64s  # [vertex]: the `mark` of each current set that holds it


class _Stack(NamedTuple):
    """The partial match, by depth."""

    vertex: Int64s
    stop_set: Int64s  # the sets that this depth has made end here; early, if one came out empty
    cursor: Int64s  # the next depth's candidates that are still to try, as a range in their set
    stop: Int64s
    stride: Int64s
    n_copies: Int64s  # found so far, that extend the match up to this depth
    weight: Float64s  # how many nodes of the full search this one stands for


class _Scratch(NamedTuple):
    """One thread's working space."""

    sets: _Sets
    stack: _Stack
    is_free: NDArray[np.int8]  # [vertex]: 0 while it is in the partial match, else 1
    copies: Int64s  # [vertex]: its count with the root; 0 between rows
    counted: Int32s  # the vertices whose `copies` are not 0
    breadth: int  # the most candidates to try at each depth, or `_EVERY_BRANCH`
    random_state: Int64s  # one number
    cancel_flag: Int64s


class ListingCounter(NamedTuple):
    """The counter that works for every motif. Its time follows the number of copies."""

    plans: ListingPlan  # stacked

    def for_thread(
        self, graph: Adjacency, effort: Effort, breadth: int = _EVERY_BRANCH
    ) -> FillBlock:
        """Allocate one thread's working space, and give the function that uses it."""
        n_vertices, capacity = graph.n_vertices, graph.max_degree + 1
        n_depths, n_sets = self.plans.candidates.shape[1], self.plans.parent.shape[1]
        pool = np.empty(n_vertices + n_sets * capacity, np.int32)
        pool[:n_vertices] = np.arange(n_vertices)
        first, stop = np.zeros((2, n_sets), np.int64)
        vertex, stop_set, cursor, last, stride, n_copies = np.zeros((6, n_depths), np.int64)
        scratch = _Scratch(
            sets=_Sets(first, stop, pool, capacity, np.zeros(n_vertices, np.int64)),
            stack=_Stack(vertex, stop_set, cursor, last, stride, n_copies, np.ones(n_depths)),
            is_free=np.ones(n_vertices, np.int8),
            copies=np.zeros(n_vertices, np.int64),
            counted=np.empty(n_vertices + 1, np.int32),
            breadth=breadth,
            random_state=np.zeros(1, np.int64),
            cancel_flag=effort.cancel_flag,
        )
        return lambda roots, block: _count_rows(graph, self.plans, scratch, roots, block)

    def estimate_steps(self, graph: Adjacency, roots: Int32s, effort: Effort) -> float:
        """Estimate the steps of all rows, by searches that follow a few branches each."""
        n_plans, size = self.plans.candidates.shape
        is_disconnected = (self.plans.direction == ALL_VERTICES).any()
        most_candidates = graph.n_vertices if is_disconnected else graph.max_degree
        most_leaves = roots.size * n_plans * most_candidates ** (size - 1)
        negligible = QUICK_STEPS / 10
        if most_leaves < negligible:
            return float(most_leaves)
        n_branching = max(size - 2, 2)  # the root is given, and the last depth is only counted
        breadth = max(1, int(_LEAVES_PER_ESTIMATE ** (1 / n_branching)))
        repeats = 1 if breadth > 1 else _SINGLE_PATH_REPEATS
        sampled = sampled_total(graph, roots, self.for_thread(graph, effort, breadth), repeats)
        return max(sampled, negligible)  # a sample that met few copies proves little


@inline
def _is_pooled(plan: ListingPlan, number: int) -> bool:
    """Tell whether a set's range lies in the pool, or else in the graph's own lists."""
    return (plan.parent[number] != NO_SET) | (plan.direction[number] == ALL_VERTICES)


@inline
def _toggle_marks(graph: Adjacency, plan: ListingPlan, sets: _Sets, number: int) -> int:
    """Set or clear a set's mark on its members, if it has one. Give the steps."""
    mark = plan.mark[number]
    if mark == 0:
        return 0
    members = sets.pool if _is_pooled(plan, number) else graph.neighbour
    for place in range(sets.first[number], sets.stop[number]):
        sets.marks[members[place]] ^= mark
    return sets.stop[number] - sets.first[number]


@inline
def _intersect(
    graph: Adjacency, plan: ListingPlan, sets: _Sets, number: int, first: int, stop: int
) -> int:
    """Make a set of its parent's members among the entries `first` to `stop`. Give the steps."""
    parent = plan.parent[number]
    end = start = graph.item.size + number * sets.capacity
    bisecting = (sets.stop[parent] - sets.first[parent]) * _STEPS_PER_BISECTION
    mark = plan.mark[parent]
    # Both loops append without a branch: which vertices are in both is erratic.
    if bisecting < stop - first or mark == 0:  # look each of the parent's members up in the list
        members = sets.pool if _is_pooled(plan, parent) else graph.neighbour
        steps = bisecting
        for place in range(sets.first[parent], sets.stop[parent]):
            first = bisect_left(graph.neighbour, first, stop, members[place])
            sets.pool[end] = members[place]
            end += first < stop and graph.neighbour[first] == members[place]
    else:  # scan the list for the parent's mark
        steps = stop - first
        for entry in range(first, stop):
            other = graph.neighbour[entry]
            sets.pool[end] = other
            end += (sets.marks[other] & mark) != 0
    sets.first[number], sets.stop[number] = start, end
    return steps


@inline
def _make_set(graph: Adjacency, plan: ListingPlan, sets: _Sets, number: int, vertex: int) -> int:
    """Make one set of the vertex that has just been matched, and mark it. Give the steps."""
    first, stop, steps = 0, graph.item.size, 0
    if plan.direction[number] != ALL_VERTICES:
        own = list_of(graph, plan.direction[number], vertex)
        first, stop = graph.start[own], graph.start[own + 1]
    if plan.parent[number] == NO_SET:
        sets.first[number], sets.stop[number] = first, stop
    else:
        steps = _intersect(graph, plan, sets, number, first, stop)
    return steps + 2 * _toggle_marks(graph, plan, sets, number)  # they will be cleared too


@inline
def _count_last_vertices(
    members: Int32s, first: int, stop: int, scratch: _Scratch, n_counted: int
) -> tuple[int, int]:
    """Add a copy for each free candidate. Give how many there are, and the new `n_counted`."""
    n_copies = 0
    for place in range(first, stop):
        other = members[place]
        is_free, before = scratch.is_free[other], scratch.copies[other]
        # Branch-free: this is the innermost loop, and a vertex's first copy comes at any time.
        scratch.copies[other] = before + is_free
        scratch.counted[n_counted] = other
        n_counted += is_free & (before == 0)
        n_copies += is_free
    return n_copies, n_counted


@inline
def _random_below(bound: int, state: Int64s) -> int:
    state[0] = mixed(state[0], 1)
    return ((state[0] >> 33) & 0x3FFFFFFF) % bound


@inline
def _push(
    graph: Adjacency, plan: ListingPlan, scratch: _Scratch, depth: int, vertex: int, n_counted: int
) -> tuple[int, int]:
    """Match a vertex, make its sets, and line up the next depth's candidates.

    Gives the new `n_counted`, and the steps.
    """
    sets, stack = scratch.sets, scratch.stack
    scratch.is_free[vertex] = 0
    steps, number, is_dead_end = _STEPS_PER_NODE, plan.first_set[depth], False
    while number < plan.stop_set[depth] and not is_dead_end:
        steps += _make_set(graph, plan, sets, number, vertex)
        is_dead_end = sets.first[number] == sets.stop[number]  # some later depth needs this set
        number += 1
    stack.vertex[depth], stack.stop_set[depth] = vertex, number

    first = stop = n_copies = 0
    if not is_dead_end:
        candidates, exceeds = plan.candidates[depth + 1], plan.exceeds[depth + 1]
        members = sets.pool if _is_pooled(plan, candidates) else graph.neighbour
        first, stop = sets.first[candidates], sets.stop[candidates]
        if exceeds != NO_DEPTH:
            first = bisect_left(members, first, stop, stack.vertex[exceeds] + 1)
        if depth + 2 == plan.candidates.size:
            n_copies, n_counted = _count_last_vertices(members, first, stop, scratch, n_counted)
            steps += stop - first
            first = stop

    stride = 1
    if scratch.breadth != _EVERY_BRANCH:  # each candidate is then tried with the chance 1 / stride
        stride = max(1, (stop - first + scratch.breadth - 1) // scratch.breadth)
        first += _random_below(stride, scratch.random_state)
        stack.weight[depth + 1] = stack.weight[depth] * stride
    stack.cursor[depth], stack.stop[depth], stack.stride[depth] = first, stop, stride
    stack.n_copies[depth] = n_copies
    return n_counted, steps


@inline
def _next_candidate(graph: Adjacency, plan: ListingPlan, scratch: _Scratch, depth: int) -> int:
    """Take the next free vertex that could follow the match up to `depth`, or `_NO_VERTEX`."""
    stack = scratch.stack
    place, stop, stride = stack.cursor[depth], stack.stop[depth], stack.stride[depth]
    candidates = plan.candidates[depth + 1]
    members = scratch.sets.pool if _is_pooled(plan, candidates) else graph.neighbour
    while place < stop:
        if scratch.is_free[members[place]]:
            stack.cursor[depth] = place + stride
            return members[place]
        place += stride
    return _NO_VERTEX


@inline
def _pop(graph: Adjacency, plan: ListingPlan, scratch: _Scratch, depth: int, n_counted: int) -> int:
    """Undo `_push`, and credit the copies found below to this depth's vertex and to its parent.

    Gives the new `n_counted`.
    """
    stack = scratch.stack
    for number in range(plan.first_set[depth], stack.stop_set[depth]):
        _toggle_marks(graph, plan, scratch.sets, number)
    vertex, n_copies = stack.vertex[depth], stack.n_copies[depth]
    scratch.is_free[vertex] = 1
    if depth > 0:  # the root has no count with itself
        scratch.counted[n_counted] = vertex
        # Branch-free: dead ends and first copies come at any time.
        n_counted += (n_copies != 0) & (scratch.copies[vertex] == 0)
        scratch.copies[vertex] += n_copies
        stack.n_copies[depth - 1] += n_copies
    return n_counted


@inline
def _list_copies(
    graph: Adjacency, plan: ListingPlan, scratch: _Scratch, root: int, n_counted: int
) -> tuple[int, float]:
    """Add each copy that one plan finds to its vertices. Give the new `n_counted`, and the steps.

    At the top of the loop, the stack is a partial match of the depths before `depth`, all of whose
    sets are made and marked, and `vertex` extends it.
    """
    depth, vertex, steps = 0, root, 0.0
    while not is_cancelled(scratch.cancel_flag):
        n_counted, taken = _push(graph, plan, scratch, depth, vertex, n_counted)
        steps += taken * scratch.stack.weight[depth]
        while True:
            vertex = _next_candidate(graph, plan, scratch, depth)
            if vertex != _NO_VERTEX:
                break
            n_counted = _pop(graph, plan, scratch, depth, n_counted)
            if depth == 0:
                return n_counted, steps
            depth -= 1
        depth += 1
    return n_counted, steps


@inline
def _plan_at(plans: ListingPlan, at: int) -> ListingPlan:
    return ListingPlan(
        plans.candidates[at],
        plans.exceeds[at],
        plans.first_set[at],
        plans.stop_set[at],
        plans.direction[at],
        plans.parent[at],
        plans.mark[at],
    )


@kernel
def _count_rows(
    graph: Adjacency, plans: ListingPlan, scratch: _Scratch, roots: Int32s, block: RowBlock
) -> tuple[int, float]:
    """Fill a block with each root's counts.

    Each copy takes at least a step to list, so no count can overflow in any time that one waits.
    """
    n_rows, n_entries, steps = 0, 0, 0.0
    while may_count_another(n_rows, roots, n_entries, steps):
        root, n_counted = roots[n_rows], 0
        for at in range(len(plans.candidates)):
            n_counted, taken = _list_copies(graph, _plan_at(plans, at), scratch, root, n_counted)
            steps += taken
        for other in scratch.counted[:n_counted]:
            block.column[n_entries], block.copies[n_entries] = other, scratch.copies[other]
            n_entries += other < root  # branch-free: the vertices are in no order
            scratch.copies[other] = 0
        n_rows += 1
        block.start[n_rows] = n_entries
    return n_rows, steps
