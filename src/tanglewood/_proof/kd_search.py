"""Points of few dimensions. SciPy's kd-tree only nominates pairs; the builder's formula decides.

Halve the leaf order again and again. Two items in opposite halves merge at the higher of their
levels with the middle, so each needs only be compared with the items across that lie nearer than
its own such level: in a true hierarchy, ties and items held back by their core distance.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from tanglewood._kinds.measured import Measurer
from tanglewood._proof.claim import Claim
from tanglewood._proof.reachability import Reachability
from tanglewood._proof.unions import joining_links
from tanglewood._runtime.arrays import Array, Float64s, Int32s, Int64s, arange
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


class _Halves(NamedTuple):
    """Two runs of the leaf order, side by side."""

    start: int
    middle: int
    stop: int


class Space:
    """Points whose distance rises with the formula's value.

    `original` gives the first row that equals each, to the formula. A distance may be off from the
    formula's by `slack`, in quadrature. All is scaled by a power of two, which rounds nothing.
    """

    def __init__(
        self,
        coordinates: Float64s,
        p: float,
        box: Float64s | None,
        original: Int32s,
        slack: float = 0.0,
    ) -> None:
        largest = abs(coordinates).max() if box is None else box.max()
        self._shift = shift = _TOP_EXPONENT - int(np.frexp(largest)[1])
        self.original, self._slack = original, np.ldexp(slack, shift) if slack else 0.0
        self._points, self._p = np.ldexp(coordinates, shift), p
        self._box = None if box is None else np.ldexp(box, shift)
        # Across the edge of a box, even a small distance is rounded at the size of the box.
        self._margin = _UNDERFLOW if self._box is None else 2.0**-46 * self._box.max()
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
        return np.hypot(distance, self._slack) * (1 + _ROUNDING) + self._margin

    def radius_of_level(self, measure: Measurer, level: float) -> float:
        """Bound the distance of any pair whose value is at most `level`."""
        cost = np.inf if level == np.inf else measure.metric.highest_cost(level)
        if self._slack:  # only the cosine has any, and its cost is half the squared chord
            cost *= 2
        with np.errstate(over="ignore"):
            distance = np.ldexp(cost**0.5 if self._p == 2 else cost, self._shift)
            return float(np.hypot(distance, self._slack) * (1 + _ROUNDING) + self._margin)

    def nearest(
        self, tree: KDTree, items: Int32s, count: int, limit: float
    ) -> tuple[Float64s, Int64s]:
        """Give the distances and indices of each item's nearest points, up to a limit."""
        bound = limit * (1 + _ROUNDING)  # SciPy's bound is exclusive
        points = self._points[items]
        distance, index = tree.query(points, count, p=self._p, distance_upper_bound=bound)
        return distance.reshape(-1, count), index.reshape(-1, count)


def space_of(measure: Measurer) -> Space | None:
    """Give a space for the measurer's points, if a kd-tree would help with them."""
    if not 0 < measure.n_axes <= _MAX_AXES:
        return None
    if (vectors := measure.vectors) is None:
        if (plain := measure.space) is None:
            return None
        coordinates, p, box = plain
        return Space(coordinates, p, box, _first_equal_rows(coordinates))
    original, directions = _first_equal_rows(vectors), unit_rows(vectors)
    # Among rows that point the same way, only the formula's rounding decides.
    cells = np.round(directions[np.unique(original)] / _COSINE_ROUNDING)
    clumps = np.bincount(_first_equal_rows(cells))
    if clumps @ (clumps - 1) > _CLUMPED * original.size**2:
        return None
    return Space(directions, 2.0, None, original, _COSINE_ROUNDING)


