"""The spanning tree of a kd-tree's points, by Boruvka's rounds.

In each round every component but the largest finds its lightest outgoing link. A point first
*offers* its first listed neighbour in another component; `outgoing` then looks for lighter links.

Tasks are fixed runs of leaves that share no bounds, and their findings are applied in order. So
the links do not depend on the number of threads or on their timing.
"""

import numpy as np

from tanglewood.distances.coordinates import Coordinates
from tanglewood.distances.kdtree import ABOVE, START, STOP, KdTree, lanes_before, pair_cost
from tanglewood.distances.neighbours import Neighbours, find_neighbours
from tanglewood.distances.outgoing import MIXED, Components, lighter_links
from tanglewood.runtime.arrays import Floats, Items, Links, empty_links, select_links
from tanglewood.runtime.kernels import kernel
from tanglewood.runtime.lanes import WIDTH, greater, lesser, load, to_bits
from tanglewood.runtime.sets import unite
from tanglewood.runtime.sorting import sort_links
from tanglewood.runtime.workers import Workers, spans


def tree_forest(metric: Coordinates, tree: KdTree, n_others: int, workers: Workers) -> Links:
    """Return the forest of the costs; with `n_others`, of mutual reachability."""
    return sort_links(_unsorted_forest(metric, tree, n_others, workers), workers)


def _unsorted_forest(metric: Coordinates, tree: KdTree, n_others: int, workers: Workers) -> Links:
    n_points = tree.item.size
    leaves_per_task = max(
        64, min(tree.leaves.size // 16 + 256, 40_000 // metric.n_axes**2, 1 << 12)
    )
    near = find_neighbours(metric, tree, n_others, workers, leaves_per_task)
    tasks = [tree.leaves[part] for part in spans(tree.leaves.size, leaves_per_task)]
    parts = Components(
        np.arange(n_points + WIDTH, dtype=np.int32),
        np.empty(len(tree.nodes), np.int32),
        np.empty(n_points),
        np.empty(n_points, np.int64),
    )
    setting = (metric.formula, tree, metric.periods, near, parts)
    renumbered, sizes = np.arange(n_points, dtype=np.int32), np.ones(n_points, np.int32)
    every_offer = Links(renumbered.copy(), np.empty(n_points, np.int32), np.empty(n_points))
    runs = (slice(tree.nodes[task[0], START], tree.nodes[task[-1], STOP]) for task in tasks)
    offers = [select_links(every_offer, run) for run in runs]
    forest, count = empty_links(n_points - 1), n_points
    workers.stage("Linking points", np.log(n_points))
    while count > 1:
        workers.map(lambda leaves: _relabel(tree, parts, leaves, renumbered), tasks)
        _label_branches(tree, parts.of_node)
        offers = workers.map(lambda own: select_links(own, slice(_renew(*setting, own))), offers)
        parts.lightest[:count] = np.inf
        for own in offers:
            _keep_lightest(parts, own)
        largest = int(sizes[:count].argmax())
        parts.lightest[largest] = 0  # it need not search: the others will come to it
        for found in workers.map(lambda leaves: lighter_links(*setting, leaves), tasks):
            _keep_lightest(parts, found)
        before, count = count, _merge(parts, largest, tree.item, renumbered[:count], sizes, forest)
        workers.advance(np.log(before / count))
    return forest


@kernel
def _relabel(tree: KdTree, parts: Components, leaves: Items, renumbered: Items) -> None:
    component = parts.of_point
    for point in range(tree.nodes[leaves[0], START], tree.nodes[leaves[leaves.size - 1], STOP]):
        component[point] = renumbered[component[point]]
    for leaf in leaves:
        start, stop = tree.nodes[leaf, START], tree.nodes[leaf, STOP]
        others = to_bits(load(component, start) != component[start]) & lanes_before(start, stop)
        parts.of_node[leaf] = MIXED if others else component[start]


@kernel
def _label_branches(tree: KdTree, component: Items) -> None:
    for right in range(component.size - 1, 0, -2):
        is_uniform = component[right - 1] == component[right]
        component[tree.nodes[right, ABOVE]] = component[right] if is_uniform else MIXED


@kernel
def _renew(
    formula: int,
    tree: KdTree,
    periods: Floats | None,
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
            weight = greater(weight, greater(near.core[a], near.core[b]))
        offers.level[offer] = weight
    return kept


@kernel
def _keep_lightest(parts: Components, links: Links) -> None:
    for link in range(links.level.size):
        own, ends = parts.of_point[links.a[link]], int(links.a[link]) << 32 | links.b[link]
        parts.ends[own] ^= (parts.ends[own] ^ ends) & -int(links.level[link] < parts.lightest[own])
        parts.lightest[own] = lesser(links.level[link], parts.lightest[own])


@kernel
def _merge(
    parts: Components, resting: int, item: Items, parent: Items, sizes: Items, forest: Links
) -> int:
    """Join each component to its nearest, and leave its new number in `parent`."""
    n_links = item.size - parent.size
    for own in range(parent.size):
        parent[own] = own
    for own in range(parent.size):
        a, b = parts.ends[own] >> 32, parts.ends[own] & 0xFFFFFFFF
        if own != resting and unite(parent, own, parts.of_point[b]):  # ties can close a cycle
            forest.a[n_links], forest.b[n_links] = item[a], item[b]
            forest.level[n_links] = parts.lightest[own]
            n_links += 1
    count = 0
    for own in range(parent.size):  # ascending, so a parent already holds its new number
        is_root, size = parent[own] == own, sizes[own]
        sizes[own] = 0
        parent[own] = count if is_root else parent[parent[own]]
        sizes[parent[own]] += size
        count += is_root
    return count
