"""The page explains as the library does."""

import itertools
import re

import networkx as nx
import numpy as np
import pytest

import tanglewood as tw
from tests.views.reading import ask, each, in_both_browsers, pick, rows

ANSWERS = """(pairs) => pairs.map((pair) => {
  ["first", "second"].forEach((id, end) => {
    const box = Object.assign(document.getElementById(id), { value: pair[end] });
    for (const type of ["input", "blur"]) box.dispatchEvent(new Event(type));
  });
  return ["verdict", "verdict-more"].map((id) => document.getElementById(id).textContent);
})"""


@in_both_browsers
@pytest.mark.parametrize("key", ["distance", "similarity"])
def test_why_gives_the_answer_of_the_library(open_report, key):
    h = tw.from_pairs(list("abcbf"), list("bcdeg"), **{key: [1, 2.5, 4, 3, 1]})
    page = open_report(h, at=2.5)
    for a, b in ["ac", "de", "ed", "ce", "af", "bb"]:
        why = h.why(a, b, at=2.5)
        assert ask(page, a, b) == str(why).splitlines()[0]
        assert [(a, b, float(at)) for a, b, at, _ in rows(page, "chain")] == [
            link[:3] for link in why.chain
        ]


def assert_same_words(shown, printed):
    """The page adds units, and rounds levels."""
    fraction = re.compile(r"≈?(\d+\.\d+)")
    own = fraction.split(re.sub(r"(?<=\d) differences?", "", shown))
    theirs = fraction.split(printed)
    assert own[::2] == theirs[::2]
    assert list(map(float, own[1::2])) == pytest.approx(list(map(float, theirs[1::2])), rel=0.01)


def hierarchies():
    random = np.random.default_rng(5)
    grid = random.integers(0, 6, (9, 2))
    ids = [f"{source}-__-{n}" for source in ("crm", "web", "shop") for n in range(3)]
    a, b = np.array(ids)[random.integers(0, 9, (2, 16))]
    scores = {"distance": random.integers(1, 5, 16), "ids": ids}
    calls = np.append(random.integers(1, 3, (6, 5)), [[0, 0, 0, 1, 1]] * 2, axis=0)
    return {
        "ward": lambda: tw.from_points(grid, linkage="ward"),
        "complete": lambda: tw.from_points(grid, linkage="complete", metric="manhattan"),
        "bound": lambda: tw.from_points(grid * 1.5, up_to=2),
        "poor calls": lambda: tw.from_profiles(calls),
        "sources": lambda: tw.from_pairs(a, b, **scores, one_per_source=["crm", "web"]),
        "verdicts": lambda: tw.from_pairs(
            a, b, **scores, same=[ids[:2]], different=[ids[1:3], ids[4:6], ids[::8]]
        ),
    }


@pytest.mark.parametrize("kind", hierarchies())
def test_every_pair_gets_the_sentences_of_the_library(open_report, kind):
    h = hierarchies()[kind]()
    pairs = list(itertools.permutations(map(str, h.ids), 2))[::3]
    answers = open_report(h, at=2).evaluate(ANSWERS, pairs)
    for (a, b), (lead, rest) in zip(pairs, answers, strict=True):
        why = h.why(a, b, at=2)
        first, *others = str(why).splitlines()
        assert_same_words(lead, first)
        assert why.merge is None or rest.startswith(others[0])


def test_nothing_is_said_never_to_merge_unless_that_is_known(open_report):
    page = open_report(hierarchies()["poor calls"](), at=5)
    assert [row[3] for row in rows(page, "cluster-list")][1:] == ["not compared"] * 2
    pick(page, "search", "7")
    assert "was not compared with any other" in page.inner_text("#cluster-facts")
    page = open_report(tw.from_points([0, 1, 9], up_to=3), at=2)
    assert rows(page, "cluster-list") == [["0", "2", "1", "past 3"], ["2", "1", "", "past 3"]]
    pick(page, "threshold", "4")
    assert "only as far as 3" in page.inner_text("#threshold-problem")
    assert "never" not in page.inner_text("main")


