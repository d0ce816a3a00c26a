"""The saved file: round trips, damage, and files that every later release must open."""

import errno
import io
import json
import os
import pickle
import pickletools
import zipfile
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import tanglewood as tw

FIXTURES = Path(__file__).parents[1] / "fixtures"
FUZZ_CASES = int(400 * float(os.environ.get("TANGLEWOOD_FUZZ_SCALE", "1")))
IDS = {
    "integer": [2**63 - 1, -5, 0, 7],
    "huge": [2**70, 1, -(2**64), 3],
    "text": ["007", "7", "NA", "it's (x):1"],
    "odd text": ["", "a\0b", "\U0001f9ec\n", "\ud800"],
    "tuple": [("left", 1), ("right", 1), ("left", 10), ("right", 2)],
}


def sample(ids=IDS["text"], kind="distance"):
    return tw.from_pairs(ids[:2], ids[1:3], ids=ids, **{kind: [0.1, 2]})


def content(h):
    extras = {name: array.tolist() for name, array in h._record.extras.items()}
    ids = [(type(one), one) for one in h.ids.tolist()]
    return ids, [column.tolist() for column in h.links], h.is_similarity, h.origin, extras


@pytest.fixture
def path(tmp_path):
    sample().save(tmp_path / "sample.tw")
    return tmp_path / "sample.tw"


def as_json(value):
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def rewrite(path, header=(), write=np.savez, **arrays):
    """Change a saved file's header fields and arrays; None removes one."""
    with np.load(path) as saved:
        arrays = dict(saved) | arrays
    fields = json.loads(arrays["header"].tobytes()) | dict(header)
    arrays["header"] = as_json({key: value for key, value in fields.items() if value is not None})
    with path.open("wb") as stream:
        write(stream, **{name: array for name, array in arrays.items() if array is not None})


@pytest.mark.parametrize("ids", IDS.values(), ids=IDS)
@pytest.mark.parametrize("kind", ["distance", "similarity"])
def test_round_trip(ids, kind, tmp_path):
    h = sample(ids, kind)
    h.save(str(tmp_path / "no suffix"))
    assert os.listdir(tmp_path) == ["no suffix"]
    loaded = tw.load(tmp_path / "no suffix")
    assert content(loaded) == content(h)
    assert loaded == h
    assert loaded.groups(at=1) == h.groups(at=1)


def test_extreme_similarities_round_trip(path):
    h = tw.from_pairs(range(4), range(1, 5), similarity=[np.inf, 5e-324, 0, -1.7e308])
    h.save(path)
    assert content(tw.load(path)) == content(h)


def test_other_graph_nodes_cannot_be_saved(path):
    import networkx as nx

    with pytest.raises(ValueError, match="relabel"):
        tw.from_network(nx.path_graph([1.5, "a"]), "edge").save(path)
    assert tw.load(path) == sample()


@pytest.mark.parametrize("name", ["text", "integer", "tuple"])
def test_version_1_files_of_pairs_open(name):
    h = tw.load(FIXTURES / f"v1_{name}_ids.tw")
    assert h.ids.tolist() == IDS[name]
    assert h.is_similarity == (name == "tuple")
    assert h == sample(IDS[name], "similarity" if h.is_similarity else "distance")
    assert tw.combine([h, h]) == h


CALLS = [[1, 1, 1, 1], [1, 1, 2, 0], [1, 3, 2, 2], [0, 0, 0, 1]]
EDGES = [("a", "b"), ("a", "c"), ("b", "c"), ("a", "d"), ("b", "d"), ("d", "e")]


def test_a_version_1_file_of_profiles_opens():
    h = tw.load(FIXTURES / "v1_profiles.tw")
    assert h.origin == {"builder": "profiles", "min_called": 0.75, "scaled": False}
    assert h.table(at=1).to_numpy().tolist() == [
        ["s1", "s1", 1],
        ["s2", "s1", 0.75],
        ["s3", "s1", 1],
        ["s4", "s4", 0.25],
    ]
    assert tw.verify(h, CALLS).n_links == 2


def test_a_version_1_file_of_a_network_opens():
    h = tw.load(FIXTURES / "v1_network.tw")
    assert h.groups(at=1) == [{"a", "b"}, {"c"}, {"d"}, {"e"}]
    assert set(h.why("a", "c").chain[-1].copy) == {"a", "b", "c"}
    assert tw.verify(h, EDGES).n_links == 3


