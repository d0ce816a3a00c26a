"""A column's list of names: spelling them, adding new ones, taking some over and erasing some.

A name that is an id is kept as its item's number. So it costs no text, follows the type of the ids,
and goes when the id does.
"""

import re
from collections.abc import Callable, Iterable
from itertools import count

import numpy as np

from tanglewood._engines.tree.cuts import best_of_each
from tanglewood._ids.id_types import objects
from tanglewood._ids.ids import Ids, ascending_order
from tanglewood._ids.numbering import UNKNOWN
from tanglewood._kinds.naming import ERASED, NUMBERED, SPELLED, Counter, Names
from tanglewood._ledger.patterns import Pattern
from tanglewood._ledger.roster import EXCLUDED, Roster, as_integers
from tanglewood._runtime.arrays import Array, Bools, Int32s, Int64s, arange, inverse_permutation
from tanglewood._runtime.sorting import stable_order

IsExcluded = Callable[[Array], Bools]  # marks the excluded ones among some ids

_LAST_NUMBER = re.compile(r"([0-9]{1,18})\D*$")
_SUFFIX = re.compile(r"\.[0-9]+$")
_HIGHEST_INTEGER = 2**62  # below it, there is room to count on


def id_names(items: Array) -> Names:
    """Name some clusters by the ids of these items."""
    return Names(items.astype(np.int32), np.full(items.size, None, object))


def no_names() -> Names:
    """Give the list of a column that has had none."""
    return id_names(np.empty(0, np.int32))


def has_text(namesake: Int32s) -> Bools:
    """Mark the names that are kept as text."""
    return (namesake == SPELLED) | (namesake == NUMBERED)


def name_values(roster: Roster, names: Names) -> Array:
    """Give the names as tables show them: of the ids' type while all can be, and else as text."""
    is_id, is_text = names.namesake >= 0, has_text(names.namesake)
    ids, texts = roster.values[names.namesake[is_id]], names.text[is_text]
    if texts.size:
        may_be_integers = ids.dtype == np.int64 and not (names.namesake == NUMBERED).any()
        if may_be_integers and (integers := as_integers(texts)) is not None:
            texts = integers
        else:
            ids = roster.texts_of(ids)
    values = np.zeros(is_id.size, ids.dtype)
    values[is_id], values[is_text] = ids, texts
    is_erased = ~(is_id | is_text)
    if not is_erased.all():
        # No item has an erased name. Another stands in its place, so that all have one type.
        values[is_erased] = values[[is_erased.argmin()]]
    return values


def name_texts(roster: Roster, names: Names, chosen: Array) -> Array:
    """Write some of the names."""
    namesake, texts = names.namesake[chosen], names.text[chosen]
    texts[namesake >= 0] = roster.texts(namesake[namesake >= 0])
    texts[namesake == ERASED] = EXCLUDED
    return texts


def place_of(roster: Roster, names: Names, text: str) -> int:
    """Find a name, or give -1."""
    kept = np.flatnonzero(names.namesake != ERASED)
    found = kept[name_texts(roster, names, kept) == text]
    return int(found[0]) if found.size else UNKNOWN


def _highest_number(roster: Roster, names: Names, pattern: Pattern) -> int:
    counter = names.counter
    if counter is not None and (counter.before, counter.after) == (pattern.before, pattern.after):
        return counter.highest
    used = name_texts(roster, names, arange(names.namesake.size)).tolist()
    return max([0, *pattern.numbers_in(used)])


def numbered_after(roster: Roster, others: Iterable[Names], pattern: Pattern) -> Names:
    """Give the list of a new column, which must repeat no name of some other columns."""
    highest = max((_highest_number(roster, names, pattern) for names in others), default=0)
    return no_names()._replace(counter=Counter(pattern.before, pattern.after, highest))


def with_numbered(roster: Roster, names: Names, pattern: Pattern, n_more: int) -> Names:
    """Add names from a pattern, counting on from the highest number that any name has."""
    highest = _highest_number(roster, names, pattern)
    texts = objects(pattern.names(range(highest + 1, highest + 1 + n_more)))
    return Names(
        np.append(names.namesake, np.full(n_more, NUMBERED, np.int32)),
        np.append(names.text, texts),
        Counter(pattern.before, pattern.after, highest + n_more),
    )


def with_own_ids(
    roster: Roster, names: Names, first: Int32s, clusters: Int32s, is_excluded: IsExcluded
) -> tuple[Names, Int32s]:
    """Add a name for each of some clusters, which come by their smallest ids.

    That id is the name, unless it has been one before. Also gives the clusters in the order of
    their new names.
    """
    new = id_names(clusters)
    is_taken = _are_taken(roster, names, clusters)
    if is_taken.any():
        integers = _integer_ids(roster, names)
        if integers is None:
            used = name_texts(roster, names, arange(names.namesake.size))
            wanted = roster.texts(clusters)
            new.namesake[is_taken] = SPELLED
            new.text[is_taken] = _with_suffixes(wanted[is_taken], {*used, *wanted})
        else:
            new, clusters = _integer_names(roster, names, first, clusters, integers, is_excluded)
    return Names(np.append(names.namesake, new.namesake), np.append(names.text, new.text)), clusters


