"""A stand-in for scikit-learn's `DBSCAN`."""

from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from tanglewood._engines.distances.dbscan import dbscan_by_links, dbscan_by_search
from tanglewood._engines.distances.finder import Finder
from tanglewood._engines.tree.cuts import NOISE, first_members
from tanglewood._inputs.levels import checked_threshold
from tanglewood._kinds.measured import Prepared
from tanglewood._runtime.arrays import (
    Flags,
    Floats,
    Items,
    empty_links,
    inverse_permutation,
    select_links,
)
from tanglewood._runtime.limits import whole_number
from tanglewood._runtime.sets import singletons
from tanglewood._runtime.workers import Workers
from tanglewood._tables.rows import Rows, is_sparse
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
        eps = checked_threshold(self.eps, False, "eps")
        min_samples = whole_number("min_samples", self.min_samples)
        X, ids = self._checked(X, fewest=1)
        weights = None if sample_weight is None else checked_weights(sample_weight, X.shape[0])
        power = {"p": self.p} if self.metric in ("minkowski", "p") and self.p else {}
        rows = X if self.metric == "precomputed" else Rows(X, drops_missing=self.metric == "cosine")
        one_sided = {"symmetrize": "min"} if is_sparse(X) and rows is X else {}
        kind = self._kind(power | (self.metric_params or {}), **one_sided)
        with self._running() as workers:
            prepared = kind.prepare(rows, ids, workers)
            kept = singletons(X.shape[0]) if prepared.kept is None else prepared.kept
            eps = float(np.float32(eps)) if prepared.kind.float32 else eps
            rank = singletons(kept.size) if (rank := prepared.rank) is None else rank
            weights = None if weights is None else weights[kept]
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
    weights: Floats | None,
    rank: Items,
    workers: Workers,
) -> tuple[Items, Flags]:
    metric, listed, limit = prepared.metric, prepared.listed, prepared.metric.highest_cost(eps)
    if weights is None and prepared.kind.has_rows and rank.size:
        return dbscan_by_search(metric, limit, min_samples, rank, workers)
    weights = np.ones(rank.size) if weights is None else weights
    if listed is not None or not rank.size:
        links = empty_links() if listed is None else select_links(listed, listed.level <= limit)
        return dbscan_by_links(lambda: [links], weights, min_samples, rank)
    finder = Finder(metric, singletons(rank.size), None, limit, workers)
    batches = partial(finder.within, finder.queries, finder.n_within())
    return dbscan_by_links(batches, weights, min_samples, rank)
