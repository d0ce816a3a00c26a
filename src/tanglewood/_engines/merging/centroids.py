"""Merging clusters that their centroids, sizes and spreads stand for, in linear memory.

That holds for Ward's method, and for the mean cosine distance, which is half a mean squared chord.
"""

from collections.abc import Iterator

import numpy as np

from tanglewood._engines.distances.coordinates import Coordinates
from tanglewood._engines.distances.formulas import Formula
from tanglewood._engines.distances.nearest import Bulk
from tanglewood._engines.distances.search import near_rows
from tanglewood._engines.merging.chain import Merged, merge_nearest
from tanglewood._engines.merging.clusters import Clusters, Method, picked, survivors
from tanglewood._engines.merging.lists import Centroids, Lists, lists_of
from tanglewood._runtime.arrays import Array, Float64s, Int32s
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.lanes import maximum, square_root
from tanglewood._runtime.workers import Workers

_HEADROOM = 2.0**-80  # sums over a cluster need more than single coordinates do
_N_NEIGHBOURS = 8
_FIRST_SPELL = 32  # merges


def merge_centroids(
    metric: Coordinates, method: Method, clusters: Clusters, item: Int32s, workers: Workers
) -> Iterator[Merged]:
    """Yield the merges of the clusters, which at first are copies of one `item` each."""
    is_ward = method == Method.WARD
    scale, to_cost = (_HEADROOM, _HEADROOM**-2) if is_ward else (1.0, 0.5)
    rows = np.zeros((item.size, 2, metric.n_axes))
    np.multiply(metric.rows.values[item], metric.row_scales()[item, None] * scale, out=rows[:, 0])
    centroids, is_slow = Centroids(rows, np.zeros(item.size)), False
    spell = _FIRST_SPELL
    del rows
    while (n_slots := clusters.rank.size) > 1:
        most = spell if is_slow else n_slots
        if is_slow:  # a hub, or a chain of growing gaps: do without lists for a spell
            spell *= 4
            lists = lists_of(np.empty((n_slots, 0), np.int32), np.empty((n_slots, 0)))
        else:
            order, lists = _new_lists(is_ward, centroids, clusters.size[:n_slots], workers)
            if order is not None:
                clusters, centroids = picked(clusters, order), _taken(centroids, order)
        links, n_tied = merge_nearest(
            method, clusters, workers, lists=lists, centroids=centroids, enough=most
        )
        yield Merged(links._replace(level=links.level * to_cost), n_tied)
        is_slow = not is_slow and links.level.size < max(16, n_slots // 200)
        left = survivors(clusters)
        clusters, centroids = picked(clusters, left), _taken(centroids, left)


def _taken(centroids: Centroids, slots: Array) -> Centroids:
    return Centroids(*(field.take(slots, axis=0) for field in centroids))


def _new_lists(
    is_ward: bool, centroids: Centroids, size: Float64s, workers: Workers
) -> tuple[Int32s | None, Lists]:
    """Also give the order of the slots that the lists assume, if it is a new one."""
    points: Array
    sample = centroids.rows[:: size.size // 63 + 1, 0]
    origin, points = np.median(sample, axis=0), np.empty((size.size, sample.shape[1]))
    lengths = np.empty(size.size)
    zoom = 2.0 ** -int(np.frexp(abs(sample - origin).max())[1])
    if origin.size >= 64:  # float32 is quicker, where it holds them well
        _place(
            centroids, size, origin, zoom, singles := np.empty(points.shape, np.float32), lengths
        )
        points = singles if lengths.max() < 1e6 and np.median(lengths) > 1e-3 else points
    if points.dtype == np.float64:
        _place(centroids, size, origin, zoom := 1.0, points, lengths)
    metric = Coordinates(points, Formula.SQUARES, workers, scale=1 / zoom)
    bulk = Bulk(is_ward, -0.5 / size if is_ward else centroids.spread)
    order, near = near_rows(metric, _N_NEIGHBOURS, bulk, workers)
    # Rounding moves a centroid, and those near it, by a share of their distance from the origin.
    floor, share = near.cost[:, 0], 4 * float(np.finfo(points.dtype).eps)
    error = share * (lengths[order] / zoom * np.sqrt(2 * size[order] * floor) + floor)
    return None if (np.diff(order) == 1).all() else order, lists_of(near.rank, near.cost, error)


@kernel
def _place(
    centroids: Centroids,
    size: Float64s,
    origin: Float64s,
    zoom: float,
    points: Array,
    lengths: Float64s,
) -> None:
    """Work out the centroids, from the origin, and bound their lengths."""
    rows = centroids.rows
    for slot in range(size.size):
        longest = 0.0
        for axis in range(rows.shape[2]):
            anchor, mean = rows[slot, 0, axis] - origin[axis], rows[slot, 1, axis] / size[slot]
            points[slot, axis] = (anchor + mean) * zoom
            longest = maximum(longest, abs(anchor) + abs(mean))
        lengths[slot] = longest * zoom * square_root(np.float64(rows.shape[2]))
