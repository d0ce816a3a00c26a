"""The order in which a backtracking search matches a pattern's vertices, and what limits each.

The *depth* of a pattern's vertex is its place in that order. Any order gives the same copies; a
good one meets few dead ends. The orders here are chosen once for each pattern, on a made-up
network, so that they never depend on the input.
"""

from typing import NamedTuple

from tanglewood._engines.motifs.adjacency import EITHER, INWARD, OUTWARD
from tanglewood._engines.motifs.patterns import Pattern, arcs, neighbours
from tanglewood._engines.motifs.symmetry import Vertices, orbit, orbit_representatives

NO_DEPTH = -1

# The made-up network. These are round guesses at a clustered one, and only rank the orders.
_TYPICAL_DEGREE = 40.0
_TYPICAL_OVERLAP = 0.25  # the fraction of a set of candidates that one more list keeps
_INNER_NODE_COST = 5  # of a node of the search that has children, where a leaf costs 1
# An edge tends to lead to a hub. So where two vertices are given, the lower degree first, these
# are the factors on the length of the first one's list, of the second's, and of any other.
_HUB_BIAS = (1.0, 1.5, 3.0)
# A wider beam finds better orders. Past 8 vertices its cost in Python would show, so it is greedy.
_BEAM_WIDTH = 12
_MOST_VERTICES_FOR_BEAM = 8


class Constraint(NamedTuple):
    """A vertex must be in this list of the vertex that was matched at an earlier depth."""

    depth: int
    direction: int


Constraints = tuple[Constraint, ...]  # by rising depth; their lists' intersection is the candidates


class _PartialOrder(NamedTuple):
    """The first vertices of an order, with their cost on the made-up network."""

    vertices: Vertices
    cost: float
    n_nodes: tuple[float, ...]  # of the search tree, at each depth
    intersections: frozenset[Constraints]  # made so far; a later vertex reuses them at no cost


def constraints(pattern: Pattern, earlier: Vertices, vertex: int) -> Constraints:
    """Give a constraint for each edge or arc between a vertex and the earlier ones."""
    arc_set, found = arcs(pattern), []
    for depth, other in enumerate(earlier):
        if (other, vertex) in arc_set:
            found.append(Constraint(depth, OUTWARD if pattern.is_directed else EITHER))
        if pattern.is_directed and (vertex, other) in arc_set:
            found.append(Constraint(depth, INWARD))
    return tuple(found)


def matching_order(pattern: Pattern, given: Vertices) -> Vertices:
    """Extend the `given` first vertices to a cheap order of all, by beam search."""
    width = _BEAM_WIDTH if pattern.size <= _MOST_VERTICES_FOR_BEAM else 1
    beam = [_PartialOrder(given, 0.0, (1.0,) * len(given), frozenset())]
    for _ in range(len(given), pattern.size):
        longer = [
            _extended(pattern, order, vertex, len(given))
            for order in beam
            for vertex in _next_vertices(pattern, order.vertices)
        ]
        longer.sort(key=lambda order: (order.cost, order.n_nodes[-1], order.vertices))
        beam = longer[:width]
    return beam[0].vertices


def _next_vertices(pattern: Pattern, earlier: Vertices) -> list[int]:
    """Give the choices up to symmetry. A new component begins only once this one is matched."""
    choices = orbit_representatives(pattern, frozenset(earlier))
    adjacent = [vertex for vertex in choices if neighbours(pattern)[vertex].intersection(earlier)]
    return adjacent or choices


def _extended(pattern: Pattern, order: _PartialOrder, vertex: int, n_given: int) -> _PartialOrder:
    """Add a vertex, with the cost of its new intersections and of its nodes in the search."""
    own = constraints(pattern, order.vertices, vertex)
    n_candidates = _TYPICAL_DEGREE * _TYPICAL_OVERLAP ** (len(own) - 1)
    if n_given > 1 and own:
        n_candidates *= _HUB_BIAS[min(own[0].depth, len(_HUB_BIAS) - 1)]
    n_symmetric = len(orbit(pattern, frozenset(order.vertices), vertex))
    n_nodes = order.n_nodes[-1] * max(n_candidates, 1.0) / n_symmetric

    # Lists are intersected one at a time, each as soon as its vertex is matched.
    new = {own[:length] for length in range(2, len(own) + 1)} - order.intersections
    intersecting = sum(order.n_nodes[lists[-1].depth] for lists in new) * _TYPICAL_DEGREE
    is_leaf = len(order.vertices) == pattern.size - 1
    return _PartialOrder(
        vertices=(*order.vertices, vertex),
        cost=order.cost + intersecting + n_nodes * (1 if is_leaf else _INNER_NODE_COST),
        n_nodes=(*order.n_nodes, n_nodes),
        intersections=order.intersections | new,
    )


def symmetry_breaking(pattern: Pattern, order: Vertices, n_given: int) -> list[int]:
    """Give, for each depth, the earlier depth whose vertex its own must exceed, or `NO_DEPTH`.

    Down the stabiliser chain of the order, each vertex must be matched to the lowest of its orbit.
    Exactly one match of each copy obeys that. Where several earlier vertices bound one, the last
    is bounded by the others, so it is enough.
    """
    exceeds = [NO_DEPTH] * pattern.size
    for depth in range(n_given, pattern.size):
        for other in orbit(pattern, frozenset(order[:depth]), order[depth]):
            if other != order[depth]:
                exceeds[order.index(other)] = depth
    return exceeds
