"""Sets of a user's elements: as messages show them, and as a family of allowed atoms."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import islice

import numpy as np

from tanglewood._ids.id_types import Id
from tanglewood._runtime.arrays import Bools

Elements = Iterable[Hashable]  # as a user gives them: a set, a list or an array
Subset = frozenset[Id]
Rule = Callable[[Subset], object]
Allowed = Rule | Iterable[Elements]  # a test of a set, or the largest sets that pass


def first_few(texts: Iterable[str], size: int, most: int) -> str:
    """List at most so many of `size` texts, and count the rest."""
    listed = ", ".join(islice(texts, most))
    return listed if size <= most else f"{listed}, ... {size - most:,} more"


def shown(subset: Subset, most: int = 24) -> str:
    """Write a set for a message."""
    return "{" + first_few(sorted(map(repr, subset)), len(subset), most) + "}"


def listed_sets(allowed: object, read: Callable[[Elements], Subset]) -> list[Subset]:
    """Check the sets that stand in place of a rule, with the function that `read`s one."""
    if not isinstance(allowed, Iterable) or isinstance(allowed, str):
        raise ValueError(f"allowed must be a function of a set, or a list of sets; got {allowed!r}")
    return list(map(read, allowed))


def as_rule(allowed: Allowed, read: Callable[[Elements], Subset]) -> Rule:
    """Turn a list of sets into the test for their subsets and the single elements."""
    if callable(allowed):
        return allowed
    holding = defaultdict(list)
    for subset in listed_sets(allowed, read):
        for element in subset:
            holding[element].append(subset)
    return lambda atom: len(atom) < 2 or any(map(atom.issubset, holding[next(iter(atom))]))


def flags_of_bits(bits: int, size: int) -> Bools:
    """Turn a set's bits into one flag for each element."""
    packed = np.frombuffer(bits.to_bytes(size // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=size, bitorder="little").view(np.bool_)
