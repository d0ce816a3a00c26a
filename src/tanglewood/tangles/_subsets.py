"""Tables with one entry for each subset of a small universe, indexed by the subset's bits.

A table read backwards is the table of the complements. A *family* is a table of flags.
"""

import numpy as np

from tanglewood._runtime.arrays import Array, Bools, Float64s, Int64s
from tanglewood._runtime.kernels import kernel

ROUNDING = 1e-12  # the relative error forgiven where sums of floats are compared

Pair = tuple[int, int]


def n_elements(table: Array) -> int:
    """Give the size of the universe."""
    return table.size.bit_length() - 1


def single_sets(table: Array) -> Int64s:
    """Give the bits of each set of one element."""
    return 1 << np.arange(n_elements(table))


def first_set(family: Bools) -> int | None:
    """Give the first set of a family, if it has any."""
    return int(family.argmax()) if family.any() else None


def with_subsets(family: Bools) -> Bools:
    """Add every subset of each set."""
    counts = family[::-1].astype(np.int64)
    _add_subsets(counts, 1)
    return counts[::-1] > 0


def pair_unions(family: Bools) -> Bools:
    """Give the unions of two sets of the family, which may be the same set twice.

    If X has c subsets in the family, c**2 pairs have their union inside X. Moebius inversion of
    those squares leaves the number of pairs whose union is X itself.
    """
    counts = family.astype(np.int64)
    _add_subsets(counts, 1)
    counts *= counts
    _add_subsets(counts, -1)
    return counts > 0


@kernel
def _add_subsets(counts: Int64s, sign: int) -> None:
    """The zeta transform: sum over each set's subsets. The sign -1 inverts it.

    After the pass for a bit, a set's entry covers the subsets that differ from it only in the bits
    so far.
    """
    bit = 1
    while bit < counts.size:
        for start in range(0, counts.size, 2 * bit):
            for without in range(start, start + bit):
                counts[without + bit] += sign * counts[without]
        bit *= 2


def empty_meet(family: Bools) -> tuple[int, int, int] | None:
    """Find three sets of the family, not necessarily distinct, with no common element."""
    sets, outside = np.arange(family.size), with_subsets(family[::-1])
    first = first_set(family & pair_unions(outside))
    if first is None:
        return None
    second = int((family & outside[sets & first]).argmax())
    return first, second, int((family & (sets & first & second == 0)).argmax())


def _asymmetry(values: Float64s) -> Pair | None:
    """Find a set and its complement whose values differ."""
    bits = first_set(~np.isclose(values, values[::-1], rtol=ROUNDING, atol=0))
    return None if bits is None else (bits, values.size - 1 - bits)


def _submodular_violation(values: Float64s) -> Pair | None:
    """Find a violation among the pairs ``Z + a`` and ``Z + b``, which decide the property."""
    sets, singles = np.arange(values.size), single_sets(values).tolist()
    for rank, a in enumerate(singles):
        for b in singles[:rank]:
            base = sets[sets & (a | b) == 0]
            meet, x, y, join = (values[base | more] for more in (0, a, b, a | b))
            noise = ROUNDING * (abs(meet) + abs(join))
            if (found := first_set(x + y < meet + join - noise)) is not None:
                return int(base[found]) | a, int(base[found]) | b
    return None


def _max_submodular_violation(values: Float64s) -> Pair | None:
    """Find two sets whose union or intersection has a higher value than both."""
    if pair := _higher_union(values):
        return pair
    full = values.size - 1
    pair = _higher_union(values[::-1])
    return None if pair is None else (full ^ pair[0], full ^ pair[1])


def _higher_union(values: Float64s) -> Pair | None:
    """Find two sets whose union has a higher value than both.

    There are two exactly if some set is the union of its subsets of lower value.
    """
    sets, singles = np.arange(values.size), single_sets(values).tolist()
    is_covered = sets > 0
    for element in singles:
        holds = sets & element > 0
        least = np.where(holds, values, np.inf)  # becomes that of all subsets with the element
        for bit in singles:
            halves = least.reshape(-1, 2, bit)
            np.minimum(halves[:, 1], halves[:, 0], out=halves[:, 1])
        is_covered &= ~holds | (least < values)
    if (target := first_set(is_covered)) is None:
        return None

    # Add those subsets one by one. At some step the union's value first reaches the target's.
    parts = sets[(sets | target == target) & (values < values[target])]
    unions = np.bitwise_or.accumulate(parts)
    step = (values[unions] >= values[target]).argmax()
    return int(unions[step - 1]), int(parts[step])


VIOLATIONS = {
    "symmetric": _asymmetry,
    "submodular": _submodular_violation,
    "max-submodular": _max_submodular_violation,
}
