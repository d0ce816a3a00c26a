"""Merging only up to a limit, for less than the whole would cost.

No value of two clusters is below the cost of their nearest pair, under any of the four methods. So
no merge within the limit joins two clusters of single linkage at that limit, and each of those can
be built by itself. Under complete linkage, a pair past the limit bars a merge, whatever its cost,
so the close pairs are all that is needed.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from tanglewood._engines.linkage.clusters import Clusters, Merged, Method, picked
from tanglewood._engines.linkage.listed import BYTES_PER_PAIR, merge_listed
from tanglewood._engines.linkage.members import FEW_ITEMS
from tanglewood._engines.linkage.whole import has_centroids, merge_whole
from tanglewood._engines.metrics.metric import Metric
from tanglewood._engines.mst.choosing import metric_forest
from tanglewood._engines.neighbours.choosing import ALWAYS_TREE_AXES, search_for
from tanglewood._engines.tree.cuts import components
from tanglewood._runtime.arrays import Int32s, Int64s, arange, join_links, renumbered
from tanglewood._runtime.sorting import stable_order
from tanglewood._runtime.workers import Workers

# A level that is worked out can be rounded down to the limit from just above it: by at most this
# share, since it is a quotient of sums of up to some millions of rounded terms.
_ROUNDING = 1e-9
_SECONDS_PER_LISTED = 4e-7  # to find a close pair, and to merge along it
_SECONDS_PER_BATCH = 2e-4  # what Python spends on one small table
_SMALLEST_BATCH, _LARGEST_BATCH = 64, 512


def merge_bounded(
    metric: Metric, method: Method, clusters: Clusters, item: Int32s, limit: float, workers: Workers
) -> Iterator[Merged]:
    """Yield at least the merges up to the cost `limit`. Slots are in the order of their ranks."""
    if method == Method.COMPLETE:
        if (merged := _by_close_pairs(metric, clusters, item, limit, workers)) is not None:
            yield merged
            return
    else:
        limit = min(limit * (1 + _ROUNDING), float(np.finfo(np.float64).max))
    space = metric.space
    if space and has_centroids(metric, method) and space.values.shape[1] <= ALWAYS_TREE_AXES:
        # The whole takes little more than single linkage would, and drops what is past the limit.
        yield from merge_whole(metric, method, clusters, item, workers, limit)
        return

    def merge(slots: Int64s, own: Workers) -> list[Merged]:
        return list(merge_whole(metric, method, picked(clusters, slots), item[slots], own, limit))

    batches = _batches(metric, item, limit, workers)
    small = [slots for slots in batches if slots.size <= FEW_ITEMS]
    for steps in workers.map(lambda slots: merge(slots, Workers(1)), small, "Merging clusters"):
        yield from steps
    for slots in batches:
        if slots.size > FEW_ITEMS:
            yield from merge(slots, workers)


def _by_close_pairs(
    metric: Metric, clusters: Clusters, item: Int32s, limit: float, workers: Workers
) -> Merged | None:
    """Give the merges of complete linkage; or None, if the close pairs are too many to gain."""
    search = search_for(metric, np.sort(item), None, limit, workers)
    n_close = search.n_within()
    # As a share of all pairs: they must take less time than measuring those, and less memory
    # than a table of them.
    most = min(metric.seconds_per_filtered_pair / _SECONDS_PER_LISTED, 8 / BYTES_PER_PAIR)
    if n_close > max(most * item.size**2 / 2, 32 * item.size):
        return None
    slot = np.empty(metric.n_items, np.int32)
    slot[item] = arange(item.size)
    pairs = join_links(renumbered(links, slot) for links in search.within(item, n_close))
    merged = merge_listed(item.size, pairs, Method.COMPLETE, np.inf, workers)
    return merged._replace(links=renumbered(merged.links, clusters.rank))


def _batches(metric: Metric, item: Int32s, limit: float, workers: Workers) -> list[Int64s]:
    """Give the slots of each cluster of single linkage, with small clusters packed together.

    The pairs across a batch are measured for nothing, so its size balances those against the
    overhead of a batch. An item that is alone is in none.
    """
    forest = metric_forest(metric, workers, limit=limit, items=np.sort(item))
    root = components(metric.n_items, forest)[item]
    lowest_slot = np.empty(metric.n_items, np.int64)  # names a cluster, whatever the rows' order
    lowest_slot[root[::-1]] = np.arange(item.size)[::-1]
    group = lowest_slot[root]
    size = np.bincount(group)[group]
    slots = np.flatnonzero(size > 1)
    slots = slots[stable_order(size[slots] * item.size + group[slots], workers)]
    starts = np.flatnonzero(np.diff(group[slots], prepend=-1))
    target = np.clip(
        (2 * _SECONDS_PER_BATCH / metric.seconds_per_filtered_pair) ** 0.5,
        _SMALLEST_BATCH,
        _LARGEST_BATCH,
    )
    begins_batch = (np.diff(starts // int(target), prepend=-1) > 0) | (size[slots[starts]] > target)
    bounds = [*starts[begins_batch].tolist(), slots.size]
    return [np.sort(slots[start:stop]) for start, stop in pairwise(bounds)]
