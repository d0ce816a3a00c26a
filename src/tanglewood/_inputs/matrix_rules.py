"""A user's matrix of distances or similarities, checked."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tanglewood._ids.id_types import Id, IdList
from tanglewood._ids.ids import Ids, checked_ids
from tanglewood._inputs.levels import checked_levels
from tanglewood._runtime.arrays import Array, Float64s, Links, for_kernels
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.lanes import maximum
from tanglewood._runtime.limits import ROUNDING_NOISE, require_memory
from tanglewood._runtime.messages import InputError
from tanglewood._runtime.sorting import stable_order
from tanglewood._runtime.workers import Workers, spans
from tanglewood._tables.rows import Data, Rows, as_numbers, as_rows, is_float32, summed_cells

_TILE = 512
_BAND_CELLS = 1 << 20
_DIAGONAL_NOISE = 1e-3  # the root of float32's noise, as left by sqrt(x.x - 2 x.y + y.y)


class MatrixRules(NamedTuple):
    """How a matrix is to be read, and how its cells are named in messages."""

    is_similarity: bool
    symmetrize: str | None
    name: Callable[[int], Id]

    @property
    def takes_weaker(self) -> bool:
        """Whether the weaker of two mirrored cells counts."""
        return self.symmetrize == ("min" if self.is_similarity else "max")

    def cell(self, row: Any, column: Any) -> str:
        """Name a cell."""
        return f"the cell in row {self.name(int(row))!r}, column {self.name(int(column))!r}"

    def check_links(self, links: Links) -> None:
        """Refuse NaN and negative distances among cells whose levels are costs."""
        checked_levels(
            links.level, self.is_similarity, lambda at: self.cell(links.a[at], links.b[at])
        )

    def check_block(self, block: Array, first_row: int, first_column: int) -> None:
        """Refuse NaN and negative distances in a block of cells."""
        width = block.shape[1]
        checked_levels(
            block,
            self.is_similarity,
            lambda at: self.cell(first_row + at // width, first_column + at % width),
        )

    def check_diagonal(self, diagonal: Array, typical: float, first_row: int = 0) -> None:
        """Refuse distances from an item to itself. inf, a common way to mask them, may stay."""
        noise = max(_DIAGONAL_NOISE * typical, ROUNDING_NOISE)
        wrong = ~(abs(diagonal) <= noise) & (diagonal != np.inf)
        if not self.is_similarity and wrong.any():
            row = int(wrong.argmax())
            raise InputError(
                f"{self.cell(first_row + row, first_row + row)} is {diagonal[row]:g}, but an "
                "item's distance to itself is 0",
                "if higher values mean closer, give {similarity:True}",
            )

    def check_mirrors(
        self, values: Float64s, mirrors: Float64s, rows: Array, columns: Array, typical: float
    ) -> None:
        """Refuse mirrored cells that differ by more than rounding, unless told which counts."""
        if self.symmetrize:
            return
        with np.errstate(invalid="ignore"):
            noise = 10 * ROUNDING_NOISE * np.minimum(abs(values), abs(mirrors))
            noise += ROUNDING_NOISE * min(typical, 1.0)
            wrong = (values != mirrors) & ~(abs(values - mirrors) <= noise)
        if wrong.any():
            at = np.unravel_index(wrong.argmax(), wrong.shape)
            row, column = (np.broadcast_to(ends, wrong.shape)[at] for ends in (rows, columns))
            hint = ' ("max" skips a triangle of zeros)' if 0 in (values[at], mirrors[at]) else ""
            raise InputError(
                f"the matrix is not symmetric: {self.cell(row, column)} is {values[at]:.10g}, but "
                f"its mirror is {mirrors[at]:.10g}",
                'say which counts, with {symmetrize:"min"} or {symmetrize:"max"}' + hint,
            )


class PaddingWatch:
    """Refuses a `symmetrize` under which a triangle of mere padding would replace the values."""

    def __init__(self, rules: MatrixRules) -> None:
        self._symmetrize = rules.symmetrize
        self._ranges = [(np.inf, -np.inf)] * 2  # of the cells below the diagonal, and above it
        self.is_settled = rules.symmetrize is None  # whether no further row can matter

    def see(self, band: Array, first_row: int) -> None:
        """Take note of some whole rows."""
        self.is_settled |= band.shape[1] < 3  # a single cell is no pattern
        if self.is_settled:
            return
        rows, columns = np.ogrid[first_row : first_row + len(band), : band.shape[1]]
        for side, inside in enumerate((columns < rows, columns > rows)):
            if (cells := band[inside]).size:
                low, high = self._ranges[side]
                self._ranges[side] = min(low, float(cells.min())), max(high, float(cells.max()))
        self.is_settled = all(low < high for low, high in self._ranges)

    def check(self) -> None:
        """Judge, once all rows are seen or it is settled."""
        for (padding, same), (low, high) in (self._ranges, self._ranges[::-1]):
            is_lost = (
                high > padding if self._symmetrize == "min" else low < padding - ROUNDING_NOISE
            )
            if padding == same and abs(padding) in (0, np.inf) and is_lost:
                raise InputError(
                    f"{self._symmetrize} would put padding in place of the values, since one "
                    f"triangle of the matrix holds only {padding:g}",
                    "mirror the other triangle into it, or give that triangle alone",
                    "symmetrize",
                )


def typical_size(values: Array) -> float:
    """Give the median size of the finite values other than zero: the scale of rounding noise."""
    sizes = abs(values[np.isfinite(values) & (values != 0)].astype(np.float64))
    return float(np.median(sizes)) if sizes.size else 0.0


class DenseMatrix(NamedTuple):
    """A square or condensed array for kernels."""

    ids: Ids
    labels: IdList  # the names that the data itself gave its items, or None
    cells: Array
    is_float32: bool  # as it was given


def dense_matrix(data: Data, ids: IdList) -> DenseMatrix:
    """Check a matrix's shape and names. Its cells are not copied if kernels can read them."""
    table = as_rows(data, "D")
    matrix = as_numbers(table, "D")
    labels = table.ids if matrix.ndim == 2 else None
    n_items = len(matrix) if matrix.ndim == 2 else (1 + math.isqrt(1 + 8 * matrix.size)) // 2
    if matrix.shape not in ((n_items, n_items), (n_items * (n_items - 1) // 2,)):
        raise InputError(
            f"a matrix must be square, or condensed to n (n - 1) / 2 values, but this has the "
            f"shape {matrix.shape}",
            "for coordinates use {from_points}",
        )
    if matrix.size == 0 and ids is not None and len(ids) == 0:
        n_items = 0
    if table.columns is not None:
        _refuse_shuffled_positions(matrix, table)
    if table.columns is not None and table.columns != list(range(n_items)):
        columns = checked_ids(table.columns, n_items, "the column names")
        if table.ids is not None:
            matrix = _columns_in_row_order(matrix, checked_ids(table.ids), columns)
        else:
            labels = columns.values
    found = checked_ids(labels if ids is None else ids, n_items)
    if matrix.flags.f_contiguous:
        matrix = matrix.T  # mirrored cells are treated alike, so the transpose serves
    if not (matrix.dtype.isnative and matrix.flags.c_contiguous):
        advice = "a contiguous array of integers, float32 or float64 is read in place"
        require_memory(matrix.nbytes, "a copy of this matrix", advice)
    cells = for_kernels(matrix.view(np.uint8) if matrix.dtype == bool else matrix)
    return DenseMatrix(found, labels, cells, is_float32(table.values))


def _refuse_shuffled_positions(matrix: Array, table: Rows) -> None:
    """Where one axis counts 0, 1, ..., it may be unnamed, or name the other's items in order."""
    in_order = list(range(len(matrix)))
    rows = in_order if table.ids is None else list(table.ids)
    columns = table.columns or []
    if rows == columns or in_order not in (rows, columns) or set(rows) != set(columns):
        return
    if not np.allclose(matrix[:64], matrix[:, :64].T, atol=ROUNDING_NOISE, equal_nan=True):
        raise ValueError(
            "the rows and columns of D are numbered in different orders; if those numbers name "
            "the items, pass D.loc[D.columns], and otherwise D.to_numpy() with ids"
        )


def _columns_in_row_order(matrix: Array, rows: Ids, columns: Ids) -> Array:
    order = columns.find(rows.values)
    if (order < 0).any():
        raise ValueError(
            f"the row {rows.item(int(order.argmin()))!r} has no column of that name; "
            "rows and columns must name the same items"
        )
    return matrix if (order == np.arange(order.size)).all() else matrix[:, order]


def check_square(matrix: Array, rules: MatrixRules, workers: Workers) -> bool:
    """Check the diagonal and the symmetry. Return whether all mirrored cells are exactly equal."""
    n_items = len(matrix)
    typical = typical_size(matrix[:: n_items // 32 + 1, :: n_items // 31 + 1])
    rules.check_diagonal(matrix.diagonal(), typical)
    padding = PaddingWatch(rules)
    for band in spans(n_items, _BAND_CELLS // max(n_items, 1) + 1):
        if padding.is_settled:
            break
        padding.see(matrix[band], band.start)
    padding.check()

    def is_exact(tile: tuple[slice, slice]) -> bool:
        rows, columns = tile
        gap = _widest_gap(matrix, rows.start, rows.stop, columns.start, columns.stop)
        if gap <= ROUNDING_NOISE * min(typical, 1.0):
            return gap == 0
        values, mirrors = matrix[rows, columns].astype(float), matrix[columns, rows].astype(float)
        for block, corner in ((values, tile), (mirrors, tile[::-1])):
            if rows == columns:
                np.fill_diagonal(block, 0)
            rules.check_block(block, corner[0].start, corner[1].start)
        row, column = np.ogrid[rows, columns]
        rules.check_mirrors(values, mirrors.T, row, column, typical)
        return False

    bands = spans(n_items, _TILE)
    tiles = [(rows, columns) for at, rows in enumerate(bands) for columns in bands[at:]]
    return all(workers.map(is_exact, tiles, "Checking the matrix"))


@kernel
def _widest_gap(matrix: Array, top: int, bottom: int, left: int, right: int) -> float:
    """Give the largest difference between mirrored cells of a tile; infinite if one is NaN."""
    widest, n_unordered = 0.0, 0
    for first in range(top, bottom, 8):  # eight rows share each cache line of the mirror
        for column in range(left, right):
            for row in range(first, min(first + 8, bottom, column)):
                value, mirror = np.float64(matrix[row, column]), np.float64(matrix[column, row])
                widest = maximum(abs(value - mirror), widest)  # skips inf - inf, which is NaN
                n_unordered += np.isnan(value) | np.isnan(mirror)
    return np.inf if n_unordered else widest


def sparse_pairs(data: Data, rules: MatrixRules) -> Links:
    """Give each stored pair of a square sparse array once, with its cost."""
    cells = summed_cells(data)
    is_padded = data.format == "bsr" and data.blocksize != (1, 1)
    if is_padded and ((cells.data == 0) & (cells.row != cells.col)).any():
        raise ValueError(
            "D is stored in blocks, whose zeros may be links or only padding; pass D.tocsr(), "
            "after eliminate_zeros() if they are padding"
        )
    values = as_numbers(as_rows(cells.data, "D"), "D").astype(np.float64)
    typical, on_diagonal = typical_size(values[:: values.size // 1024 + 1]), cells.row == cells.col
    diagonal = np.zeros(data.shape[0])
    diagonal[cells.row[on_diagonal]] = values[on_diagonal]
    rules.check_diagonal(diagonal, typical)
    row, column, values = (part[~on_diagonal] for part in (cells.row, cells.col, values))
    values = checked_levels(values, rules.is_similarity, lambda at: rules.cell(row[at], column[at]))
    level = 0.0 - values if rules.is_similarity else values
    pair = np.minimum(row, column).astype(np.int64) * data.shape[0] + np.maximum(row, column)
    order = stable_order(2 * pair + (row > column))  # a cell's mirror follows it
    row, column, level = row[order].astype(np.int32), column[order].astype(np.int32), level[order]
    upper = np.flatnonzero(np.diff(pair[order]) == 0)
    sign = -1 if rules.is_similarity else 1
    rules.check_mirrors(
        sign * level[upper], sign * level[upper + 1], row[upper], column[upper], typical
    )
    choose = np.maximum if rules.takes_weaker else np.minimum
    level[upper] = choose(level[upper], level[upper + 1])
    return Links(*(np.delete(part, upper + 1) for part in (row, column, level)))
