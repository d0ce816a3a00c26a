"""A user's profiles as codes: from an array, from sequences, or from a table."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tanglewood._ids.id_types import IdList
from tanglewood._ids.ids import checked_ids
from tanglewood._runtime.arrays import Array
from tanglewood._runtime.limits import require_items, require_memory
from tanglewood._runtime.messages import InputError, counted, note, offering
from tanglewood._tables.allele_calls import (
    FIRST_LABEL,
    AlleleCoder,
    are_codes,
    bases,
    refuse_other_naming,
)
from tanglewood._tables.cells import as_typed
from tanglewood._tables.column_names import locus_key
from tanglewood._tables.frame_tables import FrameTable
from tanglewood._tables.profile_tables import profiles_in
from tanglewood._tables.rows import Data, Rows, as_rows, in_columns_of, is_frame

_ONLY_LOCI = "pass only the loci, with 0 for a missing call"


def profile_rows(data: Data) -> Rows:
    """Take profiles in any form, as the command would. A code of 0 or less is a missing call."""
    ids = None
    if is_frame(data):
        with offering("from_matrix", otherwise=_ONLY_LOCI):
            return profiles_in([FrameTable(data, "P")])
    if isinstance(data, Mapping):
        ids, data = list(data), list(data.values())
    if not (isinstance(data, list | tuple) and data and isinstance(data[0], str | bytes)):
        rows = as_rows(data, "P")
        if rows.labels is not None:
            return rows
        ids, data = rows.ids if ids is None else ids, rows.values
        if data.ndim == 2 and (data.shape[1] or not len(data)):
            require_items(len(data))
            require_memory(2 * data.size + data.nbytes, f"coding {len(data):,} profiles")
            return Rows(data, ids, None, ()) if are_codes(data) else _coded_array(data, ids)
        if data.ndim != 1 or not (data.size == 0 or isinstance(data[0], str | bytes)):
            raise ValueError("P must have a row for each sample and a column for each locus")
    codes = bases(list(data), checked_ids(ids, len(data))) if len(data) else np.empty((0, 1), int)
    return Rows(codes, ids, None, ())


def _coded_array(calls: Array, ids: IdList) -> Rows:
    import pandas as pd

    cells = calls.ravel()
    is_letters = cells.dtype in ("S1", "U1")  # as integers, they need no Python string each
    keys = cells.view(f"u{cells.itemsize}") if is_letters else cells
    which, distinct = pd.factorize(keys, use_na_sentinel=False)
    distinct = (distinct.view(cells.dtype) if is_letters else distinct).astype(object)
    distinct[pd.isna(distinct)] = ""
    texts = [one.decode() if isinstance(one, bytes) else as_typed(one) for one in distinct]

    def fault(at: int, cause: str, advice: str) -> Exception:
        row, column = divmod(at, calls.shape[1])
        place = f"row {row}, column {column} of P"
        return InputError(f"{place} holds {texts[which[at]]!r}, {cause}", advice)

    coder = AlleleCoder()
    with offering(otherwise=_ONLY_LOCI):
        return coder.finish(Rows(coder.code(which, texts, fault).reshape(calls.shape), ids))


def profiles_like(data: Rows, query: Data) -> Rows:
    """Take new profiles, with the data's loci and its codes. A flat list may be one profile."""
    width = data.values.shape[1]
    is_flat = isinstance(query, list | tuple | np.ndarray) and np.shape(query[:1]) == (1,)
    are_sequences = is_flat and isinstance(query[0], str | bytes) and len(query[0]) == width
    if isinstance(query, str) or (is_flat and len(query) == width and not are_sequences):
        query = [query]
    rows = in_columns_of(data, _at_loci_of(data, profile_rows(query)), width)
    refuse_other_naming(data.values, rows.values, "the query", "the data")
    if not rows.labels:
        return rows
    code = {label: FIRST_LABEL + at for at, label in enumerate(data.labels or ())}
    known = [code.setdefault(label, FIRST_LABEL + len(code)) for label in rows.labels]
    shared = np.array(known, np.int32).take(rows.values - FIRST_LABEL, mode="clip")
    return replace(rows, values=np.where(rows.values >= FIRST_LABEL, shared, rows.values))


def _at_loci_of(data: Rows, query: Rows) -> Rows:
    """Give a query the data's loci, where both name theirs. One that it lacks is a missing call."""
    if data.columns is None or query.columns is None or data.columns == query.columns:
        return query
    place = {locus_key(str(name)): at for at, name in enumerate(data.columns)}
    places = [place.get(locus_key(str(name)), -1) for name in query.columns]
    if -1 in places or len(set(places)) < len(places):
        return query  # it may be of another scheme, and `in_columns_of` names the loci that differ
    if n_lacking := len(data.columns) - len(places):
        note(f"the query lacks {counted(n_lacking, 'column')} of loci, taken as missing calls")
    values = np.zeros((len(query), len(data.columns)), query.values.dtype)
    values[:, places] = query.values
    return replace(query, values=values, columns=data.columns)
