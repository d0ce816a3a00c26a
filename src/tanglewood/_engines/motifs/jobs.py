"""Choosing how to count each motif, and preparing the job that `shares` then runs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.algebra import Algebra, blank_algebra, fits_int64
from tanglewood._engines.motifs.cliques import clique_counts, clique_steps
from tanglewood._engines.motifs.effort import MAX_COUNT, QUICK, Effort, duration, too_many_copies
from tanglewood._engines.motifs.graph import Graph, Oriented, neighbour_lists, orient, with_rows
from tanglewood._engines.motifs.listing import Listing
from tanglewood._engines.motifs.patterns import Pattern, is_connected, least_degree
from tanglewood._engines.motifs.plans import counting_plans
from tanglewood._engines.motifs.programs import recipe_of
from tanglewood._engines.motifs.rows import Counter, StoredCounts, busy_rows
from tanglewood._engines.motifs.schemes import Scheme
from tanglewood._engines.motifs.squares import Squares, hub_squares
from tanglewood._runtime.arrays import Array, Counts, Floats, Items, Links

_LISTING_DOUBT = 4  # probes often miss the rare deep branches


class EdgeJob(NamedTuple):
    """A job in which only edges matter. They are counted already; level 0 is no link."""

    order: Items
    links: Links
    counts: tuple[Array, ...]  # for each motif; none once the levels are normalised
    weights: Floats


class RowJob(NamedTuple):
    """A job that counts one row of pairs at a time, and never stores them all."""

    graph: Graph
    rows: Items
    counters: tuple[Counter, ...]
    weights: Floats
    seconds: float
    strengths: Floats  # the weighted row sums to normalise by; empty for plain counts
    squares: Squares | None  # stands in for the 4-cycle's counter, unless every pair is wanted


Job = EdgeJob | RowJob
CliqueCounter = Callable[[Oriented, int, Effort], Array]


class Planner:
    """Picks each motif's method and estimates the whole, before any long count starts.

    With `all_pairs` off, the job may leave out pairs that cannot be in the forest of raw counts.
    """

    def __init__(
        self, n_items: int, a: Items, b: Items, scheme: Scheme, effort: Effort, all_pairs: bool
    ) -> None:
        fitting = [at for at, one in enumerate(scheme.patterns) if 2 <= one.size <= n_items]
        self._patterns = tuple(scheme.patterns[at] for at in fitting)
        self._weights = np.array([scheme.weights[at] for at in fitting])
        self._effort, self._edges = effort, orient(n_items, a, b)
        self._counters: dict[Pattern, Counter] = {}
        self._graph: Graph | None = None
        self._squares: Squares | None = None
        self.remark = ""
        # On three vertices, no pair that holds u outweighs the edges at u.
        on_edges = all(one.is_clique for one in self._patterns) or (
            not all_pairs
            and all(
                one.size <= 3 and not one.is_directed and is_connected(one)
                for one in self._patterns
            )
        )
        by_edge = [one for one in self._patterns if on_edges or one.is_clique]
        steps = sum(clique_steps(self._edges, one.size, effort) for one in by_edge if one.size > 2)
        if not on_edges:
            graph = neighbour_lists(self._edges, least_degree(self._patterns))
            self._edge_of_entry, self._rows = graph.edge, busy_rows(graph)
            if not all(map(is_connected, self._patterns)):
                self._rows = np.arange(n_items - 1, -1, -1, dtype=np.int32)
            if scheme.is_directed:
                graph = with_rows(graph, self._edges, a, b, directed=True)
            self._graph = graph
            by_row = [one for one in self._patterns if not one.is_clique]
            self._squares = hub_squares(graph, by_row)
            saving = self._squares.saving if self._squares else 1
            steps += sum(self._choose(graph, one) for one in by_row) / saving
        self.steps, self.seconds = steps, effort.seconds(steps)

    def _choose(self, graph: Graph, pattern: Pattern) -> float:
        """Pick the counter of a motif that is no clique, and return its steps."""
        recipe, steps = recipe_of(pattern), np.inf
        if recipe is not None and fits_int64(recipe, graph):
            algebra = self._counters[pattern] = blank_algebra(recipe, graph, self._effort)
            steps = algebra.steps(graph, self._rows)
        elif recipe is not None:
            self.remark = ", and their counts could overflow"
        if steps > QUICK and not self._squares:
            listing = Listing(counting_plans(pattern))
            listed = listing.steps(graph, self._rows, self._effort)
            if pattern not in self._counters or _LISTING_DOUBT * listed < steps:
                self._counters[pattern], steps = listing, listed
        return steps

    def job(self, count_cliques: CliqueCounter = clique_counts) -> Job:
        """Do the work that all rows share. The job holds only arrays, and can be pickled."""
        edges, effort = self._edges, self._effort
        effort.require(self.seconds, self.remark)
        if self._graph is None:
            counts = tuple(self._edge_counts(one, count_cliques) for one in self._patterns)
            a, b = edges.low, edges.high
            if any(map(_is_path, self._patterns)):
                first, second, paths = _around_bends(edges)
                a, b = np.append(a, first), np.append(b, second)
                counts = tuple(
                    np.append(own, paths * _is_path(one))
                    for one, own in zip(self._patterns, counts, strict=True)
                )
            return EdgeJob(
                edges.order, Links(a, b, self._edge_levels(counts)), counts, self._weights
            )
        for counter in self._counters.values():
            if isinstance(counter, Algebra):
                effort.workers.stage(counting_label(self.seconds), None)
                counter.prepare(self._graph, self._rows, effort)
        counters = tuple(
            StoredCounts(
                self._edge_counts(one, count_cliques).astype(np.int64)[self._edge_of_entry]
            )
            if one.is_clique
            else self._counters[one]
            for one in self._patterns
        )
        return RowJob(
            self._graph,
            self._rows,
            counters,
            self._weights,
            self.seconds,
            np.empty(0),
            self._squares,
        )

    def _edge_counts(self, pattern: Pattern, count_cliques: CliqueCounter) -> Array:
        self._effort.workers.stage(counting_label(self.seconds), 1)
        counts = count_cliques(self._edges, pattern.size, self._effort)
        return counts + _edges_beside(self._edges) if _is_path(pattern) else counts

    def _edge_levels(self, counts: tuple[Array, ...]) -> Floats:
        if sum(int(one.max(initial=0)) for one in counts if one.dtype == np.int64) >= MAX_COUNT:
            raise too_many_copies()
        level = counts[0] * -self._weights[0] if counts else np.zeros(self._edges.low.size)
        for more, weight in zip(counts[1:], self._weights[1:], strict=True):
            level -= more * weight
        return level


def counting_label(seconds: float) -> str:
    """Name the stage on the progress bar, with the estimate if there is a wait."""
    return f"Counting motifs ({duration(seconds)})" if seconds >= 2 else "Counting motifs"


def _edges_beside(edges: Oriented) -> Array:
    degree = np.diff(edges.start).astype(np.int64) + np.diff(edges.start_below)
    return degree[edges.low] + degree[edges.high] - 2


def _is_path(pattern: Pattern) -> bool:
    return (pattern.size, len(pattern.edges)) == (3, 2)


def _around_bends(edges: Oriented) -> tuple[Items, Items, Counts]:
    """Count the vertices of degree 2 between pairs: only such a pair can tie with the edges."""
    graph = neighbour_lists(edges)
    first = graph.start[:-1][np.diff(graph.start) == 2]
    ends = graph.ends[first].astype(np.int64) << 32 | graph.ends[first + 1]
    ends, counts = np.unique(ends, return_counts=True)
    return (ends >> 32).astype(np.int32), ends.astype(np.int32), counts
