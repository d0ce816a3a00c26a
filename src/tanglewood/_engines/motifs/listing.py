"""The plan interpreter: counts any motif by listing its copies through each vertex in turn."""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.effort import QUICK, STEPS_PER_CALL, Effort
from tanglewood._engines.motifs.graph import Graph, first_from
from tanglewood._engines.motifs.plans import (
    ABOVE,
    BIT,
    CANDIDATES,
    EVERY,
    FIRST_SET,
    KIND,
    LAST_SET,
    PARENT,
    CountingPlans,
)
from tanglewood._engines.motifs.rows import BLOCK_ENTRIES, CountedRows, Filler, sampled_steps
from tanglewood._runtime.arrays import Array, Counts, Floats, Items
from tanglewood._runtime.hashing import mixed
from tanglewood._runtime.kernels import inline, kernel

_PROBE_LEAVES = 300
_STEPS_PER_VISIT = 12
_LOPSIDED = 16  # search a list instead of scanning it once it is this many times the longer
_VERTEX, _CURSOR, _STOP, _STRIDE, _FOUND, _MADE = range(6)


class _ListingSpace(NamedTuple):
    pool: Items  # all vertices, then room for each set
    bounds: Counts  # [set]: first and last slot, in the pool or in the graph's lists
    marks: Counts
    is_free: Array
    copies: Counts
    touched: Items
    stack: Counts  # [depth, column]
    scale: Floats  # [depth]: how many visits this one stands for, in a probe
    halt: Counts


class Listing(NamedTuple):
    """The counter that works for every motif. Its time follows the number of copies."""

    plans: CountingPlans

    def filler(self, graph: Graph, effort: Effort, breadth: int = 0) -> Filler:
        """Set up one thread's working space. A probe tries `breadth` candidates at each depth."""
        n_items, depth, n_sets = graph.order.size, *(table.shape[1] for table in self.plans)
        room = _longest_list(graph) + 1
        pool = np.empty(n_items + n_sets * room, np.int32)
        pool[:n_items] = np.arange(n_items)
        space = _ListingSpace(
            pool,
            np.zeros((n_sets, 2), np.int64),
            np.zeros(n_items, np.int64),
            np.ones(n_items, np.int8),
            np.zeros(n_items, np.int64),
            np.empty(n_items + 1, np.int32),
            np.zeros((depth, 6), np.int64),
            np.ones(depth),
            effort.halt,
        )
        return lambda rows, block: _list_rows(graph, self.plans, space, room, breadth, rows, block)

    def steps(self, graph: Graph, rows: Items, effort: Effort) -> float:
        """Estimate the steps of all rows, by probes that follow a few branches each."""
        n_plans, size, _ = self.plans.steps.shape
        is_scattered = (self.plans.sets[:, :, KIND] == EVERY).any()
        widest = graph.order.size if is_scattered else _longest_list(graph)
        if (bound := rows.size * n_plans * widest ** (size - 1)) < QUICK / 10:
            return float(bound)
        breadth = max(1, int(_PROBE_LEAVES ** (1 / max(size - 2, 2))))
        repeats = 1 if breadth > 1 else 64  # a single path often dies early
        probe = self.filler(graph, effort, breadth)
        return max(sampled_steps(graph, rows, probe, repeats), QUICK / 10)


def _longest_list(graph: Graph) -> int:
    return int(np.diff(graph.start).max(initial=0))


@inline
def _is_pooled(sets: Counts, index: int) -> bool:
    return (sets[index, PARENT] >= 0) | (sets[index, KIND] == EVERY)


@inline
def _make_set(
    graph: Graph, space: _ListingSpace, sets: Counts, index: int, vertex: int, at: int
) -> int:
    """Make one set, from slot `at` of the pool if it needs room. Returns the steps taken."""
    n_items, parent, steps = graph.order.size, sets[index, PARENT], 0
    first, last = 0, n_items
    if sets[index, KIND] != EVERY:
        row = sets[index, KIND] * n_items + vertex
        first, last = graph.start[row], graph.start[row + 1]
    if parent >= 0:
        size, older = at, space.bounds[parent, 1] - space.bounds[parent, 0]
        if older * _LOPSIDED < last - first or sets[parent, BIT] == 0:
            members = space.pool if _is_pooled(sets, parent) else graph.ends
            steps = older * _LOPSIDED
            for slot in range(space.bounds[parent, 0], space.bounds[parent, 1]):
                first = first_from(graph.ends, first, last, members[slot])
                space.pool[size] = members[slot]
                size += first < last and graph.ends[first] == members[slot]
        else:
            bit, steps = sets[parent, BIT], last - first
            for slot in range(first, last):
                other = graph.ends[slot]
                space.pool[size] = other
                size += (space.marks[other] & bit) != 0
        first, last = at, size
    space.bounds[index, 0], space.bounds[index, 1] = first, last
    return steps + 2 * _toggle_marks(graph, space, sets, index)


