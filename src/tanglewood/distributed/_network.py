"""Motif counts on Dask: the graph goes to each worker once, and its rows are shared out."""

from collections.abc import Callable
from functools import partial

from distributed import Client, Future

from tanglewood._engines.motifs.cliques import clique_counts, summed_counts
from tanglewood._engines.motifs.edges import OrientedEdges
from tanglewood._engines.motifs.effort import Effort, Partition
from tanglewood._engines.motifs.jobs import EdgeJob, Job
from tanglewood._engines.motifs.normalizing import normalized, partial_row_sums
from tanglewood._engines.motifs.pair_weights import forest_of_job
from tanglewood._ids.id_types import IdList
from tanglewood._kinds.network import Network, planned
from tanglewood._runtime.arrays import Array
from tanglewood._runtime.limits import MAX_SECONDS
from tanglewood._runtime.workers import Workers
from tanglewood.distributed._cluster import Cluster, Result, merge_forests
from tanglewood.hierarchy import Hierarchy
from tanglewood.motifs._motif import NetworkLike, Omega, Score, checked_scheme

# Each thread gets one task, and another for each so many seconds that the whole should take.
_TASK_SECONDS = 20
_MOST_WAVES = 8


def from_network(
    G: NetworkLike,
    omega: Omega = "triangle",
    *,
    score: Score = "count",
    bipartite: bool = False,
    weight: str | None = None,
    ids: IdList | None = None,
    max_seconds: float | None = MAX_SECONDS,
    client: Client | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Hierarchy:
    """Do what `tanglewood.from_network` does, with the counting on the workers.

    A flat scheme stays on this machine: it skips whatever is joined already, so it does not split.

    Parameters
    ----------
    G, omega, score, bipartite, weight, ids, max_seconds
        As for `tanglewood.from_network`.
    client : distributed.Client
        By default Dask's current one.
    threads : int
        For the work that stays on this machine.

    References
    ----------
    *A classification of well-behaved graph clustering schemes*, Definition 6.5.
    """
    kind = Network(
        score=score, bipartite=bipartite, weight=weight, motifs=checked_scheme(omega).described()
    )
    with Workers(threads, progress) as workers:
        if kind.score == "any":
            return Hierarchy(kind.build(G, ids, workers, max_seconds))
        cluster, effort = Cluster(client, workers), Effort(workers, max_seconds)
        effort.counting_threads = cluster.n_threads
        network = kind.checked(G, ids, workers)
        planner = planned(network.ranked(), kind.scheme, kind.score, effort)
        n_waves = min(1 + int(planner.seconds / _TASK_SECONDS), _MOST_WAVES)
        n_tasks = cluster.n_threads * n_waves
        partitions = [Partition(number, n_tasks) for number in range(n_tasks)]

        def on_partitions(work: Callable[..., object], job: Job | OrientedEdges) -> list[Future]:
            sent = cluster.share(job)
            return [cluster.submit(_run, work, sent, partition) for partition in partitions]

        def count_cliques(edges: OrientedEdges, size: int, effort: Effort) -> Array:
            parts = on_partitions(partial(_cliques_of_partition, size), edges)
            return cluster.reduce(summed_counts, parts, "Counting cliques")

        job = planner.job(count_cliques)
        if isinstance(job, EdgeJob):  # its edges are counted, and only their forest is left
            job = normalized(job, effort) if kind.score == "normalized" else job
            forest = forest_of_job(job, effort)
        else:
            if kind.score == "normalized":
                row_sums = list(map(cluster.result, on_partitions(partial_row_sums, job)))
                job = normalized(job, effort, row_sums)
            merge = partial(merge_forests, len(network.ids))
            forest = cluster.reduce(merge, on_partitions(forest_of_job, job), "Counting motifs")
    return Hierarchy(kind.record(network, forest))


def _run(work: Callable[..., Result], job: Job | OrientedEdges, partition: Partition) -> Result:
    with Workers(1) as workers:
        return work(job, Effort(workers, None), partition)


def _cliques_of_partition(
    size: int, edges: OrientedEdges, effort: Effort, partition: Partition
) -> Array:
    return clique_counts(edges, size, effort, partition)
