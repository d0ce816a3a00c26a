"""What a user's metadata says of each cluster or link, and which item is a cluster's best."""

import contextlib
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tanglewood._answers.columns import column_names
from tanglewood._answers.cutting import best_members
from tanglewood._answers.dates import day_ranges
from tanglewood._answers.frames import Columns, ResultColumn, listed
from tanglewood._answers.metadata import Attribute, day_order, metadata_columns, warn_of_spellings
from tanglewood._engines.tree.cuts import NOISE
from tanglewood._ids.id_types import objects
from tanglewood._kinds.naming import NamedCut
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import Array, Float64s, Int32s, Picked
from tanglewood._runtime.messages import InputError
from tanglewood._runtime.sorting import stable_order
from tanglewood._tables.frame_tables import Frame

_BLANK = "(blank)"

Merits: TypeAlias = Any  # a number or a date for each item: a sequence, a mapping or a Series


class Described:
    """The columns that were named, read once for all cuts."""

    def __init__(
        self,
        record: Record,
        metadata: Frame,
        describe: Sequence[str] | str = (),
        date: str | None = None,
        day_first: bool | None = None,
        keep_by: str | None = None,
    ) -> None:
        described = [describe] if isinstance(describe, str) else list(describe)
        named = [*described, *(name for name in (date, keep_by) if name is not None)]
        if named and metadata is None:
            advice = "{describe}, {date} and {keep_by} name columns of {metadata}"
            raise InputError("", advice + ", which is not given")
        columns = metadata_columns(metadata, record.ids, wanted=named) if named else []
        self._record = record
        self.merit = None if keep_by is None else _merits(columns.pop(), metadata, day_first)
        self._described = columns[: len(described)]
        for column in self._described:
            warn_of_spellings(column)
        self._shown = columns  # the date too
        self._days = None if date is None else _days(columns[-1], metadata, day_first)

    def of_items(self, cuts: Sequence[NamedCut]) -> dict[str, Picked]:
        """Give the columns that join the table of clusters."""
        table = {name: Picked(objects(values), codes) for name, values, codes in self._shown}
        if self.merit is None:
            return table
        for title, cut in zip(column_names(cuts), cuts, strict=True):
            is_kept = (cut.first == NOISE).astype(np.int32)
            is_kept[best_members(self._record, cut.first, self.merit)] = 1
            name = "keep" if len(cuts) == 1 else title.replace("cluster", "keep")
            table[name] = Picked(np.array([False, True]), is_kept)
        return table

    def of_links(self, a: Array, b: Array) -> Columns:
        """Give each column twice: for one end of some links, and for the other."""
        return {
            f"{name}_{side}": Picked(objects(values), codes[ends])
            for name, values, codes in self._shown
            for side, ends in (("a", a), ("b", b))
        }

    def of_clusters(self, first: Int32s, clusters: Int32s) -> Columns:
        """Give the columns that join a summary. `first` is each item's cluster, or -1."""
        table: Columns = {}
        for column in self._described:
            numbers = _numbers(column)
            if numbers is None or (numbers % 1 == 0).all():  # whole numbers may be codes
                table[column.name] = _counted(column, first, clusters)
            if numbers is not None:
                values = np.append(numbers, np.nan)[column.codes]
                for name, found in _median_and_range(values, first, clusters).items():
                    table[f"{column.name}_{name}"] = found
        if self._days is not None:
            n_places = max(first.size, clusters.size) + 1  # the last is for the items in none
            ends = np.full((2, n_places), np.datetime64("NaT", "D"))
            np.fmin.at(ends[0], first, self._days[0])
            np.fmax.at(ends[1], first, self._days[1])
            for name, days in zip(("first_date", "last_date"), ends[:, clusters], strict=True):
                distinct, at = np.unique(days, return_inverse=True)
                at[np.isnat(days)] = -1
                table[name] = Picked(distinct.astype(str).astype(object), at)
            span = (ends[1, clusters] - ends[0, clusters]) / np.timedelta64(1, "D")
            table["span_days"] = pd.array(span, "Int64")
        return table


