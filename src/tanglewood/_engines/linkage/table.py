"""A square table of the linkage sums between all clusters.

A merge joins two rows at once. Each other row joins the two columns only when it is next read, from
a log of the merges, so nothing ever walks down a column.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.linkage.clusters import Clusters, Neighbour, as_fraction, joined
from tanglewood._runtime.arrays import Array, Float64s, Int32s
from tanglewood._runtime.kernels import inline
from tanglewood._runtime.lanes import (
    WIDTH,
    load,
    lowest_bit,
    popcount,
    prefetch,
    reduce_min,
    store,
    to_bits,
    where,
)

_KEPT, _GONE = range(2)
_CELLS_PER_PREFETCH = 64  # a log of more merges than one for so many cells touches most of a row
_ROUNDING = 1e-15  # over the two roundings, of 2**-53 each, between a quotient and a product


class Table(NamedTuple):
    """Slots are in the order of their ranks."""

    sums: Array  # (slot, slot), with padded rows
    within: Float64s  # the sum of each cluster's own pairs; padded
    log: Int32s  # (merge, the slot kept or the slot gone)
    n_logged: Int32s  # one number
    n_applied: Int32s  # merges, for each row

    @property
    def steps_per_search(self) -> int:
        """Roughly."""
        return len(self.sums)


def table_of(sums: Array) -> Table:
    """Take over symmetric sums, whose diagonal is of each cluster's own pairs."""
    n_slots = len(sums)
    return Table(
        sums=sums,
        within=np.append(sums.diagonal(), np.zeros(WIDTH)),
        log=np.empty((n_slots, 2), np.int32),
        n_logged=np.zeros(1, np.int32),
        n_applied=np.zeros(n_slots, np.int32),
    )


@inline
def apply_log(method: int, table: Table, slot: int) -> None:
    """Join a row's columns for each merge since it was last read."""
    row = table.sums[slot]
    if table.n_logged[0] - table.n_applied[slot] > row.size // _CELLS_PER_PREFETCH:
        for cell in range(0, row.size, 8):  # the log reads a cold row at random
            prefetch(row, cell)
    for merge in range(table.n_applied[slot], table.n_logged[0]):
        kept, gone = table.log[merge, _KEPT], table.log[merge, _GONE]
        row[kept] = joined(method, row[kept], row[gone])
    table.n_applied[slot] = table.n_logged[0]


@inline
def nearest_in_table(method: int, table: Table, clusters: Clusters, slot: int) -> Neighbour:
    """Read a cluster's whole row. An empty slot has a size of NaN, which fails every comparison."""
    apply_log(method, table, slot)
    table.sums[slot, slot] = np.inf
    size, within = clusters.size[slot], table.within[slot]
    nearest, best, is_tied = -1, np.inf, False
    threshold = 1e308  # a little above `best`, but finite: an infinite value is no link
    for first in range(0, len(table.sums), WIDTH):
        sums, sizes = load(table.sums[slot], first), load(clusters.size, first)
        above, below = as_fraction(method, sums, size, sizes, within, load(table.within, first))
        if to_bits(above <= below * threshold):  # dividing is slow, and seldom needed
            values = where(below >= 0.0, above / below, np.inf)
            value = reduce_min(values)
            lanes = to_bits(values <= value)
            if value < best:
                nearest, best, is_tied = first + lowest_bit(lanes), value, popcount(lanes) > 1
                threshold = value + abs(value) * _ROUNDING
            elif value == best:
                is_tied = True
    return Neighbour(nearest, best, is_tied)


@inline
def merge_in_table(method: int, table: Table, kept: int, gone: int) -> None:
    """Join the rows of two slots, and log that for the columns."""
    apply_log(method, table, kept)
    apply_log(method, table, gone)
    own, other = table.sums[kept], table.sums[gone]
    table.within[kept] += table.within[gone] + own[gone]
    for first in range(0, own.size, WIDTH):
        store(own, first, joined(method, load(own, first), load(other, first)))
    table.log[table.n_logged[0], _KEPT], table.log[table.n_logged[0], _GONE] = kept, gone
    table.n_logged[0] += 1
