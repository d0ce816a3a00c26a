"""Verdicts in a history: they accumulate, and a later one on a pair replaces the earlier."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from tanglewood._ids.exclusion import NOT_EXCLUDED, Exclusion
from tanglewood._ids.id_types import Id, id_column
from tanglewood._ids.ids import Ids
from tanglewood._ids.numbering import UNKNOWN, Numbering
from tanglewood._inputs.verdicts import NOT_JUDGED, Judged, JudgedPairs, pair_texts
from tanglewood._inputs.waiting_verdicts import NO_PAIRS
from tanglewood._kinds.record import Record
from tanglewood._ledger.overlaps import paired
from tanglewood._ledger.roster import Roster
from tanglewood._runtime.arrays import Array, Int64s
from tanglewood._runtime.messages import counted, warn
from tanglewood._tables.verdict_tables import DIFFERENT, SAME, UNSURE

if TYPE_CHECKING:
    import pandas as pd


def standing_verdicts(record: Record | None) -> dict[str, Array]:
    """Give the pairs under each verdict, as text. Those that wait for an item come last."""
    if record is None:
        return {SAME: NO_PAIRS, DIFFERENT: NO_PAIRS}
    roster, found = Roster.of(record), {}
    for verdict, waiting in record.waiting._asdict().items():
        ends = record.extras.get(verdict, np.empty(0, np.int32)).ravel()
        texts = roster.texts_of(record.ids.values[ends]).reshape(-1, 2)
        found[verdict] = np.concatenate([texts, waiting])
    return found


def n_verdicts(record: Record | None) -> int:
    """Count a record's verdicts, with those that wait."""
    if record is None:
        return 0
    n_held = sum(len(record.extras.get(verdict, ())) for verdict in (SAME, DIFFERENT))
    return n_held + sum(map(len, record.waiting))


def warn_of_dropped_verdicts(record: Record, previous: Record) -> None:
    """Say so if a run was built with no verdicts, after one that had some."""
    if n_verdicts(previous) and SAME not in record.extras:
        warn(
            f"the previous run has {counted(n_verdicts(previous), 'verdict')}, and this one none",
            "to keep them, give that hierarchy to from_pairs as {verdicts}",
        )


def n_lacking_verdicts(record: Record, previous: Record) -> int:
    """Count the previous run's verdicts on pairs that a record neither judges nor excludes."""
    old, own = (np.concatenate([*standing_verdicts(one).values()]) for one in (previous, record))
    numbering = Numbering()
    lacking = old[~np.isin(_keys(numbering, old), _keys(numbering, own))]
    return int((~record.excluded.holds(lacking.ravel()).reshape(-1, 2).any(axis=1)).sum())


def accumulated(
    earlier: Record | None,
    same: Iterable[tuple[Id, Id]] | None,
    different: Iterable[tuple[Id, Id]] | None,
    unsure: Iterable[tuple[Id, Id]] | None,
    exclusion: Exclusion | None,
) -> Judged:
    """Put new verdicts over those of an earlier run, and drop those on excluded items."""
    if earlier is None and same is None and different is None:
        return NOT_JUDGED
    later = {SAME: pair_texts(same, SAME), DIFFERENT: pair_texts(different, DIFFERENT)}
    numbering, found = Numbering(), {}
    overruled = _keys(numbering, np.concatenate([*later.values(), pair_texts(unsure, UNSURE)]))
    excluded = NOT_EXCLUDED if exclusion is None else exclusion.excluded
    for verdict, old in standing_verdicts(earlier).items():
        new = later[verdict]
        pairs = np.concatenate([old[~np.isin(_keys(numbering, old), overruled)], new])
        # An id that the history never had is more likely misspelt than on its way.
        may_wait = np.ones(pairs.shape, np.bool_)
        may_wait[len(pairs) - len(new) :] = _are_known(earlier, new)
        is_kept = ~excluded.holds(pairs.ravel()).reshape(-1, 2).any(axis=1)
        found[verdict] = JudgedPairs(pairs[is_kept], may_wait[is_kept])
    sources = () if earlier is None else earlier.origin.get("one_per_source", ())
    return Judged(found[SAME], found[DIFFERENT], sources)


def _keys(numbering: Numbering, pairs: Array) -> Int64s:
    """Give each pair a number, which is the same in either order of its ends."""
    ends = numbering.add(id_column(pairs.ravel(), "ids")).reshape(-1, 2)
    return paired(ends.min(axis=1), ends.max(axis=1))


def _are_known(earlier: Record | None, pairs: Array) -> Array:
    if earlier is None or not pairs.size:
        return np.zeros(pairs.shape, np.bool_)
    return (Roster.of(earlier).find(Ids(pairs.ravel())) != UNKNOWN).reshape(-1, 2)


def verdicts_table(record: Record) -> "pd.DataFrame":
    """List all verdicts, in the form that `io.read_verdicts` reads."""
    import pandas as pd

    standing = standing_verdicts(record)
    a, b = np.concatenate(list(standing.values())).T
    verdict = np.repeat(list(standing), list(map(len, standing.values())))
    return pd.DataFrame({"a": a, "b": b, "verdict": verdict})
