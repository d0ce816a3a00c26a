"""Ruling out the pairs of a tile by the lower bound that `byte_rows` proves, chunk by chunk.

The tile is taken 16 columns at a time, against *groups* of six rows. Each pair starts with its
threshold as a budget, and each chunk's bound is taken off that. A group stays *open* while any of
its 96 pairs has budget left. What is left after the last chunk is a candidate.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.metrics.byte_rows import (
    BYTES,
    FIRST_SUM,
    HALF_SQUARE,
    STEP,
    TOP_BYTE,
    ByteRows,
)
from tanglewood._engines.metrics.formulas import Space, close_lower_bound
from tanglewood._engines.metrics.terms import ADD, RAISE, highest_unadjusted
from tanglewood._engines.metrics.tiles import Tile, adjusted_cost, matters
from tanglewood._runtime.arrays import Float32s, Int32s, Links, empty_links, select_links
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import (
    WIDTH,
    Lanes,
    add_byte_products,
    broadcast,
    byte_total,
    in_type_of,
    load,
    lowest_bit,
    maximum,
    minimum,
    multiply_add,
    padded,
    prefetch,
    store,
    to_bits,
    where,
)

ROWS_AT_ONCE = 6  # with 16 columns, their sums fill the vector registers of AVX2

_PAIRS_IN_GROUP = ROWS_AT_ONCE * WIDTH
_TO_UNSIGNED = TOP_BYTE * 0x01010101  # added to each of a column's four bytes
_AMPLE_PER_WORD = 8  # typical rows lie within 1 of the centre on each of a word's four axes
_WORDS_PER_LINE = 16  # of the cache
_WORDS_PREFETCHED = 48  # those of the first few chunks; later ones are seldom read


class _Room(NamedTuple):
    """Scratch memory, in which rows and columns are laid out as the inner loop reads them."""

    groups: Int32s  # (chunk, group, word, row)
    group_floats: Float32s  # the same memory
    n_copied: Int32s  # chunks, for each group: a later one is copied only once it is needed
    panel: Int32s  # (word, column), for one chunk of 16 columns
    panel_floats: Float32s  # the same memory
    row_threshold: Float32s  # in the bound's units
    row_term: Float32s
    open: Int32s  # the groups that are open
    budget: Float32s  # (place among the open groups, row, column)


class _Columns(NamedTuple):
    """The thresholds and terms of 16 columns, in the bound's units."""

    threshold: Lanes
    term: Lanes


def candidates(rounded: ByteRows, space: Space, tile: Tile, most: float) -> Links | None:
    """Give the row, column and `close_lower_bound` of each pair that may matter.

    Gives None if those are more than the share `most` of the tile.
    """
    n_rows = tile.rows.items.size
    found = empty_links(n_rows * (int(tile.columns.items.size * most) + WIDTH) + 1)
    count = _filter_tile(rounded, space, tile, _room_for(rounded, n_rows), found)
    return None if count < 0 else select_links(found, slice(count))


def likely_nearest(rounded: ByteRows, rows: Int32s, columns: Int32s) -> Int32s:
    """Give, as (place, column), the three rows of the lowest bounds with each column, in order."""
    nearest = np.empty((3, padded(columns.size)), np.int32)
    _find_lowest(rounded, rows, columns, _room_for(rounded, rows.size), nearest)
    return rows[nearest[:, : columns.size]]


