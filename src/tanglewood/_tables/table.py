"""A table whose columns have yet to be given their roles: a frame here, or a file in `io`."""

import datetime
import itertools
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tanglewood._ids.id_types import objects
from tanglewood._runtime.arrays import Array
from tanglewood._runtime.messages import InputError, offering, shown
from tanglewood._tables.cells import (
    MISSING,
    Column,
    Fault,
    NumberReader,
    as_ids,
    as_numpy,
    as_strings,
    compute,
    is_number,
    is_total,
    is_whole,
    is_word,
)
from tanglewood._tables.column_names import Role, folded, has_role
from tanglewood._tables.rows import as_rows, stored_index, wrapped_frame

Columns = str | Sequence[str | int]  # names or numbers from 1; in text, with commas and ranges

SAMPLE_ROWS = 64  # of a typed table, by which its columns are judged
NO_VALUE = "where a number is needed", "fill it in, or give {drop_missing:True} for no link"

_ATTRIBUTE_NAME = re.compile(r"""[{,] *['"]([^'"]+)['"] *:""")


class RowBlock(NamedTuple):
    """Some rows: a sequence for each column of ids or text, and an array of the numbers."""

    ids: list[Any]
    numbers: Array
    texts: list[Column]


class Batch(NamedTuple):
    """Some rows of some columns, as Arrow holds them."""

    columns: dict[int, Column]
    place: Callable[[int], str]  # names a row
    size: int


