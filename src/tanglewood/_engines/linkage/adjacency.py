"""Finding a cluster's nearest along listed pairs, in adjacency lists that are tidied when read.

A merge only joins two lists. When a list is next read, each entry is pointed at its cluster, and
entries for one cluster are added up. A list is a chain of *segments*, one from each of some of the
cluster's items, so a merge allocates and moves nothing.

That reads a hub's whole list after each of its merges. So a cluster has a step budget, and once it
is spent, its nearest "cannot be told": `edge_heaps` then takes what is left.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.linkage.clusters import COMPLETE, Clusters, Method, Neighbour
from tanglewood._runtime.arrays import Float64s, Int32s, Int64s, Links, arange
from tanglewood._runtime.kernels import as_int64, inline, kernel
from tanglewood._runtime.lanes import maximum, prefetch
from tanglewood._runtime.sets import find, singletons

_READS_PER_PAIR = 48  # the step budget; graphs of nearest neighbours use under half of it
_LOOKAHEAD = 16


class Edges(NamedTuple):
    """Edges between clusters, each of which stands for some listed pairs."""

    other: Int32s  # a slot of the cluster at the far end
    n_listed: Int32s
    total: Float64s  # their linkage sum


class Adjacency(NamedTuple):
    """Slots are in the order of their ranks. Segment i belongs to the cluster that holds slot i."""

    absent: float  # the cost of a pair that is not listed
    edges: Edges
    start: Int64s  # of each segment, and one more
    length: Int32s  # in use
    next_segment: Int32s  # of the same list, or -1
    last_segment: Int32s  # of each cluster's list, whose first is its own slot's
    parent: Int32s  # union-find of the slots
    budget: Int64s  # the entries that each cluster may still read
    place: Int32s  # scratch: each cluster's place in `tidied`, or -1
    tidied: Edges  # scratch

    @property
    def steps_per_search(self) -> int:
        """Roughly, with their cache misses."""
        return 16 * (1 + self.edges.other.size // self.parent.size)


def _empty_edges(size: int) -> Edges:
    return Edges(np.empty(size, np.int32), np.ones(size, np.int32), np.empty(size))


def adjacency_of(n_items: int, pairs: Links, absent: float) -> Adjacency:
    """List each of some distinct pairs under both of its ends, in the order given."""
    start, edges = np.zeros(n_items + 1, np.int64), _empty_edges(2 * pairs.level.size)
    length = np.zeros(n_items, np.int32)
    _fill_lists(pairs, start, length, edges)
    return Adjacency(
        absent=absent,
        edges=edges,
        start=start,
        length=length,
        next_segment=np.full(n_items, -1, np.int32),
        last_segment=arange(n_items),
        parent=singletons(n_items),
        budget=_READS_PER_PAIR * np.diff(start),
        place=np.full(n_items, -1, np.int32),
        tidied=_empty_edges(n_items),
    )


@kernel
def _fill_lists(pairs: Links, start: Int64s, length: Int32s, edges: Edges) -> None:
    """A counting sort of both directions. `start` and `length` come as zeros."""
    last = pairs.level.size - 1
    for pair in range(last + 1):
        start[pairs.a[pair] + 1] += 1
        start[pairs.b[pair] + 1] += 1
    for item in range(length.size):
        start[item + 1] += start[item]
    for pair in range(last + 1):
        soon = pairs.b[min(pair + _LOOKAHEAD, last)]
        prefetch(edges.other, start[soon] + length[soon])
        prefetch(edges.total, start[soon] + length[soon])
        for own, other in ((pairs.a[pair], pairs.b[pair]), (pairs.b[pair], pairs.a[pair])):
            at = start[own] + length[own]
            edges.other[at], edges.total[at] = other, pairs.level[pair]
            length[own] += 1


@inline
def summed(method: int, x: float, y: float) -> float:
    """Give the linkage sum of two sets of pairs."""
    return maximum(x, y) if method == COMPLETE else x + y


@inline
def listed_value(method: int, absent: float, total: float, count: int, n_pairs: float) -> float:
    """Give the value of two clusters, `count` of whose `n_pairs` are listed.

    It is infinite if they can never merge: a pair that is missing stays so, whatever they grow to.
    """
    if count == n_pairs:
        return total if method == COMPLETE else total / n_pairs
    return np.inf if method == COMPLETE else (total + absent * (n_pairs - count)) / n_pairs


@inline
def _add_up(method: int, graph: Adjacency, slot: int) -> tuple[int, int]:
    """Put one edge for each neighbouring cluster into `tidied`. Count those, and the entries."""
    edges, tidied, n_tidied, n_read = graph.edges, graph.tidied, 0, 0
    segment = slot
    while segment >= 0:
        first, stop = graph.start[segment], graph.start[segment] + graph.length[segment]
        for at in range(first, stop):
            prefetch(graph.parent, edges.other[at])
            prefetch(graph.place, edges.other[at])
        for at in range(first, stop):
            other = find(graph.parent, edges.other[at])
            if other == slot:
                continue
            place = graph.place[other]
            if place < 0:
                graph.place[other], tidied.other[n_tidied] = n_tidied, other
                tidied.n_listed[n_tidied], tidied.total[n_tidied] = (
                    edges.n_listed[at],
                    edges.total[at],
                )
                n_tidied += 1
            else:
                tidied.n_listed[place] += edges.n_listed[at]
                tidied.total[place] = summed(method, tidied.total[place], edges.total[at])
        n_read, segment = n_read + (stop - first), graph.next_segment[segment]
    return n_tidied, n_read


@inline
def _tidy(method: int, graph: Adjacency, clusters: Clusters, slot: int) -> Neighbour:
    """Rewrite a cluster's list without the edges that can never merge, and find its nearest.

    The list only gets shorter, so its own segments hold it; those not needed are let go.
    """
    edges, tidied = graph.edges, graph.tidied
    n_tidied, n_read = _add_up(method, graph, slot)
    graph.budget[slot] -= n_read
    nearest, best, is_tied = -1, graph.absent, False
    segment, at = as_int64(slot), graph.start[slot]
    for place in range(n_tidied):
        other, count, total = tidied.other[place], tidied.n_listed[place], tidied.total[place]
        graph.place[other] = -1
        n_pairs = clusters.size[slot] * clusters.size[other]
        value = listed_value(method, graph.absent, total, count, n_pairs)
        if value == np.inf:
            continue
        if value < best:
            nearest, best, is_tied = as_int64(other), value, False
        elif value == best and nearest >= 0:
            nearest, is_tied = min(nearest, other), True
        while at == graph.start[segment + 1]:
            graph.length[segment] = at - graph.start[segment]
            segment = as_int64(graph.next_segment[segment])
            at = graph.start[segment]
        edges.other[at], edges.n_listed[at], edges.total[at] = other, count, total
        at += 1
    graph.length[segment], graph.next_segment[segment] = at - graph.start[segment], -1
    graph.last_segment[slot] = segment
    return Neighbour(nearest, best, is_tied)


@inline
def nearest_in_adjacency(method: int, graph: Adjacency, clusters: Clusters, slot: int) -> Neighbour:
    """Find a cluster's nearest, if one is nearer than `absent` and the budget allows."""
    if graph.budget[slot] <= 0:
        return Neighbour(-1, -np.inf, False)  # it cannot be told, and has no lower bound
    return _tidy(method, graph, clusters, slot)


