"""The account of the latest run: its totals, and which of its changes the page tells."""

from collections import Counter
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from tanglewood._answers.columns import column_name
from tanglewood._kinds.naming import ABSENT
from tanglewood._ledger.account import KINDS
from tanglewood._runtime.arrays import Bools, Int64s
from tanglewood._views.payload.history import History
from tanglewood._views.payload.packing import LeafOrder, Part, ints

# With usual ids and metadata, so many fill two printed pages.
MOST_TOLD = 16
MOST_ITEMS_NAMED = 6  # in each of a change's lists


class Change(NamedTuple):
    """A row of the latest run's changes."""

    history: History
    event: int
    kind: int  # its place in `KINDS`, which is also the order of importance
    n_moved: int  # items that came or left
    size: int
    story: Hashable  # the same for changes at several cuts that only differ in the name

    def order(self) -> tuple[int, int, int]:
        """Give a key that sorts the most important first."""
        return self.kind, -self.n_moved, -self.size


def changes_part(
    histories: list[History], labels: tuple[str | None, ...], leaves: LeafOrder
) -> Part:
    """Give the account of the cuts that go on from the run before."""
    stories: dict[Hashable, list[Change]] = {}
    for history in histories:
        for change in _leading_changes(history):
            stories.setdefault(change.story, []).append(change)
    told = _fair_share(list(stories.values()))
    n_changes = sum(int(_is_news(history).sum()) for history in histories)
    # A column that some runs went without has its changes since an older run.
    closest = max(histories, key=lambda history: history.run_before)
    return {
        "labels": labels,
        "cut": column_name(closest.cut.at),  # the one that tells which items are new
        "kinds": KINDS,
        "items": _item_totals(closest),
        "totals": [_cluster_totals(history) for history in histories],
        "told": [_told(same) for same in told],
        "nUntold": n_changes - sum(map(len, told)),
        "alone": ints(_alone(_new_places(closest), histories, leaves)),
        "mostItemsNamed": MOST_ITEMS_NAMED,
    }


def _is_latest_row(history: History) -> Bools:
    events = history.account.events
    return (events.run == history.run) & (events.row == np.arange(events.row.size))


def _n_added(history: History) -> Int64s:
    account = history.account
    return account.count(account.target, account.moves.was == ABSENT)


def _is_news(history: History) -> Bools:
    """Mark the latest rows, but for new items that are alone: one line tells of all those."""
    account = history.account
    is_lone = (account.kind == KINDS.index("new")) & (account.events.size == 1)
    return _is_latest_row(history) & ~(is_lone & (_n_added(history) == 1))


def _leading_changes(history: History) -> Iterator[Change]:
    """Give as many changes of each kind as the account could tell."""
    account, events = history.account, history.account.events
    n_moved = account.count(account.target, account.is_move)
    n_moved += account.count(account.source_row, account.has_left)
    only_added = n_moved == _n_added(history)
    rows = np.flatnonzero(_is_news(history) & history.is_held[:-1])
    rows = rows[np.lexsort((-events.size[rows], -n_moved[rows]))]

    # Of nested cuts, two clusters with one size and one smallest id have the same items.
    cut, first_of_name = history.cut, np.full(account.past.names.namesake.size + 1, -1)
    first_of_name[cut.name] = cut.first
    for kind in range(len(KINDS)):
        for row in rows[account.kind[rows] == kind][:MOST_TOLD].tolist():
            size, first = int(events.size[row]), int(first_of_name[events.name[row]])
            story = (kind, first, size, n_moved[row]) if only_added[row] else (history, row)
            yield Change(history, row, kind, int(n_moved[row]), size, story)


def _fair_share(stories: list[list[Change]]) -> list[list[Change]]:
    """Let the kinds take turns, so that a hundred merges do not hide one new cluster."""
    stories = sorted(stories, key=lambda same: same[0].order())
    n_of_kind: Counter[int] = Counter()
    turns = []
    for change, *_ in stories:
        turns.append(n_of_kind[change.kind])
        n_of_kind[change.kind] += 1
    return [stories[at] for at in np.sort(np.argsort(turns, kind="stable")[:MOST_TOLD])]


def _told(same: list[Change]) -> Part:
    """Give one change, at each cut that has it, and name the first items that left."""
    history, event = same[0].history, same[0].event
    account, roster = history.account, history.roster
    left = account.moves.item[account.has_left & (account.source_row == event)]
    left = left[left < roster.n_known]  # an excluded item is only counted
    return {
        "events": [
            {"cut": column_name(one.history.cut.at), "event": int(one.history.number[one.event])}
            for one in same
        ],
        "left": roster.texts(left[roster.order_of(left)[:MOST_ITEMS_NAMED]]).tolist(),
        "nLeft": left.size,
    }


def _item_totals(history: History) -> Part:
    """Count the items that came and went."""
    moves, is_latest = history.account.moves, history.is_latest
    gone = moves.item[is_latest & (moves.now == ABSENT)]
    n_excluded = int(np.count_nonzero(gone >= history.roster.n_known))
    return {
        "new": int(np.count_nonzero(is_latest & (moves.was == ABSENT))),
        "gone": gone.size - n_excluded,
        "excluded": n_excluded,
    }


def _cluster_totals(history: History) -> Part:
    counts = np.bincount(history.account.kind[_is_latest_row(history)], minlength=len(KINDS))
    return {"cut": column_name(history.cut.at), "counts": counts.tolist()}


def _new_places(history: History) -> Int64s:
    is_new = history.is_latest & (history.account.moves.was == ABSENT)
    return history.place[is_new & (history.place >= 0)]


def _alone(places: Int64s, histories: list[History], leaves: LeafOrder) -> Int64s:
    """Keep the items that share a cluster with no other at any cut, in the order of their ids."""
    for history in histories:
        name = history.cut.name
        own = name[leaves.items[places]]
        places = places[(own < 0) | (np.bincount(name + 1)[own + 1] == 1)]
    return places[np.argsort(leaves.ranks[places])]
