"""Reviewers' verdicts on pairs, and the rule of one record for each source."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from tanglewood._engines.forest.kruskal import spanning_forest
from tanglewood._engines.forest.merge_levels import MergeLevels, merge_levels
from tanglewood._engines.forest.rules import Rules
from tanglewood._engines.tree.cuts import components
from tanglewood._engines.tree.paths import hang, path
from tanglewood._ids.id_types import TUPLE_SEPARATOR
from tanglewood._ids.ids import Ids, checked_ids
from tanglewood._runtime.arrays import Int32s, arange
from tanglewood._runtime.messages import InputError, number
from tanglewood._runtime.text import Strings, packed, parted
from tanglewood._runtime.workers import Workers

_LONGEST_CHAIN = 30


def placed_pairs(ids: Ids, pairs: Any, name: str) -> Int32s:
    """Give the positions of pairs of ids, which must all be items."""
    pairs = pairs.itertuples(index=False) if hasattr(pairs, "itertuples") else pairs
    rows = [] if pairs is None else list(pairs)
    are_sized = all(
        hasattr(kind, "__len__") and not issubclass(kind, str) for kind in set(map(type, rows))
    )
    if not are_sized or set(map(len, rows)) - {2}:
        raise InputError("must be a list of pairs of ids", option=name)
    if not (ends := list(chain.from_iterable(rows))):
        return np.empty((0, 2), np.int32)
    if ((places := ids.find(ends, name)) < 0).any():
        cause = f"a verdict names {ends[places.argmin()]!r}, which is not among the items"
        raise InputError(cause, "list it in {ids}, or drop the verdict")
    return places.reshape(-1, 2)


def source_numbers(ids: Ids, sources: Sequence[str] | None) -> Int32s:
    """Give each item's place among the listed sources, or -1."""
    if not sources or not len(ids):
        return np.full(len(ids), -1, np.int32)
    before, after = parted(packed(ids.texts), TUPLE_SEPARATOR)
    if (before.stop == after.stop).any():
        advice = "give each end as a source and an id, by four {columns}"
        raise InputError("needs to know each record's source", advice, "one_per_source")
    own = Strings(before)
    numbers = checked_ids(list(sources), name="one_per_source").find(own)
    if not (counts := np.bincount(numbers + 1, minlength=len(sources) + 1)[1:]).all():
        known = ", ".join(sorted(set(own.tolist()))[:20])
        cause = f"names {sources[int(counts.argmin())]!r}, but the sources are {known}"
        raise InputError(cause, option="one_per_source")
    return numbers


def rules_of(
    ids: Ids,
    same: Int32s,
    different: Int32s,
    sources: Sequence[str] | None,
    level: float,
    workers: Workers,
) -> Rules:
    """Check that the verdicts of same, which link at `level`, break no other rule."""
    a, b = same.T.copy()
    first = spanning_forest(len(ids), a, b, np.full(a.size, level), workers, ids.ties)
    group, source = components(len(ids), first), source_numbers(ids, sources)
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
