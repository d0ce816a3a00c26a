"""The part of a saved file that holds its cuts, names and history. See docs/saved-file.md."""

from collections.abc import Hashable

import numpy as np

from tanglewood._engines.tree.cuts import NOISE
from tanglewood._ids.exclusion import HASH_SIZE, NOT_EXCLUDED, Excluded
from tanglewood._ids.id_types import objects
from tanglewood._ids.ids import Ids
from tanglewood._inputs.levels import checked_threshold
from tanglewood._inputs.waiting_verdicts import NONE_WAITING, WaitingVerdicts
from tanglewood._kinds.naming import (
    ABSENT,
    ERASED,
    NO_NAMING,
    UNNAMED,
    Column,
    Counter,
    Moves,
    NamedCut,
    Names,
    Naming,
    Past,
    Retirements,
    Use,
)
from tanglewood._kinds.record import Record
from tanglewood._ledger.names import has_text, name_values
from tanglewood._ledger.roster import Roster
from tanglewood._runtime.arrays import Array, Int32s
from tanglewood._tables.verdict_tables import DIFFERENT, SAME
from tanglewood.io._saved_arrays import (
    Arrays,
    Json,
    as_json,
    expect,
    from_json,
    restored_ids,
    stored_ids,
)


def ledger_arrays(record: Record) -> Arrays:
    """Give the arrays for a record's exclusions, waiting verdicts and names."""
    arrays: Arrays = {}
    naming = record.naming
    if record.excluded.salt:
        arrays["salt"] = np.frombuffer(record.excluded.salt, np.uint8)
        arrays["excluded"] = record.excluded.hashes.view(np.uint8).reshape(-1, HASH_SIZE)
    if any(map(len, record.waiting)):
        waiting = record.waiting._asdict()
        arrays["waiting"] = as_json({verdict: one.tolist() for verdict, one in waiting.items()})
    if not naming.cuts:
        return arrays

    listed: list[Json] = []
    for cut in naming.cuts:
        arrays |= _column_arrays(len(listed), cut.name, cut.past)
        if cut.past is not None:
            first = np.full(cut.past.names.namesake.size + 1, NOISE, np.int32)
            first[cut.name] = cut.first
            arrays[f"cut_{len(listed)}_first"] = first[:-1]
        listed.append({"at": cut.at, "how": cut.how} | _past_fields(cut.past))
    for column in naming.idle:
        arrays |= _column_arrays(len(listed), column.held, column.past)
        listed.append({"at": column.at, "how": {}} | _past_fields(column.past))
    arrays["absent"] = stored_ids(naming.absent)
    arrays["naming"] = as_json(
        {
            "cuts": listed,
            "n_shown": len(naming.cuts),
            "pattern": naming.pattern,
            "on_merge": naming.on_merge,
            "labels": naming.labels,
            "n_erased": naming.n_erased,
        }
    )
    return arrays


def _past_fields(past: Past | None) -> dict[str, Json]:
    return {} if past is None else {"uses": past.uses, "counter": past.names.counter}


def _column_arrays(place: int, name: Int32s, past: Past | None) -> Arrays:
    arrays = {"name": name}
    if past is not None:
        namesake, text, _ = past.names
        arrays |= {"namesake": namesake, "texts": as_json(text[has_text(namesake)].tolist())}
        arrays |= {f"move_{field}": one for field, one in past.moves._asdict().items()}
        arrays |= {f"retired_{field}": one for field, one in past.retirements._asdict().items()}
    return {f"cut_{place}_{field}": array for field, array in arrays.items()}


def read_excluded(arrays: Arrays) -> Excluded:
    """Read the hashes of the excluded ids."""
    if "salt" not in arrays and "excluded" not in arrays:
        return NOT_EXCLUDED
    salt, hashes = arrays["salt"], arrays["excluded"]
    are_bytes = salt.dtype == hashes.dtype == np.uint8
    is_sized = salt.shape == hashes.shape[1:] == (HASH_SIZE,)
    expect(are_bytes and is_sized, "its exclusions have the wrong shape or type")
    return Excluded(salt.tobytes(), np.unique(hashes.ravel().view(f"S{HASH_SIZE}")))


def read_waiting(arrays: Arrays) -> WaitingVerdicts:
    """Read the verdicts that wait for an item."""
    if "waiting" not in arrays:
        return NONE_WAITING
    stored = from_json(arrays["waiting"])
    same, different = (np.array(stored[one], object).reshape(-1, 2) for one in (SAME, DIFFERENT))
    expect(set(map(type, [*same.flat, *different.flat])) <= {str}, "a verdict names no ids")
    return WaitingVerdicts(same, different)


