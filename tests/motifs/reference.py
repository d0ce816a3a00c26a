"""Motif weights and parts, straight from the definitions."""

import itertools

import networkx as nx
import numpy as np

from tanglewood.motifs import Motif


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
    return [one for one in nx.graph_atlas_g() if len(one) == size and nx.is_connected(one)]
