"""Equal rows, which need to be compared only once."""

from typing import NamedTuple

import numpy as np

from tanglewood._runtime.arrays import Array, Int32s, Int64s, Ranks, arange, inverse_permutation
from tanglewood._runtime.hashing import mixed
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import prefetch
from tanglewood._runtime.workers import Workers, spans

KEPT = -1


class _Table(NamedTuple):
    """The distinct rows so far, by their hashes, with linear probing."""

    slots: Int32s  # a row, or -1
    n_seen: Int32s  # for each such row, itself and its duplicates so far


def _words(rows: Array) -> Array:
    """View rows as the widest unsigned integers that they divide into."""
    size = next(size for size in (8, 4, 2, 1) if rows.shape[1] * rows.itemsize % size == 0)
    return np.ascontiguousarray(rows).view(f"u{size}")


def row_hashes(rows: Array, workers: Workers) -> Int64s:
    """Hash the bytes of each row."""
    words, hashes = _words(rows), np.empty(len(rows), np.int64)
    parts = spans(len(rows), 1 + (1 << 19) // max(words.shape[1], 1))
    workers.map(lambda at: _hash_rows(words[at], hashes[at]), parts)
    return hashes


@kernel
def _hash_rows(words: Array, hashes: Int64s) -> None:
    size = words.shape[1]
    for row in range(len(words)):
        even, odd = 1, 2  # two chains, since each waits on itself
        for at in range(0, size - 1, 2):
            even, odd = mixed(even, words[row, at]), mixed(odd, words[row, at + 1])
        if size % 2:
            even = mixed(even, words[row, size - 1])
        hashes[row] = mixed(mixed(even, 0), mixed(odd, 0))


def originals_of(rows: Array, rank: Ranks, n_kept: int, workers: Workers) -> Int32s | None:
    """Mark the `n_kept` lowest ranks among equal rows as `KEPT`, and give the rest the lowest.

    Gives None if a sample shows that duplicates are few. By the birthday problem, one of 6 sqrt(n)
    rows holds a duplicate pair almost surely if a fifth of all rows have a duplicate.
    """
    n_rows = len(rows)
    order = arange(n_rows) if rank is None else inverse_permutation(rank)
    picks = np.unique(np.random.default_rng(0).integers(0, n_rows, 6 * int(n_rows**0.5)))
    if np.unique(row_hashes(rows[order[picks]], workers)).size == picks.size:
        return None
    table = _Table(np.full(2 << n_rows.bit_length(), -1, np.int32), np.zeros(n_rows, np.int32))
    original = np.empty(n_rows, np.int32)
    _find_duplicates(_words(rows), row_hashes(rows, workers), order, n_kept, table, original)
    return original


@inline
def _are_equal(words: Array, a: int, b: int) -> bool:
    at = 0
    while at < words.shape[1] and words[a, at] == words[b, at]:
        at += 1
    return at == words.shape[1]


@kernel
def _find_duplicates(
    words: Array, hashes: Int64s, order: Int32s, n_kept: int, table: _Table, original: Int32s
) -> None:
    """Enter the rows by rising rank, so that a slot holds the lowest of its equal rows."""
    slots, last_slot, last = table.slots, table.slots.size - 1, order.size - 1
    for place, row in enumerate(order):
        # Fetch the slot of a row far ahead, and the row in the slot of one half as far.
        prefetch(slots, hashes[order[min(place + 32, last)]] & last_slot)
        prefetch(words, slots[hashes[order[min(place + 16, last)]] & last_slot] * words.shape[1])
        slot = hashes[row] & last_slot
        while slots[slot] >= 0 and not _are_equal(words, slots[slot], row):
            slot = (slot + 1) & last_slot
        if slots[slot] < 0:
            slots[slot] = row
        lowest = slots[slot]
        original[row] = lowest if table.n_seen[lowest] >= n_kept else KEPT
        table.n_seen[lowest] += 1
