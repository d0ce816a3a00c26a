"""A stand-in for scikit-learn's `DBSCAN`."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np

from tanglewood._engines.dbscan import dbscan_by_arcs, dbscan_by_search
from tanglewood._engines.neighbours.choosing import search_for
from tanglewood._engines.tree.cuts import NOISE, first_members
from tanglewood._kinds.measured import Prepared
from tanglewood._runtime.arrays import (
    Bools,
    Float64s,
    Int32s,
    Links,
    arange,
    inverse_permutation,
    select_links,
)
from tanglewood._runtime.limits import whole_number
from tanglewood._runtime.workers import Workers
from tanglewood._tables.rows import is_sparse, summed_cells
from tanglewood.sklearn._base import Estimator, checked_weights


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
    metric: Any = "euclidean"
    metric_params: dict[str, Any] | None = None
    algorithm: str = "auto"
    leaf_size: int = 30
    p: float | None = None
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of `X`. A row counts as `sample_weight` rows toward `min_samples`."""
        min_samples = whole_number("min_samples", self.min_samples)
        rows, ids = self._checked(X, fewest=1)
        X = rows.values
        power = {"p": self.p} if self.metric in ("minkowski", "p") and self.p else {}
        is_graph = self.metric == "precomputed" and is_sparse(X)
        one_sided = {"symmetrize": "min"} if is_graph else {}
        kind = self._kind(power | (self.metric_params or {}), **one_sided)
        eps = kind.checked_threshold(self.eps, "eps")
        weights = checked_weights(sample_weight, len(rows), kind)
        with self._running() as workers:
            prepared = kind.prepare(
                replace(rows, drops_missing=self.metric == "cosine"), ids, workers
            )
            kept = arange(X.shape[0]) if prepared.kept is None else prepared.kept
            eps = float(np.float32(eps)) if prepared.kind.float32 else eps
            rank = arange(kept.size) if (rank := prepared.rank) is None else rank
            weights = None if weights is None else weights[kept]
            if is_graph:
                group, is_core = _groups_in_graph(X, eps, min_samples, weights, rank)
            else:
                group, is_core = _groups(prepared, eps, min_samples, weights, rank, workers)
        order = inverse_permutation(rank)
        first_core = first_members(np.where(is_core, group, np.int32(NOISE)), order)
        heads = order[is_core[order] & (first_core[order] == order)]
        label = np.full(kept.size + 1, NOISE, np.intp)  # the last is for the group of noise
        label[group[heads]] = np.arange(heads.size)
        self.labels_ = np.full(X.shape[0], NOISE, np.intp)
        self.labels_[kept] = label[group]
        self.core_sample_indices_ = kept[is_core].astype(np.intp)
        self.components_ = X[self.core_sample_indices_]
        return self


def _groups(
    prepared: Prepared,
    eps: float,
    min_samples: int,
    weights: Float64s | None,
    rank: Int32s,
    workers: Workers,
) -> tuple[Int32s, Bools]:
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
    graph: Any, eps: float, min_samples: int, weights: Float64s | None, rank: Int32s
) -> tuple[Int32s, Bools]:
    """As in scikit-learn, a row's neighbours are its own stored cells, and not their mirrors."""
    cells = summed_cells(graph)
    arcs = Links(cells.row.astype(np.int32), cells.col.astype(np.int32), cells.data.astype(float))
    arcs = select_links(arcs, (arcs.level <= eps) & (arcs.a != arcs.b))
    weights = np.ones(rank.size) if weights is None else weights
    return dbscan_by_arcs(lambda: [arcs], weights, min_samples, rank)
