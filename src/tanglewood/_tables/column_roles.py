"""Which columns hold the ids, the coordinates, the loci and the ends. In doubt, stop."""

import re
from collections.abc import Callable, Collection
from typing import Any as IdList

import numpy as np

from tanglewood._ids.id_types import id_column
from tanglewood._ids.numbering import Numbering
from tanglewood._runtime.messages import InputError, note
from tanglewood._tables.cells import is_whole, is_word, numbers_the_rows
from tanglewood._tables.column_names import folded, has_role, side_pairs, stem_of
from tanglewood._tables.table import Columns, InputTable

_ROWS_JUDGED = 10
_FEW_VALUES = 4
NAMED_CALL = re.compile(r"[\w.-]+\((.+)\)")  # as mlst writes one: adk(7)
_NAME_THE_ENDS = "name the ends with {columns}"


def id_column_of(
    table: InputTable,
    given: str | int | None,
    taken: Collection[int],
    holds_names: Callable[[int], bool],
) -> int | None:
    """Find the column of the rows' ids: as `given`, or else by its name, place or cells."""
    if given is not None:
        return table.column(given, "id")
    if not (free := [at for at in range(table.width) if at not in taken]):
        return None
    named = [at for at in free if _is_named_as_ids(table, at, holds_names)]
    if exact := [at for at in table.named("id") if at in free]:
        return exact[0]
    if table.n_index > 1 and 1 not in taken:
        levels = table.listing(range(table.n_index))
        raise table.error(f"its index has the levels {levels}", "name the ids with {id}")
    is_index = bool(table.n_index) or (table.has_header and not table.names[0])
    is_counter = is_index and not table.names[0] and all(map(is_whole, table.cells(0)))
    is_shared = len(set(first := table.cells(0))) < len(first) and not is_index
    sure = [at for at in named if has_role(table.names[at], "sure_id")]
    if is_shared and len(sure) == 1:  # as a family's name stands before its members' in PLINK
        return sure[0]
    if 0 in named or (0 in free and is_index and not is_counter):
        return 0
    later = [at for at in named if holds_names(at) or folded(table.names[at]).endswith("id")]
    if 0 in free and not is_counter and holds_names(0):
        return 0
    return later[0] if len(later) == 1 else 0 if 0 in free and is_index else None


def _is_named_as_ids(table: InputTable, column: int, holds_names: Callable[[int], bool]) -> bool:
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
    numbering = Numbering()
    try:
        numbers = numbering.add(id_column(ids, "ids"))
    except ValueError:
        return  # the builder says what is wrong with them
    if len(numbering) == numbers.size:
        return
    twice = numbering.values().item(numbers[np.argmax(numbers != np.arange(numbers.size))])
    leaving = table.option("ignore", [*ignored, column])
    advice = f"if it holds labels, give {leaving}, and name any column of ids with {{id}}"
    others = (at for at in range(table.width) if at != column and at not in ignored)
    if (other := next((at for at in others if _could_be_ids(table, at)), None)) is not None:
        advice = f"if it holds labels, give {leaving} {table.option('id', [other])}"
    cause = f"{table.label(column)} would hold the ids, but {twice!r} is given twice"
    raise table.error(cause, advice + "; or else give each item its own id")


def _could_be_ids(table: InputTable, column: int) -> bool:
    cells = table.cells(column)
    if len(set(cells)) < len(cells):
        return False
    if table.holds_text(column) or has_role(table.names[column], "sure_id"):
        return True
    return numbers_the_rows(cells) and not has_role(table.names[column], "coordinate")


def _beside_ids(table: InputTable, taken: Collection[int | None]) -> list[int]:
    """List the columns that are left, without an index or unnamed row numbers."""
    first = max(table.n_index, table.has_header and not table.names[0])
    return [at for at in range(first, table.width) if at not in taken]


def refuse_matrix(table: InputTable) -> None:
    """Stop at a table whose rows are named like its columns."""
    names = table.names[1:] if table.has_header else []
    rows = table.cells(0)[: len(names)] if len(names) > 1 else []
    is_counting = rows == list(map(str, range(len(rows)))) and not table.is_file
    if len(rows) > 1 and rows == names[: len(rows)] and not is_counting:
        cause = "it is a square matrix, with rows named like its columns"
        raise table.error(cause, "use {from_matrix}")


def globe_columns(names: list[str]) -> list[int]:
    """Find the one latitude and the one longitude, or neither."""
    north, east = (
        [at for at, name in enumerate(names) if has_role(name, role)]
        for role in ("latitude", "longitude")
    )
    return north + east if len(north) == len(east) == 1 else []


def coordinate_columns(table: InputTable, id_at: int | None, ignored: list[int]) -> list[int]:
    """Take all other columns, unless some may be no coordinates. Then name them all at once."""
    refuse_matrix(table)
    names = [at for at in table.with_role("id") if table.holds_text(at)]
    rest = _beside_ids(table, [id_at, *ignored, *names])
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
    if id_at is None and (ids := [at for at in labels if has_role(table.names[at], "id")]):
        advice += f", or the ids with {table.option('id', ids[:1])}"
    them = "it" if len(odd) == 1 else "them"
    raise table.error(f"{', '.join(doubts)}; leaving {them} out leaves {left}", advice)


def _is_named_as_no_quantity(table: InputTable, column: int) -> bool:
    if has_role(name := table.names[column], "sure_id", "label"):
        return True
    return has_role(name, "id") and not table.holds_fractions(column)


