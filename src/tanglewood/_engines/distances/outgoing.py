"""Searching a kd-tree for links out of a component that are lighter than its best so far.

Only a point whose floor is below that bound searches, and a search raises its floor to the least
that it saw or passed over. So few points search twice. A point's links of one weight are in the
order of their other ends' ranks, so a bound or a floor is a weight and a rank.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.distances.formulas import JUST_ABOVE, JUST_BELOW, snapped
from tanglewood._engines.distances.kdtree import (
    ABOVE,
    LEAST,
    LEFT,
    NO_CHILD,
    START,
    STOP,
    KdTree,
    box_costs,
    box_gap,
    children_by_nearness,
    lanes_before,
    point_costs,
    sibling,
)
from tanglewood._engines.distances.neighbours import Neighbours
from tanglewood._runtime.arrays import Float64s, Int32s, Int64s, Links, copy_first, empty_links
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import (
    WIDTH,
    Lanes,
    broadcast,
    load,
    lowest_bit,
    maximum,
    minimum,
    reduce_max,
    reduce_min,
    store,
    to_bits,
    to_mask,
    where,
)
from tanglewood._runtime.sorting import packed_ends

MIXED = -1  # the component of a node whose points are in several

_ANY_RANK = np.iinfo(np.int32).max
_BOUND_SLOTS = 1 << 10
_GROUP_SIZE = 8 * WIDTH


class Components(NamedTuple):
    """The components of one round, named by their first points."""

    of_point: Int32s  # padded
    of_node: Int32s
    lightest: Float64s  # the weight of each component's best link so far
    ends: Int64s  # that link, as two points of 32 bits each
    rank: Int32s  # of each point; padded
    floor_rank: Int32s  # the rank that goes with each point's floor; padded


class _SearchRoom(NamedTuple):
    stack: Int32s
    lanes: Float64s
    ranks: Int32s  # two rows of lanes
    slot_component: Int32s  # a small cache of the best that this task has found for a component
    slot_bound: Float64s
    slot_ends: Int64s
    found: Links


def lighter_links(
    formula: int,
    tree: KdTree,
    periods: Float64s | None,
    near: Neighbours,
    parts: Components,
    leaves: Int32s,
) -> Links:
    """Search from some consecutive leaves. Each link starts in the component that it improves."""
    scratch = _SearchRoom(
        np.empty(tree.depth + 2, np.int32),
        np.empty(WIDTH),
        np.empty((2, WIDTH), np.int32),
        np.full(_BOUND_SLOTS, MIXED, np.int32),
        np.empty(_BOUND_SLOTS),
        np.empty(_BOUND_SLOTS, np.int64),
        empty_links(WIDTH * leaves.size),
    )
    return copy_first(scratch.found, _search(formula, tree, periods, near, parts, leaves, scratch))


@inline
def _bound(parts: Components, scratch: _SearchRoom, component: int) -> float:
    slot = component & (_BOUND_SLOTS - 1)
    is_cached = scratch.slot_component[slot] == component
    return scratch.slot_bound[slot] if is_cached else parts.lightest[component]


@inline
def ranked_ends(parts: Components, ends: int) -> int:
    """Turn two points of 32 bits each into `packed_ends` of their ranks."""
    return packed_ends(parts.rank[ends >> 32], parts.rank[ends & 0xFFFFFFFF])


@inline
def _cutoffs(rank: Lanes, low: Lanes, high: Lanes) -> Lanes:
    """Give the rank that each point's other end must be below, to come before a link."""
    above_low = where(rank < high, broadcast(np.int32(1)), 0) + low
    return where(rank < low, _ANY_RANK, where(rank != low, above_low, high))


@inline
def _bound_cutoffs(parts: Components, scratch: _SearchRoom, start: int, lanes: int) -> Lanes:
    while lanes:
        lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
        component = parts.of_point[start + lane]
        slot = component & (_BOUND_SLOTS - 1)
        is_cached = scratch.slot_component[slot] == component
        ends = ranked_ends(parts, scratch.slot_ends[slot] if is_cached else parts.ends[component])
        scratch.ranks[0, lane], scratch.ranks[1, lane] = ends >> 32, ends & 0xFFFFFFFF
    return _cutoffs(load(parts.rank, start), load(scratch.ranks, 0), load(scratch.ranks, WIDTH))


