"""Finding a cluster of today by its name."""

import numpy as np

from tanglewood._answers.columns import Asked, column_name
from tanglewood._kinds.record import Record
from tanglewood._ledger.logs import heirs_of, sizes_of, successors_of
from tanglewood._ledger.names import name_texts, place_of
from tanglewood._ledger.previous import column_of
from tanglewood._ledger.roster import Roster
from tanglewood._ledger.runs import naming_for
from tanglewood._runtime.arrays import Bools
from tanglewood._runtime.messages import InputError


def members_of(record: Record, name: str, at: float | None) -> Bools:
    """Mark the items of the cluster that has a name: at a threshold, or in any carried cut."""
    if at is None and not record.naming.cuts:
        raise InputError("this hierarchy carries no clusters", "give a threshold with {at}")
    cuts = record.naming.cuts if at is None else naming_for(record, Asked(at)).cuts
    roster, found, fate = Roster.of(record), {}, ""
    for cut in cuts:
        held, past = column_of(record, cut)
        if (place := place_of(roster, past.names, name)) < 0:
            continue
        is_in_use = sizes_of(held, past.names.namesake.size) > 0
        successor = successors_of(heirs_of(past.retirements, is_in_use))[[place]]
        if is_in_use[place]:
            found[column_name(cut.at)] = held[: record.n_items] == place
        elif is_in_use[successor].all():
            fate = f"; it has merged into {name_texts(roster, past.names, successor)[0]}"
    if not found:
        raise ValueError(f"no cluster has the name {name!r} now{fate}")
    members, *others = found.values()
    if not all(np.array_equal(members, other) for other in others):
        cause = f"{name} names different clusters in {', '.join(found)}"
        raise InputError(cause, "choose one threshold with {at}")
    return members
