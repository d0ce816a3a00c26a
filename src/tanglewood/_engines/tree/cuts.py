"""Flat clusters, and rows in groups.

A *partition* gives each item the name of its part, which is any number below the count of items;
or `NOISE`. *Labels* are the numbers that users see.
"""

import numpy as np

from tanglewood._runtime.arrays import Array, Int32s, Int64s, Links
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.sets import singletons, unite_all
from tanglewood._runtime.sorting import stable_order

NOISE = -1


def components(n_items: int, links: Links) -> Int32s:
    """Return the partition that the links make, with each part's lowest item representing it."""
    parent = singletons(n_items)
    unite_all(parent, links.a, links.b)
    return parent


def without_small(partition: Int32s, min_size: int) -> Int32s:
    """Turn the parts of fewer than `min_size` items into noise."""
    if min_size <= 1:
        return partition
    sizes = np.bincount(partition + 1)  # noise is counted in place 0
    return np.where(sizes[partition + 1] >= min_size, partition, np.int32(NOISE))


def first_members(partition: Int32s, order: Int32s) -> Int32s:
    """Represent each part by its member that comes first in `order`."""
    first = np.full(partition.size + 1, NOISE, np.int32)  # noise reads the extra last place
    _note_first_members(partition, order, first)
    return first[partition]


@kernel
def _note_first_members(partition: Int32s, order: Int32s, first: Int32s) -> None:
    """Go through the order backwards, so that each part's first member is written last."""
    for place in range(order.size - 1, -1, -1):
        if partition[order[place]] != NOISE:
            first[partition[order[place]]] = order[place]


def labels_by_size(partition: Int32s, order: Int32s) -> Int64s:
    """Number the parts 0, 1, ... by falling size, then by their first member in `order`."""
    labels = np.empty(partition.size, np.int64)
    size_or_label, next_label = np.zeros(labels.size, np.int32), np.zeros(labels.size + 1, np.int32)
    _label(partition, order, size_or_label, next_label, labels)
    return labels


@kernel
def _label(
    partition: Int32s, order: Int32s, size_or_label: Int32s, next_label: Int32s, labels: Int64s
) -> None:
    """Fill `labels`, by a counting sort of the parts' sizes.

    A part's `size_or_label` is its size until its first member is met, and from then on
    ``-1 - label``. One array for both makes one read from memory for an item, and not two.
    """
    for part in partition:
        if part != NOISE:
            size_or_label[part] += 1
    _find_first_labels(size_or_label, next_label)

    for item in order:
        part = partition[item]
        if part == NOISE:
            labels[item] = NOISE
            continue
        size = size_or_label[part]
        if size > 0:
            size_or_label[part] = -1 - next_label[size]
            next_label[size] += 1
        labels[item] = -1 - size_or_label[part]


@inline
def _find_first_labels(sizes: Int32s, first_label: Int32s) -> None:
    """Give each size its first label, which is the number of parts that are larger."""
    n_of_size, largest = first_label, 0  # the same array: counts become their sums in place
    for size in sizes:
        if size:
            n_of_size[size] += 1
            largest = max(largest, size)
    n_larger = 0
    for size in range(largest, 0, -1):
        first_label[size], n_larger = n_larger, n_larger + n_of_size[size]


def run_starts(keys: Array) -> Int64s:
    """Give the index at which each run of equal keys begins."""
    is_start = np.ones(keys.size, bool)
    is_start[1:] = keys[1:] != keys[:-1]
    return np.flatnonzero(is_start)


def best_of_each(group: Array, *keys: Array) -> Int64s:
    """Pick each group's row with the lowest keys, the first key first; by rising group."""
    rows = stable_order(group)
    for key in keys:  # `rows` are by group, and are those that the keys so far leave tied
        starts, values = run_starts(group[rows]), key[rows]
        lowest = np.minimum.reduceat(values, starts)
        rows = rows[values == np.repeat(lowest, np.diff(starts, append=rows.size))]
    return rows[run_starts(group[rows])]
