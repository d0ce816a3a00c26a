"""Tables are written so that their ids come back."""

import zipfile

import pandas as pd
import pytest

from tanglewood._ids.ids import checked_ids
from tanglewood._runtime.atomic import replacing
from tanglewood._tables.reading_options import Reading
from tanglewood._tables.side_files import read_side_table
from tanglewood.io._writing import write_table

HARD_IDS = ["007", "7", "NA", "1e3", "it's (x):1", str(2**63 - 1), "=1+1", 'a,"b"', "é\nx", "# c"]
HARD_IDS += ["<r><t>x</t></r>"]


def keyed(path):
    table = read_side_table(path, Reading())
    return table.for_items(checked_ids(table.ids))


def write(frame, path):
    with replacing(path) as draft:
        write_table(frame, path, draft)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "tsv.xz", "csv.zst", "parquet", "xlsx"])
def test_ids_come_back_unchanged(tmp_path, suffix):
    path = str(tmp_path / f"table.{suffix}")
    names = [*HARD_IDS[1:], None]
    write(pd.DataFrame({"id": HARD_IDS, "cluster": names}), path)
    assert keyed(path).to_dict("list") == {"id": HARD_IDS, "cluster": names}


def test_a_workbook_holds_no_formula_and_rounds_no_id(tmp_path):
    path = tmp_path / "table.xlsx"
    write(pd.DataFrame({"id": [2**63 - 1, 7], "=name": ["=1+1", "{=A1}"]}), str(path))
    with zipfile.ZipFile(path) as book:
        assert b"<f" not in book.read("xl/worksheets/sheet1.xml")
    assert keyed(str(path))["id"].tolist() == [str(2**63 - 1), "7"]


def test_text_that_is_not_unicode_is_not_written(tmp_path):
    frame = pd.DataFrame({"id": ["한", "\udc80a", "b"]}, dtype=object)
    with pytest.raises(ValueError, match=r"'\\udc80a' cannot be written"):
        write(frame, str(tmp_path / "a.csv"))
    assert not list(tmp_path.iterdir())
