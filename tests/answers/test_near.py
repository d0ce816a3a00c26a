"""New items: what is near them, and which cluster they are in."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import tanglewood as tw
from tanglewood._engines.neighbours import search
from tests.reference import naive_distances, naive_near, naive_profile_distances


def listed(frame):
    return list(frame.itertuples(index=False, name=None))


@pytest.mark.parametrize(
    ("width", "metric"), [(2, "euclidean"), (3, "cosine"), (20, "euclidean"), (20, "manhattan")]
)
@pytest.mark.parametrize("n_queries", [3, 90])
def test_near_matches_the_definition(monkeypatch, width, metric, n_queries):
    rng = np.random.default_rng(width)
    rows, ids = (
        rng.integers(1, 60 // width + 1, (300 + n_queries, width)) / 10,
        rng.permutation(300).tolist(),
    )
    D, X, new = naive_distances(rows, metric), rows[:300], rows[300:]
    h, reach = tw.from_points(X, metric=metric, ids=ids), np.sort(D, axis=None)[D.size // 30]
    data, query = (
        pd.DataFrame(X, ids).sample(frac=1, random_state=0),
        pd.DataFrame(new, range(n_queries, 0, -1)),
    )
    monkeypatch.setattr(search, "_LINKS_AT_ONCE", 100 if n_queries == 3 else 10**6)
    for within, k in [(reach, None), (None, 7), (reach, 7), (None, 999), (0, None)]:
        expected = naive_near(D[300:, :300], query.index, ids, within, k, False)
        assert listed(h.near(data, query, within=within, k=k)) == expected
        assert listed(h.near(data, within=within, k=k)) == naive_near(
            D[:300, :300], ids, ids, within, k, True
        )
    labels = dict(zip(ids, h.cut(at=reach / 2), strict=True))
    nearest = {
        row[0]: labels[row[1]]
        for row in naive_near(D[300:, :300], query.index, ids, reach / 2, 1, False)
    }
    assert h.assign(data, query, at=reach / 2).tolist() == [
        nearest.get(one, -1) for one in query.index
    ]


def test_sparse_rows_a_flat_query_and_columns_by_name():
    X = np.random.default_rng(0).integers(0, 2, (50, 30)) * 1.0
    h, expected = tw.from_points(X), listed(tw.from_points(X).near(X, X[:1] + 1, k=4))
    assert listed(h.near(sparse.csr_array(X), X[0] + 1, k=4)) == expected
    assert listed(h.near(X.astype(int), sparse.csr_array(X[:1] + 1), k=4)) == expected
    frame = pd.DataFrame(X).add_prefix("x")
    assert listed(h.near(frame, frame.iloc[:1, ::-1] + 1, k=4)) == expected
    with pytest.raises(ValueError, match="query has 29 columns"):
        h.near(X, X[:2, 1:], k=1)


def test_profiles_with_hashes_and_a_poor_query():
    rng = np.random.default_rng(1)
    P = rng.choice([0, 1, 2, 3], (83, 40), p=[0.02, 0.8, 0.1, 0.08])
    P[81, :20] = 0
    frame = pd.DataFrame(
        np.where(P, np.char.add("abcdef0", P.astype(str)), "-"), [f"s{at:02}" for at in range(83)]
    ).add_prefix("locus")
    h, D = tw.from_profiles(frame[:80]), naive_profile_distances(P, 0.9)
    with pytest.warns(UserWarning, match="query not compared, with under 0.9 .*: s81"):
        found = h.near(frame[:80], frame.iloc[:79:-1, ::-1], within=12)
    assert listed(found) == naive_near(
        D[80:, :80], frame.index[80:], frame.index[:80], 12, None, False
    )
    why = h.why("s00", "s01", data=frame[:80])
    assert (why.distance, f"They differ at {D[0, 1]:g} loci." in repr(why)) == (D[0, 1], True)


def test_other_data_is_noticed():
    X = np.arange(20.0).reshape(10, 2)
    h, swapped = tw.from_points(X), X.copy()
    swapped[3] = X[3, ::-1]
    for ask in (
        lambda data: h.near(data, k=1),
        lambda data: h.why(0, 1, data=data),
        lambda data: h.summary(at=3, data=data),
    ):
        ask(X.astype(np.float32))
        with pytest.raises(ValueError, match="differs in 1 row, such as that of 3"):
            ask(swapped)
    with pytest.raises(ValueError, match="only points and profiles"):
        tw.from_matrix([1.0]).near([1.0], k=1)


def test_a_result_too_large_is_refused_early():
    X = np.zeros((200_000, 1))
    with pytest.raises(tw.TooLargeError, match="tanglewood near streams"):
        tw.from_points(X).near(X, within=1)
