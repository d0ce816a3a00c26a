"""A user's points, checked: from a table by its columns' roles, or from an array."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tanglewood._engines.distances.named import ON_SPHERE
from tanglewood._engines.distances.sparse_rows import Compressed
from tanglewood._ids.ids import Ids, checked_ids, row_name
from tanglewood._runtime.arrays import Array, Floats, Items, for_kernels
from tanglewood._runtime.limits import require_items, require_memory
from tanglewood._runtime.messages import InputError, counted, note, offering
from tanglewood._tables.column_names import has_role
from tanglewood._tables.column_roles import (
    coordinate_columns,
    globe_columns,
    id_column_of,
    in_same_order,
    refuse_shared_ids,
)
from tanglewood._tables.rows import Rows, as_numbers, as_rows, in_columns_of, is_frame, is_sparse
from tanglewood._tables.table import Columns, FrameTable, InputTable, RowBlock, joined_ids

_SPARSE_METRICS = ("cosine", "jaccard", "euclidean", "sqeuclidean", "manhattan")
_FEW_COLUMNS = 16  # in so few, a kd-tree may gain more than sparse rows do
_FEWEST_NUMBERED = 10  # fewer consecutive numbers may well be chance


class Checked(NamedTuple):
    """Finite rows: a C-ordered array, or sparse ones."""

    ids: Ids
    rows: Any
    largest: float  # the size of the largest value
    box: Floats | None
    kept: Items | None = None  # the items that `rows` holds, unless it holds all

    def row_name(self, row: int) -> str:
        """Name one of `rows` in a message."""
        return row_name(self.ids, self.kept, row)


def points_in(
    tables: Iterable[InputTable],
    metric: Any,
    id: str | int | None = None,
    columns: Columns | None = None,
    ignore: Columns | None = None,
) -> Rows:
    """Read the ids and the coordinates of some tables. `metric` is None if none was chosen."""
    blocks: list[RowBlock] = []
    first, doubt = None, None
    for table in tables:
        chosen, ignored = table.columns(columns, "columns"), table.columns(ignore, "ignore")
        id_at = id_column_of(table, id, chosen + ignored, table.holds_text)
        id_at = None if table.width == 1 and not table.n_index else id_at
        on_globe = globe_columns(table.names)
        if not chosen and metric in ON_SPHERE and not (chosen := on_globe) and table.is_file:
            cause = "it has no single pair of columns named latitude and longitude"
            raise table.error(cause, "name them, in that order, with {columns}")
        try:
            chosen = chosen or coordinate_columns(table, id_at, ignored)
        except InputError as error:  # the builder may yet be given a metric on the globe
            if metric is not None or not on_globe:
                raise
            chosen, doubt = on_globe, error
        if first is None:
            first, first_chosen, first_id = table, chosen, id_at
        elif (id_at is None) != (first_id is None):
            raise table.error(f"either it or {first.name} lacks ids", "name them with {id}")
        chosen = in_same_order(first, first_chosen, table, chosen)
        blocks += table.read([] if id_at is None else [id_at], chosen)
        if id_at is not None and blocks:
            table.refuse_total(blocks[-1].ids[0])
    assert first is not None
    parts = [block.numbers for block in blocks] or [np.empty((0, len(chosen)))]
    if len({part.shape[1] for part in parts}) > 1:
        raise first.error("its lists differ in length")
    values = parts[0] if len(parts) == 1 else np.concatenate(parts)
    if first_id is None and columns is None:
        _refuse_row_numbers(first, first_chosen, values)
    ids = None if first_id is None else joined_ids([block.ids[0] for block in blocks])
    if first_id is not None and id is None:
        refuse_shared_ids(first, first_id, ids, first.columns(ignore, "ignore"))
    if first.is_file:
        named = "are positions from 0" if first_id is None else f"from {first.label(first_id)}"
        size, listed = counted(len(values), "point"), first.listing(first_chosen)
        note(f"read {first.name}: {size}; coordinates from {listed}; ids {named}")
    names = [first.names[at] for at in first_chosen] if len(chosen) == values.shape[1] else None
    return Rows(values, ids, names, drops_missing=first.drops_missing, needs_sphere=doubt)


def _refuse_row_numbers(table: InputTable, chosen: list[int], values: Array) -> None:
    is_array = not (table.is_file or table.has_header)
    is_plain = is_array or has_role(table.names[chosen[0]], "coordinate")
    if is_plain or len(chosen) < 2 or len(values) < _FEWEST_NUMBERED or values.dtype == object:
        return
    column = values[:, 0].astype(np.float64)
    if np.ptp(column) == column.size - 1 and (np.diff(np.sort(column)) == 1).all():
        as_ids = table.option("id", chosen[:1])
        advice = f"give {as_ids} if it holds ids, or name all coordinates with {{columns}}"
        raise table.error(f"{table.label(chosen[0])} numbers the rows", advice)


def point_rows(data: Any, metric: Any) -> Rows:
    """Take points in any form, as the command would. `metric` is None if none was chosen."""
    if is_frame(data):
        advice = "pass only the coordinates, as an array, with {ids}"
        with offering("from_matrix", otherwise=advice):
            data = points_in([FrameTable(data, "X")], metric)
    rows = Rows(data) if is_sparse(data) else as_rows(data, "X")
    on_globe = globe_columns(names := list(map(str, rows.columns or [])))
    if metric in ON_SPHERE and on_globe:
        return replace(rows, values=rows.values[:, on_globe], columns=None, needs_sphere=None)
    if metric in ON_SPHERE and re.search("(?i)(lon|lng).*\n.*lat", "\n".join(names)):
        raise ValueError(f"{metric} takes latitude first, but the columns are {names}; swap them")
    if metric is None and on_globe:
        raise InputError(
            "the points have a latitude and a longitude, whose degrees differ in length",
            'give {metric:"great_circle"} for kilometres, or {metric:"euclidean"} to take '
            "them as flat",
        )
    if rows.needs_sphere:
        raise rows.needs_sphere
    if metric is None and looks_like_distances(rows.values):
        raise InputError(
            "these points look like a square matrix of distances",
            'use {from_matrix} or, if its rows are coordinates, give {metric:"euclidean"}',
        )
    return rows


def looks_like_distances(rows: Any) -> bool:
    """Tell whether an array is square and symmetric, with a diagonal of zeros."""
    if is_sparse(rows) or rows.ndim != 2 or rows.dtype.kind not in "biuf":
        return False
    if not len(rows) == rows.shape[1] > 2 or rows.diagonal().any() or not rows.any():
        return False
    corner = rows[:64, :64].astype(np.float64)
    return bool((corner >= 0).all() and np.allclose(corner, corner.T))


def checked_points(table: Rows, metric: Any, box: Any, ids: Any, drop_missing: bool) -> Checked:
    """Check rows of coordinates; a flat list is points on a line."""
    data, ids = table.values, table.ids if ids is None else ids
    stays_sparse = is_sparse(data) and data.ndim == 2 and metric in _SPARSE_METRICS
    if stays_sparse and box is None and data.shape[1] > _FEW_COLUMNS:
        return _sparse_points(data, checked_ids(ids, data.shape[0]), metric, drop_missing)
    if is_sparse(data):
        advice = f"only {', '.join(_SPARSE_METRICS)} keep them sparse"
        require_memory(8.0 * np.prod(data.shape, dtype=float), "making these rows dense", advice)
        table = Rows(data.toarray())
    rows = as_numbers(table, "X", exact=metric != "hamming")
    rows = rows[:, None] if rows.ndim == 1 else rows
    if rows.ndim != 2 or (len(rows) and not rows.shape[1]):
        raise ValueError(f"X must have a row for each point and some columns, got {rows.shape}")
    require_items(len(rows))
    require_memory(len(rows) * (100 + 12 * rows.shape[1]), f"clustering {len(rows):,} points")
    found, kept = checked_ids(ids, len(rows)), None
    if drop_missing:
        is_usable = np.isfinite(rows).all(axis=1)
        if metric in ("cosine", "correlation"):
            is_usable &= (rows != (rows[:, :1] if metric == "correlation" else 0)).any(axis=1)
        if not is_usable.all():
            rows = rows[kept := np.flatnonzero(is_usable).astype(np.int32)]
    rows = for_kernels(rows)
    largest = max(-float(rows.min(initial=0)), float(rows.max(initial=0)))
    if not np.isfinite(largest):
        row, column = np.argwhere(~np.isfinite(rows))[0]
        name = table.columns[column] if table.columns else None
        raise _not_finite(found, row, name or int(column), rows[row, column])
    return Checked(found, rows, largest, _checked_box(box, rows.shape[1]), kept)


def rows_like(data: Rows, query: Any, metric: Any) -> Rows:
    """Take new points, in the data's columns and storage. A flat list may be one point."""
    rows, width = point_rows(query, metric), data.values.shape[1:] or (1,)
    values = rows.values.reshape(1, -1) if rows.values.shape == width else rows.values
    values = values[:, None] if values.ndim == 1 else values
    rows = in_columns_of(data, replace(rows, values=values), width[0])
    if is_sparse(data.values) and not is_sparse(rows.values):
        return replace(rows, values=type(data.values)(rows.values))
    is_thinner = is_sparse(rows.values) and not is_sparse(data.values)
    return replace(rows, values=rows.values.toarray()) if is_thinner else rows


