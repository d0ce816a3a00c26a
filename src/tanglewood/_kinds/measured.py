"""What points, matrices and profiles share: any pair of their items can be measured."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from tanglewood._engines.distances.coordinates import Coordinates
from tanglewood._engines.distances.formulas import Formula
from tanglewood._engines.distances.metric import Metric
from tanglewood._engines.distances.named import checked_forest, checked_levels_of
from tanglewood._engines.distances.search import Algorithm, metric_forest
from tanglewood._engines.forest.kruskal import WEAKEST_LINK
from tanglewood._ids.ids import Ids, row_name
from tanglewood._inputs.levels import checked_threshold
from tanglewood._inputs.row_hashes import ROW_HASH, are_same
from tanglewood._kinds.record import Kind, Record, check_extra, normalise
from tanglewood._runtime.arrays import (
    Array,
    Counts,
    Floats,
    Items,
    Links,
    Ranks,
    copy_first,
    inverse_permutation,
    renumbered,
)
from tanglewood._runtime.limits import whole_number
from tanglewood._runtime.messages import InputError, counted, note
from tanglewood._runtime.sets import singletons
from tanglewood._runtime.sorting import stable_order
from tanglewood._runtime.workers import Workers

LinkageName = Literal["single", "complete", "average", "weighted", "ward"]

_MEANINGS = {
    "complete": "Under complete linkage, two clusters merge at the value of their weakest pair.",
    "average": "Under average linkage, two clusters merge at the mean value of their pairs.",
    "weighted": "Under weighted linkage, a cluster's value is the mean of its two parts' values.",
    "ward": "Under Ward's linkage, a level is the root of twice the rise in the sum of squares.",
}
_MINKOWSKI_POWER = {Formula.SQUARES: 2.0, Formula.MANHATTAN: 1.0, Formula.CHEBYSHEV: np.inf}


class Query(NamedTuple):
    """New rows, which follow the data's own in its metric."""

    ids: Ids
    kept: Items  # those that can be compared


class Prepared(NamedTuple):
    """Checked data, ready to be measured."""

    kind: "Measured"  # with what only the data could settle
    ids: Ids
    metric: Metric
    kept: Items | None = None  # the items that `metric` holds, unless it holds all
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

    def measurer(self, rows: Items | None = None) -> "Measurer":
        """Measure items by their places in `rows`, or else in the data."""
        return Measurer(self.metric, self.row if rows is None else self.row[rows], self.listed)

    @property
    def row(self) -> Items:
        """Each item's row in the metric, or -1."""
        row = singletons(len(self.ids))
        if self.kept is not None:
            row[:], row[self.kept] = -1, singletons(self.kept.size)
        return row


