"""The flip of a binary tree in which the distances between neighbouring leaves add up to the least.

Let M(i, j) be the least cost of ordering the leaves of the node at which i and j part, with those
two at its ends. If that node has the children A and B, then

    M(i, j) = the least of M(i, k) + D(k, l) + M(l, j),

over the k that A parts from i and the l that B parts from j. That is two min-plus products at each
node, in at most cubic time. The way down then finds the k and l that gave each least.

Leaves are numbered in the tree's own order, so every node is a range. One square matrix holds D
above its diagonal, and M below it.

References
----------
Bar-Joseph, Demaine, Gifford, Srebro, Hamel and Jaakkola, *K-ary clustering with optimal leaf
ordering for gene expression data*.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tanglewood._runtime.arrays import Bools, Float64s, Int32s, Int64s, arange, inverse_permutation
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.limits import require_memory
from tanglewood._runtime.min_plus import Packed, Strided, min_plus, packing_room
from tanglewood._runtime.workers import Workers, spans

Distances = Callable[[Int32s, Int32s], Float64s]  # of some items with some others

_BAND = 192  # leaves whose M with all of the other child is worked out together
_TASK_STEPS = 1 << 28  # sums and minima: about ten milliseconds
_TILE_CELLS = 1 << 19


class _Nodes(NamedTuple):
    """The leaves, and then a node for each merge. A leaf is its own two children."""

    left: Int32s
    right: Int32s
    start: Int64s  # of its leaves, in the tree's order
    size: Int64s


class _Range(NamedTuple):
    start: int
    size: int


class _Room(NamedTuple):
    through: Float64s  # for a band of i and all l, the least of M(i, k) + D(k, l)
    packed: Packed


def optimal_order(left: Int32s, right: Int32s, distances: Distances, workers: Workers) -> Int32s:
    """Order the items of a tree whose merge m joins the nodes ``left[m]`` and ``right[m]``.

    Nodes are numbered as in SciPy's linkage matrix. Of equal orders, the choice depends only on the
    tree and its sides. An infinite distance counts as worse than all finite ones together.
    """
    n_items = left.size + 1
    if n_items == 1:
        return np.zeros(1, np.int32)
    require_memory(8.0 * n_items**2, f"the optimal order of {n_items:,} leaves")
    leaves = np.arange(n_items, dtype=np.int32)
    sizes = np.ones(2 * n_items - 1, np.int64)
    nodes = _Nodes(np.append(leaves, left), np.append(leaves, right), np.zeros_like(sizes), sizes)
    _lay_out(nodes)
    item_at = np.empty(n_items, np.int32)
    item_at[nodes.start[:n_items]] = leaves
    matrix = _distance_matrix(item_at, distances, workers)
    _fill_costs(nodes, matrix, workers)
    order, pending = np.empty(n_items, np.int64), np.empty((n_items + 1, 4), np.int64)
    _descend(nodes, matrix, np.empty(n_items), pending, order)
    return item_at[order]


def flips_for(left: Int32s, right: Int32s, order: Int32s) -> Bools:
    """Mark the merges whose right node comes first in an order of the leaves."""
    leaf = np.append(arange(order.size), left)  # in the end, one under each node
    for _ in range(order.size.bit_length()):
        leaf = leaf[leaf]
    place = inverse_permutation(order)[leaf]
    return place[right] < place[left]


@kernel
def _lay_out(nodes: _Nodes) -> None:
    n_items = (nodes.size.size + 1) // 2
    for node in range(n_items, nodes.size.size):
        nodes.size[node] = nodes.size[nodes.left[node]] + nodes.size[nodes.right[node]]
    for node in range(nodes.size.size - 1, n_items - 1, -1):
        nodes.start[nodes.left[node]] = nodes.start[node]
        nodes.start[nodes.right[node]] = nodes.start[node] + nodes.size[nodes.left[node]]


def _distance_matrix(item_at: Int32s, distances: Distances, workers: Workers) -> Float64s:
    """Fill the upper triangle with finite distances, and the diagonal, M(i, i), with 0."""
    n_items = item_at.size
    matrix = np.empty((n_items, n_items))
    bands = spans(n_items, _BAND)

    def fill(rows: slice) -> tuple[float, bool]:
        largest, is_finite = 0.0, True
        for columns in spans(n_items - rows.start, _TILE_CELLS // _BAND):
            columns = slice(rows.start + columns.start, rows.start + columns.stop)
            matrix[rows, columns] = block = distances(item_at[rows], item_at[columns])
            low, high = float(block.min()), float(block.max())
            if not -np.inf < low <= high < np.inf:
                is_finite, block = False, block[np.isfinite(block)]
                low, high = float(block.min(initial=0)), float(block.max(initial=0))
            largest = max(largest, -low, high)
        return largest, is_finite

    sizes, are_finite = zip(*workers.map(fill, bands, "Measuring all pairs"), strict=True)
    if not all(are_finite):
        beyond = 2 * n_items * max(sizes) or 1.0
        for rows in bands:
            own = matrix[rows, rows.start :]
            np.clip(own, -beyond, beyond, out=own)
    np.fill_diagonal(matrix, 0)
    return matrix


def _fill_costs(nodes: _Nodes, matrix: Float64s, workers: Workers) -> None:
    """Work M out for every node but the root, whose ends are free.

    Runs of light nodes are done in one call, and the bands of a heavy one are shared among threads.
    """
    n_items, size = len(matrix), nodes.size.astype(np.float64)
    inner = np.arange(n_items, size.size - 1)
    a, b = nodes.left[inner], nodes.right[inner]
    pairs = 2 * size[nodes.left] * size[nodes.right]  # (i, k) in each node
    steps = pairs[a] * (size[b] + 16) + pairs[b] * (size[a] + 16)  # a product fills whole lanes
    is_heavy, done = steps > _TASK_STEPS / 16, np.cumsum(steps)
    begins_run = is_heavy | np.append(True, is_heavy[:-1] | (np.diff(done // _TASK_STEPS) > 0))

    def fill(first: int, stop: int, part: int, n_parts: int) -> None:
        room = _Room(np.empty(_BAND * n_items), packing_room())
        _fill_nodes(nodes, matrix.reshape(-1), first, stop, part, n_parts, room)

    workers.stage("Ordering the leaves", float(steps.sum()))
    firsts = np.flatnonzero(begins_run[: inner.size]).tolist()
    for first, stop in zip(firsts, [*firsts[1:], inner.size], strict=False):
        n_parts = int(max(workers.threads, steps[first] // _TASK_STEPS)) if is_heavy[first] else 1
        tasks = [(n_items + first, n_items + stop, part, n_parts) for part in range(n_parts)]
        workers.map(lambda task: fill(*task), tasks)
        workers.advance(float(steps[first:stop].sum()))


@inline
def _range_of(nodes: _Nodes, node: int) -> _Range:
    return _Range(nodes.start[node], nodes.size[node])


@inline
def _block(flat: Float64s, n_items: int, rows: _Range, columns: _Range, is_m: bool) -> Strided:
    """View M, or else D, between two ranges, from whichever triangle holds it."""
    if (rows.start > columns.start) == is_m:
        return Strided(flat, rows.start * n_items + columns.start, n_items, 1)
    return Strided(flat, columns.start * n_items + rows.start, 1, n_items)


@kernel
def _fill_nodes(
    nodes: _Nodes, flat: Float64s, first: int, stop: int, part: int, n_parts: int, room: _Room
) -> None:
    """Fill M for some nodes in turn: every `n_parts`-th band of each one's larger child.

    A node's children are complete by its turn: they are earlier in this run, or in an earlier one.
    """
    n_items = (nodes.size.size + 1) // 2
    for node in range(first, stop):
        a, b, turn = nodes.left[node], nodes.right[node], 0
        if nodes.size[a] < nodes.size[b]:
            a, b = b, a
        for half in range(2 if a >= n_items else 1):
            own, opposite = _halves(nodes, a, half)
            for start in range(own.start, own.start + own.size, _BAND):
                if turn % n_parts == part:
                    band = _Range(start, min(_BAND, own.start + own.size - start))
                    _fill_band(nodes, flat, band, opposite, b, room)
                turn += 1


@inline
def _halves(nodes: _Nodes, node: int, right_first: int) -> tuple[_Range, _Range]:
    """Give the ranges of a node's children, the left one first unless `right_first` is 1."""
    left, right = _range_of(nodes, nodes.left[node]), _range_of(nodes, nodes.right[node])
    return (right, left) if right_first else (left, right)


