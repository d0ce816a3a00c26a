"""Pairs or edges in tables, read in batches: from one frame, or from any number of files."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from tanglewood._ids.exclusion import Exclusion
from tanglewood._ids.id_types import (
    TUPLE_SEPARATOR,
    IdList,
    as_list,
    id_column,
    objects,
    picked,
    sourced,
)
from tanglewood._ids.numbering import Numbering
from tanglewood._runtime.arrays import Array, Float64s, extended
from tanglewood._runtime.messages import InputError, counted, note
from tanglewood._runtime.text import Strings, packed, parted, to_integers
from tanglewood._tables.cells import Column, is_total
from tanglewood._tables.column_names import folded, has_role
from tanglewood._tables.edge_weights import Weights, no_weights
from tanglewood._tables.end_columns import Sides, end_columns, possible_sources
from tanglewood._tables.false_ids import false_id, padding_among
from tanglewood._tables.frame_tables import Frame, FrameTable
from tanglewood._tables.headers import Expected
from tanglewood._tables.table import Columns, InputTable, in_same_order
from tanglewood._tables.weight_columns import (
    ScorePlace,
    attributes_of,
    holds_varying_numbers,
    score_in,
    weight_column,
)

Part = Callable[[Expected], InputTable]  # opens one table


class PairBatch(NamedTuple):
    """Some pairs."""

    a: IdList
    b: IdList
    values: Array


class PairColumns(NamedTuple):
    """The roles in one table of pairs."""

    table: InputTable
    ends: list[int]  # two, or a source and an id for each end
    score: ScorePlace | None  # without one, every pair has the value 1
    sources: list[Sides]  # which may turn out to be halves of the ids

    @property
    def scores(self) -> list[int]:
        """The column of scores, if there is one."""
        return [] if self.score is None else [self.score.column]


@dataclass(frozen=True, kw_only=True, repr=False)
class PairTables:
    """Pairs that are read as they are needed. Iterating gives batches of ``(a, b, values)``."""

    parts: Sequence[Part]
    distance: str | int | None = None
    similarity: str | int | None = None
    columns: Columns | None = None
    ignore: Columns | None = None
    real_ids: IdList | None = None  # ends that the user vouches for, whatever they look like
    exclusion: Exclusion | None = None
    batches: list[PairBatch] | None = None  # once they are held
    is_network: bool = False  # then the similarity is a weight, which a table need not have

    def __repr__(self) -> str:
        return f"<Pairs in {counted(len(self.parts), 'table')}>"

    def choosing(self, **options: Any) -> Self:
        """Overrule the choices that are given."""
        given = {name: value for name, value in options.items() if value is not None}
        if given.keys() & {"distance", "similarity"}:
            given = {"distance": None, "similarity": None} | given
        is_same = all(getattr(self, name) is value for name, value in given.items())
        return self if is_same else replace(self, **given)

    def as_similarity(self, is_similarity: bool, otherwise: str | None = None) -> Self:
        """Read the scores in a given direction; from the column `otherwise`, if none is named."""
        score = self.distance or self.similarity or otherwise
        return self.choosing(**{"similarity" if is_similarity else "distance": score})

    @cached_property
    def first(self) -> PairColumns:
        """The first table and its roles. Only its first rows have been read."""
        return self._opened(self.parts[0])

    @property
    def is_sourced(self) -> bool:
        """Whether each end is a source and an id."""
        return len(self.first.ends) == 4

    @property
    def score_name(self) -> str | None:
        """The name of the scores, which says what scale they are on."""
        if self.first.score is None:
            return None
        return folded(self.first.table.names[self.first.score.column]) or None

    def _opened(self, part: Part) -> PairColumns:
        option = "similarity" if self.distance is None else "distance"
        given, are_both = getattr(self, option), None not in (self.distance, self.similarity)
        if are_both or not isinstance(given, str | int | None):
            raise InputError("", "name one column of scores, with {distance} or {similarity}")
        table = part(Expected([] if given is None else [str(given)]))
        ignored = table.columns(self.ignore, "ignore")
        if given is None:
            score = None
        elif self.is_network:
            score = weight_column(table, str(given), ignored)
        else:
            score = score_in(table, table.column(given, option))
        taken = ignored if score is None else [score.column, *ignored]
        ends = end_columns(table, self.columns, taken)
        roles = PairColumns(table, ends, score, possible_sources(table, ends, taken))
        if score is not None:
            _refuse_unfit_score(table, score, ends)
        elif not self.is_network:
            _refuse_unnamed_score(roles, ignored)
        return roles

    def __iter__(self) -> Iterator[PairBatch]:
        if self.batches is not None:
            yield from self.batches
            return
        watch, n_pairs = _SourceWatch(), 0
        for part in self.parts:
            for batch in self._batches_of(self._lined_up(self._opened(part)), watch):
                n_pairs += len(batch.values)
                yield from _without(self.exclusion, batch)
        if self.first.table.is_file:
            self._say_what_was_read(n_pairs)
        if self.exclusion is not None:
            self.exclusion.report()

    def _lined_up(self, own: PairColumns) -> PairColumns:
        """Hold a later part to the columns of the first."""
        first = self.first
        if len(own.scores) != len(first.scores):
            cause = f"either it or {first.table.name} lacks weights"
            raise own.table.error(cause, "give {weight:None}")
        if not (own.table.has_header and first.table.has_header):
            return own
        found = in_same_order(
            first.table, first.ends + first.scores, own.table, own.ends + own.scores
        )
        score = None if own.score is None else own.score._replace(column=found[-1])
        return own._replace(ends=found[: len(own.ends)], score=score)

    def _batches_of(self, roles: PairColumns, watch: "_SourceWatch") -> Iterator[PairBatch]:
        table, key = roles.table, "" if roles.score is None else roles.score.key
        ids: list[IdList] = []
        sources = list(itertools.chain(*roles.sources))
        for ids, numbers, texts in table.read(roles.ends, roles.scores, sources, key):
            for at, pair in enumerate(roles.sources):
                watch.see(table, pair, ids, texts[2 * at : 2 * at + 2])
            values = numbers[:, 0] if roles.scores else np.ones(len(numbers))
            if table.drops_missing:
                values = np.where(np.isnan(values), self._no_link, values)
            yield PairBatch(*two_ends(ids), values)
        if ids and table.is_file and is_total(last := as_list(ids[0][-1:])[0]):
            is_an_item = any(last in as_list(end[:-1]) for end in ids[:2])
            if not is_an_item:
                table.refuse_total(ids[0])

    @property
    def _no_link(self) -> float:
        if self.is_network:
            return 0
        return -np.inf if self.distance is None else np.inf

    def _say_what_was_read(self, n_pairs: int) -> None:
        table = self.first.table
        files = table.name
        if len(self.parts) > 1:
            files += f" and {counted(len(self.parts) - 1, 'more part')}"
        noun, role = ("edge", "weights") if self.is_network else ("pair", "scores")
        said = [counted(n_pairs, noun), f"ends from {table.listing(self.first.ends)}"]
        said += [f"{role} from {table.label(at)}" for at in self.first.scores]
        note(f"read {files}: {'; '.join(said)}")

    def weights(self, values: Float64s) -> Weights:
        """Say what the values of a network's tables were, once they are read."""
        table, ends, score, _ = self.first
        if self.similarity is None:
            return Weights()
        if score is not None:
            return Weights(score.key or table.names[score.column] or str(score.column + 1), values)
        ignored = table.columns(self.ignore, "ignore")
        spare = attributes_of(table, table.columns_beside(ends + ignored))

        def varies(name: str) -> bool:
            tables = (self._opened(part).table for part in self.parts)
            return holds_varying_numbers(tables, spare[name])

        return no_weights(str(self.similarity), list(spare), varies)

    def held(self) -> Self:
        """Read the pairs now, and give tables that can be read again, as a pipe cannot."""
        held = replace(self, batches=list(self))
        vars(held)["first"] = self.first
        return held

    def check_ends(self, ids: Array) -> None:
        """Refuse an end that is no real id, unless it is among `real_ids`."""
        if (padding := padding_among(ids)) is not None:
            ids = objects([str(ids.item(padding))])
        if not ids.size or not isinstance(ids[0], str):
            return
        table, real = self.first.table, () if self.real_ids is None else self.real_ids
        vouched = set(self._without_sources(np.asarray(real, object).astype(str)))
        if fault := false_id(self._without_sources(ids), vouched, table):
            place = self.place_of(fault.id) or table.name
            raise InputError(f"{place}: the end {fault.id!r} {fault.cause}", fault.advice)

    def _without_sources(self, ids: Array) -> list[str]:
        texts: list[str] = ids.tolist()
        if not self.is_sourced:
            return texts
        return Strings(parted(packed(texts), TUPLE_SEPARATOR)[1]).tolist()

    def place_of(self, end: str) -> str | None:
        """Read the tables again, to say where an end first stands. A pipe cannot say."""
        with contextlib.suppress(InputError):
            for table, ends, *_ in map(self._opened, self.parts):
                if table.is_pipe:
                    return None
                for batch in table.batches(ends):
                    columns = (list(map(str, as_list(table.ids_in(batch, at)))) for at in ends)
                    if rows := [cells.index(end) for cells in columns if end in cells]:
                        return batch.place(min(rows))
        return None

    def like_ends(self, ids: IdList | None) -> IdList | None:
        """Turn ids that were read as text into integers, if the ends are stored as such."""
        table, ends, *_ = self.first
        is_numeric = table.is_file and "int" in table.stored_type(ends[0])
        if ids is None or self.is_sourced or not is_numeric:
            return ids
        keys = id_column(ids, "ids").keys
        integers = keys if isinstance(keys, np.ndarray) else to_integers(keys)
        return ids if integers is None else integers


