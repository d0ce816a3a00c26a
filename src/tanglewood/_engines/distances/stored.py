"""The forest of a stored matrix, in one reading of its cells.

Merge levels obey the strong triangle inequality, so for any *pivot* item p, the level of rows r
and c is at most the higher of level(r, p) and level(p, c). One vector of levels from a pivot
therefore screens many rows in their stored order. It is renewed when it lets too much through.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tanglewood._engines.distances.all_pairs import growing_blocks, shuffled
from tanglewood._engines.distances.metric import Metric
from tanglewood._engines.distances.nearest import Nearest, no_neighbours, push
from tanglewood._engines.distances.prim import lightest_slot, relax
from tanglewood._engines.forest.kruskal import WEAKEST_LINK
from tanglewood._engines.forest.merge_levels import fill_levels_from, merge_level
from tanglewood._engines.forest.sieve import Sieve, improves, link_at, may_beat
from tanglewood._engines.forest.streaming import GrowingForest
from tanglewood._runtime.arrays import (
    Array,
    Float64s,
    Int32s,
    Int64s,
    Links,
    Ranks,
    arange,
    copy_first,
    empty_links,
    inverse_permutation,
    join_links,
    renumbered,
    select_links,
)
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import (
    ALL_LANES,
    WIDTH,
    Lanes,
    broadcast,
    load,
    lowest_bit,
    maximum,
    minimum,
    prefetch,
    store,
    to_bits,
    to_floats,
)
from tanglewood._runtime.limits import ROUNDING_NOISE, require_memory
from tanglewood._runtime.sorting import sort_links
from tanglewood._runtime.workers import Workers, spans

ALIKE, STRONGER, WEAKER = range(3)  # which of two mirrored cells counts

_TASK_CELLS = 1 << 21
_FEW_ITEMS = 2000


class Cells(NamedTuple):
    """Cell (r, c) is ``sign * flat[offset[r] + c]``, for c from ``first[r]`` up to ``stop[r]``."""

    flat: Array
    offset: Int64s
    first: Int64s
    stop: Int64s
    sign: float  # -1 for similarities
    lowest: float  # the lowest valid level
    mirrors: int  # unless ALIKE, the matrix is square and all of it can be read


class StoredMatrix(Metric):
    """A square or condensed matrix. `check` is shown any doubtful cells, and raises."""

    seconds_per_pair = 1e-9

    def __init__(self, cells: Cells, check: Callable[[Links], None]) -> None:
        self.n_items, self.cells, self.check = cells.offset.size, cells, check

    def block(self, rows: Int32s, columns: Int32s) -> Float64s:
        costs = np.empty((rows.size, columns.size))
        _fill_block(self.cells, rows, columns, costs)
        if not (costs >= self.cells.lowest).all():
            self.check(
                Links(np.repeat(rows, columns.size), np.tile(columns, rows.size), costs.ravel())
            )
        return costs

    def pairs(self, a: Int32s, b: Int32s) -> Float64s:
        costs = np.empty(a.size)
        _fill_pairs(self.cells, a, b, costs)
        self.check(Links(a, b, costs))
        return costs


def whole_cells(matrix: Array, n_items: int, is_similarity: bool, mirrors: int) -> Cells:
    """Describe a C-ordered square matrix, or a condensed one."""
    rows = np.arange(n_items)
    offset = rows * n_items if matrix.ndim == 2 else rows * (2 * n_items - rows - 3) // 2 - 1
    first = np.zeros_like(rows) if mirrors == STRONGER else rows + 1
    stop = np.full(n_items, n_items)
    return Cells(matrix.reshape(-1), offset, first, stop, *direction(is_similarity), mirrors)


def direction(is_similarity: bool) -> tuple[float, float]:
    """Give the `sign` and the `lowest` of `Cells`."""
    return (-1.0, -np.inf) if is_similarity else (1.0, 0.0)


def stored_forest(
    matrix: StoredMatrix, core: Float64s | None, workers: Workers, rank: Ranks
) -> Links:
    """Return the forest of the cells, each raised to the `core` levels of its ends."""
    if matrix.n_items <= _FEW_ITEMS and matrix.cells.mirrors == ALIKE and core is None:
        return _small_forest(matrix, workers, rank)
    forest, order = GrowingForest(matrix.n_items, workers, rank), shuffled(matrix.n_items)
    workers.stage("Reading the matrix", matrix.n_items)
    for block in growing_blocks(matrix.n_items, matrix.n_items):
        forest.add(useful_cells(forest.sieve, matrix, order[block], core, workers))
    return forest.links


def _small_forest(matrix: StoredMatrix, workers: Workers, rank: Ranks) -> Links:
    """Use Prim's method, which needs no set-up but reads half of the cells downward."""
    n_items, cells = matrix.n_items, matrix.cells
    forest, outside = empty_links(max(n_items - 1, 0)), np.arange(1, n_items + 2 * WIDTH)
    values, nearest, _, ranks = table = np.zeros((4, outside.size))
    values[forest.a.size :], nearest[:] = cells.sign * np.inf, np.inf
    ranks[: forest.a.size] = outside[: forest.a.size] if rank is None else rank[1:]
    if not _grow(cells, outside, 0 if rank is None else rank[:1].sum(), table, forest):
        everyone = np.arange(n_items, dtype=np.int32)
        matrix.block(everyone, everyone)  # names any bad cell; what passes is rounding noise
    forest = sort_links(select_links(forest, forest.level < np.inf), workers)
    return forest if rank is None else renumbered(forest, inverse_permutation(rank))


