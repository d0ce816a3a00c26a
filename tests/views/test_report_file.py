"""What goes into a report, checked without a browser."""

import logging

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tanglewood as tw
from tanglewood._answers.metadata import metadata_columns
from tanglewood._views.selection import opening_threshold, select


def cells(metadata, ids):
    record = tw.from_pairs([], [], distance=[], ids=ids)._record
    columns = metadata_columns(metadata, record.ids, np.arange(len(ids)))
    return {name: [[*values, ""][code] for code in codes] for name, values, codes in columns}


@pytest.mark.parametrize(
    "metadata",
    [
        pd.DataFrame({"id": [2, 0, 1], "kind": list("zxy")}),
        pd.DataFrame({"id": ["2", "0", "1", "01", None], "kind": list("zxyuv")}),
        pd.DataFrame({"id": [2, "0", 1, "total"], "kind": list("zxyu")}),
        pd.DataFrame({"id": [2, 0, 1, 1], "kind": list("zxyy")}),
        pd.DataFrame({"id": [1, 2, 0], "kind": list("yzx")}).sort_values("kind"),
        pd.DataFrame({"id": [2, 0, 1], "kind": list("zxy")}).set_index("id"),
        pd.DataFrame({"kind": list("zxy")}, index=[2, 0, 1]),
        pd.DataFrame({"kind": list("xyz")}),
        pd.Series({2: "z", 0: "x", 1: "y"}, name="kind"),
        pl.DataFrame({"id": [2, 0, 1], "kind": list("zxy")}),
    ],
)
def test_metadata_is_matched_by_the_text_of_its_ids(metadata):
    assert cells(metadata, [0, 1, 2]) == {"kind": list("xyz")}


def test_a_column_of_small_numbers_is_not_taken_for_ids():
    assert cells(pd.DataFrame({"group": [1, 1, 0, 0]}), range(4)) == {"group": list("1100")}


def test_tuple_ids_match_by_parts_or_by_text():
    ids, parts = [("a", 1), ("b", 1)], pd.DataFrame({"s": ["b", "a"], "n": 1, "kind": ["y", "x"]})
    joined = pd.DataFrame({"id": ["b-__-1", "a-__-1"], "kind": ["y", "x"]})
    for metadata in (parts, parts.set_index(["s", "n"]), joined):
        assert cells(metadata, ids) == {"kind": ["x", "y"]}


def test_cells_read_as_they_were_typed_and_absent_rows_are_reported():
    dates = pd.to_datetime(["2024-01-31", None])
    frame = pd.DataFrame({"id": ["a", "b"], "n": [7, np.nan], "day": dates, "code": ["NA", ""]})
    with pytest.warns(UserWarning, match="no row for 1 item, such as 'c'"):
        found = cells(frame, list("abc"))
    assert found == {"n": ["7", "", ""], "day": ["2024-01-31", "", ""], "code": ["NA", "", ""]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metadata": pd.DataFrame({"id": ["x", "y"], "v": 1})}, "names no item"),
        (
            {"metadata": pd.DataFrame({"id": [1, 1, 2, 3], "v": [1, 2, 3, 4]})},
            "two rows for the id 1",
        ),
        ({"metadata": "metadata.csv"}, "must be a data frame"),
        ({"metadata": pd.DataFrame({"id": [1, 2, 3], "v": 1}), "color_by": "w"}, "it has v"),
        ({"columns": ["name"]}, "no single column 'name'; it has none"),
        ({"metadata": pd.DataFrame({"id": [1, 2, 3], "v": "soon"}), "date": "v"}, "not a date"),
        (
            {"metadata": pd.DataFrame({"id": [1, 2, 3], "v": "03/04/2024"}), "date": "v"},
            "day_first=True",
        ),
        ({"points": np.eye(3)}, "a map needs two coordinates, but these points have 3"),
        ({"points": np.ones((2, 2))}, "has 2 items, but the hierarchy has 3"),
        ({"points": pd.DataFrame({"lat": [0, 95, 0], "lon": 1})}, "2 has a latitude of 95"),
        ({"at": "7"}, "must be a number"),
        ({"at": [1, -1]}, "negative"),
        ({"max_items": 0}, "max_items"),
    ],
)
def test_bad_input_is_named_and_leaves_the_earlier_file(options, message, tmp_path):
    (path := tmp_path / "page.html").write_text("earlier")
    with pytest.raises(ValueError, match=message):
        tw.report(tw.from_pairs([1, 2], [2, 3], distance=[1, 2]), path, **options)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_rows_about_other_items_stay_out_of_the_file(tmp_path):
    metadata = pd.DataFrame({"id": ["a", "b", "patient9"], "name": ["Ada", "Bo", "Confidential"]})
    h = tw.from_pairs(["a"], ["b"], distance=[1])
    tw.report(h, tmp_path / "p.html", metadata=metadata, columns=["name"])
    text = (tmp_path / "p.html").read_text("utf-8")
    assert [word in text for word in ('"Ada"', "Confidential", "patient9")] == [True, False, False]
    assert "Permission is hereby granted" in text  # the drawing library's licence


