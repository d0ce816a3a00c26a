"""Finding a cluster's nearest among the listed neighbours of its parts.

The *parts* are the clusters that the slots held when the lists were made. Each lists a few
neighbours, and has a lower bound on its values with all others. A listed neighbour lies under that
bound by its *gain*.

Under all four methods, the value of two clusters is at least a weighted mean of those of their
parts. So it is at least the first cluster's mean bound, less the mean gain of its pairs with the
second. Few listed clusters then need to be measured, and one that lies under the mean bound is the
nearest of all.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.linkage.clusters import COMPLETE, WEIGHTED, Clusters, Neighbour
from tanglewood._engines.linkage.values import (
    Centroids,
    Pairwise,
    centroid_value,
    merge_centroids,
    merge_pairwise,
    pairwise_value,
)
from tanglewood._engines.metrics.heaps import NOBODY, Nearest
from tanglewood._runtime.arrays import Float64s, Int32s, Int64s, arange
from tanglewood._runtime.kernels import as_int64, inline, kernel
from tanglewood._runtime.lanes import maximum

# Bounds and values are sums of up to some thousands of rounded terms, each off by 2**-53 at most.
_ROUNDING = 1e-11
_STEPS_PER_LISTED_SEARCH = 300  # roughly


class Lists(NamedTuple):
    """The lists, the parts of each cluster, and what gives two clusters' value."""

    neighbour: Int32s  # (part, place); with no places, every cluster is measured
    gain: Float64s  # (part, place)
    lower_bound: Float64s  # by slot: the mean of its parts'
    weight: Float64s  # of each part in its cluster's mean
    slot: Int32s  # of each part
    next_part: Int32s  # in the same cluster, or -1
    gain_of: Float64s  # scratch, by slot; zeros between searches
    touched: Int32s  # scratch
    items: Pairwise | None  # or else:
    centroids: Centroids | None

    @property
    def steps_per_search(self) -> int:
        """Roughly."""
        n_values = _STEPS_PER_LISTED_SEARCH if self.gain.size else self.slot.size
        return n_values * (1 if self.centroids is None else 4 + self.centroids.rows.shape[2] // 4)


def lists_of(near: Nearest, values: Pairwise | Centroids, error: Float64s | float = 0.0) -> Lists:
    """Take over heaps of slots and values, which may be too high by `error`."""
    n_parts = len(near.cost)
    return Lists(
        neighbour=near.rank,
        gain=near.cost,
        lower_bound=_into_gains(near, error),
        weight=np.ones(n_parts),
        slot=arange(n_parts),
        next_part=np.full(n_parts, -1, np.int32),
        gain_of=np.zeros(n_parts),
        touched=np.empty(n_parts + 1, np.int32),
        items=values if isinstance(values, Pairwise) else None,
        centroids=values if isinstance(values, Centroids) else None,
    )


def no_lists(n_slots: int, values: Pairwise | Centroids) -> Lists:
    """Have each search measure every cluster."""
    return lists_of(Nearest(np.empty((n_slots, 0)), np.empty((n_slots, 0), np.int32)), values)


def relist(lists: Lists, slots: Int64s, near: Nearest) -> None:
    """Give some slots new lists, each in its first part. `near` names them by their places."""
    lists.lower_bound[slots] = _into_gains(near, 0.0)
    lists.neighbour[slots], lists.gain[slots] = slots[near.rank], near.cost
    lists.weight[:] = 0
    lists.weight[slots] = 1


def _into_gains(near: Nearest, error: Float64s | float) -> Float64s:
    """Turn the values in some heaps into gains, and give each heap's lower bound."""
    highest = np.full(len(near.cost), np.inf)
    if not near.cost.size:
        return highest
    _subtract_from_highest(near, highest)
    return highest - (abs(highest) * _ROUNDING + error)


@kernel
def _subtract_from_highest(near: Nearest, highest: Float64s) -> None:
    """A place that is not filled is given the part itself, which no search counts."""
    for part in range(highest.size):
        top = -1e300
        for place in range(near.cost.shape[1]):
            if near.rank[part, place] == NOBODY:
                near.rank[part, place], near.cost[part, place] = part, -1e300
            top = maximum(top, near.cost[part, place])
        for place in range(near.cost.shape[1]):
            near.cost[part, place] = top - near.cost[part, place]
        highest[part] = top


@inline
def _value(
    method: int,
    items: Pairwise | None,
    centroids: Centroids | None,
    lists: Lists,
    clusters: Clusters,
    a: int,
    b: int,
) -> float:
    if centroids is not None:
        return centroid_value(method, centroids, clusters, a, b)
    if items is not None:
        return pairwise_value(method, items, lists.next_part, clusters, a, b)
    return np.inf


@inline
def _gather(lists: Lists, slot: int) -> int:
    """Note in `touched` the clusters that a slot's parts list, with their gains. Count them.

    The one of the most gain comes first, since its value is likely to rule out the rest.
    """
    part, count, gain_of, touched = slot, 0, lists.gain_of, lists.touched
    if not lists.gain.size:
        for other in range(gain_of.size):
            touched[count] = other
            count += (lists.slot[other] == other) & (other != slot)
        return count
    while part >= 0:
        for place in range(lists.gain.shape[1] if lists.weight[part] else 0):
            other = lists.neighbour[part, place]
            gain = lists.gain[part, place] * lists.weight[other] * lists.weight[part]
            owner = lists.slot[other]
            gain = gain if owner != slot else 0.0
            touched[count] = owner  # always written, and kept by counting: no branch to miss
            count += (gain_of[owner] == 0) & (gain > 0)
            gain_of[owner] += gain
        part = lists.next_part[part]
    likeliest = 0
    for at in range(count):
        likeliest = at if gain_of[touched[at]] > gain_of[touched[likeliest]] else likeliest
    touched[0], touched[likeliest] = touched[likeliest], touched[0]
    return count


@inline
def nearest_in_lists(method: int, lists: Lists, clusters: Clusters, slot: int) -> Neighbour:
    """Find a cluster's nearest, if one lies under its lower bound."""
    nearest, bound, is_tied = -1, lists.lower_bound[slot], False
    best = bound
    for at in range(_gather(lists, slot)):
        other = as_int64(lists.touched[at])
        gain, lists.gain_of[other] = lists.gain_of[other], 0.0
        if bound - gain > best and lists.gain.size:
            continue
        value = _value(method, lists.items, lists.centroids, lists, clusters, slot, other)
        if value < best:
            nearest, best, is_tied = other, value, False
        elif value == best and nearest >= 0:
            nearest = other if clusters.rank[other] < clusters.rank[nearest] else nearest
            is_tied = True
    return Neighbour(nearest, best, is_tied)


@inline
def _merge_values(
    method: int,
    items: Pairwise | None,
    centroids: Centroids | None,
    lists: Lists,
    clusters: Clusters,
    kept: int,
    gone: int,
) -> None:
    if items is not None:
        merge_pairwise(method, items, lists.next_part, kept, gone)
    if centroids is not None:
        merge_centroids(method, centroids, clusters, kept, gone)


@inline
def merge_in_lists(method: int, lists: Lists, clusters: Clusters, kept: int, gone: int) -> None:
    """Join the parts of two slots, so that their weights still add up to 1."""
    _merge_values(method, lists.items, lists.centroids, lists, clusters, kept, gone)
    bounds = lists.lower_bound
    if method == COMPLETE:  # any mean will do, so take the one with the highest bound
        share = 1.0 if bounds[kept] >= bounds[gone] else 0.0
    elif method == WEIGHTED:
        share = 0.5
    else:
        share = clusters.size[kept] / (clusters.size[kept] + clusters.size[gone])
    bounds[kept] = share * bounds[kept] + (1 - share) * bounds[gone]
    last = part = kept
    while part >= 0:
        lists.weight[part] *= share
        last, part = part, lists.next_part[part]
    lists.next_part[last] = part = gone
    while part >= 0:
        lists.weight[part] *= 1 - share
        lists.slot[part] = kept
        part = lists.next_part[part]
