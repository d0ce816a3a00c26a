"""Counting the cliques in a small graph, held as a bit matrix, without listing them.

A set of vertices is `n_words` words of 64 bits. The matrix is flat: vertex v's neighbours are the
set that starts at word ``v * n_words``.
"""

import functools
from typing import NamedTuple

import numpy as np

from tanglewood._engines.motifs.effort import is_cancelled
from tanglewood._runtime.arrays import Int64s
from tanglewood._runtime.kernels import as_int64, inline
from tanglewood._runtime.lanes import lowest_bit, popcount

# Sums stick here instead of wrapping. It is far above `MAX_COUNT`, and two of it fit in int64.
SATURATED = 2**61

_NO_VERTEX = -1
_STEPS_PER_NODE = 4  # the nominal overhead of a node of the search, in rows of the matrix


class PivotStack(NamedTuple):
    """The open nodes of the search, by depth."""

    candidates: Int64s  # the set of the vertices that are adjacent to all those chosen so far
    branches: Int64s  # the set of the candidates that are still to be branched on
    pivot: Int64s
    n_pivots: Int64s  # among the vertices chosen so far
    n_wanted: Int64s  # the clique's size, less the chosen vertices that are no pivots
    binomial: Int64s  # [n, k]


def pivot_stack(n_vertices: int, size: int, uses_binomials: bool) -> PivotStack:
    """Allocate for cliques of up to `size` in graphs of up to `n_vertices`."""
    n_depths = n_vertices + 2
    candidates, branches = np.empty((2, n_depths, n_vertices // 64 + 1), np.int64)
    pivot, n_pivots, n_wanted = np.empty((3, n_depths), np.int64)
    binomial = _binomials(n_vertices if uses_binomials else 0, size)
    return PivotStack(candidates, branches, pivot, n_pivots, n_wanted, binomial)


@functools.lru_cache(maxsize=16)
def _binomials(highest_n: int, highest_k: int) -> Int64s:
    """Give Pascal's triangle, saturated."""
    table = np.zeros((highest_n + 1, highest_k + 1), np.int64)
    table[:, 0] = 1
    for n in range(highest_n):
        table[n + 1, 1:] = np.minimum(table[n, 1:] + table[n, :-1], SATURATED)
    return table


@inline
def saturating_add(x: int, y: int) -> int:
    """Add two counts, and stick at `SATURATED`."""
    return min(x + y, SATURATED)


@inline
def _without_lowest_bit(bits: int) -> int:
    return bits & as_int64(np.uint64(bits) - np.uint64(1))  # the top bit alone would overflow int64


@inline
def _set_size(members: Int64s, n_words: int) -> int:
    size = 0
    for word in range(n_words):
        size += popcount(members[word])
    return size


@inline
def edges_and_vertices(matrix: Int64s, members: Int64s, n_words: int) -> tuple[int, int]:
    """Count the edges within a set, each from its lower end, and the set's vertices."""
    n_edges = n_members = 0
    for word in range(n_words):
        unvisited = members[word]
        while unvisited:
            row = (64 * word + lowest_bit(unvisited)) * n_words
            unvisited = _without_lowest_bit(unvisited)
            n_members += 1
            n_edges += popcount(unvisited & matrix[row + word])
            for later in range(word + 1, n_words):
                n_edges += popcount(members[later] & matrix[row + later])
    return n_edges, n_members


@inline
def _best_pivot(matrix: Int64s, members: Int64s, size: int, n_words: int) -> int:
    """Give the first member with the most neighbours in the set, or `_NO_VERTEX` for a clique."""
    pivot, most, fewest = 0, -1, size
    for word in range(n_words):
        unvisited = members[word]
        while unvisited:
            vertex = 64 * word + lowest_bit(unvisited)
            unvisited = _without_lowest_bit(unvisited)
            degree = 0
            for other in range(n_words):
                degree += popcount(matrix[vertex * n_words + other] & members[other])
            fewest = min(fewest, degree)
            if degree > most:
                pivot, most = vertex, degree
    return _NO_VERTEX if fewest == size - 1 else pivot


@inline
def _some_member(members: Int64s, n_words: int) -> int:
    """Give a vertex of a set, or `_NO_VERTEX` if it is empty."""
    for word in range(n_words - 1, -1, -1):
        if members[word]:
            return 64 * word + lowest_bit(members[word])
    return _NO_VERTEX


@inline
def count_by_pivoting(
    matrix: Int64s,
    n_words: int,
    stack: PivotStack,
    n_wanted: int,
    step_budget: float,
    cancel_flag: Int64s,
) -> tuple[int, int]:
    """Count the cliques of `n_wanted` vertices in ``stack.candidates[0]``. Also give the steps.

    That must be at least 2; below, it counts the vertices that a node still lacks. Past the budget,
    or once cancelled, the count is only partial.

    A node branches on its pivot, and on each candidate that is not adjacent to the pivot. A branch
    of the second kind puts its vertex in the clique. The pivot's own branch leaves that open, since
    the pivot is adjacent to all that follows. So a node stands for every choice of `n_wanted`
    vertices from its pivots and a clique of its candidates, and each clique is under one leaf.
    """
    candidates, branches = stack.candidates, stack.branches
    total = steps = depth = n_pivots = 0
    while not is_cancelled(cancel_flag) and steps < step_budget:
        members = candidates[depth]
        size = _set_size(members, n_words)
        steps += (size + _STEPS_PER_NODE) * n_words
        if n_wanted == 2:  # two pivots, a pivot and a candidate, or an edge among the candidates
            n_edges, _ = edges_and_vertices(matrix, members, n_words)
            with_a_pivot = n_pivots * (n_pivots - 1) // 2 + n_pivots * size
            total = saturating_add(total, with_a_pivot + n_edges)
        elif size == 0:
            total = saturating_add(total, stack.binomial[n_pivots, n_wanted])
        elif size + n_pivots >= n_wanted:
            pivot = _best_pivot(matrix, members, size, n_words)
            if pivot == _NO_VERTEX:  # each candidate would become a pivot in turn
                total = saturating_add(total, stack.binomial[n_pivots + size, n_wanted])
            else:
                for word in range(n_words):
                    branches[depth, word] = members[word] & ~matrix[pivot * n_words + word]
                stack.pivot[depth] = pivot
                stack.n_pivots[depth], stack.n_wanted[depth] = n_pivots, n_wanted
                depth += 1

        # Go back to the deepest open node that has a branch left.
        vertex = _NO_VERTEX
        while vertex == _NO_VERTEX:
            if depth == 0:
                return total, steps
            vertex = _some_member(branches[depth - 1], n_words)
            if vertex == _NO_VERTEX:
                depth -= 1

        # Take that branch. Later siblings lose the vertex, or they would meet its cliques again.
        parent, others = depth - 1, ~(1 << (vertex & 63))
        candidates[parent, vertex >> 6] &= others
        branches[parent, vertex >> 6] &= others
        for word in range(n_words):
            candidates[depth, word] = candidates[parent, word] & matrix[vertex * n_words + word]
        n_pivots, n_wanted = stack.n_pivots[parent], stack.n_wanted[parent]
        if vertex == stack.pivot[parent]:
            n_pivots += 1
        else:
            n_wanted -= 1
    return total, steps
