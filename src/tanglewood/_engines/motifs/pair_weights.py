"""Running a job: its counts become weighted links, which are all kept or make a spanning forest."""

from functools import partial
from typing import NamedTuple

import numpy as np

from tanglewood._engines.forest.cycle_test import CycleTest, beats, improves
from tanglewood._engines.forest.kruskal import spanning_forest
from tanglewood._engines.forest.merge_levels import merge_levels
from tanglewood._engines.forest.streaming import GrowingForest
from tanglewood._engines.motifs.counters import FillBlock, RowBlock, sampled_total
from tanglewood._engines.motifs.effort import (
    MAX_COUNT,
    WHOLE_JOB,
    Effort,
    Partition,
    too_many_copies,
)
from tanglewood._engines.motifs.jobs import EdgeJob, Job, RowJob
from tanglewood._engines.motifs.rounds import Rounds, RowStream
from tanglewood._runtime.arrays import (
    Float64s,
    Int32s,
    Links,
    copy_first,
    empty_links,
    join_links,
    renumbered,
    select_links,
)
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import square_root
from tanglewood._runtime.limits import require_memory

# A thread ends its round once it has more links than this, and than there are vertices. Fewer would
# not repay building the forest again; more would be tested against a forest that is out of date.
_LEAST_LINKS_PER_ROUND = 1 << 14
_BYTES_PER_PAIR = 96  # at the peak of building a symmetric sparse array
_LITTLE_MEMORY = 2e9  # bytes: if even every pair would fit in so few, the pairs are not estimated
_OVERFLOW = -1


class _CycleTest(NamedTuple):
    """Whether a pair is stronger than the weakest link on the forest's path between its ends.

    That path lies within the two ends' paths to any third vertex. So the weaker of two links that
    are known in advance is a quick first test, and a good one if the third vertex is a hub.
    """

    exact: CycleTest
    weakest_to_hub: Int32s  # for each vertex, a link's number: the higher, the weaker


class _Scratch(NamedTuple):
    """One thread's working space."""

    weight: Float64s  # [column]: the sum over the motifs so far; 0 between rows
    weighted: Int32s  # the columns whose `weight` is not 0
    links: Links  # room for every entry of the blocks


def forest_of_job(job: Job, effort: Effort, partition: Partition = WHOLE_JOB) -> Links:
    """Give the spanning forest, between items, of a job or one partition. Such forests merge."""
    if isinstance(job, EdgeJob):
        with_weight = np.flatnonzero(job.links.level < 0)
        links = select_links(job.links, with_weight[partition.number :: partition.n_partitions])
        return spanning_forest(job.item.size, *renumbered(links, job.item), effort.workers)
    if job.four_cycles:
        job = job.counted_by(job.four_cycles.with_representatives(job.graph, job.row_sums))
    # Ties go to the lowest items, and not to the lowest vertices.
    forest = GrowingForest(job.graph.n_vertices, effort.workers, job.graph.item)
    rounds = Rounds(job, effort, partition)
    scratch_of = {stream: _new_scratch(job, stream) for stream in rounds.streams}
    while rounds.has_rows:
        forest.add(*rounds.run_one(partial(_passing_links, job, _cycle_test(forest), scratch_of)))
    return renumbered(forest.links, job.graph.item)


def all_pairs(job: Job, effort: Effort) -> Links:
    """Give every pair of items that has a weight, once."""
    if isinstance(job, EdgeJob):
        return renumbered(select_links(job.links, job.links.level < 0), job.item)
    if job.four_cycles:  # the estimate counted on a shortcut that leaves pairs out
        effort.require(job.seconds * job.four_cycles.speedup)
    if _BYTES_PER_PAIR * job.graph.n_vertices**2 > _LITTLE_MEMORY:
        n_pairs = effort.call(partial(_estimate_pairs, job, effort))
        advice = "from_network finds the hierarchy without storing them"
        require_memory(_BYTES_PER_PAIR * n_pairs, "keeping every pair", advice)
    passes_all = _cycle_test(GrowingForest(job.graph.n_vertices, effort.workers))
    rounds, found = Rounds(job, effort, WHOLE_JOB), []
    scratch_of = {stream: _new_scratch(job, stream) for stream in rounds.streams}
    while rounds.has_rows:
        found += rounds.run_one(partial(_passing_links, job, passes_all, scratch_of))
    return renumbered(join_links(found), job.graph.item)


