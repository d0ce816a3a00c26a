"""From a metric's name and checked rows to the `Metric` that measures them."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from tanglewood._engines.metrics.coordinates import Coordinates, space_of
from tanglewood._engines.metrics.formulas import Formula
from tanglewood._engines.metrics.label_rows import LabelRows
from tanglewood._engines.metrics.levels import RowName
from tanglewood._engines.metrics.metric import Metric
from tanglewood._engines.metrics.packed_bits import PackedBits, packed_words
from tanglewood._engines.metrics.scipy_metrics import MetricParams, ScipyMetric
from tanglewood._engines.metrics.sparse_rows import Compressed, SparseFormula, SparseRows
from tanglewood._runtime.arrays import Array, Bools, Float64s
from tanglewood._runtime.messages import InputError
from tanglewood._runtime.workers import Workers

MetricLike: TypeAlias = str | Callable[..., float]  # a name, or a function of two rows

EARTH_RADIUS_KM = 6371.0088

# docs/internals/metrics.md says which of these lists a new metric belongs in.
_NORMS = {
    "euclidean": Formula.SQUARES,
    "sqeuclidean": Formula.SQUARES,
    "manhattan": Formula.MANHATTAN,
    "chebyshev": Formula.CHEBYSHEV,
}
ON_SPHERE = ("great_circle", "haversine")
COORDINATE_METRICS = (*_NORMS, "cosine", "correlation", *ON_SPHERE)  # which have a `space`
FITTED_METRICS = ("seuclidean", "mahalanobis")  # unless their parameters are given
PACKED_METRICS = ("bits", "tanimoto")  # whose rows are `packed_words`, viewed in any type
# Those that our own kernels measure.
_OWN = (*COORDINATE_METRICS, *PACKED_METRICS, "hamming", "jaccard", "matching")
_BOOLEAN = ("dice", "matching", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
# Their levels are shares of the columns, so a threshold above 1 is a mistaken count.
SHARE_METRICS = ("hamming", "jaccard", "tanimoto", *(name for name in _BOOLEAN if name != "yule"))
_SCIPY = (
    *("braycurtis", "canberra", "dice", "jensenshannon", "mahalanobis", "minkowski"),
    *("rogerstanimoto", "russellrao", "seuclidean", "sokalsneath", "yule"),
)
# Given `metric_params`, SciPy measures these too.
_WITH_PARAMS = (*_SCIPY, *_NORMS, "cosine", "correlation", "hamming", "jaccard", "matching")
_ALIASES = {
    "euclidean": "l2 euclid eu e p",
    "sqeuclidean": "sqe sqeuclid",
    "manhattan": "l1 cityblock cblock cb c",
    "chebyshev": "infinity chebychev cheby cheb ch",
    "cosine": "cos",
    "correlation": "co",
    "hamming": "hamm ha h",
    "jaccard": "jacc ja j",
    "jensenshannon": "js",
    "mahalanobis": "mahal mah",
    "minkowski": "mi m pnorm",
    "seuclidean": "se s",
}
_NAMES = {name: name for name in (*_OWN, *_SCIPY)} | {
    alias: name for name, aliases in _ALIASES.items() for alias in aliases.split()
}
_MINKOWSKI = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}
_TOP_EXPONENT = 480  # of scaled coordinates: their squares still sum without overflow


def canonical_metric(metric: MetricLike, options: MetricParams) -> tuple[Any, dict[str, Any]]:
    """Resolve SciPy's and scikit-learn's other names for a metric. A callable stays as it is."""
    if callable(metric):
        return metric, options
    if metric == "precomputed":
        raise InputError("", "for distances that are already computed, use {from_matrix}")
    if not isinstance(metric, str) or metric.lower() not in _NAMES:
        known = ", ".join(sorted((*_OWN, *_SCIPY)))
        raise ValueError(f"unknown metric {metric!r}; use a function, or one of {known}")
    name = _NAMES[metric.lower()]
    if metric.lower() == "p" and options:  # scikit-learn's name for Minkowski's
        name = "minkowski"
    if name == "minkowski" and set(options) <= {"p"} and options.get("p", 2) in _MINKOWSKI:
        return _MINKOWSKI[options.get("p", 2)], {}
    if options and name not in _WITH_PARAMS:
        raise InputError(f"has no meaning for {name}", option="metric_params")
    if name == "mahalanobis" and set(options) == {"V"}:  # scikit-learn's covariance
        return name, {"VI": np.linalg.inv(options["V"])}
    return name, options


def make_metric(
    rows: Array | Compressed,
    metric: str | Callable[..., float],
    workers: Workers,
    *,
    box: Float64s | None = None,
    options: MetricParams | None = None,
    largest: float = 1.0,
    row_name: RowName = "row {}".format,
) -> Metric:
    """Prepare finite rows, none of whose values is larger in size than `largest`."""
    if box is not None and (metric not in _NORMS or options):
        raise InputError(f"works with these metrics only: {', '.join(_NORMS)}", option="box")
    if isinstance(rows, Compressed):
        return _sparse(rows, metric, largest, row_name)
    if metric in PACKED_METRICS:
        return PackedBits(rows.view(np.int64), workers, is_tanimoto=metric == "tanimoto")
    if metric in _BOOLEAN:
        rows, metric = rows != 0, "hamming" if metric == "matching" else metric
    if callable(metric) or metric in _SCIPY or options:
        name = "cityblock" if metric == "manhattan" else metric
        return ScipyMetric(rows.astype(np.float64, copy=False), name, options or {})
    if metric == "jaccard":
        return PackedBits(packed_words(np.packbits(rows != 0, axis=1)), workers, is_tanimoto=True)
    if metric == "hamming" and rows.dtype == bool:
        return PackedBits(packed_words(np.packbits(rows, axis=1)), workers, divisor=rows.shape[1])
    if metric == "hamming":
        return LabelRows(_as_labels(rows), workers, divisor=rows.shape[1])
    rows = rows if rows.dtype == np.float32 else rows.astype(np.float64, copy=False)
    if metric in _NORMS:
        return _norm(rows, metric, box, largest, workers)
    if metric in ("cosine", "correlation"):
        return _angle(rows, metric, row_name, workers)
    assert metric in ON_SPHERE, f"{metric} is named, but not built"
    return _sphere(rows.astype(np.float64, copy=False), metric, row_name, workers)


def have_distances(rows: Array, metric: MetricLike) -> Bools:
    """Tell which finite rows the metric can measure. Where rows may be left out, the rest are."""
    if metric == "cosine":
        return (rows != 0).any(axis=1)
    if metric == "correlation":
        return (rows != rows[:, :1]).any(axis=1)
    return np.ones(len(rows), np.bool_)


def _as_labels(rows: Array) -> Array:
    """Give integers that are equal just where the values are. Adding 0.0 turns -0.0 into it."""
    if rows.dtype.kind == "f":
        return (rows.astype(np.float64) + 0.0).view(np.int64)
    return rows


def _norm(rows: Array, name: str, box: Float64s | None, largest: float, workers: Workers) -> Metric:
    if box is not None:
        rows, largest = np.mod(rows, box), box.max()
        rows[rows == box] = 0  # where a tiny negative value has rounded up
    exponent = _exponent(largest)
    periods = None if box is None else np.ldexp(box, exponent)
    is_rooted, scale = name == "euclidean", 2.0**exponent
    space = space_of(rows, _NORMS[name], workers, is_rooted=is_rooted, scale=scale, periods=periods)
    return Coordinates(space, partial(_unscale, name, exponent))


def _exponent(largest: float) -> int:
    """Give the power of two to scale by, so that small gaps do not underflow when squared."""
    return min(_TOP_EXPONENT - math.frexp(largest)[1], 1000)


def _unscale(name: str, exponent: int, costs: Float64s) -> Float64s:
    with np.errstate(over="ignore", under="ignore"):  # `checked_forest` reports either
        levels = (np.sqrt(costs) if name == "euclidean" else costs) * 2.0**-exponent
        return levels * 2.0**-exponent if name == "sqeuclidean" else levels


def _scale_down(values: Float64s, largest: Float64s) -> Float64s:
    """Bring each row's largest value near 1 by a power of two, which changes no angle."""
    return np.ldexp(values, -np.frexp(largest)[1])


