"""The ledger's tables: changes, history, moves and aliases."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from tanglewood._answers.cluster_metadata import Described, beside
from tanglewood._answers.frames import Columns, listed, stacked
from tanglewood._engines.tree.cuts import NOISE, run_starts
from tanglewood._ids.id_types import objects
from tanglewood._ids.ids import Ids
from tanglewood._ids.numbering import UNKNOWN
from tanglewood._kinds.naming import ABSENT, ERASED, UNNAMED, Column, Names, Use
from tanglewood._kinds.record import Record
from tanglewood._ledger.account import KINDS, NO_EVENT, Account
from tanglewood._ledger.logs import (
    heirs_of,
    join_rows,
    moves_between,
    select_rows,
    sizes_of,
    successors_of,
    with_absent,
)
from tanglewood._ledger.names import name_texts, name_values, place_of
from tanglewood._ledger.overlaps import paired
from tanglewood._ledger.previous import column_of
from tanglewood._ledger.roster import Roster
from tanglewood._runtime.arrays import Array, Bools, Int32s, Int64s, Picked, arange
from tanglewood._runtime.messages import InputError
from tanglewood._runtime.sorting import stable_order

_CAUSES = objects(["gone", "added", "changed", "relinked"])


def changes_table(record: Record, described: Described) -> pd.DataFrame:
    """Give a row for each cluster that differs from the previous run's, cut by cut."""
    naming, roster, parts = record.naming, Roster.of(record), []
    told = [
        (column_of(record, cut), naming.run if naming.has_changes(cut) else naming.run + 1)
        for cut in naming.cuts
    ]
    if any(naming.has_changes(cut) and not naming.is_compared(cut) for cut in naming.cuts):
        replaced = (column for column in naming.idle if column.past.uses[-1].run == naming.run - 1)
        told += [(_ended(column, record), naming.run) for column in replaced]
    for column, since in told:
        account = Account(column, since)
        rows, name = account.rows, column.held[: record.n_items]
        table = _change_columns(account, rows, roster)
        parts.append((column.at, beside(table, _descriptions(name, account, rows, described))))
    return stacked(parts)


def _ended(column: Column, record: Record) -> Column:
    """Give a column that a fresh one replaced as if all its items had lost their names then."""
    held, past = column
    last, no_marks = past.uses[-1], np.zeros(0, np.bool_)
    after = with_absent(np.minimum(held[: record.n_items], UNNAMED), held.size)
    moves = join_rows(past.moves, moves_between(last.run + 1, held, after, no_marks, no_marks))
    uses = (*past.uses, last._replace(run=last.run + 1))
    return Column(after, past._replace(uses=uses, moves=moves))


def _descriptions(name: Int32s, account: Account, rows: Int64s, described: Described) -> Columns:
    """Describe the changed clusters alone. Each goes by its row, and an ended one has no items."""
    row_of_name = np.full(account.past.names.namesake.size + 1, NOISE, np.int32)
    row_of_name[account.events.name[rows]] = arange(rows.size)
    row_of_item = row_of_name[np.maximum(name, UNNAMED)]
    return described.of_clusters(row_of_item, arange(rows.size))


