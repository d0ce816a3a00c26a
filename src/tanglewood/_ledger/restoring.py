"""Names that come back: what the moves of earlier runs say about a cluster that splits today."""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.tree.cuts import NOISE, run_starts
from tanglewood._kinds.naming import UNNAMED, Moves, OnMerge, Past
from tanglewood._ledger.logs import select_rows, successors_of
from tanglewood._ledger.overlaps import (
    Clusters,
    Overlaps,
    main_rows,
    overlaps_of,
    paired,
    places_in,
    winners,
)
from tanglewood._runtime.arrays import Array, Bools, Int32s, Int64s
from tanglewood._runtime.sorting import stable_order


class Members(NamedTuple):
    """The surviving items of some names: those that have one, or had it when it retired."""

    name: Int32s
    item: Array
    since: Int32s  # the run in which the item first had that name; 0 in the column's first table


def claims_of(held: Int32s, moves: Moves, may_return: Bools, n_present: int) -> Int32s:
    """Give each present item's name or, if it has none, its last one if that `may_return`."""
    claim = np.maximum(held[:n_present], UNNAMED)
    lost = np.flatnonzero((moves.was >= 0) & (moves.item < n_present))
    lost = lost[claim[moves.item[lost]] == UNNAMED]
    last = moves.was[lost]
    # Each item's last move is written last.
    claim[moves.item[lost]] = np.where(may_return[last], last, UNNAMED)
    return claim


class Families:
    """The names that split today, each with all that have retired into it, directly or not."""

    def __init__(
        self, clusters: Clusters, claim: Int32s, past: Past, heir: Int32s, is_splitting: Bools
    ) -> None:
        self._clusters, self._heir = clusters, heir
        self._successor = successors_of(heir)
        self._retired_in = np.zeros(heir.size, np.int32)
        self._retired_in[past.retirements.name] = past.retirements.run

        is_retired = is_splitting[self._successor] & (heir != UNNAMED)
        last_moves = _last_moves(past.moves, is_retired, claim.size)
        holders = np.flatnonzero(np.append(is_splitting, False)[claim])
        name, item = np.append(last_moves.was, claim[holders]), np.append(last_moves.item, holders)
        self._members = Members(name, item, _first_runs(past.moves, name, item))

        # For each retired name, the cluster that holds over half of its items, if one does.
        self.homes = _majorities(clusters, last_moves.item, last_moves.was)

    def restored(self, rows: Overlaps, is_erased: Bools, on_merge: OnMerge) -> Overlaps:
        """Put, in the rows of the splitting names, the retired names that their parts take back.

        Such a part then competes under its old name, and the cluster's own goes to another part.
        """
        homes = select_rows(self.homes, ~is_erased[self.homes.name])
        own_rows = paired(homes.cluster, self._successor[homes.name])
        row_of_home = places_in(paired(rows.cluster, rows.name), own_rows)
        name = rows.name.copy()

        def restore(is_wanted: Bools) -> None:
            wanted = np.flatnonzero(is_wanted & (row_of_home >= 0))
            chosen = wanted[winners(row_of_home[wanted], select_rows(homes, wanted), on_merge)]
            name[row_of_home[chosen]] = homes.name[chosen]

        restore(self._are_undone(homes))
        # Where the merge still stands, a part keeps the cluster's name if that is its due: a stray
        # item must not walk off with it. Only a part that would get a new name takes an old one.
        is_nameless = np.append(name == rows.name, False)
        due = main_rows(rows._replace(name=name))
        is_nameless[due[~is_erased[name[due]]]] = False
        restore(is_nameless[row_of_home])
        return rows._replace(name=name)

    def _are_undone(self, homes: Overlaps) -> Bools:
        """Mark the merges that no longer stand.

        One stands while the retired name's home holds over half of the items that its heir had
        before it.
        """
        members, first = self._members, self._clusters.first
        heir, run = self._heir[homes.name], self._retired_in[homes.name]
        n_earlier = _count_earlier(members.name, members.since, heir, run)
        shares = paired(members.name, first[members.item] - NOISE)
        wanted = paired(heir, homes.cluster - NOISE)
        return (n_earlier > 0) & (
            2 * _count_earlier(shares, members.since, wanted, run) <= n_earlier
        )

    def earlier_homes(self, is_wanted: Bools) -> Overlaps:
        """Find the cluster with most of the items that each name had before its last intake."""
        members = select_rows(self._members, is_wanted[self._members.name])
        last_intake = np.zeros(is_wanted.size, np.int32)
        np.maximum.at(last_intake, members.name, members.since)
        earlier = select_rows(members, members.since < last_intake[members.name])
        return _majorities(self._clusters, earlier.item, earlier.name)


def _last_moves(moves: Moves, is_wanted: Bools, n_present: int) -> Moves:
    """Give the moves by which present items left some names, in the run when each last lost any."""
    moves = select_rows(moves, np.flatnonzero(np.append(is_wanted, [False, False])[moves.was]))
    last_run = np.zeros(is_wanted.size, np.int32)
    last_run[moves.was] = moves.run
    return select_rows(moves, (moves.run == last_run[moves.was]) & (moves.item < n_present))


def _first_runs(moves: Moves, name: Int32s, item: Array) -> Int32s:
    """Give the run in which each item first had its name, or 0 if it had it from the start."""
    moves = select_rows(moves, np.flatnonzero(np.isin(moves.item, item, kind="table")))
    # Each move says that the item had one name before it, and has another from then on. So the
    # first mention of an item with a name is its arrival, unless it had the name from the start.
    mentions = np.column_stack((moves.was, moves.now)).ravel()
    runs = np.column_stack((np.zeros_like(moves.run), moves.run)).ravel()
    is_named = mentions >= 0
    keys = paired(moves.item.repeat(2)[is_named], mentions[is_named])
    order = stable_order(keys)
    firsts = order[run_starts(keys[order])]
    return np.append(runs[is_named][firsts], np.int32(0))[
        places_in(keys[firsts], paired(item, name))
    ]


def _majorities(clusters: Clusters, items: Array, name: Int32s) -> Overlaps:
    """Give each name's row, if it has one, that holds over half of its items."""
    rows = overlaps_of(clusters, items, name)
    return select_rows(rows, 2 * rows.shared > np.bincount(name)[rows.name])


def _count_earlier(group: Array, since: Int32s, wanted: Array, run: Int32s) -> Int64s:
    """Count, in each wanted group, the members that came before some run."""
    groups, number = np.unique(group, return_inverse=True)
    keys, place = np.sort(paired(number, since)), places_in(groups.astype(np.int64), wanted)
    # A group that is not there has the place -1, below all keys, and so the count 0.
    return np.searchsorted(keys, paired(place, run)) - np.searchsorted(keys, place << 32)
