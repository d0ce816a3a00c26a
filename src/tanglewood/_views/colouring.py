"""The bins of a column's values that share a colour in a report."""

import re
from typing import NamedTuple

import numpy as np

from tanglewood._runtime.arrays import Array, Float64s, Int64s
from tanglewood._views.attributes import Column
from tanglewood._views.styling import PALETTE

NO_VALUE, SPANNING = -1, -2  # the bins of a value that says nothing, and of a vague date


class Bins(NamedTuple):
    """At most as many bins as there are colours."""

    labels: list[str]
    of_value: Int64s
    are_ranges: bool  # whose colours run in order


def bins_of(column: Column) -> Bins | None:
    """Bin dates, measurements or a few categories. Whole numbers are more often labels."""
    values, keys = column.values, column.keys
    if column.days is not None:
        return _periods(*column.days)
    if len(values) <= len(PALETTE):
        order = np.argsort(list(map(_padded, values)) if keys is None else keys)
        return Bins([values[code] for code in order], np.argsort(order), are_ranges=False)
    if keys is None or not np.isfinite(keys).all() or (keys == np.round(keys)).all():
        return None
    starts, ends = _ranges(keys)
    labels = [_span(f"{start:.6g}", f"{end:.6g}") for start, end in zip(starts, ends, strict=True)]
    return Bins(labels, starts.searchsorted(keys, "right") - 1, are_ranges=True)


def _padded(text: str) -> str:
    """Sort ST2 before ST10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text.casefold())


def _ranges(keys: Float64s | Array) -> tuple[Array, Array]:
    """Split the distinct keys evenly, and give the ends of each part."""
    distinct = np.unique(keys)
    parts = np.array_split(distinct, min(len(PALETTE), distinct.size))
    return np.array([part[0] for part in parts]), np.array([part[-1] for part in parts])


def _span(start: object, end: object) -> str:
    return str(start) if start == end else f"{start} to {end}"


def _periods(first: Array, last: Array) -> Bins:
    """Use whole years or months if there are enough, or if some dates are no more exact."""
    is_dated = ~np.isnat(first)
    for unit in ("datetime64[Y]", "datetime64[M]", "datetime64[D]"):
        periods = first[is_dated].astype(unit)
        fills = (periods == first[is_dated]) & (periods + 1 == last[is_dated] + 1)
        n_periods = np.unique(periods).size
        if n_periods >= len(PALETTE) or fills.all() or (n_periods > 1 and fills.any()):
            break
    starts, ends = _ranges(periods)
    early, late = (starts.searchsorted(days.astype(unit), "right") - 1 for days in (first, last))
    of_value = np.where(is_dated, np.where(early == late, early, SPANNING), NO_VALUE)
    return Bins(list(map(_span, starts, ends)), of_value, are_ranges=True)
