"""The 4-cycles of a network whose hubs share many neighbours, without counting all their pairs.

A pair with c common neighbours is a diagonal of c (c - 1) / 2 cycles. An edge is a side of more.

Group the vertices by the set of hubs that they are adjacent to. Call a pair *hub-only* if it is no
edge and all its common neighbours are hubs. Its count then follows from its two groups, and no
other pair across those groups has a lower one. Let each group have a *representative*, of the least
*row sum*: the total of a vertex's counts with all others, by which counts are normalised. A
hub-only pair u, v is then no stronger than any link of the path from u to v's representative, to
u's, to v, under raw or normalised counts. So of the hub-only pairs, a spanning forest needs only
those that hold a representative.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.adjacency import Adjacency
from tanglewood._engines.motifs.counters import FillBlock, RowBlock, may_count_another
from tanglewood._engines.motifs.effort import Effort
from tanglewood._engines.motifs.patterns import Pattern, shape_letter
from tanglewood._engines.tree.cuts import first_members
from tanglewood._runtime.arrays import Bools, Float64s, Int32s, Int64s
from tanglewood._runtime.kernels import as_int64, inline, kernel

# The degrees from which a vertex is a hub are tried in this series. A lower one skips more paths,
# but makes more groups; each try costs a pass over the graph.
_LEAST_HUB_DEGREE = 64
_HUB_DEGREE_GROWTH = 4
# So few paths of two edges take 10 ms at the nominal rate, which leaves nothing to save.
_FEW_PATHS = 4e6


class _Paths(NamedTuple):
    """The paths from one root to each vertex. All are 0 between rows."""

    direct: Int32s  # 1 for a neighbour
    via_hub: Int32s  # of two edges; counted only at representatives, as it is the same in a group
    via_other: Int32s  # of two edges
    reached: Int32s  # the vertices at which any of the three is not 0


class FourCycleCounter(NamedTuple):
    """The counter of the 4-cycle that leaves out the hub-only pairs without a representative.

    Unlike other counters, it may also give a column above the root: the row of that
    representative need not reach the root.
    """

    is_hub: Bools
    representative: Int32s  # of each vertex's group
    speedup: float = 1  # how many times fewer paths it walks than a count of all pairs
    for_row_sums: bool = False  # give edges alone, with counts that add up to twice the row sums

    def for_thread(self, graph: Adjacency, effort: Effort) -> FillBlock:
        """Allocate one thread's working space, and give the function that uses it."""
        direct, via_hub, via_other = np.zeros((3, graph.n_vertices), np.int32)
        paths = _Paths(direct, via_hub, via_other, np.empty(graph.n_vertices + 1, np.int32))
        onward = self.second_steps(graph)
        return lambda roots, block: _count_rows(graph, onward, self, paths, roots, block)

    def second_steps(self, graph: Adjacency) -> Adjacency:
        """Give the lists that a path's second edge follows: from a hub, only to representatives."""
        to_representative = self.representative[graph.neighbour] == graph.neighbour
        return graph.filtered(to_representative | ~self.is_hub[graph.owners()])

    def with_representatives(self, graph: Adjacency, row_sums: Float64s) -> "FourCycleCounter":
        """Choose them by the least row sum, if those are given, and then by the first item."""
        order = graph.vertex_of_items()
        if row_sums.size:
            order = order[np.argsort(row_sums[order], kind="stable")]
        return self._replace(representative=first_members(self.representative, order))


def four_cycle_counter(graph: Adjacency, patterns: list[Pattern]) -> FourCycleCounter | None:
    """If the 4-cycle is the only pattern, choose the hubs that save the most, and at least half."""
    if [(shape_letter(one), one.size) for one in patterns] != [("C", 4)]:
        return None
    degree = graph.degree.astype(np.float64)
    all_paths = (degree**2).sum()
    if all_paths < _FEW_PATHS:
        return None

    best, paths_to_beat, hub_degree = None, all_paths / 2, _LEAST_HUB_DEGREE
    # The paths through other vertices are walked in any case, and only grow with `hub_degree`.
    while (degree[degree < hub_degree] ** 2).sum() < paths_to_beat:
        counter = _grouped_by_hubs(graph, degree >= hub_degree)
        n_paths = (degree * counter.second_steps(graph).degree).sum()
        if n_paths < paths_to_beat:
            best, paths_to_beat = counter._replace(speedup=all_paths / n_paths), n_paths
        hub_degree *= _HUB_DEGREE_GROWTH
    return best


