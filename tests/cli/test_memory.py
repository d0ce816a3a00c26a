"""A recurring job: what it inherits, what it refuses, and the account that it gives."""

import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import mmwrite
from scipy.sparse import coo_array
from scipy.spatial.distance import pdist, squareform

import tanglewood as tw

FIXTURES = Path(__file__).parents[1] / "fixtures"
WEEK_1 = "profiles profiles_week1.tsv --at 4,7 --min-size 2 --names 'Lm{at}-{n:04}' --save 1.tw"
SCORED = "--similarity match_probability"


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def rows(path, *columns):
    return read(path)[list(columns)].to_numpy().tolist()


def write(path, *lines):
    Path(path).write_text("".join(f"{line}\n" for line in lines))


def places(path, **xs):
    write(path, "id,x", *(f"{name},{x}" for name, x in xs.items()))


def content_of(path):
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


RULES = [
    ("profiles profiles_week2.tsv", "--at 7", "--linkage complete"),
    ("profiles profiles_week2.tsv", "--at 7", "--min-called 0.995"),
    ("profiles profiles_week2.tsv", "--at 2 --min-called 0.5", "--scaled"),
    ("profiles profiles_week2.tsv", "--at 2", "--loci loci.txt"),
    ("profiles profiles_week2.tsv", "--at 2", "--columns 2-40"),
    ("profiles profiles_week2.tsv", "--at 7", "--min-size 5"),
    ("profiles profiles_week2.tsv", "--at 7", "--max-size 10"),
    ("points points.csv", "--at 0.2", "--metric manhattan"),
    ("points points.csv", "--at 0.2 --metric minkowski", "--p 1"),
    ("points points.csv", "--at 0.2", "--box 3"),
    ("points points.csv", "--at 0.3", "--min-samples 9"),
    ("points points.csv", "--auto", "--min-size 60"),
    (f"pairs pairs.csv {SCORED}", "--at 0.5", "--support triangle"),
    ("network edges.csv", "--at 2", "--motif C4"),
    ("network edges.csv", "--auto", "--resolution 3"),
    ("network edges.csv", "--at 2", "--linkage average"),
]


@pytest.fixture
def _inputs(command):
    write("loci.txt", *pd.read_csv("profiles_week2.tsv", sep="\t").columns[1:40])
    ends = np.random.default_rng(0).integers(0, 40, (160, 2))
    pd.DataFrame(ends, columns=["source", "target"]).to_csv("edges.csv", index=False)


@pytest.mark.usefixtures("_inputs")
@pytest.mark.parametrize(("start", "cut", "rule"), RULES)
def test_a_rule_holds_until_it_is_forgotten(command, start, cut, rule):
    plain, ruled = command(f"{start} {cut}"), command(f"{start} {cut} {rule} --save 1.tw")
    assert plain.groups != ruled.groups
    bare, flag = " ".join(start.split()[:2]), rule.split()[0]
    command(f"{bare} --previous 1.tw --save 2.tw")
    later = command(f"{bare} --previous 2.tw")
    assert later.out == ruled.out
    assert flag in later.err.splitlines()[0].partition("inherited from 2.tw: ")[2]
    forgetful = command(f"{bare} --previous 2.tw --forget {flag[2:]}")
    assert forgetful.groups == plain.groups
    assert f"overruled: {flag}" in forgetful.err


@pytest.mark.usefixtures("_inputs")
@pytest.mark.parametrize(("start", "cut", "rule"), RULES)
def test_the_rules_are_found_again_after_a_cut_of_another_sort(command, start, cut, rule):
    """Such a file keeps no list of them, like one from Python or an earlier release."""
    is_auto = "--auto" in cut
    command(f"{start} {cut} {rule} --save 1.tw")
    other = "--at 0.3" if is_auto or start.startswith("pairs") else "--auto"
    recut = command(f"cut 1.tw {other} --save 2.tw")
    assert command(f"{' '.join(start.split()[:2])} --previous 2.tw").groups == recut.groups


