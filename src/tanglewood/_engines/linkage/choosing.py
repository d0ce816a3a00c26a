"""Choosing how to merge, and putting the merges in order.

Lists of neighbours settle the many small merges. Where a cluster is its centroid, new lists are
then made, again and again. Otherwise a table takes the clusters that are left. All work is in the
order of the ids, on a plan that threads do not change, since float sums depend on their order.
"""

import numpy as np

from tanglewood._engines.forest.kruskal import WEAKEST_LINK
from tanglewood._engines.linkage.bounded import merge_bounded
from tanglewood._engines.linkage.clusters import (
    Clusters,
    Merged,
    Method,
    clusters_of,
    joined_merges,
)
from tanglewood._engines.linkage.members import FEW_ITEMS
from tanglewood._engines.linkage.whole import merge_whole
from tanglewood._engines.metrics.duplicates import KEPT, originals_of
from tanglewood._engines.metrics.formulas import COSINE
from tanglewood._engines.metrics.metric import Metric
from tanglewood._engines.metrics.precomputed import upper_triangle
from tanglewood._runtime.arrays import (
    Int32s,
    Links,
    Ranks,
    arange,
    empty_links,
    inverse_permutation,
    select_links,
)
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.sets import find, prefetch_roots, singletons
from tanglewood._runtime.sorting import sort_links
from tanglewood._runtime.workers import Workers

_SMALLEST_SQUARED = 1e-140  # its square, and sums of those over cubes of sizes, keep their digits


def merge_all(
    metric: Metric, method: Method, rank: Ranks, workers: Workers, limit: float = WEAKEST_LINK
) -> Merged:
    """Give the merges by rising cost, with ranks as their ends: at least those up to `limit`."""
    if metric.n_items < 2:
        return Merged(empty_links(), 0)
    if metric.cells is not None:
        metric, rank = upper_triangle(metric, rank, workers), None
    item = arange(metric.n_items) if rank is None else inverse_permutation(rank)
    clusters, of_duplicates = _without_duplicates(metric, method, rank, item, workers)
    item = item[clusters.rank]
    if limit < WEAKEST_LINK and item.size > FEW_ITEMS:
        steps = merge_bounded(metric, method, clusters, item, limit, workers)
    else:
        steps = merge_whole(metric, method, clusters, item, workers)
    links, n_tied = joined_merges([of_duplicates, *steps])
    if metric.cells is not None and method == Method.WARD:
        _refuse_underflow(metric, links)
    return Merged(sort_links(links, workers), n_tied)


def _refuse_underflow(matrix: Metric, merges: Links) -> None:
    tiny = select_links(merges, merges.level < _SMALLEST_SQUARED)
    if matrix.pairs(tiny.a, tiny.b).any():
        raise ValueError(
            f"distances under {_SMALLEST_SQUARED:g} are too small to square; rescale them"
        )


def _without_duplicates(
    metric: Metric, method: Method, rank: Ranks, item: Int32s, workers: Workers
) -> tuple[Clusters, Merged]:
    """Merge equal rows first, and give the clusters that are left, with those merges.

    Where unequal rows can be at 0 too, the tie rule may merge those first, which under weighted
    linkage would give other weights.
    """
    n_items, original = metric.n_items, None
    only_equals_at_zero = metric.space is not None and metric.space.formula != COSINE
    is_safe = metric.is_zero_to_itself and (method != Method.WEIGHTED or only_equals_at_zero)
    if metric.contents is not None and is_safe and n_items > FEW_ITEMS:
        original = originals_of(metric.contents, rank, 1, workers)
    original = np.full(n_items, KEPT, np.int32) if original is None else original[item]
    ranks, is_kept = arange(n_items), original == KEPT
    targets = original[~is_kept] if rank is None else rank[original[~is_kept]]
    size = np.bincount(targets, minlength=n_items)[is_kept].astype(np.float64) + 1
    clusters = clusters_of(ranks[is_kept], size, np.where(size > 1, 0, -np.inf))
    n_tied = int(np.maximum(size - 2, 0).sum())  # all but the last merge of each had a choice
    return clusters, Merged(Links(targets, ranks[~is_kept], np.zeros(targets.size)), n_tied)


def in_order(n_items: int, merges: Links, workers: Workers) -> Links:
    """Sort merges, and name each cluster by the lowest rank that it holds at its turn.

    Sorting can reorder merges of one level, which changes those names, and so their order again.
    """
    merges = sort_links(merges, workers)
    while _rename(merges, singletons(n_items)):
        merges = sort_links(merges, workers)
    return merges


@kernel
def _rename(merges: Links, parent: Int32s) -> bool:
    """Make the merges in turn, naming their ends by their roots. Tell whether any name changed."""
    has_changed = False
    for merge in range(merges.level.size):
        prefetch_roots(parent, merges, merge, parent)
        a, b = find(parent, merges.a[merge]), find(parent, merges.b[merge])
        has_changed |= (a != merges.a[merge]) | (b != merges.b[merge])
        merges.a[merge], merges.b[merge], parent[max(a, b)] = a, b, min(a, b)
    return has_changed
