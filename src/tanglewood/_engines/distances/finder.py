"""Searching rows for their neighbours among others: by the kd-tree, or by the screen."""

from collections.abc import Iterator

import numpy as np

from tanglewood._engines.distances.all_pairs import (
    Pairing,
    nearest_pairs,
    pairs_within,
    warn_if_slow,
)
from tanglewood._engines.distances.coordinates import Coordinates
from tanglewood._engines.distances.cores import core_costs_by_rows, core_costs_in_tree
from tanglewood._engines.distances.kdtree import build_tree, with_ranks
from tanglewood._engines.distances.metric import Metric
from tanglewood._engines.distances.nearest import NOBODY, Nearest, sort_heaps
from tanglewood._engines.distances.search import ALWAYS_TREE_AXES, HEAP_PENALTY, tree_if_quicker
from tanglewood._engines.distances.tree_search import has_enough, nearest_in_tree, within_in_tree
from tanglewood._runtime.arrays import (
    Bools,
    Float64s,
    Int32s,
    Links,
    arange,
    renumbered,
    select_links,
)
from tanglewood._runtime.sorting import stable_order
from tanglewood._runtime.weights import most_needed, summable
from tanglewood._runtime.workers import Workers, spans

_FEW_QUERIES = 40  # comparing so few with all is quicker than building a tree
_SAMPLE_SIZE = 64
_LINKS_AT_ONCE = 1 << 23


