"""Tables in text, which Arrow splits into cells, and on sheets."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from tanglewood._runtime.arrays import Bools
from tanglewood._runtime.messages import note
from tanglewood._runtime.text import from_arrow
from tanglewood._tables.cells import (
    Column,
    as_numpy,
    compute,
    is_number,
    is_word,
    matches,
    plain,
    text_column,
)
from tanglewood._tables.file_tables import FileTable
from tanglewood._tables.input_files import Source
from tanglewood._tables.layout import Layout, wrong_width
from tanglewood._tables.lines import (
    BREAK,
    COMMENT,
    QUOTE,
    SPACE,
    is_comment,
    quoted,
    regular,
    split,
    trimmed,
)
from tanglewood._tables.table import Batch
from tanglewood._tables.workbooks import sheet_rows

_CELLS_PER_COLUMN = 2048  # characters, at least: Arrow has a cost for each column of a batch


class TextTable(FileTable):
    """A table as people type one, with blank rows, comments and repeated headers among its rows."""

    def __init__(self, source: Source, layout: Layout) -> None:
        super().__init__(source, layout.names, layout.sample)
        self.layout, self.has_header = layout, bool(layout.has_header)
        self.n_index = int(layout.has_row_names)

    def _own_batches(self, columns: list[int]) -> Iterator[Batch]:
        source, line = self.source, self.source.first_line + self.layout.start
        if source.kind == "workbook":
            rows = sheet_rows(source)[self.layout.start :]
            if rows:
                cells = list(map(text_column, zip(*rows, strict=True)))
                yield self._rows_only(cells, line.__add__)
            return
        held = ""
        for chunk in itertools.chain(source.chunks(self.layout.start), [None]):
            held += chunk or ""
            if held and (chunk is None or len(held) >= _CELLS_PER_COLUMN * self.width):
                batch, line = self._parsed(held, line)
                held = ""
                yield batch

    def _parsed(self, typed: str, first_line: int) -> tuple[Batch, int]:
        """Give the rows of some lines, and the number of the next line."""
        text, sep = regular(self.source, typed, self.layout.dialect, first_line)

        def line_of(row: int) -> int:
            return first_line + row + "".join(text.split("\n", row)[:row]).count(BREAK)

        cells, misfits = _split(text, sep, self.layout.n_cells)
        if misfits:
            lines = text.split("\n")
            for row in misfits:
                lines[row] = self._mended(lines[row], sep, partial(line_of, row))
            cells, _ = _split("\n".join(lines), sep, self.layout.n_cells)
        pc = compute()
        for stand_in, own in ((BREAK, "\n"), (QUOTE, '"')):
            if stand_in in text:
                cells = [pc.replace_substring(one, stand_in, own) for one in cells]
        spaces = (space for space in " \t\v\f" if space != sep or '"' in text)
        if not text.isascii() or any(space in text for space in spaces):
            cells = list(map(pc.utf8_trim_whitespace, cells))
        n_lines = len(cells[0])
        if BREAK in text:
            n_lines += text.count(BREAK)
        return self._rows_only(cells, line_of), first_line + n_lines

    def _mended(self, line: str, sep: str, number: Callable[[], int]) -> str:
        """Give a line that has another number of cells the usual number, or drop it, or stop."""
        cells, layout = split(line, sep), self.layout
        if (
            layout.dialect.sep == SPACE
        ):  # the line has stray spaces, so its runs hold no empty cells
            cells = [cell for cell in cells if cell] or [""]
        is_marked = cells[0].startswith(("#", "%", "/")) and not any(map(is_number, cells[1:]))
        if not any(cells) or is_marked or is_comment(" ".join(cells)):
            return ""
        if len(trimmed(cells)) <= layout.left + self._n_own <= len(cells):
            padded = [*cells, *[""] * layout.n_cells][: layout.n_cells]
            return sep.join(map(quoted, padded))
        raise wrong_width(self.source, cells, layout.dialect.sep, self._n_own, number())

    def _rows_only(self, cells: list[Column], line_of: Callable[[int], int]) -> Batch:
        """Drop the rows that hold no data, and the empty columns at the sides."""
        import pyarrow as pa

        left, right = self.layout.left, self.layout.left + self._n_own
        own = cells[left:right]
        is_kept = _are_filled(own[0])
        if not is_kept.all():
            is_kept = np.any(list(map(_are_filled, own)), axis=0)
        in_margin = np.zeros_like(is_kept)
        for column in cells[:left] + cells[right:]:
            in_margin |= _are_filled(column)
        # Arrow picks out the few rows that may be no data, and Python judges those.
        is_odd = in_margin | _are_marked(own[0])
        if self.has_header:
            is_odd |= is_kept & as_numpy(compute().is_in(own[0], text_column(self.names)))
        for row in np.flatnonzero(is_odd).tolist():
            whole = [column[row].as_py() for column in cells]
            is_kept[row] = self._is_data(whole, in_margin[row], partial(line_of, row))
        rows = np.flatnonzero(is_kept)
        if rows.size < is_kept.size:
            picks = pa.Array.from_buffers(pa.int64(), rows.size, [None, pa.py_buffer(rows)])
            own = [column.take(picks) for column in own]
        place = self.source.place
        return Batch(dict(enumerate(own)), lambda row: place(line_of(int(rows[row]))), rows.size)

    def _is_data(self, whole: list[str], is_wide: bool, number: Callable[[], int]) -> bool:
        """Judge a row that is marked as a comment, reaches into a margin, or starts with a name."""
        layout = self.layout
        cells = whole[layout.left : layout.left + self._n_own]
        if is_comment(" ".join(whole).strip()):  # it is a row if it fits the table
            # Among spaces, the mark is a cell of its own.
            judged = range(1 if layout.dialect.sep == SPACE else 0, self._n_own)
            has_words = any(is_word(cells[at]) and not self.holds_text(at) for at in judged)
            return not (is_wide or has_words or (self._n_own > 1 and not any(cells[1:])))
        if is_wide:
            raise wrong_width(
                self.source, trimmed(whole), layout.dialect.sep, self._n_own, number()
            )
        if cells == layout.names and self.source.reading.header is None:
            note(f"{self.source.place(number())}: skipped, as it repeats the header")
            return False
        if cells != layout.names and sorted(cells) == sorted(layout.names):
            cause = "it is another header, with the columns in another order"
            raise self.source.error(cause, "give each part as a file of its own", number())
        return True


def _are_filled(column: Column) -> Bools:
    _, start, stop = from_arrow(column)
    return stop > start


def _are_marked(column: Column) -> Bools:
    """Find the cells that start as comments do. A look at their first bytes rules most out."""
    data, start, _ = from_arrow(column)
    if data.size and np.isin(data.take(start, mode="clip"), list(b"#%/")).any():
        return matches(column, f"^{COMMENT}")
    return np.zeros(len(column), np.bool_)


def _split(text: str, sep: str, n_cells: int) -> tuple[list[Column], list[int]]:
    """Give the columns of some lines, a row for each; or else the lines of another width."""
    import pyarrow as pa
    from pyarrow import csv

    misfits: list[int] = []

    def set_aside(row: csv.InvalidRow) -> str:
        misfits.append(row.number - 1)
        return "skip"

    data = (text if text.endswith("\n") else text + "\n").encode()
    names = list(map(str, range(n_cells)))
    table = csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
        csv.ParseOptions(delimiter=sep, ignore_empty_lines=False, invalid_row_handler=set_aside),
        csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())),
    )
    return [] if misfits else list(map(plain, table.columns)), misfits
