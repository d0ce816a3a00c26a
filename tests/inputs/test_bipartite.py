"""Networks whose two sides may use the same ids."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import tanglewood as tw

BOUGHT = np.array([[1, 1, 0, 0, 0], [1, 1, 1, 0, 0], [0, 0, 1, 1, 1], [0, 0, 0, 1, 1]])
EDGES = np.argwhere(BOUGHT)
GROUPS = [{(0, 0), (0, 1), (1, 0), (1, 1)}, {(0, 2), (0, 3), (1, 3), (1, 4)}, {(1, 2)}]


@pytest.mark.parametrize(
    "G",
    [
        EDGES,
        EDGES[::-1].tolist(),
        pd.DataFrame(EDGES, columns=["user_id", "item_id"]),
        BOUGHT,
        BOUGHT * 2.5,
        sparse.csr_array(BOUGHT),
    ],
)
def test_each_form_gives_the_same_sides(G):
    h = tw.from_network(G, "C4", bipartite=True)
    assert h.groups(at=1) == GROUPS
    assert tw.verify(h, G).n_items == 9
    assert tw.motifs.pair_weights(G, "C4", bipartite=True).sum() == 24
    assert len(tw.communities(G, "C4", bipartite=True)) == 2


def test_the_sides_may_have_ids_of_different_types(tmp_path):
    h = tw.from_network([(f"u{a}", b) for a, b in EDGES.tolist()], "C4", bipartite=True)
    assert h.merge_level((0, "u0"), (1, 1)) == 1
    h.save(tmp_path / "h.tw")
    assert tw.load(tmp_path / "h.tw") == h


def test_ids_add_vertices_with_no_edge():
    ids = [(side, one) for side in (1, 0) for one in range(6)]
    h = tw.from_network(EDGES, "C4", bipartite=True, ids=ids)
    assert (h.ids.tolist(), h.groups(at=1, min_size=2)) == (ids, GROUPS[:2])


@pytest.mark.parametrize(
    ("name", "head"),
    [
        ("out.shop", "% bip unweighted\n% 10 4 5\n"),
        ("shop.mtx", "%%MatrixMarket matrix coordinate pattern general\n4 5 10\n"),
    ],
)
def test_files_of_two_sides_need_the_option(written, name, head):
    path = written(head + "".join(f"{a} {b}\n" for a, b in EDGES + 1), name)
    with pytest.raises(ValueError, match="give bipartite=True"):
        tw.io.read_network(path)
    h = tw.from_network(tw.io.read_network(path, bipartite=True), "C4")
    assert [{(side, int(one) - 1) for side, one in ids} for ids in h.groups(at=1)] == GROUPS
    assert h.origin["bipartite"]


@pytest.mark.parametrize(
    ("G", "omega", "message"),
    [
        (EDGES, "triangle", "no bipartite network has a triangle"),
        (EDGES, ["C5", "K4"], "odd cycle"),
        (nx.cycle_graph(4), "C4", "vertices are distinct already"),
        (pd.DataFrame(BOUGHT[:, 2:], columns=list("pqr")), "C4", "matrix of two sides"),
        (np.column_stack([EDGES, np.full(10, 5)]), "C4", "shape"),
    ],
)
def test_what_stops(G, omega, message):
    with pytest.raises(ValueError, match=message):
        tw.from_network(G, omega, bipartite=True)


def test_two_columns_of_zeros_and_ones_are_a_matrix_only_if_boolean():
    cells = np.array([[1, 1], [1, 1], [0, 1]])
    h = tw.from_network(cells.astype(bool), "C4", bipartite=True)
    assert h.groups(at=1) == [{(0, 0), (0, 1), (1, 0), (1, 1)}, {(0, 2)}]
    with pytest.raises(ValueError, match="a matrix or a list of edges"):
        tw.from_network(cells, "C4", bipartite=True)


def test_half_of_an_id_is_answered_with_a_whole_one():
    with pytest.raises(ValueError, match="two parts, as in 0-__-0"):
        tw.from_network(EDGES, "C4", bipartite=True).why(1, 2)
