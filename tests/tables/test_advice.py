"""Each piece of advice in an error, followed to the right answer."""

import shlex
import zipfile
from pathlib import Path

import duckdb
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse

import tanglewood as tw

POINTS, PROFILES, MATRIX = "points f --at 1", "profiles f --at 0", "matrix f --at 1"
PAIRS, EDGES = "pairs f --distance d --at 1", "network f --motif edge --at 1"
ABC = "a b|c"
XS, LINKS = "id,x\na,0\nb,1\nc,5\n", "from,to,d\na,b,1\nb,c,5\n"
CALLS, SQUARE = "id,l1,l2\na,1,2\nb,1,2\nc,3,4\n", ",a,b,c\na,0,1,5\nb,1,0,5\nc,5,5,0\n"
TAGGED = "id,ward,g001,g002,g003,g004\na,1,1,1,1,1\nb,2,1,1,1,1\nc,1,2,1,1,1\n"
SOURCED = "db_l,id_l,db_r,id_r,d\ncrm,1,web,2,1\ncrm,2,web,3,1\n"
FASTA, GLOBE = ">a\nACGT\n>b\nACGT\n>c\nTTTT\n", "id,lat,lon\na,80,0\nb,80,.03\nc,80,1.5\n"
MARKET = "%%MatrixMarket matrix coordinate real symmetric\n3 3 1\n2 1 0.5\n"
SAME = "from,to,verdict\na,b,same\n"

