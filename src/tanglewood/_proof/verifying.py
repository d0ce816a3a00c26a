"""`verify`: choosing the check for each builder, and saying what it showed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from tanglewood._inputs.listed_pairs import UnknownEndError
from tanglewood._kinds.linked import Linked
from tanglewood._kinds.matrix import Matrix
from tanglewood._kinds.network import Network
from tanglewood._kinds.pairs import Pairs
from tanglewood._kinds.points import Points
from tanglewood._kinds.profiles import Profiles
from tanglewood._kinds.record import Kind
from tanglewood._kinds.tree import Linkage, Newick
from tanglewood._proof.claim import Claim, VerificationError
from tanglewood._proof.listed import check_listed_merges
from tanglewood._proof.measured import check_measured
from tanglewood._proof.networks import check_network, check_supported
from tanglewood._proof.rules import check_ruled
from tanglewood._proof.trees import check_linkage, check_newick
from tanglewood._runtime.arrays import Links, join_links
from tanglewood._runtime.messages import counted, number
from tanglewood._runtime.workers import Workers
from tanglewood._tables.rows import Data
from tanglewood.hierarchy import Hierarchy

_OF_LINKS = (
    "Each link is in the data at its level, so each cluster holds together.\n"
    "No pair is stronger than the level at which it merges, so each separation holds."
)
_OF_RULES = (
    "Each link is a verdict or is in the data at its level, and no allowed pair is stronger."
)
_OF_MERGES = (
    "Each merge is at the value of its two clusters, and neither had another that was nearer."
)


@dataclass(frozen=True, repr=False)
class Proof:
    """What `verify` checked. It prints as plain sentences.

    Attributes
    ----------
    n_items, n_links : int
        The size of the hierarchy.
    method, shown : str
        How it was checked, and what that shows.
    """

    n_items: int
    n_links: int
    method: str
    shown: str = field(default=_OF_LINKS, compare=False)

    def __repr__(self) -> str:
        return (
            f"Verified {counted(self.n_items, 'item')} and {counted(self.n_links, 'link')}, "
            f"by {self.method}.\n"
            f"{self.shown}"
        )


def verify(
    h: Hierarchy,
    data: Data,
    *,
    metric: Callable[..., float] | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Proof:
    """Prove that a hierarchy is that of its input, under the options stored in it.

    Checks that each link is real, and that no pair is stronger than the level at which it merges.
    Under another linkage than single, checks each merge against all other pairs of clusters.

    Listed pairs, trees and single linkage in few dimensions take close to linear time, though a hub
    is quadratic under average linkage. Motifs take time for each copy, and all else quadratic time.
    A check that would take over an hour warns before it starts.

    Parameters
    ----------
    h : Hierarchy
        What to check.
    data
        What the builder was given. For pairs, a tuple ``(a, b, values)``, a frame of those three
        columns, or an iterable of such batches.
    metric : callable
        The metric again, if it was a function.

    Returns
    -------
    Proof

    Raises
    ------
    VerificationError
        If the hierarchy is not that of the data. Its `pair` holds the two offending ids.
    ValueError
        If no builder would take the data in place of the original.

    References
    ----------
    McConnell, Mehlhorn, Naeher and Schweitzer, *Certifying algorithms*.

    Lance and Williams, *A general theory of classificatory sorting strategies*.

    Examples
    --------
    >>> import tanglewood as tw
    >>> h = tw.from_pairs(["a", "b"], ["b", "c"], distance=[1, 4])
    >>> verify(h, (["a", "b"], ["b", "c"], [1, 4])).n_links
    2
    >>> try:
    ...     verify(h, (["a", "b", "a"], ["b", "c", "c"], [1, 4, 2]))
    ... except VerificationError as error:
    ...     print(error)
    the data links a and c at 2, but the hierarchy joins them only at 4
    """
    if not isinstance(h, Hierarchy):
        raise ValueError(f"verify takes a hierarchy and then its data, got {type(h).__name__}")
    kind = h._record.kind
    if (check := _CHECKS.get(type(kind))) is None:
        raise ValueError(f"a hierarchy from {kind.name} has no data that verify can read")
    with Workers(threads, progress) as workers:
        claim = Claim(h, workers)
        if kind.has_pair_values:
            data = kind.pair_values(h._record, data, metric, workers, is_checked=False)
        method = check(claim, data)
        claim.check_links()
    return Proof(len(h), claim.links.level.size, method, _what_is_shown(kind, h._record.bound))


def _what_is_shown(kind: Kind, bound: float) -> str:
    if kind.links_are_pairs:
        shown = _OF_LINKS if kind.links_are_nearest else _OF_RULES
    else:
        shown = _OF_MERGES if isinstance(kind, Linked) else _OF_LINKS
    return shown if bound == np.inf else f"{shown}\nThat holds up to its bound of {number(bound)}."


def _check_pairs(claim: Claim, batches: Iterator[Links]) -> str:
    n_pairs = 0
    try:
        if claim.record.kind.scheme is not None:
            return check_supported(claim, batches)
        claim.workers.stage("Checking pairs", None)
        if not claim.record.kind.links_are_pairs:
            return check_listed_merges(claim, join_links(batches))
        if not claim.record.kind.links_are_nearest:
            return check_ruled(claim, batches)
        for batch in batches:
            claim.check_pairs(batch)
            n_pairs += batch.level.size
    except UnknownEndError as error:
        raise VerificationError(str(error), error.pair) from None
    return f"reading {counted(n_pairs, 'listed pair')}"


# The proof shares no code with a kind's own search, so it keeps its own table of them.
_CHECKS: dict[type[Kind], Callable[[Claim, Data], str]] = {
    **dict.fromkeys((Points, Matrix, Profiles), check_measured),
    Linkage: check_linkage,
    Network: check_network,
    Newick: check_newick,
    Pairs: _check_pairs,
}
