"""Planning an index by estimated cost, and searching all its tables.

More blocks make more tables, with shorter runs of equal keys. Real bits are skewed and correlated,
so the runs are not worked out but counted, in a few tables of a sample.
"""

import heapq
import math
from collections.abc import Iterator
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from tanglewood._engines.brute.neighbours import pairs_within
from tanglewood._engines.brute.tiling import Pairing
from tanglewood._engines.metrics.metric import Metric
from tanglewood._engines.metrics.positions import Positions
from tanglewood._engines.pigeonhole.tables import TableSearch
from tanglewood._runtime.arrays import Float64s, Int32s, Links, select_links
from tanglewood._runtime.workers import Workers, spans

# Rough costs on one core.
_SECONDS_PER_SORTED = 1.2e-8  # one row, in one table
_SECONDS_PER_COMPARED = 6e-11  # two folds
_SECONDS_PER_NEAR = 4e-8  # a pair that they let through, whose rows are fetched
_SECONDS_PER_TABLE = 1e-4
_LEAST_SECONDS = 0.02  # for all pairs; planning takes a few milliseconds

_MOST_SPARE_BLOCKS = 4  # beyond the radius
_TABLES_TRIED = 4
_SMALLEST_SAMPLE, _LARGEST_SAMPLE, _SAMPLE_SHARE = 256, 1 << 14, 1 / 128
_PAIRS_AT_ONCE = 1 << 28  # of rows that lack a position


class Plan(NamedTuple):
    """How to deal the positions, and what the search is expected to take and to find."""

    radius: int
    block_of: Int32s
    seconds: float
    close_share: float  # of all pairs, at most


def plan_for(metric: Metric, pairing: Pairing, limit: float) -> Plan | None:
    """Plan the index for the pairs up to the cost `limit`; or None, if all pairs are as quick."""
    positions, seconds_per_pair = metric.positions, metric.seconds_per_filtered_pair
    if positions is None or limit >= positions.n_positions:
        return None
    complete, radius = _complete(positions, pairing), int(limit)
    # The index takes only complete rows, so it can save only the time of their pairs.
    if (to_beat := complete.size * seconds_per_pair) < _LEAST_SECONDS:
        return None
    rows = _rows_of(complete)
    size = min(
        np.clip(int(rows.size * _SAMPLE_SHARE), _SMALLEST_SAMPLE, _LARGEST_SAMPLE), rows.size
    )
    sample = np.sort(np.random.default_rng(0).choice(rows, size, replace=False))
    entropies, best = positions.entropies(sample), None
    for n_spare in range(1, min(_MOST_SPARE_BLOCKS, positions.n_positions - radius) + 1):
        n_tables = math.comb(radius + n_spare, n_spare)
        sorting = n_tables * (rows.size * _SECONDS_PER_SORTED + _SECONDS_PER_TABLE)
        if sorting > to_beat:
            break
        block_of = _dealt(entropies, radius + n_spare)
        compared, near, first = _shares_in_a_table(positions, sample, block_of, radius)
        per_pair = n_tables * (compared * _SECONDS_PER_COMPARED + near * _SECONDS_PER_NEAR)
        if (seconds := sorting + complete.size * per_pair) < to_beat:
            best, to_beat = Plan(radius, block_of, seconds, max(near, n_tables * first)), seconds
    return best


def _complete(positions: Positions, pairing: Pairing) -> Pairing:
    if (is_complete := positions.is_complete) is None:
        return pairing
    items, others = pairing
    return Pairing(
        items[is_complete[items]], None if others is None else others[is_complete[others]]
    )


def _rows_of(pairing: Pairing) -> Int32s:
    """Across two sets the others come first, as a table's items do."""
    return pairing.items if pairing.others is None else np.append(pairing.others, pairing.items)


def _dealt(entropies: Float64s, n_blocks: int) -> Int32s:
    """Give each position, the most telling first, to the block that has the least entropy."""
    block_of = np.empty(entropies.size, np.int32)
    blocks = [(0.0, 0, block) for block in range(n_blocks)]  # the entropy, and the positions
    # Rounding keeps like positions in their order, so that neighbours go to different blocks.
    for position in np.argsort(-entropies.round(1), kind="stable").tolist():
        entropy, count, block_of[position] = blocks[0]
        heapq.heapreplace(blocks, (entropy + entropies[position], count + 1, blocks[0][2]))
    return block_of


