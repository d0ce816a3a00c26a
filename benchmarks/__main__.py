"""Run workloads beside their peers: ``python -m benchmarks [PATTERN ...] [--write]``."""

import argparse
import fnmatch
import json
import subprocess
import sys

from benchmarks import (  # noqa: F401 (they register)
    commands,
    hashes,
    linkages,
    listed,
    nearby,
    networks,
    pairs,
    points,
    results,
    stopping,
    wide,
)
from benchmarks.blas import loaded_kernels, restart_without_overrides
from benchmarks.harness import WORKLOADS, measure
from benchmarks.publishing import HEADER, as_row, kernel_lines, publish


def main():
    restart_without_overrides()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="names such as 'points-*'")
    parser.add_argument("--list", action="store_true", help="only list the workloads")
    parser.add_argument("--write", action="store_true", help="update the manual's tables")
    parser.add_argument("--one", help=argparse.SUPPRESS)
    parser.add_argument("--ours", metavar="NAME", help="only run our side of one, untimed")
    options = parser.parse_args()
    if options.ours:
        WORKLOADS[options.ours].make().ours()
        return None
    if options.one:
        return print("\n" + json.dumps([measure(options.one), loaded_kernels()]))
    names = [n for n in WORKLOADS if any(fnmatch.fnmatch(n, one) for one in options.patterns)]
    if not names:
        parser.error("no workload has such a name; see --list")
    if options.list:
        return print("\n".join(f"{name:30}{WORKLOADS[name].title}" for name in names))
    print(*HEADER, sep="\n", flush=True)
    failed, all_kernels = [], {}
    for name in names:  # each in its own process, so that none warms or crowds another
        done = subprocess.run(
            [sys.executable, "-m", "benchmarks", "--one", name], stdout=subprocess.PIPE
        )
        if done.returncode:
            failed.append(name)
            continue
        cells, kernels = json.loads(done.stdout.splitlines()[-1])
        all_kernels |= kernels
        print(as_row(cells), flush=True)
        if options.write:
            publish(name, cells, kernels)
    print("", *kernel_lines(all_kernels), sep="\n")
    return f"failed: {', '.join(failed)}" if failed else None


sys.exit(main())