def _estimate_pairs(job: RowJob, effort: Effort) -> float:
    """Estimate the pairs of the motif that has the most."""

    def pairs_of(fill: FillBlock) -> float:
        def fill_and_count(roots: Int32s, block: RowBlock) -> tuple[int, float]:
            n_rows, _ = fill(roots, block)
            return n_rows, float(block.start[n_rows])

        return sampled_total(job.graph, job.roots, fill_and_count)

    return max(pairs_of(counter.for_thread(job.graph, effort)) for counter in job.counters)


def _cycle_test(forest: GrowingForest) -> _CycleTest:
    vertices = np.arange(forest.n_items, dtype=np.int32)
    hub = np.full_like(vertices, vertices.size - 1)  # the last vertex has the highest degree
    weakest = merge_levels(forest.cycle_test.numbers, vertices, hub)
    # Where there is no path, the number after the last link stands for one that any pair beats.
    return _CycleTest(forest.cycle_test, weakest.clip(0, forest.links.level.size).astype(np.int32))


def _new_scratch(job: RowJob, stream: RowStream) -> _Scratch:
    return _Scratch(
        weight=np.zeros(job.graph.n_vertices),
        weighted=np.empty(job.graph.n_vertices + 1, np.int32),
        links=empty_links(stream.blocks.column.size),
    )


def _passing_links(
    job: RowJob, test: _CycleTest, scratch_of: dict[RowStream, _Scratch], stream: RowStream
) -> Links:
    """Do one thread's part of a round, and give the pairs that pass the test."""
    scratch, found, n_found = scratch_of[stream], [], 0
    for roots in stream.batches():
        n_links = _weigh_rows(roots, stream.blocks, job.motif_weights, job.row_sums, test, scratch)
        if n_links == _OVERFLOW:
            raise too_many_copies()
        found.append(copy_first(scratch.links, n_links))
        n_found += n_links
        if n_found > max(job.graph.n_vertices, _LEAST_LINKS_PER_ROUND):
            break
    return join_links(found)


@inline
def _keep_if_passing(
    a: int, b: int, weight: float, row_sums: Float64s, test: _CycleTest, links: Links, n_links: int
) -> int:
    """Append a pair to `links` if it passes the test, and give their new number."""
    level = -weight
    if row_sums.size:
        level /= square_root(row_sums[a] * row_sums[b])
    weakest_nearby = max(test.weakest_to_hub[a], test.weakest_to_hub[b])
    if not beats(test.exact, weakest_nearby, a, b, level):
        return n_links
    links.a[n_links], links.b[n_links], links.level[n_links] = a, b, level
    return n_links + improves(test.exact, a, b, level)  # branch-free: what is left is a toss-up


@kernel
def _weigh_rows(
    roots: Int32s,
    blocks: RowBlock,
    motif_weights: Float64s,
    row_sums: Float64s,
    test: _CycleTest,
    scratch: _Scratch,
) -> int:
    """Turn stacked blocks of counts into the links that pass the test. Give how many.

    Gives `_OVERFLOW` if the counts of some pair might add up to `MAX_COUNT`. A pair's motifs are
    always added in the same order, so its level does not depend on which row holds it.
    """
    weight_of, weighted, links = scratch.weight, scratch.weighted, scratch.links
    n_links = 0
    for row in range(roots.size):
        root, n_weighted, sum_of_highest = roots[row], 0, 0
        for motif in range(motif_weights.size):
            column, copies, highest = blocks.column[motif], blocks.copies[motif], 0
            for entry in range(blocks.start[motif, row], blocks.start[motif, row + 1]):
                other, weight = column[entry], copies[entry] * motif_weights[motif]
                highest = max(highest, copies[entry])
                if motif_weights.size == 1:  # there is nothing to add up
                    n_links = _keep_if_passing(root, other, weight, row_sums, test, links, n_links)
                else:
                    weighted[n_weighted] = other
                    n_weighted += weight_of[other] == 0  # branch-free: new columns are scattered
                    weight_of[other] += weight
            sum_of_highest += min(highest, MAX_COUNT)
            if sum_of_highest >= MAX_COUNT:
                return _OVERFLOW
        for other in weighted[:n_weighted]:
            n_links = _keep_if_passing(
                root, other, weight_of[other], row_sums, test, links, n_links
            )
            weight_of[other] = 0
    return n_links
