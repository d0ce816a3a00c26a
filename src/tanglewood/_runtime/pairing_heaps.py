"""Pairing heaps in one pool of entries, so that an entry can move to another heap in place.

A heap is known by its root, or is `EMPTY`. No entry comes before its parent. Adding takes constant
time, and taking the root off logarithmic time, amortised.

References
----------
Fredman, Sedgewick, Sleator and Tarjan, *The pairing heap: a new form of self-adjusting heap*.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._runtime.arrays import Float64s, Int32s
from tanglewood._runtime.kernels import as_int64, inline

EMPTY = -1
CHILD, SIBLING, TIE, PAYLOAD = range(4)  # an entry's fields: its first child, its next sibling


class Pool(NamedTuple):
    """Entries go by their key, and then by their `TIE`."""

    key: Float64s
    fields: Int32s  # (entry, field)


def empty_pool(size: int) -> Pool:
    """Allocate entries that are in no heap."""
    return Pool(np.empty(size), np.full((size, 4), EMPTY, np.int32))


@inline
def comes_before(pool: Pool, one: int, other: int) -> bool:
    """Compare two entries."""
    if pool.key[one] != pool.key[other]:
        return pool.key[one] < pool.key[other]
    return pool.fields[one, TIE] < pool.fields[other, TIE]


@inline
def meld(pool: Pool, one: int, other: int) -> int:
    """Join two heaps, and give the root. A single entry, with no child, is a heap."""
    if one == EMPTY or other == EMPTY:
        return max(one, other)  # `EMPTY` is below every entry
    root, below = (one, other) if comes_before(pool, one, other) else (other, one)
    pool.fields[below, SIBLING] = pool.fields[root, CHILD]
    pool.fields[root, CHILD], pool.fields[root, SIBLING] = below, EMPTY
    return root


@inline
def without_root(pool: Pool, root: int) -> int:
    """Take the root off, leaving it with no child. Give the root of the rest.

    The children are melded in pairs from left to right, and those heaps from right to left.
    """
    fields, paired = pool.fields, as_int64(EMPTY)
    child, fields[root, CHILD] = as_int64(fields[root, CHILD]), EMPTY
    while child != EMPTY:  # `paired` is a stack of the pairs so far, linked as siblings
        second = as_int64(fields[child, SIBLING])
        after = as_int64(EMPTY if second == EMPTY else fields[second, SIBLING])
        pair = meld(pool, child, second)
        fields[pair, SIBLING], paired, child = paired, pair, after
    rest = as_int64(EMPTY)
    while paired != EMPTY:
        after, fields[paired, SIBLING] = as_int64(fields[paired, SIBLING]), EMPTY
        rest, paired = meld(pool, rest, paired), after
    return rest


@inline
def dismantled(pool: Pool, first: int) -> tuple[int, int]:
    """Take any one entry out of what is left of a heap that is being taken apart. Give both.

    Each rotation moves a child up to be a sibling, once, so the whole takes linear time.
    """
    fields = pool.fields
    while fields[first, CHILD] != EMPTY:
        child = as_int64(fields[first, CHILD])
        fields[first, CHILD], fields[child, SIBLING] = fields[child, SIBLING], first
        first = child
    rest, fields[first, SIBLING] = as_int64(fields[first, SIBLING]), EMPTY
    return first, rest
