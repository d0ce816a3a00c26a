"""Tables with rows or columns that are not data, and options that must agree."""

import json
import re
from pathlib import Path

import pytest

from tanglewood.files.sources import Source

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
        (PAIRS, "id,a,b,d\n1,x,y,1\n2,y,z,1\n", "--columns"),
        (NETWORK, ",a,b,c\na,0,2,1\nb,2,0,1\nc,1,1,0\n", "adjacency matrix"),
        (NETWORK, ("0," * 399 + "1\n") * 400, "adjacency matrix"),
        ("profiles - --at 1", ",id,x,y\n0,7,1,1\n1,8,1,2\n", "'id' holds ids"),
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
        ("profiles - --at 1", "id,ST,x,y,Year\na,1,1,1,2020\nb,2,1,2,2021\n", ["a"] * 2),
    ],
)
def test_the_right_columns_and_rows_are_used(command, line, text, names):
    assert command(line, stdin=text.encode()).table["cluster_1"].tolist() == names


def test_ids_that_were_saved_as_floats_are_pointed_out(command):
    assert "3.0 is not 3" in command(PAIRS, stdin=b"a,b,d\n1,3.0,1\n3,4.0,1\n").err


def test_units_and_totals_in_a_table_of_items(command):
    pairs = b"a,b,d\nx,y,1\n"
    Path("items.csv").write_text("id,n\n(text),(count)\nx,1\ny,1\n")
    assert "row of units" in command(f"{PAIRS} --items items.csv", status=2, stdin=pairs).err
    Path("items.csv").write_text("id,n\nx,1\ny,1\nTotal,2\n")
    assert "looks like a total" in command(f"{PAIRS} --items items.csv", stdin=pairs).err


def test_row_numbers_before_the_previous_ids_are_not_ids(command):
    Path("old.csv").write_text(",id,cluster_1\n0,1,A\n1,2,A\n2,3,B\n")
    found = command(f"{PAIRS} --previous old.csv", stdin=b"a,b,d\n1,2,1\n2,3,4\n")
    assert found.table["cluster_1"].tolist() == ["A", "A", "B"]


def test_small_communities_are_left_out(command):
    edges = b"1,2\n2,3\n3,1\n4,5\n4,6\n4,7\n5,6\n5,7\n6,7\n"
    found = command("network - --auto --min-size 4", stdin=edges)
    assert found.table["cluster"].tolist() == [""] * 3 + ["4"] * 4


@pytest.mark.parametrize(
    "cut", ["--auto", "--max-size 2", "--min-size 2 --at 1", "--previous old.csv --at 1"]
)
def test_a_report_that_differs_from_the_table_says_so(command, cut):
    Path("old.csv").write_text("id,cluster_1\n0,A\n")
    found = command(f"points - {cut} --report r.html", stdin=b"0\n1\n3\n7\n15\n31\n")
    assert f"differ from the table, which follows {cut.split()[0]}\n" in found.err


def test_a_report_opens_at_the_level_that_gives_the_count(command):
    found = command("points - --n-clusters 2 --report r.html", stdin=b"0\n1\n3\n7\n")
    (thresholds,) = re.findall(r'"thresholds":(\[.*?\])', Path("r.html").read_text("utf-8"))
    assert (list(map(float, json.loads(thresholds))), "warning" in found.err) == ([2], False)


def test_seven_rows_read_three_at_a_time_give_seven_results(command, monkeypatch):
    def three_at_a_time(source, start):
        lines = [line for chunk in whole(source, start) for line in chunk]
        return (lines[at : at + 3] for at in range(0, len(lines), 3))

    whole = Source.chunks
    monkeypatch.setattr(Source, "chunks", three_at_a_time)
    ids = ["007", "7", "NA", "1e3", "it's (x):1", str(2**63 - 1), "z"]
    rows = "".join(f"{name},{x}\n" for name, x in zip(ids, [0, 2, 4, 5, 7, 9, 10], strict=True))
    table = command("points - --at 1", stdin=f"id,x\n{rows}".encode()).table
    assert table["id"].tolist() == ids
    assert table["cluster_1"].tolist() == [ids[at] for at in (0, 1, 3, 3, 4, 5, 5)]
