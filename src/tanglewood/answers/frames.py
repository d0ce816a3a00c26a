"""Frames about the items: those that users give, and the id columns of those that they get."""

from typing import Any

import numpy as np
import pandas as pd

from tanglewood.runtime.arrays import Array, Counts, Items
from tanglewood.tree.cuts import NOISE


def as_frame(table: Any, name: str) -> pd.DataFrame:
    """Take a pandas, Polars or Arrow table."""
    if isinstance(table, pd.DataFrame):
        return table
    if not hasattr(table, "columns"):
        raise ValueError(f"{name} must be a data frame, got {type(table).__name__}")
    import narwhals

    columns = narwhals.from_native(table, eager_only=True).to_dict(as_series=False)
    return pd.DataFrame(columns, dtype=object)


def coded(labels: Any) -> tuple[Counts, Array]:
    """Number the distinct labels, with -1 for an empty cell, and list them."""
    codes, distinct = pd.factorize(as_series(labels))
    distinct = np.asarray(distinct)
    if distinct.dtype == object and (blank := np.flatnonzero(distinct == "")).size:
        codes = np.where(codes == blank[0], -1, codes - (codes > blank[0]))
        distinct = np.delete(distinct, blank)
    return codes.astype(np.int64), distinct


def as_series(values: Any) -> pd.Series:
    """Make a column of ids or names."""
    try:
        return pd.Series(values)
    except UnicodeEncodeError:  # Arrow cannot hold a lone surrogate, as in an undecodable file name
        return pd.Series(values, dtype=pd.StringDtype("python"))


def ids_at(ids: pd.Series, positions: Items) -> Any:
    """Take ids by position, leaving an empty cell for `NOISE`."""
    if not (positions == NOISE).any():
        return ids.array.take(positions)
    return (ids.astype("Int64") if ids.dtype == np.int64 else ids).array.take(
        positions, allow_fill=True
    )
