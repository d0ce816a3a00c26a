"""The path of links between two items of a forest."""

from typing import NamedTuple

import numpy as np

from tanglewood._runtime.arrays import Int32s, Links
from tanglewood._runtime.kernels import kernel


class Rooted(NamedTuple):
    """A forest hung from one item of each tree."""

    above: Int32s  # the next item toward the root; a root's is itself
    link: Int32s  # the link that leads there
    depth: Int32s


def hang(n_items: int, forest: Links) -> Rooted:
    """Root the forest in O(n_items) time."""
    rooted = Rooted(*np.zeros((3, n_items), np.int32))
    _peel(forest, np.zeros(n_items, np.int32), np.empty(n_items, np.int32), rooted)
    return rooted


@kernel
def _peel(forest: Links, degree: Int32s, peeled: Int32s, rooted: Rooted) -> None:
    # Each item holds the XOR of its remaining links, which for a leaf is its one link.
    for link in range(forest.level.size):
        for end in (forest.a[link], forest.b[link]):
            degree[end] += 1
            rooted.link[end] ^= link
    count = 0
    for start in range(degree.size):
        rooted.above[start] = start
    for start in range(degree.size):
        leaf = start
        while degree[leaf] == 1:
            link = rooted.link[leaf]
            above = forest.a[link] ^ forest.b[link] ^ leaf
            rooted.above[leaf], peeled[count], degree[leaf] = above, leaf, 0
            rooted.link[above] ^= link
            degree[above] -= 1
            leaf, count = above, count + 1
    for step in range(count - 1, -1, -1):
        rooted.depth[peeled[step]] = rooted.depth[rooted.above[peeled[step]]] + 1


def path(rooted: Rooted, forest: Links, a: int, b: int) -> Links:
    """Return the links from `a` to `b` in walking order; none if they are in different trees."""
    items, links = np.empty((2, rooted.depth[a] + rooted.depth[b] + 1), np.int32)
    size = _walk(rooted, a, b, items, links)
    return Links(items[:size], items[1 : size + 1], forest.level[links[:size]])


@kernel
def _walk(rooted: Rooted, a: int, b: int, items: Int32s, links: Int32s) -> int:
    from_a, from_b, size = a, b, 0
    while from_a != from_b:
        if rooted.depth[from_a] > rooted.depth[from_b]:
            from_a = rooted.above[from_a]
        elif rooted.depth[from_b] > 0:
            from_b = rooted.above[from_b]
        else:
            return 0
        size += 1
    meeting = from_a
    for step in range(rooted.depth[a] - rooted.depth[meeting]):
        items[step], links[step] = a, rooted.link[a]
        a = rooted.above[a]
    items[size] = b
    for step in range(rooted.depth[b] - rooted.depth[meeting]):
        links[size - 1 - step] = rooted.link[b]
        items[size - 1 - step] = b = rooted.above[b]
    return size
