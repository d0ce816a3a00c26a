"""Tables of pairs, each with a reviewer's verdict."""

from collections.abc import Iterator, Sequence
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from tanglewood._ids.id_types import Id, as_list
from tanglewood._runtime.arrays import Array
from tanglewood._tables.cells import as_strings
from tanglewood._tables.end_columns import end_columns
from tanglewood._tables.pair_tables import two_ends
from tanglewood._tables.table import InputTable

SAME, DIFFERENT = "same", "different"  # among a hierarchy's extras too, as (m, 2) positions
UNSURE = "unsure"

VERDICT_HEADINGS = ("verdict", "clerical_match_score")  # the second is Splink's
_WORDS = {
    SAME: SAME,
    DIFFERENT: DIFFERENT,
    UNSURE: UNSURE,
    "true": SAME,
    "false": DIFFERENT,
    "": "",
}
_SCORES = {1.0: SAME, 0.0: DIFFERENT, 0.5: UNSURE}


class _SureVerdicts(NamedTuple):
    same: list[tuple[Id, Id]]
    different: list[tuple[Id, Id]]


class Verdicts(_SureVerdicts):
    """The same and the different pairs, as `from_pairs` takes them. `unsure` has the rest."""

    unsure: Sequence[tuple[Id, Id]] = ()


def verdict_column(table: InputTable) -> list[int]:
    """Find the column of verdicts, if there is one."""
    return [at for heading in VERDICT_HEADINGS for at in table.named(heading)][:1]


def verdicts_in(*tables: InputTable) -> Verdicts:
    """Read two ends and a column of verdicts. A pair whose verdict is empty has none yet."""
    pairs: dict[str, list[tuple[Id, Id]]] = {SAME: [], DIFFERENT: [], UNSURE: []}
    for a, b, words in chain.from_iterable(map(_judged_batches, tables)):
        for word, found in pairs.items():
            found += compress(zip(a, b, strict=True), words == word)
    verdicts = Verdicts(pairs[SAME], pairs[DIFFERENT])
    verdicts.unsure = pairs[UNSURE]
    return verdicts


def _judged_batches(table: InputTable) -> Iterator[tuple[list[Id], list[Id], Array]]:
    if not (column := verdict_column(table)):
        raise table.error("it has no column named verdict", "add one that says same or different")
    ends = end_columns(table, None, column)
    for batch in table.batches([*ends, *column]):
        ids = [table.ids_in(batch, at) for at in ends]
        cells = np.array(as_strings(batch.columns[column[0]]).to_pylist(), str)
        distinct, which = np.unique(cells, return_inverse=True)
        meanings = list(map(_meaning, distinct.tolist()))
        if None in meanings:
            row = int((which == meanings.index(None)).argmax())
            advice = "write same, different or unsure; or 1, 0 or 0.5"
            raise table.fault(batch, column[0], ids)(row, "which is no verdict", advice)
        a, b = two_ends(ids)
        yield as_list(a), as_list(b), np.array(meanings, str)[which]


def _meaning(cell: str) -> str | None:
    text = cell.strip().lower()
    try:
        return _SCORES.get(float(text.replace(",", ".")))
    except ValueError:
        return _WORDS.get(text)
