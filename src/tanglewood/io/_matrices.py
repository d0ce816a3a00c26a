"""Matrices in text or on a sheet, read row by row: square or triangular, and PHYLIP.

A file is read under the one layout that its first rows fit without a fault. If there is none, the
nearest layout serves to name the first cell that breaks it.
"""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from tanglewood._inputs.matrix_rows import MatrixRows, Shape
from tanglewood._runtime.arrays import Array, Counts, Flags
from tanglewood._runtime.messages import counted, note, shown
from tanglewood._tables.cells import (
    MISSING,
    Column,
    NumberReader,
    compute,
    is_number,
    is_total,
    is_whole,
    is_word,
    text_column,
)
from tanglewood._tables.file_tables import FileTable
from tanglewood._tables.headers import MOST_TITLES
from tanglewood._tables.input_files import Source, lines_of
from tanglewood._tables.layout import left_margin
from tanglewood._tables.lines import SPACE, is_comment, sample_lines, split, trimmed
from tanglewood._tables.opening import open_table
from tanglewood._tables.separators import find_separator
from tanglewood._tables.table import NO_VALUE, as_list
from tanglewood._tables.workbooks import sheet_rows

Line = tuple[int, Any]  # its number, and its text or a sheet's cells

_ROWS_JUDGED = 6
_LONGEST_NAME = 1024
_BLOCK_CELLS = 1 << 21
_FORMS: list[tuple[Shape, bool, bool]] = [  # whether it has a diagonal, and whether it is padded
    *(("square", True, False), ("lower", True, False), ("lower", False, False)),
    *(
        ("upper", True, False),
        ("upper", True, True),
        ("upper", False, False),
        ("upper", False, True),
    ),
]


class _Style(NamedTuple):
    """One way to split a source's lines. PHYLIP has several."""

    source: Source
    sep: str
    is_phylip: bool = False
    has_ten_letters: bool = False  # a name is its line's first ten, whatever they are
    wraps_freely: bool = False  # a row may run on with no indent, or after a name that is a number

    def lines(self, only_first: bool = False) -> Iterator[Line]:
        """Number the lines that hold something. PHYLIP may wrap a row over several."""
        source, held = self.source, None
        if source.kind == "workbook":
            rows = [row for row in enumerate(sheet_rows(source), source.first_line) if any(row[1])]
            left = left_margin([cells for _, cells in rows])
            yield from ((number, row[left:]) for number, row in rows if not is_comment(row[0]))
            return
        parts = [sample_lines(source)] if only_first else map(lines_of, source.chunks())
        for number, line in enumerate(itertools.chain.from_iterable(parts), source.first_line):
            if line.isspace() or not line.strip(self.sep + ' \t\n"') or is_comment(line):
                continue
            if line.count('"') % 2 and re.search(rf'(^|{re.escape(self.sep)}) *"[^"]*$', line):
                raise source.error("a quoted name is not closed on its line", line=number)
            if held and self.is_phylip and self._continues(held[1], line):
                held = held[0], f"{held[1].rstrip()} {line}"
                continue
            if held:
                yield held
            held = number, line
        if held:
            yield held

    def _continues(self, row: str, line: str) -> bool:
        """Tell whether a PHYLIP line carries on the row before it, and starts with no name."""
        if not is_number(line.split(None, 1)[0]) or row.strip() == self.source.opening:
            return False
        is_named, is_indented = is_word(row.split(None, 1)[0]), line[0] == " "
        if self.wraps_freely:
            return is_named or (is_indented and row[0] != " ")
        return is_named and is_indented

    def _phylip_name(self, line: str) -> tuple[str, str]:
        if self.has_ten_letters:
            return line[:10].strip(), line[10:]
        name, *rest = line.strip().split("\t" if self.sep == "\t" else None, 1)
        while rest and self.sep != "\t" and is_word(rest[0].split(None, 1)[0]) and len(name) < 10:
            more, *rest = rest[0].split(None, 1)  # the classic ten letters may hold spaces
            name = f"{name} {more}"
        return name.strip(), "".join(rest)

    def cells(self, line: Any) -> list[str]:
        """Split a line, to look at it."""
        if isinstance(line, list) or not self.is_phylip or '"' in line:
            return line if isinstance(line, list) else split(line.rstrip("\n"), self.sep)
        name, rest = self._phylip_name(line)
        return [name, *rest.split()]

    def column(self, line: Any, is_named: bool) -> tuple[str, Column]:
        """Split a line, to read it: into its name, if it has one, and its other cells."""
        pc, name = compute(), ""
        if isinstance(line, str) and line.startswith('"') and line.count('"') == 2 and is_named:
            end = line.index('"', 1)  # as R writes a name; the numbers need no closer look
            name, line = line[1:end].strip(), "x" + line[end + 1 :]
        if isinstance(line, list) or '"' in line:
            cells = text_column(self.cells(line))
        elif self.is_phylip or self.sep == SPACE:
            if self.is_phylip and is_named and not name:
                name, rest = self._phylip_name(line)
                line = f"x {rest}"
            cells = pc.ascii_split_whitespace(text_column([line.strip()])).values
        else:
            cells = pc.split_pattern(text_column([line.rstrip("\n")]), self.sep).values
            cells = pc.utf8_trim_whitespace(cells) if " " in line or not line.isascii() else cells
        return (name or cells[0].as_py(), cells[1:]) if is_named else ("", cells)


