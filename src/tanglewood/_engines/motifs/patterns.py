"""The small graph behind a motif: its text, its symmetries and its canonical form."""

import functools
import itertools
import re
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from tanglewood._runtime.arrays import Counts

MAX_VERTICES = 12
MAX_SHAPE_VERTICES = 64  # for cliques, cycles, paths and stars
MAX_TEXT_LENGTH = 20_000
OPT_IN = "disconnected:"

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
_SHAPES = ("K", "C", "P", "star")
_SIZED_NAME = re.compile(r"(k|c|p|star)([0-9]{1,9})")
_JOINT = re.compile(r"(->|<-|--|-|>|<)")


class Pattern(NamedTuple):
    """A graph on the vertices 0, 1, ...; an undirected edge has its lower end first."""

    size: int
    edges: tuple[tuple[int, int], ...]
    is_directed: bool = False

    @property
    def is_clique(self) -> bool:
        """Whether this is an undirected complete graph."""
        return not self.is_directed and 2 * len(self.edges) == self.size * (self.size - 1)


def numbered(size: int, edges: Iterable[tuple[int, int]], is_directed: bool = False) -> Pattern:
    """Make a pattern of edges in any order, with repeats."""
    distinct = {(a, b) if is_directed or a < b else (b, a) for a, b in edges}
    return Pattern(size, tuple(sorted(distinct)), is_directed and bool(distinct))


@functools.lru_cache(maxsize=4096)
def neighbours(pattern: Pattern) -> tuple[frozenset[int], ...]:
    """Give each vertex's neighbours, whatever the direction."""
    around: list[set[int]] = [set() for _ in range(pattern.size)]
    for a, b in pattern.edges:
        around[a].add(b)
        around[b].add(a)
    return tuple(map(frozenset, around))


def reachable(pattern: Pattern, vertex: int) -> list[int]:
    """List a vertex's component, nearest vertices first."""
    found, around = [vertex], neighbours(pattern)
    for known in found:
        found.extend(sorted(around[known].difference(found)))
    return found


def is_connected(pattern: Pattern) -> bool:
    """Tell whether the pattern is in one piece, whatever the direction."""
    return len(reachable(pattern, 0)) == pattern.size


def least_degree(patterns: Iterable[Pattern]) -> int:
    """Give the degree below which a vertex lies in no copy."""
    return min((len(around) for one in patterns for around in neighbours(one)), default=0)


def shape(letter: str, size: int) -> Pattern:
    """Make the clique "K", cycle "C", path "P" or "star" on `size` vertices."""
    if letter == "K":
        return numbered(size, itertools.combinations(range(size), 2))
    if letter == "star":
        return numbered(size, ((0, leaf) for leaf in range(1, size)))
    steps = range(size if letter == "C" else size - 1)
    return numbered(size, ((step, (step + 1) % size) for step in steps))


