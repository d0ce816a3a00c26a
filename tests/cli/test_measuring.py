"""Points and profiles: other linkages, bounds, adding items, and what is near."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy

import tanglewood as tw
from tanglewood._cli.request import Request
from tanglewood._engines.neighbours import search

LISTERIA = "data/profiles/listeria_alleles.tsv.gz"


def read(path, **options):
    return pd.read_csv(path, dtype=str, keep_default_na=False, **options)


@pytest.mark.parametrize("linkage", ["complete", "average", "weighted", "ward"])
def test_each_linkage_gives_scipys_clusters(command, linkage):
    points = pd.DataFrame(np.random.default_rng(0).random((60, 2)), columns=["x", "y"])
    points.to_csv("p.csv", index=False)
    found = command(f"points p.csv --linkage {linkage} --at 0.3 --save h.tw")
    labels = hierarchy.fcluster(hierarchy.linkage(points, linkage), 0.3, "distance")
    assert pd.factorize(found.table["cluster_0.3"])[0].tolist() == pd.factorize(labels)[0].tolist()
    assert "tie" not in found.err
    assert f"{linkage} linkage" in command("verify h.tw p.csv").out.lower().replace("'s", "")


@pytest.mark.parametrize(
    "line", ["points -", "matrix m.csv", "matrix s.csv --similarity", "profiles calls.csv"]
)
def test_ties_go_to_the_smallest_ids_and_are_counted(command, line):
    Path("m.csv").write_text(",c,b,a\nc,0,1,2\nb,1,0,1\na,2,1,0\n")
    Path("s.csv").write_text(",c,b,a\nc,2,1,0\nb,1,2,1\na,0,1,2\n")
    Path("calls.csv").write_text("id,p,q\nc,2,2\nb,1,2\na,1,1\n")
    found = command(f"{line} --linkage complete --at 1", stdin=b"id,x\nc,2\nb,1\na,0\n")
    assert (found.groups, "a tie decided 1 of 2 merges" in found.err) == ("a b|c", True)


@pytest.mark.usefixtures("shared")
def test_no_complete_linkage_cluster_of_yersinia_holds_a_pair_beyond_its_threshold(command):
    path = "data/profiles/yersinia_cgmlst.tsv.gz"
    table = command(f"profiles {path} --linkage complete --at 5,20").table
    calls = tw.io.read_profiles(path).values
    for at in (5, 20):
        widest = 0
        for rows in table.groupby(f"cluster_{at}").indices.values():
            for one in calls[rows] if rows.size > 1 else ():
                differs = (calls[rows] != one) & (calls[rows] > 0) & (one > 0)
                widest = max(widest, differs.sum(axis=1).max())
        assert widest == at


@pytest.mark.parametrize(
    "line",
    [
        "points points.csv --at 0.2,0.5",
        "points points.csv --at 0.5 --min-samples 4 --min-size 3",
        "points points.csv --at 0.001 --metric cosine --max-size 9",
        "points points.csv --at 1 --linkage complete",
        "profiles profiles_week2.tsv --at 0,7",
        "profiles profiles_week2.tsv --at 7 --linkage average",
    ],
)
def test_the_commands_own_bound_writes_the_bytes_of_a_whole_run(command, monkeypatch, line):
    bounds, build = [], Request.build

    def spied(*arguments, **options):
        bounds.append(options["up_to"])
        return build(*arguments, **options)

    def written(more):
        found = command(f"{line} --previous old.tw --changes c.csv --suspects s.csv {more}")
        return found, Path("c.csv").read_bytes(), Path("s.csv").read_bytes()

    Path("p1.csv").write_text("".join(Path("points.csv").read_text().splitlines(True)[:200]))
    command(line.replace("week2", "week1").replace("points.csv", "p1.csv") + " --save old.tw")
    monkeypatch.setattr(Request, "build", spied)
    assert written("") == written("--save whole.tw")
    assert (bounds[0] > 0, bounds[1]) == (True, None)


def test_a_saved_bound_answers_what_it_can(command):
    command("points points.csv --up-to 0.5 --save b.tw")
    assert command("cut b.tw --at 0.2,0.5").out == command("points points.csv --at 0.2,0.5").out
    assert "have not joined by 0.5" in command("why b.tw p001 p002").out
    assert "bound of 0.5" in command("verify b.tw points.csv").out
    for line, question in [
        ("cut b.tw --at 0.6", "a cut at 0.6"),
        ("cut b.tw --auto", "choosing stable clusters"),
        ("export b.tw t.nwk", "a Newick tree"),
        ("export b.tw z.npy", "a linkage matrix"),
    ]:
        assert f"{question} needs more" in command(line, status=2).err


def edited(calls, change):
    return {
        "none": calls,
        "order": calls.iloc[::-1, [0, *range(calls.shape[1] - 1, 0, -1)]],
        "removed": calls.drop(index=3),
        "changed": calls.assign(locus001=calls["locus001"].mask(calls.index == 3, "999")),
        "fewer loci": calls.drop(columns="locus002"),
    }[change]


@pytest.mark.parametrize(
    ("first", "second", "change", "starts_over"),
    [
        ("", "", "none", False),
        ("", "", "order", False),
        ("--scaled", "--scaled", "none", False),
        ("--up-to 15", "--up-to 10", "none", False),
        ("--up-to 10", "--up-to 15", "none", True),
        ("", "", "removed", True),
        ("", "", "changed", True),
        ("", "", "fewer loci", True),
        ("", "--min-called 0.99", "none", True),
        ("--linkage average", "--linkage average", "none", True),
        ("--linkage average", "", "none", True),
    ],
)
def test_adding_profiles_equals_starting_over(command, first, second, change, starts_over):
    command(f"profiles profiles_week1.tsv {first} --save old.tw")
    edited(read("profiles_week2.tsv", sep="\t"), change).to_csv("all.csv", index=False)
    found = command(f"profiles all.csv {second} --at 7 --add-to old.tw --save added.tw")
    assert ("starting over" in found.err, "new items" in found.err) == (
        starts_over,
        not starts_over,
    )
    assert found.out == command(f"profiles all.csv {second} --at 7 --save whole.tw").out
    assert command("export added.tw -").out == command("export whole.tw -").out


def test_a_locus_that_only_new_samples_have_starts_over(command):
    Path("old.csv").write_text("id,p,q,r\na,1,1,0\nb,1,2,0\n")
    Path("new.csv").write_text("id,p,q,r\nc,1,1,1\nd,1,1,1\n")
    command("profiles old.csv --save old.tw")
    found = command("profiles old.csv new.csv --add-to old.tw --at 1")
    assert (found.groups, "which loci count" in found.err) == ("a|b|c d", True)


def test_a_version_1_file_starts_over(command):
    old = Path(__file__).parents[1] / "fixtures" / "v1_profiles.tw"
    found = command(f"profiles profiles_week2.tsv --at 7 --add-to {shlex.quote(str(old))}")
    assert "starting over" in found.err
    assert found.out == command("profiles profiles_week2.tsv --at 7").out


@pytest.mark.parametrize(
    ("options", "starts_over"),
    [("", False), ("--metric cosine", False), ("--min-samples 3", True), ("--metric mahalanobis", True)],
)  # fmt: skip
def test_adding_points_equals_starting_over(command, options, starts_over):
    read("points.csv")[:200].to_csv("old.csv", index=False)
    read("points.csv")[200:].to_csv("new.csv", index=False)
    command(f"points old.csv {options} --save old.tw")
    found = command(f"points old.csv new.csv {options} --add-to old.tw --save added.tw")
    assert ("starting over" in found.err) == starts_over
    command(f"points points.csv {options} --save whole.tw")
    assert command("export added.tw -").out == command("export whole.tw -").out


@pytest.mark.usefixtures("shared")
def test_near_gives_the_published_distances_of_listeria(command):
    clusters = command(f"profiles {LISTERIA} --min-called 0.95 --at 7 --save h.tw").table
    matrix = pd.read_csv("data/matrices/listeria_hamming.tsv.gz", sep="\t", index_col=0)
    close = matrix.stack().loc[lambda values: values <= 7]
    wanted = sorted((a, distance, b) for (a, b), distance in close.items() if a != b)

    def rows(table):
        return list(zip(table["query"], table["distance"].astype(float), table["id"], strict=True))

    found = command(f"near h.tw {LISTERIA} --within 7")
    assert rows(found.table) == [row for row in wanted if row[0] < row[2]]
    assert "4 items not compared" in found.err

    sample = close.groupby(level=0).size().idxmax()
    table = command(f"near h.tw {LISTERIA} --id {sample} --within 7").table
    assert rows(table) == [row for row in wanted if row[0] == sample]
    assert (len(table), set(table["cluster_7"])) == (
        36,
        {clusters.set_index("id")["cluster_7"][sample]},
    )
    is_called = pd.read_csv(LISTERIA, sep="\t", index_col=0) > 0
    shared = (is_called.loc[table["id"]] & is_called.loc[sample]).sum(axis=1)
    assert table["shared_loci"].astype(int).tolist() == shared.tolist()

    a, b = "sample_0010", "sample_0269"
    answer = command(f"why h.tw {a} {b} --data {LISTERIA}").out
    assert f"join at 50.\nThey differ at {matrix.loc[a, b]} loci." in answer


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ("--query q.csv --within 2", "n-b n-c n-a"),
        ("--query q.csv --k 1", "far-d n-b"),
        ("--query q.csv --k 2 --within 9", "n-b n-c"),
        ("--id c --k 1", "c-b"),
        ("--id c --within 1", "c-b c-a"),
        ("--within 1", "a-b a-c b-c"),
        ("--k 1", "a-b b-c c-b d-b"),
        ("--id d --within 1", ""),
    ],
)
def test_near_in_each_form_and_format(command, options, wanted):
    Path("p.csv").write_text("id,x,y\nd,9,0\nc,1,0\nb,1,0\na,0,0\n")
    Path("q.csv").write_text("y,id,x\n0,n,2\n0,far,99\n")
    command("points p.csv --at 1 --names 'C{n}' --save h.tw")
    table = command(f"near h.tw p.csv {options}").table
    assert " ".join(table["query"] + "-" + table["id"]) == wanted
    assert table["cluster_1"].tolist() == ["C2" if one == "d" else "C1" for one in table["id"]]
    for path, reader in (("n.csv.gz", pd.read_csv), ("n.parquet", pd.read_parquet)):
        command(f"near h.tw p.csv {options} -o {path}")
        assert (list(reader(path)), list(reader(path)["id"])) == (list(table), list(table["id"]))


@pytest.mark.parametrize("line", ["points points.csv", "profiles profiles_week2.tsv"])
@pytest.mark.parametrize("query", ["", "--query"])
def test_near_streams_the_same_table_in_parts(command, monkeypatch, line, query):
    path = line.split()[1]
    command(f"{line} --save h.tw")
    near = f"near h.tw {path} --within 2 {query and f'{query} {path}'}"
    whole = command(near).out
    monkeypatch.setattr(search, "_LINKS_AT_ONCE", whole.count("\n") // 5)
    assert command(near).out == whole


@pytest.mark.parametrize("line", ["near h.tw other.csv --k 1", "why h.tw a b --data other.csv"])
@pytest.mark.parametrize("rows", ["a,0\nb,2\n", "a,0\n", "a,0\nc,1\n"])
def test_other_data_is_refused(command, line, rows):
    Path("other.csv").write_text("id,x\n" + rows)
    command("points - --save h.tw", stdin=b"id,x\na,0\nb,1\n")
    found = command(line, status=2)
    assert (found.out, "the data" in found.err) == ("", True)
