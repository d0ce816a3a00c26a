"""Normalised weights: W(u, v) / sqrt(s(u) s(v)), where s is the row sum of W.

Each motif's row sums are added up as integers, so they do not depend on threads or partitions.
"""

import numpy as np

from tanglewood._engines.motifs.counters import PrecomputedCounter, RowBlock
from tanglewood._engines.motifs.effort import WHOLE_JOB, Effort, Partition, too_many_copies
from tanglewood._engines.motifs.jobs import EdgeJob, Job, RowJob
from tanglewood._engines.motifs.rounds import Rounds, RowStream
from tanglewood._runtime.arrays import Float64s, Int32s, Int64s, Links
from tanglewood._runtime.kernels import inline, kernel

_SATURATED = 2**62  # a sum sticks here, and is then refused. With any count below it, it fits int64


def normalized(job: Job, effort: Effort, partial_sums: list[Int64s] | None = None) -> Job:
    """Turn a job of all pairs into that of the normalised weights.

    `partial_sums` are the `partial_row_sums` of every partition, if those were run elsewhere.
    """
    if isinstance(job, EdgeJob):
        return _normalized_edges(job)
    sums = _checked_total(partial_sums or [partial_row_sums(job, effort)])
    if job.four_cycles:
        is_doubled = [not isinstance(counter, PrecomputedCounter) for counter in job.counters]
        sums[is_doubled] //= 2
    return job._replace(row_sums=_weighted(sums, job.motif_weights))


def _normalized_edges(job: EdgeJob) -> EdgeJob:
    a, b, level = job.links
    sums = np.zeros((len(job.counts), job.item.size), np.int64)
    for counts, own_sums in zip(job.counts, sums, strict=True):
        _add_edges(a, b, counts.astype(np.int64), own_sums)
    row_sums = _weighted(_checked_total([sums]), job.motif_weights)
    scale = np.sqrt(row_sums[a] * row_sums[b])
    level = np.divide(level, scale, out=np.zeros_like(level), where=level < 0)
    return job._replace(links=Links(a, b, level), counts=())


def partial_row_sums(job: RowJob, effort: Effort, partition: Partition = WHOLE_JOB) -> Int64s:
    """Give what one partition adds to the row sums, by motif and vertex."""
    if job.four_cycles:
        job = job.counted_by(job.four_cycles._replace(for_row_sums=True))
    shape = (len(job.counters), job.graph.n_vertices)
    rounds = Rounds(job, effort, partition)
    sums_of = {stream: np.zeros(shape, np.int64) for stream in rounds.streams}

    def add_up(stream: RowStream) -> None:
        for roots in stream.batches():
            _add_rows(roots, stream.blocks, sums_of[stream])

    while rounds.has_rows:
        rounds.run_one(add_up)
    return _checked_total([np.zeros(shape, np.int64), *sums_of.values()])


def _checked_total(parts: list[Int64s]) -> Int64s:
    if sum(int(part.max(initial=0)) for part in parts) >= _SATURATED:
        raise too_many_copies()
    return np.sum(parts, axis=0)


def _weighted(sums: Int64s, motif_weights: Float64s) -> Float64s:
    """Add the motifs one by one: a matrix product might round in another order."""
    total = np.zeros(sums.shape[1])
    for own_sums, weight in zip(sums, motif_weights, strict=True):
        total += own_sums * weight
    return total


@inline
def _add_to_ends(sums: Int64s, a: int, b: int, copies: int) -> None:
    addable = min(copies, _SATURATED - 1)
    sums[a] = min(sums[a] + addable, _SATURATED)
    sums[b] = min(sums[b] + addable, _SATURATED)


@kernel
def _add_edges(a: Int32s, b: Int32s, copies: Int64s, sums: Int64s) -> None:
    """Add each edge's count to the sums of both ends."""
    for edge in range(a.size):
        _add_to_ends(sums, a[edge], b[edge], copies[edge])


@kernel
def _add_rows(roots: Int32s, blocks: RowBlock, sums: Int64s) -> None:
    """Add each count in some stacked blocks to its motif's sums, at its root and its column."""
    for motif in range(len(sums)):
        start, column, copies = blocks.start[motif], blocks.column[motif], blocks.copies[motif]
        for row in range(roots.size):
            for entry in range(start[row], start[row + 1]):
                _add_to_ends(sums[motif], roots[row], column[entry], copies[entry])
