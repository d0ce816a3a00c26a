"""Trees that were made elsewhere: a linkage matrix, Newick's branches, or a function's cuts."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tanglewood._engines.forest.kruskal import spanning_forest
from tanglewood._engines.tree.foreign import links_between_leaves, links_of_merges
from tanglewood._ids.id_types import IdList
from tanglewood._ids.ids import checked_ids
from tanglewood._inputs.levels import checked_levels
from tanglewood._kinds.record import Kind, Record, Rules
from tanglewood._runtime.arrays import Float64s, Int32s, select_links
from tanglewood._runtime.messages import number
from tanglewood._runtime.sorting import stable_order
from tanglewood._runtime.workers import Workers
from tanglewood._tables.rows import Data, as_numbers, as_rows


class Branches(NamedTuple):
    """The nodes of one or more trees; a parent comes before its children."""

    parent: Int32s  # -1 for a root
    length: Float64s  # of the branch to the parent; 0 for a root
    leaves: Int32s
    names: list[str]  # of the leaves


@dataclass(frozen=True, kw_only=True)
class Dendrogram(Kind):
    """The dendrogram of a connectivity function."""

    name = "connectivity"

    @property
    def links_are_pairs(self) -> bool:
        return False

    @property
    def title(self) -> str:
        return "A ready-made tree"

    @property
    def level_meaning(self) -> str:
        return "A level is that at which two clusters merge, and need not be any pair's own value."


@dataclass(frozen=True, kw_only=True)
class Linkage(Dendrogram):
    """The tree of a linkage matrix, or of `tangles.agglomerate`."""

    name = "linkage"

    method: str | None = None

    def build(self, matrix: Data, ids: IdList, workers: Workers) -> Record:
        """Take over the rows of SciPy's matrix."""
        rows, children = checked_merges(matrix)
        is_empty = len(rows) == 0 and ids is not None and len(ids) == 0
        items = checked_ids(ids, 0 if is_empty else len(rows) + 1)
        heights = checked_levels(
            rows[:, 2].copy(), False, lambda row: f"the height in row {row} of Z"
        )
        below = np.append(np.zeros(len(rows) + 1), heights)[children].max(axis=1)
        if (inverted := np.flatnonzero(heights < below)).size:
            row = inverted[0]
            raise ValueError(
                f"row {row} of Z merges at {number(heights[row])} a cluster that forms only at "
                f"{number(below[row])}; use a monotone method, such as average, complete or ward"
            )

        sizes = np.append(np.ones(len(rows) + 1), rows[:, 3])[children].sum(axis=1)
        if (wrong := np.flatnonzero(sizes != rows[:, 3])).size:
            raise ValueError(
                f"row {wrong[0]} of Z has the size {number(rows[wrong[0], 3])}, but it merges "
                f"{number(sizes[wrong[0]])} items"
            )
        links = links_of_merges(children, heights, items.rank)
        kept = stable_order(heights, workers)[: np.count_nonzero(heights < np.inf)]
        return Record(items, items.from_ranks(select_links(links, kept)), self)


def checked_merges(matrix: ArrayLike) -> tuple[Float64s, Int32s]:
    """Give the rows of SciPy's linkage matrix, and the two nodes of each, if they make a tree."""
    rows = as_numbers(as_rows(matrix, "Z"), "Z").astype(np.float64, copy=False)
    if rows.ndim != 2 or rows.shape[1] != 4:
        raise ValueError(f"Z must be a linkage matrix of shape (n - 1, 4), got {rows.shape}")
    columns = rows[:, :2]
    formed = len(columns) + 1 + np.arange(len(columns))[:, None]
    is_known = (columns >= 0) & (columns < formed) & (columns == np.trunc(columns))
    if not is_known.all():
        row, column = np.argwhere(~is_known)[0]
        raise ValueError(
            f"row {row} of Z merges {number(columns[row, column])}, which is neither an item nor "
            "the cluster of an earlier row"
        )
    children = np.ascontiguousarray(columns, np.int32)
    if (repeated := np.flatnonzero(np.bincount(children.ravel()) > 1)).size:
        row = np.argwhere(children == repeated[0])[1, 0]
        raise ValueError(f"row {row} of Z merges {repeated[0]}, which is already merged")
    return rows, children


@dataclass(frozen=True, kw_only=True)
class Newick(Kind):
    """Single linkage on the paths between a tree's leaves."""

    name = "newick"

    def reading(self) -> tuple[str, Rules]:
        return "matrix", {}

    def build(self, branches: Branches, workers: Workers) -> Record:
        """Cluster the leaves."""
        try:
            items = checked_ids(branches.names)
        except ValueError as error:
            n_trees = np.count_nonzero(branches.parent < 0)
            advice = f" (the text holds {n_trees:,} trees; pass one at a time)" * bool(n_trees > 1)
            raise ValueError(f"among the leaves, {error}{advice}") from None
        links = links_between_leaves(branches.parent, branches.length, branches.leaves[items.order])
        if not np.isfinite(links.level).all():
            raise ValueError("a path is too long for float64; scale the branch lengths down")
        return Record(items, items.from_ranks(spanning_forest(len(items), *links, workers)), self)