def test_merges_are_not_called_links(open_report):
    page = open_report(tw.from_points([0, 1, 5, 7], ids=list("abcd"), linkage="complete"), at=7)
    assert page.inner_text("#weakest") == "Last merge: a's cluster of 2 items merges with c's of 2."
    ask(page, "b", "d")
    assert not re.search(r"\blink(s|ed)?\b", page.inner_text("main"), re.IGNORECASE)
    assert sorted(each(page, "#tree .length")) == ["1", "2", "7"]


@in_both_browsers
def test_the_weakest_and_the_suspect_links_are_named(open_report):
    h = tw.from_points([[0, lon] for lon in (0, 0.1, 0.25, 1, 1.2, 1.3, 9)], metric="great_circle")
    page = open_report(h, at=100)
    assert page.inner_text("#weakest") == "Weakest link: 2 \u2013 3, at 83.4 km."
    assert each(page, "#tree text.weakest") == ["83.4"]
    assert len(each(page, "#tree line.weakest")) == 1
    assert [(a, b, parts) for a, b, _, parts, _ in rows(page, "suspect-list")] == [
        (str(one.a), str(one.b), f"{one.size_a} + {one.size_b}")
        for one in h.suspect_links(at=100).itertuples()
    ]
    page.click("#suspect-list-0")
    assert page.inner_text("#verdict") == "2 and 3 are together at 100 km: they join at 83.4 km."


@pytest.mark.parametrize(
    ("omega", "score", "nouns"),
    [
        ("triangle", "count", {"triangle": "triangle"}),
        ({"triangle": 0.3}, "count", {"triangle": "triangle"}),
        ("triangle", "normalized", {"triangle": "triangle"}),
        ({"triangle": 2, "C4": 1}, "any", {"triangle": "triangle", "C4": "of C4"}),
    ],
)
def test_why_names_the_motif_and_counts_its_copies(open_report, omega, score, nouns):
    graph = nx.gnp_random_graph(12, 0.55, seed=2)
    h = tw.from_network(graph, omega, score=score)
    page = open_report(h)
    ask(page, "3", "10")
    counts = {motif: tw.motifs.pair_weights(graph, motif) for motif in nouns}
    for (a, b, _, _, *shared, others), link in zip(
        rows(page, "chain"), h.why(3, 10).chain, strict=True
    ):
        assert {a, b, *others.split(", ")} == set(map(str, link.copy))
        found = {
            noun: int(text.split()[0]) for text in shared for noun in nouns.values() if noun in text
        }
        assert found == {noun: counts[motif][link.a, link.b] for motif, noun in nouns.items()}
    assert ("triangles" in page.inner_text("#verdict")) == ((omega, score) == ("triangle", "count"))


def test_a_large_hierarchy_of_cycles_leaves_its_copies_out_and_says_so(open_report):
    page = open_report(tw.from_network(nx.cycle_graph(600), tw.motifs.cycles()))
    assert "Past 500 links a page lists no copies" in page.inner_text("#meaning")
    assert "motifs = cycles()" in page.inner_text("#about")


@in_both_browsers
def test_asking_opens_the_cluster_and_an_edit_clears_the_answer(open_report, small):
    page = open_report(small, at=2)
    page.fill("#first", " D ")
    page.fill("#second", "E")
    page.press("#second", "Tab")
    assert page.inner_text("#verdict").startswith("d and e are together")
    assert page.inner_text("#cluster-title") == "Cluster d"
    assert page.inner_text("#meaning") == "The chain has 1 link, in bold in the tree."
    ask(page, "a", "e")
    assert "4 links, of which the tree shows 2 in bold" in page.inner_text("#meaning")
    assert len(each(page, "#tree line.chain")) == 2
    page.fill("#second", "ex")
    assert (page.inner_text("#verdict")[:8], rows(page, "chain")) == ("Pick two", [])
    assert each(page, "#tree line.chain") == []
    page.press("#second", "Tab")
    assert page.inner_text("#verdict") == "No item has the id ex."


def test_the_deciding_link_of_a_long_chain_stands_out(open_report):
    page = open_report(tw.from_points(np.arange(900) + 2 * (np.arange(900) > 600)), at=5)
    ask(page, "0", "899")
    assert "The weakest decides: 600 \u2013 601, at 3." in page.inner_text("#meaning")
    assert ["600", "601", "3", "weakest"] in rows(page, "chain")
    assert each(page, "#chain [aria-selected=true] > :first-child") == ["600"]
    assert len(each(page, "#tree line.chain.weakest")) == 1