class _Arrangement(NamedTuple):
    """One way in which a file's rows could make a matrix."""

    n_titles: int
    start: int  # rows of titles and header above the values
    n_items: int | None  # unknown for a lower triangle that states no size
    header: list[str] | None
    has_row_names: bool
    shape: Shape
    has_diagonal: bool
    is_padded: bool  # whether an upper triangle's rows start with empty cells
    first_item: int = 0  # 1 where the empty first row of a lower triangle is left out

    def span(self, item: int) -> tuple[int, int, int]:
        """Give the columns that an item's row fills, and the cell at which they start."""
        if self.shape == "lower":
            return 0, item + self.has_diagonal, 0
        first = item + (not self.has_diagonal) if self.shape == "upper" else 0
        return first, self.n_items or 0, first if self.is_padded else 0

    def fits(self, item: int, is_missing: Flags) -> bool:
        """Tell whether a row has the cells that it needs, and nothing in any other."""
        first, end, at = self.span(item)
        stop = at + end - first
        is_long_enough = is_missing.size >= stop or first >= end
        return is_long_enough and bool(is_missing[:at].all() and is_missing[stop:].all())


def _is_named_for(row: str, column: str) -> bool:
    """Tell whether a column has a row's name, in any letter case or as R has changed it."""
    row = row.casefold()
    dotted = re.sub(r"[^\w.]", ".", row)
    return column.casefold() in (row, "v" + row, dotted, "x" + dotted)


