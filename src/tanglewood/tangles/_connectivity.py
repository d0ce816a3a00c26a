"""Any connectivity function, solved by exact search over its table of values."""

import bisect
import contextlib
import math
import numbers
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tanglewood._ids.id_types import Id, objects
from tanglewood._runtime.arrays import Array, Bools, Float64s, read_only
from tanglewood._runtime.limits import TooLargeError
from tanglewood._runtime.messages import number
from tanglewood.tangles._certificates import Decomposition, LazyList, Tangle, tree_of_splits
from tanglewood.tangles._search import TangleSearch, narrowest_splits, single_family
from tanglewood.tangles._sets import (
    Allowed,
    Elements,
    Subset,
    as_rule,
    flags_of_bits,
    listed_sets,
    shown,
)
from tanglewood.tangles._subsets import VIOLATIONS, empty_meet, first_set, single_sets, with_subsets

MAX_ELEMENTS = 20
PROPERTIES = ("normalized", *VIOLATIONS)

_SPELLINGS = {"normalised": "normalized", "maximum-submodular": "max-submodular"}


class Cut(NamedTuple):
    """The value of a cut, and one of its sides."""

    value: float
    side: Subset


class Connectivity:
    """A function that says how firmly each subset of a universe is tied to the rest.

    Calling it works at any size. Everything else evaluates all subsets once, and refuses more than
    20 elements, or 24 edges of a graph, with `TooLargeError`; `max_linkage` has no such limit.

    Parameters
    ----------
    universe : iterable of hashable
        The distinct elements.
    function : callable
        Takes a frozenset of elements, and returns a finite number.

    Attributes
    ----------
    elements : array
        The universe in the order given; sorted, where possible, if it was a set.

    References
    ----------
    Fluck, *Tangles and Hierarchical Clustering*, Definitions 2.5 and 3.10, and Theorem 4.19.

    Examples
    --------
    >>> kappa = Connectivity("abcdef", lambda X: min(len(X), 6 - len(X)))
    >>> kappa({"a", "b"}), kappa.violation("submodular")
    (2.0, None)
    >>> kappa.tangle_number(), kappa.branch_width()
    (2.0, 2.0)
    """

    elements: Array
    _limit = MAX_ELEMENTS

    def __init__(self, universe: Elements, function: Callable[[Subset], float]) -> None:
        listed: list[Id] = universe.tolist() if isinstance(universe, np.ndarray) else [*universe]
        if isinstance(universe, set | frozenset):
            with contextlib.suppress(TypeError):
                listed = sorted(listed)
        if len(set(listed)) < len(listed):
            raise ValueError(f"the universe holds {Counter(listed).most_common(1)[0][0]!r} twice")
        if not callable(function):
            raise ValueError(f"function must be callable, got {type(function).__name__}")
        self.elements, self._function = read_only(objects(listed)), function

    def __repr__(self) -> str:
        return f"<{type(self).__name__} on {len(self.elements):,} elements>"

    @cached_property
    def universe(self) -> Subset:
        """The set of all elements."""
        return frozenset(self.elements.tolist())

    def __call__(self, subset: Elements) -> float:
        """Give the value of the cut between a set of elements and the rest."""
        return self._evaluate(self._subset(subset))

    def violation(self, name: str) -> tuple[Subset, ...] | None:
        """Give None if a property holds, or else the sets that break it.

        ``"normalized"`` gives the empty set, ``"symmetric"`` a set and its complement, and
        ``"submodular"`` and ``"max-submodular"`` a pair. The checks for symmetry and submodularity
        forgive a relative error of 1e-12, which sums of floats leave behind.
        """
        name = _SPELLINGS.get(name, name)
        if name not in PROPERTIES:
            raise ValueError(f"the property must be one of {', '.join(PROPERTIES)}; got {name!r}")
        return self._violation(name)

    def tangle_violation(
        self, family: Iterable[Elements], order: float
    ) -> tuple[str, tuple[Subset, ...]] | None:
        """Give None if a family of sets is a tangle, or else the axiom and the sets that break it.

        T.0: each member's value is below `order`. T.1: of each such cut, one side is a member.
        T.2: any three members share an element. T.3: no member is a single element.
        """
        members = np.zeros(self._values.size, np.bool_)
        members[[self._bits(member) for member in family]] = True
        return self._broken_axiom(members, checked_order(order, may_be_zero=True))

    def tangles(self, order: float) -> Sequence[Tangle]:
        """Give all tangles of a positive order."""
        order = checked_order(order)
        found = TangleSearch(self._values).avoiding(single_family(self._values), order)
        return [_SearchedTangle(self, order, small) for small in found]

    def maximal_tangles(self) -> Sequence[Tangle]:
        """Give the tangles that no larger tangle contains, each at its highest order, falling."""
        found = [_SearchedTangle(self, *pair) for pair in TangleSearch(self._values).maximal()]
        return sorted(found, key=lambda tangle: -tangle.order)

    def tangle_number(self) -> float:
        """Give the highest order of any tangle, or 0 if there is none."""
        values = self._values
        orders = np.unique(values[(values > 0) & (values <= self.branch_width())])[::-1]

        def has_one(order: float) -> bool:
            return any(True for _ in TangleSearch(values).avoiding(single_family(values), order))

        # No order passes the branch width, and under either property that is the answer.
        if orders.size and has_one(orders[0]):
            return float(orders[0])
        at = bisect.bisect(orders, False, 1, key=has_one)  # every order below a tangle's has one
        return float(orders[at]) if at < orders.size else 0.0

    def branch_decomposition(self) -> Decomposition:
        """Give a decomposition into single elements, of the least width."""
        return self._narrowest(single_family(self._values))

    def branch_width(self) -> float:
        """Give the least width of any decomposition into single elements."""
        return self.branch_decomposition().width

    def best_decomposition(self, allowed: Allowed) -> Decomposition:
        """Give a decomposition of the least width into `allowed` atoms; see `decompose`."""
        return self._narrowest(self._allowed_family(allowed))

    def decompose(self, order: float, allowed: Allowed) -> Decomposition | Tangle:
        """Give a decomposition narrower than `order` into allowed atoms, or the tangle against it.

        Parameters
        ----------
        order : float
            A positive number.
        allowed : callable or list of sets
            A test that accepts each single element, and every subset of a set that it accepts, as
            a cap on size or diameter does. A list allows its sets' subsets and single elements.

        Raises
        ------
        ValueError
            If neither exists, which takes a function that is neither submodular nor
            max-submodular.
        """
        order, family = checked_order(order), self._allowed_family(allowed)
        decomposition = self._narrowest(family)
        if decomposition.width < order:
            return decomposition
        for small in TangleSearch(self._values).avoiding(family, order):
            return _SearchedTangle(self, order, small)
        raise self._no_duality(
            f"there is no decomposition narrower than {number(order)}, and no tangle against one"
        )

    def min_cut(self, a: Hashable, b: Hashable) -> Cut:
        """Give the lowest value of a cut between two elements, and a smallest side of `a`."""
        first, second = self._bits([a]), self._bits([b])
        if first == second:
            raise ValueError(f"a cut needs two different elements, got {a!r} twice")
        sets = np.arange(self._values.size)
        sides = sets[sets & (first | second) == first]
        best = sides[np.lexsort((np.bitwise_count(sides), self._values[sides]))[0]]
        return Cut(float(self._values[best]), self._set(best))

    def components(self) -> Sequence[Subset]:
        """Split the universe along every cut of value 0; the largest part comes first."""
        # An element's part is what all the sides of value 0 that hold it have in common.
        free = np.flatnonzero(self._values == 0)
        singles = single_sets(self._values)
        parts = dict.fromkeys(np.bitwise_and.reduce(free[free & one > 0]) for one in singles)
        return sorted(map(self._set, parts), key=len, reverse=True)

    def _evaluate(self, subset: Subset) -> float:
        value = self._function(subset)
        if not isinstance(value, numbers.Real | np.bool_) or not math.isfinite(value):
            raise ValueError(
                f"the function gave {value!r} for {shown(subset)}, not a finite number"
            )
        return float(value)

    def _subset(self, subset: Elements) -> Subset:
        subset = frozenset(iterable(subset))
        if strangers := subset - self.universe:
            raise ValueError(f"{next(iter(strangers))!r} is not in the universe")
        return subset

    def _bits(self, subset: Elements) -> int:
        return sum(1 << self._position[element] for element in self._subset(subset))

    def _set(self, bits: int) -> Subset:
        return frozenset(self.elements[flags_of_bits(int(bits), len(self.elements))].tolist())

    @cached_property
    def _position(self) -> dict[Hashable, int]:
        return {element: at for at, element in enumerate(self.elements.tolist())}

    def _searchable_size(self) -> int:
        if (size := len(self.elements)) > self._limit:
            raise TooLargeError(
                f"exact search visits all 2**{size} subsets, and its limit is {self._limit} "
                "elements; for a max-submodular function, use max_linkage(from_connectivity(...))"
            )
        return size

    def _all_sets(self) -> Iterator[Subset]:
        """Yield the subsets in the order of their bits. Each is one union of two halves."""
        size = self._searchable_size()
        low = list(map(self._set, range(1 << size // 2)))
        high = map(self._set, range(0, 1 << size, len(low)))
        return (upper | lower for upper in high for lower in low)

    @cached_property
    def _table(self) -> Float64s:
        return np.fromiter(map(self._evaluate, self._all_sets()), np.float64)

    @cached_property
    def _values(self) -> Float64s:
        """The table, once it is known to be that of a connectivity function."""
        table = self._table
        self._require("normalized", "symmetric")
        return np.maximum(table, table[::-1])

    def _violation(self, name: str) -> tuple[Subset, ...] | None:
        if name == "normalized":
            return (frozenset(),) if self(()) else None
        pair = VIOLATIONS[name](self._table)
        return None if pair is None else tuple(map(self._set, pair))

    def _require(self, *names: str) -> None:
        for name in names:
            if fault := self._fault(name):
                raise ValueError(f"the function is {fault}")

    def _fault(self, name: str) -> str:
        sets = self._violation(name)
        return f"not {name}, as {' and '.join(map(shown, sets))} can show" if sets else ""

    def _no_duality(self, problem: str) -> ValueError:
        if len(self.elements) > MAX_ELEMENTS:
            return ValueError(f"{problem}: the function is not submodular, and not max-submodular")
        faults = filter(None, map(self._fault, PROPERTIES))
        return ValueError(f"{problem}: the function is {'; '.join(faults)}")

    def _broken_axiom(self, members: Bools, order: float) -> tuple[str, tuple[Subset, ...]] | None:
        is_low = self._values < order
        is_single = np.bitwise_count(np.arange(members.size)) == 1
        breaches = {
            "T.0": np.flatnonzero(members & ~is_low)[:1].tolist(),
            "T.1": np.flatnonzero(is_low & ~(members | members[::-1]))[:1].tolist(),
            "T.2": empty_meet(members),
            "T.3": np.flatnonzero(members & is_single)[:1].tolist(),
        }
        for axiom, sets in breaches.items():
            if sets:
                return axiom, tuple(map(self._set, sets))
        return None

    def _allowed_family(self, allowed: Allowed) -> Bools:
        if not callable(allowed):
            family = single_family(self._values)
            family[list(map(self._bits, listed_sets(allowed, self._subset)))] = True
            return with_subsets(family)
        sets = self._all_sets()
        next(sets)  # the empty set is never an atom
        family = np.append(True, np.fromiter(map(bool, map(allowed, sets)), np.bool_))
        missing = with_subsets(family | single_family(family)) & ~family
        if (bits := first_set(missing)) is not None:
            raise not_closed(self._set(bits))
        return family

    def _narrowest(self, allowed: Bools) -> Decomposition:
        return tree_of_splits(self, narrowest_splits(self._values, allowed))

    def _width(self, decomposition: Decomposition) -> float:
        sides = (decomposition.side(*edge) for edge in decomposition.edges.tolist())
        return max((max(self(side), self(self.universe - side)) for side in sides), default=0.0)


class _SearchedTangle(Tangle):
    """A tangle as a flag for each subset, made from the `small` sets that the search holds."""

    def __init__(self, kappa: Connectivity, order: float, small: Bools) -> None:
        self._kappa, self.order = kappa, order
        self._members = small[::-1] & (kappa._values < order)

    @cached_property
    def core(self) -> Subset:
        return self._kappa._set(np.bitwise_and.reduce(np.flatnonzero(self._members)))

    def sides(self) -> Sequence[Subset]:
        members = np.flatnonzero(self._members)
        return LazyList(members.size, lambda at: self._kappa._set(members[at]))

    def check(self, *, order: float | None = None, allowed: Allowed | None = None) -> bool:
        if order not in (None, self.order) or self._kappa._broken_axiom(self._members, self.order):
            return False
        return allowed is None or not any(map(as_rule(allowed, self._kappa._subset), self.sides()))

    def __contains__(self, subset: Elements) -> bool:
        return bool(self._members[self._kappa._bits(subset)])

    def _has_sides_of(self, other: Tangle) -> bool:
        if isinstance(other, _SearchedTangle) and other._kappa is self._kappa:
            return np.array_equal(self._members, other._members)
        with contextlib.suppress(TooLargeError):  # then it has more sides than any search finds
            mine, theirs = self.sides(), other.sides()
            if len(mine) == len(theirs) and mine[-1] == theirs[-1]:
                return all(map(self.__contains__, theirs))
        return False


def iterable(subset: Elements) -> Elements:
    """Refuse a single element in the place of a set."""
    if not isinstance(subset, Iterable):
        raise ValueError(f"expected a set of elements, got {subset!r}")
    return subset


def checked_order(order: object, *, may_be_zero: bool = False) -> float:
    """Return an order as a float, or say why it is none."""
    is_number = isinstance(order, numbers.Real) and not isinstance(order, bool)
    value = float(order) if is_number else math.nan  # type: ignore[arg-type]
    if not (value > 0 or (may_be_zero and value == 0)):
        raise ValueError(
            f"order must be a positive number, got {order!r}; for the tangles of a hierarchy in "
            "its own units, use at_level"
        )
    return value


def not_closed(subset: Subset) -> ValueError:
    """Make the error for a rule that refuses a set which the duality theorem needs."""
    return ValueError(
        f"allowed refuses {shown(subset)}; it must accept each single element, and every subset "
        "of a set that it accepts"
    )
