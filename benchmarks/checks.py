"""Whether our answer and a peer's are the same. Each check reads the whole of both.

None of this is timed, and none of it calls the package's own engines.
"""

from typing import NamedTuple

import numba
import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.spatial.distance import squareform

NOISE = -1


class Forest(NamedTuple):
    """Links between items by position, in any order. A lower level is stronger."""

    a: np.ndarray
    b: np.ndarray
    level: np.ndarray


def forest_of(h):
    """Give our links. Similarities are negated."""
    a, b, level = h.links
    return Forest(a, b, -level if h.is_similarity else level)


def forest_of_linkage(Z):
    """Give each merge of a SciPy linkage matrix as a link between a member of either side."""
    children = np.asarray(Z)[:, :2].astype(np.int64)
    member = np.append(np.arange(len(children) + 1), children[:, 0])
    for _ in range(member.size.bit_length()):  # pointer jumping, down to an item
        member = member[member]
    return Forest(member[children[:, 0]], member[children[:, 1]], np.asarray(Z)[:, 2])


def in_positions(h, forest, ids=None):
    """Renumber a peer's forest by position in `h.ids`. Its ends are ids, or places in `ids`."""
    ends = (forest.a, forest.b) if ids is None else (ids[forest.a], ids[forest.b])
    a, b = map(pd.Index(h.ids).get_indexer, ends)  # -1 for an item that we lack
    return Forest(a, b, forest.level)


def merge_levels(n_items, forest, a, b):
    """Give the level at which a forest first joins each pair, or infinity."""
    order = np.argsort(forest.level, kind="stable")
    ends = (np.asarray(end, np.int64) for end in (forest.a[order], forest.b[order], a, b))
    return np.append(forest.level[order], np.inf)[_joining_links(n_items, *ends)]


@numba.njit
def _joining_links(n_items, link_a, link_b, a, b):
    """Union by size, with no path compression, so that each parent pointer keeps its link."""
    never = link_a.size
    parent, size = np.arange(n_items), np.ones(n_items, np.int64)
    joined_by = np.full(n_items, never)
    for link in range(link_a.size):
        small, large = link_a[link], link_b[link]
        while parent[small] != small:
            small = parent[small]
        while parent[large] != large:
            large = parent[large]
        if size[small] > size[large]:
            small, large = large, small
        if small != large:
            parent[small], joined_by[small] = large, link
            size[large] += size[small]

    found = np.full(a.size, never)
    for pair in range(a.size):
        x, y = a[pair], b[pair]
        while x != y:  # climb from the end that was joined earlier
            if joined_by[x] > joined_by[y]:
                x, y = y, x
            found[pair] = joined_by[x]
            if joined_by[x] == never:
                break
            x = parent[x]
    return found


def same_hierarchy(h, theirs, tolerance=1e-12):
    """Whether every two items merge at the same level in `h` and in a peer's `Forest`.

    Two items merge at the highest level on the path between them. So it is enough that each
    forest joins the ends of each of the other's links at that link's level. Tied links may differ.
    """
    ours, ends = forest_of(h), np.append(theirs.a, theirs.b)
    if ours.level.size != theirs.level.size or not ((ends >= 0) & (ends < len(h))).all():
        return False
    return all(
        _are_close(merge_levels(len(h), one, other.a, other.b), other.level, tolerance)
        for one, other in [(ours, theirs), (theirs, ours)]
    )


def same_tree(h, Z, tolerance=1e-12):
    """Do `same_hierarchy` for a peer's linkage matrix."""
    return same_hierarchy(h, forest_of_linkage(Z), tolerance)


def same_linkage(ours, theirs):
    """Whether two linkage matrices have the same merges, in the same order."""
    return (
        np.array_equal(np.sort(ours[:, :2]), np.sort(theirs[:, :2]))
        and np.array_equal(ours[:, 3], theirs[:, 3])
        and _are_close(ours[:, 2], theirs[:, 2], 1e-9)
    )


def merges_nearest_pairs(Z, condensed, method, tolerance=1e-9):
    """Whether a linkage matrix is one that `method` can give, on some way of breaking ties.

    The merges are replayed on the distances by Lance and Williams' recurrences. Each must be at
    its two clusters' distance, with no third cluster nearer to either, and heights must not fall.
    Then each is a nearest pair of all: a nearer pair would still be there when the first of its
    two is merged. So two matrices that pass are the same, but for what a tie decided.
    """
    between = squareform(np.asarray(condensed, np.float64))
    np.fill_diagonal(between, np.inf)
    size, row_of = np.ones(len(between)), dict(enumerate(range(len(between))))
    if len(Z) != len(between) - 1 or (np.diff(Z[:, 2]) < -tolerance).any():
        return False
    for node, (x, y, height, n_members) in enumerate(Z, len(between)):
        if x == y or x not in row_of or y not in row_of:
            return False
        x, y = row_of.pop(x), row_of.pop(y)
        nearest = min(between[x].min(), between[y].min())
        if not _are_close([between[x, y], nearest], height, tolerance):
            return False
        if n_members != size[x] + size[y]:
            return False
        merged = _lance_williams(method, between, size, x, y)
        merged[[x, y]] = np.inf
        between[x] = between[:, x] = merged
        between[:, y] = np.inf
        size[x], row_of[node] = n_members, x
    return True


