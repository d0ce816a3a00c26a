"""A forest's merges, two at a time and as the unique multi-way tree."""

from typing import NamedTuple

import numpy as np

from tanglewood._runtime.arrays import Float64s, Int32s, Int64s, Links, arange
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.sets import find, prefetch_roots
from tanglewood._runtime.sorting import stable_order

NO_PARENT = -1  # as an index it is the last place, which some arrays keep for a node above all


class Tree(NamedTuple):
    """The multi-way tree: items first, then clusters by level, then by their first item.

    So a node always comes before its parent. Equal levels merge in one node.
    """

    parent: Int32s  # -1 for a root
    level: Float64s  # the level at which the node forms
    size: Int32s  # how many items it holds


class Merges(NamedTuple):
    """Link k of a forest makes node ``n_items + k`` from two earlier nodes, as in SciPy."""

    left: Int32s  # the lower of the two
    right: Int32s
    size: Int32s
    first_item: Int32s


def binary_merges(n_items: int, forest: Links) -> Merges:
    """Apply the links one at a time."""
    merges = Merges(*np.empty((4, forest.level.size), np.int32))
    _merge(forest, arange(n_items), np.arange(n_items, dtype=np.int32), merges)
    return merges


@kernel
def _merge(forest: Links, parent: Int32s, node_of_set: Int32s, merges: Merges) -> None:
    """Fill `merges`, by a union-find in which each set's root is its first item.

    ``node_of_set[root]`` is always the node that holds exactly that set.
    """
    n_items = parent.size
    for link in range(forest.level.size):
        prefetch_roots(parent, forest, link, node_of_set)
        a, b = find(parent, forest.a[link]), find(parent, forest.b[link])
        merges.left[link] = min(node_of_set[a], node_of_set[b])
        merges.right[link] = max(node_of_set[a], node_of_set[b])
        kept, joined = min(a, b), max(a, b)
        merges.first_item[link] = kept
        parent[joined], node_of_set[kept] = kept, n_items + link

    # In a loop of their own, the sizes' reads from memory do not wait for the union-find's.
    for link in range(forest.level.size):
        left, right = merges.left[link] - n_items, merges.right[link] - n_items
        left_size = merges.size[left] if left >= 0 else 1
        right_size = merges.size[right] if right >= 0 else 1
        merges.size[link] = left_size + right_size


def multiway_tree(n_items: int, forest: Links, item_level: float) -> tuple[Tree, Int32s]:
    """Return the tree, and the node that each link helps to form."""
    merges, n_links = binary_merges(n_items, forest), forest.level.size
    node_of_link = np.arange(n_items, n_items + n_links, dtype=np.int32)
    parent = np.full(n_items + n_links, NO_PARENT, np.int32)
    parent[merges.left] = parent[merges.right] = node_of_link
    level, size = forest.level, merges.size

    if (level[1:] == level[:-1]).any():
        last_links, node_of_link = _multiway_merges(n_items, parent[n_items:], level, merges)
        binary_parent = np.append(parent[:n_items], parent[n_items:][last_links])
        parent_link = np.maximum(binary_parent - n_items, NO_PARENT)
        parent = np.append(node_of_link, np.int32(NO_PARENT))[parent_link]
        level, size = level[last_links], size[last_links]

    tree = Tree(
        parent,
        level=np.append(np.full(n_items, item_level), level),
        size=np.append(np.ones(n_items, np.int32), size),
    )
    return tree, node_of_link


def _multiway_merges(
    n_items: int, parent_of_merge: Int32s, level: Float64s, merges: Merges
) -> tuple[Int64s, Int32s]:
    """Make one node of each binary merge and those below it at the same level.

    Gives each such node's last link, in the tree's order; and each link's node.
    """
    last_link = np.empty(level.size, np.int32)
    _find_last_links(parent_of_merge, n_items, level, last_link)
    last_links = np.flatnonzero(last_link == np.arange(level.size, dtype=np.int32))

    # The order of tied links must not show in the tree, so its nodes go by their first items.
    level_number = np.cumsum(np.append(False, level[1:] != level[:-1]))
    key = level_number[last_links] * n_items + merges.first_item[last_links]
    last_links = last_links[stable_order(key)]

    node_of_last = np.empty(level.size, np.int32)
    node_of_last[last_links] = np.arange(n_items, n_items + last_links.size)
    return last_links, node_of_last[last_link]


@kernel
def _find_last_links(
    parent_of_merge: Int32s, n_items: int, level: Float64s, last_link: Int32s
) -> None:
    """Give, for each link, the highest binary merge above it at its own level; or itself."""
    for link in range(level.size - 1, -1, -1):  # downward, so its parent's is known
        above = parent_of_merge[link] - n_items
        if above >= 0 and level[above] == level[link]:
            last_link[link] = last_link[above]
        else:
            last_link[link] = link