class Finder:
    """Searches `items`, a metric's rows in rising order, for the neighbours of `queries`.

    Without queries, it searches for those of the items themselves, and none is its own.
    """

    def __init__(
        self, metric: Metric, items: Int32s, queries: Int32s | None, limit: float, workers: Workers
    ) -> None:
        self._metric, self._items, self._limit, self._workers = metric, items, limit, workers
        self._is_self, self.queries = queries is None, items if queries is None else queries
        self._tree, self._pairing = None, Pairing(self.queries, None if queries is None else items)
        if isinstance(metric, Coordinates) and min(items.size, self.queries.size) > _FEW_QUERIES:
            share = 2 * self._pairing.size / items.size**2
            if metric.n_axes <= ALWAYS_TREE_AXES or share > 0.25:
                self._tree = tree_if_quicker(metric, items, None, workers, HEAP_PENALTY)
        if self._tree is None and min(items.size, self.queries.size) > _FEW_QUERIES:
            metric.prepare_screen(self._pairing.size, limit, workers)
            warn_if_slow(metric, self._pairing.size, workers.threads)

    def nearest(self, k: int, rank: Int32s) -> Nearest:
        """Give the ranks of each query's `k` nearest, in order. `rank` has one for every row."""
        metric, tree, workers = self._metric, self._tree, self._workers
        k = max(min(k, self._items.size - self._is_self), 1)
        if tree is None or not isinstance(metric, Coordinates):
            near = nearest_pairs(metric, self._pairing, k, rank, workers, self._limit, False)
        else:
            own = tree.rank if self._is_self else None
            queries = tree = with_ranks(tree, rank[tree.rank])
            if own is None:
                own = (queries := build_tree(metric, self.queries, None, workers)).rank
            near = nearest_in_tree(metric, tree, queries, k, self._limit, workers)
            near = Nearest._make(field.take(stable_order(own, workers), axis=0) for field in near)
        workers.map(
            lambda at: sort_heaps(Nearest(near.cost[at], near.rank[at])),
            spans(len(near.cost), 1 << 15),
        )
        near.cost[near.rank == NOBODY] = np.inf
        return near

    def core_costs(self, min_samples: int, weights: Float64s | None = None) -> Float64s:
        """Give the cost within which each item has `min_samples`, by weight and with its own.

        `weights` has one, not negative, for each of the metric's rows. A cost past the limit may
        be given as infinite.
        """
        metric, items, tree = self._metric, self._items, self._tree
        own = np.zeros(metric.n_items + 1)  # the last is for a neighbour that was not found
        own[items] = 1 if weights is None else summable(weights[items], min_samples)
        if own.sum() < min_samples:
            return np.full(items.size, np.inf)
        if own[items].min() >= min_samples:
            return np.zeros(items.size)
        if tree is not None and isinstance(metric, Coordinates):
            core, in_tree = np.empty(metric.n_items), None if weights is None else own[tree.rank]
            found = core_costs_in_tree(metric, tree, min_samples, in_tree, self._workers)
            core[tree.rank] = found[: items.size]
            return core[items]
        # Heaps of twice the usual number settle nearly all items. The rest are measured in full.
        usual = min_samples / own[items].mean()
        k = min(most_needed(own[items], min_samples) - 1, int(2 * usual) + 8)
        costs, rows = self.nearest(k, arange(metric.n_items))
        reached = own[items, None] + np.cumsum(own[np.minimum(rows, metric.n_items)], axis=1)
        costs = np.column_stack((costs, np.full(items.size, np.inf)))
        core = costs[np.arange(items.size), (reached < min_samples).sum(axis=1)]
        core[own[items] >= min_samples] = 0
        is_open = (core == np.inf) & (rows[:, -1] != NOBODY)
        core[is_open] = core_costs_by_rows(
            metric, items[is_open], items, min_samples, own, self._workers
        )
        return core

    def are_core(self, min_samples: int, weights: Float64s | None = None) -> Bools:
        """Tell which items have `min_samples` within the limit, as `core_costs` counts."""
        metric, tree = self._metric, self._tree
        if tree is None or not isinstance(metric, Coordinates):
            return self.core_costs(min_samples, weights) <= self._limit
        weights = None if weights is None else summable(weights[tree.rank], min_samples)
        is_core = np.empty(metric.n_items, bool)
        is_core[tree.rank] = has_enough(
            metric, tree, self._limit, min_samples, weights, self._workers
        )
        return is_core[self._items]

    def n_within(self) -> float:
        """Estimate how many links `within` gives."""
        size = min(_SAMPLE_SIZE, self.queries.size)
        sample = np.sort(np.random.default_rng(0).choice(self.queries, size, replace=False))
        runs = spans(sample.size, 1 + _LINKS_AT_ONCE // max(self._items.size, 1))
        count = sum(self._across(sample[run], self._items).level.size for run in runs)
        count -= sample.size * self._is_self
        return count * self.queries.size / max(sample.size, 1) / (1 + self._is_self)

    def within(self, order: Int32s, n_links: float) -> Iterator[Links]:
        """Yield the links up to the limit, for one run after another of the queries in `order`.

        `a` is the query. Two items are linked once, from the one that comes first.
        """
        place = np.empty(self._metric.n_items, np.int32)
        place[order] = arange(order.size)
        for run in spans(
            order.size, 1 + int(order.size * _LINKS_AT_ONCE / max(n_links, _LINKS_AT_ONCE))
        ):
            if not self._is_self:
                yield self._across(np.sort(order[run]), self._items)
            elif run.stop - run.start < order.size:
                links = self._across(np.sort(order[run]), order[run.start :])
                yield select_links(links, place[links.a] < place[links.b])
            elif self._tree is not None and isinstance(self._metric, Coordinates):
                tree = self._tree._replace(rank=place[self._tree.rank])
                links = within_in_tree(self._metric, tree, tree, self._limit, self._workers)
                yield links if (place[order] == order).all() else renumbered(links, order)
            else:
                a, b, level = self._across(self._items, None)
                is_turned = place[a] > place[b]
                yield Links(np.where(is_turned, b, a), np.where(is_turned, a, b), level)

    def _across(self, queries: Int32s, items: Int32s | None) -> Links:
        metric, tree, workers = self._metric, self._tree, self._workers
        if tree is None or not isinstance(metric, Coordinates):
            return pairs_within(metric, Pairing(queries, items), self._limit, workers)
        source = build_tree(metric, queries, None, workers)
        return within_in_tree(metric, tree, source, self._limit, workers)
