"""Exact search for the tangles and decompositions of a symmetric table of values.

A tangle is held as its *small* sets: all subsets of the complements of its members. No three
small sets may cover the universe.

References
----------
Bjorklund, Husfeldt, Kaski and Koivisto, *Fourier meets Moebius: fast subset convolution*.
Oum, *Computing rank-width exactly*: the search over subsets for a decomposition.
"""

from collections.abc import Iterator

import numpy as np

from tanglewood._runtime.arrays import Array, Bools, Float64s, Int32s
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.lanes import popcount
from tanglewood._runtime.limits import TooLargeError
from tanglewood._runtime.workers import spans
from tanglewood.tangles._subsets import (
    first_set,
    n_elements,
    pair_unions,
    single_sets,
    with_subsets,
)

MAX_CHOICES = 500  # a submodular or max-submodular function needs fewer than it has elements

_SETS_PER_CALL = 1 << 14

Splits = dict[int, tuple[int, int]]  # the two halves of each set, by their bits


def single_family(values: Array) -> Bools:
    """Give the family of the empty set and the sets of one element."""
    family = np.zeros(values.size, np.bool_)
    family[0] = family[single_sets(values)] = True
    return family


class TangleSearch:
    """One search, which gives up after `MAX_CHOICES` cuts that could point either way."""

    def __init__(self, values: Float64s) -> None:
        self._values = values
        self._choices = 0

    def avoiding(self, family: Bools, order: float) -> Iterator[Bools]:
        """Yield each tangle of this order that has no member in `family`."""
        is_low = self._values < order
        return self._completions(family & is_low, is_low)

    def maximal(self) -> Iterator[tuple[float, Bools]]:
        """Yield the order and the small sets of each tangle that no other one extends."""
        values, singles = self._values, single_family(self._values)
        growing = list(self._completions(singles & (values <= 0), values <= 0))
        while growing:
            small = growing.pop()
            # Its highest order is the value of the lowest cut that it has no side of.
            order = float(values[~(small | small[::-1])].min(initial=np.inf))
            is_low = values <= order
            larger = list(self._completions(small | (singles & is_low), is_low))
            growing += larger
            if not larger:
                yield order, small

    def _completions(self, known: Bools, is_low: Bools) -> Iterator[Bools]:
        """Yield each way to make one side of every low cut small, by backtracking from `known`."""
        waiting = [known]
        while waiting:
            small = _with_forced(waiting.pop(), is_low)
            if small is None:
                continue
            cut = first_set(is_low & ~(small | small[::-1]))
            if cut is None:
                yield small
                continue
            self._choices += 1
            if self._choices > MAX_CHOICES:
                raise TooLargeError(
                    f"the search for tangles passed its limit of {MAX_CHOICES} choices; only a "
                    "function that is neither submodular nor max-submodular has so many"
                )
            for side in (cut, small.size - 1 - cut):
                waiting.append(small.copy())
                waiting[-1][side] = True


def _with_forced(small: Bools, is_low: Bools) -> Bools | None:
    """A low set inside two small ones is small too. Give None on a contradiction."""
    small = with_subsets(small)
    while True:
        covered = pair_unions(small)
        if (covered & small[::-1]).any():
            return None
        forced = covered & is_low & ~small
        if not forced.any():
            return small
        small = with_subsets(small | forced)


def narrowest_splits(values: Float64s, allowed: Bools) -> Splits:
    """Split the universe in two, again and again, into allowed sets, at the least width.

    Maps each set that is split to its halves. Needs the single elements allowed.
    """
    if allowed[-1]:
        return {}
    widths, best = np.unique(values), {}
    first, stop = 0, widths.size  # no width before `first` will do, and `best` has that at `stop`
    while first < stop:
        middle = (first + stop) // 2
        if splits := _splits_within(values <= widths[middle], allowed):
            width = max(values[half] for halves in splits.values() for half in halves)
            best, stop = splits, int(np.searchsorted(widths, width))
        else:
            first = middle + 1
    return best


def _splits_within(is_low: Bools, allowed: Bools) -> Splits:
    """Find a decomposition whose sides are all low; empty if there is none.

    Each has a centre: an atom, or a node whose three sides hold at most half the elements each.
    So it is enough to decompose those small sets, and then the complement of one, in one split.
    """
    full, size = is_low.size - 1, n_elements(is_low)
    is_done, half = is_low & allowed, np.zeros(is_low.size, np.int32)
    if np.bitwise_or.reduce(np.flatnonzero(is_done)) != full:
        return {}
    for least, most in ((2, size // 2), (size // 2 + 1, 2 * size // 3)):
        if least > 2:  # this spares most of the searches that would fail
            is_low = is_done[::-1] & pair_unions(is_done)
        for part in spans(full, _SETS_PER_CALL):
            _split_sets(is_low, least, most, part.start, part.stop, is_done, half)
        if side := first_set(is_done & is_done[::-1]):
            splits = {full: (side, full ^ side)}
            waiting = [*splits[full]]
            for whole in waiting:  # grows while it is read
                if one := int(half[whole]):
                    splits[whole] = one, whole ^ one
                    waiting += splits[whole]
            return splits
    return {}


@kernel
def _split_sets(
    is_wanted: Bools, least: int, most: int, start: int, stop: int, is_done: Bools, half: Int32s
) -> None:
    """Try to split each wanted set of `least` to `most` elements in two that are done.

    A set is *done* if it is an atom or has such a `half`. Sets come in rising order of their bits,
    so each one's subsets have had their turn.
    """
    for whole in range(start, stop):
        if is_wanted[whole] and not is_done[whole] and least <= popcount(whole) <= most:
            one = rest = whole & (whole - 1)  # leaving out one element meets each split only once
            while one > 0 and not (is_done[one] and is_done[whole ^ one]):
                one = (one - 1) & rest
            is_done[whole], half[whole] = one > 0, one
