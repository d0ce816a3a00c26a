"""Searching some rows for their neighbours among others. `choosing` picks the class."""

from collections.abc import Iterable, Iterator

import numpy as np

from tanglewood._engines.brute.neighbours import (
    Heaps,
    core_costs_by_rows,
    nearest_pairs,
    pairs_within,
)
from tanglewood._engines.brute.tiling import Pairing
from tanglewood._engines.kdtree.building import build_tree, with_ranks
from tanglewood._engines.kdtree.core_costs import core_costs_in_tree
from tanglewood._engines.kdtree.nearest import nearest_in_tree
from tanglewood._engines.kdtree.radius import has_enough, within_in_tree
from tanglewood._engines.kdtree.tree import KdTree
from tanglewood._engines.metrics.heaps import NOBODY, Nearest, sort_heaps
from tanglewood._engines.metrics.metric import Metric
from tanglewood._engines.pigeonhole.index import Plan, close_pairs
from tanglewood._runtime.arrays import (
    Bools,
    Float64s,
    Int32s,
    Links,
    arange,
    join_links,
    renumbered,
    select_links,
)
from tanglewood._runtime.sorting import stable_order
from tanglewood._runtime.weights import most_needed, summable
from tanglewood._runtime.workers import Workers, spans

_SAMPLE_SIZE = 64  # queries, whose links estimate those of all
_LINKS_AT_ONCE = 1 << 23  # 128 MB of them
# Rough costs on one core, by which core costs are found one way or the other.
_SECONDS_PER_NEIGHBOUR = 1.2e-6  # kept in a heap
_SECONDS_PER_SELECTION = 6e-9  # for each cost in a whole row


