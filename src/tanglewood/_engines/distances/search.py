"""Choosing the quickest exact search for a metric. All give the same hierarchy."""

from typing import Literal

import numpy as np

from tanglewood._engines.distances.all_pairs import Pairing, add_pairs, nearest_pairs, warn_if_slow
from tanglewood._engines.distances.boruvka import tree_links
from tanglewood._engines.distances.coordinates import Coordinates
from tanglewood._engines.distances.copies import links_of_copies, spare_copies
from tanglewood._engines.distances.cores import core_costs_by_rows
from tanglewood._engines.distances.kdtree import KdTree, build_tree, with_ranks
from tanglewood._engines.distances.metric import Metric
from tanglewood._engines.distances.nearest import NOBODY, Bulk, Nearest
from tanglewood._engines.distances.neighbours import work_per_leaf
from tanglewood._engines.distances.prim import prim_links
from tanglewood._engines.distances.tree_search import nearest_in_tree
from tanglewood._engines.forest.kruskal import WEAKEST_LINK
from tanglewood._engines.forest.streaming import GrowingForest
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
from tanglewood._runtime.lanes import WIDTH
from tanglewood._runtime.sorting import sort_links
from tanglewood._runtime.workers import Workers

Algorithm = Literal["auto", "kd_tree", "all_pairs", "prim"]

ALWAYS_TREE_AXES = 6
# Prim is quicker up to these values of points squared times (axes + 4).
_PRIM_BEFORE_TREE, _PRIM_BEFORE_ALL_PAIRS = 2.4e7, 1.3e8
# Rough costs on one core, by which a method is chosen.
_SECONDS_PER_WORK = 3e-9  # one axis, in comparing a leaf with a point or a box
_SECONDS_PER_PROBED = 2e-7  # one coordinate of the thinned tree
HEAP_PENALTY = 3  # of searching point by point, beside a leaf at a time
_PROBE_SHARE = 0.003
_FIRST_PROBE = 1 << 22  # coordinates, so that refusing a tree takes little memory
_SECONDS_PER_ITEM = 1e-5  # what the pass over all pairs spends beside measuring
_SECONDS_PER_NEIGHBOUR = 1.2e-6  # kept in a heap
_SECONDS_PER_SELECTION = 6e-9  # for each cost in a whole row


def metric_forest(
    metric: Metric,
    min_samples: int,
    workers: Workers,
    rank: Ranks = None,
    algorithm: Algorithm = "auto",
    limit: float = WEAKEST_LINK,
    *,
    items: Int32s | None = None,
    core: Float64s | None = None,
) -> Links:
    """Return the forest of the costs or, with `min_samples` above 1, of mutual reachability.

    It ends at the cost `limit`, and links only `items`, if given. `core` costs may be given too.
    """
    items, first = arange(metric.n_items) if items is None else items, None
    if items.size < max(2, min_samples):
        return empty_links()
    is_whole = items.size == metric.n_items
    if isinstance(metric, Coordinates) and is_whole:
        most = _PRIM_BEFORE_TREE if metric.n_axes <= ALWAYS_TREE_AXES else _PRIM_BEFORE_ALL_PAIRS
        is_small = metric.n_items**2 * (metric.n_axes + 4) <= most
        algorithm = "prim" if algorithm == "auto" and is_small else algorithm
    if isinstance(metric, Coordinates) and algorithm == "prim":
        if min_samples > 1:
            core = core_costs_by_rows(metric, items, items, min_samples, None, workers)
        links = prim_links(metric, core, rank)
    else:
        if metric.contents is not None and is_whole and core is None:
            first = spare_copies(metric.contents, rank, min_samples, workers)  # enough for any core
        items = items if first is None else items[first < 0]
        links = _searched_links(metric, items, (min_samples, core), workers, rank, algorithm, limit)
    if first is not None:
        links = join_links([links, links_of_copies(metric, links, first, rank)])
    forest = sort_links(links, workers)
    forest = select_links(forest, slice(forest.level.searchsorted(limit, "right")))
    return forest if rank is None else renumbered(forest, inverse_permutation(rank))


