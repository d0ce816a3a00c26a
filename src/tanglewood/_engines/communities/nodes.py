"""The partition into tree nodes that has the highest modularity on a graph."""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.communities.graph import Weighted
from tanglewood._engines.forest.merge_levels import MergeLevels, index_merge_levels, merge_level
from tanglewood._engines.tree.building import Tree
from tanglewood._engines.tree.cuts import NOISE
from tanglewood._runtime.arrays import Float64s, Int32s, Int64s, Links
from tanglewood._runtime.kernels import kernel

_WHOLE = 2.0**60  # scores are counted in integers, so that no sum depends on its order


class NodeShares(NamedTuple):
    """The share of a graph that each node of a tree holds."""

    inside: Float64s  # of the weight, in edges with both ends in the node
    volume: Float64s  # of the sum of the degrees


def node_shares(
    tree: Tree, forest: Links, node_of_link: Int32s, graph: Weighted, items: Int32s
) -> NodeShares:
    """Add up a graph whose vertices are those `items` of the tree, in O(1) time for each edge."""
    # Nodes are numbered upward, so with those numbers as levels, two items merge at their node.
    by_node = index_merge_levels(items.size, forest._replace(level=node_of_link.astype(np.float64)))
    inside, volume = totals = np.zeros((2, tree.parent.size))
    volume[items] = graph.volume
    _add_up(tree.parent, by_node._replace(place=by_node.place[items]), graph, inside, volume)
    return NodeShares(*totals / graph.volume.sum())


@kernel
def _add_up(
    parent: Int32s, by_node: MergeLevels, graph: Weighted, inside: Float64s, volume: Float64s
) -> None:
    for vertex in range(graph.volume.size):
        for entry in range(graph.start[vertex], graph.start[vertex + 1]):
            if graph.ends[entry] < vertex:
                node = merge_level(by_node, vertex, graph.ends[entry])
                if node < np.inf:
                    inside[int(node)] += 2 * graph.weight[entry]
    for node in range(parent.size):
        if parent[node] >= 0:
            inside[parent[node]] += inside[node]
            volume[parent[node]] += volume[node]


def best_nodes(tree: Tree, shares: NodeShares, resolution: float) -> tuple[Int32s, float]:
    """Give the best partition and its modularity, preferring a node to children that tie."""
    unit = (1 + resolution) / _WHOLE
    own = ((shares.inside - resolution * shares.volume**2) / unit).astype(np.int64)
    chosen = np.empty_like(tree.parent)
    first_item = np.full_like(chosen, NOISE)
    score = _choose(tree, own, np.zeros_like(own), chosen, first_item)
    return first_item[chosen[tree.size == 1]], score * unit


@kernel
def _choose(tree: Tree, own: Int64s, below: Int64s, chosen: Int32s, first_item: Int32s) -> int:
    score = 0
    for node in range(chosen.size):
        is_whole = tree.size[node] == 1 or own[node] >= below[node]
        chosen[node] = node if is_whole else NOISE
        best = own[node] if is_whole else below[node]
        if tree.parent[node] >= 0:
            below[tree.parent[node]] += best
        else:
            score += best
    for node in range(chosen.size - 1, -1, -1):
        if tree.parent[node] >= 0 and chosen[tree.parent[node]] != NOISE:
            chosen[node] = chosen[tree.parent[node]]
        if tree.size[node] == 1:
            first_item[chosen[node]] = node
    return score
