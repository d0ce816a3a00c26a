"""Files that could be misread without a word, and stops whose advice must lead to the answer."""

import io
import re
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tanglewood as tw

FAR = 3.4028235e38
LINKS = pd.DataFrame({"from": ["a", "b"], "to": ["b", "c"], "d": [1.0, 5.0]})
PAIRS = "--distance d --at 1"


def followed(command, line):
    """Run a command that must stop, and then run it with the first options that it advises."""
    error = command(line, status=2).err.splitlines()[-1]
    options = re.search(r"give ((?:--[a-z-]+ (?:(?!--|to )\S*\w ?)?)+)", error)[1].strip()
    line = re.sub(r" --ignore \S+", "", line) if "--ignore" in options else line
    return command(f"{line} {options}")


@pytest.mark.parametrize("name", ["NO", "uv_index", "key", "bid", "row", "strain", "Nr."])
@pytest.mark.parametrize("is_first", [True, False])
def test_numbers_under_a_doubtful_name_are_never_taken_for_ids(command, name, is_first):
    frame = pd.DataFrame({name: [1, 50, 100, 7], "CO": [10, 11, 12, 13]})
    frame = frame if is_first else frame.iloc[:, ::-1]
    frame.to_csv("f.csv", index=False)
    for one in (frame, pl.from_pandas(frame)):
        with pytest.raises(ValueError, match="is named like an id"):
            tw.from_points(one)
    assert re.search("--ignore .*--columns.*--id ", command("points f.csv", status=2).err)
    assert command(f"points f.csv --at 9 --columns {name},CO").groups == "0 3|1|2"
    assert command(f"points f.csv --at 1 --id {name}").groups == "1 100 50 7"
    assert tw.from_points(frame + 0.5).groups(at=9) == [{0, 3}, {1}, {2}]


@pytest.mark.parametrize(
    "name", ["ID", "sample_id", "geonameid", "sample", "Sample No", "IID", "index"]
)
def test_numbers_under_an_unmistakable_name_are_ids(name):
    assert tw.from_points(pd.DataFrame({name: [7, 3], "x": [0, 1]})).ids.tolist() == [7, 3]


def test_a_locus_with_a_doubtful_name_is_not_lost(command):
    frame = pd.DataFrame({"sample": ["a", "b"], "adk": [1, 1], "gid": [1, 2]})
    frame.to_csv("f.csv", index=False)
    assert "gid" in command("profiles f.csv", status=2).err
    assert command("profiles f.csv --at 0 --columns adk,gid").groups == "a|b"
    with pytest.raises(ValueError, match="not named like the loci: gid"):
        tw.from_profiles(frame[["gid", "adk"]])
    assert tw.from_profiles(pd.DataFrame({"ST": [7, 3], "adk": [1, 1]})).ids.tolist() == [7, 3]


@pytest.mark.parametrize("end", ["\n", " \n", "\r\n"])
def test_a_line_of_sizes_shows_that_each_vector_follows_its_name(command, end):
    Path("f").write_text(
        "4 2\n" + end.join(["10 1 0", "900 1.0 0.1", "12 0.0 1.0", "905 0.1 1.0", ""])
    )
    assert command("points f --linkage average --n-clusters 2").groups == "10 900|12 905"
    assert list(tw.io.read_points("f").ids) == ["10", "900", "12", "905"]
    assert "'4 2' has 2 cells" in command("network f", status=2).err  # it may be an edge


@pytest.mark.parametrize(
    "line", [f"pairs t {PAIRS}", "network t --at 1", "points t --id from --columns d"]
)
def test_a_null_in_the_path_of_a_partition_is_no_id(command, line):
    LINKS.assign(**{"from": [None, "b"]}).to_parquet("t", partition_cols=["from"])
    assert "column 'from' is empty, where an id is needed" in command(line, status=2).err


@pytest.mark.parametrize(
    ("marker", "name"),
    [
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/00001-a.metadata.json", "Iceberg"),
        ("_delta_log/0.json", "Delta"),
    ],
)
@pytest.mark.parametrize("given", ["lake", "lake/t", "lake/t/data", "lake/t/data/day=1"])
def test_a_table_that_keeps_old_rows_is_refused(command, marker, name, given):
    Path("lake/t/data/day=1").mkdir(parents=True)
    LINKS.to_parquet("lake/t/data/day=1/a.parquet")
    assert command(f"pairs {given} {PAIRS}").groups == "a b|c"
    Path("lake/t", marker).parent.mkdir()
    Path("lake/t", marker).write_text("{}")
    assert f"{name} table" in command(f"pairs {given} {PAIRS}", status=2).err


