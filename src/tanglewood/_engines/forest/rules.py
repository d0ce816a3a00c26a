"""Kruskal's algorithm under cannot-link constraints, which makes it greedy and no longer minimal.

A link is skipped if it would join the two ends of a cannot-link pair, or two items of one source.

Each set that holds some end of such a pair has a *label*, and a hash table holds the pairs of
labels that cannot link. When two labelled sets join, the one with fewer ends gives up its label and
enters its pairs again under the other. That at least doubles the ends in its set, so each end is
entered again at most log2 times.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.tree.cuts import components
from tanglewood._runtime.arrays import Int32s, Int64s, Links, arange
from tanglewood._runtime.hashing import mixed
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.sets import find, flatten, prefetch_roots
from tanglewood._runtime.sorting import packed_ends

_NO_LABEL = -1
_EMPTY = 0  # a slot of the hash table


class _CannotLink(NamedTuple):
    """The ends of pair k are 2k and 2k + 1. A set's label is one of its own ends."""

    item: Int32s  # at each end
    next_end: Int32s  # in the same set, round in a ring
    label: Int32s  # of the set with each root
    n_ends: Int32s  # in the set with each label
    table: Int64s  # open addressing. A label that was given up never returns, so its keys can stay


class Rules:
    """Links that come `first`, pairs that stay `apart`, and sources that a set has only once.

    The first links must not break the rest. `source` numbers each item's, or is -1.
    """

    def __init__(
        self, n_items: int, first: Links, apart: tuple[Int32s, Int32s], source: Int32s
    ) -> None:
        self.first = first
        root = components(n_items, first)
        self._sources = _source_bits(root, source)
        self._apart = _cannot_link(root, np.column_stack(apart).ravel())

    def join(self, links: Links, parent: Int32s, forest: Links, size: int) -> int:
        """Add links to a forest of some size, and give its new size."""
        return _join(self._apart, self._sources, links, parent, forest, size)


def _source_bits(root: Int32s, source: Int32s) -> Int64s:
    """Give each root a row of words, with a bit for each source that its set holds."""
    n_words = (int(source.max(initial=-1)) + 64) // 64
    bits, listed = np.zeros((root.size, n_words), np.int64), np.flatnonzero(source >= 0)
    word, bit = np.divmod(source[listed], 64)
    np.bitwise_or.at(bits, (root[listed], word), np.int64(1) << bit)
    return bits


def _cannot_link(root: Int32s, ends: Int32s) -> _CannotLink:
    # Each pair is entered once, and again each time that one of its ends gives up a label.
    most_keys = ends.size * (2 + ends.size.bit_length())
    apart = _CannotLink(
        item=ends,
        next_end=arange(ends.size),
        label=np.full(root.size, _NO_LABEL, np.int32),
        n_ends=np.zeros(ends.size, np.int32),
        table=np.full(1 << most_keys.bit_length(), _EMPTY, np.int64),
    )
    _label_sets(apart, root)
    return apart


@inline
def _key(label: int, other: int) -> int:
    return packed_ends(label, other) + 1  # never `_EMPTY`


@inline
def _slot(table: Int64s, key: int) -> int:
    """Give the slot that holds a key, or else the empty one where it belongs."""
    mask = table.size - 1
    slot = mixed(mixed(0, key), 0) & mask
    while table[slot] != _EMPTY and table[slot] != key:
        slot = (slot + 1) & mask
    return slot


@inline
def _forbid(table: Int64s, label: int, other: int) -> None:
    key = _key(label, other)
    table[_slot(table, key)] = key


@inline
def _is_forbidden(table: Int64s, label: int, other: int) -> bool:
    if label == _NO_LABEL or other == _NO_LABEL:
        return False
    return table[_slot(table, _key(label, other))] != _EMPTY


@inline
def _splice(apart: _CannotLink, kept: int, gone: int) -> None:
    """Make one ring of the ends of two labels."""
    apart.next_end[kept], apart.next_end[gone] = apart.next_end[gone], apart.next_end[kept]
    apart.n_ends[kept] += apart.n_ends[gone]


@kernel
def _label_sets(apart: _CannotLink, root: Int32s) -> None:
    """Label each set by its first end, put its ends in a ring, and enter every pair."""
    for end, item in enumerate(apart.item):
        apart.n_ends[end] = 1
        if apart.label[root[item]] == _NO_LABEL:
            apart.label[root[item]] = end
        else:
            _splice(apart, apart.label[root[item]], end)
    for end in range(0, apart.item.size, 2):
        a, b = apart.item[end], apart.item[end + 1]
        _forbid(apart.table, apart.label[root[a]], apart.label[root[b]])


@inline
def _joined_label(apart: _CannotLink, parent: Int32s, label: int, other: int) -> int:
    """Give the label of two sets that are about to join, and pass the other's pairs on to it."""
    kept, gone = max(label, other), min(label, other)
    if gone == _NO_LABEL:
        return kept
    if apart.n_ends[kept] < apart.n_ends[gone]:
        kept, gone = gone, kept
    end = gone
    for _ in range(apart.n_ends[gone]):
        far_end = end ^ 1
        _forbid(apart.table, kept, apart.label[find(parent, apart.item[far_end])])
        end = apart.next_end[end]
    _splice(apart, kept, gone)
    return kept


@inline
def _share_a_source(sources: Int64s, a: int, b: int) -> bool:
    shared = 0
    for word in range(sources.shape[1]):
        shared |= sources[a, word] & sources[b, word]
    return shared != 0


@kernel
def _join(
    apart: _CannotLink, sources: Int64s, links: Links, parent: Int32s, forest: Links, size: int
) -> int:
    """Add each link that joins two sets and breaks no rule to the forest, and give its new size.

    Throughout, the table holds two present labels exactly if some pair has an end in each set, and
    a root's row of `sources` is that of its whole set. At the end `parent` holds roots.
    """
    for link in range(links.level.size):
        prefetch_roots(parent, links, link, apart.label)
        a, b = find(parent, links.a[link]), find(parent, links.b[link])
        if a == b or _share_a_source(sources, a, b):
            continue
        if _is_forbidden(apart.table, apart.label[a], apart.label[b]):
            continue

        low, high = min(a, b), max(a, b)
        apart.label[low] = _joined_label(apart, parent, apart.label[a], apart.label[b])
        parent[high] = low
        for word in range(sources.shape[1]):
            sources[low, word] |= sources[high, word]
        forest.a[size], forest.b[size] = links.a[link], links.b[link]
        forest.level[size] = links.level[link]
        size += 1
    flatten(parent)
    return size
