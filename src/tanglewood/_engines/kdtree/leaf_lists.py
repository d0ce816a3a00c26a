"""A few near neighbours of every point, and a lower bound on all its other links, for Boruvka.

The points of one leaf walk the tree together, from their own leaf outward. Each keeps its best
*keys*: costs whose low bits are replaced by the neighbour's number, so that 16 lists are kept
sorted by minimum and maximum alone. A key with those bits cleared is never above the true cost.

A list need not hold the very nearest. It must only be in order, and have a true lower bound.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.kdtree.core_costs import core_costs_in_tree
from tanglewood._engines.kdtree.tree import (
    LEFT,
    NO_CHILD,
    PARENT,
    START,
    STOP,
    KdTree,
    bound_between,
    bounds_from_lanes,
    costs_to_lanes,
    lanes_before,
    pair_cost,
    push_children,
    sibling,
)
from tanglewood._engines.metrics.formulas import JUST_ABOVE, snapped
from tanglewood._runtime.arrays import Float64s, Int32s, Int64s
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import (
    WIDTH,
    Lanes,
    bit_length,
    broadcast,
    load,
    lowest_bit,
    maximum,
    minimum,
    popcount,
    reduce_max,
    store,
    to_bits,
    to_mask,
    where,
    with_low_bits,
)
from tanglewood._runtime.limits import require_memory
from tanglewood._runtime.workers import Workers, spans

# Points lie on a lattice if more than this share of coordinates equal those of the next point.
_MOST_TIES = 0.02
_MOST_LISTED = 40  # a sorted list costs the square of its length, and `core_costs` does not
_EACH_BY_ITSELF = 1.5  # what it costs one lane to scan a leaf, in points put to all lanes


class LeafLists(NamedTuple):
    """A link's *weight* is its cost, raised to the core costs of its ends if there are any."""

    neighbours: Int32s  # (point, place), lightest link first
    lower_bound: Float64s  # no unlisted link of the point is lighter; padded
    core: Float64s  # padded, or empty


class _SortingRoom(NamedTuple):
    """One list, as floats. The padding is infinite, and beats nothing."""

    weights: Float64s
    ranks: Float64s
    points: Float64s


class _Room(NamedTuple):
    keys: Float64s  # (place, lane)
    key_bits: Int64s  # the same memory
    stack: Int32s
    costs: Float64s  # one leaf's
    sorting: _SortingRoom


