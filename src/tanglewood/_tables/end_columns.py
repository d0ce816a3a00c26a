"""Which columns hold the two ends of a pair or an edge. In doubt, stop."""

from collections.abc import Collection

from tanglewood._runtime.messages import InputError
from tanglewood._tables.cells import is_word
from tanglewood._tables.column_names import folded, has_role, side_pairs
from tanglewood._tables.matrix_likeness import refuse_adjacency
from tanglewood._tables.table import Columns, InputTable

Sides = tuple[int, int]  # two columns that say the same thing, of one end and of the other

_FEW_VALUES = 4  # a column with no more may name sources
_NAME_THE_ENDS = "name the ends with {columns}"


def end_columns(table: InputTable, columns: Columns | None, taken: Collection[int]) -> list[int]:
    """Find the two columns that hold the ends, or the four of two (source, id) ends."""
    if columns is not None:
        if len(ends := table.columns(columns, "columns")) not in (2, 4):
            raise InputError("takes A,B, or SOURCE_A,ID_A,SOURCE_B,ID_B", option="columns")
        return ends
    pairs = {
        pair: stem for pair, stem in side_pairs(table.names).items() if set(pair).isdisjoint(taken)
    }
    a, b = _two_ends(table, pairs, taken)
    if folded(table.names[a]).endswith("_l"):  # as Splink names them
        for pair, stem in pairs.items():
            if stem == "source_dataset" and a not in pair:
                return [pair[0], a, pair[1], b]
    return [a, b]


def _two_ends(table: InputTable, pairs: dict[Sides, str], taken: Collection[int]) -> list[int]:
    """Go by names if one of the first two columns has such a name; else by place."""
    if splink := [pair for pair, stem in pairs.items() if stem == "unique_id"]:
        return list(splink[0])
    if table.width < 2:
        cause = "it has one column, but a pair has two ends"
        raise table.error(cause, "name its separator with {sep}")
    named = [pair for pair, stem in pairs.items() if _is_stem_of_ends(stem)]
    free = [at for at in range(_n_columns_before_ends(table), table.width) if at not in taken]
    if named:
        sources = {at for pair, stem in pairs.items() if has_role(stem, "source") for at in pair}
        free = [at for at in free if at not in sources]
    could_be_ids = [at for at in free if not _is_measured(table, at, free)]
    usable = [pair for pair in named if set(pair) <= set(could_be_ids)]
    leading = next((pair for pair in usable if set(pair) & set(free[:2])), None)
    if leading is None:
        refuse_adjacency(table)
        return _ends_by_place(table, free, could_be_ids, named)
    if len(table.names[leading[0]]) == 1:  # a and b could as well name a matrix's columns
        refuse_adjacency(table)
    if has_role(pairs[leading], "counter"):
        return _ends_behind_counters(table, leading, pairs, usable)
    return list(leading)


def _is_stem_of_ends(stem: str) -> bool:
    """Judge what two names share: nothing for source and target, and ``id`` for id1 and id2."""
    return (not stem or has_role(stem, "id", "end")) and not has_role(stem, "source")


def _n_columns_before_ends(table: InputTable) -> int:
    """Pass over a frame's index, and over unnamed row numbers."""
    is_counted = table.has_header and not table.names[0] and table.width > 2
    return 1 if is_counted or (table.n_index and not table.is_file) else 0


def _ends_by_place(
    table: InputTable, free: list[int], could_be_ids: list[int], named: list[Sides]
) -> list[int]:
    """Take the first two free columns, or else the only others that could be the ends."""
    if table.n_index == 1 and not _n_columns_before_ends(table) and table.width > 2:
        cause = f"{table.label(0)} is an index, and may or may not be an end"
        raise table.error(cause, _NAME_THE_ENDS)
    leading, choices = free[:2], [list(pair) for pair in named]
    if len(leading) == 2 and could_be_ids[:2] == leading:
        choices.insert(0, leading)
    ends, *others = choices or [could_be_ids]
    if others or len(ends) != 2:
        cause = f"it is unclear which of {table.listing(free)} are the ends"
        raise table.error(cause, _NAME_THE_ENDS)
    if ends == leading and len(free) > 2:  # as in SIF, whose second column is the kind of edge
        one, other, third = (set(table.cells(at)) for at in free[:3])
        if one.isdisjoint(other) and any(map(is_word, third & (one | other))):
            raise table.error(
                f"the ends would be {table.listing(ends)}, which share no id, while "
                f"{table.label(free[2])} shares ids with one",
                _NAME_THE_ENDS,
            )
    return ends


def _ends_behind_counters(
    table: InputTable,
    counters: Sides,
    pairs: dict[Sides, str],
    named: list[Sides],
) -> list[int]:
    """Prefer the items' own ids to their places in a list, which differ from file to file."""
    others = [pair for pair, stem in pairs.items() if not has_role(stem, "counter", "source")]
    if ids := [pair for pair in others if pair in named]:
        return list(ids[0])
    if texts := [pair for pair in others if table.holds_text(pair[0])]:
        cause = f"the ends could be {table.listing(counters)} or {table.listing(texts[0])}"
        choices = (table.option("columns", pair) for pair in (texts[0], counters))
        raise table.error(cause, "give " + " or ".join(choices))
    return list(counters)


def _is_measured(table: InputTable, column: int, free: list[int]) -> bool:
    """Tell whether a column holds scores, or fractions that no column beside it names again."""
    if has_role(table.names[column], "score"):
        return True
    beside = (table.cells(at) for at in free[:2] if at != column)
    return table.holds_fractions(column) and all(map(set(table.cells(column)).isdisjoint, beside))


def possible_sources(table: InputTable, ends: list[int], taken: Collection[int]) -> list[Sides]:
    """Find the pairs of columns that may be the other halves of two-part ids."""
    found = []
    for pair, stem in side_pairs(table.names).items() if len(ends) == 2 else ():
        if set(pair) & {*ends, *taken} or not stem or any(map(table.holds_fractions, pair)):
            continue
        if has_role(stem, "counter"):
            continue
        is_few = len({*table.cells(pair[0]), *table.cells(pair[1])}) <= _FEW_VALUES
        is_category = is_few and table.holds_text(pair[0])
        if has_role(stem, "source") or pair[0] < max(ends) or is_category:
            found.append(pair if ends[0] < ends[1] else pair[::-1])
    return found
