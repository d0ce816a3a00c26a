"""Stated limits, and the checks that refuse a job before it starts."""

import contextlib
import gc
import importlib
import numbers
from collections.abc import Iterator
from types import ModuleType

from tanglewood._runtime.machine import usable_memory
from tanglewood._runtime.messages import InputError

MAX_ITEMS = 1_000_000_000  # a tree has under twice as many nodes, and numbers them in int32
MAX_SECONDS = 3600.0  # a count of motifs that would take longer is refused, by default
ROUNDING_NOISE = 1e-6  # what float32 arithmetic leaves in a value near 1, and input checks forgive

_ALWAYS_FITS = 1e8  # bytes; a smaller job is spared the reading of the system's limits


class TooLargeError(InputError, MemoryError):
    """A job is past a stated limit, or past what this computer can hold."""


def whole_number(name: str, value: object, least: int = 1) -> int:
    """Return the option `name` as an int, or say why it is not one of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(f"must be a whole number of at least {least}, got {value!r}", option=name)
    return min(int(value), 2**62)  # no count comes near it, and a kernel takes only 64 bits


def require_items(n_items: int) -> None:
    """Refuse more items than a hierarchy can number."""
    if n_items > MAX_ITEMS:
        raise TooLargeError(f"{n_items:,} items are more than the limit of {MAX_ITEMS:,}")


def require_memory(n_bytes: float, job: str, advice: str = "") -> None:
    """Refuse `job` if it needs more memory than this process may have."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (allowed := usable_memory()):
        raise TooLargeError(
            f"{job} needs about {n_bytes / 1e9:,.1f} GB of memory, but at most "
            f"{allowed / 1e9:,.1f} GB can be used here",
            advice,
        )


def require_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or give the line that installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs {module.partition('.')[0]}, which is not installed; "
            f'in the tanglewood folder, run: pip install ".[{extra}]"',
            name=error.name,
        ) from None


@contextlib.contextmanager
def no_collection() -> Iterator[None]:
    """Pause Python's search for cycles, which making many objects would set off repeatedly."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
