"""The clusters that are being merged, and how each method's values follow a merge."""

import enum
from typing import NamedTuple

import numpy as np

from tanglewood._runtime.arrays import Array, Float64s, Int32s, Int64s
from tanglewood._runtime.kernels import inline
from tanglewood._runtime.lanes import WIDTH, Lanes, maximum


class Method(enum.IntEnum):
    """How near two clusters are."""

    COMPLETE = 0
    AVERAGE = 1
    WEIGHTED = 2
    WARD = 3


COMPLETE, AVERAGE, WEIGHTED, WARD = map(int, Method)  # as kernels compare them


class Clusters(NamedTuple):
    """A cluster in each *slot*. A merge keeps the slot that has the lower rank."""

    rank: Int32s  # the lowest among its items
    size: Float64s  # NaN once it has been merged away; padded
    formed: Float64s  # the value at which it formed


def clusters_of(rank: Int32s, size: Float64s, formed: Float64s) -> Clusters:
    """Copy the fields into slots."""
    return Clusters(rank.copy(), np.append(size, np.full(WIDTH, np.nan)), formed.copy())


def picked(clusters: Clusters, slots: Array) -> Clusters:
    """Copy some slots."""
    return clusters_of(clusters.rank[slots], clusters.size[slots], clusters.formed[slots])


def survivors(clusters: Clusters) -> Int64s:
    """Give the slots that still hold a cluster."""
    return np.flatnonzero(clusters.size > 0)


@inline
def joined(method: int, x: Lanes, y: Lanes) -> Lanes:
    """Give a merged cluster's *total* with another, from those of its two parts.

    A total is the greatest value, a sum of the values or of their squares, or the weighted mean.
    Sums are divided only when they are read, so that equal means are equal.
    """
    if method == COMPLETE:
        return maximum(x, y)
    return (x + y) * 0.5 if method == WEIGHTED else x + y


@inline
def as_fraction(
    method: int, total: Lanes, n: float, m: Lanes, within_n: float, within_m: Lanes
) -> tuple[Lanes, Lanes]:
    """Give the value between clusters of n and m items, as a numerator and a denominator.

    Ward's is the square of the level, and needs the totals within each cluster.
    """
    if method != WARD:
        return total, m * n if method == AVERAGE else m * 0.0 + 1.0
    return (total * (m * n) - (m * m * within_n + within_m * (n * n))) * 2.0, m * n * (m + n)
