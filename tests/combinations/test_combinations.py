"""Every two features together, and a sample of three: each stops by name, or is right.

``TANGLEWOOD_CASES=20000`` asks for more triples, and ``TANGLEWOOD_SEED`` for others.
"""

import contextlib
import functools
import itertools
import os
import re
import warnings
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster
from scipy import sparse
from sklearn.metrics import silhouette_score

import tanglewood as tw
from tests.combinations import covering
from tests.combinations.features import MATRICES, ROWS, Case, is_listed, manual_table, refusals_of
from tests.combinations.interfaces import (
    PATTERN,
    columns_of,
    command,
    metric_of,
    outcome_of,
    text_of,
    text_table,
)
from tests.combinations.worlds import SOURCES, Expected, TooCloseError, World

N_TRIPLES = int(os.environ.get("TANGLEWOOD_CASES", 200))
SEED = int(os.environ.get("TANGLEWOOD_SEED", 0))
N_SHARES = 8  # of the cases, so that a failure shows early and workers can share them


@pytest.fixture(scope="module")
def client():
    loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    options = {"processes": False, "n_workers": 1, "threads_per_worker": 1}
    with (
        LocalCluster(**loopback, **options, scheduler_kwargs={"dashboard": False}) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(autouse=True)
def _quietly_in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "no level gives|starting over|the input lacks")
        yield


def expected_of(world):
    world = world.without_excluded()

    @functools.cache
    def plain_merges():
        """The merges of a plain build from arrays, which only choose among near ties."""
        kept = world.taken(np.flatnonzero(world.is_compared))
        case, options = world.case, {"ids": kept.ids, "linkage": world.case.linkage}
        values = None if is_listed(case) else kept.values.astype(float)
        if values is None:
            a, b = np.nonzero(np.triu(kept.costs < np.inf, 1))
            cells = sparse.coo_array((world.sign * kept.costs[a, b], (a, b)), kept.costs.shape)
            h = tw.from_matrix(
                cells, similarity=world.sign < 0, absent=world.absent or 0, **options
            )
        elif case.kind in MATRICES:
            h = tw.from_matrix(values, similarity=world.sign < 0, **options)
        elif case.kind == "points":
            h = tw.from_points(values, metric=metric_of(case), **options)
        else:
            h = tw.from_profiles(values, **options)
        place = np.flatnonzero(world.is_compared)
        return list(zip(place[h.links.a].tolist(), place[h.links.b].tolist(), strict=True))

    return Expected(world, plain_merges)


def clusters_in(table):
    """Give the ids under each name."""
    clusters = {}
    for one, name in table.items():
        clusters.setdefault(name, set()).add(one)
    clusters.pop(None, None)
    return clusters


def check_clusters(outcome, expected):
    world, case = expected.world, expected.case
    has_level = case.cut in ("at", "several", "min_size")
    for at, table in zip(expected.thresholds, outcome.tables, strict=True):
        assert set(table) == set(map(text_of, world.ids))
        own = expected.clusters(at)
        clusters, found = [set(map(text_of, ids)) for ids in own], clusters_in(table)
        assert sorted(map(sorted, found.values())) == sorted(map(sorted, clusters))
        if case.names != "smallest id":
            level = repr(at).removesuffix(".0") if has_level else ""
            names = [PATTERN.format(at=level, n=n + 1) for n in range(len(clusters))]
            assert found == dict(zip(names, clusters, strict=True))
        elif case.interface in ("library", "command"):
            assert found == dict(zip((text_of(min(ids)) for ids in own), clusters, strict=True))
        if outcome.labels is not None and at == expected.at:
            assert clusters_in(outcome.labels) == dict(enumerate(clusters))


def check_why(ask, expected, rng):
    """`ask` gives whether two items are together, their level and their own value, or None."""
    world = expected.world
    for a, b in rng.permutation(len(world.ids))[:4].reshape(2, 2).tolist():
        together, level, distance = ask(world.ids[a], world.ids[b])
        cost = expected.merge_cost(a, b)
        if expected.case.interface in ("library", "command"):  # the estimators cut below a level
            assert together == (cost < np.inf and expected.keeps(cost, expected.at))
        if cost < np.inf and level is not None:
            assert level == pytest.approx(
                world.sign * cost,
                rel=0 if expected.is_exact else 1e-9,
                abs=0 if expected.is_exact else 1e-14,
            )
        if distance is not None:
            assert world.sign * distance in (
                world.costs[a, b],
                min(world.costs[a, b], world.absent_cost),
            )


def check_summary(summary, table, expected, has_data):
    world, place = expected.world, {text_of(one): at for at, one in enumerate(expected.world.ids)}
    clusters = clusters_in(table)
    rows = summary[: len(clusters)].to_dict("records")
    assert {text_of(row["cluster"]) for row in rows} == set(clusters)
    for row in rows:
        inside = sorted(place[one] for one in clusters[text_of(row["cluster"])])
        assert int(row["size"]) == len(inside)
        if not has_data or len(inside) < 2:
            continue
        own = world.costs[np.ix_(inside, inside)][np.triu_indices(len(inside), 1)]
        own = (
            own[own < np.inf]
            if expected.case.kind == "pairs"
            else np.minimum(own, world.absent_cost)
        )
        if own.size:
            assert float(row["widest"]) == world.sign * own.max()
        outside = np.delete(world.costs[inside], inside, axis=1).min(initial=np.inf)
        if expected.case.min_samples == 1 and expected.keeps(outside, expected.up_to):
            assert float(row["nearest_level"]) == world.sign * outside