# A command, its files, the options that its error advises, and the clusters under those.
OPTIONS = [
    (POINTS, "id,x\né,0\n".encode("cp1252"), "--encoding cp1252", "é"),
    (POINTS, XS.encode("utf-16"), "--encoding utf-16", ABC),
    (POINTS, "id;x\na;1,100\nb;2,000\nc;5,000\n", "--decimal ,", ABC),
    (POINTS, "0,1\n0.5,1.5\n", "--header", "0"),
    (POINTS, "0,1\n0.5,1.5\n", "--no-header", "0 1"),
    (POINTS, "x\n0,5\n1,5\n5,5\n", "--sep semicolon", "0 1|2"),
    (POINTS, "Survey\na,0,0\nb,1,0\nc,5,0\n", "--skip 1", ABC),
    (POINTS, "id,x,label\na,0,1\nb,1,7\nc,5,1\n", "--ignore label", ABC),
    (POINTS, "id,x,kind\na,0,p\nb,1,q\nc,5,p\n", "--columns x", ABC),
    (POINTS, "n,x\n" + "".join(f"{at},0\n" for at in range(10)), "--id 1", "0 1 2 3 4 5 6 7 8 9"),
    (POINTS, "n,x\n" + "".join(f"{at},{at}\n" for at in range(10)), "--columns n,x", "0|1|2|3|4|5|6|7|8|9"),
    (POINTS, "id,x\na,0\nb,1\nc,NA\n", "--drop-missing", ABC),
    (f"{POINTS} --drop-missing", "id,x\na,0\nb,1\nc,lost\n", "--missing lost", ABC),
    (POINTS, GLOBE, "--metric great_circle", ABC),
    (POINTS, GLOBE, "--metric euclidean", ABC),
    (f"{POINTS} --metric great_circle", GLOBE.replace("lat,lon", "n,e"), "--columns n,e", ABC),
    (POINTS, "0,.5,5\n.5,0,5\n5,5,0\n", "--metric euclidean", "0 1|2"),
    (f"{POINTS} --metric manhattan --linkage ward", XS, "--linkage average", ABC),
    ("points f g --at 1", {"f": "id,x\n1,0\n", "g": "tag,x\n2,1\n3,5\n"}, "--id 1", "1 2|3"),
    ("points f g --at 1", {"f": "id,x\na,0\n", "g": "id,x,y\nb,1,9\nc,5,9\n"}, "--columns x", ABC),
    (f"{POINTS} --columns 2020", "7,2020\n1,0\n2,1\n3,5\n", "--header", "0 1|2"),
    (PROFILES, TAGGED, "--ignore ward", ABC),
    (PROFILES, TAGGED, "--columns 3-6", ABC),
    (PROFILES, {"f": TAGGED, "loci": "g001\ng002\n"}, "--loci loci", ABC),
    (PROFILES, "id,x,y,food\na,1,2,ham\nb,1,2,egg\nc,3,2,ham\n", "--ignore food", ABC),
    (f"{PROFILES} --min-called .5", "id,x,y,z\na,1,2,0\nb,1,lost,3\nc,3,4,4\n", "--missing lost,0", ABC),
    (PROFILES, "id,x,y,z\n" + "".join(f"{one},1,2,t{at}\n" for at, one in enumerate("abc")), "--ignore z", "a b c"),
    (PROFILES, CALLS.replace(",", ":"), "--sep :", ABC),
    (PROFILES, "sample,1,2\n", "--no-header", "sample"),
    (PROFILES, "id,x,y\na,1,0\nb,1,0\nc,2,1\n", "--min-called .5", ABC),
    (MATRIX, ",a,b,c\na,9,8,0\nb,8,9,0\nc,0,0,9\n", "--similarity", ABC),
    (MATRIX, "a,b,2\nb,c,-1\n", "--similarity", ABC),
    (MATRIX, "Distances\na 0\nb 1 0\nc 5 5 0\n", "--skip 1", ABC),
    (MATRIX, "a\nb 5\nc 1 5\n", "--skip 0", "a c|b"),
    (MATRIX, "17\n23 1\n9 5 6\n", "--row-names", "17 23|9"),
    ("matrix f --at 6 --similarity", "17\n23 30\n2 5 16\n", "--no-row-names", "0 1|2"),
    ("matrix f --at 6 --similarity", "a 9\nb 7 8\nc 1 1 9\n", "--row-names", ABC),
    ("matrix f --at 6 --similarity", "1 9 7 1\n2 7 8 1\n3 1 1 9\n", "--row-names", "1 2|3"),
    (MATRIX, "My distance matrix\n0 1 5\n1 0 5\n5 5 0\n", "--skip 1", "0 1|2"),
    (MATRIX, "Ann bob cy\n0 1 5\n1 0 5\n5 5 0\n", "--header", "Ann bob|cy"),
    (EDGES, "My network\ngene partner\nTP53 MDM2\nP21 CDK2\n", "--skip 1", "CDK2 P21|MDM2 TP53"),
    (POINTS, "Sample positions 2024\nname x y\na 0 0\nb 1 0\nc 5 0\n", "--skip 1", ABC),
    (MATRIX, SQUARE.replace("b,1,0", "b,3,0"), "--symmetrize min", ABC),
    (MATRIX, SQUARE.replace("b,1,0", "b,3,0"), "--symmetrize max", "a|b|c"),
    (MATRIX, SQUARE.replace("5", "NA"), "--drop-missing", ABC),
    ("matrix f --at 4 --similarity --linkage ward", SQUARE, "--linkage average", "a c|b"),
    (EDGES, "% bip unweighted\n1 1\n2 2\n", "--bipartite", "0-__-1 1-__-1|0-__-2 1-__-2"),
    ("pairs f --at 1", LINKS, "--distance d", ABC),
    ("pairs f --at 2", LINKS, "--similarity d", "a|b c"),
    ("pairs f --at 1", LINKS, "--ignore d", "a b c"),
    (PAIRS, "n,p,q,d\n1,a,b,1\n2,b,c,5\n", "--columns p,q", ABC),
    (PAIRS, SOURCED, "--columns db_l,id_l,db_r,id_r", "crm-__-1 web-__-2|crm-__-2 web-__-3"),
    (PAIRS, SOURCED, "--ignore db_l,db_r", "1 2 3"),
    (f"{PAIRS} --one-per-source crm", "db_l,id_l,db_r,id_r,d\ncrm,1,web,9,0\ncrm,2,web,9,1\n", "--columns 1-4", "crm-__-1 web-__-9|crm-__-2"),
    (PAIRS, LINKS.replace("c", "NA"), "--missing ''", "NA|a b"),
    (PAIRS, {"f": LINKS.replace("c", "NA"), "i": "id\na\nb\nNA\n"}, "--items i", "NA|a b"),
    (PAIRS, {"f": "from,to,d\n1,1.2E+11,1\n", "i": "id\n1\n1.2E+11\n"}, "--items i", "1 1.2E+11"),
    (PAIRS, {"f": "from,to,d\n3,3.0,5\n", "i": "id\n3\n3.0\n"}, "--items i", "3|3.0"),
    (f"{PAIRS} --verdicts v", {"f": "from,to,d\na,c,5\n", "v": SAME, "i": "id\na\nb\nc\n"}, "--items i", ABC),
    (EDGES, "p|1 p|2\np|3 p|4\np|4 p|3\n", "--sep space", "p|1 p|2|p|3 p|4"),
    (EDGES, "a b,c d\nc d,a b\n", "--sep ,", "a b c d"),
    (EDGES, "1:2\n3:4\n", "--sep :", "1 2|3 4"),
    (EDGES, "ann,bob\n", "--no-header", "ann bob"),
    (EDGES, "a\tpp\tb\nb\tpp\ta\nc\tpp\tc\n", "--columns 1,3", ABC),
    (EDGES, "0 1 1\n1 0 0\n1 0 0\n", "--columns 1,2", "0 1"),
    ("network f --auto --min-size 2", "from,to,weight\na,b,-1\nb,c,1\nc,a,1\n", "--no-weights", "a b c"),
    ("network f --auto --min-size 2", 'graph [ node [ id 1 ] node [ id 2 ] node [ id 3 ] edge [ source 1 target 2 weight "x" ] edge [ source 2 target 3 ] edge [ source 1 target 3 ] ]', "--no-weights", "1 2 3"),
]  # fmt: skip
# A command, its file, and the command that its error advises.
COMMANDS = [
    (POINTS, SQUARE, MATRIX, ABC),
    (POINTS, "0,1,5\n1,0,5\n5,5,0\n", MATRIX, "0 1|2"),
    (POINTS, FASTA, PROFILES, ABC),
    (POINTS, MARKET, MATRIX, "1 2|3"),
    (POINTS, MARKET, EDGES, "1 2|3"),
    (EDGES, "0 1 0\n1 0 0\n0 0 0\n", f"{MATRIX} --similarity", "0 1|2"),
    (MATRIX, "0,1,2,2.5\n1,0,2,2.5\n", POINTS.replace("1", "2"), "0 1"),
]
# A command, its files, some words of its error, and the files when they are changed so.
EDITS = [
    (POINTS, XS + "Total,6\n", "delete it", XS, ABC),
    (POINTS, XS + "Mean,9\n", "move it up", XS.replace("a,0", "Mean,9\na,0"), f"Mean|{ABC}"),
    (POINTS, XS.replace("a,0", "(id),(km)\na,0"), "delete it", XS, ABC),
    (EDGES, "from,to\nname,name\na,b\n", "move it down", "from,to\na,b\nname,name\n", "a b|name"),
    (POINTS, 'id,x\nb,1\n"a,0\n', 'write the mark as ""', 'id,x\nb,1\n"""a",0\n', '"a b'),
    (POINTS, 'id,x\nb,1\n"a,0\n', "close it", 'id,x\nb,1\n"a",0\n', "a b"),
    (POINTS, XS.replace("b,1", "b,1,2"), "mend it", XS, ABC),
    (POINTS, "id;x\na;0.5\nb;1,5\n", "use one mark", "id;x\na;0,5\nb;1,5\n", "a b"),
    (POINTS, "id;x\na;1,000\nb;1,002\n", "without thousands", "id;x\na;1000\nb;1002\n", "a|b"),
    (POINTS, XS.replace("5", "inf"), "drop the row", XS[:-4], "a b"),
    (POINTS, '[{"id": "a", "x": 0}]', "export it as CSV", XS, ABC),
    (PROFILES, "CLUSTAL W multiple sequence alignment\n\na ACGT\n", "as FASTA", FASTA, ABC),
    (PROFILES, "3 5\na ACGTA\nb ACGTA\nc TTTTT\n", "as FASTA", FASTA, ABC),
    (PROFILES, "##fileformat=VCFv4.2\n#CHROM\tPOS\n", "an alignment", FASTA, ABC),
    (PROFILES, FASTA.replace("TTTT", "TT"), "align", FASTA.replace("TTTT", "TTTA"), ABC),
    (PROFILES, ">a\nMEEL\n>b\nMEEL\n>c\nMEFL\n", "a letter in each cell", "id,p1,p2\na,E,L\nb,E,L\nc,F,L\n", ABC),
    (MATRIX, "#NEXUS\nbegin trees;\n", "as Newick", "((a:.5,b:.5):3,c:3);", ABC),
    (MATRIX, "(a:.5,b:.5);\n(a:1,b:1);", "one at a time", "(a:.5,b:.5);", "a b"),
    (MATRIX, "(a:.5,b c:.5);", "single quotes", "(a:.5,'b c':.5);", "a b c"),
    (MATRIX, "(a:1e308,b:1e308);", "scale", "(a:1e8,b:1e8);", "a|b"),
    (MATRIX, SQUARE.replace(",b,c", ",c,b"), "in the same order", SQUARE, ABC),
    (MATRIX, SQUARE.replace("b,1,0,5", "b,1,0"), "a cell for each column", SQUARE, ABC),
    (MATRIX, ",a,b,Sum\na,0,1,1\nb,1,0,1\nSum,1,1,0\n", "delete it", ",a,b\na,0,1\nb,1,0\n", "a b"),
    (MATRIX, MARKET.replace("0.5", "0,5"), "with a point", MARKET, "1 2|3"),
    (f"{MATRIX} --symmetrize min", ",a,b,c\na,0,0,0\nb,1,0,0\nc,5,5,0\n", "mirror the other", SQUARE, ABC),
    (f"{MATRIX} --symmetrize min", ",a,b,c\na,0,0,0\nb,1,0,0\nc,5,5,0\n", "that triangle alone", "3\na\nb 1\nc 5 5\n", ABC),
    (EDGES, '<graphml><graph><node id="a"><graph/></node></graph></graphml>', "one flat graph", '<graphml><graph><node id="a"/></graph></graphml>', "a"),
    ("network f.graph --motif edge --at 1", {"f.graph": "2 1\n2\n1\n"}, "list of edges", {"f.graph": "from,to\n1,2\n"}, "1 2"),
    (PAIRS, LINKS + "NA,c,1\nNA,a,1\n", "delete its rows", LINKS, ABC),
    (PAIRS, "from,to,d\n1,3,1\n3.0,4,1\n", "each id one way", "from,to,d\n1,3,1\n3,4,1\n", "1 3 4"),
    (f"{PAIRS} --items i", {"f": LINKS, "i": "id\na\nb\n"}, "add it to --items", {"i": "id\na\nb\nc\n"}, ABC),
    (f"{PAIRS} --items i", {"f": LINKS, "i": "zoe\na\nb\nc\n"}, "starts with id", {"i": "id\nzoe\na\nb\nc\n"}, f"{ABC}|zoe"),
    (f"{PAIRS} --items i", {"f": LINKS, "i": "id\na\nb\nc\nTotal\n"}, "delete it", {"i": "id\na\nb\nc\n"}, ABC),
    (f"{PAIRS} --previous i", {"f": LINKS, "i": "cluster_1,who\nK1,z\n"}, "one named id", {"i": "cluster_1,id\nK1,a\n"}, ABC),
    (f"{PAIRS} --previous i", {"f": LINKS, "i": "cluster_1,who,twin\nK1,a,b\nK1,b,a\n"}, "name that one id", {"i": "cluster_1,id,twin\nK1,a,b\nK1,b,a\n"}, ABC),
    (f"{PAIRS} --previous i", {"f": LINKS, "i": "a,7x\nb,7\nc,8\n"}, "starts with id", {"i": "id,cluster_1\na,7x\nb,7\nc,8\n"}, ABC),
    *(
        (f"{PAIRS} --previous i", {"f": LINKS.replace("b", "b1").replace("c", "c1"), "i": f"{title}\nb1{sep}K\nc1{sep}L\n"}, "keep one row of names", {"i": "id,cluster_1\nb1,K\nc1,L\n"}, "a b1|c1")
        for title, sep in (("Export,May\nwho,cluster_1", ","), ("Sample list\nwho cluster_1", " "))
    ),
    (f"{PAIRS} --exclude i", {"f": LINKS + "A Li,a,1\n", "i": "A Li\n"}, "a word for each", {"i": "id\nA Li\n"}, ABC),
    (f"{PAIRS} --exclude i", {"f": LINKS + "z,a,1\n", "i": "z erased\n"}, "a word for each", {"i": "id why\nz erased\n"}, ABC),
    *(
        (f"{PAIRS} --columns 1-4 --exclude i", {"f": SOURCED, "i": bare}, "named source and id", {"i": "id,source\n2,crm\n"}, "crm-__-1 web-__-2|web-__-3")
        for bare in ("2\n", "id\n2\n", "id,reason\n2,erased\n")
    ),
    (f"{PAIRS} --verdicts v", {"f": LINKS, "v": "from,to\nb,c\n"}, "add one", {"v": "from,to,verdict\nb,c,same\n"}, "a b c"),
    (f"{PAIRS} --verdicts v", {"f": LINKS, "v": SAME.replace("same", "no")}, "same, different or unsure", {"v": SAME.replace("same", "different")}, "a|b|c"),
    (f"{PAIRS} --verdicts v", {"f": LINKS, "v": SAME + "b,a,different\n"}, "drop one", {"v": SAME}, ABC),
    (f"{PAIRS} --verdicts v", {"f": LINKS, "v": SAME + "c,c,different\n"}, "drop it", {"v": SAME}, ABC),
    (f"{PAIRS} --verdicts v", {"f": LINKS, "v": SAME + "c,z,same\n"}, "drop the verdict", {"v": SAME}, ABC),
]  # fmt: skip