def test_a_page_with_no_cut_explores_and_still_lists_suspect_links(open_report, small):
    page = open_report(small)
    assert (page.inner_text("#standing"), page.input_value("#threshold")) == ("Exploring", "2")
    expected = small.suspect_links(at=2)[["a", "b"]].to_numpy().tolist()
    assert [row[:2] for row in rows(page, "suspect-list")] == expected


@in_both_browsers
def test_why_under_a_least_size_gives_the_answer_of_the_command(open_file, outbreak):
    h = tw.load(outbreak.with_suffix(".tw"))
    page = open_file(outbreak, "#cut=cluster_7")
    for a, b in [("S003", "S015"), ("S003", "S035"), ("S035", "S045"), ("S003", "S060")]:
        why = h.why(a, b, at=7)
        assert_same_words(ask(page, a, b), why.sentences[0])
        assert page.inner_text("#verdict-more") == why.sentences[1]
        is_cut = ["cut" in row[3] for row in rows(page, "chain")]
        assert is_cut == [link.level > 7 for link in why.chain]
    assert each(page, "#verdict", "(node) => node.className") == ["verdict unknown"]


def test_a_group_that_is_too_small_is_together_and_its_links_are_not_cut(open_report, small):
    page = open_report(small.named(at=2, min_size=3))
    assert ask(page, "d", "e") == "d and e are together at 2: they join at 1."
    assert page.inner_text("#verdict-more").startswith("At 2, both are in no cluster. That is")
    assert rows(page, "chain") == [["d", "e", "1", ""]]
    assert ask(page, "d", "a") == small.why("d", "a", at=2).sentences[0]


def test_why_for_communities_names_the_link_that_crosses(open_report):
    """The weakest link, b - c, is inside a community, so neither abc nor de is a branch."""
    h = tw.from_pairs(list("abcdef"), list("bcdefg"), similarity=[9, 1, 6, 5, 0.5, 8])
    page = open_report(h.named(labels=[0, 0, 0, 1, 1, 2, 2]))
    assert ask(page, "a", "e") == "In this cut, a is in cluster a and e in cluster d."
    assert [row[3] for row in rows(page, "chain")] == ["", "", "cut", ""]
    assert each(page, "#chain [aria-selected=true] > :first-child") == ["c"]
    meaning = page.inner_text("#meaning")
    assert meaning.endswith("crosses from cluster a to cluster d: c \u2013 d, at 6.")
    ask(page, "a", "c")
    assert page.inner_text("#meaning").endswith("It stays inside cluster a.")
    assert [row[2:] for row in rows(page, "cluster-list")] == [["", ""], ["", ""], ["8", "0.5"]]
    assert page.inner_text("#cluster-facts") == "3 items, which are no single branch of the tree."


def test_levels_in_why_are_short_and_on_the_right_side_of_the_threshold(open_report):
    levels = [2**0.5, 0.1 + 0.2, 0.3, 0.12339, 0.7 + 0.1, 0.8]
    page = open_report(tw.from_pairs(list("abcdef"), list("bcdefg"), distance=levels), at=2)
    assert ask(page, "a", "g").endswith("they join at 1.415.")
    assert [row[2] for row in rows(page, "chain")][3:] == ["0.1234", "≈0.8", "0.8"]
    pick(page, "threshold", "1.4143")
    assert page.inner_text("#verdict").endswith("together at 1.4143: they join at 1.4143.")
    pick(page, "threshold", "0.3")
    assert ask(page, "b", "c").endswith("They join at 0.3001.")


def test_a_chain_cannot_be_sorted(open_report, small):
    page = open_report(small, at=2)
    ask(page, "e", "a")
    assert each(page, "#why .head > *") == ["From", "To", "At", ""]
    assert each(page, "#why .head button") == []


def test_a_link_at_distance_zero_is_no_suspect(open_report):
    h = tw.from_points([0, 0, 0, 0, 1, 1])
    assert h.suspect_links(at=1)["level"].tolist() == [1]
    assert [row[2] for row in rows(open_report(h, at=1), "suspect-list")] == ["1"]
