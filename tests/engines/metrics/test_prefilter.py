"""The prefilter of bytes may only rule out pairs that cannot matter."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tanglewood as tw
from tanglewood._engines.metrics import byte_rows, coordinates
from tanglewood._engines.metrics.catalogue import make_metric
from tanglewood._engines.mst.seeding import likely_links
from tanglewood._runtime.targets import runnable_here
from tanglewood._runtime.workers import Workers
from tests.reference import naive_distances, naive_forest, naive_reachability, rows_of


def hard_rows(rng, n=500, d=48):
    plain = rng.normal(size=(n, d)) * 0.9 ** np.arange(d)
    yield plain
    yield plain + 1e9
    yield np.vstack([plain[:-3], plain[-3:] * [[1e6], [1e20], [1e-20]]])  # outliers, which clip
    yield plain[rng.integers(0, 40, n)] + rng.normal(size=(n, d)) * 1e-7  # near-duplicates
    yield np.where(rng.random((n, 1)) < 0.02, rng.normal(size=(n, d)), plain * (np.arange(d) < 2))
    yield rng.integers(0, 2, (n, d)) + np.eye(d)[0] * 2  # ties at every threshold
    yield (rng.standard_cauchy((n, d)) * 1e30).astype(np.float32)
    yield (plain * 1e-30).astype(np.float32)
    yield np.sign(plain[:, :1]) * (1 + plain / 50)  # every byte near its largest


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("case", range(9))
def test_the_forest_is_that_of_all_pairs(metric, case):
    X = list(hard_rows(np.random.default_rng(0)))[case]
    expected = naive_forest(naive_distances(X, metric), range(len(X)))
    assert rows_of(tw.from_points(X, metric=metric, algorithm="all_pairs").links) == expected
    for bound in (expected[20][2], expected[300][2]):  # each ties with a link
        h = tw.from_points(X, metric=metric, algorithm="all_pairs", up_to=bound)
        assert rows_of(h.links) == [link for link in expected if link[2] <= bound]


@pytest.mark.parametrize("few_links", [-1, 600])
@pytest.mark.parametrize("min_samples", [1, 4])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("case", range(9))
def test_seeds_and_close_pairs_give_the_same_forest(
    monkeypatch, metric, min_samples, case, few_links
):
    X = list(hard_rows(np.random.default_rng(1), n=600))[case]
    D = naive_reachability(naive_distances(X, metric), min_samples)
    expected = naive_forest(D, range(len(X)))
    monkeypatch.setattr("tanglewood._engines.mst.choosing.FEWEST_ITEMS", 0)
    monkeypatch.setattr("tanglewood._engines.mst.choosing._FEW_LINKS", few_links)
    for bound in (None, expected[400][2]):
        options = {"metric": metric, "min_samples": min_samples, "up_to": bound}
        h = tw.from_points(X, algorithm="all_pairs", **options)
        assert rows_of(h.links) == [link for link in expected if bound is None or link[2] <= bound]


def test_seeds_find_most_nearest_neighbours_in_clumps():
    rng = np.random.default_rng(2)
    X = rng.normal(size=(100, 40)).repeat(3, axis=0) + rng.normal(size=(300, 40)) / 20
    X = np.vstack([X, rng.normal(size=(2000, 40))])
    metric = make_metric(X, "sqeuclidean", Workers(1), largest=abs(X).max())
    metric.prepare_prefilter(len(X) ** 2, np.inf, Workers(1))
    a, b, _ = likely_links(metric, np.arange(len(X), dtype=np.int32), Workers(1))
    assert np.count_nonzero((b < 300) & (a // 3 == b // 3)) > 0.9 * 300


@pytest.mark.parametrize("target", ["x86-64", "x86-64-v3", "x86-64-v3+avxvnni", "x86-64-v4"])
def test_other_processors_give_the_same(target):
    if target not in runnable_here():
        pytest.skip(f"this processor cannot run {target}")
    if target != "x86-64-v3" and not os.environ.get("TANGLEWOOD_SLOW_TESTS"):
        pytest.skip("set TANGLEWOOD_SLOW_TESTS=1")  # each target compiles afresh
    test = f"{__file__}::test_the_forest_is_that_of_all_pairs"
    env = os.environ | {"TANGLEWOOD_TARGET": target}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", test]
    done = subprocess.run(
        [*command, "-k", "euclidean and (0 or 2 or 5 or 8)"],
        env=env,
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout.decode()


def bound_over_cost(X, metric):
    """The most that the screen's bound exceeds a pair's cost, as a ratio; from its own words."""
    workers = Workers(1)
    measure, items = (
        make_metric(X, metric, workers, largest=abs(X).max()),
        np.arange(len(X), dtype=np.int32),
    )
    measure.prepare_prefilter(1e12, np.inf, workers)
    words, starts, slack, zoom = measure._bytes
    bound = 0
    for chunk in np.split(words, starts[1:-1], axis=1):
        half, step = chunk[:, :2].copy().view(np.float32).astype(float).T
        bytes_ = chunk[:, 3:].copy().view(np.int8).astype(float)
        assert abs(bytes_).max() <= 90
        assert np.linalg.norm(bytes_, axis=1).max() <= 180
        products = (bytes_ @ bytes_.T - 4) * np.outer(step, step)  # as low as a processor may give
        bound = bound + np.maximum(half[:, None] + half - products, 0)
    return (
        bound / ((measure.block(items, items)[:, : len(X)] + slack) * zoom * zoom + 1e-25)
    ).max()


def rows_that_strain_the_bound():
    rng = np.random.default_rng(1)
    yield rng.normal(size=(400, 2)), "euclidean"  # rounding is as large as many gaps
    yield (
        np.repeat(rng.integers(-90, 91, (200, 1)), 2, axis=0) * np.ones(1),
        "euclidean",
    )  # no rounding
    yield rng.normal(size=(400, 40)) * 0.8 ** np.arange(40), "cosine"
    yield rng.normal(size=(400, 8)) * 1e-7 + np.arange(1, 9), "cosine"  # the formula's own noise
    thin = rng.normal(size=(400, 64)) * 2e-7 * (np.arange(64) < 9) + rng.normal(
        size=(400, 64)
    ) * 1e-3 * (rng.random((400, 1)) < 0.6)
    far = thin + np.outer(
        rng.choice([-1, 1], 400) * np.where(np.arange(400) < 30, 300, 0.3), rng.normal(size=64)
    )
    yield far, "euclidean"  # float32's error in the turn is larger than some gaps


def test_the_bound_holds_for_every_pair():
    ratios = [bound_over_cost(*case) for case in rows_that_strain_the_bound()]
    assert 0.9 < max(ratios) <= 1


@pytest.mark.parametrize(
    ("term", "without"),
    [
        (" - error * error / _SHARE", ""),
        (" / (1 - _SHARE)", ""),
        (" - _BYTE_SLACK", ""),
        pytest.param(
            " + root * error_per_axis / step",
            "",
            marks=pytest.mark.skipif(
                "x86-64" not in runnable_here(), reason="Arm's BLAS rounds those rows less"
            ),
        ),
        ("COSINE_SLACK * n_axes", "0.0"),
    ],
)
def test_no_term_of_the_bound_can_be_dropped(tmp_path, monkeypatch, term, without):
    source = Path(byte_rows.__file__).read_text()
    assert source.count(term) == 1
    (tmp_path / "weakened.py").write_text(source.replace(term, without))
    spec = importlib.util.spec_from_file_location("weakened", tmp_path / "weakened.py")
    monkeypatch.setitem(sys.modules, "weakened", module := importlib.util.module_from_spec(spec))
    spec.loader.exec_module(module)
    monkeypatch.setattr(coordinates, "byte_rows_of", module.byte_rows_of)
    assert max(bound_over_cost(*case) for case in rows_that_strain_the_bound()) > 1


def test_rows_of_one_direction_are_compared_once():
    rng = np.random.default_rng(2)
    base, which = rng.normal(size=(5, 4)), rng.integers(0, 5, 40_000)
    X = base[which] * rng.uniform(1, 9, (40_000, 1))
    h = tw.from_points(X, metric="cosine")
    assert np.allclose(
        h.links.level[-4:], tw.from_points(base, metric="cosine").links.level, rtol=1e-14
    )
    assert h.links.level[-5] < 1e-15
    tw.verify(tw.from_points(X[:3000], metric="cosine"), X[:3000])
