"""Inputs that trip clustering code, put through every builder that can take them."""

import copy
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

import tanglewood as tw
from tanglewood._kinds.matrix import Matrix
from tanglewood._runtime.workers import Workers
from tests.reference import Bands

ALGORITHMS = ["prim", "kd_tree", "all_pairs"]
AWKWARD_IDS = ["007", "7", "NA", "1e3", "it's (x):1", str(2**63 - 1)]
TIED = np.random.default_rng(0).integers(1, 6, (300, 5))
BLOBS = np.random.default_rng(0).normal(size=(300, 2)) + np.repeat([0, 6, 12], 100)[:, None]


@pytest.mark.parametrize(("X", "min_samples"), [(TIED, 1), (BLOBS, 5)])
def test_a_shuffle_changes_no_answer_for_any_algorithm_threads_or_chunks(X, min_samples):
    h, order = tw.from_points(X, min_samples=min_samples), np.random.default_rng(1).permutation(300)
    options, D = {"min_samples": min_samples, "ids": order}, squareform(pdist(X[order]))
    others = [
        tw.from_points(X[order], algorithm=algorithm, threads=threads, **options)
        for algorithm in ALGORITHMS
        for threads in (1, 3)
    ]
    for step in (1, 7, 300):
        others.append(tw.from_matrix(Bands(D, step), **options))
    at = h.links.level[[100, 250]]
    summary = h.summary(at=at).drop(columns="nearest")
    for other in others:
        assert other == h
        assert np.array_equal(other.links.level, h.links.level)
        assert np.array_equal(other.stable_clusters(), h.stable_clusters()[order])
        assert np.array_equal(other.cut(max_size=20), h.cut(max_size=20)[order])
        assert np.array_equal(other.table(at=at), h.table(at=at).iloc[order])
        assert other.summary(at=at).drop(columns="nearest").equals(summary)
        assert other.to_newick() == h.to_newick()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_ties_are_decided_on_the_reported_height(algorithm):
    even = tw.from_points([0, 1, 2, 3], algorithm=algorithm)
    assert (even.tree.parent.tolist(), even.tree.level[4]) == ([4, 4, 4, 4, -1], 1)
    h = tw.from_points([0.1, 0.2, 0.3, 0.4], algorithm=algorithm)
    assert [len(h.groups(at=level)) for level in h.links.level] == [3, 2, 1]
    # The squares of these two gaps differ in the last bit, and their roots do not.
    X = np.array([[-1, 0], [0, 0], [1, 2.0**-26]])
    assert len(set(np.square(np.diff(X, axis=0)).sum(axis=1))) == 2
    h = tw.from_points(X, algorithm=algorithm)
    assert (h.tree.level[3:].tolist(), h.groups(at=1)) == ([1], [{0, 1, 2}])


@pytest.mark.filterwarnings("ignore:no level gives")
@pytest.mark.parametrize("min_samples", range(1, 6))
def test_equal_rows_share_every_label_and_leave_no_score_undefined(min_samples):
    X, halves = [2] * 5 + [9] * 5, [0] * 5 + [1] * 5
    h = tw.from_points(X, min_samples=min_samples)
    for labels in (h.cut(at=0), h.cut(n_clusters=2), h.cut(n_clusters=7), h.stable_clusters()):
        assert labels.tolist() == halves
    for table in (h.summary(at=0, data=X), h.sweep(truth=halves), h.suspect_links()):
        assert len(table) > 0
        assert table.notna().all(axis=None)


