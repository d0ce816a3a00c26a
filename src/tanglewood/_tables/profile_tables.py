"""Tables of allele calls: which columns are the loci, and reading them. In doubt, stop."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from tanglewood._ids.id_types import IdList, joined_ids
from tanglewood._runtime.arrays import Array, Int32s
from tanglewood._runtime.messages import counted, note
from tanglewood._tables.allele_calls import (
    NAMED_CALL,
    AlleleCoder,
    are_codes,
    is_call,
    refuse_other_naming,
)
from tanglewood._tables.cells import as_numpy, as_strings, is_whole
from tanglewood._tables.column_names import folded, has_role, locus_key, stem_of
from tanglewood._tables.frame_tables import FrameTable
from tanglewood._tables.id_columns import find_id_column, refuse_shared_ids
from tanglewood._tables.matrix_likeness import refuse_matrix
from tanglewood._tables.replacing import without_replaced
from tanglewood._tables.rows import Rows, as_rows
from tanglewood._tables.table import Batch, Choices, InputTable, RowColumns, lined_up

_SEQUENCE = re.compile("[ACGTUNRYKMSW?-]{5,}", re.IGNORECASE)
_FEWEST_LOCI = 4  # fewer show no pattern in their names
_NO_CHOICES = Choices()


def profiles_in(
    tables: Iterable[InputTable],
    choices: Choices = _NO_CHOICES,
    loci: Sequence[str] | None = None,
    *,
    replace: bool = False,
    is_query: bool = False,
) -> Rows:
    """Read the ids and the calls of some tables. A query need not have all the `loci`."""
    first, codes, file_ends = None, np.empty((0, 0), np.int32), [0]
    ids: list[IdList] = []
    for table in tables:
        own = _profile_columns(table, choices, _listed_loci(table, loci or (), is_query))
        if first is None:
            first, coder = own, AlleleCoder(table.missing)
        chosen = lined_up(first, own, locus_key)
        id_columns = [] if own.id is None else [own.id]
        if isinstance(table, FrameTable):
            ids = list(map(table.native, id_columns))
            if (plain := _plain_codes(table, chosen)) is not None:
                return Rows(plain, next(iter(ids), None), [table.names[at] for at in chosen], ())
        for batch in table.batches([*id_columns, *chosen]):
            names = [table.ids_in(batch, at) for at in id_columns] if table.is_file else []
            ids += names
            # Growing in place never holds the table twice, as joining blocks at the end would.
            codes.resize((len(codes) + batch.size, len(chosen)), refcheck=False)
            codes[len(codes) - batch.size :] = _coded(table, batch, chosen, names, coder)
        if ids:
            table.refuse_total(ids[-1])
        n_before = file_ends[-1]
        refuse_other_naming(codes[:n_before], codes[n_before:], table.name, first.table.name)
        file_ends.append(len(codes))
    assert first is not None
    rows = without_replaced(Rows(codes, joined_ids(ids) if ids else None), file_ends[1:], replace)
    return _finished(first, choices, coder, rows)


def _finished(first: RowColumns, choices: Choices, coder: AlleleCoder, rows: Rows) -> Rows:
    """Make the checks that need all rows, and say what was read."""
    table = first.table
    if not len(rows) and table.is_file:
        raise table.error("it holds no sample", "give {header:False} if its only row is one")
    names = [table.names[at] for at in first.values] if table.has_header else None
    rows = coder.finish(Rows(rows.values, rows.ids, names))
    if first.id is not None and choices.id is None and not has_role(table.names[first.id], "id"):
        refuse_shared_ids(table, first.id, rows.ids, table.columns(choices.ignore, "ignore"))
    if table.is_file:
        seen = ", ".join(f"{n:,} {call or 'empty'!r}" for call, n in coder.missing.most_common(20))
        size = f"{counted(len(rows), 'sample')} at {rows.values.shape[1]:,} loci"
        note(f"read {table.name}: {size}; missing calls: {seen or 'none'}")
    return rows


def _listed_loci(table: InputTable, loci: Sequence[str], may_lack: bool) -> list[int]:
    """Find loci by their names, with or without a file's suffix."""
    places = {locus_key(name): at for at, name in enumerate(table.names) if name and loci}
    found = []
    for locus in map(str, loci):
        if not table.named(locus) and locus_key(locus) in places:
            found.append(places[locus_key(locus)])
        elif table.named(locus) or not may_lack:
            found.append(table.column(locus, "loci"))
    return found


