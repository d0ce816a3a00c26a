"""The pair weights of a network, and what counting them would cost."""

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING

import numpy as np

from tanglewood._engines.motifs.effort import Effort
from tanglewood._kinds.network import Network, planned
from tanglewood._runtime.arrays import Array
from tanglewood._runtime.limits import MAX_SECONDS
from tanglewood._runtime.workers import Workers
from tanglewood.motifs._motif import NetworkLike, Omega, Score, checked_scheme

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def pair_weights(
    G: NetworkLike,
    omega: Omega = "triangle",
    *,
    score: Score = "count",
    bipartite: bool = False,
    ids: Iterable[Hashable] | None = None,
    max_seconds: float | None = MAX_SECONDS,
    threads: int | None = None,
    progress: bool = False,
) -> "csr_array":
    """Give the weighted number of motif copies that hold each pair of vertices, adjacent or not.

    This stores every pair that has a weight, which `from_network` does not under single linkage.

    Parameters
    ----------
    G, omega, score, bipartite, ids, max_seconds
        As for `from_network`.

    Returns
    -------
    scipy.sparse.csr_array
        Symmetric, in the order of ``from_network(G).ids``. It holds int64 for plain counts and
        for ``score="any"``, and otherwise float64.

    References
    ----------
    *A classification of well-behaved graph clustering schemes*, Definition 6.5.

    Examples
    --------
    >>> pair_weights([(0, 1), (1, 2)], "P3").toarray().tolist()
    [[0, 1, 1], [1, 0, 1], [1, 1, 0]]
    """
    from scipy.sparse import csr_array

    if (scheme := checked_scheme(omega)).families:
        raise ValueError(f"{scheme.families[0]} is flat only: it has no counts; use from_network")
    kind = Network(score=score, motifs=scheme.described(), bipartite=bipartite)
    with Workers(threads, progress) as workers:
        network = kind.checked(G, ids, workers)
        a, b, level = kind.pair_weights(network, Effort(workers, max_seconds))
    values: Array = -level
    if score == "any" or (score == "count" and set(scheme.weights) <= {1.0}):
        values = values.astype(np.int64)
    n_items, both_ways = len(network.ids), (np.append(a, b), np.append(b, a))
    return csr_array((np.tile(values, 2), both_ways), shape=(n_items, n_items))


def estimate_seconds(
    G: NetworkLike,
    omega: Omega = "triangle",
    *,
    score: Score = "count",
    bipartite: bool = False,
    ids: Iterable[Hashable] | None = None,
    threads: int | None = None,
) -> float:
    """Estimate from a sample how long `from_network` would take to count the motifs.

    The figure is rough. With ``score="any"`` it is an upper estimate, since that search stops at
    the first copy; infinite families are left out of it.

    Parameters
    ----------
    G, omega, score, bipartite, ids
        As for `from_network`.

    References
    ----------
    Knuth, *Estimating the efficiency of backtrack programs*.

    Examples
    --------
    >>> estimate_seconds([(0, 1), (1, 2)], "P3") < 1
    True
    """
    kind = Network(score=score, motifs=checked_scheme(omega).described(), bipartite=bipartite)
    with Workers(threads) as workers:
        network = kind.checked(G, ids, workers)
        return planned(network, kind.scheme, kind.score, Effort(workers)).seconds
