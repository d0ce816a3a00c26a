"""A user's network, as ids and two arrays of edge ends."""

import itertools
import sys
from collections.abc import Iterator
from operator import methodcaller
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tanglewood._ids.end_numbering import EndNumbering, numbered_ends
from tanglewood._ids.exclusion import Exclusion
from tanglewood._ids.id_types import Id, IdList, id_column, objects, require_room, tuple_parts
from tanglewood._ids.ids import Ids, checked_ids, node_ids, position_ids
from tanglewood._runtime.arrays import (
    Array,
    Float64s,
    Int32s,
    Links,
    arange,
    for_kernels,
    join_links,
    refuse_masked,
)
from tanglewood._runtime.messages import InputError, offering
from tanglewood._runtime.workers import Workers
from tanglewood._tables.edge_weights import (
    DEFAULT_WEIGHT,
    WITHOUT_WEIGHTS,
    Weights,
    read_weights,
    weight_attribute,
)
from tanglewood._tables.false_ids import refuse_padding
from tanglewood._tables.matrix_likeness import refuse_biadjacency
from tanglewood._tables.pair_tables import PairTables, pair_tables
from tanglewood._tables.rows import is_frame, is_sparse, summed_cells

_KINDS = (
    "G must be a NetworkX or igraph graph, a SciPy sparse adjacency array, an (m, 2) array of "
    "edges or a frame of edges"
)
_ONLY_ENDS = "pass only the two columns of ends, or an adjacency matrix as a sparse array"


# A NetworkX or igraph graph, a sparse array, an array or frame of edges, or an `EdgeList`.
Graph: TypeAlias = Any


class EdgeList(NamedTuple):
    """Edges as positions in `ids`, in arrays of our own. Loops and repeats are still there."""

    ids: Ids
    a: Int32s
    b: Int32s
    weights: Float64s | None = None
    is_undirected: bool = False  # by its source's own word; each edge is then there once
    weight_name: str | None = None
    weight_fault: InputError | None = None  # to be raised if the weights are to count
    is_listed: bool = False  # whether `a` and `b` were two columns, with no list of vertices
    is_bipartite: bool = False  # whether the ids are (side, id), with `a` on side 0 and `b` on 1
    exclusion: Exclusion | None = None  # under which they were read

    def weighed(self, weights: Weights) -> "EdgeList":
        """Take what was read as the weights."""
        return self._replace(
            weights=weights.values, weight_name=weights.name, weight_fault=weights.fault
        )

    def ranked(self) -> "EdgeList":
        """Number the vertices in the order of their ids, so that the input's plays no part."""
        a, b = self.ids.rank_of(self.a), self.ids.rank_of(self.b)
        return self._replace(ids=position_ids(len(self.ids)), a=a, b=b)


def is_networkx(graph: Graph) -> bool:
    """Tell whether `graph` is a NetworkX graph, without importing NetworkX."""
    return "networkx" in sys.modules and isinstance(graph, sys.modules["networkx"].Graph)


def checked_network(
    graph: Graph,
    ids: IdList | None,
    workers: Workers,
    *,
    directed: bool = False,
    weight: str | None = None,
    bipartite: bool = False,
) -> EdgeList:
    """Read any kind of `G`. With `directed`, each edge is wanted as an arc from `a` to `b`.

    For a list of edges, `ids` are all the vertices. For a graph or an adjacency array, they
    name its vertices in order. Weights are read only if a `weight` is named.
    """
    read = bipartite_graph if bipartite else any_graph
    found = read(graph, ids, workers, str(weight) if weight else None)
    if directed and found.is_undirected:
        raise ValueError(
            "a motif has arrows, but the graph is undirected; pass a directed graph, or write "
            "the motif with plain edges"
        )
    if (weights := found.weights) is None:
        return found
    if (wrong := np.flatnonzero(~((weights >= 0) & (weights < np.inf)))).size:
        a, b = (found.ids.item(ends[wrong[0]]) for ends in (found.a, found.b))
        cause = (
            f"the edge from {a!r} to {b!r} weighs {weights[wrong[0]]:g}, but a weight must be "
            "finite and not negative"
        )
        raise InputError(cause, WITHOUT_WEIGHTS)
    is_edge = weights > 0
    return found._replace(a=found.a[is_edge], b=found.b[is_edge], weights=weights[is_edge])


