"""The decorators for compiled code: `kernel` is called from Python, `inline` from kernels.

A kernel releases the GIL, allocates nothing and returns only scalars: allocate in NumPy and pass
the arrays in. It takes C-contiguous arrays, scalars, None and (named) tuples of those. It is
compiled on first use, once for each mix of array dtypes; None and `IntEnum` arguments are
compile-time constants, so a branch on them costs nothing. A computed index must not be negative.
A signed integer must not overflow: hash in uint64, which wraps.

After adding a kernel, or changing what one takes, run ``python -m tools.list_kernels``.
"""

import enum
import functools
import os
import struct
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import SupportsInt, TypeVar, cast

import numpy as np

from tanglewood._runtime import cache
from tanglewood._runtime.loader import Entry, Source, machine_code
from tanglewood._runtime.signatures import Argument, Arguments, name_of
from tanglewood._runtime.workers import awaited, started

Function = TypeVar("Function", bound=Callable[..., object])

KERNELS: dict[str, Source] = {}  # those of the modules imported so far, by name

_HELPERS: list[Callable[..., object]] = []
_FIRST_USE = threading.Lock()
_LONG_CALL_BYTES = 1 << 28  # with arguments this big, one call may outlast a user's patience

if hasattr(os, "register_at_fork"):  # a child would inherit the compiler's locks, held for ever
    os.register_at_fork(
        before=_FIRST_USE.acquire,
        after_in_parent=_FIRST_USE.release,
        after_in_child=_FIRST_USE.release,
    )


def inline(function: Function) -> Function:
    """Let kernels call a function, which is compiled into each of them."""
    _HELPERS.append(function)
    return function


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and keep the machine code on disk."""
    stamp = cache.source_stamp(function.__module__)  # now, in case the files change while we run
    source = KERNELS[name_of(function)] = Source(function, _HELPERS, stamp)
    entries: dict[tuple[Hashable, ...], Entry] = {}

    @functools.wraps(function)
    def call(*args: Argument) -> object:
        types: list[Hashable] = []
        words: list[int] = []
        n_bytes = _lay_flat(args, types, words)
        key = tuple(types)
        if (entry := entries.get(key)) is None:
            with _FIRST_USE:  # or each thread of a pool would compile it in turn
                if key not in entries:
                    entries[key] = machine_code(source, args)
            entry = entries[key]

        if n_bytes < _LONG_CALL_BYTES or threading.current_thread() != threading.main_thread():
            return entry(words, args)
        aside = ThreadPoolExecutor(1)  # compiled code cannot see Ctrl-C, but a waiting thread can
        try:
            return awaited(started(aside, entry, words, args))
        finally:
            aside.shutdown(wait=False)

    return cast(Function, call)


def _lay_flat(values: Arguments, types: list[Hashable], words: list[int]) -> int:
    """Append the values' `types`, and the 64-bit `words` that pass them. Give the arrays' bytes.

    The types say what a signature says, but are quick enough to list on every call.
    """
    n_bytes = 0
    for value in values:
        if isinstance(value, np.ndarray):
            if not value.flags.c_contiguous:
                raise TypeError("a kernel takes only C-contiguous arrays")
            types += value.dtype, value.ndim
            words.append(id(value))
            n_bytes += value.nbytes
        elif isinstance(value, tuple):
            types += type(value), len(value)
            n_bytes += _lay_flat(value, types, words)
        elif value is None or isinstance(value, enum.IntEnum):
            types.append(value)
        elif isinstance(value, float | np.floating):
            types.append(float)
            words += struct.unpack("q", struct.pack("d", value))
        else:
            types.append(bool if isinstance(value, bool | np.bool_) else int)
            words.append(int(value))
    return n_bytes


@inline
def as_int64(number: SupportsInt) -> int:
    """Make an integer int64, so that a kernel's variable keeps one type."""
    return np.int64(number)  # type: ignore[return-value]
