"""Whether what was given as points, profiles, pairs or edges is really a square matrix."""

import numpy as np

from tanglewood._runtime.arrays import Array, Float64s
from tanglewood._tables.cells import as_float, is_word
from tanglewood._tables.rows import is_sparse
from tanglewood._tables.table import InputTable

_CORNER = 64  # rows and columns by which a large matrix is judged
_FEWEST_ITEMS = 3  # any two pairs or points can be mirrored by chance
_FEWEST_ROWS = 10  # of a sample that holds fewer rows than the table has columns


def has_rows_named_like_columns(table: InputTable) -> bool:
    """Tell a matrix by its names. A frame's 0, 1, ... are no names."""
    columns = table.names[1:] if table.has_header else []
    rows = table.cells(0)[: len(columns)] if columns else []
    is_counting = not table.is_file and rows == list(map(str, range(len(rows))))
    return len(rows) > 1 and rows == columns[: len(rows)] and not is_counting


def refuse_matrix(table: InputTable) -> None:
    """Stop at a table of points or profiles that has the names of a matrix."""
    if has_rows_named_like_columns(table):
        cause = "it is a square matrix, with rows named like its columns"
        raise table.error(cause, "use {from_matrix}")


def refuse_adjacency(table: InputTable) -> None:
    """Stop at a table of pairs that has the names or the cells of a matrix."""
    if any(_is_matrix_after(table, n_name_columns) for n_name_columns in (0, 1)):
        raise table.error(
            "it looks like an adjacency matrix, but each row must be one pair or edge",
            "use {from_matrix} or, if it is such a list, name the ends with {columns}",
        )


def refuse_biadjacency(table: InputTable, ends: list[int]) -> None:
    """Stop at a table of two-sided edges in which an end, like all that follows, is 0 or 1."""
    later = [table.cells(at)[:_CORNER] for at in range(max(ends), min(table.width, _CORNER))]
    if len(later) > 1 and all(as_float(cell) in (0, 1) for cells in later for cell in cells):
        raise table.error(
            "it looks like a matrix of two sides, but each row must be one edge",
            "list the edges or, if it is such a list, name the ends with {columns}",
        )


def _is_matrix_after(table: InputTable, n_name_columns: int) -> bool:
    """Judge by the first rows, which may be all that was sampled of a large matrix."""
    height, size = len(table.cells(0)), table.width - n_name_columns
    if size < _FEWEST_ITEMS or not (height == size or _FEWEST_ROWS <= height < size):
        return False
    if n_name_columns and has_rows_named_like_columns(table):
        return True
    places = range(min(height, _CORNER))
    cells = [cell for at in places for cell in table.cells(n_name_columns + at)[:_CORNER]]
    if any(map(is_word, cells)):
        return False
    corner = np.array(list(map(as_float, cells))).reshape(len(places), -1)
    return _is_mirrored(corner) or bool(np.isin(corner, (0, 1)).all())  # as a directed graph's


def looks_like_distances(rows: Array) -> bool:
    """Tell whether an array of points is square and mirrored, with a diagonal of zeros."""
    if is_sparse(rows) or rows.ndim != 2 or rows.dtype.kind not in "biuf":
        return False
    if not len(rows) == rows.shape[1] >= _FEWEST_ITEMS or rows.diagonal().any() or not rows.any():
        return False
    corner = rows[:_CORNER, :_CORNER].astype(np.float64)
    return bool((corner >= 0).all()) and _is_mirrored(corner)


def _is_mirrored(corner: Float64s) -> bool:
    """Tell whether cells equal their mirrors, around a diagonal of one value."""
    is_steady = np.unique(corner.diagonal()).size == 1
    return is_steady and np.allclose(corner, corner.T, equal_nan=True)
