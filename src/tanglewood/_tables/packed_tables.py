"""Tables of hashes or fingerprints: which columns hold them, and reading them. In doubt, stop."""

import re
from collections.abc import Iterable

import numpy as np

from tanglewood._ids.id_types import IdList, joined_ids
from tanglewood._runtime.arrays import Array, Bools
from tanglewood._runtime.messages import counted, note
from tanglewood._tables.cells import MISSING, Column, Fault, as_numpy, compute, text_column
from tanglewood._tables.column_names import stem_of
from tanglewood._tables.id_columns import find_id_column, refuse_shared_ids
from tanglewood._tables.packed_cells import (
    bytes_of_binary,
    bytes_of_numbers,
    bytes_of_text,
    is_no_name,
)
from tanglewood._tables.replacing import without_replaced
from tanglewood._tables.rows import Rows
from tanglewood._tables.table import Batch, Choices, InputTable, RowColumns, lined_up

_NO_CHOICES = Choices()


class _Cells:
    """The chosen cells of all batches, column after column. Their form is judged as a whole."""

    def __init__(self) -> None:
        self.n_rows = 0
        self.is_missing: list[Bools] = []
        self._columns: dict[int, list[Column]] = {}
        self._faults: list[tuple[int, list[Fault]]] = []  # from each batch's first row

    def add(self, table: InputTable, batch: Batch, columns: list[int], ids: list[IdList]) -> None:
        faults = [table.fault(batch, at, ids) for at in columns]
        is_missing = np.array([_are_missing(table, batch.columns[at]) for at in columns])
        if is_missing.any() and not table.drops_missing:
            row, place = np.argwhere(is_missing.T)[0]
            advice = "drop the row" + ", or give {drop_missing:True} for no link" * table.is_file
            raise faults[place](int(row), "where a hash is needed", advice)
        for place, at in enumerate(columns):
            self._columns.setdefault(place, []).append(batch.columns[at])
        self._faults.append((self.n_rows, faults))
        self.is_missing.append(np.logical_or.reduce(is_missing))
        self.n_rows += batch.size

    def as_bytes(self, table: InputTable, rows: Array) -> Array:
        """Give the bytes of some rows, with those of each column after the one before."""
        import pyarrow as pa

        def fault(at: int, cause: str, advice: str) -> Exception:
            place, row = at // rows.size, int(rows[at % rows.size])
            start, faults = [one for one in self._faults if one[0] <= row][-1]
            return faults[place](row - start, cause, advice)

        parts = [part for column in self._columns.values() for part in column]
        if len({str(part.type) for part in parts}) > 1:
            raise table.error("its hashes are stored in several types", "store them all in one")
        cells = pa.concat_arrays(parts)
        if rows.size < self.n_rows:
            picks = (np.arange(len(self._columns))[:, None] * self.n_rows + rows).ravel()
            cells = cells.take(pa.array(picks))
        by_column = _bytes_of(table, cells, fault).reshape(len(self._columns), rows.size, -1)
        return by_column.swapaxes(0, 1).reshape(rows.size, -1)


def _are_missing(table: InputTable, cells: Column) -> Bools:
    is_missing = as_numpy(compute().is_null(cells, nan_is_null=True))
    if "string" not in str(cells.type):
        return is_missing
    spellings = text_column([*MISSING, *(table.missing or ())])
    return is_missing | as_numpy(compute().is_in(cells.cast("large_string"), spellings))


