"""Which earlier column of names each of today's cuts goes on from."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from tanglewood._answers.columns import column_name
from tanglewood._inputs.levels import checked_threshold
from tanglewood._ledger.patterns import pattern_at
from tanglewood._runtime.messages import InputError, counted, note, warn

Threshold: TypeAlias = float | None  # None for a cut that has none
Choice: TypeAlias = str | float | None  # a column's heading or its threshold; None for no column
PreviousColumns: TypeAlias = Mapping[Threshold, Choice] | Iterable[Choice] | str

_OURS = re.compile(r"cluster[_ ](-?(?:inf|[0-9]+(?:\.[0-9]+)?(?:e[-+][0-9]+)?))")
_SPLINKS = re.compile(r"cluster_(?:p_|mw_|(?=[01]_0$))(minus_|-)?([0-9]+)(?:_([0-9]+))?")
_MOST_LISTED = 12


class Offer(NamedTuple):
    """A column of the previous run."""

    heading: str
    at: Threshold = None
    holds_clusters: bool = True  # as far as its heading shows
    is_idle: bool = False


def offer_of(heading: str) -> Offer:
    """Read a table's heading: ours, such as ``cluster_4``, or Splink's ``cluster_p_0_95``."""
    text = heading.strip().casefold()
    if ours := _OURS.fullmatch(text):
        return Offer(heading, float(ours[1]))
    if splinks := _SPLINKS.fullmatch(text):
        sign, whole, fraction = splinks.groups()
        return Offer(heading, float(f"{'-' if sign else ''}{whole}.{fraction or 0}"))
    return Offer(heading, holds_clusters=text in ("cluster", "cluster_id"))


def matched_columns(
    thresholds: Sequence[Threshold],
    offers: Sequence[Offer],
    previous_columns: PreviousColumns | None,
    pattern: str | None,
) -> dict[Threshold, int]:
    """Give, for each threshold that goes on from an earlier column, that column's place."""
    choices = _choices(previous_columns, thresholds)
    found = {at: _chosen(offers, one) for at, one in choices.items() if one is not None}
    for at in thresholds:
        if at not in choices and (place := _of_threshold(offers, at, found.values())) is not None:
            found[at] = place

    coming = [at for at in thresholds if at not in found and at not in choices]
    going = [
        place
        for place, offer in enumerate(offers)
        if offer.holds_clusters and not offer.is_idle and place not in found.values()
    ]
    if coming and going and len(coming) + len(going) > 2:
        raise _unclear(coming, [offers[place] for place in going])
    if coming and going and may_carry_over(offers[going[0]].at, pattern):
        found[coming[0]] = going[0]
        note(f"the names of {offers[going[0]].heading} carry over to {column_name(coming[0])}")

    offered = ", ".join(offer.heading for offer in offers[:_MOST_LISTED]) or "the ids"
    for at in thresholds:
        if at in found or at in choices:
            continue
        cause = f"the previous run has no column {column_name(at)}, only {offered}"
        advice = "match one with {previous_columns}"
        # One of ours may lack a new threshold. In any other table, the names would be lost.
        if not (choices or any(offer.holds_clusters for offer in offers)):
            raise InputError(cause, advice)
        cause += ", so those clusters are named afresh"
        if going and not may_carry_over(offers[going[0]].at, pattern):
            warn(f"{cause}: the earlier names state their threshold, and would be untrue here")
        else:
            warn(cause, advice if going or choices else "")
    return found


def may_carry_over(was_at: Threshold, pattern: str | None) -> bool:
    """A name that states its threshold would be untrue at another."""
    return pattern is None or was_at is None or not pattern_at(pattern, None).holds_threshold


def _unclear(coming: list[Threshold], going: list[Offer]) -> InputError:
    new, old = ", ".join(map(column_name, coming)), ", ".join(one.heading for one in going)
    return InputError(
        f"this run has {new} in place of the previous run's {old}, and it is unclear which goes "
        "on from which",
        "give {previous_columns} an earlier column for each new one, or none for fresh names",
    )


def _choices(
    previous_columns: PreviousColumns | None, thresholds: Sequence[Threshold]
) -> dict[Threshold, Choice]:
    if previous_columns is None:
        return {}
    if isinstance(previous_columns, Mapping):
        choices = {
            None if at is None else checked_threshold(at, is_similarity=True): choice
            for at, choice in previous_columns.items()
        }
        return {at: choice for at, choice in choices.items() if at in thresholds}
    listed = [previous_columns] if isinstance(previous_columns, str) else list(previous_columns)
    if len(listed) != len(thresholds):
        cause = (
            f"lists {counted(len(listed), 'column')} for {counted(len(thresholds), 'cut')}; give "
            "one for each, in the same order"
        )
        raise InputError(cause, option="previous_columns")
    return dict(zip(thresholds, listed, strict=True))


def _chosen(offers: Sequence[Offer], choice: str | float) -> int:
    """Find a column: by its exact heading, or else in any letter case, or else by its threshold."""
    for fold in (str, str.casefold):
        places = [at for at, offer in enumerate(offers) if fold(offer.heading) == fold(str(choice))]
        if places:
            return _only(offers, places)
    as_threshold = offer_of(f"cluster_{choice}").at
    if as_threshold is not None and (place := _of_threshold(offers, as_threshold, ())) is not None:
        return place
    offered = ", ".join(offer.heading for offer in offers[:_MOST_LISTED]) or "the ids"
    raise ValueError(f"the previous run has no column {choice!r}; it has {offered}")


def _of_threshold(offers: Sequence[Offer], at: Threshold, taken: Iterable[int]) -> int | None:
    free = set(range(len(offers))) - set(taken)
    places = [one for one in sorted(free) if offers[one].holds_clusters and offers[one].at == at]
    return _only(offers, places) if places else None


def _only(offers: Sequence[Offer], places: list[int]) -> int:
    """Take the one column that is in use, or else the last to have been."""
    in_use = [place for place in places if not offers[place].is_idle]
    if len(in_use) > 1:
        heading = offers[in_use[0]].heading
        raise ValueError(f"the previous table has more than one column named {heading!r}")
    return (in_use or places)[0]