def test_a_version_1_file_of_supported_pairs_opens():
    h = tw.load(FIXTURES / "v1_support.tw")
    assert [h.merge_level("a", other) for other in "bcde"] == [4, 4, 2, -np.inf]
    assert set(h.why("d", "a").chain[0].copy) == {"a", "b", "d"}
    assert tw.verify(h, (*zip(*EDGES, strict=True), [6, 5, 4, 3, 2, 1])).n_links == 3


def links_of(h):
    a, b, level = h.links
    return [(*sorted(h.ids[[x, y]]), at) for x, y, at in zip(a, b, level, strict=True)]


LINE = [0, 1, 3, 10]


def test_a_version_2_file_with_a_bound_opens():
    h = tw.load(FIXTURES / "v2_bounded.tw")
    options = {"metric": "euclidean", "min_samples": 1, "box": None, "up_to": 2}
    assert (h.ids.tolist(), h.origin) == (list("abcd"), {"builder": "points", **options})
    assert links_of(h) == [("a", "b", 1), ("b", "c", 2)]
    with pytest.raises(ValueError, match="built up to 2"):
        h.cut(at=3)
    more = tw.from_points([*LINE, 11], ids=list("abcde"), up_to=2, add_to=h)  # with no warning
    assert links_of(more) == [("a", "b", 1), ("d", "e", 1), ("b", "c", 2)]
    with pytest.raises(ValueError, match="differs in 1 row, such as that of 'd'"):
        h.near([0, 1, 3, 11], within=1)


def test_a_version_2_file_of_another_linkage_opens():
    h = tw.load(FIXTURES / "v2_average.tw")
    options = {"linkage": "average", "min_samples": 1, "symmetrize": None}
    assert (h.ids.tolist(), h.origin) == ([0, 1, 2, 3], {"builder": "matrix", **options})
    assert links_of(h) == [(0, 1, 1), (0, 2, 2.5), (0, 3, 26 / 3)]
    assert tw.verify(h, abs(np.subtract.outer(LINE, LINE))).n_links == 3


def test_a_version_2_file_with_names_opens():
    h = tw.load(FIXTURES / "v2_named.tw")  # in the week before, s1, s3 and s4 were apart at 1
    assert h.origin == {"builder": "profiles", "min_called": 0.75, "scaled": False}
    assert links_of(h) == [("s1", "s2", 1), ("s2", "s3", 1)]
    assert h.table().to_dict("list") == {
        "id": ["s1", "s2", "s3", "s4"],
        "cluster_1": ["Lm1-01", "Lm1-01", "Lm1-01", "Lm1-03"],
        "called": [1, 0.75, 1, 0.25],
    }
    assert h.changes()["retired"].dropna().tolist()[:1] == ["Lm1-02"]
    later = tw.from_profiles([[1, 1], [7, 7]], ids=["s1", "s9"]).named(at=[0, 1], previous=h)
    assert later.table()[["cluster_0", "cluster_1"]].to_numpy().tolist() == [
        ["Lm0-01", "Lm1-01"],  # the names at 0 were kept, though that cut was not in use
        ["Lm0-04", "Lm1-04"],
    ]


def test_a_version_2_file_with_verdicts_opens():
    h = tw.load(FIXTURES / "v2_verdicts.tw")
    a1, a2, b1, b2, c1 = ids = [("a", 1), ("a", 2), ("b", 1), ("b", 2), ("c", 1)]
    assert (h.ids.tolist(), h.is_similarity) == (ids, True)
    assert h.origin == {"builder": "pairs", "has_verdicts": True, "one_per_source": ["a"]}
    assert [
        (*sorted(map(ids.__getitem__, link[:2])), link[2]) for link in zip(*h.links, strict=True)
    ] == [
        (a2, b2, np.inf),
        (a1, b1, 0.9),
    ]
    assert "a verdict says" in str(h.why(a1, c1))
    assert "both from a" in str(h.why(a1, a2))


def test_names_keep_their_type(path):
    h = sample(IDS["tuple"])
    named = h.named(at=1, previous=h.named(at=1))
    named.save(path)
    assert tw.load(path).table()["cluster_1"].tolist() == [IDS["tuple"][at] for at in (0, 0, 2, 3)]


