"""One run: its cuts get their names, and its history gets its moves."""

from dataclasses import replace
from typing import NamedTuple, get_args

import numpy as np

from tanglewood._answers.columns import Asked, asked_cuts, column_name
from tanglewood._ids.exclusion import NO_IDS, NOT_EXCLUDED
from tanglewood._ids.ids import Ids
from tanglewood._ids.numbering import UNKNOWN
from tanglewood._inputs.row_hashes import ROW_HASH, are_same
from tanglewood._kinds.naming import (
    ABSENT,
    ERASED,
    UNNAMED,
    Column,
    NamedCut,
    Names,
    Naming,
    OnMerge,
)
from tanglewood._kinds.record import Record
from tanglewood._ledger import names as lists
from tanglewood._ledger.excluding import Erasure, check_reinstated, erasure_of, refuse_excluded
from tanglewood._ledger.logs import (
    first_column,
    with_absent,
)
from tanglewood._ledger.namer import Namer
from tanglewood._ledger.previous import Previous, column_of, previous_hierarchy, previous_table
from tanglewood._ledger.roster import Roster, Succession, succession
from tanglewood._ledger.thresholds import PreviousColumns, Threshold, may_carry_over
from tanglewood._runtime.arrays import Bools, Int32s, arange
from tanglewood._runtime.messages import InputError, counted, note
from tanglewood._tables.frame_tables import Frame

# A run stops if over this share of the previous items has gone, and at least this many.
_MOST_GONE_SHARE = 0.1
_FEWEST_GONE = 20


class RunOptions(NamedTuple):
    """The options of `Hierarchy.named` that do not say where to cut."""

    previous: Record | Frame | None = None
    previous_columns: PreviousColumns | None = None
    allow_gone: bool = False
    pattern: str | None = None
    on_merge: OnMerge | None = None
    label: str | None = None
    exclude: Ids = NO_IDS
    reinstate: Ids = NO_IDS


_NO_OPTIONS = RunOptions()


def named_record(record: Record, asked: Asked, options: RunOptions = _NO_OPTIONS) -> Record:
    """Make and name some cuts: as a new run after `previous`, or else as the same run again."""
    _check(options)
    if len(options.exclude) or len(options.reinstate):
        history = options.previous if isinstance(options.previous, Record) else record
        check_reinstated(history.excluded, options.reinstate)
        excluded = record.excluded.changed(options.exclude, options.reinstate)
        record = replace(record, excluded=excluded)
    cuts = asked_cuts(record, asked)
    if options.previous is None:
        return _same_run(record, cuts, options)
    return _next_run(record, cuts, options)


def naming_for(record: Record, asked: Asked) -> Naming:
    """Make some cuts, under the names that the record carries."""
    return named_record(record, asked).naming


def loosest_cut(record: Record, at: float | None) -> NamedCut:
    """Give the cut at a threshold; or else the loosest that the record carries, or can have."""
    if carried := [cut for cut in record.naming.cuts if at in (None, cut.at)]:
        return max(carried, key=lambda cut: record.flip(cut.at or 0.0))
    return naming_for(record, Asked(record.flip(record.bound) if at is None else at)).cuts[0]


def _check(options: RunOptions) -> None:
    if options.previous is None and options.previous_columns is not None:
        raise InputError("", "{previous_columns} names columns of {previous}, which is not given")
    if options.on_merge not in (None, *get_args(OnMerge)):
        cause = f'must be "largest" or "oldest", got {options.on_merge!r}'
        raise InputError(cause, option="on_merge")
    if not isinstance(options.label, str | None):
        raise InputError(f"must be text, got {options.label!r}", option="label")


def _pattern(options: RunOptions, inherited: str | None) -> str | None:
    """An empty pattern turns an inherited one off."""
    return inherited if options.pattern is None else options.pattern or None


def _same_run(record: Record, cuts: list[NamedCut], options: RunOptions) -> Record:
    """Cut a run again. Its names hold, and its changes stay those since the run before it."""
    naming = record.naming
    naming = naming._replace(
        pattern=_pattern(options, naming.pattern),
        on_merge=options.on_merge or naming.on_merge,
        labels=naming.labels if options.label is None else (*naming.labels[:-1], options.label),
    )
    record, roster = replace(record, naming=naming), Roster.of(record)
    if len(options.exclude):
        erasure = Erasure(record.excluded, record.excluded, has_unlisted=False)
        record = _without_excluded(record, roster, erasure)
        naming, roster = record.naming, Roster.of(record)

    # The smallest ids are no names that anyone has to keep, so a cut that has only those is no
    # column yet.
    carried = {cut.at: cut for cut in naming.cuts if cut.past is not None}
    idle, named = list(naming.idle), []
    columns = [*(column_of(record, cut) for cut in carried.values()), *idle]
    moved_from = _moved_threshold(cuts, list(carried), idle, naming.pattern)
    namer = Namer(record, roster, naming, np.zeros(record.n_items, np.bool_))
    for cut in cuts:
        own = carried.pop(cut.at, None)
        places = [place for place, column in enumerate(idle) if column.at == cut.at]
        if own is not None and cut.past is not None:
            named.append(own)
        elif own is not None:
            named.append(namer.named(cut, column_of(record, own)))
        elif places:
            named.append(namer.named(cut, idle.pop(places[0])))
        elif cut.at in moved_from:
            was = carried.pop(moved_from[cut.at])
            note(f"the names of {column_name(was.at)} carry over to {column_name(cut.at)}")
            named.append(namer.named(cut, column_of(record, was)))
        else:
            named.append(namer.first_named(cut, columns))
    idle = [*(column_of(record, cut) for cut in carried.values()), *idle]
    return replace(record, naming=naming._replace(cuts=tuple(named), idle=tuple(idle)))


