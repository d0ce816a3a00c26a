"""Choosing how to merge, and putting the merges in order.

Lists of neighbours settle the many small merges. Where a cluster is its centroid, new lists are
then made, again and again. Otherwise a table takes the clusters that are left. All work is in the
order of the ids, on a plan that threads do not change, since float sums depend on their order.
"""

import numpy as np

from tanglewood._engines.distances.coordinates import Coordinates
from tanglewood._engines.distances.copies import spare_copies
from tanglewood._engines.distances.formulas import COSINE
from tanglewood._engines.distances.metric import Metric
from tanglewood._engines.distances.stored import StoredMatrix, upper_triangle
from tanglewood._engines.merging.centroids import merge_centroids
from tanglewood._engines.merging.chain import Merged
from tanglewood._engines.merging.clusters import Clusters, Method, clusters_of
from tanglewood._engines.merging.members import FEW_ITEMS, merge_members
from tanglewood._runtime.arrays import (
    Int32s,
    Links,
    Ranks,
    arange,
    empty_links,
    inverse_permutation,
    join_links,
    select_links,
)
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.sets import find, prefetch_roots, singletons
from tanglewood._runtime.sorting import sort_links
from tanglewood._runtime.workers import Workers

_SMALLEST_SQUARED = 1e-140


def merge_all(metric: Metric, method: Method, rank: Ranks, workers: Workers) -> tuple[Links, int]:
    """Give the merges by rising cost, with ranks as ends; and how many a tie decided."""
    if metric.n_items < 2:
        return empty_links(), 0
    if isinstance(metric, StoredMatrix):
        metric, rank = upper_triangle(metric, rank, workers), None
    item = arange(metric.n_items) if rank is None else inverse_permutation(rank)
    clusters, copies = _without_copies(metric, method, rank, item, workers)
    item = item[clusters.rank]
    if (
        isinstance(metric, Coordinates)
        and item.size > FEW_ITEMS
        and (method == Method.WARD or (method, metric.formula) == (Method.AVERAGE, COSINE))
    ):
        steps = list(merge_centroids(metric, method, clusters, item, workers))
    else:
        steps = list(merge_members(metric, method, clusters, item, workers))
    links = join_links(step.links for step in (copies, *steps))
    if isinstance(metric, StoredMatrix) and method == Method.WARD:
        tiny = select_links(links, links.level < _SMALLEST_SQUARED)
        if metric.pairs(tiny.a, tiny.b).any():
            raise ValueError(
                f"distances under {_SMALLEST_SQUARED:g} are too small to square; rescale them"
            )
    return sort_links(links, workers), sum(step.n_tied for step in (copies, *steps))


def _without_copies(
    metric: Metric, method: Method, rank: Ranks, item: Int32s, workers: Workers
) -> tuple[Clusters, Merged]:
    """Merge equal rows first. Where other rows can be at 0 too, that would change some weights."""
    n_items, first = metric.n_items, None
    is_strict = isinstance(metric, Coordinates) and metric.formula != COSINE
    is_safe = metric.is_zero_apart and (method != Method.WEIGHTED or is_strict)
    if metric.contents is not None and is_safe and n_items > FEW_ITEMS:
        first = spare_copies(metric.contents, rank, 1, workers)
    first = np.full(n_items, -1, np.int32) if first is None else first[item]
    ranks, is_copy = arange(n_items), first >= 0
    originals = first[is_copy] if rank is None else rank[first[is_copy]]
    size = np.bincount(originals, minlength=n_items)[~is_copy].astype(np.float64) + 1
    copies = Links(originals, ranks[is_copy], np.zeros(originals.size))
    clusters = clusters_of(ranks[~is_copy], size, np.where(size > 1, 0, -np.inf))
    return clusters, Merged(copies, int(np.maximum(size - 2, 0).sum()))


def in_order(n_items: int, merges: Links, workers: Workers) -> Links:
    """Sort merges, and name each cluster by the lowest rank that it holds at its turn."""
    merges = sort_links(merges, workers)
    while _rename(merges, singletons(n_items)):
        merges = sort_links(merges, workers)
    return merges


@kernel
def _rename(merges: Links, parent: Int32s) -> bool:
    has_changed = False
    for merge in range(merges.level.size):
        prefetch_roots(parent, merges, merge, parent)
        a, b = find(parent, merges.a[merge]), find(parent, merges.b[merge])
        has_changed |= (a != merges.a[merge]) | (b != merges.b[merge])
        merges.a[merge], merges.b[merge], parent[max(a, b)] = a, b, min(a, b)
    return has_changed