def test_options_of_points_round_trip(path):
    h = tw.from_points(CALLS, metric="minkowski", metric_params={"p": 3}, min_samples=np.int8(2))
    h.save(path)
    assert content(tw.load(path)) == content(h)
    assert tw.verify(tw.load(path), CALLS).n_links == 3


def test_unknown_fields_and_another_byte_order_are_accepted(path):
    level = sample().links.level.astype(">f8")
    rewrite(path, {"later": 1}, np.savez_compressed, level=level, later=np.zeros(2))
    assert content(tw.load(path)) == content(sample())


def test_a_newer_version_asks_for_an_upgrade(path):
    rewrite(path, {"version": 4}, a=None, b=None)
    with pytest.raises(ValueError, match="format version 4.*upgrade tanglewood"):
        tw.load(path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"header": {"format": "other"}}, "holds something else"),
        ({"header": {"version": 0}}, "version is unknown"),
        ({"header": {"version": "1"}}, "version is unknown"),
        ({"header": {"version": float("nan")}}, "version is unknown"),
        ({"header": {"is_similarity": 1}}, "neither true nor false"),
        ({"header": {"origin": None}}, "no 'origin'"),
        ({"header": {"origin": ["pairs"]}}, "name its builder"),
        ({"header": {"origin": {"builder": 3}}}, "name its builder"),
        ({"header": {"origin": {"builder": "points", "min_samples": "2"}}}, "min_samples"),
        ({"header": {"origin": {"builder": "points", "min_samples": 0}}}, "min_samples"),
        (
            {"header": {"origin": {"builder": "network", "score": "most", "motifs": []}}},
            "score must be",
        ),
        ({"header": {"origin": {"builder": "pairs", "support": True}}}, "list of motifs"),
        (
            {"header": {"origin": {"builder": "pairs", "support": 1, "motifs": [{"text": 3}]}}},
            "list",
        ),
        ({"level": None}, "no 'level'"),
        ({"ids": np.arange(4.0)}, "ids have the wrong type"),
        ({"ids": np.array(["a", 1, 2, 3], object)}, "allow_pickle"),
        ({"ids": as_json("abcd")}, "ids have the wrong type"),
        ({"ids": as_json(["a", "b", "c", "a"])}, "given twice"),
        ({"ids": as_json(["a", "b", "c", 4])}, "all integers, all text"),
        ({"ids": as_json([[1, [2]]] * 4)}, "all integers, all text"),
        ({"ids": np.frombuffer(b"[" * 100_000, np.uint8)}, "recursion"),
        ({"a": np.int64([0, 1])}, "wrong shape or type"),
        ({"a": np.int32([0])}, "wrong shape or type"),
        ({"a": np.int32([0, 4])}, "not there"),
        ({"b": np.int32([-1, 2])}, "not there"),
        ({"b": np.int32([1, 0])}, "cycle"),
        ({"b": np.int32([0, 2])}, "cycle"),
        ({"level": np.array([2.0, 1.0])}, "out of order"),
        ({"level": np.array([1, np.nan])}, "not numbers"),
        ({"level": np.array([1, np.inf])}, "not numbers"),
        ({"level": np.array([-1.0, 1.0])}, "negative"),
        ({"extra_note": np.array(["text"])}, "not numeric"),
        (
            {"extra_called": np.ones(3), "header": {"origin": {"builder": "profiles"}}},
            "array called",
        ),
    ],
)
def test_each_kind_of_damage_is_named(path, change, cause):
    rewrite(path, **change)
    with pytest.raises(ValueError, match=f"sample.tw is damaged.*{cause}"):
        tw.load(path)


def test_other_files_are_refused(path):
    other = io.BytesIO()
    np.savez(other, x=np.zeros(3))
    for text in (b"", b"id,cluster\n", b"PK", other.getvalue()):
        path.write_bytes(text)
        with pytest.raises(ValueError, match="not a saved hierarchy"):
            tw.load(path)
    with pytest.raises(FileNotFoundError):
        tw.load(path.with_name("absent"))


def test_every_truncation_is_refused(path):
    whole = path.read_bytes()
    for size in range(0, len(whole), 7):
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match="sample.tw"):
            tw.load(path)


