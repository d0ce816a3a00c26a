import gzip
import io
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io

import tanglewood as tw
from tanglewood._inputs import matrix_rows
from tanglewood._tables import columnar_tables, input_files
from tanglewood.io import _matrices

SCORED = "--similarity match_probability"


def as_csv(frame):
    return frame.to_csv(index=False, lineterminator="\n")


def read(path, **options):
    """Read a table with every float exact, which older pandas does only if asked."""
    is_old = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
    return pd.read_csv(path, **({"float_precision": "round_trip"} if is_old else {}), **options)


@pytest.mark.parametrize(
    ("options", "building", "cutting"),
    [
        ("--at 0.3,0.5 --at 1", {}, {"at": [0.3, 0.5, 1]}),
        ("--n-clusters 9 --metric manhattan", {"metric": "manhattan"}, {"n_clusters": 9}),
        ("--max-size 50 --min-size 3", {}, {"max_size": 50, "min_size": 3}),
        ("--at 0.5 --min-samples 4 --threads 1", {"min_samples": 4}, {"at": 0.5}),
        ("--at 0.5 --box 5,7", {"box": [5, 7]}, {"at": 0.5}),
    ],
)
def test_points_equal_the_library(command, options, building, cutting):
    found = command(f"points points.csv {options}")
    h = tw.from_points(read("points.csv", index_col=0), **building)
    assert found.out == as_csv(h.table(**cutting))
    assert "352 points; coordinates from x, y; ids from column 'id'" in found.err


def test_auto_takes_its_density_from_the_smallest_size(command):
    h = tw.from_points(read("points.csv", index_col=0), min_samples=10)
    found = command("points points.csv --auto --min-size 10 --save h.tw")
    assert found.out == as_csv(h.table(labels=h.stable_clusters(min_size=10)))
    assert command("cut h.tw --auto --min-size 10").out == found.out


def test_no_cut_offers_thresholds_that_hold(command):
    offered = read(io.StringIO(command("points points.csv --save h.tw").out), sep=r"\s+")
    assert 5 < len(offered) <= 15
    levels = ",".join(map(repr, offered["level"]))
    assert command(f"cut h.tw --at {levels}").counts == offered["clusters"].tolist()


def test_standard_input_may_be_compressed(command):
    content = gzip.compress(Path("distances.tsv").read_bytes())
    found = command("matrix - --at 7 --summary s.csv", stdin=content)
    assert found.out == command("matrix distances.tsv --at 7").out
    assert "widest" in read("s.csv")


@pytest.mark.parametrize("form", ["npy", "xlsx", "parquet", "lower", "upper", "pairs"])
@pytest.mark.parametrize("options", ["--at 4,7", "--auto --min-size 3"])
def test_every_form_of_a_matrix_gives_one_hierarchy(command, monkeypatch, form, options):
    monkeypatch.setattr(_matrices, "_BLOCK_CELLS", 7 * 48)
    monkeypatch.setattr(matrix_rows, "_CELLS_IN_MEMORY", 100)
    frame = (
        read("distances.tsv", sep="\t", index_col=0).set_axis(range(48)).set_axis(range(48), axis=1)
    )
    is_lower = np.tri(48, dtype=bool)
    {
        "npy": lambda path: np.save(path, frame.to_numpy()),
        "xlsx": frame.to_excel,
        "parquet": lambda path: frame.rename(columns=str).to_parquet(path, index=True),
        "lower": frame.where(is_lower).to_csv,
        "upper": frame.where(~is_lower).to_csv,
        "pairs": lambda path: frame.stack().to_csv(path, header=False),
    }[form](path := f"m.{form}")
    streamed = command(f"matrix {path} {options} --save h.tw")
    assert tw.load("h.tw") == tw.from_matrix(
        frame.to_numpy(), min_samples=1 + 2 * ("auto" in options)
    )
    assert command(f"matrix {path} {options} --summary s.csv").out == streamed.out
    assert "Verified" in command(f"verify h.tw {path}").out


