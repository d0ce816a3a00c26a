"""Merging some clusters until one is left: by centroids, by lists or by a table, as costs least.

The estimates count work, and never time it, so that threads and load do not change the choice.
"""

from collections.abc import Iterator

import numpy as np

from tanglewood._engines.linkage.centroids import CentroidMerging
from tanglewood._engines.linkage.clusters import Clusters, Merged, Method, joined_merges, picked
from tanglewood._engines.linkage.members import FEW_ITEMS, merge_by_members, merge_by_table
from tanglewood._engines.linkage.sums import Members
from tanglewood._engines.metrics.formulas import COSINE
from tanglewood._engines.metrics.metric import Metric
from tanglewood._engines.neighbours.choosing import ALWAYS_TREE_AXES
from tanglewood._engines.tree.cuts import components
from tanglewood._runtime.arrays import Int32s, Links, arange
from tanglewood._runtime.machine import usable_memory
from tanglewood._runtime.workers import Workers

_LARGEST_TABLE = 4e9  # bytes, that centroids give way to; and at most half of the memory
_UNTRIED_SHARE = 1 / 6  # of the clusters, that lists of a new length are expected to settle
# On one core, fitted to rows of 12 to 500 axes. Each but the last is for one axis.
_SECONDS_PER_FILTERED = 1e-11  # pair of centroids
_SECONDS_PER_LISTED = 3e-9  # neighbour
_SECONDS_PER_SUMMED = 2.8e-11  # pair of items
_SECONDS_PER_CELL = 5e-9  # of a table: to lay it out, and to merge in it


def has_centroids(metric: Metric, method: Method) -> bool:
    """Tell whether a cluster's centroid, size and spread give its values."""
    if metric.space is None:
        return False
    return method == Method.WARD or (method == Method.AVERAGE and metric.space.formula == COSINE)


def merge_whole(
    metric: Metric,
    method: Method,
    clusters: Clusters,
    item: Int32s,
    workers: Workers,
    limit: float = np.inf,
) -> Iterator[Merged]:
    """Yield the merges of clusters that are each the duplicates of one `item`.

    Those past the cost `limit` may be left out.
    """
    if metric.space is None or not has_centroids(metric, method) or item.size <= FEW_ITEMS:
        yield from merge_by_members(metric, method, clusters, item, workers)
        return
    start, n_axes = picked(clusters, arange(item.size)), metric.space.values.shape[1]
    merging = CentroidMerging(metric.space, method, clusters, item)
    steps: list[Merged] = []
    share = _UNTRIED_SHARE
    while (n_left := merging.clusters.rank.size) > 1:
        if _is_table_quicker(item.size, n_axes, n_left, merging.list_length, share):
            left = picked(merging.clusters_in_costs(), merging.clusters.rank.argsort())
            members = _members_of(left, start, item, joined_merges(steps).links)
            steps.append(merge_by_table(metric, method, left, members, workers))
            break
        length = merging.list_length
        steps.append(merging.step(workers, limit))
        is_tried = merging.list_length == length
        share = 1 - merging.clusters.rank.size / n_left if is_tried else _UNTRIED_SHARE
    yield from steps


def _is_table_quicker(n_items: int, n_axes: int, n_left: int, length: int, share: float) -> bool:
    """Compare a table with passes for lists of some `length`, which each settle a `share`."""
    if n_axes <= ALWAYS_TREE_AXES:  # a pass is a search in a kd-tree
        return False
    one_pass = n_left**2 / 2 * (n_axes + 40) * _SECONDS_PER_FILTERED
    one_pass += n_left * length * (n_axes + 100) * _SECONDS_PER_LISTED
    table = n_items**2 / 2 * (n_axes + 60) * _SECONDS_PER_SUMMED + n_left**2 * _SECONDS_PER_CELL
    # Each pass has (1 - share)**2 of the pairs of the last, so all add up to about this many.
    is_quicker = table * 2 * share < one_pass
    return is_quicker and 8 * n_left**2 <= min(_LARGEST_TABLE, usable_memory() / 2)


def _members_of(left: Clusters, start: Clusters, item: Int32s, merges: Links) -> Members:
    """Give the items of the clusters `left`, by rank, after some merges from the `start`."""
    n_ranks = int(start.rank.max()) + 1
    slot_of_rank = np.full(n_ranks, -1, np.int32)  # a cluster past the limit has none
    slot_of_rank[left.rank] = arange(left.rank.size)
    slot = slot_of_rank[components(n_ranks, merges)[start.rank]]
    is_left = slot >= 0
    return Members(item[is_left], slot[is_left], start.size[: item.size][is_left])
