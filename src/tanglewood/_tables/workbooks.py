"""The cells of a workbook's sheet, as a person would type them."""

import io
import warnings
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tanglewood._tables.cells import as_typed
from tanglewood._tables.input_files import Source

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

_SHEETS: "weakref.WeakKeyDictionary[Source, list[list[str]]]" = weakref.WeakKeyDictionary()


def sheet_rows(source: Source) -> list[list[str]]:
    """Give the rows below those that `skip` names. A workbook is opened only once."""
    if source not in _SHEETS:
        from python_calamine import CalamineError, load_workbook

        try:
            if isinstance(content := source.content, str):  # calamine would go by its suffix
                content = io.BytesIO(Path(content).read_bytes())
            with load_workbook(content) as book:
                rows = _chosen_sheet(source, book)[source.reading.skip :]
        except CalamineError as error:
            raise source.error(f"it cannot be read as a workbook ({error})") from None
        _SHEETS[source] = [list(map(as_typed, row)) for row in rows]
    return _SHEETS[source]


def _chosen_sheet(source: Source, book: "CalamineWorkbook") -> Sequence[Sequence[object]]:
    from python_calamine import SheetVisibleEnum

    wanted, listed = source.reading.sheet, ", ".join(book.sheet_names)
    names = [one.name for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible]
    if wanted is not None:
        names = [name for name in book.sheet_names if name.lower() == wanted.lower()]
    if not names:
        raise source.error(f"it has no sheet {wanted!r}; its sheets are {listed}")
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # on merged cells
        sheets = {name: book.get_sheet_by_name(name).to_python(False) for name in names}
    tables = [name for name, rows in sheets.items() if _holds_table(rows)] or names[:1]
    if len(tables) > 1:
        cause = f"several sheets hold a table: {', '.join(tables)}"
        raise source.error(cause, "name one with {sheet}")
    return sheets[tables[0]]


def _holds_table(rows: Sequence[Sequence[object]]) -> bool:
    """Tell a table from a sheet of notes, which has no numbers and seldom two cells in a row."""
    filled = [[cell for cell in row if cell != ""] for row in rows[:100]]
    return sum(len(row) > 1 or any(not isinstance(one, str) for one in row) for row in filled) > 1
