"""Points and profiles on Dask: the rows in chunks, and a task for each pair of chunks."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import getitem
from typing import Any, Literal

import numpy as np
import scipy.sparse
from distributed import Future

from tanglewood._engines.brute.neighbours import nearest_pairs
from tanglewood._engines.brute.tiling import Pairing
from tanglewood._engines.forest.streaming import GrowingForest
from tanglewood._engines.metrics.bit_planes import BitPlanes
from tanglewood._engines.metrics.catalogue import COORDINATE_METRICS, FITTED_METRICS
from tanglewood._engines.metrics.heaps import NOBODY
from tanglewood._engines.metrics.label_rows import LabelRows
from tanglewood._engines.metrics.levels import checked_levels_of
from tanglewood._engines.metrics.metric import Metric
from tanglewood._engines.mst.all_pairs import add_pairs
from tanglewood._engines.neighbours.choosing import ALWAYS_TREE_AXES
from tanglewood._ids.ids import checked_ids
from tanglewood._inputs.point_rows import point_rows
from tanglewood._inputs.row_hashes import ROW_HASH, point_hashes
from tanglewood._kinds.matching import notes_on_labels
from tanglewood._kinds.measured import Measured, Prepared
from tanglewood._kinds.points import Points
from tanglewood._kinds.profiles import Profiles
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import (
    Array,
    Float64s,
    Int32s,
    Links,
    Ranks,
    arange,
    empty_links,
    inverse_permutation,
    renumbered,
)
from tanglewood._runtime.sorting import stable_order
from tanglewood._runtime.workers import Workers, spans
from tanglewood._tables.rows import Rows, is_sparse
from tanglewood.distributed._cluster import Cluster, merge_forests
from tanglewood.hierarchy import Hierarchy

_CHUNK_BYTES = 1 << 27
_CHUNK_ROWS = 1 << 17
_TASKS_PER_THREAD = 4


def from_points(
    X: Any,
    *,
    metric: str | Callable[..., float] | None = None,
    linkage: Literal["single"] = "single",
    min_samples: int = 1,
    up_to: float | None = None,
    box: Any = None,
    ids: Any = None,
    metric_params: dict[str, Any] | None = None,
    client: Any = None,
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
        if isinstance(X, Future):
            raise ValueError("X is a Future; pass a Dask array, as from dask.array.from_delayed")
        if hasattr(X, "to_dask_array"):
            raise ValueError("X is a Dask frame; pass X.to_dask_array(), and any ids as ids")
        if _is_lazy(X):
            with cluster.client.as_current():  # finding the sizes changes the array in place
                rows = Rows(X.copy().compute_chunk_sizes() if np.isnan(X.shape).any() else X)
        else:
            rows = point_rows(X, metric and kind.metric)
        X = rows.values
        is_low = X.ndim != 2 or (
            kind.metric in COORDINATE_METRICS and X.shape[1] <= ALWAYS_TREE_AXES
        )
        if X.shape[0] < max(2, kind.min_samples) or is_low or rows.drops_missing:
            return Hierarchy(kind.build(replace(rows, values=_gathered(X, cluster)), ids, workers))
        found, shared = checked_ids(rows.ids if ids is None else ids, X.shape[0]), kind
        if kind.metric in FITTED_METRICS and not kind.metric_params:
            whole = kind.prepare(_gathered(X, cluster), found.values, workers)  # for its estimates
            shared = replace(kind, metric_params=whole.metric.options)  # type: ignore[attr-defined]
        parts = _chunk_spans(X.shape[0], 8 * X.shape[1] if not is_sparse(X) else 0, cluster)
        names = [cluster.share(found.values[part]) for part in parts]
        chunks = list(map(list, zip(_row_futures(X, parts, cluster), names, strict=True)))
        # Costs compare across tasks only if all of them scale the coordinates alike.
        checks = [cluster.submit(partial(_size_and_kind, kind), *chunk) for chunk in chunks]
        sizes, kinds, hashes = zip(*map(cluster.result, checks), strict=True)
        prepare = partial(_prepare_points, shared, max(sizes))
        forest = _chunked_forest(prepare, chunks, parts, found.ties, kind, cluster)
    extras = {ROW_HASH: np.concatenate(hashes)} | notes_on_labels(found, ids, rows.ids)
    return Hierarchy(Record(found, forest, kinds[0], extras))


def from_profiles(
    P: Any,
    *,
    linkage: Literal["single"] = "single",
    min_called: float = 0.9,
    scaled: bool = False,
    up_to: float | None = None,
    ids: Any = None,
    client: Any = None,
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


def _is_lazy(data: Any) -> bool:
    return hasattr(data, "__dask_graph__")


def _gathered(data: Any, cluster: Cluster) -> Any:
    return cluster.result(cluster.client.compute(data)) if _is_lazy(data) else data


def _chunk_spans(n_rows: int, row_bytes: int, cluster: Cluster) -> list[slice]:
    """Cut the rows evenly, into as few chunks as keep all threads busy: each task has a set-up."""
    n_chunks = max(
        math.sqrt(2 * cluster.n_threads * _TASKS_PER_THREAD),
        n_rows * row_bytes / _CHUNK_BYTES,
        n_rows / _CHUNK_ROWS,
    )
    return spans(n_rows, max(1, math.ceil(n_rows / math.ceil(n_chunks))))


def _row_futures(X: Any, parts: list[slice], cluster: Cluster) -> list[Any]:
    if _is_lazy(X):
        return cluster.client.compute([X[part] for part in parts])
    X = X.tocsr() if is_sparse(X) else X
    return [cluster.share(X[part]) for part in parts]


def _size_and_kind(kind: Points, rows: Any, ids: Array) -> tuple[float, Points, Array]:
    points = kind.checked(rows, ids)
    return points.largest, kind.as_built(points), point_hashes(points.rows, Workers(1))


TaskMetric = tuple[Metric, Callable[[int], str]]  # with what names its rows in a message
Prepare = Callable[[list[Any], Workers], TaskMetric]


def _prepare_points(
    kind: Points, largest: float, chunks: list[Any], workers: Workers
) -> TaskMetric:
    rows, ids = zip(*chunks, strict=True)
    stack = scipy.sparse.vstack if is_sparse(rows[0]) else np.concatenate
    points = kind.checked(stack(rows), np.concatenate(ids))
    measure = kind.measure(points._replace(largest=largest), workers)
    return measure, points.row_name


def _prepare_profiles(blank: BitPlanes, chunks: list[Any], workers: Workers) -> TaskMetric:
    return blank.with_planes(np.concatenate(chunks)), str


def _from_prepared(whole: Prepared, rows: Array, prepare: Prepare, cluster: Cluster) -> Hierarchy:
    """Share out `rows` that have been made ready here."""
    if not (parts := _chunk_spans(len(rows), 8 * rows.shape[1], cluster)):
        return Hierarchy(whole.record(empty_links()))
    chunks = [cluster.share(rows[part]) for part in parts]
    forest = _chunked_forest(prepare, chunks, parts, whole.rank, whole.kind, cluster)
    return Hierarchy(whole.record(forest))


def _chunked_forest(
    prepare: Prepare,
    chunks: list[Any],
    parts: list[slice],
    rank: Ranks,
    kind: Measured,
    cluster: Cluster,
) -> Links:
    jobs = [*itertools.combinations(range(len(parts)), 2), *((one,) for one in range(len(parts)))]

    def submit(task: Callable[..., Any], job: tuple[int, ...], *more: Any) -> Any:
        own = partial(task, prepare, kind)
        return cluster.submit(own, [chunks[one] for one in job], [ranks[one] for one in job], *more)

    cores: list[Any] = [None] * len(parts)
    min_samples, n_items = kind.min_samples, parts[-1].stop
    ranks = [cluster.share((arange(n_items) if rank is None else rank)[part]) for part in parts]
    if min_samples > 1:
        nearest = {job: submit(_nearest_task, job) for job in jobs}
        for one in range(len(parts)):
            own = [
                cluster.submit(getitem, nearest[job], job.index(one)) for job in jobs if one in job
            ]
            cores[one] = cluster.submit(_core_costs, own)
        del nearest
    forests = [submit(_forest_task, job, [cores[one] for one in job]) for job in jobs]
    forest = cluster.reduce(partial(merge_forests, n_items), forests, "Comparing all pairs")
    return forest if rank is None else renumbered(forest, inverse_permutation(rank))


def _task_pairs(
    metric: Metric, ranks: list[Int32s], limit: float, workers: Workers
) -> tuple[Pairing, Int32s]:
    """Give the pairs within one chunk or across two, and their items' ranks among themselves."""
    pairing = Pairing(*np.split(arange(metric.n_items), [ranks[0].size] * (len(ranks) - 1)))
    metric.prepare_prefilter(pairing.size, limit, workers)
    return pairing, inverse_permutation(stable_order(np.concatenate(ranks)))


