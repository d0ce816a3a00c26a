"""Input files, folders and pipes: unpacked, told apart by their content, and read as lines."""

import bz2
import collections
import contextlib
import glob
import gzip
import io
import itertools
import lzma
import os
import re
import sys
import weakref
import zipfile
import zlib
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple
from urllib.parse import unquote

from tanglewood._runtime.atomic import FilePath
from tanglewood._runtime.limits import whole_number
from tanglewood._runtime.messages import InputError
from tanglewood._runtime.workers import started

STANDARD_INPUT = "-"
COMMENT = r" *(?:(?:#|%|//)(?: |$)|##|%%)"  # how a line of comment starts
MARKET_BANNER = r"%+ *Matrix *Market(?= +matrix)"  # the Network Repository writes a single %
NEWICK_SUFFIXES = (".nwk", ".newick", ".tree", ".tre", ".treefile")


class _ArrowCodec(NamedTuple):
    """A compression that Arrow has and Python lacks, behind the call that `gzip` offers."""

    name: str

    def open(self, stream: BinaryIO, mode: str = "rb") -> Any:
        import pyarrow as pa

        if mode == "wb":
            return pa.CompressedOutputStream(stream, self.name)
        return io.BufferedReader(pa.CompressedInputStream(stream, self.name))


_ZSTD, _LZ4 = _ArrowCodec("zstd"), _ArrowCodec("lz4")
PACKED_SUFFIXES: dict[str, Any] = {
    ".gz": gzip,
    ".bz2": bz2,
    ".xz": lzma,
    ".zst": _ZSTD,
    ".lz4": _LZ4,
}

