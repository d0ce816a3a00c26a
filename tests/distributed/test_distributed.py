import os
import signal
import warnings
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from scipy import sparse

import tanglewood as tw
from tanglewood import distributed
from tanglewood._cli import run
from tanglewood._engines.brute.tiling import Pairing
from tanglewood._engines.forest.streaming import GrowingForest
from tanglewood._engines.metrics.coordinates import Coordinates, space_of
from tanglewood._engines.metrics.formulas import Formula
from tanglewood._engines.mst.all_pairs import add_pairs
from tanglewood._runtime.arrays import arange
from tanglewood._runtime.workers import Workers
from tests.reference import rows_of

RNG = np.random.default_rng(0)
TIED_POINTS = RNG.integers(1, 4, (900, 9)).astype(float)
PAIRS = pd.DataFrame(
    {
        "left": RNG.integers(0, 400, 3000),
        "right": RNG.integers(0, 400, 3000),
        "score": RNG.integers(0, 6, 3000) / 5,
    }
)
UNEVEN = [0, 0, 7, 7, 2000, 2001, 3000]


def start_cluster(**options):
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    no_dashboard = {"scheduler_kwargs": {"dashboard": False}}
    return LocalCluster(
        threads_per_worker=1, **loopback, **no_dashboard, **{"n_workers": 2} | options
    )


@pytest.fixture(scope="module")
def client():
    with start_cluster() as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def partitioned(frame, bounds=UNEVEN):
    parts = [dask.delayed(frame[start:stop]) for start, stop in pairwise(bounds)]
    return dd.from_delayed(parts, meta=frame[:0])


def assert_same_forest(h, local):
    """Equal hierarchies may still differ in which of several tied links they keep."""
    names = {name: h.origin[name] for name in ("score", "columns") if name in h.origin}  # a frame's
    assert (h, h.origin, h.ids.tolist()) == (local, names | local.origin, local.ids.tolist())
    assert rows_of(h.links) == rows_of(local.links)


@pytest.mark.parametrize("bounds", [[0, 3000], UNEVEN, range(0, 3001, 250)])
@pytest.mark.parametrize("odd", [1000, "1000", "x"])
def test_tied_pairs_give_the_one_forest_in_any_partitioning(client, bounds, odd):
    """With "x", only one partition knows that the ids are not all numbers."""
    frame = PAIRS.astype({"left": type(odd), "right": type(odd)})
    frame.loc[0, "left"] = odd
    local = tw.from_pairs(frame.left, frame.right, distance=frame.score)
    frame = frame.sample(frac=1, random_state=len(bounds))
    lazy = partitioned(frame, bounds)
    h = distributed.from_pairs(lazy, "left", "right", distance="score", client=client)
    assert_same_forest(h, local)
    batches = ([frame[name][start:stop] for name in frame] for start, stop in pairwise(bounds))
    assert_same_forest(distributed.from_pair_batches(batches, client=client), local)


def test_ids_with_a_source_may_be_reordered_by_another_partition(client):
    frame = PAIRS.astype({"left": str, "right": str}).assign(source="crm", score=1.0)
    frame.loc[2999, "left"] = "x"
    ends, lazy = [["source", "left"], ["source", "right"]], partitioned(frame, range(0, 3001, 300))
    h = distributed.from_pairs(lazy, *ends, distance="score", client=client)
    assert_same_forest(h, tw.from_pairs(*(frame[end] for end in ends), distance=frame.score))


@pytest.mark.parametrize("chunk_rows", [100, 1000])
@pytest.mark.parametrize(
    ("name", "options"),
    [("from_points", {}), ("from_points", {"min_samples": 5}), ("from_profiles", {})],
)
def test_tied_rows_give_the_one_forest_up_to_any_bound(
    client, monkeypatch, chunk_rows, name, options
):
    monkeypatch.setattr("tanglewood.distributed._all_pairs._CHUNK_ROWS", chunk_rows)
    X = TIED_POINTS[:600].astype(int)
    options = options | {"ids": np.random.default_rng(chunk_rows).permutation(600)}
    middle = np.median(getattr(tw, name)(X, **options).links.level)
    for up_to in (None, middle, 0):
        h = getattr(distributed, name)(X, up_to=up_to, client=client, **options)
        assert_same_forest(h, getattr(tw, name)(X, up_to=up_to, **options))
        assert h.up_to == up_to


