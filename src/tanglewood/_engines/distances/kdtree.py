"""A kd-tree whose leaves are vector lanes, and the costs from one leaf to boxes and points."""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.distances.coordinates import Coordinates
from tanglewood._engines.distances.formulas import (
    COSINE,
    COSINE_SLACK,
    add_axis,
    add_gap,
    cosine_cost,
)
from tanglewood._runtime.arrays import Array, Float64s, Int32s, Ranks
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import (
    WIDTH,
    Lanes,
    broadcast,
    in_type_of,
    load,
    lowest_bit,
    maximum,
    minimum,
    popcount,
    reduce_max,
    reduce_min,
    to_bits,
    to_mask,
    where,
)
from tanglewood._runtime.workers import Workers, spans

# A node's fields. The right child is LEFT + 1, and LEAST is the lowest rank of its points.
START, STOP, LEFT, ABOVE, AXIS, LEAST = range(6)
NO_CHILD = -1

_TASK_SIZE = 1 << 15
_SAMPLE_SIZE = 16
_SMALL_PIECE = 6 * WIDTH


class KdTree(NamedTuple):
    """Points are numbered in leaf order. Node 0 is the root, and siblings are 2k - 1 and 2k."""

    # One row per axis, padded by `WIDTH`. For cosine these axes hold unit vectors, and further
    # rows hold what the formula reads: the coordinates, then their squares.
    columns: Array  # float64, except in a rounded copy
    rank: Int32s  # of each point
    nodes: Int32s
    boxes: Array  # (node, axis, low or high)
    leaves: Int32s
    is_rooted: bool
    depth: int = 0


def build_tree(metric: Coordinates, items: Int32s, rank: Ranks, workers: Workers) -> KdTree:
    """Build the tree of some items, which are in rising order."""
    taken = slice(None) if items.size == metric.n_items else items
    values, n_axes = metric.rows.values[taken], metric.n_axes
    n_points, is_cosine = len(values), metric.formula == COSINE
    columns = np.empty((2 * n_axes + 1 if is_cosine else n_axes, n_points + WIDTH))
    columns[:, n_points:] = 0
    scale, target = metric.rows.scale, columns[n_axes if is_cosine else 0 :]
    workers.map(
        lambda part: _transpose(values, scale, part.start, part.stop, target),
        spans(n_points, 4 * _TASK_SIZE),
    )
    if is_cosine:
        columns[-1, :n_points] = metric.rows.squares[taken]
        own = columns[:, :n_points]
        np.multiply(own[n_axes:-1], metric.row_scales()[taken], out=own[:n_axes])
    item, middles = (items if rank is None else rank[taken]).copy(), np.zeros(n_points, np.int32)

    def split(piece: tuple[int, int, int]) -> list[tuple[int, int, int]]:
        start, stop, slot = piece
        once = stop - start > _TASK_SIZE
        pending = np.empty((1 if once else stop - start + 1, 3), np.int64)
        pending[0] = piece
        _split_pieces(columns, n_axes, item, middles, pending, once)
        middle = int(middles[slot])
        return [(start, middle, middle - 1), (middle, stop, middle)] if once else []

    pieces = [(0, n_points, 0)]
    while pieces:
        pieces = [half for halves in workers.map(split, pieces) for half in halves]
    n_splits = int(np.count_nonzero(middles))
    nodes = np.empty((2 * n_splits + 1, 6), np.int32)
    tree = KdTree(
        columns,
        item,
        nodes,
        np.empty((len(nodes), n_axes, 2)),
        np.empty(n_splits + 1, np.int32),
        metric.is_rooted,
    )
    depth = _link_nodes(tree, middles)
    workers.map(lambda part: _fit_leaves(tree, tree.leaves[part]), spans(n_splits + 1, _TASK_SIZE))
    _fit_branches(tree)
    return tree._replace(depth=depth)


def with_ranks(tree: KdTree, rank: Int32s) -> KdTree:
    """Give the points other ranks."""
    tree = tree._replace(rank=rank, nodes=tree.nodes.copy())
    _fit_leaves(tree, tree.leaves)
    _fit_branches(tree)
    return tree


