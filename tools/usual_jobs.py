"""The jobs that never compile after ``tanglewood compile``.

They are the tutorials, and each kind of benchmark at about the least size that takes the same path.
Every kernel must be called by some job here. Each further signature adds to the time that
``compile`` takes, so rarer mixes of dtype, metric and linkage are left to their first run.
"""

import contextlib
import doctest
import io
import shutil
import tempfile
import warnings
from itertools import product
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn.neighbors import kneighbors_graph

import tanglewood as tw
from benchmarks.points import allele_profiles, blobs, gaussian, grid
from tanglewood._engines.forest.streaming import LEAST_BACKLOG
from tanglewood.sklearn import DBSCAN, HDBSCAN
from tests.test_docs import COMMAND, ROOT, blocks_of, status_and_output

DTYPES = (np.float64, np.float32)
LINKAGES = ("complete", "average", "weighted", "ward")
JOBS = []


def job(function):
    JOBS.append(function)
    return function


def run_all():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for function in JOBS:
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                function()


def embeddings(n):
    """Give wide rows whose variance falls off along the axes, with some near-duplicates."""
    X = gaussian(n, 128) / np.sqrt(np.arange(1, 129))
    X[::10] = X[1::10] + 0.01 * X[2::10]
    return X.astype(np.float32)


def scored_pairs(n_items, n_pairs):
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, n_items // 5, n_pairs) * 5 + rng.integers(0, 5, (2, n_pairs))
    b[::50] = rng.integers(0, n_items, b[::50].size)
    return a, b, rng.random(n_pairs)


def network(n):
    return np.array(nx.powerlaw_cluster_graph(n, 8, 0.7, seed=0).edges)


def run_block(block, names):
    """Run an example. Whether it prints what the page shows is for ``tests/test_docs.py``."""
    if block.mark == "file":
        Path(block.name).write_text(block.text, encoding="utf-8")
    elif block.language == "console":
        for command, _ in COMMAND.findall(block.text.replace("\\\n", " ")):
            status_and_output(command)
    else:
        for example in doctest.DocTestParser().get_examples(block.text):
            expected = [Exception] if example.exc_msg else []
            with contextlib.suppress(*expected), contextlib.redirect_stdout(io.StringIO()):
                exec(compile(example.source, "<example>", "single"), names)


@job
def tutorials():
    shutil.copytree(ROOT / "examples", "examples")
    for page in (ROOT / "README.md", *sorted((ROOT / "docs" / "tutorials").glob("*.md"))):
        names = {}
        for block in blocks_of(page.read_text(encoding="utf-8")):
            if block.mark != "needs":
                run_block(block, names)


@job
def points_of_few_axes():
    for dtype in DTYPES:
        for X in (gaussian(1000, 2), gaussian(20_000, 2), grid(20_000, 3), gaussian(8000, 10)):
            tw.from_points(X.astype(dtype)).cut(at=1)
            tw.from_points(X.astype(dtype), min_samples=11)
    tw.from_points(gaussian(5000, 2), min_samples=500)
    for n in (1000, 20_000):
        X = np.random.default_rng(0).uniform(-60, 60, (n, 2))
        for metric in ("manhattan", "chebyshev", "great_circle"):
            tw.from_points(X, metric=metric)
        tw.from_points(X, box=120)


@job
def wide_points():
    for X in (gaussian(500, 128), gaussian(4000, 128)):
        for metric in ("euclidean", "cosine", "correlation", "cityblock", "chebyshev"):
            tw.from_points(X, metric=metric)
        tw.from_points(X, up_to=10)
        tw.from_points(X.round(), metric="hamming")
        tw.from_points(X > 0.5, metric="jaccard")