def test_multiples_of_a_few_rows_under_cosine(client):
    rng = np.random.default_rng(2)
    X = rng.integers(1, 99, (30, 7))[rng.integers(0, 30, 10_500)] * rng.integers(
        1, 9999, (10_500, 1)
    )
    h = distributed.from_points(X, metric="cosine", client=client)
    assert_same_forest(h, tw.from_points(X, metric="cosine"))


@pytest.mark.parametrize("build", [distributed.from_points, distributed.from_profiles])
def test_other_linkages_are_refused_by_name(client, build):
    assert len(build([[1, 2], [1, 3]], linkage="single", client=client)) == 2
    with pytest.raises(ValueError, match=f"for 'ward' use tanglewood.{build.__name__}"):
        build([[1, 2], [1, 3]], linkage="ward", client=client)


@pytest.mark.parametrize("rename", [int, "item {}".format])
def test_pairs_in_empty_and_uneven_partitions_with_ties_across_them(client, rename):
    frame = PAIRS.assign(left=PAIRS.left.map(rename), right=PAIRS.right.map(rename))
    for ids in (None, [rename(item) for item in range(410, -1, -1)]):
        local = tw.from_pairs(frame.left, frame.right, similarity=frame.score, ids=ids)
        h = distributed.from_pairs(
            partitioned(frame), "left", "right", similarity="score", ids=ids, client=client
        )
        assert_same_forest(h, local)
    batches = [tuple(frame[at : at + 300].T.to_numpy()) for at in range(0, 3000, 300)]
    assert distributed.from_pair_batches(batches, similarity=True, ids=ids, client=client) == local


def test_a_nan_in_a_late_partition_gets_the_usual_error(client):
    frame, X = PAIRS.copy(), TIED_POINTS.copy()
    frame.loc[2999, "score"] = X[890, 4] = np.nan
    with pytest.raises(ValueError, match=r"in partition 5, the distance of pair 999 .* is NaN"):
        distributed.from_pairs(partitioned(frame), "left", "right", distance="score", client=client)
    with pytest.raises(ValueError, match="row 890 has nan in column 4"):
        distributed.from_points(da.from_array(X, chunks=100), client=client)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"min_samples": 4},
        {"metric": "cosine"},
        {"metric": "correlation", "min_samples": 3, "up_to": 0.2},
        {"metric": "euclidean", "box": 2.5},
        {"metric": "hamming", "min_samples": 3},
        {"metric": "seuclidean"},
    ],
)
def test_points(client, options):
    X = TIED_POINTS * np.repeat([1, 1024], [500, 400])[:, None]
    lazy = da.from_array(X, chunks=((0, 5, 800, 0, 95), (4, 5)))
    h, local = distributed.from_points(lazy, client=client, **options), tw.from_points(X, **options)
    assert_same_forest(h, local)


def test_few_pairs_across_two_chunks_pass_the_bars():
    workers = Workers(1)
    rows = np.random.default_rng(1).normal(size=(3000, 8))
    metric = Coordinates(space_of(rows, Formula.SQUARES, workers))
    passed, honest, growing = [], metric.within_thresholds, GrowingForest(3000, workers)
    metric.within_thresholds = lambda tile: passed.append(honest(tile)) or passed[-1]
    add_pairs(growing, metric, Pairing(*np.split(arange(3000), [1400])), None, workers)
    forest = growing.links
    assert ((forest.a < 1400) != (forest.b < 1400)).all()
    assert sum(links.level.size for links in passed) < 40 * 3000


def test_points_that_are_few_low_sparse_or_held_here(client):
    for X in (TIED_POINTS[:, :2], TIED_POINTS[:1], TIED_POINTS[:3]):
        assert distributed.from_points(da.from_array(X), client=client) == tw.from_points(X)
    rows = sparse.csr_array(TIED_POINTS - 1)
    assert distributed.from_points(rows, metric="jaccard", client=client) == tw.from_points(
        rows, metric="jaccard"
    )


