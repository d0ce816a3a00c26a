"""Whether a row is a title, a header or data. Tables, matrices and side tables all ask here.

A row is a header only on positive evidence. Where it could as well be data, the answer is None, and
the caller stops or lets the items decide.
"""

import itertools
import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from tanglewood._runtime.messages import InputError
from tanglewood._tables.cells import is_number, is_whole, is_word, numbers_the_rows
from tanglewood._tables.column_names import are_end_names, folded, has_role, side_pairs, stem_of
from tanglewood._tables.input_files import Source
from tanglewood._tables.lines import SPACE, is_comment, trimmed

Cells = list[str]  # of one row

MOST_TITLES = 8  # rows
ADD_A_HEADER = "add a header that starts with id"

_MOST_HEADERS = 4  # rows
_FEW_COLUMNS = 4  # in so few, 0, 1, 2, 3 could as well be a point
_JOINING_WORDS = frozenset(["of", "the", "and", "for", "with", "between", "per", "in", "on", "by"])
_IN_BRACKETS = re.compile(r"\(.*\)|\[.*\]")
_TYPE_NAME = re.compile(
    r"-*|units?|ids?|identifier|name|label|text|str(ing)?|char(acter)?|int(eger)?|float|double"
    r"|number|numeric|count|categor(y|ical)|code|node|vertex|allele|<\w+>",
    re.IGNORECASE,
)


class Expected(NamedTuple):
    """What a reader knows of a table before it looks."""

    names: Collection[str] = ()  # that the user gave for its columns; any of them shows the header
    is_value: Callable[[str], bool] = is_number  # tells a cell of data from a name
    holds_points: bool = False
    is_side_table: bool = False  # which takes no options, and whose items can settle a doubt


def could_be_title(cells: Cells) -> bool:
    """Tell whether a row is more words than numbers."""
    filled = [cell for cell in cells if cell]
    return any(map(is_word, filled)) and 2 * sum(map(is_number, filled)) < len(filled)


def is_sentence(cells: Cells, sep: str) -> bool:
    """Tell a title that spaces have split into cells, such as ``Distances in km``."""
    words = [word.casefold() for word in cells[1:-1]]
    return sep == SPACE and could_be_title(cells) and not _JOINING_WORDS.isdisjoint(words)


def is_title_above_data(cells: Cells, sep: str) -> bool:
    """Judge a row of the wrong width with no header below it. It may be a damaged row of data."""
    if sep == SPACE:
        return could_be_title(cells)
    return len(trimmed(cells)) == 1 and " " in cells[0]


def is_title_above_matrix(cells: Cells, sep: str, below: list[Cells], states_size: bool) -> bool:
    """Judge the same above a matrix, whose shape can show that a lone word is no item.

    `below` are the rows from the matrix's first on, which may be one that `states_size`.
    """
    if not could_be_title(cells):
        return False
    if sum(map(bool, cells)) == 1 or is_sentence(cells, sep) or states_size:
        return True
    # Several words right above the values may be a header, which damage has left without its fit.
    names_the_rows = [row[0] for row in below[:2]] == cells[1:3]
    return not (names_the_rows or any(map(is_number, below[0][:2])))


def are_item_names(cells: Cells, sep: str) -> bool:
    """Tell whether a row that nothing else confirms can name a matrix's items.

    Those are all written alike, whereas a title that spaces have split has one capital.
    """
    first, others = cells[0], cells[1:]
    has_one_capital = first.istitle() and any(word.isalpha() and word.islower() for word in others)
    return not (is_sentence(cells, sep) or (sep == SPACE and has_one_capital))


def is_plain_header(cells: Cells) -> bool:
    """Tell a header that needs no look at the rows below: ``id, ...`` or ``source, target``."""
    return folded(cells[0]) == "id" or (len(cells) > 1 and are_end_names(*cells[:2]))


def is_header_without_corner(names: Cells, first_row: Cells) -> bool:
    """Tell R's header, which has no cell above the row names."""
    is_one_short = len(names) == len(first_row) - 1 > 1 and all(names)
    is_like_a_row = any(map(is_word, names)) == any(map(is_word, first_row[1:]))
    return is_one_short and not is_like_a_row and not any(map(is_number, names))


def form_of(cell: str) -> str:
    """Give ``a-9`` for ``rec-12``. The ids of one table tend to have few forms."""
    return re.sub(r"[^\W\d_]+", "a", stem_of(cell))