def appended(rows: Any, more: Any) -> Any:
    """Put checked rows below others."""
    if isinstance(rows, Compressed):
        start = np.append(rows.start, more.start[1:] + rows.start[-1])
        feature = np.append(rows.feature, more.feature)
        return Compressed(start, feature, np.append(rows.values, more.values))
    with np.errstate(all="ignore"):
        is_held = np.array_equal(narrow := more.astype(rows.dtype), more)
    return np.concatenate([rows, narrow if is_held else more])


def _not_finite(ids: Ids, row: int, column: object, value: float) -> ValueError:
    return ValueError(
        f"row {ids.item(row)!r} has {value} in column {column!r}; fill it in or drop the row"
    )


def _checked_box(box: Any, n_axes: int) -> Floats | None:
    if box is None:
        return None
    sides = as_numbers(as_rows(box, "box"), "box").astype(np.float64)
    if sides.shape not in ((), (1,), (n_axes,)) or not ((sides > 0) & (sides < np.inf)).all():
        raise ValueError(f"box must be one positive length, or one for each of {n_axes} axes")
    return np.broadcast_to(sides, n_axes).copy()


def _sparse_points(data: Any, ids: Ids, metric: Any, drop_missing: bool) -> Checked:
    if data.dtype.kind not in "biuf":
        raise ValueError(f"X must hold real numbers, got {data.dtype}")
    rows = data.tocsr(copy=True)
    rows.check_format()
    rows.sum_duplicates()
    rows.eliminate_zeros()
    kept = None
    if drop_missing:
        sizes = np.diff(rows.indptr)
        is_usable = sizes >= (metric == "cosine")
        is_usable[np.repeat(np.arange(sizes.size), sizes)[~np.isfinite(rows.data)]] = False
        if not is_usable.all():
            rows = rows[kept := np.flatnonzero(is_usable).astype(np.int32)]
    values = rows.data.astype(np.float64)
    if (wrong := np.flatnonzero(~np.isfinite(values))).size:
        row = int(np.searchsorted(rows.indptr, wrong[0], "right")) - 1
        raise _not_finite(ids, row, int(rows.indices[wrong[0]]), values[wrong[0]])
    parts = Compressed(rows.indptr.astype(np.int64), rows.indices, values)
    return Checked(ids, parts, float(abs(values).max(initial=0)), None, kept)
