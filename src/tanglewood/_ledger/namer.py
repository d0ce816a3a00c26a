"""Naming one cut: earlier names where the rule gives one, new ones elsewhere, and the log."""

from collections.abc import Iterable

import numpy as np

from tanglewood._engines.tree.cuts import NOISE
from tanglewood._kinds.naming import UNNAMED, Column, Moves, NamedCut, Names, Naming, Past, Use
from tanglewood._kinds.record import Record
from tanglewood._ledger import names as lists
from tanglewood._ledger.bridges import bridges
from tanglewood._ledger.logs import (
    first_column,
    join_rows,
    moves_between,
    select_rows,
    undone,
    with_absent,
)
from tanglewood._ledger.overlaps import Clusters
from tanglewood._ledger.passing import passed_on, retirements_after
from tanglewood._ledger.patterns import pattern_at
from tanglewood._ledger.roster import Roster
from tanglewood._runtime.arrays import Bools, Int32s, arange
from tanglewood._runtime.sorting import stable_order


class Namer:
    """Names the cuts of one run."""

    def __init__(self, record: Record, roster: Roster, naming: Naming, is_changed: Bools) -> None:
        self._record, self._roster, self._naming = record, roster, naming
        self._is_changed = is_changed

    def fresh_names(self, at: float | None, others: Iterable[Column]) -> Names:
        """Start a column's names. Its numbers go on from those of any that it could pass for."""
        if self._naming.pattern is None:
            return lists.no_names()
        taken = (column.past.names for column in others)
        return lists.numbered_after(self._roster, taken, pattern_at(self._naming.pattern, at))

    def first_named(self, cut: NamedCut, others: Iterable[Column]) -> NamedCut:
        """Name a cut that has no earlier names, and no earlier run to be compared with."""
        if self._naming.pattern is None:
            return cut
        first = self._clustered(cut)
        name_of = np.full(first.size + 1, UNNAMED, np.int32)
        names = self._with_new_names(self.fresh_names(cut.at, others), name_of, first, cut.at)
        name, past = first_column(name_of[first], names, self._naming.run, cut.at)
        return NamedCut(cut.at, cut.how, first, lists.name_values(self._roster, names), name, past)

    def named(self, cut: NamedCut, column: Column) -> NamedCut:
        """Pass a column's names on to a cut, and log what that changes."""
        record, past, run = self._record, column.past, self._naming.run
        first = self._clustered(cut)
        clusters = Clusters(first, record.ids.rank, record.not_compared)
        passed = passed_on(clusters, column, self._naming.on_merge)
        names = self._with_new_names(past.names, passed.name_of, first, cut.at)
        name, n_names = passed.name_of[first], names.namesake.size
        # This run's names may have been published under another threshold already.
        uses = (use for use in past.uses if (use.run, use.at) != (run, cut.at))
        past = Past(
            (*uses, Use(run, cut.at, n_names)),
            names,
            self._moves_with(column, first, name),
            retirements_after(passed, past.retirements, name, n_names, run),
        )
        return NamedCut(cut.at, cut.how, first, lists.name_values(self._roster, names), name, past)

    def _clustered(self, cut: NamedCut) -> Int32s:
        if self._naming.pattern is None:
            return cut.first
        # Such a name would claim that an item which was not compared is a cluster of its own.
        return np.where(self._record.not_compared, np.int32(NOISE), cut.first)

    def _with_new_names(
        self, names: Names, name_of: Int32s, first: Int32s, at: float | None
    ) -> Names:
        """Add a name for each cluster that has none, and write it into `name_of`."""
        order, n_before = self._record.ids.order, names.namesake.size
        clusters = order[((first == arange(first.size)) & (name_of[:-1] == UNNAMED))[order]]
        if self._naming.pattern is None:
            is_excluded = self._record.excluded.holds
            names, clusters = lists.with_own_ids(self._roster, names, first, clusters, is_excluded)
        else:
            sizes = np.bincount(first - NOISE)[clusters - NOISE]
            clusters = clusters[stable_order(-sizes)]
            pattern = pattern_at(self._naming.pattern, at)
            names = lists.with_numbered(self._roster, names, pattern, clusters.size)
        name_of[clusters] = n_before + arange(clusters.size)
        return names

    def _moves_with(self, column: Column, first: Int32s, name: Int32s) -> Moves:
        """Add this run's moves to the log, in place of any from an earlier cut of the same run."""
        run, moves, n_items = self._naming.run, column.past.moves, name.size
        replaced = select_rows(moves, slice(int(np.searchsorted(moves.run, run)), None))
        before, after = undone(column.held, replaced), with_absent(name, self._roster.size)
        if column.past.uses[0].run == run and (before >= 0).any():
            return moves  # this is still the column's first table, which no moves lead to
        is_changed = self._is_changed.copy()
        is_changed[replaced.item[replaced.is_changed]] = True
        is_bridge = bridges(self._record, first, before[:n_items], is_changed)
        kept = select_rows(moves, slice(moves.run.size - replaced.run.size))
        return join_rows(kept, moves_between(run, before, after, is_changed, is_bridge))
