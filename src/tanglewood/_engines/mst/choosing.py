"""Choosing the quickest algorithm for a metric's spanning forest. All give the same one."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from tanglewood._engines.brute.neighbours import core_costs_by_rows
from tanglewood._engines.brute.tiling import Pairing, warn_if_slow
from tanglewood._engines.forest.kruskal import WEAKEST_LINK
from tanglewood._engines.forest.streaming import GrowingForest
from tanglewood._engines.kdtree.building import build_tree
from tanglewood._engines.metrics.duplicates import KEPT, originals_of
from tanglewood._engines.metrics.metric import Metric
from tanglewood._engines.mst.all_pairs import add_pairs
from tanglewood._engines.mst.boruvka import boruvka_links
from tanglewood._engines.mst.prim import prim_links
from tanglewood._engines.mst.seeding import FEWEST_ITEMS, likely_links
from tanglewood._engines.neighbours.choosing import ALWAYS_TREE_AXES, tree_if_quicker
from tanglewood._engines.neighbours.search import IndexSearch, Search
from tanglewood._engines.pigeonhole.index import close_pairs, plan_for
from tanglewood._runtime.arrays import (
    Float64s,
    Int32s,
    Links,
    Ranks,
    arange,
    empty_links,
    inverse_permutation,
    join_links,
    renumbered,
    select_links,
)
from tanglewood._runtime.sorting import sort_links
from tanglewood._runtime.workers import Workers

Algorithm = Literal["auto", "kd_tree", "all_pairs", "prim"]

# Prim is quicker up to these values of points squared times (axes + 4): about 2,000 points in the
# plane, where the other is the kd-tree, and 1,400 of 64 axes.
_PRIM_BEFORE_TREE, _PRIM_BEFORE_ALL_PAIRS = 2.4e7, 1.3e8
_MOST_ADDED_BY_PAIRS = 300  # new points of few axes; with more, a new kd-tree compares fewer pairs
_FEW_ADDED = 16  # so few are compared with all in less time than a prefilter takes to prepare
_FEW_LINKS = 12  # for each item; measuring so many takes about as long as seeding a forest


class _Job(NamedTuple):
    metric: Metric
    items: Int32s
    rank: Ranks
    limit: float
    min_samples: int
    core: Float64s | None  # of each of the metric's rows, if given


def metric_forest(
    metric: Metric,
    workers: Workers,
    rank: Ranks = None,
    algorithm: Algorithm = "auto",
    *,
    limit: float = WEAKEST_LINK,
    items: Int32s | None = None,
    min_samples: int = 1,
    core: Float64s | None = None,
) -> Links:
    """Return the forest of the costs, up to `limit`, among all rows or only some `items`.

    With `min_samples` above 1, or with ready `core` costs, it is that of mutual reachability.
    """
    items = arange(metric.n_items) if items is None else items
    if items.size < max(2, min_samples):
        return empty_links()
    job, is_whole = (
        _Job(metric, items, rank, limit, min_samples, core),
        items.size == metric.n_items,
    )
    if is_whole and _suits_prim(metric, algorithm):
        links = _by_prim(job, workers)
    elif is_whole and core is None:
        links = _without_duplicates(job, algorithm, workers)
    else:
        links = _by_search(job, algorithm, workers)
    forest = sort_links(links, workers)
    forest = select_links(forest, slice(forest.level.searchsorted(limit, "right")))
    return forest if rank is None else renumbered(forest, inverse_permutation(rank))


# Each of the following gives links whose ends are ranks, in any order.


def _suits_prim(metric: Metric, algorithm: Algorithm) -> bool:
    if metric.space is None or algorithm not in ("auto", "prim"):
        return False
    n_axes = metric.space.values.shape[1]
    most = _PRIM_BEFORE_TREE if n_axes <= ALWAYS_TREE_AXES else _PRIM_BEFORE_ALL_PAIRS
    return algorithm == "prim" or metric.n_items**2 * (n_axes + 4) <= most


def _by_prim(job: _Job, workers: Workers) -> Links:
    assert job.metric.space is not None
    core = job.core
    if job.min_samples > 1:  # so few rows are not worth a prefilter, and so nor are heaps
        core = core_costs_by_rows(job.metric, job.items, job.items, job.min_samples, None, workers)
    return prim_links(job.metric.space, core, job.rank)


def _without_duplicates(job: _Job, algorithm: Algorithm, workers: Workers) -> Links:
    """Search only `min_samples` of equal rows, which is enough for any core cost.

    Each further duplicate is a leaf. It goes to its original, unless that is just as near to a row
    of lower rank.
    """
    metric, original = job.metric, None
    if metric.contents is not None:
        original = originals_of(metric.contents, job.rank, job.min_samples, workers)
    if original is None:
        return _by_search(job, algorithm, workers)
    links = _by_search(job._replace(items=job.items[original == KEPT]), algorithm, workers)
    spare = job.items[original != KEPT]
    leaves = Links(original[spare], spare, np.zeros(spare.size))
    if not metric.is_zero_to_itself:
        leaves = leaves._replace(level=metric.pairs(leaves.a, leaves.a))
    leaves, lowest_at_zero = renumbered(leaves, job.rank), arange(metric.n_items)
    a, b, _ = select_links(links, np.flatnonzero(links.level == 0))
    np.minimum.at(lowest_at_zero, np.maximum(a, b), np.minimum(a, b))
    return join_links([links, leaves._replace(a=lowest_at_zero[leaves.a])])


def _by_search(job: _Job, algorithm: Algorithm, workers: Workers) -> Links:
    if job.items.size < 2:
        return empty_links()
    metric, rank, core, tree = job.metric, job.rank, job.core, None
    search = Search(metric, job.items, None, job.limit, workers)
    if algorithm == "auto" and (plan := plan_for(metric, search.pairing, job.limit)):
        batches = close_pairs(metric, plan, search.pairing, job.limit, workers)
        return _by_close_pairs(job, IndexSearch(search, plan), batches)
    if algorithm == "kd_tree" and metric.space is not None:
        tree = build_tree(metric.space, job.items, rank, workers)
    elif algorithm != "all_pairs":
        tree = tree_if_quicker(metric, job.items, rank, workers)
    if tree is None:
        return _by_all_pairs(job, search)
    if core is not None:
        core = core[tree.rank if rank is None else inverse_permutation(rank)[tree.rank]]
    return boruvka_links(tree, job.min_samples, core, workers)


def _core_costs(job: _Job, search: Search) -> Float64s | None:
    """Give one for each of the metric's rows, unless the forest is of the plain costs."""
    if job.min_samples == 1:
        return job.core
    core = np.full(job.metric.n_items, np.inf)
    core[job.items] = search.core_costs(job.min_samples)
    return core


