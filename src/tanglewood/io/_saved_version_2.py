"""The names in a file of format version 2, which become the start of a history.

Such a file has every name that was ever used, each item's name, and perhaps its name in the run
before. It does not say which items had gone, nor where the names of earlier runs retired to.
"""

import numpy as np

from tanglewood._engines.tree.cuts import first_members
from tanglewood._kinds.naming import (
    ABSENT,
    NO_NAMING,
    UNNAMED,
    NamedCut,
    Naming,
    Past,
    Retirements,
    Use,
)
from tanglewood._kinds.record import Record
from tanglewood._ledger.bridges import bridges
from tanglewood._ledger.logs import first_column, moves_between, select_rows, sizes_of
from tanglewood._ledger.names import name_values, taken_over
from tanglewood._ledger.overlaps import Clusters, main_rows, overlaps_of
from tanglewood._ledger.patterns import pattern_at
from tanglewood._ledger.previous import column_of
from tanglewood._ledger.roster import Roster
from tanglewood._runtime.arrays import Int32s
from tanglewood.io._saved_arrays import Arrays, Json, expect, from_json, restored_ids
from tanglewood.io._saved_ledger import check_places, plain_cut, read_pattern, read_threshold


def read_version_2_naming(record: Record, arrays: Arrays) -> Naming:
    """Read the cuts of a record that has none yet."""
    if "naming" not in arrays:
        return NO_NAMING
    stored, cuts, idle = from_json(arrays["naming"]), [], []
    pattern = read_pattern(stored)
    n_runs = 2 if any(name.endswith("_earlier") for name in arrays) else 1
    for place, fields in enumerate(stored["cuts"]):
        own = {part: arrays.get(f"cut_{place}_{part}") for part in ("names", "earlier")}
        own["name"] = arrays[f"cut_{place}_name"]
        given = {part: array for part, array in own.items() if array is not None}
        if place < stored["n_shown"]:
            cuts.append(_cut(record, fields, given, pattern, n_runs))
        else:
            idle.append(column_of(record, _cut(record, fields, given, pattern, 1)))
    return Naming(tuple(cuts), tuple(idle), pattern, labels=(None,) * n_runs)


def _cut(record: Record, fields: Json, arrays: Arrays, pattern: str | None, run: int) -> NamedCut:
    ids, name, earlier = record.ids, arrays["name"], arrays.get("earlier")
    if "names" not in arrays:
        expect(earlier is None, "a cut has lost its names")
        return plain_cut(ids, fields, name)
    at, values = read_threshold(fields["at"]), restored_ids(arrays["names"], "names").values
    is_new = np.zeros(values.size, np.bool_)
    check_places(name, len(ids), UNNAMED, values.size)
    if earlier is not None:
        check_places(earlier, len(ids), UNNAMED, values.size)
        is_new = (sizes_of(name, values.size) > 0) & (sizes_of(earlier, values.size) == 0)

    roster = Roster.of(record)
    names, place = taken_over(roster, values, pattern_at(pattern, at) if pattern else None, is_new)
    place = np.append(place, np.int32(UNNAMED))
    name = place[name]
    labels = np.unique(np.append(name, UNNAMED), return_inverse=True)[1][:-1] + UNNAMED
    first = first_members(labels.astype(np.int32), ids.order)
    past = first_column(name, names, run, at).past
    if earlier is not None:
        uses = Use(1, at, int((~is_new).sum())), Use(2, at, values.size)
        past = _with_last_run(record, past._replace(uses=uses), first, place[earlier], name)
    return NamedCut(at, dict(fields["how"]), first, name_values(roster, names), name, past)


def _with_last_run(record: Record, past: Past, first: Int32s, before: Int32s, name: Int32s) -> Past:
    """Log the second run. An item that had no name before it counts as added, as it did then."""
    before = np.where((before == UNNAMED) & (name != UNNAMED), np.int32(ABSENT), before)
    no_marks = np.zeros(record.n_items, np.bool_)
    moves = moves_between(2, before, name, no_marks, bridges(record, first, before, no_marks))

    items = np.flatnonzero(before >= 0)
    rows = overlaps_of(Clusters(first, record.ids.rank, no_marks), items, before[items])
    rows = select_rows(rows, main_rows(rows))
    rows = select_rows(rows, ~np.isin(rows.name, name))
    retired = Retirements(np.full(rows.name.size, 2, np.int32), rows.name, name[rows.cluster])
    return past._replace(moves=moves, retirements=retired)