def has_header(source: Source, expected: Expected, rows: list[Cells]) -> bool | None:
    """Tell whether the first of some equally long rows holds names. None means that it could."""
    first = rows[0]
    below = [row for row in rows[1:] if sorted(row) != sorted(first)]  # a header may be repeated
    columns = list(zip(*below, strict=True)) or [() for _ in first]
    if _is_header_by_name(first, expected.names):
        return True
    if has_role(first[0], "id") and not any(has_role(cell, "id") for cell in columns[0]):
        return True
    if not first[0] and all(columns[0]):  # the corner above an index
        return True
    if _is_default_header_of_pandas(first, below):
        return True if len(first) > _FEW_COLUMNS else None

    is_value = expected.is_value
    above_values = [
        cell for cell, column in zip(first, columns, strict=True) if _are_mostly(is_value, column)
    ]
    n_words = sum(is_word(cell) and not is_value(cell) for cell in above_values)
    recurs = _has_an_end_that_recurs(source, rows, below)
    # Two words above numbers may be an edge in a graph whose other vertices are numbered.
    if 10 * n_words >= 9 * len(above_values) > 0 and not (n_words == 2 and recurs):
        return True
    if n_words:
        return False if recurs or 10 * n_words <= len(above_values) else None

    n_again = sum(cell in column for cell, column in zip(first, columns, strict=True))
    if recurs or any(map(is_value, filter(None, first))) or 2 * n_again >= len(first):
        return False
    if not below and len(first) < 3 and source.keys is None:  # it could be the only edge, or id
        return all(has_role(cell, "coordinate", "id", "end") for cell in first) or None
    return _is_header_by_form(first, columns)


def _is_header_by_name(cells: Cells, wanted: Collection[str]) -> bool:
    names = {folded(name) for name in wanted if not name.isdecimal()}
    return is_plain_header(cells) or not names.isdisjoint(map(folded, cells))


def _is_default_header_of_pandas(first: Cells, below: list[Cells]) -> bool:
    """Tell 0, 1, ... above rows that are not whole numbers; in a narrow table, their first two."""
    if len(first) < 2 or first != list(map(str, range(len(first)))):
        return False
    n_judged = 2 if len(first) <= _FEW_COLUMNS else len(first)
    return not all(is_whole(cell) for row in below for cell in row[:n_judged])


