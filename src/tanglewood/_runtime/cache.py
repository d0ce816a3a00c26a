"""The disk cache of compiled kernels.

The code of each signature is one self-checking file, replaced atomically. There is no shared
index, so several processes cannot confuse each other, and whatever is stale or damaged is a miss.
"""

import contextlib
import functools
import hashlib
import inspect
import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

from tanglewood._runtime.atomic import replacing

_PACKAGE = Path(__file__).parents[1]
_COMPILER = ("backend", "byte_products", "entry", "frontend", "lanes")
_OWN_IMPORT = re.compile(rb"^from (tanglewood[\w.]*) import", re.MULTILINE)


class Key(NamedTuple):
    """Code is kept under a `name`, and counts only while its `stamp` is the same."""

    name: str
    stamp: bytes


@functools.cache
def source_stamp(module_name: str) -> bytes:
    """Hash a module's source with that of every module of ours that it builds on."""
    module = sys.modules[module_name]
    source = module.__loader__.get_data(module.__file__)  # type: ignore[union-attr]
    imported = {name.decode() for name in _OWN_IMPORT.findall(source)}
    imported |= {
        value.__name__
        for value in vars(module).values()
        if inspect.ismodule(value) and value.__name__.startswith("tanglewood.")
    }
    if hasattr(module, "__path__"):  # a package's attributes depend on what else has been loaded
        imported.clear()
    return hashlib.sha256(source + b"".join(map(source_stamp, sorted(imported)))).digest()


@functools.cache
def compiler_stamp() -> bytes:
    """Hash the source of the compiler, which a run from the cache never imports."""
    read = __loader__.get_data  # type: ignore[name-defined]
    files = (_PACKAGE / "_runtime" / "compiler" / f"{name}.py" for name in _COMPILER)
    return hashlib.sha256(b"".join(map(read, map(str, files)))).digest()


def folders() -> list[Path]:
    """List the places to try, in order. Outside the package, each installation has its own."""
    install = hashlib.sha256(os.fsencode(_PACKAGE)).hexdigest()[:12]
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "tanglewood", install)]
    own = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return [_PACKAGE / "__pycache__" / "kernels", Path(own, "tanglewood", install)]


def _sealed(key: Key, payload: bytes) -> bytes:
    return hashlib.sha256(key.name.encode() + key.stamp + payload).digest() + payload


def load(key: Key) -> bytes | None:
    """Return what `store` saved under this key, or None."""
    for folder in folders():
        with contextlib.suppress(OSError):
            sealed = (folder / key.name).read_bytes()
            payload = sealed[hashlib.sha256().digest_size :]
            if sealed == _sealed(key, payload):
                return payload
    return None


def store(key: Key, payload: bytes) -> Path | None:
    """Save `payload` in the first folder that takes it, and give that folder, if there is one."""
    for folder in folders():
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            with replacing(folder / key.name, durable=False) as draft:
                draft.write_bytes(_sealed(key, payload))
            return folder
    return None
