"""Searching a kd-tree for links out of a component that are lighter than its best so far.

Each point has a lower bound on its unlisted links out of its component. Only a point whose bound
beats the component's best link searches, and a search raises the bound to the least that it saw or
passed over. Components only grow, so the bound still holds in later rounds, and few points search
twice.

Ties need care. One point's links of equal weight are in the order of their other ends' ranks. So a
link to beat is, for each point, a weight and a *cutoff*: the rank that the other end must be below
at that weight. Likewise a lower bound is a weight and the least rank that can have it.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.kdtree.leaf_lists import LeafLists
from tanglewood._engines.kdtree.tree import (
    LEFT,
    LOWEST_RANK,
    NO_CHILD,
    PARENT,
    START,
    STOP,
    KdTree,
    bound_between,
    bounds_from_lanes,
    costs_to_lanes,
    lanes_before,
    push_children,
    sibling,
)
from tanglewood._engines.metrics.formulas import JUST_ABOVE, JUST_BELOW, snapped
from tanglewood._runtime.arrays import Float64s, Int32s, Int64s, Links, copy_first, empty_links
from tanglewood._runtime.kernels import as_int64, inline, kernel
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
_CACHE_SLOTS = 1 << 10  # more components than a run of leaves meets at once


class Components(NamedTuple):
    """The components of one round, named by their first points."""

    of_point: Int32s  # padded
    of_node: Int32s
    lightest: Float64s  # the weight of each component's best link so far
    ends: Int64s  # `both_points` of that link
    rank: Int32s  # of each point; padded
    bound_rank: Int32s  # the rank that goes with each point's lower bound; padded


class _Cache(NamedTuple):
    """The best link that this task has found for a component. `Components` is shared, and fixed."""

    component: Int32s  # in the slot of its low bits
    lightest: Float64s
    ends: Int64s


class _Search(NamedTuple):
    tree: KdTree
    lists: LeafLists
    parts: Components
    cache: _Cache
    stack: Int32s
    floats: Float64s  # scratch, for going between lanes and single numbers
    lows: Int32s
    highs: Int32s
    found: Links


class _ToBeat(NamedTuple):
    """For each of a leaf's points, its component's best link."""

    weight: Lanes
    cutoff: Lanes


@inline
def both_points(a: int, b: int) -> int:
    """Pack a link's two points, in their order, into one number."""
    return as_int64(a) << 32 | b


@inline
def first_point(ends: int) -> int:
    """Undo `both_points`, or give the lower of `packed_ends`."""
    return ends >> 32


@inline
def second_point(ends: int) -> int:
    """Undo `both_points`, or give the higher of `packed_ends`."""
    return ends & 0xFFFFFFFF


@inline
def ranked_ends(parts: Components, ends: int) -> int:
    """Turn `both_points` into `packed_ends` of their ranks, by which tied links are ordered."""
    return packed_ends(parts.rank[first_point(ends)], parts.rank[second_point(ends)])


def lighter_links(tree: KdTree, lists: LeafLists, parts: Components, leaves: Int32s) -> Links:
    """Search from some consecutive leaves. Each link starts in the component that it improves."""
    cache = _Cache(
        np.full(_CACHE_SLOTS, MIXED, np.int32),
        np.empty(_CACHE_SLOTS),
        np.empty(_CACHE_SLOTS, np.int64),
    )
    stack, found = np.empty(tree.depth + 2, np.int32), empty_links(WIDTH * leaves.size)
    lows, highs = np.empty((2, WIDTH), np.int32)
    search = _Search(tree, lists, parts, cache, stack, np.empty(WIDTH), lows, highs, found)
    return copy_first(found, _search_leaves(search, leaves))


@kernel
def _search_leaves(search: _Search, leaves: Int32s) -> int:
    """Search from each leaf with a point whose bound beats its component's best. Count links."""
    tree, parts, count = search.tree, search.parts, 0
    for leaf in leaves:
        start, stop = tree.nodes[leaf, START], tree.nodes[leaf, STOP]
        weights, bounds = _best_weights(search, leaf), load(search.lists.lower_bound, start)
        active = to_bits(bounds <= weights * JUST_ABOVE) & lanes_before(start, stop)
        if not active:
            continue
        best = _ToBeat(weights, _best_cutoffs(search, start, active))
        active &= _beating(tree, bounds, load(parts.bound_rank, start), best)
        if active:
            count = _search_leaf(search, leaf, active, best, count)
    return count


