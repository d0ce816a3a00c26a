import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import pairwise_distances

import tanglewood as tw
from tanglewood._engines.metrics.precomputed import ALIKE, whole_cells
from tests.reference import Bands, assert_is_single_linkage_of, naive_reachability

VALUES = st.sampled_from([0, 0.1, 1, 2, 3, np.inf])
LOPSIDED = st.integers(1, 36).flatmap(lambda n: arrays(float, (n, n), elements=VALUES))


def by_rows(D, step=3, names=None, layout="square", **options):
    return tw.from_matrix(Bands(D, step, names, layout), **options)


def as_sparse(D):
    row, column = np.nonzero(np.isfinite(D))
    return sparse.coo_array((D[row, column], (row, column)), shape=D.shape)


def padding_would_count(D, even):
    upper = np.triu_indices(len(D), 1)
    return len(D) > 2 and any(
        set(one[upper]) in ({0}, {np.inf}) and (even != one.T)[upper].any() for one in (D, D.T)
    )


@given(LOPSIDED, st.sampled_from(["min", "max"]), st.integers(1, 4))
def test_every_form_matches_the_definition(D, symmetrize, min_samples):
    np.fill_diagonal(D, 0)
    even = (np.minimum if symmetrize == "min" else np.maximum)(D, D.T)
    options = {"min_samples": min_samples}
    if padding_would_count(D, even):
        for build in (tw.from_matrix, by_rows):
            with pytest.raises(ValueError, match="padding"):
                build(D, symmetrize=symmetrize, **options)
        return
    for h in (
        tw.from_matrix(D, symmetrize=symmetrize, **options),
        by_rows(D, symmetrize=symmetrize, **options),
        tw.from_matrix(even, **options),
        tw.from_matrix(squareform(even), **options),
        tw.from_matrix(as_sparse(even), **options),
        tw.from_matrix(sparse.triu(as_sparse(even)), **options),
        by_rows(np.tril(even), layout="lower", **options),
        by_rows(np.triu(even), layout="upper", **options),
    ):
        assert_is_single_linkage_of(h, naive_reachability(even, min_samples))
    opposite = {"similarity": True, "symmetrize": "min" if symmetrize == "max" else "max"}
    for alike in (tw.from_matrix(-D, **opposite, **options), by_rows(-D, **opposite, **options)):
        assert np.array_equal(alike.tree.parent, h.tree.parent)
        assert np.array_equal(alike.links.level, -h.links.level)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.uint16])
def test_larger_matrices_agree_with_scipy(dtype, tmp_path):
    rng = np.random.default_rng(0)
    X = np.sort(rng.normal(size=(1500, 2)) + 9 * rng.integers(0, 4, (1500, 2)), axis=0)
    condensed = (1000 * pdist(X)).astype(dtype)
    expected = tw.from_linkage(linkage(condensed))
    np.save(tmp_path / "D.npy", squareform(condensed))
    assert tw.from_matrix(condensed) == expected
    assert tw.from_matrix(np.load(tmp_path / "D.npy", mmap_mode="r")) == expected
    assert by_rows(squareform(condensed).astype(float), step=200) == expected


def test_offsets_past_two_billion_cells_are_exact():
    cells = whole_cells(np.empty(0), 70_000, False, ALIKE)
    assert cells.offset[69_998] + 69_999 == 2_449_965_000 - 1


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_rounding_noise_is_forgiven(dtype):
    X = np.random.default_rng(1).normal(size=(300, 20)).astype(dtype)
    X[1] = X[0]
    for D in (
        1 - np.corrcoef(X, dtype=dtype),
        pairwise_distances(X + 100),
        pairwise_distances(X, metric="cosine"),
    ):
        clean = np.maximum(np.minimum(D, D.T), 0).astype(float)
        np.fill_diagonal(clean, 0)
        assert tw.from_matrix(D) == by_rows(D.astype(float), step=64) == tw.from_matrix(clean)


def test_tiny_distances_and_stored_zeros_are_links():
    assert tw.from_matrix([1e-9, np.inf, 2e-9]).links.level.tolist() == [1e-9, 2e-9]
    D = sparse.coo_array(([0, 1, 2, 5, 1], ([0, 1, 2, 0, 2], [1, 2, 3, 2, 1])), shape=(4, 4))
    assert tw.from_matrix(D).links.level.tolist() == [0, 1, 2]


@pytest.mark.parametrize("build", [tw.from_matrix, by_rows])
@pytest.mark.parametrize("keep", [np.triu, np.tril])
def test_padding_never_replaces_a_triangle(build, keep, monkeypatch):
    monkeypatch.setattr("tanglewood._inputs.matrix_rules._BAND_CELLS", 10)
    D = squareform(pdist(np.arange(8.0)[:, None] ** 2))
    with pytest.raises(ValueError, match='"max" skips a triangle of zeros'):
        build(keep(D))
    with_inf = np.where(keep(np.ones_like(D)), D, np.inf)
    for padded, right, wrong in ((keep(D), "max", "min"), (with_inf, "min", "max")):
        assert build(padded, symmetrize=right) == tw.from_matrix(D)
        with pytest.raises(ValueError, match="would put padding"):
            build(padded, symmetrize=wrong)
    with pytest.raises(ValueError, match="holds only 0"):
        build(keep(9 - D), similarity=True, symmetrize="max")


def test_a_frame_gives_its_names_in_any_column_order():
    D = pd.DataFrame([[0, 1, 5], [1, 0, 2], [5, 2, 0]], index=list("abc"), columns=list("abc"))
    assert tw.from_matrix(D[["c", "a", "b"]]).groups(at=1) == [{"a", "b"}, {"c"}]
    with pytest.raises(ValueError, match="row 'c' has no column"):
        tw.from_matrix(D.rename(columns={"c": "d"}))


@pytest.mark.parametrize(
    "build", [tw.from_matrix, by_rows, lambda D: tw.from_matrix(sparse.csr_array(D))]
)
@pytest.mark.parametrize(
    ("cells", "value", "message"),
    [
        ([(7, 33)], 9, "not symmetric: the cell in row (7|33), column (33|7)"),
        ([(7, 33)], np.inf, "not symmetric"),
        ([(33, 7)], np.nan, "row 33, column 7 is NaN"),
        ([(7, 33), (33, 7)], -2, "row (7|33), column (33|7) is -2"),
        ([(5, 5)], 1, "row 5, column 5 is 1, .*similarity=True"),
    ],
)
def test_bad_cells_are_named(build, cells, value, message):
    D = 1 - np.eye(40)
    D[tuple(zip(*cells, strict=True))] = value
    with pytest.raises(ValueError, match=message):
        build(D)


@pytest.mark.parametrize("value", [np.nan, -1])
@pytest.mark.parametrize("min_samples", [1, 3])
def test_one_bad_value_in_a_condensed_matrix_is_found(value, min_samples):
    for at in (0, 2000, 4949):
        D = np.zeros(4950)
        D[at] = value
        with pytest.raises(ValueError, match="the cell in row"):
            tw.from_matrix(D, min_samples=min_samples)


def test_wrong_shapes_are_refused():
    for D in (np.zeros((3, 2)), np.zeros(4), np.zeros((2, 2, 2))):
        with pytest.raises(ValueError, match="must be square"):
            tw.from_matrix(D)