def _moved_threshold(
    cuts: list[NamedCut], carried: list[Threshold], idle: list[Column], pattern: str | None
) -> dict[Threshold, Threshold]:
    """Where one threshold goes and one comes, give the old one by the new, if its names hold."""
    wanted, known = [cut.at for cut in cuts], [*carried, *(column.at for column in idle)]
    coming = [at for at in wanted if at not in known]
    going = [at for at in carried if at not in wanted]
    if len(coming) == len(going) == 1 and may_carry_over(going[0], pattern):
        return {coming[0]: going[0]}
    return {}


def _without_excluded(record: Record, roster: Roster, erasure: Erasure) -> Record:
    """Take newly excluded ids out of a record's own history."""
    is_excluded = erasure.marks_among(roster)
    refuse_excluded(record.ids.values, is_excluded[: record.n_items])
    after = succession(roster, record.ids, arange(record.n_items), is_excluded)
    cuts = []
    for cut in record.naming.cuts:
        if cut.past is not None:
            past = _carried_over(column_of(record, cut), after, erasure).past
            if (past.names.namesake[cut.name[cut.name >= 0]] == ERASED).any():
                cause = "a cluster is named after an id that is to be excluded"
                raise InputError(cause, "give this hierarchy as {previous} too, to rename it")
            cut = cut._replace(names=lists.name_values(after.roster, past.names), past=past)
        cuts.append(cut)
    naming = record.naming._replace(
        cuts=tuple(cuts),
        idle=tuple(_carried_over(column, after, erasure) for column in record.naming.idle),
        absent=after.roster.absent.values,
        n_erased=after.roster.n_erased,
    )
    return replace(record, naming=naming, waiting=record.waiting.without(erasure.marks))


def _next_run(record: Record, cuts: list[NamedCut], options: RunOptions) -> Record:
    """Name some cuts after a previous run, whose history replaces any of the record's own."""
    earlier = options.previous if isinstance(options.previous, Record) else None
    rules = record.naming if earlier is None else earlier.naming
    pattern = _pattern(options, rules.pattern or record.naming.pattern)
    previous = _previous(record, cuts, options, pattern)
    erasure = erasure_of(
        record.excluded, NOT_EXCLUDED if earlier is None else earlier.excluded, previous.roster
    )

    known_as = previous.roster.find(record.ids)
    if record.n_items and len(previous.roster.present) and (known_as == UNKNOWN).all():
        raise InputError("is a hierarchy with none of these items", option="previous")
    is_excluded = erasure.marks_among(previous.roster)
    _refuse_excluded_items(record, known_as, is_excluded, erasure)
    after = succession(previous.roster, record.ids, known_as, is_excluded)
    if earlier is not None and not options.allow_gone:
        _refuse_mass_loss(after, earlier)

    naming = Naming(
        idle=tuple(_carried_over(column, after, erasure) for column in previous.idle),
        pattern=pattern,
        on_merge=options.on_merge or rules.on_merge,
        labels=(*previous.labels, options.label),
        absent=after.roster.absent.values,
        n_erased=after.roster.n_erased,
    )
    is_changed = _changed_rows(record, earlier, known_as)
    _say_what_differs(previous, after, is_changed)
    record = replace(
        record,
        excluded=erasure.excluded.only_hashes(),
        waiting=record.waiting.without(erasure.excluded.holds),
    )
    namer, named = Namer(record, after.roster, naming, is_changed), []
    for cut in cuts:
        if (column := previous.columns.get(cut.at)) is None:
            # A threshold and a name are the key of the aliases.
            rivals = [one for one in naming.idle if any(use.at == cut.at for use in one.past.uses)]
            column = _empty_column(previous, namer.fresh_names(cut.at, rivals), naming.run, cut.at)
        named.append(namer.named(cut, _carried_over(column, after, erasure)))
    return replace(record, naming=naming._replace(cuts=tuple(named)))


