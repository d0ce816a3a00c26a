"""Motif-supported linkage: a copy joins its vertices at the level of its weakest edge."""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.effort import STEPS_PER_CALL, Effort, duration
from tanglewood._engines.motifs.graph import degrees, slot_of
from tanglewood._engines.motifs.patterns import Pattern, shape
from tanglewood._engines.motifs.plans import search_plans, starts_on_edges
from tanglewood._engines.motifs.search import (
    ANY_ROW,
    NO_COPY,
    Search,
    find_copy,
    graph_to_search,
    new_search,
)
from tanglewood._runtime.arrays import Array, Counts, Floats, Items, Links, select_links
from tanglewood._runtime.kernels import kernel, wide
from tanglewood._runtime.lanes import greater, lower_atomically, prefetch
from tanglewood._runtime.messages import warn
from tanglewood._runtime.sets import find, singletons, unite
from tanglewood._runtime.sorting import stable_order
from tanglewood._runtime.workers import Workers, spans

_PAIRS_PER_TASK = 1 << 18
_MOST_FILLERS = 4  # each reads all the pairs
_LOOKAHEAD = 12


def supported_links(
    n_items: int, pairs: Links, patterns: tuple[Pattern, ...], effort: Effort
) -> Links:
    """Give links, each at the level of a copy that holds it, among which is the whole forest."""
    patterns = tuple(one for one in patterns if one.size <= n_items)
    if shape("K", 2) in patterns:
        return pairs
    if patterns == (shape("K", 3),):
        return _in_triangles(n_items, pairs, effort.workers)
    return _by_search(n_items, strongest_first(pairs, effort.workers), patterns, effort)


def strongest_first(pairs: Links, workers: Workers) -> Links:
    """Sort the pairs as a forest's links are, but keep their directions. Drop the non-links."""
    low, high = np.minimum(pairs.a, pairs.b), np.maximum(pairs.a, pairs.b)
    order = stable_order(low.astype(np.int64) << 32 | high, workers)
    order = order[stable_order(pairs.level[order], workers)]
    return select_links(pairs, order[: np.count_nonzero(pairs.level < np.inf)])


class _Upward(NamedTuple):
    """Each pair once, listed under its end of lower degree. Lists are in no order."""

    start: Items
    high: Items
    level: Floats


