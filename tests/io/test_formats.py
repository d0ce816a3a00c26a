"""The less common features of each format are read as meant, or refused with their cause."""

import zipfile
from pathlib import Path

import pandas as pd
import pytest

import tanglewood as tw

PLACES = pd.DataFrame({"station": [5, 90, 700], "x": [0.0, 0.0, 9.0], "y": [0.0, 1.0, 9.0]})


def test_an_index_in_parquet_is_never_a_coordinate(command):
    PLACES.set_index("station").to_parquet("one.parquet")
    assert command("points one.parquet --at 1").table["cluster_1"].tolist() == ["5", "5", "700"]
    PLACES.assign(site=[1, 40, 1]).set_index(["site", "station"]).to_parquet("two.parquet")
    assert "site, station" in command("points two.parquet --at 1", status=2).err
    table = command("points two.parquet --id station --at 1").table
    assert table["cluster_1"].tolist() == ["5", "5", "700"]


def test_an_index_in_parquet_is_an_end_only_if_that_is_plain(command):
    pairs = pd.DataFrame({"row": [40, 90], "p": [1, 2], "q": [2, 3], "d": [1.0, 5.0]})
    pairs.set_index("row").to_parquet("one.parquet")
    assert "is an index" in command("pairs one.parquet --distance d", status=2).err
    pairs.set_index(["p", "q"]).to_parquet("two.parquet")
    table = command("pairs two.parquet --distance d --at 1").table
    assert table["cluster_1"].tolist() == ["1", "1", "3"]


def test_a_column_of_lists_gives_coordinates(command):
    rows = pd.DataFrame(
        {"id": list("abc"), "e": [[0.0, 0.0], [3.0, 4.0], [3.0, 4.0]], "z": [0, 0, 7]}
    )
    rows.to_parquet("e.parquet")
    command("points e.parquet --save e.tw")
    assert tw.load("e.tw").links.level.tolist() == [5, 7]
    assert "holds lists" in command("pairs e.parquet --columns id,z --distance e", status=2).err
    rows.assign(e=[[0.0, 0.0], [1.0], [2.0, 3.0, 4.0]]).to_parquet("e.parquet")
    assert "row 2: column 'e' holds '[1.0]'" in command("points e.parquet", status=2).err


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        ("3\nEcoli 12\nSalm 7    1.0\nList 9    2.0 3.0\n", ["Ecoli 12", "Salm 7", "List 9"]),
        (
            "3\nStrain 1  0 1 2\nStrain 2  1 0 3\nStrain 3  2 3 0\n",
            ["Strain 1", "Strain 2", "Strain 3"],
        ),
        (
            "3\nSalmonella0 1 2\nShigella_x1 0 3\nListeria_y2 3 0\n",
            ["Salmonella", "Shigella_x", "Listeria_y"],
        ),
        ("3\nA 0 1\n2\nB 1 0\n3\nC 2 3\n0\n", ["A", "B", "C"]),
        ("3\n11 0 1\n 2\n12 1 0\n 3\n13 2 3\n 0\n", ["11", "12", "13"]),
        ("3\n4 1\n5 2 3\n", ["3", "4", "5"]),
    ],
)
def test_each_style_of_phylip(command, content, ids):
    command("matrix - --save m.tw", stdin=content.encode())
    assert tw.load("m.tw") == tw.from_matrix([1, 2, 3], ids=ids)


def test_rna_and_a_leading_comment(command):
    content = b";aligned\n>a\nACGU\n>b\nACGC\n>c\nacgt\n"
    assert command("profiles - --at 0", stdin=content).table["cluster_0"].tolist() == list("aba")


def test_gml_with_a_creator_a_comment_and_a_label_on_two_lines(command):
    Path("g.gml").write_text(
        '# a 3" disk\nCreator "x" graph [ node [ id 1 label "a\nb" ] node [ id 2 label "c" ]\n'
        "edge [ source 1 target 2 ] edge [ source 1 target 2 ] ]"
    )
    assert command("network g.gml --motif edge --at 1").table["cluster_1"].tolist() == ["a b"] * 2


@pytest.mark.parametrize(
    ("words", "content", "cause"),
    [
        ("profiles", ">a\nMKLVAGTEEW\n>b\nMRLVAGTDEW\n", "proteins"),
        ("profiles", "2 8\na ACGTACGT\nb ACGTACGA\n", "as FASTA"),
        (
            "points",
            "%%MatrixMarket matrix coordinate real general\n3 2 1\n2 1 1\n",
            "Matrix Market",
        ),
        ("matrix", "#NEXUS\nbegin trees;\ntree t = (a:1,b:2);\nend;\n", "NEXUS"),
        ("matrix", ',"a\nb",c\n"a\nb",0,1\nc,1,0\n', "line 1: a quoted name"),
        ("matrix", "id,a,b,c,note\na,0,1,2,x\nb,1,0,3,y\nc,2,3,0,z\n", "'note' has no row"),
        (
            "network",
            '<graphml><graph>\n<node id="a"/><edge source="a"/></graph></graphml>',
            "an edge lacks",
        ),
    ],
)
def test_what_would_be_misread_is_refused(command, words, content, cause):
    assert cause in command(f"{words} - --at 1", stdin=content.encode(), status=2).err


def test_an_archive_of_several_files_is_refused(command):
    with zipfile.ZipFile("two.zip", "w") as archive:
        archive.writestr("a.csv", "x\n1\n")
        archive.writestr("b.csv", "x\n1\n")
    assert "unpack it" in command("points two.zip", status=2).err
