"""Trees that other programs made: linkage matrices and Newick text."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from tanglewood.answers.wording import counted
from tanglewood.files.newick import read_newick
from tanglewood.inputs.ids import checked_ids
from tanglewood.inputs.levels import checked_levels
from tanglewood.inputs.numbers import as_numbers, as_table
from tanglewood.proof.claim import Claim, Pace
from tanglewood.proof.merges import joining_links, merges_of
from tanglewood.runtime.arrays import Links
from tanglewood.runtime.workers import spans

_CELLS = 1 << 19


def check_linkage(claim: Claim, matrix: Any) -> str:
    """Show the claim one pair from each merge, and the cophenetic distance of each link."""
    rows = as_numbers(as_table(matrix, "Z"), "Z").astype(np.float64)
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
    claim.check_pairs(Links(a, b, heights[joining_links(merges_of(n_items, pairs)[0], a, b)]))
    return f"reading {counted(len(rows), 'merge')}"


def check_newick(claim: Claim, text: Any) -> str:
    """Show the claim the length of the path between every two leaves."""
    if not isinstance(text, str):
        raise ValueError(f"the data must be Newick text, got {type(text).__name__}")
    parent, length, leaves, names = read_newick(text)
    positions, below = claim.positions(checked_ids(names)), np.flatnonzero(parent >= 0)
    branches = csr_array((length[below], (below, parent[below])), (parent.size, parent.size))
    claim.rounding = parent.size * 2.0**-52  # a path's length depends on the order of the sum
    pace = Pace(claim.workers, "Measuring all paths")
    for rows in spans(leaves.size, max(1, _CELLS // max(parent.size, 1))):
        paths = dijkstra(branches, directed=False, indices=leaves[rows])[:, leaves]
        row, column = np.nonzero(positions[rows, None] < positions)
        claim.check_pairs(Links(positions[rows][row], positions[column], paths[row, column]))
        pace.advance(len(paths) / leaves.size)
    return f"measuring all {counted(leaves.size * (leaves.size - 1) // 2, 'path')}, up to rounding"
