"""Motifs as users write them: names, lists of edges, and small graphs of their own."""

import functools
import itertools
import re
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from tanglewood._engines.motifs.patterns import (
    MAX_SHAPE_VERTICES,
    MAX_VERTICES,
    SHAPE_LETTERS,
    Pattern,
    first_vertex_apart,
    is_connected,
    neighbours,
    pattern_of,
    shape,
    shape_letter,
)

MAX_TEXT_LENGTH = 20_000  # room for all 2,016 edges of the largest clique

NAMED = {
    "edge": "0-1",
    "triangle": "0-1-2-0",
    "diamond": "0-1-2-3-0-2",
    "paw": "0-1-2-0 2-3",
    "bowtie": "0-1-2-0 2-3-4-2",
    "house": "0-1-2-3-0-4-1",
    "feed_forward_loop": "0>1>2 0>2",
    "directed_3_cycle": "0>1>2>0",
    "bi_fan": "0>2 0>3 1>2 1>3",
}
_DISCONNECTED = "disconnected:"  # before a text, it allows a motif in several pieces
_SHAPE_NAME = re.compile(r"(?P<letter>k|c|p|star)(?P<size>[0-9]{1,9})")
_EDGE_SIGN = re.compile(r"(->|<-|--|-|>|<)")
_WORD = re.compile(r"[^\W\d]\w|\w[^\W\d]")  # a letter, beside another letter or a digit


class _EdgeList(NamedTuple):
    """A graph as it was written."""

    vertices: list[str]  # in the order of their first mention
    edges: list[tuple[str, str]]
    is_directed: bool


def checked_pattern(
    vertices: list[Hashable],
    edges: Iterable[tuple[Hashable, Hashable]],
    is_directed: bool,
    allow_disconnected: bool,
) -> Pattern:
    """Number a user's small graph in the order of `vertices`, and check it against the limits."""
    if not vertices:
        raise ValueError("a motif needs at least one vertex")
    _require_size(len(vertices))
    number = {vertex: place for place, vertex in enumerate(vertices)}
    pattern = pattern_of(len(number), ((number[a], number[b]) for a, b in edges), is_directed)
    if loops := [vertices[a] for a, b in pattern.edges if a == b]:
        raise ValueError(f"the motif has a loop at {loops[0]!r}; loops play no part, so drop it")
    if pattern.size > MAX_VERTICES and shape_letter(pattern) is None:
        raise _too_many(pattern.size)
    if not allow_disconnected and not is_connected(pattern):
        apart = first_vertex_apart(pattern)
        raise ValueError(
            f"the motif is disconnected: nothing joins {vertices[0]} to {vertices[apart]}. All "
            "its copies would fall into one cluster; if that is meant, pass "
            f"allow_disconnected=True to Motif, or start its text with {_DISCONNECTED!r}"
        )
    return pattern


def _require_size(size: int) -> None:
    if size > MAX_SHAPE_VERTICES:
        raise _too_many(size)


def _too_many(size: int) -> ValueError:
    return ValueError(
        f"the motif has {size:,} vertices, but the limit is {MAX_VERTICES}, or "
        f"{MAX_SHAPE_VERTICES} for an undirected clique, cycle, path or star"
    )


@functools.lru_cache(maxsize=4096)
def parse(text: str, allow_disconnected: bool = False) -> Pattern:
    """Read a name, or edges such as ``0-1 1-2``, ``a-b-c-a`` or ``0>1, 1>2``."""
    if len(text) > MAX_TEXT_LENGTH:
        raise ValueError(f"a motif's text may have at most {MAX_TEXT_LENGTH:,} characters")
    text = " ".join(text.split())
    if text.startswith(_DISCONNECTED):
        text, allow_disconnected = text.removeprefix(_DISCONNECTED), True
    if (named := _by_name(text)) is not None:
        return named
    if _WORD.search(text):  # taken for a vertex, it would hide a misspelt name
        raise ValueError(
            f"there is no motif named {text!r}; the names are {', '.join(NAMED)}, and K4, C5, P3 "
            "and star4 for any number of vertices. Or list its edges, with a number or one "
            "letter for each vertex, as in '0-1 1-2 2-0'"
        )
    vertices, edges, is_directed = _read_edges(text)
    if all(map(str.isdecimal, vertices)):
        vertices.sort(key=lambda digits: (len(digits), digits))
    elif any(map(str.isdecimal, vertices)):
        raise ValueError(f"the motif {text!r} mixes numbers and letters as vertices; use one kind")
    if len(vertices) == 1 and not edges:
        raise ValueError(f"the motif {text!r} has no edge; a single vertex is named K1")
    return checked_pattern([*vertices], edges, is_directed, allow_disconnected)


def _read_edges(text: str) -> _EdgeList:
    """Read walks such as ``a-b-c``, which spaces or commas separate."""
    vertices: dict[str, None] = {}
    edges: list[tuple[str, str]] = []
    is_arrow: set[bool] = set()
    for walk in re.sub(rf" ?{_EDGE_SIGN.pattern} ?", r"\1", text).replace(",", " ").split():
        tokens = _EDGE_SIGN.split(walk)
        names, signs = tokens[::2], tokens[1::2]
        if not all(re.fullmatch(r"\w+", name) for name in names):
            raise ValueError(f"cannot read {walk!r} in the motif; write edges as 0-1 or 0>1")
        vertices.update(dict.fromkeys(names))
        for (a, b), sign in zip(itertools.pairwise(names), signs, strict=True):
            edges.append((b, a) if "<" in sign else (a, b))
            is_arrow.add("<" in sign or ">" in sign)
    if len(is_arrow) > 1:
        raise ValueError(f"the motif {text!r} mixes arrows and plain edges; use one kind")
    return _EdgeList(list(vertices), edges, True in is_arrow)


def _by_name(text: str) -> Pattern | None:
    """Read one of `NAMED`, or a shape with its size, in any letter case."""
    name = re.sub("[- ]", "_", text.lower())
    if edges := NAMED.get("bi_fan" if name == "bifan" else name):
        return parse(edges)
    if not (found := _SHAPE_NAME.fullmatch(text.lower())):
        return None
    letter = "star" if found["letter"] == "star" else found["letter"].upper()
    size, least = int(found["size"]), 3 if letter == "C" else 1
    _require_size(size)
    if size < least:
        raise ValueError(f"{text} is too small: the number counts vertices, and starts at {least}")
    return shape(letter, size)


@functools.lru_cache(maxsize=4096)
def text_of(pattern: Pattern) -> str:
    """Give text that `parse` turns back into exactly this pattern."""
    if pattern.size == 1:
        return "K1"
    shapes = [f"{letter}{pattern.size}" for letter in SHAPE_LETTERS] if pattern.size > 2 else []
    for name in (*NAMED, *shapes):
        if parse(name) == pattern:
            return name
    sign = ">" if pattern.is_directed else "-"
    words = [f"{a}{sign}{b}" for a, b in pattern.edges]
    words += [str(vertex) for vertex, around in enumerate(neighbours(pattern)) if not around]
    return " ".join(words if is_connected(pattern) else [_DISCONNECTED, *words])
