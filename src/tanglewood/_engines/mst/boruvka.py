"""The spanning tree of a kd-tree's points, by Boruvka's rounds.

In each round every component but the largest finds its lightest outgoing link, and all those links
are added. A point first *offers* its first listed neighbour in another component; `outgoing` then
looks for lighter links, from the few points whose lists cannot rule those out.

A component is named by its first point. The points are cut into fixed *regions*, and a thread
writes only to the components that are named in its own; what is left is then done in order. Links
are totally ordered, by weight and then by ranks, so no round can close a cycle.

References
----------
March, Ram and Gray, *Fast Euclidean minimum spanning tree: algorithm, analysis, and applications*.
"""

import numpy as np

from tanglewood._engines.kdtree.leaf_lists import LeafLists, leaf_lists
from tanglewood._engines.kdtree.tree import PARENT, START, STOP, KdTree, lanes_before, pair_cost
from tanglewood._engines.metrics.formulas import snapped
from tanglewood._engines.mst.outgoing import (
    MIXED,
    Components,
    both_points,
    first_point,
    lighter_links,
    ranked_ends,
    second_point,
)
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

_FEW_POINTS = 80_000  # up to here the bookkeeping takes under a millisecond, so one thread does it
_SAMPLE_SIZE = 256  # points, whose commonest component is taken for the largest
_RESTING = -1.0  # the largest component need not search: the others will come to it


class _Region:
    """Some consecutive leaves, with the offers of their points and the components named there."""

    def __init__(self, tree: KdTree, leaves: Int32s, offers: Links, names: Int32s) -> None:
        self.leaves = leaves
        self.start, self.stop = int(tree.nodes[leaves[0], START]), int(tree.nodes[leaves[-1], STOP])
        self.offers = select_links(offers, slice(self.start, self.stop))
        self.names = names[self.start : self.stop]


