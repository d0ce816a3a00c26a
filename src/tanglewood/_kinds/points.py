"""Points: rows of coordinates, under a metric."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from tanglewood._engines.metrics.catalogue import (
    FITTED_METRICS,
    SHARE_METRICS,
    MetricLike,
    canonical_metric,
    make_metric,
)
from tanglewood._engines.metrics.metric import Metric
from tanglewood._engines.metrics.scipy_metrics import MetricParams
from tanglewood._ids.id_types import IdList
from tanglewood._inputs.point_rows import Checked, appended, checked_points, point_rows, rows_like
from tanglewood._inputs.row_hashes import ROW_HASH, point_hashes
from tanglewood._kinds.matching import notes_on_labels
from tanglewood._kinds.measured import Measured, Prepared, Query
from tanglewood._kinds.record import MetricAgain, Record, Rules, check_extra, normalise
from tanglewood._runtime.arrays import Array, Bools, arange
from tanglewood._runtime.messages import InputError, number
from tanglewood._runtime.workers import Workers
from tanglewood._tables.rows import Data

_FUNCTION = "callable"  # what is kept of a metric that was one
_UNITS = {"great_circle": " (km)", "bits": " (bits)"}


@dataclass(frozen=True, kw_only=True)
class Points(Measured):
    """The options of `from_points`."""

    name = "points"
    stated = ("metric", "min_samples", "box")

    metric: MetricLike = "euclidean"
    box: ArrayLike | None = None
    metric_params: MetricParams | None = None
    drop_missing: bool = False  # whether a row with a missing value stays unlinked

    def __post_init__(self) -> None:
        if self.metric != _FUNCTION:
            metric, options = canonical_metric(self.metric, self.metric_params or {})
            if not callable(metric):
                options = {key: np.asarray(value).tolist() for key, value in options.items()}
            normalise(self, metric=metric, metric_params=options or None)
        super().__post_init__()
        is_plain = self.metric == "euclidean" and self.box is None and not self.metric_params
        if self.linkage == "ward" and not is_plain:
            raise InputError(
                "Ward's linkage needs plain Euclidean distances",
                'leave out {metric} and {box}, or give {linkage:"average"}',
            )

    @property
    def level_name(self) -> str:
        return super().level_name + _UNITS.get(str(self.metric), "")

    def not_compared(self, record: Record) -> Bools:
        return super().not_compared(record) | record.extras.get("incomplete", False)

    @property
    def why_not_compared(self) -> str:
        reasons = ["a missing coordinate, or no direction"] if self.drop_missing else []
        return ", or ".join(filter(None, [*reasons, super().why_not_compared]))

    def checked_threshold(self, at: object, option: str = "") -> float:
        threshold = super().checked_threshold(at, option)
        if self.metric in SHARE_METRICS and 1 < threshold < np.inf:
            advice = (
                "divide it by the number of columns; or count differing packed bits with "
                '{metric:"bits"}, or differing labels with {from_profiles}'
            )
            if self.metric in ("tanimoto", "jaccard"):
                advice = "it is a distance, so for a similarity of 80% give 0.2"
            cause = f"a level under {self.metric} is a share, at most 1, but the threshold is "
            raise InputError(cause + number(threshold), advice)
        return threshold

    def check_extras(self, n_items: int, extras: dict[str, Array]) -> None:
        super().check_extras(n_items, extras)
        if self.drop_missing:
            check_extra(extras, "incomplete", np.bool_, (n_items,))

    def reading(self) -> tuple[str, Rules]:
        return self.name, {"metric": self.metric}

    def rules(self) -> Rules:
        rules = super().rules()
        params = rules.pop("metric_params", {})
        rules["p"] = params.pop("p", None)
        if params:  # the command has no option for them, and must refuse this metric
            rules["metric"] = f"{self.metric} with {', '.join(params)}"
        return rules | {
            "box": None if self.box is None else ",".join(map(number, np.ravel(self.box)))
        }

    def checked(self, data: Data, ids: IdList) -> Checked:
        """Check the rows."""
        rows = point_rows(data, self.metric)
        drops_missing = self.drop_missing or rows.drops_missing
        return checked_points(rows, self.metric, self.box, ids, drops_missing)

    def measure(
        self, points: Checked, workers: Workers, row_name: Callable[[int], str] | None = None
    ) -> Metric:
        """Prepare checked points, of which there is at least one."""
        return make_metric(
            points.rows,
            self.metric,
            workers,
            box=points.box,
            options=self.metric_params,
            largest=points.largest,
            row_name=row_name or points.row_name,
        )

    def as_built(self, points: Checked) -> "Points":
        """Give the options as they are kept."""
        box = None if points.box is None else points.box.tolist()
        kept = replace(self, box=box, drop_missing=points.kept is not None)
        if callable(self.metric):
            return replace(kept, metric=_FUNCTION, metric_params=None)
        return kept

    def prepare(self, data: Data, ids: IdList, workers: Workers, query: Data = None) -> Prepared:
        points = self.checked(data := point_rows(data, self.metric), ids)
        hashes, extras = point_hashes(points.rows, workers), {}
        if points.kept is not None:
            extras["incomplete"] = np.bincount(points.kept, minlength=len(points.ids)) == 0
            of_kept, hashes = hashes, np.zeros((len(points.ids), 1), np.uint32)
            hashes[points.kept] = of_kept
        extras[ROW_HASH] = hashes
        extras |= notes_on_labels(points.ids, ids, data.ids)
        prepared = Prepared(self.as_built(points), points.ids, Metric(), points.kept, extras)
        if not prepared.n_rows:
            return prepared
        kind = self
        if query is not None:
            if self.metric in FITTED_METRICS and not self.metric_params:  # by the data alone
                kind = replace(self, metric_params=self.measure(points, workers).options)  # type: ignore[attr-defined]
            new = self.checked(rows_like(data, query, self.metric), None)
            kept = arange(len(new.ids)) if new.kept is None else new.kept
            prepared = prepared._replace(query=Query(new.ids, kept))
            largest = max(points.largest, new.largest)
            points = points._replace(rows=appended(points.rows, new.rows), largest=largest)
        return prepared._replace(metric=kind.measure(points, workers, prepared.row_name))

    def with_metric(self, metric: MetricAgain) -> "Points":
        if metric is None and self.metric == _FUNCTION:
            cause = "this hierarchy was built with a function"
            raise InputError(cause, "pass it again as {metric}")
        return self if metric is None else replace(self, metric=metric)
