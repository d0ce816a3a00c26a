"""Where a dendrogram puts its leaves."""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.tree.building import NO_PARENT, Tree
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
    lowest_rank = np.append(rank, np.full(n_nodes - n_items, n_items, np.int32))
    _pass_lowest_up(tree.parent, lowest_rank)
    by_precedence = stable_order((n_items - tree.size.astype(np.int64)) * n_items + lowest_rank)
    leaves = Leaves(np.empty(n_items, np.int32), np.full(n_items, np.inf))
    _place(
        tree, by_precedence, np.zeros(n_nodes + 1, np.int32), np.empty(n_nodes, np.int32), leaves
    )
    return leaves


@kernel
def _pass_lowest_up(parent: Int32s, lowest_rank: Int32s) -> None:
    """Lower each node's rank to the lowest of its items'."""
    for node in range(parent.size):
        if parent[node] != NO_PARENT:
            lowest_rank[parent[node]] = min(lowest_rank[parent[node]], lowest_rank[node])


@kernel
def _place(
    tree: Tree, by_precedence: Int64s, n_placed: Int32s, start: Int32s, leaves: Leaves
) -> None:
    """Fill `leaves`. Each node's `start` is first found within its parent, and then in the whole.

    ``n_placed[parent + 1]`` counts the items of the children so far; the roots share place 0.
    """
    for node in by_precedence:
        start[node] = n_placed[tree.parent[node] + 1]
        n_placed[tree.parent[node] + 1] += tree.size[node]

    for node in range(start.size - 1, -1, -1):  # downward, so its parent's start is final
        parent = tree.parent[node]
        if parent != NO_PARENT:
            is_first_child = start[node] == 0
            start[node] += start[parent]
            if not is_first_child:
                leaves.gap[start[node]] = tree.level[parent]
        if node < leaves.order.size:
            leaves.order[start[node]] = node
