"""`lanes.add_byte_products` and `lanes.byte_total`, the only operations that differ by target.

The front end just calls two functions, so that its work serves every target. They are defined here.

With VNNI, one instruction adds the four products of a lane to its sum of 32 bits. Without it, each
lane holds two sums of 16 bits, of two products each, which `byte_total` adds up at the end.
"""

import functools
from typing import NamedTuple

from llvmlite import ir

from tanglewood._runtime.lanes import WIDTH
from tanglewood._runtime.targets import Target

ADD, TOTAL = "tanglewood.add_byte_products", "tanglewood.byte_total"

_INT32 = ir.IntType(32)
_WORDS = ir.VectorType(_INT32, WIDTH)
_HALVES = ir.VectorType(ir.IntType(16), 2 * WIDTH)


class _Instruction(NamedTuple):
    """An x86 intrinsic of LLVM."""

    name: str
    n_lanes: int  # that it takes at once
    bits_in: int  # of each element of its operands
    bits_out: int


_VNNI = {
    "avx512vnni": _Instruction("avx512.vpdpbusd.512", 16, bits_in=32, bits_out=32),
    "avxvnni": _Instruction("avx512.vpdpbusd.256", 8, bits_in=32, bits_out=32),
}
_PAIRED_PRODUCTS = {
    "x86-64-v4": _Instruction("avx512.pmaddubs.w.512", 16, bits_in=8, bits_out=16),
    "x86-64-v3": _Instruction("avx2.pmadd.ub.sw", 8, bits_in=8, bits_out=16),
}


@functools.cache
def definitions(target: Target) -> str:
    """Write both functions, as LLVM assembly."""
    module = ir.Module()
    vnni = next((_VNNI[name] for name in target.extensions if name in _VNNI), None)

    builder = _new_function(module, ADD, n_args=3)
    sums, unsigned, signed = builder.function.args
    if vnni:
        builder.ret(_applied(builder, vnni, sums, unsigned, signed))
    else:
        products = _paired_products(builder, target, unsigned, signed)
        builder.ret(builder.bitcast(builder.add(builder.bitcast(sums, _HALVES), products), _WORDS))

    builder = _new_function(module, TOTAL, n_args=1)
    (sums,) = builder.function.args
    if vnni:
        builder.ret(sums)
    else:  # add the low half to the high one, and bring that down with its sign
        builder.ret(builder.ashr(builder.add(sums, builder.shl(sums, _WORDS(16))), _WORDS(16)))
    return str(module)


def _new_function(module: ir.Module, name: str, n_args: int) -> ir.IRBuilder:
    function = ir.Function(module, ir.FunctionType(_WORDS, [_WORDS] * n_args), name)
    function.attributes.add("alwaysinline")
    return ir.IRBuilder(function.append_basic_block())


def _paired_products(
    builder: ir.IRBuilder, target: Target, unsigned: ir.Value, signed: ir.Value
) -> ir.Value:
    """Give, in each half of a lane, the sum of the products of its two bytes."""
    if instruction := _PAIRED_PRODUCTS.get(target.level):
        return builder.bitcast(_applied(builder, instruction, unsigned, signed), _HALVES)
    x, y, byte = builder.bitcast(unsigned, _HALVES), builder.bitcast(signed, _HALVES), _HALVES(8)
    low = builder.mul(builder.and_(x, _HALVES(255)), builder.ashr(builder.shl(y, byte), byte))
    high = builder.mul(builder.lshr(x, byte), builder.ashr(y, byte))
    return builder.add(low, high)


def _applied(builder: ir.IRBuilder, instruction: _Instruction, *operands: ir.Value) -> ir.Value:
    """Apply an instruction to lanes of int32: to all at once, or to each half of them."""
    n_lanes = instruction.n_lanes
    type_in, type_out = (
        ir.VectorType(ir.IntType(bits), 32 * n_lanes // bits)
        for bits in (instruction.bits_in, instruction.bits_out)
    )
    signature = ir.FunctionType(type_out, [type_in] * len(operands))
    intrinsic = ir.Function(builder.module, signature, f"llvm.x86.{instruction.name}")
    results = []
    for first in range(0, WIDTH, n_lanes):
        picks = ir.VectorType(_INT32, n_lanes)(list(range(first, first + n_lanes)))
        parts = [builder.bitcast(builder.shuffle_vector(x, x, picks), type_in) for x in operands]
        results.append(builder.bitcast(builder.call(intrinsic, parts), picks.type))
    return builder.shuffle_vector(results[0], results[-1], _WORDS(list(range(WIDTH))))
