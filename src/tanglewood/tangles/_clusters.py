"""The clusters that a forest's strongest links make, and the tangle that each stands for."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from tanglewood._engines.tree.cuts import components, labels_by_size
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import Array, Bools, Int32s, select_links
from tanglewood._runtime.limits import TooLargeError
from tanglewood._runtime.sorting import stable_order
from tanglewood.tangles._certificates import LazyList, Tangle
from tanglewood.tangles._connectivity import iterable
from tanglewood.tangles._sets import Allowed, Elements, Rule, Subset, as_rule

MAX_PARTS = 24  # as many as a search has elements


def _positions_of(record: Record, subset: Elements) -> Int32s:
    listed = subset if hasattr(subset, "__array__") else list(iterable(subset))
    return record.ids.positions(listed, "the set")


def ids_in(record: Record, subset: Elements) -> Subset:
    """Give a user's set as the hierarchy spells its ids."""
    return frozenset(record.ids.values[_positions_of(record, subset)].tolist())


def flags_of(record: Record, subset: Elements) -> Bools:
    """Flag the items of a user's set."""
    flags = np.zeros(record.n_items, np.bool_)
    flags[_positions_of(record, subset)] = True
    return flags


class Members:
    """The items under each label; they are sorted by label only once some are asked for."""

    def __init__(self, ids: Array, labels: Int32s) -> None:
        self._ids, self._labels = ids, labels

    @cached_property
    def _index(self) -> tuple[Array, Array]:
        return stable_order(self._labels), np.append(0, np.cumsum(np.bincount(self._labels)))

    def positions(self, label: int) -> Array:
        order, bounds = self._index
        return order[bounds[label] : bounds[label + 1]]

    def subset(self, label: int) -> Subset:
        return frozenset(self._ids[self.positions(label)].tolist())


class Clusters:
    """The parts that the `n_links` strongest links make, largest first."""

    def __init__(self, record: Record, n_links: int) -> None:
        self._record, self.n_links = record, n_links
        parts = components(record.n_items, select_links(record.forest, slice(n_links)))
        self.labels = labels_by_size(parts, record.ids.order).astype(np.int32)
        self.members = Members(record.ids.values, self.labels)
        self._n_clusters = int(np.count_nonzero(np.bincount(self.labels) > 1))

    def tangles(self, *orders: float) -> Sequence[Tangle]:
        """Give the tangle of each part of two or more items."""
        make = partial(ClusterTangle, self._record, self.n_links)
        return LazyList(self._n_clusters, lambda at: make(self.members.positions(at), *orders))

    def first_refused(self, allowed: Rule) -> int | None:
        """Give the label of the first such part that is not allowed, if any."""
        clusters = map(self.members.subset, range(self._n_clusters))
        return next((at for at, cluster in enumerate(clusters) if not allowed(cluster)), None)


class ClusterTangle(Tangle):
    """The sets that hold a cluster, and cut none of the `n_links` strongest links."""

    def __init__(self, record: Record, n_links: int, positions: Array, *orders: float) -> None:
        self._record, self._positions = record, positions
        self._links = select_links(record.forest, slice(n_links))
        self.order, self._orders = orders[0], orders  # in its own unit, and then in the paper's

    @cached_property
    def core(self) -> Subset:
        return frozenset(self._record.ids.values[self._positions].tolist())

    def sides(self) -> Sequence[Subset]:
        if (n_others := self._record.n_items - self._links.a.size - 1) >= MAX_PARTS:
            raise TooLargeError(
                f"this tangle has 2**{n_others:,} sides, and the limit is 2**{MAX_PARTS - 1}; "
                "test a set with `X in tangle`"
            )
        parts, ids = components(self._record.n_items, self._links), self._record.ids
        labels = labels_by_size(parts, ids.order)
        own = labels[self._positions[0]]
        # Each other part has a bit. Side k holds the core, and the parts whose bits k has.
        bit = np.where(labels == own, 0, 1 << (labels - (labels > own)))
        return LazyList(1 << n_others, lambda at: frozenset(ids.values[bit & ~at == 0].tolist()))

    def check(self, *, order: float | None = None, allowed: Allowed | None = None) -> bool:
        # A forest with k - 1 links inside k items connects them, so no weak cut splits the core;
        # and the core is the least side, so if it is refused, all sides are.
        inside, (a, b, _) = flags_of(self._record, self.core), self._links
        is_cluster = int(np.count_nonzero(inside[a] & inside[b])) == len(self.core) - 1 > 0
        refuses = allowed is None or not as_rule(allowed, partial(ids_in, self._record))(self.core)
        return order in (None, *self._orders) and is_cluster and self.core in self and refuses

    def __contains__(self, subset: Elements) -> bool:
        inside, (a, b, _) = flags_of(self._record, subset), self._links
        return bool(inside[self._positions].all() and (inside[a] == inside[b]).all())

    def _has_sides_of(self, other: Tangle) -> bool:
        if not isinstance(other, ClusterTangle):
            return other._has_sides_of(self)
        mine, theirs, (a, b, _) = self._record, other._record, other._links
        is_alike = (mine.n_items, self._links.a.size) == (theirs.n_items, a.size)
        if mine is theirs or not is_alike:
            return is_alike
        if set(mine.ids.values.tolist()) != set(theirs.ids.values.tolist()):
            return False
        parts = components(mine.n_items, self._links)[mine.ids.find(theirs.ids.values)]
        return bool((parts[a] == parts[b]).all())  # as many parts, and theirs lie in ours
