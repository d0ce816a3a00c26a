"""Raising a partition's modularity, with the order of the vertices in place of chance.

The steps are Leiden's: local moving, refinement and aggregation. But in the refinement a vertex
always joins its best piece, however well that is connected. Nothing depends on the order within a
list of neighbours.

The *gain* of a vertex in a part is its weight into the others there, less what chance would give:
``resolution * its volume * their volume / all volume``. A move raises modularity in proportion to
the difference of two gains.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.communities.graph import Partition, WeightedGraph, aggregated
from tanglewood._runtime.arrays import Bools, Float64s, Int32s, Int64s
from tanglewood._runtime.kernels import inline, kernel

# Later passes move few vertices, and the next level of aggregation moves them more cheaply.
_PASSES = 4
# Aggregation usually ends far sooner. This bounds the time where each level merges only a few.
_MOST_LEVELS = 32
# A perturbed vertex ignores this fraction of its weight into its own part, but no more than so many
# of its edges weigh on average. More would escape poor optima sooner, and break up true parts too.
_PERTURBED_FRACTION = 0.35
_PERTURBED_EDGES = 1.2


class _Parts(NamedTuple):
    """A partition that is being changed, and the working space to weigh a vertex's choices."""

    part: Int32s  # of each of n vertices; part n + v is spare, for v to be alone in
    volume: Float64s  # of each part
    chance: float  # the weight expected between two units of volume, times the resolution
    weight_into: Int64s  # each part, from the vertex in hand; all 0 between vertices
    adjacent: Int32s  # the parts at which that is not 0


def _parts(graph: WeightedGraph, part: Int32s, resolution: float) -> _Parts:
    return _Parts(
        part=part.copy(),
        volume=np.asarray(np.bincount(part, graph.volume, 2 * part.size), np.float64),
        chance=resolution / graph.volume.sum(),
        weight_into=np.zeros(2 * part.size, np.int64),
        adjacent=np.empty(part.size + 1, np.int32),
    )


def leiden(graph: WeightedGraph, part: Int32s, resolution: float) -> Partition:
    """Move vertices, then ever larger pieces of parts, until no pieces merge.

    At each level, `graph` is the aggregate of the pieces so far, and `part` is a partition of it.
    """
    piece_of_vertex = np.arange(part.size, dtype=np.int32)
    for _ in range(_MOST_LEVELS):
        part = move_vertices(graph, part, resolution)
        founder = _refined(graph, part, resolution)
        piece, graph = aggregated(graph, founder)
        piece_of_vertex = piece[piece_of_vertex]
        if graph.n_vertices == part.size:
            break
        # A piece begins the next level in its part. Parts are renamed, each after one of its own
        # pieces, so that their numbers stay below the number of vertices.
        new_name = np.empty(2 * part.size, np.int32)
        new_name[part] = piece
        part = new_name[part[founder == np.arange(part.size, dtype=np.int32)]]
    return Partition(piece_of_vertex, graph)


def move_vertices(
    graph: WeightedGraph,
    part: Int32s,
    resolution: float,
    most_passes: int = _PASSES,
    *,
    perturb: bool = False,
) -> Int32s:
    """Move each vertex in turn to where it gains most, and later the neighbours of those that did.

    With `perturb`, a vertex moves even for a loss of about one edge, so modularity may fall.
    """
    parts, is_due = _parts(graph, part, resolution), np.ones(part.size, np.bool_)
    for _ in range(most_passes):
        if not _move_due_vertices(graph, parts, is_due, perturb):
            break
    return parts.part


@inline
def _best_adjacent(parts: _Parts, n_adjacent: int, chance_per_volume: float) -> tuple[int, float]:
    """Give the lowest adjacent part of the highest gain, and that gain. Clears `weight_into`."""
    best, best_gain = 0, -np.inf
    for other in parts.adjacent[:n_adjacent]:
        gain = parts.weight_into[other] - chance_per_volume * parts.volume[other]
        parts.weight_into[other] = 0
        # Branch-free: among a few parts, a new best is as likely as not.
        is_better = (gain > best_gain) | ((gain == best_gain) & (other < best))
        best = other if is_better else best
        best_gain = max(best_gain, gain)
    return best, best_gain


