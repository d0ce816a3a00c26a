"""Cutting all pairs into rounds, and a round into tiles.

Items are taken in a fixed random order, in growing blocks, and each block is compared with itself
and all later items. The earlier blocks are a random sample of the pairs, so only a few pairs for
each item can beat what they gave: the forest so far, or each item's nearest neighbours so far.

References
----------
Karger, Klein and Tarjan, *A randomized linear-time algorithm to find minimum spanning trees*.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from tanglewood._engines.metrics.metric import Metric
from tanglewood._engines.metrics.tiles import Goal, Tile, blank_side
from tanglewood._runtime.arrays import Int32s, Links
from tanglewood._runtime.messages import warn
from tanglewood._runtime.workers import Workers, spans

_FIRST_BLOCK = 6  # small, since with no thresholds yet all its pairs are kept
_LARGEST_BLOCK = 1 << 14  # so that thresholds are renewed, and a round's links stay few
_TASK_SECONDS = 0.003  # long enough that Python's share of a task is small
_MOST_TILES_PER_TASK = 4
_FEWEST_TILES, _LEAST_HEIGHT = 4, 240  # in lower tiles, laying out the columns would weigh much
_HOUR = 3600


class Pairing(NamedTuple):
    """All pairs of `items` or, with `others`, only those of one item and one of the others."""

    items: Int32s
    others: Int32s | None = None

    @property
    def size(self) -> float:
        """About how many pairs those are."""
        if self.others is None:
            return self.items.size**2 / 2
        return self.items.size * self.others.size


class Round(NamedTuple):
    """A block of rows against some columns and, if `is_within` too, against each other."""

    rows: Int32s
    columns: Int32s
    is_within: bool


class _Strip(NamedTuple):
    """A few tiles side by side."""

    rows: Int32s
    columns: Int32s
    diagonal: int  # as a `Tile` has it, for the first of them


def shuffled(n_items: int) -> Int32s:
    """Give a fixed permutation that has nothing to do with the input's order."""
    return np.random.default_rng(0).permutation(n_items).astype(np.int32)


def growing_blocks(n_items: int, largest: int, growth: int = 3) -> Iterator[slice]:
    """Cut ``range(n_items)`` so that no block is over `growth` times as long as all before it."""
    done = 0
    while done < n_items:
        size = min(max(growth * done, _FIRST_BLOCK), largest, n_items - done)
        yield slice(done, done + size)
        done += size


def warn_if_slow(metric: Metric, n_pairs: float, n_cores: int) -> None:
    """Say so, before it starts, if comparing the pairs will take hours."""
    if (seconds := n_pairs * metric.seconds_per_filtered_pair / n_cores) > _HOUR:
        warn(
            f"comparing all pairs of {metric.n_items:,} items will take roughly "
            f"{seconds / _HOUR:,.0f} hours on {n_cores} cores"
        )


def rounds(pairing: Pairing, *, both_ways: bool, growth: int) -> Iterator[Round]:
    """Yield rounds that hold each pair once.

    Across two sets, `both_ways` says that the others need thresholds of their own.
    """
    items = pairing.items[shuffled(pairing.items.size)]
    if pairing.others is None:
        for block in growing_blocks(items.size, _LARGEST_BLOCK, growth):
            yield Round(items[block], items[block.stop :], is_within=True)
        return
    others = pairing.others[shuffled(pairing.others.size)]
    if not both_ways:
        for block in growing_blocks(others.size, others.size, growth):
            yield Round(items, others[block], is_within=False)
        return
    # The two sides take turns, so that each row has been a column before, and has some threshold.
    for block in growing_blocks(min(items.size, others.size), _LARGEST_BLOCK, growth):
        yield Round(items[block], others[block.start :], is_within=False)
        yield Round(others[block], items[block.stop :], is_within=False)


def search_round(
    metric: Metric,
    pairs: Round,
    goal: Goal,
    set_thresholds: Callable[[Tile], None],
    workers: Workers,
) -> list[Links]:
    """Collect the pairs that beat their thresholds, which do not change during a round."""
    width = metric.tile_shape[1]

    def search(strip: _Strip) -> list[Links]:
        found = []
        for span in spans(strip.columns.size, width):
            columns, diagonal = strip.columns[span], strip.diagonal - span.start
            rows = strip.rows[: columns.size - diagonal]  # later ones are all below the diagonal
            tile = Tile(blank_side(rows), blank_side(columns), diagonal, metric.is_rooted, goal)
            set_thresholds(tile)
            found.append(metric.within_thresholds(tile))
            workers.advance(rows.size * columns.size)
        return found

    parts = workers.map(search, list(_strips(metric, pairs)))
    return [links for found in parts for links in found if links.level.size]


def _strips(metric: Metric, pairs: Round) -> Iterator[_Strip]:
    height, width = metric.tile_shape
    # A small round gets lower tiles, so that there are a few for the threads to share.
    n_across = 1 + (pairs.columns.size + pairs.is_within * pairs.rows.size) // width
    height = min(height, max(_LEAST_HEIGHT, 1 + pairs.rows.size * n_across // _FEWEST_TILES))
    for span in spans(pairs.rows.size, height):
        rows = pairs.rows[span]
        # Laying out a tile's columns costs about as much as 64 more rows would.
        seconds_per_tile = (rows.size + 64) * width * metric.seconds_per_filtered_pair
        length = width * int(min(1 + _TASK_SECONDS / seconds_per_tile, _MOST_TILES_PER_TASK))
        for part in spans(pairs.columns.size, length):
            yield _Strip(rows, pairs.columns[part], -rows.size)
        if pairs.is_within:
            later = pairs.rows[span.start :]
            for part in spans(later.size, length):
                yield _Strip(rows, later[part], -part.start)
