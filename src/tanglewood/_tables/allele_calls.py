"""Allele calls and aligned sequences, as integer codes with 0 for a missing call."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tanglewood._ids.id_types import IdList
from tanglewood._ids.ids import Ids
from tanglewood._runtime.arrays import Array, Bools, Int32s
from tanglewood._runtime.messages import InputError
from tanglewood._tables.cells import Fault
from tanglewood._tables.rows import Rows

MISSING_CALLS = frozenset(
    [
        *("", "0", "-", "?", "NA", "N/A", "NAN", "NULL", "NONE", "N"),
        *("LNF", "PLNF", "PLOT", "PLOT3", "PLOT5", "LOTSC", "NIPH", "NIPHEM", "ALM", "ASM", "PAMA"),
    ]
)
FIRST_LABEL = 1 << 30  # allele numbers below this are their own codes
# No scheme has numbered this many alleles of a locus, and over 99% of CRC32 hashes are higher.
_LEAST_HASH = 1 << 24
_ROWS_JUDGED = 1000
_MISSING_AMONG_NUMBERS = ("X", "I", "x", "i")  # BIGSdb's; among letters they are letters
# EnteroBase's negative numbers, Ridom's remarks, and the inexact matches of mlst.
_NO_CALL = re.compile(r"-\d+(\.0)?|\? *\(.*\)|~\d+|\d+\?", re.ASCII)
_ALLELE = re.compile(r"(?i:INF-|\*)*(?:0*(\d+)(?:\.0)?|(.*))", re.ASCII | re.DOTALL)
NAMED_CALL = re.compile(r"[\w.-]+\((.+)\)")  # as mlst writes one: adk(7)
_HASH = re.compile(r"\d+|[0-9a-fA-F]{8,}|(?=.*\d)[\w+/=-]{20,}", re.ASCII)
_NUMBERED_LABEL = re.compile(r"[A-Za-z_-]*\d+[a-z]?", re.ASCII)
_BASES = np.zeros(256, np.uint8)
_BASES[list(b"ACGTUacgtu")] = [1, 2, 3, 4, 4] * 2
_ONLY_AMINO = b"EFILPQefilpq"  # a third of a protein's letters
_NUCLEOTIDE_CODES = frozenset("ACGTURYSWKMBDHVXacgturyswkmbdhvx.")  # IUPAC's; X and . are no call
_STRAY = (
    "which is neither an allele nor a known code for a missing call",
    "if it is one, list it with {missing} beside all others in use, such as 0 and LNF; "
    "or leave the column out with {ignore}",
)


def is_call(cell: str) -> bool:
    """Tell whether a cell is plainly an allele's number or hash, or a code for a missing call."""
    return bool(
        cell.upper() in MISSING_CALLS
        or _NO_CALL.fullmatch(cell)
        or _HASH.fullmatch(_plain(cell))
        or NAMED_CALL.fullmatch(cell)
    )


def are_codes(values: Array) -> bool:
    """Tell whether an array of calls can serve as its own codes."""
    return values.dtype.kind in "iu" and int(values.max(initial=0)) < FIRST_LABEL


def refuse_other_naming(codes: Array, later: Array, name: str, earlier_name: str) -> None:
    """Stop if one of two sets of profiles numbers its alleles and the other hashes them.

    No call would then match. A scheme may hash only its novel alleles, so a mixture passes.
    """
    if not ((codes[:_ROWS_JUDGED] > 0).any() and (later > 0).any()):
        return
    is_hashed = np.median(_hashed_shares(codes[:_ROWS_JUDGED])) > 0.5
    shares = _hashed_shares(later)
    if (shares < 0.1 if is_hashed else shares > 0.9).any():
        own, other = ("numbers", "hashes") if is_hashed else ("hashes", "numbers")
        raise InputError(
            f"the alleles in {name} are {own}, but those in {earlier_name} are {other}, so none "
            "would match",
            "call both with one schema, and hash both or neither",
        )


def _hashed_shares(codes: Array) -> Array:
    """Give the share of hashes among the calls of each profile that has any."""
    n_called = np.count_nonzero(codes > 0, axis=1)
    return np.count_nonzero(codes >= _LEAST_HASH, axis=1)[n_called > 0] / n_called[n_called > 0]


def _plain(call: str) -> str:
    """Drop what does not change an allele: ``INF-*07`` is ``7``."""
    found = _ALLELE.fullmatch(call.strip())
    return (found and (found[1] or found[2])) or ""


