"""Communities, from the nodes of a motif hierarchy to a partition of high modularity.

The nodes are the start, `resolution` chooses how fine the parts are, and `leiden` improves them.
All of it runs on vertices in the order that `ordering` gives.
"""

import math

import numpy as np

from tanglewood._engines.communities.graph import Weighted, contracted, modularity, simple_graph
from tanglewood._engines.communities.leiden import improved, moved
from tanglewood._engines.communities.nodes import best_nodes, node_shares
from tanglewood._engines.communities.ordering import first_twins, structural_order
from tanglewood._engines.communities.resolution import edges_per_vertex, fitted, own_resolution
from tanglewood._engines.tree.building import Tree
from tanglewood._engines.tree.cuts import first_members
from tanglewood._runtime.arrays import Floats, Items, Links
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.sets import flatten, singletons, unite
from tanglewood._runtime.workers import Workers

_ROOT_EDGES_PER_RESOLUTION = 6
_SHARP_MODULARITY = 0.5  # a hierarchy is sharp if its best nodes reach this,
_SHARP_AGREEMENT = 0.9  # and this share of the items is in the same node at a high resolution
_ROUNDING = 1e-12
_MOST_ROUNDS = 16
_LEAST_GAIN = 0.04  # of modularity, for which another round is made
_LEAST_SHAKEN_GAIN = 0.005  # faint communities take a round or two to show
_SMALL_GRAPH = 8192  # with fewer vertices, rounds are cheap and are made for less


def find_communities(
    tree: Tree,
    forest: Links,
    node_of_link: Items,
    a: Items,
    b: Items,
    weights: Floats | None,
    resolution: float,
    rank: Items,
    workers: Workers,
) -> Items:
    """Partition a graph on the tree's items into connected parts.

    Repeated edges add up, and loops do not count. `weights` are finite and positive.
    `resolution` scales the one chosen here; at 1, no set of tree nodes has a higher plain
    modularity. `rank` orders only the items that `structural_order` cannot tell apart.
    """
    graph, items = simple_graph(rank.size, a, b, weights)
    everyone = singletons(rank.size)
    if graph.ends.size == 0:
        return everyone
    shares = node_shares(tree, forest, node_of_link, graph, items)
    first_levels = np.append(tree.level, 0)[tree.parent[items]]
    order = structural_order(graph, first_levels, rank[items], workers)
    place = np.empty_like(everyone)
    place[order] = everyone
    graph, items = contracted(graph, place)[0], items[order]

    def nodes(at: float) -> tuple[Items, float]:
        partition, score = best_nodes(tree, shares, at)
        return first_members(partition[items], everyone), score

    # One stray link can chain two communities into a node, so start from small nodes.
    seeds, _ = nodes(max(1, math.sqrt(graph.ends.size / 2) / _ROOT_EDGES_PER_RESOLUTION))
    plain, score = nodes(1)
    is_sharp = score > _SHARP_MODULARITY and np.mean(plain == seeds) > _SHARP_AGREEMENT
    density = edges_per_vertex(graph)
    own, part, parts = own_resolution(graph, seeds, density, bool(is_sharp))
    part, parts = _optimised(graph, part, parts, own * resolution, density)
    twinned = part[first_twins(graph)]  # or ids would decide which twin goes where
    pieces = _connected(graph, twinned)
    if not np.array_equal(twinned, part):
        parts = contracted(graph, pieces)[0]
    # The best nodes are a floor, at the resolution nearest to 1 between the given and the used.
    at = max(resolution, min(own * resolution, 1))
    best, score = (plain, score) if at == 1 else nodes(at)
    if modularity(parts, at) < score - _ROUNDING:
        pieces = _connected(graph, moved(graph, best, at))
    place[items] = pieces
    return place


def _optimised(
    graph: Weighted, part: Items, parts: Weighted, resolution: float, density: float
) -> tuple[Items, Weighted]:
    """Improve a partition, given with the graph of its parts, for as long as that pays."""
    sweeps = max(6, 3 * (part.size.bit_length() - 12))  # faint blocks take log n to grow from noise
    for _ in range(_MOST_ROUNDS):
        # A sparse graph has countless local optima that are no better than a random graph's.
        is_stuck = fitted(parts, density).evidence < 1
        start = moved(graph, part, resolution, sweeps, shake=True) if is_stuck else part
        proposal = improved(graph, start, resolution)
        gain = modularity(proposal[1], resolution) - modularity(parts, resolution)
        if gain > 0:
            part, parts = proposal
        worthwhile = _LEAST_SHAKEN_GAIN if is_stuck else _LEAST_GAIN
        if gain < worthwhile * min(1, part.size / _SMALL_GRAPH) ** 2:
            break
    return part, parts


def _connected(graph: Weighted, part: Items) -> Items:
    pieces = singletons(part.size)
    _unite_within(graph, part, pieces)
    return pieces


@kernel
def _unite_within(graph: Weighted, part: Items, parent: Items) -> None:
    for vertex in range(part.size):
        for other in graph.ends[graph.start[vertex] : graph.start[vertex + 1]]:
            if (parent[other] != parent[vertex]) & (part[other] == part[vertex]):
                unite(parent, vertex, other)
    flatten(parent)
