"""Mutual reachability: a pair's own value, raised to the core levels of its ends."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tanglewood._kinds.measured import Measurer
from tanglewood._proof.claim import Claim
from tanglewood._runtime.arrays import Float64s, Int32s, Links

# For each row and each column, a number that is at most their pair's value.
LowerBounds = Callable[[Int32s, Int32s | slice], Float64s]

MOST_IN_DOUBT = 1 / 16  # past this share of a block, it is quicker to measure all of it


class Reachability(NamedTuple):
    """Measures pairs by the builder's formula, and shows them to the claim."""

    claim: Claim
    measure: Measurer
    cores: Float64s  # -inf throughout where `min_samples` is 1
    lower_bounds: LowerBounds | None = None

    def raised(self, pairs: Links) -> Links:
        """Turn the pairs' own values into levels."""
        cores = np.maximum(self.cores[pairs.a], self.cores[pairs.b])
        return pairs._replace(level=np.maximum(pairs.level, cores))

    def check(self, a: Int32s, b: Int32s) -> None:
        """Check some pairs of different items."""
        self.claim.check_pairs(self.raised(Links(a, b, self.measure.pairs(a, b))))

    def check_links(self) -> None:
        """Check the links themselves, so that a false one is named before any long search."""
        self.check(self.claim.links.a, self.claim.links.b)
        self.claim.check_links()

    def check_tile(self, items: Int32s, n_rows: int, columns: slice) -> None:
        """Check each of the first of some items in leaf order with the later ones in `columns`."""
        a, b = items[:n_rows], items[columns]
        merged = self._merge_levels(a, b, is_diagonal=columns.start == 0)
        values = (self.lower_bounds or self.measure.block)(a, b)
        in_doubt = (values < merged) & (self.cores[a, None] < merged) & (self.cores[b] < merged)
        if self.lower_bounds and np.count_nonzero(in_doubt) > MOST_IN_DOUBT * in_doubt.size:
            in_doubt &= self.measure.block(a, b) < merged
        if in_doubt.any():
            row, column = np.nonzero(in_doubt)
            self.check(a[row], b[column])

    def _merge_levels(self, a: Int32s, b: Int32s, is_diagonal: bool) -> Float64s:
        """Give the merge levels of two runs of the leaf order, or -inf where b is not the later.

        Two items merge at the highest level between the neighbours from one to the other, so each
        row is a running maximum. Either `b` starts where `a` does, or all of it comes later.
        """
        merged = np.empty((a.size, b.size))
        merged[:, 1:] = self.claim.merge_levels(b[:-1], b[1:])
        if is_diagonal:
            merged[np.tri(a.size, b.size, dtype=np.bool_)] = -np.inf
        else:
            merged[:, 0] = self.claim.merge_levels(a, np.full_like(a, b[0]))
        return np.maximum.accumulate(merged, axis=1, out=merged)
