"""A user's numbers and tables, as NumPy arrays."""

import dataclasses
import os
from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from tanglewood._ids.exclusion import Exclusion
from tanglewood._ids.id_types import IdList
from tanglewood._runtime.arrays import Array, Bools, refuse_masked
from tanglewood._runtime.limits import require_memory
from tanglewood._runtime.messages import InputError
from tanglewood._tables.column_names import folded

_LARGEST_EXACT = 2**53
_UNNAMED_INDEX = "__index_level_"  # how Arrow and Parquet head a pandas index that has no name

Data: TypeAlias = Any  # an array, nested lists, a frame, a graph, or what a reader in `io` gave
Sparse: TypeAlias = Any  # a matrix or array of SciPy's, which has no types


@dataclass(frozen=True, repr=False)
class Rows:
    """An array with its ids and column names, which builders take in place of an array.

    Indexing picks rows, and keeps their ids. For allele calls, `values` are codes.
    """

    values: Any
    ids: IdList = None  # None where the rows have only their positions
    columns: list[Any] | None = None
    labels: tuple[str, ...] | None = None  # of alleles that are not numbers, if these are codes
    drops_missing: bool = False  # whether a row with NaN is to stay unlinked, and is no error
    needs_sphere: InputError | None = None  # why no other metric will do
    is_missing: Bools | None = None  # for packed bits, which have no NaN
    exclusion: Exclusion | None = None  # under which they were read

    def __len__(self) -> int:
        return int(self.values.shape[0])

    def __repr__(self) -> str:
        return f"<Rows of shape {self.values.shape}>"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype, copy=copy)

    def __getitem__(self, which: Any) -> "Rows":
        rows = np.atleast_1d(np.arange(len(self))[which])
        ids = rows if self.ids is None else np.asarray(self.ids, object)[rows]
        is_missing = None if self.is_missing is None else self.is_missing[rows]
        return replace(self, values=self.values[rows], ids=ids, is_missing=is_missing)


def is_sparse(data: Data) -> bool:
    """Tell whether `data` is a SciPy sparse array, without importing SciPy."""
    return type(data).__module__.startswith("scipy.sparse")


def summed_cells(matrix: Sparse) -> Sparse:
    """Give a sparse array's cells, each once. Repeats add up, as in SciPy; stored zeros stay."""
    if not getattr(matrix, "has_canonical_format", True):
        wide = {"i": np.int64, "u": np.int64}.get(matrix.dtype.kind, matrix.dtype)
        matrix = matrix.astype(wide).tocsr()
        matrix.sum_duplicates()
    return matrix.tocoo()


def is_frame(data: Data) -> bool:
    """Tell whether `data` is a pandas, Polars or Arrow table."""
    has_columns = hasattr(type(data), "columns") or hasattr(data, "columns")  # a lazy one warns
    return has_columns and not dataclasses.is_dataclass(data)  # as ours are


def as_rows(data: Data, name: str) -> Rows:
    """Unwrap an array, nested lists, or a pandas, Polars or Arrow table. Copies only if it must."""
    if isinstance(data, Rows):
        return data
    if hasattr(data, "is_directed"):
        raise InputError(f"{name} is a graph, not an array", "use {from_network}")
    if isinstance(data, Mapping | Set | str | os.PathLike):
        raise ValueError(f"{name} must be an array or a frame, got {type(data).__name__}")
    refuse_masked(data, name)
    if type(data).__module__.startswith("pandas") and hasattr(data, "index"):
        is_numbered = data.index.name is None and data.index.inferred_type != "string"
        is_default = is_numbered and np.array_equal(data.index, np.arange(len(data)))
        columns = list(data.columns) if data.ndim == 2 else None
        values = data.to_numpy()
        if columns and _rounds_integers(values, [kind.kind in "iu" for kind in data.dtypes]):
            values = data.astype(object).to_numpy()
        return Rows(values, None if is_default else data.index, columns)
    if is_frame(data):
        return _other_frame(data, name)
    try:
        values = np.asarray(data)
    except ValueError:
        raise ValueError(f"the rows of {name} must all have the same length") from None
    is_rounded = isinstance(data, list | tuple) and _rounds_integers(values, ...)
    return Rows(np.array(data, object) if is_rounded else values)


def wrapped_frame(data: Data, name: str) -> Any:
    """Wrap a frame of any library. A query, such as DuckDB's, is run: it has no `collect`."""
    import narwhals

    if not isinstance(frame := narwhals.from_native(data), narwhals.LazyFrame):
        return frame
    if not hasattr(data, "__arrow_c_stream__"):
        raise ValueError(f"{name} is a lazy frame; collect it first")
    return frame.collect()


