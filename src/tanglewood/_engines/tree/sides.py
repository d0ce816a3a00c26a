"""What lies on the two sides of each link of a forest."""

import numpy as np

from tanglewood._engines.tree.paths import hang
from tanglewood._runtime.arrays import Int32s, Int64s, Links, arange
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.sets import find
from tanglewood._runtime.sorting import stable_order


def side_sums(forest: Links, weight: Int64s) -> tuple[Int64s, Int64s]:
    """Sum the items' weights on the `a` side and on the `b` side of each link."""
    rooted = hang(weight.size, forest)
    in_subtree, in_tree = weight.astype(np.int64), np.empty(weight.size, np.int64)
    _sum_subtrees(rooted.above, stable_order(rooted.depth), in_subtree, in_tree)
    # One side is the subtree of the link's lower end, and the other is the rest of its tree.
    is_a_lower, both = rooted.above[forest.a] == forest.b, in_tree[forest.a]
    on_a = np.where(is_a_lower, in_subtree[forest.a], both - in_subtree[forest.b])
    return on_a, both - on_a


@kernel
def _sum_subtrees(above: Int32s, by_depth: Int64s, in_subtree: Int64s, in_tree: Int64s) -> None:
    """Add each item's weight to those above it, deepest first; then hand each root's total down."""
    for place in range(by_depth.size - 1, -1, -1):
        item = by_depth[place]
        if above[item] != item:
            in_subtree[above[item]] += in_subtree[item]
    for item in by_depth:
        in_tree[item] = in_subtree[item] if above[item] == item else in_tree[above[item]]


def joined_sizes(n_items: int, forest: Links) -> tuple[Int64s, Int64s]:
    """Count the items on each side of a link, in the cluster that forms at the link's level.

    Shrink each cluster from just below that level to a point, with its size as its weight. The
    links of the level are then a forest of their own on those points, whose sides are wanted.
    """
    n_links = forest.level.size
    shrunk = Links(np.empty(n_links, np.int32), np.empty(n_links, np.int32), forest.level)
    size = np.ones(n_items + n_links, np.int64)
    _shrink_ends(forest, arange(n_items), np.arange(n_items, dtype=np.int32), shrunk, size)
    return side_sums(shrunk, size)


@kernel
def _shrink_ends(
    forest: Links, parent: Int32s, node_of_set: Int32s, shrunk: Links, size: Int64s
) -> None:
    """Replace each link's ends by the nodes, as in `Merges`, that hold them just below its level.

    All the links of a level are looked up before the first of them is applied.
    """
    n_items, n_looked_up = parent.size, 0
    for link in range(forest.level.size):
        while n_looked_up < forest.level.size and forest.level[n_looked_up] == forest.level[link]:
            shrunk.a[n_looked_up] = node_of_set[find(parent, forest.a[n_looked_up])]
            shrunk.b[n_looked_up] = node_of_set[find(parent, forest.b[n_looked_up])]
            n_looked_up += 1
        a, b = find(parent, forest.a[link]), find(parent, forest.b[link])
        size[n_items + link] = size[node_of_set[a]] + size[node_of_set[b]]
        kept, joined = min(a, b), max(a, b)
        parent[joined], node_of_set[kept] = kept, n_items + link
