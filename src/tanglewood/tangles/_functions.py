"""Named set functions besides maximum linkage, and the agglomerations that two of them mimic."""

import math
import numbers
from collections.abc import Callable, Hashable, Iterable, Mapping, Sized
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from tanglewood._engines.forest.kruskal import spanning_forest
from tanglewood._engines.tree.cuts import components
from tanglewood._ids.ids import Ids
from tanglewood._kinds.record import Record
from tanglewood._kinds.tree import Linkage
from tanglewood._runtime.arrays import Array, Bools, Float64s, Int64s, Links, join_links
from tanglewood._runtime.limits import TooLargeError
from tanglewood._runtime.workers import Workers, spans
from tanglewood.hierarchy import Hierarchy
from tanglewood.tangles._connectivity import Connectivity, iterable
from tanglewood.tangles._equivalence import square_distances
from tanglewood.tangles._maximum_linkage import closeness
from tanglewood.tangles._sets import Elements, Subset

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

MAX_AGGLOMERATED = 500

_SETS_PER_STEP = 1 << 13

GraphLike: TypeAlias = "nx.Graph | Iterable[tuple[Hashable, Hashable]] | pd.DataFrame"


class _Star(NamedTuple):
    """A vertex. A set cuts it if it holds some of its edges, but not all."""

    weight: float
    edges: set[Hashable]


def vertex_connectivity(
    G: GraphLike, weights: Mapping[Hashable, float] | str | None = None
) -> Connectivity:
    """Give the function that weighs the vertices which a set of edges shares with the other edges.

    It is submodular, and its branch width is that of the graph. Exact search takes up to 24 edges.

    Parameters
    ----------
    G : NetworkX graph, or iterable of edges
        The universe is its edges. An undirected edge may be named from either end.
    weights : mapping or str, optional
        A weight of at least 0 for each vertex, or the attribute that holds it. By default, 1.

    References
    ----------
    Fluck, *Tangles and Hierarchical Clustering*, Example 2.4.

    Examples
    --------
    >>> import networkx as nx
    >>> vertex_connectivity(nx.complete_graph(4)).branch_width()
    3.0
    """
    import networkx as nx

    graph = G
    if not isinstance(G, nx.Graph):
        edges = np.asarray(G).tolist() if hasattr(G, "__array__") else list(G)
        for edge in edges:
            if not isinstance(edge, Sized) or len(edge) != 2:
                raise ValueError(f"an edge must be two vertices, got {edge!r}")
        graph = nx.from_edgelist(edges)
    return _VertexConnectivity(
        graph, nx.get_node_attributes(graph, weights) if isinstance(weights, str) else weights
    )


class _VertexConnectivity(Connectivity):
    _limit = 24  # arrays fill the table, in place of a call for each subset

    def __init__(self, graph: "nx.Graph", weights: Mapping[Hashable, float] | None) -> None:
        edges = list(graph.edges)
        self._as_listed: dict[Hashable, Hashable] = {}  # of each edge that is named backwards
        if not graph.is_directed():
            self._as_listed = {(b, a, *key): (a, b, *key) for a, b, *key in edges}
        at_vertex: dict[Hashable, set[Hashable]] = {}
        for edge in edges:
            for end in edge[:2]:
                at_vertex.setdefault(end, set()).add(edge)
        stars = [_Star(_weight(weights, vertex), own) for vertex, own in at_vertex.items()]
        self._stars = sorted(stars, key=lambda star: -star.weight)
        super().__init__(edges, self._shared_weight)

    def _shared_weight(self, subset: Subset) -> float:
        are_cut = (0 < len(star.edges & subset) < len(star.edges) for star in self._stars)
        return float(self._weigh(are_cut))

    @cached_property
    def _table(self) -> Float64s:
        table = np.empty(1 << self._searchable_size())
        for part in spans(table.size, _SETS_PER_STEP):
            sets = np.arange(part.start, part.stop)
            table[part] = self._weigh(self._is_cut(sets, star) for star in self._stars)
        return table

    def _is_cut(self, sets: Int64s, star: _Star) -> Bools:
        inside = sets & (bits := self._bits(star.edges))
        return (inside > 0) & (inside < bits)

    def _weigh(self, are_cut: Iterable[bool | Bools]) -> float | Array:
        """Add the weights of the stars that one set cuts, or each of many sets.

        The sum is compensated, heaviest first, so that sums that are equal stay equal.
        """
        total: float | Array = 0.0
        lost: float | Array = 0.0
        for star, is_cut in zip(self._stars, are_cut, strict=True):
            term, before = star.weight * is_cut, total
            total = before + term
            lost = lost + (before - total + term)
        return total + lost

    def _subset(self, subset: Elements) -> Subset:
        return super()._subset(self._as_listed.get(edge, edge) for edge in iterable(subset))


def _weight(weights: Mapping[Hashable, float] | None, vertex: Hashable) -> float:
    weight = 1 if weights is None else weights.get(vertex)
    if not isinstance(weight, numbers.Real) or not 0 <= float(weight) <= 1e300:
        raise ValueError(
            f"the weight of vertex {vertex!r} is {weight!r}; each needs one from 0 to 1e300, and "
            "with a negative one the function is not submodular"
        )
    return float(weight)


