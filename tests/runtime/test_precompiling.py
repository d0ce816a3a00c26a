"""``tanglewood compile``, and its list of the usual kernels."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tanglewood._cli import run
from tanglewood._runtime import precompiling
from tanglewood._runtime.kernels import KERNELS
from tanglewood._runtime.signatures import parsed, signature_of
from tanglewood._runtime.targets import runnable_here

ROOT = Path(__file__).parents[2]
USUAL = precompiling.usual_signatures()
OF_PAIRS = (
    "_engines.forest.kruskal.",
    "_engines.tree.cuts.",
    "_ids.end_numbering",
    "_runtime.sets",
)
SMALL_JOB = (
    "import sys, tanglewood as tw; h = tw.from_pairs([0, 1], [1, 2], distance=[1, 3]);"
    "print(h.cut(at=2), 'numba' in sys.modules)"
)
slow = pytest.mark.skipif(not os.environ.get("TANGLEWOOD_SLOW_TESTS"), reason="takes minutes")


def python(*arguments, **settings):
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=ROOT,
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )


def test_the_list_is_that_of_the_tutorials_and_the_usual_jobs_and_has_every_kernel():
    done = python("-m", "tools.list_kernels", "--check")
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_listed_signature_is_that_of_a_call_with_its_examples():
    for signature in USUAL:
        name, args = parsed(signature)
        assert signature_of(KERNELS[name].function, args) == signature


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty cache, and a list of only the kernels for a few pairs."""
    few = [one for one in USUAL if one.startswith(OF_PAIRS)]
    monkeypatch.setattr(precompiling, "usual_signatures", lambda: few)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "kernels"))
    return tmp_path / "kernels"


def test_a_job_then_compiles_nothing_and_neither_does_a_second_call(folder, capsys, monkeypatch):
    monkeypatch.setattr("tanglewood._cli.compiling.wants_progress", lambda: True)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert run(["compile"]) == 0
    said = capsys.readouterr().err
    assert ("Compiling" in said, f"into {folder}" in said) == (True, True)
    assert python("-c", SMALL_JOB).stdout == "[0 0 1] False\n"
    assert run(["compile"]) == 0
    assert "nothing to compile" in capsys.readouterr().err


@pytest.mark.skipif("x86-64-v3" not in runnable_here(), reason="needs AVX2")
def test_one_cache_serves_every_processor_of_the_targets_and_every_user(folder):
    before = os.umask(0o022)
    try:
        assert run(["compile", "--target", "x86-64-v3,x86-64-v4"]) == 0
    finally:
        os.umask(before)
    assert all(file.stat().st_mode & 0o004 for file in folder.rglob("*"))
    for name, target in runnable_here().items():
        compiles = target.level not in ("x86-64-v3", "x86-64-v4")
        assert python("-c", SMALL_JOB, TANGLEWOOD_TARGET=name).stdout == f"[0 0 1] {compiles}\n"


def test_an_unknown_target_or_nowhere_to_write_is_an_error(folder, capsys):
    assert run(["compile", "--target", "znver5"]) == 2
    assert "--target must be one of" in capsys.readouterr().err
    folder.write_text("a file")
    assert run(["compile", "--threads", "1"]) == 2
    assert f"cannot write to {folder}" in capsys.readouterr().err


@pytest.fixture(scope="module")
def whole_cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernels")
    assert python("-m", "tanglewood", "compile", NUMBA_CACHE_DIR=str(folder)).returncode == 0
    return folder


def compiled_by(cache, *arguments):
    """Run Python, and name the kernels that it, or any child, had to compile."""
    before = set(cache.rglob("*"))
    done = python(*arguments, NUMBA_CACHE_DIR=str(cache))
    if done.returncode and done.stderr.splitlines()[-1].startswith(("ModuleNotF", "FileNotF")):
        pytest.skip(done.stderr.splitlines()[-1])  # a peer, or data that is not in the project
    assert done.returncode == 0, done.stderr
    added = set(cache.rglob("*")) - before
    for file in added:
        file.unlink()
    return sorted(file.name for file in added)


def workloads():
    if not os.environ.get("TANGLEWOOD_SLOW_TESTS"):
        return ["all"]
    names = [line.split()[0] for line in python("-m", "benchmarks", "--list").stdout.splitlines()]
    return [name for name in names if "first" not in name]  # those ask for an empty cache


@slow
def test_no_usual_job_compiles_afterwards(whole_cache):
    assert compiled_by(whole_cache, "-m", "tools.list_kernels", "--check") == []


@slow
@pytest.mark.parametrize("name", workloads())
def test_no_benchmark_compiles_afterwards(whole_cache, name):
    """If one does, add a small job of its kind to ``tools/usual_jobs.py``."""
    assert compiled_by(whole_cache, "-m", "benchmarks", "--ours", name) == []
