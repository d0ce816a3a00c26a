"""One pass over all pairs, in memory that is linear in the items.

Items are taken in a fixed random order, in growing blocks, and each block is
compared with itself and all later items. The earlier blocks are a random sample of the pairs,
so only a few pairs per item can beat what they gave: the forest so far, or each item's nearest
neighbours so far.

References
----------
Karger, Klein and Tarjan, *A randomized linear-time algorithm to find minimum spanning trees*.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from tanglewood._engines.distances.metric import BAR, BAR_RANK, CORE, RANK, Metric, Tile, padded
from tanglewood._engines.distances.nearest import Bulk, Nearest, no_neighbours, push
from tanglewood._engines.forest.kruskal import WEAKEST_LINK
from tanglewood._engines.forest.merge_levels import level_between
from tanglewood._engines.forest.sieve import Sieve, link_at
from tanglewood._engines.forest.streaming import GrowingForest
from tanglewood._runtime.arrays import Float64s, Int32s, Int64s, Links, join_links
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.messages import warn
from tanglewood._runtime.workers import Workers, spans

_FIRST_BLOCK = 6
_LARGEST_BLOCK = 1 << 14
_TASK_SECONDS = 0.003
_HOUR = 3600


class Pairing(NamedTuple):
    """All pairs of `items` or, with `others`, only those of one item and one of the others."""

    items: Int32s
    others: Int32s | None = None

    @property
    def size(self) -> float:
        """About how many pairs those are."""
        return self.items.size * (self.items.size / 2 if self.others is None else self.others.size)


class Goal(NamedTuple):
    """The last fields of a `Tile`."""

    sieve: Sieve | None = None
    is_ward: bool | None = None


def shuffled(n_items: int) -> Int32s:
    """Give a fixed permutation that has nothing to do with the input's order."""
    return np.random.default_rng(0).permutation(n_items).astype(np.int32)


def growing_blocks(n_items: int, largest: int, growth: int = 3) -> Iterator[slice]:
    """Cut ``range(n_items)`` so that no block is much longer than all before it."""
    done = 0
    while done < n_items:
        size = min(max(growth * done, _FIRST_BLOCK), largest, n_items - done)
        yield slice(done, done + size)
        done += size


def warn_if_slow(metric: Metric, n_pairs: float, n_cores: int) -> None:
    """Say so, before it starts, if comparing the pairs will take hours."""
    if (seconds := n_pairs * metric.seconds_per_pair / n_cores) > _HOUR:
        warn(
            f"comparing all pairs of {metric.n_items:,} items will take roughly "
            f"{seconds / _HOUR:,.0f} hours on {n_cores} cores"
        )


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
    for block, later in _rounds(pairing, workers, "Comparing all pairs", both_ways):
        sieve, index = forest.sieve, forest.sieve.numbers
        # In leaf order, a tile's bars follow from one value per row and one per column.
        block, later = (index.order[np.sort(index.place[items])] for items in (block, later))
        bars = partial(_forest_bars, core)
        forest.add(*sweep(metric, block, later, pairing.others is None, Goal(sieve), bars, workers))


