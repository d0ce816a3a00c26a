"""Merging some clusters until one is left: by centroids, by lists or by a table, as costs least."""

from collections.abc import Iterator

import numpy as np

from tanglewood._engines.linkage.centroids import merge_by_centroids
from tanglewood._engines.linkage.clusters import Clusters, Merged, Method
from tanglewood._engines.linkage.members import FEW_ITEMS, merge_by_members
from tanglewood._engines.metrics.formulas import COSINE
from tanglewood._engines.metrics.metric import Metric
from tanglewood._runtime.arrays import Int32s
from tanglewood._runtime.workers import Workers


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
    if metric.space is not None and has_centroids(metric, method) and item.size > FEW_ITEMS:
        yield from merge_by_centroids(metric.space, method, clusters, item, workers, limit)
    else:
        yield from merge_by_members(metric, method, clusters, item, workers)
