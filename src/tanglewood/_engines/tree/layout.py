"""Where a dendrogram puts its leaves."""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.tree.building import Tree
from tanglewood._runtime.arrays import Float64s, Int32s, Int64s
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.sorting import stable_order


class Leaves(NamedTuple):
    """The items in a row, so that every cluster at every level is a run of places."""

    order: Int32s  # the item at each place
    gap: Float64s  # gap[p] is the level between places p - 1 and p; infinite where a root starts


def lay_out(tree: Tree, rank: Int32s) -> Leaves:
    """Put larger branches first, then the one with the lowest rank: row order plays no part."""
    n_items, n_nodes = rank.size, tree.parent.size
    lowest = np.append(rank, np.full(n_nodes - n_items, n_items, np.int32))
    _pass_up_lowest(tree.parent, lowest)
    by_precedence = stable_order((n_items - tree.size.astype(np.int64)) * n_items + lowest)
    leaves = Leaves(np.empty(n_items, np.int32), np.full(n_items, np.inf))
    _place(tree, by_precedence, np.zeros(n_nodes + 1, np.int32), np.empty_like(lowest), leaves)
    return leaves


@kernel
def _pass_up_lowest(parent: Int32s, lowest: Int32s) -> None:
    for node in range(parent.size):
        if parent[node] >= 0:
            lowest[parent[node]] = min(lowest[parent[node]], lowest[node])


@kernel
def _place(
    tree: Tree, by_precedence: Int64s, filled: Int32s, start: Int32s, leaves: Leaves
) -> None:
    # A node's start is relative to its parent's at first. The roots share slot 0 of `filled`.
    for node in by_precedence:
        start[node] = filled[tree.parent[node] + 1]
        filled[tree.parent[node] + 1] += tree.size[node]
    for node in range(start.size - 1, -1, -1):
        parent = tree.parent[node]
        if parent >= 0:
            is_first = start[node] == 0
            start[node] += start[parent]
            if not is_first:
                leaves.gap[start[node]] = tree.level[parent]
        if node < leaves.order.size:
            leaves.order[start[node]] = node
