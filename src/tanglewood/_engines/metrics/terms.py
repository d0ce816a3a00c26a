"""Costs that are adjusted by a number that each item has: its *term*.

Mutual reachability raises a pair's cost to its ends' core costs. Other callers add their terms to a
cost, or divide by them. A search needs to know only that the adjusted cost never falls as the cost
rises, so that a lower bound on one gives a lower bound on the other.
"""

import enum
from typing import NamedTuple

from tanglewood._runtime.arrays import Float64s
from tanglewood._runtime.kernels import inline
from tanglewood._runtime.lanes import Lanes, maximum


class Rule(enum.IntEnum):
    """How a cost c meets the terms x and y of its two ends."""

    RAISE = 0  # max(c, x, y)
    ADD = 1  # c + (x + y)
    DIVIDE = 2  # c / (x + y), with positive terms


RAISE, ADD, DIVIDE = map(int, Rule)  # as kernels compare them


class Terms(NamedTuple):
    """A rule, and each item's term."""

    rule: Rule
    of_item: Float64s


@inline
def adjusted(rule: int, cost: Lanes, x: Lanes, y: float) -> Lanes:
    """Give a pair's cost as it counts."""
    if rule == RAISE:
        return maximum(cost, maximum(x, y))
    if rule == ADD:
        return cost + (x + y)
    return cost / (x + y)


@inline
def highest_unadjusted(rule: int, threshold: Lanes, x: Lanes, y: float) -> Lanes:
    """Give a cost that a pair cannot exceed, if its adjusted cost is to be within a threshold.

    Under `ADD` and `DIVIDE` that holds only up to rounding, which their caller must allow for.
    """
    if rule == RAISE:
        return threshold
    if rule == ADD:
        return threshold - x - y
    return threshold * (x + y)
