"""The saved file: NumPy's ``.npz`` with a JSON header and no pickle. See docs/saved-file.md."""

import importlib
import io
import json
import os
import tokenize
import zipfile
import zlib
from dataclasses import fields
from typing import Any, BinaryIO

import numpy as np

from tanglewood._engines.tree.cuts import first_members
from tanglewood._ids.ids import Ids, checked_ids
from tanglewood._inputs.levels import checked_threshold
from tanglewood._kinds.record import Kind, NamedCut, Naming, Record
from tanglewood._runtime.arrays import Array, Links
from tanglewood._runtime.limits import TooLargeError, require_memory
from tanglewood._runtime.messages import InputError
from tanglewood._runtime.sets import singletons, unite_all
from tanglewood._tables.column_names import folded
from tanglewood._version import __version__

FORMAT_VERSION = 2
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
    }
    a, b, level = record.forest
    arrays: dict[str, Any] = {
        "header": _to_json(header),
        "ids": _stored(record.ids.values),
        **Links(a, b, record.flip(level))._asdict(),
        **{_EXTRA + name: array for name, array in record.extras.items()},
    }
    cuts, idle, pattern = record.naming
    if cuts or idle:
        listed = [{"at": cut.at, "how": cut.how} for cut in (*cuts, *idle)]
        arrays["naming"] = _to_json({"cuts": listed, "n_shown": len(cuts), "pattern": pattern})
    for place, cut in enumerate((*cuts, *idle)):
        arrays[f"cut_{place}_name"] = cut.name
        if cut.names is not None:
            arrays[f"cut_{place}_names"] = _stored(cut.names)
        if cut.earlier is not None:
            arrays[f"cut_{place}_earlier"] = cut.earlier
    np.savez(stream, **arrays)


def _to_json(value: Any) -> Array:
    return np.frombuffer(json.dumps(value, default=np.generic.item).encode(), np.uint8)


def _stored(ids: Array) -> Array:
    return _to_json(ids.tolist()) if ids.dtype == object else ids


def _restored(array: Array, what: str) -> Ids:
    """Undo `_stored`, for ids or for names."""
    otherwise = f"its {what} have the wrong type"
    _expect(array.ndim == 1 and array.dtype in (np.int64, np.uint8), otherwise)
    if array.dtype == np.int64:
        return checked_ids(array, name=what)
    _expect(isinstance(ids := json.loads(array.tobytes()), list), otherwise)
    return checked_ids(list(map(tuple, ids)) if set(map(type, ids)) == {list} else ids, name=what)


def read_saved(stream: BinaryIO, name: object) -> Record:
    """Read a hierarchy, and check all of it."""
    stream = stream if stream.seekable() else io.BytesIO(stream.read())
    if stream.read(2) != b"PK":
        raise InputError(f"{name} is not a saved hierarchy", "one is made by {save}")
    try:
        arrays = _unpack(stream, stream.seek(0, os.SEEK_END))
        header = json.loads(arrays["header"].tobytes())
        _expect(header["format"] == _FORMAT_NAME, "it holds something else")
        version = header["version"]
        _expect(type(version) is int and version > 0, "its format version is unknown")
        if version > FORMAT_VERSION:
            raise _LaterReleaseError(f"format version {version}")
        return _checked(header, arrays)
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


def _unpack(stream: Any, file_size: int) -> dict[str, Array]:
    with zipfile.ZipFile(stream) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > MAX_EXPANSION * file_size:
            raise TooLargeError(f"it unpacks to over {MAX_EXPANSION} times its size, the limit")
        require_memory(unpacked, "opening it")
        arrays = {}
        for member in archive.infolist():
            _expect(member.compress_type <= zipfile.ZIP_DEFLATED, "it is packed in an unknown way")
            _expect(not member.comment, "its list of contents is broken")
            with archive.open(member) as content:
                array = np.lib.format.read_array(content, allow_pickle=False)
                _expect(not content.read(1), f"{member.filename} is longer than it claims")
            native = array.dtype.newbyteorder("=")
            arrays[member.filename.removesuffix(".npy")] = np.asarray(array, native, order="C")
        return arrays


def _expect(condition: Any, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)


