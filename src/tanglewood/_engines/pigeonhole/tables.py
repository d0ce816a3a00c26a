"""One table of the index: sorting the rows by some blocks, and comparing those that agree."""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.metrics.positions import Signatures
from tanglewood._runtime.arrays import Int32s, Int64s
from tanglewood._runtime.hashing import mixed
from tanglewood._runtime.kernels import as_int64, inline, kernel
from tanglewood._runtime.lanes import WIDTH, load, lowest_bit, popcount, prefetch, to_bits

_PAIRS_PER_CALL = 1 << 30  # some tens of milliseconds, so that Ctrl-C gets a turn
_FOUND_PER_CALL = 1 << 21
_ROW_BITS = 0xFFFFFFFF  # of a sorted word, below the hash of its key
_LOOKAHEAD = 24
_STRIP = 1024  # rows of a long run whose folds stay in the first cache


class _Table(NamedTuple):
    signatures: Signatures
    blocks: Int64s  # that it sorts by, rising
    n_items: int  # the first rows. If there are others, only those are paired with these
    radius: int
    sorted: Int64s
    first_folds: Int64s  # the first word of each fold in one run, padded
    second_folds: Int64s


class _Cursor(NamedTuple):
    """How far the comparing has got, in the sorted rows."""

    run: int  # where the present run of equal keys starts
    strip: int  # the first of its rows that later ones have yet to meet, counted from `run`
    row: int  # the next to meet that strip, likewise; 0 if the run is not begun
    n_compared: int  # pairs, in all
    n_near: int  # of those, how many the folds let through


class TableSearch:
    """Gives, in parts, the pairs that may be close and that this table is the first to hold.

    The first table of a pair is that of the lowest blocks on which it agrees.
    """

    def __init__(self, signatures: Signatures, blocks: Int64s, n_items: int, radius: int) -> None:
        n_rows = len(signatures.words)
        words = np.empty(n_rows, np.int64)
        mask = np.bitwise_or.reduce(signatures.masks[blocks])
        used = np.flatnonzero(mask)
        _fill_keys(signatures.words, used, mask[used], words)
        words.sort()
        # Only what is touched costs memory.
        first_folds, second_folds = np.empty((2, n_rows + WIDTH), np.int64)
        self._table = _Table(signatures, blocks, n_items, radius, words, first_folds, second_folds)
        self.cursor = _Cursor(0, 0, 0, 0, 0)

    @property
    def is_done(self) -> bool:
        """Whether all pairs have been given."""
        return self.cursor.run == self._table.sorted.size

    def next_pairs(self) -> tuple[Int32s, Int32s]:
        """Give some more: the later row of each, and the earlier."""
        later, earlier = np.empty((2, _FOUND_PER_CALL + _STRIP), np.int32)
        has_two = self._table.signatures.folds.shape[1] == 2
        second_folds = self._table.second_folds if has_two else None
        *cursor, count = _compare(self._table, second_folds, self.cursor, later, earlier)
        self.cursor = _Cursor(*cursor)
        return later[:count].copy(), earlier[:count].copy()


@kernel
def _fill_keys(words: Int64s, used: Int64s, masks: Int64s, keys: Int64s) -> None:
    """Put a hash of each row's masked words above its number."""
    for row in range(keys.size):
        key = 0
        for at, word in enumerate(used):
            key = mixed(key, words[row, word] & masks[at])
        keys[row] = mixed(key, 0) & ~_ROW_BITS | row


@inline
def _is_first_table(table: _Table, a: int, b: int) -> bool:
    """Tell whether the lowest blocks on which two rows agree are this table's."""
    words, masks, n_met = table.signatures.words, table.signatures.masks, 0
    for block in range(table.blocks[table.blocks.size - 1] + 1):
        differing = 0
        for word in range(masks.shape[1]):
            differing |= (words[a, word] ^ words[b, word]) & masks[block, word]
        is_ours = block == table.blocks[n_met]
        if (differing == 0) != is_ours:
            return False
        n_met += is_ours
    return True


@inline
def _run_size(table: _Table, run: int) -> tuple[int, int]:
    """Count the rows with one key from `run` on, and the items among them, which come first."""
    words, stop, n_items = table.sorted, run, 0
    while stop < words.size and (words[stop] ^ words[run]) & ~_ROW_BITS == 0:
        n_items += words[stop] & _ROW_BITS < table.n_items
        stop += 1
    return stop - run, n_items


@inline
def _gather_folds(table: _Table, second_folds: Int64s | None, run: int, size: int) -> None:
    folds, words = table.signatures.folds, table.sorted
    for at in range(size):
        soon = words[min(run + at + _LOOKAHEAD, words.size - 1)] & _ROW_BITS
        prefetch(folds, soon * folds.shape[1])
        row = words[run + at] & _ROW_BITS
        table.first_folds[at] = folds[row, 0]
        if second_folds is not None:
            second_folds[at] = folds[row, 1]


@inline
def _next_hits(
    table: _Table, second_folds: Int64s | None, row: int, first: int, stop: int
) -> tuple[int, int]:
    """Read on to 16 folds of which some are near a row's. Give their first place, and which."""
    own = table.first_folds[row]
    while first < stop:
        differing = popcount(load(table.first_folds, first) ^ own)
        if second_folds is not None:
            differing = differing + popcount(load(second_folds, first) ^ second_folds[row])
        hits = to_bits(differing <= table.radius)
        if hits:
            return first, hits & ((1 << min(stop - first, WIDTH)) - 1)
        first += WIDTH
    return first, 0


@kernel
def _compare(
    table: _Table, second_folds: Int64s | None, cursor: _Cursor, later: Int32s, earlier: Int32s
) -> tuple[int, int, int, int, int, int]:
    """Go on from the cursor until enough is done or found. Give the new one, and the count.

    In each run, every row meets the earlier ones, a strip of those at a time. Across two sets, only
    the others meet only the items.
    """
    words, is_across = table.sorted, table.n_items < table.sorted.size
    run, strip, row, n_compared, n_near = cursor
    count, enough = 0, n_compared + _PAIRS_PER_CALL
    while run < words.size:
        if run + 1 == words.size or (words[run] ^ words[run + 1]) & ~_ROW_BITS:
            run += 1  # a row alone, as most are
            continue
        size, n_items = _run_size(table, run)
        if row == 0:
            _gather_folds(table, second_folds, run, size)
        while strip < n_items:
            row = max(row, n_items if is_across else strip + 1)
            while row < size:
                if count >= _FOUND_PER_CALL or n_compared >= enough:
                    return run, strip, row, n_compared, n_near, count
                first, stop = strip, min(strip + _STRIP, row, n_items)
                a = words[run + row] & _ROW_BITS
                n_compared += stop - first
                while first < stop:
                    first, hits = _next_hits(table, second_folds, row, first, stop)
                    n_near += popcount(hits)
                    while hits:
                        b = words[run + first + lowest_bit(hits)] & _ROW_BITS
                        later[count], earlier[count], hits = a, b, hits & (hits - 1)
                        count += _is_first_table(table, as_int64(a), as_int64(b))
                    first += WIDTH
                row += 1
            strip, row = strip + _STRIP, 1  # not 0, since the folds are gathered already
        run, strip, row = run + size, 0, 0
    return run, 0, 0, n_compared, n_near, count
