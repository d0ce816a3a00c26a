"""Several counts, the offer of silhouettes, numeric metadata, bounds and --deduplicate."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import silhouette_score

import tanglewood as tw


def example_points():
    return pd.read_csv("points.csv", index_col="id")


def test_several_counts_give_the_columns_that_each_gives_alone(command):
    line = "points points.csv --linkage average --min-size 3 --n-clusters"
    table = command(f"{line} 4,2 --n-clusters 9,4 --address").table
    assert list(table) == ["id", "cluster_k4", "cluster_k2", "cluster_k9", "address"]
    for count in (2, 4, 9):
        assert table[f"cluster_k{count}"].equals(command(f"{line} {count}").table["cluster"])
    named = table[table["cluster_k9"] != ""]
    assert named["address"].equals(
        named["cluster_k2"] + "." + named["cluster_k4"] + "." + named["cluster_k9"]
    )
    h = tw.from_points(example_points(), linkage="average")
    assert h.table(n_clusters=[4, 2, 9], min_size=3, address=True).fillna("").equals(table)


@pytest.mark.parametrize("option", ["--save x.tw", "--summary x.csv", "--names 'C{n}'"])
def test_several_counts_refuse_what_takes_one(command, option):
    outcome = command(f"points points.csv --n-clusters 2,3 {option}", 2)
    assert f"{option.split()[0]} takes only one count" in outcome.err


def test_several_counts_in_the_library_refuse_previous_and_an_empty_list():
    h = tw.from_points([0, 1, 5, 9])
    with pytest.raises(ValueError, match="only one count"):
        h.table(n_clusters=[2, 3], previous=h.table(n_clusters=2))
    with pytest.raises(ValueError, match="empty"):
        h.table(n_clusters=[])


@pytest.mark.parametrize("kind", ["points", "matrix"])
def test_no_cut_offers_counts_with_scikit_learns_silhouettes(command, kind):
    X = example_points()
    D = np.linalg.norm(X.to_numpy()[:, None] - X.to_numpy(), axis=2)
    pd.DataFrame(D, X.index, X.index).to_csv("matrix.csv")
    out = command(f"{kind} {kind}.csv --linkage ward").out
    offered = pd.read_csv(io.StringIO(out[out.index("n_clusters") :]), sep=r"\s+")
    h = tw.from_points(X, linkage="ward")
    assert offered["n_clusters"].tolist() == list(range(2, 21))
    expected = [silhouette_score(X, h.cut(n_clusters=count)) for count in range(2, 21)]
    assert offered["silhouette"].tolist() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("options", ["", "--linkage ward --up-to 3"])
def test_no_counts_are_offered_for_chains_or_under_a_bound(command, options):
    assert "silhouette" not in command(f"points points.csv {options}").out


def test_numbers_give_their_median_and_range_and_whole_ones_are_counted_too():
    metadata = pd.DataFrame({"id": range(6), "type": [9, 9, 6, 9, 4, 4]})
    metadata["ct"] = [20.5, 30, None, 22, None, None]
    h = tw.from_points([0, 1, 2, 3, 10, 11])
    summary = h.summary(at=1, metadata=metadata, describe=["type", "ct"]).set_index("cluster")
    assert summary["type"].tolist() == ["9 (3); 6 (1)", "4 (2)"]
    assert summary.loc[0, "type_median":].tolist() == [9, 6, 9, 22, 20.5, 30]
    assert summary.loc[4, "ct_median":].isna().all()


@pytest.mark.parametrize(
    ("line", "bound"),
    [
        ("points points.csv --linkage complete", 1),
        ("points points.csv --linkage average", None),
        ("points points.csv --linkage ward", None),
        ("profiles profiles_week1.tsv --linkage average", 1),
        ("profiles profiles_week1.tsv --linkage average --scaled", None),
        ("profiles profiles_week1.tsv --linkage weighted", None),
    ],
)
def test_a_linkage_is_bounded_unasked_only_where_no_tie_can_change(
    command, monkeypatch, line, bound
):
    name, built = f"from_{line.split()[0]}", []
    builder = getattr(tw, name)
    monkeypatch.setattr(tw, name, lambda *a, **k: built.append(builder(*a, **k)) or built[0])
    command(f"{line} --at 1")
    assert built[0].up_to == bound


@pytest.mark.parametrize("more", ["", "--metadata points.csv --keep-by y --address"])
def test_deduplicate_adds_the_librarys_columns(command, more):
    X = example_points()
    table = command(f"points points.csv --at 0.5 --deduplicate {more}").table
    expected = tw.from_points(X).deduplicate(X, within=0.5, by=X["y"] if more else None)
    assert list(table) == ["id", "cluster_0.5", "kept", "distance", *["address"] * bool(more)]
    assert table["kept"].tolist() == expected["kept"].tolist()
    assert table["distance"].map(float).tolist() == expected["distance"].tolist()


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("pairs - --distance d", b"x,y,d\na,b,1\nb,c,1\n"),
        ("matrix -", b",a,b,c\na,0,1,2\nb,1,0,1\nc,2,1,0\n"),
        ("profiles -", b">a\nAAAA\n>b\nAAAC\n>c\nAACC\n"),
        ("points - --metric bits", b"id,hash\na,a0\nb,a1\nc,a3\n"),
    ],
)
def test_deduplicate_keeps_both_ends_of_a_chain_from_any_input(command, line, kept):
    table = command(f"{line} --at 1 --deduplicate", stdin=kept).table
    assert table["kept"].tolist() == ["a", "a", "c"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("points points.csv --at 1,2", "one threshold"),
        ("points points.csv --n-clusters 3", "one threshold"),
        ("network network.csv --at 1", "measures the input"),
    ],
)
def test_deduplicate_refuses_by_name(command, line, words):
    assert words in command(f"{line} --deduplicate", 2).err
