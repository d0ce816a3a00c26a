"""The spanning forest by one pass over all pairs, with the forest so far as their threshold."""

from functools import partial

import numpy as np

from tanglewood._engines.brute.tiling import Pairing, rounds, search_round
from tanglewood._engines.forest.cycle_test import CycleTest, link_at, lower_end_rank
from tanglewood._engines.forest.merge_levels import in_leaf_order, level_between
from tanglewood._engines.forest.streaming import GrowingForest
from tanglewood._engines.metrics.metric import Metric
from tanglewood._engines.metrics.tiles import Goal, Tile
from tanglewood._runtime.arrays import Float64s
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.workers import Workers

_GROWTH = 3  # a round lets about so many pairs through for each item, and each round costs a sort


def add_pairs(
    forest: GrowingForest,
    metric: Metric,
    pairing: Pairing,
    core: Float64s | None,
    workers: Workers,
    both_ways: bool = True,
) -> None:
    """Add the pairs' costs to a forest, each raised to the `core` costs of its ends.

    Unless `both_ways`, the forest already joins the pairing's others.
    """
    core = np.zeros(metric.n_items) if core is None else core
    workers.stage("Comparing all pairs", pairing.size)
    for pairs in rounds(pairing, both_ways=both_ways, growth=_GROWTH):
        test = forest.cycle_test
        pairs = pairs._replace(
            rows=in_leaf_order(test.numbers, pairs.rows),
            columns=in_leaf_order(test.numbers, pairs.columns),
        )
        set_thresholds = partial(_set_thresholds, test, core)
        forest.add(*search_round(metric, pairs, Goal(cycle_test=test), set_thresholds, workers))


@kernel
def _set_thresholds(test: CycleTest, core: Float64s, tile: Tile) -> None:
    """Make each item's threshold the weakest link on its path to a pivot.

    The way from a row to a column through any pivot holds all the links of their own path. So a
    pair that beats neither threshold cannot enter the forest. Nothing more gets through if the
    pivot lies between the two in leaf order, which is why tiles are cut in that order.
    """
    place, rows, columns = test.numbers.place, tile.rows.items, tile.columns.items
    middle = place[rows[rows.size // 2]]
    pivot = min(max(middle, place[columns[0]]), place[columns[columns.size - 1]])
    for side in (tile.rows, tile.columns):
        for at, item in enumerate(side.items):
            link = link_at(test, level_between(test.numbers, pivot, place[item]))
            side.threshold[at] = test.level[link]
            side.threshold_rank[at] = lower_end_rank(test, link)
            side.rank[at], side.term[at] = test.rank[item], core[item]