@kernel
def _grow(cells: Cells, outside: Int64s, first_rank: int, table: Float64s, forest: Links) -> bool:
    """Link the ranks, and tell whether every cell was plainly valid. `outside` stays sorted."""
    values, nearest, via, ranks = table[0], table[1], table[2], table[3]
    flat, offset = cells.flat, cells.offset
    newest, rank, n_lower, valid = 0, np.float64(first_rank), 0, ALL_LANES
    for link in range(forest.level.size):
        size, own_row = forest.level.size - link, offset[newest]
        for slot in range(n_lower):  # a plain loop, in which the cache misses overlap
            values[slot] = flat[offset[outside[slot]] + newest]
        for slot in range(n_lower, size):
            values[slot] = flat[own_row + outside[slot]]
        values[size], lightest = cells.sign * np.inf, broadcast(np.inf)
        for first in range(0, size, WIDTH):
            costs = load(values, first) * cells.sign
            valid &= to_bits(cells.lowest <= costs)
            costs = maximum(costs, cells.lowest)
            lightest = minimum(lightest, relax(nearest, via, first, costs, rank))
        n_lower = lightest_slot(False, (nearest, via, ranks), size, lightest)
        newest, rank = outside[n_lower], ranks[n_lower]
        forest.a[link], forest.b[link], forest.level[link] = via[n_lower], rank, nearest[n_lower]
        for first in range(n_lower, size, WIDTH):
            store(outside, first, load(outside, first + 1))
            for row in range(1, 4):
                store(table[row], first, load(table[row], first + 1))
    return valid == ALL_LANES


