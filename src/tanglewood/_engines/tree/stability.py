"""HDBSCAN's choice of clusters, on the multi-way tree.

Going down, a *cluster* follows one child for as long as only one has `min_size` items; the
items of smaller children leave it. Where two or more children are that large, each begins a
cluster of its own. Cluster 0 is the whole, and holds the roots of a forest at infinite distance.

References
----------
Campello, Moulavi, Zimek and Sander, *Hierarchical density estimates for data clustering,
visualization, and outlier detection*.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.tree.building import Tree
from tanglewood._engines.tree.cuts import NOISE
from tanglewood._runtime.arrays import Array, Bools, Float64s, Int32s
from tanglewood._runtime.kernels import inline, kernel

_TOP_DENSITY = 1e290  # stands for 1 / 0, and still leaves every sum finite


class StableNodes(NamedTuple):
    """The options of the choice."""

    min_size: int
    by_leaves: bool
    epsilon: float
    allow_single: bool
    max_size: int


class Condensed(NamedTuple):
    """The clusters. A parent comes before its children, which are numbered consecutively."""

    parent: Int32s
    n_children: Int32s
    size: Float64s
    birth: Float64s  # the distance at which it splits off
    death: Float64s  # the distance at which it ends
    mass: Float64s


class Stable(NamedTuple):
    """The choice, with all that it rests on."""

    clusters: Condensed
    reach: float  # the weakest level at which an item belongs to the whole, if that is chosen
    chosen: Int32s  # for each cluster, the chosen one that holds it, or `NOISE`
    cluster_of: Int32s  # the cluster that each item leaves,
    exit_level: Float64s  # and the distance at which it does
    partition: Int32s
    strength: Float64s


def select_stable(tree: Tree, n_items: int, options: StableNodes) -> Stable:
    """Choose the clusters. Sizes may be weights; an item is never a cluster by itself."""
    total = float(tree.size[:n_items].sum())
    room, n_nodes = 2 * min(int(total / options.min_size), n_items) + 1, tree.parent.size
    clusters = Condensed(*np.zeros((2, room), np.int32), *np.zeros((4, room)))
    cluster_of, exit_level = np.empty(n_nodes + 1, np.int32), np.empty(n_nodes + 1)
    large = np.zeros(n_nodes + 1, np.int32), np.zeros(n_nodes + 1, tree.size.dtype)
    clusters.size[0] = total
    count = _condense(tree, n_items, options.min_size, large, clusters, cluster_of, exit_level)
    clusters = Condensed._make(column[:count] for column in clusters)
    chosen, scratch = np.empty(count, np.int32), clusters._replace(mass=clusters.mass.copy())
    _choose(scratch, options, np.zeros(count, np.bool_), np.zeros(count, np.int32), chosen)
    partition, exit_level = chosen[cluster_of[:n_items]], exit_level[:n_items]
    # Of the whole, only the densest part counts as the single cluster.
    reach = min(options.epsilon or clusters.death[0], np.finfo(np.float64).max)
    partition[(partition == 0) & (exit_level > reach)] = NOISE
    strength = strengths(clusters, partition, exit_level)
    return Stable(clusters, reach, chosen, cluster_of[:n_items], exit_level, partition, strength)


def strengths(clusters: Condensed, partition: Int32s, level: Float64s) -> Float64s:
    """Tell how firmly items that leave at some levels belong to their clusters, from 0 to 1."""
    death = clusters.death[partition]
    return np.divide(death, level, out=np.ones(level.size), where=level > death) * (
        partition != NOISE
    )


def outlier_scores(stable: Stable) -> Float64s:
    """Give GLOSH: how far each item's density falls short of the highest in its cluster."""
    _pass_least_up(stable.clusters.parent, least := stable.clusters.death.copy())
    least, level = least[stable.cluster_of], stable.exit_level
    return 1 - np.divide(least, level, out=np.ones(level.size), where=level > least)


def chosen_clusters(stable: Stable, item: Int32s, level: Float64s) -> Int32s:
    """Give the chosen cluster, or `NOISE`, of a new item that joins each `item` at some level."""
    _climb(stable.clusters, cluster := stable.cluster_of[item], level)
    chosen = stable.chosen[cluster]
    chosen[(chosen == 0) & (level > stable.reach)] = NOISE
    return chosen


