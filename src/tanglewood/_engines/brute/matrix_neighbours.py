"""Each item's nearest neighbours in a precomputed matrix, read in the order that it lies in."""

import numpy as np

from tanglewood._engines.forest.kruskal import WEAKEST_LINK
from tanglewood._engines.metrics.heaps import Nearest, no_neighbours, push
from tanglewood._engines.metrics.precomputed import Cells, cell_at
from tanglewood._runtime.arrays import Float64s
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import WIDTH, Lanes, load, lowest_bit, prefetch, to_bits, to_floats
from tanglewood._runtime.workers import Workers, spans

_BAND = 16 * WIDTH  # items to a task, so that it reads 2 kB of each row above them
_ROWS_AHEAD = 3


def nearest_cells(cells: Cells, k: int, workers: Workers) -> Nearest:
    """Find each item's neighbours in the cells of `metrics.precomputed.upper_triangle`.

    Of ties, any may be kept: the linkages' lists trust only what lies below their farthest entry.
    """
    n_items = cells.offset.size
    near = no_neighbours(n_items, k, WEAKEST_LINK)

    def find(band: slice) -> None:
        _find_nearest(cells, band.start, band.stop, near, np.empty(_BAND + WIDTH))

    workers.map(find, spans(n_items, _BAND), "Finding neighbours")
    return near


@inline
def _below(cells: Cells, row: int, first: int, stop: int, thresholds: Lanes) -> int:
    """Give those of 16 cells that are below their thresholds; or all that are left, if fewer."""
    if first + WIDTH > stop:
        return (1 << (stop - first)) - 1
    costs = to_floats(load(cells.flat, cells.offset[row] + first)) * cells.sign
    return to_bits(costs < thresholds)


@kernel
def _find_nearest(cells: Cells, start: int, stop: int, near: Nearest, tops: Float64s) -> None:
    """Read outward from the diagonal, where the nearest often are: rightward, then upward.

    `tops` keeps the tops of the band's heaps side by side, to be compared with a row in lanes.
    """
    n_items = cells.offset.size
    for row in range(start, stop):
        for first in range(row + 1, n_items, WIDTH):
            hits = _below(cells, row, first, n_items, near.cost[row, 0])
            while hits:
                column, hits = first + lowest_bit(hits), hits & (hits - 1)
                push(near.cost[row], near.rank[row], cell_at(cells, row, column), column)
        tops[row - start] = near.cost[row, 0]
    for row in range(stop - 2, -1, -1):
        for first in range(max(start, row + 1), stop, WIDTH):
            ahead = cells.offset[max(row - _ROWS_AHEAD, 0)] + first
            prefetch(cells.flat, ahead)
            prefetch(cells.flat, ahead + WIDTH // 2)
            hits = _below(cells, row, first, stop, load(tops, first - start))
            while hits:
                column, hits = first + lowest_bit(hits), hits & (hits - 1)
                push(near.cost[column], near.rank[column], cell_at(cells, row, column), row)
                tops[column - start] = near.cost[column, 0]
