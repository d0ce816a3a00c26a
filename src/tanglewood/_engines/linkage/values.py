"""Working out the value of two clusters with no table: from their items, or their centroids."""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.linkage.clusters import (
    COMPLETE,
    WARD,
    WEIGHTED,
    Clusters,
    Power,
    as_fraction,
    powered,
)
from tanglewood._engines.metrics.formulas import Space, exact_cost
from tanglewood._engines.metrics.precomputed import Cells, cell_at
from tanglewood._runtime.arrays import Array, Float64s, Int32s
from tanglewood._runtime.kernels import as_int64, inline
from tanglewood._runtime.lanes import WIDTH, broadcast, load, maximum, reduce_sum

ANCHOR, OFFSETS = range(2)  # the two rows of a centroid


class Pairwise(NamedTuple):
    """Clusters whose items are measured pair by pair. Each slot started with one item."""

    item: Int32s  # in the metric
    mass: Float64s  # what that item counts for in a sum
    within: Float64s  # the linkage sum of each slot's own pairs, for Ward's method
    power: Power
    cells: Cells | None  # of a precomputed matrix, or else:
    space: Space | None


class Centroids(NamedTuple):
    """Each slot's lowest item, its *anchor*, and then the sum of its items' offsets from that.

    So small gaps keep their digits far from the origin, and integers stay exact.
    """

    rows: Float64s  # (slot, anchor or offsets, axis)
    spread: Float64s  # the mean squared distance of its items from their centroid


class Placed(NamedTuple):
    """Centroids as points for a search: taken from a typical one, and zoomed."""

    points: Array  # in float32 or float64
    zoom: float
    lengths: Float64s  # zoomed bounds, of which a point is off by at most 4 of its type's epsilons


@inline
def _cost(cells: Cells | None, space: Space | None, a: int, b: int) -> float:
    if cells is not None:
        return cell_at(cells, a, b)
    if space is not None:
        return exact_cost(space, a, b)
    return np.inf


@inline
def _linkage_sum(method: int, items: Pairwise, next_item: Int32s, a: int, b: int) -> float:
    """Measure all pairs of two slots, in an order that is the same from either side."""
    total, x = -np.inf if method == COMPLETE else 0.0, as_int64(min(a, b))
    while x >= 0:
        y = as_int64(max(a, b))
        while y >= 0:
            cost = _cost(items.cells, items.space, items.item[x], items.item[y])
            if method == COMPLETE:
                total = maximum(total, powered(items.power, cost))
            else:
                total += powered(items.power, cost) * (items.mass[x] * items.mass[y])
            y = next_item[y]
        x = next_item[x]
    return total


@inline
def pairwise_value(
    method: int, items: Pairwise, next_item: Int32s, clusters: Clusters, a: int, b: int
) -> float:
    """Give the value of two slots, whose items are in the linked lists `next_item`."""
    between = _linkage_sum(method, items, next_item, a, b)
    n, m = clusters.size[a], clusters.size[b]
    above, below = as_fraction(method, between, n, m, items.within[a], items.within[b])
    return above / below


@inline
def merge_pairwise(method: int, items: Pairwise, next_item: Int32s, kept: int, gone: int) -> None:
    """Prepare for a merge of two slots, whose linked lists are still apart."""
    if method == WEIGHTED:  # each side counts for half
        for head in (kept, gone):
            item = head
            while item >= 0:
                items.mass[item], item = items.mass[item] / 2, next_item[item]
    if method == WARD:
        between = _linkage_sum(method, items, next_item, kept, gone)
        items.within[kept] += items.within[gone] + between


@inline
def _squared_gap(centroids: Centroids, clusters: Clusters, a: int, b: int) -> float:
    """Give the squared distance of two centroids, times the square of both sizes: no division."""
    x, y, n, m = centroids.rows[a], centroids.rows[b], clusters.size[a], clusters.size[b]
    n_axes, squares = x.shape[1], 0.0
    in_lanes = n_axes - n_axes % WIDTH
    if in_lanes:
        sums = broadcast(0.0)
        for first in range(0, in_lanes, WIDTH):
            gap = (load(x[ANCHOR], first) - load(y[ANCHOR], first)) * (n * m)
            gap = gap + (load(x[OFFSETS], first) * m - load(y[OFFSETS], first) * n)
            sums = sums + gap * gap
        squares = reduce_sum(sums)
    for axis in range(in_lanes, n_axes):
        anchors = (x[ANCHOR, axis] - y[ANCHOR, axis]) * (n * m)
        squares += (anchors + (x[OFFSETS, axis] * m - y[OFFSETS, axis] * n)) ** 2
    return squares


@inline
def centroid_value(method: int, centroids: Centroids, clusters: Clusters, a: int, b: int) -> float:
    """Give Ward's value of two slots, or else the mean squared distance between their items."""
    squares, n, m = _squared_gap(centroids, clusters, a, b), clusters.size[a], clusters.size[b]
    if method == WARD:
        return 2 * squares / (n * m * (n + m))
    return squares / (n * m) ** 2 + (centroids.spread[a] + centroids.spread[b])


@inline
def merge_centroids(
    method: int, centroids: Centroids, clusters: Clusters, kept: int, gone: int
) -> None:
    """Merge two slots, whose sizes are still their own."""
    x, y, spread = centroids.rows[kept], centroids.rows[gone], centroids.spread
    n, m = clusters.size[kept], clusters.size[gone]
    if method != WARD:
        apart = _squared_gap(centroids, clusters, kept, gone) / (n * m * (n + m))
        spread[kept] = (n * spread[kept] + m * spread[gone] + apart) / (n + m)
    for axis in range(x.shape[1]):
        x[OFFSETS, axis] += y[OFFSETS, axis] + m * (y[ANCHOR, axis] - x[ANCHOR, axis])
