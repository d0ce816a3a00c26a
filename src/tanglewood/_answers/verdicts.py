"""The links of a hierarchy that are reviewers' verdicts, and no scored pairs."""

import numpy as np

from tanglewood._kinds.record import Record
from tanglewood._runtime.arrays import Bools, Links
from tanglewood._tables.verdict_tables import SAME


def same_verdicts(record: Record, links: Links) -> Bools:
    """Mark the links that are verdicts of same."""
    a, b = record.extras.get(SAME, np.empty((0, 2), np.int32)).T
    own, judged = (
        np.minimum(x, y) * np.int64(record.n_items) + np.maximum(x, y)
        for x, y in (links[:2], (a, b))
    )
    return np.isin(own, judged)
