"""The spanning tree of a few points, by Prim's method: no set-up, and one kernel call."""

import numpy as np

from tanglewood._engines.distances.coordinates import Coordinates
from tanglewood._engines.distances.formulas import (
    COSINE,
    JUST_ABOVE,
    add_axis,
    cosine_cost,
    snapped,
)
from tanglewood._engines.distances.kdtree import lanes_before
from tanglewood._engines.distances.metric import padded
from tanglewood._runtime.arrays import (
    Float64s,
    Links,
    Ranks,
    empty_links,
)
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
    reduce_min,
    store,
    to_bits,
    to_mask,
    where,
)

_SQUARE, _CORE, _NEAREST, _VIA, _RANK = range(5)  # the rows after the axes


def prim_links(metric: Coordinates, core: Float64s | None, rank: Ranks) -> Links:
    """Give the forest's links by rank, unsorted. A cost is raised to its ends' `core` costs."""
    n_points, n_axes = metric.n_items, metric.n_axes
    table = np.zeros((n_axes + 5, padded(n_points)))
    np.multiply(metric.rows.values.T, metric.rows.scale, table[:n_axes, :n_points], dtype=float)
    table[n_axes + _SQUARE, : metric.rows.squares.size] = metric.rows.squares
    table[n_axes + _CORE, :n_points] = 0 if core is None else core
    table[n_axes + _RANK, :n_points] = np.arange(n_points) if rank is None else rank
    forest = empty_links(n_points - 1)
    _grow(metric.formula, metric.is_rooted, table, metric.periods, np.empty(len(table)), forest)
    return forest


@kernel
def _grow(
    formula: int,
    is_rooted: bool,
    table: Float64s,
    periods: Float64s | None,
    newest: Float64s,
    forest: Links,
) -> None:
    """Each column of `table` is a point outside the tree; the last fills the chosen one's gap."""
    n_axes, outside = len(table) - 5, forest.level.size + 1
    core, nearest, via = table[n_axes + _CORE], table[n_axes + _NEAREST], table[n_axes + _VIA]
    for column in range(table.shape[1]):
        nearest[column] = np.inf
        core[column] = core[column] if column < outside else np.inf
    chosen = 0
    for link in range(forest.level.size):
        outside -= 1
        for row in range(len(table)):
            newest[row], table[row, chosen] = table[row, chosen], table[row, outside]
        core[outside] = nearest[outside] = np.inf
        lightest = broadcast(np.inf)
        for first in range(0, outside, WIDTH):
            costs = broadcast(0.0)
            for axis in range(n_axes):
                costs = add_axis(
                    formula, costs, load(table[axis], first), newest[axis], periods, axis
                )
            if formula == COSINE:
                squares = load(table[n_axes + _SQUARE], first)
                costs = cosine_cost(costs, squares, newest[n_axes + _SQUARE])
            costs = maximum(costs, maximum(load(core, first), newest[n_axes + _CORE]))
            known = load(nearest, first)
            if is_rooted and to_bits(absolute(costs - known) < costs * (JUST_ABOVE - 1)):
                costs = where(snapped(True, costs) != snapped(True, known), costs, known)
            lightest = minimum(lightest, relax(nearest, via, first, costs, newest[n_axes + _RANK]))
        chosen = lightest_slot(is_rooted, (nearest, via, table[n_axes + _RANK]), outside, lightest)
        forest.a[link], forest.b[link] = via[chosen], table[n_axes + _RANK, chosen]
        forest.level[link] = snapped(is_rooted, nearest[chosen])


@inline
def relax(nearest: Float64s, via: Float64s, first: int, costs: Lanes, newest: float) -> Lanes:
    """Offer 16 items outside the tree their costs to its newest item, and give their lowest."""
    known, before = load(nearest, first), load(via, first)
    tied = where(costs <= known, minimum(before, newest), before)
    store(via, first, where(costs < known, newest, tied))
    store(nearest, first, minimum(costs, known))
    return minimum(costs, known)


@inline
def lightest_slot(
    is_rooted: bool, outside: tuple[Float64s, Float64s, Float64s], size: int, lightest: Lanes
) -> int:
    """Find the item with the least of `lightest`, and of those the link with the lowest ranks."""
    (nearest, via, rank), weight = outside, snapped(is_rooted, reduce_min(lightest))
    best, slot = np.inf, 0
    for first in range(0, size, WIDTH):
        costs = load(nearest, first)
        if to_bits(costs <= (weight * JUST_ABOVE if is_rooted else weight)):
            a, b = load(via, first), load(rank, first)
            tied = to_bits(snapped(is_rooted, costs) <= weight) & lanes_before(first, size)
            ends = where(to_mask(tied), minimum(a, b) * 2.0**26 + maximum(a, b), np.inf)
            if reduce_min(ends) < best:
                best, slot = reduce_min(ends), first + lowest_bit(to_bits(ends <= reduce_min(ends)))
    return slot
