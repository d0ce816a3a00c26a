"""A square table of the totals between all clusters, filled in one pass over the items' pairs.

A merge joins two rows at once. Each other row joins the two columns only when it is next read,
so nothing ever walks down a column.
"""

import enum
from functools import partial
from typing import NamedTuple

import numpy as np

from tanglewood._engines.distances.metric import Metric, padded
from tanglewood._engines.distances.nearest import Nearest, no_neighbours, push
from tanglewood._engines.distances.stored import StoredMatrix
from tanglewood._engines.forest.kruskal import WEAKEST_LINK
from tanglewood._engines.merging.clusters import (
    COMPLETE,
    Clusters,
    Method,
    as_fraction,
    joined,
)
from tanglewood._runtime.arrays import Array, Float64s, Int32s, Int64s, arange, inverse_permutation
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import (
    WIDTH,
    load,
    lowest_bit,
    maximum,
    popcount,
    reduce_min,
    square_root,
    store,
    to_bits,
    where,
)
from tanglewood._runtime.limits import require_memory
from tanglewood._runtime.workers import Workers, spans

_GROUP = 16  # clusters whose items are interleaved, so that no sum waits on the one before
_TILE_CELLS = 1 << 16
_LARGEST_SUMMED = 1e100


class Power(enum.IntEnum):
    """What is made of a metric's cost before it is totalled."""

    ROOT = 0
    SAME = 1
    SQUARE = 2


_ROOT, _SQUARE = int(Power.ROOT), int(Power.SQUARE)


class Totals(NamedTuple):
    """Slots are in the order of their ranks."""

    totals: Float64s  # padded
    within: Float64s  # the total of each cluster's own pairs; padded
    log: Int32s  # the two slots of each merge so far
    n_applied: Int32s  # merges, for each row; and last, for the log itself


class Members(NamedTuple):
    """The items of the clusters."""

    item: Int32s  # in the metric
    slot: Int32s
    mass: Float64s  # what each counts for in a sum


@inline
def powered(power: int, cost: float) -> float:
    """Apply a `Power`."""
    return square_root(cost) if power == _ROOT else cost * cost if power == _SQUARE else cost


def require_table(n_clusters: int, n_items: int) -> None:
    """Refuse a table that is too large."""
    advice = "single linkage, and Ward's on points, need far less"
    require_memory(8.0 * n_clusters**2, f"this linkage of {n_items:,} items", advice)


