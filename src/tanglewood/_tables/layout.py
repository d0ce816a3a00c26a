"""Where a table stands in text or on a sheet: below which titles, and between which margins."""

from collections import Counter
from typing import NamedTuple

from tanglewood._runtime.messages import InputError, counted, note, shown
from tanglewood._tables.cells import is_number, is_word
from tanglewood._tables.column_names import has_role, stem_of
from tanglewood._tables.headers import (
    MOST_TITLES,
    Cells,
    Expected,
    form_of,
    has_header,
    is_header_without_corner,
    is_plain_header,
    is_sentence,
    is_title_above_data,
    last_header_row,
    second_header_advice,
)
from tanglewood._tables.input_files import Source
from tanglewood._tables.lines import (
    BREAK,
    SAMPLE_LINES,
    SPACE,
    Dialect,
    are_aligned,
    is_comment,
    regular,
    sample_lines,
    split,
    trimmed,
)
from tanglewood._tables.separators import SEP_HINT, find_separator
from tanglewood._tables.workbooks import sheet_rows


class Layout(NamedTuple):
    """The shape of a table."""

    dialect: Dialect
    n_cells: int  # in a row, with any empty columns at either side
    left: int  # empty columns before it
    names: list[str]
    has_header: bool | None  # None where the first row is taken as data, but could be names
    has_row_names: bool  # by the word of its format
    start: int  # the index of its first line of data, among the source's first lines
    sample: list[Cells]  # its first rows of data


class _Row(NamedTuple):
    at: int  # the index of its line, among the source's first lines
    cells: Cells


class _Sample(NamedTuple):
    """The start of a file, split into cells."""

    dialect: Dialect
    rows: list[_Row]  # those that hold something
    comments: dict[int, Cells]  # by the index of their lines


class _Top(NamedTuple):
    """What stands above a table's data."""

    names: list[str]
    has_header: bool | None
    titles: list[_Row]
    header_is_first_row: bool = False
    has_row_names: bool = False


def find_layout(source: Source, expected: Expected) -> Layout:
    """Find a table by its first rows."""
    sample = _sample_of(source)
    if not sample.rows:
        raise source.error("it holds no table")
    n_cells = _usual_length(sample.rows)
    right = max(len(trimmed(cells)) for _, cells in sample.rows if len(cells) == n_cells)
    n_above = _count_rows_above(source, expected, sample, right, n_cells)
    above, rows = sample.rows[:n_above], sample.rows[n_above:]
    top = _judge_top(source, expected, sample, above, rows, right)
    for at, cells in top.titles:
        title = shown(sample.dialect.sep.join(cells))
        note(f"{source.place(source.first_line + at)}: skipped as a title: {title}")

    left, data, start = left_margin([cells for _, cells in rows]), _inside(rows, right), rows[0].at
    if top.header_is_first_row:
        data, start = data[1:], start + 1 + "".join(rows[0].cells).count(BREAK)
        # A line such as "# 7,1" below the header is a row if it fits. Only numbers can show that.
        if data and not any(map(is_number, data[0][1:])):
            start = rows[1].at
    names = [name.replace(BREAK, " ") for name in top.names]
    return Layout(
        sample.dialect, n_cells, left, names, top.has_header, top.has_row_names, start, data
    )


def _sample_of(source: Source) -> _Sample:
    if source.kind == "workbook":
        sheet = enumerate(sheet_rows(source)[:SAMPLE_LINES])
        rows = [_Row(at, cells) for at, cells in sheet if any(cells) and not is_comment(cells[0])]
        return _Sample(Dialect("\t"), rows, {})
    sep, lines = find_separator(source), sample_lines(source)
    if SEP_HINT.fullmatch(lines[0]):
        lines[0] = "\n"
    sample = _Sample(Dialect(sep, sep != SPACE or are_aligned(lines)), [], {})
    text, mark = regular(source, "".join(lines), sample.dialect, source.first_line)
    at = 0
    for line in text.split("\n"):
        if is_comment(line.replace(mark, " ") if sep == SPACE else line):
            sample.comments[at] = split(line.lstrip("#% \t"), mark)
        elif any(cells := split(line, mark)):
            sample.rows.append(_Row(at, cells))
        at += 1 + line.count(BREAK)
    return sample


def _usual_length(rows: list[_Row]) -> int:
    """Give the commonest number of cells; of a tie, the later rows'. Titles have a single cell."""
    counts = Counter(len(cells) for _, cells in reversed(rows))
    if 2 * counts[1] <= len(rows):
        del counts[1]
    return counts.most_common(1)[0][0]


def left_margin(rows: list[Cells]) -> int:
    """Count the empty columns at the left of some rows, each of which holds something."""
    return min((next(at for at, cell in enumerate(row) if cell) for row in rows), default=0)