def history_table(record: Record, of: Hashable | None) -> pd.DataFrame:
    """Give the changes of all runs, or those that concern one name or id."""
    roster, labels = Roster.of(record), objects(record.naming.labels)
    text = None if of is None else roster.texts_of(objects([of]))[0]
    item = (
        UNKNOWN
        if of is None
        else int(roster.find(Ids(objects([of]), is_opaque=roster.present.is_opaque))[0])
    )
    is_known, parts = of is None or item != UNKNOWN, []
    columns = _columns(record, "a history")
    fresh_runs = {one.past.uses[0].run for one in columns}
    for place, column in enumerate(columns):
        if place >= len(record.naming.cuts) and column.past.uses[-1].run + 1 in fresh_runs:
            column = _ended(column, record)
        account = Account(column, 0)
        rows = account.rows
        if text is not None:
            name = place_of(roster, column.past.names, text)
            is_known = is_known or name != UNKNOWN
            rows = rows[_concerns(account, column, name, item)[rows]]
        run = account.events.run[rows].astype(np.int64)
        thresholds = np.full(labels.size + 1, np.nan)
        for use in column.past.uses:
            thresholds[use.run] = np.nan if use.at is None else use.at
        label = pd.array(labels[run - 1], "string")
        when: Columns = {"run": run, "label": label, "at": thresholds[run]}
        parts.append((None, when | _change_columns(account, rows, roster)))
    if not is_known:
        if record.excluded.holds([text])[0]:
            raise ValueError("that id is excluded, so its history is not kept")
        raise ValueError(f"no cluster or item has ever had the name or id {of!r}")
    return stacked(parts).sort_values("run", kind="stable", ignore_index=True)


def _columns(record: Record, wanted: str) -> list[Column]:
    if not record.naming.cuts:
        cause = f"{wanted} needs named clusters, and this hierarchy carries none"
        raise InputError(cause, "name a cut first, as with {at}")
    return [*(column_of(record, cut) for cut in record.naming.cuts), *record.naming.idle]


def _concerns(account: Account, column: Column, name: int, item: int) -> Bools:
    """Mark the rows that tell of a name, or of a cluster that an item entered, left or was in."""
    moves, events = account.moves, account.events
    is_told = np.zeros(events.name.size + 1, np.bool_)  # NO_EVENT marks the spare last place
    is_own = moves.item == item
    if name != UNKNOWN:
        is_told[events.row[events.name == name]] = True
        is_told[account.target[moves.was == name]] = True
    if item != UNKNOWN:
        is_told[account.source_row[is_own]] = True
        # After a run, it had the name that its next move took it from, or else the one it has.
        runs = np.array([use.run for use in column.past.uses])
        held = np.append(moves.was[is_own], column.held[item])
        is_told[account.event_of(held[np.searchsorted(moves.run[is_own], runs, "right")], runs)] = (
            True
        )
    return is_told[:-1]


def _change_columns(account: Account, rows: Int64s, roster: Roster) -> Columns:
    """Write some rows of an account."""
    moves, events, names = account.moves, account.events, account.past.names
    is_wanted = np.zeros(events.name.size + 1, np.bool_)
    is_wanted[rows] = True
    told = np.flatnonzero(is_wanted[account.target] | is_wanted[account.source_row])
    told = told[roster.order_of(moves.item[told])]

    def items(is_listed: Bools, row: Int64s) -> Array:
        chosen = told[is_listed[told] & is_wanted[row[told]]]
        return listed(roster.texts(moves.item[chosen]), row[chosen], rows)

    sources = _sources(account, told[account.is_move[told]], rows)
    source_texts = name_texts(roster, names, events.name[sources.event])
    has_retired = (events.row[sources.event] == sources.row) & (sources.event != sources.row)
    is_added = moves.was == ABSENT
    return {
        "cluster": _name_column(roster, names, events.name[rows]),
        "change": objects(KINDS)[account.kind[rows]],
        "size": events.size[rows],
        "added": account.count(account.target, is_added)[rows],
        "previous": listed(source_texts, sources.row, rows),
        "new_items": items(is_added, account.target),
        "joined_by": items(moves.is_bridge, account.target),
        "retired": listed(source_texts[has_retired], sources.row[has_retired], rows),
        "moved_in": items(account.is_move & ~is_added, account.target),
        "left": items(account.has_left, account.source_row),
    }


class _Sources(NamedTuple):
    """The earlier names of the items in some rows' clusters, the most shared first."""

    row: Int64s
    event: Int64s  # of the earlier name