def put(files):
    for name, content in (files if isinstance(files, dict) else {"f": files}).items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


@pytest.fixture
def advice(command):
    """Run a command that must stop, and give its error."""
    return lambda line: command(line, status=2).err.splitlines()[-1]


@pytest.fixture
def clusters(command):
    return lambda line: command(line).groups


def short(value):
    return str(value)[:24]


@pytest.mark.parametrize(("line", "files", "options", "expected"), OPTIONS, ids=short)
def test_an_advised_option(advice, clusters, line, files, options, expected):
    put(files)
    flag = shlex.split(options)[0]
    assert flag in advice(line)
    kept = line.removesuffix(" --linkage ward") if flag == "--linkage" else line
    assert clusters(f"{kept} {options}") == expected


@pytest.mark.parametrize(("line", "files", "other", "expected"), COMMANDS, ids=short)
def test_an_advised_command(advice, clusters, line, files, other, expected):
    put(files)
    assert f"tanglewood {other.split()[0]}" in advice(line)
    assert clusters(other) == expected


@pytest.mark.parametrize(("line", "files", "words", "edited", "expected"), EDITS, ids=short)
def test_an_advised_edit(advice, clusters, line, files, words, edited, expected):
    put(files)
    assert words in advice(line)
    put(edited)
    assert clusters(line) == expected


