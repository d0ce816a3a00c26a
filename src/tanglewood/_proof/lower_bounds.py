"""Points of many dimensions: a float32 matrix product gives each pair a lower bound.

A squared distance is ``|x|² + |y|² - 2 x·y``. Rounding the coordinates and summing over d axes, in
any order, puts that off by about ``(2d + 8) 2**-24 (|x|² + |y|²)`` at most. Four times that is
taken off.
"""

import numpy as np

from tanglewood._kinds.measured import Measurer
from tanglewood._proof.kd_search import unit_rows
from tanglewood._proof.reachability import LowerBounds
from tanglewood._runtime.arrays import Float64s, Int32s

_AXES = range(32, 1 << 20)  # with fewer the formula is as quick; with more the bound says nothing
_UNDERFLOW = 1e-25  # far more than float32 loses near 0, with no coordinate above 1


def lower_bounds_of(measure: Measurer) -> LowerBounds | None:
    """Give the lower bounds of Euclidean or cosine distances, where they save time."""
    if (n_axes := measure.n_axes) not in _AXES:
        return None
    if (vectors := measure.vectors) is not None:
        points, unit_cost = unit_rows(vectors).astype(np.float32), 0.5  # of a squared chord
    elif (space := measure.space) is not None:
        coordinates, p, box = space
        if p != 2 or box is not None:
            return None
        centred = coordinates - coordinates.mean(axis=0)
        extent = abs(centred).max() or 1.0
        points, unit_cost = (centred / extent).astype(np.float32), extent**2
    else:
        return None
    squares = np.einsum("ij,ij->i", points, points)
    squares = squares * np.float32(1 - (2 * n_axes + 8) * 2.0**-22) - np.float32(_UNDERFLOW)

    def lower_bounds(a: Int32s, b: Int32s | slice) -> Float64s:
        gaps = (-2 * points[a]) @ points[b].T
        gaps += squares[a, None] + squares[b]
        return measure.metric.to_levels(np.multiply(gaps.clip(0), unit_cost, dtype=np.float64))

    return lower_bounds