def _sources(account: Account, moves: Int64s, rows: Int64s) -> _Sources:
    """Find them from some moves, which come in the order of their ids."""
    moves = moves[(account.source[moves] != NO_EVENT) & (account.target[moves] != NO_EVENT)]
    keys = paired(account.target[moves], account.source[moves])
    order = stable_order(keys)
    starts = run_starts(keys[order])
    firsts = order[starts]

    events = account.events
    own = rows[events.size_before[rows] > 0]
    n_stayed = events.size[own] - account.count(account.target, account.is_move)[own]
    shared = np.append(n_stayed, np.diff(starts, append=moves.size))
    # Of equals, the cluster's own name comes first, and then that of the smallest id.
    order = np.lexsort((np.append(np.full(own.size, -1), firsts), -shared))
    sources = _Sources(
        np.append(own, account.target[moves[firsts]]), np.append(own, account.source[moves[firsts]])
    )
    return select_rows(sources, order)


def _name_column(roster: Roster, names: Names, chosen: Int32s) -> Picked:
    """Give some names as the table of clusters does; or all as text, if one is excluded."""
    distinct, places = np.unique(chosen[chosen >= 0], return_inverse=True)
    at = np.full(chosen.size, -1)
    at[chosen >= 0] = places
    if (names.namesake[distinct] == ERASED).any():
        return Picked(name_texts(roster, names, distinct), at)
    return Picked(name_values(roster, names)[distinct], at)


def moves_table(record: Record) -> pd.DataFrame:
    """Give a row for each item and cut that differs from the previous run's table."""
    naming, roster, parts = record.naming, Roster.of(record), []
    if naming.run == 1:
        raise InputError("", "moves need a {previous} run to compare with")
    for cut in naming.cuts:
        past = column_of(record, cut).past
        moves = past.moves
        is_told = (
            (moves.run == naming.run) & (moves.was != moves.now) & (moves.item < roster.n_known)
        )
        moves = select_rows(moves, np.flatnonzero(is_told))
        moves = select_rows(moves, roster.order_of(moves.item))
        names, at = _name_column(roster, past.names, np.append(moves.was, moves.now))
        causes = [moves.now == ABSENT, moves.was == ABSENT, moves.is_changed]
        table: Columns = {
            "at": np.full(moves.item.size, cut.at, np.float64),
            "id": Picked(roster.values[moves.item], arange(moves.item.size)),
            "was": Picked(names, at[: moves.item.size]),
            "now": Picked(names, at[moves.item.size :]),
            "cause": Picked(_CAUSES, np.select(causes, [0, 1, 2], 3)),
        }
        parts.append((None, table))
    return stacked(parts, ("was", "now"))


def aliases_table(record: Record) -> pd.DataFrame:
    """Map every name that was ever given to today's, under each threshold that it has had."""
    roster = Roster.of(record)
    parts: list[tuple[Use, Columns]] = []
    for place, column in enumerate(_columns(record, "a list of aliases")):
        names = column.past.names
        is_in_use = sizes_of(column.held, names.namesake.size) > 0
        successor = successors_of(heirs_of(column.past.retirements, is_in_use))
        is_shown = place < len(record.naming.cuts)  # an idle column has no names today
        now = np.where(is_in_use[successor] & is_shown, successor, UNNAMED)
        kept, values = np.flatnonzero(names.namesake != ERASED), name_values(roster, names)
        last_uses = {use.at: use for use in column.past.uses}
        for use in reversed(last_uses.values()):
            given = kept[kept < use.n_names]
            table: Columns = {
                "at": np.full(given.size, use.at, np.float64),
                "name": Picked(values, given),
                "now": Picked(values, now[given]),
            }
            parts.append((use, table))
    parts.sort(key=lambda part: -part[0].run)
    aliases = stacked([(None, table) for _, table in parts], ("name", "now"))
    # A column may have left its threshold to another. A key is unique, so the later one has it.
    if len({use.at for use, _ in parts}) < len(parts):
        return aliases.drop_duplicates(["at", "name"], ignore_index=True)
    return aliases
