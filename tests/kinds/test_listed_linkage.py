"""Complete and average linkage on scored pairs, sparse matrices and networks."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

import tanglewood as tw

ANI = ["g1", "g2", "g1", "g4"], ["g2", "g3", "g3", "g5"]
ANI_SCORES = [99.5, 99.2, 98.1, 99.9]


def random_pairs(seed, n_items=300):
    """Give near neighbours in the plane, with a hub, at distances below 1."""
    rng = np.random.default_rng(seed)
    points = rng.random((n_items, 2))
    D = np.linalg.norm(points[:, None] - points, axis=2) / 2
    is_listed = D < 0.07
    is_listed[0] = seed % 2
    a, b = np.nonzero(np.triu(is_listed, 1))
    return a, b, D[a, b]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("linkage", ["complete", "average"])
@pytest.mark.parametrize("is_similarity", [False, True])
def test_scipy_on_the_filled_in_matrix_agrees(seed, linkage, is_similarity):
    a, b, d = random_pairs(seed)
    filled = np.ones((300, 300))
    filled[a, b] = filled[b, a] = d
    expected = hierarchy.cophenet(hierarchy.linkage(squareform(filled, checks=False), linkage))
    values = {"similarity": 1 - d} if is_similarity else {"distance": d}
    options = {"linkage": linkage} | ({"absent": 1 - is_similarity} if linkage == "average" else {})
    h = tw.from_pairs(a, b, ids=range(300), **values, **options)
    levels = squareform(h.to_ultrametric(), checks=False)
    levels = 1 - levels if is_similarity else levels
    assert np.allclose(np.minimum(levels, 1), expected, rtol=0, atol=1e-12)
    assert not (levels == 1).any()
    cells = sparse.coo_array((*values.values(), (b, a)), (300, 300))
    assert tw.from_matrix(cells, similarity=is_similarity, **options) == h
    assert "listed pairs" in tw.verify(h, (a, b, *values.values())).method


@pytest.mark.parametrize("linkage", ["complete", "average"])
def test_verify_finds_any_wrong_or_missing_merge(linkage):
    data = a, b, d = random_pairs(1, 60)
    options = {"ids": range(60), "absent": 1 if linkage == "average" else None}
    record = tw.from_pairs(a, b, distance=d, linkage=linkage, **options)._record
    forest = record.forest
    wrong = [tw.from_pairs(a, b, distance=d, ids=range(60))._record.forest]
    wrong += [forest._make(column[:-1] for column in forest)]
    for row in range(forest.level.size):
        for factor in (1 - 1e-6, 1 + 1e-6):
            level = forest.level.copy()
            level[row] *= factor
            wrong.append(forest._replace(level=level))
    for links in wrong:
        with pytest.raises(tw.VerificationError):
            tw.verify(tw.Hierarchy(replace(record, forest=links)), data)


def test_verify_finds_a_merge_that_is_at_its_value_but_out_of_turn():
    data = [0, 1, 0], [1, 2, 2], [1.0, 2.0, 3.0]
    other = tw.from_pairs([0, 1, 0], [1, 2, 2], distance=[2.5, 2, 3], linkage="complete")
    with pytest.raises(tw.VerificationError, match="the clusters of 1 and 0 are at 1, but"):
        tw.verify(other, data)


def test_complete_linkage_does_not_chain():
    single = tw.from_pairs(*ANI, similarity=ANI_SCORES)
    h = tw.from_pairs(*ANI, similarity=ANI_SCORES, linkage="complete")
    assert single.groups(at=99) == [{"g1", "g2", "g3"}, {"g4", "g5"}]
    assert h.groups(at=99) == [{"g1", "g2"}, {"g4", "g5"}, {"g3"}]
    assert (h.merge_level("g1", "g3"), h.merge_level("g1", "g4")) == (98.1, -np.inf)


def test_the_stronger_of_repeats_counts_and_loops_do_not():
    a, b, d = [0, 1, 1, 2, 0], [1, 0, 2, 2, 2], [9, 1, 4, 7, np.inf]
    h = tw.from_pairs(a, b, distance=d, linkage="average", absent=6)
    assert h.links.level.tolist() == [1, 5]
    assert "A pair that is not listed counts as 6." in repr(h.why(0, 2))


def test_absent_takes_the_type_of_float32_scores():
    scores = np.float32([0.3, 0.1])
    h = tw.from_pairs([0, 1], [1, 2], distance=scores, linkage="average", absent=0.3)
    assert h.groups(at=1) == [{1, 2}, {0}]
    assert h.deduplicate(([0, 1], [1, 2], scores), within=0.1)["kept"].tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"absent": 98.5}, "absent is 98.5, which is stronger than the 98.1 that is listed for g1"),
        ({"absent": -np.inf}, "absent must be a finite number"),
        ({"absent": "0"}, "absent must be a finite number"),
        ({"absent": -1e308}, "too large to add up"),
        ({"absent": 0, "support": "triangle"}, "no links to support or forbid"),
    ],
)
def test_what_average_linkage_refuses(options, message):
    with pytest.raises(ValueError, match=message):
        tw.from_pairs(*ANI, similarity=ANI_SCORES, linkage="average", **options)


@pytest.mark.parametrize("score", ["count", "normalized", "any"])
@pytest.mark.parametrize("linkage", ["complete", "average"])
def test_a_network_merges_by_its_pair_weights(score, linkage, tmp_path):
    G, omega = nx.les_miserables_graph(), {"triangle": 1, "C4": 0.3}
    h = tw.from_network(G, omega, score=score, linkage=linkage)
    weights, absent = tw.motifs.pair_weights(G, omega, score=score), h.origin.get("absent")
    assert h == tw.from_matrix(weights, similarity=True, linkage=linkage, absent=absent, ids=h.ids)
    assert tw.verify(h, G).n_links == h.links.level.size
    labels = tw.community_labels(h)
    assert all(nx.is_connected(G.subgraph(h.ids[labels == one])) for one in set(labels))
    tw.report(h, tmp_path / "page.html")
    assert h.why("Valjean", "Javert").merge is not None


def test_a_family_has_no_weights_to_merge_by():
    with pytest.raises(ValueError, match="flat only"):
        tw.from_network([(0, 1)], "cycles", linkage="average")


@pytest.mark.parametrize("pairs", [([], [], []), ([1], [1], [0.5])])
def test_with_no_pair_nothing_merges(pairs):
    h = tw.from_pairs(*pairs[:2], distance=pairs[2], linkage="average", absent=1)
    assert tw.verify(h, pairs).n_links == 0
