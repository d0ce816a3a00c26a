"""Which layout a matrix has: the one that its first rows fit. If two do, the run stops.

A layout fits if nothing contradicts it. A few numbers can fit several by chance, so two rules say
what counts as evidence:

1. A layout that needs a coincidence gives way to one that needs none. Such are a diagonal that
   varies, one value all along the edge of a triangle that is said to have no diagonal, and numbers
   taken as names.
2. A line that describes the rows below it, by their names or their number, is no row itself.

Where no layout fits, the nearest one serves to name the fault, and never to read the file.
"""

import itertools
from functools import cached_property
from operator import ne
from typing import NamedTuple

from tanglewood._runtime.messages import InputError, note, shown
from tanglewood._tables.cells import as_float, is_number, is_whole, is_word
from tanglewood._tables.headers import Cells, are_item_names
from tanglewood._tables.input_files import Source
from tanglewood._tables.lines import trimmed
from tanglewood._tables.matrix_layout import ROWS_JUDGED, FirstRows, MatrixLayout, is_named_for
from tanglewood._tables.matrix_lines import LineStyle, line_styles
from tanglewood._tables.table import InputTable

_COLUMNS_JUDGED = 16
_DIAGONAL_DIGITS = 5  # rounding leaves noise beyond these decimals


class Found(NamedTuple):
    """How to read a matrix."""

    style: LineStyle
    layout: MatrixLayout
    fault: InputError | None = None  # if it does not fit; reading it may find a more exact one


