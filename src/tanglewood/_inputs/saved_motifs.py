"""The motifs that a hierarchy keeps as text, read back so that `why` can show a copy."""

from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from tanglewood._engines.motifs.schemes import Scheme

SavedMotif: TypeAlias = dict[str, Any]  # as JSON holds it


def scheme_of(motifs: Any) -> "Scheme":
    """Undo `Scheme.described`."""
    from tanglewood._engines.motifs.schemes import Family, Scheme, parse_member

    if not isinstance(motifs, list) or not all(isinstance(one["text"], str) for one in motifs):
        raise ValueError("its list of motifs is broken")
    members = [(parse_member(one["text"]), float(one["weight"])) for one in motifs]
    if not all(weight > 0 for _, weight in members):
        raise ValueError("its list of motifs is broken")
    plain = {member: weight for member, weight in members if not isinstance(member, Family)}
    families = tuple(member for member, _ in members if isinstance(member, Family))
    return Scheme(tuple(plain), tuple(plain.values()), families)


def motif_options(motifs: list[SavedMotif]) -> list[str]:
    """Write each as the command takes it: ``MOTIF`` or ``MOTIF:WEIGHT``."""
    return [one["text"] + ("" if one["weight"] == 1 else f":{one['weight']!r}") for one in motifs]
