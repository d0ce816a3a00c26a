"""Rows of packed bits: the count of bits that differ, and the Tanimoto (Jaccard) distance.

Two bounds rule pairs out. Folding rows to 128 bits by XOR never adds a difference, and two rows
differ in at least as many bits as their counts do. A pair with the counts a and b that differs in d
bits has the Tanimoto distance ``2d / (a + b + d)``, so within t it has
``d <= (a + b) t / (2 - t)``.

References
----------
Baldi, Hirschberg and Nasr, *Speeding up chemical database searches using a proximity filter based
on the logical exclusive OR*.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.metrics.metric import Metric
from tanglewood._engines.metrics.positions import Positions, Signatures
from tanglewood._engines.metrics.tiles import Sought, Tile, deliver, sought_in
from tanglewood._runtime.arrays import Array, Float64s, Int32s, Int64s, Links, copy_first
from tanglewood._runtime.kernels import as_int64, inline, kernel
from tanglewood._runtime.lanes import (
    WIDTH,
    Lanes,
    absolute,
    broadcast,
    load,
    maximum,
    minimum,
    padded,
    popcount,
    prefetch,
    reduce_max,
    store,
    to_bits,
    to_floats,
)
from tanglewood._runtime.workers import Workers, spans

_ROUNDING = 1 + 2.0**-40  # far over the few roundings in a Tanimoto distance and in its bound
_MOST_BITS = 128.0  # in which two folds can differ
_LOOKAHEAD = 8


class _Rows(NamedTuple):
    words: Int64s  # (row, word)
    folds: Int64s  # (row, one or two words)
    counts: Float64s | None  # of each row's bits, for the Tanimoto distance alone


class _Room(NamedTuple):
    """A tile's rows side by side, and then 16 of its columns."""

    row_folds: Int64s  # (row, 2)
    row_counts: Float64s
    row_allowance: Float64s
    row_most: Int64s  # the differing bits that a row may have with any of the 16
    folds: Int64s  # (2, lane)
    counts: Float64s
    words: Int64s  # (word, lane)


def packed_words(data: Array) -> Int64s:
    """Turn rows of bytes into rows of words, each with its first byte highest."""
    if spare := -data.shape[1] % 8:
        data = np.pad(data, ((0, 0), (0, spare)))
    return np.ascontiguousarray(data).view(">i8").astype(np.int64)