def bipartite_graph(
    graph: Graph, ids: IdList | None, workers: Workers, weight: str | None
) -> EdgeList:
    """Read edges whose first ends are on side 0, or a matrix whose rows are."""
    if _is_dense_matrix(graph):
        from scipy.sparse import coo_array

        graph = coo_array(graph)
    if is_sparse(graph):
        return _from_biadjacency(graph, ids, weight)
    if is_frame(graph):
        with offering("ids", "weight", otherwise=_ONLY_ENDS):
            tables = pair_tables(graph, "G", similarity=weight, is_network=True)
            refuse_biadjacency(tables.first.table, tables.first.ends)
    edges = two_sided(any_graph(graph, None, workers, weight))
    return edges if ids is None else _named(edges, ids, workers)


def _is_dense_matrix(graph: Graph) -> bool:
    """Two columns are ends, and a third might be weights."""
    if not isinstance(graph, np.ndarray) or graph.ndim != 2 or graph.dtype.kind not in "biuf":
        return False
    refuse_masked(graph, "G")
    if (width := graph.shape[1]) > 3 or graph.dtype == bool:
        return True
    is_binary = bool(graph.size and np.isin(graph, (0, 1)).all())
    if width == 2 and is_binary:
        raise InputError(
            "two columns of 0 and 1 could be a matrix or a list of edges",
            "wrap a matrix in scipy.sparse.csr_array, or give the edges as a list",
        )
    return is_binary


def two_sided(edges: EdgeList) -> EdgeList:
    """Make the first ends and the second ends different vertices, even where their ids agree."""
    if edges.is_bipartite:
        return edges
    if not edges.is_listed:
        cause = "is for a list of edges or a matrix, and this graph's vertices are distinct already"
        raise InputError(cause, "leave it out", "bipartite")
    ids, ends = edges.ids, []
    sides: list[Array] = []
    for own in (edges.a, edges.b):
        is_on_side = np.zeros(len(ids), np.bool_)
        is_on_side[own] = True
        members = ids.order[is_on_side[ids.order]]
        position = np.empty(len(ids), np.int32)
        position[members] = sum(map(len, sides)) + arange(members.size)
        sides.append(ids.values[members])
        ends.append(position[own])
    return edges._replace(ids=sided_ids(*sides), a=ends[0], b=ends[1], is_bipartite=True)


def sided_ids(first: Array, second: Array) -> Ids:
    """Give the ids (0, id) and (1, id), for those of two sides that are each in order."""
    sided: list[tuple[Id, ...]] = []
    for side, values in enumerate((first.tolist(), second.tolist())):
        parts = tuple_parts(values) if values and isinstance(values[0], tuple) else [values]
        sided += zip(itertools.repeat(side), *parts, strict=False)
    return Ids(objects(sided), is_sorted=True)


def _from_biadjacency(matrix: Graph, ids: IdList | None, weight: str | None) -> EdgeList:
    if matrix.ndim != 2:
        raise ValueError(f"a matrix has rows and columns, but its shape is {matrix.shape}")
    n_rows, n_columns = matrix.shape
    require_room(n_rows + n_columns)
    if ids is None:
        found = sided_ids(np.arange(n_rows), np.arange(n_columns))
    else:
        found = checked_ids(ids, n_rows + n_columns)
    edges = _from_cells(matrix, found, weight)
    return edges._replace(b=edges.b + np.int32(n_rows), is_bipartite=True)