def test_a_column_by_its_number(advice, clusters):
    put("id,x,x\na,0,0\nb,1,9\n")
    assert "give its number" in advice(f"{POINTS} --columns x")
    assert clusters(f"{POINTS} --columns 2") == "a b"


@pytest.mark.parametrize("second", ["id,l2,l1\nc,4,3\n", "name,L2,L1\nc,4,3\n"])
def test_each_part_as_a_file_of_its_own(advice, clusters, second):
    put({"f": CALLS[:-6] + second, "one": CALLS[:-6], "two": second})
    assert "a file of its own" in advice(PROFILES)
    assert clusters("profiles one two --at 0") == ABC


def test_folders_and_archives(advice, clusters):
    put({"f/a.csv": LINKS, "f/b.json": "{}"})
    assert "start its name with _" in advice(PAIRS)
    Path("f/b.json").rename("f/_b.json")
    assert clusters(PAIRS) == ABC
    Path("f/_delta_log").mkdir()
    assert "as Parquet" in advice(PAIRS)
    pd.read_csv("f/a.csv").to_parquet("g")
    assert clusters(PAIRS.replace(" f ", " g ")) == ABC
    with zipfile.ZipFile("z", "w") as archive:
        archive.writestr("parts/1.csv", LINKS)
        archive.writestr("parts/2.csv", "from,to,d\nc,e,1\n")
    assert "unpack it" in advice(PAIRS.replace(" f ", " z "))
    with zipfile.ZipFile("z") as archive:
        archive.extractall()
    assert clusters(PAIRS.replace(" f ", " parts ")) == "a b|c e"


