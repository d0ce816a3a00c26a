"""The distances or similarities of listed pairs, checked."""

import numpy as np
from numpy.typing import ArrayLike

from tanglewood._ids.id_types import IdList, texts_of
from tanglewood._inputs.levels import checked_levels
from tanglewood._runtime.arrays import (
    Array,
    for_kernels,
)
from tanglewood._runtime.messages import InputError
from tanglewood._tables.rows import Data, as_numbers, as_rows, is_float32


def one_direction(distance: Data, similarity: Data) -> tuple[Data, bool]:
    """Return whichever of the two was given, and whether it was the similarity."""
    if (distance is None) == (similarity is None):
        raise InputError("", "give exactly one of {distance} (lower is closer) and {similarity}")
    return (distance, False) if similarity is None else (similarity, True)


def checked_values(
    a: IdList, b: IdList, values: ArrayLike, is_similarity: bool, first_row: int = 0
) -> Array:
    """Check the values of a batch of pairs, from pair `first_row` on. float32 stays as it is."""
    name = "similarity" if is_similarity else "distance"
    given = as_rows(values, name)
    array = as_numbers(given, name)
    if array.ndim != 1 or not len(a) == len(b) == array.size:
        raise ValueError(
            f"a, b and {name} must be equally long lists, but a has {len(a):,} entries, "
            f"b has {len(b):,} and {name} has the shape {array.shape}"
        )

    def place(row: int) -> str:
        ends = (texts_of([np.asarray(end, object)[row]])[0] for end in (a, b))
        return f"the {name} of pair {first_row + row + 1:,} ({' and '.join(ends)})"

    array = for_kernels(array, np.float32 if is_float32(given.values) else np.float64)
    return checked_levels(array, is_similarity, place)