def _lance_williams(method, between, size, x, y):
    """Give the distance from the union of the clusters in rows `x` and `y` to each cluster."""
    to_x, to_y, n, m = between[x], between[y], size[x], size[y]
    if method == "complete":
        return np.maximum(to_x, to_y)
    if method == "average":
        return (n * to_x + m * to_y) / (n + m)
    if method == "ward":
        squares = (n + size) * to_x**2 + (m + size) * to_y**2 - size * between[x, y] ** 2
        return np.sqrt(np.maximum(squares, 0) / (n + m + size))
    raise ValueError(f"no recurrence for {method!r}")


def same_partition(ours, theirs):
    """Whether two columns of labels, for the same items, differ only in the clusters' names."""
    return np.array_equal(*(pd.factorize(np.asarray(labels))[0] for labels in (ours, theirs)))


def same_table(ours, theirs):
    """Whether two frames, indexed by id, have the same items and, column by column, partitions."""
    if ours.shape != theirs.shape or not ours.index.is_unique:
        return False
    rows = theirs.index.get_indexer(ours.index)
    return (rows >= 0).all() and all(
        same_partition(ours.iloc[:, column], theirs.iloc[rows, column])
        for column in range(ours.shape[1])
    )


def renamed(theirs, ours):
    """Give our label for each of a peer's labels, with noise last; or None if they do not pair up.

    Only the items that both sides put in a cluster are read.
    """
    in_both = (ours != NOISE) & (theirs != NOISE)
    pairs = np.unique(np.column_stack([theirs, ours])[in_both], axis=0)
    n_clusters = ours.max() + 1
    is_one_to_one = all(np.array_equal(np.sort(side), np.arange(n_clusters)) for side in pairs.T)
    if not is_one_to_one or theirs.max() + 1 != n_clusters:
        return None
    return np.append(pairs[:, 1], NOISE)


def same_hdbscan(model, their_forest, their_labels, tolerance):
    """Whether a peer has our hierarchy, and our labels but for the items that a tie decided.

    An item that joins a cluster at the very level at which that cluster ends is noise to us. A peer
    takes tied merges one at a time, and may count it in. No other item may differ.
    """
    h, ours = model.hierarchy_, model.labels_
    names = renamed(their_labels, ours)
    if names is None or not same_hierarchy(h, their_forest, tolerance):
        return False
    theirs, forest = names[their_labels], forest_of(h)
    agreed = np.flatnonzero((ours == theirs) & (ours != NOISE))
    member = agreed[np.unique(ours[agreed], return_index=True)[1]]  # of each cluster

    pairs = (side.ravel() for side in np.meshgrid(member, member))
    apart = merge_levels(len(h), forest, *pairs).reshape(member.size, -1)
    np.fill_diagonal(apart, np.inf)
    ends_at = apart.min(axis=1)

    disputed = np.flatnonzero(ours != theirs)
    cluster = np.maximum(ours, theirs)[disputed]  # the other side says noise
    joins_at = merge_levels(len(h), forest, disputed, member[cluster])
    return _are_close(joins_at, ends_at[cluster], tolerance)


def same_dbscan(X, eps, ours, theirs):
    """Whether two fitted DBSCANs have the same core points, clusters of those, and noise.

    A border point may be near two clusters, so on each side it must have a core point of its own
    cluster within `eps`.
    """
    core = ours.core_sample_indices_
    if not (
        np.array_equal(core, theirs.core_sample_indices_)
        and same_partition(ours.labels_[core], theirs.labels_[core])
        and np.array_equal(ours.labels_ == NOISE, theirs.labels_ == NOISE)
    ):
        return False
    border = np.setdiff1d(np.flatnonzero(ours.labels_ != NOISE), core)
    near_cores = KDTree(X[core]).query_ball_point(X[border], eps)
    return all(
        labels[point] in labels[core[near]]
        for labels in (ours.labels_, theirs.labels_)
        for point, near in zip(border, near_cores, strict=True)
    )


def same_neighbours(X, queries, sides, tolerance):
    """Whether each side's (rows, distances), of shape (query, place), are equally near neighbours.

    Rows at one distance may differ, so each side's cosine distances are worked out from its rows.
    """
    X, queries = (one / np.linalg.norm(one, axis=1, keepdims=True) for one in (X, queries))
    for rows, distances in sides:
        true = 1 - np.einsum("qd,qpd->qp", queries, X[rows], dtype=np.float64)
        if (np.diff(np.sort(rows)) == 0).any() or not _are_close(true, distances, tolerance):
            return False
    (_, ours), (_, theirs) = sides
    return ours.shape == theirs.shape and _are_close(ours, theirs, tolerance)


def same_pairs(ours, theirs):
    """Whether two (m, 2) arrays list the same unordered pairs."""

    def in_order(pairs):
        pairs = np.sort(pairs, axis=1)
        return pairs[np.lexsort(pairs.T)]

    return np.array_equal(in_order(ours), in_order(theirs))


def _are_close(values, expected, tolerance):
    return np.allclose(values, expected, rtol=tolerance, atol=tolerance)
