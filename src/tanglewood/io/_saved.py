"""The saved file: NumPy's ``.npz`` with a JSON header and no pickle. See docs/saved-file.md."""

import importlib
import io
import os
import tokenize
import zipfile
import zlib
from collections.abc import Hashable
from dataclasses import fields, replace
from typing import BinaryIO

import numpy as np

from tanglewood._ids.ids import node_ids
from tanglewood._kinds.record import Inherited, Kind, Record
from tanglewood._runtime.arrays import Links
from tanglewood._runtime.limits import TooLargeError, require_memory
from tanglewood._runtime.messages import InputError
from tanglewood._runtime.sets import singletons, unite_all
from tanglewood._tables.column_names import folded
from tanglewood._version import __version__
from tanglewood.io._saved_arrays import (
    Arrays,
    Json,
    as_json,
    expect,
    from_json,
    restored_ids,
    stored_ids,
)
from tanglewood.io._saved_ledger import ledger_arrays, read_excluded, read_naming, read_waiting
from tanglewood.io._saved_version_2 import read_version_2_naming

FORMAT_VERSION = 3
MAX_EXPANSION = 100  # unpacked size over file size; our own files are not compressed at all

_FORMAT_NAME = "tanglewood hierarchy"
_EXTRA = "extra_"


_KINDS = {
    "points": "points.Points",
    "matrix": "matrix.Matrix",
    "profiles": "profiles.Profiles",
    "pairs": "pairs.Pairs",
    "network": "network.Network",
    "linkage": "tree.Linkage",
    "newick": "tree.Newick",
    "connectivity": "tree.Dendrogram",
}


class _LaterReleaseError(Exception):
    """A file is sound, but holds something that this release would misread."""


def write_saved(stream: BinaryIO, record: Record) -> None:
    """Write a hierarchy, whose ids must not be opaque."""
    header = {
        "format": _FORMAT_NAME,
        "version": FORMAT_VERSION,
        "written_by": __version__,
        "is_similarity": record.is_similarity,
        "origin": record.origin,
        "inherited": record.inherited._asdict(),
    }
    a, b, level = record.forest
    arrays: Arrays = {
        "header": as_json(header),
        "ids": stored_ids(record.ids.values),
        **Links(a, b, record.flip(level))._asdict(),
        **{_EXTRA + name: array for name, array in record.extras.items()},
    }
    np.savez(stream, **arrays, **ledger_arrays(record))  # type: ignore[arg-type]


def read_saved(stream: BinaryIO, name: object, nodes: list[Hashable] | None = None) -> Record:
    """Read a hierarchy, and check all of it.

    A pickle may bring `nodes` that no file can hold: its ids, and then those of its absent items.
    """
    stream = stream if stream.seekable() else io.BytesIO(stream.read())
    if stream.read(2) != b"PK":
        raise InputError(f"{name} is not a saved hierarchy", "one is made by {save}")
    try:
        arrays = _unpack(stream, stream.seek(0, os.SEEK_END))
        header = from_json(arrays["header"])
        expect(header["format"] == _FORMAT_NAME, "it holds something else")
        version = header["version"]
        expect(type(version) is int and version > 0, "its format version is unknown")
        if version > FORMAT_VERSION:
            raise _LaterReleaseError(f"format version {version}")
        return _checked(header, arrays, nodes)
    except _LaterReleaseError as error:
        cause = f"{name} has {error}, which this release does not know"
        raise InputError(cause, "upgrade tanglewood to open it") from None
    except TooLargeError as error:
        raise TooLargeError(f"{name}: {error}") from None
    except _DAMAGE as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error) or repr(error)
        raise ValueError(f"{name} is damaged, or is not a saved hierarchy: {cause}") from None


# What zipfile, NumPy and json raise between them on bytes that are not what they should be.
_DAMAGE = (
    AttributeError,
    EOFError,
    KeyError,
    MemoryError,
    OSError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
)


def _unpack(stream: BinaryIO, file_size: int) -> Arrays:
    with zipfile.ZipFile(stream) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > MAX_EXPANSION * file_size:
            raise TooLargeError(f"it unpacks to over {MAX_EXPANSION} times its size, the limit")
        require_memory(unpacked, "opening it")
        arrays = {}
        for member in archive.infolist():
            expect(member.compress_type <= zipfile.ZIP_DEFLATED, "it is packed in an unknown way")
            expect(not member.comment, "its list of contents is broken")
            with archive.open(member) as content:
                array = np.lib.format.read_array(content, allow_pickle=False)
                expect(not content.read(1), f"{member.filename} is longer than it claims")
            native = array.dtype.newbyteorder("=")
            arrays[member.filename.removesuffix(".npy")] = np.asarray(array, native, order="C")
        return arrays