def test_a_sheet_by_its_name(advice, clusters):
    with pd.ExcelWriter("f.xlsx") as book:
        for name, far in (("Old", 1), ("New", 5)):
            frame = pd.DataFrame({"id": list("abc"), "x": [0, 1, far]})
            frame.to_excel(book, sheet_name=name, index=False)
    assert "--sheet" in advice("points f.xlsx --at 1")
    assert clusters("points f.xlsx --at 1 --sheet New") == ABC


def test_typed_columns(advice, clusters):
    frame = pd.DataFrame({"site": 1, "tag": list("abc"), "x": [0, 1, 5]})
    frame.set_index(["site", "tag"]).to_parquet("f")
    assert "--id" in advice(POINTS)
    assert clusters(f"{POINTS} --id tag") == ABC
    pd.DataFrame({"n": [7, 8], "p": ["a", "b"], "q": ["b", "c"], "d": [1, 5]}).set_index(
        "p"
    ).to_parquet("f")
    assert "--columns" in advice(PAIRS)
    assert clusters(f"{PAIRS} --columns p,q") == ABC
    days = pd.date_range("2024", periods=3)
    pd.DataFrame({"id": list("abc"), "sent": days, "x": [1, 1, 2]}).to_parquet("f")
    assert "--ignore" in advice(PROFILES)
    assert clusters(f"{PROFILES} --ignore sent") == ABC
    thin = {"size": 2, "indices": [1], "values": [1.0]}
    pq.write_table(pa.table({"id": ["a", "b"], "v": [thin, thin]}), "f")
    assert "as lists" in advice(POINTS)
    pq.write_table(pa.table({"id": ["a", "b"], "v": [[0.0, 1.0]] * 2}), "f")
    assert clusters(POINTS) == "a b"


