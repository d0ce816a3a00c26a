"""A user's sequence of ids, checked and turned into keys that kernels can read."""

import contextlib
import itertools
import operator
import sys
from array import array as typed_array
from collections.abc import Collection, Sequence
from types import UnionType
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from tanglewood._runtime import text
from tanglewood._runtime.arrays import Array, Int64s, for_kernels, refuse_masked
from tanglewood._runtime.limits import require_items, require_memory
from tanglewood._runtime.text import Strings, Text

# One id: an integer, text, or a tuple of those. Which it is shows only when the ids are checked.
Id: TypeAlias = Any
# Ids in a list, a range, an array, or a column of pandas, Polars or Arrow. Those share no type.
IdList: TypeAlias = Any

TUPLE_SEPARATOR = "-__-"  # how Splink writes a (source, id) pair as one name

_LEAST_BYTES_PER_ITEM = 32  # an id, a link, and the sets that find the links


class IdColumn(NamedTuple):
    """Ids as int64 or as their text, with the objects themselves where the keys lose something."""

    kind: Literal["integer", "text", "tuple"]
    keys: Int64s | Text
    originals: Array | None = None

    @property
    def size(self) -> int:
        """The number of ids."""
        return self.keys.start.size if isinstance(self.keys, Text) else self.keys.size


def objects(values: Collection[object]) -> Array:
    """Make a 1-D object array, even of tuples."""
    return np.fromiter(values, object, len(values))


def tuple_parts(values: list[Id]) -> list[list[Id]]:
    """Turn equally long tuples into columns."""
    return [list(map(operator.itemgetter(part), values)) for part in range(len(values[0]))]


def texts_of(values: list[Id]) -> list[str]:
    """Give the text by which ids of one kind are written and matched."""
    if values and isinstance(values[0], tuple):
        parts = (map(str, part) for part in tuple_parts(values))
        return list(map(TUPLE_SEPARATOR.join, zip(*parts, strict=True)))
    if values and type(values[0]) is str:
        return values
    return list(map(str, values))


def as_text(keys: Int64s | Text) -> Text:
    """Give the text of a column's keys."""
    return keys if isinstance(keys, Text) else text.from_integers(keys)


def require_room(n_items: int) -> None:
    """Refuse a number of items that no hierarchy could hold here."""
    require_items(n_items)
    require_memory(_LEAST_BYTES_PER_ITEM * n_items, f"a hierarchy of {n_items:,} items")


def id_column(values: IdList, name: str) -> IdColumn:
    """Check that `values` are all integers, all text, or equally long tuples of those.

    The rows of a 2-D array or of a frame count as tuples.
    """
    if isinstance(values, range):
        require_room(len(values))
        return IdColumn("integer", np.arange(values.start, values.stop, values.step))
    if isinstance(values, str | bytes | set | frozenset | dict) or not hasattr(values, "__len__"):
        raise ValueError(f"{name} must be a sequence of ids, got {type(values).__name__}")
    if isinstance(values, Strings):
        return IdColumn("text", values.packed)
    if (packed := _arrow_text(values)) is not None:
        return IdColumn("text", packed)
    if isinstance(values, list) and values:
        return _from_objects(values, name)
    refuse_masked(values, name)
    array = np.asarray(values) if hasattr(values, "__array__") else objects(values)
    if array.dtype.kind in "mM":  # in nanoseconds, NumPy would hand them over as integers
        raise ValueError(f"{name} holds dates or times; give ids that are text or integers")
    if array.dtype.kind == "S":
        array = np.char.decode(array, "utf-8", "surrogateescape")
    if array.shape[1:] == (1,):
        array = array[:, 0]
    if array.ndim == 2 and array.shape[1] > 1:
        return _from_objects(list(map(tuple, array.tolist())), name)
    if array.ndim != 1:
        raise ValueError(f"{name} must be a sequence of ids, got an array of shape {array.shape}")
    if array.size == 0 or _fits_int64(array):
        return IdColumn("integer", for_kernels(array, np.int64))
    return _from_objects(array.tolist(), name)


