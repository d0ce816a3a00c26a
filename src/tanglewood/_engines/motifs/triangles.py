"""How many triangles hold each edge.

Each triangle is met once, at its middle vertex.
"""

import numpy as np

from tanglewood._engines.motifs.graph import Oriented
from tanglewood._runtime.arrays import Items
from tanglewood._runtime.kernels import kernel


def triangle_space(edges: Oriented) -> tuple[Items, Items, Items]:
    """Allocate one thread's counts and scratch."""
    n_items = edges.order.size
    return (
        np.zeros(edges.low.size, np.int32),
        np.zeros(n_items, np.int32),
        np.empty(n_items, np.int32),
    )


@kernel
def count_triangles(
    edges: Oriented, first: int, step: int, copies: Items, edge_to: Items, hits: Items
) -> None:
    """Add the share of every `step`-th vertex from `first` to `copies`."""
    _, _, start, low, high, start_below, below = edges
    for middle in range(first, edge_to.size, step):
        if start_below[middle] == start_below[middle + 1] or start[middle] == start[middle + 1]:
            continue
        for edge in range(start[middle], start[middle + 1]):
            edge_to[high[edge]] = edge + 1
        for slot in range(start_below[middle], start_below[middle + 1]):
            base, n_hits = below[slot], 0
            for edge in range(base + 1, start[low[base] + 1]):  # the lowest one's list, from here
                hits[n_hits] = edge  # written always and kept by counting: no branch to miss
                n_hits += edge_to[high[edge]] != 0
            copies[base] += n_hits
            for hit in range(n_hits):
                edge = hits[hit]
                copies[edge] += 1
                copies[edge_to[high[edge]] - 1] += 1
        for edge in range(start[middle], start[middle + 1]):
            edge_to[high[edge]] = 0
