"""The cuts that a user asks for, and their table. None of it needs pandas, slow to import."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from tanglewood._answers.cutting import CutOptions, partition_of_labels
from tanglewood._engines.tree.cuts import first_members, without_small
from tanglewood._ids.id_types import objects, texts_of
from tanglewood._kinds.naming import CutRules, NamedCut
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import Array, Int32s, Picked, arange, select_links
from tanglewood._runtime.limits import whole_number
from tanglewood._runtime.messages import number
from tanglewood._runtime.sets import singletons, unite_all

Thresholds: TypeAlias = float | Sequence[float] | Array


class Asked(NamedTuple):
    """The options of `Hierarchy.named` that say where to cut."""

    at: Thresholds | None = None
    n_clusters: int | None = None
    max_size: int | None = None
    min_size: int | None = None
    labels: ArrayLike | None = None


def asked_cuts(record: Record, asked: Asked) -> list[NamedCut]:
    """Make the cuts. One that the hierarchy carries serves, unless an option differs.

    Any other goes by its smallest ids, until `_ledger` names it.
    """
    at, n_clusters, max_size, min_size, labels = asked
    given = {"n_clusters": n_clusters, "max_size": max_size, "min_size": min_size}
    how = {name: whole_number(name, value) for name, value in given.items() if value is not None}
    says_where = any(option is not None for option in (at, n_clusters, max_size))
    if labels is not None:
        if says_where:
            raise ValueError("labels cannot be combined with at, n_clusters or max_size")
        return [_labelled(record, partition_of_labels(record, labels), how)]
    carried = {cut.at: cut for cut in record.naming.cuts}
    wanted = dict.fromkeys(_thresholds(record, at), how)
    if carried and not says_where:
        wanted = {level: cut.how | how for level, cut in carried.items()}
    found, nested = {}, []
    for level, options in wanted.items():
        if level in carried and _serves(carried[level].how, options):
            found[level] = carried[level]
        elif "labels" in options:
            found[level] = _labelled(record, carried[level].first, options)
        elif level is None:
            first = first_members(CutOptions(**options).partition(record), record.ids.order)
            found[level] = NamedCut(level, options, first, None, first)
        else:
            nested.append(CutOptions(level, **options))
    for level, first in _nested_cuts(record, nested):
        found[level] = NamedCut(level, wanted[level], first, None, first)
    return [found[level] for level in wanted]


def _serves(carried: CutRules, wanted: CutRules) -> bool:
    """Tell whether a cut has the wanted options. Its `min_size` holds unless another is given."""
    least = {"min_size": carried.get("min_size", 1)}
    return least | carried == least | wanted


def _labelled(record: Record, partition: Int32s, how: CutRules) -> NamedCut:
    first = first_members(without_small(partition, how.get("min_size", 1)), record.ids.order)
    return NamedCut(None, how | {"labels": True}, first, None, first)


def column_name(at: float | None) -> str:
    """Name the column of a table that holds the cut at a threshold, or at none."""
    return "cluster" if at is None else f"cluster_{number(at)}"


def column_names(cuts: Sequence[NamedCut]) -> list[str]:
    """Name the columns of some cuts. Several counts are told apart from thresholds by a k."""
    if len(cuts) > 1 and all("n_clusters" in cut.how for cut in cuts):
        return [f"cluster_k{cut.how['n_clusters']}" for cut in cuts]
    return [column_name(cut.at) for cut in cuts]


def distinct_counts(n_clusters: int | Iterable[int] | None) -> list[int | None]:
    """Give each count of clusters once, in the order given; or only None."""
    if isinstance(n_clusters, str) or not isinstance(n_clusters, Iterable):
        return [n_clusters]
    if not (counts := [whole_number("n_clusters", count) for count in n_clusters]):
        raise ValueError("n_clusters must be a count or a list of counts, and this list is empty")
    return list(dict.fromkeys(counts))


def _thresholds(record: Record, at: Thresholds | None) -> list[float | None]:
    if at is None:
        return [None]
    at = at.tolist() if isinstance(at, np.ndarray) else at
    levels = list(at) if isinstance(at, Iterable) else [at]
    if isinstance(at, str | bytes) or not levels:
        raise ValueError(f"at must be a number or a list of numbers, got {at!r}")
    return [record.kind.checked_threshold(level) for level in levels]


def _nested_cuts(record: Record, cuts: list[CutOptions]) -> Iterator[tuple[float | None, Int32s]]:
    # Each cut adds links to the one before. Sets of ranks have their smallest id as the root.
    ids, parent, done = record.ids, singletons(record.n_items), 0
    for cut in sorted(cuts, key=lambda cut: record.links_within(cut.at)):
        a, b, _ = inside = select_links(record.forest, cut.kept_links(record))
        unite_all(parent, ids.rank_of(a[done:]), ids.rank_of(b[done:]))
        done = a.size
        yield cut.at, cut.with_noise(record, ids.by_position(parent), inside)


def cluster_names(record: Record, cut: NamedCut, items: Int32s | slice = slice(None)) -> Picked:
    """Name the clusters of some items. Noise gives an empty cell."""
    return Picked(record.ids.values if cut.names is None else cut.names, cut.name[items])


def cluster_table(record: Record, cuts: Sequence[NamedCut]) -> dict[str, Picked]:
    """Give each item's id, and the name of its cluster in each cut."""
    everyone = arange(record.n_items)
    table = {"id": Picked(record.ids.values, everyone)}
    for name, cut in zip(column_names(cuts), cuts, strict=True):
        table[name] = cluster_names(record, cut)
    others = record.kind.item_columns(record)
    return table | {name: Picked(values, everyone) for name, values in others.items()}


def addresses(record: Record, cuts: Iterable[NamedCut]) -> Picked:
    """Join each item's names by dots, from the loosest cut to the strictest that names it."""
    from_loosest = sorted(
        cuts, key=lambda cut: (-record.flip(cut.at or 0.0), cut.how.get("n_clusters", 0))
    )
    address = np.full(record.n_items, -1)  # each item's place in `texts`
    texts: list[Array] = []
    is_named = np.ones(record.n_items, np.bool_)
    for cut in from_loosest:
        is_named &= cut.name >= 0
        # Nested cuts give one address for each cluster, but a size limit may not nest.
        items = np.flatnonzero(is_named)
        steps = (address[items] + 1) * (cut.name.max(initial=0) + np.int64(1)) + cut.name[items]
        _, examples, places = np.unique(steps, return_index=True, return_inverse=True)
        names, at = cluster_names(record, cut, items[examples].astype(np.int32))
        own = objects(
            list(map(str, names[at])) if record.ids.is_opaque else texts_of(names[at].tolist())
        )
        if texts:
            own = np.concatenate(texts)[address[items[examples]]] + "." + own
        address[items] = sum(map(len, texts)) + places
        texts.append(own)
    return Picked(np.concatenate(texts), address)
