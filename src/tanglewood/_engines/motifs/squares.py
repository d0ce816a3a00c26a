"""The 4-cycles of a network whose hubs share many neighbours, without a row for all their pairs.

Vertices next to the same hubs form a *class*. Call a pair *plain* if it is no edge and only hubs
lie between its ends. Its count then follows from its two classes, and no other pair of those
classes has a lower one. Let each class have a *head*, of the least row sum. A plain pair u, v is
then no stronger than any link of the path from u to v's head, to u's head, to v, under raw or
normalised counts. So of the plain pairs, a forest needs only those that hold a head.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.effort import STEPS_PER_CALL, Effort
from tanglewood._engines.motifs.graph import Graph, kept_entries, owners
from tanglewood._engines.motifs.patterns import Pattern, least_degree
from tanglewood._engines.motifs.rows import BLOCK_ENTRIES, CountedRows, Filler
from tanglewood._engines.tree.cuts import first_members
from tanglewood._runtime.arrays import Counts, Flags, Floats, Items
from tanglewood._runtime.kernels import inline, kernel

_LEAST_HUB_DEGREE = 64
_FEW_PATHS = 4e6  # of two steps; so few are walked in a moment


class Squares(NamedTuple):
    """The counter of the 4-cycle that leaves out the plain pairs without a head."""

    is_hub: Flags
    head: Items  # of each vertex's class
    saving: float = 1  # how many times fewer paths it walks than a count of all pairs
    for_sums: bool = False  # give edges alone, with counts that add up to twice the row sums

    def filler(self, graph: Graph, effort: Effort) -> Filler:
        """Set up one thread's working space."""
        n_items, onward = self.head.size, self.onward(graph)
        space = np.zeros((3, n_items), np.int32), np.empty(n_items + 1, np.int32)
        return lambda rows, block: _count_rows(graph, onward, self, space, rows, block)

    def onward(self, graph: Graph) -> Graph:
        """Leave only the heads in the lists of hubs."""
        is_head = self.head[graph.ends] == graph.ends
        return kept_entries(graph, is_head | ~self.is_hub[owners(graph)])

    def headed(self, graph: Graph, strengths: Floats) -> "Squares":
        """Choose the heads by their row sums, if those are given, and then by position."""
        order = graph.number()
        if strengths.size:
            order = order[np.argsort(strengths[order], kind="stable")]
        return self._replace(head=first_members(self.head, order))


def hub_squares(graph: Graph, patterns: list[Pattern]) -> Squares | None:
    """If the 4-cycle is the only pattern, choose the hubs that save the most, and at least half."""
    shapes = [(one.size, len(one.edges), least_degree((one,)), one.is_directed) for one in patterns]
    degree, least, best = np.diff(graph.start).astype(np.float64), _LEAST_HUB_DEGREE, None
    if shapes != [(4, 4, 2, False)] or (all_paths := (degree**2).sum()) < _FEW_PATHS:
        return None
    most = all_paths / 2
    while (degree[degree < least] ** 2).sum() < most:
        is_hub, classes = degree >= least, np.zeros(degree.size, np.int64)
        _split_classes(graph, is_hub, classes, np.zeros(graph.ends.size + 1, np.int64))
        _, first, classes = np.unique(classes, return_index=True, return_inverse=True)
        squares = Squares(is_hub, first.astype(np.int32)[classes])
        if (paths := (degree * np.diff(squares.onward(graph).start)).sum()) < most:
            best, most = squares._replace(saving=all_paths / paths), paths
        least *= 4
    return best


@kernel
def _split_classes(graph: Graph, is_hub: Flags, classes: Counts, offshoot: Counts) -> None:
    """Move each hub's neighbours to new classes, each named by an entry of that hub's list."""
    for hub in range(is_hub.size):
        if is_hub[hub]:
            for slot in range(graph.start[hub], graph.start[hub + 1]):
                old = classes[graph.ends[slot]]
                if offshoot[old] <= graph.start[hub]:
                    offshoot[old] = slot + 1
                classes[graph.ends[slot]] = offshoot[old]


@inline
def _common(squares: Squares, paths: Items, vertex: int) -> int:
    """Count the neighbours that a vertex has in common with the row's own."""
    return paths[0, vertex] + np.int64(paths[1, squares.head[vertex]])


@kernel
def _count_rows(
    graph: Graph,
    onward: Graph,
    squares: Squares,
    space: tuple[Items, Items],
    rows: Items,
    block: CountedRows,
) -> tuple[int, float]:
    # Row 0 of `paths` counts those of two steps by no hub, row 1 those by a hub to a
    # head, and row 2 those of one step.
    paths, touched = space
    done = used = steps = 0
    while done < rows.size and used <= BLOCK_ENTRIES and steps < STEPS_PER_CALL:
        root, n_touched = rows[done], 0
        for middle in graph.ends[graph.start[root] : graph.start[root + 1]]:
            by_kind = paths[int(squares.is_hub[middle])]
            touched[n_touched] = middle
            n_touched += paths[0, middle] + paths[1, middle] == 0
            paths[2, middle] = 1
            for other in onward.ends[onward.start[middle] : onward.start[middle + 1]]:
                touched[n_touched] = other
                n_touched += (paths[0, other] | paths[1, other] | paths[2, other]) == 0
                by_kind[other] += 1
            steps += onward.start[middle + 1] - onward.start[middle]
        for other in touched[:n_touched]:
            common, around = _common(squares, paths, other), 0
            if paths[2, other] and other < root:
                for corner in graph.ends[graph.start[other] : graph.start[other + 1]]:
                    around += (_common(squares, paths, corner) - 1) * (corner != root)
            is_wanted = other < root or (other > root and paths[1, other] and not paths[2, other])
            # Each cycle holds a vertex in three pairs, and in two edges.
            copies = 3 * around if squares.for_sums else around + common * (common - 1) // 2
            block.column[used], block.copies[used] = other, copies
            used += is_wanted and copies > 0
        for other in touched[:n_touched]:
            paths[0, other] = paths[1, other] = paths[2, other] = 0
        done += 1
        block.start[done] = used
    return done, float(steps)
