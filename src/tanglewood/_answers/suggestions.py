"""The thresholds to offer someone who has not said where to cut."""

import numpy as np

from tanglewood._runtime.arrays import Float64s

_ROUND = (10.0 ** np.arange(-30, 31)[:, None] * [1, 2, 5]).ravel()
_COUNTS = np.append([0, 1, 2, 3, 4, 5, 7, 10, 15, 20, 30], _ROUND[_ROUND > 30])
_PROBABILITIES = np.array([0.01, 0.1, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 0.999, 0.9999])
_FEWEST, _ENOUGH = 8, 12


def round_thresholds(levels: Float64s, is_similarity: bool) -> Float64s:
    """Give the first and last levels of a sweep, and the round numbers between them."""
    ends, finite = levels[[0, -1]], levels[np.isfinite(levels)]
    if not finite.size:
        return ends
    low, high, are_whole = finite.min(), finite.max(), (finite % 1 == 0).all()
    if are_whole and low >= 0:
        wanted = _COUNTS
    elif is_similarity:
        wanted = _PROBABILITIES if low >= 0 and high <= 1 else _ROUND[:0]
    else:
        wanted = _ROUND[(np.quantile(finite, 0.02) <= _ROUND) & (high / 1e6 < _ROUND)]
    wanted = wanted[(wanted >= low) & (wanted <= high)]
    if wanted.size < _FEWEST and high > low:  # a narrow range, so add even steps
        place = _ROUND[:-1].searchsorted((high - low) / (_ENOUGH - wanted.size))
        step = max(_ROUND[place], are_whole)
        steps = (np.ceil(low / step) + np.arange(_ENOUGH + 1)) * step
        wanted = np.append(wanted, steps[steps <= high])
    return np.append([float(f"{one:.12g}") for one in wanted], ends)
