"""The report as a reader uses it, in a headless browser."""

import csv
import dataclasses
import io

import numpy as np
import pandas as pd
import pytest

import tanglewood as tw
from tanglewood._kinds.profiles import Profiles
from tests.views.reading import (
    download,
    downloaded,
    each,
    in_both_browsers,
    pick,
    rows,
    sheet_cells,
    table_text,
    workbook,
)

HOSTILE = [
    "</script><script>alert(1)</script>",
    '<img src=x onerror="alert(2)">',
    "<!--",
    'say "a,b"',
    "two\nlines",
    "carriage\rreturn",
    " 007 ",
    "$title ${x} \\u003c",
    "=1+1",
    "日本\u2028😀",
    "__proto__",
    "",
]


def random_hierarchy(n_items, key="distance"):
    random = np.random.default_rng(n_items)
    a, b = random.integers(0, n_items, (2, n_items))
    return tw.from_pairs(a, b, **{key: random.random(n_items)}, ids=random.permutation(n_items))


def table_cells(h, at):
    table = h.table(at=at)
    return [list(table), *table.astype(object).to_numpy().tolist()]


def picture(page, name):
    return page.locator(f"#{name} canvas").evaluate("canvas => canvas.toDataURL()")


def test_the_control_drives_the_list_and_the_charts(open_report, small):
    page = open_report(small, at=[2, 5])
    assert rows(page, "cluster-list") == [
        ["a", "3", "2", "5"],
        ["d", "2", "1", "5"],
        ["f", "1", "", "9"],
        ["g", "1", "", "never"],
    ]
    assert page.locator("#totals b:visible").all_inner_texts() == ["4", "2", "3"]
    before = picture(page, "dendrogram")
    page.click("#presets button >> nth=1")
    assert [row[:2] for row in rows(page, "cluster-list")] == [["a", "5"], ["f", "1"], ["g", "1"]]
    assert picture(page, "dendrogram") != before

    track, line = (page.locator(name).bounding_box() for name in ("#slider", "#sweep .cut-line"))
    thumb = track["x"] + 10 + (track["width"] - 20) * int(page.input_value("#slider")) / 1000
    assert line["x"] + line["width"] / 2 == pytest.approx(thumb, abs=1.5)
    page.click("#sweep .u-over", position={"x": 1, "y": 20})
    assert page.inner_text("#clusters-title") == "7 clusters at 0"
    page.drag_and_drop("#dendrogram .cut-line", "#clusters-title")
    assert page.inner_text("#clusters-title") == "2 clusters at 9"
    pick(page, "threshold", "-1")
    assert page.inner_text("#threshold-problem").endswith("negative. The cut is still at 9.")


@pytest.mark.parametrize("key", ["distance", "similarity"])
def test_the_list_and_the_download_equal_the_library(open_report, key):
    h = random_hierarchy(300, key)
    page = open_report(h)
    for at in [0.5, 0, 1e-05, 1e16, float(h.links.level[100])]:
        pick(page, "threshold", repr(at))
        assert downloaded(page) == table_text(h, at)
        listed = [row[:2] for row in rows(page, "cluster-list")]
        assert listed == [
            [str(min(g)), str(len(g))] for g in h.groups(at=at)[: max(len(listed), 9)]
        ]
    page.fill("#slider", "437")
    assert downloaded(page) == table_text(h, float(page.input_value("#threshold")))
    n_clusters = int(page.inner_text("#n-clusters"))
    for step in range(1, 6):
        page.press("#slider", "ArrowRight")
        assert len(h.groups(at=float(page.input_value("#threshold")))) == n_clusters - step


def test_the_download_keeps_tuple_ids_and_the_called_share(open_report):
    h = tw.from_pairs([("b", 1), ("a", 2)], [("a", 2), ("a", 10)], distance=[1, 3])
    called = {"called": np.array([1.0, 2 / 3, 1e-05])}
    h = tw.Hierarchy(dataclasses.replace(h._record, extras=called, kind=Profiles(min_called=0)))
    page = open_report(h, at=1)
    assert downloaded(page) == table_text(h, 1)
    assert [row[2] for row in sheet_cells(workbook(page))[1:]] == called["called"].tolist()