def unit_rows(vectors: Float64s) -> Float64s:
    """Scale rows to length 1. The cosine distance is half the square of the chord between two."""
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def check_in_space(claim: Claim, measure: Measurer, space: Space, min_samples: int) -> None:
    """Show the claim every pair of points that could be stronger than its merge level."""
    original = space.original
    cores, core_radius = _cores(claim, measure, space, min_samples)
    reach = Reachability(claim, measure, cores)
    reach.check_links()
    # Once each duplicate row is known to join its original in time, that original stands for it.
    is_duplicate = original != arange(claim.n_items)
    reach.check(arange(claim.n_items)[is_duplicate], original[is_duplicate])
    order = claim.unions.order[~is_duplicate[claim.unions.order]]

    # A pair that is stronger than a link lies within its radius. The last is for different trees.
    a, b, level = claim.links
    radius = np.max([space.radius(a, b), core_radius[a], core_radius[b]], axis=0)
    radius = np.append(radius, space.radius_of_level(measure, claim.record.bound))
    level = np.append(level, np.inf)
    to_next = joining_links(claim.unions, order[:-1], order[1:])

    def check_outward(own: Int32s, links_passed: Int32s, others: Int32s) -> None:
        """Check one half, listed from the middle outward, against the other."""
        to_middle = np.maximum.accumulate(links_passed)
        is_open = np.maximum(cores[own], 0) < level[to_middle]  # or no pair of it can be stronger
        _check_within(reach, space, own[is_open], radius[to_middle[is_open]], others)

    def check_across(halves: _Halves) -> None:
        start, middle, stop = halves
        left, right = order[start:middle], order[middle:stop]
        check_outward(left[::-1], to_next[start:middle][::-1], right)
        check_outward(right, to_next[middle - 1 : stop - 1], left)

    def check_block(block: slice) -> None:
        reach.check_tile(order[block], _BLOCK, slice(0, _BLOCK))

    claim.workers.map(check_block, spans(order.size, _BLOCK), "Measuring neighbours")
    rounds = list(_halvings(order.size))
    claim.workers.stage("Searching for near pairs", len(rounds))
    for halves in rounds:
        claim.workers.map(check_across, halves)
        claim.workers.advance(1)


def _halvings(size: int) -> Iterator[list[_Halves]]:
    """Yield each round's halves. Two items of different blocks are parted in exactly one."""
    width = _BLOCK
    while width < size:
        middles = range(width, size, 2 * width)
        yield [_Halves(middle - width, middle, min(middle + width, size)) for middle in middles]
        width *= 2


def _first_equal_rows(rows: Array) -> Int32s:
    """Give, for each row, the first that equals it."""
    order = np.lexsort(rows.T).astype(np.int32)
    is_first = np.append(True, (rows[order[1:]] != rows[order[:-1]]).any(axis=1))
    original = np.empty_like(order)
    original[order] = order[is_first][np.cumsum(is_first) - 1]
    return original


def _check_within(
    reach: Reachability, space: Space, items: Int32s, radius: Float64s, others: Int32s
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
    claim: Claim, measure: Measurer, space: Space, min_samples: int
) -> tuple[Float64s, Float64s]:
    """Give each item's core distance, and a radius that holds every stronger pair."""
    cores, radius = np.full(claim.n_items, -np.inf), np.zeros(claim.n_items)
    if (trivial := claim.trivial_cores()) is not None:
        return trivial, radius
    original = space.original
    weight = np.bincount(original, claim.weights, claim.n_items)  # of each row with its duplicates
    distinct = claim.unions.order[weight[claim.unions.order] > 0]
    tree = space.tree(distinct)

    def settle(count: int, items: Int32s) -> Int32s:
        """Work out the cores from `count` neighbours, and give the items that need more."""
        distance, index = space.nearest(tree, items, count, np.inf)
        near = distinct[index]
        values = measure.pairs(np.repeat(items, count), near.ravel()).reshape(near.shape)
        values = np.where(near == items[:, None], 0, values)
        rows, rising = np.arange(items.size), np.argsort(values, axis=1)
        in_reach = np.cumsum(weight[near[rows[:, None], rising]], axis=1)
        last = rising[rows, np.argmax(in_reach >= min_samples, axis=1)]
        cores[items], radius[items] = values[rows, last], space.radius(items, near[rows, last])
        # Unless the farthest found is past the radius, one that was not found may be stronger.
        is_open = (distance[:, -1] <= radius[items]) | (in_reach[:, -1] < min_samples)
        return items[is_open & (count < distinct.size)]

    items, count = distinct, int(min_samples / claim.weights.mean()) + 1
    while items.size:
        count = min(count, distinct.size)
        parts = [items[part] for part in spans(items.size, max(1, _CELLS // 8 // count))]
        left = claim.workers.map(partial(settle, count), parts, "Finding core distances")
        items, count = np.concatenate(left), 2 * count
    return cores[original], radius[original]