class InputTable:
    """Named columns, whose first cells can be looked at before any is read."""

    name: str
    names: list[str]  # empty where a column has none
    has_header = True
    is_file = True
    ignoring = "{ignore}"  # how advice says to leave columns out
    is_pipe = False  # whether it can be read only once
    n_index = 0  # leading columns that were the index of a frame
    drops_missing = False
    missing: Collection[str] | None = None  # the user's own spellings of a missing value
    numbers: NumberReader

    def cells(self, column: int) -> list[str]:
        """Give a column's first cells, as text."""
        raise NotImplementedError

    def stored_type(self, column: int) -> str:
        """Give Arrow's name for a column's type, or an empty text where the format has no types."""
        return ""

    def batches(self, columns: Sequence[int]) -> Iterator[Batch]:
        """Read some columns, from the first row to the last."""
        raise NotImplementedError

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.names)

    def error(self, cause: str, advice: str = "") -> InputError:
        """Make the error for a fault in the table as a whole."""
        return InputError(f"{self.name}: {cause}", advice)

    def label(self, column: int) -> str:
        """Name a column for a message."""
        return f"column {self.names[column]!r}" if self.names[column] else f"column {column + 1}"

    def listing(self, columns: Sequence[int]) -> str:
        """List columns for a message, by name or else by number."""
        names = [self.names[column] or str(column + 1) for column in columns]
        return ", ".join(names if len(names) <= 12 else [*names[:8], "...", names[-1]])

    def option(self, name: str, columns: Sequence[int]) -> str:
        """Write, for advice, an option that names some columns. Odd names give way to numbers."""

        def spelled(at: int) -> str:
            is_plain = re.fullmatch(r"\w[\w.]*", self.names[at])
            return (
                self.names[at] if is_plain and self.named(self.names[at]) == [at] else str(at + 1)
            )

        return f'{{{name}:"{",".join(map(spelled, columns))}"}}'

    @cached_property
    def _places(self) -> dict[tuple[bool, str], list[int]]:
        places: dict[tuple[bool, str], list[int]] = {}
        for at, name in enumerate(self.names):
            for key in ((True, name), (False, folded(name))):
                places.setdefault(key, []).extend([at] if key[1] else [])
        return places

    def named(self, name: str) -> list[int]:
        """Give the columns of a name: spelt exactly so if there are any, else in any case."""
        return self._places.get((True, name)) or self._places.get((False, folded(name)), [])

    def with_role(self, *roles: Role) -> list[int]:
        """Give the columns that are named like one of these roles."""
        return [at for at, name in enumerate(self.names) if has_role(name, *roles)]

    def column(self, wanted: str | int, option: str) -> int:
        """Find a column by its name or by its number from 1."""
        found = self.named(text := str(wanted).strip())
        if len(found) > 1:
            cause = f"{text} fits several columns of {self.name}"
            raise InputError(cause, "give its number", option)
        if not found and text.isdecimal() and 1 <= int(text) <= self.width:
            return int(text) - 1
        if not found:
            cause = f"names {text!r}, but the columns are {self.listing(range(self.width))}"
            advice = "" if self.has_header else "if the first row holds names, give {header:True}"
            raise InputError(f"{cause} in {self.name}", advice, option)
        return found[0]

    def columns(self, wanted: Columns | None, option: str) -> list[int]:
        """Find some columns. In text, commas separate them, and ``3-7`` or ``x:z`` is a range."""
        if isinstance(wanted, str):
            wanted = [wanted] if wanted in self.names else wanted.split(",")
        found: list[int] = []
        for part in (str(one).strip().strip('"') for one in (() if wanted is None else wanted)):
            span = re.fullmatch(r"(\d+)-(\d+)", part) or re.fullmatch(r"(.+):(.+)", part)
            ends = span.groups() if span and not self.named(part) else (part, part)
            first, last = (self.column(end, option) for end in ends)
            found += range(first, last + 1) if first <= last else range(first, last - 1, -1)
        if len(set(found)) < len(found):
            raise InputError("names a column twice", option=option)
        return found

    def holds_vectors(self, column: int) -> bool:
        """Tell whether a column has several numbers in each cell, as one of embeddings does."""
        if (stored := self.stored_type(column)) and "string" not in stored:
            return "list<" in stored
        opening = re.compile(r"\[\s*-?[\d.]|[({]-?[\d.e-]+,").match
        cells = [cell for cell in self.cells(column) if cell not in MISSING and cell != "[]"]
        return bool(cells) and all(map(opening, cells))

    def holds_attributes(self, column: int) -> bool:
        """Tell whether a column has a dict in each cell, as in NetworkX's lists of edges."""
        if self.width < 3 or not (cells := self.cells(column)):
            return False
        return all(cell.startswith("{") and (cell == "{}" or ":" in cell) for cell in cells)

    def attribute_names(self, column: int, *, in_all_rows: bool = False) -> list[str]:
        """List the keys of a column of dicts: those in its first rows, or in all."""
        cells = self.distinct_cells(column) if in_all_rows else self.cells(column)
        return list(dict.fromkeys(_ATTRIBUTE_NAME.findall("\n".join(cells))))

    def distinct_cells(self, column: int) -> Iterator[str]:
        """Yield what a column holds, from its first rows on. A pipe shows only those."""
        yield from self.cells(column)
        if self.is_pipe or self.stored_type(column).startswith("struct"):  # whose type says all
            return
        for batch in self.batches([column]):
            yield from sample_text(batch.columns[column].unique())

    def holds_text(self, column: int) -> bool:
        """Tell whether a column's first cells are text more than they are numbers."""
        if (stored := self.stored_type(column)) and (self.is_file or "string" not in stored):
            is_text = not re.match("u?int|float|half|double|decimal|bool|null|struct", stored)
        else:
            cells = [cell for cell in self.cells(column) if not re.fullmatch(r"0\d+", cell)]
            is_text = sum(map(is_word, cells)) > sum(map(is_number, cells))
        return is_text and not self.holds_vectors(column)

    def holds_fractions(self, column: int) -> bool:
        """Tell whether a column's first cells are numbers, not all of them whole."""
        cells = [cell for cell in self.cells(column) if cell not in MISSING]
        return all(map(is_number, cells)) and not all(map(is_whole, cells))

    def read(
        self, ids: list[int], numbers: list[int], texts: Sequence[int] = (), key: str = ""
    ) -> Iterator[RowBlock]:
        """Read columns of ids, none of them empty, of numbers, and of any text.

        With a `key`, the numbers are the values under that key in a column of dicts.
        """
        vectors = {at for at in numbers if not key and self.holds_vectors(at)}
        widths: dict[int, int] = {}
        for batch in self.batches([*ids, *numbers, *texts]):
            names = [self.ids_in(batch, at) for at in ids]
            if key:
                batch.columns.update({at: attribute(batch.columns[at], key) for at in numbers})
            widths = widths or {at: self._vector_width(batch, at) for at in vectors}
            parts = [self._numbers_in(batch, at, widths.get(at), names) for at in numbers]
            stacked = np.column_stack(parts) if parts else np.empty((batch.size, 0))
            yield RowBlock(names, stacked, [as_strings(batch.columns[at]) for at in texts])

    def ids_in(self, batch: Batch, column: int) -> Any:
        """Give a batch's column as ids."""
        cells = batch.columns[column]
        is_empty = as_numpy(cells.is_null())
        if "string" in str(cells.type) and not is_empty.any():
            is_empty = as_numpy(compute().binary_length(cells)) == 0
        if is_empty.any():
            place = batch.place(int(is_empty.argmax()))
            raise InputError(f"{place}: {self.label(column)} is empty, where an id is needed")
        return as_ids(cells)

    def fault(self, batch: Batch, column: int, ids: list[Any]) -> Fault:
        """Give what names a bad cell: by its line, its column and the ids in its row."""

        def error(row: int, cause: str, advice: str) -> InputError:
            cell = batch.columns[column][row].as_py()
            held = "is empty" if cell in ("", None) else f"holds {shown(str(cell))}"
            whose = " and ".join(str(as_list(one[row : row + 1])[0]) for one in ids)
            cause = f"{self.label(column)} {held}{whose and ' for '}{whose}, {cause}"
            return InputError(f"{batch.place(row)}: {cause}", advice)

        return error

    def _vector_width(self, first: Batch, column: int) -> int:
        """Give the length of the first vector that is there. A whole batch may have none."""
        for batch in itertools.chain([first], self.batches([column])):
            _, sizes = self.numbers.as_lists(batch.columns[column], self.fault(batch, column, []))
            if sizes.any():
                return int(sizes[sizes > 0][0])
        raise self.error(f"all the lists in {self.label(column)} are empty")

    def _numbers_in(self, batch: Batch, column: int, width: int | None, ids: list[Any]) -> Array:
        cells, fault = batch.columns[column], self.fault(batch, column, ids)
        if width is None:
            values = self.numbers.read(cells, fault)
        else:
            values = self.numbers.read_vectors(cells, width, fault)
        if not self.drops_missing and (is_missing := np.isnan(values)).any():
            raise fault(int(np.argwhere(is_missing)[0, 0]), *NO_VALUE)
        return values

    def refuse_total(self, ids: Any) -> None:
        """Refuse a file's last row if a spreadsheet added it up. `ids` are its last ones."""
        if self.is_file and is_total(last_id := as_list(ids[-1:])[0]):
            cause = f"the last row, {last_id!r}, looks like a total"
            raise self.error(cause, "delete it, or move it up if it is data")


