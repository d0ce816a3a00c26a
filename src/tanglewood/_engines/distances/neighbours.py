"""A few near neighbours of every point of a kd-tree, and a floor under all its other links.

The points of one leaf walk the tree together, from their own leaf outward. Each keeps its best
*keys*: costs whose low bits are replaced by the neighbour's number, so that a list is kept sorted
by minimum and maximum alone. A key with those bits cleared is never above the true cost.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.distances.coordinates import Coordinates
from tanglewood._engines.distances.cores import core_costs_in_tree
from tanglewood._engines.distances.formulas import JUST_ABOVE, snapped
from tanglewood._engines.distances.kdtree import (
    ABOVE,
    LEFT,
    NO_CHILD,
    START,
    STOP,
    KdTree,
    box_costs,
    box_gap,
    children_by_nearness,
    lanes_before,
    pair_cost,
    point_costs,
    sibling,
)
from tanglewood._engines.distances.rounded_tree import Rounding, cost_range, rounded_tree
from tanglewood._runtime.arrays import Array, Float64s, Int32s, Int64s
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import (
    WIDTH,
    Lanes,
    bit_length,
    broadcast,
    in_type_of,
    load,
    lowest_bit,
    maximum,
    minimum,
    popcount,
    reduce_max,
    store,
    to_bits,
    to_floats,
    to_mask,
    where,
    with_low_bits,
)
from tanglewood._runtime.limits import require_memory
from tanglewood._runtime.workers import Workers, spans

_MOST_TIES = 0.02  # of the coordinates of points that are next in the tree
_MOST_LISTED = 40  # a sorted list costs the square of its length
_EACH_BY_ITSELF = 1.5  # what it costs one lane to scan a leaf, in points put to all lanes


class Neighbours(NamedTuple):
    """A link's weight is its cost, raised to the core costs of its ends if there are any."""

    lists: Int32s  # (point, place), lightest link first
    floor: Float64s  # no unlisted link of the point is lighter; padded
    core: Float64s  # padded, or empty


class _ListingRoom(NamedTuple):
    keys: Float64s  # (place, lane)
    key_bits: Int64s  # the same memory
    stack: Int32s
    sorting: Float64s
    costs: Array


