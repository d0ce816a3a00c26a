"""The one float64 formula of each metric on coordinates, for single numbers and for lanes.

Engines work with *costs*, which rise with the metric: Euclidean distance is the root of its
cost. Every path sums over the axes from left to right, so all agree to the last bit.
"""

import enum
from typing import NamedTuple

import numpy as np

from tanglewood._runtime.arrays import Array, Float64s
from tanglewood._runtime.kernels import inline
from tanglewood._runtime.lanes import (
    WIDTH,
    Lanes,
    absolute,
    broadcast,
    in_type_of,
    load,
    maximum,
    minimum,
    reduce_sum,
    square_root,
)


class Formula(enum.IntEnum):
    """How the terms of the axes make a cost."""

    SQUARES = 0
    MANHATTAN = 1
    CHEBYSHEV = 2
    COSINE = 3


SQUARES, MANHATTAN, CHEBYSHEV, COSINE = map(int, Formula)  # as kernels compare them
# For each axis, the cosine cost lies at most this far below half the unit vectors' squared chord.
COSINE_SLACK = 2.0**-47
# Costs that have one root lie within these factors of each other.
JUST_BELOW, JUST_ABOVE = 1 - 2.0**-49, 1 + 2.0**-49


class ScaledRows(NamedTuple):
    """Coordinates as the formulas read them."""

    values: Array  # float32 or float64
    scale: float  # a power of two, applied on reading, that keeps costs within float64's range
    squares: Float64s  # each row's product with itself, for cosine; otherwise empty


@inline
def snapped(is_rooted: bool, cost: Lanes) -> Lanes:
    """Make one value of all the costs that have the same root, so that equal levels tie."""
    return square_root(cost) * square_root(cost) if is_rooted else cost


@inline
def add_gap(formula: int, so_far: Lanes, gap: Lanes) -> Lanes:
    """Add one axis's difference to a cost. Unit vectors stand in for cosine, by their squares."""
    if formula == MANHATTAN:
        return so_far + absolute(gap)
    if formula == CHEBYSHEV:
        return maximum(so_far, absolute(gap))
    return so_far + gap * gap


@inline
def add_axis(
    formula: int, so_far: Lanes, x: Lanes, y: Lanes, periods: Float64s | None, axis: int
) -> Lanes:
    """Add the term of two coordinates. With `periods`, they lie in ``[0, period)``."""
    if formula == COSINE:
        return so_far + x * y
    gap = x - y
    if periods is not None:
        gap = minimum(absolute(gap), periods[axis] - absolute(gap))
    return add_gap(formula, so_far, gap)


@inline
def cosine_cost(product: Lanes, x_square: Lanes, y_square: Lanes) -> Lanes:
    """Finish the cosine distance. Equal rows give exactly 0, since sqrt(s * s) is s."""
    return maximum(1.0 - product / square_root(x_square * y_square), 0.0)


@inline
def value_at(rows: ScaledRows, item: int, axis: int) -> float:
    """Read one coordinate."""
    return np.float64(rows.values[item, axis]) * rows.scale


@inline
def exact_cost(formula: int, rows: ScaledRows, periods: Float64s | None, a: int, b: int) -> float:
    """Measure one pair."""
    cost = 0.0
    for axis in range(rows.values.shape[1]):
        cost = add_axis(
            formula, cost, value_at(rows, a, axis), value_at(rows, b, axis), periods, axis
        )
    return cosine_cost(cost, rows.squares[a], rows.squares[b]) if formula == COSINE else cost


@inline
def rough_cost(formula: int, rows: ScaledRows, a: int, b: int) -> float:
    """Give a cost that is at most a pair's own and near it, by quicker sums in the rows' type."""
    x, y, n_axes = rows.values[a], rows.values[b], rows.values.shape[1]
    sums, rest = in_type_of(x, broadcast(0.0)), 0.0
    for first in range(0, n_axes - WIDTH + 1, WIDTH):
        sums = add_axis(formula, sums, load(x, first), load(y, first), None, 0)
    for axis in range(n_axes - n_axes % WIDTH, n_axes):
        rest = add_axis(formula, rest, np.float64(x[axis]), np.float64(y[axis]), None, 0)
    rest, slack = rest + reduce_sum(sums), (n_axes // WIDTH + 16) * 2.0**-23
    if not 1e-25 < abs(rest) < np.inf:  # float32 may have run out of range
        return 0.0
    if formula == COSINE:
        return cosine_cost(rest, rows.squares[a], rows.squares[b]) - slack
    return rest * (1 - slack) * rows.scale * rows.scale
