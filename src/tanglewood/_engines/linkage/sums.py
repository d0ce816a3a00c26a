"""The linkage sums between clusters, from one pass over all pairs of their items."""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.forest.kruskal import WEAKEST_LINK
from tanglewood._engines.linkage.clusters import COMPLETE, Method, Power, as_fraction, powered
from tanglewood._engines.linkage.table import Table, table_of
from tanglewood._engines.metrics.heaps import Nearest, no_neighbours, push
from tanglewood._engines.metrics.metric import Metric
from tanglewood._runtime.arrays import Array, Float64s, Int32s, Int64s, arange, inverse_permutation
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.lanes import WIDTH, load, lowest_bit, maximum, padded, store, to_bits
from tanglewood._runtime.limits import require_memory
from tanglewood._runtime.workers import Workers, spans

_GROUP = 16  # clusters whose items are interleaved, so that no sum waits on the one before
_BAND_ITEMS = 128  # the items of a band's clusters, about
_TILE_CELLS = 1 << 17  # a megabyte; with half of it, threads wait for Python between tiles
_BRIEF_SECONDS = 0.004  # a shorter pass is over before threads have started
_MIRROR_BAND, _MIRROR_SQUARE = 256, 32  # rows to a task; and columns that stay in the cache
_LARGEST_SUMMED = 1e100  # so that Ward's squares, times the cube of a size, are still finite


class Members(NamedTuple):
    """The items of the clusters."""

    item: Int32s  # in the metric
    slot: Int32s
    mass: Float64s  # what each counts for in a sum


class _Band(NamedTuple):
    """A few consecutive slots, whose sums with all slots are being made."""

    rows: Int32s  # their members
    starts: Int64s  # of each slot's among those, and one more
    sums: Float64s  # (slot of the band, slot)
    by_member: Float64s  # scratch: one slot's sums with single members


class _Costs(NamedTuple):
    """A band's row r with member c costs ``sign * flat[offset[r] + c]``, from ``first[r]`` on."""

    flat: Array
    offset: Int64s
    first: Int32s
    stop: int
    sign: float
    lowest: float  # the lowest valid cost


def require_table(n_clusters: int, n_items: int) -> None:
    """Refuse a table that is too large."""
    advice = "single linkage, and Ward's on points, need far less"
    require_memory(8.0 * n_clusters**2, f"this linkage of {n_items:,} items", advice)