def _kind(header: dict[str, Any]) -> tuple[Kind, dict[str, Any]]:
    """Give the kind, and how the command read its file."""
    is_similarity, options = header["is_similarity"], header["origin"]
    _expect(isinstance(is_similarity, bool), "its direction is neither true nor false")
    is_named = isinstance(options, dict) and isinstance(options.get("builder"), str)
    _expect(is_named, "it does not name its builder")
    name, source = options.pop("builder"), options.pop("source", {})
    is_told = source == {} or isinstance(source["options"], dict)
    _expect(is_told, "it does not say how its input was read")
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


def _checked(header: dict[str, Any], arrays: dict[str, Array]) -> Record:
    kind, source = _kind(header)
    ids = _restored(arrays["ids"], "ids")
    extras = {name.removeprefix(_EXTRA): arrays[name] for name in arrays if name.startswith(_EXTRA)}
    _expect(all(extra.dtype.kind in "biuf" for extra in extras.values()), "an array is not numeric")
    kind.check_extras(len(ids), extras)
    forest = _forest(len(ids), kind, Links(arrays["a"], arrays["b"], arrays["level"]))
    record = Record(ids, forest, kind, extras, source, _naming(ids, arrays))
    is_linked = record.not_compared[forest.a] | record.not_compared[forest.b]
    _expect(not is_linked.any(), "it links an item that was not compared")
    return record


def _forest(n_items: int, kind: Kind, links: Links) -> Links:
    a, b, level = links
    is_typed = a.dtype == b.dtype == np.int32 and level.dtype == np.float64
    is_flat = a.shape == b.shape == level.shape == (level.size,)
    _expect(is_typed and is_flat, "its links have the wrong shape or type")
    are_items = all(((ends >= 0) & (ends < n_items)).all() for ends in (a, b))
    _expect(are_items, "a link names an item that is not there")
    cost = 0.0 - level if kind.is_similarity else level
    is_rising = (cost < np.inf).all() and (cost[1:] >= cost[:-1]).all()
    _expect(is_rising, "its levels are out of order, or not numbers")
    _expect(kind.is_similarity or (level >= 0).all(), "a distance is negative")
    _expect(kind.up_to is None or not (level > kind.up_to).any(), "a link lies past its bound")
    unite_all(root := singletons(n_items), a, b)
    n_trees = np.count_nonzero(root == np.arange(n_items))
    _expect(n_trees + level.size == n_items, "its links form a cycle")
    return Links(a, b, cost)


def _naming(ids: Ids, arrays: dict[str, Array]) -> Naming:
    if "naming" not in arrays:
        return Naming()
    stored, cuts = json.loads(arrays["naming"].tobytes()), []
    for place, options in enumerate(stored["cuts"]):
        at, name = options["at"], arrays[f"cut_{place}_name"]
        names, earlier = arrays.get(f"cut_{place}_names"), arrays.get(f"cut_{place}_earlier")
        names = None if names is None else _restored(names, "names").values
        _expect(earlier is None or names is not None, "a cut has lost its names")
        for places in (name, name if earlier is None else earlier):
            is_sound = places.dtype == np.int32 and places.shape == (len(ids),)
            is_known = (places >= -1) & (places < len(ids if names is None else names))
            _expect(is_sound and is_known.all(), "a cut does not fit its ids")
        labels = np.unique(np.append(name, -1), return_inverse=True)[1][:-1] - 1
        first = first_members(labels.astype(np.int32), ids.order)
        _expect(names is not None or (first == name).all(), "a cut does not fit its ids")
        at = None if at is None else checked_threshold(at, is_similarity=True)
        cuts.append(NamedCut(at, dict(options["how"]), first, names, name, earlier))
    _expect(isinstance(stored["pattern"], str | None), "its pattern of names is no text")
    n_shown = stored["n_shown"]
    return Naming(tuple(cuts[:n_shown]), tuple(cuts[n_shown:]), stored["pattern"])


def is_saved(path: str) -> bool:
    """Tell a saved hierarchy from a table, which may be a ZIP file too."""
    if not (os.path.isfile(path) and zipfile.is_zipfile(path)):
        return False
    with zipfile.ZipFile(path) as archive:
        return "header.npy" in archive.namelist()
