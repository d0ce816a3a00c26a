"""What a metric that counts differing positions offers the pigeonhole index."""

from typing import NamedTuple

from tanglewood._runtime.arrays import Bools, Float64s, Int32s, Int64s
from tanglewood._runtime.workers import Workers


class Signatures(NamedTuple):
    """Some rows, for one way of dealing their positions into blocks.

    Two rows that agree on a block agree on the bits of their `words` that its mask picks. Their
    `folds` differ in no more bits than the rows do in positions.
    """

    words: Int64s  # (row, word)
    masks: Int64s  # (block, word)
    folds: Int64s  # (row, one or two words)


class Positions:
    """The raw rows of a metric whose cost, between complete rows, is their count of differences."""

    n_positions: int
    is_complete: Bools | None = None  # which rows lack no position, unless all do

    def entropies(self, sample: Int32s) -> Float64s:
        """Give each position's collision entropy: -log2 of the chance that two rows agree there."""
        raise NotImplementedError

    def signatures(self, rows: Int32s, block_of: Int32s, workers: Workers) -> Signatures:
        """Sign some rows, given the block of each position."""
        raise NotImplementedError
