"""Links from trees that other programs made: a linkage matrix, or a tree with branch lengths."""

import numpy as np

from tanglewood._runtime.arrays import Float64s, Int32s, Links, empty_links, select_links
from tanglewood._runtime.kernels import inline, kernel


def links_of_merges(children: Int32s, heights: Float64s, rank: Int32s) -> Links:
    """Link the lowest ranks in the two children, for each row of a checked linkage matrix."""
    member = np.append(rank, np.empty(heights.size, np.int32))
    _pass_members_up(children, member)
    first, second = member[children[:, 0]], member[children[:, 1]]
    return Links(np.minimum(first, second), np.maximum(first, second), heights + 0.0)


@kernel
def _pass_members_up(children: Int32s, member: Int32s) -> None:
    for row in range(len(children)):
        member[len(children) + 1 + row] = min(member[children[row, 0]], member[children[row, 1]])


def links_between_leaves(parent: Int32s, length: Float64s, leaves: Int32s) -> Links:
    """Return links, in no order, among which is the forest of the paths between all leaves.

    A parent comes before its children, and a root's is -1. Each node goes to its nearest leaf,
    the first of equals; only leaves whose regions touch need a link, so the time is linear.

    References
    ----------
    Mehlhorn, *A faster approximation algorithm for the Steiner problem in graphs*.
    """
    nearest, reach = np.full(parent.size, parent.size, np.int32), np.full(parent.size, np.inf)
    nearest[leaves], reach[leaves] = np.arange(leaves.size), 0
    links = empty_links(parent.size)
    return select_links(links, slice(_link_regions(parent, length, leaves, nearest, reach, links)))


@inline
def _is_nearer(nearest: Int32s, reach: Float64s, via: int, node: int, length: float) -> bool:
    path = reach[via] + length
    return path < reach[node] or (path == reach[node] and nearest[via] < nearest[node])


@kernel
def _link_regions(
    parent: Int32s, length: Float64s, leaves: Int32s, nearest: Int32s, reach: Float64s, out: Links
) -> int:
    for node in range(parent.size - 1, -1, -1):
        above = parent[node]
        if above >= 0 and _is_nearer(nearest, reach, node, above, length[node]):
            nearest[above], reach[above] = nearest[node], reach[node] + length[node]
    count = 0
    for node in range(parent.size):
        above = parent[node]
        if above < 0 or nearest[above] == nearest[node]:
            continue
        if leaves[nearest[node]] != node and _is_nearer(nearest, reach, above, node, length[node]):
            nearest[node], reach[node] = nearest[above], reach[above] + length[node]
        else:  # summed in this order, the level is the same whichever tied child is the nearest
            out.a[count], out.b[count] = nearest[above], nearest[node]
            out.level[count] = reach[above] + (reach[node] + length[node])
            count += 1
    return count
