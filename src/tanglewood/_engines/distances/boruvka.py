"""The spanning tree of a kd-tree's points, by Boruvka's rounds.

In each round every component but the largest finds its lightest outgoing link. A point first
*offers* its first listed neighbour in another component; `outgoing` then looks for lighter links.

A component is named by its first point. The points are cut into fixed *regions*, and a thread
settles only the components that are named in its own; what is left is then done in order.

References
----------
March, Ram and Gray, *Fast Euclidean minimum spanning tree: algorithm, analysis, and applications*.
"""

import numpy as np

from tanglewood._engines.distances.coordinates import Coordinates
from tanglewood._engines.distances.formulas import snapped
from tanglewood._engines.distances.kdtree import ABOVE, START, STOP, KdTree, lanes_before, pair_cost
from tanglewood._engines.distances.neighbours import Neighbours, find_neighbours
from tanglewood._engines.distances.outgoing import MIXED, Components, lighter_links, ranked_ends
from tanglewood._runtime.arrays import (
    Float64s,
    Int32s,
    Links,
    arange,
    copy_first,
    empty_links,
    join_links,
    select_links,
)
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.lanes import WIDTH, load, maximum, minimum, to_bits
from tanglewood._runtime.sets import find, singletons
from tanglewood._runtime.workers import Workers, spans

_FEW_POINTS = 80_000
_SAMPLE_SIZE = 256
_RESTING = -1.0  # the largest component need not search: the others will come to it


class _Region:
    """Some consecutive leaves, with the offers of their points and the components named there."""

    def __init__(self, tree: KdTree, leaves: Int32s, offers: Links, names: Int32s) -> None:
        self.leaves = leaves
        self.span = int(tree.nodes[leaves[0], START]), int(tree.nodes[leaves[-1], STOP])
        self.offers, self.names = select_links(offers, slice(*self.span)), names[slice(*self.span)]


def _regions(tree: KdTree, size: int) -> list[_Region]:
    """At first each point makes an offer, and names a component."""
    names = arange(tree.rank.size)
    offers = empty_links(names.size)._replace(a=names.copy())
    return [_Region(tree, tree.leaves[run], offers, names) for run in spans(tree.leaves.size, size)]


