import numpy as np
import pytest

from tanglewood import io


def alleles(path):
    rows = io.read_profiles(path)
    return list(rows.ids), rows.values.tolist()


@pytest.mark.parametrize("header", ["", "#ST\tabcZ\tadk\n", "id\t1\t2\n", "\tabcZ\tadk\n"])
def test_integer_alleles_are_their_own_codes(written, header):
    assert alleles(written(header + "007\t1\t0\n8\t30\t4096")) == (
        ["007", "8"],
        [[1, 0], [30, 4096]],
    )


def test_marks_on_a_call_do_not_change_its_allele(written):
    found = alleles(written("a\tLNF\tINF-2\t5\t\nb\t1\t*2\t7\t12\n"))
    assert found == (["a", "b"], [[0, 2, 5, 0], [1, 2, 7, 12]])


@pytest.mark.parametrize("sep", ["\t", ",", " ", " ; "])
def test_mixed_calls_get_the_codes_of_their_text(written, sep):
    meaning = {"07": "7", "0": "", "-": "", "LNF": "", "*3": "3"}
    calls = ["1", "3", "7", "123456789", "4294967295", "9" * 18, "9" * 19, *meaning]
    cells = np.random.default_rng(0).choice(calls, (30, 20))
    text = "".join(sep.join([f"s{row}", *cells[row]]) + "\n" for row in range(30))
    found = np.array(alleles(written(text))[1]).ravel()
    expected = np.array([meaning.get(cell, cell) for cell in cells.ravel()])
    assert ((found[:, None] == found) == (expected[:, None] == expected)).all()
    assert ((found == 0) == (expected == "")).all()


def test_words_do_not_pass_for_alleles_unnoticed(written):
    text = "id,x,y,z,food\na,1,2,3,ham\nb,1,2,3,egg\nc,1,2,3,ham\n"
    with pytest.raises(ValueError, match="'food' holds 'ham' for a"):
        alleles(written(text))
    with pytest.raises(ValueError, match="line 4: column 'y' holds '#REF!' for c"):
        alleles(written(text.replace("food", "#food").replace("c,1,2", "c,1,#REF!")))
    assert len(alleles(written("id,x,y\na,1,2\nb,1,2\nc,1,new7\n"))[0]) == 3
    assert alleles(written("id,x,y\na,red,big\nb,red,small\nc,blue,big\n"))[0] == ["a", "b", "c"]


def test_a_distance_matrix_is_not_taken_for_profiles(written):
    with pytest.raises(ValueError, match="use from_matrix"):
        alleles(written("\ta\tb\na\t0\t3\nb\t3\t0\n"))


def test_loci_may_be_numbered_without_leading_zeros(written):
    text = "id," + ",".join(f"c{at}" for at in range(500)) + "\na" + ",1" * 500
    assert alleles(written(text)) == (["a"], [[1] * 500])


def test_a_digit_of_another_script_is_no_new_allele(written):
    with pytest.raises(ValueError, match="neither an allele"):
        alleles(written("id,x,y\na,5,1\nb,\uff15,1\n"))


@pytest.mark.parametrize(
    "listed",
    [
        "S 1,poor\n",
        "S 1\tpoor\nS9\tlost\n",
        "S 1,,\nS 8,lost,May\n",
        "sample\nS 1\n",
        "why,id\nx,S 1\n",
    ],
)
def test_no_sample_to_exclude_is_lost_as_a_title_or_a_header(written, listed, recwarn):
    table = written("id,x,y\nS 1,1,1\nS2,1,2\nS9,2,2\n", "calls.csv")
    kept = io.read_profiles(table, exclude=written(listed, "exclude.csv")).ids.tolist()
    assert kept == ["S2"] + ["S9"] * ("S9" not in listed)


def test_marked_columns_are_not_loci(written):
    assert alleles(written("#ST\tx\t#year\ty\na\t1\t2020\t2\n"))[1] == [[1, 2]]


def test_a_short_profile_is_not_padded(written):
    with pytest.raises(ValueError, match="line 3"):
        alleles(written("id\tx\ty\tz\na\t1\t2\t3\nb\t1\t2\nc\t1\t2\t3\n"))


def test_fasta(written):
    found = alleles(written(">a first\r\n;a cat\r\nAC\r\ngt\r\n\r\n>b\r\nAC-T"))
    assert found == (["a", "b"], [[1, 2, 3, 4], [1, 2, 0, 4]])
    with pytest.raises(ValueError, match="'b' has 2 letters"):
        alleles(written(">a\nACGT\n>b\nAC\n"))
