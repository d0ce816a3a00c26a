"""Telling, in constant time, whether a link would change a forest.

It would if it is stronger than the weakest link on the path between its ends. A forest's links
are in order, so the weakest is the one with the highest number.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.forest.merge_levels import MergeLevels, index_merge_levels, merge_level
from tanglewood._runtime.arrays import Float64s, Int32s, Int64s, Links
from tanglewood._runtime.kernels import inline
from tanglewood._runtime.lanes import Lanes, maximum, minimum, to_bits
from tanglewood._runtime.sorting import packed_ends

_LAST_ENDS = np.iinfo(np.int64).max


class Sieve(NamedTuple):
    """A forest's links. One more after them stands between its trees."""

    numbers: MergeLevels  # with each link's number in place of its level
    level: Float64s
    ends: Int64s  # `packed_ends` of the ranks
    rank: Int32s


def sieve_of(forest: Links, rank: Int32s, limit: float) -> Sieve:
    """Index a forest. Between two trees, any link up to `limit` will pass."""
    numbered = forest._replace(level=np.arange(forest.level.size, dtype=np.float64))
    ends = np.append(rank[forest.a].astype(np.int64) << 32 | rank[forest.b], _LAST_ENDS)
    return Sieve(
        index_merge_levels(rank.size, numbered), np.append(forest.level, limit), ends, rank
    )


@inline
def link_at(sieve: Sieve, number: float) -> int:
    """Turn what `numbers` gives into a link. For an item with itself, any will do."""
    return int(maximum(minimum(number, sieve.level.size - 1), 0.0))


@inline
def beats(sieve: Sieve, link: int, a: int, b: int, level: float) -> bool:
    """Tell whether a pair at some level is stronger than one of the links."""
    if level != sieve.level[link]:
        return level < sieve.level[link]
    return packed_ends(sieve.rank[a], sieve.rank[b]) < sieve.ends[link]


@inline
def improves(sieve: Sieve, a: int, b: int, level: float) -> bool:
    """Tell whether a pair of different items would enter the forest."""
    return beats(sieve, link_at(sieve, merge_level(sieve.numbers, a, b)), a, b, level)


@inline
def may_beat(levels: Lanes, lower_rank: Lanes, bar: Lanes, bar_rank: Lanes) -> int:
    """Give the lanes whose pairs may be stronger than a link, judged by the lower ends alone."""
    return to_bits(levels < bar) | to_bits(levels <= bar) & to_bits(lower_rank <= bar_rank)
