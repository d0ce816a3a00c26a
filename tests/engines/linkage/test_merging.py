"""Complete, average, weighted and Ward linkage."""

import itertools
import logging
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import tanglewood as tw
from tanglewood._engines.linkage import centroids, choosing, members, whole
from tests.reference import naive_merges, naive_profile_distances, partition, rows_of

METHODS = ["complete", "average", "weighted", "ward"]
each_method = pytest.mark.parametrize("method", METHODS)


@pytest.fixture
def through_lists(monkeypatch):
    """Send small inputs the way of large ones."""
    for module in (choosing, members, whole):
        monkeypatch.setattr(module, "FEW_ITEMS", 2)
    monkeypatch.setattr(members, "_SMALL_TABLE", 2)


def assert_merges(h, expected):
    assert [row[:2] for row in rows_of(h.links)] == [row[:2] for row in expected]
    assert np.allclose(h.links.level, [row[2] for row in expected], rtol=1e-14, atol=0)


@each_method
@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_tied_integers_match_the_definition_in_fractions(request, method, is_large, seed):
    if is_large:
        request.getfixturevalue("through_lists")
    rng = np.random.default_rng(seed)
    X, ids = rng.integers(0, 4 + 2 * seed, (45, 2)) + 10**9, rng.permutation(45)
    D = squareform(pdist(X, "cityblock"))
    assert_merges(tw.from_matrix(D, linkage=method, ids=ids), naive_merges(D, method, ids))
    metric = "sqeuclidean" if method == "ward" else "cityblock"
    expected = naive_merges(squareform(pdist(X, metric)), method, ids, are_squares=True)
    metric = metric.removeprefix("sq")
    assert_merges(tw.from_points(X, linkage=method, metric=metric, ids=ids), expected)


@each_method
@pytest.mark.parametrize("is_large", [False, True])
def test_profiles_with_copies_and_missing_calls(request, method, is_large):
    if is_large:
        request.getfixturevalue("through_lists")
    rng = np.random.default_rng(1)
    P, ids = rng.integers(0, 3, (25, 6))[rng.integers(0, 25, 50)], rng.permutation(50)
    expected = naive_merges(naive_profile_distances(P, 0.5), method, ids)
    assert_merges(tw.from_profiles(P, linkage=method, min_called=0.5, ids=ids), expected)


