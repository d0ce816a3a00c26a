"""Plain motif enumeration: place one vertex at a time, for many partial copies at once."""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.patterns import Pattern
from tanglewood._proof.claim import warn_if_long
from tanglewood._runtime.arrays import Array, Bools, Float64s, Int64s, Links
from tanglewood._runtime.workers import Workers

_CANDIDATES = 1 << 16
_SECONDS_PER_CANDIDATE = 2e-7  # roughly, with its share of checking the copies

Wanted = Callable[[Int64s], Bools]


class NeighbourLists(NamedTuple):
    """List v holds v's successors, list n + v its predecessors, and list 2n every vertex."""

    n_items: int
    keys: Int64s  # list * n + member, rising
    level: Float64s  # of the edge that each key stands for
    start: Int64s  # of each list in `keys`


def lists_of(n_items: int, edges: Links, is_directed: bool) -> NeighbourLists:
    """Index edges that have no loops. Of repeats, the strongest counts."""
    a, b, level = edges.a.astype(np.int64), edges.b.astype(np.int64), edges.level
    if not is_directed:
        a, b, level = np.append(a, b), np.append(b, a), np.tile(level, 2)
    everyone = 2 * n_items**2 + np.arange(n_items)
    keys = np.concatenate([a * n_items + b, (n_items + b) * n_items + a, everyone])
    level = np.concatenate([level, level, np.full(n_items, -np.inf)])
    order = np.argsort(level)
    keys, first = np.unique(keys[order], return_index=True)
    start = np.searchsorted(keys, np.arange(2 * n_items + 2) * n_items)
    return NeighbourLists(n_items, keys, level[order[first]], start)


class _Step(NamedTuple):
    """What the next vertex must satisfy, in terms of the columns placed so far."""

    columns: list[int]  # it is a neighbour of these,
    is_before: list[bool]  # as a predecessor or a successor,
    interchangeable: list[int]  # and is higher than these, which could swap places with it


def _steps(pattern: Pattern) -> list[_Step]:
    """Order the motif's vertices, taking next the one with most arcs to those that are placed."""
    arcs = {*pattern.edges, *(() if pattern.is_directed else ((b, a) for a, b in pattern.edges))}

    def can_swap(u: int, v: int) -> bool:
        swap = {u: v, v: u}
        return arcs == {(swap.get(a, a), swap.get(b, b)) for a, b in arcs}

    def arcs_to_placed_and_to_all(vertex: int) -> tuple[int, int]:
        around = [a + b - vertex for a, b in arcs if vertex in (a, b)]
        return sum(other in placed for other in around), len(around)

    placed: list[int] = []
    steps = []
    while len(placed) < pattern.size:
        vertex = max(sorted(set(range(pattern.size)) - set(placed)), key=arcs_to_placed_and_to_all)
        after = [at for at, other in enumerate(placed) if (other, vertex) in arcs]
        before = [at for at, other in enumerate(placed) if (vertex, other) in arcs]
        before = before if pattern.is_directed else []
        is_before = [False] * len(after) + [True] * len(before)
        swappable = [at for at, other in enumerate(placed) if can_swap(vertex, other)]
        steps.append(_Step(after + before, is_before, swappable))
        placed.append(vertex)
    return steps


class _Partial(NamedTuple):
    """Partial copies, with the level of each one's weakest edge so far."""

    rows: Int64s
    level: Float64s

    def pick(self, which: slice | Array) -> "_Partial":
        return _Partial(self.rows[which], self.level[which])

    def wanted(self, is_wanted: Wanted | None) -> "_Partial":
        return self.pick(is_wanted(self.rows[:, 0])) if is_wanted and self.rows.size else self


_START = _Partial(np.empty((1, 0), np.int64), np.full(1, -np.inf))


def _required_lists(lists: NeighbourLists, step: _Step, rows: Int64s) -> tuple[Int64s, Int64s]:
    """Give the lists that each row's next vertex must be in, and their sizes."""
    required = rows[:, step.columns] + lists.n_items * np.array(step.is_before, np.int64)
    if not step.columns:  # any vertex will do
        required = np.full((len(rows), 1), 2 * lists.n_items)
    return required, lists.start[required + 1] - lists.start[required]


def _n_candidates(lists: NeighbourLists, step: _Step, rows: Int64s) -> Int64s:
    """Count the vertices that `_grown` would try for each row."""
    _, sizes = _required_lists(lists, step, rows)
    return sizes.min(axis=1)


