"""A user's table about the items, matched to them by id."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tanglewood._answers.dates import is_day_first
from tanglewood._answers.frames import as_frame, coded, ids_first
from tanglewood._kinds.ids import Ids
from tanglewood._kinds.roles import folded
from tanglewood._runtime.arrays import Array, Int64s
from tanglewood._runtime.messages import counted, number, warn


class Attribute(NamedTuple):
    """The text of a column: each item's code picks one of `values`, or is -1 for an empty cell."""

    name: str
    values: list[str]  # the most common first
    codes: Int64s


def metadata_columns(
    metadata: Any, ids: Ids, items: Array | slice = slice(None), wanted: Sequence[str] | None = None
) -> list[Attribute]:
    """Give the cells of the items at some positions, in all columns or the `wanted` ones."""
    positions, frame = _matched(metadata, ids)
    if wanted is not None:
        frame = frame.iloc[:, [column_place(frame.columns, name) for name in wanted]]
    rows = np.flatnonzero(positions >= 0)
    row_of = np.full(len(ids), -1)
    row_of[positions[rows]] = rows
    columns = []
    for name, cells in frame.items():
        codes, values = coded(cells)
        if (clash := rows[codes[row_of[positions[rows]]] != codes[rows]]).size:
            raise ValueError(
                f"metadata has two rows for the id {ids.item(positions[clash[0]])!r}, which "
                f"differ in the column {name!r}; keep one of them"
            )
        columns.append(_column(str(name), values, np.append(codes, -1)[row_of[items]]))
    if n_absent := int(np.count_nonzero(row_of < 0)):
        example = ids.item(int(row_of.argmin()))
        warn(f"metadata has no row for {counted(n_absent, 'item')}, such as {example!r}")
    return columns


def column_place(names: Iterable[object], wanted: object) -> int:
    """Find a column of the metadata by its exact name, or else by a looser spelling."""
    texts = list(map(str, names))
    for fold in (str, folded):
        if (spelled := list(map(fold, texts))).count(fold(str(wanted))) == 1:
            return spelled.index(fold(str(wanted)))
    raise ValueError(
        f"metadata has no single column {wanted!r}; it has {', '.join(texts[:30]) or 'none'}"
    )


def day_order(metadata: Any, name: str, day_first: bool | None) -> bool | None:
    """Settle the order of day and month by a whole column, with its rows that name no item."""
    if day_first is not None:
        return day_first
    frame = _as_table(metadata)
    cells = frame.iloc[:, column_place(frame.columns, name)]
    return is_day_first(_texts(coded(cells)[1]), name)


def _as_table(metadata: Any) -> pd.DataFrame:
    return (
        metadata.to_frame() if isinstance(metadata, pd.Series) else as_frame(metadata, "metadata")
    )


def _matched(metadata: Any, ids: Ids) -> tuple[Array, pd.DataFrame]:
    """Give the item that each row names, or -1, and the columns that do not hold the ids."""
    frame = _as_table(metadata)
    positions = _positions(frame.index, ids)
    if not isinstance(metadata, pd.Series) and frame.shape[1]:
        named, rest = max(_leading_columns(frame, ids), key=lambda found: _reach(found[0]))
        if frame.index.names == [None] and frame.index.dtype.kind in "iu":
            # Such an index may only count rows. It serves if it fits and the column does not.
            counts_rows = isinstance(frame.index, pd.RangeIndex) and len(frame) != len(ids)
            index_fits = (positions >= 0).all() and not counts_rows
            use_column = not index_fits or 2 * _reach(named) > len(frame)
        else:
            use_column = _reach(named) > _reach(positions)
        if use_column:
            positions, frame = named, rest
    if len(ids) and not _reach(positions):
        raise ValueError(
            "metadata names no item of the hierarchy; its first column or its index must hold "
            f"ids, such as {ids.item(0)!r}"
        )
    return positions, frame


def _leading_columns(frame: pd.DataFrame, ids: Ids) -> Iterator[tuple[Array, pd.DataFrame]]:
    """Read as ids the first column, one named id, or a column for each part of a tuple."""
    yield _positions(frame.iloc[:, 0], ids), frame.iloc[:, 1:]
    if (named := ids_first(frame)) is not frame:
        yield _positions(named.iloc[:, 0], ids), named.iloc[:, 1:]
    first = ids.item(0) if len(ids) and not ids.is_opaque else None
    if isinstance(first, tuple) and 1 < len(first) <= frame.shape[1]:
        yield _positions(frame.iloc[:, : len(first)], ids), frame.iloc[:, len(first) :]


def _positions(keys: Any, ids: Ids) -> Array:
    is_given = pd.DataFrame(np.asarray(keys)).notna().all(axis=1).to_numpy()
    positions = np.full(len(keys), -1)
    try:
        positions[is_given] = ids.find(keys[is_given])
    except ValueError:  # a spreadsheet's mix of numbers and text, or values that are not ids
        with contextlib.suppress(ValueError):  # columns that cannot be ids match nothing
            positions[is_given] = ids.find(np.asarray(keys)[is_given].astype(str))
    return positions


def _reach(positions: Array) -> int:
    return int(np.count_nonzero(np.bincount(positions[positions >= 0])))


def _column(name: str, values: Array, codes: Int64s) -> Attribute:
    used, inverse = np.unique(codes[codes >= 0], return_inverse=True)
    texts, by_text = np.unique(_texts(values[used]), return_inverse=True)
    order = np.argsort(-np.bincount(by_text[inverse], minlength=texts.size), kind="stable")
    renumbered = codes.copy()
    renumbered[codes >= 0] = np.argsort(order)[by_text[inverse]]
    return Attribute(name, texts[order].tolist(), renumbered)


def _texts(values: Array) -> Array:
    """Write 7.0 as ``7``, since whole numbers turn into floats beside an empty cell."""
    if values.dtype == np.float64:
        return np.array(list(map(number, values)), object)
    # An accent may be typed as part of its letter, or after it.
    return pd.Series(values).astype(str).str.normalize("NFC").to_numpy(object)
