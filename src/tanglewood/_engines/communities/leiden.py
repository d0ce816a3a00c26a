"""Raising a partition's modularity, with the order of the vertices in place of chance.

The steps are Leiden's, but a vertex always joins its best piece, however well that is connected.
Nothing depends on the order within a list of neighbours.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.communities.graph import Weighted, contracted
from tanglewood._runtime.arrays import Bools, Float64s, Int32s, Int64s, arange
from tanglewood._runtime.kernels import inline, kernel

_MOST_LEVELS = 32
_SHAKEN_SHARE = 0.35  # a shaken vertex forgets this much of its weight into its own part,
_SHAKEN_EDGES = 1.2  # but no more than this many of its edges weigh


class _State(NamedTuple):
    part: Int32s  # of each of n vertices; part n + v is spare, for v to be alone in
    volume: Float64s  # of each part
    price: float  # the weight that is expected between two units of volume, times the resolution
    is_due: Bools
    into: Int64s  # room to add up one vertex's weight into each part; zero between uses
    touched: Int32s


def _state(graph: Weighted, part: Int32s, resolution: float) -> _State:
    size, price = part.size, resolution / graph.volume.sum()
    room = np.ones(size, np.bool_), np.zeros(2 * size, np.int64), np.empty(size + 1, np.int32)
    volume = np.asarray(np.bincount(part, graph.volume, 2 * size), np.float64)
    return _State(part.copy(), volume, price, *room)


def moved(
    graph: Weighted, part: Int32s, resolution: float, sweeps: int = 4, *, shake: bool = False
) -> Int32s:
    """Move each vertex in turn to where it adds most, and later the neighbours of those that did.

    With `shake`, a vertex moves even for a loss of about one edge, so modularity may fall.
    """
    state = _state(graph, part, resolution)
    for _ in range(sweeps):
        if not _sweep(graph, state, shake):
            break
    return state.part


@inline
def _best_part(state: _State, n_touched: int, rate: float) -> tuple[int, float]:
    """Give the lowest of the touched parts of the highest gain, and that gain."""
    best, most = 0, -np.inf
    for other in state.touched[:n_touched]:
        gain, state.into[other] = state.into[other] - rate * state.volume[other], 0
        best = other if (gain > most) | ((gain == most) & (other < best)) else best
        most = max(most, gain)
    return best, most


@kernel
def _sweep(graph: Weighted, state: _State, shake: bool) -> bool:
    part, volume, price, is_due, into, touched = state
    has_moved = False
    for vertex in range(part.size):
        first, last = graph.start[vertex], graph.start[vertex + 1]
        if not is_due[vertex] or first == last:
            continue
        own, own_volume, n_touched, is_due[vertex] = part[vertex], graph.volume[vertex], 0, False
        for entry in range(first, last):
            touched[n_touched] = other = part[graph.ends[entry]]
            n_touched += (into[other] == 0) & (other != own)
            into[other] += graph.weight[entry]
        rate, staying, into[own] = price * own_volume, float(into[own]), 0
        if shake:
            staying -= min(_SHAKEN_SHARE * staying, _SHAKEN_EDGES * own_volume / (last - first))
        staying -= rate * (volume[own] - own_volume)
        best, most = _best_part(state, n_touched, rate)
        if max(most, staying) < 0 and volume[part.size + vertex] == 0:
            best, most = part.size + vertex, 0.0
        if most > staying:
            part[vertex], has_moved = best, True
            volume[own] -= own_volume
            volume[best] += own_volume
            for other in graph.ends[first:last]:
                is_due[other] |= part[other] != best
    return has_moved


@kernel
def _refine(graph: Weighted, state: _State, within: Int32s) -> None:
    """Let each vertex that is still alone join a piece of its part. Founders name pieces."""
    part, volume, price, is_alone, into, touched = state
    for vertex in range(part.size):
        if is_alone[vertex]:
            n_inside = n_touched = 0
            for entry in range(graph.start[vertex], graph.start[vertex + 1]):
                touched[n_inside] = entry - graph.start[vertex]
                n_inside += within[graph.ends[entry]] == within[vertex]
            for offset in touched[:n_inside]:
                entry = graph.start[vertex] + offset
                touched[n_touched] = other = part[graph.ends[entry]]
                n_touched += into[other] == 0
                into[other] += graph.weight[entry]
            best, most = _best_part(state, n_touched, price * graph.volume[vertex])
            if most > 0:
                part[vertex], is_alone[best] = best, False
                volume[best] += graph.volume[vertex]


def improved(graph: Weighted, part: Int32s, resolution: float) -> tuple[Int32s, Weighted]:
    """Move vertices, then ever larger pieces of parts. Gives the partition and its graph."""
    place = arange(part.size)
    for _ in range(_MOST_LEVELS):
        part = moved(graph, part, resolution)
        pieces = _state(graph, arange(part.size), resolution)
        _refine(graph, pieces, part)
        graph, piece = contracted(graph, pieces.part)
        place = piece[place]
        if graph.volume.size == part.size:
            break
        last_piece = np.empty(2 * part.size, np.int32)  # names a part below the number of pieces
        last_piece[part] = piece
        part = last_piece[part[pieces.part == arange(part.size)]]
    return place, graph