def test_an_option_takes_those_with_it_that_need_it(command):
    averaged = f"pairs pairs.csv {SCORED} --at 0.5 --linkage average --absent 0 --save 1.tw"
    assert command(averaged).out == command("pairs pairs.csv --previous 1.tw").out
    found = command("pairs pairs.csv --previous 1.tw --linkage single")
    assert "overruled: --linkage average, --absent 0" in found.err
    assert found.groups == command(f"pairs pairs.csv {SCORED} --at 0.5").groups
    assert command("pairs pairs.csv --previous 1.tw --n-clusters 200").counts == [200]


def test_a_hierarchy_from_python_passes_its_options_on(command):
    points = tw.io.read_points("points.csv")
    options = {"metric": "minkowski", "metric_params": {"p": 1.5}, "linkage": "average"}
    h = tw.from_points(points, **options).named(at=1, min_size=3, pattern="P{n}")
    h.save("1.tw")
    found = command("points points.csv --previous 1.tw")
    assert found.table["cluster_1"].tolist() == h.table()["cluster_1"].fillna("").tolist()


def test_what_another_command_cannot_inherit_is_said(command):
    command("profiles profiles_week1.tsv --at 7 --linkage complete --min-called 0.8 --save 1.tw")
    found = command("matrix distances.tsv --previous 1.tw")
    assert "--linkage complete" in found.err
    assert "was of profiles, so this lacks its --min-called 0.8" in found.err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--at 1 --forget names", "needs a saved --previous"),
        ("--previous 1.tw --forget scaled", "takes only"),
        ("--at 1 --allow-gone", "--previous, which is not given"),
        ("--at 1 --reinstate ids.txt", "needs a saved --previous"),
        ("--at 1 --moves m.csv", "--moves needs a --previous"),
        ("--label May", "--label needs a cut"),
        ("--address", "--address needs a cut"),
    ],
)
def test_an_option_that_could_have_no_effect_is_refused(command, options, cause):
    places("p.csv", a=0, b=1)
    write("ids.txt", "id", "a")
    command("points p.csv --at 1 --save 1.tw")
    assert cause in command(f"points p.csv {options}", status=2).err


def test_earlier_work_is_reused_where_it_can_be_and_silently_not_elsewhere(command):
    command(WEEK_1)
    found = command("profiles profiles_week2.tsv --previous 1.tw")
    assert "adding 12 new items to 48" in found.err
    assert command("profiles profiles_week2.tsv --add-to 1.tw").out == found.out
    assert (
        "starting over" not in command("profiles profiles_week2.tsv --previous 1.tw --scaled").err
    )
    assert "starting over" in command("profiles profiles_week2.tsv --add-to 1.tw --scaled").err


def test_a_pattern_and_the_rule_for_merges_can_be_forgotten(command):
    places("1.csv", a=0)
    places("2.csv", a=0, x=4, y=5)
    places("3.csv", a=0, m=2, x=4, y=5, z=20)
    command("points 1.csv --at 2 --names 'N{n}' --on-merge oldest --save 1.tw")
    command("points 2.csv --previous 1.tw --save 2.tw")
    assert set(command("points 3.csv --previous 2.tw").table["cluster_2"]) == {"N1", "N3"}
    found = command("points 3.csv --previous 2.tw --forget names,on-merge")
    assert set(found.table["cluster_2"]) == {"N2", "z"}


def test_verdicts_accumulate_wait_and_are_withdrawn(command):
    write("all.csv", "a,b,d", "a,b,1", "b,c,2", "d,e,1")
    write("fewer.csv", "a,b,d", "a,b,1", "d,e,1")
    write("1.csv", "a,b,verdict", "a,c,different")
    write("2.csv", "a,b,verdict", "e,a,1")
    write("3.csv", "a,b,verdict", "c,a,unsure")
    assert command("pairs all.csv --distance d --at 2 --verdicts 1.csv --save 1.tw").groups == (
        "a b|c|d e"
    )
    command("pairs fewer.csv --previous 1.tw --verdicts 2.csv --save 2.tw")
    found = command("pairs all.csv --previous 2.tw")
    assert (found.groups, "2 verdicts" in found.err) == ("a b d e|c", True)
    assert command("pairs all.csv --previous 2.tw --verdicts 3.csv").groups == "a b c d e"
    assert command("pairs all.csv --previous 2.tw --forget verdicts").groups == "a b c|d e"
    line = "pairs all.csv --previous 2.tw --linkage complete"
    assert "--forget verdicts" in command(line, status=2).err


