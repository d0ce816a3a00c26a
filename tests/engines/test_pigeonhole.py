"""The pigeonhole index finds each close pair once, and no other."""

import numpy as np
import pytest

from tanglewood._engines.brute.tiling import Pairing
from tanglewood._engines.metrics.label_rows import LabelRows
from tanglewood._engines.metrics.packed_bits import PackedBits, packed_words
from tanglewood._engines.pigeonhole import index
from tanglewood._runtime.arrays import arange, join_links
from tanglewood._runtime.workers import Workers
from tests.reference import rows_of


def families(rng, n_rows, width, n_labels):
    """Rows that are each a few changes away from one of some originals, with skewed positions."""
    rows = rng.integers(0, n_labels, (n_rows // 6 + 1, width)) * (rng.random(width) < 0.9)
    rows = rows[rng.integers(0, len(rows), n_rows)]
    return np.where(rng.random(rows.shape) < 3 / width, rng.integers(0, n_labels, rows.shape), rows)


@pytest.mark.parametrize("is_across", [False, True])
@pytest.mark.parametrize("form", ["bits", "labels", "gaps"])
@pytest.mark.parametrize("seed", range(12))
def test_every_scheme_gives_the_close_pairs(seed, form, is_across):
    rng, workers = np.random.default_rng(seed), Workers(1 + seed % 2)
    width, n_rows = int(rng.choice([9, 64, 100, 200])), 2600 if seed == 0 else 300
    rows = families(rng, n_rows, width, 2 if form == "bits" else int(rng.choice([4, 2**40]))) + 1
    if seed == 0:  # a run that is longer than a strip
        rows[:, 2:] = rows[0, 2:]
    if form == "gaps":
        rows[rng.random(rows.shape) < 0.2 / width] = 0
    if form == "bits":
        metric = PackedBits(packed_words(np.packbits(rows == 2, axis=1)), workers)
    else:
        metric = LabelRows(rows, workers, is_complete=rows.all(axis=1) if form == "gaps" else None)
    counts = np.zeros((n_rows, n_rows), np.uint8)
    for x in rows.T:
        counts += (x[:, None] != x) & (x[:, None] > 0) & (x > 0)
    items, radius = arange(n_rows), int(rng.integers(0, 6))
    pairing = Pairing(items[2::3], np.delete(items, items[2::3])) if is_across else Pairing(items)
    block_of = index._dealt(metric.entropies(items), radius + int(rng.integers(1, 4)))
    with workers:
        plan = index.Plan(radius, block_of, 0, 0)
        a, b, cost = join_links(index.close_pairs(metric, plan, pairing, radius + 0.5, workers))
    is_wanted = np.triu(counts <= radius, 1)
    if is_across:
        is_wanted = (counts <= radius) & (items % 3 == 2)[:, None] & (items % 3 != 2)
    else:
        a, b = np.minimum(a, b), np.maximum(a, b)
    assert sorted(rows_of((a, b, cost))) == rows_of((*np.nonzero(is_wanted), counts[is_wanted]))


def test_the_index_is_chosen_only_where_it_gains():
    rng, workers = np.random.default_rng(0), Workers(1)
    words, pairing = rng.integers(-(2**63), 2**63, (200_000, 1)), Pairing(arange(200_000))
    assert index.plan_for(PackedBits(words, workers), pairing, 4) is not None
    assert index.plan_for(PackedBits(words, workers), pairing, 24) is None  # a wide bound
    assert index.plan_for(PackedBits(words & 0xFF, workers), pairing, 4) is None  # skewed bits
    words[::2] = 0  # a crowd of equal rows
    assert index.plan_for(PackedBits(words, workers), pairing, 4) is None
