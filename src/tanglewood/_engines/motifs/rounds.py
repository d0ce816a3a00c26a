"""Counting the rows of a job on threads, in rounds.

Between two rounds the caller can act on what was found: a forest takes the new links, and so lets
the next round drop more pairs.
"""

from collections.abc import Callable, Iterator
from typing import TypeVar

from tanglewood._engines.motifs.counters import BLOCK_ROWS, RowBlock, empty_blocks
from tanglewood._engines.motifs.effort import STEPS_PER_CALL, Effort, Partition, is_cancelled
from tanglewood._engines.motifs.jobs import RowJob
from tanglewood._runtime.arrays import Int32s

Result = TypeVar("Result")

# About two seconds. Each round ends with some threads waiting, which longer rounds make rarer;
# shorter ones pass on what was found sooner.
_STEPS_PER_ROUND = 30 * STEPS_PER_CALL
# A shorter job would not repay starting threads.
_ONE_THREAD_SECONDS = 1e-4


class RowStream:
    """One thread's rows, counted a few at a time by every motif's counter."""

    def __init__(self, job: RowJob, roots: Int32s, effort: Effort) -> None:
        self.waiting = roots
        self.blocks = empty_blocks(len(job.counters), job.graph.n_vertices)  # stacked by motif
        self._block_of_motif = list(map(RowBlock, *self.blocks))
        self._fills = [counter.for_thread(job.graph, effort) for counter in job.counters]
        self._n_to_try = BLOCK_ROWS if len(job.counters) == 1 else 1
        self._effort = effort

    def batches(self) -> Iterator[Int32s]:
        """Yield roots whose rows now stand in `blocks`, for at most one round's work."""
        steps, cancel_flag = 0.0, self._effort.cancel_flag
        while self.waiting.size and steps < _STEPS_PER_ROUND and not is_cancelled(cancel_flag):
            roots = self.waiting[: self._n_to_try]
            for fill, block in zip(self._fills, self._block_of_motif, strict=True):
                n_rows, taken = fill(roots, block)
                roots = roots[:n_rows]
                steps += taken
            if len(self._fills) > 1:
                # Rows that only some counters reached must be counted again, so grow slowly.
                self._n_to_try = min(roots.size + roots.size // 4 + 1, BLOCK_ROWS)
            self.waiting = self.waiting[roots.size :]
            self._effort.workers.advance(roots.size)
            yield roots


class Rounds:
    """The streams of one partition of a job."""

    def __init__(self, job: RowJob, effort: Effort, partition: Partition) -> None:
        # Roots come by falling degree, and are dealt out in turn, so that the work is even.
        roots = job.roots[partition.number :: partition.n_partitions]
        self._effort, self._is_quick = effort, job.seconds < _ONE_THREAD_SECONDS
        n_threads = min(1 if self._is_quick else effort.workers.threads, roots.size)
        self.streams = [
            RowStream(job, roots[thread::n_threads].copy(), effort) for thread in range(n_threads)
        ]
        effort.start_counting(job.seconds / partition.n_partitions, roots.size)

    @property
    def has_rows(self) -> bool:
        """Whether any row is still to be counted."""
        return any(stream.waiting.size for stream in self.streams)

    def run_one(self, work: Callable[[RowStream], Result]) -> list[Result]:
        """Give each stream that has rows to `work`, which takes some of its batches."""
        unfinished = [stream for stream in self.streams if stream.waiting.size]
        return self._effort.map(work, unfinished, self._is_quick)
