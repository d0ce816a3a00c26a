"""Where a table starts, its separator, and whether its first row holds names."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Collection
from functools import partial
from operator import itemgetter
from typing import NamedTuple

from tanglewood._runtime.messages import InputError, counted, note, shown
from tanglewood._tables.cells import is_number, is_whole, is_word
from tanglewood._tables.column_names import are_end_names, folded, has_role, stem_of, twins
from tanglewood._tables.column_roles import numbers_the_rows
from tanglewood._tables.input_files import MARKET_BANNER, Source
from tanglewood._tables.lines import (
    BRACKETED,
    BREAK,
    SPACE,
    are_aligned,
    is_comment,
    regular,
    split,
    trimmed,
)
from tanglewood._tables.workbooks import sheet_rows

Row = tuple[int, list[str]]  # its cells, after its index among the source's first lines
IsValue = Callable[[str], bool]

MOST_TITLES = 8  # rows

_MOST_HEADERS = 4  # rows
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 260, 1 << 18
_SEP_HINT = re.compile(r'[ "]*sep=(.)[ "]*\n?')  # a first line that Excel reads
_QUOTED = re.compile(r'"[^"]*"')
_TYPE_NAME = re.compile(
    r"-*|units?|ids?|identifier|name|label|text|str(ing)?|char(acter)?|int(eger)?|float|double"
    r"|number|numeric|count|categor(y|ical)|code|node|vertex|allele|<\w+>",
    re.IGNORECASE,
)
_OTHER_FORMATS = {
    MARKET_BANNER: ("Matrix Market", "use {from_matrix} or {from_network}"),
    r"(CLUSTAL|MUSCLE) .*alignment|# STOCKHOLM": ("an alignment", "save it as FASTA"),
    r"#NEXUS$": ("NEXUS", "export its tree as Newick, or its alignment as FASTA"),
    r"##fileformat=VCF": ("VCF", "export an alignment or a table"),
    r">[^,;\t]*$": ("FASTA", "use {from_profiles}"),
    r'[\[ ]*\{ *("[^"]*" *:.*)?$|<\?xml': ("JSON or XML", "export it as CSV or Parquet"),
}


class Layout(NamedTuple):
    """The shape of a table."""

    sep: str
    n_cells: int  # in a row, with any empty columns at either side
    left: int  # empty columns before it
    names: list[str]
    has_header: bool | None  # None where the first row is taken as data, but could be names
    start: int  # the index of its first line of data
    sample: list[list[str]]
    is_aligned: bool
    has_row_names: bool  # by the word of its format


def sample_lines(source: Source) -> list[str]:
    """Give enough of the first lines to judge a file by."""
    lines, size, is_quoted = [], 0, False
    for line in source.head:
        lines.append(line)
        if line.strip() and not is_comment(line):
            size += max(len(line), _SAMPLE_CHARACTERS // _SAMPLE_LINES)
            is_quoted ^= line.count('"') % 2 == 1
        if size > _SAMPLE_CHARACTERS * (1 + 3 * is_quoted) and len(lines) > 16:
            break
    return lines


def find_separator(source: Source, *, is_ragged: bool = False) -> str:
    """Choose the mark that gives the steadiest count of cells, unless spaces would do as well."""
    for pattern, (name, advice) in _OTHER_FORMATS.items():
        if re.match(pattern, source.opening, re.IGNORECASE):
            raise source.error(f"it is {name}, not a table", advice)
    if source.reading.mark:
        return source.reading.mark
    if declared := _SEP_HINT.fullmatch(source.head[0]):
        return declared[1]
    lines = [_QUOTED.sub("q", line) for line in sample_lines(source) if not is_comment(line)]
    lines = [re.sub(BRACKETED, "q", line.strip("\n ")) for line in lines if line.strip()]

    def fitting(sep: str) -> set[int]:
        counts = [len(line.split()) - 1 if sep == SPACE else line.count(sep) for line in lines]
        usual = max(Counter(filter(None, counts)).items(), key=itemgetter(1), default=(-1, 0))[0]
        return {at for at, count in enumerate(counts) if count == usual or (is_ragged and count)}

    fits = {sep: fitting(sep) for sep in ("\t", ";", ",", "|", SPACE)}
    best = max("\t;,|", key=lambda sep: len(fits[sep]))
    has_decimals = not any(re.search(r"\D,|,\D", lines[at]) for at in fits[";"])
    for sep in "\t" + ";" * has_decimals:  # commas in cells also come in a steady number
        if len(fits[sep]) >= max(len(fits[best]) - 2, 2):
            best = sep
            break
    n_marked, n_spaced = len(fits[best]), len(fits[SPACE])
    ends_in_numbers = bool(lines) and all(is_number(line.split()[-1]) for line in lines[-2:])
    is_named = source.suffix in (".csv", ".tsv")
    if 2 * n_marked < len(lines):
        if not is_ragged and any(
            line.isidentifier() and has_role(line, "id") for line in lines[:MOST_TITLES]
        ):
            return best  # under a lone heading, spaces are part of the ids
        is_spaced = 2 * n_spaced > max(len(lines) - 2, 2 * n_marked)
        return SPACE if is_spaced and (ends_in_numbers or not is_named) else best
    if best == "\t":
        return SPACE if n_spaced > n_marked + 2 and ends_in_numbers else best
    is_padding = any(f"{best} " in lines[at] or f" {best}" in lines[at] for at in fits[best])
    if lines and fits[best] <= fits[SPACE] and not (is_padding or is_named):
        cause = f"its cells could be separated by {best!r} or by spaces"
        raise source.error(cause, 'give that mark with {sep}, or {sep:"space"}')
    return best


def find_layout(
    source: Source, wanted: Collection[str], is_value: IsValue, holds_points: bool
) -> Layout:
    """Find a table in text or on a sheet. `wanted` are names that the user gave for its columns."""
    is_aligned = source.kind != "text" or are_aligned(sample_lines(source))
    sep, rows, comments = _first_rows(source, is_aligned)
    if not rows:
        raise source.error("it holds no table")
    counts = Counter(len(cells) for _, cells in reversed(rows))
    n_cells = max(counts, key=lambda count: (count > 1 or counts[1] > len(rows) / 2, counts[count]))
    width = max(len(trimmed(cells)) for _, cells in rows if len(cells) == n_cells)
    has_names = partial(_has_names, source, wanted, is_value)
    first = int(len(rows[0][1]) == width - 1 and len(rows) > 1)
    if source.reading.skip is None:
        first = _count_titles(rows, width, n_cells, has_names)
    above, rows, given = rows[:first], rows[first:], source.reading.header
    left, sample = left_margin(rows), _inside(rows, width)
    width -= left

    has_header = has_names(sample) if given is None else given
    if last := _last_header_row(sample, bool(has_header), is_value, source.reading.spellings or ()):
        line = source.first_line + rows[last][0]
        raise _second_header(source, sep, sample, last, line, wanted, holds_points)
    names, start = [""] * width, rows[0][0]
    before = above[-1][1] if above and above[-1][0] == start - 1 else []
    needs_names = not has_header if given is None else given
    has_row_names = holds_points and _states_sizes(before, sep, sample)
    if has_row_names and not given:
        has_header, above = False, above[:-1]
    elif needs_names and not left and _lacks_corner(before, sample[0]):
        names, has_header, above = ["", *before], True, above[:-1]  # as R writes row names
    elif has_header:
        names, start = sample.pop(0), start + 1 + "".join(rows.pop(0)[1]).count(BREAK)
    elif before and _could_be_a_row(before, sep):
        raise wrong_width(source, before, sep, width, source.first_line + start - 1)
    elif given is None and len(marked := comments.get(start - 1, [])) == width:
        names, has_header = (marked, True) if all(map(is_word, marked)) else (names, has_header)
    for index, cells in above:
        place = source.place(source.first_line + index)
        note(f"{place}: skipped as a title: {shown(sep.join(cells))}")
    if sample and not any(map(is_number, sample[0][1:])):
        start = rows[0][0]  # with no number to show that a marked line above it is a row
    names = [name.replace(BREAK, " ") for name in names]
    return Layout(sep, n_cells, left, names, has_header, start, sample, is_aligned, has_row_names)


def _states_sizes(line: list[str], sep: str, rows: list[list[str]]) -> bool:
    """Tell word2vec's first line: the numbers of rows and of coordinates, which follow a name."""
    if sep not in (SPACE, "\t") or len(line) != 2 or not all(map(str.isdecimal, line)):
        return False
    return int(line[0]) >= len(rows) and int(line[1]) == len(rows[0]) - 1