class _Summer:
    """Sums the pairs of the members, for a band of slots at a time."""

    def __init__(self, method: Method, power: Power, metric: Metric, members: Members) -> None:
        self._method, self._power, self._metric = method, power, metric
        self.n_slots = int(members.slot.max()) + 1
        by_slot: Array = np.argsort(members.slot, kind="stable")
        self._starts = np.searchsorted(members.slot[by_slot], np.arange(self.n_slots + 1))
        if metric.cells is None:  # a matrix is read in its own order
            turn = np.arange(by_slot.size) - self._starts[members.slot[by_slot]]
            order = np.lexsort((turn, members.slot[by_slot] // _GROUP))
            members = Members._make(field[by_slot[order]] for field in members)
            by_slot = inverse_permutation(order)
        self._members, self._by_slot = members, by_slot.astype(np.int32)
        n_groups = max(1, _BAND_ITEMS * self.n_slots // by_slot.size // _GROUP)
        self.bands = spans(self.n_slots, _GROUP * n_groups)

    def fill(self, slots: slice, sums: Float64s, *, is_whole: bool) -> None:
        """Unless `is_whole`, take each member only with the later ones."""
        metric, members, n_items = self._metric, self._members, self._members.item.size
        starts = self._starts[slots.start : slots.stop + 1]
        rows = self._by_slot[starts[0] : starts[-1]]
        band = _Band(rows, starts - starts[0], sums, np.empty(n_items))
        sums[:] = -np.inf if self._method == COMPLETE else 0.0
        if (cells := metric.cells) is not None:
            costs = _Costs(
                cells.flat, cells.offset[rows], rows + 1, n_items, cells.sign, cells.lowest
            )
            if _add_costs(self._method, self._power, members, band, costs):
                self._refuse_cells(rows)
            return
        places, later = np.arange(rows.size), rows + 1
        width = max(_TILE_CELLS // rows.size, 64) // WIDTH * WIDTH
        for first in range(0 if is_whole else starts[0], n_items, width):
            block = metric.block(members.item[rows], members.item[first : first + width])
            if not metric.is_linear and self._method != COMPLETE:
                block = metric.to_levels(block)
            offset = places * block.shape[1] - first
            firsts = np.full_like(rows, first) if is_whole else np.maximum(later, int(first))
            costs = _Costs(block.reshape(-1), offset, firsts, min(first + width, n_items), 1.0, 0.0)
            _add_costs(self._method, self._power, members, band, costs)

    def _refuse_cells(self, rows: Int32s) -> None:
        """Name any bad cell. What passes is rounding noise."""
        values = abs(self._metric.block(rows, arange(self._metric.n_items)))
        largest = values.max(initial=0, where=values < np.inf)
        if self._method != COMPLETE and largest > _LARGEST_SUMMED:
            raise ValueError(
                f"values above {_LARGEST_SUMMED:g} are too large to add up; use inf for no link, "
                "or rescale them"
            )


def filled_table(
    method: Method, power: Power, metric: Metric, members: Members, workers: Workers
) -> Table:
    """Sum all pairs of the members. Those of a precomputed matrix must be its items, in order."""
    summer = _Summer(method, power, metric, members)
    require_table(n_slots := summer.n_slots, metric.n_items)
    sums = np.empty((n_slots, padded(n_slots)))
    if members.item.size**2 * metric.seconds_per_pair < _BRIEF_SECONDS:
        workers = Workers(1)
    workers.map(
        lambda slots: summer.fill(slots, sums[slots], is_whole=False),
        summer.bands,
        "Comparing all pairs",
    )
    workers.map(lambda at: _mirror(method, sums, at.start, at.stop), spans(n_slots, _MIRROR_BAND))
    return table_of(sums)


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
    summer = _Summer(method, power, metric, members)
    near = no_neighbours(summer.n_slots, k, WEAKEST_LINK)

    def find(slots: slice) -> None:
        sums = np.empty((slots.stop - slots.start, padded(summer.n_slots)))
        summer.fill(slots, sums, is_whole=True)
        _push_rows(method, sums, slots.start, size, near, np.empty(WIDTH))

    workers.map(find, summer.bands, "Finding neighbours")
    return near


@kernel
def _push_rows(
    method: int, sums: Float64s, start: int, size: Float64s, near: Nearest, values: Float64s
) -> None:
    """Offer each slot of a band, from `start` on, its values with all others."""
    for slot in range(start, start + len(sums)):
        row = sums[slot - start]
        row[slot] = np.inf
        for first in range(0, row.size, WIDTH):
            sizes = load(size, first)
            above, below = as_fraction(method, load(row, first), size[slot], sizes, 0.0, sizes)
            hits = to_bits(above < below * near.cost[slot, 0])
            if hits:
                store(values, 0, above / below)
            while hits:
                lane, hits = lowest_bit(hits), hits & (hits - 1)
                push(near.cost[slot], near.rank[slot], values[lane], first + lane)


@kernel
def _add_costs(method: int, power: int, members: Members, band: _Band, costs: _Costs) -> bool:
    """Add some costs to a band's sums. Tell whether any was invalid, or too large to add up.

    For each slot, its members' rows are first summed column by column, which runs in lanes. Only
    then is each column added to its own slot.
    """
    by_member, is_doubtful = band.by_member, False
    for slot in range(band.starts.size - 1):
        first = costs.first[band.starts[slot]]
        for column in range(first, costs.stop):
            by_member[column] = -np.inf if method == COMPLETE else 0.0
        for row in range(band.starts[slot], band.starts[slot + 1]):
            mass, offset = members.mass[band.rows[row]], costs.offset[row]
            for column in range(costs.first[row], costs.stop):  # no branch, so that it vectorises
                cost = costs.sign * costs.flat[offset + column]
                is_huge = (abs(cost) > _LARGEST_SUMMED) & (abs(cost) < np.inf)
                is_doubtful |= (not costs.lowest <= cost) | is_huge
                cost = maximum(cost, costs.lowest)
                if method == COMPLETE:
                    by_member[column] = maximum(by_member[column], cost)
                else:
                    by_member[column] += mass * powered(power, cost)
        if method == COMPLETE:  # a power keeps the order, so the greatest needs only one
            for column in range(first, costs.stop):
                by_member[column] = powered(power, by_member[column])
        own = band.sums[slot]
        for column in range(first, costs.stop):
            other = members.slot[column]
            if method == COMPLETE:
                own[other] = maximum(own[other], by_member[column])
            else:
                own[other] += by_member[column] * members.mass[column]
    return is_doubtful


@kernel
def _mirror(method: int, sums: Float64s, start: int, stop: int) -> None:
    """Join each cell of some rows, right of the diagonal, with its mirror: each has some pairs."""
    for left in range(start, len(sums), _MIRROR_SQUARE):
        for row in range(start, stop):
            for column in range(max(left, row + 1), min(left + _MIRROR_SQUARE, len(sums))):
                x, y = sums[row, column], sums[column, row]
                sums[row, column] = sums[column, row] = (
                    maximum(x, y) if method == COMPLETE else x + y
                )
