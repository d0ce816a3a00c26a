"""A user's tables about the items, such as known entities or earlier names."""

from typing import Any

import numpy as np
import pandas as pd

from tanglewood.runtime.arrays import Array, Counts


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
    codes, distinct = pd.factorize(pd.Series(labels))
    distinct = np.asarray(distinct)
    if distinct.dtype == object and (blank := np.flatnonzero(distinct == "")).size:
        codes = np.where(codes == blank[0], -1, codes - (codes > blank[0]))
        distinct = np.delete(distinct, blank)
    return codes.astype(np.int64), distinct