def _room_for(rounded: ByteRows, n_rows: int) -> _Room:
    n_groups, n_words = -(-n_rows // ROWS_AT_ONCE), rounded.words.shape[1]
    groups = np.empty(n_groups * ROWS_AT_ONCE * n_words, np.int32)
    panel = np.empty(WIDTH * n_words, np.int32)
    return _Room(
        groups=groups,
        group_floats=groups.view(np.float32),
        n_copied=np.zeros(n_groups, np.int32),
        panel=panel,
        panel_floats=panel.view(np.float32),
        row_threshold=np.zeros(n_groups * ROWS_AT_ONCE, np.float32),
        row_term=np.zeros(n_groups * ROWS_AT_ONCE, np.float32),
        open=np.empty(n_groups, np.int32),
        budget=np.empty(n_groups * _PAIRS_IN_GROUP, np.float32),
    )


@kernel
def _filter_tile(rounded: ByteRows, space: Space, tile: Tile, room: _Room, found: Links) -> int:
    """List the candidates and give their count, or -1 if `found` might not hold them."""
    rows, columns, rule = tile.rows.items, tile.columns.items, tile.goal.rule
    for row in range(room.row_threshold.size):
        real = min(row, rows.size - 1)  # the last group is filled up with the last row
        room.row_threshold[row] = _scaled_threshold(rounded, tile.rows.threshold[real])
        room.row_term[row] = _scaled_term(rounded, rule, tile.rows.term[real])
    for group in range(room.open.size):
        _copy_group(rounded, 0, rows, group, room)
    count = 0
    for first in range(0, columns.size, WIDTH):
        if count + rows.size * WIDTH >= found.level.size:
            return -1
        _prefetch_columns(rounded, columns, first + WIDTH)
        own = _Columns(
            in_type_of(
                room.budget, _scaled_threshold(rounded, load(tile.columns.threshold, first))
            ),
            in_type_of(room.budget, _scaled_term(rounded, rule, load(tile.columns.term, first))),
        )
        # Rows below the diagonal have met these columns already.
        n_open = (min(rows.size, first + WIDTH - tile.diagonal) - 1) // ROWS_AT_ONCE + 1
        n_open = _spend_all(rounded, rows, columns, first, room, rule, own, n_open)
        count = _note_candidates(space, tile, room, first, n_open, found, count)
    return count


@kernel
def _find_lowest(
    rounded: ByteRows, rows: Int32s, columns: Int32s, room: _Room, nearest: Int32s
) -> None:
    """Give every pair one ample budget. Those with the most left have the lowest bounds."""
    ample = broadcast(np.float32(_AMPLE_PER_WORD * rounded.words.shape[1]))
    own = _Columns(ample, ample)
    for group in range(room.open.size):
        _copy_group(rounded, 0, rows, group, room)
    for first in range(0, columns.size, WIDTH):
        _prefetch_columns(rounded, columns, first + WIDTH)
        n_open = _spend_all(rounded, rows, columns, first, room, RAISE, own, room.open.size)
        most = second_most = third_most = broadcast(np.float32(-1))
        best = second = third = broadcast(np.int32(0))
        for at in range(n_open * ROWS_AT_ONCE):
            row = room.open[at // ROWS_AT_ONCE] * ROWS_AT_ONCE + at % ROWS_AT_ONCE
            if row < rows.size:  # insert it into the three, from the last place up
                left, new = load(room.budget, at * WIDTH), broadcast(np.int32(row))
                third = where(second_most < left, second, where(third_most < left, new, third))
                second = where(most < left, best, where(second_most < left, new, second))
                best = where(most < left, new, best)
                third_most = maximum(third_most, minimum(left, second_most))
                second_most = maximum(second_most, minimum(left, most))
                most = maximum(most, left)
        for place, found in enumerate((best, second, third)):
            store(nearest[place], first, found)


@inline
def _spend_all(
    rounded: ByteRows,
    rows: Int32s,
    columns: Int32s,
    first: int,
    room: _Room,
    rule: int,
    own: _Columns,
    n_open: int,
) -> int:
    """Put 16 columns to the first `n_open` groups, chunk by chunk. Give how many stay open."""
    _copy_chunk(rounded, 0, columns, first, WIDTH, room.panel, _TO_UNSIGNED)
    n_open = _spend(rounded, 0, room, rule, own, n_open)
    for chunk in range(1, rounded.first_word.size - 1):
        if not n_open:
            break
        for group in room.open[:n_open]:
            if room.n_copied[group] == chunk:
                _copy_group(rounded, chunk, rows, group, room)
        _copy_chunk(rounded, chunk, columns, first, WIDTH, room.panel, _TO_UNSIGNED)
        n_open = _spend(rounded, chunk, room, rule, own, n_open)
    return n_open


@inline
def _scaled_threshold(rounded: ByteRows, threshold: Lanes) -> Lanes:
    """The last term is far more than float32 loses near 0."""
    return (threshold + rounded.slack) * rounded.zoom * rounded.zoom + 1e-25


@inline
def _scaled_term(rounded: ByteRows, rule: int, term: Lanes) -> Lanes:
    """A term that is added is a cost. It is shrunk a little, so that float32 never enlarges it."""
    if rule == ADD:
        return term * rounded.zoom * rounded.zoom * (1 - 2.0**-21)
    return term


@inline
def _prefetch_columns(rounded: ByteRows, columns: Int32s, first: int) -> None:
    n_words = rounded.words.shape[1]
    for column in range(first, min(first + WIDTH, columns.size)):
        for word in range(0, min(n_words, _WORDS_PREFETCHED), _WORDS_PER_LINE):
            prefetch(rounded.words, columns[column] * n_words + word)


@inline
def _group_start(rounded: ByteRows, chunk: int, group: int, room: _Room) -> int:
    n_words = rounded.first_word[chunk + 1] - rounded.first_word[chunk]
    return (rounded.first_word[chunk] * room.open.size + group * n_words) * ROWS_AT_ONCE


@inline
def _copy_group(rounded: ByteRows, chunk: int, rows: Int32s, group: int, room: _Room) -> None:
    target = room.groups[_group_start(rounded, chunk, group, room) :]
    _copy_chunk(rounded, chunk, rows, group * ROWS_AT_ONCE, ROWS_AT_ONCE, target, 0)
    room.n_copied[group] = chunk + 1


@inline
def _copy_chunk(
    rounded: ByteRows, chunk: int, items: Int32s, first: int, size: int, out: Int32s, offset: int
) -> None:
    """Lay one chunk of `size` items out as (word, item), adding `offset` to each word of bytes."""
    start = rounded.first_word[chunk]
    for lane in range(size):
        own = rounded.words[items[min(first + lane, items.size - 1)]]
        for word in range(BYTES):
            out[word * size + lane] = own[start + word]
        for word in range(BYTES, rounded.first_word[chunk + 1] - start):
            # Top bits are set aside, so that no byte carries into the next.
            four = own[start + word]
            out[word * size + lane] = ((four & 0x7F7F7F7F) + offset) ^ (four & 0x80808080)


@inline
def _spend(
    rounded: ByteRows, chunk: int, room: _Room, rule: int, columns: _Columns, n_open: int
) -> int:
    """Take one chunk's bounds off the open groups' budgets, and give how many stay open.

    Those stay at the front of `open` and `budget`, in order. For chunk 0, the open groups are the
    first `n_open`, and a budget is the highest cost that could beat a threshold once the terms
    have adjusted it.
    """
    n_words, kept = rounded.first_word[chunk + 1] - rounded.first_word[chunk], 0
    halves = load(room.panel_floats, HALF_SQUARE * WIDTH)
    steps = load(room.panel_floats, STEP * WIDTH)
    for slot in range(n_open):
        group = room.open[kept] = slot if chunk == 0 else room.open[slot]
        start = _group_start(rounded, chunk, group, room)
        own, floats = room.groups[start:], room.group_floats[start:]
        # A sum for each of the six rows, each in a variable, so that they stay in registers.
        first = own[FIRST_SUM * ROWS_AT_ONCE :]
        p, q, r = broadcast(first[0]), broadcast(first[1]), broadcast(first[2])
        s, t, u = broadcast(first[3]), broadcast(first[4]), broadcast(first[5])
        for word in range(BYTES, n_words):
            x, at = load(room.panel, word * WIDTH), word * ROWS_AT_ONCE
            p, q = add_byte_products(p, x, own[at]), add_byte_products(q, x, own[at + 1])
            r, s = add_byte_products(r, x, own[at + 2]), add_byte_products(s, x, own[at + 3])
            t, u = add_byte_products(t, x, own[at + 4]), add_byte_products(u, x, own[at + 5])
        most_left = broadcast(np.float32(-1))
        for row, sums in enumerate((p, q, r, s, t, u)):
            # hx + hy - X . Y, or 0 if that is more.
            product = in_type_of(floats, byte_total(sums)) * steps
            bound = multiply_add(product, -floats[STEP * ROWS_AT_ONCE + row], halves)
            bound = maximum(bound + floats[HALF_SQUARE * ROWS_AT_ONCE + row], 0.0)
            if chunk == 0:
                at = group * ROWS_AT_ONCE + row
                threshold = maximum(columns.threshold, room.row_threshold[at])
                left = highest_unadjusted(rule, threshold, columns.term, room.row_term[at]) - bound
            else:
                left = load(room.budget, slot * _PAIRS_IN_GROUP + row * WIDTH) - bound
            store(room.budget, kept * _PAIRS_IN_GROUP + row * WIDTH, left)
            most_left = maximum(most_left, left)
        kept += to_bits(most_left >= 0.0) != 0  # always written, and kept by counting: no branch
    return kept


@inline
def _note_candidates(
    space: Space, tile: Tile, room: _Room, first: int, n_open: int, found: Links, count: int
) -> int:
    """List the pairs that have budget left, unless a closer bound shows that they do not matter."""
    rows, columns = tile.rows.items, tile.columns.items
    for at in range(n_open * ROWS_AT_ONCE):
        row = room.open[at // ROWS_AT_ONCE] * ROWS_AT_ONCE + at % ROWS_AT_ONCE
        hits = to_bits(load(room.budget, at * WIDTH) >= 0.0) if row < rows.size else 0
        while hits:
            column, hits = first + lowest_bit(hits), hits & (hits - 1)
            if row + tile.diagonal < column < columns.size:
                cost = close_lower_bound(space, rows[row], columns[column])
                found.a[count], found.b[count], found.level[count] = row, column, cost
                cost = adjusted_cost(tile, row, column, cost)
                count += matters(tile, tile.goal.cycle_test, row, column, cost)
    return count