def check_near(found, expected, within):
    world = expected.world
    order = np.argsort(world.rank).tolist()
    rows = [
        (text_of(world.ids[a]), text_of(world.ids[b]), cost)
        for place, a in enumerate(order)
        for cost, _, b in sorted((world.costs[a, b], world.rank[b], b) for b in order[place + 1 :])
        if cost <= within
    ]
    texts = (map(text_of, found[name]) for name in ("query", "id"))
    assert list(zip(*texts, map(float, found["distance"]), strict=True)) == rows


def check_duplicates(found, expected, merits):
    """Hold a frame of `id` and `kept` against the definition."""
    world, case, costs = expected.world, expected.case, expected.world.costs.copy()
    for pairs, cost in ((world.same, -np.inf), (world.different, np.inf)):
        for a, b in ([world.ids.index(end) for end in pair] for pair in pairs):
            costs[a, b] = costs[b, a] = cost
    if case.sources:
        is_listed = np.array([one[0] == SOURCES[0] for one in world.ids])
        costs[np.ix_(is_listed, is_listed)] = np.inf
    is_rounded = case.dtype == "float32" and case.kind not in ROWS
    is_close = costs <= world.sign * (float(np.float32(expected.at)) if is_rounded else expected.at)
    kept, rank = [], world.rank
    for item in sorted(range(len(rank)), key=lambda item: (-merits[item], rank[item])):
        kept += [] if is_close[item, kept].any() else [item]
    nearest = [
        item if item in kept else min(kept, key=lambda one: (costs[item, one], rank[one]))
        for item in range(len(rank))
    ]
    assert dict(zip(map(text_of, found["id"]), map(text_of, found["kept"]), strict=True)) == {
        text_of(one): text_of(world.ids[at]) for one, at in zip(world.ids, nearest, strict=True)
    }


def check_all_pairs_answers(h, again, expected):
    """Check the order of the leaves against flipping each merge, and silhouettes against a peer."""
    world, place = expected.world, {text_of(one): at for at, one in enumerate(expected.world.ids)}
    own = [place[text_of(one)] for one in h.ids]
    costs = np.minimum(world.costs, world.absent_cost)[np.ix_(own, own)]
    order = [own.index(place[text_of(one)]) for one in h.leaf_order(**again)]

    def length(items):
        steps = costs[items[:-1], items[1:]]
        return np.isinf(steps).sum(), steps[np.isfinite(steps)].sum()

    members, (n_gaps, least) = [[item] for item in range(len(h))], length(order)
    for a, b in h.to_linkage()[:, :2].astype(int):
        members.append(members[a] + members[b])
        first, *_, last = places = sorted(map(order.index, members[-1]))
        assert last - first + 1 == len(places)
        flipped = order[:first] + order[first : last + 1][::-1] + order[last + 1 :]
        assert length(flipped) >= (n_gaps, least - 1e-9)
    is_compared = world.is_compared[own]
    costs = costs[np.ix_(is_compared, is_compared)]
    if world.sign > 0 and world.weights is None and np.isfinite(costs).all():
        for n_clusters, score in h.silhouette(**again).itertuples(index=False):
            labels = h.cut(n_clusters=n_clusters)[is_compared]
            assert score == pytest.approx(silhouette_score(costs, labels, metric="precomputed"))


def check_library_answers(outcome, expected, rng):
    case, h, data = expected.case, outcome.h, outcome.data
    again = {"metric": metric_of(case)} if case.metric == "function" else {}
    assert tw.verify(h, data, **again).n_items == len(expected.world.ids)
    again |= {} if case.kind == "network" else {"data": data}

    def ask(a, b):
        why = h.why(a, b, at=expected.at, **again)
        return why.together, why.level, why.distance

    check_why(ask, expected, rng)
    if case.interface != "library":
        h = h.named(labels=[-1 if one is None else one for one in outcome.tables[0].values()])
    table = columns_of(h.table())[0]
    check_summary(h.summary(**again), table, expected, "data" in again)
    if "data" in again:
        merits = rng.integers(0, 3, len(h))
        by = dict(zip(map(text_of, expected.world.ids), merits.tolist(), strict=True))
        by = [by[text_of(one)] for one in h.ids]
        check_duplicates(h.deduplicate(within=expected.at, by=by, **again), expected, merits)
        if not case.up_to:
            check_all_pairs_answers(h, again, expected)
    if case.kind in ROWS:
        check_near(h.near(within=expected.at, **again), expected, expected.at)


