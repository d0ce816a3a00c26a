"""A matrix of distances or similarities that lies in memory, square or condensed."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tanglewood._engines.metrics.metric import Metric
from tanglewood._runtime.arrays import (
    Array,
    Float64s,
    Int32s,
    Int64s,
    Links,
    Ranks,
    arange,
    inverse_permutation,
)
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import maximum, minimum
from tanglewood._runtime.limits import ROUNDING_NOISE, require_memory
from tanglewood._runtime.workers import Workers, spans

# Which of two mirrored cells counts. These are plain numbers, so that one kernel serves all three.
ALIKE, STRONGER, WEAKER = range(3)

_STRIP = 64  # columns of a block at a time, since half of its cells are read downward


class Cells(NamedTuple):
    """Cell (r, c) is ``sign * flat[offset[r] + c]``, for c from ``first[r]`` up to ``stop[r]``."""

    flat: Array
    offset: Int64s
    first: Int64s
    stop: Int64s
    sign: float  # -1 for similarities
    lowest: float  # the lowest valid cost
    mirrors: int  # unless ALIKE, the matrix is square and all of it can be read


class PrecomputedMatrix(Metric):
    """Cells are checked only as they are read: `check` is shown doubtful ones, and raises."""

    cells: Cells
    seconds_per_pair = 1e-9

    def __init__(self, cells: Cells, check: Callable[[Links], None]) -> None:
        self.n_items, self.cells, self.check = cells.offset.size, cells, check

    def block(self, rows: Int32s, columns: Int32s) -> Float64s:
        costs = np.empty((rows.size, columns.size))
        _fill_block(self.cells, rows, columns, costs)
        if not (costs >= self.cells.lowest).all():
            a, b = np.repeat(rows, columns.size), np.tile(columns, rows.size)
            self.check(Links(a, b, costs.ravel()))
        return costs

    def pairs(self, a: Int32s, b: Int32s) -> Float64s:
        costs = np.empty(a.size)
        _fill_pairs(self.cells, a, b, costs)
        self.check(Links(a, b, costs))
        return costs


def whole_cells(matrix: Array, n_items: int, is_similarity: bool, mirrors: int) -> Cells:
    """Describe a C-ordered square matrix, or a condensed one.

    The upper triangle is enough, unless a cell below may be the stronger of two.
    """
    rows = np.arange(n_items)
    offset = rows * n_items if matrix.ndim == 2 else rows * (2 * n_items - rows - 3) // 2 - 1
    first = np.zeros_like(rows) if mirrors == STRONGER else rows + 1
    stop = np.full(n_items, n_items)
    return Cells(matrix.reshape(-1), offset, first, stop, *direction(is_similarity), mirrors)


def direction(is_similarity: bool) -> tuple[float, float]:
    """Give the `sign` and the `lowest` of `Cells`."""
    return (-1.0, -np.inf) if is_similarity else (1.0, 0.0)


def upper_triangle(matrix: Metric, rank: Ranks, workers: Workers) -> Metric:
    """Give a matrix with its items in the order of their ranks, and each pair in one cell."""
    assert isinstance(matrix, PrecomputedMatrix)
    if rank is None and matrix.cells.mirrors == ALIKE:
        return matrix
    n_items = matrix.n_items
    require_memory(4.0 * n_items**2, f"ordering a matrix of {n_items:,} items by their ids")
    order = arange(n_items) if rank is None else inverse_permutation(rank)
    cells = whole_cells(np.empty(n_items * (n_items - 1) // 2), n_items, False, ALIKE)

    def copy(rows: slice) -> None:
        costs = matrix.block(order[rows], order[rows.start :])
        start = cells.offset[rows.start] + rows.start + 1
        kept = costs[~np.tri(*costs.shape, dtype=np.bool_)]
        cells.flat[start : start + kept.size] = kept

    workers.map(copy, spans(n_items, 1 + (1 << 19) // n_items), "Reading the matrix")
    return PrecomputedMatrix(cells._replace(lowest=matrix.cells.lowest), matrix.check)


@inline
def cell_at(cells: Cells, row: int, column: int) -> float:
    """Give the cost of a pair, with rounding noise below zero removed. NaN stays NaN."""
    if not cells.first[row] <= column < cells.stop[row]:
        row, column = column, row
    cost = cells.sign * cells.flat[cells.offset[row] + column]
    if cells.mirrors != ALIKE:
        mirror = cells.sign * cells.flat[cells.offset[column] + row]
        cost = minimum(cost, mirror) if cells.mirrors == STRONGER else maximum(cost, mirror)
    is_noise = cells.sign > 0 and -ROUNDING_NOISE <= cost < 0
    return 0.0 if is_noise else cost


@kernel
def _fill_block(cells: Cells, rows: Int32s, columns: Int32s, costs: Float64s) -> None:
    for first in range(0, columns.size, _STRIP):
        for row in range(rows.size):
            for column in range(first, min(first + _STRIP, columns.size)):
                a, b = rows[row], columns[column]
                costs[row, column] = 0.0 if a == b else cell_at(cells, a, b)


@kernel
def _fill_pairs(cells: Cells, a: Int32s, b: Int32s, costs: Float64s) -> None:
    for pair in range(costs.size):
        costs[pair] = 0.0 if a[pair] == b[pair] else cell_at(cells, a[pair], b[pair])