def test_a_frame_of_points_gets_the_local_checks(client):
    frame = pd.DataFrame({"lon": [10.0, 11], "lat": [60.0, 60]})
    for X, metric, message in (
        (frame.assign(label=[1, 2]), "euclidean", "'label' is named like"),
        (frame, None, "great_circle"),
        (dd.from_pandas(frame), "euclidean", "to_dask_array"),
    ):
        with pytest.raises(ValueError, match=message):
            distributed.from_points(X, metric=metric, client=client)


def test_an_array_of_unknown_length_is_left_as_it_was(client):
    X = dd.from_pandas(pd.DataFrame(TIED_POINTS[:, :2]), npartitions=3).to_dask_array()
    assert distributed.from_points(X, client=client) == tw.from_points(TIED_POINTS[:, :2])
    assert np.isnan(X.shape[0])


def test_profiles(client):
    P = np.where(RNG.random(TIED_POINTS.shape) < 0.03, 0, TIED_POINTS).astype(int)
    assert distributed.from_profiles(
        da.from_array(P, chunks=200), client=client
    ) == tw.from_profiles(P)


@pytest.mark.parametrize("score", ["count", "normalized", "any"])
@pytest.mark.parametrize("omega", ["triangle", "K4", "C4", {"diamond": 1, "triangle": 2}])
def test_networks(client, omega, score):
    G = nx.powerlaw_cluster_graph(200, 5, 0.5, seed=0)
    h = distributed.from_network(G, omega, score=score, client=client)
    assert_same_forest(h, tw.from_network(G, omega, score=score))


def test_the_command_takes_a_scheduler(client, tmp_path, capsys):
    PAIRS.to_csv(tmp_path / "pairs.csv", index=False)
    PAIRS.to_parquet(tmp_path / "pairs.parquet")
    pd.DataFrame(TIED_POINTS).add_prefix("x").to_csv(tmp_path / "points.csv", index=False)
    for command in (
        ["pairs", str(tmp_path / "pairs.csv"), "--distance", "score"],
        ["pairs", str(tmp_path / "pairs.parquet"), "--distance", "score"],
        ["points", str(tmp_path / "points.csv")],
        ["profiles", "examples/profiles_week1.tsv"],
        ["network", str(tmp_path / "pairs.csv"), "--motif", "C4"],
    ):
        tables = []
        for more in ([], ["--scheduler", client.scheduler.address]):
            assert not run([*command, "--at", "0,2", *more])
            tables.append(capsys.readouterr().out)
        assert tables[0] == tables[1] != ""


def test_a_worker_killed_mid_run_with_a_cold_cache_changes_nothing(tmp_path):
    fuse = tmp_path / "fuse"
    fuse.touch()

    def kill_once(part):
        if len(part) == 999 and fuse.exists():
            fuse.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return part

    frame = partitioned(PAIRS).map_partitions(kill_once, meta=PAIRS[:0])
    cold = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    with start_cluster(env=cold) as cluster, Client(cluster, set_as_default=False) as client:
        h = distributed.from_pairs(frame, "left", "right", distance="score", client=client)
    assert not fuse.exists()
    assert list((tmp_path / "cache").rglob("tanglewood._engines.forest.*"))
    assert h == tw.from_pairs(PAIRS.left, PAIRS.right, distance=PAIRS.score)


def test_a_producer_may_reuse_its_arrays(client):
    def batches():
        a, b, distance = np.zeros((3, 1), int)
        for step in range(20):
            a[0], b[0], distance[0] = step, step + 1, step
            yield a, b, distance

    expected = tw.from_pairs(range(20), range(1, 21), distance=range(20))
    assert tw.distributed.from_pair_batches(batches(), client=client) == expected


def test_what_is_not_a_dask_collection_is_named(client):
    with pytest.raises(ValueError, match="Dask data frame"):
        tw.distributed.from_pairs(pd.DataFrame({"a": [1]}), "a", "a", distance="a", client=client)
    with pytest.raises(ValueError, match="Future"):
        tw.distributed.from_points(client.submit(np.eye, 3), client=client)


def test_a_cluster_without_workers_says_so():
    with (
        start_cluster(n_workers=0) as cluster,
        Client(cluster, set_as_default=False) as client,
        warnings.catch_warnings(action="error", category=UserWarning),
        pytest.raises(UserWarning, match="no worker left"),
    ):
        distributed.from_pair_batches([([1], [2], [3])], client=client)
