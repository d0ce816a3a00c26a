"""HDBSCAN's choice among the clusters of the `condensed` tree, and the scores that follow."""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.tree.building import Tree
from tanglewood._engines.tree.condensed import WHOLE, Condensed, condense
from tanglewood._engines.tree.cuts import NOISE
from tanglewood._runtime.arrays import Bools, Float64s, Int32s
from tanglewood._runtime.kernels import inline, kernel


class SelectionOptions(NamedTuple):
    """How to choose."""

    min_size: int
    by_leaves: bool  # take the clusters without children, and not those of the most excess of mass
    epsilon: float  # no chosen cluster splits off below this distance
    allow_single: bool  # whether the whole may be chosen
    max_size: int


class Stable(NamedTuple):
    """The choice, with all that it rests on."""

    clusters: Condensed
    reach: float  # the weakest level at which an item belongs to the whole, if that is chosen
    chosen: Int32s  # for each cluster, the chosen one that holds it, or `NOISE`
    cluster_of: Int32s  # the cluster that each item leaves,
    exit_level: Float64s  # and the distance at which it does
    partition: Int32s  # each item's chosen cluster, or `NOISE`
    strength: Float64s  # of each item; see `strengths`


class _Scratch(NamedTuple):
    """For each cluster."""

    is_selected: Bools  # on its own merit; one above it may be too, and then takes it
    best_mass: Float64s  # of any choice of clusters within it
    first_child: Int32s


def select_stable(tree: Tree, n_items: int, options: SelectionOptions) -> Stable:
    """Choose the clusters. Sizes may be weights; an item is never a cluster by itself."""
    clusters, exits = condense(tree, n_items, options.min_size)
    n_clusters = clusters.parent.size
    scratch = _Scratch(
        np.zeros(n_clusters, np.bool_), np.zeros(n_clusters), np.zeros(n_clusters, np.int32)
    )
    chosen = np.empty(n_clusters, np.int32)
    _choose(clusters, options, scratch, chosen)

    partition = chosen[exits.cluster]
    # Of the whole, only the densest part counts as the single cluster.
    reach = min(options.epsilon or clusters.death[WHOLE], np.finfo(np.float64).max)
    partition[(partition == WHOLE) & (exits.level > reach)] = NOISE
    strength = strengths(clusters, partition, exits.level)
    return Stable(clusters, reach, chosen, exits.cluster, exits.level, partition, strength)


@inline
def _sum_in_any_order(masses: Float64s) -> float:
    """Add in a way that does not depend on the order, which follows the items' positions.

    Adding and subtracting a bound on the sum rounds each term to that bound's last bit. Every
    partial sum is then exact. Two terms need no such care.
    """
    if masses.size == 2:
        return masses[0] + masses[1]
    bound = total = 0.0
    for mass in masses:
        bound = max(bound, mass * masses.size)
    for mass in masses:
        total += (mass + bound) - bound
    return total


@inline
def _select_by_mass(clusters: Condensed, max_size: int, scratch: _Scratch) -> None:
    """Going up, select each cluster that has at least the mass of the best choice below it."""
    for cluster in range(clusters.parent.size - 1, -1, -1):
        if cluster != WHOLE:  # the last to write here is the first child
            scratch.first_child[clusters.parent[cluster]] = cluster
        first = scratch.first_child[cluster]
        below = _sum_in_any_order(scratch.best_mass[first : first + clusters.n_children[cluster]])
        is_selected = clusters.mass[cluster] >= below and clusters.size[cluster] <= max_size
        scratch.is_selected[cluster] = is_selected
        scratch.best_mass[cluster] = clusters.mass[cluster] if is_selected else below


@kernel
def _choose(
    clusters: Condensed, options: SelectionOptions, scratch: _Scratch, chosen: Int32s
) -> None:
    """Give, for each cluster, the highest selected one that holds it, or `NOISE`."""
    is_selected = scratch.is_selected
    if options.by_leaves:
        for cluster in range(chosen.size):
            is_selected[cluster] = clusters.n_children[cluster] == 0
    else:
        _select_by_mass(clusters, options.max_size, scratch)

    # Going up, one that splits off below epsilon yields to its parent, which may yield in turn.
    for cluster in range(chosen.size - 1, WHOLE, -1):
        if is_selected[cluster] and clusters.birth[cluster] < options.epsilon:
            is_selected[clusters.parent[cluster]] = True

    chosen[WHOLE] = WHOLE if is_selected[WHOLE] and options.allow_single else NOISE
    for cluster in range(WHOLE + 1, chosen.size):  # downward, so its parent's is known
        above = chosen[clusters.parent[cluster]]
        chosen[cluster] = cluster if above == NOISE and is_selected[cluster] else above


def _density_ratio(level: Float64s, densest_level: Float64s) -> Float64s:
    """Give the density at each level over that at the densest, but at most 1."""
    return np.divide(densest_level, level, out=np.ones(level.size), where=level > densest_level)


def strengths(clusters: Condensed, partition: Int32s, level: Float64s) -> Float64s:
    """Tell how firmly items that leave at some levels belong to their clusters, from 0 to 1."""
    return np.where(partition == NOISE, 0.0, _density_ratio(level, clusters.death[partition]))


def outlier_scores(stable: Stable) -> Float64s:
    """Give GLOSH: how far each item's density falls short of the highest in its cluster."""
    densest_level = stable.clusters.death.copy()
    _pass_lowest_up(stable.clusters.parent, densest_level)
    return 1 - _density_ratio(stable.exit_level, densest_level[stable.cluster_of])


@kernel
def _pass_lowest_up(parent: Int32s, level: Float64s) -> None:
    """Lower each cluster's level to the lowest of those below it."""
    for cluster in range(parent.size - 1, WHOLE, -1):
        level[parent[cluster]] = min(level[parent[cluster]], level[cluster])


def chosen_clusters(stable: Stable, item: Int32s, level: Float64s) -> Int32s:
    """Give the chosen cluster, or `NOISE`, of a new item that joins each `item` at some level."""
    cluster = stable.cluster_of[item]
    _climb(stable.clusters, cluster, level)
    chosen = stable.chosen[cluster]
    chosen[(chosen == WHOLE) & (level > stable.reach)] = NOISE
    return chosen


@kernel
def _climb(clusters: Condensed, cluster: Int32s, level: Float64s) -> None:
    """Replace each cluster by the lowest one, from it upward, that is born above the level."""
    for new in range(cluster.size):
        while cluster[new] != WHOLE and clusters.birth[cluster[new]] <= level[new]:
            cluster[new] = clusters.parent[cluster[new]]
