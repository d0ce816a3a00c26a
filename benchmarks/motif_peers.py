"""The quickest known ways to a motif hierarchy with other libraries, and an R-MAT generator.

`PEERS[motif][name]` is a function of ``(n, edges)`` that gives a maximum spanning forest of the
pair weights, as a sparse matrix. `edges` is what `simple_edges` returns. Where a motif has several
recipes, which is quickest depends on the graph, so compare with the best.
Libraries are imported on first use: run a recipe once on a small graph before timing it.
"""

import functools
import itertools

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree

HOUSE = [(0, 1), (1, 2), (2, 3), (3, 0), (0, 4), (1, 4)]
HEXAGON = [(step, (step + 1) % 6) for step in range(6)]


def simple_edges(n, edges):
    """Give each edge once, lower end first, in sorted order, as int32."""
    edges = np.asarray(edges, np.int64)
    edges = edges[edges[:, 0] != edges[:, 1]]
    keys = np.sort(edges.min(axis=1) * n + edges.max(axis=1))
    keys = keys[np.diff(keys, prepend=-1) != 0]
    return np.column_stack(np.divmod(keys, n)).astype(np.int32)


def rmat(scale=20, n_draws=10_500_000, seed=1):
    """Draw an R-MAT graph with the Graph500 shares; the defaults leave about 10M edges."""
    random = np.random.default_rng(seed)
    ends = np.zeros((2, n_draws), np.int32)
    for _ in range(scale):
        draw = random.random(n_draws, dtype=np.float32)
        ends *= 2
        ends[0] += draw >= 0.76
        ends[1] += ((draw >= 0.57) & (draw < 0.76)) | (draw >= 0.95)
    n = 1 << scale
    return n, simple_edges(n, random.permutation(n)[ends.T])


def _forest(weights):
    upper = sparse.triu(weights, 1, format="csr")
    upper.eliminate_zeros()
    if upper.nnz == 0:
        return upper
    ceiling = float(upper.data.max() + 1)
    upper.data = ceiling - upper.data
    tree = minimum_spanning_tree(upper, overwrite=True)
    tree.data = ceiling - tree.data
    return tree


def _on_edges(n, edges, values):
    return sparse.csr_array((np.asarray(values), (edges[:, 0], edges[:, 1])), shape=(n, n))


def _adjacency(n, edges, dtype=np.int64):
    cells = (np.append(edges[:, 0], edges[:, 1]), np.append(edges[:, 1], edges[:, 0]))
    return sparse.csr_array((np.ones(2 * len(edges), dtype), cells), shape=(n, n))


def _end_sums(adjacency, values):
    """Put values[u] + values[v] on each edge."""
    cells = adjacency.tocoo()
    sums = values[cells.row] + values[cells.col]
    return sparse.csr_array((sums, (cells.row, cells.col)), shape=cells.shape)


def _choose_two(matrix):
    counts = matrix.data.astype(np.int64, copy=False)
    pairs = counts * (counts - 1) // 2
    return sparse.csr_array((pairs, matrix.indices, matrix.indptr), shape=matrix.shape)


def _apexes(adjacency, edges):
    """Give a row for each edge, which marks the common neighbours of its ends."""
    return adjacency[edges[:, 0]].multiply(adjacency[edges[:, 1]]).tocsr()


def _from_copies(n, copies, size, repeats=1):
    members = np.fromiter(itertools.chain.from_iterable(copies), np.int32)
    starts = np.arange(0, members.size + 1, size)
    shape = (starts.size - 1, n)
    incidence = sparse.csr_array((np.ones(members.size, np.int32), members, starts), shape=shape)
    weights = (incidence.T @ incidence).tocsr()
    weights.data //= repeats
    return _forest(weights)


def _product(left, right, mask=None):
    """Multiply with GraphBLAS, only at the entries of `mask` if there is one."""
    import graphblas as gb

    left, right = (gb.io.from_scipy_sparse(one.tocsr()) for one in (left, right))
    wanted = None if mask is None else gb.io.from_scipy_sparse(mask.tocsr()).S
    return gb.io.to_scipy_sparse(gb.semiring.plus_times(left @ right).new(mask=wanted), "csr")


def _networkit_scores(n, edges, score):
    import networkit as nk

    graph = nk.Graph(n)
    graph.addEdges((edges[:, 0].astype(np.uint64), edges[:, 1].astype(np.uint64)))
    graph.indexEdges()  # by the higher end, then in the order given
    scores = getattr(nk.sparsification, score)(graph).run().scores()
    return _on_edges(n, edges[np.argsort(edges[:, 1], kind="stable")], scores)


def triangle_graphblas(n, edges):
    import graphblas as gb

    adjacency = gb.io.from_scipy_sparse(_adjacency(n, edges, np.int32))
    upper = gb.select.triu(adjacency, 1).new()
    counts = gb.semiring.plus_pair["INT32"](adjacency @ adjacency.T).new(mask=upper.S)
    return _forest(gb.io.to_scipy_sparse(counts, "csr"))


