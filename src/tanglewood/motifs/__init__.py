"""Motifs, and reasoning about the clustering schemes that sets of them define."""

from tanglewood._engines.motifs.schemes import Family
from tanglewood.motifs._audit_scheme import Audit, audit
from tanglewood.motifs._motif import Motif, cycles, non_planar, tailed
from tanglewood.motifs._parts import part_of
from tanglewood.motifs._reasoning import equivalent, simplify
from tanglewood.motifs._weights import estimate_seconds, pair_weights

__all__ = [
    "Audit",
    "Family",
    "Motif",
    "audit",
    "cycles",
    "equivalent",
    "estimate_seconds",
    "non_planar",
    "pair_weights",
    "part_of",
    "simplify",
    "tailed",
]
