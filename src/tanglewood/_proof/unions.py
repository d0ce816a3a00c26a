"""Which link first joins two items: union by size, with no path ever shortened."""

from typing import NamedTuple

import numpy as np

from tanglewood._runtime.arrays import Int32s, Links
from tanglewood._runtime.kernels import inline, kernel

NO_CYCLE = -1


class Unions(NamedTuple):
    """The smaller set hangs below the larger, so no item is deeper than log2 of the items."""

    above: Int32s  # a root is above itself
    step: Int32s  # the link that hung the item there; for a root, the number of links
    order: Int32s  # the items, with each cluster's side by side


def unions_of(n_items: int, links: Links) -> tuple[Unions, int]:
    """Apply the links in order. Also gives the first that closes a cycle, or `NO_CYCLE`."""
    unions = Unions(
        np.arange(n_items, dtype=np.int32),
        np.full(n_items, links.level.size, np.int32),
        np.empty(n_items, np.int32),
    )
    return unions, _apply(links, unions, np.ones(n_items, np.int32), np.zeros(n_items, np.int32))


@kernel
def _apply(links: Links, unions: Unions, size: Int32s, offset: Int32s) -> int:
    """Fill `unions`, or give the first link whose ends are joined already.

    A hung set's items come right after those that its new root had: `offset` is how many those are.
    """
    above, step, _ = unions
    for link in range(links.level.size):
        a, b = links.a[link], links.b[link]
        while above[a] != a:
            a = above[a]
        while above[b] != b:
            b = above[b]
        if a == b:
            return link
        if size[a] < size[b]:
            a, b = b, a
        above[b], step[b], offset[b] = a, link, size[a]
        size[a] += size[b]
    _fill_order(unions, size, offset)
    return NO_CYCLE


@inline
def _fill_order(unions: Unions, size: Int32s, offset: Int32s) -> None:
    """Put the trees one after another. An item's place is the sum of the offsets up to its root."""
    above, _, order = unions
    n_placed = 0
    for item in range(above.size):
        if above[item] == item:
            offset[item] = n_placed
            n_placed += size[item]
    for item in range(above.size):
        place, ancestor = offset[item], item
        while above[ancestor] != ancestor:
            ancestor = above[ancestor]
            place += offset[ancestor]
        order[place] = item


def joining_links(unions: Unions, a: Int32s, b: Int32s) -> Int32s:
    """Give the link that joins each pair of different items, or the number of links if none."""
    found = np.zeros(a.size, np.int32)
    _climb(unions, np.ascontiguousarray(a, np.int32), np.ascontiguousarray(b, np.int32), found)
    return found


@kernel
def _climb(unions: Unions, first: Int32s, second: Int32s, found: Int32s) -> None:
    """Climb from both items until they meet. The last step taken is the link that joined them."""
    above, step, _ = unions
    for pair in range(found.size):
        a, b = first[pair], second[pair]
        while a != b:  # steps rise toward the root, so the earlier one is always safe to take
            if step[a] > step[b]:
                a, b = b, a
            found[pair] = step[a]
            if above[a] == a:  # then both are roots
                break
            a = above[a]
