"""What the estimators share."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from tanglewood._answers.cutting import numbered
from tanglewood._engines.metrics.catalogue import FITTED_METRICS, PACKED_METRICS, MetricLike
from tanglewood._engines.tree.cuts import NOISE
from tanglewood._inputs.packed_rows import packed_rows
from tanglewood._kinds.linked import LinkageName
from tanglewood._kinds.matrix import Matrix
from tanglewood._kinds.measured import Measured
from tanglewood._kinds.points import Points
from tanglewood._runtime.arrays import Array, Float64s, Int64s, arange
from tanglewood._runtime.machine import usable_cores
from tanglewood._runtime.messages import offering
from tanglewood._runtime.workers import Workers
from tanglewood._tables.rows import Rows, as_numbers, as_rows, is_sparse
from tanglewood.hierarchy import Hierarchy

if TYPE_CHECKING:
    import pandas as pd
    from narwhals.typing import IntoFrame
    from scipy.sparse import csr_array, sparray, spmatrix

MatrixLike: TypeAlias = "ArrayLike | IntoFrame | sparray | spmatrix"  # X, as a user gives it
Numbers: TypeAlias = "Array | csr_array"  # X, once it is checked
MetricParams: TypeAlias = dict[str, object]

_ADVICE = "pass a symmetric matrix of distances"


class CheckedInput(NamedTuple):
    """The rows are labelled by any pandas index. Positions stand in where that cannot be ids."""

    rows: Rows
    ids: range | None


class Estimator(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Takes rows, or a precomputed matrix. `n_jobs` counts threads; None uses every core."""

    metric: MetricLike
    n_jobs: int | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.metric == "precomputed"
        return tags

    def _checked(self, X: MatrixLike, *, finite: bool = True, fewest: int = 2) -> CheckedInput:
        labels = None
        if getattr(X, "ndim", 0) == 2 and hasattr(X, "iloc"):
            labels = as_rows(X.iloc[:, :0], "X").ids
        finite = finite and self.metric != "precomputed"
        rows = Rows(self._numbers(X, ensure_all_finite=finite, ensure_min_samples=fewest), labels)
        if labels is None or _can_be_ids(labels):
            return CheckedInput(rows, None)
        return CheckedInput(rows, range(len(rows)))

    def _numbers(self, X: MatrixLike, **checks: object) -> Numbers:
        """Check X as scikit-learn does, which lets float16 and longer floats through."""
        if self.metric in PACKED_METRICS and (
            not isinstance(X, np.ndarray) or X.ndim != 2 or X.dtype.kind not in "biu"
        ):
            X = packed_rows(X).values  # scikit-learn would round the words, and refuse text
        values = validate_data(self, X, accept_sparse="csr", **checks)
        is_odd_float = values.dtype.kind == "f" and values.dtype.itemsize not in (4, 8)
        if is_odd_float and self.metric != "precomputed" and not is_sparse(values):
            return as_numbers(Rows(values), "X")
        return values

    def _kind(
        self,
        metric_params: MetricParams | None = None,
        linkage: LinkageName = "single",
        min_samples: int = 1,
    ) -> Measured:
        """Give the kind of input that `metric` names."""
        if self.metric == "precomputed":
            return Matrix(linkage=linkage, min_samples=min_samples)
        return Points(
            metric=self.metric,
            metric_params=metric_params,
            linkage=linkage,
            min_samples=min_samples,
        )

    @contextlib.contextmanager
    def _running(self) -> Iterator[Workers]:
        """Start the threads, and keep advice to the options that an estimator has."""
        threads = self.n_jobs
        if threads is not None and threads < 0:  # as in joblib, -1 is all cores and -2 all but one
            threads = max(1, usable_cores() + 1 + threads)
        advice = _ADVICE if self.metric == "precomputed" else ""
        with Workers(threads) as workers, offering("metric", "linkage", otherwise=advice):
            yield workers


def _can_be_ids(index: "pd.Index") -> bool:
    return index.inferred_type in ("integer", "string") and index.is_unique and not index.hasnans


def cut_below(h: Hierarchy, threshold: float, min_size: int = 1) -> Int64s:
    """Cut as scikit-learn does: a link of exactly the threshold is left out."""
    record = h._record
    limit = record.limit(threshold)
    if limit == 0:  # not even the repeats of a row are joined
        alone = arange(len(h)) if min_size == 1 else np.full(len(h), NOISE, np.int32)
        return numbered(record, alone)
    precision = np.float32 if record.kind.float32 else np.float64
    below = limit if limit == np.inf else float(np.nextafter(precision(limit), precision(0)))
    return h.cut(at=below, min_size=min_size)


def checked_weights(
    sample_weight: ArrayLike | None, n_rows: int, kind: Measured
) -> Float64s | None:
    """Give one finite weight for each row, or None if there are none."""
    if sample_weight is None:
        return None
    if isinstance(kind, Points) and kind.metric in FITTED_METRICS and not kind.metric_params:
        raise ValueError(
            f"{kind.metric} estimates its scales from the rows, and sample_weight would not "
            "count there; give the scales in metric_params"
        )
    weights = np.array(sample_weight, np.float64)
    weights = np.full(n_rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (n_rows,) or not np.isfinite(weights).all():
        raise ValueError(
            f"sample_weight must be {n_rows:,} finite numbers, got the shape {weights.shape}"
        )
    if not weights.any():
        raise ValueError("every sample_weight is zero; at least one must be non-zero")
    return weights
