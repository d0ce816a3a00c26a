"""The options that settle what a file's content leaves open. They load without NumPy."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

from tanglewood._runtime.limits import whole_number
from tanglewood._runtime.messages import InputError

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


class ReadingKeywords(TypedDict, total=False):
    """The fields of `Reading`, as the public readers take them."""

    encoding: str | None
    sep: str | None
    skip: int | None
    decimal: Literal[".", ","] | None
    header: bool | None
    sheet: str | None
    missing: str | None
    drop_missing: bool | None


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a file, where its content does not settle it.

    Parameters
    ----------
    encoding
        The text encoding, such as cp1252 or utf-16. By default UTF-8.
    sep
        The separator: one character, or tab, space, comma or semicolon.
    skip
        The number of lines above the table.
    decimal
        The decimal mark.
    header
        Whether the first row holds column names.
    sheet
        The sheet of a workbook. By default the one visible sheet that holds a table.
    missing
        The spellings that mean no value, with commas between them. They replace the usual ones.
    drop_missing
        Take a missing score or cell as no link, and leave a point that lacks a coordinate unlinked.
    """

    encoding: str | None = None
    sep: str | None = None
    skip: int | None = None
    decimal: Literal[".", ","] | None = None
    header: bool | None = None
    sheet: str | None = None
    missing: str | None = None
    drop_missing: bool | None = None

    def __post_init__(self) -> None:
        if (mark := self.mark) is not None and (len(mark.encode()) != 1 or mark in '"\r\n'):
            raise InputError(f"must be one character, tab or space, got {mark!r}", option="sep")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"must be a point or a comma, got {self.decimal!r}", option="decimal")
        whole_number("skip", self.skip or 0, least=0)
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except LookupError:
            raise InputError(f"{self.encoding} is not known", option="encoding") from None

    @property
    def mark(self) -> str | None:
        """The separator itself."""
        return _SEPARATOR_NAMES.get(self.sep or "", self.sep)

    @property
    def spellings(self) -> list[str] | None:
        """The user's own spellings of a missing value. A program may give them as a list."""
        if self.missing is None:
            return None
        listed: Sequence[object] = self.missing
        if isinstance(listed, str):
            listed = listed.split(",")
        return [str(one).strip() for one in listed]
