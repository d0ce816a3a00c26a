"""Metrics on rows of coordinates: Euclidean, Manhattan, Chebyshev, cosine and their kin."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from tanglewood._engines.metrics.byte_rows import MAX_AXES, ByteRows, byte_rows_of
from tanglewood._engines.metrics.formulas import (
    CHEBYSHEV,
    COSINE,
    Formula,
    Space,
    add_axis,
    add_pair_axis,
    cosine_cost,
    value_at,
)
from tanglewood._engines.metrics.metric import Metric, ToLevels
from tanglewood._engines.metrics.prefilter import ROWS_AT_ONCE, candidates, likely_nearest
from tanglewood._engines.metrics.tiles import Sought, Tile, confirmed, deliver, sought_in
from tanglewood._runtime.arrays import Array, Float64s, Int32s, Links, copy_first
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import WIDTH, broadcast, load, maximum, padded, store
from tanglewood._runtime.workers import Workers, spans

# A pair that is measured by itself takes about 8 times as long as one in a whole tile. So where
# more than this share pass the prefilter, as ties can, the tile is measured whole.
_MOST_CANDIDATES = 1 / 8
# Each sum waits on itself, so several rows run side by side. The sums of more would not fit in the
# vector registers of AVX2.
_ROWS_MEASURED = 3


def space_of(
    values: Array,
    formula: Formula,
    workers: Workers,
    *,
    is_rooted: bool = False,
    scale: float = 1.0,
    periods: Float64s | None = None,
) -> Space:
    """Make rows ready for a formula."""
    squares = np.empty(len(values) if formula == COSINE else 0)
    parts = spans(squares.size, 1 + (1 << 20) // values.shape[1])
    workers.map(lambda at: _fill_squares(values[at], squares[at]), parts)
    return Space(formula, periods, is_rooted, values, scale, squares)


def space_of_rows(space: Space, rows: Int32s) -> Space:
    """Give the same costs on a copy of some rows, with no rounding to a common root."""
    squares = space.squares[rows] if space.squares.size else space.squares
    return space._replace(values=space.values[rows], squares=squares, is_rooted=False)


class Coordinates(Metric):
    """A `Space` as a metric. Where a product of rows bounds it, a prefilter rules pairs out."""

    space: Space

    def __init__(self, space: Space, to_levels: ToLevels | None = None) -> None:
        self.space, self._to_levels = space, to_levels
        self.n_items, self._n_axes = space.values.shape
        self.is_rooted, self.contents = space.is_rooted, space.values
        self.seconds_per_pair = (6 + self._n_axes) * 3e-10
        self.tile_shape = (max(16, min(256, (1 << 18) // self._n_axes)), 512)
        is_quadratic = space.formula in (Formula.SQUARES, Formula.COSINE)
        self._can_filter = is_quadratic and space.periods is None and self._n_axes <= MAX_AXES
        self._bytes: ByteRows | None = None

    @property
    def seconds_per_filtered_pair(self) -> float:
        return (40 + self._n_axes) * 2.5e-11 if self._can_filter else self.seconds_per_pair

    def prepare_prefilter(self, n_pairs: float, limit: float, workers: Workers) -> None:
        if self._can_filter and self._bytes is None:
            self._bytes = byte_rows_of(self.space, n_pairs, limit, workers)
        if self._bytes is not None:
            # So many groups of rounded rows fill about half a megabyte.
            n_groups = max(64, min(512, 140_000 // self._n_axes))
            self.tile_shape = (ROWS_AT_ONCE * n_groups, 4096)

    @property
    def likely_nearest(self) -> Callable[[Int32s, Int32s], Int32s] | None:
        return None if self._bytes is None else partial(likely_nearest, self._bytes)

    def to_levels(self, costs: Float64s) -> Float64s:
        return costs if self._to_levels is None else self._to_levels(costs)

    def block(self, rows: Int32s, columns: Int32s) -> Float64s:
        costs = np.empty((rows.size, padded(columns.size)))
        _measure_tile(self.space, rows, columns, self._panels(rows.size), costs, None)
        return costs

    def pairs(self, a: Int32s, b: Int32s) -> Float64s:
        costs = np.empty(a.size)
        _measure_pairs(self.space, a, b, np.empty((4, self._n_axes)), costs)
        return costs

    def within_thresholds(self, tile: Tile) -> Links:
        rows, columns = tile.rows.items, tile.columns.items
        if self._bytes is not None:
            share = 1 if tile.goal.takes_lower_bounds else _MOST_CANDIDATES
            if (found := candidates(self._bytes, self.space, tile, share)) is not None:
                if not tile.goal.takes_lower_bounds:
                    found = found._replace(level=self.pairs(rows[found.a], columns[found.b]))
                return confirmed(tile, found)
        sought = sought_in(tile)
        count = _measure_tile(self.space, rows, columns, self._panels(rows.size), None, sought)
        return copy_first(sought.found, count)

    def _panels(self, n_rows: int) -> "_Panels":
        rows = np.empty((n_rows + _ROWS_MEASURED - 1, self._n_axes))
        return _Panels(rows, np.empty((self._n_axes + 1, WIDTH)))


class _Panels(NamedTuple):
    """A tile's coordinates, scaled and in float64, as the inner loop reads them."""

    rows: Float64s  # (row, axis); the last row is repeated to fill a group
    columns: Float64s  # (axis, lane), for 16 columns; and then their squares