@pytest.mark.parametrize("second", [7, "=1+1"])
def test_the_download_has_both_parts_of_a_two_part_id(open_report, second):
    ids = [(source, second) for source in ("web", "crm", "shop")]
    h = tw.from_pairs(ids[:2], ids[1:], distance=[1, 3])
    page = open_report(h, at=1)
    assert downloaded(page) == table_text(h, 1)
    assert sheet_cells(workbook(page))[1][2:] == ["crm", second]
    assert ("programs only" in page.inner_text("#download")) == (second != 7)


def test_the_page_names_the_columns_that_it_leaves_out(open_report, small):
    metadata = pd.DataFrame({"id": list("abcdefg"), "patient": list("TUVWXYZ"), "ward": "A"})
    about = each(open_report(small, at=2, metadata=metadata), "#about dt, #about dd")
    assert about[-6:-2] == ["Metadata", "ward", "Left out", "patient"]


def test_ids_and_metadata_stay_text(open_report):
    h = tw.from_pairs(HOSTILE[:-1], HOSTILE[1:], distance=np.arange(len(HOSTILE) - 1))
    source = {"file": HOSTILE[1], "command": HOSTILE[0], "options": {"id": "<b>"}}
    h = tw.Hierarchy(dataclasses.replace(h._record, source=source))
    metadata = pd.DataFrame({"id": HOSTILE, HOSTILE[1]: HOSTILE[::-1]})
    page = open_report(h, at=20, metadata=metadata, color_by=HOSTILE[1], title=HOSTILE[0])
    assert page.title() == page.inner_text("h1") == HOSTILE[0]
    assert [row[:2] for row in rows(page, "member-list")] == sorted(metadata.to_numpy().tolist())
    pick(page, "first", "<img")
    pick(page, "second", "</script>")
    assert page.text_content("#verdict").startswith(f"{HOSTILE[1]} and {HOSTILE[0]} are together")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    about = page.inner_text("#about")
    assert all(text in about for text in [*HOSTILE[:2], "id = <b>", f"tanglewood {tw.__version__}"])
    pick(page, "threshold", "3")
    assert sheet_cells(workbook(page)) == table_cells(h, 3)


@pytest.mark.parametrize("risky", ["=1+1", " @a", "-a", "+1+1", "a;=1+1", "a\t=1+1"])
def test_ids_that_a_spreadsheet_would_run_make_the_workbook_the_main_download(open_report, risky):
    h = tw.from_pairs([risky, "007"], ["_x0041_ & \x01", "1e3"], distance=[1, 2])
    page = open_report(h, at=1)
    assert page.inner_text("#download") == "CSV, for programs only"
    assert page.locator("button.primary").all_inner_texts() == ["Download .xlsx"]
    assert sheet_cells(workbook(page)) == table_cells(h, 1)


@in_both_browsers
def test_other_ids_come_in_both_files(open_report):
    texts = [text for text in HOSTILE if text != "=1+1"] + ["-1.5", "a-b"]
    h = tw.from_pairs(texts[:-1], texts[1:], distance=np.arange(len(texts) - 1))
    assert list(csv.reader(io.StringIO(downloaded(open_report(h, at=3))))) == table_cells(h, 3)
    h = tw.from_pairs([-3, 5], [5, 2**62 + 1], distance=[1, 2])
    page, long = open_report(h, at=1), str(2**62 + 1)
    assert downloaded(page) == table_text(h, 1)
    assert sheet_cells(workbook(page))[1:] == [[-3, -3], [5, -3], [long, long]]


def test_a_large_tree_waits_for_the_control_to_rest_even_if_resized(open_report):
    ends = np.arange(1000)
    page = open_report(tw.from_pairs(ends[:-1], ends[1:], distance=ends[1:]), at=5)
    drawn_at_once = page.evaluate("""async () => {
      const frame = () => new Promise(requestAnimationFrame);
      const [slider, tree] = ["slider", "tree"].map((id) => document.getElementById(id));
      await frame();
      window.setTimeout = (call) => ((window.afterRest = call), 1);
      slider.value = 900;
      slider.dispatchEvent(new Event("input"));
      tree.style.maxHeight = "300px";
      await frame();
      await frame();
      return tree.querySelectorAll("path").length;
    }""")
    page.evaluate("() => afterRest()")
    assert (drawn_at_once, page.locator("#tree path").count()) == (6, 300)


