"""Motifs, infinite families, and the sets of them that users pass as `omega`."""

import math
import numbers
from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Literal, TypeAlias

from tanglewood._engines.motifs.notation import checked_pattern, parse, text_of
from tanglewood._engines.motifs.patterns import Edge, Pattern, is_connected
from tanglewood._engines.motifs.schemes import Family, Scheme, parse_member, tailed_family
from tanglewood._engines.motifs.symmetry import canonical
from tanglewood._inputs.graphs import is_networkx
from tanglewood._runtime.limits import whole_number

if TYPE_CHECKING:
    import igraph
    import networkx as nx
    from narwhals.typing import IntoFrame
    from numpy.typing import ArrayLike
    from scipy.sparse import sparray

# No sum or product of such weights and counts leaves the range of float64.
LEAST_WEIGHT, GREATEST_WEIGHT = 1e-100, 1e100

EdgesLike: TypeAlias = "Iterable[tuple[Hashable, Hashable]] | ArrayLike | IntoFrame"
NetworkLike: TypeAlias = "nx.Graph | igraph.Graph | sparray | EdgesLike"
Score: TypeAlias = Literal["count", "any", "normalized"]
MotifLike: TypeAlias = "str | Motif | Pattern | nx.Graph"
Omega: TypeAlias = "MotifLike | Family | Iterable[MotifLike | Family] | Mapping[MotifLike, float]"


class Motif:
    """A small graph whose copies hold a cluster together. Isomorphic motifs are equal.

    A motif has up to 12 vertices, or 64 if it is an undirected clique, cycle, path or star.

    Parameters
    ----------
    description : str or NetworkX graph
        Edges (``"0-1 1-2 2-0"``, ``"a-b-c-a"``), arrows (``"0>1 1>2 2>0"``), or a name: `edge`,
        `triangle`, `diamond`, `paw`, `bowtie`, `house`, `feed_forward_loop`, `directed_3_cycle`,
        `bi_fan`, and `K4`, `C5`, `P3` or `star4` for any number of vertices.
    allow_disconnected : bool
        Accept a motif in several pieces. All its copies fall into one cluster.

    References
    ----------
    *A classification of well-behaved graph clustering schemes*, Definition 3.1.

    Examples
    --------
    >>> Motif("a-b b-c c-a") == Motif("K3")
    True
    >>> Motif("0>1 1>2").edges
    ((0, 1), (1, 2))
    """

    __slots__ = ("_pattern",)
    _pattern: Pattern

    def __init__(self, description: MotifLike, *, allow_disconnected: bool = False) -> None:
        if isinstance(description, Motif):
            self._pattern = description.pattern
        elif isinstance(description, Pattern):
            self._pattern = description
        elif isinstance(description, str):
            self._pattern = parse(description, bool(allow_disconnected))
        elif is_networkx(description):
            self._pattern = checked_pattern(
                list(description),
                description.edges(),
                description.is_directed(),
                allow_disconnected,
            )
        else:
            raise ValueError(
                "a motif is a name, text such as '0-1 1-2 2-0', or a NetworkX graph; "
                f"got {type(description).__name__}"
            )

    @property
    def pattern(self) -> Pattern:
        """The motif as the engines take it; not part of the public interface."""
        return self._pattern

    @property
    def n_vertices(self) -> int:
        """The number of vertices, which are numbered from 0."""
        return self._pattern.size

    @property
    def edges(self) -> tuple[Edge, ...]:
        """The edges, or the arcs of a directed motif."""
        return self._pattern.edges

    @property
    def is_directed(self) -> bool:
        """Whether the motif has arrows."""
        return self._pattern.is_directed

    @property
    def is_connected(self) -> bool:
        """Whether the motif is in one piece, whatever the direction."""
        return is_connected(self._pattern)

    @property
    def text(self) -> str:
        """A name or a list of edges that `Motif` reads back."""
        return text_of(self._pattern)

    def to_networkx(self) -> "nx.Graph":
        """Give the motif as a NetworkX graph."""
        import networkx as nx

        graph = nx.empty_graph(self.n_vertices, nx.DiGraph if self.is_directed else nx.Graph)
        graph.add_edges_from(self.edges)
        return graph

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Motif):
            return NotImplemented
        return canonical(self._pattern) == canonical(other._pattern)

    def __hash__(self) -> int:
        return hash(canonical(self._pattern))

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"Motif({self.text!r})"


def tailed(head: MotifLike) -> Family:
    """Give the family of a connected motif with a path of any length at any one vertex.

    Its parts are the components that hold a copy of `head`.

    Parameters
    ----------
    head : motif
        What `Motif` takes.

    References
    ----------
    *A classification of well-behaved graph clustering schemes*, Theorem 3.6.

    Examples
    --------
    >>> tailed("triangle")
    tailed(triangle)
    """
    return tailed_family(Motif(head).pattern)


def cycles(max_length: int | None = None, tails: bool = False) -> Family:
    """Give the family of all cycles, or of those with at most `max_length` vertices.

    Parameters
    ----------
    max_length : int
        At least 3. With no bound, the parts are the 2-edge-connected components.
    tails : bool
        Let a cycle have a path of any length. The parts are then the components that hold one.

    References
    ----------
    *A classification of well-behaved graph clustering schemes*, Remark 3.10.

    Examples
    --------
    >>> cycles(max_length=5, tails=True)
    cycles(max_length=5, tails=True)
    """
    bound = None if max_length is None else whole_number("max_length", max_length, 3)
    return Family("cycles", None, bound, bool(tails))


def non_planar() -> Family:
    """Give the family of connected non-planar graphs. Its parts are the non-planar components.

    References
    ----------
    *A classification of well-behaved graph clustering schemes*, Remark 3.10.

    Examples
    --------
    >>> non_planar()
    non_planar()
    """
    return Family("non_planar", tails=True)


def checked_scheme(omega: Omega) -> Scheme:
    """Check a motif, a list of them or a dict of their weights. Isomorphic ones add up."""
    weights: dict[Motif, list[float]] = {}
    families: set[Family] = set()
    for given, weight in _with_weights(omega):
        member = parse_member(given) if isinstance(given, str) else given
        checked = _checked_weight(given, weight)
        if isinstance(member, Family):
            families.add(member)
        else:
            weights.setdefault(Motif(member), []).append(checked)
    # A fixed order, since a sum of floats depends on it.
    ordered = sorted(weights, key=lambda motif: canonical(motif.pattern))
    return Scheme(
        patterns=tuple(motif.pattern for motif in ordered),
        weights=tuple(math.fsum(weights[motif]) for motif in ordered),
        families=tuple(sorted(families, key=str)),
    )


def _with_weights(omega: Omega) -> Iterable[tuple["MotifLike | Family", object]]:
    """Give each member of any form of `omega`, with its weight as the user gave it."""
    if isinstance(omega, Mapping):
        return omega.items()
    # Text, a pattern and a graph can all be iterated over, yet each is one motif.
    if isinstance(omega, str | Pattern) or is_networkx(omega) or not isinstance(omega, Iterable):
        return [(omega, 1)]
    return [(member, 1) for member in omega]


def _checked_weight(member: object, weight: object) -> float:
    if isinstance(weight, numbers.Real) and LEAST_WEIGHT <= float(weight) <= GREATEST_WEIGHT:
        return float(weight)
    raise ValueError(
        f"the weight of {member} is {weight!r}; a weight must be a positive number, "
        f"from {LEAST_WEIGHT} to {GREATEST_WEIGHT}"
    )
