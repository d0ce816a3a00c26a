"""The ids of a hierarchy's items: their values, their order and their positions."""

import re
from collections.abc import Hashable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from tanglewood._ids.id_types import (
    TUPLE_SEPARATOR,
    Id,
    IdColumn,
    IdList,
    id_column,
    objects,
    require_room,
    texts_of,
    tuple_parts,
)
from tanglewood._ids.numbering import UNKNOWN, Numbering
from tanglewood._runtime.arrays import (
    Array,
    Int32s,
    Int64s,
    Links,
    Ranks,
    inverse_permutation,
    read_only,
    renumbered,
)
from tanglewood._runtime.sorting import stable_order
from tanglewood._runtime.text import (
    Strings,
    Text,
    alphabetical_order,
    packed,
    parted,
    select,
    to_integers,
)

_IDS_JUDGED = 100
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")


class Ids:
    """Distinct ids: int64, or objects that are all text, all tuples or all integers.

    Graph nodes of any other kind are *opaque*: they rank by position and cannot be saved.
    The constructor trusts its input; `checked_ids` and `node_ids` do not.
    """

    are_implied = False  # whether nothing named the items, so that they go by their positions

    def __init__(self, values: Array, *, is_sorted: bool = False, is_opaque: bool = False) -> None:
        self.values = read_only(values)
        self.is_opaque = is_opaque
        self._is_sorted = is_sorted or is_opaque

    def __len__(self) -> int:
        return self.values.size

    def __reduce__(self) -> tuple[object, ...]:
        return partial(Ids, is_sorted=self._is_sorted, is_opaque=self.is_opaque), (self.values,)

    @cached_property
    def order(self) -> Int32s:
        """Positions, from that of the smallest id to that of the largest."""
        if self._is_sorted:
            return np.arange(len(self), dtype=np.int32)
        return ascending_order(self.values).astype(np.int32)

    @cached_property
    def rank(self) -> Int32s:
        """How many ids are smaller than the one at each position."""
        return self.order if self._is_sorted else inverse_permutation(self.order)

    @property
    def ties(self) -> Ranks:
        """What engines break ties by."""
        return None if self._is_sorted else self.rank

    @cached_property
    def texts(self) -> list[str]:
        """The ids as files hold them."""
        return list(map(str, self.values)) if self.is_opaque else texts_of(self.values.tolist())

    def rank_of(self, positions: Int32s) -> Int32s:
        """Turn positions into ranks."""
        return positions if self._is_sorted else self.rank[positions]

    def from_ranks(self, links: Links) -> Links:
        """Turn the ends of links from ranks into positions."""
        return links if self._is_sorted else renumbered(links, self.order)

    def by_position(self, ranks: Int32s) -> Int32s:
        """Copy a map from ranks to ranks as one from positions to positions."""
        return ranks.copy() if self._is_sorted else self.order[ranks[self.rank]]

    def item(self, position: int) -> Id:
        """Give one id as a plain Python object."""
        return self.values.item(position)

    def find(self, wanted: IdList, name: str = "ids") -> Int32s:
        """Give the position of each of a collection of ids, matched by text, or -1."""
        if isinstance(wanted, set | frozenset):
            wanted = list(wanted)
        if self.is_opaque:
            return np.array([self._nodes.get(node, UNKNOWN) for node in wanted], np.int32)
        column = id_column(wanted, name)
        if self.values.dtype != object and not isinstance(column.keys, np.ndarray):
            integers = to_integers(column.keys)  # which spares spelling out all the ids
            column = column if integers is None else id_column(integers, name)
        if self.are_positions and isinstance(keys := column.keys, np.ndarray):
            return np.where((keys >= 0) & (keys < len(self)), keys, UNKNOWN).astype(np.int32)
        is_text = not isinstance(column.keys, np.ndarray) or self.values.dtype == object
        return (self._by_text if is_text else self._by_integer).find(column)

    def positions(self, wanted: IdList, name: str = "ids") -> Int32s:
        """Like `find`, but raise ValueError if an id is not there."""
        positions = self.find(wanted, name)
        if (missing := np.flatnonzero(positions == UNKNOWN)).size:
            stranger = _plain(list(wanted)[missing[0]])
            cause = f"there is no item with the id {stranger!r}"
            if self.have_sources and TUPLE_SEPARATOR not in texts_of([stranger])[0]:
                cause += f"; these ids have two parts, as in {texts_of([self.item(0)])[0]}"
            raise ValueError(cause)
        return positions

    def position(self, wanted: Hashable) -> int:
        """Give the position of one id, or raise ValueError."""
        return int(self.positions([wanted])[0])

    @cached_property
    def are_positions(self) -> bool:
        """Whether the ids are 0, 1, ... in order."""
        if not (self._is_sorted and self.values.dtype == np.int64 and len(self)):
            return False
        return bool(self.values[0] == 0 and self.values[-1] == len(self) - 1)

    @property
    def have_sources(self) -> bool:
        """Whether the ids are (source, id), as tuples or as their text. The first few show it."""
        first = self.values[:_IDS_JUDGED].tolist()
        return bool(first) and all(
            isinstance(one, tuple) or TUPLE_SEPARATOR in str(one) for one in first
        )

    @property
    def are_distinct(self) -> bool:
        """Whether no two have the same text. The table that shows it then serves `find`."""
        return len(self._by_text) == len(self)

    @cached_property
    def _nodes(self) -> dict[Hashable, int]:
        return dict(zip(self.values, range(len(self)), strict=True))

    @cached_property
    def _by_integer(self) -> Numbering:
        return _numbered(self.values)

    @cached_property
    def _by_text(self) -> Numbering:
        return _numbered(self.values if self.values.dtype == object else self.texts)