def _kind(header: Json) -> tuple[Kind, Json]:
    """Give the kind, and how the command read its file."""
    is_similarity, options = header["is_similarity"], header["origin"]
    expect(isinstance(is_similarity, bool), "its direction is neither true nor false")
    is_named = isinstance(options, dict) and isinstance(options.get("builder"), str)
    expect(is_named, "it does not name its builder")
    name, source = options.pop("builder"), options.pop("source", {})
    is_told = source == {} or isinstance(source["options"], dict)
    expect(is_told, "it does not say how its input was read")
    if name not in _KINDS:
        raise _LaterReleaseError(f"the kind of input {name!r}")
    module, _, title = _KINDS[name].partition(".")
    kind = getattr(importlib.import_module(f"tanglewood._kinds.{module}"), title)
    known = {one.name for one in fields(kind)} - {"is_similarity"}
    if header["version"] == 1:  # which let a reader pass options over, and did not keep the score
        given = source.get("options", {})
        score = str(given.get("similarity") or given.get("distance") or "0")
        options = ({} if score.isdecimal() else {"score": folded(score)}) | options
        options = {key: value for key, value in options.items() if key in known}
    if unknown := options.keys() - known:
        raise _LaterReleaseError(f"the option {min(unknown)!r}")
    return kind(is_similarity=is_similarity, **options), source


def _checked(header: Json, arrays: Arrays, nodes: list[Hashable] | None) -> Record:
    kind, source = _kind(header)
    ids, absent_nodes = restored_ids(arrays["ids"], "ids"), None
    if nodes is not None:
        ids, absent_nodes = node_ids(nodes[: len(ids)]), nodes[len(ids) :]
    extras = {name.removeprefix(_EXTRA): arrays[name] for name in arrays if name.startswith(_EXTRA)}
    expect(all(extra.dtype.kind in "biuf" for extra in extras.values()), "an array is not numeric")
    kind.check_extras(len(ids), extras)
    forest = _forest(len(ids), kind, Links(arrays["a"], arrays["b"], arrays["level"]))
    record = Record(ids, forest, kind, extras, source)
    is_linked = record.not_compared[forest.a] | record.not_compared[forest.b]
    expect(not is_linked.any(), "it links an item that was not compared")
    if header["version"] < 3:
        return replace(record, naming=read_version_2_naming(record, arrays))
    inherited = Inherited(*map(header["inherited"].get, Inherited._fields))
    expect(all(isinstance(one, dict | None) for one in inherited), "its options are not listed")
    naming = read_naming(ids, arrays, absent_nodes)
    return replace(
        record,
        naming=naming,
        excluded=read_excluded(arrays),
        waiting=read_waiting(arrays),
        inherited=inherited,
    )


def _forest(n_items: int, kind: Kind, links: Links) -> Links:
    a, b, level = links
    is_typed = a.dtype == b.dtype == np.int32 and level.dtype == np.float64
    is_flat = a.shape == b.shape == level.shape == (level.size,)
    expect(is_typed and is_flat, "its links have the wrong shape or type")
    are_items = all(((ends >= 0) & (ends < n_items)).all() for ends in (a, b))
    expect(are_items, "a link names an item that is not there")
    cost = 0.0 - level if kind.is_similarity else level
    is_rising = (cost < np.inf).all() and (cost[1:] >= cost[:-1]).all()
    expect(is_rising, "its levels are out of order, or not numbers")
    expect(kind.is_similarity or (level >= 0).all(), "a distance is negative")
    expect(kind.up_to is None or not (level > kind.up_to).any(), "a link lies past its bound")
    root = singletons(n_items)
    unite_all(root, a, b)
    n_trees = np.count_nonzero(root == np.arange(n_items))
    expect(n_trees + level.size == n_items, "its links form a cycle")
    return Links(a, b, cost)


def is_saved(path: str) -> bool:
    """Tell a saved hierarchy from a table, which may be a ZIP file too."""
    if not (os.path.isfile(path) and zipfile.is_zipfile(path)):
        return False
    with zipfile.ZipFile(path) as archive:
        return "header.npy" in archive.namelist()
