"""How many triangles hold each edge, in O(m sqrt(m)) time.

A triangle low < middle < high is met once, at its middle vertex: the edges up from the middle are
marked, and the edges up from each lower neighbour are looked up in the marks.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.edges import OrientedEdges
from tanglewood._runtime.arrays import Int32s
from tanglewood._runtime.kernels import kernel


class TriangleScratch(NamedTuple):
    """One thread's counts, and its working space."""

    copies: Int32s  # for each edge; under the number of vertices, so int32 holds it
    mark: Int32s  # for each vertex, 1 + its edge from the middle vertex, or 0 for none
    closing: Int32s  # the edges from one low vertex to a marked one


def triangle_scratch(edges: OrientedEdges) -> TriangleScratch:
    """Allocate for one thread."""
    return TriangleScratch(
        copies=np.zeros(edges.low.size, np.int32),
        mark=np.zeros(edges.item.size, np.int32),
        closing=np.empty(edges.item.size, np.int32),
    )


@kernel
def count_triangles(edges: OrientedEdges, first: int, step: int, scratch: TriangleScratch) -> None:
    """Add the triangles whose middle vertex is in ``range(first, n, step)`` to their edges.

    All marks are 0 between one middle vertex and the next.
    """
    high, up_start, down_start = edges.high, edges.up_start, edges.down_start
    copies, mark, closing = scratch.copies, scratch.mark, scratch.closing
    for middle in range(first, edges.item.size, step):
        if down_start[middle] == down_start[middle + 1] or up_start[middle] == up_start[middle + 1]:
            continue
        for edge in range(up_start[middle], up_start[middle + 1]):
            mark[high[edge]] = edge + 1

        for place in range(down_start[middle], down_start[middle + 1]):
            low_to_middle, n_closing = edges.down_edge[place], 0
            # The low vertex's list is sorted, so its later edges are those that pass the middle.
            for edge in range(low_to_middle + 1, up_start[edges.low[low_to_middle] + 1]):
                closing[n_closing] = edge
                n_closing += mark[high[edge]] != 0  # branch-free: which wedges close is erratic
            copies[low_to_middle] += n_closing
            for triangle in range(n_closing):
                low_to_high = closing[triangle]
                copies[low_to_high] += 1
                copies[mark[high[low_to_high]] - 1] += 1

        for edge in range(up_start[middle], up_start[middle + 1]):
            mark[high[edge]] = 0
