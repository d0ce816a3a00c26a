"""The level at which any two items of a forest merge, in constant time and linear memory.

Lay the items out in the leaf order of the dendrogram. Two items then merge at the highest of the
gaps between them, which is a range-maximum query. A range is the end of one block of places, some
whole blocks, and the start of another. The ends are kept ready, and a sparse table has the middle.

References
----------
Bender and Farach-Colton, *The LCA problem revisited*.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._runtime.arrays import Float64s, Int32s, Links
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import WIDTH, bit_length, load, maximum, store
from tanglewood._runtime.sets import find, prefetch_roots, singletons

_BLOCK_BITS = 6
_BLOCK = 1 << _BLOCK_BITS  # a whole number of lanes
_NEVER_ABSORBED = -1


class MergeLevels(NamedTuple):
    """An index over one forest. Items in different trees merge at infinity."""

    order: Int32s  # the item at each place
    place: Int32s  # the place of each item
    gap: Float64s  # gap[p] is the level between places p - 1 and p
    rising: Float64s  # the highest gap from the start of p's block up to p
    falling: Float64s  # the highest gap after p in its block
    blocks: Float64s  # the sparse table: blocks[k, i] is the highest gap in 2**k blocks from i


def index_merge_levels(n_items: int, forest: Links) -> MergeLevels:
    """Build the index in O(n_items) time."""
    n_blocks = n_items // _BLOCK + 1
    index = MergeLevels(
        np.empty(n_items, np.int32),
        np.empty(n_items, np.int32),
        np.full(n_blocks * _BLOCK, np.inf),
        np.empty(n_blocks * _BLOCK),
        np.empty(n_blocks * _BLOCK),
        np.empty((n_blocks.bit_length(), n_blocks)),
    )
    _build(forest, singletons(n_items), np.ones(n_items, np.int32), index)
    return index


@kernel
def _build(forest: Links, parent: Int32s, size: Int32s, index: MergeLevels) -> None:
    _lay_out(forest, parent, size, index)
    _fill_range_maxima(index)


@inline
def _lay_out(forest: Links, parent: Int32s, size: Int32s, index: MergeLevels) -> None:
    """Fill `order`, `place` and `gap`, by a union-find whose sets have these sizes.

    A set's root is its lowest item, and stands first in it. A merge puts the higher root's items
    right after the lower root's. So a root lies at a fixed offset from the root that absorbs it,
    and the gap before it is the level of that merge.
    """
    # Until they are filled, three of the index's own arrays hold these.
    absorber, offset, level = index.order, index.place, index.rising
    for item in range(parent.size):
        absorber[item] = _NEVER_ABSORBED
    for link in range(forest.level.size):
        prefetch_roots(parent, forest, link, size)
        a, b = find(parent, forest.a[link]), find(parent, forest.b[link])
        low, high = min(a, b), max(a, b)
        parent[high], absorber[high] = low, low
        offset[high], level[high] = size[low], forest.level[link]
        size[low] += size[high]

    n_placed = 0
    for item in range(parent.size):  # ascending, so an item's absorber has its place already
        if absorber[item] == _NEVER_ABSORBED:  # a new tree, whose gap stays infinite
            index.place[item] = n_placed
            n_placed += size[item]
        else:
            index.place[item] = index.place[absorber[item]] + offset[item]
            index.gap[index.place[item]] = level[item]
    for item in range(parent.size):
        index.order[index.place[item]] = item


@inline
def _fill_range_maxima(index: MergeLevels) -> None:
    """Fill `rising`, `falling` and `blocks` from the gaps."""
    height, n_blocks = index.blocks.shape
    for block in range(n_blocks):
        up = down = -np.inf  # the highest gap so far, from the block's start and from its end
        for step in range(_BLOCK):
            ahead, behind = block * _BLOCK + step, (block + 1) * _BLOCK - 1 - step
            up = maximum(up, index.gap[ahead])
            index.rising[ahead], index.falling[behind] = up, down
            down = maximum(down, index.gap[behind])
        index.blocks[0, block] = up

    for row in range(1, height):
        for block in range(n_blocks - (1 << row) + 1):
            second_half = index.blocks[row - 1, block + (1 << (row - 1))]
            index.blocks[row, block] = maximum(index.blocks[row - 1, block], second_half)


@inline
def level_between(index: MergeLevels, first: int, second: int) -> float:
    """Give the merge level of the items at two places, or -inf if they are one."""
    left, right = min(first, second), max(first, second)
    left_block, right_block = left >> _BLOCK_BITS, right >> _BLOCK_BITS
    if left_block == right_block:
        level = -np.inf
        for place in range(left + 1, right + 1):
            level = maximum(level, index.gap[place])
        return level
    level = maximum(index.falling[left], index.rising[right])
    if right_block - left_block > 1:  # two runs of 2**row blocks, which may overlap, cover these
        row = bit_length(right_block - left_block - 1) - 1
        level = maximum(level, index.blocks[row, left_block + 1])
        level = maximum(level, index.blocks[row, right_block - (1 << row)])
    return level


@inline
def merge_level(index: MergeLevels, a: int, b: int) -> float:
    """Give the merge level of two items. A new link matters only if it is lower than this."""
    return level_between(index, index.place[a], index.place[b])


@inline
def fill_levels_from(index: MergeLevels, item: int, by_place: Float64s) -> None:
    """Write the item's merge level with the item at every place; `by_place` is as long as `gap`.

    It sweeps away from the item in both directions, with `level` as the highest gap passed so far.
    """
    own = index.place[item]
    own_block = own >> _BLOCK_BITS

    by_place[own] = level = -np.inf
    for place in range(own + 1, (own_block + 1) * _BLOCK):
        by_place[place] = level = maximum(level, index.gap[place])
    for block in range(own_block + 1, index.blocks.shape[1]):
        for place in range(block * _BLOCK, (block + 1) * _BLOCK, WIDTH):
            store(by_place, place, maximum(load(index.rising, place), level))
        level = maximum(level, index.blocks[0, block])

    level = index.gap[own]
    for place in range(own - 1, own_block * _BLOCK - 1, -1):
        by_place[place] = level
        level = maximum(level, index.gap[place])
    for block in range(own_block - 1, -1, -1):
        for place in range(block * _BLOCK, (block + 1) * _BLOCK, WIDTH):
            store(by_place, place, maximum(load(index.falling, place), level))
        level = maximum(level, index.blocks[0, block])


def in_leaf_order(index: MergeLevels, items: Int32s) -> Int32s:
    """Sort items by their places, so that those of a cluster are side by side."""
    return index.order[np.sort(index.place[items])]


def merge_levels(index: MergeLevels, a: Int32s, b: Int32s) -> Float64s:
    """Give the merge level of each pair of items."""
    levels = np.empty(a.size)
    _look_up(index, index.place.take(a), index.place.take(b), levels)
    return levels


@kernel
def _look_up(index: MergeLevels, first: Int32s, second: Int32s, levels: Float64s) -> None:
    """Fill in the merge level between each `first` and `second` place."""
    for pair in range(levels.size):
        levels[pair] = level_between(index, first[pair], second[pair])


def all_merge_levels(index: MergeLevels) -> Float64s:
    """Give the square matrix of merge levels, with -inf on the diagonal."""
    matrix = np.empty((index.place.size,) * 2)
    _fill_matrix(index, np.empty_like(index.gap), matrix)
    return matrix


@kernel
def _fill_matrix(index: MergeLevels, by_place: Float64s, matrix: Float64s) -> None:
    """Fill each item's row in leaf order, in the scratch `by_place`, and then put it in order."""
    for row in range(index.place.size):
        fill_levels_from(index, row, by_place)
        for column in range(index.place.size):
            matrix[row, column] = by_place[index.place[column]]
