"""How many cliques of one size hold each edge.

Edges point from the lower degree to the higher, so no vertex has more than sqrt(2 m) above it,
and each clique is met once. Triangles have a module of their own. Larger cliques are counted in a
bit matrix of the vertices above their lowest one; from six vertices on, with pivots.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from tanglewood._engines.motifs.effort import QUICK, STEPS_PER_CALL, STEPS_PER_SECOND, Effort
from tanglewood._engines.motifs.graph import Oriented
from tanglewood._engines.motifs.triangles import count_triangles, triangle_space
from tanglewood._runtime.arrays import Array, Counts, Items
from tanglewood._runtime.kernels import inline, kernel, wide
from tanglewood._runtime.lanes import lowest_bit, popcount
from tanglewood._runtime.limits import MAX_SECONDS

_CEILING = 2**61  # sums stick here instead of wrapping, far above any count that is accepted
_PROBE_STRIDE = 4093
_ONE_THREAD_STEPS = 2e5
_MOST_TASKS = 4096
_PIVOT, _N_PIVOTS, _WANTED = range(3)


class _CliqueSpace(NamedTuple):
    copies: Counts  # for each edge
    place: Items  # one more than each vertex's place among those above the root
    inner: Counts  # the edges among those vertices, with both places (under 2**16) packed above
    matrix: Counts
    through: Counts  # for each place
    sets: Counts  # [2 * depth]: candidates, and those of them still to branch on
    stack: Counts
    choose: Counts
    halt: Counts


def _step_bound(edges: Oriented, size: int) -> float:
    above = np.diff(edges.start).astype(np.float64)
    steps = above * above
    if size > 3:
        steps *= 1 + (1 + above // 64) * (above / 4) ** (size - 4)
    return float(steps.sum())


def clique_steps(edges: Oriented, size: int, effort: Effort) -> float:
    """Estimate the steps of `clique_counts`. Far past the time limit, this is a lower bound."""
    if (bound := _step_bound(edges, size)) < 10 * QUICK or size <= 4:
        return bound
    seconds = effort.max_seconds if math.isfinite(effort.max_seconds) else MAX_SECONDS
    fuel = 2 * max(seconds, MAX_SECONDS) * STEPS_PER_SECOND * effort.workers.threads / _PROBE_STRIDE
    space = _space(edges, size, effort)
    steps = effort.call(lambda: _cliques(edges, size, 0, 1, _PROBE_STRIDE, fuel, space))
    return _step_bound(edges, 3) + steps * _PROBE_STRIDE


def clique_counts(
    edges: Oriented, size: int, effort: Effort, share: int = 0, n_shares: int = 1
) -> Array:
    """Count one share of the cliques through each edge. From 2**53 on, a count may be cut short."""
    if size == 2:
        return np.full(edges.low.size, share == 0, np.int32)
    bound = _step_bound(edges, size) / n_shares
    n_tasks = int(min(bound / STEPS_PER_CALL + effort.workers.threads, _MOST_TASKS))
    n_tasks = 1 if bound < _ONE_THREAD_STEPS else n_tasks
    idle: list[Any] = []  # sums of integers, so it matters not who takes which

    def count(task: int) -> None:
        try:
            space = idle.pop()
        except IndexError:
            space = triangle_space(edges) if size == 3 else _space(edges, size, effort)
        first, step = task * n_shares + share, n_tasks * n_shares
        if size == 3:
            count_triangles(edges, first, step, *space)
        else:
            _cliques(edges, size, first, step, 1, np.inf, space)
        idle.append(space)
        effort.workers.advance(1 / n_tasks)

    effort.map(count, range(n_tasks), is_quick=bound < STEPS_PER_CALL)
    return summed_counts([space[0] for space in idle])


def summed_counts(parts: list[Array]) -> Array:
    """Add up shares of `clique_counts`."""
    total = parts[0]
    for part in parts[1:]:
        total = total + part
        if total.dtype == np.int64:
            np.minimum(total, _CEILING, out=total)
    return total


@functools.lru_cache(maxsize=16)
def _binomials(most: int, size: int) -> Counts:
    table = np.zeros((most + 1, size + 1), np.int64)
    table[:, 0] = 1
    for row in range(most):
        table[row + 1, 1:] = np.minimum(table[row, 1:] + table[row, :-1], _CEILING)
    return table


def _space(edges: Oriented, size: int, effort: Effort) -> _CliqueSpace:
    most = int(np.diff(edges.start).max(initial=0))
    words = most // 64 + 1
    return _CliqueSpace(
        np.zeros(edges.low.size, np.int64),
        np.zeros(edges.order.size, np.int32),
        np.empty(most * most // 2 + 1, np.int64),
        np.empty(most * words, np.int64),
        np.empty(most, np.int64),
        np.empty((2 * most + 4, words), np.int64),
        np.empty((most + 2, 3), np.int64),
        _binomials(most if size > 5 else 0, size),
        effort.halt,
    )


@inline
def _common(first: Counts, at: int, second: Counts, words: int) -> int:
    total = 0
    for word in range(words):
        total += popcount(first[at + word] & second[word])
    return total


@inline
def _without_lowest(bits: int) -> int:
    return bits & wide(np.uint64(bits) - np.uint64(1))  # the top bit alone would overflow int64


@inline
def _edges_within(matrix: Counts, members: Counts, words: int) -> tuple[int, int]:
    """Count the edges and the vertices of a set."""
    n_edges = n_members = 0
    for word in range(words):
        left = members[word]
        while left:
            row = (64 * word + lowest_bit(left)) * words
            left = _without_lowest(left)
            n_members += 1
            n_edges += popcount(left & matrix[row + word])
            for later in range(word + 1, words):
                n_edges += popcount(members[later] & matrix[row + later])
    return n_edges, n_members


@inline
def _cliques_within(space: _CliqueSpace, words: int, wanted: int, fuel: float) -> tuple[int, int]:
    """Count the cliques of `wanted` vertices in ``space.sets[0]``, and the steps taken.

    A branch either takes a vertex for certain, or notes a pivot that is adjacent to all that
    follows, and so may be in the clique or not.
    """
    matrix, sets, stack = space.matrix, space.sets, space.stack
    total = steps = depth = n_pivots = 0
    while space.halt[0] == 0 and steps < fuel:
        members = sets[2 * depth]
        size = _common(members, 0, members, words)
        steps += (size + 4) * words
        if wanted == 2:
            pairs = n_pivots * (n_pivots - 1) // 2 + n_pivots * size
            total = min(total + pairs + _edges_within(matrix, members, words)[0], _CEILING)
        elif size == 0:
            total = min(total + space.choose[n_pivots, wanted], _CEILING)
        elif size + n_pivots >= wanted:
            pivot, most, least = 0, -1, size
            for word in range(words):
                left = members[word]
                while left:
                    vertex = 64 * word + lowest_bit(left)
                    left = _without_lowest(left)
                    degree = _common(matrix, vertex * words, members, words)
                    least = min(least, degree)
                    if degree > most:
                        pivot, most = vertex, degree
            if least == size - 1:
                total = min(total + space.choose[n_pivots + size, wanted], _CEILING)
            else:
                for word in range(words):
                    sets[2 * depth + 1, word] = members[word] & ~matrix[pivot * words + word]
                stack[depth, _PIVOT], stack[depth, _N_PIVOTS] = pivot, n_pivots
                stack[depth, _WANTED] = wanted
                depth += 1
        vertex = -1
        while vertex < 0:  # go back to the deepest set that has a branch left
            if depth == 0:
                return total, steps
            for word in range(words):
                if sets[2 * depth - 1, word]:
                    vertex = 64 * word + lowest_bit(sets[2 * depth - 1, word])
            depth -= vertex < 0
        for row in range(2 * depth - 2, 2 * depth):
            sets[row, vertex >> 6] &= ~(1 << (vertex & 63))
        for word in range(words):
            sets[2 * depth, word] = sets[2 * depth - 2, word] & matrix[vertex * words + word]
        is_pivot = vertex == stack[depth - 1, _PIVOT]
        n_pivots = stack[depth - 1, _N_PIVOTS] + is_pivot
        wanted = stack[depth - 1, _WANTED] - 1 + is_pivot
    return total, steps


@kernel
def _cliques(
    edges: Oriented, size: int, first: int, step: int, stride: int, fuel: float, space: _CliqueSpace
) -> float:
    """Count the cliques by their lowest vertex. A probe tries one inner edge in each `stride`."""
    start, high = edges.start, edges.high
    copies, place, inner, matrix, through = space[:5]
    members, steps, skip = space.sets[0], 0.0, 0
    for root in range(first, place.size, step):
        base, n_above = start[root], start[root + 1] - start[root]
        if n_above < size - 1:
            continue
        words, n_inner = (n_above + 63) // 64, 0
        for word in range(n_above * words):
            matrix[word] = 0
        for at in range(n_above):
            place[high[base + at]], through[at] = at + 1, 0
        for one in range(n_above):
            before = n_inner
            for edge in range(start[high[base + one]], start[high[base + one] + 1]):
                inner[n_inner] = edge
                n_inner += place[high[edge]] != 0
            for hit in range(before, n_inner):
                other = place[high[inner[hit]]] - 1
                inner[hit] |= one << 48 | other << 32
                matrix[one * words + (other >> 6)] |= 1 << (other & 63)
                matrix[other * words + (one >> 6)] |= 1 << (one & 63)
        hit = skip
        while hit < n_inner:
            one, other = (inner[hit] >> 48) & 0xFFFF, (inner[hit] >> 32) & 0xFFFF
            edge, found = inner[hit] & 0xFFFFFFFF, 0
            for word in range(words):
                members[word] = matrix[one * words + word] & matrix[other * words + word]
                found += popcount(members[word])
            if size > 4:
                if size == 5:
                    found, taken = _edges_within(matrix, members, words)
                    taken *= words
                else:
                    found, taken = _cliques_within(space, words, size - 3, fuel - steps)
                steps += taken
                if space.halt[0] or steps >= fuel:
                    return steps
            copies[edge] = min(copies[edge] + found, _CEILING)
            through[one] = min(through[one] + found, _CEILING)
            through[other] = min(through[other] + found, _CEILING)
            hit += stride
        skip = hit - n_inner
        for at in range(n_above):
            place[high[base + at]] = 0
            copies[base + at] = min(copies[base + at] + through[at] // (size - 2), _CEILING)
    return steps