def test_saved_files(advice, clusters):
    put({"f": LINKS, "g": "from,to,d\nc,e,1\n", "i": "id\nc\ne\n"})
    assert "--save" in advice("cut f --at 1")
    assert clusters(f"{PAIRS} --save h") == ABC
    assert "tanglewood cut" in advice("points h --at 1")
    assert clusters("cut h --at 1") == ABC
    adding = "pairs g --distance d --at 1 --add-to h"
    assert "add it to --items" in advice(f"{adding} --items i")
    put({"i": "id\na\nb\nc\ne\n", "x": "b\n"})
    assert clusters(f"{adding} --items i") == "a b|c e"
    assert "without --add-to" in advice(f"{adding} --exclude x")
    assert clusters("pairs f g --distance d --at 1 --exclude x") == "a|c e"
    put({"g": "from,to,e\nc,e,1\n"})
    assert "under one name" in advice(adding.replace("distance d", "distance e"))


def test_a_higher_bound(advice, clusters):
    put(XS)
    clusters(f"{POINTS} --up-to 1 --save h")
    assert "--up-to" in advice("cut h --at 4")
    clusters(f"{POINTS} --up-to 4 --save h")
    assert clusters("cut h --at 4") == "a b c"


D = np.array([[0, 1, 5], [1, 0, 5], [5, 5, 0]])
X = np.array([[0, 0], [1, 0], [5, 0]])
ENDS = [0, 1], [1, 2]
FRAME = {"a": [0, 1], "b": [1, 2], "d": [1, 5]}
BLOCKS = sparse.csr_array(([1, 1], ([0, 1], [1, 0])), shape=(3, 3)).tobsr((3, 3))
SHUFFLED = pd.DataFrame(D).loc[[2, 0, 1]]
ARROWS = [(0, 1), (1, 0), (2, 2)]


