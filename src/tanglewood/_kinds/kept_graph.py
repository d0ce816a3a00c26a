"""The motifs and the edges that a hierarchy keeps, so that `why` can show a copy."""

from typing import TYPE_CHECKING, Any

import numpy as np

from tanglewood._kinds.record import check_extra
from tanglewood._runtime.arrays import Array

if TYPE_CHECKING:
    from tanglewood._engines.motifs.schemes import Scheme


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


def check_edges(n_items: int, extras: dict[str, Array], *values: str) -> None:
    """Check a file's edges, and some arrays of a number for each."""
    for name in ("edge_a", "edge_b", *values):
        dtype = np.float64 if name in values else np.int32
        check_extra(extras, name, dtype, (extras["edge_a"].size,), below=n_items)
