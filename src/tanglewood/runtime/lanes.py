"""Sixteen numbers as one value in a kernel, in LLVM's portable vector form.

Lanes take ``+ - * /`` (floats), ``+ & | ^`` (integers) and comparisons; a scalar operand is
repeated in every lane. Each lane is rounded exactly as the scalar operation would be.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16
ALL_LANES = (1 << WIDTH) - 1
Lanes: TypeAlias = Any  # exists only inside compiled code
_INDEX = ir.IntType(32)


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


def _spread(context: Any, builder: Any, value: Any, given: Any, wanted: _LanesType) -> Any:
    if isinstance(given, _LanesType):
        return value
    blank = ir.Constant(context.get_value_type(wanted), ir.Undefined)
    scalar = context.cast(builder, value, given, wanted.dtype)
    first = builder.insert_element(blank, scalar, _INDEX(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(_INDEX, WIDTH), None))


def _common(*kinds: Any) -> _LanesType | None:
    found = {kind for kind in kinds if isinstance(kind, _LanesType)}
    return found.pop() if len(found) == 1 else None


def _operands(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    wanted = _common(*kinds)
    assert wanted is not None
    return [_spread(context, builder, *pair, wanted) for pair in zip(values, kinds, strict=True)]


def _is_float(value: Any) -> bool:
    return not isinstance(getattr(value.type, "element", value.type), ir.IntType)


def _compare(builder: Any, symbol: str, x: Any, y: Any) -> Any:
    return (builder.fcmp_ordered if _is_float(x) else builder.icmp_signed)(symbol, x, y)


def _define_operator(symbol: Any, emit: Callable[..., Any], result: Any = None) -> None:
    @type_callable(symbol)
    def infer(typing: Any) -> Any:
        return lambda x, y: _common(x, y) and (result or _common(x, y))

    @lower_builtin(symbol, _LanesType, _LanesType)
    @lower_builtin(symbol, _LanesType, types.Number)
    @lower_builtin(symbol, types.Number, _LanesType)
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, *_operands(context, builder, signature.args, args))


for _symbol, _emit in {
    operator.add: lambda b, x, y: b.fadd(x, y) if _is_float(x) else b.add(x, y),
    operator.sub: lambda b, x, y: b.fsub(x, y) if _is_float(x) else b.sub(x, y),
    operator.mul: lambda b, x, y: b.fmul(x, y),
    operator.truediv: lambda b, x, y: b.fdiv(x, y),
    operator.and_: lambda b, x, y: b.and_(x, y),
    operator.or_: lambda b, x, y: b.or_(x, y),
    operator.xor: lambda b, x, y: b.xor(x, y),
}.items():
    _define_operator(_symbol, _emit)
for _symbol, _text in {operator.lt: "<", operator.le: "<=", operator.ne: "!="}.items():
    _define_operator(_symbol, lambda b, x, y, text=_text: _compare(b, text, x, y), _MASK)


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    fields = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for end in (offset, builder.add(offset, offset.type(WIDTH - 1))):
            cgutils.do_boundscheck(context, builder, end, fields.nitems)
    vector = context.get_value_type(_LanesType(kind.dtype))
    return builder.bitcast(builder.gep(fields.data, [offset]), vector.as_pointer())


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """Read `WIDTH` numbers from a flat offset. The caller pads the array."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=1)

    return _LanesType(array.dtype)(array, types.intp), generate


class _WholeStore(ir.StoreInstr):
    """Volatile, or LLVM turns "store the lesser" into a masked store, which is slow on AMD."""

    def descr(self, buf: list[str]) -> None:
        super().descr(buf)
        buf[-1] = buf[-1].replace("store", "store volatile", 1)


@intrinsic
def store(typing: Any, array: Any, offset: Any, value: Any) -> Any:
    """Write `WIDTH` numbers at a flat offset."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        lanes = _spread(context, builder, args[2], value, _LanesType(array.dtype))
        written = builder.store(lanes, _address(context, builder, array, *args[:2]), align=1)
        written.__class__ = _WholeStore

    return types.void(array, types.intp, value), generate


@intrinsic
def repeat(typing: Any, scalar: Any) -> Any:
    """Put one number in every lane."""
    scalar = types.unliteral(scalar)
    kind = _LanesType(scalar)
    return kind(scalar), lambda c, b, signature, args: _spread(c, b, args[0], scalar, kind)


@intrinsic
def where(typing: Any, mask: Any, x: Any, y: Any) -> Any:
    """Choose lane by lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(args[0], *_operands(context, builder, (x, y), args[1:]))

    return (_common(x, y) or types.none)(mask, x, y), generate


