"""Pairs or edges in tables, read in batches: from one frame, or from any number of files."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from tanglewood._ids.exclusion import Exclusion
from tanglewood._ids.id_types import TUPLE_SEPARATOR, as_text, id_column, objects
from tanglewood._ids.numbering import Numbering
from tanglewood._runtime.arrays import Array, Floats, extended
from tanglewood._runtime.messages import InputError, counted, note
from tanglewood._runtime.text import (
    Strings,
    Text,
    gathered,
    joined,
    packed,
    parted,
    select,
    to_integers,
)
from tanglewood._tables.cells import is_total
from tanglewood._tables.column_names import folded, has_role
from tanglewood._tables.column_roles import end_columns, in_same_order, possible_sources
from tanglewood._tables.edge_weights import DEFAULT_WEIGHT, Weights, no_weights
from tanglewood._tables.false_ids import false_id, padding_among
from tanglewood._tables.headers import Expected
from tanglewood._tables.table import Columns, FrameTable, InputTable, as_list
from tanglewood._tables.weight_columns import attributes_of, holds_varying_numbers, weight_column

PairBatch = tuple[Any, Any, Array]


class PairColumns(NamedTuple):
    """The roles in one table of pairs."""

    ends: list[int]  # two, or a source and an id for each end
    score: list[int]  # one, or none where every pair has the value 1
    sources: list[tuple[int, int]]  # which may turn out to be halves of the ids
    key: str = ""  # of the score, where its column holds dicts


@dataclass(frozen=True, kw_only=True, repr=False)
class PairTables:
    """Pairs that are read as they are needed. Iterating gives batches of ``(a, b, values)``."""

    parts: Sequence[Callable[[Expected], InputTable]]  # each opens one, given names to expect
    distance: str | int | None = None
    similarity: str | int | None = None
    columns: Columns | None = None
    ignore: Columns | None = None
    real_ids: Any = None  # ends that the user vouches for, whatever they look like
    exclusion: Exclusion | None = None
    batches: list[PairBatch] | None = None  # once they are held
    is_network: bool = False  # then the score is a weight, which a table need not have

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
    def first(self) -> tuple[InputTable, PairColumns]:
        """The first table and its roles. Only its first rows have been read."""
        return self._opened(self.parts[0])

    @property
    def is_sourced(self) -> bool:
        """Whether each end is a source and an id."""
        return len(self.first[1].ends) == 4

    @property
    def score_name(self) -> str | None:
        """The name of the scores, which says what scale they are on."""
        table, (_, score, _, _) = self.first
        return (folded(table.names[score[0]]) or None) if score else None

    def _opened(self, part: Callable[[Expected], InputTable]) -> tuple[InputTable, PairColumns]:
        option = "similarity" if self.distance is None else "distance"
        given, are_both = getattr(self, option), None not in (self.distance, self.similarity)
        if are_both or not isinstance(given, str | int | None):
            raise InputError("", "name one column of scores, with {distance} or {similarity}")
        wanted = [] if given is None else [str(given)]
        table = part(Expected(wanted))
        ignored = table.columns(self.ignore, "ignore")
        if self.is_network and wanted:
            weights = weight_column(table, wanted[0], ignored)
            score, key = ([], "") if weights is None else ([weights.column], weights.key)
        else:
            score = [table.column(one, option) for one in wanted]
            key = DEFAULT_WEIGHT if score and table.holds_attributes(score[0]) else ""
        ends = end_columns(table, self.columns, [*score, *ignored])
        if score and (score[0] in ends or (not key and table.holds_vectors(score[0]))):
            fault = "is an end" if score[0] in ends else "holds lists"
            raise table.error(f"{table.label(score[0])} {fault}, and so cannot be the score")
        sources = possible_sources(table, ends, [*score, *ignored])
        known = {*ends, *ignored, *itertools.chain(*sources), *range(table.n_index)}
        rest = [at for at in range(table.width) if at not in known]
        rest += [at for pair in sources for at in pair if not has_role(table.names[at], "source")]
        if not score and not self.is_network and rest:
            raise table.error(
                f"the score may be among the columns {table.listing(rest)}",
                "name it with either {distance} (lower is closer) or {similarity}, or "
                f"{table.ignoring} them",
            )
        return table, PairColumns(ends, score, sources, key)

    def __iter__(self) -> Iterator[PairBatch]:
        if self.batches is not None:
            yield from self.batches
            return
        first, chosen = self.first
        watch, n_pairs = _SourceWatch(), 0
        for part in self.parts:
            table, (ends, score, sources, key) = self._opened(part)
            if len(score) != len(chosen.score):
                raise table.error(f"either it or {first.name} lacks weights", "give {weight:None}")
            if table.has_header and first.has_header:
                found = in_same_order(first, chosen.ends + chosen.score, table, ends + score)
                ends, score = found[: len(ends)], found[len(ends) :]
            ids: list[Any] = []
            for ids, values, texts in table.read(ends, score, [*itertools.chain(*sources)], key):
                for at, pair in enumerate(sources):
                    watch.see(table, pair, ids, texts[2 * at :][:2])
                a, b = two_ends(ids)
                values = values[:, 0] if score else np.ones(len(values))
                if table.drops_missing:
                    no_link = 0 if self.is_network else -np.inf if self.distance is None else np.inf
                    values = np.where(np.isnan(values), no_link, values)
                n_pairs += len(values)
                yield from _without(self.exclusion, a, b, values)
            is_doubtful = ids and table.is_file and is_total(last := as_list(ids[0][-1:])[0])
            if is_doubtful and not any(last in as_list(end[:-1]) for end in ids[:2]):
                table.refuse_total(ids[0])
        if first.is_file:
            more = f" and {counted(len(self.parts) - 1, 'more part')}" * (len(self.parts) > 1)
            size = counted(n_pairs, "edge" if self.is_network else "pair")
            role = "weights" if self.is_network else "scores"
            scores = "".join(f"; {role} from {first.label(at)}" for at in chosen.score)
            note(f"read {first.name}{more}: {size}; ends from {first.listing(chosen.ends)}{scores}")
        if self.exclusion is not None:
            self.exclusion.report()

    def weights(self, values: Floats) -> Weights:
        """Say what the values of a network's tables were, once they are read."""
        table, (ends, score, _, key) = self.first
        if self.similarity is None:
            return Weights()
        if score:
            return Weights(key or table.names[score[0]] or str(score[0] + 1), values)
        row_names = range(max(table.n_index, int(table.has_header and not table.names[0])))
        spare = attributes_of(table, [*row_names, *ends, *table.columns(self.ignore, "ignore")])

        def varies(name: str) -> bool:
            tables = (self._opened(part)[0] for part in self.parts)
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
        table, real = self.first[0], () if self.real_ids is None else self.real_ids
        listed = set(self._own_parts(np.asarray(real, object).astype(str)))
        if fault := false_id(self._own_parts(ids), listed, table):
            end, cause, advice = fault
            raise InputError(f"{self.place_of(end) or table.name}: the end {end!r} {cause}", advice)

    def _own_parts(self, ids: Array) -> list[str]:
        texts: list[str] = ids.tolist()
        if not self.is_sourced:
            return texts
        return Strings(parted(packed(texts), TUPLE_SEPARATOR)[1]).tolist()

    def place_of(self, end: str) -> str | None:
        """Read the tables again, to say where an end first stands. A pipe cannot say."""
        with contextlib.suppress(InputError):
            for table, (ends, *_) in map(self._opened, self.parts):
                if table.is_pipe:
                    return None
                for batch in table.batches(ends):
                    columns = (list(map(str, as_list(table.ids_in(batch, at)))) for at in ends)
                    if rows := [cells.index(end) for cells in columns if end in cells]:
                        return batch.place(min(rows))
        return None

    def like_ends(self, ids: Any) -> Any:
        """Turn ids that were read as text into integers, if the ends are stored as such."""
        table, (ends, *_) = self.first
        is_numeric = table.is_file and "int" in table.stored_type(ends[0])
        if ids is None or self.is_sourced or not is_numeric:
            return ids
        keys = id_column(ids, "ids").keys
        integers = keys if isinstance(keys, np.ndarray) else to_integers(keys)
        return ids if integers is None else integers


