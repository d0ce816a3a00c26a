"""The two members of each cluster that are farthest apart."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tanglewood._engines.tree.cuts import NOISE, best_of_each, run_starts
from tanglewood._kinds.measured import Measurer, Minkowski
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import Int32s, Int64s, Links, join_links, select_links
from tanglewood._runtime.limits import TooLargeError
from tanglewood._runtime.sorting import stable_order
from tanglewood._runtime.workers import Workers, spans

MAX_PAIRS = 10**11

_SMALL_CLUSTER = 128  # up to this size, clusters are measured many at a time
_LARGE_CLUSTER = 2048  # from this size, points near the centre are ruled out first
_TASK_PAIRS = 1 << 18
_MARGIN = 1e-6


def widest_listed(record: Record, first: Int32s, pairs: Links) -> Links:
    """Pick each cluster's weakest pair among some inside clusters; of equals, the smallest ids."""
    rank = record.ids.rank
    low, high = np.minimum(rank[pairs.a], rank[pairs.b]), np.maximum(rank[pairs.a], rank[pairs.b])
    rows = best_of_each(first[pairs.a], -pairs.level, low, high)
    return Links(record.ids.order[low[rows]], record.ids.order[high[rows]], pairs.level[rows])


def widest_measured(record: Record, first: Int32s, measure: Measurer, workers: Workers) -> Links:
    """Measure the pairs inside each cluster, and pick the widest of each."""
    members = record.ids.order[first[record.ids.order] != NOISE]
    members = members[stable_order(first[members])]
    starts = run_starts(first[members])
    sizes = np.diff(starts, append=members.size)
    is_small = sizes <= _SMALL_CLUSTER
    space = measure.space if sizes.max(initial=0) >= _LARGE_CLUSTER else None
    large = [
        _outer_members(space, members[start : start + size])
        for start, size in zip(starts[~is_small], sizes[~is_small], strict=True)
    ]
    if (n_pairs := sum(part.size * (part.size - 1) // 2 for part in large)) > MAX_PAIRS:
        raise TooLargeError(
            f"finding the widest pairs means measuring {n_pairs:,} pairs, more than the limit of "
            f"{MAX_PAIRS:,}; cut finer, or summarise the hierarchy alone, without its data"
        )
    tasks: list[tuple[Callable[..., Links], tuple[Any, ...]]] = []
    for size in np.unique(sizes[is_small & (sizes > 1)]).tolist():
        alike = starts[sizes == size]
        for batch in spans(alike.size, _TASK_PAIRS // size**2):
            tasks.append((_widest_of_each, (members, alike[batch], size)))
    for part in large:
        for rows in spans(part.size - 1, max(1, 4 * _TASK_PAIRS // part.size)):
            tasks.append((_widest_from_rows, (part, rows)))
    found = workers.map(lambda task: task[0](measure, *task[1]), tasks, "Measuring clusters")
    return widest_listed(record, first, join_links(found))


def _widest_of_each(measure: Measurer, members: Int32s, starts: Int64s, size: int) -> Links:
    a, b = (members[starts[:, None] + places].ravel() for places in np.triu_indices(size, 1))
    values = measure.pairs(a, b)
    by_cluster = values.reshape(starts.size, -1)
    widest = by_cluster.argmax(axis=1) + np.arange(starts.size) * by_cluster.shape[1]
    return select_links(Links(a, b, values), widest)


def _widest_from_rows(measure: Measurer, members: Int32s, rows: slice) -> Links:
    a, b = members[rows], members[rows.start + 1 :]
    values = np.where(np.tri(a.size, b.size, -1, np.bool_), -np.inf, measure.block(a, b))
    row, column = divmod(int(values.argmax()), b.size)
    return Links(a[[row]], b[[column]], values[[row], [column]])


def _outer_members(space: Minkowski | None, members: Int32s) -> Int32s:
    """Drop the points that are too near the centre to be in the widest pair."""
    if members.size < _LARGE_CLUSTER or space is None or space.box is not None:
        return members
    coordinates, p, _ = space
    points = coordinates[members].astype(np.float64)
    points -= points[0].copy()
    if (extent := abs(points).max()) == 0:
        return members[:2]
    points /= extent
    radius = np.linalg.norm(points - (points.min(axis=0) + points.max(axis=0)) / 2, p, axis=1)
    reached = np.linalg.norm(points - points[radius.argmax()], p, axis=1).max()
    return members[~(radius + radius.max() < reached * (1 - _MARGIN))]