def test_search_opens_a_cluster_with_its_tree_and_colours(open_report, small):
    metadata = pd.DataFrame({"id": list("abcdefg"), "same": "-", "farm": [*"XXYYZZ", "Hillside"]})
    page = open_report(small, at=2, metadata=metadata, columns=["farm"])
    assert not page.is_visible("#notice")
    assert sorted(page.locator("#tree .length").all_text_contents()) == ["1", "2"]
    marks = page.locator("#tree path").evaluate_all(
        "marks => marks.map(m => [m.textContent[0], m.getAttribute('fill'), m.getAttribute('d')])"
    )
    (_, *a), (_, *b), (_, *c) = sorted(marks)
    assert a == b
    assert (a[0] != c[0], a[1] != c[1]) == (True, True)  # by shape as well as by colour
    assert page.locator("#legend li").all_inner_texts()[:3] == ["farm:", "X (2)", "Y (1)"]
    pick(page, "search", "E")
    assert page.inner_text("#cluster-title") == "Cluster d"
    assert [row[:3] for row in rows(page, "member-list")] == [["d", "-", "Y"], ["e", "-", "Z"]]
    page.select_option("#colour", label="same")
    assert page.locator("#legend li").all_inner_texts() == ["same:", "- (2)"]
    pick(page, "search", "hills")
    assert page.inner_text("#cluster-title") == "Cluster g"
    page.click("#dendrogram .u-over", position={"x": 2, "y": 5})
    assert page.inner_text("#cluster-title") == "Cluster a"
    page.fill("#search", "nothing")
    assert page.inner_text("#search-matches") == "No item matches."


def test_measurements_are_coloured_in_ranges_and_rare_categories_are_pooled(open_report):
    h = tw.from_pairs(range(13), range(1, 14), distance=np.ones(13))
    metadata = pd.DataFrame({"id": range(14), "dose": np.arange(14) / 2, "type": range(14)})
    page = open_report(h, metadata=metadata, columns=["dose", "type"])
    assert page.locator("#legend li").all_inner_texts()[1:3] == ["0 to 0.5 (2)", "1 to 1.5 (2)"]
    page.select_option("#colour", label="type")
    assert page.locator("#legend li").all_inner_texts()[-1] == "7 other values (7)"


def test_the_keyboard_is_enough_on_a_narrow_screen(open_report, small):
    page = open_report(small, at=2)
    page.set_viewport_size({"width": 320, "height": 640})

    def tab_to(name):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.id") == name:
                return
        pytest.fail(f"Tab never reaches {name}")

    for name, key in [
        ("slider", "ArrowLeft"),
        ("cluster-list", "ArrowDown"),
        ("member-list", "End"),
        ("use-first", "Enter"),
        ("second", "a"),
    ]:
        tab_to(name)
        page.keyboard.press(key)
    page.keyboard.press("Enter")
    assert page.inner_text("#verdict").startswith("e and a are apart at 1")
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_a_deep_chain_of_100_000_items_builds_only_what_is_in_view(open_report):
    ends = np.arange(100_000)
    h = tw.from_pairs(ends[:-1], ends[1:], distance=ends[1:])
    page = open_report(h, at=60_000)
    pick(page, "first", "0")
    pick(page, "second", "99999")
    assert "99,999 links" in page.inner_text("#meaning")
    page.check("#zoom")
    page.select_option("#scale", label="logarithmic")
    page.press("#cluster-list", "End")
    assert page.inner_text("#cluster-title") == "Cluster 99999"
    assert rows(page, "cluster-list")[-1][0] == "99999"
    pick(page, "threshold", "99999")
    assert page.evaluate("document.querySelectorAll('*').length") < 4000
    assert downloaded(page) == table_text(h, 99_999)


def test_past_the_limit_it_shows_the_largest_clusters_and_says_so(open_report, small):
    with pytest.warns(UserWarning, match="only the largest clusters at 2: 2 of 4, with 5 items"):
        page = open_report(small, at=[2, 9, 1], max_items=5)
    assert "only the largest clusters" in page.inner_text("#notice")
    assert page.locator("#presets button").all_inner_texts() == ["2", "1"]
    pick(page, "threshold", "5")
    assert "only as far as 2" in page.inner_text("#threshold-problem")
    pick(page, "first", "a")
    pick(page, "second", "d")
    assert "never" not in page.inner_text("main")
    whole = table_text(small, 2).splitlines()
    assert downloaded(page).splitlines() == [line for line in whole if line[0] not in "fg"]


