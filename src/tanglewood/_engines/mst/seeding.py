"""Likely links of the forest, so that the pass over all pairs starts with tight thresholds.

Items are sorted by their nearest among some random centres, and each looks for its nearest in its
own *cell* of that order. A wrong guess costs only time: every link is measured, and the pass still
sees every pair.
"""

from collections.abc import Callable

import numpy as np

from tanglewood._engines.brute.tiling import shuffled
from tanglewood._engines.metrics.metric import Metric
from tanglewood._runtime.arrays import Int32s, Int64s, Links
from tanglewood._runtime.workers import Workers, spans

# On 30,000 sentence embeddings, one trial saves 16% of the whole, two 28%, and three 29%. Larger
# cells gain as much as they cost.
_CELL_SIZE, _N_TRIALS = 256, 2
_TASK_SIZE = 1 << 12

FEWEST_ITEMS = 8 * _CELL_SIZE  # with fewer, the trials would compare too many of the pairs


def likely_links(metric: Metric, items: Int32s, workers: Workers) -> Links:
    """Give a few links for each item, with their costs. The metric has `likely_nearest`."""
    assert metric.likely_nearest is not None
    mixed, trials = items[shuffled(items.size)], []
    for trial in range(_N_TRIALS):
        centres = mixed[trial::_CELL_SIZE].copy()
        trials.append(_guessed(metric.likely_nearest, items, centres, workers))
    keys = np.sort(np.concatenate(trials))
    keys = keys[np.diff(keys, prepend=-1) > 0]
    a, b = (keys >> 32).astype(np.int32), keys.astype(np.int32)
    costs = workers.map(lambda at: metric.pairs(a[at], b[at]), spans(a.size, _TASK_SIZE))
    return Links(a, b, np.concatenate([np.empty(0), *costs]))


def _guessed(
    guess: Callable[[Int32s, Int32s], Int32s], items: Int32s, centres: Int32s, workers: Workers
) -> Int64s:
    """Give pairs, each as its lower item above its higher in one number."""
    parts = workers.map(lambda at: guess(centres, items[at]), spans(items.size, _TASK_SIZE))
    first, second, _ = np.concatenate(parts, axis=1)
    in_order = items[np.argsort(first.astype(np.int64) << 32 | second)]
    cells = [in_order[at] for at in spans(items.size, _CELL_SIZE)]
    near = np.concatenate(workers.map(lambda cell: guess(cell, cell), cells), axis=1)
    keys = np.minimum(near, in_order).astype(np.int64) << 32 | np.maximum(near, in_order)
    return keys[near != in_order]
