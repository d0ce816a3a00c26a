"""Real embeddings, sparse rows and many profiles, whole and up to a bound."""

from functools import partial

import numpy as np

import tanglewood as tw
from benchmarks.blas import import_faiss
from benchmarks.checks import Forest, forest_of, same_hierarchy, same_tree
from benchmarks.embed import FOLDER, MODELS
from benchmarks.harness import Case, workload
from benchmarks.points import allele_profiles, build
from tanglewood.sklearn import HDBSCAN

_TILE = 2000
_NO_CLUSTERS = "it only multiplies"


def real(model="minilm"):
    return np.load(FOLDER / f"{model}.npy")


def product(X):
    """Multiply half of the pairs of rows in float32, and keep nothing."""
    out = np.empty((_TILE, _TILE), np.float32)
    for row in range(0, len(X), _TILE):
        for column in range(row, len(X), _TILE):
            a, b = X[row : row + _TILE], X[column : column + _TILE]
            np.matmul(a, b.T, out=out[: len(a), : len(b)])


def against_product(model, up_to, n=60_000):
    X = real(model)[:n]
    peers = {"bare product": partial(product, X)}
    return Case(build(X, metric="cosine", up_to=up_to), peers, other_job=_NO_CLUSTERS)


def density(model):
    X = real(model)
    peers = {"bare product": partial(product, X)}
    return Case(partial(HDBSCAN(metric="cosine").fit, X), peers, other_job=_NO_CLUSTERS)


for model in MODELS:
    title = f"60k x 384 embeddings of {model}, cosine"
    workload(model, title, partial(against_product, model, None), ratio=3)
    workload(f"{model}-hdbscan", "The same, `HDBSCAN.fit`", partial(density, model), ratio=1.3)
    for up_to, ratio in [(0.1, 15), (0.2, 7)]:
        make = partial(against_product, model, up_to)
        workload(f"{model}-{up_to}", f"The same, up to {up_to}", make, ratio=ratio)
title = "30k x 384 embeddings of minilm, cosine"
workload("minilm-30k", title, partial(against_product, "minilm", None, 30_000), ratio=2.5)
make = partial(against_product, "minilm", 0.1, 30_000)
workload("minilm-30k-0.1", "The same, up to 0.1", make, ratio=10)


def approximate():
    faiss = import_faiss()
    X = real()

    def search():
        index = faiss.IndexHNSWFlat(X.shape[1], 16, faiss.METRIC_INNER_PRODUCT)
        index.hnsw.efSearch = 32
        index.add(X)
        return index.search(X, 17)[1]  # a row finds itself too

    def missed(h):
        found, true = search(), h.near(X, within=0.1)
        a, b = true["query"].to_numpy(), true["id"].to_numpy()
        is_found = (found[a] == b[:, None]).any(axis=1) | (found[b] == a[:, None]).any(axis=1)
        return f"the peer misses {(~is_found).sum():,} of {a.size:,} pairs"

    return Case(
        build(X, metric="cosine", up_to=0.1),
        {"FAISS HNSW": search},
        other_job="approximate neighbours",
        remark=missed,
    )


workload("minilm-hnsw", "minilm up to 0.1, beside approximate search", approximate, ratio=8)


def million():
    """Gaussian rows with the real mean and covariance; a tenth are near-copies of others."""
    sample, rng = real(), np.random.default_rng(0)
    variances, axes = np.linalg.eigh(np.cov(sample.T))
    mix = (axes * np.sqrt(variances.clip(0))).T.astype(np.float32)
    X = np.empty((10**6, 384), np.float32)
    for part in np.split(X, 100):
        part[:] = rng.standard_normal(part.shape, np.float32) @ mix + sample.mean(axis=0)
    X[::10] = X[rng.integers(0, len(X), 10**5)]
    X[::10] += rng.standard_normal((10**5, 384), np.float32) @ mix * rng.random((10**5, 1)) / 2
    share = (40_000 * (40_000 + _TILE)) / (10**6 * (10**6 + _TILE))
    peers = {"bare product, scaled from 40k rows": partial(product, X[:40_000])}
    return Case(
        build(X, metric="cosine", up_to=0.1), peers, other_job=_NO_CLUSTERS, peer_share=share
    )


workload("large-embeddings", "1M x 384 of minilm's spectrum, up to 0.1", million, ratio=20)


def chunk_task():
    from tanglewood._kinds.points import Points
    from tanglewood.distributed._all_pairs import _prepare_points
    from tanglewood.distributed._chunk_pairs import _forest_task

    X, kind = real(), Points(metric="cosine")
    ranks = np.array_split(np.arange(len(X), dtype=np.int32), 2)
    prepare = partial(_prepare_points, kind, kind.checked(X, np.arange(len(X))).largest)
    return Case(partial(_forest_task, prepare, kind, [[X[r], r] for r in ranks], ranks, None))


workload("task-chunks", "One thread: 30k embeddings of minilm against 30k others", chunk_task)


def sparse_text(n, metric):
    from sklearn import cluster
    from sklearn.feature_extraction.text import TfidfVectorizer

    lines = (FOLDER / "texts.txt").read_text().splitlines()
    texts = [" ".join(lines[start :: len(lines) // 5]) for start in range(n)]
    X = TfidfVectorizer(ngram_range=(1, 2)).fit_transform(texts)
    # On ties the peer's labels depend on the order of the rows, so the hierarchies are compared.
    theirs = cluster.HDBSCAN(metric=metric, copy=True)

    def agree(h, tree):
        Z = np.column_stack([tree["left_node"], tree["right_node"], tree["value"]])
        return same_tree(h, Z, 1e-6)  # the peer takes the root of x.x - 2 x.y + y.y

    return Case(
        lambda: HDBSCAN(metric=metric).fit(X).hierarchy_,
        {"scikit-learn": lambda: theirs.fit(X.copy())._single_linkage_tree_},
        agree,
    )


for metric in ("euclidean", "cosine"):
    title = f"`HDBSCAN.fit`, sparse TF-IDF of 10k texts, {metric}"
    workload(f"sparse-{metric}", title, partial(sparse_text, 10_000, metric), ratio=2)
workload(
    "sparse-small",
    "The same, 3,000 texts, euclidean",
    partial(sparse_text, 3000, "euclidean"),
    ratio=2,
)


def bounded_profiles():
    P = allele_profiles(50_000, 3000, 0.01)

    def agree(bounded, whole):
        forest = forest_of(whole)
        return same_hierarchy(bounded, Forest(*(field[forest.level <= 15] for field in forest)))

    return Case(
        lambda: tw.from_profiles(P, up_to=15),
        {"our whole hierarchy": lambda: tw.from_profiles(P)},
        agree,
        other_job="every level, of which those up to 15 are checked",
    )


workload("profiles-bounded", "50,000 x 3,000 profiles, up to 15", bounded_profiles, ratio=5)
