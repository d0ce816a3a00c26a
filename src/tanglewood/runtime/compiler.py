"""numba's pipeline, with one pass added: a computed index is never negative.

numba tests every signed index for Python's wrap-around, which slows inner loops and lets a -1
sentinel read the last element. Here such an index is unsigned, so the test is gone and
``NUMBA_BOUNDSCHECK=1`` catches the sentinel. Slices keep their usual meaning.
"""

from typing import Any

from numba import types
from numba.core import cgutils, ir
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.untyped_passes import LiteralUnroll
from numba.extending import intrinsic


@intrinsic
def _unsigned(typing: Any, index: Any) -> Any:
    if isinstance(index, types.Integer):
        return types.uintp(types.intp), lambda context, builder, signature, args: args[0]
    if not isinstance(index, types.BaseTuple) or not all(
        isinstance(part, types.Integer) for part in index
    ):
        return index(index), lambda context, builder, signature, args: args[0]

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parts = zip(cgutils.unpack_tuple(builder, args[0]), index, strict=True)
        widened = [context.cast(builder, part, kind, types.intp) for part, kind in parts]
        return context.make_tuple(builder, signature.return_type, widened)

    return types.UniTuple(types.uintp, len(index))(index), generate


@register_pass(mutates_CFG=False, analysis_only=False)
class _UnsignedIndices(FunctionPass):
    _name = "tanglewood_unsigned_indices"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            body = []
            for statement in block.body:
                access = statement.value if isinstance(statement, ir.Assign) else statement
                if isinstance(access, ir.SetItem) or getattr(access, "op", None) == "getitem":
                    place = statement.loc
                    convert = block.scope.redefine("$convert", place)
                    index = block.scope.redefine("$index", place)
                    call = ir.Expr.call(convert, [access.index], (), place)
                    body.append(ir.Assign(ir.Global("_unsigned", _unsigned, place), convert, place))
                    body.append(ir.Assign(call, index, place))
                    state.func_ir._definitions[convert.name].append(body[-2].value)
                    state.func_ir._definitions[index.name].append(call)
                    access.index = index
                body.append(statement)
            block.body = body
        return True


class KernelCompiler(CompilerBase):
    """Compiles kernels and their inlined helpers."""

    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(_UnsignedIndices, LiteralUnroll)
        pipeline.finalize()
        return [pipeline]