def _profile_columns(table: InputTable, choices: Choices, loci: list[int]) -> RowColumns:
    chosen = table.columns(choices.columns, "columns")
    ignored = table.columns(choices.ignore, "ignore")
    chosen += loci
    id_at = _sample_column(table, choices.id, chosen + ignored)
    chosen = [at for at in dict.fromkeys(chosen) if at not in ignored]
    chosen = chosen or _locus_columns(table, id_at, ignored)
    _refuse_other_data(table, chosen)
    return RowColumns(table, id_at, chosen)


def _locus_columns(table: InputTable, id_at: int | None, ignored: list[int]) -> list[int]:
    """Take all other columns but those known to be no loci, unless some may be either."""
    refuse_matrix(table)
    rest = table.columns_beside([id_at, *ignored])
    if not table.has_header and table.is_file:
        # mlst writes the scheme and the type before its calls, which name their loci.
        called = [at for at in rest if all(map(NAMED_CALL.fullmatch, table.cells(at)))]
        return called or rest
    others = [at for at in rest if _is_no_locus(table, at)]
    if others:
        note(f"{table.name}: left out, as these columns are not loci: {table.listing(others)}")
    loci = sorted(set(rest) - set(others))
    odd = sorted({*_unlike_numbered_loci(table, loci), *set(table.with_role("id")) & set(loci)})
    if odd:
        raise table.error(
            f"these columns are not named like the loci: {table.listing(odd)}",
            f"give {table.option('ignore', ignored + odd)}, or name the loci with {{columns}} or "
            "{loci}",
        )
    return loci


def _is_no_locus(table: InputTable, column: int) -> bool:
    if has_role(name := table.names[column], "sure_id", "other") or name.startswith("#"):
        return True
    return has_role(name, "id") and not all(map(is_whole, filter(None, table.cells(column))))


def _unlike_numbered_loci(table: InputTable, loci: list[int]) -> list[int]:
    """Most schemes number their loci. A name of another form at either edge is then in doubt."""
    names = [table.names[at] for at in loci]
    tags = {stem_of(name) for name in names if re.search(r"\d\d\d", name)}
    is_tagged = [stem_of(name) in tags for name in names]
    if len(loci) < _FEWEST_LOCI or 4 * sum(is_tagged) <= 3 * len(loci):
        return []
    n_before, n_after = is_tagged.index(True), is_tagged[::-1].index(True)
    odd = []
    for edge in (loci[:n_before], loci[len(loci) - n_after :]):
        if not any(has_role(table.names[at], "locus") for at in edge):
            odd += edge
    return odd


def _sample_column(table: InputTable, given: str | int | None, taken: list[int]) -> int | None:
    def holds_names(at: int) -> bool:
        if at == 0 and has_role(name := table.names[0], "id"):
            return table.is_file or folded(name) == "st" or table.holds_text(0)
        cells, beside = table.cells(at), table.cells(min(at + 1, table.width - 1))
        is_distinct = len(set(cells)) == len(cells) and not any(map(is_call, cells))
        return is_distinct and (table.is_file or all(map(is_call, beside)))

    found = find_id_column(table, given, taken, holds_names)
    if found is not None or not table.is_file or 0 in taken:
        return found
    # A file's first column holds the samples, even as numbers, unless it is named like the next.
    stems = set(map(stem_of, table.names[:2]))
    return None if len(stems) == 1 and "9" in stems.pop() else 0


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
    first_row = 1 if table.is_file else 0  # PHYLIP's first line holds counts
    below = (table.cells(at)[first_row:] for at in loci)
    if loci and all(cells and all(map(_SEQUENCE.fullmatch, cells)) for cells in below):
        advice = "save the alignment as FASTA" if table.is_file else "pass that column, not a table"
        raise table.error("it holds sequences, not allele calls", advice)


def _plain_codes(table: FrameTable, loci: list[int]) -> Array | None:
    """Take a frame of integers as it is."""
    if not loci:
        return np.empty((0, 1), np.int32)
    if all(re.fullmatch(r"int\d+|uint(8|16|32)", table.stored_type(at)) for at in loci):
        values = as_rows(table.select(loci), table.name).values
        return values if are_codes(values) else None
    return None


def _coded(
    table: InputTable, batch: Batch, loci: list[int], ids: list[IdList], coder: AlleleCoder
) -> Int32s:
    import pyarrow as pa

    def fault(at: int, cause: str, advice: str) -> Exception:
        return table.fault(batch, loci[at // batch.size], ids)(at % batch.size, cause, advice)

    cells = pa.concat_arrays([as_strings(batch.columns[at]) for at in loci]).dictionary_encode()
    codes = coder.code(as_numpy(cells.indices), cells.dictionary.to_pylist(), fault)
    return codes.reshape(len(loci), -1).T
