"""Ruling out the pairs of a tile by the lower bound that `byte_rows` proves, chunk by chunk.

The tile is taken a *panel* of 32 columns at a time, against *groups* of three rows. Each pair
starts with its threshold as a budget, and each chunk's bound is taken off that. A group stays
*open* while any of its 96 pairs has budget left. What passes the last chunk is a candidate.
"""

from typing import NamedTuple, TypeAlias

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
from tanglewood._runtime.arrays import (
    Float32s,
    Int32s,
    Links,
    empty_links,
    empty_on_lines,
    select_links,
)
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
    prefetch,
    store,
    to_bits,
    where,
)

# The sums of 96 pairs fill the vector registers of AVX2. Of such shapes, this one loads least.
ROWS_AT_ONCE, _PANEL = 3, 2 * WIDTH

_GROUPS_IN_RUN = 63  # a bit for each, in one positive integer
_TO_UNSIGNED = TOP_BYTE * 0x01010101  # added to each of a column's four bytes
_AMPLE_PER_WORD = 8  # typical rows lie within 1 of the centre on each of a word's four axes

_Products: TypeAlias = tuple[tuple[Lanes, Lanes], ...]  # for each row, and each half of the panel


class _Room(NamedTuple):
    """Scratch memory, in which rows and columns are laid out as the inner loop reads them."""

    groups: Int32s  # (chunk, group, word, row)
    group_floats: Float32s  # the same memory
    n_copied: Int32s  # chunks, for each group: a later one is copied only once it is needed
    panel: Int32s  # (word, column), for one chunk
    panel_floats: Float32s  # the same memory
    row_threshold: Float32s  # in the bound's units
    row_term: Float32s
    open: Int32s  # the groups that are open
    budget: Float32s  # (row, column)


class _Columns(NamedTuple):
    """The thresholds and terms of half a panel, in the bound's units."""

    threshold: Lanes
    term: Lanes


class _Step(NamedTuple):
    """One chunk of one panel, with what the inner loop needs of it, which stays in registers."""

    chunk: int
    n_words: int
    first_group: int  # where the chunk starts in `groups`
    halves: tuple[Lanes, Lanes]  # for each half of the panel
    steps: tuple[Lanes, Lanes]
    columns: tuple[_Columns, _Columns]


def candidates(rounded: ByteRows, space: Space, tile: Tile, most: float) -> Links | None:
    """Give the row, column and `close_lower_bound` of each pair that may matter.

    Gives None if those are more than the share `most` of the tile.
    """
    n_rows = tile.rows.items.size
    found = empty_links(n_rows * (int(tile.columns.items.size * most) + _PANEL) + 1)
    count = _filter_tile(rounded, space, tile, _room_for(rounded, n_rows), found)
    return None if count < 0 else select_links(found, slice(count))


def likely_nearest(rounded: ByteRows, rows: Int32s, columns: Int32s) -> Int32s:
    """Give, as (place, column), the three rows of the lowest bounds with each column, in order."""
    nearest = np.empty((3, columns.size + _PANEL), np.int32)
    _find_lowest(rounded, rows, columns, _room_for(rounded, rows.size), nearest)
    return rows[nearest[:, : columns.size]]


