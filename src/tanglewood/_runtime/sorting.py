"""The one sort: a most-significant-digit radix sort of 64-bit keys, each with a payload.

Equal keys go by their payloads. The first digit deals all keys into buckets, on all threads. Each
bucket is then sorted by itself, and its digits span only the range that its keys really have.
"""

from functools import partial
from typing import NamedTuple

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
_LOOKAHEAD = 24
_MOST_DEALERS = 4  # threads that deal by first end: each of them reads every link


class _Keyed(NamedTuple):
    key: Int64s
    payload: Int64s


class _Digits(NamedTuple):
    """A key's digit is its offset from `low`, shifted down. Keys out of range count as the ends."""

    low: int
    high: int
    shift: int


class _Range(NamedTuple):
    start: int
    stop: int


def stable_order(keys: Array, workers: Workers | None = None) -> Int64s:
    """Argsort integers or floats (no NaN), keeping equal keys in their order."""
    if keys.size <= _SMALL_INPUT:
        return np.argsort(keys, kind="stable")
    codes = _ordered_bits(keys + 0.0) if keys.dtype.kind == "f" else keys.astype(np.int64)
    with Workers(1) as alone:
        return _sort(_Keyed(codes, np.arange(keys.size)), workers or alone).payload


def sort_links(links: Links, workers: Workers, rank: Ranks = None) -> Links:
    """Sort by level, then by the end of lower rank, which becomes `a`, then by the other."""
    if rank is not None:
        return renumbered(sort_links(renumbered(links, rank), workers), inverse_permutation(rank))
    if (size := links.level.size) <= _SMALL_INPUT:
        return _sort_few_links(links)
    data, parts = _empty_keyed(size), spans(size, _TASK_SIZE)
    workers.map(lambda part: _pack(links, data, part.start, part.stop), parts)
    data = _sort(data, workers)
    ordered = Links(np.empty(size, np.int32), np.empty(size, np.int32), data.key.view(np.float64))
    workers.map(lambda part: _unpack(ordered, data, part.start, part.stop), parts)
    return ordered


def _sort_few_links(links: Links) -> Links:
    a, b = np.minimum(links.a, links.b), np.maximum(links.a, links.b)
    order = links.level.argsort()
    level = links.level[order] + 0.0  # -0.0 becomes 0.0
    if (level[1:] == level[:-1]).any():
        order = np.lexsort((b, a, links.level))
    return Links(a[order], b[order], level)


def _empty_keyed(size: int) -> _Keyed:
    return _Keyed(np.empty(size, np.int64), np.empty(size, np.int64))


@inline
def packed_ends(a: int, b: int) -> int:
    """Give one number that ranks pairs by their lower end, then by their higher."""
    return min(a, b) << 32 | max(a, b)


def _ordered_bits(values: Float64s) -> Int64s:
    bits = values.astype(np.float64, copy=False).view(np.int64)
    return _flip_negative(bits)  # type: ignore[arg-type, return-value]


@inline
def _flip_negative(bits: int) -> int:
    """Map a float's bits to an integer that sorts as the float does, or back."""
    return bits ^ ((bits >> 63) & _MAGNITUDE)


@kernel
def _pack(links: Links, data: _Keyed, start: int, stop: int) -> None:
    """Make each link's level a key, and its ends the payload."""
    for link in range(start, stop):
        level = np.float64(links.level[link] + 0.0)  # -0.0 becomes 0.0
        data.key[link] = _flip_negative(level.view(np.int64))  # type: ignore[arg-type]
        data.payload[link] = packed_ends(links.a[link], links.b[link])


@kernel
def _unpack(links: Links, data: _Keyed, start: int, stop: int) -> None:
    """Undo `_pack`. The links' levels are the keys' own memory."""
    for link in range(start, stop):
        data.key[link] = _flip_negative(data.key[link])
        links.a[link], links.b[link] = data.payload[link] >> 32, data.payload[link] & 0xFFFFFFFF


