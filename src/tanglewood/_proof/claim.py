"""What a hierarchy claims, held against the pairs that the data gives."""

from functools import cached_property

import numpy as np

from tanglewood._ids.id_types import Id
from tanglewood._ids.ids import Ids
from tanglewood._ids.numbering import UNKNOWN
from tanglewood._kinds.record import Record
from tanglewood._proof.unions import NO_CYCLE, joining_links, unions_of
from tanglewood._runtime.arrays import Bools, Float64s, Int32s, Links, renumbered, select_links
from tanglewood._runtime.messages import counted, number, warn
from tanglewood._runtime.weights import summable
from tanglewood._runtime.workers import Workers
from tanglewood.hierarchy import Hierarchy

_HOUR = 3600


class VerificationError(Exception):
    """A hierarchy is not that of the data. `pair` holds the two offending ids, if two are."""

    def __init__(self, message: str, pair: tuple[Id, Id] | None = None) -> None:
        super().__init__(message)
        self.pair = pair


class Claim:
    """Show it every pair that could matter with `check_pairs`, then call `check_links`.

    That is the cycle property: a forest is minimal exactly if its links are in the data, and no
    pair is stronger than the weakest link on the path between its ends. Lower is stronger here.
    """

    def __init__(self, h: Hierarchy, workers: Workers) -> None:
        self.record, self.workers, self.n_items = h._record, workers, len(h)
        self.options = h.origin
        self.links = links = h.links._replace(level=h._record.flip(h.links.level))
        self.rounding = 0.0  # the relative difference to forgive
        # Items of different trees have one more level: a pair at the bound itself is stronger.
        self._levels = np.append(links.level, np.nextafter(self.record.bound, np.inf))
        self._seen = np.full(links.level.size, np.inf)  # each link's value in the data

        if not all(((ends >= 0) & (ends < len(h))).all() for ends in (links.a, links.b)):
            raise VerificationError("a link names an item that is not there")
        in_order = links.level >= np.append(self.record.item_level, links.level[:-1])
        if (wrong := np.flatnonzero(~(in_order & (links.level < np.inf)))).size:
            raise self._bad_link(wrong[0], "that is out of order among the links")
        self.unions, closes_cycle = unions_of(self.n_items, links)
        if closes_cycle != NO_CYCLE:
            raise self._bad_link(closes_cycle, "earlier links already join them")

    def check_compared(self, is_compared: Bools) -> None:
        """Fail unless the hierarchy sets aside just the items that the data cannot compare."""
        if (wrong := np.flatnonzero(is_compared == self.record.not_compared)).size:
            name = self.record.ids.item(int(wrong[0]))
            raise VerificationError(
                f"the data can compare {name}, but the hierarchy sets it aside"
                if is_compared[wrong[0]]
                else f"the data cannot compare {name}, but the hierarchy does not set it aside"
            )
        if (wrong := np.flatnonzero(~(is_compared[self.links.a] & is_compared[self.links.b]))).size:
            raise self._bad_link(wrong[0], "one of them was not compared")

    def of_items(self, is_kept: Bools) -> "Claim":
        """Give what is claimed of some items, which hold all the links."""
        record, place = self.record, (np.cumsum(is_kept) - 1).astype(np.int32)
        extras = {
            name: one[is_kept] for name, one in record.extras.items() if len(one) == len(place)
        }
        ids, forest = Ids(record.ids.values[is_kept]), renumbered(record.forest, place)
        return Claim(Hierarchy(Record(ids, forest, record.kind, extras)), self.workers)

    @cached_property
    def weights(self) -> Float64s:
        """What each item counts for toward `min_samples`."""
        weights, enough = self.record.weights, self.options.get("min_samples", 1)
        return np.ones(self.n_items) if weights is None else summable(weights, enough)

    @property
    def weight_step(self) -> float:
        """A power of two of which each of the `weights` is a whole multiple."""
        # `summable` rounds to 2**-52 of the highest sum, which its rounding may then have doubled.
        return 2.0 ** (int(np.frexp(self.weights.max(initial=0) * self.n_items)[1]) - 54)

    def trivial_cores(self) -> Float64s | None:
        """Give the core levels if every item is a core by itself, or if all together are none."""
        min_samples = self.options.get("min_samples", 1)
        if self.weights.min(initial=np.inf) >= min_samples:
            return np.full(self.n_items, -np.inf)
        return np.full(self.n_items, np.inf) if self.weights.sum() < min_samples else None

    def merge_levels(self, a: Int32s, b: Int32s) -> Float64s:
        """Give the level at which the hierarchy joins each pair of different items."""
        return self._levels[joining_links(self.unions, a, b)]

    def check_pairs(self, pairs: Links) -> None:
        """Fail if a pair of different items is stronger than its merge level."""
        link = joining_links(self.unions, pairs.a, pairs.b)
        claimed, is_joined = self._levels[link], link < self.links.level.size
        if (wrong := np.flatnonzero(pairs.level < claimed * (1 - self.rounding))).size:
            row = wrong[0]
            a, b = self._ids(pairs.a[row], pairs.b[row])
            joins = f"joins them only at {self._text(claimed[row])}"
            raise VerificationError(
                f"the data links {a} and {b} at {self._text(pairs.level[row])}, but the hierarchy "
                f"{joins if is_joined[row] else 'never joins them'}",
                (a, b),
            )
        self._note_links(select_links(pairs, is_joined), link[is_joined])

    def _note_links(self, pairs: Links, joining_link: Int32s) -> None:
        """Keep the value of each pair that is itself the link that joins its ends."""
        a, b = self.links.a[joining_link], self.links.b[joining_link]
        is_link = ((pairs.a == a) & (pairs.b == b)) | ((pairs.a == b) & (pairs.b == a))
        np.minimum.at(self._seen, joining_link[is_link], pairs.level[is_link])

    def accept_links(self) -> None:
        """Count all links as seen, since they have been checked in another way."""
        self._seen[:] = self.links.level

    def check_links(self) -> None:
        """Fail if some link has not been seen in the data at its own level."""
        if (wrong := np.flatnonzero(~(self._seen <= self.links.level * (1 + self.rounding)))).size:
            seen = self._seen[wrong[0]]
            gives = f"gives {self._text(seen)}" if seen < np.inf else "has no such link"
            raise self._bad_link(wrong[0], f"the data {gives}")

    def positions(self, ids: Ids) -> Int32s:
        """Find the data's own items in the hierarchy, which must have them all."""
        mine = self.record.ids
        if ids.is_opaque and not mine.is_opaque:
            raise VerificationError("the data's items are not of the hierarchy's kind of ids")
        positions = mine.find(ids.values)
        if (strangers := np.flatnonzero(positions == UNKNOWN)).size:
            stranger = ids.item(int(strangers[0]))
            raise VerificationError(
                f"the data has the item {stranger!r}, which the hierarchy lacks"
            )
        return positions

    def _bad_link(self, link: int, fault: str) -> VerificationError:
        a, b = self._ids(self.links.a[link], self.links.b[link])
        level = self._text(self.links.level[link])
        return VerificationError(f"the hierarchy links {a} and {b} at {level}, but {fault}", (a, b))

    def _ids(self, a: int, b: int) -> tuple[Id, Id]:
        return self.record.ids.item(int(a)), self.record.ids.item(int(b))

    def _text(self, level: float) -> str:
        return number(self.record.flip(level))


def warn_if_long(job: str, seconds: float) -> None:
    """Say so, before a job starts, if its estimate is over an hour."""
    if seconds > _HOUR:
        warn(f"verify will take roughly {counted(round(seconds / _HOUR), 'hour')} to {job}")
