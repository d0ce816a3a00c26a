"""What the engines know of a motif set: patterns and infinite families, with weights."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tanglewood._engines.motifs.patterns import Pattern, is_connected, parse, text_of
from tanglewood._runtime.limits import whole_number

_FAMILY = re.compile(
    r"(?P<planar>non_planar(\(\))?)"
    r"|tailed\((?P<head>.*)\)"
    r"|cycles(\((max_length=(?P<length>[0-9]{1,18}))?(, ?)?(?P<tails>tails=True)?\))?"
)


@dataclass(frozen=True, repr=False)
class Family:
    """An infinite set of connected motifs, made by `tailed`, `cycles` or `non_planar`."""

    kind: Literal["cycles", "non_planar", "tailed"]
    head: Pattern | None = None
    max_length: int | None = None
    tails: bool = False  # whether one member anywhere joins its whole component

    def __post_init__(self) -> None:
        is_headed = isinstance(self.head, Pattern) if self.kind == "tailed" else self.head is None
        is_plain = self.kind in ("non_planar", "tailed") and self.tails and self.max_length is None
        if not is_headed or not (self.kind == "cycles" or is_plain):
            raise ValueError(
                "a Family comes from tailed, cycles or non_planar, and cannot be given by a rule; "
                "to find the motifs of a clustering function, use audit"
            )
        if self.max_length is not None:
            whole_number("max_length", self.max_length, 3)

    @property
    def text(self) -> str:
        """The family's name, which any function that takes motifs reads back."""
        if self.head is not None:
            return f"tailed({text_of(self.head)})"
        if self.kind == "non_planar":
            return "non_planar()"
        options = [f"max_length={self.max_length}"] * (self.max_length is not None)
        return f"cycles({', '.join(options + ['tails=True'] * self.tails)})"

    @property
    def is_directed(self) -> bool:
        """Whether the family's members have arrows."""
        return self.head is not None and self.head.is_directed

    def __repr__(self) -> str:
        return self.text


class Scheme(NamedTuple):
    """Patterns, no two of them isomorphic, with their weights; and families."""

    patterns: tuple[Pattern, ...]
    weights: tuple[float, ...]
    families: tuple[Family, ...] = ()

    @property
    def is_directed(self) -> bool:
        """Whether any member has arrows."""
        members: list[Pattern | Family] = [*self.patterns, *self.families]
        return any(one.is_directed for one in members)

    def described(self) -> list[dict[str, object]]:
        """List the members as a hierarchy's origin holds them."""
        texts = [*map(text_of, self.patterns), *(family.text for family in self.families)]
        weights = self.weights + (1.0,) * len(self.families)
        return [{"text": t, "weight": w} for t, w in zip(texts, weights, strict=True)]


def tailed_family(head: Pattern) -> Family:
    """Make the family of `head` with a path of any length at any vertex."""
    if not is_connected(head):
        raise ValueError("the head of a tailed motif must be connected")
    return Family("tailed", head if head.edges else parse("edge"), tails=True)


def parse_member(text: str) -> Pattern | Family:
    """Read a motif's text or a family's name."""
    if not (found := _FAMILY.fullmatch(text.strip())):
        return parse(text)
    if found["head"] is not None:
        return tailed_family(parse(found["head"]))
    if found["planar"]:
        return Family("non_planar", tails=True)
    length = int(found["length"]) if found["length"] else None
    return Family("cycles", None, length, bool(found["tails"]))