def triangle_graphblas_by_degree(n, edges):
    import graphblas as gb

    rank = np.empty(n, np.int32)
    order = np.argsort(np.bincount(edges.ravel(), minlength=n), kind="stable")
    rank[order] = np.arange(n)
    first, second = rank[edges[:, 0]], rank[edges[:, 1]]
    cells = (np.minimum(first, second), np.maximum(first, second))
    upper = sparse.csr_array((np.ones(len(edges), np.int32), cells), shape=(n, n))
    up = gb.io.from_scipy_sparse(upper)
    down, count = up.T.new(), gb.semiring.plus_pair["INT32"]
    counts = count(up @ up).new(mask=up.S)
    counts(gb.binary.plus) << count(up @ down).new(mask=up.S)
    counts(gb.binary.plus) << count(down @ up).new(mask=up.S)
    tree = _forest(gb.io.to_scipy_sparse(counts, "csr")).tocoo()
    return sparse.coo_array((tree.data, (order[tree.row], order[tree.col])), shape=(n, n))


def triangle_networkit(n, edges, score="TriangleEdgeScore"):
    return _forest(_networkit_scores(n, edges, score))


def k4_orca(n, edges):
    from orbit_count import _orca

    orbits = _orca.motif_counts("edge", 4, n, edges.astype(int))
    return _forest(_on_edges(n, edges, orbits[:, -1]))


def k4_graphblas(n, edges):
    import graphblas as gb

    adjacency = _adjacency(n, edges, np.int8)
    apexes = gb.io.from_scipy_sparse(_apexes(adjacency, edges))
    closing = gb.semiring.plus_pair["INT64"](apexes @ gb.io.from_scipy_sparse(adjacency))
    twice = closing.new(mask=apexes.S).reduce_rowwise().new().to_dense(fill_value=0)
    return _forest(_on_edges(n, edges, twice // 2))


def k5_igraph(n, edges):
    import igraph

    return _from_copies(n, igraph.Graph(n, edges).cliques(5, 5), 5)


def c4_networkit(n, edges):
    adjacency = _adjacency(n, edges, np.int32)
    opposite = _choose_two(adjacency @ adjacency)
    opposite.eliminate_zeros()
    return _forest(opposite + _networkit_scores(n, edges, "ChibaNishizekiQuadrangleEdgeScore"))


def paw_graphblas(n, edges):
    adjacency = _adjacency(n, edges)
    spare = np.diff(adjacency.indptr).astype(np.int64) - 2
    triangles = _product(adjacency, adjacency, adjacency)
    onward = _product(triangles, adjacency)
    return _forest(
        onward
        + onward.T
        - 4 * triangles
        + _end_sums(adjacency, triangles.sum(axis=1) // 2)
        + triangles.multiply(_end_sums(adjacency, spare))
        + _product(adjacency.multiply(spare[None, :]), adjacency, adjacency)
    )


def c5_graphblas(n, edges):
    adjacency = _adjacency(n, edges)
    degree, upper = np.diff(adjacency.indptr).astype(np.int64), sparse.triu(adjacency, 1)
    triangles, common = _product(adjacency, adjacency, adjacency), _product(adjacency, adjacency)
    onward, degrees = _product(triangles, adjacency), _end_sums(adjacency, degree)
    three_steps = _product(common, adjacency, sparse.triu(common, 1)) - degrees + adjacency
    return _forest(
        common.multiply(three_steps)
        - onward
        - onward.T
        + 7 * triangles
        + _product(common, common, upper)
        - triangles.multiply(degrees)
        - _product(adjacency.multiply(degree[None, :]), adjacency, upper)
        - 2 * _end_sums(adjacency, triangles.sum(axis=1) // 2)
    )


def diamond_graphblas(n, edges):
    adjacency = _adjacency(n, edges)
    triangles, apexes = _product(adjacency, adjacency, adjacency), _apexes(adjacency, edges)
    rim = _product(triangles, adjacency, adjacency)
    return _forest(
        _product(apexes.T, apexes) + _choose_two(triangles) + rim + rim.T - 2 * triangles
    )


def vf2_rustworkx(n, edges, motif, symmetries):
    import rustworkx as rx

    graph, pattern = rx.PyGraph(), rx.PyGraph()
    graph.extend_from_edge_list(list(map(tuple, edges.tolist())))
    pattern.extend_from_edge_list(motif)
    found = rx.vf2_mapping(graph, pattern, subgraph=True, induced=False, id_order=False)
    return _from_copies(n, (one.keys() for one in found), len(pattern), symmetries)


PEERS = {
    "triangle": {
        "GraphBLAS": triangle_graphblas,
        "GraphBLAS by degree": triangle_graphblas_by_degree,
        "NetworKit": triangle_networkit,
        "NetworKit Chiba-Nishizeki": functools.partial(
            triangle_networkit, score="ChibaNishizekiTriangleEdgeScore"
        ),
    },
    "K4": {"ORCA": k4_orca, "GraphBLAS": k4_graphblas},
    "K5": {"igraph": k5_igraph},  # lists every clique: too many to hold on the Facebook graph
    "C4": {"NetworKit + SciPy": c4_networkit},
    "paw": {"GraphBLAS": paw_graphblas},
    "C5": {"GraphBLAS": c5_graphblas},
    "diamond": {"GraphBLAS": diamond_graphblas},
    "house": {"rustworkx VF2": functools.partial(vf2_rustworkx, motif=HOUSE, symmetries=2)},
    "C6": {"rustworkx VF2": functools.partial(vf2_rustworkx, motif=HEXAGON, symmetries=12)},
}
