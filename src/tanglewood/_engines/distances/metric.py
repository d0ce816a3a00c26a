"""What the searches need from a metric, and the bars that they hold pairs against."""

import bisect
import struct
from typing import NamedTuple

import numpy as np

from tanglewood._engines.distances.formulas import JUST_ABOVE, snapped
from tanglewood._engines.distances.nearest import with_bulk
from tanglewood._engines.forest.sieve import Sieve, improves, may_beat
from tanglewood._runtime.arrays import Array, Float64s, Int32s, Links, copy_first, empty_links
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import (
    WIDTH,
    Lanes,
    load,
    lowest_bit,
    maximum,
    minimum,
    store,
    to_bits,
)
from tanglewood._runtime.workers import Workers, spans

BAR, BAR_RANK, RANK, CORE = range(4)

_INFINITY_BITS = 0x7FF << 52


class Tile(NamedTuple):
    """Some rows against some columns.

    A pair matters only if it beats the `BAR` of its row or of its column. At an equal cost, one
    of its ends' `RANK` must be at most that bar's `BAR_RANK`. Its cost is raised to their `CORE`.
    """

    rows: Int32s
    columns: Int32s
    of_row: Float64s  # (field, row)
    of_column: Float64s  # padded to whole lanes, with bars of -inf
    diagonal: int  # a pair counts only if ``column > row + diagonal``, so that it comes once
    is_rooted: bool
    sieve: Sieve | None  # the last word, where a forest is sought
    is_ward: bool | None  # unless None, `CORE` holds a `Bulk` instead


