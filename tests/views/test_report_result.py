"""The page shows the run's own clusters, under the run's own names."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tanglewood as tw
from tanglewood._cli import run
from tests.views.conftest import EXAMPLES
from tests.views.reading import (
    as_written,
    ask,
    download,
    downloaded,
    each,
    in_both_browsers,
    pick,
    rows,
    sheet_cells,
    workbook,
)

SCORES = "pairs pairs.csv --similarity match_probability"


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    Path("odd.csv").write_text('a,b,d\n"# 7",007,1\n007,"x,y",2\n"// z",é,1\n', "utf-8")
    Path("verdicts.csv").write_text('a,b,verdict\n007,é,same\n"# 7",007,different\n', "utf-8")
    Path("tree.nwk").write_text("((a:1,b:1):2,(c:2,d:2):1);")

    def command(line, status=0):
        assert run(shlex.split(line)) == status, capsys.readouterr().err
        return capsys.readouterr().err

    return command


@pytest.mark.parametrize(
    "line",
    [
        "points points.csv --auto",
        "points points.csv --n-clusters 3",
        "points points.csv --max-size 20",
        "points points.csv --at 0.3 --max-size 30 --min-size 3",
        "points points.csv --linkage ward --n-clusters 4 --min-size 2",
        "points points.csv --up-to 0.4 --at 0.3",
        "matrix tree.nwk --at 4",
        "network network.csv --auto",
        f"{SCORES} --at 0.9 --min-size 2 --names E{{n}}",
        "pairs odd.csv --distance d --at 1",
        "pairs odd.csv --distance d --at 2 --verdicts verdicts.csv",
        "profiles profiles_week2.tsv --at 7 --linkage average --metadata metadata.csv "
        "--describe exposure,region --keep-by week",
    ],
)
def test_the_download_is_the_table_and_the_list_is_the_summary(command, open_file, line):
    assert "report cuts" not in command(f"{line} -o t.csv --summary s.csv --report r.html")
    page = open_file(Path("r.html").absolute())
    assert page.inner_text("#standing") == "The run's result"
    assert downloaded(page) == Path("t.csv").read_text("utf-8")
    summary = pd.read_csv("s.csv", dtype={"cluster": str})
    assert page.inner_text("#n-clusters") == str(len(summary))
    listed = rows(page, "cluster-list")
    for (name, size, forms, *_), own in zip(listed, summary.itertuples(), strict=False):
        assert (name, int(size)) == (own.cluster, own.size)
        is_no_branch = line.startswith("network") and not own.level > own.nearest_level
        level = np.nan if is_no_branch else own.level
        assert float(forms or "nan") == pytest.approx(level, rel=0.01, nan_ok=True)


def test_the_workbook_is_the_commands_too(command, open_file):
    command(
        "profiles profiles_week2.tsv --at 7 --min-size 2 --metadata metadata.csv --describe week "
        "--keep-by week -o t.xlsx --report r.html"
    )
    cells = sheet_cells(workbook(open_file(Path("r.html").absolute())))
    assert cells == sheet_cells(Path("t.xlsx").read_bytes())


@in_both_browsers
def test_lasting_names_reach_the_list_search_why_and_download(command, open_file):
    command("profiles profiles_week1.tsv --at 7,4 --names L{at}-{n} --save w1.tw -o w1.csv")
    command("profiles profiles_week2.tsv --at 7,4 --previous w1.tw --save w2.tw -o w2.csv")
    command("cut w2.tw --report r.html -o again.csv")
    page, table = open_file(Path("r.html").absolute()), pd.read_csv("w2.csv")
    for button, (heading, other) in enumerate(
        [("cluster_7", "cluster_4"), ("cluster_4", "cluster_7")], 1
    ):
        page.click(f"#presets button:nth-child({button})")
        assert downloaded(page) == as_written(table.drop(columns=other))
        assert rows(page, "cluster-list")[0][0] == table[heading].mode()[0]
    name = table["cluster_4"].value_counts().index[1]
    pick(page, "search", name.lower())
    assert page.inner_text("#cluster-title") == f"Cluster {name}"
    ask(page, *table["id"][table["cluster_4"] == name][:2])
    assert page.inner_text("#verdict-more") == f"At 4, both are in cluster {name}."

    pick(page, "threshold", "5")
    assert page.inner_text("#standing") == "Exploring"
    assert download(page, "download")[0] == "exploring_clusters_5.csv"
    assert {*table["id"], "Not compared"} >= {row[0] for row in rows(page, "cluster-list")}
    pick(page, "threshold", "7")
    assert page.inner_text("#standing") == "The run's result"
    assert rows(page, "cluster-list")[0][0].startswith("L7-")


def test_a_cut_by_size_says_that_its_limit_parts_two_items(open_report, small):
    page = open_report(small.named(at=9, max_size=3, min_size=2))
    assert [row[:2] for row in rows(page, "cluster-list")] == [
        ["a", "3"],
        ["d", "2"],
        ["In no cluster", "2"],
    ]
    assert ask(page, "c", "d") == "c and d are together at 9: they join at 5."
    assert page.inner_text("#verdict-more") == (
        "At 9, c is in cluster a and d in cluster d. That is because of the limit on a cluster's "
        "size."
    )
    assert rows(page, "chain") == [["c", "d", "5", "cut"]]
    assert ask(page, "f", "g").startswith("f and g never join")
    assert page.inner_text("#verdict-more") == "At 9, both are in no cluster."
    assert each(page, "#verdict", "(node) => node.className") == ["verdict apart"]
    assert [row[0] for row in rows(page, "member-list")] == ["f", "g"]
    page.click("#member-list-1")
    assert page.inner_text("#cluster-title") == "In no cluster"


def test_a_community_in_several_parts_is_drawn_whole(open_report, small):
    page = open_report(small.named(labels=[0, 1, 0, 1, 1, 0, 0]))  # g, e, b and a
    assert page.input_value("#threshold") == ""
    assert "leave 3 parts" in page.inner_text("#cluster-facts")
    assert (sorted(each(page, "#tree path")), len(each(page, "#tree line"))) == (list("abeg"), 1)
    page.click("#looser")
    assert page.inner_text("#standing") == "Exploring"
    page.click("#presets button")
    assert page.inner_text("#clusters-title") == "2 clusters"


def test_past_the_limit_a_cut_with_no_threshold_keeps_its_largest_clusters(open_report):
    h = tw.from_points([0, 1, 2, 3, 6, 6.5, 7, 20, 21, 40]).named(max_size=4, pattern="C{n}")
    with pytest.warns(UserWarning, match="largest clusters of the cut: 2 of 4, with 7 items"):
        page = open_report(h, max_items=7)
    assert downloaded(page) == as_written(h.table()[:7])
    pick(page, "threshold", "13")
    assert "only as far as 3" in page.inner_text("#threshold-problem")


def test_football_and_listeria_show_their_runs(command, open_file, data):
    command(f"network {data.resolve()}/graphs/football.gml --auto -o t.csv --report r.html")
    page = open_file(Path("r.html").absolute())
    assert (page.inner_text("#n-clusters"), downloaded(page)) == ("12", Path("t.csv").read_text())
    stem = f"{data.resolve()}/profiles/listeria"
    said = command(
        f"profiles {stem}_alleles.tsv.gz --at 7 --metadata {stem}_metadata.tsv --date date "
        "-o t.csv --report r.html"
    )
    assert "columns country, region, source, date, note; it leaves out" in said
    page = open_file(Path("r.html").absolute())
    assert downloaded(page) == Path("t.csv").read_text()
    pick(page, "search", "sample_0017")
    assert "From 2004-03-30 to 2021-07-14." in page.inner_text("#cluster-facts")
    page.select_option("#colour", label="date")
    legend = each(page, "#legend li")[1:]
    assert (len(legend), sum(int(entry.split("(")[1][:-1]) for entry in legend)) == (7, 33)


def test_coordinates_go_in_only_under_map(command, open_file):
    command("points points.csv --at 0.5 --report r.html -o t.csv")
    assert '"map":null' in Path("r.html").read_text("utf-8")
    command("points points.csv --at 0.5 --report r.html -o t.csv --map")
    assert open_file(Path("r.html").absolute()).is_visible("#map canvas")
    assert "--report" in command("points points.csv --at 0.5 --map", status=2)
    np.save("cube.npy", np.arange(12.0).reshape(4, 3) ** 2)
    assert "two coordinates" in command("points cube.npy --map --report r.html", status=2)
