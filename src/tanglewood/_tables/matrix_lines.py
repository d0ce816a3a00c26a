"""The lines of a matrix in text or on a sheet, split into a name and cells."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from tanglewood._tables.cells import Column, compute, is_number, is_word, text_column
from tanglewood._tables.input_files import Source, lines_of
from tanglewood._tables.layout import left_margin
from tanglewood._tables.lines import SPACE, is_comment, sample_lines, split
from tanglewood._tables.separators import find_separator
from tanglewood._tables.workbooks import sheet_rows

_PHYLIP_NAME = 10  # letters, in the classic format


class Line(NamedTuple):
    """One row of a matrix, or a line above it."""

    number: int
    content: str | list[str]  # its text, or a sheet's cells


class LineStyle(NamedTuple):
    """One way to split a source's lines."""

    source: Source
    sep: str
    is_phylip: bool = False
    has_ten_letters: bool = False  # a name is its line's first ten, whatever they are
    wraps_freely: bool = False  # a row may run on with no indent, or after a name that is a number

    def lines(self, only_first: bool = False) -> Iterator[Line]:
        """Number the lines that hold something. PHYLIP may wrap a row over several."""
        source = self.source
        if source.kind == "workbook":
            yield from _sheet_lines(source)
            return
        parts = [sample_lines(source)] if only_first else map(lines_of, source.chunks())
        start, row = 0, ""  # a row is held until the next line shows that it has ended
        for number, line in enumerate(itertools.chain.from_iterable(parts), source.first_line):
            if line.isspace() or not line.strip(self.sep + ' \t\n"') or is_comment(line):
                continue
            if line.count('"') % 2 and re.search(rf'(^|{re.escape(self.sep)}) *"[^"]*$', line):
                raise source.error("a quoted name is not closed on its line", line=number)
            if row and self.is_phylip and self._continues(row, line):
                row = f"{row.rstrip()} {line}"
                continue
            if row:
                yield Line(start, row)
            start, row = number, line
        if row:
            yield Line(start, row)

    def _continues(self, row: str, line: str) -> bool:
        """Tell whether a PHYLIP line carries on the row before it, and starts with no name."""
        if not is_number(line.split(None, 1)[0]) or row.strip() == self.source.opening:
            return False
        is_named, is_indented = is_word(row.split(None, 1)[0]), line[0] == " "
        if self.wraps_freely:
            return is_named or (is_indented and row[0] != " ")
        return is_named and is_indented

    def _phylip_name(self, line: str) -> tuple[str, str]:
        if self.has_ten_letters:
            return line[:_PHYLIP_NAME].strip(), line[_PHYLIP_NAME:]
        if self.sep == "\t":
            name, _, values = line.strip().partition("\t")
            return name.strip(), values
        name, *rest = line.strip().split(None, 1)
        while rest and is_word(rest[0].split(None, 1)[0]) and len(name) < _PHYLIP_NAME:
            more, *rest = rest[0].split(None, 1)  # the classic ten letters may hold spaces
            name = f"{name} {more}"
        return name.strip(), "".join(rest)

    def cells(self, line: str | list[str]) -> list[str]:
        """Split a line, to look at it."""
        if isinstance(line, list):
            return line
        if not self.is_phylip or '"' in line:
            return split(line.rstrip("\n"), self.sep)
        name, rest = self._phylip_name(line)
        return [name, *rest.split()]

    def column(self, line: str | list[str], is_named: bool) -> tuple[str, Column]:
        """Split a line, to read it: into its name, if it has one, and its other cells.

        Arrow does the splitting. A name that it would split wrongly is taken off first, and a
        letter holds its place.
        """
        pc, name = compute(), ""
        if isinstance(line, str) and line.startswith('"') and line.count('"') == 2 and is_named:
            end = line.index('"', 1)  # as R writes a name; the numbers need no closer look
            name, line = line[1:end].strip(), "x" + line[end + 1 :]
        if isinstance(line, list) or '"' in line:
            cells = text_column(self.cells(line))
        elif self.is_phylip or self.sep == SPACE:
            if self.is_phylip and is_named and not name:
                name, rest = self._phylip_name(line)
                line = f"x {rest}"
            cells = pc.ascii_split_whitespace(text_column([line.strip()])).values
        else:
            cells = pc.split_pattern(text_column([line.rstrip("\n")]), self.sep).values
            if " " in line or not line.isascii():
                cells = pc.utf8_trim_whitespace(cells)
        if not is_named:
            return "", cells
        return name or cells[0].as_py(), cells[1:]


def _sheet_lines(source: Source) -> Iterator[Line]:
    rows = sheet_rows(source)
    left = left_margin([row for row in rows if any(row)])
    for number, row in enumerate(rows, source.first_line):
        if any(row) and not is_comment(row[0]):
            yield Line(number, row[left:])


def line_styles(source: Source) -> list[LineStyle]:
    """List the ways in which a source's lines could be split. PHYLIP starts with its size."""
    sep = find_separator(source, is_ragged=True) if source.kind == "text" else "\t"
    is_phylip = source.opening.isdecimal() and sep in "\t " and not source.reading.sep
    if not (is_phylip and sep == SPACE):
        return [LineStyle(source, sep, is_phylip)]
    choices = itertools.product((False, True), repeat=2)
    return [LineStyle(source, sep, True, ten_letters, wraps) for ten_letters, wraps in choices]