def test_a_file_that_unpacks_too_far_is_refused(path):
    rewrite(path, write=np.savez_compressed, extra_padding=np.zeros(1_000_000))
    with pytest.raises(tw.TooLargeError, match="over 100 times its size"):
        tw.load(path)


def repack(path, edit):
    """Edit the members' bytes under fresh checksums, so that the damage reaches the checks."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    edit(members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def test_an_array_that_claims_terabytes_is_refused(path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    )
    repack(path, lambda members: members.update({"level.npy": header.getvalue()}))
    with pytest.raises(ValueError, match="is damaged"):
        tw.load(path)


@pytest.mark.parametrize("step", ["numpy.savez", "os.fsync"])
@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_earlier_file_whole(path, monkeypatch, step, failure):
    def fail(target, **arrays):
        if arrays:
            target.write(b"PK half a file")
        raise failure

    before = path.read_bytes()
    monkeypatch.setattr(step, fail)
    with pytest.raises(type(failure)):
        sample(IDS["integer"]).save(path)
    assert path.read_bytes() == before
    assert os.listdir(path.parent) == [path.name]


def mutated(data, rng):
    data, at = bytearray(data), rng.integers(len(data))
    match rng.integers(4):
        case 0:
            data[at] ^= 1 << rng.integers(8)
        case 1:
            data[at : at + 4] = rng.bytes(4)
        case 2:
            del data[at : at + rng.integers(1, 9)]
        case _:
            data[at] = rng.choice(list(b"0129-[]{}()\"',: \0\xff"))
    return bytes(data)


def fuzzed_files(seed):
    rng, files = np.random.default_rng(seed), sorted(FIXTURES.glob("*.tw"))
    assert files
    return [(files[case % len(files)], rng) for case in range(FUZZ_CASES)]


def test_fuzzed_bytes_are_refused_or_change_nothing(path):
    for source, rng in fuzzed_files(0):
        path.write_bytes(mutated(source.read_bytes(), rng))
        try:
            loaded = tw.load(path)
        except ValueError as error:
            assert "sample.tw" in str(error)  # noqa: PT017
        else:
            assert content(loaded) == content(tw.load(source))


@pytest.mark.filterwarnings("ignore")  # NumPy and Python warn about some broken array headers
def test_fuzzed_members_are_refused_or_give_a_usable_hierarchy(path):
    for source, rng in fuzzed_files(1):

        def edit(members, rng=rng):
            name = rng.choice(list(members))
            start = rng.choice([0, min(128, len(members[name]) - 1)])  # past the array's header
            members[name] = members[name][:start] + mutated(members[name][start:], rng)

        path.write_bytes(source.read_bytes())
        repack(path, edit)
        try:
            h = tw.load(path)
            why = h.why(h.ids[0], h.ids[2])
        except ValueError as error:
            assert "damaged" in str(error) or "upgrade" in str(error)  # noqa: PT017
        else:
            assert h.up_to is not None or why.level == h.to_ultrametric()[0, 2]
            assert len(h.table(n_clusters=max(h._record.n_compared, 1))) == len(h)


@pytest.mark.parametrize(
    ("origin", "unknown"),
    [
        ({"builder": "sounds"}, "kind of input 'sounds'"),
        ({"builder": "pairs", "fuzz": 2}, "option 'fuzz'"),
    ],
)
def test_an_unknown_kind_or_option_is_refused(path, origin, unknown):
    rewrite(path, {"origin": origin})
    with pytest.raises(ValueError, match=f"{unknown}.*upgrade tanglewood"):
        tw.load(path)


@pytest.mark.parametrize("nodes", [["a", "b", "c"], [frozenset([1]), 2.5, None.__class__]])
def test_a_pickle_names_one_function_of_ours(nodes):
    h = tw.from_network(nx.complete_graph(nodes))
    named = [text for _, text, _ in pickletools.genops(pickle.dumps(h)) if isinstance(text, str)]
    assert [text for text in named if "tanglewood" in text] == ["tanglewood.hierarchy"]
    again = pickle.loads(pickle.dumps(h))
    assert (again, again.origin, again.why(*nodes[:2])) == (h, h.origin, h.why(*nodes[:2]))
