"""Each rounding margin, on an input that gets a wrong answer without it.

Quick arithmetic may rule a pair out only under a bound that allows for rounding. Ordinary data
seldom comes near such a bound, so these inputs are made to sit on it. All go through public calls,
and are compared with a literal reference. Each docstring names the bound that it guards.
"""

import logging
import math

import numpy as np
import pytest
from scipy.sparse import csr_array

import tanglewood as tw
from tests.reference import naive_distances, naive_forest, naive_near, naive_reachability, rows_of

LARGE = 1300  # items: enough for the linkages to work through lists of neighbours


def seeds(count):
    return pytest.mark.parametrize("seed", range(count))


def assert_is_the_forest(X, metric, algorithm, min_samples=1, up_to=None):
    distances = naive_reachability(naive_distances(X, metric), min_samples)
    expected = naive_forest(distances, range(len(X)))
    h = tw.from_points(X, metric=metric, algorithm=algorithm, min_samples=min_samples, up_to=up_to)
    assert rows_of(h.links) == [link for link in expected if up_to is None or link[2] <= up_to]


def assert_are_the_neighbours(X, metric, within=None, k=None):
    items = list(range(len(X)))
    expected = naive_near(naive_distances(X, metric), items, items, within, k, True)
    found = tw.from_points(X, metric=metric).near(X, within=within, k=k)
    assert rows_of([found[column] for column in ("query", "id", "distance")]) == expected


# Squared distances that differ in their last bits, but have one root


def near_ties(seed, side, n_points, noise=2e-8):
    """Clumps on a grid, so thin that between two of them all squares are within a few ulps."""
    rng = np.random.default_rng(seed)
    cells = rng.integers(0, side, (n_points, 2)) * rng.uniform(1, 2)
    return np.column_stack([cells, noise * rng.standard_normal(n_points)])


@seeds(3)
@pytest.mark.parametrize("algorithm", ["prim", "kd_tree", "all_pairs"])
@pytest.mark.parametrize(("side", "n_points"), [(20, 400), (6, 400), (3, 900)])
def test_squares_with_one_root_tie_in_the_forest(algorithm, side, n_points, seed):
    """Squared distances with one root lie within a factor of 1 + 2**-49 of each other.

    A search must look that far past its bound, to give the tie to the ids.
    """
    assert_is_the_forest(near_ties(seed, side, n_points), "euclidean", algorithm)


def diagonal_blocks(seed, n_axes, side, n_across):
    """Cubes of whole points, whose corners are nearest along diagonals, in a random order.

    The square of the root of 2 is above 2, and that of the root of 3 is below 3. A box of the
    kd-tree is then exactly as far away as its nearest point.
    """
    cells = np.indices([n_across] * n_axes).reshape(n_axes, -1).T
    cells = cells[np.ptp(cells % 2, axis=1) == 0]
    within = np.indices([side] * n_axes).reshape(n_axes, -1).T
    points = (cells[:, None] * (side + 1) + within).reshape(-1, n_axes)
    return np.random.default_rng(seed).permutation(points).astype(float)


@seeds(2)
@pytest.mark.parametrize(("n_axes", "side", "n_across"), [(2, 4, 8), (3, 1, 12), (3, 4, 4)])
def test_squares_with_one_root_tie_between_boxes(n_axes, side, n_across, seed):
    """The same factor, where the kd-tree compares a box, or a point's lower bound, with a link."""
    assert_is_the_forest(diagonal_blocks(seed, n_axes, side, n_across), "euclidean", "kd_tree")


@seeds(4)
def test_squares_with_one_root_tie_between_long_rods(seed):
    """The same factor, where one walk clears many leaves. Four rods make a ring of tied gaps."""
    along = np.arange(256)
    zero = 0 * along
    rods = [(along, zero, zero), (along, zero + 383, zero)]
    rods += [(zero - 64, along + 64, zero + 64), (zero + 319, along + 64, zero + 64)]
    X = np.random.default_rng(seed).permutation(np.hstack(rods).T)
    assert_is_the_forest(X, "euclidean", "kd_tree")


