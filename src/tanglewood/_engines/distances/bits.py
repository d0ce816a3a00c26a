"""Metrics that count positions: Hamming, Jaccard and allele profiles, 64 positions to a word."""

import copy
import enum
from typing import Any, Self

import numpy as np

from tanglewood._engines.distances.metric import (
    BAR,
    Metric,
    Sought,
    Tile,
    deliver,
    padded,
    room_for,
)
from tanglewood._runtime.arrays import Array, Float64s, Int32s, Int64s, Links, arange, copy_first
from tanglewood._runtime.hashing import mixed
from tanglewood._runtime.kernels import inline, kernel, wide
from tanglewood._runtime.lanes import (
    WIDTH,
    Lanes,
    bit_length,
    broadcast,
    in_type_of,
    load,
    maximum,
    minimum,
    popcount,
    store,
    to_bits,
    to_floats,
    where,
)
from tanglewood._runtime.workers import Workers, spans

_WORD = 64
_N_PIVOTS, _FEWEST_FOR_PIVOTS = 8, 256
_QUICK_PLANES = 4  # the codes' lowest bits show most differences, and are compared first


class Counting(enum.IntEnum):
    """What is made of the positions at which two rows are both present."""

    DIFFERING = 0  # how many of them differ
    SCALED = 1  # that count, scaled up to all positions; infinite if there are none
    JACCARD = 2  # the share of positions present in either row that are not among them


_Layout = tuple[Int64s, Int64s, int]  # the planes, the first of each word, and the positions
_SCALED, _JACCARD = int(Counting.SCALED), int(Counting.JACCARD)