def leaf_lists(
    tree: KdTree, min_samples: int, core: Float64s | None, workers: Workers, leaves_per_task: int
) -> LeafLists:
    """List neighbours. Core costs are given, in leaf order, or else follow from `min_samples`."""
    n_points = tree.rank.size
    # Where the lists are long enough, the core costs are read from them.
    core_place = min_samples - 1 if min_samples - 1 <= _MOST_LISTED else 0
    size = min(max(_usual_size(tree), core_place + 1, _size_past_ties(tree)), n_points - 1)
    require_memory(4 * n_points * size, f"keeping {size:,} neighbours of each point")
    lists = LeafLists(
        np.empty((n_points, size), np.int32),
        np.zeros(n_points + WIDTH),
        np.zeros(n_points + WIDTH if core_place else 0),
    )
    workers.map(
        lambda part: _list_leaves(tree, tree.leaves[part], core_place, lists, _room(tree, size)),
        spans(tree.leaves.size, max(1, leaves_per_task * _usual_size(tree) // size)),
        "Finding neighbours",
    )
    if core is not None:
        lists = lists._replace(core=np.append(core, np.zeros(WIDTH)))
    elif min_samples - 1 > core_place:
        lists = lists._replace(core=core_costs_in_tree(tree, min_samples, None, workers))
    if lists.core.size:
        workers.map(
            lambda at: _raise_to_cores(tree, at.start, at.stop, lists, _sorting_room(size)),
            spans(n_points, 1 + (1 << 18) // size),
        )
    return lists


def work_per_leaf(tree: KdTree, n_leaves: int) -> float:
    """Count the points and boxes that a leaf is compared with, on average over a sample."""
    leaves = np.ascontiguousarray(tree.leaves[:: 1 + tree.leaves.size // n_leaves])
    n_points, size = tree.rank.size, _usual_size(tree)
    lists = LeafLists(np.empty((n_points, size), np.int32), np.empty(n_points), np.empty(0))
    return _list_leaves(tree, leaves, 0, lists, _room(tree, size)) / leaves.size


def _usual_size(tree: KdTree) -> int:
    """Longer lists cost more to find, and save later searches. These balance the two."""
    return 7 if tree.boxes.shape[1] <= 2 else 5


def _size_past_ties(tree: KdTree) -> int:
    """On a lattice two points on each axis tie, and a bound is of use only if it lies past them."""
    points = np.arange(0, tree.rank.size - 1, tree.rank.size // 256 + 1)
    is_lattice = np.mean(tree.columns[:, points] == tree.columns[:, points + 1]) > _MOST_TIES
    return min(2 * tree.boxes.shape[1] + 1, 9) if is_lattice else 0


def _sorting_room(size: int) -> _SortingRoom:
    return _SortingRoom(*np.full((3, size + WIDTH), np.inf))


def _room(tree: KdTree, size: int) -> _Room:
    keys, stack = np.empty((size, WIDTH)), np.empty(tree.depth + 2, np.int32)
    return _Room(keys, keys.view(np.int64), stack, np.empty(WIDTH), _sorting_room(size))


@kernel
def _list_leaves(
    tree: KdTree, leaves: Int32s, core_place: int, lists: LeafLists, room: _Room
) -> int:
    """Fill the lists of some leaves' points, and give the work that it took.

    Unless `core_place` is 0, a point's core cost is that to its neighbour at that place, from 1.
    """
    tag_bits, work = (1 << bit_length(tree.rank.size)) - 1, 0
    for leaf in leaves:
        start, stop = tree.nodes[leaf, START], tree.nodes[leaf, STOP]
        tag_mask = tag_bits
        while True:  # a loop, so that the walk is compiled once
            work += _walk(tree, leaf, tag_mask, room)
            if not tag_mask:
                for lane in range(stop - start):
                    lists.core[start + lane] = room.keys[core_place - 1, lane]
                break
            _store_lists(tree, start, stop, tag_mask, lists, room)
            if not core_place or _read_cores(tree, start, stop, core_place, lists):
                break
            tag_mask = 0  # the keys were too coarse to decide a core cost, so walk with exact ones
    return work


@inline
def _walk(tree: KdTree, leaf: int, tag_mask: int, room: _Room) -> int:
    """Fill the keys of one leaf's points, and give the work. With a mask of 0, keys are exact.

    After the leaf itself comes the sibling of each ancestor in turn, up to the root, node 0. A node
    is skipped if its bound reaches the end of every lane's list, so no point left out is nearer
    than that end.
    """
    keys, stack, nodes = room.keys, room.stack, tree.nodes
    start = nodes[leaf, START]
    blank = where(to_mask(lanes_before(start, nodes[leaf, STOP])), broadcast(np.inf), 0.0)
    for place in range(len(keys)):
        store(keys, place * WIDTH, blank)
    worst, work = _worst(keys, tag_mask), 0
    stack[0], depth, climbed = leaf, 1, leaf
    while depth:
        while depth:
            depth -= 1
            node = stack[depth]
            work += 1
            near = to_bits(bounds_from_lanes(tree, tree.columns, start, node) < worst)
            if not near:
                continue
            if nodes[node, LEFT] != NO_CHILD:
                depth = push_children(tree, node, tree.columns, start, stack, depth)
                continue
            size = nodes[node, STOP] - nodes[node, START]
            if node == leaf or _EACH_BY_ITSELF * popcount(near) > size:
                worst, work = (
                    _offer_to_all_lanes(tree, leaf, node, tag_mask, keys, worst),
                    work + size,
                )
            else:
                _offer_lane_by_lane(tree, start, near, node, tag_mask, room)
                worst, work = _worst(keys, tag_mask), work + popcount(near)
        reach = reduce_max(worst)
        while climbed and not depth:
            stack[0] = sibling(climbed)
            depth = int(bound_between(tree, leaf, stack[0]) < reach)
            climbed = nodes[climbed, PARENT]
    return work


@inline
def _worst(keys: Float64s, tag_mask: int) -> Lanes:
    """Give the costs that end the lists."""
    return with_low_bits(load(keys, keys.size - WIDTH), ~tag_mask, 0)


@inline
def _offer_to_all_lanes(
    tree: KdTree, leaf: int, node: int, tag_mask: int, keys: Float64s, worst: Lanes
) -> Lanes:
    """Put each point of another leaf to all of ours at once, and give the new `_worst`."""
    start = tree.nodes[leaf, START]
    for other in range(tree.nodes[node, START], tree.nodes[node, STOP]):
        costs = costs_to_lanes(tree, tree.columns, other, start)
        if node == leaf:
            costs = where(to_mask(1 << (other - start)), np.inf, costs)
        if to_bits(costs < worst):
            # With a tag, inf would be a signalling NaN, which `minimum` passes on under Arm.
            tagged = with_low_bits(costs, ~tag_mask, other & tag_mask)
            key = moved = where(costs < np.inf, tagged, np.inf)
            # Each place takes the key, or keeps or passes on its own.
            for place in range(len(keys)):
                held = load(keys, place * WIDTH)
                store(keys, place * WIDTH, minimum(moved, held))
                moved = maximum(key, held)
            worst = _worst(keys, tag_mask)
    return worst


@inline
def _offer_lane_by_lane(
    tree: KdTree, start: int, lanes: int, node: int, tag_mask: int, room: _Room
) -> None:
    """Put all the points of another leaf to each of a few of ours."""
    keys, first = room.keys, tree.nodes[node, START]
    present = lanes_before(first, tree.nodes[node, STOP])
    while lanes:
        lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
        costs = costs_to_lanes(tree, tree.columns, start + lane, first)
        closer = to_bits(costs < with_low_bits(keys[len(keys) - 1, lane], ~tag_mask, 0)) & present
        store(room.costs, 0, costs)
        while closer:
            other, closer = lowest_bit(closer), closer & (closer - 1)
            key = moved = with_low_bits(room.costs[other], ~tag_mask, (first + other) & tag_mask)
            for place in range(len(keys)):
                held = keys[place, lane]
                keys[place, lane], moved = minimum(moved, held), maximum(key, held)


@inline
def _store_lists(
    tree: KdTree, start: int, stop: int, tag_mask: int, lists: LeafLists, room: _Room
) -> None:
    """Unpack the keys. A list with two keys too close to be ordered is sorted by exact costs."""
    size, close_calls = lists.neighbours.shape[1], 0
    cost = highest_before = broadcast(-1.0)
    for place in range(size):
        cost = with_low_bits(load(room.keys, place * WIDTH), ~tag_mask, 0)
        close_calls |= to_bits(cost <= highest_before)
        highest_before = with_low_bits(cost, -1, tag_mask) * JUST_ABOVE
    store(room.costs, 0, cost)
    for lane in range(stop - start):
        lists.lower_bound[start + lane] = room.costs[lane]
        for place in range(size):
            lists.neighbours[start + lane, place] = room.key_bits[place, lane] & tag_mask
    close_calls &= lanes_before(start, stop)
    while close_calls:
        lane, close_calls = lowest_bit(close_calls), close_calls & (close_calls - 1)
        _sort_list(tree, start + lane, lists, False, room.sorting)


@inline
def _read_cores(tree: KdTree, start: int, stop: int, core_place: int, lists: LeafLists) -> bool:
    """Take core costs from the lists, and tell whether no unlisted point could lower any."""
    are_all_listed, is_decided = lists.neighbours.shape[1] == tree.rank.size - 1, True
    for point in range(start, stop):
        lists.core[point] = pair_cost(tree, point, lists.neighbours[point, core_place - 1])
        is_decided &= lists.core[point] <= lists.lower_bound[point]
    return is_decided or are_all_listed


@inline
def _sort_list(
    tree: KdTree, point: int, lists: LeafLists, with_cores: bool, room: _SortingRoom
) -> None:
    """Put each neighbour after all those that beat it: counting them has no branch to miss."""
    own = lists.neighbours[point]
    for place, other in enumerate(own):
        weight = pair_cost(tree, point, other)
        if with_cores:
            weight = maximum(weight, maximum(lists.core[point], lists.core[other]))
        room.weights[place] = snapped(tree.is_rooted, weight)
        room.ranks[place], room.points[place] = tree.rank[other], other
    for place in range(own.size):
        weight, rank, n_before = room.weights[place], room.ranks[place], 0
        for first in range(0, own.size, WIDTH):
            theirs = load(room.weights, first)
            wins_tie = to_bits(theirs <= weight) & to_bits(load(room.ranks, first) < rank)
            n_before += popcount(to_bits(theirs < weight) | wins_tie)
        own[n_before] = room.points[place]


@kernel
def _raise_to_cores(
    tree: KdTree, start: int, stop: int, lists: LeafLists, room: _SortingRoom
) -> None:
    """Order some points' lists, and raise their bounds, by weight in place of cost."""
    for point in range(start, stop):
        _sort_list(tree, point, lists, True, room)
        lists.lower_bound[point] = maximum(lists.lower_bound[point], lists.core[point])
