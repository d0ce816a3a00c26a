"""A user's table about the items, matched to them by id."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from tanglewood._answers.dates import is_day_first
from tanglewood._answers.frames import coded
from tanglewood._ids.ids import Ids
from tanglewood._runtime.arrays import Array, Int64s
from tanglewood._runtime.messages import counted, number, warn
from tanglewood._tables.frame_tables import Frame
from tanglewood._tables.side_frames import as_frame, column_place, find_key, without_key


class Attribute(NamedTuple):
    """The text of a column: each item's code picks one of `values`, or is -1 for an empty cell."""

    name: str
    values: list[str]  # the most common first
    codes: Int64s


def metadata_columns(
    metadata: Frame,
    ids: Ids,
    items: Array | slice = slice(None),
    wanted: Sequence[str] | None = None,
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


def day_order(metadata: Frame, name: str, day_first: bool | None) -> bool | None:
    """Settle the order of day and month by a whole column, with its rows that name no item."""
    if day_first is not None:
        return day_first
    frame = _as_table(metadata)
    cells = frame.iloc[:, column_place(frame.columns, name)]
    return is_day_first(_texts(coded(cells)[1]), name)


def _as_table(metadata: Frame) -> pd.DataFrame:
    return (
        metadata.to_frame() if isinstance(metadata, pd.Series) else as_frame(metadata, "metadata")
    )


def _matched(metadata: Frame, ids: Ids) -> tuple[Array, pd.DataFrame]:
    """Give the item that each row names, or -1, and the columns that do not hold the ids."""
    frame = _as_table(metadata)
    # All that a Series holds is values.
    keys = frame.iloc[:, :0] if isinstance(metadata, pd.Series) else frame
    key = find_key(keys, ids, "metadata", may_count_rows=True)
    if len(ids) and not key.n_items:
        raise ValueError(
            "metadata names no item of the hierarchy; one of its columns or its index must hold "
            f"ids, such as {ids.item(0)!r}"
        )
    return key.positions, without_key(frame, key)


def warn_of_spellings(column: Attribute) -> None:
    """Say so if values that are counted apart differ only by letter case or spaces."""
    first_spelling: dict[str, str] = {}
    for value in column.values:
        other = first_spelling.setdefault("".join(value.casefold().split()), value)
        if other != value:
            cause = f"{other!r} and {value!r} in the column {column.name!r} are counted apart"
            warn(cause, "if they mean the same, spell them alike")
            return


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
