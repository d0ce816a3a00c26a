"""Maximum linkage: the connectivity function of a hierarchy, solved on its forest at any size.

A cut's value is that of the strongest link across it, and the forest always holds such a link.
So every question becomes one about how many of the forest's links are strong enough.
"""

import bisect
import math
import numbers
import sys
from collections.abc import Hashable, Sequence
from itertools import filterfalse

import numpy as np
from numpy.typing import ArrayLike

from tanglewood._engines.tree.building import binary_merges
from tanglewood._engines.tree.cuts import components
from tanglewood._inputs.levels import checked_threshold
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import (
    Array,
    Float64s,
    Int32s,
    Links,
    join_links,
    select_links,
)
from tanglewood._runtime.messages import number
from tanglewood.builders import from_matrix
from tanglewood.hierarchy import Hierarchy
from tanglewood.tangles._certificates import Decomposition, LazyList, Tangle, tree_of_splits
from tanglewood.tangles._clusters import Clusters, ClusterTangle, Members, flags_of, ids_in
from tanglewood.tangles._connectivity import Connectivity, Cut, checked_order, not_closed
from tanglewood.tangles._sets import Allowed, Elements, Rule, Subset, as_rule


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
    return Clusters(record, record.links_within(level)).tangles(level, order)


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
        return self._strongest_between(flags_of(self._record, subset))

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
        return Clusters(self._record, self._links_from(order)).tangles(order)

    def maximal_tangles(self) -> Sequence[Tangle]:
        """Give a tangle for each cluster that forms from single items, at its highest order."""
        record, parent, n_items = self._record, self._record.tree.parent, self._record.n_items
        # Counted from 1, as a root's parent is -1. The nodes wanted have only items as children.
        has_cluster = np.bincount(parent[n_items:] + 1, minlength=parent.size + 1)[1 + n_items :]
        nodes = np.flatnonzero(has_cluster == 0) + n_items
        n_links = np.searchsorted(record.forest.level, record.tree.level[nodes], "right")
        members = Members(record.ids.values, parent[:n_items] + 1)

        def make(at: int) -> Tangle:
            order = float(self._link_values[n_links[at] - 1])
            return ClusterTangle(record, n_links[at], members.positions(nodes[at] + 1), order)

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
        # Bisect over the numbers of links that end a tie. Clusters only grow, so a failure lasts.
        counts = np.append(0, np.searchsorted(level, np.unique(level), "right"))

        def fails(n_links: int) -> bool:
            return Clusters(self._record, n_links).first_refused(rule) is not None

        n_links = int(counts[bisect.bisect_left(counts, True, lo=1, key=fails) - 1])
        return self._decomposition(Clusters(self._record, n_links).labels, n_links)

    def decompose(self, order: float, allowed: Allowed) -> Decomposition | Tangle:
        """Give the clusters at `order` as a decomposition, or the tangle of one that is refused.

        `allowed` sees the single items, the clusters and the universe. That it accepts every
        subset of a set that it accepts is taken on trust.
        """
        order, rule = checked_order(order), self._checked_rule(allowed)
        if rule(self.universe):
            return tree_of_splits(self, {})
        clusters = Clusters(self._record, self._links_from(order))
        if (refused := clusters.first_refused(rule)) is not None:
            return clusters.tangles(order)[refused]
        return self._decomposition(clusters.labels, clusters.n_links)

    def min_cut(self, a: Hashable, b: Hashable) -> Cut:
        """Give the value at which two ids join, and the cluster of `a` just before they do."""
        record = self._record
        first = record.ids.position(a)
        if first == record.ids.position(b):
            raise ValueError(f"a cut needs two different elements, got {a!r} twice")
        level = record.flip(self._hierarchy.merge_level(a, b))
        n_links = int(np.searchsorted(record.forest.level, level))
        labels = Clusters(record, n_links).labels
        side = frozenset(self.elements[labels == labels[first]].tolist())
        return Cut(float(self._link_values[n_links]), side)

    def components(self) -> Sequence[Subset]:
        """Give the items under each root; the largest part comes first."""
        clusters = Clusters(self._record, self._record.forest.level.size)
        return LazyList(self._record.n_items - clusters.n_links, clusters.members.subset)

    def _evaluate(self, subset: Subset) -> float:
        return self(subset)

    def _subset(self, subset: Elements) -> Subset:
        return ids_in(self._record, subset)

    def _links_from(self, order: float) -> int:
        """Count the links whose value is at least `order`."""
        return int(np.count_nonzero(self._link_values >= order))

    def _strongest_between(self, labels: Array) -> float:
        """Give the value of the first link whose ends have different labels, or 0."""
        forest = self._record.forest
        is_across = np.append(labels[forest.a] != labels[forest.b], True)
        return float(self._link_values[is_across.argmax()])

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
            if refused := next(filterfalse(allowed, singles), None):
                raise not_closed(refused)
        return as_rule(allowed, self._subset)

    def _decomposition(self, labels: Int32s, n_links: int) -> Decomposition:
        """Join the atoms by all links but the first `n_links`, then the roots to each other."""
        n_atoms, rest = (
            labels.size - n_links,
            select_links(self._record.forest, slice(n_links, None)),
        )
        links = Links(labels[rest.a], labels[rest.b], rest.level)
        if links.level.size < n_atoms - 1:
            roots = np.unique(components(n_atoms, links))
            links = join_links(
                [links, Links(roots[:-1], roots[1:], np.full(roots.size - 1, np.inf))]
            )
        merges = binary_merges(n_atoms, links)
        return Decomposition(self, labels, np.column_stack([merges.left, merges.right]))
