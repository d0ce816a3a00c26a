"""Flat clusters. A *partition* gives each item a representative below the item count, or -1."""

import numpy as np

from tanglewood._runtime.arrays import Array, Int32s, Int64s, Links
from tanglewood._runtime.kernels import kernel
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
    sizes = np.bincount(partition + 1)
    return np.where(sizes[partition + 1] >= min_size, partition, np.int32(NOISE))


def first_members(partition: Int32s, order: Int32s) -> Int32s:
    """Represent each part by its member that comes first in `order`."""
    first = np.full(partition.size + 1, NOISE, np.int32)
    _note_first_members(partition, order, first)
    return first[partition]


@kernel
def _note_first_members(partition: Int32s, order: Int32s, first: Int32s) -> None:
    for place in range(order.size - 1, -1, -1):
        if partition[order[place]] != NOISE:
            first[partition[order[place]]] = order[place]


def labels_by_size(partition: Int32s, order: Int32s) -> Int64s:
    """Number the parts 0, 1, ... by falling size, then by their first member in `order`."""
    n_items = partition.size
    labels = np.empty(n_items, np.int64)
    _label(partition, order, np.zeros(n_items, np.int32), np.zeros(n_items + 1, np.int32), labels)
    return labels


@kernel
def _label(
    partition: Int32s, order: Int32s, entry: Int32s, next_label: Int32s, labels: Int64s
) -> None:
    # A part's entry holds its size at first, and -1 - label once it has a label.
    for part in partition:
        if part != NOISE:
            entry[part] += 1
    largest = 0
    for size in entry:
        if size:
            next_label[size] += 1
            largest = max(largest, size)
    taken = 0
    for size in range(largest, 0, -1):
        next_label[size], taken = taken, taken + next_label[size]
    for item in order:
        part = partition[item]
        if part != NOISE and entry[part] > 0:
            size = entry[part]
            entry[part] = -1 - next_label[size]
            next_label[size] += 1
        labels[item] = NOISE if part == NOISE else -1 - entry[part]


def run_starts(keys: Array) -> Int64s:
    """Give the index at which each run of equal keys begins."""
    return np.flatnonzero(np.append(keys.size > 0, keys[1:] != keys[:-1]))


def best_of_each(group: Array, *keys: Array) -> Int64s:
    """Pick each group's row with the lowest keys, the first key first; by rising group."""
    rows = stable_order(group)
    for key in keys:
        starts, values = run_starts(group[rows]), key[rows]
        lowest = np.minimum.reduceat(values, starts)
        rows = rows[values == np.repeat(lowest, np.diff(starts, append=rows.size))]
    return rows[run_starts(group[rows])]
