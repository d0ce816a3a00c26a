"""The minimum spanning forest of a list of links, by filter-Kruskal.

It works in passes. Each sorts and joins only the strongest links that still cross between
components. Most others then lie inside one component, and the next pass drops them unsorted.

References
----------
Osipov, Sanders and Singler, *The Filter-Kruskal Minimum Spanning Tree Algorithm*.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tanglewood._runtime.arrays import (
    Array,
    Float64s,
    Int32s,
    Int64s,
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

# These decide only how the work is cut into passes and tasks, and never the result.
_FIRST_PASS_LINKS_PER_ITEM = 1.25  # each later pass aims at twice as many as the one before
_LAST_PASS_STRETCH = 1.5  # a pass takes all that is left, if that is within this factor of its aim
_SAMPLE_SIZE = 8192
_TASK_SIZE = 1 << 18
_LOOKAHEAD = 16

_GOLDEN_RATIO = 0.6180339887498949


class _Input(NamedTuple):
    """The caller's links, which are never copied whole."""

    a: Array
    b: Array
    level: Float64s
    sign: float  # the factor that makes a lower level the stronger


class _Components(NamedTuple):
    root: Int32s  # of each item
    in_giant: NDArray[np.uint8]  # a bit for each item: is it in one component, likely the largest?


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
    links = _Input(a, b, level, sign=-1.0 if negate else 1.0)
    parent, forest, size = singletons(n_items), empty_links(n_items), 0
    join = _join_in_order
    if rules is not None:
        size, join = _join_in_order(rules.first, parent, forest, 0), rules.join

    # Between passes, every link up to `limit` has had its turn, and `parent` holds roots.
    sample, n_wanted = _sample(level.size), _FIRST_PASS_LINKS_PER_ITEM * n_items
    limit, is_first = -np.inf, True
    while limit < WEAKEST_LINK and size < n_items - 1:
        limit = _next_limit(links, sample, parent, n_wanted)
        chosen = _crossing(links, limit, None if is_first else _components(parent), workers)
        size = join(sort_links(chosen, workers, rank), parent, forest, size)
        n_wanted, is_first = 2 * n_wanted, False

    forest = select_links(forest, slice(size))
    return forest if rules is None else sort_links(forest, workers, rank)


def _sample(n_links: int) -> Int64s:
    """Pick a fixed, irregular sample; none where one pass over all links is the quicker way."""
    steps = np.arange(min(_SAMPLE_SIZE, n_links // 32) if n_links > _SAMPLE_SIZE else 0)
    return (steps * _GOLDEN_RATIO % 1 * n_links).astype(np.int64)


def _next_limit(links: _Input, sample: Int64s, root: Int32s, n_wanted: float) -> float:
    """Estimate the level up to which `n_wanted` links cross between components."""
    is_crossing = root[links.a[sample]] != root[links.b[sample]]
    levels = np.sort(links.sign * links.level[sample][is_crossing])
    pivot = int(n_wanted * sample.size / max(links.level.size, 1))
    if _LAST_PASS_STRETCH * pivot >= levels.size:
        return WEAKEST_LINK
    return min(levels[pivot], WEAKEST_LINK)


def _components(root: Int32s) -> _Components:
    """A component that holds most of a sample of the items has the sample's median root."""
    sample = np.sort(root[:: root.size // 64 + 1])
    return _Components(root, np.packbits(root == sample[sample.size // 2], bitorder="little"))


def _crossing(
    links: _Input, limit: float, components: _Components | None, workers: Workers
) -> Links:
    """Copy out the links of at most `limit` between `components`; with None, all up to `limit`."""
    parts = spans(links.level.size, _TASK_SIZE)

    def pick(part: slice) -> Int32s:
        picked = np.empty(part.stop - part.start, np.int32)
        if components is None:
            count = _pick_strong(links, part.start, limit, picked)
        else:
            count = _pick_crossing(links, part.start, limit, components, picked)
        return picked[:count].copy()

    picks = workers.map(pick, parts)
    starts = np.cumsum([0, *map(len, picks)])
    chosen = empty_links(starts[-1])
    workers.map(
        lambda task: _gather(links, parts[task].start, picks[task], chosen, starts[task]),
        range(len(parts)),
    )
    return chosen


@kernel
def _pick_strong(links: _Input, start: int, limit: float, picked: Int32s) -> int:
    """List the offsets from `start` of the links up to `limit`, and count them."""
    count = 0
    for offset in range(picked.size):  # appends without a branch
        picked[count] = offset
        count += links.sign * links.level[start + offset] <= limit
    return count


@kernel
def _pick_crossing(
    links: _Input, start: int, limit: float, components: _Components, picked: Int32s
) -> int:
    """Do as `_pick_strong` does, but only for links whose ends have different roots.

    The bits of the giant component settle most links within the cache. Only the others have their
    roots looked up, in a second loop that can prefetch them. Both append without a branch.
    """
    root, in_giant = components
    n_candidates = 0
    for offset in range(picked.size):
        a, b = links.a[start + offset], links.b[start + offset]
        is_inside = (in_giant[a >> 3] >> (a & 7)) & (in_giant[b >> 3] >> (b & 7))  # in bit 0
        picked[n_candidates] = offset
        n_candidates += int(links.sign * links.level[start + offset] <= limit) & ~is_inside

    count = 0
    for candidate in range(n_candidates):
        soon = start + picked[min(candidate + _LOOKAHEAD, n_candidates - 1)]
        link = start + picked[candidate]
        prefetch(root, links.a[soon])
        prefetch(root, links.b[soon])
        picked[count] = link - start
        count += root[links.a[link]] != root[links.b[link]]
    return count


@kernel
def _gather(links: _Input, start: int, picked: Int32s, out: Links, at: int) -> None:
    """Copy the links at the `picked` offsets from `start` into `out`, from the place `at` on."""
    for offset in picked:
        link = start + offset
        out.a[at], out.b[at] = links.a[link], links.b[link]
        out.level[at] = links.sign * links.level[link]
        at += 1


@kernel
def _join_in_order(links: Links, parent: Int32s, forest: Links, size: int) -> int:
    """Kruskal's loop: add each link that joins two sets to the forest, and give its new size.

    The sets of `parent` are always the trees of the first `size` links. At the end it holds roots.
    """
    for link in range(links.level.size):  # appends without a branch
        prefetch_roots(parent, links, link, parent)
        a, b = links.a[link], links.b[link]
        forest.a[size], forest.b[size], forest.level[size] = a, b, links.level[link]
        size += unite(parent, a, b)
    flatten(parent)
    return size
