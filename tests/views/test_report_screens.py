"""The page fits any screen, and works by finger and by keyboard."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import tanglewood as tw
from tests.views.reading import (
    ask,
    each,
    in_both_browsers,
    is_in_view,
    pick,
    resize,
    rows,
    swipe,
)

# What is painted of each cell lies in the cell, and each cell lies in its list. A short value is
# on one line, since 19 would otherwise read as 1 and 9.
MISLEADS = """(cell) => {
  const contents = document.createRange();
  contents.selectNodeContents(cell);
  const painted = contents.getBoundingClientRect();
  const own = cell.getBoundingClientRect();
  const frame = cell.closest(".list, .head");
  const left = frame.getBoundingClientRect().left;
  const right = Math.min(left + frame.clientWidth, innerWidth);
  if (!own.width || !cell.textContent) return null;
  const isClipped = painted.right > own.right + 1 || own.right > right + 1 || own.left < left - 1;
  const isBroken = cell.matches(".row > *") && cell.textContent.length < 12 && own.height > 25
    && painted.height > 25;
  return isClipped || isBroken ? cell.textContent : null;
}"""


def assert_fits(page):
    for width in (320, 390, 768, 1440):
        resize(page, width)
        assert list(filter(None, each(page, ".row > *, .head > *", MISLEADS))) == [], width
        assert each(page, "html", "(page) => page.scrollWidth <= innerWidth") == [True]


@in_both_browsers
def test_no_list_cuts_anything_off_at_any_width(open_file, open_report, outbreak):
    page = open_file(outbreak, "#cut=cluster_7&first=S003&second=S035")
    assert_fits(page)
    assert each(page, ".folded") == []  # on a desk, they are tables

    graph = nx.relabel_nodes(
        nx.cycle_graph(30), "a_vertex_with_a_name_that_goes_on_and_on_{}".format
    )
    metadata = pd.DataFrame({"id": graph, **{f"column {n}": "word " * 4**n for n in range(4)}})
    page = open_report(tw.from_network(graph, tw.motifs.cycles()), metadata=metadata)
    ask(page, *list(graph)[:2])
    assert len(rows(page, "chain")[0][-1].split(", ")) == 28
    assert_fits(page)


@in_both_browsers
def test_rows_of_any_height_scroll_without_a_gap(open_report):
    notes = ["long words " * 12 * (item % 7 == 0) + "." for item in range(3000)]
    metadata = pd.DataFrame({"id": range(3000), "note": notes})
    page = open_report(tw.from_points(np.arange(3000)), at=1, metadata=metadata)
    resize(page, 390)
    seen_rows = """(list) => [...list.querySelectorAll(".row")]
      .map((row) => [Number(row.ariaPosInSet), row.offsetTop - list.scrollTop, row.offsetHeight])
      .filter(([, top, height]) => top + height > 0 && top < list.clientHeight)"""

    def scrolled(move):
        each(page, "#member-list", f"(list) => {{ list.scrollTop {move}; }}")
        (seen,) = each(page, "#member-list", seen_rows)
        assert seen[0][1] <= 0
        assert (
            seen[-1][1] + seen[-1][2] >= each(page, "#member-list", "(n) => n.clientHeight")[0] - 1
        )
        return {row: top for row, top, _ in seen}

    before = scrolled("= list.scrollHeight / 2")
    assert 1400 < min(before) < 1600
    for move in [250] * 5 + [-250] * 7:
        after = scrolled(f"+= {move}")
        moved = [before[row] - after[row] for row in before.keys() & after.keys()]
        assert moved
        assert moved == pytest.approx([move] * len(moved), abs=2)
        before = after
    assert max(scrolled("= list.scrollHeight")) == 3000
    assert min(scrolled("= 0")) == 1


@in_both_browsers
def test_a_swipe_up_only_scrolls_and_one_sideways_moves_the_threshold(open_file, outbreak):
    page = open_file(outbreak, "#cut=cluster_15")
    resize(page, 390)
    for start in ["#sweep .u-over", "#dendrogram .cut-line", "#dendrogram .u-over", "#track"]:
        scrolled = swipe(page, start, 12, -150)
        assert page.input_value("#threshold") == "15", start
        assert scrolled > 50 or hasattr(page, "swipe")  # Firefox's simulated finger cannot scroll
    swipe(page, "#sweep .u-over", -90, 10)
    assert float(page.input_value("#threshold")) < 2
    swipe(page, "#track", 90, -10)
    assert float(page.input_value("#threshold")) > 30


@pytest.mark.parametrize("width", [390, 1440])
def test_an_answer_is_brought_into_view(open_report, width):
    xy = np.random.default_rng(0).random((60, 2))
    page = open_report(tw.from_points(xy), at=0.15, points=xy)
    resize(page, width)
    for control in ["#weakest", "#suspect-list-3"]:
        page.click(control)
        assert is_in_view(page, "#verdict")
    page.click("#cluster-list-1")
    assert is_in_view(page, "#map")
    pick(page, "search", "7")
    assert (is_in_view(page, "#map"), is_in_view(page, "#place")) == (True, True)
    assert is_in_view(page, "#cluster-title") or width == 390


def test_why_is_a_few_tab_stops_away_and_headings_are_one(open_file, outbreak):
    page = open_file(outbreak)
    resize(page, 390)
    for _ in range(6):
        page.keyboard.press("Tab")
        if each(page, ":focus") == ["Why"]:
            break
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    assert each(page, ":focus", "(node) => node.id") == ["first"]
    assert is_in_view(page, "#verdict")

    page.focus("#download-members-workbook")
    for key in ["Tab", "ArrowLeft", "Enter", "Tab"]:
        page.keyboard.press(key)
    assert each(page, ":focus", "(node) => node.id") == ["member-list"]
    called = [float(row[-1][:-1]) for row in rows(page, "member-list")]
    assert called == sorted(called)
    assert each(page, ".list", "(list) => list.scrollLeft").count(0) == 4
