"""The items behind a merge: new or changed ones, on chains that join earlier clusters."""

import numpy as np

from tanglewood._engines.tree.cuts import NOISE, components
from tanglewood._engines.tree.sides import side_sums
from tanglewood._kinds.naming import UNNAMED
from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import Bools, Int32s, Links, select_links


def bridges(record: Record, first: Int32s, before: Int32s, is_changed: Bools) -> Bools:
    """Mark the items, unnamed `before` or changed since, on chains from one old name to another."""
    is_bridge = np.zeros(record.n_items, np.bool_)
    if not record.kind.links_are_pairs:
        return is_bridge
    is_loose, forest = (before < 0) | is_changed, record.forest
    links = select_links(forest, np.flatnonzero(is_loose[forest.a] | is_loose[forest.b]))
    links = select_links(links, (first[links.a] == first[links.b]) & (first[links.a] != NOISE))
    items, ends = np.unique(np.append(links.a, links.b), return_inverse=True)
    a, b = ends.astype(np.int32).reshape(2, -1)
    is_bridge[items] = _between_names(Links(a, b, links.level), before[items], is_loose[items])
    return is_bridge


def _between_names(links: Links, name: Int32s, is_loose: Bools) -> Bools:
    """Do that in a forest whose links each have a loose end."""
    n_items = name.size
    is_rim = is_loose[links.a] != is_loose[links.b]
    rim, among = select_links(links, is_rim), select_links(links, ~is_rim)
    inner, outer = np.where(is_loose[rim.a], [rim.a, rim.b], [rim.b, rim.a])

    # A patch of loose items that touches two names joins them.
    patch = components(n_items, among)
    some_name = np.full(n_items, UNNAMED)
    some_name[patch[inner]] = name[outer]
    is_between = np.zeros(n_items, np.bool_)
    is_between[patch[inner][some_name[patch[inner]] != name[outer]]] = True

    # It does so by those of its items that touch a name, or lie between two that do.
    n_exits = np.bincount(inner, minlength=n_items)
    is_needed = np.minimum(*side_sums(among, n_exits)) > 0
    leads_on = n_exits > 0
    leads_on[among.a[is_needed]] = leads_on[among.b[is_needed]] = True
    return leads_on & is_between[patch]
