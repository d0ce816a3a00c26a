"""Columns of numbers, read exactly: typed with either decimal mark, stored, or as vectors."""

import contextlib
import re
from collections.abc import Collection

import numpy as np

from tanglewood._runtime.arrays import Array, Float64s
from tanglewood._runtime.messages import InputError
from tanglewood._runtime.text import from_arrow
from tanglewood._tables.cells import (
    MISSING,
    Column,
    Fault,
    as_numpy,
    compute,
    is_number,
    matches,
    text_column,
)

_PLAIN = r"^-?(([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|(?i:inf(inity)?|nan))$"
# A cell with no comma, or with one that could mark thousands.
_THOUSANDS = r"^[^,]*$|^[-+]?[1-9][0-9]{0,2},[0-9]{3}$"
_EXACT_DIGITS = 15  # float64 holds every whole number of so many


class NumberReader:
    """Reads one table's numbers, holding it to one decimal mark. A missing value becomes NaN."""

    def __init__(self, decimal: str | None = None, missing: Collection[str] | None = None) -> None:
        self._decimal, self._missing = decimal, missing
        self._has_gaps = missing is not None  # whether to look for missing values before reading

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

    def _from_text(self, cells: Column, fault: Fault) -> Float64s:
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

    def _parsed(self, cells: Column, fault: Fault) -> Float64s:
        """Read cells of which none is missing. One look at all their bytes spares most steps."""
        data, start, stop = from_arrow(cells)
        text = data[start[0] : stop[-1]].tobytes() if len(cells) else b""
        self._hold_to_one_mark(cells, text, fault)
        if b"," in text or b"+" in text or not text.isascii():
            for typed, plain in ((",", "."), ("\u2212", "-"), (r"^\+", "")):
                cells = compute().replace_substring_regex(cells, typed, plain)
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

    def _hold_to_one_mark(self, cells: Column, text: bytes, fault: Fault) -> None:
        """Let the first cells that have a decimal mark settle it, and refuse the other mark."""
        if self._decimal is None and b"." in text:
            self._decimal = "."
        elif self._decimal is None and b"," in text:
            if matches(cells, _THOUSANDS).all():
                raise fault(
                    int(matches(cells, ",").argmax()),
                    "in which the comma may mark decimals or thousands",
                    'give {decimal:","} for decimals, or save it without thousands separators',
                )
            self._decimal = ","
        other = "." if self._decimal == "," else ","
        if other.encode() not in text:
            return
        at = int(matches(cells, f"[{other}]").argmax())
        if is_number(cells[at].as_py()):
            cause = f"but the decimal mark here is {self._decimal!r}"
            raise fault(at, cause, "use one mark, and no thousands separators")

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
            parts: dict[str, Column] = dict(zip(cells.type.names, cells.flatten(), strict=True))
            indices: Column = parts.get("indices", cells)
            if "values" not in parts or indices.is_valid().true_count:
                raise fault(0, "but only dense vectors can be read", "store them as lists")
            cells = parts["values"]
        return cells, np.where(as_numpy(cells.is_valid()), as_numpy(pc.list_value_length(cells)), 0)


def _gaps(cells: Column) -> Array:
    """Give what to add so that each null becomes NaN. It leaves float32 as it is."""
    return np.where(as_numpy(cells.is_null()), np.float32(np.nan), np.float32(0))
