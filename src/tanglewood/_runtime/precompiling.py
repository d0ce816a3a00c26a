"""Compiling the kernels of all usual jobs before any job needs them.

``usual_kernels.txt`` lists their signatures. ``python -m tools.list_kernels`` writes it.
"""

import multiprocessing
import signal
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from importlib import resources
from typing import NamedTuple

from tanglewood._runtime import cache
from tanglewood._runtime.kernels import KERNELS
from tanglewood._runtime.loader import cache_key, compiled
from tanglewood._runtime.machine import usable_memory
from tanglewood._runtime.signatures import parsed
from tanglewood._runtime.targets import Target
from tanglewood._runtime.workers import Workers

USUAL_KERNELS = resources.files("tanglewood._runtime") / "usual_kernels.txt"

_BYTES_PER_PROCESS = 1e9  # generous, for Python with numba and LLVM
_MOST_PROCESSES = 61  # that Windows lets a pool wait for


class Outcome(NamedTuple):
    """How many signatures had to be compiled, and where their code went."""

    n_compiled: int
    folders: list[str]


def usual_signatures() -> list[str]:
    """List the signatures that the usual jobs need."""
    lines = USUAL_KERNELS.read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


def precompile(signatures: Sequence[str], targets: Sequence[Target], workers: Workers) -> Outcome:
    """Put each signature's code for each target in the cache, unless it is there."""
    missing = {signature: _missing_targets(signature, targets) for signature in signatures}
    tasks = [(signature, absent) for signature, absent in missing.items() if absent]
    if not tasks:
        return Outcome(0, [])

    # numba is Python, so threads would take turns. A fork could copy another thread's locks.
    n_processes = min(workers.threads, _MOST_PROCESSES, usable_memory() // _BYTES_PER_PROCESS)
    pool = ProcessPoolExecutor(
        max(int(n_processes), 1),
        multiprocessing.get_context("spawn"),
        initializer=signal.signal,  # only this process answers Ctrl-C
        initargs=(signal.SIGINT, signal.SIG_IGN),
    )
    folders: set[str] = set()
    workers.stage("Compiling", len(tasks))
    try:
        for done in as_completed([pool.submit(_compile, *task) for task in tasks]):
            folders |= done.result()
            workers.advance(1)
    finally:
        pool.shutdown(cancel_futures=True)
    return Outcome(len(tasks), sorted(folders))


def _missing_targets(signature: str, targets: Sequence[Target]) -> list[Target]:
    name, args = parsed(signature)
    return [one for one in targets if cache.load(cache_key(KERNELS[name], args, one)) is None]


def _compile(signature: str, targets: Sequence[Target]) -> set[str]:
    """Compile one signature, and give the folders that took its code."""
    name, args = parsed(signature)
    source, folders = KERNELS[name], set()
    for target, payload in zip(targets, compiled(source, args, targets), strict=True):
        if (folder := cache.store(cache_key(source, args, target), payload)) is None:
            tried = " or ".join(map(str, cache.folders()))
            cause = f"cannot write to {tried}; set NUMBA_CACHE_DIR to a folder for the kernels"
            raise OSError(cause)
        folders.add(str(folder))
    return folders
