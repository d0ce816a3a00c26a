import numpy as np
import pandas as pd
import polars as pl
import pytest

import tanglewood as tw
from tanglewood._inputs.profile_rows import profile_rows
from tests.reference import assert_is_single_linkage_of, naive_profile_distances


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize(("n_loci", "n_alleles"), [(1, 3), (3, 2), (64, 2), (150, 5), (70, 10**6)])
@pytest.mark.parametrize("min_called", [0, 0.7])
def test_profiles_match_the_definition(scaled, n_loci, n_alleles, min_called):
    rng = np.random.default_rng(n_loci)
    P = rng.integers(1, n_alleles + 1, (8, n_loci))[rng.integers(0, 8, 120)]
    P = np.where(rng.random(P.shape) < 0.2, rng.integers(1, n_alleles + 1, P.shape), P)
    P[rng.random(P.shape) < rng.random((120, 1)) ** 6] = 0
    h = tw.from_profiles(P, min_called=min_called, scaled=scaled)
    assert_is_single_linkage_of(h, naive_profile_distances(P, min_called, scaled))
    assert h.table(at=1)["called"].tolist() == (P > 0).mean(axis=1).tolist()


def test_a_poor_sample_does_not_chain_clusters_by_default():
    P = [[1] * 10, [2] * 10, [0] * 10]
    assert tw.from_profiles(P).groups(at=5) == [{0}, {1}, {2}]
    assert tw.from_profiles(P, min_called=0).groups(at=5) == [{0, 1, 2}]
    with pytest.raises(ValueError, match="2 of 3 samples .* min_called"):
        tw.from_profiles([[1, 1], [1, 0], [0, 1]])


def test_calls_mean_the_same_however_they_are_written():
    calls = ["12", "INF-12", "*12", " 12 ", "inf-*12", "12.0", "LNF", "-", "", "niph", "-3", "~3"]
    rows = profile_rows([[*calls, "ab1"], [12] * 12 + ["ab1"]])
    assert rows.values[0, :12].tolist() == [12] * 6 + [0] * 6
    assert rows.values[0, 12] == rows.values[1, 12] != 0


def test_a_frame_may_mix_types_and_hold_large_hashes():
    P = pd.DataFrame(
        {
            "x": [2**62, 2**62 + 1, 2**62],
            "y": [1.0, np.nan, 2.0],
            "z": ["INF-3", "3", "ASM"],
            "w": [5, 5, 7],
        },
        index=["p", "q", "r"],
    )
    h = tw.from_profiles(P, min_called=0)
    assert (h.merge_level("p", "q"), h.merge_level("p", "r")) == (1, 2)
    assert tw.from_profiles(P.rename_axis("sample").reset_index(), min_called=0) == h


def test_only_plain_bases_count_in_an_alignment():
    h = tw.from_profiles({"p": "ACGTAC", "q": "acgN-A", "r": "TTGTRC"}, min_called=0)
    assert h.links.level.tolist() == [1, 2]
    with pytest.raises(ValueError, match="'q' has 2 letters"):
        tw.from_profiles({"p": "ACG", "q": "AC"})


@pytest.mark.parametrize(
    "table",
    [
        list,
        np.array,
        lambda rows: np.array(rows, "S1"),
        pd.DataFrame,
        lambda rows: pd.DataFrame(rows, dtype=object),
        lambda rows: pd.DataFrame(rows, dtype="category"),
        lambda rows: pl.DataFrame(rows, orient="row"),
    ],
)
def test_a_table_of_bases_is_an_alignment(table):
    sequences = ["ACGTAC", "acgN-A", "TTGTRC"]
    h = tw.from_profiles(table(list(map(list, sequences))), min_called=0)
    assert h == tw.from_profiles(sequences, min_called=0)
    assert h.table(at=1)["called"].tolist() == [1, 4 / 6, 5 / 6]


@pytest.mark.parametrize("rows", [["ABH", "aHB"], ["AGE", "aRF"], ["AG1", "aR2"]])
def test_other_letters_are_labels(rows):
    assert tw.from_profiles(list(map(list, rows))).links.level.tolist() == [3]


@pytest.mark.parametrize("dtype", ["string", "string[python]", "Int64", "int64[pyarrow]"])
def test_columns_with_gaps_keep_their_hashes(dtype):
    calls = {"x": [2**62, 2**62 + 1, None], "y": [1, None, 2], "z": [5, 5, 6]}
    P = pd.DataFrame({locus: pd.array(cells, "Int64") for locus, cells in calls.items()})
    h = tw.from_profiles(P.astype(dtype), min_called=0)
    assert (h.merge_level(0, 1), h.table(at=0)["called"].tolist()) == (1, [1, 2 / 3, 2 / 3])


def test_listeria(data):
    P = pd.read_csv(data / "profiles/listeria_alleles.tsv.gz", sep="\t", index_col=0)
    h = tw.from_profiles(P, min_called=0.95)
    assert [h.cut(at=t).max() + 1 - 4 for t in (0, 1, 4, 7, 14, 15, 150)] == [
        764,
        695,
        556,
        484,
        373,
        345,
        52,
    ]
    assert h.links.level.sum() == 63_835
