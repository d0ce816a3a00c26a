"""Allele calls and aligned sequences, as integer labels with 0 for missing."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from tanglewood.inputs.ids import Ids, checked_ids
from tanglewood.inputs.numbers import as_table, refuse_id_column
from tanglewood.runtime.arrays import Array, Items, for_kernels

MISSING_CALLS = frozenset(
    [
        *("", "0", "-", "?", "NA", "N/A", "NAN", "NULL", "NONE", "N"),
        *("LNF", "PLNF", "PLOT", "PLOT3", "PLOT5", "LOTSC", "NIPH", "NIPHEM", "ALM", "ASM", "PAMA"),
    ]
)

_FIRST_NAMED = 1 << 30  # allele numbers below this are their own codes
_BASES = np.zeros(256, np.uint8)
_BASES[list(b"ACGTacgt")] = [1, 2, 3, 4] * 2


class AlleleCoder:
    """Codes blocks of calls alike, and counts each way in which a call was missing."""

    def __init__(self) -> None:
        self.missing: Counter[str] = Counter()
        self._named: dict[str, int] = {}

    def code(self, block: Any) -> Items:
        """Turn a 2-D array or frame of calls (text, numbers or both) into int32 codes."""
        if not hasattr(block, "dtypes"):
            return self._code_array(np.asarray(block))
        codes, kinds = np.empty(block.shape, np.int32), np.array(list(map(str, block.dtypes)))
        for kind in np.unique(kinds):  # a common type could round large numbers
            columns = np.flatnonzero(kinds == kind)
            part = block if columns.size == kinds.size else block.iloc[:, columns]
            is_plain = isinstance(part.dtypes.iloc[0], np.dtype)
            codes[:, columns] = self._code_array(part.to_numpy(None if is_plain else object))
        return codes

    def _code_array(self, calls: Array) -> Items:
        if (
            calls.dtype.kind in "iu"
            and 0 <= calls.min(initial=0) <= calls.max(initial=0) < _FIRST_NAMED
        ):
            self.missing += Counter({"0": calls.size - int(np.count_nonzero(calls))})
            return calls.astype(np.int32, order="C")
        import pandas as pd

        which, distinct = pd.factorize(calls.ravel(), use_na_sentinel=False)
        counts = np.bincount(which, minlength=len(distinct)).tolist()
        blanked = np.where(pd.isna(distinct), "", distinct.astype(object)).tolist()
        codes = np.fromiter(map(self._code_call, blanked, counts), np.int32, len(counts))
        return codes[which].reshape(calls.shape)

    def _code_call(self, call: Any, count: int) -> int:
        if isinstance(call, float) and call.is_integer():
            call = int(call)
        text = (call.decode() if isinstance(call, bytes) else str(call)).strip()
        text = text[4:] if text[:4].upper() == "INF-" else text
        text = text.removeprefix("*")
        digits = text.removesuffix(".0")
        if digits.isascii() and digits.isdigit():
            text = digits.lstrip("0") or "0"
        if text.upper() in MISSING_CALLS or text == "-1":
            self.missing[text.upper()] += count
            return 0
        if len(text) <= 10 and text.isascii() and text.isdigit() and int(text) < _FIRST_NAMED:
            return int(text)
        return self._named.setdefault(text, _FIRST_NAMED + len(self._named))


def checked_profiles(data: Any, ids: Any) -> tuple[Ids, Array]:
    """Return the ids, and a C-ordered integer array in which a value of 0 or less is missing."""
    if isinstance(data, Mapping):
        ids, data = list(data) if ids is None else ids, list(data.values())
    if isinstance(data, list | tuple) and data and isinstance(data[0], str | bytes):
        found = checked_ids(ids, len(data))
        return found, _bases(data, found)
    is_frame = hasattr(data, "iloc") and data.ndim == 2
    table = as_table(data.iloc[:, :0] if is_frame else data, "P")
    if table.values.ndim == 1 and all(isinstance(row, str | bytes) for row in table.values):
        return checked_profiles(
            list(table.values) or np.empty((0, 1), np.int32),
            table.row_names if ids is None else ids,
        )
    if table.values.ndim != 2 or (len(data) and not np.shape(data)[1]):
        raise ValueError("P must have a row for each sample and a column for each locus")
    found = checked_ids(table.row_names if ids is None else ids, len(data))
    _refuse_id_column(list(data.columns) if is_frame else table.column_names)
    calls = data if is_frame else table.values
    is_plain = not is_frame and calls.dtype.kind in "iu" and calls.dtype != np.uint64
    if is_plain and calls.min(initial=0) >= -1:
        return found, for_kernels(calls)
    return found, AlleleCoder().code(calls)


def _refuse_id_column(names: list[Any] | None) -> None:
    """An id taken for a locus would add one to every distance."""
    first = str(names[0]).lower().lstrip("#") if names else ""
    if first in ("id", "file", "sample", "sample_id", "st", "name", "strain", "isolate"):
        raise ValueError(
            f"the first column of P is named {first!r}, so it holds ids and not a locus; "
            "make it the index, or drop it and pass it as ids"
        )
    refuse_id_column(names, "P", "a locus")
    if "ST" in (names or []):
        raise ValueError("the column 'ST' of P holds sequence types and not a locus; drop it")


def _bases(sequences: Any, ids: Ids) -> Array:
    """Code A, C, G and T, in either case; any other letter is missing."""
    lengths = np.fromiter(map(len, sequences), np.int64)
    if (uneven := np.flatnonzero(lengths != lengths[0])).size:
        raise ValueError(
            f"sequence {ids.item(uneven[0])!r} has {lengths[uneven[0]]:,} letters, but "
            f"{ids.item(0)!r} has {lengths[0]:,}; align the sequences first"
        )
    is_text = isinstance(sequences[0], str)
    letters = "".join(sequences).encode("ascii", "replace") if is_text else b"".join(sequences)
    return _BASES[np.frombuffer(letters, np.uint8)].reshape(lengths.size, lengths[0])
