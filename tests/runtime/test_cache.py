"""The disk cache of kernels, seen from new processes."""

import os
import subprocess
import sys
import textwrap

import pytest

from tanglewood._runtime.targets import runnable_here

HELPER = "from tanglewood._runtime.kernels import inline\n@inline\ndef step():\n    return {}\n"
KERNEL = textwrap.dedent("""
    from tanglewood.helper import step
    from tanglewood._runtime.kernels import kernel
    @kernel
    def add(x):
        return x + step()
    @kernel
    def add_at(values, at):
        return values[at] + step()
""")
COMPILED = "'numba' in sys.modules"
PROGRAM = textwrap.dedent("""
    import numpy, os, sys, tanglewood, llvmlite.binding as llvm
    if name := os.environ.get("PROCESSOR"):
        llvm.get_host_cpu_name = lambda: name
    if hidden := tuple(os.environ.get("WITHOUT", "").split()):
        features = llvm.get_host_cpu_features()
        features.update((name, False) for name in features if name.startswith(hidden))
        llvm.get_host_cpu_features = lambda: features
    tanglewood.__path__.append(sys.argv[1])
    from tanglewood.sample import add, add_at
    print(add(1), add(0.5), {})
""")


@pytest.fixture
def project(tmp_path):
    """A kernel that calls a helper in another file, and a way to run it in a new process."""
    (tmp_path / "helper.py").write_text(HELPER.format(1))
    (tmp_path / "sample.py").write_text(KERNEL)

    def start(folder=tmp_path / "cache", ask="", stderr=None, **settings):
        command = [sys.executable, "-B", "-c", PROGRAM.format(ask), str(tmp_path)]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(folder)} | settings
        return subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, text=True, stderr=stderr
        )

    return start


def on_a_terminal(start):
    import pty

    screen, terminal = pty.openpty()
    output = start(stderr=terminal).communicate()[0]
    os.write(terminal, b"end")
    shown = os.read(screen, 4096).decode()
    os.close(screen)
    os.close(terminal)
    return output, shown.count("compiling")


def run_and_tell_if_compiled(start, **settings):
    results, _, has_compiled = start(ask=COMPILED, **settings).communicate()[0].rpartition(" ")
    return results, has_compiled == "True\n"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_is_told_of_compiling_once(project):
    assert [on_a_terminal(project) for _ in range(2)] == [("2 1.5\n", 1), ("2 1.5\n", 0)]


def test_the_cache_follows_edits_and_survives_damage_and_company(project, tmp_path):
    assert [one.communicate()[0] for one in [project() for _ in range(3)]] == ["2 1.5\n"] * 3
    assert run_and_tell_if_compiled(project) == ("2 1.5", False)
    (tmp_path / "helper.py").write_text(HELPER.format(2))
    assert run_and_tell_if_compiled(project) == ("3 2.5", True)
    first, second = (tmp_path / "cache").rglob("tanglewood.sample.*")
    second.write_bytes(first.read_bytes())
    first.write_bytes(first.read_bytes()[:100])
    assert run_and_tell_if_compiled(project) == ("3 2.5", True)


def test_kernels_run_with_nowhere_to_cache_them(project, tmp_path):
    assert project(tmp_path / "helper.py" / "below a file").communicate()[0] == "2 1.5\n"


def test_kernels_compile_while_a_user_debugs_numba_code(project):
    asked = "add_at(numpy.arange(3), 2), sys.modules['numba'].config.DISABLE_JIT"
    asked += ", len(tanglewood.from_pairs(['a'], ['b'], distance=[1]))"
    assert project(ask=asked, NUMBA_DISABLE_JIT="1").communicate()[0] == "2 1.5 3 1 2\n"


def test_a_run_from_the_cache_never_imports_numba(project):
    assert [project(ask=COMPILED).communicate()[0] for _ in range(2)] == [
        "2 1.5 True\n",
        "2 1.5 False\n",
    ]


def test_code_with_bounds_checks_is_kept_apart(project):
    assert project(ask="add_at(numpy.arange(3), 0)").communicate()[0] == "2 1.5 1\n"
    asked = "add_at(numpy.arange(3), -1)"
    failed = project(ask=asked, stderr=subprocess.PIPE, NUMBA_BOUNDSCHECK="1").communicate()[1]
    assert "IndexError: an index is out of bounds in tanglewood.sample.add_at" in failed


@pytest.mark.skipif("x86-64-v3" not in runnable_here(), reason="needs AVX2")
def test_code_is_shared_by_instruction_sets_and_not_by_name(project):
    def compiles(name, without=""):
        return run_and_tell_if_compiled(project, PROCESSOR=name, WITHOUT=without)[1]

    assert compiles("znver3", "avx512 avxvnni")
    assert not compiles("haswell", "avx512 avxvnni sse4a sha adx")
    assert compiles("haswell", "avx")  # as where a virtual machine hides them
    assert not compiles("nehalem", "avx bmi fma")


def test_a_target_that_the_processor_cannot_run_is_refused(project):
    start = project(stderr=subprocess.PIPE, TANGLEWOOD_TARGET="x86-64-v4", WITHOUT="avx512")
    assert (
        "TANGLEWOOD_TARGET is 'x86-64-v4', but this processor runs only" in start.communicate()[1]
    )
