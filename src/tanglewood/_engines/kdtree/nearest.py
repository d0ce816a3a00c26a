"""The k nearest points to each of some queries, one query at a time, with exact ties."""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.kdtree.tree import (
    LEFT,
    LOWEST_RANK,
    NO_CHILD,
    PARENT,
    START,
    STOP,
    KdTree,
    bound_from_point,
    costs_to_lanes,
    lanes_before,
    push_children,
)
from tanglewood._engines.metrics.formulas import JUST_ABOVE, snapped
from tanglewood._engines.metrics.heaps import Nearest, no_neighbours, push
from tanglewood._engines.metrics.terms import Rule, Terms, adjusted
from tanglewood._runtime.arrays import Float64s, Int32s
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.lanes import WIDTH, load, lowest_bit, minimum, store, to_bits
from tanglewood._runtime.workers import Workers, spans

_TASK_SIZE = 2048  # queries for a few neighbours: a few milliseconds of work


class _TreeTerms(NamedTuple):
    rule: Rule
    of_point: Float64s  # padded
    of_node: Float64s  # that of its point whose adjusted costs are the lowest


class _Task(NamedTuple):
    queries: Float64s  # as `KdTree.columns`
    start: int
    stop: int
    skips_self: bool
    stack: Int32s
    costs: Float64s  # one leaf's


def nearest_in_tree(
    tree: KdTree,
    queries: KdTree,
    k: int,
    limit: float,
    workers: Workers,
    terms: Terms | None = None,
) -> Nearest:
    """Give the heaps of each query, in the queries' leaf order, so that each is near the last.

    If the queries are the tree itself, a point is not its own neighbour, and costs may be adjusted
    by `terms`, which are in leaf order too.
    """
    near = no_neighbours(queries.rank.size, k, limit)
    tree_terms = None if terms is None else _tree_terms(tree, terms)

    def search(part: slice) -> None:
        stack, costs = np.empty(tree.depth + 2, np.int32), np.empty(WIDTH)
        task = _Task(queries.columns, part.start, part.stop, queries is tree, stack, costs)
        _search(tree, tree_terms, task, near)

    parts = spans(queries.rank.size, _TASK_SIZE * 8 // (k + 8) + 1)
    workers.map(search, parts, "Finding neighbours")
    return near


def _tree_terms(tree: KdTree, terms: Terms) -> _TreeTerms:
    sign = -1.0 if terms.rule == Rule.DIVIDE else 1.0  # the highest divisor gives the lowest cost
    lowest = np.full(len(tree.nodes), np.inf)
    _find_lowest(tree.nodes, tree.leaves, sign * terms.of_item, lowest)
    return _TreeTerms(terms.rule, np.append(terms.of_item, np.zeros(WIDTH)), sign * lowest)


@kernel
def _find_lowest(nodes: Int32s, leaves: Int32s, of_point: Float64s, lowest: Float64s) -> None:
    for leaf in leaves:
        for point in range(nodes[leaf, START], nodes[leaf, STOP]):
            lowest[leaf] = minimum(lowest[leaf], of_point[point])
    for node in range(lowest.size - 1, 0, -1):  # children come after their parent
        parent = nodes[node, PARENT]
        lowest[parent] = minimum(lowest[parent], lowest[node])


@kernel
def _search(tree: KdTree, terms: _TreeTerms | None, task: _Task, near: Nearest) -> None:
    """Walk down from the root, nearer child first, skipping nodes that cannot beat the heap's top.

    A node whose bound ties with the top can beat it only by a lower rank.
    """
    nodes, stack = tree.nodes, task.stack
    for point in range(task.start, task.stop):
        heap_costs, heap_ranks = near.cost[point], near.rank[point]
        worst, worst_rank = heap_costs[0], heap_ranks[0]
        stack[0], depth = 0, 1
        while depth:
            depth -= 1
            node = stack[depth]
            bound = bound_from_point(tree, task.queries, point, node)
            if terms is not None:
                bound = adjusted(terms.rule, bound, terms.of_node[node], terms.of_point[point])
            if bound > worst * JUST_ABOVE:
                continue
            if nodes[node, LOWEST_RANK] > worst_rank and snapped(tree.is_rooted, bound) >= worst:
                continue
            if nodes[node, LEFT] != NO_CHILD:
                depth = push_children(tree, node, task.queries, point, stack, depth)
                continue
            first = nodes[node, START]
            costs = costs_to_lanes(tree, task.queries, point, first)
            if terms is not None:
                theirs = load(terms.of_point, first)
                costs = adjusted(terms.rule, costs, theirs, terms.of_point[point])
            hits = to_bits(costs <= worst * JUST_ABOVE) & lanes_before(first, nodes[node, STOP])
            store(task.costs, 0, snapped(tree.is_rooted, costs))
            while hits:
                lane, hits = lowest_bit(hits), hits & (hits - 1)
                if not (task.skips_self and first + lane == point):
                    push(heap_costs, heap_ranks, task.costs[lane], tree.rank[first + lane])
                    worst, worst_rank = heap_costs[0], heap_ranks[0]