def beside(table: Mapping[str, ResultColumn], more: Mapping[str, ResultColumn]) -> Columns:
    """Add a user's columns to ours, with a suffix on any name that is taken."""
    taken = {*table, "at"}
    renamed = {f"{name}_metadata" if name in taken else name: one for name, one in more.items()}
    return {**table, **renamed}


def _counted(column: Attribute, first: Int32s, clusters: Int32s) -> Array:
    """Write ``PT (3); ES (2)`` for each cluster: the commonest first, then by the alphabet."""
    texts, by_text = np.unique(np.array(column.values, object), return_inverse=True)
    texts, codes = np.append(texts, _BLANK), np.append(by_text, texts.size)[column.codes]
    keys, counts = np.unique((first + np.int64(1)) * texts.size + codes, return_counts=True)
    order = stable_order(-counts)
    (owners, codes), counts = np.divmod(keys[order], texts.size), counts[order]
    suffixes = objects(list(map(" ({})".format, range(counts.max(initial=0) + 1))))
    return listed(texts[codes] + suffixes[counts], owners - 1, clusters)


def _numbers(column: Attribute) -> Float64s | None:
    """Read a column's distinct values, if all are finite numbers."""
    numbers = pd.to_numeric(pd.Series(column.values, dtype=object), errors="coerce").to_numpy(float)
    return numbers if numbers.size and np.isfinite(numbers).all() else None


def _median_and_range(values: Float64s, first: Int32s, clusters: Int32s) -> dict[str, Float64s]:
    """Give those of each cluster's values that are not NaN; or NaN, if it has none."""
    groups = pd.Series(values).groupby(first).agg(["median", "min", "max"]).reindex(clusters)
    return {name: column.to_numpy() for name, column in groups.items()}


def _days(column: Attribute, metadata: Frame, day_first: bool | None) -> list[Array]:
    """Give each item's first and last day."""
    ranges = day_ranges(column.values, day_order(metadata, column.name, day_first), column.name)
    return [np.append(days, np.datetime64("NaT"))[column.codes] for days in ranges]


def _merits(column: Attribute, metadata: Frame, day_first: bool | None = None) -> Float64s:
    """Read a column of numbers, of times or of dates. An empty cell is NaN."""
    texts = pd.Series(column.values, dtype=object)
    for read in (pd.to_numeric, partial(pd.to_datetime, format="ISO8601", utc=True)):
        with contextlib.suppress(ValueError):
            return np.append(read(texts).rank(), np.nan)[column.codes]
    try:
        last = _days(column, metadata, day_first)[1]
    except InputError:
        if texts.str.contains(r"\d[-/. ]\w+[-/. ]\d").any():  # they are meant as dates
            raise
        odd = texts[pd.to_numeric(texts, errors="coerce").isna()].iloc[0]
        cause = f"the column {column.name!r} holds {odd!r}, which is not a number"
        raise InputError(cause, "rank the items by numbers or by dates") from None
    return (last - np.datetime64(0, "D")) / np.timedelta64(1, "D")


def goes_by_position(record: Record, by: Merits) -> bool:
    """Tell whether some values name no ids."""
    if not isinstance(by, pd.Series):
        return not isinstance(by, Mapping)
    return isinstance(by.index, pd.RangeIndex) and bool((record.ids.find(by.index) < 0).any())


def merits_by(record: Record, by: Merits) -> Float64s:
    """Take a value for each item: by id from a mapping or a Series, or else in the items' order."""
    if isinstance(by, Mapping):
        by = pd.Series(list(by.values()), pd.Index(list(by), tupleize_cols=False))
    elif goes_by_position(record, by):
        if (values := np.asarray(by)).shape != (record.n_items,):
            raise ValueError(
                f"by must have a value for each of {record.n_items:,} items, got the shape "
                f"{values.shape}"
            )
        if values.dtype.kind in "iu":  # by rank, since float64 would merge large ones
            return np.unique(values, return_inverse=True)[1].astype(np.float64)
        if values.dtype.kind in "bf":
            return values.astype(np.float64)
        by = pd.Series(values, pd.Index(record.ids.values, tupleize_cols=False))
    by = by.astype(np.float64) if by.dtype == bool else by
    metadata = by.rename("by")
    return _merits(metadata_columns(metadata, record.ids)[0], metadata)
