"""Items that are left out while the input is read, so that nothing holds their ids."""

import hashlib
import os
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tanglewood._ids.id_types import IdColumn, IdList, as_text, id_column, objects, picked
from tanglewood._ids.ids import Ids
from tanglewood._ids.numbering import UNKNOWN, Numbering
from tanglewood._runtime.arrays import Array, Bools, Int64s, read_only
from tanglewood._runtime.messages import InputError, counted, note, warn
from tanglewood._runtime.text import Strings, Text, gathered, select

HASH_SIZE = 16  # bytes, as has the salt
NO_IDS = Ids(np.empty(0, np.int64))


class Excluded(NamedTuple):
    """The ids that a history keeps out, as the salted BLAKE2b hashes of their text."""

    salt: bytes = b""  # drawn at the first exclusion
    hashes: Array = read_only(np.empty(0, f"S{HASH_SIZE}"))  # sorted
    # What this run added and took back. These are never saved.
    listed: Ids = NO_IDS
    reinstated: Ids = NO_IDS

    def hashes_of(self, ids: IdList) -> Array:
        """Hash some ids."""
        texts = Strings(as_text(id_column(ids, "ids").keys)).tolist()
        digests = (
            hashlib.blake2b(
                text.encode(errors="surrogatepass"), digest_size=HASH_SIZE, salt=self.salt
            ).digest()
            for text in texts
        )
        return np.frombuffer(b"".join(digests), self.hashes.dtype)

    def places_of(self, ids: IdList) -> Int64s:
        """Find some ids among the hashes. One that is not excluded gets -1."""
        if not (self.hashes.size and len(ids)):
            return np.full(len(ids), UNKNOWN)
        wanted = self.hashes_of(ids)
        places = np.searchsorted(self.hashes, wanted).clip(max=self.hashes.size - 1)
        return np.where(self.hashes[places] == wanted, places, UNKNOWN)

    def holds(self, ids: IdList) -> Bools:
        """Mark those of some ids that are excluded."""
        return self.places_of(ids) != UNKNOWN

    def changed(self, listed: Ids, reinstated: Ids = NO_IDS) -> "Excluded":
        """Exclude some more ids, and take some back."""
        refuse_both(listed, reinstated)
        salted = self
        if len(listed) and not self.salt:
            salted = self._replace(salt=os.urandom(HASH_SIZE))
        hashes = np.union1d(self.hashes, salted.hashes_of(listed.values))
        return salted._replace(
            hashes=np.setdiff1d(hashes, salted.hashes_of(reinstated.values)),
            listed=_updated(self.listed, listed, reinstated),
            reinstated=_updated(self.reinstated, reinstated, listed),
        )

    def only_hashes(self) -> "Excluded":
        """Forget this run's lists."""
        return Excluded(self.salt, self.hashes)


NOT_EXCLUDED = Excluded()


def refuse_both(listed: Ids, reinstated: Ids) -> None:
    """Stop at an id that is to be both excluded and reinstated."""
    if (is_both := listed.find(reinstated.values) != UNKNOWN).any():
        cause = f"{reinstated.item(int(is_both.argmax()))!r} is on both lists"
        raise InputError(cause, "take it out of {exclude} or out of {reinstate}")


def _updated(ids: Ids, more: Ids, fewer: Ids) -> Ids:
    kept = ids.values[(more.find(ids.values) == UNKNOWN) & (fewer.find(ids.values) == UNKNOWN)]
    return Ids(objects([*Ids(kept).texts, *more.texts])) if kept.size else more


