"""Points, matrices and profiles: inputs in which any pair can be measured."""

from functools import partial

import numpy as np

from tanglewood._kinds.measured import Measurer
from tanglewood._proof.claim import Claim, warn_if_long
from tanglewood._proof.kd_search import check_in_space, space_of
from tanglewood._proof.linkages import check_merges
from tanglewood._proof.listed import check_listed_merges
from tanglewood._proof.lower_bounds import lower_bounds_of
from tanglewood._proof.reachability import MOST_IN_DOUBT, LowerBounds, Reachability
from tanglewood._runtime.arrays import Float64s, Int32s, Links, arange, join_links, select_links
from tanglewood._runtime.messages import counted
from tanglewood._runtime.workers import spans

_ROWS = 256
_COLUMNS = 1024  # at least `_ROWS`, so that only a strip's first tile meets the diagonal
_CELLS = 1 << 21
_SECONDS_PER_PAIR = 6e-9  # roughly, beside the measuring
_PRODUCT_GAIN = 5  # roughly how much quicker a lower bound is than the formula


def check_measured(claim: Claim, measure: Measurer) -> str:
    """Show the claim every pair that could matter, and say how they were found."""
    is_compared = measure.row >= 0
    claim.check_compared(is_compared)
    if is_compared.all():
        return _check_compared(claim, measure)
    part = claim.of_items(is_compared)
    method = _check_compared(part, measure.of_items(is_compared))
    part.check_links()
    claim.accept_links()
    return method


def _check_compared(claim: Claim, measure: Measurer) -> str:
    min_samples = claim.options.get("min_samples", 1)
    if method := claim.options.get("linkage"):
        if measure.listed is not None:
            return check_listed_merges(claim, measure.listed)
        return check_merges(claim, measure, method)
    if measure.listed is not None:
        return _check_sparse(claim, measure, measure.listed, min_samples)
    if claim.n_items > 1 and (space := space_of(measure)):
        check_in_space(claim, measure, space, min_samples)
        return "searching for near pairs with SciPy's kd-tree"
    return _check_all_pairs(claim, measure, min_samples)


def _check_all_pairs(claim: Claim, measure: Measurer, min_samples: int) -> str:
    """Go through the upper triangle in leaf order, a strip of rows at a time."""
    bounds, n_pairs = lower_bounds_of(measure), claim.n_items * (claim.n_items - 1) // 2
    if n_pairs:
        each = measure.metric.seconds_per_pair / (_PRODUCT_GAIN if bounds else 1)
        n_passes = 3 if min_samples > 1 else 1  # the cores take both triangles
        seconds = (each + _SECONDS_PER_PAIR) * n_pairs * n_passes
        warn_if_long(f"compare all {counted(n_pairs, 'pair')}", seconds / claim.workers.threads)
    reach = Reachability(claim, measure, _cores(claim, measure, bounds, min_samples), bounds)
    reach.check_links()

    order = claim.unions.order
    claim.workers.stage("Comparing all pairs", order.size**2)
    for strip in spans(order.size, _ROWS):
        later = order[strip.start :]
        check = partial(reach.check_tile, later, strip.stop - strip.start)
        claim.workers.map(check, spans(later.size, _COLUMNS))
        claim.workers.advance(later.size**2 - (order.size - strip.stop) ** 2)
    return f"{'comparing' if bounds else 'measuring'} all {counted(n_pairs, 'pair')}"


def _cores(
    claim: Claim, measure: Measurer, bounds: LowerBounds | None, min_samples: int
) -> Float64s:
    """Give the level at which each item has `min_samples` items in reach, itself included."""
    n_items, weights = claim.n_items, claim.weights
    if (cores := claim.trivial_cores()) is not None:
        return cores
    everyone = arange(n_items)
    # So many of the nearest weigh enough, even if they are the lightest.
    count = int(np.searchsorted(np.cumsum(np.sort(weights)), min_samples)) + 1

    def cores_of(rows: slice) -> Float64s:
        items = everyone[rows]
        values, each = _near_values(measure, bounds, items, count), np.arange(items.size)
        values[each, items] = claim.record.item_level
        near = np.argpartition(values, count - 1)[:, :count]
        near = np.take_along_axis(near, np.argsort(values[each[:, None], near]), axis=1)
        last = np.argmax(np.cumsum(weights[near], axis=1) >= min_samples, axis=1)
        return values[each, near[each, last]]

    tasks = spans(n_items, max(8, _CELLS // n_items))
    return np.concatenate(claim.workers.map(cores_of, tasks, "Finding core distances"))


def _near_values(
    measure: Measurer, bounds: LowerBounds | None, items: Int32s, count: int
) -> Float64s:
    """Measure some items against all. Past an item's `count` nearest, a bound may stand in."""
    everyone = arange(measure.row.size)
    if bounds and count < MOST_IN_DOUBT * everyone.size:
        # Any `count` values put a ceiling on the nearest, and only a bound below that is in doubt.
        values = bounds(items, slice(None))
        near = everyone[np.argpartition(values, count - 1)[:, :count]]
        enough = measure.pairs(np.repeat(items, count), near.ravel()).reshape(near.shape)
        row, column = np.nonzero(values <= enough.max(axis=1, keepdims=True))
        if row.size <= MOST_IN_DOUBT * values.size:
            values[row, column] = measure.pairs(items[row], everyone[column])
            return values
    return measure.block(items, everyone)


def _check_sparse(claim: Claim, measure: Measurer, cells: Links, min_samples: int) -> str:
    """Check a sparse matrix, in which only the stored cells are links."""
    pairs = select_links(cells, cells.a != cells.b)
    if (cores := claim.trivial_cores()) is None:
        cores = _sparse_cores(claim, pairs, min_samples)
    claim.check_pairs(Reachability(claim, measure, cores).raised(pairs))
    return f"reading {counted(pairs.level.size, 'stored pair')}"


def _sparse_cores(claim: Claim, pairs: Links, min_samples: int) -> Float64s:
    """Give the first level at which each item's neighbours, and itself, weigh `min_samples`."""
    everyone = arange(claim.n_items)
    itself = Links(everyone, everyone, np.full(claim.n_items, claim.record.item_level))
    arcs = join_links([itself, pairs, Links(pairs.b, pairs.a, pairs.level)])
    arcs = select_links(arcs, np.lexsort((arcs.level, arcs.a)))

    # In whole steps of the weights' grid, a running total is exact even where it wraps around.
    step = claim.weight_step
    totals = np.cumsum((claim.weights[arcs.b] / step).astype(np.uint64))
    before_own = np.append(np.uint64(0), totals)[np.searchsorted(arcs.a, arcs.a)]
    enough = select_links(arcs, (totals - before_own) * step >= min_samples)
    cores = np.full(claim.n_items, np.inf)
    np.minimum.at(cores, enough.a, enough.level)
    return cores
