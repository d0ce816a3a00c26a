"""Names that last: clusters inherit the names of a previous table."""

from collections.abc import Mapping
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tanglewood._answers.columns import Asked, column_name
from tanglewood._answers.frames import coded
from tanglewood._answers.patterns import fitting, numbered_names
from tanglewood._engines.tree.cuts import NOISE, best_of_each, first_members, run_starts
from tanglewood._ids.id_types import objects, texts_of
from tanglewood._ids.ids import Ids, checked_ids
from tanglewood._ids.numbering import UNKNOWN
from tanglewood._inputs.levels import checked_threshold
from tanglewood._kinds.record import NamedCut, Naming, Record
from tanglewood._runtime.arrays import Array, Int32s, Int64s
from tanglewood._runtime.messages import InputError, counted, note, number, warn
from tanglewood._runtime.sorting import stable_order
from tanglewood._runtime.text import packed, to_integers
from tanglewood._tables.side_frames import as_frame, ids_first

UNNAMED = -1


class Earlier(NamedTuple):
    """One cut of a previous run."""

    names: Array  # every name that is known to have been used, also for items that have gone
    name_of: Array  # each present item's index in `names`, or UNNAMED


def no_names(n_items: int) -> Earlier:
    """Stand in for a cut that the previous run did not have."""
    return Earlier(objects([]), np.full(n_items, UNNAMED))


class Overlaps(NamedTuple):
    """A row for each cluster and old name that share items, by cluster."""

    cluster: Int32s  # the position of the cluster's smallest id
    name: Int64s
    shared: Int64s
    smallest: Int32s  # the rank of the smallest id that they share


def lasting_naming(record: Record, cuts: list[NamedCut], asked: Asked) -> Naming:
    """Name cuts after a previous table or `Record`, or else after the hierarchy's own names."""
    previous, previous_columns, pattern = asked.previous, asked.previous_columns, asked.pattern
    levels, carried = [cut.at for cut in cuts], record.naming
    source = previous if isinstance(previous, Record) else record
    pattern = pattern or source.naming.pattern or carried.pattern
    own = {cut.at: cut for cut in (*source.naming.cuts, *source.naming.idle)}
    if previous is None:  # the smallest ids are no names that anyone has to keep
        known = {
            at: Earlier(cut.names, cut.name) for at, cut in own.items() if cut.names is not None
        }
    elif source is previous:
        if previous_columns is not None:
            cause = "names the columns of a table, not of a hierarchy"
            raise InputError(cause, option="previous_columns")
        known = _carried_names(record, source, own, levels)
    else:
        if pattern is not None:
            note(
                "a table does not list the names that were retired before it, so one could return",
                "from now on, keep each run with {save}, and give that as {previous}",
            )
        known = _read_table(record, previous, previous_columns, levels)
    if (erased := asked.erased) is not None:
        known = {at: _forgetting(record, erased, at, old, pattern) for at, old in known.items()}
    named = []
    for cut in cuts:
        if previous is not None or cut.names is None:
            cut = _named(record, cut, known.get(cut.at), pattern)
        if previous is None and cut.at in known:
            cut = cut._replace(earlier=own[cut.at].earlier)
        named.append(cut)
    idle = (
        NamedCut(at, {}, name_of, names, name_of.astype(np.int32))
        for at, (names, name_of) in known.items()
        if at not in levels
    )
    return Naming(tuple(named), tuple(idle), pattern)


def _forgetting(
    record: Record, erased: Ids, at: float | None, old: Earlier, pattern: str | None
) -> Earlier:
    """Drop the names that were made from an erased id, with or without a suffix."""
    texts = pd.Series(_texts(old.names), dtype=object)
    stems = texts.str.replace(r"\.\d+$", "", regex=True)
    is_erased = (texts.isin(erased.texts) | stems.isin(erased.texts)).to_numpy(copy=True)
    is_erased &= record.ids.find(old.names) == UNKNOWN
    if pattern is not None:
        is_erased[is_erased] = [not fit for fit in fitting(pattern, at, texts[is_erased].tolist())]
    if is_erased.any():
        note(f"dropped {counted(int(is_erased.sum()), 'name')} that excluded records had given")
    place = np.append(np.where(is_erased, UNNAMED, np.cumsum(~is_erased) - 1), UNNAMED)
    return Earlier(old.names[~is_erased], place[old.name_of])