def _nearest_task(
    prepare: Prepare, kind: Measured, chunks: list[Any], ranks: list[Int32s]
) -> list[Float64s]:
    with Workers(1) as workers:
        metric, _ = prepare(chunks, workers)
        pairing, rank = _task_pairs(metric, ranks, limit := kind.highest_cost(metric), workers)
        near = nearest_pairs(metric, pairing, kind.min_samples - 1, rank, workers, limit)
    return np.split(np.where(near.rank == NOBODY, np.inf, near.cost), [ranks[0].size])


def _core_costs(nearest: list[Float64s]) -> Float64s:
    rank = nearest[0].shape[1] - 1
    return np.partition(np.hstack(nearest), rank, axis=1)[:, rank].copy()


def _forest_task(
    prepare: Prepare, kind: Measured, chunks: list[Any], ranks: list[Int32s], cores: list[Any]
) -> Links:
    """Give a forest whose ends are ranks among all the items."""
    with Workers(1) as workers:
        metric, row_name = prepare(chunks, workers)
        pairing, rank = _task_pairs(metric, ranks, limit := kind.highest_cost(metric), workers)
        forest = GrowingForest(metric.n_items, workers, rank, limit)
        add_pairs(
            forest, metric, pairing, None if cores[0] is None else np.concatenate(cores), workers
        )
    return renumbered(checked_levels_of(metric, forest.links, row_name), np.concatenate(ranks))
