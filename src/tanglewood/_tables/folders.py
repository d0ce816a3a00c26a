"""Folders whose files are the parts of one table, as Spark, Dask and DuckDB write them."""

import glob
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from tanglewood._runtime.atomic import FilePath
from tanglewood._runtime.messages import InputError
from tanglewood._tables.compression import plain_suffix
from tanglewood._tables.input_files import Source
from tanglewood._tables.reading_options import Reading

_PART_SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".tab", ".fa", ".fasta", ""),
    *(".parquet", ".pq", ".feather", ".arrow"),
)
_NOTE_SUFFIXES = (".md", ".rst", ".html", ".pdf", ".log", ".yaml", ".yml", ".crc", ".md5")
# These keep superseded rows in their files, and list elsewhere which of them are current.
_VERSIONED_TABLES = {
    "_delta_log": "a Delta",
    ".hoodie": "a Hudi",
    ".hoodie_partition_metadata*": "a Hudi",
    "metadata/*.metadata.json*": "an Iceberg",
}
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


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