@inline
def _fill_band(
    nodes: _Nodes, flat: Float64s, band: _Range, opposite: _Range, b: int, room: _Room
) -> None:
    """Fill M between a band of i, whose k are `opposite`, and all the leaves of the node `b`."""
    n_items, far = (nodes.size.size + 1) // 2, _range_of(nodes, b)
    for step in range(3 if b >= n_items else 2):  # a loop, so that the product is compiled once
        if step == 0:
            x = _block(flat, n_items, band, opposite, True)
            y = _block(flat, n_items, opposite, far, False)
            out = Strided(room.through, 0, 1, _BAND)
            n_rows, depth, n_columns = band.size, opposite.size, far.size
        else:
            ends, inner = _halves(nodes, b, step - 1)  # the j, and their l
            x = _block(flat, n_items, ends, inner, True)
            y = Strided(room.through, (inner.start - far.start) * _BAND, _BAND, 1)
            out = _block(flat, n_items, ends, band, True)
            n_rows, depth, n_columns = ends.size, inner.size, band.size
        min_plus(x, y, out, n_rows, depth, n_columns, room.packed)


@inline
def _cost(matrix: Float64s, one: int, other: int) -> float:
    return matrix[max(one, other), min(one, other)]


@inline
def _opposite(nodes: _Nodes, node: int, leaf: int) -> _Range:
    """Give the leaves that can be at a node's other end, if this one is at one."""
    is_right = leaf >= nodes.start[nodes.right[node]]
    return _halves(nodes, node, int(is_right))[1]


