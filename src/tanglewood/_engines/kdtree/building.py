"""Building the kd-tree: splitting the points in place, and then numbering and boxing the nodes."""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.kdtree.tree import (
    AXIS,
    HIGH,
    LEFT,
    LOW,
    LOWEST_RANK,
    NO_CHILD,
    PARENT,
    START,
    STOP,
    KdTree,
    lanes_before,
)
from tanglewood._engines.metrics.formulas import COSINE, Space, row_scales
from tanglewood._runtime.arrays import Array, Float64s, Int32s, Int64s, Ranks
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import (
    WIDTH,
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

_TASK_SIZE = 1 << 15  # points, which one thread takes down to leaves within its own cache
_SAMPLE_SIZE = 16  # points that choose a cut
_SMALL_PIECE = 6 * WIDTH  # up to here, a cut is moved so that leaves come out full


class _Points(NamedTuple):
    """What halving moves about, and where it notes its cuts.

    A left half's own middle goes in the slot of its last point, and a right half's in that of its
    first. No two pieces share a slot, so threads need no numbering of the nodes.
    """

    columns: Float64s
    n_axes: int
    rank: Int32s
    middles: Int32s


class _Piece(NamedTuple):
    start: int
    stop: int
    slot: int  # of its middle


def build_tree(space: Space, items: Int32s, rank: Ranks, workers: Workers) -> KdTree:
    """Build the tree of some items, which are in rising order. Without `rank`, each is its own."""
    n_points, n_axes = items.size, space.values.shape[1]
    own_rank = items.copy() if rank is None else rank[items]
    columns = _columns_of(space, items, workers)
    points = _Points(columns, n_axes, own_rank, np.zeros(n_points, np.int32))

    def split(piece: _Piece) -> list[_Piece]:
        """Split a large piece once, so that threads can share its halves; and any other fully."""
        is_large = piece.stop - piece.start > _TASK_SIZE
        pending = np.empty((1 if is_large else piece.stop - piece.start + 1, 3), np.int64)
        pending[0] = piece
        _split(points, pending, is_large)
        if not is_large:
            return []
        middle = int(points.middles[piece.slot])
        return [_Piece(piece.start, middle, middle - 1), _Piece(middle, piece.stop, middle)]

    pieces = [_Piece(0, n_points, 0)]
    while pieces:
        pieces = [half for halves in workers.map(split, pieces) for half in halves]

    n_leaves = int(np.count_nonzero(points.middles)) + 1
    nodes, leaves = np.empty((2 * n_leaves - 1, 6), np.int32), np.empty(n_leaves, np.int32)
    depth = _number_nodes(points.middles, nodes, leaves)
    boxes = np.empty((len(nodes), n_axes, 2))
    workers.map(
        lambda part: _fit_leaves(columns, own_rank, leaves[part], nodes, boxes),
        spans(n_leaves, _TASK_SIZE),
    )
    _fit_branches(nodes, boxes)
    formula, periods, is_rooted = space.formula, space.periods, space.is_rooted
    return KdTree(formula, periods, is_rooted, columns, own_rank, nodes, boxes, leaves, depth)


def with_ranks(tree: KdTree, rank: Int32s) -> KdTree:
    """Give the points other ranks."""
    tree = tree._replace(rank=rank, nodes=tree.nodes.copy())
    _fit_leaves(tree.columns, rank, tree.leaves, tree.nodes, tree.boxes)
    _fit_branches(tree.nodes, tree.boxes)
    return tree


def _columns_of(space: Space, items: Int32s, workers: Workers) -> Float64s:
    """Lay the items out as `KdTree.columns`."""
    taken = slice(None) if items.size == len(space.values) else items
    values, is_cosine = space.values[taken], space.formula == COSINE
    n_points, n_axes = values.shape
    columns = np.empty((2 * n_axes + 1 if is_cosine else n_axes, n_points + WIDTH))
    columns[:, n_points:] = 0
    coordinates = columns[n_axes:-1] if is_cosine else columns
    workers.map(
        lambda part: _transpose(values, space.scale, part.start, part.stop, coordinates),
        spans(n_points, 4 * _TASK_SIZE),
    )
    if is_cosine:
        columns[-1, :n_points] = space.squares[taken]
        units = columns[:n_axes, :n_points]
        np.multiply(coordinates[:, :n_points], row_scales(space)[taken], out=units)
    return columns


@kernel
def _transpose(values: Array, scale: float, start: int, stop: int, columns: Float64s) -> None:
    for point in range(start, stop):
        for axis in range(values.shape[1]):
            columns[axis, point] = values[point, axis] * scale


@kernel
def _split(points: _Points, pending: Int64s, only_once: bool) -> None:
    """Split the piece ``pending[0]`` down to leaves. Right halves are stacked in `pending`."""
    depth = 1
    while depth:
        depth -= 1
        start, stop, slot = pending[depth, 0], pending[depth, 1], pending[depth, 2]
        while stop - start > WIDTH:
            axis, cut = _choose_cut(points, start, stop)
            if axis >= 0:
                middle = _partition(points, start, stop, axis, cut)
                middle = _fill_lanes(points, start, middle, stop, axis)
            else:  # equal points, halved at a whole number of leaves
                middle = start + (stop - start + WIDTH) // (2 * WIDTH) * WIDTH
            points.middles[slot] = middle
            if only_once:
                return
            pending[depth, 0], pending[depth, 1], pending[depth, 2] = middle, stop, middle
            depth += 1
            stop, slot = middle, middle - 1


@inline
def _choose_cut(points: _Points, start: int, stop: int) -> tuple[int, float]:
    """Cut a sample's widest axis at its mean. The axis is -1 if all the points are equal.

    The cut is above the sample's lowest value and at most its highest, so neither half is empty.
    """
    stride = (stop - start) // _SAMPLE_SIZE
    while True:
        widest, chosen, cut = 0.0, -1, 0.0
        for axis in range(points.n_axes):
            low = high = points.columns[axis, start]
            total, count, point = 0.0, 0, start
            while point < stop:
                x = points.columns[axis, point]
                low, high = minimum(low, x), maximum(high, x)
                total, count, point = total + x, count + 1, point + stride
            if high - low > widest:
                widest, chosen, mean = high - low, axis, total / count
                cut = mean if low < mean <= high else high
        if chosen >= 0 or stride == 1:
            return chosen, cut
        stride = 1  # the sample was all one point, so look at every one


@inline
def _partition(points: _Points, start: int, stop: int, axis: int, cut: float) -> int:
    """Move the points below the cut to the front, and return where the others begin.

    A count gives that place first. Each side then has equally many points that belong on the other,
    which are found 16 at a time and swapped in pairs.
    """
    values, middle = points.columns[axis], start
    for first in range(start, stop, WIDTH):
        middle += popcount(to_bits(load(values, first) < cut) & lanes_before(first, stop))
    left, right = start - WIDTH, middle - WIDTH
    too_high = too_low = 0  # the lanes from `left` and from `right` that have yet to be swapped
    while True:
        while too_high == 0:
            left += WIDTH
            if left >= middle:
                return middle
            too_high = ~to_bits(load(values, left) < cut) & lanes_before(left, middle)
        while too_low == 0:
            right += WIDTH
            too_low = to_bits(load(values, right) < cut) & lanes_before(right, stop)
        _swap(points, left + lowest_bit(too_high), right + lowest_bit(too_low))
        too_high, too_low = too_high & (too_high - 1), too_low & (too_low - 1)


@inline
def _swap(points: _Points, a: int, b: int) -> None:
    columns, rank = points.columns, points.rank
    rank[a], rank[b] = rank[b], rank[a]
    for row in range(len(columns)):
        columns[row, a], columns[row, b] = columns[row, b], columns[row, a]


@inline
def _fill_lanes(points: _Points, start: int, middle: int, stop: int, axis: int) -> int:
    """In a small piece, move the cut past a few points if that saves a leaf. Give the new cut."""
    spare_left, spare_right = (start - middle) % WIDTH, (middle - stop) % WIDTH
    if stop - start > _SMALL_PIECE or spare_left + spare_right < WIDTH:
        return middle
    over_left, over_right = WIDTH - spare_left, WIDTH - spare_right
    values = points.columns[axis]
    if middle - start > WIDTH and (over_left <= over_right or stop - middle < WIDTH):
        for _ in range(over_left):  # the left half gives up its highest points
            _swap(points, _extreme(values, start, middle, -1.0), middle - 1)
            middle -= 1
    else:
        for _ in range(over_right):
            _swap(points, _extreme(values, middle, stop, 1.0), middle)
            middle += 1
    return middle


@inline
def _extreme(values: Float64s, start: int, stop: int, sign: float) -> int:
    """Find the point at which ``sign * values`` is lowest."""
    found, lowest = start, np.inf
    for point in range(start, stop):
        found = point if sign * values[point] < lowest else found
        lowest = minimum(sign * values[point], lowest)
    return found


@kernel
def _number_nodes(middles: Int32s, nodes: Int32s, leaves: Int32s) -> int:
    """Number the nodes depth first, list the leaves, and return the tree's depth.

    A left child has an odd number, so the walk needs no stack.
    """
    nodes[0, START], nodes[0, STOP], nodes[0, PARENT] = 0, middles.size, 0
    node, n_nodes, n_leaves, depth, deepest = 0, 1, 0, 0, 0
    while True:
        start, stop = nodes[node, START], nodes[node, STOP]
        if stop - start > WIDTH:
            middle = middles[stop - 1 if node & 1 else start]
            left, right = n_nodes, n_nodes + 1
            nodes[node, LEFT] = left
            nodes[left, START], nodes[left, STOP], nodes[left, PARENT] = start, middle, node
            nodes[right, START], nodes[right, STOP], nodes[right, PARENT] = middle, stop, node
            node, n_nodes, depth = left, n_nodes + 2, depth + 1
            deepest = max(deepest, depth)
            continue
        nodes[node, LEFT], leaves[n_leaves] = NO_CHILD, node
        n_leaves += 1
        while node and not node & 1:  # climb out of each right child
            node, depth = nodes[node, PARENT], depth - 1
        if node == 0:
            return deepest
        node += 1


@kernel
def _fit_leaves(
    columns: Float64s, rank: Int32s, leaves: Int32s, nodes: Int32s, boxes: Float64s
) -> None:
    """Give some leaves their boxes and their lowest ranks."""
    for leaf in leaves:
        start, stop = nodes[leaf, START], nodes[leaf, STOP]
        lowest = rank[start]
        for point in range(start, stop):
            lowest = min(lowest, rank[point])
        nodes[leaf, LOWEST_RANK] = lowest
        inside = to_mask(lanes_before(start, stop))
        for axis in range(boxes.shape[1]):
            x = where(inside, load(columns[axis], start), columns[axis, start])
            boxes[leaf, axis, LOW], boxes[leaf, axis, HIGH] = reduce_min(x), reduce_max(x)


@kernel
def _fit_branches(nodes: Int32s, boxes: Float64s) -> None:
    """Do the same for all other nodes, and find their axes. Children come after their parent."""
    for node in range(len(boxes) - 1, -1, -1):
        left, widest_gap = nodes[node, LEFT], -np.inf
        if left == NO_CHILD:
            continue
        right = left + 1
        nodes[node, LOWEST_RANK] = min(nodes[left, LOWEST_RANK], nodes[right, LOWEST_RANK])
        nodes[node, AXIS] = 0
        for axis in range(boxes.shape[1]):
            low = minimum(boxes[left, axis, LOW], boxes[right, axis, LOW])
            high = maximum(boxes[left, axis, HIGH], boxes[right, axis, HIGH])
            boxes[node, axis, LOW], boxes[node, axis, HIGH] = low, high
            gap = boxes[right, axis, LOW] - boxes[left, axis, HIGH]
            if gap > widest_gap and low < high:
                widest_gap, nodes[node, AXIS] = gap, axis
