"""The forest of all links seen so far, in memory that grows with the items and not the links.

The forest of a union of links is the forest of the parts' forests, so nothing is lost by
dropping a link as soon as stronger ones join its ends.
"""

from collections.abc import Callable, Iterable

from tanglewood._engines.forest.cycle_test import CycleTest, cycle_test_of
from tanglewood._engines.forest.kruskal import WEAKEST_LINK, spanning_forest
from tanglewood._engines.forest.merge_levels import MergeLevels, index_merge_levels, level_between
from tanglewood._runtime.arrays import (
    Links,
    Ranks,
    arange,
    copy_first,
    empty_links,
    join_links,
    select_links,
)
from tanglewood._runtime.kernels import kernel
from tanglewood._runtime.lanes import prefetch
from tanglewood._runtime.workers import Workers, spans

LEAST_BACKLOG = 6_000_000  # of links whose ids are still arriving; ranking those takes time

_TASK_SIZE = 1 << 17
_LOOKAHEAD = 12


def _backlog(n_items: int) -> int:
    """Say how many links may wait. A round also pays for the forest, so they must outnumber it."""
    return max(2 * n_items, LEAST_BACKLOG)


class GrowingForest:
    """Takes links in rounds. Its `cycle_test` tells producers which links could still matter.

    `links` is always the minimum spanning forest of all that was added.
    """

    def __init__(
        self, n_items: int, workers: Workers, rank: Ranks = None, limit: float = WEAKEST_LINK
    ) -> None:
        self.n_items, self.links = n_items, empty_links()
        self._workers, self._rank, self._limit = workers, rank, limit
        self._cycle_test: CycleTest | None = None

    def add(self, *parts: Links) -> None:
        """Take links, none of which is above the limit."""
        if any(part.level.size for part in parts):
            links = join_links([self.links, *parts])
            self._cycle_test = None
            self.links = spanning_forest(self.n_items, *links, self._workers, self._rank)

    def add_all(self, batches: Iterable[Links]) -> None:
        """Take a stream of links, holding no more than a few for each item at a time."""
        held, n_held = [], 0
        for links in batches:
            held.append(links)
            n_held += links.level.size
            if n_held > _backlog(self.n_items):
                self.add(*held)
                held, n_held = [], 0
        self.add(*held)

    @property
    def cycle_test(self) -> CycleTest:
        """The index of the links so far."""
        if self._cycle_test is None:
            rank = arange(self.n_items) if self._rank is None else self._rank
            self._cycle_test = cycle_test_of(self.links, rank, self._limit)
        return self._cycle_test


def needed_links(
    batches: Iterable[Links],
    n_items: Callable[[], int],
    rankings: Callable[[], list[Ranks]],
    workers: Workers,
) -> Links:
    """Give few enough links to hold, among which is the forest of all the batches.

    Items may turn up at any time. `rankings` gives each order that those so far may end up in.
    A forest is kept for each. They differ only in tied links, so they have the same merge levels.
    """
    held: list[Links] = []
    n_new, levels = 0, None
    for links in batches:
        # Either way it is a copy, since the producer may reuse its arrays.
        held.append(join_links([links]) if levels is None else _not_weaker(levels, links, workers))
        n_new += held[-1].level.size
        if n_new > _backlog(n_items()):
            links, held, n_new = join_links(held), [], 0  # frees the parts before the sort
            held = [spanning_forest(n_items(), *links, workers, rank) for rank in rankings()]
            levels = index_merge_levels(n_items(), held[0])
    return join_links(held)


def _not_weaker(levels: MergeLevels, links: Links, workers: Workers) -> Links:
    """Drop the links that are weaker than their ends' merge level. A tie stays, as it may win."""

    def filtered(part: slice) -> Links:
        kept = empty_links(part.stop - part.start)
        return copy_first(kept, _keep_not_weaker(levels, select_links(links, part), kept))

    return join_links(workers.map(filtered, spans(links.level.size, _TASK_SIZE)))


@kernel
def _keep_not_weaker(levels: MergeLevels, links: Links, kept: Links) -> int:
    """Copy the links that `_not_weaker` keeps to the front of `kept`, and count them."""
    place, last, count = levels.place, links.level.size - 1, 0
    newest = place.size - 1  # later items are in no link of the indexed forest
    for link in range(last + 1):
        # A look-up reads a place and then a level there, so it is prefetched in two steps.
        far, near = min(link + 2 * _LOOKAHEAD, last), min(link + _LOOKAHEAD, last)
        prefetch(place, links.a[far])
        prefetch(place, links.b[far])
        first, second = place[min(links.a[near], newest)], place[min(links.b[near], newest)]
        prefetch(levels.falling, min(first, second))
        prefetch(levels.rising, max(first, second))

        a, b, level = links.a[link], links.b[link], links.level[link]
        kept.a[count], kept.b[count], kept.level[count] = a, b, level  # appends without a branch
        count += max(a, b) > newest or level <= level_between(levels, place[a], place[b])
    return count