def pair_tables(data: Any, name: str, **options: Any) -> PairTables:
    """Take a frame, or what `io.read_pairs` gave, under some choices of columns."""
    if not isinstance(data, PairTables):
        table = FrameTable(data, name)
        data = PairTables(parts=[lambda _: table])
    return data.choosing(**options)


def _without(exclusion: Exclusion | None, a: Any, b: Any, values: Array) -> Iterator[PairBatch]:
    """Drop the pairs of excluded items. Their other ends stay, each in a pair with itself."""
    if exclusion is None:
        yield a, b, values
        return
    keeps_a, keeps_b = exclusion.keeps(a), exclusion.keeps(b)
    for ends, is_kept in (
        ((a, b), keeps_a & keeps_b),
        ((a, a), keeps_a & ~keeps_b),
        ((b, b), keeps_b & ~keeps_a),
    ):
        rows = np.flatnonzero(is_kept)
        yield _picked(ends[0], rows), _picked(ends[1], rows), values[rows]


def _picked(ids: Any, rows: Array) -> Any:
    keys = id_column(ids, "ids").keys
    return Strings(gathered(select(keys, rows))) if isinstance(keys, Text) else keys[rows]


def two_ends(columns: list[Any]) -> list[Any]:
    """Give the ends of pairs, from their two columns, or from a source and an id for each."""
    return columns if len(columns) == 2 else [sourced(*columns[:2]), sourced(*columns[2:])]


def sourced(sources: Any, ids: Any) -> Strings:
    """Write each (source, id) as one id."""
    parts = [as_text(id_column(one, "ids").keys) for one in (sources, ids)]
    return Strings(joined(parts, TUPLE_SEPARATOR))


class _SourceWatch:
    """Stops at an id that comes with two sources, since it then names two items."""

    def __init__(self) -> None:
        self._ids, self._sources = Numbering(), Numbering()
        self._source_of: dict[str, Array] = {}  # by the number of an id: its source's, plus 1

    def see(
        self, table: InputTable, pair: tuple[int, int], ends: list[Any], sources: list[Any]
    ) -> None:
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