class _FirstRows:
    """The first rows under one style, and the first layout that they fit with fewest faults."""

    def __init__(self, style: _Style) -> None:
        source, lines = style.source, list(style.lines(only_first=True))
        is_whole_file = source.kind != "text" or (
            source.is_all_in_head and len(sample_lines(source)) == len(source.head)
        )
        self.style, self.n_lines = style, len(lines) if is_whole_file else None
        lines = lines if is_whole_file else lines[:-1] or lines  # the last may run on
        self.lines = lines[: MOST_TITLES + _ROWS_JUDGED]
        self.rows = [style.cells(line) for _, line in self.lines]
        if not self.rows:
            raise source.error("it holds no matrix")
        missing = MISSING.union(source.reading.spellings or ())
        self._is_missing = [np.array([cell in missing for cell in row], bool) for row in self.rows]
        judged = [(self._faults(layout), layout) for layout in self._layouts()]
        self.faults, self.layout = min(judged, key=itemgetter(0))
        sound = [layout for faults, layout in judged if not any(faults)]
        self.is_unclear = any(one.n_titles > self.layout.start for one in sound)

    def _layouts(self) -> Iterator[_Arrangement]:
        reading = self.style.source.reading
        for skipped, row in enumerate(self.rows[:MOST_TITLES]):
            top = trimmed(row)
            tops: list[tuple[int, int | None, list[str] | None]] = []
            if sum(map(bool, top)) == 1 and top[-1].isdecimal() and len(top[-1]) < 19:
                tops.append((1, int(top[-1]), None))
            if reading.header is not False:
                tops += [(1, len(names), names) for names in (top[1:], top) if names and all(names)]
            if not reading.header or not tops:
                tops.append((0, None, None))
            choices = itertools.product(tops, (False, True), _FORMS)
            for (height, size, names), is_named, form in choices:
                start = skipped + height
                yield from self._completed(
                    _Arrangement(skipped, start, size, names, is_named, *form)
                )
            if reading.skip is not None or not self._could_be_title(skipped):
                return

    def _could_be_title(self, at: int) -> bool:
        filled, below = [cell for cell in self.rows[at] if cell], self.rows[at + 1 : at + 3]
        if not any(map(is_word, filled)) or not below:
            return False
        if len(filled) > 1 and [row[0] for row in below] == self.rows[at][1:3]:
            return False  # it names the rows below
        is_prose = 2 * sum(map(is_number, filled)) < len(filled)
        return len(filled) == 1 or (is_prose and not any(map(is_number, below[0][1:2])))

    def _completed(self, layout: _Arrangement) -> Iterator[_Arrangement]:
        body = self.rows[layout.start :]
        if not body or not (layout.has_row_names or layout.has_diagonal):
            return  # without a name, an empty row would leave no trace
        if layout.n_items is None and layout.shape != "lower":
            n_cells = max(len(trimmed(body[0])) - layout.has_row_names, 0)
            is_short = not (layout.has_diagonal or layout.is_padded)
            layout = layout._replace(n_items=n_cells + is_short)
        if layout.n_items != 0:
            yield layout
        is_strict = layout.shape == "lower" and layout.has_row_names and not layout.has_diagonal
        if is_strict and layout.header and body[0][0] != layout.header[0]:  # as R prints a dist
            yield layout._replace(first_item=1)
            yield layout._replace(first_item=1, n_items=len(layout.header) + 1)

    def _faults(self, layout: _Arrangement) -> tuple[int, int, bool]:
        """Count what speaks against a layout: its shape, its names and diagonal, and gaps in it."""
        rows = range(layout.start, min(layout.start + _ROWS_JUDGED, len(self.rows)))
        misfits, has_gaps, diagonal, left = 0, False, set(), int(layout.has_row_names)
        for item, row in enumerate(rows, layout.first_item):
            cells, is_missing = self.rows[row][left:], self._is_missing[row][left:].copy()
            first, end, at = layout.span(item)
            given = itertools.compress(cells[at : at + 12], ~is_missing[at:])
            has_words = any(map(is_word, given))
            misfits += has_words or not layout.fits(item, is_missing)
            if layout.has_diagonal and 0 <= (own := at + item - first) < len(cells):
                is_plain = re.fullmatch(r"\d+[.,]?\d*", cells[own], re.ASCII)
                diagonal.add(round(float(cells[own].replace(",", ".")), 5) if is_plain else 0)
                is_missing[own] &= layout.shape != "square"
            has_gaps |= bool(is_missing[at : at + max(end - first, 0)].any())
        names = [self.rows[row][0] for row in rows] if layout.has_row_names else []
        if layout.header and names:
            are_odd = not all(map(_is_named_for, names, layout.header[layout.first_item :]))
        else:
            names = names or layout.header or []
            are_odd = len(set(names)) < len(names) or not all(names)
            are_odd |= any(is_number(name) and not name.isdigit() for name in names[:99])
        if layout.header and not self.style.source.reading.header:
            # By symmetry, a bare matrix's first row and column also look like matching names.
            top = trimmed(self.rows[layout.n_titles])
            has_corner = len(top) > len(layout.header) or layout.first_item > 0
            are_odd |= has_corner and is_number(top[0])
        is_miscounted = misfits > 0
        if self.n_lines is not None and layout.n_items is not None:
            is_miscounted = self.n_lines - layout.start + layout.first_item != layout.n_items
        is_lost = len(rows) == 1 and layout.n_titles > 0  # any last line fits after enough titles
        n_misshapen = math.ceil(_ROWS_JUDGED * misfits / len(rows)) + is_miscounted + is_lost
        return n_misshapen, are_odd + (len(diagonal) > 1), has_gaps

    def looks_like_pairs(self) -> bool:
        """Tell whether the rows are id, id and value, or the five columns of Mash."""
        rows = [trimmed(row) for row in self.rows[-_ROWS_JUDGED:]]
        rows = [row for row in rows if len(row) > 2 and not is_word(row[2])]
        if not rows or {len(row) for row in rows} not in ({3}, {5}):
            return False
        if len(rows[0]) == 5:
            return all("/" in row[4] for row in rows)
        if 2 * len(rows) < min(len(self.rows), _ROWS_JUDGED):
            return False
        if any(is_word(row[1]) for row in rows[1:] or rows):
            return len(rows) > 3 or is_word(rows[0][1])
        is_numbered = all(is_whole(cell) for row in rows for cell in row[:2])
        is_bare_matrix = len(rows) == 3 and len({rows[at][at] for at in range(3)}) == 1
        return is_numbered and not is_bare_matrix and (len(rows) > 3 or bool(self.rows[0][0]))


