"""The optimal leaf order, against every flip of small trees and a literal recurrence."""

import functools

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

from tanglewood._engines import leaf_order
from tanglewood._runtime.workers import Workers


def all_flips(Z, node):
    if node <= len(Z):
        return [[node]]
    left, right = (all_flips(Z, int(child)) for child in Z[node - len(Z) - 1, :2])
    return [order for a in left for b in right for order in (a + b, b + a)]


def length(D, order):
    return D[order[:-1], order[1:]].sum()


def ordered(Z, D, threads=1):
    left, right = Z[:, :2].T.astype(np.int32)
    with Workers(threads) as workers:
        return leaf_order.optimal_order(left, right, lambda a, b: D[np.ix_(a, b)], workers)


@pytest.mark.parametrize("seed", range(40))
def test_no_flip_is_shorter(seed):
    rng = np.random.default_rng(seed)
    y = pdist(rng.integers(0, rng.choice([3, 100]), (rng.integers(2, 11), 3)), "cityblock")
    Z, D = hierarchy.linkage(y, rng.choice(["single", "average"])), squareform(y)
    flips, order = all_flips(Z, 2 * len(Z)), ordered(Z, D)
    assert order.tolist() in flips
    assert length(D, order) == min(length(D, np.array(flip)) for flip in flips)


@pytest.mark.parametrize("method", ["single", "ward"])
def test_blocks_and_threads_give_the_least_of_the_recurrence(method, monkeypatch):
    y = pdist(np.random.default_rng(0).integers(0, 1000, (900, 4)), "cityblock")
    Z, D = hierarchy.linkage(y, method), squareform(y)

    def product(A, B):
        return functools.reduce(np.minimum, (a[:, None] + b for a, b in zip(A.T, B, strict=True)))

    ends = [([item], np.zeros((1, 1))) for item in range(len(D))]  # leaves, and M among them
    for left, right in Z[:, :2].astype(int):
        (a, A), (b, B) = ends[left], ends[right]
        across = (
            product(product(D[np.ix_(b, a)], A).T, B)
            if len(a) > len(b)
            else product(A, product(D[np.ix_(a, b)], B))
        )
        ends.append((a + b, np.block([[A + np.inf, across], [across.T, B + np.inf]])))
    order = ordered(Z, D)
    assert length(D, order) == ends[-1][1].min()
    monkeypatch.setattr(leaf_order, "_TASK_STEPS", 1 << 18)
    assert ordered(Z, D, threads=3).tolist() == order.tolist()


def test_an_infinite_distance_is_crossed_as_seldom_as_can_be():
    Z = hierarchy.linkage([[0], [1], [10], [11]])
    D = np.array(
        [[0, 1, 99, np.inf], [1, 0, np.inf, np.inf], [99, np.inf, 0, 1], [np.inf, np.inf, 1, 0]]
    )
    assert ordered(Z, D).tolist() == [1, 0, 2, 3]