def _previous(
    record: Record, cuts: list[NamedCut], options: RunOptions, pattern: str | None
) -> Previous:
    earlier, thresholds = options.previous, [cut.at for cut in cuts]
    if not isinstance(earlier, Record):
        return previous_table(earlier, record.ids, thresholds, options.previous_columns, pattern)
    if not earlier.naming.cuts:
        earlier = _cut_alike(earlier, cuts, pattern)
    return previous_hierarchy(earlier, thresholds, options.previous_columns, pattern)


def _cut_alike(earlier: Record, cuts: list[NamedCut], pattern: str | None) -> Record:
    """Give a hierarchy that carries no cuts the names that its own table would have had."""
    if any("labels" in cut.how for cut in cuts):
        advice = "give the table that was made from it"
        raise InputError("is a hierarchy that carries no names", advice, "previous")
    note("the previous hierarchy carries no names, so it is cut and named as this one is")
    alike = [asked_cuts(earlier, Asked(cut.at, **cut.how))[0] for cut in cuts]
    return _same_run(earlier, alike, RunOptions(pattern=pattern))


def _empty_column(previous: Previous, names: Names, run: int, at: float | None) -> Column:
    """Stand in for a column that the previous run did not have."""
    unnamed = np.full(len(previous.roster.present), UNNAMED, np.int32)
    return first_column(with_absent(unnamed, previous.roster.size), names, run, at)


def _refuse_excluded_items(
    record: Record, known_as: Int32s, is_excluded: Bools, erasure: Erasure
) -> None:
    """Stop at a present item that is excluded. Only those new to the history need hashing."""
    is_present = np.append(is_excluded, False)[known_as]
    strangers = np.flatnonzero(known_as == UNKNOWN)
    if erasure.excluded.hashes.size and strangers.size:
        texts = Roster.of(record).texts_of(record.ids.values[strangers])
        is_present[strangers] = erasure.excluded.holds(texts)
    refuse_excluded(record.ids.values, is_present)


def _refuse_mass_loss(after: Succession, earlier: Record) -> None:
    gone = np.flatnonzero(_are_gone(after, earlier.n_items))
    if gone.size >= _FEWEST_GONE and gone.size > _MOST_GONE_SHARE * earlier.n_items:
        example = earlier.ids.item(gone[after.roster.order_of(after.number[gone])[0]])
        raise InputError(
            f"{gone.size:,} of the previous run's {earlier.n_items:,} items, such as {example!r}, "
            "are neither in the input nor excluded",
            "if no part of the input is missing, give {allow_gone:True}",
        )


def _are_gone(after: Succession, n_before: int) -> Bools:
    number = after.number[:n_before]
    return (number >= len(after.roster.present)) & (number < after.roster.n_known)


def _say_what_differs(previous: Previous, after: Succession, is_changed: Bools) -> None:
    n_before, n_now = len(previous.roster.present), len(after.roster.present)
    n_kept = int(np.count_nonzero(after.number[:n_before] < n_now))
    n_gone = int(np.count_nonzero(_are_gone(after, n_before)))
    counts = {
        "added": n_now - n_kept,
        "changed": int(np.count_nonzero(is_changed)),
        "gone": n_gone,
        "excluded": n_before - n_kept - n_gone,
    }
    said = [f"{count:,} {what}" for what, count in counts.items() if count]
    since = f"run {len(previous.labels)}"
    if previous.labels[-1] is not None:
        since += f" ({previous.labels[-1]})"
    note(f"{counted(n_now, 'item')}; since {since}: {', '.join(said) or 'none added or gone'}")


def _changed_rows(record: Record, earlier: Record | None, known_as: Int32s) -> Bools:
    """Mark the items whose rows differ from the previous run's, where both keep their hashes."""
    is_changed = np.zeros(record.n_items, np.bool_)
    if earlier is not None and ROW_HASH in earlier.extras and ROW_HASH in record.extras:
        kept = np.flatnonzero((known_as != UNKNOWN) & (known_as < earlier.n_items))
        hashes = earlier.extras[ROW_HASH][known_as[kept]], record.extras[ROW_HASH][kept]
        is_changed[kept] = ~are_same(*hashes)
    return is_changed


def _carried_over(column: Column, after: Succession, erasure: Erasure) -> Column:
    """Give a column under the new numbers of its items, and without newly excluded names."""
    held = np.full(after.roster.size, ABSENT, np.int32)
    held[after.number] = column.held
    past = column.past
    names = lists.renumbered(past.names, after.number, after.roster)
    if not erasure.is_empty:
        names = lists.without_excluded(names, erasure.marks)
    moves = past.moves._replace(item=after.number[past.moves.item])
    return Column(held, past._replace(names=names, moves=moves))
