"""Each point's core cost: that within which it has `min_samples` points, itself included.

Points may have weights, and then count for those. A point gathers the costs below a bound, and its
core cost is found among them by quickselect. So the time is linear in `min_samples`, where a sorted
list would be quadratic.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.kdtree.tree import (
    LEFT,
    NO_CHILD,
    PARENT,
    START,
    STOP,
    KdTree,
    bound_from_point,
    costs_to_lanes,
    lanes_before,
    push_children,
    sibling,
)
from tanglewood._runtime.arrays import Float64s, Int32s
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import WIDTH, load, minimum, popcount, store, to_bits
from tanglewood._runtime.selection import Gathered, select
from tanglewood._runtime.workers import Workers, spans

_COSTS_PER_TASK = 1 << 21  # a few milliseconds of work


class _Task(NamedTuple):
    leaves: Int32s
    needed: float  # `min_samples`
    margin: float  # a point's first bound is the core cost of the one before, times this
    capacity: int  # how many costs are gathered before the bound is tightened
    stack: Int32s
    room: Gathered


def core_costs_in_tree(
    tree: KdTree, min_samples: int, weights: Float64s | None, workers: Workers
) -> Float64s:
    """Give the core cost of each point, padded. `weights` are `summable`, and in leaf order."""
    n_points, n_axes = tree.rank.size, tree.boxes.shape[1]
    core = np.zeros(n_points + WIDTH)
    usual = min_samples  # the points in a core, as a rule
    if weights is not None:
        usual = min(int(min_samples / weights.mean()) + 1, n_points)
        weights = np.append(weights, np.zeros(WIDTH))
    # The count within a given radius varies by its root, so allow a few times that.
    margin = 1 + (4 / usual**0.5 + 0.1) / n_axes**0.5

    def fill(part: slice) -> None:
        stack = np.empty(tree.depth + 2, np.int32)
        room = Gathered(*np.empty((2, n_points + 2 * WIDTH)))  # only what is touched costs memory
        task = _Task(tree.leaves[part], float(min_samples), margin, 2 * usual + WIDTH, stack, room)
        _fill(tree, weights, task, core)

    step = 1 + _COSTS_PER_TASK // (WIDTH * usual * n_axes)
    workers.map(fill, spans(tree.leaves.size, step), "Measuring density")
    return core


@kernel
def _fill(tree: KdTree, weights: Float64s | None, task: _Task, core: Float64s) -> None:
    """Find the core costs in some leaves. If a guess leaves too little, search without one."""
    guess = np.inf
    for leaf in task.leaves:
        point = tree.nodes[leaf, START]
        while point < tree.nodes[leaf, STOP]:
            found = _core_below(tree, weights, task, leaf, point, guess)
            if found < np.inf or guess == np.inf:
                core[point] = found
                point += 1
            guess = found * task.margin


@inline
def _core_below(
    tree: KdTree, weights: Float64s | None, task: _Task, leaf: int, point: int, bound: float
) -> float:
    """Give a point's core cost if it is below `bound`, and else inf.

    The walk starts in the point's own leaf, and then takes the sibling of each ancestor in turn.
    Every cost below `bound` is gathered, or has yet to be met. Whenever the room is full, the core
    cost among those so far becomes the bound.
    """
    nodes, stack, room = tree.nodes, task.stack, task.room
    count, capacity = 0, task.capacity
    stack[0], depth, climbed = leaf, 1, leaf
    while depth or climbed:
        if not depth:
            stack[0], depth, climbed = sibling(climbed), 1, nodes[climbed, PARENT]
        depth -= 1
        node = stack[depth]
        if bound_from_point(tree, tree.columns, point, node) >= bound:
            continue
        if nodes[node, LEFT] != NO_CHILD:
            depth = push_children(tree, node, tree.columns, point, stack, depth)
            continue
        first = nodes[node, START]
        costs = costs_to_lanes(tree, tree.columns, point, first)
        below = to_bits(costs < bound) & lanes_before(first, nodes[node, STOP])
        store(room.costs, count, costs)
        if weights is not None:
            store(room.weights, count, load(weights, first))
            _keep_lanes(room.weights, count, below)
        count = _keep_lanes(room.costs, count, below)
        if count > capacity:
            found, count = select(room, weights, count, task.needed)
            bound, capacity = minimum(bound, found), max(capacity, 2 * count)
    return select(room, weights, count, task.needed)[0]


@inline
def _keep_lanes(values: Float64s, count: int, lanes: int) -> int:
    """Close the gaps between the chosen lanes from `count` on, and give the new count."""
    if lanes & (lanes + 1) == 0:  # they are the first few already
        return count + popcount(lanes)
    first = count
    for lane in range(WIDTH):
        values[count] = values[first + lane]
        count += lanes >> lane & 1
    return count