def left_margin(rows: list[Row]) -> int:
    """Count the empty columns at the left of some rows, each of which holds something."""
    return min((next(at for at, cell in enumerate(row) if cell) for _, row in rows), default=0)


def _inside(rows: list[Row], width: int) -> list[list[str]]:
    """Give the cells between the margins."""
    left = left_margin(rows)
    return [[*cells, *[""] * width][left:width] for _, cells in rows]


def _first_rows(source: Source, is_aligned: bool) -> tuple[str, list[Row], dict[int, list[str]]]:
    """Give the separator, the rows that hold something, and the words of each comment."""
    if source.kind == "workbook":
        sheet = enumerate(sheet_rows(source)[:_SAMPLE_LINES])
        return "\t", [(at, row) for at, row in sheet if any(row) and not is_comment(row[0])], {}
    sep, lines = find_separator(source), sample_lines(source)
    lines[0] = "\n" if _SEP_HINT.fullmatch(lines[0]) else lines[0]
    text, mark = regular(source, "".join(lines), sep, source.first_line, is_aligned=is_aligned)
    rows, comments, index = [], {}, 0
    for line in text.split("\n"):
        if is_comment(line.replace(mark, " ") if sep == SPACE else line):
            comments[index] = split(line.lstrip("#% \t"), mark)
        elif any(cells := split(line, mark)):
            rows.append((index, cells))
        index += 1 + line.count(BREAK)
    return sep, rows, comments