class Search:
    """Searches `items`, some of a metric's rows in rising order, for the neighbours of `queries`.

    Without queries, it searches for those of the items themselves, and none is its own. No cost
    above `limit` is found. This class compares all pairs; a subclass with an index replaces
    the private methods.
    """

    def __init__(
        self, metric: Metric, items: Int32s, queries: Int32s | None, limit: float, workers: Workers
    ) -> None:
        self.metric, self.items, self.limit, self.workers = metric, items, limit, workers
        self.is_self = queries is None
        self.queries = items if queries is None else queries
        self.pairing = Pairing(items) if queries is None else Pairing(queries, items)

    def nearest(self, k: int, rank: Int32s) -> Nearest:
        """Give the ranks of each query's `k` nearest, in order. `rank` has one for every row."""
        n_others = self.items.size - 1 if self.is_self else self.items.size
        near = self._heaps(max(min(k, n_others), 1), rank)
        self.workers.map(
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
        own = np.zeros(self.metric.n_items + 1)  # the last is for a neighbour that was not found
        own[self.items] = 1 if weights is None else summable(weights[self.items], min_samples)
        if own.sum() < min_samples:
            return np.full(self.items.size, np.inf)
        if own[self.items].min() >= min_samples:
            return np.zeros(self.items.size)
        return self._core_costs(min_samples, own, is_weighted=weights is not None)

    def are_core(self, min_samples: int, weights: Float64s | None = None) -> Bools:
        """Tell which items have `min_samples` within the limit, as `core_costs` counts."""
        return self.core_costs(min_samples, weights) <= self.limit

    def n_within(self) -> float:
        """Estimate how many links `within` gives."""
        per_query = self._links_per_query(_SAMPLE_SIZE)
        # If links are few, a larger sample costs little, and shows a crowd that is a small share.
        if per_query < _SAMPLE_SIZE and (larger := int(self.queries.size**0.5)) > 2 * _SAMPLE_SIZE:
            per_query = self._links_per_query(larger)
        return self.queries.size * ((per_query - 1) / 2 if self.is_self else per_query)

    def _links_per_query(self, size: int) -> float:
        size = min(size, self.queries.size)
        sample = np.sort(np.random.default_rng(size).choice(self.queries, size, replace=False))
        runs = spans(size, 1 + _LINKS_AT_ONCE * size // _SAMPLE_SIZE // max(self.items.size, 1))
        return sum(self._across(sample[run], self.items).level.size for run in runs) / max(size, 1)

    def within(self, order: Int32s, n_links: float) -> Iterator[Links]:
        """Yield about `n_links` links up to the limit, for one run after another of the queries.

        The queries go in `order`, and `a` is the query. Two items are linked once, from the one
        that comes first.
        """
        place = np.empty(self.metric.n_items, np.int32)
        place[order] = arange(order.size)
        share = _LINKS_AT_ONCE / max(n_links, _LINKS_AT_ONCE)
        for run in spans(order.size, 1 + int(order.size * share)):
            if not self.is_self:
                yield self._across(np.sort(order[run]), self.items)
            elif run.stop - run.start == order.size:
                yield self._among_items(order, place)
            else:
                links = self._across(np.sort(order[run]), order[run.start :])
                yield select_links(links, place[links.a] < place[links.b])

    def _heaps(self, k: int, rank: Int32s) -> Nearest:
        return nearest_pairs(
            self.metric, self.pairing, k, rank, self.workers, self.limit, both_ways=False
        )

    def _core_costs(self, min_samples: int, weights: Float64s, *, is_weighted: bool) -> Float64s:
        """Heaps of twice the usual number settle most items. The rest are measured in full."""
        metric, items, own = self.metric, self.items, weights[self.items]
        k = min(most_needed(own, min_samples) - 1, int(2 * min_samples / own.mean()) + 8)
        by_heaps = items.size / 2 * metric.seconds_per_filtered_pair + k * _SECONDS_PER_NEIGHBOUR
        if by_heaps > items.size * (metric.seconds_per_pair + _SECONDS_PER_SELECTION):
            given = weights if is_weighted else None
            return core_costs_by_rows(metric, items, items, min_samples, given, self.workers)
        costs, rows = self.nearest(k, arange(metric.n_items))
        reached = own[:, None] + np.cumsum(weights[np.minimum(rows, metric.n_items)], axis=1)
        costs = np.column_stack((costs, np.full(items.size, np.inf)))
        core = costs[np.arange(items.size), (reached < min_samples).sum(axis=1)]
        core[own >= min_samples] = 0
        is_open = (core == np.inf) & (rows[:, -1] != NOBODY)
        core[is_open] = core_costs_by_rows(
            metric, items[is_open], items, min_samples, weights, self.workers
        )
        return core

    def _across(self, queries: Int32s, items: Int32s) -> Links:
        """Link some queries with at least those `items`, which are some of the search's own."""
        return join_links(self._close_pairs(Pairing(queries, items)))

    def _close_pairs(self, pairing: Pairing) -> Iterable[Links]:
        return [pairs_within(self.metric, pairing, self.limit, self.workers)]

    def _among_items(self, order: Int32s, place: Int32s) -> Links:
        """Link each two items once, from the one whose `place` in `order` is the lower."""
        a, b, level = join_links(self._close_pairs(self.pairing))
        is_turned = place[a] > place[b]
        return Links(np.where(is_turned, b, a), np.where(is_turned, a, b), level)


class TreeSearch(Search):
    """The same searches in a kd-tree of the items, whose ranks are their rows."""

    def __init__(self, plain: Search, tree: KdTree) -> None:
        vars(self).update(vars(plain))
        self._tree = tree

    def are_core(self, min_samples: int, weights: Float64s | None = None) -> Bools:
        tree = self._tree
        weights = None if weights is None else summable(weights[tree.rank], min_samples)
        is_core = np.empty(self.metric.n_items, np.bool_)
        is_core[tree.rank] = has_enough(tree, self.limit, min_samples, weights, self.workers)
        return is_core[self.items]

    def _tree_of(self, queries: Int32s) -> KdTree:
        assert self.metric.space is not None
        return build_tree(self.metric.space, queries, None, self.workers)

    def _heaps(self, k: int, rank: Int32s) -> Nearest:
        tree = with_ranks(self._tree, rank[self._tree.rank])
        queries = tree if self.is_self else self._tree_of(self.queries)
        near = nearest_in_tree(tree, queries, k, self.limit, self.workers)
        by_row = stable_order(self._tree.rank if self.is_self else queries.rank, self.workers)
        return Nearest(near.cost.take(by_row, axis=0), near.rank.take(by_row, axis=0))

    def _core_costs(self, min_samples: int, weights: Float64s, *, is_weighted: bool) -> Float64s:
        tree, core = self._tree, np.empty(self.metric.n_items)
        in_tree = weights[tree.rank] if is_weighted else None
        core[tree.rank] = core_costs_in_tree(tree, min_samples, in_tree, self.workers)[
            : tree.rank.size
        ]
        return core[self.items]

    def _across(self, queries: Int32s, items: Int32s) -> Links:
        return within_in_tree(self._tree, self._tree_of(queries), self.limit, self.workers)

    def _among_items(self, order: Int32s, place: Int32s) -> Links:
        tree = self._tree._replace(rank=place[self._tree.rank])
        links = within_in_tree(tree, tree, self.limit, self.workers)
        return links if (place[order] == order).all() else renumbered(links, order)


class IndexSearch(Search):
    """The same searches by the pigeonhole index, which lists all pairs up to the limit."""

    def __init__(self, plain: Search, plan: Plan) -> None:
        vars(self).update(vars(plain))
        self._plan = plan

    def n_within(self) -> float:
        return self._plan.close_share * self.pairing.size

    def _close_pairs(self, pairing: Pairing) -> Iterable[Links]:
        return close_pairs(self.metric, self._plan, pairing, self.limit, self.workers)

    def _heaps(self, k: int, rank: Int32s) -> Nearest:
        heaps = Heaps.of(self.queries, k, rank, self.limit)
        for links in self._close_pairs(self.pairing):
            heaps.push(links, self.workers)
        return heaps.near