@pytest.mark.parametrize(
    ("ends", "options"),
    [
        ([], {"distance": []}),
        ([], {"similarity": [], "ids": ["a"]}),
        ([0, 1], {"distance": [0]}),
        ([0, 1, 2], {"similarity": [np.inf, 1]}),
    ],
)
def test_the_smallest_hierarchies_work(open_report, ends, options):
    h = tw.from_pairs(ends[:-1], ends[1:], **options)
    page = open_report(h)
    for key in ["End", "ArrowLeft", "ArrowLeft", "Home", "ArrowRight"]:
        page.press("#slider", key)
    pick(page, "threshold", "1")
    assert downloaded(page) == table_text(h, 1)


def test_febrl_gives_the_published_clusters(open_report, data):
    pairs = pd.read_csv(data / "pairs/febrl3_pairs.csv.gz")
    truth = pd.read_csv(data / "pairs/febrl3_truth.csv")
    ends = pairs["unique_id_l"], pairs["unique_id_r"]
    h = tw.from_pairs(*ends, similarity=pairs["match_probability"], ids=truth["unique_id"])
    page = open_report(h, metadata=truth)
    for at, count in {0.01: "1,712", 0.5: "2,042", 0.999: "2,229"}.items():
        pick(page, "threshold", str(at))
        assert page.inner_text("#n-clusters") == count
    assert downloaded(page) == table_text(h, 0.999)


