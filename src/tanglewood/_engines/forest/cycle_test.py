"""Telling, in constant time, whether a link would enter a minimum spanning forest.

By the cycle property it would if, and only if, it is stronger than the weakest link on the forest's
path between its ends. A forest's links are in order, so the weakest has the highest number, and
`merge_levels` can find that.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.forest.merge_levels import MergeLevels, index_merge_levels, merge_level
from tanglewood._runtime.arrays import Float64s, Int32s, Int64s, Links
from tanglewood._runtime.kernels import inline
from tanglewood._runtime.lanes import Lanes, maximum, minimum, to_bits
from tanglewood._runtime.sorting import packed_ends

_LAST_ENDS = np.iinfo(np.int64).max  # lose every tie, so that a link at the limit itself passes


class CycleTest(NamedTuple):
    """A forest's links. One more after them, at the limit, stands between any two of its trees."""

    numbers: MergeLevels  # with each link's number in place of its level
    level: Float64s
    ends: Int64s  # `packed_ends` of the ranks, which break ties
    rank: Int32s


def cycle_test_of(forest: Links, rank: Int32s, limit: float) -> CycleTest:
    """Index a forest. Between two trees, any link up to `limit` will pass."""
    numbered = forest._replace(level=np.arange(forest.level.size, dtype=np.float64))
    ends = rank[forest.a].astype(np.int64) << 32 | rank[forest.b]  # `a` has the lower rank
    return CycleTest(
        numbers=index_merge_levels(rank.size, numbered),
        level=np.append(forest.level, limit),
        ends=np.append(ends, _LAST_ENDS),
        rank=rank,
    )


@inline
def link_at(test: CycleTest, number: float) -> int:
    """Turn what `numbers` gives into a link.

    Between two trees that is inf, which becomes the link at the limit. For an item with itself it
    is -inf, and any link will do.
    """
    return int(maximum(minimum(number, test.level.size - 1), 0.0))


@inline
def lower_end_rank(test: CycleTest, link: int) -> int:
    """Give the lower of the ranks of a link's ends."""
    return test.ends[link] >> 32


@inline
def beats(test: CycleTest, link: int, a: int, b: int, level: float) -> bool:
    """Tell whether a pair at some level is stronger than one of the links."""
    if level != test.level[link]:
        return level < test.level[link]
    return packed_ends(test.rank[a], test.rank[b]) < test.ends[link]


@inline
def improves(test: CycleTest, a: int, b: int, level: float) -> bool:
    """Tell whether a pair of different items would enter the forest."""
    return beats(test, link_at(test, merge_level(test.numbers, a, b)), a, b, level)


@inline
def may_beat(levels: Lanes, lower_rank: Lanes, threshold: Lanes, threshold_rank: Lanes) -> int:
    """Give the lanes whose pairs may be stronger than a link, judging ties by the lower ends.

    Where those are equal too, the lane is given, and `beats` must decide.
    """
    may_win_tie = to_bits(levels <= threshold) & to_bits(lower_rank <= threshold_rank)
    return to_bits(levels < threshold) | may_win_tie
