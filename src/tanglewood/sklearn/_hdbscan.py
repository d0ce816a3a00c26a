"""A stand-in for scikit-learn's `HDBSCAN`, with the additions of the `hdbscan` package."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from tanglewood._answers.density import stable_choice, stable_labels
from tanglewood._engines.forest.kruskal import WEAKEST_LINK
from tanglewood._engines.metrics.catalogue import MetricLike
from tanglewood._engines.neighbours.choosing import search_for
from tanglewood._engines.tree.cuts import NOISE
from tanglewood._engines.tree.stability import (
    Stable,
    chosen_clusters,
    outlier_scores,
    strengths,
)
from tanglewood._kinds.measured import ChangedDataError, Prepared
from tanglewood._runtime.arrays import Bools, Float64s, Int32s, Int64s, arange, inverse_permutation
from tanglewood._runtime.limits import whole_number
from tanglewood._runtime.weights import most_needed, summable
from tanglewood._runtime.workers import Workers, spans
from tanglewood._tables.rows import Rows
from tanglewood.hierarchy import Hierarchy
from tanglewood.sklearn._base import (
    Estimator,
    MatrixLike,
    MetricParams,
    Numbers,
    checked_weights,
    cut_below,
)

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_INFINITE, _MISSING = -2, -3  # scikit-learn's labels for rows that are not finite
_CELLS = 1 << 20  # of the distances that the search for a medoid holds at once


@dataclass(eq=False, repr=False)
class HDBSCAN(Estimator):
    """Stands in for `sklearn.cluster.HDBSCAN`, and takes its parameters.

    Ties merge in one step, so labels do not depend on row order. A row with NaN is labelled -3,
    one with infinity -2, and one of zeros under cosine is noise.

    Parameters
    ----------
    min_cluster_size, max_cluster_size : int
        The fewest and the most rows in a cluster.
    min_samples : int
        The neighbours within a row's core distance; by default `min_cluster_size`. It counts the
        row itself, as in scikit-learn, so it is one more than the ``hdbscan`` package's.
    cluster_selection_epsilon : float
        No cluster splits below this distance.
    metric : str or callable
        What `from_points` takes, or "precomputed" for a dense or sparse matrix of distances.
    metric_params : dict
        Further arguments of the metric.
    cluster_selection_method : {"eom", "leaf"}
        Choose the clusters by excess of mass, or take the smallest ones.
    allow_single_cluster : bool
        Whether the root may be chosen.
    store_centers : {"centroid", "medoid", "both"}
        Which centres of the clusters to work out.
    alpha : float
        Must be 1.
    copy : bool
        Keep a copy of `X` for `predict`, which otherwise stops if `X` has changed since.
    algorithm, leaf_size
        Accepted, and change nothing.
    n_jobs : int
        The number of threads. None uses every core.

    Attributes
    ----------
    hierarchy_ : Hierarchy
        Of the mutual reachability distances.
    labels_, probabilities_, centroids_, medoids_
        As in scikit-learn; the last two if `store_centers` asks for them.
    outlier_scores_, cluster_persistence_
        As in the `hdbscan` package: each row's GLOSH, and how long each cluster lasts.

    References
    ----------
    Campello, Moulavi, Zimek and Sander, *Hierarchical density estimates for data clustering,
    visualization, and outlier detection*.

    Examples
    --------
    >>> X = [[0], [1], [2], [5], [8], [9], [10]]
    >>> model = HDBSCAN(min_cluster_size=3, min_samples=1).fit(X)
    >>> model.labels_.tolist(), model.predict([[9.5], [40]]).tolist()
    ([0, 0, 0, -1, 1, 1, 1], [1, -1])
    """

    min_cluster_size: int = 5
    min_samples: int | None = None
    cluster_selection_epsilon: float = 0.0
    max_cluster_size: int | None = None
    metric: MetricLike = "euclidean"
    metric_params: MetricParams | None = None
    alpha: float = 1.0
    algorithm: str = "auto"
    leaf_size: int = 40
    n_jobs: int | None = None
    cluster_selection_method: Literal["eom", "leaf"] = "eom"
    allow_single_cluster: bool = False
    store_centers: Literal["centroid", "medoid", "both"] | None = None
    copy: bool | Literal["warn"] = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.metric != "precomputed"
        return tags

    def fit(self, X: MatrixLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of `X`. A whole `sample_weight` equals repeating the row."""
        min_size = whole_number("min_cluster_size", self.min_cluster_size, least=2)
        min_samples = whole_number(
            "min_samples", min_size if self.min_samples is None else self.min_samples
        )
        self._check_options()
        rows, ids = self._checked(X, finite=False)
        rows, values = replace(rows, drops_missing=True), rows.values
        kind = self._kind(self.metric_params, min_samples=min_samples)
        weights = checked_weights(sample_weight, len(rows), kind)
        _check_weights(weights, len(rows), min_samples)

        self._data = None  # for `predict`
        if kind.has_rows:
            self._data = replace(rows, values=values.copy() if self.copy is True else values)
        self._sample_weight = 1.0 if weights is None else weights
        self._cores: list[Float64s] = []  # filled in place, as `predict` may set no attribute

        with self._running() as workers:
            prepared = kind.prepare(rows, ids, workers)
            if weights is not None:
                prepared = prepared.weighted(weights)
            record = kind.record(prepared, workers)
        self.hierarchy_ = Hierarchy(record)
        method, epsilon = self.cluster_selection_method, self.cluster_selection_epsilon
        stable = stable_choice(
            record, min_size, method, epsilon, self.allow_single_cluster, self.max_cluster_size
        )

        self._set_labels_and_scores(stable, values)
        if self.store_centers in ("centroid", "both"):
            self.centroids_ = self._centroids(values)
        if self.store_centers in ("medoid", "both"):
            self.medoids_ = self._medoids(values, prepared)
        return self

    def _check_options(self) -> None:
        if self.alpha != 1:
            raise ValueError(f"alpha must be 1, got {self.alpha!r}; for another use scikit-learn")
        if self.store_centers not in (None, "centroid", "medoid", "both"):
            raise ValueError(f"store_centers cannot be {self.store_centers!r}")
        if self.store_centers and self.metric == "precomputed":
            raise ValueError("Cannot store centers when using a precomputed distance matrix.")

    def _set_labels_and_scores(self, stable: Stable, X: Numbers) -> None:
        record, clusters = self.hierarchy_._record, stable.clusters
        self._stable, labels = stable, stable_labels(record, stable)
        # Of each cluster of the condensed tree. `NOISE` is -1, so it picks the last.
        self._label_of = np.full(stable.chosen.size + 1, NOISE, np.int64)
        self._label_of[stable.partition] = labels
        self.labels_ = _marked(labels.copy(), X, record.not_compared)
        self.probabilities_ = np.where(self.labels_ == _MISSING, np.nan, stable.strength)
        self.outlier_scores_ = np.where(self.labels_ < NOISE, np.nan, outlier_scores(stable))

        # Persistence is a cluster's mass for each row, as a share of the highest density of all.
        chosen = np.flatnonzero(self._label_of >= 0)
        chosen, lowest_level = chosen[self._label_of[chosen].argsort()], clusters.death.min()
        sizes = np.bincount(labels + 1, np.broadcast_to(self._sample_weight, labels.size))[1:]
        self.cluster_persistence_ = (
            clusters.mass[chosen] / sizes * lowest_level if lowest_level else np.ones(chosen.size)
        )

    @overload
    def predict(self, X: MatrixLike, *, return_strengths: Literal[False] = False) -> Int64s: ...
    @overload
    def predict(
        self, X: MatrixLike, *, return_strengths: Literal[True]
    ) -> tuple[Int64s, Float64s]: ...
    def predict(
        self, X: MatrixLike, *, return_strengths: bool = False
    ) -> Int64s | tuple[Int64s, Float64s]:
        """Label new rows with the clusters held fixed, as ``hdbscan.approximate_predict`` does.

        With `return_strengths`, give the labels and how firmly each row belongs, from 0 to 1.
        """
        check_is_fitted(self)
        if self._data is None:
            raise ValueError("predict needs a model of coordinates, not of a precomputed matrix")
        query = Rows(self._numbers(X, ensure_all_finite=False, reset=False), drops_missing=True)
        chosen, level = np.full(len(query), NOISE, np.int32), np.full(len(query), np.inf)
        with self._running() as workers:
            prepared = self._prepared_with(query, workers)
            asked = arange(0) if prepared.query is None else prepared.query.kept
            if asked.size:
                item, level[asked] = self._nearest_in_reach(prepared, workers)
                chosen[asked] = chosen_clusters(self._stable, item, level[asked])
        is_left_out = np.bincount(asked, minlength=len(query)) == 0
        labels = _marked(self._label_of[chosen], query.values, is_left_out)
        if return_strengths:
            return labels, strengths(self._stable.clusters, chosen, level)
        return labels

    def _prepared_with(self, query: Rows, workers: Workers) -> Prepared:
        """Prepare the fitted rows again, beside new ones."""
        record, kind = self.hierarchy_._record, self._kind(self.metric_params)
        try:
            return kind.again(record, self._data, None, workers, query)[0]
        except ChangedDataError:
            raise ValueError(
                "X has been changed in place since it was fitted; fit again, with copy=True"
            ) from None

    def _nearest_in_reach(self, prepared: Prepared, workers: Workers) -> tuple[Int32s, Float64s]:
        """Give the item at the least mutual reachability from each query, and that level.

        As in the hdbscan package, a core leaves its own item out, and the item is sought among
        the nearest, up to twice a core's weight.
        """
        metric, n_rows, items = prepared.metric, prepared.n_rows, prepared.compared_rows
        count = max(self.hierarchy_.origin["min_samples"] - 1, 1)
        if not self._cores:
            self._cores.append(_core_levels(prepared, count, workers))
        weights = np.ones(n_rows) if prepared.row_weights is None else prepared.row_weights
        weights = summable(weights, 2 * count)

        # The metric holds the fitted rows and then the queries, which rank after them.
        rank = arange(metric.n_items)
        if prepared.rank is not None:
            rank[:n_rows] = prepared.rank
        search = search_for(metric, items, rank[n_rows:], WEAKEST_LINK, workers)
        near = search.nearest(most_needed(weights[items], 2 * count), rank)
        row = inverse_permutation(rank)[near.rank.clip(max=n_rows - 1)]
        levels, each = metric.to_levels(near.cost), np.arange(len(row))

        # A query's own core is the level of the first neighbour that takes the weight past `count`.
        weight_so_far = np.cumsum(weights[row], axis=1)
        own_core = levels[each, np.minimum((weight_so_far <= count).sum(axis=1), row.shape[1] - 1)]
        levels = np.maximum(np.maximum(levels, self._cores[0][row]), own_core[:, None])
        levels[weight_so_far - weights[row] >= 2 * count] = np.inf
        best = levels.argmin(axis=1)
        item = row[each, best] if prepared.kept is None else prepared.kept[row[each, best]]
        return item, levels[each, best]

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> Int64s:
        """Give the labels of DBSCAN without border points, for links below `cut_distance`."""
        check_is_fitted(self)
        labels = cut_below(self.hierarchy_, cut_distance, min_cluster_size)
        return np.where(self.labels_ < NOISE, self.labels_, labels)

    def _memberships(self) -> "csr_array":
        """Give a sparse row for each cluster, holding its members' strengths."""
        from scipy.sparse import csr_array

        members = np.flatnonzero(self.labels_ >= 0)
        shape = (self.labels_.max() + 1, self.labels_.size)
        weights = (self.probabilities_ * self._sample_weight)[members]
        return csr_array((weights, (self.labels_[members], members)), shape)

    def _centroids(self, X: Numbers) -> Float64s:
        weights = self._memberships()
        return _dense(weights @ X) / weights.sum(axis=1)[:, None]

    def _medoids(self, X: Numbers, prepared: Prepared) -> Float64s:
        weights, measure = self._memberships(), prepared.measurer()

        def medoid(start: int, stop: int) -> int:
            members, strengths = weights.indices[start:stop], weights.data[start:stop]
            bands = spans(members.size, 1 + _CELLS // members.size)
            sums = [measure.block(members[band], members) @ strengths for band in bands]
            return members[np.concatenate(sums).argmin()]

        return _dense(X[list(map(medoid, weights.indptr[:-1], weights.indptr[1:]))])


def _check_weights(weights: Float64s | None, n_rows: int, min_samples: int) -> None:
    if weights is not None and weights.min() < 0:
        raise ValueError("sample_weight cannot be negative")
    if min_samples > (total := n_rows if weights is None else weights.sum()):
        raise ValueError(
            f"min_samples ({min_samples}) must be at most the number of samples in X ({total:g})"
        )


def _core_levels(prepared: Prepared, count: int, workers: Workers) -> Float64s:
    """Give the level at which each fitted row has `count` in reach; inf if it was not compared."""
    metric, items = prepared.metric, prepared.compared_rows
    search = search_for(metric, items, None, WEAKEST_LINK, workers)
    cores = np.full(prepared.n_rows, np.inf)
    cores[items] = metric.to_levels(search.core_costs(count, prepared.row_weights))
    return cores


def _dense(rows: Numbers) -> Float64s:
    return np.asarray(rows if isinstance(rows, np.ndarray) else rows.toarray(), np.float64)


def _marked(labels: Int64s, X: Numbers, is_left_out: Bools) -> Int64s:
    """Give rows that are not finite their own labels."""
    if (rows := np.flatnonzero(is_left_out)).size:
        sums = np.asarray(abs(X[rows]).sum(axis=1)).ravel()
        labels[rows] = np.select([np.isnan(sums), np.isinf(sums)], [_MISSING, _INFINITE], NOISE)
    return labels