class _Bands:
    """Totals the pairs of the members, for a few slots at a time."""

    def __init__(self, method: Method, power: Power, metric: Metric, members: Members) -> None:
        self._setting, self._metric = (method, power), metric
        self.n_slots = int(members.slot.max()) + 1
        by_slot: Array = np.argsort(members.slot, kind="stable")
        self._starts = np.searchsorted(members.slot[by_slot], np.arange(self.n_slots + 1))
        if not isinstance(metric, StoredMatrix):
            turn = np.arange(by_slot.size) - self._starts[members.slot[by_slot]]
            order = np.lexsort((turn, members.slot[by_slot] // _GROUP))
            members = Members._make(field[by_slot[order]] for field in members)
            by_slot = inverse_permutation(order)
        self._members, self._by_slot = members, by_slot.astype(np.int32)
        self.all = spans(
            self.n_slots, _GROUP * max(1, 128 * self.n_slots // by_slot.size // _GROUP)
        )

    def fill(self, slots: slice, totals: Float64s, is_whole: bool) -> None:
        """Unless `is_whole`, take each member only with the later ones."""
        metric, members, method = self._metric, self._members, self._setting[0]
        n_items, starts = members.item.size, self._starts[slots.start : slots.stop + 1]
        rows, sums = self._by_slot[starts[0] : starts[-1]], np.empty(n_items)
        totals[:] = -np.inf if method == COMPLETE else 0.0
        add = partial(_add_rows, *self._setting, members, (rows, starts - starts[0]), sums, totals)
        if isinstance(metric, StoredMatrix):
            flat, offset, _, _, sign, lowest, _ = metric.cells
            if add((flat, offset[rows], sign, lowest), rows + 1, n_items):
                _refuse_cells(method, metric, rows)
            return
        width = max(_TILE_CELLS // rows.size, 64) // WIDTH * WIDTH
        for first in range(0 if is_whole else starts[0], n_items, width):
            costs = metric.block(members.item[rows], members.item[first : first + width])
            costs = costs if metric.is_linear or method == COMPLETE else metric.to_levels(costs)
            cells = costs.reshape(-1), np.arange(rows.size) * costs.shape[1] - first, 1.0, 0.0
            add(
                cells,
                np.maximum((rows + 1) * (not is_whole), int(first)),
                min(first + width, n_items),
            )


def filled_table(
    method: Method, power: Power, metric: Metric, members: Members, workers: Workers
) -> Totals:
    """Total all pairs of the members. Those of a stored matrix must be its items, in order."""
    bands = _Bands(method, power, metric, members)
    require_table(n_slots := bands.n_slots, metric.n_items)
    totals = np.empty((n_slots, padded(n_slots)))
    workers = Workers(1) if members.item.size**2 * metric.seconds_per_pair < 0.004 else workers
    workers.map(lambda at: bands.fill(at, totals[at], False), bands.all, "Comparing all pairs")
    workers.map(lambda rows: _mirror(method, totals, rows.start, rows.stop), spans(n_slots, 256))
    within = np.append(totals.diagonal(), np.zeros(WIDTH))
    return Totals(totals, within, np.empty((n_slots, 2), np.int32), np.zeros(n_slots + 1, np.int32))


def nearest_clusters(
    method: Method,
    power: Power,
    metric: Metric,
    members: Members,
    size: Float64s,
    k: int,
    workers: Workers,
) -> Nearest:
    """Find each slot's neighbours with no table, by measuring all pairs twice. Not for Ward's."""
    bands = _Bands(method, power, metric, members)
    near = no_neighbours(bands.n_slots, k, WEAKEST_LINK)

    def find(slots: slice) -> None:
        totals = np.empty((slots.stop - slots.start, padded(bands.n_slots)))
        bands.fill(slots, totals, True)
        _push_rows(method, totals, slots.start, size, near, np.empty(WIDTH))

    workers.map(find, bands.all, "Finding neighbours")
    return near


@kernel
def _push_rows(
    method: int, totals: Float64s, start: int, size: Float64s, near: Nearest, values: Float64s
) -> None:
    for slot in range(start, start + len(totals)):
        totals[slot - start, slot] = np.inf
        for first in range(0, totals.shape[1], WIDTH):
            above, below = load(totals[slot - start], first), load(size, first)
            above, below = as_fraction(method, above, size[slot], below, 0.0, below)
            hits = to_bits(above < below * near.cost[slot, 0])
            if hits:
                store(values, 0, above / below)
            while hits:
                lane, hits = lowest_bit(hits), hits & (hits - 1)
                push(near.cost[slot], near.rank[slot], values[lane], first + lane)


def _refuse_cells(method: Method, matrix: StoredMatrix, rows: Int32s) -> None:
    """Name any bad cell. What passes is rounding noise."""
    values = abs(matrix.block(rows, arange(matrix.n_items)))
    if method != COMPLETE and values.max(initial=0, where=values < np.inf) > _LARGEST_SUMMED:
        raise ValueError(
            f"values above {_LARGEST_SUMMED:g} are too large to add up; use inf for no link, "
            "or rescale them"
        )


@kernel
def _add_rows(
    method: int,
    power: int,
    members: Members,
    clusters: tuple[Int32s, Int64s],
    sums: Float64s,
    totals: Float64s,
    cells: tuple[Array, Int64s, float, float],
    firsts: Int32s,
    stop: int,
) -> bool:
    """Add each row's cells from its first column on. Tell whether any was in doubt."""
    (flat, offset, sign, lowest), (rows, starts), is_doubtful = cells, clusters, False
    for slot in range(starts.size - 1):
        first = firsts[starts[slot]]
        for column in range(first, stop):
            sums[column] = -np.inf if method == COMPLETE else 0.0
        for at in range(starts[slot], starts[slot + 1]):
            mass, base = members.mass[rows[at]], offset[at]
            for column in range(firsts[at], stop):
                cost = sign * flat[base + column]
                is_doubtful |= (not lowest <= cost) | (
                    (abs(cost) > _LARGEST_SUMMED) & (abs(cost) < np.inf)
                )
                cost = maximum(cost, lowest)
                if method == COMPLETE:
                    sums[column] = maximum(sums[column], cost)
                else:
                    sums[column] += mass * powered(power, cost)
        own = totals[slot]
        for column in range(first, stop if method == COMPLETE else first):
            sums[column] = powered(power, sums[column])
        for column in range(first, stop):
            other = members.slot[column]
            if method == COMPLETE:
                own[other] = maximum(own[other], sums[column])
            else:
                own[other] += sums[column] * members.mass[column]
    return is_doubtful


@kernel
def _mirror(method: int, totals: Float64s, start: int, stop: int) -> None:
    for left in range(start, len(totals), 32):  # in squares that stay in the cache
        for row in range(start, stop):
            for column in range(max(left, row + 1), min(left + 32, len(totals))):
                x, y = totals[row, column], totals[column, row]
                totals[row, column] = totals[column, row] = (
                    maximum(x, y) if method == COMPLETE else x + y
                )


@inline
def _apply_log(method: int, table: Totals, slot: int) -> None:
    row, n_merges = table.totals[slot], table.n_applied[table.n_applied.size - 1]
    for merge in range(table.n_applied[slot], n_merges):
        kept, gone = table.log[merge, 0], table.log[merge, 1]
        row[kept] = joined(method, row[kept], row[gone])
    table.n_applied[slot] = n_merges


@inline
def nearest_in_table(
    method: int, table: Totals, clusters: Clusters, slot: int
) -> tuple[int, float, bool]:
    """Give a cluster's nearest, or -1; the value between them; and whether another is as near."""
    _apply_log(method, table, slot)
    table.totals[slot, slot], nearest, best, bar, is_tied = np.inf, -1, np.inf, 1e308, False
    for first in range(0, len(table.totals), WIDTH):
        totals, sizes = load(table.totals[slot], first), load(clusters.size, first)
        own, within = table.within[slot], load(table.within, first)
        above, below = as_fraction(method, totals, clusters.size[slot], sizes, own, within)
        if to_bits(above <= below * bar):  # dividing is slow, and seldom needed
            values = where(below >= 0.0, above / below, np.inf)
            value = reduce_min(values)
            lanes = to_bits(values <= value)
            if value < best:
                nearest, best, bar = first + lowest_bit(lanes), value, value + abs(value) * 1e-15
                is_tied = popcount(lanes) > 1
            else:
                is_tied |= value == best
    return nearest, best, is_tied


@inline
def merge_in_table(method: int, table: Totals, kept: int, gone: int) -> None:
    """Join the rows of two slots."""
    _apply_log(method, table, kept)
    _apply_log(method, table, gone)
    own, other, n_merges = table.totals[kept], table.totals[gone], table.n_applied[kept]
    table.within[kept] += table.within[gone] + own[gone]
    for first in range(0, own.size, WIDTH):
        store(own, first, joined(method, load(own, first), load(other, first)))
    table.log[n_merges, 0], table.log[n_merges, 1] = kept, gone
    table.n_applied[table.n_applied.size - 1] = n_merges + 1
