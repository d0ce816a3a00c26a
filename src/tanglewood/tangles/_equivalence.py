"""From a connectivity function or an ultrametric back to the hierarchy that it stands for."""

import heapq
import math
from collections.abc import Callable, Hashable
from itertools import combinations, count

import numpy as np
from numpy.typing import ArrayLike

from tanglewood._ids.ids import Ids, node_ids
from tanglewood._kinds.matrix import Matrix
from tanglewood._kinds.record import Record
from tanglewood._kinds.tree import Dendrogram
from tanglewood._runtime.arrays import Float64s, Links
from tanglewood._runtime.limits import TooLargeError, whole_number
from tanglewood._runtime.messages import number, offering
from tanglewood._runtime.workers import Workers
from tanglewood.hierarchy import Hierarchy
from tanglewood.tangles._connectivity import Connectivity
from tanglewood.tangles._maximum_linkage import MaxLinkage
from tanglewood.tangles._sets import Elements, Subset, shown

MAX_CHECKED = 12


def from_connectivity(
    kappa: Connectivity,
    *,
    distances: bool = False,
    assume_max_submodular: bool = False,
    max_calls: int = 100_000,
    threads: int | None = None,
    progress: bool = False,
) -> Hierarchy:
    """Give the hierarchy whose maximum linkage is `kappa`.

    Two elements join at the lowest value of a cut between them, and never if that is 0. Up to 12
    elements every cut is checked. The function is called on one thread.

    Parameters
    ----------
    kappa : tangles.Connectivity
        A normalised, symmetric and max-submodular function.
    distances : bool
        Give the dendrogram of ``-ln(kappa)``, which needs values of at most 1, and not similarities
        in the function's own values. The `max_linkage` of distances gives its hierarchy back.
    assume_max_submodular : bool
        Vouch for those properties, as is needed beyond 12 elements. If they do not hold, the
        result means nothing.
    max_calls : int
        Beyond 12 elements, give up with `TooLargeError` after this many calls. Without ties, n
        elements take under 2n calls; t clusters that tie can take about 2**(t - 1).

    References
    ----------
    Fluck, *Tangles and Hierarchical Clustering*, Theorem 5.32.

    Examples
    --------
    >>> kappa = Connectivity("abc", lambda X: 5 if len(X & {"a", "b"}) == 1 else 0 < len(X) < 3)
    >>> h = from_connectivity(kappa)
    >>> h.merge_level("a", "b"), h.merge_level("a", "c")
    (5.0, 1.0)
    """
    if not isinstance(kappa, Connectivity):
        raise ValueError("kappa must be a tangles.Connectivity(universe, function)")
    max_calls = whole_number("max_calls", max_calls)
    with Workers(threads, progress) as workers:
        workers.stage("Evaluating cuts", None)
        if isinstance(kappa, MaxLinkage):
            if distances and not kappa._record.is_similarity:
                return kappa._hierarchy
            ids, forest = kappa._record.ids, kappa._record.forest
            forest = forest._replace(level=-kappa._link_values[:-1])
        else:
            elements = kappa.elements.tolist()
            value = _trusted(kappa, assume_max_submodular, max_calls)
            ids, forest = node_ids(elements), _forest(elements, value)
    if distances:
        forest = forest._replace(level=_minus_logs(-forest.level))
    return Hierarchy(Record(ids, forest, Dendrogram(is_similarity=not distances)))


def _minus_logs(values: Float64s) -> Float64s:
    """Give the distances of falling values, or refuse if that loses any of them."""
    advice = "scale the function, or leave out distances=True"
    if values.size and values[0] > 1:
        raise ValueError(f"-ln of the value {number(values[0])} is a negative distance; {advice}")
    levels = 0.0 - np.fromiter(map(math.log, values.tolist()), np.float64)
    if (merged := np.flatnonzero((levels[1:] <= levels[:-1]) & (values[1:] < values[:-1]))).size:
        higher, lower = values[merged[0] : merged[0] + 2]
        raise ValueError(f"-ln cannot tell {higher} and {lower} apart; {advice}")
    return levels


