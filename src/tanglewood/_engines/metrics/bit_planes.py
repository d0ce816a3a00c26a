"""Metrics that count differing labels, 64 positions to a word: Hamming's, and that of profiles.

Rows are *bit-sliced*. For each word of 64 positions, one plane says which are present, and each
further plane holds one bit of their codes. Two rows differ wherever any plane does.
"""

import copy
import enum
from typing import NamedTuple, Self

import numpy as np

from tanglewood._engines.metrics.metric import Metric
from tanglewood._engines.metrics.tiles import Sought, Tile, deliver, sought_in
from tanglewood._runtime.arrays import Array, Float64s, Int32s, Int64s, Links, copy_first
from tanglewood._runtime.kernels import as_int64, inline, kernel
from tanglewood._runtime.lanes import (
    WIDTH,
    Lanes,
    broadcast,
    in_type_of,
    load,
    maximum,
    minimum,
    padded,
    popcount,
    store,
    to_bits,
    to_floats,
    where,
)
from tanglewood._runtime.workers import Workers, spans

_WORD = 64
_ALL_PLANES = 64
# Two different codes agree in their lowest three bits one time in eight. So with the plane of
# presence, four planes show most of the differences.
_FIRST_PLANES = 4


class Counting(enum.IntEnum):
    """What is made of the positions at which two rows are both present."""

    DIFFERING = 0  # how many of them differ
    SCALED = 1  # that count, scaled up to all positions; infinite if there are none


_SCALED = int(Counting.SCALED)


class _Sliced(NamedTuple):
    counting: Counting
    planes: Int64s  # (row, plane)
    first_plane: Int64s  # of each word, and one more
    n_positions: int


class _Tally(NamedTuple):
    """For 16 pairs, the positions so far that count, and those that they are out of."""

    differing: Lanes
    out_of: Lanes