def wrong_width(source: Source, cells: list[str], sep: str, width: int, line: int) -> InputError:
    """Make the error for a row with too few or too many cells."""
    sizes = f"{counted(len(cells), 'cell')}, but the table has {counted(width, 'column')}"
    cause, advice = f"{shown(sep.join(cells))} has {sizes}", "mend it"
    if line == source.first_line and not all(map(is_number, cells)):
        advice = "mend it, or give {skip} if it is a title"
        if (len(cells), sep, width) == (1, ",", 2):
            advice = 'give {skip} if it is a title, or {sep:"semicolon"} if commas mark decimals'
    return source.error(cause, advice, line)


def _count_titles(
    rows: list[Row], width: int, n_cells: int, has_names: Callable[[list[list[str]]], bool | None]
) -> int:
    """Count the rows above a table: those that cannot be in it, or are apart from its header."""
    forms = {_form(cells[0]) for _, cells in rows if cells[0] and any(cells[1:])}

    def fits(cells: list[str]) -> bool:
        is_id = " " not in cells[0] or _form(cells[0]) in forms
        is_caption = width > 2 and sum(map(bool, cells)) == 1 and not (cells[0] and is_id)
        return len(cells) >= width and len(trimmed(cells)) <= n_cells and not is_caption

    first = next((at for at, (_, cells) in enumerate(rows) if fits(cells)), 0)
    for at in range(first + 1, min(first + MOST_TITLES, len(rows) - 1)):
        (index, cells), block = rows[at], [cells for _, cells in rows[first:at]]
        full = [row for row in block if all(row[1:width])]
        if any(map(_is_plain_header, full)) or (block[1:] and any(map(_is_of_a_table, full))):
            break
        is_apart = not full or index > rows[at - 1][0] + 1
        is_new = all(sorted(cells) != sorted(other) for _, other in rows[:at])
        are_words = all(map(is_word, cells[1:width] or cells))
        if is_apart and is_new and are_words and has_names(_inside(rows[at:], width)):
            return at
    return first


