"""Maximum linkage: the connectivity function of a hierarchy, solved on its forest at any size.

A cut's value is that of the strongest link across it, and the forest always holds such a link.
So every question becomes one about how many of the forest's links are strong enough.
"""

import bisect
import math
import numbers
import sys
from collections.abc import Hashable, Sequence
from functools import cached_property, partial
from itertools import filterfalse

import numpy as np
from numpy.typing import ArrayLike

from tanglewood._engines.tree.building import binary_merges
from tanglewood._engines.tree.cuts import components, labels_by_size
from tanglewood._inputs.levels import checked_threshold
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import (
    Array,
    Bools,
    Float64s,
    Int32s,
    Links,
    join_links,
    select_links,
)
from tanglewood._runtime.limits import TooLargeError
from tanglewood._runtime.messages import number
from tanglewood._runtime.sorting import stable_order
from tanglewood.builders import from_matrix
from tanglewood.hierarchy import Hierarchy
from tanglewood.tangles._certificates import Decomposition, LazyList, Tangle, tree_of_splits
from tanglewood.tangles._connectivity import Connectivity, Cut, checked_order, iterable, not_closed
from tanglewood.tangles._sets import Allowed, Elements, Rule, Subset, as_rule

MAX_PARTS = 24  # as many as a search has elements


def at_level(h: Hierarchy, level: float) -> Sequence[Tangle]:
    """Give the tangles of a hierarchy at a threshold, decided in the hierarchy's own units.

    Each holds the sets that include its cluster, and that no link as strong as `level` leaves.

    Parameters
    ----------
    h : Hierarchy
        A whole one, built without ``up_to``.
    level : float
        The threshold, as `Hierarchy.cut` takes it.

    Returns
    -------
    sequence of Tangle
        One for each cluster of two or more items, in the order of ``h.groups(at=level)``.

    References
    ----------
    Fluck, *Tangles and Hierarchical Clustering*, Theorem 5.29.

    Examples
    --------
    >>> import tanglewood as tw
    >>> h = tw.from_pairs([0, 1, 5], [1, 5, 7], distance=[1, 4, 2])
    >>> left, right = at_level(h, 2)
    >>> sorted(right.core), {5, 7} in right, {1, 5, 7} in right
    ([5, 7], True, False)
    """
    record = _record_of(h)
    level = checked_threshold(level, record.is_similarity)
    order = level if record.is_similarity else math.exp(-level) or level  # 0 is no order
    return _Blocks(record, record.links_within(level)).tangles(level, order)


def max_linkage(
    h: Hierarchy | ArrayLike, scale: float = 1, *, ids: Elements | None = None
) -> "MaxLinkage":
    """Give the connectivity function whose tangles are the clusters of a hierarchy.

    A set's value comes from the strongest link that leaves it: ``exp(-d / scale)`` for a distance,
    and the similarity itself otherwise. It is 0 if no link leaves.

    Parameters
    ----------
    h : Hierarchy, array or frame
        Distances, square or condensed, stand for ``from_matrix(h, ids=ids)``.
    scale : float
        The distance at which a value has fallen to 1/e.
    ids : sequence of ids
        The names of the rows, if `h` is distances.

    Raises
    ------
    ValueError
        If a value would underflow, stand for two levels, or not be positive. `at_level` has no
        such limits.

    References
    ----------
    Fluck, *Tangles and Hierarchical Clustering*, Definition 3.9.

    Examples
    --------
    >>> import tanglewood as tw
    >>> kappa = max_linkage(tw.from_pairs(["a", "b"], ["b", "c"], similarity=[9, 4]))
    >>> kappa({"a", "b"}), kappa.tangle_number()
    (4.0, 9.0)
    """
    if isinstance(h, Hierarchy) and ids is not None:
        raise ValueError("ids is for distances; a Hierarchy has its own")
    try:
        hierarchy = h if isinstance(h, Hierarchy) else from_matrix(h, ids=ids)
    except ValueError as error:
        raise ValueError(f"h is no Hierarchy, and as distances for from_matrix: {error}") from None
    return MaxLinkage(hierarchy, scale)


