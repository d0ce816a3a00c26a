"""Every level at once: the clusters that it makes, and how well they match known entities."""

import itertools
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tanglewood._answers.frames import coded
from tanglewood._engines.forest.merge_levels import merge_levels
from tanglewood._engines.tree.building import binary_merges
from tanglewood._engines.tree.pair_counts import pairs_within
from tanglewood._ids.id_types import IdList, id_column, objects, texts_of
from tanglewood._ids.numbering import UNKNOWN, Numbering
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import Array, Float64s, Int32s, Int64s
from tanglewood._runtime.messages import InputError, counted, number, warn
from tanglewood._runtime.sorting import stable_order
from tanglewood._tables.frame_tables import FrameTable
from tanglewood._tables.id_columns import SPLINKS_CLUSTER
from tanglewood._tables.rows import is_frame
from tanglewood._tables.side_frames import as_frame, ids_first
from tanglewood._tables.verdict_tables import Verdicts, verdict_column, verdicts_in

# Each id's entity, as a mapping, a Series, two columns or a sequence; or labelled pairs.
Truth: TypeAlias = Any


def sweep_table(record: Record, truth: Truth | None, up_to: float | None = None) -> pd.DataFrame:
    """Give a row for each level at which clusters merge, strongest first."""
    level = record.forest.level
    if up_to is None and record.bound < np.inf:
        bound = number(record.bound)
        cause = (
            f"a sweep of all levels needs more than this hierarchy, which was built up to {bound}"
        )
        raise InputError(cause, f"give {{up_to:{bound}}} for the levels that it has")
    last = np.flatnonzero(level != np.append(level[1:], np.inf))
    last = last if up_to is None else last[last < record.links_within(up_to)]
    sizes = binary_merges(record.n_items, record.forest).size
    table: dict[str, Array] = {
        "level": record.flip(level[last]),
        "clusters": record.n_items - 1 - last,
        "largest": np.maximum.accumulate(sizes)[last].astype(np.int64),
    }
    if isinstance(truth := _as_verdicts_if_so(truth), Verdicts):
        table |= _labelled_scores(record, truth, level[last])
    elif truth is not None:
        table |= _pairwise_scores(record, *_entities(record, truth), level[last])
    return pd.DataFrame(table, copy=False)


def cut_scores(record: Record, truth: Truth, first: Int32s) -> dict[str, Float64s]:
    """Score one clustering, as `sweep_table` scores a level. An item in no cluster is alone."""
    cluster = np.where(first < 0, np.arange(first.size), first)
    if isinstance(truth := _as_verdicts_if_so(truth), Verdicts):
        same, different, n_true = _labelled_pairs(record, truth)
        right, wrong = (np.sum(cluster[a] == cluster[b]) for a, b in (same.T, different.T))
        return _scores(right, right + wrong, n_true)
    positions, entities = _entities(record, truth)
    is_present = positions != UNKNOWN
    clusters = cluster[positions[is_present]]
    right = _n_pairs_alike(entities[is_present] * first.size + clusters)
    return _scores(right, _n_pairs_alike(clusters), int(_n_pairs_alike(entities)))