def _grouped_by_hubs(graph: Adjacency, is_hub: Bools) -> FourCycleCounter:
    """Make the counter, with the first vertex of each group as its representative for now."""
    group = np.zeros(graph.n_vertices, np.int64)
    _refine_groups(graph, is_hub, group, np.zeros(graph.neighbour.size + 1, np.int64))
    _, first_vertex, group = np.unique(group, return_index=True, return_inverse=True)
    return FourCycleCounter(is_hub, first_vertex.astype(np.int32)[group])


@kernel
def _refine_groups(graph: Adjacency, is_hub: Bools, group: Int64s, split_into: Int64s) -> None:
    """Partition refinement: each hub in turn moves its neighbours in each group to a new group.

    A new group is named 1 + the entry that first moved a vertex there. Entries only rise, so a name
    in `split_into` is this hub's own exactly if it is past the start of the hub's list.
    """
    for hub in range(is_hub.size):
        if is_hub[hub]:
            for entry in range(graph.start[hub], graph.start[hub + 1]):
                old = group[graph.neighbour[entry]]
                if split_into[old] <= graph.start[hub]:
                    split_into[old] = entry + 1
                group[graph.neighbour[entry]] = split_into[old]


@inline
def _walk_paths(
    graph: Adjacency, onward: Adjacency, is_hub: Bools, root: int, paths: _Paths
) -> tuple[int, int]:
    """Count a root's paths of one and two edges. Give the vertices reached, and the steps."""
    direct, via_hub, via_other, reached = paths
    n_reached = steps = 0
    for middle in graph.neighbour[graph.start[root] : graph.start[root + 1]]:
        if via_hub[middle] == 0 and via_other[middle] == 0:
            reached[n_reached] = middle
            n_reached += 1
        direct[middle] = 1
        via_middle = via_hub if is_hub[middle] else via_other
        for end in onward.neighbour[onward.start[middle] : onward.start[middle + 1]]:
            reached[n_reached] = end
            # Branch-free: whether a vertex has been reached already is erratic.
            n_reached += (direct[end] | via_hub[end] | via_other[end]) == 0
            via_middle[end] += 1
        steps += onward.start[middle + 1] - onward.start[middle]
    return n_reached, steps


@inline
def _n_common(counter: FourCycleCounter, paths: _Paths, vertex: int) -> int:
    """Count the neighbours that a vertex has in common with the root."""
    return as_int64(paths.via_other[vertex]) + paths.via_hub[counter.representative[vertex]]


@inline
def _cycles_along_edge(
    graph: Adjacency, counter: FourCycleCounter, paths: _Paths, root: int, other: int
) -> int:
    """Count the cycles root, other, corner, x. Any x but `other` that is beside both will do."""
    n_cycles = 0
    for corner in graph.neighbour[graph.start[other] : graph.start[other + 1]]:
        if corner != root:
            n_cycles += _n_common(counter, paths, corner) - 1
    return n_cycles


@kernel
def _count_rows(
    graph: Adjacency,
    onward: Adjacency,
    counter: FourCycleCounter,
    paths: _Paths,
    roots: Int32s,
    block: RowBlock,
) -> tuple[int, float]:
    """Fill a block with each root's counts at the vertices that its paths reach."""
    n_rows = n_entries = steps = 0
    while may_count_another(n_rows, roots, n_entries, steps):
        root = roots[n_rows]
        n_reached, taken = _walk_paths(graph, onward, counter.is_hub, root, paths)
        steps += taken

        for other in paths.reached[:n_reached]:
            as_side = 0
            if paths.direct[other] and other < root:
                as_side = _cycles_along_edge(graph, counter, paths, root, other)
            if counter.for_row_sums:
                # A cycle adds 3 to a vertex's row sum, and holds the vertex in two of its sides.
                copies = 3 * as_side
            else:
                n_common = _n_common(counter, paths, other)
                copies = as_side + n_common * (n_common - 1) // 2
            is_wanted_above = other > root and paths.via_hub[other] and not paths.direct[other]
            block.column[n_entries], block.copies[n_entries] = other, copies
            # Branch-free: the vertices come in the order that they were reached.
            n_entries += (other < root or is_wanted_above) and copies > 0

        for other in paths.reached[:n_reached]:
            paths.direct[other] = paths.via_hub[other] = paths.via_other[other] = 0
        n_rows += 1
        block.start[n_rows] = n_entries
    return n_rows, float(steps)