class PackedBits(Metric, Positions):
    """A level is the Tanimoto distance, or else the count of differing bits over `divisor`."""

    def __init__(
        self, words: Int64s, workers: Workers, *, is_tanimoto: bool = False, divisor: int = 1
    ) -> None:
        self.n_items, n_words = words.shape
        folds = words if n_words <= 2 else np.empty((self.n_items, 2), np.int64)
        self._rows = _Rows(words, folds, np.empty(self.n_items) if is_tanimoto else None)
        if is_tanimoto or n_words > 2:
            parts = spans(self.n_items, 1 + (1 << 19) // n_words)
            workers.map(lambda at: _fold_and_count(self._rows, at.start, at.stop), parts)
        self._divisor, self.contents, self.n_positions = divisor, words, 64 * n_words
        self.positions = None if is_tanimoto else self
        self.seconds_per_pair = (2 + n_words) * 5e-11
        self.tile_shape = (1024, 4096)

    @property
    def seconds_per_filtered_pair(self) -> float:
        return 7e-11

    def to_levels(self, costs: Float64s) -> Float64s:
        return costs / self._divisor

    def block(self, rows: Int32s, columns: Int32s) -> Float64s:
        costs = np.empty((rows.size, padded(columns.size)))
        _fill_block(self._rows, rows, columns, self._room(0), costs)
        return costs

    def pairs(self, a: Int32s, b: Int32s) -> Float64s:
        costs = np.empty(a.size)
        _fill_pairs(self._rows, self._rows.counts, a, b, costs)
        return costs

    def within_thresholds(self, tile: Tile) -> Links:
        sought, room = sought_in(tile), self._room(tile.rows.items.size)
        return copy_first(sought.found, _search_tile(self._rows, self._rows.counts, sought, room))

    def _room(self, n_rows: int) -> _Room:
        return _Room(
            row_folds=np.zeros((n_rows, 2), np.int64),
            row_counts=np.zeros(n_rows),
            row_allowance=np.empty(n_rows),
            row_most=np.empty(n_rows, np.int64),
            folds=np.zeros((2, WIDTH), np.int64),
            counts=np.zeros(WIDTH),
            words=np.empty((self._rows.words.shape[1], WIDTH), np.int64),
        )

    def entropies(self, sample: Int32s) -> Float64s:
        as_bytes = self._rows.words[sample].astype("<i8").view(np.uint8)
        share = np.unpackbits(as_bytes, axis=1, bitorder="little").mean(axis=0)
        return -np.log2(share**2 + (1 - share) ** 2)

    def signatures(self, rows: Int32s, block_of: Int32s, workers: Workers) -> Signatures:
        is_in_block = block_of == np.arange(block_of.max() + 1)[:, None]
        masks = np.packbits(is_in_block, axis=1, bitorder="little").view("<i8").astype(np.int64)
        words, folds = self._rows.words, self._rows.folds
        if rows.size == self.n_items and (np.diff(rows) == 1).all():
            return Signatures(words, masks, folds)
        own = words.take(rows, axis=0)
        return Signatures(own, masks, own if folds is words else folds.take(rows, axis=0))


@kernel
def _fold_and_count(data: _Rows, start: int, stop: int) -> None:
    words = data.words
    for row in range(start, stop):
        even = odd = count = 0
        for word in range(words.shape[1]):
            even, odd = odd, even ^ words[row, word]  # the two folds take words in turn
            count += popcount(words[row, word])
        if words.shape[1] > 2:
            data.folds[row, 0], data.folds[row, 1] = even, odd
        _set_count(data.counts, row, count)


@inline
def _set_count(counts: Float64s | None, row: int, count: int) -> None:
    if counts is not None:
        counts[row] = count


@inline
def _tanimoto(differing: Lanes, both_counts: Lanes) -> Lanes:
    """The union has ``(a + b + d) / 2`` bits, which is exact. Two empty rows are at 0."""
    return differing / maximum((both_counts + differing) * 0.5, 1.0)


@inline
def _copy_columns(data: _Rows, columns: Int32s, first: int, room: _Room) -> None:
    for lane in range(WIDTH):
        own = data.words[columns[min(first + lane, columns.size - 1)]]
        for word in range(own.size):
            room.words[word, lane] = own[word]


@inline
def _copy_summaries(
    data: _Rows, counts: Float64s | None, columns: Int32s, first: int, room: _Room
) -> None:
    for lane in range(WIDTH):
        item = columns[min(first + lane, columns.size - 1)]
        for word in range(data.folds.shape[1]):
            room.folds[word, lane] = data.folds[item, word]
        if counts is not None:
            room.counts[lane] = counts[item]


@inline
def _costs(data: _Rows, counts: Float64s | None, item: int, room: _Room) -> Lanes:
    """Measure one item against the 16 columns in the room."""
    own, differing = data.words[item], broadcast(0)
    for word in range(own.size):
        differing = differing + popcount(load(room.words, word * WIDTH) ^ own[word])
    if counts is not None:
        return _tanimoto(to_floats(differing), load(room.counts, 0) + counts[item])
    return to_floats(differing)


@kernel
def _fill_block(data: _Rows, rows: Int32s, columns: Int32s, room: _Room, block: Float64s) -> None:
    for first in range(0, columns.size, WIDTH):
        _copy_summaries(data, data.counts, columns, first, room)
        _copy_columns(data, columns, first, room)
        for row in range(rows.size):
            store(block[row], first, _costs(data, data.counts, rows[row], room))


@kernel
def _fill_pairs(
    data: _Rows, counts: Float64s | None, a: Int32s, b: Int32s, costs: Float64s
) -> None:
    words = data.words
    for pair in range(costs.size):
        soon = min(pair + _LOOKAHEAD, costs.size - 1)
        prefetch(words, a[soon] * words.shape[1])
        prefetch(words, b[soon] * words.shape[1])
        differing = 0
        for word in range(words.shape[1]):
            differing += popcount(words[a[pair], word] ^ words[b[pair], word])
        costs[pair] = differing
        if counts is not None:
            costs[pair] = _tanimoto(costs[pair], counts[a[pair]] + counts[b[pair]])


@inline
def _allowance(counts: Float64s | None, threshold: Lanes) -> Lanes:
    """Give the differing bits that a threshold allows: in all, or for each bit of the two rows."""
    if counts is not None:
        share = maximum(minimum(threshold, 1.0), -1.0)
        return share / (2.0 - share) * _ROUNDING
    return maximum(minimum(threshold, 2.0**40), -1.0)


@inline
def _allow_each_row(counts: Float64s | None, room: _Room, loosest: float, most_bits: float) -> None:
    """Fill `row_most`, from the loosest allowance and the highest count among the columns."""
    for row in range(room.row_most.size):
        allowed = maximum(loosest, room.row_allowance[row])
        if counts is not None:
            allowed *= most_bits + room.row_counts[row]
        room.row_most[row] = np.int32(minimum(allowed, _MOST_BITS))


@inline
def _folded_gaps(room: _Room, even: Lanes, odd: Lanes, row: int) -> Lanes:
    return popcount(even ^ room.row_folds[row, 0]) + popcount(odd ^ room.row_folds[row, 1])


@inline
def _next_close_row(room: _Room, even: Lanes, odd: Lanes, row: int, n_rows: int) -> int:
    """Skip the rows whose folds are too far from all 16. Most of the time goes to this loop."""
    while row < n_rows and not to_bits(_folded_gaps(room, even, odd, row) <= room.row_most[row]):
        row += 1
    return row


@kernel
def _search_tile(data: _Rows, counts: Float64s | None, sought: Sought, room: _Room) -> int:
    """Deliver the pairs of a tile. A row is measured against 16 columns only if a bound lets it.

    The first test holds all 16 against the loosest of their thresholds, which takes no arithmetic
    in lanes beside the folds. The second gives each its own.
    """
    rows, columns, count = sought.tile.rows, sought.tile.columns, 0
    for row, item in enumerate(rows.items):
        for word in range(data.folds.shape[1]):
            room.row_folds[row, word] = data.folds[item, word]
        room.row_allowance[row] = _allowance(counts, rows.threshold[row])
        if counts is not None:
            room.row_counts[row] = counts[item]
    for first in range(0, columns.items.size, WIDTH):
        _copy_summaries(data, counts, columns.items, first, room)
        even, odd, their_counts = load(room.folds, 0), load(room.folds, WIDTH), load(room.counts, 0)
        allowances, is_copied = _allowance(counts, load(columns.threshold, first)), False
        loosest, most_bits = reduce_max(allowances), reduce_max(their_counts)
        # Rows below the diagonal have met these columns already.
        n_rows, row = min(rows.items.size, first + WIDTH - sought.tile.diagonal), as_int64(-1)
        _allow_each_row(counts, room, loosest, most_bits)
        while True:
            row = _next_close_row(room, even, odd, row + 1, n_rows)
            if row >= n_rows:
                break
            bounds = to_floats(_folded_gaps(room, even, odd, row))
            each_allowed = maximum(allowances, room.row_allowance[row])
            if counts is not None:
                bounds = maximum(bounds, absolute(their_counts - room.row_counts[row]))
                each_allowed = each_allowed * (their_counts + room.row_counts[row])
            if not to_bits(bounds <= each_allowed):
                continue
            if not is_copied:
                _copy_columns(data, columns.items, first, room)
                is_copied = True
            count = deliver(sought, row, first, _costs(data, counts, rows.items[row], room), count)
    return count
