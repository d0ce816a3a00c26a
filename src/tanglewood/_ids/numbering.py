"""Numbering ids 0, 1, ... in the order in which they first appear, over any number of batches."""

import numpy as np

from tanglewood._ids.id_types import IdColumn, as_text, objects
from tanglewood._runtime import text
from tanglewood._runtime.arrays import Array, Int32s, Int64s, extended
from tanglewood._runtime.hashing import mixed
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import bit_length, prefetch
from tanglewood._runtime.limits import require_items
from tanglewood._runtime.text import Text
from tanglewood._runtime.workers import Workers, spans

UNKNOWN = -1

_BATCH_SIZE = 1 << 21
_TASK_SIZE = 1 << 17
_LOOKAHEAD = 16  # rows by which a slot is fetched before it is needed


class Numbering:
    """Gives each distinct id the next free number. Ids of different kinds match by their text.

    Integers are the keys of a hash table with linear probing. Text is keyed by its 64-bit hash, and
    every match is then confirmed byte by byte. Should two texts share a hash, all are hashed again
    under another seed, so no two ids are ever taken for one.

    Threads only look keys up. One thread then inserts the new ones in the order of their rows, so
    the numbers never depend on the threads.
    """

    def __init__(self, workers: Workers | None = None) -> None:
        self._workers = workers or Workers(1)
        self._keys = np.empty(0, np.int64)  # by number
        self._slots = np.full((16, 2), UNKNOWN, np.int64)  # rows of key, number
        self._text: Text | None = None
        self._seed = 0
        self._kinds: set[str] = set()
        self._originals: list[Array] = []

    def __len__(self) -> int:
        return self._keys.size

    def add(self, column: IdColumn) -> Int32s:
        """Return the number of each id, numbering the new ones."""
        if column.size:
            self._kinds.add(column.kind)
        keys = self._comparable(column)
        numbers = np.empty(column.size, np.int32)
        for part in spans(column.size, _BATCH_SIZE):
            batch = text.select(keys, part) if isinstance(keys, Text) else keys[part]
            originals = None if column.originals is None else column.originals[part]
            while not self._add_batch(batch, originals, numbers[part]):
                assert self._text is not None
                self._rehash(self._text)
        return numbers

    def _add_batch(self, keys: Int64s | Text, originals: Array | None, numbers: Int32s) -> bool:
        """Fill in `numbers`. False means that two texts share a hash, and it must be redone."""
        hashes, numbers[:] = self._look_up(keys)
        firsts = self._insert(hashes, numbers)
        if originals is not None:
            self._originals.append(originals[firsts])
        if not isinstance(keys, Text) or self._text is None:
            return True
        self._text = text.append(self._text, text.select(keys, firsts))
        return bool(self._confirm(keys, numbers).all())

    def find(self, column: IdColumn) -> Int32s:
        """Return the number of each id, or `UNKNOWN`."""
        keys = self._comparable(column)
        numbers = self._look_up(keys)[1]
        if isinstance(keys, Text):
            numbers[~self._confirm(keys, numbers)] = UNKNOWN
        return numbers

    def values(self) -> Array:
        """Return the ids by number: as they were given if all were of one kind, else as text."""
        if self._text is None:
            return self._keys.copy()
        if (
            len(self._kinds) == 1
            and self._originals
            and sum(map(len, self._originals)) == len(self)
        ):
            return np.concatenate(self._originals)
        strings = text.decode(self._text)
        return objects(list(map(int, strings)) if self._kinds == {"integer"} else strings)

    def plain_text(self) -> Text | None:
        """Give the ids by number, still packed, if they were all given as text."""
        return self._text if self._kinds == {"text"} else None

    def _comparable(self, column: IdColumn) -> Int64s | Text:
        """Switch the table or the column to text, if the other is text."""
        if isinstance(column.keys, Text) and self._text is None:
            self._rehash(text.gathered(as_text(self._keys)))
        return column.keys if self._text is None else as_text(column.keys)

    def _rehash(self, known: Text) -> None:
        """Key the table by a fresh hash under which all of `known` differ."""
        self._text = known
        while True:
            self._seed += 1
            self._keys, self._slots = np.empty(0, np.int64), np.full_like(self._slots, UNKNOWN)
            if self._insert(*self._look_up(known)).size == known.start.size:
                return

    def _look_up(self, keys: Int64s | Text) -> tuple[Int64s, Int32s]:
        hashes = np.empty_like(keys.start) if isinstance(keys, Text) else keys
        numbers = np.empty(hashes.size, np.int32)

        def look(part: slice) -> None:
            if isinstance(keys, Text):
                text.fill_hashes(text.select(keys, part), self._seed, hashes[part])
            _probe(self._slots, hashes[part], numbers[part], 0, 0)

        self._workers.map(look, spans(hashes.size, _TASK_SIZE))
        return hashes, numbers

    def _insert(self, hashes: Int64s, numbers: Int32s) -> Int64s:
        """Number the unknown keys in place, and return the row where each new one first stands."""
        rows = np.flatnonzero(numbers == UNKNOWN)
        if rows.size == 0:
            return rows
        keys, fresh, before = hashes[rows], np.empty(rows.size, np.int32), len(self)
        done, size = 0, before
        while True:
            step, size = _probe(self._slots, keys[done:], fresh[done:], size, _room(self._slots))
            done += step
            if done == rows.size:
                break
            # The table is full: put the keys so far into a larger one, in their numbers' order.
            require_items(size)
            firsts = _first_rows(fresh[:done], before)
            known = np.append(self._keys, keys[firsts])
            growth = 4 if len(self._slots) < _BATCH_SIZE else 2
            self._slots = np.full((growth * len(self._slots), 2), UNKNOWN, np.int64)
            _probe(self._slots, known, np.empty(size, np.int32), 0, _room(self._slots))
        numbers[rows] = fresh
        firsts = _first_rows(fresh, before)
        self._keys = extended(self._keys, firsts.size)
        self._keys[before:] = keys[firsts]
        return rows[firsts]

    def _confirm(self, keys: Text, numbers: Int32s) -> Array:
        """Mark the texts that equal those of their numbers."""
        equal, known = np.empty(numbers.size, np.bool_), self._text
        assert known is not None
        self._workers.map(
            lambda part: text.compare(text.select(keys, part), known, numbers[part], equal[part]),
            spans(numbers.size, _TASK_SIZE),
        )
        return equal


