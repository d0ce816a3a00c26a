"""Points of few dimensions. SciPy's kd-tree only nominates pairs; the builder's formula decides.

Halve the leaf order again and again. Two items in opposite halves merge at the higher of their
levels with the middle, so each needs only be compared with the items across that lie nearer than
its own such level: in a true hierarchy, ties and items held back by their core distance.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from tanglewood._kinds.measured import Measurer
from tanglewood._proof.claim import Claim
from tanglewood._proof.reach import Reach
from tanglewood._proof.unions import joining_links
from tanglewood._runtime.arrays import Array, Float64s, Int32s, Int64s
from tanglewood._runtime.workers import spans

_MAX_AXES = 8
_BLOCK = 256  # so many items are quicker to measure than to search
_QUERIES = 1 << 14
_CELLS = 1 << 20
_TOP_EXPONENT = 480  # of scaled coordinates: their squares neither overflow nor soon underflow
_GRID_BITS = 44  # sums of a few numbers with so many binary digits are exact
_UNDERFLOW = 1e-150
_ROUNDING = 2.0**-41  # thousands of times what a sum over the axes, or a descent of the tree, loses
_COSINE_ROUNDING = 2.0**-21  # its square is over twenty times what a squared chord can be off by
_CLUMPED = 1 / 64  # with this share of all pairs in doubt, it is quicker to measure all


class Space:
    """Points whose distance rises with the formula's value. Twins are alike to the formula."""

    def __init__(
        self,
        coordinates: Float64s,
        p: float,
        box: Float64s | None,
        twin: Int32s,
        slack: float = 0.0,
    ) -> None:
        largest = abs(coordinates).max() if box is None else box.max()
        shift = _TOP_EXPONENT - int(np.frexp(largest)[1])
        self._shift = shift
        self.twin, self._slack = twin, slack and np.ldexp(slack, shift)
        self._points, self._p = np.ldexp(coordinates, shift), p
        self._box = None if box is None else np.ldexp(box, shift)
        # Across the edge of a box, even a small distance is rounded at the size of the box.
        self._floor = _UNDERFLOW if self._box is None else 2.0**-46 * self._box.max()
        # Flat-sided balls can have very many ties on their rim. Where nothing is rounded, or the
        # tree rounds as the formula does, those need not be nominated.
        values = self._points if self._box is None else np.append(self._points, self._box)
        self._is_exact = (p == np.inf and box is None) or (
            p in (1, np.inf) and not np.fmod(values, 2.0 ** (_TOP_EXPONENT - _GRID_BITS)).any()
        )

    def tree(self, items: Int32s) -> KDTree:
        """Index some of the points."""
        return KDTree(self._points[items], balanced_tree=False, boxsize=self._box)

    def radius(self, a: Int32s, b: Int32s) -> Float64s:
        """Bound the distance of any pair that the formula finds stronger than these pairs."""
        gaps = abs(self._points[a] - self._points[b])
        gaps = gaps if self._box is None else np.minimum(gaps, self._box - gaps)
        distance = np.linalg.norm(gaps, self._p, axis=1)
        if self._is_exact:
            return np.nextafter(distance, 0)
        return np.hypot(distance, self._slack) * (1 + _ROUNDING) + self._floor

    def reach(self, metric: Any, level: float) -> float:
        """Bound the distance of any pair whose value is at most `level`."""
        cost = np.inf if level == np.inf else metric.highest_cost(level) * (2 if self._slack else 1)
        with np.errstate(over="ignore"):
            distance = np.ldexp(cost**0.5 if self._p == 2 else cost, self._shift)
            return float(np.hypot(distance, self._slack) * (1 + _ROUNDING) + self._floor)

    def nearest(
        self, tree: KDTree, items: Int32s, count: int, limit: float
    ) -> tuple[Float64s, Int64s]:
        """Give the distances and indices of each item's nearest points, up to a limit."""
        bound = limit * (1 + _ROUNDING)  # SciPy's bound is exclusive
        found = tree.query(self._points[items], count, p=self._p, distance_upper_bound=bound)
        return found[0].reshape(-1, count), found[1].reshape(-1, count)


def space_of(measure: Measurer) -> Space | None:
    """Give a space for the measurer's points, if a kd-tree would help with them."""
    if not 0 < measure.n_axes <= _MAX_AXES:
        return None
    if (vectors := measure.vectors) is None:
        if (plain := measure.space) is None:
            return None
        coordinates, p, box = plain
        return Space(coordinates, p, box, _first_twins(coordinates))
    twin, directions = _first_twins(vectors), unit_rows(vectors)
    # Among rows that point the same way, only the formula's rounding decides.
    cells = np.round(directions[np.unique(twin)] / _COSINE_ROUNDING)
    clumps = np.bincount(_first_twins(cells))
    if clumps @ (clumps - 1) > _CLUMPED * twin.size**2:
        return None
    return Space(directions, 2.0, None, twin, _COSINE_ROUNDING)


