"""Finding a cluster's nearest among the listed neighbours of its parts.

Each part lists a few neighbours, and has a *floor* under its values with all others. Under all
four methods, the value of two clusters is at least a weighted mean of those of their parts. So
few listed clusters need to be measured, and one that lies under the floor is the nearest of all.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.distances.formulas import Formula, ScaledRows, exact_cost
from tanglewood._engines.distances.nearest import NOBODY, Nearest
from tanglewood._engines.distances.stored import Cells, cell_at
from tanglewood._engines.merging.clusters import (
    COMPLETE,
    WARD,
    WEIGHTED,
    Clusters,
    as_fraction,
)
from tanglewood._engines.merging.table import Power, powered
from tanglewood._runtime.arrays import Float64s, Int32s, Int64s, arange
from tanglewood._runtime.kernels import inline, kernel, wide
from tanglewood._runtime.lanes import WIDTH, broadcast, load, maximum, reduce_sum


class Lists(NamedTuple):
    """The parts are the clusters that the slots held when the lists were made."""

    neighbour: Int32s  # (part, place); with no places, every cluster is measured
    gain: Float64s  # how far that neighbour's value is under the part's floor
    floor: Float64s  # by slot
    share: Float64s  # each part's weight in its cluster's mean
    slot: Int32s  # of each part
    next_part: Int32s  # in the same cluster, or -1
    gain_of: Float64s  # by slot; zeros between searches
    touched: Int32s


class Pairwise(NamedTuple):
    """Parts that are items, whose pairs are measured."""

    item: Int32s  # in the metric
    mass: Float64s
    within: Float64s  # the total of each slot's own pairs, for Ward's method
    power: Power
    cells: Cells | None  # of a stored matrix, or else:
    space: tuple[Formula, ScaledRows, Float64s | None] | None


class Centroids(NamedTuple):
    """Each slot's lowest item, and then the sum of its items less that one.

    So small gaps keep their digits far from the origin, and integers stay exact.
    """

    rows: Float64s  # (slot, anchor or sum, axis)
    spread: Float64s  # the mean squared distance of its items from their centroid


def lists_of(neighbour: Int32s, values: Float64s, error: Float64s | float = 0.0) -> Lists:
    """Take over heaps of slots and values, which may be too high by `error`."""
    n_parts = len(values)
    floor = np.full(n_parts, np.inf)
    if values.size:
        _subtract_from_floors(neighbour, values, floor)
    lowered = floor - (abs(floor) * 1e-11 + error) if values.size else floor
    links = arange(n_parts), np.full(n_parts, -1, np.int32)
    scratch = np.zeros(n_parts), np.empty(n_parts + 1, np.int32)
    return Lists(neighbour, values, lowered, np.ones(n_parts), *links, *scratch)


def relist(lists: Lists, slots: Int64s, near: Nearest) -> None:
    """Give some slots new lists, each in its first part. `near` names them by their places."""
    fresh = lists_of(near.rank, near.cost)
    lists.share[:], lists.share[slots], lists.floor[slots] = 0, 1, fresh.floor
    lists.neighbour[slots], lists.gain[slots] = slots[fresh.neighbour], fresh.gain


@kernel
def _subtract_from_floors(neighbour: Int32s, values: Float64s, floor: Float64s) -> None:
    for part in range(floor.size):
        highest = -1e300
        for place in range(values.shape[1]):
            if neighbour[part, place] == NOBODY:
                neighbour[part, place], values[part, place] = part, -1e300
            highest = maximum(highest, values[part, place])
        for place in range(values.shape[1]):
            values[part, place] = highest - values[part, place]
        floor[part] = highest


@inline
def _squared_gap(centroids: Centroids, clusters: Clusters, a: int, b: int) -> float:
    """Give the squared distance of two centroids, times the square of both sizes."""
    x, y, n, m = centroids.rows[a], centroids.rows[b], clusters.size[a], clusters.size[b]
    n_axes, squares = x.shape[1], 0.0
    if n_axes >= WIDTH:
        sums = broadcast(0.0)
        for first in range(0, n_axes - WIDTH + 1, WIDTH):
            gap = (load(x, first) - load(y, first)) * (n * m)
            gap = gap + (load(x[1], first) * m - load(y[1], first) * n)
            sums = sums + gap * gap
        squares = reduce_sum(sums)
    for axis in range(n_axes - n_axes % WIDTH, n_axes):
        squares += ((x[0, axis] - y[0, axis]) * (n * m) + (x[1, axis] * m - y[1, axis] * n)) ** 2
    return squares


@inline
def _between_centroids(
    method: int, centroids: Centroids, clusters: Clusters, a: int, b: int
) -> float:
    squares, n, m = _squared_gap(centroids, clusters, a, b), clusters.size[a], clusters.size[b]
    if method == WARD:
        return 2 * squares / (n * m * (n + m))
    return squares / (n * m) ** 2 + (centroids.spread[a] + centroids.spread[b])


@inline
def _cost(
    cells: Cells | None, space: tuple[int, ScaledRows, Float64s | None] | None, a: int, b: int
) -> float:
    if cells is not None:
        return cell_at(cells, a, b)
    if space is not None:
        return exact_cost(space[0], space[1], space[2], a, b)
    return np.inf


@inline
def _total(method: int, lists: Lists, parts: Pairwise, a: int, b: int) -> float:
    total, x = -np.inf if method == COMPLETE else 0.0, wide(min(a, b))
    mass = parts.mass
    while x >= 0:
        y = wide(max(a, b))
        while y >= 0:
            value = powered(
                parts.power, _cost(parts.cells, parts.space, parts.item[x], parts.item[y])
            )
            total = (
                maximum(total, value) if method == COMPLETE else total + value * (mass[x] * mass[y])
            )
            y = lists.next_part[y]
        x = lists.next_part[x]
    return total


@inline
def _between(
    method: int,
    lists: Lists,
    parts: Pairwise | None,
    centroids: Centroids | None,
    clusters: Clusters,
    a: int,
    b: int,
) -> float:
    value, n, m = np.inf, clusters.size[a], clusters.size[b]
    if centroids is not None:
        value = _between_centroids(method, centroids, clusters, a, b)
    if parts is not None:
        own = _total(method, lists, parts, a, b)
        above, below = as_fraction(method, own, n, m, parts.within[a], parts.within[b])
        value = above / below
    return value


@inline
def _gather(lists: Lists, slot: int) -> int:
    """Note the clusters that a cluster's parts list, the likeliest first, and count them."""
    part, count, gain_of, touched = slot, 0, lists.gain_of, lists.touched
    if not lists.gain.size:
        for other in range(gain_of.size):
            touched[count] = other
            count += (lists.slot[other] == other) & (other != slot)
        return count
    while part >= 0:
        for place in range(lists.gain.shape[1] if lists.share[part] else 0):
            other = lists.neighbour[part, place]
            gain = lists.gain[part, place] * lists.share[other] * lists.share[part]
            owner = lists.slot[other]
            gain = gain if owner != slot else 0.0
            touched[count] = owner
            count += (gain_of[owner] == 0) & (gain > 0)
            gain_of[owner] += gain
        part = lists.next_part[part]
    likeliest = 0
    for at in range(count):
        likeliest = at if gain_of[touched[at]] > gain_of[touched[likeliest]] else likeliest
    touched[0], touched[likeliest] = touched[likeliest], touched[0]
    return count


