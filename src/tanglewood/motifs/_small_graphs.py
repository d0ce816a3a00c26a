"""All small graphs, with their relabellings and subgraphs: the inputs of an audit."""

import functools
import itertools
import random
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import networkx as nx

MAX_VERTICES = 7  # where NetworkX's atlas of graphs ends

# The 1,044 graphs on 7 vertices have 5,040 labellings each, which are too many, so some are drawn.
_MOST_FULLY_RELABELLED = 6
_SAMPLED_LABELLINGS = 12


class SmallGraph(NamedTuple):
    """A graph on ``range(size)``, whose vertices and edges are added in rising or falling order."""

    size: int
    edges: tuple[tuple[int, int], ...]
    is_falling: bool = False

    def induced(self, vertices: Sequence[int]) -> "SmallGraph":
        """Take the subgraph induced by `vertices`, and call ``vertices[i]`` i."""
        name = {vertex: at for at, vertex in enumerate(vertices)}
        kept = [(name[a], name[b]) for a, b in self.edges if a in name and b in name]
        return SmallGraph(len(name), tuple(sorted((min(edge), max(edge)) for edge in kept)))

    def to_networkx(self) -> "nx.Graph":
        """Make a new graph, which a scheme is free to change."""
        import networkx as nx

        step = -1 if self.is_falling else 1
        graph = nx.empty_graph(range(self.size)[::step])
        graph.add_edges_from(self.edges[::step])
        return graph


class Embedded(NamedTuple):
    """A graph, as a subgraph of another."""

    graph: SmallGraph
    image: Sequence[int]  # the vertex of the other that each of its own stands for


@functools.cache
def atlas() -> list[SmallGraph]:
    """Give one graph of each shape, by rising number of vertices and then of edges."""
    import networkx as nx

    return [SmallGraph(len(graph), tuple(sorted(graph.edges))) for graph in nx.graph_atlas_g()]


def relabellings(graph: SmallGraph) -> Iterator[Embedded]:
    """Yield the graph under other names, and once with its order of insertion reversed."""
    vertices = range(graph.size)
    images: Iterable[Sequence[int]] = itertools.permutations(vertices)
    if graph.size > _MOST_FULLY_RELABELLED:
        draw = random.Random(repr((graph.size, graph.edges)))
        images = [
            vertices,
            *(draw.sample(vertices, graph.size) for _ in range(_SAMPLED_LABELLINGS)),
        ]
    for image in images:
        yield Embedded(graph.induced(image), image)
    yield Embedded(graph._replace(is_falling=True), vertices)


def one_step_smaller(graph: SmallGraph) -> Iterator[Embedded]:
    """Yield the subgraphs that lack one edge or one vertex. Every embedding is a chain of these."""
    vertices = range(graph.size)
    for dropped in graph.edges:
        others = tuple(edge for edge in graph.edges if edge != dropped)
        yield Embedded(graph._replace(edges=others), vertices)
    if graph.size > 1:
        for kept in itertools.combinations(vertices, graph.size - 1):
            yield Embedded(graph.induced(kept), kept)