@dataclass(frozen=True, kw_only=True)
class Measured(Kind):
    """A kind of input in which any pair has a value."""

    has_pair_values = True
    has_rows = True

    linkage: str = "single"
    min_samples: int = 1
    is_weighted: bool = False  # whether the items have weights, which are among the extras

    def __post_init__(self) -> None:
        if self.linkage not in get_args(LinkageName):
            cause = f"must be one of {', '.join(get_args(LinkageName))}; got {self.linkage!r}"
            raise InputError(cause, option="linkage")
        if self.linkage != "single" and self.min_samples != 1:
            raise InputError(f"has no meaning for {self.linkage} linkage", option="min_samples")
        if self.up_to is not None:
            bound = checked_threshold(self.up_to, self.is_similarity, "up_to")
            normalise(self, up_to=bound if bound < np.inf else None)
        normalise(self, min_samples=whole_number("min_samples", self.min_samples))

    @property
    def links_are_pairs(self) -> bool:
        return self.linkage == "single"

    @property
    def title(self) -> str:
        return f"{self.linkage.capitalize()} linkage, exact"

    @property
    def level_name(self) -> str:
        return "mutual reachability" if self.min_samples > 1 else super().level_name

    @property
    def level_meaning(self) -> str:
        if self.linkage != "single":
            return _MEANINGS[self.linkage]
        return (
            "A link's level is its mutual reachability: the weakest of the pair's own value and "
            f"the levels at which each end has {self.min_samples} items in reach, itself included."
        ) * (self.min_samples > 1)

    def check_extras(self, n_items: int, extras: dict[str, Array]) -> None:
        if ROW_HASH in extras:  # as version 1 had none
            check_extra(extras, ROW_HASH, np.uint32, (n_items, 1), (n_items, 2))
        for name in ("weight", "core") if self.is_weighted else ():
            check_extra(extras, name, np.float64, (n_items,))

    def prepare(self, data: Any, ids: Any, workers: Workers, query: Any = None) -> Prepared:
        """Check the data, and any new rows that are to be measured against it."""
        raise NotImplementedError

    def pair_columns(self, metric: Metric, a: Items, b: Items) -> dict[str, Array]:
        """Give what the command says of pairs of a metric's rows, beside their distance."""
        return {}

    def with_metric(self, metric: Any) -> "Measured":
        """Take back a metric that was a function."""
        return self

    def again(
        self, record: Record, data: Any, metric: Any, workers: Workers, query: Any = None
    ) -> tuple[Prepared, Items]:
        """Prepare a hierarchy's own data, and give each item's row. Refuse any other data."""
        prepared = self.with_metric(metric).prepare(data, None, workers, query)
        rows = rows_of_items(record, prepared.ids)
        if (changed := _changed(record, prepared, rows)).size:
            raise ValueError(
                f"this is not the data that the hierarchy was built from: it differs in "
                f"{counted(changed.size, 'row')}, such as that of {record.ids.item(changed[0])!r}"
            )
        return prepared, rows

    def highest_cost(self, metric: Metric) -> float:
        """Give the last cost that the hierarchy holds."""
        return WEAKEST_LINK if self.up_to is None else metric.highest_cost(self.up_to)

    def forest(self, prepared: Prepared, workers: Workers, algorithm: Algorithm) -> Links:
        """Give the forest of the items in the metric."""
        metric, rank = prepared.metric, prepared.rank
        bound = self.highest_cost(metric)
        costs = metric_forest(metric, self.min_samples, workers, rank, algorithm, bound)
        return checked_forest(metric, costs, rank, prepared.row_name, workers)

    def merges(self, prepared: Prepared, workers: Workers) -> Links:
        """Give the merges of the items in the metric, under a linkage other than single."""
        from tanglewood._engines.merging.clusters import Method
        from tanglewood._engines.merging.linkage import in_order, merge_all

        metric, method, rank = prepared.metric, Method[self.linkage.upper()], prepared.rank
        order = None if rank is None else inverse_permutation(rank)
        merges, n_tied = merge_all(metric, method, rank, workers)
        if metric.is_linear or method == Method.COMPLETE:
            levels = checked_levels_of(metric, renumbered(merges, order), prepared.row_name).level
            merges = merges._replace(level=levels)
        if n_tied:
            total = counted(merges.level.size, "merge")
            note(f"a tie decided {n_tied:,} of {total}; each went to the smallest ids")
        return renumbered(in_order(metric.n_items, merges, workers), order)

    def build(
        self,
        data: Any,
        ids: Any,
        workers: Workers,
        algorithm: Algorithm = "auto",
        add_to: Record | None = None,
    ) -> Record:
        """Cluster the data. Of an earlier hierarchy of some of it, the work is used again."""
        if algorithm not in get_args(Algorithm):
            raise ValueError(f"algorithm must be one of {get_args(Algorithm)}, got {algorithm!r}")
        prepared = self.prepare(data, ids, workers)
        if add_to is not None:
            from tanglewood._kinds.adding import added

            if (forest := added(add_to, prepared, workers)) is not None:
                return prepared.record(forest)
        if self.linkage != "single":
            return prepared.record(self.merges(prepared, workers))
        return prepared.record(self.forest(prepared, workers, algorithm))

    def pair_values(
        self, record: Record, data: Any, metric: Any, workers: Workers, is_checked: bool = True
    ) -> "Measurer":
        if is_checked:
            prepared, rows = self.again(record, data, metric, workers)
            return prepared.measurer(rows)
        prepared = self.with_metric(metric).prepare(data, None, workers)
        return prepared.measurer(rows_of_items(record, prepared.ids))

    def single_linkage(self, record: Record, data: Any, metric: Any, workers: Workers) -> Links:
        """Give the plain forest of a hierarchy's data, whose links are nearest."""
        plain = replace(self.with_metric(metric), linkage="single", min_samples=1, up_to=None)
        prepared, rows = plain.again(record, data, metric, workers)
        forest = prepared.record(plain.forest(prepared, workers, "auto")).forest
        return renumbered(forest, inverse_permutation(rows))