def check_command_answers(outcome, expected, rng):
    case, files = expected.case, outcome.files
    assert command("verify", "saved.tw", *files).startswith("Verified")
    data = [word for file in files for word in ("--data", file) if case.kind != "network"]

    def ask(a, b):
        said = command("why", "saved.tw", text_of(a), text_of(b), f"--at={expected.at}", *data)
        level, own = (
            re.search(pattern + r" (-?inf|[-\d.e]*\d)", said)
            for pattern in ("[Tt]hey join at", r"(?:own \w+ is|differ at)")
        )
        return "are together" in said, level and float(level[1]), own and float(own[1])

    check_why(ask, expected, rng)
    has_data = case.kind != "network" and not (case.kind == "pairs" and case.add_to)
    check_summary(outcome.summary, outcome.tables[0], expected, has_data)
    if case.kind in ROWS:
        found = text_table(command("near", "saved.tw", *files, "--within", expected.at))
        check_near(found, expected, expected.at)


def check_laws(outcome, world, expected, client, rng):
    """Run the case again on an input that must give the same answers."""
    case = world.case
    if case.ids == "positions" or case.add_to:  # the rows' order is their ids, or splits them
        return
    order = rng.permutation(len(world.ids))
    if case.not_compared and rng.random() < 0.5:
        order = [at for at in order if world.is_compared[at]]
    other = world.taken(order)
    if other.pairs is not None:
        other.pairs = [(b, a, score) for a, b, score in other.pairs[::-1]]
    again = outcome_of(other, expected, client)
    for mine, theirs in zip(
        [*outcome.tables, outcome.labels], [*again.tables, again.labels], strict=True
    ):
        assert theirs is None or theirs.items() <= mine.items()
    if outcome.h is not None:
        first, second = (
            [
                (text_of(h.ids[a]), text_of(h.ids[b]), level)
                for a, b, level in zip(*h.links, strict=True)
            ]
            for h in (outcome.h, again.h)
        )
        assert first == second


def check(case, seed, client):
    world, rng = World(case, seed), np.random.default_rng(seed)
    if refusals := refusals_of(case):
        harmless = Case(case, linkage="single", sources=False)
        expected = expected_of(World(harmless, seed))
        expected.case = case
        with pytest.raises(
            (ValueError, TypeError), match="|".join(f"(?:{one.message})" for one in refusals)
        ):
            outcome_of(world, expected, client)
        assert not Path("saved.tw").exists()
        return
    expected = expected_of(world)
    outcome = outcome_of(world, expected, client)
    with contextlib.suppress(TooCloseError):  # the other checks still hold
        check_clusters(outcome, expected)
    if outcome.h is not None:
        ask = check_command_answers if case.interface == "command" else check_library_answers
        ask(outcome, expected, rng)
    check_laws(outcome, world, expected, client, rng)


def check_all(cases, first_seed, client):
    failures = []
    for seed, case in enumerate(cases, first_seed):
        for stale in Path().iterdir():
            stale.unlink()
        try:
            check(case, seed, client)
        except (Exception, pytest.fail.Exception) as error:
            error.add_note(f"in the case {case}, with the seed {seed}")
            failures.append(
                error if isinstance(error, Exception) else AssertionError(*error.__notes__)
            )
    if failures:
        raise ExceptionGroup(f"{len(failures)} cases failed", failures[:5])


@pytest.mark.parametrize("share", range(N_SHARES))
def test_every_two_values_together(share, client):
    check_all(covering.all_pairs()[share::N_SHARES], 10_000 * share, client)


@pytest.mark.parametrize("share", range(N_SHARES))
def test_a_sample_of_three_values_together(share, client):
    seed = (SEED * N_SHARES + share + 1) << 24
    check_all(covering.some_triples(N_TRIPLES // N_SHARES, seed), seed, client)


def test_the_cases_hold_every_two_values():
    held = set().union(*map(covering.pairs_of, covering.all_pairs()))
    assert held == set().union(*map(covering.pairs_in, covering.shapes()))


def test_the_manual_lists_the_refusals():
    page = (Path(__file__).parents[2] / "docs" / "inputs.md").read_text()
    assert manual_table() in page, f"docs/inputs.md must hold this table:\n{manual_table()}"


@pytest.mark.parametrize("seed", range(30))
def test_adding_pairs_never_splits_a_cluster(seed):
    """At any threshold, for scores of any two types, by each way of adding. Or it stops."""
    rng = np.random.default_rng(seed)
    types = rng.choice(["float64", "float32", "float16", "int64"], 2)
    old, new = (
        (*rng.integers(0, 12, (2, 9)), (rng.integers(1, 20, 9) / 10).astype(dtype))
        for dtype in types
    )
    is_similarity = bool(seed % 2)
    before, added = (tw.from_pair_batches([part], similarity=is_similarity) for part in (old, new))
    for add in (
        lambda: tw.combine([before, added]),
        lambda: tw.from_pair_batches([old, new], similarity=is_similarity),
    ):
        if (types == "float32").sum() == 1:
            with pytest.raises(ValueError, match="are float32, but those of"):
                add()
            continue
        for at, after in itertools.product([*np.arange(1, 20) / 10, *before.links.level], [add()]):
            whole = after.groups(at=at)
            assert all(any(group <= other for other in whole) for group in before.groups(at=at))
