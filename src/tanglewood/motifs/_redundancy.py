"""Whether adding a motif, or an infinite family, to a set would change its flat scheme.

A graph adds nothing to a set exactly if the set already keeps it in one part; or, where the pairs
must stay the same too, if the set already links all its pairs. A family adds nothing exactly if
none of its members does, and finitely many of them can stand for the rest.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.edges import InputEdges
from tanglewood._engines.motifs.effort import Effort
from tanglewood._engines.motifs.families import flat_forest
from tanglewood._engines.motifs.pair_weights import all_pairs
from tanglewood._engines.motifs.patterns import Edge, Pattern, shape
from tanglewood._engines.motifs.planner import Planner
from tanglewood._engines.motifs.schemes import Family, Scheme, tailed_family, unweighted
from tanglewood._engines.motifs.symmetry import canonical, orbit_representatives
from tanglewood._runtime.limits import TooLargeError

# Limits on the graphs that are tried, each of which costs a clustering.
MAX_ORIENTATIONS = 4096
_LONGEST_CYCLE = 64_000
_MOST_SUBDIVISIONS = 1000

_K33 = Pattern(6, tuple(itertools.product(range(3), range(3, 6))))

Member = Pattern | Family


class _MixedGraph(NamedTuple):
    """A graph to try a set on. In a directed network, each of its `edges` may point either way."""

    size: int
    edges: tuple[Edge, ...]
    arcs: tuple[Edge, ...] = ()

    def with_tail(self, vertex: int, length: int) -> "_MixedGraph":
        """Add a path of new vertices at one vertex."""
        path = [vertex, *range(self.size, self.size + length)]
        return self._replace(
            size=self.size + length, edges=(*self.edges, *itertools.pairwise(path))
        )


class _Head(NamedTuple):
    """A member of a family without its tail, and the vertices at which to try one."""

    graph: _MixedGraph
    tail_starts: list[int]


def _mixed(pattern: Pattern) -> _MixedGraph:
    if pattern.is_directed:
        return _MixedGraph(pattern.size, edges=(), arcs=pattern.edges)
    return _MixedGraph(pattern.size, pattern.edges)


def _subdivided(pattern: Pattern, n_added: int) -> _MixedGraph:
    """Put so many new vertices on each edge."""
    size, edges = pattern.size, list[Edge]()
    for first, second in pattern.edges:
        edges += itertools.pairwise([first, *range(size, size + n_added), second])
        size += n_added
    return _MixedGraph(size, tuple(edges))


class MotifSet:
    """One set of motifs and families, which is asked what it makes redundant."""

    def __init__(self, members: list[Member], same_pairs: bool, effort: Effort) -> None:
        self._scheme, self._same_pairs, self._effort = unweighted(members), same_pairs, effort
        self._undirected = unweighted([one for one in members if not one.is_directed])
        families = self._scheme.families
        self._cycle_bounds = [one.max_length for one in families if one.max_length is not None]
        heads = [one.head for one in families if one.head is not None]
        # A pattern or a head cannot span a path this long, so longer ones look no different to it.
        self._long = 2 + max((one.size for one in [*self._scheme.patterns, *heads]), default=1)

    def makes_redundant(self, member: Member) -> bool | None:
        """Tell whether adding `member` would change nothing; None if that cannot be decided."""
        if isinstance(member, Pattern):
            is_listed = canonical(member) in map(canonical, self._scheme.patterns)
            return is_listed or self._keeps_whole(_mixed(member))
        if member in self._scheme.families:
            return True
        if not all(map(self._keeps_whole, self._members_to_try(member))):
            return False
        if member.kind != "non_planar":
            return True
        # No finite list stands for all the non-planar graphs. But each holds a cycle, and a claw,
        # so it is enough if either of these wider families is redundant.
        wider = Family("cycles", tails=True), tailed_family(shape("star", 4))
        return True if any(map(self.makes_redundant, wider)) else None

    def _members_to_try(self, family: Family) -> Iterator[_MixedGraph]:
        tail_lengths = range(self._long + 1) if family.tails else [0]
        for head in self._heads_to_try(family):
            for length, start in itertools.product(tail_lengths, head.tail_starts):
                yield head.graph.with_tail(start, length)

    def _heads_to_try(self, family: Family) -> Iterator[_Head]:
        if family.head is not None:
            yield _Head(_mixed(family.head), orbit_representatives(family.head))
        elif family.kind == "cycles":
            for length in self._cycle_lengths_to_try(family):
                if length > _LONGEST_CYCLE:
                    raise TooLargeError(f"cycles of {length:,} vertices are too long to compare")
                yield _Head(_mixed(shape("C", length)), [0])
        else:  # Kuratowski's two graphs: as they are, and with edges too long for any member
            n_added = min(max([self._long, *self._cycle_bounds]), _MOST_SUBDIVISIONS)
            for pattern in (shape("K", 5), _K33):
                for graph in (_mixed(pattern), _subdivided(pattern, n_added)):
                    yield _Head(graph, [0, graph.size - 1])

    def _cycle_lengths_to_try(self, family: Family) -> list[int]:
        """Give each short length, and each that is just too long for one of our own families."""
        lengths = {*range(3, self._long + 1), *(bound + 1 for bound in self._cycle_bounds)}
        longest = family.max_length or max(lengths)
        return sorted({min(length, longest) for length in lengths})

    def _keeps_whole(self, graph: _MixedGraph) -> bool:
        """Tell whether the set joins all of a graph, whichever way its edges point."""
        if self._joins_all(self._undirected, graph.size, graph.edges + graph.arcs):
            return True
        if not self._scheme.is_directed:
            return False
        orientations = itertools.product(*((edge, edge[::-1]) for edge in graph.edges))
        for n_tried, arcs in enumerate(orientations):
            if n_tried == MAX_ORIENTATIONS:
                raise TooLargeError(
                    f"comparing these motifs takes over {MAX_ORIENTATIONS:,} ways of directing "
                    "one's edges, the limit; compare directed and undirected motifs apart"
                )
            if not self._joins_all(self._scheme, graph.size, arcs + graph.arcs):
                return False
        return True

    def _joins_all(self, scheme: Scheme, size: int, arcs: tuple[Edge, ...]) -> bool:
        tails, heads = np.array(arcs, np.int32).reshape(-1, 2).T.copy()
        network = InputEdges(size, tails, heads)
        if not self._same_pairs:
            return flat_forest(network, scheme, self._effort).level.size == size - 1
        job = Planner(network, scheme, self._effort, all_pairs=True).job()
        return all_pairs(job, self._effort).level.size == size * (size - 1) // 2
