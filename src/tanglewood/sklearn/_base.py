"""What the estimators share."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import validate_data

from tanglewood._ids.ids import checked_ids
from tanglewood._inputs.levels import checked_threshold
from tanglewood._kinds.matrix import Matrix
from tanglewood._kinds.measured import Measured
from tanglewood._kinds.points import Points
from tanglewood._runtime.arrays import Counts, Floats
from tanglewood._runtime.machine import usable_cores
from tanglewood._runtime.messages import offering
from tanglewood._runtime.workers import Workers
from tanglewood.hierarchy import Hierarchy

_ADVICE = "pass a symmetric matrix of distances"


class Estimator(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Takes rows, or a precomputed matrix. `n_jobs` counts threads; None uses every core."""

    metric: Any
    n_jobs: int | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.metric == "precomputed"
        return tags

    def _checked(self, X: Any, *, finite: bool = True, fewest: int = 2) -> tuple[Any, Any]:
        """Return the rows and, if a pandas index names each once, the ids."""
        ids = None
        if hasattr(X, "iloc") and X.index.inferred_type in ("integer", "string"):
            with contextlib.suppress(ValueError):
                ids = checked_ids(X.index).values
        finite = finite and self.metric != "precomputed"
        return validate_data(
            self, X, accept_sparse="csr", ensure_all_finite=finite, ensure_min_samples=fewest
        ), ids

    def _kind(self, metric_params: Any = None, **options: Any) -> Measured:
        if self.metric == "precomputed":
            return Matrix(**options)
        return Points(metric=self.metric, metric_params=metric_params, **options)

    @contextlib.contextmanager
    def _running(self) -> Iterator[Workers]:
        jobs = self.n_jobs
        threads = jobs if jobs is None or jobs >= 0 else max(1, usable_cores() + 1 + jobs)
        with (
            Workers(threads) as workers,
            offering("metric", "linkage", otherwise=_ADVICE * (self.metric == "precomputed")),
        ):
            yield workers


def cut_below(h: Hierarchy, threshold: float, min_size: int = 1) -> Counts:
    """Cut as scikit-learn does: a link of exactly the threshold is left out."""
    if checked_threshold(threshold, is_similarity=False) == 0:
        return h.cut(max_size=1, min_size=min_size)
    below = h.links.level[: np.searchsorted(h.links.level, threshold)]
    return h.cut(at=below.max(initial=0), min_size=min_size)


def checked_weights(sample_weight: Any, n_rows: int) -> Floats:
    """Give one finite weight for each row."""
    weights = np.array(sample_weight, np.float64)
    weights = np.full(n_rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (n_rows,) or not np.isfinite(weights).all():
        raise ValueError(
            f"sample_weight must be {n_rows:,} finite numbers, got the shape {weights.shape}"
        )
    if not weights.any():
        raise ValueError("every sample_weight is zero; at least one must be non-zero")
    return weights
