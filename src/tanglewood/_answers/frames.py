"""The frames that users get, and columns of labels."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from tanglewood._ids.id_types import IdList, objects, texts_of
from tanglewood._runtime.arrays import Array, Int64s, Picked
from tanglewood._runtime.sorting import stable_order

ResultColumn: TypeAlias = "Array | Picked | pd.api.extensions.ExtensionArray"
Columns: TypeAlias = dict[str, ResultColumn]


def coded(labels: IdList) -> tuple[Int64s, Array]:
    """Number the distinct labels, with -1 for an empty cell, and list them."""
    codes, distinct = pd.factorize(as_series(labels))
    distinct = np.asarray(distinct)
    if distinct.dtype == object and (blank := np.flatnonzero(distinct == "")).size:
        codes = np.where(codes == blank[0], -1, codes - (codes > blank[0]))
        distinct = np.delete(distinct, blank)
    return codes.astype(np.int64), distinct


def as_series(values: IdList) -> pd.Series:
    """Make a column of ids or names."""
    try:
        return pd.Series(values)
    except UnicodeEncodeError:  # Arrow cannot hold a lone surrogate, as in an undecodable file name
        return pd.Series(values, dtype=pd.StringDtype("python"))


def frame_of(columns: Mapping[str, ResultColumn]) -> pd.DataFrame:
    """Make a frame of new arrays, some of them `Picked`."""
    picked = {name: one for name, one in columns.items() if isinstance(one, Picked)}
    sources = {id(one.values): one.values for one in picked.values()}  # text is packed only once
    series = {key: as_series(values) for key, values in sources.items()}
    taken = {name: _taken(series[id(one.values)], one.at) for name, one in picked.items()}
    return pd.DataFrame({**columns, **taken}, copy=False)


def _taken(values: pd.Series, at: Array) -> ResultColumn:
    if at.min(initial=0) >= 0:
        return values.to_numpy()[at] if values.dtype == np.int64 else values.array.take(at)
    with_gaps = values.astype("Int64") if values.dtype == np.int64 else values
    return with_gaps.array.take(at, allow_fill=True)


def stacked(
    parts: Iterable[tuple[float | None, Columns]], names: Sequence[str] = ("cluster",)
) -> pd.DataFrame:
    """Put each cut's rows below those of the one before, under ``at`` if it has a threshold.

    Where one cut's `names` are only text, those whole columns are.
    """
    frames = [frame_of(part if at is None else {"at": at} | part) for at, part in parts]
    filled = [frame for frame in frames if len(frame)] or frames[:1]
    examples = (frame[name].dropna()[:1].tolist() for frame in filled for name in names)
    if len({type(one) for example in examples for one in example}) > 1:
        filled = [
            frame.assign(**{name: _as_text(frame[name]) for name in names}) for frame in filled
        ]
    return pd.concat(filled, ignore_index=True)


def _as_text(names: pd.Series) -> ResultColumn:
    codes, distinct = coded(names)
    return _taken(as_series(objects(texts_of(distinct.tolist()))), codes)


def listed(texts: Array, owners: Array, wanted: Array) -> Array:
    """Join the texts of each wanted owner into one cell, keeping their order."""
    order = stable_order(owners)
    bounds = (np.searchsorted(owners[order], wanted, side).tolist() for side in ("left", "right"))
    parts = map(texts[order].tolist().__getitem__, map(slice, *bounds))
    return objects(list(map("; ".join, parts)))
