"""How many pairs of items with the same label have merged by each level."""

import numpy as np

from tanglewood._runtime.arrays import Float64s, Int64s
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.sorting import stable_order


def pairs_within(gaps: Float64s, levels: Float64s) -> Int64s:
    """Count the pairs that have merged by each of some rising, finite levels.

    The items stand in the leaf order of the dendrogram, and `gaps` holds the merge level of each
    with the next: infinity between two groups whose pairs do not count.
    """
    n_pairs = np.empty(gaps.size, np.int64)
    _count_pairs_across(gaps, np.empty(gaps.size, np.int64), n_pairs)
    rising = stable_order(gaps)
    n_merged = np.append(0, np.cumsum(n_pairs[rising]))
    return n_merged[np.searchsorted(gaps[rising], levels, "right")]


@kernel
def _count_pairs_across(gaps: Float64s, stack: Int64s, n_pairs: Int64s) -> None:
    """Count, for each gap, the pairs that merge there: for which it is the last highest between.

    Those reach left to the nearest higher gap, and right to the nearest that is at least as high.
    The stack holds the gaps whose right end is not known yet, which fall strictly towards its top.
    """
    n_stacked = 0
    for right in range(gaps.size + 1):
        is_past_the_end = right == gaps.size
        while n_stacked and (is_past_the_end or gaps[stack[n_stacked - 1]] <= gaps[right]):
            n_stacked -= 1
            gap = stack[n_stacked]
            left = stack[n_stacked - 1] if n_stacked else -1
            n_pairs[gap] = (gap - left) * (right - gap)
        if not is_past_the_end:
            stack[n_stacked] = right
            n_stacked += 1
