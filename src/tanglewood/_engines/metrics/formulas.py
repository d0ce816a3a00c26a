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
# For each axis, the cosine cost lies at most this far below half the squared chord between unit
# vectors. Either way of working it out loses under 4 units of 2**-53 an axis; this allows 64.
COSINE_SLACK = 2.0**-47
# Costs that have one root lie within these factors of each other: a root is rounded by a share of
# 2**-53 at most, so their squares differ by under 2**-51.
JUST_BELOW, JUST_ABOVE = 1 - 2.0**-49, 1 + 2.0**-49


class Space(NamedTuple):
    """Coordinates, and the formula that measures them. Kernels are compiled for each formula."""

    formula: Formula
    periods: Float64s | None  # the sides of a periodic box, already scaled
    is_rooted: bool  # whether a level goes by the root of its cost
    values: Array  # (item, axis), in float32 or float64
    scale: float  # a power of two, applied on reading, that keeps costs within float64's range
    squares: Float64s  # each row's product with itself, for cosine; otherwise empty


def row_scales(space: Space) -> Float64s:
    """Give the factors that scale the rows or, for cosine, make them unit vectors."""
    if space.formula == COSINE:
        return 1 / np.sqrt(space.squares)
    return np.full(len(space.values), space.scale)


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
def value_at(space: Space, item: int, axis: int) -> float:
    """Read one coordinate."""
    return np.float64(space.values[item, axis]) * space.scale


@inline
def add_pair_axis(space: Space, so_far: float, a: int, b: int, axis: int) -> float:
    """Add the term of two items on one axis."""
    x, y = value_at(space, a, axis), value_at(space, b, axis)
    return add_axis(space.formula, so_far, x, y, space.periods, axis)


@inline
def exact_cost(space: Space, a: int, b: int) -> float:
    """Measure one pair."""
    cost = 0.0
    for axis in range(space.values.shape[1]):
        cost = add_pair_axis(space, cost, a, b, axis)
    if space.formula == COSINE:
        return cosine_cost(cost, space.squares[a], space.squares[b])
    return cost


@inline
def close_lower_bound(space: Space, a: int, b: int) -> float:
    """Give a cost that is at most a pair's own and near it, by sums in lanes of the rows' type.

    A lane adds ``n_axes / WIDTH`` terms, and each addition is off by a share of 2**-24 at most.
    `slack` is twice that, with room for making the terms and for adding up the lanes. For cosine
    the share is of the two rows' lengths, which the cost is divided by.
    """
    x, y, n_axes = space.values[a], space.values[b], space.values.shape[1]
    in_lanes = n_axes - n_axes % WIDTH
    sums, cost = in_type_of(x, broadcast(0.0)), 0.0
    for first in range(0, in_lanes, WIDTH):
        sums = add_axis(space.formula, sums, load(x, first), load(y, first), None, 0)
    for axis in range(in_lanes, n_axes):
        cost = add_axis(space.formula, cost, np.float64(x[axis]), np.float64(y[axis]), None, 0)
    cost += reduce_sum(sums)
    if not 1e-25 < abs(cost) < np.inf:  # float32 may have run out of range
        return 0.0
    slack = (n_axes // WIDTH + 16) * 2.0**-23
    if space.formula == COSINE:
        return cosine_cost(cost, space.squares[a], space.squares[b]) - slack
    return cost * (1 - slack) * space.scale * space.scale
