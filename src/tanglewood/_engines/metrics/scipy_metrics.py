"""SciPy's other metrics, and the user's own function, one tile at a time."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias, cast

import numpy as np

from tanglewood._engines.metrics.metric import Metric
from tanglewood._runtime.arrays import Array, Float64s, Int32s
from tanglewood._runtime.limits import ROUNDING_NOISE

_LOPSIDED = ("jensenshannon", "js")  # the last digit depends on which row comes first

MetricParams: TypeAlias = dict[str, Any]  # keywords for SciPy, or for a user's function


class ScipyMetric(Metric):
    """A name that SciPy's `cdist` knows, or a symmetric function. Equal rows are at exactly 0."""

    def __init__(
        self, rows: Array, metric: str | Callable[..., float], options: MetricParams
    ) -> None:
        self.n_items, self._rows, self._metric = len(rows), rows, metric
        # Each row's place in lexical order, which is free of the input's.
        distinct, self._rank = np.unique(rows, axis=0, return_inverse=True)
        self._rank = self._rank.ravel()
        self.options = options or _fitted_options(distinct[np.sort(self._rank)], metric)
        if options and not callable(metric):
            self._check_options()
        self.seconds_per_pair = 3e-6 if callable(metric) else (4 + rows.shape[1]) * 2e-9
        self.tile_shape, self.contents = (16 if callable(metric) else 128, 512), self._rank[:, None]

    def _check_options(self) -> None:
        from scipy.spatial.distance import cdist

        try:
            if not self.options.get("p", 1) > 0:
                raise ValueError("p must be above 0")
            cdist(self._rows[:1], self._rows[:1], self._metric, **self.options)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"the metric {self._metric} cannot take these metric_params "
                f"({', '.join(self.options)}): {str(error).partition(':')[0]}"
            ) from None

    def block(self, rows: Int32s, columns: Int32s) -> Float64s:
        rank, other_rank = self._rank[rows], self._rank[columns]
        if callable(self._metric):
            costs = self._call(rows, columns)
        else:
            from scipy.spatial.distance import cdist

            costs = cdist(self._rows[rows], self._rows[columns], self._metric, **self.options)
            if self._metric in _LOPSIDED:
                mirror = cdist(self._rows[columns], self._rows[rows], self._metric, **self.options)
                costs = np.minimum(costs, mirror.T)
        costs[rank[:, None] == other_rank] = 0.0
        if (wrong := np.argwhere(~(costs >= -ROUNDING_NOISE))).size:
            row, column = wrong[0]
            raise ValueError(
                f"the metric gives {costs[row, column]} for rows {rows[row]} and "
                f"{columns[column]}, which is not a distance"
            )
        return np.maximum(costs, 0.0)

    def pairs(self, a: Int32s, b: Int32s) -> Float64s:
        if not callable(self._metric):
            return super().pairs(a, b)
        return np.array(
            [self.block(*ends)[0, 0] for ends in zip(a[:, None], b[:, None], strict=True)]
        )

    def _call(self, rows: Int32s, columns: Int32s) -> Float64s:
        """Give the function each pair in lexical order, whatever the order of the input."""
        a, b = (ends.ravel() for ends in np.meshgrid(rows, columns, indexing="ij"))
        swap = self._rank[a] > self._rank[b]
        first, second = (np.where(swap, *ends).tolist() for ends in ((b, a), (a, b)))
        take = self._rows.__getitem__
        measure = partial(cast(Callable[..., float], self._metric), **self.options)
        costs = np.fromiter(map(measure, map(take, first), map(take, second)), float, a.size)
        return costs.reshape(rows.size, columns.size)


def _fitted_options(rows: Array, metric: object) -> dict[str, Any]:
    """Estimate from all rows, in a fixed order, what SciPy would estimate from each tile."""
    if metric in ("seuclidean", "se", "s") and len(rows) > 1:
        return {"V": np.var(rows, axis=0, ddof=1)}
    if metric in ("mahalanobis", "mahal", "mah") and len(rows) > 1:
        if len(rows) <= rows.shape[1]:
            raise ValueError(
                "mahalanobis needs more rows than columns, to estimate their covariance"
            )
        return {"VI": np.linalg.inv(np.atleast_2d(np.cov(rows.T))).T.copy()}
    return {}