def useful_cells(
    sieve: Sieve, matrix: StoredMatrix, rows: Int32s, core: Float64s | None, workers: Workers
) -> Links:
    """Give those cells of some rows that would enter a forest."""
    cells, index = matrix.cells, sieve.numbers
    rows = index.order[np.sort(index.place[rows])]  # near rows can share a pivot
    floor = np.full(matrix.n_items, cells.lowest) if core is None else core

    def scan(part: slice) -> Links:
        own = rows[part]
        room = empty_links(int((cells.stop[own] - cells.first[own]).sum()) + 1)
        scratch = np.empty_like(index.gap), np.empty((2, matrix.n_items))
        count = _scan(cells, own, floor, sieve, scratch, room)
        workers.advance(own.size)
        return copy_first(room, count)

    found = join_links(workers.map(scan, spans(rows.size, max(16, _TASK_CELLS // matrix.n_items))))
    matrix.check(found)
    return found


@inline
def cell_at(cells: Cells, row: int, column: int) -> float:
    """Give the value of a pair, with rounding noise below zero removed. NaN stays NaN."""
    if not cells.first[row] <= column < cells.stop[row]:
        row, column = column, row
    value = cells.sign * cells.flat[cells.offset[row] + column]
    if cells.mirrors != ALIKE:
        mirror = cells.sign * cells.flat[cells.offset[column] + row]
        value = minimum(value, mirror) if cells.mirrors == STRONGER else maximum(value, mirror)
    return 0.0 if cells.sign > 0 and -ROUNDING_NOISE <= value < 0 else value


@kernel
def _fill_block(cells: Cells, rows: Int32s, columns: Int32s, costs: Float64s) -> None:
    for first in range(0, columns.size, 64):  # narrow strips, as half the cells are read downward
        for row in range(rows.size):
            for column in range(first, min(first + 64, columns.size)):
                is_diagonal = rows[row] == columns[column]
                costs[row, column] = (
                    0.0 if is_diagonal else cell_at(cells, rows[row], columns[column])
                )


@kernel
def _fill_pairs(cells: Cells, a: Int32s, b: Int32s, costs: Float64s) -> None:
    for pair in range(costs.size):
        costs[pair] = 0.0 if a[pair] == b[pair] else cell_at(cells, a[pair], b[pair])


@kernel
def _scan(
    cells: Cells,
    rows: Int32s,
    floor: Float64s,
    sieve: Sieve,
    scratch: tuple[Float64s, Float64s],
    found: Links,
) -> int:
    by_place, from_pivot, bar_rank, index = scratch[0], scratch[1][0], scratch[1][1], sieve.numbers
    count, pivot, needless, patience = 0, -1, 0, 8 + floor.size // 32
    for row in rows:
        first, stop = cells.first[row], cells.stop[row]
        link = link_at(sieve, merge_level(index, row, max(pivot, 0)))
        to_pivot = sieve.level[link]
        while first < stop:
            if pivot < 0 or (needless > patience and pivot != row):
                fill_levels_from(index, row, by_place)
                for item in range(floor.size):
                    weakest = link_at(sieve, by_place[index.place[item]])
                    from_pivot[item] = sieve.level[weakest]
                    bar_rank[item] = sieve.ends[weakest] >> 32
                pivot, to_pivot, needless = row, -np.inf, 0
            hits = 0
            while first + WIDTH <= stop and not hits:
                values = to_floats(load(cells.flat, cells.offset[row] + first)) * cells.sign
                bars = load(from_pivot, first)
                hits = to_bits(maximum(bars, to_pivot) < values) ^ ALL_LANES
                if hits:
                    lower = to_floats(minimum(load(sieve.rank, first), sieve.rank[row]))
                    wins = may_beat(values, lower, bars, load(bar_rank, first))
                    wins |= may_beat(values, lower, to_pivot, sieve.ends[link] >> 32)
                    hits &= wins | ~to_bits(cells.lowest <= values)
                first += WIDTH
            if not hits:  # the last few cells, which do not fill the lanes
                hits, first = (1 << (stop - first)) - 1, first + WIDTH
            while hits:
                column = first - WIDTH + lowest_bit(hits)
                hits &= hits - 1
                if column == row:
                    continue
                value = cell_at(cells, row, column)
                is_valid = value >= cells.lowest
                if is_valid:
                    value = maximum(value, maximum(floor[row], floor[column]))
                if is_valid and not improves(sieve, row, column, value):
                    needless += first <= stop
                    continue
                found.a[count], found.b[count], found.level[count] = row, column, value
                count += 1
    return count


def upper_triangle(matrix: StoredMatrix, rank: Ranks, workers: Workers) -> StoredMatrix:
    """Give the matrix with its items in the order of their ranks, and each pair in one cell."""
    if rank is None and matrix.cells.mirrors == ALIKE:
        return matrix
    n_items = matrix.n_items
    require_memory(4.0 * n_items**2, f"ordering a matrix of {n_items:,} items by their ids")
    order = arange(n_items) if rank is None else inverse_permutation(rank)
    cells = whole_cells(np.empty(n_items * (n_items - 1) // 2), n_items, False, ALIKE)

    def copy(rows: slice) -> None:
        costs = matrix.block(order[rows], order[rows.start :])
        start = cells.offset[rows.start] + rows.start + 1
        kept = costs[~np.tri(*costs.shape, dtype=np.bool_)]
        cells.flat[start : start + kept.size] = kept

    workers.map(copy, spans(n_items, 1 + (1 << 19) // n_items), "Reading the matrix")
    return StoredMatrix(cells._replace(lowest=matrix.cells.lowest), matrix.check)


def nearest_cells(matrix: StoredMatrix, k: int, workers: Workers) -> Nearest:
    """Find each item's neighbours in an `upper_triangle`. Of ties, any may be kept."""
    near = no_neighbours(matrix.n_items, k, WEAKEST_LINK)
    workers.map(
        lambda rows: _find_nearest(matrix.cells, rows.start, rows.stop, near, np.empty(17 * WIDTH)),
        spans(matrix.n_items, 16 * WIDTH),
        "Finding neighbours",
    )
    return near


@inline
def _below(cells: Cells, row: int, first: int, stop: int, bars: Lanes) -> int:
    """Give those of 16 cells that are below their bars; or all that are left, if fewer."""
    if first + WIDTH > stop:
        return (1 << (stop - first)) - 1
    return to_bits(to_floats(load(cells.flat, cells.offset[row] + first)) * cells.sign < bars)


@kernel
def _find_nearest(cells: Cells, start: int, stop: int, near: Nearest, bars: Float64s) -> None:
    """Read outward from the diagonal, where the nearest often are: rightward, then upward."""
    n_items = cells.offset.size
    for row in range(start, stop):
        for first in range(row + 1, n_items, WIDTH):
            hits = _below(cells, row, first, n_items, near.cost[row, 0])
            while hits:
                column, hits = first + lowest_bit(hits), hits & (hits - 1)
                push(near.cost[row], near.rank[row], cell_at(cells, row, column), column)
        bars[row - start] = near.cost[row, 0]
    for row in range(stop - 2, -1, -1):
        for first in range(max(start, row + 1), stop, WIDTH):
            ahead = cells.offset[max(row - 3, 0)] + first
            prefetch(cells.flat, ahead)
            prefetch(cells.flat, ahead + 8)
            hits = _below(cells, row, first, stop, load(bars, first - start))
            while hits:
                column, hits = first + lowest_bit(hits), hits & (hits - 1)
                push(near.cost[column], near.rank[column], cell_at(cells, row, column), row)
                bars[column - start] = near.cost[column, 0]
