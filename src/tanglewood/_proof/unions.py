"""Which link first joins two items: union by size, with no path ever shortened."""

from typing import NamedTuple

import numpy as np

from tanglewood._runtime.arrays import Int32s, Links
from tanglewood._runtime.kernels import kernel


class Unions(NamedTuple):
    """The smaller set hangs below the larger, so no item is deeper than log2 of the items."""

    above: Int32s  # a root is above itself
    step: Int32s  # the link that hung the item there; for a root, the number of links
    order: Int32s  # the items, with each cluster's side by side


def unions_of(n_items: int, links: Links) -> tuple[Unions, int]:
    """Apply the links in order. Also gives the first that closes a cycle, or -1."""
    unions = Unions(
        np.arange(n_items, dtype=np.int32),
        np.full(n_items, links.level.size, np.int32),
        np.empty(n_items, np.int32),
    )
    return unions, _apply(links, unions, np.ones(n_items, np.int32), np.zeros(n_items, np.int32))


@kernel
def _apply(links: Links, unions: Unions, size: Int32s, offset: Int32s) -> int:
    above, step, order = unions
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
    placed = 0
    for item in range(above.size):
        if above[item] == item:
            offset[item] = placed
            placed += size[item]
    for item in range(above.size):
        place, ancestor = offset[item], item
        while above[ancestor] != ancestor:
            ancestor = above[ancestor]
            place += offset[ancestor]
        order[place] = item
    return -1


def joining_links(unions: Unions, a: Int32s, b: Int32s) -> Int32s:
    """Give the link that joins each pair of different items, or the number of links if none."""
    found = np.zeros(a.size, np.int32)
    _climb(unions, np.ascontiguousarray(a, np.int32), np.ascontiguousarray(b, np.int32), found)
    return found


@kernel
def _climb(unions: Unions, first: Int32s, second: Int32s, found: Int32s) -> None:
    above, step, _ = unions
    for pair in range(found.size):
        a, b = first[pair], second[pair]
        while a != b:  # steps rise toward the root, so the earlier one is always safe to take
            if step[a] > step[b]:
                a, b = b, a
            found[pair] = step[a]
            if above[a] == a:
                break
            a = above[a]
