"""Reviewers' verdicts, and one record for each source."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import tanglewood as tw
from tanglewood._runtime.arrays import select_links
from tests.reference import naive_ruled, rows_of


@pytest.mark.parametrize("seed", range(25))
def test_rules_match_the_definition_in_any_order(seed, tmp_path):
    rng, n = np.random.default_rng(seed), 40 if seed else 900
    ids = sorted((f"s{rng.integers(0, 5)}", f"r{at:03}") for at in range(n))
    a, b = rng.integers(0, n, (2, 12 * n))
    distance, entity = rng.integers(0, 30, 12 * n), rng.integers(0, n // 3, n)
    sources = ["s0", "s1"][: seed % 3]
    source = [one[0] if one[0] in sources else None for one in ids]
    same = [
        (x, y)
        for x, y in rng.integers(0, n, (3 * n, 2)).tolist()
        if entity[x] == entity[y] and not (source[x] or source[y])
    ]
    different = [(x, y) for x, y in rng.integers(0, n, (n, 2)).tolist() if entity[x] != entity[y]]
    expected = naive_ruled(n, zip(distance, a, b, strict=True), same, different, source)
    options = {
        name: [(ids[x], ids[y]) for x, y in pairs]
        for name, pairs in (("same", same), ("different", different))
    }
    for order in (np.arange(a.size), rng.permutation(a.size)):
        data = [ids[at] for at in a[order]], [ids[at] for at in b[order]], distance[order]
        h = tw.from_pairs(*data[:2], distance=data[2], one_per_source=sources, ids=ids, **options)
        assert rows_of(h.links) == expected
    h.save(tmp_path / "h.tw")
    tw.verify(tw.load(tmp_path / "h.tw"), data)
    short = replace(h._record, forest=select_links(h._record.forest, slice(-1)))
    with pytest.raises(tw.VerificationError):
        tw.verify(tw.Hierarchy(short), data)


PAIRS = {"a": list("abcd"), "b": list("bcde"), "similarity": [0.9, 0.7, 0.8, 0.2]}


def test_why_cites_the_verdict():
    h = tw.from_pairs(**PAIRS, same=[("e", "d")], different=[("a", "d")])
    assert h.groups(at=0.1) == [set("cde"), set("ab")]
    assert h.merge_level("d", "e") == np.inf
    assert (
        repr(h.why("b", "c")) == "b and c never join: a verdict says that a and d are different; "
        "b joins a at 0.9; c joins d at 0.8."
    )
    assert "d - e by a verdict of same" in repr(h.why("c", "e"))
    rows = h.summary(at=0.1, data=tuple(PAIRS.values()))
    assert (rows["nearest"].tolist(), rows["nearest_level"].tolist()) == (["b", "c"], [0.7, 0.7])
    sourced = tw.from_pairs(
        [("crm", 1), ("web", 1)], [("web", 1), ("crm", 2)], distance=[1, 2], one_per_source=["crm"]
    )
    assert "both from crm" in repr(sourced.why(("web", 1), ("crm", 2)))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"same": ["ab"]}, "list of pairs"),
        ({"same": [("a", "z")]}, "names 'z', which is not among the items"),
        ({"different": [("a", "a")]}, "different from itself"),
        (
            {"same": [("a", "c"), ("e", "c")], "different": [("a", "e")]},
            "a and e are different, but .*: a = c = e",
        ),
        ({"one_per_source": ["crm"]}, "each record's source"),
        ({"same": [], "support": "triangle"}, "cannot be combined"),
    ],
)
def test_contradictions_and_mistakes_are_refused(options, words):
    with pytest.raises(ValueError, match=words):
        tw.from_pairs(**PAIRS, **options)


def test_sources_must_exist_and_agree_with_the_verdicts():
    ends = [("crm", 1)], [("crm", 2)]
    with pytest.raises(ValueError, match="names 'CRM', but the sources are crm"):
        tw.from_pairs(*ends, distance=[1], one_per_source=["CRM"])
    with pytest.raises(ValueError, match="from one source, but verdicts of same join them"):
        tw.from_pairs(*ends, distance=[1], one_per_source=["crm"], same=[(("crm", 1), ("crm", 2))])


def test_such_a_hierarchy_cannot_be_combined():
    with pytest.raises(ValueError, match=r"verdicts .* cannot be combined or added to"):
        tw.combine([tw.from_pairs(**PAIRS), tw.from_pairs(**PAIRS, different=[("a", "b")])])


def test_truth_may_be_labelled_pairs():
    truth = pd.DataFrame(
        {
            "a": list("aacde"),
            "b": list("bcdeb"),
            "Verdict": ["same", "Different", "same", "same", None],
        }
    )
    rows = tw.from_pairs(**PAIRS).sweep(truth=truth)
    assert np.allclose(
        rows[["precision", "recall"]], [[1, 1 / 3], [1, 2 / 3], [2 / 3, 2 / 3], [3 / 4, 1]]
    )
