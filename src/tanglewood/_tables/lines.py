"""Text made regular for Arrow: a line for each row, with quotes only around whole cells."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from tanglewood._tables.cells import is_number, matches, text_column
from tanglewood._tables.input_files import Source

SPACE = " "  # as a separator: spaces and tabs
COMMENT = r" *(?:(?:#|%|//)(?: |$)|##|%%)"  # how a line of comment starts
BREAK, QUOTE = "\0", "\x01"  # stand in for a line break in a cell, and for a quote that is text

_SAMPLE_CHARACTERS = 1 << 18
SAMPLE_LINES = 260
_FEWEST_SAMPLE_LINES = 16

_COMMENT = re.compile(COMMENT)
_QUOTED_CELL = r'"(?:[^"\n]|"")*"'
_SPACED_CELL = re.compile(rf"{_QUOTED_CELL}|[^ \t\n]+")


def _bracketed(depth: int) -> str:
    """Match brackets that close on their line, with others inside up to some depth."""
    inside = r"[^()\[\]{}\n]++"
    if depth:
        inside += f"|{_bracketed(depth - 1)}"
    return rf"[(\[{{](?:{inside})*+[)\]}}]"


_BRACKETED = _bracketed(3)  # as Python writes a tuple, a list or a dict


class Dialect(NamedTuple):
    """How a file's lines are split into cells."""

    sep: str
    # Under `SPACE`: whether a run of spaces is one separator. If not, it holds empty cells.
    is_aligned: bool = True


class Regular(NamedTuple):
    """Lines that split at each `sep` outside quotes."""

    text: str
    sep: str


def is_comment(line: str) -> bool:
    """Tell whether a line is marked as a comment. ``#7`` is not: ids and names start that way."""
    return _COMMENT.match(line) is not None