def open_matrix(source: Source) -> MatrixRows | None:
    """Find the layout of a matrix. None means that the file is a list of pairs."""
    if source.kind in ("parquet", "feather"):
        table = open_table(source)
        are_pairs = table.width == 3 and (table.holds_text(1) or len(table.cells(0)) > 3)
        return None if are_pairs else _StoredRows(table)
    sep = find_separator(source, is_ragged=True) if source.kind == "text" else "\t"
    is_phylip = source.opening.isdecimal() and sep in "\t " and not source.reading.sep
    choices = [False, True] if is_phylip and sep == SPACE else [False]
    styles = (_Style(source, sep, is_phylip, *pair) for pair in itertools.product(choices, choices))
    trial = min(map(_FirstRows, styles), key=lambda one: (one.faults, one.layout.start == 0))
    faults, layout = trial.faults, trial.layout
    if any(faults) and trial.looks_like_pairs():
        return None
    (_, *columns), names = trimmed(trial.rows[0]) or [""], [row[0] for row in trial.rows[1:]]
    has_words = any(is_word(cell) for row in trial.rows[1:] for cell in row[1:])
    if any(faults) and has_words and len(trial.rows) == trial.n_lines and set(names) < set(columns):
        other = next(name for name in columns if name not in names)
        raise source.error(f"the column {other!r} has no row; a matrix must be square")
    if trial.is_unclear:  # as a title makes a triangle with a diagonal look like one without
        number, line = trial.lines[layout.start][0], trial.rows[layout.start][0]
        advice = f"give {{skip:{number}}} if it is a title, or else {{skip:{number - 1}}}"
        raise source.error(f"{shown(line)} could be a title or an item", advice, number)
    for number, _ in trial.lines[: layout.n_titles]:
        note(f"{source.place(number)}: skipped as a title")
    return _TypedRows(trial.style, layout)


class _FileRows(MatrixRows):
    """What the formats share: names that must match, and cells that may be missing."""

    def __init__(self, source: Source, header: list[str] | None, shape: Shape) -> None:
        self.source, self._header, self.shape, self.names = source, header or [], shape, []

    def _blocks(self) -> Iterator[tuple[list[str], Array, Sequence[int]]]:
        """Yield some rows' names, their values with NaN for a missing one, and their lines."""
        raise NotImplementedError

    def names_ahead(self) -> list[str]:
        return self._header

    def name(self, at: int) -> Any:
        return self._header[at] if len(self.names) <= at < len(self._header) else super().name(at)

    def bands(self, no_link: float) -> Iterator[tuple[int, Array]]:
        source, done = self.source, 0
        self.names = list(self._header)
        for names, band, lines in source.ahead(self._blocks()):
            if done + len(band) > self.n_items:
                cause = f"the matrix has {self.n_items:,} columns, but more rows"
                raise source.error(cause, line=lines[self.n_items - done])
            for row, (name, column) in enumerate(zip(names, self._header[done:], strict=False)):
                if not _is_named_for(name, column):
                    at = done + row + 1
                    cause = f"row {at:,} is named {name!r}, but column {at:,} is {column!r}"
                    advice = "rows and columns need the same names, in the same order"
                    raise source.error(cause, advice, lines[row])
            self.names[done : done + len(names)] = names
            if (is_missing := np.isnan(band)).any():
                np.fill_diagonal(is_missing[:, done:], False)
                if is_missing.any() and not source.reading.drop_missing:
                    row, at = np.argwhere(is_missing)[0].tolist()
                    cell = f"the cell in row {self.name(done + row)!r}, column {self.name(at)!r}"
                    raise source.error(f"{cell} is missing, {NO_VALUE[0]}", NO_VALUE[1], lines[row])
                band = np.where(is_missing, no_link, np.where(np.isnan(band), 0, band))
            yield done, band
            done += len(band)
        if done < self.n_items:
            cause = f"the matrix has {self.n_items:,} columns, but only {done:,} rows"
            advice = "if it holds points or pairs, use {from_points} or {from_pairs}"
            raise source.error(cause, advice)
        if self.names and is_total(self.names[-1]):
            raise source.error(f"the last row, {self.names[-1]!r}, looks like a total", "delete it")
        form = "a square" if self.shape == "square" else f"the {self.shape} triangle of a"
        unnamed = "" if self.names else "; ids are positions from 0"
        note(f"read {source.name}: {counted(done, 'item')} in {form} matrix{unnamed}")