class BitPlanes(Metric):
    """Rows of small codes, 0 or less for missing.

    Positions are sorted by their largest code, so that few words need many planes. Those that never
    differ are dropped, unless they count toward a share or the metric `keeps_all`.
    """

    def __init__(
        self,
        codes: Array,
        counting: Counting,
        workers: Workers,
        keeps_all: bool = False,
    ) -> None:
        self.n_items, n_positions = codes.shape
        largest = codes.max(axis=0, initial=0).astype(np.int64)
        order = np.argsort(largest, kind="stable")
        if counting == Counting.DIFFERING and not keeps_all:
            order = order[largest[order] > 1]
        last_of_word = np.minimum(np.arange(_WORD, order.size + _WORD, _WORD), order.size) - 1
        n_code_bits = np.frexp(np.maximum(largest[order[last_of_word]] - 1, 0))[1]
        first_plane = np.append(0, np.cumsum(1 + n_code_bits)).astype(np.int64)
        planes = np.empty((self.n_items, first_plane[-1]), np.int64)

        def pack(rows: slice) -> None:
            _pack(codes[rows], order, first_plane, np.empty(_WORD, np.int32), planes[rows])

        workers.map(pack, spans(self.n_items, 1 + (1 << 20) // max(n_positions, 1)))
        self._rows = _Sliced(counting, planes, first_plane, n_positions)
        self.contents, self.is_zero_to_itself = planes, counting != Counting.SCALED
        self.seconds_per_pair = (4 + planes.shape[1]) * 1e-10
        self.tile_shape = (max(16, min(2048, (1 << 21) // (1 + planes.shape[1]))), 1024)

    @property
    def planes(self) -> Int64s:
        """All that is kept of each row."""
        return self._rows.planes

    def with_planes(self, planes: Int64s) -> Self:
        """Give the same metric on some of the rows of `planes`."""
        other = copy.copy(self)
        other._rows = self._rows._replace(planes=planes)
        other.contents, other.n_items = planes, len(planes)
        return other

    def n_shared(self, a: Int32s, b: Int32s) -> Int64s:
        """Count the positions that both rows have, if the metric `keeps_all`."""
        present = self.planes[:, self._rows.first_plane[:-1]].view(np.uint64)
        counts = np.empty(a.size, np.int64)
        for at in spans(a.size, 1 + (1 << 18) // present.shape[1]):
            counts[at] = np.bitwise_count(present[a[at]] & present[b[at]]).sum(axis=1)
        return counts

    def block(self, rows: Int32s, columns: Int32s) -> Float64s:
        costs = np.empty((rows.size, padded(columns.size)))
        _fill_block(self._rows, rows, columns, self._panel(), costs)
        return costs

    def pairs(self, a: Int32s, b: Int32s) -> Float64s:
        costs = np.empty(padded(a.size))
        _fill_pairs(self._rows, a, b, self._panel(), self._panel(), costs)
        return costs[: a.size]

    def within_thresholds(self, tile: Tile) -> Links:
        sought, budgets = sought_in(tile), np.empty(WIDTH, np.int32)
        return copy_first(sought.found, _search_tile(self._rows, sought, self._panel(), budgets))

    def _panel(self) -> Int64s:
        """Allocate room for 16 rows, plane by plane."""
        return np.empty((self.planes.shape[1], WIDTH), np.int64)


@kernel
def _pack(
    codes: Array, order: Int64s, first_plane: Int64s, word_codes: Int32s, planes: Int64s
) -> None:
    """Slice the positions in `order`. Codes are held less 1, so that a missing one is -1."""
    for row in range(len(codes)):
        for word in range(first_plane.size - 1):
            size = min(_WORD, order.size - word * _WORD)
            for bit in range(size):
                word_codes[bit] = max(as_int64(codes[row, order[word * _WORD + bit]]), 0) - 1
            for bit in range(size, _WORD):
                word_codes[bit] = -1
            for plane in range(first_plane[word], first_plane[word + 1]):
                digit, bits = plane - first_plane[word] - 1, 0
                for first in range(0, _WORD, WIDTH):
                    own = load(word_codes, first)
                    is_set = own != -1 if digit < 0 else (own & 1 << digit) != 0
                    bits |= to_bits(is_set) << first
                planes[row, plane] = bits


@inline
def _copy_word(data: _Sliced, word: int, items: Int32s, first: int, panel: Int64s) -> None:
    """Put one word's planes of 16 items into the panel."""
    for lane in range(WIDTH):
        own = data.planes[items[min(first + lane, items.size - 1)]]
        for plane in range(data.first_plane[word], data.first_plane[word + 1]):
            panel[plane, lane] = own[plane]


@inline
def _add_word(counting: int, tally: _Tally, theirs: Lanes, mine: Lanes, unlike: Lanes) -> _Tally:
    """Add a word, given where each row is present and where their codes are `unlike`."""
    differing = tally.differing + popcount(unlike & theirs & mine)
    if counting == _SCALED:
        return _Tally(differing, tally.out_of + popcount(theirs & mine))
    return _Tally(differing, tally.out_of)


@inline
def _add_panel_word(
    data: _Sliced, tally: _Tally, own: Int64s, panel: Int64s, word: int, n_planes: int
) -> _Tally:
    """Add a word of one row against the panel, comparing only its first `n_planes`."""
    present, unlike = data.first_plane[word], broadcast(0)
    for plane in range(present + 1, min(data.first_plane[word + 1], present + n_planes)):
        unlike = unlike | (load(panel, plane * WIDTH) ^ own[plane])
    theirs = load(panel, present * WIDTH)
    return _add_word(data.counting, tally, theirs, broadcast(own[present]), unlike)


@inline
def _costs(data: _Sliced, tally: _Tally) -> Lanes:
    differing, out_of = to_floats(tally.differing), maximum(to_floats(tally.out_of), 1.0)
    if data.counting == _SCALED:
        return where(tally.out_of != 0, differing * data.n_positions / out_of, np.inf)
    return differing


@kernel
def _fill_block(
    data: _Sliced, rows: Int32s, columns: Int32s, panel: Int64s, block: Float64s
) -> None:
    n_words = data.first_plane.size - 1
    for first in range(0, columns.size, WIDTH):
        for word in range(n_words):
            _copy_word(data, word, columns, first, panel)
        for row in range(rows.size):
            own, tally = data.planes[rows[row]], _Tally(broadcast(0), broadcast(0))
            for word in range(n_words):
                tally = _add_panel_word(data, tally, own, panel, word, _ALL_PLANES)
            store(block[row], first, _costs(data, tally))


@inline
def _budget(threshold: float) -> int:
    """Give the most differences that a cost within a threshold can have. Scaling only raises it."""
    return int(maximum(minimum(threshold, 2.0**30), -1.0))


@kernel
def _search_tile(data: _Sliced, sought: Sought, panel: Int64s, budgets: Int32s) -> int:
    """Deliver the pairs of a tile, giving up on 16 as soon as each has too many differences.

    Differences in some words, or in some planes of them, are a lower bound. So the most varied
    words come first and, where codes are long, a trial on their lowest bits comes before all.
    """
    rows, columns, count = sought.tile.rows, sought.tile.columns, 0
    n_words = data.first_plane.size - 1
    has_long_codes = data.planes.shape[1] > (_FIRST_PLANES + 1) * n_words
    for first in range(0, columns.items.size, WIDTH):
        for lane in range(WIDTH):
            budgets[lane] = _budget(columns.threshold[first + lane])
        copied = n_words  # the panel holds the words from here on; no row has needed the others
        for row in range(rows.items.size):
            own = data.planes[rows.items[row]]
            budget = maximum(load(budgets, 0), _budget(rows.threshold[row]))
            n_planes = _FIRST_PLANES if has_long_codes else _ALL_PLANES
            while True:
                tally, word, is_within = _Tally(broadcast(0), broadcast(0)), n_words, True
                while word and is_within:
                    word -= 1
                    if word < copied:
                        _copy_word(data, word, columns.items, first, panel)
                        copied = word
                    tally = _add_panel_word(data, tally, own, panel, word, n_planes)
                    is_within = to_bits(in_type_of(budgets, tally.differing) <= budget) != 0
                if not is_within or n_planes == _ALL_PLANES:
                    break
                n_planes = _ALL_PLANES
            if is_within:
                count = deliver(sought, row, first, _costs(data, tally), count)
    return count


@kernel
def _fill_pairs(data: _Sliced, a: Int32s, b: Int32s, x: Int64s, y: Int64s, costs: Float64s) -> None:
    """Measure 16 pairs at a time, with their ends in the panels `x` and `y`."""
    for first in range(0, a.size, WIDTH):
        tally = _Tally(broadcast(0), broadcast(0))
        for word in range(data.first_plane.size - 1):
            _copy_word(data, word, a, first, x)
            _copy_word(data, word, b, first, y)
            present, unlike = data.first_plane[word] * WIDTH, broadcast(0)
            for at in range(present + WIDTH, data.first_plane[word + 1] * WIDTH, WIDTH):
                unlike = unlike | (load(x, at) ^ load(y, at))
            tally = _add_word(data.counting, tally, load(x, present), load(y, present), unlike)
        store(costs, first, _costs(data, tally))
