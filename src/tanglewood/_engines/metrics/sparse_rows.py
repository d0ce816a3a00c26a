"""Sparse rows, which are never made dense.

An inverted index of a tile's columns gives what each row shares with all of them. For cosine and
Jaccard that makes the cost. For Euclidean and Manhattan distance it makes a lower bound,

    cost = size(x) + size(y) - 2 shared(x, y),

which is exact but for rounding; the few pairs that it leaves are measured by merging their rows.
"""

import enum
from typing import NamedTuple

import numpy as np

from tanglewood._engines.metrics.duplicates import row_hashes
from tanglewood._engines.metrics.formulas import (
    COSINE,
    MANHATTAN,
    SQUARES,
    add_axis,
    cosine_cost,
)
from tanglewood._engines.metrics.metric import Metric, ToLevels
from tanglewood._engines.metrics.tiles import Tile, confirmed
from tanglewood._runtime.arrays import Float64s, Int32s, Int64s, Links
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import WIDTH, Lanes, load, maximum, minimum, padded, store
from tanglewood._runtime.workers import Workers

# A feature that more than this share of the rows have is quicker to add in lanes, zeros and all.
_COMMON_SHARE = 1 / 8


class SparseFormula(enum.IntEnum):
    """A `Formula`, or Jaccard's, for which all values are 1 and a product counts shared ones."""

    SQUARES = SQUARES
    MANHATTAN = MANHATTAN
    COSINE = COSINE
    JACCARD = -1


_JACCARD = int(SparseFormula.JACCARD)


class Compressed(NamedTuple):
    """Row i has the values ``values[start[i]:start[i + 1]]``, at rising features."""

    start: Int64s
    feature: Int32s
    values: Float64s


class _Rows(NamedTuple):
    formula: SparseFormula
    entries: Compressed
    sizes: Float64s  # each row's sum of squares or, for Manhattan, of absolute values
    slack: float  # rounding moves a cost by less than this share of its two rows' sizes
    strip_of: Int32s  # each feature's place among the common ones, or -1


class _Index(NamedTuple):
    """A tile's columns, by feature."""

    slot_of: Int32s  # of each feature; slot 0 stays empty, for those that no column has
    by_slot: Compressed  # whose "features" are the columns
    strips: Float64s  # (common feature, column)
    sizes: Float64s


class SparseRows(Metric):
    """Terms are added in the order of the features, so costs equal those of the dense rows."""

    tile_shape = (1024, 512)

    def __init__(
        self,
        rows: Compressed,
        formula: SparseFormula,
        to_levels: ToLevels | None = None,
        is_rooted: bool = False,
    ) -> None:
        self.n_items, lengths = rows.start.size - 1, np.diff(rows.start)
        self._to_levels, self.is_rooted = to_levels, is_rooted
        self._is_bounded = formula in (SQUARES, MANHATTAN)
        terms = abs(rows.values) if formula == MANHATTAN else rows.values * rows.values
        owner = np.repeat(np.arange(self.n_items), lengths)
        sizes = np.bincount(owner, terms, self.n_items).astype(float)
        features, feature, uses = np.unique(rows.feature, return_inverse=True, return_counts=True)
        is_common = uses > self.n_items * _COMMON_SHARE
        self._n_features = features.size
        self._rows = _Rows(
            formula=formula,
            entries=rows._replace(feature=feature.astype(np.int32)),
            sizes=sizes,
            # Each of four sums loses at most 2**-53 of the sizes for each term; this is four times.
            slack=2.0**-49 * (2 + int(lengths.max(initial=0))),
            strip_of=np.where(is_common, np.cumsum(is_common) - 1, -1).astype(np.int32),
        )
        # A row is known by its size, and by the sum of its entries' hashes, which wraps around.
        entries = np.column_stack((rows.feature, rows.values.view(np.int64)))
        hashes = np.append(0, np.cumsum(row_hashes(entries, Workers(1))))
        self.contents = np.column_stack((np.diff(hashes[rows.start]), sizes.view(np.int64)))
        shared_per_pair = np.sum((uses / max(self.n_items, 1)) ** 2)
        self.seconds_per_pair = (2 + shared_per_pair) * 1e-9

    def to_levels(self, costs: Float64s) -> Float64s:
        return costs if self._to_levels is None else self._to_levels(costs)

    def pairs(self, a: Int32s, b: Int32s) -> Float64s:
        costs = np.empty(a.size)
        _fill_pairs(self._rows, a, b, costs)
        return costs

    def block(self, rows: Int32s, columns: Int32s) -> Float64s:
        if not self._is_bounded:
            return self._by_index(rows, columns)
        costs = self.pairs(np.repeat(rows, columns.size), np.tile(columns, rows.size))
        return costs.reshape(rows.size, columns.size)

    def within_thresholds(self, tile: Tile) -> Links:
        if not self._is_bounded:
            return super().within_thresholds(tile)
        rows, columns = tile.rows.items, tile.columns.items
        bounds = self._by_index(rows, columns)[:, : columns.size]
        is_near = bounds <= tile.rows.threshold[: rows.size, None]
        is_near |= bounds <= tile.columns.threshold[: columns.size]
        row, column = np.divmod(np.flatnonzero(is_near).astype(np.int32), columns.size)
        return confirmed(tile, Links(row, column, self.pairs(rows[row], columns[column])))

    def _by_index(self, rows: Int32s, columns: Int32s) -> Float64s:
        """Give the costs or, for Euclidean and Manhattan distance, lower bounds on them."""
        start, width = self._rows.entries.start, padded(columns.size)
        size = int((start[columns + 1] - start[columns]).sum())
        index = _Index(
            slot_of=np.zeros(self._n_features, np.int32),
            by_slot=Compressed(
                np.empty(size + 2, np.int64), np.empty(size, np.int32), np.empty(size)
            ),
            strips=np.zeros((self._rows.strip_of.max(initial=-1) + 1, width)),
            sizes=np.resize(self._rows.sizes[columns], width),
        )
        _invert(self._rows.entries, self._rows.strip_of, columns, index)
        costs = np.zeros((rows.size, width))
        _fill_block(self._rows, rows, index, costs)
        return costs


