"""Motif weights and parts, straight from the definitions."""

import itertools

import networkx as nx
import numpy as np

from tanglewood.motifs import Motif

ATLAS = nx.graph_atlas_g()  # all graphs on up to 7 vertices


def copies(graph, motif):
    """Give each copy once, as its vertex set and its edge set."""
    motif = Motif(motif)
    host = graph if motif.is_directed else graph.to_undirected()
    present = {(a, b) for a in host for b in host[a] if a != b}
    images = [()]
    for vertex in range(motif.n_vertices):
        closed = [edge for edge in motif.edges if max(edge) == vertex]
        grown = ((*image, new) for image in images for new in host if new not in image)
        images = [one for one in grown if all((one[a], one[b]) in present for a, b in closed)]
    edge = tuple if motif.is_directed else frozenset
    return {
        (frozenset(image), frozenset(edge((image[a], image[b])) for a, b in motif.edges))
        for image in images
    }


def literal_weights(graph, motif):
    """Count the copies that hold each pair, in the graph's own vertex order."""
    place = {vertex: at for at, vertex in enumerate(graph)}
    weights = np.zeros((len(graph),) * 2, np.int64)
    for vertices, _ in copies(graph, motif):
        for a, b in itertools.permutations(vertices, 2):
            weights[place[a], place[b]] += 1
    return weights


def parts_joining(vertices, groups):
    """Give the partition in which each group lies in one part."""
    joined = nx.empty_graph(vertices)
    for group in groups:
        nx.add_path(joined, group)
    return set(map(frozenset, nx.connected_components(joined)))


def literal_parts(graph, motifs):
    """Give the flat scheme's partition."""
    return parts_joining(graph, (copy for one in motifs for copy, _ in copies(graph, one)))


def parts(hierarchy, at=1):
    return set(map(frozenset, hierarchy.groups(at=at)))


def connected_graphs(size):
    return [one for one in ATLAS if len(one) == size and nx.is_connected(one)]


def hosts_for(motif):
    """Give a sparse and a dense random graph that a literal count can get through."""
    size = 9 if motif.n_vertices < 6 else 8
    return [
        nx.gnp_random_graph(size, density, seed=len(motif.edges), directed=motif.is_directed)
        for density in ((0.25, 0.55) if motif.is_directed else (0.35, 0.7))
    ]


UNDIRECTED = [
    *(Motif(one) for size in range(1, 6) for one in connected_graphs(size)),
    *map(Motif, connected_graphs(6)[::9] + connected_graphs(7)[::140]),
    *map(Motif, ["C6", "K6", "C7", "C8", "star6"]),
]
DIRECTED = [
    *map(Motif, ["feed_forward_loop", "directed_3_cycle", "bi_fan", "0>1", "0>1>0", "0>1>0 1>2"]),
    *map(Motif, ["0>1>2>3>0", "0>1 0>2 0>3", "0>1>2>0 0>2>1>0", "0>1>2>3<4<0 1>3"]),
]
DISCONNECTED = [
    Motif(text, allow_disconnected=True)
    for text in [
        "0 1",
        "0-1 2",
        "0-1 2-3",
        "0-1-2-0 3-4",
        "0-1-2-0 3",
        "0>1 2>3",
        "0-1-2-0 3-4-5-3",
    ]
]