@seeds(3)
def test_squares_with_one_root_tie_in_sorted_lists(seed):
    """Neighbours are sorted by squares whose low bits are cut off, so close calls are redone.

    The sides of each rhombus here have squares within a few ulps of 12. Those just below it have
    the same root as 12, but other high bits.
    """
    rng = np.random.default_rng(seed)
    angle, turn = rng.uniform(0.6, 0.78, 200), np.exp(2j * np.pi * rng.random(200))
    corners = np.outer([1, -1], 12**0.5 * turn * [np.cos(angle), 1j * np.sin(angle)])
    layer = np.tile(np.cumsum(5 + rng.random(200)), 4)
    X = np.column_stack([corners.real.ravel(), corners.imag.ravel(), layer])
    assert_is_the_forest(rng.permutation(X), "euclidean", "kd_tree")


@seeds(3)
def test_squares_with_one_root_tie_among_neighbours(seed):
    """The same factor, in the kd-tree's search for the k nearest."""
    assert_are_the_neighbours(diagonal_blocks(seed, 3, 1, 12), "euclidean", k=3)


# Lower bounds on a distance


def nearly_parallel(seed, spread):
    """Rows whose least cosine distances are mostly the formula's own rounding."""
    rng = np.random.default_rng(seed)
    return rng.standard_normal(3) + spread * rng.standard_normal((600, 3))


@seeds(2)
@pytest.mark.parametrize("spread", [1e-8, 3e-8])
@pytest.mark.parametrize("algorithm", ["kd_tree", "all_pairs"])
def test_the_cosine_formula_can_fall_below_the_chord(algorithm, spread, seed):
    """On d axes, the formula is at most d 2**-47 below half the unit vectors' squared chord.

    The kd-tree's boxes and the prefilter both bound the chord.
    """
    assert_is_the_forest(nearly_parallel(seed, spread), "cosine", algorithm, up_to=0)


def partners(seed, n_axes, dtype, size=1.0, gap=0.3):
    """Rows, each with one near partner. All partners are at one distance, but for rounding."""
    rng = np.random.default_rng(seed)
    rows, steps = rng.standard_normal((2, 150, n_axes))
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    steps -= rows * (rows * steps).sum(axis=1, keepdims=True)
    steps *= gap / np.linalg.norm(steps, axis=1, keepdims=True)
    return (np.vstack([rows, rows + steps]) * size).astype(dtype)


