"""The forms in which the payload holds items, levels and arrays."""

import base64
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from tanglewood._engines.tree.layout import lay_out
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import Array, Float64s, Int32s
from tanglewood._runtime.messages import number
from tanglewood._views.selection import Selection

Json: TypeAlias = "str | float | bool | Sequence[Json] | Mapping[str, Json] | None"
Part: TypeAlias = dict[str, Json]


class LeafOrder(NamedTuple):
    """How the page numbers its items: each by its *place* in the dendrogram's leaf order."""

    ranks: Array  # for each place, its item's position in the selection, which is in id order
    items: Array  # for each place, its item's position in the whole hierarchy
    gap: Float64s  # for each place, the cost at which it merges with the one before
    place_of: Int32s  # for each item of the whole hierarchy, its place, or -1 if it is left out


def leaf_order(record: Record, shown: Selection) -> LeafOrder:
    """Lay out the selected items."""
    ranks, gap = lay_out(shown.record.tree, shown.record.ids.rank)
    items = shown.items[ranks]
    place_of = np.full(record.n_items, -1, np.int32)
    place_of[items] = np.arange(items.size)
    return LeafOrder(ranks, items, gap, place_of)


def level_text(level: float | None) -> str | None:
    """Write a level as text, since JSON has no infinity."""
    return None if level is None else number(level)


def ints(values: ArrayLike | None) -> str | None:
    """Pack an array that the script reads as an ``Int32Array``."""
    return _base64(values, "<i4")


def floats(values: ArrayLike | None) -> str | None:
    """Pack an array that the script reads as a ``Float64Array``."""
    return _base64(values, "<f8")


def _base64(values: ArrayLike | None, dtype: str) -> str | None:
    if values is None:
        return None
    return base64.b64encode(np.asarray(values, dtype).tobytes()).decode()
