"""A user's profiles as codes: from a table by its columns' roles, or from an array or sequences."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tanglewood._ids.ids import checked_ids
from tanglewood._runtime.arrays import Array, Items
from tanglewood._runtime.limits import require_items, require_memory
from tanglewood._runtime.messages import InputError, counted, note, offering
from tanglewood._tables.allele_calls import FIRST_LABEL, AlleleCoder, bases, is_call
from tanglewood._tables.cells import as_numpy, as_strings
from tanglewood._tables.column_names import folded, has_role, stem_of
from tanglewood._tables.column_roles import (
    id_column_of,
    in_same_order,
    locus_columns,
    refuse_shared_ids,
)
from tanglewood._tables.rows import Rows, as_rows, in_columns_of, is_frame
from tanglewood._tables.table import Batch, Columns, FrameTable, InputTable, as_typed, joined_ids

_SEQUENCE = re.compile("[ACGTUNRYKMSW?-]{5,}", re.IGNORECASE)
_ONLY_LOCI = "pass only the loci, with 0 for a missing call"


def profiles_in(
    tables: Iterable[InputTable],
    id: str | int | None = None,
    columns: Columns | None = None,
    ignore: Columns | None = None,
    loci: Sequence[str] | None = None,
) -> Rows:
    """Read the ids and the calls of some tables."""
    first, ids, codes = None, [], np.empty((0, 0), np.int32)
    for table in tables:
        chosen, ignored = table.columns(columns, "columns"), table.columns(ignore, "ignore")
        chosen += [table.column(one, "loci") for one in loci or ()]
        id_at = _sample_column(table, id, chosen + ignored)
        chosen = [at for at in dict.fromkeys(chosen) if at not in ignored]
        chosen = chosen or locus_columns(table, id_at, ignored)
        _refuse_other_data(table, chosen)
        if first is None:
            first, first_chosen, first_id, coder = table, chosen, id_at, AlleleCoder(table.missing)
        elif (id_at is None) != (first_id is None):
            raise table.error(f"either it or {first.name} lacks ids", "name them with {id}")
        chosen = in_same_order(first, first_chosen, table, chosen)
        if isinstance(table, FrameTable):
            ids = [] if id_at is None else [table.native(id_at)]
            if (plain := _plain_codes(table, chosen)) is not None:
                return Rows(plain, next(iter(ids), None), [table.names[at] for at in chosen], ())
        for batch in table.batches(chosen if id_at is None else [id_at, *chosen]):
            own = [] if id_at is None else [table.ids_in(batch, id_at)]
            ids += own if table.is_file else []
            # Growing in place never holds the table twice, as joining blocks at the end would.
            codes.resize((len(codes) + batch.size, len(chosen)), refcheck=False)
            codes[len(codes) - batch.size :] = _coded(table, batch, chosen, own, coder)
        if ids:
            table.refuse_total(ids[-1])
    assert first is not None
    if not len(codes) and first.is_file:
        raise first.error("it holds no sample", "give {header:False} if its only row is one")
    names = [first.names[at] for at in first_chosen] if first.has_header else None
    rows = coder.finish(Rows(codes, joined_ids(ids) if ids else None, names))
    if first_id is not None and id is None and not has_role(first.names[first_id], "id"):
        refuse_shared_ids(first, first_id, rows.ids, first.columns(ignore, "ignore"))
    if first.is_file:
        seen = ", ".join(f"{n:,} {call or 'empty'!r}" for call, n in coder.missing.most_common(20))
        size = f"{counted(len(codes), 'sample')} at {codes.shape[1]:,} loci"
        note(f"read {first.name}: {size}; missing calls: {seen or 'none'}")
    return rows


def _sample_column(table: InputTable, given: str | int | None, taken: list[int]) -> int | None:
    def holds_names(at: int) -> bool:
        if at == 0 and has_role(name := table.names[0], "id"):
            return table.is_file or folded(name) == "st" or table.holds_text(0)
        cells, beside = table.cells(at), table.cells(min(at + 1, table.width - 1))
        is_distinct = len(set(cells)) == len(cells) and not any(map(is_call, cells))
        return is_distinct and (table.is_file or all(map(is_call, beside)))

    if (found := id_column_of(table, given, taken, holds_names)) is not None or not table.is_file:
        return found
    stems = set(map(stem_of, table.names[:2]))
    return None if 0 in taken or (len(stems) == 1 and "9" in stems.pop()) else 0


def _refuse_other_data(table: InputTable, loci: list[int]) -> None:
    """Dates and whole sequences would pass for the names of alleles."""
    if not loci and (table.is_file or (table.width and table.cells(0))):
        cause = "it has no column of alleles beside the ids"
        raise table.error(cause, "name its separator with {sep}")
    if typed := [
        at for at in loci if re.match("time|date|duration|.*list|struct", table.stored_type(at))
    ]:
        cause = ", ".join(f"{table.label(at)} has the type {table.stored_type(at)}" for at in typed)
        raise table.error(cause, "leave such columns out with {ignore}")
    below = (table.cells(at)[table.is_file :] for at in loci)  # PHYLIP's first line holds counts
    if loci and all(cells and all(map(_SEQUENCE.fullmatch, cells)) for cells in below):
        advice = "save the alignment as FASTA" if table.is_file else "pass that column, not a table"
        raise table.error("it holds sequences, not allele calls", advice)


def _plain_codes(table: FrameTable, loci: list[int]) -> Array | None:
    """Take a frame of integers as it is."""
    if not loci:
        return np.empty((0, 1), np.int32)
    if all(re.fullmatch(r"int\d+|uint(8|16|32)", table.stored_type(at)) for at in loci):
        values = as_rows(table.select(loci), table.name).values
        return values if _are_codes(values) else None
    return None


def _are_codes(values: Array) -> bool:
    return values.dtype.kind in "iu" and int(values.max(initial=0)) < FIRST_LABEL


def _coded(
    table: InputTable, batch: Batch, loci: list[int], ids: list[Any], coder: AlleleCoder
) -> Items:
    import pyarrow as pa

    def fault(at: int, cause: str, advice: str) -> Exception:
        return table.fault(batch, loci[at // batch.size], ids)(at % batch.size, cause, advice)

    cells = pa.concat_arrays([as_strings(batch.columns[at]) for at in loci]).dictionary_encode()
    codes = coder.code(as_numpy(cells.indices), cells.dictionary.to_pylist(), fault)
    return codes.reshape(len(loci), -1).T


def profile_rows(data: Any) -> Rows:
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
            return Rows(data, ids, None, ()) if _are_codes(data) else _coded_array(data, ids)
        if data.ndim != 1 or not (data.size == 0 or isinstance(data[0], str | bytes)):
            raise ValueError("P must have a row for each sample and a column for each locus")
    codes = bases(list(data), checked_ids(ids, len(data))) if len(data) else np.empty((0, 1), int)
    return Rows(codes, ids, None, ())


def _coded_array(calls: Array, ids: Any) -> Rows:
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


def profiles_like(data: Rows, query: Any) -> Rows:
    """Take new profiles, with the data's loci and its codes. A flat list may be one profile."""
    width = data.values.shape[1]
    is_flat = isinstance(query, list | tuple | np.ndarray) and np.shape(query[:1]) == (1,)
    are_sequences = is_flat and isinstance(query[0], str | bytes) and len(query[0]) == width
    if isinstance(query, str) or (is_flat and len(query) == width and not are_sequences):
        query = [query]
    rows = in_columns_of(data, profile_rows(query), width)
    if not rows.labels:
        return rows
    code = {label: FIRST_LABEL + at for at, label in enumerate(data.labels or ())}
    known = [code.setdefault(label, FIRST_LABEL + len(code)) for label in rows.labels]
    shared = np.array(known, np.int32).take(rows.values - FIRST_LABEL, mode="clip")
    return replace(rows, values=np.where(rows.values >= FIRST_LABEL, shared, rows.values))
