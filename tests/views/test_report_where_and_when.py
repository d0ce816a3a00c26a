"""The map and the timeline."""

import numpy as np
import pandas as pd
import pytest

import tanglewood as tw
from tanglewood._answers.metadata import Attribute
from tanglewood._views.attributes import _read
from tanglewood._views.colouring import bins_of
from tanglewood._views.places import places_of
from tanglewood._views.styling import PALETTE
from tests.views.reading import each, in_both_browsers, pick, rows

CENTRES = """(colours) => {
  const canvas = document.querySelector("#map canvas");
  const pen = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  pen.drawImage(canvas, 0, 0);
  const { data } = pen.getImageData(0, 0, canvas.width, canvas.height);
  return colours.map((colour) => {
    const wanted = parseInt(colour.slice(1), 16);
    let [x, y, count] = [0, 0, 0];
    for (let at = 0; at < data.length / 4; at++) {
      if (((data[4 * at] << 16) | (data[4 * at + 1] << 8) | data[4 * at + 2]) !== wanted) continue;
      [x, y, count] = [x + (at % canvas.width), y + Math.floor(at / canvas.width), count + 1];
    }
    return count ? [x / count, y / count] : null;
  });
}"""


@in_both_browsers
def test_the_map_puts_north_up_and_keeps_the_pacific_whole(open_report):
    places = pd.DataFrame(
        {"lon": [179.9, -179.9, 179.8, 170, 170.1, -170, -170.1], "lat": [0, 0, 0, 9, 9, -9, -9]},
        index=list("abcdefg"),
    )
    page = open_report(tw.from_points(places, metric="great_circle"), at=50, points=places[::-1])
    rows(page, "cluster-list")
    middle, north_west, south_east = page.evaluate(CENTRES, PALETTE[:3])
    assert np.less(north_west, middle).all()
    assert np.less(middle, south_east).all()
    page.click("#map-zoom")
    assert page.evaluate(CENTRES, PALETTE[1:3]) == [None, None]
    pick(page, "search", "g")
    assert [bool(at) for at in page.evaluate(CENTRES, PALETTE[:3])] == [False, False, True]


def test_a_click_on_the_map_opens_a_cluster(open_report):
    xy = np.array([[0, 0], [0, 0.01], [0.01, 0], [5, 3], [5, 3.01], [9, 9]])
    h = tw.from_points(xy)
    xy[5] = np.nan
    page = open_report(h, at=1, points=xy)
    assert page.inner_text("#unplaced") == "No coordinates for 1 item."
    rows(page, "cluster-list")
    ((x, y),) = page.evaluate(CENTRES, PALETTE[1:2])
    page.click("#map canvas", position={"x": x, "y": y})
    assert page.inner_text("#cluster-title") == "Cluster 3"
    page.press("#map", "ArrowRight")
    assert page.evaluate(CENTRES, PALETTE[1:2])[0][0] == pytest.approx(x - 60, abs=2)


def test_points_are_on_the_globe_by_the_metric_or_by_their_names():
    degrees = np.array([[10.0, 20], [30, 40]])
    frame = pd.DataFrame({"id": ["b", "a"], "longitude": [40, 20], "latitude": [30, 10]})
    for h, points in [
        (tw.from_points(np.radians(degrees), metric="haversine"), np.radians(degrees)),
        (tw.from_pairs(["a"], ["b"], distance=[1]), frame),
    ]:
        x, y, is_globe = places_of(h._record, points)
        assert (is_globe, np.column_stack((y, x))) == (True, pytest.approx(degrees))
    assert not places_of(tw.from_points(degrees)._record, degrees).is_globe


@in_both_browsers
def test_the_timeline_runs_from_the_first_date_to_the_last(open_report):
    days = ["01/02/2024", "03/02/2024", "05/06/2024", "2023", None, "09/09/2020"]
    metadata = pd.DataFrame({"id": list("abcdef"), "seen": days})
    h = tw.from_points([0, 1, 2, 3, 4, 50], ids=list("abcdef"))
    page = open_report(h, at=1, metadata=metadata, date="seen", day_first=True)
    assert "From 2023 to 2024-06-05; 1 with no date." in page.inner_text("#cluster-facts")
    listed = [row[-2:] for row in rows(page, "cluster-list")]
    assert listed == [["2023", "2024-06-05"], ["2020-09-09"] * 2]
    bars = each(page, "#timeline rect", "(bar) => [bar.x.baseVal.value, bar.textContent]")
    assert [text for _, text in sorted(bars)] == [
        "2023: 1 item",
        "2024-02: 2024 (2)",
        "2024-06: 2024 (1)",
    ]
    assert each(page, "#legend li")[1:] == ["2020 (0)", "2023 (1)", "2024 (3)", "no value (1)"]
    page.click("#members .head button[title='Sort by seen']")
    assert "".join(row[0] for row in rows(page, "member-list")) == "dabce"