class _Trial:
    """The first rows of a file, taken under one layout."""

    def __init__(self, first: FirstRows, layout: MatrixLayout, names_are_given: bool) -> None:
        self.first, self.layout, self._names_are_given = first, layout, names_are_given
        self._error = first.style.source.error
        places = range(layout.start, min(layout.start + ROWS_JUDGED, len(first.rows)))
        self.n_rows = len(places)
        self.row_names = [first.rows[at][0] for at in places] if layout.has_row_names else []
        self.n_misfits = 0  # rows with words, or with other cells than they need
        self.has_gaps = False
        self.values: dict[tuple[int, int], str] = {}  # by row and column
        for item, at in enumerate(places, layout.first_item):
            self._take_row(item, at)

    def _take_row(self, item: int, at: int) -> None:
        start, span = 1 if self.layout.has_row_names else 0, self.layout.span(item)
        cells, is_missing = self.first.rows[at][start:], self.first.is_missing[at][start:]
        judged = slice(span.offset, min(span.cells.stop, span.offset + _COLUMNS_JUDGED))
        own = {
            (item, column): cell
            for column, cell, is_gap in zip(
                itertools.count(span.first), cells[judged], is_missing[judged]
            )
            if not is_gap
        }
        self.values |= own
        if any(map(is_word, own.values())) or not self.layout.fits(item, is_missing):
            self.n_misfits += 1
        # People often leave the diagonal of a square blank.
        is_blank = self.layout.form.shape == "square" and is_missing[item : item + 1].any()
        self.has_gaps |= bool(is_missing[span.cells].sum() > (1 if is_blank else 0))

    @property
    def names(self) -> Cells:
        """The names of the first items, if they have any."""
        return self.row_names or (self.layout.header or [])[:ROWS_JUDGED]

    @property
    def names_match(self) -> bool:
        """Whether the rows have names, and the header repeats them."""
        header = (self.layout.header or [])[self.layout.first_item :]
        return bool(self.row_names and self.layout.header) and all(
            map(is_named_for, self.row_names, header)
        )

    @property
    def has_numbers_as_names(self) -> bool:
        """Whether only the layout says that some numbers are names, and not values."""
        if not any(map(is_number, self.names)) or any(map(is_word, self.names)):
            return False
        if not self.row_names:
            return not self.first.style.source.reading.header
        n_matches = len(self.layout.header or ()) - self.layout.first_item
        is_repeated = self.names_match and n_matches > 1  # one number matches its mirror anyway
        is_phylip = self.layout.states_size  # whose rows always have names
        return not (is_repeated or is_phylip or self._names_are_given)

    def _distinct_values(self, distance: int) -> int:
        """Count the different values at some distance from the diagonal."""
        cells = (
            cell for (row, column), cell in self.values.items() if abs(row - column) == distance
        )
        return len({round(as_float(cell), _DIAGONAL_DIGITS) for cell in cells if is_number(cell)})

    @property
    def diagonal_varies(self) -> bool:
        """Whether the items are unlike in how they compare with themselves."""
        return self.layout.form.has_diagonal and self._distinct_values(0) > 1

    @property
    def is_miscounted(self) -> bool:
        """Whether the file has another number of rows than the layout has items."""
        layout, n_lines = self.layout, self.first.n_lines
        if layout.n_items is None:
            return False
        if n_lines is None:
            return layout.first_item + self.n_rows > layout.n_items
        return layout.first_item + n_lines - layout.start != layout.n_items

    @cached_property
    def name_fault(self) -> InputError | None:
        """What is wrong with the header or the names of the rows, if anything is."""
        return self._header_fault() or self._row_name_fault()

    def _header_fault(self) -> InputError | None:
        layout, style = self.layout, self.first.style
        if not layout.header:
            return None
        if self.row_names and not self.names_match:
            return self._error("its rows and columns need the same names, in the same order")
        top, line = trimmed(self.first.rows[layout.n_titles]), self.first.lines[layout.n_titles]
        corner = top[0] if len(top) > len(layout.header) else ""
        if corner and not self.row_names:
            return self._error("it has more names than rows", line=line.number)
        # By symmetry, a bare matrix's first row and column also look like matching names.
        may_be_values = is_number(corner) and not any(map(is_word, layout.header))
        may_be_values |= not self.row_names and self.has_numbers_as_names and self.diagonal_varies
        may_be_title = not self.row_names and not are_item_names(top, style.sep)
        if (may_be_values or may_be_title) and not style.source.reading.header:
            cause = f"{shown(style.sep.join(top))} may or may not name the columns"
            advice = f"give {{header:True}} if so, or {{skip:{line.number}}} if it is a title"
            return self._error(cause, advice, line.number)
        return None

    def _row_name_fault(self) -> InputError | None:
        layout, names = self.layout, self.names
        if not self.names_match and (len(set(names)) < len(names) or not all(names)):
            return self._error("a name is empty or is given twice", "give each item its own")
        if self.first.style.has_ten_letters and any(map(_holds_values, self.row_names)):
            return self._error("its names are not ten letters long")
        if layout.states_size and not self.row_names and self.diagonal_varies:
            return self._error("its rows lack their names")
        if self._names_are_given or not self.row_names:
            return None
        # A matrix that has lost a row also has a column of numbers to spare.
        if self.has_numbers_as_names and self.diagonal_varies:
            cause = "it is a matrix only if the numbers in its first column are names"
            return self._error(cause, "if so, give {row_names:True}")
        is_lone_number = not layout.start and len(trimmed(self.first.rows[0])) == 1
        if is_lone_number and names[0].isdecimal() and any(map(is_word, names)):
            cause = f"it states {int(names[0]):,} rows, and has another number"
            return self._error(cause, "mend it or, if that is an item, give {row_names:True}")
        return None

    @property
    def is_misshapen(self) -> bool:
        """Whether the rows contradict the layout. Any last line would fit after enough titles."""
        is_lost = self.n_rows == 1 and self.layout.n_titles > 0
        return self.n_misfits > 0 or self.is_miscounted or is_lost

    @property
    def needs_coincidence(self) -> bool:
        """Rule 1."""
        layout, (shape, has_diagonal, _) = self.layout, self.layout.form
        if self.diagonal_varies or self.has_gaps:
            return True
        is_all_named = self.names_match and not layout.first_item
        if not has_diagonal and not is_all_named and self._distinct_values(1) <= 1:
            return True
        if self.has_numbers_as_names and not has_diagonal and not _count_up(self.names):
            return True
        # The title could be the first item of a triangle with no diagonal, whose row is empty.
        is_below_title = layout.start == layout.n_titles > 0
        return is_below_title and shape == "lower" and has_diagonal and layout.has_row_names

    @property
    def is_described(self) -> bool:
        """Rule 2."""
        return self.layout.states_size or (
            bool(self.layout.header) and not self.has_numbers_as_names
        )

    @property
    def reading(self) -> tuple[object, ...]:
        """What the layout makes of the rows. Those that agree differ only in empty cells."""
        corner = frozenset(
            (min(place), max(place), cell)
            for place, cell in self.values.items()
            if min(place) < max(place) < ROWS_JUDGED
        )
        return self.layout.start, self.layout.first_item, tuple(self.names), corner

    @property
    def options(self) -> list[str]:
        """The options that ask for this layout."""
        return [
            f"{{skip:{self.first.lines[self.layout.n_titles].number - 1}}}",
            f"{{header:{bool(self.layout.header)}}}",
            f"{{row_names:{self.layout.has_row_names}}}",
        ]

    @property
    def wording(self) -> str:
        """The layout, for a message."""
        shape, has_diagonal, _ = self.layout.form
        form = (
            "a square"
            if shape == "square"
            else f"a triangle {'with' if has_diagonal else 'without'} a diagonal"
        )
        names = f"starts with the item {self.names[0]!r}" if self.names else "has no names"
        return f"{form} that {names}"


