import bz2
import gzip
import io
import lzma
import os
import random
import zipfile
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import pytest

import tanglewood as tw
from tanglewood._ids.ids import checked_ids
from tanglewood._tables import input_files, text_tables
from tanglewood._tables.input_files import Source
from tanglewood._tables.opening import open_table
from tanglewood._tables.reading_options import Reading
from tanglewood._tables.side_files import read_side_table
from tanglewood.io import read_points

CLEAN = "id,x,y\n007,1.5,2\nNA,-3,4.25\n#9,5,6\n"
EXPECTED = (["007", "NA", "#9"], [[1.5, 2], [-3, 4.25], [5, 6]])


def points(path, id=None, columns=None, metric="euclidean", **reading):
    rows = read_points(path, id=id, columns=columns, metric=metric, **reading)
    return None if rows.ids is None else list(rows.ids), rows.values.tolist()


def keyed(path):
    table = read_side_table(path, Reading())
    return table.for_items(checked_ids(table.columns[0]))


def small_chunks(monkeypatch, size):
    monkeypatch.setattr(input_files, "_HEAD", size)
    monkeypatch.setattr(input_files, "_CHUNK", size)
    monkeypatch.setattr(text_tables, "_CELLS_PER_COLUMN", 1)


def zipped(content):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as folder:
        folder.writestr(zipfile.ZipInfo("a.csv"), content)
    return archive.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("4.25", '4.25,"",\xa0'),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("id,x,y", "ID,X,Y"),
        CLEAN.replace("id,", ","),
        CLEAN.replace("id,", ""),
        CLEAN.replace("id,", "#id,"),
        CLEAN.replace("id,x,y\n", ""),
        CLEAN.replace("NA,", "id,x,y\nNA,"),
        CLEAN.replace("NA,", "# a remark\nNA,"),
        CLEAN.replace("-3", "\u22123"),
        "sep=,\n" + CLEAN,
        "Survey of 2024\n\n" + CLEAN,
        "Survey,,\n,,\n" + CLEAN,
        "Made on,Monday,by us\n\n" + CLEAN,
        "Survey of May\n" + CLEAN.replace(",", " "),
        "Survey of May\n" + CLEAN.replace("id,x,y\n", "").replace(",", " "),
        "# made by a script, in 2024\n% second\n" + CLEAN,
        ",,,\n" + "".join(f",{line}\n" for line in CLEAN.split()),
        '"id","x","y"\n"007","1,5","2"\n"NA","-3","4,25"\n"#9", "5", "6"\n',
        *(
            pack(CLEAN.encode())
            for pack in (partial(gzip.compress, mtime=0), bz2.compress, lzma.compress, zipped)
        ),
    ],
)
def test_untidy_files_give_the_clean_result(written, content):
    assert points(written(content)) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,x,y\na,1,2\nb,3\nc,5,6\n", "line 3: 'b,3' has 2 cells"),
        ("id,x,y\na,1,2\nb,3,4,5\nc,5,6\n", "line 3: 'b,3,4,5' has 4 cells"),
        ("a,1\nb,3,4\nc,5,6\n", "line 1: 'a,1' has 2 cells"),
        ("p1,,\np2,3,4\np3,5,6\n", "line 1"),
        ("id,x,y\na,1,2\n\nb,,4\n", "line 4: column 'x' is empty"),
        ("id,x,y\na,1,2\nb,nan,4\n", "line 3: column 'x' holds 'nan'"),
        ("id,x,y\na,1,2\nb,1_0,4\nc,1,1\n", "line 3: column 'x' holds '1_0'"),
        ("id,x,y\na,1,2\n,3,4\n", "line 3: column 'id' is empty"),
        ('id,x,y\na,1,2\nc,1,2\n"b,3,4\nc,5,6\n', "line 4: a quotation mark"),
        ('id,x\na,1\n"b,2\nc,3\n"d,4\ne,5\n', "line 3: a quotation mark"),
        ("".join(f"{row * 7 % 10},0.5\n" for row in range(10)), "numbers the rows.*id=.1"),
        ("id;x\na;1,234\nb;2,500\n", "line 2.*decimals or thousands.*decimal"),
        ("id;x\na;1,5\nb;2.5\n", "line 2.*decimal mark"),
        ("id,x\na,1700000000000000001\nb,2\n", r"line 2.*2\*\*53"),
        ("0,1\n0.5,1.5\n2.5,3\n", "line 1.*header=True or header=False"),
        ("1,2x\n3,4\n5,6\n", "line 1.*header=True or header=False"),
        ("x\n1,5\n2,5\n", "sep"),
        ("id,x,label\na,1,2\nb,3,4\n", "'label' is named like.*columns"),
        ("x,y,key\n1,2,3\n4,5,6\n", "'key' is named like.*columns"),
        ("x,kind\n1,cat\n2,dog\n", "'kind' holds text.*columns"),
        ("id,x\né,1\n".encode("cp1252"), "encoding"),
        (CLEAN.encode("utf-16-le"), "encoding"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cut short"),
        ("id,x\na,1\nb,2\nTotal,3\n", "looks like a total"),
        ("\n\n", "empty"),
    ],
)
def test_faults_are_named_with_their_place(written, content, message):
    with pytest.raises(ValueError, match=message):
        points(written(content))


