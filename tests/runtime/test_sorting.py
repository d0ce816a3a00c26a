"""The radix sort, against NumPy's."""

import numpy as np
import pytest

from tanglewood._runtime.arrays import Links
from tanglewood._runtime.sorting import sort_links, stable_order
from tanglewood._runtime.workers import Workers


@pytest.mark.parametrize(
    "make",
    [
        lambda rng, n: rng.standard_cauchy(n),
        lambda rng, n: rng.choice([-np.inf, -0.0, 0.0, 1e-320, 1.0, np.inf], n),
        lambda rng, n: 1 + rng.integers(0, 5000, n) * 2.0**-52,
        lambda rng, n: rng.integers(-(2**63), 2**63 - 1, n),
        lambda rng, n: 2 ** rng.integers(0, 63, n),
        lambda rng, n: np.zeros(n),
    ],
)
@pytest.mark.parametrize("size", [0, 5000, 300_000])
def test_the_sort_is_numpys_stable_one(make, size):
    keys = make(np.random.default_rng(size), size)
    expected = np.argsort(keys, kind="stable")
    assert np.array_equal(stable_order(keys), expected)
    if keys.dtype.kind == "f":
        rows = np.arange(size, dtype=np.int32)
        with Workers(2) as workers:
            links = sort_links(Links(rows, rows[::-1].copy(), keys), workers)
        low = np.minimum(rows, rows[::-1])
        order = np.lexsort((low, keys))
        assert all(map(np.array_equal, links, (low[order], size - 1 - low[order], keys[order])))