@inline
def nearest_in_lists(
    method: int,
    lists: Lists,
    parts: Pairwise | None,
    centroids: Centroids | None,
    clusters: Clusters,
    slot: int,
) -> tuple[int, float, bool]:
    """Do what `nearest_in_table` does, but give -1 also where the lists cannot tell."""
    nearest, floor, is_tied = -1, lists.floor[slot], False
    best = floor
    for at in range(_gather(lists, slot)):
        other = wide(lists.touched[at])
        gain, lists.gain_of[other] = lists.gain_of[other], 0.0
        if floor - gain > best and lists.gain.size:
            continue
        value = _between(method, lists, parts, centroids, clusters, slot, other)
        if value < best:
            nearest, best, is_tied = other, value, False
        elif value == best and nearest >= 0:
            nearest = other if clusters.rank[other] < clusters.rank[nearest] else nearest
            is_tied = True
    return nearest, best, is_tied


@inline
def merge_in_lists(
    method: int,
    lists: Lists,
    parts: Pairwise | None,
    centroids: Centroids | None,
    clusters: Clusters,
    kept: int,
    gone: int,
) -> None:
    """Join the parts of two slots."""
    n, m = clusters.size[kept], clusters.size[gone]
    if parts is not None:
        for head in (kept, gone):
            item = head if method == WEIGHTED else -1
            while item >= 0:
                parts.mass[item], item = parts.mass[item] / 2, lists.next_part[item]
        if method == WARD:
            parts.within[kept] += parts.within[gone] + _total(method, lists, parts, kept, gone)
    if centroids is not None:
        x, y, spread = centroids.rows[kept], centroids.rows[gone], centroids.spread
        if method != WARD:
            apart = _squared_gap(centroids, clusters, kept, gone) / (n * m * (n + m))
            spread[kept] = (n * spread[kept] + m * spread[gone] + apart) / (n + m)
        for axis in range(x.shape[1]):
            x[1, axis] += y[1, axis] + m * (y[0, axis] - x[0, axis])
    share = 0.5 if method == WEIGHTED else n / (n + m)
    if method == COMPLETE:  # any mean will do, so take the one with the highest floor
        share = np.float64(lists.floor[kept] >= lists.floor[gone])
    lists.floor[kept] = share * lists.floor[kept] + (1 - share) * lists.floor[gone]
    last = part = kept
    while part >= 0:
        lists.share[part], last, part = lists.share[part] * share, part, lists.next_part[part]
    lists.next_part[last] = part = gone
    while part >= 0:
        lists.share[part], lists.slot[part] = lists.share[part] * (1 - share), kept
        part = lists.next_part[part]
