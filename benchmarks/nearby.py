"""New rows against old ones, close pairs, and DBSCAN."""

from functools import partial

import numpy as np

import tanglewood as tw
from benchmarks.blas import import_faiss
from benchmarks.checks import (
    forest_of_linkage,
    renamed,
    same_dbscan,
    same_hdbscan,
    same_neighbours,
    same_pairs,
)
from benchmarks.harness import Case, workload
from benchmarks.points import allele_profiles, blobs
from benchmarks.wide import real
from tanglewood.sklearn import DBSCAN, HDBSCAN


def adding(builder, data, n_new, **options):
    old = builder(data[:-n_new], **options)
    return Case(
        lambda: builder(data, add_to=old, **options),
        {"starting over": lambda: builder(data, **options)},
        lambda added, whole: added == whole,
    )


workload(
    "add-profiles",
    "100 profiles added to 50,000 x 3,000",
    lambda: adding(tw.from_profiles, allele_profiles(50_100, 3000, 0.01), 100),
    ratio=10,
)
workload(
    "add-embeddings",
    "1,000 embeddings added to 59k",
    lambda: adding(tw.from_points, real(), 1000, metric="cosine"),
    ratio=5,
)


def neighbours():
    faiss = import_faiss()
    X, query = np.split(real(), [-1000])
    h = tw.from_points(X, metric="cosine", up_to=0.1)

    def flat():
        index = faiss.IndexFlatIP(X.shape[1])
        index.add(X)
        return index.search(query, 10)

    def agree(ours, theirs):
        similarities, rows = theirs
        own = [ours[column].to_numpy().reshape(-1, 10) for column in ("id", "distance")]
        is_in_order = np.array_equal(ours["query"], np.repeat(np.arange(len(query)), 10))
        return is_in_order and same_neighbours(X, query, [own, (rows, 1 - similarities)], 1e-5)

    return Case(lambda: h.near(X, query, k=10), {"FAISS `IndexFlatIP`": flat}, agree)


def close_pairs():
    from scipy.spatial import cKDTree

    X, radius = np.random.default_rng(0).random((10**6, 2)), (10 / np.pi / 10**6) ** 0.5
    h = tw.from_points(X)
    return Case(
        lambda: h.near(X, within=radius),
        {"SciPy's `query_pairs`": lambda: cKDTree(X).query_pairs(radius, output_type="ndarray")},
        lambda ours, theirs: same_pairs(ours[["query", "id"]].to_numpy(), theirs),
    )


def dense_regions():
    from sklearn import cluster

    X, eps = np.random.default_rng(0).random((500_000, 2)), (30 / np.pi / 500_000) ** 0.5

    return Case(
        lambda: DBSCAN(eps, min_samples=25).fit(X),
        {"scikit-learn": lambda: cluster.DBSCAN(eps, min_samples=25, n_jobs=-1).fit(X)},
        partial(same_dbscan, X, eps),
    )


def predicting():
    import hdbscan
    from scipy.spatial import KDTree

    X, new = np.split(blobs(300_000, 2), [200_000])
    ours = HDBSCAN(100, 10).fit(X)
    # The peer's min_samples leaves the point itself out.
    theirs = hdbscan.HDBSCAN(100, 9, prediction_data=True, approx_min_span_tree=False).fit(X)

    def agree(our_labels, their_labels):
        """A new row follows one of its 18 nearest. It may differ only if a tie decided one."""
        forest = forest_of_linkage(theirs.single_linkage_tree_.to_numpy())
        if not same_hdbscan(ours, forest, theirs.labels_, 1e-12):
            return False
        names = renamed(theirs.labels_, ours.labels_)
        is_tied = names[theirs.labels_] != ours.labels_
        disputed = new[names[their_labels] != our_labels]
        return is_tied[KDTree(X).query(disputed, 18)[1]].any(axis=1).all()

    return Case(
        lambda: ours.predict(new),
        {"`hdbscan.approximate_predict`": lambda: hdbscan.approximate_predict(theirs, new)[0]},
        agree,
    )


workload("near-k", "10 neighbours of 1,000 queries among 59k embeddings", neighbours, ratio=2)
workload("near-pairs", "All close pairs, 1M x 2, about 10 each", close_pairs, ratio=2)
workload("dbscan", "`DBSCAN.fit`, 500k x 2, about 30 neighbours each", dense_regions, ratio=10)
workload("hdbscan-predict", "`HDBSCAN.predict`, 100k on a model of 200k", predicting, ratio=10)
