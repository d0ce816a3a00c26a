"""The table of clusters: a row for each item and a column for each cut."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tanglewood.answers.cutting import Cut, partition_of_labels
from tanglewood.answers.frames import as_series, ids_at
from tanglewood.answers.names import Earlier, lasting_names, read_previous
from tanglewood.answers.record import Record
from tanglewood.answers.wording import column_name
from tanglewood.inputs.id_columns import texts_of
from tanglewood.inputs.levels import checked_threshold
from tanglewood.runtime.arrays import Items
from tanglewood.runtime.limits import whole_number
from tanglewood.runtime.sets import singletons, unite_all
from tanglewood.tree.cuts import first_members, without_small


class Column(NamedTuple):
    """One cut."""

    at: float | None
    first: Items  # the position of the smallest id in each item's cluster, or NOISE
    earlier: Earlier | None  # what a previous table says of this cut


def cut_columns(
    record: Record,
    at: Any,
    n_clusters: int | None,
    max_size: int | None,
    min_size: int,
    labels: Any,
    previous: Any,
    previous_columns: Any,
) -> list[Column]:
    """Make the cuts that `Hierarchy.table` is asked for."""
    thresholds = _thresholds(record, at)
    earlier = read_previous(record, previous, previous_columns, thresholds)
    if labels is not None:
        if any(option is not None for option in (at, n_clusters, max_size)):
            raise ValueError("labels cannot be combined with at, n_clusters or max_size")
        partition = partition_of_labels(record, labels)
        partition = without_small(partition, whole_number("min_size", min_size))
    elif at is None:
        partition = Cut(None, n_clusters, max_size, min_size).partition(record)
    else:
        cuts = {level: Cut(level, n_clusters, max_size, min_size) for level in thresholds}
        firsts = _nested_cuts(record, cuts.values())
        return [Column(level, firsts[level], earlier.get(level)) for level in cuts]
    return [Column(None, first_members(partition, record.ids.order), earlier.get(None))]


def _thresholds(record: Record, at: Any) -> list[float | None]:
    if at is None:
        return [None]
    at = at.tolist() if isinstance(at, np.ndarray) else at
    levels = list(at) if isinstance(at, Iterable) else [at]
    if isinstance(at, str | bytes) or not levels:
        raise ValueError(f"at must be a number or a list of numbers, got {at!r}")
    return [checked_threshold(level, record.is_similarity) for level in levels]


def _nested_cuts(record: Record, cuts: Iterable[Cut]) -> dict[float | None, Items]:
    # Each cut adds links to the one before. Sets of ranks have their smallest id as the root.
    ids, parent, firsts, done = record.ids, singletons(record.n_items), {}, 0
    for cut in sorted(cuts, key=lambda cut: record.links_within(cut.at)):
        kept = cut.kept_links(record)
        a, b = record.forest.a[kept], record.forest.b[kept]
        unite_all(parent, ids.rank_of(a[done:]), ids.rank_of(b[done:]))
        firsts[cut.at], done = without_small(ids.by_position(parent), cut.min_size), a.size
    return firsts


def id_series(record: Record) -> pd.Series:
    """Give the ids as a column."""
    return as_series(record.ids.values)


def cluster_names(record: Record, ids: pd.Series, column: Column, firsts: Items) -> Any:
    """Name the clusters whose smallest ids stand at `firsts`; `NOISE` gives an empty cell."""
    if column.earlier is None:
        return ids_at(ids, firsts)
    return lasting_names(record, ids, column.first, column.earlier, firsts)


def cluster_table(record: Record, columns: list[Column]) -> pd.DataFrame:
    """Give each item's id, and the name of its cluster in each cut."""
    ids = id_series(record)
    table = {"id": ids.copy()}
    for column in columns:
        table[column_name(column.at)] = cluster_names(record, ids, column, column.first)
    if "called" in record.extras:
        table["called"] = record.extras["called"].copy()
    return pd.DataFrame(table, copy=False)


def stacked(columns: list[Column], parts: list[dict[str, Any]]) -> pd.DataFrame:
    """Put each cut's rows below those of the one before, under ``at`` if it has a threshold."""
    frames = [
        pd.DataFrame(part if column.at is None else {"at": column.at} | part)
        for column, part in zip(columns, parts, strict=True)
    ]
    if len({type(name) for frame in frames for name in frame["cluster"].iloc[:1]}) > 1:
        # Where one cut's names are only text, the whole column is.
        frames = [frame.assign(cluster=texts_of(frame["cluster"].tolist())) for frame in frames]
    return pd.concat(frames, ignore_index=True)