def test_asymmetry_needs_an_option(command):
    Path("m.csv").write_text(",a,b,c\na,0,1,5\nb,9,0,5\nc,5,5,0\n")
    assert "--symmetrize" in command("matrix m.csv --at 2", status=2).err
    assert command("matrix m.csv --at 2 --symmetrize min").counts == [2]
    assert command("matrix m.csv --at 2 --symmetrize max").counts == [3]


def test_similarities_need_an_option(command):
    Path("m.csv").write_text(",a,b,c\na,1,.9,-.5\nb,.9,1,.2\nc,-.5,.2,1\n")
    assert "--similarity" in command("matrix m.csv --at 0.5", status=2).err
    assert command("matrix m.csv --similarity --at 0.5,-1").counts == [2, 1]


def test_a_folder_of_mixed_parts_streams_in_blocks(command, monkeypatch):
    monkeypatch.setattr(input_files, "_CHUNK", 100)
    monkeypatch.setattr(columnar_tables, "_BATCH_CELLS", 21)
    frame = read("pairs.csv")
    Path("parts").mkdir()
    Path("parts/_SUCCESS").touch()
    frame[:100].to_parquet("parts/0.parquet")
    frame[100:300].to_csv("parts/1.csv.gz", index=False)
    frame[:0].to_csv("parts/2.csv", index=False)
    frame[300:].iloc[:, ::-1].to_csv("parts/3.tsv", index=False, sep="\t")
    found = command(f"pairs parts {SCORED} --at 0.5 --save h.tw --summary s.csv")
    assert "and 3 more parts: 403 pairs" in found.err
    assert tw.load("h.tw") == tw.from_pairs(
        *frame.iloc[:, :2].T.to_numpy(), similarity=frame.iloc[:, 3]
    )
    command("verify h.tw parts")
    assert "a part of" in command(f"pairs parts {SCORED} --at 0.5 -o parts/t.csv", status=2).err


def test_a_table_of_letters_is_read_as_the_alignment_is(command):
    Path("letters.csv").write_text("id,p1,p2,p3,p4\nx,A,c,G,T\ny,a,C,G,R\nz,T,G,G,T\n")
    table = command("profiles letters.csv --at 0 --min-called 0.5").table
    assert table["cluster_0"].tolist() == ["x", "x", "z"]


def test_integer_ids_in_parquet_match_those_in_text(command):
    pd.DataFrame({"a": [10, 9], "b": [9, 2], "d": [1, 5]}).to_parquet("p.parquet")
    Path("items.txt").write_text("2\n9\n10\n11\n")
    found = command("pairs p.parquet --distance d --items items.txt --at 1")
    assert found.out == "id,cluster_1\n2,2\n9,9\n10,9\n11,11\n"
    Path("items.txt").write_text("2\n9\n")
    assert "--items" in command("pairs p.parquet --distance d --items items.txt", status=2).err


def test_new_pairs_are_added_as_if_starting_over(command):
    command(f"pairs pairs.csv {SCORED} --save old.tw")
    command(f"pairs new_pairs.csv {SCORED} --add-to old.tw --save both.tw")
    Path("all.csv").write_text(as_csv(pd.concat(map(read, ["pairs.csv", "new_pairs.csv"]))))
    command(f"pairs all.csv {SCORED} --save all.tw")
    assert tw.load("both.tw") == tw.load("all.tw")
    command("verify both.tw pairs.csv new_pairs.csv")
    command("verify both.tw new_pairs.csv", status=1)


