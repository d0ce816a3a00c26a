"""A frame that says something of the items, matched to them by the column that has their ids."""

import contextlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tanglewood._ids.id_types import IdList, objects
from tanglewood._ids.ids import Ids
from tanglewood._runtime.arrays import Int64s
from tanglewood._tables.column_names import NameIndex, folded, has_role
from tanglewood._tables.frame_tables import Frame, FrameTable
from tanglewood._tables.id_columns import usual_key
from tanglewood._tables.table import InputTable

if TYPE_CHECKING:
    import pandas as pd


class Key(NamedTuple):
    """What may hold the ids of a frame's rows."""

    columns: list[int]  # one, or one for each part of a tuple; none for the index
    positions: Int64s  # of the item that each row names, or -1

    @property
    def n_items(self) -> int:
        """The number of different items that it names."""
        return int(np.count_nonzero(np.bincount(self.positions[self.positions >= 0])))

    @property
    def has_repeats(self) -> bool:
        """Whether it names some item twice."""
        return self.n_items < int(np.count_nonzero(self.positions >= 0))


def as_frame(table: Frame, name: str) -> "pd.DataFrame":
    """Take a pandas, Polars or Arrow table."""
    import pandas as pd

    if isinstance(table, pd.DataFrame):
        return table
    if not hasattr(table, "columns"):
        raise ValueError(f"{name} must be a data frame, got {type(table).__name__}")
    import narwhals

    columns = narwhals.from_native(table, eager_only=True).to_dict(as_series=False)
    return pd.DataFrame(columns, dtype=object)


def column_place(names: Iterable[object], wanted: object) -> int:
    """Find a column of the metadata by its name."""
    texts = list(map(str, names))
    found = NameIndex(texts).find(str(wanted))
    if len(found) != 1:
        has = ", ".join(texts[:30]) or "none"
        raise ValueError(f"metadata has no single column {wanted!r}; it has {has}")
    return found[0]


def find_key(frame: "pd.DataFrame", ids: Ids, name: str, *, may_count_rows: bool = False) -> Key:
    """Find the ids in a frame's columns or its index. If none are found, give the usual place.

    With `may_count_rows`, an index of unnamed integers may be ids too, as positions are.
    """
    counts_rows = frame.index.names == [None] and frame.index.dtype.kind in "iu"
    if not frame.shape[1]:
        return Key([], _positions(frame.index, ids))
    column = _key_among_columns(frame, ids, name)
    is_named = folded(str(frame.columns[column.columns[0]])) == "id"
    if (is_named and column.n_items) or (counts_rows and not may_count_rows):
        return column
    index = Key([], _positions(frame.index, ids))
    if not counts_rows:
        return index if index.n_items >= max(column.n_items, 1) else column
    # Such an index may only count rows. It serves if it fits and the column does not.
    is_default = type(frame.index).__name__ == "RangeIndex"
    fits = (index.positions >= 0).all() and (len(frame) == len(ids) or not is_default)
    return index if fits and 2 * column.n_items <= len(frame) else column


def _key_among_columns(frame: "pd.DataFrame", ids: Ids, name: str) -> Key:
    table = FrameTable(frame.reset_index(drop=True), name)

    def key_at(at: int) -> Key:
        return Key([at], _positions(frame.iloc[:, at], ids))

    usual = key_at(first := usual_key(table))
    sources = table.named("source_dataset")[:1]
    if not usual.n_items and ids.have_sources and sources and sources != [first]:
        parts = Key([*sources, first], _positions(frame.iloc[:, [*sources, first]], ids))
        if parts.n_items:
            return parts
    item = ids.item(0) if len(ids) and not ids.is_opaque else None
    if not usual.n_items and isinstance(item, tuple) and 1 < len(item) <= table.width:
        parts = Key(list(range(len(item))), _positions(frame.iloc[:, : len(item)], ids))
        if parts.n_items:
            return parts
    if usual.n_items and (not usual.has_repeats or has_role(table.names[first], "sure_id")):
        return usual
    others = [key_at(at) for at in range(table.width) if at != first and _may_hold_ids(table, at)]
    others = [key for key in others if key.n_items > usual.n_items]
    distinct = [key for key in others if not key.has_repeats]
    found = distinct if distinct or usual.n_items else others
    if len(found) > 1:
        listed = table.listing([key.columns[0] for key in found])
        raise table.error(f"the ids could be in any of the columns {listed}", "name that one id")
    return found[0] if found else usual


def _may_hold_ids(table: InputTable, column: int) -> bool:
    """Numbers would match numbered items by chance, and a cluster is often named after an item."""
    name = table.names[column]
    return not has_role(name, "label") and (has_role(name, "sure_id") or table.holds_text(column))


def _positions(keys: IdList, ids: Ids) -> Int64s:
    import pandas as pd

    is_given = pd.notna(np.asarray(keys))
    if is_given.ndim == 2:
        is_given = is_given.all(axis=1)
    positions = np.full(len(keys), -1)
    try:
        positions[is_given] = ids.find(keys[is_given])
    except (ValueError, TypeError):  # a spreadsheet's mix of numbers and text, or no ids at all
        with contextlib.suppress(ValueError):  # columns that cannot be ids match nothing
            positions[is_given] = ids.find(np.asarray(keys)[is_given].astype(str))
    return positions


def without_key(frame: "pd.DataFrame", key: Key) -> "pd.DataFrame":
    """Give the columns that describe the items: not the ids, nor row numbers before them."""
    unused = set(key.columns)
    if key.columns and folded(str(frame.columns[0])) in ("", "unnamed_0", "index"):
        unused.add(0)
    return frame.iloc[:, [at for at in range(frame.shape[1]) if at not in unused]]


def ids_first(frame: "pd.DataFrame", ids: Ids, name: str) -> "pd.DataFrame":
    """Give a frame whose first column holds the ids."""
    import pandas as pd

    if not frame.shape[1]:
        return frame
    key = find_key(frame, ids, name)
    if len(key.columns) == 1:
        heading, cells = frame.columns[key.columns[0]], frame.iloc[:, key.columns[0]].to_numpy()
    elif key.columns:
        heading, cells = "id", objects(list(map(tuple, frame.iloc[:, key.columns].to_numpy())))
    else:
        heading, cells = frame.index.name or "id", frame.index.to_numpy()
    rest = without_key(frame, key).reset_index(drop=True)
    rest.insert(0, heading, pd.Series(cells, dtype=cells.dtype), allow_duplicates=True)
    return rest