def without_zeros(matrix):
    matrix.eliminate_zeros()
    return matrix


# A call, some words of its error, and a call that follows them. At 1, each joins only 0 and 1.
CALLS_IN_PYTHON = [
    (lambda: tw.from_pairs(*ENDS), "one of distance", lambda: tw.from_pairs(*ENDS, distance=[1, 5])),
    (lambda: tw.from_pairs(pd.DataFrame(FRAME), distance=[1, 5]), "name one column", lambda: tw.from_pairs(pd.DataFrame(FRAME), distance="d")),
    (lambda: tw.from_pairs(*ENDS, distance=[1, np.nan]), "or inf for", lambda: tw.from_pairs(*ENDS, distance=[1, np.inf])),
    (lambda: tw.from_pairs(*ENDS, similarity=[1, np.nan]), "or -inf for", lambda: tw.from_pairs(*ENDS, similarity=[1, -np.inf])),
    (lambda: tw.from_pairs(pd.DataFrame(FRAME | {"d": ["1", "NA"]}), distance="d"), "put a number", lambda: tw.from_pairs(pd.DataFrame(FRAME | {"d": ["1", "inf"]}), distance="d")),
    (lambda: tw.from_pairs(pl.LazyFrame(FRAME), distance="d"), "collect it", lambda: tw.from_pairs(pl.LazyFrame(FRAME).collect(), distance="d")),
    (lambda: tw.from_matrix(X), "use from_points", lambda: tw.from_points(X)),
    (lambda: tw.from_matrix(sparse.csr_array(X)), "use from_points", lambda: tw.from_points(sparse.csr_array(X))),
    (lambda: tw.from_matrix(nx.Graph(ARROWS)), "use from_network", lambda: tw.from_network(nx.Graph(ARROWS), "edge")),
    (lambda: tw.from_matrix(BLOCKS), "eliminate_zeros", lambda: tw.from_matrix(without_zeros(BLOCKS.tocsr()))),
    (lambda: tw.from_matrix(SHUFFLED), r"D\.loc\[D.columns\]", lambda: tw.from_matrix(SHUFFLED.loc[SHUFFLED.columns])),
    (lambda: tw.from_points(pd.DataFrame({"x": X[:, 0], "label": [0, 7, 0]})), "as an array", lambda: tw.from_points(X[:, 0])),
    (lambda: tw.from_points(X + 2**60), "subtract an offset", lambda: tw.from_points(X + 2**60 - 2**60)),
    (lambda: tw.from_points(np.ma.masked_equal(X, 5)), "fill them", lambda: tw.from_points(np.ma.masked_equal(X, 5).filled(9))),
    (lambda: tw.from_points(pd.DataFrame({"long1": [0, 0, 0], "lat1": [0, .005, 9]}), metric="great_circle"), "swap them", lambda: tw.from_points(pd.DataFrame({"lat1": [0, .005, 9], "long1": [0, 0, 0]}), metric="great_circle")),
    (lambda: tw.from_points(X, metric="cosine", linkage="ward"), "leave out metric", lambda: tw.from_points(X, linkage="ward")),
    (lambda: tw.from_profiles([[1, 1, 1], [1, 1, "lost"], [2, 2, 2]], min_called=0), "0 for a missing", lambda: tw.from_profiles([[1, 1, 1], [1, 1, 0], [2, 2, 2]], min_called=0)),
    (lambda: tw.from_profiles(pd.DataFrame({"seq": ["ACGTA", "ACGTA", "TTTTT"]})), "pass that column", lambda: tw.from_profiles(pd.Series(["ACGTA", "ACGTA", "TTTTT"]))),
    (lambda: tw.from_network(nx.Graph(ARROWS), "0>1"), "a directed graph", lambda: tw.from_network(nx.DiGraph(ARROWS), "0>1")),
    (lambda: tw.from_network(1 * (D == 1), "edge"), "csr_array", lambda: tw.from_network(sparse.csr_array(D == 1), "edge")),
    (lambda: tw.from_network(sparse.csr_array(np.where(D == 1, 1, np.nan)), "edge"), "use 0 for no edge", lambda: tw.from_network(sparse.csr_array(np.where(D == 1, 1, 0)), "edge")),
    (lambda: tw.from_linkage([[0, 1, 2, 2], [2, 3, 1, 3]]), "such as average", lambda: tw.from_linkage(tw.linkage(X, "average"))),
    (lambda: tw.combine([tw.from_points(X[:2]), tw.from_points(X[2:], ids=[2])]), "from all the data", lambda: tw.from_points(X)),
    (lambda: tw.combine([tw.from_pairs(*ENDS, distance=[1, 1], different=[(0, 2)])]), "from all the pairs", lambda: tw.from_pairs(*ENDS, distance=[1, 1], different=[(0, 2)])),
]  # fmt: skip


