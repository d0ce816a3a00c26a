"""Timing one workload beside its peers: interleaved, with the answers compared."""

import ctypes
import gc
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numba.core import event

from tanglewood._runtime import cache

DATA = Path(__file__).parents[2] / "shared" / "data"
WORKLOADS: dict[str, "Workload"] = {}

_SECONDS_PER_SIDE = 1.5  # runs are repeated until about this much time is spent
_MOST_RUNS = 21
_SHORTEST_JUDGED = 0.05  # seconds; nobody waits for less, so such a row is only information
_LONG_RUN = 3  # seconds; a first run this long is not just a warm-up


@dataclass
class Case:
    """What to time. Of several peers the fastest counts.

    Each peer's answer must `agree` with ours, or `other_job` must say why it cannot.
    """

    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]] = field(default_factory=dict)
    agree: Callable[[Any, Any], bool] | None = None  # takes our answer, then a peer's
    other_job: str = ""  # what the peer does instead, which the table prints
    remark: Callable[[Any], str] | None = None  # about our result
    peer_share: float = 1  # of the job that the peer is given, where the whole would take too long
    least_runs: int = 1  # of each side, for a long job whose times scatter

    def __post_init__(self):
        if self.peers and not (self.agree or self.other_job):
            raise ValueError("a peer needs a check of its answer, or a note of its other job")

    def check(self, ours, theirs):
        """Fail unless our answer agrees with each of `theirs`, which are by the peer's name."""
        for peer, answer in theirs.items():
            if self.agree and not self.agree(ours, answer):
                raise AssertionError(f"the answer differs from that of {peer}")


@dataclass
class Workload:
    title: str
    make: Callable[[], Case]
    ratio: float | None  # the target: peer's time over ours
    seconds: float | None  # or a target of our own


def workload(name, title, make, *, ratio=None, seconds=None):
    WORKLOADS[name] = Workload(title, make, ratio, seconds)


@dataclass
class Finished:
    """A whole process: its standard output and peak memory."""

    output: str
    peak_mb: float


def process(*command, **environment):
    """Run a command under a small parent, since a child inherits its parent's peak memory."""
    parent = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print('', resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    done = subprocess.run(
        [sys.executable, "-IS", "-c", parent, *map(str, command)],
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | environment,  # as when installed
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    output, _, kilobytes = done.stdout.rpartition(" ")
    return Finished(output, int(kilobytes) / 1024)


def command(*arguments, **environment):
    return process(sys.executable, "-m", "tanglewood", *arguments, **environment)


def cut_in_the_middle(h):
    """Add one cut to a build, as every timing of ours includes."""
    h.cut(at=h.links.level[h.links.level.size // 2])
    return h


def tree_cost(h):
    return f"whole tree +{duration(_run(lambda: h.tree)[0])}"


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def _resident_mb(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def _run(function):
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def _run_watched(function):
    """Also give the peak memory above what was held before. Needs Linux and glibc."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _resident_mb("VmRSS")
    seconds, result = _run(function)
    peak = result.peak_mb if isinstance(result, Finished) else _resident_mb("VmHWM") - before
    return seconds, result, peak


def warmed(function):
    """Run once to warm up and once to measure; a long run that compiled nothing serves as both."""
    start = time.time()
    with event.install_recorder("numba:run_pass") as compiles:
        first = _run_watched(function)
    has_compiled = compiles.buffer or any(
        f.stat().st_mtime > start for f in cache.folders() if f.exists()
    )
    return first if first[0] > _LONG_RUN and not has_compiled else _run_watched(function)


def _target(load, ours, theirs):
    """Give the target, and whether it was missed."""
    if ours < _SHORTEST_JUDGED:
        return ""
    if load.ratio:
        return f"{load.ratio:.3g}x" + " **missed**" * (theirs[0] / ours < load.ratio)
    if load.seconds:
        return duration(load.seconds) + " **missed**" * (ours > load.seconds)
    return ""


def measure(name):
    """Time one workload, and return the cells of its row."""
    load = WORKLOADS[name]
    case = load.make()
    sides = [(case.ours, *warmed(case.ours))]
    peer = None
    if case.peers:
        tried = {label: warmed(function) for label, function in case.peers.items()}
        peer = min(tried, key=lambda label: tried[label][0])
        sides.append((case.peers[peer], *tried[peer]))
        case.check(sides[0][2], {label: answer for label, (_, answer, _) in tried.items()})
    remarks = [f"Another job: {case.other_job}"] if case.other_job else []
    if case.remark:
        remarks.append(case.remark(sides[0][2]))
    times = [[seconds] for _, seconds, _, _ in sides]
    for _ in range(_MOST_RUNS - 1):
        for (function, *_), taken in zip(sides, times, strict=True):
            least = max(case.least_runs, 3 if taken[0] < _LONG_RUN / 2 else 1)
            if sum(taken) < _SECONDS_PER_SIDE or len(taken) < least:
                taken.append(_run(function)[0])
    ours, *theirs = map(statistics.median, times)
    theirs = [seconds / case.peer_share for seconds in theirs]
    return [
        f"`{name}`",
        load.title,
        duration(ours),
        f"{peer}, {duration(theirs[0])}" if peer else "",
        f"{theirs[0] / ours:.3g}x" if peer else "",
        _target(load, ours, theirs),
        " / ".join(f"{peak:,.0f}" for *_, peak in sides),
        "; ".join(remarks),
    ]