def _trusted(
    kappa: Connectivity, is_vouched_for: bool, max_calls: int
) -> Callable[[Subset], float]:
    """Give the function once it has passed the checks; or else, if vouched for, on a budget."""
    if len(kappa.elements) <= MAX_CHECKED:
        kappa._require("normalized", "symmetric", "max-submodular")
        return lambda subset: kappa._values[kappa._bits(subset)]
    if not is_vouched_for:
        raise TooLargeError(
            f"every cut is checked only up to {MAX_CHECKED} elements, and there are "
            f"{len(kappa.elements):,}; if you know the function to be normalised, symmetric and "
            "max-submodular, pass assume_max_submodular=True"
        )
    refusal = f"this takes more than max_calls={max_calls:,} calls of the function"
    if len(kappa.elements) > max_calls:
        raise TooLargeError(f"{refusal}; raise max_calls")
    calls = count(1)

    def value(subset: Subset) -> float:
        if next(calls) > max_calls:
            raise TooLargeError(f"{refusal}; raise max_calls, but many equal values make it slow")
        return kappa._evaluate(subset)

    return value


def _forest(elements: list[Hashable], value: Callable[[Subset], float]) -> Links:
    """Merge the clusters of the highest value, again and again. Each is named by its first item.

    A cluster's value is that of the strongest link out of it. So the clusters of the highest value
    are just those that merge at it, and a group of them is whole once its own value is lower.
    """
    clusters = {at: frozenset([element]) for at, element in enumerate(elements)}
    heap = sorted((-value(cluster), at) for at, cluster in clusters.items())
    links = []

    def union(heads: tuple[int, ...]) -> Subset:
        return frozenset().union(*map(clusters.__getitem__, heads))

    while heap and (level := heap[0][0]) < 0:
        tied = []
        while heap and heap[0][0] == level:
            tied.append(heapq.heappop(heap)[1])
        for group, left in _groups(tied, -level, lambda heads: value(union(heads))):
            clusters[group[0]] = union(group)
            if not left < -level:
                raise ValueError(
                    "the function is not a max-submodular connectivity function: the cluster "
                    f"{shown(clusters[group[0]])} has no partner at its value, {left}"
                )
            for head in group[1:]:
                links.append((group[0], head, level))
                del clusters[head]
            heapq.heappush(heap, (-left, group[0]))
    a, b, levels = np.array(links).reshape(-1, 3).T
    return Links(a.astype(np.int32), b.astype(np.int32), levels.copy())


def _groups(
    tied: list[int], level: float, value: Callable[[tuple[int, ...]], float]
) -> list[tuple[tuple[int, ...], float]]:
    """Split tied clusters into the least groups whose value is below `level`, with that value."""
    groups, free, size = [], set(tied), 2
    while 2 * size <= len(free):  # or else no two groups of this size fit, and the rest is one
        for group in combinations(sorted(free), size):
            if free.issuperset(group) and (left := value(group)) < level:
                groups.append((group, left))
                free.difference_update(group)
                if 2 * size > len(free):
                    break
        size += 1
    rest = tuple(sorted(free))
    return [*groups, (rest, value(rest))]


def ultrametric_violation(D: ArrayLike) -> tuple[int, int, int] | None:
    """Give None if distances are an ultrametric, or else three positions that break the rule.

    There is no tolerance. Takes O(n**2) time.

    Parameters
    ----------
    D : array or frame
        Distances, square or condensed. They may hold 0 and infinity.

    Returns
    -------
    (x, y, z) or None
        Positions for which ``D[x, z] > max(D[x, y], D[y, z])``, if there are any.

    References
    ----------
    Fluck, *Tangles and Hierarchical Clustering*, Definition 5.26.

    Examples
    --------
    >>> ultrametric_violation([1, 2, 2]), ultrametric_violation([1, 2, 1])
    (None, (2, 1, 0))
    """
    distances, _ = square_distances(D)
    for item in range(2, len(distances)):
        # Among earlier items that keep the rule, an item's nearest decides all its distances.
        row = distances[item, :item]
        nearest = int(row.argmin())
        expected = np.maximum(distances[nearest, :item], row[nearest])
        if (wrong := np.flatnonzero(row != expected)).size:
            other = int(wrong[0])
            return (
                (item, nearest, other) if row[other] > expected[other] else (nearest, item, other)
            )
    return None


def square_distances(D: ArrayLike, ids: Elements | None = None) -> tuple[Float64s, Ids]:
    """Read square or condensed distances as `from_matrix` does, into a new square array."""
    with Workers(1) as workers, offering(otherwise="pass a symmetric matrix of distances"):
        prepared = Matrix().prepare(D, ids, workers)
    items, matrix = prepared.ids, prepared.metric
    a, b = (ends.astype(np.int32) for ends in np.triu_indices(len(items), 1))
    distances = np.zeros((len(items), len(items)))
    distances[a, b] = distances[b, a] = matrix.to_levels(matrix.pairs(a, b))
    return distances, items
