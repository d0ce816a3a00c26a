"""The decorators for compiled code: `kernel` is called from Python, `inline` from kernels.

A kernel releases the GIL, allocates nothing and returns only scalars: allocate in NumPy and pass
the arrays in. It takes C-contiguous arrays, scalars, None and (named) tuples of those. It is
compiled on first use, once for each mix of array dtypes; None and `IntEnum` arguments are
compile-time constants, so a branch on them costs nothing. A computed index must not be negative.
"""

import enum
import functools
import hashlib
import pickle
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import serialize
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from tanglewood.runtime import cache
from tanglewood.runtime.compiler import KernelCompiler
from tanglewood.runtime.workers import awaited

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "pipeline_class": KernelCompiler,
    "_nrt": False,
}
_LONG_CALL_BYTES = 1 << 28  # with arguments this big, one call may outlast a user's patience


def inline(function: Function) -> Function:
    """Compile a helper into each kernel that calls it. Python may call only its `py_func`."""
    helper = numba.njit(function, forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
    return cast(Function, helper)


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and keep the machine code on disk."""
    stamp = cache.source_stamp(function.__module__)  # now, in case the files change while we run
    variants: dict[tuple[Any, ...], Callable[..., Any]] = {}

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        sizes: list[int] = []
        shape = _describe(args, sizes)
        if shape not in variants:
            variants[shape] = _machine_code(function, tuple(map(_numba_type, args)), stamp)
        if sum(sizes) < _LONG_CALL_BYTES or threading.current_thread() != threading.main_thread():
            return variants[shape](*args)
        aside = ThreadPoolExecutor(1)  # compiled code cannot see Ctrl-C, but a waiting thread can
        try:
            return awaited(aside.submit(variants[shape], *args))
        finally:
            aside.shutdown(wait=False)

    return cast(Function, call)


def _describe(values: tuple[Any, ...], sizes: list[int]) -> tuple[Any, ...]:
    """Give a quick key that decides the numba types of `values`, and note the arrays' sizes."""
    key: list[Any] = [type(values)]
    for value in values:
        if isinstance(value, np.ndarray):
            if not value.flags.c_contiguous:
                raise TypeError("a kernel takes only C-contiguous arrays")
            key.append((value.dtype, value.ndim))
            sizes.append(value.nbytes)
        elif isinstance(value, tuple):
            key.append(_describe(value, sizes))
        else:
            key.append(value if isinstance(value, enum.IntEnum) else type(value))
    return tuple(key)


def _numba_type(value: Any) -> Any:
    """Type a value so that read-only flags and scalar widths never cost another compile."""
    if isinstance(value, np.ndarray):
        return numba.types.Array(numba.from_dtype(value.dtype), value.ndim, "C")
    if isinstance(value, tuple):
        return numba.types.BaseTuple.from_types(list(map(_numba_type, value)), type(value))
    if isinstance(value, enum.IntEnum):
        return numba.types.IntegerLiteral(int(value))
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return numba.types.int64
    return numba.types.float64 if isinstance(value, np.floating) else numba.typeof(value)


@global_compiler_lock
def _machine_code(function: Any, signature: tuple[Any, ...], stamp: bytes) -> Callable[..., Any]:
    context = cpu_target.target_context
    setting = (signature, sys.version, context.codegen().magic_tuple(), numba.config.BOUNDSCHECK)
    digest = hashlib.sha256(repr(setting).encode()).hexdigest()[:16]
    name = f"{function.__module__}.{function.__name__}-{digest}"
    stamp += f"{name} {numba.__version__} {np.__version__}".encode()
    if payload := cache.load(name, stamp):
        compiled = CompileResult._rebuild(context, *pickle.loads(payload))
    else:
        _announce_compiling()
        dispatcher = numba.njit(function, nogil=True, **_OPTIONS)
        dispatcher.compile(signature)
        compiled = dispatcher.overloads[signature]
        cache.store(name, stamp, serialize.dumps(compiled._reduce()))
    _LOADED.append(compiled)
    return compiled.entry_point


_LOADED: list[Any] = []  # an entry point is valid only while its compile result lives


@functools.cache
def _announce_compiling() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("tanglewood: compiling for this computer; later runs skip this.", file=sys.stderr)
