import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import DBSCAN
from sklearn.metrics import adjusted_rand_score

import tanglewood as tw
from tests.reference import (
    assert_is_single_linkage_of,
    naive_distances,
    naive_reachability,
)

ALGORITHMS = ["prim", "kd_tree", "all_pairs"]
each_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)
SHAPES = st.tuples(st.integers(1, 70), st.integers(1, 4))
TIED = arrays(
    np.float64, SHAPES, elements=st.sampled_from([0, 0.1, 0.2, 0.3, 1, 2, 3]), fill=st.nothing()
)


def heights(X, **options):
    return tw.from_points(X, **options).links.level.tolist()


@each_algorithm
@given(TIED, st.integers(1, 9))
def test_every_search_matches_the_definition(algorithm, X, min_samples):
    h = tw.from_points(X, min_samples=min_samples, algorithm=algorithm)
    assert_is_single_linkage_of(h, naive_reachability(squareform(pdist(X)), min_samples))


@each_algorithm
@pytest.mark.parametrize(
    ("metric", "box"),
    [
        ("sqeuclidean", None),
        ("manhattan", None),
        ("chebyshev", None),
        ("cosine", None),
        ("euclidean", 2.5),
    ],
)
@pytest.mark.parametrize("min_samples", [1, 4, 50])
def test_each_formula_is_the_same_on_every_path(algorithm, metric, box, min_samples):
    rng = np.random.default_rng(1)
    X = np.vstack([rng.integers(1, 7, (150, 3)) / 2.1, rng.normal(size=(150, 3))])
    h = tw.from_points(X, metric=metric, box=box, min_samples=min_samples, algorithm=algorithm)
    assert_is_single_linkage_of(h, naive_reachability(naive_distances(X, metric, box), min_samples))


def shapes(rng):
    yield rng.normal(size=(3000, 2))
    yield rng.integers(0, 45, (3000, 2)) / 10
    yield rng.standard_cauchy((2500, 3))
    yield (
        rng.normal(size=(2000, 40)) * 1e-5
        + rng.uniform(-100, 100, (5, 40))[rng.integers(0, 5, 2000)]
    )
    yield np.vstack([rng.normal(size=(1500, 20)), np.full(20, 1e12)])
    yield np.sin(np.sort(rng.random((2500, 1)), axis=0) * np.arange(1, 31))


@pytest.mark.parametrize("case", range(6))
def test_larger_inputs_equal_scipy_bit_for_bit(case):
    X = list(shapes(np.random.default_rng(2)))[case]
    expected = tw.from_linkage(linkage(X))
    dense = tw.from_matrix(pdist(X), min_samples=6)
    for algorithm in ["auto", *ALGORITHMS]:
        assert tw.from_points(X, algorithm=algorithm) == expected
        assert tw.from_points(X, algorithm=algorithm, min_samples=6) == dense


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev"])
def test_the_tree_keeps_differences_far_below_its_keys_precision(metric):
    rng = np.random.default_rng(9)
    turn = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    lattice = np.argwhere(np.ones((12, 12, 12))) @ turn  # turned, so that no axis shows its ties
    clumps = np.repeat(lattice[::200], 20, axis=0)
    X = np.vstack([lattice, clumps]) + rng.normal(size=(1908, 3)) * 1e-9
    for min_samples in (1, 60):
        h = tw.from_points(X, metric=metric, min_samples=min_samples, algorithm="kd_tree")
        assert h == tw.from_matrix(pdist(X, metric), min_samples=min_samples)


@pytest.mark.parametrize("algorithm", ALGORITHMS[1:])
@pytest.mark.parametrize("min_samples", [1, 5])
def test_row_order_and_threads_never_matter(algorithm, min_samples):
    rng = np.random.default_rng(3)
    blobs = rng.normal(size=(2000, 2)) + 6 * rng.integers(0, 3, (2000, 1))
    for X in (rng.integers(1, 6, (300, 5)), rng.integers(0, 70, (4000, 2)), blobs):
        options = {"algorithm": algorithm, "min_samples": min_samples}
        h, order = tw.from_points(X, threads=1, **options), rng.permutation(len(X))
        shuffled = tw.from_points(X[order], ids=order, **options)
        assert shuffled == h
        assert np.array_equal(shuffled.cut(at=1), h.cut(at=1)[order])
        assert all(map(np.array_equal, tw.from_points(X, threads=5, **options).links, h.links))


@pytest.mark.parametrize("metric", ["manhattan", "chebyshev"])
def test_coarse_coordinates_rule_out_no_link(metric):
    rng = np.random.default_rng(11)
    for X in (
        rng.normal(size=(500, 150)),
        rng.standard_cauchy((500, 12)),
        rng.integers(0, 3, (500, 70)) / 10 + 1e9,
        rng.normal(size=(500, 20)) / 200 + rng.integers(0, 2, (500, 1)),
    ):
        for min_samples in (1, 4):
            h = tw.from_points(X, metric=metric, min_samples=min_samples, algorithm="all_pairs")
            distances = naive_reachability(naive_distances(X, metric), min_samples)
            assert_is_single_linkage_of(h, distances)


