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
    pairs = np.empty(gaps.size, np.int64)
    _count_pairs_across(gaps, np.empty(gaps.size, np.int64), pairs)
    order = stable_order(gaps)
    return np.append(0, np.cumsum(pairs[order]))[np.searchsorted(gaps[order], levels, "right")]


@kernel
def _count_pairs_across(gaps: Float64s, open_gaps: Int64s, pairs: Int64s) -> None:
    # Two items merge at the highest gap between them, the last of equals. So a gap's pairs reach
    # left to the nearest higher gap, and right to the nearest that is at least as high.
    depth = 0
    for stop in range(gaps.size + 1):
        while depth and (stop == gaps.size or gaps[open_gaps[depth - 1]] <= gaps[stop]):
            depth -= 1
            gap = open_gaps[depth]
            pairs[gap] = (gap - (open_gaps[depth - 1] if depth else -1)) * (stop - gap)
        if stop < gaps.size:
            open_gaps[depth] = stop
            depth += 1
