"""Keeping items in order of merit, each unless one that is kept is close to it.

That is the greedy maximal independent set of the close pairs. Each item that is dropped is then
given its nearest kept one, which may come after it in the order.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.metrics.duplicates import KEPT, originals_of
from tanglewood._engines.metrics.heaps import NOBODY
from tanglewood._engines.metrics.metric import Metric
from tanglewood._engines.neighbours.choosing import search_for
from tanglewood._engines.tree.cuts import best_of_each
from tanglewood._runtime.arrays import (
    Bools,
    Float64s,
    Int32s,
    Links,
    arange,
    inverse_permutation,
    join_links,
    select_links,
)
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.sorting import stable_order
from tanglewood._runtime.workers import Workers

# The close pairs that are held at once: so many for each item, and some more for small inputs.
_PAIRS_PER_ITEM, _SPARE_PAIRS = 8, 1 << 21


class Keepers(NamedTuple):
    """For each item, the kept one that stands for it, and the cost between the two."""

    item: Int32s  # itself, if it is kept
    cost: Float64s  # NaN, if it is kept


def keepers_of_pairs(pairs: Links, turn: Int32s, rank: Int32s, workers: Workers) -> Keepers:
    """Deduplicate by some close pairs. `turn` is each item's place in the order of merit."""
    is_kept = _greedy(pairs, turn, workers)
    a, b, cost = select_links(pairs, is_kept[pairs.a] != is_kept[pairs.b])
    dropped, kept = np.where(is_kept[a], b, a), np.where(is_kept[a], a, b)
    nearest = best_of_each(dropped, cost, rank[kept])
    found = Keepers(arange(turn.size), np.full(turn.size, np.nan))
    found.item[dropped[nearest]], found.cost[dropped[nearest]] = kept[nearest], cost[nearest]
    return found


def _greedy(pairs: Links, turn: Int32s, workers: Workers) -> Bools:
    is_swapped = turn[pairs.a] > turn[pairs.b]
    first, second = np.where(is_swapped, pairs.b, pairs.a), np.where(is_swapped, pairs.a, pairs.b)
    order, is_kept = stable_order(turn[first], workers), np.ones(turn.size, np.bool_)
    _drop_later_ends(first[order], second[order], is_kept)
    return is_kept


@kernel
def _drop_later_ends(first: Int32s, second: Int32s, is_kept: Bools) -> None:
    """Pairs go by the turn of their first ends, so each of those is settled before it is read."""
    for pair in range(first.size):
        if is_kept[first[pair]]:
            is_kept[second[pair]] = False


def keepers_in_metric(
    metric: Metric, items: Int32s, turn: Int32s, rank: Int32s, limit: float, workers: Workers
) -> Keepers:
    """Deduplicate some `items`, which rise, up to the cost `limit`, in memory that follows them.

    Where the close pairs are too many to hold, the first items are settled among themselves, and
    all that are close to one of those that is kept are dropped. That thins any crowd.
    """
    waiting = _without_duplicates(metric, items, turn, workers)
    waiting = waiting[stable_order(turn[waiting], workers)]
    is_kept = np.zeros(metric.n_items, np.bool_)
    while waiting.size:
        first, pairs = _close_pairs_of_first(metric, waiting, limit, workers)
        if first.size == items.size:
            return keepers_of_pairs(pairs, turn, rank, workers)
        kept, waiting = first[_greedy(pairs, turn, workers)[first]], waiting[first.size :]
        is_kept[kept] = True
        if waiting.size:
            rest, is_close = np.sort(waiting), np.zeros(metric.n_items, np.bool_)
            nearest = search_for(metric, kept, rest, limit, workers).nearest(1, rank)
            is_close[rest] = nearest.rank[:, 0] != NOBODY
            waiting = waiting[~is_close[waiting]]
    found = Keepers(arange(metric.n_items), np.full(metric.n_items, np.nan))
    if (dropped := items[~is_kept[items]]).size:
        nearest = search_for(metric, items[is_kept[items]], dropped, limit, workers).nearest(
            1, rank
        )
        found.item[dropped] = inverse_permutation(rank)[nearest.rank[:, 0]]
        found.cost[dropped] = nearest.cost[:, 0]
    return found


def _without_duplicates(metric: Metric, items: Int32s, turn: Int32s, workers: Workers) -> Int32s:
    """Of equal rows only the first can be kept: whatever drops it drops its duplicates."""
    if metric.contents is None or not metric.is_zero_to_itself or items.size < 2:
        return items
    own_turn = inverse_permutation(stable_order(turn[items], workers))
    rows = metric.contents if items.size == metric.n_items else metric.contents[items]
    original = originals_of(rows, own_turn, 1, workers)
    return items if original is None else items[original == KEPT]


def _close_pairs_of_first(
    metric: Metric, waiting: Int32s, limit: float, workers: Workers
) -> tuple[Int32s, Links]:
    """Give as many of the first items, in rising order, as have few enough pairs; and those."""
    size, most = waiting.size, _PAIRS_PER_ITEM * metric.n_items + _SPARE_PAIRS
    while True:
        first = np.sort(waiting[:size])
        search = search_for(metric, first, None, limit, workers)
        if (n_close := search.n_within()) <= most:
            return first, join_links(search.within(first, n_close))
        size = max(
            int(size * (most / n_close / 2) ** 0.5), 1
        )  # pairs go by the square of the items