def pair_tables(data: Frame | PairTables, name: str, **options: Columns | int | None) -> PairTables:
    """Take a frame, or what `io.read_pairs` gave, under some choices of columns."""
    if not isinstance(data, PairTables):
        table = FrameTable(data, name)
        data = PairTables(parts=[lambda _: table])
    return data.choosing(**options)


def _refuse_unfit_score(table: InputTable, score: ScorePlace, ends: list[int]) -> None:
    if score.column in ends:
        raise table.error(f"{table.label(score.column)} is an end, and so cannot be the score")
    if not score.key and table.holds_vectors(score.column):
        raise table.error(f"{table.label(score.column)} holds lists, and so cannot be the score")


def _refuse_unnamed_score(roles: PairColumns, ignored: list[int]) -> None:
    """Pairs are all taken as equal only where no column could say otherwise."""
    table, sources = roles.table, list(itertools.chain(*roles.sources))
    known = {*roles.ends, *ignored, *sources, *range(table.n_index)}
    rest = [at for at in range(table.width) if at not in known]
    rest += [at for at in sources if not has_role(table.names[at], "source")]
    if rest:
        raise table.error(
            f"the score may be among the columns {table.listing(rest)}",
            "name it with either {distance} (lower is closer) or {similarity}, or "
            f"{table.ignoring} them",
        )