@pytest.mark.parametrize(
    ("content", "options", "values"),
    [
        ("id;x\na;1,234\nb;2,500\n", {"decimal": ","}, [[1.234], [2.5]]),
        ("0,1\n0.5,1.5\n", {"header": True}, [[0.5, 1.5]]),
        ("0,1\n0.5,1.5\n", {"header": False}, [[0, 1], [0.5, 1.5]]),
        ("x\n1,5\n2,5\n", {"sep": "semicolon"}, [[1.5], [2.5]]),
        ("1,2\nx,y\n3,4\n", {"skip": 1}, [[3, 4]]),
        ("x:y\n3:4\n", {"sep": ":"}, [[3, 4]]),
        ("x,y\n3,4\n".encode("utf-16"), {"encoding": "utf-16"}, [[3, 4]]),
    ],
)
def test_options_settle_what_is_ambiguous(written, content, options, values):
    assert points(written(content), **options)[1] == values


def test_the_id_column_follows_the_rule(written):
    assert points(written("geonameid,x\n5,1\n6,2\n")) == (["5", "6"], [[1], [2]])
    assert points(written("width,x\n5,1\n6,2\n")) == (None, [[5, 1], [6, 2]])
    assert points(written("x,who\n5,1\n6,2\n"), "WHO") == (["1", "2"], [[5], [6]])
    assert points(written("id,a,b,c\n5,1,2,3\n"), None, "4,A:b") == (["5"], [[3, 1, 2]])
    assert points(written("0,1,2,3,4\n.5,1,1,1,1\n")) == (None, [[0.5, 1, 1, 1, 1]])
    globe = "name,Longitude,LAT,size\nx,1,2,3\n"
    assert points(written(globe), metric="great_circle") == (["x"], [[2, 1]])


@pytest.mark.parametrize("quote", ["", '"'])
def test_floats_are_exact_across_blocks(written, monkeypatch, quote):
    small_chunks(monkeypatch, 200)
    values = np.random.default_rng(0).standard_normal((300, 2)) * [1e-9, 1e9]
    ids = [f"p{row}" + "\nmore" * bool(quote) for row in range(300)]
    rows = zip(ids, values.tolist(), strict=True)
    content = "id,x,y\n" + "".join(f"{quote}{one}{quote},{x!r},{y!r}\n" for one, (x, y) in rows)
    assert points(written(content)) == (ids, values.tolist())
    with pytest.raises(ValueError, match=f"line {602 if quote else 302}: column 'y'"):
        points(written(content + "last,1,?\n"))


