"""Expanding ``pairs*.csv`` on Windows, whose shells leave that to each program."""

import glob
from collections.abc import Sequence
from itertools import pairwise

from cyclopts import App


def with_wildcards_expanded(app: App, arguments: Sequence[str]) -> list[str]:
    """Put the files that match in the place of each pattern. One that matches none stays.

    An option's value is never expanded, since quotes could not protect it.
    """
    if not arguments or arguments[0].startswith("-") or arguments[0] not in app:
        return list(arguments)
    options = app[arguments[0]].assemble_argument_collection()
    take_values = {name for one in options if one.token_count()[0] for name in one.names}

    expanded = [arguments[0]]
    for before, argument in pairwise(arguments):
        is_option = argument.startswith("-") or before in take_values
        if is_option or not ("*" in argument or "?" in argument):
            expanded.append(argument)
        else:  # on Windows a bracket is part of a name
            expanded += sorted(glob.glob(argument.replace("[", "[[]"))) or [argument]
    return expanded
