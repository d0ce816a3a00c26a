"""Loading a kernel's machine code. numba is slow to import, so only a cache miss brings it in."""

import ctypes
import functools
import hashlib
import os
import struct
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from tanglewood._runtime import cache
from tanglewood._runtime.signatures import Arguments, signature_of
from tanglewood._runtime.targets import Target, own_target

if TYPE_CHECKING:
    from llvmlite.binding import ExecutionEngine

Entry = Callable[[list[int], Arguments], object]
"""Runs a kernel on its arguments' words. The arguments come too, which keeps the arrays alive."""

LOADED: set[str] = set()  # the signatures that this process has needed

_ENTRY_TYPE = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_char_p, ctypes.c_void_p)


class Source(NamedTuple):
    """What a kernel is compiled from."""

    function: Callable[..., object]
    helpers: Sequence[Callable[..., object]]  # all that it may call
    stamp: bytes  # changes with the text of any of them


def machine_code(source: Source, args: Arguments) -> Entry:
    """Load, or else compile, a kernel for arguments like these. One thread at a time."""
    target = own_target()
    key = cache_key(source, args, target)
    if (payload := cache.load(key)) is None:
        _announce_compiling()
        (payload,) = compiled(source, args, [target])
        cache.store(key, payload)
    LOADED.add(signature_of(source.function, args))

    result_format, _, code = payload.partition(b"\n")
    symbol = _symbol(source, args)
    return _entry(symbol, _ENTRY_TYPE(_linked(code, symbol)), struct.Struct(result_format))


def cache_key(source: Source, args: Arguments, target: Target) -> cache.Key:
    """Give the key of a kernel's code, which holds all that the code depends on."""
    import llvmlite

    checks_bounds = os.environ.get("NUMBA_BOUNDSCHECK")
    setting = (target, llvmlite.__version__, sys.version, checks_bounds)
    return cache.Key(_symbol(source, args, setting), source.stamp + cache.compiler_stamp())


def compiled(source: Source, args: Arguments, targets: Sequence[Target]) -> Iterator[bytes]:
    """Yield what the cache keeps for each target: the results' format, then the object code."""
    from tanglewood._runtime.compiler.backend import object_files
    from tanglewood._runtime.compiler.entry import with_entry

    symbol = _symbol(source, args)
    module, result_format = with_entry(source.function, source.helpers, args)
    for code in object_files(module, symbol, targets):
        yield result_format.encode() + b"\n" + code


def _symbol(source: Source, args: Arguments, setting: tuple[object, ...] = ()) -> str:
    """Give a short name that differs for each signature and each setting."""
    function = source.function
    digest = hashlib.sha256(repr((signature_of(function, args), setting)).encode()).hexdigest()
    return f"{function.__module__}.{function.__name__}-{digest[:16]}"


@functools.cache  # code stays in memory only while its engine lives
def _engine() -> "ExecutionEngine":
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)


def _linked(code: bytes, symbol: str) -> int:
    """Put an object file in memory, and give the address of its function."""
    import llvmlite.binding as llvm

    engine = _engine()
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine.get_function_address(symbol)


def _entry(symbol: str, function: Callable[..., int], result_format: struct.Struct) -> Entry:
    """Wrap a function that follows the convention of `compiler.entry`."""
    result_buffer = ctypes.c_char * result_format.size

    def run(words: list[int], args: Arguments) -> object:
        results = result_buffer()
        if function(struct.pack(f"{len(words)}q", *words), results):
            raise IndexError(f"an index is out of bounds in {symbol}")
        values = result_format.unpack(results)
        return values if len(values) > 1 else next(iter(values), None)

    return run


@functools.cache
def _announce_compiling() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print(
            "tanglewood: compiling for this computer; later runs skip this. "
            "`tanglewood compile` prepares all usual jobs at once.",
            file=sys.stderr,
        )