@pytest.mark.parametrize("key", ["distance", "similarity"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_shown_level_reproduces_its_cut_in_few_digits(open_report, key, dtype):
    levels = np.random.default_rng(3).random(40).astype(dtype)
    levels[:3] = [0.9, 0.15304, 0.153041]
    h = tw.from_pairs(range(0, 80, 2), range(1, 80, 2), **{key: levels})
    page = open_report(h, at=float(key == "distance"))
    for name, _, forms, _ in rows(page, "cluster-list")[:16]:
        assert len(forms) <= (10 if name in ("2", "4") else 7)
        assert h.groups(at=float(forms)) == h.groups(at=float(levels[int(name) // 2]))
    pick(page, "threshold", "0.9")
    assert page.inner_text("#n-clusters") == str(len(h.groups(at=0.9)))


@in_both_browsers
def test_the_box_steps_by_level_and_reads_a_decimal_comma(open_report):
    h = tw.from_pairs(list("abc"), list("bcd"), similarity=[0.97, 0.9, 0.5])
    page = open_report(h, at=0.9)
    page.press("#threshold", "ArrowUp")
    assert page.input_value("#threshold") == "0.97"
    page.press("#threshold", "ArrowDown")
    assert page.input_value("#threshold") == "0.9"
    pick(page, "threshold", "0,95")
    assert page.inner_text("#clusters-title") == "3 clusters at 0.95"
    pick(page, "threshold", "1,000")
    assert page.inner_text("#threshold-problem").startswith("Type 1000 or 1.000.")


@in_both_browsers
def test_search_puts_whole_matches_first_forgives_accents_and_reaches_all(open_report):
    names = ["East London", "Londonderry", *(f"Colima {n}" for n in range(120)), "Límà", "London"]
    h = tw.from_points(np.arange(len(names)))
    metadata = pd.DataFrame({"id": range(len(names)), "name": names})
    page = open_report(h, at=0.5, metadata=metadata, columns=["name"])

    def found(text):
        page.fill("#search", text)
        return [note.removeprefix("name: ") for note in each(page, "#search-matches small")]

    assert found(" london") == ["London", "Londonderry", "East London"]
    assert found("LIMA")[0] == "Límà"
    assert page.inner_text("#search-matches [role=status]") == "121 matches"
    page.evaluate("""() => {
      const press = new KeyboardEvent("keydown", { key: "PageDown" });
      for (let time = 0; time < 16; time++) document.getElementById("search").dispatchEvent(press);
    }""")
    page.press("#search", "Enter")
    assert page.inner_text("#cluster-title") == "Cluster 121"


@pytest.mark.parametrize(
    "form", ["PT-LAB-LM-2024-{:05}", "sequenced_in_Lisbon_run_2024_{:03}_S1_L001_assembly.fasta"]
)
def test_long_ids_can_be_told_apart_on_a_phone(open_report, form):
    ids = [form.format(n) for n in range(12)]
    page = open_report(tw.from_points([0, 1, 2, *range(10, 100, 10)], ids=ids), at=1)
    page.set_viewport_size({"width": 360, "height": 700})
    for name in ("cluster-list", "member-list"):
        texts = [row[0] for row in rows(page, name)]
        assert len(set(texts)) == len(texts) > 2
        fits = "(c) => c.scrollWidth <= c.clientWidth && c.getBoundingClientRect().right < 360"
        assert all(each(page, f"#{name} [role=option] > :first-child", fits))
    assert len(set(each(page, "#tree .id"))) == 3


@in_both_browsers
def test_the_lists_and_the_tree_follow_the_selected_item(open_report):
    page = open_report(tw.from_points(np.arange(200) ** 2), at=2)
    pick(page, "search", "150")
    in_view = """(row) => {
      const [own, list] = [row, row.closest(".list")].map((node) => node.getBoundingClientRect());
      return own.top >= list.top - 1 && own.bottom <= list.bottom + 1;
    }"""
    for at in ["200", "390", "3"]:
        pick(page, "threshold", at)
        assert each(page, ".list [aria-selected=true]", in_view) == [True, True]
    pick(page, "threshold", "40")
    pick(page, "search", "5")
    for _ in range(4):
        page.click("#enlarge")
    pick(page, "search", "150")
    assert each(page, "#tree circle", in_view.replace(".list", "#tree")) == [True]


@in_both_browsers
def test_lists_sort_by_any_column_and_count_missing_values(open_report, small):
    metadata = pd.DataFrame({"id": list("abcdefg"), "age": [10, None, 9, 30, 30, None, 2]})
    page = open_report(small, at=2, metadata=metadata, columns=["age"])

    def sorted_by(section, heading, name):
        page.click(f"#{section} .head button[title^='Sort by {heading}']")
        return "".join(row[0] for row in rows(page, name))

    assert [sorted_by("members", "age", "member-list") for _ in range(3)] == ["cab", "acb", "abc"]
    by = ["Items", "Forms", "Merges", "Merges", "age", "Cluster", "Cluster"]
    found = [sorted_by("clusters", heading, "cluster-list") for heading in by]
    assert found == ["fgda", "dafg", "adfg", "gfad", "gadf", "adfg", "gfda"]
    assert each(page, "#members .head button")[1] == "age1 missing"
    assert [row[4] for row in rows(page, "cluster-list")] == ["2", "no value", "30", " 1 missing"]
    page.click("#cluster-list-2")
    assert page.inner_text("#cluster-title") == "Cluster d"


@in_both_browsers
def test_a_cluster_downloads_with_its_metadata(open_report, small):
    metadata = pd.DataFrame({"id": list("abcdefg"), "farm": ["=1+1", None, *["X"] * 5]})
    page = open_report(small, at=2, metadata=metadata)
    assert download(page, "download-members")[0] == "cluster_2_a.csv"
    assert sheet_cells(workbook(page, "download-members-workbook")) == [
        ["id", "cluster_2", "farm"],
        ["a", "a", "=1+1"],
        ["b", "a", ""],
        ["c", "a", "X"],
    ]
    assert page.inner_text("#download-members") == "CSV, for programs only"
    assert page.inner_text("#download") == "Download CSV"


@in_both_browsers
def test_a_printed_cluster_is_whole(open_report):
    page = open_report(tw.from_points(np.random.default_rng(0).random((37, 2))), at=1)
    page.click("#enlarge")
    page.evaluate("""() => addEventListener("beforeprint", () => {
      const seen = (selector, frame) => [...document.querySelectorAll(selector)].filter((node) => {
        const [own, box] = [node, node.closest(frame)].map((one) => one.getBoundingClientRect());
        return own.bottom <= box.bottom && own.right <= Math.min(box.right, innerWidth / 2 + 351);
      }).length;
      const counts = [seen("#member-list [role=option]", ".frame"), seen("#tree path", "#tree")];
      document.body.dataset.printed = counts;
    })""")
    page.pdf()
    assert page.evaluate("() => document.body.dataset.printed") == "37,37"
    assert each(page, "#member-list", "(list) => list.clientHeight < list.scrollHeight") == [True]
