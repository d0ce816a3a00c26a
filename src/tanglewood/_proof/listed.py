"""Complete and average linkage on listed pairs, checked by making the merges again.

When a cluster merges, all its pairs with each neighbouring cluster are added up. It must be at the
merge's level from its partner, and no nearer than that to any other. So a hub, which merges once
for each of its neighbours, takes quadratic time.
"""

from typing import NamedTuple

import numpy as np

from tanglewood._inputs.listed_pairs import strongest_of_repeats
from tanglewood._kinds.linked import Linked
from tanglewood._proof.claim import Claim, VerificationError
from tanglewood._runtime.arrays import Float64s, Int32s, Int64s, Links, arange, select_links
from tanglewood._runtime.kernels import as_int64, inline, kernel
from tanglewood._runtime.messages import counted, number
from tanglewood._runtime.sets import find, singletons

_ROUNDING = 1e-9  # of a mean, as a share of the largest value in it
_STEPS_PER_CALL = 1 << 22  # so that Ctrl-C gets a turn
_NONE = -1


class _Lists(NamedTuple):
    """A linked list of entries for each cluster. Each stands for some pairs with one other."""

    first: Int64s  # of each cluster's list
    last: Int64s
    next: Int64s  # of each entry
    other: Int32s  # an item of the other cluster
    n_listed: Int64s
    cost: Float64s  # the sum of theirs; under complete linkage, the greatest


class _Replay(NamedTuple):
    is_complete: bool
    absent: float
    lists: _Lists
    parent: Int32s
    size: Float64s
    entry_for: Int64s  # scratch: the present list's entry for each cluster


class _Fault(NamedTuple):
    own: int  # `_NONE`, if there is no fault
    other: int
    value: float


def check_listed_merges(claim: Claim, pairs: Links) -> str:
    """Check each merge, and then that no two of the roots should have merged."""
    kind, n_items = claim.record.kind, claim.n_items
    assert isinstance(kind, Linked)
    is_pair = (pairs.a != pairs.b) & (pairs.level < np.inf)
    pairs = strongest_of_repeats(n_items, select_links(pairs, is_pair), claim.workers)
    if (too_weak := np.flatnonzero(pairs.level > kind.absent_cost)).size:
        a, b = (claim.record.ids.item(ends[too_weak[0]]) for ends in (pairs.a, pairs.b))
        raise VerificationError(f"the data lists {a} and {b} as weaker than an absent pair", (a, b))
    replay = _Replay(
        is_complete=kind.linkage == "complete",
        absent=kind.absent_cost,
        lists=_lists_of(n_items, pairs),
        parent=singletons(n_items),
        size=np.ones(n_items),
        entry_for=np.full(n_items, _NONE, np.int64),
    )
    n_turns, turn = claim.links.level.size + n_items, 0
    claim.workers.stage("Checking merges", n_turns)
    while turn < n_turns:
        stop, own, other, value = _check_turns(replay, claim.links, turn)
        if own != _NONE:
            raise _failure(claim, stop, _Fault(own, other, value))
        claim.workers.advance(stop - turn)
        turn = stop
    claim.accept_links()
    return f"working out the {kind.linkage} linkage of {counted(pairs.a.size, 'listed pair')}"


def _lists_of(n_items: int, pairs: Links) -> _Lists:
    """Each list starts with an entry for the item itself, so that none is ever empty."""
    own = np.concatenate([arange(n_items), pairs.a, pairs.b])
    order = np.argsort(own, kind="stable")
    bounds = np.searchsorted(own[order], np.arange(n_items + 1))
    following = np.arange(1, own.size + 1)
    following[bounds[1:] - 1] = _NONE
    return _Lists(
        first=bounds[:-1].copy(),
        last=bounds[1:] - 1,
        next=following,
        other=np.concatenate([arange(n_items), pairs.b, pairs.a])[order],
        n_listed=np.ones(own.size, np.int64),
        cost=np.concatenate([np.zeros(n_items), pairs.level, pairs.level])[order],
    )


