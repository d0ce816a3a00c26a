"""Writing files so that they are all whole and new, or all untouched."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Self

FilePath = str | os.PathLike[str]

_MOST_SYMBOLIC_LINKS = 8  # in a row; they may form a circle


def open_stream(path: FilePath) -> int | None:
    """Give the descriptor that a path such as ``/dev/stdout`` stands for, if it is one."""
    step = Path(path)
    for _ in range(_MOST_SYMBOLIC_LINKS):
        folder = step.parent.resolve()
        if folder.name == "fd" and folder.parts[1] in ("dev", "proc") and step.name.isdecimal():
            return int(step.name)
        if not step.is_symlink():
            break
        step = folder / step.readlink()
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            # Windows gives every device and pipe the number 0, so there NUL would be any of them.
            status = os.stat(path)
            if status.st_ino and os.path.samestat(status, os.fstat(descriptor)):
                return descriptor
    return None


class Drafts:
    """Drafts that take their files' places together, if the ``with`` block succeeds.

    With `durable`, each reaches the disk before it takes an earlier file's place.
    """

    def __init__(self, *, durable: bool = True) -> None:
        self._durable = durable
        self._files: dict[Path, FilePath] = {}
        self._streams: dict[Path, FilePath] = {}  # these cannot be replaced, only written to

    def __enter__(self) -> Self:
        return self

    @contextlib.contextmanager
    def of(self, path: FilePath) -> Iterator[Path]:
        """Yield a new file to write, which has the suffix of `path`."""
        target = Path(path)
        # It is hidden, and short enough for any file system that takes the target's name.
        name = f".{os.urandom(6).hex()}.{target.name[-100:]}"
        with _naming(path):
            if open_stream(path) is not None or (target.exists() and not target.is_file()):
                import tempfile

                self._streams[draft := Path(tempfile.gettempdir(), name)] = path
                draft.touch(0o600, exist_ok=False)
            else:  # write through a symbolic link, not over it
                self._files[draft := target.resolve().with_name(name)] = path
                draft.touch(exist_ok=False)
                if target.exists():
                    shutil.copymode(target, draft)
            yield draft
            if self._durable and draft in self._files:
                with draft.open("r+b") as written:
                    os.fsync(written.fileno())

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if failure is None:
                self._publish()
        finally:
            for draft in (*self._files, *self._streams):
                with contextlib.suppress(OSError):
                    draft.unlink()

    def _publish(self) -> None:
        for draft, path in self._streams.items():  # first, since these can still fail
            descriptor = open_stream(path)
            with (
                _naming(path),
                draft.open("rb") as content,
                open(path if descriptor is None else os.dup(descriptor), "wb") as stream,
            ):
                shutil.copyfileobj(content, stream)
        for draft, path in self._files.items():
            with _naming(path):
                draft.replace(Path(path).resolve())


@contextlib.contextmanager
def _naming(path: FilePath) -> Iterator[None]:
    """Blame a failure on the user's path, not on its draft."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


@contextlib.contextmanager
def replacing(path: FilePath, *, durable: bool = True) -> Iterator[Path]:
    """Yield the draft of one file."""
    with Drafts(durable=durable) as drafts, drafts.of(path) as draft:
        yield draft
