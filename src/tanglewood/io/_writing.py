"""Writing tables: CSV, TSV, Parquet and workbooks."""

import contextlib
import gzip
import io
import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeAlias, cast

import numpy as np

from tanglewood._ids.id_types import texts_of
from tanglewood._runtime.arrays import Array, Picked
from tanglewood._runtime.atomic import FilePath
from tanglewood._runtime.limits import TooLargeError
from tanglewood._runtime.text import Strings, Text, append, decode, encode, gathered, packed, select
from tanglewood._runtime.workers import spans
from tanglewood._tables.compression import CODEC_OF_SUFFIX, plain_suffix
from tanglewood._tables.lines import COMMENT, quoted

if TYPE_CHECKING:
    import pandas as pd
    from xlsxwriter.format import Format
    from xlsxwriter.worksheet import Worksheet

# Columns of `Picked` spare the time that pandas takes to load.
OutputTable: TypeAlias = "pd.DataFrame | Mapping[str, Picked | Array]"

_SEPARATORS = {"": ",", ".csv": ",", ".tsv": "\t", ".tab": "\t", ".txt": "\t"}
_SURROGATE = re.compile(rb"\xed[\xa0-\xbf]")  # as Python keeps a byte that it could not decode
_CELLS_AT_ONCE = 1 << 17
_SHEET_ROWS = 1_048_576


def check_table_path(path: str) -> None:
    """Refuse a path whose format cannot be written, before any work is done."""
    suffix = plain_suffix(path)
    is_packed = Path(path).suffix.lower() in CODEC_OF_SUFFIX
    if suffix not in _SEPARATORS and (is_packed or suffix not in (".parquet", ".xlsx")):
        raise ValueError(
            f"{path}: a table is written as .csv, .tsv, .parquet or .xlsx; "
            ".csv and .tsv may be followed by .gz, .bz2, .xz, .zst or .lz4"
        )


def is_text_table(path: str) -> bool:
    """Tell whether a path names CSV or TSV."""
    return plain_suffix(path) in _SEPARATORS


