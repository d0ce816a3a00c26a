"""The array types that engines pass around."""

import sys
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Float64s: TypeAlias = NDArray[np.float64]
Float32s: TypeAlias = NDArray[np.float32]
Int32s: TypeAlias = NDArray[np.int32]  # positions of items or of tree nodes
Int64s: TypeAlias = NDArray[np.int64]  # counts, offsets and labels
Bools: TypeAlias = NDArray[np.bool_]
Array: TypeAlias = NDArray[Any]  # of any dtype
Ranks: TypeAlias = Int32s | None  # each item's place in the order of the ids; None if its own

_LINE_BYTES = 64


class Links(NamedTuple):
    """Pairs of item positions, each with a level.

    Inside the engines a lower level is always a stronger link: similarities are negated on the
    way in and out, which is exact. A *forest* is a `Links` with no cycle, strongest link first.
    Of equal levels, the link with the smaller ids is the stronger, and `a` has the smaller id.
    """

    a: Int32s
    b: Int32s
    level: Float64s


class Picked(NamedTuple):
    """A column of a table, whose cells are ``values[at]``, or empty where `at` is -1."""

    values: Array
    at: Array


def arange(size: int) -> Int32s:
    """Give the positions 0, 1, ... of so many items."""
    return np.arange(size, dtype=np.int32)


def empty_links(size: int = 0) -> Links:
    """Allocate room for `size` links."""
    return Links(np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size))


def select_links(links: Links, which: slice | Array) -> Links:
    """Take the links that a slice, a mask or an array of indices picks."""
    return Links(links.a[which], links.b[which], links.level[which])


def join_links(parts: Iterable[Links]) -> Links:
    """Copy several lists of links into one, in order."""
    return Links(*map(np.concatenate, zip(empty_links(), *parts, strict=True)))


def renumbered(links: Links, number: Ranks) -> Links:
    """Put each end's new number in its place."""
    return links if number is None else Links(number[links.a], number[links.b], links.level)


def inverse_permutation(order: Array) -> Int32s:
    """Give the place at which each number stands in `order`."""
    places = np.empty(order.size, np.int32)
    places[order] = np.arange(order.size, dtype=np.int32)
    return places


def copy_first(links: Links, count: int) -> Links:
    """Copy the part of a buffer that is in use, so that the rest can be freed."""
    return Links(links.a[:count].copy(), links.b[:count].copy(), links.level[:count].copy())


def extended(array: Array, count: int) -> Array:
    """Lengthen a 1-D array by zeros. The result keeps spare room, so repeats take linear time.

    Only the newest result may be extended.
    """
    size, room = array.size + count, array.base
    if not isinstance(room, _Room) or room.size < size:
        spare = size // 2 if array.size else 0  # many arrays are extended only once
        room = _Room(size + spare, array.dtype)
        room[: array.size] = array
    room[array.size : size] = 0
    return np.ndarray(size, array.dtype, room)


class _Room(np.ndarray[Any, Any]):
    """Marks memory that `extended` owns."""


def for_kernels(array: Array, dtype: DTypeLike | None = None) -> Array:
    """Give a plain, aligned, C-ordered array in native byte order. Copies only if it must."""
    native = np.dtype(array.dtype if dtype is None else dtype).newbyteorder("=")
    return np.require(array, native, ["C", "A", "E"])


def read_only(array: Any) -> Any:  # mypy sees the fields of a named tuple as objects
    """Lock `array` against writes and return it."""
    array.flags.writeable = False
    return array


def refuse_masked(data: object, name: str) -> None:
    """Refuse a masked array, or a list of them, whose hidden values NumPy would bring back."""
    if (masks := sys.modules.get("numpy.ma")) is None:
        return
    parts = data if isinstance(data, list | tuple) else [data]
    if not any(issubclass(kind, masks.MaskedArray) for kind in set(map(type, parts))):
        return
    if any(map(masks.is_masked, parts)):
        raise ValueError(f"{name} has masked values; fill them or drop their rows first")


def empty_on_lines(size: int, dtype: type[np.generic]) -> Array:
    """Allocate from the start of a cache line, so that no load or store of lanes spans two."""
    memory = np.empty(size * np.dtype(dtype).itemsize + _LINE_BYTES, np.uint8)
    return memory[-memory.ctypes.data % _LINE_BYTES :][: memory.size - _LINE_BYTES].view(dtype)
