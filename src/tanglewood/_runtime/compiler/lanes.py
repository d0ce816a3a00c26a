"""The LLVM code behind each operation of `runtime.lanes`.

Each definition takes the types of a call's arguments. It gives the call's signature, written
``result(*arguments)`` as numba does, and the function that emits its code.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from tanglewood._runtime import lanes
from tanglewood._runtime.compiler import byte_products
from tanglewood._runtime.compiler.frontend import Typer, define
from tanglewood._runtime.lanes import WIDTH

_INT32 = ir.IntType(32)


def _defines(function: Callable[..., Any]) -> Callable[[Typer], None]:
    return lambda typer: define(function, typer)


class _LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        scalar = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(scalar, WIDTH))


_MASK = _LanesType(types.boolean)


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, wanted: _LanesType) -> Any:
    """Broadcast a scalar of the `given` type. Lanes stay as they are."""
    if isinstance(given, _LanesType):
        return value
    blank = ir.Constant(context.get_value_type(wanted), ir.Undefined)
    scalar = context.cast(builder, value, given, wanted.dtype)
    first = builder.insert_element(blank, scalar, _INT32(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(_INT32, WIDTH), None))


def _lanes_type(*kinds: Any) -> _LanesType | None:
    """Give the one type of lanes among some types, or None if there is none or several."""
    found = {kind for kind in kinds if isinstance(kind, _LanesType)}
    return found.pop() if len(found) == 1 else None


def _operands(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    """Broadcast the scalars among some operands, to match the lanes among them."""
    wanted = _lanes_type(*kinds)
    assert wanted is not None
    return [_as_lanes(context, builder, *pair, wanted) for pair in zip(values, kinds, strict=True)]


def _is_float(value: Any) -> bool:
    return not isinstance(getattr(value.type, "element", value.type), ir.IntType)


def _compare(builder: Any, symbol: str, x: Any, y: Any) -> Any:
    return (builder.fcmp_ordered if _is_float(x) else builder.icmp_signed)(symbol, x, y)


_COMPARISONS = {operator.lt: "<", operator.le: "<=", operator.ne: "!=", operator.ge: ">="}


def _define_operator(symbol: Any, apply: Callable[..., Any], result: Any = None) -> None:
    """Define an operator on lanes. Its `result` has the operands' type, unless one is given."""

    @type_callable(symbol)
    def infer(typing: Any) -> Any:
        return lambda x, y: _lanes_type(x, y) and (result or _lanes_type(x, y))

    @lower_builtin(symbol, _LanesType, _LanesType)
    @lower_builtin(symbol, _LanesType, types.Number)
    @lower_builtin(symbol, types.Number, _LanesType)
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return apply(builder, *_operands(context, builder, signature.args, args))


for _symbol, _apply in {
    operator.add: lambda b, x, y: b.fadd(x, y) if _is_float(x) else b.add(x, y),
    operator.sub: lambda b, x, y: b.fsub(x, y) if _is_float(x) else b.sub(x, y),
    operator.mul: lambda b, x, y: b.fmul(x, y),
    operator.truediv: lambda b, x, y: b.fdiv(x, y),
    operator.and_: lambda b, x, y: b.and_(x, y),
    operator.or_: lambda b, x, y: b.or_(x, y),
    operator.xor: lambda b, x, y: b.xor(x, y),
}.items():
    _define_operator(_symbol, _apply)
for _symbol, _text in _COMPARISONS.items():
    _define_operator(_symbol, lambda b, x, y, text=_text: _compare(b, text, x, y), _MASK)


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    """Give the address of the lanes at a flat offset, checking both ends if numba is told to."""
    fields = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for end in (offset, builder.add(offset, offset.type(WIDTH - 1))):
            cgutils.do_boundscheck(context, builder, end, fields.nitems)
    vector = context.get_value_type(_LanesType(kind.dtype))
    return builder.bitcast(builder.gep(fields.data, [offset]), vector.as_pointer())


@_defines(lanes.load)
def _load(array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=1)

    return _LanesType(array.dtype)(array, types.intp), emit


class _WholeStore(ir.StoreInstr):
    """Volatile, or LLVM turns "store the lesser" into a masked store, which is slow on AMD."""

    def descr(self, buf: list[str]) -> None:
        super().descr(buf)
        buf[-1] = buf[-1].replace("store", "store volatile", 1)