def _region_size(tree: KdTree) -> int:
    """In leaves: enough to outweigh a task's overhead, and few enough to end within a moment."""
    n_leaves, n_axes = tree.leaves.size, tree.boxes.shape[1]
    for_threads = max(min(n_leaves // 2 + 256, 1500), n_leaves // 16 + 256)
    return max(64, min(for_threads, 40_000 // n_axes**2, 1 << 12))


def _regions(tree: KdTree, size: int) -> list[_Region]:
    """At first each point makes an offer, and names a component."""
    names = arange(tree.rank.size)
    offers = empty_links(names.size)._replace(a=names.copy())
    return [_Region(tree, tree.leaves[run], offers, names) for run in spans(tree.leaves.size, size)]


def boruvka_links(tree: KdTree, min_samples: int, core: Float64s | None, workers: Workers) -> Links:
    """Give the forest's links by rank, unsorted. `min_samples` or `core` gives the core costs."""
    n_points, region_size = tree.rank.size, _region_size(tree)
    lists = leaf_lists(tree, min_samples, core, workers, region_size // 4)
    parts = Components(
        of_point=arange(n_points + WIDTH),
        of_node=np.empty(len(tree.nodes), np.int32),
        lightest=np.empty(n_points),
        ends=np.zeros(n_points, np.int64),
        rank=np.append(tree.rank, np.zeros(WIDTH, np.int32)),
        bound_rank=np.zeros(n_points + WIDTH, np.int32),
    )
    parent, forest = singletons(n_points), empty_links(n_points - 1)
    regions = _regions(tree, region_size)

    def drop_absorbed(region: _Region) -> int:
        region.names = region.names[: _keep_roots(parent, region.names, parts.lightest)]
        return region.names.size

    def offer(region: _Region) -> Links:
        n_offers = _renew_offers(tree, lists, parts.of_point, region.offers)
        region.offers = select_links(region.offers, slice(n_offers))
        return _note_links(parts, region.offers, region.start)

    def join(names: Int32s, start: int, stop: int) -> Int32s:
        left = np.empty_like(names)
        return left[: _join(parts, names, start, stop, parent, forest, left)].copy()

    brief = workers if n_points > _FEW_POINTS else Workers(1)
    workers.stage("Linking points", np.log(n_before := n_points))
    while (n_components := sum(brief.map(drop_absorbed, regions))) > 1:
        workers.advance(np.log(n_before / n_components))
        brief.map(lambda region: _label_leaves(tree.nodes, region.leaves, parent, parts), regions)
        _label_branches(tree.nodes, parts.of_node)
        _note_links(parts, join_links(brief.map(offer, regions)), 0)
        parts.lightest[_largest(parts.of_point[:n_points])] = _RESTING
        found = workers.map(lambda own: lighter_links(tree, lists, parts, own.leaves), regions)
        _note_links(parts, join_links(found), 0)
        left = brief.map(lambda region: join(region.names, region.start, region.stop), regions)
        join(np.concatenate(left), 0, n_points)
        n_before = n_components
    return forest


def _largest(component: Int32s) -> int:
    names, sizes = np.unique(component[:: component.size // _SAMPLE_SIZE + 1], return_counts=True)
    return int(names[sizes.argmax()])


def _note_links(parts: Components, links: Links, start: int) -> Links:
    """Keep the lightest link of each component that is named from `start` on; return the rest."""
    left = empty_links(links.level.size)
    return copy_first(left, _keep_lightest(parts, links, start, left))


@kernel
def _keep_roots(parent: Int32s, names: Int32s, lightest: Float64s) -> int:
    """Point each name at its root, forget its link, and keep only the roots in `names`.

    Whichever parent another thread sees meanwhile, it leads to the same root.
    """
    kept = 0
    for name in names:
        root = parent[parent[name]]
        while parent[root] != root:
            root = parent[root]
        parent[name], lightest[name], names[kept] = root, np.inf, name
        kept += root == name  # always written, and kept by counting: a branch is a coin toss
    return kept


@kernel
def _label_leaves(nodes: Int32s, leaves: Int32s, root: Int32s, parts: Components) -> None:
    """Bring the components of some leaves' points up to date, and then those of the leaves."""
    component = parts.of_point
    for point in range(nodes[leaves[0], START], nodes[leaves[leaves.size - 1], STOP]):
        component[point] = root[component[point]]
    for leaf in leaves:
        start, stop = nodes[leaf, START], nodes[leaf, STOP]
        others = to_bits(load(component, start) != component[start]) & lanes_before(start, stop)
        parts.of_node[leaf] = MIXED if others else component[start]


@kernel
def _label_branches(nodes: Int32s, component: Int32s) -> None:
    for right in range(component.size - 1, 0, -2):  # children come after their parent
        is_uniform = component[right - 1] == component[right]
        component[nodes[right, PARENT]] = component[right] if is_uniform else MIXED


@kernel
def _renew_offers(tree: KdTree, lists: LeafLists, component: Int32s, offers: Links) -> int:
    """Move each offer on to a neighbour in another component. Drop those that run out; count."""
    kept = 0
    for point in offers.a:  # masks and sums in place of branches, which would be coin tosses
        own, chosen = component[point], point
        for place in range(lists.neighbours.shape[1] - 1, -1, -1):
            other = lists.neighbours[point, place]
            chosen ^= (chosen ^ other) & -int(component[other] != own)  # other, if it is outside
        offers.a[kept], offers.b[kept] = point, chosen
        kept += chosen != point
    for offer in range(kept):
        a, b = offers.a[offer], offers.b[offer]
        weight = pair_cost(tree, a, b)
        if lists.core.size:
            weight = maximum(weight, maximum(lists.core[a], lists.core[b]))
        offers.level[offer] = snapped(tree.is_rooted, weight)
    return kept


@kernel
def _keep_lightest(parts: Components, links: Links, start: int, left: Links) -> int:
    n_left = 0
    for link in range(links.level.size):
        a, b, level = links.a[link], links.b[link], links.level[link]
        own, ends = parts.of_point[a], both_points(a, b)
        if own < start:  # a component's name is never after its points
            left.a[n_left], left.b[n_left], left.level[n_left] = a, b, level
            n_left += 1
            continue
        is_lighter = level < parts.lightest[own]
        if level == parts.lightest[own]:
            is_lighter = ranked_ends(parts, ends) < ranked_ends(parts, parts.ends[own])
        parts.ends[own] ^= (parts.ends[own] ^ ends) & -np.int64(is_lighter)  # with no branch
        parts.lightest[own] = minimum(level, parts.lightest[own])
    return n_left


@kernel
def _join(
    parts: Components,
    names: Int32s,
    start: int,
    stop: int,
    parent: Int32s,
    forest: Links,
    left: Int32s,
) -> int:
    """Join each component to its nearest, if that is named from `start` up to `stop`.

    The others are listed in `left`, and counted.
    """
    n_left = 0
    for own in names:
        if parts.lightest[own] == _RESTING:
            continue
        a, b = first_point(parts.ends[own]), second_point(parts.ends[own])
        if not start <= parts.of_point[b] < stop:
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
