"""The spanning forest of a precomputed matrix, in one reading of its cells.

Merge levels obey the strong triangle inequality, so for any *pivot* item p, the level of rows r
and c is at most the higher of level(r, p) and level(p, c). One vector of levels from a pivot
therefore filters many rows, in the order that their cells lie in. It is renewed when it lets too
much through.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.brute.tiling import growing_blocks, shuffled
from tanglewood._engines.forest.cycle_test import (
    CycleTest,
    improves,
    link_at,
    lower_end_rank,
    may_beat,
)
from tanglewood._engines.forest.merge_levels import fill_levels_from, in_leaf_order, merge_level
from tanglewood._engines.forest.streaming import GrowingForest
from tanglewood._engines.metrics.precomputed import Cells, PrecomputedMatrix, cell_at
from tanglewood._runtime.arrays import (
    Float64s,
    Int32s,
    Links,
    Ranks,
    copy_first,
    empty_links,
    join_links,
)
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import (
    ALL_LANES,
    WIDTH,
    load,
    lowest_bit,
    maximum,
    minimum,
    to_bits,
    to_floats,
)
from tanglewood._runtime.workers import Workers, spans

_TASK_CELLS = 1 << 21  # about a millisecond of reading
_CELLS_PER_TEST = 32  # one cycle test takes as long as renewing the pivot's levels for so many


class _Pivot(NamedTuple):
    """The weakest link on the forest's path from the pivot to each item."""

    level: Float64s  # a cost, as in the forest's links
    rank: Float64s  # of that link's lower end
    by_place: Float64s  # scratch


def precomputed_forest(
    matrix: PrecomputedMatrix, core: Float64s | None, workers: Workers, rank: Ranks
) -> Links:
    """Return the forest of the cells, each raised to the `core` levels of its ends.

    Rows are read in random order and in growing blocks, for the reason that `brute.tiling` gives.
    """
    forest, order = GrowingForest(matrix.n_items, workers, rank), shuffled(matrix.n_items)
    workers.stage("Reading the matrix", matrix.n_items)
    for block in growing_blocks(matrix.n_items, matrix.n_items):
        forest.add(useful_cells(forest.cycle_test, matrix, order[block], core, workers))
    return forest.links


def useful_cells(
    test: CycleTest,
    matrix: PrecomputedMatrix,
    rows: Int32s,
    core: Float64s | None,
    workers: Workers,
) -> Links:
    """Give those cells of some rows that would enter a forest. Any that is no cost raises."""
    cells, n_items = matrix.cells, matrix.n_items
    rows = in_leaf_order(test.numbers, rows)  # near rows can share a pivot
    core = np.full(n_items, cells.lowest) if core is None else core

    def scan(part: slice) -> Links:
        own = rows[part]
        found = empty_links(int((cells.stop[own] - cells.first[own]).sum()) + 1)
        pivot = _Pivot(np.empty(n_items), np.empty(n_items), np.empty_like(test.numbers.gap))
        count = _scan(cells, own, core, test, pivot, found)
        workers.advance(own.size)
        return copy_first(found, count)

    found = join_links(workers.map(scan, spans(rows.size, max(16, _TASK_CELLS // n_items))))
    matrix.check(found)
    return found


@kernel
def _scan(
    cells: Cells, rows: Int32s, core: Float64s, test: CycleTest, pivot: _Pivot, found: Links
) -> int:
    """List the cells that pass the cycle test, and those that are no valid cost. Count them.

    Once the needless tests have cost as much as a renewal does, the row becomes the pivot.
    """
    count, pivot_item, n_needless = 0, -1, 0
    patience = 8 + core.size // _CELLS_PER_TEST
    for row in rows:
        first, stop = cells.first[row], cells.stop[row]
        # The weakest link from the row to the pivot. If the row becomes the pivot, there is none:
        # `to_pivot` is then -inf, and `link` decides nothing.
        link = link_at(test, merge_level(test.numbers, row, max(pivot_item, 0)))
        to_pivot = test.level[link]
        while first < stop:
            if pivot_item < 0 or (n_needless > patience and pivot_item != row):
                _renew(test, row, pivot)
                pivot_item, to_pivot, n_needless = row, -np.inf, 0
            first, hits = _next_hits(cells, test, pivot, row, first, to_pivot, link)
            is_filtered = first + WIDTH <= stop  # a row's last few cells pass whatever the pivot
            while hits:
                column, hits = first + lowest_bit(hits), hits & (hits - 1)
                if column == row:
                    continue
                cost = cell_at(cells, row, column)
                if cost >= cells.lowest:
                    cost = maximum(cost, maximum(core[row], core[column]))
                    if not improves(test, row, column, cost):
                        n_needless += is_filtered
                        continue
                found.a[count], found.b[count], found.level[count] = row, column, cost
                count += 1
            first += WIDTH
    return count


@inline
def _renew(test: CycleTest, item: int, pivot: _Pivot) -> None:
    fill_levels_from(test.numbers, item, pivot.by_place)
    for other in range(pivot.level.size):
        link = link_at(test, pivot.by_place[test.numbers.place[other]])
        pivot.level[other], pivot.rank[other] = test.level[link], lower_end_rank(test, link)


@inline
def _next_hits(
    cells: Cells, test: CycleTest, pivot: _Pivot, row: int, first: int, to_pivot: float, link: int
) -> tuple[int, int]:
    """Read on to 16 cells of which some may matter. Give their first column, and those lanes.

    `link` is the weakest from the row to the pivot. The last few cells of a row do not fill the
    lanes, and all count.
    """
    stop = cells.stop[row]
    while first + WIDTH <= stop:
        costs = to_floats(load(cells.flat, cells.offset[row] + first)) * cells.sign
        thresholds = load(pivot.level, first)
        hits = to_bits(maximum(thresholds, to_pivot) < costs) ^ ALL_LANES  # NaN is a hit too
        if hits:
            lower_rank = to_floats(minimum(load(test.rank, first), test.rank[row]))
            wins = may_beat(costs, lower_rank, thresholds, load(pivot.rank, first))
            wins |= may_beat(costs, lower_rank, to_pivot, lower_end_rank(test, link))
            hits &= wins | ~to_bits(cells.lowest <= costs)
            if hits:
                return first, hits
        first += WIDTH
    return first, (1 << (stop - first)) - 1