def _room_for(rounded: ByteRows, n_rows: int) -> _Room:
    n_groups, n_words = -(-n_rows // ROWS_AT_ONCE), rounded.words.shape[1]
    groups = np.empty(n_groups * ROWS_AT_ONCE * n_words, np.int32)
    panel = empty_on_lines(_PANEL * n_words, np.int32)
    return _Room(
        groups=groups,
        group_floats=groups.view(np.float32),
        n_copied=np.zeros(n_groups, np.int32),
        panel=panel,
        panel_floats=panel.view(np.float32),
        row_threshold=np.zeros(n_groups * ROWS_AT_ONCE, np.float32),
        row_term=np.zeros(n_groups * ROWS_AT_ONCE, np.float32),
        open=np.empty(n_groups, np.int32),
        budget=empty_on_lines(n_groups * ROWS_AT_ONCE * _PANEL, np.float32),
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
    for first in range(0, columns.size, _PANEL):
        if count + rows.size * _PANEL >= found.level.size:
            return -1
        own = (
            _columns_at(rounded, tile, room, first),
            _columns_at(rounded, tile, room, first + WIDTH),
        )
        # Rows below the diagonal have met these columns already.
        n_open = (min(rows.size, first + _PANEL - tile.diagonal) - 1) // ROWS_AT_ONCE + 1
        n_open = _spend_all(rounded, rows, columns, first, room, rule, own, n_open)
        count = _note_candidates(space, tile, room, first, n_open, found, count)
    return count


@kernel
def _find_lowest(
    rounded: ByteRows, rows: Int32s, columns: Int32s, room: _Room, nearest: Int32s
) -> None:
    """Give every pair one ample budget. Those with the most left have the lowest bounds."""
    ample = broadcast(np.float32(_AMPLE_PER_WORD * rounded.words.shape[1]))
    own = _Columns(ample, ample), _Columns(ample, ample)
    for group in range(room.open.size):
        _copy_group(rounded, 0, rows, group, room)
    for first in range(0, columns.size, _PANEL):
        _spend_all(rounded, rows, columns, first, room, RAISE, own, room.open.size)
        for half in (0, WIDTH):
            for place, found in enumerate(_richest_rows(room, rows.size, half)):
                store(nearest[place], first + half, found)


@inline
def _richest_rows(room: _Room, n_rows: int, first: int) -> tuple[Lanes, Lanes, Lanes]:
    """Give the three rows that have the most budget left, for 16 of the panel's columns."""
    most = second_most = third_most = broadcast(np.float32(-1))
    best = second = third = broadcast(np.int32(0))
    for row in range(n_rows):  # insert it into the three, from the last place up
        left, new = load(room.budget, row * _PANEL + first), broadcast(np.int32(row))
        third = where(second_most < left, second, where(third_most < left, new, third))
        second = where(most < left, best, where(second_most < left, new, second))
        best = where(most < left, new, best)
        third_most = maximum(third_most, minimum(left, second_most))
        second_most = maximum(second_most, minimum(left, most))
        most = maximum(most, left)
    return best, second, third


@inline
def _spend_all(
    rounded: ByteRows,
    rows: Int32s,
    columns: Int32s,
    first: int,
    room: _Room,
    rule: int,
    own: tuple[_Columns, _Columns],
    n_open: int,
) -> int:
    """Put a panel to the first `n_open` groups, chunk by chunk. Give how many stay open."""
    n_open = _spend(_step(rounded, 0, columns, first, room, own), room, rule, n_open)
    for chunk in range(1, rounded.first_word.size - 1):
        if not n_open:
            break
        for group in room.open[:n_open]:
            if room.n_copied[group] == chunk:
                _copy_group(rounded, chunk, rows, group, room)
        n_open = _spend(_step(rounded, chunk, columns, first, room, own), room, rule, n_open)
    return n_open


@inline
def _columns_at(rounded: ByteRows, tile: Tile, room: _Room, first: int) -> _Columns:
    first = min(first, tile.columns.term.size - WIDTH)  # the last panel may be half empty
    threshold = _scaled_threshold(rounded, load(tile.columns.threshold, first))
    term = _scaled_term(rounded, tile.goal.rule, load(tile.columns.term, first))
    return _Columns(in_type_of(room.budget, threshold), in_type_of(room.budget, term))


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
def _step(
    rounded: ByteRows,
    chunk: int,
    columns: Int32s,
    first: int,
    room: _Room,
    own: tuple[_Columns, _Columns],
) -> _Step:
    """Copy one chunk of the columns from `first` on into the panel."""
    _copy_chunk(rounded, chunk, columns, first, _PANEL, room.panel, _TO_UNSIGNED)
    floats, half, step = room.panel_floats, HALF_SQUARE * _PANEL, STEP * _PANEL
    return _Step(
        chunk,
        rounded.first_word[chunk + 1] - rounded.first_word[chunk],
        _group_start(rounded, chunk, 0, room),
        (load(floats, half), load(floats, half + WIDTH)),
        (load(floats, step), load(floats, step + WIDTH)),
        own,
    )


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
    start, stop = rounded.first_word[chunk], rounded.first_word[chunk + 1]
    for lane in range(size):
        # The next panel is likely to need this chunk too, which spans up to three cache lines.
        soon = items[min(first + lane + _PANEL, items.size - 1)] * rounded.words.shape[1]
        for word in (start, (start + stop) // 2, stop - 1):
            prefetch(rounded.words, soon + word)
        own = rounded.words[items[min(first + lane, items.size - 1)]]
        for word in range(BYTES):
            out[word * size + lane] = own[start + word]
        for word in range(BYTES, stop - start):
            # Top bits are set aside, so that no byte carries into the next.
            four = own[start + word]
            out[word * size + lane] = ((four & 0x7F7F7F7F) + offset) ^ (four & 0x80808080)


@inline
def _spend(step: _Step, room: _Room, rule: int, n_open: int) -> int:
    """Take one chunk's bounds off the open groups' budgets, and give how many stay open.

    Those stay at the front of `open`, in order. For chunk 0, the first `n_open` groups are open.
    """
    kept = 0
    for first in range(0, n_open, _GROUPS_IN_RUN):
        stay_open = _spend_on_run(step, room, rule, first, min(_GROUPS_IN_RUN, n_open - first))
        while stay_open:
            slot, stay_open = first + lowest_bit(stay_open), stay_open & (stay_open - 1)
            room.open[kept] = _group_at(step, room, slot)
            kept += 1
    return kept


@inline
def _group_at(step: _Step, room: _Room, slot: int) -> int:
    return slot if step.chunk == 0 else room.open[slot]


@inline
def _spend_on_run(step: _Step, room: _Room, rule: int, first: int, size: int) -> int:
    """Give a bit for each of some open groups, which is set if it stays open.

    A group is finished while the next one's products are under way, which saves 6%.
    """
    group, stay_open = _group_at(step, room, first), 0
    products = _byte_products(step, room, group)
    for place in range(size - 1):
        next_group = _group_at(step, room, first + place + 1)
        next_products = _byte_products(step, room, next_group)
        stay_open |= _spend_on_group(step, room, rule, group, products) << place
        group, products = next_group, next_products
    return stay_open | _spend_on_group(step, room, rule, group, products) << (size - 1)


@inline
def _byte_products(step: _Step, room: _Room, group: int) -> _Products:
    """Multiply each row of a group with each half of the panel. The sums stay in registers."""
    own, start = room.groups, step.first_group + group * step.n_words * ROWS_AT_ONCE
    at = start + FIRST_SUM * ROWS_AT_ONCE
    p = q = broadcast(own[at])
    r = s = broadcast(own[at + 1])
    t = u = broadcast(own[at + 2])
    for word in range(BYTES, step.n_words):
        x, y = load(room.panel, word * _PANEL), load(room.panel, word * _PANEL + WIDTH)
        at = start + word * ROWS_AT_ONCE
        p, q = add_byte_products(p, x, own[at]), add_byte_products(q, y, own[at])
        r, s = add_byte_products(r, x, own[at + 1]), add_byte_products(s, y, own[at + 1])
        t, u = add_byte_products(t, x, own[at + 2]), add_byte_products(u, y, own[at + 2])
    return (p, q), (r, s), (t, u)


@inline
def _spend_on_group(step: _Step, room: _Room, rule: int, group: int, products: _Products) -> bool:
    """Tell whether any pair has budget left after this chunk.

    Before chunk 0, a budget is the highest cost that could beat a threshold once the terms have
    adjusted it.
    """
    floats, start = room.group_floats, step.first_group + group * step.n_words * ROWS_AT_ONCE
    most_left = broadcast(np.float32(-1))
    for place, sums in enumerate(products):
        row = group * ROWS_AT_ONCE + place
        own_half = floats[start + HALF_SQUARE * ROWS_AT_ONCE + place]
        own_step = floats[start + STEP * ROWS_AT_ONCE + place]
        own_threshold, own_term = room.row_threshold[row], room.row_term[row]
        for side in range(2):
            # hx + hy - X . Y, or 0 if that is more.
            product = in_type_of(floats, byte_total(sums[side])) * step.steps[side]
            bound = maximum(multiply_add(product, -own_step, step.halves[side]) + own_half, 0.0)
            at = row * _PANEL + side * WIDTH
            if step.chunk == 0:
                threshold = maximum(step.columns[side].threshold, own_threshold)
                budget = highest_unadjusted(rule, threshold, step.columns[side].term, own_term)
            else:
                budget = load(room.budget, at)
            store(room.budget, at, budget - bound)
            most_left = maximum(most_left, budget - bound)
    return to_bits(most_left >= 0.0) != 0


@inline
def _note_candidates(
    space: Space, tile: Tile, room: _Room, first: int, n_open: int, found: Links, count: int
) -> int:
    """List the pairs that have budget left, unless a closer bound shows that they do not matter."""
    rows, columns = tile.rows.items, tile.columns.items
    for at in range(n_open * ROWS_AT_ONCE):
        row = room.open[at // ROWS_AT_ONCE] * ROWS_AT_ONCE + at % ROWS_AT_ONCE
        hits = to_bits(load(room.budget, row * _PANEL) >= 0.0)
        hits |= to_bits(load(room.budget, row * _PANEL + WIDTH) >= 0.0) << WIDTH
        while hits and row < rows.size:
            column, hits = first + lowest_bit(hits), hits & (hits - 1)
            if row + tile.diagonal < column < columns.size:
                cost = close_lower_bound(space, rows[row], columns[column])
                found.a[count], found.b[count], found.level[count] = row, column, cost
                cost = adjusted_cost(tile, row, column, cost)
                count += matters(tile, tile.goal.cycle_test, row, column, cost)
    return count
