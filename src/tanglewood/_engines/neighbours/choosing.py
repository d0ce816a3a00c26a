"""Choosing among the kd-tree, the pigeonhole index and all pairs. All give the same answers.

The estimates count work, and never time it, so that a choice depends only on the input.
"""

from tanglewood._engines.brute.neighbours import nearest_pairs
from tanglewood._engines.brute.tiling import Pairing, warn_if_slow
from tanglewood._engines.forest.kruskal import WEAKEST_LINK
from tanglewood._engines.kdtree.building import build_tree, with_ranks
from tanglewood._engines.kdtree.leaf_lists import work_per_leaf
from tanglewood._engines.kdtree.nearest import nearest_in_tree
from tanglewood._engines.kdtree.tree import KdTree
from tanglewood._engines.metrics.heaps import Nearest
from tanglewood._engines.metrics.metric import Metric
from tanglewood._engines.metrics.terms import Terms
from tanglewood._engines.neighbours.search import IndexSearch, Search, TreeSearch
from tanglewood._engines.pigeonhole.index import plan_for
from tanglewood._runtime.arrays import Int32s, Ranks, arange
from tanglewood._runtime.lanes import WIDTH
from tanglewood._runtime.workers import Workers

ALWAYS_TREE_AXES = 6  # in so few, the tree wins on any points

_FEW_QUERIES = 40  # comparing so few with all is quicker than preparing anything
_HEAP_PENALTY = 3  # of searching point by point, beside a leaf at a time
# Rough costs on one core.
_SECONDS_PER_WORK = 3e-9  # one axis, in comparing a leaf with a point or a box
_SECONDS_PER_PROBED = 2e-7  # one coordinate of a thinned tree
_SECONDS_PER_ITEM = 1e-5  # what the pass over all pairs spends beside measuring
_PROBE_SHARE = 0.003  # of the time of that pass, which a thinned tree may take
_FIRST_PROBE = 1 << 22  # coordinates, so that refusing a tree takes little memory


def search_for(
    metric: Metric, items: Int32s, queries: Int32s | None, limit: float, workers: Workers
) -> Search:
    """Prepare the quickest `Search` of some items, which rise, up to the cost `limit`."""
    plain = Search(metric, items, queries, limit, workers)
    if min(items.size, plain.queries.size) <= _FEW_QUERIES:
        return plain
    if (plan := plan_for(metric, plain.pairing, limit)) is not None:
        return IndexSearch(plain, plan)
    if (space := metric.space) is not None:
        # In many dimensions, trying a tree pays only for a job near the size of all pairs.
        is_large = plain.pairing.size > items.size**2 / 8
        if is_large or space.values.shape[1] <= ALWAYS_TREE_AXES:
            tree = tree_if_quicker(metric, items, None, workers, _HEAP_PENALTY)
            if tree is not None:
                return TreeSearch(plain, tree)
    metric.prepare_prefilter(plain.pairing.size, limit, workers)
    warn_if_slow(metric, plain.pairing.size, workers.threads)
    return plain


def rough_neighbours(
    metric: Metric, k: int, terms: Terms | None, workers: Workers
) -> tuple[Int32s, Nearest]:
    """Give an order of the rows and, by place in it, their heaps. Costs may be slightly low."""
    items, k = arange(metric.n_items), min(k, metric.n_items - 1)
    if (tree := tree_if_quicker(metric, items, None, workers, _HEAP_PENALTY)) is None:
        metric.prepare_prefilter(Pairing(items).size, WEAKEST_LINK, workers)
        return items, nearest_pairs(
            metric, Pairing(items), k, items, workers, terms=terms, takes_lower_bounds=True
        )
    order, tree = tree.rank, with_ranks(tree, items)
    if terms is not None:
        terms = terms._replace(of_item=terms.of_item[order])
    return order, nearest_in_tree(tree, tree, k, WEAKEST_LINK, workers, terms)


def tree_if_quicker(
    metric: Metric, items: Int32s, rank: Ranks, workers: Workers, penalty: float = 1
) -> KdTree | None:
    """Build the kd-tree if it beats all pairs, as it does for points of few degrees of freedom.

    It must do so even if its search takes `penalty` times as long as that of `leaf_lists`.
    """
    if (space := metric.space) is None:
        return None
    n_points, n_axes = items.size, space.values.shape[1]
    if n_axes <= ALWAYS_TREE_AXES:
        return build_tree(space, items, rank, workers)
    seconds = n_points * (n_points / 2 * metric.seconds_per_filtered_pair + _SECONDS_PER_ITEM)
    seconds_per_work = n_points / WIDTH * (n_axes + 6) * _SECONDS_PER_WORK * penalty
    affordable = seconds / seconds_per_work  # the `work_per_leaf` at which both take as long

    # Ask a thinned tree first, which costs little: one of every `step`-th point.
    affordable_points = max(_PROBE_SHARE * seconds / n_axes / _SECONDS_PER_PROBED, 256)
    step = max(4, min(200_000 // n_points, n_points // 256), int(n_points / affordable_points))
    n_leaves = min(3 + n_points // 4000, 24)
    for thinning in sorted({step, max(step, n_points * n_axes // _FIRST_PROBE)}, reverse=True):
        thin = build_tree(space, items[::thinning], None, workers)
        thin_work = work_per_leaf(thin, n_leaves)
        # Where the tree prunes nothing, work grows as the points do; where it prunes all, not at
        # all.
        share_read = min(thin_work / thin.rank.size, 1)
        if thin_work * thinning**share_read > 2 * affordable:
            return None

    tree = build_tree(space, items, rank, workers)
    work = work_per_leaf(tree, n_leaves)
    if work > thin_work * step**0.85:  # clumps that are read whole, and again to link them
        work *= 1 + n_axes / 6
    return tree if work < affordable else None
