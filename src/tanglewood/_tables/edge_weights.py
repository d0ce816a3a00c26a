"""Which attribute of a network's edges is their weight. Every source of a graph asks here.

A source offers the names of its edges' attributes. The columns of a table are attributes, and so
are the values of a sparse array and the third number on a line of Pajek, under the name ``weight``.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tanglewood._ids.id_types import objects
from tanglewood._runtime.arrays import Float64s
from tanglewood._runtime.messages import InputError
from tanglewood._tables.cells import is_number
from tanglewood._tables.column_names import NameIndex, has_role

DEFAULT_WEIGHT = "weight"  # the one name that a graph need not have
WITHOUT_WEIGHTS = "mend it, or give {weight:None}"


class Weights(NamedTuple):
    """What came of asking for a graph's weights."""

    name: str | None = None  # of the attribute that was read
    values: Float64s | None = None
    # Why the graph cannot be weighed as asked. It stops only a job in which weights count.
    fault: InputError | None = None


def weight_attribute(wanted: str, names: Sequence[str]) -> str | None:
    """Find an attribute: spelt exactly so if there is one, or else in any letter case."""
    alike = [names[at] for at in NameIndex(names).find(wanted)]
    if len(alike) > 1:
        cause = f"{wanted} fits the edges' attributes {', '.join(alike)}"
        raise InputError(cause, "spell one of them exactly", "weight")
    return alike[0] if alike else None


def no_weights(wanted: str, names: Sequence[str], varies: Callable[[str], bool]) -> Weights:
    """Judge a graph that lacks the attribute `wanted`, but has those in `names`.

    It is plainly unweighted only if nobody named a weight, and no other attribute could be one.
    `varies` tells whether an attribute holds numbers that differ.
    """
    if wanted != DEFAULT_WEIGHT:
        return Weights(fault=absent_weight(wanted, names))
    candidates = [name for name in names if not has_role(name, "id") and varies(name)]
    if not candidates:
        return Weights()
    choice = "{weight}"
    if len(candidates) == 1 and re.fullmatch(r"\w+", candidates[0]):
        choice = f'{{weight:"{candidates[0]}"}}'
    listed = ", ".join(f"column {name}" if name.isdecimal() else repr(name) for name in candidates)
    cause = f"the edges have nothing named weight, but the numbers in {listed} may be weights"
    return Weights(fault=InputError(cause, f"give {choice} to use them, or {{weight:None}}"))


def absent_weight(wanted: str, names: Sequence[str]) -> InputError:
    """Make the error for a name that the edges lack."""
    has = f"only {', '.join(names[:12])}" if names else "nothing but their ends"
    cause = f"names {wanted!r}, but the edges have {has}"
    return InputError(cause, "for no weights, give {weight:None}", "weight")


def read_weights(
    wanted: str | None, names: Iterable[str], values_of: Callable[[str], Sequence[object]]
) -> Weights:
    """Read the weights from attributes that are in memory. None stands for an edge without one."""
    if wanted is None:
        return Weights()
    names = sorted(names)
    name = weight_attribute(wanted, names)
    if name is None:
        return no_weights(wanted, names, lambda other: _are_varying_numbers(values_of(other)))
    return Weights(name, _as_weights(values_of(name)))


def _as_weights(values: Sequence[object]) -> Float64s:
    """An edge without a value weighs 1, as in NetworkX."""
    if isinstance(values, np.ndarray):
        if values.dtype.kind not in "biuf":
            raise InputError(f"weights must be real numbers, got {values.dtype}", WITHOUT_WEIGHTS)
        return values.astype(np.float64)
    try:
        cells = objects(values)
        return np.where(np.equal(cells, None), 1, cells).astype(np.float64)  # type: ignore[call-overload]
    except (ValueError, TypeError) as error:
        raise InputError(f"a weight is no number ({error})", WITHOUT_WEIGHTS) from None


def _are_varying_numbers(values: Sequence[object]) -> bool:
    """Tell whether an attribute, were it the weight, would make some edges count for more."""
    first = next((value for value in values if value is not None), None)
    if not is_number(str(first)):
        return False
    try:
        weights = _as_weights(values)
    except InputError:
        return False
    return bool((weights != weights[0]).any())