def _inside(rows: list[_Row], right: int) -> list[Cells]:
    """Give the cells between the margins, in rows of one length."""
    left = left_margin([cells for _, cells in rows])
    return [[*cells, *[""] * right][left:right] for _, cells in rows]


def _count_rows_above(
    source: Source, expected: Expected, sample: _Sample, right: int, n_cells: int
) -> int:
    """Count the rows that cannot be in the table, or that stand apart from a header below them."""
    rows = sample.rows
    if source.reading.skip is not None:  # no title is left, but there may be a short header
        return 1 if len(rows) > 1 and len(rows[0].cells) == right - 1 else 0
    forms = {form_of(cells[0]) for _, cells in rows if cells[0] and any(cells[1:])}

    def fits(cells: Cells) -> bool:
        starts_with_id = bool(cells[0]) and (" " not in cells[0] or form_of(cells[0]) in forms)
        is_caption = right > 2 and sum(map(bool, cells)) == 1 and not starts_with_id
        return len(cells) >= right and len(trimmed(cells)) <= n_cells and not is_caption

    def is_header(at: int) -> bool:
        return has_header(source, expected, _inside(rows[at:], right)) is True

    first = next((at for at, (_, cells) in enumerate(rows) if fits(cells)), 0)
    is_prose = is_sentence(rows[first].cells, sample.dialect.sep) and not source.reading.header
    if is_prose and first + 1 < len(rows) and is_header(first):  # so it is no data either
        first += 1
    for at in range(first + 1, min(first + MOST_TITLES, len(rows) - 1)):
        cells, block = rows[at].cells, [cells for _, cells in rows[first:at]]
        full = [row for row in block if all(row[1:right])]
        if any(map(is_plain_header, full)) or (len(block) > 1 and any(map(_is_of_a_table, full))):
            break  # the table has begun
        is_apart = not full or rows[at].at > rows[at - 1].at + 1
        is_new = all(sorted(cells) != sorted(other) for _, other in rows[:at])
        if is_apart and is_new and all(map(is_word, cells[1:right] or cells)) and is_header(at):
            return at
    return first


def _is_of_a_table(cells: Cells) -> bool:
    return has_role(cells[0], "id") or stem_of(cells[0]) != cells[0] or any(map(is_number, cells))


def _judge_top(
    source: Source,
    expected: Expected,
    sample: _Sample,
    above: list[_Row],
    rows: list[_Row],
    right: int,
) -> _Top:
    """Find the names: in the table's first row, in the line before it, or nowhere."""
    sep, given, table = sample.dialect.sep, source.reading.header, _inside(rows, right)
    is_header = has_header(source, expected, table) if given is None else given
    if last := last_header_row(source, expected, sep, table, is_header):
        line = source.first_line + rows[last].at
        cause = f"{shown(sep.join(table[last]))} looks like a row of units, or a second header"
        raise source.error(cause, second_header_advice(source, expected, table, last, line), line)

    width, line_before = len(table[0]), rows[0].at - 1
    before = above[-1].cells if above and above[-1].at == line_before else []
    if expected.holds_points and not given and _states_sizes(before, sep, table):
        return _Top([""] * width, False, above[:-1], has_row_names=True)
    seeks_names = not is_header if given is None else given
    if seeks_names and width == right and is_header_without_corner(before, table[0]):
        return _Top(["", *before], True, above[:-1])
    if is_header:
        return _Top(table[0], True, above, header_is_first_row=True)
    if before and not is_title_above_data(before, sep):
        raise wrong_width(source, before, sep, width, source.first_line + line_before)
    comment = sample.comments.get(line_before, [])
    if given is None and len(comment) == width and all(map(is_word, comment)):  # as SNAP's header
        return _Top(comment, True, above)
    return _Top([""] * width, is_header, above)


def _states_sizes(line: Cells, sep: str, rows: list[Cells]) -> bool:
    """Tell word2vec's first line: the numbers of rows and of coordinates, which follow a name."""
    if sep not in (SPACE, "\t") or len(line) != 2 or not all(map(str.isdecimal, line)):
        return False
    return int(line[0]) >= len(rows) and int(line[1]) == len(rows[0]) - 1


def wrong_width(source: Source, cells: list[str], sep: str, width: int, line: int) -> InputError:
    """Make the error for a row with too few or too many cells."""
    sizes = f"{counted(len(cells), 'cell')}, but the table has {counted(width, 'column')}"
    cause, advice = f"{shown(sep.join(cells))} has {sizes}", "mend it"
    if line == source.first_line and not all(map(is_number, cells)):
        advice = "mend it, or give {skip} if it is a title"
        if (len(cells), sep, width) == (1, ",", 2):
            advice = 'give {skip} if it is a title, or {sep:"semicolon"} if commas mark decimals'
    return source.error(cause, advice, line)
