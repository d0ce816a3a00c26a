"""The clusters that last longest, for a user's options."""

import numbers

import numpy as np

from tanglewood._answers.cutting import numbered
from tanglewood._engines.tree.building import multiway_tree
from tanglewood._engines.tree.cuts import NOISE
from tanglewood._engines.tree.spans import add_sizes_up
from tanglewood._engines.tree.stability import SelectionOptions, Stable, select_stable
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import Int64s, Links, arange, join_links
from tanglewood._runtime.limits import whole_number
from tanglewood._runtime.sorting import sort_links
from tanglewood._runtime.weights import summable
from tanglewood._runtime.workers import Workers


def stable_choice(
    record: Record,
    min_size: int,
    method: str,
    epsilon: float,
    allow_single: bool,
    max_size: int | None,
) -> Stable:
    """Make HDBSCAN's choice."""
    record.require("choosing stable clusters")
    if record.is_similarity:
        raise ValueError(
            "stable clusters weigh each level by 1 / distance, so they need distances; "
            "cut a hierarchy of similarities at a threshold"
        )
    if method not in ("eom", "leaf"):
        raise ValueError(f'method must be "eom" or "leaf", got {method!r}')
    if not (isinstance(epsilon, numbers.Real) and float(epsilon) >= 0):
        raise ValueError(f"epsilon must be a distance of at least 0, got {epsilon!r}")
    record.kind.checked_threshold(epsilon)
    options = SelectionOptions(
        whole_number("min_size", min_size, least=2),
        method == "leaf",
        float(epsilon),
        bool(allow_single),
        2**62 if max_size is None else whole_number("max_size", max_size),
    )
    if record.weights is None:
        size = record.tree.size.copy()
        size[: record.n_items][record.not_compared] = 0
        return select_stable(record.tree._replace(size=size), record.n_items, options)
    # An item that weighs as much as a cluster is two halves, which join at its core distance.
    n_items, weight, core = record.n_items, summable(record.weights), record.extras["core"]
    heavy = np.flatnonzero((weight >= options.min_size) & (core < np.inf)).astype(np.int32)
    links = join_links([record.forest, Links(heavy, n_items + arange(heavy.size), core[heavy])])
    tree, _ = multiway_tree(n_items + heavy.size, sort_links(links, Workers(1)), 0.0)
    size = np.append(weight, np.zeros(tree.size.size - n_items))
    add_sizes_up(tree.parent, size)
    stable = select_stable(tree._replace(size=size), n_items + heavy.size, options)
    of_items = ("cluster_of", "exit_level", "partition", "strength")
    return stable._replace(**{name: getattr(stable, name)[:n_items] for name in of_items})


def stable_labels(record: Record, stable: Stable) -> Int64s:
    """Number the chosen clusters as a cut's are."""
    is_chosen = stable.chosen == np.arange(stable.chosen.size)
    dense = np.append(np.cumsum(is_chosen) - 1, NOISE).astype(np.int32)[stable.partition]
    return numbered(record, dense)
