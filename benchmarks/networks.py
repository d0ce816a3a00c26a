"""Networks, from an array of edges to a hierarchy and one cut; and two Dask workers."""

import gzip
import random
from functools import partial
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd

import tanglewood as tw
from benchmarks import motif_peers
from benchmarks.checks import Forest, in_positions, same_hierarchy
from benchmarks.harness import DATA, Case, cut_in_the_middle, workload
from benchmarks.points import allele_profiles, gaussian

GRAPHS = DATA / "graphs"


def edge_list(name):
    ends = pd.read_csv(GRAPHS / name, sep=r"\s+", comment="#", header=None).to_numpy()
    return int(ends.max()) + 1, motif_peers.simple_edges(int(ends.max()) + 1, ends)


def from_networkx(G):
    edges = np.array([edge[:2] for edge in nx.convert_node_labels_to_integers(G).edges])
    return len(G), motif_peers.simple_edges(len(G), edges)


def gml(name):
    text = (gzip.open if name.endswith(".gz") else open)(GRAPHS / name, "rt").read()
    return nx.parse_gml(text.replace("directed", "multigraph 1 directed", 1), label="id")


SOURCES = {
    "facebook": lambda: edge_list("facebook_combined.txt.gz"),
    "enron": lambda: edge_list("email-Enron.txt.gz"),
    "generated": lambda: from_networkx(nx.powerlaw_cluster_graph(20_000, 8, 0.7, seed=101)),
    "rmat": motif_peers.rmat,
    "football": lambda: from_networkx(gml("football.gml")),
}


def same_forest(h, tree):
    cells = tree.tocoo()
    return same_hierarchy(h, in_positions(h, Forest(cells.row, cells.col, -cells.data)), 0)


def motif(graph, name):
    n, edges = SOURCES[graph]()
    recipes = motif_peers.PEERS[name]
    if (graph, name) == ("facebook", "K5"):
        recipes = {}  # listing its 518M cliques does not fit in memory
    for recipe in recipes.values():
        recipe(*SOURCES["football"]())
    return Case(
        lambda: cut_in_the_middle(tw.from_network(edges, name)),
        {label: partial(recipe, n, edges) for label, recipe in recipes.items()},
        same_forest,
    )


TARGETS = {"triangle": 6, "K4": 30, "K5": 30, "C4": 3.5, "paw": 3.5, "C5": 3.5, "diamond": 2}
for name, ratio in TARGETS.items():
    for graph in ("facebook", "enron", "generated"):
        ratio_here = None if (graph, name) == ("facebook", "K5") else ratio
        workload(
            f"motif-{name}-{graph}",
            f"{name}, {graph}",
            partial(motif, graph, name),
            ratio=ratio_here,
        )
workload(
    "motif-triangle-rmat", "triangle, R-MAT, 10M edges", partial(motif, "rmat", "triangle"), ratio=6
)
for name in ("house", "C6"):
    workload(f"motif-{name}", f"{name}, football", partial(motif, "football", name), ratio=30)


def star():
    edges = np.column_stack([np.zeros(10**6, int), np.arange(1, 10**6 + 1)])
    return Case(
        lambda: [tw.from_network(edges, name).cut(at=1) for name in ("triangle", "P3", "C4")]
    )


workload("motif-star", "triangle, P3 and C4, star of 1M leaves", star, seconds=5)


def two_hubs():
    edges = np.column_stack([np.repeat([0, 1], 50_000), np.tile(np.arange(2, 50_002), 2)])
    return Case(lambda: tw.communities(edges, "C4"))


workload("communities-hubs", "`communities`: C4, two hubs of 50k leaves", two_hubs, seconds=1)


class Labelled(NamedTuple):
    n: int
    edges: np.ndarray
    truth: Any = None  # without it, a partition is judged by its modularity
    weights: Any = None


def labelled_graphs():
    for name in ("football.gml", "polblogs.gml.gz"):
        G = gml(name)
        yield Labelled(*from_networkx(G), [value for _, value in G.nodes(data="value")])
    yield Labelled(
        *edge_list("email-Eu-core.txt.gz"),
        np.loadtxt(GRAPHS / "email-Eu-core-department-labels.txt")[:, 1],
    )
    read = partial(pd.read_csv, sep="\t", keep_default_na=False)
    classes = read(GRAPHS / "yeast-vonmering-classes.tsv", index_col=0)["class"]
    ends = read(GRAPHS / "yeast-vonmering.tsv.gz").iloc[:, :2].apply(classes.index.get_indexer)
    yield Labelled(len(classes), motif_peers.simple_edges(len(classes), ends), classes.tolist())


