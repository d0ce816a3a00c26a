"""Finding a cluster's nearest by a table of lower bounds, from one float32 product of centroids.

The table holds at most the sum of the squared distances between two clusters' items. Such sums add
up in a merge, as in `table`, and bound both methods' values. Only the few clusters whose bounds are
lowest are then measured, by their centroids. So the merges are those that lists would give.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.linkage.clusters import AVERAGE, WARD, Clusters, Neighbour
from tanglewood._engines.linkage.table import Table, apply_log, merge_in_table, table_of
from tanglewood._engines.linkage.values import Centroids, Placed, centroid_value, merge_centroids
from tanglewood._runtime.arrays import Float32s, Float64s, Int64s
from tanglewood._runtime.blas import one_blas_thread
from tanglewood._runtime.kernels import as_int64, inline, kernel
from tanglewood._runtime.lanes import (
    WIDTH,
    broadcast,
    load,
    lowest_bit,
    maximum,
    minimum,
    padded,
    reduce_min,
    store,
    to_bits,
    where,
)
from tanglewood._runtime.workers import Workers, spans

BYTES_PER_CELL = 4

_EPSILON = 2.0**-23  # twice the share by which float32 rounds
_BAND, _SQUARE = 256, 16  # rows to a task; and columns that stay in the cache while mirrored
# On noisy rows a cluster is measured about 4 times in all. In tight clumps far from the centre,
# float32 tells little apart; past this many times, lists are the quicker.
_MOST_MEASURED = 40


class Products(NamedTuple):
    """Slots are those of the centroids. All in float32 is in the table's units, and padded."""

    table: Table
    size: Float32s  # NaN for an empty slot
    spread: Float32s  # for Ward's method: at least that of the centroids that have merged into one
    exact_spread: Float64s
    bounds: Float32s  # scratch: one cluster's, on its values
    to_units: float  # the factor on a value
    budget: Int64s  # one number: how many more values may be measured
    centroids: Centroids

    @property
    def steps_per_search(self) -> int:
        """Roughly."""
        return self.size.size


def products_of(centroids: Centroids, placed: Placed, size: Float64s, workers: Workers) -> Products:
    """Bound the sums of all pairs of clusters. Under Ward's method, each counts as its centroid."""
    n_slots, shrink = size.size, 2.0 ** -int(np.frexp(placed.lengths.max())[1])
    to_units = (placed.zoom * shrink) ** 2
    left, right = _factors(placed, shrink, centroids.spread * to_units, size)
    sums = np.empty((n_slots, padded(n_slots)), np.float32)

    def fill(rows: slice) -> None:
        np.matmul(left[rows], right[rows.start :].T, out=sums[rows, rows.start : n_slots])
        sums[rows, n_slots:] = 0
        _mirror(sums, rows.start, rows.stop)

    with one_blas_thread():
        workers.map(fill, spans(n_slots, _BAND), "Comparing all pairs")
    spread, bounds = np.zeros((2, padded(n_slots)), np.float32)
    return Products(
        table=table_of(sums),
        size=np.append(size, np.full(WIDTH, np.nan)).astype(np.float32),
        spread=spread,
        exact_spread=np.zeros(n_slots),
        bounds=bounds,
        to_units=to_units,
        budget=np.array([_MOST_MEASURED * n_slots], np.int64),
        centroids=centroids,
    )


def _factors(
    placed: Placed, shrink: float, spread: Float64s, size: Float64s
) -> tuple[Float32s, Float32s]:
    """Give the rows n (-2x, h, 1) and m (y, 1, h'), whose product is n m (h + h' - 2 x . y).

    With h = |x|**2 + spread, that is the sum. Each h is lowered by what rounding may add: in the
    product, (d + 2) epsilons of itself; and by moving x, a share of its squared length's bound.
    """
    n_axes = placed.points.shape[1]
    left, right = np.empty((2, size.size, n_axes + 2), np.float32)
    np.multiply(placed.points, (size * shrink)[:, None], out=right[:, :n_axes], casting="same_kind")
    np.multiply(right[:, :n_axes], -2, out=left[:, :n_axes])
    squares = np.einsum("ij,ij->i", right[:, :n_axes], right[:, :n_axes]) / size**2
    own = (squares + spread) * (1 - 2 * (n_axes + 8) * _EPSILON)
    own -= 16 * _EPSILON * (placed.lengths * shrink) ** 2 + 1e-30
    left[:, -2] = right[:, -1] = size * own
    left[:, -1] = right[:, -2] = size
    return left, right


