"""Following nearest neighbours until two clusters are each other's, and merging those.

No merge brings a cluster nearer to another than its nearer part was. So the tree is the one that
always merging the nearest pair gives.

References
----------
Muellner, *Modern hierarchical, agglomerative clustering algorithms*.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._engines.merging.clusters import Clusters, Method
from tanglewood._engines.merging.lists import (
    Centroids,
    Lists,
    Pairwise,
    merge_in_lists,
    nearest_in_lists,
)
from tanglewood._engines.merging.table import Totals, merge_in_table, nearest_in_table
from tanglewood._runtime.arrays import Array, Bools, Int32s, Links, copy_first, empty_links
from tanglewood._runtime.kernels import kernel, wide
from tanglewood._runtime.lanes import maximum
from tanglewood._runtime.workers import Workers

_OPEN, _ON_CHAIN, _STUCK, _GONE = range(4)
_STEPS_PER_CALL = 30_000_000


class Merged(NamedTuple):
    """Merges in the order that they were made: the clusters' ranks, and the value."""

    links: Links
    n_tied: int  # at which one of the two had another cluster as near


class _Chain(NamedTuple):
    stack: Int32s
    state: Array  # of each slot
    is_tied: Bools
    found: Links


def merge_nearest(
    method: Method,
    clusters: Clusters,
    workers: Workers,
    *,
    table: Totals | None = None,
    lists: Lists | None = None,
    parts: Pairwise | None = None,
    centroids: Centroids | None = None,
    enough: float = np.inf,  # merges, after which it may stop
) -> Merged:
    """Merge as far as a table, or else lists with their parts or their centroids, can tell."""
    n_slots = clusters.rank.size
    flags = np.zeros(n_slots, np.int8), np.zeros(n_slots, np.bool_)
    chain, counts = _Chain(np.empty(n_slots, np.int32), *flags, empty_links(n_slots)), (0, 0, 0, 0)
    steps = 300 if lists is not None and lists.gain.size else n_slots
    steps *= 1 if centroids is None else 4 + centroids.rows.shape[2] // 4
    workers.stage("Merging clusters", n_slots)
    while (before := counts[0]) < n_slots and counts[2] < enough:
        counts = _follow(
            method,
            clusters,
            table,
            lists,
            parts,
            centroids,
            chain,
            counts,
            1 + _STEPS_PER_CALL // steps,
        )
        workers.advance(counts[0] - before)
    return Merged(copy_first(chain.found, counts[2]), counts[3])


@kernel
def _follow(
    method: int,
    clusters: Clusters,
    table: Totals | None,
    lists: Lists | None,
    parts: Pairwise | None,
    centroids: Centroids | None,
    chain: _Chain,
    counts: tuple[int, int, int, int],
    n_searches: int,
) -> tuple[int, int, int, int]:
    (seed, depth, n_found, n_tied), (stack, state, is_tied, found) = counts, chain
    while n_searches and seed < state.size:
        if depth == 0:
            if state[seed] != _OPEN:
                seed += 1
                continue
            stack[0], state[seed], depth = seed, _ON_CHAIN, 1
        top, other, value, n_searches = wide(stack[depth - 1]), -1, np.inf, n_searches - 1
        if table is not None:
            other, value, is_tied[top] = nearest_in_table(method, table, clusters, top)
        if lists is not None:
            other, value, is_tied[top] = nearest_in_lists(
                method, lists, parts, centroids, clusters, top
            )
        if other < 0 or state[other] == _STUCK:  # each cluster on the chain waits for the next
            for slot in stack[:depth]:
                state[slot] = _STUCK
            depth = 0
        elif state[other] == _OPEN:
            stack[depth], state[other], depth = other, _ON_CHAIN, depth + 1
        else:  # it is the one before, unless rounding has made an earlier one seem as near
            other, depth = wide(stack[depth - 2]), depth - 2
            kept, gone = (top, other) if clusters.rank[top] < clusters.rank[other] else (other, top)
            if table is not None:
                merge_in_table(method, table, kept, gone)
            if lists is not None:
                merge_in_lists(method, lists, parts, centroids, clusters, kept, gone)
            value = maximum(value, maximum(clusters.formed[kept], clusters.formed[gone]))
            found.a[n_found], found.b[n_found] = clusters.rank[kept], clusters.rank[gone]
            found.level[n_found] = clusters.formed[kept] = value
            clusters.size[kept] = clusters.size[kept] + clusters.size[gone]
            clusters.size[gone] = np.nan
            state[kept], state[gone] = _OPEN, _GONE
            n_found, n_tied = n_found + 1, n_tied + (is_tied[top] | is_tied[other])
    return seed, depth, n_found, n_tied
