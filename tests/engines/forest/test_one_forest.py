"""Every engine gives the forest that ranks links by level, smaller id and larger id."""

import itertools

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

import tanglewood as tw
from tanglewood._engines.forest import streaming
from tanglewood._kinds.matrix import Matrix
from tanglewood._runtime.workers import Workers
from tests.motifs.reference import copies, literal_weights
from tests.reference import (
    Bands,
    naive_distances,
    naive_forest,
    naive_pair_matrix,
    naive_profile_distances,
    naive_reachability,
    rows_of,
)


def tied_points(rng, n):
    yield rng.integers(0, 9, (n, 3)).astype(float)
    yield rng.integers(1, 30, (n, 2)) / 10  # costs a digit apart, with one root
    yield np.ones((n, 2))
    yield np.vstack([rng.integers(1, 3, (n // 2, 2)), rng.normal(size=(n - n // 2, 2))])
    yield np.eye(40)[rng.integers(0, 40, n)] + np.eye(40)[rng.integers(0, 40, n)]
    yield rng.normal(size=(n, 4))


@pytest.mark.parametrize("metric", ["euclidean", "chebyshev", "cosine"])
@pytest.mark.parametrize("min_samples", [1, 5, 45])
def test_points(metric, min_samples):
    rng = np.random.default_rng(min_samples)
    for X in tied_points(rng, 600):
        X, ids = X + (metric == "cosine"), rng.permutation(len(X))
        distances = naive_reachability(naive_distances(X, metric), min_samples)
        expected = naive_forest(distances, ids)
        bound = expected[len(X) // 2][2]
        for algorithm in ("prim", "kd_tree", "all_pairs"):
            options = {"metric": metric, "min_samples": min_samples, "algorithm": algorithm}
            assert rows_of(tw.from_points(X, ids=ids, **options).links) == expected
            bounded = tw.from_points(X, ids=ids, up_to=bound, **options)
            assert rows_of(bounded.links) == [link for link in expected if link[2] <= bound]


@pytest.mark.parametrize("min_samples", [1, 4])
def test_the_searches_agree_on_many_tied_points(min_samples):
    rng = np.random.default_rng(1)
    for X in tied_points(rng, 12_000):
        ids = np.arange(len(X))[::-1] if X.std() == 0 else rng.permutation(len(X))
        one, other = (
            tw.from_points(X[:, :5], ids=ids, min_samples=min_samples, algorithm=algorithm).links
            for algorithm in ("kd_tree", "all_pairs")
        )
        assert rows_of(one) == rows_of(other)


@pytest.mark.parametrize("scaled", [False, True])
def test_profiles_with_copies_and_missing_calls(scaled):
    rng = np.random.default_rng(2)
    P = rng.integers(0, 4, (120, 6))[rng.integers(0, 120, 500)]
    ids = rng.permutation(500)
    expected = naive_forest(naive_profile_distances(P, 0.3, scaled), ids)
    options = {"ids": ids, "min_called": 0.3, "scaled": scaled}
    assert rows_of(tw.from_profiles(P, **options).links) == expected
    bounded = tw.from_profiles(P, up_to=0, **options)
    assert rows_of(bounded.links) == [link for link in expected if link[2] == 0]


@pytest.mark.parametrize("n", [300, 2100])
def test_matrices(n):
    rng = np.random.default_rng(3)
    X, ids = rng.integers(0, 30, (n, 3)), rng.permutation(n)
    D = np.minimum(squareform(pdist(X, "cityblock")), 3)  # most pairs tie at the cap
    expected = rows_of(
        tw.from_pairs(
            *(ids[ends] for ends in np.triu_indices(n, 1)), distance=squareform(D), ids=ids
        ).links
    )
    assert n > 300 or expected == naive_forest(D, ids)
    for form in (D, squareform(D), D.astype(np.float32)):
        assert rows_of(tw.from_matrix(form, ids=ids).links) == expected
    streamed = Matrix().build(Bands(D, 70, list(map(str, ids))), None, Workers(1))
    assert rows_of(streamed.forest) == expected
    turned = tw.from_matrix(-D, similarity=True, ids=ids).links
    assert rows_of(turned._replace(level=-turned.level)) == expected


@pytest.mark.parametrize("last", [None, "x"])
def test_streamed_pairs_though_a_late_id_changes_the_order(monkeypatch, last):
    monkeypatch.setattr(streaming, "LEAST_BACKLOG", 50)
    rng = np.random.default_rng(4)
    a, b = rng.integers(0, 120, (2, 3000)).astype(str).tolist()
    a[-1], distance = last or a[-1], rng.integers(0, 3, 3000)
    h = tw.from_pair_batches(
        (a[i : i + 90], b[i : i + 90], distance[i : i + 90]) for i in range(0, 3000, 90)
    )
    ends = (h._record.ids.positions(one) for one in (a, b))
    assert rows_of(h.links) == naive_forest(
        naive_pair_matrix(len(h), *ends, distance), range(len(h))
    )


def shuffled_graph(graph, seed):
    rng, other = np.random.default_rng(seed), nx.Graph()
    other.add_nodes_from(rng.permutation(list(graph)).tolist())
    other.add_edges_from(rng.permutation(list(graph.edges)).tolist())
    return other


@pytest.mark.parametrize("motif", ["edge", "triangle", "P3", "C4", "K4", "star3"])
@pytest.mark.parametrize("p", [0.06, 0.25])
def test_counted_motifs(motif, p):
    graph = shuffled_graph(nx.gnp_random_graph(32, p, seed=5), 0)
    weights = literal_weights(graph, motif)
    links = tw.from_network(graph, motif).links
    expected = naive_forest(np.where(weights, -weights, np.inf), list(graph))
    assert rows_of(links._replace(level=-links.level)) == expected


@pytest.mark.parametrize("score", ["any", "normalized"])
@pytest.mark.parametrize("motif", ["triangle", "C5", "house"])
def test_other_scores_and_their_reasons_ignore_the_order(score, motif):
    answers = set()
    for seed in range(3):
        graph = shuffled_graph(nx.gnp_random_graph(40, 0.2, seed=6), seed)
        h = tw.from_network(graph, motif, score=score, threads=seed + 1)
        answers.add((*h.ids[h.links.a], *h.ids[h.links.b], repr(h.why(0, 1))))
    assert len(answers) == 1


@pytest.mark.parametrize("motif", ["triangle", "C4"])
def test_support(motif):
    rng, graph = np.random.default_rng(7), nx.gnp_random_graph(30, 0.3, seed=7)
    own = {frozenset(edge): rng.integers(0, 4) for edge in graph.edges}
    levels = np.full((30, 30), np.inf)
    for _, edges in copies(graph, motif):
        for a, b in edges:
            levels[a, b] = levels[b, a] = min(levels[a, b], max(map(own.get, edges)))
    ids = rng.permutation(30)
    a, b = ids[np.array(graph.edges)].T
    h = tw.from_pairs(a, b, distance=list(own.values()), support=motif, ids=ids)
    assert rows_of(h.links) == naive_forest(levels, ids)


@pytest.mark.parametrize("seed", range(20))
def test_newick(seed):
    rng, tree = np.random.default_rng(seed), nx.Graph()
    parts = {name: str(name) for name in rng.permutation(25).tolist()}
    for node in itertools.takewhile(lambda _: len(parts) > 1, itertools.count(25)):
        children = rng.permutation(list(parts))[: rng.integers(2, 4)].tolist()
        tree.add_weighted_edges_from((node, child, rng.integers(0, 3)) for child in children)
        parts[node] = (
            f"({','.join(f'{parts.pop(c)}:{w}' for c in children for w in tree[node][c].values())})"
        )
    h = tw.from_newick(f"{parts.popitem()[1]};")
    leaves = list(map(int, h.ids))
    paths = nx.floyd_warshall_numpy(tree, leaves + sorted(tree)[25:])[:25, :25]
    assert rows_of(h.links) == naive_forest(paths, leaves)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("min_samples", [1, 4])
def test_sparse_rows(metric, min_samples):
    rng = np.random.default_rng(8)
    X = rng.normal(size=(300, 60)).round(1) * (rng.random((300, 60)) < 0.1)
    X[:, 0], X[200:250] = 1e3 if min_samples == 1 else 0.1, X[:50]
    X, ids = X[rng.permutation(300)] + np.eye(60)[1], rng.permutation(300)
    h = tw.from_points(sparse.csr_array(X), metric=metric, min_samples=min_samples, ids=ids)
    distances = naive_reachability(naive_distances(X, metric), min_samples)
    assert rows_of(h.links) == naive_forest(distances, ids)
