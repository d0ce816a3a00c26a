"""Checks on distances, similarities and thresholds."""

import math
import numbers
from collections.abc import Callable

import numpy as np

from tanglewood._runtime.arrays import Array
from tanglewood._runtime.limits import ROUNDING_NOISE
from tanglewood._runtime.messages import InputError


def checked_levels(values: Array, is_similarity: bool, place: Callable[[int], str]) -> Array:
    """Refuse NaN and negative distances, and round a tiny negative one up to 0.

    `place` names the pair at a flat index. The input is copied only if it has to change.
    """
    lowest = float(values.min(initial=0))
    if math.isnan(lowest):
        raise ValueError(
            f"{place(int(np.isnan(values).argmax()))} is NaN; give it a value, or "
            f"{'-inf' if is_similarity else 'inf'} for no link"
        )
    if is_similarity or lowest >= 0:
        return values
    if lowest < -ROUNDING_NOISE:
        raise InputError(
            f"{place(int(values.argmin()))} is {lowest:g}, and a distance cannot be negative",
            "if higher values mean closer, give {similarity}",
        )
    return np.maximum(values, 0)


def checked_threshold(at: object, is_similarity: bool, option: str = "") -> float:
    """Return a threshold as a float, or say why it is none."""
    subject = "" if option else "a threshold "
    if isinstance(at, bool) or not isinstance(at, numbers.Real) or math.isnan(at):
        raise InputError(f"{subject}must be a number, got {at!r}", option=option)
    if not is_similarity and float(at) < 0:
        cause = f"{subject}cannot be negative, since these levels are distances; got {at}"
        raise InputError(cause, option=option)
    return float(at)