@kernel
def _invert(entries: Compressed, strip_of: Int32s, columns: Int32s, index: _Index) -> None:
    """List the columns that have each feature, by a counting sort; and fill the strips."""
    slot_of, out = index.slot_of, index.by_slot
    n_slots, out.start[0] = 1, 0
    for column, item in enumerate(columns):
        for entry in range(entries.start[item], entries.start[item + 1]):
            feature = entries.feature[entry]
            if strip_of[feature] >= 0:
                index.strips[strip_of[feature], column] = entries.values[entry]
            if not slot_of[feature]:
                slot_of[feature], out.start[n_slots] = n_slots, 0
                n_slots += 1
            out.start[slot_of[feature]] += 1
    for slot in range(1, n_slots):  # from each slot's count to its end
        out.start[slot] += out.start[slot - 1]
    out.start[n_slots] = out.start[n_slots - 1]
    for column in range(columns.size - 1, -1, -1):  # filled backward, so its end becomes its start
        for entry in range(entries.start[columns[column]], entries.start[columns[column] + 1]):
            slot = slot_of[entries.feature[entry]]
            out.start[slot] -= 1
            out.feature[out.start[slot]] = column
            out.values[out.start[slot]] = entries.values[entry]


@inline
def _shared(formula: int, x: Lanes, y: float) -> Lanes:
    """Give what two values at one feature take off the sum of their rows' sizes, halved."""
    if formula == MANHATTAN:  # the lesser size, if they have one sign
        return maximum(minimum(x * (1.0 if y > 0 else -1.0), abs(y)), 0.0)
    return x * y


@inline
def _from_shared(data: _Rows, shared: Lanes, own: float, theirs: Lanes) -> Lanes:
    if data.formula == _JACCARD:
        either = theirs + own - shared
        return (either - shared) / maximum(either, 1.0)
    if data.formula == COSINE:
        return cosine_cost(shared, theirs, own)
    return (theirs + own) * (1 - data.slack) - 2 * shared


@kernel
def _fill_block(data: _Rows, rows: Int32s, index: _Index, costs: Float64s) -> None:
    """Total what each row shares with every column, feature by feature; `costs` starts at 0."""
    entries, by_slot = data.entries, index.by_slot
    for row in range(rows.size):
        shared = costs[row]
        for entry in range(entries.start[rows[row]], entries.start[rows[row] + 1]):
            feature, value = entries.feature[entry], entries.values[entry]
            if data.strip_of[feature] >= 0:
                strip = index.strips[data.strip_of[feature]]
                for first in range(0, shared.size, WIDTH):
                    terms = _shared(data.formula, load(strip, first), value)
                    store(shared, first, load(shared, first) + terms)
                continue
            slot = index.slot_of[feature]
            for other in range(by_slot.start[slot], by_slot.start[slot + 1]):
                term = _shared(data.formula, value, by_slot.values[other])
                shared[by_slot.feature[other]] += term
        own = data.sizes[rows[row]]
        for first in range(0, shared.size, WIDTH):
            theirs = load(index.sizes, first)
            store(shared, first, _from_shared(data, load(shared, first), own, theirs))


@kernel
def _fill_pairs(data: _Rows, a: Int32s, b: Int32s, costs: Float64s) -> None:
    """Measure each pair by merging its two lists of features."""
    start, feature, values = data.entries
    formula = COSINE if data.formula == _JACCARD else data.formula + 0
    for pair in range(costs.size):
        p, p_stop = start[a[pair]], start[a[pair] + 1]
        q, q_stop = start[b[pair]], start[b[pair] + 1]
        cost = 0.0
        while p < p_stop and q < q_stop:
            # Which list comes next is a coin toss, so factors of 0 and 1 stand in for a branch.
            has_p, has_q = feature[p] <= feature[q], feature[q] <= feature[p]
            cost = add_axis(formula, cost, values[p] * has_p, values[q] * has_q, None, 0)
            p, q = p + has_p, q + has_q
        for rest in range(p, p_stop) if p < p_stop else range(q, q_stop):
            cost = add_axis(formula, cost, values[rest], 0.0, None, 0)
        if formula == COSINE:
            cost = _from_shared(data, cost, data.sizes[a[pair]], data.sizes[b[pair]])
        costs[pair] = cost
