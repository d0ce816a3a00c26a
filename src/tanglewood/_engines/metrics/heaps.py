"""The nearest neighbours that any search has found so far, in a binary heap for each item."""

from typing import NamedTuple

import numpy as np

from tanglewood._runtime.arrays import Float64s, Int32s
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.limits import require_memory

NOBODY = np.iinfo(np.int32).max


class Nearest(NamedTuple):
    """A row for each item, with its farthest neighbour first. Ties go to the lower rank."""

    cost: Float64s
    rank: Int32s  # `NOBODY` in a place that is not filled


def no_neighbours(n_items: int, k: int, limit: float) -> Nearest:
    """Make room for `k` neighbours of each item, up to the cost `limit`."""
    require_memory(12 * n_items * k, f"keeping {k:,} neighbours of each item")
    return Nearest(np.full((n_items, k), limit), np.full((n_items, k), NOBODY, np.int32))


@inline
def _is_farther(cost: float, rank: int, other_cost: float, other_rank: int) -> bool:
    # With `&` and `|` there is no branch, which in a heap would be a coin toss.
    return (cost > other_cost) | ((cost == other_cost) & (rank > other_rank))


@inline
def push(costs: Float64s, ranks: Int32s, cost: float, rank: int) -> None:
    """Let a neighbour replace the farthest in one heap, if it is nearer.

    The farthest leaves a hole, which sinks until no child of it is farther than the newcomer.
    """
    if not _is_farther(costs[0], ranks[0], cost, rank):
        return
    hole, child = 0, 1
    while child < costs.size:
        if child + 1 < costs.size:
            child += _is_farther(costs[child + 1], ranks[child + 1], costs[child], ranks[child])
        if not _is_farther(costs[child], ranks[child], cost, rank):
            break
        costs[hole], ranks[hole] = costs[child], ranks[child]
        hole, child = child, 2 * child + 1
    costs[hole], ranks[hole] = cost, rank


@kernel
def sort_heaps(near: Nearest) -> None:
    """Put each item's neighbours in order, the nearest first, by heapsort."""
    for item in range(len(near.cost)):
        costs, ranks = near.cost[item], near.rank[item]
        for last in range(costs.size - 1, 0, -1):  # all after `last` are in their places
            farthest = costs[0], ranks[0]
            push(costs[:last], ranks[:last], costs[last], ranks[last])
            costs[last], ranks[last] = farthest
