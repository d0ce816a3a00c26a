"""Why two items are together or apart."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from itertools import repeat
from operator import attrgetter, indexOf
from typing import NamedTuple

import numpy as np

from tanglewood._answers.columns import cluster_names
from tanglewood._answers.cutting import CutOptions
from tanglewood._answers.verdicts import same_verdicts
from tanglewood._engines.tree.cuts import components
from tanglewood._engines.tree.paths import path
from tanglewood._ids.id_types import Id
from tanglewood._kinds.naming import NamedCut
from tanglewood._kinds.record import MetricAgain, Record
from tanglewood._runtime.arrays import Links, empty_links, renumbered, select_links
from tanglewood._runtime.limits import no_collection
from tanglewood._runtime.messages import counted, number
from tanglewood._runtime.workers import Workers
from tanglewood._tables.rows import Data

_LINKS_SHOWN = 24


class Link(NamedTuple):
    """One step of a chain, from the id `a` to the id `b`."""

    a: Id
    b: Id
    level: float
    copy: tuple[Id, ...] | None = None  # the ids in a copy of a motif that holds both ends


class Merge(NamedTuple):
    """Two clusters that merged, each named by its smallest id."""

    a: Id
    b: Id
    size_a: int
    size_b: int
    level: float


@dataclass(frozen=True, repr=False)
class Why:
    """The answer of `Hierarchy.why`. It prints as plain sentences.

    Attributes
    ----------
    together : bool
        Whether the two share a cluster at `at` or, without `at`, at any level.
    level : float
        The level at which they join: infinitely weak if they never do, and NaN if that is past
        the hierarchy's bound.
    chain : list of Link
        Links from `a` to `b`, none weaker than `level`. Empty if they do not join, and under a
        linkage that merges clusters and not items.
    merge : Merge or None
        Under such a linkage, the clusters of `a` and of `b` as they merged.
    separation : set or None
        If apart, the ids on `a`'s side of the cut.
    distance : float or None
        The pair's own value, if the data was given; infinitely weak if it has none.
    clusters : dict
        For each threshold whose cut the hierarchy carries, the names of the two items' clusters.
    """

    a: Id
    b: Id
    at: float | None
    together: bool
    level: float
    chain: list[Link]
    separation: set[Id] | None
    is_similarity: bool = field(compare=False)
    level_meaning: str = field(compare=False)  # empty where a level is the pair's own value
    merge: Merge | None = None
    distance: float | None = None
    clusters: dict[float | None, tuple[Id, Id]] = field(default_factory=dict)
    sentences: tuple[str, ...] = field(default=(), compare=False)  # the first gives the answer
    verdicts: frozenset[int] = field(default=frozenset(), compare=False)  # places in the chain

    def __repr__(self) -> str:
        return "\n".join(filter(None, [*self.sentences, *self._chain_lines()]))

    def _chain_lines(self) -> list[str]:
        if not self.chain:
            return []
        size = len(self.chain)
        weakest = indexOf(map(attrgetter("level"), self.chain), self.level)
        half = _LINKS_SHOWN // 2
        shown = sorted({*range(min(half, size)), weakest, *range(max(size - half, 0), size)})
        lines = [f"{'One link joins' if size == 1 else f'A chain of {size:,} links joins'} them:"]
        for before, step in zip([-1, *shown], shown, strict=False):
            if step - before > 1:
                lines.append(f"  ... {counted(step - before - 1, 'more link')} ...")
            a, b, level, copy = self.chain[step]
            reason = "by a verdict of same" if step in self.verdicts else f"at {number(level)}"
            line = f"  {a} - {b} {reason}"
            line += f", both in the motif copy ({', '.join(map(str, copy))})" if copy else ""
            lines.append(line + ("  <- weakest" if step == weakest and size > 1 else ""))
        return [*lines, self.level_meaning]


def explain(
    record: Record, a: Hashable, b: Hashable, at: float | None, distance: float | None
) -> Why:
    """Find the chain or the merge that joins two ids, and any cut that parts them."""
    ids, kind = record.ids, record.kind
    first, second = items = ids.position(a), ids.position(b)
    threshold = None if at is None else kind.checked_threshold(at)
    steps = path(record.rooted, record.forest, first, second)
    joins = first == second or steps.level.size > 0
    never = np.inf if record.bound == np.inf else np.nan
    level = float(steps.level.max(initial=record.item_level)) if joins else never
    is_past = threshold is None or record.flip(threshold) > record.bound
    limit = record.bound if is_past else record.limit(threshold)
    together, separation, merge = joins and level <= limit, None, None
    if not together:
        partition = CutOptions(record.flip(limit)).partition(record)
        separation = set(ids.values[partition == partition[first]].tolist())
    if steps.level.size and not kind.links_are_pairs:
        merge, steps = _merge_of(record, first, second), empty_links()
    cuts = (cut for cut in record.naming.cuts if threshold in (None, cut.at))
    why = Why(
        a=ids.item(first),
        b=ids.item(second),
        at=threshold,
        together=together,
        level=record.flip(level),
        chain=_chain(record, steps),
        separation=separation,
        is_similarity=record.is_similarity,
        level_meaning=kind.level_meaning,
        merge=merge,
        distance=distance,
        clusters={cut.at: _names_of(record, cut, items) for cut in cuts},
        verdicts=frozenset(np.flatnonzero(same_verdicts(record, steps)).tolist()),
    )
    return replace(why, sentences=tuple(_sentences(record, why, items, joins)))


def _chain(record: Record, steps: Links) -> list[Id]:
    columns = record.ids.values[steps.a], record.ids.values[steps.b], record.flip(steps.level)
    rows = zip(*(column.tolist() for column in columns), motif_copies(record, steps), strict=True)
    with no_collection():  # `Link(...)` would run Python code for each
        return list(map(tuple.__new__, repeat(Link), rows))


def _names_of(record: Record, cut: NamedCut, items: tuple[int, int]) -> tuple[Id, Id]:
    names, places = cluster_names(record, cut, np.array(items))
    one, other = (names.item(place) if place >= 0 else None for place in places)
    return one, other


def _merge_of(record: Record, first: int, second: int) -> Merge:
    numbered = record.forest._replace(level=np.arange(record.forest.level.size, dtype=np.float64))
    row = int(path(record.rooted, numbered, first, second).level.max())
    before = components(record.n_items, select_links(record.forest, slice(row)))
    parts = [np.flatnonzero(before == before[item]) for item in (first, second)]
    a, b = (record.ids.item(part[record.ids.rank[part].argmin()]) for part in parts)
    return Merge(a, b, parts[0].size, parts[1].size, record.flip(float(record.forest.level[row])))


def _sentences(record: Record, why: Why, items: tuple[int, int], joins: bool) -> Iterator[str]:
    kind = record.kind
    is_left_out, reason = record.not_compared, kind.why_not_compared
    poor = [str(record.ids.item(item)) for item in items if is_left_out[item] and not joins]
    if poor:
        yield (
            f"{why.a} and {why.b} were not compared, since {' and '.join(poor)} "
            f"{'has' if len(poor) == 1 else 'have'} {reason}. They may or may not be close."
        )
    elif not joins:
        yield _unjoined(record, why, items)
    elif (merge := why.merge) is None:
        yield _joined(why, kind.links_are_nearest)
    else:
        yield (
            f"{_joined(why, False)}\nThere {why.a}'s cluster of {counted(merge.size_a, 'item')} "
            f"merges with {why.b}'s of {merge.size_b:,}; their smallest ids are {merge.a} and "
            f"{merge.b}.\n{kind.level_meaning}"
        )
    if why.distance is not None and not poor:
        has_value = record.flip(why.distance) < np.inf
        yield kind.own_value(why.distance) if has_value else "The data gives this pair no value."
    yield from (_membership(why, *entry) for entry in why.clusters.items())


def _joined(why: Why, is_closed: bool) -> str:
    pair, joins = f"{why.a} and {why.b}", f"join at {number(why.level)}"
    if not (why.chain or why.merge):
        return f"{pair} are the same item."
    if why.at is None:
        return f"{pair} {joins}."
    if why.together:
        return f"{pair} are together at {number(why.at)}: they {joins}."
    side = f"{why.a}'s side holds {counted(len(why.separation or ()), 'item')}"
    if is_closed:
        beyond = "more" if why.is_similarity else "less"
        side += f", and no link of {number(why.at)} or {beyond} leaves it"
    return f"{pair} are apart at {number(why.at)}: {side}. They {joins}."


def _unjoined(record: Record, why: Why, items: tuple[int, int]) -> str:
    pair, kind = f"{why.a} and {why.b}", record.kind
    if record.bound < np.inf:
        return (
            f"{pair} have not joined by {number(record.bound)}, the bound that this hierarchy "
            "was built up to."
        )
    if rule := kind.bar_between(record, *items):
        return f"{pair} never join: {rule}"
    whole = components(record.n_items, record.forest)
    side = f"{why.a}'s side holds {counted(int((whole == whole[items[0]]).sum()), 'item')}"
    if not kind.links_are_pairs:
        return f"{pair} never join: {side}, and merges with no other."
    link = "link" if kind.links_are_nearest else "link that the rules allow"
    return f"{pair} never join: {side}, and no {link} leaves it."


def _membership(why: Why, at: float | None, names: tuple[Id, Id]) -> str:
    place = "In the saved cut" if at is None else f"At {number(at)}"
    one, other = ("no cluster" if name is None else f"cluster {name}" for name in names)
    return (
        f"{place}, both are in {one}."
        if one == other
        else f"{place}, {why.a} is in {one} and {why.b} in {other}."
    )


def motif_copies(record: Record, links: Links) -> list[tuple[Id, ...] | None]:
    """Give the ids in a motif copy behind each link, or None where links rest on no motif."""
    if (scheme := record.kind.scheme) is None or not record.kind.links_are_pairs:
        return [None] * links.level.size
    from tanglewood._engines.motifs.witness import copies_behind

    ids, edges = record.ids, dict(record.extras)  # by rank, so that row order plays no part
    edges["edge_a"], edges["edge_b"] = ids.rank_of(edges["edge_a"]), ids.rank_of(edges["edge_b"])
    copies = copies_behind(record.n_items, scheme, edges, renumbered(links, ids.ties))
    return [tuple(ids.values[ids.order[copy]].tolist()) for copy in copies]


def own_value(record: Record, a: Hashable, b: Hashable, data: Data, metric: MetricAgain) -> float:
    """Measure one pair in the data, or find it among the listed ones."""
    first, second = record.ids.positions([a]), record.ids.positions([b])
    with Workers() as workers:
        values = record.kind.pair_values(record, data, metric, workers)
        if not isinstance(values, Iterator):
            cost = values.pairs(first, second)[0] if first != second else record.item_level
            return record.flip(float(cost))
        found = (
            level[((x == first) & (y == second)) | ((x == second) & (y == first))]
            for x, y, level in values
        )
        return record.flip(float(np.concatenate([[np.inf], *found]).min()))
