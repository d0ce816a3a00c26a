"""The nearest neighbours found so far, by any search."""

from typing import NamedTuple

import numpy as np

from tanglewood._runtime.arrays import Float64s, Int32s
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import Lanes
from tanglewood._runtime.limits import require_memory

NOBODY = np.iinfo(np.int32).max


class Nearest(NamedTuple):
    """Each item's nearest so far, as a heap with the farthest first. Ties go to the lower rank."""

    cost: Float64s
    rank: Int32s  # `NOBODY` in a place that is not filled


class Bulk(NamedTuple):
    """What makes the cost between two centroids into a mean, or Ward's, between their clusters."""

    is_ward: bool
    of_item: Float64s  # for Ward's method -1 / (2 size); else the mean square about the centroid


def no_neighbours(n_items: int, k: int, limit: float) -> Nearest:
    """Make room for `k` neighbours of each item, up to the cost `limit`."""
    require_memory(12 * n_items * k, f"keeping {k:,} neighbours of each item")
    return Nearest(np.full((n_items, k), limit), np.full((n_items, k), NOBODY, np.int32))


@inline
def with_bulk(is_ward: bool, cost: Lanes, both: Lanes) -> Lanes:
    """Give a value that rises with the centroids' cost, and with the sum of their bulks."""
    return cost / (0.0 - both) if is_ward else cost + both


@inline
def _is_farther(cost: float, rank: int, other_cost: float, other_rank: int) -> bool:
    return (cost > other_cost) | ((cost == other_cost) & (rank > other_rank))


@inline
def push(costs: Float64s, ranks: Int32s, cost: float, rank: int) -> None:
    """Let a neighbour replace the farthest in one heap of `Nearest`, if it is nearer."""
    if not _is_farther(costs[0], ranks[0], cost, rank):
        return
    hole, child = 0, 1
    while child < costs.size:
        if child + 1 < costs.size:
            child += _is_farther(costs[child + 1], ranks[child + 1], costs[child], ranks[child])
        if not _is_farther(costs[child], ranks[child], cost, rank):
            break
        costs[hole], ranks[hole], hole, child = costs[child], ranks[child], child, 2 * child + 1
    costs[hole], ranks[hole] = cost, rank


@kernel
def sort_heaps(near: Nearest) -> None:
    """Put each item's neighbours in order, the nearest first."""
    for item in range(len(near.cost)):
        costs, ranks = near.cost[item], near.rank[item]
        for last in range(costs.size - 1, 0, -1):
            farthest = costs[0], ranks[0]
            push(costs[:last], ranks[:last], costs[last], ranks[last])
            costs[last], ranks[last] = farthest
