"""Hashes and fingerprints, in every form that users hold them in."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import tanglewood as tw
from tests.reference import assert_is_single_linkage_of

rng = np.random.default_rng(0)
BITS = (rng.random((4, 64)) < 0.5)[rng.integers(0, 4, 40)] ^ (rng.random((40, 64)) < 0.05)
BITS[0, :12] = BITS[1, -8:] = False  # leading zeros, and a last byte that NumPy would strip
BYTES = np.packbits(BITS, axis=1)
WORDS = BYTES.view(">u8").ravel().astype(np.uint64)
RAW = list(map(bytes, BYTES))
HEX = [one.hex() for one in RAW]
IDS = [f"photo{at}.jpg" for at in range(40)]
FORMS = {
    "words": WORDS,
    "a column of words": WORDS[:, None],
    "signed": WORDS.view(np.int64),
    "halves": BYTES.view(">u4"),
    "bytes": BYTES,
    "columns in memory": np.asfortranarray(BYTES),
    "booleans": BITS,
    "integers": WORDS.tolist(),
    "negative integers": WORDS.view(np.int64).tolist(),
    "raw": RAW,
    "raw array": np.array(RAW),
    "hex": HEX,
    "upper hex": np.array([one.upper() for one in HEX]),
    "after 0x": list(map(hex, WORDS.tolist())),
    "decimal": list(map(str, WORDS.tolist())),
    "series": pd.Series(HEX),
    "series of arrays": pd.Series(list(BYTES)),
    "frame of hex": pd.DataFrame({"phash": HEX}),
    "frame of words": pd.DataFrame({"simhash": WORDS}),
    "frame of raw": pd.DataFrame({"digest": RAW}),
    "frame of bytes": pd.DataFrame(BYTES),
    "frame of booleans": pd.DataFrame(BITS),
    "arrow lists": pa.table({"fp": pa.array(BYTES.tolist(), pa.list_(pa.uint8()))}),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_the_same_data(form):
    for metric, name in (("bits", "cityblock"), ("tanimoto", "jaccard")):
        h = tw.from_points(FORMS[form], metric=metric)
        assert_is_single_linkage_of(h, cdist(BITS, BITS, name))
        assert tw.verify(h, WORDS).n_items == 40
        assert (h.near(WORDS, FORMS[form], k=1)["distance"] == 0).all()


@pytest.mark.parametrize("query", [HEX[0], RAW[0], int(WORDS[0]), WORDS[0], BYTES[0], BITS[0]])
def test_a_query_may_be_one_hash(query):
    h = tw.from_points(WORDS, metric="bits", up_to=4)
    assert h.near(WORDS, query, k=1).to_numpy().tolist() == [[0, 0, 0]]


def test_integers_of_any_size_line_up_with_the_data():
    wide = [2**200 + 7, 7, 2**200 + 2**70 + 6]
    h = tw.from_points(wide, metric="bits")
    assert h.links.level.tolist() == [1, 2]
    assert h.near(wide, [3], k=1).to_numpy().tolist() == [[0, 1, 1]]
    short = np.uint16([1, 255])
    assert tw.from_points(short, metric="bits").assign(short, [254], at=1).tolist() == [1]


def test_a_pair_at_a_tanimoto_of_four_fifths_joins_at_one_fifth():
    h = tw.from_points([0b11111, 0b01111], metric="tanimoto")
    assert (h.cut(at=0.2).tolist(), h.cut(at=1 - 0.8).tolist()) == ([0, 0], [0, 1])


@pytest.mark.parametrize(
    ("head", "line", "cells"),
    [
        ("path,phash\n", "{0},{1}\n", HEX),
        ("Hashes of 2026\n\nfile;hash\n", "{0};{1}\n", HEX),
        ("", "{0}\t{1}\n", HEX),
        ("hash,id\n", "{1},{0}\n", WORDS),
        ("id,hash\n", "{0},{1}\n", WORDS.view(np.int64)),
        ("id,hash\n", "{0},{1:#x}\n", WORDS.tolist()),
        ("id,b0,b1,b2,b3,b4,b5,b6,b7\n", "{0},{1}\n", [",".join(map(str, row)) for row in BYTES]),
    ],
)
def test_text_files(written, head, line, cells):
    path = written(head + "".join(map(line.format, IDS, cells)))
    h = tw.from_points(tw.io.read_points(path, metric="bits"), metric="bits")
    assert h == tw.from_points(WORDS, metric="bits", ids=IDS)


@pytest.mark.parametrize("head", ["", "hash\n"])
def test_a_file_of_hashes_alone(written, head):
    rows = tw.io.read_points(written(head + "\n".join(HEX)), metric="bits")
    assert np.array_equal(rows.values, BYTES)


def test_an_empty_hash_stops_or_is_not_compared(written):
    path = written("id,hash\na,ff00ff00\nb,\nc,ff00ff01\n")
    with pytest.raises(ValueError, match="line 3: column 'hash' is empty for b, where a hash"):
        tw.io.read_points(path, metric="bits")
    h = tw.from_points(tw.io.read_points(path, metric="bits", drop_missing=True), metric="bits")
    assert h.cut(n_clusters=1).tolist() == [0, -1, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,md5,phash\na,ff00ff00,ab00ff00\nb,ff00ff01,ab00ff01\n", "any of md5, phash"),
        ("id,hash,width\na,1234,640\nb,99,480\n", "any of hash, width"),
        ("id,hash\na,12345678\nb,12345679\n", "may be hex or decimal"),
        ("id,hash\na,ff00ff00\nb,ff00ff0\nc,ff00ff01\n", "line 3.*has 7 characters"),
        ("id,hash\na,ff00ff00\nb,ff00ff0g\nc,ff00ff01\n", "line 3.*is not hex"),
        ("id,hash\na,18446744073709551615\nb,1.84467E+19\n", "line . *:.*characters"),
    ],
)
def test_a_file_in_doubt_stops(written, text, message):
    with pytest.raises(ValueError, match=message):
        tw.io.read_points(written(text), metric="bits")


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (WORDS.astype(float), {}, "has lost its last bits"),
        ([b"ab", b"abc", b"cd"], {}, "row 1 of X.*has 3 bytes"),
        ([one.encode() for one in HEX], {}, "may be text"),
        (["ff", None], {}, "row 1 of X holds None"),
        ([-1, 2**63], {}, "negative"),
        (sparse.csr_array(BITS), {}, "jaccard"),
        (WORDS, {"box": 3}, "box"),
        (WORDS, {"metric_params": {"p": 1}}, "no meaning"),
    ],
)
def test_what_is_no_packed_data_stops(X, options, message):
    with pytest.raises(ValueError, match=message):
        tw.from_points(X, metric="bits", **options)


def test_other_hashes_are_refused_as_data_or_as_a_query():
    h = tw.from_points(WORDS, metric="bits")
    with pytest.raises(ValueError, match="it differs in 40 rows"):
        h.near(WORDS ^ np.uint64(1), k=1)
    with pytest.raises(ValueError, match="the query has 32 bits, but the data has 64"):
        h.near(WORDS, ["ff00ff00"], k=1)


@pytest.mark.parametrize("form", ["words", "hex", "frame of words", "bytes"])
def test_the_estimators_take_them(form):
    labels = tw.sklearn.DBSCAN(6, min_samples=3, metric="bits").fit_predict(FORMS[form])
    assert np.array_equal(
        labels, tw.sklearn.DBSCAN(6, min_samples=3, metric="l1").fit_predict(BITS)
    )
    model = tw.sklearn.HDBSCAN(3, metric="bits").fit(FORMS[form])
    expected = tw.sklearn.HDBSCAN(3, metric="l1").fit(BITS)
    assert np.array_equal(model.predict(FORMS[form]), expected.predict(BITS))


@pytest.mark.parametrize("lines", ["ffff c5fb 4641 8b23", "ff00 fe00 1e01 abcd", "fa 12 c4 00"])
@pytest.mark.parametrize("header", ["", "hash\n"])
def test_a_short_hash_in_the_first_line_is_no_header(tmp_path, header, lines):
    (path := tmp_path / "hashes.txt").write_text(header + "\n".join(lines.split()))
    rows = tw.io.read_points(path, metric="bits")
    assert [bytes(row).hex() for row in np.asarray(rows)] == lines.split()
