"""The two logs of a column, its moves and its retirements: writing them, and reading them back."""

from typing import TypeVar

import numpy as np

from tanglewood._kinds.naming import ABSENT, UNNAMED, Column, Moves, Names, Past, Retirements, Use
from tanglewood._runtime.arrays import Array, Bools, Int32s, arange

Table = TypeVar("Table", bound=tuple[Array, ...])  # a named tuple of equally long arrays

_NONE, _NO_MARKS = np.empty(0, np.int32), np.empty(0, np.bool_)
NO_MOVES = Moves(_NONE, _NONE, _NONE, _NONE, _NO_MARKS, _NO_MARKS)
NO_RETIREMENTS = Retirements(_NONE, _NONE, _NONE)
_MOST_DOUBLINGS = 32  # no chain of heirs has 2**32 names


def select_rows(table: Table, which: Array | slice) -> Table:
    """Take the rows that a mask, a slice or an array of indices picks."""
    return type(table)(*(column[which] for column in table))


def join_rows(table: Table, more: Table) -> Table:
    """Put more rows below a table's."""
    return type(table)(*map(np.concatenate, zip(table, more, strict=True)))


def first_column(held: Int32s, names: Names, run: int, at: float | None) -> Column:
    """Start a column's history with this table."""
    use = Use(run, at, names.namesake.size)
    return Column(held, Past((use,), names, NO_MOVES, NO_RETIREMENTS))


def with_absent(name: Int32s, n_all: int) -> Int32s:
    """Extend the present items' names to all that have a number."""
    return np.append(name, np.full(n_all - name.size, ABSENT, np.int32))


def moves_between(
    run: int, before: Int32s, after: Int32s, is_changed: Bools, is_bridge: Bools
) -> Moves:
    """Log what differs between two tables. The marks are those of the present items."""
    is_changed, is_bridge = (
        np.append(marks, np.zeros(before.size - marks.size, np.bool_))
        for marks in (is_changed, is_bridge)
    )
    items = np.flatnonzero((before != after) | is_bridge).astype(np.int32)
    runs = np.full(items.size, run, np.int32)
    return Moves(runs, items, before[items], after[items], is_changed[items], is_bridge[items])


def undone(held: Int32s, moves: Moves) -> Int32s:
    """Give the table as it was before the last moves."""
    earlier = held.copy()
    earlier[moves.item[::-1]] = moves.was[::-1]  # each item's first move is written last
    return earlier


def sizes_of(held: Int32s, n_names: int) -> Array:
    """Count the items that have each name."""
    return np.bincount(held - ABSENT, minlength=n_names - ABSENT)[-ABSENT:]


def heirs_of(retirements: Retirements, is_in_use: Bools) -> Int32s:
    """Give each name's latest heir. One that is in use, or that ended, has none."""
    heir = np.full(is_in_use.size, UNNAMED, np.int32)
    heir[retirements.name] = retirements.heir  # each name's last row is written last
    heir[is_in_use] = UNNAMED
    return heir


def successors_of(heir: Int32s) -> Int32s:
    """Follow each name from heir to heir, as far as one that is in use or that ended.

    An heir was in use when it became one, so it retired later if at all: there is no cycle.
    """
    retired = np.flatnonzero(heir != UNNAMED)
    successor = arange(heir.size)
    successor[retired] = heir[retired]
    for _ in range(_MOST_DOUBLINGS):
        retired = retired[heir[successor[retired]] != UNNAMED]
        successor[retired] = successor[successor[retired]]
    return successor