def _changed(record: Record, prepared: Prepared, rows: Items) -> Counts:
    """Give the items whose rows differ from those that they had, as far as hashes can tell."""
    if ROW_HASH not in record.extras or ROW_HASH not in prepared.extras:
        return np.empty(0, np.int64)
    return np.flatnonzero(~are_same(record.extras[ROW_HASH], prepared.extras[ROW_HASH][rows]))


@dataclass(frozen=True)
class Measurer:
    """The pairs' own values, as costs, by position in a hierarchy. No link is inf."""

    metric: Metric
    row: Items  # of each position in the metric, or -1 for an item that links to nothing
    listed: Links | None = None  # all finite pairs, where the data is a sparse matrix

    def pairs(self, a: Items, b: Items) -> Floats:
        """Measure each pair."""
        a, b, levels = self.row[a], self.row[b], np.full(len(a), np.inf)
        if (usable := (a >= 0) & (b >= 0)).any():
            levels[usable] = self.metric.to_levels(self.metric.pairs(a[usable], b[usable]))
        return levels

    def block(self, rows: Items, columns: Items) -> Floats:
        """Measure each row against each column."""
        rows, columns = self.row[rows], self.row[columns]
        if not (rows.size and columns.size):
            return np.empty((rows.size, columns.size))
        costs = self.metric.block(np.maximum(rows, 0), np.maximum(columns, 0))
        levels = self.metric.to_levels(costs[:, : columns.size])
        levels[rows < 0] = levels[:, columns < 0] = np.inf
        return levels

    @property
    def space(self) -> tuple[Floats, float, Floats | None] | None:
        """Coordinates, p and box such that the value rises with the p-distance, or None."""
        metric = self.metric
        if not isinstance(metric, Coordinates) or metric.formula not in _MINKOWSKI_POWER:
            return None
        return self._coordinates(metric), _MINKOWSKI_POWER[metric.formula], metric.periods

    @property
    def vectors(self) -> Floats | None:
        """Rows such that the value is their cosine distance, or None."""
        metric = self.metric
        if not isinstance(metric, Coordinates) or metric.formula != Formula.COSINE:
            return None
        return self._coordinates(metric)

    def _coordinates(self, metric: Coordinates) -> Floats:
        return np.multiply(metric.rows.values[self.row], metric.rows.scale, dtype=np.float64)


def rows_of_items(record: Record, ids: Ids) -> Items:
    """Match the data's rows with a hierarchy's items: by name, or else by position."""
    if len(ids) != record.n_items:
        raise ValueError(
            f"the data has {len(ids):,} items, but the hierarchy has {record.n_items:,}"
        )
    if ids.are_positions:
        return ids.order
    position = record.ids.find(ids.values)
    if (position < 0).any():
        stranger = ids.item(int(position.argmin()))
        raise ValueError(f"the data has a row {stranger!r}, which the hierarchy does not")
    return inverse_permutation(position)
