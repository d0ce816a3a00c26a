"""The one sort: by radix from the top, of 64-bit keys and then of a payload beside each."""

from functools import partial
from typing import Any

import numpy as np

from tanglewood._runtime.arrays import (
    Array,
    Float64s,
    Int32s,
    Int64s,
    Links,
    Ranks,
    inverse_permutation,
    renumbered,
)
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import bit_length, prefetch
from tanglewood._runtime.workers import Workers, spans

_DIGIT_BITS = 11
_DIGITS = 1 << _DIGIT_BITS
_SHORT_RUN = 24  # insertion is quicker up to here
_TASK_SIZE = 1 << 17
_SMALL_INPUT = 1 << 12  # NumPy sorts this many in less time than a kernel takes to load
_MAGNITUDE = (1 << 63) - 1


def stable_order(keys: Array, workers: Workers | None = None) -> Int64s:
    """Argsort integers or floats (no NaN), keeping equal keys in their order."""
    if keys.size <= _SMALL_INPUT:
        return np.argsort(keys, kind="stable")
    codes = _ordered_bits(keys + 0.0) if keys.dtype.kind == "f" else keys.astype(np.int64)
    with Workers(1) as alone:
        return _sort(codes, np.arange(keys.size), workers or alone)[1]


def sort_links(links: Links, workers: Workers, rank: Ranks = None) -> Links:
    """Sort by level, then by the end of lower rank, which becomes `a`, then by the other."""
    if rank is not None:
        return renumbered(sort_links(renumbered(links, rank), workers), inverse_permutation(rank))
    if links.level.size <= _SMALL_INPUT:
        a, b = np.minimum(links.a, links.b), np.maximum(links.a, links.b)
        order = links.level.argsort()
        if (level := links.level[order] + 0.0).size and (level[1:] == level[:-1]).any():
            order = np.lexsort((b, a, links.level))
        return Links(a[order], b[order], level)
    size = links.level.size
    keys, ends = np.empty(size, np.int64), np.empty(size, np.int64)
    parts = spans(size, _TASK_SIZE)
    workers.map(lambda part: _pack(links, keys, ends, part.start, part.stop), parts)
    keys, ends = _sort(keys, ends, workers)
    ordered = Links(np.empty(size, np.int32), np.empty(size, np.int32), keys.view(np.float64))
    workers.map(lambda part: _unpack(ordered, keys, ends, part.start, part.stop), parts)
    return ordered


@inline
def packed_ends(a: int, b: int) -> int:
    """Give one number that ranks pairs by their lower end, then by their higher."""
    return min(a, b) << 32 | max(a, b)


