"""Short, literal definitions that the fast paths are compared with."""

import itertools
from fractions import Fraction

import numpy as np

from tanglewood._inputs.matrix_rows import MatrixRows
from tanglewood._runtime.workers import Workers


def naive_merge_levels(distances):
    """The least, over all chains between two items, of the chain's longest step."""
    levels = np.array(distances, float)
    for via in range(len(levels)):
        levels = np.minimum(levels, np.maximum(levels[:, [via]], levels[[via], :]))
    np.fill_diagonal(levels, 0)
    return levels


def naive_pair_matrix(n_items, a, b, distance):
    matrix = np.full((n_items, n_items), np.inf)
    for i, j, value in zip(a, b, distance, strict=True):
        matrix[i, j] = matrix[j, i] = min(matrix[i, j], value)
    return matrix


def naive_reachability(distances, min_samples):
    if min_samples > len(distances):
        return np.full(distances.shape, np.inf)
    core = np.sort(distances, axis=1)[:, min_samples - 1]
    return np.maximum(distances, np.maximum.outer(core, core))


def naive_groups(levels, at, ids):
    """The clusters at a threshold, by falling size and then smallest id."""
    groups = {
        frozenset(ids[j] for j in np.flatnonzero((row <= at) & (row < np.inf))) for row in levels
    }
    return [set(group) for group in sorted(groups, key=lambda group: (-len(group), min(group)))]


def naive_forest(distances, rank):
    """Take the pairs by level, smaller id and larger id, and keep each that joins two groups."""
    order = np.argsort(rank)
    a, b = (order[ends] for ends in np.triu_indices(len(distances), 1))
    group, forest = np.arange(len(distances)), []
    for pair in np.argsort(distances[a, b], kind="stable").tolist():
        i, j = a[pair], b[pair]
        if group[i] != group[j] and distances[i, j] < np.inf:
            group[group == group[j]] = group[i]
            forest.append((i, j, distances[i, j]))
    return forest


def naive_merges(distances, method, rank, are_squares=False):
    """Merge the least (level, lower rank, higher rank) in turn, by Lance and Williams' rules."""
    order = np.argsort(rank).tolist()
    power = 2 if method == "ward" and not are_squares else 1
    exact = {
        frozenset(pair): Fraction(value) ** power if (value := distances[pair]) < np.inf else value
        for pair in itertools.combinations(order, 2)
    }
    size, merges = dict.fromkeys(order, 1), []
    while len(size) > 1:
        a, b = min(itertools.combinations(size, 2), key=lambda pair: exact[frozenset(pair)])
        if (level := exact[frozenset((a, b))]) == np.inf:
            break
        merges.append((a, b, float(level) ** (0.5 if method == "ward" else 1)))
        n, m = size[a], size.pop(b)
        for c, k in ((c, k) for c, k in size.items() if c != a):
            x, y = exact[frozenset((a, c))], exact[frozenset((b, c))]
            exact[frozenset((a, c))] = {
                "complete": max(x, y),
                "average": (n * x + m * y) / (n + m),
                "weighted": (x + y) / 2,
                "ward": ((n + k) * x + (m + k) * y - k * level) / (n + m + k),
            }[method]
        size[a] = n + m
    return merges


def naive_ruled(n_items, links, same, different, source):
    """Take the same pairs, then the links by (level, ends); skip any that would break a rule."""
    group, forest = np.arange(n_items), []
    foes = np.array(different, int).reshape(-1, 2)
    for part in ([(0, *pair) for pair in same], links):
        for level, a, b in sorted((level, *sorted(ends)) for level, *ends in part):
            joined = np.where(group == group[b], group[a], group)
            if group[a] == group[b] or (joined[foes[:, 0]] == joined[foes[:, 1]]).any():
                continue
            held = [source[at] for at in np.flatnonzero(joined == group[a]) if source[at]]
            if len(held) == len(set(held)):
                group = joined
                forest.append((level, a, b))
    return [(a, b, level) for level, a, b in sorted(forest)]


def naive_near(distances, queries, ids, within, k, is_self):
    rows = []
    for query, values in sorted(zip(queries, distances.tolist(), strict=True)):
        near = sorted(
            (value, item)
            for value, item in zip(values, ids, strict=True)
            if value <= (1e300 if within is None else within)
            and not (is_self and (item == query or (k is None and item < query)))
        )
        rows += [(query, item, value) for value, item in near[:k]]
    return rows


def rows_of(links):
    return list(zip(*(column.tolist() for column in links), strict=True))


def assert_is_single_linkage_of(h, distances):
    """The links are the one forest of the matrix, and the merge levels are its own."""
    assert rows_of(h.links) == naive_forest(distances, h._record.ids.rank)
    assert np.array_equal(h.to_ultrametric(), naive_merge_levels(distances))


def partition(labels):
    """Labels in a form that does not depend on how the clusters are numbered; without noise."""
    labels = np.asarray(labels)
    return {
        frozenset(np.flatnonzero(labels == one).tolist()) for one in set(labels.tolist()) - {-1}
    }


def naive_distances(X, metric, box=None):
    """The metric's one formula, summed over the axes from left to right."""
    X = np.asarray(X, float) if box is None else np.mod(X, box)
    gaps = [abs(x[:, None] - x) for x in X.T]
    if box is not None:
        gaps = [
            np.minimum(gap, side - gap)
            for gap, side in zip(gaps, np.resize(box, len(gaps)), strict=True)
        ]
    if metric == "cosine":
        products = sum(np.outer(x, x) for x in X.T)
        return np.maximum(1 - products / np.sqrt(np.outer(*[products.diagonal()] * 2)), 0)
    if metric in ("manhattan", "chebyshev"):
        return sum(gaps) if metric == "manhattan" else np.max(gaps, axis=0)
    assert metric in ("euclidean", "sqeuclidean"), f"{metric} has no formula here"
    squares = sum(gap * gap for gap in gaps)
    return squares if metric == "sqeuclidean" else np.sqrt(squares)


def naive_profile_distances(P, min_called, scaled=False):
    called = np.asarray(P) > 0
    both = called[:, None] & called
    distances = (both & (P[:, None] != P)).sum(axis=2).astype(float)
    if scaled:
        shared = both.sum(axis=2)
        distances = np.where(shared, distances * P.shape[1] / np.maximum(shared, 1), np.inf)
    poor = called.sum(axis=1) / max(called.any(axis=0).sum(), 1) < min_called
    distances[poor] = distances[:, poor] = np.inf
    return distances


def measurer(h, data):
    """What measures any pair of a hierarchy's items."""
    return h._record.kind.pair_values(h._record, data, None, Workers(1))


class Bands(MatrixRows):
    """A matrix that arrives a few rows at a time."""

    def __init__(self, D, step, names=None, shape="square"):
        self.D, self.step, self.n_items, self.names, self.shape = (
            D,
            step,
            len(D),
            names or [],
            shape,
        )

    def names_ahead(self):
        return self.names

    def bands(self, no_link):
        return ((at, self.D[at : at + self.step]) for at in range(0, len(self.D), self.step))
