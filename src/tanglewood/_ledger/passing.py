"""The rule by which a column's names pass to today's clusters. docs/names.md states it."""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.tree.cuts import NOISE
from tanglewood._kinds.naming import ERASED, UNNAMED, Column, OnMerge, Retirements
from tanglewood._ledger.logs import heirs_of, join_rows, select_rows, sizes_of, successors_of
from tanglewood._ledger.overlaps import Clusters, Overlaps, main_rows, overlaps_of, winners
from tanglewood._ledger.restoring import Families, claims_of
from tanglewood._runtime.arrays import Bools, Int32s, Int64s


class Passed(NamedTuple):
    """Where the earlier names went."""

    name_of: Int32s  # at each cluster's first item, its name if it got one; a spare place follows
    lost: Int64s  # the names that have gone out of use
    mains: Overlaps  # for each name that was contested, the cluster that has most of its items
    homes: Overlaps  # the same for names that retired earlier, into clusters that have split


def passed_on(clusters: Clusters, column: Column, on_merge: OnMerge) -> Passed:
    """Give each earlier name to one of today's clusters, or to none."""
    first, past = clusters.first, column.past
    is_erased = past.names.namesake == ERASED
    was_in_use = sizes_of(column.held, is_erased.size) > 0
    heir = heirs_of(past.retirements, was_in_use)
    has_ended = ~was_in_use & (heir == UNNAMED)
    claim = claims_of(column.held, past.moves, has_ended, first.size)

    # Most clusters are the same as before. They keep their names, and the rest is work on a few.
    name_of = np.full(first.size + 1, UNNAMED, np.int32)
    is_contested = _contested(first, claim, is_erased)
    name_of[:-1] = np.where(is_contested | (first == NOISE), UNNAMED, claim)
    items = np.flatnonzero(is_contested & (claim != UNNAMED))
    rows = _without_poor(overlaps_of(clusters, items, claim[items]), clusters, claim)

    is_splitting = (np.bincount(rows.name, minlength=is_erased.size) > 1) | is_erased
    families = Families(clusters, claim, past, heir, is_splitting)
    standing = families.restored(rows, is_erased, on_merge)
    standing = select_rows(standing, ~is_erased[standing.name])
    _award(name_of, select_rows(standing, main_rows(standing)), on_merge)

    # A name that was drawn into another cluster by its latest items goes back to its earlier ones.
    is_unplaced = ~is_erased & (sizes_of(name_of, is_erased.size) == 0)
    homes = families.earlier_homes(is_splitting & is_unplaced)
    homes = select_rows(
        homes, (name_of[homes.cluster] == UNNAMED) & ~clusters.is_poor[homes.cluster]
    )
    _award(name_of, homes, on_merge)

    was_in_use[rows.name] = True  # an ended name that came back only to lose has an heir now
    is_unplaced = sizes_of(name_of, is_erased.size) == 0
    lost = np.flatnonzero(was_in_use & is_unplaced)
    homes = select_rows(families.homes, is_unplaced[families.homes.name])
    return Passed(name_of, lost, select_rows(rows, main_rows(rows)), homes)


def _contested(first: Int32s, claim: Int32s, is_erased: Bools) -> Bools:
    """Mark the items of all clusters but those that are exactly the items of one earlier name."""
    # Both arrays have a spare last place, for noise and for items with no claim.
    is_odd_name = np.append(is_erased, True)
    some_cluster = np.empty(is_odd_name.size, np.int32)
    some_cluster[claim] = first
    is_odd_name[claim[some_cluster[claim] != first]] = True
    is_odd_cluster = np.zeros(first.size + 1, np.bool_)
    is_odd_cluster[first[is_odd_name[claim] | (claim != claim[first])]] = True
    return is_odd_cluster[first]


def _without_poor(rows: Overlaps, clusters: Clusters, claim: Int32s) -> Overlaps:
    """Let no item that was not compared take a name from others that were."""
    is_poor = clusters.is_poor[rows.cluster]
    if not is_poor.any():
        return rows
    return select_rows(rows, ~(is_poor & np.isin(rows.name, claim[~clusters.is_poor])))


def _award(name_of: Int32s, claims: Overlaps, on_merge: OnMerge) -> None:
    """Give each cluster one of the names that claim it."""
    won = winners(claims.cluster, claims, on_merge)
    name_of[claims.cluster[won]] = claims.name[won]


def retirements_after(
    passed: Passed, earlier: Retirements, name: Int32s, n_names: int, run: int
) -> Retirements:
    """Add a run's rows to the log, once every cluster has its `name`."""
    is_in_use = sizes_of(name, n_names) > 0
    heir = np.full(n_names, UNNAMED, np.int32)
    heir[passed.mains.name] = name[passed.mains.cluster]
    log = join_rows(earlier, _rows(run, passed.lost, heir[passed.lost]))

    # A name that retired earlier follows its items, if they are not where its heirs lead.
    successor = successors_of(heirs_of(log, is_in_use))
    homes = passed.homes
    astray = successor[homes.name] != name[homes.cluster]
    log = join_rows(log, _rows(run, homes.name[astray], name[homes.cluster[astray]]))

    # A run that is cut again gets one row for each name, which leads straight to one in use.
    successor = successors_of(heirs_of(log, is_in_use))
    names = np.unique(log.name[log.run == run])
    names = names[~is_in_use[names]]
    heirs = np.where(is_in_use[successor[names]], successor[names], UNNAMED)
    return join_rows(select_rows(log, log.run < run), _rows(run, names, heirs))


def _rows(run: int, names: Int32s | Int64s, heirs: Int32s) -> Retirements:
    runs = np.full(names.size, run, np.int32)
    return Retirements(runs, names.astype(np.int32), heirs.astype(np.int32))
