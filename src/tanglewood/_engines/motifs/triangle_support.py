"""Supported linkage for the triangle: each pair gets the level of its best triangle.

It is a second way, beside the search in `support`, because it needs no sorted pairs and runs on
all threads. It lists every triangle once, from its lowest vertex in an order by degree.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tanglewood._engines.motifs.edges import degrees
from tanglewood._engines.motifs.effort import STEPS_PER_CALL, ScratchPool
from tanglewood._runtime.arrays import Float64s, Int32s, Links
from tanglewood._runtime.kernels import as_int64, kernel
from tanglewood._runtime.lanes import lower_atomically, maximum, prefetch
from tanglewood._runtime.workers import Workers, spans

# Smaller tasks balance the threads better, and each costs a call.
_PAIRS_PER_TASK = 1 << 18
# Each task that fills the lists reads all the pairs, so more of them soon gain nothing.
_MOST_FILLING_TASKS = 4
# How many pairs ahead memory is fetched: too few arrive late, and too many are evicted first.
_LOOKAHEAD = 12


class _UpwardLists(NamedTuple):
    """Each pair, with any repeats, as an entry in the list of its lower end. Lists are unsorted."""

    start: Int32s
    high: Int32s
    level: Float64s


class _Range(NamedTuple):
    """Consecutive items."""

    first: int
    stop: int


def supported_by_triangles(n_items: int, pairs: Links, workers: Workers) -> Links:
    """Give each pair at the least, over its triangles, of their weakest level; or at infinity."""
    low = _lower_ends(n_items, pairs, workers)
    lists = _upward_lists(n_items, pairs, low, workers)
    # `low` has served, and its memory takes each entry's owner.
    supported = Links(low, lists.high, np.full(low.size, np.inf))
    pool = ScratchPool(lambda: np.zeros(n_items, np.int32))

    def list_triangles(roots: _Range) -> None:
        with pool.borrowed() as mark:
            _lower_to_triangles(lists, roots, mark, supported)

    n_higher = np.diff(lists.start).astype(np.float64)
    n_tasks = low.size // _PAIRS_PER_TASK + 1 + int(n_higher @ n_higher / STEPS_PER_CALL)
    workers.map(list_triangles, _even_ranges(lists.start, n_tasks), "Finding triangles")
    return supported


def _lower_ends(n_items: int, pairs: Links, workers: Workers) -> Int32s:
    """Give each pair's end that comes first, by degree and then by position."""
    # Any total order finds each triangle once. A degree in one byte is near enough to keep hubs
    # last, and the whole array of them stays in the processor's cache.
    coarse_degree = np.sqrt(degrees(n_items, pairs.a, pairs.b)).clip(max=255).astype(np.uint8)
    low = np.empty(pairs.level.size, np.int32)
    workers.map(
        lambda part: _pick_lower_ends(coarse_degree, pairs.a[part], pairs.b[part], low[part]),
        spans(low.size, _PAIRS_PER_TASK),
    )
    return low


@kernel
def _pick_lower_ends(degree: NDArray[np.uint8], a: Int32s, b: Int32s, low: Int32s) -> None:
    """Compare (degree, item) as one packed number, since a branch on it would be a coin toss."""
    for pair in range(low.size):
        key_of_a = np.int64(degree[a[pair]]) << 32 | a[pair]
        key_of_b = np.int64(degree[b[pair]]) << 32 | b[pair]
        low[pair] = min(key_of_a, key_of_b) & 0xFFFFFFFF


def _upward_lists(n_items: int, pairs: Links, low: Int32s, workers: Workers) -> _UpwardLists:
    """Bucket the pairs by their lower end. Each task fills the lists of its own items."""
    start = np.zeros(n_items + 1, np.int32)
    _find_starts(low, start)
    lists = _UpwardLists(start, np.empty(low.size, np.int32), np.empty(low.size))
    cursor = start.copy()
    n_tasks = min(low.size // _PAIRS_PER_TASK + 1, workers.threads, _MOST_FILLING_TASKS)
    workers.map(
        lambda owners: _fill_lists(pairs, low, owners, cursor, lists), _even_ranges(start, n_tasks)
    )
    return lists


def _even_ranges(start: Int32s, n_ranges: int) -> list[_Range]:
    """Cut the items into ranges whose lists have about as many entries."""
    n_entries = int(start[-1])
    cuts = np.searchsorted(start, (np.arange(1, n_ranges) * n_entries // n_ranges).astype(np.int32))
    return list(map(_Range, [0, *cuts], [*cuts, start.size - 1]))


@kernel
def _find_starts(low: Int32s, start: Int32s) -> None:
    """Count each list's entries, and take the prefix sums."""
    for item in low:
        start[item + 1] += 1
    for item in range(start.size - 1):
        start[item + 1] += start[item]


@kernel
def _fill_lists(
    pairs: Links, low: Int32s, owners: _Range, cursor: Int32s, lists: _UpwardLists
) -> None:
    """Append each pair to the list of its lower end, if that is one of the `owners`."""
    last = low.size - 1
    for pair in range(low.size):
        prefetch(cursor, low[min(pair + 4 * _LOOKAHEAD, last)])
        soon = low[min(pair + 2 * _LOOKAHEAD, last)]
        if owners.first <= soon < owners.stop:
            prefetch(lists.high, cursor[soon])
            prefetch(lists.level, cursor[soon])

        owner = low[pair]
        if owners.first <= owner < owners.stop:
            entry = cursor[owner]
            cursor[owner] = entry + 1
            lists.high[entry] = pairs.a[pair] ^ pairs.b[pair] ^ owner  # the other end
            lists.level[entry] = pairs.level[pair]


@kernel
def _lower_to_triangles(lists: _UpwardLists, roots: _Range, mark: Int32s, out: Links) -> None:
    """Lower the level of the three sides of each triangle at the roots, to that of its weakest.

    While a root is in hand, ``mark[v]`` is 1 + its strongest entry for v, and otherwise 0. So
    loops, and the weaker repeats of a root's pairs, take no part.
    """
    start, high, level = lists
    last = high.size - 1
    for root in range(roots.first, roots.stop):
        for entry in range(start[root], start[root + 1]):
            out.a[entry] = root
            repeat = mark[high[entry]] - 1
            if high[entry] != root and (repeat < 0 or level[entry] < level[repeat]):
                mark[high[entry]] = entry + 1

        for to_middle in range(start[root], start[root + 1]):
            prefetch(start, high[min(to_middle + 2 * _LOOKAHEAD, last)])
            prefetch(high, start[high[min(to_middle + _LOOKAHEAD, last)]])
            middle = high[to_middle]
            if mark[middle] != to_middle + 1:
                continue
            for onward in range(start[middle], start[middle + 1]):
                closing = mark[high[onward]] - 1
                if closing >= 0 and closing != to_middle:
                    weakest = maximum(maximum(level[to_middle], level[onward]), level[closing])
                    for side in (as_int64(to_middle), as_int64(onward), closing):
                        if weakest < out.level[side]:  # other threads' roots reach it too
                            lower_atomically(out.level, side, weakest)

        for entry in range(start[root], start[root + 1]):
            mark[high[entry]] = 0
