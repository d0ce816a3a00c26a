"""Matching orders as the arrays that the kernels of `listing` and `search` interpret.

A *plan* covers the copies in which the given vertices of the network play given parts in the
pattern. There is one for each way to give out those parts, up to symmetry.
"""

import functools
from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.matching_order import (
    Constraint,
    Constraints,
    constraints,
    matching_order,
    symmetry_breaking,
)
from tanglewood._engines.motifs.patterns import Pattern, neighbours
from tanglewood._engines.motifs.symmetry import Vertices, orbit_representatives
from tanglewood._runtime.arrays import Int64s

ALL_VERTICES = 3  # in place of a direction, to begin the next component of a disconnected motif
NO_SET = -1

_MARK_BITS = 63  # of an int64, without its sign


class ListingPlan(NamedTuple):
    """How to list the copies through one root. Several plans are stacked along a first axis.

    Each depth takes its candidates from a *set*. A set is made when a vertex is matched: it is that
    vertex's list in some direction, intersected with an earlier `parent` set if it has one. So an
    intersection that several depths need is made once.
    """

    # For each depth:
    candidates: Int64s  # the set to take the vertex from
    exceeds: Int64s  # see `symmetry_breaking`
    first_set: Int64s  # the sets from here to `stop_set` are made once its vertex is matched
    stop_set: Int64s
    # For each set:
    direction: Int64s
    parent: Int64s  # or `NO_SET`
    mark: Int64s  # the bit that a parent sets on its members, while bits last; else 0


@functools.lru_cache(maxsize=1024)
def listing_plans(pattern: Pattern) -> ListingPlan:
    """Give one plan for each orbit that the root can be in, stacked and padded with zeros."""
    plans = [_listing_plan(pattern, root) for root in orbit_representatives(pattern)]
    return ListingPlan._make(map(_stacked, zip(*plans, strict=True)))


def _listing_plan(pattern: Pattern, root: int) -> ListingPlan:
    order = matching_order(pattern, (root,))
    of_depth = [
        constraints(pattern, order[:depth], order[depth]) or (Constraint(0, ALL_VERTICES),)
        for depth in range(1, pattern.size)
    ]
    # A set is named by its constraints, and its parent by all but the last.
    prefixes = {own[:length] for own in of_depth for length in range(1, len(own) + 1)}
    sets = sorted(prefixes, key=lambda own: (own[-1].depth, len(own), own))
    number: dict[Constraints, int] = {own: at for at, own in enumerate(sets)}
    parents = sorted({own[:-1] for own in sets if len(own) > 1})
    mark = {own: 1 << bit for bit, own in enumerate(parents[:_MARK_BITS])}
    made_at = [own[-1].depth for own in sets]
    return ListingPlan(
        candidates=np.array([0, *(number[own] for own in of_depth)]),  # the root's is not read
        exceeds=np.array(symmetry_breaking(pattern, order, n_given=1)),
        first_set=np.searchsorted(made_at, range(pattern.size), "left"),
        stop_set=np.searchsorted(made_at, range(pattern.size), "right"),
        direction=np.array([own[-1].direction for own in sets]),
        parent=np.array([number.get(own[:-1], NO_SET) for own in sets]),
        mark=np.array([mark.get(own, 0) for own in sets]),
    )


def _stacked(rows: tuple[Int64s, ...]) -> Int64s:
    table = np.zeros((len(rows), max(row.size for row in rows)), np.int64)
    for padded, row in zip(table, rows, strict=True):
        padded[: row.size] = row
    return table


class Anchoring(NamedTuple):
    """A pattern, and those of its vertices that the given ones of the network are to play."""

    pattern: Pattern
    given: Vertices


class SearchPlans(NamedTuple):
    """How to search for one copy, for each of some anchorings. Shorter plans are padded."""

    size: Int64s  # [plan]
    pattern_vertex: Int64s  # [plan, depth]
    exceeds: Int64s  # [plan, depth]; see `symmetry_breaking`
    min_degree: Int64s  # [plan, depth]: that of the pattern's vertex
    first_constraint: Int64s  # [plan, depth], and one more depth
    constraint_depth: Int64s  # [constraint]
    constraint_direction: Int64s  # [constraint]


def vertex_anchorings(pattern: Pattern) -> tuple[Anchoring, ...]:
    """Give each part that one vertex can play, up to symmetry."""
    return tuple(Anchoring(pattern, (vertex,)) for vertex in orbit_representatives(pattern))


@functools.lru_cache(maxsize=1024)
def pair_anchorings(patterns: tuple[Pattern, ...]) -> tuple[Anchoring, ...]:
    """Give each two parts that an ordered pair of vertices can play, up to symmetry."""
    return tuple(
        Anchoring(pattern, (first, second))
        for pattern in patterns
        for first in orbit_representatives(pattern)
        for second in orbit_representatives(pattern, frozenset([first]))
    )


def edge_anchorings(patterns: tuple[Pattern, ...]) -> tuple[Anchoring, ...]:
    """Give the `pair_anchorings` in which the pair is adjacent."""
    return tuple(
        Anchoring(pattern, (first, second))
        for pattern, (first, second) in pair_anchorings(patterns)
        if second in neighbours(pattern)[first]
    )


@functools.lru_cache(maxsize=1024)
def search_plans(anchorings: tuple[Anchoring, ...]) -> SearchPlans:
    """Plan the search for one copy under each anchoring."""
    sizes = [anchoring.pattern.size for anchoring in anchorings]
    tables = np.zeros((4, len(sizes), max(sizes, default=0) + 1), np.int64)
    pattern_vertex, exceeds, min_degree, first_constraint = tables
    listed: list[Constraint] = []
    for plan, (pattern, given) in enumerate(anchorings):
        order = matching_order(pattern, given)
        pattern_vertex[plan, : pattern.size] = order
        exceeds[plan, : pattern.size] = symmetry_breaking(pattern, order, len(given))
        for depth, vertex in enumerate(order):
            min_degree[plan, depth] = len(neighbours(pattern)[vertex])
            first_constraint[plan, depth] = len(listed)
            listed += constraints(pattern, order[:depth], vertex)
        first_constraint[plan, pattern.size] = len(listed)
    return SearchPlans(
        size=np.array(sizes, np.int64),
        pattern_vertex=pattern_vertex,
        exceeds=exceeds,
        min_degree=min_degree,
        first_constraint=first_constraint,
        constraint_depth=np.array([one.depth for one in listed], np.int64),
        constraint_direction=np.array([one.direction for one in listed], np.int64),
    )
