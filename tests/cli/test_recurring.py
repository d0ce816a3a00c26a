"""A recurring job whose threshold moves, whose run is cut again, or whose side files are odd."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import tanglewood as tw

PAIRS = "pairs p.csv --similarity s"
FIRST = f"{PAIRS} --at .5 --names 'E{{n}}' --save 1.tw"
SPLINK = "source_dataset_l,unique_id_l,source_dataset_r,unique_id_r,s"


def write(path, *lines):
    Path(path).write_text("".join(f"{line}\n" for line in lines))


def rows(path, *columns):
    return pd.read_csv(path, dtype=str, keep_default_na=False)[list(columns)].to_numpy().tolist()


def names(outcome, column=1):
    return " ".join(outcome.table.iloc[:, column])


@pytest.fixture(autouse=True)
def pairs(command):
    write("p.csv", "a,b,s", "a,b,.6", "b,c,.6", "c,d,.6", "x,y,.95", "y,z,.95")


@pytest.mark.parametrize("key", ["unique_id", "person_id"])
@pytest.mark.parametrize("clusters", [[2, 2, 4, 4], [2, 1, 4, 3]])
@pytest.mark.parametrize("more", [{}, {"first_name": list("pqrs")}])
def test_splinks_clusters_serve_as_previous_and_truth(command, key, clusters, more):
    is_paired = len(set(clusters)) == 2
    at = 0.5 if is_paired else 0.99
    write("n.csv", "a,b,s", "1,2,.9", "3,4,.9")
    theirs = pd.DataFrame({"cluster_id": clusters, key: [1, 2, 3, 4], **more})
    theirs.to_csv("t.csv", index=False)
    found = command(f"pairs n.csv --similarity s --at {at} --previous t.csv")
    assert names(found).split() == list(map(str, clusters))
    h = tw.from_pairs([1, 3], [2, 4], similarity=[0.9, 0.9])
    assert h.table(at=at, previous=theirs).iloc[:, 1].tolist() == clusters
    assert h.sweep(truth=theirs)["precision"].tolist() == [float(is_paired)]
    if is_paired:
        command("pairs n.csv --similarity s --truth t.csv --sweep w.csv")
        assert float(rows("w.csv", "f1")[0][0]) == 1


def test_splinks_clusters_of_two_part_ids(command):
    write("n.csv", SPLINK, "crm,1,web,1,.9", "crm,2,web,2,.9")
    members = ["web-__-1,crm,1", "web-__-1,web,1", "web-__-2,crm,2", "web-__-2,web,2"]
    write("t.csv", "cluster_id,source_dataset,unique_id", *members)
    options = "--at .5 --previous t.csv --truth t.csv --sweep w.csv --save n.tw"
    table = command(f"pairs n.csv --similarity s {options}").table
    assert table["cluster_0.5"].tolist() == [f"web-__-{one}" for one in table["unique_id"]]
    assert float(rows("w.csv", "f1")[0][0]) == 1
    tuples = tw.from_pairs(
        [("crm", 1), ("crm", 2)], [("web", 1), ("web", 2)], similarity=[0.9, 0.9]
    )
    theirs = pd.read_csv("t.csv")
    for h in (tw.load("n.tw"), tuples):
        found = h.table(at=0.5, previous=theirs)["cluster_0.5"]
        assert sorted(map(str, found)) == sorted(map(str, found.drop_duplicates().repeat(2)))
        assert all("web" in str(name) for name in found)
        assert h.sweep(truth=theirs)["f1"].tolist() == [1]


@pytest.mark.parametrize("previous", ["", "--previous 1.tw"])
def test_names_carry_over_to_another_cut_and_keep_their_aliases(command, previous):
    command(FIRST)
    assert names(command(f"cut 1.tw --at .9 --save 2.tw {previous}")) == "E1 E3 E4 E5 E2 E2 E2"
    assert tw.load("1.tw").table(at=0.9).equals(tw.load("2.tw").table())
    command(f"{PAIRS} --previous 2.tw --save 3.tw --report r.html")
    for saved in ("2.tw", "3.tw"):
        aliases = tw.load(saved).aliases().to_numpy().tolist()
        published = [(0.5, 1), (0.5, 2), *((0.9, n) for n in range(1, 6))]
        assert sorted(aliases) == [[at, f"E{n}", f"E{n}"] for at, n in published]
        assert (tw.load(saved).history("E1")["change"] == "new").sum() == 1
    assert names(command("cut 3.tw --at .5 --report r.html")) == "E1 E1 E1 E1 E2 E2 E2"


def test_further_cuts_repeat_no_published_name(command):
    command(FIRST)
    assert names(command("cut 1.tw --at .55,.9"), 2) == "E4 E5 E6 E7 E3 E3 E3"
    beside = command("cut 1.tw --at .5,.9 --save 2.tw")
    assert (names(beside), names(beside, 2)) == ("E1 E1 E1 E1 E2 E2 E2", "E4 E5 E6 E7 E3 E3 E3")
    assert names(command(f"{PAIRS} --previous 2.tw"), 2) == names(beside, 2)
    command(f"{PAIRS} --at .5 --names 'E{{at}}-{{n}}' --save 1.tw")
    assert names(command("cut 1.tw --at .9")).endswith("E0.9-1")


def test_cut_loses_no_verdict_or_option_in_silence(command):
    write("v.csv", "a,b,verdict", "a,b,different")
    command(f"{PAIRS} --at .5 --verdicts v.csv --save 7.tw")
    command(f"{PAIRS} --save raw.tw")
    line = "cut raw.tw --previous 7.tw --save 8.tw"
    assert "lacks 1 verdict" in command(line, status=2).err
    assert not Path("8.tw").exists()
    assert "overruled: 1 verdict" in command(f"{line} --forget verdicts").err
    assert "warning" not in command("cut 7.tw --previous 7.tw").err
    assert "7.tw has verdicts" in command("pairs p.csv --add-to 7.tw", status=2).err
    command(f"{PAIRS} --at .5 --linkage complete --save 7.tw")
    assert "without the previous run's --linkage complete" in command(line).err
    assert "warning" not in command(f"{line} --forget linkage").err


@pytest.mark.parametrize(
    ("options", "new"),
    [
        ("--at .55", ["E0.55-1", "E0.55-2"]),
        ("--previous-columns none --names 'F{n}'", ["F1", "F2"]),
        ("--previous-columns none", ["E0.5-3", "E0.5-4"]),
    ],
)
def test_a_fresh_start_is_accounted_for(command, options, new):
    command(f"{PAIRS} --at .5 --names 'E{{at}}-{{n}}' --save 1.tw")
    found = command(f"{PAIRS} --previous 1.tw {options} --changes c.csv --save 2.tw")
    assert "--previous-columns" not in found.err
    expected = [[new[0], "new", "4"], [new[1], "new", "3"]]
    expected += [["E0.5-1", "ended", "0"], ["E0.5-2", "ended", "0"]]
    assert rows("c.csv", "cluster", "change", "size") == expected
    command("cut 2.tw --changes again.csv")
    assert rows("again.csv", "cluster", "change", "size") == expected
    assert tw.load("2.tw").history("E0.5-1")["change"].tolist() == ["new", "ended"]
    assert names(command(f"{PAIRS} --previous 2.tw --changes c.csv")) == names(found)
    assert rows("c.csv", "cluster") == []


def test_exclusions_under_two_salts_warn_only_if_some_are_surely_lost(command):
    write("x.txt", "id", "d")
    command(f"{FIRST} --exclude x.txt")
    command(f"{PAIRS} --exclude x.txt --save raw.tw")
    assert "warning" not in command("cut raw.tw --previous 1.tw").err
    write("x.txt", "id", "d", "q")
    command(f"{PAIRS} --exclude x.txt --save raw.tw")
    said = command("cut raw.tw --previous 1.tw").err
    assert "cannot pass into its history" in said
    assert "--exclude" not in said


@pytest.mark.parametrize("text", ["", "\n", " \r\n\n", "{header}\n", "{header}"])
@pytest.mark.parametrize(
    ("option", "header"),
    [
        ("--exclude", "id"),
        ("--exclude", "id,reason"),
        ("--reinstate", "id"),
        ("--verdicts", "a,b,verdict"),
    ],
)
def test_an_empty_list_means_nothing(command, option, header, text):
    first = command(FIRST)
    Path("e.csv").write_text(text.format(header=header))
    found = command(f"{PAIRS} --previous 1.tw {option} e.csv --save 2.tw")
    assert found.out == first.out
    assert "warning" not in found.err
    if option != "--reinstate":
        assert command(f"{FIRST} {option} e.csv").out == first.out


@pytest.mark.parametrize("header", ["source_dataset,unique_id", "source,id"])
def test_a_header_of_two_part_ids_lists_nothing(command, header):
    write("n.csv", SPLINK, "crm,1,web,1,.9")
    write("x.csv", header)
    assert "warning" not in command("pairs n.csv --similarity s --at .5 --exclude x.csv").err


def test_messages_name_what_was_given(command):
    write("n.csv", SPLINK, "crm,1,web,1,.9")
    write("x.txt", "id", "1")
    said = command("pairs n.csv --similarity s --at .5 --exclude x.txt", status=2).err
    assert "--exclude x.txt lists '1'" in said
    write("old.csv", "id,lmo0001,lmo0002", "a,1,1", "b,1,2")
    write("new.csv", "id,lmo0001,lmo0002", "c,1,1", "d,1,2")
    command("profiles old.csv --at 1 --save 1.tw")
    said = command("profiles new.csv --add-to 1.tw", status=2).err
    assert "old rows too" in said
    assert "--previous" not in said
    assert command("profiles old.csv new.csv --add-to 1.tw").groups == "a b c d"


@pytest.mark.parametrize(("before", "after"), [(".fasta", ""), ("", ".fasta"), (".fasta", ".fa")])
def test_a_suffix_on_the_loci_changes_no_row(command, before, after):
    write("old.csv", f"id,lmo0001{before},lmo0002{before}", "a,1,1", "b,1,2", "c,3,3")
    write("new.csv", f"id,lmo0001{after},lmo0002{after}", "a,1,1", "b,1,2", "c,3,4")
    command("profiles old.csv --at 1 --save 1.tw")
    assert "since run 1: 1 changed" in command("profiles new.csv --previous 1.tw").err


def test_hashes_of_the_exact_names_alone_still_match(command):
    write("old.csv", "id,lmo0001.fasta,lmo0002.fasta", "a,1,1", "b,1,2")
    write("new.csv", "id,lmo0002.fasta,lmo0001.fasta", "a,1,1", "b,2,1")
    command("profiles old.csv --at 1 --save 1.tw")
    record = tw.load("1.tw")._record
    as_in_version_2 = record.extras | {"row_hash": record.extras["row_hash"][:, :2].copy()}
    tw.Hierarchy(replace(record, extras=as_in_version_2)).save("1.tw")
    assert "none added or gone" in command("profiles new.csv --previous 1.tw").err


def test_a_name_that_a_looser_cut_retires_has_an_alias(command):
    command(f"{PAIRS} --at .9 --names 'E{{n}}' --save 1.tw")
    assert names(command("cut 1.tw --at .5 --save 2.tw")) == "E2 E2 E2 E2 E1 E1 E1"
    command("export 2.tw aliases.csv --format aliases")
    assert ["0.9", "E5", "E2"] in rows("aliases.csv", "at", "name", "now")
    # Only a run of its own logs who had the retired names, so that they can return.
    assert names(command("cut 2.tw --at .9")) == "E2 E6 E7 E8 E1 E1 E1"
    command("cut 1.tw --at .5 --previous 1.tw --save 2.tw")
    assert names(command("cut 2.tw --at .9")) == names(command("cut 1.tw"))
