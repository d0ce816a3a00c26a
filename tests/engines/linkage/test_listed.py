"""Complete and average linkage on listed pairs equal those of the filled-in matrix."""

import numpy as np
import pytest

from tanglewood._engines.linkage import adjacency
from tanglewood._engines.linkage.choosing import in_order
from tanglewood._engines.linkage.clusters import Method
from tanglewood._engines.linkage.listed import merge_listed
from tanglewood._runtime.arrays import Links
from tanglewood._runtime.workers import Workers
from tests.reference import naive_merges, rows_of


@pytest.mark.parametrize("budget", [0, 1, 48])
@pytest.mark.parametrize(
    ("method", "absent"), [("complete", np.inf), ("average", 5), ("average", 0)]
)
def test_lists_and_heaps_keep_the_tie_rule(method, absent, budget, monkeypatch):
    monkeypatch.setattr(adjacency, "_READS_PER_PAIR", budget)
    for seed in range(60):
        rng = np.random.default_rng(seed)
        n_items = int(rng.integers(2, 22))
        is_listed = np.triu(rng.random((n_items, n_items)) < rng.choice([0.15, 0.5, 0.9]), 1)
        is_listed[0, 1:] |= seed % 3 == 0  # a hub
        a, b = (ends.astype(np.int32) for ends in np.nonzero(is_listed))
        costs = rng.integers(1, 6, a.size) - (5.0 if absent == 0 else 0.0)
        filled = np.full((n_items, n_items), float(absent))
        filled[a, b] = filled[b, a] = costs
        expected = [one for one in naive_merges(filled, method, range(n_items)) if one[2] < absent]
        pairs, workers = Links(a, b, costs), Workers(1)
        merged = merge_listed(n_items, pairs, Method[method.upper()], float(absent), workers)
        assert rows_of(in_order(n_items, merged.links, workers)) == expected, seed
