"""The path of links between two items of a forest."""

from typing import NamedTuple

import numpy as np

from tanglewood._runtime.arrays import Int32s, Links
from tanglewood._runtime.kernels import inline, kernel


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
    """Remove leaves until one item of each tree is left. A leaf hangs from its last neighbour.

    Until it is removed, an item's `link` is the XOR of its remaining links. For a leaf that is its
    one link, so no lists of neighbours are needed.
    """
    for link in range(forest.level.size):
        for end in (forest.a[link], forest.b[link]):
            degree[end] += 1
            rooted.link[end] ^= link
    for item in range(degree.size):
        rooted.above[item] = item

    n_peeled = 0
    for item in range(degree.size):
        leaf = item
        while degree[leaf] == 1:  # removing it may make its neighbour a leaf
            link = rooted.link[leaf]
            above = forest.a[link] ^ forest.b[link] ^ leaf  # the link's other end
            rooted.above[leaf], degree[leaf] = above, 0
            rooted.link[above] ^= link
            degree[above] -= 1
            peeled[n_peeled] = leaf
            n_peeled += 1
            leaf = above

    for turn in range(n_peeled - 1, -1, -1):  # an item was peeled before the one above it
        rooted.depth[peeled[turn]] = rooted.depth[rooted.above[peeled[turn]]] + 1


def path(rooted: Rooted, forest: Links, a: int, b: int) -> Links:
    """Return the links from `a` to `b` in walking order; none if they are in different trees."""
    items, links = np.empty((2, rooted.depth[a] + rooted.depth[b] + 1), np.int32)
    n_links = _walk(rooted, a, b, items, links)
    return Links(items[:n_links], items[1 : n_links + 1], forest.level[links[:n_links]])


@inline
def _common_ancestor(rooted: Rooted, a: int, b: int) -> int:
    """Climb from the deeper of two items until they meet. Give -1 if they end at two roots."""
    while a != b:
        if rooted.depth[a] > rooted.depth[b]:
            a = rooted.above[a]
        elif rooted.depth[b] > 0:
            b = rooted.above[b]
        else:
            return -1
    return a


@kernel
def _walk(rooted: Rooted, a: int, b: int, items: Int32s, links: Int32s) -> int:
    """Write a path, in which link k joins items k and k + 1, and give its number of links."""
    ancestor = _common_ancestor(rooted, a, b)
    if ancestor < 0:
        return 0
    n_rising = rooted.depth[a] - rooted.depth[ancestor]
    n_links = n_rising + rooted.depth[b] - rooted.depth[ancestor]
    items[n_rising] = ancestor
    for place in range(n_rising):
        items[place], links[place] = a, rooted.link[a]
        a = rooted.above[a]
    for place in range(n_links, n_rising, -1):
        items[place], links[place - 1] = b, rooted.link[b]
        b = rooted.above[b]
    return n_links