@inline
def _best_end(nodes: _Nodes, matrix: Float64s, node: int, leaf: int) -> int:
    others = _opposite(nodes, node, leaf)
    best = others.start
    for other in range(others.start, others.start + others.size):
        best = other if _cost(matrix, leaf, other) < _cost(matrix, leaf, best) else best
    return best


@inline
def _best_seam(matrix: Float64s, ks: _Range, ls: _Range, inside: Float64s) -> tuple[int, int]:
    """Find the k and the later l with the least of ``inside[k] + D(k, l) + inside[l]``."""
    best, best_k, best_l = np.inf, ks.start, ls.start
    for k in range(ks.start, ks.start + ks.size):
        for el in range(ls.start, ls.start + ls.size):
            cost = inside[k] + matrix[k, el] + inside[el]
            if cost < best:
                best, best_k, best_l = cost, k, el
    return best_k, best_l


@kernel
def _descend(
    nodes: _Nodes, matrix: Float64s, inside: Float64s, pending: Int64s, order: Int64s
) -> None:
    """Find the best order from the root down.

    A row of `pending` is a node, the leaves at its first and last end, and its first place.
    """
    root = nodes.size.size - 1
    a, b = nodes.left[root], nodes.right[root]
    for leaf in range(order.size):
        inside[leaf] = _cost(
            matrix, leaf, _best_end(nodes, matrix, a if leaf < nodes.size[a] else b, leaf)
        )
    k, el = _best_seam(matrix, _range_of(nodes, a), _range_of(nodes, b), inside)
    _set_row(pending, 0, a, _best_end(nodes, matrix, a, k), k, 0)
    _set_row(pending, 1, b, el, _best_end(nodes, matrix, b, el), nodes.size[a])
    depth = 2
    while depth:
        depth -= 1
        node, first, last = pending[depth, 0], pending[depth, 1], pending[depth, 2]
        place = pending[depth, 3]
        if nodes.size[node] == 1:
            order[place] = first
            continue
        a, b, i, j = nodes.left[node], nodes.right[node], min(first, last), max(first, last)
        ks, ls = _opposite(nodes, a, i), _opposite(nodes, b, j)
        for end, others in ((i, ks), (j, ls)):
            for other in range(others.start, others.start + others.size):
                inside[other] = _cost(matrix, end, other)
        k, el = _best_seam(matrix, ks, ls, inside)
        if first < last:
            _set_row(pending, depth, a, i, k, place)
            _set_row(pending, depth + 1, b, el, j, place + nodes.size[a])
        else:
            _set_row(pending, depth, b, j, el, place)
            _set_row(pending, depth + 1, a, k, i, place + nodes.size[b])
        depth += 2


@inline
def _set_row(pending: Int64s, row: int, node: int, first: int, last: int, place: int) -> None:
    pending[row, 0], pending[row, 1], pending[row, 2], pending[row, 3] = node, first, last, place
