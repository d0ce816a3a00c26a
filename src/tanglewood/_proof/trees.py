"""Trees that other programs made: linkage matrices and Newick text."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from tanglewood._ids.ids import checked_ids
from tanglewood._inputs.levels import checked_levels
from tanglewood._kinds.tree import Branches
from tanglewood._proof.claim import Claim
from tanglewood._proof.unions import joining_links, unions_of
from tanglewood._runtime.arrays import Float64s, Int32s, Links, select_links
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.messages import counted
from tanglewood._tables.rows import as_numbers, as_rows
from tanglewood.io._newick import read_newick


def check_linkage(claim: Claim, matrix: Any) -> str:
    """Show the claim one pair from each merge, and the cophenetic distance of each link."""
    if method := claim.options.get("method"):
        raise ValueError(
            f"verify cannot check tangles.agglomerate, which merges ties at once; "
            f"it can check from_matrix(D, linkage={method!r})"
        )
    rows = as_numbers(as_rows(matrix, "Z"), "Z").astype(np.float64)
    n_items = claim.n_items
    if rows.shape != (max(n_items - 1, 0), 4):
        raise ValueError(f"Z has the shape {rows.shape}, which is not that of {n_items:,} items")
    children, heights = rows[:, :2], checked_levels(rows[:, 2].copy(), False, "row {} of Z".format)
    is_tree = np.array_equal(np.sort(children, axis=None), np.arange(children.size))
    if not is_tree or (n_items + np.arange(len(rows)) <= children.T).any():
        raise ValueError("Z is not a linkage matrix: each row must merge two earlier clusters")
    nodes = children.astype(np.int32)
    if (heights < np.append(np.zeros(n_items), heights)[nodes].T).any():
        raise ValueError("Z is not monotone: a merge lies below one that it contains")
    member = np.append(np.arange(n_items, dtype=np.int32), nodes[:, 0])
    for _ in range(n_items.bit_length()):
        member = member[member]
    pairs = Links(member[nodes[:, 0]], member[nodes[:, 1]], heights)
    a, b, _ = claim.links
    claim.check_pairs(pairs)
    claim.check_pairs(Links(a, b, heights[joining_links(unions_of(n_items, pairs)[0], a, b)]))
    return f"reading {counted(len(rows), 'merge')}"


def check_newick(claim: Claim, text: Any) -> str:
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
    check(*select_links(links, (links.a >= 0) & (links.b >= 0))[:2])
    branches = csr_array((length[below], (below, parent[below])), (parent.size, parent.size))
    nearest = dijkstra(branches, False, leaves, return_predecessors=True, min_only=True)[2]
    borders = below[nearest[below] != nearest[parent[below]]]
    check(nearest[borders], nearest[parent[borders]])
    return f"measuring {counted(borders.size, 'path')} between neighbours, up to rounding"


def _path_lengths(parent: Int32s, length: Float64s, first: Int32s, second: Int32s) -> Float64s:
    depth, jump = np.zeros(parent.size, np.int32), np.arange(parent.size, dtype=np.int32)
    paths = np.zeros(first.size)
    _add_paths(parent, length, (depth, jump, np.zeros(parent.size)), first, second, paths)
    return paths


@kernel
def _add_paths(
    parent: Int32s,
    length: Float64s,
    jumps: tuple[Int32s, Int32s, Float64s],
    first: Int32s,
    second: Int32s,
    paths: Float64s,
) -> None:
    """Climb by jumps of 2**k - 1 branches. Subtracting heights would lose digits."""
    depth, jump, span = jumps
    for node in range(parent.size):
        above = parent[node]
        if above >= 0:
            depth[node], jump[node], span[node] = depth[above] + 1, above, length[node]
            middle = jump[above]
            if depth[above] - depth[middle] == depth[middle] - depth[jump[middle]]:
                jump[node], span[node] = jump[middle], length[node] + span[above] + span[middle]
    for pair in range(paths.size):
        a, b = first[pair], second[pair]
        while a != b:
            if depth[a] < depth[b]:
                a, b = b, a
            if depth[a] == 0:  # two roots
                paths[pair] = np.inf
                break
            if depth[a] == depth[b] and jump[a] != jump[b]:
                paths[pair] += span[a] + span[b]
                a, b = jump[a], jump[b]
            elif depth[jump[a]] >= depth[b]:
                paths[pair] += span[a]
                a = jump[a]
            else:
                paths[pair] += length[a]
                a = parent[a]
