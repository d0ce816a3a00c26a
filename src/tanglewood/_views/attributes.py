"""Which columns of a user's metadata a report holds, and in what order their values come."""

import contextlib
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tanglewood._answers.dates import day_ranges
from tanglewood._answers.metadata import Attribute, day_order, metadata_columns, warn_of_spellings
from tanglewood._ids.ids import Ids
from tanglewood._runtime.arrays import Array, Float64s, Int64s
from tanglewood._runtime.messages import note
from tanglewood._tables.side_frames import column_place
from tanglewood._views.styling import PALETTE

MOST_GROUPS = 20
LEAST_ITEMS_PER_GROUP = 3

_YEAR = re.compile(r"\d{4}")


class Column(NamedTuple):
    """An `Attribute`, with what its values mean."""

    name: str
    values: list[str]
    codes: Int64s
    keys: Float64s | None = None  # what orders numbers and dates; NaN where a value is neither
    days: Array | None = None  # of dates: a row of first days, and one of last days


class Attributes(NamedTuple):
    """The columns in a page. Each role is a place among them, or -1."""

    columns: list[Column]
    in_table: list[int]  # those that the table of clusters has too
    colour: int
    date: int
    n_left_out: int


def chosen_attributes(
    metadata: Any,
    ids: Ids,
    items: Array,
    columns: Sequence[str] | str,
    color_by: str | None,
    date: str | None,
    day_first: bool | None,
) -> Attributes:
    """Take the columns that are named or that group the items. Any other may identify someone."""
    found = [] if metadata is None else metadata_columns(metadata, ids, items)
    names = [column.name for column in found]
    columns = [columns] if isinstance(columns, str) else columns
    in_table = [column_place(names, name) for name in columns]
    colour = None if color_by is None else column_place(names, color_by)
    when = None if date is None else column_place(names, date)
    in_table = list(dict.fromkeys(in_table if when is None else [*in_table, when]))
    kept = [at for at, one in enumerate(found) if at in (*in_table, colour) or _groups_items(one)]
    if found:
        _say_chosen(names, kept)
    for at in kept:
        warn_of_spellings(found[at])
    held = [_read(found[at], metadata, day_first, is_date=at == when) for at in kept]
    dated = (at for at, column in enumerate(held) if column.days is not None)
    fitness = [2 * (1 < len(one.values) <= len(PALETTE)) or one.days is not None for one in held]
    return Attributes(
        held,
        list(map(kept.index, in_table)),
        kept.index(colour) if colour is not None else int(np.argmax(fitness)) if held else -1,
        next(dated, -1) if when is None else kept.index(when),
        len(found) - len(kept),
    )


def _groups_items(column: Attribute) -> bool:
    n_filled = int(np.count_nonzero(column.codes >= 0))
    return 0 < len(column.values) <= min(MOST_GROUPS, n_filled / LEAST_ITEMS_PER_GROUP)


def _say_chosen(names: list[str], kept: list[int]) -> None:
    held = ", ".join(names[at] for at in kept)
    said = f"the report holds {f'the metadata columns {held}' if kept else 'no metadata column'}"
    if others := [name for at, name in enumerate(names) if at not in kept]:
        said += (
            f"; it leaves out what does not group the items: {', '.join(others)}. Name a column "
            "with --describe (in Python, columns=) to put it in"
        )
    note(said)


def _read(column: Attribute, metadata: Any, day_first: bool | None, *, is_date: bool) -> Column:
    """Read a column as numbers or as dates, if all of it is such. A named date has to be one."""
    if not is_date:
        with contextlib.suppress(ValueError):
            return Column(*column, keys=np.array(column.values, np.float64))
        if not _YEAR.search(" ".join(column.values[:MOST_GROUPS])):  # spares reading all of it
            return Column(*column)
    try:
        day_first = day_order(metadata, column.name, day_first)
        days = np.array(day_ranges(column.values, day_first, column.name))
    except ValueError:
        if is_date:
            raise
        return Column(*column)
    first, last = (days - np.datetime64(0, "D")) / np.timedelta64(1, "D")
    if np.isnan(first).all():
        return Column(*column)
    return Column(*column, keys=first + (last - first) / 1000, days=days)