@kernel
def _transpose(values: Array, scale: float, start: int, stop: int, columns: Float64s) -> None:
    for point in range(start, stop):
        for axis in range(values.shape[1]):
            columns[axis, point] = values[point, axis] * scale


@inline
def lanes_before(start: int, stop: int) -> int:
    """Give the bits of those lanes from `start` that come before `stop`."""
    return (1 << min(stop - start, WIDTH)) - 1


@kernel
def _split_pieces(
    columns: Float64s, n_axes: int, item: Int32s, middles: Int32s, pending: Array, once: bool
) -> None:
    """Halve the piece ``pending[0]``, once or down to leaves, and note where.

    A left half's own middle goes in the slot of its last point, and a right half's in that of
    its first. No two pieces share a slot, so threads need no numbering of the nodes.
    """
    depth = 1
    while depth:
        depth -= 1
        start, stop, slot = pending[depth, 0], pending[depth, 1], pending[depth, 2]
        while stop - start > WIDTH:
            axis, cut = _choose_cut(columns, n_axes, start, stop)
            middle = start + (stop - start + WIDTH) // (2 * WIDTH) * WIDTH
            if axis >= 0:
                middle = _partition(columns, item, start, stop, axis, cut)
                middle = _fill_lanes(columns, item, start, middle, stop, axis)
            middles[slot] = middle
            if once:
                return
            pending[depth, 0], pending[depth, 1], pending[depth, 2] = middle, stop, middle
            depth += 1
            stop, slot = middle, middle - 1


@inline
def _choose_cut(columns: Float64s, n_axes: int, start: int, stop: int) -> tuple[int, float]:
    """Cut a sample's widest axis at its mean. The axis is -1 if all the points are equal."""
    stride = (stop - start) // _SAMPLE_SIZE
    while True:
        widest, chosen, cut = 0.0, -1, 0.0
        for axis in range(n_axes):
            low = high = columns[axis, start]
            total, count, point = 0.0, 0, start
            while point < stop:
                x = columns[axis, point]
                low, high, total, count = minimum(low, x), maximum(high, x), total + x, count + 1
                point += stride
            if high - low > widest:
                widest, chosen, mean = high - low, axis, total / count
                cut = mean if low < mean <= high else high
        if chosen >= 0 or stride == 1:
            return chosen, cut
        stride = 1


@inline
def _partition(
    columns: Float64s, item: Int32s, start: int, stop: int, axis: int, cut: float
) -> int:
    """Move the points below the cut to the front, and return where the others begin."""
    values, middle = columns[axis], start
    for first in range(start, stop, WIDTH):
        middle += popcount(to_bits(load(values, first) < cut) & lanes_before(first, stop))
    left, right, too_high, too_low = start - WIDTH, middle - WIDTH, 0, 0
    while True:
        while too_high == 0:
            left += WIDTH
            if left >= middle:
                return middle
            too_high = ~to_bits(load(values, left) < cut) & lanes_before(left, middle)
        while too_low == 0:
            right += WIDTH
            too_low = to_bits(load(values, right) < cut) & lanes_before(right, stop)
        a, b = left + lowest_bit(too_high), right + lowest_bit(too_low)
        too_high, too_low = too_high & (too_high - 1), too_low & (too_low - 1)
        _swap(columns, item, a, b)


@inline
def _swap(columns: Float64s, item: Int32s, a: int, b: int) -> None:
    item[a], item[b] = item[b], item[a]
    for row in range(len(columns)):
        columns[row, a], columns[row, b] = columns[row, b], columns[row, a]


