"""A matrix that arrives row by row, and so need never be held."""

import shutil
import tempfile
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from tanglewood._engines.forest.streaming import GrowingForest
from tanglewood._engines.metrics.precomputed import ALIKE, Cells, PrecomputedMatrix, direction
from tanglewood._engines.mst.precomputed import useful_cells
from tanglewood._ids.exclusion import Exclusion
from tanglewood._ids.id_types import Id, IdList, objects
from tanglewood._ids.ids import ascending_order, checked_ids
from tanglewood._inputs.matrix_rules import MatrixRules, PaddingWatch, typical_size
from tanglewood._runtime.arrays import Array, Float64s, Links, empty_links, inverse_permutation
from tanglewood._runtime.limits import TooLargeError
from tanglewood._runtime.workers import Workers
from tanglewood._tables.matrix_layout import Shape
from tanglewood._tables.rows import Rows

_SPOOL_BYTES = 1 << 26
_CELLS_IN_MEMORY = 1 << 25


class MatrixRows:
    """A matrix that is read as it is needed. Cells outside its shape hold 0."""

    n_items: int
    names: list[str]  # of all items, or of those read so far, or of none
    shape: Shape
    exclusion: Exclusion | None = None  # under which it is read

    def bands(self, no_link: float) -> Iterator[tuple[int, Array]]:
        """Yield some whole rows at a time, after the number of the first."""
        raise NotImplementedError

    def name(self, at: int) -> Id:
        """Name an item for a message."""
        return self.names[at] if at < len(self.names) else at

    def whole(self, is_similarity: bool) -> Rows:
        """Gather the rows, with a triangle mirrored. Many go to a temporary file."""
        n_items, matrix = self.n_items, np.zeros((0, 0))
        for start, band in self.bands(-np.inf if is_similarity else np.inf):
            if start == 0:
                is_small = n_items**2 <= _CELLS_IN_MEMORY
                matrix = (np.zeros if is_small else spilled)((n_items, n_items), band.dtype)
            rows = slice(start, start + len(band))
            if self.shape == "square":
                matrix[rows] = band
                continue
            part = slice(rows.stop) if self.shape == "lower" else slice(start, None)
            matrix[rows, part], matrix[part, rows] = band[:, part], band[:, part].T
            corner = band[:, rows]
            matrix[rows, rows] = np.where(np.eye(len(band)), corner, corner + corner.T)
        return Rows(matrix, self.names or None, exclusion=self.exclusion)

    def names_ahead(self) -> list[str]:
        """Give the items' names, if they have any, without reading the cells."""
        raise NotImplementedError

    def forest(self, rules: MatrixRules, ids: IdList, workers: Workers) -> tuple[Links, bool]:
        """Give the forest, in memory that is linear in the items, and whether all was float32."""
        workers.stage("Reading the matrix", self.n_items)
        names = objects(self.names_ahead()) if ids is None else checked_ids(ids).values
        rank = inverse_permutation(ascending_order(names)) if names.size == self.n_items else None
        forest, found = GrowingForest(self.n_items, workers, rank), empty_links()
        padding, is_float32 = PaddingWatch(rules), False
        with _MirrorSpool(rules) as spool:
            for first_row, band in self.bands(-np.inf if rules.is_similarity else np.inf):
                is_float32 = band.dtype == np.float32
                rows, columns = np.ogrid[first_row : first_row + len(band), : band.shape[1]]
                inside = columns > rows if self.shape == "upper" else columns < rows
                diagonal = band[:, first_row:].diagonal()
                is_used = columns != rows if self.shape == "square" else inside
                band = np.where(is_used, band, np.float64(0))
                typical = typical_size(band[-1 if self.shape == "lower" else 0])
                rules.check_diagonal(diagonal, typical, first_row)
                rules.check_block(band, first_row, 0)
                if self.shape == "square":
                    padding.see(band, first_row)
                    band = spool.lower_triangle(band, first_row, typical)
                inside = inside[:, : band.shape[1]]
                found = _sift_band(forest, found, first_row, band, inside, rules, workers)
        padding.check()
        forest.add(found)
        return forest.links, is_float32


