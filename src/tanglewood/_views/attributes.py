"""Which columns of a user's metadata a report holds, and in what order their values come."""

import contextlib
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tanglewood._answers.dates import day_ranges
from tanglewood._answers.metadata import Attribute, day_order, metadata_columns, warn_of_spellings
from tanglewood._ids.ids import Ids
from tanglewood._runtime.arrays import Array, Float64s, Int64s
from tanglewood._runtime.messages import note
from tanglewood._tables.frame_tables import Frame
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
    left_out: list[str]  # the names of the other columns


def chosen_attributes(
    metadata: Frame,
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
    named = (*in_table, colour)
    kept = [at for at, one in enumerate(found) if at in named or _groups_items(one)]
    left_out = [name for at, name in enumerate(names) if at not in kept]
    if found:
        _say_chosen([names[at] for at in kept], left_out)
    for at in kept:
        warn_of_spellings(found[at])
    held = [_read(found[at], metadata, day_first, is_date=at == when) for at in kept]
    dated = (at for at, column in enumerate(held) if column.days is not None)
    return Attributes(
        columns=held,
        in_table=list(map(kept.index, in_table)),
        colour=_best_to_colour(held) if colour is None else kept.index(colour),
        date=next(dated, -1) if when is None else kept.index(when),
        left_out=left_out,
    )


def day_numbers(days: Array) -> Float64s:
    """Count days from 1970. What is no date becomes NaN."""
    return (days - np.datetime64(0, "D")) / np.timedelta64(1, "D")


def _best_to_colour(columns: list[Column]) -> int:
    """Take the first column of a few values, or else the first of dates, or else the first."""
    few = [at for at, one in enumerate(columns) if 1 < len(one.values) <= len(PALETTE)]
    dated = [at for at, one in enumerate(columns) if one.days is not None]
    return [*few, *dated, 0][0] if columns else -1


def _groups_items(column: Attribute) -> bool:
    n_filled = int(np.count_nonzero(column.codes >= 0))
    return 0 < len(column.values) <= min(MOST_GROUPS, n_filled / LEAST_ITEMS_PER_GROUP)


def _say_chosen(held: list[str], left_out: list[str]) -> None:
    columns = f"the metadata columns {', '.join(held)}" if held else "no metadata column"
    said = f"the report holds {columns}"
    if left_out:
        said += (
            f"; it leaves out what does not group the items: {', '.join(left_out)}. Name a column "
            "with --describe (in Python, columns=) to put it in"
        )
    note(said)


def _read(column: Attribute, metadata: Frame, day_first: bool | None, *, is_date: bool) -> Column:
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
    first, last = day_numbers(days)
    if np.isnan(first).all():
        return Column(*column)
    # Of two dates that start together, the more exact sorts first.
    return Column(*column, keys=first + (last - first) / 1000, days=days)
