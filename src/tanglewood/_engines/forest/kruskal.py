"""The minimum spanning forest of a list of links, by filter-Kruskal.

Only the strongest links are sorted and joined at first. Most others then lie inside one
component, and are dropped unsorted.

References
----------
Osipov, Sanders and Singler, *The Filter-Kruskal Minimum Spanning Tree Algorithm*.
"""

from typing import TYPE_CHECKING

import numpy as np

from tanglewood._runtime.arrays import (
    Array,
    Float64s,
    Int32s,
    Links,
    Ranks,
    empty_links,
    select_links,
)
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.lanes import prefetch
from tanglewood._runtime.sets import flatten, prefetch_roots, singletons, unite
from tanglewood._runtime.sorting import sort_links
from tanglewood._runtime.workers import Workers, spans

if TYPE_CHECKING:
    from tanglewood._engines.forest.rules import Rules

WEAKEST_LINK = float(np.finfo(np.float64).max)  # an infinite level is no link

_FIRST_PASS_LINKS_PER_ITEM = 1.25
_SAMPLE_SIZE = 8192
_TASK_SIZE = 1 << 18
_LOOKAHEAD = 16


def spanning_forest(
    n_items: int,
    a: Array,
    b: Array,
    level: Float64s,
    workers: Workers,
    rank: Ranks = None,
    *,
    negate: bool = False,
    rules: "Rules | None" = None,
) -> Links:
    """Return the forest of the links, whose ends are int32 or int64 in ``range(n_items)``.

    Loops, repeats and infinite levels may occur, but not NaN. With `negate`, the levels are
    similarities, and the forest holds them negated. `rules` add their own links first, and
    skip any that they forbid.
    """
    sign = -1.0 if negate else 1.0
    parent, forest = singletons(n_items), empty_links(n_items)
    sample, join = _sample(level.size), _join_in_order if rules is None else rules.join
    size = 0 if rules is None else _join_in_order(rules.first, parent, forest, 0)
    wanted, limit, is_first = _FIRST_PASS_LINKS_PER_ITEM * n_items, -np.inf, True
    while limit < WEAKEST_LINK and size < n_items - 1:
        live = np.sort(sign * level[sample][parent[a[sample]] != parent[b[sample]]])
        pivot = int(wanted * sample.size / max(level.size, 1))
        limit = min(live[pivot], WEAKEST_LINK) if 1.5 * pivot < live.size else WEAKEST_LINK
        chosen = _crossing((a, b, level), sign, limit, parent[: 0 if is_first else None], workers)
        size = join(sort_links(chosen, workers, rank), parent, forest, size)
        wanted, is_first = 2 * wanted, False
    forest = select_links(forest, slice(size))
    return forest if rules is None else sort_links(forest, workers, rank)


def _sample(n_links: int) -> Array:
    """Pick a fixed, irregular sample; none where one pass over all links is the quicker way."""
    steps = np.arange(min(_SAMPLE_SIZE, n_links // 32) if n_links > _SAMPLE_SIZE else 0)
    return (steps * 0.6180339887498949 % 1 * n_links).astype(np.int64)


def _crossing(
    pairs: tuple[Array, Array, Float64s], sign: float, limit: float, root: Int32s, workers: Workers
) -> Links:
    """Collect the links of at most `limit` between components. An empty `root` keeps all."""
    parts = spans(pairs[2].size, _TASK_SIZE)
    # If one component holds most items, a bit for each settles most links within the cache.
    sample = np.sort(root[:: root.size // 64 + 1])
    in_common = np.packbits(root == sample[sample.size // 2 :][:1], bitorder="little")

    def pick(part: slice) -> Int32s:
        picked = np.empty(part.stop - part.start, np.int32)
        return picked[: _pick(pairs, part.start, sign, limit, root, in_common, picked)].copy()

    picks = workers.map(pick, parts)
    starts = np.cumsum([0, *map(len, picks)])
    chosen = empty_links(starts[-1])
    workers.map(
        lambda task: _gather(pairs, parts[task].start, sign, picks[task], chosen, starts[task]),
        range(len(parts)),
    )
    return chosen


@kernel
def _pick(
    pairs: tuple[Array, Array, Float64s],
    start: int,
    sign: float,
    limit: float,
    root: Int32s,
    in_common: Array,
    picked: Int32s,
) -> int:
    a, b, level = pairs
    count = 0
    if root.size == 0:
        for offset in range(picked.size):  # written always and kept by counting: no branch to miss
            picked[count] = offset
            count += sign * level[start + offset] <= limit
        return count
    for offset in range(picked.size):
        first, second = a[start + offset], b[start + offset]
        is_inside = (in_common[first >> 3] >> (first & 7)) & (
            in_common[second >> 3] >> (second & 7)
        )
        picked[count] = offset
        count += int(sign * level[start + offset] <= limit) & ~is_inside
    kept = 0
    for candidate in range(count):
        soon = start + picked[min(candidate + _LOOKAHEAD, count - 1)]
        link = start + picked[candidate]
        prefetch(root, a[soon])
        prefetch(root, b[soon])
        picked[kept] = link - start
        kept += root[a[link]] != root[b[link]]
    return kept


@kernel
def _gather(
    pairs: tuple[Array, Array, Float64s],
    start: int,
    sign: float,
    picked: Int32s,
    out: Links,
    at: int,
) -> None:
    a, b, level = pairs
    for offset in picked:
        link = start + offset
        out.a[at], out.b[at], out.level[at] = a[link], b[link], sign * level[link]
        at += 1


@kernel
def _join_in_order(links: Links, parent: Int32s, forest: Links, size: int) -> int:
    for link in range(links.level.size):
        prefetch_roots(parent, links, link, parent)
        a, b = links.a[link], links.b[link]
        forest.a[size], forest.b[size], forest.level[size] = a, b, links.level[link]
        size += unite(parent, a, b)
    flatten(parent)
    return size
