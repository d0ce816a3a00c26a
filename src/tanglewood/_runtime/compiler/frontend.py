"""numba's front end, from one function to LLVM code that is not yet optimised.

numba would optimise each helper, generate code for it, and do both again in every caller. Here
that is left for the whole kernel, once.

One pass is added: a computed index is never negative. numba tests every signed index for Python's
wrap-around, which slows inner loops and lets a -1 sentinel read the last element. Here such an
index is unsigned, so the test is gone and ``NUMBA_BOUNDSCHECK=1`` catches the sentinel. Slices
keep their usual meaning.
"""

import copy
import functools
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils, compiler, ir, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

Typer = Callable[..., Any]
"""From the types of a call's arguments to its signature, and a function that emits its code."""


def define(function: Callable[..., object], typer: Typer) -> None:
    """Say what a call of `function` means in a kernel."""
    emitters = {}  # numba types a call in one pass, and asks for its code in a later one

    class Call(AbstractTemplate):
        key = function

        def generic(self, args: Any, keywords: Any) -> Any:
            signature, emitters[signature.args] = typer(*args)
            return signature

    infer_global(function, types.Function(Call))
    lower_builtin(function, types.VarArg(types.Any))(
        lambda context, builder, signature, args: emitters[signature.args](
            context, builder, signature, args
        )
    )


@functools.cache
def define_helper(function: Callable[..., object]) -> None:
    """Let kernels call a Python function."""

    def typer(*args: Any) -> Any:
        helper = lowered(function, tuple(map(_general, args)))

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            context.add_linking_libs([helper.library])
            return context.call_internal(builder, helper.fndesc, signature, values)

        return helper.signature, emit

    define(function, typer)


def _general(kind: Any) -> Any:
    """Widen an argument's type, so that a helper is lowered once. LLVM folds the constants."""
    if isinstance(kind, types.Tuple | types.UniTuple):
        return types.BaseTuple.from_types(list(map(_general, kind)))
    return types.int64 if kind == types.int32 else types.unliteral(kind)


class Unoptimised(JITCodeLibrary):
    """LLVM code that is only ever linked into more."""

    def _optimize_functions(self, module: object) -> None:
        pass

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@functools.cache
def _typing_context() -> Any:
    """Give a view of numba's context that types each kind of call once, not at each use."""
    context = copy.copy(cpu_target.typing_context)
    resolve = context.resolve_function_type
    known = functools.cache(lambda function, args: resolve(function, args, {}))

    def resolve_once(function: Any, args: Any, keywords: Any) -> Any:
        if keywords or not all(isinstance(one, types.Type) for one in args):
            return resolve(function, args, keywords)
        return known(function, tuple(args))

    context.resolve_function_type = resolve_once
    return context


@functools.cache
def lowered(function: Callable[..., object], args: tuple[Any, ...]) -> Any:
    """Give numba's result for a function, which callers will inline."""
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.forceinline, flags.error_model = True, "numpy"
    contexts = _typing_context(), cpu_target.target_context
    library = Unoptimised(cpu_target.target_context.codegen(), function.__name__)
    return compiler.compile_extra(*contexts, function, args, None, flags, {}, library, _Compiler)


def _unsigned(index: object) -> None:
    """Read an index as unsigned."""


def _type_unsigned(index: Any) -> Any:
    """Give an integer, or a tuple of them, an unsigned type. Any other index stays as it is."""
    if isinstance(index, types.Integer):
        return types.uintp(types.intp), lambda context, builder, signature, args: args[0]
    if not isinstance(index, types.BaseTuple) or not all(
        isinstance(part, types.Integer) for part in index
    ):
        return index(index), lambda context, builder, signature, args: args[0]

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parts = zip(cgutils.unpack_tuple(builder, args[0]), index, strict=True)
        widened = [context.cast(builder, part, kind, types.intp) for part, kind in parts]
        return context.make_tuple(builder, signature.return_type, widened)

    return types.UniTuple(types.uintp, len(index))(index), emit


define(_unsigned, _type_unsigned)


@register_pass(mutates_CFG=False, analysis_only=False)
class _UnsignedIndices(FunctionPass):
    """Rewrites each ``array[index]`` as ``array[_unsigned(index)]``."""

    _name = "tanglewood_unsigned_indices"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            body = []
            for statement in block.body:
                access = statement.value if isinstance(statement, ir.Assign) else statement
                if isinstance(access, ir.SetItem) or getattr(access, "op", None) == "getitem":
                    body += _converting_index(access, block.scope, state.func_ir._definitions)
                body.append(statement)
            block.body = body
        return True


def _converting_index(access: Any, scope: Any, definitions: Any) -> list[Any]:
    """Point an access at a new index, and give the statements that must come first to make it."""
    place = access.loc
    convert, index = scope.redefine("$convert", place), scope.redefine("$index", place)
    function = ir.Global("_unsigned", _unsigned, place)
    call = ir.Expr.call(convert, [access.index], (), place)
    definitions[convert.name].append(function)
    definitions[index.name].append(call)
    access.index = index
    return [ir.Assign(function, convert, place), ir.Assign(call, index, place)]


class _Compiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        # Kernels have no closures, array expressions or references to count.
        pipeline = PassManager("kernel")
        for step in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.IRProcessing,
            untyped_passes.RewriteSemanticConstants,
            untyped_passes.DeadBranchPrune,
            untyped_passes.GenericRewrites,
            _UnsignedIndices,
            untyped_passes.ReconstructSSA,
            untyped_passes.DeadBranchPrune,
            typed_passes.NopythonTypeInference,
            typed_passes.PreLowerStripPhis,
            typed_passes.NativeLowering,
            typed_passes.NoPythonBackend,
        ):
            pipeline.add_pass(step)
        pipeline.finalize()
        return [pipeline]
