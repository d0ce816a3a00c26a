"""Allele profiles and alignments: two samples differ at the loci that both have, and are unlike."""

import numbers
from dataclasses import dataclass

import numpy as np

from tanglewood._engines.metrics.bit_planes import BitPlanes, Counting
from tanglewood._engines.metrics.label_codes import dense_codes, n_present
from tanglewood._engines.metrics.label_rows import LabelRows
from tanglewood._engines.metrics.metric import Metric
from tanglewood._ids.id_types import IdList
from tanglewood._ids.ids import checked_ids
from tanglewood._inputs.profile_rows import profile_rows, profiles_like
from tanglewood._inputs.row_hashes import ROW_HASH, profile_hashes
from tanglewood._kinds.matching import notes_on_labels
from tanglewood._kinds.measured import Measured, Prepared, Query
from tanglewood._kinds.record import Record, check_extra, normalise
from tanglewood._runtime.arrays import Array, Bools, Int32s, for_kernels
from tanglewood._runtime.messages import InputError, number
from tanglewood._runtime.workers import Workers
from tanglewood._tables.rows import Data

# Longer rows seldom have every call, as the pigeonhole index needs, and are smaller as planes.
_MOST_INDEXED_LOCI = 256


@dataclass(frozen=True, kw_only=True)
class Profiles(Measured):
    """The options of `from_profiles`."""

    name = "profiles"
    stated = ("min_called", "scaled")

    min_called: float = 0.9
    scaled: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.min_called, numbers.Real) or not 0 <= self.min_called <= 1:
            cause = f"must be a share from 0 to 1, such as 0.95; got {self.min_called!r}"
            raise InputError(cause, option="min_called")
        normalise(self, min_called=float(self.min_called), scaled=bool(self.scaled))

    @property
    def level_name(self) -> str:
        return "scaled differences" if self.scaled else "differences"

    def check_extras(self, n_items: int, extras: dict[str, Array]) -> None:
        super().check_extras(n_items, extras)
        check_extra(extras, "called", np.float64, (n_items,))

    def item_columns(self, record: Record) -> dict[str, Array]:
        return {"called": record.extras["called"]}

    def own_value(self, value: float) -> str:
        if self.scaled:
            return f"Their own scaled count of differences is {number(value)}."
        return f"They differ at {int(value):,} {'locus' if value == 1 else 'loci'}."

    def pair_columns(self, metric: Metric, a: Int32s, b: Int32s) -> dict[str, Array]:
        assert isinstance(metric, BitPlanes | LabelRows)
        return {"shared_loci": metric.n_shared(a, b)}

    def not_compared(self, record: Record) -> Bools:
        return record.extras["called"] < self.min_called

    @property
    def why_not_compared(self) -> str:
        return f"under {self.min_called:g} of the loci called"

    def prepare(self, data: Data, ids: IdList, workers: Workers, query: Data = None) -> Prepared:
        """Check the profiles, and set the poor ones aside."""
        rows = profile_rows(data)
        found = checked_ids(rows.ids if ids is None else ids, len(rows))
        new = None if query is None else profiles_like(rows, query)
        values = rows.values if new is None else np.concatenate([rows.values, new.values])
        codes = dense_codes(for_kernels(values), workers, zero_is_missing=True)
        is_locus = codes[: len(rows)].max(axis=0, initial=0) > 0  # one that none has, none lacks
        n_called = n_present(codes)
        n_called[len(rows) :] = n_present(for_kernels(codes[len(rows) :, is_locus]))
        is_kept = (shares := n_called / max(int(is_locus.sum()), 1)) >= self.min_called
        called, kept = shares[: len(rows)], np.flatnonzero(is_kept[: len(rows)]).astype(np.int32)
        if 2 * kept.size < called.size:
            raise InputError(
                f"{called.size - kept.size:,} of {called.size:,} samples have less than "
                f"{self.min_called:g} of their loci called (the median is {np.median(called):.3g})",
                "lower {min_called}, or drop the loci that are rarely called",
            )
        if self.scaled or codes.shape[1] > _MOST_INDEXED_LOCI:
            counting = Counting.SCALED if self.scaled else Counting.DIFFERING
            planes = BitPlanes(codes, counting, workers, keeps_all=new is not None)
            metric: Metric = planes if is_kept.all() else planes.with_planes(planes.planes[is_kept])
        else:
            codes = codes if is_kept.all() else codes[is_kept]
            is_complete = n_present(codes) == codes.shape[1]
            metric = LabelRows(
                codes, workers, is_complete=None if is_complete.all() else is_complete
            )
        extras = {"called": called, ROW_HASH: profile_hashes(rows, workers)}
        extras |= notes_on_labels(found, ids, rows.ids)
        if new is None:
            return Prepared(self, found, metric, kept, extras)
        asked = np.flatnonzero(is_kept[len(rows) :]).astype(np.int32)
        query = Query(checked_ids(new.ids, len(new)), asked)
        return Prepared(self, found, metric, kept, extras, query=query)
