"""The forest of all pairs of some chunks of rows, by a task for each chunk and each two chunks.

Every pair of items is in just one task. A task gives its own pairs' forest, with the items' ranks
in the whole as its ends, so the forests merge with no further word about ids.
"""

import itertools
from collections.abc import Callable
from functools import partial
from operator import getitem
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from distributed import Future

from tanglewood._engines.brute.neighbours import nearest_pairs
from tanglewood._engines.brute.tiling import Pairing
from tanglewood._engines.forest.streaming import GrowingForest
from tanglewood._engines.metrics.heaps import NOBODY
from tanglewood._engines.metrics.levels import checked_levels_of
from tanglewood._engines.metrics.metric import Metric
from tanglewood._engines.mst.all_pairs import add_pairs
from tanglewood._kinds.measured import Measured
from tanglewood._runtime.arrays import (
    Float64s,
    Int32s,
    Links,
    Ranks,
    arange,
    inverse_permutation,
    renumbered,
)
from tanglewood._runtime.sorting import stable_order
from tanglewood._runtime.workers import Workers
from tanglewood.distributed._cluster import Cluster, merge_forests


class TaskMetric(NamedTuple):
    """The metric of a task's rows: those of its first chunk, then those of any second."""

    metric: Metric
    row_name: Callable[[int], str]  # for a message


Chunk = TypeVar("Chunk")
Prepare: TypeAlias = Callable[[list[Chunk], Workers], TaskMetric]
Job: TypeAlias = tuple[int, ...]  # the numbers of one chunk, or of two


def chunked_forest(
    prepare: Prepare[Chunk],
    chunks: list[Future],
    parts: list[slice],
    rank: Ranks,
    kind: Measured,
    cluster: Cluster,
) -> Links:
    """Give the forest of the items, whose positions are `parts` of the whole."""
    n_items, numbers = parts[-1].stop, range(len(parts))
    jobs: list[Job] = [*itertools.combinations(numbers, 2), *((one,) for one in numbers)]
    ranks = [cluster.share((arange(n_items) if rank is None else rank)[part]) for part in parts]

    def submit(task: Callable[..., object], job: Job, *more: object) -> Future:
        own_chunks, own_ranks = [chunks[one] for one in job], [ranks[one] for one in job]
        return cluster.submit(partial(task, prepare, kind), own_chunks, own_ranks, *more)

    cores = None
    if kind.min_samples > 1:
        cores = _cores({job: submit(_nearest_task, job) for job in jobs}, len(parts), cluster)
    forests = [
        submit(_forest_task, job, None if cores is None else [cores[one] for one in job])
        for job in jobs
    ]
    forest = cluster.reduce(partial(merge_forests, n_items), forests, "Comparing all pairs")
    return forest if rank is None else renumbered(forest, inverse_permutation(rank))


def _cores(nearest: dict[Job, Future], n_chunks: int, cluster: Cluster) -> list[Future]:
    """Give each chunk's core costs. An item's nearest of all are among its nearest in each job."""
    cores = []
    for chunk in range(n_chunks):
        jobs = [job for job in nearest if chunk in job]
        own = [cluster.submit(getitem, nearest[job], job.index(chunk)) for job in jobs]
        cores.append(cluster.submit(_core_costs, own))
    return cores


def _core_costs(nearest: list[Float64s]) -> Float64s:
    last = nearest[0].shape[1] - 1
    return np.partition(np.hstack(nearest), last, axis=1)[:, last].copy()


def _task_pairs(
    metric: Metric, ranks: list[Int32s], limit: float, workers: Workers
) -> tuple[Pairing, Int32s]:
    """Give the pairs within one chunk or across two, and their items' ranks among themselves."""
    items, n_first = arange(metric.n_items), ranks[0].size
    pairing = Pairing(items) if len(ranks) == 1 else Pairing(items[:n_first], items[n_first:])
    metric.prepare_prefilter(pairing.size, limit, workers)
    return pairing, inverse_permutation(stable_order(np.concatenate(ranks)))


def _nearest_task(
    prepare: Prepare[Chunk], kind: Measured, chunks: list[Chunk], ranks: list[Int32s]
) -> list[Float64s]:
    """Give, for each chunk, a row for each item with the costs of its nearest in this task."""
    with Workers(1) as workers:
        metric = prepare(chunks, workers).metric
        limit = kind.highest_cost(metric)
        pairing, rank = _task_pairs(metric, ranks, limit, workers)
        near = nearest_pairs(metric, pairing, kind.min_samples - 1, rank, workers, limit)
    return np.split(np.where(near.rank == NOBODY, np.inf, near.cost), [ranks[0].size])


def _forest_task(
    prepare: Prepare[Chunk],
    kind: Measured,
    chunks: list[Chunk],
    ranks: list[Int32s],
    cores: list[Float64s] | None,
) -> Links:
    """Give a forest whose ends are ranks among all the items."""
    with Workers(1) as workers:
        metric, row_name = prepare(chunks, workers)
        limit = kind.highest_cost(metric)
        pairing, rank = _task_pairs(metric, ranks, limit, workers)
        forest = GrowingForest(metric.n_items, workers, rank, limit)
        core_costs = None if cores is None else np.concatenate(cores)
        add_pairs(forest, metric, pairing, core_costs, workers)
    return renumbered(checked_levels_of(metric, forest.links, row_name), np.concatenate(ranks))