class Exclusion:
    """Leaves out, while an input is read, some listed ids and those that a history excludes.

    The history's `known` ids are not excluded, so that only new ids need hashing. If `is_inverted`,
    all but the listed ids are left out.
    """

    def __init__(
        self,
        ids: Ids,
        earlier: Excluded = NOT_EXCLUDED,
        known: Sequence[Ids] = (),
        *,
        is_inverted: bool = False,
    ) -> None:
        self.ids, self._earlier, self._known = ids, earlier, known
        self._is_inverted = is_inverted
        # Each has a spare last place, for the ids that are on neither list.
        self._was_seen = np.zeros(len(ids) + 1, np.bool_)
        self._was_hash_seen = np.zeros(earlier.hashes.size + 1, np.bool_)
        # A listed id may be misspelt, unless the history knows it.
        self._is_doubtful = np.zeros(len(ids), np.bool_)
        if not is_inverted:
            self._is_doubtful[self._strangers(ids.values)] = True
            self._is_doubtful &= ~earlier.holds(ids.values)
        # Ids that are equal but for case and spaces have one number.
        self._folded_numbering = Numbering()
        own = as_text(id_column(ids.values[: 0 if is_inverted else None], "ids").keys)
        self._folded_numbers = self._folded_numbering.add(_folded(own))
        self._look_alikes: dict[int, str] = {}  # an id of the input that has each such number

    def __repr__(self) -> str:
        return f"<Exclusion of {counted(self.excluded.hashes.size, 'id')}>"

    @cached_property
    def excluded(self) -> Excluded:
        """What a hierarchy that is built under it must remember."""
        return self._earlier if self._is_inverted else self._earlier.changed(self.ids)

    def keeps(self, ids: IdList) -> Bools:
        """Mark those of a column's ids that stay."""
        places = self.ids.find(ids) if len(self.ids) else np.full(len(ids), UNKNOWN)
        if self._is_inverted:
            return places != UNKNOWN
        self._was_seen[places] = True
        if self._unseen().size:
            self._note_look_alikes(ids)
        is_kept = places == UNKNOWN
        if self._earlier.hashes.size:
            rows = self._strangers(ids)
            rows = rows[is_kept[rows]]
            distinct = Numbering()
            numbers = distinct.add(id_column(picked(ids, rows), "ids"))
            hashes = self._earlier.places_of(distinct.values())
            self._was_hash_seen[hashes] = True
            is_kept[rows] = hashes[numbers] == UNKNOWN
        return is_kept

    def _strangers(self, ids: IdList) -> Int64s:
        """Give the rows whose ids the history does not know."""
        rows = np.arange(len(ids))
        for known in self._known:
            if len(known) and rows.size:
                rest = ids if rows.size == len(ids) else picked(ids, rows)
                rows = rows[known.find(rest) == UNKNOWN]
        return rows

    def _unseen(self) -> Int64s:
        return np.flatnonzero(self._is_doubtful & ~self._was_seen[:-1])

    def _note_look_alikes(self, ids: IdList) -> None:
        text = as_text(id_column(ids, "ids").keys)
        places = self._folded_numbering.find(_folded(text))
        rows = np.flatnonzero(places >= 0)
        places, first = np.unique(places[rows], return_index=True)
        alike = Strings(select(text, rows[first])).tolist()
        self._look_alikes.update(zip(places.tolist(), alike, strict=True))

    def report(self) -> None:
        """Say what was left out, once all is read. Stop if an id missed by case or spaces."""
        if self._is_inverted:
            return
        unseen = self._unseen()
        for place in unseen if self._look_alikes else ():
            if (alike := self._look_alikes.get(self._folded_numbers[place])) is not None:
                raise InputError(
                    f"{self.ids.texts[place]!r} is to be excluded, but the input has {alike!r}, "
                    "which differs only in letter case or spaces",
                    "spell it in {exclude} as the input does, or take it off that list",
                )
        n_seen = int(self._was_seen[:-1].sum() + self._was_hash_seen[:-1].sum())
        if n_seen or len(self.ids):
            note(f"excluded {counted(n_seen, 'item')} of the input")
        if unseen.size:
            count, first = counted(unseen.size, "id"), self.ids.item(int(unseen[0]))
            warn(f"the input lacks {count} of those to exclude, such as {first!r}")


def _folded(text: Text) -> IdColumn:
    """Drop the case and the spaces of ids, all in one string: a NUL ends each."""
    whole = gathered(text)
    data = np.where(whole.data == 0, np.uint8(ord(" ")), whole.data)  # an id's own NUL is a space
    data[whole.stop] = 0
    folded = "".join(data.tobytes().decode(errors="replace").casefold().split())
    data = np.frombuffer(folded.encode(), np.uint8)
    stop = np.flatnonzero(data == 0)
    return IdColumn("text", Text(data, np.append(0, stop + 1)[:-1], stop))
