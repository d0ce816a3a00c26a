"""From the moves of items to the changes of clusters, for any number of runs at once.

An *event* is a name and a run in which some item took or lost that name. Each is a row of the
account, unless the name retired in it: then its story is told in the row of its heir.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.tree.cuts import run_starts
from tanglewood._kinds.naming import ABSENT, Column, Moves
from tanglewood._ledger.logs import join_rows, select_rows, sizes_of, undone
from tanglewood._ledger.overlaps import paired, places_in
from tanglewood._runtime.arrays import Array, Bools, Int32s, Int64s

KINDS = ("merged", "split", "restored", "grown", "new", "shrunk", "ended")  # in the order of rows
NO_EVENT = -1


class Events(NamedTuple):
    """By name, then by run."""

    name: Int32s
    run: Int32s
    size_before: Int64s
    size: Int64s
    row: Int64s  # the event in whose row it is told: itself, or its heir's


class Account:
    """The changes of one column, from some run on."""

    def __init__(self, column: Column, since_run: int) -> None:
        self.past = column.past
        self.moves = _moves_since(column, since_run)
        moves, n_names = self.moves, self.past.names.namesake.size
        self.is_move = moves.was != moves.now  # and not only a bridge
        lost, taken = paired(moves.was, moves.run), paired(moves.now, moves.run)
        keys = np.append(lost[self.is_move], taken[self.is_move])
        self._keys = np.unique(keys[keys >= 0])
        # For each move, the events of the two names, or NO_EVENT for no name.
        self.source, self.target = places_in(self._keys, lost), places_in(self._keys, taken)
        self.events = self._events(sizes_of(column.held, n_names))
        # The row that tells where each move comes from.
        self.source_row = np.append(self.events.row, NO_EVENT)[self.source]
        self.has_left = self.is_move & (self.source_row != self.target)
        self.kind = self._kinds()

    def count(self, event: Int64s, is_counted: Bools) -> Int64s:
        """Count some moves by one of their events."""
        return np.bincount(event[is_counted] - NO_EVENT, minlength=self._keys.size + 1)[1:]

    def event_of(self, name: Array, run: Array) -> Int64s:
        """Find the events of some names in some runs."""
        return places_in(self._keys, paired(name, run))

    @property
    def rows(self) -> Int64s:
        """The events that are rows: by run, then by kind, falling size and age."""
        events = self.events
        rows = np.flatnonzero(events.row == np.arange(events.row.size))
        return rows[np.lexsort((-events.size[rows], self.kind[rows], events.run[rows]))]

    def _events(self, sizes_now: Int64s) -> Events:
        name, run = (part.astype(np.int32) for part in np.divmod(self._keys, 1 << 32))
        growth = self.count(self.target, self.is_move) - self.count(self.source, self.is_move)
        # A name's size after a run is its size now, less its growth in all later runs.
        total, starts = np.cumsum(growth), run_starts(name)
        lengths = np.diff(starts, append=name.size)
        size = sizes_now[name] - (total[starts + lengths - 1].repeat(lengths) - total)

        row, retirements = np.arange(name.size), self.past.retirements
        retirements = select_rows(retirements, retirements.run >= run.min(initial=2**31 - 1))
        retired = self.event_of(retirements.name, retirements.run)
        heirs = self.event_of(retirements.heir, retirements.run)
        has_heir = (retired != NO_EVENT) & (heirs != NO_EVENT)
        row[retired[has_heir]] = heirs[has_heir]
        return Events(name, run, size - growth, size, row)

    def _kinds(self) -> Int64s:
        """Give each event's place in `KINDS`."""
        events = self.events
        was_in_use = events.size_before > 0
        # A cluster's forerunners are its own name, if it was in use, and those that retire in it.
        n_forerunners = np.bincount(events.row[was_in_use], minlength=was_in_use.size)
        n_lost = self.count(self.source_row, self.has_left)
        n_gained = self.count(self.target, self.has_left)
        # A cluster splits if items leave it for one that did not exist. Those that leave for
        # another cluster only shrink it.
        is_parting = (
            self.has_left & (self.source != NO_EVENT) & np.append(~was_in_use, False)[self.target]
        )
        has_parts = self.count(self.source_row, is_parting) > 0
        is_part = (n_forerunners == 0) & (self.count(self.target, is_parting) > 0)

        runs = np.array([use.run for use in self.past.uses])
        n_names_before = np.array([0, *(use.n_names for use in self.past.uses)])
        is_old = events.name < n_names_before[np.searchsorted(runs, events.run)]
        is_kind = {
            "ended": events.size == 0,
            "restored": is_old & ~was_in_use,
            "merged": n_forerunners > 1,
            "split": has_parts | is_part,
            "new": (n_forerunners == 0) | (n_gained + n_lost == 0),
            "grown": n_gained >= n_lost,
        }
        return np.select(
            list(is_kind.values()), list(map(KINDS.index, is_kind)), KINDS.index("shrunk")
        )


def _moves_since(column: Column, run: int) -> Moves:
    """Give the logged moves from some run on, after those that would fill the first table."""
    moves, first_run = column.past.moves, column.past.uses[0].run
    if run > first_run:
        return select_rows(moves, slice(int(np.searchsorted(moves.run, run)), None))
    held = undone(column.held, moves)
    items = np.flatnonzero(held >= 0).astype(np.int32)
    runs, no_marks = np.full(items.size, first_run, np.int32), np.zeros(items.size, np.bool_)
    arrivals = Moves(runs, items, np.full_like(items, ABSENT), held[items], no_marks, no_marks)
    return join_rows(arrivals, moves)
