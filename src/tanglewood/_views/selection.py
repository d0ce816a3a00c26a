"""Which items and cuts a report holds, and the threshold at which it opens."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tanglewood._answers.cutting import CutOptions
from tanglewood._engines.tree.cuts import NOISE, labels_by_size
from tanglewood._ids.ids import Ids
from tanglewood._kinds.naming import NamedCut
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import Array, Bools, Int64s, Links, select_links
from tanglewood._runtime.messages import counted, number


class Selection(NamedTuple):
    """Whole clusters of a hierarchy, as a hierarchy of their own whose items are in id order."""

    record: Record
    items: Array  # the position of each in the whole hierarchy
    links: Links  # its links, as the whole hierarchy has them
    cuts: Sequence[NamedCut]  # those of the run that it has no broken cluster of
    opening: float  # where exploring starts
    weakest: float | None = None  # the weakest threshold that it can answer for, if there is one
    notice: str = ""


def opening_threshold(record: Record) -> float:
    """Give the level that has the most clusters of two or more items; the weakest, of equals."""
    parent, level = record.tree.parent[record.n_items :], record.tree.level[record.n_items :]
    if not np.isfinite(level).any():
        return 0.0
    ended = np.sort(record.tree.level[parent[parent >= 0]])
    levels = np.unique(level[np.isfinite(level)])[::-1]
    alive = np.searchsorted(level, levels, "right") - np.searchsorted(ended, levels, "right")
    return record.flip(float(levels[alive.argmax()]))


def select(record: Record, cuts: Sequence[NamedCut], max_items: int) -> Selection:
    """Take everything, or past `max_items` the largest clusters of the first cut that fit."""
    order, forest = record.ids.order, record.forest
    opening = cuts[0].at if cuts and cuts[0].at is not None else opening_threshold(record)
    if record.n_items <= max_items:
        return Selection(_part(record, order, forest), order, forest, cuts, opening)
    level = at = cuts[0].at if cuts else opening
    partition = cuts[0].first if cuts else CutOptions(at).partition(record)
    if at is not None and np.bincount(partition + 1)[1:].max(initial=0) > max_items:
        level = _fitting_level(record, at, max_items)
        partition = partition if level == at else CutOptions(level).partition(record)
    labels = labels_by_size(partition, order)
    sizes = np.bincount(labels + 1)[1:]
    first = int(np.count_nonzero(sizes > max_items))
    stop = first + int(np.searchsorted(np.cumsum(sizes[first:]), max_items, "right"))
    is_kept = (labels >= first) & (labels < stop)
    weakest = _weakest_whole(record, is_kept, level)
    is_held = (forest.level <= record.limit(weakest)) | (labels[forest.a] == labels[forest.b])
    links = select_links(forest, is_held & is_kept[forest.a] & is_kept[forest.b])
    items, whole = order[is_kept[order]], [cut for cut in cuts if _stays_whole(cut, is_kept)]
    notice = _notice(record, sizes, slice(first, stop), (at, level), max_items)
    return Selection(_part(record, items, links), items, links, whole, weakest, weakest, notice)


def _fitting_level(record: Record, at: float, max_items: int) -> float:
    """Tighten `at`, if that helps, until the largest cluster fits."""
    level, size = record.tree.level[record.n_items :], record.tree.size[record.n_items :]
    too_large = level[size > max_items]
    if not too_large.size or too_large[0] > record.flip(at):
        return at
    return record.flip(float(fits[-1])) if (fits := level[level < too_large[0]]).size else at


def _weakest_whole(record: Record, is_kept: Bools, level: float | None) -> float:
    """Give `level`, or else the last one before a link leads out of the kept items."""
    a, b, cost = record.forest
    way_out = cost[is_kept[a] != is_kept[b]].min(initial=np.inf)
    if level is not None and record.limit(level) <= np.nextafter(way_out, -np.inf):
        return level
    return record.flip(float(cost[cost < way_out].max(initial=-np.inf)))


def _stays_whole(cut: NamedCut, is_kept: Bools) -> bool:
    is_named = cut.first != NOISE
    return bool((is_kept[cut.first[is_named]] == is_kept[is_named]).all())


def _notice(
    record: Record,
    sizes: Int64s,
    kept: slice,
    levels: tuple[float | None, float | None],
    max_items: int,
) -> str:
    asked, taken = (" of the cut" if at is None else f" at {number(at)}" for at in levels)
    sentences = [
        f"A report holds at most {counted(max_items, 'item')}, and this hierarchy has "
        f"{record.n_items:,}. This page shows only the largest clusters{taken}: "
        f"{sizes[kept].size:,} of {sizes.size:,}, with {counted(int(sizes[kept].sum()), 'item')}."
    ]
    if taken != asked:
        sentences.append(f"One cluster{asked} is past that limit by itself.")
    if kept.start:
        sentences.append(
            f"It leaves out {counted(kept.start, 'cluster')} past that limit, the largest with "
            f"{sizes[0]:,} items."
        )
    sentences.append("Its counts, search and download cover those items alone.")
    return " ".join(sentences)


def _part(record: Record, items: Array, links: Links) -> Record:
    renumbered = np.empty(record.n_items, np.int32)
    renumbered[items] = np.arange(items.size)
    ids = Ids(record.ids.values[items], is_sorted=True, is_opaque=record.ids.is_opaque)
    forest = Links(renumbered[links.a], renumbered[links.b], links.level)
    return Record(ids, forest, record.kind, source=record.source)
