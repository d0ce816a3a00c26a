"""Networks, from an array of edges to a hierarchy and one cut; and two Dask workers."""

import gzip
import statistics
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd

import tanglewood as tw
from benchmarks import motif_peers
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
        lambda h, peer: (h.links.level.size, h.links.level.sum()) == tuple(peer),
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


def labelled_graphs():
    for name in ("football.gml", "polblogs.gml.gz"):
        G = gml(name)
        yield *from_networkx(G), [value for _, value in G.nodes(data="value")]
    yield (
        *edge_list("email-Eu-core.txt.gz"),
        np.loadtxt(GRAPHS / "email-Eu-core-department-labels.txt")[:, 1],
    )
    read = partial(pd.read_csv, sep="\t", keep_default_na=False)
    classes = read(GRAPHS / "yeast-vonmering-classes.tsv", index_col=0)["class"]
    ends = read(GRAPHS / "yeast-vonmering.tsv.gz").iloc[:, :2].apply(classes.index.get_indexer)
    yield len(classes), motif_peers.simple_edges(len(classes), ends), classes.tolist()


def lfr_graphs():
    import networkit as nk

    for seed, mixing in enumerate(np.linspace(0.1, 0.55, 10), 1000):
        nk.setSeed(seed, False)
        generator = nk.generators.LFRGenerator(10_000)
        generator.generatePowerlawDegreeSequence(20, 100, -2)
        generator.generatePowerlawCommunitySizeSequence(30, 300, -1)
        generator.setMu(mixing)
        edges = motif_peers.simple_edges(10_000, list(generator.generate().iterEdges()))
        yield 10_000, edges, generator.getPartition().getVector()


def communities(source):
    import igraph
    from sklearn.metrics import adjusted_rand_score

    graphs = list(source())

    def leiden():
        built = (igraph.Graph(n, edges) for n, edges, _ in graphs)
        return [G.community_leiden("modularity").membership for G in built]

    def scores(labellings):
        each = [
            adjusted_rand_score(truth, labels)
            for (*_, truth), labels in zip(graphs, labellings, strict=True)
        ]
        return (
            ", ".join(f"{one:.2f}" for one in each)
            if len(each) < 5
            else f"mean {statistics.mean(each):.2f}, least {min(each):.2f}"
        )

    def remark(found):
        labels = [
            {vertex: at for at, part in enumerate(parts) for vertex in part} for parts in found
        ]
        ours = [[one[vertex] for vertex in range(len(one))] for one in labels]
        return f"adjusted Rand {scores(ours)}; Leiden {scores(leiden())}"

    return Case(
        lambda: [tw.communities(edges, ids=range(n)) for n, edges, _ in graphs],
        {"igraph Leiden": leiden},
        remark=remark,
    )


workload(
    "communities-real",
    "`communities`: football, polblogs, email-Eu-core, yeast",
    partial(communities, labelled_graphs),
    ratio=5,
)
workload(
    "communities-lfr",
    "`communities`: ten LFR graphs of 10k vertices",
    partial(communities, lfr_graphs),
    ratio=5,
)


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
