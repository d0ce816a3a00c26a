"""The ``tanglewood`` command: it runs one sub-command, and turns each failure into one message."""

import gc
import io
import os
import signal
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from tanglewood._cli import building, compiling, saved
from tanglewood._cli.messages import listening, say, worded
from tanglewood._cli.wildcards import with_wildcards_expanded
from tanglewood._version import __version__

BAD_INPUT = 2
_IMPORTED_OBJECTS = 200_000  # more than start-up makes, so that it never stops to collect
_CLOSED_PIPE = 141  # what a shell reports for SIGPIPE


def _app(first: str) -> App:
    app = App(
        name="tanglewood",
        help="Exact hierarchical clustering: the clusters at every threshold, from one run.",
        version=__version__,
        help_format="markdown",
        default_parameter=Parameter(negative=(), show_default=False),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    commands: list[Callable[..., int | None]] = [
        *(building.points, building.matrix, building.pairs, building.profiles, building.network),
        *(saved.cut, saved.why, saved.near, saved.history, saved.export, saved.verify),
        compiling.compile,
    ]
    for place, command in enumerate([one for one in commands if one.__name__ == first] or commands):
        app.command(command, sort_key=place)
    return app


def run(arguments: Sequence[str]) -> int:
    """Run the command, and return its exit status."""
    with listening():
        try:
            app = _app("".join(arguments[:1]))
            if sys.platform == "win32":
                arguments = with_wildcards_expanded(app, arguments)
            status = app(list(arguments), exit_on_error=False, print_error=False)
            if sys.stdout is not None:
                sys.stdout.flush()
        except BrokenPipeError:
            return _CLOSED_PIPE
        except CycloptsError as error:
            cause = f"{error} See tanglewood --help."
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        except (ValueError, ModuleNotFoundError) as error:
            cause = worded(error)
        except MemoryError as error:
            cause = f"out of memory. {error}"
        else:
            return status or 0
    say(f"error: {cause}")
    return BAD_INPUT


def _stop(number: int, _: object) -> NoReturn:
    raise KeyboardInterrupt(number)


def main() -> NoReturn:
    """Run the command on this process's arguments, and exit."""
    while (spare := os.open(os.devnull, os.O_RDONLY)) <= 2:
        pass  # a closed standard stream's number must not go to one of our files
    os.close(spare)
    signal.signal(signal.SIGTERM, _stop)  # so that a draft file is removed, as on Ctrl-C
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # like the tables, whatever the locale
    gc.set_threshold(_IMPORTED_OBJECTS)
    try:
        status = run(sys.argv[1:])
    except KeyboardInterrupt as stop:
        say("stopped")
        os._exit(128 + next(iter(stop.args), signal.SIGINT))  # without waiting for busy threads
    gc.freeze()  # spares a last search for cycles on the way out
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # Python would try the write again, and exit with a status of its own
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(status)