def nearest_pairs(
    metric: Metric,
    pairing: Pairing,
    k: int,
    rank: Int32s,
    workers: Workers,
    limit: float = WEAKEST_LINK,
    both_ways: bool = True,
    bulk: Bulk | None = None,
) -> Nearest:
    """Find `k` neighbours up to `limit` for the items and, if `both_ways`, for the others."""
    seekers = pairing.items
    if both_ways and pairing.others is not None:
        seekers = np.append(seekers, pairing.others)
    near, heap_of = no_neighbours(seekers.size, k, limit), np.full(metric.n_items, -1, np.int32)
    heap_of[seekers] = np.arange(seekers.size)
    shares = spans(seekers.size, seekers.size // min(workers.threads, 8) + 1)
    bars, is_within = partial(_neighbour_bars, near, heap_of, rank, bulk), pairing.others is None
    goal = Goal(None, None if bulk is None else bulk.is_ward)
    for block, later in _rounds(pairing, workers, "Finding neighbours", both_ways, growth=1):
        links = join_links(sweep(metric, block, later, is_within, goal, bars, workers))
        push_share = partial(_push_all, near, heap_of, rank, links)
        workers.map(
            push_share, [((share.start, share.stop), np.empty(512, np.int64)) for share in shares]
        )
    return near


def pairs_within(metric: Metric, pairing: Pairing, limit: float, workers: Workers) -> Links:
    """Give the pairs that cost at most `limit`. Across two sets, `a` is one of the items."""

    def set_bars(tile: Tile) -> None:
        tile.of_row[BAR], tile.of_column[BAR] = limit, -np.inf

    items, others = pairing
    later = items[:0] if others is None else others
    return join_links(sweep(metric, items, later, others is None, Goal(), set_bars, workers))


def _rounds(
    pairing: Pairing, workers: Workers, label: str, both_ways: bool = True, growth: int = 3
) -> Iterator[tuple[Int32s, Int32s]]:
    """Yield each block of rows, and the columns outside it that it has yet to meet."""
    workers.stage(label, pairing.size)
    items = pairing.items[shuffled(pairing.items.size)]
    if pairing.others is None:
        yield from (
            (items[at], items[at.stop :])
            for at in growing_blocks(items.size, _LARGEST_BLOCK, growth)
        )
        return
    others = pairing.others[shuffled(pairing.others.size)]
    if not both_ways:
        yield from ((items, others[at]) for at in growing_blocks(others.size, others.size, growth))
        return
    # The two sides take turns, so that each row has been a column before, and has some bar.
    for block in growing_blocks(min(items.size, others.size), _LARGEST_BLOCK, growth):
        yield items[block], others[block.start :]
        yield others[block], items[block.stop :]


def sweep(
    metric: Metric,
    block: Int32s,
    later: Int32s,
    within_block: bool,
    goal: Goal,
    set_bars: Callable[[Tile], None],
    workers: Workers,
) -> list[Links]:
    """Collect the pairs that beat their bars, tile by tile."""
    height, width = metric.tile_shape

    def run(task: tuple[slice, Int32s, slice]) -> list[Links]:
        row_span, source, strip = task
        found = []
        for first in range(strip.start, strip.stop, width):
            rows, columns = block[row_span], source[first : min(first + width, strip.stop)]
            diagonal = row_span.start - first if source is block else -rows.size
            rows = rows[: columns.size - diagonal]
            fields = np.zeros((4, rows.size)), np.zeros((4, padded(columns.size)))
            fields[1][BAR, columns.size :] = -np.inf
            tile = Tile(rows, columns, *fields, diagonal, metric.is_rooted, *goal)
            set_bars(tile)
            found.append(metric.below_bar(tile))
            workers.advance(rows.size * columns.size)
        return found

    tasks = []
    for rows in spans(block.size, height):
        seconds_per_tile = (rows.stop - rows.start + 64) * width * metric.seconds_per_pair
        strip = width * int(min(1 + _TASK_SECONDS / seconds_per_tile, 4))
        tasks += [(rows, later, columns) for columns in spans(later.size, strip)]
        if within_block:
            starts = range(rows.start, block.size, strip)
            tasks += [(rows, block, slice(at, min(at + strip, block.size))) for at in starts]
    return [links for found in workers.map(run, tasks) for links in found if links.level.size]


@kernel
def _forest_bars(core: Float64s, tile: Tile) -> None:
    """Bar each item by its weakest link to a pivot; exact, if the pivot parts rows and columns."""
    sieve: Sieve = tile.sieve  # type: ignore[assignment]
    place, columns = sieve.numbers.place, tile.columns
    middle = place[tile.rows[tile.rows.size // 2]]
    pivot = min(max(middle, place[columns[0]]), place[columns[columns.size - 1]])
    for items, fields in ((tile.rows, tile.of_row), (columns, tile.of_column)):
        for at, item in enumerate(items):
            link = link_at(sieve, level_between(sieve.numbers, pivot, place[item]))
            fields[BAR, at], fields[BAR_RANK, at] = sieve.level[link], sieve.ends[link] >> 32
            fields[RANK, at], fields[CORE, at] = sieve.rank[item], core[item]


@kernel
def _neighbour_bars(
    near: Nearest, heap_of: Int32s, rank: Int32s, bulk: Bulk | None, tile: Tile
) -> None:
    for items, fields in ((tile.rows, tile.of_row), (tile.columns, tile.of_column)):
        for at, item in enumerate(items):
            fields[BAR, at], fields[RANK, at], heap = -np.inf, rank[item], heap_of[item]
            if heap >= 0:
                fields[BAR, at], fields[BAR_RANK, at] = near.cost[heap, 0], near.rank[heap, 0]
            if bulk is not None:
                fields[CORE, at] = bulk.of_item[item]


@kernel
def _push_all(
    near: Nearest,
    heap_of: Int32s,
    rank: Int32s,
    links: Links,
    share: tuple[tuple[int, int], Int64s],
) -> None:
    heaps, picked = share
    for ends, others in ((links.a, links.b), (links.b, links.a)):
        for first in range(0, ends.size, picked.size - 1):
            count = 0
            for link in range(first, min(first + picked.size - 1, ends.size)):
                picked[count] = link  # kept by counting: no branch to miss
                own = heap_of[ends[link]]
                count += (
                    (heaps[0] <= own)
                    & (own < heaps[1])
                    & (links.level[link] <= near.cost[max(own, 0), 0])
                )
            for link in picked[:count]:
                own = heap_of[ends[link]]
                push(near.cost[own], near.rank[own], links.level[link], rank[others[link]])