def _failure(claim: Claim, turn: int, fault: _Fault) -> VerificationError:
    record, then = claim.record, "never merges them"
    a, b = record.ids.item(fault.own), record.ids.item(fault.other)
    if turn < claim.links.level.size:
        then = f"merges that of {a} at {number(record.flip(claim.links.level[turn]))}"
    state = f"are at {record.flip(fault.value):.12g}" if fault.value < np.inf else "lack a pair"
    cause = f"the clusters of {a} and {b} {state}, but the hierarchy {then}"
    return VerificationError(cause, (a, b))


@inline
def _add_up(replay: _Replay, own: int) -> int:
    """Leave one entry for each neighbouring cluster, after the first. Give how many were read."""
    lists, n_read = replay.lists, 1
    last = lists.first[own]
    entry = lists.next[last]
    while entry != _NONE:
        other = find(replay.parent, lists.other[entry])
        known = replay.entry_for[other]
        if other != own and known == _NONE:
            lists.other[entry], replay.entry_for[other] = other, entry
            lists.next[last], last = entry, entry
        elif other != own:
            lists.n_listed[known] += lists.n_listed[entry]
            if replay.is_complete:
                lists.cost[known] = max(lists.cost[known], lists.cost[entry])
            else:
                lists.cost[known] += lists.cost[entry]
        entry, n_read = lists.next[entry], n_read + 1
    lists.next[last], lists.last[own] = _NONE, last
    return n_read


@inline
def _value(replay: _Replay, own: int, entry: int) -> float:
    n_pairs = replay.size[own] * replay.size[replay.lists.other[entry]]
    cost, n_absent = replay.lists.cost[entry], n_pairs - replay.lists.n_listed[entry]
    if replay.is_complete:
        return np.inf if n_absent else cost
    return (cost + n_absent * replay.absent) / n_pairs


@inline
def _fault_of(replay: _Replay, own: int, partner: int, level: float) -> _Fault:
    """Hold a list that is added up against a merge. A root is its own partner."""
    room = 0.0
    if not replay.is_complete and level > -np.inf:
        room = _ROUNDING * max(abs(level), abs(replay.absent))
    fault, to_partner = _Fault(as_int64(_NONE), as_int64(_NONE), 0.0), replay.absent
    entry = replay.lists.next[replay.lists.first[own]]
    while entry != _NONE:
        other, value = as_int64(replay.lists.other[entry]), _value(replay, own, entry)
        if value < level - room:
            fault = _Fault(own, other, value)
        if other == partner:
            to_partner = value
        replay.entry_for[other], entry = _NONE, replay.lists.next[entry]
    if partner != own and (to_partner > level + room or level >= replay.absent):
        return _Fault(own, partner, to_partner)
    return fault


@kernel
def _check_turns(replay: _Replay, merges: Links, turn: int) -> tuple[int, int, int, float]:
    """Go on for a while: through the merges, then through the items that are roots.

    Gives the turn reached, and any fault at it.
    """
    n_merges, lists, n_steps = merges.level.size, replay.lists, 0
    while turn < n_merges + replay.size.size and n_steps < _STEPS_PER_CALL:
        if turn < n_merges:
            a = as_int64(find(replay.parent, merges.a[turn]))
            b = as_int64(find(replay.parent, merges.b[turn]))
            level = merges.level[turn]
        else:
            a, b, level = turn - n_merges, turn - n_merges, replay.absent
        if replay.parent[a] == a:
            for own, partner in ((a, b), (b, a)):
                n_steps += _add_up(replay, own)
                fault = _fault_of(replay, own, partner, level)
                if fault.own != _NONE:
                    return turn, fault.own, fault.other, fault.value
        if a != b:
            lists.next[lists.last[a]], lists.last[a] = lists.first[b], lists.last[b]
            replay.parent[b], replay.size[a] = a, replay.size[a] + replay.size[b]
        turn += 1
    return turn, as_int64(_NONE), as_int64(_NONE), 0.0
