"""A user's hashes or fingerprints, in any form, as rows of bytes."""

import math
import operator
from dataclasses import replace
from typing import Any

import numpy as np

from tanglewood._runtime.arrays import Array
from tanglewood._runtime.messages import InputError, offering
from tanglewood._tables.cells import Fault
from tanglewood._tables.frame_tables import FrameTable
from tanglewood._tables.packed_cells import (
    bytes_of_binary,
    bytes_of_integers,
    bytes_of_numbers,
    bytes_of_text,
    checked_raw,
)
from tanglewood._tables.packed_tables import packed_in
from tanglewood._tables.rows import Data, Rows, as_rows, is_frame, is_sparse

_ONE_HASH = str | bytes | int | np.integer


def packed_rows(data: Data, usual_bytes: int = 0) -> Rows:
    """Take integers, bytes or hex text. Python's integers get `usual_bytes`, if those hold them."""
    if is_frame(data):
        with offering(otherwise="pass only the column of hashes, whole and of one length"):
            return packed_in([FrameTable(data, "X")])
    if is_sparse(data):
        raise InputError("sparse rows are not packed bits", 'give {metric:"jaccard"}')
    if isinstance(data, list | tuple) and data and np.ndim(data[0]) == 0:
        rows = Rows(
            np.fromiter(data, object, len(data))
        )  # NumPy would pad bytes, and round integers
    else:
        rows = as_rows(data, "X")
    values = rows.values
    if values.dtype == object and values.ndim == 1 and len(values) and np.ndim(values[0]) == 1:
        values = as_rows(values.tolist(), "X").values  # an array in each cell of a Series
    if values.ndim not in (1, 2) or 0 in values.shape[1:]:
        raise ValueError(f"X must have a hash, or a row of them, for each item; got {values.shape}")
    if not len(values):
        n_bytes = usual_bytes or values.itemsize * math.prod(values.shape[1:])
        return replace(rows, values=np.empty((0, n_bytes), np.uint8), columns=None)
    return replace(
        rows, values=_as_bytes(values.reshape(len(values), -1), usual_bytes), columns=None
    )


def _as_bytes(values: Array, usual_bytes: int) -> Array:
    def fault_among(cells: Array, per_row: int) -> Fault:
        def fault(at: int, cause: str, advice: str) -> Exception:
            cell = cells[at : at + 1].tolist()[0]
            return InputError(f"row {at // per_row} of X holds {cell!r:.60}, {cause}", advice)

        return fault

    if values.dtype.kind in "biuf":
        return bytes_of_numbers(values, fault_among(values, 1))
    cells = values.ravel()
    fault = fault_among(cells, values.shape[1])
    if values.dtype.kind in "SV":
        found = checked_raw(cells.view(np.uint8).reshape(cells.size, -1), fault)
    else:
        found = _bytes_of_objects(cells.tolist(), fault, usual_bytes // values.shape[1])
    return found.reshape(len(values), -1)


def _bytes_of_objects(cells: list[Any], fault: Fault, usual_bytes: int) -> Array:
    """The first says which kind all must be."""
    family = next(
        (one for one in (str, bytes | bytearray) if isinstance(cells[0], one)), int | np.integer
    )
    if not all(issubclass(kind, family) for kind in set(map(type, cells))):
        row = next(at for at, cell in enumerate(cells) if not isinstance(cell, family))
        raise fault(row, "but hashes must be all integers, all bytes or all hex text", "")
    if not isinstance(cells[0], str | bytes | bytearray):
        return bytes_of_integers(list(map(operator.index, cells)), fault, usual_bytes)
    import pyarrow as pa

    if isinstance(cells[0], str):
        return bytes_of_text(pa.array(cells, pa.large_string()), fault, may_be_numbers=False)
    return bytes_of_binary(pa.array(cells, pa.large_binary()), fault)


def packed_like(data: Rows, query: Data) -> Rows:
    """Take new hashes, as long as the data's. One may come by itself, or as a flat array."""
    n_bytes = data.values.shape[1]
    if isinstance(query, _ONE_HASH):
        query = [query]
    elif isinstance(query, np.ndarray) and query.ndim == 1 and query.dtype.kind in "biu":
        n_own = -(-query.size // 8) if query.dtype == bool else query.nbytes
        query = query[None] if n_own == n_bytes else query
    rows = packed_rows(query, n_bytes)
    if rows.values.shape[1] != n_bytes:
        raise ValueError(
            f"the query has {8 * rows.values.shape[1]:,} bits, but the data has {8 * n_bytes:,}"
        )
    return rows
