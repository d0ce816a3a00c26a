"""How many cliques of one size hold each edge.

A clique is met at its lowest vertex, the *root*. The root's higher neighbours are few (see
`edges`), so the subgraph on them is held as a bit matrix. For each edge of that subgraph, the rest
of a clique lies among the common neighbours of its ends. Triangles have a module of their own.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tanglewood._engines.motifs.edges import OrientedEdges
from tanglewood._engines.motifs.effort import (
    QUICK_STEPS,
    STEPS_PER_CALL,
    STEPS_PER_SECOND,
    WHOLE_JOB,
    Effort,
    Partition,
    ScratchPool,
    is_cancelled,
)
from tanglewood._engines.motifs.pivoting import (
    SATURATED,
    PivotStack,
    count_by_pivoting,
    edges_and_vertices,
    pivot_stack,
    saturating_add,
)
from tanglewood._engines.motifs.triangles import TriangleScratch, count_triangles, triangle_scratch
from tanglewood._runtime.arrays import Array, Int32s, Int64s
from tanglewood._runtime.kernels import as_int64, inline, kernel
from tanglewood._runtime.lanes import popcount
from tanglewood._runtime.limits import MAX_SECONDS

# An estimate counts around one edge in so many. It is a prime, to keep out of step with any
# regularity of the graph; a smaller one would give a steadier estimate, at more cost.
_SAMPLE_STRIDE = 4093
# Half a millisecond at the nominal rate, which starting threads would not repay.
_ONE_THREAD_STEPS = 2e5
# More tasks move the progress bar and balance the threads better, and each costs a call.
_MOST_TASKS = 4096


class _Subgraph(NamedTuple):
    """The subgraph on one root's higher neighbours. A *local* vertex is a place among those."""

    local: Int32s  # for each vertex of the network, 1 + its local vertex, or 0 for none
    matrix: Int64s  # as `pivoting` reads it
    edge: Int32s  # the network's number for each of its edges
    low: NDArray[np.uint16]  # their local ends: there are under sqrt(2 * MAX_EDGES) = 2**16
    high: NDArray[np.uint16]


class _CliqueScratch(NamedTuple):
    """One thread's counts, and its working space."""

    copies: Int64s  # for each edge of the network
    subgraph: _Subgraph
    through: Int64s  # for each local vertex, the sum of the counts of its edges in the subgraph
    stack: PivotStack
    cancel_flag: Int64s


class _Selection(NamedTuple):
    """What one call of the kernel counts: the roots in ``range(first_root, n, root_step)``."""

    first_root: int
    root_step: int
    edge_step: int = 1  # above 1 for an estimate, which samples the edges of the subgraphs
    step_budget: float = math.inf


def clique_steps(edges: OrientedEdges, size: int, effort: Effort) -> float:
    """Estimate the steps of `clique_counts`. Far past the time limit, this is a lower bound."""
    rough = _rough_steps(edges, size)
    if size <= 4 or rough < 10 * QUICK_STEPS:
        return rough
    # The rough figure ignores pivoting, so sample; but stop once that shows twice the limit.
    limit = effort.max_seconds if math.isfinite(effort.max_seconds) else MAX_SECONDS
    most_steps = 2 * max(limit, MAX_SECONDS) * STEPS_PER_SECOND * effort.workers.threads
    sample = _Selection(0, 1, _SAMPLE_STRIDE, most_steps / _SAMPLE_STRIDE)
    scratch = _clique_scratch(edges, size, effort)
    sampled = effort.call(partial(_count_cliques, edges, size, sample, scratch))
    return _rough_steps(edges, 3) + sampled * _SAMPLE_STRIDE


