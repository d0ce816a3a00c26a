"""A set of motifs as the engines take it: patterns and infinite families, with weights.

*A classification of well-behaved graph clustering schemes* calls the clustering that such a set
defines a *scheme*.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tanglewood._engines.motifs.notation import parse, text_of
from tanglewood._engines.motifs.patterns import Pattern, is_connected
from tanglewood._runtime.limits import whole_number

_FAMILY_NAME = re.compile(
    r"(?P<planar>non_planar(\(\))?)"
    r"|tailed\((?P<head>.*)\)"
    r"|cycles(\((max_length=(?P<length>[0-9]{1,18}))?(, ?)?(?P<tails>tails=True)?\))?"
)


@dataclass(frozen=True, repr=False)
class Family:
    """An infinite set of connected motifs, made by `tailed`, `cycles` or `non_planar`."""

    kind: Literal["cycles", "non_planar", "tailed"]
    head: Pattern | None = None  # of a "tailed" family
    max_length: int | None = None  # of "cycles"
    tails: bool = False  # whether one member anywhere joins its whole component

    def __post_init__(self) -> None:
        if not self._has_fields_of_its_kind():
            raise ValueError(
                "a Family comes from tailed, cycles or non_planar, and cannot be given by a rule; "
                "to find the motifs of a clustering function, use audit"
            )
        if self.max_length is not None:
            whole_number("max_length", self.max_length, 3)

    def _has_fields_of_its_kind(self) -> bool:
        if self.kind == "cycles":
            return self.head is None
        if not self.tails or self.max_length is not None:
            return False
        if self.kind == "tailed":
            return isinstance(self.head, Pattern)
        return self.kind == "non_planar" and self.head is None

    @property
    def text(self) -> str:
        """The family's name, which any function that takes motifs reads back."""
        if self.head is not None:
            return f"tailed({text_of(self.head)})"
        if self.kind == "non_planar":
            return "non_planar()"
        options = []
        if self.max_length is not None:
            options.append(f"max_length={self.max_length}")
        if self.tails:
            options.append("tails=True")
        return f"cycles({', '.join(options)})"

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
        return [
            {"text": text, "weight": weight} for text, weight in zip(texts, weights, strict=True)
        ]


def unweighted(members: Sequence[Pattern | Family]) -> Scheme:
    """Make the scheme in which each pattern has the weight 1."""
    patterns = tuple(one for one in members if isinstance(one, Pattern))
    families = tuple(one for one in members if isinstance(one, Family))
    return Scheme(patterns, (1.0,) * len(patterns), families)


def tailed_family(head: Pattern) -> Family:
    """Make the family of `head` with a path of any length at any vertex."""
    if not is_connected(head):
        raise ValueError("the head of a tailed motif must be connected")
    # A single vertex with a tail is a path, so it gives what an edge with a tail does.
    return Family("tailed", head if head.edges else parse("edge"), tails=True)


def parse_member(text: str) -> Pattern | Family:
    """Read a motif's text or a family's name."""
    if not (found := _FAMILY_NAME.fullmatch(text.strip())):
        return parse(text)
    if found["head"] is not None:
        return tailed_family(parse(found["head"]))
    if found["planar"]:
        return Family("non_planar", tails=True)
    length = int(found["length"]) if found["length"] else None
    return Family("cycles", None, length, bool(found["tails"]))