def _angle(rows: Array, name: str, row_name: RowName, workers: Workers) -> Metric:
    """Correlation is the cosine of centred rows. Only float64 can be too large to square."""
    if rows.dtype == np.float64 or name == "correlation":
        low, high = rows.min(axis=1), rows.max(axis=1)
        largest = np.maximum(-low, high).astype(np.float64)
        _require_direction(low != high if name == "correlation" else largest > 0, name, row_name)
        if not ((largest > 1e-50) & (largest < 1e50)).all():
            rows = _scale_down(rows, largest[:, None])
    if name == "correlation":
        rows = rows.astype(np.float64)
        rows -= rows.mean(axis=1, keepdims=True)
    space = space_of(rows, Formula.COSINE, workers)
    _require_direction(space.squares > 0, name, row_name)
    return Coordinates(space)


def _require_direction(has_one: Array, name: str, row_name: RowName) -> None:
    if not has_one.all():
        flaw = "all zeros" if name == "cosine" else "constant"
        raise ValueError(
            f"{row_name(int(has_one.argmin()))} is {flaw}, so its {name} distance is undefined; "
            "drop it, or use another metric"
        )


def _sparse(rows: Compressed, name: MetricLike, largest: float, row_name: RowName) -> Metric:
    if name == "jaccard":
        return SparseRows(rows._replace(values=np.ones(rows.values.size)), SparseFormula.JACCARD)
    if name in _NORMS:
        if abs(rows.values).min(initial=largest) < largest * 1e-250:
            raise ValueError("the values differ too much in size for float64; round the data")
        exponent, is_rooted = _exponent(largest), name == "euclidean"
        scaled = rows._replace(values=np.ldexp(rows.values, exponent))
        return SparseRows(
            scaled, SparseFormula(_NORMS[name]), partial(_unscale, name, exponent), is_rooted
        )
    sizes = np.diff(rows.start)
    _require_direction(sizes > 0, "cosine", row_name)
    of_row = np.repeat(np.maximum.reduceat(abs(rows.values), rows.start[:-1]), sizes)
    return SparseRows(rows._replace(values=_scale_down(rows.values, of_row)), SparseFormula.COSINE)


