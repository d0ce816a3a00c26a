"""A hierarchy with a bound claims nothing past it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import tanglewood as tw

X = [0, 1, 3, 10, 11, 30]


@pytest.fixture(params=["single", "complete"])
def pair(request, tmp_path):
    tw.from_points(X, linkage=request.param, up_to=4).save(tmp_path / "h.tw")
    return tw.load(tmp_path / "h.tw"), tw.from_points(X, linkage=request.param)


def test_it_equals_the_whole_up_to_its_bound(pair):
    h, whole = pair
    assert (h.up_to, whole.up_to, h == whole) == (4, None, False)
    assert h.table(at=[1, 4]).equals(whole.table(at=[1, 4]))
    assert h.sweep(up_to=4).equals(whole.sweep(up_to=4))
    assert h.suspect_links().equals(whole.suspect_links(at=4))
    assert (h.cut(n_clusters=3) == whole.cut(n_clusters=3)).all()
    assert h.merge_level(0, 2) == whole.merge_level(0, 2)
    assert h.summary(at=4)["nearest_level"].isna().all()


@pytest.mark.parametrize(
    "question",
    [
        lambda h: h.cut(at=4.5),
        lambda h: h.cut(n_clusters=2),
        lambda h: h.cut(max_size=4),
        lambda h: h.table(at=[1, 9]),
        lambda h: h.sweep(),
        lambda h: h.merge_level(0, 5),
        lambda h: h.stable_clusters(min_size=2),
        lambda h: h.representatives(at=5),
        tw.Hierarchy.to_linkage,
        tw.Hierarchy.to_newick,
        tw.Hierarchy.to_ultrametric,
        lambda h: tw.tangles.at_level(h, 1),
    ],
)
def test_a_question_that_needs_more_is_refused(pair, question):
    with pytest.raises(ValueError, match=r"needs more than this hierarchy, .* up to 4; .*up_to"):
        question(pair[0])


@pytest.mark.parametrize("at", [None, 2, 50])
def test_why_says_that_they_have_not_joined_by_then(pair, at):
    why = pair[0].why(0, 5, at=at)
    assert "have not joined by 4" in repr(why)
    assert "never" not in repr(why)
    assert np.isnan(why.level)


@pytest.mark.parametrize(
    ("width", "metric"), [(2, "euclidean"), (3, "cosine"), (40, "cosine"), (3, "manhattan")]
)
@pytest.mark.parametrize("min_samples", [1, 3])
def test_verify_keeps_the_bound(width, metric, min_samples):
    points = np.random.default_rng(0).normal(size=(900, width))
    options = {"metric": metric, "min_samples": min_samples}
    bound = np.median(tw.from_points(points, **options).links.level)
    h = tw.from_points(points, up_to=bound, **options)
    assert "bound" in repr(tw.verify(h, points))
    short = tw.from_points(points, up_to=bound * 0.99, **options)._record
    with pytest.raises(tw.VerificationError):
        tw.verify(tw.Hierarchy(replace(short, kind=h._record.kind)), points)


def test_representatives():
    h, score = tw.from_points(X, ids=list("fedcba")), [1, 5, 5, np.nan, -1, np.nan]
    assert h.representatives(at=4).tolist() == ["d", "b", "a"]
    for by in (
        score,
        dict(zip("fedcba", score, strict=True)),
        pd.Series(score, list("fedcba"))[::-1],
    ):
        assert h.representatives(at=4, by=by).tolist() == ["d", "b", "a"]
    assert h.representatives(at=4, min_size=2, by=-np.arange(6)).tolist() == ["f", "c"]
    days = pd.to_datetime(["2020-01-02", "2021-01-01", "2019-01-01", "2020-01-01", None, None])
    assert h.representatives(at=4, by=days).tolist() == ["e", "c", "a"]


RATINGS = np.random.default_rng(0).integers(1, 6, (2500, 8))


@pytest.mark.parametrize(
    ("linkage", "metric", "bound"),
    [
        ("complete", "euclidean", 2),
        ("complete", "cosine", 0.02),
        ("complete", "manhattan", 9),  # so many pairs are close that it takes whole clusters
        ("average", "manhattan", 3),
        ("average", "hamming", 0.25),
    ],
)
def test_on_tied_ratings_a_bound_changes_no_merge_whose_sums_are_exact(linkage, metric, bound):
    bounded, whole = (
        tw.from_points(RATINGS, metric=metric, linkage=linkage, up_to=up_to).links
        for up_to in (bound, None)
    )
    assert bounded.level.size == np.count_nonzero(whole.level <= bound) > 100
    for ours, theirs in zip(bounded, whole, strict=True):
        assert np.array_equal(ours, theirs[: ours.size])


@pytest.mark.parametrize("linkage", ["complete", "average", "weighted", "ward"])
@pytest.mark.parametrize("width", [2, 9])
@pytest.mark.parametrize("share", [0.1, 0.9])  # of the merges: small clusters, or a giant one
def test_any_linkage_under_a_bound_is_the_whole_up_to_rounding(linkage, width, share):
    points = np.random.default_rng(width).normal(size=(2500, width))
    whole = tw.from_points(points, linkage=linkage)
    bound = whole.links.level[int(2500 * share) :][:2].mean()
    h = tw.from_points(points, linkage=linkage, up_to=bound)
    assert np.array_equal(h.cut(at=bound), whole.cut(at=bound))
    assert np.allclose(h.links.level, whole.links.level[: h.links.level.size], rtol=1e-12)
    assert h == tw.from_points(
        points[::-1], linkage=linkage, up_to=bound, ids=h.ids[::-1], threads=1
    )


@pytest.mark.parametrize("linkage", ["average", "weighted", "ward"])
def test_where_rounding_settles_a_tie_the_bounded_tree_is_still_valid(linkage):
    assert tw.verify(tw.from_points(RATINGS, linkage=linkage, up_to=2), RATINGS).n_links > 100