@_defines(lanes.store)
def _store(array: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = _as_lanes(context, builder, args[2], value, _LanesType(array.dtype))
        written = builder.store(vector, _address(context, builder, array, *args[:2]), align=1)
        written.__class__ = _WholeStore

    return types.void(array, types.intp, value), emit


@_defines(lanes.broadcast)
def _broadcast(scalar: Any) -> Any:
    scalar = types.unliteral(scalar)
    kind = _LanesType(scalar)
    return kind(scalar), lambda c, b, signature, args: _as_lanes(c, b, args[0], scalar, kind)


@_defines(lanes.where)
def _where(mask: Any, x: Any, y: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(args[0], *_operands(context, builder, (x, y), args[1:]))

    return (_lanes_type(x, y) or types.none)(mask, x, y), emit


def _extreme(symbol: str) -> Any:
    """Define the choice of x where ``x <symbol> y``, and else y: one instruction on x86."""

    def choose(x: Any, y: Any) -> Any:
        kind = _lanes_type(x, y)

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            first, second = _operands(context, builder, (x, y), args) if kind else args
            return builder.select(_compare(builder, symbol, first, second), first, second)

        return kind(x, y) if kind else types.float64(types.float64, types.float64), emit

    return choose


define(lanes.minimum, _extreme("<"))
define(lanes.maximum, _extreme(">"))


def _llvm_call(builder: Any, name: str, *args: Any) -> Any:
    """Call an intrinsic whose operands and result all have one type."""
    kind = args[0].type
    is_vector = isinstance(kind, ir.VectorType)
    suffix = f"v{WIDTH}{kind.element.intrinsic_name}" if is_vector else kind.intrinsic_name
    signature = ir.FunctionType(kind, [kind] * len(args))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, args)


def _lanewise(name: str) -> Any:
    def apply(x: Any) -> Any:
        return x(x), lambda context, builder, signature, args: _llvm_call(builder, name, *args)

    return apply


define(lanes.absolute, _lanewise("fabs"))
define(lanes.square_root, _lanewise("sqrt"))
define(lanes.popcount, _lanewise("ctpop"))


@_defines(lanes.to_floats)
def _to_floats(x: Any) -> Any:
    kind = _LanesType(types.float64)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if x == kind:
            return args[0]
        if _is_float(args[0]):
            return builder.fpext(args[0], context.get_value_type(kind))
        convert = builder.sitofp if x.dtype.signed else builder.uitofp
        return convert(args[0], context.get_value_type(kind))

    return kind(x), emit


@_defines(lanes.in_type_of)
def _in_type_of(array: Any, x: Any) -> Any:
    kind = _LanesType(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if x == kind:
            return args[1]
        if isinstance(array.dtype, types.Integer):
            return builder.trunc(args[1], context.get_value_type(kind))
        convert = builder.fptrunc if _is_float(args[1]) else builder.sitofp
        return convert(args[1], context.get_value_type(kind))

    return kind(array, x), emit


def _fold(combine: Callable[..., Any]) -> Any:
    """Define a reduction, which combines the lower half of the lanes with the upper, repeatedly."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rest, half = args[0], WIDTH // 2
        while half:
            picks = ir.VectorType(_INT32, half)
            low = builder.shuffle_vector(rest, rest, picks(list(range(half))))
            high = builder.shuffle_vector(rest, rest, picks(list(range(half, 2 * half))))
            rest, half = combine(builder, low, high), half // 2
        return builder.extract_element(rest, _INT32(0))

    return lambda x: (x.dtype(x), emit)


define(lanes.reduce_min, _fold(lambda b, x, y: b.select(_compare(b, "<", x, y), x, y)))
define(lanes.reduce_max, _fold(lambda b, x, y: b.select(_compare(b, ">", x, y), x, y)))
define(lanes.reduce_sum, _fold(lambda b, x, y: b.fadd(x, y)))


@_defines(lanes.to_bits)
def _to_bits(mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(mask), emit


@_defines(lanes.to_mask)
def _to_mask(bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        narrow = builder.trunc(args[0], ir.IntType(WIDTH))
        return builder.bitcast(narrow, context.get_value_type(_MASK))

    return _MASK(types.int64), emit


@_defines(lanes.lowest_bit)
def _lowest_bit(bits: Any) -> Any:
    return types.int64(types.int64), lambda c, b, s, args: b.cttz(args[0], cgutils.true_bit)


@_defines(lanes.bit_length)
def _bit_length(bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(args[0].type(64), builder.ctlz(args[0], cgutils.false_bit))

    return types.int64(types.int64), emit


@_defines(lanes.prefetch)
def _prefetch(array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, into_every_cache, as_data = _INT32(0), _INT32(3), _INT32(1)
        builder.call(function, [address, for_reading, into_every_cache, as_data])

    return types.void(array, types.intp), emit


@_defines(lanes.multiply_add)
def _multiply_add(x: Any, y: Any, z: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _llvm_call(builder, "fmuladd", *_operands(context, builder, (x, y, z), args))

    return z(x, y, z), emit


@_defines(lanes.with_low_bits)
def _with_low_bits(x: Any, keep: Any, tag: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mask, extra = args[1:]
        if _lanes_type(x):
            integers = _LanesType(types.int64)
            mask, extra = (
                _as_lanes(context, builder, one, types.int64, integers) for one in args[1:]
            )
        bits = builder.or_(builder.and_(builder.bitcast(args[0], mask.type), mask), extra)
        return builder.bitcast(bits, args[0].type)

    return x(x, types.int64, types.int64), emit


@_defines(lanes.lower_atomically)
def _lower_atomically(array: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        builder.atomic_rmw("fmin", builder.gep(data, [args[1]]), args[2], "monotonic")

    return types.void(array, types.intp, types.float64), emit


_WORDS = _LanesType(types.int32)


def _call_defined_later(builder: Any, name: str, *args: Any) -> Any:
    """Call a function that the back end defines for each target."""
    signature = ir.FunctionType(args[0].type, [one.type for one in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


@_defines(lanes.add_byte_products)
def _add_byte_products(sums: Any, unsigned: Any, signed: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        in_each_lane = _as_lanes(context, builder, args[2], signed, _WORDS)
        return _call_defined_later(builder, byte_products.ADD, args[0], args[1], in_each_lane)

    return _WORDS(sums, unsigned, signed), emit


@_defines(lanes.byte_total)
def _byte_total(sums: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call_defined_later(builder, byte_products.TOTAL, args[0])

    return _WORDS(sums), emit