def _record_of(h: Hierarchy) -> Record:
    if not isinstance(h, Hierarchy):
        raise ValueError(
            f"h must be a Hierarchy, such as from_points gives; got {type(h).__name__}"
        )
    h._record.require("the theory of its tangles")
    return h._record


def closeness(distances: Float64s, scale: float) -> Float64s:
    """Give ``exp(-d / scale)`` for rising distances, or refuse if that loses any of them."""
    if isinstance(scale, bool) or not isinstance(scale, numbers.Real) or not 0 < scale < math.inf:
        raise ValueError(f"scale must be a positive number, got {scale!r}")
    levels = np.append(0, distances)
    with np.errstate(over="ignore", under="ignore"):
        exponents = (levels / -float(scale)).tolist()
    values = np.fromiter(map(math.exp, exponents), np.float64)  # NumPy's varies with the processor
    advice = "or use at_level, which works in the distances themselves"
    if values[-1] < sys.float_info.min:
        raise ValueError(
            f"exp(-d / scale) underflows at the distance {number(levels[-1])}; "
            f"give a larger scale, {advice}"
        )
    if (merged := np.flatnonzero((values[1:] >= values[:-1]) & (levels[1:] > levels[:-1]))).size:
        near, far = levels[merged[0] : merged[0] + 2]
        raise ValueError(
            f"exp(-d / scale) cannot tell the distances {number(near)} and {number(far)} apart; "
            f"give a smaller scale, {advice}"
        )
    return values[1:]