@each_method
@pytest.mark.parametrize("is_large", [False, True])
def test_clusters_with_an_infinite_distance_between_them_never_merge(request, method, is_large):
    if is_large:
        request.getfixturevalue("through_lists")
    D = squareform(np.random.default_rng(2).choice([1, 2, 3, 5, np.inf], 40 * 39 // 2))
    h = tw.from_matrix(D, linkage=method)
    assert_merges(h, naive_merges(D, method, range(40)))
    assert len(h.links.a) < 39
    tw.verify(h, D)
    if method != "ward":
        turned = tw.from_matrix(-D, linkage=method, similarity=True).links
        assert rows_of(turned._replace(level=-turned.level)) == rows_of(h.links)


def untied(rng):
    yield rng.normal(size=(2500, 2)) + 1e6, "euclidean"
    yield rng.normal(size=(1500, 10)) * np.exp(rng.normal(size=(1500, 1))), "euclidean"
    yield (
        rng.normal(size=(1400, 70)).astype(np.float32) + 20 * rng.integers(0, 2, (1400, 1)),
        "euclidean",
    )
    yield rng.normal(size=(1400, 70)) + 1, "cosine"
    yield rng.normal(size=(1400, 3)), "chebyshev"
    yield rng.normal(size=(300, 5)), "seuclidean"
    yield np.cumsum(1.01 ** np.arange(1300))[:, None], "euclidean"  # growing gaps
    yield (
        np.vstack([np.zeros(300), np.diag(1 + rng.random(300))] * 5) + rng.random((1505, 300)) / 99,
        "euclidean",
    )


@each_method
@pytest.mark.parametrize("case", range(8))
def test_untied_data_gives_scipys_matrix_and_the_same_bits_in_any_order(method, case):
    rng = np.random.default_rng(3)
    X, metric = list(untied(rng))[case]
    D, order = pdist(X, metric), rng.permutation(len(X))
    expected = hierarchy.linkage(D, method)
    builds = [(tw.from_matrix, D, squareform(D)[np.ix_(order, order)], {})]
    if method != "ward" or metric == "euclidean":
        builds.append((tw.from_points, X, X[order], {"metric": metric}))
    for build, data, shuffled, options in builds:
        h = build(data, linkage=method, threads=1, **options)
        assert np.allclose(h.to_linkage(), expected, rtol=1e-9, atol=0)
        a, b, level = build(shuffled, linkage=method, ids=order, threads=3, **options).links
        assert all(map(np.array_equal, (order[a], order[b], level), h.links))


@pytest.mark.parametrize("up_to", [None, 1.0])
@pytest.mark.parametrize("n_steps", [0, 1, 3, np.inf])
@pytest.mark.parametrize(("method", "metric"), [("ward", "euclidean"), ("average", "cosine")])
def test_centroids_may_give_way_to_a_table_at_any_step(monkeypatch, method, metric, n_steps, up_to):
    asked = itertools.count()
    monkeypatch.setattr(centroids._Merging, "_is_table_quicker", lambda *_: next(asked) >= n_steps)
    rng = np.random.default_rng(5)
    X = rng.normal(0, 0.16, (1500, 30))[rng.permutation(1600) % 1500]
    h = tw.from_points(X, linkage=method, metric=metric, up_to=up_to)
    expected = hierarchy.linkage(X, method, metric)
    levels = expected[expected[:, 2] <= (up_to or np.inf), 2]
    assert np.allclose(h.links.level, levels, rtol=1e-9, atol=1e-14)
    assert partition(h.cut(at=0.9)) == partition(hierarchy.fcluster(expected, 0.9, "distance"))


@pytest.mark.parametrize(("method", "metric"), [("ward", "euclidean"), ("average", "cosine")])
@pytest.mark.parametrize("n_axes", [8, 70])
@pytest.mark.parametrize("apart", [0, 30, 1000, 1e9])
def test_a_table_of_products_gives_the_bits_that_lists_do(
    monkeypatch, method, metric, n_axes, apart
):
    """Far from the centre, float32 rounds more than the gaps: only the margins keep it right."""
    rng = np.random.default_rng(7)
    X = (
        rng.normal(size=(1300, n_axes))
        + apart * rng.normal(size=(40, n_axes))[np.arange(1300) % 40]
    )
    X = X if apart < 1e9 or method == "ward" else X / 1e9 + rng.normal(size=X.shape) * 1e-4
    monkeypatch.setattr(centroids._Merging, "_is_table_quicker", lambda _: True)
    by_table = tw.from_points(X, linkage=method, metric=metric)
    monkeypatch.setattr(centroids, "_LARGEST_TABLE", 0)
    assert by_table == tw.from_points(X, linkage=method, metric=metric)


@pytest.mark.parametrize("largest_table", [0, 4e9])
def test_one_hot_rows_merge_by_the_tie_rule_with_or_without_a_table(monkeypatch, largest_table):
    monkeypatch.setattr(centroids, "_LARGEST_TABLE", largest_table)
    X = np.eye(7)[np.random.default_rng(6).integers(0, 7, (2500, 4))].reshape(2500, -1)
    expected = tw.from_points(sparse.csr_array(X), linkage="ward")  # by a table from the start
    assert_merges(tw.from_points(X, linkage="ward"), rows_of(expected.links))


@each_method
def test_sparse_rows_and_places_on_the_globe(method):
    rng = np.random.default_rng(4)
    X = sparse.random_array((200, 40), density=0.4, rng=rng)
    assert np.allclose(
        tw.from_points(X, linkage=method).to_linkage(), hierarchy.linkage(X.toarray(), method)
    )
    if method != "ward":
        places = rng.uniform(-80, 80, (1300, 2))
        h = tw.from_points(places, metric="great_circle", linkage=method)
        north, east = np.radians(places).T
        half = np.sin((north[:, None] - north) / 2) ** 2
        half += np.outer(np.cos(north), np.cos(north)) * np.sin((east[:, None] - east) / 2) ** 2
        D = 2 * 6371.0088 * np.arcsin(np.sqrt(half))
        assert np.allclose(h.to_linkage(), hierarchy.linkage(squareform(D, checks=False), method))


@each_method
def test_equal_rows_a_grid_and_a_bound(method):
    assert rows_of(tw.from_points(np.ones((30_000, 2)), linkage=method).links) == [
        (0, item, 0) for item in range(1, 30_000)
    ]
    grid = np.argwhere(np.ones((40, 40)))
    h = tw.from_points(grid, linkage=method)
    tw.verify(h, grid)
    bounded = tw.from_points(grid, linkage=method, up_to=3)
    assert rows_of(bounded.links) == [row for row in rows_of(h.links) if row[2] <= 3]
    tw.verify(bounded, grid)


def test_it_says_how_many_merges_a_tie_decided(caplog):
    with caplog.at_level(logging.INFO, "tanglewood"):
        tw.from_points([0, 1, 3, 7], linkage="average")
        assert not caplog.text
        assert tw.from_points([0, 1, 2, 9], linkage="average").cut(at=1).tolist() == [0, 0, 1, 2]
    assert "a tie decided 1 of 3 merges" in caplog.text


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: tw.from_points([0, 1], linkage="median"), "linkage must be one of"),
        (
            lambda: tw.from_points([0, 1], linkage="ward", min_samples=2),
            "min_samples has no meaning",
        ),
        (lambda: tw.from_points([1, 2], linkage="ward", metric="cosine"), "Euclidean"),
        (lambda: tw.from_points([1, 2], linkage="ward", box=5), "Euclidean"),
        (lambda: tw.from_matrix([1.0], linkage="ward", similarity=True), "not similarities"),
        (lambda: tw.from_matrix(sparse.eye_array(3, k=1), linkage="average"), "absent=1"),
        (lambda: tw.from_matrix([1, np.nan, 2], linkage="average"), "NaN"),
        (lambda: tw.from_matrix([1, -1, 2], linkage="complete"), "negative"),
        (lambda: tw.from_matrix([1, 1e308, 1e308], linkage="average"), "too large to add"),
        (lambda: tw.from_matrix([1e-200, 2e-200, 3e-200], linkage="ward"), "too small"),
    ],
)
def test_what_has_no_meaning_is_refused_by_name(call, words):
    with pytest.raises(ValueError, match=words):
        call()