@kernel
def _measure_tile(
    space: Space,
    rows: Int32s,
    columns: Int32s,
    panels: _Panels,
    block: Float64s | None,
    sought: Sought | None,
) -> int:
    """Measure three rows against 16 columns at a time: into a `block`, or for what is `sought`."""
    n_axes, count = space.values.shape[1], 0
    for row in range(len(panels.rows) if rows.size else 0):
        for axis in range(n_axes):
            panels.rows[row, axis] = value_at(space, rows[min(row, rows.size - 1)], axis)
    for first in range(0, columns.size, WIDTH):
        for lane in range(WIDTH):
            item = columns[min(first + lane, columns.size - 1)]
            for axis in range(n_axes):
                panels.columns[axis, lane] = value_at(space, item, axis)
            panels.columns[n_axes, lane] = space.squares[item] if space.formula == COSINE else 0.0
        for top in range(0, rows.size, _ROWS_MEASURED):
            own = panels.rows[top:]
            p = q = r = broadcast(0.0)
            for axis in range(n_axes):
                theirs = load(panels.columns, axis * WIDTH)
                p = add_axis(space.formula, p, theirs, own[0, axis], space.periods, axis)
                q = add_axis(space.formula, q, theirs, own[1, axis], space.periods, axis)
                r = add_axis(space.formula, r, theirs, own[2, axis], space.periods, axis)
            for row in range(top, min(top + _ROWS_MEASURED, rows.size)):
                costs, p, q = p, q, r
                if space.formula == COSINE:
                    squares = load(panels.columns, n_axes * WIDTH)
                    costs = cosine_cost(costs, squares, space.squares[rows[row]])
                if sought is not None:
                    count = deliver(sought, row, first, costs, count)
                if block is not None:
                    store(block[row], first, costs)
    return count


@inline
def _four_from(first: int, size: int) -> tuple[int, int, int, int]:
    """Give four places, repeating the last. Each sum waits on itself, so four run side by side."""
    last = size - 1
    return first, min(first + 1, last), min(first + 2, last), min(first + 3, last)


@kernel
def _measure_pairs(space: Space, a: Int32s, b: Int32s, terms: Float64s, costs: Float64s) -> None:
    """Give each pair's `exact_cost`. Its terms are made in lanes, and then added up in order."""
    n_axes = space.values.shape[1]
    for first in range(0, costs.size, 4):
        p, q, r, s = _four_from(first, costs.size)
        for place, pair in enumerate((p, q, r, s)):
            x, y = a[pair], b[pair]
            for axis in range(n_axes):
                terms[place, axis] = add_pair_axis(space, 0.0, x, y, axis)
        sum_p = sum_q = sum_r = sum_s = 0.0
        for axis in range(n_axes):
            sum_p, sum_q = _add(space, sum_p, terms[0, axis]), _add(space, sum_q, terms[1, axis])
            sum_r, sum_s = _add(space, sum_r, terms[2, axis]), _add(space, sum_s, terms[3, axis])
        costs[p], costs[q], costs[r], costs[s] = sum_p, sum_q, sum_r, sum_s
    if space.formula == COSINE:
        for pair in range(costs.size):
            costs[pair] = cosine_cost(costs[pair], space.squares[a[pair]], space.squares[b[pair]])


@inline
def _add(space: Space, so_far: float, term: float) -> float:
    return maximum(so_far, term) if space.formula == CHEBYSHEV else so_far + term


@kernel
def _fill_squares(values: Array, squares: Float64s) -> None:
    """Give each row's product with itself, summed as a product of two rows is."""
    for first in range(0, squares.size, 4):
        p, q, r, s = _four_from(first, squares.size)
        sum_p = sum_q = sum_r = sum_s = 0.0
        for axis in range(values.shape[1]):
            sum_p += _square(values[p, axis])
            sum_q += _square(values[q, axis])
            sum_r += _square(values[r, axis])
            sum_s += _square(values[s, axis])
        squares[p], squares[q], squares[r], squares[s] = sum_p, sum_q, sum_r, sum_s


@inline
def _square(value: float) -> float:
    return np.float64(value) * np.float64(value)
