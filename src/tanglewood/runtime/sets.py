"""Disjoint sets of items. A set's root is its lowest member, so ``parent[i] <= i`` throughout."""

import numpy as np

from tanglewood.runtime.arrays import Items
from tanglewood.runtime.kernels import inline, kernel


def singletons(n_items: int) -> Items:
    """Start with each item in a set of its own."""
    return np.arange(n_items, dtype=np.int32)


@inline
def find(parent: Items, item: int) -> int:
    """Give the root of an item's set, halving the path to it."""
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


@inline
def unite(parent: Items, a: int, b: int) -> bool:
    """Join the sets of two items, and tell whether they were apart."""
    a, b = find(parent, a), find(parent, b)
    parent[max(a, b)] = min(a, b)
    return a != b


@kernel
def unite_all(parent: Items, a: Items, b: Items) -> None:
    """Join the ends of every pair, then point each item straight at its root."""
    for pair in range(a.size):
        unite(parent, a[pair], b[pair])
    flatten(parent)


@inline
def flatten(parent: Items) -> None:
    """Point each item straight at its root."""
    for item in range(parent.size):  # ascending, so an item's parent is already final
        parent[item] = parent[parent[item]]
