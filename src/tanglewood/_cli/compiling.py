"""``tanglewood compile``."""

from typing import Annotated

from cyclopts import Parameter

from tanglewood._cli.messages import say, wants_progress
from tanglewood._runtime.messages import counted
from tanglewood._runtime.workers import Workers


def compile(
    *,
    target: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    threads: int | None = None,
) -> None:
    """Compile the code of all usual jobs now, so that no first run has to wait for it.

    Parameters
    ----------
    target
        The processors to serve, such as `x86-64-v3,x86-64-v4` for all that have AVX2 or AVX-512.
        By default, those like this one.
    threads
        How many cores to use. By default, all.
    """
    from tanglewood._runtime.precompiling import precompile, usual_signatures
    from tanglewood._runtime.targets import own_target, targets_at

    own = own_target()
    levels = dict.fromkeys(level.strip() for given in target or () for level in given.split(","))
    targets = [one for level in levels for one in targets_at(own.triple, level)] or [own]
    signatures = usual_signatures()
    with Workers(threads, wants_progress()) as workers:
        n_compiled, folders = precompile(signatures, targets, workers)

    ready = f"{counted(len(signatures), 'kernel')} are ready for {', '.join(levels) or own}"
    if n_compiled:
        say(f"{ready}; compiled {n_compiled:,} into {' and '.join(folders)}")
    else:
        say(f"{ready}; there was nothing to compile")
