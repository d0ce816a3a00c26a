import shutil

import matplotlib
import pytest

import tanglewood as tw

matplotlib.use("Agg")

QUIET_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    if program is None:
        pytest.skip("no browser is on the path")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET_FLAGS)


@pytest.fixture
def open_report(browser, tmp_path):
    """Write a report and open it. No page may make a request, open a dialog or log an error."""
    context = browser.new_context(offline=True, viewport={"width": 1400, "height": 1500})
    context.set_default_timeout(20_000)
    requests, written, faults = [], [], []

    def open_report(h, **options):
        path = tmp_path / f"report{len(written)}.html"
        tw.report(h, path, **options)
        written.append(path.as_uri())
        page = context.new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda message: faults.append(message.text))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto(written[-1])
        return page

    yield open_report
    context.close()
    assert faults == []
    assert requests == written
