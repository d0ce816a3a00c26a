"""The cores and the memory that this process may use, under any cap of its container or job."""

import contextlib
import ctypes
import functools
import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path

_OWN_GROUPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


class _MemoryStatus(ctypes.Structure):
    """Windows' ``MEMORYSTATUSEX``."""

    _fields_ = (
        ("length", ctypes.c_uint32),
        ("load", ctypes.c_uint32),
        ("physical_bytes", ctypes.c_uint64),
        ("unused", ctypes.c_uint64 * 6),
    )


def usable_cores() -> int:
    """Count the cores that this process may keep busy."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min([cores or 1, *_quotas()]))


def usable_memory() -> float:
    """Give the most bytes that this process may hold."""
    if sys.platform == "win32":
        status = _MemoryStatus(length=ctypes.sizeof(_MemoryStatus))
        if not ctypes.windll.kernel32.GlobalMemoryStatusEx(ctypes.byref(status)):
            raise ctypes.WinError()
        return status.physical_bytes
    import resource

    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    limits += [cap for (cap,) in _caps("memory", ["memory.max"], ["memory.limit_in_bytes"])]
    return min(limit for limit in limits if limit > 0)


@functools.cache
def _quotas() -> list[float]:
    """List the caps on processor time, in cores."""
    caps = _caps("cpu", ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"])
    return [quota / period for quota, period in caps if quota > 0]


def _caps(controller: str, unified: list[str], older: list[str]) -> Iterator[list[int]]:
    """Read some files in our control group and in each above it. joblib reads only the top one.

    The files are called `unified` in version 2 of control groups, and `older` in version 1.
    """
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else []:
        _, controllers, path = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        for group in (Path(path[1:]), *Path(path[1:]).parents):
            with contextlib.suppress(OSError, ValueError):  # no such file, or no cap in it
                folder = _GROUPS / controllers / group
                files = (folder / name for name in (older if controllers else unified))
                yield [int(word) for file in files for word in file.read_text().split()]
