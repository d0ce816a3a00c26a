"""Ruling pairs out under the Manhattan and Chebyshev metrics, by coordinates in 16 bits.

Each coordinate is clipped to a common range and rounded down to a whole number of steps. Clipping
only brings two values closer, and rounding moves their difference by less than one step. So a
difference of k steps is a true difference of more than k - 1.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tanglewood._engines.distances.formulas import MANHATTAN, add_gap
from tanglewood._runtime.arrays import Array
from tanglewood._runtime.kernels import inline
from tanglewood._runtime.lanes import WIDTH, Lanes, broadcast, load, maximum, to_floats
from tanglewood._runtime.workers import spans

Shorts = NDArray[np.int16]

_AXES_AT_ONCE = 64
_TOP_STEP = np.iinfo(np.int16).max // _AXES_AT_ONCE  # so that their sum fits too


class Coarse(NamedTuple):
    """Rounded rows, and the length of a step."""

    steps: Shorts
    step: float


def make_coarse(rows: Array, scale: float) -> Coarse | None:
    """Round ``rows * scale`` within the range of most of a sample; None if that has no width."""
    sample = rows[:: len(rows) // 256 + 1].astype(np.float64) * scale
    low, high = np.quantile(sample, [0.01, 0.99], axis=0)
    step = 1.5 * float((high - low).max()) / _TOP_STEP
    if step < np.finfo(np.float64).tiny:
        return None
    origin, steps = (low + high - step * _TOP_STEP) / 2, np.empty(rows.shape, np.int16)
    for part in spans(len(rows), 1 + (1 << 16) // rows.shape[1]):
        offsets = rows[part].astype(np.float64) * scale - origin
        steps[part] = np.clip(offsets, 0, step * _TOP_STEP) / step
    return Coarse(steps, step)


@inline
def lowest_costs(formula: int, coarse: Coarse, item: int, panel: Shorts) -> Lanes:
    """Bound the costs from one item to the 16 whose steps are in `panel`, axis by axis."""
    own, total = coarse.steps[item], broadcast(0.0)
    for first in range(0, own.size, _AXES_AT_ONCE):
        part = broadcast(np.int16(0))
        for axis in range(first, min(first + _AXES_AT_ONCE, own.size)):
            difference = load(panel, axis * WIDTH) - own[axis]
            gap = maximum(difference, 0 - difference)
            part = part + gap if formula == MANHATTAN else maximum(part, gap)
        total = add_gap(formula, total, to_floats(part))
    slack = 1.001 * (own.size if formula == MANHATTAN else 1)  # the excess covers float rounding
    return maximum((total - slack) * coarse.step, 0.0)