def complete_linkage(
    D: ArrayLike, *, scale: float = 1, ids: Elements | None = None
) -> Connectivity:
    """Give the function ``exp(-d / scale)`` of the longest distance across a cut.

    It is neither submodular nor max-submodular, so its tangles are not the clusters of complete
    linkage. For those, use ``max_linkage(from_matrix(D, linkage="complete"))``.

    Parameters
    ----------
    D : array or frame
        Finite distances, square or condensed.
    scale : float
        The distance at which a value has fallen to 1/e.
    ids : sequence of ids
        The names of the rows. By default a frame's index, or else the positions.

    References
    ----------
    Fluck, *Tangles and Hierarchical Clustering*, Remark 5.34, which this corrects.

    Examples
    --------
    >>> complete_linkage([1, 2, 1]).violation("max-submodular")
    (frozenset({0}), frozenset({2}))
    """
    return _across_cuts(D, scale, ids, min)


def average_linkage(D: ArrayLike, *, scale: float = 1, ids: Elements | None = None) -> Connectivity:
    """Give the mean of ``exp(-d / scale)`` across a cut; neither submodular nor max-submodular.

    Parameters
    ----------
    D, scale, ids
        As for `complete_linkage`.

    References
    ----------
    Fluck, *Tangles and Hierarchical Clustering*, Remark 5.34.

    Examples
    --------
    >>> average_linkage([1, 2, 1]).violation("max-submodular")
    (frozenset({0}), frozenset({2}))
    """
    return _across_cuts(D, scale, ids, _mean)


def _mean(values: list[float]) -> float:
    """Keep rounding from taking the mean past the values, so that of equal ones it is exact."""
    return min(max(math.fsum(values) / len(values), min(values)), max(values))


def _across_cuts(
    D: ArrayLike, scale: float, ids: Elements | None, summary: Callable[[list[float]], float]
) -> Connectivity:
    distances, items = _finite_distances(D, ids)
    levels, which = np.unique(distances.ravel(), return_inverse=True)
    nearness = closeness(levels, scale)[which].reshape(distances.shape)
    elements = items.values.tolist()

    def value(subset: Subset) -> float:
        inside = np.fromiter(map(subset.__contains__, elements), np.bool_)
        across = nearness[inside][:, ~inside].ravel().tolist()
        return summary(across) if across else 0.0

    return Connectivity(elements, value)


def _finite_distances(D: ArrayLike, ids: Elements | None) -> tuple[Float64s, Ids]:
    distances, items = square_distances(D, ids)
    if np.isinf(distances).any():
        row, column = np.argwhere(np.isinf(distances))[0]
        raise ValueError(f"D[{row}, {column}] is infinite, and this linkage needs every distance")
    return distances, items


def agglomerate(
    D: ArrayLike, method: Literal["complete", "average"], *, ids: Elements | None = None
) -> Hierarchy:
    """Cluster up to 500 items by complete or average linkage, merging all ties in one step.

    Each step joins every chain of clusters whose linkage is the least, as the paper defines it, so
    no id decides a tie, but a complete-linkage cluster may be wider than its level. Averages are
    exact, then rounded once. ``from_matrix(D, linkage=method)`` takes any number of items, and
    merges two clusters at a time, the smallest ids first.

    Parameters
    ----------
    D : array or frame
        Finite distances, square or condensed.
    method : {"complete", "average"}
        How near two clusters are.
    ids : sequence of ids
        The names of the rows. By default a frame's index, or else the positions.

    References
    ----------
    Fluck, *Tangles and Hierarchical Clustering*, Definition 5.25 and Remark 5.34.

    Examples
    --------
    >>> agglomerate([1, 2, 1], "complete").links.level.tolist()
    [1.0, 1.0]
    """
    if method not in ("complete", "average"):
        raise ValueError(f"method must be 'complete' or 'average', got {method!r}")
    linkage, items = _finite_distances(D, ids)
    if (n_items := len(items)) > MAX_AGGLOMERATED:
        raise TooLargeError(
            f"{n_items:,} items are more than the limit of {MAX_AGGLOMERATED}; use "
            f"from_matrix(D, linkage={method!r})"
        )
    sums = np.asarray(np.frompyfunc(Fraction, 1, 1)(linkage)) if method == "average" else linkage
    # A cluster lives in the row and column of its first item. All others hold inf.
    sizes, is_live, steps = np.ones(n_items, object), np.ones(n_items, np.bool_), []
    np.fill_diagonal(linkage, np.inf)
    while (level := linkage.min(initial=np.inf)) < np.inf:
        a, b = np.argwhere(linkage == level).T.astype(np.int32, order="C")
        steps.append(Links(a, b, np.full(a.size, level)))
        parts = components(n_items, steps[-1])
        for head in np.unique(parts[a]):
            group = np.flatnonzero(parts == head)
            if method == "average":
                sums[head] = sums[:, head] = sums[group].sum(axis=0)
                sizes[head] = sizes[group].sum()
                row = (sums[head] / (sizes * sizes[head])).astype(np.float64)
            else:
                row = linkage[group].max(axis=0)
            is_live[group[1:]] = False
            linkage[head] = linkage[:, head] = np.where(is_live, row, np.inf)
            linkage[group[1:]] = linkage[:, group[1:]] = linkage[head, head] = np.inf
    with Workers(1) as workers:
        forest = spanning_forest(n_items, *join_links(steps), workers, items.ties)
    return Hierarchy(Record(items, forest, Linkage(method=method)))