class FrameTable(InputTable):
    """A pandas, Polars or Arrow table. An index that is not the default comes first."""

    is_file, ignoring = False, "drop"

    def __init__(self, frame: Any, name: str) -> None:
        self.name, self.numbers = name, NumberReader(".")
        self._frame, self._index, index = frame, None, []
        if hasattr(frame, "iloc"):
            self._index = as_rows(frame.iloc[:, :0], name).ids
            index = [] if self._index is None else [self._index.name]
            self._keys: list[Any] = list(range(frame.shape[1]))
            own = list(frame.columns)
        else:
            self._frame = wrapped = wrapped_frame(frame, name)
            stored = stored_index(frame, wrapped.columns)
            self._keys = own = [key for key in wrapped.columns if key not in stored]
            if stored:
                index = [None if stored[0].startswith("__index") else stored[0]]
                levels = wrapped.select(stored)
                self._index = levels.rows() if stored[1:] else levels[stored[0]].to_native()
        self.has_header = own != list(range(len(own)))
        self.names = ["" if one is None else str(one) for one in index + own]
        self.names = self.names if self.has_header else self.names[: len(index)] + [""] * len(own)
        self.n_index = len(index)

    def select(self, columns: Sequence[int]) -> Any:
        """Give some columns, other than the index, as a frame of the user's own kind."""
        keys = [self._keys[at - self.n_index] for at in columns]
        if not hasattr(self._frame, "iloc"):
            return self._frame.select(keys).to_native()
        return self._frame if keys == self._keys else self._frame.iloc[:, keys]

    def native(self, column: int) -> Any:
        """Give a column as the user's library holds it."""
        if column < self.n_index:
            return self._index
        key = self._keys[column - self.n_index]
        if hasattr(self._frame, "iloc"):
            return self._frame.iloc[:, key]
        return self._frame[key].to_native()

    def _arrow(self, column: int, rows: slice = slice(None)) -> Column:
        import pyarrow as pa

        cells = self.native(column)
        cells = getattr(cells, "iloc", cells)[rows]
        try:
            array = cells.to_arrow() if hasattr(cells, "to_arrow") else cells
            array = array if hasattr(array, "type") else pa.array(cells, from_pandas=True)
        except (pa.ArrowException, OverflowError, UnicodeError):  # mixed types, or huge integers
            array = pa.array([str(cell).encode(errors="replace").decode() for cell in cells])
        return plain(array)

    def cells(self, column: int) -> list[str]:
        return sample_text(self._arrow(column, slice(SAMPLE_ROWS)))

    @cached_property
    def _dtypes(self) -> list[Any]:
        return [*[None] * self.n_index, *getattr(self._frame, "dtypes", [None] * len(self._keys))]

    def stored_type(self, column: int) -> str:
        if getattr(dtype := self._dtypes[column], "kind", "O") in "biuf":
            return str(dtype).lower()
        return str(self._arrow(column, slice(SAMPLE_ROWS)).type)

    def batches(self, columns: Sequence[int]) -> Iterator[Batch]:
        arrays = {at: self._arrow(at) for at in columns}
        yield Batch(arrays, lambda row: f"{self.name}, row {row}", len(self._frame))

    def read(
        self, ids: list[int], numbers: list[int], texts: Sequence[int] = (), key: str = ""
    ) -> Iterator[RowBlock]:
        """Hand ids and plain numbers over as they are, for the builder to check."""
        are_plain = all(re.match("u?int|float|double|bool", self.stored_type(at)) for at in numbers)
        with offering(otherwise="put a number there"):
            _, values, cells = next(super().read([], [] if are_plain else numbers, texts, key))
        if are_plain and numbers:
            values = as_rows(self.select(numbers), self.name).values
        yield RowBlock(list(map(self.native, ids)), values, cells)