def _other_frame(data: Data, name: str) -> Rows:
    frame, row_names = wrapped_frame(data, name), None
    if index := stored_index(data, frame.columns):
        row_names = frame.select(index).rows() if len(index) > 1 else frame[index[0]].to_list()
        frame = frame.drop(index)
    for column, kind in frame.schema.items():
        if kind.is_temporal() or kind.is_nested():  # Polars would turn a date into a number
            raise ValueError(
                f"the column {column!r} of {name} has the type {kind}; drop it, or turn it into "
                "plain columns of numbers"
            )
    values = frame.to_numpy()
    if _rounds_integers(values, [kind.is_integer() for kind in frame.schema.dtypes()]):
        values = np.array(frame.rows(), object)
    return Rows(values, row_names, frame.columns)


def stored_index(data: Data, columns: list[str]) -> list[str]:
    """Name the columns in which an Arrow or Polars table keeps the index of a pandas frame."""
    metadata = getattr(getattr(data, "schema", None), "pandas_metadata", None) or {}
    named = metadata.get("index_columns", [])
    return [name for name in columns if name in named or str(name).startswith(_UNNAMED_INDEX)]


def _rounds_integers(values: Array, whole_columns: Any) -> bool:
    """Tell whether integers may have been rounded, to share an array with floats or gaps."""
    if values.dtype.kind != "f" or not values.size:
        return False
    sizes = abs(values.T[whole_columns])
    return bool(((sizes >= np.float64(_LARGEST_EXACT)) & (sizes < np.inf)).any())


def as_numbers(table: Rows, name: str, *, exact: bool = True) -> Array:
    """Give a table's values as booleans, integers, float32 or float64: the types of kernels.

    float16 is widened, which is exact, and longer floats are rounded to float64. With `exact`,
    whole numbers must survive in float64.
    """
    values = table.values
    if values.dtype.kind == "O":
        values = _from_objects(table, name)
    if values.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, got {values.dtype}")
    if values.dtype.kind == "f" and values.itemsize not in (4, 8):
        held = np.dtype(np.float32 if values.itemsize < 4 else np.float64)
        require_memory(values.size * held.itemsize, f"a copy of {name} in {held}")
        with np.errstate(over="ignore"):  # callers say where a value is infinite
            return values.astype(held)
    if exact and values.dtype.kind in "iu" and values.itemsize == 8 and values.size:
        _require_exact(max(int(values.min()), int(values.max()), key=abs), name)
    return values


def is_float32(values: Array) -> bool:
    """Tell whether levels were given as float32, in which case thresholds are rounded likewise."""
    return values.dtype.kind == "f" and values.itemsize == 4


def _require_exact(extreme: int, name: str) -> None:
    if abs(extreme) > _LARGEST_EXACT:
        raise ValueError(
            f"{name} holds {extreme}, and float64 cannot keep whole numbers above 2**53 "
            "apart; subtract an offset, or convert to float yourself"
        )


def _from_objects(table: Rows, name: str) -> Array:
    kinds = set(map(type, table.values.flat))
    strange = {kind for kind in kinds if not hasattr(kind, "__float__") or hasattr(kind, "__len__")}
    if strange:
        flat = next(at for at, value in enumerate(table.values.flat) if type(value) in strange)
        row, *rest = np.unravel_index(flat, table.values.shape or (1,))
        column = table.columns[rest[0]] if table.columns else rest and int(rest[0])
        place = f"row {row}, column {column!r}" if rest else f"row {row}"
        raise ValueError(f"{name} must hold numbers, but {place} is {table.values.item(flat)!r}")
    whole = {kind for kind in kinds if issubclass(kind, int | np.integer)}
    if whole == kinds and abs(table.values).max(initial=0) < 2**63:
        return table.values.astype(np.int64)
    if whole:
        integers = (int(value) for value in table.values.flat if type(value) in whole)
        _require_exact(max(integers, key=abs), name)
    return table.values.astype(float)


def in_columns_of(data: Rows, query: Rows, width: int) -> Rows:
    """Line new rows up with the data: by their columns' names, where both have some."""
    if data.columns is not None and query.columns is not None and data.columns != query.columns:
        place = {folded(str(name)): at for at, name in enumerate(query.columns)}
        wanted = [folded(str(name)) for name in data.columns]
        if odd := sorted(place.keys() ^ set(wanted)):
            raise ValueError(f"the query's columns are not those of the data: {', '.join(odd[:4])}")
        query = replace(query, values=query.values[:, [place[name] for name in wanted]])
    if query.values.shape[1] != width:
        raise ValueError(
            f"the query has {query.values.shape[1]:,} columns, but the data has {width:,}"
        )
    return query