def _carried_names(
    record: Record, previous: Record, cuts: dict[float | None, NamedCut], levels: list[float | None]
) -> dict[float | None, Earlier]:
    """Give every cut that an earlier hierarchy carries, for this one's items."""
    if not cuts:
        advice = "give the table that was made from it"
        raise InputError("is a hierarchy that carries no names", advice, "previous")
    place, known = previous.ids.find(record.ids.values), {}
    if record.n_items and previous.n_items and (place == UNKNOWN).all():
        raise InputError("is a hierarchy with none of these items", option="previous")
    for at, cut in cuts.items():
        names, name = cut.names, cut.name
        if names is None:  # each cluster went by its smallest id
            is_used = name == np.arange(name.size)
            names = previous.ids.values[is_used]
            name = np.append(np.cumsum(is_used) - 1, UNNAMED)[name]
        if names.dtype == object and not record.ids.is_opaque:
            names = name_texts(names)
        known[at] = Earlier(names, np.append(name, UNNAMED)[place])
    for column in (column_name(at) for at in levels if at not in known):
        warn(f"the previous hierarchy has no cut for {column}, so those clusters are named afresh")
    return known


def _read_table(
    record: Record, previous: Any, previous_columns: Any, thresholds: list[float | None]
) -> dict[float | None, Earlier]:
    """Find each threshold's column in a previous table, and warn of those that have none."""
    frame = ids_first(as_frame(previous, "previous"), record.ids, "previous")
    if frame.shape[1] == 0:
        raise ValueError("previous must have the ids in its first column, but has no columns")
    positions = record.ids.find(frame.iloc[:, 0], "previous's ids")
    present = positions != UNKNOWN
    if len(frame) and record.n_items and not present.any():
        raise InputError(
            f"no id in the previous table's column {frame.columns[0]!r} is among the items",
            "put the ids in its first column, or in one named id",
        )
    if not record.ids.is_opaque:
        try:
            checked_ids(frame.iloc[:, 0])
        except ValueError as error:
            raise ValueError(f"in the previous table, {error}") from None
    chosen, found = _chosen_columns(record, previous_columns, thresholds), {}
    offered = ", ".join(map(str, frame.columns[1:13])) or "the ids"
    for at in dict.fromkeys(thresholds):
        wanted = chosen.get(at, column_name(at))
        if (place := _place_of(frame, wanted)) is not None:
            codes, names = _names_in(record, frame.iloc[:, place])
            found[at] = Earlier(names, np.full(record.n_items, UNNAMED))
            found[at].name_of[positions[present]] = codes[present]
        elif at in chosen:
            raise ValueError(f"the previous table has no column {wanted!r}; it has {offered}")
        else:
            # A table of ours may lack a new threshold. In any other, the names would be lost.
            is_ours = any(str(name).casefold().startswith("cluster") for name in frame.columns)
            cause = f"the previous table has no column {wanted}, only {offered}"
            advice = "match one with {previous_columns}"
            if not (is_ours or chosen):
                raise InputError(cause, advice)
            warn(f"{cause}, so those clusters are named afresh", advice)
    return found


def _chosen_columns(
    record: Record, previous_columns: Any, thresholds: list[float | None]
) -> dict[float | None, Any]:
    if previous_columns is None:
        return {}
    if isinstance(previous_columns, Mapping):
        return {
            None if at is None else checked_threshold(at, record.is_similarity): name
            for at, name in previous_columns.items()
        }
    names = [previous_columns] if isinstance(previous_columns, str) else list(previous_columns)
    if len(names) != len(thresholds):
        raise ValueError(
            f"previous_columns lists {counted(len(names), 'column')} for "
            f"{counted(len(thresholds), 'cut')}; give one for each, in the same order"
        )
    return {at: name for at, name in zip(thresholds, names, strict=True) if name is not None}


def _place_of(frame: pd.DataFrame, name: Any) -> int | None:
    """Find a column after the first: by its exact name, or else in any letter case."""
    for fold in (str, str.casefold):
        headings = [fold(str(heading)) for heading in frame.columns[1:]]
        if headings.count(wanted := fold(str(name))) > 1:
            raise ValueError(f"the previous table has more than one column named {name!r}")
        if wanted in headings:
            return 1 + headings.index(wanted)
    return None


def _names_in(record: Record, cells: pd.Series) -> tuple[Int64s, Array]:
    codes, names = coded(cells)
    if record.ids.is_opaque or names.dtype == np.int64:
        return codes, names
    merged, names = coded(name_texts(names))  # the number 7 and the text "7" are one name
    return np.append(merged, UNNAMED)[codes], names


def _texts(names: Array) -> list[str]:
    listed = names.tolist()
    if set(map(type, listed)) in ({str}, {int}):
        return texts_of(listed)
    # Whole numbers turn into floats beside an empty cell, or beside a name such as 7.2.
    return [number(name) if isinstance(name, float) else texts_of([name])[0] for name in listed]


