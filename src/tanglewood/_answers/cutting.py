"""What a user's choice of cut means: which links to keep, and the clusters that they make."""

from dataclasses import dataclass

import numpy as np

from tanglewood._engines.tree.cuts import (
    NOISE,
    best_of_each,
    components,
    first_members,
    labels_by_size,
    without_small,
)
from tanglewood._engines.tree.spans import add_sizes_up
from tanglewood._ids.id_types import Id, IdList
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import Array, Float64s, Int32s, Int64s, Links, select_links
from tanglewood._runtime.limits import no_collection, whole_number
from tanglewood._runtime.messages import InputError, counted, warn
from tanglewood._runtime.sorting import stable_order
from tanglewood._runtime.weights import summable
from tanglewood._tables.rows import Data, as_rows


@dataclass(frozen=True)
class CutOptions:
    """The options of `Hierarchy.cut`."""

    at: float | None = None
    n_clusters: int | None = None
    max_size: int | None = None
    min_size: int = 1

    def __post_init__(self) -> None:
        whole_number("min_size", self.min_size)
        if self.n_clusters is not None and (self.at is not None or self.max_size is not None):
            raise InputError("", "{n_clusters} cannot be combined with {at} or {max_size}")
        if self.at is None and self.n_clusters is None and self.max_size is None:
            raise ValueError("say where to cut: give at, n_clusters or max_size")

    def kept_links(self, record: Record) -> slice | Array:
        """Pick, from the forest, the links that lie inside clusters."""
        if self.n_clusters is not None:
            return slice(_links_for_count(record, whole_number("n_clusters", self.n_clusters)))
        if self.at is None:
            record.require("a cut by size alone")
        strong = slice(None if self.at is None else record.links_within(self.at))
        if self.max_size is None:
            return strong
        sizes = node_sizes(record)[record.node_of_link[strong]]
        return np.flatnonzero(sizes <= whole_number("max_size", self.max_size))

    def partition(self, record: Record) -> Int32s:
        """Give each item the position of its cluster's first item, or `NOISE`."""
        inside = select_links(record.forest, self.kept_links(record))
        return self.with_noise(record, components(record.n_items, inside), inside)

    def with_noise(self, record: Record, partition: Int32s, inside: Links) -> Int32s:
        """Turn into noise what is too small, of the parts that the links `inside` make."""
        if self.n_clusters is not None:
            partition = np.where(record.not_compared, np.int32(NOISE), partition)
        if record.weights is None or self.min_size == 1:
            return without_small(partition, self.min_size)
        # The repeats of a row that its weight stands for join each other at its core distance.
        limit = inside.level.max(initial=0) if self.at is None else record.limit(self.at)
        sizes = _weights_of_parts(record, partition)[partition]
        is_kept = (sizes >= self.min_size) & (record.extras["core"] <= limit)
        return np.where(is_kept, partition, np.int32(NOISE))


def node_sizes(record: Record) -> Array:
    """Give the number of items in each node of the tree or, if they have weights, their total."""
    if record.weights is None:
        return record.tree.size
    sizes: Array = np.zeros(record.tree.size.size)
    sizes[: record.n_items] = summable(record.weights)
    add_sizes_up(record.tree.parent, sizes)
    return sizes


def _weights_of_parts(record: Record, partition: Int32s) -> Array:
    """Total the weights of each part. The last place, which `NOISE` indexes, holds 0."""
    weights = np.ones(record.n_items) if record.weights is None else summable(record.weights)
    is_counted = (partition != NOISE) & ~record.not_compared
    return np.bincount(partition[is_counted], weights[is_counted], record.n_items + 1)


def numbered(record: Record, partition: Int32s) -> Int64s:
    """Label the parts 0, 1, ... by falling size, then by smallest id.

    Weights count toward the size, and an item that was not compared has none. So it comes last,
    and changes no other label.
    """
    order = record.ids.order
    if record.weights is None and record.n_compared == record.n_items:
        return labels_by_size(partition, order)
    first = first_members(partition, order)
    heads = order[first[order] == order]
    heads = heads[stable_order(-_weights_of_parts(record, first)[heads])]
    label = np.full(record.n_items + 1, NOISE, np.int64)
    label[heads] = np.arange(heads.size)
    return label[first]


def _links_for_count(record: Record, wanted: int) -> int:
    """Count the links of the finest cut that has at most so many clusters of compared items."""
    n_items, level = record.n_compared, record.forest.level
    if n_items == 0:
        return 0
    if wanted > n_items:
        items = counted(n_items, "item" if n_items == record.n_items else "compared item")
        raise InputError(f"is {wanted:,}, but there are only {items}", option="n_clusters")
    if wanted < (n_roots := n_items - level.size):
        record.require(f"a cut into {counted(wanted, 'cluster')}")
        raise InputError(
            f"is {wanted:,}, but {n_roots:,} is the least: no link joins those groups",
            option="n_clusters",
        )
    needed = n_items - wanted
    limit = level[needed - 1] if needed else record.item_level
    kept = int(np.searchsorted(level, limit, "right"))
    if kept != needed:
        finer = n_items - int(np.searchsorted(level, limit, "left"))
        choices = (
            f"only {n_items - kept:,} and {finer:,} exist around it, as ties merge in one step"
            if limit > record.item_level
            else "identical items always stay together"
        )
        warn(f"no level gives {wanted:,} clusters: {choices}; this cut has {n_items - kept:,}")
    return kept


def partition_of_labels(record: Record, labels: Data) -> Int32s:
    """Check labels such as `cut` returns, and turn them into a partition."""
    labels, row_names = (rows := as_rows(labels, "labels")).values, rows.ids
    if labels.shape != (record.n_items,) or (labels.size and labels.dtype.kind not in "iu"):
        raise ValueError(f"labels must be {record.n_items:,} integers, one for each item")
    if row_names is not None:
        labels = _in_order_of_ids(record, labels, row_names)
    if labels.size and labels.max() >= labels.size:
        labels = np.where(labels < 0, NOISE, np.unique(labels, return_inverse=True)[1])
    return np.where(labels < 0, np.int32(NOISE), labels.astype(np.int32))


def _in_order_of_ids(record: Record, labels: Int64s, row_names: IdList) -> Int64s:
    """Follow a Series' index if it names the items. Any other index says nothing of them."""
    try:
        positions = record.ids.find(row_names)
    except ValueError:
        return labels
    order, in_place = np.argsort(positions), np.arange(record.n_items)
    if not np.array_equal(positions[order], in_place):
        return labels
    if record.ids.are_positions and not np.array_equal(positions, in_place):
        raise ValueError(
            "the index of labels may name the items or be left from a shuffle; pass "
            "labels.sort_index() for the first, or labels.to_numpy() for the second"
        )
    return labels[order]


def groups_of_labels(record: Record, labels: Int64s) -> list[set[Id]]:
    """Collect the ids under each of the labels 0, 1, ..., leaving noise out."""
    members = record.ids.values[stable_order(labels)].tolist()
    bounds = np.cumsum(np.bincount(labels + 1, minlength=1)).tolist()
    with no_collection():
        return list(map(set, map(members.__getitem__, map(slice, bounds, bounds[1:]))))


def best_members(record: Record, first: Array, merit: Float64s) -> Int32s:
    """Give each cluster's item of the highest merit, and of those the smallest id."""
    items = np.flatnonzero(first != NOISE).astype(np.int32)
    is_blank = np.isnan(merit[items])
    return items[
        best_of_each(
            first[items], is_blank, -np.where(is_blank, 0, merit[items]), record.ids.rank[items]
        )
    ]