@each_method
def test_verify_checks_each_merge(method):
    X = np.random.default_rng(5).normal(size=(60, 3))
    h = tw.from_points(X, linkage=method)
    assert f"{method} linkage" in repr(tw.verify(h, X)).lower()
    for other in {*METHODS, "single"} - {method}:
        links = tw.from_points(X, linkage=other)._record.forest
        with pytest.raises(tw.VerificationError):
            tw.verify(tw.Hierarchy(replace(h._record, forest=links)), X)
    # Every level is right for its two clusters, but two others were nearer.
    line = tw.from_points([0, 2, 3], linkage=method)
    wrong = tw.from_points([0, 2, 3], linkage=method)._record.forest
    top = {"complete": 3, "ward": (16 / 3) ** 0.5}.get(method, 2)
    wrong = wrong._replace(a=np.int32([0, 0]), b=np.int32([1, 2]), level=np.array([2.0, top]))
    with pytest.raises(tw.VerificationError, match="are at 1"):
        tw.verify(tw.Hierarchy(replace(line._record, forest=wrong)), [0, 2, 3])


def test_answers_call_no_merge_a_link(tmp_path):
    X, ids = [0, 2, 5, 7.5], list("abcd")
    h = tw.from_points(X, linkage="average", ids=ids)
    h.save(tmp_path / "h.tw")
    imported = tw.from_linkage(hierarchy.linkage(np.c_[X], "average"), ids=ids)
    for tree in (h, tw.load(tmp_path / "h.tw"), imported):
        why = tree.why("b", "d", at=3)
        assert (why.together, why.chain, why.merge) == (False, [], ("a", "c", 2, 2, 5.25))
        assert "link" not in repr(why).replace("linkage", "")
        assert tree.summary(at=3)[["nearest", "nearest_level"]].isna().all(axis=None)
        assert tree.summary(at=3)["merges_at"].tolist() == [5.25, 5.25]
    rows = h.summary(at=3, data=X)
    assert (rows["nearest"].tolist(), rows["nearest_level"].tolist()) == (["c", "b"], [3, 3])


def test_no_complete_linkage_cluster_of_yersinia_is_wider_than_its_level(data):
    P = tw.io.read_profiles(data / "profiles" / "yersinia_cgmlst.tsv.gz")
    rows = tw.from_profiles(P, linkage="complete").summary(at=[5, 20, 100], data=P)
    assert (rows["widest"].fillna(0) <= rows["at"]).all()
    assert (rows["widest"] == rows["at"]).any()


def test_weighted_linkage_where_unequal_rows_are_at_zero():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(1, 3, 1500) + 1e-8 * rng.integers(0, 9, 1500), np.ones(1500)])
    h = tw.from_points(X, metric="cosine", linkage="weighted")
    assert tw.verify(h, X).n_links == len(X) - 1