@inline
def _best_weight(search: _Search, component: int) -> float:
    cache, slot = search.cache, component & (_CACHE_SLOTS - 1)
    is_cached = cache.component[slot] == component
    return cache.lightest[slot] if is_cached else search.parts.lightest[component]


@inline
def _best_weights(search: _Search, leaf: int) -> Lanes:
    nodes, parts = search.tree.nodes, search.parts
    if parts.of_node[leaf] != MIXED:
        return broadcast(_best_weight(search, parts.of_node[leaf]))
    for lane in range(WIDTH):
        point = min(nodes[leaf, START] + lane, nodes[leaf, STOP] - 1)
        search.floats[lane] = _best_weight(search, parts.of_point[point])
    return load(search.floats, 0)


@inline
def _best_cutoffs(search: _Search, start: int, lanes: int) -> Lanes:
    """Give the cutoffs of some of a leaf's points. The other lanes hold anything."""
    parts, cache = search.parts, search.cache
    while lanes:
        lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
        component = parts.of_point[start + lane]
        slot = component & (_CACHE_SLOTS - 1)
        is_cached = cache.component[slot] == component
        ends = ranked_ends(parts, cache.ends[slot] if is_cached else parts.ends[component])
        search.lows[lane], search.highs[lane] = first_point(ends), second_point(ends)
    return _cutoffs(load(parts.rank, start), load(search.lows, 0), load(search.highs, 0))


@inline
def _cutoffs(rank: Lanes, low: Lanes, high: Lanes) -> Lanes:
    """Give the rank that each point's other end must be below, to come before the link (low, high).

    A point below `low` wins with any other end, and `low` itself with one below `high`. Any other
    needs an end below `low`; or `low` itself, if the point is below `high`.
    """
    above_low = where(rank < high, broadcast(np.int32(1)), 0) + low
    return where(rank < low, _ANY_RANK, where(rank != low, above_low, high))


@inline
def _beating(tree: KdTree, weights: Lanes, other_rank: Lanes, best: _ToBeat) -> int:
    """Give the lanes whose links come before the best. Roots are taken only near a tie."""
    lanes = to_bits(weights <= best.weight * JUST_ABOVE)
    if lanes & to_bits(best.weight * JUST_BELOW <= weights):
        weights = snapped(tree.is_rooted, weights)
        wins_tie = to_bits(weights <= best.weight) & to_bits(other_rank < best.cutoff)
        return to_bits(weights < best.weight) | wins_tie
    return lanes


@inline
def _search_leaf(search: _Search, leaf: int, active: int, best: _ToBeat, count: int) -> int:
    """Walk outward with the `active` lanes of a leaf, and return the new count of links found.

    After the leaf itself comes the sibling of each ancestor in turn. Every link out of a lane's
    component that the walk has left behind weighs at least the lesser of that lane's `lowest`, in
    the nodes that it visited, and `beyond`, in the siblings that it skipped.
    """
    tree, parts, stack = search.tree, search.parts, search.stack
    nodes, start, first_found = tree.nodes, tree.nodes[leaf, START], count
    best = _ToBeat(where(to_mask(active), best.weight, -1.0), best.cutoff)  # no link beats -1
    known, components = load(search.lists.lower_bound, start), load(parts.of_point, start)
    lowest, beyond = broadcast(np.inf), np.inf
    stack[0], depth, climbed = leaf, 1, leaf
    while depth:
        while depth:
            depth -= 1
            node = stack[depth]
            foreign = to_bits(components != parts.of_node[node]) & active
            if not foreign:
                continue
            bounds = maximum(bounds_from_lanes(tree, tree.columns, start, node), known)
            hopeful = _beating(tree, bounds, nodes[node, LOWEST_RANK], best) & foreign
            if hopeful and nodes[node, LEFT] != NO_CHILD:
                depth = push_children(tree, node, tree.columns, start, stack, depth)
                continue
            lowest = where(to_mask(foreign & ~hopeful), minimum(lowest, bounds), lowest)
            while hopeful:  # one of our points against all of that leaf's
                lane, hopeful = lowest_bit(hopeful), hopeful & (hopeful - 1)
                weights = _outgoing_weights(search, start + lane, node)
                weight = reduce_min(weights)
                lowest = where(to_mask(1 << lane), minimum(lowest, weight), lowest)
                if not to_bits(weight <= best.weight * JUST_ABOVE) >> lane & 1:
                    continue
                weight = snapped(tree.is_rooted, weight)
                other = _lowest_ranked(search, nodes[node, START], weights, weight)
                if _beating(tree, broadcast(weight), parts.rank[other], best) >> lane & 1:
                    best = _improved(search, best, start, active, start + lane, other, weight)
                    count = _note(search, first_found, count, start + lane, other, weight)
        reach, own = reduce_max(best.weight) * JUST_ABOVE, parts.of_node[leaf]
        while climbed and not depth:
            stack[0], climbed = sibling(climbed), nodes[climbed, PARENT]
            if own == MIXED or parts.of_node[stack[0]] != own:
                gap = bound_between(tree, leaf, stack[0])
                if gap <= reach:
                    depth = 1
                else:
                    beyond = minimum(beyond, gap)
    _raise_bounds(search, start, active, maximum(minimum(lowest, beyond), known), best)
    return count


