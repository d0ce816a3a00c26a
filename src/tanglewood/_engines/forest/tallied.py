"""The spanning forest of links whose strengths are small counts, by Boruvka's rounds.

A link's count and ends fit in one integer, which ranks it. So nothing but the forest is sorted.
"""

import numpy as np

from tanglewood._runtime.arrays import Array, Int32s, Int64s, Links, arange
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.sets import flatten, unite

_NO_LINK = np.iinfo(np.int64).max


def tallied_forest(item: Int32s, a: Int32s, b: Int32s, counts: Array) -> Links | None:
    """Link ``item[a]`` and ``item[b]`` at the counts, negated; or None if they are too large.

    A count of 0 is no link.
    """
    bits = item.size.bit_length()
    if int(counts.max(initial=0)).bit_length() + 2 * bits > 62:
        return None
    keys, best, chosen = (np.empty(size, np.int64) for size in (a.size, item.size, item.size))
    size = _join((item, a, b, counts), bits, keys, best, arange(item.size), chosen)
    keys, mask = np.sort(chosen[:size]), (1 << bits) - 1
    ends = (keys >> bits & mask).astype(np.int32), (keys & mask).astype(np.int32)
    return Links(*ends, (keys >> 2 * bits).astype(np.float64))


@kernel
def _join(
    links: tuple[Int32s, Int32s, Int32s, Array],
    bits: int,
    keys: Int64s,
    best: Int64s,
    parent: Int32s,
    chosen: Int64s,
) -> int:
    (item, a, b, counts), mask = links, (1 << bits) - 1
    n_live = n_chosen = 0
    for link in range(counts.size):
        one, other = np.int64(item[a[link]]), np.int64(item[b[link]])
        keys[n_live] = (-np.int64(counts[link]) << bits | min(one, other)) << bits | max(one, other)
        n_live += counts[link] > 0
    while n_live:
        for root in range(best.size):
            best[root] = _NO_LINK
        size, n_live = n_live, 0
        for link in range(size):  # kept by counting: no branch to miss
            keys[n_live] = key = keys[link]
            one, other = parent[key >> bits & mask], parent[key & mask]
            key = _NO_LINK if one == other else key
            best[one], best[other] = min(best[one], key), min(best[other], key)
            n_live += one != other
        for key in best:
            if key != _NO_LINK:
                chosen[n_chosen] = key
                n_chosen += unite(parent, key >> bits & mask, key & mask)
        flatten(parent)
    return n_chosen
