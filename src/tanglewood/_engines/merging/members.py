"""Merging clusters whose values come from the pairs of their items: by lists, then by a table."""

from collections.abc import Iterator

import numpy as np

from tanglewood._engines.distances.coordinates import Coordinates
from tanglewood._engines.distances.metric import Metric
from tanglewood._engines.distances.search import near_rows
from tanglewood._engines.distances.stored import StoredMatrix, nearest_cells
from tanglewood._engines.merging.chain import Merged, merge_nearest
from tanglewood._engines.merging.clusters import Clusters, Method, picked, survivors
from tanglewood._engines.merging.lists import Pairwise, lists_of, relist
from tanglewood._engines.merging.table import (
    Members,
    Power,
    filled_table,
    nearest_clusters,
    require_table,
)
from tanglewood._runtime.arrays import Int32s, Int64s, arange
from tanglewood._runtime.workers import Workers

FEW_ITEMS = 1200  # so few go straight to a table

_SMALL_TABLE, _LARGE_TABLE = 4000, 16_000  # in clusters


def merge_members(
    metric: Metric, method: Method, clusters: Clusters, item: Int32s, workers: Workers
) -> Iterator[Merged]:
    """Yield the merges of the clusters, which at first are copies of one `item` each."""
    power, n_items = _power(metric, method), item.size
    mass = np.ones(n_items) if method == Method.WEIGHTED else clusters.size[:n_items].copy()
    slot, k = arange(n_items), int(np.clip(n_items // 1000, 12, 200))
    cells = space = near = None
    if n_items > FEW_ITEMS and isinstance(metric, StoredMatrix):
        cells, near = metric.cells, nearest_cells(metric, k, workers)
    elif (
        n_items > FEW_ITEMS
        and isinstance(metric, Coordinates)
        and (metric.is_linear or method == Method.COMPLETE)
    ):
        require_table(n_items // k, metric.n_items)
        k = max(k, 32) if metric.n_axes <= 3 else max(k * 2 // 3, 12)
        order, near = near_rows(metric.of_rows(item, workers), k, None, workers)
        clusters, item, mass = picked(clusters, order), item[order], mass[order]
        space = (metric.formula, metric.rows, metric.periods)

    def left_over() -> tuple[Int64s, Members]:
        left, place = survivors(clusters), np.empty(n_items, np.int32)
        left = left[clusters.rank[left].argsort()]
        place[left] = arange(left.size)
        return left, Members(item, place[slot], np.maximum(mass, 1e-300))  # 0 times inf is NaN

    if near is not None:
        values = np.sqrt(near.cost) if power == Power.ROOT else near.cost
        values = np.square(values.clip(max=1e150)) if power == Power.SQUARE else values
        lists = lists_of(near.rank, values)
        parts = Pairwise(item, mass, np.zeros(n_items), power, cells, space)
        slot = lists.slot
        yield _as_costs(power, merge_nearest(method, clusters, workers, lists=lists, parts=parts))
        left, members = left_over()
        # In many dimensions lists settle little. Another pass costs less than so large a table.
        is_cheap = isinstance(metric, Coordinates) and metric.n_axes <= 32
        if space and left.size > max(n_items / 4, _SMALL_TABLE if is_cheap else _LARGE_TABLE):
            size = picked(clusters, left).size
            relist(lists, left, nearest_clusters(method, power, metric, members, size, k, workers))
            yield _as_costs(
                power, merge_nearest(method, clusters, workers, lists=lists, parts=parts)
            )
        del lists, near, values
    left, members = left_over()
    table = filled_table(method, power, metric, members, workers)
    yield _as_costs(power, merge_nearest(method, picked(clusters, left), workers, table=table))


def _power(metric: Metric, method: Method) -> Power:
    if method == Method.WARD:
        return Power.SAME if metric.is_rooted else Power.SQUARE
    is_plain = metric.is_linear or method == Method.COMPLETE
    return Power.ROOT if metric.is_rooted and is_plain else Power.SAME


def _as_costs(power: Power, merged: Merged) -> Merged:
    values = merged.links.level
    if power != Power.SAME:
        values = values * values if power == Power.ROOT else np.sqrt(np.maximum(values, 0))
    return merged._replace(links=merged.links._replace(level=values))
