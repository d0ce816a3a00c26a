"""Weights of items, which count as so many repeats."""

import numpy as np

from tanglewood._runtime.arrays import Float64s


def summable(weights: Float64s, enough: float = np.inf) -> Float64s:
    """Round weights up to a grid on which every sum of them is exact, and so free of their order.

    Whole weights stay as they are, and ten of 0.1 make at least 1. No weight counts for more than
    `enough`, so that a huge one does not coarsen the grid.
    """
    weights = np.minimum(weights, enough)
    highest_sum = float(abs(weights).max(initial=0)) * weights.size
    # Every sum is under 2**53 steps, even after rounding up, and float64 holds all such numbers.
    step = 2.0 ** max(int(np.frexp(highest_sum)[1]) - 52, -1000)
    return np.ceil(weights / step) * step


def most_needed(weights: Float64s, total: float) -> int:
    """Give a number of items that is sure to weigh `total`, whichever they are; or that of all."""
    return min(int(np.searchsorted(np.cumsum(np.sort(weights)), total)) + 1, weights.size)
