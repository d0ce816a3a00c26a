"""Joining links in order, except those that would put two items together that must stay apart.

Each set of items that has a *foe* has a number, and a table holds the pairs of numbers that are
foes. When two such sets join, the one with fewer foes passes them on, so each is moved few times.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.tree.cuts import components
from tanglewood._runtime.arrays import Int32s, Int64s, Links, arange
from tanglewood._runtime.hashing import mixed
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.sets import find, flatten, prefetch_roots
from tanglewood._runtime.sorting import packed_ends


class _Foes(NamedTuple):
    item: Int32s  # the two ends of each pair that must stay apart, side by side
    next_end: Int32s  # in the same set, round in a ring
    number: Int32s  # of the set with each root: one of its ends, or -1
    n_ends: Int32s  # in the set with each number
    table: Int64s


class Rules:
    """Links that come `first`, pairs that stay `apart`, and sources that a set has only once.

    The first links must not break the rest. `source` numbers each item's, or is -1.
    """

    def __init__(
        self, n_items: int, first: Links, apart: tuple[Int32s, Int32s], source: Int32s
    ) -> None:
        self.first, root = first, components(n_items, first)
        ends, listed = np.column_stack(apart).ravel(), np.flatnonzero(source >= 0)
        self._sources = np.zeros((n_items, -(-(int(source.max(initial=-1)) + 1) // 64)), np.int64)
        np.bitwise_or.at(
            self._sources, (root[listed], source[listed] // 64), np.int64(1) << source[listed] % 64
        )
        n_slots = 1 << (ends.size * (2 + ends.size.bit_length())).bit_length()
        numbers, counts = np.full(n_items, -1, np.int32), np.zeros(ends.size, np.int32)
        self._foes = _Foes(ends, arange(ends.size), numbers, counts, np.zeros(n_slots, np.int64))
        _number_sets(self._foes, root)

    def join(self, links: Links, parent: Int32s, forest: Links, size: int) -> int:
        """Add links to a forest of some size, and give its new size."""
        return _join(self._foes, self._sources, links, parent, forest, size)


@inline
def _slot(table: Int64s, one: int, other: int) -> tuple[int, int]:
    key = packed_ends(one, other) + 1
    slot = mixed(mixed(0, key), 0) & table.size - 1
    while table[slot] != 0 and table[slot] != key:
        slot = (slot + 1) & table.size - 1
    return slot, key


@inline
def _splice(foes: _Foes, kept: int, gone: int) -> None:
    foes.next_end[kept], foes.next_end[gone] = foes.next_end[gone], foes.next_end[kept]
    foes.n_ends[kept] += foes.n_ends[gone]


@kernel
def _number_sets(foes: _Foes, root: Int32s) -> None:
    for end, item in enumerate(foes.item):
        foes.n_ends[end] = 1
        if foes.number[root[item]] < 0:
            foes.number[root[item]] = end
        else:
            _splice(foes, foes.number[root[item]], end)
    for end in range(0, foes.item.size, 2):
        slot, key = _slot(
            foes.table, foes.number[root[foes.item[end]]], foes.number[root[foes.item[end + 1]]]
        )
        foes.table[slot] = key


@kernel
def _join(
    foes: _Foes, sources: Int64s, links: Links, parent: Int32s, forest: Links, size: int
) -> int:
    for link in range(links.level.size):
        prefetch_roots(parent, links, link, foes.number)
        a, b, shared = find(parent, links.a[link]), find(parent, links.b[link]), 0
        if a == b:
            continue
        for word in range(sources.shape[1]):
            shared |= sources[a, word] & sources[b, word]
        kept, gone = max(foes.number[a], foes.number[b]), min(foes.number[a], foes.number[b])
        if shared or (gone >= 0 and foes.table[_slot(foes.table, kept, gone)[0]]):
            continue
        if gone >= 0:
            kept, gone = (kept, gone) if foes.n_ends[kept] >= foes.n_ends[gone] else (gone, kept)
            end = gone
            for _ in range(foes.n_ends[gone]):
                slot, key = _slot(foes.table, kept, foes.number[find(parent, foes.item[end ^ 1])])
                foes.table[slot], end = key, foes.next_end[end]
            _splice(foes, kept, gone)
        low, high = min(a, b), max(a, b)
        parent[high], foes.number[low] = low, kept
        for word in range(sources.shape[1]):
            sources[low, word] |= sources[high, word]
        forest.a[size], forest.b[size] = links.a[link], links.b[link]
        forest.level[size] = links.level[link]
        size += 1
    flatten(parent)
    return size
