"""Costs that are listed for some pairs, as in a sparse matrix."""

import numpy as np

from tanglewood._engines.metrics.metric import Metric
from tanglewood._runtime.arrays import Float64s, Int32s, Int64s, Links


class ListedPairs(Metric):
    """Looks each pair up by bisection. Any other costs `absent`.

    The pairs are distinct, and in the order of their lower ends and then of their higher ones.
    """

    seconds_per_pair = 5e-8

    def __init__(self, n_items: int, pairs: Links, absent: float = np.inf) -> None:
        self.n_items, self._absent = n_items, absent
        # A last key, above all others, spares a test for the end.
        self._keys = np.append(self._keys_of(pairs.a, pairs.b), n_items**2)
        self._costs = np.append(np.minimum(pairs.level, absent), absent)

    def _keys_of(self, a: Int32s, b: Int32s) -> Int64s:
        return np.minimum(a, b).astype(np.int64) * self.n_items + np.maximum(a, b)

    def pairs(self, a: Int32s, b: Int32s) -> Float64s:
        keys = self._keys_of(a, b)
        at = np.searchsorted(self._keys, keys)
        return np.where(self._keys[at] == keys, self._costs[at], self._absent)

    def block(self, rows: Int32s, columns: Int32s) -> Float64s:
        return self.pairs(rows[:, None], columns)