def locus_columns(table: InputTable, id_at: int | None, ignored: list[int]) -> list[int]:
    """Take all other columns but those known to be no loci, unless some may be either."""
    refuse_matrix(table)
    rest = _beside_ids(table, [id_at, *ignored])
    if not table.has_header and table.is_file:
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
    if len(loci) < _FEW_VALUES or 4 * sum(is_tagged) <= 3 * len(loci):
        return []
    n_before, n_after = is_tagged.index(True), is_tagged[::-1].index(True)
    odd = []
    for edge in (loci[:n_before], loci[len(loci) - n_after :]):
        if not any(has_role(table.names[at], "locus") for at in edge):
            odd += edge
    return odd


def end_columns(table: InputTable, columns: Columns | None, taken: Collection[int]) -> list[int]:
    """Find the two columns that hold the ends, or the four of two (source, id) ends."""
    if columns is not None:
        if len(ends := table.columns(columns, "columns")) not in (2, 4):
            raise InputError("takes A,B, or SOURCE_A,ID_A,SOURCE_B,ID_B", option="columns")
        return ends
    pairs = {
        pair: stem for pair, stem in side_pairs(table.names).items() if not set(pair) & set(taken)
    }
    a, b = ends = _two_ends(table, pairs, taken)
    is_splink = folded(table.names[a]).endswith("_l")
    sources = [pair for pair, stem in pairs.items() if stem == "source_dataset" and is_splink]
    return [sources[0][0], a, sources[0][1], b] if sources and a not in sources[0] else ends


def _two_ends(
    table: InputTable, pairs: dict[tuple[int, int], str], taken: Collection[int]
) -> list[int]:
    if splink := [pair for pair, stem in pairs.items() if stem == "unique_id"]:
        return list(splink[0])
    if table.width < 2:
        cause = "it has one column, but a pair has two ends"
        raise table.error(cause, "name its separator with {sep}")
    is_counted = table.has_header and not table.names[0] and table.width > 2
    start = int(is_counted or (table.n_index and not table.is_file))
    free = [at for at in range(start, table.width) if at not in taken]
    named = [
        pair
        for pair, stem in pairs.items()
        if (not stem or has_role(stem, "id", "end")) and not has_role(stem, "source")
    ]
    sources = {at for pair, stem in pairs.items() if has_role(stem, "source") for at in pair}
    free = [at for at in free if not (named and at in sources)]
    leading, could_be_ids = free[:2], [at for at in free if not _is_measured(table, at, free)]
    usable = [pair for pair in named if set(pair) <= set(could_be_ids)]
    if first := [pair for pair in usable if set(pair) & set(leading)]:
        if len(table.names[first[0][0]]) == 1:  # a and b could as well name a matrix's columns
            _refuse_adjacency(table)
        if has_role(pairs[first[0]], "counter"):
            return _ends_behind_counters(table, first[0], pairs, usable)
        return list(first[0])
    _refuse_adjacency(table)
    if len(leading) == 2 and could_be_ids[:2] == leading:
        choices = [tuple(leading), *named]
    else:
        choices = [*named] or [tuple(could_be_ids)]
    if table.n_index == 1 and not start and table.width > 2:
        cause = f"{table.label(0)} is an index, and may or may not be an end"
        raise table.error(cause, _NAME_THE_ENDS)
    if len(choices) > 1 or len(ends := list(choices[0])) != 2:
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
    counters: tuple[int, int],
    pairs: dict[tuple[int, int], str],
    named: list[tuple[int, int]],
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


def _refuse_adjacency(table: InputTable) -> None:
    """Tell a matrix by its first rows, which may be all that was sampled of a large one."""
    height = len(table.cells(0))
    for start in (0, 1):  # without and with row names
        size = table.width - start
        if size < 3 or not (height == size or _ROWS_JUDGED <= height < size):
            continue
        corner = [tuple(table.cells(start + at)) for at in range(height)]
        is_mirrored = corner == list(zip(*corner, strict=True))
        is_mirrored &= len({row[at] for at, row in enumerate(corner)}) == 1
        is_named = start and table.cells(0) == table.names[1 : height + 1]
        if is_mirrored or is_named or set().union(*corner) <= {"0", "1", "0.0", "1.0"}:
            raise table.error(
                "it looks like an adjacency matrix, but each row must be one pair or edge",
                "use {from_matrix} or, if it is such a list, name the ends with {columns}",
            )


def possible_sources(
    table: InputTable, ends: list[int], taken: Collection[int]
) -> list[tuple[int, int]]:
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


def in_same_order(
    first: InputTable, chosen: list[int], other: InputTable, own: list[int]
) -> list[int]:
    """Line a later file's columns up with the first file's: by name or, without names, by place."""
    wanted, found = [first.names[at] for at in chosen], [other.names[at] for at in own]
    if wanted == found:
        return own
    places = dict(zip(map(folded, found), own, strict=True))
    if len(places) == len(own) == len(chosen) and places.keys() == set(map(folded, wanted)):
        return [places[folded(name)] for name in wanted]
    odd = sorted(set(wanted) ^ set(found), key=lambda name: (not name, name))[:4]
    listed = ", ".join(filter(None, odd)) or "their number"
    cause = f"its columns are not those of {first.name}: {listed}"
    raise other.error(cause, "name those to use with {columns}")