@pytest.mark.parametrize("padding", [-1, 2**32 - 1])
def test_the_padding_of_a_search_index_is_no_item(command, padding):
    a, b, d = [0, 0, 2, 2], [1, padding, 3, padding], np.float32([0.01, FAR, 0.02, FAR])
    frame = pd.DataFrame({"a": a, "b": b, "d": d})
    frame.to_csv("f.csv", index=False)
    frame.to_parquet("f.parquet")
    Path("items").write_text(f"id\n0\n1\n2\n3\n{padding}\n")
    for name, place in (("f.csv", "line 3"), ("f.parquet", "row 2")):
        for line in (f"pairs {name} {PAIRS}", f"network {name}"):
            assert (
                f"{place}: the end '{padding}' is how a search index pads"
                in command(line, status=2).err
            )
        assert len(command(f"pairs {name} {PAIRS} --items items").table) == 5
    for build in (
        lambda: tw.from_pairs(frame, distance="d"),
        lambda: tw.from_pairs(a, b, distance=d),
        lambda: tw.from_pairs(np.array(a), np.array(b), similarity=-d),
        lambda: tw.from_pair_batches([(a, b, d)]),
        lambda: tw.communities(np.c_[a, b]),
    ):
        with pytest.raises(ValueError, match="search index pads"):
            build()
    assert len(tw.from_pairs(a, b, distance=d, ids=[0, 1, 2, 3, padding])) == 5
    assert len(tw.from_pairs(a, b, distance=[1, 2, 3, 4])) == 5  # its scores show it to be real


def test_minus_one_is_an_id_among_other_negative_ones(command):
    assert command(f"pairs - {PAIRS}", stdin=b"a,b,d\n-1,-2,1\n0,-1,5\n").groups == "-1 -2|0"


@pytest.mark.parametrize("counters", ["idx1,idx2", "index_a,index_b", "row_1,row_2"])
@pytest.mark.parametrize("ends", ["id1,id2", "name_a,name_b", "query,reference", "genome1,genome2"])
def test_ids_are_the_ends_and_not_their_places_in_a_list(command, counters, ends):
    Path("f").write_text(f"{counters},{ends},d\n0,1,a,b,1\n1,2,b,c,5\n")
    if "genome" in ends:
        assert followed(command, f"pairs f {PAIRS}").groups == "a b|c"
    else:
        assert command(f"pairs f {PAIRS}").groups == "a b|c"
        assert tw.from_pairs(pd.read_csv("f"), distance="d").ids.tolist() == ["a", "b", "c"]


@pytest.mark.parametrize(
    "nodes", [[("a", 1), ("b", 1), ("c", 2)], [((0, 1), 2), ((0, 2), 2), ((1, 1), 0)]]
)
@pytest.mark.parametrize("sep", [" ", ",", "\t", ";"])
@pytest.mark.parametrize("data", [False, True, ["weight"]])
def test_tuples_as_networkx_writes_them(command, nodes, sep, data):
    G = nx.complete_graph(nodes)
    nx.set_edge_attributes(G, 0.5, "weight")
    nx.write_edgelist(G, "f", delimiter=sep, data=data)
    assert command("network f --at 1").groups == " ".join(sorted(map(str, nodes)))


def test_tuples_without_quotes(command):
    found = command("network - --at 1", stdin=b"(a, 1) (b, 1)\n(b, 1) (c, 2)\n(c, 2) (a, 1)\n")
    assert found.groups == "(a, 1) (b, 1) (c, 2)"


@pytest.mark.parametrize("banner", ["%MatrixMarket", "%%matrixmarket", "% MatrixMarket"])
def test_the_sizes_of_matrix_market_are_no_edge(command, banner):
    body = "4 4 3\n2 1 1\n3 2 1\n4 3 2\n"
    Path("f").write_text(f"{banner} matrix coordinate real symmetric\n{body}")
    assert ": 3 edges" in command("network f --at 1").err
    assert command("matrix f --at 1").groups == "1 2 3|4"
    assert "Matrix Market" in command("pairs f --distance 3", status=2).err
    Path("f.mtx").write_text(f"% no banner\n{body}")
    assert ": 3 edges" in followed(command, "network f.mtx --at 1").err


EIGENVEC = "".join(f"pop{at // 6}\t{at + 1}\t{at // 6}.0{at % 3}\t0.5\n" for at in range(12))
POPULATIONS = "1 2 3 4 5 6|10 11 12 7 8 9"
ROWS = "0,0.1,0.2\n1,0.2,0.1\n2,9.1,9.2\n3,9.2,9.1\n"


