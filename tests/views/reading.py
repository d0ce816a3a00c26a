"""What a reader does with a page, in either browser."""

import io
import time
import xml.etree.ElementTree as ET
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from tanglewood.io._writing import write_text_table

in_both_browsers = pytest.mark.parametrize("open_file", ["chromium", "firefox"], indirect=True)


def each(page, selector, function="(node) => node.textContent"):
    page.evaluate("() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    return page.evaluate(f"(s) => [...document.querySelectorAll(s)].map({function})", selector)


def rows(page, name):
    cells = "(row) => [...row.children].map((cell) => cell.textContent)"
    return each(page, f"#{name} [role=option]", cells)


def resize(page, width, height=700):
    page.set_viewport_size({"width": width, "height": height})
    while each(page, "html", "() => innerWidth") != [width]:
        pass
    each(page, "html")  # the page hears of it in the next frame


def is_in_view(page, selector):
    """Tell whether all of an element is on the screen."""
    seen = """(node) => {
      const { top, bottom, height } = node.getBoundingClientRect();
      return height > 0 && top >= -1 && bottom <= innerHeight + 1;
    }"""
    return each(page, selector, seen) == [True]


def swipe(page, selector, dx, dy, seconds_at_rest=1):
    """Put a finger on the middle of an element, move it, and lift it."""
    middle = """(node) => {
      node.scrollIntoView({ block: "center" });
      const { x, y, width, height } = node.getBoundingClientRect();
      return [x + width / 2, y + height / 2];
    }"""
    ((x, y),) = each(page, selector, middle)
    points = [(round(x + dx * step / 5), round(y + dy * step / 5)) for step in range(6)]
    (top,) = each(page, "html", "() => scrollY")
    if hasattr(page, "swipe"):
        page.swipe(points)
    else:
        session = page.context.new_cdp_session(page)
        for step, (x, y) in enumerate(points):
            touch = {"type": "touchMove" if step else "touchStart"}
            session.send("Input.dispatchTouchEvent", touch | {"touchPoints": [{"x": x, "y": y}]})
        # A finger that has rested does not fling the page.
        lifted = time.time() + seconds_at_rest
        rested = {"type": "touchEnd", "touchPoints": [], "timestamp": lifted}
        session.send("Input.dispatchTouchEvent", rested)
        session.detach()
    return each(page, "html", "() => scrollY")[0] - top


def tap(page, selector):
    """Touch a link, and wait until the address shows that it was followed."""
    before = page.url
    swipe(page, selector, 0, 0, seconds_at_rest=0)
    for _ in range(200):
        each(page, "html")
        if page.url != before:
            return
    pytest.fail(f"a tap on {selector} did nothing")


def pick(page, box, text):
    page.fill(f"#{box}", text)
    page.press(f"#{box}", "Enter")


def ask(page, a, b):
    pick(page, "first", a)
    pick(page, "second", b)
    return page.inner_text("#verdict")


def download(page, button):
    if hasattr(page, "download"):
        return page.download(f"#{button}")
    with page.expect_download() as waiting:
        page.click(f"#{button}")
    return waiting.value.suggested_filename, Path(waiting.value.path()).read_bytes()


def downloaded(page, button="download"):
    return download(page, button)[1].decode()


def workbook(page, button="download-workbook"):
    name, content = download(page, button)
    assert name.endswith(".xlsx")
    return content


def sheet_cells(content):
    with zipfile.ZipFile(io.BytesIO(content)) as parts:
        assert parts.testzip() is None
        tags = {
            node.tag for name in parts.namelist() for node in ET.fromstring(parts.read(name)).iter()
        }
    assert not any(tag.endswith("}f") for tag in tags)  # a formula
    as_written = {"header": None, "dtype": object, "na_filter": False}
    return pd.read_excel(io.BytesIO(content), engine="calamine", **as_written).to_numpy().tolist()


def as_written(table):
    write_text_table(table, stream := io.BytesIO())
    return stream.getvalue().decode()


def table_text(h, at):
    return as_written(h.table(at=at))