@job
def embedded_texts():
    for dtype, metric, n in product(DTYPES, ("cosine", "euclidean"), (500, 5000)):
        X = embeddings(n).astype(dtype)
        h = tw.from_points(X, metric=metric, add_to=tw.from_points(X[:-400], metric=metric))
        h.near(X, X[:400], k=10)
        h.near(X, within=0.1)
        h.summary(at=0.1, data=X)
        h.deduplicate(X, within=0.1)
        tw.from_points(X, metric=metric, up_to=0.1)
        HDBSCAN(metric=metric).fit(X)
        DBSCAN(0.1, metric=metric).fit(X)


@job
def sparse_rows():
    X = sparse.random_array((1000, 2000), density=0.02, format="csr", rng=0)
    for metric in ("euclidean", "cosine"):
        HDBSCAN(metric=metric).fit(X)


@job
def density_and_neighbours():
    for dtype, n in product(DTYPES, (1000, 20_000)):
        X = blobs(n, 2).astype(dtype)
        HDBSCAN(20, 10).fit(X).predict(X[:5000] + 0.1)
        HDBSCAN(20, 10).fit(X, sample_weight=np.arange(n) % 3 + 1)
        DBSCAN(0.3, min_samples=25).fit(X)
        h = tw.from_points(X)
        h.near(X, within=0.1)
        h.near(X, X, k=3)


@job
def other_linkages():
    for method, dtype in product(LINKAGES, DTYPES):
        for X in (gaussian(1000, 2), gaussian(8000, 2), gaussian(4000, 10)):
            tw.from_points(X.astype(dtype), linkage=method)
    for method in LINKAGES:
        for n in (300, 3000):
            tw.from_matrix(pdist(gaussian(n, 8)), linkage=method)
        tw.from_points(gaussian(8000, 2), linkage=method, up_to=0.05)
    for method in ("complete", "average", "weighted"):
        tw.from_points(gaussian(20_000, 10), linkage=method)  # too many clusters for a table
    for method, n in product(("complete", "average"), (300, 3000)):
        tw.from_profiles(allele_profiles(n, 300), linkage=method)
        tw.from_profiles(allele_profiles(n, 300, 0.01), linkage=method, up_to=15)
    for X in (embeddings(500), embeddings(5000)):
        tw.from_points(X, linkage="ward")
        tw.from_points(X, linkage="average", metric="cosine")
        tw.from_points(X, linkage="complete", metric="cosine")


@job
def leaf_order_and_silhouettes():
    X = gaussian(3000, 50)
    for metric in ("correlation", "euclidean"):
        h = tw.from_points(X, linkage="average", metric=metric)
        h.leaf_order(X)
        h.silhouette(X)
    tw.verify(h, X)


@job
def matrices():
    for dtype in (*DTYPES, np.int64):
        D = (100 * pdist(gaussian(2000, 8))).astype(dtype)
        for matrix in (D, squareform(D)):
            tw.from_matrix(matrix).summary(at=100, data=matrix)
        HDBSCAN(metric="precomputed").fit(squareform(D))
    HDBSCAN(metric="precomputed").fit(squareform(D), sample_weight=np.arange(2000) % 3 + 1)
    graph = kneighbors_graph(gaussian(2000, 8), 15, mode="distance")
    tw.from_matrix(graph.maximum(graph.T), min_samples=5)


@job
def profiles():
    for dtype, missing in product((np.int32, np.int64), (0, 0.01)):
        P = allele_profiles(3000, 1000, missing).astype(dtype)
        h = tw.from_profiles(P, add_to=tw.from_profiles(P[:-100]))
        h.near(P, P[:10], within=15)
        tw.from_profiles(P, up_to=15)
        tw.from_profiles(P, scaled=True)


def with_near_copies(rows):
    rows[::10] = rows[1::10]
    rows[::10, 0] = rows[2::10, 0]
    return rows