def _is_of_a_table(cells: list[str]) -> bool:
    return has_role(cells[0], "id") or stem_of(cells[0]) != cells[0] or any(map(is_number, cells))


def _is_plain_header(cells: list[str]) -> bool:
    return folded(cells[0]) == "id" or (len(cells) > 1 and are_end_names(*cells[:2]))


def _lacks_corner(names: list[str], first_row: list[str]) -> bool:
    is_row = any(map(is_word, names)) == any(map(is_word, first_row[1:]))
    fits = len(names) == len(first_row) - 1 > 1 and all(names)
    return fits and not is_row and not any(map(is_number, names))


def _could_be_a_row(cells: list[str], sep: str) -> bool:
    if sep == SPACE:
        return 2 * sum(map(is_number, cells)) >= len(cells)
    return len(trimmed(cells)) > 1 or " " not in cells[0]


def _has_names(
    source: Source, wanted: Collection[str], is_value: IsValue, rows: list[list[str]]
) -> bool | None:
    """Tell by positive evidence whether the first row is a header. None means that it could be."""
    first, below = rows[0], [row for row in rows[1:] if sorted(row) != sorted(rows[0])]
    columns = list(zip(*below, strict=True)) or [() for _ in first]
    named = {folded(name) for name in wanted if not name.isdecimal()}
    if not named.isdisjoint(map(folded, first)) or _is_plain_header(first):
        return True
    if has_role(first[0], "id") and not any(has_role(cell, "id") for cell in columns[0]):
        return True
    if not first[0] and all(columns[0]):
        return True
    # pandas names columns 0, 1, ... and in few dimensions that could as well be a point.
    is_counting = len(first) > 1 and first == list(map(str, range(len(first))))
    if is_counting and not all(
        is_whole(cell) for row in below for cell in row[: 2 if len(row) < 5 else None]
    ):
        return True if len(first) > 4 else None
    valued = [
        at
        for at, cells in enumerate(columns)
        if 2 * sum(map(is_value, filter(None, cells))) > sum(map(bool, cells))
    ]
    n_words = sum(is_word(first[at]) and not is_value(first[at]) for at in valued)
    recurs = first[::-1] in rows[1:] or any(
        any(cell in row[:2] for row in below) or _count_in(source, cell) > len(rows) - len(below)
        for cell in filter(None, first[:2])
    )
    if 10 * n_words >= 9 * len(valued) > 0 and not (n_words == 2 and recurs):
        return True  # words above numbers
    if n_words:
        return False if recurs or 10 * n_words <= len(valued) else None
    n_again = sum(cell in column for cell, column in zip(first, columns, strict=True))
    if recurs or any(map(is_value, filter(None, first))) or 2 * n_again >= len(first):
        return False
    if not below and len(first) < 3 and source.keys is None:  # it could be the only edge, or id
        return all(has_role(cell, "coordinate", "id", "end") for cell in first) or None
    return _are_names_by_form(first, columns)


def _are_names_by_form(first: list[str], columns: list[tuple[str, ...]]) -> bool | None:
    """Judge a first row of words, above other words, by how the ids are written."""
    has_digits, forms = stem_of(first[0]) != first[0], set(map(_form, columns[0]))
    if has_digits and any(stem_of(first[0]) in map(stem_of, column) for column in columns[:2]):
        return False
    has_roles = any(has_role(cell, "end", "id", "score") for cell in first)
    if not forms or has_roles or any(twins(first).values()):
        return True
    is_alike = _form(first[0]) in forms or {len(first[0])} == set(map(len, columns[0]))
    if is_alike and re.search(r"\d.*\d", first[0]):
        return False
    return True if not has_digits and all("9" in form for form in forms) else None


