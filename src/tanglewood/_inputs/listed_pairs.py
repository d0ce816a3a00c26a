"""The scored pairs behind a hierarchy, given again to be measured or checked."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from tanglewood._engines.tree.cuts import run_starts
from tanglewood._ids.id_types import Id
from tanglewood._ids.ids import Ids
from tanglewood._ids.numbering import UNKNOWN
from tanglewood._inputs.pair_values import checked_values
from tanglewood._runtime.arrays import Links, select_links
from tanglewood._runtime.sorting import stable_order
from tanglewood._runtime.workers import Workers
from tanglewood._tables.column_names import folded
from tanglewood._tables.pair_tables import PairTables, pair_tables
from tanglewood._tables.rows import Data, is_frame, wrapped_frame

_FORMS = "a tuple (a, b, values), a frame of those three columns, or an iterable of such batches"

EndNames: TypeAlias = str | Sequence[str | int] | None  # the columns that hold the pairs' ends


class UnknownEndError(ValueError):
    """A pair names an item that the hierarchy lacks."""

    def __init__(self, message: str, pair: tuple[Id, Id] | None = None) -> None:
        super().__init__(message)
        self.pair = pair


def listed_pairs(
    ids: Ids, is_similarity: bool, data: Data, score: str | None, columns: EndNames
) -> Iterator[Links]:
    """Yield each batch as positions and costs, without loops and non-links."""
    n_before = 0
    names = [folded(str(name)) for name in data.columns] if is_frame(data) else []
    if len(names) == 3 and score not in names:
        data = [data]  # its columns are a, b and the values
    elif names or isinstance(data, PairTables):
        data = pair_tables(data, "the data", columns=columns)
        data = data.as_similarity(is_similarity, score)
    for a, b, values in map(_three_columns, [data] if _is_one_batch(data) else data):
        values = checked_values(a, b, values, is_similarity, n_before)
        level = values.astype(np.float64)
        if is_similarity:
            level = 0.0 - level
        links = Links(ids.find(a, "a"), ids.find(b, "b"), level)
        if (strangers := np.flatnonzero(np.minimum(links.a, links.b) == UNKNOWN)).size:
            row = strangers[0]
            first, second = (np.asarray(end, object)[row] for end in (a, b))
            raise UnknownEndError(
                f"pair {n_before + row + 1:,} ({first} and {second}) names "
                f"{first if links.a[row] == UNKNOWN else second}, which the hierarchy lacks",
                (first, second),
            )
        n_before += level.size
        yield select_links(links, (links.a != links.b) & (level < np.inf))


def _is_one_batch(data: Data) -> bool:
    if isinstance(data, str | bytes | dict | np.ndarray) or not isinstance(data, Iterable):
        raise ValueError(f"the data of pairs must be {_FORMS}, got {type(data).__name__}")
    if not isinstance(data, tuple | list) or len(data) != 3:
        return False
    # Three batches and three columns differ in their last part: values are numbers.
    last = data[2]
    if is_frame(last):
        return False
    return not (isinstance(last, tuple | list) and len(last) == 3 and hasattr(last[2], "__len__"))


def _three_columns(batch: Data) -> tuple[Any, ...]:
    if is_frame(batch):
        batch = [column.to_native() for column in wrapped_frame(batch, "the data").iter_columns()]
    if not isinstance(batch, tuple | list) or len(batch) != 3:
        raise ValueError(f"the data of pairs must be {_FORMS}")
    if not all(hasattr(column, "__len__") for column in batch):
        raise ValueError(f"the data of pairs must be {_FORMS}, each part a whole column")
    return tuple(batch)


def strongest_of_repeats(n_items: int, links: Links, workers: Workers | None = None) -> Links:
    """Keep each pair once, at its strongest; with ``a < b``, in order of `a` and then of `b`."""
    low, high = np.minimum(links.a, links.b), np.maximum(links.a, links.b)
    keys = low.astype(np.int64) * n_items + high
    order = stable_order(keys, workers)
    starts = run_starts(keys[order])
    rows = order[starts]
    return Links(low[rows], high[rows], np.minimum.reduceat(links.level[order], starts))