class BitPlanes(Metric):
    """Rows of small codes, 0 or less for missing, held one bit of the code at a time.

    Each word of 64 positions has a plane that says which are present, then as many planes as its
    largest code needs. Positions are sorted by their largest code, so few words need many.
    """

    def __init__(
        self,
        codes: Array,
        counting: Counting,
        workers: Workers,
        divisor: int = 1,
        keeps_all: bool = False,
    ) -> None:
        self.n_items, self._n_positions = codes.shape
        self._counting, self._divisor = counting, divisor
        largest = codes.max(axis=0, initial=0).astype(np.int64)
        order = np.argsort(largest, kind="stable")
        if counting == Counting.DIFFERING and not keeps_all:
            order = order[largest[order] > 1]  # a position with one code never differs
        last_of_word = np.minimum(np.arange(_WORD, order.size + _WORD, _WORD), order.size) - 1
        n_planes = 1 + np.frexp(np.maximum(largest[order[last_of_word]] - 1, 0))[1]
        self._first_plane = np.append(0, np.cumsum(n_planes)).astype(np.int64)
        self.planes = np.empty((self.n_items, self._first_plane[-1]), np.int64)
        workers.map(
            lambda rows: _pack(
                codes[rows], order, self._first_plane, np.empty(_WORD, np.int32), self.planes[rows]
            ),
            spans(self.n_items, 1 + (1 << 20) // max(self._n_positions, 1)),
        )
        self.seconds_per_pair = (4 + self.planes.shape[1]) * 1e-10
        self.tile_shape = (max(16, min(2048, (1 << 21) // (1 + self.planes.shape[1]))), 1024)
        self._n_held, self._marks = order.size, np.empty((0, _N_PIVOTS + 1), np.int32)
        self.contents, self.is_zero_apart = self.planes, counting != Counting.SCALED

    def with_planes(self, planes: Int64s) -> Self:
        """Give the same metric on some of the rows of `planes`."""
        other = copy.copy(self)
        other.planes, other.contents, other.n_items = planes, planes, len(planes)
        return other

    def prepare_screen(self, n_pairs: float, limit: float, workers: Workers) -> None:
        """Note each row's count of differences from a few pivots, and of missing positions."""
        if self._counting == Counting.JACCARD or self._n_held < _FEWEST_FOR_PIVOTS:
            return
        pivots = np.random.default_rng(0).integers(0, self.n_items, _N_PIVOTS, np.int32)
        counter, marks = copy.copy(self), np.empty((self.n_items, _N_PIVOTS + 1), np.int32)
        counter._counting, items = Counting.DIFFERING, arange(self.n_items)

        def mark(rows: slice) -> None:
            marks[rows, :-1] = counter.block(items[rows], pivots)[:, :_N_PIVOTS]
            present = self.planes[rows][:, self._first_plane[:-1]].view(np.uint64)
            marks[rows, -1] = self._n_held - np.bitwise_count(present).sum(axis=1)

        workers.map(mark, spans(self.n_items, 4096))
        self._marks = marks

    def n_shared(self, a: Int32s, b: Int32s) -> Int64s:
        """Count the positions that both rows have, if the metric `keeps_all`."""
        present = self.planes[:, self._first_plane[:-1]].view(np.uint64)
        counts = np.empty(a.size, np.int64)
        for at in spans(a.size, 1 + (1 << 18) // present.shape[1]):
            counts[at] = np.bitwise_count(present[a[at]] & present[b[at]]).sum(axis=1)
        return counts

    def to_levels(self, costs: Float64s) -> Float64s:
        return costs / self._divisor

    def block(self, rows: Int32s, columns: Int32s) -> Float64s:
        costs = np.empty((rows.size, padded(columns.size)))
        self._measure(rows, columns, None, costs)
        return costs

    def pairs(self, a: Int32s, b: Int32s) -> Float64s:
        costs = np.empty(padded(a.size))
        panel = np.empty((2, self.planes.shape[1], WIDTH), np.int64)
        _fill_pairs(self._counting, self._layout, a, b, panel, costs)
        return costs[: a.size]

    def below_bar(self, tile: Tile) -> Links:
        if self._marks.size and tile.diagonal <= -tile.rows.size:  # alike, 16 are skipped together
            order = self._marks[tile.columns, 0].argsort()
            tile.of_column[:, : order.size] = tile.of_column[:, order]
            tile = tile._replace(columns=tile.columns[order])
        found = room_for(tile)
        return copy_first(found, self._measure(tile.rows, tile.columns, (tile, found), None))

    @property
    def _layout(self) -> _Layout:
        return self.planes, self._first_plane, self._n_positions

    def _measure(
        self, rows: Int32s, columns: Int32s, sought: Sought | None, block: Float64s | None
    ) -> int:
        panel = np.empty((self.planes.shape[1], WIDTH), np.int64)
        marks = self._marks, np.empty((_N_PIVOTS + 2, WIDTH), np.int32)
        return _fill_block(self._counting, self._layout, rows, columns, sought, marks, panel, block)


@kernel
def _pack(
    codes: Array, order: Int64s, first_plane: Int64s, word_codes: Int32s, planes: Int64s
) -> None:
    for row in range(len(codes)):
        for word in range(first_plane.size - 1):
            size = min(_WORD, order.size - word * _WORD)
            for bit in range(size):
                word_codes[bit] = max(wide(codes[row, order[word * _WORD + bit]]), 0) - 1
            for bit in range(size, _WORD):
                word_codes[bit] = -1
            for plane in range(first_plane[word], first_plane[word + 1]):
                digit, bits = plane - first_plane[word] - 1, 0
                for first in range(0, _WORD, WIDTH):
                    own = load(word_codes, first)
                    bits |= to_bits(own != -1 if digit < 0 else (own & 1 << digit) != 0) << first
                planes[row, plane] = bits


@inline
def _copy_word(layout: _Layout, word: int, items: Int32s, first: int, panel: Int64s) -> None:
    for lane in range(WIDTH):
        own = layout[0][items[min(first + lane, items.size - 1)]]
        for plane in range(layout[1][word], layout[1][word + 1]):
            panel[plane, lane] = own[plane]


@inline
def _add_word(
    counting: int, counts: tuple[Lanes, Lanes], theirs: Lanes, mine: Lanes, differing: Lanes
) -> tuple[Lanes, Lanes]:
    """Add to the positions that count, and to those that they are out of."""
    if counting == _JACCARD:
        return counts[0] + popcount(theirs ^ mine), counts[1] + popcount(theirs | mine)
    out_of = counts[1] + popcount(theirs & mine) if counting == _SCALED else counts[1]
    return counts[0] + popcount(differing & theirs & mine), out_of


@inline
def _finish(counting: int, counts: tuple[Lanes, Lanes], n_positions: int) -> Lanes:
    cost, whole = to_floats(counts[0]), maximum(to_floats(counts[1]), 1.0)
    if counting == _SCALED:
        return where(counts[1] != 0, cost * n_positions / whole, np.inf)
    return cost / whole if counting == _JACCARD else cost


@inline
def _whole(bar: float) -> int:
    return int(maximum(minimum(bar, 2.0**30), -1.0))


@inline
def _fewest(own: Int32s, theirs: Int32s) -> Lanes:
    """Where one row differs from a pivot, the other is missing or differs from one of the two."""
    low = high = load(theirs, 0) - own[0]
    for pivot in range(1, _N_PIVOTS):
        gap = load(theirs, pivot * WIDTH) - own[pivot]
        low, high = minimum(low, gap), maximum(high, gap)
    return maximum(high - own[_N_PIVOTS], 0 - low - load(theirs, _N_PIVOTS * WIDTH))


@kernel
def _fill_block(
    counting: int,
    layout: _Layout,
    rows: Int32s,
    columns: Int32s,
    sought: Sought | None,
    marks: tuple[Int32s, Int32s],  # with room for those of 16 columns, and their bars
    panel: Int64s,
    block: Float64s | None,
) -> int:
    (planes, first_plane, n_positions), count = layout, 0
    has_many_planes = planes.shape[1] > (_QUICK_PLANES + 1) * (first_plane.size - 1)
    for first in range(0, columns.size, WIDTH):
        copied = first_plane.size - 1  # a word is copied once some row needs it
        bar = broadcast(np.int32(0))
        if sought is not None:
            for lane in range(WIDTH):
                marks[1][_N_PIVOTS + 1, lane] = _whole(sought[0].of_column[BAR, first + lane])
                for at in range(_N_PIVOTS + 1 if marks[0].size else 0):
                    marks[1][at, lane] = marks[0][columns[min(first + lane, columns.size - 1)], at]
        for row in range(rows.size):
            own, n_planes = planes[rows[row]], _WORD
            if sought is not None:
                bar = maximum(load(marks[1][_N_PIVOTS + 1], 0), _whole(sought[0].of_row[BAR, row]))
                if marks[0].size and not to_bits(_fewest(marks[0][rows[row]], marks[1]) <= bar):
                    continue
                n_planes = _QUICK_PLANES if has_many_planes else _WORD
            while True:
                counts, word = (broadcast(0), broadcast(0)), first_plane.size - 1
                while word > 0:  # the most varied positions first
                    word -= 1
                    if word < copied:
                        _copy_word(layout, word, columns, first, panel)
                        copied = word
                    present, differing = first_plane[word], broadcast(0)
                    stop = min(first_plane[word + 1], present + n_planes) * (counting != _JACCARD)
                    for plane in range(present + 1, stop):
                        differing = differing | (load(panel, plane * WIDTH) ^ own[plane])
                    theirs = load(panel, present * WIDTH)
                    counts = _add_word(counting, counts, theirs, broadcast(own[present]), differing)
                    if (
                        sought is not None
                        and counting != _JACCARD
                        and not to_bits(in_type_of(marks[1], counts[0]) <= bar)
                    ):
                        word = -1
                if word < 0 or n_planes == _WORD:
                    break
                n_planes = _WORD
            if word < 0:
                continue
            costs = _finish(counting, counts, n_positions)
            if sought is not None:
                count = deliver(sought[0], sought[1], row, first, costs, count)
            if block is not None:
                store(block[row], first, costs)
    return count


@kernel
def _fill_pairs(
    counting: int, layout: _Layout, a: Int32s, b: Int32s, panels: Int64s, costs: Float64s
) -> None:
    first_plane, x, y = layout[1], panels[0], panels[1]
    for first in range(0, a.size, WIDTH):
        counts = broadcast(0), broadcast(0)
        for word in range(first_plane.size - 1):
            _copy_word(layout, word, a, first, x)
            _copy_word(layout, word, b, first, y)
            present, differing = first_plane[word] * WIDTH, broadcast(0)
            for at in range(present + WIDTH, first_plane[word + 1] * WIDTH, WIDTH):
                differing = differing | (load(x, at) ^ load(y, at))
            counts = _add_word(counting, counts, load(x, present), load(y, present), differing)
        store(costs, first, _finish(counting, counts, layout[2]))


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
    """Number each column's distinct integer labels 1, 2, ..., so that they need few planes."""
    n_rows, n_columns = labels.shape
    if zero_is_missing and labels.max(initial=0) < n_rows // 2:
        return labels  # they are few enough as they are
    codes = np.empty(labels.shape, np.uint16 if n_rows < 1 << 16 else np.int32)
    n_slots = 2 << n_rows.bit_length()
    width = max(1, min(32, (1 << 22) // n_slots))  # columns at once: whole cache lines of a row
    lowest = 1 if zero_is_missing else np.iinfo(np.int64).min

    def number(columns: slice) -> None:
        table = np.zeros((n_slots, width, 2), np.int64)
        _number(
            labels, columns.start, columns.stop, lowest, table, np.zeros(width, np.int64), codes
        )

    workers.map(number, spans(n_columns, width))
    return codes


@inline
def _home_slot(label: int, bits: int) -> int:
    """Leave small labels in order, so that the usual table is a few cache lines."""
    return (label ^ (mixed(0, label >> bits) >> (64 - bits))) & ((1 << bits) - 1)


@kernel
def _number(
    labels: Array, start: int, stop: int, lowest: int, table: Int64s, n_codes: Int64s, codes: Array
) -> None:
    last_slot = len(table) - 1
    bits = bit_length(last_slot)
    for row in range(len(labels)):
        for own in range(stop - start):
            label: Any = np.int64(labels[row, start + own])
            slot = _home_slot(label, bits)
            while table[slot, own, 1] and table[slot, own, 0] != label:
                slot = (slot + (mixed(0, label) >> 40 | 1)) & last_slot
            if label >= lowest and not table[slot, own, 1]:
                n_codes[own] += 1
                table[slot, own, 0], table[slot, own, 1] = label, n_codes[own]
            codes[row, start + own] = table[slot, own, 1]
