"""A kernel's *signature*: its name and the types of its arguments, as one line of text.

Each signature has its own machine code. The text reads as a Python call, with names that start
inside the package, as in ``_runtime.sets.unite_all(int32[:], int32[:], int32[:])``.
"""

import ast
import enum
import importlib
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from tanglewood._runtime.arrays import Array

Argument: TypeAlias = "Array | tuple[Argument, ...] | float | np.generic | None"
Arguments: TypeAlias = "tuple[Argument, ...]"

_PREFIX = "tanglewood."
_SCALARS = {"bool": False, "int": 0, "float": 0.0, "None": None}


def name_of(named: Callable[..., object]) -> str:
    """Name a function or a class."""
    return f"{named.__module__}.{named.__name__}".removeprefix(_PREFIX)


def signature_of(function: Callable[..., object], args: Arguments) -> str:
    """Write the signature of a call."""
    return f"{name_of(function)}({', '.join(map(_type_text, args))})"


def _type_text(value: Argument) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.dtype}[{', '.join([':'] * value.ndim) or '()'}]"
    if isinstance(value, tuple):
        name = "tuple" if type(value) is tuple else name_of(type(value))
        return f"{name}({', '.join(map(_type_text, value))})"
    if isinstance(value, enum.IntEnum):
        return f"{name_of(type(value))}['{value.name}']"
    if value is None:
        return "None"
    if isinstance(value, float | np.floating):
        return "float"
    return "bool" if isinstance(value, bool | np.bool_) else "int"


def parsed(signature: str) -> tuple[str, Arguments]:
    """Give a kernel's name, and arguments of the signature's types. Imports what it names."""
    call = ast.parse(signature, mode="eval").body
    assert isinstance(call, ast.Call)
    name = ast.unparse(call.func)
    importlib.import_module(_PREFIX + name.rpartition(".")[0])
    return name, tuple(map(_example, call.args))


def _example(node: ast.expr) -> Argument:
    """Undo `_type_text`, with empty arrays and zeros."""
    match node:
        case ast.Call(ast.Name("tuple"), parts):
            return tuple(map(_example, parts))
        case ast.Call(name, parts):
            return _class_named(name)(*map(_example, parts))
        case ast.Subscript(name, ast.Constant(member)):
            return getattr(_class_named(name), str(member))
        case ast.Subscript(ast.Name(dtype), axes):
            return np.empty((0,) * ast.unparse(axes).count(":"), dtype)
        case _:
            return _SCALARS[ast.unparse(node)]


def _class_named(node: ast.expr) -> type:
    module, _, name = ast.unparse(node).rpartition(".")
    return getattr(importlib.import_module(_PREFIX + module), name)
