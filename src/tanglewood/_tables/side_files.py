"""Tables that come beside the input, and say something of its items by their ids."""

import codecs
import contextlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tanglewood._ids.exclusion import NO_IDS, Exclusion
from tanglewood._ids.id_types import TUPLE_SEPARATOR, Id, objects, sourced
from tanglewood._ids.ids import Ids, checked_ids
from tanglewood._runtime.arrays import Array
from tanglewood._runtime.atomic import FilePath
from tanglewood._runtime.messages import InputError, counted, note
from tanglewood._tables.cells import MISSING, as_strings, is_total, sample_text
from tanglewood._tables.column_names import folded, has_role
from tanglewood._tables.folders import sources_of
from tanglewood._tables.headers import ADD_A_HEADER, Expected, is_header_among_items
from tanglewood._tables.id_columns import SPLINKS_CLUSTER, usual_key
from tanglewood._tables.lines import SPACE
from tanglewood._tables.opening import open_table
from tanglewood._tables.pair_tables import PairTables
from tanglewood._tables.reading_options import Reading
from tanglewood._tables.side_frames import find_key
from tanglewood._tables.table import InputTable, in_same_order
from tanglewood._tables.text_tables import TextTable
from tanglewood._tables.verdict_tables import VERDICT_HEADINGS

if TYPE_CHECKING:
    import pandas as pd

ToExclude = FilePath | Iterable[Id] | Exclusion  # ids to leave out, or a file that lists them


class SideTable(NamedTuple):
    """A table as text. Its first column is where its ids are, as far as the table alone shows."""

    name: str
    names: list[str]
    columns: list[list[str]]
    has_header: bool | None  # None where its first row, taken as data, could be names
    is_spaced: bool  # whether its columns were split at spaces
    empty_id: InputError | None  # names the first empty cell of the first column

    @property
    def ids(self) -> list[str]:
        """The first column, none of whose cells may be empty."""
        if self.empty_id is not None:
            raise self.empty_id
        return self.columns[0]

    @property
    def holds_verdicts(self) -> bool:
        """Whether it has a column verdict. Above nothing but words, a header may be a row."""
        headings = [*self.names, *(column[0] for column in self.columns if column)]
        return not set(VERDICT_HEADINGS).isdisjoint(map(folded, headings))

    def as_entities(self) -> "SideTable":
        """Take it as the true entity of each id."""
        if len(self.names) > 2 and SPLINKS_CLUSTER in self.names[1:]:
            kept = [0, self.names.index(SPLINKS_CLUSTER, 1)]
            names, columns = [self.names[at] for at in kept], [self.columns[at] for at in kept]
            return self._replace(names=names, columns=columns)
        if len(self.names) != 2:
            cause = (
                f"{self.name} must have two columns, id and entity, or else two ends and a column "
                "verdict"
            )
            raise InputError(cause, option="truth")
        return self

    def all_ids(self, pairs: PairTables | None) -> Array:
        """List all items. Only a pair can show that a doubtful first or last row is one."""

        def is_an_end(cell: str) -> bool:
            return pairs is not None and pairs.place_of(cell) is not None

        ids = self.ids
        if self.has_header is None and not is_an_end(ids[0]):
            cause = f"{self.name}: {ids[0]!r} could be the name of a column or an id"
            raise InputError(cause, ADD_A_HEADER)
        if ids and is_total(ids[-1]) and not is_an_end(ids[-1]):
            cause = f"{self.name}: the last row, {ids[-1]!r}, looks like a total"
            raise InputError(cause, "delete it")
        note(f"read {self.name}: {counted(len(ids), 'item')}")
        return objects(ids)

    def to_exclude(self) -> list[str]:
        """List ids, none of which may be lost: a heading counts as one unless it is plainly not."""
        heading, ids = self.names[0], self.ids
        if has_role(heading, "id"):
            return ids
        if self.is_spaced:
            cause = f"{self.name}: the spaces in its lines may or may not be part of the ids"
            raise InputError(cause, "add a header with a word for each column, the first being id")
        return [heading, *ids] if heading else ids

    def for_items(self, items: Ids) -> "pd.DataFrame":
        """Give a frame with the ids first, and None for a missing value."""
        table = self._keyed_by(items)._with_only_data(items)
        if table.ids and len(items) and (items.find(table.ids) < 0).all():
            cause = (
                f"{self.name}: none of its ids, such as {table.ids[0]!r}, is among the "
                f"items, such as {items.item(0)!r}"
            )
            raise InputError(cause, "put the ids in its first column, or in one named id")
        frame = _frame_of(table.columns)
        for at, markers in enumerate(_missing_markers(table.ids, table.columns[1:]), 1):
            frame[at] = frame[at].where(~frame[at].isin(markers), None)
        return frame.set_axis([name or str(at + 1) for at, name in enumerate(table.names)], axis=1)

    def _keyed_by(self, items: Ids) -> "SideTable":
        """Put first the column that the items show to hold their ids."""
        key = find_key(_frame_of(self.columns).set_axis(self.names, axis=1), items, self.name)
        if (first := key.columns[0]) == 0:
            return self
        label = f"column {self.names[first] or first + 1!r}"
        if "" in self.columns[first]:
            raise InputError(f"{self.name}: {label} is empty in some row, where an id is needed")
        note(f"{self.name}: ids from {label}")
        order = list(dict.fromkeys([first, *range(len(self.names))]))
        names, columns = [self.names[at] for at in order], [self.columns[at] for at in order]
        return self._replace(names=names, columns=columns, empty_id=None)

    def _with_only_data(self, items: Ids) -> "SideTable":
        """Let the items settle whether the first row is a header, and the last a total."""

        def is_item(cell: str) -> bool:
            return bool(items.find([cell])[0] >= 0)

        names, columns = self.names, self.columns
        is_header = is_header_among_items(self.name, names[0], self.ids, self.has_header, is_item)
        if is_header and not self.has_header:
            names, columns = [column[0] for column in columns], [column[1:] for column in columns]
        if columns[0] and is_total(last := columns[0][-1]) and not is_item(last):
            note(f"{self.name}: the last row, {last!r}, is a total and is skipped")
            columns = [column[:-1] for column in columns]
        return self._replace(names=names, columns=columns, has_header=is_header)