def test_a_large_input_gives_one_tree_by_kd_tree_and_by_all_pairs():
    X = np.random.default_rng(4).normal(size=(40_000, 3)).round(2)
    assert tw.from_points(X) == tw.from_points(X, algorithm="all_pairs")


@pytest.mark.parametrize(
    "metric",
    [
        "euclidean",
        "sqeuclidean",
        "cityblock",
        "chebyshev",
        "cosine",
        "correlation",
        "hamming",
        "jaccard",
        "braycurtis",
        "canberra",
        "jensenshannon",
        "mahalanobis",
        "minkowski",
        "seuclidean",
        "dice",
        "rogerstanimoto",
        "russellrao",
        "sokalsneath",
        "yule",
    ],
)
def test_heights_equal_scipy_for_every_metric(metric):
    rng = np.random.default_rng(5)
    is_binary = metric in ["jaccard", "dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule"]
    X = rng.integers(0, 2 if is_binary else 9, (600, 70)).astype(bool if is_binary else float)
    h = tw.from_points(X, metric=metric)
    assert h.links.level == pytest.approx(linkage(pdist(X, metric))[:, 2], rel=1e-12)
    order = rng.permutation(len(X))
    assert tw.from_points(X[order], metric=metric, ids=order) == h


def test_a_callable_and_metric_parameters():
    X = np.random.default_rng(6).random((40, 3))
    expected = linkage(pdist(X, "minkowski", p=3))[:, 2]
    assert heights(X, metric="minkowski", metric_params={"p": 3}) == pytest.approx(expected)
    assert heights(X, metric=lambda x, y: (abs(x - y) ** 3).sum() ** (1 / 3)) == pytest.approx(
        expected
    )
    with pytest.raises(ValueError, match="gives nan for rows"):
        tw.from_points(X, metric=lambda x, y: np.nan)


@pytest.mark.parametrize("metric", ["cosine", "jaccard"])
@pytest.mark.parametrize("min_samples", [1, 3])
def test_sparse_rows_equal_dense_ones(metric, min_samples):
    X = sparse.random_array((700, 90), density=0.1, rng=7).toarray()
    X[:, 0], X[5] = 0.1, X[6]
    wide = sparse.hstack([sparse.csr_array(X), sparse.csr_array((700, 10**9))])
    options = {"metric": metric, "min_samples": min_samples}
    assert tw.from_points(wide, **options) == tw.from_points(X, **options)


@each_algorithm
@pytest.mark.parametrize("metric", ["cosine", "correlation"])
def test_equal_rows_are_at_exactly_zero(algorithm, metric):
    X = np.random.default_rng(8).normal(size=(50, 9)) * np.logspace(-200, 200, 50)[:, None]
    assert heights(np.vstack([X, X]), metric=metric, algorithm=algorithm).count(0) == 50


def test_the_date_line_and_the_poles_are_no_barrier():
    places = [
        (0, 179.99),
        (0, -179.99),
        (90, 0),
        (90, 77),
        (-30, 180),
        (-30, -180),
        (-89.99, 0),
        (-89.99, 180),
    ]
    km = heights(places, metric="great_circle")[:4]
    assert km == pytest.approx([0, 0, 2.2239, 2.2239], abs=1e-4)
    assert km[:2] == [0, 0]
    assert np.array(
        heights(np.radians(places), metric="haversine")[:4]
    ) * 6371.0088 == pytest.approx(km)


def test_cities(data):
    cities = pd.read_csv(data / "points/geonames_cities15000.csv.gz")[["latitude", "longitude"]]
    h = tw.from_points(cities, metric="great_circle")
    assert [h.cut(at=km).max() + 1 for km in (10, 25, 50, 100)] == [20_453, 10_826, 4_139, 1_122]
    assert h.links.level.sum() == pytest.approx(883_608.712, abs=1e-3)
    peer = DBSCAN(25 / 6371.0088, min_samples=5, metric="haversine").fit(np.radians(cities))
    labels = tw.from_points(cities, metric="great_circle", min_samples=5).cut(at=25)
    core = peer.core_sample_indices_
    assert np.unique(labels[core]).size == 755
    assert adjusted_rand_score(labels[core], peer.labels_[core]) == 1


def test_min_samples_counts_the_point_itself():
    assert heights([0, 1, 3, 7], min_samples=2) == [1, 2, 4]
    assert heights([0, 1, 3, 7], min_samples=5) == []


