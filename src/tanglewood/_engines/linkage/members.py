"""Merging clusters whose values come from the pairs of their items: by lists, then by a table."""

from collections.abc import Iterator

import numpy as np

from tanglewood._engines.brute.matrix_neighbours import nearest_cells
from tanglewood._engines.linkage.clusters import Clusters, Merged, Method, Power, picked, survivors
from tanglewood._engines.linkage.neighbour_lists import lists_of, relist
from tanglewood._engines.linkage.nn_chain import merge_nearest
from tanglewood._engines.linkage.sums import Members, filled_table, nearest_clusters, require_table
from tanglewood._engines.linkage.values import Pairwise
from tanglewood._engines.metrics.coordinates import Coordinates, space_of_rows
from tanglewood._engines.metrics.heaps import Nearest
from tanglewood._engines.metrics.metric import Metric
from tanglewood._engines.neighbours.choosing import rough_neighbours
from tanglewood._runtime.arrays import Int32s, Int64s, arange
from tanglewood._runtime.workers import Workers

FEW_ITEMS = 1200  # so few go straight to a table, which takes a few milliseconds

# A table is not worth another pass over the pairs to shrink: 128 MB, or for wide rows 2 GB.
_SMALL_TABLE, _LARGE_TABLE = 4000, 16_000
_FEW_AXES = 32


class _Merging:
    """The clusters so far, each of which started as the duplicates of one item."""

    def __init__(
        self, metric: Metric, method: Method, clusters: Clusters, item: Int32s, workers: Workers
    ) -> None:
        self.metric, self.method, self.workers = metric, method, workers
        self.clusters, self.item, self.slot = clusters, item, arange(item.size)
        self.power = _power(metric, method)
        is_weighted = method == Method.WEIGHTED
        self.mass = np.ones(item.size) if is_weighted else clusters.size[: item.size].copy()

    def can_list(self) -> bool:
        """Tell whether single pairs are quick to measure, and their costs can be summed."""
        if self.metric.cells is not None:
            return True
        can_sum = self.metric.is_linear or self.method == Method.COMPLETE
        return self.metric.space is not None and can_sum

    def by_lists(self) -> Iterator[Merged]:
        """Make the merges that lists of the items' neighbours can settle."""
        metric, method, n_items = self.metric, self.method, self.item.size
        near = self._neighbours()
        if self.power == Power.ROOT:
            np.sqrt(near.cost, out=near.cost)
        elif self.power == Power.SQUARE:
            np.square(near.cost.clip(max=1e150), out=near.cost)
        within = np.zeros(n_items)
        items = Pairwise(self.item, self.mass, within, self.power, metric.cells, metric.space)
        lists = lists_of(near, items)
        self.slot = lists.slot
        yield self._as_costs(merge_nearest(method, self.clusters, lists, self.workers))
        if metric.space is None:
            return
        # In many dimensions lists settle little. Another pass costs less than so large a table.
        left, members = self._left_over()
        is_narrow = metric.space.values.shape[1] <= _FEW_AXES
        if left.size > max(n_items / 4, _SMALL_TABLE if is_narrow else _LARGE_TABLE):
            size, k = picked(self.clusters, left).size, near.cost.shape[1]
            near = nearest_clusters(method, self.power, metric, members, size, k, self.workers)
            relist(lists, left, near)
            yield self._as_costs(merge_nearest(method, self.clusters, lists, self.workers))

    def by_table(self) -> Merged:
        """Make all the merges that are left."""
        left, members = self._left_over()
        table = filled_table(self.method, self.power, self.metric, members, self.workers)
        clusters = picked(self.clusters, left)
        return self._as_costs(merge_nearest(self.method, clusters, table, self.workers))

    def _neighbours(self) -> Nearest:
        """Find each slot's neighbours, and put the slots in the order of that search.

        Lists of k leave about one cluster in k, so longer ones keep the table of many items small.
        """
        metric, k = self.metric, int(np.clip(self.item.size // 1000, 12, 200))
        if metric.cells is not None:
            return nearest_cells(metric.cells, k, self.workers)
        assert metric.space is not None
        require_table(self.item.size // k, metric.n_items)
        # Neighbours are cheap to find in few dimensions.
        k = max(k, 32) if metric.space.values.shape[1] <= 3 else max(k * 2 // 3, 12)
        distinct = Coordinates(space_of_rows(metric.space, self.item))
        order, near = rough_neighbours(distinct, k, None, self.workers)
        self.clusters = picked(self.clusters, order)
        self.item, self.mass = self.item[order], self.mass[order]
        return near

    def _left_over(self) -> tuple[Int64s, Members]:
        """Give the slots that are in use, by rank, and their members by place among those."""
        left = survivors(self.clusters)
        left = left[self.clusters.rank[left].argsort()]
        place = np.empty(self.item.size, np.int32)
        place[left] = arange(left.size)
        mass = np.maximum(self.mass, 1e-300)  # halving can reach 0, and 0 times inf is NaN
        return left, Members(self.item, place[self.slot], mass)

    def _as_costs(self, merged: Merged) -> Merged:
        """Undo the power."""
        values = merged.links.level
        if self.power == Power.ROOT:
            values = values * values
        elif self.power == Power.SQUARE:
            values = np.sqrt(np.maximum(values, 0))
        return merged._replace(links=merged.links._replace(level=values))


def merge_by_members(
    metric: Metric, method: Method, clusters: Clusters, item: Int32s, workers: Workers
) -> Iterator[Merged]:
    """Yield the merges of the clusters, which at first are duplicates of one `item` each."""
    merging = _Merging(metric, method, clusters, item, workers)
    if item.size > FEW_ITEMS and merging.can_list():
        yield from merging.by_lists()
    yield merging.by_table()


def _power(metric: Metric, method: Method) -> Power:
    """Ward's method sums squared levels, and the others levels."""
    if method == Method.WARD:
        return Power.SAME if metric.is_rooted else Power.SQUARE
    is_plain = metric.is_linear or method == Method.COMPLETE  # or else `to_levels` is applied
    return Power.ROOT if metric.is_rooted and is_plain else Power.SAME
