"""Ruling pairs out by products of bytes, on the leading principal axes first.

The rows are centred and turned onto the principal axes of a sample, and the axes are cut into
*chunks*. In each chunk a row x is rounded to a multiple X of a vector of bytes, which moves it by
some e. So in that chunk, ``|x - y| >= |X - Y| - ex - ey``, and for any s between 0 and 1,

    |x - y|**2 / 2  >=  (1 - s) (hx + hy - X . Y),   where h = |X|**2 / 2 - e**2 / s.

The chunks' bounds add up, and a pair is dropped as soon as they pass its bar. A poor sample only
makes that later. e also covers float32's error in the turn, at most (d + 4) 2**-24 |x| on each of
d axes, and the bars are widened for axes that are not quite orthogonal.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tanglewood._engines.distances.formulas import COSINE_SLACK, ScaledRows, rough_cost
from tanglewood._engines.distances.metric import (
    BAR,
    CORE,
    Tile,
    matters,
    padded,
    raised,
    without_bulk,
)
from tanglewood._runtime.arrays import (
    Array,
    Float64s,
    Int32s,
    Int64s,
    Links,
    empty_links,
    select_links,
)
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import (
    WIDTH,
    Lanes,
    absolute,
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
    reduce_max,
    reduce_sum,
    square_root,
    store,
    to_bits,
    to_mask,
    where,
)
from tanglewood._runtime.workers import Workers, spans

Singles = NDArray[np.float32]

MAX_AXES = 20_000  # up to here, float32's sums of the chunks stay within `_SUM_SLACK`
ROWS_AT_ONCE = 6  # with 16 columns, the sums fill the vector registers of AVX2

_AT_ONCE = ROWS_AT_ONCE * WIDTH
_TOP_BYTE, _TOP_LENGTH = 90, 180  # so that no two products saturate 16 bits, and no sum overflows
_BYTE_SLACK = 3  # a row's share of what `byte_total` and float32 may be off by, in steps squared
_SHARE = 1 / 32  # s, which suits pairs about 30 e apart
_SUM_SLACK = 2.0**-10
_FARTHEST = 2.0**40  # from the centre, in typical lengths; clipping never moves two rows apart
_SAMPLE_SIZE, _TRIAL_SIZE = 3000, 400
_HALF, _STEP, _START, _BYTES = range(4)  # a chunk's words; the first two are float32


class Screen(NamedTuple):
    """Rounded rows. A chunk holds h, the multiple, what offsets a sum of products, and bytes."""

    words: Int32s
    first_word: Int64s  # of each chunk, and one more
    to_bound: Float64s  # a bar becomes ``(bar + [0]) * [1] * [1]``


def make_screen(
    rows: Array, scale: Float64s, is_cosine: bool, n_pairs: float, limit: float, workers: Workers
) -> Screen | None:
    """Prepare ``rows * scale[:, None]``, which for cosine are unit vectors, unless most are one.

    No bar will be above the cost `limit`.
    """
    n_items, n_axes = rows.shape
    may_turn = n_axes <= 64 or n_pairs > 16 * n_axes * n_items
    picks = np.random.default_rng(0).integers(
        0, n_items, min(_SAMPLE_SIZE if may_turn else 256, 2 * n_items)
    )
    few = rows[picks[:63]] * scale[picks[:63], None]
    centre = np.median(few, axis=0)  # an outlier cannot move it
    if (typical := np.quantile(abs(few - centre).max(axis=1), 0.75)) < 1e-140:
        return None
    zoom = 1 / float(typical)

    def centred(which: slice | Int64s, turn: Singles | None) -> tuple[Singles, Singles]:
        own = np.zeros((scale[which].size + ROWS_AT_ONCE, n_axes), np.float32)
        _centre(rows[which], scale[which], centre, zoom, own)
        turned = own if turn is None else np.empty((len(own), len(turn) * WIDTH), np.float32)
        if turn is not None:
            _turn(own, turn, turned)
        return own[:-ROWS_AT_ONCE], turned[:-ROWS_AT_ONCE]

    sample = centred(picks, None)[0]
    length = np.sqrt(np.einsum("ij,ij->i", sample, sample)) + np.float32(1e-20)
    sample *= np.minimum(np.quantile(length, 0.9) / length, 1)[:, None]
    sample -= (shift := sample.mean(axis=0))
    centre = centre + shift.astype(np.float64) / zoom
    axes, spread = _principal_axes(sample) if may_turn else (None, np.ones(n_axes))
    first_axis, turn = _chunk_starts(spread), None
    if axes is not None:
        reach = limit * zoom * zoom * (2 if is_cosine else 1)
        first_axis = _needed(first_axis, sample[:_TRIAL_SIZE], axes, reach)
        turn = _in_panels(axes[:, : first_axis[-1]])
    first_word = np.append(0, np.cumsum(_BYTES + (np.diff(first_axis) + 3) // 4))
    words = np.zeros((n_items, first_word[-1]), np.int32)
    drift = 1.02 * 2.0**-24 * (4 if turn is None else 4 + n_axes)

    def fill(part: slice) -> None:
        scratch = np.zeros(padded(n_axes), np.float32)
        views = words[part], words[part].view(np.float32), words[part].view(np.int8)
        _round(*centred(part, turn), drift, (first_axis, first_word), scratch, views)

    workers.map(fill, spans(n_items, ROWS_AT_ONCE * (1 + (1 << 14) // n_axes)))
    stretch = 1.0 if axes is None else abs(axes.T.astype(float) @ axes).sum(axis=1).max()
    widened = zoom * (stretch / (1 - _SHARE) / (1 - _SUM_SLACK) / (1 if is_cosine else 2)) ** 0.5
    return Screen(words, first_word, np.array([COSINE_SLACK * n_axes * is_cosine, widened]))


def _principal_axes(sample: Singles) -> tuple[Singles | None, Float64s]:
    """Give the axes and their variances, or None where those are nearly even."""
    products, n_axes = (sample.T @ sample).astype(np.float64), sample.shape[1]
    if (products**2).sum() * n_axes <= (1.2 + n_axes / len(sample)) * products.trace() ** 2:
        return None, np.ones(n_axes)
    spread, axes = np.linalg.eigh(products)
    return axes[:, ::-1].astype(np.float32), spread[::-1]


def _in_panels(axes: Singles) -> Singles:
    wide = np.pad(axes, ((0, 0), (0, -axes.shape[1] % WIDTH)))
    return np.ascontiguousarray(wide.reshape(len(axes), -1, WIDTH).swapaxes(0, 1))


@kernel
def _turn(rows: Singles, panels: Singles, out: Singles) -> None:
    """Multiply, but for the last few rows. BLAS would start threads of its own beside ours."""
    for at in range(len(panels)):
        panel = panels[at]
        for top in range(0, len(rows) - ROWS_AT_ONCE, ROWS_AT_ONCE):
            y = rows[top:]
            p = q = r = s = t = u = broadcast(np.float32(0))
            for axis in range(len(panel)):
                x = load(panel, axis * WIDTH)
                p, q = multiply_add(y[0, axis], x, p), multiply_add(y[1, axis], x, q)
                r, s = multiply_add(y[2, axis], x, r), multiply_add(y[3, axis], x, s)
                t, u = multiply_add(y[4, axis], x, t), multiply_add(y[5, axis], x, u)
            for row, sums in enumerate((p, q, r, s, t, u)):
                store(out[top + row], at * WIDTH, sums)


def _chunk_starts(spread: Float64s) -> Int64s:
    """Start a chunk also where the variance falls steeply, so that narrow axes get fine steps."""
    starts = [0]
    while (first := starts[-1]) < spread.size and spread[first] > 1e-9 * spread[0]:
        ahead = spread[first : first + (32 if first < 64 else 64)]
        starts.append(first + int(np.count_nonzero(ahead > spread[first] / 30)))
    return np.array(starts)


def _needed(starts: Int64s, sample: Singles, axes: Singles, reach: float) -> Int64s:
    """Drop the last chunks if, in a sample, they rule out hardly any pair that the rest leave."""
    if reach > float((sample**2).sum(axis=1).mean()):
        return starts
    turned, squares, n_left = sample @ axes, 0, []
    for part in np.split(turned[:, : starts[-1]], starts[1:-1], axis=1):
        own = (part**2).sum(axis=1)
        squares = squares + (own[:, None] + own - 2 * part @ part.T)
        n_left.append(np.count_nonzero(squares <= 1.1 * reach))
    return starts[: 2 + np.argmax(np.array(n_left) <= n_left[-1] + 1e-4 * len(sample) ** 2)]


@kernel
def _centre(rows: Array, scale: Float64s, centre: Float64s, zoom: float, out: Singles) -> None:
    for row in range(len(rows)):
        for axis in range(centre.size):
            value = (rows[row, axis] * scale[row] - centre[axis]) * zoom
            out[row, axis] = maximum(minimum(value, _FARTHEST), -_FARTHEST)


@inline
def _sizes(values: Singles, size: int) -> tuple[float, float]:
    """Give the length of the first values, and the largest of them."""
    squares = largest = broadcast(np.float32(0))
    for first in range(0, size, WIDTH):
        own = where(to_mask((1 << min(size - first, WIDTH)) - 1), load(values, first), 0.0)
        squares, largest = squares + own * own, maximum(largest, absolute(own))
    return square_root(np.float64(reduce_sum(squares))) * 1.001, np.float64(reduce_max(largest))


@kernel
def _round(
    centred: Singles,
    turned: Singles,
    drift: float,
    starts: tuple[Int64s, Int64s],
    scratch: Singles,
    views: tuple[Int32s, Singles, Array],
) -> None:
    (first_axis, first_word), (words, singles, all_bytes) = starts, views
    for row in range(len(words)):
        for axis in range(centred.shape[1]):
            scratch[axis] = centred[row, axis]
        error_per_axis = drift * _sizes(scratch, centred.shape[1])[0]
        for chunk in range(first_axis.size - 1):
            first, at = first_axis[chunk], first_word[chunk]
            size, own = first_axis[chunk + 1] - first, all_bytes[row, 4 * (at + _BYTES) :]
            for axis in range(size):
                scratch[axis] = turned[row, first + axis]
            (length, largest), root = _sizes(scratch, size), square_root(np.float64(size))
            step = maximum(length / (_TOP_LENGTH - root / 2), largest / _TOP_BYTE)
            step, square, plain = np.float32(maximum(step, 1e-15)), np.int32(0), np.int32(0)
            for axis in range(size):
                steps = scratch[axis] / step
                byte = np.int32(steps + np.float32(128.5)) - 128
                own[axis], scratch[axis] = byte, steps - np.float32(byte)
                square, plain = square + byte * byte, plain + byte
            error = _sizes(scratch, size)[0] + root * error_per_axis / step + 0.01  # in steps
            half = maximum(square / 2 - error * error / _SHARE - _BYTE_SLACK, -1e30 / step / step)
            singles[row, at + _HALF], singles[row, at + _STEP] = half * step * step, step
            words[row, at + _START] = -_TOP_BYTE * plain


def suspects(
    screen: Screen, formula: int, data: ScaledRows, tile: Tile, most: float
) -> Links | None:
    """Give the rows, columns and `rough_cost` of the pairs that may matter, up to some share."""
    n_groups, n_words = -(-tile.rows.size // ROWS_AT_ONCE), screen.words.shape[1]
    found = empty_links(tile.rows.size * (int(tile.columns.size * most) + WIDTH) + 1)
    groups = np.empty(n_groups * ROWS_AT_ONCE * n_words, np.int32)
    panel = np.empty(WIDTH * n_words, np.int32)
    scratch = _ScreenRoom(
        groups,
        np.zeros(n_groups, np.int32),
        panel,
        (groups.view(np.float32), panel.view(np.float32)),
        np.empty(n_groups * ROWS_AT_ONCE, np.float32),
        np.empty(n_groups * ROWS_AT_ONCE, np.float32),
        np.empty(n_groups, np.int32),
        np.empty(n_groups * _AT_ONCE, np.float32),
    )
    count = _screen_tile(screen, formula, data, tile, scratch, found)
    return None if count < 0 else select_links(found, slice(count))


class _ScreenRoom(NamedTuple):
    """A *group* is a few rows, and is *open* while one of them may yet beat its bar."""

    groups: Int32s  # (chunk, group, word, row)
    n_copied: Int32s  # chunks, for each group: a later one is copied only once it is needed
    panel: Int32s  # (word, column), for one chunk of 16 columns
    singles: tuple[Singles, Singles]  # the same memory as `groups` and `panel`
    row_bar: Singles
    bulk: Singles
    open: Int32s
    left: Singles  # (open group, row, column): what the chunks so far leave of each bar


@inline
def _copy_chunk(
    screen: Screen, chunk: int, items: Int32s, first: int, size: int, out: Int32s, offset: int
) -> None:
    start = screen.first_word[chunk]
    for lane in range(size):
        own = screen.words[items[min(first + lane, items.size - 1)]]
        for word in range(_BYTES):
            out[word * size + lane] = own[start + word]
        for word in range(_BYTES, screen.first_word[chunk + 1] - start):
            four = own[start + word]  # each byte has the offset added, with no carry into the next
            out[word * size + lane] = ((four & 0x7F7F7F7F) + offset) ^ (four & 0x80808080)


@inline
def _keep_open(
    screen: Screen,
    chunk: int,
    scratch: _ScreenRoom,
    is_ward: bool | None,
    bars: tuple[Lanes, Lanes],
    n_open: int,
) -> int:
    n_words, panel, kept = screen.first_word[chunk + 1] - screen.first_word[chunk], scratch.panel, 0
    halves, steps = load(scratch.singles[1], _HALF * WIDTH), load(scratch.singles[1], _STEP * WIDTH)
    for slot in range(n_open):
        group = scratch.open[kept] = slot if chunk == 0 else scratch.open[slot]
        start = (screen.first_word[chunk] * scratch.open.size + group * n_words) * ROWS_AT_ONCE
        own, singles = scratch.groups[start:], scratch.singles[0][start:]
        y = own[_START * ROWS_AT_ONCE :]  # six of everything, so that it stays in registers
        p, q, r = broadcast(y[0]), broadcast(y[1]), broadcast(y[2])
        s, t, u = broadcast(y[3]), broadcast(y[4]), broadcast(y[5])
        for word in range(_BYTES, n_words):
            x, at = load(panel, word * WIDTH), word * ROWS_AT_ONCE
            p, q = add_byte_products(p, x, own[at]), add_byte_products(q, x, own[at + 1])
            r, s = add_byte_products(r, x, own[at + 2]), add_byte_products(s, x, own[at + 3])
            t, u = add_byte_products(t, x, own[at + 4]), add_byte_products(u, x, own[at + 5])
        most = broadcast(np.float32(-1))
        for row, sums in enumerate((p, q, r, s, t, u)):
            product = in_type_of(singles, byte_total(sums)) * steps
            gap = multiply_add(product, -singles[_STEP * ROWS_AT_ONCE + row], halves)
            gap = maximum(gap + singles[_HALF * ROWS_AT_ONCE + row], 0.0)
            if chunk == 0:
                bar = scratch.row_bar[group * ROWS_AT_ONCE + row]
                bulk = scratch.bulk[group * ROWS_AT_ONCE + row]
                left = without_bulk(is_ward, maximum(bars[0], bar), bars[1], bulk) - gap
            else:
                left = load(scratch.left, slot * _AT_ONCE + row * WIDTH) - gap
            store(scratch.left, kept * _AT_ONCE + row * WIDTH, left)
            most = maximum(most, left)
        kept += to_bits(most >= 0.0) != 0  # kept by counting: no branch to miss
    return kept


@inline
def _scaled(screen: Screen, bars: Lanes) -> Lanes:
    return (bars + screen.to_bound[0]) * screen.to_bound[1] * screen.to_bound[1] + 1e-25


@inline
def _scaled_bulk(screen: Screen, is_ward: bool | None, bulk: Lanes) -> Lanes:
    if is_ward is None:
        return bulk
    return bulk if is_ward else bulk * screen.to_bound[1] * screen.to_bound[1] * (1 - 2.0**-21)


@kernel
def _screen_tile(
    screen: Screen, formula: int, data: ScaledRows, tile: Tile, scratch: _ScreenRoom, found: Links
) -> int:
    n_rows, n_columns, count = tile.rows.size, tile.columns.size, 0
    for row in range(scratch.row_bar.size):
        scratch.row_bar[row] = _scaled(screen, tile.of_row[BAR, min(row, n_rows - 1)])
        scratch.bulk[row] = _scaled_bulk(
            screen, tile.is_ward, tile.of_row[CORE, min(row, n_rows - 1)]
        )
    for first in range(0, n_columns, WIDTH):
        if count + n_rows * WIDTH >= found.level.size:
            return -1
        for ahead in range(first + WIDTH, min(first + 2 * WIDTH, n_columns)):
            for word in range(0, min(screen.words.shape[1], 48), 16):
                prefetch(screen.words, tile.columns[ahead] * screen.words.shape[1] + word)
        bars = in_type_of(scratch.left, _scaled(screen, load(tile.of_column, first)))
        bulks = _scaled_bulk(screen, tile.is_ward, load(tile.of_column[CORE], first))
        bulks = in_type_of(scratch.left, bulks)
        n_open = (min(n_rows, first + WIDTH - tile.diagonal) - 1) // ROWS_AT_ONCE + 1
        for chunk in range(screen.first_word.size - 1):
            start, stop = screen.first_word[chunk], screen.first_word[chunk + 1]
            for slot in range(n_open if chunk else scratch.open.size * (first == 0)):
                group = scratch.open[slot] if chunk else slot
                if scratch.n_copied[group] == chunk:
                    own = scratch.groups[
                        (start * scratch.open.size + group * (stop - start)) * ROWS_AT_ONCE :
                    ]
                    _copy_chunk(
                        screen, chunk, tile.rows, group * ROWS_AT_ONCE, ROWS_AT_ONCE, own, 0
                    )
                    scratch.n_copied[group] += 1
            _copy_chunk(
                screen, chunk, tile.columns, first, WIDTH, scratch.panel, _TOP_BYTE * 0x01010101
            )
            if chunk == 0:  # apart, so that it is compiled for that case
                n_open = _keep_open(screen, 0, scratch, tile.is_ward, (bars, bulks), n_open)
            else:
                n_open = _keep_open(screen, chunk, scratch, tile.is_ward, (bars, bulks), n_open)
            if not n_open:
                break
        for at in range(n_open * ROWS_AT_ONCE):
            row = scratch.open[at // ROWS_AT_ONCE] * ROWS_AT_ONCE + at % ROWS_AT_ONCE
            hits = to_bits(load(scratch.left, at * WIDTH) >= 0.0) * (row < n_rows)
            while hits:
                column, hits = first + lowest_bit(hits), hits & (hits - 1)
                if row + tile.diagonal < column < n_columns:
                    cost = rough_cost(formula, data, tile.rows[row], tile.columns[column])
                    found.a[count], found.b[count], found.level[count] = row, column, cost
                    count += matters(tile, tile.sieve, row, column, raised(tile, row, column, cost))
    return count
