"""The run before this one, as a roster and columns of names: from a hierarchy, or from a table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tanglewood._answers.columns import column_name
from tanglewood._ids.id_types import objects, texts_of
from tanglewood._ids.ids import Ids, checked_ids
from tanglewood._kinds.naming import UNNAMED, Column, NamedCut
from tanglewood._kinds.record import Record
from tanglewood._ledger.logs import first_column, with_absent
from tanglewood._ledger.names import id_names, taken_over
from tanglewood._ledger.patterns import pattern_at
from tanglewood._ledger.roster import Roster
from tanglewood._ledger.thresholds import (
    Offer,
    PreviousColumns,
    Threshold,
    matched_columns,
    offer_of,
)
from tanglewood._runtime.arrays import Array, Int64s, arange
from tanglewood._runtime.messages import InputError, note, number
from tanglewood._tables.frame_tables import Frame
from tanglewood._tables.side_frames import as_frame, ids_first


class Previous(NamedTuple):
    """What a new run goes on from."""

    roster: Roster
    columns: dict[Threshold, Column]  # by the threshold that each has in the new run
    idle: list[Column]
    labels: tuple[str | None, ...]


def column_of(record: Record, cut: NamedCut) -> Column:
    """Give a record's cut as a column. One that goes by its smallest ids starts its history."""
    n_all = Roster.of(record).size
    if cut.past is not None:
        return Column(with_absent(cut.name, n_all), cut.past)
    order = record.ids.order
    clusters = order[cut.first[order] == order]
    name = np.full(record.n_items + 1, UNNAMED, np.int32)
    name[clusters] = arange(clusters.size)
    held = with_absent(name[cut.first], n_all)
    return first_column(held, id_names(clusters), record.naming.run, cut.at)


def previous_hierarchy(
    record: Record,
    thresholds: Sequence[Threshold],
    previous_columns: PreviousColumns | None,
    pattern: str | None,
) -> Previous:
    """Take all columns of an earlier record, whether or not they are wanted now."""
    naming = record.naming
    columns = [*(column_of(record, cut) for cut in naming.cuts), *naming.idle]
    offers = [
        Offer(column_name(column.at), column.at, is_idle=place >= len(naming.cuts))
        for place, column in enumerate(columns)
    ]
    places = matched_columns(thresholds, offers, previous_columns, pattern)
    return Previous(
        Roster.of(record),
        {at: columns[place] for at, place in places.items()},
        [column for place, column in enumerate(columns) if place not in places.values()],
        naming.labels,
    )


def previous_table(
    table: Frame,
    present: Ids,
    thresholds: Sequence[Threshold],
    previous_columns: PreviousColumns | None,
    pattern: str | None,
) -> Previous:
    """Take the wanted columns of a table, which becomes the first run of a history."""
    from tanglewood._answers.frames import coded  # loads pandas, which a saved run does not need

    frame = ids_first(as_frame(table, "previous"), present, "previous")
    if frame.shape[1] == 0:
        raise ValueError("previous must have the ids in its first column, but has no columns")
    ids = frame.iloc[:, 0]
    if len(frame) and len(present) and (present.find(ids, "previous's ids") < 0).all():
        raise InputError(
            f"no id in the previous table's column {frame.columns[0]!r} is among the items",
            "put the ids in its first column, or in one named id",
        )
    try:
        items = Ids(objects(ids), is_opaque=True) if present.is_opaque else checked_ids(ids)
    except ValueError as error:
        raise ValueError(f"in the previous table, {error}") from None
    if pattern is not None:
        note(
            "a table does not list the names that were retired before it, so one could return",
            "from now on, keep each run with {save}, and give that as {previous}",
        )

    roster, columns = Roster(items, np.empty(0, np.int64)), {}
    offers = [offer_of(str(heading)) for heading in frame.columns[1:]]
    for at, place in matched_columns(thresholds, offers, previous_columns, pattern).items():
        codes, values = coded(frame.iloc[:, 1 + place])
        if not items.is_opaque and values.dtype != np.int64:
            merged, values = coded(_texts(values))  # the number 7 and the text "7" are one name
            codes = np.append(merged, UNNAMED)[codes]
        was_at = offers[place].at if offers[place].holds_clusters else at
        columns[at] = _first_column(roster, codes, values, was_at, pattern)
    return Previous(roster, columns, [], (None,))


def _first_column(
    roster: Roster, codes: Int64s, values: Array, at: Threshold, pattern: str | None
) -> Column:
    names, place = taken_over(roster, values, None if pattern is None else pattern_at(pattern, at))
    return first_column(np.append(place, np.int32(UNNAMED))[codes], names, 1, at)


def _texts(names: Array) -> Array:
    listed = names.tolist()
    if set(map(type, listed)) in ({str}, {int}):
        return objects(texts_of(listed))
    # Whole numbers turn into floats beside an empty cell, or beside a name such as 7.2.
    return objects(
        [number(one) if isinstance(one, float) else texts_of([one])[0] for one in listed]
    )
