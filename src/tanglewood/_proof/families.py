"""The edges that lie in some member of an infinite family of motifs."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from tanglewood._engines.motifs.schemes import Family
from tanglewood._inputs.listed_pairs import strongest_of_repeats
from tanglewood._proof.claim import Claim, warn_if_long
from tanglewood._proof.copies import lists_of, sample, search
from tanglewood._runtime.arrays import Bools, Int32s, Int64s, Links, select_links
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.workers import spans

if TYPE_CHECKING:
    import networkx as nx

_SEARCHES = 256
_UNSEEN = -1
_SECONDS_PER_VISIT = 3e-9


def edges_in_family(claim: Claim, arcs: Links, family: Family) -> Links:
    """Give those edges, each once. With tails, one member makes all of its component's count."""
    n_items, edges = claim.n_items, strongest_of_repeats(claim.n_items, arcs)
    adjacency = coo_array((np.ones(edges.a.size), (edges.a, edges.b)), (n_items, n_items))
    n_parts, part = connected_components(adjacency, directed=False)
    has_member = np.zeros(n_parts, np.bool_)
    if family.head is not None:
        lists = lists_of(n_items, arcs, family.is_directed)
        has_member[part[sample(lists, family.head).rows[:, 0]]] = True  # these need no search
        for rows, _ in search(lists, family.head, claim.workers, lambda v: ~has_member[part[v]]):
            has_member[part[rows[:, 0]]] = True
    elif family.kind == "non_planar":
        has_member = _are_non_planar(edges, part, n_parts)
    else:
        if family.max_length is None:
            on_cycle = ~_are_bridges(n_items, edges)
        else:
            on_cycle = _are_on_short_cycles(claim, edges, min(family.max_length, n_items))
        if not family.tails:
            return select_links(edges, on_cycle)
        has_member[part[edges.a[on_cycle]]] = True
    return select_links(edges, has_member[part[edges.a]])


def _graph(edges: Links) -> "nx.Graph":
    import networkx as nx

    return nx.Graph(zip(edges.a.tolist(), edges.b.tolist(), strict=True))


def _are_non_planar(edges: Links, part: Int32s, n_parts: int) -> Bools:
    """Tell for each component. Euler's bound on the edges settles the dense ones."""
    import networkx as nx

    n_vertices, n_edges = np.bincount(part), np.bincount(part[edges.a], minlength=n_parts)
    edges = select_links(edges, np.argsort(part[edges.a]))
    stops, found = np.cumsum(n_edges), (n_vertices > 2) & (n_edges > 3 * n_vertices - 6)
    for one in np.flatnonzero(~found & (n_edges >= n_vertices + 3)):  # K3,3 has 3 edges to spare
        own = slice(stops[one] - n_edges[one], stops[one])
        found[one] = not nx.is_planar(_graph(select_links(edges, own)))
    return found


def _are_bridges(n_items: int, edges: Links) -> Bools:
    import networkx as nx

    # An edge is a bridge if it is a biconnected component by itself.
    blocks = nx.biconnected_components(_graph(edges))
    bridges = np.array([sorted(block) for block in blocks if len(block) == 2], np.int64)
    keys = bridges.reshape(-1, 2) @ [n_items, 1]
    return np.isin(edges.a.astype(np.int64) * n_items + edges.b, keys)


class _Search(NamedTuple):
    """Adjacency lists, and room for a breadth-first search of them."""

    start: Int64s
    neighbour: Int64s
    queue: Int64s
    depth: Int64s  # of each vertex; `_UNSEEN` between searches


def _are_on_short_cycles(claim: Claim, edges: Links, max_length: int) -> Bools:
    n_items = claim.n_items
    lists = lists_of(n_items, edges, False)
    room = _Search(
        lists.start,
        neighbour=lists.keys % max(n_items, 1),
        queue=np.empty(n_items, np.int64),
        depth=np.full(n_items, _UNSEEN, np.int64),
    )
    degree = np.diff(lists.start)
    is_turned = degree[edges.a] > degree[edges.b]  # so that each search starts at the lesser degree
    a, b = np.where(is_turned, [edges.b, edges.a], [edges.a, edges.b])
    found = np.zeros(a.size, np.bool_)

    stride = a.size // _SEARCHES + 1
    tried = np.arange(0, a.size, stride)
    n_visits = _search_around(room, a[tried], b[tried], max_length, found[tried])
    warn_if_long("search for short cycles", n_visits * stride * _SECONDS_PER_VISIT)

    claim.workers.stage("Searching for short cycles", a.size)
    for some in spans(a.size, _SEARCHES):
        _search_around(room, a[some], b[some], max_length, found[some])
        claim.workers.advance(some.stop - some.start)
    return found


@kernel
def _search_around(search: _Search, a: Int32s, b: Int32s, max_length: int, found: Bools) -> int:
    """Search from one end of each edge for another short way to the other. Counts the visits.

    A neighbour of the far end at depth d closes a cycle of d + 2 edges, and depths only rise.
    """
    start, neighbour, queue, depth = search
    n_visits = 0
    for edge in range(a.size):
        queue[0], depth[a[edge]] = a[edge], 0
        n_done, n_queued = 0, 1
        while n_done < n_queued and not found[edge] and depth[queue[n_done]] + 2 <= max_length:
            vertex = queue[n_done]
            n_visits += start[vertex + 1] - start[vertex]
            for other in neighbour[start[vertex] : start[vertex + 1]]:
                if other == b[edge]:
                    found[edge] = n_done > 0  # from the first vertex, it is the edge itself
                elif depth[other] == _UNSEEN:
                    queue[n_queued], depth[other] = other, depth[vertex] + 1
                    n_queued += 1
            n_done += 1
        for vertex in queue[:n_queued]:
            depth[vertex] = _UNSEEN
    return n_visits
