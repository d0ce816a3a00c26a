"""A reference lab's weeks: names that hold, summaries by metadata, and trees for viewers."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tanglewood as tw
from tanglewood.io._newick import read_newick

LISTERIA = "data/profiles/listeria_alleles.tsv.gz --min-called 0.95"
METADATA = "--metadata data/profiles/listeria_metadata.tsv"
POOR = ["sample_0183", "sample_0184", "sample_0317", "sample_0329"]


def read(path, **options):
    return pd.read_csv(path, dtype=str, keep_default_na=False, **options)


def places(path, **xs):
    Path(path).write_text("id,x\n" + "".join(f"{name},{x}\n" for name, x in xs.items()))


@pytest.mark.usefixtures("shared")
def test_five_weeks_of_listeria(command):
    samples = read("data/profiles/listeria_alleles.tsv.gz", sep="\t")
    samples = samples.sample(frac=1, random_state=0)
    retired, used, before = set(), set(), None
    for week, n_samples in enumerate([500, 600, 700, 800, 865]):
        samples[:n_samples].to_csv("so_far.csv", index=False)
        first = "--at 4,7 --min-size 2 --names 'Lm{at}-{n:04}'"
        later = f"--previous {week - 1}.tw --add-to {week - 1}.tw --changes changes.csv"
        found = command(
            f"profiles so_far.csv --min-called 0.95 {later if week else first} --save {week}.tw "
            "--summary summary.csv --suspects suspects.csv"
        )
        table, summary = found.table.set_index("id"), read("summary.csv")
        sizes = pd.concat([table[f"cluster_{at}"].value_counts().drop("") for at in (4, 7)])
        assert summary.set_index("cluster")["size"].astype(int).to_dict() == sizes.to_dict()
        suspects = read("suspects.csv")
        assert table["cluster_7"][suspects["a"]].tolist() == suspects["cluster"].tolist()
        assert not retired & set(sizes.index)
        if week:
            assert f"adding {n_samples - len(before)} new items" in found.err
            changes = read("changes.csv")
            retired |= {name for cell in changes["retired"] if cell for name in cell.split("; ")}
            assert used - set(sizes.index) == retired
            assert set(changes.query("change == 'new'")["cluster"]) == set(sizes.index) - used
            moved = before[before["cluster_7"] != table["cluster_7"][before.index]]
            assert set(moved["cluster_7"]) <= retired | {""}
        else:
            names = summary.query("at == '7.0'")["cluster"]  # which come largest first
            assert names.tolist() == [f"Lm7-{n + 1:04}" for n in range(names.size)]
        used, before = used | set(sizes.index), table
    assert retired
    known = read("data/profiles/listeria_single_linkage.tsv", sep="\t", index_col=0)
    for at in (4, 7):
        column = f"cluster_{at}"
        wanted = {frozenset(ids) for ids in known.groupby(f"t{at}").groups.values() if len(ids) > 1}
        assert {
            frozenset(ids) for name, ids in table.groupby(column).groups.items() if name
        } == wanted

    assert command("cut 4.tw --changes again.csv").out == found.out
    assert Path("again.csv").read_text() == Path("changes.csv").read_text()
    assert command("cut 4.tw --at 7").table["cluster_7"].tolist() == table["cluster_7"].tolist()
    near = command("near 4.tw data/profiles/listeria_alleles.tsv.gz --within 7").table
    assert table["cluster_7"][near["query"]].tolist() == near["cluster_7"].tolist()
    a, b, name = near.loc[0, ["query", "id", "cluster_7"]]
    assert f"At 7, both are in cluster {name}." in command(f"why 4.tw {a} {b}").out


@pytest.mark.usefixtures("shared")
def test_listeria_by_metadata_and_for_viewers(command):
    found = command(
        f"profiles {LISTERIA} --at 7 {METADATA} --describe country,ST --date date --save h.tw "
        "--summary s.csv"
    )
    assert list(found.table) == ["id", "cluster_7", "called", "country", "ST", "date"]
    for name, rows in found.table.groupby("cluster_7"):
        if len(rows) < 10:
            continue
        row = read("s.csv").set_index("cluster").loc[name]
        counts = sorted(rows["country"].value_counts().items(), key=lambda one: (-one[1], one[0]))
        assert row["country"] == "; ".join(f"{value} ({count})" for value, count in counts)
        first, last = (
            pd.to_datetime(
                [day if "/" in day else end + day for day in rows["date"]], dayfirst=True
            )
            for end in ("01/01/", "31/12/")
        )
        assert (row["first_date"], row["last_date"]) == (f"{first.min():%F}", f"{last.max():%F}")
        assert int(row["span_days"]) == (last.max() - first.min()).days

    assert all(sample in found.err for sample in POOR)
    assert set(read("s.csv").set_index("cluster").loc[POOR, "nearest_level"]) == {""}
    answer = command(f"why h.tw {POOR[0]} sample_0001").out
    assert ("were not compared" in answer, "never" in answer) == (True, False)

    assert command("export h.tw - --format newick").out.count(";") == 1
    parent, length, leaves, labels = read_newick(command("export h.tw - --format mst-newick").out)
    branches = tw.from_pairs(np.arange(1, parent.size), parent[1:], distance=length[1:])
    for at in (0, 4, 7, 15, 150):
        groups = pd.Series(labels).groupby(branches.cut(at=at)[leaves]).agg(frozenset)
        assert set(groups) == set(map(frozenset, tw.load("h.tw").groups(at=at)))


@pytest.mark.usefixtures("shared")
@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        (f"profiles {LISTERIA}", {0, 1, 2, 4, 5, 7, 10, 15, 50}),
        ("pairs data/pairs/febrl3_pairs.csv.gz --similarity match_probability", {0.5, 0.8, 0.9, 0.95, 0.99}),
        ("pairs data/pairs/febrl3_pairs.csv.gz --similarity match_weight", {-5, 0, 5, 10}),
    ],
)  # fmt: skip
def test_the_suggested_thresholds_are_those_that_people_choose(command, line, wanted):
    levels = pd.read_csv(io.StringIO(command(line).out), sep=r"\s+")["level"]
    assert wanted <= set(levels)
    assert len(levels) <= 20


@pytest.mark.parametrize(
    "cut", ["--auto --min-size 10", "--at 0.3,0.5 --min-size 3", "--n-clusters 9", "--max-size 40"]
)
def test_a_saved_file_gives_the_runs_own_tables(command, cut):
    tables = "--suspects {0}_suspects.csv --summary {0}_summary.csv"
    found = command(f"points points.csv {cut} --names 'C{{n}}' --save h.tw {tables.format('run')}")
    assert command(f"cut h.tw {tables.format('cut')}").out == found.out
    assert command(f"cut h.tw {cut}").out == found.out
    assert read("cut_suspects.csv").equals(read("run_suspects.csv"))
    summary = read("cut_summary.csv")
    assert summary.equals(read("run_summary.csv")[list(summary)])


@pytest.mark.parametrize("linkage", ["single", "complete"])
def test_no_output_depends_on_the_order_of_the_rows(command, linkage):
    def outputs(seed):
        rows = read("profiles_week2.tsv", sep="\t").sample(frac=1, random_state=seed)
        rows.to_csv("all.csv", index=False)
        table = command(
            f"profiles all.csv --linkage {linkage} --previous 1.tw --save 2.tw --changes c.csv "
            "--summary s.csv --suspects x.csv --metadata metadata.csv --describe region"
        ).out
        asked = ["why 2.tw S003 S030", "near 2.tw all.csv --k 2", "export 2.tw -"]
        asked += [f"export 2.tw - --format {'mst-' * (linkage == 'single')}newick"]
        files = [Path(name).read_text() for name in ("c.csv", "s.csv", "x.csv")]
        return sorted(table.splitlines()), files, [command(line).out for line in asked]

    command("profiles profiles_week1.tsv --at 2,7 --names 'N{at}-{n}' --save 1.tw")
    assert outputs(0) == outputs(1)


def test_a_saved_size_holds_until_another_is_given(command):
    places("p.csv", a=0, b=1, c=9)
    command("points p.csv --at 1 --min-size 2 --names 'N{n}' --save h.tw")
    found = command("cut h.tw --at 1")
    assert found.table["cluster_1"].tolist() == ["N1", "N1", ""]
    assert "under the saved --min-size 2" in found.err
    assert command("cut h.tw --min-size 1").table["cluster_1"].tolist() == ["N1", "N1", "N2"]


@pytest.mark.parametrize("pattern", ["", "--names 'N{n}'"])
def test_a_retired_name_returns_to_its_items_after_quiet_weeks(command, pattern):
    places("apart.csv", a=0, b=1, c=4)
    places("bridged.csv", a=0, b=1, c=4, m=2.5)
    name = command(f"points apart.csv --at 2 {pattern} --save 0.tw").table["cluster_2"][2]
    command("points bridged.csv --previous 0.tw --save 1.tw --changes c.csv")
    assert read("c.csv")[["change", "joined_by", "retired"]].to_numpy().tolist() == [
        ["merged", "m", name]
    ]
    command("points bridged.csv --at 9 --previous 1.tw --save 2.tw")  # a week at another threshold
    later = command("points apart.csv --at 2 --previous 2.tw")
    assert later.groups == "a b|c"
    assert later.table["cluster_2"][2] == name


def test_a_new_threshold_is_not_said_to_be_unchanged(command):
    places("p.csv", a=0, b=1)
    command("points p.csv --at 1 --save 0.tw")
    command("points p.csv --previous 0.tw --save 1.tw")
    assert (
        "no run before this one had cluster_3" in command("cut 1.tw --at 1,3 --changes c.csv").err
    )
    assert "--previous" in command("cut 1.tw --at 3,4 --changes c.csv", status=2).err


def test_a_failed_sample_leaves_its_name_to_the_good_ones(command):
    Path("1.csv").write_text("id,p,q,r,s\na,1,1,1,1\nb,1,1,1,1\nc,2,2,2,2\n")
    Path("2.csv").write_text("id,p,q,r,s\na,1,0,0,0\nb,1,1,1,1\nc,2,2,2,2\n")
    command("profiles 1.csv --at 1 --save 1.tw")
    assert command("profiles 2.csv --previous 1.tw").table["cluster_1"].tolist() == [
        "a.2",
        "a",
        "c",
    ]
    command("profiles 2.csv --at 1 --linkage average --summary s.csv")
    assert read("s.csv")["merges_at"].tolist() == ["4.0", "4.0", ""]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_the_whole_column_settles_the_order_of_its_dates(command, suffix):
    places("p.csv", a=0, b=1, c=2)
    metadata = pd.DataFrame(
        {
            "sample": ["a", "b", "c", "other"],
            "when": ["03/04/2024", "05/04/2024", "", "25/12/2020"],
            "country": ["NA", "", "NA", "PT"],
        }
    )
    getattr(metadata, f"to_{suffix.replace('xlsx', 'excel')}")(f"m.{suffix}", index=False)
    command(
        f"points p.csv --at 1 --metadata m.{suffix} --date when --describe country --summary s.csv"
    )
    assert read("s.csv").iloc[0, -4:].tolist() == [
        "NA (2); (blank) (1)", "2024-04-03", "2024-04-05", "2"
    ]  # fmt: skip


def test_an_excluded_sample_bridges_nothing_and_is_in_no_output(command):
    Path("out.txt").write_text("S049\n")
    rows = read("profiles_week2.tsv", sep="\t")
    rows[rows["sample"] != "S049"].to_csv("without.tsv", sep="\t", index=False)
    found = command("profiles profiles_week2.tsv --at 7 --exclude out.txt --save h.tw")
    assert found.out == command("profiles without.tsv --at 7").out
    assert b"S049" not in Path("h.tw").read_bytes()
    command("verify h.tw profiles_week2.tsv")
    assert "S049" not in command("near h.tw profiles_week2.tsv --within 7").out
