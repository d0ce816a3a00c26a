"""Matrices in text, on a sheet or in Parquet, read row by row so that they need never be held."""

import collections
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tanglewood._ids.id_types import Id, as_list
from tanglewood._inputs.matrix_rows import MatrixRows
from tanglewood._runtime.arrays import Array, Float64s, Int64s
from tanglewood._runtime.messages import InputError, counted, note, shown
from tanglewood._tables.cells import Column, Fault, is_total
from tanglewood._tables.file_tables import FileTable
from tanglewood._tables.input_files import Source
from tanglewood._tables.matrix_fitting import find_matrix, holds_pairs
from tanglewood._tables.matrix_layout import MatrixLayout, Shape, is_named_for
from tanglewood._tables.matrix_lines import Line, LineStyle
from tanglewood._tables.number_cells import NumberReader
from tanglewood._tables.opening import open_table
from tanglewood._tables.table import NO_VALUE

_LONGEST_NAME = 1024
_BLOCK_CELLS = 1 << 21


def open_matrix(source: Source, row_names: bool | None) -> MatrixRows | None:
    """Find a matrix in a file. None means that the file is a list of pairs."""
    if source.kind in ("parquet", "feather"):
        table = open_table(source)
        return None if row_names is None and holds_pairs(table) else _StoredRows(table, row_names)
    if (found := find_matrix(source, row_names)) is None:
        return None
    rows = _TextRows(found.style, found.layout)
    if found.fault is not None:
        collections.deque(rows.checked_bands(np.inf), 0)  # which stops at the first bad cell
        raise found.fault
    return rows


class _Block(NamedTuple):
    """Some whole rows."""

    names: list[str]  # empty if the rows have none
    values: Array  # with NaN for a missing one
    lines: Sequence[int]


class _FileRows(MatrixRows):
    """What the formats share: names that must match, and cells that may be missing."""

    def __init__(self, source: Source, header: list[str] | None, shape: Shape) -> None:
        self.source, self._header, self.shape, self.names = source, header or [], shape, []

    def _blocks(self) -> Iterator[_Block]:
        raise NotImplementedError

    def names_ahead(self) -> list[str]:
        return self._header

    def name(self, at: int) -> Id:
        return self._header[at] if len(self.names) <= at < len(self._header) else super().name(at)

    def bands(self, no_link: float) -> Iterator[tuple[int, Array]]:
        yield from self.checked_bands(no_link)
        form = "a square" if self.shape == "square" else f"the {self.shape} triangle of a"
        unnamed = "" if self.names else "; ids are positions from 0"
        note(f"read {self.source.name}: {counted(self.n_items, 'item')} in {form} matrix{unnamed}")

    def checked_bands(self, no_link: float) -> Iterator[tuple[int, Array]]:
        """Do what `bands` does, without saying what was read."""
        source, done = self.source, 0
        self.names = list(self._header)
        for block in source.ahead(self._blocks()):
            self._check_names(block, done)
            self.names[done : done + len(block.names)] = block.names
            yield done, self._without_gaps(block, done, no_link)
            done += len(block.values)
        if done < self.n_items:
            cause = f"the matrix has {self.n_items:,} columns, but only {done:,} rows"
            advice = "if it holds points or pairs, use {from_points} or {from_pairs}"
            raise source.error(cause, advice)
        if self.names:
            self._refuse_total(self.names[-1])

    def _refuse_total(self, name: str) -> None:
        if is_total(name):
            raise self.source.error(f"the last row, {name!r}, looks like a total", "delete it")

    def _check_names(self, block: _Block, done: int) -> None:
        if done + len(block.values) > self.n_items:
            if block.names:
                self._refuse_total(block.names[-1])
            cause = f"the matrix has {self.n_items:,} columns, but more rows"
            raise self.source.error(cause, line=block.lines[self.n_items - done])
        for row, (name, column) in enumerate(zip(block.names, self._header[done:], strict=False)):
            if not is_named_for(name, column):
                at = done + row + 1
                cause = f"row {at:,} is named {name!r}, but column {at:,} is {column!r}"
                advice = "rows and columns need the same names, in the same order"
                raise self.source.error(cause, advice, block.lines[row])

    def _without_gaps(self, block: _Block, done: int, no_link: float) -> Array:
        """Put 0 for a gap on the diagonal, and `no_link` for any other, if those may be dropped."""
        is_missing = np.isnan(block.values)
        if not is_missing.any():
            return block.values
        values = np.where(is_missing, 0, block.values)
        np.fill_diagonal(is_missing[:, done:], False)
        if is_missing.any() and not self.source.reading.drop_missing:
            row, at = np.argwhere(is_missing)[0].tolist()
            cell = f"the cell in row {self.name(done + row)!r}, column {self.name(at)!r}"
            cause, advice = NO_VALUE
            raise self.source.error(f"{cell} is missing, {cause}", advice, block.lines[row])
        return np.where(is_missing, no_link, values)


