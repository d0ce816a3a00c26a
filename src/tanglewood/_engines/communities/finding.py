"""Communities, from the nodes of a motif hierarchy to a partition of high modularity.

`tree_nodes` gives the start, `resolution` chooses how fine the parts are, and `leiden` improves
them. All of it runs on vertices that are numbered by `vertex_order`.
"""

import math

import numpy as np

from tanglewood._engines.communities.graph import (
    Partition,
    WeightedGraph,
    aggregated,
    weighted_graph,
)
from tanglewood._engines.communities.leiden import leiden, move_vertices
from tanglewood._engines.communities.resolution import (
    choose_resolution,
    effective_edges_per_vertex,
    planted_fit,
)
from tanglewood._engines.communities.tree_nodes import BestNodes, best_nodes, node_fractions
from tanglewood._engines.communities.vertex_order import first_equivalent, structural_order
from tanglewood._engines.motifs.edges import InputEdges
from tanglewood._engines.tree.building import Tree
from tanglewood._engines.tree.cuts import first_members
from tanglewood._runtime.arrays import Float64s, Int32s, Links, inverse_permutation
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.sets import flatten, singletons, unite
from tanglewood._runtime.workers import Workers

# The first nodes are chosen at the resolution sqrt(m) over this. They should be on the small side,
# since parts are later merged far more readily than split; but smaller ones take longer to merge.
_START_DIVISOR = 6
# A hierarchy is *sharp* if its best nodes reach this modularity, and this fraction of the vertices
# has the same node at the starting resolution. Lower values would trust it on more graphs.
_SHARP_MODULARITY = 0.5
_SHARP_AGREEMENT = 0.9
# Two ways to add up one modularity differ by less, so such a difference is no improvement.
_ROUNDING = 1e-12

# Rounds of Leiden's steps go on while one gains this much modularity. Less would give slightly
# better partitions, for many more rounds. Faint communities take a perturbed round or two to show.
_LEAST_GAIN = 0.04
_LEAST_PERTURBED_GAIN = 0.005
_SMALL_GRAPH = 8192  # with fewer vertices, rounds are cheap, and are made for less
_MOST_ROUNDS = 16


def find_communities(
    tree: Tree,
    forest: Links,
    node_of_link: Int32s,
    a: Int32s,
    b: Int32s,
    weights: Float64s | None,
    resolution: float,
    rank: Int32s,
    workers: Workers,
) -> Int32s:
    """Partition the graph of the edges from `a` to `b`, on the tree's items, into connected parts.

    Repeated edges add up, and loops do not count. `weights` are finite and positive.
    `resolution` scales the one chosen here; at 1, no set of tree nodes has a higher plain
    modularity. `rank` orders only the items that `structural_order` cannot tell apart.
    """
    graph, item = weighted_graph(InputEdges(rank.size, a, b), weights)
    vertices = np.arange(rank.size, dtype=np.int32)
    if graph.neighbour.size == 0:
        return vertices
    fractions = node_fractions(tree, forest, node_of_link, graph, item)

    first_merge_level = np.append(tree.level, 0)[tree.parent[item]]  # 0 for an item with no parent
    order = structural_order(graph, first_merge_level, rank[item], workers)
    graph, item = aggregated(graph, inverse_permutation(order)).aggregate, item[order]

    def nodes_at(at: float) -> BestNodes:
        """Give the best nodes as a partition of the vertices, named by their first members."""
        nodes = best_nodes(tree, fractions, at)
        return nodes._replace(part=first_members(nodes.part[item], vertices))

    plain = nodes_at(1)
    small = nodes_at(max(1, math.sqrt(graph.neighbour.size / 2) / _START_DIVISOR))
    edges_per_vertex = effective_edges_per_vertex(graph)
    chosen, partition = choose_resolution(
        graph, small.part, edges_per_vertex, _is_sharp(plain, small)
    )
    partition = _optimised(graph, partition, chosen * resolution, edges_per_vertex)

    # Structurally equivalent vertices go together, or their ids would decide which goes where.
    together = partition.part[first_equivalent(graph)]
    part = _components_of_parts(graph, together)
    if not np.array_equal(together, partition.part):  # components alone never lower modularity
        partition = aggregated(graph, part)

    # The result must be as good as the best nodes: at the resolution that is nearest to 1, from the
    # caller's to the one that was used.
    at = max(resolution, min(chosen * resolution, 1))
    nodes = plain if at == 1 else nodes_at(at)
    if partition.modularity(at) < nodes.modularity - _ROUNDING:
        part = _components_of_parts(graph, move_vertices(graph, nodes.part, at))

    part_of_item = np.empty_like(vertices)
    part_of_item[item] = part
    return part_of_item


def _is_sharp(plain: BestNodes, small: BestNodes) -> bool:
    """Tell whether the hierarchy has one clear set of communities, whatever the resolution."""
    if plain.modularity <= _SHARP_MODULARITY:
        return False
    return bool(np.mean(plain.part == small.part) > _SHARP_AGREEMENT)


def _optimised(
    graph: WeightedGraph, partition: Partition, resolution: float, edges_per_vertex: float
) -> Partition:
    """Improve a partition by rounds of Leiden's steps, for as long as that pays."""
    # Faint blocks take about log n passes to grow out of noise: 3 more for each doubling.
    n_passes = max(6, 3 * (graph.n_vertices.bit_length() - 12))
    for _ in range(_MOST_ROUNDS):
        # A sparse graph has countless local optima that are no better than a random graph's.
        is_stuck = planted_fit(partition, edges_per_vertex).evidence < 1
        start = partition.part
        if is_stuck:
            start = move_vertices(graph, start, resolution, n_passes, perturb=True)
        proposal = leiden(graph, start, resolution)
        gain = proposal.modularity(resolution) - partition.modularity(resolution)
        if gain > 0:
            partition = proposal
        least_gain = _LEAST_PERTURBED_GAIN if is_stuck else _LEAST_GAIN
        if gain < least_gain * min(1, graph.n_vertices / _SMALL_GRAPH) ** 2:
            break
    return partition


def _components_of_parts(graph: WeightedGraph, part: Int32s) -> Int32s:
    """Split each part that is not connected."""
    parent = singletons(part.size)
    _unite_within_parts(graph, part, parent)
    return parent


@kernel
def _unite_within_parts(graph: WeightedGraph, part: Int32s, parent: Int32s) -> None:
    """Join the ends of each edge inside a part, then point each vertex straight at its root."""
    for vertex in range(part.size):
        for other in graph.neighbour[graph.start[vertex] : graph.start[vertex + 1]]:
            # One branch for both tests: each alone is erratic, but together they seldom hold.
            if (parent[other] != parent[vertex]) & (part[other] == part[vertex]):
                unite(parent, vertex, other)
    flatten(parent)