def plain(column: Column) -> Column:
    """Give an Arrow column in one piece, and with its values in place of a dictionary's codes."""
    if hasattr(column, "chunks"):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    column = column.dictionary_decode() if hasattr(column, "dictionary") else column
    return column.cast("large_string") if str(column.type) == "string_view" else column


def attribute(dicts: Column, key: str) -> Column:
    """Give the value under a key in each dict. An edge without one weighs 1, as in NetworkX."""
    if str(dicts.type).startswith("struct"):
        return compute().struct_field(dicts, key).cast("large_string").fill_null("1")
    value = r"""(?:np\.\w+\()?['"]?([^,})'"]*)"""  # NumPy writes np.float64(0.5)
    pattern = rf"""^.*[{{,] *['"]{re.escape(key)}['"] *: *{value}.*"""
    values = compute().replace_substring_regex(dicts, pattern, r"\1")
    return compute().replace_substring_regex(values, r"^\{.*", "1")


def sample_text(column: Column) -> list[str]:
    """Write a few typed cells as a person would type them."""
    return [as_typed(cell) for cell in column.to_pylist()]


def as_typed(cell: object) -> str:
    """Undo the storing of the whole number 7 as 7.0, and of a day as its midnight."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) <= 2**53:
        return str(int(cell))
    if isinstance(cell, datetime.date):
        return cell.isoformat().removesuffix("T00:00:00")
    return "" if cell is None else str(cell).strip()


def as_list(ids: Any) -> list[Any]:
    """Give a block's ids as Python objects."""
    return ids if isinstance(ids, list) else ids.tolist()


def joined_ids(parts: Sequence[Any]) -> Any:
    """Put the ids of several blocks into one sequence."""
    if len(parts) == 1 and not hasattr(parts[0], "buffers"):
        return parts[0]
    if parts and all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    return objects(list(map(str, itertools.chain.from_iterable(map(as_list, parts)))))