def _count_up(names: Cells) -> bool:
    if len(names) < 3 or not all(map(str.isdecimal, names)):
        return False
    return all(int(after) == int(before) + 1 for before, after in itertools.pairwise(names))


def _holds_values(name: str) -> bool:
    """Tell ten letters that take in a row's first values from a name such as ``Strain 1``."""
    words = name.split()
    return len(words) > 1 and (is_number(words[0]) or sum(map(is_number, words)) > 1)


def find_matrix(source: Source, row_names: bool | None) -> Found | None:
    """Find the layout of a matrix in text or on a sheet. None means that it is a list of pairs."""
    trials = [
        _Trial(first, layout, names_are_given=bool(row_names))
        for first in map(FirstRows, line_styles(source))
        for layout in first.layouts(row_names)
    ]
    if not trials:
        raise source.error("it holds no matrix")
    fitting = [one for one in trials if not one.is_misshapen and one.name_fault is None]
    plain = [one for one in fitting if not one.needs_coincidence]
    if not plain and row_names is None and _look_like_pairs(trials[0].first.rows):
        return None
    if not fitting:
        return _nearest(trials)
    chosen = _only_reading(source, plain or fitting)
    is_triangle = chosen.layout.form.shape != "square"
    if is_triangle and chosen.diagonal_varies and not chosen.is_described and row_names is None:
        # A triangle that has lost a row or gained one looks just so.
        cause = "it is a triangle only if the values on its diagonal differ"
        raise source.error(cause, f"if they should, give {chosen.options[-1]}; else mend its rows")
    for line in chosen.first.lines[: chosen.layout.n_titles]:
        note(f"{source.place(line.number)}: skipped as a title")
    return Found(chosen.first.style, chosen.layout)


def _only_reading(source: Source, fitting: list[_Trial]) -> _Trial:
    fitting = [one for one in fitting if one.is_described] or fitting
    chosen = next((one for one in fitting if not one.has_gaps), fitting[0])
    other = next((one for one in fitting if one.reading != chosen.reading), None)
    if other is None:
        return chosen
    differing = [pair for pair in zip(chosen.options, other.options, strict=True) if ne(*pair)]
    advice = "write it as a square, with names on top and at the left"
    if differing:
        advice = "give {} for the first, or {} for the second".format(*differing[0])
    raise source.error(f"it could be {chosen.wording}, or {other.wording}", advice)


def _nearest(trials: list[_Trial]) -> Found:
    """Choose the layout under which to look for the fault."""

    def distance(one: _Trial) -> tuple[float, int, bool]:
        is_cut = one.is_miscounted or (one.is_misshapen and not one.n_misfits)
        shape = ROWS_JUDGED * one.n_misfits / one.n_rows + (1 if is_cut else 0)
        return shape, sum([one.name_fault is not None, one.diagonal_varies]), one.has_gaps

    nearest = min(trials, key=distance)
    first, source = nearest.first, nearest.first.style.source
    columns, names = trimmed(first.rows[0])[1:], [row[0] for row in first.rows[1:]]
    has_words = any(is_word(cell) for row in first.rows[1:] for cell in row[1:])
    if has_words and len(first.rows) == first.n_lines and set(names) < set(columns):
        other = next(name for name in columns if name not in names)
        raise source.error(f"the column {other!r} has no row; a matrix must be square")
    fault = nearest.name_fault or source.error("its rows make neither a square nor a triangle")
    return Found(first.style, nearest.layout, fault)


def _look_like_pairs(first_rows: list[Cells]) -> bool:
    """Tell whether the rows are id, id and value, or the five columns of Mash."""
    rows = [trimmed(row) for row in first_rows[-ROWS_JUDGED:]]
    rows = [row for row in rows if len(row) > 2 and not is_word(row[2])]
    if not rows or {len(row) for row in rows} not in ({3}, {5}):
        return False
    if len(rows[0]) == 5:
        return all("/" in row[4] for row in rows)  # the shared hashes, as 987/1000
    if 2 * len(rows) < min(len(first_rows), ROWS_JUDGED):
        return False
    if any(is_word(row[1]) for row in rows[1:] or rows):
        return len(rows) > 3 or is_word(rows[0][1])
    is_numbered = all(is_whole(cell) for row in rows for cell in row[:2])
    is_bare_matrix = len(rows) == 3 and len({rows[at][at] for at in range(3)}) == 1
    return is_numbered and not is_bare_matrix and (len(rows) > 3 or bool(first_rows[0][0]))


def holds_pairs(table: InputTable) -> bool:
    """Tell the same of a table with types, which is otherwise a square."""
    return table.width == 3 and (table.holds_text(1) or len(table.cells(0)) > 3)
