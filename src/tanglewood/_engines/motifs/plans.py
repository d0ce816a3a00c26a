"""Plans: the order in which a search places a pattern's vertices, and what limits each one.

Symmetry is broken along the stabiliser chain of that order, so each copy is met once: a vertex
must be numbered above the last earlier vertex that an automorphism could swap it with.
"""

import functools
from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.graph import EITHER, INWARD, OUTWARD
from tanglewood._engines.motifs.patterns import Pattern, arcs, neighbours, orbit, orbit_leaders
from tanglewood._runtime.arrays import Counts

EVERY = 3  # in place of a kind of list: all vertices, for the next piece of a disconnected motif
CANDIDATES, ABOVE, FIRST_SET, LAST_SET = range(4)  # the columns of `CountingPlans.steps`
KIND, PARENT, BIT = range(3)  # the columns of `CountingPlans.sets`

_TYPICAL_DEGREE = 40.0
_TYPICAL_OVERLAP = 0.25
_HUB_BIAS = (1.0, 1.5, 3.0)  # of the first given vertex, of the second, and of any other
_ORDERS_KEPT = 12

Needs = tuple[tuple[int, int], ...]  # (earlier depth, kind of its list) that a vertex must be in


class CountingPlans(NamedTuple):
    """One plan for each orbit of the root. Intersections are made once and then reused.

    A set is the list of the vertex just placed, cut down to a `PARENT` set if there is one.
    A set that is a parent marks its members with its `BIT`, for as long as a word has bits left.
    """

    steps: Counts  # [plan, depth, column]
    sets: Counts  # [plan, set, column]


class SearchPlans(NamedTuple):
    """Plans whose first vertices are given. Shorter ones are padded."""

    size: Counts  # [plan]
    vertex: Counts  # [plan, depth]: the vertex of the pattern
    above: Counts  # [plan, depth]
    degree: Counts  # [plan, depth]
    first_need: Counts  # [plan, depth], and one more
    needs: Counts  # [need]: earlier depth, kind


def _needs(pattern: Pattern, placed: tuple[int, ...], vertex: int) -> Needs:
    links = arcs(pattern)
    if not pattern.is_directed:
        return tuple((at, EITHER) for at, old in enumerate(placed) if (old, vertex) in links)
    return tuple(
        (at, kind)
        for at, old in enumerate(placed)
        for kind, arc in ((OUTWARD, (old, vertex)), (INWARD, (vertex, old)))
        if arc in links
    )


def _best_order(pattern: Pattern, start: tuple[int, ...]) -> tuple[int, ...]:
    """Extend `start` by beam search, under a model of a clustered network."""
    around = neighbours(pattern)
    beam: list[tuple[float, float, tuple[int, ...], frozenset[Needs]]]
    beam = [(0.0, 1.0, start, frozenset())]
    visits = {start: [1.0] * len(start)}  # how often the search stands at each depth
    for depth in range(len(start), pattern.size):
        grown = []
        for cost, _, order, made in beam:
            leaders = orbit_leaders(pattern, frozenset(order))
            for vertex in [one for one in leaders if around[one] & set(order)] or leaders:
                needs = _needs(pattern, order, vertex)
                new = {needs[:length] for length in range(2, len(needs) + 1)} - made
                choices = _TYPICAL_DEGREE * _TYPICAL_OVERLAP ** (len(needs) - 1)
                if len(start) > 1 and needs:  # edges lead to hubs, so stay near the given vertices
                    choices *= _HUB_BIAS[min(needs[0][0], 2)]
                swaps = len(orbit(pattern, frozenset(order), vertex))
                nodes = visits[order][-1] * max(choices, 1.0) / swaps
                meeting = sum(visits[order][one[-1][0]] for one in new) * _TYPICAL_DEGREE
                total = cost + meeting + nodes * (1 if depth == pattern.size - 1 else 5)
                visits[*order, vertex] = [*visits[order], nodes]
                grown.append((total, nodes, (*order, vertex), made | new))
        kept = _ORDERS_KEPT if pattern.size <= 8 else 1
        beam = sorted(grown, key=lambda entry: entry[:3])[:kept]
    return beam[0][2]