def _searched_links(
    metric: Metric,
    items: Int32s,
    density: tuple[int, Float64s | None],
    workers: Workers,
    rank: Ranks,
    algorithm: Algorithm,
    limit: float,
) -> Links:
    min_samples, core = density
    if items.size < 2:
        return empty_links()
    if isinstance(metric, Coordinates) and algorithm != "all_pairs":
        build = build_tree if algorithm == "kd_tree" else tree_if_quicker
        if tree := build(metric, items, rank, workers):
            if core is not None:
                core = core[tree.rank if rank is None else inverse_permutation(rank)[tree.rank]]
            return tree_links(metric, tree, min_samples - 1, core, workers)
    pairing, forest = Pairing(items), GrowingForest(metric.n_items, workers, rank, limit)
    by_rows = items.size * (metric.seconds_per_pair + _SECONDS_PER_SELECTION)
    metric.prepare_screen(pairing.size, limit, workers)
    warn_if_slow(metric, pairing.size * min(min_samples, 2), workers.threads)
    by_heaps = items.size / 2 * metric.seconds_per_pair + min_samples * _SECONDS_PER_NEIGHBOUR
    if min_samples > 1 and by_heaps > by_rows:
        core = np.full(metric.n_items, np.inf)
        core[items] = core_costs_by_rows(metric, items, items, min_samples, None, workers)
    elif min_samples > 1:
        near = nearest_pairs(metric, pairing, min_samples - 1, forest.sieve.rank, workers, limit)
        core, is_found = np.full(metric.n_items, np.inf), near.rank != NOBODY
        core[items] = np.where(is_found[:, 0], near.cost[:, 0], np.inf)
        # Most of the forest is among the neighbours, so the bars start near their ends.
        a = np.repeat(items, is_found.sum(axis=1))
        b = inverse_permutation(forest.sieve.rank)[near.rank[is_found]]
        forest.add(Links(a, b, np.maximum(core[a], core[b])))
    add_pairs(forest, metric, pairing, core, workers)
    return renumbered(forest.links, rank)


def grown_forest(
    metric: Metric, known: Links, new: Int32s, workers: Workers, rank: Ranks, limit: float
) -> Links:
    """Add some `new` items to the forest of all the others, comparing only pairs with a new one."""
    n_old = metric.n_items - new.size
    if isinstance(metric, Coordinates) and metric.n_axes <= ALWAYS_TREE_AXES and new.size > 300:
        return metric_forest(metric, 1, workers, rank, limit=limit)  # it compares fewer still
    forest = GrowingForest(metric.n_items, workers, rank, limit)
    forest.add(select_links(known, known.level <= limit))
    if new.size > 16:
        metric.prepare_screen(new.size * (n_old + new.size / 2), limit, workers)
    old = np.delete(arange(metric.n_items), new)
    add_pairs(forest, metric, Pairing(new, old), None, workers, both_ways=False)
    add_pairs(forest, metric, Pairing(new), None, workers)
    return forest.links


def near_rows(
    metric: Coordinates, k: int, bulk: Bulk | None, workers: Workers
) -> tuple[Int32s, Nearest]:
    """Give an order of the rows and, by place in it, neighbours. Costs may be slightly low."""
    items, k = arange(metric.n_items), min(k, metric.n_items - 1)
    if tree := tree_if_quicker(metric, items, None, workers, HEAP_PENALTY):
        order, tree = tree.rank, with_ranks(tree, items)
        bulk = bulk and bulk._replace(of_item=bulk.of_item[order])
        return order, nearest_in_tree(metric, tree, tree, k, WEAKEST_LINK, workers, bulk)
    metric.is_rough = True
    metric.prepare_screen(Pairing(items).size, WEAKEST_LINK, workers)
    return items, nearest_pairs(metric, Pairing(items), k, items, workers, bulk=bulk)


def tree_if_quicker(
    metric: Coordinates, items: Int32s, rank: Ranks, workers: Workers, penalty: float = 1
) -> KdTree | None:
    """Build the kd-tree if it beats all pairs, as it does for points of few degrees of freedom."""
    n_points, n_axes = items.size, metric.n_axes
    if n_axes <= ALWAYS_TREE_AXES:
        return build_tree(metric, items, rank, workers)
    all_seconds = n_points * (n_points / 2 * metric.seconds_per_screened_pair + _SECONDS_PER_ITEM)
    affordable = (
        all_seconds / penalty / (n_points / WIDTH * (n_axes + 6) * _SECONDS_PER_WORK)
    )  # for a leaf
    # Ask a thinned tree first, which costs little. Where it prunes nothing, work grows as n does.
    step = max(4, min(200_000 // n_points, n_points // 256))
    step = max(
        step, int(n_points / max(_PROBE_SHARE * all_seconds / n_axes / _SECONDS_PER_PROBED, 256))
    )
    n_leaves = min(3 + n_points // 4000, 24)
    steps = {step, max(step, n_points * n_axes // _FIRST_PROBE)}
    for step in sorted(steps, reverse=True):
        thin = build_tree(metric, items[::step], None, workers)
        thin_work = work_per_leaf(metric, thin, n_leaves)
        if thin_work * step ** min(thin_work / thin.rank.size, 1) > 2 * affordable:
            return None
    tree = build_tree(metric, items, rank, workers)
    work = work_per_leaf(metric, tree, n_leaves)
    if work > thin_work * step**0.85:  # clumps that are read whole, and again to link them
        work *= 1 + n_axes / 6
    return tree if work < affordable else None
