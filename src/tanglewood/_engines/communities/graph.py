"""A graph with weights, and its aggregate: the smaller graph whose vertices are its parts.

Weights are whole numbers that add up to less than 2**53, so that every sum is exact, in any
order and even in float64.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.adjacency import adjacency
from tanglewood._engines.motifs.edges import InputEdges, OrientedEdges, edge_between, orient
from tanglewood._runtime.arrays import Float64s, Int32s, Int64s
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.sorting import stable_order

# Of a weight's ratio to the strongest. They are so few that the rounding errors of a change of
# units are lost, and enough for six digits.
_KEPT_BITS = 20
# Added before rounding down. With 0.5, a short binary fraction could lie on the very edge between
# two results, where the last bit would decide.
_ROUNDING_OFFSET = 0.4


class WeightedGraph(NamedTuple):
    """A graph without loops. Vertex v's *entries* are those from start[v] to start[v + 1]."""

    start: Int64s
    neighbour: Int32s  # of each entry
    weight: Int64s  # of each entry
    volume: Float64s  # of each vertex; in an aggregate, this still counts the edges inside its part

    @property
    def n_vertices(self) -> int:
        """The number of vertices, with those that have no edge."""
        return self.volume.size


class Partition(NamedTuple):
    """A partition of some graph, with its aggregate. Parts are numbered without gaps."""

    part: Int32s  # of each vertex
    aggregate: WeightedGraph

    @property
    def inside_fraction(self) -> float:
        """The fraction of the weight that lies inside parts."""
        return 1 - self.aggregate.weight.sum() / self.aggregate.volume.sum()

    @property
    def volume_fractions(self) -> Float64s:
        """The fraction of the volume in each part that has any."""
        volume = self.aggregate.volume
        return volume[volume > 0] / volume.sum()

    def modularity(self, resolution: float) -> float:
        """Give the partition's modularity."""
        return self.inside_fraction - resolution * (self.volume_fractions**2).sum()


def weighted_graph(network: InputEdges, weights: Float64s | None) -> tuple[WeightedGraph, Int32s]:
    """Drop loops, and add up repeated edges. Also give each vertex's item."""
    edges = orient(network)
    lists = adjacency(edges)
    top_bit = 52 - lists.neighbour.size.bit_length()  # so that all the entries sum to under 2**52
    has_repeats = edges.low.size < np.count_nonzero(network.a != network.b)
    if edges.low.size == 0 or (weights is None and not has_repeats):
        weight = np.full(lists.neighbour.size, 1 << top_bit)
        volume = lists.degree.astype(np.float64) * 2.0**top_bit
    else:
        weight = _as_whole_numbers(_totals(edges, network, weights), top_bit)[lists.edge]
        volume = np.asarray(np.bincount(lists.neighbour, weight, network.n_items), np.float64)
    return WeightedGraph(lists.start, lists.neighbour, weight, volume), edges.item


def _totals(edges: OrientedEdges, network: InputEdges, weights: Float64s | None) -> Float64s:
    """Add up the rows of each edge, in some unit. The order of the rows plays no part."""
    edge_of = np.full(network.a.size, -1, np.int32)
    _find_edges(edges, network, edge_of)
    is_edge = network.a != network.b
    edge_of = edge_of[is_edge]
    n_rows = np.bincount(edge_of)
    if weights is None:
        return n_rows.astype(np.float64)
    weights = weights[is_edge]
    weights = np.ldexp(weights, -np.frexp(weights.max())[1])  # so that no sum overflows
    # A sum of two terms is the same in either order. Longer ones go from the smallest term up.
    order = stable_order(weights) if n_rows.max() > 2 else slice(None)
    return np.asarray(np.bincount(edge_of[order], weights[order]), np.float64)


@kernel
def _find_edges(edges: OrientedEdges, network: InputEdges, edge_of: Int32s) -> None:
    for row in range(edge_of.size):
        one, other = edges.vertex[network.a[row]], edges.vertex[network.b[row]]
        if one != other:
            edge_of[row] = edge_between(edges, one, other)


def _as_whole_numbers(weights: Float64s, top_bit: int) -> Int64s:
    """Scale weights so that the strongest is ``2**top_bit``, and round them. None falls below 1."""
    fraction, exponent = np.frexp(weights / weights.max())
    kept = np.floor(fraction * 2**_KEPT_BITS + _ROUNDING_OFFSET)
    return np.ldexp(kept, exponent + top_bit - _KEPT_BITS).clip(1).astype(np.int64)


def aggregated(graph: WeightedGraph, part: Int32s) -> Partition:
    """Number the parts without gaps, in their order, and make their aggregate."""
    sizes = np.bincount(part)
    part = (np.cumsum(sizes > 0, dtype=np.int32) - 1)[part]
    first_member = np.append(0, np.cumsum(sizes[sizes > 0]))
    n_parts = first_member.size - 1
    aggregate = WeightedGraph(
        start=np.zeros(n_parts + 1, np.int64),
        neighbour=np.empty(graph.neighbour.size + 1, np.int32),  # an append writes one ahead
        weight=np.empty_like(graph.weight),
        volume=np.zeros(n_parts),
    )
    members, weight_into = np.empty_like(part), np.zeros(n_parts, np.int64)
    n_entries = _aggregate(graph, part, first_member, members, weight_into, aggregate)
    neighbour, weight = aggregate.neighbour[:n_entries], aggregate.weight[:n_entries]
    return Partition(part, aggregate._replace(neighbour=neighbour, weight=weight))


@kernel
def _aggregate(
    graph: WeightedGraph,
    part: Int32s,
    cursor: Int64s,
    members: Int32s,
    weight_into: Int64s,
    aggregate: WeightedGraph,
) -> int:
    """Sum the weights between parts, one part at a time, and give the number of entries.

    A counting sort first groups the vertices, which moves each part's `cursor` from its first
    member to past its last. `weight_into` is all 0 between one part and the next.
    """
    for vertex in range(part.size):
        members[cursor[part[vertex]]] = vertex
        cursor[part[vertex]] += 1
        aggregate.volume[part[vertex]] += graph.volume[vertex]

    first_member = n_entries = 0
    for own in range(aggregate.volume.size):
        weight_into[own] = 1  # as if listed already, so that it is never its own neighbour
        for vertex in members[first_member : cursor[own]]:
            for entry in range(graph.start[vertex], graph.start[vertex + 1]):
                other = part[graph.neighbour[entry]]
                aggregate.neighbour[n_entries] = other
                n_entries += weight_into[other] == 0  # branch-free: new parts come erratically
                weight_into[other] += graph.weight[entry]
        for entry in range(aggregate.start[own], n_entries):
            aggregate.weight[entry] = weight_into[aggregate.neighbour[entry]]
            weight_into[aggregate.neighbour[entry]] = 0
        weight_into[own] = 0
        aggregate.start[own + 1] = n_entries
        first_member = cursor[own]
    return n_entries