def _sift_band(
    forest: GrowingForest,
    waiting: Links,
    first_row: int,
    band: Float64s,
    inside: np.ndarray,
    rules: MatrixRules,
    workers: Workers,
) -> Links:
    rows = np.arange(first_row, first_row + len(band), dtype=np.int32)
    level = np.where(inside, 0.0 - band if rules.is_similarity else np.maximum(band, 0.0), np.inf)
    # A new row has no link yet, so all its cells would matter. Its strongest rules most out.
    forest.add(waiting, Links(rows, level.argmin(axis=1).astype(np.int32), level.min(axis=1)))
    offset, first, stop = np.zeros((3, forest.n_items), np.int64)
    offset[rows], first[rows] = (rows - first_row) * np.int64(band.shape[1]), inside.argmax(axis=1)
    stop[rows] = first[rows] + inside.sum(axis=1)
    cells = Cells(band.reshape(-1), offset, first, stop, *direction(rules.is_similarity), ALIKE)
    return useful_cells(
        forest.cycle_test, PrecomputedMatrix(cells, rules.check_links), rows, None, workers
    )


def spilled(shape: tuple[int, int], dtype: DTypeLike) -> Any:
    """Make an array of zeros in a temporary file."""
    row = bytes(np.dtype(dtype).itemsize * shape[1])
    if (size := len(row) * shape[0]) > shutil.disk_usage(folder := tempfile.gettempdir()).free:
        cause = f"this matrix needs {size / 1e9:,.1f} GB in {folder}, which has less free"
        raise TooLargeError(cause, "set TMPDIR to another folder")
    with tempfile.TemporaryFile() as scratch:
        for _ in range(shape[0]):  # a full disk is an error here, but a crash in a sparse map
            scratch.write(row)
        scratch.flush()
        return np.memmap(scratch, dtype, "r+", shape=shape)


class _MirrorSpool:
    """Sets the upper triangle aside until the rows that mirror it arrive.

    All but the smallest go to a nameless temporary file, in the narrowest type that is exact.
    """

    def __init__(self, rules: MatrixRules) -> None:
        self._rules = rules
        self._bands: list[tuple[int, int, int, np.dtype]] = []  # first row, height, offset, type
        self._file = tempfile.SpooledTemporaryFile(_SPOOL_BYTES)  # noqa: SIM115

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._file.close()

    def lower_triangle(self, band: Float64s, first_row: int, typical: float) -> Float64s:
        """Check the next rows against their mirrors, and give the values that count so far."""
        height, stop = len(band), first_row + len(band)
        mirrors = np.empty((height, stop))
        mirrors[:, first_row:] = band[:, first_row:stop].T
        for top, width, offset, dtype in self._bands:
            self._file.seek(offset + (first_row - top - width) * width * dtype.itemsize)
            stored = np.frombuffer(self._file.read(height * width * dtype.itemsize), dtype)
            mirrors[:, top : top + width] = stored.reshape(height, width)
        upper = _narrowest(band[:, stop:]).T
        self._bands.append((first_row, height, self._file.seek(0, 2), upper.dtype))
        self._file.write(upper.tobytes())
        values = band[:, :stop]
        if np.array_equal(values, mirrors):
            return mirrors
        rows, columns = np.ogrid[first_row:stop, :stop]
        self._rules.check_mirrors(values, mirrors, rows, columns, typical)
        takes_higher = self._rules.takes_weaker != self._rules.is_similarity
        return (np.maximum if takes_higher else np.minimum)(values, mirrors, out=mirrors)


def _narrowest(values: Float64s) -> np.ndarray:
    with np.errstate(invalid="ignore", over="ignore"):
        for dtype in (np.uint16, np.float32):
            if np.array_equal(narrow := values.astype(dtype), values):
                return narrow
    return values
