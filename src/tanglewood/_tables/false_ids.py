"""What stands where an id should, but is a missing value, padding, or an id's spoiled copy."""

import itertools
import re
import unicodedata
from collections.abc import Collection
from operator import ne
from typing import NamedTuple

from tanglewood._ids.ids import Ids
from tanglewood._runtime.arrays import Array, Links
from tanglewood._runtime.messages import InputError
from tanglewood._tables.cells import MISSING
from tanglewood._tables.table import InputTable

_AS_FLOAT = re.compile(r"\n(-?\d+\.0+|\d(?:\.\d+)?e\+\d\d)(?=\n)")  # as pandas and R write them
_ROUNDED = re.compile(r"\n(\d(?:[.,]\d+)?E\+\d\d|\d\.\d{9,}e\+\d\d)(?=\n)")  # as spreadsheets do

_OTHER_NEGATIVE = re.compile(r"\n-(?!1(\.0)?\n)\d")

# A search index, such as FAISS, fills a short list of neighbours with -1, signed or not.
_PADDING = (-1, 2**32 - 1, 2**64 - 1)
_IS_PADDING = (
    "is how a search index pads a list of neighbours, and as an id it would join unrelated items"
)
_LEAST_PADDING_COST = 2**31 - 1  # the largest int32, which is below the largest float32
_DELETE_OR_LIST = "delete its rows or, if it is a real id, list it in {ids}"
_MOST_DIGITS = 300  # that a float can have and be finite


def padding_among(ids: Array) -> int | None:
    """Find the position of a padding value among sorted integers. Other negative ids excuse it."""
    if ids.size < 2 or not isinstance(ids.item(0), int) or ids.item(0) < -1:
        return None
    return next((at for at in (0, ids.size - 1) if ids.item(at) in _PADDING), None)


def refuse_padding(ids: Ids, forest: Links | None = None) -> None:
    """Stop at padding among ends that came as arrays.

    A `forest` can show that the id is real: padding comes with the worst score that its type holds.
    """
    if (at := padding_among(ids.values)) is None:
        return
    if forest is not None:
        costs = forest.level[(forest.a == at) | (forest.b == at)]
        if (costs < _LEAST_PADDING_COST).any():
            return
    raise InputError(f"the end {ids.item(at)} {_IS_PADDING}", _DELETE_OR_LIST)


class FalseId(NamedTuple):
    """An id that would join or split items wrongly."""

    id: str
    cause: str
    advice: str


def false_id(
    distinct: Collection[str], vouched: Collection[str], table: InputTable
) -> FalseId | None:
    """Find a false id among a table's ends. The user has `vouched` for some, by listing them."""
    markers = set(MISSING if table.missing is None else table.missing)
    if found := markers.intersection(distinct).difference(vouched):
        cause = "stands for a missing value, and as an id it would join unrelated items"
        advice = _DELETE_OR_LIST + (' or give {missing:""}' if table.is_file else "")
        return FalseId(min(found), cause, advice)
    # One text with a line for each id is searched far faster than the ids one by one.
    text = "\n".join(itertools.chain([""], distinct, [""]))
    for marker in sorted({*map(str, _PADDING), "-1.0"}.difference(vouched)):
        if f"\n{marker}\n" in text and not _OTHER_NEGATIVE.search(text):
            return FalseId(marker, _IS_PADDING, _DELETE_OR_LIST)
    if "+" in text and (found := set(_ROUNDED.findall(text)).difference(vouched)):
        cause = "is a long number that a spreadsheet rounded, so ids may have become one"
        advice = "save the ids as text or, if it is a real id, list it in {ids}"
        return FalseId(min(found), cause, advice)
    spellings = _other_spellings(text)
    present = set(distinct) if spellings else ()
    for spoiled, plain in sorted(pair for pair in spellings if pair[1] in present):
        if plain not in vouched or spoiled not in vouched:
            cause = f"would be another item than {plain!a}, since ids are text"
            return FalseId(spoiled, cause, "write each id one way, or list both in {ids}")
    return None


def _other_spellings(text: str) -> list[tuple[str, str]]:
    """Pair each id that a program may have spoiled with what it would have been."""
    floats = _AS_FLOAT.findall(text) if ".0" in text or "+" in text else []
    pairs = [(one, str(int(float(one[:_MOST_DIGITS])))) for one in floats]
    if not unicodedata.is_normalized("NFC", text):  # macOS stores an accent as a second character
        composed = unicodedata.normalize("NFC", text).split("\n")
        pairs += [pair for pair in zip(text.split("\n"), composed, strict=True) if ne(*pair)]
    return pairs
