"""A kernel and its helpers behind one C function, which runs without numba.

That function is ``int entry(words, results)``. Each argument is a 64-bit word, with tuples laid
flat: a number itself, or the address of a NumPy array, whose fields are read as NumPy's C
interface lays them out. Results come back the same way. The status is 0, or else an index was out
of bounds.
"""

import contextlib
import enum
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.np.arrayobj import populate_array

import tanglewood._runtime.compiler.lanes  # noqa: F401 (it defines them)
from tanglewood._runtime.compiler.frontend import Unoptimised, define_helper, lowered
from tanglewood._runtime.limits import no_collection
from tanglewood._runtime.signatures import Argument, Arguments

ENTRY = "tanglewood.entry"

_WORD = ir.IntType(64)
_ADDRESS = _WORD.as_pointer()
_DATA = object.__basicsize__ // 8  # an array's first word after the header of every object
_SHAPE = _DATA + 2  # after the data's address and the number of axes


@contextlib.contextmanager
def _jit_enabled() -> Iterator[None]:
    """NUMBA_DISABLE_JIT is for debugging a user's own code; a kernel cannot run as Python."""
    settings = vars(numba.config)
    before, settings["DISABLE_JIT"] = settings["DISABLE_JIT"], 0
    try:
        yield
    finally:
        settings["DISABLE_JIT"] = before


@global_compiler_lock
@_jit_enabled()
@no_collection()
def with_entry(
    function: Callable[..., object], helpers: Iterable[Callable[..., object]], args: Arguments
) -> tuple[llvm.ModuleRef, str]:
    """Lower a kernel for arguments like these. Also give its results' `struct` format."""
    for helper in helpers:
        define_helper(helper)
    body = lowered(function, tuple(map(_numba_type, args)))

    context = body.target_context
    library = Unoptimised(context.codegen(), ENTRY)
    module = library.create_ir_module(ENTRY)
    entry = ir.Function(module, ir.FunctionType(ir.IntType(32), [_ADDRESS] * 2), ENTRY)
    entry.attributes.add("alwaysinline")
    builder = ir.IRBuilder(entry.append_basic_block())
    words, slots = (_consecutive(builder, start) for start in entry.args)
    with context.push_code_library(library):
        values = [_unpacked(context, builder, value, words) for value in args]
        status, result = context.call_internal_no_propagate(
            builder, body.fndesc, body.signature, values
        )
        with builder.if_then(status.is_error):
            builder.ret(ir.IntType(32)(1))
        result_format = _pack(context, builder, body.signature.return_type, result, slots)
    builder.ret(ir.IntType(32)(0))

    library.add_ir_module(module)
    library.add_linking_library(body.library)
    library.finalize()
    return library._final_module, result_format


def _numba_type(value: Argument) -> Any:
    """Type a value so that read-only flags and scalar widths never cost another compile."""
    if isinstance(value, np.ndarray):
        return types.Array(numba.from_dtype(value.dtype), value.ndim, "C")
    if isinstance(value, tuple):
        return types.BaseTuple.from_types(list(map(_numba_type, value)), type(value))
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return types.int64
    return types.float64 if isinstance(value, np.floating) else numba.typeof(value)


def _consecutive(builder: ir.IRBuilder, start: ir.Value) -> Iterator[ir.Value]:
    """Yield the address of each word from `start` on."""
    while True:
        yield start
        start = builder.gep(start, [_WORD(1)])


def _unpacked(
    context: Any, builder: ir.IRBuilder, value: Argument, words: Iterator[ir.Value]
) -> ir.Value:
    """Emit the code that makes numba's form of an argument like `value` from the next words."""
    kind = _numba_type(value)
    if isinstance(value, tuple):
        parts = [_unpacked(context, builder, part, words) for part in value]
        return context.make_tuple(builder, kind, parts)
    if value is None:
        return context.get_dummy_value()
    if isinstance(value, enum.IntEnum):
        return _WORD(int(value))
    word = builder.load(next(words))
    if kind == types.float64:
        return builder.bitcast(word, ir.DoubleType())
    if not isinstance(value, np.ndarray):
        return context.cast(builder, word, types.int64, kind)

    def read(address: ir.Value, offset: int) -> ir.Value:
        return builder.load(builder.gep(builder.inttoptr(address, _ADDRESS), [_WORD(offset)]))

    # The strides follow from the shape, so LLVM knows that the last is the size of an element.
    shape = [read(read(word, _SHAPE), axis) for axis in range(value.ndim)]
    strides = [_WORD(value.itemsize)]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(kind)(context, builder)
    data = builder.inttoptr(read(word, _DATA), array.data.type)
    populate_array(array, data, shape, strides, _WORD(value.itemsize), meminfo=None)
    return array._getvalue()


def _pack(
    context: Any, builder: ir.IRBuilder, kind: Any, result: ir.Value, slots: Iterator[ir.Value]
) -> str:
    """Emit the code that writes a result to the next slots, and give their `struct` format."""
    if isinstance(kind, types.BaseTuple):
        parts = zip(kind, cgutils.unpack_tuple(builder, result), strict=True)
        return "".join(_pack(context, builder, *part, slots) for part in parts)
    if kind == types.none:
        return ""
    is_float = isinstance(kind, types.Float)
    wide = context.cast(builder, result, kind, types.float64 if is_float else types.int64)
    builder.store(builder.bitcast(wide, _WORD), next(slots))
    if is_float:
        return "d"
    return "?7x" if isinstance(kind, types.Boolean) else "q"