def test_excluding_a_bridge_gives_the_name_back_and_leaves_no_trace(command):
    first = command(WEEK_1).table.set_index("id")["cluster_7"]
    command("profiles profiles_week2.tsv --previous 1.tw --save 2.tw")
    write("out.txt", "S049")
    command(
        "profiles profiles_week2.tsv --previous 2.tw --exclude out.txt --save 3.tw --changes c.csv"
    )
    assert ["Lm7-0003", "restored"] in rows("c.csv", "cluster", "change")
    later = command("profiles profiles_week2.tsv --previous 3.tw --save 4.tw")
    assert later.table.set_index("id")["cluster_7"][first.index].equals(first)
    story = command("history 4.tw Lm7-0003")
    assert story.table["change"].tolist()[:2] == ["new", "merged"]
    assert story.table["joined_by"][1] == "(excluded)"
    assert "S049" not in later.out + story.out + Path("c.csv").read_text()
    assert b"S049" not in content_of("4.tw")
    command("verify 4.tw profiles_week2.tsv")
    back = command("profiles profiles_week2.tsv --previous 4.tw --reinstate out.txt --save 5.tw")
    assert "S049" in back.out
    assert command("profiles profiles_week2.tsv --previous 5.tw").out == back.out


X = np.array([[0], [1], [2], [3], [7.5]])
D = squareform(pdist(X))
MATRICES = {
    "m.csv": lambda path: pd.DataFrame(D).rename(index=str, columns=str).to_csv(path),
    "lower.txt": lambda path: write(
        path, 5, *(" ".join(map(str, [i, *D[i, :i]])) for i in range(5))
    ),
    "square.npy": lambda path: np.save(path, D),
    "condensed.npy": lambda path: np.save(path, pdist(X)),
    "t.nwk": lambda path: write(path, "(((0:0.9,1:0):0.5,((2:0):0):0.1):0.6,3:0.2,4:5);"),
}


@pytest.mark.parametrize("name", MATRICES)
def test_a_matrix_in_any_form_loses_an_excluded_item(command, name):
    MATRICES[name](name)
    write("out.txt", "id", 2)
    assert command(f"matrix {name} --at 1").groups == "0 1 2 3|4"
    found = command(f"matrix {name} --at 1 --exclude out.txt --save 1.tw --summary s.csv")
    assert found.groups == "0 1|3|4"
    assert command(f"matrix {name} --previous 1.tw").out == found.out
    command(f"verify 1.tw {name}")
    h = tw.from_matrix(tw.io.read_matrix(name, exclude=[2])).named(at=1)
    assert h.exclusion().keeps([1, 2]).tolist() == [True, False]


def test_a_sparse_matrix_loses_an_excluded_item(command):
    mmwrite("m.mtx", coo_array(np.where(D <= 1, D, 0)))
    ids = command("matrix m.mtx --at 1").table["id"].tolist()
    write("out.txt", "id", ids[2])
    assert command("matrix m.mtx --at 1 --exclude out.txt").counts == [3]


def test_added_pairs_keep_the_names_and_the_exclusions(command):
    write("1.csv", "a,b,d", "a,b,1", "b,x,1")
    write("2.csv", "a,b,d", "c,x,1", "c,d,1")
    write("out.txt", "id", "x")
    command("pairs 1.csv --distance d --at 1 --names 'N{n}' --exclude out.txt --save 1.tw")
    found = command("pairs 2.csv --add-to 1.tw")
    assert found.table.to_numpy().tolist() == [["a", "N1"], ["b", "N1"], ["c", "N2"], ["d", "N2"]]
    parts = [tw.from_pairs(tw.io.read_pairs(name, distance="d", exclude=out)) for name, out in (("1.csv", ["x"]), ("2.csv", None))]  # fmt: skip
    with pytest.raises(ValueError, match="'x' is excluded"):
        tw.combine(parts)


