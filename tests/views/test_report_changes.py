"""What changed since the previous run: the account, the marks, the history and retired names."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tanglewood as tw
from tests.views.reading import each, in_both_browsers, is_in_view, pick, resize, rows, tap
from tests.views.test_report_page import HOSTILE
from tests.views.test_report_screens import assert_fits

PARTS = "(entry) => [...entry.children].map((part) => part.textContent)"


def told(page):
    """List the entries of the account: a heading, a sentence, and lines of items."""
    return each(page, "#change-list li", PARTS)


def on_a_line(places, previous=None, **options):
    """Cluster items that lie at some places. Neighbours at most 1 apart are linked."""
    h = tw.from_points(list(places.values()), ids=list(places))
    return h.named(previous=previous, **{"at": 1, "min_size": 2, "pattern": "C{n}"} | options)


@in_both_browsers
def test_the_page_opens_on_the_merge_of_the_tutorial(open_file, outbreak):
    page = open_file(outbreak)
    resize(page, 390)
    assert is_in_view(page, "#change-list li:first-child")
    assert page.inner_text("#changes-totals") == (
        "Items: 12 new. Clusters at 4: 1 grown, 1 new. Clusters at 7: 1 merged, 1 grown, 1 new. "
        "Clusters at 15: 2 grown, 1 new."
    )
    merged, grown, *others = told(page)
    assert merged == [
        "merged Lm7-0001 at 7",
        "Lm7-0003 merged into Lm7-0001, which grew from 12 to 19 items. They joined through S049. "
        "It gained 6 items from Lm7-0003 and 1 new item.",
        "New: S049 (collected 2025-03-14, week 2, region East, exposure cheese).",
        "Moved in: S013, S014, S015, S016, S017, S018.",
    ]
    assert grown == [
        "grown Lm4-0002 at 4, Lm7-0002 at 7, Lm15-0002 at 15",
        "Lm4-0002 grew from 9 to 13 items.",
        "New (collected, region): S050 (2025-03-12, South), S051 (2025-03-14, East), "
        "S052 (2025-03-12, East), S053 (2025-03-15, East). All: week 2, exposure smoked salmon.",
    ]
    assert [entry[1] for entry in others] == [
        "Lm15-0001 grew from 18 to 19 items.",
        "Lm4-0005 appeared, with 4 items.",
    ]
    assert each(page, "#alone b") == ["New, and alone", "New, and not compared"]
    assert each(page, "#alone a") == ["S058", "S059", "S060"]

    page.click("#change-list h3 a")
    assert page.inner_text("#cluster-title") == "Cluster Lm7-0001"
    assert is_in_view(page, "#cluster-title")
    assert page.url.endswith("#cut=cluster_7&item=S001")


@in_both_browsers
def test_new_members_are_marked_in_the_list_the_tree_and_the_timeline(open_file, outbreak):
    page = open_file(outbreak, "#cut=cluster_7")
    changes = [row[2] for row in rows(page, "cluster-list")]
    assert changes == ["merged +7", "grown +4", "", "new", "", ""]
    moved = [f"S01{n}" for n in range(3, 9)]
    marked = {item: change for item, change, *_ in rows(page, "member-list") if change}
    assert marked == dict.fromkeys(moved, "from Lm7-0003") | {"S049": "new"}
    assert each(page, "#arrivals li") == ["moved in (6)", "new (1)"]

    def drawn(how):
        return sorted(text[:4] for text in each(page, f"#tree path.{how}"))

    assert (drawn("new"), drawn("moved")) == (["S049"], moved)
    assert each(page, "#timeline rect.new") == ["2025-03-10: 2 (1), new"]
    boxes = each(page, "#timeline rect.moved")
    assert sum(int(re.search(r"\((\d+)\)", text)[1]) for text in boxes) == 6
    outline = "(mark) => parseFloat(getComputedStyle(mark).strokeWidth)"
    for picture, shape in [("#tree", "path"), ("#timeline", "rect")]:
        plain = each(page, f"{picture} {shape}:not(.new, .moved)", outline)
        assert each(page, f"{picture} .new", outline)[0] > 2 * max(plain)

    # An explored cut has no past, but what is new to the data stays new.
    pick(page, "threshold", "6")
    assert (drawn("new"), drawn("moved"), each(page, "#history li")) == (["S049"], [], [])
    assert "Change" not in each(page, "#clusters .head > *")


@in_both_browsers
def test_a_tap_in_the_account_opens_that_item(open_file, outbreak):
    page = open_file(outbreak)
    resize(page, 390)
    tap(page, "#change-list li:first-child .items a[href$=S049]")
    assert each(page, "#member-list [aria-selected=true] > :first-child") == ["S049"]
    assert page.inner_text("#cluster-title") == "Cluster Lm7-0001"
    assert is_in_view(page, "#cluster-title")


def test_a_first_run_has_no_account(open_report, small):
    page = open_report(small.named(at=2, pattern="C{n}"))
    assert not page.is_visible("#changes")
    assert "Change" not in page.inner_text("body")


def test_every_kind_of_change_has_its_sentence(open_report):
    first = {"a": 0, "b": 1, "c": 3, "d": 4, "e": 5, "f": 10, "g": 11, "h": 12, "i": 13, "j": 14}
    first |= {"k": 20, "l": 21, "m": 30, "n": 31, "o": 32, "p": 40}
    h = on_a_line(first, label="May")  # C1 is f-j, C2 c-e, C3 m-o, C4 ab and C5 kl
    h = on_a_line(first | {"x": 2}, h, label="June")
    third = {item: at for item, at in first.items() if item not in "hlo"} | {"y": 41}
    page = open_report(on_a_line(third, h, label="July"))
    assert page.inner_text("#changes-title") == "What changed since run 2 (June)"
    assert page.inner_text("#changes-totals").startswith("This is run 3 (July). Items: 1 new, 4 g")
    assert {heading: rest for heading, *rest in told(page)} == {
        "split C1": [
            "C1 split, and shrank from 5 to 2 items. It lost 2 items to C6 and 1 item that left "
            "the data.",
            "Left: h, i, j.",
        ],
        "split C6": [
            "C6 split off, with 2 items. It was made of 2 items from C1.",
            "Moved in: i, j.",
        ],
        "restored C4": [
            "C4 came back, with 2 items. It was made of 2 items from C2.",
            "Moved in: a, b.",
        ],
        "split C2": [
            "C2 split, and shrank from 6 to 3 items. It lost 2 items to C4 and 1 item that left "
            "the data.",
            "Left: a, b, x.",
        ],
        "new C7": [
            "C7 appeared, with 2 items. It was made of 1 new item and 1 item that had no cluster.",
            "New: y.",
            "Moved in: p.",
        ],
        "shrunk C3": [
            "C3 shrank from 3 to 2 items. It lost 1 item that left the data.",
            "Left: o.",
        ],
        "ended C5": [
            "C5 ended. It had 2 items. It lost 1 item that left the data and 1 item now in "
            "no cluster.",
            "Left: k, l.",
        ],
    }
    assert each(page, "#changes .badge") == [*["split"] * 3, "restored", "new", "shrunk", "ended"]
    pick(page, "search", "a")
    assert each(page, "#history li") == [
        "Run 3 (July): C4 came back, with 2 items. It was made of 2 items from C2.",
        "Run 2 (June): C4 retired into C2.",
        "Run 1 (May): C4 appeared, with 2 items.",
    ]


@in_both_browsers
def test_search_finds_retired_and_ended_names(open_file, open_report, outbreak):
    page = open_file(outbreak)
    page.fill("#search", "lm7-0003")
    assert each(page, "#search-matches small") == ["cluster at 7, retired in run 2; now Lm7-0001"]
    page.press("#search", "Enter")
    assert page.inner_text("#cluster-title") == "Cluster Lm7-0001"
    assert each(page, "#history li")[0].startswith("Run 2: Lm7-0003 merged into Lm7-0001")

    h = on_a_line({"a": 0, "b": 1, "c": 5, "d": 6})
    for _ in range(2):
        h = on_a_line({"a": 0, "b": 1, "c": 5}, h)
    page = open_report(h)
    assert (told(page), each(page, "#history li")[0]) == ([], "Run 3: No change.")
    pick(page, "search", "C2")
    assert is_in_view(page, "#ended")
    assert page.inner_text("#ended").startswith("C2: cluster at 1, retired in run 2, and no clus")
    pick(page, "search", "b")
    assert page.inner_text("#ended") == ""


def played(seed, n_items, n_runs, **options):
    """Give a history in which items come, go and return."""
    random, h = np.random.default_rng(seed), None
    places, ids = random.random(n_items) * n_items, np.char.mod("LM-2025-%04d", np.arange(n_items))
    for _ in range(n_runs):
        kept = random.random(n_items) < 0.85
        built = tw.from_points(places[kept], ids=ids[kept].tolist())
        h = built.named(previous=h, allow_gone=h is not None, **options)
    return h


# Opens each cluster by its name, and reads its row, its history and its members.
CLUSTERS = """(names) => names.map((name) => {
  const box = Object.assign(document.getElementById("search"), { value: name });
  box.dispatchEvent(new Event("input"));
  box.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
  const all = (selector) => [...document.querySelectorAll(selector)];
  const cells = (row) => [...row.children].map((cell) => cell.textContent);
  const [row] = all("#cluster-list [aria-selected=true]").map(cells);
  return [row, all("#history li").map((li) => li.textContent), all("#member-list .row").map(cells)];
})"""


@pytest.mark.parametrize("seed", range(4))
def test_the_page_agrees_with_the_ledger(open_report, seed):
    h = played(seed, 70, 4, at=1.2, min_size=1 + seed % 2, pattern="C{n:03}")
    page, changes = open_report(h), h.changes().set_index("cluster")
    history, moves, aliases = h.history(), h.moves().set_index("id"), h.aliases().dropna()
    totals = re.findall(r"(\d+) (\w+)[,.]", page.inner_text("#changes-totals").split("Clusters")[1])
    assert {kind: int(n) for n, kind in totals} == changes["change"].value_counts().to_dict()
    for heading, sentence, *lines in told(page):
        kind, name = heading.split()
        own = changes.loc[name]
        listed = {line.split(":")[0]: re.findall(r"LM-\S+\d", line) for line in lines}
        for label, column in [("New", "new_items"), ("Moved in", "moved_in"), ("Left", "left")]:
            assert listed.get(label, []) == own[column].replace(";", "").split()[:6]
        assert kind == own["change"]
        assert all(text in sentence for text in own["retired"].split("; ")[:4])

    opened = page.evaluate(CLUSTERS, aliases["name"].tolist())
    for name, (row, past, members) in zip(aliases["now"], opened, strict=True):
        assert [row[0], row[2].split(" ")[0]] == [name, changes["change"].get(name, "")]
        own = history[history["cluster"] == name][::-1]
        lines = [line for line in past if not re.search("No change|retired into", line)]
        for line, one in zip(lines, own.itertuples(), strict=True):
            lead = line.split(". ")[0]
            assert lead.startswith(f"Run {one.run}:")
            assert f" {one.size} item" in lead if one.size else lead.endswith("ended")
        for item, change, *_ in members:
            if item not in moves.index:
                assert change == ""
            elif moves.loc[item, "cause"] == "added":
                assert change == "new"
            else:
                assert change == f"from {moves['was'].fillna('no cluster')[item]}"


def test_a_busy_run_fits_any_screen_and_prints_on_two_pages(open_report):
    h = played(0, 900, 3, at=[1.5, 2.5], min_size=2, pattern="Lm{at}-{n:04}")
    n = np.arange(len(h.ids))
    metadata = pd.DataFrame({"id": h.ids, "region": np.char.mod("region %d", n % 5)})
    metadata["seen"] = pd.Timestamp("2025-01-01") + pd.to_timedelta(n % 90, "D")
    page = open_report(h, metadata=metadata, date="seen")
    kinds = each(page, "#changes .badge")
    assert list(dict.fromkeys(kinds)) == list(dict.fromkeys(h.changes(at=1.5)["change"]))
    n_told = len(each(page, "#change-list h3 .quiet"))
    assert f" {len(h.changes()) - n_told} more changes" in page.inner_text("#untold")
    assert_fits(page)

    def n_pages():
        margin = dict.fromkeys(["top", "right", "bottom", "left"], "1cm")
        return len(re.findall(rb"/Type /Page\b", page.pdf(format="Letter", margin=margin)))

    page.evaluate("() => { window.print = () => (document.body.dataset.asked = true); }")
    page.click("#print-changes")
    assert page.get_attribute("body", "data-asked")
    alone = n_pages()
    assert alone <= 2 < n_pages()  # the next time, the whole page is printed again


def test_a_new_threshold_and_a_new_cut_are_said(open_report):
    places = {"a": 0, "b": 1, "c": 3, "d": 4}
    h = on_a_line(places, on_a_line(places), at=2)
    page = open_report(h)
    assert page.inner_text("#changes-totals").endswith("1 merged. The threshold moved from 1 to 2.")
    assert each(page, "#history li")[0].startswith("Run 2: The threshold moved from 1 to 2. C2 mer")
    with pytest.warns(UserWarning, match="named afresh"):
        page = open_report(on_a_line(places, h, at=[2, 1]))
    assert page.inner_text("#changes-totals") == (
        "Items: none new or gone. Clusters at 2: no change. The cut at 1 has no earlier run to "
        "compare with."
    )


def test_a_cut_that_a_run_went_without_says_since_when(open_report):
    places = {"a": 0, "b": 1, "c": 5, "d": 6}
    h = on_a_line(places, at=[1, 2])
    h = on_a_line(places | {"e": 7}, h, at=2)
    page = open_report(on_a_line(places | {"e": 7, "f": 8}, h, at=[1, 2]))
    assert page.inner_text("#changes-title") == "What changed since run 2"
    assert page.inner_text("#changes-totals") == (
        "Items: 1 new. Clusters at 1, since run 1: 1 grown. Clusters at 2: 1 grown."
    )
    assert [entry[2] for entry in told(page)] == ["New: e, f.", "New: f."]


def test_a_file_of_version_2_has_its_changes_and_retired_names(open_report):
    h = tw.load(Path(__file__).parents[1] / "fixtures" / "v2_named.tw")
    page, retired = open_report(h), h.aliases().dropna().query("name != now")
    assert set(each(page, "#changes .badge")) == set(h.changes()["change"]) != set()
    assert len(retired)
    for name, now in zip(retired["name"], retired["now"], strict=True):
        pick(page, "search", name)
        assert page.inner_text("#cluster-title") == f"Cluster {now}"


def test_a_table_serves_as_the_previous_run(open_report):
    before = tw.from_pairs([1, 3], [2, 4], distance=[1, 1]).table(at=1)
    h = tw.from_pairs([1, 3, 2, 3], [2, 4, 9, 9], distance=[1] * 4).named(at=1, previous=before)
    page = open_report(h)
    assert told(page)[0][1].startswith("3 merged into 1, which grew from 2 to 5 items. They joined")


def test_excluded_ids_and_private_columns_stay_out(open_report, tmp_path):
    places = {"Secret": 0, "b": 1, "c": 2, "d": 9}
    before = tw.from_points(list(places.values()), ids=list(places)).named(at=1)
    h = tw.from_points([1, 2, 9, 3], ids=list("bcde"))
    h = h.named(at=1, previous=before, exclude=["Secret"])
    metadata = pd.DataFrame({"id": list("bcde"), "patient": ["Ada", "Bo", "Cy", "Private"]})
    page = open_report(h, metadata=metadata)
    assert page.inner_text("#changes-totals").startswith("Items: 1 new, 1 excluded.")
    ((_, sentence, *lines),) = told(page)
    assert sentence.startswith("b took the place of (excluded), with 3 items.")
    assert sentence.endswith("It lost 1 excluded item.")
    assert lines[0] == "New: e."
    assert not re.search("Secret|Private", (tmp_path / "report0.html").read_text("utf-8"))
    page.fill("#search", "excluded")
    assert page.inner_text("#search-matches") == "No item matches."


def test_ids_names_and_labels_in_the_account_stay_text(open_report):
    gone, old, new, *_ = HOSTILE
    before = tw.from_points([0, 1], ids=[gone, old]).named(at=1, label=HOSTILE[1])
    h = tw.from_points([1, 2], ids=[old, new]).named(at=1, previous=before, label=HOSTILE[0])
    page = open_report(h)
    assert told(page)[0][2:] == [f"New: {new}.", f"Left: {gone}."]
    assert HOSTILE[1] in page.inner_text("#changes-title")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


def test_past_the_limit_the_totals_are_whole_and_only_the_pages_clusters_are_told(
    open_report, tmp_path
):
    before = {"a": 0, "b": 1, "c": 3, "d": 4, "far1": 20, "far2": 21, "far3": 30, "far4": 31}
    now = {item: at for item, at in before.items() if item != "far4"} | {"x": 2, "far5": 22}
    with pytest.warns(UserWarning, match="only the largest clusters"):
        page = open_report(on_a_line(now, on_a_line(before)), max_items=5)
    assert page.inner_text("#changes-totals").endswith("1 merged, 1 grown, 1 ended.")
    assert [entry[0] for entry in told(page)] == ["merged C1"]
    assert "2 more changes" in page.inner_text("#untold")
    assert not re.search(r"far\d", (tmp_path / "report0.html").read_text("utf-8"))
