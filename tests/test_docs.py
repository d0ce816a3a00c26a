"""The examples in the README and the manual run, and print what the pages show.

A page's blocks run in order, in a folder that holds ``examples/``.

- A ``pycon`` block is a doctest.
- In a ``console`` block, the lines under ``$ command`` are its messages and output. ``...`` stands
  for any text. A command that shows ``error:`` must fail, and any other must succeed.
- ``<!-- file: NAME -->`` above a block writes the block to that file.
- ``<!-- needs: NAME -->`` above a block leaves it out where that module or program is absent.
"""

import contextlib
import doctest
import importlib.util
import io
import os
import re
import shlex
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import NamedTuple

import matplotlib
import pytest

from tanglewood._cli import run

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    *sorted(page for page in (ROOT / "docs").rglob("*.md") if "_build" not in page.parts),
]
BLOCK = re.compile(r"^(?:<!-- (file|needs): (\S+) -->\n+)?```(\S*)[^\n]*\n(.*?)^```", re.M | re.S)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.M)
LOOSELY = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS

matplotlib.use("agg")


class Block(NamedTuple):
    mark: str
    name: str
    language: str
    text: str


def blocks_of(text):
    blocks = map(Block._make, BLOCK.findall(text))
    return [block for block in blocks if block.mark or block.language in ("pycon", "console")]


def new_stream():
    return io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)


def status_and_output(command):
    """Run a shell command. Our own runs in this process, which saves its start-up."""
    screen, pipe, status = new_stream(), new_stream(), 0
    if command.startswith("tanglewood "):
        ours, _, command = command.partition(" | ")
        with (
            contextlib.redirect_stderr(screen),
            contextlib.redirect_stdout(pipe if command else screen),
        ):
            status = run(shlex.split(ours, comments=True)[1:])
    if command:
        done = subprocess.run(
            command,
            shell=True,
            input=pipe.buffer.getvalue(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        status = status or done.returncode
        screen.buffer.write(done.stdout)
    return status, screen.buffer.getvalue().decode()


def check_commands(text):
    for command, shown in COMMAND.findall(text.replace("\\\n", " ")):
        if os.name == "nt" and (" | " in command or not command.startswith("tanglewood ")):
            pytest.skip("the rest of this page needs a Unix shell")
        status, output = status_and_output(command)
        told = f"$ {command}\n{output}"
        assert bool(status) == ("error:" in shown), f"status {status} from\n{told}"
        if shown.strip():
            assert doctest.OutputChecker().check_output(shown, output, LOOSELY), f"got\n{told}"


def check_blocks(blocks, title):
    names, runner = {}, doctest.DocTestRunner(optionflags=LOOSELY)
    for block in blocks:
        if block.mark == "file":
            Path(block.name).write_text(block.text)
        elif block.language == "console":
            check_commands(block.text)
        else:
            examples = doctest.DocTestParser().get_doctest(block.text, names, title, title, 0)
            assert not runner.run(examples, clear_globs=False).failed
            names = examples.globs


def runs():
    """Each page without its optional blocks, and once more for each thing that those need."""
    for page in PAGES:
        title, blocks = str(page.relative_to(ROOT)), blocks_of(page.read_text(encoding="utf-8"))
        for need in ["", *sorted({block.name for block in blocks if block.mark == "needs"})]:
            chosen = [block for block in blocks if block.mark != "needs" or block.name == need]
            is_absent = need and not (importlib.util.find_spec(need) or shutil.which(need))
            if chosen:
                yield pytest.param(
                    chosen,
                    title,
                    id=f"{title}+{need}" if need else title,
                    marks=pytest.mark.skipif(bool(is_absent), reason=f"{need} is absent"),
                )


@pytest.fixture
def _beside_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setenv("PATH", os.environ["PATH"] + os.pathsep + sysconfig.get_path("scripts"))


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore:More than 20 figures")
@pytest.mark.usefixtures("_beside_examples")
@pytest.mark.parametrize(("blocks", "title"), list(runs()))
def test_examples_print_what_the_page_shows(blocks, title):
    check_blocks(blocks, title)


@pytest.mark.usefixtures("_beside_examples")
@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("p001,p001", "p001,p002"),
        ("--at 0.5 |", "--at half |"),
        ("nowhere.csv\n", "examples/points.csv\n"),
        ("1 + 1", "1 + 2"),
    ],
)
def test_a_wrong_example_fails(right, wrong):
    page = (
        "```console\n$ tanglewood points examples/points.csv --at 0.5 | grep p001,p001\n"
        "...p001,p001\n$ tanglewood points nowhere.csv\n...error: ...\n```\n"
        "```pycon\n>>> 1 + 1\n2\n```\n"
    )
    check_blocks(blocks_of(page), "right")
    with pytest.raises(AssertionError):
        check_blocks(blocks_of(wrong.join(page.rsplit(right, 1))), "wrong")


def test_links_lead_to_files():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
