"""A forest's merges, two at a time and as the unique multi-way tree."""

from typing import NamedTuple

import numpy as np

from tanglewood._runtime.arrays import Float64s, Int32s, Int64s, Links, arange
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.sets import find, prefetch_roots
from tanglewood._runtime.sorting import stable_order


class Tree(NamedTuple):
    """The multi-way tree: items first, then clusters by level, then by their first item.

    So a node always comes before its parent. Equal levels merge in one node.
    """

    parent: Int32s  # -1 for a root
    level: Float64s  # the level at which the node forms
    size: Int32s  # how many items it holds


class Merges(NamedTuple):
    """Link k of a forest makes node ``n_items + k`` from two earlier nodes, as in SciPy."""

    left: Int32s
    right: Int32s
    size: Int32s
    first_item: Int32s


def binary_merges(n_items: int, forest: Links) -> Merges:
    """Apply the links one at a time."""
    merges = Merges(*np.empty((4, forest.level.size), np.int32))
    _merge(forest, arange(n_items), arange(n_items), merges)
    return merges


@kernel
def _merge(forest: Links, parent: Int32s, top: Int32s, merges: Merges) -> None:
    n_items = parent.size
    for link in range(forest.level.size):
        prefetch_roots(parent, forest, link, top)
        a, b = find(parent, forest.a[link]), find(parent, forest.b[link])
        low, high = min(a, b), max(a, b)
        merges.left[link], merges.right[link] = min(top[a], top[b]), max(top[a], top[b])
        merges.first_item[link] = low
        parent[high], top[low] = low, n_items + link
    for link in range(forest.level.size):
        left, right = merges.left[link] - n_items, merges.right[link] - n_items
        size = merges.size[left] if left >= 0 else 1
        merges.size[link] = size + (merges.size[right] if right >= 0 else 1)


def multiway_tree(n_items: int, forest: Links, item_level: float) -> tuple[Tree, Int32s]:
    """Return the tree, and the node that each link helps to form."""
    merges = binary_merges(n_items, forest)
    level, n_links = forest.level, forest.level.size
    parent = np.full(n_items + n_links, -1, np.int32)
    node_of_link = np.arange(n_items, n_items + n_links, dtype=np.int32)
    parent[merges.left] = parent[merges.right] = node_of_link
    tops: slice | Int64s = slice(None)
    if (tied := level[1:] == level[:-1]).any():
        top_link = np.empty(n_links, np.int32)
        _find_top_links(parent[n_items:], n_items, level, top_link)
        tops = np.flatnonzero(top_link == np.arange(n_links, dtype=np.int32))
        run = np.cumsum(np.append(False, ~tied))
        tops = tops[stable_order(run[tops] * n_items + merges.first_item[tops])]
        node_of_link[tops] = np.arange(n_items, n_items + tops.size)
        node_of_link = node_of_link[top_link]
        above = np.append(parent[:n_items], parent[n_items:][tops])
        parent = np.append(node_of_link, np.int32(-1))[np.maximum(above - n_items, -1)]
    tree = Tree(
        parent,
        np.append(np.full(n_items, item_level), level[tops]),
        np.append(np.ones(n_items, np.int32), merges.size[tops]),
    )
    return tree, node_of_link


@kernel
def _find_top_links(parent: Int32s, n_items: int, level: Float64s, top_link: Int32s) -> None:
    """Give, for each link, the last link of the multi-way merge that it is part of."""
    for link in range(level.size - 1, -1, -1):
        above = parent[link] - n_items
        top_link[link] = top_link[above] if above >= 0 and level[above] == level[link] else link