def test_ends_with_sources(command):
    Path("p.csv").write_text(
        "match_probability,source_dataset_l,source_dataset_r,unique_id_l,unique_id_r\n"
        "0.9,crm,web,1,1\n0.2,crm,web,2,1\n"
    )
    Path("all.csv").write_text("unique_id,source_dataset,who\n1,crm,x\n2,crm,y\n1,web,x\n2,web,z\n")
    found = command(f"pairs p.csv {SCORED} --items all.csv --truth all.csv --at 0.5 --save h.tw")
    assert found.table["cluster_0.5"].tolist() == ["crm-__-1", "crm-__-2", "crm-__-1", "web-__-2"]
    assert "F1 1.0000" in found.err
    assert "F1 1.0000" in command("cut h.tw --truth all.csv").err
    assert command("pairs p.csv --similarity 1 --columns 2,4,3,5 --at 0.5").counts == [2]


def test_the_sweep_and_the_suspects_are_the_librarys(command):
    command(
        f"pairs pairs.csv {SCORED} --items truth.csv --truth truth.csv --at 0.1,0.5 "
        "--save h.tw --sweep sweep.csv --suspects suspects.csv"
    )
    h = tw.load("h.tw")
    assert Path("sweep.csv").read_text() == as_csv(h.sweep(truth=read("truth.csv")))
    assert Path("suspects.csv").read_text() == as_csv(h.suspect_links(at=0.1, limit=None))


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_the_weekly_run(command, suffix):
    command(f"profiles profiles_week1.tsv --at 7 -o week1.{suffix}")
    found = command(
        f"profiles profiles_week2.tsv --at 7 --previous week1.{suffix} --changes c.csv "
        "--report r.html --metadata metadata.csv"
    )
    assert "'LNF'" in found.err
    assert "S060" in found.err  # the failed run
    assert read("c.csv").query("change == 'merged'")["joined_by"].tolist() == ["S049"]
    page = Path("r.html").read_text()
    assert "profiles_week2.tsv" in page
    assert "smoked salmon" in page


def test_scaled_profiles(command):
    command("profiles profiles_week1.tsv --scaled --save h.tw")
    calls = read("profiles_week1.tsv", sep="\t", index_col=0, dtype=str)
    assert tw.load("h.tw") == tw.from_profiles(calls, scaled=True)


def test_networks_equal_the_library(command):
    edges = read("network.csv")
    command("network network.csv --motif K4:2 --motif '0-1 1-2 2-0' --save h.tw")
    assert tw.load("h.tw") == tw.from_network(edges, {"K4": 2, "triangle": 1})
    command("verify h.tw network.csv")
    groups = command("network network.csv --auto").table.astype(int).groupby("cluster")["id"]
    assert {frozenset(ids) for _, ids in groups} == set(map(frozenset, tw.communities(edges)))
    triangle_and_tail = b"1 2\n2 3\n3 1\n3 4\n"
    assert command("network - --motif 'cycles()' --at 1", stdin=triangle_and_tail).counts == [2]


def test_a_long_count_is_estimated_and_refused(command):
    Path("dense.txt").write_text("".join(f"{a} {b}\n" for a in range(150) for b in range(a)))
    assert int(command("network dense.txt --motif C8 --estimate").out) > 100
    assert command("network network.csv --estimate").out.startswith("0.0")
    refusal = command("network dense.txt --motif C8 --max-seconds 10", status=2).err
    assert "will take about" in refusal
    assert "raise --max-seconds to go on" in refusal


def test_exports(command):
    command("matrix distances.tsv --save h.tw")
    h = tw.load("h.tw")
    for path in ("t.nwk", "z.npy", "z.csv --format linkage", "links.csv"):
        command(f"export h.tw {path}")
    command("matrix t.nwk --save again.tw")
    assert tw.load("again.tw") == h
    command("pairs links.csv --distance level --save again.tw")
    assert tw.load("again.tw") == h
    assert np.load("z.npy").tolist() == read("z.csv").to_numpy().tolist() == h.to_linkage().tolist()
    assert command("export h.tw - --format newick").out.strip() == h.to_newick().strip()


