"""The past of a cut's column, from the ledger. The script only puts it into words."""

import numpy as np

from tanglewood._kinds.naming import ABSENT, ERASED, UNNAMED, NamedCut
from tanglewood._kinds.record import Record
from tanglewood._ledger.account import NO_EVENT, Account
from tanglewood._ledger.logs import heirs_of, sizes_of, successors_of
from tanglewood._ledger.names import name_texts
from tanglewood._ledger.previous import column_of
from tanglewood._ledger.roster import Roster
from tanglewood._runtime.arrays import Array, Bools, Int32s, Int64s
from tanglewood._views.payload.cuts import groups_of
from tanglewood._views.payload.packing import LeafOrder, Part, ints, level_text

# What stands for a name, besides the ledger's UNNAMED and ABSENT. history.js has all four.
EXCLUDED = -3  # where an item went
STAYED = -4  # where an item came from


class History:
    """A column's events, as far as the page holds them.

    A page of only the largest clusters holds those of the names that lead to one of them.
    """

    def __init__(self, record: Record, cut: NamedCut, leaves: LeafOrder) -> None:
        self.cut, self.roster, self.run = cut, Roster.of(record), record.naming.run
        column = column_of(record, cut)
        self.account = account = Account(column, since_run=0)
        self.run_before = max(  # the last one that had this column
            use.run for use in column.past.uses if use.run < record.naming.run
        )
        self.is_latest = account.moves.run == self.run  # for each move
        # Each move's item on the page, or -1.
        self.place = np.append(leaves.place_of, -1)[np.minimum(account.moves.item, record.n_items)]
        self._n_places = leaves.items.size

        n_names = column.past.names.namesake.size
        self._is_in_use = sizes_of(column.held, n_names) > 0
        self._name_of_group = cut.name[groups_of(record, cut, leaves).members]
        group_of_name = np.full(n_names, -1)
        group_of_name[self._name_of_group] = np.arange(self._name_of_group.size)
        successor = successors_of(heirs_of(column.past.retirements, self._is_in_use))
        self._group_now = group_of_name[successor]

        self._is_name_held = (self._group_now >= 0) | (self._n_places == record.n_items)
        self.is_held = np.append(self._is_name_held[account.events.name], False)  # of NO_EVENT too
        self.number = np.where(self.is_held, np.cumsum(self.is_held) - 1, NO_EVENT)  # on the page
        self._names = self._names_spoken_of()

    def part(self) -> Part:
        """Give the names, their events, and what the latest run did to each item and cluster."""
        account, moves = self.account, self.account.moves
        names, uses = account.past.names, account.past.uses
        is_told = account.is_move & (moves.run > uses[0].run)  # a first table only has sizes
        is_erased = (moves.now == ABSENT) & (moves.item >= self.roster.n_known)
        went_to = np.where(is_erased, EXCLUDED, moves.now)
        has_alias = self._is_name_held & (names.namesake != ERASED)
        retired = np.flatnonzero(has_alias & ~self._is_in_use)
        return {
            "thresholds": {str(use.run): level_text(use.at) for use in uses},
            "names": name_texts(self.roster, names, self._names).tolist(),
            "nameOfGroup": ints(self._renumbered(self._name_of_group)),
            "retired": ints(self._renumbered(retired)),
            "groupOfRetired": ints(self._group_now[retired]),
            "events": self._events(),
            "gains": self._flows(account.target, moves.was, is_told),
            "losses": self._flows(account.source_row, went_to, is_told & account.has_left),
            "bridges": self._bridges(),
            "cameFrom": ints(self._came_from()),
        }

    def _names_spoken_of(self) -> Int32s:
        account = self.account
        is_told = self.is_held[account.target] | self.is_held[account.source_row]
        moves = account.moves
        own = np.flatnonzero(self._is_name_held)
        heirs = account.events.name[account.events.row[self.is_held[:-1]]]
        names = np.concatenate([own, heirs, moves.was[is_told], moves.now[is_told]])
        return np.unique(names[names >= 0]).astype(np.int32)

    def _renumbered(self, names: Array) -> Int64s:
        """Give the page's numbers for some names. The codes, which are negative, stay."""
        return np.where(names < 0, names, np.searchsorted(self._names, names))

    def _events(self) -> Part:
        """Give them by name, then by run. One in which a name retired has an heir."""
        events, held = self.account.events, np.flatnonzero(self.is_held)
        heir = np.where(events.row[held] == held, UNNAMED, events.name[events.row[held]])
        return {
            "name": ints(self._renumbered(events.name[held])),
            "run": ints(events.run[held]),
            "kind": ints(self.account.kind[held]),
            "sizeBefore": ints(events.size_before[held]),
            "size": ints(events.size[held]),
            "heir": ints(self._renumbered(heir)),
        }

    def _flows(self, event: Int64s, other: Array, is_counted: Bools) -> Part:
        """Count some moves by their event, and by the name at their other end."""
        is_counted = is_counted & self.is_held[event]
        shape = (self.number.size, self._names.size - STAYED)
        others = self._renumbered(other[is_counted]) - STAYED  # from 0
        keys = np.ravel_multi_index((self.number[event[is_counted]], others), shape)
        keys, counts = np.unique(keys, return_counts=True)
        events, others = np.unravel_index(keys, shape)
        return {"event": ints(events), "other": ints(others + STAYED), "count": ints(counts)}

    def _bridges(self) -> Part:
        """Give the items through which earlier clusters joined, by event."""
        account = self.account
        bridges = np.flatnonzero(account.moves.is_bridge & self.is_held[account.target])
        events = self.number[account.target[bridges]]
        order = np.argsort(events, kind="stable")
        return {"event": ints(events[order]), "item": ints(self.place[bridges[order]])}

    def _came_from(self) -> Int64s:
        """Give the name that each item had in the run before, if it now has another."""
        moves = self.account.moves
        is_arrival = self.is_latest & self.account.is_move & (self.place >= 0)
        # An item that is now in no cluster may have left one that the page does not speak of.
        is_arrival &= (moves.now >= 0) | (moves.was == ABSENT)
        came_from = np.full(self._n_places, STAYED)
        came_from[self.place[is_arrival]] = self._renumbered(moves.was[is_arrival])
        return came_from
