"""A user's numbers and tables, as NumPy arrays."""

from typing import Any, NamedTuple

import numpy as np

from tanglewood.runtime.arrays import Array


class Table(NamedTuple):
    """An array, with the row and column names of the frame that it came from."""

    values: Array
    row_names: Any = None  # only for a pandas index that is not the default
    column_names: list[Any] | None = None


def is_sparse(data: Any) -> bool:
    """Tell whether `data` is a SciPy sparse array, without importing SciPy."""
    return type(data).__module__.startswith("scipy.sparse")


def as_table(data: Any, name: str) -> Table:
    """Unwrap an array, nested lists, or a pandas, Polars or Arrow table. Copies only if it must."""
    if type(data).__module__.startswith("numpy.ma") and np.ma.is_masked(data):
        raise ValueError(f"{name} has masked values; fill them or drop their rows first")
    if type(data).__module__.startswith("pandas") and hasattr(data, "index"):
        is_default = data.index.name is None and np.array_equal(data.index, np.arange(len(data)))
        columns = list(data.columns) if data.ndim == 2 else None
        return Table(data.to_numpy(), None if is_default else data.index, columns)
    if hasattr(data, "columns"):
        import narwhals

        frame = narwhals.from_native(data, eager_only=True)
        return Table(frame.to_numpy(), None, frame.columns)
    try:
        return Table(np.asarray(data))
    except ValueError:
        raise ValueError(f"the rows of {name} must all have the same length") from None


def as_numbers(table: Table, name: str, *, exact: bool = True) -> Array:
    """Check that a table holds real numbers, which with `exact` must survive in float64."""
    values = table.values
    if values.dtype.kind == "O":
        values = _from_objects(table, name)
    if values.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, got {values.dtype}")
    if exact and values.dtype.kind in "iu" and values.itemsize == 8 and values.size:
        for extreme in (int(values.min()), int(values.max())):
            if abs(extreme) > 2**53:
                raise ValueError(
                    f"{name} holds {extreme}, and float64 cannot keep whole numbers above 2**53 "
                    "apart; subtract an offset, or convert to float yourself"
                )
    return values


def _from_objects(table: Table, name: str) -> Array:
    kinds = set(map(type, table.values.flat))
    strange = {kind for kind in kinds if not hasattr(kind, "__float__") or issubclass(kind, str)}
    if strange:
        flat = next(at for at, value in enumerate(table.values.flat) if type(value) in strange)
        row, *rest = np.unravel_index(flat, table.values.shape or (1,))
        column = table.column_names[rest[0]] if table.column_names else rest and int(rest[0])
        place = f"row {row}, column {column!r}" if rest else f"row {row}"
        raise ValueError(f"{name} must hold numbers, but {place} is {table.values.item(flat)!r}")
    whole = all(issubclass(kind, int | np.integer) for kind in kinds)
    return table.values.astype(
        np.int64 if whole and abs(table.values).max(initial=0) < 2**63 else float
    )
