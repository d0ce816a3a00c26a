"""The index of merge levels, and the cycle test that rests on it."""

import numpy as np

from tanglewood._engines.forest.kruskal import spanning_forest
from tanglewood._engines.forest.merge_levels import index_merge_levels, merge_levels
from tanglewood._runtime.workers import Workers
from tests.reference import naive_merge_levels, naive_pair_matrix


def test_the_merge_level_index_matches_the_definition_across_blocks():
    rng = np.random.default_rng(1)
    a, b = rng.integers(0, 400, (2, 500), np.int32)
    level = rng.integers(0, 60, 500).astype(float)
    with Workers(1) as workers:
        index = index_merge_levels(400, spanning_forest(400, a, b, level, workers))
    first, second = (ends.astype(np.int32) for ends in np.triu_indices(400, 1))
    expected = naive_merge_levels(naive_pair_matrix(400, a, b, level))
    assert np.array_equal(merge_levels(index, first, second), expected[first, second])