def lfr_graphs(n=10_000, count=10):
    import networkit as nk

    for seed, mixing in enumerate(np.linspace(0.1, 0.55, 10)[-count:], 1000):
        nk.setSeed(seed, False)
        generator = nk.generators.LFRGenerator(n)
        generator.generatePowerlawDegreeSequence(20, 100, -2)
        generator.generatePowerlawCommunitySizeSequence(30, 300, -1)
        generator.setMu(mixing)
        edges = motif_peers.simple_edges(n, list(generator.generate().iterEdges()))
        yield Labelled(n, edges, generator.getPartition().getVector())


def blocks(inside, outside, sizes=(350, 500, 500, 500, 500, 700, 1200, 2000)):
    """Give four blocks, with so many edges a vertex inside and outside its own."""
    for seed, size in enumerate(sizes, 2000):
        rng, n = np.random.default_rng(seed), 4 * size
        a = rng.integers(0, n, n * (inside + outside) // 2)
        shift = rng.integers(1, 4, a.size) * (np.arange(a.size) >= n * inside // 2)
        b = (a // size + shift) % 4 * size + rng.integers(0, size, a.size)
        yield Labelled(n, motif_peers.simple_edges(n, np.c_[a, b]), np.arange(n) // size)


def weighted_blocks(degree, ratio, sizes):
    """Give four blocks that only the weights of a random graph, or a complete one, tell apart."""
    for seed, size in enumerate(sizes, 3000):
        rng, n = np.random.default_rng(seed), 4 * size
        pairs = rng.integers(0, n, (n * degree // 2, 2)) if degree else np.c_[np.triu_indices(n)]
        edges, truth = motif_peers.simple_edges(n, pairs), np.arange(n) // size
        mean = np.where(truth[edges[:, 0]] == truth[edges[:, 1]], ratio, 1)
        yield Labelled(n, edges, truth, mean * rng.uniform(0.5, 1.5, mean.size))


def digit_graphs():
    from sklearn.datasets import load_digits
    from sklearn.neighbors import kneighbors_graph

    X, truth = load_digits(return_X_y=True)
    for seed, n in enumerate([len(X), 1700, 1550, 1300, 1100], 4000):
        rows = np.random.default_rng(seed).permutation(len(X))[:n]
        pairs = np.column_stack(kneighbors_graph(X[rows], 15).nonzero())
        yield Labelled(n, motif_peers.simple_edges(n, pairs), truth[rows])


def grids(*sides):
    return (Labelled(*from_networkx(nx.grid_2d_graph(side, side))) for side in sides)


def communities(source, judged_iterations):
    """Time Leiden at its default of two iterations; judge it at so many, or -1 to converge."""
    import igraph
    from scipy.sparse import coo_array
    from sklearn.metrics import adjusted_rand_score

    graphs = list(source())
    lists = [one.edges.tolist() for one in graphs]  # igraph reads these faster than an array
    inputs = [
        edges if weights is None else coo_array((weights, edges.T), (n, n))
        for n, edges, _, weights in graphs
    ]

    def leiden(n_iterations=2):
        return [
            igraph.Graph(one.n, edges)
            .community_leiden("modularity", one.weights, n_iterations=n_iterations)
            .membership
            for one, edges in zip(graphs, lists, strict=True)
        ]

    def scores(*runs):
        def score(one, labels):
            if one.truth is None:
                return igraph.Graph(one.n, one.edges).modularity(labels)
            return adjusted_rand_score(one.truth, labels)

        each = np.mean([list(map(score, graphs, run)) for run in runs], axis=0)
        if len(each) < 5:
            return ", ".join(f"{one:.2f}" for one in each)
        return f"mean {each.mean():.2f}, least {each.min():.2f}"

    def remark(found):
        labels = [
            {vertex: at for at, part in enumerate(parts) for vertex in part} for parts in found
        ]
        ours = [[one[vertex] for vertex in range(len(one))] for one in labels]
        random.seed(0)  # igraph draws from it
        theirs = [leiden(judged_iterations) for _ in range(3)]
        measure = "modularity" if graphs[0].truth is None else "adjusted Rand"
        peer = "Leiden, converged," if judged_iterations < 0 else "Leiden"
        return f"{measure} {scores(ours)}; {peer} {scores(*theirs)}"

    return Case(
        lambda: [
            tw.communities(G, ids=range(one.n)) for G, one in zip(inputs, graphs, strict=True)
        ],
        {"igraph Leiden": leiden},
        other_job="its own heuristic, so both are scored",
        remark=remark,
    )


for name, title, source, ratio in [
    ("real", "football, polblogs, email-Eu-core, yeast", labelled_graphs, 5),
    ("lfr", "ten LFR graphs of 10k vertices", lfr_graphs, 2),
    ("blocks-5-1", "four blocks, 5 edges in and 1 out", partial(blocks, 5, 1), None),
    ("blocks-7-3", "four blocks, 7 edges in and 3 out", partial(blocks, 7, 3), None),
    ("digits", "15 neighbours of digits", digit_graphs, None),
    (
        "weights-sparse",
        "blocks by weight, 36 edges a vertex",
        partial(weighted_blocks, 36, 8, (80, 150, 300, 400, 600)),
        None,
    ),
    (
        "weights-complete",
        "blocks by weight, complete",
        partial(weighted_blocks, None, 2, (12, 25, 40, 70, 120)),
        None,
    ),
    ("grids", "grids of side 12, 20, 31 and 45", partial(grids, 12, 20, 31, 45), None),
    ("10k-blocks", "four blocks, 7 and 3, 10k vertices", partial(blocks, 7, 3, [2500] * 5), 2),
    ("10k-weights", "blocks by weight, 10k vertices", partial(weighted_blocks, 36, 8, [2500]), 2),
    ("10k-grid", "a grid of 10k vertices", partial(grids, 100), 2),
    ("enron", "enron", lambda: [Labelled(*SOURCES["enron"]())], 2),
    ("1m-lfr", "LFR, 1M edges", partial(lfr_graphs, 105_000, 1), 2),
    ("1m-blocks", "four blocks, 7 and 3, 1M edges", partial(blocks, 7, 3, [50_000]), 2),
]:
    make = partial(communities, source, 2 if name.startswith("1m") else -1)
    workload(f"communities-{name}", f"`communities`: {title}", make, ratio=ratio)


def on_dask(builder, make, *arguments):
    from distributed import Client

    data = make()
    client = Client(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )
    return Case(
        lambda: getattr(tw.distributed, builder)(data, *arguments, client=client),
        {"our two threads": lambda: getattr(tw, builder)(data, *arguments, threads=2)},
        lambda ours, local: ours == local,
    )


for name, title, arguments in [
    ("points", "128-D, 50k", ("from_points", partial(gaussian, 50_000, 128))),
    (
        "profiles",
        "20,000 x 3,000 profiles",
        ("from_profiles", partial(allele_profiles, 20_000, 3000)),
    ),
    ("motifs", "C5, enron", ("from_network", lambda: SOURCES["enron"]()[1], "C5")),
]:
    workload(
        f"dask-{name}",
        f"Two one-thread workers: {title}",
        partial(on_dask, *arguments),
        ratio=0.667,
    )


def linkages_on_real_graphs():
    from sklearn.metrics import adjusted_rand_score

    graphs = list(labelled_graphs())

    def build(linkage):
        options = {"score": "normalized", "linkage": linkage}
        return [tw.from_network(graph.edges, ids=range(graph.n), **options) for graph in graphs]

    def best_cuts(linkage):
        scores = (
            max(adjusted_rand_score(graph.truth, h.cut(at=at)) for at in set(h.links.level))
            for graph, h in zip(graphs, build(linkage), strict=True)
        )
        return ", ".join(map("{:.2f}".format, scores))

    return Case(
        partial(build, "average"),
        remark=lambda _: (
            f"best adjusted Rand {best_cuts('average')}; single, {best_cuts('single')}"
        ),
    )


workload(
    "network-linkages",
    "Average on triangles: football, polblogs, email-Eu-core, yeast",
    linkages_on_real_graphs,
)
