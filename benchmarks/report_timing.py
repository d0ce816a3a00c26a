"""Time a report in headless Chromium: `python benchmarks/report_timing.py PAGE.html`."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

_QUIET_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# A task queued from an animation frame runs once that frame has been laid out and painted.
_PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
_OPENED = f"async () => (await {_PAINTED}, performance.now() / 1000)"
_MOVE = f"""async (stop) => {{
  const slider = document.getElementById("slider");
  const start = performance.now();
  slider.value = stop;
  slider.dispatchEvent(new Event("input"));
  await {_PAINTED};
  return (performance.now() - start) / 1000;
}}"""


@contextmanager
def opened(path: str | os.PathLike[str], width: int = 1440, height: int = 1200) -> Iterator[Page]:
    """Open a report in the Chromium on the path, offline."""
    program = shutil.which("chromium")
    if program is None:
        raise RuntimeError("this needs chromium on the path")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_QUIET_FLAGS)
        page = browser.new_page(offline=True, viewport={"width": width, "height": height})
        page.goto(Path(path).resolve().as_uri())
        yield page


def measure(path: str | os.PathLike[str]) -> tuple[float, float]:
    """Give the seconds to open the page, and the seconds for a move of its slider.

    Opening runs from the start of navigation to the first frame after loading. A move runs from
    the input event to the next frame. The figure is the slowest of 39 moves along the whole axis,
    since a move that leaves the clusters as they are costs next to nothing.
    """
    with opened(path) as page:
        opening = page.evaluate(_OPENED)
        moves, counts = [], set()
        for stop in range(25, 1000, 25):
            moves.append(page.evaluate(_MOVE, stop))
            counts.add(page.inner_text("#n-clusters"))
    if len(counts) < 2:
        raise RuntimeError("the slider did not change the clusters, so there was nothing to time")
    return opening, max(moves)


if __name__ == "__main__":
    opening, move = measure(sys.argv[1])
    print(f"opens in {opening:.2f} s; the slowest move of the control takes {move * 1000:.0f} ms")
