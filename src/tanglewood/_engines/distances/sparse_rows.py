"""Sparse rows, which are never made dense.

An index of the features gives what each row shares with many others. For cosine and Jaccard that
is the cost. For Euclidean and Manhattan it bounds the cost, and the few pairs left are merged.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tanglewood._engines.distances.copies import row_hashes
from tanglewood._engines.distances.formulas import (
    COSINE,
    MANHATTAN,
    SQUARES,
    Formula,
    add_axis,
    cosine_cost,
)
from tanglewood._engines.distances.metric import BAR, Metric, Tile, confirmed, padded
from tanglewood._runtime.arrays import Float64s, Int32s, Int64s, Links
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import WIDTH, Lanes, load, maximum, minimum, store
from tanglewood._runtime.workers import Workers

_COMMON_SHARE = 1 / 8


class Compressed(NamedTuple):
    """Row i has the values ``values[start[i]:start[i + 1]]``, at rising features."""

    start: Int64s
    feature: Int32s
    values: Float64s


class SparseRows(Metric):
    """Terms are added in the order of the features, so costs equal those of the dense rows.

    With no `formula` this is Jaccard: the values are all 1, and a product counts shared features.
    """

    tile_shape = (1024, 512)

    def __init__(
        self,
        rows: Compressed,
        formula: Formula | None,
        finish: Callable[[Float64s], Float64s] | None = None,
        is_rooted: bool = False,
    ) -> None:
        self.n_items, self._formula = rows.start.size - 1, formula
        self._finish, self.is_rooted = finish, is_rooted
        owner = np.repeat(np.arange(self.n_items), np.diff(rows.start))
        terms = abs(rows.values) if formula == MANHATTAN else rows.values * rows.values
        self._sizes = np.bincount(owner, terms, self.n_items).astype(float)
        # Rounding moves each of the sums by less than this share of the two rows' sizes.
        self._slack = 2.0**-49 * (2 + int(np.diff(rows.start).max(initial=0)))
        entries = np.column_stack((rows.feature, rows.values.view(np.int64)))
        hashes = np.append(0, np.cumsum(row_hashes(entries, Workers(1))))  # sums wrap around
        self.contents = np.column_stack((np.diff(hashes[rows.start]), self._sizes.view(np.int64)))
        features, renumbered, uses = np.unique(
            rows.feature, return_inverse=True, return_counts=True
        )
        self._rows = rows._replace(feature=renumbered.astype(np.int32))
        self._n_features = features.size
        is_common = uses > self.n_items * _COMMON_SHARE  # such a feature is held as a dense strip
        self._strip_of = np.where(is_common, np.cumsum(is_common) - 1, -1).astype(np.int32)
        self.seconds_per_pair = (2 + np.sum((uses / max(self.n_items, 1)) ** 2)) * 1e-9

    def to_levels(self, costs: Float64s) -> Float64s:
        return costs if self._finish is None else self._finish(costs)

    def pairs(self, a: Int32s, b: Int32s) -> Float64s:
        costs = np.empty(a.size)
        _fill_pairs(self._formula, self._rows, self._sizes, a, b, costs)
        return costs

    def block(self, rows: Int32s, columns: Int32s) -> Float64s:
        if self._formula not in (SQUARES, MANHATTAN):
            return self._lowest(rows, columns)
        costs = self.pairs(np.repeat(rows, columns.size), np.tile(columns, rows.size))
        return costs.reshape(rows.size, columns.size)

    def below_bar(self, tile: Tile) -> Links:
        if self._formula not in (SQUARES, MANHATTAN):
            return super().below_bar(tile)
        lowest = self._lowest(tile.rows, tile.columns)[:, : tile.columns.size]
        is_near = lowest <= tile.of_row[BAR, :, None]
        is_near |= lowest <= tile.of_column[BAR, : tile.columns.size]
        row, column = np.divmod(np.flatnonzero(is_near).astype(np.int32), tile.columns.size)
        return confirmed(tile, Links(row, column, self.pairs(tile.rows[row], tile.columns[column])))

    def _lowest(self, rows: Int32s, columns: Int32s) -> Float64s:
        n_entries = int((self._rows.start[columns + 1] - self._rows.start[columns]).sum())
        by_feature = Compressed(
            np.empty(n_entries + 2, np.int64), np.empty(n_entries, np.int32), np.empty(n_entries)
        )
        slot_of_feature = np.zeros(self._n_features, np.int32)
        costs = np.zeros((rows.size, padded(columns.size)))
        strips = self._strip_of, np.zeros((self._strip_of.max(initial=-1) + 1, costs.shape[1]))
        _transpose(self._rows, columns, slot_of_feature, by_feature, strips)
        sizes = self._sizes[rows], np.resize(self._sizes[columns], costs.shape[1]), self._slack
        _fill_block(
            self._formula, self._rows, rows, slot_of_feature, by_feature, strips, sizes, costs
        )
        return costs


@kernel
def _transpose(
    data: Compressed,
    columns: Int32s,
    slot_of_feature: Int32s,
    out: Compressed,
    strips: tuple[Int32s, Float64s],
) -> None:
    """List the columns that have each feature. Slot 0, of the features in none, stays empty."""
    (strip_of, common), n_slots, out.start[0] = strips, 1, 0
    for column, item in enumerate(columns):
        for entry in range(data.start[item], data.start[item + 1]):
            if strip_of[data.feature[entry]] >= 0:
                common[strip_of[data.feature[entry]], column] = data.values[entry]
    for item in columns:
        for entry in range(data.start[item], data.start[item + 1]):
            if not slot_of_feature[data.feature[entry]]:
                slot_of_feature[data.feature[entry]], out.start[n_slots] = n_slots, 0
                n_slots += 1
            out.start[slot_of_feature[data.feature[entry]]] += 1
    for slot in range(1, n_slots):
        out.start[slot] += out.start[slot - 1]
    out.start[n_slots] = out.start[n_slots - 1]
    for column in range(columns.size - 1, -1, -1):  # filled from each slot's end to its start
        for entry in range(data.start[columns[column]], data.start[columns[column] + 1]):
            slot = slot_of_feature[data.feature[entry]]
            out.start[slot] -= 1
            out.feature[out.start[slot]], out.values[out.start[slot]] = column, data.values[entry]


@inline
def _from_shared(
    formula: int | None, shared: Lanes, own: float, theirs: Lanes, slack: float
) -> Lanes:
    if formula is None:
        either = theirs + own - shared
        return (either - shared) / maximum(either, 1.0)
    if formula == COSINE:
        return cosine_cost(shared, theirs, own)
    return (theirs + own) * (1 - slack) - 2 * shared


@inline
def _shared(formula: int | None, x: Lanes, y: float) -> Lanes:
    if formula is not None:  # noqa: SIM102 (numba prunes only a bare test)
        if formula == MANHATTAN:
            return maximum(minimum(x * (1.0 if y > 0 else -1.0), abs(y)), 0.0)
    return x * y


@kernel
def _fill_block(
    formula: int | None,
    data: Compressed,
    rows: Int32s,
    slot_of_feature: Int32s,
    by_feature: Compressed,
    strips: tuple[Int32s, Float64s],
    sizes: tuple[Float64s, Float64s, float],
    costs: Float64s,
) -> None:
    for row in range(rows.size):
        shared = costs[row]
        for entry in range(data.start[rows[row]], data.start[rows[row] + 1]):
            slot, value = slot_of_feature[data.feature[entry]], data.values[entry]
            if strips[0][data.feature[entry]] >= 0:
                strip = strips[1][strips[0][data.feature[entry]]]
                for first in range(0, shared.size, WIDTH):
                    terms = _shared(formula, load(strip, first), value)
                    store(shared, first, load(shared, first) + terms)
                continue
            for other in range(by_feature.start[slot], by_feature.start[slot + 1]):
                shared[by_feature.feature[other]] += _shared(
                    formula, value, by_feature.values[other]
                )
        for first in range(0, shared.size, WIDTH):
            own, theirs = sizes[0][row], load(sizes[1], first)
            store(shared, first, _from_shared(formula, load(shared, first), own, theirs, sizes[2]))


@kernel
def _fill_pairs(
    formula: int | None, data: Compressed, sizes: Float64s, a: Int32s, b: Int32s, costs: Float64s
) -> None:
    start, feature, values = data
    kind = COSINE
    if formula is not None:
        kind = formula + 0
    for pair in range(costs.size):
        p, q = start[a[pair]], start[b[pair]]
        p_stop, q_stop = start[a[pair] + 1], start[b[pair] + 1]
        cost = 0.0
        while p < p_stop and q < q_stop:
            has_p, has_q = feature[p] <= feature[q], feature[q] <= feature[p]
            cost = add_axis(kind, cost, values[p] * has_p, values[q] * has_q, None, 0)
            p, q = p + has_p, q + has_q
        for rest in range(p, p_stop) if p < p_stop else range(q, q_stop):
            cost = add_axis(kind, cost, values[rest], 0.0, None, 0)
        if kind == COSINE:
            cost = _from_shared(formula, cost, sizes[a[pair]], sizes[b[pair]], 0.0)
        costs[pair] = cost
