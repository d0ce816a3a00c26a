import numpy as np
import pytest

from tanglewood.files.networks import read_network
from tanglewood.files.profiles import allele_blocks, read_fasta


def alleles(source):
    with source:
        (names, calls), *_ = allele_blocks(source, {"LNF", "-", ""})
    return names, calls


def arcs(source):
    with source:
        graph, ids, *_ = read_network(source, None)
    return ids, sorted({f"{ids[a]}>{ids[b]}" for a, b in zip(graph.row, graph.col, strict=True)})


@pytest.mark.parametrize("header", ["", "#ST\tabcZ\tadk\n", "id\t1\t2\n", "\tabcZ\tadk\n"])
def test_integer_alleles_never_become_text(opened, header):
    names, calls = alleles(opened(header + "007\t1\t0\n8\t3\t4\n"))
    assert (names, calls.dtype, calls.tolist()) == (["007", "8"], np.int64, [[1, 0], [3, 4]])


def test_codes_and_empty_calls_are_passed_on(opened):
    names, calls = alleles(opened("a\tLNF\tINF-2\t\nb\t1\t*2\t7\n"))
    assert (names, calls.tolist()) == (["a", "b"], [["LNF", "INF-2", ""], ["1", "*2", "7"]])


def test_marked_columns_are_not_loci(opened):
    with pytest.warns(UserWarning, match="not loci: #year"):
        assert alleles(opened("#ST\tx\t#year\ty\na\t1\t2020\t2\n"))[1].tolist() == [[1, 2]]


def test_a_short_profile_is_not_padded(opened):
    with pytest.raises(ValueError, match="line 3"):
        alleles(opened("id\tx\ty\tz\na\t1\t2\t3\nb\t1\t2\nc\t1\t2\t3\n"))


def test_fasta(opened):
    with opened(">a first\r\nAC\r\ngt\r\n\r\n>b\r\nAC-T") as source:
        assert read_fasta(source) == (["a", "b"], ["ACgt", "AC-T"])
    with opened(">a\nACGT\n>b\nAC\n") as source, pytest.raises(ValueError, match="b has 2 letters"):
        read_fasta(source)


def test_pajek_keeps_lone_vertices_and_directions(opened):
    text = '*Vertices 4\n1 "a b" 0.1 0.2\n2 c\n*Arcs\n1 2 5\n*Edgeslist\n2 3\n'
    assert arcs(opened(text)) == (["a b", "c", "3", "4"], ["3>c", "a b>c", "c>3"])


def test_repeated_labels_never_merge_vertices(opened):
    text = 'graph [ node [ id 1 label "x" ] node [ id 2 label "x" ] edge [ source 1 target 2 ] ]'
    with pytest.warns(UserWarning, match="labels repeat"):
        assert arcs(opened(text)) == (["1", "2"], ["1>2", "2>1"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("*Vertices 2\n*Edges\n1 3\n", "line 3: '3' is not a vertex"),
        ("*Vertices 99999999999\n", "limit"),
        ("graph [ node [ id 1 ] edge [ source 1 target 2 ] ]", "cannot be read as GML"),
        ("<graphml><graph>", "cannot be read as GraphML"),
        ("%%MatrixMarket matrix coordinate pattern general\n2 3 1\n1 2\n", "square"),
        ("%%MatrixMarket matrix coordinate pattern general\n2 2 2\n1 2\n", "cannot be read"),
        ("0 1 1 0\n1 0 1 0\n1 1 0 1\n0 0 1 0\n", "adjacency matrix"),
    ],
)
def test_bad_networks_are_refused(opened, content, message):
    with pytest.raises(ValueError, match=message):
        arcs(opened(content))