def _are_taken(roster: Roster, names: Names, items: Array) -> Bools:
    """Mark the items whose ids have been names."""
    is_namesake = np.zeros(roster.size, np.bool_)
    is_namesake[names.namesake[names.namesake >= 0]] = True
    texts = names.text[has_text(names.namesake)]
    if not (texts.size and items.size):
        return is_namesake[items]
    return is_namesake[items] | (Ids(texts).find(roster.texts(items)) != UNKNOWN)


def _with_suffixes(wanted: Array, used: set[str]) -> list[str]:
    # Two different ids never give the same result, since each is what precedes the last dot.
    return [
        next(name for suffix in count(2) if (name := f"{one}.{suffix}") not in used)
        for one in wanted
    ]


def _integer_ids(roster: Roster, names: Names) -> Int64s | None:
    """Give all ids, and then the names that are kept as text, if all those are integers."""
    if roster.present.is_opaque:
        return None
    texts = as_integers(names.text[has_text(names.namesake)])
    ids = None if texts is None else as_integers(roster.values)
    if ids is None or texts is None:
        return None
    integers = np.append(ids, texts)
    return integers if integers.max() < _HIGHEST_INTEGER else None


def _integer_names(
    roster: Roster,
    names: Names,
    first: Int32s,
    clusters: Int32s,
    integers: Int64s,
    is_excluded: IsExcluded,
) -> tuple[Names, Int32s]:
    """Keep numbers numbers: take a cluster's smallest unused id, or else a number above all."""
    members = np.flatnonzero(np.isin(first, clusters, kind="table"))
    members = members[~_are_taken(roster, names, members)]
    spare = members[best_of_each(first[members], integers[members])]
    spare = spare[stable_order(integers[spare])]
    without = clusters[~np.isin(clusters, first[spare])]

    invented, start = np.empty(0, np.int64), max(int(integers.max()), 0) + 1
    while (n_needed := without.size - invented.size) > 0:
        offered = np.arange(start, start + n_needed)
        invented = np.append(invented, offered[~is_excluded(offered)])
        start += n_needed
    new = id_names(np.append(spare, np.full(without.size, SPELLED)))
    new.text[spare.size :] = list(map(str, invented.tolist()))
    return new, np.append(first[spare], without)


def taken_over(
    roster: Roster, values: Array, pattern: Pattern | None, is_late: Bools | None = None
) -> tuple[Names, Int32s]:
    """List names that were given elsewhere, and give the place of each of them in that list.

    They are taken to be of one run, or those that are marked `is_late` of the next.
    """
    texts = roster.texts_of(values)
    namesake = roster.find(Ids(values, is_opaque=roster.present.is_opaque))  # UNKNOWN is SPELLED
    if pattern is not None:
        namesake[np.array(pattern.numbers_in(texts.tolist()), np.int64) >= 0] = NUMBERED
    order = ascending_order(texts if roster.present.is_opaque else values)
    is_text = has_text(namesake)
    if as_integers(values) is None:  # so that cluster_9 comes before cluster_10
        numbers = np.full(values.size, -1)
        numbers[is_text] = [
            int(found[1]) if found else -1 for found in map(_LAST_NUMBER.search, texts[is_text])
        ]
        order = order[stable_order(numbers[order])]
    if is_late is not None:
        order = order[stable_order(is_late[order].astype(np.int64))]
    names = Names(namesake[order], np.where(is_text, texts, np.array(None))[order])
    return names, inverse_permutation(order)


def renumbered(names: Names, number: Int32s, roster: Roster) -> Names:
    """Follow the items to their new numbers, and erase the names of those that were excluded."""
    namesake = names.namesake.copy()
    is_id = namesake >= 0
    namesake[is_id] = number[namesake[is_id]]
    namesake[namesake >= roster.n_known] = ERASED
    return names._replace(namesake=namesake)


def without_excluded(names: Names, is_excluded: IsExcluded) -> Names:
    """Erase the spelled names that are an excluded id, with or without a suffix."""
    spelled = np.flatnonzero(names.namesake == SPELLED)
    if not spelled.size:
        return names
    texts = names.text[spelled]
    stems = objects([_SUFFIX.sub("", text) for text in texts])
    erased = spelled[is_excluded(texts) | is_excluded(stems)]
    namesake, text = names.namesake.copy(), names.text.copy()
    namesake[erased], text[erased] = ERASED, None
    return Names(namesake, text, names.counter)
