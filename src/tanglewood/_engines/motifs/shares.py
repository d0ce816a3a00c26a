"""Running a prepared job, or one share of its rows. The forests of the shares merge."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from tanglewood._engines.forest.kruskal import spanning_forest
from tanglewood._engines.forest.merge_levels import merge_levels
from tanglewood._engines.forest.sieve import Sieve, beats, improves
from tanglewood._engines.forest.streaming import GrowingForest
from tanglewood._engines.motifs.effort import MAX_COUNT, STEPS_PER_CALL, Effort, too_many_copies
from tanglewood._engines.motifs.jobs import EdgeJob, Job, RowJob, counting_label
from tanglewood._engines.motifs.rows import (
    BLOCK_ROWS,
    CountedRows,
    Filler,
    StoredCounts,
    empty_blocks,
    sampled_steps,
)
from tanglewood._engines.motifs.squares import Squares
from tanglewood._runtime.arrays import (
    Counts,
    Floats,
    Items,
    Links,
    empty_links,
    join_links,
    renumbered,
    select_links,
)
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import square_root
from tanglewood._runtime.limits import require_memory
from tanglewood._runtime.sets import singletons

_STEPS_PER_ROUND = 30 * STEPS_PER_CALL
_LEAST_LINKS_PER_ROUND = 1 << 14
_ONE_THREAD_SECONDS = 1e-4
_SUM_CEILING = 2**62
_LITTLE_MEMORY = 2e9
_BYTES_PER_PAIR = 96  # at the peak of building a symmetric sparse array


# What a pair must beat, and first a cheap bound: each vertex's weakest link to one central vertex.
_Sieves = tuple[Sieve, Items]


class _Worker:
    """One thread's rows, with its working space."""

    def __init__(self, job: RowJob, rows: Items, effort: Effort) -> None:
        n_items = job.graph.order.size
        self.rows, self._job, self._effort = rows, job, effort
        self._fillers = [counter.filler(job.graph, effort) for counter in job.counters]
        self.blocks = empty_blocks(len(job.counters), n_items)
        self._own_blocks = list(map(CountedRows, *self.blocks))
        self._batch = BLOCK_ROWS if len(job.counters) == 1 else 1
        self._sums, self._touched = np.zeros(n_items), np.empty(n_items + 1, np.int32)
        self._kept = empty_links(self.blocks.column.size)

    def counted(self) -> Iterator[Items]:
        """Yield rows whose counts now stand in `blocks`, for about one round's work."""
        steps = 0.0
        while self.rows.size and steps < _STEPS_PER_ROUND and not self._effort.halt[0]:
            rows = self.rows[: self._batch]
            for fill, block in zip(self._fillers, self._own_blocks, strict=True):
                done, taken = fill(rows, block)
                rows, steps = rows[:done], steps + taken
            if len(self._fillers) > 1:  # rows that only some counters reached are counted again
                self._batch = min(rows.size + rows.size // 4 + 1, BLOCK_ROWS)
            self.rows = self.rows[rows.size :]
            self._effort.workers.advance(rows.size)
            yield rows

    def links(self, sieves: _Sieves) -> Links:
        """Count on until enough pairs have passed the sieve to improve it."""
        job, parts, total = self._job, [], 0
        for rows in self.counted():
            space = (self._sums, self._touched)
            size = _sift(rows, self.blocks, job.weights, job.strengths, sieves, space, self._kept)
            if size < 0:
                raise too_many_copies()
            parts.append(join_links([select_links(self._kept, slice(size))]))
            if (total := total + size) > max(self._sums.size, _LEAST_LINKS_PER_ROUND):
                break
        return join_links(parts)


def _rounds(
    job: RowJob, share: int, n_shares: int, effort: Effort
) -> Iterator[Callable[[Callable[[_Worker], Links]], list[Links]]]:
    """Yield, while rows are left, a function that runs one round of work on every worker."""
    rows = job.rows[share::n_shares]
    is_quick = job.seconds < _ONE_THREAD_SECONDS
    n_threads = min(1 if is_quick else effort.workers.threads, rows.size)
    team = [_Worker(job, rows[worker::n_threads].copy(), effort) for worker in range(n_threads)]
    effort.workers.stage(counting_label(job.seconds / n_shares), rows.size)
    while team := [worker for worker in team if worker.rows.size]:
        yield lambda work: effort.map(work, team, is_quick)


def _sieves(forest: GrowingForest) -> _Sieves:
    everyone = singletons(forest.n_items)
    to_hub = merge_levels(forest.sieve.numbers, everyone, np.full_like(everyone, everyone.size - 1))
    return forest.sieve, to_hub.clip(0, forest.links.level.size).astype(np.int32)


def _counted_by(job: RowJob, squares: Squares) -> RowJob:
    counters = (one if isinstance(one, StoredCounts) else squares for one in job.counters)
    return job._replace(counters=tuple(counters))


def forest_of_share(job: Job, share: int, n_shares: int, effort: Effort) -> Links:
    """Give the forest of one share of the rows, with ends as positions in the input."""
    if isinstance(job, EdgeJob):
        size = job.links.level.size
        part = slice(size * share // n_shares, size * (share + 1) // n_shares)
        links = select_links(job.links, part)
        links = renumbered(select_links(links, np.flatnonzero(links.level < 0)), job.order)
        return spanning_forest(job.order.size, *links, effort.workers)
    if job.squares:
        job = _counted_by(job, job.squares.headed(job.graph, job.strengths))
    forest = GrowingForest(job.graph.order.size, effort.workers, job.graph.order)
    for run in _rounds(job, share, n_shares, effort):
        forest.add(*run(partial(_Worker.links, sieves=_sieves(forest))))
    return renumbered(forest.links, job.graph.order)


def all_pairs(job: Job, effort: Effort) -> Links:
    """Give every pair that has a weight, once, with its ends as positions in the input."""
    if isinstance(job, EdgeJob):
        order, links = job.order, select_links(job.links, job.links.level < 0)
    else:
        order = job.graph.order
        if job.squares:
            effort.require(job.seconds * job.squares.saving)
        if _BYTES_PER_PAIR * order.size**2 > _LITTLE_MEMORY:
            n_pairs = effort.call(lambda: _sampled_pairs(job, effort))
            advice = "from_network finds the hierarchy without storing them"
            require_memory(_BYTES_PER_PAIR * n_pairs, "keeping every pair", advice)
        keep_all = partial(_Worker.links, sieves=_sieves(GrowingForest(order.size, effort.workers)))
        links = join_links(part for run in _rounds(job, 0, 1, effort) for part in run(keep_all))
    return renumbered(links, order)


def _sampled_pairs(job: RowJob, effort: Effort) -> float:
    """Estimate the pairs of the motif that has the most."""

    def pairs_of(fill: Filler) -> float:
        def count(rows: Items, block: CountedRows) -> tuple[int, float]:
            done = fill(rows, block)[0]
            return done, float(block.start[done])

        return sampled_steps(job.graph, job.rows, count)

    return max(pairs_of(counter.filler(job.graph, effort)) for counter in job.counters)


def row_sums_of_share(job: RowJob, share: int, n_shares: int, effort: Effort) -> Counts:
    """Give what one share adds to each motif's row sums; `normalized` takes all the shares'."""
    totals: dict[_Worker, Counts] = {}
    shape = (len(job.counters), job.graph.order.size)
    if job.squares:
        job = _counted_by(job, job.squares._replace(for_sums=True))

    def add_up(worker: _Worker) -> Links:
        if worker not in totals:
            totals[worker] = np.zeros(shape, np.int64)
        for rows in worker.counted():
            _add_rows(rows, worker.blocks, totals[worker])
        return empty_links()

    for run in _rounds(job, share, n_shares, effort):
        run(add_up)
    return _checked_total([np.zeros(shape, np.int64), *totals.values()])


def _checked_total(parts: list[Counts]) -> Counts:
    if sum(int(part.max(initial=0)) for part in parts) >= _SUM_CEILING:
        raise too_many_copies()
    return np.sum(parts, axis=0)


def normalized(job: Job, effort: Effort, row_sums: list[Counts] | None = None) -> Job:
    """Turn a job of all pairs into that of W / sqrt(s(u) s(v)), where s is the row sum."""
    if isinstance(job, EdgeJob):
        a, b, level = job.links
        sums = np.zeros((len(job.counts), job.order.size), np.int64)
        for counts, total in zip(job.counts, sums, strict=True):
            _add_edges(a, b, counts.astype(np.int64), total)
        strengths = _weighted(_checked_total([sums]), job.weights)
        scale = np.sqrt(strengths[a] * strengths[b])
        level = np.divide(level, scale, out=np.zeros_like(level), where=level < 0)
        return job._replace(links=Links(a, b, level), counts=())
    sums = _checked_total(row_sums or [row_sums_of_share(job, 0, 1, effort)])
    if job.squares:
        sums[[not isinstance(one, StoredCounts) for one in job.counters]] //= 2
    return job._replace(strengths=_weighted(sums, job.weights))


def _weighted(sums: Counts, weights: Floats) -> Floats:
    total = np.zeros(sums.shape[1])
    for counts, weight in zip(sums, weights, strict=True):
        total += counts * weight
    return total


@inline
def _add_capped(totals: Counts, item: int, copies: int) -> None:
    totals[item] = min(totals[item] + min(copies, _SUM_CEILING - 1), _SUM_CEILING)


@kernel
def _add_edges(a: Items, b: Items, copies: Counts, totals: Counts) -> None:
    for edge in range(a.size):
        _add_capped(totals, a[edge], copies[edge])
        _add_capped(totals, b[edge], copies[edge])


@kernel
def _add_rows(rows: Items, blocks: CountedRows, totals: Counts) -> None:
    for motif in range(len(totals)):
        for row in range(rows.size):
            for entry in range(blocks.start[motif, row], blocks.start[motif, row + 1]):
                _add_capped(totals[motif], rows[row], blocks.copies[motif, entry])
                _add_capped(totals[motif], blocks.column[motif, entry], blocks.copies[motif, entry])


@inline
def _offer(
    root: int, other: int, weight: float, strengths: Floats, sieves: _Sieves, kept: Links, size: int
) -> int:
    level = -weight
    if strengths.size:
        level /= square_root(strengths[root] * strengths[other])
    sieve, to_hub = sieves
    if not beats(sieve, max(to_hub[root], to_hub[other]), root, other, level):
        return size
    kept.a[size], kept.b[size], kept.level[size] = root, other, level
    return size + improves(sieve, root, other, level)


@kernel
def _sift(
    rows: Items,
    blocks: CountedRows,
    weights: Floats,
    strengths: Floats,
    sieves: _Sieves,
    space: tuple[Floats, Items],
    kept: Links,
) -> int:
    """Weigh the counts and keep the pairs that matter. Returns how many, or -1 on overflow."""
    sums, touched = space
    size = 0
    for row in range(rows.size):
        root, n_touched, most_in_all = rows[row], 0, 0
        for motif in range(weights.size):
            column, copies, most = blocks.column[motif], blocks.copies[motif], 0
            for entry in range(blocks.start[motif, row], blocks.start[motif, row + 1]):
                other, weight = column[entry], copies[entry] * weights[motif]
                most = max(most, copies[entry])
                if weights.size == 1:
                    size = _offer(root, other, weight, strengths, sieves, kept, size)
                else:
                    touched[n_touched] = other
                    n_touched += sums[other] == 0
                    sums[other] += weight
            most_in_all += min(most, MAX_COUNT)
            if most_in_all >= MAX_COUNT:
                return -1
        for other in touched[:n_touched]:
            size = _offer(root, other, sums[other], strengths, sieves, kept, size)
            sums[other] = 0
    return size
