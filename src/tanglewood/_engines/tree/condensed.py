"""HDBSCAN's condensed tree, from the multi-way tree.

Call a node *large* if it holds `min_size` items, and is not itself an item. Going down, a *cluster*
follows one child for as long as only one is large; the items of the other children leave it. Where
two or more children are large, each begins a cluster of its own. Cluster 0 is the whole: a node
above the roots of the forest, at infinite distance.

References
----------
Campello, Moulavi, Zimek and Sander, *Hierarchical density estimates for data clustering,
visualization, and outlier detection*.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.tree.building import NO_PARENT, Tree
from tanglewood._runtime.arrays import Array, Float64s, Int32s
from tanglewood._runtime.kernels import inline, kernel

WHOLE = 0  # the cluster of all items

_TOP_DENSITY = 1e290  # stands for 1 / 0, and still leaves every sum over the items finite


class Condensed(NamedTuple):
    """The clusters. A parent comes before its children, which are numbered consecutively."""

    parent: Int32s
    n_children: Int32s
    size: Float64s
    birth: Float64s  # the distance at which it splits off
    death: Float64s  # the distance at which it ends
    mass: Float64s  # its stability: over its items, the density at which each leaves, less at birth


class Exits(NamedTuple):
    """Where each item, or each node that is not large, leaves the condensed tree."""

    cluster: Int32s  # for a large node, the cluster that it is part of
    level: Float64s


class _LargeChildren(NamedTuple):
    """The large children of each node, and last of the whole."""

    n_children: Int32s  # [node]
    size: Array  # [node]: of them all
    next_cluster: Int32s  # [cluster]: the number for the next of them, at the node where it splits


def condense(tree: Tree, n_items: int, min_size: int) -> tuple[Condensed, Exits]:
    """Give the clusters, and each item's exit. The tree's sizes may be weights."""
    total, n_nodes = float(tree.size[:n_items].sum()), tree.parent.size
    # The clusters without children are disjoint and large, and every other has two or more.
    most_clusters = 2 * min(int(total / min_size), n_items) + 1
    parent, n_children = np.zeros((2, most_clusters), np.int32)
    size, birth, death, mass = np.zeros((4, most_clusters))
    size[WHOLE], birth[WHOLE], death[WHOLE] = total, np.inf, np.inf
    clusters = Condensed(parent, n_children, size, birth, death, mass)
    exits = Exits(np.empty(n_nodes + 1, np.int32), np.empty(n_nodes + 1))
    large = _LargeChildren(
        n_children=np.zeros(n_nodes + 1, np.int32),
        size=np.zeros(n_nodes + 1, tree.size.dtype),
        next_cluster=np.empty(most_clusters, np.int32),
    )
    n_clusters = _condense(tree, n_items, min_size, large, clusters, exits)
    return (
        Condensed._make(field[:n_clusters] for field in clusters),
        Exits(exits.cluster[:n_items], exits.level[:n_items]),
    )


@inline
def _density(level: float) -> float:
    return min(1 / level, _TOP_DENSITY)


@inline
def _parent_or_whole(tree: Tree, node: int) -> int:
    return tree.parent.size if tree.parent[node] == NO_PARENT else tree.parent[node]


@inline
def _pass_large_node(
    clusters: Condensed,
    cluster: int,
    large: _LargeChildren,
    node: int,
    size: float,
    level: float,
    n_clusters: int,
) -> int:
    """Take a cluster down through one of its nodes, and give the new number of clusters."""
    n_leaving = size - large.size[node] if large.n_children[node] == 1 else size
    clusters.mass[cluster] += n_leaving * (_density(level) - _density(clusters.birth[cluster]))
    clusters.death[cluster] = level
    if large.n_children[node] < 2:
        return n_clusters
    clusters.n_children[cluster] = large.n_children[node]
    large.next_cluster[cluster] = n_clusters  # its children's numbers are set aside from here on
    return n_clusters + large.n_children[node]


@kernel
def _condense(
    tree: Tree,
    n_items: int,
    min_size: int,
    large: _LargeChildren,
    clusters: Condensed,
    exits: Exits,
) -> int:
    """Fill `clusters` and `exits` from the top down, and give the number of clusters.

    When a node is reached, its parent has its exit, and has been passed by its cluster if large.
    """
    whole = tree.parent.size
    for node in range(n_items, whole):
        if tree.size[node] >= min_size:
            large.n_children[_parent_or_whole(tree, node)] += 1
            large.size[_parent_or_whole(tree, node)] += tree.size[node]

    exits.cluster[whole], n_clusters = WHOLE, 1
    if clusters.size[WHOLE] >= min_size:
        n_clusters = _pass_large_node(
            clusters, WHOLE, large, whole, clusters.size[WHOLE], np.inf, 1
        )

    for node in range(whole - 1, -1, -1):
        parent = _parent_or_whole(tree, node)
        parent_level = np.inf if parent == whole else tree.level[parent]
        is_parent_large = parent == whole or tree.size[parent] >= min_size
        exits.cluster[node] = cluster = exits.cluster[parent]
        exits.level[node] = parent_level if is_parent_large else exits.level[parent]
        if node < n_items or tree.size[node] < min_size:
            continue

        size = float(tree.size[node])
        if large.n_children[parent] > 1:  # this node begins a cluster
            above = cluster
            exits.cluster[node] = cluster = large.next_cluster[above]
            large.next_cluster[above] += 1
            clusters.parent[cluster], clusters.size[cluster] = above, size
            clusters.birth[cluster] = parent_level
        level = tree.level[node]
        n_clusters = _pass_large_node(clusters, cluster, large, node, size, level, n_clusters)
    return n_clusters
