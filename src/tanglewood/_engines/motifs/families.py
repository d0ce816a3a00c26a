"""The flat scheme of a whole motif set, infinite families included.

A member of a family with tails is a *head* with a path of any length. One head anywhere in a
component therefore joins all of it.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from tanglewood._engines.forest.kruskal import spanning_forest
from tanglewood._engines.motifs.adjacency import Adjacency, adjacency, k_core
from tanglewood._engines.motifs.bfs import BreadthFirst, ShortCycles
from tanglewood._engines.motifs.bridges import without_bridges
from tanglewood._engines.motifs.edges import InputEdges, orient
from tanglewood._engines.motifs.effort import Effort
from tanglewood._engines.motifs.flat import FLAT_LEVEL, flat_links
from tanglewood._engines.motifs.schemes import Family, Scheme
from tanglewood._runtime.arrays import Array, Bools, Int32s, Int64s, Links, arange, join_links
from tanglewood._runtime.sets import singletons, unite_all
from tanglewood._runtime.sorting import stable_order

_PLANARITY_SECONDS_PER_EDGE = 5e-5  # nominal, for NetworkX's test; it only decides a refusal


class _CoreSize(NamedTuple):
    """A k-core, and its size in each component of the network."""

    edges: Int32s
    n_vertices: Int64s
    n_edges: Int64s


def flat_forest(
    network: InputEdges, scheme: Scheme, effort: Effort, seed: int | None = None
) -> Links:
    """Give a forest of items whose trees are the parts; or at least the part of the item `seed`."""
    # A family could join the seed to copies that a search from the seed never meets.
    found = [flat_links(network, scheme.patterns, effort, seed=None if scheme.families else seed)]
    if scheme.families:
        found += map(FamilySearch(network, effort).links, scheme.families)
    return spanning_forest(network.n_items, *join_links(found), effort.workers)


def is_planar(a: Array, b: Array) -> bool:
    """Test the graph of some distinct edges."""
    import networkx as nx

    return bool(nx.is_planar(nx.Graph(list(zip(a.tolist(), b.tolist(), strict=True)))))


class FamilySearch:
    """Finds where the members of families lie in one network."""

    def __init__(self, network: InputEdges, effort: Effort) -> None:
        self._network, self._effort = network, effort
        self.edges = orient(network)
        self.component = arange(network.n_items)  # of each vertex, named by its lowest
        unite_all(self.component, self.edges.low, self.edges.high)

    @cached_property
    def bridgeless(self) -> Adjacency:
        """The graph of the edges that lie on cycles."""
        return without_bridges(adjacency(self.edges))

    def links(self, family: Family) -> Links:
        """Give edges, between items, that each lie in a member and that span the family's parts."""
        low, high = self.pairs_in_heads(family)
        if family.tails:
            has_head = np.zeros(self.component.size, bool)
            has_head[self.component[low]] = True
            is_joined = has_head[self.component[self.edges.low]]
            low, high = self.edges.low[is_joined], self.edges.high[is_joined]
        return Links(self.edges.item[low], self.edges.item[high], np.full(low.size, FLAT_LEVEL))

    def pairs_in_heads(self, family: Family) -> tuple[Int32s, Int32s]:
        """Give pairs of vertices that span the heads; with tails, at least one in a component."""
        if family.head is not None:
            vertex = self.edges.vertex
            group = self.component[vertex]
            links = flat_links(self._network, (family.head,), self._effort, group=group)
            return vertex[links.a], vertex[links.b]
        chosen = self._non_planar() if family.kind == "non_planar" else self._on_cycles(family)
        return self.edges.low[chosen], self.edges.high[chosen]

    def _on_cycles(self, family: Family) -> Int32s | Bools:
        """Pick edges that lie on the family's cycles, and span them."""
        graph, effort = self.bridgeless, self._effort
        candidates = _edges_of(graph)
        if family.max_length is None or family.max_length >= graph.n_vertices:
            return candidates
        cycles = ShortCycles(
            parent=singletons(graph.n_vertices),
            is_on_cycle=np.zeros(self.edges.low.size, bool),
            group=self.component if family.tails else np.empty(0, np.int32),
            has_cycle=np.zeros(graph.n_vertices, bool),
        )
        search = BreadthFirst(graph)
        low, high = self.edges.low[candidates], self.edges.high[candidates]
        n_done, steps, next_check = 0, 0, effort.trial_steps
        effort.workers.stage("Searching for cycles", low.size)
        while n_done < low.size:
            if steps > next_check:  # refuse, if the edges that are left would take too long
                next_check = 2 * steps
                n_left = _count_apart(cycles.parent, low[n_done:], high[n_done:])
                effort.require(effort.seconds(steps * (1 + n_left / n_done), threads=1))
            n_edges, taken = search.join_short_cycles(
                low[n_done:], high[n_done:], family.max_length, cycles
            )
            n_done += n_edges
            steps += taken
            effort.workers.advance(n_edges)
        return cycles.is_on_cycle

    def _non_planar(self) -> Bools:
        """Flag the edges of the non-planar components. Most are decided by their size alone."""
        # Euler: a planar graph has at most 3 n - 6 edges, and so has each of its subgraphs. Denser
        # cores pass that sooner; a 6-core always does.
        is_non_planar = np.zeros(self.component.size, bool)
        for k in (6, 4, 3, 2):
            core = self._core_size(k)
            is_non_planar |= (core.n_edges > 0) & (core.n_edges > 3 * core.n_vertices - 6)

        # The 2-core is planar exactly if the component is. K3,3 has 3 edges more than vertices, K5
        # has 5, and neither subdividing nor adding to a connected graph lowers that.
        needs_test = ~is_non_planar & (core.n_edges >= core.n_vertices + 3)
        self._effort.require(core.n_edges[needs_test].sum() * _PLANARITY_SECONDS_PER_EDGE)
        component_of_edge = self.component[self.edges.low]
        tested = core.edges[needs_test[component_of_edge[core.edges]]]
        tested = tested[stable_order(component_of_edge[tested])]
        for own in np.split(tested, np.cumsum(core.n_edges[needs_test]))[:-1]:
            is_own_planar = is_planar(self.edges.low[own], self.edges.high[own])
            is_non_planar[component_of_edge[own[0]]] = not is_own_planar
        return is_non_planar[component_of_edge]

    def _core_size(self, k: int) -> _CoreSize:
        core, n_names = k_core(self.edges, k), self.component.size
        edges = _edges_of(core)
        return _CoreSize(
            edges,
            n_vertices=np.bincount(self.component[core.degree > 0], minlength=n_names),
            n_edges=np.bincount(self.component[self.edges.low[edges]], minlength=n_names),
        )


def _edges_of(graph: Adjacency) -> Int32s:
    """List each edge of a subgraph once."""
    return graph.edge[graph.owners() < graph.neighbour]


def _count_apart(parent: Int32s, a: Int32s, b: Int32s) -> int:
    """Count the pairs whose ends are in different sets of a union-find."""
    unite_all(parent, a[:0], b[:0])  # this joins nothing, but points each vertex at its root
    return int(np.count_nonzero(parent[a] != parent[b]))
