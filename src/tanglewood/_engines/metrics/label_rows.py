"""Rows of integer labels as they were given: MinHash signatures, or short sequences.

Slicing them into `BitPlanes` can cost more than a whole search by the pigeonhole index. So single
pairs and signatures come from the raw rows, and the planes are made only once tiles are wanted.
"""

import threading
from typing import NamedTuple

import numpy as np

from tanglewood._engines.metrics.bit_planes import BitPlanes, Counting
from tanglewood._engines.metrics.label_codes import dense_codes
from tanglewood._engines.metrics.metric import Metric
from tanglewood._engines.metrics.positions import Positions, Signatures
from tanglewood._engines.metrics.tiles import Tile
from tanglewood._runtime.arrays import Array, Bools, Float64s, Int32s, Int64s, Links
from tanglewood._runtime.kernels import as_int64, kernel
from tanglewood._runtime.lanes import prefetch
from tanglewood._runtime.workers import Workers, spans

_HALF = 32  # the bits of one block's hash, two to a word
_LOOKAHEAD = 8
_ENTROPY_ROWS = 256


class _Signing(NamedTuple):
    """The positions, block by block, each with a random odd factor."""

    positions: Int32s
    factors: Array  # uint64
    starts: Int64s  # of each block, and one more


class LabelRows(Metric, Positions):
    """A level is the count of differing positions over `divisor`.

    If only some rows are `is_complete`, a label up to 0 is missing, and matches any.
    """

    def __init__(
        self, labels: Array, workers: Workers, *, divisor: int = 1, is_complete: Bools | None = None
    ) -> None:
        self.n_items, self.n_positions = labels.shape
        self._labels, self._divisor, self._threads = labels, divisor, workers.threads
        self.contents, self.positions, self.is_complete = labels, self, is_complete
        self._planes: BitPlanes | None = None
        self._slicing = threading.Lock()
        # Until the planes are known: a few for each 64 positions.
        self.seconds_per_pair = (4 + 4 * -(-self.n_positions // 64)) * 1e-10

    def sliced(self) -> BitPlanes:
        """Give the same metric as planes."""
        with self._slicing:
            if self._planes is None:
                with Workers(self._threads) as workers:
                    has_gaps = self.is_complete is not None
                    codes = dense_codes(self._labels, workers, zero_is_missing=has_gaps)
                    self._planes = BitPlanes(codes, Counting.DIFFERING, workers)
                self.seconds_per_pair = self._planes.seconds_per_pair
                self.tile_shape = self._planes.tile_shape
            return self._planes

    def prepare_prefilter(self, n_pairs: float, limit: float, workers: Workers) -> None:
        self.sliced()

    def to_levels(self, costs: Float64s) -> Float64s:
        return costs / self._divisor

    def block(self, rows: Int32s, columns: Int32s) -> Float64s:
        return self.sliced().block(rows, columns)

    def within_thresholds(self, tile: Tile) -> Links:
        return self.sliced().within_thresholds(tile)

    def pairs(self, a: Int32s, b: Int32s) -> Float64s:
        costs = np.empty(a.size)
        _fill_pairs(self._labels, self.is_complete, a, b, costs)
        return costs

    def n_shared(self, a: Int32s, b: Int32s) -> Int64s:
        """Count the positions that both rows have."""
        counts = np.full(a.size, self.n_positions)
        for at in spans(
            0 if self.is_complete is None else a.size, 1 + (1 << 18) // self.n_positions
        ):
            counts[at] = ((self._labels[a[at]] > 0) & (self._labels[b[at]] > 0)).sum(axis=1)
        return counts

    def entropies(self, sample: Int32s) -> Float64s:
        labels = self._labels[sample[:: sample.size // _ENTROPY_ROWS + 1]]
        n_alike = sum((labels[gap:] == labels[:-gap]).mean(axis=0) for gap in range(1, 5))
        return -np.log2(np.maximum(n_alike / 4, 1 / len(labels)))

    def signatures(self, rows: Int32s, block_of: Int32s, workers: Workers) -> Signatures:
        n_blocks, order = int(block_of.max()) + 1, np.argsort(block_of, kind="stable")
        factors = np.random.default_rng(0).integers(0, 2**64, order.size, np.uint64) | np.uint64(1)
        starts = np.searchsorted(block_of[order], np.arange(n_blocks + 1))
        signing = _Signing(order.astype(np.int32), factors, starts)
        words = np.empty((rows.size, (n_blocks + 1) // 2), np.int64)
        folds = np.empty((rows.size, 1 if self.n_positions <= 64 else 2), np.int64)
        workers.map(
            lambda at: _sign(self._labels, rows[at], signing, words[at], folds[at]),
            spans(rows.size, 1 + (1 << 20) // self.n_positions),
        )
        masks, blocks = np.zeros((n_blocks, words.shape[1]), np.uint64), np.arange(n_blocks)
        masks[blocks, blocks // 2] = np.uint64(2**_HALF - 1) << (blocks % 2 * _HALF).astype(
            np.uint64
        )
        return Signatures(words, masks.view(np.int64), folds)


@kernel
def _fill_pairs(labels: Array, gaps: Bools | None, a: Int32s, b: Int32s, costs: Float64s) -> None:
    width = labels.shape[1]
    for pair in range(costs.size):
        soon = min(pair + _LOOKAHEAD, costs.size - 1)
        prefetch(labels, a[soon] * width)
        prefetch(labels, b[soon] * width)
        x, y, differing = labels[a[pair]], labels[b[pair]], 0
        for at in range(width):  # no branch, so that it vectorises
            if gaps is None:
                differing += x[at] != y[at]
            else:
                differing += (x[at] != y[at]) & (x[at] > 0) & (y[at] > 0)
        costs[pair] = differing


@kernel
def _sign(labels: Array, rows: Int32s, signing: _Signing, words: Int64s, folds: Int64s) -> None:
    """Hash each block of each row, by multiplying and adding. A fold has one bit of each label."""
    top, half = np.uint64(63), np.uint64(_HALF)
    for at, row in enumerate(rows):
        own, even, odd = labels[row], np.uint64(0), np.uint64(0)
        for block in range(signing.starts.size - 1):
            total = np.uint64(0)
            for place in range(signing.starts[block], signing.starts[block + 1]):
                product = np.uint64(own[signing.positions[place]]) * signing.factors[place]
                total += product
                even, odd = odd, (even << np.uint64(1)) ^ (even >> top) ^ (product >> top)
            if block % 2:
                words[at, block // 2] |= as_int64(total >> half << half)
            else:
                words[at, block // 2] = as_int64(total >> half)
        if folds.shape[1] == 2:
            folds[at, 0], folds[at, 1] = as_int64(even), as_int64(odd)
        else:  # each has only its low half in use
            folds[at, 0] = as_int64(even << half | odd)
