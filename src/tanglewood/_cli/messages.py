"""What the command says on standard error."""

import contextlib
import functools
import logging
import shlex
import sys
import warnings
from collections.abc import Iterator
from typing import TextIO

from tanglewood._runtime.messages import NOTES, Message

_OWN_WORDS = {"ids": "--items", "load": "tanglewood cut", "pattern": "--names"}


def as_flag(name: str, value: str) -> str:
    """Spell an option of the library, or one of its builders, as the command has it."""
    if name.startswith("from_"):
        return f"tanglewood {name.removeprefix('from_')}"
    flag = _OWN_WORDS.get(name, "--" + name.replace("_", "-"))
    if (name, value) == ("day_first", "False"):
        return "--month-first"
    if value in ("False", "None"):
        return f"--no-{flag[2:]}" + "s" * (name == "weight")
    return flag if value in ("", "True") else f"{flag} {shlex.quote(value.strip(chr(34)))}"


def worded(message: object) -> str:
    """Write an error, a warning or a note."""
    return message.worded(as_flag) if isinstance(message, Message) else str(message)


def say(message: str) -> None:
    """Print one line. If nobody can be told, the work still goes on."""
    with contextlib.suppress(OSError):
        if sys.stderr is not None:
            print(f"tanglewood: {message}", file=sys.stderr, flush=True)


def wants_progress() -> bool:
    """Tell whether someone is watching."""
    return sys.stderr is not None and sys.stderr.isatty()


def standard_output() -> TextIO:
    """Give standard output, or say that there is none."""
    if sys.stdout is None:
        raise OSError("standard output is closed")
    return sys.stdout


@contextlib.contextmanager
def listening() -> Iterator[None]:
    """Print the library's warnings and notes, each once."""
    say_once = functools.cache(say)
    handler, level = logging.Handler(), NOTES.level
    handler.emit = lambda record: say_once(worded(record.msg))  # type: ignore[method-assign]
    NOTES.addHandler(handler)
    NOTES.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", UserWarning)
            warnings.simplefilter("ignore", DeprecationWarning)  # those are for programmers
            warnings.showwarning = lambda message, *_, **__: say_once(f"warning: {worded(message)}")
            yield
    finally:
        NOTES.removeHandler(handler)
        NOTES.setLevel(level)
