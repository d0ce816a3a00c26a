"""A count that is ready to run. It holds only arrays, so that it can be sent to Dask.

A pair's *weight* is the sum, over the motifs, of its count times the motif's weight. Its level is
that negated, as a lower level is stronger in every engine.
"""

from typing import NamedTuple

from tanglewood._engines.motifs.adjacency import Adjacency
from tanglewood._engines.motifs.counters import PrecomputedCounter, RowCounter
from tanglewood._engines.motifs.four_cycles import FourCycleCounter
from tanglewood._runtime.arrays import Array, Float64s, Int32s, Links


class EdgeJob(NamedTuple):
    """A job in which only a few pairs matter, such as the edges. They are counted already."""

    item: Int32s  # of each vertex
    links: Links  # between vertices; level 0 is no link
    counts: tuple[Array, ...]  # for each motif, of each link
    motif_weights: Float64s


class RowJob(NamedTuple):
    """A job that counts one row of pairs at a time, and never stores them all."""

    graph: Adjacency
    roots: Int32s  # of the rows that may hold a count, by falling degree
    counters: tuple[RowCounter, ...]  # for each motif
    motif_weights: Float64s
    seconds: float  # the estimate
    row_sums: Float64s  # of the weights, to normalise by; empty for plain counts
    four_cycles: FourCycleCounter | None  # a shortcut, for when not every pair is wanted

    def counted_by(self, four_cycles: FourCycleCounter) -> "RowJob":
        """Put the shortcut in place of the counter of the one motif that is no clique."""
        counters = [
            counter if isinstance(counter, PrecomputedCounter) else four_cycles
            for counter in self.counters
        ]
        return self._replace(counters=tuple(counters))


Job = EdgeJob | RowJob