def _grown(lists: NeighbourLists, step: _Step, partial: _Partial) -> _Partial:
    """Place one more vertex in every way, trying those in each row's shortest list."""
    n_items, (rows, level) = lists.n_items, partial
    required, sizes = _required_lists(lists, step, rows)
    shortest, sizes = required[np.arange(len(rows)), sizes.argmin(axis=1)], sizes.min(axis=1)
    source = np.repeat(np.arange(len(rows)), sizes)
    slots = np.arange(source.size) + (lists.start[shortest] - np.cumsum(sizes) + sizes)[source]
    vertex, level = lists.keys[slots] % max(n_items, 1), level[source]

    keep = (rows[source] != vertex[:, None]).all(axis=1)
    keep &= (rows[:, step.interchangeable][source] < vertex[:, None]).all(axis=1)
    source, vertex, level = source[keep], vertex[keep], level[keep]

    for one_list in required.T:  # it must be in every list, and each such edge may be the weakest
        wanted = one_list[source] * n_items + vertex
        slots = np.searchsorted(lists.keys, wanted)  # never past the end: list 2n holds all
        keep = lists.keys[slots] == wanted
        level = np.maximum(level, lists.level[slots])[keep]
        source, vertex = source[keep], vertex[keep]
    return _Partial(np.column_stack([rows[source], vertex]), level)


class Sample(NamedTuple):
    """Some copies, and an estimate of the candidates that a whole search would try."""

    rows: Int64s
    n_candidates: float


def sample(lists: NeighbourLists, pattern: Pattern, is_wanted: Wanted | None = None) -> Sample:
    """Follow a few partial copies to the end. Each stands for `weight` of all that there are."""
    partial, weight, n_candidates = _START, 1.0, 0.0
    for step in _steps(pattern):
        partial = partial.wanted(is_wanted)
        total = int(_n_candidates(lists, step, partial.rows).sum())
        n_candidates += weight * total
        if total > _CANDIDATES:
            n_rows = len(partial.rows)
            n_kept = max(1, n_rows * _CANDIDATES // total)
            partial = partial.pick(np.random.default_rng(0).choice(n_rows, n_kept, replace=False))
            weight *= n_rows / n_kept
        partial = _grown(lists, step, partial)
    return Sample(partial.rows, n_candidates)


def search(
    lists: NeighbourLists, pattern: Pattern, workers: Workers, is_wanted: Wanted | None = None
) -> Iterator[_Partial]:
    """Run `embeddings` as a stage on the progress bar, with a warning first if it is long."""
    n_candidates = sample(lists, pattern, is_wanted).n_candidates
    warn_if_long("list the motif copies", n_candidates * _SECONDS_PER_CANDIDATE)
    workers.stage("Listing motif copies", 1)
    return embeddings(lists, pattern, workers.advance, is_wanted)


def embeddings(
    lists: NeighbourLists,
    pattern: Pattern,
    advance: Callable[[float], None] = lambda share: None,
    is_wanted: Wanted | None = None,
) -> Iterator[_Partial]:
    """Yield rows of vertices that hold a copy, with the level of each one's weakest edge.

    Each copy comes `times_listed` times. `advance` hears the shares of the search as they end,
    and a partial copy is dropped once `is_wanted` is false for its first vertex.
    """
    # Depth first, and a batch is halved until it has few candidates, so that memory stays small.
    steps, stack = _steps(pattern), [(_START, 1.0)]
    while stack:
        partial, share = stack.pop()
        partial = partial.wanted(is_wanted)
        n_rows, n_placed = partial.rows.shape
        if n_rows == 0 or n_placed == pattern.size:
            if n_rows:
                yield partial
            advance(share)
            continue
        sizes = _n_candidates(lists, steps[n_placed], partial.rows)
        if (total := int(sizes.sum())) > _CANDIDATES and n_rows > 1:
            for half in (slice(n_rows // 2, None), slice(n_rows // 2)):
                stack.append((partial.pick(half), share * sizes[half].sum() / total))
        else:
            stack.append((_grown(lists, steps[n_placed], partial), share))


def times_listed(pattern: Pattern) -> int:
    """Count the rows that `embeddings` gives for one copy, by searching the motif itself."""
    a, b = np.array(pattern.edges, np.int32).reshape(-1, 2).T
    itself = lists_of(pattern.size, Links(a, b, np.zeros(a.size)), pattern.is_directed)
    return sum(len(rows) for rows, _ in embeddings(itself, pattern))


def pairs_in(rows: Int64s, level: Float64s) -> Links:
    """List every pair of vertices in each row, adjacent or not, at the row's level."""
    places = np.array(list(combinations(range(rows.shape[1]), 2)), np.int64).reshape(-1, 2)
    a, b = (rows[:, column].astype(np.int32).ravel() for column in places.T)
    return Links(a, b, np.repeat(level, len(places)))
