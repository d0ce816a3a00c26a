"""The ends of pairs, turned into positions among the items."""

from collections.abc import Iterable

import numpy as np

from tanglewood._engines.forest.streaming import needed_links
from tanglewood._ids.id_types import IdColumn, IdList, id_column
from tanglewood._ids.ids import (
    Ids,
    ascending_order,
    checked_ids,
    position_ids,
    sorted_ids,
    text_rankings,
)
from tanglewood._ids.numbering import Numbering
from tanglewood._runtime.arrays import (
    Array,
    Int32s,
    Links,
    Ranks,
    extended,
    inverse_permutation,
    refuse_masked,
)
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.limits import MAX_ITEMS
from tanglewood._runtime.messages import InputError
from tanglewood._runtime.workers import Workers, spans

_TASK_SIZE = 1 << 20
_SPARSEST = 8  # integers stay their own numbers while at most so many numbers go to each id


class EndNumbering:
    """Numbers the ends of pairs that arrive in batches.

    While all are small integers, each is its own number, which spares a look-up. So some numbers
    may stand for no item; `finish` drops them.
    """

    def __init__(self, ids: IdList | None, workers: Workers) -> None:
        self._given = None if ids is None else checked_ids(ids)
        self._numbering, self._workers = Numbering(workers), workers
        self._is_direct = ids is None  # whether each id so far is its own number
        self._seen = np.zeros(0, np.bool_)  # which of the direct numbers stand for an item
        self._n_seen = 0  # when they were last counted

    def __len__(self) -> int:
        if self._given is not None:
            return len(self._given)
        return max(len(self._numbering), self._seen.size)

    def add(self, column: IdColumn) -> Int32s:
        """Number one end of a batch. Where ids were given, no other may appear."""
        if isinstance(column.keys, np.ndarray) and self._are_own_numbers(column.keys):
            return column.keys.astype(np.int32)
        if self._is_direct:  # the numbers that were given out must keep their meaning
            self._is_direct = False
            self._numbering.add(id_column(range(self._seen.size), "ids"))
        if self._given is not None and not len(self._numbering):  # the first look-up
            self._numbering.add(id_column(self._given.values, "ids"))
        numbers = self._numbering.add(column)
        if self._seen.size:
            self._seen[numbers[numbers < self._seen.size]] = True
        if self._given is not None and len(self._numbering) > len(self._given):
            stranger = self._numbering.values().item(len(self._given))
            cause = f"a pair names {stranger!r}, which is not among the items"
            raise InputError(cause, "add it to {ids}, or drop its pairs")
        return numbers

    def _are_own_numbers(self, ends: Array) -> bool:
        if self._given is not None and self._given.are_positions:
            return ends.min(initial=0) >= 0 and ends.max(initial=-1) < len(self._given)
        return self._is_direct and self._marked(ends)

    def _marked(self, ends: Array) -> bool:
        """Note integers as seen, unless they would leave most numbers unused."""
        top, before = int(ends.max(initial=-1)) + 1, self._seen.size
        if ends.min(initial=0) < 0:
            return False
        if top > before:
            if top > _SPARSEST * (self._n_seen + ends.size):  # a count for each batch is quadratic
                self._n_seen = int(np.count_nonzero(self._seen))
            if top > min(_SPARSEST * (self._n_seen + ends.size), MAX_ITEMS):
                return False
            self._seen = extended(self._seen, top - before)
        self._workers.map(lambda at: _mark(ends[at], self._seen), spans(ends.size, _TASK_SIZE // 4))
        return True

    def needed(self, batches: Iterable[Links]) -> Links:
        """Thin out links that are numbered as they arrive, keeping all that the forest needs."""
        return needed_links(batches, self.__len__, self._rankings, self._workers)

    def _rankings(self) -> list[Ranks]:
        """Give each order in which the ids so far may end up, since ties are broken by it."""
        if self._given is not None or self._is_direct:
            return [None if self._given is None else self._given.ties]
        if (text := self._numbering.plain_text()) is None:
            return [inverse_permutation(ascending_order(self._numbering.values()))]
        return text_rankings(text)

    def placed(self, links: Links) -> tuple[Ids, Links]:
        """Return the ids, and some links with positions in place of their ends' numbers."""
        ids, position = self.finish()
        if position is None:
            return ids, links
        return ids, Links(*_renumber(position, links.a, links.b, self._workers), links.level)

    def finish(self) -> tuple[Ids, Int32s | None]:
        """Return the ids and, unless the numbers are their positions, each number's position."""
        if self._given is not None:
            return self._given, None
        if self._is_direct:
            return _seen_ids(self._seen)
        ids, position = sorted_ids(self._numbering)
        if self._seen.all():
            return ids, position
        is_real = np.ones(len(ids), np.bool_)
        is_real[position[: self._seen.size]] = self._seen
        return Ids(ids.values[is_real], is_sorted=True), _places_among(is_real)[position]


def _seen_ids(seen: Array) -> tuple[Ids, Int32s | None]:
    if seen.all():
        return position_ids(seen.size), None
    return Ids(np.flatnonzero(seen), is_sorted=True), _places_among(seen)


def _places_among(is_kept: Array) -> Int32s:
    """Give the place that each kept entry has once the others are gone."""
    return np.cumsum(is_kept, dtype=np.int32) - np.int32(1)


def numbered_ends(
    a: IdList, b: IdList, ids: IdList | None, workers: Workers
) -> tuple[Ids, Array, Array]:
    """Turn two columns of ids into positions in `ids`, or else in the sorted distinct ends."""
    refuse_masked(a, "a")
    refuse_masked(b, "b")
    numbering = EndNumbering(ids, workers)
    first, second = numbering.add(id_column(a, "a")), numbering.add(id_column(b, "b"))
    if first.size != second.size:
        raise ValueError(
            f"a has {first.size:,} ids but b has {second.size:,}; each pair needs both"
        )
    found, position = numbering.finish()
    if position is None:
        return found, first, second
    return found, *_renumber(position, first, second, workers)


@kernel
def _mark(ends: Array, seen: Array) -> None:
    for end in ends:
        if not seen[end]:  # reading first spares the other threads' caches
            seen[end] = True


def _renumber(position: Int32s, a: Array, b: Array, workers: Workers) -> tuple[Int32s, Int32s]:
    moved = np.empty(a.size, np.int32), np.empty(b.size, np.int32)

    def move(part: slice) -> None:
        for ends, target in zip((a, b), moved, strict=True):
            position.take(ends[part], out=target[part], mode="clip")

    workers.map(move, spans(a.size, _TASK_SIZE // 8))
    return moved
