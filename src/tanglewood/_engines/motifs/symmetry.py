"""A pattern's automorphisms and canonical form, by individualisation and colour refinement."""

import functools
import math
from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.patterns import (
    MAX_VERTICES,
    Pattern,
    arcs,
    neighbours,
    pattern_of,
    shape,
    shape_letter,
)
from tanglewood._runtime.arrays import Int64s

Vertices = tuple[int, ...]


class _Signature(NamedTuple):
    """What colour refinement knows of a vertex."""

    colour: int
    around: list[tuple[int, bool, bool]]  # sorted: each neighbour's colour, arc in, and arc out


class _Colouring(NamedTuple):
    """A stable colouring. Colours are places among sorted signatures, so names play no part."""

    colour: list[int]  # of each vertex
    signatures: list[_Signature]  # sorted


@functools.lru_cache(maxsize=512)
def _refined(pattern: Pattern, fixed: Vertices) -> _Colouring:
    """Give each `fixed` vertex a colour of its own, then split colours until none splits."""
    arc_set, around = arcs(pattern), neighbours(pattern)
    colour = [fixed.index(v) if v in fixed else len(fixed) for v in range(pattern.size)]
    while True:
        of_vertex = [
            _Signature(
                colour[v],
                sorted((colour[u], (u, v) in arc_set, (v, u) in arc_set) for u in around[v]),
            )
            for v in range(pattern.size)
        ]
        signatures = sorted(of_vertex)
        refined = [signatures.index(signature) for signature in of_vertex]
        if refined == colour:
            return _Colouring(colour, signatures)
        colour = refined


def _has_automorphism(pattern: Pattern, sources: Vertices, targets: Vertices) -> bool:
    """Tell whether some automorphism takes each source to its target."""
    ours, theirs = _refined(pattern, sources), _refined(pattern, targets)
    if ours.signatures != theirs.signatures:
        return False
    shared = [v for v, colour in enumerate(ours.colour) if ours.colour.count(colour) > 1]
    if not shared:  # the colours match the vertices one to one, and the signatures match the arcs
        return True
    source = shared[0]
    return any(
        _has_automorphism(pattern, (*sources, source), (*targets, target))
        for target, colour in enumerate(theirs.colour)
        if colour == ours.colour[source]
    )


@functools.lru_cache(maxsize=65536)
def orbit(pattern: Pattern, fixed: frozenset[int], vertex: int) -> Vertices:
    """List where the automorphisms that keep `fixed` in place can take a vertex."""
    if pattern.size > MAX_VERTICES:
        return _orbit_in_shape(pattern, fixed, vertex)
    held = tuple(fixed)
    colour = _refined(pattern, held).colour
    return tuple(
        other
        for other in range(pattern.size)
        if colour[other] == colour[vertex]
        and (other == vertex or _has_automorphism(pattern, (*held, vertex), (*held, other)))
    )


def _orbit_in_shape(pattern: Pattern, fixed: frozenset[int], vertex: int) -> Vertices:
    """In a clique, cycle, path or star, the distances to `fixed` and their sum to all tell."""
    distance = _distances(pattern)
    invariants = np.column_stack([distance[:, list(fixed)], distance.sum(axis=1)])
    return tuple(np.flatnonzero((invariants == invariants[vertex]).all(axis=1)).tolist())


@functools.lru_cache(maxsize=64)
def _distances(pattern: Pattern) -> Int64s:
    """Give the length of the shortest path between each two vertices, by Floyd and Warshall."""
    distance = pattern.size * (1 - np.eye(pattern.size, dtype=np.int64))
    for arc in arcs(pattern):
        distance[arc] = 1
    for middle in range(pattern.size):
        distance = np.minimum(distance, distance[:, middle, None] + distance[middle])
    return distance


def orbit_representatives(pattern: Pattern, fixed: frozenset[int] = frozenset()) -> list[int]:
    """Pick the first vertex of each orbit, among the vertices that are not `fixed`."""
    representatives, covered = [], set(fixed)
    for vertex in range(pattern.size):
        if vertex not in covered:
            representatives.append(vertex)
            covered.update(orbit(pattern, fixed, vertex))
    return representatives


def n_automorphisms(pattern: Pattern) -> int:
    """Count the automorphisms: the product of the orbits' sizes along a stabiliser chain."""
    return math.prod(
        len(orbit(pattern, frozenset(range(vertex)), vertex)) for vertex in range(pattern.size)
    )


@functools.lru_cache(maxsize=4096)
def canonical(pattern: Pattern) -> Pattern:
    """Renumber the pattern so that isomorphic ones come out equal.

    Of the orders by falling degree, it takes one with the least adjacency matrix, row by row.
    Motifs are summed in the order of their canonical forms, so another form would change the last
    digits of users' levels.
    """
    if letter := shape_letter(pattern):
        return shape(letter, pattern.size)
    arc_set, orders = arcs(pattern), [tuple(range(pattern.size))]
    for depth in range(pattern.size):  # `orders` are those whose first `depth` rows are the least
        row_of = {
            order: [(order[depth], other) in arc_set for other in order]
            for shorter in orders
            for order in _with_next_vertex(pattern, shorter, depth)
        }
        least = min(row_of.values())
        orders = [order for order, row in row_of.items() if row == least]
    new_name = {vertex: name for name, vertex in enumerate(reversed(orders[0]))}
    renamed = ((new_name[a], new_name[b]) for a, b in arc_set)
    return pattern_of(pattern.size, renamed, pattern.is_directed)


def _with_next_vertex(pattern: Pattern, order: Vertices, depth: int) -> list[Vertices]:
    """Give each way, up to symmetry, to fill the place `depth` and keep the earlier rows least.

    In each, the later vertices are sorted so that the new row is the least too.
    """
    arc_set, placed = arcs(pattern), order[:depth]

    def precedence(vertex: int) -> tuple[int, int, list[bool]]:
        in_degree = sum(head == vertex for _, head in arc_set)
        out_degree = sum(tail == vertex for tail, _ in arc_set)
        return -in_degree, -out_degree, [(earlier, vertex) in arc_set for earlier in placed]

    key = {vertex: precedence(vertex) for vertex in order[depth:]}
    orders = []
    for chosen in orbit_representatives(pattern, frozenset(placed)):
        if key[chosen] == min(key.values()):
            later = sorted((key[v], (chosen, v) in arc_set, v) for v in key if v != chosen)
            orders.append((*placed, chosen, *(vertex for _, _, vertex in later)))
    return orders