def sort_by_first_end(links: Links, workers: Workers) -> Links:
    """Sort by `a`, then by level, then by `b`. No level may be negative.

    Here each `a` is a bucket, the level's bits are the key, and `b` is the payload.
    """
    size, n_buckets = links.level.size, links.a.max(initial=-1) + 1
    bounds = np.zeros(n_buckets + 1, np.int64)
    _count_first_ends(links.a, bounds)

    per_thread = n_buckets // min(workers.threads, _MOST_DEALERS) + 1
    partitions = [_Range(part.start, part.stop) for part in spans(n_buckets, per_thread)]
    data = _empty_keyed(size)
    workers.map(partial(_deal_by_first_end, links, bounds.copy(), data), partitions)
    _sort_each_bucket(data, _empty_keyed(size), bounds, workers)

    done = Links(np.empty(size, np.int32), np.empty(size, np.int32), data.key.view(np.float64))
    workers.map(partial(_fill_ends, bounds, data.payload, done), partitions)
    return done


@kernel
def _count_first_ends(firsts: Int32s, bounds: Int64s) -> None:
    """Make ``bounds[a]`` the number of links whose first end is below a."""
    for a in firsts:
        bounds[a + 1] += 1
    for a in range(1, bounds.size):
        bounds[a] += bounds[a - 1]


@kernel
def _deal_by_first_end(links: Links, cursors: Int64s, dealt: _Keyed, own: _Range) -> None:
    """Deal the links into this thread's `own` buckets. A cursor is a bucket's next free place."""
    last = links.a.size - 1
    for link, a in enumerate(links.a):
        # A write reads a cursor and then goes there, so it is prefetched in two steps.
        prefetch(cursors, links.a[min(link + 2 * _LOOKAHEAD, last)])
        soon = links.a[min(link + _LOOKAHEAD, last)]
        place_soon = cursors[soon] if own.start <= soon < own.stop else 0
        prefetch(dealt.key, place_soon)
        prefetch(dealt.payload, place_soon)

        if own.start <= a < own.stop:
            dealt.key[cursors[a]] = np.float64(links.level[link] + 0.0).view(np.int64)
            dealt.payload[cursors[a]] = links.b[link]
            cursors[a] += 1


@kernel
def _fill_ends(bounds: Int64s, seconds: Int64s, links: Links, own: _Range) -> None:
    """Write both ends of the links in some buckets."""
    for a in range(own.start, own.stop):
        for link in range(bounds[a], bounds[a + 1]):
            links.a[link], links.b[link] = a, seconds[link]


