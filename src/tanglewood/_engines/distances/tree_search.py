"""Searching a kd-tree for the nearest points to some queries, or for all within a radius."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from tanglewood._engines.distances.coordinates import Coordinates
from tanglewood._engines.distances.formulas import JUST_ABOVE, snapped
from tanglewood._engines.distances.kdtree import (
    ABOVE,
    LEAST,
    LEFT,
    NO_CHILD,
    START,
    STOP,
    KdTree,
    box_costs,
    children_by_nearness,
    lanes_before,
    point_costs,
    point_gap,
)
from tanglewood._engines.distances.nearest import (
    NOBODY,
    Bulk,
    Nearest,
    no_neighbours,
    push,
    with_bulk,
)
from tanglewood._runtime.arrays import (
    Bools,
    Float64s,
    Int32s,
    Links,
    copy_first,
    empty_links,
    join_links,
)
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.lanes import (
    WIDTH,
    load,
    lowest_bit,
    minimum,
    popcount,
    reduce_sum,
    store,
    to_bits,
    to_mask,
    where,
)
from tanglewood._runtime.workers import Workers, spans

_TASK_SIZE = 2048
_TASK_LEAVES = 512


class _Walk(NamedTuple):
    tree: KdTree
    queries: KdTree  # held as a tree, so that each starts near the one before
    skips_self: bool
    stack: Int32s
    costs: Float64s


def _walk_of(tree: KdTree, queries: KdTree) -> _Walk:
    return _Walk(
        tree, queries, queries is tree, np.empty(tree.depth + 2, np.int32), np.empty(WIDTH)
    )


def nearest_in_tree(
    metric: Coordinates,
    tree: KdTree,
    queries: KdTree,
    k: int,
    limit: float,
    workers: Workers,
    bulk: Bulk | None = None,
) -> Nearest:
    """Give the neighbours of each query, in the queries' leaf order. `bulk` is in leaf order too.

    If the queries are the tree itself, a point is not its own neighbour.
    """
    near, bulks = no_neighbours(queries.rank.size, k, limit), None
    if bulk is not None:
        bulks = (
            bulk._replace(of_item=np.append(bulk.of_item, np.zeros(WIDTH))),
            np.full(len(tree.nodes), np.inf),
        )
        _find_least(tree, bulk.of_item, bulks[1])

    def search(part: slice) -> None:
        walk = _walk_of(tree, queries)
        _search(metric.formula, metric.periods, walk, (part.start, part.stop), limit, near, bulks)

    workers.map(
        search, spans(queries.rank.size, _TASK_SIZE * 8 // (k + 8) + 1), "Finding neighbours"
    )
    return near


def within_in_tree(
    metric: Coordinates, tree: KdTree, queries: KdTree, limit: float, workers: Workers
) -> Links:
    """Give the ranks of the queries and of the points up to `limit` from them, with the costs.

    If the queries are the tree itself, each pair comes once, from its lower rank.
    """
    both = tree._replace(columns=queries.columns)

    def search(leaves: slice) -> list[Links]:
        walk, left, parts = _walk_of(tree, queries), queries.leaves[leaves], []
        found = empty_links(1 << 16)
        while left.size:
            done, count = _within(
                metric.formula, metric.periods, walk, both, left, limit, found, None, None
            )
            parts.append(copy_first(found, count))
            left, found = left[done:], found if done else empty_links(4 * found.level.size)
        return parts

    parts = workers.map(search, spans(queries.leaves.size, _TASK_LEAVES), "Finding neighbours")
    return join_links(chain.from_iterable(parts))


def has_enough(
    metric: Coordinates,
    tree: KdTree,
    limit: float,
    enough: int,
    weights: Float64s | None,
    workers: Workers,
) -> Bools:
    """Tell which points have `enough` up to `limit` away, with their own. All is in leaf order."""
    lacking = np.full(tree.rank.size, float(enough))
    weights = None if weights is None else np.append(weights, np.zeros(WIDTH))

    def count(leaves: slice) -> None:
        walk, own = _walk_of(tree, tree), tree.leaves[leaves]
        _within(metric.formula, metric.periods, walk, tree, own, limit, None, lacking, weights)

    workers.map(count, spans(tree.leaves.size, _TASK_LEAVES), "Measuring density")
    return lacking <= 0


@kernel
def _find_least(tree: KdTree, of_point: Float64s, least: Float64s) -> None:
    for leaf in tree.leaves:
        for point in range(tree.nodes[leaf, START], tree.nodes[leaf, STOP]):
            least[leaf] = minimum(least[leaf], of_point[point])
    for node in range(least.size - 1, 0, -1):
        least[tree.nodes[node, ABOVE]] = minimum(least[tree.nodes[node, ABOVE]], least[node])


@kernel
def _search(
    formula: int,
    periods: Float64s | None,
    walk: _Walk,
    points: tuple[int, int],
    limit: float,
    near: Nearest,
    bulks: tuple[Bulk, Float64s] | None,  # with the least bulk in each node
) -> None:
    tree, stack, source = walk.tree, walk.stack, walk.queries.columns
    nodes = tree.nodes
    for point in range(points[0], points[1]):
        bound, last_rank, stack[0], depth = limit, NOBODY, 0, 1
        while depth:
            depth -= 1
            node = stack[depth]
            gap = point_gap(formula, tree, periods, point, node, source)
            if bulks is not None:
                gap = with_bulk(bulks[0].is_ward, gap, bulks[0].of_item[point] + bulks[1][node])
            if gap > bound * JUST_ABOVE:
                continue
            if nodes[node, LEAST] > last_rank and snapped(tree.is_rooted, gap) >= bound:
                continue
            if nodes[node, LEFT] != NO_CHILD:
                stack[depth + 1], stack[depth] = children_by_nearness(tree, node, point, source)
                depth += 2
                continue
            first = nodes[node, START]
            costs = point_costs(formula, tree, periods, first, point, source)
            if bulks is not None:
                costs = with_bulk(
                    bulks[0].is_ward, costs, bulks[0].of_item[point] + load(bulks[0].of_item, first)
                )
            hits = to_bits(costs <= bound * JUST_ABOVE) & lanes_before(first, nodes[node, STOP])
            store(walk.costs, 0, snapped(tree.is_rooted, costs))
            while hits:
                other, hits = first + lowest_bit(hits), hits & (hits - 1)
                if not (walk.skips_self and other == point):
                    cost = walk.costs[other - first]
                    push(near.cost[point], near.rank[point], cost, tree.rank[other])
                    bound, last_rank = near.cost[point, 0], near.rank[point, 0]


@kernel
def _within(
    formula: int,
    periods: Float64s | None,
    walk: _Walk,
    both: KdTree,  # the queries' columns with the tree's boxes
    leaves: Int32s,
    limit: float,
    found: Links | None,
    lacking: Float64s | None,
    weights: Float64s | None,
) -> tuple[int, int]:
    """Walk with a leaf of queries at a time, to list their links or to count down `lacking`.

    Gives how many leaves were done before `found` was full, and the count of their links.
    """
    tree, queries, stack, count = walk.tree, walk.queries, walk.stack, 0
    nodes, source = tree.nodes, queries.columns
    for done, leaf in enumerate(leaves):
        own, depth, before, stack[0] = queries.nodes[leaf, START], 1, count, 0
        seeking = lanes_before(own, queries.nodes[leaf, STOP])
        while depth and seeking:
            depth -= 1
            node = stack[depth]
            if found is not None:  # noqa: SIM102 (numba prunes only a bare test)
                if walk.skips_self and nodes[node, STOP] <= own:
                    continue
            near = seeking & to_bits(
                box_costs(formula, both, periods, own, node) <= limit * JUST_ABOVE
            )
            if near and nodes[node, LEFT] != NO_CHILD:
                stack[depth + 1], stack[depth] = children_by_nearness(tree, node, own, source)
                depth += 2
                continue
            first, present = nodes[node, START], lanes_before(nodes[node, START], nodes[node, STOP])
            while near:
                lane, near = lowest_bit(near), near & (near - 1)
                costs = point_costs(formula, tree, periods, first, own + lane, source)
                hits = to_bits(costs <= limit * JUST_ABOVE) & present
                # Roots are slow, and seldom decide.
                if hits & ~to_bits(costs * JUST_ABOVE <= limit):
                    hits &= to_bits(snapped(tree.is_rooted, costs) <= limit)
                if lacking is not None:
                    if weights is None:
                        lacking[own + lane] -= popcount(hits)
                    else:
                        lacking[own + lane] -= reduce_sum(
                            where(to_mask(hits), load(weights, first), 0.0)
                        )
                    seeking &= ~(int(lacking[own + lane] <= 0) << lane)
                if found is not None:
                    if count + WIDTH > found.level.size:
                        return done, before
                    if walk.skips_self and first == own:
                        hits &= -2 << lane
                    store(walk.costs, 0, costs)
                    while hits:
                        at, hits = lowest_bit(hits), hits & (hits - 1)
                        a, b = queries.rank[own + lane], tree.rank[first + at]
                        found.a[count] = min(a, b) if walk.skips_self else a
                        found.b[count] = max(a, b) if walk.skips_self else b
                        found.level[count] = snapped(tree.is_rooted, walk.costs[at])
                        count += 1
    return leaves.size, count
