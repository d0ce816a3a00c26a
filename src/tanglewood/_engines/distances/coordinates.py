"""Metrics on rows of coordinates: Euclidean, Manhattan, Chebyshev, cosine and their kin."""

from collections.abc import Callable

import numpy as np

from tanglewood._engines.distances import screen
from tanglewood._engines.distances.coarse import Coarse, Shorts, lowest_costs, make_coarse
from tanglewood._engines.distances.formulas import (
    COSINE,
    Formula,
    ScaledRows,
    add_axis,
    cosine_cost,
    value_at,
)
from tanglewood._engines.distances.metric import (
    Metric,
    Sought,
    Tile,
    bars_at,
    confirmed,
    deliver,
    padded,
    room_for,
)
from tanglewood._runtime.arrays import Array, Float64s, Int32s, Links, copy_first
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import WIDTH, broadcast, load, store, to_bits
from tanglewood._runtime.workers import Workers, spans

_FEWEST_COARSE_AXES = 12


class Coordinates(Metric):
    """A `Formula` on rows, in a periodic box if there are `periods` (already scaled)."""

    is_rough = False  # whether `below_bar` may give costs that are slightly too low

    def __init__(
        self,
        values: Array,
        formula: Formula,
        workers: Workers,
        *,
        is_rooted: bool = False,
        scale: float = 1.0,
        periods: Float64s | None = None,
        finish: Callable[[Float64s], Float64s] | None = None,
    ) -> None:
        self.n_items, self.n_axes = values.shape
        self.formula, self.periods, self._finish = formula, periods, finish
        self.is_rooted, self.contents = is_rooted, values
        self.rows = ScaledRows(values, scale, np.empty(self.n_items if formula == COSINE else 0))
        if formula == COSINE:
            parts = spans(self.n_items, 1 + (1 << 20) // self.n_axes)
            workers.map(lambda at: _fill_squares(values[at], self.rows.squares[at]), parts)
        self.seconds_per_pair = (6 + self.n_axes) * 3e-10
        self.tile_shape = (max(16, min(256, (1 << 18) // self.n_axes)), 512)
        self._screen: screen.Screen | None = None
        self._coarse: Coarse | None = None

    @property
    def can_screen(self) -> bool:
        """Whether a product of rows bounds this metric."""
        is_quadratic = self.formula in (Formula.SQUARES, Formula.COSINE)
        return is_quadratic and self.periods is None and self.n_axes <= screen.MAX_AXES

    @property
    def seconds_per_screened_pair(self) -> float:
        """What a pair will cost after `prepare_screen`."""
        if self._can_coarsen:
            return (10 + self.n_axes) * 1.3e-10
        return (40 + self.n_axes) * 2.5e-11 if self.can_screen else self.seconds_per_pair

    @property
    def _can_coarsen(self) -> bool:
        is_linear = self.formula in (Formula.MANHATTAN, Formula.CHEBYSHEV)
        return is_linear and self.periods is None and self.n_axes >= _FEWEST_COARSE_AXES

    def of_rows(self, items: Int32s, workers: Workers) -> "Coordinates":
        """Give the same costs on a copy of some rows."""
        values, scale = self.rows.values[items], self.rows.scale
        return Coordinates(values, self.formula, workers, scale=scale, periods=self.periods)

    def row_scales(self) -> Float64s:
        """Give the factors that scale the rows or, for cosine, make them unit vectors."""
        if self.formula == COSINE:
            return 1 / np.sqrt(self.rows.squares)
        return np.full(self.n_items, self.rows.scale)

    def prepare_screen(self, n_pairs: float, limit: float, workers: Workers) -> None:
        if self._can_coarsen:
            self._coarse = make_coarse(self.rows.values, self.rows.scale)
        elif self.can_screen and self._screen is None:
            rows, is_cosine = self.rows.values, self.formula == COSINE
            self._screen = screen.make_screen(
                rows, self.row_scales(), is_cosine, n_pairs, limit, workers
            )
        if self._screen is not None:
            self.seconds_per_pair = self.seconds_per_screened_pair
            self.tile_shape = (screen.ROWS_AT_ONCE * max(32, min(256, 70_000 // self.n_axes)), 4096)

    def to_levels(self, costs: Float64s) -> Float64s:
        return costs if self._finish is None else self._finish(costs)

    def block(self, rows: Int32s, columns: Int32s) -> Float64s:
        costs = np.empty((rows.size, padded(columns.size)))
        self._measure(rows, columns, None, costs)
        return costs

    def _measure(
        self, rows: Int32s, columns: Int32s, sought: Sought | None, block: Float64s | None
    ) -> int:
        panel, coarse = np.empty((self.n_axes + 1, WIDTH)), None
        if sought is not None and self._coarse is not None:
            coarse = (self._coarse, sought[0], np.empty((self.n_axes, WIDTH), np.int16))
        setting = (self.formula, self.rows, self.periods)
        return _fill_block(*setting, rows, columns, sought, coarse, panel, block)

    def pairs(self, a: Int32s, b: Int32s) -> Float64s:
        costs = np.empty(a.size)
        _fill_pairs(self.formula, self.rows, self.periods, a, b, costs)
        return costs

    def below_bar(self, tile: Tile) -> Links:
        # Where very many pairs tie with their bars, the tile is measured whole.
        if self._screen is not None:
            most = 1 if self.is_rough else 1 / 8
            if found := screen.suspects(self._screen, self.formula, self.rows, tile, most):
                ends = tile.rows[found.a], tile.columns[found.b]
                return confirmed(
                    tile, found if self.is_rough else found._replace(level=self.pairs(*ends))
                )
        links = room_for(tile)
        return copy_first(links, self._measure(tile.rows, tile.columns, (tile, links), None))


@kernel
def _fill_squares(values: Array, squares: Float64s) -> None:
    last = squares.size - 1
    for first in range(0, squares.size, 4):  # as in `_fill_pairs`
        p, q, r, s = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
        sum_p = sum_q = sum_r = sum_s = 0.0
        for axis in range(values.shape[1]):
            sum_p, sum_q = sum_p + _square(values[p, axis]), sum_q + _square(values[q, axis])
            sum_r, sum_s = sum_r + _square(values[r, axis]), sum_s + _square(values[s, axis])
        squares[p], squares[q], squares[r], squares[s] = sum_p, sum_q, sum_r, sum_s


@inline
def _square(value: float) -> float:
    return np.float64(value) * np.float64(value)


@kernel
def _fill_block(
    formula: int,
    data: ScaledRows,
    periods: Float64s | None,
    rows: Int32s,
    columns: Int32s,
    sought: Sought | None,
    coarse: tuple[Coarse, Tile, Shorts] | None,  # with room for 16 columns' steps
    panel: Float64s,
    block: Float64s | None,
) -> int:
    n_axes, count = data.values.shape[1], 0
    for first in range(0, columns.size, WIDTH):
        for lane in range(WIDTH):
            item = columns[min(first + lane, columns.size - 1)]
            for axis in range(n_axes):
                panel[axis, lane] = value_at(data, item, axis)
            panel[n_axes, lane] = data.squares[item] if formula == COSINE else 0.0
            if coarse is not None:
                for axis in range(n_axes):
                    coarse[2][axis, lane] = coarse[0].steps[item, axis]
        for row in range(rows.size):
            if coarse is not None:
                lowest = lowest_costs(formula, coarse[0], rows[row], coarse[2])
                if not to_bits(lowest <= bars_at(coarse[1], row, first)):
                    continue
            costs = broadcast(0.0)
            for axis in range(n_axes):
                x = value_at(data, rows[row], axis)
                costs = add_axis(formula, costs, load(panel, axis * WIDTH), x, periods, axis)
            if formula == COSINE:
                costs = cosine_cost(costs, load(panel, n_axes * WIDTH), data.squares[rows[row]])
            if sought is not None:
                count = deliver(sought[0], sought[1], row, first, costs, count)
            if block is not None:
                store(block[row], first, costs)
    return count


@kernel
def _fill_pairs(
    formula: int, data: ScaledRows, periods: Float64s | None, a: Int32s, b: Int32s, costs: Float64s
) -> None:
    last = costs.size - 1
    for first in range(0, costs.size, 4):  # each sum waits on itself, so run four side by side
        p, q, r, s = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
        sum_p = sum_q = sum_r = sum_s = 0.0
        for axis in range(data.values.shape[1]):
            sum_p = _add_pair(formula, sum_p, data, periods, a[p], b[p], axis)
            sum_q = _add_pair(formula, sum_q, data, periods, a[q], b[q], axis)
            sum_r = _add_pair(formula, sum_r, data, periods, a[r], b[r], axis)
            sum_s = _add_pair(formula, sum_s, data, periods, a[s], b[s], axis)
        costs[p], costs[q], costs[r], costs[s] = sum_p, sum_q, sum_r, sum_s
    if formula == COSINE:
        for pair in range(costs.size):
            costs[pair] = cosine_cost(costs[pair], data.squares[a[pair]], data.squares[b[pair]])


@inline
def _add_pair(
    formula: int,
    total: float,
    data: ScaledRows,
    periods: Float64s | None,
    a: int,
    b: int,
    axis: int,
) -> float:
    return add_axis(formula, total, value_at(data, a, axis), value_at(data, b, axis), periods, axis)
