"""Letting each BLAS run at its best, and saying which kernel it ran.

Some environments pin OpenBLAS to an old processor's kernel, which halves the speed of a peer that
multiplies matrices, and would flatter us.
"""

import importlib
import os
import sys
from pathlib import Path

OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def restart_without_overrides():
    """Start this program again without the overrides, if any is set. Its children inherit that.

    OpenBLAS reads them as it is loaded, so it is too late to unset them once NumPy is imported.
    """
    if any(name in os.environ for name in OVERRIDES):
        environment = {name: value for name, value in os.environ.items() if name not in OVERRIDES}
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)


def loaded_kernels():
    """Describe each BLAS in this process, under the name of the package that brought it."""
    return {
        _owner(library): " ".join(
            str(library.get(field)) for field in ("internal_api", "version", "architecture")
        )
        for library in _libraries()
    }


def import_faiss():
    """Import FAISS, with its BLAS on the kernel that NumPy's chose for this processor.

    FAISS brings OpenBLAS 0.3.15, which takes a processor that it does not know, such as Zen 5, for
    one without AVX.
    """
    importlib.import_module("numpy")
    chosen = [one.get("architecture") for one in _libraries() if _owner(one) == "numpy"]
    if chosen and chosen[0]:
        os.environ["OPENBLAS_CORETYPE"] = chosen[0]
    try:
        return importlib.import_module("faiss")
    finally:
        os.environ.pop("OPENBLAS_CORETYPE", None)


def _libraries():
    from threadpoolctl import threadpool_info

    return [library for library in threadpool_info() if library["user_api"] == "blas"]


def _owner(library):
    """A wheel keeps its libraries in a folder such as ``numpy.libs``."""
    path = Path(library["filepath"])
    return path.parent.stem if path.parent.suffix == ".libs" else path.name