def _shape_of(pattern: Pattern) -> str | None:
    if pattern.is_directed or not is_connected(pattern):
        return None
    degrees = sorted(map(len, neighbours(pattern)))
    for letter in _SHAPES:
        if degrees == sorted(map(len, neighbours(shape(letter, pattern.size)))):
            return letter
    return None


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
    pattern = numbered(len(number), ((number[a], number[b]) for a, b in edges), is_directed)
    if loops := [vertices[a] for a, b in pattern.edges if a == b]:
        raise ValueError(f"the motif has a loop at {loops[0]!r}; loops play no part, so drop it")
    if pattern.size > MAX_VERTICES and _shape_of(pattern) is None:
        raise _too_many(pattern.size)
    if not allow_disconnected and not is_connected(pattern):
        apart = min(set(range(pattern.size)).difference(reachable(pattern, 0)))
        raise ValueError(
            f"the motif is disconnected: nothing joins {vertices[0]} to {vertices[apart]}. All "
            "its copies would fall into one cluster; if that is meant, pass "
            f"allow_disconnected=True to Motif, or start its text with {OPT_IN!r}"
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
    if text.startswith(OPT_IN):
        text, allow_disconnected = text.removeprefix(OPT_IN), True
    if (named := _by_name(text)) is not None:
        return named
    if re.search(r"[^\W\d]\w|\w[^\W\d]", text):  # a word, which as a vertex would hide a slip
        raise ValueError(
            f"there is no motif named {text!r}; the names are {', '.join(NAMED)}, and K4, C5, P3 "
            "and star4 for any number of vertices. Or list its edges, with a number or one "
            "letter for each vertex, as in '0-1 1-2 2-0'"
        )
    vertices: dict[str, None] = {}
    edges, arrows = [], set()
    for walk in re.sub(rf" ?{_JOINT.pattern} ?", r"\1", text).replace(",", " ").split():
        parts = _JOINT.split(walk)
        if not all(re.fullmatch(r"\w+", name) for name in parts[::2]):
            raise ValueError(f"cannot read {walk!r} in the motif; write edges as 0-1 or 0>1")
        vertices.update(dict.fromkeys(parts[::2]))
        for a, joint, b in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
            edges.append((b, a) if "<" in joint else (a, b))
            arrows.add(bool(joint.strip("-")))
    if len(arrows) > 1:
        raise ValueError(f"the motif {text!r} mixes arrows and plain edges; use one kind")
    names = list(vertices)
    if all(map(str.isdecimal, names)):
        names.sort(key=lambda name: (len(name), name))
    elif any(map(str.isdecimal, names)):
        raise ValueError(f"the motif {text!r} mixes numbers and letters as vertices; use one kind")
    if len(names) == 1 and not edges:
        raise ValueError(f"the motif {text!r} has no edge; a single vertex is named K1")
    return checked_pattern([*names], edges, True in arrows, allow_disconnected)


def _by_name(text: str) -> Pattern | None:
    name = re.sub("[- ]", "_", text.lower())
    if edges := NAMED.get("bi_fan" if name == "bifan" else name):
        return parse(edges)
    if not (sized := _SIZED_NAME.fullmatch(text.lower())):
        return None
    letter, size = sized[1] if sized[1] == "star" else sized[1].upper(), int(sized[2])
    _require_size(size)
    if size < (least := 3 if letter == "C" else 1):
        raise ValueError(f"{text} is too small: the number counts vertices, and starts at {least}")
    return shape(letter, size)


@functools.lru_cache(maxsize=4096)
def text_of(pattern: Pattern) -> str:
    """Give text that `parse` turns back into exactly this pattern."""
    for name in (*NAMED, *(f"{letter}{pattern.size}" for letter in _SHAPES if pattern.size > 2)):
        if parse(name) == pattern:
            return name
    if pattern.size == 1:
        return "K1"
    words = [f"{a}{'>' if pattern.is_directed else '-'}{b}" for a, b in pattern.edges]
    words += [str(vertex) for vertex, around in enumerate(neighbours(pattern)) if not around]
    return " ".join(words if is_connected(pattern) else [OPT_IN, *words])


@functools.lru_cache(maxsize=4096)
def arcs(pattern: Pattern) -> frozenset[tuple[int, int]]:
    """Give the arcs; an undirected edge is one each way."""
    back = () if pattern.is_directed else ((b, a) for a, b in pattern.edges)
    return frozenset((*pattern.edges, *back))


@functools.lru_cache(maxsize=4096)
def canonical(pattern: Pattern) -> Pattern:
    """Renumber the pattern so that isomorphic ones come out equal."""
    if letter := _shape_of(pattern):
        return shape(letter, pattern.size)
    links, vertices = arcs(pattern), range(pattern.size)
    ranks = [(-sum(b == v for _, b in links), -sum(a == v for a, _ in links)) for v in vertices]
    orders = [tuple(vertices)]
    for depth in vertices:  # keep each order in which the first rows of the matrix are the least
        rows = {}
        for order in orders:
            placed = order[:depth]
            rank = {v: (ranks[v], [(u, v) in links for u in placed]) for v in order[depth:]}
            for one in orbit_leaders(pattern, frozenset(placed)):
                if rank[one] == min(rank.values()):
                    rest = sorted((rank[v], (one, v) in links, v) for v in rank if v != one)
                    longer = (*placed, one, *(v for *_, v in rest))
                    rows[longer] = [(one, v) in links for v in longer]
        least = min(rows.values())
        orders = [order for order, row in rows.items() if row == least]
    name = orders[0][::-1].index
    return numbered(pattern.size, ((name(a), name(b)) for a, b in links), pattern.is_directed)


@functools.lru_cache(maxsize=512)
def _colours(pattern: Pattern, fixed: tuple[int, ...]) -> tuple[list[int], object]:
    """Tell vertices apart by their neighbours' colours. Also gives how the colours are joined."""
    links, around = arcs(pattern), neighbours(pattern)
    before, colours = [-1], [(*fixed, v).index(v) for v in range(pattern.size)]
    while colours != before:
        views = [
            (colours[v], sorted((colours[u], (u, v) in links, (v, u) in links) for u in around[v]))
            for v in range(pattern.size)
        ]
        before, colours = colours, list(map(sorted(views).index, views))
    return colours, sorted(views)


def _is_symmetry(pattern: Pattern, sources: tuple[int, ...], targets: tuple[int, ...]) -> bool:
    """Tell whether some automorphism takes each source to its target."""
    (mine, my_views), (theirs, their_views) = _colours(pattern, sources), _colours(pattern, targets)
    tied = next((v for v, colour in enumerate(mine) if mine.count(colour) > 1), None)
    if tied is None or my_views != their_views:
        return my_views == their_views
    images = (v for v, colour in enumerate(theirs) if colour == mine[tied])
    return any(_is_symmetry(pattern, (*sources, tied), (*targets, image)) for image in images)


@functools.lru_cache(maxsize=64)
def _distances(pattern: Pattern) -> Counts:
    distance = pattern.size * (1 - np.eye(pattern.size, dtype=np.int64))
    for arc in arcs(pattern):
        distance[arc] = 1
    for middle in range(pattern.size):
        distance = np.minimum(distance, distance[:, middle, None] + distance[middle])
    return distance


@functools.lru_cache(maxsize=65536)
def orbit(pattern: Pattern, fixed: frozenset[int], vertex: int) -> tuple[int, ...]:
    """List where the automorphisms that keep `fixed` in place can take a vertex."""
    if pattern.size > MAX_VERTICES:  # in a clique, cycle, path or star, distances tell all
        distance = _distances(pattern)
        view = np.column_stack([distance[:, list(fixed)], distance.sum(axis=1)])
        return tuple(np.flatnonzero((view == view[vertex]).all(axis=1)).tolist())
    held = tuple(fixed)
    colours = _colours(pattern, held)[0]
    alike = (v for v, colour in enumerate(colours) if colour == colours[vertex])
    return tuple(
        v for v in alike if v == vertex or _is_symmetry(pattern, (*held, vertex), (*held, v))
    )


def orbit_leaders(pattern: Pattern, fixed: frozenset[int] = frozenset()) -> list[int]:
    """Pick one vertex from each orbit of those that are not `fixed`."""
    leaders, covered = [], set(fixed)
    for vertex in range(pattern.size):
        if vertex not in covered:
            leaders.append(vertex)
            covered.update(orbit(pattern, fixed, vertex))
    return leaders
