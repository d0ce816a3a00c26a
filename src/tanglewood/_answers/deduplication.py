"""Keeping items so that no two are close, and each that is dropped is close to one that is kept."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tanglewood._engines.deduplication import Keepers, keepers_in_metric, keepers_of_pairs
from tanglewood._inputs.row_hashes import ROW_HASH
from tanglewood._inputs.verdicts import source_numbers
from tanglewood._kinds.measured import Measured, Prepared
from tanglewood._kinds.pairs import Pairs
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import (
    Array,
    Bools,
    Float64s,
    Int32s,
    Int64s,
    Links,
    Picked,
    arange,
    inverse_permutation,
    join_links,
    select_links,
)
from tanglewood._runtime.messages import InputError
from tanglewood._runtime.sorting import stable_order
from tanglewood._runtime.workers import Workers
from tanglewood._tables.verdict_tables import DIFFERENT, SAME

_HIGHEST = float(np.finfo(np.float64).max)


class Deduplicated(NamedTuple):
    """By position: the kept item that stands for each, their value, and its row in the data."""

    kept: Int32s
    distance: Float64s
    row: Int32s

    def columns(self, record: Record) -> dict[str, Picked | Array]:
        """Give the table, in the order of the data."""
        items, ids = inverse_permutation(self.row), record.ids.values
        return {
            "id": Picked(ids, items),
            "kept": Picked(ids, self.kept[items]),
            "distance": self.distance[items],
        }


def deduplicated(
    record: Record,
    data: object,
    within: float,
    merit: Float64s | None,
    metric: Callable[..., float] | None,
    workers: Workers,
    needs_order: bool = False,
) -> Deduplicated:
    """Take the items by falling merit, with those that have none last, and then by id.

    With `needs_order`, the merits were given by position, so the data must be in the items' order.
    """
    kind, order = record.kind, record.ids.order
    threshold = kind.checked_threshold(within, "within")
    if merit is not None:
        order = order[
            stable_order(
                np.nan_to_num(0.0 - merit[order], nan=np.inf, posinf=_HIGHEST, neginf=-np.inf),
                workers,
            )
        ]
    turn = inverse_permutation(order)
    if isinstance(kind, Measured):
        plain = replace(kind, linkage="single", absent=None)
        prepared, row = plain.again(record, data, metric, workers)
        if needs_order and (row != arange(row.size)).any():
            raise InputError(
                "the data's rows are in another order than the hierarchy's items",
                "give {by} as a Series or a mapping, so that it goes by id",
            )
        limit = _cost_of(record, threshold, prepared.kind.float32)
        may_have = _may_have_duplicates(record, kind, limit, metric)
        found = _of_measured(record, prepared, row, limit, turn, may_have, workers)
    elif isinstance(kind, Pairs):
        found, row = _of_pairs(record, kind, data, threshold, turn, workers), arange(record.n_items)
    else:
        raise ValueError(f"a hierarchy from {kind.name} has no pairs to measure")
    cost = np.where(np.isnan(found.cost), record.item_level, found.cost)
    return Deduplicated(found.item, record.flip(cost), row)


def _cost_of(record: Record, threshold: float, are_float32: bool) -> float:
    with np.errstate(over="ignore"):
        rounded = float(np.float32(threshold)) if are_float32 else threshold
    return min(record.flip(rounded), _HIGHEST)  # an infinite distance is no link


def _of_measured(
    record: Record,
    prepared: Prepared,
    rows: Int32s,
    limit: float,
    turn: Int32s,
    may_have_duplicates: Bools,
    workers: Workers,
) -> Keepers:
    if (listed := prepared.measurer(rows).listed) is not None:
        is_compared = ~record.not_compared
        is_close = (listed.level <= limit) & is_compared[listed.a] & is_compared[listed.b]
        return keepers_of_pairs(select_links(listed, is_close), turn, record.ids.rank, workers)
    own, measure = prepared.row[rows], prepared.metric  # each item's row in the metric
    found = Keepers(arange(record.n_items), np.full(record.n_items, np.nan))
    items = np.flatnonzero((own >= 0) & may_have_duplicates)
    if not items.size:
        return found
    item_of = inverse_permutation(rows)  # for each row of the data, and then of the metric
    item_of = item_of if prepared.kept is None else item_of[prepared.kept]
    in_metric = keepers_in_metric(
        measure,
        np.sort(own[items]),
        turn[item_of],
        inverse_permutation(stable_order(record.ids.rank[item_of], workers)),
        limit if measure.cells is not None else measure.highest_cost(limit),
        workers,
    )
    found.item[item_of], found.cost[item_of] = (
        item_of[in_metric.item],
        measure.to_levels(in_metric.cost),
    )
    return found


def _may_have_duplicates(
    record: Record, kind: Measured, limit: float, metric: Callable[..., float] | None
) -> Bools:
    """Under plain single linkage, an item with no link within the limit has no pair within it."""
    is_plain = kind.links_are_nearest and kind.min_samples == 1 and metric is None
    if not (is_plain and ROW_HASH in record.extras and limit <= record.bound):
        return np.ones(record.n_items, np.bool_)
    a, b, _ = select_links(record.forest, record.forest.level <= limit)
    is_linked = np.zeros(record.n_items, np.bool_)
    is_linked[a] = is_linked[b] = True
    return is_linked


def _of_pairs(
    record: Record, kind: Pairs, data: object, threshold: float, turn: Int32s, workers: Workers
) -> Keepers:
    if kind.support:
        cause = "deduplicating goes by single pairs, which support does not trust"
        raise InputError(cause, "build the hierarchy without {support}")
    limit = _cost_of(record, threshold, kind.float32 or kind.averages_float32)
    batches: Iterator[Links] = kind.pair_values(record, data, None, workers)
    pairs = join_links(select_links(batch, batch.level <= limit) for batch in batches)
    if kind.is_ruled:
        pairs = _as_ruled(record, kind, pairs)
    return keepers_of_pairs(pairs, turn, record.ids.rank, workers)


def _as_ruled(record: Record, kind: Pairs, pairs: Links) -> Links:
    """Add the pairs that are the same; drop those that are different, or of one listed source."""

    def keys(a: Int32s, b: Int32s) -> Int64s:
        return np.minimum(a, b).astype(np.int64) * record.n_items + np.maximum(a, b)

    same, different = record.extras[SAME], record.extras[DIFFERENT]
    pairs = join_links(
        [pairs, Links(same[:, 0], same[:, 1], np.full(len(same), record.item_level))]
    )
    source = source_numbers(record.ids, kind.one_per_source)
    is_barred = np.isin(keys(pairs.a, pairs.b), keys(different[:, 0], different[:, 1]))
    is_barred |= (source[pairs.a] == source[pairs.b]) & (source[pairs.a] >= 0)
    return select_links(pairs, ~is_barred & (pairs.a != pairs.b))