def _sort(data: _Keyed, workers: Workers) -> _Keyed:
    """Deal the keys into buckets, then sort each bucket where it lies. Overwrites the input."""
    keys, payload = data
    sample = np.sort(keys[:: keys.size // 1024 + 1])
    low, high = int(sample[2]), int(sample[-3])  # a few outliers must not stretch the buckets
    digits = _Digits(low, high, shift=max(0, (high - low).bit_length() - _DIGIT_BITS))

    # Each part of the input gets its own run of places in each bucket, so no two threads meet.
    parts = spans(keys.size, max(_TASK_SIZE, keys.size // 256))
    counts = np.zeros((len(parts), _DIGITS), np.int64)
    workers.map(lambda task: _count(keys[parts[task]], digits, counts[task]), range(len(parts)))
    stops = np.cumsum(counts.T).reshape(_DIGITS, -1).T
    cursors, dealt = np.ascontiguousarray(stops - counts), _empty_keyed(keys.size)

    def deal(task: int) -> None:
        _deal(_Keyed(keys[parts[task]], payload[parts[task]]), digits, cursors[task], dealt)

    workers.map(deal, range(len(parts)))
    _sort_each_bucket(dealt, data, np.append(0, stops[-1]), workers)
    return dealt


def _sort_each_bucket(data: _Keyed, spare: _Keyed, bounds: Int64s, workers: Workers) -> None:
    """Sort between each two `bounds`. A task takes the buckets that start in one span of keys."""
    firsts = np.flatnonzero(np.diff(bounds[:-1] // _TASK_SIZE, prepend=-1)).tolist()

    def sort_some(buckets: _Range) -> None:
        own = bounds[buckets.start : buckets.stop + 1]
        # The runs that wait are disjoint, and each is longer than `_SHORT_RUN`.
        stack = np.empty((2 + (own[-1] - own[0]) // _SHORT_RUN, 2), np.int64)
        _sort_buckets(data, spare, own, stack, np.empty(_DIGITS + 1, np.int64))

    workers.map(sort_some, list(map(_Range, firsts, [*firsts[1:], bounds.size - 1])))


@inline
def _span(low: int, high: int) -> int:
    """Give ``high - low`` as uint64, since it may not fit a signed integer."""
    return np.uint64(high) - np.uint64(low)  # type: ignore[return-value]


@inline
def _digit(key: int, digits: _Digits) -> int:
    offset = _span(digits.low, min(max(key, digits.low), digits.high))
    return offset >> np.uint64(digits.shift)  # type: ignore[return-value]


@kernel
def _count(keys: Int64s, digits: _Digits, counts: Int64s) -> None:
    """Count the keys that have each digit."""
    for key in keys:
        counts[_digit(key, digits)] += 1


@kernel
def _deal(data: _Keyed, digits: _Digits, cursors: Int64s, dealt: _Keyed) -> None:
    """Copy each key to the next free place of its digit's bucket, which `cursors` has."""
    for source in range(data.key.size):
        digit = _digit(data.key[source], digits)
        target = cursors[digit]
        dealt.key[target], dealt.payload[target] = data.key[source], data.payload[source]
        cursors[digit] = target + 1


@kernel
def _sort_buckets(
    data: _Keyed, spare: _Keyed, bounds: Int64s, stack: Int64s, cursors: Int64s
) -> None:
    """Split long runs by their next digit until only short ones are left, then insert.

    The runs of a bucket are always in order among themselves, and the `stack` has the start and
    stop of each long one. So the insertion sort at the end moves no key out of its short run.
    """
    for bucket in range(bounds.size - 1):
        depth = _push_if_long(stack, 0, bounds[bucket], bounds[bucket + 1])
        while depth:
            depth -= 1
            depth = _split(data, spare, stack[depth, 0], stack[depth, 1], stack, depth, cursors)
        _insertion_sort(data, bounds[bucket], bounds[bucket + 1])


@inline
def _push_if_long(stack: Int64s, depth: int, start: int, stop: int) -> int:
    """Give the stack's new depth."""
    if stop - start <= _SHORT_RUN:
        return depth
    stack[depth, 0], stack[depth, 1] = start, stop
    return depth + 1


@inline
def _split(
    data: _Keyed, spare: _Keyed, start: int, stop: int, stack: Int64s, depth: int, cursors: Int64s
) -> int:
    """Do a counting sort of one run by one digit. Push its long parts, and give the new depth."""
    low, high = _extremes(data.key, start, stop)
    is_tie = low == high
    if is_tie:
        if _rises(data.payload, start, stop):
            return depth
        low, high = _extremes(data.payload, start, stop)
    deciding = spare.payload if is_tie else spare.key
    # About a bucket for each key. The lowest and highest get different ones, so the run shrinks.
    bits = min(_DIGIT_BITS, bit_length(stop - start))
    digits = _Digits(low, high, max(0, bit_length(_span(low, high)) - bits))

    for digit in range(1 << bits):
        cursors[digit] = 0
    for at in range(start, stop):
        spare.key[at], spare.payload[at] = data.key[at], data.payload[at]
        cursors[_digit(deciding[at], digits)] += 1

    first = start
    for digit in range(1 << bits):  # each count becomes the first place of its digit
        size, cursors[digit] = cursors[digit], first
        depth = _push_if_long(stack, depth, first, first + size)
        first += size

    for at in range(start, stop):
        own = _digit(deciding[at], digits)
        data.key[cursors[own]], data.payload[cursors[own]] = spare.key[at], spare.payload[at]
        cursors[own] += 1
    return depth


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


@inline
def _insertion_sort(data: _Keyed, start: int, stop: int) -> None:
    keys, payload = data
    for at in range(start + 1, stop):  # all before `at` are in order
        key, carried, target = keys[at], payload[at], at
        # With | and &, the comparison is one branch for the processor to guess, and not three.
        while target > start and (keys[target - 1] > key) | (
            (keys[target - 1] == key) & (payload[target - 1] > carried)
        ):
            keys[target], payload[target] = keys[target - 1], payload[target - 1]
            target -= 1
        keys[target], payload[target] = key, carried
