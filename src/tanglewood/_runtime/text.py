"""Many strings in one buffer, so that kernels can hash, compare and sort them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tanglewood._runtime.arrays import Array, Bools, Int32s, Int64s, extended, for_kernels
from tanglewood._runtime.hashing import mixed
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.lanes import prefetch
from tanglewood._runtime.sorting import stable_order

if TYPE_CHECKING:
    import pyarrow as pa

_ENCODING = ("utf-8", "surrogatepass")
_MINUS, _ZERO = b"-0"
_INTEGER_LENGTH = 20  # the most characters in an int64
_SAFE_DIGITS = 18  # that always fit one
_LOOKAHEAD = 16
_FEW = 1 << 14  # Python sorts this many as quickly
_KEY_BYTES = 7  # of a string in one sort key, above `_LENGTH_BITS` that say how many it really has
_LENGTH_BITS = 3


class Text(NamedTuple):
    """String i is the UTF-8 in ``data[start[i]:stop[i]]``."""

    data: NDArray[np.uint8]
    start: Int64s
    stop: Int64s


class Strings:
    """Packed text as a sequence, for code that takes any sequence of ids."""

    def __init__(self, packed: Text) -> None:
        self.packed = packed

    def __len__(self) -> int:
        return self.packed.start.size

    def __getitem__(self, row: int) -> str:
        data, start, stop = self.packed
        return data[start[row] : stop[row]].tobytes().decode(*_ENCODING)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.tolist(), dtype or object)

    def tolist(self) -> list[str]:
        """Make a Python string of each."""
        return decode(gathered(self.packed))


def encode(strings: Sequence[str]) -> Text:
    """Pack Python strings. Raises TypeError if any is not one."""
    data = np.frombuffer("\0".join([*strings, ""]).encode(*_ENCODING), np.uint8)
    stop = np.flatnonzero(data == 0)
    if stop.size != len(strings):  # a string holds the separator
        stop = np.cumsum([len(text.encode(*_ENCODING)) + 1 for text in strings], dtype=np.int64) - 1
    return Text(data, np.append(0, stop + 1)[:-1], stop)


def from_arrow(array: "pa.LargeStringArray") -> Text:
    """View an Arrow array of large strings, without nulls."""
    _, offsets, data = array.buffers()
    bounds = np.frombuffer(offsets, np.int64)[array.offset : array.offset + len(array) + 1]
    return Text(np.frombuffer(data or b"", np.uint8), bounds[:-1], bounds[1:])


def from_integers(values: Array) -> Text:
    """Write integers in decimal."""
    stop = (np.arange(values.size) + 1) * _INTEGER_LENGTH
    text = Text(np.empty(values.size * _INTEGER_LENGTH, np.uint8), np.empty_like(stop), stop)
    _write_integers(for_kernels(values, np.int64), text)
    return text


@kernel
def _write_integers(values: Int64s, text: Text) -> None:
    """Write each number backward from its `stop`, and set its `start`."""
    ten = np.uint64(10)
    for row in range(values.size):
        at, rest = text.stop[row], np.uint64(values[row])
        if values[row] < 0:
            rest = ~rest + np.uint64(1)  # unsigned, since the lowest int64 has no negative
        while rest or at == text.stop[row]:  # 0 has one digit too
            at -= 1
            text.data[at], rest = _ZERO + np.int64(rest % ten), rest // ten
        if values[row] < 0:
            at -= 1
            text.data[at] = _MINUS
        text.start[row] = at


def to_integers(text: Text) -> Int64s | None:
    """Undo `from_integers`, or give None if some string is long or not as it would write it."""
    values = np.empty(text.start.size, np.int64)
    return values if _read_integers(text, values) else None


@kernel
def _read_integers(text: Text, values: Int64s) -> bool:
    """Fill `values`, and tell whether every string is an integer in its one plain spelling."""
    for row in range(values.size):
        start, stop = text.start[row], text.stop[row]
        # The first digit. A sign is counted without a branch, since signs may come in any order.
        first = start + (start < stop and text.data[start] == _MINUS)
        value, end = 0, first
        while end < min(stop, first + _SAFE_DIGITS) and _ZERO <= text.data[end] <= _ZERO + 9:
            value, end = 10 * value + (text.data[end] - _ZERO), end + 1
        if end != stop or stop == first:
            return False
        if text.data[first] == _ZERO and stop - start > 1:  # such as 007 or -0
            return False
        values[row] = -value if first > start else value
    return True


def packed(column: "Sequence[object] | Array | Strings | pa.Array") -> Text:
    """Give the text of each cell of a list, an array, `Strings` or Arrow's text."""
    if isinstance(column, Strings):
        return column.packed
    if hasattr(column, "buffers"):
        return from_arrow(cast("pa.Array", column).cast("large_string"))
    if isinstance(column, np.ndarray) and column.dtype.kind == "i":
        return from_integers(column)
    cells = column.tolist() if hasattr(column, "tolist") else column
    try:
        return encode(cast(list[str], cells))
    except TypeError:
        return encode(list(map(str, cells)))


def joined(parts: Sequence[Text], joint: str) -> Text:
    """Join the parts of each row, as `append` lays strings out."""
    joints = select(encode([joint]), np.zeros(parts[0].start.size, np.intp))
    pieces = [piece for part in parts for piece in (joints, part)][1:]
    sizes = [piece.stop - piece.start for piece in pieces]
    stop = np.cumsum(sum(sizes) + 1) - 1
    whole = Text(np.zeros(stop.max(initial=-1) + 1, np.uint8), stop - sum(sizes), stop)
    next_free = whole.start.copy()
    for piece, size in zip(pieces, sizes, strict=True):
        _copy(piece, whole._replace(start=next_free))
        next_free += size
    return whole