class MaxLinkage(Connectivity):
    """What `max_linkage` returns: a `Connectivity` whose methods take close to linear time."""

    def __init__(self, h: Hierarchy, scale: float = 1) -> None:
        self._record = record = _record_of(h)
        self.elements, self._scale, self._hierarchy = record.ids.values, scale, h
        strengths = h.links.level if record.is_similarity else closeness(h.links.level, scale)
        if record.is_similarity and scale != 1:
            raise ValueError("scale is for distances; the value of a similarity is itself")
        if strengths.size and strengths[-1] <= 0:
            raise ValueError(
                f"a connectivity function needs positive similarities, but one is "
                f"{number(strengths[-1])}; use at_level, which takes any"
            )
        self._link_values = np.append(strengths, 0)  # the last stands for no link

    def __call__(self, subset: Elements) -> float:
        """Give the value of the strongest link between a set of ids and the rest."""
        return self._strongest_between(_flags(self._record, subset))

    def order_at(self, level: float) -> float:
        """Give the order that stands for a threshold of the hierarchy."""
        level = checked_threshold(level, self._record.is_similarity)
        order = level if self._record.is_similarity else math.exp(-level / self._scale)
        if not order > 0 or self._links_from(order) != self._record.links_within(level):
            raise ValueError(f"no order stands for the level {number(level)}; use at_level")
        return order

    def tangles(self, order: float) -> Sequence[Tangle]:
        """Give all tangles of a positive order: one for each cluster of two or more items."""
        order = checked_order(order)
        return _Blocks(self._record, self._links_from(order)).tangles(order)

    def maximal_tangles(self) -> Sequence[Tangle]:
        """Give a tangle for each cluster that forms from single items, at its highest order."""
        record, parent, n_items = self._record, self._record.tree.parent, self._record.n_items
        has_cluster = np.bincount(parent[n_items:] + 1, minlength=parent.size + 1)[1 + n_items :]
        nodes = np.flatnonzero(has_cluster == 0) + n_items
        kept = np.searchsorted(record.forest.level, record.tree.level[nodes], "right")
        members = _Members(record.ids.values, parent[:n_items] + 1)

        def make(at: int) -> Tangle:
            order = float(self._link_values[kept[at] - 1])
            return _ClusterTangle(record, kept[at], members.positions(nodes[at] + 1), order)

        return LazyList(nodes.size, make)

    def tangle_number(self) -> float:
        """Give the highest order of any tangle: the value of the strongest link."""
        return float(self._link_values[0])

    def branch_decomposition(self) -> Decomposition:
        """Give a decomposition into single items that follows the hierarchy.

        Every branch decomposition has the same width. This one has each cluster as one side of an
        edge, and so holds a minimum cut for every pair.
        """
        return self._decomposition(np.arange(len(self.elements), dtype=np.int32), 0)

    def best_decomposition(self, allowed: Allowed) -> Decomposition:
        """Give the clusters at the loosest level at which all are `allowed`, as a decomposition."""
        rule = self._checked_rule(allowed)
        if rule(self.universe):
            return tree_of_splits(self, {})
        level = self._record.forest.level
        counts = np.append(0, np.searchsorted(level, np.unique(level), "right"))

        def fails(kept: int) -> bool:
            return _Blocks(self._record, kept).first_refused(rule) is not None

        kept = int(counts[bisect.bisect_left(counts, True, lo=1, key=fails) - 1])
        return self._decomposition(_Blocks(self._record, kept).labels, kept)

    def decompose(self, order: float, allowed: Allowed) -> Decomposition | Tangle:
        """Give the clusters at `order` as a decomposition, or the tangle of one that is refused.

        `allowed` sees the single items, the clusters and the universe. That it accepts every
        subset of a set that it accepts is taken on trust.
        """
        order, rule = checked_order(order), self._checked_rule(allowed)
        if rule(self.universe):
            return tree_of_splits(self, {})
        blocks = _Blocks(self._record, self._links_from(order))
        if (refused := blocks.first_refused(rule)) is not None:
            return blocks.tangles(order)[refused]
        return self._decomposition(blocks.labels, blocks.kept)

    def min_cut(self, a: Hashable, b: Hashable) -> Cut:
        """Give the value at which two ids join, and the cluster of `a` just before they do."""
        record = self._record
        first = record.ids.position(a)
        if first == record.ids.position(b):
            raise ValueError(f"a cut needs two different elements, got {a!r} twice")
        level = record.flip(self._hierarchy.merge_level(a, b))
        kept = int(np.searchsorted(record.forest.level, level))
        labels = _Blocks(record, kept).labels
        side = frozenset(self.elements[labels == labels[first]].tolist())
        return Cut(float(self._link_values[kept]), side)

    def components(self) -> Sequence[Subset]:
        """Give the items under each root; the largest part comes first."""
        blocks = _Blocks(self._record, self._record.forest.level.size)
        return LazyList(self._record.n_items - blocks.kept, blocks.members.subset)

    def _evaluate(self, subset: Subset) -> float:
        return self(subset)

    def _subset(self, subset: Elements) -> Subset:
        return _ids_in(self._record, subset)

    def _links_from(self, order: float) -> int:
        return int(np.count_nonzero(self._link_values >= order))

    def _strongest_between(self, labels: Array) -> float:
        forest = self._record.forest
        return float(
            self._link_values[np.append(labels[forest.a] != labels[forest.b], True).argmax()]
        )

    def _width(self, decomposition: Decomposition) -> float:
        # No edge cuts through an atom, and each atom has an edge of its own.
        return self._strongest_between(decomposition.labels)

    def _violation(self, name: str) -> tuple[Subset, ...] | None:
        # Maximum linkage has the other properties by construction. It is submodular exactly if
        # its clusters are nested: it is then a sum of functions that say whether a cluster is cut.
        if name != "submodular" or len(tangles := self.maximal_tangles()) < 2:
            return None
        strong, weak = tangles[0].core, tangles[1].core
        return weak, frozenset([min(strong, key=repr), min(weak, key=repr)])

    def _checked_rule(self, allowed: Allowed) -> Rule:
        if callable(allowed):
            singles = map(frozenset, zip(self.elements.tolist(), strict=True))
            for single in filterfalse(allowed, singles):
                raise not_closed(single)
        return as_rule(allowed, self._subset)

    def _decomposition(self, labels: Int32s, kept: int) -> Decomposition:
        """Join the atoms by the links after the first `kept`, and then the roots to each other."""
        n_atoms, rest = labels.size - kept, select_links(self._record.forest, slice(kept, None))
        links = Links(labels[rest.a], labels[rest.b], rest.level)
        if links.level.size < n_atoms - 1:
            roots = np.unique(components(n_atoms, links))
            links = join_links(
                [links, Links(roots[:-1], roots[1:], np.full(roots.size - 1, np.inf))]
            )
        merges = binary_merges(n_atoms, links)
        return Decomposition(self, labels, np.column_stack([merges.left, merges.right]))


