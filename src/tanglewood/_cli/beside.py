"""The tables that come beside the input: items, verdicts, earlier names, truth and metadata."""

import contextlib
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import tanglewood as tw
from tanglewood._cli.options import Cuts, Outputs, ReadingOptions, numbers_in
from tanglewood._ids.exclusion import NO_IDS
from tanglewood._ids.ids import Ids
from tanglewood._runtime.arrays import Array
from tanglewood._runtime.messages import counted, note, number
from tanglewood._tables.pair_tables import PairTables
from tanglewood._tables.reading_options import Reading
from tanglewood._tables.side_files import (
    SideTable,
    listed_ids,
    listed_names,
    read_side_table,
    side_reading,
)
from tanglewood._tables.side_frames import column_place
from tanglewood._tables.verdict_tables import Verdicts

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class Beside:
    """They are read before any long work, and matched with the items as soon as those are known."""

    reading: ReadingOptions
    is_sourced: bool = False  # whether an id is a source and an id
    previous: "pd.DataFrame | None" = None  # unless it is a saved file
    truth: "pd.DataFrame | Verdicts | None" = None
    metadata: "pd.DataFrame | None" = None
    # By path, since a pipe is read once.
    _tables: dict[str, SideTable] = field(default_factory=dict)
    _unmatched: dict[str, SideTable] = field(default_factory=dict)  # by role
    _items: str | None = None

    def items(self, path: str | None, pairs: PairTables | None = None) -> Array | None:
        """Read the list of all items. Its other columns may stand in for metadata."""
        self._items = path
        return None if path is None else self._table(path).all_ids(pairs)

    def verdicts(self, path: str) -> Verdicts:
        """Read a table of pairs and verdicts."""
        with self._plain_reading() as reading:
            found = tw.io.read_verdicts(path, encoding=reading.encoding)
        unsure = f"; {len(found.unsure):,} unsure" if found.unsure else ""
        note(
            f"read {path}: {len(found.same):,} same and {len(found.different):,} different{unsure}"
        )
        return found

    def names(self, path: str | None) -> list[str] | None:
        """Read a list of names, such as the loci."""
        with self._plain_reading() as reading:
            return None if path is None else listed_names(path, reading)

    def listed(self, path: str | None, option: str) -> Ids:
        """Read a list of items to exclude or to reinstate."""
        if path is None:
            return NO_IDS
        with self._plain_reading() as reading:
            return listed_ids(path, option, is_sourced=self.is_sourced, reading=reading)

    def read(self, previous_table: str | None, cuts: Cuts, outputs: Outputs) -> None:
        """Read the previous table, the truth and the metadata."""
        if previous_table is not None:
            self._unmatched["previous"] = self._table(previous_table)
        if outputs.metadata is not None:
            self._unmatched["metadata"] = self._table(outputs.metadata)
        if cuts.truth is None:
            return
        truth = self._table(cuts.truth)
        if truth.holds_verdicts:
            self.truth = self.verdicts(cuts.truth)
        else:
            self._unmatched["truth"] = truth.as_entities()

    def match(self, ids: Ids, outputs: Outputs) -> None:
        """Turn what was read into frames, and find the columns that options name."""
        frames = {role: table.for_items(ids) for role, table in self._unmatched.items()}
        self._unmatched = {}
        self.truth = frames.get("truth", self.truth)
        self.previous = frames.get("previous", self.previous)
        self.metadata = frames.get("metadata", self.metadata)
        named = [name for names in outputs.named_columns.values() for name in names]
        if named and self.metadata is None and self._items is not None:
            items = self._table(self._items).for_items(ids)
            self.metadata = items.iloc[:, sorted({0, *_places(items, named)})]
        elif named and self.metadata is not None:
            _places(self.metadata, named)

    def previous_columns(self, cuts: Cuts) -> dict[float | None, str | None] | None:
        """Give the column that ``--previous-columns`` names for each threshold."""
        if cuts.previous_columns is None:
            return None
        return _chosen_columns(cuts, [] if self.previous is None else list(self.previous.columns))

    def _table(self, path: str) -> SideTable:
        if path not in self._tables:
            with self._plain_reading() as reading:
                self._tables[path] = read_side_table(path, reading, is_sourced=self.is_sourced)
        return self._tables[path]

    def _plain_reading(self) -> contextlib.AbstractContextManager[Reading]:
        return side_reading(self.reading.table_encoding, self.reading.missing)


def _places(metadata: "pd.DataFrame", names: list[str]) -> list[int]:
    return [1 + column_place(metadata.columns[1:], name) for name in names]


def _chosen_columns(cuts: Cuts, headings: list[str]) -> dict[float | None, str | None]:
    parts = [part.strip() for part in (cuts.previous_columns or "").split(",")]
    levels: list[float | None] = [*cuts.thresholds] or [None]
    if all("=" in part for part in parts):
        texts, _, names = zip(*(part.partition("=") for part in parts), strict=True)
        keyed = numbers_in(",".join(texts), "--previous-columns")
        if strays := [level for level in keyed if level not in levels]:
            raise ValueError(f"--previous-columns names {number(strays[0])}, which --at lacks")
        levels, parts = [*keyed], list(names)
    if len(parts) != len(levels):
        raise ValueError(
            f"--previous-columns lists {counted(len(parts), 'column')} for "
            f"{counted(len(levels), 'cut')}; give one for each, or write 4=NAME,7=NAME"
        )
    named = {level: part for level, part in zip(levels, parts, strict=True) if part}
    return {level: _heading(part, headings) for level, part in named.items()}


def _heading(part: str, headings: list[str]) -> str | None:
    if part in headings:
        return part
    if part.isdecimal() and 2 <= int(part) <= len(headings):
        return headings[int(part) - 1]
    return None if part.casefold() == "none" else part