@inline
def _lighter(tree: KdTree, weights: Lanes, rank: Lanes, bound: Lanes, cutoff: Lanes) -> int:
    lanes = to_bits(weights <= bound * JUST_ABOVE)
    if lanes & to_bits(bound * JUST_BELOW <= weights):
        weights = snapped(tree.is_rooted, weights)
        return to_bits(weights < bound) | to_bits(weights <= bound) & to_bits(rank < cutoff)
    return lanes


@kernel
def _search(
    formula: int,
    tree: KdTree,
    periods: Float64s | None,
    near: Neighbours,
    parts: Components,
    leaves: Int32s,
    scratch: _SearchRoom,
) -> int:
    nodes, count, tried_up_to = tree.nodes, 0, 0
    last = nodes[leaves[leaves.size - 1], STOP]
    for leaf in leaves:
        start, stop, own = nodes[leaf, START], nodes[leaf, STOP], parts.of_node[leaf]
        if own == MIXED:
            for lane in range(WIDTH):
                component = parts.of_point[min(start + lane, stop - 1)]
                scratch.lanes[lane] = _bound(parts, scratch, component)
            bound = load(scratch.lanes, 0)
        else:
            bound = broadcast(_bound(parts, scratch, own))
        floor = load(near.floor, start)
        active = to_bits(floor <= bound * JUST_ABOVE) & lanes_before(start, stop)
        if not active:
            continue
        cutoff = _bound_cutoffs(parts, scratch, start, active)
        active &= _lighter(tree, floor, load(parts.floor_rank, start), bound, cutoff)
        if active and own != MIXED and start >= tried_up_to:
            # Deep inside a component, one walk can clear several leaves at once.
            group = leaf
            while _size(tree, group) < _GROUP_SIZE and parts.of_node[nodes[group, ABOVE]] == own:
                group = nodes[group, ABOVE]
            tried_up_to = nodes[group, STOP]
            if _size(tree, group) >= _GROUP_SIZE:
                reach = reduce_min(bound) * JUST_ABOVE
                gap = _clearance(formula, tree, periods, parts, group, reach, scratch.stack)
                if gap:
                    for point in range(start, min(tried_up_to, last)):
                        parts.floor_rank[point] *= gap <= near.floor[point]
                        near.floor[point] = maximum(near.floor[point], gap)
                    continue
        if active:
            setting = (near, parts, scratch)
            count = _search_leaf(
                formula, tree, periods, setting, leaf, active, (bound, cutoff), count
            )
    return count


@inline
def _size(tree: KdTree, node: int) -> int:
    return tree.nodes[node, STOP] - tree.nodes[node, START]


@inline
def _clearance(
    formula: int,
    tree: KdTree,
    periods: Float64s | None,
    parts: Components,
    group: int,
    bound: float,
    stack: Int32s,
) -> float:
    """Give a cost above `bound` that keeps other components from a node, or else 0."""
    clear, climbed = np.inf, group
    while climbed:
        stack[0], depth, climbed = sibling(climbed), 1, tree.nodes[climbed, ABOVE]
        while depth:
            depth -= 1
            node = stack[depth]
            if parts.of_node[node] == parts.of_node[group]:
                continue
            gap = box_gap(formula, tree, periods, group, node)
            if gap > bound:
                clear = minimum(clear, gap)
            elif tree.nodes[node, LEFT] == NO_CHILD:
                return 0.0
            else:
                point = tree.nodes[group, START]
                stack[depth + 1], stack[depth] = children_by_nearness(
                    tree, node, point, tree.columns
                )
                depth += 2
    return clear