_SIGNATURES: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip,
    rb"BZh\d1AY": bz2,
    rb"\xfd7zXZ": lzma,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": _ZSTD,  # pzstd starts with a frame to skip
    rb"\x04\x22\x4d\x18": _LZ4,
}
_BINARY_FORMATS = {
    b"PAR1\x15": "parquet",
    b"ARROW1": "feather",
    b"\xff\xff\xff\xff": "feather",  # the same, written as a stream
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"\x93NUMPY": "array",
}
# These keep superseded rows in their files, and list elsewhere which of them are current.
_VERSIONED_TABLES = {
    "_delta_log": "a Delta",
    ".hoodie": "a Hudi",
    ".hoodie_partition_metadata*": "a Hudi",
    "metadata/*.metadata.json*": "an Iceberg",
}
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_PART_SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".tab", ".fa", ".fasta", ""),
    *(".parquet", ".pq", ".feather", ".arrow"),
)
_NOTE_SUFFIXES = (".md", ".rst", ".html", ".pdf", ".log", ".yaml", ".yml", ".crc", ".md5")
_HEAD_LINES = 60
_HEAD, _CHUNK = 1 << 18, 1 << 22  # characters read at first, and then at a time
_LONGEST_CELL = 10_000  # lines
_DAMAGE = (EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a file, where its content does not settle it.

    Parameters
    ----------
    encoding
        The text encoding, such as cp1252 or utf-16. By default UTF-8.
    sep
        The separator: one character, or tab, space, comma or semicolon.
    skip
        The number of lines above the table.
    decimal
        The decimal mark.
    header
        Whether the first row holds column names.
    sheet
        The sheet of a workbook. By default the one visible sheet that holds a table.
    missing
        The spellings that mean no value, with commas between them. They replace the usual ones.
    drop_missing
        Take a missing score or cell as no link, and leave a point that lacks a coordinate unlinked.
    """

    encoding: str | None = None
    sep: str | None = None
    skip: int | None = None
    decimal: Literal[".", ","] | None = None
    header: bool | None = None
    sheet: str | None = None
    missing: str | None = None
    drop_missing: bool | None = None

    def __post_init__(self) -> None:
        if (mark := self.mark) is not None and (len(mark.encode()) != 1 or mark in '"\r\n'):
            raise InputError(f"must be one character, tab or space, got {mark!r}", option="sep")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"must be a point or a comma, got {self.decimal!r}", option="decimal")
        whole_number("skip", self.skip or 0, least=0)
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except LookupError:
            raise InputError(f"{self.encoding} is not known", option="encoding") from None

    @property
    def mark(self) -> str | None:
        """The separator itself."""
        return _SEPARATOR_NAMES.get(self.sep or "", self.sep)

    @property
    def spellings(self) -> list[str] | None:
        """The user's own spellings of a missing value. A program may give them as a list."""
        listed: Any = self.missing.split(",") if isinstance(self.missing, str) else self.missing
        return None if listed is None else [str(one).strip() for one in listed]


def plain_suffix(path: str | Path) -> str:
    """Give the suffix that names a file's format: ``.csv`` for ``a.CSV.gz``."""
    name = Path(str(path).lower())
    return (name.with_suffix("") if name.suffix in PACKED_SUFFIXES else name).suffix


def files_under(folder: str | Path) -> list[Path]:
    """List a folder's files, without markers such as ``_SUCCESS``."""
    # Unlike Path.glob, this follows links to folders.
    names = map(Path, glob.glob("**", root_dir=folder, recursive=True))
    paths = (folder / name for name in names if not any(part[0] == "_" for part in name.parts))
    return sorted(path for path in paths if not path.is_dir())


def sources_of(paths: Sequence[FilePath], reading: Reading) -> list["Source"]:
    """List some files, with the parts of each folder in its place."""
    if not paths:
        raise ValueError("name at least one file")
    return [source for path in paths for source in _parts(os.fspath(path), reading)]


def _parts(path: str, reading: Reading) -> Iterator["Source"]:
    if not Path(path).is_dir():
        yield Source(path, reading)
        return
    files = [one for one in files_under(path) if plain_suffix(one) not in _NOTE_SUFFIXES]
    _refuse_versioned_tables(Path(path), files)
    if not any(one.stat().st_size for one in files):
        raise ValueError(f"the folder {path} holds no CSV, TSV or Parquet file")
    for part in files:
        if plain_suffix(part) not in _PART_SUFFIXES:
            raise InputError(
                f"{part} may hold data, but a part must be CSV, TSV, Parquet, Feather or FASTA",
                "convert it, or start its name with _ to leave it out",
            )
        if part.stat().st_size:
            yield Source(part, reading, _partition_keys(part.relative_to(path)))


def _partition_keys(part: Path) -> dict[str, str]:
    """Read the columns in a path such as ``year=2024/part.csv``. A null is an empty cell."""
    keys = (folder.partition("=") for folder in part.parts[:-1] if "=" in folder)
    return {key: "" if value == _HIVE_NULL else unquote(value) for key, _, value in keys}


def _refuse_versioned_tables(folder: Path, files: list[Path]) -> None:
    """Look in the folders that hold the files, and in the table that `folder` may be a part of."""
    places = {folder / inner for one in files for inner in one.relative_to(folder).parents}
    outer = folder.resolve()
    while outer.name == "data" or "=" in outer.name:
        places.add(outer := outer.parent)
    for place in sorted({folder, *places}):
        for marker, name in _VERSIONED_TABLES.items():
            if any(place.glob(marker)):
                cause = f"{place} is {name} table, whose files also hold deleted rows"
                raise InputError(cause, "export it as Parquet")


class Source:
    """An input. A file is open only while it is read; a pipe stays open, and can be read once."""

    def __init__(
        self, path: FilePath, reading: Reading, keys: dict[str, str] | None = None
    ) -> None:
        self.path, self.reading = os.fspath(path), reading
        self.keys = keys  # of a part of a folder: the columns that are kept in its path
        self.name = "standard input" if self.path == STANDARD_INPUT else self.path
        self.suffix = plain_suffix(self.path)
        self.is_pipe = self.path == STANDARD_INPUT or not Path(path).is_file()
        self._rest: Iterator[str] | None = None  # of a pipe, after its head

    def __reduce__(self) -> tuple[Any, ...]:
        return Source, (os.path.abspath(self.path), self.reading, self.keys)  # for Dask's workers

    def place(self, line: int | None = None) -> str:
        """Name the file, and a line of it."""
        if not line:
            return self.name
        return f"{self.name}, {'line' if self.kind == 'text' else 'row'} {line:,}"

    def error(self, cause: str, advice: str = "", line: int | None = None) -> InputError:
        """Make the error for bad content, naming the file and the place."""
        return InputError(f"{self.place(line)}: {cause}", advice)

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            cause = f"it is not {self.reading.encoding or 'UTF-8'} text"
            advice = 'name its encoding, as in {encoding:"cp1252"} or {encoding:"utf-16"}'
            raise self.error(cause, advice) from None
        except (*_DAMAGE, OSError) as error:
            if getattr(error, "errno", None) is not None:  # the system's; a codec's has no number
                raise
            raise self.error(f"it is cut short or damaged ({error})") from None

    def _open(self, files: contextlib.ExitStack) -> tuple[str, Any]:
        """Give the format, and a stream of text or else what a library opens: a path or bytes."""
        keep, is_plain = files.enter_context, not self.is_pipe
        if self.path == STANDARD_INPUT and sys.stdin is None:
            raise self.error("it is closed")
        stream: Any = sys.stdin and sys.stdin.buffer
        if self.path != STANDARD_INPUT:
            stream = keep(Path(self.path).open("rb"))  # noqa: SIM115
        for signature, module in _SIGNATURES.items():
            if re.match(signature, stream.peek(8)):
                stream, is_plain = keep(module.open(stream)), False
                break
        start = stream.peek(8)
        kind = next((one for magic, one in _BINARY_FORMATS.items() if start.startswith(magic)), "")
        if not kind:
            return "text", stream
        stream = stream if is_plain else io.BytesIO(stream.read())
        if start.startswith(b"PK"):
            archive = keep(zipfile.ZipFile(stream))
            names = [name for name in archive.namelist() if not name.endswith("/")]
            names = [name for name in names if not name.startswith("__MACOSX")]
            if "header.npy" in names:
                raise self.error("it is a saved hierarchy", "use {load}")
            if len(names) == 1 and not names[0].endswith(".npy"):
                self.suffix = plain_suffix(names[0])
                return "text", keep(archive.open(names[0]))
            if not {"[Content_Types].xml", "mimetype"} & set(names):
                raise self.error("it is an archive, and not of one text file", "unpack it first")
        return kind, self.path if is_plain else stream.getvalue()

    @cached_property
    def _opened(self) -> tuple[str, Any]:
        with contextlib.ExitStack() as files, self._explaining():
            kind, content = self._open(files)
            if self.is_pipe:
                weakref.finalize(self, files.pop_all().close)
        return kind, None if kind == "text" and not self.is_pipe else content

    @property
    def kind(self) -> str:
        """The format: "text", "parquet", "feather", "workbook" or "array"."""
        return self._opened[0]

    @property
    def content(self) -> Any:
        """What a library opens, for a format other than text."""
        return io.BytesIO(held) if isinstance(held := self._opened[1], bytes) else held

    def array(self) -> Any:
        """Give a ``.npy`` file's array, memory-mapped if it is on disk."""
        import numpy as np

        try:
            return np.load(self.content, "r" if isinstance(self.content, str) else None)
        except (ValueError, EOFError) as error:
            raise self.error(f"it cannot be read as an array of numbers ({error})") from None

    def _read(self, n_skipped: int) -> Generator[str, None, None]:
        """Yield whole lines, never stopping inside a quoted cell of any likely length."""
        with contextlib.ExitStack() as files, self._explaining():
            stream = self._opened[1] if self.is_pipe else self._open(files)[1]
            text = io.TextIOWrapper(stream, self.reading.encoding or "utf-8-sig")
            files.callback(lambda: text.closed or text.detach())  # standard input is not ours
            lines, size = iter(text.readline, ""), _HEAD
            collections.deque(itertools.islice(lines, n_skipped), 0)
            while chunk := text.read(size) + text.readline():
                parts = [chunk]
                if '"' in chunk and chunk.count('"') % 2:
                    for line in itertools.islice(lines, _LONGEST_CELL):
                        parts.append(line)
                        if line.count('"') % 2:
                            break
                yield "".join(parts)
                size = min(2 * size, _CHUNK)

    @cached_property
    def head(self) -> list[str]:
        """The first lines below those that `skip` names: some dozens at least, or all."""
        lines: list[str] = []
        chunks, self.is_all_in_head = self._read(self.reading.skip or 0), True
        for chunk in chunks:
            if sum(not line.isspace() for line in lines) > _HEAD_LINES:
                self._rest, self.is_all_in_head = itertools.chain([chunk], chunks), False
                break
            lines += lines_of(chunk)
        if not self.is_pipe:
            chunks.close()
        if not any(map(str.strip, lines)):
            skip = self.reading.skip
            raise self.error(f"it is empty below line {skip}" if skip else "it is empty")
        with self._explaining():
            if any("\0" in line for line in lines[:_HEAD_LINES]):
                raise UnicodeError
        lines[0] = lines[0].removeprefix("\ufeff")
        return lines

    @property
    def first_line(self) -> int:
        """The number of the first line of `head`, counting from 1."""
        return (self.reading.skip or 0) + 1

    @property
    def opening(self) -> str:
        """The first line that is not blank, which tells some formats of text apart."""
        return next(filter(None, map(str.strip, self.head))) if self.kind == "text" else ""

    def chunks(self, start: int = 0) -> Iterator[str]:
        """Yield whole lines from ``head[start]`` on, a few megabytes at a time."""
        yield "".join(self.head[start:])
        if self.is_all_in_head:
            return
        if not self.is_pipe:
            yield from self._read(self.first_line - 1 + len(self.head))
            return
        if (rest := self._rest) is None:
            raise self.error("a pipe can be read only once", "save it to a file")
        self._rest = None
        yield from rest

    def ahead(self, items: Iterator[Any]) -> Iterator[Any]:
        """Yield what is read from here, while a thread reads the next."""
        if self.is_pipe or (self.kind == "text" and self.is_all_in_head):
            yield from items  # a pipe could keep the thread waiting after the job has ended
            return
        with ThreadPoolExecutor(1) as reader:
            coming = started(reader, next, items, None)
            while (item := coming.result()) is not None:
                coming = started(reader, next, items, None)
                yield item

    def text(self) -> str:
        """Give the whole text."""
        return "".join(self.chunks())


def lines_of(text: str) -> list[str]:
    """Split text after each newline, and nowhere else."""
    *lines, last = text.split("\n")
    return [line + "\n" for line in lines] + [last] * bool(last)
