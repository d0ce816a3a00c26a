"""The clusters that are being merged, and how each method's values follow a merge.

The *value* of two clusters is what a method merges by. It follows from their *linkage sum*: the
greatest of their items' distances, the sum of those or of their squares, or their weighted mean.
Sums are divided only when they are read, so that equal means are equal.
"""

import enum
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tanglewood._runtime.arrays import Array, Float64s, Int32s, Int64s, Links, join_links
from tanglewood._runtime.kernels import inline
from tanglewood._runtime.lanes import WIDTH, Lanes, maximum, square_root


class Method(enum.IntEnum):
    """How near two clusters are."""

    COMPLETE = 0
    AVERAGE = 1
    WEIGHTED = 2
    WARD = 3


class Power(enum.IntEnum):
    """What is made of a metric's cost before it is summed."""

    ROOT = 0
    SAME = 1
    SQUARE = 2


COMPLETE, AVERAGE, WEIGHTED, WARD = map(int, Method)  # as kernels compare them
_ROOT, _SQUARE = int(Power.ROOT), int(Power.SQUARE)


class Clusters(NamedTuple):
    """A cluster in each *slot*. A merge keeps the slot that has the lower rank."""

    rank: Int32s  # the lowest among its items
    size: Float64s  # NaN once it has been merged away; padded
    formed: Float64s  # the value at which it formed


class Merged(NamedTuple):
    """Merges in the order that they were made: the clusters' ranks, and the value."""

    links: Links
    n_tied: int  # at which one of the two had another cluster as near


class Neighbour(NamedTuple):
    """A cluster's nearest. Of equals, that is the one of the lowest rank."""

    slot: int  # -1 if there is none, or if it cannot be told
    value: float  # or, with no slot, a lower bound on it
    is_tied: bool  # whether another is as near


def clusters_of(rank: Int32s, size: Float64s, formed: Float64s) -> Clusters:
    """Copy the fields into slots."""
    return Clusters(rank.copy(), np.append(size, np.full(WIDTH, np.nan)), formed.copy())


def joined_merges(steps: Iterable[Merged]) -> Merged:
    """Put several runs of merges together."""
    steps = list(steps)
    return Merged(join_links(step.links for step in steps), sum(step.n_tied for step in steps))


def picked(clusters: Clusters, slots: Array) -> Clusters:
    """Copy some slots."""
    return clusters_of(clusters.rank[slots], clusters.size[slots], clusters.formed[slots])


def survivors(clusters: Clusters) -> Int64s:
    """Give the slots that still hold a cluster."""
    return np.flatnonzero(clusters.size > 0)


@inline
def powered(power: int, cost: float) -> float:
    """Apply a `Power`."""
    if power == _ROOT:
        return square_root(cost)
    return cost * cost if power == _SQUARE else cost


@inline
def joined(method: int, x: Lanes, y: Lanes) -> Lanes:
    """Give a merged cluster's linkage sum with another, from those of its two parts."""
    if method == COMPLETE:
        return maximum(x, y)
    return (x + y) * 0.5 if method == WEIGHTED else x + y


@inline
def as_fraction(
    method: int, between: Lanes, n: float, m: Lanes, within_n: float, within_m: Lanes
) -> tuple[Lanes, Lanes]:
    """Give the value of clusters of n and m items, as a numerator and a denominator.

    Ward's is the square of the level, ``2 n m / (n + m)`` times the squared gap of the centroids.
    That gap is the mean square between the clusters, less each one's own about its centroid, which
    is its sum `within` over its squared size.
    """
    if method == AVERAGE:
        return between, m * n
    if method == WARD:
        return (between * (m * n) - (m * m * within_n + within_m * (n * n))) * 2.0, m * n * (m + n)
    return between, m * 0.0 + 1.0  # NaN, like the others, for a slot that is empty
