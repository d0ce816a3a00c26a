"""Finding the table in a file, whatever its format."""

from collections.abc import Iterable

from tanglewood._runtime.messages import shown
from tanglewood._tables.cells import is_whole
from tanglewood._tables.columnar_tables import ColumnarTable
from tanglewood._tables.file_tables import FileTable
from tanglewood._tables.headers import Expected
from tanglewood._tables.input_files import Source
from tanglewood._tables.layout import find_layout
from tanglewood._tables.table import Columns
from tanglewood._tables.text_tables import TextTable

_NOTHING = Expected()


def open_table(source: Source, expected: Expected = _NOTHING) -> FileTable:
    """Read enough of a file to know its columns."""
    if source.kind == "array":
        raise source.error("a .npy file cannot be used here")
    if source.kind in ("parquet", "feather"):
        return ColumnarTable(source)
    if source.suffix in (".graph", ".metis") and is_whole(source.opening.split()[0]):
        raise source.error("it is a METIS graph", "save it as a list of edges")
    layout = find_layout(source, expected)
    if layout.has_header is None and not expected.is_side_table:
        first_row = shown(layout.dialect.sep.join(layout.sample[0]))
        advice = "give {header:True} or {header:False}"
        line = source.first_line + layout.start
        raise source.error(f"{first_row} could be column names or data", advice, line)
    return TextTable(source, layout)


def names_in(*options: Columns | int | None) -> list[str]:
    """List the names that some options give, any of which shows a row to be the header."""
    names: list[str] = []
    for option in options:
        if not isinstance(option, int | None):
            parts: Iterable[str | int] = option.split(",") if isinstance(option, str) else option
            names += [str(part).strip() for part in parts]
    return names
