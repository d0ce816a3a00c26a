"""A stand-in for scikit-learn's `DBSCAN`."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from tanglewood._engines.dbscan import dbscan_by_arcs, dbscan_by_search
from tanglewood._engines.metrics.catalogue import MetricLike
from tanglewood._engines.neighbours.choosing import search_for
from tanglewood._engines.tree.cuts import NOISE, first_members
from tanglewood._kinds.matrix import Matrix
from tanglewood._kinds.measured import Measured, Prepared
from tanglewood._runtime.arrays import (
    Bools,
    Float64s,
    Int32s,
    Int64s,
    Links,
    arange,
    inverse_permutation,
    select_links,
)
from tanglewood._runtime.limits import whole_number
from tanglewood._runtime.workers import Workers
from tanglewood._tables.rows import is_sparse, summed_cells
from tanglewood.sklearn._base import Estimator, MatrixLike, MetricParams, checked_weights

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(eq=False, repr=False)
class DBSCAN(Estimator):
    """Stands in for `sklearn.cluster.DBSCAN`, with its parameters, in linear memory.

    A border point goes to its nearest core point, so row order plays no part. Clusters are
    numbered by their smallest core id.

    Parameters
    ----------
    eps : float
        The greatest distance at which two rows are neighbours.
    min_samples : int
        How many neighbours make a core point, itself included.
    metric : str or callable
        What `from_points` takes, or "precomputed" for a dense or sparse matrix of distances.
    metric_params : dict
        Further arguments of the metric.
    p : float
        The power of the metric "minkowski", unless `metric_params` has one.
    algorithm, leaf_size
        Accepted, and change nothing.
    n_jobs : int
        The number of threads. None uses every core.

    Attributes
    ----------
    labels_, core_sample_indices_, components_
        As in scikit-learn.

    References
    ----------
    Ester, Kriegel, Sander and Xu, *A density-based algorithm for discovering clusters in large
    spatial databases with noise*.

    Examples
    --------
    >>> DBSCAN(eps=1, min_samples=3).fit_predict([[0], [1], [2], [9]]).tolist()
    [0, 0, 0, -1]
    """

    eps: float = 0.5
    _: KW_ONLY
    min_samples: int = 5
    metric: MetricLike = "euclidean"
    metric_params: MetricParams | None = None
    algorithm: str = "auto"
    leaf_size: int = 30
    p: float | None = None
    n_jobs: int | None = None

    def fit(self, X: MatrixLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of `X`. A row counts as `sample_weight` rows toward `min_samples`."""
        min_samples = whole_number("min_samples", self.min_samples)
        rows, ids = self._checked(X, fewest=1)
        is_graph = self.metric == "precomputed" and is_sparse(rows.values)
        kind = Matrix(symmetrize="min") if is_graph else self._kind_with_power()
        eps = kind.checked_threshold(self.eps, "eps")
        weights = checked_weights(sample_weight, len(rows), kind)

        with self._running() as workers:
            rows = replace(rows, drops_missing=self.metric == "cosine")  # a row of zeros is noise
            prepared = kind.prepare(rows, ids, workers)
            kept = arange(len(rows)) if prepared.kept is None else prepared.kept
            eps = float(np.float32(eps)) if prepared.kind.float32 else eps
            rank = arange(kept.size) if (rank := prepared.rank) is None else rank
            weights = None if weights is None else weights[kept]
            if is_graph:
                group, is_core = _groups_in_graph(rows.values, eps, min_samples, weights, rank)
            else:
                group, is_core = _groups(prepared, eps, min_samples, weights, rank, workers)

        self.labels_ = np.full(len(rows), NOISE, np.intp)
        self.labels_[kept] = _labels_by_first_core(group, is_core, rank)
        self.core_sample_indices_ = kept[is_core].astype(np.intp)
        self.components_ = rows.values[self.core_sample_indices_]
        return self

    def _kind_with_power(self) -> Measured:
        power: MetricParams = {"p": self.p} if self.metric in ("minkowski", "p") and self.p else {}
        return self._kind(power | (self.metric_params or {}))


def _labels_by_first_core(group: Int32s, is_core: Bools, rank: Int32s) -> Int64s:
    """Number the groups in the order of the smallest id of a core point in each."""
    order = inverse_permutation(rank)
    first_core = first_members(np.where(is_core, group, np.int32(NOISE)), order)
    firsts = order[is_core[order] & (first_core[order] == order)]
    label = np.full(group.size + 1, NOISE, np.int64)  # `NOISE` is -1, so it picks the last
    label[group[firsts]] = np.arange(firsts.size)
    return label[group]


def _groups(
    prepared: Prepared,
    eps: float,
    min_samples: int,
    weights: Float64s | None,
    rank: Int32s,
    workers: Workers,
) -> tuple[Int32s, Bools]:
    """Give each item's group, or `NOISE`, and whether it is a core point."""
    if not rank.size:
        return rank, np.zeros(0, np.bool_)
    metric, limit = prepared.metric, prepared.metric.highest_cost(eps)
    if prepared.kind.has_rows and (weights is None or weights.min() >= 0):
        return dbscan_by_search(metric, limit, min_samples, weights, rank, workers)
    # A matrix is read as it is, and with negative weights no count may stop early.
    search = search_for(metric, arange(rank.size), None, limit, workers)
    n_links = search.n_within()

    def arcs() -> Iterator[Links]:
        for links in search.within(search.queries, n_links):
            yield from (links, Links(links.b, links.a, links.level))

    return dbscan_by_arcs(
        arcs, np.ones(rank.size) if weights is None else weights, min_samples, rank
    )


def _groups_in_graph(
    graph: "csr_array", eps: float, min_samples: int, weights: Float64s | None, rank: Int32s
) -> tuple[Int32s, Bools]:
    """As in scikit-learn, a row's neighbours are its own stored cells, and not their mirrors."""
    cells = summed_cells(graph)
    arcs = Links(cells.row.astype(np.int32), cells.col.astype(np.int32), cells.data.astype(float))
    arcs = select_links(arcs, (arcs.level <= eps) & (arcs.a != arcs.b))
    weights = np.ones(rank.size) if weights is None else weights
    return dbscan_by_arcs(lambda: [arcs], weights, min_samples, rank)
