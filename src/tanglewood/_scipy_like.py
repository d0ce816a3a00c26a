"""Stand-ins for two of SciPy's functions, which take and give its linkage matrices."""

import warnings
from typing import cast, get_args

import numpy as np
from numpy.typing import ArrayLike

from tanglewood._engines.metrics.catalogue import MetricLike
from tanglewood._kinds.linked import LinkageName
from tanglewood._kinds.points import Points
from tanglewood._kinds.tree import checked_merges
from tanglewood._runtime.arrays import Array, Float64s
from tanglewood._runtime.workers import Workers
from tanglewood._tables.matrix_likeness import looks_like_distances
from tanglewood._tables.rows import Data, as_rows, is_sparse
from tanglewood.builders import from_matrix, from_points


def linkage(
    y: Data,
    method: str = "single",
    metric: MetricLike = "euclidean",
    optimal_ordering: bool = False,
    *,
    preserve_input: bool = True,
    threads: int | None = None,
    progress: bool = False,
) -> Float64s:
    """Stand in for `scipy.cluster.hierarchy.linkage`, and for fastcluster's.

    Parameters
    ----------
    y : array
        A condensed distance matrix, or a row for each observation.
    method : {"single", "complete", "average", "weighted", "ward", "centroid", "median"}
        The last two are passed on to SciPy.
    optimal_ordering : bool
        Flip the merges as `optimal_leaf_ordering` does.
    preserve_input : bool
        Changes nothing: `y` is never modified.
    metric, threads, progress
        As for `from_points`.

    Returns
    -------
    (n - 1, 4) array
        SciPy's linkage matrix, up to rounding. A tie goes to the first rows.

    Examples
    --------
    >>> linkage([[0.0], [1.0], [3.0]]).tolist()
    [[0.0, 1.0, 1.0, 2.0], [2.0, 3.0, 2.0, 3.0]]
    """
    y = _as_array(y)
    if method in get_args(LinkageName):
        matrix = _own_linkage(y, cast(LinkageName, method), metric, threads, progress)
    else:
        from scipy.cluster import hierarchy

        matrix = hierarchy.linkage(y, method, metric)
    if not optimal_ordering:
        return matrix
    return optimal_leaf_ordering(matrix, y, metric, threads=threads, progress=progress)


def _as_array(y: Data) -> Array:
    return y if is_sparse(y) else as_rows(y, "y").values


def _own_name(metric: MetricLike) -> MetricLike:
    return "hamming" if metric == "matching" else metric  # as in SciPy


def _own_linkage(
    y: Array, method: LinkageName, metric: MetricLike, threads: int | None, progress: bool
) -> Float64s:
    if y.ndim == 1:
        h = from_matrix(y, linkage=method, threads=threads, progress=progress)
    else:
        if looks_like_distances(y):
            from scipy.cluster.hierarchy import ClusterWarning

            doubt = "these observations look like a square matrix of distances; pass it condensed"
            warnings.warn(doubt, ClusterWarning, stacklevel=3)
        h = from_points(
            y, metric=_own_name(metric), linkage=method, threads=threads, progress=progress
        )
    if len(h) < 2:
        raise ValueError("a linkage matrix needs at least two observations")
    return h.to_linkage()


def optimal_leaf_ordering(
    Z: ArrayLike,
    y: Data,
    metric: MetricLike = "euclidean",
    *,
    threads: int | None = None,
    progress: bool = False,
) -> Float64s:
    """Stand in for `scipy.cluster.hierarchy.optimal_leaf_ordering`, whose order is often not best.

    Flips merges so that the distances between neighbouring leaves add up to the least. Takes
    ``8 n**2`` bytes, and at most cubic time.

    Parameters
    ----------
    Z : (n - 1, 4) array
        A linkage matrix, of any method.
    y, metric, threads, progress
        As for `linkage`.

    Returns
    -------
    (n - 1, 4) array
        A copy of `Z`, with the first two columns of some rows swapped.

    References
    ----------
    Bar-Joseph, Gifford and Jaakkola, *Fast optimal leaf ordering for hierarchical clustering*.

    Examples
    --------
    >>> points = [[1.0], [0.0], [3.0]]
    >>> optimal_leaf_ordering(linkage(points), points)[:, :2].tolist()
    [[0.0, 1.0], [2.0, 3.0]]
    """
    from tanglewood._engines.leaf_order import flips_for, optimal_order
    from tanglewood._kinds.matrix import Matrix

    (rows, children), y = checked_merges(Z), _as_array(y)
    kind = Matrix() if y.ndim == 1 else Points(metric=_own_name(metric))
    with Workers(threads, progress) as workers:
        prepared = kind.prepare(y, None, workers)
        if len(prepared.ids) != len(rows) + 1:
            raise ValueError(
                f"Z has {len(rows) + 1:,} leaves, but y has {len(prepared.ids):,} items"
            )
        if y.ndim == 1 and not np.isfinite(y).all():
            raise ValueError("the distances in y must be finite")
        left, right = np.ascontiguousarray(children.T)
        order = optimal_order(left, right, prepared.measurer().block, workers)
    flipped, is_flipped = rows.copy(), flips_for(left, right, order)
    flipped[is_flipped, :2] = rows[is_flipped, 1::-1]
    return flipped
