import io
import shlex
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest

from tanglewood._cli import run

EXAMPLES = Path(__file__).parents[2] / "examples"


class Outcome(NamedTuple):
    out: str
    err: str

    @property
    def table(self):
        return pd.read_csv(io.StringIO(self.out), dtype=str, keep_default_na=False)

    @property
    def groups(self):
        """The clusters of the first cut, as ``a b|c``."""
        members = self.table.groupby(self.table.columns[1])["id"]
        return "|".join(sorted(" ".join(sorted(ids)) for _, ids in members))

    @property
    def counts(self):
        """The number of clusters in each column."""
        return self.table.filter(regex="^cluster").nunique().tolist()


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run a command line in this process, in a folder that holds a copy of the examples."""
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run_line(line, status=0, stdin=b""):
        stream = io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin)))
        monkeypatch.setattr(sys, "stdin", stream)
        found = run(shlex.split(line))
        outcome = Outcome(*capsys.readouterr())
        assert found == status, outcome.err
        return outcome

    return run_line


@pytest.fixture
def shared(data, tmp_path, has_symlinks):
    """Make the real files reachable as ``data/``."""
    if has_symlinks:
        (tmp_path / "data").symlink_to(data.resolve())
    else:
        shutil.copytree(data, tmp_path / "data")