def any_graph(graph: Graph, ids: IdList | None, workers: Workers, weight: str | None) -> EdgeList:
    """Read any kind of `G`, whatever its weights and directions."""
    if isinstance(graph, EdgeList):
        graph = _with_weights_as_read(graph, weight)
        return graph if ids is None else _named(graph, ids, workers)
    if is_frame(graph):
        with offering("ids", "weight", otherwise=_ONLY_ENDS):
            tables = pair_tables(graph, "G", similarity=weight, is_network=True)
            return graph_in(tables, ids, workers)
    if is_sparse(graph):
        return _from_adjacency(graph, ids, weight)
    if is_networkx(graph):
        return _from_networkx(graph, ids, weight)
    if "igraph" in sys.modules and isinstance(graph, sys.modules["igraph"].Graph):
        return _from_igraph(graph, ids, weight)
    found, a, b = numbered_ends(*_edge_columns(graph), ids, workers)
    if ids is None:
        refuse_padding(found)
    edges = EdgeList(found, a.astype(np.int32), b.astype(np.int32), is_listed=True)
    return edges.weighed(read_weights(weight, [], lambda _: []))


def _with_weights_as_read(graph: EdgeList, weight: str | None) -> EdgeList:
    """A reader keeps one attribute at most, so the builder cannot ask for another."""
    if weight is None:
        return graph.weighed(Weights())
    kept = [] if graph.weight_name is None else [graph.weight_name]
    is_numbered = bool(kept) and weight.isdecimal()  # a column's number, which only the reader knew
    if weight == DEFAULT_WEIGHT or is_numbered or weight_attribute(weight, kept):
        return graph
    cause = f"names {weight!r}, but the network was not read with those weights"
    return graph.weighed(Weights(fault=InputError(cause, "name them to read_network", "weight")))


def _from_networkx(graph: Graph, ids: IdList | None, weight: str | None) -> EdgeList:
    nodes = list(graph)
    position = dict(zip(nodes, range(len(nodes)), strict=True))
    found = node_ids(nodes) if ids is None else checked_ids(ids, len(nodes))
    around = list(map(dict(graph.adjacency()).__getitem__, nodes))  # `edges` runs Python code
    b = np.fromiter(map(position.__getitem__, itertools.chain.from_iterable(around)), np.int32)
    a = np.repeat(arange(len(nodes)), np.fromiter(map(len, around), np.intp))
    attributes: Iterator[Any] = _values_of_each(around)
    if not graph.is_directed():  # each edge is listed at both its ends
        is_first = a <= b
        a, b = a[is_first], b[is_first]
        attributes = itertools.compress(attributes, is_first.tobytes())
    if graph.is_multigraph():
        parallel = list(attributes)
        n_parallel = np.fromiter(map(len, parallel), np.intp)
        a, b, attributes = a.repeat(n_parallel), b.repeat(n_parallel), _values_of_each(parallel)
    edges = EdgeList(found, a, b, is_undirected=not graph.is_directed())
    if weight is None:
        return edges
    # NetworkX's readers leave GraphML's and GEXF's defaults with the graph.
    defaults, by_edge = graph.graph.get("edge_default") or {}, list(attributes)
    keys = {str(key): key for key in set(defaults).union(itertools.chain.from_iterable(by_edge))}

    def values_of(name: str) -> list[object]:
        return list(map(methodcaller("get", keys[name], defaults.get(keys[name])), by_edge))

    return edges.weighed(read_weights(weight, keys, values_of))


def _values_of_each(mappings: list[Any]) -> Iterator[Any]:
    return itertools.chain.from_iterable(map(methodcaller("values"), mappings))