def _lower_bounds(pattern: Pattern, order: tuple[int, ...], n_given: int) -> list[int]:
    above = [-1] * pattern.size
    for depth in range(n_given, pattern.size):
        for other in orbit(pattern, frozenset(order[:depth]), order[depth]):
            if other != order[depth]:
                above[order.index(other)] = depth
    return above


@functools.lru_cache(maxsize=1024)
def counting_plans(pattern: Pattern) -> CountingPlans:
    """Plan the listing of all copies through one vertex."""
    roots = orbit_leaders(pattern)
    steps = np.zeros((len(roots), pattern.size, 4), np.int64)
    tables = []
    for plan, root in enumerate(roots):
        order = _best_order(pattern, (root,))
        needs = [
            _needs(pattern, order[:depth], order[depth]) or ((0, EVERY),)
            for depth in range(1, pattern.size)
        ]
        prefixes = {one[:length] for one in needs for length in range(1, len(one) + 1)}
        sets = sorted(prefixes, key=lambda one: (one[-1][0], len(one), one))
        parents = sorted({one[:-1] for one in sets} - {()})[:63]
        made_at = [one[-1][0] for one in sets]
        steps[plan, 1:, CANDIDATES] = [sets.index(one) for one in needs]
        steps[plan, :, ABOVE] = _lower_bounds(pattern, order, 1)
        steps[plan, :, FIRST_SET] = np.searchsorted(made_at, range(pattern.size), "left")
        steps[plan, :, LAST_SET] = np.searchsorted(made_at, range(pattern.size), "right")
        bit = {one: 1 << at for at, one in enumerate(parents)}
        place = {one: at for at, one in enumerate(sets)}
        tables.append([(one[-1][1], place.get(one[:-1], -1), bit.get(one, 0)) for one in sets])
    longest = max(map(len, tables))
    padded = [table + [(0, 0, 0)] * (longest - len(table)) for table in tables]
    return CountingPlans(steps, np.array(padded, np.int64))


def starts_on_edges(pattern: Pattern) -> list[tuple[int, ...]]:
    """Pick one of each kind of ordered pair of adjacent vertices."""
    return [(a, b) for a, b in starts_on_pairs(pattern) if b in neighbours(pattern)[a]]


@functools.lru_cache(maxsize=1024)
def starts_on_pairs(pattern: Pattern) -> list[tuple[int, ...]]:
    """Pick one of each kind of ordered pair of vertices."""
    return [
        (first, second)
        for first in orbit_leaders(pattern)
        for second in orbit_leaders(pattern, frozenset([first]))
    ]


@functools.lru_cache(maxsize=1024)
def search_plans(starts: tuple[tuple[Pattern, tuple[int, ...]], ...]) -> SearchPlans:
    """Plan the search for one copy, from each pattern's given vertices."""
    longest = max((pattern.size for pattern, _ in starts), default=0)
    vertex, above, degree, first_need = np.zeros((4, len(starts), longest + 1), np.int64)
    needs: list[tuple[int, int]] = []
    for plan, (pattern, start) in enumerate(starts):
        order = _best_order(pattern, start)
        vertex[plan, : pattern.size] = order
        above[plan, : pattern.size] = _lower_bounds(pattern, order, len(start))
        degree[plan, : pattern.size] = [len(neighbours(pattern)[one]) for one in order]
        first_need[plan, 0] = len(needs)
        for depth in range(pattern.size):
            needs += _needs(pattern, order[:depth], order[depth])
            first_need[plan, depth + 1] = len(needs)
    size = np.array([pattern.size for pattern, _ in starts], np.int64)
    table = np.array(needs, np.int64).reshape(-1, 2)
    return SearchPlans(size, vertex, above, degree, first_need, table)