@pytest.mark.parametrize(("call", "words", "advised"), CALLS_IN_PYTHON)
def test_an_advised_call(call, words, advised):
    with pytest.raises(ValueError, match=words):
        call()
    assert advised().groups(at=1) == [{0, 1}, {2}]


def test_a_function_passed_again():
    h = tw.from_points(X, metric=(metric := lambda a, b: abs(a - b).sum()))
    with pytest.raises(ValueError, match="again as metric"):
        tw.verify(h, X)
    assert tw.verify(h, X, metric=metric).n_links == 2


def test_a_query_of_duckdb_needs_no_collecting():
    query = duckdb.sql("select * from (values (0, 1, 1), (1, 2, 5)) pairs(a, b, d)")
    h = tw.from_pairs(query, distance="d")
    assert (h.groups(at=1), tw.verify(h, query).n_links) == ([{0, 1}, {2}], 2)


def test_columns_dropped_from_a_frame():
    frame = pd.DataFrame({"a": [0, 2], "b": [1, 2], "note": ["x", "y"]})
    with pytest.raises(ValueError, match="or drop them"):
        tw.from_pairs(frame)
    assert tw.from_pairs(frame.drop(columns="note")).groups(at=1) == [{0, 1}, {2}]


def test_the_option_that_makes_an_addition_start_over_is_named():
    calls = [[1, 1], [1, 2], [3, 3]]
    earlier = tw.from_profiles(calls[:2], min_called=0.95)
    with pytest.warns(UserWarning, match="min_called was 0.95, and is 0.9 now"):
        tw.from_profiles(calls, add_to=earlier)
    assert tw.from_profiles(calls, min_called=0.95, add_to=earlier).groups(at=1) == [{0, 1}, {2}]
