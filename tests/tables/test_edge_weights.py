"""Edge weights are read alike from every source of a graph, or the run stops."""

import itertools
import re
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.io
from scipy import sparse

import tanglewood as tw

HALVES, ALL = "1 2 3|4 5 6", "1 2 3 4 5 6"
SETS = [set("123"), set("456")]
EDGES = [(a, b, 9 if (a < "4") == (b < "4") else 1) for a, b in itertools.combinations("123456", 2)]


def graph(name, kind=nx.Graph, **more):
    return kind((a, b, {name: value} | more) for a, b, value in EDGES)


def lines(form):
    return "".join(form.format(*edge) + "\n" for edge in EDGES)


def igraph_of(name):
    igraph = pytest.importorskip("igraph")
    return igraph.Graph.TupleList(EDGES, edge_attrs=name)


WRITERS = {
    "graphml": nx.write_graphml,
    "gml": nx.write_gml,
    "gexf": nx.write_gexf,
    "edgelist": nx.write_edgelist,
    "commas": lambda G, path: nx.write_edgelist(G, path, delimiter=","),
    "csv": lambda G, path: nx.to_pandas_edgelist(G).to_csv(path),
    "parquet": lambda G, path: nx.to_pandas_edgelist(G).to_parquet(path),
}
OBJECTS = {
    "networkx": graph,
    "directed": lambda name: graph(name, nx.DiGraph),
    "multigraph": lambda name: graph(name, nx.MultiGraph),
    "igraph": igraph_of,
    "pandas": lambda name: pd.DataFrame(EDGES, columns=["u", "v", name]),
    "polars": lambda name: pl.DataFrame(EDGES, ["source", "target", name], orient="row"),
    "dicts": lambda name: pd.DataFrame(graph(name).edges(data=True), columns=["u", "v", "data"]),
}


@pytest.mark.parametrize("form", WRITERS)
@pytest.mark.parametrize("name", ["weight", "Weight", "WEIGHT"])
def test_a_weight_is_found_in_any_letter_case(command, form, name):
    WRITERS[form](graph(name, kind_of_tie="friend"), "g")
    found = command("network g --auto --save h.tw")
    assert (found.groups, "weights count" in found.err) == (HALVES, True)
    command("verify h.tw g")
    assert "names 'wieght'" in command("network g --auto --weight wieght", status=2).err
    with pytest.raises(ValueError, match="names 'wieght'"):
        tw.io.read_network("g", weight="wieght")


@pytest.mark.parametrize("form", WRITERS)
def test_numbers_under_another_name_stop_the_run_until_one_says(command, form):
    WRITERS[form](graph("value", year=2020), "g")
    assert "give --weight value to use them, or --no-weights" in command("network g --auto", 2).err
    assert command("network g --auto --weight value --save h.tw").groups == HALVES
    command("verify h.tw g")
    found = command("network g --auto --no-weights")
    assert (found.groups, "weights" in found.err) == (ALL, False)
    assert command("network g --at 1").groups == ALL
    assert len(tw.from_network(tw.io.read_network("g"))) == 6
    assert tw.communities(tw.io.read_network("g", weight="value")) == SETS
    for options, message in (({}, "may be weights"), ({"weight": "value"}, "read_network")):
        with pytest.raises(ValueError, match=message):
            tw.communities(tw.io.read_network("g"), **options)


@pytest.mark.parametrize("form", WRITERS)
def test_a_graph_without_weights_says_nothing_of_them(command, form):
    WRITERS[form](graph("edge_id", year=2020, tie="friend"), "g")
    found = command("network g --auto")
    assert (found.groups, "weight" in found.err) == (ALL, False)
    assert "names 'weight'" in command("network g --auto --weight weight", status=2).err


@pytest.mark.parametrize("form", OBJECTS)
def test_objects_follow_the_same_rules(form):
    make = OBJECTS[form]
    assert tw.communities(make("Weight")) == tw.communities(make("w"), weight="w") == SETS
    assert (
        tw.communities(make("w"), weight=None) == tw.communities(make("edge_id")) == [set("123456")]
    )
    with pytest.raises(ValueError, match='give weight="w" to use them, or weight=None'):
        tw.communities(make("w"))
    for build in (tw.communities, tw.from_network):
        with pytest.raises(ValueError, match="names 'wieght', but the edges have only.* weight"):
            build(make("weight"), weight="wieght")


@pytest.mark.parametrize(
    "G", [[(0, 1)], np.array([[0, 1]]), sparse.eye_array(2, k=1), nx.path_graph(2)]
)
def test_only_the_default_name_may_be_absent(G):
    assert tw.communities(G) == [{0, 1}]
    with pytest.raises(ValueError, match="names 'w'"):
        tw.communities(G, weight="w")


def test_a_hierarchy_with_weights_is_verified_against_the_graph_in_another_form():
    h = tw.from_network(graph("w"), weight="w")
    assert tw.verify(h, [edge[:2] for edge in EDGES]).n_links == 5


@pytest.mark.parametrize(
    "text",
    [
        "% sym posweighted\n% 15 6 6\n" + lines("{} {} {}"),
        "% asym positive\n" + lines("{0} {1} {2} 13{0}{1}"),
        "*Vertices 6\n*Edges\n" + lines("{} {} {} c Blue"),
        "%%MatrixMarket matrix coordinate integer general\n6 6 15\n" + lines("{} {} {}"),
        lines("{} {} {{'weight': np.float64({})}}"),
        "1 1 {}\n" * 3000 + lines("{} {} {{'weight': {}}}"),
    ],
    ids=lambda text: text[:16],
)
def test_formats_that_say_where_the_weights_are(command, text):
    Path("g").write_text(text)
    assert command("network g --auto").groups == HALVES
    assert "names 'value'" in command("network g --auto --weight value", status=2).err


