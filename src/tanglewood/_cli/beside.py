"""The tables that come beside the input: items, verdicts, earlier names, truth and metadata."""

import contextlib
from dataclasses import dataclass, field
from typing import Any

import tanglewood as tw
from tanglewood._cli.options import Cuts, Outputs, ReadingOptions, numbers_in
from tanglewood._ids.exclusion import Exclusion
from tanglewood._ids.ids import Ids
from tanglewood._runtime.messages import counted, note, number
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


@dataclass
class Beside:
    """They are read before any long work, and matched with the items as soon as those are known."""

    reading: ReadingOptions
    is_sourced: bool = False  # whether an id is a source and an id
    previous: Any = None
    previous_columns: dict[float | None, str] | None = None
    truth: Any = None
    metadata: Any = None
    _tables: dict[str, SideTable] = field(
        default_factory=dict
    )  # by path, since a pipe is read once
    _unmatched: dict[str, SideTable] = field(default_factory=dict)  # by role
    _items: str | None = None

    def items(self, path: str | None, pairs: Any = None) -> Any:
        """Read the list of all items. Its other columns may stand in for metadata."""
        self._items = path
        return None if path is None else self._table(path).all_ids(pairs)

    def verdicts(self, path: str) -> Verdicts:
        """Read a table of pairs and verdicts."""
        with self._plain_reading() as reading:
            found = tw.io.read_verdicts(path, encoding=reading.encoding)
        note(f"read {path}: {len(found.same):,} same and {len(found.different):,} different")
        return found

    def names(self, path: str | None) -> list[str] | None:
        """Read a list of names, such as the loci."""
        with self._plain_reading() as reading:
            return None if path is None else listed_names(path, reading)

    def exclusion(self, path: str | None) -> Exclusion | None:
        """Read the list of items to leave out."""
        with self._plain_reading() as reading:
            return (
                None
                if path is None
                else Exclusion(
                    listed_ids(path, "exclude", is_sourced=self.is_sourced, reading=reading)
                )
            )

    def read(self, cuts: Cuts, outputs: Outputs) -> None:
        """Read the previous table, the truth and the metadata."""
        if cuts.previous is not None and self.previous is None:
            self._unmatched["previous"] = self._table(cuts.previous)
        if outputs.metadata is not None:
            self._unmatched["metadata"] = self._table(outputs.metadata)
        if cuts.truth is None:
            return
        truth = self._table(cuts.truth)
        if truth.holds_verdicts:
            self.truth = self.verdicts(cuts.truth)
        elif len(truth.names) == 2:
            self._unmatched["truth"] = truth
        else:
            raise ValueError(
                f"--truth {cuts.truth} must have two columns, id and entity, or else two ends and "
                "a column verdict"
            )

    def match(self, ids: Ids, cuts: Cuts, outputs: Outputs) -> None:
        """Turn what was read into frames, and find the columns that options name."""
        frames = {role: table.for_items(ids) for role, table in self._unmatched.items()}
        self._unmatched = {}
        self.truth = frames.get("truth", self.truth)
        if (previous := frames.get("previous")) is not None:
            self.previous, headings = previous, list(previous.columns)
            if cuts.previous_columns is not None:
                self.previous_columns = _chosen_columns(cuts, headings)
        self.metadata = frames.get("metadata", self.metadata)
        named = [name for names in outputs.named_columns.values() for name in names]
        if named and self.metadata is None and self._items is not None:
            items = self._table(self._items).for_items(ids)
            self.metadata = items.iloc[:, sorted({0, *_places(items, named)})]
        elif named:
            _places(self.metadata, named)

    def _table(self, path: str) -> SideTable:
        if path not in self._tables:
            with self._plain_reading() as reading:
                self._tables[path] = read_side_table(path, reading, is_sourced=self.is_sourced)
        return self._tables[path]

    def _plain_reading(self) -> contextlib.AbstractContextManager[Reading]:
        return side_reading(self.reading.table_encoding, self.reading.missing)


def _places(metadata: Any, names: list[str]) -> list[int]:
    return [1 + column_place(metadata.columns[1:], name) for name in names]


def _chosen_columns(cuts: Cuts, headings: list[str]) -> dict[float | None, str]:
    """Give the heading that ``--previous-columns`` names for each threshold."""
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
    return {
        level: headings[int(part) - 1]
        if part.isdecimal() and part not in headings and 2 <= int(part) <= len(headings)
        else part
        for level, part in zip(levels, parts, strict=True)
        if part
    }
