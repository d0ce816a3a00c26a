"""Text that stands where an id should, but is a missing value or another id's spoiled copy."""

import itertools
import re
import unicodedata
from collections.abc import Collection
from operator import ne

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
IS_PADDING = (
    "is how a search index pads a list of neighbours, and as an id it would join unrelated items",
    "delete its rows or, if it is a real id, list it in {ids}",
)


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
    if forest is not None and (forest.level[(forest.a == at) | (forest.b == at)] < 2**31 - 1).any():
        return
    raise InputError(f"the end {ids.item(at)} {IS_PADDING[0]}", IS_PADDING[1])


def false_id(
    distinct: Collection[str], vouched: Collection[str], table: InputTable
) -> tuple[str, str, str] | None:
    """Find an id that would join or split items wrongly, with the cause and the cure.

    The user has `vouched` for some ids, by listing them.
    """
    markers = set(MISSING if table.missing is None else table.missing)
    for marker in sorted(markers.intersection(distinct).difference(vouched)):
        cause = "stands for a missing value, and as an id it would join unrelated items"
        advice = "delete its rows or, if it is a real id, list it in {ids}"
        return marker, cause, advice + ' or give {missing:""}' * table.is_file
    text = "\n".join(itertools.chain([""], distinct, [""]))
    for marker in sorted({*map(str, _PADDING), "-1.0"}.difference(vouched)):
        if f"\n{marker}\n" in text and not _OTHER_NEGATIVE.search(text):
            return marker, *IS_PADDING
    for rounded in sorted(_ROUNDED.findall(text)) if "+" in text else []:
        if rounded not in vouched:
            cause = "is a long number that a spreadsheet rounded, so ids may have become one"
            return rounded, cause, "save the ids as text or, if it is a real id, list it in {ids}"
    floats = _AS_FLOAT.findall(text) if ".0" in text or "+" in text else []
    twins = [(one, str(int(float(one[:300])))) for one in floats]
    if not unicodedata.is_normalized("NFC", text):  # macOS stores an accent as a second character
        composed = unicodedata.normalize("NFC", text).split("\n")
        twins += [pair for pair in zip(text.split("\n"), composed, strict=True) if ne(*pair)]
    present = set(distinct) if twins else ()
    for spoiled, plain in sorted(pair for pair in twins if pair[1] in present):
        if plain not in vouched or spoiled not in vouched:
            cause = f"would be another item than {plain!a}, since ids are text"
            return spoiled, cause, "write each id one way, or list both in {ids}"
    return None
