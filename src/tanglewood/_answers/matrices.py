"""A hierarchy as the arrays that other libraries read."""

import numpy as np

from tanglewood._engines.forest.merge_levels import all_merge_levels
from tanglewood._engines.tree.building import Tree, binary_merges, multiway_tree
from tanglewood._engines.tree.cuts import components, first_members
from tanglewood._engines.tree.paths import hang
from tanglewood._engines.tree.spans import add_sizes_up, first_places
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import Float64s, Int32s, Links, join_links, renumbered, select_links
from tanglewood._runtime.limits import require_memory
from tanglewood._runtime.messages import InputError, number
from tanglewood._runtime.sorting import stable_order


def linkage_matrix(record: Record, join_at: float) -> Float64s:
    """Give SciPy's four columns: the two nodes merged, the height and the size."""
    record.require("a linkage matrix")
    merges = binary_merges(record.n_items, forest := joined_forest(record, join_at))
    return np.column_stack((merges.left, merges.right, forest.level, merges.size))


def heights(record: Record) -> Float64s:
    """Give the height of each link: a distance itself, and ``top - s`` for a similarity."""
    level = record.forest.level
    if not record.is_similarity:
        return level
    return np.maximum(level - level[np.isfinite(level)][:1].sum(), 0)


def joined_forest(record: Record, join_at: float) -> Links:
    """Give the links at their heights, and link the other trees to that of the smallest id."""
    n_items, forest = record.n_items, record.forest._replace(level=heights(record))
    if forest.level.size >= n_items - 1:
        return forest
    if not join_at >= (top := forest.level.max(initial=0)):
        raise InputError(f"must be at least the greatest height, {number(top)}", option="join_at")
    first, order = first_members(components(n_items, forest), record.ids.order), record.ids.order
    roots = order[first[order] == order][1:]
    return join_links(
        [forest, Links(np.full_like(roots, order[0]), roots, np.full(roots.size, float(join_at)))]
    )


def ultrametric(record: Record) -> Float64s:
    """Give the merge level of every pair, in the user's units."""
    record.require("the matrix of merge levels")
    require_memory(
        8 * record.n_items**2,
        f"the square matrix of {record.n_items:,} items",
        "merge_level gives one pair's value",
    )
    matrix = all_merge_levels(record.merge_levels)
    np.fill_diagonal(matrix, record.item_level)
    return np.subtract(0.0, matrix, out=matrix) if record.is_similarity else matrix


def branches(record: Record, join_at: float) -> tuple[Int32s, Float64s, Int32s, Int32s]:
    """Lay the tree out for Newick: the path between two leaves is the height of their merge.

    A forest's roots meet at `join_at`, unless that is infinite. Siblings follow their smallest id,
    which makes the text independent of row order.
    """
    record.require("a Newick tree")
    forest, tree, nodes = joined_forest(record, join_at), record.tree, record.node_of_link
    if join_at < np.inf and forest.level.size > nodes.size:
        costs = np.append(record.forest.level, np.full(forest.level.size - nodes.size, np.inf))
        tree, nodes = multiway_tree(record.n_items, forest._replace(level=costs), record.item_level)
    height = np.zeros(tree.level.size)
    height[nodes] = forest.level[: nodes.size]
    return _laid_out(tree, (height[tree.parent] - height) / 2, record.ids.order)


def spanning_branches(record: Record, join_at: float) -> tuple[Int32s, Float64s, Int32s, Int32s]:
    """Lay the forest's links out for Newick. An item with links below it is a leaf of length 0."""
    if not record.kind.links_are_pairs:
        cause = "this hierarchy merges clusters, so it has no spanning tree of items"
        raise InputError(cause, "write plain Newick, or build it by single linkage")
    record.require("a spanning tree")
    n_items, order, forest = record.n_items, record.ids.order, joined_forest(record, join_at)
    links = renumbered(select_links(forest, forest.level < np.inf), record.ids.ties)
    above, link, depth = hang(n_items, links)  # by rank, so that row order plays no part
    hangs = above != np.arange(n_items)
    inner = np.unique(above[hangs])
    inner = inner[stable_order(-depth[inner])]
    node = order.copy()
    node[inner] = n_items + np.arange(inner.size)
    parent, length = np.full(n_items + inner.size, -1, np.int32), np.zeros(n_items + inner.size)
    parent[order[inner]] = node[inner]
    parent[node[hangs]] = node[above[hangs]]
    length[node[hangs]] = forest.level[link[hangs]]
    add_sizes_up(parent, size := (np.arange(parent.size) < n_items).astype(np.int32))
    return _laid_out(Tree(parent, length, size), length, order)


def _laid_out(
    tree: Tree, length: Float64s, order: Int32s
) -> tuple[Int32s, Float64s, Int32s, Int32s]:
    start = first_places(tree, order)
    return tree.parent, length, start, start + tree.size
