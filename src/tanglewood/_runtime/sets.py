"""Union-find. A set's root is its lowest member, so ``parent[i] <= i`` throughout."""

import numpy as np

from tanglewood._runtime.arrays import Int32s, Links
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import prefetch

_LOOKAHEAD = 16


def singletons(n_items: int) -> Int32s:
    """Start with each item in a set of its own."""
    return np.arange(n_items, dtype=np.int32)


@inline
def find(parent: Int32s, item: int) -> int:
    """Give the root of an item's set, halving the path to it."""
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


@inline
def prefetch_roots(parent: Int32s, links: Links, link: int, beside: Int32s) -> None:
    """Start to fetch what `find` will need a few links on, and the same entries of `beside`."""
    last = links.level.size - 1
    far, near = min(link + 2 * _LOOKAHEAD, last), min(link + _LOOKAHEAD, last)
    for ends in (links.a, links.b):
        prefetch(parent, ends[far])
        prefetch(parent, parent[ends[near]])
        prefetch(beside, parent[ends[near]])


@inline
def unite(parent: Int32s, a: int, b: int) -> bool:
    """Join the sets of two items, and tell whether they were apart."""
    a, b = find(parent, a), find(parent, b)
    parent[max(a, b)] = min(a, b)
    return a != b


@kernel
def unite_all(parent: Int32s, a: Int32s, b: Int32s) -> None:
    """Join the ends of every pair, then point each item straight at its root."""
    for pair in range(a.size):
        unite(parent, a[pair], b[pair])
    flatten(parent)


@inline
def flatten(parent: Int32s) -> None:
    """Point each item straight at its root."""
    for item in range(parent.size):  # ascending, so an item's parent is already final
        parent[item] = parent[parent[item]]
