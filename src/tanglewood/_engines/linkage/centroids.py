"""Merging clusters that their centroids, sizes and spreads stand for, in linear memory.

That holds for Ward's method, and for the mean cosine distance, which is half a mean squared chord.
With c the squared distance of two centroids, n the sizes and s the spreads, the value is

    Ward's:  c / (1 / 2n + 1 / 2n')        the mean square:  c + s + s'

So any search for neighbours can find them, given each cluster's *size term*, ``1 / 2n`` or ``s``.
Lists of those are made again and again, for the clusters that are left.
"""

import numpy as np

from tanglewood._engines.linkage.clusters import Clusters, Merged, Method, picked, survivors
from tanglewood._engines.linkage.neighbour_lists import Lists, lists_of, no_lists
from tanglewood._engines.linkage.nn_chain import merge_nearest
from tanglewood._engines.linkage.values import ANCHOR, OFFSETS, Centroids
from tanglewood._engines.metrics.coordinates import Coordinates, space_of
from tanglewood._engines.metrics.formulas import Formula, Space, row_scales
from tanglewood._engines.metrics.heaps import Nearest
from tanglewood._engines.metrics.terms import Rule, Terms
from tanglewood._engines.neighbours.choosing import rough_neighbours
from tanglewood._runtime.arrays import Array, Float64s, Int32s
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.lanes import maximum, square_root
from tanglewood._runtime.workers import Workers

_HEADROOM = 2.0**-80  # squared gaps are multiplied by the squares of two sizes, up to 2**120
_FIRST_SPELL = 32  # merges without lists, which cost about as much as making lists does
_FLOAT32_AXES = 64  # from here the prefilter does the search, and reads float32 quicker
# Lists of 8 settle a quarter to a half of the clusters on most rows. On one-hot rows, where all 8
# tie, they settle a hundredth, and lists of 32 two thirds. Past 128, they cost more than they gain.
_SHORTEST_LIST, _LONGEST_LIST, _LITTLE = 8, 128, 0.1


class CentroidMerging:
    """The clusters so far, each of which started as the duplicates of one item."""

    def __init__(self, space: Space, method: Method, clusters: Clusters, item: Int32s) -> None:
        self.method, self.clusters = method, clusters
        self.list_length = _SHORTEST_LIST  # in the next step
        scale, self._to_cost = (_HEADROOM, _HEADROOM**-2) if method == Method.WARD else (1.0, 0.5)
        rows = np.zeros((item.size, 2, space.values.shape[1]))
        np.multiply(space.values[item], row_scales(space)[item, None] * scale, out=rows[:, ANCHOR])
        self._centroids = Centroids(rows, np.zeros(item.size))
        self._is_stalled, self._spell = False, _FIRST_SPELL

    def step(self, workers: Workers, limit: float) -> Merged:
        """Make some more merges, and drop the clusters that have none within the cost `limit`."""
        n_before, limit = self.clusters.rank.size, limit / self._to_cost
        if self._is_stalled:  # on a hub, or a chain of growing gaps: do without lists for a spell
            source = no_lists(n_before, self._centroids)
            merged = merge_nearest(self.method, self.clusters, source, workers, self._spell, limit)
            self._is_stalled, self._spell = False, 4 * self._spell
        else:
            source = self._new_lists(workers)
            merged = merge_nearest(self.method, self.clusters, source, workers, limit=limit)
            n_settled = n_before - survivors(self.clusters).size
            if n_settled < _LITTLE * n_before and self.list_length < _LONGEST_LIST:
                self.list_length *= 4
            else:
                self._is_stalled = n_settled < max(16, n_before // 200)
        self._keep(survivors(self.clusters))
        return merged._replace(
            links=merged.links._replace(level=merged.links.level * self._to_cost)
        )

    def clusters_in_costs(self) -> Clusters:
        """Give the clusters, with the costs at which they formed."""
        return self.clusters._replace(formed=self.clusters.formed * self._to_cost)

    def _new_lists(self, workers: Workers) -> Lists:
        """List each cluster's neighbours, and put the slots in the order of that search."""
        size = self.clusters.size[: self.clusters.rank.size]
        order, near, error = _neighbours(
            self.method, self._centroids, size, self.list_length, workers
        )
        if (np.diff(order) != 1).any():
            self._keep(order)
        return lists_of(near, self._centroids, error)

    def _keep(self, slots: Array) -> None:
        rows, spread = self._centroids
        self.clusters = picked(self.clusters, slots)
        self._centroids = Centroids(rows.take(slots, axis=0), spread[slots])


def _neighbours(
    method: Method, centroids: Centroids, size: Float64s, k: int, workers: Workers
) -> tuple[Int32s, Nearest, Float64s]:
    """Give an order of the slots and, by place in it, their heaps and how far those may be off."""
    points, zoom, lengths = _as_points(centroids, size)
    metric = Coordinates(space_of(points, Formula.SQUARES, workers, scale=1 / zoom))
    is_ward = method == Method.WARD
    terms = Terms(Rule.DIVIDE, 0.5 / size) if is_ward else Terms(Rule.ADD, centroids.spread)
    order, near = rough_neighbours(metric, k, terms, workers)
    # Rounding moves a centroid, and each that is near it, by a share of its distance from the
    # origin. A value v is a squared gap times at most 2n, so a shift of e moves it by about
    # 2 e sqrt(2n v). The arithmetic on the terms moves it by a share of itself.
    top, share = near.cost[:, 0], 4 * float(np.finfo(points.dtype).eps)
    error = share * (lengths[order] / zoom * np.sqrt(2 * size[order] * top) + top)
    return order, near, error


def _as_points(centroids: Centroids, size: Float64s) -> tuple[Array, float, Float64s]:
    """Give the centroids from a typical one, zoomed; the zoom; and bounds on their lengths."""
    sample = centroids.rows[:: size.size // 63 + 1, ANCHOR]
    origin, lengths = np.median(sample, axis=0), np.empty(size.size)
    shape = size.size, origin.size
    if origin.size >= _FLOAT32_AXES:
        zoom = 2.0 ** -int(np.frexp(abs(sample - origin).max())[1])
        _place(centroids, size, origin, zoom, narrow := np.empty(shape, np.float32), lengths)
        if lengths.max() < 1e6 and np.median(lengths) > 1e-3:  # well inside float32's range
            return narrow, zoom, lengths
    _place(centroids, size, origin, 1.0, points := np.empty(shape), lengths)
    return points, 1.0, lengths


@kernel
def _place(
    centroids: Centroids,
    size: Float64s,
    origin: Float64s,
    zoom: float,
    points: Array,
    lengths: Float64s,
) -> None:
    """Work out the centroids, and bound the lengths of the two terms that each is the sum of."""
    rows = centroids.rows
    for slot in range(size.size):
        longest = 0.0
        for axis in range(rows.shape[2]):
            anchor = rows[slot, ANCHOR, axis] - origin[axis]
            mean = rows[slot, OFFSETS, axis] / size[slot]
            points[slot, axis] = (anchor + mean) * zoom
            longest = maximum(longest, abs(anchor) + abs(mean))
        lengths[slot] = longest * zoom * square_root(np.float64(rows.shape[2]))
