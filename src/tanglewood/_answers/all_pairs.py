"""Questions that need the value of every pair: the best order of the leaves, and silhouettes."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from tanglewood._answers.cutting import CutOptions, numbered
from tanglewood._answers.matrices import joined_forest
from tanglewood._engines.leaf_order import optimal_order
from tanglewood._engines.metrics.listed import ListedPairs
from tanglewood._engines.silhouettes import mean_silhouettes
from tanglewood._engines.tree.building import binary_merges
from tanglewood._inputs.listed_pairs import strongest_of_repeats
from tanglewood._kinds.linked import Linked
from tanglewood._kinds.measured import Measured, Measurer
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import (
    Array,
    Float64s,
    Int32s,
    Int64s,
    arange,
    join_links,
    renumbered,
)
from tanglewood._runtime.limits import whole_number
from tanglewood._runtime.messages import InputError
from tanglewood._runtime.workers import Workers

MOST_CLUSTERS = 20  # that are scored unless others are asked for

# Within both, one more pass over the pairs takes a second or two.
_MOST_UNASKED, _MOST_SECONDS = 50_000, 50


def measurer_of(
    record: Record, data: object, metric: Callable[..., float] | None, workers: Workers
) -> Measurer:
    """Read the input again, so that any pair can be measured."""
    values = record.kind.pair_values(record, data, metric, workers)
    if not isinstance(values, Iterator):
        return values
    assert isinstance(record.kind, Linked)
    pairs = strongest_of_repeats(record.n_items, join_links(values), workers)
    listed = ListedPairs(record.n_items, pairs, record.kind.absent_cost)
    return Measurer(listed, arange(record.n_items))


def best_leaf_order(record: Record, measure: Measurer, workers: Workers) -> Int32s:
    """Give the positions in the best flip of the binary tree. It works on ranks, to settle ties."""
    order = record.ids.order
    if not order.size:
        return order
    merges = binary_merges(order.size, renumbered(joined_forest(record, np.inf), record.ids.ties))

    def distances(rows: Int32s, columns: Int32s) -> Float64s:
        return measure.block(order[rows], order[columns])

    return order[optimal_order(merges.left, merges.right, distances, workers)]


def existing_counts(record: Record) -> Int64s:
    """Give the numbers of clusters that some level has, from 2 to `MOST_CLUSTERS`."""
    level, n_items = record.forest.level, record.n_compared
    last_levels = np.append(record.item_level, level[-MOST_CLUSTERS:])
    counts = np.unique(n_items - np.searchsorted(level, last_levels, "right"))
    return counts[(counts >= 2) & (counts <= min(MOST_CLUSTERS, n_items - 1))]


def checked_counts(record: Record, n_clusters: int | Iterable[int] | None) -> Int64s:
    """Check that silhouettes have a meaning, before the data is read."""
    if record.is_similarity:
        raise ValueError("a silhouette needs distances, and these levels are similarities")
    if record.weights is not None:
        raise ValueError("a silhouette counts each item once, and these items have weights")
    if n_clusters is None:
        record.require("choosing among the last merges")
        return existing_counts(record)
    asked = n_clusters if isinstance(n_clusters, Iterable) else [n_clusters]
    return np.array([whole_number("n_clusters", one, least=2) for one in asked], np.int64)


def silhouettes(record: Record, measure: Measurer, counts: Int64s, workers: Workers) -> Float64s:
    """Score the cut into each count of clusters, over the items that were compared."""
    if not counts.size:
        return np.empty(0)
    items = record.ids.order[~record.not_compared[record.ids.order]]  # sums follow the ids
    partitions = (CutOptions(n_clusters=count).partition(record) for count in counts.tolist())
    cuts = [numbered(record, partition)[items] for partition in partitions]
    scores = mean_silhouettes(measure.metric, measure.row[items], cuts, workers)
    is_scored = np.array([0 < labels.max() < labels.size - 1 for labels in cuts])
    if np.isnan(scores[is_scored]).any():
        raise InputError("a silhouette needs a finite distance for every pair, and some have none")
    return scores


def quick_silhouettes(record: Record, data: object, workers: Workers) -> dict[str, Array] | None:
    """Score the last cuts unasked; or give None where that would mislead, fail or take long."""
    kind = record.kind
    if data is None or not isinstance(kind, Measured) or kind.linkage == "single":
        return None
    if record.is_similarity or kind.up_to is not None or record.n_items > _MOST_UNASKED:
        return None
    measure, counts = measurer_of(record, data, None, workers), existing_counts(record)
    if not counts.size or record.n_items**2 * measure.metric.seconds_per_pair > _MOST_SECONDS:
        return None
    try:
        return {"n_clusters": counts, "silhouette": silhouettes(record, measure, counts, workers)}
    except InputError:  # some pair has no distance
        return None