def _sphere(rows: Float64s, name: str, row_name: RowName, workers: Workers) -> Metric:
    """Measure the chord between unit vectors, and turn it into the arc."""
    if rows.shape[1] != 2:
        raise ValueError(f"{name} needs two columns, latitude then longitude; got {rows.shape[1]}")
    half_turn, radius = (np.pi, 1.0) if name == "haversine" else (180.0, EARTH_RADIUS_KM)
    latitude, longitude = rows.T
    if (beyond := abs(latitude) > half_turn / 2 * (1 + 1e-7)).any():  # float32 rounds pi / 2 up
        unit = "radians (great_circle takes degrees)" if name == "haversine" else "degrees"
        raise ValueError(
            f"{row_name(int(beyond.argmax()))} has the latitude {latitude[beyond][0]:g}, which is "
            f"past the pole; {name} takes latitude first, in {unit}"
        )
    # One place must have one vector: on the date line, and at the poles.
    longitude = longitude - 2 * half_turn * np.floor(longitude / (2 * half_turn) + 0.5)
    north, east = latitude * (np.pi / half_turn), longitude * (np.pi / half_turn)
    ring = np.where(abs(latitude) >= half_turn / 2, 0.0, np.cos(north))
    vectors = np.column_stack([ring * np.cos(east), ring * np.sin(east), np.sin(north)])
    space = space_of(vectors, Formula.SQUARES, workers, is_rooted=True)
    chords = Coordinates(space, partial(_arc, radius))
    chords.is_linear = False
    return chords


def _arc(radius: float, squared_chord: Float64s) -> Float64s:
    return 2 * radius * np.arcsin(np.minimum(np.sqrt(squared_chord) / 2, 1.0))
