"""What is near some new rows, or near each of a hierarchy's own items."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tanglewood._answers.display import some_of
from tanglewood._engines.metrics.heaps import NOBODY
from tanglewood._engines.neighbours.choosing import search_for
from tanglewood._engines.tree.cuts import NOISE
from tanglewood._kinds.measured import Measured
from tanglewood._kinds.record import MetricAgain, Record
from tanglewood._runtime.arrays import (
    Array,
    Bools,
    Int64s,
    Links,
    Picked,
    arange,
    join_links,
    renumbered,
)
from tanglewood._runtime.limits import require_memory, whole_number
from tanglewood._runtime.messages import InputError, counted, warn
from tanglewood._runtime.sorting import sort_by_first_end, stable_order
from tanglewood._runtime.workers import Workers
from tanglewood._tables.rows import Data

_BYTES_PER_ROW = 70  # at the peak, while the frame is made


def require_rows(record: Record) -> Measured:
    """Refuse a hierarchy whose data cannot be searched."""
    if not (isinstance(record.kind, Measured) and record.kind.has_rows):
        raise ValueError(
            "only points and profiles can be searched, and this hierarchy is from "
            f"{record.kind.name}"
        )
    return record.kind


class Nearby:
    """One search. Its links run from a query's rank to an item's, by query, distance and item.

    It finds only the items that are marked in `among`, if that is given.
    """

    def __init__(
        self,
        record: Record,
        data: Data,
        query: Data | None,
        metric: MetricAgain,
        workers: Workers,
        *,
        for_table: bool = False,
        among: Bools | None = None,
    ) -> None:
        kind = require_rows(record)
        self._workers, self.ids, self._has_query = workers, record.ids, query is not None
        if for_table and query is None:  # the measure of a query also counts what two rows share
            query = data[:0]
        self.prepared, rows = kind.again(record, data, metric, workers, query)
        self._own = self.prepared.row[rows]  # each item's row in the metric, or -1
        self._items = self.prepared.compared_rows
        if among is not None:
            self._items = np.intersect1d(self._items, self._own[among])
        self.query_ids, asked = record.ids, self._own[:0]
        if self._has_query and self.prepared.query:
            self.query_ids, asked = self.prepared.query
        n_rows, is_compared = self.prepared.n_rows, self._own >= 0
        self._rank = np.zeros(n_rows + asked.size, np.int32)  # of each of the metric's rows
        self._rank[self._own[is_compared]] = record.ids.rank[is_compared]
        self._rank[n_rows:] = self.query_ids.rank[asked]
        if self._has_query and (poor := np.delete(self.query_ids.values, asked)).size:
            warn(
                f"{counted(poor.size, 'row')} of the query not compared, with "
                f"{replace(kind, is_weighted=False).why_not_compared}: {some_of(poor)}"
            )

    def links(
        self, within: float | None, k: int | None, *, is_held: bool = False
    ) -> Iterator[Links]:
        """Yield the result in parts. If it `is_held` whole, one too large is refused."""
        if within is None and k is None:
            raise InputError("", "say how far to look: give {within}, {k} or both")
        metric, n_rows = self.prepared.metric, self.prepared.n_rows
        rank, workers = self._rank, self._workers
        k = None if k is None else whole_number("k", k)
        limit = np.inf if within is None else self.prepared.kind.checked_threshold(within, "within")
        queries = arange(rank.size)[n_rows:] if self._has_query else None
        items = self._items
        if not items.size or (queries is not None and not queries.size):
            return
        search = search_for(metric, items, queries, metric.highest_cost(limit), workers)
        n_links = search.n_within() if within is not None and (k is None or k > 64) else np.inf
        if is_held:
            count = min(n_links, search.queries.size * min(k or n_rows, n_rows))
            advice = "lower {within} or {k}; the command tanglewood near streams its result as CSV"
            require_memory(_BYTES_PER_ROW * count, f"a result of about {count:,.0f} rows", advice)
        order = search.queries[stable_order(rank[search.queries], workers)]
        if k is not None:
            near, at = search.nearest(k, rank), np.searchsorted(search.queries, order)
            is_found = (ranks := near.rank[at]) != NOBODY
            a = np.repeat(rank[order], is_found.sum(axis=1))
            yield Links(a, ranks[is_found], metric.to_levels(near.cost[at][is_found]))
            return
        is_plain = self.ids.ties is None and n_rows == rank.size == len(self.ids)
        for links in search.within(order, n_links):
            links = sort_by_first_end(links if is_plain else renumbered(links, rank), workers)
            yield links._replace(level=metric.to_levels(links.level))

    def columns(self, links: Links) -> dict[str, Array | Picked]:
        """Give the query, the id and the distance of each link."""
        ends = {"query": (self.query_ids, links.a), "id": (self.ids, links.b)}
        named = {
            name: Picked(ids.values, ranks if ids.ties is None else ids.order[ranks])
            for name, (ids, ranks) in ends.items()
        }
        return named | {"distance": links.level}

    def remarks(self, links: Links) -> dict[str, Array]:
        """Give what the kind of input says of each pair, beside its distance."""
        n_rows, item_row = self.prepared.n_rows, self._own[self.ids.order]
        query_row = item_row
        if self._has_query:
            query_row = np.empty(len(self.query_ids), np.int32)
            query_row[self._rank[n_rows:]] = arange(self._rank.size)[n_rows:]
        kind, metric = self.prepared.kind, self.prepared.metric
        return kind.pair_columns(metric, query_row[links.a], item_row[links.b])


def assigned(nearby: Nearby, labels: Int64s, at: float) -> Int64s:
    """Give each new row the label of its nearest item within `at`, or -1."""
    a, b, _ = join_links(nearby.links(at, 1))
    found = np.full(len(nearby.query_ids), NOISE, np.int64)
    found[nearby.query_ids.order[a]] = labels[nearby.ids.order[b]]
    return found
