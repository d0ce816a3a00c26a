"""The metadata, and all else that the table of clusters has beside the names."""

import numpy as np

from tanglewood._ids.id_types import texts_of
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import Array
from tanglewood._tables.lines import COMMENT
from tanglewood._views.attributes import Attributes, Column, day_numbers
from tanglewood._views.colouring import bins_of
from tanglewood._views.payload.packing import LeafOrder, Part, floats, ints
from tanglewood._views.places import Places
from tanglewood._views.styling import PALETTE


def columns_part(record: Record, held: Attributes, leaves: LeafOrder) -> Part:
    """Give the columns that the page holds, and how a download writes its table."""
    id_parts = record.kind.item_columns(record)
    called = id_parts.pop("called", None)
    return {
        "palette": PALETTE,
        "columns": [_column(column, leaves) for column in held.columns],
        "colourBy": held.colour,
        "date": held.date,
        "table": {
            "rows": ints(np.argsort(leaves.items)),
            "areIdsWhole": record.ids.values.dtype.kind in "iu",
            "called": None if called is None else floats(called[leaves.items]),
            "idParts": [_id_part(name, part[leaves.items]) for name, part in id_parts.items()],
            "columns": held.in_table,
            "comment": COMMENT,
        },
    }


def _id_part(name: str, values: Array) -> Part:
    return {"name": name, "texts": texts_of(values.tolist()), "isWhole": values.dtype.kind in "iu"}


def _column(column: Column, leaves: LeafOrder) -> Part:
    part: Part = {
        "name": column.name,
        "values": column.values,
        "codes": ints(column.codes[leaves.ranks]),
        "keys": floats(column.keys),
        "days": None if column.days is None else floats(day_numbers(column.days)),
        "bins": None,
    }
    if bins := bins_of(column):
        part["bins"] = {
            "labels": bins.labels,
            "ofValue": ints(bins.of_value),
            "areRanges": bins.are_ranges,
        }
    return part


def map_part(places: Places, leaves: LeafOrder) -> Part:
    """Give each item's coordinates."""
    return {
        "x": floats(places.x[leaves.items]),
        "y": floats(places.y[leaves.items]),
        "isGlobe": places.is_globe,
    }