class AlleleCoder:
    """Codes blocks of calls alike, and counts each way in which a call was missing."""

    def __init__(self, missing: Collection[str] | None = None) -> None:
        self.missing: Counter[str] = Counter()
        self._spellings = MISSING_CALLS if missing is None else {"", *map(str.upper, missing)}
        self._among_numbers = _MISSING_AMONG_NUMBERS if missing is None else ()
        self._labels: dict[str, int] = {}
        self._lead = 0  # how many more cells hold numbers or hashes than hold words
        self._stray: Exception | None = None  # for the first word, should it prove to be alone
        self._code_of = functools.cache(self._coded)

    def code(self, which: Array, distinct: list[str], fault: Fault) -> Int32s:
        """Code the cells ``distinct[which]``."""
        codes = np.empty(len(distinct), np.int32)
        for at, count in enumerate(np.bincount(which, minlength=len(distinct)).tolist()):
            codes[at], text = self._code_of(distinct[at])
            if not codes[at]:
                self.missing[text] += count
            elif not text:
                self._lead += count
            elif text not in self._among_numbers:
                self._lead -= count
                if self._stray is None and not _NUMBERED_LABEL.fullmatch(text):
                    self._stray = fault(int((which == at).argmax()), *_STRAY)
        return codes[which]

    def _coded(self, call: str) -> tuple[int, str]:
        """Give a call's code and, unless it is a number or a hash, its text."""
        text = _plain(call)
        inner = named[1] if (named := NAMED_CALL.fullmatch(text)) else text
        is_mixed = named and "," in inner  # mlst found several alleles
        if is_mixed or inner.upper() in self._spellings or _NO_CALL.fullmatch(inner):
            return 0, "negative" if inner[1:].isdigit() and inner[0] == "-" else inner.upper()
        if len(text) <= 10 and text.isascii() and text.isdigit() and 0 < int(text) < FIRST_LABEL:
            return int(text), ""
        code = self._labels.setdefault(text, FIRST_LABEL + len(self._labels))
        return code, "" if _HASH.fullmatch(text) else text

    def finish(self, rows: Rows) -> Rows:
        """Settle what the words were: bases, alleles of their own, or strays among numbers."""
        codes, letters = rows.values, self._labels.keys()
        if self._lead <= 0:
            # Alleles that are lettered A, B, C, ... cannot reach G without E, which is no base.
            is_lettered = letters <= _NUCLEOTIDE_CODES and not letters.isdisjoint("GTUgtu")
            if is_lettered and not ((codes > 0) & (codes < FIRST_LABEL)).any():
                codes = _BASES[[0, *map(ord, letters)]].take(codes - (FIRST_LABEL - 1), mode="clip")
                return replace(rows, values=codes, labels=())
            return replace(rows, labels=tuple(letters))
        for letter in letters & self._among_numbers:
            self.missing[letter] = int(np.count_nonzero(is_it := codes == self._labels[letter]))
            codes[is_it] = 0
        if words := [code for text, code in self._labels.items() if not _HASH.fullmatch(text)]:
            self._refuse_words(rows, np.isin(codes, words))
        return replace(rows, labels=tuple(letters))

    def _refuse_words(self, rows: Rows, is_word: Bools) -> None:
        """Among numbered alleles, stop at a stray word, or at rows or columns full of labels."""
        n_rows, n_columns = is_word.shape
        if self._stray is not None:
            wordy = _names_at(rows.columns, 2 * is_word.sum(axis=0) > n_rows)
            if len(wordy) > 1 and isinstance(self._stray, InputError):
                cause = f"{self._stray.cause}; the columns {', '.join(wordy)} are mostly words"
                raise InputError(cause, "leave them out with {ignore}")
            raise self._stray
        if odd := _names_at(rows.ids, 2 * is_word.sum(axis=1) > max(n_columns, 2)):
            cause = f"the row {odd[0]!r} holds names, unlike the others"
            raise InputError(cause, "give each part as a file of its own")
        if odd := _names_at(rows.columns, 2 * is_word.sum(axis=0) > max(n_rows, 4)):
            cause = f"these columns hold names, unlike the others: {', '.join(odd)}"
            raise InputError(cause, "leave them out with {ignore}")


def _names_at(names: IdList | None, is_chosen: Bools) -> list[str]:
    places = np.flatnonzero(is_chosen)
    return list(map(str, places if names is None else np.asarray(names, object)[places]))


def bases(sequences: Sequence[Any], ids: Ids) -> Array:
    """Code A, C, G and T or U, in either case; any other letter is missing."""
    kind = str if isinstance(sequences[0], str) else bytes
    is_alike = np.fromiter(map(isinstance, sequences, itertools.repeat(kind)), np.bool_)
    if not is_alike.all():
        row = int(is_alike.argmin())
        raise ValueError(
            f"sequence {ids.item(row)!r} is {sequences[row]!r:.40}, not {kind.__name__} like the "
            "first; drop it, or give its letters"
        )
    lengths = np.fromiter(map(len, sequences), np.int64)
    if (uneven := np.flatnonzero(lengths != lengths[0])).size:
        raise ValueError(
            f"sequence {ids.item(uneven[0])!r} has {lengths[uneven[0]]:,} letters, but "
            f"{ids.item(0)!r} has {lengths[0]:,}; align the sequences first"
        )
    letters = "".join(sequences).encode("ascii", "replace") if kind is str else b"".join(sequences)
    sample = letters[:: len(letters) // 10_000 | 1]  # about 10,000 letters, from all over
    if 10 * sum(map(sample.count, _ONLY_AMINO)) > len(sample) - sample.count(b"-"):
        raise ValueError(
            "the sequences look like proteins, but only the bases A, C, G and T or U are compared; "
            "give a table with a letter in each cell"
        )
    return _BASES[np.frombuffer(letters, np.uint8)].reshape(lengths.size, lengths[0])
