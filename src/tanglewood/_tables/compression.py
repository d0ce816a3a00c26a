"""Compressed files: known by their first bytes when read, and by their suffix when written."""

import bz2
import gzip
import io
import lzma
import re
from pathlib import Path
from types import ModuleType
from typing import IO, NamedTuple


class _ArrowCodec(NamedTuple):
    """A compression that Arrow has and Python lacks."""

    name: str

    def open(self, stream: IO[bytes], mode: str = "rb") -> IO[bytes]:
        import pyarrow as pa

        if mode == "wb":
            return pa.CompressedOutputStream(stream, self.name)
        return io.BufferedReader(pa.CompressedInputStream(stream, self.name))


Codec = ModuleType | _ArrowCodec  # each has open(stream, mode)

CODEC_OF_SUFFIX: dict[str, Codec] = {
    ".gz": gzip,
    ".bz2": bz2,
    ".xz": lzma,
    ".zst": _ArrowCodec("zstd"),
    ".lz4": _ArrowCodec("lz4"),
}
_SIGNATURES = {
    ".gz": rb"\x1f\x8b",
    ".bz2": rb"BZh\d1AY",
    ".xz": rb"\xfd7zXZ",
    ".zst": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # pzstd starts with a frame to skip
    ".lz4": rb"\x04\x22\x4d\x18",
}


def codec_of(start: bytes) -> Codec | None:
    """Tell from a file's first eight bytes how it is compressed, if it is."""
    for suffix, signature in _SIGNATURES.items():
        if re.match(signature, start):
            return CODEC_OF_SUFFIX[suffix]
    return None


def plain_suffix(path: str | Path) -> str:
    """Give the suffix that names a file's format: ``.csv`` for ``a.CSV.gz``."""
    name = Path(str(path).lower())
    if name.suffix in CODEC_OF_SUFFIX:
        name = name.with_suffix("")
    return name.suffix
