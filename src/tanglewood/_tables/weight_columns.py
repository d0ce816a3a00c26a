"""The columns of a table of edges, offered to `edge_weights` as the edges' attributes."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from tanglewood._tables.cells import MISSING, as_float, is_number, sample_text, text_column
from tanglewood._tables.dict_cells import are_dicts, keys_in, values_under
from tanglewood._tables.edge_weights import DEFAULT_WEIGHT, absent_weight, weight_attribute
from tanglewood._tables.table import InputTable


class ScorePlace(NamedTuple):
    """Where a table keeps one number for each pair."""

    column: int
    key: str = ""  # within a column of dicts


def score_in(table: InputTable, column: int) -> ScorePlace:
    """Take a column as the scores: if it holds dicts, their weights."""
    return ScorePlace(column, DEFAULT_WEIGHT if _holds_dicts(table, column) else "")


def _holds_dicts(table: InputTable, column: int) -> bool:
    may_be_dicts = table.stored_type(column).startswith(("struct", "string", "large_string"))
    return (may_be_dicts or not table.stored_type(column)) and are_dicts(table.cells(column))


def attributes_of(
    table: InputTable, columns: Iterable[int], *, in_all_rows: bool = True
) -> dict[str, ScorePlace]:
    """Name some columns, by their numbers if need be, and each key of those that hold dicts."""
    found: dict[str, ScorePlace] = {}
    for at in columns:
        if _holds_dicts(table, at):
            cells = _distinct_cells(table, ScorePlace(at)) if in_all_rows else table.cells(at)
            found |= {key: ScorePlace(at, key) for key in keys_in(cells)}
        else:
            found.setdefault(table.names[at] or str(at + 1), ScorePlace(at))
    return found


def weight_column(table: InputTable, wanted: str, ignored: Collection[int]) -> ScorePlace | None:
    """Find the weights, before the ends are known. A name that the user gave must be there."""
    if wanted.isdecimal():
        return score_in(table, table.column(wanted, "weight"))
    columns = [at for at in range(table.width) if at not in ignored]
    for in_all_rows in (False, True):  # the first rows seldom lack a key that later ones have
        attributes = attributes_of(table, columns, in_all_rows=in_all_rows)
        if name := weight_attribute(wanted, list(attributes)):
            return attributes[name]
    if wanted != DEFAULT_WEIGHT:
        raise absent_weight(wanted, list(attributes))
    return None


def holds_varying_numbers(tables: Iterable[InputTable], place: ScorePlace) -> bool:
    """Tell whether an attribute holds numbers that differ, reading only as far as that takes."""
    seen: set[float] = set()
    for table in tables:
        if place.column >= table.width:
            continue
        if not place.key and (table.holds_text(place.column) or table.holds_vectors(place.column)):
            return False
        for cell in _distinct_cells(table, place):
            if is_number(cell):
                seen.add(as_float(cell))
            elif cell not in MISSING and not seen:
                return False
            if len(seen) > 1:
                return True
        if table.is_pipe and seen:
            return True  # its later rows cannot be looked at again, and may differ
    return False


def _distinct_cells(table: InputTable, place: ScorePlace) -> Iterator[str]:
    """Yield what a place holds, from the first rows on. A pipe shows only those."""
    column, key = place
    is_struct = table.stored_type(column).startswith("struct")
    if not key:
        yield from table.cells(column)
    elif not is_struct:
        yield from sample_text(values_under(key, text_column(table.cells(column))))
    if table.is_pipe or (is_struct and not key):  # every struct of a column has the same keys
        return
    for batch in table.batches([column]):
        cells = batch.columns[column]
        yield from sample_text((values_under(key, cells) if key else cells).unique())
