"""Stand-ins for scikit-learn's `AgglomerativeClustering`."""

import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Literal, Self, TypeAlias

import numpy as np

from tanglewood._engines.metrics.catalogue import MetricLike
from tanglewood._engines.tree.cuts import components, labels_by_size
from tanglewood._kinds.linked import LinkageName
from tanglewood._kinds.matrix import Matrix
from tanglewood._kinds.measured import Measured
from tanglewood._runtime.arrays import Int64s, select_links
from tanglewood._runtime.limits import whole_number
from tanglewood._tables.rows import Rows
from tanglewood.builders import from_pairs
from tanglewood.hierarchy import Hierarchy
from tanglewood.sklearn._base import Estimator, MatrixLike, Numbers, cut_below

AllowedPairs: TypeAlias = "MatrixLike | Callable[[Numbers], MatrixLike]"


@dataclass(eq=False, repr=False)
class AgglomerativeClustering(Estimator):
    """Stands in for `sklearn.cluster.AgglomerativeClustering`, with its parameters and defaults.

    Clusters are numbered by falling size, as `Hierarchy.cut` numbers them.

    Parameters
    ----------
    n_clusters : int or None
        Always met, since a tie goes to the smallest ids. None if `distance_threshold` is given.
    metric : str or callable
        What `from_points` takes, or "precomputed" for a square matrix of distances. A function
        that can be called with `X` alone must give that matrix, as in scikit-learn.
    connectivity : array, sparse array or callable
        The pairs that may merge. scikit-learn then makes the tree and numbers the clusters, unless
        the linkage is single and those pairs join all rows.
    linkage : {"ward", "complete", "average", "weighted", "single"}
        How near two clusters are.
    distance_threshold : float
        Clusters at this distance or more stay apart.
    memory, compute_full_tree, compute_distances
        Only for a tree that scikit-learn makes.
    n_jobs : int
        The number of threads. None uses every core.

    Attributes
    ----------
    hierarchy_ : Hierarchy
        Unless scikit-learn made the tree.
    labels_, n_clusters_, n_leaves_, n_connected_components_, children_, distances_
        As in scikit-learn.

    References
    ----------
    Muellner, *Modern hierarchical, agglomerative clustering algorithms*.

    Examples
    --------
    >>> AgglomerativeClustering(n_clusters=2).fit_predict([[0], [1], [5]]).tolist()
    [0, 0, 1]
    """

    n_clusters: int | None = 2
    _: KW_ONLY
    metric: MetricLike = "euclidean"
    memory: object = None
    connectivity: "AllowedPairs | None" = None
    compute_full_tree: bool | Literal["auto"] = "auto"
    linkage: LinkageName = "ward"
    distance_threshold: float | None = None
    compute_distances: bool = False
    n_jobs: int | None = None

    _must_join_all = True

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        """Cluster the rows of `X`, or the items of a distance matrix if it is precomputed."""
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise ValueError("Exactly one of n_clusters and distance_threshold has to be set")
        if self.linkage == "ward" and (self.metric == "precomputed" or callable(self.metric)):
            raise ValueError(
                "Ward can only work with euclidean distances; for a matrix of those, "
                "use from_matrix"
            )
        rows, ids = self._checked(X)
        if self.distance_threshold is not None:
            self._kind().checked_threshold(self.distance_threshold, "distance_threshold")
        if self.connectivity is None:
            kind, data = self._measured(rows, linkage=self.linkage)
            with self._running() as workers:
                h = Hierarchy(kind.build(data, ids, workers))
        elif self.linkage != "single":
            return self._fit_by_scikit_learn(rows.values)
        else:
            h = self._linked(rows, ids)
            if self._must_join_all and h.links.level.size < len(h) - 1:
                return self._fit_by_scikit_learn(rows.values)  # which adds links until all join

        self.hierarchy_, threshold, merges = h, self.distance_threshold, h.to_linkage()
        self.labels_ = self._cut_by_count(h) if threshold is None else cut_below(h, threshold)
        self.children_, self.distances_ = merges[:, :2].astype(np.intp), merges[:, 2].copy()
        self.n_clusters_, self.n_leaves_ = int(self.labels_.max()) + 1, len(h)
        self.n_connected_components_ = len(h) - h.links.level.size
        return self

    def _measured(self, rows: Rows, linkage: LinkageName = "single") -> tuple[Measured, Rows]:
        """Give the kind and its data. A function that can take X alone gives the whole matrix."""
        if not (callable(self.metric) and _takes_one_argument(self.metric)):
            return self._kind(linkage=linkage), rows
        matrix = np.asarray(self.metric(rows.values))
        if matrix.shape != (len(rows),) * 2:
            raise ValueError(
                f"metric(X) must be a square matrix of distances, got the shape {matrix.shape}"
            )
        # Like scikit-learn, read only the upper triangle.
        upper = np.triu(matrix, 1)
        return Matrix(linkage=linkage), replace(rows, values=upper + upper.T)

    def _cut_by_count(self, h: Hierarchy) -> Int64s:
        """Apply just enough of the strongest links, even if that stops inside a tie."""
        n_links = len(h) - whole_number("n_clusters", self.n_clusters)
        if not 0 <= n_links <= h.links.level.size:
            return h.cut(n_clusters=self.n_clusters)  # which says why there is no such cut
        partition = components(len(h), select_links(h.links, slice(n_links)))
        return labels_by_size(partition, h._record.ids.order)

    def _fit_by_scikit_learn(self, X: Numbers) -> Self:
        from sklearn import cluster

        options = {name: value for name, value in self.get_params().items() if name != "n_jobs"}
        fitted = vars(cluster.AgglomerativeClustering(**options).fit(X))
        for stale in ("hierarchy_", "distances_"):
            self.__dict__.pop(stale, None)
        self.__dict__.update({name: value for name, value in fitted.items() if name.endswith("_")})
        return self

    def _linked(self, rows: Rows, ids: range | None) -> Hierarchy:
        """Link only the pairs that `connectivity` allows."""
        from scipy.sparse import coo_array

        X = rows.values
        allowed = coo_array(
            self.connectivity(X) if callable(self.connectivity) else self.connectivity
        )
        if allowed.shape != (X.shape[0],) * 2:
            raise ValueError(
                f"connectivity has the shape {allowed.shape}, but X has {X.shape[0]} rows"
            )
        a, b = (ends.astype(np.int32) for ends in allowed.nonzero())
        with self._running() as workers:
            kind, data = self._measured(rows)
            prepared = kind.prepare(data, ids, workers)
        distance, names = prepared.measurer().pairs(a, b), prepared.ids.values
        return from_pairs(names[a], names[b], distance=distance, ids=names, threads=workers.threads)


def _takes_one_argument(function: Callable[..., object]) -> bool:
    try:
        inspect.signature(function).bind(None)
    except (TypeError, ValueError):  # it needs two rows, or is compiled and does not say
        return False
    return True


@dataclass(eq=False, repr=False)
class SingleLinkage(AgglomerativeClustering):
    """Single linkage that never breaks a tie, so `n_clusters` may give fewer, with a warning.

    Takes what `AgglomerativeClustering` takes. Rows that `connectivity` cannot join stay apart.

    References
    ----------
    Gower and Ross, *Minimum spanning trees and single linkage cluster analysis*.

    Examples
    --------
    >>> SingleLinkage(n_clusters=2).fit_predict([[0], [1], [5]]).tolist()
    [0, 0, 1]
    """

    linkage: LinkageName = field(default="single", kw_only=True)

    _must_join_all = False

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        """Cluster the rows of `X`, or the items of a distance matrix if it is precomputed."""
        if self.linkage != "single":
            raise ValueError(
                f"linkage must be 'single'; for {self.linkage!r} use AgglomerativeClustering"
            )
        return super().fit(X)

    def _cut_by_count(self, h: Hierarchy) -> Int64s:
        return h.cut(n_clusters=self.n_clusters)
