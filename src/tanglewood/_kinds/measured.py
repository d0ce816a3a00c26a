"""What points, matrices and profiles share: any pair of their items can be measured."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, get_args

import numpy as np

from tanglewood._engines.forest.kruskal import WEAKEST_LINK
from tanglewood._engines.metrics.formulas import Formula, Space
from tanglewood._engines.metrics.levels import checked_forest, checked_levels_of
from tanglewood._engines.metrics.metric import Metric
from tanglewood._engines.mst.choosing import Algorithm, metric_forest
from tanglewood._engines.neighbours.choosing import search_for
from tanglewood._ids.id_types import IdList
from tanglewood._ids.ids import Ids, row_name
from tanglewood._inputs.row_hashes import ROW_HASH, are_same
from tanglewood._kinds.linked import Linked, note_ties
from tanglewood._kinds.matching import matched
from tanglewood._kinds.record import MetricAgain, Record, check_extra, normalise
from tanglewood._runtime.arrays import (
    Array,
    Bools,
    Float64s,
    Int32s,
    Int64s,
    Links,
    Ranks,
    arange,
    copy_first,
    inverse_permutation,
    renumbered,
    select_links,
)
from tanglewood._runtime.limits import whole_number
from tanglewood._runtime.messages import InputError, counted
from tanglewood._runtime.sorting import stable_order
from tanglewood._runtime.workers import Workers
from tanglewood._tables.rows import Data

_MINKOWSKI_POWER = {Formula.SQUARES: 2.0, Formula.MANHATTAN: 1.0, Formula.CHEBYSHEV: np.inf}


class ChangedDataError(ValueError):
    """Some rows are not those that a hierarchy was built from."""


class Query(NamedTuple):
    """New rows, which follow the data's own in its metric."""

    ids: Ids
    kept: Int32s  # those that can be compared


class Prepared(NamedTuple):
    """Checked data, ready to be measured."""

    kind: "Measured"  # with what only the data could settle
    ids: Ids
    metric: Metric
    kept: Int32s | None = None  # the items that `metric` holds, unless it holds all
    extras: Mapping[str, Array] = {}
    listed: Links | None = None  # all finite pairs, where the data is sparse
    query: "Query | None" = None

    def row_name(self, row: int) -> str:
        """Name one of the metric's items in a message."""
        if self.query and row >= (first := self.n_rows):
            return f"the query's {row_name(*self.query, row - first)}"
        return row_name(self.ids, self.kept, row)

    @property
    def n_rows(self) -> int:
        """How many of the metric's rows are the data's."""
        return len(self.ids if self.kept is None else self.kept)

    @property
    def rank(self) -> Ranks:
        """The order of the metric's items by their ids."""
        if self.kept is None or self.ids.ties is None:
            return self.ids.ties
        return inverse_permutation(stable_order(self.ids.rank[self.kept]))

    def record(self, forest: Links) -> Record:
        """Wrap a forest of the metric's items, beside those that were set aside."""
        if self.kind.up_to is not None:
            forest = copy_first(forest, int(forest.level.searchsorted(self.kind.up_to, "right")))
        return Record(self.ids, renumbered(forest, self.kept), self.kind, dict(self.extras))

    def measurer(self, rows: Int32s | None = None) -> "Measurer":
        """Measure items by their places in `rows`, or else in the data."""
        if rows is None:
            return Measurer(self.metric, self.row, self.listed)
        listed = self.listed and renumbered(self.listed, inverse_permutation(rows))
        return Measurer(self.metric, self.row[rows], listed)

    @property
    def row(self) -> Int32s:
        """Each item's row in the metric, or -1 if it is not compared."""
        row = arange(len(self.ids))
        if self.kept is not None:
            row[:], row[self.kept] = -1, arange(self.kept.size)
        if "weight" in self.extras:
            row[self.extras["weight"] == 0] = -1
        return row

    @property
    def compared_rows(self) -> Int32s:
        """The metric's rows of the items that are compared, in rising order."""
        return (row := self.row)[row >= 0]

    @property
    def row_weights(self) -> Float64s | None:
        """The weight of each of the data's rows in the metric, if they have any."""
        weights = self.extras.get("weight")
        return weights if weights is None or self.kept is None else weights[self.kept]

    def weighted(self, weights: Float64s) -> "Prepared":
        """Let each item count for its weight. One of weight 0 is not compared."""
        kind = replace(self.kind, is_weighted=True)
        return self._replace(kind=kind, extras={**self.extras, "weight": weights})


