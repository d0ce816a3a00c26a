"""Where each node of the multi-way tree lies in a leaf order that ignores the items' positions."""

import numpy as np

from tanglewood._engines.tree.building import Tree
from tanglewood._runtime.arrays import Int32s
from tanglewood._runtime.kernels import kernel


def first_places(tree: Tree, order: Int32s) -> Int32s:
    """Give the place of each node's first leaf. Siblings follow their first item in `order`."""
    start = np.empty_like(tree.parent)
    _place(tree, order, np.zeros(tree.parent.size + 1, np.int32), start)
    return start


@kernel
def _place(tree: Tree, order: Int32s, filled: Int32s, start: Int32s) -> None:
    for item in order:
        node = item
        while node >= 0:
            above = tree.parent[node]
            start[node] = filled[above + 1]
            filled[above + 1] += tree.size[node]
            node = above if start[node] == 0 else -1  # only a first child brings its parent in
    for node in range(start.size - 1, -1, -1):
        if tree.parent[node] >= 0:
            start[node] += start[tree.parent[node]]


@kernel
def add_sizes_up(parent: Int32s, size: Int32s) -> None:
    """Add each node's size to its ancestors'. A node comes before its parent."""
    for node in range(parent.size):
        if parent[node] >= 0:
            size[parent[node]] += size[node]
