"""What a table's cells mean: missing values, ids, and exact numbers. Arrow does the reading.

Arrow imports pandas, which is slow, as soon as it converts a Python object or makes a NumPy array.
So arrays cross by their buffers.
"""

import contextlib
import re
from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeAlias

import numpy as np

from tanglewood._runtime.arrays import Array, Flags, Floats
from tanglewood._runtime.messages import InputError
from tanglewood._runtime.text import from_arrow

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
_PLAIN = r"^-?(([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|(?i:inf(inity)?|nan))$"
_THOUSANDS = r"^[^,]*$|^[-+]?[1-9][0-9]{0,2},[0-9]{3}$"
_TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)
_EXACT_DIGITS = 15


def is_number(cell: str) -> bool:
    """Tell whether a cell is written as a number, with either decimal mark."""
    return _NUMBER.fullmatch(cell) is not None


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


def compute() -> Any:
    """Give Arrow's functions."""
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


def matches(column: Column, pattern: str) -> Flags:
    """Search each cell for a regular expression."""
    return as_numpy(compute().match_substring_regex(column, pattern))


def as_ids(column: Column) -> Any:
    """Give a column without nulls as integers or as text, whatever type it was stored in."""
    import pyarrow as pa

    column = getattr(column, "storage", column)
    kind = column.type
    if pa.types.is_integer(kind):
        return as_numpy(column)
    if pa.types.is_floating(kind):
        with contextlib.suppress(pa.ArrowInvalid):  # whole numbers turn into floats beside a gap
            return as_numpy(column.cast(pa.int64()))
    if kind == pa.binary(16):  # a UUID
        content = column.buffers()[1][16 * column.offset :][: 16 * len(column)].to_pybytes()
        groups, dashed = "(.{8})(.{4})(.{4})(.{4})(.{12})", r"\1-\2-\3-\4-\5 "
        text = compute().replace_substring_regex(text_column([content.hex()]), groups, dashed)
        return compute().split_pattern(text, " ").values[:-1]
    try:
        return column.cast(pa.large_string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # bytes that are no text, or a struct
        return [cell.hex() if isinstance(cell, bytes) else str(cell) for cell in column.to_pylist()]


def as_strings(column: Column) -> Column:
    """Give any column as text, in which a null is empty."""
    if str(column.type) == "large_string" and not column.null_count:
        return column
    if not hasattr(cells := as_ids(column) if "binary" in str(column.type) else column, "cast"):
        return text_column(cells)
    cells = cells.cast("large_string")
    return cells.fill_null("") if cells.null_count else cells


class NumberReader:
    """Reads one table's numbers, holding it to one decimal mark. A missing value becomes NaN."""

    def __init__(self, decimal: str | None = None, missing: Collection[str] | None = None) -> None:
        self._decimal, self._missing = decimal, missing
        self._has_gaps = missing is not None

    def read(self, cells: Column, fault: Fault) -> Array:
        """Read cells as float64, unless they are float32 already."""
        import pyarrow as pa

        if pa.types.is_decimal(cells.type):  # Arrow's own cast can miss the nearest float
            return as_numpy(cells.fill_null(0).cast(pa.string()).cast(pa.float64())) + _gaps(cells)
        try:
            if "string" in str(cells.type):
                return self._from_text(cells.cast(pa.large_string()), fault)
            values = as_numpy(cells if cells.type == pa.float32() else cells.cast(pa.float64()))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            cause = f"but the column cannot be read as exact numbers ({error})"
            raise fault(0, cause, "") from None
        markers = [float(one) for one in self._missing or () if re.match(_PLAIN, one)]
        if markers or cells.null_count:
            values = np.where(np.isin(values, markers), np.nan, values) + _gaps(cells)
        return values

    def _from_text(self, cells: Column, fault: Fault) -> Floats:
        pc = compute()
        spellings = MISSING if self._missing is None else {"", *self._missing}
        is_plain = self._missing is None and not cells.null_count
        are_digits = is_plain and as_numpy(pc.ascii_is_decimal(cells)).all()
        if are_digits and as_numpy(pc.binary_length(cells)).max(initial=0) <= _EXACT_DIGITS:
            return as_numpy(cells.cast("int64")).astype(np.float64)  # which is far quicker
        if not (self._has_gaps or cells.null_count):
            decimal = self._decimal
            with contextlib.suppress(InputError):  # as a rule, no cell is missing
                return self._parsed(cells, fault)
            self._decimal, self._has_gaps = decimal, True
        given = pc.and_kleene(pc.invert(pc.is_in(cells, text_column(spellings))), cells.is_valid())
        is_given = as_numpy(given)
        values, rows = np.full(len(cells), np.nan), np.flatnonzero(is_given)
        values[rows] = self._parsed(cells.filter(given), lambda at, *why: fault(rows[at], *why))
        return values

    def _parsed(self, cells: Column, fault: Fault) -> Floats:
        pc, (data, start, stop) = compute(), from_arrow(cells)
        text = data[start[0] : stop[-1]].tobytes() if len(cells) else b""
        if self._decimal is None and b"." not in text and b"," in text:
            if matches(cells, _THOUSANDS).all():
                raise fault(
                    int(matches(cells, ",").argmax()),
                    "in which the comma may mark decimals or thousands",
                    'give {decimal:","} for decimals, or save it without thousands separators',
                )
            self._decimal = ","
        elif self._decimal is None and b"." in text:
            self._decimal = "."
        other = "." if self._decimal == "," else ","
        at = int(matches(cells, f"[{other}]").argmax()) if other.encode() in text else None
        if at is not None and is_number(cells[at].as_py()):
            cause = f"but the decimal mark here is {self._decimal!r}"
            raise fault(at, cause, "use one mark, and no thousands separators")
        if b"," in text or b"+" in text or not text.isascii():
            for typed, plain in ((",", "."), ("\u2212", "-"), (r"^\+", "")):
                cells = pc.replace_substring_regex(cells, typed, plain)
        try:
            values = as_numpy(cells.cast("float64"))
        except ValueError:
            at = int(matches(cells, _PLAIN).argmin())
            advice = "mend it or, if it means no value, list it with {missing}"
            raise fault(at, "where a number is needed", advice) from None
        for at in np.flatnonzero((abs(values) >= 2**53) & np.isfinite(values)).tolist():
            if (cell := cells[at].as_py().lstrip("-")).isdigit() and int(cell) > 2**53:
                raise fault(at, "and whole numbers above 2**53 cannot be kept apart", "")
        return values

    def read_vectors(self, cells: Column, width: int, fault: Fault) -> Array:
        """Read `width` numbers from each cell. A vector that is missing or empty is all NaN."""
        lists, sizes = self.as_lists(cells, fault)
        if (is_odd := (sizes != width) & (sizes > 0)).any():
            raise fault(int(is_odd.argmax()), "but its lists differ in length", "")
        rows = np.flatnonzero(sizes)
        values = self.read(lists.flatten(), lambda at, *why: fault(rows[at // width], *why))
        if rows.size == sizes.size:
            return values.reshape(-1, width)
        padded = np.full((sizes.size, width), np.nan, values.dtype)
        padded[rows] = values.reshape(-1, width)
        return padded

    def as_lists(self, cells: Column, fault: Fault) -> tuple[Column, Array]:
        """Take lists, their text, or Spark's dense vectors. Also gives their lengths."""
        import pyarrow as pa

        pc = compute()
        if "string" in str(cells.type):
            inner = pc.replace_substring(pc.utf8_trim(cells, "[](){} \n"), ",", " ")
            is_missing = pc.is_in(inner, text_column({"", *(self._missing or MISSING)}))
            cells = pc.ascii_split_whitespace(
                pc.if_else(is_missing, pa.nulls(len(inner), inner.type), inner)
            )
        elif str(cells.type).startswith("struct"):
            parts: Any = dict(zip(cells.type.names, cells.flatten(), strict=True))
            if "values" not in parts or parts.get("indices", cells).is_valid().true_count:
                raise fault(0, "but only dense vectors can be read", "store them as lists")
            cells = parts["values"]
        return cells, np.where(as_numpy(cells.is_valid()), as_numpy(pc.list_value_length(cells)), 0)


def _gaps(cells: Column) -> Array:
    return np.where(as_numpy(cells.is_null()), np.float32(np.nan), np.float32(0))