@dataclass(frozen=True, kw_only=True)
class Measured(Linked):
    """A kind of input in which any pair has a value."""

    has_pair_values = True
    has_rows = True

    min_samples: int = 1
    is_weighted: bool = False  # whether the items have weights, which are among the extras

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.linkage != "single" and self.min_samples != 1:
            raise InputError(f"has no meaning for {self.linkage} linkage", option="min_samples")
        if self.up_to is not None:
            bound = self.checked_threshold(self.up_to, "up_to")
            normalise(self, up_to=bound if bound < np.inf else None)
        normalise(self, min_samples=whole_number("min_samples", self.min_samples))

    @property
    def level_name(self) -> str:
        return "mutual reachability" if self.min_samples > 1 else super().level_name

    @property
    def level_meaning(self) -> str:
        if self.min_samples == 1:
            return super().level_meaning
        return (
            "A link's level is its mutual reachability: the weakest of the pair's own value and "
            f"the levels at which each end has {self.min_samples} items in reach, itself included."
        )

    def not_compared(self, record: Record) -> Bools:
        return super().not_compared(record) if record.weights is None else record.weights == 0

    @property
    def why_not_compared(self) -> str:
        return "a weight of 0" if self.is_weighted else ""

    def check_extras(self, n_items: int, extras: dict[str, Array]) -> None:
        if ROW_HASH in extras:  # as version 1 had none
            check_extra(extras, ROW_HASH, np.uint32, (n_items, 1), (n_items, 2), (n_items, 3))
        for name in ("weight", "core") if self.is_weighted else ():
            check_extra(extras, name, np.float64, (n_items,))

    def prepare(self, data: Data, ids: IdList, workers: Workers, query: Data = None) -> Prepared:
        """Check the data, and any new rows that are to be measured against it."""
        raise NotImplementedError

    def pair_columns(self, metric: Metric, a: Int32s, b: Int32s) -> dict[str, Array]:
        """Give what the command says of pairs of a metric's rows, beside their distance."""
        return {}

    def with_metric(self, metric: MetricAgain) -> "Measured":
        """Take back a metric that was a function."""
        return self

    def again(
        self,
        record: Record,
        data: Data,
        metric: MetricAgain,
        workers: Workers,
        query: Data = None,
        *,
        is_checked: bool = True,
    ) -> tuple[Prepared, Int32s]:
        """Prepare a hierarchy's own data, and give the place of each item in it.

        If `is_checked`, rows that have changed are refused.
        """
        kind = self.with_metric(metric)
        prepared, rows = matched(record, data, lambda ids: kind.prepare(data, ids, workers, query))
        if is_checked and (changed := _changed(record, prepared, rows)).size:
            raise ChangedDataError(
                f"this is not the data that the hierarchy was built from: it differs in "
                f"{counted(changed.size, 'row')}, such as that of {record.ids.item(changed[0])!r}"
            )
        if record.weights is not None:
            prepared = prepared.weighted(record.weights[inverse_permutation(rows)])
        return prepared, rows

    def highest_cost(self, metric: Metric) -> float:
        """Give the last cost that the hierarchy holds."""
        return WEAKEST_LINK if self.up_to is None else metric.highest_cost(self.up_to)

    def core_costs(self, prepared: Prepared, workers: Workers) -> Float64s:
        """Give the cost at which each row of the metric has `min_samples` in reach, by weight."""
        metric, items = prepared.metric, prepared.compared_rows
        costs = np.full(metric.n_items, np.inf)
        search = search_for(metric, items, None, WEAKEST_LINK, workers)
        costs[items] = search.core_costs(self.min_samples, prepared.row_weights)
        return costs

    def forest(
        self,
        prepared: Prepared,
        workers: Workers,
        algorithm: Algorithm,
        core: Float64s | None = None,
    ) -> Links:
        """Give the forest of the items in the metric. `core` costs replace `min_samples`."""
        metric, rank = prepared.metric, prepared.rank
        bound = self.highest_cost(metric)
        build = partial(metric_forest, metric, workers, rank, algorithm, limit=bound)
        if core is None:
            costs = build(min_samples=self.min_samples)
        else:
            costs = build(items=np.flatnonzero(core < np.inf).astype(np.int32), core=core)
        return checked_forest(metric, costs, rank, prepared.row_name, workers)

    def record(self, prepared: Prepared, workers: Workers, algorithm: Algorithm = "auto") -> Record:
        """Cluster data that is prepared."""
        if self.linkage != "single":
            return prepared.record(self.merges(prepared, workers))
        if prepared.row_weights is None:
            return prepared.record(self.forest(prepared, workers, algorithm))
        costs = self.core_costs(prepared, workers)
        core = np.append(prepared.metric.to_levels(costs), np.inf)[prepared.row]
        prepared = prepared._replace(extras={**prepared.extras, "core": core})
        return prepared.record(self.forest(prepared, workers, algorithm, costs))

    def merges(self, prepared: Prepared, workers: Workers) -> Links:
        """Give the merges of the items in the metric, under a linkage other than single."""
        from tanglewood._engines.linkage.choosing import in_order, merge_all
        from tanglewood._engines.linkage.clusters import Method

        metric, method, rank = prepared.metric, Method[self.linkage.upper()], prepared.rank
        order = None if rank is None else inverse_permutation(rank)
        merges, n_tied = merge_all(metric, method, rank, workers, self.highest_cost(metric))
        if metric.is_linear or method == Method.COMPLETE:
            levels = checked_levels_of(metric, renumbered(merges, order), prepared.row_name).level
            merges = merges._replace(level=levels)
        note_ties(n_tied, merges)
        return renumbered(in_order(metric.n_items, merges, workers), order)

    def build(
        self, data: Data, ids: IdList, workers: Workers, algorithm: Algorithm = "auto"
    ) -> Record:
        """Cluster the data."""
        check_algorithm(algorithm)
        return self.record(self.prepare(data, ids, workers), workers, algorithm)

    def pair_values(
        self,
        record: Record,
        data: Data,
        metric: MetricAgain,
        workers: Workers,
        is_checked: bool = True,
    ) -> "Measurer":
        prepared, rows = self.again(record, data, metric, workers, is_checked=is_checked)
        return prepared.measurer(rows)

    def single_linkage(
        self, record: Record, data: Data, metric: MetricAgain, workers: Workers
    ) -> Links:
        """Give the plain forest of a hierarchy's data, whose links are nearest."""
        plain = replace(
            self.with_metric(metric), linkage="single", absent=None, min_samples=1, up_to=None
        )
        prepared, rows = plain.again(record, data, metric, workers)
        forest = plain.record(prepared, workers).forest
        return renumbered(forest, inverse_permutation(rows))


