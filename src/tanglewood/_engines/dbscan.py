"""DBSCAN: core items, the groups that their links make, and the nearest core of each other item.

References
----------
Ester, Kriegel, Sander and Xu, *A density-based algorithm for discovering clusters in large spatial
databases with noise*.
"""

from collections.abc import Callable, Iterable

import numpy as np

from tanglewood._engines.metrics.metric import Metric
from tanglewood._engines.mst.choosing import metric_forest
from tanglewood._engines.neighbours.choosing import search_for
from tanglewood._engines.tree.cuts import NOISE, best_of_each, components
from tanglewood._runtime.arrays import (
    Bools,
    Float64s,
    Int32s,
    Links,
    arange,
    empty_links,
    inverse_permutation,
    join_links,
    select_links,
)
from tanglewood._runtime.sets import singletons, unite_all
from tanglewood._runtime.weights import summable
from tanglewood._runtime.workers import Workers


def dbscan_by_search(
    metric: Metric,
    limit: float,
    min_samples: int,
    weights: Float64s | None,
    rank: Int32s,
    workers: Workers,
) -> tuple[Int32s, Bools]:
    """Give a partition and its core items, without listing the pairs up to the cost `limit`."""
    items = arange(metric.n_items)
    is_core = search_for(metric, items, None, limit, workers).are_core(min_samples, weights)
    if not is_core.any():
        return np.full_like(items, NOISE), is_core
    cores, others = items[is_core], items[~is_core]
    group = components(items.size, metric_forest(metric, workers, limit=limit, items=cores))
    if others.size:
        nearest = search_for(metric, cores, others, limit, workers).nearest(1, rank).rank[:, 0]
        group_by_rank = np.append(group[inverse_permutation(rank)], NOISE)
        group[others] = group_by_rank[nearest.clip(max=items.size)]
    return group, is_core


def dbscan_by_arcs(
    batches: Callable[[], Iterable[Links]], weights: Float64s, min_samples: int, rank: Int32s
) -> tuple[Int32s, Bools]:
    """Do the same by two readings of the arcs, each of which says that `b` is a neighbour of `a`.

    Weights may be negative, and an arc need not have its reverse.
    """
    weights = summable(weights)
    reached, group, borders = weights.copy(), singletons(rank.size), empty_links()
    for a, b, _ in batches():
        reached += np.bincount(a, weights[b], rank.size)
    is_core = reached >= min_samples
    for a, b, level in batches():
        from_core, to_core = is_core[a], is_core[b]
        unite_all(group, a[from_core & to_core], b[from_core & to_core])
        borders = join_links([borders, select_links(Links(b, a, level), from_core & ~to_core)])
        borders = select_links(borders, best_of_each(borders.a, borders.level, rank[borders.b]))
    group[~is_core] = NOISE
    group[borders.a] = group[borders.b]
    return group, is_core
