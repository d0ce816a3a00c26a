"""verify accepts exactly the hierarchies of the data, and names a pair otherwise."""

import ast
import dataclasses
import warnings
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

import tanglewood as tw
import tanglewood._proof
from tanglewood import motifs
from tanglewood._kinds.network import Network
from tanglewood._kinds.points import Points
from tanglewood._proof.claim import Claim
from tanglewood._proof.lower_bounds import lower_bounds_of
from tanglewood._runtime.arrays import Links, select_links
from tanglewood.io._newick import read_newick
from tests.reference import measurer, naive_merge_levels, naive_pair_matrix, naive_reachability

PAIRS = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.integers(0, 3)), min_size=1)


def with_forest(h, forest):
    forest = select_links(forest, np.argsort(forest.level, kind="stable"))
    return tw.Hierarchy(dataclasses.replace(h._record, forest=forest))


def failure(h, data, **options):
    with pytest.raises(tw.VerificationError) as caught:
        tw.verify(h, data, **options)
    a, b = caught.value.pair
    assert f"{a} and {b}" in str(caught.value)
    return caught.value


def assert_proves_only(h, data, step=0.0, **options):
    """The hierarchy passes; with a level moved by the least amount or a link cut, it fails."""
    assert tw.verify(h, data, **options).n_links == len(h.links.a) > 0
    forest = h._record.forest
    for link in {0, forest.a.size // 2, forest.a.size - 1}:
        for way in (-1, 1):
            level = forest.level.copy()
            level[link] = np.nextafter(level[link], way * np.inf) + way * step
            failure(with_forest(h, forest._replace(level=level)), data, **options)
        cut = with_forest(h, select_links(forest, np.arange(forest.a.size) != link))
        assert "never joins them" in str(failure(cut, data, **options))


def pairs_of(pairs):
    return tuple(map(np.array, zip(*pairs, strict=True)))


@given(PAIRS, st.sampled_from([1, -1]), st.data())
def test_the_verdict_on_pairs_is_the_definition(pairs, sign, data):
    a, b, values = pairs_of(pairs)
    h = tw.from_pairs(
        a, b, ids=range(6), **{"distance" if sign > 0 else "similarity": sign * values}
    )
    a, b, values = pairs_of(pairs[data.draw(st.integers(0, 1)) :] + data.draw(PAIRS)[:1])
    matrix = naive_pair_matrix(6, a, b, values)
    claimed = sign * h.to_ultrametric()
    np.fill_diagonal(claimed, 0)
    is_real = np.array_equal(matrix[h.links.a, h.links.b], sign * h.links.level)
    if is_real and np.array_equal(naive_merge_levels(matrix), claimed):
        assert tw.verify(h, (a, b, sign * values)).n_items == 6
    else:
        pair = failure(h, (a, b, sign * values)).pair
        is_link = set(pair) in map(set, zip(*h.links[:2], strict=True))
        assert matrix[pair] < claimed[pair] or (is_link and matrix[pair] != claimed[pair])


def test_messages_on_pairs():
    a, b = ["a", "b"], ["b", "c"]
    h = tw.from_pairs(a, b, similarity=[0.9, 0.6], ids=list("abcd"))
    assert_proves_only(h, (a, b, [0.9, 0.6]))
    proof = tw.verify(h, iter([(a[:1], b[:1], [0.9]), (b[1:], a[1:], [0.6])]), progress=True)
    assert str(proof).startswith("Verified 4 items and 2 links, by reading 2 listed pairs.")
    for data, message in [
        ((a, b, [0.9, 0.5]), "the hierarchy links b and c at 0.6, but the data gives 0.5"),
        ((a, b, [0.9, 0.7]), "links b and c at 0.7, but the hierarchy joins them only at 0.6"),
        ((a, ["b", "a"], [0.9, 0.6]), "links b and c at 0.6, but the data has no such link"),
        ((a, ["b", "z"], [0.9, 0.6]), "names z, which the hierarchy lacks"),
    ]:
        assert message in str(failure(h, data))
    with pytest.raises(ValueError, match="is NaN"):
        tw.verify(h, (a, b, [0.9, np.nan]))


def test_links_that_are_no_forest_fail():
    data = ([0, 1, 0], [1, 2, 2], [1, 1, 1])
    h = tw.from_pairs(*data[:2], distance=data[2])
    cycle = Links(np.int32(data[0]), np.int32(data[1]), np.ones(3))
    assert "already join them" in str(failure(with_forest(h, cycle), data))
    with pytest.raises(tw.VerificationError, match="not there"):
        tw.verify(with_forest(h, cycle._replace(b=np.int32([1, 2, 3]))), data)


def scattered(kind, n_axes=2):
    rng = np.random.default_rng(3)
    return rng.integers(1, 40, (900, n_axes)) / 40 if kind == "tied" else rng.random((900, n_axes))


METRICS = [
    {"metric": name}
    for name in "euclidean sqeuclidean cityblock chebyshev cosine haversine great_circle".split()  # noqa: SIM905
] + [{"box": 1.0}, {"box": [1.0, 2.0], "metric": "cityblock"}]


@pytest.mark.parametrize("options", METRICS, ids=str)
@pytest.mark.parametrize(("kind", "min_samples"), [("tied", 1), ("tied", 4), ("spread", 3)])
def test_points_of_few_dimensions(options, kind, min_samples):
    points = scattered(kind)
    assert_proves_only(tw.from_points(points, min_samples=min_samples, **options), points)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation", "hamming", "canberra"])
@pytest.mark.parametrize(("n_axes", "min_samples"), [(4, 1), (20, 3), (40, 3)])
def test_points_in_other_metrics_and_dimensions(metric, n_axes, min_samples):
    points = scattered("tied", n_axes)[:300]
    assert_proves_only(tw.from_points(points, metric=metric, min_samples=min_samples), points)


@pytest.mark.parametrize(
    ("metric", "n_axes"),
    [
        ("euclidean", 2),
        ("euclidean", 12),
        ("euclidean", 40),
        ("chebyshev", 3),
        ("cityblock", 2),
        ("cosine", 4),
        ("cosine", 40),
    ],
)
@pytest.mark.parametrize(("kind", "min_samples"), [("spread", 1), ("tied", 1), ("spread", 4)])
def test_a_forest_of_real_links_that_misses_one_pair_fails(metric, n_axes, kind, min_samples):
    points = np.vstack([scattered(kind, n_axes), scattered(kind, n_axes)[:400] + 0.9])
    points = np.round(points * 2**20) if metric == "cityblock" else points
    h = tw.from_points(points, metric=metric, min_samples=min_samples)
    everyone = np.arange(len(h), dtype=np.int32)  # SciPy's cosine differs in its last digits
    levels = naive_reachability(measurer(h, points).block(everyone, everyone), min_samples)
    n_caught = 0
    for link in [*range(0, len(points) - 6, 130), *range(-5, 0)]:
        rest = select_links(h._record.forest, np.arange(len(h) - 1) != link % (len(h) - 1))
        sides = with_forest(h, rest).cut(n_clusters=2)
        across = np.where(sides[:, None] < sides, levels, np.inf)
        a, b = divmod(np.where(across > across.min(), across, np.inf).argmin(), len(h))
        second_best = np.int32(a), np.int32(b), levels[a, b]
        forged = with_forest(h, Links(*map(np.append, rest, second_best)))
        pair = failure(forged, points).pair
        n_caught += levels[pair] < forged.merge_level(*pair)
    assert n_caught == 15


@pytest.mark.parametrize("scale", [1e-200, 1.0, 1e200])
def test_changed_points_fail_at_any_scale(scale):
    points = scattered("spread") * scale
    h = tw.from_points(points)
    assert_proves_only(h, points)
    points[17, 0] *= 1 + 1e-9
    assert 17 in failure(h, points).pair


LINE = np.arange(2000)
MANY_TIES = {
    "euclidean": np.random.default_rng(0).integers(0, [[2]] * 9000 + [[25]] * 3000, (12_000, 2)),
    "chebyshev": np.column_stack([np.tile(LINE, 2), np.repeat([0, 5000], 2000)]) * 0.1,
    "cityblock": np.column_stack([np.tile(LINE, 2), -np.append(LINE, LINE + 5000)]),
}


@pytest.mark.parametrize("metric", MANY_TIES)
@pytest.mark.parametrize("min_samples", [1, 5])
def test_repeats_and_ties_nominate_few_pairs(metric, min_samples, monkeypatch):
    points = MANY_TIES[metric]
    h = tw.from_points(points, metric=metric, min_samples=min_samples)
    shown, check = [], Claim.check_pairs
    monkeypatch.setattr(
        Claim, "check_pairs", lambda claim, pairs: shown.append(pairs.a.size) or check(claim, pairs)
    )
    assert "kd-tree" in str(tw.verify(h, points))
    assert sum(shown) < 3 * len(points)


@pytest.mark.parametrize("n_items", [0, 1, 2])
@pytest.mark.parametrize("min_samples", [1, 3])
def test_the_fewest_points(n_items, min_samples):
    points = scattered("spread")[:n_items]
    assert tw.verify(tw.from_points(points, min_samples=min_samples), points).n_items == n_items


def test_a_metric_that_is_a_function_is_given_again():
    def metric(x, y):
        return abs(x - y).sum() ** 0.5

    points = scattered("spread")[:12]
    h = tw.from_points(points, metric=metric)
    assert_proves_only(h, points, metric=metric)
    with pytest.raises(ValueError, match="metric"):
        tw.verify(h, points)


@pytest.mark.parametrize("form", [np.asarray, squareform, sparse.csr_array, sparse.triu])
@pytest.mark.parametrize("min_samples", [1, 3])
@pytest.mark.parametrize("similarity", [False, True])
def test_matrices(form, min_samples, similarity):
    matrix = form(squareform(np.random.default_rng(0).integers(0, 9, 40 * 39 // 2) * 1.0))
    assert_proves_only(
        tw.from_matrix(matrix, min_samples=min_samples, similarity=similarity), matrix
    )


@pytest.mark.parametrize("symmetrize", ["min", "max"])
def test_an_asymmetric_matrix(symmetrize):
    matrix = np.random.default_rng(0).random((20, 20)) * (1 - np.eye(20))
    assert_proves_only(tw.from_matrix(matrix, symmetrize=symmetrize), matrix)


@pytest.mark.parametrize("scaled", [False, True])
def test_profiles(scaled):
    calls = np.random.default_rng(0).integers(0, 5, (60, 30))
    h = tw.from_profiles(calls, min_called=0.7, scaled=scaled)
    assert len(h.links.a) < 59
    assert_proves_only(h, calls)
    calls[h.links.a[-1]] = calls[h.links.b[0]]
    failure(h, calls)


def test_options_come_from_the_saved_file_and_rows_from_their_names(tmp_path):
    points = pd.DataFrame(scattered("spread")[:50], index=[f"p{k}" for k in range(50)])
    tw.from_points(points, metric="chebyshev", min_samples=3, box=1).save(tmp_path / "saved")
    assert_proves_only(tw.load(tmp_path / "saved"), points[::-1])


MOTIFS = ["edge", "triangle", "K4", "C4", "P3", "star4", "paw", "house", "disconnected: 0-1 2-3"]
WEIGHTED = {"triangle": 0.1, "C4": 1 / 6, "P3": 0.7}


@pytest.mark.parametrize("omega", [*MOTIFS, WEIGHTED], ids=str)
@pytest.mark.parametrize("score", ["count", "any", "normalized"])
def test_networks(omega, score):
    graph = nx.gnm_random_graph(16, 58, seed=2)
    assert_proves_only(tw.from_network(graph, omega, score=score), graph)


@pytest.mark.parametrize("omega", ["0>1 1>2 2>0", "0>1 1>0 1>2", ["bi_fan", "triangle"]], ids=str)
def test_directed_networks(omega):
    graph = nx.gnm_random_graph(14, 45, seed=1, directed=True)
    assert_proves_only(tw.from_network(graph, omega), graph)


def test_every_form_of_a_network():
    graph = nx.karate_club_graph()
    h = tw.from_network(graph)
    assert "listing 45 motif copies" in str(tw.verify(h, graph))
    edges = np.array(graph.edges)
    for form in (
        edges,
        np.vstack([edges[::-1, ::-1], edges, [[3, 3]]]),
        nx.adjacency_matrix(graph),
    ):
        assert_proves_only(h, form)
    assert_proves_only(tw.from_network(graph, ids=[f"v{k}" for k in graph]), graph)
    opaque = nx.relabel_nodes(graph, lambda vertex: vertex + 0.5)
    assert_proves_only(tw.from_network(opaque), opaque)
    failure(h, edges[1:])
    with pytest.raises(tw.VerificationError, match="item 99"):
        tw.verify(h, np.vstack([edges, [[0, 99]]]))


def test_a_large_star_has_no_triangles():
    edges = np.column_stack([np.zeros(50_000, int), np.arange(1, 50_001)])
    assert "listing 0 motif copies" in str(tw.verify(tw.from_network(edges), edges))


@pytest.mark.parametrize(
    "omega",
    [
        lambda: motifs.tailed("triangle"),
        lambda: motifs.cycles(),
        lambda: motifs.cycles(tails=True),
        lambda: motifs.cycles(max_length=4),
        lambda: motifs.cycles(max_length=5, tails=True),
        lambda: motifs.non_planar(),
        lambda: [motifs.non_planar(), "P3"],
    ],
)
def test_families(omega):
    parts = [nx.petersen_graph(), nx.lollipop_graph(5, 2), nx.barbell_graph(3, 1), nx.path_graph(3)]
    parts += [nx.grid_2d_graph(3, 4), nx.cycle_graph(6), nx.gnm_random_graph(30, 36, seed=0)]
    graph = nx.disjoint_union_all(parts)
    assert_proves_only(tw.from_network(graph, omega()), graph)


@pytest.mark.parametrize("support", ["edge", "triangle", "star4", "C4", ["K4", "paw"]], ids=str)
@pytest.mark.parametrize("kind", ["distance", "similarity"])
def test_supported_pairs(support, kind):
    a, b, values = np.random.default_rng(0).integers(0, 20, (3, 90))
    assert_proves_only(tw.from_pairs(a, b, support=support, **{kind: values}), (a, b, values))


@pytest.mark.parametrize("method", ["single", "average", "ward"])
def test_linkage_matrices(method):
    matrix = linkage(scattered("tied")[:200], method)
    assert_proves_only(tw.from_linkage(matrix), matrix)
    with pytest.raises(ValueError, match="not a linkage matrix"):
        tw.verify(tw.from_linkage(matrix), matrix[::-1])


def test_newick_trees():
    text = "((a:0.1,b:0.2):0.3,(c:0,d:0):0,e:0.7);(f:1,g:2);"
    assert_proves_only(tw.from_newick(text), text, step=1e-12)
    assert set(failure(tw.from_newick(text), text.replace("g:2", "g:1")).pair) == {"f", "g"}


def test_what_has_no_data_to_check_is_refused():
    h = tw.from_points([0, 1, 3])
    with pytest.raises(ValueError, match="no data that verify can read"):
        tw.verify(tw.from_connectivity(tw.tangles.max_linkage(h)), None)
    with pytest.raises(ValueError, match=r"cannot check tangles\.agglomerate"):
        tw.verify(tw.tangles.agglomerate([1, 3, 2], "complete"), [1, 3, 2])
    with pytest.raises(ValueError, match="a hierarchy and then its data"):
        tw.verify([0, 1, 3], h)
    with pytest.raises(ValueError, match="has 2 items"):
        tw.verify(h, [0, 1])


@pytest.mark.parametrize("shape", ["chain", "random"])
def test_newick_paths_in_deep_trees(shape):
    rng = np.random.default_rng(0)
    parts = [f"n{leaf}" for leaf in range(200)]
    while len(parts) > 1:
        two = [parts.pop(-1 if shape == "chain" else rng.integers(len(parts))) for _ in "ab"]
        parts.append(f"({two[0]}:{rng.integers(4)},{two[1]}:{rng.integers(40)})")
    text = parts[0] + ";"
    h, (parent, length, leaves, _) = tw.from_newick(text), read_newick(text)
    assert_proves_only(h, text, step=1e-9)
    tree = nx.Graph((node, parent[node], {"weight": length[node]}) for node in range(1, 399))
    paths = nx.floyd_warshall_numpy(tree, range(399))[np.ix_(leaves, leaves)]
    for link in range(0, 199, 20):  # swap a link for a real but longer path
        rest = select_links(h._record.forest, np.arange(199) != link)
        sides = with_forest(h, rest).cut(n_clusters=2)
        a, b = divmod(np.where(sides[:, None] < sides, paths, -1).argmax(), 200)
        forged = with_forest(h, Links(*map(np.append, rest, (*np.int32([a, b]), paths[a, b]))))
        assert "joins them only at" in str(failure(forged, text))


def test_a_newick_chain_takes_one_path_for_each_leaf():
    text = "(" * 30_000 + "a" + "".join(f":1,n{leaf}:2)" for leaf in range(30_000)) + ";"
    assert "30,000 paths" in tw.verify(tw.from_newick(text), text).method


@pytest.mark.parametrize("metric", ["cosine", "correlation"])
@pytest.mark.parametrize("min_samples", [1, 4])
def test_angles_that_only_rounding_tells_apart(metric, min_samples):
    rng = np.random.default_rng(0)
    points = np.repeat(rng.normal(size=(150, 4)), 6, axis=0) * rng.uniform(1, 9, (900, 1))
    points += rng.normal(size=points.shape) * 1e-7
    h = tw.from_points(points, metric=metric, min_samples=min_samples)
    assert "kd-tree" in tw.verify(h, points).method
    for link in np.searchsorted(h.links.level, 0, "right") + np.arange(0, 600, 60):
        rest = select_links(h._record.forest, np.arange(899) != link)
        assert "never joins them" in str(failure(with_forest(h, rest), points))
    line = np.outer(np.arange(1, 400), [1, 2, 4])
    assert "all" in tw.verify(tw.from_points(line, metric=metric), line).method


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine", "correlation"])
@pytest.mark.parametrize("spread", [1, 1e-4, 1e-9, 1e-30])
def test_a_lower_bound_is_never_above_the_value(metric, spread):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(120, 50)) * spread + np.repeat([[0], [1e3], [-1e3]], 40, axis=0)
    points[40:] += rng.normal(size=50)
    measure = measurer(tw.from_points(points, metric=metric), points)
    everyone = np.arange(120, dtype=np.int32)
    bounds, values = lower_bounds_of(measure)(everyone, everyone), measure.block(everyone, everyone)
    assert (bounds <= values).all()
    assert (bounds[40:80, 80:] > 0.999 * values[40:80, 80:]).all() or metric == "correlation"


DENSE = nx.gnm_random_graph(400, 40_000, seed=0)


@pytest.mark.parametrize(
    ("data", "kind", "job"),
    [
        (
            DENSE,
            Network(score="any", motifs=[{"text": "C6", "weight": 1}]),
            "list",
        ),
        (np.ones((200_000, 1)), Points(metric="callable"), "compare"),
    ],
)
def test_a_check_of_hours_says_so_before_it_starts(data, kind, job):
    h = tw.from_pairs([], [], distance=[], ids=np.arange(len(data)))
    with (
        warnings.catch_warnings(action="error"),
        pytest.raises(UserWarning, match=f"hours to {job}"),
    ):
        tw.verify(
            tw.Hierarchy(dataclasses.replace(h._record, kind=kind)), data, metric=max, threads=1
        )


def test_a_search_that_ends_at_the_first_copy_does_not_warn():
    with warnings.catch_warnings(action="error"):
        assert tw.verify(tw.from_network(DENSE, motifs.tailed("C6")), DENSE).n_links == 399


def test_real_files(data):
    cities = pd.read_csv(data / "points" / "geonames_cities15000.csv.gz")[["latitude", "longitude"]]
    h = tw.from_points(cities, metric="great_circle", min_samples=5)
    assert tw.verify(h, cities).n_links == 34_005
    text = (data / "matrices" / "fastbaps_tree.nwk").read_text()
    assert tw.verify(tw.from_newick(text), text).n_links == 514


def test_the_proof_imports_no_engine():
    imported = {
        node.module
        for file in Path(tanglewood._proof.__file__).parent.glob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("tanglewood.")
    }
    engines = ("builders", "_engines", "motifs")
    parsers = {"tanglewood._engines.motifs.patterns", "tanglewood._engines.motifs.schemes"}
    assert {name for name in imported if name.split(".")[1] in engines} == parsers