def test_a_night_that_lacks_much_stops_and_its_names_return(command):
    places("all.csv", **{f"i{at}": 3 * at for at in range(100)})
    places("most.csv", **{f"i{at}": 3 * at for at in range(80)})
    first = command("points all.csv --at 1 --names 'N{n}' --save 1.tw")
    assert "--allow-gone" in command("points most.csv --previous 1.tw", status=2).err
    command("points most.csv --previous 1.tw --allow-gone --save 2.tw --changes c.csv --label Tue")
    assert read("c.csv")["change"].tolist() == ["ended"] * 20
    assert command("points all.csv --previous 2.tw --save 3.tw").out == first.out
    story = command("history 3.tw i99").table
    assert story[["label", "change"]].to_numpy().tolist() == [
        ["", "new"],
        ["Tue", "ended"],
        ["", "restored"],
    ]


def test_several_thresholds_that_change_must_be_matched(command):
    places("p.csv", a=0, b=1, c=4)
    command("points p.csv --at 1,3 --names 'N{n}' --save 1.tw")
    line = "points p.csv --previous 1.tw --at 2,5"
    assert "--previous-columns" in command(line, status=2).err
    command(f"{line} --previous-columns 2=1,5=none --moves m.csv")
    assert rows("m.csv", "at", "id", "was") == [["5.0", one, ""] for one in "abc"]


def test_a_resequenced_isolate_replaces_its_row_and_is_named_in_the_moves(command):
    write("1.csv", "id,p.fasta,q.fasta,r.fasta", "a,1,1,1", "b,1,1,1", "c,2,2,2", "d,2,2,2")
    write("2.csv", "id,r,q,p", "b,2,2,2")
    write("m.csv", "id,ward,day", "a,A,2025-01-01", "b,B,2025-01-02", "c,B,2025-01-03", "d,B,")
    command("profiles 1.csv --at 0,3 --names 'N{at}-{n}' --save 1.tw")
    assert "--replace" in command("profiles 1.csv 2.csv --previous 1.tw", status=2).err
    found = command(
        "profiles 1.csv 2.csv --previous 1.tw --replace --moves moves.csv --changes c.csv --address "
        "--metadata m.csv --describe ward --date day --save 2.tw --suspects s.csv"
    )
    assert rows("moves.csv", "id", "was", "now", "cause") == [["b", "N0-1", "N0-2", "changed"]]
    assert rows("c.csv", "change", "moved_in", "left", "ward", "first_date") == [
        ["grown", "b", "", "B (3)", "2025-01-02"],
        ["shrunk", "", "b", "A (1)", "2025-01-01"],
    ]
    assert found.table.set_index("id")["address"]["b"] == "N3-1.N0-2"
    assert {"ward_a", "ward_b"} <= set(read("s.csv"))
    command("verify 2.tw 1.csv 2.csv")
    write("twice.csv", "id,r,q,p", "b,2,2,2", "b,1,1,1")
    assert "twice" in command("profiles 1.csv twice.csv --at 1 --replace", status=2).err


def test_an_aligned_sequence_is_replaced_by_its_name(command):
    write("1.fa", ">a run 1", "ACGT", ">b run 1", "TTTT")
    write("2.fa", ">b run 2", "ACGT")
    assert command("profiles 1.fa 2.fa --at 0 --replace").groups == "a b"


def test_aliases_lead_every_published_name_to_todays(command):
    command(WEEK_1)
    command("profiles profiles_week2.tsv --previous 1.tw --save 2.tw")
    command("export 2.tw a.csv --format aliases")
    assert [row for row in rows("a.csv", "name", "now") if row[0] != row[1]] == [
        ["Lm7-0003", "Lm7-0001"]
    ]
    line = "near 2.tw profiles_week2.tsv --cluster Lm7-0003"
    assert "merged into Lm7-0001" in command(line, status=2).err


def test_near_lists_every_pair_in_a_cluster(command):
    places("p.csv", a=0, b=1, c=2, d=5, e=30)
    command("points p.csv --at 1,3 --save 1.tw")
    assert "--at" in command("near 1.tw p.csv --cluster a", status=2).err
    found = command("near 1.tw p.csv --cluster a --at 1").table
    assert found[["query", "id", "distance"]].to_numpy().tolist() == [
        ["a", "b", "1.0"],
        ["a", "c", "2.0"],
        ["b", "c", "1.0"],
    ]
    assert command("near 1.tw p.csv --cluster a --at 1 --id e --k 1").table["id"].tolist() == ["c"]
    assert command("near 1.tw p.csv --cluster e").table.empty


