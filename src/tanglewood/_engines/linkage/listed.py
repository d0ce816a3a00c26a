"""Complete and average linkage on listed pairs, in memory that follows those pairs."""

import numpy as np

from tanglewood._engines.linkage.adjacency import adjacency_of, edges_left
from tanglewood._engines.linkage.clusters import Merged, Method, clusters_of, joined_merges
from tanglewood._engines.linkage.edge_heaps import edge_heaps_of
from tanglewood._engines.linkage.nn_chain import merge_nearest
from tanglewood._runtime.arrays import Links, arange, empty_links, select_links
from tanglewood._runtime.limits import require_memory
from tanglewood._runtime.workers import Workers

BYTES_PER_PAIR = 48  # its two entries, and itself


def merge_listed(
    n_items: int, pairs: Links, method: Method, absent: float, workers: Workers
) -> Merged:
    """Give the merges of the matrix in which every other pair costs `absent`, while below that.

    Items are their own ranks. The pairs are distinct, and under average linkage their order is that
    of the sums, so it must follow from the ranks. `absent` may be infinite.
    """
    if not (is_link := pairs.level < absent).all():
        pairs = select_links(pairs, is_link)
    if not pairs.level.size:
        return Merged(empty_links(), 0)
    require_memory(BYTES_PER_PAIR * pairs.level.size, f"this linkage of {pairs.level.size:,} pairs")
    clusters = clusters_of(arange(n_items), np.ones(n_items), np.full(n_items, -np.inf))
    graph = adjacency_of(n_items, pairs, absent)
    merged = merge_nearest(method, clusters, graph, workers)
    own, edges = edges_left(method, graph)
    if not own.size:
        return merged
    del graph
    heaps = edge_heaps_of(method, clusters, own, edges, absent)
    return joined_merges([merged, merge_nearest(method, clusters, heaps, workers)])
