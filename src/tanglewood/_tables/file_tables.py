"""Tables in files: text, which Arrow splits into cells; a sheet; and Parquet."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from tanglewood._runtime.arrays import Flags
from tanglewood._runtime.messages import note, shown
from tanglewood._runtime.text import from_arrow
from tanglewood._tables.cells import (
    Column,
    NumberReader,
    as_numpy,
    compute,
    is_number,
    is_whole,
    is_word,
    matches,
    text_column,
)
from tanglewood._tables.input_files import COMMENT, Source
from tanglewood._tables.layout import IsValue, Layout, find_layout, wrong_width
from tanglewood._tables.lines import BREAK, QUOTE, SPACE, is_comment, regular, split, trimmed
from tanglewood._tables.table import SAMPLE_ROWS, Batch, InputTable, RowBlock, plain, sample_text
from tanglewood._tables.workbooks import sheet_rows

_PARQUET_CELLS = 3 << 20  # in one batch
_CELLS_PER_COLUMN = 2048  # characters, at least: Arrow has a cost for each column of a batch


class FileTable(InputTable):
    """A table in a file. A partitioned folder's keys are its last columns."""

    def __init__(self, source: Source, names: list[str], sample: list[list[str]]) -> None:
        reading, self.source, self.name = source.reading, source, source.name
        self.is_pipe = source.is_pipe and source.kind == "text" and not source.is_all_in_head
        self._keys = {key: one for key, one in (source.keys or {}).items() if key not in names}
        self.names, self._n_own = [*names, *self._keys], len(names)
        self._sample = [[*row, *self._keys.values()] for row in sample]
        self.missing, self.drops_missing = reading.spellings, bool(reading.drop_missing)
        self.numbers = NumberReader(reading.decimal, self.missing)

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self._sample]

    def batches(self, columns: Sequence[int]) -> Iterator[Batch]:
        import pyarrow as pa

        own = [at for at in columns if at < self._n_own]
        for batch in self.source.ahead(self._own_batches(own)):
            for at, value in enumerate(self._keys.values(), self._n_own):
                batch.columns[at] = pa.repeat(text_column([value])[0], batch.size)
            if batch.size:
                yield batch

    def read(
        self, ids: list[int], numbers: list[int], texts: Sequence[int] = (), key: str = ""
    ) -> Iterator[RowBlock]:
        return self.source.ahead(super().read(ids, numbers, texts, key))

    def _own_batches(self, columns: list[int]) -> Iterator[Batch]:
        raise NotImplementedError


def open_table(
    source: Source,
    wanted: Collection[str] = (),
    is_value: IsValue = is_number,
    *,
    is_sure: bool = True,
    holds_points: bool = False,
) -> FileTable:
    """Find the table in a file. Unless `is_sure`, a first row that could be names is data."""
    if source.kind == "array":
        raise source.error("a .npy file cannot be used here")
    if source.kind in ("parquet", "feather"):
        return _ColumnarTable(source)
    if source.suffix in (".graph", ".metis") and is_whole(source.opening.split()[0]):
        raise source.error("it is a METIS graph", "save it as a list of edges")
    table = TypedTable(source, layout := find_layout(source, wanted, is_value, holds_points))
    if layout.has_header is None and is_sure:
        cause = f"{shown(layout.sep.join(layout.sample[0]))} could be column names or data"
        advice = "give {header:True} or {header:False}"
        raise source.error(cause, advice, source.first_line + layout.start)
    return table


class TypedTable(FileTable):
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
        text, sep = regular(
            self.source, typed, self.layout.sep, first_line, is_aligned=self.layout.is_aligned
        )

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
        n_lines = len(cells[0]) + (BREAK in text and text.count(BREAK))
        return self._rows_only(cells, line_of), first_line + n_lines

    def _mended(self, line: str, sep: str, number: Callable[[], int]) -> str:
        """Give a line that has another number of cells the usual number, or drop it, or stop."""
        cells, layout = split(line, sep), self.layout
        if layout.sep == SPACE:  # the line has stray spaces, so its runs hold no empty cells
            cells = [cell for cell in cells if cell] or [""]
        is_marked = cells[0].startswith(("#", "%", "/")) and not any(map(is_number, cells[1:]))
        if not any(cells) or is_marked or is_comment(" ".join(cells)):
            return ""
        if len(trimmed(cells)) <= layout.left + self._n_own <= len(cells):
            padded = [*cells, *[""] * layout.n_cells][: layout.n_cells]
            return sep.join('"' + cell.replace('"', '""') + '"' for cell in padded)
        raise wrong_width(self.source, cells, layout.sep, self._n_own, number())

    def _rows_only(self, cells: list[Column], line_of: Callable[[int], int]) -> Batch:
        """Drop the rows that hold no data, and the empty columns at the sides."""
        import pyarrow as pa

        pc, left = compute(), self.layout.left
        own, margins = cells[left : left + self._n_own], cells[:left] + cells[left + self._n_own :]
        is_kept = _are_filled(own[0])
        in_margin = np.any([np.zeros_like(is_kept), *map(_are_filled, margins)], axis=0)
        if not is_kept.all():
            is_kept = np.any(list(map(_are_filled, own)), axis=0)
        starts_with_name = as_numpy(pc.is_in(own[0], text_column(self.names * self.has_header)))
        is_odd = (starts_with_name & is_kept) | in_margin
        data, start, _ = from_arrow(own[0])
        if data.size and np.isin(data.take(start, mode="clip"), list(b"#%/")).any():
            is_odd |= matches(own[0], f"^{COMMENT}")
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
        layout = self.layout
        cells = whole[layout.left : layout.left + self._n_own]
        if is_comment(" ".join(whole).strip()):  # it is a row if it fits the table
            judged = range(layout.sep != SPACE, self._n_own)
            has_words = any(is_word(cells[at]) and not self.holds_text(at) for at in judged)
            return not (is_wide or has_words or (self._n_own > 1 and not any(cells[1:])))
        if is_wide:
            raise wrong_width(self.source, trimmed(whole), layout.sep, self._n_own, number())
        if cells == layout.names and self.source.reading.header is None:
            note(f"{self.source.place(number())}: skipped, as it repeats the header")
            return False
        if cells != layout.names and sorted(cells) == sorted(layout.names):
            cause = "it is another header, with the columns in another order"
            raise self.source.error(cause, "give each part as a file of its own", number())
        return True


