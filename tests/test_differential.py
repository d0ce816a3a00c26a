"""Random cases over all builders, against the literal references, and again in another order.

The long run: NUMBA_BOUNDSCHECK=1 TANGLEWOOD_CASES=200000 pytest tests/test_differential.py
"""

import os
import pkgutil
from collections.abc import Callable
from typing import NamedTuple

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

import tanglewood as tw
from tanglewood._engines.linkage import choosing, members
from tests.motifs.reference import copies, literal_weights
from tests.reference import (
    naive_distances,
    naive_forest,
    naive_merge_levels,
    naive_near,
    naive_pair_matrix,
    naive_profile_distances,
    naive_reachability,
    naive_ruled,
    rows_of,
)

N_CASES = int(os.environ.get("TANGLEWOOD_CASES", "600"))
MOTIFS = [
    "edge",
    "P3",
    "triangle",
    "C4",
    "paw",
    "diamond",
    "K4",
    "P4",
    "star4",
    "C5",
    "house",
    "bowtie",
    "K5",
    "feed_forward_loop",
    "directed_3_cycle",
    "bi_fan",
]
# Each case sets about half of these, so that its few items go the ways of large inputs.
SHRUNK = {
    "_engines.brute.tiling._LARGEST_BLOCK": 24,
    "_engines.kdtree.building._TASK_SIZE": 40,
    "_engines.kdtree.core_costs._COSTS_PER_TASK": 1,
    "_engines.kdtree.nearest._TASK_SIZE": 32,
    "_engines.kdtree.radius._TASK_LEAVES": 2,
    "_engines.mst.boruvka._FEW_POINTS": 0,
    "_engines.mst.choosing._PRIM_BEFORE_ALL_PAIRS": 0,
    "_engines.mst.choosing._PRIM_BEFORE_TREE": 0,
    "_engines.neighbours.choosing._FEW_QUERIES": 0,
    "_engines.neighbours.choosing.ALWAYS_TREE_AXES": 0,
    "_engines.neighbours.search._LINKS_AT_ONCE": 500,
    "_engines.forest.kruskal._TASK_SIZE": 100,
    "_engines.forest.streaming.LEAST_BACKLOG": 50,
    "_engines.linkage.nn_chain._STEPS_PER_CALL": 1000,
    "_engines.linkage.members._LARGE_TABLE": 2,
    "_engines.linkage.members._SMALL_TABLE": 2,
    "_runtime.sorting._SMALL_INPUT": 8,
}
for name in SHRUNK:  # a module that was first imported during a case would keep its values
    pkgutil.resolve_name(f"tanglewood.{name}")


class Case(NamedTuple):
    """An input. `take` gives it for the items at some positions, in their order."""

    builder: Callable
    take: Callable
    options: dict
    values: np.ndarray
    tolerance: float = 0

    def build(self, items, ids, rng, **options):
        options |= {"ids": ids[items], "threads": pick(rng, [1, 1, 2, 5])}
        return self.builder(self.take(items), **self.options | options)


def pick(rng, options):
    return options[rng.integers(len(options))]


