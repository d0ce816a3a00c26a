"""The points within a limit of each query: listed, or only counted until they are enough.

The queries are a tree too, and the points of each of its leaves walk together.
"""

from itertools import chain
from typing import NamedTuple

import numpy as np

from tanglewood._engines.kdtree.tree import (
    LEFT,
    NO_CHILD,
    START,
    STOP,
    KdTree,
    bounds_from_lanes,
    costs_to_lanes,
    lanes_before,
    push_children,
)
from tanglewood._engines.metrics.formulas import JUST_ABOVE, snapped
from tanglewood._runtime.arrays import (
    Bools,
    Float64s,
    Int32s,
    Links,
    copy_first,
    empty_links,
    join_links,
)
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import (
    WIDTH,
    Lanes,
    load,
    lowest_bit,
    popcount,
    reduce_sum,
    store,
    to_bits,
    to_mask,
    where,
)
from tanglewood._runtime.workers import Workers, spans

_TASK_LEAVES = 512  # a few milliseconds of work, at some tens of neighbours each
_FIRST_ROOM = 1 << 16  # links


class _Walk(NamedTuple):
    tree: KdTree
    queries: KdTree
    is_self: bool  # whether those are one
    limit: float
    stack: Int32s
    costs: Float64s  # one leaf's


class _Counting(NamedTuple):
    lacking: Float64s  # what each point still needs to have enough
    weights: Float64s | None  # padded


def _walk_of(tree: KdTree, queries: KdTree, limit: float) -> _Walk:
    stack = np.empty(tree.depth + 2, np.int32)
    return _Walk(tree, queries, queries is tree, limit, stack, np.empty(WIDTH))


def within_in_tree(tree: KdTree, queries: KdTree, limit: float, workers: Workers) -> Links:
    """Give the ranks of the queries and of the points up to `limit` from them, with the costs.

    If the queries are the tree itself, each pair comes once, from its lower rank.
    """

    def search(leaves: slice) -> list[Links]:
        walk, left, parts = _walk_of(tree, queries, limit), queries.leaves[leaves], []
        found = empty_links(_FIRST_ROOM)
        while left.size:
            n_done, count = _within(walk, left, found, None)
            parts.append(copy_first(found, count))
            left = left[n_done:]
            if not n_done:  # one leaf's links did not fit
                found = empty_links(4 * found.level.size)
        return parts

    parts = workers.map(search, spans(queries.leaves.size, _TASK_LEAVES), "Finding neighbours")
    return join_links(chain.from_iterable(parts))


def has_enough(
    tree: KdTree, limit: float, enough: int, weights: Float64s | None, workers: Workers
) -> Bools:
    """Tell which points have `enough` up to `limit` away, with their own. All is in leaf order."""
    weights = None if weights is None else np.append(weights, np.zeros(WIDTH))
    counting = _Counting(np.full(tree.rank.size, float(enough)), weights)

    def count(leaves: slice) -> None:
        _within(_walk_of(tree, tree, limit), tree.leaves[leaves], None, counting)

    workers.map(count, spans(tree.leaves.size, _TASK_LEAVES), "Measuring density")
    return counting.lacking <= 0


@kernel
def _within(
    walk: _Walk, leaves: Int32s, found: Links | None, counting: _Counting | None
) -> tuple[int, int]:
    """Walk with a leaf of queries at a time, to list their links or else to count them.

    Gives how many leaves were done before `found` was full, and the count of their links.
    """
    tree, queries, stack, count = walk.tree, walk.queries, walk.stack, 0
    nodes, source = tree.nodes, queries.columns
    for n_done, leaf in enumerate(leaves):
        own, count_before = queries.nodes[leaf, START], count
        seeking = lanes_before(own, queries.nodes[leaf, STOP])  # those that do not have enough yet
        stack[0], depth = 0, 1
        while depth and seeking:
            depth -= 1
            node = stack[depth]
            if found is not None:  # noqa: SIM102 (numba prunes only a bare test)
                if walk.is_self and nodes[node, STOP] <= own:  # those have listed these already
                    continue
            bounds = bounds_from_lanes(tree, source, own, node)
            near = seeking & to_bits(bounds <= walk.limit * JUST_ABOVE)
            if near and nodes[node, LEFT] != NO_CHILD:
                depth = push_children(tree, node, source, own, stack, depth)
                continue
            first, present = nodes[node, START], lanes_before(nodes[node, START], nodes[node, STOP])
            while near:
                lane, near = lowest_bit(near), near & (near - 1)
                costs = costs_to_lanes(tree, source, own + lane, first)
                hits = _lanes_within(walk, costs, present)
                if counting is not None:
                    counting.lacking[own + lane] -= _weight_of(counting.weights, first, hits)
                    seeking &= ~(int(counting.lacking[own + lane] <= 0) << lane)
                if found is not None:
                    if count + WIDTH > found.level.size:
                        return n_done, count_before
                    if walk.is_self and first == own:
                        hits &= -2 << lane  # within the leaf, only the later points
                    count = _list(walk, own + lane, first, costs, hits, found, count)
    return leaves.size, count


@inline
def _lanes_within(walk: _Walk, costs: Lanes, present: int) -> int:
    """Roots are slow, so they are taken only where a cost is too near the limit to tell."""
    hits = to_bits(costs <= walk.limit * JUST_ABOVE) & present
    if hits & ~to_bits(costs * JUST_ABOVE <= walk.limit):
        hits &= to_bits(snapped(walk.tree.is_rooted, costs) <= walk.limit)
    return hits


@inline
def _weight_of(weights: Float64s | None, first: int, lanes: int) -> float:
    if weights is not None:
        return reduce_sum(where(to_mask(lanes), load(weights, first), 0.0))
    return np.float64(popcount(lanes))


@inline
def _list(
    walk: _Walk, query: int, first: int, costs: Lanes, hits: int, found: Links, count: int
) -> int:
    store(walk.costs, 0, costs)
    while hits:
        lane, hits = lowest_bit(hits), hits & (hits - 1)
        a, b = walk.queries.rank[query], walk.tree.rank[first + lane]
        found.a[count] = min(a, b) if walk.is_self else a
        found.b[count] = max(a, b) if walk.is_self else b
        found.level[count] = snapped(walk.tree.is_rooted, walk.costs[lane])
        count += 1
    return count
