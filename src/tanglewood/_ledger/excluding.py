"""Exclusions in a history: they accumulate, and each takes an id out of all that is kept."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tanglewood._ids.exclusion import NO_IDS, NOT_EXCLUDED, Excluded, Exclusion, refuse_both
from tanglewood._ids.ids import Ids
from tanglewood._ids.numbering import UNKNOWN
from tanglewood._kinds.record import Record
from tanglewood._ledger.roster import Roster
from tanglewood._runtime.arrays import Array, Bools
from tanglewood._runtime.messages import InputError, counted, note, warn


class Erasure(NamedTuple):
    """What one run excludes."""

    excluded: Excluded  # all that its history excludes, from now on
    own: Excluded  # what the run brought along
    has_unlisted: bool  # whether it has new hashes of ids that it no longer has, as a file may

    @property
    def is_empty(self) -> bool:
        """Whether no id is new to the exclusions."""
        return not (len(self.own.listed) or self.has_unlisted)

    def marks(self, ids: Array) -> Bools:
        """Mark, among ids that the history held until now, those that it must forget."""
        if self.has_unlisted:
            return self.own.holds(ids)
        return self.own.listed.find(ids) != UNKNOWN

    def marks_among(self, roster: Roster) -> Bools:
        """Do so for all items of a roster."""
        if not self.has_unlisted:
            return roster.marks(self.own.listed)
        return np.append(self.own.holds(roster.values), np.zeros(roster.n_erased, np.bool_))


def erasure_of(own: Excluded, earlier: Excluded, roster: Roster) -> Erasure:
    """Add a run's exclusions to those of its history, whose items are in the `roster`."""
    if earlier is own or not earlier.salt:
        has_unlisted = earlier is not own and own.hashes.size > len(own.listed)
        return Erasure(own, own, has_unlisted)
    excluded = earlier.changed(own.listed, own.reinstated)
    if own.salt == earlier.salt:
        hashes = np.union1d(excluded.hashes, own.hashes)
        return Erasure(excluded._replace(hashes=hashes), own, hashes.size > excluded.hashes.size)
    n_unlisted = own.hashes.size - len(own.listed)
    if not n_unlisted:
        return Erasure(excluded, own, False)
    # A hash cannot be salted again. It passes on only if the history has the id.
    known = roster.values[own.holds(roster.values)]
    known = known[own.listed.find(known) == UNKNOWN]
    n_unknown = n_unlisted - known.size
    if n_unknown > earlier.hashes.size:
        warn(
            f"this hierarchy was built without {counted(n_unknown, 'id')} that the previous run "
            "does not hold, and their hashes cannot pass into its history",
            "to keep them out, exclude them once more when you next build from the data",
        )
    elif n_unknown:  # they may well be those that the history excludes itself
        note(
            "the previous run's exclusions go on; this hierarchy's own are hashed under another "
            "salt, so any that the previous run lacks do not"
        )
    return Erasure(excluded.changed(Ids(known)), own, True)


class Exclusions:
    """Gathers those of the hierarchies that are combined, as they pass by."""

    def __init__(self) -> None:
        self._excluded = NOT_EXCLUDED

    def noted(self, part: Record) -> Record:
        """Add a part's exclusions."""
        if part.excluded.salt:
            self._excluded = erasure_of(part.excluded, self._excluded, Roster.of(part)).excluded
        return part

    def put_into(self, whole: Record) -> Record:
        """Stop if one part holds an item that another excludes."""
        if len(listed := self._excluded.listed):
            refuse_excluded(whole.ids.values, listed.find(whole.ids.values) != UNKNOWN)
        return replace(whole, excluded=self._excluded)


def exclusion_after(record: Record, listed: Ids, reinstated: Ids) -> Exclusion:
    """Give what leaves a history's excluded ids out of its next input, under some changes."""
    earlier = record.excluded.only_hashes()
    check_reinstated(earlier, reinstated)
    refuse_both(listed, reinstated)
    roster = Roster.of(record)
    known = () if record.ids.is_opaque else (roster.present, roster.absent)
    return Exclusion(listed, earlier.changed(NO_IDS, reinstated), known)


def check_reinstated(excluded: Excluded, reinstated: Ids) -> None:
    """Warn of ids that cannot be taken back, since they are not excluded."""
    if (strangers := reinstated.values[~excluded.holds(reinstated.values)]).size:
        count, example = counted(strangers.size, "id"), strangers.item(0)
        warn(f"the history does not exclude {count} of those to reinstate, such as {example!r}")


def refuse_excluded(ids: Array, is_excluded: Bools) -> None:
    """Stop if one of some present items is excluded."""
    if is_excluded.any():
        n_others = int(is_excluded.sum()) - 1
        cause = f"{ids.item(int(is_excluded.argmax()))!r} is excluded, but is among the items"
        if n_others:
            cause += f", like {n_others:,} more"
        raise InputError(cause, "build the hierarchy without it, or list it in {reinstate}")
