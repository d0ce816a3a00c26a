"""The items that today's clusters share with earlier names, and who wins a contest over them."""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.tree.cuts import NOISE, best_of_each, run_starts
from tanglewood._kinds.naming import OnMerge
from tanglewood._runtime.arrays import Array, Bools, Int32s, Int64s
from tanglewood._runtime.sorting import stable_order


class Clusters(NamedTuple):
    """Today's cut, with a value for each present item. A cluster goes by its `first` item."""

    first: Int32s  # the position of the smallest id in its cluster, or NOISE
    rank: Int32s
    is_poor: Bools  # whether it was not compared


class Overlaps(NamedTuple):
    """A row for each cluster and name that share items, by cluster and name."""

    cluster: Int32s
    name: Int32s
    shared: Int64s
    smallest: Int32s  # the rank of the smallest id that they share


def paired(high: Array, low: Array) -> Int64s:
    """Give one number that sorts as two do. Both fit in int32, and `low` is not negative."""
    return (high.astype(np.int64) << 32) + low


def places_in(keys: Int64s, wanted: Int64s) -> Int64s:
    """Find numbers among sorted keys. One that is not there gets -1."""
    places = np.searchsorted(keys, wanted)
    return np.where(np.append(keys, np.iinfo(np.int64).min)[places] == wanted, places, -1)


def overlaps_of(clusters: Clusters, items: Array, name: Int32s) -> Overlaps:
    """Count, among some items that each come with a name, those in each cluster."""
    is_clustered = clusters.first[items] != NOISE
    items, name = items[is_clustered], name[is_clustered]
    keys = paired(clusters.first[items], name)
    order = stable_order(keys)
    starts, items = run_starts(keys[order]), items[order]
    return Overlaps(
        clusters.first[items[starts]],
        name[order[starts]],
        np.diff(starts, append=items.size),
        np.minimum.reduceat(clusters.rank[items], starts),
    )


def main_rows(rows: Overlaps) -> Int64s:
    """Pick each name's row with the most items; of equals, the one with the smallest id."""
    return best_of_each(rows.name, -rows.shared, rows.smallest)


def winners(contest: Array, rows: Overlaps, on_merge: OnMerge) -> Int64s:
    """Pick one row in each contest: the oldest name's, or else the one with the most items."""
    if on_merge == "oldest":
        return best_of_each(contest, rows.name)
    return best_of_each(contest, -rows.shared, rows.smallest, rows.name)
