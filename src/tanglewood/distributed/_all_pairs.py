"""Points and profiles on Dask: the rows are cut into chunks, and those are sent to the workers."""

import math
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import scipy.sparse
from distributed import Client, Future
from numpy.typing import ArrayLike

from tanglewood._engines.metrics.bit_planes import BitPlanes
from tanglewood._engines.metrics.catalogue import COORDINATE_METRICS, FITTED_METRICS, MetricLike
from tanglewood._engines.metrics.label_rows import LabelRows
from tanglewood._engines.neighbours.choosing import ALWAYS_TREE_AXES
from tanglewood._ids.id_types import IdList
from tanglewood._ids.ids import checked_ids
from tanglewood._inputs.point_rows import point_rows
from tanglewood._inputs.row_hashes import ROW_HASH, point_hashes
from tanglewood._kinds.matching import notes_on_labels
from tanglewood._kinds.measured import Prepared
from tanglewood._kinds.points import Points
from tanglewood._kinds.profiles import Profiles
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import (
    Array,
    empty_links,
)
from tanglewood._runtime.workers import Workers, spans
from tanglewood._tables.rows import Data, Rows, is_sparse
from tanglewood.distributed._chunk_pairs import Prepare, TaskMetric, chunked_forest
from tanglewood.distributed._cluster import Cluster, Lazy
from tanglewood.hierarchy import Hierarchy

# The most that a chunk holds. A task holds two, and there is one for each pair of chunks.
_CHUNK_BYTES = 1 << 27
_CHUNK_ROWS = 1 << 17
_TASKS_PER_THREAD = 4


