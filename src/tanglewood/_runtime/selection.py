"""Quickselect by weight: the lowest value up to which some values weigh enough."""

from typing import NamedTuple

import numpy as np

from tanglewood._runtime.arrays import Float64s
from tanglewood._runtime.hashing import mixed
from tanglewood._runtime.kernels import inline


class Gathered(NamedTuple):
    """Values, and beside them their weights, if they have any."""

    costs: Float64s
    weights: Float64s


@inline
def select(
    room: Gathered, has_weights: Float64s | None, size: int, needed: float
) -> tuple[float, int]:
    """Give the lowest cost up to which the first `size` weigh `needed`, or inf if they never do.

    Also gives how many at the front, none above that cost, then weigh enough. All costs before
    `low` are below the answer, and `needed` is what the rest must still bring. Each weighs 1 if
    `has_weights` is None, which is known when the kernel is compiled.
    """
    low, high, random = 0, size, 1
    while low < high:
        random = mixed(random, 1) & 0x7FFFFFFFFFFFFFFF
        pivot = room.costs[low + ((random >> 32) * (high - low) >> 31)]  # 31 bits, as a fraction
        split, weight = _move_to_front(room, has_weights, low, high, pivot, False)
        if weight >= needed:
            high = split
            continue
        if split == low:  # the pivot is the lowest, so take all that equal it
            split, weight = _move_to_front(room, has_weights, low, high, pivot, True)
            if weight >= needed:
                return pivot, low + int(needed) if has_weights is None else split
        low, needed = split, needed - weight
    return np.inf, size


@inline
def _move_to_front(
    room: Gathered, has_weights: Float64s | None, low: int, high: int, pivot: float, or_equal: bool
) -> tuple[int, float]:
    """Partition a range about the pivot. Give where the front ends, and what it weighs.

    This is Lomuto's scheme: the front is before `split`, and the rest of what was seen follows it.
    """
    split, weight = low, 0.0
    for at in range(low, high):  # always swapped, and kept by counting: a branch is a coin toss
        cost = room.costs[at]
        is_front = cost <= pivot if or_equal else cost < pivot
        room.costs[at], room.costs[split] = room.costs[split], cost
        if has_weights is not None:
            own = room.weights[at]
            room.weights[at], room.weights[split] = room.weights[split], own
            weight += own * is_front
        split += is_front
    return split, np.float64(split - low) if has_weights is None else weight
