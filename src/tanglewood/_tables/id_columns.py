"""Which column holds the ids. Points, profiles and the tables beside them all ask here."""

from collections.abc import Callable, Collection

from tanglewood._ids.id_types import IdList, id_column
from tanglewood._ids.ids import first_repeat
from tanglewood._ids.numbering import Numbering
from tanglewood._tables.cells import is_whole, numbers_the_rows
from tanglewood._tables.column_names import folded, has_role
from tanglewood._tables.table import InputTable

SPLINKS_CLUSTER = "cluster_id"

HoldsNames = Callable[[int], bool]  # tells whether a column's cells are names, and not data


def find_id_column(
    table: InputTable, given: str | int | None, taken: Collection[int], holds_names: HoldsNames
) -> int | None:
    """Find the ids: as `given`, or else by their column's name, place or cells.

    `taken` are the columns that have another role.
    """
    if given is not None:
        return table.column(given, "id")
    free = [at for at in range(table.width) if at not in taken]
    if not free:
        return None
    if exact := [at for at in table.named("id") if at in free]:
        return exact[0]
    if table.n_index > 1 and 1 in free:
        levels = table.listing(range(table.n_index))
        raise table.error(f"its index has the levels {levels}", "name the ids with {id}")

    named = [at for at in free if _is_named_as_ids(table, at, holds_names)]
    sure = [at for at in named if has_role(table.names[at], "sure_id")]
    first, is_index = table.cells(0), table.n_row_names > 0
    if not is_index and len(set(first)) < len(first) and len(sure) == 1:
        return sure[0]  # as a family's name stands before its members' in PLINK
    may_count_rows = is_index and not table.names[0] and all(map(is_whole, first))
    if 0 in free and not may_count_rows and (is_index or 0 in named or holds_names(0)):
        return 0
    later = [at for at in named if holds_names(at) or folded(table.names[at]).endswith("id")]
    if len(later) == 1:
        return later[0]
    return 0 if 0 in free and is_index else None


def usual_key(table: InputTable) -> int:
    """Find a side table's ids. It has no data to tell them from, so only their place is open.

    They are in a column named id, or else in the first after any row numbers that stand before ids.
    Splink's table of clusters has them after its first column, which holds a member's id.
    """
    name = folded(table.names[0])
    if not table.named("id") and (members := _members_beside_clusters(table)):
        return members[0]
    is_counter = has_role(name, "counter") or name in ("", "unnamed_0")
    places = [0]
    if is_counter and table.n_index < 2 and all(map(is_whole, table.cells(0))):
        places = [1] if name else [0, 1]
    taken = set(range(table.width)) - {*places, *table.named("id")}
    return find_id_column(table, None, taken, lambda _: True) or 0


def _members_beside_clusters(table: InputTable) -> list[int]:
    """Find Splink's ids: as unique_id, or under a user's own name such as person_id."""
    clusters = table.named(SPLINKS_CLUSTER)
    is_after_row_numbers = clusters == [1] and folded(table.names[0]) in ("", "unnamed_0")
    if clusters != [0] and not is_after_row_numbers:
        return []
    later = range(clusters[0] + 1, table.width)
    following = [at for at in later if at not in table.named("source_dataset")][:1]
    return table.named("unique_id") or [
        at
        for at in following
        if has_role(table.names[at], "sure_id") and folded(table.names[at]).endswith("id")
    ]


def _is_named_as_ids(table: InputTable, column: int, holds_names: HoldsNames) -> bool:
    """Text is taken on a hint. Numbers need a name that no quantity has."""
    name = table.names[column]
    if not has_role(name, "id") or table.holds_fractions(column):
        return False
    if column and has_role(name, "label"):  # as cluster_id, which many rows share
        return False
    return has_role(name, "sure_id") or table.holds_text(column) or holds_names(column)


def refuse_shared_ids(table: InputTable, column: int, ids: IdList, ignored: list[int]) -> None:
    """Stop where a column was taken for the ids by its looks, and turns out to repeat."""
    name = table.names[column]
    if column < table.n_index or (has_role(name, "sure_id") and folded(name).endswith("id")):
        return  # those are ids for certain, and the builder says if one repeats
    try:
        repeat = first_repeat(Numbering(), id_column(ids, "ids"))
    except ValueError:
        return  # the builder says what is wrong with them
    if repeat is None:
        return
    leaving = table.option("ignore", [*ignored, column])
    advice = f"if it holds labels, give {leaving}, and name any column of ids with {{id}}"
    others = (at for at in range(table.width) if at != column and at not in ignored)
    if (other := next((at for at in others if _could_be_ids(table, at)), None)) is not None:
        advice = f"if it holds labels, give {leaving} {table.option('id', [other])}"
    cause = f"{table.label(column)} would hold the ids, but {repeat.id!r} is given twice"
    raise table.error(cause, advice + "; or else give each item its own id")


def _could_be_ids(table: InputTable, column: int) -> bool:
    cells = table.cells(column)
    if len(set(cells)) < len(cells):
        return False
    if table.holds_text(column) or has_role(table.names[column], "sure_id"):
        return True
    return numbers_the_rows(cells) and not has_role(table.names[column], "coordinate")