def sort_by_first_end(links: Links, workers: Workers) -> Links:
    """Sort by `a`, then by level, then by `b`. No level may be negative."""
    size, bounds = links.level.size, np.zeros(links.a.max(initial=-1) + 2, np.int64)
    _count_first_ends(links.a, bounds)
    data, spare = ((np.empty(size, np.int64), np.empty(size, np.int64)) for _ in range(2))
    cursors, n_firsts = bounds.copy(), bounds.size - 1
    shares = [
        (at.start, at.stop) for at in spans(n_firsts, n_firsts // min(workers.threads, 4) + 1)
    ]
    workers.map(partial(_deal_by_first_end, links, cursors, data), shares)
    _finish(data, spare, bounds, workers)
    done = Links(np.empty(size, np.int32), np.empty(size, np.int32), data[0].view(np.float64))
    workers.map(partial(_fill_ends, bounds, data[1], done), shares)
    return done


@kernel
def _count_first_ends(firsts: Int32s, bounds: Int64s) -> None:
    for a in firsts:
        bounds[a + 1] += 1
    for a in range(1, bounds.size):
        bounds[a] += bounds[a - 1]


@kernel
def _fill_ends(bounds: Int64s, seconds: Int64s, links: Links, share: tuple[int, int]) -> None:
    for a in range(share[0], share[1]):
        for link in range(bounds[a], bounds[a + 1]):
            links.a[link], links.b[link] = a, seconds[link]


@kernel
def _deal_by_first_end(
    links: Links, cursors: Int64s, dealt: tuple[Int64s, Int64s], share: tuple[int, int]
) -> None:
    for link, a in enumerate(links.a):
        prefetch(cursors, links.a[min(link + 48, links.a.size - 1)])
        soon = links.a[min(link + 24, links.a.size - 1)]
        for array in dealt:
            prefetch(array, cursors[soon] if share[0] <= soon < share[1] else 0)
        if share[0] <= a < share[1]:
            dealt[0][cursors[a]] = np.float64(links.level[link] + 0.0).view(np.int64)
            dealt[1][cursors[a]] = links.b[link]
            cursors[a] += 1


def _ordered_bits(values: Float64s) -> Int64s:
    bits = values.astype(np.float64, copy=False).view(np.int64)
    return _flip_negative(bits)  # type: ignore[arg-type, return-value]


@inline
def _flip_negative(bits: int) -> int:
    """Map a float's bits to an integer that sorts as the float does, or back."""
    return bits ^ ((bits >> 63) & _MAGNITUDE)


@kernel
def _pack(links: Links, keys: Int64s, ends: Int64s, start: int, stop: int) -> None:
    for link in range(start, stop):
        level = np.float64(links.level[link] + 0.0)  # -0.0 becomes 0.0
        keys[link] = _flip_negative(level.view(np.int64))  # type: ignore[arg-type]
        ends[link] = packed_ends(links.a[link], links.b[link])


@kernel
def _unpack(links: Links, keys: Int64s, ends: Int64s, start: int, stop: int) -> None:
    for link in range(start, stop):
        keys[link] = _flip_negative(keys[link])
        links.a[link], links.b[link] = ends[link] >> 32, ends[link] & 0xFFFFFFFF


def _sort(keys: Int64s, payload: Int64s, workers: Workers) -> tuple[Int64s, Int64s]:
    """Deal the keys into buckets, then sort each bucket where it lies. Overwrites both inputs."""
    sample = np.sort(keys[:: keys.size // 1024 + 1])
    low, high = int(sample[2]), int(sample[-3])  # a few outliers must not stretch the buckets
    shift = max(0, (high - low).bit_length() - _DIGIT_BITS)
    scale = (low, high, shift)
    parts = list(enumerate(spans(keys.size, max(_TASK_SIZE, keys.size // 256))))
    counts = np.zeros((len(parts), _DIGITS), np.int64)
    workers.map(lambda task: _count(keys[task[1]], scale, counts[task[0]]), parts)
    ends = np.cumsum(counts.T).reshape(_DIGITS, -1).T
    cursors = np.ascontiguousarray(ends - counts)
    dealt = (np.empty_like(keys), np.empty_like(payload))
    workers.map(
        lambda task: _deal(keys[task[1]], payload[task[1]], scale, cursors[task[0]], dealt), parts
    )
    _finish(dealt, (keys, payload), np.append(0, ends[-1]), workers)
    return dealt


def _finish(
    data: tuple[Int64s, Int64s], spare: tuple[Int64s, Int64s], bounds: Int64s, workers: Workers
) -> None:
    firsts = np.flatnonzero(np.diff(bounds[:-1] // _TASK_SIZE, prepend=-1)).tolist()

    def finish(buckets: tuple[int, int]) -> None:
        own = bounds[buckets[0] : buckets[1] + 1]
        pending = np.empty((2 + (own[-1] - own[0]) // _SHORT_RUN, 2), np.int64)
        _sort_buckets(data, spare, own, pending, np.empty(_DIGITS + 1, np.int64))

    workers.map(finish, list(zip(firsts, [*firsts[1:], bounds.size - 1], strict=False)))


@inline
def _span(low: int, high: int) -> Any:
    return np.uint64(high) - np.uint64(low)  # which may not fit a signed integer


@inline
def _digit(key: int, scale: tuple[int, int, int]) -> int:
    low, high, shift = scale
    return _span(low, min(max(key, low), high)) >> np.uint64(shift)


@kernel
def _count(keys: Int64s, scale: tuple[int, int, int], counts: Int64s) -> None:
    for key in keys:
        counts[_digit(key, scale)] += 1


@kernel
def _deal(
    keys: Int64s,
    payload: Int64s,
    scale: tuple[int, int, int],
    cursors: Int64s,
    dealt: tuple[Int64s, Int64s],
) -> None:
    for source in range(keys.size):
        digit = _digit(keys[source], scale)
        target = cursors[digit]
        dealt[0][target], dealt[1][target] = keys[source], payload[source]
        cursors[digit] = target + 1


@inline
def _extremes(values: Int64s, start: int, stop: int) -> tuple[int, int]:
    low = high = values[start]
    for at in range(start, stop):
        low, high = min(low, values[at]), max(high, values[at])
    return low, high


@inline
def _rises(values: Int64s, start: int, stop: int) -> bool:
    while start + 1 < stop and values[start] <= values[start + 1]:
        start += 1
    return start + 1 == stop


@kernel
def _sort_buckets(
    data: tuple[Int64s, Int64s],
    spare: tuple[Int64s, Int64s],
    bounds: Int64s,
    pending: Int64s,
    cursors: Int64s,
) -> None:
    """Split long runs by their next digit until only short ones are left, then insert."""
    keys, payload = data
    for bucket in range(bounds.size - 1):
        pending[0, 0], pending[0, 1] = bounds[bucket], bounds[bucket + 1]
        depth = int(bounds[bucket + 1] - bounds[bucket] > _SHORT_RUN)
        while depth:
            depth -= 1
            start, stop = pending[depth, 0], pending[depth, 1]
            low, high = _extremes(keys, start, stop)
            is_tie = low == high
            if is_tie:
                if _rises(payload, start, stop):
                    continue
                low, high = _extremes(payload, start, stop)
            deciding = spare[1] if is_tie else spare[0]
            bits = min(_DIGIT_BITS, bit_length(stop - start))
            scale = (low, high, max(0, bit_length(_span(low, high)) - bits))
            for digit in range(1 << bits):
                cursors[digit] = 0
            for at in range(start, stop):
                spare[0][at], spare[1][at] = keys[at], payload[at]
                cursors[_digit(deciding[at], scale)] += 1
            first = start
            for digit in range(1 << bits):
                size, cursors[digit] = cursors[digit], first
                if size > _SHORT_RUN:
                    pending[depth, 0], pending[depth, 1] = first, first + size
                    depth += 1
                first += size
            for at in range(start, stop):
                slot = _digit(deciding[at], scale)
                keys[cursors[slot]], payload[cursors[slot]] = spare[0][at], spare[1][at]
                cursors[slot] += 1
        for at in range(bounds[bucket] + 1, bounds[bucket + 1]):
            key, carried, target = keys[at], payload[at], at
            while target > bounds[bucket] and (keys[target - 1] > key) | (
                (keys[target - 1] == key) & (payload[target - 1] > carried)
            ):
                keys[target], payload[target] = keys[target - 1], payload[target - 1]
                target -= 1
            keys[target], payload[target] = key, carried
