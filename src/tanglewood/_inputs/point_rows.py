"""A user's points, checked: from an array, or from what was read of a table."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tanglewood._engines.metrics.catalogue import (
    ON_SPHERE,
    PACKED_METRICS,
    MetricLike,
    have_distances,
)
from tanglewood._engines.metrics.packed_bits import packed_words
from tanglewood._engines.metrics.sparse_rows import Compressed
from tanglewood._ids.id_types import IdList
from tanglewood._ids.ids import Ids, checked_ids, row_name
from tanglewood._inputs.packed_rows import packed_like, packed_rows
from tanglewood._runtime.arrays import Float64s, Int32s, for_kernels
from tanglewood._runtime.limits import require_items, require_memory
from tanglewood._runtime.messages import InputError, offering
from tanglewood._tables.frame_tables import FrameTable
from tanglewood._tables.matrix_likeness import looks_like_distances
from tanglewood._tables.point_tables import globe_columns, points_in
from tanglewood._tables.rows import (
    Data,
    Rows,
    as_numbers,
    as_rows,
    in_columns_of,
    is_frame,
    is_sparse,
)

_SPARSE_METRICS = ("cosine", "jaccard", "euclidean", "sqeuclidean", "manhattan")
_FEW_COLUMNS = 16  # in so few, a kd-tree may gain more than sparse rows do


class Checked(NamedTuple):
    """Finite rows: a C-ordered array, or sparse ones."""

    ids: Ids
    rows: Any
    largest: float  # the size of the largest value
    box: Float64s | None
    kept: Int32s | None = None  # the items that `rows` holds, unless it holds all

    def row_name(self, row: int) -> str:
        """Name one of `rows` in a message."""
        return row_name(self.ids, self.kept, row)


def point_rows(data: Data, metric: MetricLike | None) -> Rows:
    """Take points in any form, as the command would. `metric` is None if none was chosen."""
    if metric in PACKED_METRICS:
        return packed_rows(data)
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


def checked_points(
    table: Rows, metric: MetricLike, box: ArrayLike | None, ids: IdList, drop_missing: bool
) -> Checked:
    """Check rows of coordinates; a flat list is points on a line."""
    data, ids = table.values, table.ids if ids is None else ids
    if metric in PACKED_METRICS:
        return _packed_points(packed_rows(table), checked_ids(ids, len(table)), box)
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
        is_usable &= have_distances(rows, metric)
        if not is_usable.all():
            rows = rows[kept := np.flatnonzero(is_usable).astype(np.int32)]
    rows = for_kernels(rows)
    largest = max(-float(rows.min(initial=0)), float(rows.max(initial=0)))
    if not np.isfinite(largest):
        row, column = np.argwhere(~np.isfinite(rows))[0]
        name = table.columns[column] if table.columns else None
        raise _not_finite(found, row, name or int(column), rows[row, column])
    return Checked(found, rows, largest, _checked_box(box, rows.shape[1]), kept)


def rows_like(data: Rows, query: Data, metric: MetricLike) -> Rows:
    """Take new points, in the data's columns and storage. A flat list may be one point."""
    if metric in PACKED_METRICS:
        return packed_like(data, query)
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


def _checked_box(box: ArrayLike | None, n_axes: int) -> Float64s | None:
    if box is None:
        return None
    sides = as_numbers(as_rows(box, "box"), "box").astype(np.float64)
    if sides.shape not in ((), (1,), (n_axes,)) or not ((sides > 0) & (sides < np.inf)).all():
        raise ValueError(f"box must be one positive length, or one for each of {n_axes} axes")
    return np.broadcast_to(sides, n_axes).copy()


def _packed_points(table: Rows, ids: Ids, box: ArrayLike | None) -> Checked:
    """Give words of 64 bits as their halves, which float64 holds exactly for the rows' hashes."""
    require_items(len(table))
    require_memory(len(table) * (60 + 2 * table.values.shape[1]), f"clustering {len(table):,} rows")
    values, kept = table.values, None
    if table.is_missing is not None and table.is_missing.any():
        values = values[kept := np.flatnonzero(~table.is_missing).astype(np.int32)]
    return Checked(ids, packed_words(values).view(np.uint32), 1.0, _checked_box(box, 1), kept)


def _sparse_points(data: Data, ids: Ids, metric: MetricLike, drop_missing: bool) -> Checked:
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