def read_naming(ids: Ids, arrays: Arrays, absent_nodes: list[Hashable] | None) -> Naming:
    """Read the cuts and their history. A pickle may bring absent items that no file can hold."""
    if "naming" not in arrays:
        return NO_NAMING
    stored = from_json(arrays["naming"])
    absent = restored_ids(arrays["absent"], "absent ids").values
    if absent_nodes is not None:
        absent = objects(absent_nodes)
    labels, n_erased = tuple(stored["labels"]), stored["n_erased"]
    expect(labels and all(isinstance(one, str | None) for one in labels), "its runs are not listed")
    expect(stored["on_merge"] in ("largest", "oldest"), "its rule for merges is unknown")
    # An excluded item came or went in some run, or else it has a place in an idle column.
    n_mentions = sum(array.size for array in arrays.values())
    expect(
        type(n_erased) is int and 0 <= n_erased <= n_mentions, "its count of erased items is wrong"
    )
    roster = Roster(ids, absent, n_erased)

    cuts, idle = [], []
    for place, fields in enumerate(stored["cuts"]):
        column = _ColumnReader(roster, len(labels), arrays, place, fields)
        if place < stored["n_shown"]:
            cuts.append(column.as_cut())
        else:
            idle.append(column.as_idle())
    pattern, on_merge = read_pattern(stored), stored["on_merge"]
    return Naming(tuple(cuts), tuple(idle), pattern, on_merge, labels, absent, n_erased)


def read_pattern(naming: Json) -> str | None:
    """Read the pattern of new names."""
    expect(isinstance(naming["pattern"], str | None), "its pattern of names is no text")
    return naming["pattern"]


def read_threshold(at: Json) -> float | None:
    """Read a cut's threshold."""
    return None if at is None else checked_threshold(at, is_similarity=True)


def plain_cut(ids: Ids, fields: Json, first: Array) -> NamedCut:
    """Check a cut whose clusters go by their smallest ids."""
    check_places(first, len(ids), NOISE, len(ids))
    expect((np.append(first, NOISE)[first] == first).all(), "a cut does not fit its ids")
    return NamedCut(read_threshold(fields["at"]), dict(fields["how"]), first, None, first)


def check_places(places: Array, size: int, least: int, below: int) -> None:
    """Check an array of so many numbers in a range."""
    is_sound = places.dtype == np.int32 and places.shape == (size,)
    fits = not size or (least <= places.min() and places.max() < below)
    expect(is_sound and fits, "a cut does not fit its ids")


class _ColumnReader:
    """Reads and checks the arrays of one column."""

    def __init__(
        self, roster: Roster, n_runs: int, arrays: Arrays, place: int, fields: Json
    ) -> None:
        self._roster, self._n_runs, self._fields = roster, n_runs, fields
        self._arrays, self._prefix = arrays, f"cut_{place}_"

    def _array(self, name: str) -> Array:
        return self._arrays[self._prefix + name]

    def as_cut(self) -> NamedCut:
        ids, name = self._roster.present, self._array("name")
        if "uses" not in self._fields:
            return plain_cut(ids, self._fields, name)
        past, first_of_name = self._past(), self._array("first")
        n_names = past.names.namesake.size
        check_places(name, len(ids), UNNAMED, n_names)
        check_places(first_of_name, n_names, NOISE, len(ids))
        first = np.append(first_of_name, np.int32(NOISE))[name]
        expect((np.append(name, UNNAMED)[first] == name).all(), "a cut does not fit its ids")
        at, names = read_threshold(self._fields["at"]), name_values(self._roster, past.names)
        return NamedCut(at, dict(self._fields["how"]), first, names, name, past)

    def as_idle(self) -> Column:
        past, held = self._past(), self._array("name")
        check_places(held, self._roster.size, ABSENT, past.names.namesake.size)
        return Column(held, past)

    def _past(self) -> Past:
        names = self._names()
        n_names = names.namesake.size
        uses = tuple(
            Use(int(run), read_threshold(at), int(count)) for run, at, count in self._fields["uses"]
        )
        runs = np.array([use.run for use in uses], np.int32)
        moves = Moves(*(self._array(f"move_{field}") for field in Moves._fields))
        retired = Retirements(*(self._array(f"retired_{field}") for field in Retirements._fields))
        for run in (runs, moves.run, retired.run):
            check_places(run, run.size, 1, self._n_runs + 1)
            expect(runs.size and (run[1:] >= run[:-1]).all(), "its runs are out of order")
        check_places(moves.item, moves.run.size, 0, self._roster.size)
        for name in (moves.was, moves.now):
            check_places(name, moves.run.size, ABSENT, n_names)
        for marks in (moves.is_changed, moves.is_bridge):
            expect(marks.dtype == bool and marks.shape == moves.run.shape, "its moves are broken")
        check_places(retired.name, retired.run.size, 0, n_names)
        check_places(retired.heir, retired.run.size, UNNAMED, n_names)
        return Past(uses, names, moves, retired)

    def _names(self) -> Names:
        namesake, texts = self._array("namesake"), from_json(self._array("texts"))
        check_places(namesake, namesake.size, ERASED, self._roster.n_known)
        is_text = has_text(namesake)
        is_listed = isinstance(texts, list) and len(texts) == is_text.sum()
        expect(is_listed and set(map(type, texts)) <= {str}, "a cut has lost its names")
        text = np.full(namesake.size, None, object)
        text[is_text] = objects(texts)
        if (counter := self._fields["counter"]) is not None:
            before, after, highest = counter
            counter = Counter(str(before), str(after), int(highest))
        return Names(namesake, text, counter)
