"""Core costs: the cost within which an item has `min_samples` items, itself included.

Items may have weights, and then count for those. Costs are gathered, from a kd-tree or from a whole
row of all pairs, and the core cost is found among them by quickselect.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.distances.coordinates import Coordinates
from tanglewood._engines.distances.kdtree import (
    ABOVE,
    LEFT,
    NO_CHILD,
    START,
    STOP,
    KdTree,
    children_by_nearness,
    lanes_before,
    point_costs,
    point_gap,
    sibling,
)
from tanglewood._engines.distances.metric import Metric
from tanglewood._runtime.arrays import Float64s, Int32s
from tanglewood._runtime.hashing import mixed
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import WIDTH, load, minimum, popcount, store, to_bits
from tanglewood._runtime.weights import summable
from tanglewood._runtime.workers import Workers, spans

_COSTS_PER_TASK = 1 << 21  # a few milliseconds of work


class _Gathered(NamedTuple):
    """Room for one item's costs to others. Those others' weights go with them, if they have any."""

    costs: Float64s
    weights: Float64s


def core_costs_in_tree(
    metric: Coordinates, tree: KdTree, min_samples: int, weights: Float64s | None, workers: Workers
) -> Float64s:
    """Give the core cost of each point, padded. `weights` are `summable`, and in leaf order."""
    core, n_points = np.zeros(tree.rank.size + WIDTH), tree.rank.size
    # How many points a core holds, as a rule.
    usual = min_samples if weights is None else min(int(min_samples / weights.mean()) + 1, n_points)
    # A point's first bound is its neighbour's core cost, widened by a few standard deviations.
    margin = 1 + (4 / usual**0.5 + 0.1) / metric.n_axes**0.5
    padded_weights = None if weights is None else np.append(weights, np.zeros(WIDTH))

    def fill(part: slice) -> None:
        stack = np.empty(tree.depth + 2, np.int32)
        room = _Gathered(*np.empty((2, n_points + 2 * WIDTH)))  # only what is touched costs memory
        search = _Search(tree.leaves[part], float(min_samples), margin, 2 * usual + WIDTH)
        _fill(metric.formula, tree, metric.periods, padded_weights, search, stack, room, core)

    step = 1 + _COSTS_PER_TASK // (WIDTH * usual * metric.n_axes)
    workers.map(fill, spans(tree.leaves.size, step), "Measuring density")
    return core


def core_costs_by_rows(
    metric: Metric,
    queries: Int32s,
    items: Int32s,
    min_samples: int,
    weights: Float64s | None,
    workers: Workers,
) -> Float64s:
    """Give the core costs of some of the `items`, which rise, by measuring each against all.

    `weights` has one for each of the metric's rows.
    """
    core = np.full(queries.size, np.inf)
    if weights is None and min_samples > items.size:
        return core
    own_place = np.searchsorted(items, queries)
    weights = None if weights is None else summable(weights[items], min_samples)

    def fill(rows: slice) -> None:
        costs = metric.block(queries[rows], items)
        # An item is always in its own reach, even where the metric does not say so.
        costs[np.arange(len(costs)), own_place[rows]] = costs.min(axis=1, initial=0)
        if weights is None:
            costs = costs[:, : items.size]
            costs.partition(min_samples - 1, axis=1)  # NumPy's is vectorised, which ours is not
            core[rows] = costs[:, min_samples - 1]
        else:
            _select_in_rows(costs, weights, np.empty(items.size), float(min_samples), core[rows])

    rows_per_task = max(16, (1 << 19) // max(items.size, 1))
    workers.map(fill, spans(queries.size, rows_per_task), "Finding neighbours")
    return core


class _Search(NamedTuple):
    leaves: Int32s
    needed: float
    margin: float
    capacity: int  # the costs that are gathered before the bound is tightened


@kernel
def _fill(
    formula: int,
    tree: KdTree,
    periods: Float64s | None,
    weights: Float64s | None,
    search: _Search,
    stack: Int32s,
    room: _Gathered,
    core: Float64s,
) -> None:
    """Find the core cost of each point of some leaves, walking outward from its own leaf.

    Every cost below `bound` is gathered or has yet to be met. Whenever the room is full, the core
    cost among those so far becomes the bound. A first bound is only a guess, so if it leaves too
    little, the point is searched again without one.
    """
    nodes, guess = tree.nodes, np.inf
    for leaf in search.leaves:
        point = nodes[leaf, START]
        while point < nodes[leaf, STOP]:
            bound, count, capacity = guess, 0, search.capacity
            stack[0], depth, climbed = leaf, 1, leaf
            while depth or climbed:
                if not depth:
                    stack[0], depth, climbed = sibling(climbed), 1, nodes[climbed, ABOVE]
                depth -= 1
                node = stack[depth]
                if point_gap(formula, tree, periods, point, node, tree.columns) >= bound:
                    continue
                if nodes[node, LEFT] != NO_CHILD:
                    stack[depth + 1], stack[depth] = children_by_nearness(
                        tree, node, point, tree.columns
                    )
                    depth += 2
                    continue
                first = nodes[node, START]
                costs = point_costs(formula, tree, periods, first, point, tree.columns)
                below = to_bits(costs < bound) & lanes_before(first, nodes[node, STOP])
                store(room.costs, count, costs)
                if weights is not None:
                    store(room.weights, count, load(weights, first))
                    _keep_lanes(room.weights, count, below)
                count = _keep_lanes(room.costs, count, below)
                if count > capacity:
                    found, count = _select(room, weights, count, search.needed)
                    bound, capacity = minimum(bound, found), max(capacity, 2 * count)
            found = _select(room, weights, count, search.needed)[0]
            if found == np.inf and guess < np.inf:
                guess = np.inf
                continue
            core[point] = found
            guess, point = found * search.margin, point + 1


@kernel
def _select_in_rows(
    costs: Float64s, weights: Float64s, scratch: Float64s, needed: float, core: Float64s
) -> None:
    for row in range(core.size):
        for column in range(weights.size):
            scratch[column] = weights[column]
        core[row] = _select(_Gathered(costs[row], scratch), weights, weights.size, needed)[0]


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


@inline
def _select(
    room: _Gathered, weights: Float64s | None, size: int, needed: float
) -> tuple[float, int]:
    """Give the lowest cost up to which the first `size` weigh `needed`, or inf if they never do.

    Also gives how many at the front, none above that cost, then weigh enough. All costs before
    `low` are below the answer, and `needed` is what the rest must still bring.
    """
    low, high, turn = 0, size, 1
    while low < high:
        turn = mixed(turn, 1) & 0x7FFFFFFFFFFFFFFF
        pivot = room.costs[low + ((turn >> 32) * (high - low) >> 31)]
        split, weight = _move_to_front(room, weights, low, high, pivot, False)
        if weight >= needed:
            high = split
            continue
        if split == low:  # the pivot is the lowest, so take all that equal it
            split, weight = _move_to_front(room, weights, low, high, pivot, True)
            if weight >= needed:
                return pivot, low + int(needed) if weights is None else split
        low, needed = split, needed - weight
    return np.inf, size


@inline
def _move_to_front(
    room: _Gathered, weights: Float64s | None, low: int, high: int, pivot: float, or_equal: bool
) -> tuple[int, float]:
    """Partition a range about the pivot. Give where the front ends, and what it weighs."""
    split, weight = low, 0.0
    for at in range(low, high):  # always swapped, and kept by counting: a branch is a coin toss
        cost = room.costs[at]
        is_front = cost <= pivot if or_equal else cost < pivot
        room.costs[at], room.costs[split] = room.costs[split], cost
        if weights is not None:
            own = room.weights[at]
            room.weights[at], room.weights[split] = room.weights[split], own
            weight += own * is_front
        split += is_front
    return split, np.float64(split - low) if weights is None else weight
