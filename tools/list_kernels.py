"""Bring ``tanglewood compile`` up to date: ``python -m tools.list_kernels``.

It runs the usual jobs, and writes the signature of each kernel that they call to
``src/tanglewood/_runtime/usual_kernels.txt``. With ``--check`` it only compares.
"""

import argparse
import importlib
import pkgutil
import sys
from pathlib import Path

import tanglewood
from tanglewood._runtime.kernels import KERNELS
from tanglewood._runtime.loader import LOADED
from tanglewood._runtime.precompiling import USUAL_KERNELS, usual_signatures
from tools.usual_jobs import run_all

HEADER = "# What `tanglewood compile` compiles. Written by `python -m tools.list_kernels`."


def kernels_without(signatures):
    """Name each kernel of the package that has none of these signatures."""
    for module in pkgutil.walk_packages(tanglewood.__path__, "tanglewood."):
        if module.name != "tanglewood.__main__":
            importlib.import_module(module.name)
    return sorted(KERNELS.keys() - {signature.partition("(")[0] for signature in signatures})


def main():
    parser = argparse.ArgumentParser(prog="python -m tools.list_kernels", description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the list is out of date")
    only_checks = parser.parse_args().check

    listed = set(usual_signatures())
    run_all()
    for sign, signatures in (("-", listed - LOADED), ("+", LOADED - listed)):
        for signature in sorted(signatures):
            print(sign, signature)
    if not only_checks:
        text = "\n".join([HEADER, *sorted(LOADED), ""])
        Path(USUAL_KERNELS).write_text(text, encoding="utf-8", newline="\n")
        print(f"{len(LOADED)} signatures are listed")
    if unreached := kernels_without(LOADED):
        return f"add a job to tools/usual_jobs.py that calls each of: {', '.join(unreached)}"
    if only_checks and listed != LOADED:
        return "the list of usual kernels is out of date; run: python -m tools.list_kernels"
    return None


if __name__ == "__main__":
    sys.exit(main())
