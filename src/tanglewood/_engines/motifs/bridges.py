"""The bridges of a graph: the edges that lie on no cycle."""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.adjacency import Adjacency, entry_of
from tanglewood._runtime.arrays import Bools, Int32s, Int64s
from tanglewood._runtime.kernels import kernel


class _DepthFirst(NamedTuple):
    """For each vertex, the state of a depth-first search. The parents serve as its stack."""

    parent: Int32s
    cursor: Int64s  # the next entry of its list
    preorder: Int32s  # from 1; 0 until it is reached
    low: (
        Int32s  # the least `preorder` that its subtree so far reaches, by one edge outside the tree
    )


def without_bridges(graph: Adjacency) -> Adjacency:
    """Keep the edges that lie on cycles, in linear time."""
    state = _DepthFirst(
        parent=np.arange(graph.n_vertices, dtype=np.int32),
        cursor=graph.start.copy(),
        preorder=np.zeros(graph.n_vertices, np.int32),
        low=np.zeros(graph.n_vertices, np.int32),
    )
    is_on_cycle = np.ones(graph.neighbour.size, bool)
    _unflag_bridges(graph, state, is_on_cycle)
    return graph.filtered(is_on_cycle)


@kernel
def _unflag_bridges(graph: Adjacency, state: _DepthFirst, is_on_cycle: Bools) -> None:
    """Clear both entries of each tree edge from below which nothing reaches back above it."""
    parent, cursor, preorder, low = state
    n_reached = 0
    for root in range(preorder.size):
        if preorder[root]:
            continue
        n_reached += 1
        preorder[root] = low[root] = n_reached
        vertex = root
        while True:
            if cursor[vertex] < graph.start[vertex + 1]:
                other = graph.neighbour[cursor[vertex]]
                cursor[vertex] += 1
                if not preorder[other]:
                    n_reached += 1
                    preorder[other] = low[other] = n_reached
                    parent[other] = vertex
                    vertex = other
                elif other != parent[vertex]:
                    low[vertex] = min(low[vertex], preorder[other])
            elif vertex == root:
                break
            else:  # the subtree is finished, and its parent's cursor is just past the edge to it
                above = parent[vertex]
                low[above] = min(low[above], low[vertex])
                if low[vertex] > preorder[above]:
                    is_on_cycle[cursor[above] - 1] = False
                    is_on_cycle[entry_of(graph, vertex, above)] = False
                vertex = above