SMALLEST = {
    "points": lambda ids: tw.from_points(np.arange(len(ids)), ids=ids),
    "matrix": lambda ids: tw.from_matrix(1 - np.eye(len(ids)), ids=ids),
    "condensed": lambda ids: tw.from_matrix(np.ones(len(ids) // 2), ids=ids),
    "sparse": lambda ids: tw.from_matrix(sparse.coo_array(1 - np.eye(len(ids))), ids=ids),
    "profiles": lambda ids: tw.from_profiles(np.arange(1, len(ids) + 1)[:, None], ids=ids),
    "frame": lambda ids: tw.from_profiles(pd.DataFrame({"locus": ids}, index=ids)),
    "network": lambda ids: tw.from_network(nx.path_graph(ids), "edge"),
}


@pytest.mark.parametrize("n_items", [0, 1, 2])
@pytest.mark.parametrize("build", SMALLEST.values(), ids=SMALLEST)
def test_every_cut_and_export_of_the_smallest_inputs(build, n_items, tmp_path):
    ids, n_links = ["p", "q"][:n_items], n_items // 2
    h = build(ids)
    assert (h.ids.tolist(), h.links.level.tolist()) == (ids, [1] * n_links)
    for cut in ({"at": 1}, {"n_clusters": 1}, {"max_size": 2}):
        assert h.groups(**cut) == [set(ids)][:n_items]
        assert h.table(**cut).iloc[:, 1].tolist() == ["p"] * n_items
        assert h.summary(**cut)["size"].tolist() == [n_items][:n_items]
    assert len(h.sweep()) == len(h.to_linkage()) == n_links
    assert h.to_ultrametric().shape == (n_items, n_items)
    assert tw.from_newick(h.to_newick()).ids.tolist() == ids
    h.save(tmp_path / "h.tw")
    assert tw.load(tmp_path / "h.tw") == h
    tw.report(h, tmp_path / "h.html")
    assert (tmp_path / "h.html").stat().st_size > 0


@pytest.mark.parametrize(
    ("build", "array"),
    [
        (lambda X: tw.from_points(X, metric="cosine"), BLOBS),
        (lambda X: tw.from_points(X, box=5), BLOBS),
        (tw.from_matrix, squareform(pdist(BLOBS)) - 1e-9),
        (lambda S: tw.from_matrix(S, similarity=True), squareform(pdist(BLOBS))),
        (lambda P: tw.from_profiles(P, min_called=0), TIED - 2),
        (lambda rows: tw.from_pairs(*rows.T[:2], similarity=rows[:, 2]), TIED),
        (tw.from_network, TIED[:, :2].copy()),
    ],
)
def test_no_builder_minds_the_layout_or_changes_its_input(build, array, tmp_path):
    np.save(tmp_path / "input.npy", array)
    locked = array.copy()
    locked.flags.writeable = False
    expected = build(array.copy())
    for form in (
        array.copy(),
        locked,
        np.asfortranarray(array),
        np.repeat(array, 2, axis=1)[:, ::2],
        np.load(tmp_path / "input.npy", mmap_mode="r+"),
    ):
        assert build(form) == expected
        assert np.array_equal(form, array)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_tiny_distances_stay_links_in_a_square_matrix(form):
    D = form(squareform([1e-9, np.inf, 2e-9]))
    assert tw.from_matrix(D).links.level.tolist() == [1e-9, 2e-9]


@pytest.mark.parametrize("layout", ["coo", "csr", "csc", "lil", "dok"])
def test_a_stored_zero_is_a_link_in_every_sparse_layout(layout):
    D = sparse.coo_array(([0, 1, 2, 5], ([0, 1, 2, 0], [1, 2, 3, 2])), shape=(4, 4))
    for triangle in (D, D.T):
        assert tw.from_matrix(triangle.asformat(layout)).links.level.tolist() == [0, 1, 2]


@pytest.mark.parametrize("values", [[1, 1], [1, 4], [4, 1]])
def test_a_repeated_sparse_cell_is_summed_as_in_scipy(values):
    D = sparse.coo_array((values, ([0, 0], [1, 1])), shape=(2, 2))
    assert tw.from_matrix(D).links.level.tolist() == [sum(values)]


def test_scores_that_a_probability_or_one_minus_would_merge_stay_apart():
    scores = [2000, 1000, 2e-20, 1e-20, 0, -1e-20]
    h = tw.from_pairs(range(6), range(1, 7), similarity=scores)
    assert h.links.level.tolist() == scores
    assert [len(h.groups(at=score)) for score in scores] == [6, 5, 4, 3, 2, 1]


@pytest.mark.parametrize("ids", [AWKWARD_IDS, [2**63 - 1, 2**63 - 2, 7]])
def test_awkward_ids_survive_the_saved_file_and_newick(ids, tmp_path):
    h = tw.from_points(np.arange(len(ids)) ** 2, ids=ids)
    h.save(tmp_path / "h.tw")
    assert tw.load(tmp_path / "h.tw").ids.tolist() == ids
    back = tw.from_newick(h.to_newick())
    assert (back, set(back.ids)) == (h, set(map(str, ids)))


@pytest.mark.parametrize(
    "build", [partial(tw.from_points, metric="l2"), tw.from_matrix, tw.from_profiles]
)
def test_a_repeated_row_id_is_named(build):
    frame = pd.DataFrame(1 - np.eye(3), index=["p", "q", "p"])
    with pytest.raises(ValueError, match="'p' is given twice, for items 1 and 3"):
        build(frame)


@pytest.mark.parametrize("step", [1, -1])
def test_the_other_answers_on_a_chain_100_000_deep(step):
    n = 100_000
    h = tw.from_points(np.cumsum(np.arange(n))[::step])
    assert h.tree.parent.size == 2 * n - 1
    assert copy.copy(h) == h
    assert h.sweep()["largest"].tolist() == list(range(2, n + 1))
    assert h.stable_clusters().max() == -1
    assert h.table(n_clusters=3)["cluster"].nunique() == 3
    assert "100,000" in h._repr_html_()


def test_the_pairs_of_70_000_items_are_indexed_and_counted_past_32_bits():
    n, n_pairs = 70_000, 2_449_965_000
    condensed = np.zeros(n_pairs, np.uint8)  # pages that are never touched take no memory
    condensed[-1] = 9
    with Workers(1) as workers:
        matrix = Matrix().prepare(condensed, None, workers).metric
    assert matrix.pairs(np.int32([n - 3, n - 2]), np.int32([n - 1, n - 1])).tolist() == [0, 9]
    chain = np.arange(n - 1), np.arange(1, n), np.ones(n - 1)
    h = tw.from_pairs(*chain[:2], distance=chain[2])
    assert h.summary(at=1, data=chain)["density"].tolist() == [(n - 1) / n_pairs]
    precision = h.sweep(truth=np.arange(n) // 2)["precision"]
    assert precision.tolist() == [n // 2 / n_pairs]


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(
    "build",
    [
        lambda rows: tw.from_points(rows, algorithm="all_pairs"),
        lambda rows: tw.from_profiles(rows % 3 + 1),
        lambda rows: tw.from_pairs(rows[:, 0], rows[:, 1], distance=rows[:, 2]),
        lambda rows: tw.from_network(rows[:, :2]),
    ],
)
def test_threads_and_a_forked_child_agree_for_every_engine(build):
    rows = np.random.default_rng(0).integers(0, 300, (3000, 8))
    expected = build(rows)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(build, [rows] * 4)) == [expected] * 4
    if not hasattr(os, "fork"):
        return
    if not (child := os.fork()):
        try:
            os._exit(0 if build(rows) == expected else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.filterwarnings("ignore:comparing all pairs")
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    "build",
    [
        tw.from_profiles,
        lambda rows, **options: tw.from_points(rows, algorithm="all_pairs", **options),
        lambda rows, **options: tw.from_points(rows, metric="canberra", min_samples=3, **options),
    ],
)
def test_ctrl_c_stops_a_pass_over_all_pairs_and_the_next_call_works(build, threads):
    rows = np.random.default_rng(0).integers(1, 100, (400_000, 12), np.int8)
    expected, before = build(rows[:1500]), set(threading.enumerate())
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # Polars installs its own
    timer = threading.Timer(0.5, signal.raise_signal, [signal.SIGINT])
    started = time.process_time()
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            build(rows, threads=threads)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)
    for thread in set(threading.enumerate()) - before:
        thread.join(60)
        assert not thread.is_alive()
    assert time.process_time() - started < 15  # the whole pass is 80 billion pairs
    assert build(rows[:1500]) == expected
