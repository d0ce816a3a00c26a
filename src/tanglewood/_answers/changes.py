"""What has happened to the clusters since a previous table."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from tanglewood._answers.columns import cluster_names
from tanglewood._answers.frames import listed, stacked
from tanglewood._answers.names import UNNAMED, Earlier, name_texts, no_names, overlaps
from tanglewood._engines.tree.cuts import NOISE, best_of_each, components
from tanglewood._engines.tree.sides import side_sums
from tanglewood._ids.id_types import objects, texts_of
from tanglewood._kinds.record import NamedCut, Record
from tanglewood._runtime.arrays import Array, Bools, Int32s, Int64s, select_links

_KINDS = np.array(["merged", "split", "grown", "new"], object)


def changes_table(record: Record, cuts: Iterable[NamedCut]) -> pd.DataFrame:
    """Give a row for each change, cut by cut: merges first, then by falling size."""
    return stacked((cut.at, _changes(record, cut)) for cut in cuts)


def _changes(record: Record, cut: NamedCut) -> dict[str, Any]:
    n_items, first = record.n_items, cut.first
    earlier = no_names(n_items)
    if cut.names is not None and cut.earlier is not None:
        earlier = Earlier(cut.names, cut.earlier.astype(np.int64))
    rows = overlaps(record, first, earlier)
    added = record.ids.order[(earlier.name_of == UNNAMED)[record.ids.order]]
    added = added[first[added] != NOISE]
    size = np.bincount(first[first != NOISE], minlength=n_items)
    n_added = np.bincount(first[added], minlength=n_items)
    n_sources = np.bincount(rows.cluster, minlength=n_items)
    still_here = np.bincount(earlier.name_of + 1)[1:]
    is_split = np.zeros(n_items, np.bool_)
    is_split[rows.cluster[rows.shared < still_here[rows.name]]] = True
    is_grown = (n_sources == 1) & (n_added > 0) & ~is_split
    # Only a cluster that is both merged and split has two rows.
    kind, changed = np.nonzero([n_sources > 1, is_split, is_grown, (n_sources == 0) & (size > 0)])
    if cut.earlier is None:  # nothing to compare with, as a warning has said
        kind, changed = kind[:0], changed[:0]
    order = np.lexsort((record.ids.rank[changed], -size[changed], kind))
    kind, cluster = kind[order], changed[order].astype(np.int32)

    sources = np.flatnonzero(np.isin(rows.cluster, cluster, kind="table"))
    sources = sources[np.lexsort((rows.smallest[sources], -rows.shared[sources]))]
    joins = _joins_old_clusters(record, first, earlier) & record.kind.links_are_pairs
    joiners = added[joins[added]]
    claims = best_of_each(rows.name, -rows.shared, rows.smallest)
    lost = sources[np.isin(sources, claims) & ~np.isin(rows.name[sources], cut.name)]

    def old_names(chosen: Int64s) -> Array:
        return listed(name_texts(earlier.names[rows.name[chosen]]), rows.cluster[chosen], cluster)

    return {
        "cluster": cluster_names(record, cut, cluster),
        "change": _KINDS[kind],
        "size": size[cluster],
        "added": n_added[cluster],
        "previous": old_names(sources),
        "new_items": listed(_id_texts(record, added), first[added], cluster),
        "joined_by": listed(_id_texts(record, joiners), first[joiners], cluster),
        "retired": old_names(lost),
    }


def _id_texts(record: Record, positions: Int32s) -> Array:
    values = record.ids.values[positions].tolist()
    return objects(list(map(str, values)) if record.ids.is_opaque else texts_of(values))


def _joins_old_clusters(record: Record, first: Int32s, earlier: Earlier) -> Bools:
    """Mark the unnamed items on chains of the forest that run from one old name to another."""
    n_items, forest, is_added = record.n_items, record.forest, earlier.name_of == UNNAMED
    inside = (first[forest.a] == first[forest.b]) & (first[forest.a] != NOISE)
    links = select_links(forest, inside & (is_added[forest.a] | is_added[forest.b]))
    is_rim = is_added[links.a] != is_added[links.b]
    rim, among = select_links(links, is_rim), select_links(links, ~is_rim)
    inner, outer = np.where(is_added[rim.a], [rim.a, rim.b], [rim.b, rim.a])

    # A patch of added items that touches two names joins them, by its items that lead two ways.
    patch = components(n_items, among)
    some_name: Int64s = np.full(n_items, UNNAMED)
    some_name[patch[inner]] = earlier.name_of[outer]
    is_between = np.zeros(n_items, np.bool_)
    is_between[patch[inner][some_name[patch[inner]] != earlier.name_of[outer]]] = True
    n_exits = np.bincount(inner, minlength=n_items)
    is_needed = np.minimum(*side_sums(among, n_exits)) > 0
    leads_on = n_exits > 0
    leads_on[among.a[is_needed]] = leads_on[among.b[is_needed]] = True
    return leads_on & is_between[patch]
