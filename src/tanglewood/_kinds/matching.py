"""Matching the rows of `data`, given again, with a hierarchy's items.

Rows that have *labels* (an index, a column of ids) match by them, and other rows by position. Two
cases need a note from the builder, which is kept among the hierarchy's extras:

- A default index 0, 1, ... is no label, unless the builder took those very numbers, shuffled, from
  its data.
- Labels that the builder's `ids` overruled say nothing of the items when they come again.
"""

import zlib
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from tanglewood._ids.id_types import IdList
from tanglewood._ids.ids import Ids
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import Array, Int32s, inverse_permutation
from tanglewood._tables.rows import Data

if TYPE_CHECKING:
    from tanglewood._kinds.measured import Prepared

_SHUFFLED = "shuffled_index"
_OVERRULED = "overruled_labels"  # their checksum


class Labelled(NamedTuple):
    """What matching needs of data that has been read."""

    ids: Ids
    extras: Mapping[str, Array]  # with the `notes_on_labels`


Read = TypeVar("Read", Labelled, "Prepared")


def notes_on_labels(ids: Ids, given: IdList, labels: IdList) -> dict[str, Array]:
    """Give the extras for `ids`, which are those `given` to a builder or else its data's labels."""
    if labels is None:
        return {}
    if given is not None:
        text = "\n".join(map(str, labels)).encode(errors="replace")
        return {_OVERRULED: np.array([zlib.crc32(text)], np.uint32)}
    if ids.are_positions or not len(ids) or not str(ids.item(0)).isdecimal():
        return {}
    is_shuffled = (ids.find(range(len(ids))) >= 0).all()
    return {_SHUFFLED: np.ones(1, np.bool_)} if is_shuffled else {}


def matched(record: Record, data: Data, read: Callable[[IdList], Read]) -> tuple[Read, Int32s]:
    """Read the data by ``read(ids)``, and give the row of each of the hierarchy's items."""
    if _OVERRULED in record.extras:
        found = read(record.ids.values)
        checksum = found.extras.get(_OVERRULED, record.extras[_OVERRULED])
        if np.array_equal(checksum, record.extras[_OVERRULED]):
            return found, np.arange(record.n_items, dtype=np.int32)
    found = read(None)
    has_index = hasattr(data, "iloc") and _SHUFFLED in record.extras
    return found, _rows_of_items(record, found.ids, by_id=has_index or not found.ids.are_implied)


def _rows_of_items(record: Record, ids: Ids, *, by_id: bool) -> Int32s:
    if len(ids) != record.n_items:
        raise ValueError(
            f"the data has {len(ids):,} items, but the hierarchy has {record.n_items:,}"
        )
    if not by_id:
        return ids.order
    position = record.ids.find(ids.values)
    if (position < 0).any():
        stranger = ids.item(int(position.argmin()))
        raise ValueError(f"the data has a row {stranger!r}, which the hierarchy does not")
    return inverse_permutation(position)
