"""Blocks of rows of pair counts: what every counter writes, whatever its method."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from tanglewood._engines.motifs.effort import Effort
from tanglewood._engines.motifs.graph import Graph
from tanglewood._runtime.arrays import Counts, Items
from tanglewood._runtime.kernels import kernel

BLOCK_ENTRIES = 1 << 15  # a counter stops after the row that passes this many
BLOCK_ROWS = 1 << 13

_SAMPLES_PER_STRATUM = 5


class CountedRows(NamedTuple):
    """The non-zero counts of some rows u, with the vertices below u only."""

    start: Counts
    column: Items
    copies: Counts


Filler = Callable[[Items, CountedRows], tuple[int, float]]
"""Counts the first few of some rows into a block. Returns how many, and the steps taken."""


class Counter(Protocol):
    """One motif's way of counting. It holds only arrays, so it can be pickled."""

    def filler(self, graph: Graph, effort: Effort) -> Filler:
        """Set up one thread's working space."""


def empty_blocks(n_counters: int, n_items: int) -> CountedRows:
    """Allocate one block for each counter, stacked."""
    room = (n_counters, min(BLOCK_ENTRIES, n_items**2) + n_items + 1)
    start = np.zeros((n_counters, min(BLOCK_ROWS, n_items) + 1), np.int64)
    return CountedRows(start, np.empty(room, np.int32), np.empty(room, np.int64))


def empty_block(n_items: int) -> CountedRows:
    """Allocate one block."""
    return CountedRows(*(part[0] for part in empty_blocks(1, n_items)))


def sampled_steps(graph: Graph, rows: Items, fill: Filler, repeats: int = 1) -> float:
    """Estimate the steps of all rows, heaviest first, from strata that grow fourfold."""
    block, total, first, size = empty_block(graph.order.size), 0.0, 0, _SAMPLES_PER_STRATUM
    while first < rows.size:
        stratum = rows[first : first + size]
        stride = -(-stratum.size // _SAMPLES_PER_STRATUM)
        sample = np.tile(stratum[stride // 2 :: stride], repeats)
        weight = stratum.size / sample.size
        while sample.size:
            done, steps = fill(sample[: block.start.size - 1], block)
            sample, total = sample[done:], total + weight * steps
        first, size = first + size, 4 * size
    return total


def busy_rows(graph: Graph) -> Items:
    """List the vertices that have neighbours, heaviest first."""
    degree = np.diff(graph.start[: graph.order.size + 1])
    return np.flatnonzero(degree)[::-1].astype(np.int32)


class StoredCounts(NamedTuple):
    """The counter of a motif whose pairs are all edges, and have been counted already."""

    copies: Counts  # for each entry of the graph's `EITHER` lists

    def filler(self, graph: Graph, effort: Effort) -> Filler:
        """Set up one thread's working space."""
        return lambda rows, block: _copy_rows(graph, self.copies, rows, block)


@kernel
def _copy_rows(graph: Graph, copies: Counts, rows: Items, block: CountedRows) -> tuple[int, float]:
    done = used = 0
    while done < rows.size and used <= BLOCK_ENTRIES:
        root = rows[done]
        for slot in range(graph.start[root], graph.start[root + 1]):
            block.column[used], block.copies[used] = graph.ends[slot], copies[slot]
            used += (graph.ends[slot] < root) & (copies[slot] != 0)
        done += 1
        block.start[done] = used
    return done, float(used)
