"""One input file or pipe: unpacked, told apart by its content, and read as lines if it is text."""

import collections
import contextlib
import io
import itertools
import lzma
import os
import sys
import weakref
import zipfile
import zlib
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from tanglewood._runtime.atomic import FilePath
from tanglewood._runtime.messages import InputError
from tanglewood._runtime.workers import started
from tanglewood._tables.compression import codec_of, plain_suffix
from tanglewood._tables.reading_options import Reading

if TYPE_CHECKING:
    from tanglewood._runtime.arrays import Array

Format = Literal["text", "parquet", "feather", "workbook", "array"]
Item = TypeVar("Item")

STANDARD_INPUT = "-"
MARKET_BANNER = r"%+ *Matrix *Market(?= +matrix)"  # the Network Repository writes a single %
NEWICK_SUFFIXES = (".nwk", ".newick", ".tree", ".tre", ".treefile")

_ZIP = b"PK\x03\x04"
_BINARY_FORMATS: dict[bytes, Format] = {
    b"PAR1\x15": "parquet",
    b"ARROW1": "feather",
    b"\xff\xff\xff\xff": "feather",  # the same, written as a stream
    _ZIP: "workbook",  # unless the archive turns out to hold something else
    b"\xd0\xcf\x11\xe0": "workbook",  # .xls
    b"\x93NUMPY": "array",
}
_HEAD_LINES = 60
_HEAD, _CHUNK = 1 << 18, 1 << 22  # characters read at first, and then at a time
_LONGEST_CELL = 10_000  # lines
_DAMAGE = (EOFError, OSError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


class _Opened(NamedTuple):
    kind: Format
    content: Any  # a binary stream for text; else the path, or the bytes if it had to be unpacked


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

    def __reduce__(self) -> tuple[object, ...]:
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
        except _DAMAGE as error:
            if getattr(error, "errno", None) is not None:  # the system's; a codec's has no number
                raise
            raise self.error(f"it is cut short or damaged ({error})") from None

    def _open(self, files: contextlib.ExitStack) -> _Opened:
        """Unpack the input and tell its format. What is opened is left for `files` to close."""
        stream: Any
        if self.path != STANDARD_INPUT:
            stream = files.enter_context(Path(self.path).open("rb"))  # noqa: SIM115
        elif sys.stdin is None:
            raise self.error("it is closed")
        else:
            stream = sys.stdin.buffer
        if codec := codec_of(stream.peek(8)):
            stream = files.enter_context(codec.open(stream))
        start = stream.peek(8)
        kind = next(
            (one for magic, one in _BINARY_FORMATS.items() if start.startswith(magic)), None
        )
        if kind is None:
            return _Opened("text", stream)
        content: str | bytes = self.path
        if codec or self.is_pipe:  # the binary formats need to seek
            stream = io.BytesIO(content := stream.read())
        if start.startswith(_ZIP):
            archive = files.enter_context(zipfile.ZipFile(stream))
            if name := self._text_file_in(archive):
                self.suffix = plain_suffix(name)
                return _Opened("text", files.enter_context(archive.open(name)))
        return _Opened(kind, content)

    def _text_file_in(self, archive: zipfile.ZipFile) -> str | None:
        """Name an archive's only file. None means that the archive is a workbook."""
        names = [name for name in archive.namelist() if not name.endswith("/")]
        names = [name for name in names if not name.startswith("__MACOSX")]
        if "header.npy" in names:
            raise self.error("it is a saved hierarchy", "use {load}")
        if len(names) == 1 and not names[0].endswith(".npy"):
            return names[0]
        if not {"[Content_Types].xml", "mimetype"} & set(names):
            raise self.error("it is an archive, and not of one text file", "unpack it first")
        return None

    @cached_property
    def _opened(self) -> _Opened:
        with contextlib.ExitStack() as files, self._explaining():
            opened = self._open(files)
            if self.is_pipe:
                weakref.finalize(self, files.pop_all().close)
        return opened  # a text file's stream is closed by now; `_read` opens it again

    @property
    def kind(self) -> Format:
        """The format."""
        return self._opened.kind

    @property
    def content(self) -> str | io.BytesIO:
        """What a library opens, for a format other than text."""
        held = self._opened.content
        return io.BytesIO(held) if isinstance(held, bytes) else held

    def array(self) -> "Array":
        """Give a ``.npy`` file's array, memory-mapped if it is on disk."""
        import numpy as np

        try:
            return np.load(self.content, "r" if isinstance(self.content, str) else None)
        except (ValueError, EOFError) as error:
            raise self.error(f"it cannot be read as an array of numbers ({error})") from None

    def _read(self, n_skipped: int) -> Generator[str, None, None]:
        """Yield whole lines, never stopping inside a quoted cell of any likely length."""
        with contextlib.ExitStack() as files, self._explaining():
            opened = self._opened if self.is_pipe else self._open(files)
            text = io.TextIOWrapper(opened.content, self.reading.encoding or "utf-8-sig")
            files.callback(lambda: text.closed or text.detach())  # standard input is not ours
            lines, size = iter(text.readline, ""), _HEAD
            collections.deque(itertools.islice(lines, n_skipped), 0)
            while chunk := text.read(size) + text.readline():
                parts = [chunk]
                if '"' in chunk and chunk.count('"') % 2:  # read on to the closing quote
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
            if any("\0" in line for line in lines[:_HEAD_LINES]):  # as UTF-16 has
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

    def ahead(self, items: Iterator[Item]) -> Iterator[Item]:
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
    ended = [line + "\n" for line in lines]
    return [*ended, last] if last else ended
