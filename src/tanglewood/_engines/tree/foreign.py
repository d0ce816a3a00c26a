"""Links from trees that other programs made: a linkage matrix, or a tree with branch lengths."""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.tree.building import NO_PARENT
from tanglewood._runtime.arrays import Float64s, Int32s, Links, empty_links, select_links
from tanglewood._runtime.kernels import inline, kernel


def links_of_merges(children: Int32s, heights: Float64s, rank: Int32s) -> Links:
    """Link the lowest ranks in the two children, for each row of a checked linkage matrix."""
    lowest_rank = np.append(rank, np.empty(heights.size, np.int32))
    _pass_lowest_up(children, lowest_rank)
    first, second = lowest_rank[children[:, 0]], lowest_rank[children[:, 1]]
    levels = heights + 0.0  # a copy, in which -0.0 has become 0.0
    return Links(np.minimum(first, second), np.maximum(first, second), levels)


@kernel
def _pass_lowest_up(children: Int32s, lowest_rank: Int32s) -> None:
    """Give each merge the lower of its children's ranks. They come earlier, so theirs are known."""
    n_items = len(children) + 1
    for merge in range(len(children)):
        left, right = children[merge, 0], children[merge, 1]
        lowest_rank[n_items + merge] = min(lowest_rank[left], lowest_rank[right])


class _Voronoi(NamedTuple):
    """For each node of a tree, its nearest leaf so far, and the first of any that tie."""

    leaf: Int32s  # as a place among the leaves
    distance: Float64s


def links_between_leaves(parent: Int32s, length: Float64s, leaves: Int32s) -> Links:
    """Return links, in no order, among which is the forest of the paths between all leaves.

    Here a parent comes before its children, and `length` is that of the branch above each node.
    A leaf's *region* is the nodes that are nearest to it. Only leaves whose regions touch need a
    link, so the time is linear.

    References
    ----------
    Mehlhorn, *A faster approximation algorithm for the Steiner problem in graphs*.
    """
    nearest = _Voronoi(np.full(parent.size, parent.size, np.int32), np.full(parent.size, np.inf))
    nearest.leaf[leaves], nearest.distance[leaves] = np.arange(leaves.size), 0
    links = empty_links(parent.size)
    n_links = _link_regions(parent, length, leaves, nearest, links)
    return select_links(links, slice(n_links))


@inline
def _relax(nearest: _Voronoi, source: int, node: int, length: float) -> bool:
    """Give a node its neighbour's leaf if that is nearer, across a branch. Tell whether it was."""
    distance = nearest.distance[source] + length
    is_nearer = distance < nearest.distance[node] or (
        distance == nearest.distance[node] and nearest.leaf[source] < nearest.leaf[node]
    )
    if is_nearer:
        nearest.leaf[node], nearest.distance[node] = nearest.leaf[source], distance
    return is_nearer


@kernel
def _link_regions(
    parent: Int32s, length: Float64s, leaves: Int32s, nearest: _Voronoi, links: Links
) -> int:
    """Write a link for each branch between two regions, and give their number.

    Going up, each node finds its nearest leaf below. Going down, its parent's is final, and it
    takes that if it is nearer. A leaf always stays in its own region, even at a distance of 0.
    """
    for node in range(parent.size - 1, -1, -1):
        if parent[node] != NO_PARENT:
            _relax(nearest, node, parent[node], length[node])

    n_links = 0
    for node in range(parent.size):
        above = parent[node]
        if above == NO_PARENT or nearest.leaf[above] == nearest.leaf[node]:
            continue
        is_leaf = leaves[nearest.leaf[node]] == node
        if is_leaf or not _relax(nearest, above, node, length[node]):
            links.a[n_links], links.b[n_links] = nearest.leaf[above], nearest.leaf[node]
            # Summed in this order, the level is the same whichever tied child is the nearest.
            links.level[n_links] = nearest.distance[above] + (nearest.distance[node] + length[node])
            n_links += 1
    return n_links
