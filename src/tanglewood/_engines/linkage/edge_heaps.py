"""Finding a cluster's nearest along listed pairs, where hubs make its list too long to read.

Each cluster keeps its edges in a heap, and a hash table finds the edge between any two clusters. A
merge moves the edges of the cluster that has fewer, so an edge moves O(log n) times.

An entry's key is the edge's value, less what is the same for all of that cluster's edges. When the
far end merges, the key can only get worse, so it is left as it is: a lower bound, which is put
right only once it reaches the top.

A cluster's *node* is the slot whose heap it has kept, and need not be its own.

References
----------
Dhulipala, Eisenstat, Lacki, Mirrokni and Shi, *Hierarchical Agglomerative Graph Clustering in
Nearly-Linear Time*.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.linkage.adjacency import Edges, listed_value, summed
from tanglewood._engines.linkage.clusters import COMPLETE, Clusters, Method, Neighbour
from tanglewood._runtime.arrays import Float64s, Int32s, Int64s, arange
from tanglewood._runtime.hashing import mixed
from tanglewood._runtime.kernels import as_int64, inline, kernel
from tanglewood._runtime.pairing_heaps import (
    EMPTY,
    PAYLOAD,
    TIE,
    Pool,
    comes_before,
    dismantled,
    empty_pool,
    meld,
    without_root,
)
from tanglewood._runtime.sorting import packed_ends

# An edge's fields: the node at each of its two sides, its entry in each one's heap, its count of
# listed pairs, and the next edge in its bucket.
_NODE, _ENTRY, _COUNT, _NEXT = 0, 2, 4, 5
_NONE = -1


class EdgeHeaps(NamedTuple):
    """Slots are in the order of their ranks. An entry's payload is its edge, or `_NONE`."""

    absent: float
    edges: Int32s  # (edge, field)
    total: Float64s  # each edge's linkage sum
    buckets: Int32s  # the first edge of each, or `_NONE`
    pool: Pool
    root: Int32s  # of each node's heap
    n_entries: Int64s  # that each node has ever had
    node_of: Int32s  # each slot's
    slot_of: Int32s  # each node's, or `_NONE` once its edges have moved

    @property
    def steps_per_search(self) -> int:
        """Roughly, with their cache misses."""
        return 200 * (1 + len(self.edges) // self.root.size)


def edge_heaps_of(
    method: Method, clusters: Clusters, own: Int32s, edges: Edges, absent: float
) -> EdgeHeaps:
    """Index the edges from the slots `own`, each of which comes once."""
    n_slots, fields = clusters.rank.size, np.empty((own.size, 6), np.int32)
    fields[:, _NODE], fields[:, _NODE + 1], fields[:, _COUNT] = own, edges.other, edges.n_listed
    graph = EdgeHeaps(
        absent=absent,
        edges=fields,
        total=edges.total,
        buckets=np.full(1 << own.size.bit_length(), _NONE, np.int32),
        pool=empty_pool(2 * own.size),
        root=np.full(n_slots, EMPTY, np.int32),
        n_entries=np.zeros(n_slots, np.int64),
        node_of=arange(n_slots),
        slot_of=arange(n_slots),
    )
    _enter_all(method, graph, clusters)
    return graph


@kernel
def _enter_all(method: int, graph: EdgeHeaps, clusters: Clusters) -> None:
    for edge in range(len(graph.edges)):
        _insert(graph, edge)
        for side in range(2):
            _push(method, graph, clusters, edge, side, 2 * edge + side)
            graph.n_entries[graph.edges[edge, _NODE + side]] += 1


@inline
def _bucket(graph: EdgeHeaps, one: int, other: int) -> int:
    return mixed(mixed(0, packed_ends(one, other)), 0) & (graph.buckets.size - 1)


@inline
def _insert(graph: EdgeHeaps, edge: int) -> None:
    bucket = _bucket(graph, graph.edges[edge, _NODE], graph.edges[edge, _NODE + 1])
    graph.edges[edge, _NEXT], graph.buckets[bucket] = graph.buckets[bucket], edge


@inline
def _remove(graph: EdgeHeaps, edge: int) -> None:
    edges = graph.edges
    bucket = _bucket(graph, edges[edge, _NODE], edges[edge, _NODE + 1])
    if graph.buckets[bucket] == edge:
        graph.buckets[bucket] = edges[edge, _NEXT]
        return
    before = graph.buckets[bucket]
    while edges[before, _NEXT] != edge:
        before = edges[before, _NEXT]
    edges[before, _NEXT] = edges[edge, _NEXT]


@inline
def _edge_between(graph: EdgeHeaps, one: int, other: int) -> int:
    edges, wanted = graph.edges, packed_ends(one, other)
    edge = as_int64(graph.buckets[_bucket(graph, one, other)])
    while edge != _NONE and packed_ends(edges[edge, _NODE], edges[edge, _NODE + 1]) != wanted:
        edge = as_int64(edges[edge, _NEXT])
    return edge


@inline
def _side_of(graph: EdgeHeaps, edge: int, node: int) -> int:
    return int(graph.edges[edge, _NODE] != node)


@inline
def _far_slot(graph: EdgeHeaps, edge: int, side: int) -> int:
    return as_int64(graph.slot_of[graph.edges[edge, _NODE + 1 - side]])


@inline
def _key(method: int, graph: EdgeHeaps, clusters: Clusters, edge: int, side: int) -> float:
    """An average is `absent`, plus this over the size of the cluster at `side`."""
    if method == COMPLETE:
        return graph.total[edge]
    below_absent = graph.total[edge] - graph.absent * graph.edges[edge, _COUNT]
    return below_absent / clusters.size[_far_slot(graph, edge, side)]


@inline
def _push(
    method: int, graph: EdgeHeaps, clusters: Clusters, edge: int, side: int, entry: int
) -> None:
    """Let an entry that is in no heap stand for an edge, with its present key, at one side."""
    pool, node = graph.pool, graph.edges[edge, _NODE + side]
    pool.key[entry] = _key(method, graph, clusters, edge, side)
    pool.fields[entry, TIE], pool.fields[entry, PAYLOAD] = _far_slot(graph, edge, side), edge
    graph.edges[edge, _ENTRY + side] = entry
    graph.root[node] = meld(pool, graph.root[node], entry)


@inline
def _settle_top(method: int, graph: EdgeHeaps, clusters: Clusters, slot: int) -> Neighbour:
    """Put keys right, and drop what can never merge, until the top of a heap is true. Give it."""
    pool, node = graph.pool, graph.node_of[slot]
    while graph.root[node] != EMPTY:
        entry = as_int64(graph.root[node])
        edge, side, other, value = as_int64(pool.fields[entry, PAYLOAD]), 0, _NONE, np.inf
        if edge != _NONE:
            side = _side_of(graph, edge, node)
            other = _far_slot(graph, edge, side)
        if other != _NONE:
            n_pairs, count = clusters.size[slot] * clusters.size[other], graph.edges[edge, _COUNT]
            value = listed_value(method, graph.absent, graph.total[edge], count, n_pairs)
        is_live = value < np.inf
        if is_live and pool.fields[entry, TIE] == other:  # noqa: SIM102
            if pool.key[entry] == _key(method, graph, clusters, edge, side):
                return Neighbour(other, value, False)
        graph.root[node] = without_root(pool, entry)
        if is_live:
            _push(method, graph, clusters, edge, side, entry)
    return Neighbour(-1, np.inf, False)


@inline
def nearest_in_heaps(method: int, graph: EdgeHeaps, clusters: Clusters, slot: int) -> Neighbour:
    """Find a cluster's nearest, if one is nearer than `absent`.

    Nothing merges at `absent` or past it, so such a cluster counts as infinitely far. The runner-up
    is settled too, to detect a tie.
    """
    nearest, node = _settle_top(method, graph, clusters, slot), graph.node_of[slot]
    if not nearest.value < graph.absent:
        return Neighbour(-1, np.inf, False)
    top = as_int64(graph.root[node])
    graph.root[node] = without_root(graph.pool, top)
    is_tied = _settle_top(method, graph, clusters, slot).value == nearest.value
    graph.root[node] = meld(graph.pool, graph.root[node], top)
    return Neighbour(nearest.slot, nearest.value, is_tied)


@inline
def merge_in_heaps(method: int, graph: EdgeHeaps, clusters: Clusters, kept: int, gone: int) -> None:
    """Move one cluster's edges to the other. The edge between the two is left to be dropped."""
    edges, fields = graph.edges, graph.pool.fields
    large, small = as_int64(graph.node_of[kept]), as_int64(graph.node_of[gone])
    if graph.n_entries[large] < graph.n_entries[small]:
        large, small = small, large
    graph.n_entries[large] += graph.n_entries[small]
    graph.node_of[kept], graph.slot_of[large], graph.slot_of[small] = large, kept, _NONE
    rest = as_int64(graph.root[small])
    while rest != EMPTY:
        entry, rest = dismantled(graph.pool, rest)
        edge = as_int64(fields[entry, PAYLOAD])
        if edge == _NONE:
            continue
        side = _side_of(graph, edge, small)
        far = edges[edge, _NODE + 1 - side]
        if far == large or graph.slot_of[far] == _NONE:
            continue
        _remove(graph, edge)
        twin = _edge_between(graph, large, far)
        if twin == _NONE:
            edges[edge, _NODE + side] = large
            _insert(graph, edge)
        else:
            edge, side = twin, _add_edge(method, graph, edge, side, twin, large)
        _push(method, graph, clusters, edge, side, entry)


@inline
def _add_edge(method: int, graph: EdgeHeaps, edge: int, side: int, twin: int, node: int) -> int:
    """Add an edge to its `twin`, which joins `node` to the same far end. Give that node's side.

    The twin's near entry is dropped, since its key may have got better. Of the two far entries the
    better stays, as the lower bound for both.
    """
    edges, fields, own_side = graph.edges, graph.pool.fields, _side_of(graph, twin, node)
    graph.total[twin] = summed(method, graph.total[twin], graph.total[edge])
    edges[twin, _COUNT] += edges[edge, _COUNT]
    fields[edges[twin, _ENTRY + own_side], PAYLOAD] = _NONE
    better, worse = edges[twin, _ENTRY + 1 - own_side], edges[edge, _ENTRY + 1 - side]
    if comes_before(graph.pool, worse, better):
        better, worse = worse, better
    fields[better, PAYLOAD], fields[worse, PAYLOAD] = twin, _NONE
    edges[twin, _ENTRY + 1 - own_side] = better
    return own_side