def find_neighbours(
    metric: Coordinates,
    tree: KdTree,
    n_others: int,
    core: Float64s | None,
    workers: Workers,
    leaves_per_task: int,
) -> Neighbours:
    """List neighbours. A core cost is that to the `n_others`-th nearest other point, if not 0."""
    n_points, n_listed = tree.rank.size, n_others if n_others <= _MOST_LISTED else 0
    points = np.arange(0, n_points - 1, n_points // 256 + 1)
    is_tied = np.mean(tree.columns[:, points] == tree.columns[:, points + 1]) > _MOST_TIES
    past_ties = min(2 * metric.n_axes + 1, 9) if is_tied else 0  # as many as tie on a lattice
    size = min(max(_list_size(metric), n_listed + 1, past_ties), n_points - 1)
    require_memory(4 * n_points * size, f"keeping {size:,} neighbours of each point")
    found = Neighbours(
        np.empty((n_points, size), np.int32),
        np.zeros(n_points + WIDTH),
        np.zeros(n_points + WIDTH if n_listed else 0),
    )
    setting = (metric.formula, tree, metric.periods)
    walked = (tree, None) if n_listed or is_tied else rounded_tree(metric, tree, workers)

    def list_leaves(part: slice) -> None:
        scratch = _scratch(walked[0], size)
        _list_leaves(*setting, *walked, tree.leaves[part], n_listed, found, scratch)

    parts = spans(tree.leaves.size, max(1, leaves_per_task * _list_size(metric) // size))
    workers.map(list_leaves, parts, "Finding neighbours")
    if core is not None:
        found = found._replace(core=np.append(core, np.zeros(WIDTH)))
    elif n_others > n_listed:
        found = found._replace(core=core_costs_in_tree(metric, tree, n_others + 1, None, workers))
    if found.core.size:
        workers.map(
            lambda at: _sort_lists(*setting, at.start, at.stop, found, _sorting_room(size)),
            spans(n_points, 1 + (1 << 18) // size),
        )
    return found


def work_per_leaf(metric: Coordinates, tree: KdTree, n_leaves: int) -> float:
    """Count the points and boxes that a leaf is compared with, on average over a sample."""
    leaves = np.ascontiguousarray(tree.leaves[:: 1 + tree.leaves.size // n_leaves])
    n_points, size = tree.rank.size, _list_size(metric)
    found = Neighbours(np.empty((n_points, size), np.int32), np.empty(n_points), np.empty(0))
    setting = (metric.formula, tree, metric.periods, tree, None)
    return _list_leaves(*setting, leaves, 0, found, _scratch(tree, size)) / leaves.size


def _list_size(metric: Coordinates) -> int:
    """Longer lists cost more to find, and save later searches. These balance the two."""
    return 7 if metric.n_axes <= 2 else 5


def _sorting_room(size: int) -> Float64s:
    """Allocate one list's weights, ranks and points. The padding beats nothing."""
    return np.full((3, size + WIDTH), np.inf)


def _scratch(tree: KdTree, size: int) -> _ListingRoom:
    keys = np.empty((size, WIDTH))
    return _ListingRoom(
        keys,
        keys.view(np.int64),
        np.empty(tree.depth + 2, np.int32),
        _sorting_room(size),
        np.empty(WIDTH, tree.columns.dtype),
    )


@kernel
def _list_leaves(
    formula: int,
    tree: KdTree,
    periods: Float64s | None,
    walked: KdTree,
    rounding: Rounding | None,
    leaves: Int32s,
    n_others: int,
    found: Neighbours,
    scratch: _ListingRoom,
) -> int:
    size, work = found.lists.shape[1], 0
    tag_bits = (1 << bit_length(tree.rank.size)) - 1
    for leaf in leaves:
        start, stop = tree.nodes[leaf, START], tree.nodes[leaf, STOP]
        tags = tag_bits
        while True:  # once, unless keys are too coarse to decide a core cost
            work += _walk(formula, walked, periods, leaf, tags, scratch)
            if not tags:
                for lane in range(stop - start):
                    found.core[start + lane] = scratch.keys[n_others - 1, lane]
                break
            close_calls = _store_lists(formula, rounding, start, stop, tag_bits, found, scratch)
            is_decided = True
            for point in range(start, stop):
                if close_calls >> (point - start) & 1:
                    _sort_list(formula, tree, periods, point, found, False, scratch.sorting)
                if n_others:
                    core = pair_cost(
                        formula, tree, periods, point, found.lists[point, n_others - 1]
                    )
                    found.core[point] = core
                    is_decided &= core <= found.floor[point] or size == tree.rank.size - 1
            if is_decided:
                break
            tags = 0
    return work


@inline
def _walk(
    formula: int,
    tree: KdTree,
    periods: Float64s | None,
    leaf: int,
    tags: int,
    scratch: _ListingRoom,
) -> int:
    """Fill the keys of one leaf's points. With no `tags` bits, the keys are exact costs."""
    keys, stack, nodes = scratch.keys, scratch.stack, tree.nodes
    start = nodes[leaf, START]
    blank = where(to_mask(lanes_before(start, nodes[leaf, STOP])), broadcast(np.inf), 0.0)
    for place in range(len(keys)):
        store(keys, place * WIDTH, blank)
    worst = _worst(tree, keys, tags)
    stack[0], depth, climbed, work = leaf, 1, leaf, 0
    while depth:
        while depth:
            depth -= 1
            node = stack[depth]
            work += 1
            near = to_bits(box_costs(formula, tree, periods, start, node) < worst)
            if not near:
                continue
            if nodes[node, LEFT] != NO_CHILD:
                stack[depth + 1], stack[depth] = children_by_nearness(
                    tree, node, start, tree.columns
                )
                depth += 2
                continue
            first, stop = nodes[node, START], nodes[node, STOP]
            if node == leaf or _EACH_BY_ITSELF * popcount(near) > stop - first:
                work += stop - first
                for other in range(first, stop):  # one of its points against all of ours
                    costs = point_costs(formula, tree, periods, start, other, tree.columns)
                    if node == leaf:
                        costs = where(to_mask(1 << (other - start)), np.inf, costs)
                    if to_bits(costs < worst):
                        _insert_in_all(keys, to_floats(costs), other, tags)
                        worst = _worst(tree, keys, tags)
                continue
            while near:  # one of our points against all of its
                lane = lowest_bit(near)
                near, work = near & (near - 1), work + 1
                costs = point_costs(formula, tree, periods, first, start + lane, tree.columns)
                bar = with_low_bits(keys[len(keys) - 1, lane], ~tags, 0)
                closer = to_bits(costs < bar) & lanes_before(first, stop)
                store(scratch.costs, 0, costs)
                while closer:
                    other = lowest_bit(closer)
                    cost, closer = np.float64(scratch.costs[other]), closer & (closer - 1)
                    _insert(keys, lane, with_low_bits(cost, ~tags, (first + other) & tags))
            worst = _worst(tree, keys, tags)
        reach = reduce_max(worst)
        while climbed and not depth:
            stack[0] = sibling(climbed)
            depth = int(box_gap(formula, tree, periods, leaf, stack[0]) < reach)
            climbed = nodes[climbed, ABOVE]
    return work


@inline
def _worst(tree: KdTree, keys: Float64s, tags: int) -> Lanes:
    """Give the costs that end the lists."""
    return in_type_of(tree.columns, with_low_bits(load(keys, keys.size - WIDTH), ~tags, 0))


@inline
def _insert_in_all(keys: Float64s, costs: Lanes, other: int, tags: int) -> None:
    """Put one point into every lane's list."""
    key = moved = minimum(with_low_bits(costs, ~tags, other & tags), np.inf)  # not NaN
    for place in range(len(keys)):
        held = load(keys, place * WIDTH)
        store(keys, place * WIDTH, minimum(moved, held))
        moved = maximum(key, held)


@inline
def _insert(keys: Float64s, lane: int, key: float) -> None:
    moved = key
    for place in range(len(keys)):
        held = keys[place, lane]
        keys[place, lane], moved = minimum(moved, held), maximum(key, held)


@inline
def _store_lists(
    formula: int,
    rounding: Rounding | None,
    start: int,
    stop: int,
    tags: int,
    found: Neighbours,
    scratch: _ListingRoom,
) -> int:
    """Unpack the keys, and return the lanes in which two of them may be out of order."""
    size, close_calls = found.lists.shape[1], 0
    low = before = broadcast(-1.0)
    for place in range(size):
        cost = with_low_bits(load(scratch.keys, place * WIDTH), ~tags, 0)
        low, high = cost_range(formula, rounding, cost)
        close_calls |= to_bits(low <= before)
        before = with_low_bits(high, -1, tags) * JUST_ABOVE
    for lane in range(stop - start):
        for place in range(size):
            found.lists[start + lane, place] = scratch.key_bits[place, lane] & tags
    store(scratch.keys, 0, low)
    for lane in range(stop - start):
        found.floor[start + lane] = scratch.keys[0, lane]
    return close_calls


@inline
def _sort_list(
    formula: int,
    tree: KdTree,
    periods: Float64s | None,
    point: int,
    found: Neighbours,
    by_core: bool,
    room: Float64s,
) -> None:
    """Put each neighbour after all those that beat it: counting has no branch to miss."""
    own, (weights, ranks, others) = found.lists[point], (room[0], room[1], room[2])
    for place, other in enumerate(own):
        weight = pair_cost(formula, tree, periods, point, other)
        if by_core:
            weight = maximum(weight, maximum(found.core[point], found.core[other]))
        weights[place] = snapped(tree.is_rooted, weight)
        ranks[place], others[place] = tree.rank[other], other
    for place in range(own.size):
        n_before = 0
        for first in range(0, own.size, WIDTH):
            theirs = load(weights, first)
            wins_tie = to_bits(theirs <= weights[place]) & to_bits(
                load(ranks, first) < ranks[place]
            )
            n_before += popcount(to_bits(theirs < weights[place]) | wins_tie)
        own[n_before] = others[place]


@kernel
def _sort_lists(
    formula: int,
    tree: KdTree,
    periods: Float64s | None,
    start: int,
    stop: int,
    found: Neighbours,
    room: Float64s,
) -> None:
    for point in range(start, stop):
        _sort_list(formula, tree, periods, point, found, True, room)
        found.floor[point] = maximum(found.floor[point], found.core[point])
