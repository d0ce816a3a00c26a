"""Trees that other programs made: linkage matrices and Newick text."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from tanglewood._ids.ids import checked_ids
from tanglewood._inputs.levels import checked_levels
from tanglewood._kinds.tree import Branches
from tanglewood._proof.claim import Claim
from tanglewood._proof.unions import joining_links, unions_of
from tanglewood._runtime.arrays import Float64s, Int32s, Links, arange, select_links
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.messages import counted
from tanglewood._tables.rows import as_numbers, as_rows
from tanglewood.io._newick import read_newick


def check_linkage(claim: Claim, matrix: ArrayLike) -> str:
    """Show the claim one pair from each merge, and the cophenetic distance of each link."""
    if method := claim.options.get("method"):
        raise ValueError(
            f"verify cannot check tangles.agglomerate, which merges ties at once; "
            f"it can check from_matrix(D, linkage={method!r})"
        )
    n_items = claim.n_items
    children, heights = _checked_merges(matrix, n_items)
    member = np.append(arange(n_items), children[:, 0])
    for _ in range(n_items.bit_length()):  # pointer jumping, down to an item of each node
        member = member[member]
    pairs = Links(member[children[:, 0]], member[children[:, 1]], heights)
    claim.check_pairs(pairs)

    a, b, _ = claim.links
    theirs, _ = unions_of(n_items, pairs)
    claim.check_pairs(Links(a, b, heights[joining_links(theirs, a, b)]))
    return f"reading {counted(heights.size, 'merge')}"


def _checked_merges(matrix: ArrayLike, n_items: int) -> tuple[Int32s, Float64s]:
    """Give the children and heights of a monotone linkage matrix."""
    rows = as_numbers(as_rows(matrix, "Z"), "Z").astype(np.float64)
    if rows.shape != (max(n_items - 1, 0), 4):
        raise ValueError(f"Z has the shape {rows.shape}, which is not that of {n_items:,} items")
    children, heights = rows[:, :2], checked_levels(rows[:, 2].copy(), False, "row {} of Z".format)
    is_tree = np.array_equal(np.sort(children, axis=None), np.arange(children.size))
    if not is_tree or (n_items + np.arange(len(rows)) <= children.T).any():
        raise ValueError("Z is not a linkage matrix: each row must merge two earlier clusters")
    nodes = children.astype(np.int32)
    if (heights < np.append(np.zeros(n_items), heights)[nodes].T).any():
        raise ValueError("Z is not monotone: a merge lies below one that it contains")
    return nodes, heights


def check_newick(claim: Claim, text: str | Branches) -> str:
    """Show the claim the path of each link, and of each two leaves whose regions touch.

    A leaf's region holds the nodes that are nearest to it. The path between any two leaves runs
    through a chain of regions, and no touching pair on it is farther apart than they are.
    """
    if not isinstance(text, str | Branches):
        raise ValueError(f"the data must be Newick text, got {type(text).__name__}")
    parent, length, leaves, names = read_newick(text) if isinstance(text, str) else text
    positions, below = claim.positions(checked_ids(names)), np.flatnonzero(parent >= 0)
    claim.rounding = parent.size * 2.0**-52  # a path's length depends on the order of the sum
    item_at, leaf_of = np.empty(parent.size, np.int32), np.full(claim.n_items, -1, np.int32)
    item_at[leaves], leaf_of[positions] = positions, leaves

    def check(first: Int32s, second: Int32s) -> None:
        paths = _path_lengths(parent, length, first, second)
        claim.check_pairs(Links(item_at[first], item_at[second], paths))

    links = Links(leaf_of[claim.links.a], leaf_of[claim.links.b], claim.links.level)
    links = select_links(links, (links.a >= 0) & (links.b >= 0))
    check(links.a, links.b)

    branches = csr_array((length[below], (below, parent[below])), (parent.size, parent.size))
    _, _, nearest = dijkstra(branches, False, leaves, return_predecessors=True, min_only=True)
    borders = below[nearest[below] != nearest[parent[below]]]
    check(nearest[borders], nearest[parent[borders]])
    return f"measuring {counted(borders.size, 'path')} between neighbours, up to rounding"


class _Jumps(NamedTuple):
    """Skew-binary jump pointers, which reach any ancestor in a logarithmic number of steps.

    A path's length is a sum of their spans, since subtracting heights would lose digits.
    """

    depth: Int32s
    target: Int32s  # an ancestor 2**k - 1 branches up, where k depends only on the depth
    span: Float64s  # the length of those branches


def _path_lengths(parent: Int32s, length: Float64s, first: Int32s, second: Int32s) -> Float64s:
    jumps = _Jumps(np.zeros(parent.size, np.int32), arange(parent.size), np.zeros(parent.size))
    _fill_jumps(parent, length, jumps)
    paths = np.empty(first.size)
    _fill_paths(parent, length, jumps, first, second, paths)
    return paths


@kernel
def _fill_jumps(parent: Int32s, length: Float64s, jumps: _Jumps) -> None:
    """A node jumps over its parent's next two jumps if they are equally long, or else to it."""
    depth, target, span = jumps
    for node in range(parent.size):  # a parent comes before its children
        above = parent[node]
        if above >= 0:
            depth[node], target[node], span[node] = depth[above] + 1, above, length[node]
            middle = target[above]
            if depth[above] - depth[middle] == depth[middle] - depth[target[middle]]:
                target[node], span[node] = target[middle], length[node] + span[above] + span[middle]


@kernel
def _fill_paths(
    parent: Int32s, length: Float64s, jumps: _Jumps, first: Int32s, second: Int32s, paths: Float64s
) -> None:
    for pair in range(paths.size):
        paths[pair] = _path_length(parent, length, jumps, first[pair], second[pair])


@inline
def _path_length(parent: Int32s, length: Float64s, jumps: _Jumps, a: int, b: int) -> float:
    """Climb from the deeper node, by a jump wherever that cannot pass the common ancestor."""
    depth, target, span = jumps
    path = 0.0
    while a != b:
        if depth[a] < depth[b]:
            a, b = b, a
        if depth[a] == 0:  # two roots
            return np.inf
        if depth[a] == depth[b] and target[a] != target[b]:
            path += span[a] + span[b]
            a, b = target[a], target[b]
        elif depth[target[a]] >= depth[b]:
            path += span[a]
            a = target[a]
        else:
            path += length[a]
            a = parent[a]
    return path
