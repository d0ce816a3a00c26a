"""Text made regular for Arrow: a line for each row, with quotes only around whole cells."""

import re
from collections import Counter

import numpy as np

from tanglewood._tables.cells import is_number, matches, text_column
from tanglewood._tables.input_files import COMMENT, Source

SPACE = " "  # as a separator: any run of spaces and tabs
BREAK, QUOTE = "\0", "\x01"  # stand in for a line break in a cell, and for a quote that is text

_COMMENT = re.compile(COMMENT)
_QUOTED_CELL = r'"(?:[^"\n]|"")*"'
_SPACED_CELL = re.compile(rf"{_QUOTED_CELL}|[^ \t\n]+")


def _bracketed(depth: int) -> str:
    """Match brackets that close on their line, with others inside up to some depth."""
    inside = r"[^()\[\]{}\n]++" + (f"|{_bracketed(depth - 1)}" if depth else "")
    return rf"[(\[{{](?:{inside})*+[)\]}}]"


BRACKETED = _bracketed(3)  # as Python writes a tuple, a list or a dict


def is_comment(line: str) -> bool:
    """Tell whether a line is marked as a comment. ``#7`` is not: ids and names start that way."""
    return _COMMENT.match(line) is not None


def regular(
    source: Source, text: str, sep: str, first_line: int, *, is_aligned: bool = True
) -> tuple[str, str]:
    """Give the regular form of some whole lines, and its separator.

    Unless text that spaces separate `is_aligned`, each single space ends a cell, even an empty one.
    """
    if '"' in text:
        text = _quoted_by_line(source, text, sep, first_line)
    if sep != "\t":
        text = _brackets_quoted(text, sep)
    if sep != SPACE:
        return text, sep
    if not any(odd in text for odd in ("  ", "\t", "\n ", " \n")) and text == text.strip(" "):
        return text, sep
    if not is_aligned and '"' not in text:
        return text.replace(" ", "\t"), "\t"
    if not is_aligned:
        return re.sub(rf"({_QUOTED_CELL})| ", lambda found: found[1] or "\t", text), "\t"
    if '"' not in text:
        rows = map(bytes.split, text.encode().split(b"\n"))
        return b"\n".join(map(b"\t".join, rows)).decode(), "\t"
    return "\n".join(map("\t".join, map(_SPACED_CELL.findall, text.split("\n")))), "\t"


def _brackets_quoted(text: str, sep: str) -> str:
    """Quote each cell that is wholly in brackets, since NetworkX writes ``(0, 1)`` bare."""
    marks = " \t" if sep == SPACE else sep
    openings = [bracket for bracket in "([{" if bracket in text]
    starts = (mark + bracket for mark in marks + "\n" for bracket in openings)
    if not (text.startswith(tuple(openings)) or any(start in text for start in starts)):
        return text

    def quoted(found: re.Match[str]) -> str:
        return found[0] if found[1] is None else '"' + found[1].replace('"', '""') + '"'

    edge = f"[^{re.escape(marks)}\n]"
    return re.sub(rf"(?<!{edge})(?:{_QUOTED_CELL}|({BRACKETED}))(?!{edge})", quoted, text)


def are_aligned(lines: list[str]) -> bool:
    """Tell whether runs of spaces line the columns up. If not, a run holds empty cells."""
    rows = [re.sub(_QUOTED_CELL, "q", line).rstrip("\n") for line in lines if line.strip()]
    rows = [re.sub(BRACKETED, "q", row) for row in rows if not is_comment(row)]
    widths = Counter(row.count(" ") + 1 for row in rows)
    if not widths or any("\t" in row for row in rows):
        return True
    width = widths.most_common(1)[0][0]
    full = [row for row in rows if len(row.split()) == width]
    return not full or any(row.count(" ") + 1 != width for row in full)


def _quoted_by_line(source: Source, text: str, sep: str, first_line: int) -> str:
    mark = " \t" if sep == SPACE else re.escape(sep)
    plain_cell = rf'("([^"\n]|"")*"|[^"{mark}\n]*)'
    if matches(text_column([text]), rf"^({plain_cell}[{mark}\n])*{plain_cell}$")[0]:
        return text
    pad = "" if sep == SPACE else " *"
    opening = rf'(?m)(?:^|(?<=[{mark}])){pad}"(?:((?:[^"]|"")*+)"{pad}(?=[{mark}]|$))?'

    def mended(found: re.Match[str]) -> str:
        whole, inside = found.string, found[1]
        start, stop = whole.rfind("\n", 0, found.start()) + 1, whole.find("\n", found.end())
        if inside is not None and "\n" not in inside:
            return f'"{inside}"'
        lines = whole[start : stop if stop >= 0 else None].split("\n")
        cells = (line.split(None if sep == SPACE else sep) for line in lines if line.strip())
        shapes = {tuple(is_number(cell.strip()) for cell in row) for row in cells}
        are_rows = is_comment(lines[0]) or (len(shapes) == 1 and len(shapes.pop()) > 1)
        if inside is not None and not are_rows:
            return f'"{inside.replace(chr(10), BREAK)}"'
        is_open = inside is not None or '"' not in lines[0][found.end() - start :]
        if is_open and sep in ",;" and not is_comment(lines[0]):
            line = first_line + whole.count("\n", 0, start)
            advice = 'close it, or quote the cell and write the mark as ""'
            raise source.error("a quotation mark is not closed", advice, line)
        return found[0].replace('"', QUOTE)

    return re.sub(opening, mended, text)


def split(line: str, sep: str) -> list[str]:
    """Split one line, to look at it. `TypedTable` reads many at a time."""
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
