"""Tables of points: which columns are the coordinates, and reading them. In doubt, stop."""

from collections.abc import Callable, Iterable

import numpy as np

from tanglewood._engines.metrics.catalogue import ON_SPHERE
from tanglewood._ids.id_types import joined_ids
from tanglewood._runtime.arrays import Array
from tanglewood._runtime.messages import InputError, counted, note
from tanglewood._tables.column_names import has_role
from tanglewood._tables.id_columns import find_id_column, refuse_shared_ids
from tanglewood._tables.matrix_likeness import refuse_matrix
from tanglewood._tables.replacing import without_replaced
from tanglewood._tables.rows import Rows
from tanglewood._tables.table import Choices, InputTable, RowBlock, RowColumns, lined_up

MetricChoice = str | Callable[..., float] | None  # None if none was chosen

_FEWEST_NUMBERED = 10  # fewer consecutive numbers may well be chance
_NO_CHOICES = Choices()


def points_in(
    tables: Iterable[InputTable],
    metric: MetricChoice,
    choices: Choices = _NO_CHOICES,
    replace: bool = False,
) -> Rows:
    """Read the ids and the coordinates of some tables."""
    blocks: list[RowBlock] = []
    first, needs_sphere, file_ends = None, None, []
    for table in tables:
        own, fault = _point_columns(table, metric, choices)
        first, needs_sphere = first or own, needs_sphere or fault
        blocks += table.read([] if own.id is None else [own.id], lined_up(first, own))
        file_ends.append(sum(len(block.numbers) for block in blocks))
        if own.id is not None and blocks:
            table.refuse_total(blocks[-1].ids[0])
    assert first is not None
    ids = None if first.id is None else joined_ids([block.ids[0] for block in blocks])
    rows = without_replaced(Rows(_stacked(first, blocks), ids), file_ends, replace)
    table, values, ids = first.table, rows.values, rows.ids
    if first.id is None and choices.columns is None:
        _refuse_row_numbers(table, first.values, values)
    elif first.id is not None and choices.id is None:
        refuse_shared_ids(table, first.id, ids, table.columns(choices.ignore, "ignore"))
    if table.is_file:
        named = "are positions from 0" if first.id is None else f"from {table.label(first.id)}"
        size, listed = counted(len(values), "point"), table.listing(first.values)
        note(f"read {table.name}: {size}; coordinates from {listed}; ids {named}")
    has_vectors = len(first.values) != values.shape[1]
    names = None if has_vectors else [table.names[at] for at in first.values]
    return Rows(values, ids, names, drops_missing=table.drops_missing, needs_sphere=needs_sphere)


def _stacked(first: RowColumns, blocks: list[RowBlock]) -> Array:
    parts = [block.numbers for block in blocks] or [np.empty((0, len(first.values)))]
    if len({part.shape[1] for part in parts}) > 1:
        raise first.table.error("its lists differ in length")
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _point_columns(
    table: InputTable, metric: MetricChoice, choices: Choices
) -> tuple[RowColumns, InputError | None]:
    """Give the columns their roles. Also gives any fault that only a metric on the globe avoids."""
    chosen = table.columns(choices.columns, "columns")
    ignored = table.columns(choices.ignore, "ignore")
    id_at = find_id_column(table, choices.id, chosen + ignored, table.holds_text)
    if table.width == 1 and not table.n_index:
        id_at = None
    on_globe = globe_columns(table.names)
    if not chosen and metric in ON_SPHERE:
        chosen = on_globe
        if not chosen and table.is_file:
            cause = "it has no single pair of columns named latitude and longitude"
            raise table.error(cause, "name them, in that order, with {columns}")
    try:
        return RowColumns(table, id_at, chosen or _coordinate_columns(table, id_at, ignored)), None
    except InputError as fault:
        if metric is not None or not on_globe:
            raise
        return RowColumns(table, id_at, on_globe), fault  # the builder may yet be given the metric


def globe_columns(names: list[str]) -> list[int]:
    """Find the one latitude and the one longitude, or neither."""
    north, east = (
        [at for at, name in enumerate(names) if has_role(name, role)]
        for role in ("latitude", "longitude")
    )
    return north + east if len(north) == len(east) == 1 else []


def _coordinate_columns(table: InputTable, id_at: int | None, ignored: list[int]) -> list[int]:
    """Take all other columns, unless some may be no coordinates. Then name them all at once."""
    refuse_matrix(table)
    names = [at for at in table.with_role("id") if table.holds_text(at)]
    rest = table.columns_beside([id_at, *ignored, *names])
    texts = [at for at in rest if table.holds_text(at)]
    labels = [at for at in rest if at not in texts and _is_named_as_no_quantity(table, at)]
    if not texts and not labels:
        if not rest:
            raise table.error("it has only ids")
        return rest
    doubts = [f"{table.label(at)} holds text" for at in texts]
    doubts += [f"{table.label(at)} is named like an id or a label" for at in labels]
    odd = sorted(texts + labels)
    left = table.listing([at for at in rest if at not in odd]) or "no coordinates"
    advice = (
        f"give {table.option('ignore', ignored + odd)}, or name the coordinates with {{columns}}"
    )
    if len(odd) == len(rest):  # so that leaving them out is no cure
        advice = 'name the coordinates with {columns}; or for hashes in hex, give {metric:"bits"}'
    if id_at is None and (ids := [at for at in labels if has_role(table.names[at], "id")]):
        advice += f", or the ids with {table.option('id', ids[:1])}"
    them = "it" if len(odd) == 1 else "them"
    raise table.error(f"{', '.join(doubts)}; leaving {them} out leaves {left}", advice)


def _is_named_as_no_quantity(table: InputTable, column: int) -> bool:
    if has_role(name := table.names[column], "sure_id", "label"):
        return True
    return has_role(name, "id") and not table.holds_fractions(column)


def _refuse_row_numbers(table: InputTable, chosen: list[int], values: Array) -> None:
    """Stop at a first coordinate that holds each number of a range once, in any order."""
    is_array = not (table.is_file or table.has_header)  # which is always taken whole
    if is_array or has_role(table.names[chosen[0]], "coordinate") or len(chosen) < 2:
        return
    if len(values) < _FEWEST_NUMBERED or values.dtype == object:
        return
    column = values[:, 0].astype(np.float64)
    if np.ptp(column) == column.size - 1 and (np.diff(np.sort(column)) == 1).all():
        as_ids = table.option("id", chosen[:1])
        advice = f"give {as_ids} if it holds ids, or name all coordinates with {{columns}}"
        raise table.error(f"{table.label(chosen[0])} numbers the rows", advice)