@kernel
def _pass_least_up(parent: Int32s, least: Float64s) -> None:
    for own in range(parent.size - 1, 0, -1):
        least[parent[own]] = min(least[parent[own]], least[own])


@kernel
def _climb(clusters: Condensed, cluster: Int32s, level: Float64s) -> None:
    for at in range(cluster.size):
        while cluster[at] and clusters.birth[cluster[at]] <= level[at]:
            cluster[at] = clusters.parent[cluster[at]]


@inline
def _density(level: float) -> float:
    return min(1 / level, _TOP_DENSITY)


@kernel
def _condense(
    tree: Tree,
    n_items: int,
    min_size: int,
    large: tuple[Int32s, Array],
    clusters: Condensed,
    cluster_of: Int32s,
    exit_level: Float64s,
) -> int:
    # A node's large children and their items are counted. The extra last node is the whole.
    whole, (n_large, in_large) = tree.parent.size, large
    for node in range(n_items, whole):
        if tree.size[node] >= min_size:
            above = tree.parent[node] if tree.parent[node] >= 0 else whole
            n_large[above] += 1
            in_large[above] += tree.size[node]
    clusters.birth[0] = clusters.death[0] = np.inf
    cluster_of[whole], count = 0, 1
    for node in range(whole, -1, -1):
        level = np.inf if node == whole else tree.level[node]
        size = clusters.size[0] if node == whole else tree.size[node] * (node >= n_items)
        if node < whole:
            above = tree.parent[node] if tree.parent[node] >= 0 else whole
            above_level = np.inf if above == whole else tree.level[above]
            above_is_large = above == whole or tree.size[above] >= min_size
            cluster_of[node] = cluster_of[above]
            exit_level[node] = above_level if above_is_large else exit_level[above]
            if size >= min_size and n_large[above] > 1:
                cluster_of[node] = own = int(in_large[above])
                in_large[above] += 1
                clusters.parent[own], clusters.size[own] = cluster_of[above], size
                clusters.birth[own] = above_level
        if size >= min_size:
            own = cluster_of[node]
            leaving = size - in_large[node] if n_large[node] == 1 else size
            clusters.mass[own] += leaving * (_density(level) - _density(clusters.birth[own]))
            clusters.death[own] = level
            if n_large[node] > 1:  # from here on, the next number for one of its children
                clusters.n_children[own], in_large[node] = n_large[node], count
                count += n_large[node]
    return count


@inline
def _total(masses: Float64s) -> float:
    """Add in a way that does not depend on the order: first round all to one grid."""
    if masses.size == 2:
        return masses[0] + masses[1]
    grid = total = 0.0
    for mass in masses:
        grid = max(grid, mass * masses.size)
    for mass in masses:
        total += (mass + grid) - grid
    return total


@kernel
def _choose(
    clusters: Condensed, options: StableNodes, is_marked: Bools, first_child: Int32s, chosen: Int32s
) -> None:
    """Give, for each cluster, the chosen one that holds it, or `NOISE`."""
    count = chosen.size
    for own in range(count - 1, -1, -1):
        if own:
            first_child[clusters.parent[own]] = own
        below = _total(
            clusters.mass[first_child[own] : first_child[own] + clusters.n_children[own]]
        )
        if options.by_leaves:
            is_marked[own] = clusters.n_children[own] == 0
        else:
            is_marked[own] = clusters.mass[own] >= below and clusters.size[own] <= options.max_size
            clusters.mass[own] = clusters.mass[own] if is_marked[own] else below
    is_marked[0] &= options.allow_single
    for own in range(count - 1, 0, -1):  # a cluster that splits off below epsilon yields upward
        above = clusters.parent[own]
        if is_marked[own] and clusters.birth[own] < options.epsilon:
            is_marked[above] |= above > 0 or options.allow_single
    chosen[0] = 0 if is_marked[0] else NOISE
    for own in range(1, count):
        held_by = chosen[clusters.parent[own]]
        chosen[own] = own if held_by == NOISE and is_marked[own] else held_by
