"""Tables with rows or columns that are not data, and options that must agree."""

import re
from pathlib import Path

import pandas as pd
import pytest

from tanglewood._tables import text_tables
from tanglewood._tables.input_files import Source

NETWORK, PAIRS = "network - --at 1", "pairs - --distance d --at 1"


@pytest.mark.parametrize(
    ("line", "text", "message"),
    [
        (NETWORK, "source,target,w\na,b,1\nb,c,1\nTotal,2,2\n", "looks like a total"),
        (NETWORK, "source,target\n(id),(id)\na,b\nb,c\n", "line 2.*row of units"),
        (NETWORK, "source,target,w\n-,-,kg\na,b,1\nb,c,1\n", "line 2.*row of units"),
        (PAIRS, "a,b,d\nx,y,1\ny,z,2\nTotal,Total,3\n", "looks like a total"),
        ("points - --at 1", "id,x\na,1\nb,2\nMean,1.5\n", "looks like a total"),
        (NETWORK, "a\tpp\tb\nb\tpp\tc\nc\tpp\ta\n", "--columns"),
        (PAIRS, "id,p,q,d\n1,x,y,1\n2,y,z,1\n", "--columns"),
        (NETWORK, ",a,b,c\na,0,2,1\nb,2,0,1\nc,1,1,0\n", "adjacency matrix"),
        (NETWORK, ("0," * 399 + "1\n") * 400, "adjacency matrix"),
        (NETWORK, "0 1 1\n1 0 0\n1 0 0\n", "adjacency matrix"),
        (NETWORK, "0 1 0\n0 0 1\n1 0 0\n", "adjacency matrix"),
        (NETWORK, "a,b,c\n0,1,1\n1,0,0\n1,0,0\n", "adjacency matrix"),
        (NETWORK, "a,0,1,1\nb,1,0,0\nc,1,0,0\n", "adjacency matrix"),
        ("pairs - --similarity 3", "0 1 1\n1 0 0\n1 0 0\n", "adjacency matrix"),
        ("pairs - --distance 3", "0 4 2 7\n4 0 3 1\n2 3 0 5\n7 1 5 0\n", "tanglewood matrix"),
        (NETWORK, "source,target\nname,name\na,b\nb,c\n", "line 2.*row of units"),
        (NETWORK, "source,target\nperson,person\n1,2\n2,3\n", "line 2.*row of units"),
        (NETWORK, "source,target,w\ngene,gene,kg\ng1,g2,1\ng2,g3,1\n", "line 2.*row of units"),
        ("points - --at 1", "id,x,y\n,m,m\na,1,2\nb,2,2\n", "line 2.*row of units"),
        ("profiles - --at 1", "id,x,y\ntext,allele,allele\na,1,2\nb,2,2\n", "row of units"),
        ("points - --at 1", "id,lat,lon\na,60,1\nb,60,2\n", "--metric great_circle"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_not_data_is_refused(command, line, text, message):
    assert re.search(message, command(line, status=2, stdin=text.encode()).err)


@pytest.mark.parametrize(
    ("line", "text", "names"),
    [
        (NETWORK, "Id,Source,Target\n1,a,b\n2,b,c\n3,c,a\n", ["a"] * 3),
        (NETWORK, "source,kind,target\na,pp,b\nb,pp,c\nc,pp,a\n", ["a"] * 3),
        (NETWORK, "source,target\na,total\na,b\ntotal,b\n", ["a"] * 3),
        (NETWORK, "source,target\n(a),(b)\n(b),(c)\n(c),(a)\n", ["(a)"] * 3),
        (PAIRS, "id1,name1,id2,name2,d\n1,x,2,y,1\n2,y,3,z,1\n", ["1"] * 3),
        (PAIRS, "a,b,from,to,d\nx,y,2020,2021,1\ny,z,2020,2022,1\n", ["x"] * 3),
        ("points - --at 1", "id,x\n007,0\n7,1\nNA,3\n1e3,9\n", ["007", "007", "NA", "1e3"]),
        (f"{PAIRS} --missing ''", "a,b,d\n007,NA,1\n7,1e3,1\n", ["007", "1e3", "1e3", "007"]),
        (f"{PAIRS} --missing=NULL", "a,b,d\nDE,NA,1\nNA,US,1\n", ["DE"] * 3),
        ("profiles - --at 1", ",id,x,y\n0,7,1,1\n1,8,1,2\n", ["7"] * 2),
        (PAIRS, "a,b,d\n1.0,2.0,1\n2.0,3,1\n", ["1.0"] * 3),
        (NETWORK, "sep=,\nsource,target\na,b\nb,c\nc,a\n", ["a"] * 3),
        (NETWORK, "Report,\nof May,\n,\nsource,target\na,b\nb,c\nc,a\n", ["a"] * 3),
        (NETWORK, "1 2 3\n2 3 4\n3 1 5\n", ["1"] * 3),
        ("points - --at 1 --metric euclidean", "id,lat,lon\na,60,1\nb,60,2\n", ["a"] * 2),
        ("profiles - --at 1", "id,x,y\nref,INF-1,INF-2\ns1,1,2\ns2,1,2\n", ["ref"] * 3),
        ("profiles - --at 1", "id,ST,x,y,Year\na,1,1,1,2020\nb,2,1,2,2021\n", ["a"] * 2),
    ],
)
def test_the_right_columns_and_rows_are_used(command, line, text, names):
    assert command(line, stdin=text.encode()).table["cluster_1"].tolist() == names


@pytest.mark.parametrize(
    "line", ["pairs in.csv --distance d", "network in.csv --motif edge", "matrix in.csv"]
)
@pytest.mark.parametrize(
    ("one", "other", "end", "cause"),
    [
        ("1", "20", "NA", "missing value"),
        ("S1", "S20", "nan", "missing value"),
        ("0a1b2c3d", "ffe01234", "None", "missing value"),
        ("ann", "bob", "NULL", "missing value"),
        ("ann", "bob", "#N/A", "missing value"),
        ("zo\u00eb", "bob", "zoe\u0308", "another item"),
        ("3", "4", "3.0", "than '3'"),
        ("100000", "4", "1e+05", "than '100000'"),
        ("3", "4", "1.23457E+11", "spreadsheet rounded"),
    ],
)
def test_a_false_end_is_refused_with_its_line(command, line, one, other, end, cause):
    rows = [f"{one},{other},9"] * 20 + [f"{one},{end},1", f"{other},{end},1"]
    Path("in.csv").write_text("\n".join(["source,target,d", *rows]), encoding="utf-8")
    found = command(f"{line} --at 1", status=2)
    assert re.search(f"in.csv, line 22: the end '{re.escape(end)}' .*{cause}.*--items", found.err)


def test_a_false_end_is_found_in_any_part_and_behind_its_source(command):
    Path("parts").mkdir()
    for name, last in (("a", "2"), ("b", "NA")):
        frame = pd.DataFrame([["x", "1", "y", last, 1.0]], columns=list("satbd"))
        frame.to_parquet(f"parts/{name}.parquet")
    found = command("pairs parts --columns 1-4 --distance d --at 1", status=2)
    assert "b.parquet, row 1: the end 'NA'" in found.err


def test_a_listed_id_is_real(command):
    Path("items.csv").write_text("id\n1\n2\nNA\n1.0\n")
    found = command(f"{PAIRS} --items items.csv --save h.tw", stdin=b"a,b,d\n1,NA,1\n2,1.0,1\n")
    assert found.table["cluster_1"].tolist() == ["1", "1.0", "1", "1.0"]
    assert command(f"{PAIRS} --add-to h.tw", stdin=b"a,b,d\nNA,2,1\n").counts == [1]
    assert "'2.0'" in command(f"{PAIRS} --add-to h.tw", status=2, stdin=b"a,b,d\n5,2.0,1\n").err


def test_ids_that_a_workbook_rounded_are_refused(command):
    pd.DataFrame({"a": [1, 2], "b": [1.23456789012345e18] * 2, "d": 1}).to_excel(
        "p.xlsx", index=False
    )
    assert "row 2: the end" in command("pairs p.xlsx --distance d --at 1", status=2).err


def test_whole_floats_in_parquet_are_the_same_ids(command):
    pd.DataFrame({"a": [1, 2, 3], "b": [2.0, 3.0, 1.0]}).to_parquet("edges.parquet")
    assert command("network edges.parquet --at 1").table["cluster_1"].tolist() == ["1"] * 3


def test_no_part_of_a_folder_is_passed_over(command, has_symlinks):
    if not has_symlinks:
        pytest.skip("needs symbolic links")
    for folder, row in (("parts", "x,y,1"), ("elsewhere", "y,z,1")):
        Path(folder).mkdir()
        Path(folder, "a.csv").write_text(f"a,b,d\n{row}\n")
    Path("parts/more").symlink_to("../elsewhere")
    line = "pairs parts --distance d --at 1"
    assert command(line).table["id"].tolist() == ["x", "y", "z"]
    assert "would overwrite" in command(f"{line} -o elsewhere/a.csv", status=2).err
    Path("parts/b.csv.7z").touch()
    assert "b.csv.7z may hold data" in command(line, status=2).err
    Path("parts/_delta_log").mkdir()
    assert "deleted rows" in command(line, status=2).err


def test_a_missing_marker_names_no_cluster(command):
    Path("old.csv").write_text("ID,Cluster 1\n1,NA\n2,NA\n3,30\n4,40\n")
    found = command(f"{PAIRS} --previous old.csv", stdin=b"a,b,d\n1,2,1\n3,4,4\n")
    assert found.table["cluster_1"].tolist() == ["1", "1", "30", "40"]


def test_a_total_in_a_previous_table_is_skipped_unless_it_is_an_item(command):
    Path("old.csv").write_text("id,cluster_1\nx,A\ntotal,B\n")
    line = f"{PAIRS} --previous old.csv"
    assert command(line, stdin=b"a,b,d\nx,total,2\n").table["cluster_1"].tolist() == ["B", "A"]
    assert "total and is skipped" in command(line, stdin=b"a,b,d\nx,y,2\n").err


def test_an_item_is_not_lost_as_a_header(command):
    Path("old.csv").write_text("Ann,cluster\nbob,blue\n")
    found = command(f"{PAIRS} --previous old.csv", status=2, stdin=b"a,b,d\nAnn,bob,2\n")
    assert "'Ann' is an item" in found.err


def test_minkowski_takes_its_power(command):
    Path("p.csv").write_text("x,y\n0,0\n3,4\n")  # 91 ** (1 / 3) is 4.498
    assert command("points p.csv --metric minkowski --p 3 --at 4.4,4.5 --save h.tw").counts == [
        2,
        1,
    ]
    command("verify h.tw p.csv")


def test_units_and_totals_in_a_table_of_items(command):
    pairs = b"a,b,d\nx,y,1\n"
    Path("items.csv").write_text("id,n\n(text),(count)\nx,1\ny,1\n")
    assert "row of units" in command(f"{PAIRS} --items items.csv", status=2, stdin=pairs).err
    Path("items.csv").write_text("id,n\nx,1\ny,1\nTotal,2\n")
    assert "looks like a total" in command(f"{PAIRS} --items items.csv", status=2, stdin=pairs).err


def test_row_numbers_before_the_previous_ids_are_not_ids(command):
    Path("old.csv").write_text(",id,cluster_1\n0,1,A\n1,2,A\n2,3,B\n")
    found = command(f"{PAIRS} --previous old.csv", stdin=b"a,b,d\n1,2,1\n2,3,4\n")
    assert found.table["cluster_1"].tolist() == ["A", "A", "B"]


def test_small_communities_are_left_out(command):
    edges = b"1,2\n2,3\n3,1\n4,5\n4,6\n4,7\n5,6\n5,7\n6,7\n"
    found = command("network - --auto --min-size 4", stdin=edges)
    assert found.table["cluster"].tolist() == [""] * 3 + ["4"] * 4


def test_seven_rows_read_three_at_a_time_give_seven_results(command, monkeypatch):
    def three_at_a_time(source, start):
        lines = "".join(whole(source, start)).splitlines(keepends=True)
        return ("".join(lines[at : at + 3]) for at in range(0, len(lines), 3))

    whole = Source.chunks
    monkeypatch.setattr(text_tables, "_CELLS_PER_COLUMN", 1)
    monkeypatch.setattr(Source, "chunks", three_at_a_time)
    ids = ["007", "7", "NA", "1e3", "it's (x):1", str(2**63 - 1), "z"]
    rows = "".join(f"{name},{x}\n" for name, x in zip(ids, [0, 2, 4, 5, 7, 9, 10], strict=True))
    table = command("points - --at 1", stdin=f"id,x\n{rows}".encode()).table
    assert table["id"].tolist() == ids
    assert table["cluster_1"].tolist() == [ids[at] for at in (0, 1, 3, 3, 4, 5, 5)]
