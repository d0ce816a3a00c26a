"""Networks and matrices in formats of their own."""

import pytest

import tanglewood as tw
from tanglewood import io


def arcs(path):
    graph = io.read_network(path)
    ids, ends = graph.ids.values.tolist(), list(zip(graph.a, graph.b, strict=True))
    ends += [pair[::-1] for pair in ends if graph.is_undirected]
    return ids, sorted({f"{ids[a]}>{ids[b]}" for a, b in ends})


@pytest.mark.parametrize(("field", "cell"), [("real", "1.55D+01"), ("integer", "15.5")])
def test_matrix_market_values_are_read_to_their_end(written, field, cell):
    text = f"%%MatrixMarket matrix coordinate {field} general\n% made, today\n2 2 1\n1 2 {cell}\n"
    assert tw.from_matrix(io.read_matrix(written(text))).links.level.tolist() == [15.5]


def test_pajek_keeps_lone_vertices_and_directions(written):
    text = '*Vertices 4\n1 "a b" 0.1 0.2\n2 c\n*Arcs\n1 2 5\n*Edgeslist\n2 3\n'
    assert arcs(written(text)) == (["a b", "c", "3", "4"], ["3>c", "a b>c", "c>3"])


def test_named_ends_keep_their_direction(written):
    assert arcs(written("Target,Source\n1,2\n"))[1] == ["2>1"]


def test_repeated_labels_never_merge_vertices(written):
    text = 'graph [ node [ id 1 label "x" ] node [ id 2 label "x" ] edge [ source 1 target 2 ] ]'
    assert arcs(written(text)) == (["1", "2"], ["1>2", "2>1"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("*Vertices 2\n*Edges\n1 3\n", "line 3: '3' is not a vertex"),
        ("*Vertices 99999999999\n", "limit"),
        ("graph [ node [ id 1 ] edge [ source 1 target 2 ] ]", "cannot be read as GML"),
        ("<graphml><graph>", "cannot be read as GraphML"),
        ("%%MatrixMarket matrix coordinate pattern general\n2 3 1\n1 2\n", "square"),
        ("%%MatrixMarket matrix coordinate pattern general\n2 2 2\n1 2\n", "cannot be read"),
        ("% bip unweighted\n1 1\n2 1\n", "line 1: KONECT"),
        ('<graphml><graph><node id="a"><graph/></node></graph></graphml>', "nested"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 0,5\n", "line 3.*comma"),
        ("0 1 1 0\n1 0 1 0\n1 1 0 1\n0 0 1 0\n", "adjacency matrix"),
    ],
)
def test_bad_networks_are_refused(written, content, message):
    with pytest.raises(ValueError, match=message):
        arcs(written(content))
