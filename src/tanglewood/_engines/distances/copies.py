"""Equal rows, which need to be compared only once."""

import numpy as np

from tanglewood._engines.distances.metric import Metric
from tanglewood._runtime.arrays import (
    Array,
    Int32s,
    Int64s,
    Links,
    Ranks,
    arange,
    inverse_permutation,
    renumbered,
    select_links,
)
from tanglewood._runtime.hashing import mixed
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.lanes import prefetch
from tanglewood._runtime.workers import Workers, spans


def _words(rows: Array) -> Array:
    size = next(size for size in (8, 4, 2, 1) if rows.shape[1] * rows.itemsize % size == 0)
    return np.ascontiguousarray(rows).view(f"u{size}")


def row_hashes(rows: Array, workers: Workers) -> Int64s:
    """Hash the bytes of each row."""
    words, hashes = _words(rows), np.empty(len(rows), np.int64)
    parts = spans(len(rows), 1 + (1 << 19) // max(words.shape[1], 1))
    workers.map(lambda at: _hash_rows(words[at], hashes[at]), parts)
    return hashes


@kernel
def _hash_rows(words: Array, hashes: Int64s) -> None:
    for row in range(len(words)):
        even, odd, size = 1, 2, words.shape[1]  # two chains, since each waits on itself
        for at in range(0, size - 1, 2):
            even, odd = mixed(even, words[row, at]), mixed(odd, words[row, at + 1])
        hashes[row] = mixed(
            mixed(mixed(even, words[row, size - 1] if size else 0), 0), mixed(odd, 0)
        )


def spare_copies(rows: Array, rank: Ranks, n_kept: int, workers: Workers) -> Int32s | None:
    """Give -1 for the `n_kept` lowest ranks of each row's copies, and for the rest the lowest.

    Gives None if a sample shows that copies are few.
    """
    n_rows = len(rows)
    picks = np.unique(np.random.default_rng(0).integers(0, n_rows, 6 * int(n_rows**0.5)))
    order = arange(n_rows) if rank is None else inverse_permutation(rank)
    if not (np.diff(np.sort(row_hashes(rows[order[picks]], workers))) == 0).any():
        return None
    slots, first = np.full(2 << n_rows.bit_length(), -1, np.int32), np.empty(n_rows, np.int32)
    table = slots, np.zeros(n_rows, np.int32)
    _find_copies(_words(rows), row_hashes(rows, workers), order, n_kept, table, first)
    return first


@kernel
def _find_copies(
    words: Array,
    hashes: Int64s,
    order: Int32s,
    n_kept: int,
    table: tuple[Int32s, Int32s],
    first: Int32s,
) -> None:
    (slots, n_seen), last = table, order.size - 1
    for place, row in enumerate(order):
        prefetch(slots, hashes[order[min(place + 32, last)]] & slots.size - 1)
        prefetch(
            words, slots[hashes[order[min(place + 16, last)]] & slots.size - 1] * words.shape[1]
        )
        slot = hashes[row] & slots.size - 1
        while slots[slot] >= 0:
            at = 0
            while at < words.shape[1] and words[slots[slot], at] == words[row, at]:
                at += 1
            if at == words.shape[1]:
                break
            slot = (slot + 1) & slots.size - 1
        original = slots[slot] = row if slots[slot] < 0 else slots[slot]
        first[row] = original if n_seen[original] >= n_kept else -1
        n_seen[original] += 1


def links_of_copies(metric: Metric, links: Links, first: Int32s, rank: Ranks) -> Links:
    """Link the `spare_copies`, which a forest's `links` leave out. All ends are ranks.

    A copy is a leaf. It goes to its first, unless that is just as near to a row of lower rank.
    """
    copies = np.flatnonzero(first >= 0).astype(np.int32)
    leaves = Links(first[copies], copies, np.zeros(copies.size))
    if not metric.is_zero_apart:
        leaves = leaves._replace(level=metric.pairs(leaves.a, leaves.a))
    leaves, target = renumbered(leaves, rank), arange(first.size)
    at_zero = select_links(links, np.flatnonzero(links.level == 0))
    np.minimum.at(target, np.maximum(at_zero.a, at_zero.b), np.minimum(at_zero.a, at_zero.b))
    return leaves._replace(a=target[leaves.a])
