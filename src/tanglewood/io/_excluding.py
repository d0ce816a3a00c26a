"""Leaving items out of whatever a reader gave, before anything is built from it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar, cast

import numpy as np

from tanglewood._engines.tree.building import NO_PARENT
from tanglewood._ids.exclusion import Exclusion
from tanglewood._ids.id_types import objects
from tanglewood._ids.ids import Ids
from tanglewood._inputs.graphs import EdgeList
from tanglewood._inputs.matrix_rows import MatrixRows
from tanglewood._kinds.tree import Branches
from tanglewood._runtime.arrays import Array, Bools, Int32s
from tanglewood._runtime.limits import require_memory
from tanglewood._tables.pair_tables import PairTables
from tanglewood._tables.rows import Rows, is_sparse

Input = Rows | MatrixRows | PairTables | Branches | EdgeList  # what a reader gives
Read = TypeVar("Read", bound=Input)


def without(data: Read, exclusion: Exclusion | None, *, is_matrix: bool = False) -> Read:
    """Leave the excluded items out. The result has the `exclusion`, for a builder to remember."""
    if exclusion is None:
        return data
    if isinstance(data, PairTables):  # they stream, and report when they have been read
        return cast(Read, replace(data, exclusion=exclusion))
    kept: Input
    if isinstance(data, MatrixRows):
        kept = _KeptRows(data, exclusion)
    elif isinstance(data, Branches):
        kept = _pruned(data, exclusion)
    elif isinstance(data, EdgeList):
        kept = _subgraph(data, exclusion)
    else:
        rows = cast(Rows, data)
        kept = _submatrix(rows, exclusion) if is_matrix else _other_rows(rows, exclusion)
    exclusion.report()
    return cast(Read, kept)


def _places_among(is_kept: Bools) -> Int32s:
    return (np.cumsum(is_kept) - 1).astype(np.int32)


def _other_rows(rows: Rows, exclusion: Exclusion) -> Rows:
    is_kept = exclusion.keeps(np.arange(len(rows)) if rows.ids is None else rows.ids)
    return replace(rows if is_kept.all() else rows[is_kept], exclusion=exclusion)


def _submatrix(matrix: Rows, exclusion: Exclusion) -> Rows:
    """Take some rows and columns of a square, sparse or condensed matrix."""
    cells, n_items = matrix.values, len(matrix)
    if cells.ndim == 1:
        n_items = (1 + math.isqrt(1 + 8 * cells.size)) // 2
    if cells.shape not in ((n_items, n_items), (math.comb(n_items, 2),)):
        return matrix  # the builder says what is wrong with it
    ids = np.arange(n_items) if matrix.ids is None else objects(matrix.ids)
    is_kept = exclusion.keeps(ids)
    if is_kept.all():
        return replace(matrix, exclusion=exclusion)
    if is_sparse(cells):
        cells = cells.tocsr()[is_kept][:, is_kept]
    else:
        from scipy.spatial.distance import squareform

        n_bytes = 2 * cells.itemsize * n_items**2 if cells.ndim == 1 else cells.nbytes
        require_memory(n_bytes, "a copy of this matrix without the excluded items")
        square = cells if cells.ndim == 2 else squareform(cells, checks=False)
        cells = square[np.ix_(is_kept, is_kept)]
    return Rows(cells, ids[is_kept], exclusion=exclusion)


class _KeptRows(MatrixRows):
    """A matrix that still arrives row by row, without some rows and their columns."""

    def __init__(self, matrix: MatrixRows, exclusion: Exclusion) -> None:
        ids = objects(matrix.names_ahead() or list(range(matrix.n_items)))
        self._matrix, self._is_kept = matrix, exclusion.keeps(ids)
        self.names, self.shape = ids[self._is_kept].tolist(), matrix.shape
        self.n_items, self.exclusion = len(self.names), exclusion

    def names_ahead(self) -> list[str]:
        return self.names

    def bands(self, no_link: float) -> Iterator[tuple[int, Array]]:
        n_done = 0
        for start, band in self._matrix.bands(no_link):
            kept = band[np.ix_(self._is_kept[start : start + len(band)], self._is_kept)]
            if len(kept):
                yield n_done, kept
            n_done += len(kept)


class _PrunedBranches(Branches):
    exclusion: Exclusion


def _pruned(tree: Branches, exclusion: Exclusion) -> Branches:
    """Drop some leaves, and the nodes that have no other below them. Paths keep their lengths."""
    names = objects(tree.names)
    is_leaf_kept = exclusion.keeps(names)
    # NO_PARENT picks a spare last place. After k rounds, the nodes that are under 2**k steps
    # above a kept leaf are marked.
    is_kept = np.zeros(tree.parent.size + 1, np.bool_)
    is_kept[tree.leaves[is_leaf_kept]] = True
    ancestor = np.append(tree.parent, NO_PARENT)
    while (ancestor != NO_PARENT).any():
        is_kept[ancestor[is_kept]] = True
        ancestor = ancestor[ancestor]
    is_kept = is_kept[:-1]
    place = np.append(_places_among(is_kept), np.int32(NO_PARENT))
    pruned = _PrunedBranches(
        place[tree.parent[is_kept]],
        tree.length[is_kept],
        place[tree.leaves[is_leaf_kept]],
        names[is_leaf_kept].tolist(),
    )
    pruned.exclusion = exclusion
    return pruned


def _subgraph(graph: EdgeList, exclusion: Exclusion) -> EdgeList:
    is_kept = exclusion.keeps(graph.ids.values)
    place, is_edge = _places_among(is_kept), is_kept[graph.a] & is_kept[graph.b]
    return graph._replace(
        ids=graph.ids if is_kept.all() else Ids(graph.ids.values[is_kept]),
        a=place[graph.a[is_edge]],
        b=place[graph.b[is_edge]],
        weights=None if graph.weights is None else graph.weights[is_edge],
        exclusion=exclusion,
    )