def _bytes_of(table: InputTable, cells: Column, fault: Fault) -> Array:
    stored = str(cells.type)
    if "list<" in stored:
        sizes = as_numpy(compute().list_value_length(cells))
        if (is_odd := sizes != sizes[0]).any():
            raise fault(int(is_odd.argmax()), f"but the first list has {sizes[0]:,} entries", "")
        if not cells.flatten().null_count and re.search(r": (u?int|bool|float|double)", stored):
            return bytes_of_numbers(as_numpy(cells.flatten()).reshape(sizes.size, -1), fault)
    elif "binary" in stored:
        return bytes_of_binary(cells, fault)
    elif "string" in stored:
        return bytes_of_text(cells, fault, may_be_numbers=not table.stored_type(0))
    elif re.match("u?int|bool|float|double", stored):
        return bytes_of_numbers(as_numpy(cells)[:, None], fault)
    raise table.error(f"its hashes have the type {stored}", "give integers, bytes or hex text")


def packed_in(
    tables: Iterable[InputTable], choices: Choices = _NO_CHOICES, replace: bool = False
) -> Rows:
    """Read the ids of some tables, and their hashes as rows of bytes."""
    first, cells, ids, file_ends = None, _Cells(), [], []
    for table in tables:
        own = _packed_columns(table, choices)
        first = first or own
        columns, id_columns = lined_up(first, own), [] if own.id is None else [own.id]
        if not table.is_file and all(table.stored_type(at) == "bool" for at in columns):
            names, bits, _ = next(table.read(id_columns, columns))
            return Rows(np.packbits(bits, axis=1), names[0] if names else None)
        for batch in table.batches([*columns, *(id_columns if table.is_file else [])]):
            if table.is_file:
                names = [table.ids_in(batch, at) for at in id_columns]
            else:
                names = next(table.read(id_columns, [])).ids
            cells.add(table, batch, columns, names if table.is_file else [])
            ids += names
        file_ends.append(cells.n_rows)
    assert first is not None
    table, found = first.table, None if first.id is None else joined_ids(ids)
    is_missing = np.concatenate([np.empty(0, np.bool_), *cells.is_missing])
    whole = np.flatnonzero(~is_missing)
    values = cells.as_bytes(table, whole) if whole.size else np.empty((0, 1), np.uint8)
    if whole.size < cells.n_rows:
        of_whole, values = values, np.zeros((cells.n_rows, values.shape[1]), np.uint8)
        values[whole] = of_whole
    rows = Rows(values, found, drops_missing=table.drops_missing, is_missing=is_missing)
    rows = without_replaced(rows, file_ends, replace)
    if first.id is not None and choices.id is None:
        refuse_shared_ids(table, first.id, rows.ids, table.columns(choices.ignore, "ignore"))
    if table.is_file:
        named = "are positions from 0" if first.id is None else f"from {table.label(first.id)}"
        size = f"{counted(len(rows), 'row')} of {8 * values.shape[1]:,} bits"
        note(f"read {table.name}: {size}, from {table.listing(first.values)}; ids {named}")
    return rows


def _packed_columns(table: InputTable, choices: Choices) -> RowColumns:
    """Take the one column that can hold hashes, or several that are numbered as one series."""
    chosen = table.columns(choices.columns, "columns")
    ignored = table.columns(choices.ignore, "ignore")

    def holds_names(column: int) -> bool:
        if "binary" in table.stored_type(column) or not table.holds_text(column):
            return False
        cells = [cell for cell in table.cells(column) if cell not in MISSING]
        return 2 * sum(map(is_no_name, cells)) <= len(cells)

    is_alone = len(table.columns_beside(ignored)) == 1 and not table.n_row_names
    id_at = (
        None
        if is_alone and choices.id is None
        else find_id_column(table, choices.id, chosen + ignored, holds_names)
    )
    if chosen:
        return RowColumns(table, id_at, chosen)
    rest = table.columns_beside([id_at, *ignored])
    if not rest:
        raise table.error("it has only ids")
    is_series = len({stem_of(table.names[at]) for at in rest}) == 1
    if len(rest) > 1 and (not is_series or any(map(table.holds_text, rest))):
        raise table.error(
            f"the hashes could be in any of {table.listing(rest)}",
            "name them with {columns}" + ", and any ids with {id}" * (id_at is None),
        )
    return RowColumns(table, id_at, rest)
