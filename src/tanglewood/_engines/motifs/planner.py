"""Choosing how to count each motif, and estimating the time, before any long count starts."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.adjacency import Adjacency, arc_ranks, k_core, with_directions
from tanglewood._engines.motifs.cliques import clique_counts, clique_steps
from tanglewood._engines.motifs.counters import PrecomputedCounter, RowCounter
from tanglewood._engines.motifs.edges import InputEdges, OrientedEdges, orient
from tanglewood._engines.motifs.effort import MAX_COUNT, QUICK_STEPS, Effort, too_many_copies
from tanglewood._engines.motifs.formula_counter import FormulaCounter, fits_int64, formula_counter
from tanglewood._engines.motifs.four_cycles import FourCycleCounter, four_cycle_counter
from tanglewood._engines.motifs.jobs import EdgeJob, Job, RowJob
from tanglewood._engines.motifs.listing import ListingCounter
from tanglewood._engines.motifs.patterns import Pattern, is_connected, min_degree
from tanglewood._engines.motifs.plans import listing_plans
from tanglewood._engines.motifs.programs import compiled_formula
from tanglewood._engines.motifs.schemes import Scheme
from tanglewood._engines.motifs.wedges import is_wedge, pairs_that_may_tie, wedges_along_edges
from tanglewood._runtime.arrays import Array, Int32s, Links

# Listing must look this many times quicker than a formula to be chosen. Its estimate often misses
# the rare deep branches, and so errs low.
_LISTING_HANDICAP = 4

CountCliques = Callable[[OrientedEdges, int, Effort], Array]


class _Choice(NamedTuple):
    """How to count one motif that is no clique."""

    counter: RowCounter
    steps: float
    formula_could_overflow: bool = False


class _RowPlan(NamedTuple):
    """How to count by rows."""

    graph: Adjacency
    roots: Int32s
    choices: dict[Pattern, _Choice]
    four_cycles: FourCycleCounter | None

    @property
    def steps(self) -> float:
        """The estimate, without the cliques."""
        speedup = self.four_cycles.speedup if self.four_cycles else 1
        return sum(choice.steps for choice in self.choices.values()) / speedup


class Planner:
    """Plans the count of a scheme's patterns. `steps` and `seconds` are its estimate.

    Unless `all_pairs`, the job may leave out pairs that cannot be in the forest of raw counts.
    """

    def __init__(
        self, network: InputEdges, scheme: Scheme, effort: Effort, *, all_pairs: bool
    ) -> None:
        weight_of = {
            pattern: weight
            for pattern, weight in zip(scheme.patterns, scheme.weights, strict=True)
            if 2 <= pattern.size <= network.n_items  # no other has a copy that holds a pair
        }
        self._patterns, self._weights = list(weight_of), np.array(list(weight_of.values()))
        self._effort, self._edges = effort, orient(network)

        is_by_edge = _edges_are_enough(self._patterns, all_pairs)
        self.steps = sum(
            clique_steps(self._edges, pattern.size, effort)
            for pattern in self._patterns
            if (is_by_edge or pattern.is_clique) and pattern.size > 2
        )
        self._rows = None if is_by_edge else self._plan_rows(network, scheme.is_directed)
        if self._rows is not None:
            self.steps += self._rows.steps
        self.seconds = effort.seconds(self.steps)

    def job(self, count_cliques: CountCliques = clique_counts) -> Job:
        """Refuse the count if it would take too long, or else do the work that all rows share."""
        choices = self._rows.choices.values() if self._rows else ()
        could_overflow = any(choice.formula_could_overflow for choice in choices)
        remark = ", and their counts could overflow" if could_overflow else ""
        self._effort.require(self.seconds, remark)
        if self._rows is None:
            return self._edge_job(count_cliques)
        return self._row_job(self._rows, count_cliques)

    def _plan_rows(self, network: InputEdges, is_directed: bool) -> _RowPlan:
        graph = k_core(self._edges, min_degree(self._patterns))
        if all(map(is_connected, self._patterns)):
            in_copies = np.flatnonzero(graph.degree)
        else:  # a vertex with no edges can then be in a copy
            in_copies = np.arange(graph.n_vertices)
        roots = in_copies[::-1].astype(np.int32)
        if is_directed:
            graph = with_directions(graph, arc_ranks(self._edges, network))
        patterns = [pattern for pattern in self._patterns if not pattern.is_clique]
        four_cycles = four_cycle_counter(graph, patterns)
        choices = {
            pattern: _choose(graph, roots, pattern, self._effort, four_cycles is not None)
            for pattern in patterns
        }
        return _RowPlan(graph, roots, choices, four_cycles)

    def _row_job(self, plan: _RowPlan, count_cliques: CountCliques) -> RowJob:
        counters: list[RowCounter] = []
        for pattern in self._patterns:
            if pattern.is_clique:
                copies = self._edge_counts(pattern, count_cliques).astype(np.int64)
                either = plan.graph.edge[: plan.graph.start[plan.graph.n_vertices]]
                counters.append(PrecomputedCounter(copies[either]))
                continue
            counter = plan.choices[pattern].counter
            if isinstance(counter, FormulaCounter):
                self._effort.start_counting(self.seconds, None)
                counter.run_stages(plan.graph, plan.roots, self._effort)
            counters.append(counter)
        return RowJob(
            graph=plan.graph,
            roots=plan.roots,
            counters=tuple(counters),
            motif_weights=self._weights,
            seconds=self.seconds,
            row_sums=np.empty(0),
            four_cycles=plan.four_cycles,
        )

    def _edge_job(self, count_cliques: CountCliques) -> EdgeJob:
        a, b = self._edges.low, self._edges.high
        counts = [self._edge_counts(pattern, count_cliques) for pattern in self._patterns]
        if any(map(is_wedge, self._patterns)):
            more = pairs_that_may_tie(self._edges)
            a, b = np.append(a, more.a), np.append(b, more.b)
            counts = [
                np.append(own, more.n_middles if is_wedge(pattern) else 0 * more.n_middles)
                for pattern, own in zip(self._patterns, counts, strict=True)
            ]
        # Only a count in int64 can be large: one in int32 is of triangles or edges.
        if sum(int(own.max(initial=0)) for own in counts if own.dtype == np.int64) >= MAX_COUNT:
            raise too_many_copies()
        level = counts[0] * -self._weights[0] if counts else np.zeros(a.size)
        for own, weight in zip(counts[1:], self._weights[1:], strict=True):
            level -= own * weight
        return EdgeJob(self._edges.item, Links(a, b, level), tuple(counts), self._weights)

    def _edge_counts(self, pattern: Pattern, count_cliques: CountCliques) -> Array:
        """Count the copies of a clique, or of the wedge, that hold both ends of each edge."""
        self._effort.start_counting(self.seconds, 1)
        cliques = count_cliques(self._edges, pattern.size, self._effort)
        return cliques + wedges_along_edges(self._edges) if is_wedge(pattern) else cliques


def _edges_are_enough(patterns: list[Pattern], all_pairs: bool) -> bool:
    """Tell whether an `EdgeJob` will do. A clique's pairs are edges; see also `wedges`."""
    if all(pattern.is_clique for pattern in patterns):
        return True
    return not all_pairs and all(
        pattern.size <= 3 and not pattern.is_directed and is_connected(pattern)
        for pattern in patterns
    )


def _choose(
    graph: Adjacency, roots: Int32s, pattern: Pattern, effort: Effort, has_shortcut: bool
) -> _Choice:
    """Pick the counter of a motif that is no clique: its formula, unless listing is far quicker."""
    formula, by_formula = compiled_formula(pattern), None
    if formula is not None and fits_int64(formula, graph):
        counter = formula_counter(formula, graph, effort)
        by_formula = _Choice(counter, counter.estimate_steps(graph, roots))
        if by_formula.steps <= QUICK_STEPS or has_shortcut:
            return by_formula
    listing = ListingCounter(listing_plans(pattern))
    steps = listing.estimate_steps(graph, roots, effort)
    if by_formula is None:
        return _Choice(listing, steps, formula_could_overflow=formula is not None)
    return _Choice(listing, steps) if _LISTING_HANDICAP * steps < by_formula.steps else by_formula
