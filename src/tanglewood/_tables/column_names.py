"""What a column's name says of its role. Files and frames are both read by this one table."""

import functools
import re
from collections.abc import Iterable
from typing import Literal

Role = Literal[
    "id",
    "sure_id",
    "counter",
    "end",
    "source",
    "score",
    "coordinate",
    "latitude",
    "longitude",
    "locus",
    "label",
    "other",
]

_ITEMS = "sample|isolate|patient|subject|participant"
_THINGS = (
    f"{_ITEMS}|geoname|object|obj|row|record|rec|user|item|point|node|gene|cell|particle|unique"
    "|customer|product|station|source|strain|track"
)
# No quantity goes by such a name. Many do by those of the role "id": NO, bid, key, uv_index.
_SURE_ID = (
    rf"(.*_)?(ids?|uuid|guid|name|accession)|id_.*|unnamed_0|index|idx|[iu]id|{_ITEMS}"
    rf"|({_THINGS})(id|_(no|nr|number|key|index|idx))"
)


def _word(words: str) -> str:
    """Match a name that holds one of some words."""
    return rf"(.*_)?({words})(_.*)?"


# Patterns for whole names, once they are `folded`.
_ROLES: dict[Role, str] = {
    "id": rf"{_SURE_ID}|(.*_)?(index|idx|key|no|nr)|[a-z]id"
    r"|strain|file|st|sequence|query|item|record|row",
    "sure_id": _SURE_ID,
    "counter": r"(.*_)?(index|idx|row|no|nr)",  # a place in some list, which may be that of the ids
    "end": r"(source|target|from|to|src|dst|left|right|head|tail|node|vertex|entity|cluster)"
    r"(_?(node_?)?id|_node)?",
    "source": _word("data_?set|source|table|db|database|origin|system|fid|family"),
    "score": _word("weight|score|distance|dist|similarity|probability"),
    "coordinate": r"[txyz]\d?|time|pos(ition)?",
    "latitude": r"(.*_|decimal)?lat(itude)?(_.*)?",
    "longitude": r"(.*_|decimal)?(lon|long|lng|longitude)(_.*)?",
    "locus": r"[a-z]{3}_[a-z]\d?",  # a gene, such as abcZ
    "label": r"(.*_)?(labels?|class(es)?|clusters?|target|category|group|species|entity)(_.*|\d+)?",
    # What typing tools and laboratories keep beside the loci. A locus tag has more digits.
    "other": r"hc(0|[1-9]\d*)(_.*)?|(?!.*\d{3})"
    + _word(
        "(cg|wg|r)?st|(cg|r)?mlst|sequence_type|scheme|cc|complex|ct|lineage|sero(type|var|group)"
        "|year|month|week|day|date|age|sex|host|country|region|source|species|cluster|coverage"
    ),
}
_ENDS = (
    *(("source", "target"), ("from", "to"), ("src", "dst"), ("left", "right"), ("head", "tail")),
    *(("query", "reference"), ("query", "ref"), ("query", "subject"), ("query", "target")),
)
_SIDES = (("l", "r"), ("1", "2"), ("0", "1"), ("a", "b"), ("x", "y"), *_ENDS)


@functools.lru_cache(1 << 14)
def folded(name: str) -> str:
    """Spell a name so that ``Match Weight`` and ``matchWeight`` equal ``match_weight``."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", name).casefold().strip("_")


def locus_key(name: str) -> str:
    """Spell a locus so that ``lmo0001.fasta``, after its schema's file, equals ``lmo0001``."""
    return folded(re.sub(r"(?i)\.(fasta|fas?|fna|tfa)$", "", name.strip()))


class NameIndex:
    """Finds columns or attributes by name: spelt exactly so if there are any, else `folded`."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact: dict[str, list[int]] = {}
        self._folded: dict[str, list[int]] = {}
        for at, name in enumerate(names):
            self._exact.setdefault(name, []).append(at)
            self._folded.setdefault(folded(name), []).append(at)

    def find(self, name: str) -> list[int]:
        """Give the places of a name. What has no name is never found."""
        if name and name in self._exact:
            return self._exact[name]
        return self._folded.get(folded(name), []) if folded(name) else []


def stem_of(name: str) -> str:
    """Give ``lmo9`` for ``lmo0012``: what the names of one series have in common."""
    return re.sub(r"\d+", "9", name)


def has_role(name: str, *roles: Role) -> bool:
    """Tell whether a column is named like one of these roles."""
    return any(re.fullmatch(_ROLES[role], folded(name)) for role in roles)


def side_pairs(names: list[str]) -> dict[tuple[int, int], str]:
    """Find the pairs of columns that are named as two sides of one thing, with that thing's name.

    ``id_l, id_r`` give ``id``, and so do ``id1, id2`` and ``from_id, to_id``.
    """
    places = {folded(name): at for at, name in enumerate(names)}
    found = {}
    for name, at in places.items():
        for one, other in _SIDES:
            joint = "_?" if one.isdigit() else "_|^"
            if side := re.fullmatch(rf"(.*?)({joint}){one}", name):
                stem, twin = side[1], side[1] + side[2] + other
            elif name.startswith(one + "_"):
                stem, twin = name[len(one) + 1 :], other + name[len(one) :]
            else:
                continue
            if twin in places:
                found[at, places[twin]] = stem
    return dict(sorted(found.items()))


def are_end_names(first: str, second: str) -> bool:
    """Tell whether two names are a known pair of ends, such as ``source`` and ``target``."""
    return (pair := (folded(first), folded(second))) in _ENDS or pair[::-1] in _ENDS
