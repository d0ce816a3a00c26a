"""The part of one vertex under a flat scheme."""

from collections.abc import Hashable, Iterable
from typing import Any

from tanglewood._engines.counting.effort import Effort
from tanglewood._engines.counting.families import flat_forest
from tanglewood._engines.counting.patterns import is_connected
from tanglewood._inputs.graphs import checked_network
from tanglewood._runtime.arrays import Flags, Items
from tanglewood._runtime.limits import MAX_SECONDS
from tanglewood._runtime.sets import singletons, unite_all
from tanglewood._runtime.workers import Workers
from tanglewood.motifs._motif import NetworkLike, Omega, checked_scheme


def _joined_to(n_items: int, a: Items, b: Items, item: int) -> Flags:
    root = singletons(n_items)
    unite_all(root, a, b)
    return root == root[item]


def part_of(
    G: NetworkLike,
    vertex: Hashable,
    omega: Omega = "triangle",
    *,
    ids: Iterable[Hashable] | None = None,
    max_seconds: float | None = MAX_SECONDS,
    threads: int | None = None,
    progress: bool = False,
) -> set[Any]:
    """Give the cluster of one vertex in ``from_network(G, omega, score="any")``, as a set of ids.

    Reading `G` takes linear time. Copies are then sought only through the edges that leave the
    part as it grows. A family is sought in the vertex's component, a disconnected motif anywhere.

    Parameters
    ----------
    G, omega, ids, max_seconds
        As for `from_network`.
    vertex : id
        The vertex whose part is wanted.

    References
    ----------
    *A classification of well-behaved graph clustering schemes*, Algorithm 1.

    Examples
    --------
    >>> sorted(part_of([(0, 1), (1, 2), (2, 0), (2, 3)], 0, "triangle"))
    [0, 1, 2]
    """
    scheme = checked_scheme(omega)
    with Workers(threads, progress) as workers:
        effort = Effort(workers, max_seconds)
        found, a, b, *_ = checked_network(G, ids, workers, directed=scheme.is_directed)
        seed = found.position(vertex)
        if all(map(is_connected, scheme.patterns)):
            is_near = _joined_to(len(found), a, b, seed)[a]
            a, b = a[is_near], b[is_near]
        forest = flat_forest(len(found), a, b, scheme, effort, seed)
    return set(found.values[_joined_to(len(found), forest.a, forest.b, seed)].tolist())