@inline
def _outgoing_weights(search: _Search, point: int, leaf: int) -> Lanes:
    """Give the weights from a point to those of a leaf; inf for any in its own component."""
    tree, core, component = search.tree, search.lists.core, search.parts.of_point
    first = tree.nodes[leaf, START]
    weights = costs_to_lanes(tree, tree.columns, point, first)
    if core.size:
        weights = maximum(weights, maximum(load(core, first), core[point]))
    others = to_bits(load(component, first) != component[point])
    return where(to_mask(others & lanes_before(first, tree.nodes[leaf, STOP])), weights, np.inf)


@inline
def _lowest_ranked(search: _Search, first: int, weights: Lanes, weight: float) -> int:
    """Among the 16 points from `first` on that have some weight, find that of the lowest rank."""
    has_weight = snapped(search.tree.is_rooted, weights) <= weight
    ranks = where(has_weight, load(search.parts.rank, first), _ANY_RANK)
    return first + lowest_bit(to_bits(ranks <= reduce_min(ranks)))


@inline
def _improved(
    search: _Search, best: _ToBeat, start: int, active: int, point: int, other: int, weight: float
) -> _ToBeat:
    """Make a link the best for every active lane that is in the same component as its point."""
    parts = search.parts
    alike = to_mask(~to_bits(load(parts.of_point, start) != parts.of_point[point]) & active)
    ends = packed_ends(parts.rank[point], parts.rank[other])
    low, high = broadcast(np.int32(first_point(ends))), broadcast(np.int32(second_point(ends)))
    cutoffs = _cutoffs(load(parts.rank, start), low, high)
    return _ToBeat(where(alike, weight, best.weight), where(alike, cutoffs, best.cutoff))


@inline
def _note(search: _Search, first: int, count: int, point: int, other: int, weight: float) -> int:
    """Record a link, in place of any from `first` on for the same component. Give the new count."""
    found, cache, component = search.found, search.cache, search.parts.of_point
    own, entry = component[point], first
    while entry < count and component[found.a[entry]] != own:
        entry += 1
    found.a[entry], found.b[entry], found.level[entry] = point, other, weight
    slot = own & (_CACHE_SLOTS - 1)
    cache.component[slot], cache.lightest[slot] = own, weight
    cache.ends[slot] = both_points(point, other)
    return max(count, entry + 1)


@inline
def _raise_bounds(search: _Search, start: int, lanes: int, bounds: Lanes, best: _ToBeat) -> None:
    """Keep what a search showed. At a bound that ties with the best, ranks start at the cutoff."""
    is_tied = snapped(search.tree.is_rooted, bounds) <= best.weight
    store(search.floats, 0, bounds)
    store(search.lows, 0, where(is_tied, best.cutoff, 0))
    while lanes:  # lane by lane, since the padding belongs to another task
        lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
        search.lists.lower_bound[start + lane] = search.floats[lane]
        search.parts.bound_rank[start + lane] = search.lows[lane]
