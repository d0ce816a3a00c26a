"""Patterns of names, such as ``Lm{at}-{n:04}``."""

import re
from string import Formatter
from typing import NamedTuple

from tanglewood._runtime.messages import InputError, number


class Pattern(NamedTuple):
    """A pattern at one threshold."""

    before: str  # the text before the number
    spec: str  # the number's format
    after: str
    holds_threshold: bool

    def numbers_in(self, names: list[str]) -> list[int]:
        """Give the number of each name that this pattern could have made, and -1 for any other."""
        shape = re.compile(rf"{re.escape(self.before)}([0-9]{{1,18}}){re.escape(self.after)}")
        return [int(found[1]) if found else -1 for found in map(shape.fullmatch, names)]

    def names(self, numbers: range) -> list[str]:
        """Write the names that have some numbers."""
        before, after = self.before.replace("%", "%%"), self.after.replace("%", "%%")
        return list(map(f"{before}%{self.spec.rstrip('d')}d{after}".__mod__, numbers))


def pattern_at(pattern: str, at: float | None) -> Pattern:
    """Check a user's pattern, and put a threshold into it."""
    texts: list[str] = [""]
    formats: list[str] = []
    holds_threshold = False
    try:
        for text, field, spec, conversion in Formatter().parse(pattern):
            texts[-1] += text
            if field == "n" and not conversion and re.fullmatch(r"(0\d{1,2})?d?", spec or ""):
                texts.append("")
                formats.append(spec or "")
            elif field == "at" and not conversion and re.fullmatch(r"0\d|(\.\df)?", spec or ""):
                texts[-1] += _threshold_text(at, spec or "")
                holds_threshold = True
            elif field is not None:
                raise ValueError(field)
    except (ValueError, TypeError, OverflowError):
        formats = []
    if len(formats) != 1:
        cause = f"needs {{n}} once and may have {{at}}, as in 'Lm{{at}}-{{n:04}}'; got {pattern!r}"
        raise InputError(cause, option="pattern")
    return Pattern(texts[0], formats[0], texts[1], holds_threshold)


def _threshold_text(at: float | None, spec: str) -> str:
    if at is None:
        return ""
    if not spec:
        return number(at)
    return format(at if at % 1 else int(at), spec)
