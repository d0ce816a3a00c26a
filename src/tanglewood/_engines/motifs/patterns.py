"""The pattern graph of a motif: the small graph whose copies are sought in the network."""

import functools
import itertools
from collections.abc import Iterable
from typing import NamedTuple

# The time to find a pattern's symmetries and plans grows steeply with its size. Twelve admits the
# Petersen graph. The four shapes have symmetries that are known, so they may be larger.
MAX_VERTICES = 12
MAX_SHAPE_VERTICES = 64
SHAPE_LETTERS = ("K", "C", "P", "star")

Edge = tuple[int, int]


class Pattern(NamedTuple):
    """A graph on the vertices 0, 1, ...; an undirected edge has its lower end first."""

    size: int
    edges: tuple[Edge, ...]
    is_directed: bool = False

    @property
    def is_clique(self) -> bool:
        """Whether this is an undirected complete graph."""
        return not self.is_directed and 2 * len(self.edges) == self.size * (self.size - 1)


def pattern_of(size: int, edges: Iterable[Edge], is_directed: bool = False) -> Pattern:
    """Make a pattern of edges in any order, with repeats. One with no edge is undirected."""
    distinct = {(a, b) if is_directed or a < b else (b, a) for a, b in edges}
    return Pattern(size, tuple(sorted(distinct)), is_directed and bool(distinct))


@functools.lru_cache(maxsize=4096)
def neighbours(pattern: Pattern) -> tuple[frozenset[int], ...]:
    """Give each vertex's neighbours, whatever the direction."""
    around: list[set[int]] = [set() for _ in range(pattern.size)]
    for a, b in pattern.edges:
        around[a].add(b)
        around[b].add(a)
    return tuple(map(frozenset, around))


@functools.lru_cache(maxsize=4096)
def arcs(pattern: Pattern) -> frozenset[Edge]:
    """Give the arcs; an undirected edge is one each way."""
    back = () if pattern.is_directed else ((b, a) for a, b in pattern.edges)
    return frozenset((*pattern.edges, *back))


def component(pattern: Pattern, vertex: int) -> list[int]:
    """List a vertex's component, in breadth-first order."""
    queue, around = [vertex], neighbours(pattern)
    for reached in queue:
        queue.extend(sorted(around[reached].difference(queue)))
    return queue


def is_connected(pattern: Pattern) -> bool:
    """Tell whether the pattern is in one piece, whatever the direction."""
    return len(component(pattern, 0)) == pattern.size


def has_odd_cycle(pattern: Pattern) -> bool:
    """Tell whether the vertices cannot be put on two sides, with every edge between those."""
    around, side = neighbours(pattern), dict[int, bool]()
    for start in range(pattern.size):
        for vertex in component(pattern, start):
            if vertex not in side:  # in this order, it is the first or has a neighbour before it
                side[vertex] = not any(side.get(other, False) for other in around[vertex])
    return any(side[a] == side[b] for a, b in pattern.edges)


def first_vertex_apart(pattern: Pattern) -> int:
    """Give the first vertex of a disconnected pattern that has no path to vertex 0."""
    return min(set(range(pattern.size)).difference(component(pattern, 0)))


def min_degree(patterns: Iterable[Pattern]) -> int:
    """Give the least degree k in some patterns. All their copies lie in the network's k-core."""
    return min((len(around) for one in patterns for around in neighbours(one)), default=0)


def shape(letter: str, size: int) -> Pattern:
    """Make the clique "K", cycle "C", path "P" or "star" on `size` vertices."""
    if letter == "K":
        return pattern_of(size, itertools.combinations(range(size), 2))
    if letter == "star":
        return pattern_of(size, ((0, leaf) for leaf in range(1, size)))
    n_edges = size if letter == "C" else size - 1
    return pattern_of(size, ((vertex, (vertex + 1) % size) for vertex in range(n_edges)))


def shape_letter(pattern: Pattern) -> str | None:
    """Give the first `shape` that a pattern has, if any. Its degrees tell, if it is connected."""
    if pattern.is_directed or not is_connected(pattern):
        return None
    degrees = sorted(map(len, neighbours(pattern)))
    for letter in SHAPE_LETTERS:
        if degrees == sorted(map(len, neighbours(shape(letter, pattern.size)))):
            return letter
    return None