def _extreme(symbol: str) -> Any:
    def choose(typing: Any, x: Any, y: Any) -> Any:
        kind = _common(x, y)

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            first, second = _operands(context, builder, (x, y), args) if kind else args
            return builder.select(_compare(builder, symbol, first, second), first, second)

        return kind(x, y) if kind else types.float64(types.float64, types.float64), generate

    return intrinsic(choose)


# These, `absolute` and `root` take plain floats too, so that one formula serves both.
lesser = _extreme("<")
greater = _extreme(">")


def _llvm_call(builder: Any, name: str, *args: Any) -> Any:
    kind = args[0].type
    lanes = isinstance(kind, ir.VectorType)
    suffix = f"v{WIDTH}{kind.element.intrinsic_name}" if lanes else kind.intrinsic_name
    signature = ir.FunctionType(kind, [kind] * len(args))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, args)


def _lanewise(name: str) -> Any:
    def apply(typing: Any, x: Any) -> Any:
        return x(x), lambda context, builder, signature, args: _llvm_call(builder, name, *args)

    return intrinsic(apply)


absolute = _lanewise("fabs")
root = _lanewise("sqrt")
popcount = _lanewise("ctpop")  # of integer lanes, or of one integer


@intrinsic
def to_floats(typing: Any, x: Any) -> Any:
    """Convert lanes of any numbers to float64."""
    kind = _LanesType(types.float64)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if x == kind:
            return args[0]
        if _is_float(args[0]):
            return builder.fpext(args[0], context.get_value_type(kind))
        convert = builder.sitofp if x.dtype.signed else builder.uitofp
        return convert(args[0], context.get_value_type(kind))

    return kind(x), generate


def _fold(symbol: str) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, half = args[0], WIDTH // 2
        while half:
            picks = ir.VectorType(_INDEX, half)
            low = builder.shuffle_vector(lanes, lanes, picks(list(range(half))))
            high = builder.shuffle_vector(lanes, lanes, picks(list(range(half, 2 * half))))
            lanes, half = builder.select(_compare(builder, symbol, low, high), low, high), half // 2
        return builder.extract_element(lanes, _INDEX(0))

    return intrinsic(lambda typing, x: (x.dtype(x), generate))


least = _fold("<")  # the smallest lane
greatest = _fold(">")


@intrinsic
def to_bits(typing: Any, mask: Any) -> Any:
    """Turn a comparison's result into an integer whose bit i is lane i."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(mask), generate


@intrinsic
def to_mask(typing: Any, bits: Any) -> Any:
    """Undo `to_bits`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        narrow = builder.trunc(args[0], ir.IntType(WIDTH))
        return builder.bitcast(narrow, context.get_value_type(_MASK))

    return _MASK(types.int64), generate


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """Give the position of the lowest set bit of a non-zero integer."""
    return types.int64(types.int64), lambda c, b, s, args: b.cttz(args[0], cgutils.true_bit)


@intrinsic
def bit_length(typing: Any, bits: Any) -> Any:
    """Count the bits up to the highest set one, reading the integer as unsigned."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(args[0].type(64), builder.ctlz(args[0], cgutils.false_bit))

    return types.int64(types.int64), generate


@intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Start to fetch the element at a flat offset, which a loop will soon need."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INDEX(0), _INDEX(3), _INDEX(1)])

    return types.void(array, types.intp), generate


@intrinsic
def multiply_add(typing: Any, x: Any, y: Any, z: Any) -> Any:
    """Give ``x * y + z``, rounded once or twice as the processor likes: for bounds only."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _llvm_call(builder, "fmuladd", *_operands(context, builder, (x, y, z), args))

    return z(x, y, z), generate


@intrinsic
def with_low_bits(typing: Any, x: Any, keep: Any, tag: Any) -> Any:
    """Keep those bits of a float64, or of lanes of them, that `keep` has; then set `tag`'s."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mask, extra = args[1:]
        if _common(x):
            integers = _LanesType(types.int64)
            mask, extra = (
                _spread(context, builder, one, types.int64, integers) for one in args[1:]
            )
        bits = builder.or_(builder.and_(builder.bitcast(args[0], mask.type), mask), extra)
        return builder.bitcast(bits, args[0].type)

    return x(x, types.int64, types.int64), generate
