"""Which motifs a set can do without, and whether two sets give the same flat scheme.

A graph adds nothing to a set exactly if the set already keeps it in one part; or, where the pairs
must stay the same too, if the set already links all its pairs.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.effort import Effort
from tanglewood._engines.motifs.families import flat_forest
from tanglewood._engines.motifs.jobs import Planner
from tanglewood._engines.motifs.patterns import (
    MAX_SHAPE_VERTICES,
    Pattern,
    canonical,
    orbit_leaders,
    shape,
)
from tanglewood._engines.motifs.schemes import Family, Scheme, tailed_family
from tanglewood._engines.motifs.shares import all_pairs
from tanglewood._runtime.limits import TooLargeError
from tanglewood._runtime.workers import Workers
from tanglewood.motifs._motif import Motif, Omega, checked_scheme

MAX_ORIENTATIONS = 4096

Member = Pattern | Family
Edges = tuple[tuple[int, int], ...]


class _Case(NamedTuple):
    """A graph to test a set on. Its `edges` could point either way in a directed network."""

    size: int
    edges: Edges
    arcs: Edges = ()

    def with_tail(self, vertex: int, length: int) -> "_Case":
        path = [vertex, *range(self.size, self.size + length)]
        return _Case(self.size + length, self.edges + tuple(itertools.pairwise(path)), self.arcs)


def simplify(omega: Omega, *, same_pairs: bool = False) -> list[Motif | Family]:
    """Drop motifs, largest first, for as long as the rest give the same partition of every graph.

    This concerns the flat scheme (``score="any"``), so weights play no part.

    Parameters
    ----------
    omega : motif, family, or list of them
        The set to simplify.
    same_pairs : bool
        Keep more: the pairs that lie in a copy must stay the same too. Takes no infinite family.

    References
    ----------
    *A classification of well-behaved graph clustering schemes*, Lemmas 3.8 and 3.9.

    Examples
    --------
    >>> simplify(["triangle", "diamond", "bowtie", "C4"])
    [Motif('triangle'), Motif('C4')]
    >>> simplify(["triangle", "bowtie", "K4"], same_pairs=True)
    [Motif('triangle'), Motif('bowtie')]
    """
    kept = _members(omega, same_pairs)
    with Workers(1) as workers:
        for member in kept[::-1]:
            others = [one for one in kept if one != member]
            if _Judge(others, same_pairs, Effort(workers)).covers(member):
                kept = others
    return [one if isinstance(one, Family) else Motif(one) for one in kept]


def equivalent(omega: Omega, other: Omega, *, same_pairs: bool = False) -> bool:
    """Tell whether two motif sets give the same partition of every graph, under ``score="any"``.

    Parameters
    ----------
    omega, other : motif, family, or list of them
        The two sets.
    same_pairs : bool
        The pairs that lie in a copy must be the same too. Takes no infinite family.

    References
    ----------
    *A classification of well-behaved graph clustering schemes*, Lemmas 3.8 and 3.9.

    Examples
    --------
    >>> equivalent("triangle", ["triangle", "diamond"])
    True
    >>> equivalent("triangle", ["triangle", "diamond"], same_pairs=True)
    False
    """
    sides = _members(omega, same_pairs), _members(other, same_pairs)
    with Workers(1) as workers:
        verdicts = (
            _Judge(ours, same_pairs, Effort(workers)).covers(member)
            for ours, theirs in (sides, sides[::-1])
            for member in theirs
        )
        is_open = False
        for verdict in verdicts:
            if verdict is False:
                return False
            is_open |= verdict is None
    if is_open:
        raise ValueError("no finite test tells whether these motifs cover all non-planar graphs")
    return True


def _members(omega: Omega, same_pairs: bool) -> list[Member]:
    scheme = checked_scheme(omega)
    if same_pairs and scheme.families:
        raise ValueError(f"same_pairs takes ordinary motifs, not the family {scheme.families[0]}")
    by_size = sorted(scheme.patterns, key=lambda one: (one.size, len(one.edges), one.is_directed))
    return [*by_size, *scheme.families]


def _case(pattern: Pattern) -> _Case:
    if pattern.is_directed:
        return _Case(pattern.size, (), pattern.edges)
    return _Case(pattern.size, pattern.edges)


def _scheme(members: list[Member]) -> Scheme:
    patterns = tuple(one for one in members if isinstance(one, Pattern))
    families = tuple(one for one in members if isinstance(one, Family))
    return Scheme(patterns, (1.0,) * len(patterns), families)


class _Judge:
    """Decides what one set of motifs makes redundant."""

    def __init__(self, members: list[Member], same_pairs: bool, effort: Effort) -> None:
        self._scheme, self._same_pairs, self._effort = _scheme(members), same_pairs, effort
        self._undirected = _scheme([one for one in members if not one.is_directed])
        heads = [one.head for one in self._scheme.families if one.head is not None]
        # Past this length, a longer cycle or tail looks no different to any member.
        self._horizon = 2 + max((one.size for one in [*self._scheme.patterns, *heads]), default=1)

    def covers(self, member: Member) -> bool | None:
        """Tell whether adding `member` would change nothing; None if that cannot be decided."""
        if isinstance(member, Pattern):
            is_listed = canonical(member) in map(canonical, self._scheme.patterns)
            return is_listed or self._keeps_whole(_case(member))
        if member in self._scheme.families:
            return True
        if not all(map(self._keeps_whole, self._cases(member))):
            return False
        if member.kind != "non_planar":
            return True
        # Each connected non-planar graph holds a cycle and a claw.
        wider = Family("cycles", tails=True), tailed_family(shape("star", 4))
        return True if any(map(self.covers, wider)) else None

    def _cases(self, family: Family) -> Iterator[_Case]:
        tails = range(self._horizon + 1 if family.tails else 1)
        for head, roots in self._heads(family):
            yield from (head.with_tail(root, length) for length in tails for root in roots)

    def _heads(self, family: Family) -> Iterator[tuple[_Case, list[int]]]:
        if family.head is not None:
            yield _case(family.head), orbit_leaders(family.head)
            return
        bounds = [one.max_length for one in self._scheme.families if one.max_length is not None]
        if family.kind == "cycles":
            lengths = {*range(3, self._horizon + 1), *(bound + 1 for bound in bounds)}
            longest = family.max_length or max(lengths)
            for length in sorted({min(length, longest) for length in lengths}):
                if length > 1000 * MAX_SHAPE_VERTICES:
                    raise TooLargeError(f"cycles of {length:,} vertices are too long to compare")
                yield _case(shape("C", length)), [0]
            return
        utility = Pattern(6, tuple(itertools.product(range(3), range(3, 6))))
        stretch = min(max([self._horizon, *bounds]), 1000)
        for core, added in itertools.product((shape("K", 5), utility), (0, stretch)):
            case = _Case(core.size, ())
            for first, second in core.edges:  # each edge becomes a path
                case = case.with_tail(first, added)
                last = case.size - 1 if added else first
                case = case._replace(edges=(*case.edges, (last, second)))
            yield case, [0, case.size - 1]

    def _keeps_whole(self, case: _Case) -> bool:
        if self._joins(self._undirected, case.size, case.edges + case.arcs):
            return True
        if not self._scheme.is_directed:
            return False
        orientations = itertools.product(*((edge, edge[::-1]) for edge in case.edges))
        for count, arcs in enumerate(orientations):
            if count == MAX_ORIENTATIONS:
                raise TooLargeError(
                    f"comparing these motifs takes over {MAX_ORIENTATIONS:,} ways of directing "
                    "one's edges, the limit; compare directed and undirected motifs apart"
                )
            if not self._joins(self._scheme, case.size, arcs + case.arcs):
                return False
        return True

    def _joins(self, scheme: Scheme, size: int, arcs: Edges) -> bool:
        a, b = np.array(arcs, np.int32).reshape(-1, 2).T.copy()
        if not self._same_pairs:
            return flat_forest(size, a, b, scheme, self._effort).level.size == size - 1
        job = Planner(size, a, b, scheme, self._effort, all_pairs=True).job()
        return all_pairs(job, self._effort).level.size == size * (size - 1) // 2