@pytest.mark.parametrize(
    ("content", "has_header"),
    [
        ("source target\nann bob\n", True),
        ("protein_a\tprotein_b\nYLR1\tYDL2\n", True),
        ("ann bob\nbob cy\n", False),
        ("source a\nb source\n", False),
        ("n1,n2\nn3,n4\n", False),
        ("0 1\n2 3\n", False),
        ("ann,bob\nann,1\n2,3\n4,5\n", False),
        ("# From\tTo\n0\t1\n", True),
    ],
)
def test_headers_are_told_from_rows(written, content, has_header):
    assert open_table(Source(written(content), Reading())).has_header == has_header


@pytest.mark.parametrize("content", ["ann,bob\ncy,dee\n", "TP53,ATM\n", "ann,bob\n" * 3])
def test_a_row_that_could_be_a_header_is_not_guessed_at(written, content):
    with pytest.raises(ValueError, match="header=False"):
        open_table(Source(written(content), Reading()))


@pytest.mark.parametrize("top", ["Export of May,\n", "Export,\n,\n", "Made,Monday\nBy,Ann\n,\n"])
@pytest.mark.parametrize("header", ["id,cluster_1", "gene1,gene2", "patient,country"])
def test_titles_end_at_a_header_also_above_two_columns_of_text(written, top, header):
    table = read_side_table(written(f"{top}{header}\nS1,S3\nS2,S4\n"), Reading())
    assert (table.names, table.columns) == (header.split(","), [["S1", "S2"], ["S3", "S4"]])


@pytest.mark.parametrize("gap", ["S2,\n", "S2,ES\n\n"])
@pytest.mark.parametrize("header", ["sample,country\n", "patient,country\n", ""])
def test_rows_above_a_gap_are_no_titles(written, header, gap):
    table = read_side_table(written(f"{header}S1,PT\n{gap}reference,FR\nS3,IT\n"), Reading())
    assert table.columns[0][-4:] == ["S1", "S2", "reference", "S3"]


@pytest.mark.parametrize("header", ["id,cluster_1", "gene1,gene2"])
def test_rows_above_a_repeated_header_are_no_titles(written, header):
    table = read_side_table(written(f"{header}\nS1,K1\n\n{header}\nS2,K2\n"), Reading())
    assert table.columns == [["S1", "S2"], ["K1", "K2"]]


def test_parquet_gives_its_index_as_ids_and_names_an_empty_cell(tmp_path):
    frame = pd.DataFrame({"x": np.float32([0.1, 0.2]), "y": [1, None]}, index=["a", "b"])
    frame.to_parquet(path := tmp_path / "points.parquet")
    assert points(path, None, "x") == (["a", "b"], [[x] for x in frame["x"].tolist()])
    with pytest.raises(ValueError, match="row 2: column 'y' is empty"):
        points(path)


def test_parquet_decimals_are_exact(tmp_path):
    texts = [f"0.{number:03}" for number in range(1000)]
    frame = pd.DataFrame({"id": map(Decimal, range(1000)), "x": map(Decimal, texts)})
    frame.to_parquet(path := tmp_path / "points.parquet")
    assert points(path) == (list(map(str, range(1000))), [[float(x)] for x in texts])


def test_parquet_gives_an_index_that_is_stored_as_a_range(tmp_path):
    frame = pd.DataFrame({"x": [0.5, 1.5]}, index=pd.RangeIndex(7, 11, 2, name="id"))
    frame.to_parquet(path := tmp_path / "points.parquet")
    assert points(path) == ([7, 9], [[0.5], [1.5]])
    assert keyed(str(path))["id"].tolist() == ["7", "9"]


def test_a_hidden_sheet_is_passed_over(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx", engine="xlsxwriter") as book:
        pd.DataFrame({"x": [1]}).to_excel(book, sheet_name="Old", index=False)
        pd.DataFrame({"x": [2]}).to_excel(book, sheet_name="New", index=False)
        book.sheets["New"].activate()
        book.sheets["Old"].hide()
    assert points(path) == (None, [[2]])
    assert points(path, sheet="Old") == (None, [[1]])


def test_a_sheet_is_chosen_by_name(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"x": [1.0, 2]}).to_excel(book, sheet_name="Notes", index=False)
        frame = pd.DataFrame({"id": [7, 8], "x": [0.1, 2]})
        frame.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    assert points(path, sheet="data") == (["7", "8"], [[0.1], [2]])
    with pytest.raises(ValueError, match="several sheets hold a table: Notes, Data.*sheet"):
        points(path)