def padded(size: int) -> int:
    """Round up to whole lanes."""
    return -(-size // WIDTH) * WIDTH


Sought = tuple[Tile, Links]  # a tile, and room for its pairs that matter


class Metric:
    """Costs between `n_items` items. A subclass gives `block`, and may give quicker ways too."""

    n_items = 0
    seconds_per_pair: float  # on one core, roughly: for warnings and for sizing tasks
    tile_shape = (256, 512)
    is_rooted = False  # whether a level goes by the root of its cost
    is_linear = True  # whether levels are in proportion to the costs, or to their roots
    is_zero_apart = True  # whether every row is at 0 from itself; if not, some are at infinity
    contents: Array | None = None  # a row for each item, such that equal rows have equal costs

    def block(self, rows: Int32s, columns: Int32s) -> Float64s:
        """Give the cost of each row with each column. Further columns, if any, are padding."""
        raise NotImplementedError

    def pairs(self, a: Int32s, b: Int32s) -> Float64s:
        """Give the cost of each pair."""
        parts = [self.block(a[part], b[part]).diagonal() for part in spans(a.size, WIDTH)]
        return np.concatenate([np.empty(0), *parts])

    def to_levels(self, costs: Float64s) -> Float64s:
        """Turn costs into the metric's own values, by a function that never falls."""
        return costs

    def highest_cost(self, level: float) -> float:
        """Give the highest finite cost whose value is at most `level`."""

        def level_of(bits: int) -> float:
            return float(self.to_levels(np.array([bits]).view(np.float64))[0])

        bits = bisect.bisect_right(range(_INFINITY_BITS), level, key=level_of) - 1
        return struct.unpack("d", struct.pack("q", bits))[0]

    def prepare_screen(self, n_pairs: float, limit: float, workers: Workers) -> None:
        """Make `below_bar` quick for about so many pairs, with bars up to `limit`."""

    def below_bar(self, tile: Tile) -> Links:
        """Give the pairs of a tile that matter."""
        costs = self.block(tile.rows, tile.columns)
        if (missing := tile.of_column.shape[1] - costs.shape[1]) > 0:
            costs = np.pad(costs, ((0, 0), (0, missing)))
        found = room_for(tile)
        return copy_first(found, _scan(tile, np.ascontiguousarray(costs), found))


def confirmed(tile: Tile, pairs: Links) -> Links:
    """Give those pairs that matter, of some by row and column."""
    found = empty_links(pairs.level.size)
    return copy_first(found, _note_all(tile, pairs, found))


@inline
def _with_cores(is_ward: bool | None, cost: Lanes, one: Lanes, other: float) -> Lanes:
    if is_ward is None:
        return maximum(cost, maximum(one, other))
    return with_bulk(is_ward, cost, one + other)


@inline
def without_bulk(is_ward: bool | None, bar: Lanes, one: Lanes, other: float) -> Lanes:
    """Turn a bar on the values between clusters into one on their centroids' costs."""
    if is_ward is None:
        return bar
    return bar * (0.0 - one - other) if is_ward else bar - one - other


@inline
def bars_at(tile: Tile, row: int, first: int) -> Lanes:
    """Give the highest costs that could matter, for one row and the 16 columns from `first` on."""
    bars = maximum(load(tile.of_column, first), tile.of_row[BAR, row])
    bars = without_bulk(
        tile.is_ward, bars, load(tile.of_column[CORE], first), tile.of_row[CORE, row]
    )
    return bars * JUST_ABOVE if tile.is_rooted else bars


@inline
def _beat_a_bar(tile: Tile, row: int, first: int, costs: Lanes) -> int:
    own, theirs = tile.of_row, tile.of_column
    costs = _with_cores(tile.is_ward, costs, load(theirs[CORE], first), own[CORE, row])
    costs, lower = (
        snapped(tile.is_rooted, costs),
        minimum(load(theirs[RANK], first), own[RANK, row]),
    )
    hits = may_beat(costs, lower, load(theirs[BAR], first), load(theirs[BAR_RANK], first))
    return hits | may_beat(costs, lower, own[BAR, row], own[BAR_RANK, row])


@inline
def raised(tile: Tile, row: int, column: int, cost: float) -> float:
    """Give a pair's cost as it counts."""
    cost = _with_cores(tile.is_ward, cost, tile.of_column[CORE, column], tile.of_row[CORE, row])
    return snapped(tile.is_rooted, cost)


@inline
def matters(tile: Tile, sieve: Sieve | None, row: int, column: int, cost: float) -> bool:
    """Judge a pair by its `raised` cost."""
    own, theirs = tile.of_row, tile.of_column
    if not row + tile.diagonal < column < tile.columns.size:
        return False
    if sieve is not None:
        return improves(sieve, tile.rows[row], tile.columns[column], cost)
    if cost < maximum(own[BAR, row], theirs[BAR, column]):
        return True
    return (cost == own[BAR, row] and theirs[RANK, column] <= own[BAR_RANK, row]) or (
        cost == theirs[BAR, column] and own[RANK, row] <= theirs[BAR_RANK, column]
    )


@inline
def _note(tile: Tile, row: int, column: int, cost: float, found: Links, count: int) -> int:
    cost = raised(tile, row, column, cost)
    if not matters(tile, tile.sieve, row, column, cost):
        return count
    found.a[count], found.b[count], found.level[count] = tile.rows[row], tile.columns[column], cost
    return count + 1


@inline
def deliver(tile: Tile, found: Links, row: int, first: int, costs: Lanes, count: int) -> int:
    """Add to `found` those of 16 pairs that matter, and give its new count."""
    if to_bits(costs <= bars_at(tile, row, first)):
        hits, spare = _beat_a_bar(tile, row, first, costs), found.level.size - WIDTH
        store(found.level, spare, costs)
        while hits:
            lane, hits = lowest_bit(hits), hits & (hits - 1)
            count = _note(tile, row, first + lane, found.level[spare + lane], found, count)
    return count


def room_for(tile: Tile) -> Links:
    """Allocate what `deliver` may fill. Memory that is never touched costs nothing."""
    return empty_links(tile.rows.size * tile.columns.size + WIDTH)


@kernel
def _scan(tile: Tile, costs: Float64s, found: Links) -> int:
    count = 0
    for row in range(tile.rows.size):
        for first in range(0, tile.columns.size, WIDTH):
            count = deliver(tile, found, row, first, load(costs[row], first), count)
    return count


@kernel
def _note_all(tile: Tile, pairs: Links, found: Links) -> int:
    count = 0
    for pair in range(pairs.level.size):
        count = _note(tile, pairs.a[pair], pairs.b[pair], pairs.level[pair], found, count)
    return count