def _numbered(values: IdList) -> Numbering:
    numbering = Numbering()
    numbering.add(id_column(values, "ids"))
    return numbering


def _plain(value: Id) -> Id:
    return value.item() if isinstance(value, np.generic) else value


def position_ids(n_items: int) -> Ids:
    """Name each item by its position."""
    require_room(n_items)
    ids = Ids(np.arange(n_items), is_sorted=True)
    ids.are_implied = True
    return ids


def checked_ids(values: IdList, n_items: int | None = None, name: str = "ids") -> Ids:
    """Copy a user's ids, which must be distinct and `n_items` in number. None means positions."""
    if values is None and n_items is not None:
        return position_ids(n_items)
    column = id_column(values, name)
    if n_items is not None and column.size != n_items:
        raise ValueError(f"{name} has {column.size:,} entries, but there are {n_items:,} items")
    if isinstance(column.keys, np.ndarray) and (column.keys[1:] > column.keys[:-1]).all():
        return Ids(column.keys.copy(), is_sorted=True)  # rising integers cannot repeat
    numbering = Numbering()
    if repeat := first_repeat(numbering, column):
        raise ValueError(
            f"the id {repeat.id!r} is given twice, for items {repeat.first + 1:,} and "
            f"{repeat.second + 1:,} (counting from 1); each item needs its own id"
        )
    return Ids(numbering.values())


class Repeat(NamedTuple):
    """An id that stands in two rows."""

    id: Id
    first: int
    second: int


def first_repeat(numbering: Numbering, column: IdColumn) -> Repeat | None:
    """Add ids to an empty numbering. Up to the first repeat, each id's number is its row."""
    numbers = numbering.add(column)
    if len(numbering) == column.size:
        return None
    row = int(np.argmax(numbers != np.arange(column.size)))
    return Repeat(numbering.values().item(numbers[row]), int(numbers[row]), row)


def node_ids(nodes: Sequence[Hashable]) -> Ids:
    """Copy a graph's distinct nodes, which may be any hashable objects."""
    try:
        return checked_ids(nodes)
    except ValueError:
        return Ids(objects(nodes), is_opaque=True)


def sorted_ids(numbering: Numbering) -> tuple[Ids, Int32s]:
    """Sort numbered ids, and give the position of each number."""
    text = numbering.plain_text()
    if text is None:
        values = numbering.values()
        order = ascending_order(values)
        values = values[order]
    else:  # strings that are made in order lie in order in memory, which speeds every later pass
        order = text_order(text)
        values = objects(Strings(select(text, order)).tolist())
    return Ids(values, is_sorted=True), inverse_permutation(order)


def ascending_order(values: Array) -> Int64s:
    """Argsort ids, stably. Text sorts as numbers if all is plain integers; tuples, part by part."""
    if values.dtype != object:
        return stable_order(values)
    listed = values.tolist()
    if listed and isinstance(listed[0], str):
        return text_order(packed(listed))
    if not listed or not isinstance(listed[0], tuple):
        return _integer_order(listed)
    order = np.arange(len(listed))
    for part in reversed(tuple_parts(listed)):  # each stable sort keeps the order of later parts
        order = order[ascending_order(objects(part)[order])]
    return order


def are_integers(text: Text) -> bool:
    """Tell whether each string is a plain integer, of any length."""
    strings = Strings(text)
    return to_integers(text) is not None or bool(
        _PLAIN_INTEGER.fullmatch(strings[0])  # spares unpacking them, as a rule
        and all(map(_PLAIN_INTEGER.fullmatch, strings.tolist()))
    )


def text_order(text: Text) -> Int64s:
    """Argsort ids that are text."""
    if (integers := to_integers(text)) is not None:
        return stable_order(integers)
    if are_integers(text):
        return _integer_order(list(map(int, Strings(text).tolist())))
    return alphabetical_order(text)


def text_rankings(text: Text) -> list[Ranks]:
    """Give the ranks that ids may end up with: as numbers only until other text turns up."""
    orders = [text_order(text)]
    if are_integers(text):
        orders.append(alphabetical_order(text))
    return list(map(inverse_permutation, orders))


def _integer_order(values: list[int]) -> Int64s:
    try:
        return stable_order(np.array(values, np.int64))
    except OverflowError:
        return np.argsort(objects(values), kind="stable")


def id_parts(ids: Ids, names: tuple[str, str]) -> dict[str, Array]:
    """Give ids of two parts, as tuples or as their text, in two columns; and others in none."""
    if ids.is_opaque or not ids.have_sources:
        return {}
    if isinstance(ids.item(0), tuple):
        parts = tuple_parts(ids.values.tolist())
    else:
        before, after = parted(packed(ids.values), TUPLE_SEPARATOR)
        if (before.stop == after.stop).any():
            return {}
        parts = [Strings(before).tolist(), Strings(after).tolist()]
    if len(parts) != len(names):
        return {}
    return dict(zip(names, map(_as_column, parts), strict=True))


def _as_column(part: list[Id]) -> Array:
    keys = None if isinstance(part[0], str) else id_column(part, "ids").keys
    return keys if isinstance(keys, np.ndarray) else objects(part)


def row_name(ids: Ids, kept: Int32s | None, row: int) -> str:
    """Name a row in a message: one of all the items', or of those that are `kept`."""
    return f"row {ids.item(row if kept is None else kept[row])!r}"
