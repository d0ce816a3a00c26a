"""Testing any clustering function on all small graphs, for the two properties of a motif scheme."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

from tanglewood._runtime.limits import TooLargeError, whole_number
from tanglewood.motifs._motif import Motif
from tanglewood.motifs._small_graphs import (
    MAX_VERTICES,
    Embedded,
    SmallGraph,
    atlas,
    one_step_smaller,
    relabellings,
)

if TYPE_CHECKING:
    import networkx as nx

Parts: TypeAlias = frozenset[frozenset[int]]
Clusterer: TypeAlias = Callable[["nx.Graph"], Iterable[Iterable[int]]]  # a graph's parts
Fault: TypeAlias = Literal["labelling", "functorial", "excisive"]


@dataclass(frozen=True, repr=False, eq=False)
class Counterexample:
    """Two graphs on which a scheme contradicts itself. It prints as a sentence.

    Attributes
    ----------
    kind : {"labelling", "functorial", "excisive"}
        What fails. The first is a failure of functoriality too: the graphs are isomorphic.
    graph, subgraph : NetworkX graph
        The scheme's two inputs.
    parts, subgraph_parts : list of set
        Its two answers.
    embedding : dict
        The vertex of `graph` that each vertex of `subgraph` stands for.
    """

    kind: Fault
    graph: "nx.Graph"
    parts: list[set[int]]
    subgraph: "nx.Graph"
    subgraph_parts: list[set[int]]
    embedding: dict[int, int]

    def __repr__(self) -> str:
        whole = f"{_graph_text(self.graph)} gives {_parts_text(self.parts)}"
        inner = _parts_text({self.embedding[v] for v in part} for part in self.subgraph_parts)
        if self.kind == "labelling":
            return f"Depends on labels, order or chance: {whole}, but a copy of it gives {inner}."
        if self.kind == "excisive":
            part = _parts_text([self.embedding.values()])
            return f"Not excisive: {whole}, but the part {part} alone gives {inner}."
        smaller = _graph_text(self.subgraph, self.embedding.__getitem__)
        return f"Not functorial: {smaller} gives {inner}, but the larger {whole}."


def _graph_text(graph: "nx.Graph", name: Callable[[int], int] = int) -> str:
    edges = sorted(sorted(map(name, edge)) for edge in graph.edges)
    alone = sorted(name(vertex) for vertex in graph if not graph[vertex])
    return "[" + " ".join([*(f"{a}-{b}" for a, b in edges), *map(str, alone)]) + "]"


def _parts_text(parts: Iterable[Iterable[int]]) -> str:
    return "|".join("".join(map(str, part)) for part in sorted(map(sorted, parts)))


@dataclass(frozen=True, repr=False, eq=False)
class Audit:
    """The answer of `audit`. It prints as plain sentences.

    Attributes
    ----------
    functorial : bool
        Whether vertices that share a part still do after renaming, or adding edges or vertices.
    excisive : bool
        Whether each part, clustered alone, stays whole.
    counterexamples : list of Counterexample
        A smallest one of each kind that was found.
    motifs : list of Motif, or None
        If both properties hold, the least set of motifs whose flat scheme gives the same parts.
    max_vertices : int
        The size up to which all of this is known.
    """

    functorial: bool
    excisive: bool
    counterexamples: list[Counterexample]
    motifs: list[Motif] | None
    max_vertices: int

    def __repr__(self) -> str:
        functorial = "functorial" if self.functorial else "not functorial"
        excisive = "excisive" if self.excisive else "not excisive"
        both = f"{functorial} and {excisive}"
        if self.excisive and not self.functorial:  # or "not" would seem to cover both
            both = "excisive and not functorial"
        headline = f"Up to {self.max_vertices} vertices, the scheme is {both}."
        if self.motifs is None:
            return "\n".join([headline, *map(repr, self.counterexamples)])
        return f"{headline}\nIts motifs: {', '.join(map(str, self.motifs)) or 'none'}."


def audit(scheme: Clusterer, max_vertices: int = 5) -> Audit:
    """Run a clustering function on all small graphs, and find where it is inconsistent.

    A scheme that is functorial and excisive is a motif scheme, and the result then names its
    motifs. A counterexample is a proof; the lack of one says nothing about larger graphs.

    Parameters
    ----------
    scheme : callable
        Takes a NetworkX graph on the vertices 0, 1, ..., and returns sets that hold each vertex
        once.
    max_vertices : int
        At most 7. Up to 6 vertices, every labelling of every graph is tried: about 1,200 calls
        for 5 and 34,000 for 6. On 7, each graph is tried under 14 labellings.

    References
    ----------
    *A classification of well-behaved graph clustering schemes*, Theorem 4.1.

    Examples
    --------
    >>> import networkx as nx
    >>> audit(nx.connected_components, max_vertices=4)
    Up to 4 vertices, the scheme is functorial and excisive.
    Its motifs: edge.
    """
    if not callable(scheme):
        raise ValueError(f"scheme must be a function of a graph, got {type(scheme).__name__}")
    if (max_vertices := whole_number("max_vertices", max_vertices)) > MAX_VERTICES:
        raise TooLargeError(f"max_vertices is {max_vertices}, and the limit is {MAX_VERTICES}")
    graphs = [graph for graph in atlas() if 0 < graph.size <= max_vertices]
    answers = _Answers(scheme)
    labelling = next(answers.labelling_faults(graphs), None)
    functorial = next(answers.functorial_faults(graphs), None)
    # Where labels matter, only some relabellings of a graph may show that a part falls apart.
    relabelled = (one.graph for graph in graphs for one in relabellings(graph))
    excisive = next(answers.excisive_faults(relabelled if labelling else graphs), None)
    found = [fault for fault in (labelling, functorial, excisive) if fault]
    minimal = (graph.to_networkx() for graph in graphs if answers.is_minimal_motif(graph))
    return Audit(
        functorial=not (labelling or functorial),
        excisive=not excisive,
        counterexamples=found,
        motifs=None if found else [Motif(graph, allow_disconnected=True) for graph in minimal],
        max_vertices=max_vertices,
    )


class _Answers:
    """The scheme's answers, each asked for once, and the ways in which they can clash."""

    def __init__(self, scheme: Clusterer) -> None:
        self._scheme = scheme
        self._known: dict[SmallGraph, Parts] = {}

    def labelling_faults(self, graphs: list[SmallGraph]) -> Iterator[Counterexample]:
        """Yield the relabellings of a graph that get other parts."""
        for graph in graphs:
            for relabelled in relabellings(graph):
                if self._embedded_parts(relabelled) != self._parts(graph):
                    yield self._counterexample("labelling", graph, relabelled)

    def functorial_faults(self, graphs: list[SmallGraph]) -> Iterator[Counterexample]:
        """Yield the subgraphs with a part that lies in no part of the whole."""
        for graph in graphs:
            for smaller in one_step_smaller(graph):
                outer, inner = self._parts(graph), self._embedded_parts(smaller)
                if not all(any(part <= larger for larger in outer) for part in inner):
                    yield self._counterexample("functorial", graph, smaller)

    def excisive_faults(self, graphs: Iterable[SmallGraph]) -> Iterator[Counterexample]:
        """Yield the parts that fall apart when they are clustered alone."""
        for graph in graphs:
            for part in sorted(map(sorted, self._parts(graph))):
                alone = graph.induced(part)._replace(is_falling=graph.is_falling)
                if len(self._parts(alone)) > 1:
                    yield self._counterexample("excisive", graph, Embedded(alone, part))

    def is_minimal_motif(self, graph: SmallGraph) -> bool:
        """Tell whether the graph is one part, though its subgraphs' parts do not connect it."""
        if graph.size < 2 or len(self._parts(graph)) > 1:
            return False
        parts = set[frozenset[int]]().union(*map(self._embedded_parts, one_step_smaller(graph)))
        reached = {0}
        for _ in range(graph.size):  # each round adds a vertex, until there are none to add
            reached.update(*(part for part in parts if part & reached))
        return len(reached) < graph.size

    def _parts(self, graph: SmallGraph) -> Parts:
        if graph not in self._known:
            self._known[graph] = self._ask(graph)
        return self._known[graph]

    def _embedded_parts(self, subgraph: Embedded) -> Parts:
        """Give a subgraph's own parts, in the vertices of the whole."""
        parts = self._parts(subgraph.graph)
        return frozenset(frozenset(subgraph.image[vertex] for vertex in part) for part in parts)

    def _ask(self, graph: SmallGraph) -> Parts:
        """Run the scheme, and check that its answer is a partition."""
        try:
            answer = self._scheme(graph.to_networkx())
            answer = list(answer) if isinstance(answer, Iterator) else answer
        except Exception as error:
            error.add_note(f"The scheme failed on the graph {_graph_text(graph.to_networkx())}.")
            raise
        with contextlib.suppress(TypeError):  # from an answer that is not sets at all
            parts = list(map(list, answer))
            if Counter(itertools.chain(*parts)) == Counter(range(graph.size)):
                return frozenset(frozenset(map(int, part)) for part in parts if part)
        raise ValueError(
            f"for the graph {_graph_text(graph.to_networkx())} the scheme gave {answer!r}; it must "
            "give sets that hold each vertex exactly once, so give a leftover vertex its own set"
        )

    def _counterexample(self, kind: Fault, graph: SmallGraph, subgraph: Embedded) -> Counterexample:
        return Counterexample(
            kind,
            graph=graph.to_networkx(),
            parts=sorted(map(set, self._parts(graph)), key=min),
            subgraph=subgraph.graph.to_networkx(),
            subgraph_parts=sorted(map(set, self._parts(subgraph.graph)), key=min),
            embedding=dict(enumerate(subgraph.image)),
        )