@pytest.mark.parametrize("loci", ["", "--loci loci.txt"])
def test_a_query_may_lack_loci_and_their_suffix(command, loci):
    write("p.csv", "id,p.fasta,q.fasta,r.fasta", "a,1,1,1", "b,2,2,2")
    write("q.csv", "id,r,p", "new,2,2")
    write("loci.txt", "p", "q", "r")
    command(f"profiles p.csv --at 1 --min-called 0.5 {loci} --save 1.tw")
    found = command("near 1.tw p.csv --query q.csv --k 1").table
    assert found[["id", "distance", "shared_loci"]].to_numpy().tolist() == [["b", "0.0", "2"]]


@pytest.mark.parametrize("hashes", ["3921837465,99182736,1827364554", "9f86d081,60303ae2,fd61a03a"])
def test_hashed_alleles_are_not_compared_with_numbered_ones(command, hashes):
    write("numbered.csv", "id,p,q,r", "a,1,1,1", "b,2,2,2")
    write("hashed.csv", "id,p,q,r", f"c,{hashes}")
    write("novel.csv", "id,p,q,r", f"d,1,1,{hashes.split(',')[0]}")
    for data, query in (("numbered.csv", "hashed.csv"), ("hashed.csv", "numbered.csv")):
        command(f"profiles {data} --at 1 --save 1.tw")
        assert "are hashes" in command(f"near 1.tw {data} --query {query} --k 1", status=2).err
        assert "are hashes" in command(f"profiles {data} {query} --at 1", status=2).err
    assert command("profiles numbered.csv novel.csv --at 1").groups == "a d|b"


def test_splinks_own_tables_serve_as_previous_verdicts_and_truth(command):
    ends = "source_dataset_l,unique_id_l,source_dataset_r,unique_id_r"
    write("p.csv", f"{ends},match_probability", "crm,1,web,1,0.99", "crm,2,web,1,0.95", "crm,3,web,3,0.1")  # fmt: skip
    write("labels.csv", f"{ends},clerical_match_score", "crm,2,web,1,0", "crm,3,web,3,1.0")
    write(
        "clusters.csv",
        "cluster_id,source_dataset,unique_id,name",
        *("E7,crm,1,Ann", "E7,web,1,Ann", "E8,crm,2,Anne", "E9,crm,3,Bo"),
    )
    found = command(
        f"pairs p.csv {SCORED} --at 0.9 --previous clusters.csv --verdicts labels.csv "
        "--truth labels.csv"
    )
    assert found.table.iloc[:, 1:].to_numpy().tolist() == [
        ["E7", "crm", "1"],
        ["E8", "crm", "2"],
        ["E9", "crm", "3"],
        ["E7", "web", "1"],
        ["E9", "web", "3"],
    ]
    assert "precision 1.0000, recall 1.0000" in found.err


def test_a_file_of_version_2_starts_a_history(command):
    old = tw.load(FIXTURES / "v2_named.tw")
    old.save("again.tw")
    assert tw.load("again.tw").table().equals(old.table())
    later = old.named(previous=tw.load("again.tw"), label="next")
    # That release named a sample that was not compared, which no pattern does now.
    assert later.changes()[["cluster", "change", "left"]].to_numpy().tolist() == [
        ["Lm1-03", "ended", "s4"]
    ]
    assert set(later.aliases()["name"]) >= set(old.table()["cluster_1"])
    assert later.history()["label"].iloc[-1] == "next"


def test_exclusions_that_an_old_file_does_not_hold_must_be_given_again(command):
    places("p.csv", a=0, x=1)
    write("out.txt", "id", "x")
    source = {"command": "points", "options": {"exclude": True}}  # all that version 2 kept of them
    record = tw.from_points([0], ids=["a"]).named(at=1)._record
    tw.Hierarchy(replace(record, source=source)).save("old.tw")
    assert "--exclude once more" in command("points p.csv --previous old.tw", status=2).err
    command("points p.csv --previous old.tw --exclude out.txt --save 2.tw")
    assert command("points p.csv --previous 2.tw").groups == "a"
