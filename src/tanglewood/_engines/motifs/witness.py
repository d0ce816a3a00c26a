"""A real copy of a motif behind each link of a hierarchy, found on demand."""

from functools import partial

import numpy as np

from tanglewood._engines.motifs.adjacency import adjacency
from tanglewood._engines.motifs.bfs import BreadthFirst
from tanglewood._engines.motifs.edges import InputEdges
from tanglewood._engines.motifs.effort import STEPS_PER_CALL, Effort
from tanglewood._engines.motifs.families import FamilySearch, is_planar
from tanglewood._engines.motifs.patterns import Pattern
from tanglewood._engines.motifs.plans import pair_anchorings
from tanglewood._engines.motifs.schemes import Family, Scheme
from tanglewood._engines.motifs.search import ANY_RANK, NO_COPY, any_copy_from_python, new_search
from tanglewood._engines.motifs.support import strongest_first
from tanglewood._runtime.arrays import Array, Int32s, Links
from tanglewood._runtime.limits import require_memory
from tanglewood._runtime.workers import Workers

# Each plan's budget at first, and its growth. Lower values waste less on a plan that will fail;
# higher ones repeat less of the one that will succeed. Changing either changes the copies shown.
_FIRST_STEP_BUDGET = 4000.0
_BUDGET_GROWTH = 4
_BYTES_PER_SHOWN_ID = 48  # roughly, as a Python object in a tuple
_SMALLEST_NON_PLANAR = 5  # vertices


def copies_behind(
    n_items: int, scheme: Scheme, extras: dict[str, Array], links: Links
) -> list[Int32s]:
    """Give, for each link, the items of a copy that holds both ends.

    They follow the order of the motif's own vertices; a family's head comes before its tail.
    `extras` has the edges that the hierarchy keeps. If those have levels, as under support, no pair
    of the copy is weaker than the link.
    """
    if links.level.size == 0:
        return []
    with Workers() as workers:
        a, b, max_ranks = extras["edge_a"], extras["edge_b"], np.full(links.level.size, ANY_RANK)
        if "edge_level" in extras:
            a, b, level = strongest_first(Links(a, b, extras["edge_level"]), workers)
            max_ranks = np.searchsorted(level, links.level, "right") - 1
        network, effort = InputEdges(n_items, a, b), Effort(workers, None)
        motifs = _MotifFinder(network, scheme.patterns, effort)
        families = _MemberFinder(network, scheme.families, effort) if scheme.families else None

        copies: list[Int32s] = []
        n_ids = 0
        for first, second, max_rank in zip(links.a, links.b, max_ranks, strict=True):
            copy = families.copy_holding(first, second) if families else None
            if copy is None:
                copy = motifs.copy_holding(first, second, max_rank)
            if copy is None:
                raise ValueError("this hierarchy is damaged: a link lies in no copy of its motifs")
            copies.append(copy)
            n_ids += copy.size
            projected = _BYTES_PER_SHOWN_ID * n_ids / len(copies) * links.level.size
            require_memory(projected, "a motif copy for each link of this chain")
    return copies


class _MotifFinder:
    """Finds copies of ordinary motifs."""

    def __init__(self, network: InputEdges, patterns: tuple[Pattern, ...], effort: Effort) -> None:
        anchorings = pair_anchorings(patterns)
        self._search = new_search(network, anchorings, effort, is_local=True, is_ranked=True)
        self._vertex, self._effort = self._search.graph.vertex_of_items(), effort

    def copy_holding(self, first: int, second: int, max_rank: int = ANY_RANK) -> Int32s | None:
        """Give a copy that holds two items. The budget grows, so that no plan holds up the rest."""
        search, step_budget, gave_up = self._search, _FIRST_STEP_BUDGET, True
        search.match[:2] = self._vertex[[first, second]]
        while gave_up:
            plan, _, gave_up = self._effort.call(
                partial(any_copy_from_python, search, 2, max_rank, step_budget),
                is_quick=step_budget * search.plans.size.size < STEPS_PER_CALL,
            )
            step_budget *= _BUDGET_GROWTH
        if plan == NO_COPY:
            return None
        depth_of = np.argsort(search.plans.pattern_vertex[plan, : search.plans.size[plan]])
        return search.graph.item[search.copy[depth_of]]


class _MemberFinder:
    """Finds members of infinite families. A family's links are always edges."""

    def __init__(self, network: InputEdges, families: tuple[Family, ...], effort: Effort) -> None:
        self._network, self._families, self._effort = network, families, effort
        self._search = FamilySearch(network, effort)
        self._edges = self._search.edges
        self._graph = adjacency(self._edges)
        self._in_graph = BreadthFirst(self._graph)
        self._in_cycles = BreadthFirst(self._search.bridgeless)
        self._head_of: dict[tuple[Family, int], Int32s | None] = {}  # by family and component

    def copy_holding(self, first: int, second: int) -> Int32s | None:
        """Give a member that holds two items."""
        a, b, start = self._edges.vertex[first], self._edges.vertex[second], self._graph.start
        if b not in self._graph.neighbour[start[a] : start[a + 1]]:
            return None
        for family in self._families:
            member = self._with_tail(family, a, b) if family.tails else self._cycle(family, a, b)
            if member is not None:
                return self._edges.item[member]
        return None

    def _cycle(self, family: Family, a: int, b: int) -> Int32s | None:
        cycle = self._in_cycles.shortest_cycle(a, b, family.max_length or self._network.n_items)
        return cycle if cycle.size else None

    def _with_tail(self, family: Family, a: int, b: int) -> Int32s | None:
        """Give the head in an edge's component, with a tail out to the edge."""
        component = int(self._search.component[a])
        if (family, component) not in self._head_of:
            self._head_of[family, component] = self._find_head(family, component)
        if (head := self._head_of[family, component]) is None:
            return None
        member = np.append(head, self._in_graph.shortest_tail(head, a))
        return member if b in member else np.append(member, b)

    def _find_head(self, family: Family, component: int) -> Int32s | None:
        low, high = self._search.pairs_in_heads(family)
        inside = np.flatnonzero(self._search.component[low] == component)
        if inside.size == 0:
            return None
        a, b = low[inside[-1]], high[inside[-1]]
        if family.kind == "cycles":
            return self._cycle(family, a, b)
        if family.head is None:
            return self._non_planar_ball(b)
        finder = _MotifFinder(self._network, (family.head,), self._effort)
        return self._edges.vertex[finder.copy_holding(self._edges.item[a], self._edges.item[b])]

    def _non_planar_ball(self, centre: int) -> Int32s:
        """Take the nearest vertices, twice as many each time, until they are not planar."""
        low, high = self._edges.low, self._edges.high
        nearest, size = self._in_graph.nearest_first(centre), _SMALLEST_NON_PLANAR
        while size < nearest.size:
            is_inside = np.isin(low, nearest[:size]) & np.isin(high, nearest[:size])
            if not is_planar(low[is_inside], high[is_inside]):
                break
            size *= 2
        return nearest[:size]