def _tables(block_of: Int32s, radius: int) -> Iterator[tuple[int, ...]]:
    n_blocks = int(block_of.max()) + 1
    return combinations(range(n_blocks), n_blocks - radius)


def _shares_in_a_table(
    positions: Positions, sample: Int32s, block_of: Int32s, radius: int
) -> tuple[float, float, float]:
    """Give the shares of a sample's pairs that a table compares, lets through, and gives."""
    signatures = positions.signatures(sample, block_of, Workers(1))
    tables = list(_tables(block_of, radius))
    tried, counts = tables[:: -(-len(tables) // _TABLES_TRIED)], np.zeros(3)
    for blocks in tried:
        search = TableSearch(signatures, np.array(blocks), sample.size, radius)
        while not search.is_done:
            counts[2] += search.next_pairs()[0].size
        counts[:2] += search.cursor.n_compared, search.cursor.n_near
    compared, near, first = counts / (len(tried) * math.comb(sample.size, 2))
    return compared, near, first


def close_pairs(
    metric: Metric, plan: Plan, pairing: Pairing, limit: float, workers: Workers
) -> Iterator[Links]:
    """Yield each pair up to the cost `limit` once, in parts. Across two sets, `a` is an item."""
    assert metric.positions is not None
    complete = _complete(metric.positions, pairing)
    yield from _by_tables(metric, metric.positions, plan, complete, limit, workers)
    if metric.positions.is_complete is None:
        return
    # A missing position matches anything, so a row with one is compared with all.
    lacking = pairing.items[~metric.positions.is_complete[pairing.items]]
    if pairing.others is None:
        rest = [Pairing(lacking, complete.items)]
        rest += [Pairing(lacking[at]) for at in _bands(lacking.size, lacking.size)]
        rest += [
            Pairing(lacking[at], lacking[at.stop :]) for at in _bands(lacking.size, lacking.size)
        ]
    else:
        others = pairing.others[~metric.positions.is_complete[pairing.others]]
        rest = [Pairing(lacking, pairing.others), Pairing(complete.items, others)]
    for items, columns in rest:
        for at in _bands(items.size, 1 if columns is None else columns.size):
            if columns is None or columns.size:
                metric.prepare_prefilter(Pairing(items, columns).size, limit, workers)
                yield pairs_within(metric, Pairing(items[at], columns), limit, workers)


def _bands(n_rows: int, n_columns: int) -> list[slice]:
    return spans(n_rows, max(256, _PAIRS_AT_ONCE // max(n_columns, 1)))


def _by_tables(
    metric: Metric,
    positions: Positions,
    plan: Plan,
    pairing: Pairing,
    limit: float,
    workers: Workers,
) -> Iterator[Links]:
    """Keep a table going on each thread, and yield what they find after each turn."""
    rows = _rows_of(pairing)
    if not pairing.size:
        return
    n_items = rows.size if pairing.others is None else pairing.others.size
    signatures = positions.signatures(rows, plan.block_of, workers)

    def advance(task: TableSearch | tuple[int, ...]) -> tuple[TableSearch | None, Links]:
        if not isinstance(task, TableSearch):
            task = TableSearch(signatures, np.array(task), n_items, plan.radius)
        a, b = (rows[places] for places in task.next_pairs())
        links = Links(a, b, metric.pairs(a, b))
        return None if task.is_done else task, select_links(links, links.level <= limit)

    waiting = _tables(plan.block_of, plan.radius)
    running: list[TableSearch | tuple[int, ...]] = []
    n_blocks = int(plan.block_of.max()) + 1
    workers.stage("Searching the index", math.comb(n_blocks, plan.radius))
    # Tables that are soon done go several to a thread, so that none waits for the slowest.
    n_at_once = workers.threads * int(np.clip(2_000_000 // rows.size, 1, 8))
    while tasks := running + list(islice(waiting, n_at_once - len(running))):
        searches, found = zip(*workers.map(advance, tasks), strict=True)
        running = [search for search in searches if search is not None]
        workers.advance(len(tasks) - len(running))
        yield from found
