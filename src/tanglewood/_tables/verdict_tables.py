"""Tables of pairs, each with a reviewer's verdict."""

from collections.abc import Iterator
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


class Verdicts(NamedTuple):
    """Pairs of ids, as `from_pairs` takes them."""

    same: list[tuple[Id, Id]]
    different: list[tuple[Id, Id]]


def verdicts_in(*tables: InputTable) -> Verdicts:
    """Read two ends and a column ``verdict``. A pair whose verdict is empty has none yet."""
    found = Verdicts([], [])
    for a, b, words in chain.from_iterable(map(_judged_batches, tables)):
        for word, pairs in zip((SAME, DIFFERENT), found, strict=True):
            pairs += compress(zip(a, b, strict=True), words == word)
    return found


def _judged_batches(table: InputTable) -> Iterator[tuple[list[Id], list[Id], Array]]:
    if not (column := table.named("verdict")[:1]):
        raise table.error("it has no column named verdict", "add one that says same or different")
    ends = end_columns(table, None, column)
    for batch in table.batches([*ends, *column]):
        ids = [table.ids_in(batch, at) for at in ends]
        words = np.array(as_strings(batch.columns[column[0]]).to_pylist(), str)
        words = np.char.lower(np.char.strip(words))
        if not (is_known := np.isin(words, (SAME, DIFFERENT, ""))).all():
            fault = table.fault(batch, column[0], ids)
            raise fault(int(is_known.argmin()), "which is no verdict", "write same or different")
        a, b = two_ends(ids)
        yield as_list(a), as_list(b), words
