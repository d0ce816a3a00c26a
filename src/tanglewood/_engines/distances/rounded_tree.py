"""A kd-tree's copy in float32, which is quicker to walk, and what its costs say of the true ones.

Let u = 2**-24, with d axes and no coordinate above m in size. Rounding the coordinates moves a
distance by at most 2 u d m, and float32's arithmetic by a share of at most (d + 2) u. Twice each
is allowed for. Rounding keeps order, so the copy's boxes still hold its points.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.distances.coordinates import Coordinates
from tanglewood._engines.distances.formulas import COSINE, SQUARES
from tanglewood._engines.distances.kdtree import KdTree
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import Lanes, maximum, square_root
from tanglewood._runtime.workers import Workers

_FEWEST_AXES = 3
_TOP_EXPONENT = 50  # of the copy: its squares stay far from both ends of float32's range
_SAMPLE_SIZE = 256
_LEAST_LEAF = 500  # in errors; below it, the order of most lists would be in doubt


class Rounding(NamedTuple):
    """A distance t in the copy stands for a true one within ``(t * share + error) / zoom``."""

    share: float
    error: float
    zoom: float


def rounded_tree(
    metric: Coordinates, tree: KdTree, workers: Workers
) -> tuple[KdTree, Rounding | None]:
    """Give the copy, or the tree itself where float32 would leave too much in doubt."""
    low, high = tree.boxes[0].T
    n_axes, centre = metric.n_axes, (low + high) / 2
    largest = float(np.maximum(high - centre, centre - low).max())
    is_plain = metric.formula != COSINE and metric.periods is None
    if n_axes < _FEWEST_AXES or not is_plain or largest < 1e-100:
        return tree, None
    boxes = tree.boxes[tree.leaves[:: tree.leaves.size // _SAMPLE_SIZE + 1]]
    leaf, error = np.median(np.ptp(boxes, axis=2).max(axis=1)), 2.0**-22 * n_axes * largest
    if leaf < _LEAST_LEAF * error:
        return tree, None
    zoom = 2.0 ** (_TOP_EXPONENT - int(np.frexp(largest)[1]))
    copy = tree._replace(
        columns=np.zeros(tree.columns.shape, np.float32),
        boxes=np.empty(tree.boxes.shape, np.float32),
    )
    workers.map(lambda axis: _round(tree, axis, centre[axis], zoom, copy), range(n_axes))
    return copy, Rounding(2.0**-23 * (n_axes + 2), error * zoom, zoom)


@kernel
def _round(tree: KdTree, axis: int, centre: float, zoom: float, copy: KdTree) -> None:
    for point in range(tree.rank.size):
        copy.columns[axis, point] = (tree.columns[axis, point] - centre) * zoom
    for node in range(len(tree.boxes)):
        for side in range(2):
            copy.boxes[node, axis, side] = (tree.boxes[node, axis, side] - centre) * zoom


@inline
def cost_range(formula: int, rounding: Rounding | None, cost: Lanes) -> tuple[Lanes, Lanes]:
    """Give the lowest and the highest true cost that one in the walked tree can stand for."""
    if rounding is None:
        return cost, cost
    distance = square_root(cost) if formula == SQUARES else cost
    low = maximum(distance * (1 - rounding.share) - rounding.error, 0.0) * (1 / rounding.zoom)
    high = (distance * (1 + rounding.share) + rounding.error) * (1 / rounding.zoom)
    return (low * low, high * high) if formula == SQUARES else (low, high)