@inline
def _fill_lanes(
    columns: Float64s, item: Int32s, start: int, middle: int, stop: int, axis: int
) -> int:
    """In a small piece, move the cut past a few points if that saves a leaf."""
    spare_left, spare_right = (start - middle) % WIDTH, (middle - stop) % WIDTH
    if stop - start > _SMALL_PIECE or spare_left + spare_right < WIDTH:
        return middle
    values = columns[axis]
    over_left, over_right = WIDTH - spare_left, WIDTH - spare_right
    is_leftward = middle - start > WIDTH and (over_left <= over_right or stop - middle < WIDTH)
    for _ in range(over_left if is_leftward else over_right):
        first, last, sign = (start, middle, -1.0) if is_leftward else (middle, stop, 1.0)
        nearest, nearest_value = first, np.inf
        for point in range(first, last):
            nearest = point if sign * values[point] < nearest_value else nearest
            nearest_value = minimum(sign * values[point], nearest_value)
        _swap(columns, item, nearest, middle - is_leftward)
        middle += -1 if is_leftward else 1
    return middle


@kernel
def _link_nodes(tree: KdTree, middles: Int32s) -> int:
    """Number the nodes depth first, list the leaves, and return the tree's depth."""
    nodes = tree.nodes
    nodes[0, START], nodes[0, STOP], nodes[0, ABOVE] = 0, tree.rank.size, 0
    node, n_nodes, n_leaves, depth, deepest = 0, 1, 0, 0, 0
    while True:
        start, stop = nodes[node, START], nodes[node, STOP]
        if stop - start > WIDTH:
            middle = middles[stop - 1 if node & 1 else start]
            nodes[node, LEFT] = left = n_nodes
            nodes[left, START], nodes[left, STOP], nodes[left, ABOVE] = start, middle, node
            nodes[left + 1, START], nodes[left + 1, STOP] = middle, stop
            nodes[left + 1, ABOVE] = node
            node, n_nodes, depth = left, n_nodes + 2, depth + 1
            deepest = max(deepest, depth)
            continue
        nodes[node, LEFT], tree.leaves[n_leaves] = NO_CHILD, node
        n_leaves += 1
        while node and not node & 1:
            node, depth = nodes[node, ABOVE], depth - 1
        if node == 0:
            return deepest
        node += 1


@kernel
def _fit_leaves(tree: KdTree, leaves: Int32s) -> None:
    for leaf in leaves:
        start = tree.nodes[leaf, START]
        inside, lowest = to_mask(lanes_before(start, tree.nodes[leaf, STOP])), tree.rank[start]
        for point in range(start, tree.nodes[leaf, STOP]):
            lowest = min(lowest, tree.rank[point])
        tree.nodes[leaf, LEAST] = lowest
        for axis in range(tree.boxes.shape[1]):
            x = where(inside, load(tree.columns[axis], start), tree.columns[axis, start])
            tree.boxes[leaf, axis, 0], tree.boxes[leaf, axis, 1] = reduce_min(x), reduce_max(x)


@kernel
def _fit_branches(tree: KdTree) -> None:
    boxes = tree.boxes
    for node in range(len(boxes) - 1, -1, -1):
        left, widest_gap = tree.nodes[node, LEFT], -np.inf
        if left == NO_CHILD:
            continue
        tree.nodes[node, AXIS] = 0
        tree.nodes[node, LEAST] = min(tree.nodes[left, LEAST], tree.nodes[left + 1, LEAST])
        for axis in range(boxes.shape[1]):
            boxes[node, axis, 0] = minimum(boxes[left, axis, 0], boxes[left + 1, axis, 0])
            boxes[node, axis, 1] = maximum(boxes[left, axis, 1], boxes[left + 1, axis, 1])
            gap = boxes[left + 1, axis, 0] - boxes[left, axis, 1]
            if gap > widest_gap and boxes[node, axis, 0] < boxes[node, axis, 1]:
                widest_gap, tree.nodes[node, AXIS] = gap, axis


@inline
def sibling(node: int) -> int:
    """Give the other child of a node's parent."""
    return ((node - 1) ^ 1) + 1


@inline
def children_by_nearness(tree: KdTree, node: int, point: int, source: Array) -> tuple[int, int]:
    """Give a node's children, the nearer first; of two that coincide, that of lower rank."""
    left, axis = tree.nodes[node, LEFT], tree.nodes[node, AXIS]
    is_right = source[axis, point] >= tree.boxes[left + 1, axis, 0]
    if tree.boxes[left, axis, 0] == tree.boxes[left + 1, axis, 1]:
        is_right = tree.nodes[left + 1, LEAST] < tree.nodes[left, LEAST]
    return left + is_right, left + 1 - is_right


