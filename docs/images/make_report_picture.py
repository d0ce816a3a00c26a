"""Make the report's pictures from examples/. From the project's root, with Chromium on the path:

python -m docs.images.make_report_picture
"""

import io
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page

from benchmarks.report_timing import opened

COMMANDS = [
    "profiles examples/profiles_week1.tsv --at 7,4,15 --min-size 2 --names Lm{at}-{n:04} "
    "--label 2025-W10 --save FOLDER/week1.tw",
    "profiles examples/profiles_week2.tsv --previous FOLDER/week1.tw --label 2025-W11 "
    "--metadata examples/metadata.csv --date collected --report FOLDER/report.html",
]
MARGIN = 8  # pixels


def save(page: Page, name: str, last: str) -> None:
    """Photograph the page from its top down to the end of an element."""
    box = page.locator(last).bounding_box()
    width = page.viewport_size["width"]
    clip = {"x": 0, "y": 0, "width": width, "height": box["y"] + box["height"] + MARGIN}
    picture = Image.open(io.BytesIO(page.screenshot(clip=clip))).convert("RGB")
    picture.quantize(256, kmeans=1).save(Path(__file__).with_name(name), optimize=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for command in COMMANDS:
            words = [word.replace("FOLDER", folder) for word in command.split()]
            run = [sys.executable, "-m", "tanglewood", *words]
            subprocess.run(run, check=True, stdout=subprocess.DEVNULL)
        with opened(Path(folder, "report.html"), width=1500, height=2400) as page:
            page.select_option("#colour", label="region")
            save(page, "report.png", "#explorer")
            page.set_viewport_size({"width": 740, "height": 1000})
            page.emulate_media(media="print")
            page.wait_for_selector("body.printing")
            save(page, "report_account.png", "#changes")


if __name__ == "__main__":
    main()
