"""A table whose columns have yet to be given their roles: in a file or in a frame."""

import itertools
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tanglewood._ids.id_types import IdList, as_list
from tanglewood._runtime.arrays import Array
from tanglewood._runtime.messages import InputError, shown
from tanglewood._tables.cells import (
    MISSING,
    Column,
    Fault,
    as_ids,
    as_numpy,
    as_strings,
    compute,
    is_number,
    is_total,
    is_whole,
    is_word,
)
from tanglewood._tables.column_names import NameIndex, Role, folded, has_role
from tanglewood._tables.dict_cells import values_under
from tanglewood._tables.number_cells import NumberReader

Columns = str | Sequence[str | int]  # names or numbers from 1; in text, with commas and ranges

SAMPLE_ROWS = 64  # of a typed table, by which its columns are judged
NO_VALUE = "where a number is needed", "fill it in, or give {drop_missing:True} for no link"


class Choices(NamedTuple):
    """What the user said of the columns of points or profiles."""

    id: str | int | None = None
    columns: Columns | None = None
    ignore: Columns | None = None


class RowBlock(NamedTuple):
    """Some rows: a sequence for each column of ids or text, and an array of the numbers."""

    ids: list[IdList]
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
        """Write, for advice, an option that names some columns."""
        return f'{{{name}:"{",".join(map(self._spelled, columns))}"}}'

    def _spelled(self, column: int) -> str:
        """Give a column's number where its name would need quotes, or would find another."""
        name = self.names[column]
        if re.fullmatch(r"\w[\w.]*", name) and self.named(name) == [column]:
            return name
        return str(column + 1)

    @property
    def n_row_names(self) -> int:
        """How many leading columns were an index, as an unnamed one under a header was."""
        if self.n_index:
            return self.n_index
        return 1 if self.has_header and self.names[:1] == [""] else 0

    @cached_property
    def _index_of_names(self) -> NameIndex:
        return NameIndex(self.names)

    def named(self, name: str) -> list[int]:
        """Give the columns of a name: spelt exactly so if there are any, else in any case."""
        return self._index_of_names.find(name)

    def with_role(self, *roles: Role) -> list[int]:
        """Give the columns that are named like one of these roles."""
        return [at for at, name in enumerate(self.names) if has_role(name, *roles)]

    def columns_beside(self, taken: Collection[int | None]) -> list[int]:
        """List the columns that are left, without an index or unnamed row numbers."""
        return [at for at in range(self.n_row_names, self.width) if at not in taken]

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

    def holds_text(self, column: int) -> bool:
        """Tell whether a column's first cells are text more than they are numbers."""
        # A frame's strings may be numbers that were read as text; a file's types are its own word.
        if (stored := self.stored_type(column)) and (self.is_file or "string" not in stored):
            is_text = not re.match("u?int|float|half|double|decimal|bool|null|struct", stored)
        else:
            # 007 may be a number or a name, and so counts for neither.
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
                batch.columns.update({at: values_under(key, batch.columns[at]) for at in numbers})
            widths = widths or {at: self._vector_width(batch, at) for at in vectors}
            parts = [self._numbers_in(batch, at, widths.get(at), names) for at in numbers]
            stacked = np.column_stack(parts) if parts else np.empty((batch.size, 0))
            yield RowBlock(names, stacked, [as_strings(batch.columns[at]) for at in texts])

    def ids_in(self, batch: Batch, column: int) -> IdList:
        """Give a batch's column as ids."""
        cells = batch.columns[column]
        is_empty = as_numpy(cells.is_null())
        if "string" in str(cells.type) and not is_empty.any():
            is_empty = as_numpy(compute().binary_length(cells)) == 0
        if is_empty.any():
            place = batch.place(int(is_empty.argmax()))
            raise InputError(f"{place}: {self.label(column)} is empty, where an id is needed")
        return as_ids(cells)

    def fault(self, batch: Batch, column: int, ids: list[IdList]) -> Fault:
        """Give what names a bad cell: by its line, its column and the ids in its row."""

        def error(row: int, cause: str, advice: str) -> InputError:
            cell = batch.columns[column][row].as_py()
            held = "is empty" if cell in ("", None) else f"holds {shown(str(cell))}"
            if ids:
                held += " for " + " and ".join(str(as_list(one[row : row + 1])[0]) for one in ids)
            cause = f"{self.label(column)} {held}, {cause}"
            return InputError(f"{batch.place(row)}: {cause}", advice)

        return error

    def _vector_width(self, first: Batch, column: int) -> int:
        """Give the length of the first vector that is there. A whole batch may have none."""
        for batch in itertools.chain([first], self.batches([column])):
            _, sizes = self.numbers.as_lists(batch.columns[column], self.fault(batch, column, []))
            if sizes.any():
                return int(sizes[sizes > 0][0])
        raise self.error(f"all the lists in {self.label(column)} are empty")

    def _numbers_in(self, batch: Batch, column: int, width: int | None, ids: list[IdList]) -> Array:
        cells, fault = batch.columns[column], self.fault(batch, column, ids)
        if width is None:
            values = self.numbers.read(cells, fault)
        else:
            values = self.numbers.read_vectors(cells, width, fault)
        if not self.drops_missing and (is_missing := np.isnan(values)).any():
            raise fault(int(np.argwhere(is_missing)[0, 0]), *NO_VALUE)
        return values

    def refuse_total(self, ids: IdList) -> None:
        """Refuse a file's last row if a spreadsheet added it up. `ids` are its last ones."""
        if self.is_file and is_total(last_id := as_list(ids[-1:])[0]):
            cause = f"the last row, {last_id!r}, looks like a total"
            raise self.error(cause, "delete it, or move it up if it is data")


class RowColumns(NamedTuple):
    """The roles in a table that has a row for each item."""

    table: InputTable
    id: int | None
    values: list[int]  # the coordinates, or the loci


def lined_up(first: RowColumns, other: RowColumns, key: Callable[[str], str] = folded) -> list[int]:
    """Give a later table's values in the order of the first table's."""
    if (first.id is None) != (other.id is None):
        cause = f"either it or {first.table.name} lacks ids"
        raise other.table.error(cause, "name them with {id}")
    return in_same_order(first.table, first.values, other.table, other.values, key)


def in_same_order(
    first: InputTable,
    chosen: list[int],
    other: InputTable,
    own: list[int],
    key: Callable[[str], str] = folded,
) -> list[int]:
    """Line a later file's columns up with the first file's: by name or, without names, by place."""
    wanted, found = [first.names[at] for at in chosen], [other.names[at] for at in own]
    if wanted == found:
        return own
    places = dict(zip(map(key, found), own, strict=True))
    if len(places) == len(own) == len(chosen) and places.keys() == set(map(key, wanted)):
        return [places[key(name)] for name in wanted]
    odd = sorted(set(wanted) ^ set(found), key=lambda name: (not name, name))[:4]
    listed = ", ".join(filter(None, odd)) or "their number"
    cause = f"its columns are not those of {first.name}: {listed}"
    raise other.error(cause, "name those to use with {columns}")