@pytest.mark.parametrize(
    ("line", "text", "expected"),
    [
        ("points f --at .1 --ignore 1", EIGENVEC, POPULATIONS),
        ("points f --at .1", EIGENVEC, POPULATIONS),
        ("points f --at .1", "pop\tIID\tPC1\tPC2\n" + EIGENVEC, POPULATIONS),
        ("points f --at 1", "group,1,1\nside,l,r\n,,\n" + ROWS, "0 1|2 3"),
        ("points f --at 1", ",a,a\n,l,r\n" + ROWS, "0 1|2 3"),
        ("points f --at 1", "group,a,a\nside,l,r\nwell,,\n" + ROWS, "0 1|2 3"),
        ("points f --at 1", "day,1,2\ngroup,a,a\nside,l,r\n" + ROWS, "0 1|2 3"),
        ("points f --at 1", "sample,ctrl,case\ngene,r1,r2\nactin,0,0\ntubulin,0,1\nmyosin,9,9\n", "actin tubulin|myosin"),
        ("profiles f --at 0", "scheme,mlst,mlst\nisolate,adk,gyrB\ns1,1,1\ns2,1,1\ns3,2,1\n", "s1 s2|s3"),
        ("points f --at 2 --columns x,y", "kind,x,y\nred,.5,0\nred,0,1.5\nblue,9,9\nblue,9,8\n", "0 1|2 3"),
        ("points f --at 1", "kind,who,x\nred,a,0\nred,b,1\nblue,c,9\n".replace("who", "name"), "a b|c"),
        ("profiles f --at 0", "farm,genome,l1\nA,g1,1\nA,g2,1\nB,g3,2\n", "g1 g2|g3"),
        ("points f --at 2", "Geneid,Chr,Strand,class,s1\ng1,c1,up,1,5\ng2,c1,down,9,6\ng3,c2,up,1,90\n", "g1 g2|g3"),
        ("points f --at 2 --ignore n", "id,n,Chr,two words,s1\ng1,0,c1,up,5\ng2,90,c1,down,6\n", "g1 g2"),
        ("profiles f --at 0", "id,ward,g001,g002,g003,g004,g005,g006,g007,bed\na,1,1,1,1,1,1,1,1,1\nb,2,1,1,1,1,1,1,1,2\n", "a b"),
    ],
    ids=lambda value: value[:24],
)  # fmt: skip
def test_the_first_advice_leads_to_the_answer_in_one_step(command, line, text, expected):
    Path("f").write_text(text)
    assert followed(command, line).groups == expected


def test_a_stop_names_every_column_at_fault_and_those_that_are_left(command):
    found = command(
        "points -", 2, b"Geneid,Chr,Strand,Length,s1\ng1,c1,up,100,5\ng2,c1,down,90,6\n"
    )
    assert re.search("'Chr' holds text.*'Strand' holds text.*leaves Length, s1", found.err)
    found = command("points - --columns x", 2, b"kind,x\nred,0\nred,1\n")
    assert re.search("'red' is given twice.*--ignore kind.*--id", found.err)
    found = command("profiles -", 2, b"id,x,y,z,food,shop\na,1,2,3,ham,big\nb,1,2,3,egg,small\n")
    assert "food, shop" in found.err


@pytest.mark.parametrize("options", ["", "--sep space"])
@pytest.mark.parametrize(
    "rows",
    [
        "a b 0.9 2.5\nb c 0.1 \nc d 0.8 1.5\n",
        "a b 0.9 \nb c 0.1 \nc d 0.8 \n",
        "a b 0.9 2.5\n" * 400 + 'b c 0.1 \n"c" d  0.8  1.5\n',
        "a b 0.9 2.5\nb c  7\nc d 0.8 1.5\n",
    ],
    ids=len,
)
def test_a_single_space_may_end_an_empty_cell(command, options, rows):
    Path("f").write_text("id1 id2 score ratio\n" + rows)
    assert (
        command(f"pairs f --similarity score --at .5 --drop-missing {options}").groups == "a b|c d"
    )


def test_a_gap_in_aligned_columns_is_not_guessed_at(command):
    text = b"id1 id2 score ratio\na   b   0.9   2.5\nb  c 7\n"
    assert "line 3" in command("pairs - --similarity score --drop-missing", 2, text).err


@pytest.mark.parametrize("header", ["collected,sample,region", "collected,tube,region"])
def test_metadata_is_matched_by_the_column_that_holds_the_ids(command, header):
    Path("m.csv").write_text(f"{header}\n,S001,West\n2025-01-25,S002,west\n")
    found = command(
        "profiles profiles_week1.tsv --at 7 --metadata m.csv --describe region,collected"
    )
    assert found.table.iloc[:2, -2:].to_numpy().tolist() == [["West", ""], ["west", "2025-01-25"]]
    assert "'West' and 'west' in the column 'region' are counted apart" in found.err
    h = tw.from_points([0, 1], ids=["S002", "S001"])
    for frame in (pd.read_csv("m.csv"), pl.read_csv("m.csv")):
        with pytest.warns(UserWarning, match="counted apart"):
            assert h.table(at=1, metadata=frame, describe="region")["region"].tolist() == [
                "west",
                "West",
            ]


