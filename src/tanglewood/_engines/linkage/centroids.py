"""Merging clusters that their centroids, sizes and spreads stand for, in linear memory.

That holds for Ward's method, and for the mean cosine distance, which is half a mean squared chord.
With c the squared distance of two centroids, n the sizes and s the spreads, the value is

    Ward's:  c / (1 / 2n + 1 / 2n')        the mean square:  c + s + s'

So any search for neighbours can find them, given each cluster's *size term*, ``1 / 2n`` or ``s``.
Lists of those are made again and again, for the clusters that are left. Where they settle little,
they are lengthened, or give way to a table of `products`. That changes only the time.
"""

from collections.abc import Iterator

import numpy as np

from tanglewood._engines.linkage.clusters import Clusters, Merged, Method, picked, survivors
from tanglewood._engines.linkage.neighbour_lists import Lists, lists_of, no_lists
from tanglewood._engines.linkage.nn_chain import merge_nearest
from tanglewood._engines.linkage.products import BYTES_PER_CELL, products_of
from tanglewood._engines.linkage.values import ANCHOR, OFFSETS, Centroids, Placed
from tanglewood._engines.metrics.coordinates import Coordinates, space_of
from tanglewood._engines.metrics.formulas import Formula, Space, row_scales
from tanglewood._engines.metrics.heaps import Nearest
from tanglewood._engines.metrics.terms import Rule, Terms
from tanglewood._engines.neighbours.choosing import ALWAYS_TREE_AXES, rough_neighbours
from tanglewood._runtime.arrays import Array, Float64s, Int32s
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.lanes import maximum, square_root
from tanglewood._runtime.machine import usable_memory
from tanglewood._runtime.workers import Workers

_HEADROOM = 2.0**-80  # squared gaps are multiplied by the squares of two sizes, up to 2**120
_FIRST_SPELL = 32  # merges without lists, which cost about as much as making lists does
_FLOAT32_AXES = 64  # from here the prefilter does the search, and reads float32 quicker
# Lists of 8 settle a quarter to a half of the clusters on most rows. On one-hot rows, where all 8
# tie, they settle a hundredth, and lists of 32 two thirds. Past 128, they cost more than they gain.
_SHORTEST_LIST, _LONGEST_LIST, _LITTLE = 8, 128, 0.1

_LARGEST_TABLE = 2e9  # bytes; and at most half of the memory
_UNTRIED_SHARE = 1 / 3  # of the clusters, that lists of a new length are expected to settle
# On one core, fitted to rows of 12 to 500 axes.
_SECONDS_PER_PAIR = 1e-11  # for each axis: in the prefilter, and in a float32 product alike
_SECONDS_PER_LISTED = 3e-9  # neighbour, for each axis
_SECONDS_PER_CELL = 3e-9  # of a table: to lay it out, and to merge in it


def merge_by_centroids(
    space: Space, method: Method, clusters: Clusters, item: Int32s, workers: Workers, limit: float
) -> Iterator[Merged]:
    """Yield the merges of the clusters, which at first are duplicates of one `item` each."""
    scale, to_cost = (_HEADROOM, _HEADROOM**-2) if method == Method.WARD else (1.0, 0.5)
    rows = np.zeros((item.size, 2, space.values.shape[1]))
    np.multiply(space.values[item], row_scales(space)[item, None] * scale, out=rows[:, ANCHOR])
    merging = _Merging(method, clusters, Centroids(rows, np.zeros(item.size)))
    del rows  # each step replaces them by fewer
    while merging.clusters.rank.size > 1:
        merged = merging.step(workers, limit / to_cost)
        yield merged._replace(links=merged.links._replace(level=merged.links.level * to_cost))


class _Merging:
    """The clusters so far, and what the steps so far say of the next one's cost."""

    def __init__(self, method: Method, clusters: Clusters, centroids: Centroids) -> None:
        self.method, self.clusters, self._centroids = method, clusters, centroids
        self._length, self._share = _SHORTEST_LIST, _UNTRIED_SHARE
        self._is_stalled, self._spell = False, _FIRST_SPELL
        self._most_in_table = (min(_LARGEST_TABLE, usable_memory() / 2) / BYTES_PER_CELL) ** 0.5

    def step(self, workers: Workers, limit: float) -> Merged:
        """Make some more merges, and drop clusters that have none within the value `limit`."""
        n_slots = self.clusters.rank.size
        if n_slots <= self._most_in_table and self._is_table_quicker():
            size = self.clusters.size[:n_slots]
            table = products_of(self._centroids, _placed(self._centroids, size), size, workers)
            merged = merge_nearest(self.method, self.clusters, table, workers)
            self._most_in_table = n_slots / 4  # if it gave up, a like one would too
        elif self._is_stalled:  # on a hub, or a chain of growing gaps: do without lists for a spell
            unlisted = no_lists(n_slots, self._centroids)
            merged = merge_nearest(
                self.method, self.clusters, unlisted, workers, self._spell, limit
            )
            self._is_stalled, self._spell = False, 4 * self._spell
        else:
            lists = self._new_lists(workers)
            merged = merge_nearest(self.method, self.clusters, lists, workers, limit=limit)
            n_settled = n_slots - survivors(self.clusters).size
            self._share = n_settled / n_slots
            if self._share < _LITTLE and self._length < _LONGEST_LIST:
                self._length, self._share = 4 * self._length, _UNTRIED_SHARE
            else:
                self._is_stalled = n_settled < max(16, n_slots // 200)
        self._keep(survivors(self.clusters))
        return merged

    def _is_table_quicker(self) -> bool:
        """Compare a table with the passes for lists that are still to come, by counting work."""
        n_slots, _, n_axes = self._centroids.rows.shape
        if n_axes <= ALWAYS_TREE_AXES:  # a pass is a search in a kd-tree
            return False
        all_pairs = n_slots**2 / 2 * (n_axes + 40) * _SECONDS_PER_PAIR
        one_pass = all_pairs + n_slots * self._length * (n_axes + 100) * _SECONDS_PER_LISTED
        # Each pass has (1 - share)**2 of the pairs of the last, so about 1 / (2 share) are to come.
        return (all_pairs + n_slots**2 * _SECONDS_PER_CELL) * 2 * self._share < one_pass

    def _new_lists(self, workers: Workers) -> Lists:
        """List each cluster's neighbours, and put the slots in the order of that search."""
        size = self.clusters.size[: self.clusters.rank.size]
        order, near, error = _neighbours(self.method, self._centroids, size, self._length, workers)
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
    points, zoom, lengths = _placed(centroids, size)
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


def _placed(centroids: Centroids, size: Float64s) -> Placed:
    sample = centroids.rows[:: size.size // 63 + 1, ANCHOR]
    origin, lengths = np.median(sample, axis=0), np.empty(size.size)
    shape = size.size, origin.size
    if origin.size >= _FLOAT32_AXES:
        zoom = 2.0 ** -int(np.frexp(abs(sample - origin).max())[1])
        _place(centroids, size, origin, zoom, narrow := np.empty(shape, np.float32), lengths)
        if lengths.max() < 1e6 and np.median(lengths) > 1e-3:  # well inside float32's range
            return Placed(narrow, zoom, lengths)
    _place(centroids, size, origin, 1.0, points := np.empty(shape), lengths)
    return Placed(points, 1.0, lengths)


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
