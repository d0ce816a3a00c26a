"""A hierarchy that carries its cuts and names, and what metadata says of its clusters."""

import pickle

import numpy as np
import pandas as pd
import pytest

import tanglewood as tw


def line(**places):
    return tw.from_points(list(places.values()), ids=list(places))


def names(h, column="cluster_2"):
    return dict(h.table()[["id", column]].to_numpy().tolist())


def test_a_saved_file_carries_names_to_every_answer(tmp_path):
    first = line(c=0, d=1, x=9, y=10, z=11).named(at=[2, 50], pattern="L{at}-{n:02}")
    assert names(first) == {"c": "L2-02", "d": "L2-02", "x": "L2-01", "y": "L2-01", "z": "L2-01"}
    line(a=-1, c=0, d=1, x=9, y=10, z=11, q=30).named(at=2, min_size=2, previous=first).save(
        tmp_path / "h.tw"
    )
    h = tw.load(tmp_path / "h.tw")
    assert h.table().equals(h.table(at=2))
    assert h.table()["cluster_2"].fillna("").tolist() == [*["L2-02"] * 3, *["L2-01"] * 3, ""]
    assert set(h.summary()["cluster"]) == set(h.suspect_links()["cluster"]) == {"L2-01", "L2-02"}
    assert h.changes()[["cluster", "change"]].to_numpy().tolist() == [["L2-02", "grown"]]
    assert "At 2, a is in cluster L2-02 and q in no cluster." in repr(h.why("a", "q"))
    assert h.table(at=2, min_size=1)["cluster_2"].iloc[-1] == "L2-03"
    assert set(h.table(at=50)["cluster_50"]) == {"L50-01"}  # a threshold that came back
    assert pickle.loads(pickle.dumps(h)).table().equals(h.table())


def test_a_carried_cut_follows_the_options_that_are_given():
    h = line(a=0, b=1, c=2.5, x=9)
    assert h.named(at=2, min_size=2).table(min_size=1).equals(h.table(at=2))
    assert h.named(n_clusters=2, min_size=2).table(min_size=1).equals(h.table(n_clusters=2))
    small = h.named(at=2, max_size=2, pattern="N{n}")
    assert small.suspect_links(at=2)["cluster"].tolist() == ["N1"]
    assert small.table(at=2)["cluster_2"].tolist() == ["N1", "N1", "N1", "N3"]


def test_a_retired_name_returns_to_its_own_items_only():
    week = line(a=0, b=1, c=4).named(at=2, pattern="N{n}")
    week = line(a=0, b=1, c=4, m=2.5).named(at=2, previous=week)
    assert week.changes()[["cluster", "change", "retired"]].to_numpy().tolist() == [
        ["N1", "merged", "N2"]
    ]
    week = line(a=0, b=1, c=4, m=2.5, x=9).named(at=2, previous=week)
    assert names(week)["x"] == "N3"
    week = line(a=0, b=1, c=4).named(at=2, previous=week)
    assert names(week) == {"a": "N1", "b": "N1", "c": "N2"}


def test_a_threshold_that_was_not_compared_is_an_error_and_not_an_empty_table():
    last_week = tw.from_pairs(["a"], ["b"], distance=[1]).named(at=4)
    h = tw.from_pairs(["a", "b"], ["b", "c"], distance=[1, 2]).named(at=4, previous=last_week)
    assert h.changes(at=4)["change"].tolist() == ["grown"]
    assert h.changes(at=10).equals(h.changes(last_week, at=10))  # its names carry over
    with pytest.raises(ValueError, match="changes need a previous run"):
        h.changes(at=[10, 20])


def test_chosen_clusters_are_carried_too():
    h = tw.from_points([0, 1, 2, 20, 21, 22, 70])
    labels = h.stable_clusters(min_size=3)
    named = pickle.loads(pickle.dumps(h.named(labels=labels)))
    assert named.table().equals(h.table(labels=labels))
    assert set(named.suspect_links()["cluster"]) == {0, 3}


@pytest.mark.parametrize("pattern", [None, "{n}"])
def test_a_poor_sample_never_takes_a_name_from_good_ones(pattern):
    P = np.ones((3, 10), int) * [[1], [1], [2]]
    before = tw.from_profiles(P, ids=list("abc")).named(at=2, pattern=pattern)
    P[0, :5] = 0
    h = tw.from_profiles(P, ids=list("abc")).named(at=2, previous=before)
    assert names(h)["b"] == names(before)["b"] != names(h)["a"]
    assert "not compared, since a has under 0.9 of the loci called" in repr(h.why("a", "b"))
    assert "never" not in repr(h.why("a", "b"))


