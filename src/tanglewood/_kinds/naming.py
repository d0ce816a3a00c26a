"""What a record holds of its cuts, their names and their past. `_ledger` works with it.

Runs count from 1. Items have numbers: first the record's own, by position; then those that are
absent; then those that were excluded, of which only the number is left. A name is a place in its
column's `Names`.
"""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from tanglewood._runtime.arrays import Array, Bools, Int32s, read_only

# What an item has in place of a name.
UNNAMED = -1  # it is in no cluster
ABSENT = -2  # it is not in the data

# What a name has in place of the item whose id it is.
SPELLED = -1  # it came from a table, or the id was taken
NUMBERED = -2  # a pattern made it
ERASED = -3  # it was made from an id that is now excluded

OnMerge: TypeAlias = Literal["largest", "oldest"]

# A cut's options besides its threshold: n_clusters, max_size and min_size. Ready labels leave the
# mark "labels".
CutRules: TypeAlias = dict[str, int]


class Counter(NamedTuple):
    """The highest number that stands between two texts in any of a column's names."""

    before: str
    after: str
    highest: int


class Names(NamedTuple):
    """Every name that a column has had, oldest first: by run, then by number or id."""

    namesake: Int32s  # the item whose id it is, or else one of the three codes above
    text: Array  # of the spelled and the numbered ones; None for the others
    counter: Counter | None = None  # spares a search of all names, until the pattern changes


class Moves(NamedTuple):
    """A row for each item whose name changed in a run, by run and item.

    An item that kept its name has a row only if it is a bridge.
    """

    run: Int32s
    item: Int32s
    was: Int32s
    now: Int32s
    is_changed: Bools  # whether its row of the data differs from that of the run before
    is_bridge: Bools  # whether it lies on a chain between two of the earlier clusters


class Retirements(NamedTuple):
    """A row for each time that a name went out of use, or got another heir; by run."""

    run: Int32s
    name: Int32s
    heir: Int32s  # the name of the cluster that took most of its items, or UNNAMED if it ended


class Use(NamedTuple):
    """A run in which a column was cut. One that was cut again has one for each threshold."""

    run: int
    at: float | None
    n_names: int  # that the column had had by the end of that run


class Past(NamedTuple):
    """A column's history. Undoing its moves leads back to its first table, which is not stored."""

    uses: tuple[Use, ...]
    names: Names
    moves: Moves
    retirements: Retirements


class NamedCut(NamedTuple):
    """One cut, with the names of its clusters."""

    at: float | None
    how: CutRules
    first: Int32s  # the position of the smallest id in each item's cluster, or -1 for noise
    names: Array | None  # those of `past` as tables show them; None if they are just the ids
    name: Int32s  # each item's place in those, or UNNAMED
    past: Past | None = None


class Column(NamedTuple):
    """A column of clusters as it last stood. It lasts through changes of its threshold."""

    held: Int32s  # the name of every item that has a number, or UNNAMED or ABSENT
    past: Past

    @property
    def at(self) -> float | None:
        """Its last threshold."""
        return self.past.uses[-1].at


class Naming(NamedTuple):
    """The cuts that a hierarchy carries, and what its history has for all of them."""

    cuts: tuple[NamedCut, ...] = ()
    idle: tuple[Column, ...] = ()  # not in use, but their names are taken
    pattern: str | None = None
    on_merge: OnMerge = "largest"
    labels: tuple[str | None, ...] = (None,)  # one for each run
    absent: Array = read_only(np.empty(0, np.int64))  # the ids of items that have gone
    n_erased: int = 0  # items that were in some run, and have been excluded since

    @property
    def run(self) -> int:
        """The number of this run."""
        return len(self.labels)

    def is_compared(self, cut: NamedCut) -> bool:
        """Tell whether a cut goes on from an earlier run, so that it can have changes."""
        return cut.past is not None and cut.past.uses[0].run < self.run

    def has_changes(self, cut: NamedCut) -> bool:
        """Tell whether a cut was named after an earlier run, even if its column starts afresh."""
        if cut.past is None or self.run == 1:
            return False
        # A column that came by cutting a run again has names that no moves lead to.
        is_logged = cut.past.moves.run.size > 0 or cut.past.names.namesake.size == 0
        return is_logged or self.is_compared(cut)


NO_NAMING = Naming()