@pytest.mark.parametrize("again", ['"id","group"\n', "id , group\n", "id,group"])
def test_a_repeated_header_is_skipped_however_it_is_spelt(written, again):
    table = read_side_table(written("id,group\nid,x\nb,group\n" + again), Reading())
    assert table.columns == [["id", "b"], ["x", "group"]]


def test_only_a_decimal_mark_settles_the_decimal_mark(written, monkeypatch):
    small_chunks(monkeypatch, 20)
    plain = "".join(f"p{row};1;2\n" for row in range(90))
    with pytest.raises(
        ValueError, match=r"line 93: column 'x' holds '1,5' for b, but the decimal mark"
    ):
        points(written(f"id;x;y\na;1.000;2\n{plain}b;1,5;2\n"))
    values = points(written(f"id;x;y\na;1e-3;2\n{plain}b;1,5;2\n"))[1]
    assert (values[0], values[-1]) == ([0.001, 2], [1.5, 2])


def test_whole_floats_in_parquet_keep_their_digits_beside_others(tmp_path):
    pd.DataFrame({"id": ["a", "b"], "x": [12345678901.0, 0.5]}).to_parquet(tmp_path / "a.parquet")
    assert keyed(str(tmp_path / "a.parquet"))["x"].tolist() == [
        "12345678901",
        "0.5",
    ]


@pytest.mark.parametrize("sep", [",", "\t", ";", " "])
def test_numbers_are_read_as_python_reads_them(written, sep):
    rng = np.random.default_rng(0)
    cells = [
        repr(x) for x in (rng.standard_normal(300) * 10.0 ** rng.integers(-300, 15, 300)).tolist()
    ]
    cells += [
        "+1",
        ".5",
        "5.",
        "1E3",
        "-0",
        "007",
        "0." + "3" * 40,
        str(2**53),
        "2.2250738585072011e-308",
    ]
    text = "id,x\n" + "".join(f"p{row},{cell}\n" for row, cell in enumerate(cells))
    text = text.replace(",", sep).replace(".", "," if sep == ";" else ".")
    assert points(written(text))[1] == [[float(cell)] for cell in cells]


@pytest.mark.parametrize("sep", [",", "\t", ";"])
def test_any_ids_that_csv_writes_come_back(written, monkeypatch, sep):
    small_chunks(monkeypatch, 300)
    rng = np.random.default_rng(1)
    letters = ["a", "é", ",", ";", "\t", '"', " ", "#", "\n"]
    ids = [f"k{''.join(rng.choice(letters, rng.integers(6)))}x{row}" for row in range(400)]
    text = pd.DataFrame({"id": ids, "x": np.arange(400) / 4}).to_csv(sep=sep, index=False)
    assert points(written(text), sep=sep) == (ids, [[row / 4] for row in range(400)])


def test_fuzzed_tables_give_a_result_or_a_clear_error(written):
    pieces = [
        "",
        "\n",
        ",",
        "\t",
        " ",
        '"',
        "# ",
        "-",
        "x",
        "9",
        "1e999",
        "nan",
        "\0",
        ";",
        "٣",
        "[",
        "{}",
    ]
    clean, n_refused = (
        "Title\n\nid,a,b,c\n" + "".join(f"r{k},{k % 3},{k % 5},1\n" for k in range(9)),
        0,
    )
    for seed in range(int(150 * float(os.environ.get("TANGLEWOOD_FUZZ_SCALE", "1")))):
        rng = random.Random(seed)
        text = clean.replace(",", rng.choice(",;\t "))
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(pieces) + text[at + rng.randint(0, 3) :]
        for read in (read_points, tw.io.read_profiles, tw.io.read_network):
            try:
                read(written(text))
            except ValueError as error:
                message, n_refused = str(error), n_refused + 1
                assert "input.txt" in message or "names" in message, f"seed {seed}: {message}"
    assert n_refused > 100
