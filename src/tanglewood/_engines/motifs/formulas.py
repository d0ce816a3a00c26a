"""Deriving a motif's pair counts as a formula in the adjacency matrix.

Products of matrices count *homomorphisms*, which may take two vertices of the pattern to the same
one. Moebius inversion turns those into injective maps: it sums, with signs, over the *quotients* of
the pattern, which are all the ways to merge non-adjacent vertices.

Each quotient, with each two of its vertices marked, is one term. The unmarked vertices are
eliminated as in a series-parallel circuit. Where that gets stuck, the motif has no formula.
"""

import collections
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from tanglewood._engines.motifs.expressions import (
    ADJACENCY,
    BRIDGE,
    Matrix,
    MatrixTimesVector,
    Term,
    hadamard,
    product,
    times_vector,
    transposed,
    vector_of,
)
from tanglewood._engines.motifs.patterns import Edge, Pattern, is_connected, neighbours
from tanglewood._engines.motifs.symmetry import n_automorphisms

_MOST_VERTICES = 8  # they merge in up to 4,140 ways, and twelve in over four million


class Formula(NamedTuple):
    """The pair counts are the sum of the terms, times their coefficients, over `divisor`."""

    terms: dict[Term, int]
    divisor: int  # the pattern's automorphisms: a copy is that many injective maps
    # A polynomial in the network's highest degree, as coefficients by power, that no partial sum
    # passes. Each unmarked vertex of a connected quotient has at most that many places to go.
    bound: dict[int, int]


def derive(pattern: Pattern) -> Formula | None:
    """Find the formula of a pattern's pair counts, off the diagonal, if it has one."""
    if pattern.is_directed or pattern.size > _MOST_VERTICES or not is_connected(pattern):
        return None
    terms: collections.Counter[Term] = collections.Counter()
    bound: collections.Counter[int] = collections.Counter()
    term_of: dict[tuple[frozenset[Edge], Edge], Term | None] = {}
    for merged_into in _quotients(pattern):
        sizes = collections.Counter(merged_into)
        edges = frozenset((merged_into[a], merged_into[b]) for a, b in pattern.edges)
        moebius = math.prod((-1) ** (n - 1) * math.factorial(n - 1) for n in sizes.values())
        for marked in itertools.combinations(sizes, 2):
            if (edges, marked) not in term_of:
                term_of[edges, marked] = _Circuit(edges).reduced_to(*marked)
            if (term := term_of[edges, marked]) is None:
                return None
            # A marked vertex stands for any of those merged into it, and either may be the row.
            coefficient = moebius * math.prod(sizes[vertex] for vertex in marked)
            terms[term] += coefficient
            terms[Term(term.column_scale, transposed(term.matrix), term.row_scale)] += coefficient
            bound[len(sizes) - 2] += 2 * abs(coefficient)
    uncancelled = {term: coefficient for term, coefficient in terms.items() if coefficient}
    return Formula(uncancelled, n_automorphisms(pattern), dict(bound))


def _quotients(pattern: Pattern) -> Iterator[tuple[int, ...]]:
    """Give each vertex a new number, in every way that keeps neighbours apart.

    The pattern itself comes first, since it is the likeliest to have no formula.
    """
    around = neighbours(pattern)
    stack: list[tuple[int, ...]] = [()]
    while stack:
        merged_into = stack.pop()
        vertex = len(merged_into)
        if vertex == pattern.size:
            yield merged_into
            continue
        barred = {merged_into[other] for other in around[vertex] if other < vertex}
        choices = range(max(merged_into, default=-1) + 2)  # a number in use, or the next
        stack += [(*merged_into, choice) for choice in choices if choice not in barred]


class _Circuit:
    """A graph whose edges carry matrices, and whose vertices carry vectors.

    Its value is the sum, over all maps of its vertices into the network, of the product of the
    entries that they pick. Each elimination keeps that, for any place of the remaining vertices.
    """

    def __init__(self, edges: frozenset[Edge]) -> None:
        self._matrix: dict[int, dict[int, Matrix]] = collections.defaultdict(dict)
        for a, b in sorted(edges):
            self._matrix[a][b] = self._matrix[b][a] = ADJACENCY
        self._factors: dict[int, list[MatrixTimesVector]] = {vertex: [] for vertex in self._matrix}

    def reduced_to(self, first: int, second: int) -> Term | None:
        """Eliminate every other vertex, the one of least degree first; or give None if stuck."""
        while unmarked := [vertex for vertex in self._matrix if vertex not in (first, second)]:
            vertex = min(unmarked, key=self._degree)
            if self._degree(vertex) == 1:
                self._eliminate_pendant(vertex)
            elif self._degree(vertex) == 2:
                self._eliminate_in_series(vertex)
            elif bridge := self._find_bridge(unmarked):
                self._eliminate_bridge(*bridge)
            else:
                return None
        row_scale, column_scale = vector_of(self._factors[first]), vector_of(self._factors[second])
        return Term(row_scale, self._matrix[first][second], column_scale)

    def _degree(self, vertex: int) -> int:
        return len(self._matrix[vertex])

    def _eliminate_pendant(self, vertex: int) -> None:
        (end,) = self._matrix[vertex]
        own = vector_of(self._factors[vertex])
        self._factors[end].append(times_vector(self._matrix[end][vertex], own))
        self._remove(vertex)

    def _eliminate_in_series(self, vertex: int) -> None:
        a, b = self._matrix[vertex]
        own = vector_of(self._factors[vertex])
        self._connect(a, b, product(self._matrix[a][vertex], own, self._matrix[vertex][b]))
        self._remove(vertex)

    def _find_bridge(self, unmarked: list[int]) -> Edge | None:
        """Find two adjacent vertices that share their two other neighbours, and carry nothing."""
        for a in unmarked:
            for b in self._matrix[a]:
                around_a, around_b = self._matrix[a], self._matrix[b]
                if (
                    b in unmarked
                    and len(around_a) == 3
                    and around_a.keys() ^ around_b.keys() == {a, b}
                    and not (self._factors[a] or self._factors[b])
                    and {*around_a.values(), *around_b.values()} == {ADJACENCY}
                ):
                    return a, b
        return None

    def _eliminate_bridge(self, a: int, b: int) -> None:
        first, second = (end for end in self._matrix[a] if end != b)
        self._connect(first, second, BRIDGE)
        self._remove(a)
        self._remove(b)

    def _connect(self, a: int, b: int, matrix: Matrix) -> None:
        """Add an edge. One in parallel with another multiplies it entry by entry."""
        if b in self._matrix[a]:
            matrix = hadamard([matrix, self._matrix[a][b]])
        self._matrix[a][b], self._matrix[b][a] = matrix, transposed(matrix)

    def _remove(self, vertex: int) -> None:
        for end in self._matrix.pop(vertex):
            del self._matrix[end][vertex]