# Rounding never reverses an order, so the bounds below never exceed a computed cost.


@inline
def _add_interval_gap(
    formula: int,
    total: Lanes,
    own: tuple[Lanes, Lanes],
    other: tuple[float, float],
    periods: Float64s | None,
    axis: int,
) -> Lanes:
    gap = maximum(maximum(other[0] - own[1], own[0] - other[1]), 0.0)
    if periods is not None:
        gap = minimum(gap, periods[axis] - maximum(other[1] - own[0], own[1] - other[0]))
    return add_gap(formula, total, gap)


@inline
def _finish_bound(formula: int, total: Lanes, n_axes: int) -> Lanes:
    return maximum(total * 0.5 - COSINE_SLACK * n_axes, 0.0) if formula == COSINE else total


@inline
def box_costs(formula: int, tree: KdTree, periods: Float64s | None, first: int, node: int) -> Lanes:
    """Bound the costs from the 16 points from `first` on to any point of a node."""
    total, n_axes = in_type_of(tree.columns, broadcast(0.0)), tree.boxes.shape[1]
    for axis in range(n_axes):
        x = load(tree.columns[axis], first)
        side = tree.boxes[node, axis, 0], tree.boxes[node, axis, 1]
        if periods is None:
            total = add_gap(formula, total, x - minimum(maximum(x, side[0]), side[1]))
        else:
            total = _add_interval_gap(formula, total, (x, x), side, periods, axis)
    return _finish_bound(formula, total, n_axes)


@inline
def box_gap(formula: int, tree: KdTree, periods: Float64s | None, leaf: int, node: int) -> float:
    """Bound the cost between any points of two nodes."""
    total, n_axes = 0.0, tree.boxes.shape[1]
    for axis in range(n_axes):
        own = tree.boxes[leaf, axis, 0], tree.boxes[leaf, axis, 1]
        side = tree.boxes[node, axis, 0], tree.boxes[node, axis, 1]
        total = _add_interval_gap(formula, total, own, side, periods, axis)
    return _finish_bound(formula, total, n_axes)


@inline
def point_gap(
    formula: int, tree: KdTree, periods: Float64s | None, point: int, node: int, source: Array
) -> float:
    """Bound the cost from one point of the columns `source` to any point of a node."""
    total, n_axes = 0.0, tree.boxes.shape[1]
    for axis in range(n_axes):
        x, side = source[axis, point], (tree.boxes[node, axis, 0], tree.boxes[node, axis, 1])
        total = _add_interval_gap(formula, total, (x, x), side, periods, axis)
    return _finish_bound(formula, total, n_axes)


@inline
def point_costs(
    formula: int, tree: KdTree, periods: Float64s | None, first: int, point: int, source: Array
) -> Lanes:
    """Give the costs from the 16 points from `first` on to one point of `source`."""
    total, n_axes = in_type_of(tree.columns, broadcast(0.0)), tree.boxes.shape[1]
    for axis in range(n_axes):
        row = axis + n_axes if formula == COSINE else axis
        x = load(tree.columns[row], first)
        total = add_axis(formula, total, x, source[row, point], periods, axis)
    if formula == COSINE:
        return cosine_cost(total, load(tree.columns[2 * n_axes], first), source[2 * n_axes, point])
    return total


@inline
def pair_cost(formula: int, tree: KdTree, periods: Float64s | None, a: int, b: int) -> float:
    """Give the cost between two points."""
    total, n_axes = 0.0, tree.boxes.shape[1]
    for axis in range(n_axes):
        values = tree.columns[axis + n_axes if formula == COSINE else axis]
        total = add_axis(formula, total, values[a], values[b], periods, axis)
    if formula == COSINE:
        return cosine_cost(total, tree.columns[2 * n_axes, a], tree.columns[2 * n_axes, b])
    return total
