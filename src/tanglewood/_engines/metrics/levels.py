"""From the costs of a result's links to its levels, unless float64 cannot hold them."""

from collections.abc import Callable

import numpy as np

from tanglewood._engines.metrics.metric import Metric
from tanglewood._runtime.arrays import Int64s, Links, Ranks
from tanglewood._runtime.sorting import sort_links
from tanglewood._runtime.workers import Workers

RowName = Callable[[int], str]  # names one of a metric's rows in a message

_SAFE_COST = 2.0**-960  # below this, a sum of squares has terms under 2**-1022, which lose digits


def checked_levels_of(metric: Metric, links: Links, row_name: RowName) -> Links:
    """Turn links of rising costs into links of levels. Refuse any that overflow or underflow."""
    found = links._replace(level=metric.to_levels(links.level))
    if found.level.size and found.level[-1] == np.inf:
        link, fault = found.level.size - 1, "large"
    elif (lost := _underflowing(metric, links, found)).size:
        link, fault = lost[0], "small"
    else:
        return found
    raise ValueError(
        f"the distance between {row_name(links.a[link])} and {row_name(links.b[link])} "
        f"is too {fault} for float64 beside the other values; rescale or round the data"
    )


def _underflowing(metric: Metric, costs: Links, levels: Links) -> Int64s:
    """Find the links between different coordinates whose cost or level is all but 0."""
    if (space := metric.space) is None or space.scale == 1:
        return np.empty(0, np.int64)
    n_tiny = max(np.searchsorted(costs.level, _SAFE_COST), np.searchsorted(levels.level, 5e-324))
    first, second = (space.values.take(ends[:n_tiny], axis=0) for ends in (costs.a, costs.b))
    return np.flatnonzero(first != second) // space.values.shape[1]


def checked_forest(
    metric: Metric, forest: Links, rank: Ranks, row_name: RowName, workers: Workers
) -> Links:
    """Turn a forest of costs into one of levels. An arc can tie or swap in its last digit."""
    links = checked_levels_of(metric, forest, row_name)
    is_in_order = (links.level[1:] > links.level[:-1]) | (forest.level[1:] == forest.level[:-1])
    return links if is_in_order.all() else sort_links(links, workers, rank)
