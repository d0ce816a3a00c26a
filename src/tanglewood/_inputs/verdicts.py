"""Reviewers' verdicts on pairs, and the rule of one record for each source."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple, cast

import numpy as np

from tanglewood._engines.forest.kruskal import spanning_forest
from tanglewood._engines.forest.merge_levels import MergeLevels, merge_levels
from tanglewood._engines.forest.rules import Rules
from tanglewood._engines.tree.cuts import components
from tanglewood._engines.tree.paths import hang, path
from tanglewood._ids.id_types import TUPLE_SEPARATOR, Id, as_text, id_column, objects
from tanglewood._ids.ids import Ids, checked_ids
from tanglewood._inputs.waiting_verdicts import NO_PAIRS
from tanglewood._runtime.arrays import Array, Bools, Int32s, arange
from tanglewood._runtime.messages import InputError, number
from tanglewood._runtime.text import Strings, packed, parted
from tanglewood._runtime.workers import Workers
from tanglewood._tables.frame_tables import Frame

_LONGEST_CHAIN = 30


class JudgedPairs(NamedTuple):
    """The pairs under one verdict, as text in two columns."""

    ends: Array = NO_PAIRS
    may_wait: Bools = np.empty((0, 2), np.bool_)  # for each end, whether it need not be an item

    def placed(self, ids: Ids) -> tuple[Int32s, Array]:
        """Give the positions of the pairs of items, and the text of the pairs that wait."""
        if not self.ends.size:
            return np.empty((0, 2), np.int32), NO_PAIRS
        places = ids.find(self.ends.ravel()).reshape(-1, 2)
        if (strangers := self.ends[(places < 0) & ~self.may_wait]).size:
            cause = f"a verdict names {strangers[0]!r}, which is not among the items"
            raise InputError(cause, "list it in {ids}, or drop the verdict")
        is_placed = (places >= 0).all(axis=1)
        return places[is_placed], self.ends[~is_placed]


class Judged(NamedTuple):
    """All verdicts for one hierarchy."""

    same: JudgedPairs = JudgedPairs()
    different: JudgedPairs = JudgedPairs()
    known_sources: Sequence[str] = ()  # of an earlier run, which may have no record in this one


NOT_JUDGED = Judged()


def pair_texts(pairs: Iterable[tuple[Id, Id]] | None, name: str) -> Array:
    """Check a user's pairs of ids, and give them as text in two columns."""
    if hasattr(pairs, "itertuples"):
        pairs = cast(Frame, pairs).itertuples(index=False)
    rows = [] if pairs is None else list(pairs)
    are_sized = all(
        hasattr(kind, "__len__") and not issubclass(kind, str) for kind in set(map(type, rows))
    )
    if not are_sized or set(map(len, rows)) - {2}:
        raise InputError("must be a list of pairs of ids", option=name)
    ends = id_column(list(chain.from_iterable(rows)), name)
    return objects(Strings(as_text(ends.keys)).tolist()).reshape(-1, 2)


def source_numbers(ids: Ids, sources: Sequence[str] | None) -> Int32s:
    """Give each item's place among the listed sources, or -1."""
    if not sources or not len(ids):
        return np.full(len(ids), -1, np.int32)
    before, after = parted(packed(ids.texts), TUPLE_SEPARATOR)
    if (before.stop == after.stop).any():
        advice = "give each end as a source and an id, by four {columns}"
        raise InputError("needs to know each record's source", advice, "one_per_source")
    return checked_ids(list(sources), name="one_per_source").find(Strings(before))


def check_sources(ids: Ids, sources: Sequence[str], numbers: Int32s, known: Sequence[str]) -> None:
    """Refuse a source that has no record, unless it is `known` from an earlier run."""
    counts = np.bincount(numbers + 1, minlength=len(sources) + 1)[1:]
    lacking = [one for one, count in zip(sources, counts, strict=True) if not count]
    if len(ids) and (strangers := [one for one in lacking if one not in known]):
        own = Strings(parted(packed(ids.texts), TUPLE_SEPARATOR)[0]).tolist()
        cause = f"names {strangers[0]!r}, but the sources are {', '.join(sorted(set(own))[:20])}"
        raise InputError(cause, option="one_per_source")


def rules_of(
    ids: Ids,
    same: Int32s,
    different: Int32s,
    source: Int32s,
    level: float,
    workers: Workers,
) -> Rules:
    """Check that the verdicts of same, which link at `level`, break no other rule."""
    a, b = same.T.copy()
    first = spanning_forest(len(ids), a, b, np.full(a.size, level), workers, ids.ties)
    group = components(len(ids), first)
    listed = np.flatnonzero((source >= 0) & (np.bincount(group)[group] > 1))
    listed = listed[np.lexsort((ids.rank[listed], source[listed], group[listed]))]
    twins = np.column_stack((listed[:-1], listed[1:]))[np.diff(source[listed]) == 0]
    for pairs, rule in (
        (different, "a verdict says that {} and {} are different"),
        (twins, "{} and {} are from one source"),
    ):
        if (broken := pairs[group[pairs[:, 0]] == group[pairs[:, 1]]]).size:
            one, other = min(broken.tolist(), key=lambda pair: sorted(ids.rank[pair]))
            steps = path(hang(len(ids), first), first, one, other)
            raise _contradiction(rule, [ids.texts[at] for at in (one, *steps.b)])
    return Rules(len(ids), first, (different[:, 0], different[:, 1]), source)


def _contradiction(rule: str, names: list[str]) -> InputError:
    if len(names) > _LONGEST_CHAIN:
        names[_LONGEST_CHAIN // 2 : -_LONGEST_CHAIN // 2] = ["..."]
    cause = f"{rule.format(names[0], names[-1])}, but verdicts of same join them: "
    if len(names) == 1:
        return InputError(f"a verdict says that {names[0]} is different from itself", "drop it")
    return InputError(cause + " = ".join(names), "drop one of those verdicts")


def cited_rule(
    ids: Ids,
    index: MergeLevels,
    pairs: Int32s,
    sources: Sequence[str] | None,
    level_of: Callable[[float], float],
    a: int,
    b: int,
) -> str:
    """Name the pair, nearest to two items, that keeps their trees apart.

    `pairs` are the verdicts of different, and `level_of` turns a cost into the user's units.
    """
    everyone = arange(len(ids))
    to_a, to_b = (merge_levels(index, everyone, np.full_like(everyone, item)) for item in (a, b))
    source = source_numbers(ids, sources)
    ours, theirs = (np.flatnonzero((levels < np.inf) & (source >= 0)) for levels in (to_a, to_b))
    _, mine, other = np.intersect1d(source[ours], source[theirs], return_indices=True)
    x, y = np.concatenate([pairs, pairs[:, ::-1], np.column_stack((ours[mine], theirs[other]))]).T
    if not ((weaker := np.maximum(to_a[x], to_b[y])) < np.inf).any():
        return ""
    best = np.lexsort((ids.rank[y], ids.rank[x], np.minimum(to_a[x], to_b[y]), weaker))[0]
    pair = f"{ids.item(x[best])} and {ids.item(y[best])}"
    rule = f"a verdict says that {pair} are different"
    if best >= 2 * len(pairs):
        rule = (
            f"{pair} are both from {(sources or ())[source[x[best]]]}, and a cluster may hold "
            "only one record of that source"
        )
    joins = [
        f"{ids.item(item)} joins {ids.item(end)} at {number(level_of(float(levels[end])))}"
        for item, end, levels in ((a, x[best], to_a), (b, y[best], to_b))
        if item != end
    ]
    return "; ".join([rule, *joins]) + "."
