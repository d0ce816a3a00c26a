"""Plain motif enumeration: place one vertex at a time, for many partial copies at once."""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from tanglewood.counting.patterns import Pattern
from tanglewood.runtime.arrays import Counts, Flags, Floats, Links

_CANDIDATES = 1 << 16


class Lists(NamedTuple):
    """List v holds v's successors, list n + v its predecessors, and list 2n every vertex."""

    n_items: int
    keys: Counts  # list * n + member, rising
    level: Floats
    start: Counts


def lists_of(n_items: int, edges: Links, is_directed: bool) -> Lists:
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
    return Lists(n_items, keys, level[order[first]], start)


class _Step(NamedTuple):
    """What the next vertex must satisfy, in terms of the columns placed so far."""

    columns: list[int]  # it is a neighbour of these,
    is_before: list[bool]  # as a predecessor or a successor,
    twins: list[int]  # and is higher than these, which could swap places with it


def _steps(pattern: Pattern) -> list[_Step]:
    arcs = {*pattern.edges, *(() if pattern.is_directed else ((b, a) for a, b in pattern.edges))}

    def are_twins(u: int, v: int) -> bool:
        swap = {u: v, v: u}
        return arcs == {(swap.get(a, a), swap.get(b, b)) for a, b in arcs}

    def ties(vertex: int) -> tuple[int, int]:
        around = [a + b - vertex for a, b in arcs if vertex in (a, b)]
        return sum(other in placed for other in around), len(around)

    placed: list[int] = []
    steps = []
    while len(placed) < pattern.size:
        vertex = max(sorted(set(range(pattern.size)) - set(placed)), key=ties)
        after = [at for at, other in enumerate(placed) if (other, vertex) in arcs]
        before = [at for at, other in enumerate(placed) if (vertex, other) in arcs]
        before = before if pattern.is_directed else []
        twins = [at for at, other in enumerate(placed) if are_twins(vertex, other)]
        steps.append(_Step(after + before, [False] * len(after) + [True] * len(before), twins))
        placed.append(vertex)
    return steps


def embeddings(
    lists: Lists,
    pattern: Pattern,
    advance: Callable[[float], None] = lambda share: None,
    is_wanted: Callable[[Counts], Flags] | None = None,
) -> Iterator[tuple[Counts, Floats]]:
    """Yield rows of vertices that hold a copy, with the level of each one's weakest edge.

    Each copy comes `times_listed` times. `advance` hears the shares of the search as they end,
    and a partial copy is dropped once `is_wanted` is false for its first vertex.
    """
    n_items, steps = lists.n_items, _steps(pattern)
    stack = [(np.empty((1, 0), np.int64), np.full(1, -np.inf), 1.0)]
    while stack:
        rows, level, share = stack.pop()
        if is_wanted is not None and rows.size:
            keep = is_wanted(rows[:, 0])
            rows, level = rows[keep], level[keep]
        if len(rows) == 0 or rows.shape[1] == pattern.size:
            if len(rows):
                yield rows, level
            advance(share)
            continue
        step = steps[rows.shape[1]]
        homes = rows[:, step.columns] + n_items * np.array(step.is_before, np.int64)
        homes = homes if step.columns else np.full((len(rows), 1), 2 * n_items)
        sizes = lists.start[homes + 1] - lists.start[homes]
        shortest, sizes = homes[np.arange(len(rows)), sizes.argmin(axis=1)], sizes.min(axis=1)
        if (total := int(sizes.sum())) > _CANDIDATES and len(rows) > 1:
            for half in (slice(len(rows) // 2, None), slice(len(rows) // 2)):
                stack.append((rows[half], level[half], share * sizes[half].sum() / total))
            continue
        source = np.repeat(np.arange(len(rows)), sizes)
        slots = np.arange(total) + (lists.start[shortest] - np.cumsum(sizes) + sizes)[source]
        vertex, level = lists.keys[slots] % max(n_items, 1), level[source]
        keep = (rows[source] != vertex[:, None]).all(axis=1)
        keep &= (rows[:, step.twins][source] < vertex[:, None]).all(axis=1)
        source, vertex, level = source[keep], vertex[keep], level[keep]
        for home in homes.T:
            wanted = home[source] * n_items + vertex
            slots = np.searchsorted(lists.keys, wanted)  # never past the end: list 2n holds all
            keep = lists.keys[slots] == wanted
            level = np.maximum(level, lists.level[slots])[keep]
            source, vertex = source[keep], vertex[keep]
        stack.append((np.column_stack([rows[source], vertex]), level, share))


def times_listed(pattern: Pattern) -> int:
    """Count the rows that `embeddings` gives for one copy, by searching the motif itself."""
    a, b = np.array(pattern.edges, np.int32).reshape(-1, 2).T
    itself = lists_of(pattern.size, Links(a, b, np.zeros(a.size)), pattern.is_directed)
    return sum(len(rows) for rows, _ in embeddings(itself, pattern))


def pairs_in(rows: Counts, level: Floats) -> Links:
    """List every pair of vertices in each row, adjacent or not, at the row's level."""
    places = np.array(list(combinations(range(rows.shape[1]), 2)), np.int64).reshape(-1, 2)
    a, b = (rows[:, column].astype(np.int32).ravel() for column in places.T)
    return Links(a, b, np.repeat(level, len(places)))