@pytest.mark.parametrize(
    ("options", "named"),
    [({}, []), ({"columns": ["Name"]}, ["name"]), ({"color_by": "wide"}, ["wide"])],
)
def test_only_columns_that_group_the_items_or_are_named_go_in(options, named, tmp_path, caplog):
    n = np.arange(63)
    codes = {"name": n, "wide": n % 21, "ward": n % 20, "rare": n[:5] % 2, "thrice": n[:6] % 2}
    cells = {name: pd.Series(own).map(f"{name}#{{}}".format) for name, own in codes.items()}
    with caplog.at_level(logging.INFO, "tanglewood"):
        tw.report(tw.from_points(n), tmp_path / "p.html", metadata=pd.DataFrame(cells), **options)
    text, held = (tmp_path / "p.html").read_text("utf-8"), [*named, "ward", "thrice"]
    assert [name for name in codes if f"{name}#" in text] == held
    others = ", ".join(name for name in codes if name not in held)
    assert f"<dt>Left out</dt><dd>{others}</dd>" in text
    assert (
        f"columns {', '.join(held)}; it leaves out what does not group the items: {others}."
        in caplog.text
    )


LINKS = st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11), st.integers(0, 4)), min_size=1)


def built(links, key):
    a, b, level = zip(*links, strict=True)
    return tw.from_pairs(a, b, **{key: level}, ids=range(11, -1, -1))


@given(LINKS, st.sampled_from(["distance", "similarity"]))
def test_a_page_opens_where_most_clusters_have_company(links, key):
    h = built(links, key)
    counts = [len(h.groups(at=level, min_size=2)) for level in range(5)]
    assert counts[int(opening_threshold(h._record))] == max(counts)


@given(LINKS, st.sampled_from(["distance", "similarity"]), st.integers(0, 4), st.integers(1, 11))
def test_past_the_limit_the_largest_clusters_are_kept_whole(links, key, at, limit):
    h = built(links, key)
    shown = select(h._record, h.named(at=at)._record.naming.cuts, limit)
    expected = []
    for group in h.groups(at=shown.weakest):
        if len(group) <= limit:
            if sum(map(len, expected)) + len(group) > limit:
                break
            expected.append(group)
    part = tw.Hierarchy(shown.record)
    assert part.groups(at=shown.weakest) == expected
    assert shown.weakest == at or len(h.groups(at=at)[0]) > limit
    for level in range(5):
        if h._record.flip(level) <= h._record.flip(shown.weakest):
            assert all(group in h.groups(at=level) for group in part.groups(at=level))


def test_the_page_does_not_call_a_given_tree_single_linkage(tmp_path):
    tw.report(tw.tangles.agglomerate([1, 3, 2], "complete"), path := tmp_path / "page.html")
    assert "Single linkage" not in path.read_text("utf-8")
