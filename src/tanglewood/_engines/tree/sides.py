"""What lies on the two sides of each link of a forest."""

import numpy as np

from tanglewood._engines.tree.paths import hang
from tanglewood._runtime.arrays import Int32s, Int64s, Links, arange
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.sets import find
from tanglewood._runtime.sorting import stable_order


def side_sums(forest: Links, weight: Int64s) -> tuple[Int64s, Int64s]:
    """Sum the items' weights on the `a` side and on the `b` side of each link."""
    above, _, depth = hang(weight.size, forest)
    below, whole = weight.astype(np.int64), np.empty(weight.size, np.int64)
    _sum_subtrees(above, stable_order(depth), below, whole)
    on_a = np.where(above[forest.a] == forest.b, below[forest.a], whole[forest.a] - below[forest.b])
    return on_a, whole[forest.a] - on_a


@kernel
def _sum_subtrees(above: Int32s, top_down: Int64s, below: Int64s, whole: Int64s) -> None:
    for step in range(top_down.size - 1, -1, -1):
        item = top_down[step]
        if above[item] != item:
            below[above[item]] += below[item]
    for item in top_down:
        whole[item] = below[item] if above[item] == item else whole[above[item]]


def joined_sizes(n_items: int, forest: Links) -> tuple[Int64s, Int64s]:
    """Count the items on each side of a link, in the cluster that forms at the link's level."""
    n_links = forest.level.size
    between = Links(np.empty(n_links, np.int32), np.empty(n_links, np.int32), forest.level)
    size = np.ones(n_items + n_links, np.int64)
    _find_joined_parts(forest, arange(n_items), arange(n_items), between, size)
    return side_sums(between, size)


@kernel
def _find_joined_parts(
    forest: Links, parent: Int32s, top: Int32s, between: Links, size: Int64s
) -> None:
    """Replace each link's ends by the clusters that they are in before its level is reached."""
    stop = 0
    for link in range(forest.level.size):
        while stop < forest.level.size and forest.level[stop] == forest.level[link]:
            between.a[stop] = top[find(parent, forest.a[stop])]
            between.b[stop] = top[find(parent, forest.b[stop])]
            stop += 1
        a, b = find(parent, forest.a[link]), find(parent, forest.b[link])
        size[parent.size + link] = size[top[a]] + size[top[b]]
        parent[max(a, b)], top[min(a, b)] = min(a, b), parent.size + link
