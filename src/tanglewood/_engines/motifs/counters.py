"""What every counter of rows does, whatever its method, and how its cost is estimated.

The matrix of pair counts can be dense, so it is never held. A counter writes a few rows of it at a
time into a block, which is used and then overwritten.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from tanglewood._engines.motifs.adjacency import Adjacency
from tanglewood._engines.motifs.effort import STEPS_PER_CALL, Effort
from tanglewood._runtime.arrays import Int32s, Int64s
from tanglewood._runtime.kernels import inline, kernel

# A larger block takes fewer calls from Python, and a smaller one stays in the processor's cache.
BLOCK_ENTRIES = 1 << 15
BLOCK_ROWS = 1 << 13

# More rows would give a steadier estimate, and take longer to give it.
_SAMPLES_PER_STRATUM = 5
_STRATUM_GROWTH = 4


class RowBlock(NamedTuple):
    """The non-zero counts of some rows, in compressed sparse rows, with columns in any order.

    The matrix is symmetric, so the row of a vertex, its *root*, holds only the columns below it.
    """

    start: Int64s
    column: Int32s
    copies: Int64s


FillBlock = Callable[[Int32s, RowBlock], tuple[int, float]]
"""Counts the rows of the first few roots into a block. Returns how many, and the steps taken."""


class RowCounter(Protocol):
    """One motif's way of counting. It holds only arrays, so that it can be sent to Dask."""

    def for_thread(self, graph: Adjacency, effort: Effort) -> FillBlock:
        """Allocate one thread's working space, and give the function that uses it."""


@inline
def may_count_another(n_rows: int, roots: Int32s, n_entries: int, steps: float) -> bool:
    """Tell whether a kernel that has written so many rows and entries should go on."""
    return n_rows < roots.size and n_entries <= BLOCK_ENTRIES and steps < STEPS_PER_CALL


def empty_blocks(n_counters: int, n_vertices: int) -> RowBlock:
    """Allocate one block for each counter, stacked along a first axis."""
    # A last row may begin at `BLOCK_ENTRIES`, and a branch-free append writes one past the end.
    n_entries = min(BLOCK_ENTRIES, n_vertices**2) + n_vertices + 1
    return RowBlock(
        start=np.zeros((n_counters, min(BLOCK_ROWS, n_vertices) + 1), np.int64),
        column=np.empty((n_counters, n_entries), np.int32),
        copies=np.empty((n_counters, n_entries), np.int64),
    )


def empty_block(n_vertices: int) -> RowBlock:
    """Allocate one block."""
    return RowBlock._make(field[0] for field in empty_blocks(1, n_vertices))


def sampled_total(graph: Adjacency, roots: Int32s, fill: FillBlock, repeats: int = 1) -> float:
    """Estimate the steps that `fill` would report for all `roots`, from a stratified sample.

    The roots come by falling degree. A few hubs can cost more than all the rest, so the first
    stratum is counted whole, and each later one is larger. A `fill` that is itself a random
    estimate can be run on each sampled root several times.
    """
    block = empty_block(graph.n_vertices)
    most_rows = block.start.size - 1
    total, first, size = 0.0, 0, _SAMPLES_PER_STRATUM
    while first < roots.size:
        stratum = roots[first : first + size]
        stride = -(-stratum.size // _SAMPLES_PER_STRATUM)
        sample = np.tile(stratum[stride // 2 :: stride], repeats)
        weight = stratum.size / sample.size
        while sample.size:
            n_rows, steps = fill(sample[:most_rows], block)
            sample = sample[n_rows:]
            total += weight * steps
        first, size = first + size, _STRATUM_GROWTH * size
    return total


class PrecomputedCounter(NamedTuple):
    """The counter of a clique beside other motifs. Its pairs are edges, and are counted already."""

    copies: Int64s  # for each entry of the `EITHER` lists

    def for_thread(self, graph: Adjacency, effort: Effort) -> FillBlock:
        """Give the function that copies rows; it needs no working space."""
        return lambda roots, block: _copy_rows(graph, self.copies, roots, block)


@kernel
def _copy_rows(
    graph: Adjacency, copies: Int64s, roots: Int32s, block: RowBlock
) -> tuple[int, float]:
    """Copy each root's non-zero counts with lower vertices. An entry counts as a step."""
    n_rows = n_entries = 0
    while may_count_another(n_rows, roots, n_entries, n_entries):
        root = roots[n_rows]
        for entry in range(graph.start[root], graph.start[root + 1]):
            other = graph.neighbour[entry]
            block.column[n_entries], block.copies[n_entries] = other, copies[entry]
            n_entries += (other < root) & (copies[entry] != 0)  # branch-free: zeros are scattered
        n_rows += 1
        block.start[n_rows] = n_entries
    return n_rows, float(n_entries)
