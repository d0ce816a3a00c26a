"""Which clusters count at any threshold. The page explores by the rule of the run's first cut."""

import numpy as np

from tanglewood._answers.cutting import node_sizes
from tanglewood._engines.tree.cuts import NOISE
from tanglewood._kinds.naming import NamedCut
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import Float64s
from tanglewood._views.payload.packing import LeafOrder, Part, floats, ints
from tanglewood._views.selection import Selection


def counting_part(
    record: Record, shown: Selection, cut: NamedCut | None, leaves: LeafOrder
) -> Part:
    """Give the cost from which each item counts, and the sweep after 0, 1, ... steps."""
    min_size = 1 if cut is None else cut.how.get("min_size", 1)
    counts_from = np.full(record.n_items, -np.inf)
    if min_size > 1:
        counts_from = _cost_of_reaching(record, min_size)
    if cut is not None:
        counts_from[record.not_compared & (cut.first == NOISE)] = np.nan

    # The counted items, less the links among them, are the counted clusters.
    part = shown.record
    a, _, link_cost = part.forest
    own = counts_from[shown.items]
    costs = np.append(-np.inf, np.unique(link_cost))
    n_items = np.searchsorted(np.sort(own), costs, "right")
    n_links = np.searchsorted(np.sort(np.maximum(link_cost, own[a])), costs, "right")
    n_clusters = n_items - n_links
    n_nodes = np.searchsorted(part.tree.level[part.n_items :], costs, "right")
    largest = np.maximum.accumulate(np.append(1, part.tree.size[part.n_items :]))[n_nodes]
    return {
        "minSize": min_size,
        "from": None if (own == -np.inf).all() else floats(counts_from[leaves.items]),
        "clusters": ints(n_clusters),
        "largest": ints(np.where(n_clusters > 0, largest, 0)),
    }


def _cost_of_reaching(record: Record, min_size: int) -> Float64s:
    """Give the cost at which each item's cluster first has so many items; NaN if it never does."""
    parent, cost, _ = record.tree
    is_large = node_sizes(record) >= min_size
    # Each node points toward its lowest large ancestor, and each round doubles the jump.
    ancestor = np.where(is_large | (parent < 0), np.arange(parent.size), parent)
    while not np.array_equal(further := ancestor[ancestor], ancestor):
        ancestor = further
    reached = np.where(is_large, cost, np.nan)[ancestor[: record.n_items]]
    if record.weights is None:
        return reached
    return np.maximum(reached, record.extras["core"])  # a heavy item's repeats join only there