def _count_in(source: Source, cell: str) -> int:
    """Count a cell in the first lines, which reach much further than the sample."""
    lines = itertools.filterfalse(is_comment, source.head if source.kind == "text" else ())
    return len(re.findall(rf"(?<![^\s,;|]){re.escape(cell)}(?![^\s,;|])", "".join(lines)))


def _form(cell: str) -> str:
    """Give ``a-9`` for ``rec-12``."""
    return re.sub(r"[^\W\d_]+", "a", stem_of(cell))


def _last_header_row(
    rows: list[list[str]], has_header: bool, is_value: IsValue, missing: Collection[str]
) -> int:
    """Find a row below the first that is no data either, with no data above it; or give 0."""
    for at in range(min(_MOST_HEADERS, len(rows) - 2), 0, -1):
        row, below = rows[at], rows[at + 1 :]
        forms = {_form(one[0]) for one in below}
        is_odd = [_form(one[0]) not in forms for one in rows[:at]]
        if not (has_header or is_odd[0]) or not all(is_odd[1:]) or row == rows[0]:
            continue
        # pandas gives the name of the index a row of its own, below a header of several rows.
        names_index = at > 1 and is_word(row[0]) and not any(row[1:]) and _form(row[0]) not in forms
        if names_index and _is_second_header(rows[at - 1], below, is_value, missing):
            return at
        if _is_second_header(row, below, is_value, missing):
            return at
    return 0


def _is_second_header(
    row: list[str], below: list[list[str]], is_value: IsValue, missing: Collection[str]
) -> bool:
    """Tell whether a row gives more names, or units as in ``(id), (km)`` or ``name, km``."""
    if any(map(is_number, row)):
        return False
    columns, is_bracketed = list(zip(*below, strict=True)), re.compile(r"\(.*\)|\[.*\]").fullmatch
    if is_bracketed(row[0]):
        return not any(map(is_bracketed, columns[0]))
    if any(row[0] in column for column in columns[:2]):
        return False
    if len(row) > 1 and (all(map(_TYPE_NAME.fullmatch, row)) or _is_plain_header(row)):
        return True
    over_numbers = [at for at, column in enumerate(columns) if all(map(is_number, column))]
    if row[0].casefold() in ("-", "unit", "units"):
        return bool(over_numbers)
    words = [
        row[at]
        for at in over_numbers
        if at and is_word(row[at]) and not is_value(row[at]) and row[at] not in missing
    ]
    if _TYPE_NAME.fullmatch(row[0]) or _form(row[0]) not in map(_form, columns[0]):
        return bool(words)
    return len(set(words)) > 1 and len(words) == len(row) - 1


def _second_header(
    source: Source,
    sep: str,
    rows: list[list[str]],
    at: int,
    line: int,
    wanted: Collection[str],
    holds_points: bool,
) -> InputError:
    """Make the error for a header of several rows, with the options that read only its last."""
    cause = f"{shown(sep.join(rows[at]))} looks like a row of units, or a second header"
    advice = "delete it, or move it down if it is data"
    named_above = {folded(cell) for row in rows[:at] for cell in row} - set(map(folded, rows[at]))
    if named_above.isdisjoint(map(folded, wanted)):
        options = f"{{skip:{line - 1}}}"
        if not _has_names(source, wanted, is_number, rows[at:]):
            options += " {header:True}"
        is_counted = numbers_the_rows([row[0] for row in rows[at + 1 :]])
        if holds_points and (is_counted or any(has_role(row[0], "id") for row in rows[:at])):
            options += ' {id:"1"}'
        advice = f"give {options} to take it as the header, or {advice}"
    return source.error(cause, advice, line)
