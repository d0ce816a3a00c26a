"""Hashes and fingerprints in cells or in lists, as rows of bytes with the highest first."""

import re
from collections.abc import Sequence
from operator import methodcaller

import numpy as np

from tanglewood._runtime.arrays import Array
from tanglewood._runtime.text import from_arrow
from tanglewood._tables.cells import Column, Fault, as_numpy, compute, is_number, matches

_HASH = re.compile(r"0[xX][0-9a-fA-F]+|([0-9a-fA-F]{2})+|[0-9a-fA-F]{8,}")
_LONG_HASH = 8  # digits; an id such as a1 may be shorter hex by chance
_NO_DIGIT = 16
_DIGITS = np.full(256, _NO_DIGIT, np.uint8)  # the value of each character
_DIGITS[list(b"0123456789abcdef")] = _DIGITS[list(b"0123456789ABCDEF")] = range(16)
_FEW_BYTES = 16  # so few may all be hex digits by chance
_WORD_BYTES = 8


def is_hash(cell: str) -> bool:
    """Tell a hash from the name above it."""
    return is_number(cell) or _HASH.fullmatch(cell) is not None


def is_no_name(cell: str) -> bool:
    """Tell a hash from an id."""
    return is_hash(cell) and (len(cell) >= _LONG_HASH or is_number(cell) or "x" in cell.lower())


def bytes_of_numbers(values: Array, fault: Fault) -> Array:
    """Take a row of integers for each item, or of booleans. A sign is one more bit."""
    if values.dtype == bool:
        return np.packbits(values, axis=1)
    if values.dtype.kind == "f":
        exact_below = 2.0 ** min(np.finfo(values.dtype).nmant + 1, 53)
        is_exact = (values == np.trunc(values)) & (abs(values) < exact_below)
        if not is_exact.all():
            cause = "a float that is not whole, or has lost its last bits"
            raise fault(
                int(is_exact.all(axis=1).argmin()), cause, "keep hashes as integers or text"
            )
        values = values.astype(np.int64)
    return np.ascontiguousarray(values, values.dtype.newbyteorder(">")).view(np.uint8)


def bytes_of_integers(values: Sequence[int], fault: Fault, least_bytes: int = 0) -> Array:
    """Take Python's integers of any size. Unless `least_bytes` hold them, they fill whole words."""
    lowest, highest = min(values, default=0), max(values, default=0)
    if lowest < 0 and max(-lowest - 1, highest) >= 2**63:
        cause = "which is negative, among numbers that do not all fit a signed 64-bit integer"
        raise fault(values.index(lowest), cause, "make them all unsigned")
    n_bytes = _WORD_BYTES * max(1, -(-highest.bit_length() // 64))
    if lowest >= 0 and 0 < least_bytes * 8 >= highest.bit_length():
        n_bytes = least_bytes
    content = b"".join(map(methodcaller("to_bytes", n_bytes, "big", signed=lowest < 0), values))
    return np.frombuffer(content, np.uint8).reshape(len(values), n_bytes)


def bytes_of_binary(cells: Column, fault: Fault) -> Array:
    """Take Arrow's binary cells."""
    return checked_raw(_rows_of(cells.cast("large_binary"), "bytes", fault), fault)


def checked_raw(rows: Array, fault: Fault) -> Array:
    """Stop at bytes that may well be the text of a hash."""
    if rows.size >= _FEW_BYTES and (_DIGITS[rows[:_FEW_BYTES]] < _NO_DIGIT).all():
        cause = "and these bytes are all hex digits, so they may be text"
        raise fault(0, cause, "decode them if so, or else give them as an array of uint8")
    return rows


def bytes_of_text(cells: Column, fault: Fault, *, may_be_numbers: bool) -> Array:
    """Take Arrow's strings: hex of one length, hex after 0x, or else decimal integers.

    Where the format has no types, the cells `may_be_numbers` even if all are equally long.
    """
    pc, cells = compute(), cells.cast("large_string")
    lengths = as_numpy(pc.binary_length(cells))
    is_even = lengths.min() == lengths.max()
    if matches(cells[:1], "^0[xX]")[0]:
        if not (is_marked := matches(cells, "^0[xX].")).all():
            raise fault(int(is_marked.argmin()), "which is not hex after 0x, as the first is", "")
        n_digits = 2 * _WORD_BYTES * -(-(int(lengths.max()) - 2) // (2 * _WORD_BYTES))
        cells = pc.utf8_slice_codeunits(cells, 2)
        cells = cells if is_even else pc.utf8_lpad(cells, n_digits, "0")
    elif (may_be_numbers or not is_even) and _are_decimal(cells):
        if not is_even or lengths[0] == 1 or cells[0].as_py().startswith("-"):
            return bytes_of_integers(list(map(int, cells.to_pylist())), fault)
        if matches(cells, "[2-9]").any():  # with only 0 and 1, hex counts each digit as a bit
            cause = "and cells of equally many digits may be hex or decimal"
            raise fault(0, cause, "write them all as hex, after 0x")
    digits = _DIGITS[_rows_of(cells, "characters", fault)]
    if digits.max() == _NO_DIGIT:
        raise fault(int(digits.max(axis=1).argmax()), "which is not hex", "")
    if digits.shape[1] % 2:
        digits = np.pad(digits, ((0, 0), (1, 0)))
    return digits[:, ::2] << 4 | digits[:, 1::2]


def _are_decimal(cells: Column) -> bool:
    """A leading zero is a sign of hex."""
    return all(matches(some, "^(0|-?[1-9][0-9]*)$").all() for some in (cells[:64], cells))


def _rows_of(cells: Column, unit: str, fault: Fault) -> Array:
    text = from_arrow(cells)
    lengths = as_numpy(compute().binary_length(cells))
    usual = int(np.median(lengths))
    if (is_odd := (lengths != usual) | (lengths == 0)).any():
        row = int(is_odd.argmax())
        cause = f"which has {lengths[row]:,} {unit}, where others have {usual:,}"
        raise fault(row, cause, "give each hash whole, with its leading zeros")
    return text.data[text.start[0] :][: lengths.size * usual].reshape(lengths.size, usual)
