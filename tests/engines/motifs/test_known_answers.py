"""Worked examples, and real networks with published or independently computed counts."""

import gzip
import math
import os
import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import tanglewood as tw
from tanglewood import motifs


def edges_of(text):
    return [(int(pair[0]), int(pair[1])) for pair in text.split()]


def written(hierarchy, at):
    return "|".join(sorted("".join(map(str, sorted(one))) for one in hierarchy.groups(at=at)))


def test_the_house_shows_that_a_count_threshold_is_not_excisive():
    house, omega = edges_of("01 02 12 03 34 14"), ["K3", "C4"]
    expected = np.zeros((5, 5), int)
    for a, b in edges_of("01 01 02 12 03 04 13 14 34"):
        expected[a, b] = expected[b, a] = expected[a, b] + 1
    assert np.array_equal(motifs.pair_weights(house, omega).toarray(), expected)
    hierarchy = tw.from_network(house, omega)
    assert (written(hierarchy, 1), written(hierarchy, 1.5)) == ("01234", "01|2|3|4")
    assert written(tw.from_network([(0, 1)], omega), 1.5) == "0|1"


def test_two_triangles_on_one_edge():
    hierarchy = tw.from_network(edges_of("01 02 12 03 13"), "K3")
    assert (written(hierarchy, 1), written(hierarchy, 2)) == ("0123", "01|2|3")


def test_copies_are_subgraphs_and_not_vertex_sets():
    for name, weight in (("K3", 2), ("C4", 3), ("P3", 6)):
        assert motifs.pair_weights(nx.complete_graph(4), name).data.tolist() == [weight] * 12
    graph = nx.complete_bipartite_graph(2, 3)
    weights = motifs.pair_weights(graph, "C4")
    assert (weights[0, 1], weights[0, 2], weights[2, 3]) == (3, 2, 1)
    assert written(tw.from_network(graph, "C4"), 3) == "01|2|3|4"


def test_one_shared_vertex_joins_two_copies():
    assert written(tw.from_network(edges_of("01 02 12 23 24 34 45"), score="any"), 1) == "01234|5"


def test_supported_linkage():
    a, b = zip(*edges_of("01 02 12 34 35 45 23 13 56"), strict=True)
    scores = [9, 8, 7, 9, 6, 5, 8, 2, 9]
    for support, cuts in (
        (
            "K3",
            {8: "0|1|2|3|4|5|6", 7: "012|3|4|5|6", 5: "012|345|6", 2: "012345|6", 0: "012345|6"},
        ),
        ("K2", {9: "01|2|34|56", 8: "01234|56", 6: "0123456"}),
    ):
        hierarchy = tw.from_pairs(a, b, similarity=scores, support=support)
        assert {at: written(hierarchy, at) for at in cuts} == cuts


def test_karate_club():
    graph = nx.karate_club_graph()
    hierarchy = tw.from_network(graph, "K3")
    sizes = {1: [32], 2: [17], 3: [6, 5], 4: [4, 2], 5: [4, 2], 7: [2, 2], 10: [2]}
    assert {at: [*map(len, hierarchy.groups(at=at, min_size=2))] for at in sizes} == sizes
    assert hierarchy.groups(at=1)[1:] == [{9}, {11}]
    assert hierarchy.groups(at=10)[0] == {32, 33}
    triangles, squares = motifs.pair_weights(graph, "K3"), motifs.pair_weights(graph, "C4")
    assert (triangles.sum() / 6, triangles.nnz / 2) == (45, 67)
    assert (squares.sum() / 12, squares.nnz / 2, squares.max(), squares[32, 33]) == (
        154,
        184,
        57,
        57,
    )
    assert motifs.pair_weights(graph, "K4").sum() / 12 == 11
    flat = tw.from_network(graph, "K4", score="any").groups(at=1, min_size=2)
    assert flat == [{0, 1, 2, 3, 7, 13}, {8, 23, 29, 30, 32, 33}]


def read_edges(path):
    text = (
        gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    ).decode()
    if ".gml" in path.name:
        return np.array(re.findall(r"source (\d+)\s+target (\d+)", text))
    rows = [line.split()[:2] for line in text.splitlines() if line.strip() and line[0] not in "#%"]
    return np.array(rows[path.name.endswith((".mtx", ".tsv.gz")) :])


