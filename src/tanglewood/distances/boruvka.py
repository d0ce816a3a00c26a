"""The spanning tree of a kd-tree's points, by Boruvka's rounds.

In each round every component finds its lightest outgoing link. A point first *offers* its first
listed neighbour in another component, and searches the tree only if its floor is below the best
offer of its component. A search raises the floor, so few points search twice.

Tasks are fixed runs of leaves that share no bounds, and their findings are applied in order. So
the links do not depend on the number of threads or on their timing.
"""

from typing import NamedTuple

import numpy as np

from tanglewood.distances.coordinates import Coordinates
from tanglewood.distances.kdtree import (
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
from tanglewood.distances.neighbours import Neighbours, find_neighbours
from tanglewood.runtime.arrays import Floats, Items, Links, empty_links, select_links
from tanglewood.runtime.kernels import inline, kernel
from tanglewood.runtime.lanes import (
    WIDTH,
    greater,
    greatest,
    least,
    lesser,
    load,
    lowest_bit,
    repeat,
    store,
    to_bits,
    to_mask,
    where,
)
from tanglewood.runtime.sets import unite
from tanglewood.runtime.sorting import sort_links
from tanglewood.runtime.workers import Workers, spans

_MIXED = -1  # the component of a node whose points are in several
_BOUND_SLOTS = 1 << 10


class _State(NamedTuple):
    component: Items  # of each point, padded; components are numbered by their first point
    node_component: Items
    offers: Links  # each task's live offers, packed at the start of its own run of points
    offer_rank: Items  # where in its point's list each offer stands
    best: Links  # each component's lightest known link


class _Scratch(NamedTuple):
    stack: Items
    lanes: Floats
    slot_component: Items  # a small cache of the best that this task has found for a component
    slot_bound: Floats


def tree_forest(metric: Coordinates, tree: KdTree, n_others: int, workers: Workers) -> Links:
    """Return the forest of the costs; with `n_others`, of mutual reachability."""
    return sort_links(_unsorted_forest(metric, tree, n_others, workers), workers)


def _unsorted_forest(metric: Coordinates, tree: KdTree, n_others: int, workers: Workers) -> Links:
    n_points = tree.item.size
    leaves_per_task = max(16, min(tree.leaves.size // 16, 40_000 // metric.n_axes**2, 1 << 12))
    near = find_neighbours(metric, tree, n_others, workers, leaves_per_task)
    tasks = [tree.leaves[part] for part in spans(tree.leaves.size, leaves_per_task)]
    starts = [int(tree.nodes[leaves[0], START]) for leaves in tasks]
    stops = [*starts[1:], n_points]
    state = _State(
        np.arange(n_points + WIDTH, dtype=np.int32),
        np.empty(len(tree.nodes), np.int32),
        empty_links(n_points),
        np.empty(n_points, np.int32),
        empty_links(n_points),
    )
    setting = (metric.formula, tree, metric.periods, near, state)
    forest, n_components = empty_links(n_points - 1), n_points
    renumbered, live = np.arange(n_points, dtype=np.int32), np.full(len(tasks), -1)

    def offer(task: int) -> None:
        live[task] = _renew_offers(*setting, starts[task], stops[task], live[task])

    def search(task: int) -> Links:
        scratch = _Scratch(
            np.empty(tree.depth + 2, np.int32),
            np.empty(WIDTH),
            np.full(_BOUND_SLOTS, _MIXED, np.int32),
            np.empty(_BOUND_SLOTS),
        )
        found = empty_links(stops[task] - starts[task])
        return select_links(found, slice(_search(*setting, tasks[task], scratch, found)))

    workers.stage("Linking points", np.log(n_points))
    while n_components > 1:
        workers.map(lambda leaves: _relabel(tree, state, leaves, renumbered), tasks)
        _label_branches(tree, state.node_component)
        workers.map(offer, range(len(tasks)))
        state.best.level[:n_components] = np.inf
        for start, count in zip(starts, live, strict=True):
            _keep_best(state, select_links(state.offers, slice(start, start + count)))
        for found in workers.map(search, range(len(tasks))):
            _keep_best(state, found)
        remaining = _merge(state, tree.item, renumbered[:n_components], forest)
        workers.advance(np.log(n_components / remaining))
        n_components = remaining
    return forest


@kernel
def _relabel(tree: KdTree, state: _State, leaves: Items, renumbered: Items) -> None:
    for leaf in leaves:
        start, stop = tree.nodes[leaf, START], tree.nodes[leaf, STOP]
        first, differences = renumbered[state.component[start]], 0
        for point in range(start, stop):
            state.component[point] = own = renumbered[state.component[point]]
            differences |= own ^ first
        state.node_component[leaf] = _MIXED if differences else first


@kernel
def _label_branches(tree: KdTree, component: Items) -> None:
    for right in range(component.size - 1, 0, -2):
        is_uniform = component[right - 1] == component[right]
        component[tree.nodes[right, ABOVE]] = component[right] if is_uniform else _MIXED


@kernel
def _renew_offers(
    formula: int,
    tree: KdTree,
    periods: Floats | None,
    near: Neighbours,
    state: _State,
    start: int,
    stop: int,
    live: int,
) -> int:
    """Move each offer on to a neighbour in another component, and drop those that run out."""
    offers, component, size = state.offers, state.component, near.lists.shape[1]
    kept = start
    for offer in range(start, stop if live < 0 else start + live):
        point, rank = (offer, 0) if live < 0 else (offers.a[offer], state.offer_rank[offer])
        while rank < size and component[near.lists[point, rank]] == component[point]:
            rank += 1
        if rank < size:
            other = near.lists[point, rank]
            weight = pair_cost(formula, tree, periods, point, other)
            if near.core.size:
                weight = greater(weight, greater(near.core[point], near.core[other]))
            offers.a[kept], offers.b[kept], offers.level[kept] = point, other, weight
            state.offer_rank[kept] = rank
            kept += 1
    return kept - start


@kernel
def _keep_best(state: _State, links: Links) -> None:
    best = state.best
    for link in range(links.level.size):
        own = state.component[links.a[link]]
        if links.level[link] < best.level[own]:
            best.a[own], best.b[own] = links.a[link], links.b[link]
            best.level[own] = links.level[link]


@inline
def _bound(state: _State, scratch: _Scratch, component: int) -> float:
    slot = component & (_BOUND_SLOTS - 1)
    is_cached = scratch.slot_component[slot] == component
    return scratch.slot_bound[slot] if is_cached else state.best.level[component]


@kernel
def _search(
    formula: int,
    tree: KdTree,
    periods: Floats | None,
    near: Neighbours,
    state: _State,
    leaves: Items,
    scratch: _Scratch,
    found: Links,
) -> int:
    """Find, for the points that need it, a lighter link than their component's best."""
    nodes, stack, component = tree.nodes, scratch.stack, state.component
    count = 0
    for leaf in leaves:
        start, stop, own = nodes[leaf, START], nodes[leaf, STOP], state.node_component[leaf]
        if own == _MIXED:
            for point in range(start, stop):
                scratch.lanes[point - start] = _bound(state, scratch, component[point])
            bound = load(scratch.lanes, 0)
        else:
            bound = repeat(_bound(state, scratch, own))
        floor = load(near.floor, start)
        active = to_bits(floor < bound) & lanes_before(start, stop)
        if not active:
            continue
        bound = where(to_mask(active), bound, 0.0)
        mine, unseen = load(component, start), repeat(np.inf)  # the least that a link may weigh
        stack[0], depth, climbed, beyond, first_found = leaf, 1, leaf, np.inf, count
        while depth:
            while depth:
                depth -= 1
                node = stack[depth]
                foreign = to_bits(mine != state.node_component[node]) & active
                if not foreign:
                    continue
                costs = greater(box_costs(formula, tree, periods, start, node), floor)
                within = to_bits(costs < bound) & foreign
                if within and nodes[node, LEFT] != NO_CHILD:
                    stack[depth + 1], stack[depth] = children_by_nearness(tree, node, start)
                    depth += 2
                    continue
                unseen = where(to_mask(foreign & ~within), lesser(unseen, costs), unseen)
                first, present = (
                    nodes[node, START],
                    lanes_before(nodes[node, START], nodes[node, STOP]),
                )
                while within:  # one of our points against all of that leaf's
                    lane = lowest_bit(within)
                    within &= within - 1
                    point = start + lane
                    weights = point_costs(formula, tree, periods, first, point)
                    if near.core.size:
                        weights = greater(
                            weights, greater(load(near.core, first), near.core[point])
                        )
                    others = to_bits(load(component, first) != component[point]) & present
                    weights = where(to_mask(others), weights, np.inf)
                    lightest = least(weights)
                    unseen = where(to_mask(1 << lane), lesser(unseen, lightest), unseen)
                    if to_bits(lightest < bound) >> lane & 1:
                        bound = where(mine != component[point], bound, lesser(bound, lightest))
                        other = first + lowest_bit(to_bits(weights <= lightest))
                        count = _note(
                            state, scratch, found, first_found, count, point, other, lightest
                        )
            reach = greatest(bound)
            while climbed and not depth:
                stack[0], climbed = sibling(climbed), nodes[climbed, ABOVE]
                if own == _MIXED or state.node_component[stack[0]] != own:
                    gap = box_gap(formula, tree, periods, leaf, stack[0])
                    depth = int(gap < reach)
                    beyond = beyond if depth else lesser(beyond, gap)
        store(scratch.lanes, 0, greater(lesser(unseen, beyond), floor))
        while active:
            near.floor[start + lowest_bit(active)] = scratch.lanes[lowest_bit(active)]
            active &= active - 1
    return count


@inline
def _note(
    state: _State,
    scratch: _Scratch,
    found: Links,
    first: int,
    count: int,
    a: int,
    b: int,
    weight: float,
) -> int:
    """Record a link, in place of any that this leaf has found for the same component."""
    own, entry = state.component[a], first
    while entry < count and state.component[found.a[entry]] != own:
        entry += 1
    found.a[entry], found.b[entry], found.level[entry] = a, b, weight
    slot = own & (_BOUND_SLOTS - 1)
    scratch.slot_component[slot], scratch.slot_bound[slot] = own, weight
    return max(count, entry + 1)


@kernel
def _merge(state: _State, item: Items, parent: Items, forest: Links) -> int:
    """Join each component to its nearest, and leave its new number in `parent`."""
    best, size = state.best, item.size - parent.size
    for own in range(parent.size):
        parent[own] = own
    for own in range(parent.size):
        if unite(parent, own, state.component[best.b[own]]):  # tied choices can close a cycle
            forest.a[size], forest.b[size] = item[best.a[own]], item[best.b[own]]
            forest.level[size] = best.level[own]
            size += 1
    count = 0
    for own in range(parent.size):  # ascending, so a parent already holds its new number
        is_root = parent[own] == own
        parent[own] = count if is_root else parent[parent[own]]
        count += is_root
    return count