def _raised(metric: Metric, links: Links, core: Float64s | None) -> Links:
    """Give links the costs that count, as a tile would."""
    costs = links.level
    if core is not None:
        costs = np.maximum(costs, np.maximum(core[links.a], core[links.b]))
    if metric.is_rooted:  # costs with one root must tie
        costs = np.square(np.sqrt(costs))
    return links._replace(level=costs)


def _by_close_pairs(job: _Job, search: Search, batches: Iterable[Links]) -> Links:
    """Build the forest from all the pairs within the limit."""
    core = _core_costs(job, search)
    forest = GrowingForest(job.metric.n_items, search.workers, job.rank, job.limit)
    forest.add_all(_raised(job.metric, links, core) for links in batches)
    return renumbered(forest.links, job.rank)


def _by_all_pairs(job: _Job, search: Search) -> Links:
    metric, workers, is_large = job.metric, search.workers, job.items.size >= FEWEST_ITEMS
    metric.prepare_prefilter(search.pairing.size, job.limit, workers)
    warn_if_slow(metric, search.pairing.size * min(job.min_samples, 2), workers.threads)
    n_links = search.n_within() if is_large and job.limit < WEAKEST_LINK else np.inf
    if n_links <= _FEW_LINKS * job.items.size:  # no forest would be a tighter threshold
        workers.stage("Comparing all pairs", search.pairing.size)
        return _by_close_pairs(job, search, search.within(job.items, n_links))

    core = _core_costs(job, search)
    forest = GrowingForest(metric.n_items, workers, job.rank, job.limit)
    if is_large and metric.likely_nearest is not None:
        seeds = _raised(metric, likely_links(metric, job.items, workers), core)
        forest.add(select_links(seeds, seeds.level <= job.limit))
    add_pairs(forest, metric, search.pairing, core, workers)
    return renumbered(forest.links, job.rank)


def grown_forest(
    metric: Metric, known: Links, new: Int32s, workers: Workers, rank: Ranks, limit: float
) -> Links:
    """Add some `new` items to the forest of all the others, comparing only pairs with a new one."""
    space, old = metric.space, np.delete(arange(metric.n_items), new)
    has_few_axes = space is not None and space.values.shape[1] <= ALWAYS_TREE_AXES
    if has_few_axes and new.size > _MOST_ADDED_BY_PAIRS:
        return metric_forest(metric, workers, rank, limit=limit)
    forest = GrowingForest(metric.n_items, workers, rank, limit)
    forest.add(select_links(known, known.level <= limit))
    for pairing in (Pairing(new, old), Pairing(new)):
        if (plan := plan_for(metric, pairing, limit)) is not None:
            forest.add_all(close_pairs(metric, plan, pairing, limit, workers))
            continue
        if new.size > _FEW_ADDED:
            metric.prepare_prefilter(new.size * (old.size + new.size / 2), limit, workers)
        add_pairs(forest, metric, pairing, None, workers, both_ways=False)
    return forest.links