def _rough_steps(edges: OrientedEdges, size: int) -> float:
    """Count the pairs of edges up from each root, and guess the words that each pair costs."""
    n_higher = np.diff(edges.up_start).astype(np.float64)
    steps = n_higher * n_higher
    if size > 3:  # as if a quarter of the higher neighbours were candidates for each further vertex
        steps *= 1 + (1 + n_higher // 64) * (n_higher / 4) ** (size - 4)
    return float(steps.sum())


def clique_counts(
    edges: OrientedEdges, size: int, effort: Effort, partition: Partition = WHOLE_JOB
) -> Array:
    """Count the cliques through each edge, or those that one partition of the roots meets.

    A count of 2**53 or more may be too low, but is never below that.
    """
    if size == 2:  # each edge is one copy, which the first partition reports
        return np.full(edges.low.size, 1 if partition.number == 0 else 0, np.int32)
    steps = _rough_steps(edges, size) / partition.n_partitions
    n_tasks = int(min(steps / STEPS_PER_CALL + effort.workers.threads, _MOST_TASKS))
    if steps < _ONE_THREAD_STEPS:
        n_tasks = 1
    # Each scratch sums integers, so it does not matter which tasks used it.
    pool: ScratchPool[TriangleScratch | _CliqueScratch] = ScratchPool(
        lambda: triangle_scratch(edges) if size == 3 else _clique_scratch(edges, size, effort)
    )

    def count(task: int) -> None:
        # The roots are dealt out in turn, so that each task gets as many hubs as the others.
        first = task * partition.n_partitions + partition.number
        step = n_tasks * partition.n_partitions
        with pool.borrowed() as scratch:
            if isinstance(scratch, TriangleScratch):
                count_triangles(edges, first, step, scratch)
            else:
                _count_cliques(edges, size, _Selection(first, step), scratch)
        effort.workers.advance(1 / n_tasks)

    effort.map(count, range(n_tasks), is_quick=steps < STEPS_PER_CALL)
    return summed_counts([scratch.copies for scratch in pool.idle])


def summed_counts(parts: list[Array]) -> Array:
    """Add up the `clique_counts` of several threads or partitions."""
    total = parts[0]
    for part in parts[1:]:
        total = total + part
        if total.dtype == np.int64:  # triangles come in int32, and cannot overflow
            np.minimum(total, SATURATED, out=total)
    return total


def _clique_scratch(edges: OrientedEdges, size: int, effort: Effort) -> _CliqueScratch:
    most_higher = int(np.diff(edges.up_start).max(initial=0))
    most_edges = most_higher * most_higher // 2 + 1
    subgraph = _Subgraph(
        local=np.zeros(edges.item.size, np.int32),
        matrix=np.empty(most_higher * (most_higher // 64 + 1), np.int64),
        edge=np.empty(most_edges, np.int32),
        low=np.empty(most_edges, np.uint16),
        high=np.empty(most_edges, np.uint16),
    )
    return _CliqueScratch(
        copies=np.zeros(edges.low.size, np.int64),
        subgraph=subgraph,
        through=np.empty(most_higher, np.int64),
        stack=pivot_stack(most_higher, size, uses_binomials=size > 5),
        cancel_flag=effort.cancel_flag,
    )


@inline
def _load_subgraph(edges: OrientedEdges, higher: Int32s, n_words: int, subgraph: _Subgraph) -> int:
    """Fill in the subgraph on some vertices, and count its edges. `local` ends as 0 again."""
    local, matrix = subgraph.local, subgraph.matrix
    for word in range(higher.size * n_words):
        matrix[word] = 0
    for place in range(higher.size):
        local[higher[place]] = place + 1

    n_edges = 0
    for low in range(higher.size):
        first_own = n_edges
        for edge in range(edges.up_start[higher[low]], edges.up_start[higher[low] + 1]):
            subgraph.edge[n_edges] = edge
            n_edges += local[edges.high[edge]] != 0  # branch-free: which wedges close is erratic
        for own in range(first_own, n_edges):
            high = local[edges.high[subgraph.edge[own]]] - 1
            subgraph.low[own], subgraph.high[own] = low, high
            matrix[low * n_words + (high >> 6)] |= 1 << (high & 63)
            matrix[high * n_words + (low >> 6)] |= 1 << (low & 63)

    for place in range(higher.size):
        local[higher[place]] = 0
    return n_edges


@kernel
def _count_cliques(
    edges: OrientedEdges, size: int, selection: _Selection, scratch: _CliqueScratch
) -> float:
    """Add the cliques of the selected roots to their edges. Give the steps beyond the subgraphs.

    A clique adds 1 to each of its edges in the root's subgraph. Each of its other vertices is in
    ``size - 2`` of those, so `through` over that is the count of the edge from the root.
    """
    copies, subgraph, through = scratch.copies, scratch.subgraph, scratch.through
    matrix, common = subgraph.matrix, scratch.stack.candidates[0]
    steps, n_to_skip = 0.0, 0
    for root in range(selection.first_root, edges.item.size, selection.root_step):
        first_edge = edges.up_start[root]
        higher = edges.high[first_edge : edges.up_start[root + 1]]
        if higher.size < size - 1:
            continue
        n_words = (higher.size + 63) // 64
        n_edges = _load_subgraph(edges, higher, n_words, subgraph)
        for place in range(higher.size):
            through[place] = 0

        own = n_to_skip
        while own < n_edges:
            low, high = as_int64(subgraph.low[own]), as_int64(subgraph.high[own])
            found = 0  # the cliques of size - 3 among the common neighbours: at first, of size 1
            for word in range(n_words):
                common[word] = matrix[low * n_words + word] & matrix[high * n_words + word]
                found += popcount(common[word])
            if size > 4:
                if size == 5:
                    found, n_common = edges_and_vertices(matrix, common, n_words)
                    steps += n_common * n_words
                else:
                    steps_left = selection.step_budget - steps
                    found, taken = count_by_pivoting(
                        matrix, n_words, scratch.stack, size - 3, steps_left, scratch.cancel_flag
                    )
                    steps += taken
                if is_cancelled(scratch.cancel_flag) or steps >= selection.step_budget:
                    return steps
            edge = subgraph.edge[own]
            copies[edge] = saturating_add(copies[edge], found)
            through[low] = saturating_add(through[low], found)
            through[high] = saturating_add(through[high], found)
            own += selection.edge_step
        n_to_skip = own - n_edges  # a sample keeps its stride from one subgraph to the next

        for place in range(higher.size):
            edge = first_edge + place
            copies[edge] = saturating_add(copies[edge], through[place] // (size - 2))
    return steps
