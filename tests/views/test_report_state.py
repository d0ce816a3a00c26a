"""What moves the cut and the selection, what leaves them alone, and how the address keeps them."""

import numpy as np
import pandas as pd
import pytest

import tanglewood as tw
from tanglewood.sklearn import HDBSCAN
from tests.views.reading import (
    as_written,
    ask,
    downloaded,
    each,
    in_both_browsers,
    is_in_view,
    pick,
    rows,
)
from tests.views.test_report_page import HOSTILE


def view(page):
    boxes = each(page, "#threshold, #first, #second", "(box) => box.value")
    return [*boxes, *each(page, "#member-list [aria-selected=true] > :first-child")]


@in_both_browsers
def test_a_refused_threshold_leaves_the_cut(open_file, outbreak):
    page = open_file(outbreak, "#cut=cluster_7")
    for typed in ["90%", "1,000"]:
        page.fill("#threshold", "")
        for key in [*typed, "Enter"]:
            page.press("#threshold", key)
            assert page.inner_text("#clusters-title") == "4 clusters at 7"
        assert page.inner_text("#threshold-problem").endswith("The cut is still at 7.")


def test_stricter_and_looser_stop_at_the_runs_cuts_and_count_as_it_does(open_file, outbreak):
    h = tw.load(outbreak.with_suffix(".tw"))
    page = open_file(outbreak, "#at=1")
    stops = []
    for button in ["#looser"] * 6 + ["#stricter"] * 6:
        page.click(button)
        stops.append(at := int(page.input_value("#threshold")))
        assert page.inner_text("#n-clusters") == str(len(h.groups(at=at, min_size=2)))
        assert (page.inner_text("#standing") == "Exploring") == (at not in (4, 7, 15))
    assert stops[:6] == [4, 7, 15, 18, 24, 28]
    assert stops[6:] == [24, 18, 15, 7, 4, 1]
    pick(page, "threshold", "5")
    assert page.locator("#totals b:visible").all_inner_texts() == ["4", "19", "19"]


@pytest.mark.parametrize("weights", [None, [1, 3, 1, 1, 2, 1, 1, 1, 1, 4, 1, 1]])
def test_exploring_keeps_the_least_size_of_the_run(open_report, weights):
    points = np.array([[0, 4, 5, 7, 12, 13, 13.5, 20, 26, 40, 42, 60]]).T
    fitted = HDBSCAN(min_cluster_size=3, min_samples=4).fit(points, sample_weight=weights)
    h = fitted.hierarchy_.named(at=3, min_size=3)
    page = open_report(h)
    for at in [0, 1, 3, 4.5, 7, 20]:
        pick(page, "threshold", str(at))
        assert downloaded(page) == as_written(h.table(at=at, min_size=3))


def test_a_suspect_link_is_asked_at_the_threshold_that_is_explored(open_report):
    h = tw.from_pairs(list("abc"), list("bcd"), similarity=[0.95, 0.6, 0.95])
    page = open_report(h, at=0.5)
    pick(page, "threshold", "0.9")
    page.click("#suspect-list-0")
    assert page.input_value("#threshold") == "0.9"
    assert page.inner_text("#verdict") == h.why("b", "c", at=0.9).sentences[0]


def test_an_item_that_was_not_compared_is_no_sporadic_case(open_file, outbreak):
    page = open_file(outbreak)
    pick(page, "search", "S060")
    for at in ["7", "5"]:
        pick(page, "threshold", at)
        assert page.inner_text("#cluster-title") == "Not compared"
        assert "since it has under 0.9 of the loci called" in page.inner_text("#cluster-facts")
        assert [row[0] for row in rows(page, "member-list")] == ["S060"]
    pick(page, "search", "S035")
    assert page.inner_text("#cluster-title") == "In no cluster"
    assert page.inner_text("#members-title") == "In no cluster (18)"


@in_both_browsers
def test_reload_and_back_keep_the_view(open_file, open_report, outbreak, small):
    page = open_file(outbreak)
    page.click("#presets button:nth-child(2)")
    ask(page, "S003", "S015")
    pick(page, "search", "S020")
    pick(page, "threshold", "5")
    page.reload()
    assert view(page) == ["5", "S003", "S015", "S020"]
    assert page.inner_text("#clusters-title") == "4 clusters at 5"
    page.go_back()
    assert view(page) == ["7", "S003", "S015", "S020"]
    assert page.url.endswith("#cut=cluster_7&item=S020&first=S003&second=S015")
    open_report(small, at=9)
    page.go_back()
    assert view(page) == ["7", "S003", "S015", "S020"]
    assert page.inner_text("#cluster-title") == "Cluster Lm7-0002"


def test_a_whole_drag_is_one_step_back(open_file, outbreak):
    page = open_file(outbreak)
    each(
        page,
        "#slider",
        """(slider) => {
          for (const stop of [600, 700, 800]) {
            slider.value = stop;
            slider.dispatchEvent(new Event("input"));
          }
        }""",
    )
    page.wait_for_url(f"**#at={page.input_value('#threshold')}&*")
    page.go_back()
    assert view(page)[0] == "4"


@in_both_browsers
def test_any_id_survives_the_address(open_report):
    texts = [*HOSTILE[:2], "a&at=1#b+c %zz", "日本\u2028😀", "__proto__"]
    metadata = pd.DataFrame({"id": texts, "a": "x", "b&c=d": "y"})
    page = open_report(tw.from_points(np.arange(5), ids=texts), at=2, metadata=metadata)
    each(page, "#colour", "(box) => { box.value = 1; box.dispatchEvent(new Event('change')); }")
    for text in texts:
        each(page, f"#member-list-{sorted(texts).index(text)}", "(row) => row.click()")
        page.reload()
        assert view(page) == ["2", "", "", text]
    assert each(page, "#legend li")[0] == "b&c=d:"
    assert each(page, "img") == []


def test_a_bad_or_stale_address_opens_the_page_and_says_so(open_file, outbreak):
    page = open_file(outbreak, "#cut=cluster_7&item=%3Cimg%3ES999&first=S003&colour=__proto__")
    assert view(page) == ["7", "S003", "", "S001"]
    assert "names an item and a column that this page does not have" in page.inner_text("#stale")
    assert "S999" not in page.inner_text("body")
    assert is_in_view(page, "#stale")
    for fragment in ["at=-1", "at=NaN", "at=", "cut=constructor", "item=%E0%A4%A", "second"]:
        page.evaluate("(fragment) => { location.hash = fragment; }", fragment)
        assert view(page) == ["4", "", "", "S019"]
        assert page.is_visible("#stale")
    page.click("#presets button:nth-child(3)")
    assert not page.is_visible("#stale")


def test_search_finds_names_of_other_cuts_and_dates_as_shown(open_report):
    h = tw.from_points([0, 1, 5, 6], ids=list("abcd")).named(at=[9, 2], pattern="L{at}-{n}")
    metadata = pd.DataFrame({"id": list("abcd"), "seen": ["13/01/2024", "2 Feb 2024", "", "2023"]})
    page = open_report(h, metadata=metadata, date="seen")
    pick(page, "search", "l2-2")
    assert (view(page)[0], page.inner_text("#cluster-title")) == ("2", "Cluster L2-2")
    for text, item in [("2024-02-02", "b"), ("13/01", "a")]:
        pick(page, "search", text)
        assert view(page)[-1] == item
