"""A network's communities, chosen from its motif hierarchy with no threshold to pick."""

import math
import numbers
from typing import cast

from tanglewood._engines.communities.finding import find_communities
from tanglewood._engines.tree.cuts import labels_by_size
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import Int64s
from tanglewood._runtime.messages import InputError
from tanglewood._runtime.workers import Workers

_HIGHEST_RESOLUTION = 1e100  # every vertex is alone long before, and no product overflows


def checked_resolution(resolution: object) -> float:
    """Return the option as a float, or say why it is none."""
    is_number = isinstance(resolution, numbers.Real) and not isinstance(resolution, bool)
    if not is_number or not 0 < cast(float, resolution) < math.inf:
        raise InputError(
            f"must be a positive, finite number, got {resolution!r}", option="resolution"
        )
    return float(min(cast(float, resolution), _HIGHEST_RESOLUTION))


def labels_of_communities(record: Record, resolution: float, threads: int | None) -> Int64s:
    """Label the communities, as `cut` numbers clusters."""
    if not record.kind.has_graph:
        raise ValueError(
            f"communities need a hierarchy from a network, not from {record.kind.name}; "
            "use cut or stable_clusters"
        )
    edges = record.extras["edge_a"], record.extras["edge_b"], record.extras.get("edge_weight")
    hierarchy = record.tree, record.forest, record.node_of_link
    with Workers(threads) as workers:
        found = find_communities(*hierarchy, *edges, resolution, record.ids.rank, workers)
    return labels_by_size(found, record.ids.order)
