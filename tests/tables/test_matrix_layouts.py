import os
import random
from pathlib import Path

import numpy as np
import pytest

import tanglewood as tw
from tanglewood._tables.pair_tables import PairTables

SCALE = float(os.environ.get("TANGLEWOOD_FUZZ_SCALE", "1"))
ABC = ([[0, 1, 2], [1, 0, 3], [2, 3, 0]], ["a", "b", "c"])

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def read(path):
    rows = tw.io.read_matrix(path)
    if isinstance(rows, PairTables):
        return "pairs"
    matrix = rows.whole(False)
    return matrix.values.tolist(), matrix.ids


@pytest.mark.parametrize(
    "content",
    [
        ",a,b,c\na,0,1,2\nb,1,0,3\nc,2,3,0\n",
        "snp-dists 0.8.2\ta\tb\tc\na\t0\t1\t2\nb\t1\t0\t3\nc\t2\t3\t0\n",
        "# a remark\nDistances, in km\n\n#query;a;b;c\na;0;1,0;2\nb;1;0;3\nc;2;3;0\n",
        '"a" "b" "c"\n"a" 0 1 2\n"b" 1 0 3\n"c" 2 3 0\n',
        "a,b,c\n0,1,2\n1,0,3\n2,3,0\n",
        ",a,b,c\na,-,1,2\nb,1,-,3\nc,2,3,-\n",
        ",a,b,c\na,0,NA,NA\nb,1,0,NA\nc,2,3,0\n",
        ",a,b,c\na,,1,2\nb,,,3\nc,,,\n",
        "  a b\nb 1\nc 2 3\n",
        "3\na\nb 1\nc 2 3\n",
        "3\na\n\xa0\nb 1\nc 2 3\n",
        "    3\na         0.0 1.0\n 2.0\nb         1.0 0.0\n 3.0\nc         2.0 3.0\n 0.0\n",
        "Distances in km\na 0 1 2\nb 1 0 3\nc 2 3 0\n",
        "3\na\t0 1 2\nb\t1 0 3\nc\t2 3 0\n",
    ],
)
def test_known_layouts(written, content):
    assert read(written(content)) == ABC


def test_a_classic_phylip_name_may_hold_a_space(written):
    assert read(written("2\nE. coli   0 1\nB. sub    1 0\n"))[1] == ["E. coli", "B. sub"]


@pytest.mark.parametrize(
    "content",
    ["a,b,1\n", "a,b,1\nb,c,2\n", "x,y,d\na,b,1\nb,c,2\n", "1 2 5\n1 3 4\n2 3 6\n", "a,a,0\n" * 9],
)
def test_three_columns_are_pairs(written, content):
    assert read(written(content)) == "pairs"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (",a,b,c\na,0,1,2\nc,1,0,3\nb,2,3,0\n", "line 3: row 2 is named 'c', but column 2 is 'b'"),
        (",a,b,c\na,0,1,2\nb,1,0\nc,2,3,0\n", "line 3: row 'b' has 2 values"),
        (
            ",a,b,c\na,0,1,2\nb,1,0,3\nc,2,,0\n",
            "line 4: the cell in row 'c', column 'b' is missing",
        ),
        (
            ",a,b,c\na,0,1,2\nb,1,0,x\nc,2,3,0\n",
            "line 3: the cell in row 'b', column 'c' holds 'x'",
        ),
        ("id,a,b,c\na,x,1,2\nb,1,0,3\nc,2,3,0\n", "line 2: .* column 'a' holds 'x'"),
        (",a,b,Total\na,0,1,1\nb,1,0,1\nTotal,1,1,2\n", "looks like a total"),
        (",a,b,c\na,0,1,2\nb,1,0,3\n", "3 columns, but only 2 rows"),
        ("4\na\nb 1\nc 2 3\n", "4 columns, but only 3 rows"),
        ("2\na\nb 1\nc 2 3\n", "line 4: .* more rows"),
        ("3\na 0\nb 1 0\n", "states 3 rows"),
        ("a,b,c\n0\n3,0\n", "line 1: it has more names than rows"),
        ("0,1,2,5\n1,0,3,6\n2,3,0,7\n", "only if the numbers in its first column are names"),
        ("a,,,\nc,4,2,\nd,5,1,6\n", "values on its diagonal differ"),
        ("900000000\na\nb 1\nc 2 3\n", "rows"),
    ],
)
def test_faults_are_named(written, content, message):
    with pytest.raises(ValueError, match=message):
        read(written(content))


@pytest.mark.parametrize(("is_similarity", "levels"), [(False, [1, 3]), (True, [4, 1.5])])
def test_a_list_of_every_pair_serves_any_linkage(written, is_similarity, levels):
    pairs = tw.io.read_matrix(written("c,b,4\na,a,0\na,b,1\nc,a,2\nb,a,1\n"))
    h = tw.from_matrix(pairs, similarity=is_similarity, linkage="average")
    assert (h.ids.tolist(), h.links.level.tolist()) == (["a", "b", "c"], levels)
    assert tw.verify(h, pairs).n_links == 2