def _n_pairs_alike(labels: Int64s) -> Array:
    sizes = np.unique(labels, return_counts=True)[1]
    return (sizes * (sizes - 1) // 2).sum()


def _as_verdicts_if_so(truth: Truth) -> Truth:
    if is_frame(truth) and verdict_column(table := FrameTable(truth, "truth")):
        return verdicts_in(table)
    return truth


def _pairwise_scores(
    record: Record, positions: Int32s, entities: Int64s, levels: Float64s
) -> dict[str, Float64s]:
    n_true = int(_n_pairs_alike(entities))
    index, present = record.merge_levels, positions != UNKNOWN
    entity_of = np.full(record.n_items, -1)
    entity_of[positions[present]] = entities[present]
    known = index.order[entity_of[index.order] >= 0]
    found = pairs_within(merge_levels(index, known[:-1], known[1:]), levels)
    known = known[stable_order(entity_of[known])]
    gaps = merge_levels(index, known[:-1], known[1:])
    gaps[np.diff(entity_of[known]) != 0] = np.inf
    return _scores(pairs_within(gaps, levels), found, n_true)


def _labelled_scores(record: Record, truth: Verdicts, levels: Float64s) -> dict[str, Float64s]:
    """Score the labelled pairs alone. One with an end that the hierarchy lacks is never joined."""
    same, different, n_true = _labelled_pairs(record, truth)
    right, wrong = (
        np.searchsorted(np.sort(merge_levels(record.merge_levels, a, b)), levels, "right")
        for a, b in (same.T, different.T)
    )
    return _scores(right, right + wrong, n_true)


def _labelled_pairs(record: Record, truth: Verdicts) -> tuple[Int32s, Int32s, int]:
    """Give the positions of the same and the different pairs, and the number of all same ones."""
    same, different = ({frozenset(texts_of(list(pair))) for pair in pairs} for pairs in truth)
    if both := same & different:
        raise ValueError(
            f"truth calls {' and '.join(min(map(sorted, both)))} both same and different"
        )
    placed = []
    same, different = ({pair for pair in pairs if len(pair) == 2} for pairs in (same, different))
    for pairs in (same, different):
        ends = record.ids.find(list(itertools.chain.from_iterable(pairs)), "truth").reshape(-1, 2)
        placed.append(ends[(ends != UNKNOWN).all(axis=1)])
    if not (n_known := sum(map(len, placed))):
        raise ValueError("truth labels no pair of the hierarchy's items; check its ids")
    if (n_absent := len(same) + len(different) - n_known) > 0:
        absent = counted(n_absent, "pair")
        warn(f"truth has {absent} with an id that the hierarchy lacks; such pairs count as apart")
    return placed[0], placed[1], len(same)


def _scores(right: Array, found: Array, n_true: int) -> dict[str, Float64s]:
    with np.errstate(invalid="ignore"):  # a share of no pairs is NaN
        return {
            "precision": right / found,
            "recall": right / n_true,
            "f1": 2 * right / (found + n_true),
        }


def _entities(record: Record, truth: Truth) -> tuple[Int32s, Int64s]:
    """Give the position (or `UNKNOWN`) and the entity of each distinct id that has an entity."""
    ids, labels = _ids_and_labels(record, truth)
    entities, names = coded(labels)
    if ids is None:
        if entities.size != record.n_items:
            raise ValueError(
                f"truth has {counted(entities.size, 'label')} for {counted(record.n_items, 'item')}"
                "; to label only some, give a mapping of id to entity"
            )
        positions, keep = np.arange(record.n_items, dtype=np.int32), np.flatnonzero(entities >= 0)
    else:
        positions = record.ids.find(ids, "truth's ids")
        is_plain = not record.ids.is_opaque
        keep = _first_mentions(ids, entities) if is_plain else np.flatnonzero(entities >= 0)
    positions, entities = positions[keep], entities[keep]
    is_noise = pd.Index(names, dtype=object).isin([-1, "-1"])[entities]  # as `cut` writes it
    entities = np.where(is_noise, names.size + np.arange(entities.size), entities)
    n_absent = np.count_nonzero(positions == UNKNOWN)
    if n_absent == positions.size and record.n_items:
        raise ValueError("truth gives no entity for any item of the hierarchy; check its ids")
    if n_absent:
        warn(
            f"truth has {counted(int(n_absent), 'id')} that the hierarchy lacks; their true pairs "
            "count as missed, but they are not counted as clusters"
        )
    return positions, entities


def _ids_and_labels(record: Record, truth: Truth) -> tuple[IdList, IdList]:
    if isinstance(truth, Mapping):
        return list(truth), objects(truth.values())
    if hasattr(truth, "columns"):
        frame = as_frame(truth, "truth")
        if frame.shape[1] > 2 and SPLINKS_CLUSTER in frame.columns:
            frame = ids_first(frame.reset_index(drop=True), record.ids, "truth")
            if SPLINKS_CLUSTER in frame.columns[1:]:
                return frame.iloc[:, 0], frame[SPLINKS_CLUSTER]
        first = record.ids.item(0) if record.n_items else None
        n_parts = len(first) if isinstance(first, tuple) else 1
        if frame.shape[1] not in (2, n_parts + 1):
            raise ValueError(
                f"truth must have two columns, the id and the entity, but has {frame.shape[1]}"
            )
        if frame.shape[1] == 2:
            frame = ids_first(frame.reset_index(drop=True), record.ids, "truth")
        return frame.iloc[:, :-1].squeeze(axis=1), frame.iloc[:, -1]
    if isinstance(truth, pd.Series):
        counts_rows = truth.index.name is None and truth.index.equals(pd.RangeIndex(record.n_items))
        in_order = counts_rows and (record.ids.find(truth.index) == UNKNOWN).any()
        return None if in_order else truth.index, truth
    if isinstance(truth, str | set) or not hasattr(truth, "__len__") or np.ndim(truth) != 1:
        raise ValueError(
            "truth must be a mapping of id to entity, a frame of those two columns, or one label "
            f"for each item, got {type(truth).__name__}"
        )
    return None, np.asarray(truth) if hasattr(truth, "__array__") else truth


def _first_mentions(ids: IdList, entities: Int64s) -> Int64s:
    """Pick one row for each id that has an entity, and refuse an id that has two."""
    numbering = Numbering()
    rows = np.flatnonzero(entities >= 0)
    numbers = numbering.add(id_column(ids, "truth's ids"))[rows]
    chosen = np.full(len(numbering), -1)
    chosen[numbers] = rows
    if (clash := np.flatnonzero(entities[chosen[numbers]] != entities[rows])).size:
        twice = numbering.values().item(numbers[clash[0]])
        raise ValueError(f"truth gives the id {twice!r} two different entities")
    return chosen[chosen >= 0]
