"""Motif counts on Dask: the graph goes to each worker once, and its rows are shared out."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from tanglewood._engines.motifs.cliques import clique_counts, summed_counts
from tanglewood._engines.motifs.effort import Effort
from tanglewood._engines.motifs.graph import Oriented
from tanglewood._engines.motifs.jobs import EdgeJob
from tanglewood._engines.motifs.shares import forest_of_share, normalized, row_sums_of_share
from tanglewood._kinds.network import Network, planned
from tanglewood._runtime.arrays import Array
from tanglewood._runtime.limits import MAX_SECONDS
from tanglewood._runtime.workers import Workers
from tanglewood.distributed._cluster import Cluster, merge_forests
from tanglewood.hierarchy import Hierarchy
from tanglewood.motifs._motif import checked_scheme

_TASK_SECONDS = 20
_MOST_WAVES = 8


def from_network(
    G: Any,
    omega: Any = "triangle",
    *,
    score: Literal["count", "any", "normalized"] = "count",
    weight: str | None = None,
    ids: Any = None,
    max_seconds: float | None = MAX_SECONDS,
    client: Any = None,
    threads: int | None = None,
    progress: bool = False,
) -> Hierarchy:
    """Do what `tanglewood.from_network` does, with the counting on the workers.

    A flat scheme stays on this machine: it skips whatever is joined already, so it does not split.

    Parameters
    ----------
    G, omega, score, weight, ids, max_seconds
        As for `tanglewood.from_network`.
    client : distributed.Client
        By default Dask's current one.
    threads : int
        For the work that stays on this machine.

    References
    ----------
    *A classification of well-behaved graph clustering schemes*, Definition 6.5.
    """
    kind = Network(score=score, weight=weight, motifs=checked_scheme(omega).described())
    scheme, chosen = kind.scheme, kind.score
    with Workers(threads, progress) as workers:
        if chosen == "any":
            return Hierarchy(kind.build(G, ids, workers, max_seconds))
        cluster, effort = Cluster(client, workers), Effort(workers, max_seconds)
        effort.counting_threads = cluster.n_threads
        network = kind.checked(G, ids, workers)
        planner = planned(network.ranked(), scheme, chosen, effort)
        n_shares = cluster.n_threads * min(1 + int(planner.seconds / _TASK_SECONDS), _MOST_WAVES)

        def share_out(work: Callable[..., Any], job: Any) -> list[Any]:
            sent = cluster.share(job)
            return [cluster.submit(_run, work, sent, share, n_shares) for share in range(n_shares)]

        def count_cliques(edges: Oriented, size: int, effort: Effort) -> Array:
            shares = share_out(partial(_cliques_of_share, size), edges)
            return cluster.reduce(summed_counts, shares, "Counting cliques")

        job = planner.job(count_cliques)
        if isinstance(job, EdgeJob):  # its edges are counted, and only their forest is left
            job = normalized(job, effort) if chosen == "normalized" else job
            forest = forest_of_share(job, 0, 1, effort)
        else:
            if chosen == "normalized":
                job = normalized(
                    job, effort, list(map(cluster.result, share_out(row_sums_of_share, job)))
                )
            merge = partial(merge_forests, len(network.ids))
            forest = cluster.reduce(merge, share_out(forest_of_share, job), "Counting motifs")
    return Hierarchy(kind.record(network, forest))


def _run(work: Callable[..., Any], job: Any, share: int, n_shares: int) -> Any:
    with Workers(1) as workers:
        return work(job, share, n_shares, Effort(workers, None))


def _cliques_of_share(
    size: int, edges: Oriented, share: int, n_shares: int, effort: Effort
) -> Array:
    return clique_counts(edges, size, effort, share, n_shares)