def write_text_table(
    table: OutputTable, stream: IO[bytes], sep: str = ",", has_header: bool = True
) -> None:
    """Write a table as UTF-8. Floats keep every digit.

    Each distinct cell becomes text once. Lines are then gathered from those texts, each of which is
    followed by one spare byte for the separator.
    """
    names, columns = zip(*((name, _picked(one)) for name, one in table.items()), strict=True)
    cells, starts = encode([]), {}
    for values, _ in columns:  # columns may share their values
        if id(values) not in starts:
            starts[id(values)] = cells.start.size + 1  # so that the place -1 is an empty text
            cells = append(append(cells, encode([""])), _quoted(values, sep))
    if has_header:
        stream.write((sep.join(decode(_quoted(list(names), sep))) + "\n").encode())
    for rows in spans(columns[0].at.size, _CELLS_AT_ONCE // len(columns) + 1):
        chosen = [at[rows] + np.int64(starts[id(values)]) for values, at in columns]
        lines = gathered(select(cells, np.column_stack(chosen).ravel()))
        lines.data[lines.stop] = ord(sep)
        lines.data[lines.stop[len(columns) - 1 :: len(columns)]] = ord("\n")
        stream.write(lines.data.data)


def _picked(column: "Picked | Array | pd.Series") -> Picked:
    if isinstance(column, Picked):
        return column
    if isinstance(column, np.ndarray):
        return Picked(*np.unique(column, return_inverse=True))
    at, values = column.factorize()
    return Picked(np.asarray(values), at)


def _flat(values: Array | list[str]) -> Array | list[str]:
    """Give ids of several parts as the text by which they are read back."""
    return texts_of(list(values)) if len(values) and isinstance(values[0], tuple) else values


def _with_flat_ids(frame: "pd.DataFrame") -> "pd.DataFrame":
    flat = {}
    for name, column in frame.items():
        if column.dtype == object and isinstance(_flat(cells := column.dropna().to_numpy()), list):
            flat[name] = column.map(dict(zip(cells, _flat(cells), strict=True)).get)
    return frame.assign(**flat) if flat else frame


def _quoted(values: Array | list[str], sep: str) -> Text:
    """Quote the cells that would be split, or be read back as a comment, as ``# 7`` would."""
    text = packed(_flat(values))
    if isinstance(values, np.ndarray) and values.dtype.kind == "i":
        return text
    content = text.data.tobytes()
    if not content.isascii() and (found := _SURROGATE.search(content)):
        cell = Strings(text)[int(text.stop.searchsorted(found.start()))]
        raise ValueError(f"{cell!r} cannot be written, as it is not valid Unicode; rename it")
    if not any(mark in content for mark in sep.encode() + b'"\r\n#%/'):
        return text
    cells, needs_quotes = decode(text), re.compile(rf'[{sep}"\r\n]|^{COMMENT}').search
    for row in itertools.compress(itertools.count(), map(needs_quotes, cells)):
        cells[row] = quoted(cells[row])
    return encode(cells)


@contextlib.contextmanager
def _packed(path: FilePath) -> Iterator[IO[bytes]]:
    """Yield a binary stream, compressed if the suffix says so."""
    codec = CODEC_OF_SUFFIX.get(Path(path).suffix.lower())
    with contextlib.ExitStack() as files:
        stream: IO[bytes] = files.enter_context(open(path, "wb"))
        if codec is gzip:  # its header would otherwise hold the time and the draft's name
            packed_stream = gzip.GzipFile("", "wb", 6, stream, mtime=0)
            stream = cast(IO[bytes], files.enter_context(packed_stream))
        elif codec is not None:
            stream = files.enter_context(codec.open(stream, "wb"))
        yield stream


def write_bytes(content: bytes, path: FilePath) -> None:
    """Write a file that is ready in memory."""
    with _packed(path) as stream:
        stream.write(content)


def write_table(frame: "pd.DataFrame", path: str, draft: Path) -> None:
    """Write a frame to the draft of a path, in the format that its suffix names."""
    check_table_path(path)
    if is_text_table(path):
        with _packed(draft) as stream:
            write_text_table(frame, stream, _SEPARATORS[plain_suffix(path)])
    elif plain_suffix(path) == ".xlsx":
        write_bytes(_workbook(_with_flat_ids(frame), path), draft)
    else:
        write_bytes(_with_flat_ids(frame).to_parquet(index=False), draft)


def write_parts(parts: Iterable[OutputTable], stream: IO[bytes], sep: str = ",") -> None:
    """Write tables with the same columns as one, without holding them all."""
    for at, part in enumerate(parts):
        write_text_table(part, stream, sep, has_header=not at)


def write_long_table(parts: Iterable[OutputTable], path: str, draft: Path) -> None:
    """Do the same to the draft of a text file."""
    with _packed(draft) as stream:
        write_parts(parts, stream, _SEPARATORS[plain_suffix(path)])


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
            _write_text(sheet, 0, column, str(name), as_text)
            is_missing = cells.isna().tolist()
            for row, cell in enumerate(cells.tolist(), 1):
                if is_missing[row - 1]:
                    continue
                if isinstance(cell, bool):
                    sheet.write_boolean(row, column, cell)
                elif _fits_a_number_cell(cell):
                    sheet.write_number(row, column, cell)
                elif _write_text(sheet, row, column, str(cell), as_text):
                    raise ValueError(f"{path}: a cell holds 32,767 characters at most")
    return content.getvalue()


def _write_text(sheet: "Worksheet", row: int, column: int, text: str, style: "Format") -> int:
    """Write text that stays text. Gives the status of XlsxWriter, which is 0 if all of it fits."""
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would store it as markup
        return sheet.write_rich_string(row, column, text[0], text[1], text[2:], style)
    return sheet.write_string(row, column, text, style)


def _fits_a_number_cell(cell: object) -> bool:
    if isinstance(cell, float):
        return math.isfinite(cell)
    return isinstance(cell, int) and abs(cell) < 10**15  # a spreadsheet keeps 15 digits
