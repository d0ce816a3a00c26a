"""Adding items to an earlier hierarchy."""

import numpy as np
import pytest

import tanglewood as tw
from tests.reference import rows_of


@pytest.mark.parametrize("up_to", [None, 2])
@pytest.mark.parametrize(
    ("build", "width"), [(tw.from_points, 2), (tw.from_points, 12), (tw.from_profiles, 8)]
)
@pytest.mark.parametrize("n_new", [0, 5, 350])
def test_adding_equals_starting_over(tmp_path, build, width, up_to, n_new):
    rng = np.random.default_rng(width)
    X, ids = rng.integers(1, 4 + 40 * (width == 2), (700, width)), rng.permutation(700)
    old = rng.permutation(700)[n_new:]
    build(X[old], ids=ids[old], up_to=up_to).save(tmp_path / "old.tw")
    h = build(X, ids=ids, up_to=up_to, add_to=tw.load(tmp_path / "old.tw"))
    assert rows_of(h.links) == rows_of(build(X, ids=ids, up_to=up_to).links)


def test_adding_compares_only_pairs_with_a_new_item():
    X, calls = np.random.default_rng(2).normal(size=(100, 2)), []
    metric = lambda x, y: calls.append(1) or abs(x - y).sum()  # noqa: E731
    old = tw.from_points(X[:98], metric=metric)
    calls.clear()
    h = tw.from_points(X, metric=metric, add_to=old)
    assert len(calls) < 4 * 100
    assert h == tw.from_points(X, metric="manhattan")


P = np.random.default_rng(3).integers(1, 4, (30, 10)) * (np.arange(10) < 8)


@pytest.mark.parametrize(
    ("old", "data", "options", "cause"),
    [
        ({}, P[::-1], {}, "the row of 0 has changed"),
        ({}, P[:10], {}, "10 is no longer there"),
        ({"linkage": "average"}, P, {"linkage": "average"}, "except under plain single"),
        ({"up_to": 0}, P, {}, "other options"),
        ({"scaled": True}, P, {}, "other options"),
        (
            {"min_called": 0.85},
            np.vstack([P[:20], np.ones((30, 10), int)]),
            {"min_called": 0.85},
            "which loci count",
        ),
        ({"scaled": True}, np.hstack([P, P[:, 8:]]), {"scaled": True}, "change the distances"),
    ],
)
def test_it_starts_over_where_it_must_and_says_so(old, data, options, cause):
    with pytest.warns(UserWarning, match=f"starting over, since .*{cause}"):
        h = tw.from_profiles(data, add_to=tw.from_profiles(P[:20], **old), **options)
    assert rows_of(h.links) == rows_of(tw.from_profiles(data, **options).links)