@kernel
def _move_due_vertices(graph: WeightedGraph, parts: _Parts, is_due: Bools, perturb: bool) -> bool:
    """Make one pass over the vertices that are due, and tell whether any moved.

    The parts' volumes stay exact. A vertex is due again once a neighbour moves to a part that the
    vertex is not in.
    """
    part, volume, weight_into = parts.part, parts.volume, parts.weight_into
    has_moved = False
    for vertex in range(part.size):
        first, stop = graph.start[vertex], graph.start[vertex + 1]
        if not is_due[vertex] or first == stop:
            continue
        is_due[vertex] = False

        own, own_volume, n_adjacent = part[vertex], graph.volume[vertex], 0
        for entry in range(first, stop):
            other = part[graph.neighbour[entry]]
            parts.adjacent[n_adjacent] = other
            # Branch-free: new parts come erratically.
            n_adjacent += (weight_into[other] == 0) & (other != own)
            weight_into[other] += graph.weight[entry]

        chance_per_volume, own_gain = parts.chance * own_volume, float(weight_into[own])
        weight_into[own] = 0
        if perturb:
            some_edges = _PERTURBED_EDGES * own_volume / (stop - first)
            own_gain -= min(_PERTURBED_FRACTION * own_gain, some_edges)
        own_gain -= chance_per_volume * (volume[own] - own_volume)
        best, best_gain = _best_adjacent(parts, n_adjacent, chance_per_volume)
        spare = part.size + vertex
        if max(best_gain, own_gain) < 0 and volume[spare] == 0:
            best, best_gain = spare, 0.0

        if best_gain > own_gain:
            part[vertex], has_moved = best, True
            volume[own] -= own_volume
            volume[best] += own_volume
            for other in graph.neighbour[first:stop]:
                is_due[other] |= part[other] != best  # branch-free: the test is erratic
    return has_moved


def _refined(graph: WeightedGraph, part: Int32s, resolution: float) -> Int32s:
    """Split each part into connected pieces. A piece is named by the vertex that founded it."""
    pieces = _parts(graph, np.arange(part.size, dtype=np.int32), resolution)
    _grow_pieces(graph, part, pieces, np.ones(part.size, np.bool_))
    return pieces.part


@kernel
def _grow_pieces(graph: WeightedGraph, part: Int32s, pieces: _Parts, is_alone: Bools) -> None:
    """Let each vertex that is still alone join the adjacent piece of its part where it gains most.

    A vertex that has been joined never moves, so each piece stays connected and keeps its founder.
    """
    piece, weight_into, adjacent = pieces.part, pieces.weight_into, pieces.adjacent
    for vertex in range(part.size):
        if not is_alone[vertex]:
            continue
        # Both loops append without a branch, as their tests are erratic. The first picks the
        # entries inside the part, and the second overwrites those with the pieces they lead to.
        first, n_inside, n_adjacent = graph.start[vertex], 0, 0
        for entry in range(first, graph.start[vertex + 1]):
            adjacent[n_inside] = entry - first
            n_inside += part[graph.neighbour[entry]] == part[vertex]
        for offset in adjacent[:n_inside]:
            other = piece[graph.neighbour[first + offset]]
            adjacent[n_adjacent] = other
            n_adjacent += weight_into[other] == 0
            weight_into[other] += graph.weight[first + offset]

        best, gain = _best_adjacent(pieces, n_adjacent, pieces.chance * graph.volume[vertex])
        if gain > 0:
            piece[vertex], is_alone[best] = best, False
            pieces.volume[best] += graph.volume[vertex]