@pytest.mark.parametrize("n_loops", [0, 100_000])
@pytest.mark.parametrize("name", ["g", "-"])
def test_a_third_column_without_a_name(command, name, n_loops):
    text = "1 1 1\n" * n_loops + lines("{} {} {}")  # so that it varies only far down
    Path("g").write_text(text)
    assert "give --weight 3" in command(f"network {name} --auto", 2, text.encode()).err
    assert command(f"network {name} --auto --weight 3", 0, text.encode()).groups == HALVES
    assert command(f"network {name} --auto --ignore 3", 0, text.encode()).groups == ALL


def test_a_third_column_that_never_varies_is_no_weight(command):
    assert command("network - --auto", stdin=lines("{} {} 1").encode()).groups == ALL


@pytest.mark.parametrize("domain", ['for="edge"', 'for="all"', ""])
def test_the_default_of_a_graphml_key(command, domain):
    edges = "".join(
        f'<edge source="{a}" target="{b}">'
        + ('<data key="w">1</data>' if w == 1 else "")
        + "</edge>"
        for a, b, w in EDGES
    )
    Path("g").write_text(
        f'<graphml xmlns="http://graphml.graphdrawing.org/xmlns"><key id="w" {domain} attr.name="weight" '
        f'attr.type="double"><default>9</default></key><graph edgedefault="undirected">{edges}</graph></graphml>'
    )
    assert command("network g --auto").groups == HALVES
    if "edge" in domain:
        assert tw.communities(nx.read_graphml("g")) == SETS


def test_repeated_edges_add_up(command):
    repeated = [(a, b) for a, b, times in EDGES for _ in range(times)]
    G = nx.MultiGraph(repeated)
    for one in (repeated, G, nx.MultiDiGraph(repeated), pd.DataFrame(repeated).assign(weight=0.1)):
        assert tw.communities(one) == tw.communities(one, weight=None) == SETS
    for form in ("graphml", "gml", "gexf", "edgelist", "csv"):
        WRITERS[form](G, "g")
        assert command("network g --auto").groups == HALVES
    a, b = np.array(repeated, int).T - 1
    scipy.io.mmwrite("g.mtx", sparse.coo_array((a * 0 + 1, (a, b)), (6, 6)), field="pattern")
    assert command("network g.mtx --auto").groups == HALVES


@pytest.mark.parametrize("seed", range(4))
def test_edges_listed_both_ways_or_in_another_order_give_the_same(seed):
    rng = np.random.default_rng(seed)  # with no blocks, the least change would show
    a, b = rng.integers(0, 60, (2, 2000))
    once = pd.DataFrame({"source": a, "target": b, "weight": rng.random(2000)})
    both = pd.concat([once, once.assign(source=b, target=a)]).sample(frac=1, random_state=seed)
    for weight in ("weight", None):
        assert tw.communities(both, weight=weight) == tw.communities(once, weight=weight)
    counted = once.groupby([np.minimum(a, b), np.maximum(a, b)]).size().reset_index(name="weight")
    assert tw.communities(counted) == tw.communities(once, weight=None)


def test_a_named_weight_is_used_or_kept_or_refused(command):
    WRITERS["csv"](graph("w"), "g")
    assert "is for --auto or --save" in command("network g --at 1 --weight w", status=2).err
    assert "only one of" in command("network g --auto --weight w --no-weights", status=2).err
    assert "weights count" not in command("network g --weight w --save h.tw").err
    assert command("cut h.tw --auto").groups == HALVES
    command("network g --save h.tw")
    assert "holds no weights" in command("cut h.tw --auto").err


def literal_scores(table, truth):
    cluster = {one: name or object() for one, name in table.iloc[:, :2].to_numpy()}
    pairs = list(itertools.combinations(truth, 2))
    found = {(a, b) for a, b in pairs if cluster[a] == cluster[b]}
    true = {(a, b) for a, b in pairs if truth[a] == truth[b]}
    right = len(found & true)
    scores = right / len(found), right / len(true), 2 * right / (len(found) + len(true))
    return "precision {:.4f}, recall {:.4f}, F1 {:.4f}".format(*scores)


@pytest.mark.parametrize(
    "line",
    [
        "network network.csv --auto",
        "points points.csv --auto",
        "points points.csv --n-clusters 9",
        "points points.csv --max-size 20",
        "points points.csv --at 0.2 --min-size 30",
        "points points.csv --at 0.5 --max-size 40",
    ],
)
def test_the_truth_scores_the_clusters_that_are_written(command, line):
    table = command(line).table
    truth = {one: at // 12 for at, one in enumerate(table["id"])}
    pd.Series(truth, name="entity").to_csv("t.csv", index_label="id")
    verdicts = [
        (a, b, "same" if truth[a] == truth[b] else "different")
        for a, b in itertools.combinations(truth, 2)
    ]
    pd.DataFrame(verdicts, columns=["a", "b", "verdict"]).to_csv("v.csv", index=False)
    for name in ("t.csv", "v.csv"):
        said = re.findall("precision.*", command(f"{line} --truth {name}").err)
        assert said[0] == literal_scores(table, truth)
        assert len(said) == (2 if "--at" in line else 1)  # with thresholds, the best one follows


def test_the_departments_score_the_communities(command, shared):
    labels = "data/graphs/email-Eu-core-department-labels.txt"
    found = command(f"network data/graphs/email-Eu-core.txt.gz --auto --truth {labels}")
    truth = dict(map(str.split, Path(labels).read_text().splitlines()))
    assert re.findall("precision.*", found.err) == [literal_scores(found.table, truth)]