@kernel
def _mirror(sums: Float32s, start: int, stop: int) -> None:
    """Copy some rows' cells across the diagonal. No sum may be negative, so that none cancels."""
    for left in range(start, len(sums), _SQUARE):
        for column in range(left, min(left + _SQUARE, len(sums))):
            for row in range(start, min(stop, column)):
                sums[row, column] = sums[column, row] = maximum(sums[row, column], np.float32(0))


@inline
def _bound_values(method: int, products: Products, slot: int) -> float:
    """Fill `bounds`, and give the lowest. Those of empty slots, and its own, are infinite."""
    apply_log(AVERAGE, products.table, slot)
    row, n = products.table.sums[slot], products.size[slot]
    row[slot] = np.inf
    lowest = broadcast(np.float32(np.inf))
    for first in range(0, row.size, WIDTH):
        m = load(products.size, first)
        # A sum has been through fewer than n + m additions, and here a few more roundings follow.
        sums = load(row, first) * ((m + n) * np.float32(-_EPSILON) + np.float32(1 - 8 * _EPSILON))
        if method == WARD:
            spreads = load(products.spread, first) + products.spread[slot]
            bounds = (sums - m * n * spreads) * np.float32(2) / (m + n)
        else:
            bounds = sums / (m * n)
        bounds = where(m >= np.float32(0), bounds, np.float32(np.inf))
        store(products.bounds, first, bounds)
        lowest = minimum(lowest, bounds)
    products.bounds[slot] = np.inf
    return reduce_min(lowest)


@inline
def nearest_by_products(
    method: int, products: Products, clusters: Clusters, slot: int
) -> Neighbour:
    """Measure those of the lowest bound, and then all whose bounds do not pass the best value."""
    if products.budget[0] < 0:
        return Neighbour(-1, -np.inf, False)  # it cannot be told
    nearest, best, is_tied = -1, np.inf, False
    threshold = np.float32(minimum(np.float64(_bound_values(method, products, slot)), 1e38))
    for _ in range(2):
        for first in range(0, products.bounds.size, WIDTH):
            hits = to_bits(load(products.bounds, first) <= threshold)
            while hits:
                other, hits = as_int64(first + lowest_bit(hits)), hits & (hits - 1)
                products.bounds[other] = np.inf  # so that it is measured once
                products.budget[0] -= 1
                value = centroid_value(method, products.centroids, clusters, slot, other)
                if value < best:
                    nearest, best, is_tied = other, value, False
                elif value == best:
                    nearest = other if clusters.rank[other] < clusters.rank[nearest] else nearest
                    is_tied = True
        threshold = np.float32(minimum(best * products.to_units * (1 + _EPSILON), 1e38))
    return Neighbour(nearest, best, is_tied)


@inline
def merge_in_products(
    method: int, products: Products, clusters: Clusters, kept: int, gone: int
) -> None:
    """Join two slots, whose sizes are still their own."""
    n, m, spread = clusters.size[kept], clusters.size[gone], products.exact_spread
    if method == WARD:  # its value is twice the rise in the sum of squares
        value = centroid_value(method, products.centroids, clusters, kept, gone)
        spread[kept] = (n * spread[kept] + m * spread[gone] + value * products.to_units / 2) / (
            n + m
        )
        products.spread[kept] = spread[kept] * (1 + _EPSILON)
    products.size[kept], products.size[gone] = n + m, np.nan
    merge_in_table(AVERAGE, products.table, kept, gone)
    merge_centroids(method, products.centroids, clusters, kept, gone)