def unit_rows(vectors: Float64s) -> Float64s:
    """Scale rows to length 1. The cosine distance is half the square of the chord between two."""
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def check_in_space(claim: Claim, measure: Measurer, space: Space, min_samples: int) -> None:
    """Show the claim every pair of points that could be stronger than its merge level."""
    everyone, twin = np.arange(claim.n_items, dtype=np.int32), space.twin
    cores, core_radius = _cores(claim, measure, space, twin, min_samples)
    reach = Reach(claim, measure, cores)
    reach.check_links()
    # Once each repeated row is known to join its first twin in time, that twin stands for it.
    reach.check(everyone[twin != everyone], twin[twin != everyone])
    order = claim.unions.order[twin[claim.unions.order] == claim.unions.order]

    a, b, level = claim.links
    radius = np.max([space.radius(a, b), core_radius[a], core_radius[b]], axis=0)
    radius = np.append(radius, space.reach(measure.metric, claim.record.bound))
    level, steps = np.append(level, np.inf), joining_links(claim.unions, order[:-1], order[1:])

    def check_across(halves: tuple[int, int, int]) -> None:
        start, middle, stop = halves
        left, right = order[start:middle], order[middle:stop]
        sides = [
            (left[::-1], steps[start:middle][::-1], right),
            (right, steps[middle - 1 : stop - 1], left),
        ]
        for own, outward, others in sides:
            link = np.maximum.accumulate(outward)
            is_open = np.maximum(cores[own], 0) < level[link]
            _check_within(reach, space, own[is_open], radius[link[is_open]], others)

    def check_block(block: slice) -> None:
        reach.check_tile(order[block], _BLOCK, slice(0, _BLOCK))

    claim.workers.map(check_block, spans(order.size, _BLOCK), "Measuring neighbours")
    rounds = list(_halvings(order.size))
    claim.workers.stage("Searching for near pairs", len(rounds))
    for halves in rounds:
        claim.workers.map(check_across, halves)
        claim.workers.advance(1)


def _halvings(size: int) -> Iterator[list[tuple[int, int, int]]]:
    width = _BLOCK
    while width < size:
        yield [(at - width, at, min(at + width, size)) for at in range(width, size, 2 * width)]
        width *= 2


def _first_twins(rows: Array) -> Int32s:
    """Give, for each row, the first that equals it."""
    order = np.lexsort(rows.T).astype(np.int32)
    is_first = np.append(True, (rows[order[1:]] != rows[order[:-1]]).any(axis=1))
    twin = np.empty_like(order)
    twin[order] = order[is_first][np.cumsum(is_first) - 1]
    return twin


def _check_within(
    reach: Reach, space: Space, items: Int32s, radius: Float64s, others: Int32s
) -> None:
    """Check each item with all of `others` inside its radius, asking for more while they last."""
    if not items.size:
        return
    tree, count = space.tree(others), 1
    while items.size:
        has_more = np.zeros(items.size, np.bool_)
        for part in spans(items.size, max(1, min(_QUERIES, _CELLS // count))):
            distance, index = space.nearest(tree, items[part], count, radius[part].max())
            is_inside = (distance <= radius[part, None]) & (index < others.size)
            row, column = np.nonzero(is_inside)
            reach.check(items[part][row], others[index[row, column]])
            has_more[part] = is_inside[:, -1] & (count < others.size)
        items, radius, count = items[has_more], radius[has_more], min(4 * count, others.size)


def _cores(
    claim: Claim, measure: Measurer, space: Space, twin: Int32s, min_samples: int
) -> tuple[Float64s, Float64s]:
    """Give each item's core distance, and a radius that holds every stronger pair."""
    cores, radius = np.full(claim.n_items, -np.inf), np.zeros(claim.n_items)
    if (trivial := claim.trivial_cores()) is not None:
        return trivial, radius
    repeats = np.bincount(twin, claim.weights, claim.n_items)
    distinct = claim.unions.order[repeats[claim.unions.order] > 0]
    tree = space.tree(distinct)

    def settle(count: int, items: Int32s) -> Int32s:
        """Work out the cores from `count` neighbours, and give the items that need more."""
        distance, index = space.nearest(tree, items, count, np.inf)
        near = distinct[index]
        values = measure.pairs(np.repeat(items, count), near.ravel()).reshape(near.shape)
        values = np.where(near == items[:, None], 0, values)
        rows, rising = np.arange(items.size), np.argsort(values, axis=1)
        in_reach = np.cumsum(repeats[near[rows[:, None], rising]], axis=1)
        last = rising[rows, np.argmax(in_reach >= min_samples, axis=1)]
        cores[items], radius[items] = values[rows, last], space.radius(items, near[rows, last])
        is_open = (distance[:, -1] <= radius[items]) | (in_reach[:, -1] < min_samples)
        return items[is_open & (count < distinct.size)]

    items, count = distinct, int(min_samples / claim.weights.mean()) + 1
    while items.size:
        count = min(count, distinct.size)
        parts = [items[part] for part in spans(items.size, max(1, _CELLS // 8 // count))]
        left = claim.workers.map(partial(settle, count), parts, "Finding core distances")
        items, count = np.concatenate(left), 2 * count
    return cores[twin], radius[twin]
