"""The mean silhouettes of many nested cuts, from one pass over the pairs.

Each item's distances are totalled for each cluster of the finest cut. A coarser cut only adds those
totals up.

References
----------
Rousseeuw, *Silhouettes: a graphical aid to the interpretation and validation of cluster analysis*.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tanglewood._engines.metrics.metric import Metric
from tanglewood._runtime.arrays import Float64s, Int32s, Int64s
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.lanes import WIDTH, broadcast, load, reduce_sum, square_root, store
from tanglewood._runtime.limits import require_memory
from tanglewood._runtime.sorting import stable_order
from tanglewood._runtime.workers import Workers, spans

_BAND, _STRIP = 1024, 512  # rows of a round, and columns of a task
_TILE_ROWS = 96  # whose distances to a strip stay in the cache: 384 kB


class _Sorted(NamedTuple):
    """The items, with those of each finest cluster side by side."""

    rows: Int32s  # in the metric
    cluster: Int64s
    starts: Int64s  # of each cluster, and one more
    totals: Float64s  # (cluster, item)


def mean_silhouettes(
    metric: Metric, rows: Int32s, cuts: Sequence[Int64s], workers: Workers
) -> Float64s:
    """Score each cut, which labels the `rows` 0, 1, ... One must be as fine as all the others.

    Sums follow the order of `rows`, and not the threads. An item alone in its cluster scores 0. A
    score is NaN where it has no meaning: for one cluster, or one for each item, or where some
    distance is infinite.
    """
    finest = max(cuts, key=lambda labels: labels.max(initial=0))
    n_clusters, order = int(finest.max(initial=0)) + 1, stable_order(finest)
    require_memory(16.0 * n_clusters * rows.size, f"the silhouettes of {n_clusters:,} clusters")
    starts = np.searchsorted(finest[order], np.arange(n_clusters + 1))
    items = _Sorted(rows[order], finest[order], starts, np.zeros((n_clusters, rows.size)))
    workers.stage("Measuring all pairs", rows.size**2 / 2)
    for band in spans(rows.size, _BAND):
        later = spans(rows.size - band.start, _STRIP)
        strips = [slice(band.start + one.start, band.start + one.stop) for one in later]
        of_band = workers.map(partial(_add_strip, metric, items, band), strips)
        for strip, totals in zip(strips, of_band, strict=True):
            first = items.cluster[strip.start]
            items.totals[first : first + len(totals), band] += totals
        workers.advance((band.stop - band.start) * (rows.size - band.start))
    return np.array(workers.map(lambda labels: _mean_score(items, labels[order]), cuts))


def _add_strip(metric: Metric, items: _Sorted, band: slice, strip: slice) -> Float64s:
    """Add a band's distances to the totals of a strip's items, which no other task has.

    Gives what they add to the band's own, for the strip's clusters.
    """
    n_clusters = items.cluster[strip.stop - 1] - items.cluster[strip.start] + 1
    of_band = np.zeros((n_clusters, band.stop - band.start))
    for top in range(band.start, min(band.stop, strip.stop), _TILE_ROWS):
        costs = metric.block(items.rows[top : min(top + _TILE_ROWS, band.stop)], items.rows[strip])
        if not metric.is_linear:  # otherwise a common factor, which no silhouette depends on
            costs = metric.to_levels(costs)
        takes_root = metric.is_rooted and metric.is_linear
        _add_tile(items, costs, takes_root, top, strip.start, strip.stop, of_band, band.start)
    return of_band


@kernel
def _add_tile(
    items: _Sorted,
    costs: Float64s,
    takes_root: bool,
    top: int,
    left: int,
    right: int,
    of_band: Float64s,
    band_start: int,
) -> None:
    """Add the distance of each row, from `top` on, with each later column to both of its ends."""
    for row in range(top, top + len(costs)):
        row_costs, to_rows_cluster = costs[row - top], items.totals[items.cluster[row]]
        column = max(left, row + 1)
        while column < right:  # one cluster's columns at a time
            cluster = items.cluster[column]
            stop, sums = min(items.starts[cluster + 1], right), broadcast(0.0)
            while column + WIDTH <= stop:
                lanes = load(row_costs, column - left)
                lanes = square_root(lanes) if takes_root else lanes
                store(to_rows_cluster, column, load(to_rows_cluster, column) + lanes)
                sums, column = sums + lanes, column + WIDTH
            total = reduce_sum(sums)
            while column < stop:
                distance = (
                    square_root(row_costs[column - left])
                    if takes_root
                    else row_costs[column - left]
                )
                to_rows_cluster[column] += distance
                total, column = total + distance, column + 1
            of_band[cluster - items.cluster[left], row - band_start] += total


def _mean_score(items: _Sorted, labels: Int64s) -> float:
    sizes, everyone = np.bincount(labels), np.arange(labels.size)
    if not 1 < sizes.size < labels.size:
        return np.nan
    totals = np.zeros((sizes.size, labels.size))
    _add_rows(items.totals, labels[items.starts[:-1]], totals)
    if not np.isfinite(totals.max()):
        return np.nan
    inside = totals[labels, everyone] / np.maximum(sizes[labels] - 1, 1)
    totals[labels, everyone] = np.inf
    totals /= sizes[:, None]
    outside = totals.min(axis=0)
    counts = (sizes[labels] > 1) & (np.maximum(inside, outside) > 0)
    inside, outside = inside[counts], outside[counts]
    return float(((outside - inside) / np.maximum(inside, outside)).sum() / labels.size)


@kernel
def _add_rows(fine: Float64s, label: Int64s, coarse: Float64s) -> None:
    for cluster in range(label.size):
        for item in range(fine.shape[1]):
            coarse[label[cluster], item] += fine[cluster, item]