@pytest.mark.parametrize(
    ("dates", "labels", "groups"),
    [
        (["2021", "2019"], ["2019", "2021"], [1, 0]),
        (["2024-03", "2024-01-05", "unknown"], ["2024-01", "2024-03"], [1, 0, -1]),
        (
            ["2024-01-02", "2024-06-05", "2024"],
            ["2024-01-01", "2024-01-02", "2024-06-05"],
            [1, 2, -2],
        ),
        (
            [f"31/12/{year}" for year in range(2008, 2000, -1)],
            ["2001 to 2002", *map(str, range(2003, 2009))],
            [6, 5, 4, 3, 2, 1, 0, 0],
        ),
    ],
)
def test_dates_are_coloured_in_time_order(dates, labels, groups):
    found = bins_of(_read(Attribute("day", dates, np.arange(len(dates))), None, True, is_date=True))
    assert (found.labels, found.of_value.tolist()) == (labels, groups)


@pytest.mark.parametrize(
    ("dates", "period", "bars"),
    [
        (["2021", "2022", "2022"], "year", ["2021", "2022"]),
        (["2021", "2021", "2021"], "year", ["2021"]),
        (["2021", "2022", "2022-05-06"], "year", ["2021", "2022"]),
        (["2021-03", "2021-04", "2021-04"], "month", ["2021-03", "2021-04"]),
    ],
)
def test_the_bars_are_no_finer_than_most_dates(open_report, dates, period, bars):
    metadata = pd.DataFrame({"id": range(3), "seen": dates})
    page = open_report(tw.from_points([0, 1, 2]), at=1, metadata=metadata, date="seen")
    assert each(page, "#timeline .caption") == [f"Items by {period}"]
    assert [text.split(":")[0] for text in each(page, "#timeline rect")] == bars


RING, OUTLINE = "#c25100", "#1f2933"


@pytest.fixture
def open_map(open_report):
    """The cluster 0, 1, 2 is in the south-west, 3, 4 in the north-east, and 5 and 6 are in none."""
    xy = np.array([[0, 0], [0, 0.5], [0.5, 0], [20, 20], [20, 20.5], [18, 2], [2, 18]])
    page = open_report(tw.from_points(xy).named(at=1, min_size=2), points=xy)
    rows(page, "cluster-list")
    return page


def ring_from_centre(page):
    """Give the place of the selected item, in shares of the map's size."""
    (size,) = each(page, "#map canvas", "(canvas) => [canvas.width, canvas.height]")
    return np.divide(page.evaluate(CENTRES, [RING])[0], size) - 0.5


@in_both_browsers
def test_the_map_follows_the_selected_item_and_outlines_no_other_stray(open_map):
    page = open_map
    pick(page, "search", "5")
    assert page.inner_text("#place") == "5 is in no cluster."
    whole = ring_from_centre(page)
    assert (np.abs(whole) > 0.15).all()
    for _ in range(3):
        page.click("#map-enlarge")
    assert ring_from_centre(page) == pytest.approx([0, 0], abs=0.01)
    pick(page, "search", "3")
    assert ring_from_centre(page) == pytest.approx([0, 0], abs=0.01)
    page.click("#map-reset")
    pick(page, "search", "5")
    assert ring_from_centre(page) == pytest.approx(whole)
    ring, outline = page.evaluate(CENTRES, [RING, OUTLINE])
    assert outline == pytest.approx(ring, abs=4)  # and not between 5 and 6
    page.click("#map-zoom")
    assert page.evaluate(CENTRES, PALETTE[:2]) == [None, None]
    assert ring_from_centre(page) == pytest.approx([0, 0], abs=0.01)


def test_the_wheel_zooms_about_the_pointer_and_print_keeps_the_view(open_map):
    page = open_map
    page.set_viewport_size({"width": 1400, "height": 900})
    rows(page, "cluster-list")
    before = page.evaluate(CENTRES, [RING])[0]
    page.hover("#map canvas", position={"x": before[0], "y": before[1]})
    page.mouse.wheel(0, -600)
    rows(page, "cluster-list")
    ring, far = page.evaluate(CENTRES, [RING, PALETTE[1]])
    assert (ring, far) == (pytest.approx(before, abs=10), None)

    page.emulate_media(media="print")
    rows(page, "cluster-list")
    printed = page.evaluate(CENTRES, PALETTE[:2])
    page.emulate_media(media="null")
    rows(page, "cluster-list")
    assert [bool(at) for at in printed] == [True, False]
    assert page.evaluate(CENTRES, [RING])[0] == pytest.approx(ring, abs=1)

    page.click("#map-reset")
    page.hover("#map canvas")
    page.mouse.wheel(0, 200)
    page.wait_for_function("() => scrollY > 0")  # with all in view, the wheel is the page's
