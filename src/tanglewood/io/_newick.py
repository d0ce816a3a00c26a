"""Newick text, read and written without recursion. Underscores in names stay underscores."""

import re
from collections.abc import Callable
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tanglewood._kinds.tree import Branches
from tanglewood._runtime.arrays import Array, Bools, Float64s, Int32s, Int64s
from tanglewood._runtime.kernels import inline, kernel
from tanglewood._runtime.limits import ROUNDING_NOISE, require_items
from tanglewood._runtime.messages import counted, warn
from tanglewood._runtime.sorting import stable_order

_NEEDS_QUOTES = re.compile(r"""[\s\x00-\x20()\[\]'":;,={}\\]""")
_NUMBER = re.compile(rb"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_OPEN, _CLOSE, _COMMA, _COLON, _END, _QUOTE, _NOTE, _NOTE_END, _SPACE = b"(),:;'[] "
_SEPARATOR = 0xFF  # never a byte of UTF-8

_FAULTS = (
    "",
    "a comment is never closed",
    "a quoted name is never closed",
    "a leaf has no name",
    "a branch has no length, and levels are sums of branch lengths",
    "expected ',', ')' or ';' (a name with spaces or punctuation needs single quotes)",
    "a ',' or ')' stands outside all brackets",
    "the tree ends while a '(' is still open",
    "the tree does not end with ';' (this takes Newick text, not the name of a file)",
)
(_OPEN_NOTE, _OPEN_QUOTE, _NO_NAME, _NO_LENGTH, _STRAY, _OUTSIDE, _UNCLOSED, _NO_END) = range(1, 9)


class _Scan(NamedTuple):
    parent: Int32s
    is_leaf: Bools
    length_at: Int64s  # where the node's length stands in the text; -1 for a root
    names: NDArray[np.uint8]  # each followed by the separator
    lengths: NDArray[np.uint8]  # likewise, in the order of the text
    sizes: Int64s  # how far the arrays are filled, at the places below


_N_NODES, _NAME_BYTES, _LENGTH_BYTES = range(3)


def write_newick(
    names: list[str], parent: Int32s, length: Float64s, start: Int32s, stop: Int32s
) -> str:
    """Write one line for each root.

    The leaves are the first nodes, and children come before their parents. A node's leaves take
    the places from `start` up to `stop`.
    """
    n_leaves, is_root = len(names), parent < 0
    opened = np.bincount(start[n_leaves:], minlength=n_leaves)[start[:n_leaves]]
    # Four pieces for each node: the brackets that open before it, its name or its closing bracket,
    # its length, and the mark after it.
    pieces = np.full((parent.size, 4), "", object)
    pieces[:n_leaves, 0] = _each_written("(".__mul__, opened)
    pieces[:n_leaves, 1], pieces[n_leaves:, 1] = _quoted(names), ")"
    pieces[~is_root, 2] = _each_written(":{!r}".format, length[~is_root])
    pieces[stop < stop[parent], 3] = ","
    pieces[is_root, 3] = ";\n"
    return "".join(pieces[stable_order(stop)].ravel().tolist())


def _each_written(write: Callable[[Any], str], values: Array) -> Array:
    """Give the text of each value, writing each distinct one once."""
    distinct, which = np.unique(values, return_inverse=True)
    return np.fromiter(map(write, distinct.tolist()), object, distinct.size)[which]


def _quoted(names: list[str]) -> Array:
    words = np.fromiter(names, object, len(names))
    is_odd = words == ""
    if _NEEDS_QUOTES.search("".join(names)):
        is_odd |= np.fromiter(map(bool, map(_NEEDS_QUOTES.search, names)), np.bool_)
    words[is_odd] = list(map("'{}'".format, map(methodcaller("replace", "'", "''"), words[is_odd])))
    return words


def read_newick(text: str) -> Branches:
    """Read every tree of the text. Comments, and the labels of inner nodes, are skipped."""
    data = text.removeprefix("\ufeff").encode()
    room = sum(map(data.count, b"(,;")) + 1
    require_items(room // 2)
    scan = _Scan(
        np.empty(room, np.int32),
        np.zeros(room, np.bool_),
        np.full(room, -1, np.int64),
        np.empty(len(data) + 1, np.uint8),
        np.empty(len(data) + 1, np.uint8),
        np.zeros(3, np.int64),
    )
    fault, at = _scan(np.frombuffer(data + b"\0", np.uint8), scan)
    if fault:
        raise _error(data, at, _FAULTS[fault])
    n_nodes, name_bytes, length_bytes = scan.sizes.tolist()
    branches = np.flatnonzero(scan.length_at >= 0)
    branches = branches[stable_order(scan.length_at[branches])]
    length = np.zeros(n_nodes)
    length[branches] = _lengths(data, scan.lengths[:length_bytes], scan.length_at[branches])
    names = _names(scan.names[:name_bytes])
    leaves = np.flatnonzero(scan.is_leaf).astype(np.int32)
    return Branches(scan.parent[:n_nodes], length, leaves, names)


def _names(buffer: NDArray[np.uint8]) -> list[str]:
    return buffer.tobytes().decode(errors="surrogateescape").split(chr(0xDC00 + _SEPARATOR))[:-1]


def _lengths(data: bytes, buffer: NDArray[np.uint8], places: Int64s) -> Float64s:
    # Python would read 1_0 as ten.
    words = buffer.tobytes().replace(b"_", b"?").split(bytes([_SEPARATOR]))[:-1]
    try:
        values = np.fromiter(map(float, words), np.float64, len(words))
        is_number = np.isfinite(values)
    except ValueError:
        is_number = np.fromiter(map(bool, map(_NUMBER.fullmatch, words)), np.bool_)
    if not is_number.all():
        raise _error(data, places[is_number.argmin()], "a branch length is not a finite number")
    if n_negative := int((values < -ROUNDING_NOISE).sum()):  # neighbour joining makes some
        warn(f"{counted(n_negative, 'negative branch length')} counted as 0")
    return np.maximum(values, 0)


def _error(data: bytes, at: int, cause: str) -> ValueError:
    before, after = data[:at].decode(), data[at:].decode()
    line, column = before.count("\n") + 1, len(before) - before.rfind("\n")
    return ValueError(
        f"Newick line {line:,}, column {column:,}, near {before[-20:] + after[:20]!r}: {cause}"
    )


@inline
def _next_token(data: NDArray[np.uint8], at: int) -> int:
    """Skip spaces and comments; stop at the start of a comment that is never closed."""
    end, depth, opened = data.size - 1, 0, at
    while at < end and (depth > 0 or data[at] <= _SPACE or data[at] == _NOTE):
        if depth == 0:
            opened = at
        if data[at] == _NOTE:
            depth += 1
        elif data[at] == _NOTE_END:
            depth -= 1
        at += 1
    return opened if depth > 0 else at


@inline
def _is_plain(byte: int) -> bool:
    is_bracket = (byte == _OPEN) | (byte == _CLOSE) | (byte == _NOTE) | (byte == _NOTE_END)
    return not (
        is_bracket | (byte <= _SPACE) | (byte == _COMMA) | (byte == _COLON) | (byte == _END)
    )


@inline
def _copy_word(
    data: NDArray[np.uint8], at: int, out: NDArray[np.uint8], size: int
) -> tuple[int, int]:
    """Copy a word and the separator. Give the new `at` (-1 in an open quote) and `size`."""
    if data[at] == _QUOTE:
        at += 1
        while data[at] != _QUOTE or data[at + 1] == _QUOTE:
            if at == data.size - 1:
                return -1, size
            out[size] = data[at]
            at, size = at + (2 if data[at] == _QUOTE else 1), size + 1
        at += 1
    else:
        while _is_plain(data[at]):
            out[size] = data[at]
            at, size = at + 1, size + 1
    out[size] = _SEPARATOR
    return at, size + 1


@kernel
def _scan(data: NDArray[np.uint8], scan: _Scan) -> tuple[int, int]:
    """Return 0 or a fault, and its place. `data` has one zero byte past its end.

    Each turn of the loop opens a node, or reads what follows a leaf or a ``)``: a name, a length,
    and the mark after them. `parent` serves as the stack of open nodes.
    """
    end, at = data.size - 1, 0
    above, closed = -1, -1  # the innermost open node; the node whose ')' was just read
    n_nodes = name_bytes = length_bytes = 0
    while True:
        at = _next_token(data, at)
        if data[at] == _NOTE:
            return _OPEN_NOTE, at
        node = closed
        if closed < 0:
            if at == end:
                return (_UNCLOSED if above >= 0 else 0), at
            node, n_nodes = n_nodes, n_nodes + 1
            scan.parent[node] = above
            if data[at] == _OPEN:
                above, at = node, at + 1
                continue
        after, size = _copy_word(data, at, scan.names, name_bytes)
        if after < 0:
            return _OPEN_QUOTE, at
        if closed < 0:
            if after == at:
                return _NO_NAME, at
            scan.is_leaf[node], name_bytes = True, size
        at = _next_token(data, after)
        if data[at] == _COLON:
            at = _next_token(data, at + 1)
            after, size = _copy_word(data, at, scan.lengths, length_bytes)
            if after < 0:
                return _OPEN_QUOTE, at
            if above >= 0:
                scan.length_at[node], length_bytes = at, size
            at = _next_token(data, after)
        scan.sizes[_N_NODES] = n_nodes
        scan.sizes[_NAME_BYTES], scan.sizes[_LENGTH_BYTES] = name_bytes, length_bytes
        if at == end or data[at] == _END:
            if above >= 0:
                return _UNCLOSED, at
            if at == end:
                return (_NO_END if closed < 0 else 0), at
        elif data[at] != _COMMA and data[at] != _CLOSE:
            return (_OPEN_NOTE if data[at] == _NOTE else _STRAY), at
        elif above < 0:
            return _OUTSIDE, at
        elif scan.length_at[node] < 0:
            return _NO_LENGTH, at
        closed = -1
        if data[at] == _CLOSE:
            closed, above = above, scan.parent[above]
        at += 1
