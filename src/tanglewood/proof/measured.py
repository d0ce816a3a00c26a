"""Points, matrices and profiles: inputs in which any pair can be measured."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tanglewood.answers.measuring import measurer
from tanglewood.answers.wording import counted
from tanglewood.proof.claim import Claim, Pace
from tanglewood.proof.reach import Reach
from tanglewood.proof.space import MAX_AXES, check_in_space
from tanglewood.runtime.arrays import Floats, Links, join_links, select_links
from tanglewood.runtime.workers import spans

_ROWS = 256
_COLUMNS = 1024
_CELLS = 1 << 19


def check_measured(claim: Claim, data: Any, metric: Callable[..., float] | None) -> str:
    """Show the claim every pair that could matter, and say how they were found."""
    measure = measurer(claim.record, data, metric=metric)
    min_samples = claim.record.origin.get("min_samples", 1)
    if measure.listed is not None:
        return _check_stored(claim, measure, min_samples)
    if claim.n_items > 1 and (space := measure.space) and space[0].shape[1] <= MAX_AXES:
        check_in_space(claim, measure, space, min_samples)
        return "searching for near pairs with SciPy's kd-tree"
    reach = Reach(claim, measure, _cores(claim, measure, min_samples))
    reach.check_links()
    order, pace = claim.merges.order, Pace(claim.workers, "Measuring all pairs")
    for strip in spans(order.size, _ROWS):
        later = order[strip.start :]
        check = partial(reach.check_tile, later, strip.stop - strip.start)
        claim.workers.map(check, spans(later.size, _COLUMNS))
        pace.advance((later.size**2 - (order.size - strip.stop) ** 2) / order.size**2)
    return f"measuring all {counted(order.size * (order.size - 1) // 2, 'pair')}"


def _cores(claim: Claim, measure: Any, min_samples: int) -> Floats:
    """Give the level at which each item has `min_samples` items in reach, itself included."""
    n_items = claim.n_items
    if min_samples == 1 or min_samples > n_items:
        return np.full(n_items, -np.inf if min_samples == 1 else np.inf)
    everyone = np.arange(n_items, dtype=np.int32)

    def cores_of(rows: slice) -> Floats:
        values = measure.block(everyone[rows], everyone)
        values = np.where(everyone[rows, None] == everyone, -np.inf, values)
        return np.partition(values, min_samples - 1)[:, min_samples - 1].copy()

    tasks = spans(n_items, max(8, _CELLS // n_items))
    return np.concatenate(claim.workers.map(cores_of, tasks, "Finding core distances"))


def _check_stored(claim: Claim, measure: Any, min_samples: int) -> str:
    """Check a sparse matrix, in which only the stored cells are links."""
    a, b, _ = pairs = select_links(measure.listed, measure.listed.a != measure.listed.b)
    cores = np.full(claim.n_items, -np.inf if min_samples == 1 else np.inf)
    if min_samples > 1:
        arcs = join_links([pairs, Links(b, a, pairs.level)])
        arcs = select_links(arcs, np.lexsort((arcs.level, arcs.a)))
        is_last = np.arange(arcs.a.size) - np.searchsorted(arcs.a, arcs.a) == min_samples - 2
        cores[arcs.a[is_last]] = arcs.level[is_last]
    claim.check_pairs(Reach(claim, measure, cores).raised(pairs))
    return f"reading {counted(a.size, 'stored pair')}"
