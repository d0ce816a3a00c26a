"""Rows rounded to bytes on their principal axes, whose products bound their distances.

The rows are centred and rotated onto the principal axes of a sample, and the axes are cut into
*chunks*. In each chunk a row x is rounded to a multiple X of a vector of bytes, which moves it by
some e. So in that chunk, ``|x - y| >= |X - Y| - ex - ey``, and for any s between 0 and 1,

    |x - y|**2 / 2  >=  (1 - s) (hx + hy - X . Y),   where h = |X|**2 / 2 - e**2 / s.

The chunks' bounds add up, and `prefilter` drops a pair as soon as they pass its threshold. A poor
sample only makes that later. e also covers float32's error in the rotation, at most
(d + 4) 2**-24 |x| on each of d axes, and thresholds are widened for axes that are not quite
orthogonal.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.metrics.formulas import COSINE, COSINE_SLACK, Space, row_scales
from tanglewood._runtime.arrays import Array, Float32s, Float64s, Int32s, Int64s
from tanglewood._runtime.blas import one_blas_thread
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import (
    WIDTH,
    absolute,
    broadcast,
    load,
    maximum,
    minimum,
    padded,
    reduce_max,
    reduce_sum,
    square_root,
    to_mask,
    where,
)
from tanglewood._runtime.workers import Workers, spans

MAX_AXES = 20_000  # up to here, float32's sums of the chunks stay within `_SUM_SLACK`
# What `add_byte_products` allows: no two products saturate 16 bits, and no sum overflows.
TOP_BYTE, _TOP_LENGTH = 90, 180
# A chunk's words: h and the multiple, as float32; what cancels the offset that makes the other
# row's bytes unsigned; and then the bytes, four to a word.
HALF_SQUARE, STEP, FIRST_SUM, BYTES = range(4)

_BYTE_SLACK = 3  # a row's share of what `byte_total` and float32 may be off by, in steps squared
_SHARE = 1 / 32  # s, which suits pairs about 30 e apart
_SUM_SLACK = 2.0**-10
_FARTHEST = 2.0**40  # from the centre, in typical lengths; clipping never moves two rows apart
_SAMPLE_SIZE = 3000  # rows that the axes are found from: several for each axis of an embedding
_TRIAL_SIZE = 400  # rows whose pairs show which chunks are needed
_VALUES_PER_TASK = 1 << 17  # half a megabyte, which stays in the cache from step to step


class ByteRows(NamedTuple):
    """The rounded rows. A threshold t on costs is ``(t + slack) * zoom**2`` on their bound."""

    words: Int32s  # (row, word)
    first_word: Int64s  # of each chunk, and one more
    slack: float
    zoom: float


class _Frame(NamedTuple):
    """Where the rows are seen from: ``(row * scale - centre) * zoom``, times the `axes`."""

    scales: Float64s
    centre: Float64s
    zoom: float
    axes: Float32s | None = None  # (coordinate, axis), unless the rows are not rotated


class _Chunks(NamedTuple):
    first_axis: Int64s  # of each, and one more
    first_word: Int64s


class _Words(NamedTuple):
    """One array of words, as each of the types that it holds."""

    integers: Int32s
    floats: Float32s
    bytes: Array


def byte_rows_of(space: Space, n_pairs: float, limit: float, workers: Workers) -> ByteRows | None:
    """Round the rows, which for cosine become unit vectors; or give None if most are one point.

    About `n_pairs` will be filtered, and no threshold will be above the cost `limit`.
    """
    rows, is_cosine = space.values, space.formula == COSINE
    n_items, n_axes = rows.shape
    # Rotating a row costs as much as filtering about 16 pairs for each axis.
    may_rotate = n_axes <= 64 or n_pairs > 16 * n_axes * n_items
    n_picks = min(_SAMPLE_SIZE if may_rotate else 256, 2 * n_items)
    picks = np.random.default_rng(0).integers(0, n_items, n_picks)
    if (frame := _rough_frame(rows, row_scales(space), picks[:63])) is None:
        return None
    frame, sample = _centred_on_sample(rows, frame, picks)

    squared_reach = limit * frame.zoom * frame.zoom * (2 if is_cosine else 1)
    is_tight = squared_reach <= float(np.einsum("ij,ij", sample, sample)) / len(sample)
    axes, first_axis, stretch = None, _chunk_starts(np.ones(n_axes), is_tight), 1.0
    with one_blas_thread():
        if may_rotate and (principal := _principal_axes(sample)) is not None:
            axes, first_axis = principal[0], _chunk_starts(principal[1], is_tight)
            if is_tight:
                first_axis = _needed_chunks(first_axis, sample[:_TRIAL_SIZE], axes, squared_reach)
            axes = axes[:, : first_axis[-1]].copy()
            frame = frame._replace(axes=axes)
            # By Gershgorin's theorem, the rotation multiplies no squared length by more than this.
            stretch = abs(axes.T.astype(float) @ axes).sum(axis=1).max()
    first_word = np.append(0, np.cumsum(BYTES + (np.diff(first_axis) + 3) // 4))
    words = np.zeros((n_items, first_word[-1]), np.int32)
    drift = 1.02 * 2.0**-24 * (4 if axes is None else 4 + n_axes)

    def fill(part: slice) -> None:
        own = _Words(words[part], words[part].view(np.float32), words[part].view(np.int8))
        scratch = np.zeros(padded(n_axes), np.float32)
        _round(*_seen(rows, frame, part), drift, _Chunks(first_axis, first_word), scratch, own)

    with one_blas_thread():
        workers.map(fill, spans(n_items, 1 + _VALUES_PER_TASK // n_axes))
    widening = stretch / (1 - _SHARE) / (1 - _SUM_SLACK) / (1 if is_cosine else 2)
    slack = COSINE_SLACK * n_axes if is_cosine else 0.0
    return ByteRows(words, first_word, slack, float(frame.zoom * widening**0.5))


def _rough_frame(rows: Array, scales: Float64s, picks: Int64s) -> _Frame | None:
    """Find a centre and a unit of length that no outlier can move."""
    few = rows[picks] * scales[picks, None]
    centre = np.median(few, axis=0)
    typical = float(np.quantile(abs(few - centre).max(axis=1), 0.75))
    return _Frame(scales, centre, 1 / typical) if typical >= 1e-140 else None


def _centred_on_sample(rows: Array, frame: _Frame, picks: Int64s) -> tuple[_Frame, Float32s]:
    """Move the centre to the mean of a sample whose longest tenth is shortened; give that too."""
    sample, _ = _seen(rows, frame, picks)
    length = np.sqrt(np.einsum("ij,ij->i", sample, sample)) + np.float32(1e-20)
    sample *= np.minimum(np.quantile(length, 0.9) / length, 1)[:, None]
    shift = sample.mean(axis=0)
    sample -= shift
    return frame._replace(centre=frame.centre + shift.astype(np.float64) / frame.zoom), sample


def _seen(rows: Array, frame: _Frame, which: slice | Int64s) -> tuple[Float32s, Float32s]:
    """Give some rows centred, and then rotated too."""
    scales = frame.scales[which]
    centred = np.empty((scales.size, rows.shape[1]), np.float32)
    _centre(rows[which], scales, frame.centre, frame.zoom, centred)
    return centred, centred if frame.axes is None else centred @ frame.axes


def _principal_axes(sample: Float32s) -> tuple[Float32s, Float64s] | None:
    """Give the axes and their variances, or None where those are as even as noise would be."""
    products, n_axes = (sample.T @ sample).astype(np.float64), sample.shape[1]
    # The mean squared variance, over the squared mean, is 1 + n_axes / len(sample) for noise.
    if (products**2).sum() * n_axes <= (1.2 + n_axes / len(sample)) * products.trace() ** 2:
        return None
    variances, axes = np.linalg.eigh(products)
    return axes[:, ::-1].astype(np.float32), variances[::-1]


def _chunk_starts(variances: Float64s, is_tight: bool) -> Int64s:
    """Cut the axes into chunks, and leave out those along which nothing varies.

    Under a tight limit the first two are short, since they decide most pairs. A chunk also ends
    where the variance has fallen steeply, so that narrow axes get fine steps.
    """
    starts = [0]
    while (first := starts[-1]) < variances.size and variances[first] > 1e-9 * variances[0]:
        ahead = variances[first : first + (32 if is_tight and first < 64 else 64)]
        starts.append(first + int(np.count_nonzero(ahead > variances[first] / 30)))
    return np.array(starts)


def _needed_chunks(
    starts: Int64s, sample: Float32s, axes: Float32s, squared_reach: float
) -> Int64s:
    """Drop the last chunks if, in a sample, they rule out hardly any pair that the rest leave."""
    rotated, squares, n_left = sample @ axes, 0, []
    for part in np.split(rotated[:, : starts[-1]], starts[1:-1], axis=1):
        own = (part**2).sum(axis=1)
        squares = squares + (own[:, None] + own - 2 * part @ part.T)
        n_left.append(np.count_nonzero(squares <= 1.1 * squared_reach))
    is_enough = np.array(n_left) <= n_left[-1] + 1e-4 * len(sample) ** 2
    return starts[: 2 + np.argmax(is_enough)]


@kernel
def _centre(rows: Array, scales: Float64s, centre: Float64s, zoom: float, out: Float32s) -> None:
    for row in range(len(rows)):
        for axis in range(centre.size):
            value = (rows[row, axis] * scales[row] - centre[axis]) * zoom
            out[row, axis] = maximum(minimum(value, _FARTHEST), -_FARTHEST)


@inline
def _length_and_largest(values: Float32s, size: int) -> tuple[float, float]:
    """Give at least the length of the first values, and the size of the largest."""
    squares = largest = broadcast(np.float32(0))
    for first in range(0, size, WIDTH):
        own = where(to_mask((1 << min(size - first, WIDTH)) - 1), load(values, first), 0.0)
        squares, largest = squares + own * own, maximum(largest, absolute(own))
    length = square_root(np.float64(reduce_sum(squares))) * 1.001  # past float32's error in a sum
    return length, np.float64(reduce_max(largest))


@kernel
def _round(
    centred: Float32s,
    rotated: Float32s,
    drift: float,
    chunks: _Chunks,
    scratch: Float32s,
    words: _Words,
) -> None:
    """Round each chunk of each row. Rotating moved each axis by `drift` times the row's length."""
    for row in range(len(centred)):
        for axis in range(centred.shape[1]):
            scratch[axis] = centred[row, axis]
        error_per_axis = drift * _length_and_largest(scratch, centred.shape[1])[0]
        for chunk in range(chunks.first_axis.size - 1):
            first = chunks.first_axis[chunk]
            size = chunks.first_axis[chunk + 1] - first
            for axis in range(size):
                scratch[axis] = rotated[row, first + axis]
            _round_chunk(scratch, size, error_per_axis, words, row, chunks.first_word[chunk])


