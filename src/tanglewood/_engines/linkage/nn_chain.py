"""The nearest-neighbour chain: follow nearest neighbours until two are each other's; merge those.

No merge brings a cluster nearer to another than its nearer part was. So the rest of the chain stays
valid, and the tree is the one that always merging the nearest pair gives. Ties go to the lower
rank, which orders all pairs strictly, and a merge keeps the lower rank of its two.

References
----------
Muellner, *Modern hierarchical, agglomerative clustering algorithms*.
"""

from typing import NamedTuple, get_args

import numpy as np

from tanglewood._engines.linkage.adjacency import (
    Adjacency,
    merge_in_adjacency,
    nearest_in_adjacency,
)
from tanglewood._engines.linkage.clusters import Clusters, Merged, Method, Neighbour
from tanglewood._engines.linkage.edge_heaps import EdgeHeaps, merge_in_heaps, nearest_in_heaps
from tanglewood._engines.linkage.neighbour_lists import Lists, merge_in_lists, nearest_in_lists
from tanglewood._engines.linkage.products import Products, merge_in_products, nearest_by_products
from tanglewood._engines.linkage.table import Table, merge_in_table, nearest_in_table
from tanglewood._runtime.arrays import Array, Bools, Int32s, Links, copy_first, empty_links
from tanglewood._runtime.kernels import as_int64, inline, kernel
from tanglewood._runtime.lanes import maximum
from tanglewood._runtime.workers import Workers

# What a slot's cluster is. One is stuck if its nearest cannot be told, or is stuck itself.
_OPEN, _ON_CHAIN, _STUCK, _GONE = range(4)
_STEPS_PER_CALL = 30_000_000  # some tens of milliseconds


class _Chain(NamedTuple):
    stack: Int32s  # each cluster on it has the next as its nearest
    state: Array  # of each slot
    is_tied: Bools  # in each slot's last search
    found: Links


Source = Table | Lists | Adjacency | EdgeHeaps | Products  # of each cluster's nearest


class _Sources(NamedTuple):
    """One source, among None for the others. A kernel is compiled for that one alone."""

    table: Table | None
    lists: Lists | None
    adjacency: Adjacency | None
    heaps: EdgeHeaps | None
    products: Products | None


class _Progress(NamedTuple):
    next_start: int  # no earlier slot is open
    depth: int
    n_merges: int
    n_tied: int


def merge_nearest(
    method: Method,
    clusters: Clusters,
    source: Source,
    workers: Workers,
    max_merges: float = np.inf,
    limit: float = np.inf,
) -> Merged:
    """Merge as far as the source can tell each cluster's nearest. It may stop at `max_merges`.

    A cluster whose nearest is past the value `limit` will never merge within it, so its slot is
    emptied.
    """
    n_slots = clusters.rank.size
    chain = _Chain(
        stack=np.empty(n_slots, np.int32),
        state=np.full(n_slots, _OPEN, np.int8),
        is_tied=np.zeros(n_slots, np.bool_),
        found=empty_links(n_slots),
    )
    sources = _Sources._make(source if type(source) is one else None for one in get_args(Source))
    # The kernel returns after a bounded amount of work, so that Ctrl-C and the bar get a turn.
    n_searches = 1 + _STEPS_PER_CALL // source.steps_per_search
    progress = _Progress(next_start=0, depth=0, n_merges=0, n_tied=0)
    workers.stage("Merging clusters", n_slots)
    while progress.next_start < n_slots and progress.n_merges < max_merges:
        before = progress.next_start
        progress = _Progress(
            *_follow(method, clusters, sources, limit, chain, progress, n_searches)
        )
        workers.advance(progress.next_start - before)
    return Merged(copy_first(chain.found, progress.n_merges), progress.n_tied)


@kernel
def _follow(
    method: int,
    clusters: Clusters,
    sources: _Sources,
    limit: float,
    chain: _Chain,
    progress: _Progress,
    n_searches: int,
) -> _Progress:
    """Go on for so many searches, in whichever source is given."""
    next_start, depth, n_merges, n_tied = progress
    table, lists, adjacency, heaps, products = sources
    stack, state = chain.stack, chain.state
    while n_searches and next_start < state.size:
        if depth == 0:
            if state[next_start] != _OPEN:
                next_start += 1
                continue
            stack[0], state[next_start], depth = next_start, _ON_CHAIN, 1
        top, n_searches = as_int64(stack[depth - 1]), n_searches - 1
        nearest = _nearest(method, clusters, top, table, lists, adjacency, heaps, products)
        chain.is_tied[top] = nearest.is_tied
        if nearest.value > limit:
            clusters.size[top], state[top], depth = np.nan, _GONE, depth - 1
        elif nearest.slot < 0 or state[nearest.slot] == _STUCK:
            for slot in stack[:depth]:  # each cluster on the chain waits for the next
                state[slot] = _STUCK
            depth = 0
        elif state[nearest.slot] == _OPEN:
            stack[depth], state[nearest.slot], depth = nearest.slot, _ON_CHAIN, depth + 1
        else:  # it is the one before, unless rounding has made an earlier one seem as near
            other, depth = as_int64(stack[depth - 2]), depth - 2
            kept, gone = (top, other) if clusters.rank[top] < clusters.rank[other] else (other, top)
            _merge(method, clusters, kept, gone, table, lists, adjacency, heaps, products)
            _note_merge(clusters, kept, gone, nearest.value, chain.found, n_merges)
            state[kept], state[gone] = _OPEN, _GONE
            n_merges, n_tied = n_merges + 1, n_tied + (chain.is_tied[top] | chain.is_tied[other])
    return _Progress(next_start, depth, n_merges, n_tied)


@inline
def _note_merge(
    clusters: Clusters, kept: int, gone: int, value: float, found: Links, at: int
) -> None:
    """Record a merge. Rounding must not put it below the merges that it contains."""
    value = maximum(value, maximum(clusters.formed[kept], clusters.formed[gone]))
    found.a[at], found.b[at], found.level[at] = clusters.rank[kept], clusters.rank[gone], value
    clusters.formed[kept] = value
    clusters.size[kept] = clusters.size[kept] + clusters.size[gone]
    clusters.size[gone] = np.nan


@inline
def _nearest(
    method: int,
    clusters: Clusters,
    slot: int,
    table: Table | None,
    lists: Lists | None,
    adjacency: Adjacency | None,
    heaps: EdgeHeaps | None,
    products: Products | None,
) -> Neighbour:
    if table is not None:
        return nearest_in_table(method, table, clusters, slot)
    if lists is not None:
        return nearest_in_lists(method, lists, clusters, slot)
    if adjacency is not None:
        return nearest_in_adjacency(method, adjacency, clusters, slot)
    if heaps is not None:
        return nearest_in_heaps(method, heaps, clusters, slot)
    if products is not None:
        return nearest_by_products(method, products, clusters, slot)
    return Neighbour(-1, np.inf, False)


@inline
def _merge(
    method: int,
    clusters: Clusters,
    kept: int,
    gone: int,
    table: Table | None,
    lists: Lists | None,
    adjacency: Adjacency | None,
    heaps: EdgeHeaps | None,
    products: Products | None,
) -> None:
    if table is not None:
        merge_in_table(method, table, kept, gone)
    if lists is not None:
        merge_in_lists(method, lists, clusters, kept, gone)
    if adjacency is not None:
        merge_in_adjacency(adjacency, kept, gone)
    if heaps is not None:
        merge_in_heaps(method, heaps, clusters, kept, gone)
    if products is not None:
        merge_in_products(method, products, clusters, kept, gone)
