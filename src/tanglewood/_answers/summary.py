"""A row for each cluster: its size, its level, its nearest outsider and its widest pair."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from tanglewood._answers.cluster_metadata import Described, beside
from tanglewood._answers.columns import cluster_names
from tanglewood._answers.cutting import numbered
from tanglewood._answers.frames import Columns, stacked
from tanglewood._answers.widest import widest_listed, widest_measured
from tanglewood._engines.forest.kruskal import spanning_forest
from tanglewood._engines.forest.merge_levels import merge_levels
from tanglewood._engines.tree.cuts import NOISE, best_of_each, run_starts
from tanglewood._inputs.listed_pairs import strongest_of_repeats
from tanglewood._kinds.measured import Measured
from tanglewood._kinds.naming import NamedCut
from tanglewood._kinds.record import MetricAgain, PairValues, Record
from tanglewood._runtime.arrays import (
    Array,
    Float64s,
    Int32s,
    Int64s,
    Links,
    Picked,
    empty_links,
    join_links,
    select_links,
)
from tanglewood._runtime.sorting import stable_order
from tanglewood._runtime.workers import Workers
from tanglewood._tables.rows import Data


def summary_table(
    record: Record,
    cuts: Sequence[NamedCut],
    data: Data | None,
    metric: MetricAgain,
    described: Described,
    workers: Workers,
) -> pd.DataFrame:
    """Describe the clusters of each cut, in the order of their labels."""
    kind, source = record.kind, None
    nearest = record.forest if kind.links_are_nearest else None
    if data is not None:
        source = kind.pair_values(record, data, metric, workers)
    if isinstance(source, Iterator):  # of listed pairs, only those inside some cluster are kept
        if not kind.links_are_nearest:
            source = [whole := join_links(source)]
            nearest = spanning_forest(record.n_items, *whole, workers, record.ids.ties)
        inside = (
            select_links(batch, np.any([_is_inside(cut.first, batch) for cut in cuts], axis=0))
            for batch in source
        )
        source = strongest_of_repeats(record.n_items, join_links(inside))
    elif source is not None and isinstance(kind, Measured) and not kind.links_are_nearest:
        nearest = kind.single_linkage(record, data, metric, workers)
    parts, order = [], record.ids.order
    for cut in cuts:
        sizes = np.bincount(cut.first + 1, minlength=record.n_items + 1)[1:]
        clusters = order[sizes[order] > 0]
        clusters = clusters[stable_order(numbered(record, cut.first)[clusters])]
        rows = {"cluster": cluster_names(record, cut, clusters), "size": sizes[clusters]}
        rows |= _levels(record, cut.first, clusters, nearest)
        if source is not None:
            rows |= _widths(record, cut.first, clusters, sizes[clusters], source, workers)
        parts.append((cut.at, beside(rows, described.of_clusters(cut.first, clusters))))
    return stacked(parts)


def _is_inside(first: Int32s, links: Links) -> Array:
    return (first[links.a] == first[links.b]) & (first[links.a] != NOISE)


def _levels(record: Record, first: Int32s, clusters: Int32s, nearest: Links | None) -> Columns:
    """Give where each cluster forms and ends. `nearest` is the plain forest, if that is known."""

    def way_out(forest: Links | None) -> Links:
        # No way out means "never" only of what was compared with everything, at every level.
        absent = np.inf if forest is not None and record.bound == np.inf else np.nan
        found = empty_links() if forest is None else _ways_out(record, first, forest)
        exits = _by_cluster(first, clusters, found, absent)
        exits.level[record.not_compared[clusters]] = np.nan
        return exits

    exits = way_out(nearest)
    rows = {
        "level": record.flip(_formation_levels(record, first)[clusters]),
        "nearest": Picked(record.ids.values, exits.b),
        "nearest_level": record.flip(exits.level),
    }
    if not record.kind.links_are_nearest:
        rows["merges_at"] = record.flip(way_out(record.forest).level)
    return rows


def _widths(
    record: Record,
    first: Int32s,
    clusters: Int32s,
    size: Int64s,
    source: PairValues,
    workers: Workers,
) -> Columns:
    ids = record.ids.values
    density = {}
    if isinstance(source, Links):
        inside = select_links(source, _is_inside(first, source))
        found = widest_listed(record, first, inside)
        n_listed: Int64s = np.bincount(first[inside.a], minlength=record.n_items)[clusters]
        density["density"] = n_listed / np.where(size > 1, size * (size - 1) // 2, np.nan)
    else:
        found = widest_measured(record, first, source, workers)
    widest = _by_cluster(first, clusters, found, np.nan)
    return {
        "widest": record.flip(widest.level),
        "widest_a": Picked(ids, widest.a),
        "widest_b": Picked(ids, widest.b),
    } | density


def _formation_levels(record: Record, first: Int32s) -> Float64s:
    """Give the level at which all of each cluster is together; NaN for a single item."""
    index = record.merge_levels
    members = index.order[first[index.order] != NOISE]
    members = members[stable_order(first[members])]
    steps = np.flatnonzero(first[members[1:]] == first[members[:-1]])
    owners, gaps = first[members[steps]], merge_levels(index, members[steps], members[steps + 1])
    starts, levels = run_starts(owners), np.full(record.n_items, np.nan)
    levels[owners[starts]] = np.maximum.reduceat(gaps, starts)
    return levels


def _ways_out(record: Record, first: Int32s, forest: Links) -> Links:
    """Give a forest's strongest link out of each cluster."""
    crossing = select_links(forest, first[forest.a] != first[forest.b])
    exits = join_links([crossing, Links(crossing.b, crossing.a, crossing.level)])
    exits = select_links(exits, first[exits.a] != NOISE)
    return select_links(exits, best_of_each(first[exits.a], exits.level, record.ids.rank[exits.b]))


def _by_cluster(first: Int32s, clusters: Int32s, links: Links, absent: float) -> Links:
    """Give each cluster the link that starts in it, or ends of `NOISE` at the level `absent`."""
    row = np.full(first.size, links.level.size)
    row[first[links.a]] = np.arange(links.level.size)
    no_end = np.full(1, NOISE, np.int32)
    padded = join_links([links, Links(no_end, no_end, np.full(1, absent))])
    return select_links(padded, row[clusters])
