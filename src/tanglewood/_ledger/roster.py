"""Every item that a history knows, by its number, and how the numbers pass from run to run."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tanglewood._ids.id_types import Id, objects, texts_of
from tanglewood._ids.ids import Ids, ascending_order
from tanglewood._ids.numbering import UNKNOWN
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import Array, Bools, Int32s, Int64s, arange
from tanglewood._runtime.text import packed, to_integers

EXCLUDED = "(excluded)"  # what an excluded id reads, and any name that was made from it


class Roster:
    """The present items, then the absent ones, then those that were excluded and have no id."""

    def __init__(self, present: Ids, absent: Array, n_erased: int = 0) -> None:
        self.present, self.n_erased = present, n_erased
        self.absent = Ids(absent, is_opaque=present.is_opaque)
        self.n_known = len(present) + absent.size  # the items that have ids
        self.size = self.n_known + n_erased

    @classmethod
    def of(cls, record: Record) -> "Roster":
        """Give the roster of a record's own history."""
        return cls(record.ids, record.naming.absent, record.naming.n_erased)

    @cached_property
    def values(self) -> Array:
        """The ids by number. They are text if the absent ones have another type than the rest."""
        return joined_values([self.present.values, self.absent.values], self.present.is_opaque)

    def texts_of(self, values: Array) -> Array:
        """Write some of these ids."""
        return _texts(values, self.present.is_opaque)

    def texts(self, items: Array) -> Array:
        """Write the ids of some items."""
        texts, is_known = np.full(items.size, EXCLUDED, object), items < self.n_known
        texts[is_known] = self.texts_of(self.values[items[is_known]])
        return texts

    def order_of(self, items: Array) -> Int64s:
        """Argsort some items by their ids, stably, with the excluded ones last."""
        known, erased = np.flatnonzero(items < self.n_known), np.flatnonzero(items >= self.n_known)
        keys = items[known] if self.present.is_opaque else self.values[items[known]]
        return np.append(known[ascending_order(keys)], erased)

    def find(self, wanted: Ids) -> Int32s:
        """Give the number of each of some ids, or -1."""
        values = wanted.values
        if wanted.is_opaque and not self.present.is_opaque:
            values = objects(wanted.texts)
        numbers = self.present.find(values)
        strangers = np.flatnonzero(numbers == UNKNOWN)
        if strangers.size and len(self.absent):
            places = self.absent.find(values[strangers])
            numbers[strangers] = np.where(places == UNKNOWN, UNKNOWN, places + len(self.present))
        return numbers

    def marks(self, wanted: Ids) -> Bools:
        """Mark, among all items, those that have one of some ids."""
        is_wanted = np.zeros(self.size + 1, np.bool_)
        if len(wanted):
            is_wanted[self.find(wanted)] = True  # an unknown id marks the spare last place
        return is_wanted[:-1]


class Succession(NamedTuple):
    """The roster of a new run."""

    roster: Roster
    number: Int32s  # in it, of each item of the earlier roster


def succession(earlier: Roster, present: Ids, known_as: Int32s, is_excluded: Bools) -> Succession:
    """Renumber an earlier roster. `known_as` is each present item's number in it, or -1."""
    number = np.full(earlier.size + 1, UNKNOWN, np.int32)
    number[known_as] = arange(len(present))  # new items write to the spare last place
    number = number[:-1]
    missing = np.flatnonzero(number == UNKNOWN)
    has_id = (missing < earlier.n_known) & ~is_excluded[missing]
    absent, erased = missing[has_id], missing[~has_id]
    number[np.append(absent, erased)] = len(present) + arange(missing.size)

    n_before = len(earlier.present)
    just_gone = earlier.present.values[absent[absent < n_before]]
    long_gone = earlier.absent.values[absent[absent >= n_before] - n_before]
    values = joined_values([just_gone, long_gone], earlier.present.is_opaque)
    if earlier.present.is_opaque and not present.is_opaque:
        values = earlier.texts_of(values)
    if present.values.dtype == np.int64 and (integers := as_integers(values)) is not None:
        values = integers  # as when the earlier run read its ids from text
    return Succession(Roster(present, values, erased.size), number)


def joined_values(parts: Sequence[Array], is_opaque: bool = False) -> Array:
    """Put ids or names into one array: as they are if they have one type, and else as text."""
    filled = [part for part in parts if part.size] or parts[:1]
    if len(filled) == 1:
        return filled[0]
    if is_opaque or len({(part.dtype, _type_of(part.item(0))) for part in filled}) == 1:
        return np.concatenate(filled)
    return np.concatenate([_texts(part, is_opaque) for part in filled])


def as_integers(values: Array) -> Int64s | None:
    """Give ids or names as integers, if each is one or is written as one."""
    if values.dtype == np.int64 or not values.size:
        return values.astype(np.int64, copy=False)
    if not str(values.item(0)).lstrip("-").isdecimal():  # spares packing them, as a rule
        return None
    return to_integers(packed(values))


def _type_of(one: Id) -> type | tuple[type, ...]:
    return tuple(map(type, one)) if isinstance(one, tuple) else type(one)


def _texts(values: Array, is_opaque: bool) -> Array:
    listed = values.tolist()
    return objects(list(map(str, listed)) if is_opaque else texts_of(listed))