def random_file(rng):
    """Write a random matrix in a random layout. Returns the text and what it means."""
    n, is_similarity = rng.choice([2, 3, 4, 5, 6, 7, 15, 60]), rng.random() < 0.25
    step = rng.choice([1, 0.25])
    values = np.triu([[rng.randint(1, 30) * step for _ in range(n)] for _ in range(n)], 1)
    values = values + values.T + np.eye(n) * 40 * is_similarity
    names = rng.choice([[f"s{k}" for k in range(n)], [str(k + 1) for k in range(n)]])
    top = rng.choice(["corner", "word", "no corner", "count", "none"])
    is_named = top in ("corner", "word", "count") or rng.random() < 0.6
    shape = rng.choice(["square", "lower", "upper"])
    has_diagonal = shape == "square" or not is_named or rng.random() < 0.5
    if (top == "none" and is_similarity) or n < 4:  # numbers as names would be truly ambiguous
        names = [f"s{k}" for k in range(n)]
    sep = rng.choice("\t " if top == "count" else ",;\t ")
    is_padded = sep != " " and top != "count" and rng.random() < 0.5
    lines = {
        "corner": [["", *names]],
        "word": [["dists", *names]],
        "no corner": [names],
        "count": [[str(n)]],
        "none": [],
    }[top]
    for i in range(n):
        kept = {"square": range(n), "lower": range(i + 1), "upper": range(i, n)}[shape]
        cells = [f"{values[i, j]:g}" * (j in kept and (has_diagonal or i != j)) for j in range(n)]
        lines.append([names[i]] * is_named + [cell for cell in cells if cell or is_padded])
    text = "".join(sep.join(line) + rng.choice(["\n", "\r\n", "\n\n"]) for line in lines)
    text = text.replace(".", ",") if sep == ";" else text
    if not has_diagonal:
        np.fill_diagonal(values, 0)
    return text, is_similarity, (values.tolist(), names if is_named or top != "none" else None)


def test_random_layouts_are_read_exactly(written):
    for seed in range(int(300 * SCALE)):
        text, _, expected = random_file(random.Random(seed))
        try:
            found = read(written(text))
        except ValueError as error:
            found = error
        assert found == expected, f"seed {seed}: {text[:300]!r}"


def test_a_sentence_above_a_bare_matrix_names_no_items(written):
    assert read(written("Distances in km\n0 1 2\n1 0 3\n2 3 0\n")) == (ABC[0], None)


def test_the_rows_that_r_prints_may_be_numbered(written):
    assert read(written("  1 2\n2 1\n3 2 3\n")) == (ABC[0], ["1", "2", "3"])


def test_a_matrix_that_has_lost_its_last_row_is_never_read_as_another(written):
    for seed in range(int(300 * SCALE)):
        text, _, (values, names) = random_file(random.Random(seed))
        lines = [line for line in text.splitlines() if line]
        if not 3 < len(values) < 20:
            continue
        try:
            found, found_names = read(path := written("\n".join(lines[:-1])))
            tw.from_matrix(tw.io.read_matrix(path), similarity=True)  # which checks the mirrors
        except ValueError:
            continue
        # A lower triangle with nothing above it is whole without its last item.
        assert found == [row[:-1] for row in values[:-1]], f"seed {seed}"
        assert found_names == (names and names[:-1]), f"seed {seed}"


def test_row_names_are_for_a_matrix_in_one_table_and_are_kept(command):
    Path("m").write_text("17\n23 1\n9 5 6\n")
    command("matrix m --row-names --save h.tw")
    command("verify h.tw m")
    assert "--row-names is for a matrix" in command("matrix - --row-names", 2, b"(a:1,b:1);").err


def test_fuzzed_layouts_give_a_result_or_a_clear_error(written):
    pieces = [
        "",
        "\n",
        ",",
        "\t",
        " ",
        '"',
        "#",
        "-",
        "x",
        "9",
        "1e999",
        "nan",
        "\0",
        ";",
        "٣",
        "²",
    ]
    n_refused = 0
    for seed in range(int(300 * SCALE)):
        rng = random.Random(seed)
        text, _, _ = random_file(rng)
        text = text[: rng.choice([3, 30, 300, 3000])]
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(pieces) + text[at + rng.randint(0, 3) :]
        try:
            read(written(text))
        except ValueError as error:
            message, n_refused = str(error), n_refused + 1
            assert "input.txt" in message or "limit" in message, f"seed {seed}: {message}"
    assert n_refused > 100 * SCALE