def _are_mostly(is_value: Callable[[str], bool], cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return 2 * sum(map(is_value, filled)) > len(filled)


def _has_an_end_that_recurs(source: Source, rows: list[Cells], below: list[Cells]) -> bool:
    """Tell whether one of the first two cells recurs, as a vertex does and a name does not."""
    first, n_copies = rows[0], len(rows) - len(below)
    if first[::-1] in rows[1:]:
        return True
    return any(
        any(cell in row[:2] for row in below) or _count_in_head(source, cell) > n_copies
        for cell in filter(None, first[:2])
    )


def _count_in_head(source: Source, cell: str) -> int:
    """Count a cell in the first lines, which reach much further than the sample."""
    lines = itertools.filterfalse(is_comment, source.head if source.kind == "text" else ())
    return len(re.findall(rf"(?<![^\s,;|]){re.escape(cell)}(?![^\s,;|])", "".join(lines)))


def _has_known_names(cells: Cells) -> bool:
    has_roles = any(has_role(cell, "end", "id", "score") for cell in cells)
    return has_roles or any(side_pairs(cells).values())


def _is_header_by_form(first: Cells, columns: list[tuple[str, ...]]) -> bool | None:
    """Judge a first row of words, above other words, by how the ids are written."""
    corner, forms = first[0], set(map(form_of, columns[0]))
    has_digits = stem_of(corner) != corner
    if has_digits and any(stem_of(corner) in map(stem_of, column) for column in columns[:2]):
        return False  # one of a series, as n1 above n3
    if not forms or _has_known_names(first):
        return True
    is_alike = form_of(corner) in forms or {len(corner)} == set(map(len, columns[0]))
    if is_alike and re.search(r"\d.*\d", corner):
        return False
    if not has_digits and all("9" in form for form in forms):
        return True
    return None


def last_header_row(
    source: Source, expected: Expected, sep: str, rows: list[Cells], is_header: bool | None
) -> int:
    """Find a row below the first that is no data either, with no data above it; or give 0.

    `is_header` is what the first row was taken for.
    """
    for at in range(min(_MOST_HEADERS, len(rows) - 2), 0, -1):
        row, below = rows[at], rows[at + 1 :]
        forms = {form_of(one[0]) for one in below}
        above = rows[1:at] if is_header else rows[:at]
        if row == rows[0] or any(form_of(one[0]) in forms for one in above):
            continue
        # pandas gives the name of the index a row of its own, below a header of several rows.
        names_index = is_word(row[0]) and not any(row[1:]) and form_of(row[0]) not in forms
        candidates = [row, rows[at - 1]] if at > 1 and names_index else [row]
        if any(_gives_names_or_units(source, expected, one, below) for one in candidates):
            return at
    if len(rows) > 2 and _could_be_title_above_header(source, expected, sep, rows, is_header):
        return 1
    return 0


def _gives_names_or_units(
    source: Source, expected: Expected, row: Cells, below: list[Cells]
) -> bool:
    """Tell a row such as ``(id), (km)``, ``text, float`` or ``side, left, right``."""
    if any(map(is_number, row)):
        return False
    columns = list(zip(*below, strict=True))
    if _IN_BRACKETS.fullmatch(row[0]):
        return not any(map(_IN_BRACKETS.fullmatch, columns[0]))
    if any(row[0] in column for column in columns[:2]):
        return False
    if len(row) > 1 and (all(map(_TYPE_NAME.fullmatch, row)) or is_plain_header(row)):
        return True
    numeric = [at for at, column in enumerate(columns) if all(map(is_number, column))]
    if row[0].casefold() in ("-", "unit", "units"):
        return bool(numeric)
    missing = source.reading.spellings or ()
    above_numbers = (row[at] for at in numeric if at and row[at] not in missing)
    words = [cell for cell in above_numbers if is_word(cell) and not expected.is_value(cell)]
    if _TYPE_NAME.fullmatch(row[0]) or form_of(row[0]) not in map(form_of, columns[0]):
        return bool(words)
    # Beside what could be an id, one word is more likely a way to say that a value is missing.
    return len(set(words)) > 1 and len(words) == len(row) - 1


def _could_be_title_above_header(
    source: Source, expected: Expected, sep: str, rows: list[Cells], is_header: bool | None
) -> bool:
    """A title that has a cell for each column passes for a header, and its header for a row."""
    first, second = rows[:2]
    if source.reading.header is not None or not all(map(is_word, second)) or second == first:
        return False
    forms = {form_of(row[0]) for row in rows[2:]}
    if is_header is False and form_of(first[0]) in forms:
        return False
    if form_of(second[0]) in forms and not _has_known_names(second):
        return False
    # Among the words of a sentence, a known name such as "sample" proves little.
    is_known = sep != SPACE and _has_known_names(first)
    if is_known or _is_header_by_name(first, expected.names) or side_pairs(first):
        return False
    return has_header(source, expected, rows[1:]) is True


def second_header_advice(
    source: Source, expected: Expected, rows: list[Cells], at: int, line: int
) -> str:
    """Say how to read a table from `rows[at]`, which is on that `line` of the file."""
    if expected.is_side_table:
        return "keep one row of names, and start it with id"
    edit = "delete it, or move it down if it is data"
    skipped = {folded(cell) for row in rows[:at] for cell in row} - set(map(folded, rows[at]))
    if not skipped.isdisjoint(map(folded, expected.names)):
        return edit
    options = f"{{skip:{line - 1}}}"
    if not has_header(source, expected, rows[at:]):
        options += " {header:True}"
    is_counted = numbers_the_rows([row[0] for row in rows[at + 1 :]])
    if expected.holds_points and (is_counted or any(has_role(row[0], "id") for row in rows[:at])):
        options += ' {id:"1"}'
    return f"give {options} to take it as the header, or {edit}"


def is_header_among_items(
    name: str, heading: str, ids: list[str], is_header: bool | None, is_item: Callable[[str], bool]
) -> bool:
    """Settle the first row of a side table, now that the items are known.

    `heading` and `ids` are its column of ids, as read under `is_header`.
    """
    if is_header is None:
        return not is_item(ids[0])
    could_be_id = is_word(heading) and not has_role(heading, "id") and heading not in ids
    if is_header and could_be_id and is_item(heading):
        cause = f"its first row looks like column names, but {heading!r} is an item"
        raise InputError(f"{name}: {cause}", ADD_A_HEADER)
    return is_header
