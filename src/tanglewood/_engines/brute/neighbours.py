"""Nearest neighbours, close pairs and core costs, by a pass over all pairs."""

from functools import partial
from typing import NamedTuple

import numpy as np

from tanglewood._engines.brute.tiling import Pairing, Round, rounds, search_round
from tanglewood._engines.forest.kruskal import WEAKEST_LINK
from tanglewood._engines.metrics.heaps import Nearest, no_neighbours, push
from tanglewood._engines.metrics.metric import Metric
from tanglewood._engines.metrics.terms import Rule, Terms
from tanglewood._engines.metrics.tiles import Goal, Tile
from tanglewood._runtime.arrays import Float64s, Int32s, Int64s, Links, join_links
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.selection import Gathered, select
from tanglewood._runtime.weights import summable
from tanglewood._runtime.workers import Workers, spans

_MOST_PUSHERS = 8  # threads, each of which reads all of a round's links to find its own heaps'
_PICKED_AT_ONCE = 512
_NO_TERM = -np.inf  # it raises no cost, not even the negative one of a similarity
_COSTS_PER_TASK = 1 << 19  # in whole rows: 4 MB


class Heaps(NamedTuple):
    """The neighbours so far of some of a metric's rows."""

    near: Nearest
    heap_of: Int32s  # each of the metric's rows, or -1 if it seeks no neighbours
    rank: Int32s

    @staticmethod
    def of(seekers: Int32s, k: int, rank: Int32s, limit: float) -> "Heaps":
        """Start with none. `rank` has one for every row."""
        heap_of = np.full(rank.size, -1, np.int32)
        heap_of[seekers] = np.arange(seekers.size)
        return Heaps(no_neighbours(seekers.size, k, limit), heap_of, rank)

    def push(self, links: Links, workers: Workers) -> None:
        """Offer each link, which must be new, to both of its ends."""
        n_heaps = len(self.near.cost)
        workers.map(
            lambda at: _push_links(
                self, links, at.start, at.stop, np.empty(_PICKED_AT_ONCE + 1, np.int64)
            ),
            spans(n_heaps, n_heaps // min(workers.threads, _MOST_PUSHERS) + 1),
        )


def nearest_pairs(
    metric: Metric,
    pairing: Pairing,
    k: int,
    rank: Int32s,
    workers: Workers,
    limit: float = WEAKEST_LINK,
    *,
    both_ways: bool = True,
    terms: Terms | None = None,
    takes_lower_bounds: bool = False,
) -> Nearest:
    """Find `k` neighbours up to `limit` for the items and then, if `both_ways`, for the others."""
    seekers = pairing.items
    if both_ways and pairing.others is not None:
        seekers = np.append(seekers, pairing.others)
    heaps = Heaps.of(seekers, k, rank, limit)
    goal = Goal(Rule.RAISE if terms is None else terms.rule, None, takes_lower_bounds)
    set_thresholds = partial(_set_thresholds, heaps, terms)
    workers.stage("Finding neighbours", pairing.size)
    # A round that doubles the sample lets about k pairs through for each item.
    for pairs in rounds(pairing, both_ways=both_ways, growth=1):
        heaps.push(join_links(search_round(metric, pairs, goal, set_thresholds, workers)), workers)
    return heaps.near


@kernel
def _set_thresholds(heaps: Heaps, terms: Terms | None, tile: Tile) -> None:
    """Make each item's threshold the top of its heap."""
    for side in (tile.rows, tile.columns):
        for at, item in enumerate(side.items):
            side.rank[at], heap = heaps.rank[item], heaps.heap_of[item]
            if heap >= 0:
                side.threshold[at] = heaps.near.cost[heap, 0]
                side.threshold_rank[at] = heaps.near.rank[heap, 0]
            if terms is not None:
                side.term[at] = terms.of_item[item]
            else:
                side.term[at] = _NO_TERM


@kernel
def _push_links(heaps: Heaps, links: Links, start: int, stop: int, picked: Int64s) -> None:
    """Offer each link to both of its ends, if their heaps are from `start` up to `stop`.

    No other task writes those heaps. Few links pass, at random. So a batch of them is picked with
    no branch, and then pushed.
    """
    near = heaps.near
    for ends, others in ((links.a, links.b), (links.b, links.a)):
        for first in range(0, ends.size, _PICKED_AT_ONCE):
            count = 0
            for link in range(first, min(first + _PICKED_AT_ONCE, ends.size)):
                picked[count], heap = link, heaps.heap_of[ends[link]]
                is_near = links.level[link] <= near.cost[max(heap, 0), 0]
                count += (start <= heap) & (heap < stop) & is_near
            for link in picked[:count]:
                heap = heaps.heap_of[ends[link]]
                push(near.cost[heap], near.rank[heap], links.level[link], heaps.rank[others[link]])


def pairs_within(metric: Metric, pairing: Pairing, limit: float, workers: Workers) -> Links:
    """Give the pairs that cost at most `limit`. Across two sets, `a` is one of the items."""

    def set_thresholds(tile: Tile) -> None:
        tile.rows.threshold[:] = limit
        tile.rows.term[:] = tile.columns.term[:] = _NO_TERM

    items, others = pairing
    pairs = Round(items, items[:0], True) if others is None else Round(items, others, False)
    return join_links(search_round(metric, pairs, Goal(), set_thresholds, workers))


def core_costs_by_rows(
    metric: Metric,
    queries: Int32s,
    items: Int32s,
    min_samples: int,
    weights: Float64s | None,
    workers: Workers,
) -> Float64s:
    """Give the core costs of some of the `items`, which rise, by measuring each against all.

    `weights` has one for each of the metric's rows.
    """
    core = np.full(queries.size, np.inf)
    if weights is None and min_samples > items.size:
        return core
    own_place = np.searchsorted(items, queries)
    weights = None if weights is None else summable(weights[items], min_samples)

    def fill(rows: slice) -> None:
        costs = metric.block(queries[rows], items)
        # An item is always in its own reach, even where the metric does not say so.
        is_similarity = metric.cells is not None and metric.cells.sign < 0
        costs[np.arange(len(costs)), own_place[rows]] = -np.inf if is_similarity else 0.0
        if weights is None:
            costs = costs[:, : items.size]
            costs.partition(min_samples - 1, axis=1)  # NumPy's is vectorised, which ours is not
            core[rows] = costs[:, min_samples - 1]
        else:
            _select_in_rows(costs, weights, np.empty(items.size), float(min_samples), core[rows])

    rows_per_task = max(16, _COSTS_PER_TASK // max(items.size, 1))
    workers.map(fill, spans(queries.size, rows_per_task), "Finding neighbours")
    return core


@kernel
def _select_in_rows(
    costs: Float64s, weights: Float64s, scratch: Float64s, needed: float, core: Float64s
) -> None:
    for row in range(core.size):
        for column in range(weights.size):
            scratch[column] = weights[column]
        core[row] = select(Gathered(costs[row], scratch), weights, weights.size, needed)[0]