def _without(exclusion: Exclusion | None, batch: PairBatch) -> Iterator[PairBatch]:
    """Drop the pairs of excluded items. Their other ends stay, each in a pair with itself."""
    if exclusion is None:
        yield batch
        return
    a, b, values = batch
    keeps_a, keeps_b = exclusion.keeps(a), exclusion.keeps(b)
    if keeps_a.all() and keeps_b.all():
        yield batch
        return
    for one, other, is_kept in (
        (a, b, keeps_a & keeps_b),
        (a, a, keeps_a & ~keeps_b),
        (b, b, keeps_b & ~keeps_a),
    ):
        rows = np.flatnonzero(is_kept)
        yield PairBatch(picked(one, rows), picked(other, rows), values[rows])


def two_ends(columns: list[IdList]) -> tuple[IdList, IdList]:
    """Give the ends of pairs, from their two columns, or from a source and an id for each."""
    if len(columns) == 2:
        return columns[0], columns[1]
    return sourced(*columns[:2]), sourced(*columns[2:])


class _SourceWatch:
    """Stops at an id that comes with two sources, since it then names two items."""

    def __init__(self) -> None:
        self._ids, self._sources = Numbering(), Numbering()
        # For each pair of columns, by the number of an id: 1 + that of its source, or 0 if unseen.
        self._source_of: dict[str, Array] = {}

    def see(
        self, table: InputTable, pair: Sides, ends: list[IdList], sources: list[Column]
    ) -> None:
        """Take note of a batch's two ends, and of the `pair` of columns beside them."""
        for end, cells in zip(ends, sources, strict=True):
            items = self._ids.add(id_column(end, "ids"))
            marks = self._sources.add(id_column(cells, "sources")) + 1
            known = self._source_of.get(key := table.listing(pair), np.zeros(0, np.int32))
            known = self._source_of[key] = extended(known, len(self._ids) - known.size)
            known[items] = np.where(known[items], known[items], marks)
            if (clash := known[items] != marks).any():
                raise table.error(
                    f"the id {self._ids.values()[items[clash.argmax()]]!r} comes with different "
                    f"values of {key}, so it may name several items",
                    f"give {{columns}} SOURCE_A,ID_A,SOURCE_B,ID_B, or {table.ignoring} the two",
                )
