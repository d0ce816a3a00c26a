"""The flat scheme of a whole motif set, infinite families included."""

from functools import cached_property

import numpy as np

from tanglewood._engines.forest.kruskal import spanning_forest
from tanglewood._engines.motifs.effort import Effort
from tanglewood._engines.motifs.flat import flat_links
from tanglewood._engines.motifs.graph import Graph, kept_entries, neighbour_lists, orient, owners
from tanglewood._engines.motifs.schemes import Family, Scheme
from tanglewood._engines.motifs.walks import Joined, Walker, entries_on_cycles
from tanglewood._runtime.arrays import Array, Items, Links
from tanglewood._runtime.sets import singletons, unite_all
from tanglewood._runtime.sorting import stable_order

_PLANARITY_SECONDS_PER_EDGE = 5e-5


def flat_forest(
    n_items: int, a: Items, b: Items, scheme: Scheme, effort: Effort, seed: int | None = None
) -> Links:
    """Give a forest, of level -1 throughout, whose trees are the parts; or at least `seed`'s."""
    links = flat_links(
        n_items, a, b, scheme.patterns, effort, seed=None if scheme.families else seed
    )
    ends = [(links.a, links.b)]
    if scheme.families:
        survey = Survey(n_items, a, b, effort)
        ends += map(survey.edges_in_members, scheme.families)
    first, second = map(np.concatenate, zip(*ends, strict=True))
    return spanning_forest(n_items, first, second, np.full(first.size, -1.0), effort.workers)


def is_planar(a: Array, b: Array) -> bool:
    """Test the graph of some distinct edges."""
    import networkx as nx

    return bool(nx.is_planar(nx.Graph(list(zip(a.tolist(), b.tolist(), strict=True)))))


class Survey:
    """Finds where the members of families lie in one network. Vertices are those of `edges`."""

    def __init__(self, n_items: int, a: Items, b: Items, effort: Effort) -> None:
        self._input, self._effort = (n_items, a, b), effort
        self.edges = orient(n_items, a, b)
        self.component = singletons(n_items)
        unite_all(self.component, self.edges.low, self.edges.high)

    @cached_property
    def without_bridges(self) -> Graph:
        """The graph of the edges that lie on cycles."""
        graph = neighbour_lists(self.edges)
        return kept_entries(graph, entries_on_cycles(graph))

    def edges_in_members(self, family: Family) -> tuple[Items, Items]:
        """Give edges that each lie in a member and that span the parts, as input positions."""
        low, high = self.heads(family)
        if family.tails:
            holds_one = np.zeros(self.component.size, bool)
            holds_one[self.component[low]] = True
            inside = holds_one[self.component[self.edges.low]]
            low, high = self.edges.low[inside], self.edges.high[inside]
        return self.edges.order[low], self.edges.order[high]

    def heads(self, family: Family) -> tuple[Items, Items]:
        """Give pairs that lie in members with no tail; with tails, one a component is enough."""
        if family.head is not None:
            number = self.edges.number
            group = self.component[number]
            links = flat_links(*self._input, (family.head,), self._effort, group=group)
            return number[links.a], number[links.b]
        chosen = self._non_planar() if family.kind == "non_planar" else self._on_cycles(family)
        return self.edges.low[chosen], self.edges.high[chosen]

    def _on_cycles(self, family: Family) -> Array:
        graph, effort, n_items = self.without_bridges, self._effort, self.component.size
        candidates = graph.edge[owners(graph) < graph.ends]
        if family.max_length is None or family.max_length >= n_items:
            return candidates
        group = self.component[: None if family.tails else 0]
        flags = np.zeros(self.edges.low.size, bool), np.zeros(n_items, bool)
        joined, walker = Joined(singletons(n_items), flags[0], group, flags[1]), Walker(graph)
        low, high = self.edges.low[candidates], self.edges.high[candidates]
        done, spent, next_check = 0, 0, effort.trial_steps
        effort.workers.stage("Searching for cycles", low.size)
        while done < low.size:
            if spent > next_check:
                next_check = 2 * spent
                unite_all(joined.parent, low[:0], high[:0])  # points each item at its root
                is_open = joined.parent[low[done:]] != joined.parent[high[done:]]
                effort.require(effort.seconds(spent * (1 + is_open.sum() / done), threads=1))
            more, steps = walker.join_short_cycles(
                (low[done:], high[done:]), family.max_length, joined
            )
            done, spent = done + more, spent + steps
            effort.workers.advance(more)
        return joined.on_cycle

    def _non_planar(self) -> Array:
        """Flag the edges of non-planar components. Most are settled by counting."""
        n_items = self.component.size
        is_non_planar = np.zeros(n_items, bool)
        for least_degree in (6, 4, 3, 2):  # Euler's bound holds for every subgraph
            core = neighbour_lists(self.edges, least_degree)
            n_vertices = np.bincount(self.component[np.diff(core.start) > 0], minlength=n_items)
            kept = core.edge[owners(core) < core.ends]
            n_edges = np.bincount(self.component[self.edges.low[kept]], minlength=n_items)
            is_non_planar |= (n_edges > 0) & (n_edges > 3 * n_vertices - 6)
        is_open = ~is_non_planar & (n_edges >= n_vertices + 3)  # as many cycles as K3,3 has
        self._effort.require(n_edges[is_open].sum() * _PLANARITY_SECONDS_PER_EDGE)
        kept = kept[is_open[self.component[self.edges.low[kept]]]]
        kept = kept[stable_order(self.component[self.edges.low[kept]])]
        for own in np.split(kept, np.cumsum(n_edges[is_open]))[:-1]:
            low, high = self.edges.low[own], self.edges.high[own]
            is_non_planar[self.component[low[0]]] = not is_planar(low, high)
        return is_non_planar[self.component[self.edges.low]]
