"""What a table's cells mean: missing values, words, numbers and ids. Arrow holds them.

Arrow imports pandas, which is slow, as soon as it converts a Python object or makes a NumPy array.
So arrays cross by their buffers.
"""

import contextlib
import datetime
import re
from collections.abc import Callable, Collection, Sequence
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from tanglewood._ids.id_types import IdList
from tanglewood._runtime.arrays import Array, Bools

Column: TypeAlias = Any  # an Arrow array
Fault = Callable[[int, str, str], Exception]
"""Makes the error for the cell at an index, from a cause and some advice."""

MISSING = frozenset(
    [
        *("", "-", "?", ".", "NA", "na", "N/A", "n/a", "NaN", "nan", "-nan", "<NA>", "\\N"),
        *("NULL", "Null", "null", "(null)", "<null>", "None", "none", "(blank)"),
        "__HIVE_DEFAULT_PARTITION__",
        *("#N/A", "#NV", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!"),
    ]
)
_NUMBER = re.compile(
    "[-+\u2212]?(([0-9]+([.,][0-9]*)*|[.,][0-9]+)([eE][-+]?[0-9]+)?|(?i:inf(inity)?))"
)
_TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)


def is_number(cell: str) -> bool:
    """Tell whether a cell is written as a number, with either decimal mark."""
    return _NUMBER.fullmatch(cell) is not None


def as_float(cell: str) -> float:
    """Read one cell, with either decimal mark. What is no plain number is NaN."""
    try:
        return float(cell.replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        return np.nan


def is_whole(cell: str) -> bool:
    """Tell whether a cell is written as a whole number."""
    return re.fullmatch(r"[-+]?[0-9]+(\.0)?", cell) is not None


def is_word(cell: str) -> bool:
    """Tell whether a cell is neither a number nor a way of leaving one out."""
    return cell not in MISSING and not is_number(cell)


def is_total(cell: object) -> bool:
    """Tell whether a cell labels a row that a spreadsheet worked out from the others."""
    return _TOTAL.fullmatch(str(cell)) is not None


def numbers_the_rows(cells: Sequence[str]) -> bool:
    """Tell whether some cells count up from 0 or from 1."""
    counts = (list(map(str, range(start, start + len(cells)))) for start in (0, 1))
    return len(cells) > 2 and list(cells) in counts


def compute() -> ModuleType:
    """Give Arrow's functions, which load only once a table is read."""
    import pyarrow.compute

    return pyarrow.compute


def text_column(cells: Collection[str]) -> Column:
    """Make an Arrow array of strings."""
    import pyarrow as pa

    encoded = [cell.encode() for cell in cells]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = map(pa.py_buffer, (offsets, b"".join(encoded)))
    return pa.LargeStringArray.from_buffers(len(encoded), *buffers)


def as_numpy(column: Column) -> Array:
    """View an Arrow array of numbers or booleans. What a null holds is undefined."""
    import pyarrow as pa

    if column.type == pa.bool_():
        return as_numpy(column.cast(pa.uint8())).view(np.bool_)
    dtype = np.dtype(column.type.to_pandas_dtype())
    start = column.offset * dtype.itemsize
    return np.frombuffer(column.buffers()[1] or b"", dtype, len(column), start)


def matches(column: Column, pattern: str) -> Bools:
    """Search each cell for a regular expression."""
    return as_numpy(compute().match_substring_regex(column, pattern))


def as_ids(column: Column) -> IdList:
    """Give a column without nulls as integers or as text, whatever type it was stored in."""
    import pyarrow as pa

    column = getattr(column, "storage", column)
    kind = column.type
    if pa.types.is_integer(kind):
        return as_numpy(column)
    if pa.types.is_floating(kind):
        with contextlib.suppress(pa.ArrowInvalid):  # whole numbers turn into floats beside a gap
            return as_numpy(column.cast(pa.int64()))
    if kind == pa.binary(16):
        return _uuid_texts(column)
    try:
        return column.cast(pa.large_string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # bytes that are no text, or a struct
        return [cell.hex() if isinstance(cell, bytes) else str(cell) for cell in column.to_pylist()]


def _uuid_texts(column: Column) -> Column:
    """Write all the bytes as hex digits, and have Arrow put in the dashes and cut the text."""
    content = column.buffers()[1][16 * column.offset :][: 16 * len(column)].to_pybytes()
    groups, dashed = "(.{8})(.{4})(.{4})(.{4})(.{12})", r"\1-\2-\3-\4-\5 "
    text = compute().replace_substring_regex(text_column([content.hex()]), groups, dashed)
    return compute().split_pattern(text, " ").values[:-1]


def as_strings(column: Column) -> Column:
    """Give any column as text, in which a null is empty."""
    if str(column.type) == "large_string" and not column.null_count:
        return column
    cells = as_ids(column) if "binary" in str(column.type) else column
    if isinstance(cells, list):
        return text_column(cells)
    cells = cells.cast("large_string")
    return cells.fill_null("") if cells.null_count else cells


def plain(column: Column) -> Column:
    """Give an Arrow column in one piece, and with its values in place of a dictionary's codes."""
    if hasattr(column, "chunks"):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    column = column.dictionary_decode() if hasattr(column, "dictionary") else column
    return column.cast("large_string") if str(column.type) == "string_view" else column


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