class _StoredRows(_FileRows):
    def __init__(self, table: FileTable) -> None:
        is_named = bool(table.n_index) or table.holds_text(0)
        super().__init__(table.source, table.names[is_named:], "square")
        self._table, self._first, self.n_items = table, int(is_named), table.width - is_named
        table.drops_missing = True  # `bands` has the last word on a missing cell

    def _blocks(self) -> Iterator[tuple[list[str], Array, Sequence[int]]]:
        done, columns = 1, list(range(self._table.width))
        for ids, values, _ in self._table.read(columns[: self._first], columns[self._first :]):
            names = list(map(str, as_list(ids[0]))) if ids else []
            yield names, values, range(done, done := done + len(values))


class _TypedRows(_FileRows):
    def __init__(self, style: _Style, layout: _Arrangement) -> None:
        super().__init__(source := style.source, layout.header, layout.shape)
        self._style, self._layout = style, layout
        self._numbers = NumberReader(source.reading.decimal, source.reading.spellings)
        self._held = None if layout.n_items else list(style.lines())  # its end tells its size
        self.n_items = layout.n_items or len(self._held or ()) - layout.start
        if self.n_items > _BLOCK_CELLS:  # a file cannot claim memory merely by stating a size
            cause = f"it states {self.n_items:,} rows, more than the limit of {_BLOCK_CELLS:,}"
            raise source.error(cause)

    def names_ahead(self) -> list[str]:
        if self._header or not self._layout.has_row_names:
            return self._header
        lines = itertools.islice(self._held or self._style.lines(), self._layout.start, None)
        return [self._style.column(line[:_LONGEST_NAME], True)[0] for _, line in lines]

    def _blocks(self) -> Iterator[tuple[list[str], Array, Sequence[int]]]:
        import pyarrow as pa

        layout, source, item = self._layout, self.source, self._layout.first_item
        if item:
            yield self._header[:1], np.zeros((1, self.n_items)), [0]
        lines = itertools.islice(self._held or self._style.lines(), layout.start, None)
        while group := list(itertools.islice(lines, _BLOCK_CELLS // max(self.n_items, 1))):
            numbers = [number for number, _ in group]
            parts = (self._style.column(line, layout.has_row_names) for _, line in group)
            names, rows = zip(*parts, strict=True)
            if layout.has_row_names and not all(names):
                raise source.error("the row has no name", line=numbers[names.index("")])
            starts, cells = np.cumsum([0, *map(len, rows)]), pa.concat_arrays(rows)
            fault = partial(self._fault, item, names, numbers, starts, cells)
            values = self._numbers.read(cells, fault)
            band, is_missing = np.zeros((len(group), self.n_items)), np.isnan(values)
            bounds = itertools.pairwise(starts.tolist()[: self.n_items - item + 1])
            for row, (start, stop) in enumerate(bounds):
                first, end, at = layout.span(item + row)
                if not layout.fits(item + row, is_missing[start:stop]):
                    size = stop - start - is_missing[start:stop].sum()
                    name = names[row] or item + row + 1
                    cause = f"row {name!r} has {size:,} values, but it needs {end - first:,}"
                    raise source.error(cause, "mend it, with a cell for each column", numbers[row])
                own = values[start:stop][at : at + end - first]
                band[row, first : first + own.size] = own
            yield list(names) if layout.has_row_names else [], band, numbers
            item += len(group)

    def _fault(
        self,
        item: int,
        names: Sequence[str],
        lines: list[int],
        starts: Counts,
        cells: Column,
        at: int,
        cause: str,
        advice: str,
    ) -> Exception:
        row = int(starts.searchsorted(at, "right")) - 1
        first, _, offset = self._layout.span(item + row)
        column = first + int(at - starts[row]) - offset
        is_read = item <= column < item + len(names) and names[0]
        name = names[column - item] if is_read else self.name(column)
        cell = f"the cell in row {names[row] or item + row!r}, column {name!r}"
        cause = f"{cell} holds {shown(cells[at].as_py())}, {cause}"
        return self.source.error(cause, advice, lines[row])
