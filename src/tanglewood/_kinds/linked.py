"""What every kind with a choice of linkage shares, and merging along listed pairs."""

import math
import numbers
from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

import numpy as np

from tanglewood._ids.ids import Ids
from tanglewood._inputs.listed_pairs import strongest_of_repeats
from tanglewood._kinds.record import Kind, normalise
from tanglewood._runtime.arrays import Links, renumbered, select_links
from tanglewood._runtime.messages import InputError, counted, note, number
from tanglewood._runtime.workers import Workers

LinkageName = Literal["single", "complete", "average", "weighted", "ward"]
ListedLinkage = Literal["single", "complete", "average"]

_MEANINGS = {
    "complete": "Under complete linkage, two clusters merge at the value of their weakest pair.",
    "average": "Under average linkage, two clusters merge at the mean value of their pairs.",
    "weighted": "Under weighted linkage, a cluster's value is the mean of its two parts' values.",
    "ward": "Under Ward's linkage, a level is the root of twice the rise in the sum of squares.",
}


@dataclass(frozen=True, kw_only=True)
class Linked(Kind):
    """A kind of input whose pairs have values, by which a linkage merges clusters."""

    linkage: str = "single"
    absent: float | None = None  # under average linkage, the value of a pair that is not listed

    def __post_init__(self) -> None:
        if self.linkage not in get_args(LinkageName):
            cause = f"must be one of {', '.join(get_args(LinkageName))}; got {self.linkage!r}"
            raise InputError(cause, option="linkage")
        if self.absent is None:
            return
        if self.linkage != "average":
            raise InputError(f"has no meaning for {self.linkage} linkage", option="absent")
        is_number = isinstance(self.absent, numbers.Real) and not isinstance(self.absent, bool)
        if not (is_number and math.isfinite(self.absent)):
            raise InputError(f"must be a finite number, got {self.absent!r}", option="absent")
        if self.absent < 0 and not self.is_similarity:
            raise InputError("is a distance here, and so cannot be negative", option="absent")
        normalise(self, absent=float(self.absent))

    @property
    def links_are_pairs(self) -> bool:
        return self.linkage == "single"

    @property
    def title(self) -> str:
        return f"{self.linkage.capitalize()} linkage, exact"

    @property
    def level_meaning(self) -> str:
        meaning = _MEANINGS.get(self.linkage, "")
        if self.absent is None:
            return meaning
        return f"{meaning} A pair that is not listed counts as {number(self.absent)}."

    @property
    def absent_cost(self) -> float:
        """The cost of a pair that is not listed."""
        if self.absent is None:
            return np.inf
        return -self.absent if self.is_similarity else self.absent

    def check_for_listed_pairs(self) -> None:
        """Refuse a linkage that a list of only some pairs cannot have."""
        if self.linkage not in get_args(ListedLinkage):
            raise InputError(
                f"{self.linkage} linkage needs every pair, and here only some are listed",
                'give {linkage:"complete"} or {linkage:"average"}',
            )
        if self.linkage == "average" and self.absent is None:
            usual = "{absent:0}" if self.is_similarity else "{absent:1} for distances up to 1"
            raise InputError(
                "average linkage needs a value for the pairs that are not listed",
                f"give one no stronger than any that is listed, such as {usual}",
            )

    def for_values(self, are_float32: bool) -> Self:
        """Settle what follows from the type of the input's values.

        Single and complete linkage's levels are such values. The others work their levels out, and
        a computed level is never rounded. `absent` stands among the values, so it takes their type.
        """
        absent = self.absent
        if are_float32 and absent is not None and abs(absent) <= np.finfo(np.float32).max:
            absent = float(np.float32(absent))
        are_given = self.linkage in ("single", "complete")
        return replace(self, float32=are_float32 and are_given, absent=absent)

    def listed_merges(self, ids: Ids, pairs: Links, workers: Workers) -> Links:
        """Give the merges of complete or average linkage. Pairs may repeat, or be loops."""
        from tanglewood._engines.linkage.choosing import in_order
        from tanglewood._engines.linkage.clusters import Method
        from tanglewood._engines.linkage.listed import merge_listed

        if not (is_pair := (pairs.a != pairs.b) & (pairs.level < np.inf)).all():
            pairs = select_links(pairs, is_pair)
        # In the order of their ids, since float sums depend on their order.
        ranked = strongest_of_repeats(len(ids), renumbered(pairs, ids.ties), workers)
        if self.absent is not None:
            self._check_against_absent(ids, ranked)
        method = Method[self.linkage.upper()]
        merges, n_tied = merge_listed(len(ids), ranked, method, self.absent_cost, workers)
        note_ties(n_tied, merges)
        return ids.from_ranks(in_order(len(ids), merges, workers))

    def _check_against_absent(self, ids: Ids, ranked: Links) -> None:
        if ranked.level.max(initial=-np.inf) > self.absent_cost:
            row = int(ranked.level.argmax())
            a, b = (ids.item(ids.order[ends[row]]) for ends in (ranked.a, ranked.b))
            value = -ranked.level[row] if self.is_similarity else ranked.level[row]
            raise InputError(
                f"is {number(self.absent or 0)}, which is stronger than the {number(value)} that "
                f"is listed for {a} and {b}",
                "give a weaker value, or drop such pairs",
                "absent",
            )
        strongest = ranked.level.min(initial=0, where=ranked.level > -np.inf)
        if max(abs(self.absent_cost), -strongest) > np.finfo(np.float64).max / (1 + len(ids)) ** 2:
            raise ValueError("these values are too large to add up in float64; rescale them")


def note_ties(n_tied: int, merges: Links) -> None:
    """Say how many merges could have gone another way."""
    if n_tied:
        total = counted(merges.level.size, "merge")
        note(f"a tie decided {n_tied:,} of {total}; each went to the smallest ids")
