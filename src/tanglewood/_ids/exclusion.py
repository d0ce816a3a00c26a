"""Items that are left out while the input is read, so that nothing holds their ids."""

from itertools import chain, compress
from typing import Any

import numpy as np

from tanglewood._ids.id_types import IdColumn, as_text, id_column
from tanglewood._ids.ids import Ids
from tanglewood._ids.numbering import Numbering
from tanglewood._runtime.arrays import Bools
from tanglewood._runtime.messages import InputError, counted, note, warn
from tanglewood._runtime.text import Strings, Text, gathered, select


class Exclusion:
    """Leaves out some ids or, if `is_inverted`, all but those."""

    def __init__(self, ids: Ids, *, is_inverted: bool = False) -> None:
        self.ids, self._is_inverted = ids, is_inverted
        self._was_seen = np.zeros(len(ids) + 1, np.bool_)
        # Ids that are equal but for case and spaces have one number.
        self._folded_numbering = Numbering()
        own = as_text(id_column(ids.values[: 0 if is_inverted else None], "ids").keys)
        self._folded_numbers = self._folded_numbering.add(_folded(own))
        self._look_alikes: dict[int, str] = {}  # an id of the input that has each such number

    def keeps(self, ids: Any) -> Bools:
        """Mark those of a column's ids that stay."""
        self._was_seen[places := self.ids.find(ids)] = True
        if not (self._is_inverted or self._was_seen[:-1].all()):
            self._note_look_alikes(ids)
        return (places >= 0) == self._is_inverted

    def _note_look_alikes(self, ids: Any) -> None:
        text = as_text(id_column(ids, "ids").keys)
        places = self._folded_numbering.find(_folded(text))
        rows = np.flatnonzero(places >= 0)
        places, first = np.unique(places[rows], return_index=True)
        alike = Strings(select(text, rows[first])).tolist()
        self._look_alikes.update(zip(places.tolist(), alike, strict=True))

    def pairs_kept(self, pairs: list[tuple[Any, Any]]) -> list[tuple[Any, Any]]:
        """Drop the pairs that have an end that does not stay."""
        is_kept = self.keeps(list(chain.from_iterable(pairs))).reshape(-1, 2).min(axis=1)
        return list(compress(pairs, is_kept))

    def report(self) -> None:
        """Say what was left out, once all is read. Stop if an id missed by case or spaces."""
        if self._is_inverted:
            return
        was_seen = self._was_seen[:-1]
        for place in np.flatnonzero(~was_seen) if self._look_alikes else ():
            if (alike := self._look_alikes.get(self._folded_numbers[place])) is not None:
                raise InputError(
                    f"{self.ids.texts[place]!r} is to be excluded, but the input has {alike!r}, "
                    "which differs only in letter case or spaces",
                    "spell it in {exclude} as the input does, or take it off that list",
                )
        note(f"excluded {counted(int(was_seen.sum()), 'item')}")
        if not was_seen.all():
            count = counted(int((~was_seen).sum()), "id")
            first = self.ids.item(int(was_seen.argmin()))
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
