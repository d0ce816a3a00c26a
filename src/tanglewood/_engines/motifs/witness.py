"""A real copy of a motif behind each link of a hierarchy, found on demand."""

import numpy as np

from tanglewood._engines.motifs.effort import STEPS_PER_CALL, Effort
from tanglewood._engines.motifs.families import Survey, is_planar
from tanglewood._engines.motifs.graph import neighbour_lists
from tanglewood._engines.motifs.patterns import Pattern
from tanglewood._engines.motifs.plans import search_plans, starts_on_pairs
from tanglewood._engines.motifs.schemes import Family, Scheme
from tanglewood._engines.motifs.search import (
    ANY_ROW,
    NO_COPY,
    first_copy,
    graph_to_search,
    new_search,
)
from tanglewood._engines.motifs.support import strongest_first
from tanglewood._engines.motifs.walks import Walker
from tanglewood._runtime.arrays import Array, Items, Links
from tanglewood._runtime.limits import require_memory
from tanglewood._runtime.workers import Workers

_FIRST_FUEL = 4000.0
_BYTES_PER_SHOWN_ID = 48


def copies_behind(
    n_items: int, scheme: Scheme, extras: dict[str, Array], links: Links
) -> list[Items]:
    """Give the positions in a copy that holds both ends, for each link.

    They follow the order of the motif's own vertices; a family's head comes before its tail.
    Under support, no pair of the copy is weaker than the link.
    """
    if links.level.size == 0:
        return []
    (patterns, _, families), a, b = scheme, extras["edge_a"], extras["edge_b"]
    with Workers() as workers:
        effort, limits = Effort(workers, None), np.full(links.level.size, ANY_ROW)
        if (level := extras.get("edge_level")) is not None:
            a, b, level = strongest_first(Links(a, b, level), workers)
            limits = np.searchsorted(level, links.level, "right") - 1
        in_motif = _MotifFinder(n_items, a, b, patterns, effort)
        in_family = _FamilyFinder(n_items, a, b, families, effort) if families else None
        copies: list[Items] = []
        total = 0
        for first, second, limit in zip(links.a, links.b, limits, strict=True):
            copy = None if in_family is None else in_family.copy(first, second)
            copy = in_motif.copy(first, second, limit) if copy is None else copy
            if copy is None:
                raise ValueError("this hierarchy is damaged: a link lies in no copy of its motifs")
            copies.append(copy)
            total += copy.size
            projected = _BYTES_PER_SHOWN_ID * total / len(copies) * links.level.size
            require_memory(projected, "a motif copy for each link of this chain")
    return copies


class _MotifFinder:
    def __init__(
        self, n_items: int, a: Items, b: Items, patterns: tuple[Pattern, ...], effort: Effort
    ) -> None:
        graph = graph_to_search(n_items, a, b, patterns, effort, is_local=True, by_row=True)
        starts = tuple((one, start) for one in patterns for start in starts_on_pairs(one))
        self._search = new_search(graph, search_plans(starts), effort)
        self._number, self._effort = graph.number(), effort

    def copy(self, first: int, second: int, limit: int) -> Items | None:
        """Give each way of placing the pair more and more fuel, so that none holds up the rest."""
        search, fuel, gave_up = self._search, _FIRST_FUEL, True
        search.image[:2] = self._number[[first, second]]
        while gave_up:
            plan, _, gave_up = self._effort.call(
                lambda: first_copy(search, 2, limit, fuel),  # noqa: B023
                is_quick=fuel * search.plans.size.size < STEPS_PER_CALL,
            )
            fuel *= 4
        if plan == NO_COPY:
            return None
        by_vertex = np.argsort(search.plans.vertex[plan, : search.plans.size[plan]])
        return search.graph.order[search.found[by_vertex]]


class _FamilyFinder:
    def __init__(
        self, n_items: int, a: Items, b: Items, families: tuple[Family, ...], effort: Effort
    ) -> None:
        self._survey = survey = Survey(n_items, a, b, effort)
        self._graph = neighbour_lists(survey.edges)
        self._walker, self._cycle_walker = Walker(self._graph), Walker(survey.without_bridges)
        self._families, self._input, self._effort = families, (n_items, a, b), effort
        self._heads: dict[tuple[Family, int], Items | None] = {}

    def copy(self, first: int, second: int) -> Items | None:
        edges, start = self._survey.edges, self._graph.start
        first, second = edges.number[first], edges.number[second]
        if second not in self._graph.ends[start[first] : start[first + 1]]:
            return None
        for family in self._families:
            if not family.tails:
                if (cycle := self._cycle(family, first, second)).size:
                    return edges.order[cycle]
                continue
            if (key := (family, int(self._survey.component[first]))) not in self._heads:
                self._heads[key] = self._head(*key)
            if (head := self._heads[key]) is not None:
                copy = np.append(head, self._walker.tail(head, first))
                return edges.order[copy if second in copy else np.append(copy, second)]
        return None

    def _cycle(self, family: Family, first: int, second: int) -> Items:
        return self._cycle_walker.cycle(first, second, family.max_length or self._input[0])

    def _head(self, family: Family, component: int) -> Items | None:
        """Give a member with no tail in a component, if it holds one."""
        edges = self._survey.edges
        low, high = self._survey.heads(family)
        if not (inside := np.flatnonzero(self._survey.component[low] == component)).size:
            return None
        first, second = low[inside[-1]], high[inside[-1]]
        if family.kind == "cycles":
            return self._cycle(family, first, second)
        if family.head is None:
            return self._non_planar_ball(second)
        finder = _MotifFinder(*self._input, (family.head,), self._effort)
        return edges.number[finder.copy(edges.order[first], edges.order[second], ANY_ROW)]

    def _non_planar_ball(self, centre: int) -> Items:
        """Take the nearest vertices, twice as many each time, until they are not planar."""
        edges, nearest, size = self._survey.edges, self._walker.nearest(centre), 5
        while size < nearest.size:
            inside = np.isin(edges.low, nearest[:size]) & np.isin(edges.high, nearest[:size])
            if not is_planar(edges.low[inside], edges.high[inside]):
                break
            size *= 2
        return nearest[:size]