def _fits_int64(array: Array) -> bool:
    """Floats count if they are whole, and small enough that their type has merged no two ids."""
    if array.dtype.kind == "f":
        exact_below = 2.0 ** min(np.finfo(array.dtype).nmant + 1, 53)
        return bool(((array == np.trunc(array)) & (abs(array) < exact_below)).all())
    return array.dtype.kind == "i" or (array.dtype.kind == "u" and int(array.max()) < 2**63)


def _arrow_text(values: IdList) -> Text | None:
    """Take text that Arrow already holds, without making a Python string of each."""
    arrow = sys.modules.get("pyarrow")
    storage = getattr(getattr(values, "dtype", None), "storage", None)
    native = type(values).__module__.startswith(("pyarrow", "polars"))
    if arrow is None or hasattr(values, "columns") or not (native or storage == "pyarrow"):
        return None
    array = values.to_arrow() if hasattr(values, "to_arrow") else values
    array = array if hasattr(array, "null_count") else arrow.array(array)
    if array.null_count or str(array.type) not in ("string", "large_string", "string_view"):
        return None
    array = array.cast(arrow.large_string())
    return text.from_arrow(array.combine_chunks() if hasattr(array, "chunks") else array)


def _from_objects(values: list[Id], name: str) -> IdColumn:
    """The first id says which kind all must be. Packing them checks that, with no loop here."""
    first = values[0]
    family: type | UnionType = int | np.integer
    with contextlib.suppress(TypeError):
        if isinstance(first, str):
            family = str
            return IdColumn("text", text.encode(values))
        if not isinstance(first, tuple):
            return _from_integers(values)
        family = tuple
        if all(issubclass(kind, tuple) for kind in set(map(type, values))):
            return _from_tuples(values, name)
    row = next(row for row, value in enumerate(values) if not isinstance(value, family))
    if isinstance(first, float):  # whole numbers turn into floats beside a missing value
        row = next((row for row, value in enumerate(values) if value != value), 0)
    raise ValueError(
        f"{name}[{row}] is {values[row]!r}; ids must be all integers, all text, "
        "or tuples of those, with none missing"
    )


def _from_integers(values: list[Id]) -> IdColumn:
    try:
        return IdColumn("integer", np.frombuffer(typed_array("q", values), np.int64))
    except OverflowError:  # integers beyond int64 are keyed by their text
        integers = list(map(operator.index, values))
        return IdColumn("integer", text.encode(texts_of(integers)), objects(integers))


def _from_tuples(values: list[Id], name: str) -> IdColumn:
    if len(set(map(len, values))) > 1 or not values[0]:
        raise ValueError(f"the tuples in {name} must all have the same length, above zero")
    parts = tuple_parts(values)
    if any(isinstance(part[0], tuple) for part in parts):
        raise ValueError(f"the tuples in {name} must hold only integers and text")
    keys = text.joined([as_text(_from_objects(part, name).keys) for part in parts], TUPLE_SEPARATOR)
    if keys.data.tobytes().count(TUPLE_SEPARATOR.encode()) != len(values) * (len(parts) - 1):
        raise ValueError(
            f"a tuple in {name} holds {TUPLE_SEPARATOR!r}, which joins the parts of its text, "
            "so two ids could be taken for one; rename it"
        )
    return IdColumn("tuple", keys, objects(values))


def as_list(ids: IdList) -> list[Id]:
    """Give ids as Python objects."""
    return ids if isinstance(ids, list) else ids.tolist()


def joined_ids(parts: Sequence[IdList]) -> IdList:
    """Put the ids of several blocks into one sequence."""
    if len(parts) == 1 and not hasattr(parts[0], "buffers"):  # Arrow's text is unpacked below
        return parts[0]
    if parts and all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    return objects(list(map(str, itertools.chain.from_iterable(map(as_list, parts)))))


def picked(ids: IdList, rows: Array) -> IdList:
    """Take some rows of a column of ids, leaving text packed."""
    keys = id_column(ids, "ids").keys
    if isinstance(keys, Text):
        return Strings(text.gathered(text.select(keys, rows)))
    return keys[rows]


def sourced(sources: IdList, ids: IdList) -> Strings:
    """Write each (source, id) as one id."""
    parts = [as_text(id_column(one, "ids").keys) for one in (sources, ids)]
    return Strings(text.joined(parts, TUPLE_SEPARATOR))