def from_points(
    X: Lazy | Data,
    *,
    metric: MetricLike | None = None,
    linkage: Literal["single"] = "single",
    min_samples: int = 1,
    up_to: float | None = None,
    box: ArrayLike | None = None,
    ids: IdList | None = None,
    metric_params: dict[str, object] | None = None,
    client: Client | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Hierarchy:
    """Do what `tanglewood.from_points` does, for a Dask array or for rows held here.

    Points in low dimension are gathered, since one kd-tree beats all pairs on many machines.

    Parameters
    ----------
    X : Dask array, array, frame or sparse array
        A row for each point.
    linkage : {"single"}
        No other linkage splits into independent parts.
    metric, min_samples, up_to, box, ids, metric_params
        As for `tanglewood.from_points`.
    client : distributed.Client
        By default Dask's current one.
    threads : int
        For the work that stays on this machine.

    References
    ----------
    Lattanzi, Moseley, Suri and Vassilvitskii, *Filtering: a method for solving graph problems in
    MapReduce*.
    """
    _require_single(linkage, "from_points")
    kind = Points(
        metric=metric or "euclidean",
        min_samples=min_samples,
        up_to=up_to,
        box=box,
        metric_params=metric_params,
    )
    with Workers(threads, progress) as workers:
        cluster = Cluster(client, workers)
        rows = _rows_of(X, metric and kind.metric, cluster)
        if _is_worth_splitting(kind, rows):
            return Hierarchy(_split_points(kind, rows, ids, cluster, workers))
        gathered = replace(rows, values=_gathered(rows.values, cluster))
        return Hierarchy(kind.build(gathered, ids, workers))


def _rows_of(X: Lazy | Data, metric: MetricLike | None, cluster: Cluster) -> Rows:
    """Give rows whose shape is known. A Dask array stays on the workers."""
    if isinstance(X, Future):
        raise ValueError("X is a Future; pass a Dask array, as from dask.array.from_delayed")
    if hasattr(X, "to_dask_array"):
        raise ValueError("X is a Dask frame; pass X.to_dask_array(), and any ids as ids")
    if not _is_lazy(X):
        return point_rows(X, metric)
    with cluster.client.as_current():  # finding the sizes changes the array in place
        return Rows(X.copy().compute_chunk_sizes() if np.isnan(X.shape).any() else X)


def _is_worth_splitting(kind: Points, rows: Rows) -> bool:
    X = rows.values
    if X.ndim != 2 or X.shape[0] < max(2, kind.min_samples) or rows.drops_missing:
        return False
    return kind.metric not in COORDINATE_METRICS or X.shape[1] > ALWAYS_TREE_AXES


def _split_points(
    kind: Points, rows: Rows, ids: IdList | None, cluster: Cluster, workers: Workers
) -> Record:
    X = rows.values
    found, shared = checked_ids(rows.ids if ids is None else ids, X.shape[0]), kind
    if kind.metric in FITTED_METRICS and not kind.metric_params:
        whole = kind.prepare(_gathered(X, cluster), found.values, workers)  # for its estimates
        shared = replace(kind, metric_params=whole.metric.options)  # type: ignore[attr-defined]

    parts = _chunk_spans(X.shape[0], 0 if is_sparse(X) else 8 * X.shape[1], cluster)
    names = [cluster.share(found.values[part]) for part in parts]
    chunks = list(map(list, zip(_row_futures(X, parts, cluster), names, strict=True)))
    checks = [cluster.submit(partial(_checked_chunk, kind), *chunk) for chunk in chunks]
    checked: list[_CheckedChunk] = list(map(cluster.result, checks))

    # Costs compare across tasks only if all of them scale the coordinates alike.
    prepare = partial(_prepare_points, shared, max(chunk.largest for chunk in checked))
    forest = chunked_forest(prepare, chunks, parts, found.ties, kind, cluster)
    hashes = np.concatenate([chunk.row_hashes for chunk in checked])
    extras = {ROW_HASH: hashes} | notes_on_labels(found, ids, rows.ids)
    return Record(found, forest, checked[0].kind, extras)


def from_profiles(
    P: Lazy | Data,
    *,
    linkage: Literal["single"] = "single",
    min_called: float = 0.9,
    scaled: bool = False,
    up_to: float | None = None,
    ids: IdList | None = None,
    client: Client | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Hierarchy:
    """Do what `tanglewood.from_profiles` does. Calls are packed here, and compared on workers.

    Parameters
    ----------
    P : Dask array, array or frame
        A row of allele calls for each sample.
    linkage : {"single"}
        No other linkage splits into independent parts.
    min_called, scaled, up_to, ids
        As for `tanglewood.from_profiles`.
    client : distributed.Client
        By default Dask's current one.
    threads : int
        For the work that stays on this machine.

    References
    ----------
    Lattanzi, Moseley, Suri and Vassilvitskii, *Filtering: a method for solving graph problems in
    MapReduce*.
    """
    _require_single(linkage, "from_profiles")
    kind = Profiles(min_called=min_called, scaled=scaled, up_to=up_to)
    with Workers(threads, progress) as workers:
        cluster = Cluster(client, workers)
        profiles = kind.prepare(_gathered(P, cluster), ids, workers)
        metric = profiles.metric
        sliced = metric.sliced() if isinstance(metric, LabelRows) else metric
        assert isinstance(sliced, BitPlanes)
        planes = sliced.planes
        prepare = partial(_prepare_profiles, sliced.with_planes(planes[:0]))
        return Hierarchy(_from_prepared(profiles, planes, prepare, cluster)._record.read_from(P))


def _require_single(linkage: str, builder: str) -> None:
    if linkage != "single":
        raise ValueError(f"Dask runs only single linkage; for {linkage!r} use tanglewood.{builder}")


def _is_lazy(data: object) -> bool:
    return hasattr(data, "__dask_graph__")


def _gathered(data: Lazy | Data, cluster: Cluster) -> Data:
    return cluster.result(cluster.client.compute(data)) if _is_lazy(data) else data


def _chunk_spans(n_rows: int, row_bytes: int, cluster: Cluster) -> list[slice]:
    """Cut the rows evenly, into as few chunks as keep all threads busy: each task has a set-up."""
    n_chunks = max(
        math.sqrt(2 * cluster.n_threads * _TASKS_PER_THREAD),
        n_rows * row_bytes / _CHUNK_BYTES,
        n_rows / _CHUNK_ROWS,
    )
    return spans(n_rows, max(1, math.ceil(n_rows / math.ceil(n_chunks))))


def _row_futures(X: Lazy | Data, parts: list[slice], cluster: Cluster) -> list[Future]:
    if _is_lazy(X):
        return cluster.client.compute([X[part] for part in parts])
    X = X.tocsr() if is_sparse(X) else X
    return [cluster.share(X[part]) for part in parts]


class _CheckedChunk(NamedTuple):
    largest: float  # of its coordinates, in size
    kind: Points  # with what only the data could settle
    row_hashes: Array


def _checked_chunk(kind: Points, rows: Data, ids: Array) -> _CheckedChunk:
    points = kind.checked(rows, ids)
    hashes = point_hashes(points.rows, Workers(1))
    return _CheckedChunk(points.largest, kind.as_built(points), hashes)


def _prepare_points(
    kind: Points, largest: float, chunks: list[tuple[Data, Array]], workers: Workers
) -> TaskMetric:
    rows, ids = zip(*chunks, strict=True)
    stack = scipy.sparse.vstack if is_sparse(rows[0]) else np.concatenate
    points = kind.checked(stack(rows), np.concatenate(ids))
    return TaskMetric(kind.measure(points._replace(largest=largest), workers), points.row_name)


def _prepare_profiles(blank: BitPlanes, chunks: list[Array], workers: Workers) -> TaskMetric:
    return TaskMetric(blank.with_planes(np.concatenate(chunks)), row_name=str)


def _from_prepared(
    whole: Prepared, rows: Array, prepare: Prepare[Array], cluster: Cluster
) -> Hierarchy:
    """Share out `rows` that have been made ready here."""
    if not (parts := _chunk_spans(len(rows), 8 * rows.shape[1], cluster)):
        return Hierarchy(whole.record(empty_links()))
    chunks = [cluster.share(rows[part]) for part in parts]
    forest = chunked_forest(prepare, chunks, parts, whole.rank, whole.kind, cluster)
    return Hierarchy(whole.record(forest))
