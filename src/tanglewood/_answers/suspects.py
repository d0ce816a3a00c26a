"""The weakest links that hold large parts together."""

import numpy as np
import pandas as pd

from tanglewood._answers.cluster_metadata import Described, beside
from tanglewood._answers.columns import cluster_names
from tanglewood._answers.frames import Columns, frame_of
from tanglewood._engines.tree.cuts import NOISE
from tanglewood._engines.tree.sides import joined_sizes
from tanglewood._kinds.naming import NamedCut
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import Picked, select_links
from tanglewood._runtime.limits import whole_number
from tanglewood._runtime.sorting import stable_order


def suspect_table(
    record: Record, cut: NamedCut, limit: int | None, described: Described | None = None
) -> pd.DataFrame:
    """Rank the forest's links inside the clusters of one cut, the most suspect first."""
    limit = None if limit is None else whole_number("limit", limit)
    first, links = cut.first, record.forest
    links = select_links(links, (first[links.a] == first[links.b]) & (first[links.a] != NOISE))
    size_a, size_b = joined_sizes(record.n_items, links)
    # Levels come in any unit, so weakness counts by rank: 1 for the weakest link.
    weakness_rank = links.level.size - np.searchsorted(links.level, links.level, "left")
    suspicion = np.minimum(size_a, size_b) / np.sqrt(weakness_rank)

    rank = record.ids.rank
    is_turned = rank[links.a] > rank[links.b]
    a, b = np.where(is_turned, [links.b, links.a], [links.a, links.b])
    size_a, size_b = np.where(is_turned, [size_b, size_a], [size_a, size_b])
    order = stable_order(rank[a].astype(np.int64) * record.n_items + rank[b])
    order = order[links.level[order] > record.item_level]  # no link is firmer than one at 0
    top = order[stable_order(-suspicion[order])][:limit]
    ids = record.ids.values
    table: Columns = {
        "a": Picked(ids, a[top]),
        "b": Picked(ids, b[top]),
        "level": record.flip(links.level[top]),
        "size_a": size_a[top],
        "size_b": size_b[top],
        "suspicion": suspicion[top],
        "cluster": cluster_names(record, cut, a[top]),
    }
    if described is not None:
        table = beside(table, described.of_links(a[top], b[top]))
    return frame_of(table)
