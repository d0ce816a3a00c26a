"""Items that are left out while the input is read, so that nothing holds their ids."""

from itertools import chain, compress
from typing import Any

import numpy as np

from tanglewood._ids.ids import Ids
from tanglewood._runtime.arrays import Flags
from tanglewood._runtime.messages import counted, note, warn


class Exclusion:
    """Leaves out some ids or, if `is_inverted`, all but those."""

    def __init__(self, ids: Ids, *, is_inverted: bool = False) -> None:
        self.ids, self._is_inverted = ids, is_inverted
        self._was_seen = np.zeros(len(ids) + 1, np.bool_)

    def keeps(self, ids: Any) -> Flags:
        """Mark those of a column's ids that stay."""
        self._was_seen[places := self.ids.find(ids)] = True
        return (places >= 0) == self._is_inverted

    def pairs_kept(self, pairs: list[tuple[Any, Any]]) -> list[tuple[Any, Any]]:
        """Drop the pairs that have an end that does not stay."""
        is_kept = self.keeps(list(chain.from_iterable(pairs))).reshape(-1, 2).min(axis=1)
        return list(compress(pairs, is_kept))

    def report(self) -> None:
        """Say what was left out, once all is read."""
        if self._is_inverted:
            return
        was_seen = self._was_seen[:-1]
        note(f"excluded {counted(int(was_seen.sum()), 'item')}")
        if not was_seen.all():
            count = counted(int((~was_seen).sum()), "id")
            first = self.ids.item(int(was_seen.argmin()))
            warn(f"the input lacks {count} of those to exclude, such as {first!r}")
