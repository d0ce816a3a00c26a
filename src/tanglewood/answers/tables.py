"""The table of clusters: a row for each item and a column for each cut."""

from typing import Any

import numpy as np
import pandas as pd

from tanglewood.answers.cutting import Cut, partition_of_labels
from tanglewood.answers.record import Record
from tanglewood.answers.wording import number
from tanglewood.inputs.levels import checked_threshold
from tanglewood.runtime.arrays import Items
from tanglewood.runtime.sets import singletons, unite_all
from tanglewood.tree.cuts import NOISE, first_members, without_small


def cut_columns(record: Record, at: Any, labels: Any, **options: Any) -> dict[str, Items]:
    """Map each column's name to the position of the smallest id in each item's cluster."""
    if labels is not None:
        if at is not None or options["n_clusters"] or options["max_size"]:
            raise ValueError("labels cannot be combined with at, n_clusters or max_size")
        partition = without_small(partition_of_labels(record, labels), options["min_size"])
        return {"cluster": first_members(partition, record.ids.order)}
    if at is None:
        return {"cluster": first_members(Cut(**options).partition(record), record.ids.order)}
    thresholds = [at] if np.ndim(at) == 0 and not hasattr(at, "__iter__") else list(at)
    if isinstance(at, str) or not thresholds:
        raise ValueError(f"at must be a number or a list of numbers, got {at!r}")
    cuts = {
        f"cluster_{number(checked_threshold(level, record.is_similarity))}": Cut(level, **options)
        for level in thresholds
    }
    # Each cut adds links to the one before. Sets of ranks have their smallest id as the root.
    ids, columns, done = record.ids, dict.fromkeys(cuts, singletons(0)), 0
    parent = singletons(record.n_items)
    for name, cut in sorted(cuts.items(), key=lambda entry: record.links_within(entry[1].at)):
        kept = cut.kept_links(record)
        a, b = record.forest.a[kept], record.forest.b[kept]
        unite_all(parent, ids.rank_of(a[done:]), ids.rank_of(b[done:]))
        columns[name], done = without_small(ids.by_position(parent), cut.min_size), a.size
    return columns


def id_series(record: Record) -> pd.Series:
    """Give the ids as a column."""
    return pd.Series(record.ids.values)


def names_at(ids: pd.Series, positions: Items) -> Any:
    """Take ids by position, leaving an empty cell for `NOISE`."""
    if not (positions == NOISE).any():
        return ids.array.take(positions)
    return (ids.astype("Int64") if ids.dtype == np.int64 else ids).array.take(
        positions, allow_fill=True
    )


def cluster_table(record: Record, columns: dict[str, Items]) -> pd.DataFrame:
    """Name each cluster by its smallest id."""
    ids = id_series(record)
    table = {"id": ids.copy()} | {name: names_at(ids, first) for name, first in columns.items()}
    if "called" in record.extras:
        table["called"] = record.extras["called"].copy()
    return pd.DataFrame(table, copy=False)