def parted(text: Text, joint: str) -> tuple[Text, Text]:
    """Give what comes before and after the first `joint`. With none, all comes before."""
    pattern, at = np.frombuffer(joint.encode(), np.uint8), text.stop.copy()
    _find_first(text, pattern, at)
    return text._replace(stop=at), text._replace(start=np.minimum(at + pattern.size, text.stop))


@kernel
def _find_first(text: Text, pattern: NDArray[np.uint8], found: Int64s) -> None:
    """Set `found` to where the pattern first starts, in each string that holds it."""
    for row in range(found.size):
        for at in range(text.start[row], text.stop[row] - pattern.size + 1):
            length = 0
            while length < pattern.size and text.data[at + length] == pattern[length]:
                length += 1
            if length == pattern.size:
                found[row] = at
                break


def select(text: Text, which: slice | Array) -> Text:
    """Pick strings without copying their bytes."""
    return Text(text.data, text.start[which], text.stop[which])


def append(text: Text, more: Text) -> Text:
    """Copy `more` to the end of `text`, each string followed by a zero byte. Uses `text` up."""
    sizes, added = more.stop - more.start, slice(text.start.size, None)
    data = extended(text.data, int(sizes.sum()) + sizes.size)
    longer = Text(data, extended(text.start, sizes.size), extended(text.stop, sizes.size))
    longer.stop[added] = np.cumsum(sizes + 1) + (text.data.size - 1)
    longer.start[added] = longer.stop[added] - sizes
    _copy(more, select(longer, added))
    return longer


def gathered(text: Text) -> Text:
    """Copy strings into a buffer of their own, as `append` lays them out."""
    return append(encode([]), text)


@kernel
def _copy(source: Text, target: Text) -> None:
    """Copy each string of `source` to the start of the same row of `target`."""
    last = source.start.size - 1
    for row in range(last + 1):
        prefetch(source.data, source.start[min(row + _LOOKAHEAD, last)])
        start, offset = source.start[row], target.start[row] - source.start[row]
        for at in range(start, source.stop[row]):
            target.data[at + offset] = source.data[at]


def decode(text: Text) -> list[str]:
    """Unpack what `encode` or `append` built."""
    whole = text.data.tobytes()
    strings = whole.decode(*_ENCODING).split("\0")[:-1]
    if len(strings) == text.start.size:
        return strings
    return [whole[a:b].decode(*_ENCODING) for a, b in zip(text.start, text.stop, strict=True)]


@kernel
def fill_hashes(text: Text, seed: int, hashes: Int64s) -> None:
    """Hash each string, differently for each seed."""
    for row in range(hashes.size):
        state = seed
        for at in range(text.start[row], text.stop[row]):
            state = mixed(state, text.data[at] + 1)
        hashes[row] = state


@kernel
def compare(text: Text, known: Text, numbers: Int32s, equal: Bools) -> None:
    """Tell whether each string equals the known one of its number; a negative number names none."""
    last = numbers.size - 1
    for row in range(numbers.size):
        # A known string is found by its bounds, so it is prefetched in two steps.
        far, near = numbers[min(row + 2 * _LOOKAHEAD, last)], numbers[min(row + _LOOKAHEAD, last)]
        prefetch(known.start, far)
        prefetch(known.stop, far)
        if near >= 0:
            prefetch(known.data, known.start[near])

        number, own, size = numbers[row], text.start[row], text.stop[row] - text.start[row]
        same = number >= 0 and size == known.stop[number] - known.start[number]
        step = 0
        while same and step < size:
            same = text.data[own + step] == known.data[known.start[number] + step]
            step += 1
        equal[row] = same


def alphabetical_order(text: Text) -> Int64s:
    """Argsort by code point: seven bytes at a time, going on only where strings still agree.

    UTF-8 sorts as its code points do. `order` is always sorted by the first `depth` bytes. `places`
    are those of its strings that tie with a neighbour so far, and `group` numbers those ties.
    """
    order = np.arange(text.start.size)
    places, group, depth = order.copy(), np.zeros(order.size, np.int64), 0
    while places.size > _FEW:
        keys = np.empty(places.size, np.int64)
        _fill_keys(select(text, order[places]), depth, keys)
        shuffle = stable_order(keys)
        if group[-1]:  # there are several, and each must keep its places
            shuffle = shuffle[stable_order(group[shuffle])]
        order[places], keys = order[places[shuffle]], keys[shuffle]

        may_go_on = keys[1:] & ((1 << _LENGTH_BITS) - 1) == _KEY_BYTES
        ties_next = (keys[1:] == keys[:-1]) & (group[1:] == group[:-1]) & may_go_on
        undecided = np.append(ties_next, False) | np.append(False, ties_next)
        places, group = places[undecided], np.cumsum(np.append(False, ~ties_next))[undecided]
        depth += _KEY_BYTES

    rest = Strings(select(text, order[places])).tolist()
    order[places] = order[places[sorted(range(len(rest)), key=rest.__getitem__)]]
    return order


@inline
def _byte(text: Text, row: int, offset: int) -> int:
    """Read a string as if zeros followed it."""
    at = text.start[row] + offset
    return np.int64(text.data[at]) if at < text.stop[row] else 0  # type: ignore[return-value]


@kernel
def _fill_keys(text: Text, depth: int, keys: Int64s) -> None:
    """Pack the bytes from `depth` on. Their count tells a string's end from a zero byte in it."""
    for row in range(keys.size):
        key = 0
        for offset in range(depth, depth + _KEY_BYTES):
            key = key << 8 | _byte(text, row, offset)
        n_bytes = min(text.stop[row] - text.start[row] - depth, _KEY_BYTES)
        keys[row] = key << _LENGTH_BITS | n_bytes
