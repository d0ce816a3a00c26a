"""A matrix of distances or similarities: dense, sparse, memory-mapped, or arriving row by row."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tanglewood._engines.brute.neighbours import core_costs_by_rows
from tanglewood._engines.forest.kruskal import spanning_forest
from tanglewood._engines.metrics.listed import ListedPairs
from tanglewood._engines.metrics.precomputed import (
    ALIKE,
    STRONGER,
    WEAKER,
    PrecomputedMatrix,
    whole_cells,
)
from tanglewood._engines.mst.choosing import Algorithm
from tanglewood._engines.mst.precomputed import precomputed_forest
from tanglewood._ids.id_types import Id, IdList
from tanglewood._ids.ids import checked_ids
from tanglewood._inputs.listed_pairs import strongest_of_repeats
from tanglewood._inputs.matrix_rows import MatrixRows
from tanglewood._inputs.matrix_rules import MatrixRules, check_square, dense_matrix, sparse_pairs
from tanglewood._kinds.matching import notes_on_labels
from tanglewood._kinds.measured import Measured, Prepared
from tanglewood._kinds.pairs import Pairs
from tanglewood._kinds.record import Record, Rules
from tanglewood._kinds.tree import Branches, Newick
from tanglewood._runtime.arrays import Float64s, Links, select_links
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.messages import InputError
from tanglewood._runtime.sorting import stable_order
from tanglewood._runtime.weights import summable
from tanglewood._runtime.workers import Workers
from tanglewood._tables.pair_tables import PairTables
from tanglewood._tables.rows import Data, Rows, is_sparse


@dataclass(frozen=True, kw_only=True)
class Matrix(Measured):
    """The options of `from_matrix`."""

    name = "matrix"
    has_rows = False
    stated = ("symmetrize", "min_samples")

    symmetrize: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.symmetrize not in (None, "min", "max"):
            cause = f'must be "min" or "max", got {self.symmetrize!r}'
            raise InputError(cause, option="symmetrize")
        if self.linkage == "ward" and self.is_similarity:
            cause = "Ward's linkage needs distances, not similarities"
            raise InputError(cause, 'give {linkage:"average"}')

    def rules(self) -> Rules:
        return super().rules() | {"similarity": self.is_similarity}

    def _rules(self, name: Callable[[int], Id]) -> MatrixRules:
        return MatrixRules(self.is_similarity, self.symmetrize, name)

    def prepare(self, data: Data, ids: IdList, workers: Workers, query: Data = None) -> Prepared:
        """Check the matrix, but for the values that only reading it will show."""
        data = data.whole(self.is_similarity) if isinstance(data, MatrixRows) else data
        labels = None
        if isinstance(data, Rows) and is_sparse(data.values):
            data, labels = data.values, data.ids
        if isinstance(data, PairTables):
            tables = data.as_similarity(self.is_similarity)
            found, links, is_float32 = self._as_pairs().read(tables, ids, workers)
            links = strongest_of_repeats(len(found), select_links(links, links.a != links.b))
            is_whole = links.level.size == math.comb(len(found), 2)
            if is_whole and self.linkage != "single" and self.absent is None:
                condensed = 0.0 - links.level if self.is_similarity else links.level
                dtype = np.float32 if is_float32 else np.float64
                return self.prepare(condensed.astype(dtype, copy=False), found.values, workers)
        elif not is_sparse(data):
            if self.absent is not None:
                raise InputError(
                    "is for a sparse matrix or a list of pairs, and this matrix has every cell",
                    "put that value into its cells",
                    "absent",
                )
            found, labels, cells, is_float32 = dense_matrix(data, ids)
            rules, mirrors = self._rules(found.item), ALIKE
            if cells.ndim == 2 and not check_square(cells, rules, workers):
                mirrors = WEAKER if rules.takes_weaker else STRONGER
            stored = whole_cells(cells, len(found), self.is_similarity, mirrors)
            kind = self.for_values(is_float32)
            matrix = PrecomputedMatrix(stored, rules.check_links)
            return Prepared(kind, found, matrix, extras=notes_on_labels(found, ids, labels))
        elif data.ndim == 2 and data.shape[0] == data.shape[1]:
            found = checked_ids(labels if ids is None else ids, data.shape[0])
            is_float32 = data.dtype == np.float32
            links = sparse_pairs(data, self._rules(found.item))
        else:
            cause = f"D must be square, got {data.shape}"
            raise InputError(cause, "for sparse rows use {from_points}")
        self.check_for_listed_pairs()
        kind = self.for_values(is_float32)
        listed = ListedPairs(len(found), links, kind.absent_cost)
        extras = notes_on_labels(found, ids, labels)
        return Prepared(kind, found, listed, None, extras, listed=links)

    def merges(self, prepared: Prepared, workers: Workers) -> Links:
        if prepared.listed is None:
            return super().merges(prepared, workers)
        return prepared.kind.listed_merges(prepared.ids, prepared.listed, workers)

    def _as_pairs(self) -> Pairs:
        if self.symmetrize:
            cause = "is for a matrix; of repeated pairs, the stronger counts"
            raise InputError(cause, option="symmetrize")
        return Pairs(is_similarity=self.is_similarity)

    def core_costs(self, prepared: Prepared, workers: Workers) -> Float64s:
        n_items, weights = len(prepared.ids), prepared.row_weights
        if prepared.listed is not None:
            return _listed_core_levels(n_items, prepared.listed, self.min_samples, weights, workers)
        items, core = prepared.compared_rows, np.full(n_items, np.inf)
        core[items] = core_costs_by_rows(
            prepared.metric, items, items, self.min_samples, weights, workers
        )
        return core

    def forest(
        self,
        prepared: Prepared,
        workers: Workers,
        algorithm: Algorithm,
        core: Float64s | None = None,
    ) -> Links:
        if core is None and self.min_samples > 1:
            core = self.core_costs(prepared, workers)
        if prepared.listed is None:
            assert isinstance(prepared.metric, PrecomputedMatrix)
            return precomputed_forest(prepared.metric, core, workers, prepared.rank)
        a, b, level = prepared.listed
        if core is not None:
            level = np.maximum(level, np.maximum(core[a], core[b]))
        return spanning_forest(len(prepared.ids), a, b, level, workers, prepared.rank)

    def build(
        self, data: Data, ids: IdList, workers: Workers, algorithm: Algorithm = "auto"
    ) -> Record:
        """Cluster a matrix, or what `io.read_matrix` found in place of one."""
        is_plain = self.min_samples == 1 and self.linkage == "single"
        if isinstance(data, Branches):
            if self.is_similarity or self.symmetrize or not is_plain:
                raise InputError(
                    "this is a tree",
                    "{similarity}, {symmetrize}, {linkage} and {min_samples} need a matrix",
                )
            return Newick().build(data, workers)
        if isinstance(data, PairTables) and is_plain:
            return self._as_pairs().build(data.as_similarity(self.is_similarity), ids, workers)
        if isinstance(data, MatrixRows) and is_plain:
            forest, is_float32 = data.forest(self._rules(data.name), ids, workers)
            found = checked_ids((data.names or None) if ids is None else ids, data.n_items)
            extras = notes_on_labels(found, ids, data.names or None)
            return Record(found, forest, replace(self, float32=is_float32), extras)
        return super().build(data, ids, workers)


def _listed_core_levels(
    n_items: int, links: Links, min_samples: int, weights: Float64s | None, workers: Workers
) -> Float64s:
    """Give the level at which each item has `min_samples` in reach, along distinct pairs."""
    weights = np.ones(n_items) if weights is None else summable(weights, min_samples)
    ends, others = np.append(links.a, links.b), np.append(links.b, links.a)
    level = np.tile(links.level, 2)
    order = stable_order(level, workers)
    order = order[stable_order(ends[order], workers)]
    core = np.full(n_items, np.inf)
    _reach_along(
        Links(ends[order], others[order], level[order]),
        weights.copy(),
        weights,
        float(min_samples),
        core,
    )
    core[weights >= min_samples] = 0.0
    core[weights == 0] = np.inf
    return core


@kernel
def _reach_along(
    arcs: Links, reached: Float64s, weights: Float64s, needed: float, core: Float64s
) -> None:
    """Note the level of the arc, of each item's in rising order, that brings it to `needed`."""
    for arc in range(arcs.level.size):
        item = arcs.a[arc]
        if reached[item] < needed:
            reached[item] += weights[arcs.b[arc]]
            if reached[item] >= needed:
                core[item] = arcs.level[arc]
