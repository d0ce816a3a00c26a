"""Which motifs a set can do without, and whether two sets give the same flat scheme."""

from tanglewood._engines.motifs.effort import Effort
from tanglewood._engines.motifs.schemes import Family
from tanglewood._runtime.workers import Workers
from tanglewood.motifs._motif import Motif, Omega, checked_scheme
from tanglewood.motifs._redundancy import Member, MotifSet


def simplify(omega: Omega, *, same_pairs: bool = False) -> list[Motif | Family]:
    """Drop motifs, largest first, for as long as the rest give the same partition of every graph.

    This concerns the flat scheme (``score="any"``), so weights play no part.

    Parameters
    ----------
    omega : motif, family, or list of them
        The set to simplify.
    same_pairs : bool
        Keep more: the pairs that lie in a copy must stay the same too. Takes no infinite family.

    References
    ----------
    *A classification of well-behaved graph clustering schemes*, Lemmas 3.8 and 3.9.

    Examples
    --------
    >>> simplify(["triangle", "diamond", "bowtie", "C4"])
    [Motif('triangle'), Motif('C4')]
    >>> simplify(["triangle", "bowtie", "K4"], same_pairs=True)
    [Motif('triangle'), Motif('bowtie')]
    """
    kept = _members(omega, same_pairs)
    with Workers(1) as workers:
        for member in kept[::-1]:
            others = [one for one in kept if one != member]
            if MotifSet(others, same_pairs, Effort(workers)).makes_redundant(member):
                kept = others
    return [one if isinstance(one, Family) else Motif(one) for one in kept]


def equivalent(omega: Omega, other: Omega, *, same_pairs: bool = False) -> bool:
    """Tell whether two motif sets give the same partition of every graph, under ``score="any"``.

    Parameters
    ----------
    omega, other : motif, family, or list of them
        The two sets.
    same_pairs : bool
        The pairs that lie in a copy must be the same too. Takes no infinite family.

    References
    ----------
    *A classification of well-behaved graph clustering schemes*, Lemmas 3.8 and 3.9.

    Examples
    --------
    >>> equivalent("triangle", ["triangle", "diamond"])
    True
    >>> equivalent("triangle", ["triangle", "diamond"], same_pairs=True)
    False
    """
    first, second = _members(omega, same_pairs), _members(other, same_pairs)
    is_undecided = False
    with Workers(1) as workers:
        for ours, theirs in [(first, second), (second, first)]:
            our_set = MotifSet(ours, same_pairs, Effort(workers))
            for member in theirs:
                is_redundant = our_set.makes_redundant(member)
                if is_redundant is None:
                    is_undecided = True
                elif not is_redundant:
                    return False
    if is_undecided:
        raise ValueError("no finite test tells whether these motifs cover all non-planar graphs")
    return True


def _members(omega: Omega, same_pairs: bool) -> list[Member]:
    """List a set's motifs by rising size, and then its families."""
    scheme = checked_scheme(omega)
    if same_pairs and scheme.families:
        raise ValueError(f"same_pairs takes ordinary motifs, not the family {scheme.families[0]}")
    by_size = sorted(scheme.patterns, key=lambda one: (one.size, len(one.edges), one.is_directed))
    return [*by_size, *scheme.families]
