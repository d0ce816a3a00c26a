"""The kd-tree's arrays, and the costs and lower bounds that its searches read from them.

Rounding never reverses an order. So a bound that takes the formula's own steps, on the nearest
corner of a box, is never above the cost that the formula gives for a point inside it.
"""

from typing import NamedTuple

from tanglewood._engines.metrics.formulas import (
    COSINE,
    COSINE_SLACK,
    Formula,
    add_axis,
    add_gap,
    cosine_cost,
)
from tanglewood._runtime.arrays import Float64s, Int32s
from tanglewood._runtime.kernels import inline
from tanglewood._runtime.lanes import WIDTH, Lanes, broadcast, load, maximum, minimum

# A node's fields, which lie side by side so that a visit reads one cache line. Its points run from
# START up to STOP, and its right child is LEFT + 1. AXIS is the one that parts its children most.
START, STOP, LEFT, PARENT, AXIS, LOWEST_RANK = range(6)
NO_CHILD = -1
LOW, HIGH = range(2)  # the sides of a box


class KdTree(NamedTuple):
    """Points are numbered in leaf order. Node 0 is the root, and siblings are 2k - 1 and 2k.

    A leaf has at most 16 points, so that one `load` reads a coordinate of them all.
    """

    formula: Formula
    periods: Float64s | None
    is_rooted: bool
    # (axis, point), padded. For cosine the tree is of unit vectors, and further rows hold what the
    # formula itself reads: the coordinates, then their squares.
    columns: Float64s
    rank: Int32s  # of each point
    nodes: Int32s  # (node, field)
    boxes: Float64s  # (node, axis, side)
    leaves: Int32s  # in the order of their points
    depth: int


@inline
def lanes_before(start: int, stop: int) -> int:
    """Give the bits of those lanes from `start` that come before `stop`."""
    return (1 << min(stop - start, WIDTH)) - 1


@inline
def sibling(node: int) -> int:
    """Give the other child of a node's parent."""
    return ((node - 1) ^ 1) + 1


@inline
def push_children(
    tree: KdTree, node: int, source: Float64s, point: int, stack: Int32s, depth: int
) -> int:
    """Stack a node's children so that the nearer to a point comes off first. Give the new depth.

    Where they coincide, the one of lower rank does, since it wins the ties.
    """
    left, axis = tree.nodes[node, LEFT], tree.nodes[node, AXIS]
    is_right = source[axis, point] >= tree.boxes[left + 1, axis, LOW]
    if tree.boxes[left, axis, LOW] == tree.boxes[left + 1, axis, HIGH]:
        is_right = tree.nodes[left + 1, LOWEST_RANK] < tree.nodes[left, LOWEST_RANK]
    stack[depth], stack[depth + 1] = left + 1 - is_right, left + is_right  # no branch to miss
    return depth + 2


@inline
def _add_gap_to_box(
    tree: KdTree,
    periods: Float64s | None,
    so_far: Lanes,
    low: Lanes,
    high: Lanes,
    node: int,
    axis: int,
) -> Lanes:
    """Add one axis's gap from an interval to a node's box, the short way round if there is one."""
    box_low, box_high = tree.boxes[node, axis, LOW], tree.boxes[node, axis, HIGH]
    gap = maximum(maximum(box_low - high, low - box_high), 0.0)
    if periods is not None:
        gap = minimum(gap, periods[axis] - maximum(box_high - low, high - box_low))
    return add_gap(tree.formula, so_far, gap)


@inline
def _add_gaps_of_lanes(
    tree: KdTree, periods: Float64s | None, so_far: Lanes, x: Lanes, node: int, axis: int
) -> Lanes:
    if periods is not None:
        return _add_gap_to_box(tree, periods, so_far, x, x, node, axis)
    nearest = minimum(maximum(x, tree.boxes[node, axis, LOW]), tree.boxes[node, axis, HIGH])
    return add_gap(tree.formula, so_far, x - nearest)


@inline
def _as_bound(tree: KdTree, gaps: Lanes) -> Lanes:
    """For cosine, turn a squared chord between unit vectors into a bound on the formula's cost."""
    if tree.formula == COSINE:
        return maximum(gaps * 0.5 - COSINE_SLACK * tree.boxes.shape[1], 0.0)
    return gaps


@inline
def bounds_from_lanes(tree: KdTree, source: Float64s, first: int, node: int) -> Lanes:
    """Bound the costs from the 16 points of `source` from `first` on to any point of a node."""
    gaps = broadcast(0.0)
    for axis in range(tree.boxes.shape[1]):
        gaps = _add_gaps_of_lanes(tree, tree.periods, gaps, load(source[axis], first), node, axis)
    return _as_bound(tree, gaps)


@inline
def bound_from_point(tree: KdTree, source: Float64s, point: int, node: int) -> float:
    """Bound the cost from one point of `source` to any point of a node."""
    gaps = 0.0
    for axis in range(tree.boxes.shape[1]):
        x = source[axis, point]
        gaps = _add_gap_to_box(tree, tree.periods, gaps, x, x, node, axis)
    return _as_bound(tree, gaps)


@inline
def bound_between(tree: KdTree, one: int, other: int) -> float:
    """Bound the cost between any points of two nodes."""
    gaps = 0.0
    for axis in range(tree.boxes.shape[1]):
        low, high = tree.boxes[one, axis, LOW], tree.boxes[one, axis, HIGH]
        gaps = _add_gap_to_box(tree, tree.periods, gaps, low, high, other, axis)
    return _as_bound(tree, gaps)


@inline
def costs_to_lanes(tree: KdTree, source: Float64s, point: int, first: int) -> Lanes:
    """Give the costs from one point of `source` to the tree's 16 points from `first` on."""
    costs, n_axes = broadcast(0.0), tree.boxes.shape[1]
    for axis in range(n_axes):
        row = axis + n_axes if tree.formula == COSINE else axis
        theirs = load(tree.columns[row], first)
        costs = add_axis(tree.formula, costs, theirs, source[row, point], tree.periods, axis)
    if tree.formula == COSINE:
        return cosine_cost(costs, load(tree.columns[2 * n_axes], first), source[2 * n_axes, point])
    return costs


@inline
def pair_cost(tree: KdTree, a: int, b: int) -> float:
    """Give the cost between two of the tree's points."""
    cost, n_axes = 0.0, tree.boxes.shape[1]
    for axis in range(n_axes):
        values = tree.columns[axis + n_axes if tree.formula == COSINE else axis]
        cost = add_axis(tree.formula, cost, values[a], values[b], tree.periods, axis)
    if tree.formula == COSINE:
        return cosine_cost(cost, tree.columns[2 * n_axes, a], tree.columns[2 * n_axes, b])
    return cost
