"""What differs on Windows. ``tools/platforms windows`` runs it there."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import tanglewood as tw
from tanglewood._cli import _app
from tanglewood._cli.wildcards import with_wildcards_expanded
from tanglewood._runtime.limits import require_memory
from tanglewood._runtime.machine import usable_memory


@pytest.fixture
def parts(command):
    for name, row in (("part2.csv", "y,z,1"), ("part1.csv", "x,y,1"), ("p[1].txt", "u,v,1")):
        Path(name).write_text(f"a,b,d\n{row}\n")


@pytest.mark.usefixtures("parts")
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("pairs part*.csv --at 1", "pairs part1.csv part2.csv --at 1"),
        ("pairs --auto part?.csv p[1]*", "pairs --auto part1.csv part2.csv p[1].txt"),
        ("pairs none*.csv --names part* -o part*", None),
        ("pairs - --names=part*", None),
        ("part*", None),
        ("--help", None),
    ],
)
def test_patterns_of_files_are_expanded_and_values_of_options_are_not(line, expected):
    arguments = shlex.split(line)
    assert with_wildcards_expanded(_app(arguments[0]), arguments) == shlex.split(expected or line)


@pytest.mark.skipif(sys.platform != "win32", reason="other shells expand patterns themselves")
@pytest.mark.usefixtures("parts")
def test_the_command_reads_all_files_of_a_pattern(command):
    assert command("pairs part*.csv --distance d --at 1").groups == "x y z"


def test_the_null_device_takes_the_table(command):
    line = f"-m tanglewood points points.csv --at 0.5 --save h.tw -o {os.devnull}"
    done = subprocess.run([sys.executable, *line.split()], capture_output=True)
    assert (done.returncode, done.stdout, len(tw.load("h.tw"))) == (0, b"", 352)


def test_memory_has_a_limit():
    psutil = pytest.importorskip("psutil")
    assert 1e8 < usable_memory() <= psutil.virtual_memory().total
    with pytest.raises(tw.TooLargeError, match="at most"):
        require_memory(1e15, "this job")