@pytest.mark.parametrize("kind", [int, str])
def test_a_column_of_numbers_stays_one(kind):
    def build(places):
        return tw.from_points(list(places.values()), ids=list(map(kind, places)))

    before = build({1: 0, 2: 1, 3: 2, 4: 3, 7: 20, 8: 21}).table(at=2)
    after = build({1: -9, 2: 1, 3: 2, 4: 3, 8: 21}).table(at=2, previous=before)
    assert after["cluster_2"].dtype == before["cluster_2"].dtype
    assert after["cluster_2"].tolist() == list(map(kind, [9, 1, 1, 1, 7]))


@pytest.mark.parametrize(
    "pattern", ["L", "{n}{n}", "{n.real}", "{x}{n}", "{n:>999999999}", "{n", 7]
)
def test_a_bad_pattern_is_refused(pattern):
    with pytest.raises(ValueError, match=r"pattern needs \{n\} once"):
        line(a=0).named(at=1, pattern=pattern)


def summarised(dates, **options):
    h = tw.from_points(np.zeros(len(dates)))
    metadata = pd.DataFrame({"id": range(len(dates)), "when": dates})
    return h.summary(at=0, metadata=metadata, date="When", **options).iloc[0, -3:].tolist()


@pytest.mark.parametrize(
    ("dates", "first", "last"),
    [
        (["2020", None], "2020-01-01", "2020-12-31"),
        (["2020-02", "2020-01-31T23:00"], "2020-01-31", "2020-02-29"),
        (["13/01/2020", "02/03/2020", "unknown"], "2020-01-13", "2020-03-02"),
        (["01/13/2020", "2/3/2020"], "2020-01-13", "2020-02-03"),
        (["12 Mar 2020", "Sept 2021", "20190105"], "2019-01-05", "2021-09-30"),
        (["2020-03-XX", "2021-00-00"], "2020-03-01", "2021-12-31"),
        ([2019.0, np.nan, 2021.0], "2019-01-01", "2021-12-31"),
        (pd.to_datetime(["2020-05-06", None]), "2020-05-06", "2020-05-06"),
    ],
)
def test_dates(dates, first, last):
    assert summarised(dates) == [first, last, (pd.Timestamp(last) - pd.Timestamp(first)).days]


def test_unclear_dates_stop():
    with pytest.raises(ValueError, match="day or the month first; give day_first=True"):
        summarised(["01/02/2020"])
    assert summarised(["01/02/2020"], day_first=False)[0] == "2020-01-02"
    with pytest.raises(ValueError, match="day first in '13/01/2020', but second in"):
        summarised(["13/01/2020", "01/13/2020"])
    for text in ("01/02/20", "2020-13", "soon", "43831", "2020-XX-05", "05/xx/2020"):
        with pytest.raises(ValueError, match="not a date"):
            summarised([text])


def test_described_columns_are_counted_and_join_the_table():
    h = line(a=0, b=0, c=0, d=0, e=0, f=0, g=9)
    metadata = pd.DataFrame(
        {"country": ["PT", "ES", "PT", None, "ES", "PT", ""], "size": [1, 5, 5, 2, None, 3, None]},
        list("abcdefg"),
    )
    rows = h.summary(at=1, metadata=metadata, describe=["country"])
    assert rows["country"].tolist() == ["PT (3); ES (2); (blank) (1)", "(blank) (1)"]
    table = h.table(at=1, metadata=metadata, describe=["country"], keep_by="size")
    assert list(table) == ["id", "cluster_1", "country", "keep"]
    assert table["id"][table["keep"]].tolist() == ["b", "g"]


@pytest.mark.parametrize("seed", range(5))
def test_cutting_the_spanning_newick_gives_the_clusters(seed):
    from tanglewood.io._newick import read_newick

    rng = np.random.default_rng(seed)
    h = tw.from_pairs(*rng.integers(0, 40, (2, 45)), distance=rng.integers(0, 6, 45))
    text = h.to_newick(spanning=True, join_at=9)
    parent, length, leaves, labels = read_newick(text)
    assert text.count(";") == h.to_newick(join_at=9).count(";") == 1
    branches = tw.from_pairs(np.arange(1, parent.size), parent[1:], distance=length[1:])
    for at in range(6):
        groups = pd.Series(map(int, labels)).groupby(branches.cut(at=at)[leaves]).agg(frozenset)
        assert set(groups) == set(map(frozenset, h.groups(at=at)))
