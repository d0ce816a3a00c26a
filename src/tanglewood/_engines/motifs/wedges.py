"""The counts of the wedge, or path on three vertices, for only the pairs that a forest can need.

Take a pair u, v that is no edge, with c common neighbours: it is in c wedges. The edge from u to a
common neighbour w is in ``deg(u) + deg(w) - 2`` wedges, which is at least c, and so is that from w
to v. So the pair is never stronger than the route through w, and can tie only if w has degree 2,
and u or v has no other neighbours than the common ones.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.adjacency import adjacency
from tanglewood._engines.motifs.edges import OrientedEdges
from tanglewood._engines.motifs.patterns import Pattern
from tanglewood._runtime.arrays import Int32s, Int64s


class EndPairs(NamedTuple):
    """The pairs that have common neighbours of degree 2."""

    a: Int32s
    b: Int32s
    n_middles: Int64s  # how many such neighbours


def is_wedge(pattern: Pattern) -> bool:
    """Tell whether a connected, undirected pattern is the wedge."""
    return pattern.size == 3 and len(pattern.edges) == 2


def wedges_along_edges(edges: OrientedEdges) -> Int64s:
    """Count the wedges that use each edge. Its ends are also in one more for each triangle."""
    degree = np.diff(edges.up_start).astype(np.int64) + np.diff(edges.down_start)
    return degree[edges.low] + degree[edges.high] - 2


def pairs_that_may_tie(edges: OrientedEdges) -> EndPairs:
    """Count the wedges whose middle has degree 2, by their two ends.

    That is a pair's whole count wherever the pair could be in the forest. Elsewhere it may be too
    low, which only makes a pair that is not needed weaker still.
    """
    graph = adjacency(edges)
    first_entry = graph.start[:-1][graph.degree == 2]
    packed = graph.neighbour[first_entry].astype(np.int64) << 32 | graph.neighbour[first_entry + 1]
    packed, n_middles = np.unique(packed, return_counts=True)
    return EndPairs((packed >> 32).astype(np.int32), packed.astype(np.int32), n_middles)
