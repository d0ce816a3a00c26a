"""Motif-supported linkage: a copy joins its items at the level of its weakest pair.

This is Kruskal's algorithm, in which a pair counts only from the level of its best copy. Pairs are
taken by rank, the strongest first. One whose ends are joined already needs no search.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.adjacency import NO_ENTRY, entry_of
from tanglewood._engines.motifs.edges import InputEdges
from tanglewood._engines.motifs.effort import STEPS_PER_CALL, Effort, duration
from tanglewood._engines.motifs.patterns import Pattern, shape
from tanglewood._engines.motifs.plans import edge_anchorings
from tanglewood._engines.motifs.search import ANY_RANK, NO_COPY, Search, best_copy, new_search
from tanglewood._engines.motifs.triangle_support import supported_by_triangles
from tanglewood._runtime.arrays import Int32s, Links, select_links
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.messages import warn
from tanglewood._runtime.sets import find, singletons, unite
from tanglewood._runtime.sorting import stable_order
from tanglewood._runtime.workers import Workers

_NO_PAIR = -1
_STEPS_PER_PAIR = 10  # the nominal cost of a pair, beside its searches


class _Kruskal(NamedTuple):
    """Pairs of vertices by rank, and when each is supported. A level is named by its last rank."""

    a: Int32s
    b: Int32s
    end_of_level: Int32s  # for each pair, the last rank that ties with it
    supported_at: Int32s  # for each pair, the level of its best copy; `NO_COPY` if none is needed
    first_due: Int32s  # for each level, a linked list of the pairs that are supported at it
    next_due: Int32s
    parent: Int32s  # a union-find


def supported_links(
    n_items: int, pairs: Links, patterns: tuple[Pattern, ...], effort: Effort
) -> Links:
    """Give links, each at the level of a copy that holds it, among which is the whole forest."""
    patterns = tuple(one for one in patterns if one.size <= n_items)
    if shape("K", 2) in patterns:  # each pair is its own best copy
        return pairs
    if patterns == (shape("K", 3),):
        return supported_by_triangles(n_items, pairs, effort.workers)
    return _supported_by_search(n_items, strongest_first(pairs, effort.workers), patterns, effort)


def strongest_first(pairs: Links, workers: Workers) -> Links:
    """Sort the pairs as a forest's links are, but keep their directions. Drop the non-links."""
    low, high = np.minimum(pairs.a, pairs.b), np.maximum(pairs.a, pairs.b)
    by_ends = stable_order(low.astype(np.int64) << 32 | high, workers)
    by_level = by_ends[stable_order(pairs.level[by_ends], workers)]
    return select_links(pairs, by_level[: np.count_nonzero(pairs.level < np.inf)])


def _supported_by_search(
    n_items: int, pairs: Links, patterns: tuple[Pattern, ...], effort: Effort
) -> Links:
    network, n_pairs = InputEdges(n_items, pairs.a, pairs.b), pairs.level.size
    search = new_search(network, edge_anchorings(patterns), effort, is_ranked=True)
    vertex = search.graph.vertex_of_items()
    state = _Kruskal(
        a=vertex[pairs.a],
        b=vertex[pairs.b],
        end_of_level=(np.searchsorted(pairs.level, pairs.level, "right") - 1).astype(np.int32),
        supported_at=np.full(n_pairs, NO_COPY, np.int32),
        first_due=np.full(n_pairs, _NO_PAIR, np.int32),
        next_due=np.full(n_pairs, _NO_PAIR, np.int32),
        parent=singletons(n_items),
    )
    effort.workers.stage("Finding motifs", n_pairs)
    n_done, steps, has_warned = 0, 0, False
    while n_done < n_pairs:
        stop, taken = effort.call(partial(_take_pairs, search, state, n_done))
        effort.workers.advance(stop - n_done)
        n_done, steps = stop, steps + taken
        seconds = effort.seconds(steps * n_pairs / n_done, threads=1)
        if steps > effort.trial_steps and seconds > effort.max_seconds and not has_warned:
            warn(f"this support could take {duration(seconds)}; smaller motifs are quicker")
            has_warned = True
    kept = np.flatnonzero(state.supported_at != NO_COPY)
    return Links(pairs.a[kept], pairs.b[kept], pairs.level[state.supported_at[kept]])


@inline
def _needs_search(search: Search, state: _Kruskal, rank: int) -> bool:
    """Tell whether a pair's ends are apart, and it is the strongest of an edge that was kept."""
    a, b = state.a[rank], state.b[rank]
    if find(state.parent, a) == find(state.parent, b):
        return False
    entry = entry_of(search.graph, a, b)
    return entry != NO_ENTRY and search.rank[entry] == rank


@inline
def _level_of_best_copy(search: Search, state: _Kruskal, rank: int) -> tuple[int, int]:
    """Give the level of a pair's best copy, or `ANY_RANK` if it has none; and the steps.

    No copy is better than the pair's own level. One at that level is far cheaper to look for, so
    every plan first tries that. Only then does each look for a better copy than the best so far.
    """
    a, b, own_level = state.a[rank], state.b[rank], state.end_of_level[rank]
    search.match[0], search.match[1] = min(a, b), max(a, b)  # the lower degree first
    best, steps = ANY_RANK, 0
    for attempt in range(2):
        for plan in range(search.plans.size.size):
            max_rank = own_level if attempt == 0 else best - 1
            bottleneck, taken = best_copy(search, plan, 2, max_rank, own_level, np.inf)
            steps += taken
            if bottleneck != NO_COPY:
                best = state.end_of_level[bottleneck]
                if best == own_level:
                    return best, steps
    return best, steps


@kernel
def _take_pairs(search: Search, state: _Kruskal, rank: int) -> tuple[int, int]:
    """Take pairs from one rank on, for a while. Give the next rank, and the steps.

    Before each pair, the union-find holds every pair that is supported at a stronger level, and
    none that is supported only at a weaker one.
    """
    steps = 0
    while rank < state.a.size and steps < STEPS_PER_CALL:
        if _needs_search(search, state, rank):
            level, taken = _level_of_best_copy(search, state, rank)
            steps += taken
            if level == state.end_of_level[rank]:  # at once, which spares searches within a tie
                unite(state.parent, state.a[rank], state.b[rank])
            if level != ANY_RANK:
                state.supported_at[rank] = level
                state.next_due[rank], state.first_due[level] = state.first_due[level], rank

        due = state.first_due[rank]
        while due != _NO_PAIR:
            unite(state.parent, state.a[due], state.b[due])
            due = state.next_due[due]
        rank += 1
        steps += _STEPS_PER_PAIR
    return rank, steps
