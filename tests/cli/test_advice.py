"""Each piece of advice that the command or an answer gives, followed to the right result."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tanglewood as tw
from tanglewood._answers import widest

FILES = {
    "p.csv": "id,x\na,0\nb,1\nc,5\n",
    "s.csv": "a,b,score\na,b,0.9\nb,c,0.2\n",
    "apart.csv": "source,target,d\na,b,1\nc,d,1\n",
    "calls.csv": "id,p,q,r,s\na,1,1,1,1\nb,1,1,1,2\nc,1,1,0,0\n",
    "v.csv": "a,b,verdict\nb,c,different\n",
    "old.csv": "sample,outbreak,wide\na,X,W\nb,X,W\nc,Y,W\n",
    "late_ids.csv": "outbreak,sample\nX,p\nX,q\nY,r\n",
    "named_ids.csv": "cluster_1,id\nX,a\nX,b\nY,c\n",
    "m.csv": (
        "id,unclear,mixed,serial,iso,word,merit\n"
        "a,03/04/2024,13/04/2024,45385,2024-04-03,high,1\n"
        "b,05/04/2024,04/14/2024,45387,2024-04-05,low,2\n"
        "c,,,,,,\n"
    ),
    "twice.csv": "id,merit\na,1\nb,2\nb,0\nc,1\n",
    "once.csv": "id,merit\na,1\nb,2\nc,1\n",
    "latin.csv": "id,place\na,Évora\nb,Évora\nc,Faro\n",
    "plain.csv": "id,place\na,Faro\nb,Faro\nc,Faro\n",
    "entities.csv": "id,entity\na,1\nb,1\nc,2\n",
    "strangers.csv": "a,b,verdict\nx,y,same\n",
}
POINTS, PAIRS = "points p.csv --at 1", "pairs s.csv --similarity score"
CLUSTERS, KEPT_NAMES = "a,a\nb,a\nc,c\n", "a,X\nb,X\nc,Y\n"
DATED = f"{POINTS} --metadata m.csv --summary out.csv --date"
BEST = "a,a,False\nb,a,True\nc,c,True\n"

# What was run, the advice that it got, what is run then, and a part of what that must give.
CASES = [
    ("points p.csv -o out.csv", "needs a cut: --at", f"{POINTS} -o out.csv", CLUSTERS),
    ("points p.csv --min-size 2", "--n-clusters", "points p.csv --n-clusters 2 --min-size 2", "b,a\nc,\n"),
    (f"{POINTS} --n-clusters 2", "give only one of", "points p.csv --n-clusters 2", CLUSTERS),
    (f"{PAIRS} --auto", "give --at", f"{PAIRS} --at 0.5", CLUSTERS),
    (f"{POINTS} --p 3", "--metric minkowski", f"{POINTS} --p 3 --metric minkowski", CLUSTERS),
    ("network s.csv --resolution 2", "is for --auto", "network s.csv --auto --no-weights --resolution 1e9", "a,a\nb,b\nc,c\n"),
    (f"{POINTS} --names X", "'Lm{at}-{n:04}'", POINTS + " --names 'Lm{at}-{n:04}'", "b,Lm1-0001\nc,Lm1-0002"),
    (f"{POINTS} -o p.csv", "choose another name", f"{POINTS} -o out.csv", CLUSTERS),
    ("points parts --at 1 -o parts/t.csv", "put it elsewhere", "points parts --at 1 -o out.csv", CLUSTERS),
    (f"{POINTS} --up-to 0.5", "more than --up-to 0.5", f"{POINTS} --up-to 1", CLUSTERS),
    ("points p.csv --up-to 0.5 --n-clusters 2", "a higher --up-to", "points p.csv --up-to 2 --n-clusters 2", CLUSTERS),
    ("points p.csv --up-to 2 --max-size 2", "drop --up-to", "points p.csv --max-size 2", CLUSTERS),
    ("pairs apart.csv --distance 3 --n-clusters 1", "2 is the least", "pairs apart.csv --distance 3 --n-clusters 2", "b,a\nc,c"),
    (f"{POINTS} --linkage ward --scheduler x", "for single linkage", f"{POINTS} --linkage ward", CLUSTERS),
    (f"{PAIRS} --support edge --add-to s.tw", "so not --add-to", f"{PAIRS} --support edge --at 0.5", CLUSTERS),
    (f"{PAIRS} --verdicts v.csv --add-to s.tw", "all pairs at once", f"{PAIRS} --verdicts v.csv --at 0", CLUSTERS),
    # Earlier names
    (f"{POINTS} --changes out.csv", "--previous", f"{POINTS} --changes out.csv --previous far.tw --min-samples 1", "merged,2,0,a; b"),
    (f"{POINTS} --previous old.csv", "match one with --previous-columns", f"{POINTS} --previous old.csv --previous-columns outbreak", KEPT_NAMES),
    (f"{POINTS} --previous-columns outbreak", "--previous, which is not given", f"{POINTS} --previous-columns outbreak --previous old.csv", KEPT_NAMES),
    (f"{POINTS},9 --previous old.csv --previous-columns 2", "give one for each", f"{POINTS},9 --previous old.csv --previous-columns 2,3", "b,X,W\nc,Y,W"),
    (f"{POINTS},9 --previous old.csv --previous-columns 2", "write 4=NAME", f"{POINTS},9 --previous old.csv --previous-columns 9=wide", "b,a,W\nc,c,W"),
    (f"{POINTS} --previous named.tw --previous-columns 2", "it has cluster_1", f"{POINTS} --previous named.tw", "b,N1\nc,N2"),
    ("points p.csv --auto --previous uncut.tw", "give the table", f"{POINTS} --previous named_ids.csv", KEPT_NAMES),
    (f"{POINTS} --previous late_ids.csv", "in one named id", f"{POINTS} --previous named_ids.csv", KEPT_NAMES),
    # Tables beside the input
    (f"{POINTS} --describe place", "a column of --metadata", f"{POINTS} --describe place --metadata plain.csv", "b,a,Faro"),
    (f"{POINTS} --metadata plain.csv", "only for --describe", f"{POINTS} --describe place --metadata plain.csv", "b,a,Faro"),
    (f"{POINTS} --metadata m.csv --describe place", "it has unclear", f"{POINTS} --metadata m.csv --describe unclear", "b,a,05/04/2024"),
    (f"{POINTS} --describe place --metadata latin.csv", "--table-encoding cp1252", f"{POINTS} --describe place --metadata latin.csv --table-encoding cp1252", "b,a,Évora"),
    (f"{POINTS} --keep-by merit --metadata twice.csv", "keep one of them", f"{POINTS} --keep-by merit --metadata once.csv", BEST),
    (f"{POINTS} --keep-by word --metadata m.csv", "by numbers or by dates", f"{POINTS} --keep-by merit --metadata m.csv", BEST),
    (f"{POINTS} --keep-by unclear --metadata m.csv", "--day-first", f"{POINTS} --keep-by unclear --metadata m.csv --day-first", BEST),
    (f"{DATED} unclear", "give --day-first", f"{DATED} unclear --day-first", "2024-04-03,2024-04-05,2\n"),
    (f"{DATED} unclear", "or --month-first", f"{DATED} unclear --month-first", "2024-03-04,2024-05-04,61\n"),
    (f"{DATED} mixed", "write all as YYYY-MM-DD", f"{DATED} iso", "2024-04-03,2024-04-05,2\n"),
    (f"{DATED} serial", "write it as YYYY-MM-DD", f"{DATED} iso", "2024-04-03,2024-04-05,2\n"),
    (f"{POINTS} --truth m.csv", "id and entity", f"{POINTS} --truth entities.csv", "at 1: precision 1.0000, recall 1.0000"),
    (f"{POINTS} --truth m.csv", "a column verdict", f"{POINTS},4 --truth v.csv", "at 4: precision 0.0000"),
    (f"{POINTS} --truth strangers.csv", "check its ids", f"{POINTS},4 --truth v.csv", "at 4: precision 0.0000"),
    # From a saved file
    ("cut p.csv --at 1", "made by --save", "cut uncut.tw --at 1", CLUSTERS),
    ("near uncut.tw p.csv", "give --within", "near uncut.tw p.csv --within 1", "\na,b,1.0,a\n"),
    ("near uncut.tw p.csv --k 1 --id c --query p.csv", "only one of", "near uncut.tw p.csv --k 1 --id c", "\nc,b,4.0\n"),
    ("near calls.tw calls.csv --id c --k 1", "a lower --min-called", "near lax.tw calls.csv --id c --k 1", "\nc,a,0.0,2\n"),
    ("export uncut.tw - --join-at 9", "only to Newick", "export calls.tw - --join-at 8 --format newick", "c:4.0);"),
    ("export calls.tw - --format newick --join-at 0", "greatest height, 1", "export calls.tw - --format newick --join-at 1", "c:0.5);"),
    ("export average.tw - --format mst-newick", "write plain Newick", "export average.tw - --format newick", "c:2.25);"),
    ("export average.tw - --format mst-newick", "by single linkage", "export uncut.tw - --format mst-newick", "((a:1.0,b:0.0):4.0,c:0.0);"),
]  # fmt: skip

# The same, for a run that succeeds with a remark.
REMARKS = [
    ("export calls.tw - --format newick", "--join-at inf keeps them apart", "export calls.tw - --format newick --join-at inf", ";\nc;\n"),
    (POINTS + " --previous named_ids.csv --names 'N{n}'", "give that as --previous", "points p.csv --previous named.tw", "b,N1\nc,N2"),
    ("points p.csv --at 2,3 --previous named_ids.csv --previous-columns 3=cluster_1", "--previous-columns", "points p.csv --at 2 --previous named_ids.csv --previous-columns cluster_1", KEPT_NAMES),
]  # fmt: skip

SAVED = {
    "uncut.tw": "points p.csv",
    "named.tw": POINTS + " --names 'N{n}'",
    "average.tw": "points p.csv --linkage average",
    "far.tw": f"{POINTS} --min-samples 3",
    "calls.tw": "profiles calls.csv",
    "lax.tw": "profiles calls.csv --min-called 0.5",
    "s.tw": PAIRS,
}


@pytest.mark.parametrize(
    ("status", "first", "advice", "second", "wanted"),
    [*((2, *case) for case in CASES), *((0, *case) for case in REMARKS)],
    ids=[case[1] for case in (*CASES, *REMARKS)],
)
def test_following_the_commands_advice(command, status, first, advice, second, wanted):
    Path("parts").mkdir()
    for name, text in (FILES | {"parts/0.csv": FILES["p.csv"]}).items():
        Path(name).write_text(text, "cp1252")
    for name, line in SAVED.items():
        if name in f"{first} {second}".split():
            command(f"{line} --save {name}")
    assert advice in command(first, status=status).err
    found = command(second)
    assert wanted in (Path("out.csv").read_text() if "out.csv" in second else "".join(found))


def test_a_table_beside_the_input_that_would_need_a_reading_option(command):
    Path("p.csv").write_text(FILES["p.csv"])
    sheet = pd.DataFrame({"id": list("abc"), "place": "Faro"})
    with pd.ExcelWriter("m.xlsx") as book:
        for name in ("2023", "2024"):
            sheet.to_excel(book, sheet_name=name, index=False)
    line = f"{POINTS} --describe place --metadata"
    assert "save it as plain CSV" in command(f"{line} m.xlsx", status=2).err
    sheet.to_csv("m.csv", index=False)
    assert "b,a,Faro" in command(f"{line} m.csv").out


def test_too_many_pairs_to_measure(command, monkeypatch):
    monkeypatch.setattr(widest, "MAX_PAIRS", 1000)
    line = "points points.csv --summary s.csv --at"
    assert "cut finer, or summarise the hierarchy alone" in command(f"{line} 9", status=2).err
    command(f"{line} 0.1 --save h.tw")
    assert pd.read_csv("s.csv")["widest"].max() > 0.1
    command("cut h.tw --at 9 --summary s.csv")
    assert pd.read_csv("s.csv")["size"].tolist() == [352]


def line(**options):
    return tw.from_points([0, 1, 5], ids=list("abc"), **options)


def scored():
    return tw.from_pairs(["a", "b"], ["b", "c"], similarity=[0.9, 0.2])


SHUFFLED = pd.Series([1, 0, 0], [2, 0, 1])
PLACES = pd.DataFrame({"place": ["x", "x", "y"], "sample": list("abc")})


@pytest.mark.parametrize(
    ("first", "advice", "second", "wanted"),
    [
        (lambda: line().cut(), "give at, n_clusters", lambda: line().cut(at=1), [0, 0, 1]),
        (lambda: line(up_to=2).sweep(), "give up_to=2", lambda: line(up_to=2).sweep(up_to=2)["level"], [1]),
        (lambda: line().near([0, 1, 5]), "give within", lambda: line().near([0, 1, 5], within=1)["id"], ["b"]),
        (lambda: scored().stable_clusters(), "at a threshold", lambda: scored().cut(at=0.5), [0, 0, 1]),
        (lambda: tw.community_labels(line()), "use cut", lambda: line().cut(n_clusters=2), [0, 0, 1]),
        (lambda: line().sweep(truth=[7, 7]), "give a mapping", lambda: line().sweep(truth={"a": 7, "b": 7})["f1"], [1, 1]),
        (lambda: line().sweep(truth={"x": 7}), "check its ids", lambda: line().sweep(truth={"a": 7, "c": 7})["recall"], [0, 1]),
        (lambda: tw.from_points([0, 1, 5]).table(labels=SHUFFLED), "labels.sort_index", lambda: tw.from_points([0, 1, 5]).table(labels=SHUFFLED.sort_index())["cluster"], [0, 0, 2]),
        (lambda: tw.from_points([0, 1, 5]).table(labels=SHUFFLED), "labels.to_numpy", lambda: tw.from_points([0, 1, 5]).table(labels=SHUFFLED.to_numpy())["cluster"], [0, 1, 1]),
        (lambda: line().table(at=1, metadata=PLACES[["place"]], describe="place"), "or its index must hold ids", lambda: line().table(at=1, metadata=PLACES.set_index("sample"), describe="place")["place"], ["x", "x", "y"]),
        (lambda: line().table(at=1, previous=PLACES[["place"]]), "put the ids in its first column", lambda: line().table(at=1, previous=PLACES.iloc[:, ::-1], previous_columns="place")["cluster_1"], ["x", "x", "y"]),
        (lambda: line().table(at=[1, 9], previous=PLACES.iloc[:, ::-1], previous_columns="place"), "give one for each", lambda: line().table(at=[1, 9], previous=PLACES.iloc[:, ::-1], previous_columns=["place"] * 2)["cluster_9"], ["x"] * 3),
    ],
)  # fmt: skip
def test_following_an_answers_advice(first, advice, second, wanted):
    with pytest.raises(ValueError, match=advice):
        first()
    assert second().tolist() == wanted


def test_results_too_large_for_memory():
    points = np.arange(200_000.0)
    h = tw.from_points(points)
    with pytest.raises(tw.TooLargeError, match="merge_level gives one pair's value"):
        h.to_ultrametric()
    assert h.merge_level(0, 199_999) == 1
    with pytest.raises(tw.TooLargeError, match="lower within or k"):
        h.near(points, within=1e6)
    assert len(h.near(points, within=1)) == 199_999