@job
def hashes_and_fingerprints():
    rng = np.random.default_rng(0)
    for n_bytes, within in ((8, 4), (32, 31)):
        H = with_near_copies(rng.integers(0, 256, (40_000, n_bytes), np.uint8))
        tw.from_points(H, metric="bits", up_to=within).deduplicate(H, within=within)
        tw.from_points(H[:3000], metric="bits", linkage="average")
    F = with_near_copies(np.packbits(rng.random((5000, 2048)) < 0.03, axis=1))
    tw.from_points(F, metric="tanimoto", up_to=0.3).deduplicate(F, within=0.3)


@job
def signatures_and_reads():
    rng = np.random.default_rng(0)
    for dtype in (np.uint32, np.uint64):
        S = with_near_copies(rng.integers(0, 2**32, (20_000, 128), dtype))
        tw.from_points(S, metric="hamming", up_to=0.2).deduplicate(S, within=0.2)
    letters = with_near_copies(rng.choice(list(b"ACGT"), (50_000, 20)).astype(np.uint8))
    tw.from_profiles(letters.view("S20").ravel().astype(str).tolist(), up_to=2)


@job
def pairs():
    a, b, score = scored_pairs(50_000, 200_000)
    tw.from_pairs(a, b, similarity=score).table(at=[0.5, 0.9])
    tw.from_pairs(a, b, similarity=score, ids=range(50_000))
    tw.from_pairs(a.astype(np.int32), b.astype(np.int32), similarity=score.astype(np.float32))
    tw.from_pairs(a * 1_000_003, b * 1_000_003, distance=score)
    tw.from_pairs(*(pd.Series(ends).map("rec-{}".format) for ends in (a, b)), similarity=score)
    tw.from_pairs(a, b, similarity=score, support="triangle")
    tw.from_pairs(a[:3000], b[:3000], similarity=score[:3000], support="C4")
    tw.from_pairs(a, b, similarity=score, same=[(0, 7)], different=[(0, 1)])
    tw.from_pair_batches([(a, b, score)] * (LEAST_BACKLOG // a.size + 2))


@job
def linkages_on_pairs():
    star = np.zeros(5000, int), np.arange(1, 5001), np.linspace(1, 0.5, 5000)
    for a, b, score in (scored_pairs(5000, 20_000), star):
        tw.from_pairs(a, b, similarity=score, linkage="complete")
        h = tw.from_pairs(a, b, similarity=score, linkage="average", absent=0)
    tw.verify(h, star)


@job
def motifs():
    edges = network(2000)
    for motif in ("triangle", "K4", "K5", "P3", "C4", "paw", "diamond", "C5", ["triangle", "C4"]):
        tw.from_network(edges, motif)
    for motif in ("house", "C6"):
        tw.from_network(edges[:600], motif)
    for motif in ("C5", "disconnected: 0-1 2-3", tw.motifs.cycles(), tw.motifs.cycles(5)):
        h = tw.from_network(edges[:600], motif, score="any")
        h.why(*edges[0], at=1)
    tw.verify(h, edges[:600])


@job
def communities():
    edges = network(2000)
    tw.communities(edges)
    tw.communities(sparse.coo_array((np.linspace(1, 2, len(edges)), edges.T), (2000, 2000)))
    two_hubs = np.column_stack([np.repeat([0, 1], 3000), np.tile(np.arange(2, 3002), 2)])
    tw.communities(two_hubs, "C4")


@job
def questions():
    X = blobs(20_000, 2)
    h = tw.from_points(X)
    h.cut(max_size=50)
    tw.verify(h, X)
    tw.plot(h, at=0.1)
    tw.report(h, "report.html")


@job
def other_programs_trees():
    h = tw.from_points(gaussian(100, 2))
    tw.from_linkage(h.to_linkage()).to_ultrametric()
    tw.verify(tw.from_newick(h.to_newick()), h.to_newick())


@job
def tangles():
    tw.tangles.max_linkage(tw.from_points(gaussian(100, 2))).branch_decomposition().atoms[0]
    tw.tangles.vertex_connectivity(nx.complete_graph(4)).tangle_number()
