import matplotlib
import numpy as np
import pytest
import seaborn
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

import tanglewood as tw

matplotlib.use("agg")
X = np.random.default_rng(0).normal(size=(80, 4))


@pytest.mark.parametrize("y", [X, pdist(X)])
@pytest.mark.parametrize("options", [{}, {"method": "average"}])
def test_without_ties_the_matrix_is_scipys(y, options):
    rounding = 1e-14 if "method" in options else 0  # means are summed in another order
    assert np.allclose(tw.linkage(y, **options), hierarchy.linkage(y, **options), rounding, 0)


@pytest.mark.parametrize("y", [X, pdist(X)])
def test_optimal_ordering_flips_scipys_merges_and_is_no_longer_than_its_order(y):
    def length(Z):
        return np.linalg.norm(np.diff(X[hierarchy.leaves_list(Z)], axis=0), axis=1).sum()

    ours, plain = tw.linkage(y, optimal_ordering=True), hierarchy.linkage(y)
    assert np.array_equal(np.column_stack([np.sort(ours[:, :2]), ours[:, 2:]]), plain)
    assert length(ours) <= length(hierarchy.linkage(y, optimal_ordering=True)) < length(plain)


def test_under_ties_scipy_and_seaborn_read_the_same_tree():
    tied = X.round()
    ours, peer = (
        tw.linkage(tied, "single", "cityblock"),
        hierarchy.linkage(tied, "single", "cityblock"),
    )
    assert hierarchy.is_valid_linkage(ours)
    assert np.array_equal(hierarchy.cophenet(ours), hierarchy.cophenet(peer))
    assert hierarchy.is_isomorphic(*(hierarchy.fcluster(Z, 1, "distance") for Z in (ours, peer)))
    leaves = hierarchy.dendrogram(ours, no_plot=True)["leaves"]
    picture = seaborn.clustermap(tied, row_linkage=ours, col_linkage=tw.linkage(tied.T))
    assert picture.dendrogram_row.reordered_ind == leaves


def test_scipys_own_test_data():
    cases = pytest.importorskip("scipy.cluster.tests.hierarchy_test_data")
    assert np.array_equal(tw.linkage(cases.ytdist), cases.linkage_ytdist_single)
    assert np.array_equal(
        tw.linkage(cases.ytdist, optimal_ordering=True), cases.linkage_ytdist_single_olo
    )
    Z = tw.linkage(cases.Q_X)
    for criterion in ("distance", "maxclust"):
        for threshold, expected in getattr(cases, f"fcluster_{criterion}").items():
            assert hierarchy.is_isomorphic(hierarchy.fcluster(Z, threshold, criterion), expected)


def test_one_observation_is_refused_as_in_scipy():
    with pytest.raises(ValueError, match="at least two"):
        tw.linkage([[1.0, 2.0]])


def test_a_square_matrix_of_distances_gets_scipys_own_warning():
    with pytest.warns(hierarchy.ClusterWarning, match="pass it condensed"):
        tw.linkage([[0, 1, 2], [1, 0, 3], [2, 3, 0]])