def _in_triangles(n_items: int, pairs: Links, workers: Workers) -> Links:
    """Give each pair the level of its best triangle."""
    size = pairs.level.size
    # Any total order is right. One by a byte of degree, then position, stays in the cache.
    rough = np.sqrt(degrees(n_items, pairs.a, pairs.b)).clip(max=255).astype(np.uint8)
    low = np.empty(size, np.int32)
    workers.map(
        lambda part: _lower_ends(rough, pairs.a[part], pairs.b[part], low[part]),
        spans(size, _PAIRS_PER_TASK),
    )
    start = np.zeros(n_items + 1, np.int32)
    _find_starts(low, start)
    upward, cursor = _Upward(start, np.empty(size, np.int32), np.empty(size)), start.copy()

    def vertex_ranges(count: int) -> list[tuple[int, int]]:
        inner = np.searchsorted(start, (np.arange(1, count) * size // count).astype(np.int32))
        return list(zip([0, *inner], [*inner, n_items], strict=True))

    n_tasks = size // _PAIRS_PER_TASK + 1
    fillers = vertex_ranges(min(n_tasks, workers.threads, _MOST_FILLERS))
    workers.map(lambda ends: _fill_upward(pairs, low, *ends, cursor, upward), fillers)
    supported = Links(low, upward.high, np.full(size, np.inf))

    idle: list[Items] = []

    def scan(ends: tuple[int, int]) -> None:
        try:
            slot_to = idle.pop()
        except IndexError:
            slot_to = np.zeros(n_items, np.int32)
        _best_triangles(upward, *ends, slot_to, supported)
        idle.append(slot_to)

    above = np.diff(start).astype(np.float64)
    n_tasks += int(above @ above / STEPS_PER_CALL)
    workers.map(scan, vertex_ranges(n_tasks), "Finding triangles")
    return supported


@kernel
def _lower_ends(rough: Array, a: Items, b: Items, low: Items) -> None:
    for row in range(low.size):
        first = np.int64(rough[a[row]]) << 32 | a[row]
        second = np.int64(rough[b[row]]) << 32 | b[row]
        low[row] = min(first, second) & 0xFFFFFFFF


@kernel
def _find_starts(low: Items, start: Items) -> None:
    for vertex in low:
        start[vertex + 1] += 1
    for vertex in range(start.size - 1):
        start[vertex + 1] += start[vertex]


@kernel
def _fill_upward(
    pairs: Links, low: Items, first: int, last: int, cursor: Items, upward: _Upward
) -> None:
    for row in range(low.size):
        prefetch(cursor, low[min(row + 4 * _LOOKAHEAD, low.size - 1)])
        soon = low[min(row + 2 * _LOOKAHEAD, low.size - 1)]
        if first <= soon < last:
            prefetch(upward.high, cursor[soon])
            prefetch(upward.level, cursor[soon])
        vertex = low[row]
        if first <= vertex < last:
            slot = cursor[vertex]
            cursor[vertex] = slot + 1
            upward.high[slot] = pairs.a[row] ^ pairs.b[row] ^ vertex
            upward.level[slot] = pairs.level[row]


@kernel
def _best_triangles(upward: _Upward, first: int, last: int, slot_to: Items, out: Links) -> None:
    start, high, level = upward
    for root in range(first, last):
        for slot in range(start[root], start[root + 1]):
            out.a[slot] = root
            rival = slot_to[high[slot]]  # of repeats, only the strongest takes part
            if high[slot] != root and (rival == 0 or level[slot] < level[rival - 1]):
                slot_to[high[slot]] = slot + 1
        for slot in range(start[root], start[root + 1]):
            prefetch(start, high[min(slot + 2 * _LOOKAHEAD, high.size - 1)])
            prefetch(high, start[high[min(slot + _LOOKAHEAD, high.size - 1)]])
            middle = high[slot]
            if slot_to[middle] != slot + 1:
                continue
            for far in range(start[middle], start[middle + 1]):
                other = slot_to[high[far]] - 1
                if other >= 0 and other != slot:
                    weakest = greater(greater(level[slot], level[far]), level[other])
                    for side in (wide(slot), wide(far), other):
                        if weakest < out.level[side]:
                            lower_atomically(out.level, side, weakest)
        for slot in range(start[root], start[root + 1]):
            slot_to[high[slot]] = 0


class _Sweep(NamedTuple):
    """Pairs, strongest first, and when each is supported. Unset entries are `NO_COPY`."""

    a: Items
    b: Items
    parent: Items
    last_tied: Items  # the last row at each row's level
    supported_at: Items  # the last row at the level of each pair's best copy
    first_due: Items  # for each row, a list of the earlier pairs that it supports
    next_due: Items
    position: Counts  # the next row


def _by_search(n_items: int, pairs: Links, patterns: tuple[Pattern, ...], effort: Effort) -> Links:
    """Find the best copy of each pair in turn, unless stronger copies have joined its ends."""
    size = pairs.level.size
    graph = graph_to_search(n_items, pairs.a, pairs.b, patterns, effort, by_row=True)
    starts = tuple((one, start) for one in patterns for start in starts_on_edges(one))
    search, number = new_search(graph, search_plans(starts), effort), graph.number()
    ends, unset = (number[pairs.a], number[pairs.b]), np.full((3, size), NO_COPY, np.int32)
    position = np.zeros(1, np.int64)
    last_tied = (np.searchsorted(pairs.level, pairs.level, "right") - 1).astype(np.int32)
    sweep = _Sweep(*ends, singletons(n_items), last_tied, unset[0], unset[1], unset[2], position)
    effort.workers.stage("Finding motifs", size)
    spent, has_warned = 0, False
    while (before := int(position[0])) < size:
        spent += effort.call(lambda: _sweep_on(search, sweep))
        effort.workers.advance(int(position[0]) - before)
        seconds = effort.seconds(spent * size / position[0], threads=1)
        if spent > effort.trial_steps and seconds > effort.max_seconds and not has_warned:
            warn(f"this support could take {duration(seconds)}; smaller motifs are quicker")
            has_warned = True
    kept = np.flatnonzero(sweep.supported_at != NO_COPY)
    return Links(pairs.a[kept], pairs.b[kept], pairs.level[sweep.supported_at[kept]])


@kernel
def _sweep_on(search: Search, sweep: _Sweep) -> int:
    row, steps = sweep.position[0], 0
    while row < sweep.a.size and steps < STEPS_PER_CALL:
        a, b, best, last = sweep.a[row], sweep.b[row], ANY_ROW, sweep.last_tied[row]
        slot = slot_of(search.graph, a, b) if find(sweep.parent, a) != find(sweep.parent, b) else -1
        if slot >= 0 and search.graph.edge[slot] == row:
            search.image[0], search.image[1] = min(a, b), max(a, b)  # the lower degree first
            # A copy among the stronger pairs settles it, and is far cheaper to look for.
            for attempt in range(2 * search.plans.size.size):
                limit = last if attempt < search.plans.size.size else best - 1
                plan = attempt % search.plans.size.size
                found, taken = find_copy(search, plan, 2, limit, last, np.inf)
                best, steps = best if found == NO_COPY else sweep.last_tied[found], steps + taken
                if best == last:
                    unite(sweep.parent, a, b)
                    break
        if best != ANY_ROW:
            sweep.supported_at[row] = best
            sweep.next_due[row], sweep.first_due[best] = sweep.first_due[best], row
        due = sweep.first_due[row]
        while due != NO_COPY:
            unite(sweep.parent, sweep.a[due], sweep.b[due])
            due = sweep.next_due[due]
        row, steps = row + 1, steps + 10
    sweep.position[0] = row
    return steps