def _are_filled(column: Column) -> Flags:
    _, start, stop = from_arrow(column)
    return stop > start


def _split(text: str, sep: str, n_cells: int) -> tuple[list[Column], list[int]]:
    """Give the columns of some lines, a row for each; or else the lines of another width."""
    import pyarrow as pa
    from pyarrow import csv

    misfits: list[int] = []
    data, names = (text + "\n" * (not text.endswith("\n"))).encode(), list(map(str, range(n_cells)))
    table = csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
        csv.ParseOptions(
            delimiter=sep,
            ignore_empty_lines=False,
            invalid_row_handler=lambda row: misfits.append(row.number - 1) or "skip",  # type: ignore[func-returns-value]
        ),
        csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())),
    )
    return [] if misfits else list(map(plain, table.columns)), misfits


class _ColumnarTable(FileTable):
    """Parquet or Feather. A pandas index comes first, also one stored only as a range's bounds."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._file = _Parquet(source) if source.kind == "parquet" else _Feather(source)
        with self._explaining():
            schema = self._file.schema()
        self._types = {field.name: str(field.type) for field in schema}
        if twice := [name for name, count in Counter(schema.names).items() if count > 1]:
            raise source.error(f"several columns are named {twice[0]!r}", "rename all but one")
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        self._ranges: dict[str, range] = {}
        for one in index:
            if isinstance(one, dict) and one["name"] not in (None, *schema.names):
                ids = range(one["start"], one["stop"], one["step"])
                if len(ids) == self._file.n_rows():  # a tool that drops rows leaves it stale
                    self._ranges[str(one["name"])] = ids
        index = [*self._ranges, *(name for name in schema.names if name in index)]
        self._stored, self.n_index = list(dict.fromkeys([*index, *schema.names])), len(index)
        names = ["" if name == "__index_level_0__" else name for name in self._stored]
        super().__init__(source, names, [])

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, OSError) as error:
            raise self.source.error(f"it is cut short or damaged ({error})") from None

    @cached_property
    def _first(self) -> Batch | None:
        return next(self._own_batches(list(range(self._n_own)), SAMPLE_ROWS), None)

    def cells(self, column: int) -> list[str]:
        if self._first is None:
            return []
        if column >= self._n_own:
            return [self._keys[self.names[column]]] * self._first.size
        return sample_text(self._first.columns[column])

    def stored_type(self, column: int) -> str:
        return self._types.get(self._stored[column], "int64") if column < self._n_own else ""

    def _own_batches(self, columns: list[int], size: int = 0) -> Iterator[Batch]:
        import pyarrow as pa

        names, done = {at: self._stored[at] for at in columns}, 0
        stored = [name for name in names.values() if name not in self._ranges]
        n_cells = sum(1000 if "list<" in self._types[name] else 1 for name in stored)
        size = size or _PARQUET_CELLS // max(n_cells, 1) + 1
        with self._explaining():
            for batch in self._file.batches(stored, size):
                for name, ids in self._ranges.items():
                    batch = batch.append_column(name, pa.array(ids[done : done + batch.num_rows]))
                arrays = {at: plain(batch.column(name)) for at, name in names.items()}
                yield Batch(arrays, partial(self._place, done), batch.num_rows)
                done += batch.num_rows

    def _place(self, done: int, row: int) -> str:
        return self.source.place(done + row + 1)


class _Parquet(NamedTuple):
    source: Source

    def _opened(self) -> Any:
        from pyarrow.parquet import ParquetFile

        return ParquetFile(self.source.content, buffer_size=1 << 20, pre_buffer=False)

    def schema(self) -> Any:
        with self._opened() as file:
            return file.schema_arrow

    def n_rows(self) -> int:
        with self._opened() as file:
            return file.metadata.num_rows

    def batches(self, names: list[str], size: int) -> Iterator[Any]:
        with self._opened() as file:
            yield from file.iter_batches(size, columns=names)


class _Feather(NamedTuple):
    """Arrow's own format, as a file or as a stream."""

    source: Source

    @contextlib.contextmanager
    def _opened(self) -> Iterator[tuple[Any, Iterator[Any]]]:
        import pyarrow as pa

        with pa.input_stream(self.source.content, compression=None) as file:
            is_stream = file.read(6) != b"ARROW1"
            file.seek(0)
            if is_stream:
                reader = pa.ipc.open_stream(file)
                yield reader.schema, iter(reader)
            else:
                reader = pa.ipc.open_file(file)
                yield reader.schema, map(reader.get_batch, range(reader.num_record_batches))

    def schema(self) -> Any:
        with self._opened() as (schema, _):
            return schema

    def n_rows(self) -> int:
        with self._opened() as (_, batches):
            return sum(batch.num_rows for batch in batches)

    def batches(self, names: list[str], size: int) -> Iterator[Any]:
        with self._opened() as (_, batches):
            for batch in batches:
                for start in range(0, batch.num_rows, size):
                    yield batch.select(names).slice(start, size)
