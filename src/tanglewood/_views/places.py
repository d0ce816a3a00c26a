"""Where a report's map puts the items."""

from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tanglewood._engines.metrics.catalogue import ON_SPHERE
from tanglewood._ids.id_types import IdList
from tanglewood._ids.ids import checked_ids
from tanglewood._inputs.point_rows import point_rows
from tanglewood._kinds.matching import Labelled, matched, notes_on_labels
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import Float64s
from tanglewood._tables.point_tables import globe_columns
from tanglewood._tables.rows import Rows, as_numbers, is_sparse

Coordinates: TypeAlias = Any  # two for each item, in an array, nested lists or a frame


class Places(NamedTuple):
    """Two coordinates for each item, or NaN. On the globe: longitude and latitude, in degrees."""

    x: Float64s
    y: Float64s
    is_globe: bool


def map_rows(points: Coordinates, metric: object) -> Rows:
    """Read points as their builder does, and refuse any that do not have two coordinates."""
    rows = point_rows(points, metric if metric in ON_SPHERE else "euclidean")
    if (shape := rows.values.shape[1:]) != (2,):
        raise ValueError(f"a map needs two coordinates, but these points have {(*shape, 1)[0]}")
    return replace(rows, values=rows.values.toarray()) if is_sparse(rows.values) else rows


def places_of(record: Record, points: Coordinates) -> Places:
    """Match points with the items. A metric, or the columns' names, can put them on the globe."""
    metric = record.origin.get("metric")
    rows = map_rows(points, metric)
    xy = as_numbers(rows, "points").astype(np.float64)

    def labelled(ids: IdList) -> Labelled:
        found = checked_ids(rows.ids if ids is None else ids, len(rows))
        return Labelled(found, notes_on_labels(found, ids, rows.ids))

    xy = xy[matched(record, points, labelled)[1]]
    xy[~np.isfinite(xy).all(axis=1)] = np.nan
    on_globe = [0, 1] if metric in ON_SPHERE else globe_columns(list(map(str, rows.columns or [])))
    if not on_globe:
        return Places(xy[:, 0], xy[:, 1], is_globe=False)
    north, east = (np.degrees(xy) if metric == "haversine" else xy)[:, on_globe].T
    if (is_wrong := np.abs(north) > 90).any():
        item = int(is_wrong.argmax())
        raise ValueError(
            f"the map takes latitude and longitude, but {record.ids.item(item)!r} has a latitude "
            f"of {north[item]:g} degrees"
        )
    return Places(east, north, is_globe=True)