def _frame_of(columns: list[list[str]]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(dict(enumerate(columns)), dtype=object)


def _missing_markers(ids: list[str], columns: list[list[str]]) -> Iterator[frozenset[str]]:
    """Yield the spellings that mean no value in each column. An id may name a cluster."""
    markers = MISSING.difference(ids)
    for column in columns:
        values = set(column) - markers
        are_codes = values and all(re.fullmatch("[A-Z]{2}", one) for one in values)
        yield markers - {"NA"} if are_codes else markers  # among countries, NA is Namibia


def read_side_table(path: FilePath, reading: Reading, *, is_sourced: bool = False) -> SideTable:
    """Read a file or a folder. If `is_sourced`, an id may be a source and an id in two columns."""
    expected = Expected(("source_dataset", "unique_id"), is_side_table=True)
    tables = [open_table(source, expected) for source in sources_of([path], reading)]
    first, id_at = tables[0], usual_key(tables[0])
    columns, empty_id = _as_text(tables, id_at)
    key, ids = [id_at], columns[id_at]
    are_whole = bool(ids) and all(TUPLE_SEPARATOR in cell for cell in ids)
    if is_sourced and first.width > 1 and not are_whole:
        key = _source_and_id(first)
        if len(key) == 2:
            ids = sourced(columns[key[0]], columns[key[1]]).tolist()
    start = 1 if first.has_header and not first.names[0] else 0  # past unnamed row numbers
    rest = [at for at in range(start, first.width) if at not in key]
    heading = TUPLE_SEPARATOR.join(first.names[at] for at in key) if first.has_header else ""
    layout = first.layout if isinstance(first, TextTable) else None
    return SideTable(
        first.name,
        [heading, *(first.names[at] for at in rest)],
        [ids, *(columns[at] for at in rest)],
        has_header=first.has_header if layout is None else layout.has_header,
        is_spaced=layout is not None and layout.dialect.sep == SPACE and bool(rest),
        empty_id=empty_id,
    )


def _as_text(tables: Sequence[InputTable], id_at: int) -> tuple[list[list[str]], InputError | None]:
    """Read all columns. An empty id is no fault yet, since the ids may turn out to be elsewhere."""
    first, empty_id = tables[0], None
    columns: list[list[str]] = [[] for _ in range(first.width)]
    for table in tables:
        own = in_same_order(first, list(range(first.width)), table, list(range(table.width)))
        for batch in table.batches(own):
            try:
                table.ids_in(batch, own[id_at])
            except InputError as error:
                empty_id = empty_id or error
            for column, at in zip(columns, own, strict=True):
                cells = batch.columns[at]
                is_text = "string" in str(cells.type) or at == own[id_at]
                column += as_strings(cells).to_pylist() if is_text else sample_text(cells)
    return columns, empty_id


def _source_and_id(table: InputTable) -> list[int]:
    """Find the two halves of the ids: by name, or else first. ``id, reason`` has only one."""
    sources = (table.named("source_dataset") or table.with_role("source"))[:1]
    ids = (table.named("unique_id") or table.with_role("id"))[:1]
    if len({*sources, *ids}) == 2:
        return sources + ids
    return ids if ids == [0] and not sources else [0, 1]


@contextlib.contextmanager
def side_reading(encoding: str | None, missing: str | None) -> Iterator[Reading]:
    """Give the options for a side table. The rest are for the input, so no advice may name them."""
    try:
        yield Reading(encoding=encoding, missing=missing)
    except InputError as error:
        advice = error.advice
        option = "" if hasattr(Reading, error.option) else error.option
        if "encoding" in (error.option, *error.options):
            advice = 'name its encoding, as in {table_encoding:"cp1252"}'
        elif error.options:
            advice = "save it as plain CSV, under a header that starts with id"
        raise InputError(error.cause, advice, option) from None


def listed_names(path: FilePath, reading: Reading | None = None) -> list[str]:
    """Read a list of names, one on each line, under any heading such as ``locus`` or ``id``."""
    names = read_side_table(path, replace(reading or Reading(), header=False)).ids
    is_headed = has_role(names[0], "id") or folded(names[0]) in ("locus", "loci", "gene")
    return names[1:] if is_headed else names


def is_blank(path: FilePath) -> bool:
    """Tell a file of white space at most, which a job may write for a list of nothing."""
    if not Path(path).is_file():  # a pipe can be read only once
        return os.fspath(path) == os.devnull
    with Path(path).open("rb") as file:
        first = file.readline().removeprefix(codecs.BOM_UTF8)
        return not (first.strip() or any(map(bytes.strip, file)))


def listed_ids(
    listed: FilePath | Iterable[Id],
    option: str,
    *,
    is_sourced: bool = False,
    reading: Reading | None = None,
) -> Ids:
    """Take some ids, or read them from the first column of a file."""
    file = ""
    if isinstance(listed, str | os.PathLike):
        file = f"{os.fspath(listed)} "
        if is_blank(listed):
            return NO_IDS
        listed = read_side_table(listed, reading or Reading(), is_sourced=is_sourced).to_exclude()
    ids = checked_ids(list(dict.fromkeys(listed)), name=option)
    if is_sourced and (bare := [one for one in ids.texts if TUPLE_SEPARATOR not in one]):
        cause = f"{file}lists {bare[0]!r}, but each record has a source and an id"
        raise InputError(cause, "give both, in two columns named source and id", option)
    return ids


def exclusion_of(exclude: ToExclude | None, *, is_sourced: bool = False) -> Exclusion | None:
    """Take what a reader is to leave out."""
    if exclude is None or isinstance(exclude, Exclusion):
        return exclude
    return Exclusion(listed_ids(exclude, "exclude", is_sourced=is_sourced))