def random_rows(rng, n_axes):
    shape = (rng.integers(1, rng.choice([6, 40, 130, 400], p=[0.2, 0.4, 0.38, 0.02])), n_axes)
    rows = pick(
        rng,
        [
            lambda: rng.integers(1, 4, shape),
            lambda: rng.integers(1, 12, shape),
            lambda: rng.integers(1, 30, shape) / 10,
            lambda: rng.standard_cauchy(shape),
            lambda: np.sort(rng.normal(size=shape), axis=0),
            lambda: rng.normal(size=shape) * 1e-7 + rng.integers(1, 3, (shape[0], 1)),
        ],
    )().astype(float)
    return rows if rng.integers(4) else rows[rng.integers(0, len(rows) // 3 + 1, len(rows))]


def random_ids(rng, n_items):
    numbers = rng.permutation(n_items)
    return pick(rng, [np.arange(n_items), numbers * -(10**15), np.char.mod("x%03d", numbers)])


def coordinates(rng):
    X = random_rows(rng, pick(rng, [1, 2, 2, 3, 7, 19, 70]))
    X = X if rng.integers(4) else X.astype(np.float32)
    metric = pick(rng, ["euclidean"] * 3 + ["sqeuclidean", "manhattan", "chebyshev", "cosine"])
    box = 2.5 if metric == "euclidean" and not rng.integers(4) else None
    values = naive_distances(X.astype(float), metric, box)
    return Case(tw.from_points, X.__getitem__, {"metric": metric, "box": box}, values)


def sparse_rows(rng):
    X = random_rows(rng, pick(rng, [2, 20, 70]))
    X *= rng.random(X.shape) < pick(rng, [0.05, 0.5])
    X[np.arange(len(X)), rng.integers(0, 2, len(X))] = -1
    metric = pick(rng, ["euclidean", "manhattan", "cosine"])
    values = naive_distances(X, metric)
    return Case(tw.from_points, lambda at: sparse.csr_array(X[at]), {"metric": metric}, values)


def other_metrics(rng):
    metric = pick(rng, ["hamming", "jaccard", "correlation", "canberra", "haversine"])
    X = random_rows(rng, pick(rng, [2, 9, 70]))
    X[:, 0] = -1
    if metric == "haversine":
        X = np.arctan(X[:, -2:]) * [1, 2]
        north, east = (np.sin((x[:, None] - x) / 2) ** 2 for x in X.T)
        values = 2 * np.arcsin(np.sqrt(north + np.outer(*[np.cos(X[:, 0])] * 2) * east))
    else:
        X = X > 1.5 if metric == "jaccard" else X
        values = squareform(pdist(X, metric))
    return Case(tw.from_points, X.__getitem__, {"metric": metric}, values, 1e-9)


def matrices(rng):
    D = squareform(pdist(random_rows(rng, 2), pick(rng, ["euclidean", "cityblock"])))
    D[np.quantile(D, pick(rng, [0.3, 1, 1])) < D] = np.inf
    form = pick(rng, [np.asarray, squareform])
    return Case(tw.from_matrix, lambda at: form(D[np.ix_(at, at)]), {}, D)


def profiles(rng):
    P = abs(random_rows(rng, pick(rng, [1, 10, 65, 200]))).astype(int)
    min_called = pick(rng, [0, np.quantile((P > 0).mean(axis=1), 0.3)])
    options = {"min_called": min_called, "scaled": not rng.integers(3)}
    return Case(tw.from_profiles, P.__getitem__, options, naive_profile_distances(P, **options))


def by_id(h):
    return rows_of((h.ids[h.links.a], h.ids[h.links.b], h.links.level))


def assert_forest(h, values, ids, tolerance):
    if tolerance:
        expected = naive_merge_levels(values)
        assert np.allclose(h.to_ultrametric(), expected, rtol=tolerance, atol=tolerance)
    else:
        assert rows_of(h.links) == naive_forest(values, ids)


def assert_greedy_merges(h, values, ids, method, noise, has_squares):
    """Replay the merges by Lance and Williams' rules: each must be the least at its turn.

    Whole numbers tie exactly or differ widely, so there it must also be the first such pair.
    """
    order, rank = np.argsort(ids), np.argsort(np.argsort(ids))
    power = 2 if method == "ward" else 1
    table, size = values[np.ix_(order, order)] ** power, np.ones(len(ids))
    given = table if has_squares else values
    is_whole = not noise and np.allclose(given, given.round(), rtol=1e-15, atol=0)
    tie = 1 if method == "weighted" else 1 + 1e-12
    np.fill_diagonal(table, np.inf)
    for a, b, level in zip(rank[h.links.a], rank[h.links.b], h.links.level**power, strict=True):
        least, x, y, n, m = table.min(), table[a], table[b], size[a], size[b]
        assert max(abs(level - least), table[a, b] - least) <= 1e-9 * least + noise
        assert not is_whole or (table <= least * tie).argmax() == a * len(ids) + b
        if method == "ward":
            merged = ((n + size) * x + (m + size) * y - size * table[a, b]) / (n + m + size)
        elif method == "complete":
            merged = np.maximum(x, y)
        else:
            merged = (x + y) / 2 if method == "weighted" else (n * x + m * y) / (n + m)
        table[a] = table[:, a] = merged
        table[b] = table[:, b] = np.inf
        size[a] += m
    assert table.min() == np.inf


def assert_again(rng, case, h, ids, **options):
    """Shuffled, and perhaps with a bound at or just below one of its levels, it is the same."""
    expected = by_id(h)
    if expected and case.builder is not tw.from_matrix and rng.integers(2):
        options["up_to"] = np.nextafter(level := pick(rng, expected)[2], pick(rng, [0, level]))
        expected = [link for link in expected if link[2] <= options["up_to"]]
    assert by_id(case.build(rng.permutation(len(ids)), ids, rng, **options)) == expected


def single_linkage(rng):
    sources = [coordinates] * 4 + [sparse_rows, other_metrics, matrices, profiles]
    case = (source := pick(rng, sources))(rng)
    ids, values, options = random_ids(rng, len(case.values)), case.values, {}
    if source is not profiles:
        options["min_samples"] = pick(rng, [1, 1, 2, 9, 50])
        values = naive_reachability(values, options["min_samples"])
    searches = ["auto", "prim", "kd_tree", "all_pairs"]
    search = {"algorithm": pick(rng, searches)} if source is coordinates else {}
    h = case.build(np.arange(len(ids)), ids, rng, **options, **search)
    assert_forest(h, values, ids, case.tolerance)
    assert_again(rng, case, h, ids, **options, **{name: pick(rng, searches) for name in search})


def other_linkages(rng):
    case = pick(rng, [coordinates] * 3 + [sparse_rows, other_metrics, matrices, profiles])(rng)
    metric, ids = case.options.get("metric", "euclidean"), random_ids(rng, len(case.values))
    has_ward = metric == "euclidean" and not case.options.get("box")
    method = pick(rng, ["complete", "average", "weighted"] + ["ward"] * 2 * has_ward)
    h = case.build(np.arange(len(ids)), ids, rng, linkage=method)
    noise, has_squares = (
        case.tolerance + 1e-13 * (metric == "cosine"),
        case.builder is tw.from_points,
    )
    assert_greedy_merges(h, case.values, ids, method, noise, has_squares)
    assert_again(rng, case, h, ids, linkage=method)


def additions(rng):
    case = pick(rng, [coordinates, coordinates, sparse_rows, other_metrics, profiles])(rng)
    ids = random_ids(rng, n_items := len(case.values))
    try:
        h = case.build(rng.permutation(n_items)[rng.integers(n_items) :], ids, rng)
    except ValueError as error:
        assert "loci called" in str(error)  # noqa: PT017
        h = case.build(np.arange(n_items), ids, rng)  # too few of those samples were good
    grown = case.build(np.arange(n_items), ids, rng, add_to=h)
    assert_forest(grown, case.values, ids, case.tolerance)
    assert_again(rng, case, grown, ids, add_to=h)


def neighbours(rng):
    case = pick(rng, [coordinates, coordinates, sparse_rows, profiles])(rng)
    if case.builder is tw.from_profiles:  # so that any first few have all loci, and are mostly good
        P = case.take(slice(None))
        P[:] = P[np.argsort((P == 0).sum(axis=1), kind="stable")]
        P[0] = np.maximum(P[0], 1)
        case = case._replace(values=naive_profile_distances(P, **case.options))
    ids, values = random_ids(rng, len(case.values)), case.values
    own, new = np.split(np.arange(len(ids)), [rng.integers(len(ids)) + 1])
    level = pick(rng, [0, *values[values < np.inf][: 2 * len(ids)]])
    within, k = pick(rng, [(level, None), (None, pick(rng, [1, 3, 50])), (level, 2)])
    is_self = not new.size or bool(rng.integers(2))
    asked, names = (own, ids[own]) if is_self else (new, range(new.size))
    expected = naive_near(values[np.ix_(asked, own)], names, ids[own], within, k, is_self)
    for items in (own, rng.permutation(own)):
        h, data = case.build(items, ids, rng), case.take(items)
        found = h.near(data, None if is_self else case.take(new), within=within, k=k)
        assert rows_of(found[column] for column in found) == expected
    if not is_self and k is None:
        label = dict(zip(ids[items], h.cut(at=within), strict=True))
        nearest = {query: label[item] for query, item, _ in expected[::-1]}
        labels = h.assign(data, case.take(new), at=within)
        assert labels.tolist() == [nearest.get(query, -1) for query in names]


def random_pairs(rng, n_items):
    a, b = rng.integers(0, n_items, (2, n_pairs := rng.integers(0, 5 * n_items)))
    return a, b, rng.integers(0, pick(rng, [2, 20, 10**6]), n_pairs) / 3


def pairs(rng):
    ids = random_ids(rng, rng.integers(1, 100))
    a, b, distance = random_pairs(rng, len(ids))
    h = tw.from_pairs(ids[a], ids[b], distance=distance, ids=ids, threads=pick(rng, [1, 2, 5]))
    assert_forest(h, naive_pair_matrix(len(ids), a, b, distance), ids, 0)
    parts = np.array_split(rng.permutation(a.size), 4)
    batches = ((ids[b[at]], ids[a[at]], distance[at]) for at in parts)
    assert by_id(tw.from_pair_batches(batches, ids=rng.permutation(ids))) == by_id(h)


def verdicts(rng):
    n_items = rng.integers(1, 60)
    ids = sorted((f"s{rng.integers(4)}", f"r{at:02}") for at in range(n_items))
    listed = sorted({name for name, _ in ids})[: rng.integers(4)]
    source = [name if name in listed else None for name, _ in ids]
    entity = rng.integers(0, n_items // 3 + 1, n_items)
    judged = rng.integers(0, n_items, (rng.integers(2 * n_items), 2)).tolist()
    different = [(x, y) for x, y in judged if entity[x] != entity[y]]
    same = [(x, y) for x, y in judged if entity[x] == entity[y] and not (source[x] or source[y])]
    a, b, distance = random_pairs(rng, n_items)
    expected = naive_ruled(n_items, zip(distance + 1, a, b, strict=True), same, different, source)
    for is_similarity in (False, True):
        order, turn = rng.permutation(a.size), -1 if is_similarity else 1
        h = tw.from_pairs(
            *([ids[at] for at in ends[order]] for ends in (a, b)[::turn]),
            **{"similarity" if is_similarity else "distance": turn * (distance[order] + 1)},
            same=[(ids[x], ids[y])[::turn] for x, y in same[::turn]],
            different=[(ids[x], ids[y])[::turn] for x, y in different[::turn]],
            one_per_source=listed,
            ids=[ids[at] for at in rng.permutation(n_items)],
        )
        of_same = np.inf if is_similarity else 0
        assert by_id(h) == [(ids[x], ids[y], turn * at or of_same) for x, y, at in expected]


def random_graph(rng, directed=False):
    return nx.gnp_random_graph(
        int(rng.integers(1, 9)), rng.uniform(0.2, 0.8), int(rng.integers(2**30)), directed
    )


def networks(rng):
    omega = {pick(rng, MOTIFS): int(rng.integers(1, 4)) for _ in range(rng.integers(1, 3))}
    G, score = random_graph(rng, directed=True), pick(rng, ["count", "count", "any", "normalized"])
    weights = sum(weight * literal_weights(G, motif) for motif, weight in omega.items()) * 1.0
    if score == "normalized":
        weights /= np.sqrt(np.maximum(np.outer(*[weights.sum(axis=1)] * 2), 1))
    weights = np.sign(weights) if score == "any" else weights
    h = tw.from_network(G, omega, score=score, threads=pick(rng, [1, 2, 5]))
    expected, apart = (
        naive_merge_levels(np.where(weights, -weights, np.inf)),
        ~np.eye(len(G), dtype=bool),
    )
    assert np.array_equal(-h.to_ultrametric()[apart], expected[apart])
    other = nx.empty_graph(rng.permutation(len(G)).tolist(), nx.DiGraph)
    other.add_edges_from(rng.permutation(list(G.edges)).tolist())
    assert by_id(tw.from_network(other, omega, score=score)) == by_id(h)


def supported_pairs(rng):
    G, motif = random_graph(rng), pick(rng, MOTIFS[:11])
    distance = {frozenset(edge): int(rng.integers(4)) for edge in G.edges}
    levels = np.full((len(G), len(G)), np.inf)
    for vertices, edges in copies(G, motif):
        block = np.ix_(list(vertices), list(vertices))
        levels[block] = np.minimum(levels[block], max(map(distance.get, edges)))
    rows = np.array([(*edge, distance[frozenset(edge)]) for edge in G.edges], int).reshape(-1, 3)
    h, other = (
        tw.from_pairs(a, b, distance=value, support=motif, ids=list(G), threads=threads)
        for (a, b, value), threads in ((rows.T, 1), (rng.permutation(rows).T, 3))
    )
    assert np.array_equal(h.to_ultrametric(), naive_merge_levels(levels))
    assert by_id(other) == by_id(h)


CHECKS = (
    [single_linkage, other_linkages] * 5
    + [additions, neighbours] * 3
    + [verdicts, verdicts, pairs, networks, supported_pairs]
)


def check_case(seed):
    rng = np.random.default_rng(seed)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in SHRUNK.items():
            if rng.integers(2):
                patch.setattr(f"tanglewood.{name}", value)
        if rng.integers(5):
            patch.setattr(choosing, "FEW_ITEMS", 2)
            patch.setattr(members, "FEW_ITEMS", 33)  # more than a list holds
        CHECKS[seed % len(CHECKS)](rng)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("check", dict.fromkeys(CHECKS))
def test_random_cases_match_the_definitions(check):
    for seed in range(N_CASES):
        if CHECKS[seed % len(CHECKS)] is check:
            try:
                check_case(seed)
            except Exception as error:
                error.add_note(f"in check_case({seed})")
                raise
