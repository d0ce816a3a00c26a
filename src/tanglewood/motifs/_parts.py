"""The part of one vertex under a flat scheme."""

from collections.abc import Hashable, Iterable

from tanglewood._engines.motifs.edges import InputEdges
from tanglewood._engines.motifs.effort import Effort
from tanglewood._engines.motifs.families import flat_forest
from tanglewood._engines.motifs.patterns import is_connected
from tanglewood._inputs.graphs import checked_network
from tanglewood._runtime.arrays import Bools
from tanglewood._runtime.limits import MAX_SECONDS
from tanglewood._runtime.sets import singletons, unite_all
from tanglewood._runtime.workers import Workers
from tanglewood.motifs._motif import NetworkLike, Omega, checked_scheme


def part_of(
    G: NetworkLike,
    vertex: Hashable,
    omega: Omega = "triangle",
    *,
    ids: Iterable[Hashable] | None = None,
    max_seconds: float | None = MAX_SECONDS,
    threads: int | None = None,
    progress: bool = False,
) -> set[Hashable]:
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
        graph = checked_network(G, ids, workers, directed=scheme.is_directed)
        network, seed = InputEdges(len(graph.ids), graph.a, graph.b), graph.ids.position(vertex)
        if all(map(is_connected, scheme.patterns)):  # then no other component plays any part
            is_kept = _component_of(network, seed)[network.a]
            network = network._replace(a=network.a[is_kept], b=network.b[is_kept])
        forest = flat_forest(network, scheme, effort, seed)
    is_in_part = _component_of(InputEdges(network.n_items, forest.a, forest.b), seed)
    return set(graph.ids.values[is_in_part].tolist())


def _component_of(network: InputEdges, item: int) -> Bools:
    """Flag the items that some edges join to one."""
    root = singletons(network.n_items)
    unite_all(root, network.a, network.b)
    return root == root[item]
