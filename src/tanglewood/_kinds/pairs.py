"""Scored pairs: all at once, in batches, or added to earlier ones."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from tanglewood._engines.forest.kruskal import spanning_forest
from tanglewood._ids.end_numbering import EndNumbering, numbered_ends
from tanglewood._ids.id_types import IdList, id_column
from tanglewood._ids.ids import Ids, checked_ids, id_parts
from tanglewood._inputs.listed_pairs import EndNames, listed_pairs
from tanglewood._inputs.pair_values import checked_values, one_direction
from tanglewood._inputs.saved_motifs import SavedMotif, motif_options, scheme_of
from tanglewood._inputs.verdicts import (
    NOT_JUDGED,
    Judged,
    check_sources,
    cited_rule,
    rules_of,
    source_numbers,
)
from tanglewood._inputs.waiting_verdicts import NONE_WAITING, WaitingVerdicts
from tanglewood._kinds.linked import Linked
from tanglewood._kinds.record import Kind, MetricAgain, Record, Rules, check_edges, check_extra
from tanglewood._runtime.arrays import Array, Links, for_kernels, join_links, renumbered
from tanglewood._runtime.messages import InputError
from tanglewood._runtime.workers import Workers
from tanglewood._tables.false_ids import refuse_padding
from tanglewood._tables.pair_tables import PairTables, pair_tables
from tanglewood._tables.rows import Data, is_frame
from tanglewood._tables.verdict_tables import DIFFERENT, SAME

if TYPE_CHECKING:
    from tanglewood._engines.motifs.schemes import Scheme


@dataclass(frozen=True, kw_only=True)
class Pairs(Linked):
    """The options of `from_pairs`."""

    name = "pairs"
    has_pair_values = True

    score: str | None = None  # the name of the scores' column, which says what scale they are on
    columns: EndNames = None  # the ends, if they were named in a frame
    averages_float32: bool = False  # whether the levels are means of float32 scores
    support: bool = False
    motifs: list[SavedMotif] | None = None  # of the support
    has_verdicts: bool = False
    one_per_source: list[str] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_for_listed_pairs()
        if self.linkage != "single" and (self.support or self.is_ruled):
            raise InputError(
                f"{self.linkage} linkage merges clusters, and has no links to support or forbid",
                "leave out {linkage}, or else {support}, {one_per_source} and any verdicts",
            )

    def supported_by(self, scheme: "Scheme") -> Self:
        """Join items only through whole copies of some motifs."""
        from tanglewood._engines.motifs.notation import text_of
        from tanglewood._engines.motifs.patterns import is_connected

        if scheme.families or not scheme.patterns:
            raise InputError("takes one or more ordinary motifs, and no family", option="support")
        if set(scheme.weights) != {1}:
            raise InputError("takes no weights, which would mean nothing", option="support")
        for pattern in scheme.patterns:
            if not pattern.edges or not is_connected(pattern):
                cause = f"needs connected motifs with at least one edge, not {text_of(pattern)!r}"
                raise InputError(cause, option="support")
        return replace(self, support=True, motifs=scheme.described())

    @property
    def can_combine(self) -> bool:
        return self.links_are_nearest and not self.support

    @property
    def is_ruled(self) -> bool:
        """Whether some links may be forbidden."""
        return self.has_verdicts or bool(self.one_per_source)

    @property
    def links_are_nearest(self) -> bool:
        return self.links_are_pairs and not self.is_ruled

    def bar_between(self, record: Record, a: int, b: int) -> str:
        if not self.is_ruled:
            return ""
        index, different = record.merge_levels, record.extras[DIFFERENT]
        return cited_rule(record.ids, index, different, self.one_per_source, record.flip, a, b)

    @cached_property
    def scheme(self) -> "Scheme | None":
        return scheme_of(self.motifs) if self.support else None

    @property
    def level_meaning(self) -> str:
        if not self.support:
            return super().level_meaning
        return "A link's level is that of the weakest pair in the best motif copy that holds it."

    def check_extras(self, n_items: int, extras: dict[str, Array]) -> None:
        if self.scheme is not None:
            check_edges(n_items, extras, "edge_level")
        for name in (SAME, DIFFERENT) if self.is_ruled else ():
            check_extra(extras, name, np.int32, (extras[name].size // 2, 2), below=n_items)

    def item_columns(self, record: Record) -> dict[str, Array]:
        return id_parts(record.ids, ("source_dataset", "unique_id"))  # as Splink calls them

    def reading(self) -> tuple[str, Rules]:
        return self.name, {"similarity" if self.is_similarity else "distance": self.score or "3"}

    def rules(self) -> Rules:
        rules = super().rules()
        rules["similarity" if self.is_similarity else "distance"] = rules.pop("score", None)
        motifs = rules.pop("motifs", None)
        return rules | {"support": motif_options(motifs) if self.support else None}

    def pair_values(
        self,
        record: Record,
        data: Data,
        metric: MetricAgain,
        workers: Workers,
        is_checked: bool = True,
    ) -> Iterator[Links]:
        return listed_pairs(record.ids, self.is_similarity, data, self.score, self.columns)

    def build(
        self,
        batches: Iterable[Data],
        ids: IdList,
        workers: Workers,
        verdicts: Judged = NOT_JUDGED,
    ) -> Record:
        """Cluster batches of ``(a, b, values)``, or tables. Plain pairs stream."""
        kind = replace(self, score=batches.score_name) if isinstance(batches, PairTables) else self
        if self.scheme is not None:
            return kind._supported(batches, ids, workers)
        if self.linkage != "single":
            return kind._merged(batches, ids, workers)
        if isinstance(batches, list) and len(batches) == 1:  # nothing to stream, nor to copy
            a, b, values = batches[0]
            found, first, second = numbered_ends(a, b, ids, workers)
            values = checked_values(a, b, values, self.is_similarity)
            links = Links(first, second, for_kernels(values, np.float64))
            negate, is_float32 = self.is_similarity, values.dtype == np.float32
        else:
            workers.stage("Linking pairs", None)
            found, links, is_float32 = self.read(batches, ids, workers, keeps_all=self.is_ruled)
            negate = False
        rules, extras, waiting = None, {}, NONE_WAITING
        if self.is_ruled:
            same, same_waiting = verdicts.same.placed(found)
            different, different_waiting = verdicts.different.placed(found)
            extras = {SAME: same, DIFFERENT: different}
            waiting = WaitingVerdicts(same_waiting, different_waiting)
            source = source_numbers(found, self.one_per_source)
            check_sources(found, self.one_per_source or (), source, verdicts.known_sources)
            level = -np.inf if self.is_similarity else 0.0
            rules = rules_of(found, same, different, source, level, workers)
        n_items, ties = len(found), found.ties
        forest = spanning_forest(n_items, *links, workers, ties, negate=negate, rules=rules)
        if ids is None and not isinstance(batches, PairTables):  # tables check their own ends
            refuse_padding(found, forest)
        return Record(found, forest, replace(kind, float32=is_float32), extras, waiting=waiting)

    def ruled_by(self, has_verdicts: bool, sources: Iterable[str] | None) -> Self:
        """Let verdicts, or the rule of one record for each of some sources, forbid links."""
        names = [sources] if isinstance(sources, str) else () if sources is None else sources
        kind = replace(
            self,
            has_verdicts=has_verdicts,
            one_per_source=list(dict.fromkeys(map(str, names))) or None,
        )
        if kind.is_ruled and self.support:
            raise InputError("", "{support} cannot be combined with verdicts or {one_per_source}")
        return kind

    def read(
        self, batches: Iterable[Data], ids: IdList, workers: Workers, *, keeps_all: bool = True
    ) -> tuple[Ids, Links, bool]:
        """Hold every pair with its cost, or enough for the forest. Also tell if all was float32."""
        tables = batches if isinstance(batches, PairTables) else None
        numbering = EndNumbering(tables.like_ends(ids) if tables else ids, workers)
        precision = _Precision()

        def numbered() -> Iterator[Links]:
            n_pairs = 0
            for a, b, values in batches:
                ends = numbering.add(id_column(a, "a")), numbering.add(id_column(b, "b"))
                values = checked_values(a, b, values, self.is_similarity, n_pairs)
                if values.size:
                    precision.see(values.dtype == np.float32, f"pair {n_pairs + 1:,}")
                n_pairs += values.size
                level = for_kernels(values, np.float64)
                yield Links(*ends, -level if self.is_similarity else level)

        found, links = numbering.placed((join_links if keeps_all else numbering.needed)(numbered()))
        if tables and ids is None:
            tables.check_ends(found.values)
        return found, links, precision.is_float32

    def _merged(self, batches: Iterable[Data], ids: IdList, workers: Workers) -> Record:
        """Merge clusters by complete or average linkage."""
        workers.stage("Reading pairs", None)
        found, pairs, is_float32 = self.read(batches, ids, workers)
        if ids is None and not isinstance(batches, PairTables):
            refuse_padding(found, pairs)
        kind = self.for_values(is_float32)
        kind = replace(kind, averages_float32=is_float32 and not kind.float32)
        return Record(found, kind.listed_merges(found, pairs, workers), kind)

    def _supported(self, batches: Iterable[Data], ids: IdList, workers: Workers) -> Record:
        """Join the items of each motif copy at the level of its weakest pair."""
        from tanglewood._engines.motifs.effort import Effort
        from tanglewood._engines.motifs.support import supported_links

        assert self.scheme is not None
        found, own, is_float32 = self.read(batches, ids, workers)
        ranked = renumbered(own, found.ties)
        links = supported_links(len(found), ranked, self.scheme.patterns, Effort(workers))
        extras: dict[str, Array] = {"edge_a": own.a, "edge_b": own.b, "edge_level": own.level}
        forest = found.from_ranks(spanning_forest(len(found), *links, workers))
        return Record(found, forest, replace(self, float32=is_float32), extras)


class _Precision:
    """Refuses float32 scores beside others.

    A threshold is rounded for the first and not for the second, and a hierarchy has one order of
    levels. Under either rule, some pair that joins by itself would come apart in the whole.
    """

    def __init__(self) -> None:
        self._first_place: dict[bool, str] = {}

    def see(self, is_float32: bool, place: str) -> None:
        """Take note of the scores from some place on."""
        self._first_place.setdefault(is_float32, place)
        if len(self._first_place) > 1:
            raise InputError(
                f"the scores of {self._first_place[True]} are float32, but those of "
                f"{self._first_place[False]} are not, and float32's 0.9 is less than float64's",
                "convert all the scores to one type",
            )

    @property
    def is_float32(self) -> bool:
        """Whether there were scores, and all were float32."""
        return True in self._first_place


def given_pairs(
    a: Data, b: Data, distance: Data, similarity: Data, columns: EndNames
) -> tuple[Pairs, Iterable[Data]]:
    """Give the kind and the batches, for two ends and their values or for a table."""
    if b is None and (is_frame(a) or isinstance(a, PairTables)):
        tables = pair_tables(
            a, "the frame", distance=distance, similarity=similarity, columns=columns
        )
        return Pairs(is_similarity=tables.distance is None, columns=columns), tables
    if b is None or columns is not None:
        raise ValueError("give two sequences of ends, or else a table and any columns in it")
    values, is_similarity = one_direction(distance, similarity)
    return Pairs(is_similarity=is_similarity), [(a, b, values)]


def check_addable(earlier: Record, tables: PairTables, ids: IdList) -> None:
    """Refuse, before any work, pairs or items that could not be added to a hierarchy."""
    kind = Pairs(is_similarity=tables.distance is None, score=tables.score_name)
    _common_kind(earlier.kind, kind)
    if tables.exclusion and not (is_kept := tables.exclusion.keeps(earlier.ids.values)).all():
        cause = (
            f"the saved hierarchy holds {earlier.ids.item(int(is_kept.argmin()))!r}, which is "
            "to be excluded, and its links may stand for others"
        )
        raise InputError(cause, "start over from all the pairs, without {add_to}")
    if ids is not None and (is_lost := checked_ids(ids).find(earlier.ids.values) < 0).any():
        cause = f"the saved item {earlier.ids.item(int(is_lost.argmax()))!r} is not among the items"
        raise InputError(cause, "add it to {ids}, or start over without its pairs")


def _common_kind(one: Kind, other: Kind) -> Pairs:
    if any(isinstance(kind, Pairs) and kind.is_ruled for kind in (one, other)):
        raise ValueError(
            "a hierarchy with verdicts or one record per source cannot be combined or added "
            "to, since a new link can change which others are skipped; build one hierarchy "
            "from all the pairs"
        )
    for kind in (one, other):
        if isinstance(kind, Pairs) and kind.linkage != "single":
            raise ValueError(
                f"a hierarchy under {kind.linkage} linkage cannot be combined or added to, since "
                "each merge rests on all the pairs of its clusters; build one hierarchy from all "
                "the pairs"
            )
    if not (one.can_combine and other.can_combine):
        raise ValueError(
            "a hierarchy that is not from plain pairs cannot be combined or added to, since "
            "links would be missed; build one hierarchy from all the data"
        )
    assert isinstance(one, Pairs)
    assert isinstance(other, Pairs)
    if one.is_similarity != other.is_similarity:
        raise ValueError("distances and similarities cannot be combined")
    if one.score and other.score and one.score != other.score:
        raise ValueError(
            f"scores from {one.score} and from {other.score} cannot be combined, since their "
            "scales may differ; use one score, under one name"
        )
    return replace(one, score=one.score or other.score)


def combined(records: Iterable[Record], ids: IdList, workers: Workers) -> Record:
    """Give the hierarchy of all the pairs behind several."""
    numbering = EndNumbering(ids, workers)
    kinds: list[Pairs] = []
    precision = _Precision()

    def forests() -> Iterator[Links]:
        for part in records:
            kinds.append(_common_kind(kinds[-1] if kinds else part.kind, part.kind))
            if part.forest.level.size:
                precision.see(part.kind.float32, f"part {len(kinds):,}")
            yield renumbered(part.forest, numbering.add(id_column(part.ids.values, "ids")))

    found, links = numbering.placed(numbering.needed(forests()))
    if not kinds:
        raise ValueError("combine needs at least one hierarchy")
    kind = replace(kinds[-1], float32=precision.is_float32)
    return Record(found, spanning_forest(len(found), *links, workers, found.ties), kind)
