"""The run's cuts, as its table, summary and suspect links have them."""

from typing import NamedTuple

import numpy as np

from tanglewood._answers.cluster_metadata import Described
from tanglewood._answers.columns import cluster_names, column_name
from tanglewood._answers.cutting import CutOptions, numbered
from tanglewood._answers.summary import summary_table
from tanglewood._answers.suspects import suspect_table
from tanglewood._engines.tree.cuts import NOISE
from tanglewood._kinds.naming import NamedCut
from tanglewood._kinds.record import Record
from tanglewood._ledger.roster import Roster
from tanglewood._runtime.arrays import Array
from tanglewood._runtime.messages import counted
from tanglewood._runtime.workers import Workers
from tanglewood._views.payload.packing import LeafOrder, Part, floats, ints, level_text

MOST_SUSPECTS = 1000


class Groups(NamedTuple):
    """The clusters of a cut that a page holds, numbered from 0 in the order of their labels."""

    labels: Array  # of each, as `Hierarchy.cut` gives them
    members: Array  # one item of each, by its position in the whole hierarchy
    of_place: Array  # each place's cluster; the items in none get the number of clusters


def groups_of(record: Record, cut: NamedCut, leaves: LeafOrder) -> Groups:
    """Number a cut's clusters for the page."""
    label_of_place = numbered(record, cut.first)[leaves.items]
    is_clustered = label_of_place != NOISE
    labels, firsts = np.unique(label_of_place[is_clustered], return_index=True)
    of_place = np.where(is_clustered, np.searchsorted(labels, label_of_place), labels.size)
    return Groups(labels, leaves.items[is_clustered][firsts], of_place)


def cut_part(record: Record, cut: NamedCut, leaves: LeafOrder, described: Described) -> Part:
    """Give one cut, with each cluster's name and levels."""
    groups = groups_of(record, cut, leaves)
    with Workers() as workers:
        summary = summary_table(record, [cut], None, None, Described(record, None), workers)
    summary = summary.iloc[groups.labels]
    forms = record.flip(summary["level"].to_numpy())
    merges = record.flip(summary.get("merges_at", summary["nearest_level"]).to_numpy())
    names, at = cluster_names(record, cut, groups.members)
    threshold = _threshold_of(record, cut)
    keep = described.of_items([cut]).get("keep")
    return {
        "heading": column_name(cut.at),
        "threshold": level_text(threshold),
        "isThresholdGiven": cut.at is not None,
        "isPlain": threshold is not None and not _splits_by_size(record, cut),
        "options": _options_of(cut),
        "groupOf": ints(groups.of_place),
        "names": None if cut.names is None else Roster.of(record).texts_of(names[at]).tolist(),
        "areNamesWhole": names.dtype.kind in "iu",
        "forms": floats(forms),
        "merges": floats(np.where(np.isnan(merges), np.inf, merges)),
        "keep": None if keep is None else ints(keep.at[leaves.items]),
        "suspects": _suspects(record, cut, leaves) if record.kind.links_are_pairs else [],
    }


def _threshold_of(record: Record, cut: NamedCut) -> float | None:
    """Give a cut's threshold. For a number of clusters it is the weakest link inside them."""
    if "n_clusters" not in cut.how:
        return cut.at
    a, b, cost = record.forest
    inside = cost[(cut.first[a] == cut.first[b]) & (cut.first[a] != NOISE)]
    return record.flip(float(inside[-1])) if inside.size else None


def _splits_by_size(record: Record, cut: NamedCut) -> bool:
    """Tell whether `max_size` removes a link that the cut's threshold keeps."""
    if "max_size" not in cut.how:
        return False
    kept = CutOptions(cut.at, max_size=cut.how["max_size"]).kept_links(record)
    return record.forest.level[kept].size < record.links_within(cut.at)


def _options_of(cut: NamedCut) -> list[str]:
    words = {
        "n_clusters": f"at most {counted(cut.how.get('n_clusters', 0), 'cluster')}",
        "labels": "chosen with no single threshold",
        "max_size": f"at most {counted(cut.how.get('max_size', 0), 'item')} in each",
        "min_size": f"at least {counted(cut.how.get('min_size', 0), 'item')} in each",
    }
    return [text for option, text in words.items() if option in cut.how]


def _suspects(record: Record, cut: NamedCut, leaves: LeafOrder) -> list[Part]:
    """List the two ends of each suspect link, and the sizes of the parts that it joins."""
    table = suspect_table(record, cut, MOST_SUSPECTS)
    ends = [leaves.place_of[record.ids.find(table[end].to_numpy())] for end in "ab"]
    rows = np.column_stack([*ends, table["size_a"], table["size_b"]]).tolist()
    return [{"a": a, "b": b, "sizes": sizes} for a, b, *sizes in rows if a >= 0]