def test_every_side_table_finds_its_ids_alike(command):
    Path("p.csv").write_text("id,x\na,0\nb,1\nc,5\n")
    Path("t.csv").write_text("cluster_1,tube\nb,a\nb,b\nK,c\n")
    found = command("points p.csv --at 1 --previous t.csv --truth t.csv")
    assert (found.table["cluster_1"].tolist(), "F1 1.0000" in found.err) == (["b", "b", "K"], True)
    h, frame = tw.from_points(pd.read_csv("p.csv")), pd.read_csv("t.csv")
    assert h.table(at=1, previous=frame)["cluster_1"].tolist() == ["b", "b", "K"]
    assert h.sweep(truth=frame)["f1"][0] == 1


def test_numbers_that_match_the_ids_by_chance_are_no_ids(command):
    Path("p.csv").write_text("id,x\n1,0\n2,1\n")
    Path("m.csv").write_text("tube,age\nt1,2\nt2,1\n")
    assert (
        "none of its ids" in command("points p.csv --at 1 --metadata m.csv --describe age", 2).err
    )


def arrow_file(frame, writer):
    table = pa.Table.from_pandas(frame)
    with writer(content := io.BytesIO(), table.schema) as file:
        file.write_table(table, max_chunksize=1)
    return content.getvalue()


FORMS = {
    "f.csv.zst": lambda frame: pa.compress(
        frame.to_csv(index=False).encode(), "zstd", asbytes=True
    ),
    "f.csv.lz4": lambda frame: pa.compress(frame.to_csv(index=False).encode(), "lz4", asbytes=True),
    "f.feather": lambda frame: arrow_file(frame, pa.ipc.new_file),
    "f.arrow": lambda frame: arrow_file(frame, pa.ipc.new_stream),
}


@pytest.mark.parametrize("name", FORMS)
def test_formats_that_arrow_reads(command, name):
    Path("parts").mkdir()
    for path in (name, f"parts/{name}"):
        Path(path).write_bytes(content := FORMS[name](LINKS))
    for given in (name, "parts", "-"):
        assert command(f"pairs {given} {PAIRS}", stdin=content).groups == "a b|c"
    assert command(f"matrix {name} --at 1").groups == "a b|c"
    Path(name).write_bytes(content[:-13])
    assert "cut short or damaged" in command(f"pairs {name} {PAIRS}", status=2).err


@pytest.mark.parametrize("suffix", ["zst", "lz4"])
def test_a_table_that_arrow_compresses_is_read_back(command, suffix):
    table = command("points points.csv --at 1 --names 'N{n}'").out
    command(f"points points.csv --at 1 --names 'N{{n}}' -o t.csv.{suffix}")
    assert command(f"points points.csv --at 1 --previous t.csv.{suffix}").out == table


def test_a_name_twice_in_parquet(command):
    pq.write_table(pa.table([["a"], [1], [2]], ["id", "x", "x"]), "f")
    assert "several columns are named 'x'" in command("points f", status=2).err


@pytest.mark.parametrize("times", ['timeformat="double"', 'timeformat="dateTime"', ""])
def test_the_times_of_a_dynamic_graph_play_no_part(command, times):
    Path("f").write_text(
        f'<gexf xmlns="http://gexf.net/1.3" version="1.3"><graph mode="dynamic" {times}><nodes><node id="a"/>'
        '<node id="b"><spells><spell end="7"/></spells></node><node id="c"/></nodes><edges><edge source="a" '
        'target="b"><spells><spell timestamp="2000.0"/></spells></edge></edges></graph></gexf>'
    )
    assert command("network f --motif edge --at 1").groups == "a b|c"


@pytest.mark.parametrize("kind", [pa.list_(pa.float32()), pa.list_(pa.float64(), 2), "text"])
@pytest.mark.parametrize("n_first", [1, 4000])
def test_a_missing_vector_is_an_item_that_is_not_compared(command, kind, n_first):
    ids = [*map(str, range(n_first)), "a", "b", "c", "d"]
    vectors = [*[None] * n_first, [0, 0], [0, 1], None, [5, 5]]
    if kind == "text":
        ids, vectors = ids[n_first - 1 :], vectors[n_first - 1 :]
        pd.DataFrame({"id": ids, "v": vectors}).to_csv("f", index=False)
    else:
        pq.write_table(pa.table({"id": ids, "v": pa.array(vectors, kind)}), "f")
    assert "--drop-missing" in command("points f --at 1", status=2).err
    found = command("points f --at 1 --drop-missing")
    assert found.table["cluster_1"].tolist()[-5:] == [ids[-5], "a", "a", "c", "d"]
    assert f"{len(ids) - 3:,} items not compared" in found.err
