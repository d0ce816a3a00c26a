"""The one hash, in uint64: only unsigned integers may wrap around in a kernel."""

from typing import Any, TypeAlias

import numpy as np

from tanglewood._runtime.kernels import inline

Integer: TypeAlias = Any  # of any width in a kernel; in Python, also an array of them

_MULTIPLIER = 0x2545F4914F6CDD1D  # odd, so no two inputs collide; it is that of xorshift64*


@inline
def mixed(state: Integer, value: Integer) -> Integer:
    """Fold an integer into a hash. The product mixes bits upward, and the shift back down."""
    product = (np.uint64(state) + np.uint64(value)) * np.uint64(_MULTIPLIER)
    return np.int64(product ^ (product >> np.uint64(29)))
