"""Inputs that are easily misread. Each gives the right clusters, or stops."""

import io
import re
import uuid
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse

import tanglewood as tw
from tanglewood.sklearn import SingleLinkage

LOCI = [f"lmo{at:04}" for at in range(1, 21)]
SCORED = "--similarity match_probability"
SOURCED = (
    "match_probability,{0}_l,{0}_r,person_id_l,person_id_r\n0.99,crm,web,1,2\n0.95,crm,web,2,3\n"
)
TWO_ENTITIES = "crm-__-1 web-__-2|crm-__-2 web-__-3"
YED = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns"><graph edgedefault="directed">
<node id="g" yfiles.foldertype="folder"><graph><node id="a"/><node id="b"/>
<edge source="a" target="b"/></graph></node><node id="c"/></graph></graphml>"""


def profiles(*rows, before=(), corner="sample"):
    """Write samples whose first cells are given, and whose other loci all have allele 1."""
    width = 1 + len(before) + len(LOCI)
    lines = [[corner, *before, *LOCI], *((row.split(",") + ["1"] * width)[:width] for row in rows)]
    return "".join("\t".join(line) + "\n" for line in lines)


RIGHT = [
    ("pairs --similarity PI_HAT --at .2", " FID1 IID1 FID2 IID2 PI_HAT\n p p q q .5\n q q r r .5\n p p s s .01\n", "p q r|s"),
    ("pairs --similarity ani --at .95", "cover,length,ani,query,reference\n.98,3200,.99,a,b\n.85,2700,.8,b,c\n", "a b|c"),
    (f"pairs {SCORED} --at .9", SOURCED.format("source_dataset"), TWO_ENTITIES),
    (f"pairs {SCORED} --columns 4,5 --at .9", SOURCED.format("db").replace(",2,3", ",3,4"), "1 2|3 4"),
    ("pairs --at 1", "source_dataset_l,unique_id_l,source_dataset_r,unique_id_r\ncrm,1,web,2\ncrm,2,web,3\n", TWO_ENTITIES),
    ("pairs --similarity s --at .5", 'n1\tn2\ts\n"Oak\tOak\t.9\nA\tB\t.95\nP"\tP\t.9\n', '"Oak Oak|A B|P P"'),
    ("pairs --similarity s --at .5", 'n1\tn2\ts\n"O"k\tOk\t.1\n', '"O"k|Ok'),
    ("pairs --similarity PHI --at .177 --drop-missing", "INDV1\tINDV2\tPHI\na\tb\t0.25\nc\tc\t-nan\n", "a b|c"),
    ("pairs --distance d --at 5 --missing -9 --drop-missing", "a,b,d\nx,y,1\ny,z,-9\n", "x y|z"),
    ("network --at 1", "gene1,gene2\nTP53,MDM2\nMDM2,ATM\nATM,TP53\n", "ATM MDM2 TP53"),
    ("network --at 1", "protein_a protein_b\nTP53 MDM2\nMDM2 ATM\nATM TP53\n", "ATM MDM2 TP53"),
    ("network --motif edge --at 1", "source,target\nhit,target\nopen,source\n", "hit target|open source"),
    ("network --motif edge --at 1", "n1,n2\nn3,n4\n", "n1 n2|n3 n4"),
    ("network --at 1", "a b {'weight': 3}\nb c {'weight': 1}\na c {}\n", "a b c"),
    ("network --motif edge --at 1", "graph [ node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 weight Inf ] ]", "1 2"),
    ("network --motif edge --at 1", '<gexf version="1.2"><graph><nodes><node id="a"/><node id="b"/></nodes><edges><edge source="a" target="b"/></edges></graph></gexf>', "a b"),
    ("points --at .01", "the 0.1 0.9\nof 0.2 0.8\n# 0.8 0.2\n% 0.7 0.2\n# a remark\n", "#|%|of|the"),
    ("points --at 1", "id,x\n# 6,5\nfirst,0\n# 7,1\n# a remark\nlast,9\n", "# 6|# 7 first|last"),
    ("points --metric cosine --at .1", "3 2\ncat 1 0\ndog 0.9 0.1\ncar 0 1\n", "car|cat dog"),
    ("points --at .5", 'cat 1 0\n"we 0 1\ndog 1 1\n', '"we|cat|dog'),
    ("points --metric cosine --at .1", 'id,e\nd1,"[1.0, 0.0]"\nd2,"[1.0, 0.1]"\nd3,"[0.0, 1.0]"\n', "d1 d2|d3"),
    ("points --at 1", "x,id,y\n0,7,0\n0,8,1\n5,9,5\n", "7 8|9"),
    ("points --at 1 --ignore label", "id,x,label\na,0,5\nb,1,9\n", "a b"),
    ("points --at 1 --drop-missing", "id,x\na,0\nb,NA\nc,1\n", "a c|b"),
    *(
        ("profiles --at 0", profiles("A,7", "B,8", before=[name]), "A B")
        for name in ("HC5", "collection_year", "ST (MLST)", "st", "patient_age", "clonal_complex")
    ),
    ("profiles --at 1", "a.fa\tdemo\t5\tg1(1)\tg2(4)\tg3(1)\nb.fa\tdemo\t9\tg1(1)\tg2(4)\tg3(7)\n", "a.fa b.fa"),
    ("profiles --at 1", "FILE\tSCHEME\tST\tg1\tg2\na.fa\tdemo\t5\t1\t1\nb.fa\tdemo\t9\t1\t7\n", "a.fa b.fa"),
    ("profiles --at 0 --min-called 0", "a.fa\tdemo\t-\tg1(1)\tg3(1)\nb.fa\tdemo\t-\tg1(1)\tg3(-)\n", "a.fa b.fa"),
    *(
        ("profiles --at 0", profiles("A", f"B,{call}"), "A B")
        for call in ("-17", "? (not found)", "X", "I", "~3", "3?")
    ),
    ("profiles --at 0", profiles("A,6", "B,INF-*6", "C,INF-*7", corner="FILE"), "A B|C"),
    ("profiles --at 0 --missing=LNF", profiles("A,0", "B,1", "C,LNF,2"), "A|B|C"),
    ("profiles --at 1", ">a\nACGTACGTNN\n>b\nACGTACGANN\n>c\nTTTTACGTNN\n", "a b|c"),
    ("profiles --at 0", ">v/South Land/1\nACGT\n>v/South Land/2\nACGA\n", "v/South Land/1|v/South Land/2"),
    ("matrix --similarity --at 95 --drop-missing", "3\na\nb\t98\nc\tNA\tNA\n", "a b|c"),
    ("matrix --similarity --at 95 --drop-missing", "a\tb\t98\nb\tc\tNA\n", "a b|c"),
    ("matrix --at 1 --drop-missing", "#query\ta\tb\tc\na\t0\t.1\t\nb\t.1\t0\t\nc\t\t\t0\n", "a b|c"),
    ("matrix --at 1", '"V1" "V2" "V3"\n"1" 0 1 5\n"2" 1 0 5\n"3" 5 5 0\n', "1 2|3"),
    ("matrix --at 3", "((a:3,b:-0.0004):1,(c:2,d:0.5):4);", "a b|c d"),
]  # fmt: skip
STOPS = [
    (f"pairs {SCORED} --columns person_id_l,person_id_r", SOURCED.format(name), "--columns")
    for name in ("source_dataset", "company")
] + [
    ("pairs --similarity s", "FID1 IID1 FID2 IID2 s\nf 1 f 2 .5\ng 1 g 2 .5\n", "FID1, FID2.*--columns"),
    ("pairs --similarity s", "hits,length,s,query,reference\n3,3200,.99,a,b\n4,2700,.8,b,c\n", "--columns"),
    ("pairs --similarity s", 'n1,n2,s\n"Oak,Oak,.9\nA,B,.95\nP",P,.9\n', "line 2: a quotation mark"),
    ("pairs --similarity s", "left,right,s\nann@x.org,null,.9\nzed@x.org,null,.9\n", "line 2.*'null'"),
    ("pairs --similarity s", "a,b,s\nx,y,1\ny,z,NA\n", "line 3: column 's' holds 'NA' for y and z.*--drop-missing"),
    ("pairs", "a,b,s\nx,y,1\n", "--distance"),
    ("network", "sp|P1|A sp|P2|B\nsp|P2|B sp|P3|C\n", "--sep"),
    ("network", YED, "closed groups"),
    ("network", "4 4 0\n2 3\n1 3\n1 2 4\n3\n", "^(?!.*--)"),
    ("profiles", profiles("A,7", "B,8", before=["ward"]), "not named like the loci: ward.*--ignore"),
    ("profiles", "FILE\tl1\tl2\nA\t1\t2\nFILE\tl2\tl1\nC\t2\t1\n", "line 3.*another order"),
    ("profiles", "FILE\tl1\tl2\nA\t1\t2\nB\t1\t2\nid\tm2\tm1\nC\t2\t1\n", "'id' holds names"),
    ("profiles", "CLUSTAL W (1.81) multiple sequence alignment\n\na  ACGT\nb  ACGA\n", "as FASTA$"),
    ("matrix --similarity", "3\na\nb\t98\nc\tNA\tNA\n", "row 'c', column 'a'.*--drop-missing"),
    ("points", "id\ta\tb\na\t0\t3\nb\t3\t0\n", "tanglewood matrix"),
    ("points --at 1 --previous truth.csv", "id,x\na,1\n", "none of its ids"),
]  # fmt: skip


def named(value):
    return value[:30]


@pytest.mark.parametrize(("line", "text", "expected"), RIGHT, ids=named)
def test_it_is_read_as_meant(command, line, text, expected):
    Path("in.txt").write_text(text)
    assert command(line.replace(" ", " in.txt ", 1) + " --save h.tw").groups == expected
    command("verify h.tw in.txt")


@pytest.mark.parametrize(("line", "text", "message"), STOPS, ids=named)
def test_it_stops_and_names_the_cause(command, line, text, message):
    name, _, options = line.partition(" ")
    found = command(f"{name} - {options}", status=2, stdin=text.encode())
    assert re.search(message, found.err.splitlines()[-1])


def test_several_files_are_matched_by_name(command):
    Path("one.tsv").write_text("FILE\tl1\tl2\tl3\nA\t1\t2\t3\nB\t1\t2\t9\n")
    Path("two.csv").write_text("id,ST,l3,l2,l1\nC,5,3,2,1\n")
    assert command("profiles one.tsv two.csv --at 0 --save h.tw").groups == "A C|B"
    command("verify h.tw two.csv one.tsv")
    assert command("points one.tsv two.csv --columns l1,l2,l3 --at 0").groups == "A C|B"
    Path("loci.txt").write_text("locus\nl1\nl2\n")
    assert command("profiles one.tsv two.csv --loci loci.txt --at 0").groups == "A B C"
    Path("two.csv").write_text("id,l4,l2,l1\nC,3,2,1\n")
    assert "l3, l4" in command("profiles one.tsv two.csv", status=2).err


def test_folders_of_parts(command):
    for folder, parts in {
        "p": ["id,x\na,0", "x,id\n1,b"],
        "e": ["u,v\n1,2", "u,v\n2,3"],
        "i": ["id\n1\n2", "id\n3\n4"],
    }.items():
        Path(folder).mkdir()
        for at, text in enumerate(parts):
            Path(folder, f"{at}.csv").write_text(text)
    assert command("points p --at 1").groups == "a b"
    assert command("network e --items i --motif edge --at 1").groups == "1 2 3|4"
    Path("e/2.json").write_text('{"u": 3, "v": 4}')
    assert "2.json may hold data" in command("network e", status=2).err


def test_a_partition_key_is_a_column(command):
    frame = pd.read_csv(io.StringIO(SOURCED.format("source_dataset")))
    frame.to_parquet("parts", partition_cols=["source_dataset_l"])
    assert command(f"pairs parts {SCORED} --at .9").groups == TWO_ENTITIES
    command(f"pairs parts {SCORED} --columns person_id_l,person_id_r", status=2)


def test_only_pairs_on_the_same_scale_and_items_are_added(command):
    command(f"pairs pairs.csv {SCORED} --save h.tw")
    found = command("pairs new_pairs.csv --similarity match_weight --add-to h.tw", status=2)
    assert "scales may differ" in found.err
    Path("few.csv").write_text("id\nr001\n")
    found = command(f"pairs new_pairs.csv {SCORED} --add-to h.tw --items few.csv", status=2)
    assert "is not among the items" in found.err


def test_a_float32_score_reaches_its_own_threshold(command):
    frame = pd.DataFrame({"a": ["x", "y"], "b": ["y", "z"], "s": np.float32([0.9, 0.8])})
    frame.to_parquet("p.parquet")
    assert command("pairs p.parquet --similarity s --at .9 --save h.tw").groups == "x y|z"
    matrix = np.float32([[0, 0.1, 1], [0.1, 0, 1], [1, 1, 0]])
    for h, at in (
        (tw.load("h.tw"), 0.9),
        (tw.from_pairs(frame.a, frame.b, similarity=frame.s), 0.9),
        (tw.combine([tw.from_pairs(frame, similarity="s")]), 0.9),
        (tw.from_matrix(matrix, ids=list("xyz")), 0.1),
        (tw.from_matrix(sparse.csr_array(matrix), ids=list("xyz")), 0.1),
    ):
        assert (h.cut(at=at).tolist(), h.why("x", "y", at=at).together) == ([0, 0, 1], True)
    mixed = [(["x"], ["y"], np.float32([0.9])), (["y"], ["z"], [0.8])]
    with pytest.raises(ValueError, match="convert all the scores to one type"):
        tw.from_pair_batches(mixed, similarity=True)
    assert tw.from_points(np.float32([0, 0.1])).cut(at=0.1).max() == 1


def test_a_uuid_has_its_usual_text(command):
    ids = [uuid.UUID(int=(at + 1) * 7**44) for at in range(2)]
    column = pa.array([one.bytes for one in ids], pa.uuid())
    pq.write_table(pa.table({"id": column, "x": [0, 1]}), "p.parquet")
    assert command("points p.parquet --at 1").table["id"].tolist() == list(map(str, ids))


def test_vectors_of_spark(command):
    dense = [{"type": 1, "size": None, "indices": None, "values": [0.0, x]} for x in (0.0, 1, 5)]
    pq.write_table(pa.table({"id": list("abc"), "features": dense}), "p.parquet")
    assert command("points p.parquet --at 1").groups == "a b|c"
    dense[0] = {"type": 0, "size": 2, "indices": [1], "values": [1.0]}
    pq.write_table(pa.table({"id": list("abc"), "features": dense}), "p.parquet")
    assert "only dense vectors" in command("points p.parquet", status=2).err


def test_side_tables_may_have_their_ids_second_and_are_checked_first(command, monkeypatch):
    Path("a.tsv").write_text("id\tl1\tl2\nm\t1\t1\nn\t1\t2\n")
    Path("m.tsv").write_text("Strain\tID\tCountry\nx9\tm\tPortugal\nx8\tn\tSpain\n")
    command("profiles a.tsv --at 1 --metadata m.tsv --report r.html")
    monkeypatch.setattr(tw, "from_profiles", None)
    assert (
        "none of its ids"
        in command("profiles a.tsv --metadata truth.csv --report r.html", status=2).err
    )


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_are_read_as_files_are(make):
    def groups(h, at):
        return sorted(map(sorted, h.groups(at=at)))

    points = make({"patient_id": [10, 500, 900], "x": [0, 0, 9], "y": [0, 1, 9]})
    assert groups(tw.from_points(points), 1) == [[10, 500], [900]]
    vectors = make({"id": list("abc"), "e": [[0.0, 0.0], [0.0, 1.0], [5.0, 5.0]]})
    assert groups(tw.from_points(vectors), 1) == [["a", "b"], ["c"]]
    edges = make({"id": [7, 8, 9], "src": [1, 2, 3], "dst": [2, 3, 1]})
    assert groups(tw.from_network(edges), 1) == [[1, 2, 3]]
    calls = make({"sample": ["A", "B"], "HC5": [7, 8], "l1": ["1", "? (not found)"], "l2": [1, 1]})
    assert groups(tw.from_profiles(calls, min_called=0), 0) == [["A", "B"]]
    pairs = make({"s": [0.9, 0.2], "id_l": [1, 2], "id_r": [2, 3], "p": [4, 5], "q": [5, 6]})
    h = tw.from_pairs(pairs, similarity="s")
    other = tw.from_pairs(pairs, similarity="s", columns=["p", "q"])
    assert groups(h, 0.5) == [[1, 2], [3]]
    assert groups(other, 0.5) == [
        [4, 5],
        [6],
    ]
    assert tw.verify(h, pairs).n_links == tw.verify(other, pairs).n_links == 2
    with pytest.raises(ValueError, match="'label' is named like"):
        tw.from_points(make({"x": [0, 1], "label": [0, 1]}))
    with pytest.raises(ValueError, match="'null' stands for a missing value"):
        tw.from_pairs(make({"a": ["x", "y"], "b": ["null", "null"], "d": [1, 1]}), distance="d")


@pytest.mark.parametrize("build", [tw.from_matrix, tw.from_points, tw.from_profiles, tw.linkage])
def test_an_object_of_another_kind_is_refused(build):
    with pytest.raises(ValueError, match="is a graph"):
        build(nx.path_graph(3))
    with pytest.raises(ValueError, match="masked values"):
        build(list(np.ma.masked_equal([[0, 1], [1, 9]], 9)))


def test_repeated_cells_add_up():
    cells = sparse.coo_array(([1, 1, 1], ([0, 0, 0], [1, 1, 1])), shape=(2, 2))
    assert tw.from_matrix(cells, similarity=True).links.level.tolist() == [3]


def test_counts_under_a_boolean_metric():
    labels = SingleLinkage(2, metric="matching").fit_predict([[1, 1, 0], [2, 3, 0], [1, 1, 1]])
    assert labels.tolist() == [0, 0, 1]


def test_a_linkage_matrix_must_have_its_sizes():
    with pytest.raises(ValueError, match="row 1 of Z has the size 2, but it merges 3"):
        tw.from_linkage([[0, 1, 1, 2], [2, 3, 2, 2]])


def test_newick_quotes_what_dendropy_would_refuse():
    text = tw.from_points([0, 2, 4], ids=["a=b", "{c}", "d\\e"]).to_newick()
    assert text.strip() == "('a=b':1.0,'d\\e':1.0,'{c}':1.0);"


@pytest.mark.parametrize(
    ("name", "file", "options"),
    [
        ("points", "points.csv", {}),
        ("matrix", "distances.tsv", {}),
        ("profiles", "profiles_week1.tsv", {}),
        ("network", "network.csv", {}),
        ("pairs", "pairs.csv", {"similarity": "match_probability"}),
    ],
)
def test_the_command_is_a_reader_and_a_builder(command, name, file, options):
    command(f"{name} {file} --save h.tw {SCORED if options else ''}")
    data = getattr(tw.io, f"read_{name}")(file)
    h = getattr(tw, f"from_{name}")(data, **options)
    assert h == tw.load("h.tw")
    tw.verify(h, data)