def assert_partners_at_the_bound_are_found(X, metric):
    up_to = np.median(naive_distances(X, metric).diagonal(len(X) // 2))
    assert_is_the_forest(X, metric, "all_pairs", up_to=up_to)


@seeds(2)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sums_in_float32_can_exceed_the_distance(metric, seed):
    """A sum over d axes in 16 lanes of float32 is off by at most (d / 16 + 16) 2**-23 of itself."""
    assert_partners_at_the_bound_are_found(partners(seed, 64, np.float32), metric)


@pytest.mark.parametrize("size", [1e-21, 1e20])
def test_sums_in_float32_can_leave_its_range(size):
    """That bound holds only for a sum that is finite and above 1e-25. Others prove nothing."""
    assert_partners_at_the_bound_are_found(partners(0, 64, np.float32, size), "euclidean")


@seeds(2)
def test_rounding_to_bytes_can_move_two_rows_apart(seed):
    """Rows rounded to bytes by e and f are at most e + f farther apart than they were."""
    assert_partners_at_the_bound_are_found(partners(seed, 32, float, gap=0.1), "euclidean")


@seeds(2)
def test_the_bound_from_bytes_is_nearly_tight(seed):
    """``(D - E)**2 >= (1 - s) (D**2 - E**2 / s)``, so a threshold must be divided by 1 - s.

    The bound is tight where both rows are rounded away from each other, by the share s of their
    distance. On a lattice every link is at the threshold, so some are.
    """
    X = np.random.default_rng(seed).permutation(np.indices([5] * 4).reshape(4, -1).T)
    assert_is_the_forest(X, "euclidean", "all_pairs", up_to=1)


@seeds(2)
def test_turning_rows_in_float32_moves_them(seed):
    """Turning a row x onto the principal axes moves it by up to (d + 4) 2**-24 |x| on each.

    For rows on a line, that error is all there is on every axis but the first.
    """
    rng = np.random.default_rng(seed)
    along = np.repeat(rng.standard_normal(30), 20) + 1e-8 * rng.standard_normal(600)
    assert_is_the_forest(np.outer(along, rng.standard_normal(8)), "euclidean", "all_pairs")


@seeds(2)
def test_sums_of_products_of_bytes_can_be_inexact(seed):
    """Each row gives up 3 squared steps, for a sum of products that may be off by 4.

    Rows of one number lose nothing to the bytes, so nothing else covers that error. It arises only
    on a processor without an instruction for products of bytes, such as one with AVX2 alone.
    """
    rng = np.random.default_rng(seed)
    rows = rng.choice([-1.0, 1.0], (150, 1)) * rng.uniform(1, 2, (150, 1))
    X = np.vstack([rows, rows * (1 + 1e-9)])
    assert_is_the_forest(X, "euclidean", "all_pairs", up_to=1e-8)


@seeds(2)
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_sparse_rows_lose_digits_to_what_they_share(metric, seed):
    """With k entries a row, ``|x| + |y| - 2 shared`` is off by (k + 2) 2**-49 (|x| + |y|)."""
    rng = np.random.default_rng(seed)
    spread = 1e-8 if metric == "euclidean" else 1e-15
    X = rng.uniform(1, 2, 10) + spread * rng.standard_normal((120, 10))
    X = np.pad(X, ((0, 0), (0, 500)))  # or the rows would be made dense
    expected = naive_forest(naive_distances(X, metric), range(len(X)))
    assert rows_of(tw.from_points(csr_array(X), metric=metric).links) == expected


# Linkages


def naive_large_merges(distances, method):
    """Merge the nearest two clusters in turn; of tied pairs, the one with the smallest ids.

    Average linkage divides a sum once, so that equal means of whole numbers are equal.
    """
    between = distances**2 if method == "ward" else distances.copy()
    np.fill_diagonal(between, np.inf)
    totals, size, merges = between.copy(), np.ones(len(between)), []
    for _ in range(len(between) - 1):
        a, b = divmod(int(between.argmin()), len(between))
        level, n, m = between[a, b], size[a], size[b]
        merges.append((a, b, math.sqrt(level) if method == "ward" else level))
        if method == "ward":
            row = ((n + size) * between[a] + (m + size) * between[b] - size * level) / (
                n + m + size
            )
        else:
            totals[a] = totals[:, a] = totals[a] + totals[b]
            totals[:, b] = np.inf
            row = totals[a] / ((n + m) * size)
        between[a] = between[:, a] = row
        between[b] = between[:, b] = np.inf
        size[a] = n + m
    return merges


def assert_merges(h, expected):
    assert [link[:2] for link in rows_of(h.links)] == [merge[:2] for merge in expected]
    assert np.allclose(h.links.level, [merge[2] for merge in expected], rtol=1e-9, atol=0)


@pytest.mark.parametrize(("n_axes", "far", "wide"), [(2, 1e16, 1e14), (64, 1e5, 1e2)])
def test_centroids_are_rounded_at_their_distance_from_the_origin(monkeypatch, n_axes, far, wide):
    """A listed neighbour's centroid is off by 4 eps of its distance from the median of them all.

    So the lower bound on the unlisted clusters must fall by that much. On 64 axes eps is float32's.
    """
    monkeypatch.setattr("tanglewood._engines.linkage.centroids._LARGEST_TABLE", 0)
    rng = np.random.default_rng(0)
    X = rng.standard_normal((LARGE, n_axes)) * (1 if n_axes == 2 else 0.003)
    X[200:] = far + wide * rng.standard_normal((LARGE - 200, n_axes))
    expected = naive_large_merges(naive_distances(X, "euclidean"), "ward")
    assert_merges(tw.from_points(X, linkage="ward"), expected)


def test_a_mean_of_lower_bounds_is_rounded():
    """A cluster's lower bound on its unlisted neighbours is a mean, and is lowered by 1e-11.

    Rounded up, it would let a listed cluster win a tie against an unlisted one with a smaller id.
    """
    X = np.random.default_rng(0).integers(0, 4, (LARGE, 6))
    D = naive_distances(X, "manhattan")
    assert_merges(tw.from_matrix(D, linkage="average"), naive_large_merges(D, "average"))


def test_a_tie_is_noticed_though_a_quotient_was_rounded(caplog):
    """``total <= size * (total / size)`` holds only with 1e-15 to spare: 49 * (1 / 49) < 1."""
    rng = np.random.default_rng(0)
    D = np.full((40, 40), np.inf)
    groups = [np.arange(start, start + 7) for start in (0, 7, 33)]
    for group in groups:  # each merges first, at levels of its own
        D[np.ix_(group, group)] = rng.uniform(0.01, 0.1, (7, 7))
    total = next(total for total in range(50, 500) if 49 * (total / 49) < total)
    for other in groups[1:]:
        D[np.ix_(groups[0], other)] = 1
        D[0, other[0]] = total - 48
    D = np.triu(D, 1) + np.triu(D, 1).T
    with caplog.at_level(logging.INFO, "tanglewood"):
        tw.from_matrix(D, linkage="average")
    assert "a tie decided 1 of 19 merges" in caplog.text


def test_sums_over_large_clusters_do_not_overflow():
    """Ward's sums carry the factor n m, so coordinates keep 80 bits of room above them."""
    X = np.repeat(np.append(np.linspace(-1, -0.9, 700), np.linspace(0.9, 1, 700)), 200)
    h = tw.from_points(X, linkage="ward")
    assert h.links.level[-1] == pytest.approx(1.9 * math.sqrt(X.size / 2))


# The widest pair of a cluster


@seeds(50)
def test_the_ends_of_a_diameter_are_not_too_near_the_centre(seed):
    """A point is dropped only if its radius and the largest fall 1e-6 short of a known distance.

    For the two ends of a line they add up to that distance exactly, but for rounding.
    """
    rng = np.random.default_rng(seed)
    along = rng.random(2100)
    X = np.outer(along, rng.standard_normal(3))
    ends = X[[along.argmin(), along.argmax()]]
    widest = tw.from_points(X).summary(at=10, data=X)["widest"]
    assert widest.tolist() == [naive_distances(ends, "euclidean")[0, 1]]


# `verify` accepts a right result


@pytest.mark.parametrize("method", ["average", "ward"])
def test_verify_forgives_the_rounding_of_a_recurrence(method):
    """A merge's value by Lance and Williams' recurrence may differ from the builder's by 1e-9."""
    X = np.random.default_rng(0).standard_normal((60, 3))
    h = tw.from_points(X, linkage=method)
    assert_merges(h, naive_large_merges(naive_distances(X, "euclidean"), method))
    assert tw.verify(h, X).n_links == len(X) - 1


def test_verify_forgives_the_rounding_of_the_cosine_formula():
    """A mean cosine distance from centroids may differ by 1e-13 from the mean of the formula."""
    rng = np.random.default_rng(0)
    X = 1 + 1e-4 * rng.standard_normal((LARGE, 3))
    h = tw.from_points(X, metric="cosine", linkage="average")
    expected = naive_large_merges(naive_distances(X, "cosine"), "average")
    assert np.allclose(h.links.level, [merge[2] for merge in expected], rtol=0, atol=1e-13)
    assert tw.verify(h, X).n_links == len(X) - 1


@seeds(2)
def test_verify_forgives_the_order_of_a_sum_of_branches(seed):
    """A path's length may differ by 2**-52 of itself for each node of the tree."""
    lengths, text = np.random.default_rng(seed).random((40, 2)).tolist(), "first"
    for leaf, (inner, outer) in enumerate(lengths):
        text = f"({text}:{inner!r},leaf{leaf}:{outer!r})"
    assert tw.verify(tw.from_newick(text + ";"), text + ";").n_links == len(lengths)


# `verify` rejects a result that misses one pair by the least amount


def assert_verify_finds_the_pair(X, stray, metric="euclidean", box=None):
    """Build up to the distance of the first and last rows, but with the last at `stray`."""
    up_to = naive_distances(X[[0, -1]], metric, box)[0, 1]
    h = tw.from_points(np.vstack([X[:-1], stray]), metric=metric, box=box, up_to=up_to)
    assert h.links.level.size == 0
    with pytest.raises(tw.VerificationError, match="never joins them") as caught:
        tw.verify(h, X)
    assert sorted(caught.value.pair) == [0, len(X) - 1]


@seeds(30)
def test_verify_searches_a_little_past_the_bound(seed):
    """SciPy's kd-tree sums the axes in another order, so its radius is wider by 2**-41."""
    rng = np.random.default_rng(seed)
    X = 100 * rng.standard_normal((300, 8))
    X[-1] = X[0] + rng.standard_normal(8)
    assert_verify_finds_the_pair(X, np.full(8, 1e3))


def assert_verify_finds_the_tip(v, w, tips, metric):
    """Verify a hierarchy on data in which one pair is just nearer than its merge level.

    A hook of points runs from the origin, along w, and round to a tip near ``w - v``. One more
    point hangs from the origin: at v in the build, and in the data at -v, where the tip is nearer.
    """
    steps = np.linspace(0, 1, 200)[:, None]
    hook = np.vstack([2 * steps * w, 2 * w - steps[1:] * v, (2 - steps[1:-1]) * w - v])
    length, *gaps = naive_distances(np.vstack([-v, hook[0], tips]), metric)[0, 1:]
    tip = tips[gaps.index(max(gap for gap in gaps if gap < length))]
    h = tw.from_points(np.vstack([hook, tip, v]), metric=metric)
    with pytest.raises(tw.VerificationError, match="joins them only at"):
        tw.verify(h, np.vstack([hook, tip, -v]))


@pytest.mark.parametrize("seed", [76, 140, 325])  # about one seed in a hundred rounds that way
def test_verify_searches_a_little_past_a_link(seed):
    """The same, where the radius is the length of a link."""
    rng = np.random.default_rng(seed)
    v = rng.standard_normal(8)
    w = v[::-1] * np.repeat([1, -1], 4)  # as long as v, and at right angles to it
    tips = w - v + 5e-16 * rng.standard_normal((200, 8))
    assert_verify_finds_the_tip(v, w, tips, "euclidean")


def test_verify_allows_for_an_exclusive_bound():
    """Under Chebyshev the radius is the float below a link, and SciPy leaves out its own bound."""
    v, w = np.eye(2)
    assert_verify_finds_the_tip(v, w, np.array([[-1, np.nextafter(1, 0)]]), "chebyshev")


@seeds(12)
def test_verify_allows_for_the_cosine_formula_in_its_search(seed):
    """The formula can be below half the squared chord, so the radius is wider by 2**-21."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((300, 3))
    X[-1] = X[0] + 1e-7 * rng.standard_normal(3)
    assert_verify_finds_the_pair(X, -X[0], "cosine")


def test_verify_finds_a_pair_whose_square_underflows():
    """A radius is at least 1e-150, since SciPy's bound is exclusive and a square can vanish."""
    X = np.random.default_rng(0).random((300, 2))
    X[0], X[-1] = [0, 0], [0, 1e-320]
    assert_verify_finds_the_pair(X, [2, 2])


@seeds(12)
def test_verify_lowers_its_float32_products(seed):
    """``|x|**2 + |y|**2 - 2 x.y`` in float32 is off by (2d + 8) 2**-24 (|x|**2 + |y|**2)."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((100, 32))
    X[-1] = X[0] + 0.01 * rng.standard_normal(32)
    assert_verify_finds_the_pair(X, np.full(32, 9))


@seeds(12)
def test_verify_allows_for_float32_products_that_underflow(seed):
    """Near the centre, squares lose their digits in float32, so 1e-25 more is taken off."""
    rng = np.random.default_rng(seed)
    rows = rng.integers(-99, 100, (49, 32))
    tiny = 3e-21 * rng.standard_normal((2, 32))
    X = np.vstack([tiny[0], rows, -rows, tiny[1]])
    assert_verify_finds_the_pair(X, np.full(32, 999))


# Properties of a connectivity function


@seeds(2)
def test_a_cut_function_is_symmetric_and_submodular_despite_rounding(seed):
    """Sums of floats that should be equal may differ by 1e-12 of their size."""
    weights = np.random.default_rng(seed).random((6, 6))
    weights = np.triu(weights * (weights > 0.5), 1)
    weights += weights.T

    def cut(inside):
        return sum(weights[a, b] for a in sorted(inside) for b in range(6) if b not in inside)

    kappa = tw.tangles.Connectivity(range(6), cut)
    assert kappa.violation("symmetric") is None
    assert kappa.violation("submodular") is None
