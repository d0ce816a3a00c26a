"""Writing tables: CSV, TSV, Parquet and workbooks, each whole or not at all."""

import io
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tanglewood.files.sources import PACKED_SUFFIXES, plain_suffix
from tanglewood.runtime.atomic import replacing
from tanglewood.runtime.limits import TooLargeError, require_extra

if TYPE_CHECKING:
    import pandas as pd

_SEPARATORS = {"": ",", ".csv": ",", ".tsv": "\t", ".tab": "\t", ".txt": "\t"}
_SHEET_ROWS = 1_048_576
_CELL_CHARACTERS = 32_767


def check_table_path(path: str) -> None:
    """Refuse a path whose format cannot be written, before any work is done."""
    suffix = plain_suffix(path)
    is_packed = Path(path).suffix.lower() in PACKED_SUFFIXES
    if suffix not in _SEPARATORS and (is_packed or suffix not in (".parquet", ".xlsx")):
        raise ValueError(
            f"{path}: a table is written as .csv, .tsv, .parquet or .xlsx; "
            ".csv and .tsv may be followed by .gz, .bz2 or .xz"
        )
    if suffix == ".parquet":
        require_extra("pyarrow.parquet", "parquet")


def write_text_table(frame: "pd.DataFrame", stream: Any, sep: str = ",") -> None:
    """Write UTF-8 to a binary stream. Floats keep every digit."""
    frame.to_csv(stream, sep=sep, index=False, lineterminator="\n", encoding="utf-8", mode="wb")


def write_table(frame: "pd.DataFrame", path: str) -> None:
    """Write a table in the format that the path's suffix names."""
    check_table_path(path)
    suffix, packer = plain_suffix(path), PACKED_SUFFIXES.get(Path(path).suffix.lower())
    with replacing(path) as draft, draft.open("wb") as stream:
        if suffix == ".parquet":
            frame.to_parquet(stream, index=False)
        elif suffix == ".xlsx":
            stream.write(_workbook(frame, path))
        elif packer:
            with packer.open(stream, "wb") as packed:
                write_text_table(frame, packed, _SEPARATORS[suffix])
        else:
            write_text_table(frame, stream, _SEPARATORS[suffix])


def _workbook(frame: "pd.DataFrame", path: str) -> bytes:
    import xlsxwriter

    if len(frame) >= _SHEET_ROWS:
        raise TooLargeError(
            f"{path}: a sheet holds {_SHEET_ROWS - 1:,} rows, and this table has {len(frame):,}; "
            "write .csv or .parquet"
        )
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        as_text = book.add_format({"num_format": "@"})  # so that editing a cell keeps it text
        for column, (name, cells) in enumerate(frame.items()):
            sheet.set_column(column, column, max(len(str(name)) + 2, 14))
            sheet.write_string(0, column, str(name), as_text)
            is_missing = cells.isna().tolist()
            for row, cell in enumerate(cells.tolist(), 1):
                if is_missing[row - 1]:
                    continue
                if _fits_a_number_cell(cell):
                    sheet.write_number(row, column, cell)
                elif sheet.write_string(row, column, str(cell), as_text):
                    raise ValueError(f"{path}: a cell holds {_CELL_CHARACTERS:,} characters at most")
    return content.getvalue()


def _fits_a_number_cell(cell: object) -> bool:
    if isinstance(cell, float):
        return math.isfinite(cell)
    return isinstance(cell, int) and not isinstance(cell, bool) and abs(cell) < 10**15