@inline
def _toggle_marks(graph: Graph, space: _ListingSpace, sets: Counts, index: int) -> int:
    bit = sets[index, BIT]
    if bit == 0:
        return 0
    members = space.pool if _is_pooled(sets, index) else graph.ends
    for slot in range(space.bounds[index, 0], space.bounds[index, 1]):
        space.marks[members[slot]] ^= bit
    return space.bounds[index, 1] - space.bounds[index, 0]


@inline
def _list_copies(
    graph: Graph,
    order: Counts,
    sets: Counts,
    space: _ListingSpace,
    room: int,
    breadth: int,
    root: int,
    n_touched: int,
) -> tuple[int, float]:
    """Run one plan. Each depth adds its number of completions to its own vertex."""
    stack, is_free, copies, touched = space.stack, space.is_free, space.copies, space.touched
    depth, vertex, steps, deepest = 0, root, 0.0, len(order) - 2
    while space.halt[0] == 0:
        is_free[vertex] = 0
        work, made, is_alive = _STEPS_PER_VISIT, order[depth, FIRST_SET], True
        while made < order[depth, LAST_SET] and is_alive:
            work += _make_set(graph, space, sets, made, vertex, graph.order.size + made * room)
            is_alive = space.bounds[made, 0] < space.bounds[made, 1]
            made += 1
        stack[depth, _VERTEX], stack[depth, _MADE] = vertex, made
        first = last = found = 0
        if is_alive:
            index, above = order[depth + 1, CANDIDATES], order[depth + 1, ABOVE]
            members = space.pool if _is_pooled(sets, index) else graph.ends
            first, last = space.bounds[index, 0], space.bounds[index, 1]
            if above >= 0:
                first = first_from(members, first, last, stack[above, _VERTEX] + 1)
            if depth == deepest:
                for slot in range(first, last):
                    other = members[slot]
                    free, before = is_free[other], copies[other]
                    touched[n_touched], copies[other] = other, before + free
                    n_touched += free & (before == 0)
                    found += free
                work, first = work + last - first, last
        stride = 1
        if breadth:
            stride = max(1, (last - first + breadth - 1) // breadth)
            first += _random(stack) % stride
            space.scale[depth + 1] = space.scale[depth] * stride
        steps += work * space.scale[depth]
        stack[depth, _CURSOR], stack[depth, _STOP] = first, last
        stack[depth, _STRIDE], stack[depth, _FOUND] = stride, found

        while True:  # take the next free candidate, leaving each depth that has none
            slot, last, stride = stack[depth, _CURSOR], stack[depth, _STOP], stack[depth, _STRIDE]
            index = order[depth + 1, CANDIDATES]
            members = space.pool if _is_pooled(sets, index) else graph.ends
            while slot < last and not is_free[members[slot]]:
                slot += stride
            if slot < last:
                vertex, stack[depth, _CURSOR] = members[slot], slot + stride
                break
            for index in range(order[depth, FIRST_SET], stack[depth, _MADE]):
                _toggle_marks(graph, space, sets, index)
            vertex, found = stack[depth, _VERTEX], stack[depth, _FOUND]
            is_free[vertex] = 1
            if depth == 0:
                return n_touched, steps
            touched[n_touched] = vertex
            n_touched += (found != 0) & (copies[vertex] == 0)
            copies[vertex] += found
            depth -= 1
            stack[depth, _FOUND] += found
        depth += 1
    return n_touched, steps


@inline
def _random(stack: Counts) -> int:
    """Step a generator whose state is in the stack's last row, which is spare."""
    state = mixed(stack[len(stack) - 1, _CURSOR], 1)
    stack[len(stack) - 1, _CURSOR] = state
    return (state >> 33) & 0x3FFFFFFF


@kernel
def _list_rows(
    graph: Graph,
    plans: CountingPlans,
    space: _ListingSpace,
    room: int,
    breadth: int,
    rows: Items,
    block: CountedRows,
) -> tuple[int, float]:
    # Counts rise by one for each step taken, so they cannot overflow in any time that one waits.
    done, used, steps = 0, 0, 0.0
    while done < rows.size and used <= BLOCK_ENTRIES and steps < STEPS_PER_CALL:
        root, n_touched = rows[done], 0
        for plan in range(len(plans.steps)):
            n_touched, taken = _list_copies(
                graph, plans.steps[plan], plans.sets[plan], space, room, breadth, root, n_touched
            )
            steps += taken
        for other in space.touched[:n_touched]:
            block.column[used], block.copies[used] = other, space.copies[other]
            used += other < root
            space.copies[other] = 0
        done += 1
        block.start[done] = used
    return done, steps
