"""Where each node of the multi-way tree lies in a leaf order that ignores the items' positions."""

import numpy as np

from tanglewood._engines.tree.building import NO_PARENT, Tree
from tanglewood._runtime.arrays import Array, Int32s
from tanglewood._runtime.kernels import kernel


def first_places(tree: Tree, order: Int32s) -> Int32s:
    """Give the place of each node's first leaf. Siblings follow their first item in `order`."""
    start = np.empty_like(tree.parent)
    _place(tree, order, np.zeros(tree.parent.size + 1, np.int32), start)
    return start


@kernel
def _place(tree: Tree, order: Int32s, n_placed: Int32s, start: Int32s) -> None:
    """Find each node's `start` within its parent, and then in the whole.

    ``n_placed[parent + 1]`` counts the items of the children so far; the roots share place 0. Only
    a first child goes on to place its parent, so each node is placed once, at its first item.
    """
    for item in order:
        node = item
        while node != NO_PARENT:
            parent = tree.parent[node]
            start[node] = n_placed[parent + 1]
            n_placed[parent + 1] += tree.size[node]
            if start[node] != 0:
                break
            node = parent

    for node in range(start.size - 1, -1, -1):  # downward, so its parent's start is final
        if tree.parent[node] != NO_PARENT:
            start[node] += start[tree.parent[node]]


@kernel
def add_sizes_up(parent: Int32s, size: Array) -> None:
    """Add each node's size, or weight, to its ancestors'. A node comes before its parent."""
    for node in range(parent.size):
        if parent[node] != NO_PARENT:
            size[parent[node]] += size[node]