def tree_links(
    metric: Coordinates, tree: KdTree, n_others: int, core: Float64s | None, workers: Workers
) -> Links:
    """Give the forest's links by rank, unsorted. `n_others` or `core` gives the core costs."""
    n_points = tree.rank.size
    # In leaves: enough to outweigh a task's overhead, and few enough to end within a moment.
    region_size = max(min(tree.leaves.size // 2 + 256, 1500), tree.leaves.size // 16 + 256)
    region_size = max(64, min(region_size, 40_000 // metric.n_axes**2, 1 << 12))
    near = find_neighbours(metric, tree, n_others, core, workers, region_size // 4)
    parts = Components(
        arange(n_points + WIDTH),
        np.empty(len(tree.nodes), np.int32),
        np.empty(n_points),
        np.zeros(n_points, np.int64),
        np.append(tree.rank, np.zeros(WIDTH, np.int32)),
        np.zeros(n_points + WIDTH, np.int32),
    )
    setting = (metric.formula, tree, metric.periods, near, parts)
    parent, forest = singletons(n_points), empty_links(n_points - 1)
    regions = _regions(tree, region_size)

    def drop_absorbed(region: _Region) -> int:
        region.names = region.names[: _keep_roots(parent, region.names, parts.lightest)]
        return region.names.size

    def offer(region: _Region) -> Links:
        region.offers = select_links(region.offers, slice(_renew(*setting, region.offers)))
        return _note_links(parts, region.offers, region.span[0])

    def join(names: Int32s, span: tuple[int, int]) -> Int32s:
        left = np.empty_like(names)
        return left[: _join(parts, names, span, parent, forest, left)].copy()

    brief = workers if n_points > _FEW_POINTS else Workers(1)  # for steps of under a millisecond
    workers.stage("Linking points", np.log(before := n_points))
    while (count := sum(brief.map(drop_absorbed, regions))) > 1:
        workers.advance(np.log(before / count))
        brief.map(lambda region: _relabel(tree, parts, region.leaves, parent), regions)
        _label_branches(tree, parts.of_node)
        _note_links(parts, join_links(brief.map(offer, regions)), 0)
        sample = parts.of_point[: n_points : n_points // _SAMPLE_SIZE + 1]
        names, sizes = np.unique(sample, return_counts=True)
        parts.lightest[names[sizes.argmax()]] = _RESTING
        found = workers.map(lambda region: lighter_links(*setting, region.leaves), regions)
        _note_links(parts, join_links(found), 0)
        left = brief.map(lambda region: join(region.names, region.span), regions)
        join(np.concatenate(left), (0, n_points))
        before = count
    return forest


def _note_links(parts: Components, links: Links, start: int) -> Links:
    """Keep the lightest link of each component that is named from `start` on; return the rest."""
    left = empty_links(links.level.size)
    return copy_first(left, _keep_lightest(parts, links, start, left))


@kernel
def _keep_roots(parent: Int32s, names: Int32s, lightest: Float64s) -> int:
    """Point each name at its root. Whichever parent another thread sees, it leads there too."""
    kept = 0
    for name in names:
        root = parent[parent[name]]
        while parent[root] != root:
            root = parent[root]
        parent[name], lightest[name], names[kept] = root, np.inf, name
        kept += root == name
    return kept


@kernel
def _relabel(tree: KdTree, parts: Components, leaves: Int32s, root: Int32s) -> None:
    component = parts.of_point
    for point in range(tree.nodes[leaves[0], START], tree.nodes[leaves[leaves.size - 1], STOP]):
        component[point] = root[component[point]]
    for leaf in leaves:
        start, stop = tree.nodes[leaf, START], tree.nodes[leaf, STOP]
        others = to_bits(load(component, start) != component[start]) & lanes_before(start, stop)
        parts.of_node[leaf] = MIXED if others else component[start]


@kernel
def _label_branches(tree: KdTree, component: Int32s) -> None:
    for right in range(component.size - 1, 0, -2):
        is_uniform = component[right - 1] == component[right]
        component[tree.nodes[right, ABOVE]] = component[right] if is_uniform else MIXED


@kernel
def _renew(
    formula: int,
    tree: KdTree,
    periods: Float64s | None,
    near: Neighbours,
    parts: Components,
    offers: Links,
) -> int:
    """Move each offer on to a neighbour in another component, and drop those that run out."""
    component, kept = parts.of_point, 0
    for point in offers.a:  # bits and sums in place of branches, which would be coin tosses
        own, chosen = component[point], point
        for rank in range(near.lists.shape[1] - 1, -1, -1):
            other = near.lists[point, rank]
            chosen ^= (chosen ^ other) & -int(component[other] != own)
        offers.a[kept], offers.b[kept] = point, chosen
        kept += chosen != point
    for offer in range(kept):
        a, b = offers.a[offer], offers.b[offer]
        weight = pair_cost(formula, tree, periods, a, b)
        if near.core.size:
            weight = maximum(weight, maximum(near.core[a], near.core[b]))
        offers.level[offer] = snapped(tree.is_rooted, weight)
    return kept


@kernel
def _keep_lightest(parts: Components, links: Links, start: int, left: Links) -> int:
    n_left = 0
    for link in range(links.level.size):
        a, b, level = links.a[link], links.b[link], links.level[link]
        own, ends = parts.of_point[a], np.int64(a) << 32 | b
        if own < start:
            left.a[n_left], left.b[n_left], left.level[n_left] = a, b, level
            n_left += 1
            continue
        is_lighter = level < parts.lightest[own]
        if level == parts.lightest[own]:
            is_lighter = ranked_ends(parts, ends) < ranked_ends(parts, parts.ends[own])
        parts.ends[own] ^= (parts.ends[own] ^ ends) & -np.int64(is_lighter)
        parts.lightest[own] = minimum(level, parts.lightest[own])
    return n_left


@kernel
def _join(
    parts: Components,
    names: Int32s,
    span: tuple[int, int],
    parent: Int32s,
    forest: Links,
    left: Int32s,
) -> int:
    """Join each component to its nearest if that is named in `span`, and list the others."""
    n_left = 0
    for own in names:
        if parts.lightest[own] == _RESTING:
            continue
        a, b = parts.ends[own] >> 32, parts.ends[own] & 0xFFFFFFFF
        if not span[0] <= parts.of_point[b] < span[1]:
            left[n_left] = own
            n_left += 1
            continue
        first, second = find(parent, own), find(parent, parts.of_point[b])
        if first != second:  # unless each chose the other
            absorbed = max(first, second)  # once for each point but 0, so it gives the link a place
            parent[absorbed], link = min(first, second), absorbed - 1
            forest.a[link], forest.b[link] = parts.rank[a], parts.rank[b]
            forest.level[link] = parts.lightest[own]
    return n_left