def _room(slots: Int64s) -> int:
    """Give the most keys that a table takes. Fuller, its probes would grow long."""
    return len(slots) * 5 // 8


def _first_rows(fresh: Int32s, before: int) -> Int64s:
    """New numbers are given in rising order, so each first stands where the maximum rises."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(fresh), prepend=before - 1))


@inline
def _home(key: int, bits: int) -> int:
    """Give the slot at which the search for a key starts, among 2**bits."""
    return (mixed(mixed(0, key ^ (key >> 32)), 0) >> (64 - bits)) & ((1 << bits) - 1)


@kernel
def _probe(slots: Int64s, keys: Int64s, numbers: Int32s, size: int, room: int) -> tuple[int, int]:
    """Look the keys up. With `room`, add those not found until the table holds that many.

    Returns how many keys were done, and the table's new size.
    """
    last_slot = len(slots) - 1
    bits = bit_length(last_slot)
    for row in range(keys.size):
        prefetch(slots, 2 * _home(keys[min(row + _LOOKAHEAD, keys.size - 1)], bits))
        slot = _home(keys[row], bits)
        while slots[slot, 1] != UNKNOWN and slots[slot, 0] != keys[row]:
            slot = (slot + 1) & last_slot
        if room and slots[slot, 1] == UNKNOWN:
            if size == room:
                return row, size
            slots[slot, 0], slots[slot, 1] = keys[row], size
            size += 1
        numbers[row] = slots[slot, 1]
    return keys.size, size
