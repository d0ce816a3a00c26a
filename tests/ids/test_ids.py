"""Ids of each type sort, match and come back unchanged, however they are numbered."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tanglewood as tw
from tanglewood._ids import numbering
from tanglewood._ids.id_types import id_column
from tanglewood._runtime import text


@pytest.mark.parametrize(
    "ascending",
    [
        ["9", "10", "100"],
        ["007", "10", "9"],
        [-1, 2**63 - 1, 2**70],
        [("a", 9), ("a", 10), ("b", 1)],
        ["", "a", "a\0"],
    ],
)
def test_ids_sort_and_come_back_unchanged(ascending):
    h = tw.from_pairs(ascending[:0:-1], ascending[1::-1], distance=[1, 2])
    assert h.ids.tolist() == ascending


def test_tuples_that_would_share_one_text_are_refused():
    with pytest.raises(ValueError, match="-__-"):
        tw.from_pairs([("a-__-b", "c")], [("a", "b-__-c")], distance=[1])


def test_many_text_ids_sort_by_code_point():
    rng = np.random.default_rng(0)
    pieces = np.array(["", "a", "é", "long-prefix-", "\0", "z"], object)
    strings = list({"".join(row) for row in pieces[rng.integers(0, 6, (90_000, 8))]})
    assert [strings[at] for at in text.alphabetical_order(text.encode(strings))] == sorted(strings)


@pytest.mark.parametrize(
    ("later", "ids"),
    [
        ([3, 9], [2, 3, 5, 7, 9]),
        ([3, 10**12], [2, 3, 5, 7, 10**12]),
        ([-1, 3], [-1, 2, 3, 5, 7]),
        (["3", "x"], ["2", "3", "5", "7", "x"]),
    ],
)
def test_batches_that_begin_with_small_integers_invent_no_item(later, ids):
    h = tw.from_pair_batches([([2, 5], [5, 7], [1, 2]), (later, [7, 2], [3, 4])])
    assert h.ids.tolist() == ids
    assert (h.merge_level(later[0], 5), h.merge_level(later[1], 5)) == (3, 4)


def test_integers_cross_to_packed_text_and_back():
    values = [0, 7, -7, 10, -(2**63), 2**63 - 1, 10**18 - 1, 1 - 10**18]
    written = text.from_integers(np.array(values))
    assert text.Strings(written).tolist() == list(map(str, values))
    assert (
        text.to_integers(text.select(written, [0, 1, 2, 3, 6, 7])).tolist()
        == values[:4] + values[6:]
    )
    for other in ["", "-", "-0", "07", "+7", "7.0", "7 ", str(2**63)]:
        assert text.to_integers(text.encode(["1", other])) is None
    parts = [text.encode(["é", ""]), text.from_integers(np.array([1, -2]))]
    assert text.decode(text.joined(parts, "::")) == ["é::1", "::-2"]


def test_ids_with_one_hash_stay_apart(monkeypatch):
    honest = text.fill_hashes

    def colliding(strings, seed, hashes):
        honest(strings, seed, hashes)
        if seed < 3:
            hashes[:] = 0

    monkeypatch.setattr(text, "fill_hashes", colliding)
    h = tw.from_pairs(["a", "c"], ["b", "d"], distance=[1, 2])
    assert h.groups(at=2) == [{"a", "b"}, {"c", "d"}]


def test_large_integer_ids_stay_exact_beside_noise():
    ids = [2**63 - 1, 2**63 - 2, 5]
    table = tw.from_pairs(ids[:1], ids[1:2], distance=[1], ids=ids).table(at=1, min_size=2)
    assert table["cluster_1"].tolist() == [2**63 - 2, 2**63 - 2, pd.NA]


def test_text_ids_sort_as_numbers_only_if_all_are():
    for ids, smallest in [(["10", "9"], "9"), (["10", "9", "x"], "10")]:
        assert tw.from_pairs(["9"], ["10"], distance=[1], ids=ids).table(at=1).iat[0, 1] == smallest


BATCH = st.lists(st.integers(-40, 40), max_size=30)


@given(st.lists(BATCH | BATCH.map(lambda ids: list(map(str, ids))), max_size=5))
def test_ids_are_numbered_as_they_first_appear(batches):
    numbers, literal = numbering.Numbering(), {}
    for batch in batches:
        expected = [literal.setdefault(str(one), len(literal)) for one in batch]
        assert numbers.add(id_column(batch, "ids")).tolist() == expected
    assert list(map(str, numbers.values())) == list(literal)