class _StoredRows(_FileRows):
    """A square in Parquet or Feather."""

    def __init__(self, table: FileTable, row_names: bool | None) -> None:
        if row_names is None:
            row_names = bool(table.n_index) or table.holds_text(0)
        self._table, self._first = table, 1 if row_names else 0  # the first column of values
        super().__init__(table.source, table.names[self._first :], "square")
        self.n_items = table.width - self._first
        table.drops_missing = True  # `bands` has the last word on a missing cell

    def _blocks(self) -> Iterator[_Block]:
        line, columns = 1, list(range(self._table.width))
        for ids, values, _ in self._table.read(columns[: self._first], columns[self._first :]):
            names = list(map(str, as_list(ids[0]))) if ids else []
            yield _Block(names, values, range(line, line + len(values)))
            line += len(values)


class _SplitRows(NamedTuple):
    """Some lines, with the cells of all in one column, so that Arrow reads them in one call."""

    first_item: int
    names: Sequence[str]  # each empty if the rows have none
    lines: list[int]
    starts: Int64s  # of each row's cells, and the end of the last
    cells: Column


class _TextRows(_FileRows):
    """A square or a triangle, in text or on a sheet."""

    def __init__(self, style: LineStyle, layout: MatrixLayout) -> None:
        super().__init__(source := style.source, layout.header, layout.form.shape)
        self._style, self._layout = style, layout
        self._numbers = NumberReader(source.reading.decimal, source.reading.spellings)
        self._held = None if layout.n_items else list(style.lines())  # its end tells its size
        self.n_items = layout.n_items or len(self._held or ()) - layout.start
        if self.n_items > _BLOCK_CELLS:  # a file cannot claim memory merely by stating a size
            cause = f"it states {self.n_items:,} rows, more than the limit of {_BLOCK_CELLS:,}"
            raise source.error(cause)

    def _lines(self) -> Iterator[Line]:
        return itertools.islice(self._held or self._style.lines(), self._layout.start, None)

    def names_ahead(self) -> list[str]:
        if self._header or not self._layout.has_row_names:
            return self._header
        return [self._style.column(line.content[:_LONGEST_NAME], True)[0] for line in self._lines()]

    def _blocks(self) -> Iterator[_Block]:
        item, lines = self._layout.first_item, self._lines()
        if item:  # the first row is empty, and the file leaves it out
            yield _Block(self._header[:1], np.zeros((1, self.n_items)), [0])
        while group := list(itertools.islice(lines, _BLOCK_CELLS // max(self.n_items, 1))):
            rows = self._split(item, group)
            values = self._numbers.read(rows.cells, self._fault_in(rows))
            names = list(rows.names) if self._layout.has_row_names else []
            yield _Block(names, self._placed(rows, values), rows.lines)
            item += len(group)

    def _split(self, first_item: int, lines: list[Line]) -> _SplitRows:
        import pyarrow as pa

        is_named, numbers = self._layout.has_row_names, [line.number for line in lines]
        names, rows = zip(
            *(self._style.column(line.content, is_named) for line in lines), strict=True
        )
        if is_named and not all(names):
            raise self.source.error("the row has no name", line=numbers[names.index("")])
        starts = np.cumsum([0, *map(len, rows)])
        return _SplitRows(first_item, names, numbers, starts, pa.concat_arrays(rows))

    def _placed(self, rows: _SplitRows, values: Float64s) -> Float64s:
        """Put each row's values into their columns. Rows past the last item stay empty."""
        band, is_missing = np.zeros((len(rows.lines), self.n_items)), np.isnan(values)
        bounds = rows.starts.tolist()[: self.n_items - rows.first_item + 1]
        for row, (start, stop) in enumerate(itertools.pairwise(bounds)):
            span = self._layout.span(item := rows.first_item + row)
            if not self._layout.fits(item, is_missing[start:stop]):
                size, name = np.count_nonzero(~is_missing[start:stop]), rows.names[row] or item + 1
                cause = f"row {name!r} has {size:,} values, but it needs {span.end - span.first:,}"
                advice = "mend it, with a cell for each column"
                raise self.source.error(cause, advice, rows.lines[row])
            own = values[start:stop][span.cells]
            band[row, span.first : span.first + own.size] = own
        return band

    def _fault_in(self, rows: _SplitRows) -> Fault:
        """Give what names one of these rows' cells, by its row and its column."""

        def error(at: int, cause: str, advice: str) -> InputError:
            row = int(rows.starts.searchsorted(at, "right")) - 1
            span = self._layout.span(item := rows.first_item + row)
            column = span.first + int(at - rows.starts[row]) - span.offset
            name = self.name(column)
            if 0 <= column - rows.first_item < len(rows.names):  # its own row is among these
                name = rows.names[column - rows.first_item] or name
            cell = f"the cell in row {rows.names[row] or item!r}, column {name!r}"
            cause = f"{cell} holds {shown(rows.cells[at].as_py())}, {cause}"
            return self.source.error(cause, advice, rows.lines[row])

        return error
