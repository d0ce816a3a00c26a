"""The ways in which a file's rows can make a matrix, and how the first rows look under each."""

import itertools
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from tanglewood._runtime.arrays import Bools
from tanglewood._tables.cells import MISSING
from tanglewood._tables.headers import MOST_TITLES, Cells, is_title_above_matrix
from tanglewood._tables.lines import sample_lines, trimmed
from tanglewood._tables.matrix_lines import LineStyle

Shape = Literal["square", "lower", "upper"]

ROWS_JUDGED = 6
_LONGEST_SIZE = 18  # digits


class Form(NamedTuple):
    """Which of a matrix's cells a file holds."""

    shape: Shape
    has_diagonal: bool
    is_padded: bool = False  # whether an upper triangle's rows start with empty cells


_FORMS = (
    Form("square", has_diagonal=True),
    Form("lower", has_diagonal=True),
    Form("lower", has_diagonal=False),
    Form("upper", has_diagonal=True),
    Form("upper", has_diagonal=True, is_padded=True),
    Form("upper", has_diagonal=False),
    Form("upper", has_diagonal=False, is_padded=True),
)


class Span(NamedTuple):
    """The columns that one row fills."""

    first: int
    end: int
    offset: int  # the cell, after any name, that holds column `first`

    @property
    def cells(self) -> slice:
        """The row's cells that hold those columns."""
        return slice(self.offset, self.offset + max(self.end - self.first, 0))


class MatrixLayout(NamedTuple):
    """One way in which a file's rows could make a matrix."""

    n_titles: int
    form: Form
    has_row_names: bool
    header: Cells | None = None
    states_size: bool = False  # whether a line above the rows gives their number
    n_items: int | None = None  # unknown for a lower triangle with no line above it
    first_item: int = 0  # 1 where the empty first row of a lower triangle is left out

    @property
    def start(self) -> int:
        """The number of rows above the values."""
        return self.n_titles + 1 if self.header or self.states_size else self.n_titles

    def span(self, item: int) -> Span:
        """Say where an item's row has its values."""
        shape, has_diagonal, is_padded = self.form
        if shape == "lower":
            return Span(0, item + 1 if has_diagonal else item, 0)
        if shape == "square":
            return Span(0, self.n_items or 0, 0)
        first = item if has_diagonal else item + 1
        return Span(first, self.n_items or 0, first if is_padded else 0)

    def fits(self, item: int, is_missing: Bools) -> bool:
        """Tell whether a row has the cells that it needs, and nothing in any other."""
        own = self.span(item).cells
        is_long_enough = is_missing.size >= own.stop or own.start == own.stop
        return is_long_enough and bool(
            is_missing[: own.start].all() and is_missing[own.stop :].all()
        )


def is_named_for(row: str, column: str) -> bool:
    """Tell whether a column has a row's name, in any letter case or as R has changed it."""
    row = row.casefold()
    dotted = re.sub(r"[^\w.]", ".", row)
    return column.casefold() in (row, "v" + row, dotted, "x" + dotted)


class FirstRows:
    """The first rows of a file under one style, and the layouts that they might have."""

    def __init__(self, style: LineStyle) -> None:
        source, lines = style.source, list(style.lines(only_first=True))
        is_whole_file = source.kind != "text" or (
            source.is_all_in_head and len(sample_lines(source)) == len(source.head)
        )
        self.style = style
        self.n_lines = len(lines) if is_whole_file else None  # of the file
        if not is_whole_file and len(lines) > 1:
            lines.pop()  # it may run on
        self.lines = lines[: MOST_TITLES + ROWS_JUDGED]
        self.rows = [style.cells(line.content) for line in self.lines]
        if not self.rows:
            raise source.error("it holds no matrix")
        missing = MISSING.union(source.reading.spellings or ())
        self.is_missing = [np.array([cell in missing for cell in row], bool) for row in self.rows]

    def layouts(self, row_names: bool | None) -> Iterator[MatrixLayout]:
        """Yield every layout that the options allow, whether or not the rows fit it."""
        namings = (False, True) if row_names is None else (row_names,)
        most_titles = MOST_TITLES if self.style.source.reading.skip is None else 0
        for n_titles in range(min(most_titles + 1, len(self.rows))):
            tops = [top for top in self._tops(n_titles) if self._has_titles_above(top)]
            for top, is_named, form in itertools.product(tops, namings, _FORMS):
                yield from self._sized(top._replace(form=form, has_row_names=is_named))

    def _has_titles_above(self, top: MatrixLayout) -> bool:
        titles, below = self.rows[: top.n_titles], self.rows[top.n_titles :]
        sep = self.style.sep
        return all(is_title_above_matrix(row, sep, below, top.states_size) for row in titles)

    def _tops(self, n_titles: int) -> list[MatrixLayout]:
        """List what the row below the titles could be: a size, a header, or the first of values."""
        given, row = self.style.source.reading.header, trimmed(self.rows[n_titles])
        bare, tops = MatrixLayout(n_titles, _FORMS[0], has_row_names=False), []
        if sum(map(bool, row)) == 1 and row[-1].isdecimal() and len(row[-1]) <= _LONGEST_SIZE:
            tops.append(bare._replace(states_size=True, n_items=int(row[-1])))
        for names in (row[1:], row):  # with a corner cell, and without
            if given is not False and names and all(names):
                tops.append(bare._replace(header=names, n_items=len(names)))
        if not given or not tops:
            tops.append(bare)
        return tops

    def _sized(self, layout: MatrixLayout) -> Iterator[MatrixLayout]:
        """Yield a layout with the number of items that its first row implies."""
        body, (shape, has_diagonal, is_padded) = self.rows[layout.start :], layout.form
        if not body or not (layout.has_row_names or has_diagonal):
            return  # without a name, an empty row would leave no trace
        if layout.n_items is None and shape != "lower":
            cells = trimmed(body[0])[1:] if layout.has_row_names else trimmed(body[0])
            lacks_own_cell = not (has_diagonal or is_padded)
            layout = layout._replace(n_items=len(cells) + 1 if lacks_own_cell else len(cells))
        if layout.n_items != 0:
            yield layout
        # R prints a dist without its empty first row, and without its empty last column.
        if (
            shape == "lower"
            and not has_diagonal
            and layout.header
            and body[0][0] != layout.header[0]
        ):
            yield layout._replace(first_item=1)
            yield layout._replace(first_item=1, n_items=len(layout.header) + 1)