@inline
def _search_leaf(
    formula: int,
    tree: KdTree,
    periods: Float64s | None,
    setting: tuple[Neighbours, Components, _SearchRoom],
    leaf: int,
    active: int,
    to_beat: tuple[Lanes, Lanes],
    count: int,
) -> int:
    """Walk outward with the `active` lanes of a leaf, and return the new count of links found."""
    near, parts, scratch = setting
    nodes, stack, component = tree.nodes, scratch.stack, parts.of_point
    start, own, first_found = nodes[leaf, START], parts.of_node[leaf], count
    bound, cutoff = where(to_mask(active), to_beat[0], -1.0), to_beat[1]
    floor, rank = load(near.floor, start), load(parts.rank, start)
    mine, lowest, beyond = load(component, start), broadcast(np.inf), np.inf
    stack[0], depth, climbed = leaf, 1, leaf
    while depth:
        while depth:
            depth -= 1
            node = stack[depth]
            foreign = to_bits(mine != parts.of_node[node]) & active
            if not foreign:
                continue
            costs = maximum(box_costs(formula, tree, periods, start, node), floor)
            within = _lighter(tree, costs, nodes[node, LEAST], bound, cutoff) & foreign
            if within and nodes[node, LEFT] != NO_CHILD:
                stack[depth + 1], stack[depth] = children_by_nearness(
                    tree, node, start, tree.columns
                )
                depth += 2
                continue
            lowest = where(to_mask(foreign & ~within), minimum(lowest, costs), lowest)
            first, present = nodes[node, START], lanes_before(nodes[node, START], nodes[node, STOP])
            while within:  # one of our points against all of that leaf's
                lane = lowest_bit(within)
                point, within = start + lane, within & (within - 1)
                weights = point_costs(formula, tree, periods, first, point, tree.columns)
                if near.core.size:
                    weights = maximum(weights, maximum(load(near.core, first), near.core[point]))
                others = to_bits(load(component, first) != component[point]) & present
                weights = where(to_mask(others), weights, np.inf)
                weight = reduce_min(weights)
                lowest = where(to_mask(1 << lane), minimum(lowest, weight), lowest)
                if not to_bits(weight <= bound * JUST_ABOVE) >> lane & 1:
                    continue
                weight, ranks = snapped(tree.is_rooted, weight), load(parts.rank, first)
                ranks = where(snapped(tree.is_rooted, weights) <= weight, ranks, _ANY_RANK)
                other = first + lowest_bit(to_bits(ranks <= reduce_min(ranks)))
                if _lighter(tree, broadcast(weight), parts.rank[other], bound, cutoff) >> lane & 1:
                    ends = packed_ends(parts.rank[point], parts.rank[other])
                    alike = to_mask(~to_bits(mine != component[point]) & active)
                    low, high = (
                        broadcast(np.int32(ends >> 32)),
                        broadcast(np.int32(ends & 0xFFFFFFFF)),
                    )
                    bound = where(alike, weight, bound)
                    cutoff = where(alike, _cutoffs(rank, low, high), cutoff)
                    count = _note(component, scratch, first_found, count, (point, other, weight))
        reach = reduce_max(bound) * JUST_ABOVE
        while climbed and not depth:
            stack[0], climbed = sibling(climbed), nodes[climbed, ABOVE]
            if own == MIXED or parts.of_node[stack[0]] != own:
                gap = box_gap(formula, tree, periods, leaf, stack[0])
                depth = int(gap <= reach)
                beyond = beyond if depth else minimum(beyond, gap)
    floor = maximum(minimum(lowest, beyond), floor)
    store(scratch.lanes, 0, floor)
    store(scratch.ranks, 0, where(snapped(tree.is_rooted, floor) <= bound, cutoff, 0))
    while active:  # lane by lane, since the padding belongs to another task
        lane, active = lowest_bit(active), active & (active - 1)
        near.floor[start + lane] = scratch.lanes[lane]
        parts.floor_rank[start + lane] = scratch.ranks[0, lane]
    return count


@inline
def _note(
    component: Int32s, scratch: _SearchRoom, first: int, count: int, link: tuple[int, int, float]
) -> int:
    """Record a link, in place of any that this leaf has found for the same component."""
    found, own, entry = scratch.found, component[link[0]], first
    while entry < count and component[found.a[entry]] != own:
        entry += 1
    found.a[entry], found.b[entry], found.level[entry] = link
    slot = own & (_BOUND_SLOTS - 1)
    scratch.slot_component[slot], scratch.slot_bound[slot] = own, link[2]
    scratch.slot_ends[slot] = np.int64(link[0]) << 32 | link[1]
    return max(count, entry + 1)
