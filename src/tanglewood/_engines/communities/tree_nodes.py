"""Of all the partitions into nodes of a tree, the one with the highest modularity.

Modularity is a sum over the parts. So the best partition of a node is the node itself, or else the
best partitions of its children, and one pass up the tree finds it.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.communities.graph import WeightedGraph
from tanglewood._engines.forest.merge_levels import MergeLevels, index_merge_levels, merge_level
from tanglewood._engines.tree.building import NO_PARENT, Tree
from tanglewood._runtime.arrays import Float64s, Int32s, Int64s, Links
from tanglewood._runtime.kernels import kernel

# Scores are integers, so that no sum depends on its order. No sum of them passes 1 + resolution in
# size, which is given this many units.
_UNITS = 2.0**60
_NO_NODE = -1


class NodeFractions(NamedTuple):
    """The fraction of a graph that each node of a tree holds."""

    inside: Float64s  # of the weight, in edges with both ends in the node
    volume: Float64s


class BestNodes(NamedTuple):
    """A partition into nodes."""

    part: Int32s  # of each item: the first item of its node
    modularity: float


def node_fractions(
    tree: Tree, forest: Links, node_of_link: Int32s, graph: WeightedGraph, item: Int32s
) -> NodeFractions:
    """Add up a graph whose vertices are the tree's items `item`, in O(1) time for each edge."""
    # Nodes are numbered upward. So with those numbers as levels, the merge level of two items is
    # their lowest common ancestor.
    ancestors = index_merge_levels(
        item.size, forest._replace(level=node_of_link.astype(np.float64))
    )
    of_vertices = ancestors._replace(place=ancestors.place[item])
    inside, volume = np.zeros((2, tree.parent.size))
    volume[item] = graph.volume
    _add_up(tree.parent, of_vertices, graph, inside, volume)
    total = graph.volume.sum()
    return NodeFractions(inside / total, volume / total)


@kernel
def _add_up(
    parent: Int32s, ancestors: MergeLevels, graph: WeightedGraph, inside: Float64s, volume: Float64s
) -> None:
    """Add each edge to its ends' lowest common ancestor, and then each node to its parent."""
    for vertex in range(graph.volume.size):
        for entry in range(graph.start[vertex], graph.start[vertex + 1]):
            if graph.neighbour[entry] < vertex:
                node = merge_level(ancestors, vertex, graph.neighbour[entry])
                if node < np.inf:  # else they are under different roots
                    inside[int(node)] += 2 * graph.weight[entry]
    for node in range(parent.size):  # a node comes before its parent, so it is complete
        if parent[node] != NO_PARENT:
            inside[parent[node]] += inside[node]
            volume[parent[node]] += volume[node]


def best_nodes(tree: Tree, fractions: NodeFractions, resolution: float) -> BestNodes:
    """Find the best partition, preferring a node to children that tie with it."""
    unit = (1 + resolution) / _UNITS
    own_score = ((fractions.inside - resolution * fractions.volume**2) / unit).astype(np.int64)
    chosen, first_item = np.empty_like(tree.parent), np.empty_like(tree.parent)
    score = _choose(tree, own_score, np.zeros_like(own_score), chosen, first_item)
    return BestNodes(first_item[chosen[tree.size == 1]], score * unit)


@kernel
def _choose(
    tree: Tree, own_score: Int64s, children_score: Int64s, chosen: Int32s, first_item: Int32s
) -> int:
    """Give the best score. `chosen` gets the part that holds each node, and `first_item` its name.

    Going up, `children_score` is complete when its node is reached, and `chosen` marks the nodes
    that are their own best partition. Going down, the highest such node takes all below it.
    """
    score = 0
    for node in range(chosen.size):
        if tree.size[node] == 1 or own_score[node] >= children_score[node]:
            chosen[node], best = node, own_score[node]
        else:
            chosen[node], best = _NO_NODE, children_score[node]
        if tree.parent[node] == NO_PARENT:
            score += best
        else:
            children_score[tree.parent[node]] += best

    for node in range(chosen.size - 1, -1, -1):
        if tree.parent[node] != NO_PARENT and chosen[tree.parent[node]] != _NO_NODE:
            chosen[node] = chosen[tree.parent[node]]
        if tree.size[node] == 1:
            first_item[chosen[node]] = node
    return score
