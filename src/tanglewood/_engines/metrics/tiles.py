"""Some rows against some columns of all pairs, with the thresholds that a pair must beat.

A search sets the thresholds: from the forest so far, from each item's neighbours so far, or from a
bound. A metric then gives the few pairs that beat them, and may skip any that it can prove do not.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.forest.cycle_test import CycleTest, improves, may_beat
from tanglewood._engines.metrics.formulas import JUST_ABOVE, snapped
from tanglewood._engines.metrics.terms import Rule, adjusted, highest_unadjusted
from tanglewood._runtime.arrays import Float64s, Int32s, Links, copy_first, empty_links
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import (
    WIDTH,
    Lanes,
    load,
    lowest_bit,
    maximum,
    minimum,
    padded,
    store,
    to_bits,
)


class Side(NamedTuple):
    """The rows, or the columns. All but `items` is padded to whole lanes, and held as floats."""

    items: Int32s
    threshold: Float64s  # -inf in the padding
    threshold_rank: Float64s  # at an equal cost, a pair needs an end of at most this rank
    rank: Float64s
    term: Float64s


class Goal(NamedTuple):
    """What the pairs are wanted for."""

    rule: Rule = Rule.RAISE  # by which the terms adjust a cost
    cycle_test: CycleTest | None = None  # the last word, where a forest is sought
    takes_lower_bounds: bool = False  # whether a cost may be given slightly too low


class Tile(NamedTuple):
    """A pair matters only if its adjusted cost beats the threshold of its row or of its column."""

    rows: Side
    columns: Side
    diagonal: int  # a pair counts only if ``column > row + diagonal``, so that it comes once
    is_rooted: bool
    goal: Goal


class Sought(NamedTuple):
    """A tile, and room for its pairs that matter. The last lanes of `found.level` are scratch."""

    tile: Tile
    found: Links


def blank_side(items: Int32s) -> Side:
    """Give a side that no pair beats, with terms of 0."""
    threshold, threshold_rank, rank, term = np.zeros((4, padded(items.size)))
    threshold[:] = -np.inf
    return Side(items, threshold, threshold_rank, rank, term)


def sought_in(tile: Tile) -> Sought:
    """Allocate what `deliver` may fill. Memory that is never touched costs nothing."""
    return Sought(tile, empty_links(tile.rows.items.size * tile.columns.items.size + WIDTH))


def pairs_that_matter(tile: Tile, costs: Float64s) -> Links:
    """Judge all the costs of a tile, whose rows are padded to whole lanes."""
    sought = sought_in(tile)
    return copy_first(sought.found, _deliver_all(sought, costs))


def confirmed(tile: Tile, pairs: Links) -> Links:
    """Judge some pairs, whose ends are a row and a column. The result's ends are items."""
    found = empty_links(pairs.level.size)
    return copy_first(found, _note_all(Sought(tile, found), pairs))


@inline
def adjusted_cost(tile: Tile, row: int, column: int, cost: float) -> float:
    """Give a pair's cost as it counts."""
    cost = adjusted(tile.goal.rule, cost, tile.columns.term[column], tile.rows.term[row])
    return snapped(tile.is_rooted, cost)


@inline
def matters(tile: Tile, cycle_test: CycleTest | None, row: int, column: int, cost: float) -> bool:
    """Judge a pair by its `adjusted_cost`. The tile's test comes apart, so that None is pruned."""
    rows, columns = tile.rows, tile.columns
    if not row + tile.diagonal < column < columns.items.size:
        return False
    if cycle_test is not None:
        return improves(cycle_test, rows.items[row], columns.items[column], cost)
    if cost < maximum(rows.threshold[row], columns.threshold[column]):
        return True
    if cost == rows.threshold[row] and columns.rank[column] <= rows.threshold_rank[row]:
        return True
    return cost == columns.threshold[column] and rows.rank[row] <= columns.threshold_rank[column]


@inline
def highest_costs(tile: Tile, row: int, first: int) -> Lanes:
    """Give the highest costs that could matter, for one row and the 16 columns from `first` on."""
    thresholds = maximum(load(tile.columns.threshold, first), tile.rows.threshold[row])
    terms = load(tile.columns.term, first)
    costs = highest_unadjusted(tile.goal.rule, thresholds, terms, tile.rows.term[row])
    return costs * JUST_ABOVE if tile.is_rooted else costs


@inline
def deliver(sought: Sought, row: int, first: int, costs: Lanes, count: int) -> int:
    """Note those pairs of a row and 16 columns that matter, after `count` others. Give the count.

    Each of three tests is slower and stricter than the one before: by cost alone, with ties in
    lanes, and pair by pair.
    """
    if not to_bits(costs <= highest_costs(sought.tile, row, first)):
        return count
    hits = _may_matter(sought.tile, row, first, costs)
    scratch = sought.found.level.size - WIDTH
    store(sought.found.level, scratch, costs)
    while hits:
        lane, hits = lowest_bit(hits), hits & (hits - 1)
        count = _note(sought, row, first + lane, sought.found.level[scratch + lane], count)
    return count


@inline
def _may_matter(tile: Tile, row: int, first: int, costs: Lanes) -> int:
    rows, columns = tile.rows, tile.columns
    costs = adjusted(tile.goal.rule, costs, load(columns.term, first), rows.term[row])
    costs = snapped(tile.is_rooted, costs)
    lower_rank = minimum(load(columns.rank, first), rows.rank[row])
    for_row = may_beat(costs, lower_rank, rows.threshold[row], rows.threshold_rank[row])
    return for_row | may_beat(
        costs, lower_rank, load(columns.threshold, first), load(columns.threshold_rank, first)
    )


@inline
def _note(sought: Sought, row: int, column: int, cost: float, count: int) -> int:
    tile, found = sought
    cost = adjusted_cost(tile, row, column, cost)
    if not matters(tile, tile.goal.cycle_test, row, column, cost):
        return count
    found.a[count], found.b[count] = tile.rows.items[row], tile.columns.items[column]
    found.level[count] = cost
    return count + 1


@kernel
def _deliver_all(sought: Sought, costs: Float64s) -> int:
    count = 0
    for row in range(sought.tile.rows.items.size):
        for first in range(0, sought.tile.columns.items.size, WIDTH):
            count = deliver(sought, row, first, load(costs[row], first), count)
    return count


@kernel
def _note_all(sought: Sought, pairs: Links) -> int:
    count = 0
    for pair in range(pairs.level.size):
        count = _note(sought, pairs.a[pair], pairs.b[pair], pairs.level[pair], count)
    return count
