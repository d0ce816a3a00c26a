"""Deriving a motif's pair counts as a formula in the adjacency matrix.

Moebius inversion over all ways to merge non-adjacent vertices turns copies into homomorphisms.
Each term is then reduced to its two marked vertices, by removing pendant vertices, vertices in
series and Wheatstone bridges. Some motifs do not reduce; they have no formula.

A *matrix* is `ARC`, `BRIDGE`, ``("times", *factors)`` for an entrywise product, or
``("chain", matrix, vector, matrix, ...)`` for a matrix product with diagonals between. A *vector*
is a sorted tuple of factors ``(matrix, vector)``, each a matrix times a vector; () is all ones.
"""

import collections
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

from tanglewood._engines.motifs.patterns import Pattern, is_connected, neighbours, orbit

_MOST_VERTICES = 8  # they merge in up to 4,140 ways, and twelve in over four million

Matrix: TypeAlias = tuple[Any, ...]
Vector: TypeAlias = tuple[Any, ...]
Term: TypeAlias = tuple[Vector, Matrix, Vector]  # scaled by one vector at each end

ARC: Matrix = ("arc",)
BRIDGE: Matrix = ("bridge",)  # the ordered pairs of adjacent common neighbours


class Expansion(NamedTuple):
    """The counts are the sum of the terms, times their coefficients, over `symmetries`."""

    terms: dict[Term, int]
    symmetries: int
    growth: dict[int, int]  # no value passes the sum of coefficient * largest degree ** power


def times(factors: Iterable[Matrix]) -> Matrix:
    """Multiply matrices entry by entry. The factor that reaches least far comes first."""
    flat = [part for one in factors for part in (one[1:] if one[0] == "times" else [one])]
    flat.sort(key=lambda one: (reach(one), repr(one)))
    return flat[0] if len(flat) == 1 else ("times", *flat)


def chain(*parts: Any) -> Matrix:
    """Multiply matrices, with a vector as the diagonal between each two."""
    flat = [part for one in parts for part in (one[1:] if one[:1] == ("chain",) else [one])]
    return flat[0] if len(flat) == 1 else ("chain", *flat)


def transposed(matrix: Matrix) -> Matrix:
    """Swap rows and columns."""
    if matrix[0] == "times":
        return times(map(transposed, matrix[1:]))
    if matrix[0] == "chain":
        return chain(*(one if at % 2 else transposed(one) for at, one in enumerate(matrix[:0:-1])))
    return matrix


def reach(matrix: Matrix) -> int:
    """Give the most steps between two vertices whose entry is not zero."""
    if matrix[0] == "times":
        return reach(matrix[1])
    if matrix[0] == "chain":
        return sum(map(reach, matrix[1::2]))
    return 1 if matrix == ARC else 2


def _vector(factors: Iterable[tuple[Matrix, Vector]]) -> Vector:
    return tuple(sorted(factors, key=repr))


def _applied(matrix: Matrix, vector: Vector) -> tuple[Matrix, Vector]:
    """Apply a chain one link at a time, which never forms the product."""
    while matrix[0] == "chain":
        vector = _vector([*matrix[-2], (matrix[-1], vector)])
        matrix = chain(*matrix[1:-2])
    return matrix, vector


def _mergers(pattern: Pattern) -> Iterator[tuple[int, ...]]:
    """Give each vertex a block, in every way that keeps neighbours apart; no merging first."""
    around = neighbours(pattern)
    pending: list[tuple[int, ...]] = [()]
    while pending:
        blocks = pending.pop()
        if len(blocks) == pattern.size:
            yield blocks
            continue
        taken = {blocks[other] for other in around[len(blocks)] if other < len(blocks)}
        choices = range(max(blocks, default=-1) + 2)
        pending += [(*blocks, block) for block in choices if block not in taken]


def _reduced(edges: frozenset[tuple[int, int]], first: int, second: int) -> Term | None:
    between: dict[int, dict[int, Matrix]] = collections.defaultdict(dict)
    for a, b in sorted(edges):
        between[a][b] = between[b][a] = ARC
    hanging: dict[int, list[tuple[Matrix, Vector]]] = {vertex: [] for vertex in between}

    def is_bridge(a: int, b: int) -> bool:
        return (
            len(between[a]) == 3
            and between[a].keys() ^ between[b].keys() == {a, b}
            and not hanging[a] + hanging[b]
            and {*between[a].values(), *between[b].values()} == {ARC}
        )

    while inner := [vertex for vertex in between if vertex not in (first, second)]:
        vertex = min(inner, key=lambda one: len(between[one]))
        gone, ends, weights = [vertex], list(between[vertex]), _vector(hanging[vertex])
        if len(ends) == 1:
            hanging[ends[0]].append(_applied(between[ends[0]][vertex], weights))
        elif len(ends) == 2:
            link = chain(between[ends[0]][vertex], weights, between[vertex][ends[1]])
        else:
            pairs = ([a, b] for a in inner for b in between[a] if b in inner and is_bridge(a, b))
            if not (gone := next(pairs, [])):
                return None
            ends, link = [end for end in between[gone[0]] if end not in gone], BRIDGE
        if len(ends) == 2:
            a, b = ends
            between[a][b] = times([link, between[a][b]]) if b in between[a] else link
            between[b][a] = transposed(between[a][b])
        for vertex in gone:
            for end in between.pop(vertex):
                del between[end][vertex]
    return _vector(hanging[first]), between[first][second], _vector(hanging[second])


def derive(pattern: Pattern) -> Expansion | None:
    """Find the formula of a pattern's pair counts, if it has one."""
    if pattern.is_directed or pattern.size > _MOST_VERTICES or not is_connected(pattern):
        return None
    terms: collections.Counter[Term] = collections.Counter()
    growth: collections.Counter[int] = collections.Counter()
    known: dict[tuple[Any, ...], Term | None] = {}
    for blocks in _mergers(pattern):
        sizes = collections.Counter(blocks)
        edges = frozenset((blocks[a], blocks[b]) for a, b in pattern.edges)
        moebius = math.prod((-1) ** (n - 1) * math.factorial(n - 1) for n in sizes.values())
        for first, second in itertools.combinations(sizes, 2):
            if (key := (edges, first, second)) not in known:
                known[key] = _reduced(*key)
            if (term := known[key]) is None:
                return None
            coefficient = moebius * sizes[first] * sizes[second]
            terms[term] += coefficient
            terms[term[2], transposed(term[1]), term[0]] += coefficient
            growth[len(sizes) - 2] += 2 * abs(coefficient)
    symmetries = math.prod(
        len(orbit(pattern, frozenset(range(vertex)), vertex)) for vertex in range(pattern.size)
    )
    return Expansion({term: n for term, n in terms.items() if n}, symmetries, dict(growth))