def test_verify_reads_the_file_as_at_first(command):
    Path("sub").mkdir()
    Path("sub/p.csv").write_bytes("é;x;y\na;1,000;9\nb;2,500;1\nc;7,000;5\n".encode("cp1252"))
    command("points sub/p.csv --encoding cp1252 --decimal , --columns x --save h.tw")
    assert tw.load("h.tw").origin["source"] == {
        "file": "p.csv",
        "command": "points",
        "options": {"columns": "x", "encoding": "cp1252", "decimal": ","},
    }
    command("verify h.tw sub/p.csv")
    command("verify h.tw - ", stdin=b"id;x\nc;7\nb;2,5\na;1\n")
    assert (
        "not verified" in command("verify h.tw -", status=1, stdin=b"id;x\na;1\nb;2,5\nc;6\n").err
    )


def test_hard_ids_pass_through(command):
    ids = ["007", "7", "NA", "1e3", "it's (x):1", str(2**63 - 1), "-5"]
    Path("p.csv").write_text("id,x\n" + "".join(f"{one},{at}\n" for at, one in enumerate(ids)))
    assert command("points p.csv --at 0 --save h.tw").table["cluster_0"].tolist() == ids
    assert "007 - 7 at 1" in command("why h.tw 007 -5 --at 1").out


@pytest.mark.parametrize(("rows", "expected"), [("", ""), ("a,1\n", "a,a\n")])
def test_no_items_and_one(command, rows, expected):
    Path("p.csv").write_text("id,x\n" + rows)
    assert command("points p.csv --at 1").out == "id,cluster_1\n" + expected
    assert "no two items" in command("points p.csv").err


def test_a_network_in_parquet_may_name_its_vertices_by_bytes(command):
    ends = [b"\xff1", b"\xff2", b"\xff3"]
    edges = {"source": [*ends, ends[0]], "target": [*ends[1:], ends[0], b"4"]}
    pd.DataFrame(edges).to_parquet("edges.parquet")
    assert command("network edges.parquet --motif triangle --at 1").counts == [2]


def test_profiles_whose_ids_come_last_are_read(command):
    rows = "l1,l2,l3,l4,sample\n1,2,3,4,ann\n1,2,3,5,bob\n2,2,3,5,cy\n"
    assert command("profiles - --at 0", stdin=rows.encode()).table["id"].tolist() == [
        "ann",
        "bob",
        "cy",
    ]


@pytest.mark.parametrize("form", ["csv", "gml", "graphml", "gexf", "net", "edgelist", "mtx"])
def test_weights_count_for_communities_in_every_format(command, form):
    G = nx.complete_graph(list(map(str, range(1, 13))))
    for a, b, data in G.edges(data=True):
        data["weight"] = 1.0 if int(a) % 2 == int(b) % 2 else 1e-05
    {
        "csv": lambda path: nx.to_pandas_edgelist(G).to_csv(path, index=False),
        "net": partial(nx.write_pajek, G),
        "mtx": lambda path: scipy.io.mmwrite(path, nx.to_scipy_sparse_array(G)),
    }.get(form, lambda path: getattr(nx, f"write_{form}")(G, path))(path := f"g.{form}")
    found = command(f"network {path} --auto --save h.tw")
    assert (found.groups, "weights count" in found.err) == ("1 11 3 5 7 9|10 12 2 4 6 8", True)
    assert command("cut h.tw --auto").out == found.out
    command(f"verify h.tw {path}")
    assert command(f"network {path} --auto --no-weights").counts == [1]
    halves = [set(list(G)[::2]), set(list(G)[1::2])]
    for graph in (G, nx.MultiGraph(G), nx.to_pandas_edgelist(G), tw.io.read_network(path)):
        assert (tw.communities(graph), tw.communities(graph, weight=None)) == (halves, [set(G)])


def test_a_weight_of_zero_is_no_edge_and_a_negative_one_stops(command):
    edges = "source,target,weight\na,b,1\nb,c,0\n"
    assert command("network - --auto", stdin=edges.encode()).groups == "a b|c"
    found = command("network - --auto", status=2, stdin=edges.replace("0", "-1").encode())
    assert "from 'b' to 'c' weighs -1" in found.err
