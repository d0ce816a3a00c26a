"""Time the doors: ``python -m benchmarks.growth [PATTERN ...]``.

A row is marked where a peer is quicker on work of over 50 ms, or where ten times the input takes
over 25 times as long or as much memory (250 times as long for jobs that need all pairs).
Only times are compared here, and no answers.
"""

import fnmatch
import sys
import warnings

from benchmarks.blas import loaded_kernels, restart_without_overrides
from benchmarks.growth import (  # noqa: F401 (they register)
    DOORS,
    building,
    commands,
    duplicates,
    histories,
    linking,
    questions,
    searching,
)
from benchmarks.harness import duration, warmed
from benchmarks.publishing import kernel_lines


def row(door):
    times, peaks, marks, beside = [], [], "", ""
    for size in (door.usual // 20, door.usual, 10 * door.usual):
        given = door.make(size)
        seconds, _, peak = warmed(lambda: door.call(given))  # noqa: B023
        times.append(seconds)
        peaks.append(peak)
        if door.peer and size >= door.usual:
            theirs = warmed(lambda: door.peer(given))[0]  # noqa: B023
            beside = f"  peer {duration(theirs)}"
            marks += f" SLOWER at {size:,}" * (seconds > max(theirs, 0.05))
    if door.reading:
        beside = f"  beside {duration(warmed(lambda: door.reading(given))[0])}"
    marks += " GROWS" * (times[2] > (250 if door.is_quadratic else 25) * max(times[1], 0.004))
    marks += " SWELLS" * (peaks[2] > 25 * max(peaks[1], 8))
    shown = "".join(f"{duration(one):>10}" for one in times)
    return f"{door.name:40}{size:>10,}{shown}{peaks[2]:>6,.0f} MB{beside}{marks}"


restart_without_overrides()
warnings.simplefilter("ignore")
for door in DOORS:
    if any(fnmatch.fnmatch(door.name, pattern) for pattern in sys.argv[1:] or ["*"]):
        print(row(door), flush=True)
print("", *kernel_lines(loaded_kernels()), sep="\n")