def sample_lines(source: Source) -> list[str]:
    """Give enough of the first lines to judge a file by: fewer if they are long."""
    lines, size, is_in_quotes = [], 0, False
    for line in source.head:
        lines.append(line)
        if line.strip() and not is_comment(line):
            size += max(len(line), _SAMPLE_CHARACTERS // SAMPLE_LINES)
            if line.count('"') % 2:
                is_in_quotes = not is_in_quotes
        limit = 4 * _SAMPLE_CHARACTERS if is_in_quotes else _SAMPLE_CHARACTERS
        if size > limit and len(lines) > _FEWEST_SAMPLE_LINES:
            break
    return lines


def masked(lines: list[str]) -> list[str]:
    """Give the lines of data, with a letter for each quoted or bracketed text."""
    lines = [re.sub(r'"[^"]*"', "q", line) for line in lines if not is_comment(line)]
    return [re.sub(_BRACKETED, "q", line).rstrip("\n") for line in lines if line.strip()]


def are_aligned(lines: list[str]) -> bool:
    """Tell whether runs of spaces line the columns up: whether any full row has such a run."""
    rows = masked(lines)
    if not rows or any("\t" in row for row in rows):
        return True
    width = Counter(row.count(" ") + 1 for row in rows).most_common(1)[0][0]
    full = [row for row in rows if len(row.split()) == width]
    return not full or any(row.count(" ") + 1 != width for row in full)


def regular(source: Source, text: str, dialect: Dialect, first_line: int) -> Regular:
    """Give the regular form of some whole lines. Each step first looks if it has work to do."""
    if '"' in text:
        text = _quotes_mended(source, text, dialect.sep, first_line)
    if dialect.sep != "\t":
        text = _brackets_quoted(text, dialect.sep)
    if dialect.sep == SPACE and _has_odd_spaces(text):
        return Regular(_with_tabs(text, dialect.is_aligned), "\t")
    return Regular(text, dialect.sep)


def _has_odd_spaces(text: str) -> bool:
    return any(odd in text for odd in ("  ", "\t", "\n ", " \n")) or text != text.strip(" ")


def _with_tabs(text: str, is_aligned: bool) -> str:
    """Put a tab for each separator. Text without quotes needs no regular expression."""
    if '"' not in text:
        if not is_aligned:
            return text.replace(" ", "\t")
        rows = map(bytes.split, text.encode().split(b"\n"))
        return b"\n".join(map(b"\t".join, rows)).decode()
    if not is_aligned:
        return re.sub(rf"({_QUOTED_CELL})| ", lambda found: found[1] or "\t", text)
    return "\n".join(map("\t".join, map(_SPACED_CELL.findall, text.split("\n"))))


def quoted(cell: str) -> str:
    """Write a cell so that nothing in it splits it."""
    return '"' + cell.replace('"', '""') + '"'


def _brackets_quoted(text: str, sep: str) -> str:
    """Quote each cell that is wholly in brackets, since NetworkX writes ``(0, 1)`` bare."""
    marks = " \t" if sep == SPACE else sep
    openings = [bracket for bracket in "([{" if bracket in text]
    starts = (mark + bracket for mark in marks + "\n" for bracket in openings)
    if not (text.startswith(tuple(openings)) or any(start in text for start in starts)):
        return text
    inner = f"[^{re.escape(marks)}\n]"  # a whole cell has no such character on either side
    cell = rf"(?<!{inner})(?:{_QUOTED_CELL}|({_BRACKETED}))(?!{inner})"
    return re.sub(cell, lambda found: quoted(found[1]) if found[1] else found[0], text)


def _quotes_mended(source: Source, text: str, sep: str, first_line: int) -> str:
    """Put each quoted cell on one line, and set aside the quotes that open no cell.

    Programs that never quote write tabs or spaces, so there a lone quote is text. Among commas and
    semicolons it is a fault.
    """
    mark = " \t" if sep == SPACE else re.escape(sep)
    plain_cell = rf'("([^"\n]|"")*"|[^"{mark}\n]*)'
    if matches(text_column([text]), rf"^({plain_cell}[{mark}\n])*{plain_cell}$")[0]:
        return text
    pad = "" if sep == SPACE else " *"
    # A quote at the start of a cell and, as the group, the cell's text if a quote also ends it.
    opening = rf'(?m)(?:^|(?<=[{mark}])){pad}"(?:((?:[^"]|"")*+)"{pad}(?=[{mark}]|$))?'

    def mended(found: re.Match[str]) -> str:
        inside = found[1]
        if inside is not None and "\n" not in inside:
            return f'"{inside}"'
        start, stop = text.rfind("\n", 0, found.start()) + 1, text.find("\n", found.end())
        lines = text[start : stop if stop >= 0 else None].split("\n")
        if inside is not None and not _are_rows(lines, sep):
            return '"' + inside.replace("\n", BREAK) + '"'
        is_open = inside is not None or '"' not in lines[0][found.end() - start :]
        if is_open and sep in ",;" and not is_comment(lines[0]):
            advice = 'close it, or quote the cell and write the mark as ""'
            line = first_line + text.count("\n", 0, start)
            raise source.error("a quotation mark is not closed", advice, line)
        return found[0].replace('"', QUOTE)

    return re.sub(opening, mended, text)


def _are_rows(lines: list[str], sep: str) -> bool:
    """Tell whether the lines between two quotes are alike, as rows are and prose is not."""
    rows = (line.split(None if sep == SPACE else sep) for line in lines if line.strip())
    shapes = {tuple(is_number(cell.strip()) for cell in row) for row in rows}
    return is_comment(lines[0]) or (len(shapes) == 1 and len(shapes.pop()) > 1)


def split(line: str, sep: str) -> list[str]:
    """Split one line, to look at it. `TextTable` reads many at a time."""
    if sep == SPACE:
        line, sep = "\t".join(_SPACED_CELL.findall(line)), "\t"
    cells = line.split(sep)
    if '"' in line:
        cells = np.loadtxt([line], object, None, sep, quotechar='"', ndmin=1).tolist()
    return [cell.strip().replace(QUOTE, '"') for cell in cells]


def trimmed(cells: list[str]) -> list[str]:
    """Drop the empty cells at the end of a row."""
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]
