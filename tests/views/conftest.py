import itertools
import shlex
import shutil
from functools import partial
from pathlib import Path

import matplotlib
import pytest

import tanglewood as tw
from tanglewood._cli import run
from tests.views import firefox

matplotlib.use("Agg")

EXAMPLES = Path(__file__).parents[2] / "examples"
QUIET_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def program_of(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"no {names[0]}")


@pytest.fixture(scope="package")
def chromium():
    program = program_of("chromium", "google-chrome")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET_FLAGS)
        context = browser.new_context(offline=True)
        context.set_default_timeout(20_000)
        yield context.new_page()


@pytest.fixture(scope="package")
def firefox_page(tmp_path_factory):
    program = program_of("firefox-esr", "firefox")
    with firefox.launched(program, tmp_path_factory.mktemp("firefox")) as page:
        yield page


def visit(page, path, fragment=""):
    if page.url.startswith(path.as_uri()):
        page.goto("about:blank")  # or the page would stay, and only get another fragment
    page.goto(path.as_uri() + fragment)
    return page


@pytest.fixture
def open_file(request):
    """Open a page. It may make no request, open no dialog and log no error."""
    if getattr(request, "param", None) == "firefox":
        page = request.getfixturevalue("firefox_page")
        page.set_viewport_size({"width": 1400, "height": 1300})
        yield partial(visit, page)
        assert not page.evaluate("() => window.faults")
        return
    page, requests, opened, faults = request.getfixturevalue("chromium"), set(), set(), []
    listeners = {
        "request": lambda request: requests.add(request.url.partition("#")[0]),
        "pageerror": lambda error: faults.append(error.stack),
        "console": lambda message: faults.append(message.text),
        "dialog": lambda dialog: (faults.append(dialog.message), dialog.dismiss()),
    }
    page.set_viewport_size({"width": 1400, "height": 1500})
    for event, listener in listeners.items():
        page.on(event, listener)

    def open_file(path, fragment=""):
        opened.add(path.as_uri())
        return visit(page, path, fragment)

    yield open_file
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert faults == []
    assert requests == opened


@pytest.fixture
def open_report(open_file, tmp_path):
    """Write a report and open it."""
    paths = (tmp_path / f"report{number}.html" for number in itertools.count())

    def open_report(h, **options):
        tw.report(h, path := next(paths), **options)
        return open_file(path)

    return open_report


@pytest.fixture(scope="package")
def outbreak(tmp_path_factory):
    """The report of the tutorial's second week."""
    folder = tmp_path_factory.mktemp("outbreak")
    for line in [
        "profiles {0}/profiles_week1.tsv --at 4,7,15 --min-size 2 --names Lm{{at}}-{{n:04}} "
        "--save {1}/week1.tw",
        "profiles {0}/profiles_week2.tsv --previous {1}/week1.tw --save {1}/week2.tw "
        "--metadata {0}/metadata.csv --date collected --report {1}/week2.html",
    ]:
        words = shlex.split(line + " -o {1}/table.csv")
        assert run([word.format(EXAMPLES, folder) for word in words]) == 0
    return folder / "week2.html"


@pytest.fixture(scope="package")
def small():
    """At 2: abc, de, f and g. The item g never joins."""
    return tw.from_pairs(
        list("abcde"), list("bcdef"), distance=[1, 2, 5, 1, 9], ids=list("gfedcba")
    )
