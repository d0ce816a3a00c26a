"""How many triangles hold each edge.

The vertices of highest degree, where triangles crowd, may form a *core* held as a bit matrix: an
edge's triangles within it are the common bits of two rows. Every other triangle is met once, at
its middle vertex.
"""

import numpy as np

from tanglewood._engines.motifs.graph import Oriented
from tanglewood._runtime.arrays import Counts, Items
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.lanes import popcount

_WORD = 64
_MOST_WORDS = 128  # in a row, so that the matrix stays in the processor's cache
_WORDS_PER_WEDGE = 9  # what one step of the scan costs where triangles crowd
_WORDS_PER_EDGE = 12  # what an edge of the core costs beside its words


def dense_core(edges: Oriented) -> Counts:
    """Give the bit matrix of the last vertices, as many as saves the most time; perhaps none."""
    size = _best_core_size(edges.start)
    core = np.zeros((size, -(-size // _WORD)), np.int64)
    _fill_core(edges, core)
    return core


@kernel
def _best_core_size(start: Items) -> int:
    n_items, saved, most_saved, best = start.size - 1, 0, 0, 0
    for size in range(1, min(n_items, _WORD * _MOST_WORDS) + 1):
        above = start[n_items - size + 1] - start[n_items - size]
        saved += _WORDS_PER_WEDGE * above * (above - 1) // 2
        words = size // _WORD + 1
        spent = (start[n_items] - start[n_items - size]) * (words + _WORDS_PER_EDGE) + size * words
        if saved - spent > most_saved:
            most_saved, best = saved - spent, size
    return best


@kernel
def _fill_core(edges: Oriented, core: Counts) -> None:
    lowest = edges.order.size - len(core)
    for edge in range(edges.start[lowest], edges.low.size):
        a, b = edges.low[edge] - lowest, edges.high[edge] - lowest
        core[a, b >> 6] |= 1 << (b & 63)
        core[b, a >> 6] |= 1 << (a & 63)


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
    edges: Oriented, core: Counts, first: int, step: int, copies: Items, edge_to: Items, hits: Items
) -> None:
    """Add the share of every `step`-th vertex from `first` to `copies`."""
    _, _, start, low, high, start_below, below = edges
    lowest = edge_to.size - len(core)
    first_in_core = start[lowest]
    for middle in range(first, edge_to.size, step):
        if middle >= lowest:
            own = core[middle - lowest]
            for edge in range(start[middle], start[middle + 1]):
                other, common = core[high[edge] - lowest], 0
                for word in range(own.size):
                    common += popcount(own[word] & other[word])
                copies[edge] += common
        if start_below[middle] == start_below[middle + 1] or start[middle] == start[middle + 1]:
            continue
        for edge in range(start[middle], start[middle + 1]):
            edge_to[high[edge]] = edge + 1
        for slot in range(start_below[middle], start_below[middle + 1]):
            base, n_hits = below[slot], 0
            if base >= first_in_core:
                continue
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