def _from_igraph(graph: Graph, ids: IdList | None, weight: str | None) -> EdgeList:
    is_named = ids is None and "name" in graph.vs.attributes()
    found = checked_ids(graph.vs["name"] if is_named else ids, graph.vcount())
    ends = np.fromiter(itertools.chain.from_iterable(graph.get_edgelist()), np.int32)
    edges = EdgeList(found, ends[::2].copy(), ends[1::2].copy(), None, not graph.is_directed())
    return edges.weighed(read_weights(weight, graph.es.attributes(), graph.es.__getitem__))


def graph_in(tables: PairTables, ids: IdList | None, workers: Workers) -> EdgeList:
    """Read the edges of some tables, keeping each id only once."""
    if tables.is_sourced and tables.columns is not None:
        raise InputError("takes two columns, since an edge has two ends", option="columns")
    numbering = EndNumbering(tables.like_ends(ids), workers)
    batches = (
        Links(
            numbering.add(id_column(a, "a")),
            numbering.add(id_column(b, "b")),
            for_kernels(values, np.float64),
        )
        for a, b, values in tables
    )
    found, (a, b, values) = numbering.placed(join_links(batches))
    if ids is None:
        tables.check_ends(found.values)
    return EdgeList(found, a, b, is_listed=True).weighed(tables.weights(values))


def _named(graph: EdgeList, ids: IdList | None, workers: Workers) -> EdgeList:
    """Add to a graph that was read from a file, so that its vertices are `ids`."""
    numbering = EndNumbering(ids, workers)
    position = numbering.add(id_column(graph.ids.values, "ids"))
    return graph._replace(ids=numbering.finish()[0], a=position[graph.a], b=position[graph.b])


def _from_adjacency(matrix: Graph, ids: IdList | None, weight: str | None) -> EdgeList:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        cause = f"an adjacency array must be square, but its shape is {matrix.shape}"
        raise InputError(cause, "if its rows and columns are two sides, give {bipartite:True}")
    return _from_cells(matrix, checked_ids(ids, matrix.shape[0]), weight)


def _from_cells(matrix: Graph, found: Ids, weight: str | None) -> EdgeList:
    cells = summed_cells(matrix)
    if (unknown := np.flatnonzero(cells.data != cells.data)).size:
        row, column = cells.row[unknown[0]], cells.col[unknown[0]]
        raise ValueError(
            f"the adjacency array is NaN at row {row}, column {column}; use 0 for no edge"
        )
    is_edge = cells.data != 0
    a, b = cells.row[is_edge].astype(np.int32), cells.col[is_edge].astype(np.int32)
    weights = read_weights(weight, [DEFAULT_WEIGHT], lambda _: cells.data[is_edge])
    return EdgeList(found, a, b).weighed(weights)


def _edge_columns(edges: Graph) -> tuple[IdList, IdList]:
    if isinstance(edges, str | bytes | dict) or not hasattr(edges, "__iter__"):
        raise ValueError(f"{_KINDS}; got {type(edges).__name__}")
    refuse_masked(edges, "G")
    if not hasattr(edges, "__array__"):
        return _row_columns(list(edges))
    array = np.asarray(edges)
    if array.shape == (0,):
        array = array.reshape(0, 2)
    if array.ndim != 2 or array.shape[1] != 2:
        raise ValueError(
            f"{_KINDS}; got an array of shape {array.shape}. Wrap an adjacency matrix in "
            "scipy.sparse.csr_array; for weighted edges, see from_pairs and its support option"
        )
    return array[:, 0], array[:, 1]


def _row_columns(rows: list[Any]) -> tuple[Array, Array]:
    kinds = set(map(type, rows))
    if not all(issubclass(kind, tuple | list | np.ndarray) for kind in kinds):
        raise ValueError(f"{_KINDS}; each edge must be a pair of ids")
    if set(map(len, rows)) - {2}:
        row = next(row for row, edge in enumerate(rows) if len(edge) != 2)
        raise ValueError(f"edge {row + 1:,} has {len(rows[row])} entries, but it needs two ids")
    ends = objects(list(itertools.chain.from_iterable(rows)))
    return ends[::2], ends[1::2]