@inline
def merge_in_adjacency(graph: Adjacency, kept: int, gone: int) -> None:
    """Join the lists of two slots."""
    graph.parent[gone] = kept
    graph.budget[kept] += graph.budget[gone]
    graph.next_segment[graph.last_segment[kept]] = gone
    graph.last_segment[kept] = graph.last_segment[gone]


def edges_left(method: Method, graph: Adjacency) -> tuple[Int32s, Edges]:
    """Give each edge between the clusters once, after the lower of its slots."""
    most = graph.edges.other.size // 2
    own, edges = np.empty(most, np.int32), _empty_edges(most)
    count = _list_edges(method, graph, own, edges)
    return own[:count].copy(), Edges._make(field[:count].copy() for field in edges)


@kernel
def _list_edges(method: int, graph: Adjacency, own: Int32s, out: Edges) -> int:
    """Give each edge between the present clusters once, from its lower slot. Count them."""
    tidied, count = graph.tidied, 0
    for slot in range(graph.parent.size):
        if graph.parent[slot] != slot:
            continue
        for place in range(_add_up(method, graph, slot)[0]):
            other = tidied.other[place]
            graph.place[other] = -1
            if other > slot:
                own[count], out.other[count] = slot, other
                out.n_listed[count], out.total[count] = tidied.n_listed[place], tidied.total[place]
                count += 1
    return count