def name_texts(names: Array) -> Array:
    """Give names as text."""
    return objects(_texts(names))


def overlaps(record: Record, first: Int32s, earlier: Earlier) -> Overlaps:
    """Count the items that each cluster shares with each old name."""
    items = record.ids.order
    items = items[(first[items] != NOISE) & (earlier.name_of[items] != UNNAMED)]
    keys = first[items].astype(np.int64) * earlier.names.size + earlier.name_of[items]
    order = stable_order(keys)
    starts = run_starts(keys[order])
    smallest = items[order[starts]]
    shared = np.diff(starts, append=items.size)
    return Overlaps(first[smallest], earlier.name_of[smallest], shared, record.ids.rank[smallest])


def _named(record: Record, cut: NamedCut, earlier: Earlier | None, pattern: str | None) -> NamedCut:
    """Give each old name to the cluster that holds most of its items, and name the others anew."""
    if pattern is not None:  # such a name would claim that the item is a cluster of its own
        cut = cut._replace(first=np.where(record.not_compared, np.int32(NOISE), cut.first))
    first, ids = cut.first, record.ids
    if earlier is None and pattern is None:
        return cut._replace(names=None, name=first, earlier=None)
    old = earlier or no_names(record.n_items)
    rows, is_poor = overlaps(record, first, old), record.not_compared
    has_good = np.bincount(old.name_of[~is_poor] + 1, minlength=old.names.size + 1)[1:] > 0
    rows = Overlaps._make(column[~(is_poor[rows.cluster] & has_good[rows.name])] for column in rows)
    claims = best_of_each(rows.name, -rows.shared, rows.smallest)
    taken = claims[best_of_each(rows.cluster[claims], -rows.shared[claims], rows.smallest[claims])]
    name = np.full(record.n_items + 1, UNNAMED, np.int32)
    name[rows.cluster[taken]] = rows.name[taken]
    fresh = ids.order[(first[ids.order] == ids.order) & (name[ids.order] == UNNAMED)]
    if pattern is None:
        names = _with_own_ids(record, first, fresh, old.names)
    else:
        sizes = np.bincount(first + 1)[fresh + 1]
        fresh, used = fresh[stable_order(-sizes)], _texts(old.names)
        names = objects(used + numbered_names(pattern, cut.at, used, fresh.size))
    name[fresh] = old.names.size + np.arange(fresh.size)
    before = None if earlier is None else earlier.name_of.astype(np.int32)
    return cut._replace(names=names, name=name[first], earlier=before)


def _with_own_ids(record: Record, first: Int32s, fresh: Int32s, used: Array) -> Array:
    """Add to the `used` names one for each fresh cluster: its smallest id, unless that is used."""
    ids, namesakes = record.ids, record.ids.find(used)
    is_used = np.bincount(namesakes + 1, minlength=len(ids) + 1)[1:] > 0
    clashes = np.flatnonzero(is_used[fresh])
    is_text = ids.values.dtype == object and len(ids) and isinstance(ids.values[0], str)
    if not (clashes.size or is_text or (namesakes == UNKNOWN).any()):
        return ids.values[np.append(namesakes, fresh)]
    own, old = (_integers(values) if not ids.is_opaque else None for values in (ids.values, used))
    if own is None or old is None:
        names = objects(ids.texts)[fresh]
        taken = {*_texts(used), *names} if clashes.size else set()
        names[clashes] = [_with_suffix(name, taken) for name in names[clashes]]
        return np.append(name_texts(used), names)
    # Numbers stay numbers: another member's id, or else one above all ids and names.
    spare = first_members(np.where(is_used, np.int32(NOISE), first), ids.order)
    other = np.full(len(ids) + 1, NOISE)
    other[first[~is_used]] = spare[~is_used]
    names, is_lost = own[other[fresh]], other[fresh] == NOISE
    names[is_lost] = max(own.max(initial=0), old.max(initial=0)) + 1 + np.arange(is_lost.sum())
    return name_texts(np.append(old, names)) if is_text else np.append(old, names)


def _integers(values: Array) -> Int64s | None:
    found = values if values.dtype == np.int64 else to_integers(packed(_texts(values)))
    if not values.size:
        return np.empty(0, np.int64)
    return found if found is not None and found.max() < 2**62 else None


def _with_suffix(name: str, used: set[str]) -> str:
    # Two different ids never give the same result, since each is what precedes the last dot.
    return next(text for suffix in count(2) if (text := f"{name}.{suffix}") not in used)
