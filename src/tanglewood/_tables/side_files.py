"""Tables that come beside the input, and say something of its items by their ids."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from tanglewood._ids.exclusion import Exclusion
from tanglewood._ids.id_types import TUPLE_SEPARATOR, objects
from tanglewood._ids.ids import Ids, checked_ids
from tanglewood._runtime.arrays import Array
from tanglewood._runtime.atomic import FilePath
from tanglewood._runtime.messages import InputError, counted, note
from tanglewood._tables.cells import MISSING, as_strings, is_total, is_word
from tanglewood._tables.column_names import folded, has_role
from tanglewood._tables.column_roles import in_same_order
from tanglewood._tables.folders import sources_of
from tanglewood._tables.headers import Expected
from tanglewood._tables.lines import SPACE
from tanglewood._tables.opening import open_table
from tanglewood._tables.pair_tables import PairTables, sourced
from tanglewood._tables.reading_options import Reading
from tanglewood._tables.side_frames import find_key, usual_key
from tanglewood._tables.table import sample_text
from tanglewood._tables.text_tables import TextTable

if TYPE_CHECKING:
    import pandas as pd


_ADD_A_HEADER = "add a header that starts with id"


class Keyed(NamedTuple):
    """A table as text, with its ids in the first column."""

    name: str
    names: list[str]
    columns: list[list[str]]
    is_unsure: bool  # whether its first row, taken as data, could be names
    is_spaced: bool  # whether its columns were split at spaces
    no_id: InputError | None  # for the first row that has none

    def checked_ids(self) -> list[str]:
        """Give the first column, none of whose cells may be empty."""
        if self.no_id is not None:
            raise self.no_id
        return self.columns[0]

    def _with_ids_first(self, ids: Ids) -> tuple[list[str], list[list[str]]]:
        """Give the names and the columns, now that the items can show where their ids are."""
        import pandas as pd

        frame = pd.DataFrame(dict(enumerate(self.columns)), dtype=object)
        key = find_key(frame.set_axis(self.names, axis=1), ids, self.name).columns
        if len(key) > 1 or key == [0]:
            self.checked_ids()
            return self.names, self.columns
        if "" in self.columns[key[0]]:
            cause = f"{self.name}: column {self.names[key[0]]!r} is empty in some row"
            raise InputError(f"{cause}, where an id is needed")
        note(f"{self.name}: ids from column {self.names[key[0]] or key[0] + 1!r}")
        order = list(dict.fromkeys([key[0], *range(len(self.names))]))
        return [self.names[at] for at in order], [self.columns[at] for at in order]

    def all_ids(self, pairs: PairTables | None) -> Array:
        """List all items. Only a pair can show that a doubtful first row is one."""
        ids = self.checked_ids()
        if self.is_unsure and not (pairs and pairs.place_of(ids[0])):
            cause = f"{self.name}: {ids[0]!r} could be the name of a column or an id"
            raise InputError(cause, _ADD_A_HEADER)
        if ids and is_total(ids[-1]) and not (pairs and pairs.place_of(ids[-1])):
            cause = f"{self.name}: the last row, {ids[-1]!r}, looks like a total"
            raise InputError(cause, "delete it")
        note(f"read {self.name}: {counted(len(ids), 'item')}")
        return objects(ids)

    def to_exclude(self) -> list[str]:
        """List ids, none of which may be lost: a heading counts as one unless it is plainly not."""
        heading, ids = self.names[0], self.checked_ids()
        if has_role(heading, "id"):
            return ids
        if self.is_spaced:
            cause = f"{self.name}: the spaces in its lines may or may not be part of the ids"
            raise InputError(cause, "add a header with a word for each column, the first being id")
        return [heading, *ids] if heading else ids

    def for_items(self, ids: Ids) -> "pd.DataFrame":
        """Give a frame in which a missing value is None. The items settle what is a row."""
        import pandas as pd

        names, columns = self._with_ids_first(ids)
        ends = [cell for cell in (names[0], *columns[0][:1], *columns[0][-1:]) if cell]
        items = {cell for cell, at in zip(ends, ids.find(ends), strict=True) if at >= 0}
        is_item = names[0] in items and names[0] not in columns[0]
        if is_item and is_word(names[0]) and not has_role(names[0], "id"):
            cause = f"its first row looks like column names, but {names[0]!r} is an item"
            raise InputError(f"{self.name}: {cause}", _ADD_A_HEADER)
        if self.is_unsure and columns[0][0] not in items:
            names, columns = [column[0] for column in columns], [column[1:] for column in columns]
        if columns[0] and is_total(last := columns[0][-1]) and last not in items:
            note(f"{self.name}: the last row, {last!r}, is a total and is skipped")
            columns = [column[:-1] for column in columns]
        if columns[0] and len(ids) and (ids.find(columns[0]) < 0).all():
            cause = (
                f"{self.name}: none of its ids, such as {columns[0][0]!r}, is among the "
                f"items, such as {ids.item(0)!r}"
            )
            raise InputError(cause, "put the ids in its first column, or in one named id")
        frame = pd.DataFrame(dict(enumerate(columns)), dtype=object)
        markers = MISSING.difference(columns[0])
        for at, column in enumerate(columns[1:], 1):
            values = set(column) - markers  # among codes of two capitals, NA is Namibia
            are_codes = values and all(re.fullmatch("[A-Z]{2}", one) for one in values)
            is_missing = frame[at].isin(markers - {"NA"} if are_codes else markers)
            frame[at] = frame[at].where(~is_missing, None)
        return frame.set_axis([name or str(at + 1) for at, name in enumerate(names)], axis=1)


def read_keyed(path: FilePath, reading: Reading, *, is_sourced: bool = False) -> Keyed:
    """Read a file or a folder. If `is_sourced`, an id may be a source and an id in two columns."""
    first = no_id = None
    columns: list[list[str]] = []
    for source in sources_of([path], reading):
        table = open_table(source, Expected(is_side_table=True))
        own = list(range(table.width))
        if first is None:
            first, columns, id_at = table, [[] for _ in own], usual_key(table)
        own = in_same_order(first, list(range(first.width)), table, own)
        for batch in table.batches(own):
            try:
                table.ids_in(batch, own[id_at])
            except InputError as error:  # the ids may yet turn out to be in another column
                no_id = no_id or error
            for column, at in zip(columns, own, strict=True):
                cells = batch.columns[at]
                is_text = "string" in str(cells.type) or at == own[id_at]
                column += as_strings(cells).to_pylist() if is_text else sample_text(cells)
    assert first is not None
    key, ids = [id_at], columns[id_at]
    if is_sourced and first.width > 1 and not all(TUPLE_SEPARATOR in cell for cell in ids):
        named_ids = first.named("unique_id") or first.with_role("id")
        named = first.with_role("source")[:1] + named_ids[:1]
        is_bare = named == [0] and not first.with_role("source")  # as in id, reason
        key = named if len(set(named)) == 2 or is_bare else [0, 1]
        ids = sourced(*(columns[at] for at in key)).tolist() if ids and not is_bare else ids
    is_counted = first.has_header and not first.names[0]
    rest = [at for at in range(is_counted, first.width) if at not in key]
    heading = TUPLE_SEPARATOR.join(first.names[at] for at in key) * first.has_header
    layout = first.layout if isinstance(first, TextTable) else None
    return Keyed(
        first.name,
        [heading, *(first.names[at] for at in rest)],
        [ids, *(columns[at] for at in rest)],
        is_unsure=layout is not None and layout.has_header is None,
        is_spaced=layout is not None and layout.dialect.sep == SPACE and bool(rest),
        no_id=no_id,
    )


def listed_names(path: FilePath, reading: Reading | None = None) -> list[str]:
    """Read a list of names, one on each line, under any heading such as ``locus`` or ``id``."""
    names = read_keyed(path, replace(reading or Reading(), header=False)).checked_ids()
    is_headed = has_role(names[0], "id") or folded(names[0]) in ("locus", "loci", "gene")
    return names[is_headed:]


def exclusion_of(
    exclude: Any, *, is_sourced: bool = False, reading: Reading | None = None
) -> Exclusion | None:
    """Take ids to leave out, or read them from the first column of a file."""
    if exclude is None or isinstance(exclude, Exclusion):
        return exclude
    if isinstance(exclude, str | os.PathLike):
        if Path(exclude).is_file() and not Path(exclude).stat().st_size:
            return exclusion_of([])
        exclude = read_keyed(exclude, reading or Reading(), is_sourced=is_sourced).to_exclude()
    ids = checked_ids(list(dict.fromkeys(exclude)), name="exclude")
    if is_sourced and (bare := [one for one in ids.texts if TUPLE_SEPARATOR not in one]):
        cause = f"lists {bare[0]!r}, but each record has a source and an id"
        raise InputError(cause, "give both, in two columns named source and id", "exclude")
    return Exclusion(ids)
