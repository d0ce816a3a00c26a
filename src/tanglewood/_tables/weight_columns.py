"""The columns of a table of edges, offered as the edges' attributes."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from tanglewood._tables.cells import MISSING, is_number
from tanglewood._tables.edge_weights import DEFAULT_WEIGHT, absent_weight, weight_attribute
from tanglewood._tables.table import InputTable, attribute, sample_text


class Attribute(NamedTuple):
    """Where a table keeps one attribute."""

    column: int
    key: str = ""  # within a column of dicts, as NetworkX writes them


def attributes_of(
    table: InputTable, taken: Collection[int], *, in_all_rows: bool = True
) -> dict[str, Attribute]:
    """Name each column that is not `taken`, by its number if need be, and each key of its dicts."""
    found: dict[str, Attribute] = {}
    for at in range(table.width):
        if at in taken:
            continue
        if table.holds_attributes(at):
            keys = table.attribute_names(at, in_all_rows=in_all_rows)
            found |= {key: Attribute(at, key) for key in keys}
        else:
            found.setdefault(table.names[at] or str(at + 1), Attribute(at))
    return found


def weight_column(table: InputTable, wanted: str, ignored: Collection[int]) -> Attribute | None:
    """Find the weights, before the ends are known. A name that the user gave must be there."""
    if wanted.isdecimal():
        at = table.column(wanted, "weight")
        return Attribute(at, DEFAULT_WEIGHT if table.holds_attributes(at) else "")
    for in_all_rows in (False, True):  # the first rows seldom lack a key that later ones have
        attributes = attributes_of(table, ignored, in_all_rows=in_all_rows)
        if name := weight_attribute(wanted, list(attributes)):
            return attributes[name]
    if wanted != DEFAULT_WEIGHT:
        raise absent_weight(wanted, list(attributes))
    return None


def holds_varying_numbers(tables: Iterable[InputTable], place: Attribute) -> bool:
    """Tell whether an attribute holds numbers that differ, reading only as far as that takes."""
    seen: set[float] = set()
    for table in tables:
        if place.column >= table.width:
            continue
        if table.is_pipe and place.key:
            return True
        cells = table.distinct_cells(place.column)
        if place.key:
            values = (
                attribute(one.columns[place.column], place.key)
                for one in table.batches([place.column])
            )
            cells = (cell for batch in values for cell in sample_text(batch.unique()))
        elif table.holds_text(place.column) or table.holds_vectors(place.column):
            return False
        for cell in cells:
            if is_number(cell) and cell.count(",") + cell.count(".") < 2:
                seen.add(float(cell.replace(",", ".").replace("\u2212", "-")))
            elif cell not in MISSING and not seen:
                return False
            if len(seen) > 1:
                return True
        if table.is_pipe and seen:
            return True  # its later rows cannot be looked at again, and may differ
    return False