slow = pytest.mark.skipif(
    os.environ.get("TANGLEWOOD_SLOW_TESTS") != "1", reason="set TANGLEWOOD_SLOW_TESTS=1"
)
LARGE = ("facebook_combined.txt.gz", "email-Enron.txt.gz")
COUNTED = ("edge", "triangle", "C4", "diamond", "K4", "K5")
COUNTS = {
    "email-Eu-core.txt.gz": (16064, 105461, 4647873, 5012720, 423750, 1222005),
    "facebook_combined.txt.gz": (88234, 1612010, 144023053, 228787050, 30004668, 517965151),
    "email-Enron.txt.gz": (183831, 727044, 36262229, 36528276, 2341639, 5809356),
    "football.gml": (613, 810, 3915, 5547, 732, 473),
    "polblogs.gml.gz": (16714, 101043, 5171257, 5309442, 422327, 1377655),
    "yeast-vonmering.tsv.gz": (11855, 60701, 2651679, 3808812, 424445, 2454474),
    "foodweb-baydry.konect": (2106, 8715, 335189, 240953, 14988, 13422),
    "celegansneural.gml": (2148, 3241, 44636, 34803, 2010, 801),
    "chesapeake.mtx": (170, 194, 1762, 1061, 46, 2),
    "Ragusa16.mtx": (58, 45, 200, 193, 14, 1),
    "lesmis.gml": (254, 467, 2672, 4544, 639, 644),
}
FORESTS = {  # links and total level
    "football.gml": {
        "P3": (114, 2915),
        "triangle": (114, 650),
        "C4": (114, 5230),
        "diamond": (114, 8357),
        "paw": (114, 26516),
        "K4": (105, 1148),
        "K5": (93, 1168),
        "C5": (114, 37575),
    },
    "email-Eu-core.txt.gz": {
        "triangle": (874, 22191),
        "C4": (889, 1719727),
        "diamond": (874, 2136075),
        "paw": (983, 12849772),
        "K4": (805, 202533),
        "K5": (741, 1045329),
        "C5": (890, 143223076),
    },
    "facebook_combined.txt.gz": {
        "P3": (4038, 3123858),
        "triangle": (3962, 167585),
        "C4": (3946, 22988707),
        "diamond": (3946, 36708371),
        "paw": (4038, 257730909),
        "K4": (3811, 4575113),
        "C5": (3940, 3584697668),
    },
    "email-Enron.txt.gz": {
        "P3": (34900, 18383305),
        "triangle": (24055, 216698),
        "C4": (23579, 17329850),
        "diamond": (22753, 20152715),
        "paw": (33956, 364230140),
        "K4": (20258, 1282590),
        "K5": (14140, 5544512),
        "C5": (22113, 1705547821),
    },
}


def files_of(table):
    return [pytest.param(name, marks=[slow] * (name in LARGE)) for name in table]


@pytest.mark.parametrize("name", files_of(COUNTS))
def test_copies_in_real_networks(data, name):
    edges = read_edges(data / "graphs" / name)
    for motif, expected in zip(COUNTED, COUNTS[name], strict=True):
        ordered_pairs = math.perm(motifs.Motif(motif).n_vertices, 2)
        assert motifs.pair_weights(edges, motif).sum() == expected * ordered_pairs, motif


@pytest.mark.parametrize("name", files_of(FORESTS))
def test_forests_of_real_networks(data, name):
    edges = read_edges(data / "graphs" / name)
    for motif, expected in FORESTS[name].items():
        hierarchy = tw.from_network(edges, motif)
        assert (hierarchy.links.level.size, hierarchy.links.level.sum()) == expected, motif
        flat = tw.from_network(edges, motif, score="any")
        assert np.array_equal(flat.cut(at=1), hierarchy.cut(at=1)), motif


@pytest.mark.parametrize(
    ("pairs", "truth", "sizes", "scores"),
    [
        (
            "fake1000_pairs.csv",
            "fake1000_truth.csv",
            [292, 390, 414, 498, 603, 713],
            [0.5665, 0.8867, 0.8664, 0.7776, 0.6424, 0.4677],
        ),
        (
            "febrl3_pairs.csv.gz",
            "febrl3_truth.csv",
            [2180, 2390, 2458, 2537, 2612, 2707],
            [0.8255, 0.9405, 0.9492, 0.9338, 0.9158, 0.8889],
        ),
    ],
)
def test_record_links_in_a_triangle(data, pairs, truth, sizes, scores):
    pairs = pd.read_csv(data / "pairs" / pairs)
    truth = pd.read_csv(data / "pairs" / truth)
    hierarchy = tw.from_pairs(
        pairs.unique_id_l,
        pairs.unique_id_r,
        similarity=pairs.match_probability,
        support="triangle",
        ids=truth.unique_id,
    )
    for at, size, score in zip([0.01, 0.1, 0.5, 0.9, 0.99, 0.999], sizes, scores, strict=True):
        table = truth.assign(cluster=hierarchy.cut(at=at))
        both, found, real = (
            sum(math.comb(count, 2) for count in table.groupby(columns).size())
            for columns in (["cluster", "entity"], "cluster", "entity")
        )
        assert (table.cluster.nunique(), round(2 * both / (found + real), 4)) == (size, score)
