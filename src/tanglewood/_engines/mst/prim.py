"""The spanning tree of a few points, by Prim's method: no set-up, and one kernel call."""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.kdtree.tree import lanes_before
from tanglewood._engines.metrics.formulas import (
    COSINE,
    JUST_ABOVE,
    Formula,
    Space,
    add_axis,
    cosine_cost,
    snapped,
)
from tanglewood._runtime.arrays import Float64s, Links, Ranks, empty_links
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import (
    WIDTH,
    Lanes,
    absolute,
    broadcast,
    load,
    lowest_bit,
    maximum,
    minimum,
    padded,
    reduce_min,
    store,
    to_bits,
    to_mask,
    where,
)

# The rows of the table, before those of the axes. NEAREST is a point's lowest cost to the tree, and
# VIA the lowest rank in the tree that has that cost.
_SQUARE, _CORE, _NEAREST, _VIA, _RANK, _FIRST_AXIS = range(6)
_RANK_SHIFT = 2.0**26  # two ranks below this fit in one float64, far more than Prim could take


class _Outside(NamedTuple):
    """The points that are not yet in the tree, in the first columns of a table."""

    formula: Formula
    periods: Float64s | None
    is_rooted: bool
    table: Float64s


def prim_links(space: Space, core: Float64s | None, rank: Ranks) -> Links:
    """Give the forest's links by rank, unsorted. A cost is raised to its ends' `core` costs."""
    n_points, n_axes = space.values.shape
    table = np.zeros((_FIRST_AXIS + n_axes, padded(n_points)))
    np.multiply(space.values.T, space.scale, table[_FIRST_AXIS:, :n_points], dtype=float)
    table[_SQUARE, : space.squares.size] = space.squares
    table[_CORE, :n_points] = 0 if core is None else core
    table[_CORE, n_points:] = table[_NEAREST] = np.inf  # so that no cost to the padding is finite
    table[_RANK, :n_points] = np.arange(n_points) if rank is None else rank
    forest = empty_links(n_points - 1)
    outside = _Outside(space.formula, space.periods, space.is_rooted, table)
    _grow(outside, np.empty(len(table)), forest)
    return forest


@kernel
def _grow(outside: _Outside, newest: Float64s, forest: Links) -> None:
    """Move one point at a time into `newest`. The table's last point fills its gap."""
    table, chosen = outside.table, 0
    for link in range(forest.level.size):
        size = forest.level.size - link  # of those that stay outside
        for row in range(len(table)):
            newest[row], table[row, chosen] = table[row, chosen], table[row, size]
        table[_CORE, size] = table[_NEAREST, size] = np.inf
        lightest = broadcast(np.inf)
        for first in range(0, size, WIDTH):
            costs = _costs_to(outside, newest, first)
            lightest = minimum(lightest, _relax(outside, first, costs, newest[_RANK]))
        chosen = _lightest_column(outside, size, reduce_min(lightest))
        forest.a[link], forest.b[link] = table[_VIA, chosen], table[_RANK, chosen]
        forest.level[link] = snapped(outside.is_rooted, table[_NEAREST, chosen])


@inline
def _costs_to(outside: _Outside, point: Float64s, first: int) -> Lanes:
    table, costs = outside.table, broadcast(0.0)
    for axis in range(len(table) - _FIRST_AXIS):
        theirs, own = load(table[_FIRST_AXIS + axis], first), point[_FIRST_AXIS + axis]
        costs = add_axis(outside.formula, costs, theirs, own, outside.periods, axis)
    if outside.formula == COSINE:
        costs = cosine_cost(costs, load(table[_SQUARE], first), point[_SQUARE])
    return maximum(costs, maximum(load(table[_CORE], first), point[_CORE]))


@inline
def _relax(outside: _Outside, first: int, costs: Lanes, newest_rank: float) -> Lanes:
    """Offer 16 points their costs to the tree's newest, and give their lowest costs to the tree."""
    nearest, via = outside.table[_NEAREST], outside.table[_VIA]
    known, before = load(nearest, first), load(via, first)
    # Costs with one root tie. Roots are slow, so they are taken only where that may be.
    if outside.is_rooted and to_bits(absolute(costs - known) < costs * (JUST_ABOVE - 1)):
        costs = where(snapped(True, costs) != snapped(True, known), costs, known)
    if_tied = where(costs <= known, minimum(before, newest_rank), before)
    store(via, first, where(costs < known, newest_rank, if_tied))
    store(nearest, first, minimum(costs, known))
    return minimum(costs, known)


@inline
def _lightest_column(outside: _Outside, size: int, lightest: float) -> int:
    """Among the points at the `lightest` cost, find the one whose link has the lowest ranks."""
    table, is_rooted = outside.table, outside.is_rooted
    weight = snapped(is_rooted, lightest)
    reach = weight * JUST_ABOVE if is_rooted else weight
    best, column = np.inf, 0
    for first in range(0, size, WIDTH):
        costs = load(table[_NEAREST], first)
        if to_bits(costs <= reach):
            a, b = load(table[_VIA], first), load(table[_RANK], first)
            tied = to_bits(snapped(is_rooted, costs) <= weight) & lanes_before(first, size)
            ends = where(to_mask(tied), minimum(a, b) * _RANK_SHIFT + maximum(a, b), np.inf)
            if reduce_min(ends) < best:
                best = reduce_min(ends)
                column = first + lowest_bit(to_bits(ends <= best))
    return column
