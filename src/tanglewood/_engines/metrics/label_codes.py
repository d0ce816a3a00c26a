"""Columns of integer labels, numbered 1, 2, ... so that each needs few bits."""

from typing import NamedTuple

import numpy as np

from tanglewood._runtime.arrays import Array, Int64s
from tanglewood._runtime.hashing import mixed
from tanglewood._runtime.kernels import as_int64, inline, kernel
from tanglewood._runtime.lanes import bit_length
from tanglewood._runtime.workers import Workers, spans

_LABEL, _CODE = range(2)  # the fields of a slot; a code of 0 marks it as free


class _Tables(NamedTuple):
    """A hash table, with open addressing, for each of a few neighbouring columns."""

    first_column: int
    slots: Int64s  # (slot, column, field)
    n_codes: Int64s  # of each column so far


def n_present(codes: Array) -> Int64s:
    """Count the positions of each row that are not missing."""
    counts = np.zeros(len(codes), np.int64)
    _count_present(codes, counts)
    return counts


@kernel
def _count_present(codes: Array, counts: Int64s) -> None:
    for row in range(len(codes)):
        count = 0
        for position in range(codes.shape[1]):
            count += codes[row, position] > 0
        counts[row] = count


def dense_codes(labels: Array, workers: Workers, *, zero_is_missing: bool) -> Array:
    """Number each column's distinct labels. With `zero_is_missing`, those up to 0 become 0."""
    n_rows, n_columns = labels.shape
    if zero_is_missing and labels.max(initial=0) < n_rows // 2:
        return labels  # they are few enough as they are
    codes = np.empty(labels.shape, np.uint16 if n_rows < 1 << 16 else np.int32)
    n_slots = 2 << n_rows.bit_length()
    # Up to 32 columns at once, so that whole cache lines of a row are read; but at most 64 MB.
    width = max(1, min(32, (1 << 22) // n_slots))
    lowest = 1 if zero_is_missing else np.iinfo(np.int64).min

    def number(columns: slice) -> None:
        size = columns.stop - columns.start
        slots, n_codes = np.zeros((n_slots, size, 2), np.int64), np.zeros(size, np.int64)
        _number(labels, lowest, _Tables(columns.start, slots, n_codes), codes)

    workers.map(number, spans(n_columns, width))
    return codes


@inline
def _home_slot(label: int, bits: int) -> int:
    """Leave small labels in order, so that the usual table is a few cache lines."""
    return (label ^ (mixed(0, label >> bits) >> (64 - bits))) & ((1 << bits) - 1)


@kernel
def _number(labels: Array, lowest: int, tables: _Tables, codes: Array) -> None:
    """Give each label from `lowest` up the next code of its column when it is first met."""
    slots, last_slot = tables.slots, len(tables.slots) - 1
    bits = bit_length(last_slot)
    for row in range(len(labels)):
        for own in range(tables.n_codes.size):
            label = as_int64(labels[row, tables.first_column + own])
            slot = _home_slot(label, bits)
            while slots[slot, own, _CODE] and slots[slot, own, _LABEL] != label:
                slot = (slot + (mixed(0, label) >> 40 | 1)) & last_slot  # an odd step visits all
            if label >= lowest and not slots[slot, own, _CODE]:
                tables.n_codes[own] += 1
                slots[slot, own, _LABEL], slots[slot, own, _CODE] = label, tables.n_codes[own]
            codes[row, tables.first_column + own] = slots[slot, own, _CODE]
