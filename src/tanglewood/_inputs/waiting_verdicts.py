"""Verdicts on items that have gone. They hold again when both items are back."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tanglewood._runtime.arrays import Array, Bools, read_only


class WaitingVerdicts(NamedTuple):
    """Pairs of ids, as text in arrays of two columns."""

    same: Array
    different: Array

    def without(self, is_excluded: Callable[[Array], Bools]) -> "WaitingVerdicts":
        """Drop the verdicts on excluded items."""
        same, different = (
            pairs[~is_excluded(pairs.ravel()).reshape(-1, 2).any(axis=1)] for pairs in self
        )
        return WaitingVerdicts(same, different)


NO_PAIRS = read_only(np.empty((0, 2), object))
NONE_WAITING = WaitingVerdicts(NO_PAIRS, NO_PAIRS)