def test_many_equal_rows_and_a_lattice_make_one_node():
    lattice = np.indices((200, 200)).reshape(2, -1).T
    for X, level in ((np.ones((100_000, 3)), 0), (np.ones((20_000, 30)), 0), (lattice, 1)):
        assert tw.from_points(X).tree.level[len(X) :].tolist() == [level]


@each_algorithm
@pytest.mark.parametrize(("factor", "dtype"), [(1e200, float), (1e-200, float), (1e25, np.float32)])
def test_extreme_scales(algorithm, factor, dtype):
    X = (np.array([0, 1, 3]) * factor).astype(dtype)
    assert heights(X, algorithm=algorithm) == pytest.approx([factor, 2 * factor], rel=1e-6, abs=0)


@each_algorithm
def test_large_offsets_lose_nothing(algorithm):
    assert heights([5400000.0, 5400000.1, 5400000.3], algorithm=algorithm) == pytest.approx(
        [0.1, 0.2], abs=1e-8
    )
    X = np.pad(3e8 + np.array([[0], [1], [3]]), ((0, 0), (0, 63)))
    assert heights(X, algorithm=algorithm) == heights(X[:, 0], algorithm=algorithm) == [1, 2]
    assert heights(np.array([0, 255], np.uint8), algorithm=algorithm) == [255]


@each_algorithm
def test_float32_gives_the_result_of_its_float64_copy(algorithm):
    X = np.random.default_rng(9).normal(size=(300, 12)).astype(np.float32)
    assert tw.from_points(X, algorithm=algorithm) == tw.from_points(X.astype(float))


def test_any_layout_or_table_gives_the_same_and_is_left_alone(tmp_path):
    X = np.random.default_rng(10).normal(size=(60, 3))
    before, expected = X.copy(), tw.from_points(X)
    np.save(tmp_path / "X.npy", X)
    columns = dict(zip("xyz", X.T, strict=True))
    for form in (
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        X.astype(">f8"),
        np.load(tmp_path / "X.npy", mmap_mode="r"),
        X.tolist(),
        pd.DataFrame(columns),
        pl.DataFrame(columns),
        pa.table(columns),
        sparse.csr_array(X),
    ):
        assert tw.from_points(form) == expected
    assert np.array_equal(X, before)
    assert tw.from_points(pd.DataFrame(X[:2], index=["p", "q"])).ids.tolist() == ["p", "q"]


def test_a_distance_matrix_passed_as_points_stops_unless_a_metric_is_named():
    D = [[0, 1, 2], [1, 0, 3], [2, 3, 0]]
    with pytest.raises(ValueError, match='from_matrix.*metric="euclidean"'):
        tw.from_points(D)
    assert tw.from_points(D, metric="euclidean").links.level[0] == 3**0.5


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ([[0, 1], [2, np.nan]], {}, "row 1 has nan in column 1"),
        ([[0, -np.inf], [2, 1]], {"ids": ["p", "q"]}, "row 'p' has -inf"),
        ([[1, 1], [0, 0]], {"metric": "cosine"}, "row 1 is all zeros"),
        (sparse.csr_array([[1, 1], [0, 0]]), {"metric": "cosine"}, "row 1 is all zeros"),
        ([[1, 2], [3, 3]], {"metric": "correlation"}, "row 1 is constant"),
        (1_700_000_000_000_000_000 + np.array([0, 1, 3]), {}, "subtract an offset"),
        ([0, 1e-300, 1e300], {}, "too small"),
        ([-1e308, 1e308], {}, "too large"),
        ([0, 1e-200], {"metric": "sqeuclidean"}, "too small"),
        ([[0, 1], [2]], {}, "same length"),
        (pd.DataFrame({"x": [1, 2], "kind": ["p", "q"]}), {}, "column 'kind' holds text"),
        ([[120, 30]], {"metric": "great_circle"}, "latitude first"),
        ([[50, 3]], {"metric": "haversine"}, "radians"),
        ([1, 2], {"metric": "nearest"}, "unknown metric .* euclidean"),
        ([1, 2], {"box": 0}, "positive length"),
        ([1, 2], {"box": 3, "metric": "cosine"}, "box works with"),
        ([1, 2], {"min_samples": 0}, "min_samples"),
        ([1, 2], {"metric": "euclidean", "metric_params": {"p": 3}}, "cannot take"),
        ([1, 2], {"metric": "p", "metric_params": {"p": -1}}, "above 0"),
        ([1, 2], {"ids": ["p"]}, "1 entries, but there are 2"),
        (np.broadcast_to(0.0, (900_000_000, 50)), {}, "needs about .* GB"),
    ],
)
def test_bad_points_name_the_cause(X, options, message):
    with pytest.raises(ValueError, match=message):
        tw.from_points(X, **options)