@inline
def _round_chunk(
    values: Float32s, size: int, error_per_axis: float, words: _Words, row: int, at: int
) -> None:
    """Write one chunk's words from `at` on. `values` is left with what rounding took off."""
    length, largest = _length_and_largest(values, size)
    root = square_root(np.float64(size))
    # Rounding can lengthen the bytes by half a step on each axis.
    step = maximum(length / (_TOP_LENGTH - root / 2), largest / TOP_BYTE)
    step = np.float32(maximum(step, 1e-15))
    own_bytes = words.bytes[row, 4 * (at + BYTES) :]
    square, byte_sum = np.int32(0), np.int32(0)
    for axis in range(size):
        steps = values[axis] / step
        byte = np.int32(steps + np.float32(128.5)) - 128  # the nearest, by cutting off a positive
        own_bytes[axis], values[axis] = byte, steps - np.float32(byte)
        square, byte_sum = square + byte * byte, byte_sum + byte
    # e, in steps. The last term covers float32's error in the divisions.
    error = _length_and_largest(values, size)[0] + root * error_per_axis / step + 0.01
    half = maximum(square / 2 - error * error / _SHARE - _BYTE_SLACK, -1e30 / step / step)
    words.floats[row, at + HALF_SQUARE] = half * step * step
    words.floats[row, at + STEP] = step
    words.integers[row, at + FIRST_SUM] = -TOP_BYTE * byte_sum