def check_algorithm(algorithm: Algorithm) -> None:
    """Refuse an algorithm that there is not."""
    if algorithm not in get_args(Algorithm):
        raise ValueError(f"algorithm must be one of {get_args(Algorithm)}, got {algorithm!r}")


def _changed(record: Record, prepared: Prepared, rows: Int32s) -> Int64s:
    """Give the items whose rows differ from those that they had, as far as hashes can tell."""
    if ROW_HASH not in record.extras or ROW_HASH not in prepared.extras:
        return np.empty(0, np.int64)
    return np.flatnonzero(~are_same(record.extras[ROW_HASH], prepared.extras[ROW_HASH][rows]))


@dataclass(frozen=True)
class Measurer:
    """The pairs' own values, as costs, by position in a hierarchy. No link is inf."""

    metric: Metric
    row: Int32s  # of each position in the metric, or -1 for an item that links to nothing
    listed: Links | None = None  # all finite pairs, where the data is a sparse matrix

    def of_items(self, is_kept: Bools) -> "Measurer":
        """Measure only some items, by their places among themselves."""
        listed, place = self.listed, (np.cumsum(is_kept) - 1).astype(np.int32)
        if listed is not None:
            listed = renumbered(select_links(listed, is_kept[listed.a] & is_kept[listed.b]), place)
        return Measurer(self.metric, self.row[is_kept], listed)

    def pairs(self, a: Int32s, b: Int32s) -> Float64s:
        """Measure each pair."""
        a, b, levels = self.row[a], self.row[b], np.full(len(a), np.inf)
        if (usable := (a >= 0) & (b >= 0)).any():
            levels[usable] = self.metric.to_levels(self.metric.pairs(a[usable], b[usable]))
        return levels

    def block(self, rows: Int32s, columns: Int32s) -> Float64s:
        """Measure each row against each column."""
        rows, columns = self.row[rows], self.row[columns]
        if not (rows.size and columns.size):
            return np.empty((rows.size, columns.size))
        costs = self.metric.block(np.maximum(rows, 0), np.maximum(columns, 0))
        levels = self.metric.to_levels(costs[:, : columns.size])
        levels[rows < 0] = levels[:, columns < 0] = np.inf
        return levels

    @property
    def space(self) -> "Minkowski | None":
        """Points such that the value rises with their distance, or None."""
        if (space := self.metric.space) is None or space.formula not in _MINKOWSKI_POWER:
            return None
        return Minkowski(self._coordinates(space), _MINKOWSKI_POWER[space.formula], space.periods)

    @property
    def vectors(self) -> Float64s | None:
        """Rows such that the value is their cosine distance, or None."""
        if (space := self.metric.space) is None or space.formula != Formula.COSINE:
            return None
        return self._coordinates(space)

    @property
    def n_axes(self) -> int:
        """How many coordinates the items have, if any."""
        return 0 if self.metric.space is None else self.metric.space.values.shape[1]

    def _coordinates(self, space: Space) -> Float64s:
        return np.multiply(space.values[self.row], space.scale, dtype=np.float64)


class Minkowski(NamedTuple):
    """Points under the p-distance, in a periodic box if there is one."""

    coordinates: Float64s
    p: float
    box: Float64s | None