def _positions(record: Record, subset: Elements) -> Int32s:
    listed = subset if hasattr(subset, "__array__") else list(iterable(subset))
    return record.ids.positions(listed, "the set")


def _ids_in(record: Record, subset: Elements) -> Subset:
    return frozenset(record.ids.values[_positions(record, subset)].tolist())


def _flags(record: Record, subset: Elements) -> Bools:
    flags = np.zeros(record.n_items, np.bool_)
    flags[_positions(record, subset)] = True
    return flags


class _Members:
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


class _Blocks:
    """The parts that the `kept` strongest links make, largest first."""

    def __init__(self, record: Record, kept: int) -> None:
        self._record, self.kept = record, kept
        parts = components(record.n_items, select_links(record.forest, slice(kept)))
        self.labels = labels_by_size(parts, record.ids.order).astype(np.int32)
        self.members = _Members(record.ids.values, self.labels)
        self._n_clusters = int(np.count_nonzero(np.bincount(self.labels) > 1))

    def tangles(self, *orders: float) -> Sequence[Tangle]:
        make = partial(_ClusterTangle, self._record, self.kept)
        return LazyList(self._n_clusters, lambda at: make(self.members.positions(at), *orders))

    def first_refused(self, allowed: Rule) -> int | None:
        clusters = map(self.members.subset, range(self._n_clusters))
        return next((at for at, cluster in enumerate(clusters) if not allowed(cluster)), None)


class _ClusterTangle(Tangle):
    """The sets that hold a cluster, and cut none of the `kept` strongest links."""

    def __init__(self, record: Record, kept: int, positions: Array, *orders: float) -> None:
        self._record, self._positions = record, positions
        self._links = select_links(record.forest, slice(kept))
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
        bit = np.where(labels == own, 0, 1 << (labels - (labels > own)))  # of each other part
        return LazyList(1 << n_others, lambda at: frozenset(ids.values[bit & ~at == 0].tolist()))

    def check(self, *, order: float | None = None, allowed: Allowed | None = None) -> bool:
        # A forest with k - 1 links inside k items connects them, so no weak cut splits the core;
        # and the core is the least side, so if it is refused, all sides are.
        inside, (a, b, _) = _flags(self._record, self.core), self._links
        is_cluster = int(np.count_nonzero(inside[a] & inside[b])) == len(self.core) - 1 > 0
        refuses = allowed is None or not as_rule(allowed, partial(_ids_in, self._record))(self.core)
        return order in (None, *self._orders) and is_cluster and self.core in self and refuses

    def __contains__(self, subset: Elements) -> bool:
        inside, (a, b, _) = _flags(self._record, subset), self._links
        return bool(inside[self._positions].all() and (inside[a] == inside[b]).all())

    def _has_sides_of(self, other: Tangle) -> bool:
        if not isinstance(other, _ClusterTangle):
            return other._has_sides_of(self)
        mine, theirs, (a, b, _) = self._record, other._record, other._links
        is_alike = (mine.n_items, self._links.a.size) == (theirs.n_items, a.size)
        if mine is theirs or not is_alike:
            return is_alike
        if set(mine.ids.values.tolist()) != set(theirs.ids.values.tolist()):
            return False
        parts = components(mine.n_items, self._links)[mine.ids.find(theirs.ids.values)]
        return bool((parts[a] == parts[b]).all())  # as many parts, and theirs lie in ours
